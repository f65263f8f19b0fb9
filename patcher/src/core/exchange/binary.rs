//! Git's binary patches: diffy reads and applies them, and they are written here.

use std::io::{
    Read, Write, {self},
};

use diffy::binary::{BinaryBlock, BinaryPatch};
use diffy::patch_set::{ParseOptions, PatchSet};
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;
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

/// A file that stays on disk. A patch gets [`LargeFile::stand_in`] in place of its data.
pub struct LargeFile {
    pub id: String,
    pub size: u64,
}

impl LargeFile {
    /// A well-formed line of data, which quoted-printable leaves as it is.
    pub fn stand_in(&self) -> String {
        format!("f{}\n", self.id)
    }
}

/// One side of a binary patch.
#[derive(Clone, Copy)]
pub enum Side<'a> {
    Bytes(&'a [u8]),
    Large(&'a LargeFile),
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
pub fn write(old: Side, new: Side) -> Vec<u8> {
    let mut written = b"GIT binary patch\n".to_vec();
    for side in [new, old] {
        match side {
            Side::Large(file) => {
                written.extend(format!("literal {}\n{}", file.size, file.stand_in()).bytes())
            }
            Side::Bytes(content) => {
                written.extend(format!("literal {}\n", content.len()).bytes());
                let keep = |line: &[u8]| written.write_all(line);
                write_data(keep, |data| data.write_all(content)).expect("memory can be written");
            }
        }
        written.push(b'\n');
    }
    written
}

/// Gives `line` each line of the data of a literal block, for the content that `fill` writes.
pub fn write_data(
    line: impl FnMut(&[u8]) -> io::Result<()>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut zlib = ZlibEncoder::new(
        DataLines {
            line,
            rest: Vec::new(),
        },
        Compression::fast(),
    );
    fill(&mut zlib)?;
    let DataLines { mut line, rest } = zlib.finish()?;
    if rest.is_empty() {
        Ok(())
    } else {
        line(&encode_line(&rest))
    }
}

struct DataLines<F> {
    line: F,
    /// Less than a line.
    rest: Vec<u8>,
}

impl<F: FnMut(&[u8]) -> io::Result<()>> Write for DataLines<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.rest.extend_from_slice(bytes);
        let whole = self.rest.len() - self.rest.len() % LENGTHS.len();
        self.rest[..whole]
            .chunks(LENGTHS.len())
            .try_for_each(|bytes| (self.line)(&encode_line(bytes)))?;
        self.rest.drain(..whole);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn encode_line(bytes: &[u8]) -> Vec<u8> {
    let mut line = Vec::with_capacity(2 * LENGTHS.len());
    line.push(LENGTHS[bytes.len() - 1]);
    for group in bytes.chunks(4) {
        let value = u32::from_be_bytes(std::array::from_fn(|index| {
            group.get(index).copied().unwrap_or(0)
        }));
        line.extend(
            (0..5)
                .rev()
                .map(|power| DIGITS[(value / 85u32.pow(power) % 85) as usize]),
        );
    }
    line.push(b'\n');
    line
}
