//! Downloads files from web servers, with the system's certificates, curl's proxy variables and git's logins.

mod login;
mod proxy;

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use ureq::http::{Response, StatusCode, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};
use url::{Position, Url};

use self::login::Login;
pub use self::login::Logins;
use super::fault;
use super::feedback::Feedback;
use crate::core::diagnostic::{IoContext, Result};

/// A server that is silent for this long is taken to be gone.
const TIMEOUT: Duration = Duration::from_secs(120);
const MOST_REDIRECTS: usize = 10;

/// An anonymous download comes from a server that a stranger chose, which could send for ever.
const LARGEST_ANONYMOUS_DOWNLOAD: u64 = 4 << 30;

/// Downloads `url` to a new file at `path`. The outer error is a failure to write that file; the inner
/// one comes from the server or the connection.
pub fn download(
    url: &str,
    logins: Logins,
    path: &Path,
    feedback: &Feedback,
) -> Result<io::Result<()>> {
    let limit = if logins.is_anonymous() {
        LARGEST_ANONYMOUS_DOWNLOAD
    } else {
        u64::MAX
    };
    let body = match get(url, &logins) {
        Ok(response) => response.into_body(),
        Err(cause) => return Ok(Err(cause)),
    };
    let progress = feedback.progress("KiB", (body.content_length().unwrap_or(0) >> 10) as usize);
    let mut file = fault::checkpoint()
        .and_then(|()| fs::File::create(path))
        .cannot("write", path)?;
    let mut reader = body.into_reader();
    let mut buffer = vec![0; 1 << 16];
    let mut received = 0;
    while received <= limit {
        let length = match reader.read(&mut buffer) {
            Ok(0) => return Ok(Ok(())),
            Ok(length) => length,
            Err(cause) => {
                return Ok(Err(io::Error::other(format!(
                    "the download stopped after {received} bytes ({cause})"
                ))));
            }
        };
        file.write_all(&buffer[..length]).cannot("write", path)?;
        received += length as u64;
        progress.set_position(received >> 10);
    }
    Ok(Err(io::Error::other(
        "the file is larger than the limit of 4 GiB",
    )))
}

/// Requests `address`, follows redirects, and returns the first successful response.
///
/// ureq could follow redirects itself, but each step needs its own choice of proxy and login. A login
/// is sent only to the scheme, host and port that it is for.
fn get(address: &str, logins: &Logins) -> io::Result<Response<Body>> {
    // The parser takes a backslash for a slash, so `CORP\me:pw@host` would go to the host `corp`.
    let mut url = Url::parse(&address.replace('\\', "%5C")).map_err(unreadable_address)?;
    let mut login = Login::in_url(&url).map(|login| (url.origin(), login));
    for _ in 0..=MOST_REDIRECTS {
        let known = match &login {
            Some((origin, login)) if *origin == url.origin() => Some(login),
            _ => None,
        };
        let mut response = send(&url, known)?;
        if response.status() == StatusCode::UNAUTHORIZED
            && known.is_none_or(|known| known.password.is_none())
            && let Some(found) = logins.find(&url, known.map(|known| &*known.user))
        {
            response = send(&url, Some(&found))?;
            login = Some((url.origin(), found));
        }
        match response.headers().get(header::LOCATION) {
            Some(target) if response.status().is_redirection() => {
                url = redirected(&url, &String::from_utf8_lossy(target.as_bytes()))?;
            }
            _ => return require_success(response, logins),
        }
    }
    Err(io::Error::other("the server redirects too many times"))
}

fn unreadable_address(error: url::ParseError) -> io::Error {
    io::Error::other(format!("the address is not valid: {error}"))
}

/// Resolves the `Location` header `target` against `url`, and refuses a step that is not safe.
fn redirected(url: &Url, target: &str) -> io::Result<Url> {
    let next = url.join(target).map_err(unreadable_address)?;
    match (url.scheme(), next.scheme()) {
        (_, "https") | ("http", "http") => Ok(next),
        (_, "http") => Err(io::Error::other(
            "the server redirects from https to plain http",
        )),
        _ => Err(io::Error::other(
            "the server redirects to an address that is not `http` or `https`",
        )),
    }
}

/// Sends one GET request.
fn send(url: &Url, login: Option<&Login>) -> io::Result<Response<Body>> {
    let agent = Agent::config_builder()
        .tls_config(
            TlsConfig::builder()
                .root_certs(RootCerts::PlatformVerifier)
                .build(),
        )
        .proxy(proxy::for_url(url)?)
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("patcher/", env!("CARGO_PKG_VERSION")))
        // An archive's checksum is of the bytes as the server stores them.
        .accept_encoding("identity")
        .timeout_connect(Some(TIMEOUT))
        .timeout_per_read(Some(TIMEOUT))
        .build()
        .new_agent();
    // ureq would send any `user:password@` in the URL by itself, so that part is left out.
    let mut request = agent.get(format!(
        "{}://{}",
        url.scheme(),
        &url[Position::BeforeHost..Position::AfterQuery]
    ));
    if let Some(login) = login {
        request = request.header(header::AUTHORIZATION, login.header());
    }
    request.call().map_err(io::Error::other)
}

fn require_success(response: Response<Body>, logins: &Logins) -> io::Result<Response<Body>> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    let advice = if status == StatusCode::UNAUTHORIZED && !logins.is_anonymous() {
        ". Put your login in git's credential helper, or in the URL"
    } else {
        ""
    };
    Err(io::Error::other(format!(
        "the server answered {status}{advice}"
    )))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_redirect_leads_only_to_the_web_and_never_from_https_to_http() {
        let follow = |from: &str, target| {
            let next = super::redirected(&from.parse().unwrap(), target);
            next.ok().map(String::from)
        };
        assert_eq!(follow("https://a/b/c", "d e").unwrap(), "https://a/b/d%20e");
        assert_eq!(follow("http://a/b", "https://x/y").unwrap(), "https://x/y");
        assert_eq!(follow("https://a/b", "http://a/b"), None);
        assert_eq!(follow("http://a/b", "file:///b"), None);
    }
}
