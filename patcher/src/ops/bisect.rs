//! Finds the first layer with which a command fails, by halving, in a scratch copy.

use std::io;

use crate::core::diagnostic::{Code, Result, USAGE};
use crate::core::stack::{LayerId, Selection};
use crate::snapshot::woven::Woven;
use crate::sys::build_copy::{self, BuildCopy, CopyContents, CopyName};
use crate::sys::feedback::Feedback;
use crate::sys::process;
use crate::sys::process::supervised::{Kind, Process};
use crate::workspace::Workspace;
use crate::workspace::build::clean::CleanBuild;
use crate::workspace::build::scratch_fork::{Artefacts, ScratchFork};

const INCONCLUSIVE: Code = Code::problem("bisect-inconclusive");

pub struct Bisected {
    /// The first layer with which the command fails, and what it printed there.
    pub found: Option<(String, String)>,
    pub runs: usize,
}

struct Trials<'a> {
    woven: &'a Woven,
    /// The layers and the enabled mods, from the bottom up.
    layers: &'a [LayerId],
    fork: &'a ScratchFork,
    scratch: BuildCopy,
    beside: CopyContents,
    words: &'a [String],
    feedback: &'a Feedback,
    runs: usize,
}

/// Reports an error if no layer is to blame. Other commands may run meanwhile.
pub fn bisect(workspace: Workspace, words: &[String]) -> Result<Bisected> {
    let (setup, feedback) = (workspace.trusted_setup()?, workspace.feedback);
    let CleanBuild { woven, fork, .. } = CleanBuild::of(&setup, &Selection::default(), "the fork")?;
    let (rules, shown) = (woven.rules(), &woven.snapshot.shown);
    drop(setup);
    drop(workspace);

    let place = fork.lock_build_folder(feedback)?;
    let layers: Vec<LayerId> = rules
        .stack
        .ids()
        .filter(|&layer| shown.contains(layer))
        .collect();
    let mut trials = Trials {
        woven: &woven,
        layers: &layers,
        fork: &fork,
        scratch: place.copy(CopyName::Fork),
        beside: fork.files_beside_tree(&place)?,
        words,
        feedback,
        runs: 0,
    };
    let found = trials
        .halve()?
        .map(|(layer, printed)| (rules.stack[layer].name.clone(), printed));
    Ok(Bisected {
        found,
        runs: trials.runs,
    })
}

impl Trials<'_> {
    fn halve(&mut self) -> Result<Option<(LayerId, String)>> {
        let Some(mut printed) = self.failure_with(self.layers.len())? else {
            let error = INCONCLUSIVE.error(
                "the command succeeds on the whole fork, so there is no failure to search for",
            );
            self.feedback.report(error.help(
                "use a command that exits with a status other than 0 when the fault is present. \
                 It runs in a copy without your unextracted edits, so run \
                 `patcher extract-patches` first if the fault is in those edits",
            ));
            return Ok(None);
        };
        if let Some(printed) = self.failure_with(0)? {
            let error = INCONCLUSIVE
                .error(
                    "the command also fails on the baseline with no layer applied, so no layer \
                     can be blamed",
                )
                .note(printed);
            self.feedback.report(error.help(
                "use a command that succeeds when the fault is absent. It is run in the top \
                 folder of a copy of the tree",
            ));
            return Ok(None);
        }
        let (mut passing, mut failing) = (0, self.layers.len());
        while failing - passing > 1 {
            let middle = passing.midpoint(failing);
            match self.failure_with(middle)? {
                Some(output) => (failing, printed) = (middle, output),
                None => passing = middle,
            }
        }
        Ok(Some((self.layers[failing - 1], printed)))
    }

    /// What the command printed, if it fails with the lowest `count` layers.
    fn failure_with(&mut self, count: usize) -> Result<Option<String>> {
        let (layers, stack) = (&self.layers[..count], &self.woven.rules().stack);
        let label = layers
            .last()
            .map_or("the baseline without any layer".to_owned(), |&top| {
                format!(
                    "layer `{}` ({count} of {})",
                    stack[top].name,
                    self.layers.len()
                )
            });
        self.feedback.notice(&format!("Trying {label}"));
        self.fork.fill(
            &self.scratch,
            &self.beside,
            self.woven,
            &layers.iter().copied().collect(),
            Artefacts::Reuse,
        )?;
        self.scratch.mark_played()?;

        let mut command =
            process::command(&self.scratch.root.join(self.fork.tree.as_str()), self.words);
        build_copy::confine(&mut command, &self.scratch.root);
        self.runs += 1;
        let process = match Process::start(command, Kind::Build) {
            // A script that a layer adds is no script below that layer.
            Err(error) if self.runs > 1 && error.kind() == io::ErrorKind::NotFound => {
                return Ok(Some(format!(
                    "`{}` does not exist in that version of the tree",
                    self.words[0]
                )));
            }
            started => started.map_err(|error| {
                let help = "give a program that is on `PATH`, or its path relative to the tree's \
                    folder. The command is not run by a shell, so use `sh -c '...'` if you need \
                    one";
                USAGE
                    .error(format!("cannot start `{}`: {error}", self.words[0]))
                    .help(help)
            })?,
        };
        let (status, transcript) = process.finish(|_| true)?;
        Ok((!status.success()).then(|| transcript.into_note()))
    }
}
