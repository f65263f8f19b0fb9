//! Generates a game, a fork of it and the game's next release, and judges a merge of the two.
//!
//! `rebase_release write DIR SEED` fills `DIR/old`, `DIR/ours` and `DIR/new`.
//! `rebase_release check DIR SEED` compares the merged tree `DIR` with what the generator knows.

use std::collections::BTreeSet;
use std::path::Path;
use std::{env, fs, io};

use fastrand::Rng;

const FILES: usize = 1750;
const CHANGED: usize = 800;
const MOVED: usize = 150;
const PATCHED: usize = 500;
/// The share of each side's edits that go to a file's one busy method.
const BUSY_SHARE: f64 = 0.3;

const WORDS: [&str; 16] = [
    "block", "chunk", "entity", "world", "player", "light", "tick", "pos", "item", "slot", "face",
    "region", "stack", "speed", "health", "radius",
];

/// One line of code. `id` holds through a release, and through a fork.
#[derive(Clone)]
struct Line {
    id: u64,
    /// The `id` of its method's first line.
    method: u64,
    text: String,
    is_statement: bool,
}

struct Source {
    old_path: String,
    new_path: String,
    old: Vec<Line>,
    ours: Vec<Line>,
    new: Vec<Line>,
}

struct Author(Rng);

impl Author {
    fn name(&mut self) -> String {
        format!(
            "{}_{}",
            WORDS[self.0.usize(..WORDS.len())],
            WORDS[self.0.usize(..WORDS.len())]
        )
    }

    fn line(&mut self, method: u64, text: String, is_statement: bool) -> Line {
        Line {
            id: self.0.u64(..),
            method,
            text,
            is_statement,
        }
    }

    /// A fifth of the statements are stock phrases, which mislead a diff as they do in real code.
    fn statement(&mut self, method: u64, indent: &str) -> Line {
        let (a, b, c) = (self.name(), self.name(), self.name());
        let code = match self.0.usize(..10) {
            0 => "MarkDirty();".to_owned(),
            1 => "count++;".to_owned(),
            2..5 => format!("var {a} = {b}.{c}();"),
            5..8 => format!("{a}.{b}({c}, {});", self.0.usize(..64)),
            _ => format!("{a} += {b} * {c};"),
        };
        self.line(method, format!("{indent}{code}"), true)
    }

    fn method(&mut self) -> Vec<Line> {
        let id = self.0.u64(..);
        let head = format!("    public void {}(int {})", self.name(), self.name());
        let mut lines = vec![
            Line {
                id,
                method: id,
                text: head,
                is_statement: false,
            },
            self.line(id, "    {".into(), false),
        ];
        for _ in 0..self.0.usize(3..14) {
            if self.0.usize(..5) > 0 {
                lines.push(self.statement(id, "        "));
                continue;
            }
            let test = format!("        if ({} != null)", self.name());
            lines.extend([
                self.line(id, test, false),
                self.line(id, "        {".into(), false),
            ]);
            (0..self.0.usize(1..4)).for_each(|_| lines.push(self.statement(id, "            ")));
            lines.push(self.line(id, "        }".into(), false));
        }
        lines.extend([
            self.line(id, "    }".into(), false),
            self.line(id, String::new(), false),
        ]);
        lines
    }

    /// Makes one to `most` edits. The fork's are hooks in methods, each with a marker that names it.
    fn edit(&mut self, old: &[Line], busy: u64, most: usize, is_fork: bool) -> Vec<Line> {
        let mut lines = old.to_vec();
        for _ in 0..self.0.usize(1..=most) {
            let only_busy = self.0.f64() < BUSY_SHARE;
            let places = (0..lines.len())
                .filter(|&at| lines[at].is_statement && (!only_busy || lines[at].method == busy));
            let Some(at) = self.0.choice(places.collect::<Vec<_>>()) else {
                continue;
            };
            let Line { method, text, .. } = lines[at].clone();
            let indent = &text[..text.len() - text.trim_start().len()];
            let run = lines[at..]
                .iter()
                .take(self.0.usize(1..=3))
                .take_while(|line| line.is_statement)
                .count();
            let start = lines
                .iter()
                .position(|line| line.method == method)
                .unwrap_or(at);
            let (range, count) = match self.0.usize(..if is_fork { 16 } else { 20 }) {
                0..6 => (at..at + 1, 1),
                6..9 => (at..at, self.0.usize(1..=4)),
                9..12 => (at + 1..at + 1, self.0.usize(1..=4)),
                12..16 => (at..at + run, self.0.usize(usize::from(is_fork)..=4)),
                16..19 => {
                    lines.splice(start..start, self.method());
                    continue;
                }
                _ => {
                    lines.retain(|line| line.method != method);
                    continue;
                }
            };
            let mut added: Vec<Line> = (0..count).map(|_| self.statement(method, indent)).collect();
            for line in added.iter_mut().filter(|_| is_fork) {
                line.text += &format!(" // Fork: hook {:x}", line.id);
            }
            // A stock phrase that is written again where it stood has not changed.
            for replaced in &lines[range.clone()] {
                if let Some(same) = added.iter_mut().find(|line| line.text == replaced.text) {
                    same.id = replaced.id;
                    // A second one might stand in the other order.
                    break;
                }
            }
            lines.splice(range, added);
        }
        lines
    }

