//! The macro behind `world_server::embed_data!`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proc_macro::TokenStream;
use quote::quote;
use syn::{LitStr, parse_macro_input};

/// Embeds `data/*.toml` of the mod in a folder, for `Mod::with_data`. There need not be any.
///
/// A relative folder starts at the calling crate's `Cargo.toml`. Cargo notices when an embedded
/// file changes, but a new file only if a build script prints `cargo::rerun-if-changed=FOLDER`.
#[proc_macro]
pub fn embed_data(input: TokenStream) -> TokenStream {
    let literal = parse_macro_input!(input as LitStr);
    let base = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let folder = base.join(literal.value());
    match data_files(&folder) {
        Ok(names) => {
            let paths = names
                .iter()
                .map(|name| folder.join(name).display().to_string());
            quote!(&[#((#names, ::core::include_bytes!(#paths) as &[u8])),*]).into()
        }
        Err(cause) => {
            let message = format!("cannot read the mod in {}: {cause}", folder.display());
            syn::Error::new(literal.span(), message)
                .into_compile_error()
                .into()
        }
    }
}

/// The data files' paths from `folder`, sorted.
fn data_files(folder: &Path) -> io::Result<Vec<String>> {
    // A mod without data is fine, but a mistyped folder is not.
    fs::metadata(folder)?;
    let data = folder.join("data");
    let mut names = Vec::new();
    if data.is_dir() {
        for entry in fs::read_dir(data)? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            // Editors and macOS leave hidden companions of files.
            if name.to_lowercase().ends_with(".toml") && !name.starts_with('.') {
                names.push(format!("data/{name}"));
            }
        }
    }
    names.sort();
    Ok(names)
}
