//! Finds the two sides that a pack is made from: the game as players have it, and the fork's build.

use std::path::{Path, PathBuf};

use super::Files;
use crate::core::diagnostic::{Diagnostic, Failure, Result, USAGE};
use crate::core::names::INSTALL_FOLDER;
use crate::core::path::TreePath;
use crate::core::shipping::encode::CANNOT_SHIP;
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::sys::build_copy::{BuildFolder, CopyName};
use crate::sys::feedback::Feedback;
use crate::sys::game_files::{self, Listed};
use crate::sys::scratch::Scratch;
use crate::sys::unpack::Unpacker;
use crate::sys::{archive, path, read};
use crate::workspace::build::clean::CleanBuild;
use crate::workspace::build::scratch_fork::Artefacts;
use crate::workspace::build::unextracted::warn_of_unextracted_edits;

fn setting_error(setup: &Setup, key: &str, message: String) -> Diagnostic {
    setup.settings.document.key("ship").key(key).error(message)
}

pub struct GameSource {
    location: PathBuf,
    /// Where to unpack it, if it is a file.
    scratch: Option<Scratch>,
}

pub struct GameFiles {
    pub files: Files,
    _unpacked: Option<Scratch>,
}

impl GameSource {
    /// `given` is the path from the command line.
    pub fn find(setup: &Setup, given: Option<&Path>) -> Result<Self> {
        let help = "pass `--game` with the path of the game as players have it, or set `game` \
            under `[ship]` in `patcher.toml`";
        let (location, missing) = match (given, &setup.settings.ship.game) {
            (Some(given), _) => (
                given.to_owned(),
                USAGE.error(format!("there is no game at {}", given.display())),
            ),
            (None, Some(written)) => {
                let error = |why: &str| {
                    setting_error(setup, "game", format!("the game's path `{written}` {why}"))
                };
                let expanded = path::expand(written).map_err(|why| error(&why).help(help))?;
                (
                    path::resolve(setup.root(), expanded),
                    error("does not exist"),
                )
            }
            (None, None) => {
                return Err(USAGE
                    .error("`patcher.toml` does not say where to find the game as players have it")
                    .help(help)
                    .into());
            }
        };
        if !path::exists(&location) {
            return Err(missing.help(help).into());
        }
        if path::exists(&location.join(INSTALL_FOLDER)) {
            let error = CANNOT_SHIP.error(
                "a fork is installed in the game's folder, so that folder is not the game as \
                 players have it",
            );
            return Err(error
                .help(
                    "remove the fork with `patcher install --remove DIR`, or pass `--game` with \
                     an unchanged copy of the game",
                )
                .into());
        }
        let scratch = path::is_file(&location).then(|| Scratch::new(setup.files.store));
        Ok(Self {
            location,
            scratch: scratch.transpose()?,
        })
    }

    /// Lists the game's files. If the game is one file, the names of the `built` files say what it is:
    ///
    /// ```text
    /// game          built               the game's files are
    /// server.jar    server.jar          server.jar itself
    /// game.zip      game.dll            those in the archive, without a folder that holds them all
    /// game.zip      Game/game.dll       those in the archive, with the folder Game
    /// ```
    pub fn list(self, built: &Files) -> Result<GameFiles> {
        let name = self
            .location
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        let real = path::real_path(&self.location);
        let files = match (
            &self.scratch,
            built.get_key_value(&*name),
            read::mode_and_size(&real)?,
        ) {
            (Some(_), Some((path, _)), Some((mode, size))) => Files::from([(
                path.clone(),
                Listed {
                    location: real,
                    mode,
                    size,
                },
            )]),
            (Some(scratch), ..) => {
                archive::unpack(&real, &Unpacker::new(&scratch.folder, &name)).map_err(
                    |failure| {
                        failure.map(|error| {
                            error.help("unpack the game yourself, and pass its folder to `--game`")
                        })
                    },
                )?;
                let is_built_too = |folder: &PathBuf| {
                    let mut tops = built.keys().filter_map(|path| path.folders().next());
                    tops.any(|top| folder.ends_with(top))
                };
                let lone =
                    path::lone_folder_in(&scratch.folder)?.filter(|folder| !is_built_too(folder));
                game_files::list(lone.as_ref().unwrap_or(&scratch.folder))?.files
            }
            (None, ..) => game_files::list(&real)?.files,
        };
        Ok(GameFiles {
            files,
            _unpacked: self.scratch,
        })
    }
}

