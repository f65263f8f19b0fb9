//! How each programming language declares and imports things.
//!
//! A [`Grammar`] has no defaults, so the compiler names every fact that a new language lacks.

use super::imports::{self, Imported};
use super::tokens::Token;

/// The facts needed to recognise declarations. Each list of words is one string, separated by
/// spaces.
#[derive(Debug)]
pub struct Grammar {
    /// The keyword that introduces a function, such as `def`. It is empty if there is none.
    pub function_keyword: &'static str,
    pub function_name: FunctionName,
    /// Whether a function with a body can be declared without that keyword, as in `void run() {`.
    pub has_plain_bodies: bool,
    /// Whether a member of a type can be a function without that keyword, as `Run()` is in a Go
    /// interface.
    pub has_plain_methods: bool,
    /// Whether the types of their parameters tell two functions of one name apart.
    pub has_overloads: bool,
    pub type_position: TypePosition,
    pub top_level: TopLevel,
    /// Words that start a statement, but can also start a declaration, as `default` does in Java.
    pub modifiers: &'static str,
    /// Whether `new Runnable() {` opens a class.
    pub has_anonymous_classes: bool,
    /// Whether an enum has fields and methods below its constants.
    pub enums_have_members: bool,
    /// A class is an enum if the name of a class that it extends ends in one of these.
    pub enum_bases: &'static [&'static str],
    /// If one of these words is in the head of a type, the order of its fields matters.
    pub ordered_types: &'static str,
    pub locals: LocalStyle,
    /// Whether a block may declare one name again, as with `let` in Rust.
    pub may_redeclare: bool,
    /// Whether `case` starts a branch of a `switch`.
    pub has_case_labels: bool,
    /// Whether a line that starts with `#` is for a preprocessor.
    pub has_directives: bool,
    /// Whether a statement that starts with these tokens is an import.
    pub starts_import: fn(&[Token]) -> bool,
    /// What an import, or one line of it, brings into the file.
    pub imported: fn(&[Token]) -> Vec<Imported>,
}

/// The form of a function's name after its keyword.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FunctionName {
    /// `def grind(`
    Word,
    /// `function Mill:grind(`
    Path,
    /// `func (m *Mill) Grind(`
    AfterReceiver,
}

/// Where a declaration has its type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TypePosition {
    /// `int sacks`
    BeforeName,
    /// `sacks: int`, or no type at all.
    AfterColon,
    /// `sacks int`, and `type Mill struct`.
    AfterName,
}

/// What a file holds outside its types and functions.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TopLevel {
    /// Statements, which run in their order.
    Statements,
    /// Declarations that start with a keyword, such as `const`.
    Keywords,
    /// Declarations that start with a type, which may be `struct part`.
    Prototypes,
}

/// How a local variable is declared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LocalStyle {
    /// `int sacks = 0;`
    AfterType,
    /// `let sacks = 0;`
    AfterKeyword,
    /// `sacks := 0`
    ShortDeclaration,
    /// `sacks = 0`, which is visible in the whole function.
    Assignment,
}

pub const C: Grammar = Grammar {
    function_keyword: "",
    function_name: FunctionName::Word,
    has_plain_bodies: true,
    has_plain_methods: true,
    has_overloads: true,
    type_position: TypePosition::BeforeName,
    top_level: TopLevel::Prototypes,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "struct union",
    locals: LocalStyle::AfterType,
    may_redeclare: false,
    has_case_labels: true,
    has_directives: true,
    starts_import: imports::is_include,
    imported: |_| Vec::new(),
};

pub const C_SHARP: Grammar = Grammar {
    function_keyword: "",
    function_name: FunctionName::Word,
    has_plain_bodies: true,
    has_plain_methods: true,
    has_overloads: true,
    type_position: TypePosition::BeforeName,
    top_level: TopLevel::Statements,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "struct StructLayout",
    locals: LocalStyle::AfterType,
    may_redeclare: false,
    has_case_labels: true,
    has_directives: true,
    starts_import: |code| {
        code[0].is_among("using global") && !code.iter().any(|token| token.is_among("( var new"))
    },
    imported: imports::assigned_names,
};

