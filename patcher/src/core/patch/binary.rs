//! A binary file as its difference from another, in git's format, so that a layer need not hold the game's bytes.
//!
//! ```text
//! index 6d1c…e2..90ab…47
//! GIT binary patch
//! delta 21
//! ccmbQ…
//! ```
//!
//! The data is zlib in base 85. Inflated, it has the sizes of both files and then instructions, each of which
//! copies a range of the old file or inserts up to 127 bytes. Git follows it with a second block that leads
//! back. That would hold the replaced bytes of the game, so a layer has none.

use foldhash::HashMap;

use super::base85;
use super::blob_id::blob_id;

/// The shortest run of bytes that is looked for in the old file.
const BLOCK: usize = 16;
const MOST_INDEXED_BLOCKS: usize = 1 << 21;
const LONGEST_COPY: usize = 0xff_ffff;
const LONGEST_INSERT: usize = 0x7f;
/// The largest size of a layer's delta once it is inflated.
const MOST_BYTES: usize = 256 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct BinaryDelta {
    /// Git's ids of the two contents.
    old_id: String,
    new_id: String,
    instructions: Vec<u8>,
}

#[derive(Debug, PartialEq)]
pub enum DeltaFault {
    /// It was made for another file.
    Mismatch,
    Damaged,
}

/// The largest file that a layer's delta may give. A few instructions could otherwise claim any
/// amount of memory.
fn longest_result(old: usize, instructions: usize) -> usize {
    4 * old + instructions + (1 << 20)
}

/// Decodes and inflates the data `lines` of a block, which are without their ends. `None` if they
/// are damaged, or do not give exactly `size` bytes.
pub fn inflate_block<'a>(
    lines: impl IntoIterator<Item = &'a [u8]>,
    size: usize,
) -> Option<Vec<u8>> {
    let mut compressed = Vec::new();
    for line in lines {
        compressed.extend(base85::decode_line(line)?);
    }
    let bytes = miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&compressed, size).ok()?;
    (bytes.len() == size).then_some(bytes)
}

/// Applies a delta that git made. Git does not keep to the bound on a layer's deltas, so the result
/// may be larger. `None` if the delta was not made for a file like `old`.
pub fn apply_git_delta(instructions: &[u8], old: &[u8]) -> Option<Vec<u8>> {
    run_instructions(
        instructions,
        old,
        longest_result(old.len(), instructions.len()) + MOST_BYTES,
    )
}

impl BinaryDelta {
    /// `None` if the files are beyond what the format, or [`BinaryDelta::apply`], takes.
    pub fn between(old: &[u8], new: &[u8]) -> Option<Self> {
        u32::try_from(old.len()).ok()?;
        let instructions = instructions_for(old, new);
        let fits = instructions.len() <= MOST_BYTES
            && new.len() <= longest_result(old.len(), instructions.len());
        fits.then(|| Self {
            old_id: blob_id(old),
            new_id: blob_id(new),
            instructions,
        })
    }

    /// `ids` follow `index ` on their line, and `lines` follow `GIT binary patch`, without their ends.
    pub(super) fn read(ids: &[u8], lines: &[&[u8]]) -> Option<Self> {
        let (old_id, new_id) = str::from_utf8(ids)
            .ok()?
            .split(' ')
            .next()?
            .split_once("..")?;
        let (heading, data) = lines.split_first()?;
        let size = str::from_utf8(heading.strip_prefix(b"delta ")?)
            .ok()?
            .parse()
            .ok()?;
        if size > MOST_BYTES {
            return None;
        }
        let instructions = inflate_block(data.iter().copied(), size)?;
        Some(Self {
            old_id: old_id.to_owned(),
            new_id: new_id.to_owned(),
            instructions,
        })
    }

