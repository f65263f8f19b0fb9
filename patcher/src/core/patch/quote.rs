//! File names in patch headers, quoted the way git does.

const ESCAPES: [(u8, u8); 9] = [
    (7, b'a'),
    (8, b'b'),
    (b'\t', b't'),
    (b'\n', b'n'),
    (11, b'v'),
    (12, b'f'),
    (b'\r', b'r'),
    (b'"', b'"'),
    (b'\\', b'\\'),
];

pub fn quote(name: &str) -> String {
    let needs_escape = |c: char| c.is_ascii_control() || c == '"' || c == '\\';
    // Unquoted, a last space would not survive an editor that trims lines.
    if !name.contains(needs_escape) && !name.ends_with(' ') {
        return name.to_owned();
    }
    let mut quoted = String::from('"');
    for c in name.chars() {
        match ESCAPES.iter().find(|&&(raw, _)| char::from(raw) == c) {
            Some(&(_, letter)) => quoted.extend(['\\', char::from(letter)]),
            None if needs_escape(c) => quoted += &format!("\\{:03o}", u32::from(c)),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}

/// `None` when the quoting is broken or the name is not UTF-8.
pub fn unquote(text: &[u8]) -> Option<String> {
    let Some(quoted) = text.strip_prefix(b"\"") else {
        return String::from_utf8(text.to_vec()).ok();
    };
    let mut bytes = quoted.trim_ascii_end().strip_suffix(b"\"")?.iter().copied();
    let mut name = Vec::new();
    while let Some(byte) = bytes.next() {
        name.push(match byte {
            b'\\' => match bytes.next()? {
                first @ b'0'..=b'3' => u8::from_str_radix(
                    std::str::from_utf8(&[first, bytes.next()?, bytes.next()?]).ok()?,
                    8,
                )
                .ok()?,
                letter => ESCAPES.iter().find(|&&(_, known)| known == letter)?.0,
            },
            _ => byte,
        });
    }
    String::from_utf8(name).ok()
}
