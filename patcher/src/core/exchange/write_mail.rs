//! Writes a layer as a mail that `git am` takes, or with the same header for quilt.

use base64::Engine;

use super::file_change::{Dialect, FileChange};
use crate::core::exchange::description::{
    LAYER_HEADER, {self},
};
use crate::core::layer_info::LayerInfo;
use crate::core::text;

/// Git's own first line, by which programs know its mail.
const FIRST_LINE: &str = "From 0000000000000000000000000000000000000000 Mon Sep 17 00:00:00 2001";

/// A layer or mod that changes something.
pub struct ExportedLayer {
    pub name: String,
    pub info: LayerInfo,
    pub date: Option<mail_parser::DateTime>,
    /// Deletions first, so that a folder can take a file's place.
    pub changes: Vec<FileChange>,
}

/// `number` counts from 1, up to `total`.
pub fn write(layer: &ExportedLayer, number: usize, total: usize, dialect: Dialect) -> Vec<u8> {
    let mut body = String::new();
    for line in layer
        .info
        .notes
        .iter()
        .flat_map(|notes| notes.trim_end().lines().chain([""]))
    {
        body.extend([if looks_like_a_diff(line) { "> " } else { "" }, line, "\n"]);
    }
    let mut body = (body + "---\n").into_bytes();
    for change in &layer.changes {
        body.extend(change.write(dialect));
    }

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
    let mut headers = Vec::from_iter(is_mail.then(|| FIRST_LINE.to_owned()));
    headers.push(format!("From: {name} <{address}>"));
    headers.extend(
        layer
            .date
            .as_ref()
            .map(|date| format!("Date: {}", date.to_rfc822())),
    );
    let tag = if is_mail {
        format!("[PATCH {number}/{total}] ")
    } else {
        String::new()
    };
    headers.push(format!("Subject: {tag}{}", word(&subject)));
    headers.push(format!("{LAYER_HEADER}: {}", word(&layer.name)));
    if is_mail {
        // Unless it is given `--keep-cr`, `git am` drops every CR that it can see.
        let hides_crs = body.contains(&b'\r');
        let encoding = if hides_crs {
            "quoted-printable"
        } else {
            "8bit"
        };
        headers.push("MIME-Version: 1.0\nContent-Type: text/plain; charset=UTF-8".to_owned());
        headers.push(format!("Content-Transfer-Encoding: {encoding}"));
        body.extend(b"-- \npatcher\n\n");
        if hides_crs {
            body = quoted_printable(&body);
        }
    }
    [(headers.join("\n") + "\n\n").into_bytes(), body].concat()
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

fn quoted_printable(body: &[u8]) -> Vec<u8> {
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
