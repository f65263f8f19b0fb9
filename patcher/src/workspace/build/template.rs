//! Renders templates: folders of text files with placeholders. New mods are made from them, and so
//! is the program that links the mods.
//!
//! Consecutive lines with `mod.` or `crate.` placeholders are repeated as a block for each mod. For
//! a mod without a crate, the lines with a `crate.` placeholder are left out:
//!
//! ```text
//! template                      for mods `a`, which has a crate, and `b`, which has none
//! add("{{mod.name}}");          add("a");
//! {{crate.ident}}::init();      mod_a::init();
//!                               add("b");
//! ```

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use crate::core::diagnostic::{Result, collect_all};
use crate::core::document::{BAD_SETTING, Document};
use crate::core::file::File;
use crate::core::folder::Folder;
use crate::core::path::TreePath;
use crate::core::text::{self, TextRule};
use crate::snapshot::mods::catalog::folder_of;
use crate::snapshot::mods::manifest::identity;
use crate::snapshot::setup::Setup;
use crate::sys::scan::Role;

/// A suffix that rendering removes. Naming a file `Cargo.toml.in` keeps Cargo from reading the
/// template.
const SUFFIX: &str = ".in";
/// The way up to the fork's folder from both `.patcher/link` and `mods/NAME`.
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

/// The values of the placeholders for one mod.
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

/// Renders the template in `folder` for the mods `subjects`. `key` is the setting that names the
/// folder, for errors.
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
                "correct `{key}` under `[mods]` in `patcher.toml`, or restore the folder"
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
    /// Finds the placeholders in a line. An unknown name that starts with `mod.` or `crate.` is
    /// returned as the error. Other double braces, as in `format!("{{x}}")`, are plain text.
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

    /// Replaces the placeholders. Returns `None` if the line needs a crate and the mod has none.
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

/// Escapes `value` for a double-quoted string in Rust, TOML, JSON or the C family.
fn escaped(value: &str) -> String {
    value
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n")
        .replace('\r', r"\r")
}
