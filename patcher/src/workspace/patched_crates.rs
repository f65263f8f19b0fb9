//! Support for a Cargo project that uses the tree in place of a published crate, through `[patch]`.
//! Cargo carries on without such a patch when its version no longer fits, so we check that it is
//! used.

use std::path::Path;

use toml_edit::{DocumentMut, InlineTable, Item, Table};

use super::draft::Draft;
use crate::core::diagnostic::Severity;
use crate::core::diagnostic::{Code, Diagnostic, Result, USAGE, list_some};
use crate::core::document::Document;
use crate::snapshot::settings::Settings;
use crate::sources::spec::Source;
use crate::sys::{path, process, read};

pub const UNUSED: Code = Code::problem("crate-not-patched");
pub const MANIFEST: &str = "Cargo.toml";

/// Adds a `[patch.crates-io]` entry to the fork's `Cargo.toml` that takes the crate `name` from
/// `folder`.
pub fn add_patch(draft: &mut Draft, manifest: &Document, name: &str, folder: &str) -> Result<()> {
    refuse_workspace_member(&draft.files().root)?;
    if is_patched(&manifest.parse()?, name) {
        let error = USAGE
            .error(format!("the project already patches `{name}`"))
            .in_file(MANIFEST);
        return Err(error
            .help("remove the crate's line from the `[patch]` table, then try again")
            .into());
    }

    let edited = manifest.edited(|document: &mut DocumentMut| {
        let mut headerless = Table::new();
        headerless.set_implicit(true);
        let sources = document
            .entry("patch")
            .or_insert(Item::Table(headerless))
            .as_table_like_mut();
        if let Some(crates) = sources.and_then(|sources| {
            sources
                .entry("crates-io")
                .or_insert(toml_edit::table())
                .as_table_like_mut()
        }) {
            crates.insert(
                name,
                toml_edit::value(InlineTable::from_iter([("path", folder)])),
            );
        }
    })?;
    draft.put_document(".", MANIFEST, Some(edited))
}

/// Fails if the project at `root` is a member of a workspace above it, as Cargo then ignores its `[patch]`.
fn refuse_workspace_member(root: &Path) -> Result<()> {
    // Cargo's other complaints are reported by the first `bootstrap`.
    let Ok(metadata) = process::cargo_metadata(&root.join(MANIFEST), root, false) else {
        return Ok(());
    };
    let top = path::real_path(metadata.workspace_root.as_std_path());
    if top == path::real_path(root) {
        return Ok(());
    }
    let error = USAGE.error(format!(
        "this project is a member of the workspace in {}",
        top.display()
    ));
    let error = error
        .in_file(MANIFEST)
        .note("Cargo reads `[patch]` only in the root of a workspace");
    Err(error
        .help("run this command in the workspace's root folder")
        .into())
}

fn is_patched(manifest: &toml::Table, name: &str) -> bool {
    let sources = manifest.get("patch").and_then(toml::Value::as_table);
    sources.is_some_and(|sources| sources.values().any(|crates| crates.get(name).is_some()))
}

/// Returns an error for each crate baseline that the project at `root` patches but does not build,
/// and a warning if it also builds an unpatched version.
pub fn unused(root: &Path, settings: &Settings) -> Vec<Diagnostic> {
    let mut crates: Vec<_> = settings
        .baselines
        .iter()
        .filter_map(|baseline| match &baseline.source {
            Source::Crate { name, version } => Some((name, version)),
            _ => None,
        })
        .collect();
    let manifest = || {
        Document::decode(MANIFEST, &read::optional(&root.join(MANIFEST)).ok()??)
            .ok()?
            .parse()
            .ok()
    };
    crates.retain(|(name, _)| manifest().is_some_and(|manifest| is_patched(&manifest, name)));
    if crates.is_empty() {
        return Vec::new();
    }
    let packages = match process::cargo_metadata(&root.join(MANIFEST), root, true) {
        Ok(metadata) => metadata.packages,
        Err(cause) => {
            let warning = UNUSED
                .warning(
                    "Cargo failed, so patcher cannot check whether the project uses the \
                     patched crate",
                )
                .in_file(MANIFEST);
            return vec![
                warning
                    .note(cause.to_string().trim())
                    .help("fix the error that Cargo reports. To see it again, run `cargo tree`"),
            ];
        }
    };
    let tree = settings.tree.resolve(root);
    let warnings = crates.into_iter().filter_map(|(name, version)| {
        let all = packages
            .iter()
            .filter(|package| package.name.as_str() == name);
        let (ours, others): (Vec<_>, Vec<_>) = all.partition(|package| {
            path::real_path(package.manifest_path.as_std_path()).starts_with(&tree)
        });
        let others = list_some(others.iter().map(|package| &package.version));
        let message = match (ours.is_empty(), others.is_empty()) {
            (false, true) => return None,
            (true, true) => {
                format!(
                    "nothing in the project depends on `{name}`, so the patched version \
                     {version} is not built"
                )
            }
            (true, false) => {
                format!(
                    "Cargo builds the unpatched `{name}` {others} instead of the patched \
                     version {version}"
                )
            }
            (false, false) => {
                format!(
                    "Cargo builds the unpatched `{name}` {others} as well as the patched \
                     version {version}"
                )
            }
        };
        let help = format!(
            "make every dependency on `{name}` allow version {version}, then run \
             `cargo update {name}`. To see which packages depend on it, run `cargo tree --invert \
             {name}`"
        );
        let severity = if ours.is_empty() {
            Severity::Error
        } else {
            Severity::Warning
        };
        Some(
            UNUSED
                .error(message)
                .with_severity(severity)
                .in_file(MANIFEST)
                .help(help),
        )
    });
    warnings.collect()
}
