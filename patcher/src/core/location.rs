//! Classifies the address in `git = …` or `archive = …`, and removes credentials from addresses.
//!
//! The safety checks and the fetching code share this parser, so they cannot disagree on whether an
//! address is local. It is no URL library's job: git's `host:path` is not a URL, and the light build
//! needs it too.

use regex::{Captures, Regex};
use std::path::PathBuf;
use std::sync::LazyLock;

#[derive(Clone, Debug, PartialEq)]
pub enum Location {
    /// A path, absolute or relative to the fork's folder.
    Local(PathBuf),
    Http,
    Ssh,
    /// `git://`, which knows no logins.
    GitDaemon,
    /// Another scheme, or `helper::address`. For those, git starts a program that the address names.
    Unsupported,
}

impl Location {
    /// As git tells them apart: `host:path` has its colon before any slash, and `C:` is a drive.
    pub fn of_repository(text: &str) -> Self {
        let Some((before, after)) = text.split_once(':') else {
            return Self::Local(text.into());
        };
        if before.len() < 2 || before.contains(['/', '\\']) {
            return Self::Local(text.into());
        }
        match (&*before.to_ascii_lowercase(), after.strip_prefix("//")) {
            ("file", Some(rest)) => Self::Local(path_in_url(rest)),
            ("file", None) => Self::Local(text.into()),
            ("http" | "https", Some(_)) => Self::Http,
            ("ssh" | "git+ssh" | "ssh+git", Some(_)) => Self::Ssh,
            ("git", Some(_)) => Self::GitDaemon,
            (_, Some(_)) => Self::Unsupported,
            // The colons of an IPv6 address stand in brackets.
            _ if before.starts_with('-') || after.starts_with(':') && !before.contains('[') => {
                Self::Unsupported
            }
            _ => Self::Ssh,
        }
    }

    /// Only `Local` or `Http`: any other text with a colon is a file's name.
    pub fn of_archive(text: &str) -> Self {
        match Self::of_repository(text) {
            location @ (Self::Local(_) | Self::Http) => location,
            _ => Self::Local(text.into()),
        }
    }
}

pub fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// `rest` is what follows `file://`.
fn path_in_url(rest: &str) -> PathBuf {
    let path = percent_decoded(rest.strip_prefix("localhost").unwrap_or(rest));
    // `file:///C:/x` means `C:/x`.
    if cfg!(windows) && path.get(2..3) == Some(":") {
        path[1..].into()
    } else {
        path.into()
    }
}

pub fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece
            .get(..2)
            .filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// `text` without the passwords and tokens of the addresses in it. Whatever is stored or printed passes through here.
///
/// `https://me:pw@host/a.zip?v=2&token=abc` becomes `https://host/a.zip?v=2`. An ssh address keeps its user's name.
pub fn without_credentials(text: &str) -> String {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?<scheme>[A-Za-z+]+)://(?:(?<login>[^/?#\s"]*)@)?(?<place>[^?\s"'`]*)(?:\?(?<query>[^#\s"'`]+))?"#;
        Regex::new(pattern).expect("the pattern is valid")
    });
    if !(text.contains("://") && text.contains(['@', '?'])) {
        return text.to_owned();
    }
    let cleaned = ADDRESS.replace_all(text, |found: &Captures| {
        let (scheme, place) = (&found["scheme"], &found["place"]);
        // On the web, hosts take a token in the place of the user's name.
        let user = match found.name("login") {
            Some(login) if !scheme.to_ascii_lowercase().contains("http") => {
                format!("{}@", login.as_str().split(':').next().unwrap_or_default())
            }
            _ => String::new(),
        };
        let parameters = found
            .name("query")
            .into_iter()
            .flat_map(|query| query.as_str().split('&'));
        let open: Vec<&str> = parameters
            .filter(|parameter| !is_secret(parameter))
            .collect();
        let mark = if open.is_empty() { "" } else { "?" };
        format!("{scheme}://{user}{place}{mark}{}", open.join("&"))
    });
    cleaned.into_owned()
}

/// Whether a query's `name=value` has a name such as `private_token`, `apiKey` or `X-Amz-Signature`.
fn is_secret(parameter: &str) -> bool {
    const ENDINGS: [&str; 9] = [
        "token",
        "password",
        "secret",
        "signature",
        "credential",
        "apikey",
        "api_key",
        "api-key",
        "access_key",
    ];
    let name = parameter
        .split('=')
        .next()
        .unwrap_or_default()
        .to_ascii_lowercase();
    ["key", "sig", "auth", "pass"].contains(&&*name)
        || ENDINGS.iter().any(|end| name.ends_with(end))
}

#[cfg(test)]
mod tests {
    use super::Location::{self, *};

    #[test]
    fn each_form_of_address_is_told_apart() {
        let cases = [
            ("../a:b", Local("../a:b".into())),
            ("C:/x", Local("C:/x".into())),
            ("FILE:///a%20b", Local("/a b".into())),
            ("HTTPS://host/x", Http),
            ("me@host:x", Ssh),
            ("me@[::1]:x", Ssh),
            ("git://host/x", GitDaemon),
            ("ext::sh -c x", Unsupported),
            ("ftp://host/x", Unsupported),
            ("-oProxyCommand=x:y", Unsupported),
        ];
        for (text, location) in cases {
            assert_eq!(Location::of_repository(text), location, "{text}");
        }
    }

    #[test]
    fn passwords_and_tokens_go_and_all_else_stays() {
        let cases = [
            (
                "git = \"https://me:p@ss@host/a.git\" # ours",
                "git = \"https://host/a.git\" # ours",
            ),
            ("--git=https://ghp_token@host/a@b", "--git=https://host/a@b"),
            (
                "http://host/a.zip?v=2&private_token=x#top",
                "http://host/a.zip?v=2#top",
            ),
            ("https://host/a?X-Amz-Signature=x", "https://host/a"),
            ("ssh://git:pw@host/a", "ssh://git@host/a"),
            ("git@host:a.git", "git@host:a.git"),
            ("is it at https://host/a?", "is it at https://host/a?"),
        ];
        for (text, expected) in cases {
            assert_eq!(super::without_credentials(text), expected);
        }
    }
}
