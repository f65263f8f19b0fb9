//! Chooses a request's proxy by curl's variables, and uses it as curl does.

use std::io;
use std::net::IpAddr;

use ureq::config::ConfigBuilder;
use ureq::http::{header, request};
use ureq::typestate::AgentScope;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, DefaultConnector, NextTimeout, Transport,
};
use ureq::{Agent, Proxy, ProxyProtocol};

use super::Server;
use super::login::Login;

/// The agent that reaches `server`, and the request as that agent must be given it.
pub(super) fn route(
    config: ConfigBuilder<AgentScope>,
    server: &Server,
    mut request: request::Builder,
) -> io::Result<(Agent, request::Builder)> {
    let proxy = choose(server, |name| std::env::var(name).ok()).map(|(name, address)| {
        Proxy::new(&address)
            .map_err(|_| io::Error::other(format!("`{name}` does not hold a proxy's address")))
    });
    let proxy = proxy.transpose()?;
    // ureq would ask for a tunnel, which proxies commonly grant only to port 443.
    let Some(forwarder) = proxy
        .as_ref()
        .filter(|proxy| !server.is_secure && proxy.protocol() == ProxyProtocol::Http)
    else {
        return Ok((config.proxy(proxy).build().new_agent(), request));
    };
    let uri = request.uri_ref().cloned().unwrap_or_default();
    let authority = uri.authority().map_or("", |authority| authority.as_str());
    let path = uri.path_and_query().map_or("/", |path| path.as_str());
    request = request.uri(format!(
        "http://{}:{}{path}",
        forwarder.host(),
        forwarder.port()
    ));
    if let Some(user) = forwarder.username() {
        let login = Login {
            user: user.to_owned(),
            password: forwarder.password().map(str::to_owned),
        };
        request = request.header(header::PROXY_AUTHORIZATION, login.header());
    }
    let connector = DefaultConnector::new().chain(Forwarding(format!("http://{authority}")));
    let agent = Agent::with_parts(
        config.proxy(None).build(),
        connector,
        DefaultResolver::default(),
    );
    Ok((agent, request.header(header::HOST, authority)))
}

/// The variable that names the proxy for `server`, and its value.
fn choose(
    server: &Server,
    variable: impl Fn(&str) -> Option<String>,
) -> Option<(&'static str, String)> {
    let first_set = |names: &[&'static str]| {
        names
            .iter()
            .find_map(|&name| Some((name, variable(name).filter(|value| !value.is_empty())?)))
    };
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_exempt(&server.host, &list))
    {
        return None;
    }
    // A web server sets `HTTP_PROXY` from a request's header, so curl does not read it.
    let own: &[&str] = if server.is_secure {
        &["https_proxy", "HTTPS_PROXY"]
    } else {
        &["http_proxy"]
    };
    first_set(own).or_else(|| first_set(&["all_proxy", "ALL_PROXY"]))
}

/// A name in the list stands for its subdomains too, and an address may be a range, as in `10.0.0.0/8`.
fn is_exempt(host: &str, list: &str) -> bool {
    let host = host.trim_matches(['[', ']', '.']);
    let bits = |address: IpAddr| match address {
        IpAddr::V4(address) => (u128::from(address.to_bits()), 32),
        IpAddr::V6(address) => (address.to_bits(), 128),
    };
    let covers = |entry: &str| match host.parse().map(bits) {
        Err(_) => format!(".{host}").ends_with(&format!(
            ".{}",
            entry.trim_start_matches('*').trim_matches('.')
        )),
        Ok((ours, width)) => {
            let (address, prefix) = entry
                .split_once('/')
                .map_or((entry, Ok(width)), |(a, b)| (a, b.parse()));
            let range = address
                .trim_matches(['[', ']'])
                .parse()
                .map(bits)
                .ok()
                .zip(prefix.ok());
            range.is_some_and(|((theirs, same), prefix): (_, u32)| {
                same == width
                    && prefix <= width
                    && (ours ^ theirs).unbounded_shr(width - prefix) == 0
            })
        }
    };
    list.to_ascii_lowercase()
        .split([',', ' ', '\t'])
        .any(|entry| entry == "*" || !entry.is_empty() && covers(entry))
}

/// Puts this scheme and server before the path in a request's first line, which tells a proxy where it goes.
#[derive(Debug)]
struct Forwarding(String);

#[derive(Debug)]
struct Forwarded<T> {
    inner: T,
    /// Until it is sent.
    server: Option<String>,
}

impl<T: Transport> Connector<T> for Forwarding {
    type Out = Forwarded<T>;

    fn connect(
        &self,
        _: &ConnectionDetails,
        inner: Option<T>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        Ok(inner.map(|inner| Forwarded {
            inner,
            server: Some(self.0.clone()),
        }))
    }
}

impl<T: Transport> Transport for Forwarded<T> {
    fn buffers(&mut self) -> &mut dyn Buffers {
        self.inner.buffers()
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        let Some(server) = self.server.take() else {
            return self.inner.transmit_output(amount, timeout);
        };
        let head = self.buffers().output()[..amount].to_vec();
        let (method, rest) = head.split_at(memchr::memchr(b'/', &head).unwrap_or(0));
        for part in [method, server.as_bytes(), rest] {
            self.buffers().output()[..part.len()].copy_from_slice(part);
            self.inner.transmit_output(part.len(), timeout)?;
        }
        Ok(())
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.inner.await_input(timeout)
    }

    fn is_open(&mut self) -> bool {
        self.inner.is_open()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scheme_has_its_own_variable() {
        let chosen = |is_secure, set: &[&str]| {
            let server = Server {
                is_secure,
                host: "host".into(),
                port: 1,
            };
            choose(&server, |name| set.contains(&name).then(|| "proxy".into()))
                .map(|(name, _)| name)
        };
        assert_eq!(chosen(false, &["https_proxy", "HTTP_PROXY"]), None);
        assert_eq!(
            chosen(false, &["ALL_PROXY", "http_proxy"]),
            Some("http_proxy")
        );
        assert_eq!(
            chosen(true, &["http_proxy", "ALL_PROXY"]),
            Some("ALL_PROXY")
        );
        assert_eq!(
            chosen(true, &["HTTPS_PROXY", "https_proxy", "all_proxy"]),
            Some("https_proxy")
        );
    }

    #[test]
    fn no_proxy_holds_domains_and_ranges() {
        let list = "localhost, .Example.com 10.1.0.0/16,::1,0.0.1";
        for host in [
            "localhost",
            "example.com",
            "a.example.com.",
            "10.1.2.3",
            "[::1]",
        ] {
            assert!(is_exempt(host, list), "{host}");
        }
        for host in ["notexample.com", "10.2.0.1", "127.0.0.1", "[::2]"] {
            assert!(!is_exempt(host, list) && is_exempt(host, "*"), "{host}");
        }
    }
}
