//! Git's binary patches: diffy reads and applies them, and they are written here.

use std::io::{
    Read, {self},
};

use diffy::binary::{BinaryBlock, BinaryPatch};
use diffy::patch_set::{ParseOptions, PatchSet};
use flate2::Compression;
use flate2::bufread::{ZlibDecoder, ZlibEncoder};
use sha1::{Digest, Sha1};

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with the letter that says how many bytes it holds.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

#[derive(Debug, PartialEq)]
pub enum BinaryRefusal {
    Damaged,
    /// It was made for other content.
    Mismatch,
}

/// Git's name for this content.
pub fn blob_id(bytes: &[u8]) -> String {
    let id = Sha1::new()
        .chain_update(format!("blob {}\0", bytes.len()))
        .chain_update(bytes)
        .finalize();
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `body` starts at the line `GIT binary patch`.
pub fn apply(body: &[u8], original: &[u8], is_reversed: bool) -> Result<Vec<u8>, BinaryRefusal> {
    let whole = [b"diff --git a/file b/file\nindex 1..2 100644\n", body].concat();
    let file = PatchSet::parse_bytes(&whole, ParseOptions::gitdiff())
        .next()
        .and_then(Result::ok);
    let Some(BinaryPatch::Full { forward, reverse }) = file
        .as_ref()
        .and_then(|file| file.patch().as_binary())
        .cloned()
    else {
        return Err(BinaryRefusal::Damaged);
    };
    if !is_complete(&forward) || !is_complete(&reverse) {
        return Err(BinaryRefusal::Damaged);
    }
    let (forward, reverse) = if is_reversed {
        (reverse, forward)
    } else {
        (forward, reverse)
    };
    let patch = BinaryPatch::Full { forward, reverse };
    // A literal block applies to anything; the way back shows what it was made for.
    let patched = patch.apply(original).ok();
    patched
        .filter(|patched| {
            patch
                .apply_reverse(patched)
                .is_ok_and(|back| back == original)
        })
        .ok_or(BinaryRefusal::Mismatch)
}

/// diffy never returns from a block that was cut short, and inflates one past its stated size.
fn is_complete(block: &BinaryBlock) -> bool {
    let lines = block
        .data
        .data
        .split(|&byte| byte == b'\n')
        .map(|line| decode_line(line.trim_ascii_end()));
    lines.collect::<Option<Vec<_>>>().is_some_and(|lines| {
        let compressed = lines.concat();
        let mut inflated =
            ZlibDecoder::new(&compressed[..]).take(block.data.size.saturating_add(1));
        io::copy(&mut inflated, &mut io::sink()).is_ok_and(|size| size == block.data.size)
    })
}

fn decode_line(line: &[u8]) -> Option<Vec<u8>> {
    let (letter, digits) = line.split_first()?;
    let length = 1 + memchr::memchr(*letter, LENGTHS)?;
    let mut bytes = Vec::with_capacity(LENGTHS.len());
    for group in digits.chunks(5) {
        let add = |value: u32, digit: &u8| {
            value
                .checked_mul(85)?
                .checked_add(memchr::memchr(*digit, DIGITS)? as u32)
        };
        bytes.extend(group.iter().try_fold(0, add)?.to_be_bytes());
    }
    bytes.truncate(length);
    (digits.len() == length.div_ceil(4) * 5).then_some(bytes)
}

/// The lines from `GIT binary patch` on.
pub fn write(old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut written = b"GIT binary patch\n".to_vec();
    for content in [new, old] {
        let mut compressed = Vec::new();
        ZlibEncoder::new(content, Compression::default())
            .read_to_end(&mut compressed)
            .expect("memory can be read");
        written.extend(format!("literal {}\n", content.len()).bytes());
        for line in compressed.chunks(LENGTHS.len()) {
            written.push(LENGTHS[line.len() - 1]);
            for group in line.chunks(4) {
                let value = u32::from_be_bytes(std::array::from_fn(|index| {
                    group.get(index).copied().unwrap_or(0)
                }));
                written.extend(
                    (0..5)
                        .rev()
                        .map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize]),
                );
            }
            written.push(b'\n');
        }
        written.push(b'\n');
    }
    written
}
