//! Syntax colours and word highlights, as byte ranges of a line.

use std::ops::Range;
use std::sync::LazyLock;

use similar::{Algorithm, DiffTag};
use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A longer line is minified or data, and would take long to colour.
const LONGEST_LINE: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(SyntaxSet::load_defaults_newlines);

/// For a scope, its class in the page's style. The first that fits counts.
static CLASSES: LazyLock<Vec<(Scope, &str)>> = LazyLock::new(|| {
    let classes = [
        ("comment", "c"),
        ("string", "s"),
        ("constant", "v"),
        ("keyword.operator", ""),
        ("keyword", "k"),
        ("storage", "k"),
        ("variable.language", "k"),
        ("entity.name.function", "f"),
        ("support.function", "f"),
        ("support.macro", "f"),
        ("variable.function", "f"),
        ("entity", "t"),
        ("support", "t"),
        ("markup.heading", "k"),
    ];
    classes
        .into_iter()
        .filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, class)))
        .collect()
});

pub type Colours = Vec<(Range<usize>, &'static str)>;

pub fn syntax_of(path: &str) -> Option<&'static SyntaxReference> {
    let name = path.rsplit('/').next()?;
    let extension = match name.rsplit('.').next()? {
        // Near enough, where there is no grammar of their own.
        "ts" | "tsx" | "jsx" | "mjs" => "js",
        "kt" | "kts" => "java",
        "csproj" | "props" | "targets" => "xml",
        "glsl" | "hlsl" | "vsh" | "fsh" => "c",
        "toml" => "py",
        extension => extension,
    };
    SYNTAXES
        .find_syntax_by_extension(name)
        .or_else(|| SYNTAXES.find_syntax_by_extension(extension))
}

/// Colours consecutive lines. What stands above them is not read, so that the time goes by the size of the change.
pub struct Painter {
    state: Option<ParseState>,
    scopes: ScopeStack,
}

impl Painter {
    pub fn new(syntax: Option<&SyntaxReference>, first_line: &str) -> Self {
        let mut painter = Self {
            state: syntax.map(ParseState::new),
            scopes: ScopeStack::new(),
        };
        let start = first_line.trim_start();
        if first_line.starts_with([' ', '\t'])
            && (start == "*" || start.starts_with("* ") || start.starts_with("*/"))
        {
            painter.paint("/*");
        }
        painter
    }

    pub fn paint(&mut self, text: &str) -> Colours {
        let line = format!("{text}\n");
        let state = self.state.as_mut().filter(|_| text.len() <= LONGEST_LINE);
        let Some(operations) = state.and_then(|state| state.parse_line(&line, &SYNTAXES).ok())
        else {
            return Vec::new();
        };
        let mut colours = Colours::new();
        for (range, operation) in ScopeRangeIterator::new(&operations, &line) {
            let _ = self.scopes.apply(operation);
            let fitting = CLASSES.iter().find(|(prefix, _)| {
                self.scopes
                    .as_slice()
                    .iter()
                    .any(|&scope| prefix.is_prefix_of(scope))
            });
            let range = range.start.min(text.len())..range.end.min(text.len());
            match (
                fitting.filter(|(_, class)| !class.is_empty() && !range.is_empty()),
                colours.last_mut(),
            ) {
                (Some((_, class)), Some((last, same)))
                    if last.end == range.start && same == class =>
                {
                    last.end = range.end
                }
                (Some((_, class)), _) => colours.push((range, class)),
                (None, _) => {}
            }
        }
        colours
    }
}

/// Words, runs of spaces, and single other characters.
fn tokens(text: &str) -> Vec<&str> {
    let kind = |c: char| (c.is_alphanumeric() || c == '_', c.is_whitespace());
    let (mut tokens, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let length = match kind(first) {
            (false, false) => first.len_utf8(),
            same => rest.find(|c| kind(c) != same).unwrap_or(rest.len()),
        };
        tokens.push(&rest[..length]);
        rest = &rest[length..];
    }
    tokens
}

/// The parts that differ in each of two lines; `None` if too little is the same for that to help.
pub fn changed_words(old: &str, new: &str) -> Option<[Vec<Range<usize>>; 2]> {
    if old.len().max(new.len()) > LONGEST_LINE {
        return None;
    }
    let words = [tokens(old), tokens(new)];
    let (mut changed, mut at, mut same) = ([Vec::new(), Vec::new()], [0, 0], 0);
    for operation in similar::capture_diff_slices(Algorithm::Myers, &words[0], &words[1]) {
        for (side, range) in [operation.old_range(), operation.new_range()]
            .into_iter()
            .enumerate()
        {
            let part = words[side].get(range).unwrap_or_default();
            let bytes = at[side]..at[side] + part.iter().map(|word| word.len()).sum::<usize>();
            at[side] = bytes.end;
            if operation.tag() != DiffTag::Equal {
                changed[side].extend((!bytes.is_empty()).then_some(bytes));
            } else if side == 0 {
                same += part.iter().map(|word| word.trim().len()).sum::<usize>();
            }
        }
    }
    // A space that happens to match between two changed words would only break the highlight up.
    for (ranges, text) in changed.iter_mut().zip([old, new]) {
        ranges.dedup_by(|later, earlier| {
            let joins = text[earlier.end..later.start].trim().is_empty();
            earlier.end = if joins { later.end } else { earlier.end };
            joins
        });
    }
    (same > 0 && same * 5 >= old.trim().len().min(new.trim().len()) * 2).then_some(changed)
}
