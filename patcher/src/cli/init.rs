use super::ui::Ui;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::names::SETTINGS_FILE;
use crate::ops::init::another_crate::{self, Added};
use crate::ops::init::{Options, Origin, add_git_rules, init};
use crate::sys::path;

/// Start a new fork in this folder
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher init --baseline engine --tag MyFork
  patcher init --git https://example.com/game.git --rev v1.2
  patcher init --crate engine@1.2.3          patch a crate that this Cargo project depends on

In an existing fork, `patcher init` without options adds any rules that are missing from
.gitignore and .gitattributes.")]
pub struct Args {
    /// Use this folder as the baseline, which is the game's unchanged source
    #[arg(long, value_name = "DIR", group = "source")]
    baseline: Option<String>,
    /// Get the baseline from this git repository, at the revision given by --rev
    #[arg(
        long,
        value_name = "URL",
        group = "source",
        group = "repository",
        requires = "rev"
    )]
    git: Option<String>,
    /// Get the baseline from this zip or tar file
    #[arg(long, value_name = "URL", group = "source")]
    archive: Option<String>,
    /// Use this published crate as the baseline, or add it as another baseline to an existing fork
    #[arg(long = "crate", value_name = "NAME@VERSION", group = "source")]
    package: Option<String>,
    /// Build on another patcher fork, in this folder or repository, by using its tree as the baseline
    #[arg(long, value_name = "URL", group = "source", group = "repository")]
    fork: Option<String>,
    /// The commit, tag or branch to use with --git or --fork
    #[arg(long, requires = "repository")]
    rev: Option<String>,
    /// Require a marker, which is a comment with this word, on every change to a baseline file
    #[arg(long, requires = "source")]
    tag: Option<String>,
    /// Declare that the game's source may be published, so that you can commit it and layers can
    /// contain whole files from it
    #[arg(long, requires = "source")]
    public: bool,
    /// Make the tree a git repository, with one commit for each layer
    #[arg(long, requires = "source")]
    git_in_tree: bool,
}

impl Args {
    pub fn run(&self, ui: &Ui) -> Result<()> {
        let root = path::enter(&ui.folder)?;
        let origins = [
            self.baseline.as_deref().map(Origin::Folder),
            self.git.as_deref().map(Origin::Git),
            self.archive.as_deref().map(Origin::Archive),
            self.package.as_deref().map(Origin::Crate),
            self.fork.as_deref().map(Origin::Fork),
        ];
        let Some(origin) = origins.into_iter().flatten().next() else {
            if !path::is_file(&root.join(SETTINGS_FILE)) {
                let error = USAGE
                    .error("a new fork needs a baseline, which is the game's unchanged source");
                return Err(error
                    .help("pass `--baseline DIR` if the source is in a folder. For other sources, pass \
                        `--git`, `--archive`, `--crate` or `--fork`")
                    .into());
            }
            let was_missing = add_git_rules(&ui.workspace()?)?;
            ui.say(if was_missing {
                "Added the missing rules to .gitignore and .gitattributes."
            } else {
                "No rules are missing from .gitignore or .gitattributes."
            });
            return Ok(());
        };
        let has_only_a_crate = self.tag.is_none() && !self.git_in_tree;
        if let Origin::Crate(package) = origin
            && has_only_a_crate
            && path::is_file(&root.join(SETTINGS_FILE))
        {
            return add_crate(ui, package, self.public);
        }
        let options = Options {
            origin,
            rev: self.rev.as_deref(),
            tag: self.tag.as_deref(),
            git_in_tree: self.git_in_tree,
            public: self.public,
        };
        let started = init(&root, &options, &ui.command, &ui.feedback)?;
        if let Some(sha256) = &started.sha256 {
            ui.say(format!(
                "The archive's SHA-256 is {sha256}. Compare it with the checksum that its publisher gives."
            ));
        }
        if started.dropped_credentials {
            ui.say("The address was saved without its password or token. Later downloads will ask git's \
                credential helpers for it.");
        }
        for rule in &started.ignored_game {
            ui.say(format!(
                "Git ignores {rule}, because the game may not be yours to publish. Everyone who \
                clones the fork needs their own copy of the game."
            ));
        }
        if started.strips_top_folder {
            ui.say("Everything in the archive is inside one folder, so `strip = 1` was set to leave that \
                folder's name out of the paths.");
        }
        if started.patches_the_project {
            ui.say("Cargo.toml now uses the copy of the crate in fork/, and `patcher verify` builds this project.");
        }
        ui.say("Wrote patcher.toml. Run `patcher bootstrap` to generate the tree in fork/.");
        Ok(())
    }
}

fn add_crate(ui: &Ui, package: &str, is_public: bool) -> Result<()> {
    let Added {
        name,
        folder,
        patches_the_project,
    } = another_crate::add(&ui.workspace()?, package, is_public)?;
    ui.say(if patches_the_project {
        format!("Cargo.toml now uses the copy of `{name}` in {folder}/.")
    } else {
        format!(
            "To build with the patched crate, set the path of `{name}` to {folder}/ under \
            `[patch.crates-io]` in your project's Cargo.toml."
        )
    });
    ui.say(format!(
        "Added the baseline `{name}`. Run `patcher bootstrap` to add its files to the tree."
    ));
    Ok(())
}
