//! The baseline that `--onto` names.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::record::Shelf;
use crate::diagnostic::{Result, USAGE, list_some};
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::{Entry, Listing, Role, Scan};
use crate::fork::Fork;
use crate::model::path::TreePath;
use crate::settings::baseline::Baseline;
use crate::settings::folder::real_path;

#[derive(Clone, Serialize, Deserialize)]
pub struct Target {
    /// The baseline's name.
    pub name: String,
    kind: Kind,
}

#[derive(Clone, Serialize, Deserialize)]
enum Kind {
    /// The baseline's own folder without these files, and with those of [`Shelf::New`].
    Folder { removed: Vec<TreePath> },
}

/// The index of the baseline of that name, or of the only one.
pub fn choose(fork: &Fork, name: Option<&str>) -> Result<usize> {
    let baselines = &fork.settings.baselines;
    let (found, message) = match name {
        Some(name) => {
            (baselines.iter().position(|baseline| baseline.name() == name), format!("there is no baseline `{name}`"))
        }
        None => ((baselines.len() == 1).then_some(0), "the fork has several baselines".to_owned()),
    };
    let help = format!("pass `--name` with one of {}", list_some(baselines.iter().map(Baseline::name)));
    found.ok_or_else(|| USAGE.error(message).help(help).into())
}

fn differs(old: Option<&Entry>, new: &Entry) -> bool {
    old.is_none_or(|old| (old.mode, old.facts.digest) != (new.mode, new.facts.digest))
}

impl Target {
    /// Reads `--onto`, given in the folder `from`. `listing` goes from the baseline's files to the target's.
    pub fn open(fork: &Fork, baseline: &Baseline, onto: &str, from: &Path, listing: &mut Listing) -> Result<Self> {
        let new = scan_folder(fork, baseline, onto, &real_path(&from.join(onto)))?;
        let changed = new.par_iter().filter(|(path, entry)| differs(listing.get(*path), entry));
        changed.try_for_each(|(path, entry)| Shelf::New.put(fork, path, &entry.read()?))?;
        let removed = listing.keys().filter(|path| !new.contains_key(*path)).cloned().collect();
        let target = Self { name: baseline.name().to_owned(), kind: Kind::Folder { removed } };
        target.apply(fork, listing).map(|()| target)
    }

    /// Turns the listing of the baseline as the settings name it into the target's.
    pub fn apply(&self, fork: &Fork, listing: &mut Listing) -> Result<()> {
        let Kind::Folder { removed } = &self.kind;
        removed.iter().for_each(|path| drop(listing.remove(path)));
        Shelf::New.list(fork).map(|changed| listing.extend(changed))
    }

    /// Stages what makes the settings name the target. `current` is what they name now.
    pub fn stage(&self, fork: &Fork, current: &Listing, transaction: &Transaction) -> Result<()> {
        let baseline = &fork.settings.baselines[choose(fork, Some(&self.name))?];
        let Kind::Folder { removed } = &self.kind;
        let Some(folder) = baseline.folder() else { return Ok(()) };
        let mount = baseline.mount.as_ref().map_or(0, |mount| mount.as_str().len() + 1);
        let changed = Shelf::New.list(fork)?;
        removed.par_iter().chain(changed.par_iter().map(|(path, _)| path)).try_for_each(|path| {
            transaction.stage(&Change {
                folder: folder.as_str(),
                path: &TreePath::parse(&path.as_str()[mount..]).expect("the end of a valid path is valid"),
                old: current.get(path).map(|entry| entry.facts.digest),
                new: changed.get(path).map(Entry::read).transpose()?.as_ref(),
                is_precious: true,
            })
        })
    }
}

fn scan_folder(fork: &Fork, baseline: &Baseline, name: &str, folder: &Path) -> Result<Listing> {
    let refuse = |why: &str| {
        Err(USAGE.error(format!("`{name}` {why}")).help("give `--onto` a folder that holds the new release").into())
    };
    if !folder.is_dir() {
        return refuse("is not a folder");
    }
    let own = baseline.folder().filter(|own| own.resolve(fork.root()) != folder);
    let mut written = fork.settings.layers.iter().chain([&fork.settings.tree]).chain(own);
    let overlaps = |other: &Path| other.starts_with(folder) || folder.starts_with(other);
    if let Some(other) = written.find(|other| overlaps(&other.resolve(fork.root()))) {
        return refuse(&format!("holds or lies inside `{other}`, which the rebase changes"));
    }
    let scan =
        Scan { folder, name, role: Role::Baseline, mount: baseline.mount.as_ref(), ignore: &fork.settings.ignore };
    let listing = scan.run(&fork.store)?;
    if listing.is_empty() { refuse("holds no files") } else { Ok(listing) }
}
