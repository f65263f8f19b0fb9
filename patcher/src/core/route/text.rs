//! Routes an edited text file: diffs it against what the layers generate, hands the changed lines
//! to [`LineRouter`], and for a file that a layer added also records its encoding and line ends.

use super::lines::{EditedText, LineRouter};
use super::{Action, EditSite, NO_LAYER, Router, reformatted, respacing, slide};
use crate::core::code::{PLAIN, Syntax};
use crate::core::diagnostic::Code;
use crate::core::diff;
use crate::core::file::{File, Mode};
use crate::core::path::TreePath;
use crate::core::stack::{LayerId, LayerSet};
use crate::core::text::Text;
use crate::core::weave::{Lines, Splice, Weave};

const RESPACED: Code = Code::problem("whitespace-changes");

impl Router<'_> {
    /// Routes the differences between the text of `weave` and `file`. Does nothing unless both are
    /// text.
    ///
    /// `file_owner` gets the changed lines that have no other owner.
    pub(super) fn route_text(
        &mut self,
        weave: &mut Weave,
        path: &TreePath,
        file: &File,
        file_owner: Option<LayerId>,
    ) {
        let (Some(mut edited), Some(text)) = (file.text(weave.rule), weave.text()) else {
            return;
        };
        if self.choices.drop_whitespace {
            edited = self.drop_whitespace_changes(text, edited, path, file.mode);
        }
        let new = edited.lines();
        if self.revert_whole_text(weave, path, &new) {
            return;
        }
        let creator = weave.creator;
        let Some(text) = weave.text_mut() else { return };
        let markers = match &self.rules.markers {
            Some(markers) => markers.scan(path, &edited.body),
            None => Default::default(),
        };
        let splice = Splice::new(text, &self.choices.shown, &self.rules.stack);
        let old = splice.text.read(&splice.view);
        let mut runs = diff::between(&old, &new);
        slide::prefer_moving_higher_layers(&mut runs, &old, &new, &splice);
        slide::slide_runs(&mut runs, &old, &new, &splice, &markers);
        let is_vanilla = |line: usize| splice.writer(line).is_none();
        if self.choices.warns_of_respacing
            && let Some(count) = reformatted::respaced_lines([&old, &new], &runs, is_vanilla)
        {
            self.warn_of_respacing(path, count);
        }

        let errors_before = self.routing.errors.len();
        let edit = EditedText {
            path,
            creator,
            file_owner,
            lines: &new,
            markers: &markers,
            runs: &runs,
        };
        LineRouter::new(self, splice, edit).route();
        if let Some(creator) = creator
            && self.routing.errors.len() == errors_before
        {
            self.route_style(weave, creator, &edited, path);
        }
    }

    /// If the edited lines `new` are exactly the baseline's file, takes every layer's changes out
    /// of the text and returns true. That needs no diff, which could pair the lines up in some
    /// other way.
    ///
    /// It does nothing and returns false if the text was not edited, if a layer added the file, if
    /// a hidden layer changes it, or if [`Router::may_revert`] forbids it.
    fn revert_whole_text(&mut self, weave: &mut Weave, path: &TreePath, new: &[&[u8]]) -> bool {
        if weave.creator.is_some() {
            return false;
        }
        let layers = weave.layers();
        let Some(text) = weave.text_mut() else {
            return false;
        };
        let (shown, no_layers) = (&self.choices.shown, LayerSet::default());
        let gives_new = |layers: &LayerSet| text.read(&text.view(layers)) == new;
        let reverts = !layers.is_empty()
            && gives_new(&no_layers)
            && !gives_new(shown)
            && layers.iter().all(|&layer| shown.contains(layer))
            && self.may_revert(&layers);
        if reverts {
            *text = Lines::new(text.text_in(&no_layers), None);
            for layer in layers {
                self.report_routed(path, layer, Action::Restored { line: 1 }, true);
            }
        }
        reverts
    }

    /// Gives a file that the layer `creator` added the encoding, BOM and line ends of `edited`.
    ///
    /// Such a file is stored byte for byte, so a change to those is an edit, and only `creator` can
    /// hold it. It is reported as [`Action::Style`], unless `creator` got another edit of the file.
    fn route_style(&mut self, weave: &mut Weave, creator: LayerId, edited: &Text, path: &TreePath) {
        let inherits_style = weave.inherits_style();
        let Some(text) = weave.text_mut() else { return };
        let view = text.view(&self.choices.shown);
        let has_new_line_end = |(&index, &crs): (&usize, &u32)| {
            let line = &text.lines[index];
            line.added_by == Some(creator) && text.get(index).ends_with(b"\n") && line.crs != crs
        };
        let is_restyled =
            text.form != edited.form || view.iter().zip(&edited.crs).any(has_new_line_end);
        let creator_has_edit = || {
            let mut routed = self.routing.routed.iter();
            routed.any(|routed| routed.path == *path && routed.layer == creator)
        };
        if is_restyled && !inherits_style && !creator_has_edit() {
            if !self.is_writable(creator) {
                let error = NO_LAYER
                    .error(format!(
                        "a change to this file's line endings or byte order mark (BOM) can only \
                         go to layer `{}`, which is frozen",
                        self.layer_name(creator)
                    ))
                    .help(
                        "pass that layer to `--layer` to change it anyway, or save the file with \
                         its previous line endings and BOM",
                    );
                return self.report_error(error, &EditSite { path, line: None });
            }
            self.report_routed(path, creator, Action::Style, true);
        }
        text.form = edited.form;
        // If the whole file was converted to one line end, so are the lines that the tree does not
        // show.
        if is_restyled
            && let Some(&first) = edited.crs.first()
            && edited.crs.iter().all(|&crs| crs == first)
        {
            for line in &mut text.lines {
                line.crs = first;
            }
        }
        for (index, &crs) in view.into_iter().zip(&edited.crs) {
            text.lines[index].crs = crs;
        }
    }

    /// Returns `edited` with the baseline's lines spaced as they are in the weave's `text`. Lines
    /// near them may be respaced too: see [`respacing::undo`]. If anything changed, the resulting
    /// file is also put in [`super::Routing::tidied`].
    fn drop_whitespace_changes(
        &mut self,
        text: &Lines,
        edited: Text,
        path: &TreePath,
        mode: Mode,
    ) -> Text {
        let view = text.view(&self.choices.shown);
        let is_vanilla = |line: usize| text.lines[view[line]].added_by.is_none();
        let syntax = Syntax::of(path, &edited.body).unwrap_or(&PLAIN);
        let body = respacing::undo(syntax, [&text.body(&view), &edited.body], &is_vanilla);
        let tidied = Text::new(edited.form, body, edited.crs.clone());
        match tidied.encode() {
            Ok(bytes) if tidied != edited => {
                let content = bytes.into();
                let file = File { mode, content };
                self.routing.tidied.insert(path.clone(), file);
                tidied
            }
            _ => edited,
        }
    }

    fn warn_of_respacing(&mut self, path: &TreePath, lines: usize) {
        let help = if self.choices.drop_whitespace {
            "if you did not mean to change these lines, correct them in the tree. \
             `--drop-whitespace` left them alone, because their old spacing could change what \
             the code means"
        } else {
            "if you did not mean to change these lines, run `patcher undo`, then run \
             `patcher extract-patches --drop-whitespace` to extract without them"
        };
        let warning = RESPACED
            .warning(format!(
                "{lines} lines differ only in whitespace, which can happen when an editor \
                 formats a file on saving it"
            ))
            .in_file(self.rules.tree_file(path))
            .help(help);
        self.routing.warnings.push(warning);
    }
}
