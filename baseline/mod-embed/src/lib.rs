//! The macro behind `world_server::embed_data!`.

use std::env;
use std::path::PathBuf;

use proc_macro::TokenStream;
use quote::quote;
use syn::{LitStr, parse_macro_input};
use world_mod_api::host;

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
    match host::files_of_mod(&folder) {
        Ok(names) => {
            let files = names.iter().filter_map(|name| {
                if host::is_read_by_the_engine(name) {
                    let path = folder.join(name).display().to_string();
                    return Some(quote!((#name, ::core::include_bytes!(#path) as &[u8])));
                }
                let ignored = format!("{}{name}", host::IGNORED);
                host::looks_meant_for_the_engine(name).then(|| quote!((#ignored, &[] as &[u8])))
            });
            quote!(&[#(#files),*]).into()
        }
        Err(cause) => {
            let message = format!("cannot read the mod in {}: {cause}", folder.display());
            syn::Error::new(literal.span(), message)
                .into_compile_error()
                .into()
        }
    }
}
