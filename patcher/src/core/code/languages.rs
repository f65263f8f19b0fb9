//! The table of languages, and how a file's language is chosen.
//!
//! To add a language, write a [`Syntax`] constant that starts from the most similar one, and list
//! its extensions in [`Syntax::of`]. With a [`Grammar`], merges also understand its declarations.

use super::grammar::{self, Grammar};
use super::indentation;
use super::syntax::QuoteExtent::{self, Line, Lines};
use super::syntax::QuoteQuirk::{SkipsSpace, TrailingQuotes};
use super::syntax::{
    CommentEnd, CommentStart, Content, DataFormat, HereDocument, Language, Lexer, LineEnds,
    Nesting, NewComments, Quote, SpecialForm, Syntax, escaped, raw,
};
use crate::core::path::TreePath;

const DOUBLE: Quote = escaped("\"", Line);
const SINGLE: Quote = escaped("'", Line);
const LONG_DOUBLE: Quote = escaped("\"", Lines);
const LONG_SINGLE: Quote = escaped("'", Lines);
const CHARACTER: Quote = escaped("'", QuoteExtent::Character);
const TRIPLE: Quote = escaped("\"\"\"", Lines);
const TRIPLE_SINGLE: Quote = escaped("'''", Lines);
const RAW_TRIPLE: Quote = raw("\"\"\"", Lines).with_quirk(TrailingQuotes);

const HERE_DOCUMENT: HereDocument = HereDocument {
    arrows: 2,
    allows_space: false,
    name_signs: b"",
    allows_code_after_end: false,
};
const USUAL_COMMENTS: NewComments = NewComments {
    sign_varies: false,
    forbidden: &[],
    may_be_indented: true,
    has_leading_directives: false,
    continuation: None,
    must_stay_together: |_, _| false,
};

