//! Writes a layer as a mail that `git am` takes, or with the same header for quilt.

use base64::Engine;

use super::file_change::{Dialect, FileChange, GitHunks, LargeFiles};
use crate::core::exchange::description::{self, LAYER_HEADER};
use crate::core::layer_info::{LayerInfo, MailForm};
use crate::core::text;

/// What only git knows, for a mail that is to come out as git wrote it.
pub struct Git<'a> {
    pub hunks: GitHunks<'a>,
    /// The list of files for a diff.
    pub stat: &'a dyn Fn(&[u8]) -> Vec<u8>,
}

/// A layer or mod that changes something.
pub struct ExportedLayer {
    pub name: String,
    pub info: LayerInfo,
    pub date: Option<mail_parser::DateTime>,
    /// Deletions first, so that a folder can take a file's place.
    pub changes: Vec<FileChange>,
}

/// With a stand-in for the data of each large file.
pub struct Mail {
    pub text: Vec<u8>,
    /// That data has to be [`quoted_printable`].
    pub is_quoted: bool,
}

/// `number` counts from 1, up to `total`.
pub fn write(
    layer: &ExportedLayer,
    number: usize,
    total: usize,
    dialect: Dialect,
    git: &Git,
    large: &LargeFiles,
) -> Mail {
    let form = layer.info.mail.as_ref().filter(|_| dialect == Dialect::Git);
    let mut body = String::new();
    for line in layer
        .info
        .notes
        .iter()
        .flat_map(|notes| notes.trim_end().lines().chain([""]))
    {
        body.extend([if looks_like_a_diff(line) { "> " } else { "" }, line, "\n"]);
    }
    let is_plain = body.is_ascii();
    let mut body = body.into_bytes();
    let diffs: Vec<u8> = in_order(&layer.changes, form.is_some())
        .into_iter()
        .flat_map(|change| {
            change.write_like(dialect, form.map(|form| (git.hunks, form.id_length)), large)
        })
        .collect();
    match form {
        None => body.extend(b"---\n"),
        Some(MailForm { stat: true, .. }) => {
            body.pop();
            body.extend([b"---\n", &(git.stat)(&diffs)[..], b"\n"].concat());
        }
        Some(_) if body.is_empty() => body.push(b'\n'),
        Some(_) => {}
    }
    body.extend(diffs);

    let (name, address) = description::name_and_address(&layer.info);
    let subject = description::subject(&layer.info, &layer.name);
    let is_mail = dialect == Dialect::Git;
    let word = |text: &str| {
        if is_mail {
            header_text(text)
        } else {
            text.to_owned()
        }
    };
    let name = match word(&name) {
        plain if plain == name && name.contains(|c| "()[]:;@\\,\"".contains(c)) => {
            format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
        }
        name => name,
    };
    // Git's own first line, by which programs know its mail.
    let commit = form.map_or("0".repeat(40), |form| description::one_line(&form.commit));
    let mut headers =
        Vec::from_iter(is_mail.then(|| format!("From {commit} Mon Sep 17 00:00:00 2001")));
    headers.push(format!("From: {name} <{address}>"));
    headers.extend(
        layer
            .date
            .as_ref()
            .map(|date| format!("Date: {}", date.to_rfc822())),
    );
    let tag = match form {
        Some(form) => form
            .tag
            .as_deref()
            .map(|tag| renumbered(tag, number, total))
            .unwrap_or_default(),
        None if is_mail => format!("[PATCH {number}/{total}] "),
        None => String::new(),
    };
    let line = format!("Subject: {tag}{}", word(&subject));
    headers.push(if form.is_some() && subject.is_ascii() {
        folded(&line)
    } else {
        line
    });
    // An import finds this name by itself.
    if form.is_none() || description::slug(&subject) != layer.name {
        headers.push(format!("{LAYER_HEADER}: {}", word(&layer.name)));
    }
    // Unless it is given `--keep-cr`, `git am` drops every CR that it can see.
    let hides_crs = is_mail && body.contains(&b'\r');
    if is_mail {
        let encoding = if hides_crs {
            "quoted-printable"
        } else {
            "8bit"
        };
        if form.is_none() || hides_crs || !is_plain || !subject.is_ascii() {
            headers.push("MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8".to_owned());
            headers.push(format!("Content-Transfer-Encoding: {encoding}"));
        }
        if let Some(signature) = form.map_or(Some("patcher"), |form| form.signature.as_deref()) {
            body.extend(format!("-- \n{}\n\n", description::one_line(signature)).bytes());
        }
        if hides_crs {
            body = quoted_printable(&body);
        }
    }
    Mail {
        text: [(headers.join("\n") + "\n\n").into_bytes(), body].concat(),
        is_quoted: hides_crs,
    }
}

