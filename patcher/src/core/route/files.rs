//! Routes what happened to a file as a whole: it was added, deleted, moved or replaced, or its mode
//! changed.

use std::mem::discriminant;

use super::claim::Claim;
use super::{Action, EditSite, Edits, Router};
use crate::core::family::{Family, Sources};
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text;
use crate::core::weave::{Body, Event, Weave};

/// One path of the tree that was edited.
struct EditedPath<'a> {
    path: &'a TreePath,
    /// The file that is there now; `None` if it was deleted.
    file: Option<&'a File>,
    /// The index of the file's weave; `None` if the file is new.
    weave: Option<usize>,
}

impl Router<'_> {
    /// Routes all of `edits`, one path at a time.
    pub(super) fn route_files(&mut self, family: &mut Family, edits: &Edits, sources: &Sources) {
        // Weaves that no layer has any more. They are removed last, so that the indexes stay valid.
        let mut discarded = Vec::new();
        for EditedPath { path, file, weave } in self.find_weaves(family, edits) {
            let site = EditSite { path, line: None };
            let weave_now = match (file, weave) {
                (None, None) => None,
                (None, Some(index)) => {
                    self.delete(family, index, &site, &mut discarded);
                    None
                }
                (Some(file), None) => self.add(family, &site, file),
                (Some(file), Some(index)) if can_be_patched_into(&family.weaves[index], file) => {
                    let first_routed = self.routing.routed.len();
                    self.modify(&mut family.weaves[index], path, file, None);
                    self.report_hidden_deletion(&family.weaves[index], first_routed, &site);
                    Some(index)
                }
                (Some(file), Some(index)) => {
                    self.replace(family, index, &site, file, &mut discarded)
                }
            };
            if let Some(index) = weave_now
                && family.weaves[index].creator.is_some()
                && let Some(source) = edits.resembles.get(path)
            {
                family.weaves[index].copied_from = source
                    .clone()
                    .filter(|source| sources.baseline.contains_key(source));
            }
        }
        discarded.sort_unstable();
        for index in discarded.into_iter().rev() {
            family.weaves.remove(index);
        }
    }

    /// Pairs each edited path with its weave. A moved file is listed once, under its new path, if
    /// the move [can be a rename](Self::can_rename). Otherwise both paths are listed.
    ///
    /// This is done before anything is routed, since one file may take the path of another.
    fn find_weaves<'e>(&self, family: &Family, edits: &'e Edits) -> Vec<EditedPath<'e>> {
        let shown = &self.choices.shown;
        let paths = edits.files.iter().map(|(path, file)| EditedPath {
            path,
            file: file.as_ref(),
            weave: family.find(path, shown),
        });
        let mut paths: Vec<EditedPath> = paths.collect();
        for (to, from) in &edits.moved_from {
            if let Some(index) = family.find(from, shown)
                && self.can_rename(family, index, to)
            {
                paths.retain(|edited| edited.path != from);
                if let Some(edited) = paths.iter_mut().find(|edited| edited.path == to) {
                    edited.weave = Some(index);
                }
            }
        }
        paths
    }

    /// Whether moving the weave `index` to `to` can be stored as a rename. If not, the move is
    /// routed as a deletion and an addition.
    ///
    /// It cannot if another file has that path in any layer, or if the settings decode the two
    /// paths differently.
    fn can_rename(&self, family: &Family, index: usize, to: &TreePath) -> bool {
        let ever_has_the_path = |weave: &Weave| {
            let mut events = weave.events.iter();
            weave.path == *to
                || events.any(|(_, event)| matches!(event, Event::Rename(path) if path == to))
        };
        let mut weaves = family.weaves.iter().enumerate();
        !weaves.any(|(other, weave)| other != index && ever_has_the_path(weave))
            && family.weaves[index].rule == self.rules.text.rule(to)
    }

    /// Routes the deletion of the file `family.weaves[index]`.
    ///
    /// A file that a layer added is normally taken out of all layers, by listing it in `discarded`.
    /// But if `--layer` names a layer that does not touch the file, or a frozen layer touches it,
    /// then one layer gets a patch that deletes it, as for a file of the baseline.
    fn delete(
        &mut self,
        family: &mut Family,
        index: usize,
        site: &EditSite,
        discarded: &mut Vec<usize>,
    ) {
        let weave = &mut family.weaves[index];
        self.report_hidden_layers(weave, site);
        let writers = self.shown_layers_of(weave);
        let undoes = !writers.is_empty();
        let is_sent_elsewhere = self
            .choices
            .layer
            .is_some_and(|chosen| !writers.contains(&chosen));
        if weave.creator.is_some() && !is_sent_elsewhere && self.may_revert(&writers) {
            for layer in writers {
                self.report_routed(site.path, layer, Action::Deleted, undoes);
            }
            return discarded.push(index);
        }
        let claim = Claim {
            verb: Some("delete"),
            ..Claim::building_on(writers)
        };
        if let Some(layer) = self.choose_layer(&claim, site) {
            weave.record(layer, Event::Delete);
            self.report_routed(site.path, layer, Action::Deleted, undoes);
        }
    }

    /// Routes a new file. Returns the index of its weave, or `None` if no layer can take it.
    ///
    /// If a shown layer deletes a file at this path, that deletion is normally removed from the
    /// layer, and the new file is routed as an edit of the old one. That is not done if the layer
    /// is frozen, if a marker or `--layer` names a higher layer, or if no patch can turn the old
    /// file into the new one.
    fn add(&mut self, family: &mut Family, site: &EditSite, file: &File) -> Option<usize> {
        let path = site.path;
        let mut claim = Claim {
            named: self.lowest_layer_named_in(path, file),
            verb: Some("add"),
            ..Claim::default()
        };
        if let Some((index, deleter)) = self.last_deletion_at(family, path) {
            let weave = &mut family.weaves[index];
            let is_sent_higher = claim
                .named
                .or(self.choices.layer)
                .is_some_and(|layer| layer > deleter);
            if can_be_patched_into(weave, file) && self.is_writable(deleter) && !is_sent_higher {
                weave
                    .events
                    .retain(|(layer, event)| (*layer, event) != (deleter, &Event::Delete));
                self.report_routed(path, deleter, Action::Added, true);
                self.modify(weave, path, file, Some(deleter));
                return Some(index);
            }
            claim.builds_on.push(deleter);
        }
        // Below a layer that moves a file away from this path, the path is not free.
        claim
            .builds_on
            .extend(self.layers_moving_from(family, path));
        if claim.builds_on.is_empty() {
            claim.owners.extend(self.choices.for_new_files);
        }
        let layer = self.choose_layer(&claim, site)?;
        // A hidden layer may put a file of its own at this path.
        if let Some(index) = family.find(path, &self.rules.stack.all())
            && let Some(hidden) = family.weaves[index].layers().pop()
        {
            self.report_hidden_layer(hidden, site);
        }
        self.report_routed(path, layer, Action::Added, !claim.builds_on.is_empty());
        Some(family.add_file(Some(layer), path, file, self.rules))
    }

    /// Finds the highest shown layer that deletes a file at `path`. Returns that file's weave, and
    /// the layer.
    fn last_deletion_at(&self, family: &Family, path: &TreePath) -> Option<(usize, LayerId)> {
        let shown = &self.choices.shown;
        let weaves = family.weaves.iter().enumerate();
        weaves
            .filter(|(_, weave)| weave.last_path(shown) == path)
            .filter_map(|(index, weave)| Some((index, weave.deleter(shown)?)))
            .max_by_key(|&(_, deleter)| deleter)
    }

    /// Returns the shown layers that rename a file from `path` to another path.
    fn layers_moving_from(&self, family: &Family, path: &TreePath) -> Vec<LayerId> {
        let mut layers = Vec::new();
        for weave in &family.weaves {
            for (layer, event) in weave.events_in(&self.choices.shown) {
                let base = &self.rules.stack[*layer].base;
                if matches!(event, Event::Rename(_)) && weave.path_in(base) == Some(path) {
                    layers.push(*layer);
                }
            }
        }
        layers
    }

    /// Returns the lowest layer that a marker in `file` names. Names that are not shown layers are
    /// reported.
    fn lowest_layer_named_in(&mut self, path: &TreePath, file: &File) -> Option<LayerId> {
        let body = file.text(self.rules.text.rule(path))?.body;
        let markers = self.rules.markers.as_ref()?.scan(path, &body);
        let lines = text::lines(&body);
        let named = markers.all.iter().filter_map(|marker| {
            let (name, _) = marker.layer.as_ref()?;
            let line = Some((&lines[..], marker.line));
            self.layer_in_marker(name, &EditSite { path, line })
        });
        named.min()
    }

    /// Routes new content that hunks cannot express, such as that of a binary file: one layer
    /// deletes the weave `index` and adds `file`. Returns the index of the weave that is now at the
    /// path, or `None` if no layer can take the edit.
    fn replace(
        &mut self,
        family: &mut Family,
        index: usize,
        site: &EditSite,
        file: &File,
        discarded: &mut Vec<usize>,
    ) -> Option<usize> {
        self.report_hidden_layers(&family.weaves[index], site);
        if let Some(original) = self.revert_replacements(family, index, site.path, file, discarded)
        {
            return Some(original);
        }
        let writers = self.shown_layers_of(&family.weaves[index]);
        let undoes = !writers.is_empty();
        let layer = self.choose_layer(&Claim::building_on(writers), site)?;
        family.weaves[index].record(layer, Event::Delete);
        self.report_routed(site.path, layer, Action::Replaced, undoes);
        Some(family.add_file(Some(layer), site.path, file, self.rules))
    }

    /// If layers replaced the baseline's file at `path`, and `file` has the baseline's content
    /// again, takes the replacements out of those layers. Returns the index of the baseline's weave
    /// if it did so.
    ///
    /// `current` is the weave that is at the path so far.
    fn revert_replacements(
        &mut self,
        family: &mut Family,
        current: usize,
        path: &TreePath,
        file: &File,
        discarded: &mut Vec<usize>,
    ) -> Option<usize> {
        let (shown, weaves) = (&self.choices.shown, &family.weaves);
        let is_version = |weave: &Weave| {
            weave.last_path(shown) == path && weave.creator.is_none_or(|by| shown.contains(by))
        };
        let versions: Vec<usize> = (0..weaves.len())
            .filter(|&index| is_version(&weaves[index]))
            .collect();
        let original = versions.iter().copied().find(|&index| {
            let weave = &weaves[index];
            index != current && weave.creator.is_none() && can_be_patched_into(weave, file)
        })?;
        let replacers: Vec<LayerId> = versions
            .iter()
            .filter_map(|&index| weaves[index].creator)
            .collect();
        // A replacement that a higher layer moves away still needs the path below that layer.
        let was_moved_away = |weave: &Weave| {
            weave.creator.is_some() && weave.path == *path && weave.last_path(shown) != path
        };
        let has_original_content = || {
            let original = weaves[original].file_in(&LayerSet::default());
            original.is_ok_and(|original| original.content == file.content)
        };
        if weaves.iter().any(was_moved_away)
            || !has_original_content()
            || !self.may_revert(&replacers)
        {
            return None;
        }
        discarded.extend(versions.iter().filter(|&&index| index != original));
        let weave = &mut family.weaves[original];
        weave
            .events
            .retain(|(layer, event)| *event != Event::Delete || !shown.contains(*layer));
        for &layer in &replacers {
            self.report_routed(path, layer, Action::Restored { line: 1 }, true);
        }
        self.modify(weave, path, file, replacers.last().copied());
        Some(original)
    }

    /// Routes the changes to the lines, path and mode of an existing file.
    ///
    /// `file_owner` is the layer whose deletion or replacement of the file this same edit has
    /// undone, if any. It gets the changes that no other layer [owns](Claim::owners). If lines
    /// changed too, a new path or mode without an owner goes to the lowest layer that got some of
    /// those lines.
    fn modify(
        &mut self,
        weave: &mut Weave,
        path: &TreePath,
        file: &File,
        file_owner: Option<LayerId>,
    ) {
        let shown = &self.choices.shown;
        let site = EditSite { path, line: None };
        let first_routed = self.routing.routed.len();
        let old_path = weave.last_path(shown).clone();
        self.route_text(weave, path, file, file_owner);
        let routed = self.routing.routed[first_routed..].iter();
        let owner = routed.map(|routed| routed.layer).min().or(file_owner);
        if old_path != *path {
            let action = Action::Moved { from: old_path };
            self.route_event(weave, Event::Rename(path.clone()), action, owner, &site);
        }
        if weave.mode_in(shown) != file.mode {
            self.route_event(weave, Event::SetMode(file.mode), Action::Mode, owner, &site);
        }
    }

    /// Routes a rename or a change of mode.
    ///
    /// Going back to the original path or mode takes the earlier changes out of their layers, if
    /// that is [allowed](Self::may_revert). Any other change [builds on](Claim::builds_on) the
    /// layer that added the file and on those that made the same kind of change before. If there
    /// are none, `owner` [owns](Claim::owners) it.
    fn route_event(
        &mut self,
        weave: &mut Weave,
        event: Event,
        action: Action,
        owner: Option<LayerId>,
        site: &EditSite,
    ) {
        let is_same_kind = |other: &Event| discriminant(other) == discriminant(&event);
        let mut setters = Vec::new();
        for &(layer, _) in weave.events.iter().filter(|(_, other)| is_same_kind(other)) {
            if self.choices.shown.contains(layer) {
                setters.push(layer);
            } else {
                self.report_hidden_layer(layer, site);
            }
        }
        let is_original =
            event == Event::Rename(weave.path.clone()) || event == Event::SetMode(weave.mode);
        if is_original && self.may_revert(&setters) {
            weave
                .events
                .retain(|(layer, other)| !(setters.contains(layer) && is_same_kind(other)));
            for layer in setters {
                self.report_routed(site.path, layer, action.clone(), true);
            }
            return;
        }
        let mut claim = Claim::building_on(weave.creator.into_iter().chain(setters).collect());
        if claim.builds_on.is_empty() {
            claim.owners.extend(owner);
        }
        let Some(layer) = self.choose_layer(&claim, site) else {
            return;
        };
        match event {
            Event::Rename(path) if weave.creator == Some(layer) => weave.path = path,
            Event::SetMode(mode) if weave.creator == Some(layer) => weave.mode = mode,
            event => weave.record(layer, event),
        }
        self.report_routed(site.path, layer, action, !claim.builds_on.is_empty());
    }

    /// Returns the shown layers that do anything to the file.
    fn shown_layers_of(&self, weave: &Weave) -> Vec<LayerId> {
        let mut layers = weave.layers();
        layers.retain(|&layer| self.choices.shown.contains(layer));
        layers
    }

    /// Reports every hidden layer that does anything to the file.
    fn report_hidden_layers(&mut self, weave: &Weave, site: &EditSite) {
        for layer in weave.layers() {
            if !self.choices.shown.contains(layer) {
                self.report_hidden_layer(layer, site);
            }
        }
    }

    /// Reports a hidden layer that deletes the file below a layer that just got an edit of it,
    /// since that edit would have no file to apply to. The file's edits are those from
    /// `first_routed` on.
    fn report_hidden_deletion(&mut self, weave: &Weave, first_routed: usize, site: &EditSite) {
        let deleter = self.routing.routed[first_routed..]
            .iter()
            .find_map(|routed| weave.deleter(&self.rules.stack[routed.layer].base));
        if let Some(hidden) = deleter {
            self.report_hidden_layer(hidden, site);
        }
    }
}

/// Whether hunks and a change of mode can turn the weave's file into `file`.
fn can_be_patched_into(weave: &Weave, file: &File) -> bool {
    match &weave.body {
        Body::Text(_) => file.is_text(),
        Body::Opaque(content) => {
            *content == file.content && (weave.mode == Mode::Link) == (file.mode == Mode::Link)
        }
    }
}