/// Text of which nothing is known but its indentation.
pub const PLAIN: Syntax = Syntax {
    language: Language("Other"),
    content: Content::Unknown,
    lexer: Lexer::Code,
    nesting: Nesting::Indentation,
    nests_by_indentation: true,
    line_comments: &[],
    comment_start: CommentStart::Anywhere,
    comment_end: CommentEnd::LineEnd,
    block_comments: &[],
    block_comments_nest: false,
    strings: &[],
    special_forms: &[],
    keywords_before_value: "",
    new_comments: USUAL_COMMENTS,
    line_ends: LineEnds::LfIfScript,
};
const FREE_FORM: Syntax = Syntax {
    nests_by_indentation: false,
    ..PLAIN
};
const LIKE_C: Syntax = Syntax {
    nesting: Nesting::Semicolons,
    line_comments: &["//"],
    block_comments: &[("/*", "*/")],
    strings: &[DOUBLE, CHARACTER],
    ..FREE_FORM
};
const C: Syntax = Syntax {
    comment_end: CommentEnd::UnescapedLineEnd,
    special_forms: &[SpecialForm::CppRawString],
    new_comments: NewComments {
        forbidden: &["??/"],
        ..USUAL_COMMENTS
    },
    line_ends: LineEnds::Any,
    ..LIKE_C.program("C", &grammar::C)
};
const ZIG: Syntax = Syntax {
    block_comments: &[],
    special_forms: &[SpecialForm::LineString],
    ..LIKE_C.named("Zig")
};
const C_SHARP: Syntax = Syntax {
    special_forms: &[SpecialForm::CSharpString],
    line_ends: LineEnds::Any,
    ..LIKE_C.program("CSharp", &grammar::C_SHARP)
};
const RUST: Syntax = Syntax {
    block_comments_nest: true,
    strings: &[LONG_DOUBLE, CHARACTER],
    special_forms: &[SpecialForm::RustRawString],
    line_ends: LineEnds::Any,
    ..LIKE_C.program("Rust", &grammar::RUST)
};
const JAVA: Syntax = Syntax {
    strings: &[TRIPLE, DOUBLE, CHARACTER],
    new_comments: NewComments {
        forbidden: &["\\u"],
        ..USUAL_COMMENTS
    },
    line_ends: LineEnds::Any,
    ..LIKE_C.program("Java", &grammar::JAVA)
};
const LONG_STRINGS: Syntax = Syntax {
    strings: &[LONG_DOUBLE, LONG_SINGLE],
    ..LIKE_C
};
const PHP: Syntax = Syntax {
    line_comments: &["//", "#"],
    lexer: Lexer::CodeInPage,
    comment_end: CommentEnd::LineEndOr("?>"),
    special_forms: &[
        SpecialForm::PageText,
        SpecialForm::Attribute,
        SpecialForm::HereDocument(HereDocument {
            arrows: 3,
            allows_space: true,
            allows_code_after_end: true,
            ..HERE_DOCUMENT
        }),
    ],
    new_comments: NewComments {
        forbidden: &["?>"],
        ..USUAL_COMMENTS
    },
    ..LONG_STRINGS.named("Php")
};
const STYLES: Syntax = Syntax {
    strings: &[DOUBLE, SINGLE],
    ..LIKE_C
};
pub const CSS: Syntax = Syntax {
    line_comments: &[],
    ..STYLES
};
const DART: Syntax = Syntax {
    block_comments_nest: true,
    strings: &[
        TRIPLE.interpolating("${"),
        TRIPLE_SINGLE.interpolating("${"),
        DOUBLE.interpolating("${"),
        SINGLE.interpolating("${"),
    ],
    special_forms: &[SpecialForm::DartRawString],
    ..LIKE_C.named("Dart")
};
const LIKE_GO: Syntax = Syntax {
    nesting: Nesting::LineBreaks,
    ..LIKE_C
};
const GO: Syntax = Syntax {
    strings: &[DOUBLE, CHARACTER, raw("`", Lines)],
    new_comments: NewComments {
        must_stay_together: precedes_cgo_import,
        ..USUAL_COMMENTS
    },
    line_ends: LineEnds::Any,
    ..LIKE_GO.program("Go", &grammar::GO)
};
const SCALA: Syntax = Syntax {
    block_comments_nest: true,
    strings: &[RAW_TRIPLE, DOUBLE, CHARACTER],
    ..LIKE_GO
};
const KOTLIN: Syntax = Syntax {
    strings: &[
        RAW_TRIPLE.interpolating("${"),
        DOUBLE.interpolating("${"),
        CHARACTER,
        raw("`", Line),
    ],
    ..SCALA.program("Kotlin", &grammar::KOTLIN)
};
const SWIFT: Syntax = Syntax {
    strings: &[TRIPLE.interpolating("\\("), DOUBLE.interpolating("\\(")],
    special_forms: &[SpecialForm::HashedString],
    ..SCALA.named("Swift")
};
const GROOVY: Syntax = Syntax {
    strings: &[
        TRIPLE.interpolating("${"),
        TRIPLE_SINGLE,
        DOUBLE.interpolating("${"),
        SINGLE,
        Quote {
            close: "/$",
            ..raw("$/", Lines)
        },
    ],
    special_forms: &[SpecialForm::Regex { spans_lines: true }],
    keywords_before_value: "return case in else assert",
    new_comments: JAVA.new_comments,
    ..LIKE_GO.named("Groovy")
};
pub const JAVASCRIPT: Syntax = Syntax {
    strings: &[DOUBLE, SINGLE, escaped("`", Lines).interpolating("${")],
    special_forms: &[SpecialForm::Regex { spans_lines: false }, SpecialForm::Jsx],
    keywords_before_value: "return typeof case in of yield await else void default",
    ..LIKE_GO.program("JavaScript", &grammar::JAVASCRIPT)
};
const TYPESCRIPT: Syntax = Syntax {
    special_forms: &[SpecialForm::Regex { spans_lines: false }],
    ..JAVASCRIPT.named("TypeScript")
};
const HASH: Syntax = Syntax {
    line_comments: &["#"],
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
const PYTHON: Syntax = Syntax {
    new_comments: NewComments {
        forbidden: &["coding:", "coding="],
        ..USUAL_COMMENTS
    },
    ..LIKE_PYTHON.program("Python", &grammar::PYTHON)
};
const TOML: Syntax = Syntax {
    content: Content::Data(DataFormat::Toml),
    strings: &[
        TRIPLE.with_quirk(TrailingQuotes),
        raw("'''", Lines).with_quirk(TrailingQuotes),
        DOUBLE,
        raw("'", Line),
    ],
    ..HASH
};
const RUBY: Syntax = Syntax {
    strings: &[
        LONG_DOUBLE.interpolating("#{"),
        LONG_SINGLE,
        escaped("`", Lines),
    ],
    special_forms: &[
        SpecialForm::Regex { spans_lines: true },
        SpecialForm::HereDocument(HERE_DOCUMENT),
        SpecialForm::Escape(b'\\'),
        SpecialForm::Escape(b'$'),
        SpecialForm::DataSection,
        SpecialForm::Documentation("=end"),
        SpecialForm::QuestionMarkCharacter,
        SpecialForm::PercentLiteral,
    ],
    keywords_before_value: PERL.keywords_before_value,
    new_comments: PYTHON.new_comments,
    ..HASH.named("Ruby")
};
const PERL: Syntax = Syntax {
    strings: &[LONG_DOUBLE, LONG_SINGLE, escaped("`", Lines)],
    special_forms: &[
        SpecialForm::Regex { spans_lines: true },
        SpecialForm::HereDocument(HERE_DOCUMENT),
        SpecialForm::Escape(b'\\'),
        SpecialForm::Escape(b'$'),
        SpecialForm::DataSection,
        SpecialForm::Documentation("=cut"),
        SpecialForm::QuoteOperator,
    ],
    keywords_before_value: "return case in yield else elsif when if unless while until and or not split",
    ..HASH.named("Perl")
};
const CMAKE: Syntax = Syntax {
    strings: &[LONG_DOUBLE],
    special_forms: &[
        SpecialForm::LongBracketString,
        SpecialForm::LongBracketComment("#"),
    ],
    ..HASH.named("CMake")
};
const MAKE: Syntax = Syntax {
    content: Content::Makefile,
    strings: &[DOUBLE, SINGLE],
    special_forms: &[SpecialForm::MakeDefine],
    // An indented comment would be a command of a recipe.
    new_comments: NewComments {
        may_be_indented: false,
        ..USUAL_COMMENTS
    },
    line_ends: LineEnds::Lf,
    ..INDENTED_HASH.named("Make")
};
const SHELL: Syntax = Syntax {
    comment_start: CommentStart::WordStart,
    strings: &[
        LONG_DOUBLE.interpolating("$("),
        Quote {
            close: "'",
            ..escaped("$'", Lines)
        },
        raw("'", Lines),
        escaped("`", Lines),
    ],
    special_forms: &[
        SpecialForm::HereDocument(HereDocument {
            allows_space: true,
            name_signs: b"-.!",
            ..HERE_DOCUMENT
        }),
        SpecialForm::Escape(b'\\'),
    ],
    line_ends: LineEnds::Lf,
    ..HASH.named("Shell")
};
const CONF: Syntax = Syntax {
    comment_start: CommentStart::WordStart,
    strings: &[
        TRIPLE.with_quirk(TrailingQuotes),
        LONG_DOUBLE,
        raw("'", Line),
    ],
    ..HASH
};
const YAML: Syntax = Syntax {
    content: Content::Data(DataFormat::Yaml),
    lexer: Lexer::Yaml,
    ..INDENTED_HASH.named("Yaml")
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
    block_comments: &[("<#", "#>")],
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
            ..LONG_DOUBLE.interpolating("$(")
        },
        raw("'", Lines),
    ],
    comment_start: CommentStart::WordStart,
    special_forms: &[SpecialForm::Escape(b'`')],
    new_comments: NewComments {
        continuation: Some("`"),
        ..USUAL_COMMENTS
    },
    ..HASH.named("PowerShell")
};
const LIST: Syntax = Syntax {
    line_comments: &["#", "!"],
    comment_start: CommentStart::LineStart,
    // An indented comment would be a pattern.
    new_comments: NewComments {
        may_be_indented: false,
        ..USUAL_COMMENTS
    },
    ..FREE_FORM
};
const DOCKER: Syntax = Syntax {
    special_forms: &[SpecialForm::HereDocument(HereDocument {
        allows_space: true,
        ..HERE_DOCUMENT
    })],
    new_comments: NewComments {
        has_leading_directives: true,
        continuation: Some("`"),
        ..LIST.new_comments
    },
    ..LIST.named("Docker")
};
const INI: Syntax = Syntax {
    line_comments: &[";", "#"],
    comment_start: CommentStart::AfterSpace,
    strings: &[DOUBLE],
    new_comments: NewComments {
        sign_varies: true,
        must_stay_together: continues_ini_value,
        ..USUAL_COMMENTS
    },
    ..PLAIN.named("Ini")
};
const CFG: Syntax = Syntax {
    line_comments: &[";", "#", "//"],
    ..INI
};
const BATCH: Syntax = Syntax {
    line_comments: &["rem ", "REM ", "Rem ", "@rem ", "@REM ", "@Rem ", "::"],
    comment_start: CommentStart::WordStart,
    strings: &[DOUBLE],
    new_comments: NewComments {
        forbidden: &["%", "^", "/?"],
        continuation: Some("^"),
        ..USUAL_COMMENTS
    },
    line_ends: LineEnds::CrLf,
    ..FREE_FORM.named("Batch")
};
const MARKUP: Syntax = Syntax {
    block_comments: &[("<!--", "-->")],
    line_ends: LineEnds::Any,
    ..FREE_FORM
};
const XML: Syntax = Syntax {
    content: Content::Data(DataFormat::Xml),
    nesting: Nesting::Elements,
    lexer: Lexer::Xml,
    ..MARKUP.named("Xml")
};
const HTML: Syntax = Syntax {
    lexer: Lexer::Html,
    ..MARKUP.named("Html")
};
const MARKDOWN: Syntax = Syntax {
    content: Content::Prose,
    nests_by_indentation: true,
    lexer: Lexer::Markdown,
    new_comments: NewComments {
        must_stay_together: is_inside_markdown_block,
        ..USUAL_COMMENTS
    },
    ..MARKUP.named("Markdown")
};
const LUA: Syntax = Syntax {
    line_comments: &["--"],
    strings: &[DOUBLE.with_quirk(SkipsSpace), SINGLE.with_quirk(SkipsSpace)],
    special_forms: &[
        SpecialForm::LongBracketString,
        SpecialForm::LongBracketComment("--"),
    ],
    ..FREE_FORM.program("Lua", &grammar::LUA)
};
const SQL: Syntax = Syntax {
    line_comments: &["--"],
    block_comments: LIKE_C.block_comments,
    strings: &[raw("'", Lines), raw("\"", Line), raw("$$", Lines)],
    special_forms: &[SpecialForm::DollarQuoted],
    ..FREE_FORM.named("Sql")
};
const BASIC: Syntax = Syntax {
    line_comments: &["'"],
    strings: &[raw("\"", Lines)],
    new_comments: NewComments {
        continuation: Some(" _"),
        ..USUAL_COMMENTS
    },
    ..FREE_FORM.named("Basic")
};

