//! Writes the baseline and the layers as a branch of git commits, from raw bytes.

use std::path::Path;

use super::output::{Destination, OCCUPIED};
use super::write_tree;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::exchange::write_mail::ExportedLayer;
use crate::sys::git::branch::{self, ExportRepository};
use crate::sys::git::objects::{CommitText, CommitWriter};
use crate::workspace::Workspace;

pub struct Branch {
    pub name: String,
    /// The commit that holds the baseline.
    pub base: String,
    /// The id of each layer's commit.
    pub commits: Vec<String>,
}

/// A new repository is checked out. In one that exists, only objects and the new branch are written.
pub fn export_commits(
    workspace: &Workspace,
    folder: &Path,
    branch: Option<&str>,
) -> Result<Branch> {
    let mut output = Destination::new(&workspace.setup()?, folder)?;
    let is_new = output.is_empty();
    let name = branch.unwrap_or(if is_new { "main" } else { "patcher-export" });
    if !branch::is_valid_name(name) {
        return Err(USAGE
            .error(format!("`{name}` is not a valid name for a git branch"))
            .help("choose a different branch name")
            .into());
    }
    let (working, files) = super::generate(workspace)?;
    let mut layers = super::exported_layers(workspace, &working.snapshot, None)?;
    super::load(&mut layers)?;
    let repository = if is_new {
        output.claim(".git")?;
        ExportRepository::create(&output.folder, name)?
    } else {
        ExportRepository::open(&output.folder)?.ok_or_else(|| {
            let error = OCCUPIED.error(format!(
                "{} is neither empty nor a git repository",
                output.folder.display()
            ));
            error.help("export to a new or empty folder, or to an existing git repository")
        })?
    };
    if repository.has_branch(name) {
        let error = OCCUPIED.error(format!(
            "the repository already has a branch named `{name}`"
        ));
        return Err(error
            .help(
                "give the name of a new branch after the repository's folder, as in \
                 `patcher export git REPO BRANCH`",
            )
            .into());
    }
    let mut writer = repository.commit_writer()?;
    for (path, entry) in working.snapshot.baseline.iter() {
        writer.add(path, &entry.read()?)?;
    }
    let base = match repository.continue_from_head(&mut writer)? {
        Some(head) => head,
        None => commit(&mut writer, CommitText::of_baseline())?,
    };
    let commits: Vec<String> = layers
        .iter()
        .map(|layer| commit_layer(&mut writer, layer))
        .collect::<Result<_>>()?;
    writer.finish()?;
    repository.create_branch(name, commits.last().unwrap_or(&base))?;
    if is_new {
        repository.create_index()?;
        // Not git's checkout, which would convert line ends as the user's settings say.
        write_tree(&mut output, &working, &files)?;
    }
    output.keep();
    Ok(Branch {
        name: name.to_owned(),
        base,
        commits,
    })
}

fn commit_layer(writer: &mut CommitWriter, layer: &ExportedLayer) -> Result<String> {
    // All removals come first, since one file may be renamed to another's old path.
    for (path, _) in layer.changes.iter().flat_map(|change| &change.old) {
        writer.set(path, None);
    }
    for (path, file) in layer.changes.iter().flat_map(|change| &change.new) {
        writer.add(path, file)?;
    }
    commit(writer, CommitText::of_layer(&layer.name, &layer.info))
}

/// Returns the new commit's id.
fn commit(writer: &mut CommitWriter, text: CommitText) -> Result<String> {
    Ok(writer.commit(&branch::as_committed_now(text)?)?.to_string())
}
