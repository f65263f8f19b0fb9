//! What counts when two files are compared: their code, not what any two files of a project share.

use foldhash::{HashMap, HashSet};

use super::header::bare_code;
use super::overlap::Overlap;
use super::{FileList, bodies, significant_lines};
use crate::core::code::{PLAIN, Syntax, is_word_byte};
use crate::core::path::TreePath;
use crate::core::rules::TextRules;

/// How many lines from the top of a file can be its header.
const HEADER_LINES: usize = 40;

/// Leaves out comments, imports and the `header`.
#[derive(Default)]
pub struct Measure {
    /// The lines that many files start with.
    header: HashSet<Vec<u8>>,
}

impl Measure {
    /// Each of `samples` is some files of one kind.
    pub fn learnt_from(samples: &[FileList], rules: &TextRules) -> Self {
        /// Fewer may just be twins.
        const MANY: usize = 4;
        let mut header = HashSet::default();
        for sample in samples {
            let mut holders = HashMap::<Vec<u8>, usize>::default();
            for ((path, _), body) in sample.iter().zip(bodies(sample, rules)) {
                let substance = Self::default().substance(path, &body);
                let top: HashSet<_> = significant_lines(&substance).take(HEADER_LINES).collect();
                top.into_iter()
                    .for_each(|line| *holders.entry(line.to_vec()).or_default() += 1);
            }
            header.extend(
                holders
                    .into_iter()
                    .filter(|&(_, files)| files >= MANY.max(sample.len() / 2))
                    .map(|(line, _)| line),
            );
        }
        Self { header }
    }

    /// The lines of `body` that count.
    pub fn substance(&self, path: &TreePath, body: &[u8]) -> Vec<u8> {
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

    /// Counts each line once. Files that are all header are compared whole.
    pub fn overlap(&self, path: &TreePath, bodies: [&[u8]; 2]) -> Overlap {
        let substances = bodies.map(|body| self.substance(path, body));
        let texts = if substances.iter().all(Vec::is_empty) {
            bodies
        } else {
            substances.each_ref().map(Vec::as_slice)
        };
        let [one, other] = texts.map(|text| significant_lines(text).collect::<HashSet<_>>());
        Overlap::of(&one, &other)
    }
}

/// As `end` and `</item>` do.
fn only_closes_a_block(line: &[u8]) -> bool {
    let name = line
        .strip_prefix(b"</")
        .and_then(|rest| rest.strip_suffix(b">"));
    line == b"end" || name.is_some_and(|name| name.iter().copied().all(is_word_byte))
}