pub enum BuiltFolder {
    Given(PathBuf),
    ToBuild {
        build: Box<CleanBuild>,
        /// The folder's path in the clean copy.
        folder: PathBuf,
        /// The error if the build does not make that folder.
        missing: Box<Diagnostic>,
    },
}

impl BuiltFolder {
    /// `given` is the path from the command line.
    pub fn find(setup: &Setup, given: Option<&Path>) -> Result<Self> {
        if let Some(given) = given {
            return Ok(Self::Given(given.to_owned()));
        }
        let Some(written) = &setup.settings.ship.built else {
            let error = USAGE
                .error("`patcher.toml` does not say where the build writes the files for players");
            return Err(error
                .help(
                    "set `built` under `[ship]` to the build's output folder. To ship a build \
                     that is already finished, pass its folder to `--built`",
                )
                .into());
        };
        let build = CleanBuild::of(setup, &setup.own_layers(), "the fork")?;
        warn_of_unextracted_edits(setup, &build.woven.snapshot, "shipped");
        let error = |message| setting_error(setup, "built", message);
        let folder =
            build.fork.path_in_copy(written).ok_or_else(|| {
                error(format!(
                "`{written}` is outside the fork's folder, so it is not part of the clean copy in \
                 which the fork is built"
            ))
            .help("set `built` to a folder in the tree. To ship a build that is already finished, \
                pass its folder to `--built`")
            })?;
        let missing =
            error(format!("the build did not create the folder `{written}`")).help(format!(
                "set `built` to the build's output folder, relative to `patcher.toml`, as in \
                 `{}/bin`",
                setup.settings.tree
            ));
        Ok(Self::ToBuild {
            build: Box::new(build),
            folder,
            missing: Box::new(missing),
        })
    }

    /// Builds the fork if need be, and lists the files that `include` matches. They stay as they are
    /// while the returned build folder lives.
    pub fn list(
        self,
        settings: &Settings,
        feedback: &Feedback,
    ) -> Result<(Files, Option<BuildFolder>)> {
        let (folder, lock) = match self {
            Self::Given(folder) => (folder, None),
            Self::ToBuild {
                build,
                folder,
                missing,
            } => {
                let lock = build.fork.lock_build_folder(feedback)?;
                // A cache may still hold files that the build no longer makes.
                let folder = build
                    .run(&lock, CopyName::Fork, Artefacts::Discard, feedback)?
                    .copy
                    .root
                    .join(folder);
                if !path::is_folder(&folder) {
                    return Err((*missing).into());
                }
                (folder, Some(lock))
            }
        };
        let mut listing = game_files::list(&folder)?;
        let include = settings.ship.include.as_ref();
        let is_included = |path: &TreePath| include.is_none_or(|patterns| patterns.covers(path));
        listing.files.retain(|path, _| is_included(path));
        let misnamed = listing.misnamed.iter().map(path::with_slashes);
        let misnamed = misnamed.filter(|name| {
            TreePath::parse(name)
                .ok()
                .is_none_or(|path| is_included(&path))
        });
        let errors = misnamed.map(|name| {
            let error = CANNOT_SHIP.error("the name of this built file cannot be stored in a pack");
            error
                .in_file(name)
                .help("give the file a plain name in UTF-8")
        });
        Failure::unless_empty(errors.collect())?;
        // A mistyped pattern would give players a part of the fork.
        let missing = include
            .into_iter()
            .flat_map(|patterns| patterns.rules_that_miss(listing.files.keys()));
        let errors = missing.map(|rule| {
            let place = settings.document.key("ship").key("include").equal_to(rule);
            place
                .error(format!(
                    "the pattern `{rule}` in `include` matches none of the built files"
                ))
                .help(
                    "correct the pattern or remove it. If a file's name differs between systems, \
                     match all its forms, as in `*.{so,dll}`",
                )
        });
        Failure::unless_empty(errors.collect())?;
        if listing.files.is_empty() {
            let error = CANNOT_SHIP.error("the build's output folder has no files to ship");
            return Err(error
                .help("check `built` and `include` under `[ship]` in `patcher.toml`")
                .into());
        }
        Ok((listing.files, lock))
    }
}
