//! Routes the changes inside one text file.

use std::cell::LazyCell;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::{Action, Claim, EditSite, RESPACED, Router, pieces, reformatted, respacing, slide};
use crate::core::code::{PLAIN, Syntax};
use crate::core::diff::{
    Change, {self},
};
use crate::core::family::removal;
use crate::core::file::File;
use crate::core::markers::{MarkerKind, Markers};
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::{Text, is_significant};
use crate::core::weave::{Lines, Splice, Weave};

/// One edited text on its way into a weave.
struct Editing<'r, 'a> {
    router: &'r mut Router<'a>,
    splice: Splice<'r>,
    path: &'r TreePath,
    creator: Option<LayerId>,
    /// Takes what has no other owner.
    owner: Option<LayerId>,
    new: &'r [&'r [u8]],
    markers: &'r Markers,
    runs: &'r [Change],
    /// The layers' lines that the edit takes from their place, by [`gist`], each with its writer.
    departed: HashMap<Vec<u8>, LayerId>,
    /// Those that `layer remove` left, each with its layer.
    conflicts: Vec<(Range<usize>, LayerId)>,
}

/// Lines that are the baseline's again.
struct Restoration {
    leaves: Vec<LayerId>,
    /// Indexes into the weave.
    lines: Vec<usize>,
}

enum Fate {
    Restore(Restoration),
    Route(Claim),
}

/// What is the same of some lines wherever they stand, and wherever a diff has them start.
fn gist(lines: &[&[u8]]) -> Vec<u8> {
    let mut telling: Vec<_> = lines
        .iter()
        .filter(|line| is_significant(line))
        .map(|line| line.trim_ascii())
        .collect();
    telling.sort_unstable();
    telling.join(&b'\n')
}

fn departed(runs: &[Change], old: &[&[u8]], splice: &Splice) -> HashMap<Vec<u8>, LayerId> {
    let writer = |line: usize| splice.text.lines[splice.view[line]].added_by;
    let of_one_layer = runs.iter().filter_map(|run| {
        let layer = writer(run.old.clone().next()?)?;
        run.old
            .clone()
            .all(|line| writer(line) == Some(layer))
            .then(|| (gist(&old[run.old.clone()]), layer))
    });
    of_one_layer.filter(|(gist, _)| !gist.is_empty()).collect()
}

