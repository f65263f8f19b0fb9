//! What the targets in `fuzz/` run. Each takes any bytes, and panics only if it finds a fault.
//!
//! No release holds this module: it is built for fuzzing and for its own seeded test.

use std::collections::BTreeMap;
use std::io::Cursor;
use std::path::Path;

use crate::core::code::Syntax;
use crate::core::diagnostic::Diagnostic;
use crate::core::exchange::apply::Incoming;
use crate::core::exchange::parse;
use crate::core::family::{Family, OnMiss, Sources};
use crate::core::file::{Digest, File};
use crate::core::markers::{Level, MarkerRules};
use crate::core::merge::{Merge, UNMERGED};
use crate::core::patch::{DiffStyle, Operation, Patch};
use crate::core::path::TreePath;
use crate::core::repair::Mending;
use crate::core::repair::settings::merge_settings;
use crate::core::rewrite::Rewrite;
use crate::core::route::{Choices, Edits};
use crate::core::rules::{Rules, TextRules};
use crate::core::shipping::decode::Decoder;
use crate::core::shipping::format::{self, GameFile, Manifest, Pack, PackedFile};
use crate::core::stack::{Layer, LayerId};
use crate::core::text::{self, Text, TextRule};
use crate::sys::checksummed::Checksummed;
use crate::sys::state::State;
use crate::workspace::history::operation;

/// The input's two parts, which a line holding only `~` divides.
fn halves(data: &[u8]) -> (&[u8], &[u8]) {
    memchr::memmem::find(data, b"\n~\n").map_or((data, b""), |at| (&data[..=at], &data[at + 3..]))
}

fn fork_of_one(name: &str, baseline: &[u8]) -> (Rules, LayerId, TreePath, Sources) {
    let mut rules = Rules::default();
    let base = rules.stack.all();
    let layer = rules.stack.push(Layer {
        name: "a".into(),
        folder: "a".into(),
        base,
        is_mod: false,
        frozen: false,
    });
    let path = TreePath::known(name);
    let sources = Sources {
        baseline: [(path.clone(), File::regular(baseline))].into(),
        ..Sources::default()
    };
    (rules, layer, path, sources)
}

fn show(diagnostic: &Diagnostic) {
    assert!(diagnostic.file.is_some() && diagnostic.help.is_some());
    crate::cli::render::render(diagnostic, &annotate_snippets::Renderer::plain());
}

/// A patch, then the text that it is for. Whatever is wrong can be shown.
pub fn patch(data: &[u8]) {
    let (patch, source) = halves(data);
    let (rules, layer, path, mut sources) = fork_of_one("a", source);
    sources
        .entries
        .insert((layer, path.patch_name()), File::regular(patch));
    for on_miss in [OnMiss::Skip, OnMiss::DrawConflict] {
        let family = Family::weave(&sources, &rules.stack.all(), &rules, on_miss);
        let _ = family.files(&rules.stack.all(), &rules);
        family
            .problems
            .iter()
            .for_each(|problem| show(&problem.diagnostic));
    }
}

/// A byte that picks the language and the options, a file, then its edited version.
/// Any edit can be checked, marked, freed of its formatting and extracted.
pub fn markers(data: &[u8]) {
    const NAMES: [&str; 12] = [
        "a.rs",
        "a.cs",
        "a.cpp",
        "a.js",
        "a.py",
        "a.sh",
        "a.yml",
        "a.xml",
        "a.lua",
        "a.bat",
        "a.ps1",
        "a.properties",
    ];
    let Some((&language, data)) = data.split_first() else {
        return;
    };
    let (old, new) = halves(data);
    // In the baseline's style, without its first BOM, this would read as UTF-16. It is rightly refused.
    if new.starts_with(text::BOM) && text::has_utf16_bom(text::trim_boms(new).0) {
        return;
    }
    let (mut rules, layer, path, sources) =
        fork_of_one(NAMES[usize::from(language) % NAMES.len()], old);
    rules.markers = Some(MarkerRules {
        tags: vec!["Tag".into()],
        level: Level::Warn,
        ..MarkerRules::default()
    });
    let choices = Choices {
        shown: rules.stack.all(),
        fallback: Some(layer),
        drop_whitespace: language & 64 != 0,
        warns_of_respacing: true,
        ..Choices::default()
    };
    let add_markers = (language >= 128).then_some("why");
    let rewrite = Rewrite {
        rules: &rules,
        choices: &choices,
        on_miss: OnMiss::Skip,
        add_markers,
        force: true,
        is_proven_later: false,
    };
    let edits = Edits {
        files: [(path, Some(File::regular(new)))].into(),
        ..Edits::default()
    };
    if let Err(failure) = rewrite.family(&sources, &edits) {
        assert!(
            failure
                .0
                .iter()
                .all(|error| ["route-unknown-layer", "unencodable"].contains(&error.code.name)),
            "{failure:?}"
        );
    }
}

