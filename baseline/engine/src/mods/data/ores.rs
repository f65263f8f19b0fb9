//! `[[ore]]` and `[[change.ore]]`.

use std::ops::RangeInclusive;

use serde::Deserialize;
use toml::Spanned;
use world_mod_api::Block;
use world_mod_api::host::Host;

use super::{PassNames, changed_mod};
use crate::mods::Loaded;
use crate::mods::ore::Ore;
use crate::mods::passes::Work;
use crate::mods::text_file::{Result, TextFile};
use crate::pos::HEIGHT;

const VEINS: RangeInclusive<f32> = 0.0..=200.0;
const VEIN_SIZES: RangeInclusive<i32> = 1..=128;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    block: Spanned<String>,
    replaces: Vec<Spanned<String>>,
    veins: Spanned<f32>,
    size: Spanned<i32>,
    min_y: Spanned<i32>,
    max_y: Spanned<i32>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Change {
    block: Spanned<String>,
    replaces: Option<Vec<Spanned<String>>>,
    veins: Option<Spanned<f32>>,
    size: Option<Spanned<i32>>,
    min_y: Option<Spanned<i32>>,
    max_y: Option<Spanned<i32>>,
}

fn find_all(file: &TextFile, names: &[Spanned<String>], loaded: &Loaded) -> Result<Vec<Block>> {
    names
        .iter()
        .map(|name| file.at(name, |name| loaded.find_block(name)))
        .collect()
}

/// The heights from `min_y` to `max_y`. Each that is not given stays as in `old`.
pub fn heights(
    file: &TextFile,
    [min_y, max_y]: [Option<&Spanned<i32>>; 2],
    old: &RangeInclusive<i32>,
) -> Result<RangeInclusive<i32>> {
    let top = HEIGHT as i32 - 1;
    let lowest = file.number_or(
        "min_y",
        min_y,
        0..=max_y.map_or(*old.end(), |_| top),
        *old.start(),
    )?;
    Ok(lowest..=file.number_or("max_y", max_y, lowest..=top, *old.end())?)
}

impl Entry {
    pub fn add(&self, file: &TextFile, loaded: &mut Loaded, names: &mut PassNames) -> Result<()> {
        let ore = Ore {
            heights: heights(file, [Some(&self.min_y), Some(&self.max_y)], &(0..=0))?,
            block: file.at(&self.block, |name| loaded.find_block(name))?,
            replaces: find_all(file, &self.replaces, loaded)?,
            veins: file.number("veins", &self.veins, VEINS)?,
            size: file.number("size", &self.size, VEIN_SIZES)?,
        };
        loaded.add_work(&names.next("ore", self.block.get_ref()), Work::Ore(ore));
        Ok(())
    }
}

impl Change {
    /// Changes each ore of the block that the block's own mod has.
    pub fn change(&self, file: &TextFile, loaded: &mut Loaded) -> Result<()> {
        let Some(other) = changed_mod(file, &self.block, loaded)? else {
            return Ok(());
        };
        let block = file.at(&self.block, |name| loaded.find_block(name))?;
        let replaces = self
            .replaces
            .as_ref()
            .map(|names| find_all(file, names, loaded))
            .transpose()?;
        let mut outcome = Err(file.error(
            self.block.span().start,
            format!("`{other}` has no ore of `{}`", self.block),
        ));
        for pass in loaded.passes.iter_mut().filter(|pass| pass.owner == other) {
            if let Work::Ore(ore) = &mut pass.work
                && ore.block == block
            {
                ore.heights = heights(
                    file,
                    [self.min_y.as_ref(), self.max_y.as_ref()],
                    &ore.heights,
                )?;
                ore.replaces = replaces.as_ref().unwrap_or(&ore.replaces).clone();
                ore.veins = file.number_or("veins", self.veins.as_ref(), VEINS, ore.veins)?;
                ore.size = file.number_or("size", self.size.as_ref(), VEIN_SIZES, ore.size)?;
                outcome = Ok(());
            }
        }
        outcome
    }
}
