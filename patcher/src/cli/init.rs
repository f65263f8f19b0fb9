use super::ui::Ui;
use crate::core::diagnostic::{Result, USAGE};
use crate::core::names::SETTINGS_FILE;
use crate::ops::init::another_crate::{self, Added};
use crate::ops::init::{Options, Origin, add_git_rules, init};
use crate::sys::path;

/// Start a fork in this folder; or, without a source, add the rules for git that its settings need
#[derive(clap::Args)]
#[command(after_help = "Examples:
  patcher init --baseline engine --tag MyFork
  patcher init --git https://example.com/game.git --rev v1.2
  patcher init --crate engine@1.2.3          in a Cargo project that depends on it")]
pub struct Args {
    /// The folder that holds the pristine source
    #[arg(long, value_name = "DIR", group = "source")]
    baseline: Option<String>,
    /// The repository that holds it
    #[arg(
        long,
        value_name = "URL",
        group = "source",
        group = "repository",
        requires = "rev"
    )]
    git: Option<String>,
    /// The zip or tar file that holds it
    #[arg(long, value_name = "URL", group = "source")]
    archive: Option<String>,
    /// The published crate that it is; in a fork, one more crate to patch
    #[arg(long = "crate", value_name = "NAME@VERSION", group = "source")]
    package: Option<String>,
    /// The folder or repository of the patcher fork whose tree it is
    #[arg(long, value_name = "URL", group = "source", group = "repository")]
    fork: Option<String>,
    /// The commit, tag or branch of --git or --fork
    #[arg(long, requires = "repository")]
    rev: Option<String>,
    /// Require a comment with this word on every change to a baseline file
    #[arg(long, requires = "source")]
    tag: Option<String>,
    /// The game may be published, so git may hold it and a layer may hold its files whole
    #[arg(long, requires = "source")]
    public: bool,
    /// Keep the tree a git repository, with a commit for each layer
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
                let error = USAGE.error("a new fork needs its pristine source");
                return Err(error
                    .help("name it with `--baseline`, `--git`, `--archive`, `--crate` or `--fork`")
                    .into());
            }
            let was_missing = add_git_rules(&ui.workspace()?)?;
            ui.say(if was_missing {
                "Added the missing rules to .gitignore and .gitattributes."
            } else {
                "Git has its rules already."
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
                "The archive's SHA-256 is {sha256}; compare it with its publisher's."
            ));
        }
        if started.dropped_credentials {
            ui.say("The address is stored without its password or token; later fetches ask git's credential helpers.");
        }
        for rule in &started.ignored_game {
            ui.say(format!("Git ignores {rule}, as the game may not be yours to publish; each clone needs its own copy."));
        }
        if started.strips_top_folder {
            ui.say("It holds a single folder, which `strip = 1` drops.");
        }
        if started.patches_the_project {
            ui.say("Cargo.toml now takes the crate from fork/, and `patcher verify` builds this project.");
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
        format!("Cargo.toml now takes `{name}` from {folder}/.")
    } else {
        format!("To build with it, give `{name}` the path to {folder}/ under `[patch.crates-io]` in your project's Cargo.toml.")
    });
    ui.say(format!(
        "Added the baseline `{name}`. Run `patcher bootstrap` to generate it."
    ));
    Ok(())
}
