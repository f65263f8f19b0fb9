//! Looks for signs that a pack would pass the game on, although it holds no bytes that `game` has.

use std::collections::HashMap;

use super::Files;
use crate::core::diagnostic::{Code, Failure, Result};
use crate::core::names::LOCK_FILE;
use crate::core::path::TreePath;
use crate::core::shipping::encode::CANNOT_SHIP;
use crate::core::shipping::format::Manifest;
use crate::snapshot::lock::Lock;
use crate::snapshot::setup::Setup;
use crate::sys::feedback::Feedback;
use crate::sys::read;
use crate::sys::scan::{Entry, Role};

const SHIPPED_WHOLE: Code = Code::problem("shipped-whole");

/// A smaller file, such as an empty one or `{}`, may equal the game's by chance.
const SMALLEST_WORK: u64 = 64;
/// A smaller file costs more as a delta than it saves.
const SMALLEST_DELTA: u64 = 4 << 10;

/// The files of the baselines that are not public, by the start of their hashes, as the lock has them.
pub struct ClosedSource(HashMap<String, TreePath>);

impl ClosedSource {
    pub fn of(setup: &Setup) -> Result<Self> {
        let lock = read::optional(&setup.root().join(LOCK_FILE))?;
        let lock = lock.map(|bytes| Lock::parse(&bytes)).transpose()?;
        let is_public = |name: &str| {
            let mut baselines = setup.settings.baselines.iter();
            baselines.any(|baseline| baseline.public && baseline.name() == name)
        };
        let baselines = lock.iter().flat_map(|lock| &lock.baselines);
        let files = baselines
            .filter(|baseline| !is_public(&baseline.name))
            .flat_map(|baseline| baseline.mounted_files());
        Ok(Self(
            files.map(|(path, hash)| (hash.to_owned(), path)).collect(),
        ))
    }
}

pub fn check(
    manifest: &Manifest,
    shipped: &Files,
    closed: &ClosedSource,
    feedback: &Feedback,
) -> Result<()> {
    if manifest.game.is_empty() {
        return Err(CANNOT_SHIP
            .error("the build and the game have nothing in common, so the pack would hold all of the build")
            .help("check that `game` is the right folder; if the fork only adds files, copy one of the game's into the build")
            .into());
    }
    let mut errors = Vec::new();
    for (path, packed) in &manifest.files {
        if packed.body_size < SMALLEST_WORK {
            continue;
        }
        if packed.sources.is_empty()
            && !closed.0.is_empty()
            && packed.size <= read::MAX_TEXT_BYTES
            && let Some(entry) = Entry::at(&shipped[path].location, path, Role::Baseline)?
            && let Some(original) = closed.0.get(&entry.facts.normalised().short())
        {
            let error = CANNOT_SHIP.error(format!(
                "this built file is the baseline's `{original}`, which players do not have"
            ));
            errors.push(error.in_file(path).help(
                "leave it out with `include` under `[ship]`; if the game's source may be passed on, set `public = true` for its baseline",
            ));
        }
        if manifest.game.contains_key(path)
            && packed.size >= SMALLEST_DELTA
            && packed.body_size > packed.size / 2
        {
            let warning = SHIPPED_WHOLE.warning(
                "the pack holds most of this file, since it shares few bytes with the game's",
            );
            feedback.report(warning.in_file(path).help(
                "if it is the game's data in a compressed format other than zip, check that you may pass it on",
            ));
        }
    }
    Failure::unless_empty(errors)
}
