//! A scratch fork, driven through the real binary.

// Each test program uses a part of this.
#![allow(dead_code)]

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use serde_json::Value;

mod actor;
#[path = "../../src/seeds.rs"]
mod seeds;
#[allow(unused_imports)]
pub use {
    actor::{act, act_file, act_for_git, act_words},
    seeds::seeds,
};

pub const BOM: &str = "\u{feff}";
pub const MARKERS: &str = "[markers]\ntags = [\"Tag\"]\n";

/// Source text in which no two lines are alike: `n1();`, `n2();` and so on.
pub fn numbered(count: usize) -> String {
    (1..=count)
        .map(|number| format!("n{number}();\n"))
        .collect()
}

/// Bytes that do not compress.
pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}

pub fn manual_page(name: &str) -> String {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../docs")
        .join(name);
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The language and the text of each fenced block of a manual page.
pub fn fenced_blocks(page: &str) -> Vec<(&str, &str)> {
    page.split("```")
        .skip(1)
        .step_by(2)
        .map(|block| block.split_once('\n').unwrap())
        .collect()
}

/// The `sh` blocks as one script, and the others.
pub fn script_and_shown(page: &str) -> (String, Vec<&str>) {
    let (mut script, mut shown) = (String::new(), Vec::new());
    for (language, text) in fenced_blocks(page) {
        match language {
            "sh" => script += text,
            _ => shown.push(text),
        }
    }
    (script, shown)
}

pub fn crlf(text: &str) -> String {
    text.replace('\n', "\r\n")
}

pub fn utf16(text: &str) -> Vec<u8> {
    format!("{BOM}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}

/// File contents by path. Bytes that are not UTF-8 are shown as escapes, so that a failed comparison reads well.
pub type Files = BTreeMap<String, String>;

#[derive(Debug)]
pub struct Output {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

pub struct Fixture {
    pub root: PathBuf,
    scratch: Arc<tempfile::TempDir>,
}

impl Fixture {
    pub fn empty() -> Self {
        let scratch = Arc::new(tempfile::tempdir().unwrap());
        let root = dunce::canonicalize(scratch.path()).unwrap().join("a fork");
        fs::create_dir(&root).unwrap();
        Self { root, scratch }
    }

    /// `settings` is put after `format`: top-level keys first, then whole tables.
    pub fn new<C: AsRef<[u8]>>(settings: &str, baseline: &[(&str, C)]) -> Self {
        let fixture = Self::empty();
        fixture.write(
            "patcher.toml",
            format!("format = 1\n{settings}\n[[baseline]]\npath = \"baseline\"\n"),
        );
        fixture.write(".gitignore", "/fork/\n/.patcher/\n");
        for (name, content) in baseline {
            fixture.write(&format!("baseline/{name}"), content);
        }
        fixture
    }

    pub fn bootstrapped<C: AsRef<[u8]>>(settings: &str, baseline: &[(&str, C)]) -> Self {
        let fixture = Self::new(settings, baseline);
        fixture.ok(&["bootstrap"]);
        fixture
    }

    /// An empty folder next to this one.
    pub fn beside(&self, name: &str) -> Self {
        let root = self.root.with_file_name(name);
        fs::create_dir_all(&root).unwrap();
        Self {
            root,
            scratch: self.scratch.clone(),
        }
    }

    /// A copy of everything, in a scratch folder of its own.
    pub fn copy(&self) -> Self {
        let copy = Self::empty();
        copy_folder(&self.root, &copy.root);
        copy
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.join(name)
    }

    /// `program` in the fork's folder, blind to the user's git settings, with `patcher` on its path.
    pub fn tool(&self, program: &str) -> Command {
        let binary = Path::new(env!("CARGO_BIN_EXE_patcher"))
            .parent()
            .unwrap()
            .to_owned();
        let path = std::env::var_os("PATH").unwrap_or_default();
        let mut command = Command::new(program);
        command.current_dir(&self.root).stdin(Stdio::null());
        command.env(
            "PATH",
            std::env::join_paths([binary].into_iter().chain(std::env::split_paths(&path))).unwrap(),
        );
        command
            .env(
                "GIT_CONFIG_GLOBAL",
                self.scratch.path().join("no-gitconfig"),
            )
            .env("GIT_CONFIG_NOSYSTEM", "1");
        for role in ["AUTHOR", "COMMITTER"] {
            command
                .env(format!("GIT_{role}_NAME"), "test")
                .env(format!("GIT_{role}_EMAIL"), "test@example.invalid");
        }
        command
            .env("XDG_CACHE_HOME", self.scratch.path().join("cache"))
            .env("SCRATCH", self.scratch.path())
            .env_remove("CLICOLOR_FORCE");
        command
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = self.tool(env!("CARGO_BIN_EXE_patcher"));
        command.args(arguments);
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Output {
        output_of(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn exits(&self, status: i32, arguments: &[&str]) -> Output {
        let output = self.run(arguments);
        assert_eq!(
            output.status,
            status,
            "patcher {}:\n{}{}",
            arguments.join(" "),
            output.stderr,
            output.stdout
        );
        output
    }

    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> Output {
        self.exits(0, arguments)
    }

    #[track_caller]
    pub fn json(&self, status: i32, arguments: &[&str]) -> Value {
        let report: Value = serde_json::from_str(
            &self
                .exits(status, &[arguments, &["--json"]].concat())
                .stdout,
        )
        .unwrap();
        assert_eq!(report["ok"], status == 0);
        report
    }

    /// Each diagnostic as `code file:line`, without the parts that it lacks.
    #[track_caller]
    pub fn diagnostics(&self, status: i32, arguments: &[&str]) -> Vec<String> {
        let report = self.json(status, arguments);
        let describe = |diagnostic: &Value| {
            let file = diagnostic["file"]
                .as_str()
                .map(|file| format!(" {file}"))
                .unwrap_or_default();
            let line = diagnostic["line"]
                .as_u64()
                .map(|line| format!(":{line}"))
                .unwrap_or_default();
            format!("{}{file}{line}", diagnostic["code"].as_str().unwrap())
        };
        report["diagnostics"]
            .as_array()
            .unwrap()
            .iter()
            .map(describe)
            .collect()
    }

    #[track_caller]
    pub fn git(&self, arguments: &[&str]) -> String {
        let output = output_of(self.tool("git").args(arguments));
        assert_eq!(
            output.status,
            0,
            "git {}:\n{}{}",
            arguments.join(" "),
            output.stderr,
            output.stdout
        );
        output.stdout.trim().to_owned()
    }

    /// Commits everything, starting a repository if need be, and gives the commit's id.
    pub fn commit(&self, message: &str) -> String {
        if !self.has(".git") {
            self.git(&["init", "-qb", "main"]);
        }
        self.git(&["add", "-A"]);
        self.git(&["commit", "-q", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    /// Checks the repository `other` out at `place`, as a submodule.
    pub fn add_submodule(&self, other: &Fixture, place: &str) {
        let url = other.root.to_str().unwrap();
        self.git(&[
            "-c",
            "protocol.file.allow=always",
            "submodule",
            "add",
            "-q",
            url,
            place,
        ]);
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    #[track_caller]
    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Replaces the one place where `old` stands.
    #[track_caller]
    pub fn edit(&self, name: &str, old: &str, new: &str) {
        let text = self.text(name);
        assert_eq!(text.matches(old).count(), 1, "{old:?} in {name}:\n{text}");
        self.write(name, text.replace(old, new));
    }

    pub fn has(&self, name: &str) -> bool {
        fs::symlink_metadata(self.path(name)).is_ok()
    }

    /// Whether the disk takes names that differ only in case for one.
    pub fn ignores_case(&self) -> bool {
        self.root.with_file_name("A FORK").exists()
    }

    pub fn remove(&self, name: &str) {
        // Git's objects are read-only, and Rust removes such files only from NTFS.
        if cfg!(windows) {
            let files = walkdir::WalkDir::new(self.path(name)).into_iter().flatten();
            for file in files.filter(|entry| entry.file_type().is_file()) {
                let mut permissions = fs::metadata(file.path()).unwrap().permissions();
                #[expect(clippy::permissions_set_readonly_false)]
                permissions.set_readonly(false);
                fs::set_permissions(file.path(), permissions).unwrap();
            }
        }
        match fs::symlink_metadata(self.path(name)) {
            Ok(metadata) if metadata.is_dir() => fs::remove_dir_all(self.path(name)).unwrap(),
            Ok(_) => fs::remove_file(self.path(name)).unwrap(),
            Err(_) => {}
        }
    }

    pub fn files(&self, folder: &str) -> Files {
        let top = self.path(folder);
        let entries = walkdir::WalkDir::new(&top)
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        let files = entries.map(|entry| {
            let bytes = fs::read(entry.path()).unwrap();
            let name = entry
                .relative_path()
                .to_string_lossy()
                .replace(std::path::MAIN_SEPARATOR, "/");
            (
                name,
                String::from_utf8(bytes)
                    .unwrap_or_else(|error| error.as_bytes().escape_ascii().to_string()),
            )
        });
        files
            .filter(|(name, _)| !name.starts_with(".git/") && !name.starts_with("fork/.git/"))
            .collect()
    }

    /// All that is not bookkeeping.
    pub fn everything(&self) -> Files {
        self.files(".")
            .into_iter()
            .filter(|(name, _)| !name.starts_with(".patcher/"))
            .collect()
    }

    /// The paths of the unextracted edits.
    #[track_caller]
    pub fn edits(&self) -> Vec<String> {
        self.json(0, &["status"])["edits"]
            .as_array()
            .unwrap()
            .iter()
            .map(|edit| edit["path"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn names(&self, folder: &str) -> Vec<String> {
        self.files(folder).into_keys().collect()
    }

    /// Bootstraps as a clean checkout would.
    #[track_caller]
    pub fn fresh(&self, arguments: &[&str]) {
        self.remove("fork");
        self.remove(".patcher");
        self.ok(&[&["bootstrap"], arguments].concat());
    }

    /// Extracts, and requires that a clean checkout gives this very tree and has nothing more to extract.
    #[track_caller]
    pub fn round_trip(&self, arguments: &[&str]) -> Output {
        let edited = self.files("fork");
        let output = self.ok(&[&["extract-patches"], arguments].concat());
        self.fresh(&[]);
        assert_eq!(self.files("fork"), edited);
        self.ok(&["extract-patches", "--check"]);
        output
    }
}

pub fn output_of(command: &mut Command) -> Output {
    let output = command
        .output()
        .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Output {
        status: output.status.code().unwrap_or(-1),
        stdout: text(&output.stdout),
        stderr: text(&output.stderr),
    }
}

pub fn copy_folder(from: &Path, to: &Path) {
    for entry in walkdir::WalkDir::new(from).into_iter().map(Result::unwrap) {
        let target = to.join(entry.relative_path());
        if entry.file_type().is_dir() {
            fs::create_dir_all(target).unwrap();
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}
