//! The format of the bookkeeping files: a line with kind and version, a checksum, then the data.
//!
//! One that is damaged, or of another version, reads as absent. Every reader copes with that.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::core::file::Digest;

const CHECKSUM_BYTES: usize = 32;

pub trait Checksummed: Serialize + DeserializeOwned {
    /// Change the number whenever the type's layout changes.
    const HEADER: &str;

    fn seal(&self) -> Vec<u8> {
        let start = [Self::HEADER.as_bytes(), &[0; CHECKSUM_BYTES]].concat();
        let mut sealed = postcard::to_extend(self, start)
            .expect("bookkeeping holds nothing that postcard refuses");
        let (checksum, data) = sealed[Self::HEADER.len()..].split_at_mut(CHECKSUM_BYTES);
        checksum.copy_from_slice(Digest::of(data).as_bytes());
        sealed
    }

    fn unseal(bytes: &[u8]) -> Option<Self> {
        let (checksum, data) = bytes
            .strip_prefix(Self::HEADER.as_bytes())?
            .split_at_checked(CHECKSUM_BYTES)?;
        (Digest::of(data).as_bytes() == checksum).then(|| postcard::from_bytes(data).ok())?
    }

    fn load(path: &Path) -> Option<Self> {
        Self::unseal(&std::fs::read(path).ok()?)
    }
}
