//! Starts a fork.

pub mod another_crate;

use std::path::{Path, PathBuf};

use toml_edit::{Table, value};

use crate::core::diagnostic::{Failure, Result, USAGE};
use crate::core::document::{Document, FORMAT};
use crate::core::folder::Folder;
use crate::core::names::SETTINGS_FILE;
use crate::snapshot::settings::Settings;
use crate::sources::command::Consent;
use crate::sources::{self, Access, Fetcher};
use crate::sys::feedback::Feedback;
use crate::sys::path;
use crate::workspace::draft::Draft;
use crate::workspace::ignore_rules::{self, Mirror};
use crate::workspace::patched_crates::{self, MANIFEST};
use crate::workspace::start_fork;
use crate::workspace::{Intent, Workspace, git_files};

/// Where the pristine source is.
pub enum Origin<'a> {
    Folder(&'a str),
    Git(&'a str),
    Archive(&'a str),
    Crate(&'a str),
    Fork(&'a str),
}

pub struct Options<'a> {
    pub origin: Origin<'a>,
    pub rev: Option<&'a str>,
    pub tag: Option<&'a str>,
    pub git_in_tree: bool,
    pub public: bool,
}

/// What was decided for the user.
#[derive(Default)]
pub struct Started {
    pub sha256: Option<String>,
    pub strips_top_folder: bool,
    pub patches_the_project: bool,
    /// The address held a password or token, which the settings lack.
    pub dropped_credentials: bool,
    /// The game's folder or archive, if git was told to ignore it.
    pub ignored_game: Vec<String>,
}

/// For settings that were written by hand. Says whether a rule was missing.
pub fn add_git_rules(workspace: &Workspace) -> Result<bool> {
    let (was_missing, _) = workspace.transact(Intent::default(), |draft| {
        git_files::add_rules(draft).map(|_| draft.files().pending().next().is_some())
    })?;
    Ok(was_missing)
}

pub fn init(root: &Path, options: &Options, command: &str, feedback: &Feedback) -> Result<Started> {
    if path::exists(&root.join(SETTINGS_FILE)) {
        let error = USAGE
            .error("this folder already contains a fork")
            .in_file(SETTINGS_FILE);
        return Err(error
            .help(
                "edit `patcher.toml` to change the fork's settings. To add only the rules for \
                 git, run `patcher init` without options. To patch another crate, run \
                 `patcher init --crate NAME@VERSION`",
            )
            .into());
    }
    if let Origin::Folder(name) = options.origin
        && !path::uses_environment(name)
        && !path::is_folder(&root.join(Folder::new(name).as_str()))
    {
        let error = USAGE.error(format!(
            "the baseline `{}` is not a folder",
            Folder::new(name)
        ));
        return Err(error
            .help("put the game's unchanged source in that folder, then try again")
            .into());
    }
    start_fork(root, command, feedback, |workspace| {
        let (started, _) = workspace.transact(Intent::default(), |draft| start(draft, options))?;
        Ok(started)
    })
}

fn start(draft: &mut Draft, options: &Options) -> Result<Started> {
    let (mut started, mut baseline) = (Started::default(), Table::new());
    let (key, text) = match options.origin {
        Origin::Folder(name) => ("path", Folder::new(name).to_string()),
        Origin::Git(location) => ("git", location.to_owned()),
        Origin::Archive(location) => ("archive", location.to_owned()),
        Origin::Crate(package) => ("crate", package.to_owned()),
        Origin::Fork(location) => ("fork", location.to_owned()),
    };
    let stored = draft.files().store.set_credentials_aside(&text);
    started.dropped_credentials = stored != text;
    baseline[key] = value(stored);
    baseline.extend(options.rev.map(|rev| ("rev", rev)));
    if let Origin::Archive(location) = options.origin {
        let (store, document) = (draft.files().store, Document::default());
        let fetcher = Fetcher {
            store,
            root: &store.root,
            document: &document,
            access: Access::AsUser,
            consent: Consent::None,
            feedback: draft.feedback(),
        };
        baseline["sha256"] = value(
            &*started
                .sha256
                .insert(sources::first_fetch_archive(&fetcher, location)?),
        );
    }
    if options.public {
        baseline["public"] = value(true);
    }
    let mut folder = fetch(draft, &baseline)?;
    if let Some(top) = started
        .sha256
        .as_ref()
        .map(|_| path::lone_folder_in(&folder))
        .transpose()?
        .flatten()
    {
        (baseline["strip"], started.strips_top_folder, folder) = (value(1), true, top);
    }

    let project = match options.origin {
        Origin::Crate(package) => package
            .split('@')
            .next()
            .zip(draft.files().read_document(MANIFEST)?),
        _ => None,
    };
    started.patches_the_project = project.is_some();
    let mut source = format!("format = {FORMAT}\n");
    if options.git_in_tree {
        source += "git_in_tree = true\n";
    }
    let ignored = ignore_rules::for_new_fork(
        &[Mirror {
            folder: &folder,
            mount: None,
            is_layer: false,
        }],
        Vec::new(),
    );
    source += &format!("ignore = {ignored}\n\n[[baseline]]\n{baseline}");
    if let Some(tag) = options.tag {
        let exempt = if path::is_file(&folder.join(MANIFEST)) {
            "exempt = [\"Cargo.lock\"]\n"
        } else {
            ""
        };
        source += &format!("\n[markers]\ntags = [{}]\n{exempt}", toml::Value::from(tag));
    }
    if started.patches_the_project {
        source += "\n[checks]\ndir = \".\"\n";
    }
    draft.put_document(".", SETTINGS_FILE, Some(source.into_bytes()))?;
    if let Some((name, manifest)) = project {
        let tree = draft.setup()?.settings.tree.to_string();
        patched_crates::add_patch(draft, &manifest, name, &tree)?;
    }
    started.ignored_game = git_files::add_rules(draft)?;
    Ok(started)
}

/// The baseline's files say what there is to ignore, and a source that cannot be had is best refused now.
fn fetch(draft: &mut Draft, baseline: &Table) -> Result<PathBuf> {
    let source = format!("format = {FORMAT}\n\n[[baseline]]\n{baseline}");
    // There is no such file to point at yet.
    let placeless = |failure: Failure| {
        failure.map(|mut error| {
            if error.file.as_deref() == Some(SETTINGS_FILE) {
                (error.file, error.line, error.excerpts) = (None, None, Vec::new());
            }
            error
        })
    };
    let settings = Settings::read(
        Document::decode(SETTINGS_FILE, source.as_bytes())?,
        &draft.files().root,
    )
    .map_err(placeless)?;
    draft.put_document(".", SETTINGS_FILE, Some(source.into_bytes()))?;
    let (setup, baseline) = (draft.setup()?, &settings.baselines[0]);
    setup
        .provide(&baseline.source, &baseline.steps, None)
        .map(|provided| provided.folder)
        .map_err(placeless)
}
