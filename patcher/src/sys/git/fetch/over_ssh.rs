//! Git's protocol through the user's `ssh`, which knows their keys, hosts and proxies.

use std::env;
use std::io::{
    Read, Write, {self},
};
use std::path::Path;
use std::process::{Child, Command, Stdio};

use git2::transport::{Service, SmartSubtransport, SmartSubtransportStream};

use crate::core::location::percent_decoded;
use crate::sys::process;

pub struct Ssh;

struct Connection(Child);

impl SmartSubtransport for Ssh {
    fn action(
        &self,
        url: &str,
        _: Service,
    ) -> Result<Box<dyn SmartSubtransportStream>, git2::Error> {
        let arguments = arguments(url).ok_or_else(|| {
            git2::Error::from_str("this is not an ssh address, as `user@host:path` and `ssh://user@host:port/path` are")
        })?;
        let child = program()
            .args(arguments)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn();
        Ok(Box::new(Connection(child.map_err(|error| {
            git2::Error::from_str(&format!("cannot start ssh: {error}"))
        })?)))
    }

    fn close(&self) -> Result<(), git2::Error> {
        Ok(())
    }
}

/// As git chooses it. Our arguments reach a shell only as `"$@"`.
fn program() -> Command {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    let Some(mut script) = setting("GIT_SSH_COMMAND") else {
        return process::command(
            Path::new("."),
            &[setting("GIT_SSH").unwrap_or_else(|| "ssh".into())],
        );
    };
    script.push(" \"$@\"");
    process::command(
        Path::new("."),
        &["sh".into(), "-c".into(), script, "ssh".into()],
    )
}

/// `None` for an address with a part that ssh or the far shell could take for anything else.
fn arguments(url: &str) -> Option<Vec<String>> {
    // An IPv6 address stands in brackets, and has colons of its own.
    let colon = |text: &str| {
        text.match_indices(':')
            .map(|(at, _)| at)
            .find(|&at| !is_bracketed(&text[..at]))
    };
    let (login, port, path) = match url.strip_prefix("ssh://") {
        Some(rest) => {
            let (server, path) = rest.split_at(rest.find('/')?);
            let path = percent_decoded(if path.starts_with("/~") {
                &path[1..]
            } else {
                path
            });
            match colon(server) {
                Some(at) => (
                    &server[..at],
                    Some(server[at + 1..].parse::<u16>().ok()?),
                    path,
                ),
                None => (server, None, path),
            }
        }
        None => colon(url).map(|at| (&url[..at], None, url[at + 1..].to_owned()))?,
    };
    let login = login.replace(['[', ']'], "");
    let is_plain = login
        .chars()
        .all(|letter| letter.is_alphanumeric() || "@.-_:+".contains(letter));
    if !is_plain
        || login
            .split('@')
            .chain([&path[..]])
            .any(|part| part.is_empty() || part.starts_with('-'))
    {
        return None;
    }
    let port = port
        .into_iter()
        .flat_map(|port| ["-p".to_owned(), port.to_string()]);
    let quoted = path.replace('\'', r"'\''").replace('!', r"'\!'");
    Some(
        port.chain([login, format!("git-upload-pack '{quoted}'")])
            .collect(),
    )
}

fn is_bracketed(before: &str) -> bool {
    before.contains('[') && !before.contains(']')
}

impl Read for Connection {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self
            .0
            .stdout
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .read(buffer)?
        {
            0 if !buffer.is_empty() => Err(io::Error::other(
                "ssh ended the connection; see its message above",
            )),
            length => Ok(length),
        }
    }
}

impl Write for Connection {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0
            .stdin
            .as_mut()
            .ok_or(io::ErrorKind::BrokenPipe)?
            .write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // With both pipes closed, ssh ends by itself.
        self.0.stdout = None;
        let _ = self.0.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::arguments;

    #[test]
    fn both_forms_of_address_are_read() {
        assert_eq!(
            arguments("me@host:a/b.git").unwrap(),
            ["me@host", "git-upload-pack 'a/b.git'"]
        );
        assert_eq!(
            arguments("ssh://host:22/a%20b").unwrap(),
            ["-p", "22", "host", "git-upload-pack '/a b'"]
        );
        assert_eq!(
            arguments("ssh://me@[::1]/~me/x").unwrap(),
            ["me@::1", "git-upload-pack '~me/x'"]
        );
    }

    #[test]
    fn no_part_becomes_an_option_or_shell_code() {
        for address in [
            "-V:x",
            "ssh://-V/x",
            "me@-V:x",
            "host:--help",
            "ssh://host:-1/x",
            "a b:x",
            "$(x):y",
            "host:",
        ] {
            assert_eq!(arguments(address), None, "{address}");
        }
        assert_eq!(
            arguments("host:it's; $x").unwrap()[1],
            r"git-upload-pack 'it'\''s; $x'"
        );
    }
}