    pub(super) fn write(&self) -> Vec<u8> {
        let Self {
            old_id,
            new_id,
            instructions,
        } = self;
        let size = instructions.len();
        let mut written =
            format!("index {old_id}..{new_id}\nGIT binary patch\ndelta {size}\n").into_bytes();
        let compressed = miniz_oxide::deflate::compress_to_vec_zlib(instructions, 6);
        written.extend(
            compressed
                .chunks(base85::BYTES_ON_A_LINE)
                .flat_map(base85::encode_line),
        );
        written.push(b'\n');
        written
    }

    pub fn leads_from(&self, old: &[u8], new: &[u8]) -> bool {
        self.old_id == blob_id(old) && self.new_id == blob_id(new)
    }

    pub fn apply(&self, old: &[u8]) -> Result<Vec<u8>, DeltaFault> {
        if blob_id(old) != self.old_id {
            return Err(DeltaFault::Mismatch);
        }
        let longest = longest_result(old.len(), self.instructions.len());
        let new = run_instructions(&self.instructions, old, longest)
            .filter(|new| blob_id(new) == self.new_id);
        new.ok_or(DeltaFault::Damaged)
    }
}

/// Runs a delta's instructions. `None` if they do not fit `old`, or give more than `longest` bytes.
fn run_instructions(instructions: &[u8], old: &[u8], longest: usize) -> Option<Vec<u8>> {
    let mut rest = instructions;
    let (old_size, new_size) = (take_size(&mut rest)?, take_size(&mut rest)?);
    if old_size != old.len() || new_size > longest {
        return None;
    }
    let mut new = Vec::with_capacity(new_size);
    while let Some(&code) = rest.split_off_first() {
        let bytes = if code & 0x80 == 0 {
            rest.split_off(..usize::from(code))?
        } else {
            // Bits 0 to 3 say which bytes of the start follow, and bits 4 to 6 which of the length.
            let mut fields = [0; 7];
            for (bit, field) in fields.iter_mut().enumerate() {
                if code & 1 << bit != 0 {
                    *field = *rest.split_off_first()?;
                }
            }
            let number = |bytes: &[u8]| {
                bytes
                    .iter()
                    .rfold(0, |high, &low| high << 8 | usize::from(low))
            };
            let length = match number(&fields[4..]) {
                0 => 0x10000,
                length => length,
            };
            old.get(number(&fields[..4])..)?.get(..length)?
        };
        if new.len() + bytes.len() > new_size {
            return None;
        }
        new.extend_from_slice(bytes);
    }
    (new.len() == new_size).then_some(new)
}

/// A size has seven bits in each byte, the lowest first. The eighth says that another byte follows.
fn take_size(rest: &mut &[u8]) -> Option<usize> {
    let mut size = 0;
    for shift in (0..usize::BITS - 7).step_by(7) {
        let byte = *rest.split_off_first()?;
        size |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Some(size);
        }
    }
    None
}

fn push_size(instructions: &mut Vec<u8>, mut size: usize) {
    while size >= 0x80 {
        instructions.push(size as u8 | 0x80);
        size >>= 7;
    }
    instructions.push(size as u8);
}

