//! Keeps users' text from steering a terminal, or the runner that reads a log.

/// Whether it changes the order in which the text around it is shown, or breaks its line.
fn reorders(c: char) -> bool {
    matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Whether code that holds it can read as what it is not.
#[cfg(feature = "full")]
fn deceives(c: char) -> bool {
    reorders(c)
        || matches!(c, '\u{200b}'..='\u{200d}' | '\u{2060}'..='\u{2064}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}')
}

fn spelled_out(text: &str, is_hidden: fn(char) -> bool) -> String {
    if text
        .bytes()
        .fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\n'))
    {
        return text.to_owned();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\n' | '\t' => shown.push(c),
            '\0'..' ' => shown.extend(char::from_u32(0x2400 + u32::from(c))),
            _ if c.is_control() => shown.push(char::REPLACEMENT_CHARACTER),
            _ if is_hidden(c) => shown += &format!("<U+{:04X}>", u32::from(c)),
            _ => shown.push(c),
        }
    }
    shown
}

/// Replaces the characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    spelled_out(text, reorders)
}

/// [`printable`], for source that is being judged: characters without width are shown too.
#[cfg(feature = "full")]
pub fn revealed(text: &str) -> String {
    spelled_out(text, deceives)
}

/// [`printable`], for text such as a file's name, which may not start a line of its own.
pub fn one_line(text: &str) -> String {
    match printable(text) {
        shown if shown.contains('\n') => shown.replace('\n', "␊"),
        shown => shown,
    }
}

/// One line of a log, in which the runner finds no command as long as our own words start it.
pub fn harmless(text: &str) -> String {
    one_line(text).replace("##[", "## [")
}

/// Returns `word` as it must be typed for this system's usual shell to take it as one argument.
pub fn shell_word(word: &str) -> String {
    let is_plain =
        |c: char| c.is_alphanumeric() || "-_./:=,+@".contains(c) || cfg!(windows) && c == '\\';
    match word {
        _ if !word.is_empty() && word.chars().all(is_plain) => word.to_owned(),
        _ if cfg!(windows) => format!("\"{}\"", word.replace('"', "\\\"")),
        _ => format!("'{}'", word.replace('\'', r"'\''")),
    }
}