pub const GO: Grammar = Grammar {
    function_keyword: "func",
    function_name: FunctionName::AfterReceiver,
    has_plain_bodies: false,
    has_plain_methods: true,
    has_overloads: false,
    type_position: TypePosition::AfterName,
    top_level: TopLevel::Keywords,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "struct",
    locals: LocalStyle::ShortDeclaration,
    // `a, err := f()` may follow `b, err := g()`.
    may_redeclare: true,
    has_case_labels: true,
    has_directives: false,
    starts_import: |code| code[0].is("import"),
    imported: imports::package_names,
};

pub const JAVA: Grammar = Grammar {
    function_keyword: "",
    function_name: FunctionName::Word,
    has_plain_bodies: true,
    has_plain_methods: true,
    has_overloads: true,
    type_position: TypePosition::BeforeName,
    top_level: TopLevel::Statements,
    modifiers: "synchronized default",
    has_anonymous_classes: true,
    enums_have_members: true,
    enum_bases: &[],
    ordered_types: "AllArgsConstructor RequiredArgsConstructor Value",
    locals: LocalStyle::AfterType,
    may_redeclare: false,
    has_case_labels: true,
    has_directives: false,
    starts_import: |code| code[0].is("import"),
    imported: imports::listed_names,
};

/// Also TypeScript.
pub const JAVASCRIPT: Grammar = Grammar {
    function_keyword: "function",
    function_name: FunctionName::Word,
    has_plain_bodies: true,
    has_plain_methods: true,
    has_overloads: false,
    type_position: TypePosition::AfterColon,
    top_level: TopLevel::Statements,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "",
    locals: LocalStyle::AfterKeyword,
    may_redeclare: false,
    has_case_labels: true,
    has_directives: false,
    starts_import: |code| {
        code[0].is("import") && !code.get(1).is_some_and(|next| next.is_among("( ."))
            || code[0].is_among("const var let") && imports::is_required(code)
    },
    imported: imports::listed_names,
};

pub const KOTLIN: Grammar = Grammar {
    function_keyword: "fun",
    function_name: FunctionName::Path,
    has_plain_bodies: true,
    has_plain_methods: false,
    has_overloads: true,
    type_position: TypePosition::AfterColon,
    top_level: TopLevel::Statements,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "",
    locals: LocalStyle::AfterKeyword,
    may_redeclare: false,
    has_case_labels: false,
    has_directives: false,
    starts_import: |code| code[0].is("import"),
    imported: imports::listed_names,
};

pub const LUA: Grammar = Grammar {
    function_keyword: "function",
    function_name: FunctionName::Path,
    has_plain_bodies: true,
    has_plain_methods: true,
    has_overloads: false,
    type_position: TypePosition::AfterColon,
    top_level: TopLevel::Statements,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "",
    locals: LocalStyle::AfterKeyword,
    may_redeclare: true,
    has_case_labels: false,
    has_directives: false,
    starts_import: |code| code[0].is("local") && imports::is_required(code),
    imported: imports::assigned_names,
};

pub const PYTHON: Grammar = Grammar {
    function_keyword: "def",
    function_name: FunctionName::Word,
    has_plain_bodies: false,
    has_plain_methods: false,
    has_overloads: false,
    type_position: TypePosition::AfterColon,
    top_level: TopLevel::Statements,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &["Enum", "Flag"],
    ordered_types: "dataclass NamedTuple attr attrs define frozen",
    locals: LocalStyle::Assignment,
    may_redeclare: true,
    has_case_labels: false,
    has_directives: false,
    starts_import: |code| {
        code[0].is("import") || code[0].is("from") && code.iter().any(|token| token.is("import"))
    },
    imported: imports::module_names,
};

pub const RUST: Grammar = Grammar {
    function_keyword: "fn",
    function_name: FunctionName::Word,
    has_plain_bodies: false,
    has_plain_methods: false,
    has_overloads: false,
    type_position: TypePosition::AfterColon,
    top_level: TopLevel::Keywords,
    modifiers: "",
    has_anonymous_classes: false,
    enums_have_members: false,
    enum_bases: &[],
    ordered_types: "repr",
    locals: LocalStyle::AfterKeyword,
    may_redeclare: true,
    has_case_labels: false,
    has_directives: false,
    starts_import: |code| {
        let is_use = |token: &Token| token.is("use");
        is_use(&code[0]) || code[0].is("pub") && code.iter().take(5).any(is_use)
    },
    imported: imports::listed_names,
};
