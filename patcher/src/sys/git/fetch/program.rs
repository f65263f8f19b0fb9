//! Talks to a remote repository through the user's `git`, so that logins, proxies and ssh work as they
//! are set up. No decision here depends on git's messages, which may be translated.

use std::ffi::{OsStr, OsString};
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{FetchError, FetchResult, Remote};
use crate::core::location::without_credentials;
use crate::sys::process::git::{self, GitError, command_in};
use crate::sys::web::Logins;

/// Prefixes of the config keys that say how to reach a server.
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
/// The config keys that an anonymous fetch keeps, since they tell a server nothing about the user.
const ANONYMOUS_KEYS: [&str; 6] = [
    "http.proxy",
    "http.proxyauthmethod",
    "http.sslcainfo",
    "http.sslcapath",
    "http.sslbackend",
    "http.sslverify",
];
/// The `GIT_` environment variables that an anonymous fetch keeps.
const ANONYMOUS_VARIABLES: [&str; 4] = [
    "GIT_EXEC_PATH",
    "GIT_SSL_CAINFO",
    "GIT_SSL_CAPATH",
    "GIT_SSL_NO_VERIFY",
];
/// No hook is to run in our repository, and no background job is to change it after git exits.
const OWN_SETTINGS: [&str; 4] = [
    "core.hooksPath=/dev/null",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.writeCommitGraph=false",
];

/// A config key and its value.
type Setting = (String, String);

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// One commit, without its history.
    Shallow,
    Full,
}

/// Which of the references that matter to a fetch the server lists.
#[derive(Clone, Copy)]
pub struct Advertised {
    /// False if the server's `HEAD` names a branch that does not exist.
    pub has_head: bool,
    /// Whether a reference's name is, or ends in, [`Remote::rev`].
    pub has_rev: bool,
}

/// The user's `git`, set up to reach one remote.
pub struct GitProgram<'a> {
    remote: &'a Remote<'a>,
    /// The top of the fork's repository. Relative paths in the user's config start there.
    folder: PathBuf,
    /// The config that git would not find by itself when it fetches into a repository of ours.
    settings: Vec<Setting>,
}

impl<'a> GitProgram<'a> {
    pub fn new(remote: &'a Remote<'a>) -> FetchResult<Self> {
        let settings = match remote.logins {
            Logins::AsSetUpIn(_) => connection_settings_of_fork(remote)?,
            Logins::None => anonymous_settings(remote)?,
        };
        let top = git::run(
            command_in(remote.root).args(["rev-parse", "--show-toplevel"]),
            b"",
        );
        let folder = top
            .ok()
            .map(|top| PathBuf::from(String::from_utf8_lossy(&top).trim_end()))
            .filter(|top| top.is_dir())
            .unwrap_or_else(|| remote.root.to_owned());
        Ok(Self {
            remote,
            folder,
            settings,
        })
    }

