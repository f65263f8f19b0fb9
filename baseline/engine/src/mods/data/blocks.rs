//! `[[block]]` and `[[change.block]]`.

use serde::Deserialize;
use toml::Spanned;
use world_mod_api::BlockSpec;
use world_mod_api::host::Host;

use super::changed_mod;
use crate::blocks::MAX_LIGHT;
use crate::mods::Loaded;
use crate::mods::text_file::{Result, TextFile};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    name: Spanned<String>,
    color: Spanned<String>,
    solid: Option<bool>,
    glow: Option<Spanned<i64>>,
    #[serde(default)]
    aliases: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    name: Spanned<String>,
    color: Option<Spanned<String>>,
    solid: Option<bool>,
    glow: Option<Spanned<i64>>,
}

impl Entry {
    pub fn add(&self, file: &TextFile, loaded: &mut Loaded) -> Result<()> {
        let mut spec = BlockSpec::new(self.name.get_ref(), color(file, &self.color)?)
            .solid(self.solid.unwrap_or(true))
            .glow(glow(file, self.glow.as_ref())?.unwrap_or(0));
        spec.aliases.clone_from(&self.aliases);
        file.at(&self.name, |_| loaded.add_block(spec).map(drop))
    }
}

impl Change {
    pub fn change(&self, file: &TextFile, loaded: &mut Loaded) -> Result<()> {
        let color = self
            .color
            .as_ref()
            .map(|text| color(file, text))
            .transpose()?;
        let glow = glow(file, self.glow.as_ref())?;
        if changed_mod(file, &self.name, loaded)?.is_none() {
            return Ok(());
        }
        file.at(&self.name, |name| {
            loaded.blocks.change(name, |kind| {
                kind.color = color.unwrap_or(kind.color);
                kind.glow = glow.unwrap_or(kind.glow);
                kind.opacity = self
                    .solid
                    .map_or(kind.opacity, |solid| if solid { MAX_LIGHT } else { 0 });
            })
        })
    }
}

fn glow(file: &TextFile, glow: Option<&Spanned<i64>>) -> Result<Option<u8>> {
    glow.map(|glow| Ok(file.number("glow", glow, 0..=MAX_LIGHT.into())? as u8))
        .transpose()
}

fn color(file: &TextFile, text: &Spanned<String>) -> Result<[u8; 3]> {
    file.at(text, |text| {
        parse_color(text)
            .ok_or("`color` must be six hex digits after a #, as in \"#c87533\"".into())
    })
}

fn parse_color(text: &str) -> Option<[u8; 3]> {
    let digits = text.strip_prefix('#')?;
    let is_hex = digits.len() == 6 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let [_, red, green, blue] = u32::from_str_radix(digits, 16).ok()?.to_be_bytes();
    is_hex.then_some([red, green, blue])
}
