//! The facts that describe a language: how it writes comments and strings, how its code nests, and
//! where a comment can be added. The `languages` module fills them in for each language.

use super::grammar::Grammar;

/// Everything that the crate knows about one language. Code branches on these facts, never on which
/// language it is.
#[derive(Debug)]
pub struct Syntax {
    pub language: Language,
    pub content: Content,
    pub lexer: Lexer,
    pub nesting: Nesting,
    /// Whether indenting a line differently can change what the text means. This is assumed of
    /// unknown text.
    pub nests_by_indentation: bool,
    /// The signs that open a line comment, the usual one first.
    pub line_comments: &'static [&'static str],
    pub comment_start: CommentStart,
    pub comment_end: CommentEnd,
    /// The signs that open and close each kind of block comment.
    pub block_comments: &'static [(&'static str, &'static str)],
    pub block_comments_nest: bool,
    /// The kinds of string. Longer openers come first, because the first match is taken.
    pub strings: &'static [Quote],
    pub special_forms: &'static [SpecialForm],
    /// The keywords, separated by spaces, that a value follows. After one of them, `/` opens a
    /// regular expression and does not divide.
    pub keywords_before_value: &'static str,
    pub new_comments: NewComments,
    pub line_ends: LineEnds,
}

/// The name by which the review page looks up the keywords to colour.
#[derive(Clone, Copy, Debug)]
pub struct Language(pub &'static str);

/// What kind of text a file holds. This selects the rules that a merge may use.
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

/// The routine that finds a text's comments and literals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lexer {
    /// The general one, which is driven by the other fields of [`Syntax`].
    Code,
    /// A page with such code between `<?` and `?>`.
    CodeInPage,
    Xml,
    Html,
    Markdown,
    Yaml,
}

/// What delimits blocks and statements.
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
    /// At the start of a line, after white space, or after the `;` or `&` that ends a command.
    WordStart,
    /// At the start of a line or after white space.
    AfterSpace,
    /// Only after the line's indentation.
    LineStart,
}

