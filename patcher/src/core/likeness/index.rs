//! An index of the lines of some new files, for finding those that share half their lines with an
//! old file.
//!
//! If a thousand files have the same long header, each old file would match every new one. To avoid
//! that quadratic work, files that could match by such *widespread* lines alone are grouped into
//! classes, and each class is compared once.

use foldhash::HashMap;

use super::overlap::is_half;
use super::significant_lines;
use crate::core::text;

/// A file with fewer significant lines resembles others by chance, and is never matched.
const MIN_LINES: usize = 10;
/// A line or a file name is widespread if more new files than this have it.
const WIDESPREAD_ABOVE: usize = 16;

/// Pairs of an index (of a line, a file or a class) and a number of occurrences, sorted by index.
type Tally = Vec<(usize, usize)>;

/// How good a match is: the number of shared lines, and then whether the file names are the same.
pub type Score = (usize, bool);

pub struct Likeness<'a> {
    /// An index for each distinct line.
    distinct: HashMap<&'a [u8], usize>,
    /// For each distinct line, the files that hold it and how often.
    holders: Vec<Tally>,
    files: Vec<NewFile<'a>>,
    /// The files that have each file name.
    namesakes: HashMap<&'a str, Vec<usize>>,
    pub classes: Vec<Class<'a>>,
    /// For each widespread line, the classes that hold it and how often.
    class_holders: HashMap<usize, Tally>,
}

struct NewFile<'a> {
    name: &'a str,
    size: usize,
    widespread: Tally,
}

/// Files that have the same widespread lines, and need the same number of them in order to match.
pub struct Class<'a> {
    /// Their name, if it is widespread.
    name: Option<&'a str>,
    needed: usize,
    pub members: Vec<usize>,
}

/// The new files that share half their lines with an old one. A file may be listed both by itself
/// and through its class.
#[derive(Debug, Default, PartialEq)]
pub struct Matches {
    pub files: Vec<(usize, Score)>,
    /// Each member of such a class has at least this score.
    pub classes: Vec<(usize, Score)>,
}

fn tally(mut numbers: Vec<usize>) -> Tally {
    numbers.sort_unstable();
    numbers
        .chunk_by(|a, b| a == b)
        .map(|repeats| (repeats[0], repeats.len()))
        .collect()
}

fn total(tally: &Tally) -> usize {
    tally.iter().map(|(_, times)| times).sum()
}

