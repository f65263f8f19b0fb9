//! Ranges of the game's files, which may lie inside compressed entries.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::limit::{self, Budget, DEEPEST_ZIP, LARGEST_BUFFER};
use super::{damaged, repack};
use crate::core::diagnostic::{Failure, Result};
use crate::core::path::TreePath;

/// The game's files, wherever they are.
pub trait Game {
    /// Appends `span` of the file `path` to `bytes`, or as much of it as the file has.
    fn read(&mut self, path: &TreePath, span: Span, bytes: &mut Vec<u8>) -> Result<()>;
}

#[cfg(any(test, feature = "fuzzing"))]
impl Game for &std::collections::BTreeMap<TreePath, Vec<u8>> {
    fn read(&mut self, path: &TreePath, span: Span, bytes: &mut Vec<u8>) -> Result<()> {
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

pub(super) struct ExcerptReader<G> {
    game: G,
    /// The large entries that were used last, the latest at the end. Many excerpts may lie in one.
    inflated: Vec<Inflated>,
}

struct Inflated {
    file: TreePath,
    deflated: Vec<Span>,
    content: Arc<Vec<u8>>,
}

fn out_of_range() -> Failure {
    damaged("it refers to data that the game does not have")
}

impl<G: Game> ExcerptReader<G> {
    const MOST_REMEMBERED: usize = 4;
    const SMALLEST_REMEMBERED: usize = 256 << 10;

    pub fn new(game: G) -> Self {
        Self {
            game,
            inflated: Vec::new(),
        }
    }

    /// Appends `excerpt`, which lies in one of `files`, to `bytes`.
    pub fn read(
        &mut self,
        files: &[TreePath],
        excerpt: &Excerpt,
        bytes: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<()> {
        let room = LARGEST_BUFFER.saturating_sub(bytes.len()) as u64;
        if excerpt.span.length > room || excerpt.deflated.len() > DEEPEST_ZIP {
            return Err(limit::exceeded());
        }
        let file = files.get(excerpt.file).ok_or_else(out_of_range)?;
        self.copy(file, &excerpt.deflated, excerpt.span, bytes, budget)
    }

    /// Appends `span` of the entry that `deflated` leads to, or else of the file itself, to `bytes`.
    fn copy(
        &mut self,
        file: &TreePath,
        deflated: &[Span],
        span: Span,
        bytes: &mut Vec<u8>,
        budget: &mut Budget,
    ) -> Result<()> {
        /// Even an empty read takes time.
        const COST_OF_A_READ: u64 = 1 << 10;
        budget.spend(span.length + COST_OF_A_READ)?;
        let start = bytes.len();
        match deflated {
            [] => self.game.read(file, span, bytes)?,
            _ => bytes.extend(
                span.of(&self.inflate(file, deflated, budget)?)
                    .unwrap_or_default(),
            ),
        }
        if (bytes.len() - start) as u64 == span.length {
            Ok(())
        } else {
            Err(out_of_range())
        }
    }

    fn inflate(
        &mut self,
        file: &TreePath,
        deflated: &[Span],
        budget: &mut Budget,
    ) -> Result<Arc<Vec<u8>>> {
        let is_wanted = |known: &Inflated| known.file == *file && known.deflated == deflated;
        let content = match self.inflated.iter().position(is_wanted) {
            Some(at) => self.inflated.remove(at).content,
            None => {
                let (&span, outer) = deflated.split_last().ok_or_else(out_of_range)?;
                let (mut raw, most) = (Vec::new(), budget.largest_entry());
                if span.length > most {
                    return Err(limit::exceeded());
                }
                self.copy(file, outer, span, &mut raw, budget)?;
                let content = repack::inflate(&raw, most).ok_or_else(out_of_range)?;
                budget.spend(content.len() as u64)?;
                Arc::new(content)
            }
        };
        if content.len() >= Self::SMALLEST_REMEMBERED {
            if self.inflated.len() == Self::MOST_REMEMBERED {
                self.inflated.remove(0);
            }
            self.inflated.push(Inflated {
                file: file.clone(),
                deflated: deflated.to_vec(),
                content: Arc::clone(&content),
            });
        }
        Ok(content)
    }
}
