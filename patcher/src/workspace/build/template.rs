//! Folders of text with placeholders, from which the glue and new mods are made.
//!
//! A run of lines that speak of a mod or its crate is repeated for each mod, in order. For a mod
//! without a crate, the lines that speak of one are left out.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::core::diagnostic::{Result, collect_all};
use crate::core::document::{BAD_SETTING, Document};
use crate::core::file::File;
use crate::core::folder::Folder;
use crate::core::path::TreePath;
use crate::core::text::{
    TextRule, {self},
};
use crate::snapshot::mods::catalog::folder_of;
use crate::snapshot::mods::manifest::identity;
use crate::snapshot::setup::Setup;
use crate::sys::scan::Role;

/// Keeps tools from taking a template for the real thing; rendering drops it.
const SUFFIX: &str = ".in";
/// Both the glue and a mod lie two folders below the fork's.
const TO_ROOT: &str = "../..";

const PLACEHOLDERS: [(&str, Placeholder); 6] = [
    ("tree", Placeholder::Tree),
    ("mod.name", Placeholder::ModName),
    ("mod.version", Placeholder::ModVersion),
    ("mod.folder", Placeholder::ModFolder),
    ("crate.name", Placeholder::CrateName),
    ("crate.ident", Placeholder::CrateIdent),
];

#[derive(Clone, Copy, PartialEq)]
enum Placeholder {
    Tree,
    ModName,
    ModVersion,
    ModFolder,
    CrateName,
    CrateIdent,
}

/// What a template can say of one mod.
pub struct Subject {
    pub name: String,
    pub version: String,
    /// The name of its Cargo package, if it has a library.
    pub package: Option<String>,
}

struct TemplateLine<'a> {
    text: &'a str,
    placeholders: Vec<(Range<usize>, Placeholder)>,
}

/// The files of the template in `folder`, which the setting `key` names, filled in for `subjects`.
pub fn render(
    setup: &Setup,
    key: &str,
    folder: &Folder,
    subjects: &[Subject],
) -> Result<BTreeMap<TreePath, File>> {
    let location = setup.root().join(folder.as_str());
    let listing = setup.list(&location, folder.as_str(), Role::Tree, None)?;
    if listing.is_empty() {
        let error = setup
            .settings
            .document
            .key("mods")
            .key(key)
            .error(format!("there is no template in `{folder}`"));
        return Err(error
            .help(format!(
                "correct `{key}` under `[mods]`, or restore the folder"
            ))
            .into());
    }
    let tree = setup.settings.tree.as_str();
    let tree = if Path::new(tree).is_absolute() {
        tree.to_owned()
    } else {
        format!("{TO_ROOT}/{tree}")
    };
    let files = listing.iter().map(|(path, entry)| {
        let mut file = entry.read()?;
        if file.text(TextRule::Auto).is_some() {
            let document = Document::decode(
                &format!("{folder}/{path}"),
                file.content.bytes().unwrap_or_default(),
            )?;
            file.content = fill(&document.name, &document.source, &tree, subjects)?
                .into_bytes()
                .into();
        }
        let bare = path
            .as_str()
            .strip_suffix(SUFFIX)
            .and_then(|bare| TreePath::parse(bare).ok());
        Ok((bare.unwrap_or_else(|| path.clone()), file))
    });
    Ok(collect_all(files)?.into_iter().collect())
}

fn fill(file: &str, source: &str, tree: &str, subjects: &[Subject]) -> Result<String> {
    let lines = collect_all(
        source
            .split_inclusive('\n')
            .enumerate()
            .map(|(index, text)| {
                TemplateLine::parse(text).map_err(|unknown| {
                    let known = PLACEHOLDERS.map(|(name, _)| name).join(", ");
                    let error = BAD_SETTING.error(format!("there is no placeholder `{unknown}`"));
                    error
                        .quoting(file, &text::lines(source.as_bytes()), index, "here")
                        .help(format!("use one of {known}"))
                        .into()
                })
            }),
    )?;
    let mut filled = String::new();
    for run in lines.chunk_by(|above, below| above.is_repeated() && below.is_repeated()) {
        let rounds = if run[0].is_repeated() {
            subjects.iter().map(Some).collect()
        } else {
            vec![None]
        };
        for subject in rounds {
            filled.extend(run.iter().filter_map(|line| line.fill(tree, subject)));
        }
    }
    Ok(filled)
}

impl<'a> TemplateLine<'a> {
    /// The error is a placeholder that does not exist. Other double braces, as in a format string, are text.
    fn parse(text: &'a str) -> std::result::Result<Self, &'a str> {
        let mut placeholders = Vec::new();
        for (close, _) in text.match_indices("}}") {
            let Some(open) = text[..close].rfind("{{") else {
                continue;
            };
            let name = text[open + 2..close].trim();
            let is_ours =
                (name.starts_with("mod.") || name.starts_with("crate.")) && !name.contains('}');
            match PLACEHOLDERS.iter().find(|(known, _)| *known == name) {
                Some(&(_, placeholder)) => placeholders.push((open..close + 2, placeholder)),
                None if is_ours => return Err(name),
                None => {}
            }
        }
        Ok(Self { text, placeholders })
    }

    fn is_repeated(&self) -> bool {
        self.placeholders
            .iter()
            .any(|(_, placeholder)| *placeholder != Placeholder::Tree)
    }

    /// `None` when the line speaks of a crate, and the mod has none.
    fn fill(&self, tree: &str, subject: Option<&Subject>) -> Option<String> {
        let mut filled = self.text.to_owned();
        for (range, placeholder) in self.placeholders.iter().rev() {
            let value = match placeholder {
                Placeholder::Tree => tree.to_owned(),
                Placeholder::ModName => subject?.name.clone(),
                Placeholder::ModVersion => subject?.version.clone(),
                Placeholder::ModFolder => format!("{TO_ROOT}/{}", folder_of(&subject?.name)),
                Placeholder::CrateName => subject?.package.clone()?,
                Placeholder::CrateIdent => subject
                    .filter(|subject| subject.package.is_some())
                    .map(|subject| format!("mod_{}", identity(&subject.name)))?,
            };
            filled.replace_range(range.clone(), &escaped(&value));
        }
        if self.is_repeated() && !filled.ends_with('\n') {
            filled.push('\n');
        }
        Some(filled)
    }
}

/// Fit to stand between double quotes in Rust, TOML, JSON and the C family.
fn escaped(value: &str) -> String {
    value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
        .replace('\r', r"\r")
}
