//! Warnings for a file whose text is kept, but whose BOM and line ends will not be the ones that
//! the user saved.

use crate::core::code::{LineEnds, Syntax};
use crate::core::diagnostic::{Code, Diagnostic};
use crate::core::family::{Family, Generated};
use crate::core::file::File;
use crate::core::path::TreePath;
use crate::core::rules::Rules;
use crate::core::stack::LayerSet;
use crate::core::text;

pub const STYLE_LOST: Code = Code::problem("style-not-kept");

/// Returns the warning for a file that is generated with the right text, but with another BOM or other
/// line ends than `wanted` has. The baseline's files are meant to keep their style, so among those only
/// scripts get one.
pub fn style_lost(
    proof: &Family,
    made: &Generated,
    wanted: &File,
    path: &TreePath,
    shown: &LayerSet,
    rules: &Rules,
) -> Option<Diagnostic> {
    let is_ours = proof
        .find(path, shown)
        .is_some_and(|index| proof.weaves[index].creator.is_some());
    if !is_ours {
        return script_unmended(&made.file, wanted, path, rules);
    }
    let warning = STYLE_LOST
        .warning(
            "this file's text is kept, but its line endings and byte order mark (BOM) are \
             not. The file is made by a patch, so it gets those of the file that the patch \
             applies to",
        )
        .in_file(rules.tree_file(path))
        .help(
            "to keep them, list the file under `exact` in the `[text]` section of \
             `patcher.toml`",
        );
    Some(warning)
}

/// Whether the file could be a script, judging by its name. This saves reading every C# file that
/// was saved in another style.
pub fn may_be_script(path: &TreePath) -> bool {
    Syntax::or_plain(path).line_ends != LineEnds::Any
}

/// Whether `saved`, the user's version of a script, has the line ends and lack of BOM that its
/// interpreter needs, while `made`, the generated version, does not. A shell fails on `#!/bin/sh`
/// with a CR after it or a BOM before it.
pub fn is_mended_script(made: &File, saved: &File, path: &TreePath) -> bool {
    let Some((made, saved)) = made.content.bytes().zip(saved.content.bytes()) else {
        return false;
    };
    let wants_crlf = match Syntax::or_plain(path).line_ends {
        LineEnds::CrLf => true,
        LineEnds::Lf => false,
        LineEnds::Any | LineEnds::LfIfScript if saved.starts_with(b"#!") => false,
        LineEnds::Any | LineEnds::LfIfScript => return false,
    };
    let is_fit = |bytes: &[u8]| {
        let mut ends = memchr::memchr_iter(b'\n', bytes);
        !bytes.starts_with(text::BOM)
            && !text::has_utf16_bom(bytes)
            && ends.all(|end| bytes[..end].ends_with(b"\r") == wants_crlf)
    };
    is_fit(saved) && !is_fit(made)
}

/// Returns a warning if the user's mending of a script would be lost. See [`is_mended_script`].
pub fn script_unmended(
    made: &File,
    saved: &File,
    path: &TreePath,
    rules: &Rules,
) -> Option<Diagnostic> {
    let warning = STYLE_LOST
        .warning(
            "you fixed this script's line endings or byte order mark (BOM), but a clean \
             checkout will have the game's original ones again",
        )
        .in_file(rules.tree_file(path))
        .note(
            "a change to line endings or to the BOM only counts as an edit if the file is \
             listed under `exact`",
        )
        .note(
            "an existing patch for this file would stop applying once the file is listed. If \
             there is such a patch, first save a copy of the file, run \
             `patcher restore --baseline` on the file, extract, and then put your copy back",
        )
        .help(
            "list the file under `exact` in the `[text]` section of `patcher.toml`, then \
             extract again",
        );
    is_mended_script(made, saved, path).then_some(warning)
}
