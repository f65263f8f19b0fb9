//! Sorts the built files into those that the game already has, and those that go into the pack.

use rayon::prelude::*;

use super::Files;
use crate::core::diagnostic::{Diagnostic, Failure, Result, collect_all};
use crate::core::file::Mode;
use crate::core::path::{TreePath, folders_of};
use crate::core::portability::case_collisions;
use crate::core::shipping::encode::CANNOT_SHIP;
use crate::sys::game_files::Listed;
use crate::sys::{path, read};

pub struct Comparison {
    /// None of these is a link.
    pub shipped: Files,
    pub unchanged: Vec<TreePath>,
}

impl Comparison {
    pub fn between(game: &Files, built: &Files) -> Result<Self> {
        let compared = built.par_iter().map(|(path, file)| {
            let is_same = match game.get(path) {
                Some(original) if original.size == file.size => {
                    read::digest_at(&original.location)? == read::digest_at(&file.location)?
                }
                _ => false,
            };
            Ok((
                path,
                (!is_same).then(|| without_link(path, file)).transpose()?,
            ))
        });
        let (mut shipped, mut unchanged) = (Files::new(), Vec::new());
        for (path, file) in collect_all(compared.collect::<Vec<_>>())? {
            match file {
                Some(file) => drop(shipped.insert(path.clone(), file)),
                None => unchanged.push(path.clone()),
            }
        }
        if shipped.is_empty() {
            let error = CANNOT_SHIP
                .error("no built file differs from the game's, so there is nothing to ship");
            let help = "check that `game` under `[ship]` (or `--game`) is the game without the \
                fork, and that `built` (or `--built`) is the folder that the fork's build writes \
                to";
            return Err(error.help(help).into());
        }
        Failure::unless_empty(clashes(game, &shipped))?;
        Ok(Self { shipped, unchanged })
    }
}

/// A pack holds no links, since those could lead out of the game's folder. A link to a file becomes a copy.
fn without_link(name: &TreePath, file: &Listed) -> Result<Listed> {
    if file.mode != Mode::Link {
        return Ok(file.clone());
    }
    let location = path::real_path(&file.location);
    match read::mode_and_size(&location)? {
        Some((mode, size)) if mode != Mode::Link => Ok(Listed {
            location,
            mode,
            size,
        }),
        _ => Err(CANNOT_SHIP
            .error(
                "this link in the build does not point to a file, and a pack can only contain \
                 files",
            )
            .in_file(name)
            .help(
                "make the build write a copy instead of the link, or leave the link out with \
                 `include` under `[ship]`",
            )
            .into()),
    }
}

/// Returns an error for each new file that could not be put into the game's folder.
fn clashes(game: &Files, shipped: &Files) -> Vec<Diagnostic> {
    let folders: std::collections::BTreeSet<&str> = folders_of(game.keys()).collect();
    let added = || shipped.keys().filter(|path| !game.contains_key(*path));
    let in_the_way = added().filter_map(|path| {
        let message = match path.folders().find(|folder| game.contains_key(*folder)) {
            Some(folder) => {
                format!("`{folder}` is a folder in the build, but a file or a link in the game")
            }
            None if folders.contains(path.as_str()) => {
                "this is a file in the build, but a folder in the game".to_owned()
            }
            None => return None,
        };
        Some((path, message))
    });
    let twins = case_collisions(game.keys().chain(added())).into_iter();
    let twins = twins
        .filter(|(_, path)| !game.contains_key(*path))
        .map(|(other, path)| {
            (
                path,
                format!(
                    "this name differs only in case from `{other}`, so Windows and macOS would \
                     treat the two as the same"
                ),
            )
        });
    let errors = in_the_way.chain(twins).map(|(path, message)| {
        let error = CANNOT_SHIP.error(message).in_file(path);
        error.help("change the build so that it names its files and folders as the game does")
    });
    errors.collect()
}
