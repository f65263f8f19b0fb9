//! The files that tell git how to treat a fork.

use super::draft::Draft;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::names::{MODS_FOLDER, STORE_FOLDER};
use crate::core::text::{Text, TextRule};

/// Adds to `.gitignore` and `.gitattributes` the lines that the fork needs.
pub fn add_rules(draft: &mut Draft) -> Result<()> {
    let settings = draft.setup()?.settings;
    let ignored = [format!("/{}/", settings.tree), format!("/{STORE_FOLDER}/")];
    // Added files are kept byte for byte too, so the rule covers the whole of each layer.
    let mut tops: Vec<&str> = settings
        .layers
        .iter()
        .filter_map(|layer| layer.as_str().split('/').next())
        .collect();
    tops.extend([MODS_FOLDER]);
    tops.dedup();
    let pattern = |top: &str| format!("/{}/**", top.replace(' ', "[[:space:]]"));
    let attributes: Vec<_> = ["*.patch -text -whitespace".to_owned()]
        .into_iter()
        .chain(tops.iter().map(|top| format!("{} -text", pattern(top))))
        .collect();
    add_lines(draft, ".gitignore", &ignored)?;
    add_lines(draft, ".gitattributes", &attributes)
}

/// Appends those of `wanted` that a file of the fork's folder lacks.
pub fn add_lines(draft: &mut Draft, name: &str, wanted: &[String]) -> Result<()> {
    let unreadable = || {
        USAGE
            .error("lines cannot be added to this file")
            .in_file(name)
            .help("save it as UTF-8")
    };
    let text = Text::decode(
        &draft.files().read(name)?.unwrap_or_default(),
        TextRule::Auto,
    )
    .ok_or_else(unreadable)?;
    let mut body = text.body.clone();
    for line in wanted.iter().filter(|line| {
        !text
            .lines()
            .iter()
            .any(|present| present.trim_ascii() == line.as_bytes())
    }) {
        if body.last().is_some_and(|&byte| byte != b'\n') {
            body.push(b'\n');
        }
        body.extend_from_slice(format!("{line}\n").as_bytes());
    }
    draft.put_document(
        ".",
        name,
        Some(text.with_body(body).encode().map_err(|_| unreadable())?),
    )
}