impl<'a> Likeness<'a> {
    /// Indexes the new files, each given as its file name and its text.
    pub fn new(new: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Self {
        let (mut distinct, mut holders) = (HashMap::default(), Vec::<Tally>::new());
        let (mut files, mut namesakes) = (Vec::new(), HashMap::<_, Vec<_>>::default());
        for (file, (name, body)) in new.into_iter().enumerate() {
            let lines: Vec<_> = significant_lines(body).collect();
            files.push(NewFile {
                name,
                size: lines.len(),
                widespread: Tally::new(),
            });
            if lines.len() < MIN_LINES {
                continue;
            }
            namesakes.entry(name).or_default().push(file);
            let numbers = lines.into_iter().map(|line| {
                let next = distinct.len();
                *distinct.entry(line).or_insert(next)
            });
            let numbers = tally(numbers.collect());
            holders.resize_with(distinct.len(), Vec::new);
            for (line, times) in numbers {
                holders[line].push((file, times));
            }
        }
        for (line, holders) in holders
            .iter()
            .enumerate()
            .filter(|(_, holders)| holders.len() > WIDESPREAD_ABOVE)
        {
            for &(file, times) in holders {
                files[file].widespread.push((line, times));
            }
        }

        let mut likeness = Self {
            distinct,
            holders,
            files,
            namesakes,
            classes: Vec::new(),
            class_holders: HashMap::default(),
        };
        likeness.group_into_classes();
        likeness
    }

    /// Puts each file that could match by its widespread lines alone into a [`Class`].
    fn group_into_classes(&mut self) {
        let mut known = HashMap::default();
        for (index, file) in self.files.iter().enumerate() {
            if !is_half(total(&file.widespread), file.size.max(1)) {
                continue;
            }
            let name = (self.namesakes[file.name].len() > WIDESPREAD_ABOVE).then_some(file.name);
            let needed = file.size.div_ceil(2);
            let class = *known
                .entry((name, needed, &file.widespread))
                .or_insert_with(|| {
                    let class = self.classes.len();
                    for &(line, times) in &file.widespread {
                        self.class_holders
                            .entry(line)
                            .or_default()
                            .push((class, times));
                    }
                    self.classes.push(Class {
                        name,
                        needed,
                        members: Vec::new(),
                    });
                    class
                });
            self.classes[class].members.push(index);
        }
    }

    /// Whether no old file could match, so that none need be read.
    pub fn is_empty(&self) -> bool {
        self.holders.is_empty()
    }

    /// Finds the new files that match an old file with this file name and text.
    pub fn matches(&self, name: &str, old: &[u8]) -> Matches {
        let mut found = Vec::new();
        text::for_each_line(old, |line| {
            let line = line.trim_ascii();
            if text::is_significant(line) {
                found.extend(self.distinct.get(line));
            }
        });
        let found = tally(found);
        let (mut by_file, mut by_class) = (
            HashMap::<_, usize>::default(),
            HashMap::<_, usize>::default(),
        );
        for &(line, times) in &found {
            let (holders, shared) = match &self.holders[line] {
                few if few.len() <= WIDESPREAD_ABOVE => (Some(few), &mut by_file),
                _ => (self.class_holders.get(&line), &mut by_class),
            };
            for &(holder, held) in holders.into_iter().flatten() {
                *shared.entry(holder).or_default() += times.min(held);
            }
        }
        let namesakes = self
            .namesakes
            .get(name)
            .filter(|files| files.len() <= WIDESPREAD_ABOVE);
        for &file in namesakes.into_iter().flatten() {
            by_file.entry(file).or_default();
        }

        let times_in_old = |line| {
            found
                .binary_search_by_key(&line, |&(line, _)| line)
                .map_or(0, |at| found[at].1)
        };
        let files = by_file.into_iter().filter_map(|(index, rare)| {
            let file = Some(&self.files[index])
                .filter(|file| is_half(rare + total(&file.widespread), file.size))?;
            let shared = rare
                + file
                    .widespread
                    .iter()
                    .map(|&(line, held)| held.min(times_in_old(line)))
                    .sum::<usize>();
            is_half(shared, file.size).then_some((index, (shared, file.name == name)))
        });
        let classes = by_class
            .into_iter()
            .filter(|&(class, shared)| shared >= self.classes[class].needed);
        Matches {
            files: files.collect(),
            classes: classes
                .map(|(class, shared)| (class, (shared, self.classes[class].name == Some(name))))
                .collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::{BTreeMap, HashSet};

    use super::*;

    fn numbered(range: std::ops::Range<usize>) -> String {
        range.map(|n| format!("  line {n}\n}}\n\n")).collect()
    }

    #[test]
    fn half_of_ten_lines_is_the_threshold() {
        let new = [numbered(5..15), numbered(6..16), numbered(0..9)];
        let likeness = Likeness::new(new.iter().map(|body| ("a", body.as_bytes())));
        let old = numbered(0..10).replace("  ", "\t");
        assert_eq!(
            likeness.matches("b", old.as_bytes()).files,
            [(0, (5, false))]
        );
    }

    #[test]
    fn classes_give_what_comparing_every_pair_would() {
        let file = |n: usize| {
            let name = if n.is_multiple_of(2) {
                "mod.rs".to_owned()
            } else {
                format!("f{}", n % 23)
            };
            (
                name,
                numbered(n % 3..9 + n % 5)
                    + &numbered(100 + n * 7 % 190..100 + n * 7 % 190 + n % 13),
            )
        };
        let new: Vec<_> = (0..150).map(file).collect();
        let likeness = Likeness::new(
            new.iter()
                .map(|(name, body)| (name.as_str(), body.as_bytes())),
        );
        assert!(likeness.classes.len() > 1);
        for (name, old) in (140..260).map(file) {
            let held: HashSet<_> = significant_lines(old.as_bytes()).collect();
            let expected = new.iter().enumerate().filter_map(|(index, (other, body))| {
                let lines: Vec<_> = significant_lines(body.as_bytes()).collect();
                let shared = lines.iter().filter(|line| held.contains(*line)).count();
                (lines.len() >= MIN_LINES && 2 * shared >= lines.len())
                    .then_some((index, (shared, *other == name)))
            });
            let Matches { files, classes } = likeness.matches(&name, old.as_bytes());
            let members = classes.iter().flat_map(|&(class, score)| {
                likeness.classes[class]
                    .members
                    .iter()
                    .map(move |&file| (file, score))
            });
            assert_eq!(
                members.chain(files).collect::<BTreeMap<_, _>>(),
                expected.collect()
            );
        }
    }
}
