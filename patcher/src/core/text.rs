//! Text as it is compared (no BOM, LF line ends) beside what it takes to write it back unchanged.

use std::borrow::Cow;

use super::diff;

pub const BOM: &[u8] = b"\xef\xbb\xbf";

/// How the settings say that a file is to be read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TextRule {
    /// UTF-16 when it has that BOM, else its bytes as they are.
    Auto,
    /// Byte for byte: the BOM and the CRs are content.
    Exact,
    /// This encoding, unless a BOM says otherwise.
    Legacy(&'static encoding_rs::Encoding),
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
enum Encoding {
    #[default]
    Bytes,
    Utf16 {
        big_endian: bool,
    },
    Legacy(&'static encoding_rs::Encoding),
}

/// A file's encoding and BOM.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Form {
    encoding: Encoding,
    /// Careless tools stack several.
    boms: usize,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Text {
    pub form: Form,
    /// UTF-8 unless the file held other bytes in no declared encoding.
    pub body: Vec<u8>,
    /// For each line, how many CRs stand before its LF.
    pub crs: Vec<u32>,
    /// Where each line of `body` ends, so that it is split only once.
    ends: Vec<u32>,
}

/// The text holds a character that the named encoding lacks.
#[derive(Debug, PartialEq)]
pub struct Unencodable {
    pub encoding: &'static str,
    pub line: usize,
}

/// Splits after each LF, and nowhere else.
pub fn lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines = Vec::with_capacity(likely_lines(text));
    for_each_line(text, |line| lines.push(line));
    lines
}

fn likely_lines(text: &[u8]) -> usize {
    text.len() / 24 + 1
}

/// [`lines`], without the list.
pub fn for_each_line<'a>(text: &'a [u8], mut take: impl FnMut(&'a [u8])) {
    let mut start = 0;
    // Lines are short, so one search for each would cost more than marking every LF of a block at once.
    for (index, block) in text.as_chunks::<64>().0.iter().enumerate() {
        let mut line_feeds = line_feed_bits(block);
        while line_feeds != 0 {
            let end = 64 * index + line_feeds.trailing_zeros() as usize + 1;
            take(&text[start..end]);
            (start, line_feeds) = (end, line_feeds & (line_feeds - 1));
        }
    }
    text[start..]
        .split_inclusive(|&byte| byte == b'\n')
        .for_each(take);
}

fn line_feed_bits(block: &[u8; 64]) -> u64 {
    /// Multiplying by this gathers the low bits of a word's eight bytes in its top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let flags = block.map(|byte| u8::from(byte == b'\n'));
    let words = flags
        .as_chunks::<8>()
        .0
        .iter()
        .map(|word| u64::from_le_bytes(*word).wrapping_mul(GATHER) >> 56);
    words.rfold(0, |bits, word| bits << 8 | word)
}

/// Appends lines, first ending a last line that has stopped being the last.
pub fn push_lines(body: &mut Vec<u8>, lines: &[&[u8]]) {
    for line in lines {
        if body.last().is_some_and(|&byte| byte != b'\n') {
            body.push(b'\n');
        }
        body.extend_from_slice(line);
    }
}

/// Where each line starts, and where the last one ends.
pub fn starts_of(lines: &[&[u8]]) -> Vec<usize> {
    let ends = lines.iter().scan(0, |end, line| {
        *end += line.len();
        Some(*end)
    });
    std::iter::once(0).chain(ends).collect()
}

/// A line with no white space but its end.
pub fn squeezed(line: &[u8]) -> Vec<u8> {
    line.iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .chain([b'\n'])
        .collect()
}

/// Neither blank nor only punctuation.
pub fn is_significant(line: &[u8]) -> bool {
    // From the end, since a line starts with its indentation.
    line.iter()
        .rev()
        .any(|byte| byte.is_ascii_alphanumeric() || !byte.is_ascii())
}

pub fn has_utf16_bom(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xff\xfe") || bytes.starts_with(b"\xfe\xff")
}

/// Whether [`Text::decode`] takes the bytes, by any rule.
pub fn is_text(bytes: &[u8]) -> bool {
    if has_utf16_bom(bytes) {
        from_utf16(bytes).is_some()
    } else {
        memchr::memchr(0, bytes).is_none()
    }
}

/// Whether two texts are the same apart from their UTF-8 BOMs and line ends, without decoding them.
/// `None` where that depends on their encodings, as when they first differ in a byte that is not ASCII.
pub fn read_alike(ours: &[u8], theirs: &[u8]) -> Option<bool> {
    if has_utf16_bom(ours) || has_utf16_bom(theirs) {
        return None;
    }
    let [(mut ours, our_boms), (mut theirs, their_boms)] = [ours, theirs].map(trim_boms);
    // A BOM overrides the encoding that the settings give.
    let may_differ_in_encoding = (our_boms == 0) != (their_boms == 0) && !ours.is_ascii();
    loop {
        let same = common_prefix(ours, theirs);
        let at_line_end = |rest: &[u8]| {
            let crs = rest.iter().take_while(|&&byte| byte == b'\r').count();
            (rest.get(crs) == Some(&b'\n')).then_some(crs + 1)
        };
        (ours, theirs) = (&ours[same..], &theirs[same..]);
        match at_line_end(ours).zip(at_line_end(theirs)) {
            Some((our_end, their_end)) => (ours, theirs) = (&ours[our_end..], &theirs[their_end..]),
            None if ours.is_empty() && theirs.is_empty() => {
                return (!may_differ_in_encoding).then_some(true);
            }
            None => {
                let is_plain = |rest: &[u8]| rest.first().is_none_or(|byte| matches!(byte, 1..128));
                return (is_plain(ours) && is_plain(theirs)).then_some(false);
            }
        }
    }
}

fn common_prefix(one: &[u8], other: &[u8]) -> usize {
    let blocks = one
        .as_chunks::<16>()
        .0
        .iter()
        .zip(other.as_chunks::<16>().0);
    let start = 16 * blocks.take_while(|(one, other)| one == other).count();
    let bytes = one[start..].iter().zip(&other[start..]);
    start + bytes.take_while(|(one, other)| one == other).count()
}

/// A line without its LF, and without the CRs before that.
pub fn without_end(line: &[u8]) -> &[u8] {
    trim_crs(line.strip_suffix(b"\n").unwrap_or(line)).0
}

/// Whether its lines end as on the classic Mac OS.
pub fn has_only_crs(text: &[u8]) -> bool {
    !text.contains(&b'\n') && text.contains(&b'\r')
}

pub fn swapped(text: &[u8], old: u8, new: u8) -> Vec<u8> {
    text.iter()
        .map(|&byte| if byte == old { new } else { byte })
        .collect()
}

/// Splits off the CRs at the end of `text`.
pub fn trim_crs(text: &[u8]) -> (&[u8], usize) {
    let crs = text.iter().rev().take_while(|&&byte| byte == b'\r').count();
    (&text[..text.len() - crs], crs)
}

/// Strips UTF-8 BOMs and counts them.
pub fn trim_boms(mut text: &[u8]) -> (&[u8], usize) {
    let mut boms = 0;
    while let Some(rest) = text.strip_prefix(BOM) {
        (text, boms) = (rest, boms + 1);
    }
    (text, boms)
}

/// UTF-8, with its BOM, from well-formed UTF-16 that has one.
pub fn from_utf16(bytes: &[u8]) -> Option<Vec<u8>> {
    let (encoding, _) = encoding_rs::Encoding::for_bom(bytes).filter(|_| has_utf16_bom(bytes))?;
    let text = encoding.decode_without_bom_handling_and_without_replacement(bytes)?;
    // UTF-32 starts with the same BOM, and decodes to text full of NULs.
    (!text.contains('\0')).then(|| text.into_owned().into_bytes())
}

impl Text {
    /// `None` when the bytes are binary.
    pub fn decode(bytes: &[u8], rule: TextRule) -> Option<Self> {
        if let Some(utf8) = from_utf16(bytes) {
            let encoding = Encoding::Utf16 {
                big_endian: bytes[0] == 0xfe,
            };
            return Some(if rule == TextRule::Exact {
                Self::verbatim(bytes)
            } else {
                Self::normalised(&utf8, encoding)
            });
        }
        // Read as bytes, malformed UTF-16 could become well formed when its line ends change.
        if has_utf16_bom(bytes) || memchr::memchr(0, bytes).is_some() {
            return None;
        }
        Some(match rule {
            TextRule::Exact => Self::verbatim(bytes),
            TextRule::Legacy(encoding) if !bytes.starts_with(BOM) => {
                let (utf8, _) = encoding.decode_without_bom_handling(bytes);
                // Some codes share a character with another; such a file is only safe as bytes.
                if encoding.encode(&utf8).0 == bytes {
                    Self::normalised(utf8.as_bytes(), Encoding::Legacy(encoding))
                } else {
                    Self::normalised(bytes, Encoding::Bytes)
                }
            }
            _ => Self::normalised(bytes, Encoding::Bytes),
        })
    }

    /// `crs` has a number for each line of `body`.
    pub fn new(form: Form, body: Vec<u8>, crs: Vec<u32>) -> Self {
        let (mut ends, mut end) = (Vec::with_capacity(crs.len()), 0);
        for_each_line(&body, |line| {
            end += line.len() as u32;
            ends.push(end);
        });
        Self {
            form,
            body,
            crs,
            ends,
        }
    }

    fn verbatim(bytes: &[u8]) -> Self {
        let mut text = Self::new(Form::default(), bytes.to_vec(), Vec::new());
        text.crs = vec![0; text.ends.len()];
        text
    }

    fn normalised(text: &[u8], encoding: Encoding) -> Self {
        let (text, boms) = trim_boms(text);
        let form = Form { encoding, boms };
        if memchr::memchr(b'\r', text).is_none() {
            return Self {
                form,
                ..Self::verbatim(text)
            };
        }
        let mut body = Vec::with_capacity(text.len());
        let [mut crs, mut ends] = [(); 2].map(|()| Vec::with_capacity(likely_lines(text)));
        for_each_line(text, |line| {
            match line.strip_suffix(b"\n").map(trim_crs) {
                Some((content, count)) => {
                    body.extend_from_slice(content);
                    body.push(b'\n');
                    crs.push(count as u32);
                }
                None => {
                    body.extend_from_slice(line);
                    // Should this line ever get an end, it gets its neighbour's.
                    crs.push(crs.last().copied().unwrap_or(0));
                }
            }
            ends.push(body.len() as u32);
        });
        Self {
            form,
            body,
            crs,
            ends,
        }
    }

    /// Where each line lies in `body`.
    pub fn line_ranges(&self) -> impl ExactSizeIterator<Item = std::ops::Range<usize>> {
        let mut start = 0;
        (self.ends.iter())
            .map(move |&end| std::mem::replace(&mut start, end as usize)..end as usize)
    }

    pub fn lines(&self) -> Vec<&[u8]> {
        self.line_ranges().map(|range| &self.body[range]).collect()
    }

    pub fn encode(&self) -> Result<Vec<u8>, Unencodable> {
        self.form.encode(&self.lines(), self.crs.iter().copied())
    }

    /// `body` in this text's style: kept lines keep their ends, and new ones follow [`inherited_end`].
    pub fn with_body(&self, body: Vec<u8>) -> Self {
        let mut crs = Vec::new();
        let mut kept_from = 0;
        for change in diff::between(&self.lines(), &lines(&body)) {
            crs.extend(&self.crs[kept_from..change.old.start]);
            crs.extend(
                (0..change.new.len())
                    .map(|nth| inherited_end(|at| self.crs.get(at).copied(), &change.old, nth)),
            );
            kept_from = change.old.end;
        }
        crs.extend(&self.crs[kept_from..]);
        Self::new(self.form, body, crs)
    }
}

impl Form {
    /// The file that holds `lines`, with so many CRs before the LF of each.
    pub fn encode(
        self,
        lines: &[&[u8]],
        crs: impl Iterator<Item = u32>,
    ) -> Result<Vec<u8>, Unencodable> {
        let mut bytes = BOM.repeat(self.boms);
        bytes.reserve(lines.iter().map(|line| line.len() + 1).sum());
        for (line, crs) in lines.iter().zip(crs) {
            bytes.extend_from_slice(line);
            if crs > 0 && bytes.pop_if(|last| *last == b'\n').is_some() {
                (0..crs).for_each(|_| bytes.push(b'\r'));
                bytes.push(b'\n');
            }
        }
        if self.encoding == Encoding::Bytes {
            return Ok(bytes);
        }
        self.encoding.encode(&bytes).ok_or_else(|| Unencodable {
            encoding: self.encoding.name(),
            line: 1 + self::lines(&bytes)
                .iter()
                .take_while(|line| self.encoding.encode(line).is_some())
                .count(),
        })
    }
}

/// The end of the `nth` line that replaces the lines `old`: that of the line it replaces, else of the one before.
pub fn inherited_end(
    end_of: impl Fn(usize) -> Option<u32>,
    old: &std::ops::Range<usize>,
    nth: usize,
) -> u32 {
    end_of((old.start + nth).min(old.end.saturating_sub(1))).unwrap_or(0)
}

impl Encoding {
    fn name(self) -> &'static str {
        match self {
            Self::Bytes => "UTF-8",
            Self::Utf16 { .. } => "UTF-16",
            Self::Legacy(encoding) => encoding.name(),
        }
    }

    fn encode(self, utf8: &[u8]) -> Option<Vec<u8>> {
        let text = std::str::from_utf8(utf8).ok()?;
        match self {
            Self::Bytes => Some(utf8.to_vec()),
            // encoding_rs has no UTF-16 encoder.
            Self::Utf16 { big_endian } => {
                let order = if big_endian {
                    u16::to_be_bytes
                } else {
                    u16::to_le_bytes
                };
                Some(text.encode_utf16().flat_map(order).collect())
            }
            Self::Legacy(encoding) => {
                let (bytes, _, unmappable) = encoding.encode(text);
                let faithful =
                    !unmappable && encoding.decode_without_bom_handling(&bytes).0 == text;
                faithful.then(|| Cow::into_owned(bytes))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_is_written_back_unchanged() {
        let sjis = TextRule::Legacy(encoding_rs::SHIFT_JIS);
        let cases: [(&[u8], TextRule, &[u8]); 7] = [
            (
                b"\xef\xbb\xbf\xef\xbb\xbfa\r\r\nb\nc\r",
                TextRule::Auto,
                b"a\nb\nc\r",
            ),
            (b"\xff\xfea\0\r\0\n\0", TextRule::Auto, b"a\n"),
            (b"\xfe\xff\0a\0\n", TextRule::Auto, b"a\n"),
            (b"\xef\xbb\xbfa\r\n", TextRule::Exact, b"\xef\xbb\xbfa\r\n"),
            (b"\x93\xfa\r\n", sjis, "日\n".as_bytes()),
            // This code decodes to a character that encodes to another code.
            (b"\xed\x40\n", sjis, b"\xed\x40\n"),
            (b"gr\xf6\xdfe\n", TextRule::Auto, b"gr\xf6\xdfe\n"),
        ];
        for (bytes, rule, body) in cases {
            let text = Text::decode(bytes, rule).unwrap();
            assert_eq!(text.body, body);
            assert_eq!(text.encode().unwrap(), bytes);
        }
    }

    #[test]
    fn lines_end_at_each_lf_wherever_it_lies() {
        for seed in crate::seeds::seeds(500) {
            let mut random = fastrand::Rng::with_seed(seed);
            let text: Vec<u8> = (0..random.usize(..300))
                .map(|_| b"\n\n\r\x8a\x0bab"[random.usize(..7)])
                .collect();
            assert_eq!(
                lines(&text),
                text.split_inclusive(|&byte| byte == b'\n')
                    .collect::<Vec<_>>(),
                "seed {seed}"
            );
        }
    }

    #[test]
    fn a_comparison_without_decoding_agrees_with_decoding() {
        const PARTS: [&[u8]; 8] = [
            b"\n",
            b"\r\n",
            b"\r",
            BOM,
            b"a",
            b"the same long line",
            b"\xe9",
            b"\xc3\xa9",
        ];
        let mut answers = [0; 2];
        for seed in crate::seeds::seeds(20_000) {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut parts: Vec<_> = (0..1 + random.usize(..5))
                .map(|_| PARTS[random.usize(..8)])
                .collect();
            let (ours, at) = (parts.concat(), random.usize(..parts.len()));
            parts[at] = [PARTS[random.usize(..8)], b""][usize::from(random.u8(..4) == 0)];
            let theirs = parts.concat();
            let Some(answer) = read_alike(&ours, &theirs) else {
                continue;
            };
            answers[usize::from(answer)] += 1;
            for rule in [TextRule::Auto, TextRule::Legacy(encoding_rs::WINDOWS_1252)] {
                let [our_body, their_body] =
                    [&ours, &theirs].map(|bytes| Text::decode(bytes, rule).unwrap().body);
                assert_eq!(answer, our_body == their_body, "seed {seed}");
            }
        }
        assert!(answers.iter().all(|&times| times > 1000), "{answers:?}");
    }

    #[test]
    fn nuls_utf32_and_malformed_utf16_are_binary() {
        assert_eq!(Text::decode(b"\xff\xfea\r\n", TextRule::Auto), None);
        assert_eq!(Text::decode(b"a\0b", TextRule::Auto), None);
        assert_eq!(Text::decode(b"\xff\xfe\0\0a\0\0\0", TextRule::Auto), None);
    }

    #[test]
    fn a_character_that_the_encoding_lacks_names_its_line() {
        let text = Text::decode(b"a\n", TextRule::Legacy(encoding_rs::WINDOWS_1252)).unwrap();
        let error = text.with_body("a\n日\n".into()).encode().unwrap_err();
        assert_eq!(
            error,
            Unencodable {
                encoding: "windows-1252",
                line: 2
            }
        );
    }

    #[test]
    fn new_lines_take_the_end_of_the_line_replaced_or_before() {
        let text = Text::decode(b"a\nb\r\nc\n", TextRule::Auto).unwrap();
        let edited = text.with_body(b"first\na\nx\ny\nc\nlast\n".to_vec());
        assert_eq!(edited.encode().unwrap(), b"first\na\nx\r\ny\r\nc\nlast\n");
    }
}
