//! What is known of each language: what its files hold, how it writes comments and strings, and how its code nests.

use super::grammar::{self, Grammar};
use crate::core::path::TreePath;

#[derive(Debug)]
pub struct Syntax {
    pub language: Language,
    pub content: Content,
    pub nesting: Nesting,
    /// Whether moving a line left or right can change what the text means. Unknown text is taken to be so.
    pub nests_by_indentation: bool,
    pub line: &'static [&'static str],
    pub line_position: CommentStart,
    /// Opening and closing text.
    pub block: &'static [(&'static str, &'static str)],
    pub blocks_nest: bool,
    /// Longer openers come first.
    pub strings: &'static [Quote],
}

/// What a merge may take for granted of a file.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    /// Only its comments, strings and nesting are known.
    Unknown,
    /// Text for people.
    Prose,
    Data(DataFormat),
    Makefile,
    Program(&'static Grammar),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum DataFormat {
    Json,
    Toml,
    Yaml,
    Xml,
}

/// The languages that have something which the rest of [`Syntax`] does not describe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Language {
    Other,
    Basic,
    Batch,
    C,
    CMake,
    CSharp,
    Dart,
    Docker,
    Go,
    Groovy,
    Html,
    Ini,
    Java,
    /// With JSX, which rules out the `<Type>value` of [`Language::TypeScript`].
    JavaScript,
    Kotlin,
    Lua,
    Make,
    Markdown,
    Perl,
    Php,
    PowerShell,
    Python,
    Ruby,
    Rust,
    Shell,
    Sql,
    Swift,
    TypeScript,
    Xml,
    Yaml,
    Zig,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Nesting {
    /// Brackets, and a semicolon after each statement.
    Semicolons,
    /// Brackets, and a line break can end a statement.
    LineBreaks,
    Indentation,
    Elements,
}

/// Where a line comment may begin.
#[derive(Debug, PartialEq)]
pub enum CommentStart {
    Anywhere,
    WordStart,
    LineStart,
}

#[derive(Debug)]
pub struct Quote {
    pub open: &'static str,
    pub close: &'static str,
    pub escape: Option<u8>,
    pub extent: QuoteExtent,
    /// What opens code inside the string. It ends in a bracket, whose partner closes that code.
    pub hole: Option<&'static str>,
}

#[derive(Debug, PartialEq)]
pub enum QuoteExtent {
    /// One character; anything else is a lifetime, a label or a digit separator.
    Character,
    Line,
    Lines,
}

use QuoteExtent::{Line, Lines};

pub const fn escaped(quote: &'static str, extent: QuoteExtent) -> Quote {
    Quote {
        open: quote,
        close: quote,
        escape: Some(b'\\'),
        extent,
        hole: None,
    }
}

pub const fn raw(quote: &'static str, extent: QuoteExtent) -> Quote {
    Quote {
        escape: None,
        ..escaped(quote, extent)
    }
}

impl Quote {
    pub const fn with_hole(self, hole: &'static str) -> Self {
        Self {
            hole: Some(hole),
            ..self
        }
    }
}

const DOUBLE: Quote = escaped("\"", Line);
const SINGLE: Quote = escaped("'", Line);
const LONG_DOUBLE: Quote = escaped("\"", Lines);
const LONG_SINGLE: Quote = escaped("'", Lines);
const CHARACTER: Quote = escaped("'", QuoteExtent::Character);
const TRIPLE: Quote = escaped("\"\"\"", Lines);
const TRIPLE_SINGLE: Quote = escaped("'''", Lines);