/// Looks up each block of `new` among the evenly spaced blocks of `old`, and widens every match both ways.
fn instructions_for(old: &[u8], new: &[u8]) -> Vec<u8> {
    let spacing = BLOCK.max(old.len() / MOST_INDEXED_BLOCKS);
    let mut starts: HashMap<&[u8; BLOCK], u32> = HashMap::default();
    for start in (0..old.len()).step_by(spacing) {
        if let Some(block) = old[start..].first_chunk() {
            starts.entry(block).or_insert(start as u32);
        }
    }
    let mut instructions = Vec::new();
    push_size(&mut instructions, old.len());
    push_size(&mut instructions, new.len());
    // `new` is written up to `done`, which the last copy paired with `old_done`.
    let (mut at, mut done, mut old_done) = (0, 0, 0);
    while let Some(block) = new[at..].first_chunk::<BLOCK>() {
        // After bytes that were overwritten, the files mostly go on in step.
        let in_step = old_done + at - done;
        let start = match old
            .get(in_step..)
            .is_some_and(|rest| rest.starts_with(block))
        {
            true => Some(in_step),
            false => starts.get(block).map(|&start| start as usize),
        };
        let Some(start) = start else {
            at += 1;
            continue;
        };
        let is_same = |(a, b): &(&u8, &u8)| a == b;
        let before = old[..start]
            .iter()
            .rev()
            .zip(new[done..at].iter().rev())
            .take_while(is_same)
            .count();
        let after = old[start..]
            .iter()
            .zip(&new[at..])
            .take_while(is_same)
            .count();
        push_inserts(&mut instructions, &new[done..at - before]);
        push_copies(&mut instructions, start - before..start + after);
        at += after;
        (done, old_done) = (at, start + after);
    }
    push_inserts(&mut instructions, &new[done..]);
    instructions
}

fn push_inserts(instructions: &mut Vec<u8>, bytes: &[u8]) {
    for piece in bytes.chunks(LONGEST_INSERT) {
        instructions.push(piece.len() as u8);
        instructions.extend_from_slice(piece);
    }
}

fn push_copies(instructions: &mut Vec<u8>, range: std::ops::Range<usize>) {
    for start in range.clone().step_by(LONGEST_COPY) {
        let length = LONGEST_COPY.min(range.end - start);
        let fields = [&start.to_le_bytes()[..4], &length.to_le_bytes()[..3]].concat();
        let present = fields.iter().enumerate().filter(|(_, byte)| **byte != 0);
        instructions.push(present.clone().fold(0x80, |code, (bit, _)| code | 1 << bit));
        instructions.extend(present.map(|(_, byte)| byte));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_edit_of_any_bytes_round_trips_and_holds_little_more_than_the_edit() {
        for seed in crate::seeds::seeds(200) {
            let mut random = fastrand::Rng::with_seed(seed);
            let alphabet = random.u8(1..);
            let old: Vec<u8> = (0..random.usize(..20_000))
                .map(|_| random.u8(..alphabet))
                .collect();
            let (mut new, mut inserted) = (old.clone(), 0);
            for _ in 0..random.usize(..5) {
                let start = random.usize(..=new.len());
                let end = new.len().min(start + random.usize(..300));
                let bytes: Vec<u8> = (0..random.usize(..300)).map(|_| random.u8(..)).collect();
                inserted += bytes.len();
                new.splice(start..end, bytes);
            }
            let delta = BinaryDelta::between(&old, &new).unwrap();
            let written = delta.write();
            let lines: Vec<&[u8]> = written.trim_ascii().split(|&byte| byte == b'\n').collect();
            let read = BinaryDelta::read(&lines[0]["index ".len()..], &lines[2..]).unwrap();
            assert_eq!(read.apply(&old).as_ref(), Ok(&new), "seed {seed}");
            assert!(
                alphabet < 4 || delta.instructions.len() < inserted + 300,
                "seed {seed}"
            );
        }
    }

    #[test]
    fn other_content_damage_and_a_huge_claim_are_refused() {
        let old: Vec<u8> = (0..=255).collect();
        let delta = BinaryDelta::between(&old, &[&old[..], b"more"].concat()).unwrap();
        assert_eq!(delta.apply(&old[1..]), Err(DeltaFault::Mismatch));
        for at in 0..delta.instructions.len() {
            let mut damaged = delta.clone();
            damaged.instructions[at] ^= 0x11;
            assert_eq!(damaged.apply(&old), Err(DeltaFault::Damaged), "byte {at}");
        }
        let mut claim = Vec::new();
        push_size(&mut claim, old.len());
        push_size(&mut claim, 1 << 50);
        assert_eq!(
            run_instructions(&claim, &old, longest_result(old.len(), claim.len())),
            None
        );
    }
}
