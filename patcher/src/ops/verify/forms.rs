//! The forms in which compilers and build tools print a warning or an error.

use std::sync::LazyLock;

use regex::Regex;

/// One line's remark, before its file is looked for.
#[derive(Debug, PartialEq)]
pub struct Said<'a> {
    pub is_error: bool,
    /// A file as the tool spells it, or the tool's own name. May be empty.
    pub source: &'a str,
    /// The line and the column, which may be 0.
    pub position: Option<(usize, usize)>,
    pub text: &'a str,
}

const FORMS: [&str; 5] = [
    // Maven's compiler, and its Kotlin plugin.
    r"^\[(?<level>WARN|WARNING|ERROR)\] (?<place>.+?\.\w+(?::\[[0-9,]+\]|: \([0-9, ]+\)|:[0-9]+:[0-9]+)):? (?<text>.+)",
    // Kotlin under Gradle.
    r"^(?<level>w|e): (?<place>.+?\.\w+(?:: \([0-9, ]+\)|:[0-9]+:[0-9]+)):? (?<text>.+)",
    // GCC, Clang, javac, MSBuild, tsc and linkers, also behind Ant's task, Maven's level or MSBuild's node.
    r"^(?:\[\w+\] +|[0-9]+>)?(?<place>[^|\x22]+?) ?: (?:fatal )?(?<level>warning|error)(?: [A-Za-z][\w.-]* ?)?: (?<text>.+)",
    // A lint of javac that concerns no file.
    r"^(?:\[\w+\] +)?(?<level>warning): (?<text>\[.+)",
    // The line of rustc that places the one above it.
    r"^(?<level>warning|error)(?:\[\w+\])?: (?<text>.+)\n *--> (?<place>.+)",
];

static PATTERNS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let compile = |form| Regex::new(form).expect("the forms are valid");
    FORMS.into_iter().map(compile).collect()
});

/// `text` is one line, or two in rustc's form.
pub fn read(text: &str) -> Option<Said<'_>> {
    let text = text.trim();
    // A build prints many lines, and few can be remarks.
    let could_be = ["warning", "error", "[WARN", "[ERROR", "w: ", "e: "];
    if !could_be.iter().any(|word| text.contains(word)) {
        return None;
    }
    let patterns = &PATTERNS[if text.contains('\n') {
        FORMS.len() - 1
    } else {
        0
    }..];
    let found = patterns.iter().find_map(|form| form.captures(text))?;
    let part = |name| found.name(name).map_or("", |part| part.as_str());
    let (source, position) = split_place(part("place"));
    Some(Said {
        is_error: part("level").starts_with(['e', 'E']),
        source,
        position,
        text: part("text"),
    })
}

fn split_place(place: &str) -> (&str, Option<(usize, usize)>) {
    // A linker adds the offset in a section, which any change moves.
    let place = place.split_once(":(.").map_or(place, |(file, _)| file);
    let (mut file, mut numbers) = (place.trim_end_matches([')', ']']), Vec::new());
    while let Some((before, number)) = file.rsplit_once([':', ',', '(', '['])
        && let Ok(number) = number.trim().parse()
    {
        numbers.insert(0, number);
        file = before;
    }
    match numbers[..] {
        [] => (place, None),
        [line, ref rest @ ..] => (
            file.trim_end_matches([':', ' ']),
            Some((line, rest.first().copied().unwrap_or(0))),
        ),
    }
}

/// The folder that make or Ninja says it enters (`true`) or leaves.
pub fn change_of_folder(line: &str) -> Option<(bool, &str)> {
    let (lead, folder) = line.split_once("ing directory ")?;
    let enters = lead.ends_with(": Enter");
    (enters || lead.ends_with(": Leav")).then(|| (enters, folder.trim_matches(['\'', '`'])))
}

/// Whether javac says that it has kept some warnings back.
pub fn tells_of_more_warnings(line: &str) -> bool {
    line.contains("only showing the first ") && line.contains(" warnings")
}

#[cfg(test)]
mod tests {
    use super::read;

    #[test]
    fn each_tools_form_gives_file_line_and_text() {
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
            let said = read(line).expect(line);
            let found = (
                said.is_error,
                said.source,
                said.position.map(|at| at.0),
                said.text,
            );
            assert_eq!(found, (false, "src/A.x", Some(2), "odd"), "{line}");
        }
        for line in [
            r"C:\A.x:2:7: fatal error: odd",
            r"[ERROR] C:\A.x:[2,7] odd",
            r"e: C:\A.x:2:7 odd",
        ] {
            assert!(
                read(line).is_some_and(|said| said.is_error && said.source == r"C:\A.x"),
                "{line}"
            );
        }
    }

    #[test]
    fn a_remark_needs_no_line_and_other_output_is_none() {
        for (line, source) in [
            ("CSC : warning CS2008: odd", "CSC"),
            ("a.c:(.text+0x1c): warning: odd", "a.c"),
            ("warning: [options] odd", ""),
        ] {
            assert_eq!(
                read(line).map(|said| (said.source, said.position)),
                Some((source, None))
            );
        }
        for line in [
            "[WARNING] Using platform encoding",
            "warning: `game` (lib) generated 1 warning",
            "    4 |   puts(\"a.c:1: warning: quoted\");",
            "    1 Warning(s)",
        ] {
            assert_eq!(read(line), None, "{line}");
        }
    }
}
