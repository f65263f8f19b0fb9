//! Fetches with the user's `git`, so that logins, proxies and ssh work as they are set up.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use git2::Repository;

use super::{ALL_BRANCHES_AND_TAGS, REMOTE_HEAD, Refusal, Remote, Transport, Want};
use crate::core::file::Digest;
use crate::core::location::without_credentials;
use crate::sys::git::command_in;
use crate::sys::process::Run;
use crate::sys::web::Logins;

/// The keys that say how to reach a server, by how they start.
const CONNECTION_KEYS: [&str; 8] = [
    "credential.",
    "http.",
    "url.",
    "ssh.",
    "protocol.",
    "core.sshcommand",
    "core.askpass",
    "core.gitproxy",
];
/// Those that tell a server nothing about the user.
const ANONYMOUS_KEYS: [&str; 6] = [
    "http.proxy",
    "http.proxyauthmethod",
    "http.sslcainfo",
    "http.sslcapath",
    "http.sslbackend",
    "http.sslverify",
];
const ANONYMOUS_VARIABLES: [&str; 4] = [
    "GIT_EXEC_PATH",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_NO_VERIFY",
];
/// The repository is ours alone, and must be whole when git ends.
const OWN_SETTINGS: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
];
/// How git says that the request was at fault, and not the connection or the login.
const NOT_OFFERED: [&str; 6] = [
    "couldn't find remote ref",
    "no such remote ref",
    "not our ref",
    "unadvertised object",
    "does not support shallow",
    "cannot obtain needed object",
];

type Setting = (String, String);

pub struct Program<'a> {
    remote: &'a Remote<'a>,
    /// Where git would run for the user, so that relative paths in the settings hold.
    folder: PathBuf,
    /// What git would not read by itself when it fetches into a repository of ours.
    settings: Vec<Setting>,
}

fn output_of(command: &mut Command) -> Option<String> {
    let output = command
        .answer("")
        .ok()
        .filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).into_owned())
}

/// Reads what `git config --null` prints. A key without a value is true.
fn settings_from(command: &mut Command) -> Vec<Setting> {
    let listed = output_of(command).unwrap_or_default();
    let settings = listed
        .split_terminator('\0')
        .map(|entry| entry.split_once('\n').unwrap_or((entry, "true")));
    settings
        .map(|(key, value)| (key.to_owned(), value.to_owned()))
        .collect()
}

impl<'a> Program<'a> {
    /// `None` where git is not installed.
    pub fn find(remote: &'a Remote<'a>) -> Option<Self> {
        let Remote {
            root,
            location,
            mirror,
            logins,
            ..
        } = remote;
        let git = || command_in(root);
        output_of(git().arg("--version"))?;
        let settings = match logins {
            Logins::AsSetUpIn(_) => {
                let mut of_fork = settings_from(git().args(["config", "--null", "--list"]));
                for known in settings_from(
                    git()
                        .arg("--git-dir")
                        .arg(mirror)
                        .args(["config", "--null", "--list"]),
                ) {
                    of_fork
                        .iter()
                        .position(|setting| *setting == known)
                        .map(|index| of_fork.remove(index));
                }
                of_fork
                    .retain(|(key, _)| CONNECTION_KEYS.iter().any(|start| key.starts_with(start)));
                of_fork
            }
            Logins::None => {
                let mut of_url = settings_from(git().args([
                    "config",
                    "--null",
                    "--get-urlmatch",
                    "http",
                    location,
                ]));
                of_url.retain(|(key, _)| ANONYMOUS_KEYS.contains(&&**key));
                of_url
            }
        };
        let top = output_of(git().args(["rev-parse", "--show-toplevel"]))
            .map(|top| PathBuf::from(top.trim_end()));
        let folder = top.filter(|top| top.is_dir()).unwrap_or(root.to_path_buf());
        Some(Self {
            remote,
            folder,
            settings,
        })
    }

