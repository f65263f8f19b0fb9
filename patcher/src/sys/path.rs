//! What the file system says of a path.

use std::ffi::OsString;
use std::path::{Component, Path, PathBuf, Prefix};
use std::{fs, io};

use super::read;
use crate::core::diagnostic::{IoContext, Result};
use crate::core::folder::Folder;
use crate::core::path::TreePath;

impl Folder {
    /// The real path, with links followed as far as it exists.
    pub fn resolve(&self, root: &Path) -> PathBuf {
        resolve(root, self.as_str())
    }
}

/// Whether `text` is a path that [`expand`] would change.
pub fn uses_environment(text: &str) -> bool {
    text.starts_with("~/") || text.starts_with("~\\") || text.contains("${")
}

/// Replaces a leading `~/` with the user's home folder, and each `${NAME}` with that environment variable.
/// The error completes a sentence about the path, and quotes no value.
pub fn expand(text: &str) -> std::result::Result<String, String> {
    let (mut expanded, mut rest) = (String::new(), text);
    if let Some(below) = text
        .strip_prefix('~')
        .filter(|below| below.starts_with(['/', '\\']))
    {
        let home =
            std::env::home_dir().ok_or("starts with `~`, but your home folder cannot be found")?;
        (expanded, rest) = (with_slashes(home), below);
    }
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after
            .split_once('}')
            .ok_or("has a `${` without a closing `}`")?;
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        let value = value
            .ok_or_else(|| format!("needs the environment variable `{name}`, which is not set"))?;
        expanded.extend([before, &value]);
        rest = after;
    }
    Ok(expanded + rest)
}

/// Returns the [`real_path`] of `name`, which the settings of the fork at `root` give.
///
/// A path on another network share than the fork's is returned as it is. Windows sends the user's
/// login to any server that is looked at, and the settings may be a stranger's.
pub fn resolve(root: &Path, name: impl AsRef<Path>) -> PathBuf {
    let path = root.join(name);
    let share_of = |path: &Path| match path.components().next() {
        Some(Component::Prefix(prefix)) if !matches!(prefix.kind(), Prefix::Disk(_)) => {
            Some(with_slashes(prefix.as_os_str()).to_lowercase())
        }
        _ => None,
    };
    let share = share_of(&path);
    if share.is_some() && share != share_of(root) {
        return path;
    }
    real_path(&path)
}

/// Like `fs::canonicalize`, but in the form that people and other programs use, however long the
/// path is. A file's path thus always starts with that of its folder. Rust adds `\\?\` again
/// wherever a long path needs it.
///
/// ```text
/// \\?\C:\games          becomes  C:\games
/// \\?\UNC\nas\games     becomes  \\nas\games
/// ```
pub(super) fn canonical(path: &Path) -> io::Result<PathBuf> {
    fs::canonicalize(path).map(without_verbatim_prefix)
}

fn without_verbatim_prefix(real: PathBuf) -> PathBuf {
    let mut components = real.components();
    let Some(Component::Prefix(prefix)) = components.next() else {
        return real;
    };
    let start: OsString = match prefix.kind() {
        Prefix::VerbatimDisk(letter) => format!("{}:", char::from(letter)).into(),
        Prefix::VerbatimUNC(server, share) => [r"\\".as_ref(), server, r"\".as_ref(), share]
            .into_iter()
            .collect(),
        _ => return real,
    };
    let mut plain = PathBuf::from(start);
    plain.extend(components);
    plain
}

/// Like [`canonical`], for a path whose end need not exist.
pub fn real_path(path: &Path) -> PathBuf {
    if let Ok(real) = canonical(path) {
        return real;
    }
    let mut components = path.components();
    let Some(last) = components.next_back() else {
        return PathBuf::new();
    };
    let mut real = real_path(components.as_path());
    match last {
        Component::ParentDir => drop(real.pop()),
        last => real.push(last),
    }
    real
}

/// The real path of a folder that must exist.
pub fn enter(folder: &Path) -> Result<PathBuf> {
    canonical(folder).cannot("enter", folder)
}

pub fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).cannot("find", path)
}

/// These three follow links.
pub fn is_folder(path: &Path) -> bool {
    path.is_dir()
}

pub fn is_file(path: &Path) -> bool {
    path.is_file()
}

pub fn exists(path: &Path) -> bool {
    path.exists()
}

/// Whether anything has this name, if only a link to nothing.
pub fn is_taken(path: &Path) -> bool {
    path.symlink_metadata().is_ok()
}

pub fn is_link(path: &Path) -> bool {
    path.is_symlink()
}

/// The names in a folder, in order. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let entries: Vec<fs::DirEntry> = match fs::read_dir(folder) {
        Err(error) if read::is_absence(&error) => Vec::new(),
        entries => entries.and_then(Iterator::collect).cannot("list", folder)?,
    };
    let mut names: Vec<String> = entries
        .iter()
        .map(|entry| entry.file_name().to_string_lossy().into_owned())
        .collect();
    names.sort();
    Ok(names)
}

/// The files and links at any depth in a folder, by their paths from it, in order. What cannot be listed is left out.
pub fn files_below(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder)
        .sort_by_file_name()
        .into_iter()
        .flatten();
    entries
        .filter(|entry| !entry.file_type().is_dir())
        .map(|entry| entry.relative_path().to_owned())
}

/// A relative path of this system as a path of the tree.
pub fn tree_path(relative: &Path) -> Option<TreePath> {
    TreePath::parse(&relative.to_str()?.replace(std::path::MAIN_SEPARATOR, "/")).ok()
}

/// `path` as text with `/` between its parts, as git and our diagnostics write it on every system.
pub fn with_slashes(path: impl AsRef<Path>) -> String {
    path.as_ref()
        .to_string_lossy()
        .replace(std::path::MAIN_SEPARATOR, "/")
}

/// Calls `visit` with each path below `folder` and whether that is a folder. It returns whether to look inside.
pub fn visit_below(folder: &Path, mut visit: impl FnMut(&Path, bool) -> bool) {
    walkdir::WalkDir::new(folder)
        .min_depth(1)
        .into_iter()
        .filter_entry(|entry| visit(entry.path(), entry.file_type().is_dir()))
        .for_each(drop);
}

/// The only thing in `folder`, if that is a folder and no link. What macOS adds to the archives that
/// it makes does not count.
pub fn lone_folder_in(folder: &Path) -> Result<Option<PathBuf>> {
    let mut names = names_in(folder)?;
    names.retain(|name| !(name == "__MACOSX" || name == ".DS_Store" || name.starts_with("._")));
    let only = names
        .first()
        .filter(|_| names.len() == 1)
        .map(|name| folder.join(name));
    Ok(only.filter(|only| is_folder(only) && !is_link(only)))
}

/// The bytes of the files that lie directly in `folder`. What cannot be inspected counts for nothing.
pub fn size_of_files_in(folder: &Path) -> u64 {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| Some(entry.metadata().ok()?.len()))
        .sum()
}

#[cfg(all(test, windows))]
mod tests {
    use super::*;

    #[test]
    fn a_real_path_has_one_form_at_any_length() {
        let long = r"\folder".repeat(50);
        for (verbatim, plain) in [(r"\\?\C:", "C:"), (r"\\?\UNC\nas\games", r"\\nas\games")] {
            let real = without_verbatim_prefix(format!("{verbatim}{long}").into());
            assert_eq!(real.to_str().unwrap(), format!("{plain}{long}"));
        }
    }
}
