//! One generated fork, and each job on it with what it costs.

use std::cell::RefCell;
use std::fs;
use std::path::PathBuf;

use crate::corpus::{self, Source};
use crate::cost::{self, Cost};

const SETTINGS: &str =
    "format = 1\n[[baseline]]\npath = \"baseline\"\n[markers]\ntags = [\"Fork\"]\n";

/// The same fork with its patches dealt out to many layers, and that again with `git_in_tree`.
pub const LAYERED: &str = "layered";
pub const WITH_GIT: &str = "layered-with-git";
const LAYERS: usize = 66;

/// The fork in `ours/`, and beside it the same text with LF and no BOM for the peers.
pub struct Bench {
    root: PathBuf,
    sources: Vec<Source>,
    /// The patcher that jobs run.
    program: RefCell<String>,
}

impl Bench {
    pub fn new(root: PathBuf, scale: usize) -> Self {
        let _ = fs::remove_dir_all(&root);
        let bench = Self {
            root,
            sources: corpus::generate(scale),
            program: env!("CARGO_BIN_EXE_patcher").to_owned().into(),
        };
        for source in &bench.sources {
            bench.write("ours/baseline", source, &source.styled(&source.pristine));
            bench.write("pristine", source, &source.pristine);
            bench.write("edited", source, source.patched());
            bench.write("repository", source, source.patched());
            bench.write("whole/baseline", source, &source.pristine);
            bench.write("whole/fork", source, source.patched());
        }
        corpus::write(&bench.root, "ours/patcher.toml", SETTINGS);
        bench.extract_everything();
        let patches: Vec<u8> = bench
            .patches()
            .flat_map(|patch| fs::read(patch).unwrap())
            .collect();
        fs::write(bench.root.join("all.patch"), &patches).unwrap();
        for (source, patch) in bench
            .sources
            .iter()
            .filter(|source| source.edited.is_some())
            .zip(bench.patches())
        {
            bench.write("whole/patches", source, &fs::read_to_string(patch).unwrap());
        }
        for repository in ["repository", "whole"] {
            let commit = "-c gc.auto=0 -c user.name=bench -c user.email=bench@example.invalid commit -qm tree";
            for words in ["init -q", "add -A", commit] {
                bench.run(repository, "git", &words.split(' ').collect::<Vec<_>>());
            }
        }
        for (folder, git_in_tree) in [(LAYERED, false), (WITH_GIT, true)] {
            bench.lay_out_in_layers(folder, git_in_tree);
        }
        let megabytes = |bytes: usize| bytes as f64 / 1e6;
        let baseline = bench
            .sources
            .iter()
            .map(|source| source.styled(&source.pristine).len())
            .sum();
        println!(
            "{} files, {:.1} MB; {} patches, {:.1} MB",
            bench.sources.len(),
            megabytes(baseline),
            bench.patches().count(),
            megabytes(patches.len())
        );
        bench
    }

    fn lay_out_in_layers(&self, folder: &str, git_in_tree: bool) {
        let layers: Vec<_> = (0..LAYERS)
            .map(|number| format!("patches/layer{number}"))
            .collect();
        let patched = self.sources.iter().filter(|source| source.edited.is_some());
        for ((source, patch), layer) in patched.zip(self.patches()).zip(layers.iter().cycle()) {
            corpus::write(
                &self.root.join(folder).join(layer),
                &format!("{}.patch", source.path),
                &fs::read_to_string(patch).unwrap(),
            );
        }
        let settings = SETTINGS.replace("\"baseline\"", "\"../ours/baseline\"");
        corpus::write(
            &self.root.join(folder),
            "patcher.toml",
            &format!("git_in_tree = {git_in_tree}\nlayers = {layers:?}\n{settings}"),
        );
        self.run(folder, &self.program.borrow(), &["bootstrap"]);
    }

    /// The edit is new each time, and in the lowest layer, so that every layer's commit is written anew.
    pub fn extract_in_layers(&self, folder: &str) -> Cost {
        let file = self
            .root
            .join(folder)
            .join("fork")
            .join(&self.sources[0].path);
        self.settle();
        self.run(folder, &self.program.borrow(), &["status"]);
        fs::write(
            &file,
            fs::read_to_string(&file)
                .unwrap()
                .replacen("faster", "much faster", 1),
        )
        .unwrap();
        self.run(folder, &self.program.borrow(), &["extract-patches"])
    }

