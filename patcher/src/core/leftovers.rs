//! Tells source from what editors, build tools and engines leave among it.
//!
//! Only new files are judged. One that the baseline or a layer has is source, whatever its name.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::{Deserialize, Serialize};

use super::path::{Patterns, TreePath};
use super::text;

/// What editors, merge tools and file managers leave in any folder, in gitignore syntax.
pub const OF_EDITORS: [&str; 11] = [
    "*.sw[op]",
    "*~",
    ".#*",
    "[#]*#",
    "*.orig",
    "*.rej",
    ".DS_Store",
    "._*",
    "Thumbs.db",
    ".idea/",
    ".vs/",
];

/// What compilers leave in any folder, and the files in which tools keep one developer's passwords and paths.
const OF_BUILDS: [&str; 5] = ["*.o", "*.class", "__pycache__/", ".env", "local.properties"];

/// A build tool puts a file with one of these names into each folder that it fills.
pub const BUILD_FOLDER_TAGS: [&str; 2] = ["CACHEDIR.TAG", "CMakeCache.txt"];

pub const GITIGNORE: &str = ".gitignore";

/// For rules that are written in this program, and so are known to be valid.
pub fn patterns_of(rules: &[&str]) -> Patterns {
    let rules: Vec<String> = rules.iter().map(|&rule| rule.to_owned()).collect();
    Patterns::try_from(rules).expect("the rules are valid")
}

/// The one of [`OF_EDITORS`] that covers `path`.
pub fn editors_rule_for(path: &TreePath) -> Option<&'static str> {
    static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| patterns_of(&OF_EDITORS));
    let of_folder = path
        .folders()
        .find_map(|folder| PATTERNS.rule_for(folder, true));
    of_folder.or_else(|| PATTERNS.rule_for(path.as_str(), false))
}

const UNITY_PROJECT: &str = "ProjectSettings/ProjectVersion.txt";

/// If `name` is that of a project file, returns the folders that a build or an engine writes beside
/// it. The list is empty where those have no fixed names.
fn output_folders(name: &str) -> Option<&'static [&'static str]> {
    Some(match (name, name.rsplit_once('.').map(|(_, end)| end)) {
        ("Cargo.toml" | "pom.xml", _) => &["target"],
        ("build.gradle" | "build.gradle.kts" | "settings.gradle" | "settings.gradle.kts", _) => {
            &["build", ".gradle", ".kotlin"]
        }
        ("package.json", _) => &["node_modules"],
        ("build.zig", _) => &["zig-out", ".zig-cache"],
        ("project.godot", _) => &[".godot", ".import"],
        (UNITY_PROJECT, _) => &["Library", "Temp", "Logs", "UserSettings", "obj"],
        (_, Some("csproj" | "fsproj" | "vbproj")) => &["bin", "obj"],
        (_, Some("uproject")) => &["Binaries", "Intermediate", "Saved", "DerivedDataCache"],
        (_, Some("sln" | "gradle")) => &[],
        _ if name.ends_with("proj") || name.ends_with(".gradle.kts") => &[],
        _ => return None,
    })
}

/// Whether a file of this name describes a project to a build tool or an engine.
pub fn is_project_file(name: &str) -> bool {
    output_folders(name).is_some()
}

/// If `path` is a project file, returns the folders that its build or its engine writes.
///
/// `Api/Api.csproj` gives `Api/bin` and `Api/obj`. A `bin` anywhere else may well hold scripts.
pub fn build_folders_of(path: &TreePath) -> impl Iterator<Item = String> {
    let name = if path.as_str().ends_with(UNITY_PROJECT) {
        UNITY_PROJECT
    } else {
        path.file_name()
    };
    let above = &path.as_str()[..path.as_str().len() - name.len()];
    let folders = output_folders(name).unwrap_or_default();
    folders.iter().map(move |folder| format!("{above}{folder}"))
}

/// The gitignore rule for exactly this path.
pub fn anchored(path: &str) -> String {
    let escaped = path.chars().flat_map(|c| {
        "\\*?[]{}"
            .contains(c)
            .then_some('\\')
            .into_iter()
            .chain([c])
    });
    std::iter::once('/').chain(escaped).collect()
}

/// Rules in gitignore syntax, and the folder of the tree that they start from.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct IgnoreRules {
    /// `None` at the top.
    pub folder: Option<TreePath>,
    pub lines: Vec<String>,
}

impl IgnoreRules {
    /// Those of the `.gitignore` at `path`.
    pub fn of_file(path: &TreePath, bytes: &[u8]) -> Self {
        let text = String::from_utf8_lossy(text::trim_boms(bytes).0);
        Self {
            folder: path.folders().next_back().map(TreePath::known),
            lines: text.lines().map(str::to_owned).collect(),
        }
    }
}