impl Router<'_> {
    pub(super) fn lines(
        &mut self,
        weave: &mut Weave,
        path: &TreePath,
        file: &File,
        owner: Option<LayerId>,
    ) {
        let (shown, rules) = (&self.choices.shown, self.rules);
        let (creator, touching) = (weave.creator, weave.layers());
        let Some((mut edited, text)) = file.text(weave.rule).zip(weave.text_mut()) else {
            return;
        };
        if self.choices.drop_whitespace {
            edited = self.without_reindents(text, &text.text_in(shown), edited, path, file);
        }
        let new = edited.lines();
        let reads_as_edited = |layers: &LayerSet| text.read(&text.view(layers)) == new;
        let is_pristine = creator.is_none()
            && !touching.is_empty()
            && reads_as_edited(&LayerSet::default())
            && !reads_as_edited(shown);
        if is_pristine
            && touching.iter().all(|&layer| shown.contains(layer))
            && self.may_leave(&touching)
        {
            *text = Lines::new(text.text_in(&LayerSet::default()), None);
            return touching
                .into_iter()
                .for_each(|layer| self.note(path, layer, Action::Restored { line: 1 }, true));
        }

        let markers = rules
            .markers
            .as_ref()
            .map(|markers| markers.scan(path, &edited.body))
            .unwrap_or_default();
        let splice = Splice::new(text, shown, &rules.stack);
        let old = splice.text.read(&splice.view);
        let mut runs = diff::between(&old, &new);
        slide::move_the_layers_lines(&mut runs, &old, &new, &splice);
        slide::slide(&mut runs, &old, &new, &splice, &markers);
        let is_vanilla = |line: usize| splice.text.lines[splice.view[line]].added_by.is_none();
        if self.choices.warns_of_respacing
            && let Some(lines) = reformatted::respaced_lines([&old, &new], &runs, is_vanilla)
        {
            let warning = RESPACED.warning(format!("{lines} lines change only in white space, as when an editor formats a file on saving it"));
            let help = if self.choices.drop_whitespace {
                "their old spacing could change what the code means, so they were left; if that is not meant, correct them in the tree"
            } else {
                "if that is not meant, run `patcher undo`, then `patcher extract-patches --drop-whitespace`"
            };
            self.routing
                .warnings
                .push(warning.in_file(rules.tree_file(path)).help(help));
        }
        let conflicts = removal::conflicts_in(splice.text, &splice.view);
        let departed = departed(&runs, &old, &splice);
        let errors = self.routing.errors.len();
        Editing {
            router: self,
            splice,
            path,
            creator,
            owner,
            new: &new,
            markers: &markers,
            runs: &runs,
            departed,
            conflicts,
        }
        .route();
        if let Some(creator) = creator.filter(|_| self.routing.errors.len() == errors) {
            let is_own_style = !weave.inherits_style();
            self.restyle(weave, creator, is_own_style, &edited, path);
        }
    }

    /// An added file is kept byte for byte, so its BOM and line ends are edits too. Only its creator can hold them.
    fn restyle(
        &mut self,
        weave: &mut Weave,
        creator: LayerId,
        is_own_style: bool,
        edited: &Text,
        path: &TreePath,
    ) {
        let Some(text) = weave.text_mut() else { return };
        let view = text.view(&self.choices.shown);
        let has_end = |index: usize| text.get(index).ends_with(b"\n");
        let differs = |(&index, &crs): (&usize, &u32)| {
            text.lines[index].added_by == Some(creator)
                && has_end(index)
                && text.lines[index].crs != crs
        };
        let is_restyled = text.form != edited.form || view.iter().zip(&edited.crs).any(differs);
        if is_restyled
            && is_own_style
            && !self
                .routing
                .routed
                .iter()
                .any(|routed| routed.path == *path && routed.layer == creator)
        {
            if !self.is_open(creator) {
                let error = super::NO_LAYER.error(format!(
                    "only `{}`, which is frozen, can change this file's BOM or line ends",
                    self.name(creator)
                ));
                return self.refuse(
                    error.help("name the layer with `--layer`, or save the file as it was"),
                    &EditSite { path, line: None },
                );
            }
            self.note(path, creator, Action::Style, true);
        }
        text.form = edited.form;
        if is_restyled
            && let Some(&crs) = edited
                .crs
                .first()
                .filter(|&first| edited.crs.iter().all(|crs| crs == first))
        {
            text.lines.iter_mut().for_each(|line| line.crs = crs);
        }
        view.into_iter()
            .zip(&edited.crs)
            .for_each(|(index, &crs)| text.lines[index].crs = crs);
    }

    /// Undoes the changes that do nothing but re-space lines of the baseline.
    fn without_reindents(
        &mut self,
        text: &Lines,
        before: &Text,
        edited: Text,
        path: &TreePath,
        file: &File,
    ) -> Text {
        let view = text.view(&self.choices.shown);
        let is_vanilla = |line: usize| text.lines[view[line]].added_by.is_none();
        let syntax = Syntax::of(path, &edited.body).unwrap_or(&PLAIN);
        let body = respacing::undo(syntax, [&before.body, &edited.body], &is_vanilla);
        let tidied = Text::new(edited.form, body, edited.crs.clone());
        match tidied.encode() {
            Ok(bytes) if tidied != edited => {
                self.routing.tidied.insert(
                    path.clone(),
                    File {
                        mode: file.mode,
                        content: bytes.into(),
                    },
                );
                tidied
            }
            _ => edited,
        }
    }
}

