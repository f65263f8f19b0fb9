//! Joins the cells' meshes into one.

use std::collections::HashMap;
use std::path::Path;

use super::cell::State;
use super::glb::{self, Mesh};
use super::march::{SUBDIVISIONS, Triangle};
use crate::error::{Error, Result};
use crate::world::World;

impl World {
    /// Writes the surface in all edited cells as binary glTF. Returns the number of triangles.
    pub fn export_mesh(&self, path: &Path) -> Result<usize> {
        let mut parts = Vec::new();
        self.for_each_cell(|cell| parts.push(cell.mesh()))?;
        let mesh = weld(parts.iter().flat_map(|part| part.iter()));
        if mesh.triangles.is_empty() {
            return Err(Error::NoSurface);
        }
        glb::write(&mesh, path).map_err(|cause| Error::io("write", path, cause))?;
        Ok(mesh.triangles.len())
    }
}

/// Merges equal vertices, and gives each the mean normal of the triangles around it.
fn weld<'a>(triangles: impl Iterator<Item = &'a Triangle>) -> Mesh {
    let mut mesh = Mesh::default();
    let mut known = HashMap::new();
    for triangle in triangles {
        let indices = triangle.vertices.map(|vertex| {
            *known.entry(vertex).or_insert_with(|| {
                mesh.positions
                    .push(vertex.map(|n| n as f32 / SUBDIVISIONS as f32));
                mesh.normals.push([0.0; 3]);
                mesh.colors.push(color(triangle.state));
                mesh.positions.len() as u32 - 1
            })
        });
        let normal = area_normal(indices.map(|index| mesh.positions[index as usize]));
        for index in indices {
            let sum = &mut mesh.normals[index as usize];
            *sum = std::array::from_fn(|axis| sum[axis] + normal[axis]);
        }
        mesh.triangles.push(indices);
    }
    for normal in &mut mesh.normals {
        let length = normal.iter().map(|n| n * n).sum::<f32>().sqrt();
        *normal = if length > 0.0 {
            normal.map(|n| n / length)
        } else {
            [0.0, 1.0, 0.0]
        };
    }
    mesh
}

/// A triangle's normal, twice as long as its area.
fn area_normal([a, b, c]: [[f32; 3]; 3]) -> [f32; 3] {
    std::array::from_fn(|axis| {
        let (u, v) = ((axis + 1) % 3, (axis + 2) % 3);
        (b[u] - a[u]) * (c[v] - a[v]) - (b[v] - a[v]) * (c[u] - a[u])
    })
}

/// In linear RGB, as glTF wants it.
fn color(state: State) -> [f32; 3] {
    match state {
        State::Natural => [0.26, 0.27, 0.31],
        State::Cracked | State::PlacedAndCracked | State::Mined => [0.62, 0.42, 0.22],
        State::Placed => [0.12, 0.42, 0.46],
    }
}
