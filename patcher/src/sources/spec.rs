//! The `[[baseline]]` tables.

use serde::{Deserialize, Serialize};

use super::command::Program;
use crate::core::diagnostic::Diagnostic;
use crate::core::document::{Document, Values};
use crate::core::folder::Folder;
use crate::core::location::Location;
use crate::core::location::without_credentials;
use crate::core::path::{Patterns, TreePath};
use crate::core::replace::Replacement;
use crate::sys::path;

const KINDS: &str = "`path`, `git`, `archive`, `crate`, `command` and `fork`";

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Table")]
pub struct Baseline {
    name: Option<String>,
    pub source: Source,
    /// Where in the tree it lands; `None` at the top.
    pub mount: Option<TreePath>,
    /// Its text may be published, so a layer may hold its files whole.
    pub public: bool,
    pub steps: Steps,
    /// These two take files out, after `then` and before `replace`. Their paths start at the baseline's top.
    pub remove: Vec<String>,
    pub remove_list: Option<TreePath>,
}

/// What is done to a source's files, in this order. The lock holds it, so that a rebase can make the old ones again.
#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
pub struct Steps {
    /// How many folders to drop from the top.
    pub strip: usize,
    /// A program and its arguments, or nothing.
    pub then: Vec<String>,
    pub inputs: Vec<String>,
    pub replace: Vec<Replacement>,
}

impl Steps {
    pub fn are_none(&self) -> bool {
        *self == Self::default()
    }

    /// Whether the baseline's files are still the source's, each in its place.
    pub fn keep_the_layout(&self) -> bool {
        self.strip == 0 && self.then.is_empty()
    }
}

/// Where a baseline's files come from. The lock holds it under the keys that the settings use.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(try_from = "Table", into = "Table")]
pub enum Source {
    Path(Folder),
    Git {
        location: String,
        rev: String,
    },
    Archive {
        location: String,
        sha256: String,
    },
    Crate {
        name: String,
        version: semver::Version,
    },
    Command {
        words: Vec<String>,
        inputs: Vec<String>,
    },
    /// The tree that another fork generates. With a `rev`, the location is a repository's, and else a folder's.
    Fork {
        location: String,
        rev: Option<String>,
    },
}

/// Two are the same if the lock would hold the same for them, whatever password is in their addresses.
impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        Table::from(self.clone()) == Table::from(other.clone())
    }
}

/// A table as it is written.
#[derive(Default, PartialEq, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    name: Option<String>,
    path: Option<String>,
    git: Option<String>,
    rev: Option<String>,
    archive: Option<String>,
    sha256: Option<String>,
    #[serde(rename = "crate")]
    package: Option<String>,
    command: Option<Vec<String>>,
    inputs: Option<Vec<String>>,
    fork: Option<String>,
    #[serde(skip_serializing)]
    strip: usize,
    then: Option<Vec<String>>,
    #[serde(skip_serializing)]
    remove: Vec<String>,
    remove_list: Option<String>,
    #[serde(skip_serializing)]
    replace: Vec<Replacement>,
    #[serde(deserialize_with = "mount")]
    mount: Option<TreePath>,
    #[serde(skip_serializing)]
    public: bool,
}

impl TryFrom<Table> for Baseline {
    type Error = String;

    fn try_from(mut table: Table) -> Result<Self, String> {
        let inputs = match (&table.then, &table.command) {
            (Some(words), _) if words.is_empty() => {
                return Err("`then` is empty, but it must give a program to run".into());
            }
            (Some(_), Some(_)) => table.inputs.clone(),
            (Some(_), None) => table.inputs.take(),
            (None, _) => None,
        };
        let list = table.remove_list.take().map(|name| {
            TreePath::parse(Folder::new(&name).as_str())
                .map_err(|why| format!("`remove_list` {why}"))
        });
        Patterns::try_from(table.remove.clone())
            .map_err(|why| format!("`remove` has an invalid pattern: {why}"))?;
        Ok(Self {
            steps: Steps {
                strip: table.strip,
                then: table.then.take().unwrap_or_default(),
                inputs: inputs.unwrap_or_default(),
                replace: std::mem::take(&mut table.replace),
            },
            remove: std::mem::take(&mut table.remove),
            remove_list: list.transpose()?,
            name: table.name.clone(),
            mount: table.mount.clone(),
            public: table.public,
            source: table.try_into()?,
        })
    }
}