    fn some_files(&mut self, count: usize) -> BTreeSet<usize> {
        let mut files: Vec<usize> = (0..FILES).collect();
        self.0.shuffle(&mut files);
        files.into_iter().take(count).collect()
    }

    fn game(&mut self) -> Vec<Source> {
        let [changed, moved, patched] =
            [CHANGED, MOVED, PATCHED].map(|count| self.some_files(count));
        let source = |file| {
            let mut old = vec![self.line(
                0,
                format!("using Game;\n\npublic class Part{file}\n{{"),
                false,
            )];
            (0..self.0.usize(3..18)).for_each(|_| old.extend(self.method()));
            let busy = old[self.0.usize(1..old.len())].method;
            old.push(self.line(0, "}".into(), false));
            let ours = if patched.contains(&file) {
                self.edit(&old, busy, 5, true)
            } else {
                old.clone()
            };
            let new = if changed.contains(&file) {
                self.edit(&old, busy, 8, false)
            } else {
                old.clone()
            };
            let old_path = format!("{}/Part{file}.cs", WORDS[file % WORDS.len()]);
            let new_path = if moved.contains(&file) {
                format!("moved/{old_path}")
            } else {
                old_path.clone()
            };
            Source {
                old_path,
                new_path,
                old,
                ours,
                new,
            }
        };
        (0..FILES).map(source).collect()
    }
}

fn text(lines: &[Line]) -> String {
    lines
        .iter()
        .map(|line| format!("{}\n", line.text))
        .collect()
}

impl Source {
    fn write(&self, folder: &Path) -> io::Result<()> {
        let versions = [
            ("old", &self.old_path, &self.old),
            ("ours", &self.old_path, &self.ours),
            ("new", &self.new_path, &self.new),
        ];
        versions.into_iter().try_for_each(|(version, name, lines)| {
            let path = folder.join(version).join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::write(path, text(lines)))
        })
    }

    /// Whether `merged` is the release's lines that the fork kept and the fork's own, each in its
    /// method and in the order of both sides. Where both added lines at one place, either may come first.
    fn is_merged_in(&self, merged: &str) -> bool {
        let has = |lines: &[Line], line: &Line| lines.iter().any(|other| other.id == line.id);
        let ours: Vec<&Line> = self
            .ours
            .iter()
            .filter(|line| has(&self.new, line) || !has(&self.old, line))
            .collect();
        let new: Vec<&Line> = self
            .new
            .iter()
            .filter(|line| has(&self.ours, line) || !has(&self.old, line))
            .collect();
        let (mut ours, mut new, mut rest, mut method) = (&ours[..], &new[..], merged, 0);
        loop {
            let comes_next = |line: &&&Line| {
                !has(&self.old, line) && rest.starts_with(&format!("{}\n", line.text))
            };
            let line = if let Some(hook) = ours
                .first()
                .filter(comes_next)
                .filter(|hook| hook.method == method)
            {
                ours = &ours[1..];
                hook
            } else if let Some(theirs) = new.first().filter(comes_next) {
                new = &new[1..];
                theirs
            } else if let Some((kept, _)) =
                ours.first().zip(new.first()).filter(|(a, b)| a.id == b.id)
            {
                (ours, new) = (&ours[1..], &new[1..]);
                kept
            } else {
                return ours.is_empty() && new.is_empty() && rest.is_empty();
            };
            let Some(after) = rest.strip_prefix(&format!("{}\n", line.text)) else {
                return false;
            };
            (rest, method) = (after, line.method);
        }
    }
}

fn check(game: &[Source], folder: &Path) {
    let (mut conflicts, mut lost, mut wrong) = (0, 0, 0);
    for source in game {
        // A tool that misses a move leaves our file at its old path, as a conflict without markers.
        let is_left_behind =
            source.old_path != source.new_path && folder.join(&source.old_path).exists();
        let path = if is_left_behind {
            &source.old_path
        } else {
            &source.new_path
        };
        let merged = fs::read_to_string(folder.join(path)).unwrap_or_default();
        let mut hooks = source
            .ours
            .iter()
            .filter(|line| line.text.contains("// Fork"));
        lost += usize::from(!hooks.all(|hook| merged.contains(&hook.text)));
        if is_left_behind || merged.contains("<<<<<<<") {
            conflicts += 1;
        } else if !source.is_merged_in(&merged) {
            eprintln!("not as expected: {}", source.new_path);
            wrong += 1;
        }
    }
    println!(
        "{conflicts} files in conflict, {lost} with a change lost, {wrong} merged otherwise than expected"
    );
}

fn main() -> io::Result<()> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let usage = || io::Error::other("usage: rebase_release write|check DIR SEED");
    let [action, folder, seed] = &arguments[..] else {
        return Err(usage());
    };
    let game = Author(Rng::with_seed(seed.parse().map_err(|_| usage())?)).game();
    match &action[..] {
        "write" => game
            .iter()
            .try_for_each(|source| source.write(Path::new(folder)))?,
        "check" => check(&game, Path::new(folder)),
        _ => return Err(usage()),
    }
    Ok(())
}
