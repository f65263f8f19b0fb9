//! A web server on loopback, just good enough for the tests.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use base64::Engine;

use crate::common::Fixture;

pub struct Request {
    /// The request line and the headers.
    pub head: String,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        let headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers
            .into_iter()
            .find(|(key, _)| key.eq_ignore_ascii_case(name))
            .map(|(_, value)| value)
    }

    /// What it asks for.
    pub fn target(&self) -> &str {
        self.head.split(' ').nth(1).unwrap()
    }

    /// As `user:password`.
    pub fn login(&self) -> Option<String> {
        let encoded = self.header("authorization")?.strip_prefix("Basic ")?;
        String::from_utf8(
            base64::engine::general_purpose::STANDARD
                .decode(encoded)
                .ok()?,
        )
        .ok()
    }
}

fn read_request(reader: &mut impl BufRead) -> Request {
    let mut request = Request {
        head: String::new(),
        body: Vec::new(),
    };
    while reader.read_line(&mut request.head).unwrap() > "\r\n".len() {}
    let length = request
        .header("content-length")
        .map_or(0, |length| length.parse().unwrap());
    reader.take(length).read_to_end(&mut request.body).unwrap();
    request
}

/// Starts a server, and returns its `host:port`. `answer` returns all that follows `HTTP/1.0 `. If it
/// grants a `CONNECT`, it also answers the request that comes through the tunnel.
pub fn serve(answer: impl Fn(&Request) -> Vec<u8> + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let mut reader = BufReader::new(&stream);
            loop {
                let request = read_request(&mut reader);
                let response = answer(&request);
                let _ = (&stream).write_all(&[b"HTTP/1.0 ", &response[..]].concat());
                if !(request.head.starts_with("CONNECT") && response.starts_with(b"200")) {
                    break;
                }
            }
        }
    });
    address
}

pub const UNAUTHORIZED: &[u8] = b"401 Unauthorized\r\nWWW-Authenticate: Basic realm=\"x\"\r\n\r\n";

pub struct GitHost {
    pub address: String,
    logins: Arc<Mutex<Vec<String>>>,
}

impl GitHost {
    /// Each that was tried since the last call, once.
    pub fn logins(&self) -> Vec<String> {
        let mut logins = std::mem::take(&mut *self.logins.lock().unwrap());
        logins.sort();
        logins.dedup();
        logins
    }
}

/// Serves the repository at `/.git` through `git http-backend`; if `is_private`, only to `me` with the password `p@ss`.
/// It speaks the older protocol, in which a commit cannot be asked for by its id.
pub fn serve_git(vendor: Fixture, is_private: bool) -> GitHost {
    let logins = Arc::<Mutex<Vec<String>>>::default();
    let noted = logins.clone();
    let address = serve(move |request| {
        noted.lock().unwrap().extend(request.login());
        if is_private && request.login().as_deref() != Some("me:p@ss") {
            return UNAUTHORIZED.to_vec();
        }
        let (path, query) = request
            .target()
            .split_once('?')
            .unwrap_or((request.target(), ""));
        let mut backend = vendor.tool("git");
        backend
            .arg("http-backend")
            .env("GIT_PROJECT_ROOT", &vendor.root)
            .env("GIT_HTTP_EXPORT_ALL", "1");
        backend.envs([
            ("REQUEST_METHOD", request.head.split(' ').next().unwrap()),
            ("PATH_INFO", path),
            ("QUERY_STRING", query),
        ]);
        backend.env(
            "CONTENT_TYPE",
            request.header("content-type").unwrap_or_default(),
        );
        let mut child = backend
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(&request.body)
            .unwrap();
        [b"200 OK\r\n", &child.wait_with_output().unwrap().stdout[..]].concat()
    });
    GitHost { address, logins }
}
