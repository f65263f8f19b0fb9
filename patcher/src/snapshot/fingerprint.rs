//! The fingerprint: one digest of everything that the generated tree and its diagnostics depend on.

use super::settings::Settings;
use super::{LayerFile, Snapshot};
use crate::core::file::Digest;
use crate::core::stack::{LayerSet, Stack};

impl Snapshot {
    pub fn fingerprint(&self) -> Digest {
        const BATCH: usize = 32 << 10;
        let stack = &self.rules.stack;
        let mut hasher = blake3::Hasher::new();
        let mut data = start(&self.settings, stack, &self.shown, self.lock.as_deref());
        let mut add = |parts: &[&[u8]]| {
            push_parts(&mut data, parts);
            if data.len() >= BATCH {
                hasher.update(&data);
                data.clear();
            }
        };
        for (path, entry) in self.baseline.iter() {
            add(&[
                path.as_str().as_bytes(),
                &[entry.mode as u8],
                entry.facts.digest.as_bytes(),
            ]);
        }
        for LayerFile { layer, name, entry } in self.layer_files.values().flatten() {
            let folder = stack[*layer].folder.as_bytes();
            add(&[
                folder,
                name.as_str().as_bytes(),
                &[entry.mode as u8],
                entry.facts.digest.as_bytes(),
            ]);
        }
        hasher.update(&data).finalize().into()
    }
}

/// Returns the bytes that a fingerprint covers besides the files of the baselines and layers: the
/// release, the settings, the lock and the stack.
pub fn start(settings: &Settings, stack: &Stack, shown: &LayerSet, lock: Option<&[u8]>) -> Vec<u8> {
    let mut data = Vec::new();
    let version = env!("CARGO_PKG_VERSION").as_bytes();
    push_parts(
        &mut data,
        &[
            version,
            &settings.diff.widest_context().to_le_bytes(),
            settings.document.source.as_bytes(),
            Digest::of(lock.unwrap_or_default()).as_bytes(),
        ],
    );
    for layer in stack.ids() {
        let mut base = Vec::new();
        if stack[layer].is_mod {
            base.extend(stack.ids().map(|other| u8::from(stack.sees(layer, other))));
        }
        push_parts(
            &mut data,
            &[
                stack[layer].folder.as_bytes(),
                &[u8::from(shown.contains(layer))],
                &base,
            ],
        );
    }
    data
}

/// Appends each part after its length, so that no two lists give the same bytes.
fn push_parts(data: &mut Vec<u8>, parts: &[&[u8]]) {
    for part in parts {
        data.extend_from_slice(&(part.len() as u32).to_le_bytes());
        data.extend_from_slice(part);
    }
}
