//! The first look at a fork, which reads none of its files. When they are all as a command last
//! found them, with the tree just as it was generated, that look is the whole answer.

use serde::{Deserialize, Serialize};

use super::Fork;
use super::inputs::InputWalks;
use super::tree::Survey;
use crate::diagnostic::Result;
use crate::disk::sealed::Sealed;
use crate::disk::state::{Heading, Selection, State};
use crate::disk::walk::Walk;
use crate::disk::write;
use crate::model::file::Digest;

pub enum Look {
    /// The tree is what the inputs generate, and they give no diagnostic.
    AtRest(Heading),
    Surveyed(Box<Survey>),
}

pub(super) struct Glance {
    pub selection: Selection,
    pub inputs: InputWalks,
    pub tree: Walk,
}

/// The signature of the fork when it was last found at rest.
#[derive(PartialEq, Serialize, Deserialize)]
struct Rest(Digest);

impl Sealed for Rest {
    const HEADER: &str = "patcher rest 1\n";
}

impl Glance {
    fn walks(&self) -> impl Iterator<Item = &Walk> {
        self.inputs.baselines.iter().chain(&self.inputs.layers).chain([&self.tree])
    }

    fn signature(&self, fork: &Fork, heading: &Heading) -> Option<Rest> {
        let InputWalks { stack, shown, lock, .. } = &self.inputs;
        let mut hasher = blake3::Hasher::new();
        hasher.update(heading.fingerprint?.as_bytes()).update(&[u8::from(fork.store.knows_run_bits)]);
        hasher.update(&fork.fingerprint_start(stack, shown, Some(lock.as_ref()?)));
        self.walks().try_for_each(|walk| walk.sign(&mut hasher))?;
        Some(Rest(hasher.finalize().into()))
    }
}

impl Fork<'_> {
    pub(super) fn heading(&self) -> Option<Heading> {
        Heading::load(&State::path(&self.store)).filter(|heading| heading.tree == self.settings.tree.as_str())
    }

    /// Without a `selection`, goes by that of the last bootstrap.
    pub(super) fn glance(&self, selection: Option<Selection>) -> Result<(Glance, Option<Heading>)> {
        let ((heading, selection, inputs), tree) = rayon::join(
            || {
                let heading = self.heading();
                let selection = selection.unwrap_or_else(|| self.still_valid(heading.as_ref()));
                let inputs = self.walk_inputs(&selection);
                (heading, selection, inputs)
            },
            || self.walk_tree(),
        );
        Ok((Glance { selection, inputs: inputs?, tree: tree? }, heading))
    }

    /// What the last bootstrap was asked for.
    pub fn last_selection(&self) -> Selection {
        self.still_valid(self.heading().as_ref())
    }

    /// A layer may have left the settings since.
    fn still_valid(&self, heading: Option<&Heading>) -> Selection {
        let mut selection = heading.map(|heading| heading.selection.clone()).unwrap_or_default();
        selection.upto.take_if(|name| !self.settings.layers.iter().any(|layer| layer.name() == name));
        selection
    }

    /// Like [`Fork::survey`], for a command that has nothing to do in a fork at rest.
    pub fn look(&self, selection: Option<Selection>) -> Result<Look> {
        let (glance, heading) = self.glance(selection)?;
        let heading = heading.filter(|heading| heading.is_clean && heading.selection == glance.selection);
        let signature = heading.as_ref().and_then(|heading| glance.signature(self, heading));
        let memo = self.store.folder.join("rest");
        if let Some(heading) = heading.filter(|_| signature.is_some() && signature == Rest::load(&memo)) {
            return Ok(Look::AtRest(heading));
        }
        // Asked before any file is read, so that a write during the read cannot hide.
        let is_settled = self.store.now().is_some_and(|now| glance.walks().all(|walk| walk.is_settled(&now)));
        let survey = self.survey_from(glance)?;
        let is_at_rest = |state: &State| survey.is_current && survey.unlike(&state.files).is_empty();
        if let Some(signature) = signature.filter(|_| is_settled && survey.state.as_ref().is_some_and(is_at_rest)) {
            // Without it the next command is slower, and no less right.
            let _ = write::replace(&memo, signature.seal());
        }
        Ok(Look::Surveyed(Box::new(survey)))
    }
}