/// Where a line comment ends.
#[derive(Debug)]
pub enum CommentEnd {
    LineEnd,
    /// At the first line end that no backslash precedes.
    UnescapedLineEnd,
    /// At the line end, or before this text if that comes first.
    LineEndOr(&'static str),
}

/// One kind of string.
#[derive(Debug)]
pub struct Quote {
    pub open: &'static str,
    pub close: &'static str,
    pub escape: Option<u8>,
    pub extent: QuoteExtent,
    /// What opens interpolated code, such as `${`. It ends in a bracket, whose partner closes that
    /// code.
    pub interpolation: Option<&'static str>,
    pub quirk: Option<QuoteQuirk>,
}

/// How far a string may reach.
#[derive(Debug, PartialEq)]
pub enum QuoteExtent {
    /// One character; anything else is a lifetime, a label or a digit separator.
    Character,
    Line,
    Lines,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum QuoteQuirk {
    /// `{{` stands for a brace. If the string has no escape character, `""` stands for a quote.
    DoubledSigns,
    /// `\z` skips the white space after it, line breaks included.
    SkipsSpace,
    /// The text may end in quotes of its own, as in `"""say "hi""""`.
    TrailingQuotes,
}

/// A literal, comment or escape that a [`Quote`] or a pair of comment signs cannot describe.
#[derive(Clone, Copy, Debug)]
pub enum SpecialForm {
    /// `r"text"` and `r#"text"#`.
    RustRawString,
    /// `#"text"#`.
    HashedString,
    /// `R"end(text)end"`.
    CppRawString,
    /// `@"text"`, `$"text {code}"` and `"""text"""`.
    CSharpString,
    /// `r'text'`, with any kind of quote.
    DartRawString,
    /// `/pattern/`.
    Regex {
        spans_lines: bool,
    },
    /// `<a>text</a>` as a value. It rules out casts that are written `<Type>value`.
    Jsx,
    /// `[==[text]==]`.
    LongBracketString,
    /// The same brackets after this comment sign, as in `--[[text]]`.
    LongBracketComment(&'static str),
    /// The page between `?>` and the next `<?`.
    PageText,
    /// `#[Name]`, which is no comment although it starts like one.
    Attribute,
    HereDocument(HereDocument),
    /// Outside strings, the byte after this one opens nothing, as in `\'` and `$#`.
    Escape(u8),
    /// `?"`, which is a character and opens no string.
    QuestionMarkCharacter,
    /// Documentation from a line such as `=begin` to one that starts with this text.
    Documentation(&'static str),
    /// Everything below `__END__` or `__DATA__`.
    DataSection,
    /// `%w[a b]`.
    PercentLiteral,
    /// `qw(a b)` and `s/old/new/`.
    QuoteOperator,
    /// The lines from `define` to `endef`.
    MakeDefine,
    /// A string from a backslash to the end of the line.
    LineString,
    /// `$tag$text$tag$`.
    DollarQuoted,
}

/// How a language writes `<<END`, whose text runs down to a line that says `END`.
#[derive(Clone, Copy, Debug)]
pub struct HereDocument {
    /// How many `<` open it.
    pub arrows: usize,
    /// Whether spaces may precede the name.
    pub allows_space: bool,
    /// The punctuation that an unquoted name may contain.
    pub name_signs: &'static [u8],
    /// Whether code may follow the closing name, as in `END;`.
    pub allows_code_after_end: bool,
}

/// What has to be respected when a comment line is added to a file.
#[derive(Debug)]
pub struct NewComments {
    /// Whether dialects accept different comment signs, so that the file's own comments should be
    /// imitated.
    pub sign_varies: bool,
    /// Text that would end the comment early, continue it on the next line, or make it an
    /// instruction.
    pub forbidden: &'static [&'static str],
    pub may_be_indented: bool,
    /// Whether comments such as `# escape=\` are instructions only if no other comment precedes
    /// them.
    pub has_leading_directives: bool,
    /// A line that ends in this is continued on the next one. A backslash is assumed to do that
    /// everywhere.
    pub continuation: Option<&'static str>,
    /// Any other reason why no comment may come between the lines above a position and those below
    /// it.
    pub must_stay_together: LinesTest,
}

type LinesTest = fn(above: &[&[u8]], below: &[&[u8]]) -> bool;

/// The line ends that a file needs in order to run. A file with such a need must not have a BOM
/// either.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LineEnds {
    /// Files of this language are not run as scripts.
    Any,
    /// LF if the file starts with `#!`.
    LfIfScript,
    Lf,
    CrLf,
}

/// A string between two `quote`s, in which a backslash escapes the next character.
pub const fn escaped(quote: &'static str, extent: QuoteExtent) -> Quote {
    Quote {
        open: quote,
        close: quote,
        escape: Some(b'\\'),
        extent,
        interpolation: None,
        quirk: None,
    }
}

/// A string between two `quote`s, without escapes.
pub const fn raw(quote: &'static str, extent: QuoteExtent) -> Quote {
    Quote {
        escape: None,
        ..escaped(quote, extent)
    }
}

impl Quote {
    pub const fn interpolating(self, opener: &'static str) -> Self {
        Self {
            interpolation: Some(opener),
            ..self
        }
    }

    pub const fn with_quirk(self, quirk: QuoteQuirk) -> Self {
        Self {
            quirk: Some(quirk),
            ..self
        }
    }
}

impl Syntax {
    /// Whether the start of `body` shows that the file is not in the language that its name
    /// suggests. Other formats use XML's extensions, and the other way round: Qt's translations are
    /// `.ts` files.
    pub fn is_contradicted_by(&self, body: &[u8]) -> bool {
        let start = body.trim_ascii_start();
        match self.lexer {
            Lexer::Xml => !start.starts_with(b"<"),
            Lexer::Html | Lexer::CodeInPage => false,
            Lexer::Code | Lexer::Markdown | Lexer::Yaml => start.starts_with(b"<?xml"),
        }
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
