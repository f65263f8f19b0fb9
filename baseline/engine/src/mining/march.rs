//! Marching cubes.
//!
//! The 256 cases are derived, not listed. The outline on each face of a cube follows from that
//! face's four corners alone, so two cubes always agree on the face that they share, and the
//! surface has no holes.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use super::cell::{CellData, CellPos, Offset, SIDE, SURFACE, State, offsets, sample_index};

/// Steps in a block. Vertices are whole numbers of them, so that equal ones are exactly equal.
pub const SUBDIVISIONS: i32 = 256;

/// A place in the world, in subdivisions.
pub type Vertex = [i32; 3];

#[derive(Clone, Copy, Debug)]
pub struct Triangle {
    /// Anticlockwise, seen from the air.
    pub vertices: [Vertex; 3],
    /// The state of the voxel that it crosses.
    pub state: State,
}

/// A corner of the cube: bit 0 is `x`, bit 1 is `y`, bit 2 is `z`.
type Corner = usize;
/// Two corners, the lower first.
type Edge = [Corner; 2];

/// The corners of each face, anticlockwise from outside.
const FACES: [[Corner; 4]; 6] = [
    [0, 4, 6, 2],
    [1, 3, 7, 5],
    [0, 1, 5, 4],
    [2, 6, 7, 3],
    [0, 2, 3, 1],
    [4, 5, 7, 6],
];

/// The triangles for each set of solid corners.
static CASES: LazyLock<[Vec<[Edge; 3]>; 256]> = LazyLock::new(|| std::array::from_fn(derive_case));

pub fn triangles(pos: CellPos, data: &CellData) -> Vec<Triangle> {
    let mut triangles = Vec::new();
    for (voxel, &state) in offsets(SIDE).zip(&data.states) {
        let densities: [f32; 8] =
            std::array::from_fn(|corner| data.densities[sample_index(step(voxel, corner))].into());
        let solid = (0..8).fold(0, |set, c| set | usize::from(densities[c] > SURFACE) << c);
        let crossing = |[low, high]: Edge| {
            let share = (SURFACE - densities[low]) / (densities[high] - densities[low]);
            let start = pos.block(step(voxel, low));
            let mut vertex = [start.x, start.y, start.z].map(|n| n * SUBDIVISIONS);
            // Never on a corner, where the vertices of several edges would merge.
            let along = ((share * SUBDIVISIONS as f32) as i32).clamp(1, SUBDIVISIONS - 1);
            vertex[(low ^ high).trailing_zeros() as usize] += along;
            vertex
        };
        triangles.extend(CASES[solid].iter().map(|edges| Triangle {
            vertices: edges.map(crossing),
            state,
        }));
    }
    triangles
}

fn step([x, y, z]: Offset, corner: Corner) -> Offset {
    [x + (corner & 1), y + (corner >> 1 & 1), z + (corner >> 2)]
}

fn derive_case(solid: usize) -> Vec<[Edge; 3]> {
    // On each face, a segment cuts off each run of solid corners.
    let mut segments = BTreeMap::new();
    for face in FACES {
        let is_solid = |i: usize| solid >> face[i % 4] & 1 == 1;
        let edge_after = |i: usize| {
            let (from, to) = (face[i % 4], face[(i + 1) % 4]);
            [from.min(to), from.max(to)]
        };
        for enter in (0..4).filter(|&i| !is_solid(i) && is_solid(i + 1)) {
            let leave = (enter + 1..).find(|&i| !is_solid(i + 1));
            segments.insert(
                edge_after(enter),
                edge_after(leave.expect("a corner is air")),
            );
        }
    }

    let mut triangles = Vec::new();
    while let Some((first, mut next)) = segments.pop_first() {
        let mut outline = vec![first];
        while let Some(after) = segments.remove(&next) {
            outline.push(next);
            next = after;
        }
        triangles.extend(fan(outline));
    }
    triangles
}

/// Fills an outline from a vertex whose diagonals stay off the cube's faces. The next cube could
/// draw the same diagonal there, and four triangles would meet on it.
fn fan(mut outline: Vec<Edge>) -> Vec<[Edge; 3]> {
    let share_a_face = |a: Edge, b: Edge| {
        let holds = |face: &[Corner; 4]| a.iter().chain(&b).all(|corner| face.contains(corner));
        FACES.iter().any(holds)
    };
    for _ in 0..outline.len() {
        let (apex, far) = (outline[0], &outline[2..outline.len() - 1]);
        if !far.iter().any(|&edge| share_a_face(apex, edge)) {
            let sides = outline[1..].windows(2);
            return sides.map(|side| [apex, side[0], side[1]]).collect();
        }
        outline.rotate_left(1);
    }
    unreachable!("each of the 256 cases has such a vertex")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::mining::tests::open_edges;
    use crate::random::Random;

    const POS: CellPos = CellPos { x: -1, y: 0, z: 0 };

    #[test]
    fn noise_gives_a_closed_surface() {
        let mut random = Random::at(1, 0, 0, 0);
        for _ in 0..10 {
            let mut data = CellData::EMPTY;
            for inner in offsets(SIDE - 1) {
                data.densities[sample_index(inner.map(|n| n + 1))] = random.next_u64() as u8;
            }
            let surface: Vec<_> = triangles(POS, &data).iter().map(|t| t.vertices).collect();
            assert!(surface.len() > 5000);
            assert!(open_edges(&surface).is_empty());
        }
    }

    #[test]
    fn a_floor_faces_up() {
        let mut data = CellData::EMPTY;
        data.densities[..sample_index([0, 4, 0])].fill(255);
        let floor = triangles(POS, &data);
        assert_eq!(floor.len(), 2 * SIDE * SIDE);
        for Triangle {
            vertices: [a, b, c],
            ..
        } in floor
        {
            assert_eq!(a[1], 7 * SUBDIVISIONS / 2);
            assert!((b[2] - a[2]) * (c[0] - a[0]) > (b[0] - a[0]) * (c[2] - a[2]));
        }
    }
}