    fn command(&self, repository: &Path) -> Command {
        let mut command = command_in(&self.folder);
        let mut inherited = 0;
        if self.remote.logins.is_anonymous() {
            forget_the_user(&mut command, repository);
        } else if let Ok(count) = std::env::var("GIT_CONFIG_COUNT") {
            inherited = count.parse().unwrap_or(0);
        }
        // Not as arguments, which anyone on the machine can read.
        for ((key, value), index) in self.settings.iter().zip(inherited..) {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env(
            "GIT_CONFIG_COUNT",
            (inherited + self.settings.len()).to_string(),
        );
        // Its messages are read here.
        command.env("LANGUAGE", "en");
        command
            .args(OWN_SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .arg("--git-dir")
            .arg(repository);
        command
    }

    fn fetch(
        &self,
        repository: &Repository,
        refspecs: &[&str],
        is_shallow: bool,
    ) -> Result<(), Refusal> {
        let mut command = self.command(repository.path());
        match self.run(&mut self.command(repository.path()), refspecs, is_shallow) {
            // An ssh program that git cannot identify is taken to know OpenSSH's `-p`, as it is without git.
            Err(Refusal::Failed(said)) if said.contains("does not support setting port") => {
                self.run(command.env("GIT_SSH_VARIANT", "ssh"), refspecs, is_shallow)
            }
            outcome => outcome,
        }
    }

    fn run(
        &self,
        command: &mut Command,
        refspecs: &[&str],
        is_shallow: bool,
    ) -> Result<(), Refusal> {
        command.args([
            "fetch",
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
            "--prune",
            "--update-shallow",
        ]);
        command
            .args(is_shallow.then_some("--depth=1"))
            .args(["--", self.remote.location])
            .args(refspecs);
        let not_started =
            |error: std::io::Error| Refusal::Failed(format!("cannot run git: {error}"));
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .map_err(not_started)?;
        let (progress, mut said) = (self.remote.feedback.progress("Fetching", 100), Vec::new());
        for piece in child
            .stderr
            .take()
            .into_iter()
            .flat_map(|pipe| BufReader::new(pipe).split(b'\r'))
        {
            for line in String::from_utf8_lossy(&piece.map_err(not_started)?)
                .lines()
                .map(str::trim)
            {
                match line
                    .strip_prefix("Receiving objects:")
                    .and_then(|rest| rest.split_once('%'))
                {
                    Some((percent, _)) => {
                        progress.set_position(percent.trim().parse().unwrap_or(0))
                    }
                    None if line.is_empty() || line.contains("% (") => {}
                    None => said.push(line.trim_start_matches("fatal: ").to_owned()),
                }
            }
        }
        if child.wait().map_err(not_started)?.success() {
            return Ok(());
        }
        let said = said.join("\n").replace(
            self.remote.location,
            &without_credentials(self.remote.location),
        );
        let is_not_offered = NOT_OFFERED
            .iter()
            .any(|phrase| said.to_lowercase().contains(phrase));
        Err(if is_not_offered {
            Refusal::NotOffered
        } else {
            Refusal::Failed(said)
        })
    }
}

/// Hides from git, and from the curl inside it, every place where a login could be.
fn forget_the_user(command: &mut Command, empty_home: &Path) {
    let is_private = |name: &OsString| {
        let name = name.to_string_lossy().to_ascii_uppercase();
        name.starts_with("GIT_") && !ANONYMOUS_VARIABLES.contains(&&*name)
            || ["SSH_ASKPASS", "NETRC"].contains(&&*name)
    };
    for name in std::env::vars_os().map(|(name, _)| name).filter(is_private) {
        command.env_remove(name);
    }
    command.envs(
        ["HOME", "USERPROFILE", "XDG_CONFIG_HOME"].map(|name| (OsStr::new(name), empty_home)),
    );
    command.envs([
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_ALLOW_PROTOCOL", "http:https:git"),
    ]);
}

impl Transport for Program<'_> {
    fn can_be_shallow(&self) -> bool {
        true
    }

    fn download(
        &self,
        repository: &Repository,
        want: Want,
        is_shallow: bool,
    ) -> Result<String, Refusal> {
        let (source, name) = match want {
            Want::Commit(id) => (id, format!("refs/commits/{id}")),
            Want::Reference(name) => (
                name,
                format!("refs/named/{}", Digest::of(name.as_bytes()).short()),
            ),
            Want::Everything => {
                let head = format!("+HEAD:{REMOTE_HEAD}");
                let [branches, tags] = ALL_BRANCHES_AND_TAGS;
                // A repository need not have a `HEAD` that stands for anything.
                return match self.fetch(repository, &[branches, tags, &head], false) {
                    Err(Refusal::NotOffered) => self.fetch(repository, &[branches, tags], false),
                    outcome => outcome,
                }
                .map(|()| String::new());
            }
        };
        self.fetch(repository, &[&format!("+{source}:{name}")], is_shallow)
            .map(|()| name)
    }
}