/// Git sorts by name, and carries out all deletions first whatever their place.
fn in_order(changes: &[FileChange], is_gits: bool) -> Vec<&FileChange> {
    let mut changes: Vec<_> = changes.iter().collect();
    if is_gits {
        changes.sort_by_key(|change| change.path());
    }
    changes
}

/// `tag` in its brackets, with the mail's new number if it has one.
fn renumbered(tag: &str, number: usize, total: usize) -> String {
    let is_number = |word: &str| {
        word.contains('/')
            && word
                .bytes()
                .all(|byte| byte.is_ascii_digit() || byte == b'/')
    };
    let width = total.to_string().len();
    let words: Vec<_> = tag
        .split_whitespace()
        .map(|word| {
            if is_number(word) {
                format!("{number:0width$}/{total}")
            } else {
                word.to_owned()
            }
        })
        .collect();
    format!("[{}] ", words.join(" "))
}

/// Broken between words, as git breaks a subject.
fn folded(line: &str) -> String {
    const WIDTH: usize = 78;
    let mut words = line.split(' ');
    let mut folded = words.next().unwrap_or_default().to_owned();
    for word in words {
        let column = folded.len() - folded.rfind('\n').map_or(0, |end| end + 1);
        folded.extend([
            if column + 1 + word.len() > WIDTH && !word.is_empty() {
                "\n "
            } else {
                " "
            },
            word,
        ]);
    }
    folded
}

/// Whether git, GNU patch or an import would take this line of a description for the end of it.
fn looks_like_a_diff(line: &str) -> bool {
    let starts = [
        "---",
        "+++ ",
        "*** ",
        "@@ -",
        "diff -",
        "Index: ",
        "Binary files ",
        "GIT binary patch",
    ];
    starts
        .iter()
        .any(|start| line.trim_start().starts_with(start))
        || ["From:", "Subject:", "Date:"]
            .iter()
            .any(|start| line.starts_with(start))
        || line.starts_with("From ") && line.contains(':')
}

/// Text that is not plain ASCII becomes encoded words, each on a line of its own.
fn header_text(text: &str) -> String {
    const BYTES_PER_WORD: usize = 42;
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) && !text.contains("=?") {
        return text.to_owned();
    }
    let (mut words, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (word, after) = rest.split_at(rest.floor_char_boundary(BYTES_PER_WORD));
        words.push(format!(
            "=?UTF-8?B?{}?=",
            base64::engine::general_purpose::STANDARD.encode(word)
        ));
        rest = after;
    }
    words.join("\n ")
}

pub fn quoted_printable(body: &[u8]) -> Vec<u8> {
    const LONGEST_LINE: usize = 72;
    let mut encoded = Vec::with_capacity(body.len() * 9 / 8);
    for line in text::lines(body) {
        let content = line.strip_suffix(b"\n").unwrap_or(line);
        let mut start = encoded.len();
        for (index, &byte) in content.iter().enumerate() {
            if encoded.len() - start >= LONGEST_LINE {
                encoded.extend(b"=\n");
                start = encoded.len();
            }
            // A broken line must not come to start with `From `, which opens the next mail.
            let opens_mail = encoded.len() == start && content[index..].starts_with(b"From ");
            let is_inner_space = b" \t".contains(&byte) && index + 1 < content.len();
            if is_inner_space || byte.is_ascii_graphic() && byte != b'=' && !opens_mail {
                encoded.push(byte);
            } else {
                encoded.extend(format!("={byte:02X}").bytes());
            }
        }
        encoded.push(b'\n');
    }
    encoded
}