/// Whether the next line is indented and has no key, so that it may continue a value.
fn continues_ini_value(_above: &[&[u8]], below: &[&[u8]]) -> bool {
    below
        .first()
        .is_some_and(|next| !indentation(next).is_empty() && !next.contains(&b'='))
}

/// Whether `import "C"` follows. Go compiles the comments directly above that import as C code.
fn precedes_cgo_import(_above: &[&[u8]], below: &[&[u8]]) -> bool {
    let mut code = below.iter().filter(|line| !line.starts_with(b"//"));
    code.next()
        .is_some_and(|line| line.starts_with(b"import \"C\""))
}

/// Whether a comment here would split a paragraph, a table or a list, or precede the front matter.
fn is_inside_markdown_block(above: &[&[u8]], below: &[&[u8]]) -> bool {
    let last = above.last().map_or(&[][..], |line| line.trim_ascii());
    let next = below.first().copied().unwrap_or_default();
    let is_between_blocks = last.is_empty()
        || last.starts_with(b"#")
        || next.trim_ascii().is_empty()
        || next.starts_with(b"#");
    !is_between_blocks
        || !indentation(next).is_empty()
        || above.is_empty() && next.starts_with(b"---")
}

impl Syntax {
    const fn named(self, name: &'static str) -> Self {
        Self {
            language: Language(name),
            ..self
        }
    }

