//! Draws a mesh from `/mesh` as a PNG: `cargo run --example render_mesh -- cave.glb cave.png`.
//!
//! Walls that face away from the camera are left out, so a cave is seen as if cut open.

use std::error::Error;
use std::fs::File;
use std::process::ExitCode;
use std::{array, env};

const WIDTH: usize = 880;
const HEIGHT: usize = 560;
/// Samples for each pixel, along each axis.
const OVERSAMPLING: usize = 2;
const BACKGROUND: Vector = [0.005, 0.006, 0.009];
/// The camera's turn around the vertical, and its tilt downwards, in radians.
const YAW: f32 = 0.5;
const PITCH: f32 = 0.75;
const TO_LIGHT: Vector = [-0.48, 0.8, 0.36];

type Vector = [f32; 3];
type Outcome<T> = Result<T, Box<dyn Error>>;

#[derive(Clone, Copy)]
struct Vertex {
    /// Rightwards, downwards and towards the camera.
    position: Vector,
    color: Vector,
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().collect();
    let [_, mesh, picture] = arguments.as_slice() else {
        eprintln!("usage: render_mesh MESH.glb PICTURE.png");
        return ExitCode::from(2);
    };
    let result = read_corners(mesh)
        .map_err(|cause| format!("cannot read {mesh}: {cause}"))
        .and_then(|corners| {
            write_png(picture, &render(corners))
                .map_err(|cause| format!("cannot write {picture}: {cause}"))
        });
    if let Err(error) = result {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

/// Three lit vertices for each triangle.
fn read_corners(path: &str) -> Outcome<Vec<Vertex>> {
    const FOREIGN: &str = "it is not a mesh from /mesh";
    let file = gltf::Gltf::open(path)?;
    let primitive = file.meshes().flat_map(|mesh| mesh.primitives()).next();
    let primitive = primitive.ok_or(FOREIGN)?;
    let reader = primitive.reader(|_| file.blob.as_deref());
    let positions = reader.read_positions().ok_or(FOREIGN)?;
    let normals = reader.read_normals().ok_or(FOREIGN)?;
    let colors = reader.read_colors(0).ok_or(FOREIGN)?.into_rgb_f32();
    let vertices: Vec<_> = (positions.zip(normals).zip(colors))
        .map(|((position, normal), color)| {
            let facing: f32 = (0..3).map(|i| normal[i] * TO_LIGHT[i]).sum();
            let light = 0.06 + 1.1 * (0.5 + 0.5 * facing).powi(4);
            Vertex {
                position: to_camera(position),
                color: color.map(|channel| channel * light),
            }
        })
        .collect();
    let indices = reader.read_indices().ok_or(FOREIGN)?.into_u32();
    let corners = indices.map(|index| vertices.get(index as usize).copied());
    Ok(corners.collect::<Option<_>>().ok_or(FOREIGN)?)
}

fn to_camera([x, y, z]: Vector) -> Vector {
    let (right, near) = (x * YAW.cos() - z * YAW.sin(), x * YAW.sin() + z * YAW.cos());
    let (sin, cos) = PITCH.sin_cos();
    [right, near * sin - y * cos, near * cos + y * sin]
}

/// Returns the pixels as sRGB bytes.
fn render(mut corners: Vec<Vertex>) -> Vec<u8> {
    let mut canvas = Canvas::new();
    fit_to_canvas(&mut corners);
    for &triangle in corners.as_chunks().0 {
        canvas.draw(triangle);
    }
    let channel = |pixel: usize, channel: usize| {
        let (left, top) = (pixel % WIDTH * OVERSAMPLING, pixel / WIDTH * OVERSAMPLING);
        let rows = canvas
            .colors
            .chunks(Canvas::SIZE[0])
            .skip(top)
            .take(OVERSAMPLING);
        let samples = rows.flat_map(|row| &row[left..][..OVERSAMPLING]);
        let mean = samples.map(|color| color[channel]).sum::<f32>() / OVERSAMPLING.pow(2) as f32;
        (mean.powf(1.0 / 2.2) * 255.0) as u8
    };
    (0..WIDTH * HEIGHT * 3)
        .map(|i| channel(i / 3, i % 3))
        .collect()
}

fn fit_to_canvas(corners: &mut [Vertex]) {
    let [(middle_x, scale_x), (middle_y, scale_y)] = [0, 1].map(|axis| {
        let values = || corners.iter().map(|corner| corner.position[axis]);
        let (low, high) = (
            values().fold(f32::MAX, f32::min),
            values().fold(f32::MIN, f32::max),
        );
        (
            low.midpoint(high),
            0.94 * Canvas::SIZE[axis] as f32 / (high - low),
        )
    });
    for Vertex { position, .. } in corners {
        for (axis, middle) in [middle_x, middle_y].into_iter().enumerate() {
            let centred = (position[axis] - middle) * scale_x.min(scale_y);
            position[axis] = centred + Canvas::SIZE[axis] as f32 / 2.0;
        }
    }
}

struct Canvas {
    colors: Vec<Vector>,
    nearness: Vec<f32>,
}

impl Canvas {
    const SIZE: [usize; 2] = [WIDTH * OVERSAMPLING, HEIGHT * OVERSAMPLING];

    fn new() -> Self {
        let samples = Self::SIZE[0] * Self::SIZE[1];
        Self {
            colors: vec![BACKGROUND; samples],
            nearness: vec![f32::MIN; samples],
        }
    }

    fn draw(&mut self, triangle: [Vertex; 3]) {
        let [a, b, c] = triangle.map(|vertex| vertex.position);
        let area = signed_area(a, b, c);
        if area <= 0.0 {
            return;
        }
        let span = |axis: usize| {
            let end = a[axis].max(b[axis]).max(c[axis]) as usize + 1;
            a[axis].min(b[axis]).min(c[axis]) as usize..end.min(Self::SIZE[axis])
        };
        for y in span(1) {
            for x in span(0) {
                let point = [x as f32, y as f32, 0.0];
                let weights =
                    [(b, c), (c, a), (a, b)].map(|(p, q)| signed_area(p, q, point) / area);
                let mix = |value: &dyn Fn(Vertex) -> f32| -> f32 {
                    (0..3).map(|i| weights[i] * value(triangle[i])).sum()
                };
                let (index, nearness) = (y * Self::SIZE[0] + x, mix(&|v| v.position[2]));
                if weights.iter().all(|&weight| weight >= 0.0) && nearness > self.nearness[index] {
                    self.nearness[index] = nearness;
                    self.colors[index] = array::from_fn(|channel| mix(&|v| v.color[channel]));
                }
            }
        }
    }
}

/// Positive for a triangle that runs anticlockwise on the screen.
fn signed_area(a: Vector, b: Vector, c: Vector) -> f32 {
    (b[1] - a[1]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[1] - a[1])
}

fn write_png(path: &str, pixels: &[u8]) -> Outcome<()> {
    let mut encoder = png::Encoder::new(File::create(path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(pixels)?;
    Ok(writer.finish()?)
}
