//! Finds the file that a new file was moved or copied from.

use std::collections::HashMap;

use super::text::{self, is_significant};

/// A shorter file resembles others by chance.
const MIN_LINES: usize = 10;

/// The lines of some new files, ready to be compared with many old ones.
pub struct Likeness<'a> {
    /// For each line, its number among the distinct lines.
    distinct: HashMap<&'a [u8], usize>,
    /// For each distinct line, the new files that hold it and how often.
    holders: Vec<Vec<(usize, usize)>>,
    sizes: Vec<usize>,
}

fn significant_lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    text::lines(body).into_iter().filter(|line| is_significant(line)).map(<[u8]>::trim_ascii)
}

impl<'a> Likeness<'a> {
    pub fn new(bodies: impl IntoIterator<Item = &'a [u8]>) -> Self {
        let mut likeness = Self { distinct: HashMap::new(), holders: Vec::new(), sizes: Vec::new() };
        for (file, body) in bodies.into_iter().enumerate() {
            let lines: Vec<_> = significant_lines(body).collect();
            likeness.sizes.push(lines.len());
            if lines.len() < MIN_LINES {
                continue;
            }
            for line in lines {
                let number = *likeness.distinct.entry(line).or_insert(likeness.holders.len());
                likeness.holders.resize_with(likeness.distinct.len(), Vec::new);
                match likeness.holders[number].last_mut() {
                    Some((last, times)) if *last == file => *times += 1,
                    _ => likeness.holders[number].push((file, 1)),
                }
            }
        }
        likeness
    }

    /// Whether no old file could match, so that none need be read.
    pub fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    /// The new files that share half their lines with `old`, each with the number shared.
    pub fn matches(&self, old: &[u8]) -> Vec<(usize, usize)> {
        let mut found: Vec<usize> =
            significant_lines(old).filter_map(|line| self.distinct.get(line).copied()).collect();
        found.sort_unstable();
        let mut shared = vec![0; self.sizes.len()];
        for repeats in found.chunk_by(|a, b| a == b) {
            for &(file, times) in &self.holders[repeats[0]] {
                shared[file] += times.min(repeats.len());
            }
        }
        shared.into_iter().enumerate().filter(|&(file, lines)| lines > 0 && lines * 2 >= self.sizes[file]).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn numbered(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("  line {n}\n}}\n\n")).collect()
    }

    #[test]
    fn half_of_ten_lines_is_the_threshold() {
        let new = [numbered(5..15), numbered(6..16), numbered(0..9)];
        let likeness = Likeness::new(new.iter().map(String::as_bytes));
        assert_eq!(likeness.matches(numbered(0..10).replace("  ", "\t").as_bytes()), [(0, 5)]);
    }
}
