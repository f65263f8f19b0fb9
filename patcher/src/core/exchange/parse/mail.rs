//! Reads a patch file with its description: an mbox, one mail, or a diff below some text.
//!
//! `mail-parser` finds a mail's parts and charset, and decodes its headers. The diffs are taken from
//! the parts' raw bytes, because `mail-parser` converts text to UTF-8 and a diff has to stay exact.

use std::borrow::Cow;

use encoding_rs::Encoding;
use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{HeaderName, HeaderValue, MessageParser, MessagePart, MimeHeaders};

use super::UNREADABLE;
use super::diffs::{self, DiffBody, FileDiff};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::exchange::description::{self, LAYER_HEADER, decode_text};
use crate::core::layer_info::{LayerInfo, MailForm};
use crate::core::patch::decode_file;
use crate::core::text;

/// One change to several files.
#[derive(Clone, Debug, Default)]
pub struct Message {
    /// Where it starts in its file, counted from 1.
    pub line: usize,
    /// The name of the layer that it was exported from.
    pub layer: Option<String>,
    pub info: LayerInfo,
    pub diffs: Vec<FileDiff>,
    /// The body is base64 or quoted-printable, so the diffs' line numbers are not those of the file.
    pub is_encoded: bool,
    /// Warnings about changes that the patch mentions but does not hold.
    pub warnings: Vec<Diagnostic>,
    /// The bracket before its subject that holds `PATCH`, without the brackets.
    pub tag: Option<String>,
}

/// Splits a file into its messages, and reads each. `file` names it in diagnostics.
pub fn messages(file: &str, bytes: &[u8]) -> Result<Vec<Message>> {
    let decoded = decode_file(bytes);
    let lines = text::lines(&decoded);
    let has_bom = Encoding::for_bom(bytes).is_some();
    let mut starts: Vec<usize> = (1..lines.len())
        .filter(|&index| {
            opens_mail(&lines[index..])
                || opens_changeset(lines[index]) && opens_changeset(lines[0])
        })
        .collect();
    starts.insert(0, 0);
    starts.push(lines.len());
    let ranges = starts
        .windows(2)
        .filter(|range| lines[range[0]..range[1]].iter().any(|line| !is_blank(line)));
    ranges
        .map(|range| message(file, &lines[range[0]..range[1]], range[0], has_bom))
        .collect()
}

fn is_blank(line: &[u8]) -> bool {
    line.trim_ascii().is_empty()
}

