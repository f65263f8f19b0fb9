//! A random day's work on a generated program, with what each command must and must not have done.
//! The seeded tests and the fuzz target `extract` both run it.

use std::collections::BTreeMap;
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::languages::Language;
use super::program::{Dice, Kind, Layout, Program};

const SETTINGS: &str = r#"format = 1
layers = ["patches/low", "patches/high"]
[markers]
tags = ["Tag"]
level = "warn"
[[baseline]]
path = "baseline"
"#;

/// Runs the patcher in a folder, and gives its exit status.
pub type Patcher<'a> = &'a dyn Fn(&Path, &[&str]) -> i32;

pub struct Session<'a> {
    root: PathBuf,
    patcher: Patcher<'a>,
    dice: Dice<'a>,
    language: Language,
    program: Program,
    /// That of the baseline.
    layout: Layout,
    line_end: &'static str,
    bom: &'static str,
    has_last_newline: bool,
    /// The words of the commands that have succeeded.
    done: Vec<String>,
}

impl<'a> Session<'a> {
    /// `root` is an empty folder. Gives the words of the commands that succeeded, so that a test can see that it tried each.
    pub fn run(
        root: &Path,
        patcher: Patcher<'a>,
        language: Language,
        mut dice: Dice<'a>,
    ) -> Vec<String> {
        let mut session = Self {
            root: root.to_owned(),
            patcher,
            language,
            program: Program::new(&mut dice, language),
            layout: Layout::new(&mut dice, &language),
            line_end: dice.pick(&["\n", "\n", "\r\n"]),
            bom: dice.pick(&["", "", "\u{feff}"]),
            has_last_newline: !dice.one_in(3),
            done: Vec::new(),
            dice,
        };
        fs::write(root.join("patcher.toml"), SETTINGS).unwrap();
        session.save("baseline", &session.program.lines(session.layout));
        assert!(session.succeeds(&["bootstrap"]));
        session.format_and_drop_that();
        for _ in 0..3 {
            session.edit_and_extract();
            session.take();
        }
        session.done
    }

    fn file(&self) -> String {
        format!("fork/{}", self.language.file)
    }

    fn save(&self, folder: &str, lines: &[(String, Kind)]) {
        let lines: Vec<&str> = lines.iter().map(|(line, _)| line.as_str()).collect();
        let is_ended = self.has_last_newline || lines.last() == Some(&"");
        let end = if is_ended && !lines.is_empty() {
            self.line_end
        } else {
            ""
        };
        let text = [self.bom, &lines.join(self.line_end), end].concat();
        fs::create_dir_all(self.root.join(folder)).unwrap();
        fs::write(self.root.join(folder).join(self.language.file), text).unwrap();
    }

    fn lines_in(&self, folder: &str) -> Vec<String> {
        let text = fs::read_to_string(self.root.join(folder).join(self.language.file)).unwrap();
        let lines = text.trim_start_matches('\u{feff}').lines();
        lines.map(str::to_owned).collect()
    }

    fn tree(&self) -> Vec<String> {
        self.lines_in("fork")
    }

    /// The file as a clean checkout gives it.
    fn checked_out(&self) -> Vec<String> {
        let clone = self.root.join("clone");
        for (path, bytes) in self.files(&["baseline", "patches/low", "patches/high"]) {
            fs::create_dir_all(clone.join(&path).parent().unwrap()).unwrap();
            fs::write(clone.join(path), bytes).unwrap();
        }
        fs::write(clone.join("patcher.toml"), SETTINGS).unwrap();
        assert_eq!((self.patcher)(&clone, &["bootstrap"]), 0);
        let lines = self.lines_in("clone/fork");
        fs::remove_dir_all(clone).unwrap();
        lines
    }

    fn files(&self, folders: &[&str]) -> BTreeMap<PathBuf, Vec<u8>> {
        let entries = folders
            .iter()
            .flat_map(|folder| fs::read_dir(self.root.join(folder)));
        let paths = entries.flatten().map(|entry| entry.unwrap().path());
        paths
            .map(|path| {
                (
                    path.strip_prefix(&self.root).unwrap().to_owned(),
                    fs::read(path).unwrap(),
                )
            })
            .collect()
    }