/// Text of which nothing is known but its indentation.
pub const PLAIN: Syntax = Syntax {
    language: Language::Other,
    content: Content::Unknown,
    nesting: Nesting::Indentation,
    nests_by_indentation: true,
    line: &[],
    line_position: CommentStart::Anywhere,
    block: &[],
    blocks_nest: false,
    strings: &[],
};
const FREE_FORM: Syntax = Syntax {
    nests_by_indentation: false,
    ..PLAIN
};
const LIKE_C: Syntax = Syntax {
    nesting: Nesting::Semicolons,
    line: &["//"],
    block: &[("/*", "*/")],
    strings: &[DOUBLE, CHARACTER],
    ..FREE_FORM
};
const C: Syntax = LIKE_C.program(Language::C, &grammar::C);
const ZIG: Syntax = Syntax {
    block: &[],
    ..LIKE_C.named(Language::Zig)
};
const C_SHARP: Syntax = LIKE_C.program(Language::CSharp, &grammar::C_SHARP);
const RUST: Syntax = Syntax {
    blocks_nest: true,
    strings: &[LONG_DOUBLE, CHARACTER],
    ..LIKE_C.program(Language::Rust, &grammar::RUST)
};
const JAVA: Syntax = Syntax {
    strings: &[TRIPLE, DOUBLE, CHARACTER],
    ..LIKE_C.program(Language::Java, &grammar::JAVA)
};
const LONG_STRINGS: Syntax = Syntax {
    strings: &[LONG_DOUBLE, LONG_SINGLE],
    ..LIKE_C
};
const PHP: Syntax = Syntax {
    line: &["//", "#"],
    ..LONG_STRINGS.named(Language::Php)
};
const STYLES: Syntax = Syntax {
    strings: &[DOUBLE, SINGLE],
    ..LIKE_C
};
pub const CSS: Syntax = Syntax {
    line: &[],
    ..STYLES
};
const DART: Syntax = Syntax {
    blocks_nest: true,
    strings: &[
        TRIPLE.with_hole("${"),
        TRIPLE_SINGLE.with_hole("${"),
        DOUBLE.with_hole("${"),
        SINGLE.with_hole("${"),
    ],
    ..LIKE_C.named(Language::Dart)
};
const LIKE_GO: Syntax = Syntax {
    nesting: Nesting::LineBreaks,
    ..LIKE_C
};
const GO: Syntax = Syntax {
    strings: &[DOUBLE, CHARACTER, raw("`", Lines)],
    ..LIKE_GO.program(Language::Go, &grammar::GO)
};
const SCALA: Syntax = Syntax {
    blocks_nest: true,
    strings: &[raw("\"\"\"", Lines), DOUBLE, CHARACTER],
    ..LIKE_GO
};
const KOTLIN: Syntax = Syntax {
    strings: &[
        raw("\"\"\"", Lines).with_hole("${"),
        DOUBLE.with_hole("${"),
        CHARACTER,
        raw("`", Line),
    ],
    ..SCALA.program(Language::Kotlin, &grammar::KOTLIN)
};
const SWIFT: Syntax = Syntax {
    strings: &[TRIPLE.with_hole("\\("), DOUBLE.with_hole("\\(")],
    ..SCALA.named(Language::Swift)
};
const GROOVY: Syntax = Syntax {
    strings: &[
        TRIPLE.with_hole("${"),
        TRIPLE_SINGLE,
        DOUBLE.with_hole("${"),
        SINGLE,
        Quote {
            close: "/$",
            ..raw("$/", Lines)
        },
    ],
    ..LIKE_GO.named(Language::Groovy)
};
pub const JAVASCRIPT: Syntax = Syntax {
    strings: &[DOUBLE, SINGLE, escaped("`", Lines).with_hole("${")],
    ..LIKE_GO.program(Language::JavaScript, &grammar::JAVASCRIPT)
};
const TYPESCRIPT: Syntax = JAVASCRIPT.named(Language::TypeScript);
const HASH: Syntax = Syntax {
    line: &["#"],
    ..FREE_FORM
};
const INDENTED_HASH: Syntax = Syntax {
    nests_by_indentation: true,
    ..HASH
};
const LIKE_PYTHON: Syntax = Syntax {
    strings: &[TRIPLE, TRIPLE_SINGLE, DOUBLE, SINGLE],
    ..INDENTED_HASH
};
const PYTHON: Syntax = LIKE_PYTHON.program(Language::Python, &grammar::PYTHON);
const TOML: Syntax = Syntax {
    content: Content::Data(DataFormat::Toml),
    strings: &[TRIPLE, raw("'''", Lines), DOUBLE, raw("'", Line)],
    ..HASH
};
const RUBY: Syntax = Syntax {
    strings: &[
        LONG_DOUBLE.with_hole("#{"),
        LONG_SINGLE,
        escaped("`", Lines),
    ],
    ..HASH.named(Language::Ruby)
};
const PERL: Syntax = Syntax {
    strings: &[LONG_DOUBLE, LONG_SINGLE, escaped("`", Lines)],
    ..HASH.named(Language::Perl)
};
const CMAKE: Syntax = Syntax {
    strings: &[LONG_DOUBLE],
    ..HASH.named(Language::CMake)
};
const MAKE: Syntax = Syntax {
    content: Content::Makefile,
    strings: &[DOUBLE, SINGLE],
    ..INDENTED_HASH.named(Language::Make)
};
const SHELL: Syntax = Syntax {
    line_position: CommentStart::WordStart,
    strings: &[
        LONG_DOUBLE.with_hole("$("),
        Quote {
            close: "'",
            ..escaped("$'", Lines)
        },
        raw("'", Lines),
        escaped("`", Lines),
    ],
    ..HASH.named(Language::Shell)
};
const CONF: Syntax = Syntax {
    line_position: CommentStart::WordStart,
    strings: &[TRIPLE, LONG_DOUBLE, raw("'", Line)],
    ..HASH
};
const YAML: Syntax = Syntax {
    content: Content::Data(DataFormat::Yaml),
    ..INDENTED_HASH.named(Language::Yaml)
};
const JSON_WITH_COMMENTS: Syntax = Syntax {
    content: Content::Data(DataFormat::Json),
    nesting: Nesting::Indentation,
    ..STYLES
};
const PROSE: Syntax = Syntax {
    content: Content::Prose,
    ..PLAIN
};
const POWERSHELL: Syntax = Syntax {
    block: &[("<#", "#>")],
    strings: &[
        Quote {
            close: "\n\"@",
            ..raw("@\"", Lines)
        },
        Quote {
            close: "\n'@",
            ..raw("@'", Lines)
        },
        Quote {
            escape: Some(b'`'),
            ..LONG_DOUBLE.with_hole("$(")
        },
        raw("'", Lines),
    ],
    ..SHELL.named(Language::PowerShell)
};
const LIST: Syntax = Syntax {
    line: &["#", "!"],
    line_position: CommentStart::LineStart,
    ..FREE_FORM
};
const DOCKER: Syntax = LIST.named(Language::Docker);
const INI: Syntax = Syntax {
    line: &[";", "#"],
    line_position: CommentStart::WordStart,
    strings: &[DOUBLE],
    ..PLAIN.named(Language::Ini)
};
const CFG: Syntax = Syntax {
    line: &[";", "#", "//"],
    ..INI
};
const BATCH: Syntax = Syntax {
    line: &["rem ", "REM ", "Rem ", "@rem ", "@REM ", "@Rem ", "::"],
    nests_by_indentation: false,
    ..INI.named(Language::Batch)
};
const MARKUP: Syntax = Syntax {
    block: &[("<!--", "-->")],
    ..FREE_FORM
};
const XML: Syntax = Syntax {
    content: Content::Data(DataFormat::Xml),
    nesting: Nesting::Elements,
    ..MARKUP.named(Language::Xml)
};
const HTML: Syntax = MARKUP.named(Language::Html);
const MARKDOWN: Syntax = Syntax {
    content: Content::Prose,
    nests_by_indentation: true,
    ..MARKUP.named(Language::Markdown)
};
const LUA: Syntax = Syntax {
    line: &["--"],
    strings: &[DOUBLE, SINGLE],
    ..FREE_FORM.program(Language::Lua, &grammar::LUA)
};
const SQL: Syntax = Syntax {
    line: &["--"],
    block: LIKE_C.block,
    strings: &[raw("'", Lines), raw("\"", Line), raw("$$", Lines)],
    ..FREE_FORM.named(Language::Sql)
};
const BASIC: Syntax = Syntax {
    line: &["'"],
    strings: &[raw("\"", Lines)],
    ..FREE_FORM.named(Language::Basic)
};

