//! Applies and writes binary patches as git exchanges them, with a block for each direction.

use std::io::{self, Write};

use diffy::binary::{BinaryBlock, BinaryBlockKind, BinaryPatch};
use diffy::patch_set::{ParseOptions, PatchSet};
use flate2::Compression;
use flate2::write::ZlibEncoder;

use crate::core::patch::base85::{BYTES_ON_A_LINE, encode_line};
use crate::core::patch::{apply_git_delta, inflate_block};
use crate::core::text;

#[derive(Debug, PartialEq)]
pub enum BinaryRefusal {
    Damaged,
    /// The patch was made for other content.
    Mismatch,
}

/// A file too large to load. Its patch is written with [`LargeFile::stand_in`] in place of the data,
/// which the export streams in later.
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

/// The content of a file before or after a binary patch.
#[derive(Clone, Copy)]
pub enum BinaryContent<'a> {
    Bytes(&'a [u8]),
    Large(&'a LargeFile),
}

/// Returns what the patch makes of `original`. `body` starts at the line `GIT binary patch`.
pub fn apply(body: &[u8], original: &[u8], is_reversed: bool) -> Result<Vec<u8>, BinaryRefusal> {
    let diff = [b"diff --git a/file b/file\nindex 1..2 100644\n", body].concat();
    let file = PatchSet::parse_bytes(&diff, ParseOptions::gitdiff())
        .next()
        .and_then(Result::ok);
    let Some(BinaryPatch::Full { forward, reverse }) =
        file.as_ref().and_then(|file| file.patch().as_binary())
    else {
        return Err(BinaryRefusal::Damaged);
    };
    let (forward, reverse) = if is_reversed {
        (reverse, forward)
    } else {
        (forward, reverse)
    };
    let patched = apply_block(forward, original)?;
    // A literal block applies to anything, so only the reverse block shows what it was made for.
    if apply_block(reverse, &patched)? != original {
        return Err(BinaryRefusal::Mismatch);
    }
    Ok(patched)
}

/// diffy only parses the patch. Its own `apply` never returns from a block that was cut short, and
/// inflates one past its stated size.
fn apply_block(block: &BinaryBlock, old: &[u8]) -> Result<Vec<u8>, BinaryRefusal> {
    let lines = text::lines(block.data.data)
        .into_iter()
        .map(<[u8]>::trim_ascii_end);
    let data = usize::try_from(block.data.size)
        .ok()
        .and_then(|size| inflate_block(lines, size))
        .ok_or(BinaryRefusal::Damaged)?;
    match block.kind {
        BinaryBlockKind::Literal => Ok(data),
        BinaryBlockKind::Delta => apply_git_delta(&data, old).ok_or(BinaryRefusal::Mismatch),
    }
}

/// Returns the lines from `GIT binary patch` on, with a literal block for each direction.
pub fn write(old: BinaryContent, new: BinaryContent) -> Vec<u8> {
    let mut written = b"GIT binary patch\n".to_vec();
    for side in [new, old] {
        match side {
            BinaryContent::Large(file) => {
                written.extend(format!("literal {}\n{}", file.size, file.stand_in()).bytes())
            }
            BinaryContent::Bytes(content) => {
                written.extend(format!("literal {}\n", content.len()).bytes());
                let keep = |line: &[u8]| written.write_all(line);
                write_data(keep, |data| data.write_all(content)).expect("memory can be written");
            }
        }
        written.push(b'\n');
    }
    written
}

/// Compresses the content that `fill` writes, and calls `line` with each line of base 85.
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
    /// The bytes that do not fill a line yet.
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
