//! Chooses the lines that count when looking for moved files: a file's own code, without what any
//! two files of a project share.

use foldhash::{HashMap, HashSet};

use super::header::bare_code;
use super::overlap::Overlap;
use super::{FileList, bodies, significant_lines};
use crate::core::code::{PLAIN, Syntax, is_word_byte};
use crate::core::path::TreePath;
use crate::core::rules::TextRules;

/// How many lines from the top of a file can be its header.
const HEADER_LINES: usize = 40;

/// Compares files by their lines, leaving out comments, imports and the project's usual header.
#[derive(Default)]
pub struct Measure {
    /// The lines that many files have near their top, such as `#pragma once`, without white space.
    header: HashSet<Vec<u8>>,
}

impl Measure {
    /// Learns the header from `samples`, each of which is a list of files of one type. A line
    /// belongs to it if half the files of a sample have it near their top.
    pub fn learnt_from(samples: &[FileList], rules: &TextRules) -> Self {
        /// Fewer files with a line in common may simply be copies of each other.
        const FEWEST_FILES: usize = 4;
        let mut header = HashSet::default();
        for sample in samples {
            let mut holders = HashMap::<Vec<u8>, usize>::default();
            for ((path, _), body) in sample.iter().zip(bodies(sample, rules)) {
                let distinctive_code = Self::default().distinctive_code(path, &body);
                let top: HashSet<_> = significant_lines(&distinctive_code)
                    .take(HEADER_LINES)
                    .collect();
                for line in top {
                    *holders.entry(line.to_vec()).or_default() += 1;
                }
            }
            header.extend(
                holders
                    .into_iter()
                    .filter(|&(_, files)| files >= FEWEST_FILES.max(sample.len() / 2))
                    .map(|(line, _)| line),
            );
        }
        Self { header }
    }

    /// Returns the lines of `body` that count, without their white space.
    pub fn distinctive_code(&self, path: &TreePath, body: &[u8]) -> Vec<u8> {
        let code = bare_code(Syntax::of(path, b"").unwrap_or(&PLAIN), body);
        let (mut own, mut nth) = (Vec::with_capacity(body.len()), 0);
        for line in significant_lines(&code).filter(|line| !only_closes_a_block(line)) {
            let start = own.len();
            own.extend(line.iter().filter(|byte| !byte.is_ascii_whitespace()));
            if nth < HEADER_LINES && self.header.contains(&own[start..]) {
                own.truncate(start);
            } else {
                own.push(b'\n');
            }
            nth += 1;
        }
        own
    }

    /// Compares the distinct lines that count in two versions of a file. If neither has any, all
    /// significant lines are compared.
    pub fn overlap(&self, path: &TreePath, bodies: [&[u8]; 2]) -> Overlap {
        let distinctive = bodies.map(|body| self.distinctive_code(path, body));
        let texts = if distinctive.iter().all(Vec::is_empty) {
            bodies
        } else {
            distinctive.each_ref().map(Vec::as_slice)
        };
        let [one, other] = texts.map(|text| significant_lines(text).collect::<HashSet<_>>());
        Overlap::of(&one, &other)
    }
}

/// Whether the line is `end` or a closing tag such as `</item>`.
fn only_closes_a_block(line: &[u8]) -> bool {
    let name = line
        .strip_prefix(b"</")
        .and_then(|rest| rest.strip_suffix(b">"));
    line == b"end" || name.is_some_and(|name| name.iter().copied().all(is_word_byte))
}