/// An mbox's `From SENDER DATE` line, with a header below it.
fn opens_mail(lines: &[&[u8]]) -> bool {
    let is_time = |part: &[u8]| matches!(part, [b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9', b':']);
    matches!(lines, [first, second, ..] if first.starts_with(b"From ") && first.windows(5).any(is_time) && key(second).is_some())
}

fn opens_changeset(line: &[u8]) -> bool {
    line.trim_ascii_end() == b"# HG changeset patch"
}

/// The name of the header on this line, in lower case.
fn key(line: &[u8]) -> Option<String> {
    let name = &line[..memchr::memchr(b':', line)?];
    let is_name = !name.is_empty()
        && name
            .iter()
            .all(|&byte| byte.is_ascii_alphanumeric() || byte == b'-');
    is_name
        .then(|| String::from_utf8_lossy(name).to_lowercase())
        .filter(|name| name != "index")
}

/// How many of `lines` are headers that describe a patch, as a mail's or Debian's do.
fn header_length(lines: &[&[u8]]) -> usize {
    let continues = |line: &[u8]| b" \t".contains(&line[0]) && !is_blank(line);
    let length = lines
        .iter()
        .take_while(|line| key(line).is_some() || continues(line))
        .count();
    let describes = |line: &&[u8]| {
        key(line).is_some_and(|key| ["subject", "from", "author", "description"].contains(&&*key))
    };
    if lines[..length].iter().any(describes) {
        length
    } else {
        0
    }
}

/// The bytes of a message's body, or of one of its MIME parts.
struct Part<'a> {
    /// `None` for a patch without headers.
    mime: Option<&'a MessagePart<'a>>,
    bytes: &'a [u8],
    /// How many lines of the file stand above `bytes`.
    offset: usize,
}

/// Reads the message in `lines`, which start after `offset` lines of `file`. If the file `has_bom`,
/// an editor has converted it, and the charset that it declares no longer holds.
fn message(file: &str, lines: &[&[u8]], offset: usize, has_bom: bool) -> Result<Message> {
    let blank = lines.iter().take_while(|line| is_blank(line)).count();
    // Above the headers may stand an mbox's `From` line in whatever state, or `commit ID`.
    let first = anstream::adapter::strip_str(&String::from_utf8_lossy(lines[blank])).to_string();
    let is_opening = matches!(first.split_whitespace().next(), Some("From" | "commit"));
    let has_opening = opens_mail(lines) || is_opening && header_length(&lines[blank + 1..]) > 0;
    let skipped = blank + usize::from(has_opening);
    let (headers, body) = lines[skipped..].split_at(header_length(&lines[skipped..]));
    let (changeset, body) = body.split_at(changeset_length(body));
    let mail_offset = offset + skipped;
    let changeset_offset = mail_offset + headers.len();

    let raw = lines[skipped..].concat();
    let mail = if headers.is_empty() {
        None
    } else {
        MessageParser::default().parse(&raw)
    };
    let mime_parts = mail.as_ref().map_or(&[][..], |mail| &mail.parts);
    let body = body.concat();
    let parts = match mime_parts {
        [] | [_] => vec![Part {
            mime: mime_parts.first(),
            bytes: &body,
            offset: changeset_offset + changeset.len(),
        }],
        several => parts_of_multipart(several, &raw, mail_offset),
    };

    let mut message = Message {
        line: offset + 1,
        ..Message::default()
    };
    let charset = if has_bom {
        None
    } else {
        parts.first().and_then(Part::charset)
    };
    let mut remarks = message.read_headers(&decode_text(
        &headers.concat(),
        charset,
        file,
        mail_offset + 1,
    )?);
    for line in decode_text(&changeset.concat(), charset, file, changeset_offset + 1)?.lines() {
        message.read_changeset_line(line);
    }
    // A cover letter may quote a diff between two versions of the series.
    if message.is_cover_letter() {
        return Ok(message);
    }

    // The first part's text above its diffs, and how many of its last lines may be a diffstat.
    let mut preamble = String::new();
    let mut doubtful_lines = 0;
    for (index, part) in parts.iter().enumerate() {
        let bytes = part.without_transfer_encoding().ok_or_else(|| {
            UNREADABLE
                .error(
                    "the body of this mail cannot be decoded with the transfer encoding that \
                     its header specifies",
                )
                .at(file, message.line)
                .help("save the original mail again, without changing it")
        })?;
        let is_encoded = matches!(bytes, Cow::Owned(_));
        message.is_encoded |= is_encoded;
        let split = diffs::split(file, &bytes, part.offset)?;
        if index == 0 {
            // An editor cannot have converted what the transfer encoding hid from it.
            let charset = if is_encoded { part.charset() } else { charset };
            preamble = decode_text(&split.preamble, charset, file, part.offset + 1)?;
            doubtful_lines = text::lines(&split.preamble[split.certain_message..]).len();
        }
        message.diffs.extend(split.diffs);
        message.warnings.extend(split.warnings);
    }
    if opens_mail(lines) {
        message.info.mail = message.form(&first, &preamble, lines);
    }

    // Whoever mails another's patch repeats that author's headers at the top of the body.
    let lines = text::lines(preamble.trim_start_matches('\n').as_bytes());
    let (repeated, prose) = lines.split_at(header_length(&lines));
    remarks += &message.read_headers(&String::from_utf8_lossy(&repeated.concat()));
    let is_prose = |line: &&&[u8]| line.trim_ascii_end() != b"---" && !opens_diff(line);
    let certain = prose.len().saturating_sub(doubtful_lines);
    let length = certain + prose[certain..].iter().take_while(is_prose).count();
    let prose = String::from_utf8_lossy(&prose[..length].concat()).into_owned();
    description::add_text(
        &mut message.info,
        &format!("{remarks}\n{}", prose.trim_start_matches('\n')),
    );
    Ok(message)
}

/// How many of `lines` are the `# ` header of `hg export`.
fn changeset_length(lines: &[&[u8]]) -> usize {
    if !lines.first().is_some_and(|line| opens_changeset(line)) {
        return 0;
    }
    lines
        .iter()
        .take_while(|line| line.starts_with(b"# "))
        .count()
}

/// The parts that may hold a description or diffs. The mail `raw` starts after `offset` lines.
fn parts_of_multipart<'a>(all: &'a [MessagePart], raw: &'a [u8], offset: usize) -> Vec<Part<'a>> {
    let leaves = all
        .iter()
        .filter(|part| !part.is_multipart() && !part.is_content_type("text", "html"));
    let parts = leaves.map(|part| {
        let range = part.offset_body as usize..part.offset_end as usize;
        let above = raw.get(..range.start).unwrap_or_default();
        Part {
            mime: Some(part),
            bytes: raw.get(range).unwrap_or_default(),
            offset: offset + memchr::memchr_iter(b'\n', above).count(),
        }
    });
    parts.collect()
}

/// A line that `diff` or quilt puts above a file's `---` line.
fn opens_diff(line: &[u8]) -> bool {
    line.starts_with(b"Index: ") || line.starts_with(b"diff -")
}

impl<'a> Part<'a> {
    fn charset(&self) -> Option<&'a str> {
        self.mime?.content_type()?.attribute("charset")
    }

    /// Decodes base64 or quoted-printable, and leaves the charset alone. `None` if that fails.
    fn without_transfer_encoding(&self) -> Option<Cow<'a, [u8]>> {
        let encoding = self.mime.and_then(|part| part.content_transfer_encoding());
        match encoding.map(str::to_lowercase).as_deref() {
            Some("base64") => base64_decode(self.bytes).map(Cow::Owned),
            Some("quoted-printable") => {
                // A CR that belongs to the text is written `=0D`; the others end the mail's own lines.
                let mut bytes = self.bytes.to_vec();
                bytes.retain(|&byte| byte != b'\r');
                quoted_printable_decode(&bytes).map(Cow::Owned)
            }
            _ => Some(Cow::Borrowed(self.bytes)),
        }
    }
}

