//! Writes the baseline and the layers as a branch of git commits, from raw bytes.

use std::path::Path;

use super::output::{Destination, OCCUPIED};
use super::write_tree;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::exchange::description;
use crate::core::exchange::write_mail::ExportedLayer;
use crate::core::layer_info::LayerInfo;
use crate::sys::git::branch;
use crate::sys::git::branch::BranchWriter;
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
            .error(format!("`{name}` cannot name a branch"))
            .help("choose another")
            .into());
    }
    let (working, files) = super::generate(workspace)?;
    let mut layers = super::exported_layers(workspace, &working.snapshot)?;
    super::load(&mut layers)?;
    let mut writer = if is_new {
        output.claim(".git")?;
        BranchWriter::in_new_repository(&output.folder, name)?
    } else {
        BranchWriter::open(&output.folder)?.ok_or_else(|| {
            let error = OCCUPIED.error(format!(
                "{} is neither empty nor a git repository",
                output.folder.display()
            ));
            error.help("name a new folder")
        })?
    };
    if writer.has_branch(name) {
        let error = OCCUPIED.error(format!("the repository already has a branch `{name}`"));
        return Err(error.help("name a new branch after the repository").into());
    }
    working
        .snapshot
        .baseline
        .iter()
        .try_for_each(|(path, entry)| writer.put(path, &entry.read()?))?;
    let base = match writer.continue_from_head()? {
        Some(head) => head,
        None => writer.commit(
            "Baseline\n",
            description::name_and_address(&LayerInfo::default()),
            None,
        )?,
    };
    let commits = layers
        .iter()
        .map(|layer| commit(&mut writer, layer))
        .collect::<Result<_>>()?;
    writer.finish(name, is_new)?;
    if is_new {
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

fn commit(writer: &mut BranchWriter, layer: &ExportedLayer) -> Result<String> {
    layer
        .changes
        .iter()
        .filter_map(|change| change.old.as_ref())
        .try_for_each(|(path, _)| writer.remove(path))?;
    layer
        .changes
        .iter()
        .filter_map(|change| change.new.as_ref())
        .try_for_each(|(path, file)| writer.put(path, file))?;
    let notes = layer
        .info
        .notes
        .as_ref()
        .map(|notes| format!("\n{}\n", notes.trim_end()));
    let message = format!(
        "{}\n{}",
        description::subject(&layer.info, &layer.name),
        notes.unwrap_or_default()
    );
    writer.commit(
        &message,
        description::name_and_address(&layer.info),
        layer.date.as_ref().map(description::git_time),
    )
}