    /// A command may refuse, if it then writes nothing. It may not crash.
    fn succeeds(&mut self, arguments: &[&str]) -> bool {
        let folders = ["fork", "patches/low", "patches/high"];
        let before = self.files(&folders);
        let status = (self.patcher)(&self.root, arguments);
        assert!(status <= 1, "{arguments:?} ended with {status}");
        if status == 1 || arguments.contains(&"--check") {
            assert_eq!(self.files(&folders), before, "{arguments:?}");
        }
        if status == 0 {
            self.done
                .extend(arguments.iter().map(|word| word.to_string()));
        }
        status == 0
    }

    /// Some lines of the tree's file, and the place that names them.
    fn some_lines(&mut self) -> Option<(Range<usize>, String)> {
        let length = Some(self.tree().len()).filter(|&length| length > 0)?;
        // The end of a file is where ranges go wrong most easily.
        let reach = self.dice.pick(&[length.min(5), length, length]);
        let start = length - 1 - self.dice.below(reach);
        let end = length.min(start + 1 + self.dice.below(12));
        Some((start..end, format!("{}:{}-{end}", self.file(), start + 1)))
    }

    /// Formatting alone is dropped without a trace.
    fn format_and_drop_that(&mut self) {
        let formatted = self
            .program
            .lines(Layout::new(&mut self.dice, &self.language));
        self.save("fork", &formatted);
        assert!(self.succeeds(&["extract-patches", "--drop-whitespace", "--layer", "low"]));
        assert_eq!(self.tree(), self.lines_in("baseline"));
    }

    fn edit_and_extract(&mut self) {
        let generated = self.tree();
        for _ in 0..1 + self.dice.below(6) {
            self.program.edit(&mut self.dice);
        }
        let is_formatted = self.dice.one_in(2);
        let layout = if is_formatted {
            Layout::new(&mut self.dice, &self.language)
        } else {
            self.layout
        };
        let edited = self.program.lines(layout);
        self.save("fork", &edited);

        self.restore(&generated);
        self.extract_some_lines(&generated);
        self.save("fork", &edited);

        let mut arguments = vec!["extract-patches"];
        arguments.extend(self.dice.pick(&[
            ["--layer", "low"],
            ["--layer", "high"],
            ["--default-layer", "high"],
        ]));
        let [drops, marks, is_forced] = [(); 3].map(|()| self.dice.one_in(2));
        arguments.extend(drops.then_some("--drop-whitespace"));
        arguments.extend(marks.then_some("--add-markers=why"));
        arguments.extend(is_forced.then_some("--force"));
        self.succeeds(&[&arguments[..], &["--check"]].concat());
        if !self.succeeds(&arguments) {
            return assert!(self.succeeds(&["restore", "fork"]));
        }
        let tree = self.tree();
        assert_eq!(self.checked_out(), tree, "{arguments:?}");
        assert!(self.succeeds(&["extract-patches", "--check"]));
        let unmarked = self.without_markers(tree, &edited, marks);
        if drops {
            self.assert_only_respaced(&unmarked, &edited, &generated, is_formatted);
        } else {
            assert_eq!(
                unmarked,
                Vec::from_iter(edited.into_iter().map(|(line, _)| line))
            );
        }
    }

    /// Checks that each marker which the patcher wrote is a comment of this language, at a place where one may stand.
    fn without_markers(
        &self,
        mut tree: Vec<String>,
        edited: &[(String, Kind)],
        may_have_any: bool,
    ) -> Vec<String> {
        let marker = self.language.comment.replace('@', "Tag: why");
        while let Some(index) = tree.iter().position(|line| line.contains("Tag: why")) {
            assert!(may_have_any);
            assert_eq!(tree.remove(index).trim(), marker);
            assert_ne!(
                edited.get(index).map(|(_, kind)| *kind),
                Some(Kind::Attached),
                "{:?}",
                tree[index]
            );
        }
        tree
    }

