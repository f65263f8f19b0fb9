//! Base 85, as in the lines of data in git's binary patches.

const DIGITS: &[u8; 85] =
    b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~";
/// A line starts with the letter that says how many bytes it holds.
const LENGTHS: &[u8; 52] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

pub const BYTES_ON_A_LINE: usize = LENGTHS.len();

/// `line` is without its end. `None` if it is damaged.
pub(super) fn decode_line(line: &[u8]) -> Option<Vec<u8>> {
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

/// Encodes up to [`BYTES_ON_A_LINE`] bytes as one line, with its LF.
pub fn encode_line(bytes: &[u8]) -> Vec<u8> {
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
