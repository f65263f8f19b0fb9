//! The rules that choose the layer for one edit. The first rule that gives a layer decides:
//!
//! 1. The layer that the edit's marker names.
//! 2. `--layer`, if it can change everything that the edit builds on.
//! 3. The layer that owns the place, such as the writer of the changed lines.
//! 4. The default layer.
//!
//! It is an error if no rule gives a layer, or if the edit builds on a layer that is not in the
//! chosen layer's base, the layers that its patches are written against. An edit *builds on* each
//! layer whose work it changes or needs.

use super::{EditSite, NO_LAYER, Router};
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::stack::LayerId;

const UNKNOWN_LAYER: Code = Code::problem("route-unknown-layer");
const BELOW_WRITER: Code = Code::problem("route-below-writer");

/// The layers that have a claim to one edit.
#[derive(Debug, Default)]
pub(super) struct Claim {
    /// The layer that the edit's marker names.
    pub named: Option<LayerId>,
    /// The layers whose work the edit changes or needs. The layer that gets the edit must have each
    /// of them in its base, or be that layer itself.
    pub builds_on: Vec<LayerId>,
    /// The layers that own the place of the edit, the strongest claim first.
    pub owners: Vec<LayerId>,
    /// For an edit that adds or deletes a file, the verb that an error uses for it.
    pub verb: Option<&'static str>,
}

impl Claim {
    pub fn building_on(layers: Vec<LayerId>) -> Self {
        Self {
            builds_on: layers,
            ..Self::default()
        }
    }
}

