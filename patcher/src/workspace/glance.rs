//! The first look at a fork, which reads none of its files. When they are all as a command last
//! found them, with the tree just as it was generated, that look is the whole answer.

use serde::{Deserialize, Serialize};

use super::working_copy::WorkingCopy;
use crate::core::diagnostic::Result;
use crate::core::file::Digest;
use crate::core::path::TreePath;
use crate::core::stack::Selection;
use crate::snapshot::fingerprint;
use crate::snapshot::load::{InputWalks, LayerWalks};
use crate::snapshot::settings::Settings;
use crate::snapshot::setup::Setup;
use crate::sys::checksummed::Checksummed;
use crate::sys::state::{Heading, State};
use crate::sys::walk::Walk;
use crate::sys::write;

pub enum Look<W> {
    /// The tree is what the inputs generate, and they give no diagnostic.
    AtRest(Heading),
    Busy(W),
}

/// How much of the baseline a command's answer depends on.
#[derive(Clone, Copy)]
pub enum Need {
    Everything,
    /// If only a few of the game's files were edited, it needs the baseline's versions of those and no more.
    EditedFiles,
}

pub(super) struct Glance {
    pub inputs: InputWalks,
    pub tree: Walk,
    pub heading: Option<Heading>,
}

/// The signature of the fork when it was last found at rest.
#[derive(PartialEq, Serialize, Deserialize)]
struct Rest {
    layers_and_tree: Digest,
    baselines: Digest,
}

impl Checksummed for Rest {
    const HEADER: &str = "patcher rest 2\n";
}

impl Glance {
    /// Without a `selection`, goes by that of the last bootstrap.
    pub fn of(setup: &Setup, selection: Option<Selection>, need: Need) -> Result<Self> {
        let walk_inputs = || {
            let heading = heading(setup);
            let selection =
                selection.unwrap_or_else(|| selection_of(heading.as_ref(), &setup.settings));
            let inputs = match need {
                Need::Everything => setup.walk_inputs(&selection),
                Need::EditedFiles => setup.walk_layers_only(&selection),
            };
            (heading, inputs)
        };
        let ((heading, inputs), tree) = rayon::join(walk_inputs, || setup.walk_tree());
        Ok(Self {
            inputs: inputs?,
            tree: tree?,
            heading,
        })
    }

    fn walks(&self) -> impl Iterator<Item = &Walk> {
        self.inputs
            .of_baselines()
            .chain(self.inputs.of_layers())
            .chain([&self.tree])
    }

    /// `None` unless the last command left the tree clean, with the same selection.
    fn signature(&self, setup: &Setup) -> Option<Rest> {
        let LayerWalks {
            selection,
            stack,
            shown,
            lock,
            ..
        } = &self.inputs.layers;
        let heading = self
            .heading
            .as_ref()
            .filter(|heading| heading.is_clean && heading.selection == *selection)?;
        let mut hasher = blake3::Hasher::new();
        hasher
            .update(heading.fingerprint?.as_bytes())
            .update(&[u8::from(setup.files.store.knows_run_bits)]);
        hasher.update(&fingerprint::start(
            &setup.settings,
            stack,
            shown,
            Some(lock.as_ref()?),
        ));
        for list in self.inputs.removal_lists.iter().flatten() {
            hasher.update(Digest::of(list.source.as_bytes()).as_bytes());
        }
        let mut of_baselines = blake3::Hasher::new();
        (self.inputs.of_layers().chain([&self.tree]))
            .try_for_each(|walk| walk.sign(&mut hasher))?;
        (self.inputs.of_baselines()).try_for_each(|walk| walk.sign(&mut of_baselines))?;
        Some(Rest {
            layers_and_tree: hasher.finalize().into(),
            baselines: of_baselines.finalize().into(),
        })
    }
}

fn heading(setup: &Setup) -> Option<Heading> {
    Heading::load(&State::path(setup.files.store))
        .filter(|heading| heading.tree == setup.settings.tree.as_str())
}

/// What the last bootstrap was asked for.
pub fn last_selection(setup: &Setup) -> Selection {
    selection_of(heading(setup).as_ref(), &setup.settings)
}

/// Every layer, with the mods that the last bootstrap was asked for.
pub fn all_layers(setup: &Setup) -> Selection {
    let mut selection = Selection {
        upto: None,
        ..last_selection(setup)
    };
    selection
        .without
        .retain(|name| !setup.settings.has_layer(name));
    selection
}

fn selection_of(heading: Option<&Heading>, settings: &Settings) -> Selection {
    let mut selection = heading
        .map(|heading| heading.selection.clone())
        .unwrap_or_default();
    forget_missing_layer(&mut selection, settings);
    selection
}

/// A layer may have left the settings since it was selected.
pub fn forget_missing_layer(selection: &mut Selection, settings: &Settings) {
    selection.upto.take_if(|name| !settings.has_layer(name));
}

/// Like [`WorkingCopy::load`], for a command that has nothing to do in a fork at rest.
pub fn look(
    setup: &Setup,
    selection: Option<Selection>,
    need: Need,
    named: &[TreePath],
) -> Result<Look<Box<WorkingCopy>>> {
    let (mut glance, store) = (Glance::of(setup, selection, need)?, setup.files.store);
    let memo = store.folder.join("rest");
    let last_rest = Rest::load(&memo);
    // With nothing new in the tree, whether there is anything to do depends on all of the baseline.
    let is_untouched = |rest: &Rest| {
        glance
            .signature(setup)
            .is_some_and(|now| now.layers_and_tree == rest.layers_and_tree)
    };
    if glance.inputs.skip_baselines() && last_rest.as_ref().is_some_and(is_untouched) {
        setup.walk_baselines(&mut glance.inputs)?;
    }
    if glance.inputs.skip_baselines() {
        return Ok(Look::Busy(Box::new(WorkingCopy::read(
            setup, glance, named,
        )?)));
    }
    let signature = glance.signature(setup);
    if let Some(heading) = glance
        .heading
        .take()
        .filter(|_| signature.is_some() && signature == last_rest)
    {
        return Ok(Look::AtRest(heading));
    }
    // Asked before any file is read, so that a write during the read cannot hide.
    let is_settled = store
        .now()
        .is_some_and(|now| glance.walks().all(|walk| walk.is_settled(&now)));
    let working = WorkingCopy::read(setup, glance, named)?;
    let is_at_rest = |state: &State| {
        working.is_current
            && working.left_out.files.is_empty()
            && working.unlike(&state.files).is_empty()
            && working.snapshot.unlike_a_clean_clone(setup).is_empty()
    };
    if let Some(signature) =
        signature.filter(|_| is_settled && working.state.as_ref().is_some_and(is_at_rest))
    {
        // Without it the next command is slower, and no less right.
        let _ = write::replace(&memo, signature.seal());
    }
    Ok(Look::Busy(Box::new(working)))
}
