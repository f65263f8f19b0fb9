//! A seeded fork that is shaped like a real one: decompiled C#, mostly with a BOM and CRLF.

use std::fs;
use std::path::Path;

use fastrand::Rng;

const FILES: usize = 1800;
const PATCHED: usize = 800;
const WORDS: [&str; 16] = [
    "block", "chunk", "entity", "world", "player", "light", "item", "tick", "pos", "face", "mesh",
    "stack", "climate", "region", "slot", "path",
];

pub struct Source {
    pub path: String,
    /// With LF and no BOM, as the peers get it.
    pub pristine: String,
    pub edited: Option<String>,
    is_windows_style: bool,
}

impl Source {
    /// `text` as this file is saved in the baseline and the tree.
    pub fn styled(&self, text: &str) -> String {
        if self.is_windows_style {
            format!("\u{feff}{}", text.replace('\n', "\r\n"))
        } else {
            text.to_owned()
        }
    }

    pub fn patched(&self) -> &str {
        self.edited.as_deref().unwrap_or(&self.pristine)
    }
}

fn name(random: &mut Rng) -> String {
    format!(
        "{}{}",
        WORDS[random.usize(..WORDS.len())],
        random.u16(..300)
    )
}

fn statement(random: &mut Rng) -> String {
    let [a, b, c] = [(); 3].map(|()| name(random));
    match random.u8(..8) {
        0 => format!("\t\tif ({a} == null || {b}.Count > {c})\n\t\t{{\n\t\t\treturn;\n\t\t}}\n"),
        1 => format!("\t\tapi.Logger.Debug(\"{a} is not {b}\", {c});\n"),
        2 => format!("\t\t// Keeps {a} in step with {b}.\n"),
        3 => format!("\t\tvar {a} = this.{b}.Get({c}, {});\n", random.u16(..)),
        _ => format!("\t\tthis.{a}.Update({b}, {c}.Position);\n"),
    }
}

fn source(random: &mut Rng, number: usize, is_patched: bool) -> Source {
    let head = format!("using System;\n\nnamespace Game;\n\npublic class Type{number}\n{{\n");
    let (mut pristine, mut edited) = (head.clone(), head);
    // Most files are small and a few are large; forks patch the larger ones.
    let methods = 3 + (random.f64().powi(3) * if is_patched { 90.0 } else { 40.0 }) as usize;
    for method in 0..methods {
        let opening = format!("\tpublic void Handle{method}(int {})\n\t{{\n", name(random));
        let body: Vec<String> = (0..random.usize(3..14))
            .map(|_| statement(random))
            .collect();
        let mut changed = body.clone();
        if method == 0 || random.u8(..100) < 37 {
            let at = random.usize(..body.len());
            let new: String = (0..random.usize(1..7)).map(|_| statement(random)).collect();
            changed.splice(
                at..at + random.usize(..2),
                [format!("\t\t// Fork start: faster\n{new}\t\t// Fork end\n")],
            );
        }
        pristine += &format!("{opening}{}\t}}\n\n", body.concat());
        edited += &format!("{opening}{}\t}}\n\n", changed.concat());
    }
    Source {
        path: format!(
            "Module{}/Area{}/Type{number}.cs",
            number / 360,
            number / 15 % 24
        ),
        pristine: pristine + "}\n",
        edited: is_patched.then(|| edited + "}\n"),
        is_windows_style: random.u8(..100) < 85,
    }
}

pub fn generate(scale: usize) -> Vec<Source> {
    let mut random = Rng::with_seed(1);
    (0..FILES * scale)
        .map(|number| source(&mut random, number, number * PATCHED % FILES < PATCHED))
        .collect()
}

pub fn write(folder: &Path, path: &str, content: &str) {
    let path = folder.join(path);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}
