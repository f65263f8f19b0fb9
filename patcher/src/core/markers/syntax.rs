//! How each language writes comments, and the strings in which nothing is a comment.

use crate::core::path::TreePath;

#[derive(Debug)]
pub struct Syntax {
    pub line: &'static [&'static str],
    pub line_position: CommentStart,
    /// Opening and closing text.
    pub block: &'static [(&'static str, &'static str)],
    pub blocks_nest: bool,
    /// Longer openers come first.
    pub strings: &'static [Quote],
    pub dialect: Literals,
}

/// Where a line comment may begin.
#[derive(Debug, PartialEq)]
pub enum CommentStart {
    Anywhere,
    WordStart,
    LineStart,
}

/// Literals that a pair of quotes does not describe.
#[derive(Debug, PartialEq)]
pub enum Literals {
    Plain,
    /// `r#"raw"#`.
    Rust,
    /// `R"x(raw)x"`.
    Cpp,
    /// `@"verbatim"`.
    CSharp,
    /// `/regular expressions/`.
    JavaScript,
    /// A quote inside a word is an apostrophe.
    Yaml,
}

#[derive(Debug)]
pub struct Quote {
    pub open: &'static str,
    pub close: &'static str,
    pub escape: Option<u8>,
    pub extent: QuoteExtent,
}

#[derive(Debug, PartialEq)]
pub enum QuoteExtent {
    /// One character; anything else is a lifetime, a label or a digit separator.
    Character,
    Line,
    Lines,
}

const fn escaped(quote: &'static str, extent: QuoteExtent) -> Quote {
    Quote {
        open: quote,
        close: quote,
        escape: Some(b'\\'),
        extent,
    }
}

const fn raw(quote: &'static str, extent: QuoteExtent) -> Quote {
    Quote {
        escape: None,
        ..escaped(quote, extent)
    }
}

const DOUBLE: Quote = escaped("\"", QuoteExtent::Line);
const SINGLE: Quote = escaped("'", QuoteExtent::Line);
const CHARACTER: Quote = escaped("'", QuoteExtent::Character);
const TRIPLE: Quote = escaped("\"\"\"", QuoteExtent::Lines);
const RAW_TRIPLE: Quote = raw("\"\"\"", QuoteExtent::Lines);

const NONE: Syntax = Syntax {
    line: &[],
    line_position: CommentStart::Anywhere,
    block: &[],
    blocks_nest: false,
    strings: &[],
    dialect: Literals::Plain,
};
const C: Syntax = Syntax {
    line: &["//"],
    block: &[("/*", "*/")],
    strings: &[DOUBLE, CHARACTER],
    ..NONE
};
const CPP: Syntax = Syntax {
    dialect: Literals::Cpp,
    ..C
};
const RUST: Syntax = Syntax {
    blocks_nest: true,
    strings: &[escaped("\"", QuoteExtent::Lines), CHARACTER],
    dialect: Literals::Rust,
    ..C
};
const C_SHARP: Syntax = Syntax {
    strings: &[RAW_TRIPLE, DOUBLE, CHARACTER],
    dialect: Literals::CSharp,
    ..C
};
const JAVA: Syntax = Syntax {
    strings: &[TRIPLE, DOUBLE, CHARACTER],
    ..C
};
const KOTLIN: Syntax = Syntax {
    blocks_nest: true,
    strings: &[RAW_TRIPLE, DOUBLE, CHARACTER],
    ..C
};
const GROOVY: Syntax = Syntax {
    strings: &[TRIPLE, escaped("'''", QuoteExtent::Lines), DOUBLE, SINGLE],
    ..C
};
const GO: Syntax = Syntax {
    strings: &[DOUBLE, CHARACTER, raw("`", QuoteExtent::Lines)],
    ..C
};
const JAVASCRIPT: Syntax = Syntax {
    strings: &[DOUBLE, SINGLE, escaped("`", QuoteExtent::Lines)],
    dialect: Literals::JavaScript,
    ..C
};
const CSS: Syntax = Syntax {
    line: &[],
    ..GROOVY
};
const HASH: Syntax = Syntax {
    line: &["#"],
    strings: &[DOUBLE, SINGLE],
    ..NONE
};
const PYTHON: Syntax = Syntax {
    strings: GROOVY.strings,
    ..HASH
};
const TOML: Syntax = Syntax {
    strings: &[
        TRIPLE,
        raw("'''", QuoteExtent::Lines),
        DOUBLE,
        raw("'", QuoteExtent::Line),
    ],
    ..HASH
};
const SHELL: Syntax = Syntax {
    line_position: CommentStart::WordStart,
    strings: &[DOUBLE, raw("'", QuoteExtent::Line)],
    ..HASH
};
const YAML: Syntax = Syntax {
    dialect: Literals::Yaml,
    ..SHELL
};
const POWERSHELL: Syntax = Syntax {
    block: &[("<#", "#>")],
    strings: &[
        Quote {
            escape: Some(b'`'),
            ..DOUBLE
        },
        raw("'", QuoteExtent::Line),
    ],
    ..SHELL
};
const PROPERTIES: Syntax = Syntax {
    line: &["#", "!"],
    line_position: CommentStart::LineStart,
    ..NONE
};
const INI: Syntax = Syntax {
    line: &[";", "#"],
    line_position: CommentStart::WordStart,
    strings: &[DOUBLE],
    ..NONE
};
const BATCH: Syntax = Syntax {
    line: &["rem ", "REM ", "Rem ", "@rem ", "@REM ", "::"],
    ..INI
};
const XML: Syntax = Syntax {
    block: &[("<!--", "-->")],
    strings: &[Quote {
        open: "<![CDATA[",
        close: "]]>",
        escape: None,
        extent: QuoteExtent::Lines,
    }],
    ..NONE
};
const LUA: Syntax = Syntax {
    line: &["--"],
    block: &[("--[[", "]]")],
    strings: &[
        DOUBLE,
        SINGLE,
        Quote {
            open: "[[",
            close: "]]",
            escape: None,
            extent: QuoteExtent::Lines,
        },
    ],
    ..NONE
};
const SQL: Syntax = Syntax {
    line: &["--"],
    strings: &[raw("'", QuoteExtent::Lines), raw("\"", QuoteExtent::Line)],
    ..C
};
const BASIC: Syntax = Syntax {
    line: &["'"],
    strings: &[raw("\"", QuoteExtent::Line)],
    ..NONE
};

