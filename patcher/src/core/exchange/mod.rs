//! The formats of other tools: diffs of several files, mail, quilt's series and git's binary patches.
//!
//! A patch from elsewhere is never copied into a layer. It is applied, and the result is stored as an
//! extract would store it, so every rule for layers holds for what is imported too.

pub mod apply;
pub mod binary;
pub mod description;
pub mod file_change;
pub mod parse;
pub mod write_mail;

use super::file::File;

/// A diff needs all of a file, so callers load even those that are streamed elsewhere.
fn whole_content(file: &File) -> &[u8] {
    file.content
        .bytes()
        .expect("a file that is diffed has been loaded")
}
