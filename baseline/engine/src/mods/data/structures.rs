//! `[[structure]]`, `[[scatter]]` and their changes.

use std::collections::BTreeMap;

use serde::Deserialize;
use toml::Spanned;
use world_mod_api::Pos;
use world_mod_api::host::{self, Host};

use super::ores::heights;
use super::{PassNames, changed_mod};
use crate::generation::SEA_LEVEL;
use crate::mods::Loaded;
use crate::mods::loader::check_name;
use crate::mods::passes::Work;
use crate::mods::scatter::Scatter;
use crate::mods::shapes::Blueprint;
use crate::mods::text_file::{Result, TextFile};
use crate::pos::{HEIGHT, SIZE};

const MAX_SIDE: usize = 128;
const MAX_SPACING: i32 = 64;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    name: Spanned<String>,
    key: BTreeMap<char, Spanned<String>>,
    /// From the bottom up. In each, the rows go from north to south.
    layers: Spanned<Vec<Spanned<String>>>,
    foundation: Option<Spanned<String>>,
    decay: Option<Spanned<f64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ScatterEntry {
    structure: Spanned<String>,
    spacing: Option<Spanned<i32>>,
    chance: Option<Spanned<f32>>,
    min_y: Option<Spanned<i32>>,
    max_y: Option<Spanned<i32>>,
    max_slope: Option<Spanned<i32>>,
    sink: Option<Spanned<i32>>,
}

impl Entry {
    pub fn add(&self, file: &TextFile, loaded: &mut Loaded) -> Result<()> {
        let name = format!("{}:{}", loaded.owner, self.name);
        file.at(&self.name, |short| {
            check_name("structure", short, loaded.find_structure(&name).is_ok())
        })?;
        loaded.structures.push(self.blueprint(name, file, loaded)?);
        Ok(())
    }

    /// Replaces another mod's structure, whose code has been told its size.
    pub fn change(&self, file: &TextFile, loaded: &mut Loaded) -> Result<()> {
        if changed_mod(file, &self.name, loaded)?.is_none() {
            return Ok(());
        }
        let old = file.at(&self.name, |name| loaded.find_structure(name))?;
        let (new, Pos { x, y, z }) = (
            self.blueprint(self.name.to_string(), file, loaded)?,
            old.size(),
        );
        if new.size != old.size() {
            let problem = format!(
                "a changed structure must keep its size: {y} layers of {z} rows of {x} blocks"
            );
            return Err(file.error(self.layers.span().start, problem));
        }
        loaded.structures[host::structure_index(old)] = new;
        Ok(())
    }

    fn blueprint(&self, name: String, file: &TextFile, loaded: &Loaded) -> Result<Blueprint> {
        let find = |name| file.at(name, |name: &String| loaded.find_block(name));
        let key = self
            .key
            .iter()
            .map(|(&sign, name)| Ok((sign, find(name)?)))
            .collect::<Result<BTreeMap<_, _>>>()?;
        let layers = self.layers.get_ref();
        let rows = || layers.iter().flat_map(|layer| layer.get_ref().lines());
        // Editors strip spaces from the ends of lines, so rows and layers may be short.
        let width = rows()
            .map(|row| row.trim_end().chars().count())
            .max()
            .unwrap_or(0);
        let depth = layers
            .iter()
            .map(|layer| layer.get_ref().trim_end().lines().count())
            .max()
            .unwrap_or(0);
        if [width, layers.len(), depth]
            .iter()
            .any(|side| !(1..=MAX_SIDE).contains(side))
        {
            return Err(file.error(
                self.layers.span().start,
                format!("a structure measures from 1 to {MAX_SIDE} blocks each way"),
            ));
        }

        let mut cells = vec![None; width * depth * layers.len()];
        for (y, layer) in layers.iter().enumerate() {
            for (z, row) in layer.get_ref().lines().enumerate() {
                for (x, sign) in row
                    .trim_end()
                    .chars()
                    .enumerate()
                    .filter(|(_, sign)| *sign != ' ')
                {
                    let problem = || {
                        let within = file.text[layer.span()].find(row).unwrap_or(0);
                        file.error(layer.span().start + within, format!("{sign:?} is not in `key`. Add it there, or write a space to leave the block"))
                    };
                    cells[(y * depth + z) * width + x] = Some(*key.get(&sign).ok_or_else(problem)?);
                }
            }
        }
        Ok(Blueprint {
            name,
            size: Pos::new(width as i32, layers.len() as i32, depth as i32),
            cells,
            foundation: self.foundation.as_ref().map(find).transpose()?,
            decay: file.number_or("decay", self.decay.as_ref(), 0.0..=1.0, 0.0)?,
        })
    }
}

impl ScatterEntry {
    pub fn add(&self, file: &TextFile, loaded: &mut Loaded, names: &mut PassNames) -> Result<()> {
        let mut scatter = Scatter {
            structure: file.at(&self.structure, |name| loaded.find_structure(name))?,
            spacing: (MAX_SIDE / SIZE) as i32,
            chance: 1.0,
            heights: SEA_LEVEL as i32 + 1..=HEIGHT as i32 - 1,
            max_slope: 4,
            sink: 1,
        };
        self.apply(file, &mut scatter)?;
        loaded.add_work(
            &names.next("scatter", self.structure.get_ref()),
            Work::Scatter(scatter),
        );
        Ok(())
    }

    /// Changes each scatter of the structure that the structure's own mod has.
    pub fn change(&self, file: &TextFile, loaded: &mut Loaded) -> Result<()> {
        let Some(other) = changed_mod(file, &self.structure, loaded)? else {
            return Ok(());
        };
        let structure = file.at(&self.structure, |name| loaded.find_structure(name))?;
        let mut outcome = Err(file.error(
            self.structure.span().start,
            format!("`{other}` does not scatter `{}`", self.structure),
        ));
        for pass in loaded.passes.iter_mut().filter(|pass| pass.owner == other) {
            if let Work::Scatter(scatter) = &mut pass.work
                && scatter.structure == structure
            {
                self.apply(file, scatter)?;
                outcome = Ok(());
            }
        }
        outcome
    }

    fn apply(&self, file: &TextFile, scatter: &mut Scatter) -> Result<()> {
        let (size, top) = (scatter.structure.size(), HEIGHT as i32 - 1);
        let least_spacing = (size.x.max(size.z) as usize).div_ceil(SIZE) as i32;
        scatter.spacing = file.number_or(
            "spacing",
            self.spacing.as_ref(),
            least_spacing..=MAX_SPACING,
            scatter.spacing,
        )?;
        scatter.chance =
            file.number_or("chance", self.chance.as_ref(), 0.0..=1.0, scatter.chance)?;
        scatter.heights = heights(
            file,
            [self.min_y.as_ref(), self.max_y.as_ref()],
            &scatter.heights,
        )?;
        scatter.max_slope = file.number_or(
            "max_slope",
            self.max_slope.as_ref(),
            0..=top,
            scatter.max_slope,
        )?;
        scatter.sink = file.number_or("sink", self.sink.as_ref(), -top..=top, scatter.sink)?;
        Ok(())
    }
}