/// Why a file is no source.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// Its own name says so, as that of `a.rs~` does.
    Name,
    BuildFolder,
    /// A `.gitignore` of the tree says so, or the `ignore` of a parent fork.
    Ignored,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Leftover<'p> {
    /// The outermost folder that is left out as a whole, or else the file.
    pub place: &'p str,
    pub reason: Reason,
}

/// What one folder's files say about which of them are leftovers.
pub struct Leftovers {
    build_folders: BTreeSet<String>,
    /// By the folder that they start from, which is empty at the top.
    rules: BTreeMap<String, Gitignore>,
}

impl Leftovers {
    /// Of two rules for one folder, the later one wins.
    pub fn new<'p>(paths: impl IntoIterator<Item = &'p TreePath>, rules: &[IgnoreRules]) -> Self {
        let mut build_folders = BTreeSet::new();
        for path in paths {
            build_folders.extend(build_folders_of(path));
            if BUILD_FOLDER_TAGS.contains(&path.file_name()) {
                build_folders.extend(path.folders().next_back().map(str::to_owned));
            }
        }
        let mut builders = BTreeMap::new();
        for IgnoreRules { folder, lines } in rules {
            let builder = builders
                .entry(folder.as_ref().map(TreePath::to_string).unwrap_or_default())
                .or_insert_with(|| GitignoreBuilder::new("."));
            for line in lines {
                // Git, too, passes over a pattern that it cannot read.
                let _ = builder.add_line(None, line);
            }
        }
        let rules = builders
            .into_iter()
            .filter_map(|(folder, builder)| Some((folder, builder.build().ok()?)));
        Self {
            build_folders,
            rules: rules.collect(),
        }
    }

    /// `None` if a new file at `path` is source.
    pub fn find<'p>(&self, path: &'p TreePath) -> Option<Leftover<'p>> {
        static NAMES: LazyLock<Patterns> =
            LazyLock::new(|| patterns_of(&[&OF_EDITORS[..], &OF_BUILDS].concat()));
        let folders = path.folders().map(|folder| (folder, true));
        folders
            .chain([(path.as_str(), false)])
            .find_map(|(place, is_folder)| {
                let reason = if is_folder && self.build_folders.contains(place) {
                    Reason::BuildFolder
                } else if NAMES.matches(place, is_folder) {
                    Reason::Name
                } else if self.is_ignored(place, is_folder) {
                    Reason::Ignored
                } else {
                    return None;
                };
                Some(Leftover { place, reason })
            })
    }

    /// As in git, the nearest `.gitignore` with a matching rule decides.
    pub fn is_ignored(&self, place: &str, is_folder: bool) -> bool {
        let splits = place
            .rmatch_indices('/')
            .map(|(slash, _)| (&place[..slash], &place[slash + 1..]));
        splits
            .chain([("", place)])
            .filter_map(|(folder, below)| Some(self.rules.get(folder)?.matched(below, is_folder)))
            .find(|matched| !matched.is_none())
            .is_some_and(|matched| matched.is_ignore())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The place that each of `paths` is left out with, or `source`.
    fn judged(paths: &[&str], gitignores: &[(&str, &str)]) -> Vec<String> {
        let paths: Vec<_> = paths.iter().map(|path| TreePath::known(path)).collect();
        let rules: Vec<_> = gitignores
            .iter()
            .map(|(path, text)| IgnoreRules::of_file(&TreePath::known(path), text.as_bytes()))
            .collect();
        let leftovers = Leftovers::new(&paths, &rules);
        let place = |path| leftovers.find(path).map_or("source", |found| found.place);
        paths.iter().map(|path| place(path).to_owned()).collect()
    }

    #[test]
    fn a_build_folder_is_known_only_beside_its_project_or_by_its_tag() {
        let paths = [
            "A/A.csproj",
            "A/bin/x/A.dll",
            "bin/run",
            "out/CMakeCache.txt",
            "out/game",
        ];
        assert_eq!(
            judged(&paths, &[]),
            ["source", "A/bin", "source", "out", "out"]
        );
        let paths = [
            "u/ProjectSettings/ProjectVersion.txt",
            "u/Library/a",
            "Library/a",
        ];
        assert_eq!(judged(&paths, &[]), ["source", "u/Library", "source"]);
    }

    #[test]
    fn gitignore_files_count_as_they_do_in_git() {
        let gitignores = [
            (".gitignore", "\u{feff}*.gen\r\n/top\r\nlogs/\r\n[z-a]\r\n"),
            ("a/.gitignore", "!keep.gen\n"),
            ("logs/.gitignore", "!kept\n"),
        ];
        let paths = [
            "a/x.gen",
            "a/keep.gen",
            "keep.gen",
            "top",
            "a/top",
            "logs/kept",
            "a/logs",
        ];
        assert_eq!(
            judged(&paths, &gitignores),
            [
                "a/x.gen", "source", "keep.gen", "top", "source", "logs", "source"
            ]
        );
    }
}
