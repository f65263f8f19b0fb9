//! Merges three versions of a whole file: its mode, its encoding and its text.

use super::{Merge, pick};
use crate::core::code::Syntax;
use crate::core::conflict::{Cause, Labels};
use crate::core::file::{File, Identity};
use crate::core::text::TextRule;

pub enum FileMerge {
    Clean(File),
    /// `line` is the index of the first conflict in our text, and `drawn` has markers around each.
    Conflicted {
        drawn: File,
        line: usize,
        cause: Cause,
    },
    /// No markers can show it. The text completes "they clash: …".
    Impossible(&'static str),
}

/// `ancestor` is `None` where both added the file. Its text is `base`; if that is lost, the whole file is one conflict.
/// With `keeps_our_style`, a BOM or line ends that we changed stay ours.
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
        return FileMerge::Impossible("both changed a file that is not text");
    };
    let base = base.and_then(|base| base.text(rule)).unwrap_or_default();
    let merge = Merge::new([&base.body, &our_text.body, &their_text.body], syntax);
    let is_restyled =
        keeps_our_style && base.with_body(our_text.body.clone()).encode() != our_text.encode();
    let Ok(bytes) = if is_restyled { &our_text } else { &their_text }
        .with_body(merge.draw(labels))
        .encode()
    else {
        return FileMerge::Impossible("the file's encoding cannot hold both");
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
