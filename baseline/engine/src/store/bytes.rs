//! Compression, and reading that never runs past the end.

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;

/// Far more than any record needs.
const MAX_RECORD_BYTES: usize = 64 << 20;

/// Compresses a record, with a checksum.
pub fn compress(bytes: &[u8]) -> Vec<u8> {
    compress_to_vec_zlib(bytes, 2)
}

pub fn decompress(compressed: &[u8]) -> Option<Vec<u8>> {
    decompress_to_vec_zlib_with_limit(compressed, MAX_RECORD_BYTES).ok()
}

/// The unread part of a record. Numbers are little-endian.
pub struct Reader<'a>(pub &'a [u8]);

impl Reader<'_> {
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*head)
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn is_finished(&self) -> bool {
        self.0.is_empty()
    }
}
