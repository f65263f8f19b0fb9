//! Writes a mesh as binary glTF.

use std::fs;
use std::io;
use std::path::Path;

use gltf::binary::{Glb, Header};
use gltf::json::accessor::{ComponentType, GenericComponentType, Type};
use gltf::json::buffer::{Target, View};
use gltf::json::material::{PbrMetallicRoughness, StrengthFactor};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{self, Accessor, Index, Root};

/// Triangles over shared vertices.
#[derive(Default)]
pub struct Mesh {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub colors: Vec<[f32; 3]>,
    pub triangles: Vec<[u32; 3]>,
}

pub fn write(mesh: &Mesh, path: &Path) -> io::Result<()> {
    let mut document = Document::default();
    let primitive = document.add_primitive(mesh);
    let Document { mut root, buffer } = document;
    root.push(json::Buffer {
        byte_length: buffer.len().into(),
        uri: None,
        extensions: None,
        extras: Default::default(),
    });
    let mesh = root.push(json::Mesh {
        primitives: vec![primitive],
        weights: None,
        extensions: None,
        extras: Default::default(),
    });
    let node = root.push(json::Node {
        mesh: Some(mesh),
        ..Default::default()
    });
    root.scene = Some(root.push(json::Scene {
        nodes: vec![node],
        extensions: None,
        extras: Default::default(),
    }));

    let json = root.to_vec()?;
    // Headers and padding add up to 34 bytes. The writer works out the exact length itself.
    let length = u32::try_from(json.len() + buffer.len() + 34)
        .map_err(|_| io::Error::other("the mesh is over glTF's limit of 4 GiB"))?;
    let glb = Glb {
        header: Header {
            magic: *b"glTF",
            version: 2,
            length,
        },
        json: json.into(),
        bin: Some(buffer.into()),
    };
    fs::write(path, glb.to_vec().map_err(io::Error::other)?)
}

/// A glTF file in the making, with its one buffer.
#[derive(Default)]
struct Document {
    root: Root,
    buffer: Vec<u8>,
}

impl Document {
    fn add_primitive(&mut self, mesh: &Mesh) -> Primitive {
        let attributes = [
            (Semantic::Positions, &mesh.positions),
            (Semantic::Normals, &mesh.normals),
            (Semantic::Colors(0), &mesh.colors),
        ];
        let indices = mesh
            .triangles
            .as_flattened()
            .iter()
            .map(|n| n.to_le_bytes());
        let rock = json::Material {
            pbr_metallic_roughness: PbrMetallicRoughness {
                metallic_factor: StrengthFactor(0.0),
                ..Default::default()
            },
            ..Default::default()
        };
        Primitive {
            attributes: attributes
                .map(|(semantic, values)| (Valid(semantic), self.add_vectors(values)))
                .into(),
            indices: Some(self.add_array(Target::ElementArrayBuffer, indices)),
            material: Some(self.root.push(rock)),
            mode: Valid(Mode::Triangles),
            targets: None,
            extensions: None,
            extras: Default::default(),
        }
    }

    fn add_vectors(&mut self, vectors: &[[f32; 3]]) -> Index<Accessor> {
        let words = vectors.as_flattened().iter().map(|n| n.to_le_bytes());
        let index = self.add_array(Target::ArrayBuffer, words);
        let extreme = |pick: fn(f32, f32) -> f32| {
            let each_axis = |a: [f32; 3], b: [f32; 3]| [0, 1, 2].map(|i| pick(a[i], b[i]));
            let found = vectors.iter().copied().reduce(each_axis);
            found.map(|vector| vector.to_vec().into())
        };
        let accessor = &mut self.root.accessors[index.value()];
        (accessor.min, accessor.max) = (extreme(f32::min), extreme(f32::max));
        index
    }

    /// Adds vertex vectors or indices, as `target` says.
    fn add_array(
        &mut self,
        target: Target,
        words: impl ExactSizeIterator<Item = [u8; 4]>,
    ) -> Index<Accessor> {
        let (shape, component) = match target {
            Target::ArrayBuffer => (Type::Vec3, ComponentType::F32),
            Target::ElementArrayBuffer => (Type::Scalar, ComponentType::U32),
        };
        let count = words.len() / shape.multiplicity();
        let view = self.root.push(View {
            buffer: Index::new(0),
            byte_offset: Some(self.buffer.len().into()),
            byte_length: (4 * words.len()).into(),
            byte_stride: None,
            target: Some(Valid(target)),
            extensions: None,
            extras: Default::default(),
        });
        self.buffer.extend(words.flatten());
        self.root.push(Accessor {
            buffer_view: Some(view),
            byte_offset: None,
            count: count.into(),
            component_type: Valid(GenericComponentType(component)),
            type_: Valid(shape),
            min: None,
            max: None,
            normalized: false,
            sparse: None,
            extensions: None,
            extras: Default::default(),
        })
    }
}
