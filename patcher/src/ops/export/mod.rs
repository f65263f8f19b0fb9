//! Writes the fork out for other tools: as a tree, as mail patches, as a quilt series or as commits.

mod commits;
mod large;
mod layers;
mod output;

use std::path::Path;

pub use self::commits::export_commits;
use self::output::Destination;
use crate::core::diagnostic::{Code, Result, list_some};
use crate::core::exchange::file_change::Dialect;
use crate::core::exchange::write_mail::{ExportedLayer, Git};
use crate::core::exchange::{description, write_mail};
use crate::core::family::OnMiss;
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::sys::git::diff;
use crate::sys::read;
use crate::sys::state::Records;
use crate::sys::write;
use crate::sys::write::FileDate;
use crate::workspace::exported_copies;
use crate::workspace::working_copy::{WorkingCopy, all_layers};
use crate::workspace::{Workspace, rebase_record};

pub use self::layers::Alone;
use self::layers::exported_layers;

const LEFT_OUT: Code = Code::problem("export-incomplete");

/// The fork with all its layers and the mods of the last bootstrap, and the files that it makes.
fn generate(workspace: &Workspace) -> Result<(WorkingCopy, Records)> {
    rebase_record::refuse_if_under_way(&workspace.store)?;
    let setup = workspace.trusted_setup()?;
    let working = WorkingCopy::load(&setup, Some(all_layers(&setup)))?;
    working.snapshot.check_lock()?;
    let generation = working.blobs().generate(OnMiss::Skip, workspace.feedback)?;
    generation.require_applied()?;
    let generated = working
        .state
        .as_ref()
        .map_or(&generation.files, |state| &state.files);
    let edited = if working.tree.is_empty() {
        Vec::new()
    } else {
        working.edited(generated)?
    };
    if !edited.is_empty() {
        let warning = LEFT_OUT.warning(format!(
            "the export leaves out your unextracted edits in {}",
            list_some(edited)
        ));
        workspace
            .feedback
            .report(warning.help("to include them, run `patcher extract-patches` first"));
    }
    Ok((working, generation.files))
}

/// Gives the number of files.
pub fn export_tree(workspace: &Workspace, folder: &Path) -> Result<usize> {
    let mut output = Destination::new(&workspace.setup()?, folder)?;
    output.require_empty()?;
    let (working, files) = generate(workspace)?;
    write_tree(&mut output, &working, &files)?;
    let label = exported_copies::remember(&workspace.store, working.blobs(), &files)?;
    write::create_folders(&output.claim(&label)?)?;
    output.keep();
    Ok(files.len())
}

/// Writes a patch for each layer into `folder`, and gives their names. With `series`, that file lists them for quilt.
pub fn export_patches(
    workspace: &Workspace,
    folder: &Path,
    series: Option<&str>,
    alone: Option<Alone>,
) -> Result<Vec<String>> {
    let mut output = Destination::new(&workspace.setup()?, folder)?;
    let mut layers = exported_layers(workspace, &generate(workspace)?.0.snapshot, alone)?;
    let dialect = if series.is_some() {
        load(&mut layers)?;
        Dialect::Quilt
    } else {
        Dialect::Git
    };
    let mut names = Vec::new();
    for (layer, number) in layers.iter().zip(1..) {
        let name = file_name(layer, number, series, &names);
        let (git, streamed) = (
            Git {
                hunks: &diff::hunks,
                stat: &diff::stat,
            },
            large::Streamed::of(layer)?,
        );
        let mail = write_mail::write(layer, number, layers.len(), dialect, &git, &streamed.files);
        streamed.write(&mail, &output.claim(&name)?)?;
        names.push(name);
    }
    if let Some(series) = series {
        output.create(
            series,
            &File::regular(
                names
                    .iter()
                    .flat_map(|name| [name, "\n"])
                    .collect::<String>(),
            ),
            FileDate::now(),
        )?;
    }
    output.keep();
    Ok(names)
}

/// The name that the layer was imported under, if it can serve. In a folder of mail, the number gives the order.
fn file_name(
    layer: &ExportedLayer,
    number: usize,
    series: Option<&str>,
    taken: &[String],
) -> String {
    // Quilt ends a name at a space, and a line at a `#`.
    let is_awkward = |c: char| c.is_whitespace() || c == '#';
    let imported = layer
        .info
        .file
        .as_deref()
        .filter(|name| TreePath::parse(name).is_ok() && !name.contains(is_awkward));
    let is_free = |name: &&str| {
        series.is_some_and(|series| series != *name)
            && !taken.iter().any(|other| other.eq_ignore_ascii_case(name))
    };
    match imported {
        Some(name) if is_free(&name) => name.to_owned(),
        Some(name) => format!(
            "{}{number:04}-{}.patch",
            description::reroll_prefix(name),
            description::title_of_file(name)
        ),
        None => format!("{number:04}-{}.patch", layer.name.replace(is_awkward, "-")),
    }
}

/// For the formats that cannot take a large file piece by piece.
fn load(layers: &mut [ExportedLayer]) -> Result<()> {
    let changes = layers.iter_mut().flat_map(|layer| &mut layer.changes);
    let files = changes.flat_map(|change| change.old.iter_mut().chain(&mut change.new));
    read::load_all(files.map(|(_, file)| file))
}

fn write_tree(output: &mut Destination, working: &WorkingCopy, files: &Records) -> Result<()> {
    let date = FileDate::now();
    files.iter().try_for_each(|(path, record)| {
        let date = date.in_tree(working.snapshot.layer_files.contains_key(path));
        output.create(path.as_str(), &working.blobs().stored(record, path)?, date)
    })
}