/// A mailbox, a patch of several files or a quilt series, then the text of every file that it names.
pub fn mail(data: &[u8]) {
    let (mail, source) = halves(data);
    let _ = parse::series("series", mail);
    for message in parse::messages("mail", mail).unwrap_or_default() {
        for is_reversed in [false, true] {
            let incoming = Incoming {
                is_reversed,
                ..Incoming::new("mail".into(), "mail".into(), message.clone())
            };
            let diffs = incoming.locate().unwrap_or_default();
            let before = diffs
                .iter()
                .filter_map(|diff| Some((diff.old.clone()?, File::regular(source))))
                .collect();
            let (_, diagnostics) = incoming.apply(&diffs, &before, &TextRules::default());
            diagnostics
                .iter()
                .for_each(|(diagnostic, _)| show(diagnostic));
        }
    }
}

/// A damaged patch, then the text that it is for. What `repair` makes of it applies where it says.
pub fn repair(data: &[u8]) {
    let (patch, source) = halves(data);
    let Some(source) = Text::decode(source, TextRule::Auto).map(|text| text.body) else {
        return;
    };
    let (target, rule) = (TreePath::known("a"), TextRule::Auto);
    let mending = Mending {
        file: "a",
        target: &target,
        rule,
        style: DiffStyle::default(),
        source: &source,
        has_layer_below: true,
    };
    match mending.mend(patch) {
        Ok(None) => {}
        Ok(Some((mended, _))) => {
            let mended = Patch::parse("a", &mended, rule).expect("a mended patch can be read");
            let applies = mended.apply_unshifted(&text::lines(&source)).is_some();
            assert!(applies || mended.operation == Operation::Create);
        }
        Err(failure) => failure.0.iter().for_each(show),
    }
}

/// A state file's data. The checksum is made to fit, or nothing would get past it.
pub fn state(data: &[u8]) {
    if let Some(state) =
        State::unseal(&[State::HEADER.as_bytes(), Digest::of(data).as_bytes(), data].concat())
    {
        assert_eq!(State::unseal(&state.seal()), Some(state));
    }
}

/// A common start, then a base, ours and theirs, then a common end. Sharing those keeps the three alike.
fn versions(data: &[u8]) -> [Vec<u8>; 3] {
    let (start, rest) = halves(data);
    let (base, rest) = halves(rest);
    let (ours, rest) = halves(rest);
    let (theirs, end) = halves(rest);
    [base, ours, theirs].map(|middle| [start, middle, end].concat())
}

/// A byte that picks the language, then [`versions`]. Any text can be read as code and merged, and a side that stands alone wins.
pub fn merge(data: &[u8]) {
    const KINDS: [&str; 14] = [
        "java", "cs", "rs", "cpp", "kt", "js", "tsx", "go", "py", "lua", "xml", "yml", "md", "txt",
    ];
    let Some((&language, data)) = data.split_first() else {
        return;
    };
    let syntax = Syntax::or_plain(&TreePath::known(&format!(
        "a.{}",
        KINDS[usize::from(language) % KINDS.len()]
    )));
    let [base, ours, theirs] = &versions(data);
    let merged =
        |texts: [&Vec<u8>; 3]| Merge::new(texts.map(Vec::as_slice), syntax).draw(&UNMERGED);
    merged([base, ours, theirs]);
    for alone in [[base, ours, base], [base, base, ours], [base, ours, ours]] {
        assert_eq!(merged(alone), *ours);
    }
}

