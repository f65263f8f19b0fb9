//! Patch files with what they say of themselves: an mbox, one mail, or a diff below some text.

use std::borrow::Cow;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{MessageParser, MessagePart, MimeHeaders};

use super::UNREADABLE;
use super::diffs::{
    DiffBody, FileDiff, {self},
};
use crate::core::diagnostic::{Diagnostic, Result};
use crate::core::exchange::description::{
    LAYER_HEADER, {self},
};
use crate::core::layer_info::{LayerInfo, MailForm};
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
    /// Lines are counted in the decoded body, not in the file.
    pub is_encoded: bool,
    /// Of changes that it names and lacks.
    pub warnings: Vec<Diagnostic>,
    /// The bracket before its subject that holds `PATCH`, without the brackets.
    pub tag: Option<String>,
}

/// Every message of a file, however it was saved. `file` names it in diagnostics.
pub fn messages(file: &str, bytes: &[u8]) -> Result<Vec<Message>> {
    let utf8 = text::from_utf16(bytes);
    let lines = text::lines(text::trim_boms(utf8.as_deref().unwrap_or(bytes)).0);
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
        .map(|range| message(file, &lines[range[0]..range[1]], range[0]))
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

fn message(file: &str, lines: &[&[u8]], offset: usize) -> Result<Message> {
    let blank = lines.iter().take_while(|line| is_blank(line)).count();
    // Above the headers may stand an mbox's `From` line in whatever state, or `commit ID`.
    let first = anstream::adapter::strip_str(&String::from_utf8_lossy(lines[blank])).to_string();
    let is_opening = matches!(first.split_whitespace().next(), Some("From" | "commit"));
    let has_opening = opens_mail(lines) || is_opening && header_length(&lines[blank + 1..]) > 0;
    let skipped = blank + usize::from(has_opening);
    let (headers, body) = lines[skipped..].split_at(header_length(&lines[skipped..]));
    let mut message = Message {
        line: offset + 1,
        ..Message::default()
    };
    let mut remarks = message.read_headers(headers);
    let of_hg = if body.first().is_some_and(|line| opens_changeset(line)) {
        body.iter()
            .take_while(|line| line.starts_with(b"# "))
            .count()
    } else {
        0
    };
    let (changeset, body) = body.split_at(of_hg);
    changeset
        .iter()
        .for_each(|line| message.read_changeset_line(&description::decode(line, None)));
    let body_offset = offset + skipped + headers.len() + of_hg;
    // It may quote a diff between two versions of the series.
    if message.is_cover_letter() {
        return Ok(message);
    }

    let (raw, body) = (lines[skipped..].concat(), body.concat());
    let is_mime = headers
        .iter()
        .any(|line| key(line).is_some_and(|key| key.starts_with("content-")));
    let mail = is_mime
        .then(|| MessageParser::default().parse(&raw))
        .flatten();
    let mut parts = Vec::new();
    match mail.as_ref().map(|mail| &mail.parts[..]) {
        None | Some([]) => parts.push((None, &body[..], body_offset)),
        Some([only]) => parts.push((Some(only), &body[..], body_offset)),
        Some(several) => {
            for part in several
                .iter()
                .filter(|part| !part.is_multipart() && !part.is_content_type("text", "html"))
            {
                let (start, end) = (part.offset_body as usize, part.offset_end as usize);
                let above =
                    memchr::memchr_iter(b'\n', raw.get(..start).unwrap_or_default()).count();
                parts.push((
                    Some(part),
                    raw.get(start..end).unwrap_or_default(),
                    offset + skipped + above,
                ));
            }
        }
    }
    // Of the preamble's last lines, which may lead up to the first diff.
    let (mut preamble, mut doubtful_lines) = (None, 0);
    for (part, bytes, above) in parts {
        let decoded = part
            .map_or(Some(Cow::Borrowed(bytes)), |part| decode(part, bytes))
            .ok_or_else(|| {
                let error = UNREADABLE
                    .error("this mail's body is not in the encoding that its header states");
                error
                    .at(file, message.line)
                    .help("save the mail again, unchanged")
            })?;
        message.is_encoded |= matches!(decoded, Cow::Owned(_));
        let split = diffs::split(file, &decoded, above)?;
        let charset = part.and_then(|part| part.content_type()?.attribute("charset"));
        if preamble.is_none() {
            preamble = Some(description::decode(&split.preamble, charset));
            doubtful_lines = text::lines(&split.preamble[split.certain_message..]).len();
        }
        message.diffs.extend(split.diffs);
        message.warnings.extend(split.warnings);
    }

    // Whoever mails another's patch repeats that author's headers at the top of the body.
    let preamble = preamble.unwrap_or_default();
    if opens_mail(lines) {
        message.info.mail = message.form(&first, &preamble, lines);
    }
    let lines = text::lines(preamble.trim_start_matches('\n').as_bytes());
    let (repeated, prose) = lines.split_at(header_length(&lines));
    remarks += &message.read_headers(repeated);
    let is_prose = |line: &&&[u8]| line.trim_ascii_end() != b"---" && !opens_diff(line);
    let (certain, doubtful) = prose.split_at(prose.len().saturating_sub(doubtful_lines));
    let prose: Vec<u8> = certain
        .iter()
        .chain(doubtful.iter().take_while(is_prose))
        .flat_map(|line| line.iter().copied())
        .collect();
    description::add_text(
        &mut message.info,
        &format!(
            "{remarks}\n{}",
            String::from_utf8_lossy(&prose).trim_start_matches('\n')
        ),
    );
    Ok(message)
}

/// A line that `diff` or quilt puts above a file's `---` line.
fn opens_diff(line: &[u8]) -> bool {
    line.starts_with(b"Index: ") || line.starts_with(b"diff -")
}

/// Undoes the transfer encoding alone: a diff's bytes must not be converted to another character set.
fn decode<'a>(part: &MessagePart, bytes: &'a [u8]) -> Option<Cow<'a, [u8]>> {
    match part
        .content_transfer_encoding()
        .map(str::to_lowercase)
        .as_deref()
    {
        Some("base64") => base64_decode(bytes).map(Cow::Owned),
        Some("quoted-printable") => {
            // A CR that belongs to the text is written `=0D`; the others end the mail's own lines.
            let bare: Vec<u8> = bytes
                .iter()
                .copied()
                .filter(|&byte| byte != b'\r')
                .collect();
            quoted_printable_decode(&bare).map(Cow::Owned)
        }
        _ => Some(Cow::Borrowed(bytes)),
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

    /// How `git format-patch` wrote it, if it did.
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
        let signature = last
            .next()
            .filter(|_| last.next().is_some_and(|line| line == "--"));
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

    /// Takes subject, author and date, and gives the text of the other headers that describe the patch.
    fn read_headers(&mut self, lines: &[&[u8]]) -> String {
        let mut remarks = String::new();
        for header in lines.chunk_by(|_, next| key(next).is_none()) {
            let Some(key) = key(header[0]) else { continue };
            let written = description::decode(&header.concat(), None).replace("\r\n", "\n");
            let value = written
                .split_once(':')
                .map_or("", |(_, value)| value.trim());
            // Each header is decoded as a subject or a sender, whatever it is called.
            let as_header = |name: &str| format!("{name}: {value}\n\n");
            let decoded = || {
                Some(
                    MessageParser::default()
                        .parse(&as_header("Subject"))?
                        .subject()?
                        .to_owned(),
                )
            };
            match &*key {
                "subject" => {
                    let subject = decoded();
                    let parts = subject.as_deref().map(split_tags);
                    self.tag = parts
                        .and_then(|(tag, _)| tag)
                        .map(str::to_owned)
                        .or(self.tag.take());
                    self.info.summary = parts.map(|(_, summary)| summary.to_owned());
                }
                "from" | "author" => self.info.author = author(&as_header("From")),
                "date" | "last-update" => self.info.date = Some(description::stored_date(value)),
                "description" => {
                    let mut lines = value
                        .lines()
                        .map(|line| line.strip_prefix(' ').unwrap_or(line));
                    self.info.summary = lines.next().map(str::to_owned);
                    remarks
                        .extend(lines.flat_map(|line| [if line == "." { "" } else { line }, "\n"]));
                }
                _ if key.eq_ignore_ascii_case(LAYER_HEADER) => self.layer = decoded(),
                _ if key.starts_with("bug")
                    || ["origin", "forwarded", "applied-upstream"].contains(&&*key) =>
                {
                    remarks += &written;
                }
                _ => {}
            }
        }
        remarks
    }
}

fn author(header: &str) -> Option<String> {
    let mail = MessageParser::default().parse(header)?;
    let sender = mail.from()?.first()?;
    description::author(
        sender.name().unwrap_or_default(),
        sender.address().unwrap_or_default(),
    )
}

/// Parts `[list] [PATCH 1/2] Summary` into `PATCH 1/2` and the summary. A bracket after that one is the author's own.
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