impl Message {
    fn is_cover_letter(&self) -> bool {
        let numbers = self
            .tag
            .iter()
            .flat_map(|tag| tag.split_whitespace())
            .filter_map(|word| word.split_once('/'));
        numbers
            .into_iter()
            .any(|(number, _)| number.parse() == Ok(0_u32))
    }

    fn read_changeset_line(&mut self, line: &str) {
        if let Some(user) = line.strip_prefix("# User ") {
            self.info.author = Some(user.trim().to_owned());
        } else if let Some((seconds, west)) = line
            .strip_prefix("# Date ")
            .and_then(|date| date.trim().split_once(' '))
        {
            let time = seconds.parse().ok().zip(
                west.parse::<i32>()
                    .ok()
                    .filter(|west| west.unsigned_abs() < 86_400),
            );
            self.info.date =
                time.and_then(|(seconds, west)| description::date_of((seconds, -west / 60)));
        }
    }

    /// If `git format-patch` wrote the mail, returns what an export needs to write it the same way.
    fn form(&self, first: &str, preamble: &str, lines: &[&[u8]]) -> Option<MailForm> {
        let commit = first.split(' ').nth(1).filter(|id| {
            id.len() >= 40
                && id.bytes().all(|byte| byte.is_ascii_hexdigit())
                && self.layer.is_none()
        })?;
        let mut last = lines
            .iter()
            .rev()
            .filter(|line| !is_blank(line))
            .map(|line| String::from_utf8_lossy(line.trim_ascii_end()));
        let signature = match (last.next(), last.next().as_deref()) {
            (signature, Some("--")) => signature,
            _ => None,
        };
        Some(MailForm {
            commit: commit.to_owned(),
            tag: self.tag.clone(),
            id_length: self
                .diffs
                .iter()
                .find(|diff| matches!(diff.body, DiffBody::Hunks { .. }))
                .and_then(|diff| diff.new.id.as_ref())
                .map_or(7, String::len),
            stat: preamble.lines().any(|line| line.trim_end() == "---"),
            signature: signature.map(Cow::into_owned),
        })
    }

    /// Takes the subject, author, date and layer from a block of headers. Returns the text of the
    /// Debian headers that belong in the notes.
    fn read_headers(&mut self, block: &str) -> String {
        let block = format!("{}\n\n", block.replace("\r\n", "\n").trim_end_matches('\n'));
        let parser = MessageParser::new()
            .header_text(HeaderName::Subject)
            .header_text(LAYER_HEADER)
            .header_address(HeaderName::From)
            .header_address("Author");
        let mail = parser.parse_headers(&block);
        let mut remarks = String::new();
        for header in mail.iter().flat_map(|mail| mail.headers()) {
            let key = header.name().to_lowercase();
            let from = |start: u32| block.get(start as usize..header.offset_end as usize);
            let value = from(header.offset_start).unwrap_or_default().trim();
            match &*key {
                "subject" => {
                    let parts = header.value.as_text().map(split_tags);
                    if let Some((Some(tag), _)) = parts {
                        self.tag = Some(tag.to_owned());
                    }
                    self.info.summary = parts.map(|(_, summary)| summary.to_owned());
                }
                "from" | "author" => self.info.author = author(&header.value),
                "date" | "last-update" => self.info.date = Some(description::stored_date(value)),
                "description" => {
                    let mut lines = value
                        .lines()
                        .map(|line| line.strip_prefix(' ').unwrap_or(line));
                    self.info.summary = lines.next().map(str::to_owned);
                    remarks
                        .extend(lines.flat_map(|line| [if line == "." { "" } else { line }, "\n"]));
                }
                _ if key.eq_ignore_ascii_case(LAYER_HEADER) => {
                    self.layer = header.value.as_text().map(str::to_owned)
                }
                _ if key.starts_with("bug")
                    || ["origin", "forwarded", "applied-upstream"].contains(&&*key) =>
                {
                    remarks += from(header.offset_field).unwrap_or_default();
                }
                _ => {}
            }
        }
        remarks
    }
}

fn author(header: &HeaderValue) -> Option<String> {
    let sender = header.as_address()?.first()?;
    description::author(
        sender.name().unwrap_or_default(),
        sender.address().unwrap_or_default(),
    )
}

/// Splits `[list] [PATCH 1/2] Summary` into `PATCH 1/2` and the summary. A bracket after that one is the author's own.
fn split_tags(subject: &str) -> (Option<&str>, &str) {
    let mut rest = subject.trim();
    while let Some((tag, after)) = rest
        .strip_prefix('[')
        .and_then(|inside| inside.split_once(']'))
    {
        rest = after.trim();
        if tag.contains("PATCH") {
            return (Some(tag), rest);
        }
    }
    (None, subject.trim())
}
