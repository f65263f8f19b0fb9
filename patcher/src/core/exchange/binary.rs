//! Git's binary patches: diffy reads and applies them, and they are written here.

use std::io::{
    Read, Write, {self},
};

use crate::core::patch::base85::{BYTES_ON_A_LINE, decode_line, encode_line};
use diffy::binary::{BinaryBlock, BinaryPatch};
use diffy::patch_set::{ParseOptions, PatchSet};
use flate2::Compression;
use flate2::bufread::ZlibDecoder;
use flate2::write::ZlibEncoder;

#[derive(Debug, PartialEq)]
pub enum BinaryRefusal {
    Damaged,
    /// It was made for other content.
    Mismatch,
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
        let whole = self.rest.len() - self.rest.len() % BYTES_ON_A_LINE;
        self.rest[..whole]
            .chunks(BYTES_ON_A_LINE)
            .try_for_each(|bytes| (self.line)(&encode_line(bytes)))?;
        self.rest.drain(..whole);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