    fn write(&self, folder: &str, source: &Source, content: &str) {
        corpus::write(&self.root.join(folder), &source.path, content);
    }

    fn patches(&self) -> impl Iterator<Item = PathBuf> {
        self.sources
            .iter()
            .filter(|source| source.edited.is_some())
            .map(|source| {
                self.root
                    .join(format!("ours/patches/{}.patch", source.path))
            })
    }

    fn run(&self, folder: &str, program: &str, arguments: &[&str]) -> Cost {
        // `git diff --no-index` exits 1 when the two differ.
        cost::of(
            &self.root,
            folder,
            &[&[program], arguments].concat(),
            arguments.contains(&"--no-index").into(),
        )
    }

    pub fn patcher(&self, command: &str) -> Cost {
        self.run("ours", &self.program.borrow(), &[command])
    }

    /// Runs `job` with another build of the patcher.
    pub fn with_program(&self, program: &str, job: impl Fn(&Self) -> Cost) -> Cost {
        let own = self.program.replace(program.to_owned());
        let cost = job(self);
        self.program.replace(own);
        cost
    }

    /// Sets folders aside, since ext4 is slow to create files just after many were removed.
    fn clear(&self, folders: &[&str]) {
        let trash = tempfile::tempdir_in(&self.root).unwrap().keep();
        for (number, folder) in folders.iter().enumerate() {
            let _ = fs::rename(self.root.join(folder), trash.join(number.to_string()));
        }
        self.settle();
    }

    /// Nobody is to pay for the writes of the set-up.
    fn settle(&self) {
        self.run(".", "sync", &[]);
    }

    pub fn clean_bootstrap(&self) -> Cost {
        self.clear(&["ours/fork", "ours/.patcher"]);
        self.patcher("bootstrap")
    }

    pub fn copy(&self) -> Cost {
        self.clear(&["copy"]);
        self.run(".", "cp", &["-a", "pristine", "copy"])
    }

    pub fn copy_and_apply_at_once(&self) -> Cost {
        self.copy() + self.run("copy", "git", &["apply", "../all.patch"])
    }

    pub fn copy_and_apply_each(&self) -> Cost {
        self.patches().fold(self.copy(), |cost, patch| {
            cost + self.run("copy", "git", &["apply", patch.to_str().unwrap()])
        })
    }

    pub fn extract_everything(&self) -> Cost {
        self.clear(&["ours/patches"]);
        self.clean_bootstrap();
        for source in self.sources.iter().filter(|source| source.edited.is_some()) {
            self.write("ours/fork", source, &source.styled(source.patched()));
        }
        self.settle();
        self.patcher("extract-patches")
    }

    pub fn diff_everything(&self) -> Cost {
        self.run(".", "git", &["diff", "--no-index", "pristine", "edited"])
    }

    /// Runs `job` after one file was edited in both trees, and takes the edit back.
    pub fn with_one_edit(&self, job: impl Fn() -> Cost) -> Cost {
        let source = &self.sources[0];
        let save = |text: &str| {
            self.write("ours/fork", source, &source.styled(text));
            self.write("repository", source, text);
            self.write("whole/fork", source, text);
        };
        self.warm();
        save(&source.patched().replacen("faster", "much faster", 1));
        let cost = job();
        save(source.patched());
        self.patcher("extract-patches");
        cost
    }

    /// Both tools have looked at the tree before, as they have in daily use.
    pub fn warm(&self) {
        self.settle();
        self.patcher("status");
        self.git_status();
        self.git_status_of_all();
    }

    pub fn git_status(&self) -> Cost {
        self.run("repository", "git", &["status"])
    }

    /// Of the baseline and the patches as well as the tree, which is what `patcher status` looks at.
    pub fn git_status_of_all(&self) -> Cost {
        self.run("whole", "git", &["status"])
    }

    pub fn git_status_and_diff(&self) -> Cost {
        self.git_status() + self.run("repository", "git", &["diff"])
    }

    pub fn assert_tree_is_right(&self) {
        for source in &self.sources {
            let generated =
                fs::read_to_string(self.root.join("ours/fork").join(&source.path)).unwrap();
            assert_eq!(generated, source.styled(source.patched()));
        }
    }
}
