//! Asks git's credential helpers for the login of one server.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use ureq::http::Uri;

use super::Server;

/// Where logins come from.
#[derive(Clone)]
pub enum Logins {
    None,
    /// From the helpers that git's settings name in this folder.
    AsSetUpIn(PathBuf),
}

pub struct Login {
    pub user: String,
    pub password: Option<String>,
}

impl Login {
    pub fn header(&self) -> String {
        let both = format!("{}:{}", self.user, self.password.as_deref().unwrap_or_default());
        format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(both))
    }
}

impl Logins {
    pub(super) fn find(&self, uri: &Uri, user: Option<&str>) -> Option<Login> {
        let Self::AsSetUpIn(folder) = self else { return None };
        // A line end in a name would start another field of the question, such as another host.
        let user = user.filter(|user| !user.contains(char::is_control));
        let mut git = crate::git::command_in(folder);
        git.args(["credential", "fill"]).env("GIT_TERMINAL_PROMPT", "0").stderr(Stdio::null());
        let path = format!("path={}\n", uri.path().trim_start_matches('/'));
        match ask(git, &(question(uri, user) + &path)) {
            Ok(answer) => login_in(&answer, user),
            Err(_) => without_git(folder, uri, user),
        }
    }
}

/// Always with the host: asked for none, a helper gives out any login that it has.
fn question(uri: &Uri, user: Option<&str>) -> String {
    let port = uri.port().map(|port| format!(":{port}")).unwrap_or_default();
    let user = user.map(|user| format!("username={user}\n")).unwrap_or_default();
    format!("protocol={}\nhost={}{port}\n{user}", uri.scheme_str().unwrap_or_default(), uri.host().unwrap_or("-"))
}

/// Fails when the program cannot be started.
fn ask(mut command: Command, question: &str) -> std::io::Result<String> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    // A helper need not read the question.
    let _ = child.stdin.take().map(|mut input| writeln!(input, "{question}"));
    Ok(String::from_utf8_lossy(&child.wait_with_output()?.stdout).into_owned())
}

fn login_in(answer: &str, user: Option<&str>) -> Option<Login> {
    let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name));
    Some(Login { user: field("username=").or(user)?.to_owned(), password: Some(field("password=")?.to_owned()) })
}

/// Runs the helpers itself, in the order of the settings.
fn without_git(folder: &Path, uri: &Uri, user: Option<&str>) -> Option<Login> {
    let config = git2::Repository::discover(folder).and_then(|repository| repository.config());
    let config = config.or_else(|_| git2::Config::open_default()).ok()?;
    let (mut helpers, mut preset) = (Vec::new(), None);
    let settings = config.entries(Some("^credential\\.")).ok()?;
    let read = settings.for_each(|entry| {
        let (key, value) =
            (String::from_utf8_lossy(entry.name_bytes()), entry.has_value().then(|| entry.value_bytes()));
        let value = String::from_utf8_lossy(value.unwrap_or_default()).into_owned();
        let key = &key["credential.".len()..];
        match key.rsplit_once('.').map_or(Some(key), |(scope, name)| covers(scope, uri).then_some(name)) {
            Some("helper") if value.is_empty() => helpers.clear(),
            Some("helper") => helpers.push(value),
            Some("username") => preset = Some(value),
            _ => {}
        }
    });
    read.ok()?;
    let user = user.or(preset.as_deref());
    helpers.iter().find_map(|helper| {
        let words = match helper.strip_prefix('!') {
            Some(script) => script.to_owned(),
            None if Path::new(helper).is_absolute() => helper.clone(),
            None => format!("git-credential-{helper}"),
        };
        let mut shell = Command::new("sh");
        shell.arg("-c").arg(format!("{words} get")).current_dir(folder);
        // Windows has no `sh` where it has no git.
        let mut plain = Command::new(words.split_whitespace().next()?);
        plain.args(words.split_whitespace().skip(1)).arg("get").current_dir(folder);
        let question = question(uri, user);
        login_in(&ask(shell, &question).or_else(|_| ask(plain, &question)).ok()?, user)
    })
}

/// Whether the `scope` of `credential.SCOPE.helper` holds `uri`.
fn covers(scope: &str, uri: &Uri) -> bool {
    scope.parse::<Uri>().is_ok_and(|scope| {
        Server::of(&scope).ok().is_some_and(|server| Server::of(uri).is_ok_and(|ours| ours == server))
            && Path::new(uri.path()).starts_with(scope.path())
    })
}
