//! Chooses a request's proxy from the environment, by curl's rules.
//!
//! ureq's `Proxy::try_from_env` does not do: it takes the first variable that is set whatever the
//! URL's scheme, and its `no_proxy` knows neither spaces nor address ranges.

use std::io;
use std::net::IpAddr;

use ureq::Proxy;
use url::Url;

pub(super) fn for_url(url: &Url) -> io::Result<Option<Proxy>> {
    let Some((name, address)) = choose(url, |name| std::env::var(name).ok()) else {
        return Ok(None);
    };
    Proxy::new(&address).map(Some).map_err(|_| {
        io::Error::other(format!(
            "the environment variable `{name}` does not contain a valid proxy address"
        ))
    })
}

/// Returns the name and value of the variable that sets the proxy for `url`.
fn choose(url: &Url, variable: impl Fn(&str) -> Option<String>) -> Option<(&'static str, String)> {
    let host = url.host_str()?;
    let first_set = |names: &[&'static str]| {
        names
            .iter()
            .find_map(|&name| Some((name, variable(name).filter(|value| !value.is_empty())?)))
    };
    if first_set(&["no_proxy", "NO_PROXY"]).is_some_and(|(_, list)| is_exempt(host, &list)) {
        return None;
    }
    // A web server sets `HTTP_PROXY` from a request's header, so curl does not read it.
    let own: &[&str] = if url.scheme() == "https" {
        &["https_proxy", "HTTPS_PROXY"]
    } else {
        &["http_proxy"]
    };
    first_set(own).or_else(|| first_set(&["all_proxy", "ALL_PROXY"]))
}

/// Whether the `no_proxy` list covers `host`. A name covers its subdomains too, and an address may be
/// a range, as in `10.0.0.0/8`.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_scheme_has_its_own_variable() {
        let chosen = |scheme: &str, set: &[&str]| {
            let url = format!("{scheme}://host").parse().unwrap();
            choose(&url, |name| set.contains(&name).then(|| "proxy".into())).map(|(name, _)| name)
        };
        assert_eq!(chosen("http", &["https_proxy", "HTTP_PROXY"]), None);
        assert_eq!(
            chosen("http", &["ALL_PROXY", "http_proxy"]),
            Some("http_proxy")
        );
        assert_eq!(
            chosen("https", &["http_proxy", "ALL_PROXY"]),
            Some("ALL_PROXY")
        );
        assert_eq!(
            chosen("https", &["HTTPS_PROXY", "https_proxy", "all_proxy"]),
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
