//! Tells which tool's layout a fork has, and which of its folders are layers.

use std::path::Path;

use super::mail::{self, MailFolder};
use super::paper_fork;
use crate::core::diagnostic::{Code, Diagnostic, Result, list_some};
use crate::core::folder::Folder;
use crate::core::text::{Text, TextRule};
use crate::sys::process::git;
use crate::sys::{path, read};

pub const UNCLEAR: Code = Code::fatal("adopt-unclear");

/// In tModLoader's layout, each layer's list of the files that it deletes.
pub const REMOVED_FILES: &str = "removed_files.list";
pub const PAPER_FEATURES: &str = "patches/features";
/// In Stratum's layout, the files that are copied into the tree whole.
pub const STRATUM_SOURCES: &str = "sources";

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Layout {
    Stratum,
    Paper,
    #[serde(rename = "paper-fork")]
    PaperFork,
    Tmodloader,
    Mail,
}

impl Layout {
    /// Whether it has a folder of file patches, and beside it `features` with mail for the same files.
    pub fn is_papers(self) -> bool {
        matches!(self, Self::Paper | Self::PaperFork)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Stratum => "Stratum",
            Self::Paper => "Paper",
            Self::PaperFork => "a Paper fork",
            Self::Tmodloader => "tModLoader",
            Self::Mail => "a mail fork",
        }
    }
}

/// A fork as its old scripts keep it.
pub struct OldFork {
    pub layout: Layout,
    /// The folders that mirror a tree, lowest first.
    pub folders: Vec<Folder>,
    /// The pristine source, where the patches name it.
    pub vanilla: Option<String>,
    /// The folders of `patches` that are no layers, and stay as they are.
    pub passed_over: Vec<Folder>,
    /// The folders whose mails become a layer each, on top of `folders`.
    pub mail: Vec<MailFolder>,
}

/// The names of the folders in `folder`, hidden ones aside, in order.
pub fn subfolders(folder: &Path) -> Result<Vec<String>> {
    let mut names = names_in(folder)?;
    names.retain(|name| path::is_folder(&folder.join(name)));
    Ok(names)
}

/// The names in a folder, hidden ones aside, in order. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names = path::names_in(folder)?;
    names.retain(|name| !name.starts_with('.'));

    Ok(names)
}

impl OldFork {
    /// `order` is that of a chain's layers, if the user gave it.
    pub fn detect(root: &Path, layout: Option<Layout>, order: &[String]) -> Result<Self> {
        if layout.is_none_or(|layout| layout == Layout::PaperFork)
            && let Some(fork) = paper_fork::detect(root)?
        {
            return Ok(fork);
        }
        let patches = root.join("patches");
        let mail = mail::find(root)?;
        let has_features = mail
            .iter()
            .any(|found| found.folder.as_str() == PAPER_FEATURES);
        if !mail.is_empty()
            && layout.map_or(
                !has_features && !path::is_folder(&patches.join("sources")),
                |layout| layout == Layout::Mail,
            )
        {
            let others = subfolders(&patches)?
                .into_iter()
                .map(|name| Folder::new(&format!("patches/{name}")));
            let passed_over = others
                .filter(|folder| mail.iter().all(|found| found.folder != *folder))
                .collect();
            return Ok(Self {
                layout: Layout::Mail,
                folders: Vec::new(),
                vanilla: None,
                passed_over,
                mail,
            });
        }
        if !path::is_folder(&patches) || layout == Some(Layout::PaperFork) {
            return Err(no_patches(root)?.into());
        }
        let all = subfolders(&patches)?;
        let steps: Vec<Option<(String, String)>> = all
            .iter()
            .map(|name| step_of(&patches.join(name)))
            .collect();
        // A set of patches can turn another edition of the game into the one that the layers start from.
        let leads_to_baseline = |name: &String, step: &Option<(String, String)>| {
            let starts_a_chain = |to: &String| {
                !all.contains(to) && steps.iter().flatten().any(|(from, _)| from == to)
            };
            !order.contains(name) && step.as_ref().is_some_and(|(_, to)| starts_a_chain(to))
        };
        let layers = all
            .iter()
            .zip(&steps)
            .filter(|(name, step)| !leads_to_baseline(name, step));
        let below = |name: &String, step: &Option<(String, String)>| {
            step.clone()
                .filter(|(_, to)| to == name)
                .map(|(from, _)| from)
        };
        let (names, links): (Vec<String>, Vec<Option<String>>) = layers
            .map(|(name, step)| (name.clone(), below(name, step)))
            .unzip();
        let has = |name: &str| names.iter().any(|other| other == name);

        let is_chain = links.iter().any(Option::is_some)
            || names
                .iter()
                .any(|name| path::is_file(&patches.join(name).join(REMOVED_FILES)));
        let is_paper = (has("sources") || has("features"))
            && names.iter().all(|name| {
                ["sources", "resources", "features", "rejected", "unapplied"].contains(&&**name)
            });
        let detected = match (is_chain, is_paper) {
            (true, _) => Layout::Tmodloader,
            (_, true) => Layout::Paper,
            _ => Layout::Stratum,
        };
        let layout = layout.unwrap_or(detected);
        let in_patches = |name: &str| Folder::new(&format!("patches/{name}"));
        let (folders, vanilla): (Vec<Folder>, _) = match layout {
            Layout::Stratum => {
                let sources =
                    path::is_folder(&root.join(STRATUM_SOURCES)).then_some(STRATUM_SOURCES);
                (
                    ["patches"]
                        .into_iter()
                        .chain(sources)
                        .map(Folder::new)
                        .collect(),
                    None,
                )
            }
            Layout::Paper => (
                ["sources"]
                    .into_iter()
                    .chain(has("resources").then_some("resources"))
                    .map(in_patches)
                    .collect(),
                None,
            ),
            Layout::PaperFork | Layout::Mail => {
                let error = UNCLEAR.error(
                    "no folder here contains numbered patches in the format of `git format-patch`",
                );
                return Err(error
                    .help(
                        "run this command in the folder that has those patches in \
                         `PROJECT-Patches`, `patches` or `patches/PROJECT`",
                    )
                    .into());
            }
            Layout::Tmodloader => {
                let chain = chain(&names, &links, order)?;
                let vanilla = links[chain[0]].as_ref().map(|below| format!("src/{below}"));
                (
                    chain
                        .iter()
                        .map(|&index| in_patches(&names[index]))
                        .collect(),
                    vanilla,
                )
            }
        };
        let is_layer = |folder: &Folder| {
            layout == Layout::Stratum
                || folders.contains(folder)
                || folder.as_str() == PAPER_FEATURES
        };
        let passed_over = all
            .iter()
            .map(|name| in_patches(name))
            .filter(|folder| !is_layer(folder))
            .collect();
        Ok(Self {
            layout,
            folders,
            vanilla,
            passed_over,
            mail: Vec::from_iter(
                (layout == Layout::Paper && path::is_folder(&root.join(PAPER_FEATURES))).then(
                    || MailFolder {
                        folder: Folder::new(PAPER_FEATURES),
                        project: String::new(),
                        mount: None,
                        parent: None,
                    },
                ),
            ),
        })
    }
}

