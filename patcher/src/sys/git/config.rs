//! Git's settings, read and written without the program.

use std::path::Path;

use git2::{Config, ConfigLevel, Repository};

use crate::core::diagnostic::{IO, IoContext, Result, USAGE};

/// The keys that match the regular expression `pattern`, with their values, in the order in which they hold in `folder`.
pub fn settings(folder: &Path, pattern: &str) -> Vec<(String, String)> {
    let config = Repository::discover(folder)
        .and_then(|repository| repository.config())
        .or_else(|_| Config::open_default());
    let mut found = Vec::new();
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let _ = config.and_then(|config| {
        config.entries(Some(pattern))?.for_each(|entry| {
            found.push((
                text(entry.name_bytes()),
                text(if entry.has_value() {
                    entry.value_bytes()
                } else {
                    b""
                }),
            ));
        })
    });
    found
}

/// Sets keys in the repository that holds `folder`.
pub fn set_locally(folder: &Path, settings: &[(&str, &str)]) -> Result<()> {
    let opened = Repository::discover(folder);
    if opened.as_ref().err().and_then(super::unsupported).is_some() {
        // Whoever has such a repository has the program that made it.
        return settings.iter().try_for_each(|(key, value)| {
            let status = super::command_in(folder)
                .args(["config", "--local", key, value])
                .status();
            let status = status.cannot("run git in", folder)?;
            let error = || {
                IO.error("cannot change the repository's config")
                    .help("remove the cause that git names, then try again")
                    .into()
            };
            status.success().then_some(()).ok_or_else(error)
        });
    }
    let repository = opened.map_err(|error| {
        USAGE
            .error("the fork is not in a git repository that can be opened")
            .note(error.message())
            .help("run `git init` first")
    })?;
    let configure = || {
        let mut config = repository.config()?.open_level(ConfigLevel::Local)?;
        settings
            .iter()
            .try_for_each(|(key, value)| config.set_str(key, value))
    };
    configure().map_err(|error| {
        IO.error(format!(
            "cannot change the repository's config: {}",
            error.message()
        ))
        .help("remove the cause, then try again")
        .into()
    })
}
