//! Looks at the player's folder before anything in it changes.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::kept::kept_name;
use super::record::{Installed, Owner, Record};
use crate::core::diagnostic::{Code, Diagnostic, Failure, Result, collect_all};
use crate::core::file::{Digest, Identity};
use crate::core::names::is_bookkeeping;
use crate::core::path::TreePath;
use crate::core::portability::{case_collisions, windows_objection};
use crate::core::shipping::BAD_PACK;
use crate::core::shipping::format::{GameFile, Manifest};
use crate::sys::journal::IN_THE_WAY;
use crate::sys::{Store, path, read};

const OTHER_GAME: Code = Code::problem("other-game-version");

/// One path in the game's folder that the old install or the new pack has to do with.
pub struct Place {
    pub path: TreePath,
    pub location: PathBuf,
    /// The file that lies there now.
    pub found: Option<Identity>,
    /// Whether anything lies there, if only a folder.
    pub is_taken: bool,
    /// What the old install wrote there.
    pub installed: Option<Installed>,
    /// Where a file that was replaced here is kept, and the digest of what lies there.
    pub kept_location: PathBuf,
    pub kept: Option<Digest>,
    /// The game's file that the new pack needs here.
    pub needed: Option<GameFile>,
    /// The new pack's name for this path, which may differ in case.
    pub name_in_pack: Option<TreePath>,
}

impl Place {
    pub fn found_digest(&self) -> Option<Digest> {
        self.found.map(|found| found.digest)
    }

    /// Whether the old install still has this place, because its file is there as it wrote it. If that
    /// is missing and was one of the game's, an update may have removed it. A file that the game has
    /// taken over unchanged is the game's.
    pub fn is_ours(&self) -> bool {
        let is_the_games = |found| self.needed.is_some_and(|needed| needed.digest == found);
        self.installed
            .is_some_and(|installed| match self.found_digest() {
                Some(found) => found == installed.digest && !is_the_games(found),
                None => !self.is_taken && !matches!(installed.replaced, Some(Owner::Game(_))),
            })
    }

    /// Returns the location and the digest of the file that would lie here without the fork.
    pub fn original(&self) -> (&Path, Option<Digest>) {
        match self.is_ours() {
            true => (&self.kept_location, self.kept),
            false => (&self.location, self.found_digest()),
        }
    }

    /// Returns an error unless the game's file here is the one that the pack needs.
    fn mismatch(&self) -> Result<Option<Diagnostic>> {
        let (Some(needed), (location, digest)) = (self.needed, self.original()) else {
            return Ok(None);
        };
        let size = read::mode_and_size(location)?.map(|(_, size)| size);
        let reinstall = "get the release of the fork that was made for your version of the game. \
            If you or a mod changed this file, put the original back and try again";
        let (message, help) = match digest {
            Some(digest) if (digest, size) == (needed.digest, Some(needed.size)) => {
                return Ok(None);
            }
            None => (
                "the fork needs this file from the game, but it is missing",
                "check that this is the game's folder, and that the game is completely installed",
            ),
            Some(_) if self.installed.is_some() && !self.is_ours() => (
                "this file has changed since the fork was installed",
                "if the game was updated, get the release of the fork for the new version. If you \
                 edited the file, remove the fork with `--remove`. That keeps your file, and puts the game's \
                 original beside it with `.before-fork` added to its name. Give the original its name back, \
                 then install again",
            ),
            Some(_) => (
                "this file differs from the one in the version of the game that the fork was made for",
                reinstall,
            ),
        };
        Ok(Some(
            OTHER_GAME.error(message).in_file(&self.path).help(help),
        ))
    }
}

