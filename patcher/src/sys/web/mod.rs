//! Requests to web servers, with the system's certificates, curl's proxy variables and git's logins.

mod login;
mod proxy;

use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use ureq::http::{Request, Response, StatusCode, Uri, header};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use self::login::Login;
pub use self::login::Logins;
use super::fault;
use super::feedback::Feedback;
use crate::core::diagnostic::{IoContext, Result};
use crate::core::location::{percent_decoded, split_credentials};

/// A server that is silent for this long is taken to be gone.
const PATIENCE: Duration = Duration::from_secs(120);
const MOST_REDIRECTS: usize = 10;

/// A stranger's server could send for ever.
const LARGEST_ANONYMOUS_DOWNLOAD: u64 = 4 << 30;

/// Writes what `url` gives to a new file. The inner error is the server's or the connection's.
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
    let body = match Client::new(url, logins).get("") {
        Ok(response) => response.into_body(),
        Err(cause) => return Ok(Err(cause)),
    };
    let progress = feedback.progress("KiB", (body.content_length().unwrap_or(0) >> 10) as usize);
    let mut file = fault::checkpoint()
        .and_then(|()| fs::File::create(path))
        .cannot("write", path)?;
    let (mut reader, mut buffer, mut received) = (body.into_reader(), vec![0; 1 << 16], 0);
    while received <= limit {
        let length = match reader.read(&mut buffer) {
            Ok(0) => return Ok(Ok(())),
            Ok(length) => length,
            Err(cause) => {
                return Ok(Err(io::Error::other(format!(
                    "it broke off after {received} bytes ({cause})"
                ))));
            }
        };
        file.write_all(&buffer[..length]).cannot("write", path)?;
        received += length as u64;
        progress.set_position(received >> 10);
    }
    Ok(Err(io::Error::other("it has more than 4 GiB")))
}

/// Makes requests below one URL.
pub struct Client {
    url: String,
    logins: Logins,
    /// With the server that it is for, which alone is sent it.
    login: Option<(Server, Login)>,
}

#[derive(Clone, Debug, PartialEq)]
struct Server {
    is_secure: bool,
    /// In lower case, and for IPv6 in brackets.
    host: String,
    port: u16,
}

impl Server {
    fn of(uri: &Uri) -> io::Result<Self> {
        let (is_secure, usual_port) = match uri.scheme_str() {
            Some("https") => (true, 443),
            Some("http") => (false, 80),
            _ => {
                return Err(io::Error::other(
                    "this leads to no `http` or `https` address",
                ));
            }
        };
        let host = uri.host().unwrap_or_default().to_ascii_lowercase();
        Ok(Self {
            is_secure,
            host,
            port: uri.port_u16().unwrap_or(usual_port),
        })
    }
}

fn parse(url: &str) -> io::Result<Uri> {
    url.parse()
        .map_err(|error| io::Error::other(format!("the address cannot be read: {error}")))
}

impl Client {
    pub fn new(url: &str, logins: Logins) -> Self {
        let (url, written) = split_credentials(url);
        let login = written.map(|both| {
            let (user, password) = both
                .split_once(':')
                .map_or((both, None), |(user, password)| (user, Some(password)));
            Login {
                user: percent_decoded(user),
                password: password.map(percent_decoded),
            }
        });
        let server = parse(&url).and_then(|uri| Server::of(&uri)).ok();
        Self {
            url,
            logins,
            login: server.zip(login),
        }
    }

    /// Follows redirects, also for later requests. A refusal is tried once more with the login that git has.
    pub fn get(&mut self, suffix: &str) -> io::Result<Response<Body>> {
        let mut uri = parse(&format!("{}{suffix}", self.url))?;
        for _ in 0..=MOST_REDIRECTS {
            let mut response = self.send(&uri, None)?;
            if response.status() == StatusCode::UNAUTHORIZED && self.find_login(&uri)? {
                response = self.send(&uri, None)?;
            }
            let target = response
                .headers()
                .get(header::LOCATION)
                .filter(|_| response.status().is_redirection());
            let Some(target) = target else {
                if let Some(moved) = uri.to_string().strip_suffix(suffix) {
                    moved.clone_into(&mut self.url);
                }
                return self.successful(response);
            };
            let next = parse(&redirected(
                &uri,
                &String::from_utf8_lossy(target.as_bytes()),
            ))?;
            if Server::of(&uri)?.is_secure && !Server::of(&next)?.is_secure {
                return Err(io::Error::other(
                    "the server redirects from https to plain http",
                ));
            }
            uri = next;
        }
        Err(io::Error::other("the server redirects too often"))
    }

