//! A published crate. Cargo fetches it, so the user's registries, mirrors and credentials count.

use std::path::PathBuf;

use semver::Version;

use super::command;
use super::{FETCH_FAILED, Fetcher, cache};
use crate::core::diagnostic::Result;
use crate::core::file::File;
use crate::core::names::SETTINGS_FILE;
use crate::sys::path;
use crate::sys::{process, write};

/// What a `Cargo.lock` calls the default registry, even where a mirror replaces it.
const DEFAULT_REGISTRY: &str = "registry+https://github.com/rust-lang/crates.io-index";
/// What cargo adds when it unpacks or vendors a crate.
const CARGO_NOTES: [&str; 2] = [".cargo-ok", ".cargo-checksum.json"];

pub fn fetch(fetcher: &Fetcher, name: &str, version: &Version) -> Result<PathBuf> {
    cache::folder(
        fetcher,
        &format!("crate-{name}-{version}"),
        |folder, scratch| {
            require_known_settings(fetcher)?;
            fetcher
                .feedback
                .notice(&format!("Fetching {name} {version} with cargo"));
            let manifest = format!(
                "[workspace]\n[package]\nname = \"patcher-fetch\"\nedition = \"2021\"\n[lib]\npath = \"lib.rs\"\n\
             [dependencies]\n{name} = {{ version = \"={version}\", default-features = false }}\n"
            );
            write::create(&scratch.join("Cargo.toml"), &File::regular(manifest))?;
            // Cargo fetches a version that was yanked only if a lock file has it.
            let lock = format!(
                "version = 3\n[[package]]\nname = \"{name}\"\nversion = \"{version}\"\nsource = \"{DEFAULT_REGISTRY}\"\n\
                 [[package]]\nname = \"patcher-fetch\"\nversion = \"0.0.0\"\ndependencies = [\"{name}\"]\n"
            );
            write::create(&scratch.join("Cargo.lock"), &File::regular(lock))?;
            write::create(&scratch.join("lib.rs"), &File::regular(""))?;
            let failed = |cause: &str| {
                let error = FETCH_FAILED
                    .error(format!("cargo cannot fetch {name} {version}"))
                    .note(cause.trim());
                error.in_file(SETTINGS_FILE).help(
                    "check the name and version in `crate`. Also check that cargo is \
                         installed and can reach its registry",
                )
            };
            let metadata = process::cargo_metadata(&scratch.join("Cargo.toml"), fetcher.root, true);
            let packages = metadata
                .map_err(|error| failed(&error.to_string()))?
                .packages;
            let is_wanted = |package: &&cargo_metadata::Package| {
                package.name.as_str() == name
                    && package.version.cmp_precedence(version).is_eq()
                    && package.source.is_some()
            };
            let unpacked = packages
                .iter()
                .find(is_wanted)
                .and_then(|package| package.manifest_path.parent());
            let unpacked = unpacked.ok_or_else(|| {
                failed("the crate has no library, or cargo's settings patch it with a folder")
            })?;
            write::copy_all(unpacked.as_std_path(), folder)?;
            CARGO_NOTES
                .iter()
                .try_for_each(|note| write::remove(&folder.join(note)))
        },
    )
}

/// Cargo's config in the fork's folder can name a program to run, as `build.rustc` does. So a new or
/// changed config needs the same consent as a baseline's `command`.
fn require_known_settings(fetcher: &Fetcher) -> Result<()> {
    let mut identity = Vec::new();
    for name in [
        ".cargo/config.toml",
        ".cargo/config",
        "rust-toolchain.toml",
        "rust-toolchain",
    ] {
        let file = fetcher.root.join(name);
        if path::is_file(&file) {
            identity.extend(command::describe(fetcher, &file, name)?);
        }
    }
    if !identity.is_empty() && !command::has_run(fetcher, &identity) {
        command::require_consent(
            fetcher,
            &identity,
            "cargo, with the settings in the fork's folder",
        )?;
        command::remember_run(fetcher, &identity)?;
    }
    Ok(())
}
