//! Jobs that are easy to make quadratic, each at its usual size and at ten times that.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use crate::cost::{self, Cost, median_milliseconds, peak_megabytes};

struct Case {
    name: &'static str,
    /// What there is ten times as much of, and how much there is at first.
    unit: &'static str,
    size: usize,
    prepare: fn(&Fork, usize),
    command: &'static str,
    status: u64,
}

const fn case(
    name: &'static str,
    (size, unit): (usize, &'static str),
    prepare: fn(&Fork, usize),
    command: &'static str,
    status: u64,
) -> Case {
    Case {
        name,
        unit,
        size,
        prepare,
        command,
        status,
    }
}

const FILES: (usize, &str) = (1_000, "files");
const LAYERS: (usize, &str) = (100, "layers");
const MODS: (usize, &str) = (99, "mods");
const HUNKS: (usize, &str) = (200, "hunks");
const METHODS: (usize, &str) = (1_000, "methods");
const BLOCK: (usize, &str) = (8_000, "lines");

#[rustfmt::skip]
const CASES: [Case; 29] = [
    case("extract a moved folder", FILES, Fork::moved_in_the_tree, "extract-patches", 0),
    case("extract one file beside a moved folder", FILES, Fork::edited_beside_a_move, "extract-patches fork/a.cs", 0),
    case("rebase over a moved folder", FILES, Fork::moved_upstream, "rebase --onto ../next", 0),
    case("undo an extract", FILES, Fork::extracted, "undo", 0),
    case("rebase layers of one file", LAYERS, Fork::layered, "rebase --onto ../next", 0),
    case("import layers of one file", LAYERS, Fork::mailed, "import mailbox ../mail", 0),
    case("export layers of one file", LAYERS, Fork::layered, "export mailbox ../mail", 0),
    case("extract among layers of one file", LAYERS, Fork::edited_among_layers, "extract-patches --layer l0", 0),
    case("move the lowest layer up", LAYERS, Fork::layered, "layer move l0 --after l50", 0),
    case("bootstrap layers with `git_in_tree`", LAYERS, Fork::layered_with_git, "bootstrap", 0),
    case("verify layers of one file", LAYERS, Fork::layered, "verify --no-build", 0),
    case("review an update of layers", LAYERS, Fork::updated_layers, "review", 0),
    case("verify mods of one file", MODS, Fork::modded, "verify --no-build", 0),
    case("bootstrap mods of one file", MODS, Fork::modded, "bootstrap", 0),
    case("report stale hunks", HUNKS, Fork::stale, "bootstrap", 1),
    case("repair stale hunks", HUNKS, Fork::stale, "repair", 1),
    case("change a long block again", BLOCK, Fork::block_changed_again, "extract-patches", 0),
    case("change every line of a block that a layer rewrote", BLOCK, Fork::rewritten_twice, "extract-patches", 0),
    case("take a long block to another layer", BLOCK, Fork::block, "layer take fork/a.cs --into high", 0),
    case("extract with `--add-markers`", METHODS, Fork::unmarked, "extract-patches --layer low --add-markers why", 0),
    case("rebase a class that merges", METHODS, Fork::class_that_merges, "rebase --onto ../next", 0),
    case("rebase a class in conflict", METHODS, Fork::class_in_conflict, "rebase --onto ../next", 1),
    case("rebase nested code", (2_000, "levels"), Fork::nested, "rebase --onto ../next", 0),
    case("rebase a long file", (15_000, "lines"), Fork::long_file, "rebase --onto ../next", 0),
    case("bootstrap over unextracted edits", METHODS, Fork::edited_under_a_new_patch, "bootstrap", 0),
    case("review an update of a class", METHODS, Fork::updated_class, "review --html ../page.html", 0),
    case("blame a class", METHODS, Fork::class_that_merges, "blame fork/a.cs", 0),
    case("`mod add` of a small archive", (20, "MB"), Fork::packed_mod, "mod add ../mod.zip", 0),
    case("export a large binary", (100, "MB"), Fork::large_binary, "export mailbox ../mail", 0),
];

/// A fork in `ours/` of this folder.
struct Fork(PathBuf);

fn lines(count: usize, name: &str) -> String {
    (1..=count)
        .map(|n| format!("let {name}{n} = {n};\n"))
        .collect()
}

/// Each method has `first` and `last` around two lines of its own.
fn class(methods: usize, first: &str, last: &str) -> String {
    let method = |n| {
        format!(
            "    void M{n}(int a)\n    {{\n        {first}(a, {n});\n        B{n}(a);\n        C{n}(a);\n        {last}(a, {n});\n    }}\n\n"
        )
    };
    format!(
        "class A\n{{\n{}}}\n",
        String::from_iter((0..methods).map(method))
    )
}

fn with_licence(number: usize) -> String {
    lines(12, "licence").replace("let", "// let") + &lines(10, &format!("f{number}_"))
}

impl Fork {
    fn write(&self, path: &str, text: &str) {
        let path = self.0.join("ours").join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }

    fn run(&self, command: &str, status: u64) -> Cost {
        let words: Vec<_> = [env!("CARGO_BIN_EXE_patcher")]
            .into_iter()
            .chain(command.split(' '))
            .collect();
        cost::of(&self.0, "ours", &words, status)
    }

    fn set_up(&self, settings: &str) {
        self.write(
            "patcher.toml",
            &format!("format = 1\n{settings}\n[[baseline]]\npath = \"baseline\"\n"),
        );
    }

    fn start(&self, settings: &str) {
        self.set_up(settings);
        self.run("bootstrap", 0);
    }

    fn commit(&self) {
        self.write(".gitignore", "/fork\n/.patcher\n");
        for words in [
            "git init -q",
            "git add -A",
            "git -c user.name=bench -c user.email=bench@example.invalid commit -qm old",
        ] {
            cost::of(&self.0, "ours", &Vec::from_iter(words.split(' ')), 0);
        }
    }

    fn folder(&self, folder: &str, files: usize, more: &str) {
        (0..files)
            .for_each(|n| self.write(&format!("{folder}/f{n}.cs"), &(with_licence(n) + more)));
    }

    fn moved_in_the_tree(&self, files: usize) {
        self.folder("baseline/old", files, "");
        self.start("");
        fs::remove_dir_all(self.0.join("ours/fork/old")).unwrap();
        self.folder("fork/new", files, "moved();\n");
    }

    fn edited_beside_a_move(&self, files: usize) {
        self.write("baseline/a.cs", "old();\n");
        self.moved_in_the_tree(files);
        self.write("fork/a.cs", "ours();\n");
    }

    fn extracted(&self, files: usize) {
        self.folder("baseline/old", files, "");
        self.start("");
        self.folder("fork/old", files, "ours();\n");
        self.run("extract-patches", 0);
    }

    fn moved_upstream(&self, files: usize) {
        self.extracted(files);
        (0..files).for_each(|n| {
            self.write(
                &format!("../next/new/f{n}.cs"),
                &format!("moved();\n{}", with_licence(n)),
            )
        });
    }

    fn stack(&self, layers: usize, settings: &str) {
        self.write("baseline/a.rs", &lines(10_010, "v"));
        self.write("../next/a.rs", &format!("first();\n{}", lines(10_010, "v")));
        for n in 0..layers {
            let at = 10 * n + 5;
            self.write(
                &format!("patches/l{n}/a.rs.patch"),
                &format!(
                    "--- a/a.rs\n+++ b/a.rs\n@@ -{at} +{at} @@\n-let v{at} = {at};\n+own{n};\n"
                ),
            );
        }
        self.set_up(&format!(
            "{settings}\nlayers = {:?}",
            Vec::from_iter((0..layers).map(|n| format!("patches/l{n}")))
        ));
    }

    fn layered(&self, layers: usize) {
        self.stack(layers, "");
        self.run("bootstrap", 0);
    }

    fn layered_with_git(&self, layers: usize) {
        self.stack(layers, "git_in_tree = true");
    }

    fn edited_among_layers(&self, layers: usize) {
        self.layered(layers);
        self.write(
            "fork/a.rs",
            &format!(
                "first();\n{}",
                fs::read_to_string(self.0.join("ours/fork/a.rs")).unwrap()
            ),
        );
    }

    fn updated_layers(&self, layers: usize) {
        self.layered(layers);
        self.commit();
        self.run("rebase --onto ../next", 0);
    }

    fn mailed(&self, layers: usize) {
        // One fewer, since the new fork has a layer already.
        self.layered(layers - 1);
        self.run("export mailbox ../mail", 0);
        fs::remove_dir_all(self.0.join("ours")).unwrap();
        self.write("baseline/a.rs", &lines(10_010, "v"));
        self.start("");
    }

    fn modded(&self, mods: usize) {
        self.write("baseline/a.rs", &lines(4_000, "v"));
        self.set_up("");
        for n in 0..mods {
            let at = 4 * n + 2;
            self.write(
                &format!("mods/m{n}/mod.toml"),
                &format!("name = \"m{n}\"\nversion = \"1.0.0\"\n"),
            );
            self.write(
                &format!("mods/m{n}/patches/a.rs.patch"),
                &format!(
                    "--- a/a.rs\n+++ b/a.rs\n@@ -{at} +{at} @@\n-let v{at} = {at};\n+own{n};\n"
                ),
            );
        }
    }

    fn stale(&self, hunks: usize) {
        self.write("baseline/a.cs", &lines(100 * hunks, "v"));
        self.set_up("");
        let hunk = |at: usize| {
            format!(
                "@@ -{at},2 +{at},2 @@\n stale{at};\n-let v{0} = {0};\n+own;\n",
                at + 1
            )
        };
        let hunks: String = (50..100 * hunks).step_by(100).map(hunk).collect();
        self.write(
            "patches/a.cs.patch",
            &format!("--- a/a.cs\n+++ b/a.cs\n{hunks}"),
        );
    }

    fn block(&self, length: usize) {
        self.write("baseline/a.cs", &lines(20, "v"));
        self.start("layers = [\"patches/low\", \"patches/high\"]");
        self.write("fork/a.cs", &(lines(20, "v") + &lines(length, "own")));
        self.run("extract-patches --layer low", 0);
    }

    fn block_changed_again(&self, length: usize) {
        self.block(length);
        self.write("fork/a.cs", &(lines(20, "v") + &lines(length, "changed")));
    }

    fn rewritten_twice(&self, length: usize) {
        self.write("baseline/a.cs", &lines(length, "v"));
        self.start("");
        self.write("fork/a.cs", &lines(length, "own"));
        self.run("extract-patches", 0);
        self.write("fork/a.cs", &lines(length, "changed"));
    }

    /// We replace the word `first` in `text`, and upstream replaces `last`.
    fn both_change(&self, name: &str, text: &str) {
        self.write(&format!("baseline/{name}"), text);
        self.start("");
        self.write(&format!("fork/{name}"), &text.replace("first", "ours"));
        self.run("extract-patches", 0);
        self.write(&format!("../next/{name}"), &text.replace("last", "theirs"));
    }

    fn nested(&self, depth: usize) {
        let opening = String::from_iter((0..depth).map(|n| format!("<n{n}>\n")));
        let closing = String::from_iter((0..depth).rev().map(|n| format!("</n{n}>\n")));
        self.both_change(
            "a.xml",
            &format!("{opening}<v>first</v>\n<k/>\n<v>last</v>\n{closing}"),
        );
    }

    fn long_file(&self, length: usize) {
        let text = lines(length, "value_number_")
            .replace(" = ", " = compute(7, ")
            .replace(';', ");");
        self.both_change(
            "a.rs",
            &format!("let a = first(1);\n{text}let z = last(2);\n"),
        );
    }

    fn edited_class(&self, methods: usize, settings: &str) {
        self.write("baseline/a.cs", &class(methods, "First", "Last"));
        self.start(settings);
        self.write("fork/a.cs", &class(methods, "Ours", "Last"));
    }

    fn unmarked(&self, methods: usize) {
        self.edited_class(
            methods,
            "layers = [\"patches/low\"]\n[markers]\ntags = [\"Fork\"]",
        );
    }

    fn class_that_merges(&self, methods: usize) {
        self.edited_class(methods, "");
        self.run("extract-patches", 0);
        self.write("../next/a.cs", &class(methods, "First", "Theirs"));
    }

    fn class_in_conflict(&self, methods: usize) {
        self.class_that_merges(methods);
        self.write("../next/a.cs", &class(methods, "Theirs", "Last"));
    }

    fn edited_under_a_new_patch(&self, methods: usize) {
        self.class_that_merges(methods);
        fs::remove_dir_all(self.0.join("ours/patches")).unwrap();
        self.write("fork/a.cs", &class(methods, "Ours", "Edited"));
    }

    fn updated_class(&self, methods: usize) {
        self.class_that_merges(methods);
        self.commit();
        self.run("rebase --onto ../next", 0);
    }

    fn packed_mod(&self, megabytes: usize) {
        self.write("baseline/a.rs", "a();\n");
        self.start("");
        let mut zip = zip::ZipWriter::new(fs::File::create(self.0.join("mod.zip")).unwrap());
        let data =
            (0..megabytes).map(|n| (format!("data/{n}"), format!("{:999}\n", n).repeat(1000)));
        for (name, text) in data.chain([(
            "mod.toml".into(),
            "name = \"m\"\nversion = \"1.0.0\"\n".into(),
        )]) {
            zip.start_file(name, zip::write::SimpleFileOptions::default())
                .unwrap();
            zip.write_all(text.as_bytes()).unwrap();
        }
        zip.finish().unwrap();
    }

    fn large_binary(&self, megabytes: usize) {
        self.write("baseline/a.rs", "a();\n");
        self.start("");
        let mut file = fs::File::create(self.0.join("ours/fork/big.pak")).unwrap();
        std::io::copy(
            &mut std::io::repeat(0).take(megabytes as u64 * 1_000_000),
            &mut file,
        )
        .unwrap();
        self.run("extract-patches", 0);
    }
}

impl Case {
    /// With no rounds, the fork is only laid out, for a profiler.
    fn costs(&self, root: &Path, rounds: usize) -> [Vec<Cost>; 2] {
        let mut costs = [Vec::new(), Vec::new()];
        for _ in 0..rounds.max(1) {
            for (size, costs) in [self.size, 10 * self.size].into_iter().zip(&mut costs) {
                let fork = Fork(root.join(format!(
                    "{}-{size}",
                    self.name.replace(' ', "-").replace('`', "")
                )));
                let _ = fs::remove_dir_all(&fork.0);
                (self.prepare)(&fork, size);
                cost::of(&fork.0, "ours", &["sync"], 0);
                costs.extend((rounds > 0).then(|| fork.run(self.command, self.status)));
            }
        }
        costs
    }
}

pub fn run(root: &Path, only: &str, rounds: usize) {
    println!(
        "\n| job | usual size | ms | MB | ten times that: times the time | times the memory |\n|---|---|--:|--:|--:|--:|"
    );
    for case in CASES.iter().filter(|case| case.name.contains(only)) {
        let [usual, tenfold] = case.costs(root, rounds);
        if rounds > 0 {
            let (time, memory) = (median_milliseconds(&usual), peak_megabytes(&usual));
            let growth = [
                median_milliseconds(&tenfold) / time,
                peak_megabytes(&tenfold) / memory,
            ];
            println!(
                "| {} | {} {} | {time:.0} | {memory:.0} | {:.1} | {:.1} |",
                case.name, case.size, case.unit, growth[0], growth[1]
            );
        }
    }
}
