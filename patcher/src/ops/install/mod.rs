//! `install`: puts a pack's fork into a player's copy of the game, or takes it out again. It needs no fork.

mod kept;
mod plan;
mod record;
mod survey;

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use self::plan::Plan;
use self::record::{RECORD, Record};
use self::survey::{Place, survey};
use crate::core::diagnostic::{Code, Result, USAGE};
use crate::core::names::INSTALL_FOLDER;
use crate::core::path::TreePath;
use crate::core::shipping::decode::Decoder;
use crate::core::shipping::format::{Manifest, Pack, find_pack};
use crate::sys::feedback::Feedback;
use crate::sys::game_files::{self, GameOnDisk};
use crate::sys::write::NewFile;
use crate::sys::{Store, path, process};

const LEFT: Code = Code::problem("left-as-it-is");
const NOT_INSTALLED: Code = Code::problem("not-installed");

/// What happened to the files of the game's folder.
#[derive(Default, serde::Serialize)]
pub struct Changes {
    /// The fork's files that were written.
    pub written: Vec<TreePath>,
    /// The player's files that were in the way.
    pub kept_aside: Vec<TreePath>,
    /// The game's and the player's files that are back in their places.
    pub restored: Vec<TreePath>,
    /// The fork's files that were removed.
    pub removed: Vec<TreePath>,
    /// The files that should have changed, but were left as they are.
    pub left: Vec<TreePath>,
}

pub struct Report {
    /// The real path of the game's folder.
    pub folder: PathBuf,
    /// The name of the fork that is installed now.
    pub name: Option<String>,
    /// Whether a fork was installed there before, and its name.
    pub had_fork: bool,
    pub old_name: Option<String>,
    pub changes: Changes,
}

/// Returns the path of this program if it is an installer, that is, if it ends with a pack.
pub fn own_pack() -> Option<PathBuf> {
    let program = process::this_executable().ok()?;
    find_pack(&mut game_files::open(&program).ok()?)
        .ok()?
        .map(|_| program)
}

/// Opens the pack or the installer at `location`, and checks it.
pub fn open(location: &Path) -> Result<Pack<impl Read + Seek + use<>>> {
    if path::is_folder(location) {
        let error = USAGE.error(format!("{} is a folder, not a pack", location.display()));
        return Err(error
            .help(
                "give the pack first and the game's folder second, as in \
                 `patcher install PACK DIR`",
            )
            .into());
    }
    let named = |pack: Result<_>| {
        pack.map_err(|failure| failure.map(|error| error.in_file(location.display())))
    };
    named(Pack::open(game_files::open(location)?, location))
}

pub fn has_fork(folder: &Path) -> bool {
    path::exists(&folder.join(INSTALL_FOLDER).join(RECORD))
}

/// Whether `folder` has any of the files that the pack needs from the game.
pub fn looks_like_the_game(manifest: &Manifest, folder: &Path) -> bool {
    manifest
        .game
        .keys()
        .any(|name| path::is_file(&folder.join(name.as_str())))
}

pub fn install(pack: Pack<impl Read + Seek>, folder: &Path, feedback: &Feedback) -> Result<Report> {
    let (budget, manifest) = (pack.budget()?, &pack.manifest);
    change(folder, manifest, feedback, |plan, places| {
        let originals = places.iter().filter(|place| place.needed.is_some());
        let originals = originals
            .filter_map(|place| Some((place.name_in_pack.clone()?, place.original().0.to_owned())));
        // It closes the game's files when this returns. Windows cannot replace a file that is open.
        let mut decoder = Decoder::new(pack.bodies, GameOnDisk::new(originals.collect()), budget);
        let progress = feedback.progress("Installing", places.len());
        progress.wrap_iter(places.iter()).try_for_each(|place| {
            match place
                .name_in_pack
                .as_ref()
                .and_then(|name| manifest.files.get_key_value(name))
            {
                None => plan.release(place),
                Some((name, packed)) => plan.put(place, packed, |staged, mode| {
                    let mut file = NewFile::create(staged, mode)?;
                    decoder.decode(name, packed, |piece| file.append(piece))
                }),
            }
        })
    })
}

pub fn remove(folder: &Path, feedback: &Feedback) -> Result<Report> {
    // If the folder is there without a record, a removal was stopped at its very end.
    if path::is_folder(folder) && !path::exists(&folder.join(INSTALL_FOLDER)) {
        let error = NOT_INSTALLED.error(format!(
            "no fork is installed in {}",
            path::real_path(folder).display()
        ));
        return Err(error
            .help("give the path of the game's folder that you installed the fork into")
            .into());
    }
    change(folder, &Manifest::default(), feedback, |plan, places| {
        places.iter().try_for_each(|place| plan.release(place))
    })
}

/// Takes the game's `folder` from what is installed there to `manifest`, by the plan that `fill` makes.
/// It first finishes a command that was stopped there. If no fork is installed afterwards, nothing of
/// ours stays in the folder.
fn change(
    folder: &Path,
    manifest: &Manifest,
    feedback: &Feedback,
    fill: impl FnOnce(&mut Plan, &[Place]) -> Result<()>,
) -> Result<Report> {
    if !path::is_folder(folder) {
        let error = USAGE.error(format!("there is no folder {}", folder.display()));
        return Err(error
            .help("give the path of the folder that the game is installed in")
            .into());
    }
    let store = Store::open_named(&path::enter(folder)?, INSTALL_FOLDER, feedback)?;
    store.require_writable().map_err(|failure| {
        failure.map(|error| {
            error.help(
                "run this command as a user who is allowed to change the game's folder, such as \
                 an administrator",
            )
        })
    })?;
    let work = || {
        let (old, old_digest) = Record::read(&store)?.unzip();
        let old = old.unwrap_or_default();
        let places = survey(&store, &old, manifest)?;
        let mut plan = Plan::new(&store, &old, manifest.name.clone())?;
        fill(&mut plan, &places)?;
        Ok(Report {
            changes: plan.commit(old_digest, feedback)?,
            folder: store.root.clone(),
            name: manifest.name.clone(),
            had_fork: old_digest.is_some(),
            old_name: old.name,
        })
    };
    let outcome = work();
    store.remove_if_unused();
    outcome
}
