//! A layer's summary, notes, author and date, as mail and commits carry them.

use encoding_rs::{DecoderResult, Encoding, UTF_8};
use mail_parser::DateTime;

use super::parse::UNREADABLE;
use crate::core::diagnostic::Result;
use crate::core::layer_info::LayerInfo;

/// The header that gives an exported mail its layer's name, which the markers in the code refer to.
pub const LAYER_HEADER: &str = "X-Patcher-Layer";

/// Git takes no commit without a name and an address. These stand in, and are dropped on import.
const NO_NAME: &str = "Unknown";
const NO_ADDRESS: &str = "unknown@example.invalid";

/// Decodes the prose of a mail or a commit. A BOM decides the encoding, then the declared `charset`,
/// and otherwise it is UTF-8. For the error at a bad byte, `bytes` start on `first_line` of `source`.
pub fn decode_text(
    bytes: &[u8],
    charset: Option<&str>,
    source: &str,
    first_line: usize,
) -> Result<String> {
    let declared = charset.and_then(|label| Encoding::for_label(label.as_bytes()));
    let mut decoder = declared.unwrap_or(UTF_8).new_decoder();
    let room = decoder.max_utf8_buffer_length_without_replacement(bytes.len());
    let mut text = String::with_capacity(room.unwrap_or_default());
    match decoder.decode_to_string_without_replacement(bytes, &mut text, true) {
        (DecoderResult::InputEmpty, _) => Ok(text),
        _ => Err(UNREADABLE
            .error(format!("this line of the description is not valid {}", decoder.encoding().name()))
            .at(source, first_line + text.matches('\n').count())
            .help("rewrite the description in UTF-8, or declare its charset in a `Content-Type` header")
            .into()),
    }
}

/// Makes `text` the notes. Where there is no summary yet, its first paragraph becomes that.
pub fn add_text(info: &mut LayerInfo, text: &str) {
    let text = text.replace("\r\n", "\n");
    let mut notes = text.trim_start_matches('\n').trim_end();
    if info.summary.as_ref().is_none_or(String::is_empty) {
        let (summary, rest) = notes.split_once("\n\n").unwrap_or((notes, ""));
        info.summary = Some(one_line(summary)).filter(|summary| !summary.is_empty());
        notes = rest.trim_start_matches('\n');
    }
    info.notes = (!notes.is_empty()).then(|| notes.to_owned());
}

pub fn one_line(text: &str) -> String {
    text.split(char::is_control)
        .map(str::trim)
        .filter(|part| !part.is_empty())
        .collect::<Vec<_>>()
        .join(" ")
}

/// The summary on one line, or else the layer's name.
pub fn subject(info: &LayerInfo, layer: &str) -> String {
    info.summary
        .as_deref()
        .map(one_line)
        .filter(|summary| !summary.is_empty())
        .unwrap_or_else(|| one_line(layer))
}

/// `Name <address>`, or the part of it that is known.
pub fn author(name: &str, address: &str) -> Option<String> {
    match (name, address) {
        ("" | NO_NAME, "" | NO_ADDRESS) => None,
        (only, "" | NO_ADDRESS) | ("", only) => Some(only.to_owned()),
        _ => Some(format!("{name} <{address}>")),
    }
}

/// The author's name and address. Neither is empty, or holds an angle bracket.
pub fn name_and_address(info: &LayerInfo) -> (String, String) {
    let author = info.author.as_deref().unwrap_or_default();
    let is_address = author.contains('@') && !author.contains(' ');
    let (name, address) = author.rsplit_once('<').unwrap_or(if is_address {
        (author, author)
    } else {
        (author, "")
    });
    let or = |text: &str, default: &str| {
        let text = one_line(&text.replace(['<', '>'], ""));
        if text.contains(char::is_alphanumeric) {
            text
        } else {
            default.to_owned()
        }
    };
    (or(name, NO_NAME), or(address, NO_ADDRESS))
}

/// A date as in `2026-01-31`, `2026-01-31T12:00:00+01:00` or a mail's header.
pub fn parse_date(text: &str) -> Option<DateTime> {
    let text = text.trim();
    let date = match text
        .split_at_checked("2026-01-31".len())
        .filter(|(day, _)| day.get(4..5) == Some("-"))
    {
        Some((day, "")) => DateTime::parse_rfc3339(&format!("{day}T00:00:00Z")),
        Some((day, time)) => DateTime::parse_rfc3339(&format!(
            "{day}T{}",
            time.trim_start_matches(['T', 't', ' '])
        )),
        None => DateTime::parse_rfc822(&format!("{text}\n")),
    };
    date.filter(DateTime::is_valid)
}

/// Converts a header's date to RFC 3339 for `layer.toml`. A date without a time, or one that cannot
/// be read, stays as it was written.
pub fn stored_date(text: &str) -> String {
    match parse_date(text) {
        Some(date) if text.contains(':') => date.to_rfc3339(),
        _ => text.to_owned(),
    }
}

/// A commit's time: seconds since 1970, and the minutes by which its zone is ahead of UTC.
pub type GitTime = (i64, i32);

pub fn date_of((seconds, minutes): GitTime) -> Option<String> {
    const YEAR_3000: i64 = 32_503_680_000;

    let date = || DateTime::from_timestamp(seconds).to_timezone(i64::from(minutes) * 60);
    (0..YEAR_3000)
        .contains(&seconds)
        .then(|| date().to_rfc3339())
}

pub fn git_time(date: &DateTime) -> GitTime {
    let minutes = i32::from(date.tz_hour) * 60 + i32::from(date.tz_minute);
    (
        date.to_timestamp(),
        if date.tz_before_gmt {
            -minutes
        } else {
            minutes
        },
    )
}

/// A short folder name for a layer that `title` describes.
pub fn slug(title: &str) -> String {
    const LONGEST: usize = 48;
    let mut slug = String::new();
    for word in title
        .split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
    {
        if slug.is_empty() {
            slug += &word[..word.len().min(LONGEST)];
        } else if slug.len() + word.len() < LONGEST {
            slug.extend(["-", word]);
        } else {
            break;
        }
    }
    if slug.is_empty() {
        "patch".to_owned()
    } else {
        slug.to_lowercase()
    }
}

/// `fix.patch` for `fix.patch.gz` and the like.
pub fn without_compression(name: &str) -> &str {
    let mut endings = [".gz", ".bz2", ".xz", ".zst"].into_iter();
    endings
        .find_map(|ending| name.strip_suffix(ending))
        .unwrap_or(name)
}

/// A patch file's name without its folders, its number and its extension.
pub fn title_of_file(name: &str) -> &str {
    let name = name.rsplit('/').next().unwrap_or(name);
    let name = without_compression(name);
    let stem = [".patch", ".diff", ".eml"]
        .iter()
        .find_map(|extension| name.strip_suffix(extension))
        .unwrap_or(name);
    let numbered = stem[reroll_prefix(stem).len()..]
        .split_once(['-', '_'])
        .filter(|(number, _)| number.bytes().all(|byte| byte.is_ascii_digit()));
    numbered.map_or(stem, |(_, title)| title)
}

/// The `v2-` that `git format-patch -v2` puts before the number of a file, or nothing.
pub fn reroll_prefix(name: &str) -> &str {
    let is_number = |text: &str| text.parse::<u64>().is_ok();
    match name.splitn(3, '-').collect::<Vec<_>>()[..] {
        [count, number, _]
            if count.strip_prefix('v').is_some_and(is_number) && is_number(number) =>
        {
            &name[..=count.len()]
        }
        _ => "",
    }
}
