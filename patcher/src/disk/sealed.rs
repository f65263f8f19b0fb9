//! The format of the bookkeeping files: a line with kind and version, a checksum, then the data.
//!
//! One that is damaged, or of another version, reads as absent. Every reader copes with that.

use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::model::file::Digest;

pub trait Sealed: Serialize + DeserializeOwned {
    /// Change the number whenever the type's layout changes.
    const HEADER: &str;

    fn seal(&self) -> Vec<u8> {
        let data = postcard::to_stdvec(self).expect("bookkeeping holds nothing that postcard refuses");
        [Self::HEADER.as_bytes(), Digest::of(&data).as_bytes(), &data].concat()
    }

    fn unseal(bytes: &[u8]) -> Option<Self> {
        let (checksum, data) = bytes.strip_prefix(Self::HEADER.as_bytes())?.split_at_checked(32)?;
        (Digest::of(data).as_bytes() == checksum).then(|| postcard::from_bytes(data).ok())?
    }

    fn load(path: &Path) -> Option<Self> {
        Self::unseal(&std::fs::read(path).ok()?)
    }
}
