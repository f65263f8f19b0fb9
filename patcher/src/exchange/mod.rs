//! Moves work in from other tools and out to them: `import`, `export` and `adopt`.
//!
//! A patch from elsewhere is never copied into a layer. It is applied, and the result is stored as an
//! extract would store it, so every rule for layers holds for what is imported too.

pub mod adopt;
mod apply;
mod binary;
mod description;
mod draft;
pub mod export;
pub mod import;
pub mod parse;

use std::borrow::Cow;
use std::path::Path;

use crate::diagnostic::{Code, Diagnostic, Failure, IoContext, Result, USAGE};
use crate::disk::scan::{Listing, Role};
use crate::fork::Fork;
use crate::fork::generate::Generation;
use crate::fork::tree::Survey;
use crate::model::family::OnMiss;
use crate::model::file::{Content, File};

const GIT: Code = Code::fatal("repository");

/// A diff needs all of a file, even one that is streamed elsewhere.
fn whole_content(file: &File) -> Result<Cow<'_, [u8]>> {
    match &file.content {
        Content::Bytes(bytes) => Ok(Cow::Borrowed(bytes)),
        Content::Streamed { source, .. } => std::fs::read(source).map(Cow::Owned).cannot("read", source),
    }
}

/// Turns git's error into "cannot `action`: cause".
fn git_error(action: &str, help: &str) -> impl Fn(git2::Error) -> Failure + use<> {
    let (action, help) = (action.to_owned(), help.to_owned());
    move |error| GIT.error(format!("cannot {action}: {}", error.message())).help(&help).into()
}

impl Fork<'_> {
    /// What the layers make, if every patch applies.
    fn generate_whole(&self, survey: &Survey) -> Result<Generation> {
        let generation = self.generate(survey.library(), OnMiss::Skip)?;
        let errors = generation.problems.iter().filter(|problem| problem.is_error());
        Failure::unless_empty(errors.map(Diagnostic::clone).collect()).map(|()| generation)
    }

    /// Lists a tree that lies outside the fork, as if it were the fork's own.
    fn scan_copy(&self, folder: &Path, name: &str) -> Result<Listing> {
        if !folder.is_dir() {
            return Err(USAGE.error(format!("`{name}` is not a folder")).help("check the path").into());
        }
        self.scan(folder, name, Role::Tree, None).run(&self.store)
    }
}