impl TryFrom<Table> for Source {
    type Error = String;

    fn try_from(table: Table) -> Result<Self, String> {
        let Table {
            path,
            git,
            mut rev,
            archive,
            mut sha256,
            package,
            command,
            mut inputs,
            fork,
            ..
        } = table;
        let source = match (path, git, archive, package, command, fork) {
            (Some(path), None, None, None, None, None) => Self::Path(path.into()),
            (None, Some(location), None, None, None, None) => {
                let rev = rev.take().filter(|rev| !rev.is_empty());
                Self::Git {
                    location,
                    rev: rev.ok_or(
                        "a baseline with `git` also needs `rev`, set to a commit, a tag \
                             or a branch",
                    )?,
                }
            }
            (None, None, Some(location), None, None, None) => {
                let is_checksum = |text: &String| {
                    text.len() == 64 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
                };
                let sha256 = sha256.take().filter(is_checksum).ok_or(
                    "a baseline with `archive` also needs `sha256`, set to the archive's \
                         checksum of 64 hexadecimal digits",
                )?;
                Self::Archive {
                    location,
                    sha256: sha256.to_ascii_lowercase(),
                }
            }
            (None, None, None, Some(package), None, None) => Self::of_crate(&package)?,
            (None, None, None, None, Some(words), None) if words.is_empty() => {
                return Err("`command` is empty, but it must give a program to run".into());
            }
            (None, None, None, None, Some(words), None) => Self::Command {
                words,
                inputs: inputs.take().unwrap_or_default(),
            },
            (None, None, None, None, None, Some(location)) => {
                let rev = rev.take().filter(|rev| !rev.is_empty());
                if rev.is_none()
                    && !matches!(Location::of_repository(&location), Location::Local(_))
                {
                    return Err(
                        "when `fork` is the address of a repository, the baseline also needs \
                         `rev`, set to a commit, a tag or a branch"
                            .into(),
                    );
                }
                Self::Fork { location, rev }
            }
            _ => return Err(format!("a baseline needs exactly one of {KINDS}")),
        };
        let strays = [
            (rev.is_some(), "rev", "`git` or `fork`"),
            (sha256.is_some(), "sha256", "`archive`"),
            (inputs.is_some(), "inputs", "`command` or `then`"),
        ];
        match strays.into_iter().find(|(is_left, ..)| *is_left) {
            Some((_, key, owner)) => Err(format!("`{key}` can only be used together with {owner}")),
            None => Ok(source),
        }
    }
}

impl From<Source> for Table {
    fn from(source: Source) -> Self {
        let empty = Self::default();
        match source {
            Source::Path(folder) => Self {
                path: Some(folder.to_string()),
                ..empty
            },
            Source::Git { location, rev } => Self {
                git: Some(without_credentials(&location)),
                rev: Some(rev),
                ..empty
            },
            Source::Archive { location, sha256 } => Self {
                archive: Some(without_credentials(&location)),
                sha256: Some(sha256),
                ..empty
            },
            Source::Crate { name, version } => Self {
                package: Some(format!("{name}@{version}")),
                ..empty
            },
            Source::Command { words, inputs } => Self {
                command: Some(words),
                inputs: Some(inputs),
                ..empty
            },
            Source::Fork { location, rev } => Self {
                fork: Some(without_credentials(&location)),
                rev,
                ..empty
            },
        }
    }
}

impl Source {
    /// The location and revision of one that is read from a git repository.
    pub fn repository(&self) -> Option<(&str, &str)> {
        match self {
            Self::Git { location, rev }
            | Self::Fork {
                location,
                rev: Some(rev),
            } => Some((location, rev)),
            _ => None,
        }
    }

