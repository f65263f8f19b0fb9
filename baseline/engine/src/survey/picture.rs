//! PNG pictures of the world, one pixel for each block, with north at the top.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::blocks::{AIR, Blocks, MAX_LIGHT, WATER};
use crate::chunk::{ChunkStack, Heightmaps, LayerKind};
use crate::error::{Error, Result, in_range};
use crate::light::block_light;
use crate::pos::{HEIGHT, InColumn, SIZE, footprint};
use crate::world::World;

type Color = [u8; 3];

const BACKGROUND: Color = [16, 18, 24];
const SHALLOWS: Color = [104, 176, 200];
const DEEP_SEA: Color = [24, 62, 128];
const SKY: Color = [196, 220, 240];
const DARK_CAVE: Color = [12, 12, 16];
const LIT_CAVE: Color = [255, 170, 70];

#[derive(Clone, Copy)]
struct Pixel {
    color: Color,
    /// The height to shade it by, if it is to be shaded.
    relief: Option<u8>,
}

impl Pixel {
    const fn flat(color: Color) -> Self {
        Self {
            color,
            relief: None,
        }
    }
}

impl World {
    /// Draws the world from above, lit from the north-west. Returns the picture's size.
    pub fn draw_map(&self, path: &Path) -> Result<(usize, usize)> {
        self.draw(path, |chunks, heights, x, z| {
            map_pixel(chunks, heights, x, z, &self.blocks)
        })
    }

    /// Draws a level cut at height `y`. Returns the picture's size.
    pub fn draw_slice(&self, y: i32, path: &Path) -> Result<(usize, usize)> {
        let y = in_range("the height", y, 0, HEIGHT as i32 - 1)? as usize;
        self.draw(path, |chunks, heights, x, z| {
            let at = InColumn::new(x, y, z);
            Pixel::flat(slice_color(chunks, heights, at, &self.blocks))
        })
    }

    /// Paints and writes one row of columns at a time.
    fn draw(
        &self,
        path: &Path,
        paint: impl Fn(&ChunkStack, &Heightmaps, usize, usize) -> Pixel + Sync,
    ) -> Result<(usize, usize)> {
        let positions = Vec::from_iter(self.generated_columns()?);
        let xs = || positions.iter().map(|pos| pos.x);
        let (Some(west), Some(east)) = (xs().min(), xs().max()) else {
            return Err(Error::NotGenerated);
        };
        let (north, south) = (positions[0].z, positions[positions.len() - 1].z);
        let width = (east - west + 1) as usize * SIZE;
        let height = (south - north + 1) as usize * SIZE;

        let failed = |cause| Error::io("write", path, cause);
        let mut png = start_png(path, width, height).map_err(failed)?;
        let mut stream = png.stream_writer().map_err(|e| failed(e.into()))?;
        let mut previous = vec![Pixel::flat(BACKGROUND); width];
        for row in north..=south {
            let start = positions.partition_point(|pos| pos.z < row);
            let columns = &positions[start..positions.partition_point(|pos| pos.z <= row)];
            let tiles = self.survey(columns, |chunks, heights| {
                Vec::from_iter(footprint().map(|(x, z)| paint(chunks, heights, x, z)))
            })?;
            for z in 0..SIZE {
                let mut line = vec![Pixel::flat(BACKGROUND); width];
                for (pos, tile) in columns.iter().zip(&tiles) {
                    let left = (pos.x - west) as usize * SIZE;
                    line[left..][..SIZE].copy_from_slice(&tile[z * SIZE..][..SIZE]);
                }
                let colors = shade(&line, &previous);
                stream.write_all(colors.as_flattened()).map_err(failed)?;
                previous = line;
            }
        }
        stream.finish().map_err(|e| failed(e.into()))?;
        png.finish().map_err(|e| failed(e.into()))?;
        Ok((width, height))
    }
}

fn start_png(path: &Path, width: usize, height: usize) -> io::Result<png::Writer<impl Write>> {
    let file = BufWriter::new(File::create(path)?);
    let mut encoder = png::Encoder::new(file, width as u32, height as u32);
    encoder.set_color(png::ColorType::Rgb);
    // With so few colours, plain rows compress best.
    encoder.set_filter(png::Filter::NoFilter);
    Ok(encoder.write_header()?)
}

fn map_pixel(
    chunks: &ChunkStack,
    heights: &Heightmaps,
    x: usize,
    z: usize,
    blocks: &Blocks,
) -> Pixel {
    let (ground, surface) = (heights.ground[z][x], heights.surface[z][x]);
    let top = InColumn::new(x, surface.into(), z);
    match (
        chunks.get(LayerKind::Fluids, top),
        chunks.get(LayerKind::Blocks, top),
    ) {
        (AIR, AIR) => Pixel::flat(BACKGROUND),
        (AIR, block) => Pixel {
            color: blocks.kind(block).color,
            relief: Some(surface),
        },
        (WATER, _) => {
            let depth = f32::from(surface.saturating_sub(ground));
            Pixel::flat(blend(SHALLOWS, DEEP_SEA, (depth / 30.0).sqrt()))
        }
        (fluid, _) => Pixel::flat(blocks.kind(fluid).color),
    }
}

fn slice_color(chunks: &ChunkStack, heights: &Heightmaps, at: InColumn, blocks: &Blocks) -> Color {
    match (
        chunks.get(LayerKind::Fluids, at),
        chunks.get(LayerKind::Blocks, at),
    ) {
        (AIR, AIR) if at.y > usize::from(heights.ground[at.z][at.x]) => SKY,
        (AIR, AIR) => {
            let level = block_light(chunks.get(LayerKind::Light, at));
            blend(
                cave_floor_color(chunks, at, blocks),
                LIT_CAVE,
                0.6 * f32::from(level) / f32::from(MAX_LIGHT),
            )
        }
        (AIR, id) | (id, _) => blocks.kind(id).color,
    }
}

/// Looks down from `at`. Rock is dark, so that only fluids and glowing blocks show.
fn cave_floor_color(chunks: &ChunkStack, at: InColumn, blocks: &Blocks) -> Color {
    for below in (0..at.y).rev().map(|y| InColumn { y, ..at }) {
        match (
            chunks.get(LayerKind::Fluids, below),
            chunks.get(LayerKind::Blocks, below),
        ) {
            (AIR, AIR) => {}
            (AIR, block) if blocks.kind(block).glow == 0 => break,
            (AIR, id) | (id, _) => return blocks.kind(id).color,
        }
    }
    DARK_CAVE
}

/// Brightens what stands above its northern and western neighbours, and darkens what lies below.
fn shade(line: &[Pixel], north: &[Pixel]) -> Vec<Color> {
    let shade_at = |x: usize| {
        let Pixel { color, relief } = line[x];
        let Some(here) = relief else {
            return color;
        };
        let rise = |from: Pixel| from.relief.map_or(0, |y| i32::from(here) - i32::from(y));
        let slope = (rise(north[x]) + rise(line[x.saturating_sub(1)])).clamp(-4, 3);
        color.map(|channel| (i32::from(channel) * (100 + 9 * slope) / 100).min(255) as u8)
    };
    (0..line.len()).map(shade_at).collect()
}

fn blend(from: Color, to: Color, share: f32) -> Color {
    let share = share.min(1.0);
    std::array::from_fn(|i| (f32::from(from[i]) * (1.0 - share) + f32::from(to[i]) * share) as u8)
}
