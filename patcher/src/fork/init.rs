//! Starts a fork.

use std::path::Path;

use super::stage_kept_file;
use crate::diagnostic::{Result, USAGE};
use crate::disk::journal::Transaction;
use crate::disk::{STORE_FOLDER, Store, read};
use crate::feedback::Feedback;
use crate::model::text::{Text, TextRule};
use crate::settings::document::{Document, FORMAT};
use crate::settings::folder::Folder;
use crate::settings::{self, Settings};

pub fn init(root: &Path, baseline: &str, tag: Option<&str>, feedback: &Feedback) -> Result<()> {
    if root.join(settings::FILE).exists() {
        return Err(USAGE
            .error("this folder already holds a fork")
            .in_file(settings::FILE)
            .help("edit the file to change its settings")
            .into());
    }
    let baseline = Folder::new(baseline);
    let folder = root.join(baseline.as_str());
    if !folder.is_dir() {
        return Err(USAGE
            .error(format!("the baseline `{baseline}` is not a folder"))
            .help("put the pristine source there first")
            .into());
    }
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let is_cargo = folder.join("Cargo.toml").is_file();
    let mut source = format!("format = {FORMAT}\n");
    if is_cargo {
        // A build writes the lock file where the baseline has none, and that is no edit.
        source += if folder.join("Cargo.lock").is_file() {
            "ignore = [\"target/\"]\n"
        } else {
            "ignore = [\"target/\", \"/Cargo.lock\"]\n"
        };
    }
    source += &format!("\n[[baseline]]\npath = {}\n", quoted(baseline.as_str()));
    if let Some(tag) = tag {
        source += &format!(
            "\n[markers]\ntags = [{}]\n{}",
            quoted(tag),
            if is_cargo { "exempt = [\"Cargo.lock\"]\n" } else { "" }
        );
    }
    let settings = Settings::read(&Document::decode(settings::FILE, source.as_bytes())?, root)?;

    let store = Store::open(root, feedback)?;
    let transaction = Transaction::begin(&store)?;
    stage_kept_file(&transaction, root, ".", settings::FILE, Some(source.into_bytes()))?;
    stage_git_files(&transaction, root, &settings)?;
    transaction.commit(None)
}

/// Adds to `.gitignore` and `.gitattributes` the lines that a fork with these settings needs.
pub fn stage_git_files(transaction: &Transaction, root: &Path, settings: &Settings) -> Result<()> {
    let ignored = [format!("/{}/", settings.tree), format!("/{STORE_FOLDER}/")];
    // Added files are kept byte for byte too, so the rule covers the whole of each layer.
    let mut tops: Vec<&str> = settings.layers.iter().filter_map(|layer| layer.as_str().split('/').next()).collect();
    tops.extend([settings::MODS_FOLDER]);
    tops.dedup();
    let pattern = |top: &str| format!("/{}/**", top.replace(' ', "[[:space:]]"));
    let attributes: Vec<_> = ["*.patch -text -whitespace".to_owned()]
        .into_iter()
        .chain(tops.iter().map(|top| format!("{} -text", pattern(top))))
        .collect();
    stage_lines(transaction, root, ".gitignore", &ignored)?;
    stage_lines(transaction, root, ".gitattributes", &attributes)
}

/// Appends those of `wanted` that a file of the fork's folder lacks.
pub fn stage_lines(transaction: &Transaction, root: &Path, name: &str, wanted: &[String]) -> Result<()> {
    let unreadable = || USAGE.error("lines cannot be added to this file").in_file(name).help("save it as UTF-8");
    let text =
        Text::decode(&read::optional(&root.join(name))?.unwrap_or_default(), TextRule::Auto).ok_or_else(unreadable)?;
    let mut body = text.body.clone();
    for line in wanted.iter().filter(|line| !text.lines().iter().any(|present| present.trim_ascii() == line.as_bytes()))
    {
        if body.last().is_some_and(|&byte| byte != b'\n') {
            body.push(b'\n');
        }
        body.extend_from_slice(format!("{line}\n").as_bytes());
    }
    stage_kept_file(transaction, root, ".", name, Some(text.with_body(body).encode().map_err(|_| unreadable())?))
}
