//! Logins for web servers: the one written in a URL, or one from git's credential helpers.

use std::path::PathBuf;

use base64::Engine;
use url::{Position, Url};

use crate::core::location::percent_decoded;
use crate::sys::process::git;

/// Which of the user's logins a download or a fetch may use.
#[derive(Clone)]
pub enum Logins {
    None,
    /// Those that git is set up with in this folder.
    AsSetUpIn(PathBuf),
}

pub(super) struct Login {
    pub user: String,
    pub password: Option<String>,
}

impl Login {
    /// Returns the `user:password@` part of `url`, if it has one.
    pub fn in_url(url: &Url) -> Option<Self> {
        let login = Self {
            user: percent_decoded(url.username()),
            password: url.password().map(percent_decoded),
        };
        (!login.user.is_empty() || login.password.is_some()).then_some(login)
    }

    /// Returns the value of an `Authorization` header.
    pub fn header(&self) -> String {
        let password = self.password.as_deref().unwrap_or_default();
        let both = format!("{}:{password}", self.user);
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

    /// Asks `git credential fill` for the login for `url`. Returns `None` if no helper has one, or
    /// git is not installed.
    pub(super) fn find(&self, url: &Url, user: Option<&str>) -> Option<Login> {
        let Self::AsSetUpIn(folder) = self else {
            return None;
        };
        let mut request = format!(
            "protocol={}\nhost={}\npath={}\n",
            url.scheme(),
            &url[Position::BeforeHost..Position::AfterPort],
            url.path().trim_start_matches('/')
        );
        // A newline in the name would add a field to the request, such as another host.
        if let Some(user) = user.filter(|user| !user.contains(char::is_control)) {
            request.extend(["username=", user, "\n"]);
        }
        let mut command = git::command_in(folder);
        command
            .args(["credential", "fill"])
            .env("GIT_TERMINAL_PROMPT", "0");
        let answer = git::run(&mut command, request.as_bytes()).ok()?;
        let answer = String::from_utf8_lossy(&answer);
        let field = |name: &str| answer.lines().find_map(|line| line.strip_prefix(name));
        Some(Login {
            user: field("username=")?.to_owned(),
            password: Some(field("password=")?.to_owned()),
        })
    }
}
