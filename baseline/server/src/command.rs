//! Reads a line of the console.

use std::path::PathBuf;
use std::str::FromStr;

use world_engine::{BlockPos, Closeup};

/// Each command's usage, and what it does.
pub const HELP: &[(&str, &str)] = &[
    (
        "/pregen R [async]",
        "generate the columns within R of the origin",
    ),
    ("/pregen wait", "wait for the generation in the background"),
    ("/wgen regen R [discard]", "generate them afresh"),
    (
        "/dev gencaves [R] [discard]",
        "turn the caves into solid shapes",
    ),
    ("/block X Y Z", "name the block at a place"),
    ("/hash", "print a fingerprint of the world"),
    ("/stats", "count cave air, lava and lit cells"),
    ("/timings", "print the time spent in each pass"),
    (
        "/map FILE.png [X Z ZOOM]",
        "draw the world, or one place, from above",
    ),
    ("/slice Y FILE.png [X Z ZOOM]", "draw a cut at height Y"),
    ("/mine X Y Z R", "dig out a sphere"),
    ("/place X Y Z R", "fill a sphere"),
    ("/mesh FILE.glb", "export the surface around the edits"),
    ("/save [async]", "save now, or in the background"),
    ("/unload", "save, and free the memory"),
    ("/mods", "list the loaded mods"),
    ("/version", "name this build"),
    ("/help", "list the commands"),
    ("/stop", "save and exit"),
];

/// The usage of the built-in command with this name.
pub fn usage(name: &str) -> Option<&'static str> {
    let is_named = |usage: &&str| usage.split(' ').next() == Some(name);
    HELP.iter().map(|(usage, _)| *usage).find(is_named)
}

const DEFAULT_GENCAVES_RADIUS: u32 = 2;
/// Allows a command to destroy what was done since the columns were generated.
pub const DISCARD: &str = "discard";

#[derive(Debug, PartialEq)]
pub enum Command {
    Pregen { radius: u32 },
    PregenAsync { radius: u32 },
    PregenWait,
    Regen { radius: u32, discards: bool },
    GenCaves { radius: u32, discards: bool },
    Block { pos: BlockPos },
    Hash,
    Stats,
    Timings,
    Map { picture: Picture },
    Slice { y: i32, picture: Picture },
    Mine { centre: BlockPos, radius: u32 },
    Place { centre: BlockPos, radius: u32 },
    Mesh { file: PathBuf },
    Save,
    SaveAsync,
    Unload,
    Mods,
    Version,
    Help,
    Stop,
}

#[derive(Debug, PartialEq)]
pub struct Picture {
    pub file: PathBuf,
    pub closeup: Option<Closeup>,
}

impl Command {
    pub fn parse(line: &str) -> Result<Self, String> {
        let mut words = Words(line.trim());
        let name = words.next();
        let Some(usage) = usage(name) else {
            return Err("no such command. /help lists them".into());
        };
        Self::parse_arguments(name, &mut words)
            .and_then(|command| words.end().map(|()| command))
            .map_err(|problem| format!("{problem}. Usage: {usage}"))
    }

    fn parse_arguments(name: &str, words: &mut Words) -> Result<Self, String> {
        Ok(match name {
            "/pregen" if words.take("wait") => Self::PregenWait,
            "/pregen" => match (words.radius()?, words.take("async")) {
                (radius, true) => Self::PregenAsync { radius },
                (radius, false) => Self::Pregen { radius },
            },
            "/wgen" if words.take("regen") => Self::Regen {
                radius: words.radius()?,
                discards: words.take(DISCARD),
            },
            "/dev" if words.take("gencaves") => Self::GenCaves {
                radius: match words.0 {
                    "" | DISCARD => DEFAULT_GENCAVES_RADIUS,
                    _ => words.radius()?,
                },
                discards: words.take(DISCARD),
            },
            "/block" => Self::Block {
                pos: words.position()?,
            },
            "/hash" => Self::Hash,
            "/stats" => Self::Stats,
            "/timings" => Self::Timings,
            "/map" => Self::Map {
                picture: words.picture()?,
            },
            "/slice" => Self::Slice {
                y: words.coordinate("Y")?,
                picture: words.picture()?,
            },
            "/mine" => Self::Mine {
                centre: words.position()?,
                radius: words.radius()?,
            },
            "/place" => Self::Place {
                centre: words.position()?,
                radius: words.radius()?,
            },
            "/mesh" => Self::Mesh {
                file: words.file("glb")?,
            },
            "/save" if words.take("async") => Self::SaveAsync,
            "/save" => Self::Save,
            "/unload" => Self::Unload,
            "/mods" => Self::Mods,
            "/version" => Self::Version,
            "/help" => Self::Help,
            "/stop" => Self::Stop,
            _ => return Err("no such subcommand".into()),
        })
    }
}

/// The unread part of a line.
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    /// The next word, which is empty at the end.
    fn next(&mut self) -> &'a str {
        let (word, rest) = self
            .0
            .split_once(char::is_whitespace)
            .unwrap_or((self.0, ""));
        self.0 = rest.trim_start();
        word
    }

    /// Skips the next word if it is `keyword`.
    fn take(&mut self, keyword: &str) -> bool {
        let mut ahead = Words(self.0);
        let found = ahead.next() == keyword;
        if found {
            *self = ahead;
        }
        found
    }

    fn radius(&mut self) -> Result<u32, String> {
        self.number("R", "a whole number from 0 up")
    }

    fn position(&mut self) -> Result<BlockPos, String> {
        let [x, y, z] = ["X", "Y", "Z"].map(|name| self.coordinate(name));
        Ok(BlockPos::new(x?, y?, z?))
    }

    fn coordinate(&mut self, name: &str) -> Result<i32, String> {
        self.number(name, "a whole number")
    }

    fn number<T: FromStr>(&mut self, name: &str, kind: &str) -> Result<T, String> {
        match self.next() {
            "" => Err(format!("{name} is missing")),
            word => word
                .parse()
                .map_err(|_| format!("{name} must be {kind}, not `{word}`")),
        }
    }

    /// A file's name, and perhaps a closeup's three numbers after it.
    fn picture(&mut self) -> Result<Picture, String> {
        const EXTENSION: &str = ".png";
        let end = self
            .0
            .to_ascii_lowercase()
            .rfind(EXTENSION)
            .map_or(self.0.len(), |at| at + EXTENSION.len());
        let (name, rest) = self.0.split_at(end);
        let file = Words(name).file(&EXTENSION[1..])?;
        self.0 = rest.trim_start_matches('"').trim_start();
        let closeup = match self.0 {
            "" => None,
            _ => Some(Closeup {
                x: self.coordinate("X")?,
                z: self.coordinate("Z")?,
                zoom: self.number("ZOOM", "a whole number from 1 up")?,
            }),
        };
        Ok(Picture { file, closeup })
    }

    /// The rest of the line, so that a name may hold spaces. Asking for the extension keeps a slip
    /// from overwriting some other file, such as the save.
    fn file(&mut self, extension: &str) -> Result<PathBuf, String> {
        let file = PathBuf::from(std::mem::take(&mut self.0).trim_matches('"'));
        match file.extension() {
            Some(found) if found.eq_ignore_ascii_case(extension) => Ok(file),
            _ => Err(format!("a file name that ends in .{extension} is needed")),
        }
    }

    fn end(&self) -> Result<(), String> {
        match self.0 {
            "" => Ok(()),
            rest => Err(format!("`{rest}` is not expected")),
        }
    }
}
