//! Seeded source text that is hard on a patch reader, and edits to it.

use fastrand::Rng;

/// Blank, repeated, or easy to take for a line of a patch.
const AWKWARD: [&str; 10] = [
    "",
    "",
    "}",
    "    }",
    "{",
    "- item",
    "++count;",
    " one space",
    "return;",
    "-- ",
];

pub fn line(rng: &mut Rng) -> String {
    match rng.usize(..10) {
        0..4 => format!("{}\n", AWKWARD[rng.usize(..AWKWARD.len())].trim_end()),
        4..7 => format!("    inner{}();\n", rng.u32(..)),
        _ => format!("outer{}();\n", rng.u32(..)),
    }
}

pub fn source(rng: &mut Rng) -> Vec<String> {
    (0..rng.usize(4..50)).map(|_| line(rng)).collect()
}

/// Inserts, removes or replaces a few lines.
pub fn edit(rng: &mut Rng, lines: &mut Vec<String>) {
    let start = rng.usize(..=lines.len());
    let end = lines.len().min(start + rng.usize(..3));
    let new: Vec<String> = (0..rng.usize(usize::from(start == end)..3))
        .map(|_| line(rng))
        .collect();
    lines.splice(start..end, new);
}

/// A generator for each seed. A seed makes many files, so one is enough unless `SEEDS` asks for more.
/// `test` gives each test other numbers.
pub fn generators(test: u64) -> impl Iterator<Item = Rng> {
    crate::common::seeds(1).map(move |seed| Rng::with_seed(test + 100 * seed))
}