impl<'r> Editing<'r, '_> {
    fn route(mut self) {
        for change in self.changes() {
            let mut fates = Vec::new();
            for run in change {
                match self.restoration(run) {
                    Some(restoration) => fates.push((run.clone(), Fate::Restore(restoration))),
                    None => fates.extend(self.pieces(run)),
                }
            }
            self.carry_out(fates);
        }
        self.splice.finish();
    }

    /// Runs that a reader sees as one change, or that one new block holds.
    fn changes(&self) -> Vec<&'r [Change]> {
        let in_new_block = |gap: &Range<usize>| {
            let spans = |&(start, end): &(usize, usize)| {
                let (start, end) = (self.markers.all[start].line, self.markers.all[end].line);
                start < gap.start && end >= gap.end && self.old_index(start).is_none()
            };
            self.markers.blocks.iter().any(spans)
        };
        let runs = self.runs.chunk_by(|above, below| {
            let gap = above.new.end..below.new.start;
            !self.new[gap.clone()]
                .iter()
                .any(|line| is_significant(line))
                || in_new_block(&gap)
        });
        runs.collect()
    }

    /// Where a line of the edited text stands in the view; `None` for a new line.
    fn old_index(&self, line: usize) -> Option<usize> {
        match self.runs[..self.runs.partition_point(|run| run.new.start <= line)].last() {
            Some(run) => line
                .checked_sub(run.new.end)
                .map(|below| run.old.end + below),
            None => Some(line),
        }
    }

    fn writer(&self, view_index: usize) -> Option<LayerId> {
        self.splice.text.lines[*self.splice.view.get(view_index)?].added_by
    }

    /// The writer; but a resolution is not for the lower layers whose lines its conflict shows.
    fn answerer(&self, view_index: usize) -> Option<LayerId> {
        let holder = self
            .conflicts
            .iter()
            .find(|(lines, _)| lines.contains(&view_index))
            .map(|&(_, layer)| layer);
        self.writer(view_index).max(holder)
    }

    fn place(&self, piece: &Change) -> EditSite<'r> {
        EditSite {
            path: self.path,
            line: Some((self.new, piece.new.start)),
        }
    }

    fn pieces(&mut self, run: &Change) -> Vec<(Change, Fate)> {
        let mut named = vec![None; run.new.len()];
        for marker in self.markers.on(&run.new) {
            if let Some((name, _)) = &marker.layer {
                let Some(layer) = self.router.resolve(name, &self.place(run)) else {
                    return Vec::new();
                };
                named[marker.line - run.new.start] = Some(layer);
            }
        }
        let writers: Vec<_> = run.old.clone().map(|at| self.answerer(at)).collect();
        let pieces = pieces::split(run, &writers, &named);
        let is_split = pieces.len() > 1;
        let fate = |piece: &Change| match self.restoration(piece).filter(|_| is_split) {
            Some(restoration) => Fate::Restore(restoration),
            None => Fate::Route(Claim {
                named: piece.new.clone().find_map(|at| named[at - run.new.start]),
                ..self.claim(piece)
            }),
        };
        pieces
            .into_iter()
            .map(|piece| (piece.clone(), fate(&piece)))
            .collect()
    }

    fn has_own_marker(&self, piece: &Change) -> bool {
        self.markers
            .on(&piece.new)
            .iter()
            .any(|marker| marker.kind != MarkerKind::End)
    }

    fn claim(&self, piece: &Change) -> Claim {
        let mut writers: Vec<LayerId> = piece
            .old
            .clone()
            .filter_map(|at| self.answerer(at))
            .collect();
        if piece.old.is_empty() {
            let above = piece
                .old
                .start
                .checked_sub(1)
                .and_then(|above| self.writer(above));
            writers.extend(above.filter(|_| above == self.writer(piece.old.end)));
        }
        let put_back = self.put_back(piece).map(|(_, remover)| remover);
        let mut owners: Vec<LayerId> = writers
            .iter()
            .copied()
            .chain(put_back)
            .max()
            .into_iter()
            .collect();
        let block_writer = self
            .markers
            .block_around(&piece.new)
            .and_then(|start| self.writer(self.old_index(start.line)?));
        let mover = (!self.departed.is_empty())
            .then(|| self.departed.get(&gist(&self.new[piece.new.clone()])))
            .flatten();
        owners.extend(
            block_writer
                .into_iter()
                .chain(mover.copied())
                .chain(self.owner),
        );
        // With no marker of its own, the change needs the block's, which lower layers lack.
        writers.extend(block_writer.filter(|_| writers.is_empty() && !self.has_own_marker(piece)));
        writers.extend(self.creator);
        writers.sort_unstable();
        writers.dedup();
        Claim {
            named: None,
            writers,
            owners,
        }
    }

    /// The lines that shown layers removed where the piece is, each with its remover.
    fn removed_near(&self, piece: &Change) -> impl Iterator<Item = (usize, LayerId)> {
        let (shown, lines) = (&self.router.choices.shown, &self.splice.text.lines);
        let region = self
            .splice
            .region(&piece.old)
            .filter(|&index| lines[index].was_added_within(shown));
        region.filter_map(|index| {
            Some((
                index,
                *lines[index]
                    .removed_by
                    .iter()
                    .find(|&&layer| shown.contains(layer))?,
            ))
        })
    }

    /// A removed line that the piece puts back, and the layer that removed it.
    fn put_back(&self, piece: &Change) -> Option<(usize, LayerId)> {
        let new = &self.new[piece.new.clone()];
        let says_little = !new.iter().any(|line| is_significant(line));
        let new = LazyCell::new(|| new.iter().copied().collect::<HashSet<_>>());
        self.removed_near(piece).find(|&(index, _)| {
            let line = self.splice.text.get(index);
            (says_little || is_significant(line)) && new.contains(line)
        })
    }

    /// Whether the piece takes back everything that some layers did at its place.
    fn restoration(&self, piece: &Change) -> Option<Restoration> {
        if self.creator.is_some()
            || piece
                .old
                .clone()
                .any(|at| self.writer(at) != self.answerer(at))
        {
            return None;
        }
        let text = &*self.splice.text;
        let writers: Vec<LayerId> = piece
            .old
            .clone()
            .map(|at| self.writer(at))
            .collect::<Option<_>>()?;
        let removed: Vec<(usize, LayerId)> = self.removed_near(piece).collect();
        let removers = || removed.iter().map(|&(_, remover)| remover);
        let mut candidates = vec![
            Vec::from_iter(LayerSet::from_iter(writers.iter().copied()).iter()),
            Vec::from_iter(LayerSet::from_iter(writers.iter().copied().chain(removers())).iter()),
        ];
        candidates.extend(
            removers()
                .filter(|_| writers.is_empty())
                .map(|remover| vec![remover]),
        );
        candidates.dedup();
        candidates.into_iter().find_map(|mut leaves| {
            // A layer that changed another's line takes that one with it.
            while let Some(lower) = removed.iter().find_map(|(index, remover)| {
                text.lines[*index]
                    .added_by
                    .filter(|lower| leaves.contains(remover) && !leaves.contains(lower))
            }) {
                leaves.push(lower);
            }
            leaves.sort_unstable();
            leaves.dedup();
            let restored = removed.iter().filter(|(index, remover)| {
                text.lines[*index].added_by.is_none() && leaves.contains(remover)
            });
            let lines: Vec<usize> = restored.map(|&(index, _)| index).collect();
            let mut neighbours = piece
                .old
                .start
                .checked_sub(1)
                .into_iter()
                .chain([piece.old.end]);
            let is_whole = !neighbours.any(|at| {
                self.writer(at)
                    .is_some_and(|writer| leaves.contains(&writer))
            });
            let strands_another = removed.iter().any(|(index, remover)| {
                !leaves.contains(remover)
                    && text.lines[*index]
                        .added_by
                        .is_some_and(|adder| leaves.contains(&adder))
            });
            let fits = is_whole
                && !strands_another
                && !leaves.is_empty()
                && text.slices(&lines) == self.new[piece.new.clone()]
                && self.router.may_leave(&leaves);
            fits.then_some(Restoration { leaves, lines })
        })
    }

    /// Settles the pieces of one change. A piece that nothing claims goes with the others.
    fn carry_out(&mut self, mut fates: Vec<(Change, Fate)>) {
        let claim_of = |(_, fate): &(Change, Fate)| {
            if let Fate::Route(claim) = fate {
                claim.named
            } else {
                None
            }
        };
        let mut named = fates.iter().find_map(claim_of);
        let mut answers = Vec::new();
        for (piece, fate) in &mut fates {
            let Fate::Route(claim) = fate else {
                answers.push(None);
                continue;
            };
            named = claim.named.or(named);
            let changes_layer_lines = piece.old.clone().any(|at| self.writer(at).is_some());
            if !changes_layer_lines && !self.has_own_marker(piece) {
                claim.named = named.filter(|&layer| self.router.can_take(layer, claim));
            }
            answers.push(self.router.answer(claim));
        }
        let mut common = answers.iter().flatten().next().copied();
        let Some(first) = fates.first().map(|(piece, _)| piece.clone()) else {
            return;
        };
        for ((piece, fate), answer) in fates.into_iter().zip(answers) {
            common = answer.or(common);
            let claim = match fate {
                Fate::Restore(restoration)
                    if restoration
                        .lines
                        .first()
                        .is_none_or(|&index| index >= self.splice.floor) =>
                {
                    self.restore(&piece, &restoration);
                    continue;
                }
                // An earlier piece's lines already stand below these, so they are written anew.
                Fate::Restore(restoration) => Claim {
                    named: restoration.leaves.last().copied(),
                    ..self.claim(&piece)
                },
                Fate::Route(claim) => claim,
            };
            let answer = answer
                .or(claim.named)
                .or(common.filter(|&layer| self.router.can_take(layer, &claim)));
            let place = self.place(if common.is_none() { &first } else { &piece });
            if let Some(layer) = self.router.settle(answer, &claim, &place) {
                self.write(&piece, layer);
            }
        }
    }

    fn restore(&mut self, piece: &Change, restoration: &Restoration) {
        self.disturb_hidden(piece);
        for index in self.splice.region(&piece.old) {
            let line = &mut self.splice.text.lines[index];
            if line
                .added_by
                .is_some_and(|layer| restoration.leaves.contains(&layer))
            {
                self.splice.erase(index);
            } else if restoration.lines.contains(&index) {
                line.removed_by
                    .retain(|layer| !restoration.leaves.contains(layer));
                self.splice.floor = index + 1;
            }
        }
        for &layer in &restoration.leaves {
            self.router.note(
                self.path,
                layer,
                Action::Restored {
                    line: piece.new.start + 1,
                },
                true,
            );
        }
    }

    fn write(&mut self, piece: &Change, layer: LayerId) {
        self.disturb_hidden(piece);
        let put_back = self.put_back(piece);
        if let Some((index, _)) =
            put_back.filter(|&(_, remover)| piece.old.is_empty() && remover == layer)
        {
            // Beside the removed line, where the layer's own diff will see that nothing changed.
            self.splice.floor = self.splice.floor.max(index + 1);
        }
        let undoes = put_back.is_some() || piece.old.clone().any(|at| self.writer(at).is_some());
        self.splice
            .replace(layer, piece.old.clone(), &self.new[piece.new.clone()]);
        let action = Action::Lines {
            line: piece.new.start + 1,
            added: piece.new.len(),
            removed: piece.old.len(),
        };
        self.router.note(self.path, layer, action, undoes);
    }

    /// Reports the layers outside the tree that change the piece's lines, or the two around it.
    fn disturb_hidden(&mut self, piece: &Change) {
        let removers = |at: usize| {
            self.splice
                .view
                .get(at)
                .map_or(&[][..], |&index| &self.splice.text.lines[index].removed_by)
        };
        let mut hidden: Vec<LayerId> = piece.old.clone().flat_map(removers).copied().collect();
        if let Some(above) = piece
            .old
            .start
            .checked_sub(1)
            .filter(|_| piece.old.is_empty())
        {
            hidden.extend(
                removers(above)
                    .iter()
                    .filter(|layer| removers(piece.old.end).contains(layer)),
            );
        }
        hidden.retain(|&layer| !self.router.choices.shown.contains(layer));
        for layer in hidden {
            self.router.disturb(layer, &self.place(piece));
        }
    }
}
