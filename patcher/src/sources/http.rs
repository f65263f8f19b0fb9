//! URLs, and requests to them with the system's certificates and the user's credentials.

use std::io;
use std::time::Duration;

use base64::Engine;
use ureq::http::{Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, RequestBuilder, ResponseExt};

/// A server that is silent for this long is taken to be gone.
const PATIENCE: Duration = Duration::from_secs(120);

pub fn is_url(location: &str) -> bool {
    location.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&&*scheme.to_ascii_lowercase()))
}

/// The path in a `file://` URL; anything else as it is.
pub fn local_path(location: &str) -> String {
    let Some(rest) = location.strip_prefix("file://") else { return location.to_owned() };
    let path = percent_decoded(rest.strip_prefix("localhost").unwrap_or(rest));
    // `file:///C:/x` means `C:/x`.
    if cfg!(windows) && path.get(2..3) == Some(":") { path[1..].to_owned() } else { path }
}

pub fn percent_decoded(text: &str) -> String {
    let mut pieces = text.split('%');
    let mut bytes = pieces.next().unwrap_or_default().as_bytes().to_vec();
    for piece in pieces {
        let digits = piece.get(..2).filter(|digits| digits.bytes().all(|digit| digit.is_ascii_hexdigit()));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(byte) => bytes.extend([byte].iter().chain(&piece.as_bytes()[2..])),
            None => bytes.extend(b"%".iter().chain(piece.as_bytes())),
        }
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

/// A URL without its `user:password@`, and that part.
fn split_credentials(url: &str) -> (String, Option<&str>) {
    let parts = url.split_once("://").filter(|_| is_url(url)).and_then(|(scheme, rest)| {
        let at = rest.split(['/', '?', '#']).next()?.rfind('@')?;
        Some((format!("{scheme}://{}", &rest[at + 1..]), Some(&rest[..at])))
    });
    parts.unwrap_or_else(|| (url.to_owned(), None))
}

/// For messages, which end up in logs.
pub fn without_credentials(location: &str) -> String {
    split_credentials(location).0
}

/// Makes requests below one URL.
pub struct Client {
    agent: Agent,
    url: String,
    user: Option<String>,
    password: Option<String>,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let (url, credentials) = split_credentials(url);
        let mut credentials = credentials.into_iter().flat_map(|both| both.splitn(2, ':')).map(percent_decoded);
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .https_only(url.to_ascii_lowercase().starts_with("https:"))
            .http_status_as_error(false)
            // Git hosts speak their protocol only to clients that call themselves git.
            .user_agent(concat!("git/2.0 (patcher ", env!("CARGO_PKG_VERSION"), ")"))
            // A checksum is of the bytes as they are stored.
            .accept_encoding("identity")
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE));
        Self { agent: config.build().new_agent(), url, user: credentials.next(), password: credentials.next() }
    }

    fn signed<B>(&self, request: RequestBuilder<B>) -> RequestBuilder<B> {
        let Some(user) = &self.user else { return request };
        let both = format!("{user}:{}", self.password.as_deref().unwrap_or_default());
        request.header("Authorization", format!("Basic {}", base64::engine::general_purpose::STANDARD.encode(both)))
    }

    /// Follows redirects, also for later requests. A refusal is tried once more with what git's credential helper has.
    pub fn get(&mut self, suffix: &str) -> io::Result<Response<Body>> {
        let mut response = self.get_once(suffix)?;
        if response.status() == StatusCode::UNAUTHORIZED {
            self.ask_helper();
            if self.user.is_some() {
                response = self.get_once(suffix)?;
            }
        }
        successful(response)
    }

    fn get_once(&mut self, suffix: &str) -> io::Result<Response<Body>> {
        let response = self.signed(self.agent.get(format!("{}{suffix}", self.url))).call().map_err(io::Error::other)?;
        if let Some(moved) = response.get_uri().to_string().strip_suffix(suffix) {
            // Credentials are for the server that they were given for.
            if !moved.split('/').take(3).eq(self.url.split('/').take(3)) {
                (self.user, self.password) = (None, None);
            }
            self.url = moved.to_owned();
        }
        Ok(response)
    }

    fn ask_helper(&mut self) {
        let Some(config) = git2::Config::open_default().ok().filter(|_| self.password.is_none()) else { return };
        let found = git2::CredentialHelper::new(&self.url).username(self.user.as_deref()).config(&config).execute();
        if let Some((user, password)) = found {
            (self.user, self.password) = (Some(user), Some(password));
        }
    }

    pub fn post(&self, suffix: &str, content_type: &str, body: &[u8]) -> io::Result<Response<Body>> {
        let request = self.signed(self.agent.post(format!("{}{suffix}", self.url))).content_type(content_type);
        successful(request.send(body).map_err(io::Error::other)?)
    }
}

fn successful(response: Response<Body>) -> io::Result<Response<Body>> {
    let status = response.status();
    let advice = match status {
        _ if status.is_success() => return Ok(response),
        StatusCode::UNAUTHORIZED => "; put credentials in git's credential helper, or in the URL",
        _ => "",
    };
    Err(io::Error::other(format!("the server answered {status}{advice}")))
}
