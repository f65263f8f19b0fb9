//! Routes what happens to a file as a whole: added, deleted, moved, replaced, made to run.

use std::mem::discriminant;

use super::{Action, Claim, EditSite, Edits, Router};
use crate::core::family::{Family, Sources};
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text;
use crate::core::weave::{Body, Event, Weave};

impl Router<'_> {
    pub(super) fn files(&mut self, family: &mut Family, edits: &Edits, sources: &Sources) {
        let shown = &self.choices.shown;
        // Found before anything moves, as one file may take the place of another.
        let mut subjects: Vec<(&TreePath, Option<&File>, Option<usize>)> = edits
            .files
            .iter()
            .map(|(path, file)| (path, file.as_ref(), family.find(path, shown)))
            .collect();
        for (path, from) in &edits.moved_from {
            // Where another file has been, the path is not free in every layer: that is a deletion and an addition.
            let was_here = |weave: &Weave| {
                weave.path == *path
                    || weave
                        .events
                        .iter()
                        .any(|(_, event)| *event == Event::Rename(path.clone()))
            };
            let moved = family.find(from, shown).filter(|&index| {
                let mut others = family
                    .weaves
                    .iter()
                    .enumerate()
                    .filter(|(other, _)| *other != index);
                !others.any(|(_, other)| was_here(other))
                    && family.weaves[index].rule == self.rules.text.rule(path)
            });
            if let Some(index) = moved {
                subjects.retain(|(deleted, ..)| *deleted != from);
                subjects
                    .iter_mut()
                    .filter(|(added, ..)| *added == path)
                    .for_each(|subject| subject.2 = Some(index));
            }
        }
        let mut discarded = Vec::new();
        for (path, file, index) in subjects {
            let place = EditSite { path, line: None };
            let index = match (file, index) {
                (None, None) => continue,
                (None, Some(index)) => {
                    discarded.extend(
                        self.delete(&mut family.weaves[index], &place)
                            .then_some(index),
                    );
                    continue;
                }
                (Some(file), Some(index)) if can_become(&family.weaves[index], file) => {
                    let first_routed = self.routing.routed.len();
                    self.modify(&mut family.weaves[index], path, file, None);
                    self.refuse_above_hidden_deletion(&family.weaves[index], first_routed, &place);
                    Some(index)
                }
                (Some(file), Some(index)) => {
                    self.replace(family, index, &place, file, &mut discarded)
                }
                (Some(file), None) => self.add(family, &place, file),
            };
            if let Some(weave) = index
                .map(|index| &mut family.weaves[index])
                .filter(|weave| weave.creator.is_some())
                && let Some(source) = edits.resembles.get(path)
            {
                weave.copied_from = source
                    .clone()
                    .filter(|source| sources.baseline.contains_key(source));
            }
        }
        discarded.sort_unstable();
        for index in discarded.into_iter().rev() {
            family.weaves.remove(index);
        }
    }

    /// The file that a shown layer last deleted at `path`, and that layer.
    fn deleted_at(&self, family: &Family, path: &TreePath) -> Option<(usize, LayerId)> {
        let shown = &self.choices.shown;
        let here = family
            .weaves
            .iter()
            .enumerate()
            .filter(|(_, weave)| weave.last_path(shown) == path);
        here.filter_map(|(index, weave)| Some((index, weave.deleter(shown)?)))
            .max_by_key(|&(_, deleter)| deleter)
    }

    fn touching(&self, weave: &Weave) -> Vec<LayerId> {
        weave
            .layers()
            .into_iter()
            .filter(|&layer| self.choices.shown.contains(layer))
            .collect()
    }

    /// A layer cannot change a file that a layer below it deletes, even if the tree lacks that layer.
    /// The edits of the file are those routed from `first_routed` on.
    fn refuse_above_hidden_deletion(
        &mut self,
        weave: &Weave,
        first_routed: usize,
        place: &EditSite,
    ) {
        let deleter = self.routing.routed[first_routed..]
            .iter()
            .find_map(|routed| weave.deleter(&self.rules.stack[routed.layer].base));
        if let Some(hidden) = deleter {
            self.disturb(hidden, place);
        }
    }

    fn disturb_hidden(&mut self, weave: &Weave, place: &EditSite) {
        for layer in weave
            .layers()
            .into_iter()
            .filter(|&layer| !self.choices.shown.contains(layer))
        {
            self.disturb(layer, place);
        }
    }

    /// Whether an edit that restores the baseline may simply leave all of `layers`.
    pub(super) fn may_leave(&self, layers: &[LayerId]) -> bool {
        let is_for_a_mod = self
            .choices
            .layer
            .is_some_and(|chosen| self.rules.stack[chosen].is_mod && !layers.contains(&chosen));
        !is_for_a_mod && layers.iter().all(|&layer| self.is_open(layer))
    }

    /// Says whether the file is to leave the family altogether.
    fn delete(&mut self, weave: &mut Weave, place: &EditSite) -> bool {
        self.disturb_hidden(weave, place);
        let writers = self.touching(weave);
        let undoes = !writers.is_empty();
        if weave.creator.is_some()
            && self
                .choices
                .layer
                .is_none_or(|chosen| writers.contains(&chosen))
            && self.may_leave(&writers)
        {
            writers
                .into_iter()
                .for_each(|layer| self.note(place.path, layer, Action::Deleted, undoes));
            return true;
        }
        if let Some(layer) = self.decide(
            &Claim {
                writers,
                ..Claim::default()
            },
            place,
        ) {
            weave.record(layer, Event::Delete);
            self.note(place.path, layer, Action::Deleted, undoes);
        }
        false
    }

    /// Gives the index of the weave that is now at the path.
    fn add(&mut self, family: &mut Family, place: &EditSite, file: &File) -> Option<usize> {
        let mut claim = Claim {
            named: self.named_in(place.path, file),
            ..Claim::default()
        };
        let deleted = self.deleted_at(family, place.path);
        if let Some((index, deleter)) = deleted {
            let weave = &mut family.weaves[index];
            let is_sent_higher = claim
                .named
                .or(self.choices.layer)
                .is_some_and(|layer| layer > deleter);
            if can_become(weave, file) && self.is_open(deleter) && !is_sent_higher {
                weave
                    .events
                    .retain(|(layer, event)| (*layer, event) != (deleter, &Event::Delete));
                self.note(place.path, deleter, Action::Added, true);
                self.modify(weave, place.path, file, Some(deleter));
                return Some(index);
            }
            claim.writers.push(deleter);
        }
        // The path is only free above a layer that moved a file away from it.
        for weave in &family.weaves {
            let moves = weave
                .events_in(&self.choices.shown)
                .filter(|(_, event)| matches!(event, Event::Rename(_)));
            claim.writers.extend(
                moves.map(|(layer, _)| *layer).filter(|&layer| {
                    weave.path_in(&self.rules.stack[layer].base) == Some(place.path)
                }),
            );
        }
        claim.owners.extend(
            self.choices
                .for_new_files
                .filter(|_| claim.writers.is_empty()),
        );
        let layer = self.decide(&claim, place)?;
        let everything = self.rules.stack.all();
        if let Some(hidden) = family
            .find(place.path, &everything)
            .and_then(|index| family.weaves[index].layers().pop())
        {
            self.disturb(hidden, place);
        }
        self.note(place.path, layer, Action::Added, !claim.writers.is_empty());
        family.weaves.push(Weave::new(
            Some(layer),
            place.path.clone(),
            file,
            self.rules.text.rule(place.path),
        ));
        Some(family.weaves.len() - 1)
    }

    /// The lowest layer that a new file's markers name.
    fn named_in(&mut self, path: &TreePath, file: &File) -> Option<LayerId> {
        let body = file.text(self.rules.text.rule(path))?.body;
        let markers = self.rules.markers.as_ref()?.scan(path, &body);
        let lines = text::lines(&body);
        let named = markers.all.iter().filter_map(|marker| {
            self.resolve(
                &marker.layer.as_ref()?.0,
                &EditSite {
                    path,
                    line: Some((&lines, marker.line)),
                },
            )
        });
        named.min()
    }

    /// New content that no hunk can give: the old file goes, and another comes.
    fn replace(
        &mut self,
        family: &mut Family,
        index: usize,
        place: &EditSite,
        file: &File,
        discarded: &mut Vec<usize>,
    ) -> Option<usize> {
        let shown = &self.choices.shown;
        self.disturb_hidden(&family.weaves[index], place);
        let here = |weave: &Weave| {
            weave.last_path(shown) == place.path
                && weave.creator.is_none_or(|layer| shown.contains(layer))
        };
        let versions: Vec<usize> = (0..family.weaves.len())
            .filter(|&other| here(&family.weaves[other]))
            .collect();
        let writers = self.touching(&family.weaves[index]);
        let undoes = !writers.is_empty();

        let replacers: Vec<LayerId> = versions
            .iter()
            .filter_map(|&version| family.weaves[version].creator)
            .collect();
        let pristine = versions.iter().copied().find(|&version| {
            let weave = &family.weaves[version];
            version != index && weave.creator.is_none() && can_become(weave, file)
        });
        let is_restored = |pristine: &usize| {
            family.weaves[*pristine]
                .file_in(&LayerSet::default())
                .is_ok_and(|original| original.content == file.content)
        };
        // A version that was moved away still takes the path below the layer that moved it.
        let has_left = |weave: &Weave| {
            weave.creator.is_some()
                && weave.path == *place.path
                && weave.last_path(shown) != place.path
        };
        if let Some(pristine) = pristine
            .filter(|_| !family.weaves.iter().any(has_left))
            .filter(is_restored)
            .filter(|_| self.may_leave(&replacers))
        {
            discarded.extend(versions.iter().filter(|&&version| version != pristine));
            let weave = &mut family.weaves[pristine];
            weave
                .events
                .retain(|(layer, event)| *event != Event::Delete || !shown.contains(*layer));
            replacers.iter().for_each(|&layer| {
                self.note(place.path, layer, Action::Restored { line: 1 }, true)
            });
            self.modify(weave, place.path, file, replacers.last().copied());
            return Some(pristine);
        }

        let layer = self.decide(
            &Claim {
                writers,
                ..Claim::default()
            },
            place,
        )?;
        family.weaves[index].record(layer, Event::Delete);
        family.weaves.push(Weave::new(
            Some(layer),
            place.path.clone(),
            file,
            self.rules.text.rule(place.path),
        ));
        self.note(place.path, layer, Action::Replaced, undoes);
        Some(family.weaves.len() - 1)
    }

    /// `owner` takes what has no other owner.
    fn modify(&mut self, weave: &mut Weave, path: &TreePath, file: &File, owner: Option<LayerId>) {
        let shown = &self.choices.shown;
        let place = EditSite { path, line: None };
        let first_routed = self.routing.routed.len();
        let old_path = weave.last_path(shown).clone();
        self.lines(weave, path, file, owner);
        let owner = self.routing.routed[first_routed..]
            .iter()
            .map(|routed| routed.layer)
            .min()
            .or(owner);
        if old_path != *path {
            self.event(
                weave,
                Event::Rename(path.clone()),
                Action::Moved { from: old_path },
                owner,
                &place,
            );
        }
        if weave.mode_in(shown) != file.mode {
            self.event(
                weave,
                Event::SetMode(file.mode),
                Action::Mode,
                owner,
                &place,
            );
        }
    }

    /// Routes a new path or mode.
    fn event(
        &mut self,
        weave: &mut Weave,
        event: Event,
        action: Action,
        owner: Option<LayerId>,
        place: &EditSite,
    ) {
        let shown = &self.choices.shown;
        let is_same_kind = |other: &Event| discriminant(other) == discriminant(&event);
        let setters: Vec<LayerId> = weave
            .events_in(shown)
            .filter(|(_, other)| is_same_kind(other))
            .map(|(layer, _)| *layer)
            .collect();
        for (hidden, _) in weave
            .events
            .iter()
            .filter(|(layer, other)| !shown.contains(*layer) && is_same_kind(other))
        {
            self.disturb(*hidden, place);
        }
        let is_original =
            event == Event::Rename(weave.path.clone()) || event == Event::SetMode(weave.mode);
        if is_original && self.may_leave(&setters) {
            weave
                .events
                .retain(|(layer, other)| !(setters.contains(layer) && is_same_kind(other)));
            return setters
                .into_iter()
                .for_each(|layer| self.note(place.path, layer, action.clone(), true));
        }
        let writers: Vec<LayerId> = weave.creator.into_iter().chain(setters).collect();
        let owners = if writers.is_empty() {
            owner.into_iter().collect()
        } else {
            Vec::new()
        };
        let undoes = !writers.is_empty();
        let Some(layer) = self.decide(
            &Claim {
                named: None,
                writers,
                owners,
            },
            place,
        ) else {
            return;
        };
        match event {
            Event::Rename(path) if weave.creator == Some(layer) => weave.path = path,
            Event::SetMode(mode) if weave.creator == Some(layer) => weave.mode = mode,
            event => weave.record(layer, event),
        }
        self.note(place.path, layer, action, undoes);
    }
}

/// Whether changing lines and mode can turn the weave's file into `file`.
fn can_become(weave: &Weave, file: &File) -> bool {
    match &weave.body {
        Body::Text(_) => file.is_text(),
        Body::Opaque(content) => {
            *content == file.content && (weave.mode == Mode::Link) == (file.mode == Mode::Link)
        }
    }
}