    /// The code, the strings and the blocks are those of the `edited` text.
    fn assert_only_respaced(
        &self,
        tidied: &[String],
        edited: &[(String, Kind)],
        generated: &[String],
        is_formatted: bool,
    ) {
        let squeezed = |line: &str| line.split_whitespace().collect::<String>();
        assert_eq!(tidied.len(), edited.len());
        for (tidied, (edited, kind)) in tidied.iter().zip(edited) {
            assert_eq!(squeezed(tidied), squeezed(edited));
            // A string that moved with the code around it may move back with that, and a directive's spacing is free.
            let may_move = generated.contains(tidied)
                && (is_formatted || self.is_reformatted(generated))
                || edited.trim_start().starts_with('x');
            assert!(
                *kind != Kind::Attached || tidied == edited || may_move,
                "{tidied:?}"
            );
        }
        if self.language.nests_by_indentation {
            let statements = tidied
                .iter()
                .zip(edited)
                .filter_map(|(line, (_, kind))| match kind {
                    Kind::Code(depth) => {
                        Some((&line[..line.len() - line.trim_start().len()], *depth))
                    }
                    _ => None,
                });
            let mut levels = vec![""];
            for (indent, depth) in statements {
                levels.truncate(depth + 1);
                if depth == levels.len() {
                    assert!(
                        indent.len() > levels[depth - 1].len()
                            && indent.starts_with(levels[depth - 1]),
                        "{tidied:#?}"
                    );
                    levels.push(indent);
                }
                assert_eq!(levels[depth], indent, "{tidied:#?}");
            }
        }
    }

    /// Whether an earlier extract has kept some formatting.
    fn is_reformatted(&self, generated: &[String]) -> bool {
        let baseline = self.lines_in("baseline");
        let has_moved = |line: &String| {
            !baseline.contains(line) && baseline.iter().any(|old| old.trim() == line.trim())
        };
        generated.iter().any(has_moved)
    }

    /// Discards the edits on some lines, and undoes that.
    fn restore(&mut self, generated: &[String]) {
        let Some((range, place)) = self.some_lines() else {
            return;
        };
        let (edited, to_baseline) = (self.tree(), self.dice.one_in(3));
        let arguments = ["restore", &place, "--baseline"];
        if !self.succeeds(&arguments[..2 + usize::from(to_baseline)]) {
            return;
        }
        let (restored, baseline) = (self.tree(), self.lines_in("baseline"));
        let (above, below) = (&edited[..range.start], &edited[range.end..]);
        assert!(restored.len() >= above.len() + below.len(), "{place}");
        assert!(
            restored.starts_with(above) && restored.ends_with(below),
            "{place}"
        );
        let original = if to_baseline { &baseline } else { generated };
        let between = &restored[above.len()..restored.len() - below.len()];
        assert!(
            between.iter().all(|line| original.contains(line)),
            "{place}"
        );
        if restored != edited {
            assert!(self.succeeds(&["undo"]));
            assert_eq!(self.tree(), edited);
        }
    }

    /// Extracts the edits on some lines, and undoes that.
    fn extract_some_lines(&mut self, generated: &[String]) {
        let Some((range, place)) = self.some_lines() else {
            return;
        };
        let (edited, patches) = (self.tree(), self.files(&["patches/low", "patches/high"]));
        if !self.succeeds(&["extract-patches", &place, "--default-layer", "high"]) {
            return;
        }
        assert_eq!(self.tree(), edited);
        let taken = self.checked_out();
        for line in edited.iter().filter(|line| !generated.contains(line)) {
            assert_eq!(
                taken.contains(line),
                edited[range.clone()].contains(line),
                "{place}: {line}"
            );
        }
        if self.files(&["patches/low", "patches/high"]) != patches {
            self.done.push("a range".to_owned());
            assert!(self.succeeds(&["undo"]));
        }
    }

    /// Moves the changes on some lines, or in the whole file, to another layer.
    fn take(&mut self) {
        let Some((_, lines)) = self.some_lines() else {
            return;
        };
        let place = if self.dice.one_in(4) {
            self.file()
        } else {
            lines
        };
        let (into, from) = self.dice.pick(&[("low", "high"), ("high", "low")]);
        let arguments = ["layer", "take", &place, "--into", into, "--from", from];
        let (before, length) = (self.tree(), self.dice.pick(&[5, 7]));
        if self.succeeds(&arguments[..length]) {
            let unnamed = |lines: Vec<String>| lines.join("\n").replace("Tag(high)", "Tag(low)");
            assert_eq!(self.checked_out(), self.tree(), "{arguments:?}");
            assert_eq!(unnamed(self.tree()), unnamed(before), "{arguments:?}");
        }
    }
}