impl Syntax {
    /// By the file's name, or else its `#!` line.
    pub fn of(path: &TreePath, body: &[u8]) -> Option<&'static Self> {
        let name = path.file_name().to_ascii_lowercase();
        let kind = if name == "cmakelists.txt" {
            "cmake"
        } else {
            name.rsplit('.').next().unwrap_or_default()
        };
        Some(match kind {
            "rs" => &RUST,
            "cs" | "csx" => &C_SHARP,
            "java" => &JAVA,
            "kt" | "kts" | "scala" | "swift" => &KOTLIN,
            "groovy" | "gradle" | "dart" | "php" | "hx" | "as" | "scss" | "less" | "jsonc"
            | "json5" => &GROOVY,
            "cc" | "cpp" | "cxx" | "h" | "hh" | "hpp" | "hxx" | "inl" | "mm" => &CPP,
            "c" | "m" | "zig" | "proto" | "ron" | "gml" | "glsl" | "hlsl" | "wgsl" | "vert"
            | "frag" | "geom" | "comp" | "vsh" | "fsh" | "fx" | "shader" | "cginc" | "gdshader" => {
                &C
            }
            "go" => &GO,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "tsx" => &JAVASCRIPT,
            "css" => &CSS,
            "py" | "pyi" | "gd" | "bzl" => &PYTHON,
            "toml" => &TOML,
            "lock" if name == "cargo.lock" => &TOML,
            "rb" | "cmake" | "mk" | "makefile" => &HASH,
            "sh" | "bash" | "zsh" | "pl" | "conf" => &SHELL,
            "yml" | "yaml" => &YAML,
            "ps1" | "psm1" | "psd1" => &POWERSHELL,
            "properties" | "dockerfile" | "gitignore" | "gitattributes" | "editorconfig"
            | "mcfunction" => &PROPERTIES,
            "ini" | "cfg" => &INI,
            "bat" | "cmd" => &BATCH,
            "xml" | "html" | "htm" | "svg" | "xaml" | "csproj" | "vbproj" | "fsproj"
            | "vcxproj" | "props" | "targets" | "resx" | "config" | "md" => &XML,
            "lua" => &LUA,
            "sql" => &SQL,
            "vb" => &BASIC,
            _ if !name.contains('.') && body.starts_with(b"#!") => &SHELL,
            _ => return None,
        })
    }

    /// A comment of one line that holds `text`, if this syntax can hold it.
    pub fn comment(&self, text: &str) -> Option<String> {
        match (self.line.first(), self.block.first()) {
            (Some(open), _) => {
                (!text.ends_with('\\')).then(|| format!("{} {text}", open.trim_end()))
            }
            // XML forbids even the first two characters of its closer.
            (None, Some((open, close))) => {
                (!text.contains(&close[..2])).then(|| format!("{open} {text} {close}"))
            }
            (None, None) => None,
        }
    }
}