    /// Returns a git command that works on the bare `repository`.
    fn command(&self, repository: &Path) -> Command {
        let mut command = command_in(&self.folder);
        let mut inherited = 0;
        if self.remote.logins.is_anonymous() {
            hide_logins(&mut command, repository);
        } else if let Ok(count) = std::env::var("GIT_CONFIG_COUNT") {
            inherited = count.parse().unwrap_or(0);
        }
        // A setting may hold a token, and anyone on the machine can read a command's arguments.
        for ((key, value), index) in self.settings.iter().zip(inherited..) {
            command
                .env(format!("GIT_CONFIG_KEY_{index}"), key)
                .env(format!("GIT_CONFIG_VALUE_{index}"), value);
        }
        command.env(
            "GIT_CONFIG_COUNT",
            (inherited + self.settings.len()).to_string(),
        );
        command
            .args(OWN_SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .arg("--git-dir")
            .arg(repository);
        command
    }

    /// Lists the server's references. Fails if it cannot be reached, or refuses the login.
    pub fn advertised(&self) -> FetchResult<Advertised> {
        let Remote { location, rev, .. } = *self.remote;
        let mut command = self.command(&self.remote.mirror);
        let listed = git::run(
            command.args(["ls-remote", "--", location, "HEAD", rev]),
            b"",
        )
        .map_err(|error| self.failure(&error.to_string()))?;
        let listed = String::from_utf8_lossy(&listed);
        // Each line is an id, a tab, and a full name.
        let names = || listed.lines().filter_map(|line| line.split('\t').nth(1));
        Ok(Advertised {
            has_head: names().any(|name| name == "HEAD"),
            has_rev: names().any(|name| name == rev || name.ends_with(&format!("/{rev}"))),
        })
    }

    /// Fetches `refspecs` into the bare `repository`, with a progress bar.
    pub fn fetch(&self, repository: &Path, refspecs: &[&str], depth: Depth) -> FetchResult<()> {
        let mut command = self.command(repository);
        command.args([
            "fetch",
            "--progress",
            "--no-tags",
            "--no-recurse-submodules",
            "--prune",
            "--update-shallow",
        ]);
        if depth == Depth::Shallow {
            command.arg("--depth=1");
        }
        command.args(["--", self.remote.location]).args(refspecs);
        command.stdout(Stdio::null()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(GitError::NotStarted)?;
        let stderr = BufReader::new(child.stderr.take().expect("stderr is piped"));

        let progress = self.remote.feedback.progress("Fetching", 100);
        let mut messages = String::new();
        // Git ends a progress line with a carriage return.
        for piece in stderr.split(b'\r').map_while(Result::ok) {
            for line in String::from_utf8_lossy(&piece).lines() {
                match percentage(line) {
                    Some(_) if line.starts_with("remote:") => {}
                    Some(percent) => progress.set_position(percent),
                    None => messages.extend([line, "\n"]),
                }
            }
        }
        if child.wait().is_ok_and(|status| status.success()) {
            Ok(())
        } else {
            Err(self.failure(&messages))
        }
    }

    /// Turns git's messages into an error that shows no password or token.
    fn failure(&self, messages: &str) -> FetchError {
        let lines: Vec<_> = messages
            .lines()
            .map(|line| line.trim().trim_start_matches("fatal: "))
            .filter(|line| !line.is_empty())
            .collect();
        let location = self.remote.location;
        FetchError::unreachable(
            lines
                .join("\n")
                .replace(location, &without_credentials(location)),
        )
    }
}

/// Reads the 45 from a progress line such as `Receiving objects:  45% (9/20)`, in any language.
fn percentage(line: &str) -> Option<u64> {
    let (before, _) = line.split_once("% (")?;
    before.rsplit(' ').next()?.parse().ok()
}

/// Reads git's config. Only a missing git is an error: a config that git cannot read either does not
/// apply to the fetch, or makes the fetch fail with git's own message.
fn read_config(command: &mut Command, query: &[&str]) -> FetchResult<Vec<Setting>> {
    match git::config(command, query) {
        Err(GitError::Failed(_)) => Ok(Vec::new()),
        outcome => Ok(outcome?),
    }
}

/// Returns the connection settings that apply in the fork's repository but not in the mirror, such as
/// those in the fork's `.git/config` or behind an `includeIf`.
fn connection_settings_of_fork(remote: &Remote) -> FetchResult<Vec<Setting>> {
    let mut settings = read_config(&mut command_in(remote.root), &["--list"])?;
    let mut in_mirror = command_in(remote.root);
    in_mirror.arg("--git-dir").arg(&remote.mirror);
    for shared in read_config(&mut in_mirror, &["--list"])? {
        if let Some(index) = settings.iter().position(|setting| *setting == shared) {
            settings.remove(index);
        }
    }
    settings.retain(|(key, _)| CONNECTION_KEYS.iter().any(|start| key.starts_with(start)));
    Ok(settings)
}

/// Returns the user's proxy and certificate settings for the remote's URL.
fn anonymous_settings(remote: &Remote) -> FetchResult<Vec<Setting>> {
    let query = ["--get-urlmatch", "http", remote.location];
    let mut settings = read_config(&mut command_in(remote.root), &query)?;
    settings.retain(|(key, _)| ANONYMOUS_KEYS.contains(&key.as_str()));
    Ok(settings)
}

/// Hides from git, and from the curl inside it, every place where a login could be stored.
fn hide_logins(command: &mut Command, empty_home: &Path) {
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
