//! Starts a fork.

use std::path::Path;

use crate::core::diagnostic::{Result, USAGE};
use crate::core::document::{Document, FORMAT};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::snapshot::settings::Settings;
use crate::sys::feedback::Feedback;
use crate::sys::path;
use crate::workspace::{Intent, Workspace, git_files};

pub fn init(
    root: &Path,
    baseline: &str,
    tag: Option<&str>,
    command: &str,
    feedback: &Feedback,
) -> Result<()> {
    if path::exists(&root.join(SETTINGS_FILE)) {
        return Err(USAGE
            .error("this folder already holds a fork")
            .in_file(SETTINGS_FILE)
            .help("edit the file to change its settings")
            .into());
    }
    let baseline = Folder::new(baseline);
    let folder = root.join(baseline.as_str());
    if !path::is_folder(&folder) {
        return Err(USAGE
            .error(format!("the baseline `{baseline}` is not a folder"))
            .help("put the pristine source there first")
            .into());
    }
    let quoted = |text: &str| toml::Value::from(text).to_string();
    let is_cargo = path::is_file(&folder.join("Cargo.toml"));
    let mut source = format!("format = {FORMAT}\n");
    if is_cargo {
        // A build writes the lock file where the baseline has none, and that is no edit.
        source += if path::is_file(&folder.join("Cargo.lock")) {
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
            if is_cargo {
                "exempt = [\"Cargo.lock\"]\n"
            } else {
                ""
            }
        );
    }
    // Before the fork is opened, which leaves a folder behind.
    Settings::read(Document::decode(SETTINGS_FILE, source.as_bytes())?, root)?;

    let workspace = Workspace::open(root, command, feedback)?;
    let written = workspace.transact(Intent::default(), |draft| {
        draft.put_document(".", SETTINGS_FILE, Some(source.into_bytes()))?;
        git_files::add_rules(draft)
    });
    written.map(drop)
}
