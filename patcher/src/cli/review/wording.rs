//! The wording of a review, which the text, the Markdown and the page share.

use std::collections::BTreeSet;

use crate::core::diagnostic::count;
use crate::ops::review::changes::{
    ChangeKind, LayerChange, OverlapOutcome, Review, ReviewedFile, Revision,
};

/// Returns a sentence for each fact that a reader needs besides the layers' changes. They quote no
/// text of the user's, so they need no escaping.
pub fn remarks(review: &Review) -> Vec<String> {
    let overlaps = || review.files().flat_map(|file| &file.overlaps);
    let mut remarks = Vec::new();
    if let Some(baseline) = &review.baseline {
        let shown = match overlaps().count() {
            0 => "That meets no layer's change, and is not shown".to_owned(),
            places => format!(
                "That is shown where it meets a layer's change, in {}",
                count(places, "place")
            ),
        };
        remarks.push(format!(
            "The baseline changed ({} modified, {} added, {} deleted). {shown}.",
            count(baseline.modified, "file"),
            baseline.added,
            baseline.deleted
        ));
    }
    for loss in [OverlapOutcome::DiscardsUpstream, OverlapOutcome::DropsOwn] {
        let places = overlaps().filter(|overlap| overlap.outcome == loss).count();
        if places > 0 {
            remarks.push(format!(
                "In {}, a layer {}.",
                count(places, "place"),
                outcome(loss)
            ));
        }
    }
    if review.settings_changed {
        let remark =
            "The settings in patcher.toml changed; they can name commands that verify runs.";
        remarks.push(remark.to_owned());
    }
    if !review.is_complete {
        let remark =
            "A revision does not apply cleanly, so this may lack something or show too much.";
        remarks.push(remark.to_owned());
    }
    remarks
}

/// Returns the totals, such as `4 files in 2 layers, +10 -2`.
pub fn summary(review: &Review) -> String {
    if review.layers.is_empty() {
        return "No layer's effect on the code changed.".to_owned();
    }
    let entries = review.files().count();
    let added: usize = review.files().map(|file| file.added).sum();
    let removed: usize = review.files().map(|file| file.removed).sum();
    // A file is listed under each layer that changes it.
    let paths: BTreeSet<_> = review.files().map(|file| &file.path).collect();
    let distinct = if paths.len() < entries {
        format!(" ({})", count(paths.len(), "distinct path"))
    } else {
        String::new()
    };
    format!(
        "{} in {}{distinct}, +{added} -{removed}",
        count(entries, "file"),
        count(review.layers.len(), "layer")
    )
}

/// Returns the revision's name with its short commit id, or only the id if the user named it by that.
pub fn revision(Revision { name, commit }: &Revision) -> String {
    match commit {
        Some(id) if id.starts_with(name) => format!("{id:.10}"),
        Some(id) => format!("{name} ({id:.10})"),
        None => name.clone(),
    }
}

pub fn layer_noun(layer: &LayerChange) -> &'static str {
    if layer.is_mod { "mod" } else { "layer" }
}

/// The page also uses this word as a CSS class.
pub fn kind(file: &ReviewedFile) -> &'static str {
    match file.kind {
        ChangeKind::Modified => "modified",
        ChangeKind::Added => "added",
        ChangeKind::Deleted => "deleted",
        ChangeKind::Moved => "moved",
    }
}

pub fn outcome(outcome: OverlapOutcome) -> &'static str {
    match outcome {
        OverlapOutcome::DiscardsUpstream => "discards a change of upstream's",
        OverlapOutcome::DropsOwn => "drops lines of its own",
        OverlapOutcome::Reworked => "reworked",
        OverlapOutcome::New => "new with the update",
        OverlapOutcome::Obsolete => "no longer needed",
        OverlapOutcome::Same => "the same change, in changed code",
    }
}

/// Says what happened to the file, such as `added, binary`. It leaves out a moved file's old path.
pub fn description(file: &ReviewedFile) -> String {
    let words = [
        (file.kind != ChangeKind::Modified || file.overlaps.is_empty()).then_some(kind(file)),
        file.binary.then_some("binary"),
        file.mode,
        file.is_restyled().then_some("line ends or encoding"),
        file.worst_outcome().map(outcome),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