/// [`versions`] of a `patcher.toml`. Whatever is merged of them is TOML.
pub fn settings(data: &[u8]) {
    let texts = versions(data).map(|text| String::from_utf8_lossy(&text).into_owned());
    if let Some(merged) = merge_settings(texts.each_ref().map(String::as_str)) {
        assert!(
            merged.text.parse::<toml::Table>().is_ok(),
            "{}",
            merged.text
        );
    }
}

/// The data of an operation in the history, as for [`state`].
pub fn history(data: &[u8]) {
    let header = operation::Operation::HEADER.as_bytes();
    if let Some(read) =
        operation::Operation::unseal(&[header, Digest::of(data).as_bytes(), data].concat())
    {
        let again =
            operation::Operation::unseal(&read.seal()).expect("what was written can be read");
        assert_eq!(again.changed_files(), read.changed_files());
    }
}

/// Reads the input as a whole pack, as a manifest, as a body, and as the contents of a body's frames.
/// The checksum is made right, so that it does not turn every input away.
pub fn pack(data: &[u8]) {
    let text = b"the game's own bytes, the game's own bytes".repeat(9);
    let bytes = [miniz_oxide::deflate::compress_to_vec(&text, 6), text].concat();
    let (name, size, digest) = (TreePath::known("a"), bytes.len() as u64, Digest::of(&bytes));
    let game = BTreeMap::from([(name.clone(), bytes)]);
    let install = |pack: Vec<u8>| {
        let pack = Pack::open(Cursor::new(pack), Path::new("pack")).ok()?;
        let budget = pack.budget().ok()?;
        let mut decoder = Decoder::new(pack.bodies, &game, budget);
        pack.manifest
            .game
            .keys()
            .all(|path| *path == name)
            .then_some(())?;
        for (path, file) in &pack.manifest.files {
            assert!(
                path.as_str()
                    .split('/')
                    .all(|part| !matches!(part, "" | ".."))
            );
            let mut written = Vec::new();
            let outcome = decoder.decode(path, file, |piece| {
                written.extend(piece);
                Ok(())
            });
            assert!(written.len() as u64 <= file.size);
            assert!(outcome.is_err() || Digest::of(&written) == file.digest);
        }
        Some(())
    };
    let with_body = |body: Vec<u8>| {
        let file = PackedFile {
            is_executable: false,
            size: 4 * size,
            digest,
            sources: vec![name.clone()],
            body_size: body.len() as u64,
        };
        let manifest = Manifest {
            name: None,
            game: [(name.clone(), GameFile { size, digest })].into(),
            files: [(name.clone(), file)].into(),
        };
        format::assemble(&manifest, [body])
    };
    let mut frames = Vec::new();
    for content in data.split(|&byte| byte == b'~').take(11) {
        format::push_frame(&mut frames, content);
    }
    let (manifest, body) = halves(data);
    install(data.to_vec());
    install(format::assemble_encoded(manifest, [body.to_vec()]));
    install(with_body(data.to_vec()));
    install(with_body(frames));
}

#[test]
fn seeded_inputs_find_no_fault() {
    const WORDS: [&str; 22] = [
        "diff --git a/a b/a\n",
        "--- a/a\n+++ b/a\n",
        "@@ -1 +1 @@\n",
        "@@ -1,2 +_,2 @@\n",
        "-a\n",
        "+b\n",
        " a\n",
        "a\n",
        "\n~\n",
        "\\ x\n",
        "\r",
        "\n",
        "\u{feff}",
        "// Tag",
        " start",
        " end",
        "(a)",
        "\"",
        "'",
        "/*",
        "Subject: s\n\n",
        "\0",
    ];
    for seed in crate::seeds::seeds(2000) {
        let mut random = fastrand::Rng::with_seed(seed);
        let words =
            (0..random.usize(..16)).flat_map(|_| WORDS[random.usize(..WORDS.len())].bytes());
        let data: Vec<u8> = words.collect();
        [patch, mail, repair, state, settings, history, pack]
            .iter()
            .for_each(|target| target(&data));
        let data = [&[random.u8(..)], &data[..]].concat();
        [markers, merge].iter().for_each(|target| target(&data));
    }
}
