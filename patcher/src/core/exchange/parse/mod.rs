//! Reads what other tools write: diffs of several files, mail, and quilt's series. Bytes in, values out.

mod diffs;
mod mail;
mod notices;
mod series;

pub use diffs::{DiffBody, FileDiff, Relation};
pub use mail::{Message, messages};
pub use series::series;

use crate::core::diagnostic::Code;

pub use notices::INCOMPLETE;

pub const UNREADABLE: Code = Code::problem("import-unreadable");