    /// The folder or the archive on this machine that holds the game itself.
    pub fn local_copy(&self) -> Option<Folder> {
        match self {
            Self::Path(_) => self.folder(),
            Self::Archive { location, .. } => match Location::of_archive(location) {
                Location::Local(path) => {
                    Some(Folder::new(&path::expand(&path.to_string_lossy()).ok()?))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The same repository at another revision.
    pub fn at(&self, new: &str) -> Self {
        let mut moved = self.clone();
        if let Self::Git { rev, .. } | Self::Fork { rev: Some(rev), .. } = &mut moved {
            new.clone_into(rev);
        }
        moved
    }

    /// Whether a program makes it, so that the same settings may give other files.
    pub fn is_made(&self, steps: &Steps) -> bool {
        !steps.then.is_empty() || matches!(self, Self::Command { .. } | Self::Fork { .. })
    }

    pub fn of_crate(text: &str) -> Result<Self, String> {
        let is_name = |name: &str| {
            !name.is_empty()
                && name
                    .bytes()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        let parts = text.split_once('@').filter(|(name, _)| is_name(name));
        let source = parts.and_then(|(name, version)| {
            Some(Self::Crate {
                name: name.into(),
                version: version.parse().ok()?,
            })
        });
        source.ok_or_else(|| {
            format!(
                "`{text}` is not a crate's name followed by its full version, as in \
                 `name@1.2.3`"
            )
        })
    }

    /// The user's folder that holds it, if it is not fetched. `~/` and `${NAME}` are replaced, so this is `None`
    /// too if such a variable is not set.
    pub fn folder(&self) -> Option<Folder> {
        match self {
            Self::Path(folder) => Some(Folder::new(&path::expand(folder.as_str()).ok()?)),
            _ => None,
        }
    }
}

fn mount<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<TreePath>, D::Error> {
    let folder = Folder::deserialize(deserializer)?;
    let parsed = (folder.as_str() != ".")
        .then(|| TreePath::parse(folder.as_str()))
        .transpose();
    parsed.map_err(|why| serde::de::Error::custom(format!("the mount `{folder}` {why}")))
}

impl Baseline {
    /// Its `command` and its `then`.
    pub fn programs(&self) -> impl Iterator<Item = Program<'_>> {
        let command = match &self.source {
            Source::Command { words, inputs } => Some(Program { words, inputs }),
            _ => None,
        };
        let then = Program {
            words: &self.steps.then,
            inputs: &self.steps.inputs,
        };
        command
            .into_iter()
            .chain((!then.words.is_empty()).then_some(then))
    }

    /// This baseline's table in the settings, for an error that has to point into it.
    pub fn table<'a>(&self, settings: &'a Document) -> Values<'a> {
        settings
            .key("baseline")
            .filter(|table: Table| table.name == self.name)
    }

    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or("baseline")
    }

    /// The user's folder that holds it, if it is not fetched.
    pub fn folder(&self) -> Option<Folder> {
        self.source.folder()
    }
}

pub fn problems(baselines: &[Baseline], document: &Document) -> Vec<Diagnostic> {
    if baselines.is_empty() {
        let error = document
            .key("baseline")
            .error("`patcher.toml` does not list a baseline");
        return vec![error.help(
            "add a `[[baseline]]` table, and set its `path` to the folder \
             with the game's unchanged source",
        )];
    }
    let lacks_own_name = |&index: &usize| {
        let name = &baselines[index].name;
        name.is_none()
            || baselines[..index]
                .iter()
                .any(|earlier| earlier.name == *name)
    };
    match (0..baselines.len()).find(lacks_own_name) {
        Some(index) if baselines.len() > 1 => vec![
            document
                .key("baseline")
                .nth(index)
                .error("the fork has several baselines, so each baseline needs a different name")
                .help("add `name = \"…\"` to each `[[baseline]]` table"),
        ],
        _ => Vec::new(),
    }
}
