//! Keeps users' text from steering a terminal, or the runner that reads a log.

/// Replaces the characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    let visible = |c: char| match c {
        '\n' | '\t' => c,
        '\0'..' ' => char::from_u32(0x2400 + u32::from(c)).unwrap_or(c),
        _ if c.is_control() => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    text.chars().map(visible).collect()
}

/// One line of a log, in which the runner finds no command as long as our own words start it.
pub fn harmless(text: &str) -> String {
    printable(text).replace('\n', "␊").replace("##[", "## [")
}
