//! Git's name for a file's content.

use sha1::{Digest, Sha1};

pub fn blob_id(bytes: &[u8]) -> String {
    let mut namer = BlobNamer::new(bytes.len() as u64);
    namer.update(bytes);
    namer.finish()
}

/// Finds git's name for content that comes in pieces.
pub struct BlobNamer(Sha1);

impl BlobNamer {
    pub fn new(size: u64) -> Self {
        Self(Sha1::new().chain_update(format!("blob {size}\0")))
    }

    pub fn update(&mut self, piece: &[u8]) {
        self.0.update(piece);
    }

    pub fn finish(self) -> String {
        self.0
            .finalize()
            .iter()
            .map(|byte| format!("{byte:02x}"))
            .collect()
    }
}