    const fn program(self, name: &'static str, grammar: &'static Grammar) -> Self {
        Self {
            content: Content::Program(grammar),
            ..self.named(name)
        }
    }

    /// Returns the syntax of a file, or `None` if its type is unknown or has no comments.
    ///
    /// The extension decides. For a file without one, its whole name or else its `#!` line does, so
    /// a script called `go` is not taken for Go.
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

    /// Whether unrelated formats share the file's extension, so that it may not have this syntax at
    /// all. A `.m` file can be Objective-C or MATLAB, and each game has its own idea of a `.cfg`
    /// file.
    pub fn is_ambiguous(path: &TreePath) -> bool {
        let name = path.file_name().to_ascii_lowercase();
        [".cfg", ".conf", ".m"]
            .iter()
            .any(|extension| name.ends_with(extension))
    }

    /// Like [`Syntax::of`], but also knows types without comments, and falls back on [`PLAIN`]. It
    /// uses only the name, so that a merge reads every version of a file in the same way.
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

    /// Returns XML's syntax if little is known of the file's type and it starts with `<?xml`. Games
    /// give their XML files extensions of their own, as in `Hens.definition`.
    pub fn or_declared_by(&'static self, body: &[u8]) -> &'static Self {
        let is_xml = matches!(self.content, Content::Unknown) && body.starts_with(b"<?xml ");
        if is_xml { &XML } else { self }
    }

    /// Chooses by the interpreter that the first line names, as in `#!/usr/bin/env python3`.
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
}