/// The error for a folder without patches, with the next step for what it seems to be.
fn no_patches(root: &Path) -> Result<Diagnostic> {
    let error = UNCLEAR.error(
        "this folder has no patches in the expected layout. `patcher adopt` looks for a folder \
         `patches` or `paper-patches`, or for a folder `PROJECT-Patches` with files from \
         `git format-patch`",
    );
    let mut projects = subfolders(root)?;
    projects.retain(|name| {
        ["patches", "paper-patches"]
            .iter()
            .any(|folder| path::is_folder(&root.join(name).join(folder)))
    });
    Ok(if !projects.is_empty() {
        error.help(format!(
            "run this command in the folder that contains the patches. These folders have some: {}",
            list_some(projects)
        ))
    } else if git::is_in_repository(root) {
        error
            .note(
                "if your fork is a git branch, it has no patch files to adopt, and you import its \
                 commits instead",
            )
            .help(
                "in a new folder, run `patcher init --git UPSTREAM --rev BASE`, and then \
                 `patcher import git THIS_FOLDER BASE..HEAD --squash NAME`. BASE is the upstream \
                 commit that your branch is based on, which `git merge-base` prints",
            )
    } else {
        error.help(
            "run this command in the folder that contains the patches, such as `paper-server`",
        )
    })
}

/// The `FROM` and `TO` of a folder whose patches read `--- src/FROM/…` and `+++ src/TO/…`.
fn step_of(folder: &Path) -> Option<(String, String)> {
    const SAMPLES: usize = 20;
    let samples = path::files_below(folder).filter(|file| {
        file.extension()
            .is_some_and(|extension| extension == "patch")
    });
    samples.take(SAMPLES).find_map(|file| {
        let body = Text::decode(&read::optional(&folder.join(file)).ok()??, TextRule::Auto)?.body;
        let text = String::from_utf8_lossy(&body).replace('\\', "/");
        let named = |start: &str| {
            text.lines()
                .find_map(|line| Some(line.strip_prefix(start)?.split_once('/')?.0))
        };
        let (from, to) = named("--- src/")
            .zip(named("+++ src/"))
            .filter(|(from, to)| from != to)?;
        Some((from.to_owned(), to.to_owned()))
    })
}

/// Indexes into `names`, lowest layer first. `links` has, for each, the layer below it.
fn chain(names: &[String], links: &[Option<String>], order: &[String]) -> Result<Vec<usize>> {
    let index_of = |name: &String| names.iter().position(|other| other == name);
    let unclear = |message: &str| {
        let error = UNCLEAR
            .error(message)
            .note(format!("the folders in `patches` are {}", list_some(names)));
        error
            .help(
                "list the layers with `--order` in the order in which they are applied, as in \
                 `--order Terraria,tModLoader`",
            )
            .into()
    };
    if !order.is_empty() {
        return order
            .iter()
            .map(index_of)
            .collect::<Option<_>>()
            .ok_or_else(|| {
                unclear("`--order` lists a layer that is not one of the folders of patches")
            });
    }
    let down_from = |top: usize| {
        let below = |layer: &usize| links[*layer].as_ref().and_then(index_of);
        std::iter::successors(Some(top), below)
            .take(names.len() + 1)
            .collect::<Vec<_>>()
    };
    let whole = (0..names.len())
        .map(down_from)
        .find(|chain| chain.len() == names.len());
    let whole = whole.ok_or_else(|| {
        unclear("the order of the layers cannot be worked out from the headers of the patches")
    })?;
    Ok(whole.into_iter().rev().collect())
}
