//! Asks git's credential helpers for the login of one server.

use std::path::{Path, PathBuf};
use std::process::Command;

use base64::Engine;
use ureq::http::Uri;

use super::Server;
use crate::sys::process::Run;
use crate::sys::{git, process};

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
        let both = format!(
            "{}:{}",
            self.user,
            self.password.as_deref().unwrap_or_default()
        );
        format!(
            "Basic {}",
            base64::engine::general_purpose::STANDARD.encode(both)
        )
    }
}

impl Logins {
    pub fn is_anonymous(&self) -> bool {
        matches!(self, Self::None)
    }

    pub(super) fn find(&self, uri: &Uri, user: Option<&str>) -> Option<Login> {
        let Self::AsSetUpIn(folder) = self else {
            return None;
        };
        // A line end in a name would start another field of the question, such as another host.
        let user = user.filter(|user| !user.contains(char::is_control));
        let mut git = crate::sys::git::command_in(folder);
        git.args(["credential", "fill"])
            .env("GIT_TERMINAL_PROMPT", "0");
        let path = format!("path={}\n", uri.path().trim_start_matches('/'));
        match ask(git, &(question(uri, user) + &path)) {
            Ok(answer) => login_in(&answer, user),
            Err(_) => without_git(folder, uri, user),
        }
    }
}

/// Always with the host: asked for none, a helper gives out any login that it has.
fn question(uri: &Uri, user: Option<&str>) -> String {
    let port = uri
        .port()
        .map(|port| format!(":{port}"))
        .unwrap_or_default();
    let user = user
        .map(|user| format!("username={user}\n"))
        .unwrap_or_default();
    format!(
        "protocol={}\nhost={}{port}\n{user}",
        uri.scheme_str().unwrap_or_default(),
        uri.host().unwrap_or("-")
    )
}

/// Fails when the program cannot be started.
fn ask(mut command: Command, question: &str) -> std::io::Result<String> {
    Ok(String::from_utf8_lossy(&command.answer(&format!("{question}\n"))?.stdout).into_owned())
}

fn login_in(answer: &str, user: Option<&str>) -> Option<Login> {
    let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name));
    Some(Login {
        user: field("username=").or(user)?.to_owned(),
        password: Some(field("password=")?.to_owned()),
    })
}

/// Runs the helpers itself, in the order of the settings.
fn without_git(folder: &Path, uri: &Uri, user: Option<&str>) -> Option<Login> {
    let (mut helpers, mut preset) = (Vec::new(), None);
    for (key, value) in git::config::settings(folder, "^credential\\.") {
        let key = &key["credential.".len()..];
        match key.rsplit_once('.').map_or(Some(key), |(scope, name)| {
            covers(scope, uri).then_some(name)
        }) {
            Some("helper") if value.is_empty() => helpers.clear(),
            Some("helper") => helpers.push(value),
            Some("username") => preset = Some(value),
            _ => {}
        }
    }

    let user = user.or(preset.as_deref());
    helpers.iter().find_map(|helper| {
        let words = match helper.strip_prefix('!') {
            Some(script) => script.to_owned(),
            None if Path::new(helper).is_absolute() => helper.clone(),
            None => format!("git-credential-{helper}"),
        };
        let shell = process::command(folder, &["sh", "-c", &format!("{words} get")]);
        // Windows has no `sh` where it has no git.
        let plain = process::command(
            folder,
            &words.split_whitespace().chain(["get"]).collect::<Vec<_>>(),
        );
        let question = question(uri, user);
        login_in(
            &ask(shell, &question)
                .or_else(|_| ask(plain, &question))
                .ok()?,
            user,
        )
    })
}

/// Whether the `scope` of `credential.SCOPE.helper` holds `uri`.
fn covers(scope: &str, uri: &Uri) -> bool {
    scope.parse::<Uri>().is_ok_and(|scope| {
        Server::of(&scope)
            .ok()
            .is_some_and(|server| Server::of(uri).is_ok_and(|ours| ours == server))
            && Path::new(uri.path()).starts_with(scope.path())
    })
}