impl Syntax {
    const fn named(self, language: Language) -> Self {
        Self { language, ..self }
    }

    const fn program(self, language: Language, grammar: &'static Grammar) -> Self {
        Self {
            language,
            content: Content::Program(grammar),
            ..self
        }
    }

    /// `None` for a file that can hold no comment, as far as is known.
    ///
    /// It goes by the file's extension. A file without one goes by its whole name, or else its `#!` line:
    /// a script that is called `go` is not written in Go.
    pub fn of(path: &TreePath, body: &[u8]) -> Option<&'static Self> {
        let name = path.file_name().to_ascii_lowercase();
        let extension = match name.rsplit_once('.') {
            _ if name == "cmakelists.txt" => "cmake",
            Some((_, extension)) => extension,
            None if name == "makefile" || name == "dockerfile" => &name,
            None => {
                return body
                    .starts_with(b"#!")
                    .then(|| Self::of_script(body))
                    .flatten();
            }
        };
        Some(match extension {
            "rs" => &RUST,
            "cs" | "csx" => &C_SHARP,
            "java" => &JAVA,
            "kt" | "kts" => &KOTLIN,
            "scala" => &SCALA,
            "swift" => &SWIFT,
            "groovy" | "gradle" => &GROOVY,
            "dart" => &DART,
            "php" => &PHP,
            "hx" | "as" | "gml" | "ron" => &LONG_STRINGS,
            "scss" | "less" => &STYLES,
            "jsonc" | "json5" => &JSON_WITH_COMMENTS,
            "c" | "m" | "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "inl" | "mm" => &C,
            "zig" => &ZIG,
            "proto" | "glsl" | "hlsl" | "wgsl" | "vert" | "frag" | "geom" | "comp" | "vsh"
            | "fsh" | "fx" | "shader" | "cginc" | "gdshader" => &LIKE_C,
            "go" => &GO,
            "js" | "mjs" | "cjs" | "jsx" | "tsx" => &JAVASCRIPT,
            "ts" | "mts" => &TYPESCRIPT,
            "css" => &CSS,
            "py" | "pyi" => &PYTHON,
            "gd" | "bzl" => &LIKE_PYTHON,
            "toml" => &TOML,
            "lock" if name == "cargo.lock" => &TOML,
            "rb" => &RUBY,
            "pl" => &PERL,
            "cmake" => &CMAKE,
            "mk" | "makefile" => &MAKE,
            "sh" | "bash" | "zsh" => &SHELL,
            "conf" => &CONF,
            "yml" | "yaml" => &YAML,
            "ps1" | "psm1" | "psd1" => &POWERSHELL,
            "dockerfile" => &DOCKER,
            "properties" | "gitignore" | "gitattributes" | "editorconfig" | "mcfunction" => &LIST,
            "ini" => &INI,
            "cfg" => &CFG,
            "bat" | "cmd" => &BATCH,
            "xml" | "svg" | "xaml" | "csproj" | "vbproj" | "fsproj" | "vcxproj" | "props"
            | "targets" | "resx" | "config" => &XML,
            "html" | "htm" => &HTML,
            "md" => &MARKDOWN,
            "lua" | "luau" => &LUA,
            "sql" => &SQL,
            "vb" => &BASIC,
            _ => return None,
        })
    }

    /// Whether unrelated formats share the file's extension, so that it may not have this syntax at all.
    /// A `.m` file can be Objective-C or MATLAB, and each game has its own idea of a `.cfg` file.
    pub fn is_ambiguous(path: &TreePath) -> bool {
        let name = path.file_name().to_ascii_lowercase();
        [".cfg", ".conf", ".m"]
            .iter()
            .any(|extension| name.ends_with(extension))
    }

    /// For merges. It goes by the name alone, so that every version of a file is read alike.
    pub fn or_plain(path: &TreePath) -> &'static Self {
        let name = path.file_name().to_ascii_lowercase();
        Self::of(path, b"").unwrap_or(match name.rsplit('.').next().unwrap_or_default() {
            // Many games allow comments in their JSON, though a marker cannot count on that.
            "json" | "mcmeta" => &JSON_WITH_COMMENTS,
            "txt" | "rst" | "adoc" | "changelog" | "changes" | "news" | "readme" | "authors" => {
                &PROSE
            }
            _ if name.starts_with("makefile.") || name == "gnumakefile" => &MAKE,
            _ => &PLAIN,
        })
    }

    /// Games give their XML names of their own, such as `Hens.definition`. Such a file says what it is.
    pub fn or_declared_by(&'static self, body: &[u8]) -> &'static Self {
        let is_xml = matches!(self.content, Content::Unknown) && body.starts_with(b"<?xml ");
        if is_xml { &XML } else { self }
    }

    /// By the program that the first line names, as `#!/usr/bin/env python3` does.
    fn of_script(body: &[u8]) -> Option<&'static Self> {
        let first_line = body.split(|&byte| byte == b'\n').next()?;
        let mut words = first_line.split(|byte| !byte.is_ascii_alphabetic());
        words.find_map(|word| match word {
            b"sh" | b"bash" | b"dash" | b"ash" | b"ksh" | b"zsh" | b"fish" | b"csh" | b"tcsh" => {
                Some(&SHELL)
            }
            // These have the shell's comments, and strings that are close enough to its own.
            b"awk" | b"gawk" | b"sed" | b"tclsh" | b"wish" | b"expect" | b"Rscript" => Some(&SHELL),
            b"python" | b"pypy" => Some(&PYTHON),
            b"ruby" | b"jruby" => Some(&RUBY),
            b"perl" => Some(&PERL),
            b"node" | b"nodejs" => Some(&JAVASCRIPT),
            b"lua" | b"luajit" => Some(&LUA),
            b"php" => Some(&PHP),
            b"pwsh" => Some(&POWERSHELL),
            b"make" => Some(&MAKE),
            _ => None,
        })
    }

    pub fn grammar(&self) -> Option<&'static Grammar> {
        match self.content {
            Content::Program(grammar) => Some(grammar),
            _ => None,
        }
    }

    pub fn data_format(&self) -> Option<DataFormat> {
        match self.content {
            Content::Data(format) => Some(format),
            _ => None,
        }
    }

    pub fn has_directives(&self) -> bool {
        self.grammar().is_some_and(|grammar| grammar.has_directives)
    }

    /// Whether its statements are known, and which white space in them has a meaning.
    pub fn is_understood(&self) -> bool {
        self.grammar().is_some() || self.nesting == Nesting::Elements
    }
}
