//! Blocks, ores and structures from a mod's TOML files, and its changes to those of other mods.

mod blocks;
mod ores;
mod structures;

use std::collections::HashMap;

use serde::Deserialize;
use toml::Spanned;
use world_mod_api::host::Host;

use super::Loaded;
use super::text_file::{FORMAT, Result, TextFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "format")]
    _format: i64,
    #[serde(default)]
    block: Vec<blocks::Entry>,
    #[serde(default)]
    ore: Vec<ores::Entry>,
    #[serde(default)]
    structure: Vec<structures::Entry>,
    #[serde(default)]
    scatter: Vec<structures::ScatterEntry>,
    #[serde(default)]
    change: Changes,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Changes {
    block: Vec<blocks::Change>,
    ore: Vec<ores::Change>,
    structure: Vec<structures::Entry>,
    scatter: Vec<structures::ScatterEntry>,
}

/// Registers the blocks of all `files` first, and then their structures, so that any file may use them.
pub fn register(files: &[TextFile], loaded: &mut Loaded) -> Result<()> {
    let mut parsed = Vec::new();
    for file in files {
        if !file.check_format()? {
            return Err(file.error(0, format!("the file must start with `format = {FORMAT}`")));
        }
        let contents: Contents = file.parse()?;
        contents
            .block
            .iter()
            .try_for_each(|entry| entry.add(file, loaded))?;
        parsed.push((file, contents));
    }
    for (file, contents) in &parsed {
        contents
            .structure
            .iter()
            .try_for_each(|entry| entry.add(file, loaded))?;
    }
    let mut names = PassNames::default();
    for (
        file,
        Contents {
            ore,
            scatter,
            change,
            ..
        },
    ) in &parsed
    {
        ore.iter()
            .try_for_each(|entry| entry.add(file, loaded, &mut names))?;
        scatter
            .iter()
            .try_for_each(|entry| entry.add(file, loaded, &mut names))?;
        change
            .block
            .iter()
            .try_for_each(|entry| entry.change(file, loaded))?;
        change
            .ore
            .iter()
            .try_for_each(|entry| entry.change(file, loaded))?;
        change
            .structure
            .iter()
            .try_for_each(|entry| entry.change(file, loaded))?;
        change
            .scatter
            .iter()
            .try_for_each(|entry| entry.change(file, loaded))?;
    }
    Ok(())
}

/// A pass's name picks its random numbers, so it must not depend on the passes of other things.
#[derive(Default)]
struct PassNames(HashMap<String, usize>);

impl PassNames {
    fn next(&mut self, kind: &str, thing: &str) -> String {
        let name = format!(
            "{kind}-{}",
            thing
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
                .to_ascii_lowercase()
        );
        let number = self
            .0
            .entry(name.clone())
            .and_modify(|n| *n += 1)
            .or_insert(1);
        format!("{name}-{number}")
    }
}

/// The mod that `name` belongs to, if it is loaded. Fails unless the changing mod depends on it.
fn changed_mod<'a>(
    file: &TextFile,
    name: &'a Spanned<String>,
    loaded: &Loaded,
) -> Result<Option<&'a str>> {
    let problem = match name.get_ref().split_once(':') {
        Some((other, _)) if loaded.dependencies.iter().any(|known| known == other) => {
            return Ok(loaded.has_mod(other).then_some(other));
        }
        Some((other, _)) => format!(
            "to change `{name}`, name `{other}` under [dependencies] or [optional_dependencies] in mod.toml"
        ),
        None => format!("a change is to another mod's data, so write `{name}` as `mod:name`"),
    };
    Err(file.error(name.span().start, problem))
}
