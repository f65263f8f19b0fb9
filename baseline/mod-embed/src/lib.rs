//! The macro behind `world_server::embed_data!`.

use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proc_macro::TokenStream;
use quote::quote;
use syn::{LitStr, parse_macro_input};

/// Embeds `mod.toml`, `data/*.toml` and `scripts/main.luau` of the mod in a folder, for
/// `Mod::with_data`. There need not be any.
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

/// The files' paths from `folder`, sorted.
fn data_files(folder: &Path) -> io::Result<Vec<String>> {
    // A mod without data is fine, but a mistyped folder is not.
    fs::metadata(folder)?;
    let mut names = Vec::new();
    for below in ["", "data/", "scripts/"]
        .into_iter()
        .filter(|below| folder.join(below).is_dir())
    {
        for entry in fs::read_dir(folder.join(below))? {
            names.push(format!("{below}{}", entry?.file_name().to_string_lossy()));
        }
    }
    names.retain(|name| world_mod_api::host::is_read_by_the_engine(name));
    names.sort();
    Ok(names)
}
