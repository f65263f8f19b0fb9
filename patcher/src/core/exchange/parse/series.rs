//! Quilt's `series` file.

use super::UNREADABLE;
use crate::core::diagnostic::{Failure, Result, collect_all};
use crate::core::document::Document;

#[derive(Debug, PartialEq)]
pub struct Listed {
    /// The patch's file, from the folder of the series.
    pub name: String,
    /// Counted from 1.
    pub line: usize,
    pub strip: Option<usize>,
    pub is_reversed: bool,
}

/// `file` names the series in diagnostics.
pub fn series(file: &str, bytes: &[u8]) -> Result<Vec<Listed>> {
    let unreadable = |mut failure: Failure| {
        for problem in &mut failure.0 {
            problem.code = UNREADABLE;
        }
        failure
    };
    let source = Document::decode(file, bytes).map_err(unreadable)?.source;
    let listed = source
        .split(['\n', '\r'])
        .zip(1..)
        .filter_map(|(text, line)| {
            let words: Vec<&str> = text
                .split_whitespace()
                .take_while(|word| !word.starts_with('#'))
                .collect();
            (!words.is_empty()).then(|| {
                entry(&words, line).map_err(|option| {
                    let error = UNREADABLE.error(format!(
                        "`{option}` is not a valid option for a patch in a series file"
                    ));
                    error
                        .at(file, line)
                        .help("write only `-pN`, `-R` or both after the patch's name")
                        .into()
                })
            })
        });
    collect_all(listed)
}

/// Fails with the option that is unknown.
fn entry<'a>(words: &[&'a str], line: usize) -> std::result::Result<Listed, &'a str> {
    let name_length = 1 + words[1..]
        .iter()
        .take_while(|word| !word.starts_with('-'))
        .count();
    let (name, options) = words.split_at(name_length);
    let mut listed = Listed {
        name: name.join(" ").replace('\\', "/"),
        line,
        strip: None,
        is_reversed: false,
    };
    let mut options = options.iter().copied();
    while let Some(option) = options.next() {
        let number = match option {
            "-R" => {
                listed.is_reversed = true;
                continue;
            }
            "-p" => options.next(),
            "-pab" => Some("1"),
            _ => option.strip_prefix("-p"),
        };
        listed.strip = Some(
            number
                .and_then(|number| number.parse().ok())
                .ok_or(option)?,
        );
    }
    Ok(listed)
}
