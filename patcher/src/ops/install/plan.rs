//! Decides what happens at each path, and stages that in a transaction.
//!
//! Installing, replacing and removing are one job: to go from what the record lists to what the new
//! pack lists. To remove a fork is to install a pack without files.

use std::path::Path;

use super::kept::{self, kept_name};
use super::record::{Installed, Owner, RECORD, Record};
use super::survey::Place;
use super::{Changes, LEFT};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::file::{Digest, File, Mode};
use crate::core::names::INSTALL_FOLDER;
use crate::core::path::TreePath;
use crate::core::shipping::format::PackedFile;
use crate::sys::checksummed::Checksummed;
use crate::sys::feedback::Feedback;
use crate::sys::journal::{Target, Transaction};
use crate::sys::{Store, path, write};

pub struct Plan<'a> {
    store: &'a Store,
    transaction: Transaction<'a>,
    old: &'a Record,
    new: Record,
    changes: Changes,
    warnings: Vec<Diagnostic>,
}

impl<'a> Plan<'a> {
    /// `name` is that of the fork that is being installed.
    pub fn new(store: &'a Store, old: &'a Record, name: Option<String>) -> Result<Self> {
        Ok(Self {
            store,
            transaction: Transaction::begin(store)?,
            old,
            new: Record {
                name,
                ..Record::default()
            },
            changes: Changes::default(),
            warnings: Vec::new(),
        })
    }

    /// Puts the pack's `file` at `place`. `make` creates it at the given path, with the given mode.
    pub fn put(
        &mut self,
        place: &Place,
        file: &PackedFile,
        make: impl FnOnce(&Path, Mode) -> Result<()>,
    ) -> Result<()> {
        let (path, found) = (&place.path, place.found_digest());
        let owner = place
            .needed
            .map_or(Owner::Player, |needed| Owner::Game(needed.digest));
        // A file that is kept must not stay in its place too, since both names would be one file.
        let mut is_displaced = false;
        let replaced = match place.installed {
            Some(old) if place.is_ours() => place.needed.map_or(old.replaced, |_| Some(owner)),
            Some(old) if owner == Owner::Player && found == Some(file.digest) => old.replaced,
            Some(old) if owner == Owner::Player && place.is_taken => {
                self.leave(
                    place,
                    "to get the fork's version, move this file elsewhere and install again",
                );
                self.note_installed(path, old);
                return Ok(());
            }
            _ => {
                self.keep(place)?;
                is_displaced = true;
                self.changes.kept_aside.extend(
                    found
                        .filter(|_| owner == Owner::Player)
                        .map(|_| path.clone()),
                );
                found.map(|_| owner)
            }
        };
        self.note_installed(
            path,
            Installed {
                digest: file.digest,
                replaced,
            },
        );
        // A pack that was made on Windows knows no run bits, so a replaced program keeps its own.
        let is_program = place
            .found
            .is_some_and(|found| found.mode == Mode::Executable);
        let is_executable = file.is_executable && self.store.knows_run_bits;
        if is_displaced || found != Some(file.digest) || is_executable && !is_program {
            let mode = if is_executable || is_program {
                Mode::Executable
            } else {
                Mode::Regular
            };
            self.stage(path, found, Some(file.digest), |staged| make(staged, mode))?;
            self.changes.written.push(path.clone());
        }
        Ok(())
    }

    /// Gives `place` back as it was before the old install, since the new pack has no file for it.
    pub fn release(&mut self, place: &Place) -> Result<()> {
        let (Some(old), path, found) = (place.installed, &place.path, place.found_digest()) else {
            return Ok(());
        };
        if !place.is_ours() {
            // A shop that repairs the game puts the original back by itself.
            if place.needed.is_none() && (found.is_none() || found != place.kept) {
                self.leave(
                    place,
                    "you need not do anything if the game updated or saved this file. If you \
                     edited it yourself, check it, because it may still contain changes from the \
                     fork",
                );
            }
            if is_outdated(place) {
                self.stage_kept(place, None)?;
            }
        } else if matches!(old.replaced, Some(Owner::Game(digest)) if place.kept != Some(digest)) {
            let warning = LEFT.warning(format!(
                "the game's original version of this file cannot be put back, because its backup \
                 in `{INSTALL_FOLDER}` is damaged or missing"
            ));
            self.warnings.push(
                warning
                    .in_file(path)
                    .help("repair or reinstall the game to get the original file back"),
            );
            self.changes.left.push(path.clone());
        } else if place.kept.is_some() {
            self.stage(path, found, place.kept, |staged| {
                write::duplicate(&place.kept_location, staged)
            })?;
            self.changes.restored.push(path.clone());
        } else if found.is_some() {
            self.stage(path, found, None, |_| Ok(()))?;
            self.changes.removed.push(path.clone());
        }
        Ok(())
    }