/// Hashes every file that matters. Fails if the game is not the one that `manifest` needs, or if a
/// file could not be written without leaving the game's folder.
pub fn survey(store: &Store, record: &Record, manifest: &Manifest) -> Result<Vec<Place>> {
    let names = Vec::from_iter(
        manifest
            .files
            .keys()
            .chain(manifest.game.keys())
            .collect::<BTreeSet<_>>(),
    );
    refuse_bad_names(store, &names)?;
    // Where case is ignored, a new pack's `Fork.dll` is the old one's `fork.dll`.
    let recorded = record.files.keys();
    let spellings: BTreeMap<String, &TreePath> = match store.ignores_case() {
        true => recorded
            .map(|path| (path.as_str().to_lowercase(), path))
            .collect(),
        false => BTreeMap::new(),
    };
    let mut paths: BTreeMap<&TreePath, Option<&TreePath>> =
        record.files.keys().map(|path| (path, None)).collect();
    for name in names {
        paths.insert(
            spellings
                .get(&name.as_str().to_lowercase())
                .unwrap_or(&name),
            Some(name),
        );
    }
    refuse_links(store, record.files.keys().chain(manifest.files.keys()))?;

    let look = |(path, name): (&TreePath, Option<&TreePath>)| {
        let location = store.root.join(path.as_str());
        let kept_location = store.folder.join(kept_name(path).as_str());
        Ok(Place {
            path: path.clone(),
            found: read::identity_at(&location)?,
            is_taken: path::is_taken(&location),
            installed: record.files.get(path).copied(),
            kept: read::digest_at(&kept_location)?,
            needed: name.and_then(|name| manifest.game.get(name)).copied(),
            name_in_pack: name.cloned(),
            location,
            kept_location,
        })
    };
    let places = collect_all(paths.into_par_iter().map(look).collect::<Vec<_>>())?;
    let mut needed = places
        .iter()
        .filter(|place| place.needed.is_some())
        .peekable();
    if let Some(&first) = needed.peek()
        && needed.all(|place| place.original().1.is_none())
        && record.files.is_empty()
    {
        let error = OTHER_GAME.error(format!("the game is not in {}", store.root.display()));
        return Err(error
            .in_file(&first.path)
            .help(format!(
                "give the path of the game's folder, which is the folder that contains `{}`",
                first.path
            ))
            .into());
    }
    let mismatches = collect_all(places.iter().map(Place::mismatch))?;
    Failure::unless_empty(mismatches.into_iter().flatten().collect()).map(|()| places)
}

/// A file in one of our own folders could pass for a journal, which may name any place to write to.
fn refuse_bad_names(store: &Store, names: &[&TreePath]) -> Result<()> {
    let is_reserved = |name: &TreePath| {
        // A disk may know a folder by other names too, such as `PATCHE~1`.
        let top = name.folders().next().unwrap_or(name.as_str());
        let real = path::real_path(&store.root.join(top));
        let real_name = real.file_name().unwrap_or_default().to_string_lossy();
        name.as_str()
            .split('/')
            .chain([&*real_name])
            .any(is_bookkeeping)
    };
    let mut objections: Vec<(&TreePath, String)> = Vec::new();
    for &name in names {
        match windows_objection(name).filter(|_| cfg!(windows)) {
            Some(why) => objections.push((
                name,
                format!("Windows does not allow that name, since {why}"),
            )),
            None if is_reserved(name) => objections.push((
                name,
                "that name is reserved for patcher's own files".to_owned(),
            )),
            None => {}
        }
    }
    if store.ignores_case() {
        let twins = case_collisions(names.iter().copied()).into_iter();
        objections.extend(twins.map(|(other, name)| {
            (
                name,
                format!("this disk treats that name as the same as `{other}`"),
            )
        }));
    }
    let errors = objections.into_iter().map(|(name, why)| {
        let error = BAD_PACK.error(format!(
            "the pack contains a file named `{name}`, but {why}"
        ));
        error.help("report this to the fork's authors")
    });
    Failure::unless_empty(errors.collect())
}

fn refuse_links<'a>(store: &Store, written: impl Iterator<Item = &'a TreePath>) -> Result<()> {
    let folders: BTreeSet<&str> = written.flat_map(TreePath::folders).collect();
    let links = folders
        .into_iter()
        .filter(|folder| path::is_link(&store.root.join(folder)));
    let errors = links.map(|link| {
        let error = IN_THE_WAY
            .error("the fork has files in this folder, but the folder is a link to somewhere else");
        error
            .in_file(link)
            .help("replace the link with the real folder, then try again")
    });
    Failure::unless_empty(errors.collect())
}
