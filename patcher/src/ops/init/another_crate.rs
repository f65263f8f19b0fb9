//! `init --crate` in a fork that exists: adds the crate as one more baseline.
//!
//! It is mounted in a folder of its name. The baselines that the fork has stay where they are, so no patch
//! and no edit has to move.

use std::path::Path;

use toml_edit::{Table, value};

use crate::core::diagnostic::{Result, USAGE};
use crate::core::names::SETTINGS_FILE;
use crate::core::path::TreePath;
use crate::core::toml_edits;
use crate::snapshot::Snapshot;
use crate::sources::spec::{Baseline, Source, Steps};
use crate::sys::path;
use crate::workspace::ignore_rules::{self, Mirror};
use crate::workspace::patched_crates::{self, MANIFEST};
use crate::workspace::{Intent, Workspace};

pub struct Added {
    pub name: String,
    /// Where the tree has the crate, from the fork's folder.
    pub folder: String,
    /// Whether the `Cargo.toml` in the fork's folder now takes the crate from there.
    pub patches_the_project: bool,
}

/// `package` is written as `name@1.2.3`.
pub fn add(workspace: &Workspace, package: &str, is_public: bool) -> Result<Added> {
    let source = Source::of_crate(package).map_err(|why| {
        USAGE.error(why).help(
            "give the crate with the version that your project uses, as in `--crate NAME@1.2.3`",
        )
    })?;
    let name = package.split('@').next().unwrap_or_default();

    let (added, _) = workspace.transact(Intent::on_layers(&[]), |draft| {
        let (setup, before) = (draft.setup()?, draft.snapshot()?);
        before.check_lock()?;
        let mount = TreePath::known(name);
        refuse_if_taken(&before, name, &setup.tree_folder().join(name))?;

        let files = setup.provide(&source, &Steps::default(), None)?.folder;
        let mirror = Mirror {
            folder: &files,
            mount: Some(mount),
            is_layer: false,
        };
        let rules = ignore_rules::for_new_fork(&[mirror], Vec::new());
        let known = setup.settings.ignore.rules();
        // The rules for editors' leftovers cover the whole tree, and the fork has chosen those already.
        let rules = rules
            .iter()
            .filter_map(|rule| rule.as_str())
            .filter(|rule| rule.starts_with('/'));
        let ignore = known
            .iter()
            .map(String::as_str)
            .chain(rules.filter(|rule| !known.iter().any(|known| known == rule)));
        let ignore = Vec::from_iter(ignore.map(|rule| (Some(rule), rule)));

        let mut table = Table::from_iter([("name", name), ("crate", package), ("mount", name)]);
        table.extend(is_public.then_some(("public", true)));
        let first_name = match &setup.settings.baselines[0].source {
            Source::Crate { name, .. } => name,
            _ => setup.settings.baselines[0].name(),
        };
        let edited = setup.settings.document.edited(|document| {
            toml_edits::set_list(document, "ignore", &ignore);
            let tables = std::mem::take(&mut document["baseline"]).into_array_of_tables();
            let mut tables = tables.unwrap_or_default();
            // With several baselines, each needs a name.
            if let Some(first) = tables.get_mut(0) {
                first.entry("name").or_insert(value(first_name));
            }
            tables.push(table);
            document["baseline"] = tables.into();
        })?;
        draft.put_document(".", SETTINGS_FILE, Some(edited))?;

        let after = draft.snapshot()?;
        if after.lock.is_some() {
            draft.put_lock(&after.new_lock().with_excuses(after.rules.excuses.clone()))?;
        }

        let folder = format!("{}/{name}", setup.settings.tree);
        let builds_here = path::real_path(&setup.checks_folder()) == path::real_path(setup.root());
        let manifest = draft
            .files()
            .read_document(MANIFEST)?
            .filter(|_| builds_here);
        if let Some(manifest) = &manifest {
            patched_crates::add_patch(draft, manifest, name, &folder)?;
        }
        Ok(Added {
            name: name.to_owned(),
            folder,
            patches_the_project: manifest.is_some(),
        })
    })?;
    Ok(added)
}

/// Fails if the fork has the crate `name` already, or something else at `place`, where the tree would get it.
fn refuse_if_taken(fork: &Snapshot, name: &str, place: &Path) -> Result<()> {
    let is_it = |baseline: &Baseline| {
        baseline.name() == name
            || matches!(&baseline.source, Source::Crate { name: other, .. } if other == name)
    };
    let mut paths = fork.baseline.keys().chain(fork.layer_files.keys());
    let error = if fork.settings.baselines.iter().any(is_it) {
        USAGE
            .error(format!("the fork already has the baseline `{name}`"))
            .help("run `patcher rebase --onto NAME@VERSION` to move it to another version")
    } else if path::is_taken(place)
        || paths.any(|path| path.as_str().split('/').next() == Some(name))
    {
        USAGE
            .error(format!(
                "the tree already has a file or folder named `{name}`, which is where the crate \
                 would go"
            ))
            .help(
                "add a `[[baseline]]` table to `patcher.toml` with `name`, `crate` and a \
                 different folder as `mount`, then run `patcher lock`",
            )
    } else {
        return Ok(());
    };
    Err(error.in_file(SETTINGS_FILE).into())
}
