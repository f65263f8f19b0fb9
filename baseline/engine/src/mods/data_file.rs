//! Blocks and ores from a mod's TOML files.

use std::collections::HashMap;
use std::fmt::Display;
use std::ops::RangeInclusive;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use world_mod_api::host::Host;
use world_mod_api::{Block, BlockSpec, Column};

use super::ore::Ore;
use crate::blocks::MAX_LIGHT;
use crate::pos::HEIGHT;

/// The version of the data file format.
const FORMAT: i64 = 1;
const MAX_VEINS: f32 = 200.0;
const MAX_VEIN_SIZE: i64 = 128;

/// An error, with its file and line.
type Result<T> = std::result::Result<T, String>;

/// What every version of the format has.
#[derive(Deserialize)]
struct Header {
    format: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Contents {
    #[serde(rename = "format")]
    _format: i64,
    #[serde(default)]
    block: Vec<BlockEntry>,
    #[serde(default)]
    ore: Vec<OreEntry>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct BlockEntry {
    name: Spanned<String>,
    color: Spanned<String>,
    solid: Option<bool>,
    glow: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct OreEntry {
    block: Spanned<String>,
    replaces: Vec<Spanned<String>>,
    veins: Spanned<f32>,
    size: Spanned<i64>,
    min_y: Spanned<i64>,
    max_y: Spanned<i64>,
}

/// Registers the blocks of all `files`, and then their ores, which may use any of those.
pub fn register(files: &[(&str, &[u8])], host: &mut dyn Host) -> Result<()> {
    let mut parsed = Vec::new();
    for &(name, bytes) in files {
        let file = File::decode(name, bytes);
        let contents = file.contents()?;
        for entry in &contents.block {
            let added = host.add_block(file.block(entry)?);
            added.map_err(|mistake| file.error(entry.name.span().start, mistake))?;
        }
        parsed.push((file, contents.ore));
    }

    // A pass's name picks its random numbers, so it must not depend on the other blocks' ores.
    let mut seen = HashMap::new();
    for (file, entries) in parsed {
        for entry in entries {
            let ore = file.ore(&entry, host)?;
            let block = entry
                .block
                .get_ref()
                .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
            let block = block.to_ascii_lowercase();
            let number = *seen
                .entry(block.clone())
                .and_modify(|n| *n += 1)
                .or_insert(1);
            let pass = Box::new(move |column: &mut dyn Column, _: &mut _| ore.generate(column));
            host.add_pass(&format!("ore-{block}-{number}"), pass);
        }
    }
    Ok(())
}

struct File<'a> {
    name: &'a str,
    text: String,
}

impl<'a> File<'a> {
    /// Names are ASCII, so text in a legacy encoding can spoil only comments.
    fn decode(name: &'a str, bytes: &[u8]) -> Self {
        // A byte order mark overrides this guess.
        let encoding = match bytes {
            [0, ..] => UTF_16BE,
            [_, 0, ..] => UTF_16LE,
            _ => UTF_8,
        };
        let text = encoding
            .decode(bytes)
            .0
            .replace("\r\n", "\n")
            .replace('\r', "\n");
        Self { name, text }
    }

    fn contents(&self) -> Result<Contents> {
        match self.parse::<Header>()?.format {
            None => Err(self.error(0, format!("the file must start with `format = {FORMAT}`"))),
            Some(found) if *found.get_ref() == FORMAT => self.parse(),
            Some(found) => {
                let problem = format!(
                    "this engine reads format {FORMAT}, not {found}. The mod may need a newer engine"
                );
                Err(self.error(found.span().start, problem))
            }
        }
    }

    fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        toml::from_str(&self.text)
            .map_err(|error| self.error(error.span().map_or(0, |span| span.start), error.message()))
    }

    fn block(&self, entry: &BlockEntry) -> Result<BlockSpec> {
        let color = parse_color(entry.color.get_ref()).ok_or_else(|| {
            let problem = "`color` must be six hex digits after a #, as in \"#c87533\"";
            self.error(entry.color.span().start, problem)
        })?;
        let glow = match &entry.glow {
            Some(glow) => self.number("glow", glow, 0..=MAX_LIGHT.into())?,
            None => 0,
        };
        let spec = BlockSpec::new(entry.name.get_ref(), color);
        Ok(spec.solid(entry.solid.unwrap_or(true)).glow(glow as u8))
    }

    fn ore(&self, entry: &OreEntry, host: &dyn Host) -> Result<Ore> {
        let find = |name: &Spanned<String>| -> Result<Block> {
            let found = host.find_block(name.get_ref());
            found.map_err(|mistake| self.error(name.span().start, mistake))
        };
        let top = HEIGHT as i64 - 1;
        let min_y = self.number("min_y", &entry.min_y, 0..=top)?;
        let max_y = self.number("max_y", &entry.max_y, min_y..=top)?;
        Ok(Ore {
            block: find(&entry.block)?,
            replaces: entry.replaces.iter().map(find).collect::<Result<_>>()?,
            veins: self.number("veins", &entry.veins, 0.0..=MAX_VEINS)?,
            size: self.number("size", &entry.size, 1..=MAX_VEIN_SIZE)? as u32,
            heights: min_y as i32..=max_y as i32,
        })
    }

    fn number<T: Copy + Display + PartialOrd>(
        &self,
        key: &str,
        value: &Spanned<T>,
        allowed: RangeInclusive<T>,
    ) -> Result<T> {
        let number = *value.get_ref();
        if allowed.contains(&number) {
            return Ok(number);
        }
        let (min, max) = allowed.into_inner();
        let problem = format!("`{key}` must be from {min} to {max}, not {number}");
        Err(self.error(value.span().start, problem))
    }

    fn error(&self, offset: usize, problem: impl Display) -> String {
        let line = 1 + self
            .text
            .bytes()
            .take(offset)
            .filter(|&b| b == b'\n')
            .count();
        format!("{}:{line}: {problem}", self.name)
    }
}

fn parse_color(text: &str) -> Option<[u8; 3]> {
    let digits = text.strip_prefix('#')?;
    let is_hex = digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    is_hex.then_some([red, green, blue])
}
