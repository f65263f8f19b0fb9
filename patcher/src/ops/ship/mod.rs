//! `ship`: writes a pack, or an installer, that turns a player's copy of the game into the fork.

mod changes;
mod inputs;
mod leaks;
mod output;

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use self::changes::Comparison;
use self::inputs::{BuiltFolder, GameSource};
use self::leaks::ClosedSource;
use self::output::Output;
use crate::core::diagnostic::{IoContext, Result, collect_all};
use crate::core::file::Mode;
use crate::core::path::TreePath;
use crate::core::shipping::decode::Decoder;
use crate::core::shipping::encode::{CANNOT_SHIP, Encoded, Encoder};
use crate::core::shipping::format::{self, GameFile, Manifest, Pack};
use crate::core::shipping::game_index::{FileIndex, GameIndex};
use crate::sys::feedback::Feedback;
use crate::sys::game_files::{self, GameOnDisk, Listed};
use crate::sys::read;
use crate::workspace::Workspace;

type Files = BTreeMap<TreePath, Listed>;

pub struct Options {
    pub output: PathBuf,
    pub game: Option<PathBuf>,
    pub built: Option<PathBuf>,
    pub is_installer: bool,
    /// The patcher that becomes the installer. The default is this one.
    pub program: Option<PathBuf>,
}

pub struct Shipped {
    pub manifest: Manifest,
    /// The size of the file that was written.
    pub size: u64,
    /// How many built files the game already has.
    pub unchanged: usize,
    /// The zip files that players get with the same entries as the build's, but with other bytes.
    pub recompressed: Vec<TreePath>,
}

pub fn ship(workspace: Workspace, options: &Options, feedback: &Feedback) -> Result<Shipped> {
    let setup = workspace.trusted_setup()?;
    let output = Output::prepare(options)?;
    let game = GameSource::find(&setup, options.game.as_deref())?;
    let built = BuiltFolder::find(&setup, options.built.as_deref())?;
    let (settings, closed) = (setup.settings.clone(), ClosedSource::of(&setup)?);
    // Building and comparing are slow, and the user's other commands need not wait for them.
    drop(setup);
    drop(workspace);

    let (mut built, _lock) = built.list(&settings, feedback)?;
    let mut game = game.list(&built)?;
    for files in [&mut built, &mut game.files] {
        files.retain(|_, file| !output.is_at(&file.location));
    }
    let changes = Comparison::between(&game.files, &built)?;
    let readable = game
        .files
        .iter()
        .filter(|(_, file)| file.mode != Mode::Link);
    let readable: Vec<_> = readable.collect();
    let index = index_game(&readable, feedback)?;
    let locations = readable
        .iter()
        .map(|&(path, file)| (path.clone(), file.location.clone()));
    let locations = BTreeMap::from_iter(locations);
    let encoder = Encoder::new(index, GameOnDisk::new(locations.clone()));
    let encoded = encode_files(&changes.shipped, encoder, &closed, feedback)?;
    closed.check()?;

    let tag = settings.markers.as_ref().map(|markers| &markers.tags[0]);
    let mut manifest = Manifest {
        name: settings.ship.name.as_ref().or(tag).cloned(),
        game: needed_files(&game.files, &changes, &encoded)?,
        files: BTreeMap::new(),
    };
    let (mut bodies, mut recompressed) = (Vec::new(), Vec::new());
    for (path, file) in changes.shipped.keys().zip(encoded) {
        recompressed.extend(file.is_recompressed.then(|| path.clone()));
        manifest.files.insert(path.clone(), file.file);
        bodies.push(file.body);
    }
    leaks::check_use_of_the_game(&manifest, feedback)?;
    let pack = format::assemble(&manifest, bodies);
    prove(&pack, GameOnDisk::new(locations), &options.output)?;
    Ok(Shipped {
        size: output.write(&pack)?,
        manifest,
        unchanged: changes.unchanged.len(),
        recompressed,
    })
}

fn index_game(files: &[(&TreePath, &Listed)], feedback: &Feedback) -> Result<GameIndex> {
    let size = files.iter().map(|(_, file)| file.size).sum();
    let progress = feedback.progress("Reading", files.len());
    let indexed = files.par_iter().enumerate().map(|(number, (_, file))| {
        let index = FileIndex::of(&mut game_files::open(&file.location)?, number, size);
        progress.inc(1);
        index.cannot("read", &file.location)
    });
    let indexed = collect_all(indexed.collect::<Vec<_>>())?;
    let paths = files.iter().map(|&(path, _)| path.clone());
    Ok(GameIndex::new(paths.collect(), indexed))
}

fn encode_files(
    files: &Files,
    encoder: Encoder<GameOnDisk>,
    closed: &ClosedSource,
    feedback: &Feedback,
) -> Result<Vec<Encoded>> {
    let progress = feedback.progress("Comparing", files.len());
    let encoded = files.par_iter().map(|(path, file)| {
        let bytes = read::bytes(&file.location, file.mode, file.size)?;
        let encoded = encoder.encode(path, bytes, file.mode == Mode::Executable, |new, old| {
            closed.note(path, new, old)
        });
        progress.inc(1);
        encoded
    });
    collect_all(encoded.collect::<Vec<_>>())
}

/// Returns the game's files that the pack replaces or draws on. If there is none, the largest unchanged
/// file stands in, so that an install can still tell the game's folder from any other.
fn needed_files(
    game: &Files,
    changes: &Comparison,
    encoded: &[Encoded],
) -> Result<BTreeMap<TreePath, GameFile>> {
    let replaced = changes
        .shipped
        .keys()
        .filter(|path| game.contains_key(*path));
    let sources = encoded.iter().flat_map(|each| &each.file.sources);
    let mut needed: std::collections::BTreeSet<&TreePath> = replaced.chain(sources).collect();
    if needed.is_empty() {
        needed.extend(changes.unchanged.iter().max_by_key(|&path| game[path].size));
    }
    let describe = |path: &TreePath| {
        let Listed { location, size, .. } = &game[path];
        let digest = read::digest_at(location)?;
        let digest = digest
            .ok_or(std::io::ErrorKind::NotFound.into())
            .cannot("read", location)?;
        Ok((
            path.clone(),
            GameFile {
                size: *size,
                digest,
            },
        ))
    };
    needed.into_par_iter().map(describe).collect()
}

/// Unpacks `pack` as an install would, which checks each file against the hash of the built one.
fn prove(pack: &[u8], game: GameOnDisk, name: &Path) -> Result<()> {
    let unpack = || {
        let pack = Pack::open(Cursor::new(pack), name)?;
        let budget = pack.budget()?;
        let mut decoder = Decoder::new(pack.bodies, game, budget);
        let mut files = pack.manifest.files.iter();
        files.try_for_each(|(path, file)| decoder.decode(path, file, |_| Ok(())))
    };
    unpack().map_err(|failure| {
        failure.map(|cause| {
            let error = CANNOT_SHIP.error(format!(
                "players would not be able to install this pack: {}",
                cause.message
            ));
            let notes = cause.notes.into_iter();
            notes.fold(error, |error, note| error.note(note)).help(
                "if a file exceeds a limit, leave it out with `include` under `[ship]`. If the \
                 game's files changed while this command ran, try again",
            )
        })
    })
}