    pub fn post(
        &self,
        suffix: &str,
        content_type: &str,
        body: &[u8],
    ) -> io::Result<Response<Body>> {
        self.successful(self.send(
            &parse(&format!("{}{suffix}", self.url))?,
            Some((content_type, body)),
        )?)
    }

    fn login_for(&self, server: &Server) -> Option<&Login> {
        self.login
            .as_ref()
            .filter(|(own, _)| own == server)
            .map(|(_, login)| login)
    }

    /// Says whether there is a login that has not been tried.
    fn find_login(&mut self, uri: &Uri) -> io::Result<bool> {
        let server = Server::of(uri)?;
        let known = self.login_for(&server);
        if known.is_some_and(|login| login.password.is_some()) {
            return Ok(false);
        }
        let Some(found) = self.logins.find(uri, known.map(|login| &*login.user)) else {
            return Ok(false);
        };
        self.login = Some((server, found));
        Ok(true)
    }

    /// One request, with `content` of that type if it is a POST.
    fn send(&self, uri: &Uri, content: Option<(&str, &[u8])>) -> io::Result<Response<Body>> {
        let server = Server::of(uri)?;
        let config = Agent::config_builder()
            .tls_config(
                TlsConfig::builder()
                    .root_certs(RootCerts::PlatformVerifier)
                    .build(),
            )
            .http_status_as_error(false)
            // Each step of a redirect has its own proxy and login.
            .max_redirects(0)
            // Git hosts speak their protocol only to clients that call themselves git.
            .user_agent(concat!("git/2.0 (patcher ", env!("CARGO_PKG_VERSION"), ")"))
            // A checksum is of the bytes as they are stored.
            .accept_encoding("identity")
            .timeout_connect(Some(PATIENCE))
            .timeout_per_read(Some(PATIENCE));
        let mut request = Request::builder().uri(uri);
        if let Some(login) = self.login_for(&server) {
            request = request.header(header::AUTHORIZATION, login.header());
        }
        let (agent, request) = proxy::route(config, &server, request)?;
        let response = match content {
            None => agent.run(request.body(()).map_err(io::Error::other)?),
            Some((kind, body)) => agent.run(
                request
                    .method("POST")
                    .header(header::CONTENT_TYPE, kind)
                    .body(body)
                    .map_err(io::Error::other)?,
            ),
        };
        response.map_err(io::Error::other)
    }

    fn successful(&self, response: Response<Body>) -> io::Result<Response<Body>> {
        let status = response.status();
        let advice = match (status, &self.logins) {
            _ if status.is_success() => return Ok(response),
            (StatusCode::UNAUTHORIZED, Logins::AsSetUpIn(_)) => {
                "; put credentials in git's credential helper, or in the URL"
            }
            _ => "",
        };
        Err(io::Error::other(format!(
            "the server answered {status}{advice}"
        )))
    }
}

/// Where the `Location` header `target` leads from `uri`.
fn redirected(uri: &Uri, target: &str) -> String {
    let target = target
        .split('#')
        .next()
        .unwrap_or_default()
        .replace(' ', "%20");
    let scheme = uri.scheme_str().unwrap_or_default();
    if target
        .split(['/', '?'])
        .next()
        .is_some_and(|first| first.contains(':'))
    {
        return split_credentials(&target).0;
    }
    if target.starts_with("//") {
        return split_credentials(&format!("{scheme}:{target}")).0;
    }
    let (path, query) = target.split_at(target.find('?').unwrap_or(target.len()));
    let mut parts: Vec<&str> = if path.starts_with('/') {
        Vec::new()
    } else {
        uri.path().split('/').collect()
    };
    if !path.is_empty() {
        parts.pop();
        for part in path.split('/') {
            match part {
                ".." => drop(parts.pop_if(|last| !last.is_empty())),
                "." => {}
                _ => parts.push(part),
            }
        }
    }
    format!(
        "{scheme}://{}{}{query}",
        uri.authority().map_or("", |authority| authority.as_str()),
        parts.join("/")
    )
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_redirect_is_read_from_the_address_that_gave_it() {
        let from = "https://a:1/b/c/d?q".parse().unwrap();
        let cases = [
            ("http://me:pw@x/y#z", "http://x/y"),
            ("//x/y", "https://x/y"),
            ("/e?f=http://g", "https://a:1/e?f=http://g"),
            ("e f", "https://a:1/b/c/e%20f"),
            ("../../../e", "https://a:1/e"),
            ("?r", "https://a:1/b/c/d?r"),
        ];
        for (target, whole) in cases {
            assert_eq!(super::redirected(&from, target), whole);
        }
    }
}
