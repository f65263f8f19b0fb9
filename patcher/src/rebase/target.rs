//! The baseline that `--onto` names.

use std::path::Path;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::STALE;
use super::record::Shelf;
use crate::diagnostic::{Result, USAGE, list_some};
use crate::disk::journal::{Change, Transaction};
use crate::disk::scan::{Entry, Listing, Role};
use crate::fork::lockfile::Lock;
use crate::fork::{Fork, stage_kept_file};
use crate::model::path::TreePath;
use crate::settings;
use crate::settings::baseline::{Baseline, Source};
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
    /// Another `rev` of its repository, and the commit that this stood for when the rebase began.
    Revision { rev: String, commit: String },
    /// As in `name@1.2.3`.
    Crate(String),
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
        let kind = match &baseline.source {
            Source::Path(_) => {
                let new = scan_folder(fork, baseline, onto, &real_path(&from.join(onto)))?;
                let changed = new.par_iter().filter(|(path, entry)| differs(listing.get(*path), entry));
                changed.try_for_each(|(path, entry)| Shelf::New.put(fork, path, &entry.read()?))?;
                Kind::Folder { removed: listing.keys().filter(|path| !new.contains_key(*path)).cloned().collect() }
            }
            Source::Git { location, .. } => {
                Kind::Revision { rev: onto.to_owned(), commit: fork.fetcher().latest_commit(location, onto)? }
            }
            Source::Crate { name, .. } => {
                Kind::Crate(if onto.contains('@') { onto.to_owned() } else { format!("{name}@{onto}") })
            }
            Source::Archive { .. } | Source::Command { .. } => {
                let error = USAGE.error(format!("`--onto` cannot name a new release of `{}`", baseline.name()));
                return Err(error.help("put it in `patcher.toml`, and run `patcher rebase` without `--onto`").into());
            }
        };
        let target = Self { name: baseline.name().to_owned(), kind };
        target.apply(fork, listing).map(|()| target)
    }

    /// The source that the settings are to name, and its commit.
    fn source(&self, baseline: &Baseline) -> Result<(Source, Option<String>)> {
        Ok(match (&self.kind, &baseline.source) {
            (Kind::Folder { .. }, Source::Path(_)) => (baseline.source.clone(), None),
            (Kind::Revision { rev, commit }, Source::Git { location, .. }) => {
                (Source::Git { location: location.clone(), rev: rev.clone() }, Some(commit.clone()))
            }
            (Kind::Crate(package), Source::Crate { .. }) => {
                let help = "give `--onto` a version, as in `1.2.3`";
                (Source::of_crate(package).map_err(|why| USAGE.error(why).help(help))?, None)
            }
            _ => {
                let error =
                    STALE.error(format!("`{}` has become another kind of baseline since the rebase began", self.name));
                return Err(error.help("undo that change, or run `patcher rebase --abort`").into());
            }
        })
    }

    /// Turns the listing of the baseline as the settings name it into the target's.
    pub fn apply(&self, fork: &Fork, listing: &mut Listing) -> Result<()> {
        let baseline = &fork.settings.baselines[choose(fork, Some(&self.name))?];
        let (source, commit) = self.source(baseline)?;
        if let Kind::Folder { removed } = &self.kind {
            removed.iter().for_each(|path| drop(listing.remove(path)));
            return Shelf::New.list(fork).map(|changed| listing.extend(changed));
        }
        let folder = fork.fetcher().fetch(&source, commit.as_deref())?;
        list(fork, &folder, &self.name, baseline.mount.as_ref()).map(|fetched| *listing = fetched)
    }

    /// Makes `lock`, which was worked out from the settings, name the target.
    pub fn pin(&self, fork: &Fork, lock: &mut Lock) -> Result<()> {
        let index = choose(fork, Some(&self.name))?;
        let locked = &mut lock.baselines[index];
        (locked.source, locked.commit) = self.source(&fork.settings.baselines[index])?;
        Ok(())
    }

    /// Stages what makes the settings name the target. `current` is what they name now.
    pub fn stage(&self, fork: &Fork, current: &Listing, transaction: &Transaction) -> Result<()> {
        let index = choose(fork, Some(&self.name))?;
        let (key, text) = match &self.kind {
            Kind::Folder { removed } => {
                return stage_folder(fork, &fork.settings.baselines[index], removed, current, transaction);
            }
            Kind::Revision { rev, .. } => ("rev", rev),
            Kind::Crate(package) => ("crate", package),
        };
        let edited = fork.document.edited(|document| {
            if let Some(value) = document["baseline"][index][key].as_value_mut() {
                let comments = value.decor().clone();
                *value = text.into();
                *value.decor_mut() = comments;
            }
        })?;
        stage_kept_file(transaction, fork.root(), ".", settings::FILE, Some(edited))
    }
}

fn stage_folder(
    fork: &Fork,
    baseline: &Baseline,
    removed: &[TreePath],
    current: &Listing,
    transaction: &Transaction,
) -> Result<()> {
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

/// The files of a baseline that lies in `folder`, by their paths in the tree.
pub fn list(fork: &Fork, folder: &Path, name: &str, mount: Option<&TreePath>) -> Result<Listing> {
    fork.scan(folder, name, Role::Baseline, mount).run(&fork.store)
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
    let listing = list(fork, folder, name, baseline.mount.as_ref())?;
    if listing.is_empty() { refuse("holds no files") } else { Ok(listing) }
}
