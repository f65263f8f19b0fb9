//! Recognises warnings and errors in the plain-text output of compilers and build tools.

use std::sync::LazyLock;

use regex::Regex;

/// A warning or error as it was printed. Its file has not been looked up yet.
#[derive(Debug, PartialEq)]
pub struct ParsedLine<'a> {
    pub is_error: bool,
    /// A file as the tool spells it, or the tool's own name. May be empty.
    pub source: &'a str,
    /// The line and the column. The column is 0 if the tool prints none.
    pub position: Option<(usize, usize)>,
    pub text: &'a str,
}

const FORMATS: [&str; 5] = [
    // Maven's compiler and its Kotlin plugin: `[WARNING] src/A.java:[2,7] text`
    r"^\[(?<level>WARN|WARNING|ERROR)\] (?<location>.+?\.\w+(?::\[[0-9,]+\]|: \([0-9, ]+\)|:[0-9]+:[0-9]+)):? (?<text>.+)",
    // Kotlin under Gradle: `w: src/A.kt:2:7 text`
    r"^(?<level>w|e): (?<location>.+?\.\w+(?:: \([0-9, ]+\)|:[0-9]+:[0-9]+)):? (?<text>.+)",
    // GCC, Clang, javac and linkers: `a.c:2:7: warning: text`
    // MSBuild and tsc: `A.cs(2,7): warning CS0168: text`
    // Ant, Maven or MSBuild may put `[javac] `, `[WARNING] ` or `3>` in front.
    r"^(?:\[\w+\] +|[0-9]+>)?(?<location>[^|\x22]+?) ?: (?:fatal )?(?<level>warning|error)(?: [A-Za-z][\w.-]* ?)?: (?<text>.+)",
    // A lint of javac that names no file: `warning: [options] text`
    r"^(?:\[\w+\] +)?(?<level>warning): (?<text>\[.+)",
    // rustc, on two lines: `warning: text` and ` --> src/a.rs:2:7`. This pattern must stay last.
    r"^(?<level>warning|error)(?:\[\w+\])?: (?<text>.+)\n *--> (?<location>.+)",
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |format| Regex::new(format).expect("the patterns are valid");
    FORMATS.into_iter().map(compile).collect()
});

/// Parses one line of output, or two in rustc's format. Returns `None` if it is no warning or
/// error.
pub fn parse(text: &str) -> Option<ParsedLine<'_>> {
    let text = text.trim();
    // Few lines of a build are messages, so most are ruled out without running the patterns.
    let keywords = ["warning", "error", "[WARN", "[ERROR", "w: ", "e: "];
    if !keywords.iter().any(|word| text.contains(word)) {
        return None;
    }
    let patterns = &PATTERNS[if text.contains('\n') {
        FORMATS.len() - 1
    } else {
        0
    }..];
    let found = patterns.iter().find_map(|format| format.captures(text))?;
    let part = |name| found.name(name).map_or("", |part| part.as_str());
    let (source, position) = split_location(part("location"));
    Some(ParsedLine {
        is_error: part("level").starts_with(['e', 'E']),
        source,
        position,
        text: part("text"),
    })
}

/// Splits a location into its file and, if it has them, its line and column.
///
/// ```text
/// a.c:2:7   a.c(2,7)   a.c:[2,7]   a.c: (2, 7)   ->  a.c, line 2, column 7
/// a.c:(.text+0x1c)                               ->  a.c
/// ```
fn split_location(location: &str) -> (&str, Option<(usize, usize)>) {
    // A linker's offset into a section is dropped, because any change to the code shifts it.
    let location = location
        .split_once(":(.")
        .map_or(location, |(file, _)| file);
    let (mut file, mut numbers) = (location.trim_end_matches([')', ']']), Vec::new());
    while let Some((before, number)) = file.rsplit_once([':', ',', '(', '['])
        && let Ok(number) = number.trim().parse()
    {
        numbers.insert(0, number);
        file = before;
    }
    match numbers[..] {
        [] => (location, None),
        [line, ref rest @ ..] => (
            file.trim_end_matches([':', ' ']),
            Some((line, rest.first().copied().unwrap_or(0))),
        ),
    }
}

/// Parses a line of make or Ninja such as `make[1]: Entering directory '/src/lib'`. Returns whether
/// the tool enters the folder or leaves it, and the folder.
pub fn directory_change(line: &str) -> Option<(bool, &str)> {
    let (lead, folder) = line.split_once("ing directory ")?;
    let enters = lead.ends_with(": Enter");
    (enters || lead.ends_with(": Leav")).then(|| (enters, folder.trim_matches(['\'', '`'])))
}

/// Whether this is javac's line `only showing the first 100 warnings, of 250 total`.
pub fn says_warnings_are_cut_off(line: &str) -> bool {
    line.contains("only showing the first ") && line.contains(" warnings")
}

#[cfg(test)]
mod tests {
    use super::parse;

    #[test]
    fn each_tools_format_gives_file_line_and_text() {
        let lines = [
            "src/A.x:2:7: warning: odd",
            "src/A.x:2: warning: odd",
            "    [javac] src/A.x:2: warning: odd",
            "src/A.x(2,7): warning CS0168: odd",
            "  3>src/A.x(2,7,2,9): warning CS0168: odd",
            "src/A.x(2) : warning C4101: odd",
            "[WARNING] src/A.x:[2,7] odd",
            "[WARNING] src/A.x:[2] odd",
            "[WARNING] src/A.x: (2, 7) odd",
            "[WARNING] src/A.x:2: warning: odd",
            "w: src/A.x:2:7 odd",
            "w: src/A.x: (2, 7): odd",
            "warning: odd\n --> src/A.x:2:7",
        ];
        for line in lines {
            let parsed = parse(line).expect(line);
            let found = (
                parsed.is_error,
                parsed.source,
                parsed.position.map(|at| at.0),
                parsed.text,
            );
            assert_eq!(found, (false, "src/A.x", Some(2), "odd"), "{line}");
        }
        for line in [
            r"C:\A.x:2:7: fatal error: odd",
            r"[ERROR] C:\A.x:[2,7] odd",
            r"e: C:\A.x:2:7 odd",
        ] {
            assert!(
                parse(line).is_some_and(|parsed| parsed.is_error && parsed.source == r"C:\A.x"),
                "{line}"
            );
        }
    }

    #[test]
    fn a_message_needs_no_line_number_and_other_output_is_ignored() {
        for (line, source) in [
            ("CSC : warning CS2008: odd", "CSC"),
            ("a.c:(.text+0x1c): warning: odd", "a.c"),
            ("warning: [options] odd", ""),
        ] {
            assert_eq!(
                parse(line).map(|parsed| (parsed.source, parsed.position)),
                Some((source, None))
            );
        }
        for line in [
            "[WARNING] Using platform encoding",
            "warning: `game` (lib) generated 1 warning",
            "    4 |   puts(\"a.c:1: warning: quoted\");",
            "    1 Warning(s)",
        ] {
            assert_eq!(parse(line), None, "{line}");
        }
    }
}
