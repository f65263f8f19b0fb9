//! The commands that only look: `status`, `diff` and `blame`.

use super::Fork;
use super::bootstrap::STATE_LOST;
use super::glance::Look;
use super::tree::{EditKind, Survey};
use crate::diagnostic::{Code, Diagnostic, Result, Severity};
use crate::disk::scan::Entry;
use crate::disk::state::{Heading, Records, Selection, State};
use crate::model::diff;
use crate::model::family::{Family, OnMiss};
use crate::model::file::File;
use crate::model::patch::{DiffStyle, Operation, Patch};
use crate::model::path::TreePath;
use crate::model::text::TextRule;

const NOT_BLAMABLE: Code = Code::fatal("not-a-text-file");

/// The tree beside what was generated.
pub struct Status {
    pub edits: Vec<(TreePath, EditKind)>,
    pub has_tree: bool,
    /// A bootstrap would change the tree.
    pub behind: bool,
    pub selection: Selection,
    /// The tree and what was generated, unless the fork is at rest.
    sides: Option<(Box<Survey>, Records)>,
}

#[derive(Debug, PartialEq)]
pub enum Author {
    Baseline,
    Layer(String),
    /// An edit that is not yet extracted.
    Tree,
}

impl Fork<'_> {
    /// Problems with the patches are warnings here: this is how people find out where they stand.
    pub fn status(&self) -> Result<Status> {
        let mut survey = match self.look(None)? {
            Look::Surveyed(survey) => survey,
            Look::AtRest(Heading { selection, .. }) => {
                return Ok(Status { edits: Vec::new(), has_tree: true, behind: false, selection, sides: None });
            }
        };
        let state = survey.state.take();
        let (mut behind, mut current) = (survey.tree.is_empty() && !survey.inputs.baseline.is_empty(), None);
        if !survey.is_current && !survey.tree.is_empty() {
            let on_miss = state.as_ref().map_or(OnMiss::Skip, State::on_miss);
            let generation = self.generate(survey.library(), on_miss)?;
            let problems = self.check_lock(&survey.inputs).map_or_else(|failure| failure.0, |()| generation.problems);
            let errors: Vec<_> = problems.into_iter().filter(Diagnostic::is_error).collect();
            behind =
                !errors.is_empty() || state.as_ref().is_some_and(|state| !same_files(&state.files, &generation.files));
            errors.into_iter().for_each(|error| self.feedback.report(error.with_severity(Severity::Warning)));
            current = Some(generation.files);
        }
        let is_state_lost = state.is_none();
        let generated = state.map(|state| state.files).or(current).unwrap_or_default();
        survey.assume_modes(&generated);
        let edits = survey.edits(&generated)?;
        if is_state_lost && !edits.is_empty() {
            self.feedback.report(STATE_LOST.warning(
                "there is no record of how the tree was made, so it is compared with the patches as they are now",
            ));
        }
        let (has_tree, selection) = (!survey.tree.is_empty(), survey.selection.clone());
        Ok(Status { edits, has_tree, behind, selection, sides: Some((survey, generated)) })
    }

    /// Each line of the tree's file at `path`, with who wrote it.
    pub fn blame(&self, path: &TreePath) -> Result<Vec<(Author, Vec<u8>)>> {
        let Survey { inputs, tree, state, .. } = self.survey(None)?;
        self.check_lock(&inputs)?;
        let (rules, shown) = (&inputs.rules, &inputs.shown);
        let on_miss = state.as_ref().map_or(OnMiss::Skip, State::on_miss);
        let family = Family::weave(&inputs.sources(&inputs.groups([path], &[])[0])?, shown, rules, on_miss);
        self.feedback.sift(
            family.problems.iter().filter(|problem| !problem.drawn).map(|problem| problem.diagnostic.clone()).collect(),
        )?;

        let woven = family.find(path, shown).and_then(|index| family.weaves[index].text());
        let view = woven.map(|text| text.view(shown)).unwrap_or_default();
        let generated = woven.map(|text| text.body(&view));
        let on_disk = tree.get(path).map(Entry::read).transpose()?;
        let body = on_disk.map_or(generated.clone(), |file| Some(file.text(rules.text.rule(path))?.body)).ok_or_else(
            || {
                NOT_BLAMABLE
                    .error(format!("`{path}` is not a text file of the tree"))
                    .help("give its path from the current folder")
            },
        )?;
        let writer = |index: &usize| {
            woven
                .and_then(|text| text.lines[*index].added_by)
                .map_or(Author::Baseline, |layer| Author::Layer(rules.stack[layer].name.clone()))
        };
        let mut authors: Vec<Author> = view.iter().map(writer).collect();
        for change in diff::changes(&generated.unwrap_or_default(), &body).into_iter().rev() {
            authors.splice(change.old, change.new.map(|_| Author::Tree));
        }
        Ok(authors.into_iter().zip(crate::model::text::lines(&body).into_iter().map(<[u8]>::to_vec)).collect())
    }
}

fn same_files(a: &Records, b: &Records) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|((a_path, a), (b_path, b))| a_path == b_path && a.is_same_file(b))
}

impl Status {
    /// The edit at `path` as a unified diff.
    pub fn diff(&self, path: &TreePath) -> Result<Vec<u8>> {
        let Some((survey, generated)) = &self.sides else { return Ok(Vec::new()) };
        let record = generated.get(path);
        let new = survey.tree.get(path).map(Entry::read).transpose()?;
        let old = record.map(|record| survey.library().file(record));
        if old == Some(None) {
            return Ok(format!(
                "diff --git a/{path} b/{path}\nThe file differs from a version that is no longer kept\n"
            )
            .into_bytes());
        }
        Ok(file_diff(path, old.flatten().as_ref(), new.as_ref(), survey.inputs.rules.text.rule(path)))
    }
}

/// A diff for people to read: of normalised text, with a line in place of what hunks cannot show.
pub fn file_diff(path: &TreePath, old: Option<&File>, new: Option<&File>, rule: TextRule) -> Vec<u8> {
    let style = DiffStyle::default();
    let operation = match (old, new) {
        (None, _) => Operation::Create,
        (_, None) => Operation::Delete,
        _ => Operation::Modify,
    };
    let body = |file: Option<&File>| file.map_or(Some(Vec::new()), |file| Some(file.text(rule)?.body));
    let bodies = body(old).zip(body(new));
    let hunks = bodies.as_ref().map(|(old, new)| style.hunks(old, new)).unwrap_or_default();
    let (old_mode, new_mode) = (old.map(|file| file.mode), new.map(|file| file.mode));
    let remark = match old.zip(new) {
        Some((old, new)) if old.content == new.content => String::new(),
        _ if bodies.is_none() => format!("Binary files a/{path} and b/{path} differ\n"),
        Some(_) if hunks.is_empty() => "Only the BOM, the encoding or the line ends differ\n".to_owned(),
        _ => String::new(),
    };
    let patch =
        Patch { operation, old_mode, new_mode: new_mode.filter(|_| new_mode != old_mode), hunks, ..Patch::default() };
    [patch.write(path, style), remark.into_bytes()].concat()
}
