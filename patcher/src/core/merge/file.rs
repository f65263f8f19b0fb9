//! Merges three versions of a whole file: its mode, its encoding and its text.

use super::{Merge, pick};
use crate::core::code::Syntax;
use crate::core::conflict::{Cause, Labels};
use crate::core::file::{File, Identity};
use crate::core::text::TextRule;

pub enum FileMerge {
    Clean(File),
    /// `drawn` is the file with conflict markers. `line` is the index in our text at which the
    /// first conflict starts, and `cause` is that conflict's cause.
    Conflicted {
        drawn: File,
        line: usize,
        cause: Cause,
    },
    /// The versions conflict in a way that conflict markers cannot show. The text completes "they
    /// clash: …".
    Impossible(&'static str),
}

/// Merges two versions of a file.
///
/// `ancestor` is the mode and digest of the merge base, or `None` if both sides added the file.
/// `base` is its content. If that is no longer available, the merge base counts as empty, so that
/// differing texts conflict as a whole.
///
/// Merged text gets their encoding, BOM and line ends, unless `keeps_our_style` is set and we
/// changed those.
pub fn merge_file(
    (ancestor, base): (Option<Identity>, Option<&File>),
    ours: &File,
    theirs: &File,
    (rule, syntax): (TextRule, &'static Syntax),
    keeps_our_style: bool,
    labels: &Labels,
) -> FileMerge {
    let mode = ancestor
        .and_then(|old| pick(old.mode, ours.mode, theirs.mode))
        .unwrap_or(ours.mode);
    let their_digest = theirs.content.digest();
    if let Some(digest) =
        ancestor.and_then(|old| pick(old.digest, ours.content.digest(), their_digest))
    {
        let content = if digest == their_digest {
            &theirs.content
        } else {
            &ours.content
        };
        return FileMerge::Clean(File {
            mode,
            content: content.clone(),
        });
    }
    let Some((our_text, their_text)) = ours.text(rule).zip(theirs.text(rule)) else {
        return FileMerge::Impossible("both sides changed a file that is not text");
    };
    let base = base.and_then(|base| base.text(rule)).unwrap_or_default();
    let merge = Merge::new([&base.body, &our_text.body, &their_text.body], syntax);
    let is_restyled =
        keeps_our_style && base.with_body(our_text.body.clone()).encode() != our_text.encode();
    let Ok(bytes) = if is_restyled { &our_text } else { &their_text }
        .with_body(merge.draw(labels))
        .encode()
    else {
        return FileMerge::Impossible("the merged text cannot be written in the file's encoding");
    };
    let file = File {
        mode,
        content: bytes.into(),
    };
    match merge.conflicts().next() {
        None => FileMerge::Clean(file),
        Some((region, cause)) => FileMerge::Conflicted {
            drawn: file,
            line: region.ours.start,
            cause: cause.clone(),
        },
    }
}
