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
            0 => "Upstream's changes are not shown, because none of them is near a layer's change"
                .to_owned(),
            places => format!(
                "The review shows the {} where the update affects a layer",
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
    if review.settings_changed {
        let remark = "The settings in patcher.toml changed. Read them with care, because `patcher verify` runs the commands in them.";
        remarks.push(remark.to_owned());
    }
    if !review.is_complete {
        let remark = "The patches of one revision do not apply cleanly, or were made for another version of the game. So this review may miss changes, or show changes that were not made.";
        remarks.push(remark.to_owned());
    }
    remarks
}

/// Returns a sentence for each kind of loss that an update has, with the outcome that it counts.
pub fn losses(review: &Review) -> Vec<(OverlapOutcome, String)> {
    let kinds = [OverlapOutcome::DiscardsUpstream, OverlapOutcome::DropsOwn];
    let sentences = kinds.into_iter().filter_map(|loss| {
        let overlaps = review.files().flat_map(|file| &file.overlaps);
        let places = overlaps.filter(|overlap| overlap.outcome == loss).count();
        (places > 0).then(|| {
            (
                loss,
                format!("In {}, a layer {}.", count(places, "place"), outcome(loss)),
            )
        })
    });
    sentences.collect()
}

/// Says how much of a closed game the page contains.
pub fn quoted(review: &Review) -> Option<String> {
    let quoted = review.quoted.as_ref().filter(|quoted| quoted.lines > 0)?;
    let mut text = format!(
        "The page contains {} of the game's code, from {}. That is {}% of the code in {}.",
        count(quoted.lines, "line"),
        count(quoted.files, "file"),
        (quoted.lines * 100).div_ceil(quoted.lines_in_files),
        if quoted.files == 1 {
            "that file"
        } else {
            "those files"
        },
    );
    if quoted.files_over_half > 0 {
        text += &format!(
            " It contains more than half of {}.",
            count(quoted.files_over_half, "file")
        );
    }
    Some(text)
}

/// Explains the diff of a patched file that upstream deleted.
pub fn deleted_upstream(file: &ReviewedFile) -> Option<&'static str> {
    file.is_deleted_upstream
        .then_some("Upstream deleted or moved this file. The diff shows the layer's change to it being taken back.")
}

/// Says why the page shows no lines for a file. Returns `None` if it shows some.
pub fn why_no_lines(file: &ReviewedFile) -> Option<String> {
    let diffs = file
        .overlaps
        .iter()
        .flat_map(|overlap| [&overlap.upstream, &overlap.before, &overlap.after]);
    if diffs.chain([&file.hunks]).any(|hunks| !hunks.is_empty()) {
        return None;
    }
    let has_changed_lines = file.added + file.removed > 0;
    let sentence = match file.kind {
        ChangeKind::Deleted if !file.is_changed => {
            "Upstream changed this file, but the layer deletes or replaces it."
        }
        ChangeKind::Deleted if has_changed_lines => {
            return Some(format!(
                "This file, which had {}, is deleted. The review does not show its text.",
                count(file.removed, "line")
            ));
        }
        ChangeKind::Deleted => "This file is deleted.",
        _ if has_changed_lines || !file.overlaps.is_empty() => {
            "This page was written with --stat, so it shows no source."
        }
        ChangeKind::Added if file.binary => {
            "This binary file is new. The review cannot show its content."
        }
        _ if file.binary => "This is a binary file, so the review cannot show its content.",
        ChangeKind::Added if file.from.is_some() => "This new file is an unchanged copy.",
        ChangeKind::Added => "This new file is empty.",
        ChangeKind::Moved => "The layer moves this file, and changes none of its lines.",
        ChangeKind::Modified if file.mode.is_some() => {
            "The file's mode changed, and none of its lines did."
        }
        ChangeKind::Modified => "Only the file's line ends or its encoding changed.",
    };
    Some(sentence.to_owned())
}

/// Returns the totals, such as `4 files in 2 layers, +10 -2`.
pub fn summary(review: &Review) -> String {
    if review.layers.is_empty() {
        return "The layers change the code in the same way in both revisions.".to_owned();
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
        OverlapOutcome::DiscardsUpstream => "discards a change that upstream made",
        OverlapOutcome::DropsOwn => "loses a change of its own",
        OverlapOutcome::Reworked => "reworked",
        OverlapOutcome::New => "new with the update",
        OverlapOutcome::Obsolete => "no longer needed",
        OverlapOutcome::Same => "kept, next to a change by upstream",
    }
}

/// Says what happened to the file, such as `added, binary`. It leaves out a moved file's old path.
pub fn description(file: &ReviewedFile) -> String {
    let words = [
        (file.kind != ChangeKind::Modified || file.overlaps.is_empty()).then_some(kind(file)),
        file.is_deleted_upstream.then_some("deleted by upstream"),
        file.binary.then_some("binary"),
        file.mode,
        file.is_restyled().then_some("line ends or encoding"),
        file.worst_outcome().map(outcome),
    ];
    words.into_iter().flatten().collect::<Vec<_>>().join(", ")
}
