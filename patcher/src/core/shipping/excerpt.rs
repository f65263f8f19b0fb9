//! Ranges of the game's files, which may lie inside compressed entries.

use serde::{Deserialize, Serialize};

use super::limit::{self, Budget, DEEPEST_ZIP, LARGEST_BUFFER};
use super::{damaged, repack};
use crate::core::diagnostic::{Failure, Result};
use crate::core::path::TreePath;

/// The game's files, wherever they are.
pub trait Game: Sync {
    /// Appends `span` of the file `path` to `bytes`, or as much of it as the file has.
    fn read(&self, path: &TreePath, span: Span, bytes: &mut Vec<u8>) -> Result<()>;
}

#[cfg(any(test, feature = "fuzzing"))]
impl Game for std::collections::BTreeMap<TreePath, Vec<u8>> {
    fn read(&self, path: &TreePath, span: Span, bytes: &mut Vec<u8>) -> Result<()> {
        bytes.extend(span.of(&self[path]).unwrap_or_default());
        Ok(())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span {
    pub start: u64,
    pub length: u64,
}

impl Span {
    pub fn end(self) -> u64 {
        self.start.saturating_add(self.length)
    }

    /// `None` if the span reaches past the end of `bytes`.
    pub fn of(self, bytes: &[u8]) -> Option<&[u8]> {
        bytes.get(usize::try_from(self.start).ok()?..usize::try_from(self.end()).ok()?)
    }
}

/// To read an excerpt, start with its file. Take each of the `deflated` spans in turn and inflate it.
/// Then take `span` of the result.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Excerpt {
    /// An index into a list of the game's files.
    pub file: usize,
    pub deflated: Vec<Span>,
    pub span: Span,
}

pub(super) struct ExcerptReader<'a> {
    game: &'a dyn Game,
    files: &'a [TreePath],
    /// The entries that the last excerpt lay in, outermost first, each with its file and span.
    /// Excerpts are sorted, so the next one often lies in them too.
    inflated: Vec<((usize, Span), Vec<u8>)>,
}

fn out_of_range() -> Failure {
    damaged("it reads bytes that the game does not have")
}

impl<'a> ExcerptReader<'a> {
    pub fn new(game: &'a dyn Game, files: &'a [TreePath]) -> Self {
        Self {
            game,
            files,
            inflated: Vec::new(),
        }
    }

    /// Appends the excerpt to `bytes`.
    pub fn read(
        &mut self,
        excerpt: &Excerpt,
        bytes: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<()> {
        let room = LARGEST_BUFFER.saturating_sub(bytes.len()) as u64;
        if excerpt.span.length > room || excerpt.deflated.len() > DEEPEST_ZIP {
            return Err(limit::exceeded());
        }
        for (depth, &span) in excerpt.deflated.iter().enumerate() {
            let place = (excerpt.file, span);
            if self
                .inflated
                .get(depth)
                .is_none_or(|(known, _)| *known != place)
            {
                self.inflated.truncate(depth);
                let (mut deflated, most) = (Vec::new(), budget.largest_entry());
                if span.length > most {
                    return Err(limit::exceeded());
                }
                self.copy(excerpt.file, depth, span, &mut deflated, budget)?;
                let content = repack::inflate(&deflated, most).ok_or_else(out_of_range)?;
                budget.spend(content.len() as u64)?;
                self.inflated.push((place, content));
            }
        }
        self.copy(
            excerpt.file,
            excerpt.deflated.len(),
            excerpt.span,
            bytes,
            budget,
        )
    }

    /// Appends `span` of the entry at `depth` to `bytes`. At depth 0 that is the file itself.
    fn copy(
        &self,
        file: usize,
        depth: usize,
        span: Span,
        bytes: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<()> {
        /// Even an empty read takes time.
        const COST_OF_A_READ: u64 = 1 << 10;
        budget.spend(span.length + COST_OF_A_READ)?;
        let start = bytes.len();
        match self.inflated[..depth].last() {
            Some((_, content)) => bytes.extend(span.of(content).unwrap_or_default()),
            None => self
                .game
                .read(self.files.get(file).ok_or_else(out_of_range)?, span, bytes)?,
        }
        if (bytes.len() - start) as u64 == span.length {
            Ok(())
        } else {
            Err(out_of_range())
        }
    }
}
