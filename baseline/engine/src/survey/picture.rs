//! PNG pictures of the world, with north at the top.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::Path;

use crate::blocks::{AIR, Blocks, MAX_LIGHT, WATER};
use crate::chunk::{ChunkStack, Heightmaps, LayerKind};
use crate::error::{Error, Result, in_range};
use crate::light::block_light;
use crate::pos::{ColumnPos, HEIGHT, InColumn, SIZE, footprint};
use crate::world::World;

type Color = [u8; 3];

const BACKGROUND: Color = [16, 18, 24];
const SHALLOWS: Color = [104, 176, 200];
const DEEP_SEA: Color = [24, 62, 128];
const SKY: Color = [196, 220, 240];
const DARK_CAVE: Color = [12, 12, 16];
const LIT_CAVE: Color = [255, 170, 70];

/// A closeup's side, in pixels.
const CLOSEUP_SIDE: i32 = 768;
const MAX_ZOOM: i32 = 32;
const MAX_COORDINATE: i32 = 1 << 20;

/// A square of about 768 pixels around one block, in place of the whole world at a pixel for each block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Closeup {
    /// The middle, eastwards.
    pub x: i32,
    /// The middle, southwards.
    pub z: i32,
    /// The pixels along each block, from 1 to 32.
    pub zoom: u32,
}

/// The blocks that a picture shows.
struct Frame {
    xs: Range<i32>,
    zs: Range<i32>,
    zoom: usize,
}

impl Frame {
    fn around(closeup: Closeup) -> Result<Self> {
        let zoom = in_range("the zoom", closeup.zoom, 1, MAX_ZOOM)?;
        let side = CLOSEUP_SIDE / zoom;
        let span = |name, middle: i32| {
            let start = in_range(name, middle, -MAX_COORDINATE, MAX_COORDINATE)? - side / 2;
            Ok(start..start + side)
        };
        Ok(Self {
            xs: span("X", closeup.x)?,
            zs: span("Z", closeup.z)?,
            zoom: zoom as usize,
        })
    }

    fn over(columns: &[ColumnPos]) -> Self {
        let span = |along: fn(&ColumnPos) -> i32| {
            let (first, last) = (
                columns.iter().map(along).min(),
                columns.iter().map(along).max(),
            );
            first.unwrap_or(0) * SIZE as i32..(last.unwrap_or(0) + 1) * SIZE as i32
        };
        Self {
            xs: span(|pos| pos.x),
            zs: span(|pos| pos.z),
            zoom: 1,
        }
    }

    fn shows(&self, column: ColumnPos) -> bool {
        let meets =
            |span: &Range<i32>, start: i32| start < span.end && span.start < start + SIZE as i32;
        meets(&self.xs, column.corner().x) && meets(&self.zs, column.corner().z)
    }
}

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
        self.draw_map_of(None, path)
    }

    /// Like [`Self::draw_map`], for a closeup if one is given.
    pub fn draw_map_of(&self, closeup: Option<Closeup>, path: &Path) -> Result<(usize, usize)> {
        self.draw(closeup, path, |chunks, heights, x, z| {
            map_pixel(chunks, heights, x, z, &self.blocks)
        })
    }

    /// Draws a level cut at height `y`. Returns the picture's size.
    pub fn draw_slice(&self, y: i32, path: &Path) -> Result<(usize, usize)> {
        self.draw_slice_of(None, y, path)
    }

    /// Like [`Self::draw_slice`], for a closeup if one is given.
    pub fn draw_slice_of(
        &self,
        closeup: Option<Closeup>,
        y: i32,
        path: &Path,
    ) -> Result<(usize, usize)> {
        let y = in_range("the height", y, 0, HEIGHT as i32 - 1)? as usize;
        self.draw(closeup, path, |chunks, heights, x, z| {
            let at = InColumn::new(x, y, z);
            Pixel::flat(slice_color(chunks, heights, at, &self.blocks))
        })
    }

    /// Paints and writes one row of columns at a time.
    fn draw(
        &self,
        closeup: Option<Closeup>,
        path: &Path,
        paint: impl Fn(&ChunkStack, &Heightmaps, usize, usize) -> Pixel + Sync,
    ) -> Result<(usize, usize)> {
        let mut positions = Vec::from_iter(self.generated_columns()?);
        let frame = closeup.map_or_else(|| Ok(Frame::over(&positions)), Frame::around)?;
        positions.retain(|&pos| frame.shows(pos));
        if positions.is_empty() {
            return Err(Error::NotGenerated);
        }
        let (width, height) = (frame.xs.len() * frame.zoom, frame.zs.len() * frame.zoom);

        let failed = |cause| Error::io("write", path, cause);
        let mut png = start_png(path, width, height).map_err(failed)?;
        let mut stream = png.stream_writer().map_err(|e| failed(e.into()))?;
        let blank = vec![Pixel::flat(BACKGROUND); frame.xs.len()];
        let mut previous = blank.clone();
        let row_of = |z: i32| z.div_euclid(SIZE as i32);
        for row in row_of(frame.zs.start)..=row_of(frame.zs.end - 1) {
            let start = positions.partition_point(|pos| pos.z < row);
            let columns = &positions[start..positions.partition_point(|pos| pos.z <= row)];
            let tiles = self.survey(columns, |chunks, heights| {
                Vec::from_iter(footprint().map(|(x, z)| paint(chunks, heights, x, z)))
            })?;
            for z in (0..SIZE).filter(|&z| frame.zs.contains(&(row * SIZE as i32 + z as i32))) {
                let mut line = blank.clone();
                for (pos, tile) in columns.iter().zip(&tiles) {
                    let pixels = (pos.corner().x..).zip(&tile[z * SIZE..][..SIZE]);
                    for (x, &pixel) in pixels.filter(|(x, _)| frame.xs.contains(x)) {
                        line[(x - frame.xs.start) as usize] = pixel;
                    }
                }
                let colors = shade(&line, &previous).into_iter();
                let colors =
                    Vec::from_iter(colors.flat_map(|color| std::iter::repeat_n(color, frame.zoom)));
                for _ in 0..frame.zoom {
                    stream.write_all(colors.as_flattened()).map_err(failed)?;
                }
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