impl Router<'_> {
    /// Chooses the layer for an edit by all four rules. Reports an error and returns `None` if that
    /// fails.
    pub(super) fn choose_layer(&mut self, claim: &Claim, site: &EditSite) -> Option<LayerId> {
        self.confirm_layer(self.preferred_layer(claim), claim, site)
    }

    /// Returns the layer that the marker names, else `--layer` if it can take the edit, else an
    /// owner.
    ///
    /// The owners are tried in order, and after them the highest layer that the edit builds on. One
    /// that is frozen, or lies below that highest layer, is passed over. For example, with the
    /// layers `wind` and `storms` above it, an unmarked change to a line of `storms` goes to
    /// `storms` even with `--layer wind`, while a change to a line of the baseline goes to `wind`.
    pub(super) fn preferred_layer(&self, claim: &Claim) -> Option<LayerId> {
        let from_flag = self
            .choices
            .layer
            .filter(|&layer| self.can_take(layer, claim));
        let highest = claim.builds_on.iter().max();
        let mut owners = claim.owners.iter().chain(highest).copied();
        claim
            .named
            .or(from_flag)
            .or_else(|| owners.find(|&owner| self.is_writable(owner) && Some(&owner) >= highest))
    }

    /// Returns `preferred`, or without one the default layer, after checking that it can take the
    /// edit. Reports an error and returns `None` if there is no such layer, or if it cannot.
    pub(super) fn confirm_layer(
        &mut self,
        preferred: Option<LayerId>,
        claim: &Claim,
        site: &EditSite,
    ) -> Option<LayerId> {
        // `--layer` only gets this far if it cannot take the edit. It is tried so that the error
        // says why.
        let error = match preferred.or(self.choices.fallback).or(self.choices.layer) {
            None => self.no_layer_error(claim, site),
            Some(layer) => match self.missing_from_base(layer, claim) {
                Some(writer) => self.below_writer_error(layer, writer),
                None => return Some(layer),
            },
        };
        self.report_error(error, site);
        None
    }

    /// Whether every other layer that the edit builds on is in the base of `layer`.
    pub(super) fn can_take(&self, layer: LayerId, claim: &Claim) -> bool {
        self.missing_from_base(layer, claim).is_none()
    }

    /// Returns the last of the other layers that the edit builds on that is not in the base of
    /// `layer`.
    fn missing_from_base(&self, layer: LayerId, claim: &Claim) -> Option<LayerId> {
        let mut needed = claim.builds_on.iter().copied();
        needed.rfind(|&other| !self.rules.stack.sees(layer, other))
    }

    /// Whether `layer` is not frozen, or the user asked for it with `--layer` or as the default
    /// layer.
    pub(super) fn is_writable(&self, layer: LayerId) -> bool {
        !self.rules.stack[layer].frozen
            || self.choices.layer == Some(layer)
            || self.choices.fallback == Some(layer)
    }

    /// Whether an edit that undoes the work of `layers` may delete that work from them. If not, it
    /// has to be routed as a new change on top of their work.
    ///
    /// It may not if one of them is frozen. Nor may it if `--layer` names a mod that is not among
    /// them: a mod that reverts a change of the fork must not take that change out of the fork.
    pub(super) fn may_revert(&self, layers: &[LayerId]) -> bool {
        let is_for_another_mod = self
            .choices
            .layer
            .is_some_and(|chosen| self.rules.stack[chosen].is_mod && !layers.contains(&chosen));
        !is_for_another_mod && layers.iter().all(|&layer| self.is_writable(layer))
    }

    /// Looks up the `name` in a marker. Reports an error and returns `None` unless it is a shown
    /// layer.
    pub(super) fn layer_in_marker(&mut self, name: &str, site: &EditSite) -> Option<LayerId> {
        let what = match self.rules.stack.find(name) {
            Some(layer) if self.choices.shown.contains(layer) => return Some(layer),
            Some(_) => "but the tree was generated without that layer",
            None => "but there is no such layer",
        };
        let help = format!(
            "change the marker to one of these layers: {}. To add a layer, run \
             `patcher layer new`",
            self.rules.stack.names(&self.choices.shown)
        );
        let error = UNKNOWN_LAYER.error(format!("the marker specifies layer `{name}`, {what}"));
        self.report_error(error.help(help), site);
        None
    }

    fn no_layer_error(&self, claim: &Claim, site: &EditSite) -> Diagnostic {
        let stack = &self.rules.stack;
        // Adding, deleting or replacing a whole file needs no marker.
        let markers = self.rules.markers.as_ref().filter(|_| site.line.is_some());
        let marker_hint = markers.map(|markers| {
            format!(
                " You can also put the layer in the marker, as in `{}(NAME): why`.",
                markers.tags[0]
            )
        });
        let message = match claim.verb {
            Some(verb) => format!("it is not clear which layer should {verb} this file"),
            None => "it is not clear which layer this change belongs to".to_owned(),
        };
        let error = NO_LAYER
            .error(message)
            .note(format!(
                "the layers are {}",
                stack.names(&self.choices.shown)
            ))
            .help(format!(
                "pass `--layer NAME` to put every edit in that layer, unless a higher layer wrote \
                 the line. Or pass `--default-layer NAME`, which gets only the edits that no layer \
                 owns, like this one.{} To set a permanent default, set `default_layer` in \
                 `patcher.toml`",
                marker_hint.unwrap_or_default()
            ));
        let mut involved = claim.builds_on.iter().chain(&claim.owners);
        match involved.find(|&&layer| stack[layer].frozen) {
            Some(&frozen) => error.note(format!(
                "layer `{}` wrote these lines, but it is frozen, so it only gets changes that \
                 you explicitly send to it",
                self.layer_name(frozen)
            )),
            None => error,
        }
    }

    /// The error for an edit that was sent to `layer`, but builds on `writer`, which is not in its
    /// base.
    fn below_writer_error(&self, layer: LayerId, writer: LayerId) -> Diagnostic {
        let (ours, theirs) = (self.layer_name(layer), self.layer_name(writer));
        let are_mods = self.rules.stack[layer].is_mod && self.rules.stack[writer].is_mod;
        let (relation, help) = if are_mods {
            (
                format!("and `{ours}` does not depend on it"),
                format!(
                    "extract each mod's part of the change separately, or make `{ours}` \
                     depend on `{theirs}`"
                ),
            )
        } else {
            (
                "which is applied later".to_owned(),
                format!(
                    "extract the change to `{theirs}` instead. If those lines belong in `{ours}`, \
                     you can then move them there with `patcher layer take FILE:LINES --into {ours}`"
                ),
            )
        };
        BELOW_WRITER
            .error(format!(
                "this change cannot go to `{ours}`, because it changes the work of `{theirs}`, \
                 {relation}"
            ))
            .help(help)
    }
}