    /// Makes all changes as one step. `old_digest` is that of the old record's file.
    pub fn commit(mut self, old_digest: Option<Digest>, feedback: &Feedback) -> Result<Changes> {
        let record = (!self.new.files.is_empty()).then(|| File::regular(self.new.seal()));
        let new_digest = record.as_ref().map(|file| file.content.digest());
        if new_digest != old_digest {
            let target = Target {
                folder: INSTALL_FOLDER,
                path: &TreePath::known(RECORD),
                old: old_digest,
            };
            let make = |staged: &Path| {
                record
                    .iter()
                    .try_for_each(|file| write::create(staged, file))
            };
            self.transaction.stage_made(&target, new_digest, make)?;
        }
        self.transaction.commit(None)?;
        feedback.sift(self.warnings)?;
        kept::clear_away(self.store, &self.new.files, &mut self.changes, feedback);
        Ok(self.changes)
    }

    fn leave(&mut self, place: &Place, help: &str) {
        let warning = LEFT
            .warning("this file has changed since the fork was installed, so it is left as it is");
        self.warnings.push(warning.in_file(&place.path).help(help));
        self.changes.left.push(place.path.clone());
    }

    fn note_installed(&mut self, path: &TreePath, installed: Installed) {
        let new_folders: Vec<String> = path
            .folders()
            .filter(|folder| self.is_new(folder))
            .map(str::to_owned)
            .collect();
        self.new.new_folders.extend(new_folders);
        self.new.files.insert(path.clone(), installed);
    }

    /// Whether `folder` is one that an install has made, or is going to make.
    fn is_new(&self, folder: &str) -> bool {
        self.old.new_folders.contains(folder) || !path::is_folder(&self.store.root.join(folder))
    }

    /// Keeps the file that lies at `place` now, if there is one. What was kept before makes way for it.
    fn keep(&mut self, place: &Place) -> Result<()> {
        if place.kept.is_some() && place.kept != place.found_digest() && !is_outdated(place) {
            let (beside, warning) = kept::name_beside(self.store, &place.path);
            self.stage(&beside, None, place.kept, |staged| {
                write::duplicate(&place.kept_location, staged)
            })?;
            self.warnings.push(warning);
            self.changes.restored.push(beside);
        }
        self.stage_kept(place, place.found_digest())
    }

    fn stage_kept(&self, place: &Place, new: Option<Digest>) -> Result<()> {
        if new == place.kept {
            return Ok(());
        }
        let target = Target {
            folder: INSTALL_FOLDER,
            path: &kept_name(&place.path),
            old: place.kept,
        };
        // A second name for the same file costs no copy, and keeps its date and permissions.
        self.transaction.stage_made(&target, new, |staged| {
            write::duplicate(&place.location, staged)
        })
    }

    /// Stages a change of the game's folder. The journal removes the folders that a removal leaves
    /// empty, up to the target's folder, so that is the deepest one which the player had.
    fn stage(
        &self,
        path: &TreePath,
        old: Option<Digest>,
        new: Option<Digest>,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let folder = path
            .folders()
            .take_while(|folder| !self.is_new(folder))
            .last();
        let below = &path.as_str()[folder.map_or(0, |folder| folder.len() + 1)..];
        let target = Target {
            folder: folder.unwrap_or("."),
            path: &TreePath::known(below),
            old,
        };
        self.transaction.stage_made(&target, new, make)
    }
}

/// Whether the kept file is the game's, and the pack shows that its place holds the game's newer one.
fn is_outdated(place: &Place) -> bool {
    place.needed.is_some()
        && matches!(
            place.installed.and_then(|old| old.replaced),
            Some(Owner::Game(_))
        )
}
