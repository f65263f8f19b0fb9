//! Finds the two revisions that a command compares.

use crate::core::diagnostic::{Result, USAGE};
use crate::sys::git::repository::{Commit, Repository};

pub struct NamedCommit {
    /// The name that the user gave, or a description such as `merge base with main`.
    pub name: String,
    pub commit: Commit,
}

/// Returns the old revision and the new one, which is `None` for the working copy. `old` may also
/// be a range that names both: `A..B`, or `A...B` for `B` against its merge base with `A`.
pub fn find(
    repository: &Repository,
    old: &str,
    new: Option<&str>,
) -> Result<(NamedCommit, Option<NamedCommit>)> {
    let named = |name: &str| -> Result<NamedCommit> {
        Ok(NamedCommit {
            name: name.to_owned(),
            commit: repository.commit(name)?,
        })
    };
    // A revision such as `:/a..b` has two dots and is no range.
    let range = old.split_once("..");
    let Some((from, to)) = range.filter(|_| repository.commit(old).is_err()) else {
        return Ok((named(old)?, new.map(named).transpose()?));
    };
    if new.is_some() {
        let error = USAGE.error(format!(
            "`{old}` is a range that already gives both revisions, so no other revision can \
             follow it"
        ));
        return Err(error
            .help("give either one range, as in `A...B`, or two revisions, as in `A B`")
            .into());
    }
    let start = named(or_head(from))?;
    let Some(to) = to.strip_prefix('.') else {
        return Ok((start, Some(named(or_head(to))?)));
    };
    let end = named(or_head(to))?;
    let base = NamedCommit {
        name: format!("merge base with {}", start.name),
        commit: repository.merge_base(start.commit, end.commit)?,
    };
    Ok((base, Some(end)))
}

/// As in git, an empty end of a range is `HEAD`.
fn or_head(name: &str) -> &str {
    if name.is_empty() { "HEAD" } else { name }
}
