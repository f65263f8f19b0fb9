//! Reads the literals and comments that a pair of quotes cannot describe. See [`SpecialForm`].

use super::{Scanner, SpanKind, partner_of};
use crate::core::code::is_word_byte;
use crate::core::code::syntax::{HereDocument, QuoteExtent, QuoteQuirk, SpecialForm, escaped, raw};

impl SpecialForm {
    /// The bytes at which the scanner has to try this form. For a string with a prefix, that is its
    /// quote.
    pub(super) fn first_bytes(&self) -> &[u8] {
        match self {
            Self::RustRawString | Self::HashedString | Self::CppRawString | Self::CSharpString => {
                b"\""
            }
            Self::DartRawString => b"\"'",
            Self::Regex { .. } => b"/",
            Self::Jsx | Self::HereDocument(_) => b"<",
            Self::LongBracketString => b"[",
            Self::LongBracketComment(sign) => &sign.as_bytes()[..1],
            Self::PageText | Self::QuestionMarkCharacter => b"?",
            Self::Attribute => b"#",
            Self::Escape(byte) => std::slice::from_ref(byte),
            Self::Documentation(_) => b"=",
            Self::DataSection => b"_",
            Self::PercentLiteral => b"%",
            Self::QuoteOperator => b"qmsy",
            Self::MakeDefine => b"d",
            Self::LineString => b"\\",
            Self::DollarQuoted => b"$",
        }
    }
}

impl<'a> Scanner<'a> {
    /// Reads one of the language's special forms, and returns whether one starts here.
    pub(super) fn special_form(&mut self) -> bool {
        let at = self.at;
        let mut forms = self.syntax.special_forms.iter();
        let Some(&form) = forms.find(|form| form.first_bytes().contains(&self.text[at])) else {
            return false;
        };
        // The arms that do not return give the end of a literal.
        let end = match form {
            SpecialForm::RustRawString => self.rust_raw_end(),
            SpecialForm::HashedString => (self.hashes_before() > 0).then(|| self.hashed_end()),
            SpecialForm::CppRawString => self.cpp_raw_end(),
            SpecialForm::CSharpString => return self.c_sharp_string(),
            SpecialForm::DartRawString => self.dart_raw_end(),
            SpecialForm::Regex { spans_lines } => self.regex_end(spans_lines),
            SpecialForm::Jsx => return self.jsx(),
            SpecialForm::LongBracketString => self.long_bracket(at).map(|(_, end)| end),
            SpecialForm::LongBracketComment(sign) => {
                return self.starts(at, sign) && self.long_comment(at + sign.len());
            }
            SpecialForm::PageText => return self.starts(at, "?>") && self.page_text(),
            SpecialForm::Attribute => return self.starts(at, "#[") && self.skip(1),
            SpecialForm::HereDocument(style) => return self.here_document(style),
            SpecialForm::Escape(_) => return self.skip(2),
            SpecialForm::QuestionMarkCharacter => return self.expects_value() && self.skip(2),
            SpecialForm::Documentation(closer) => return self.documentation(closer),
            SpecialForm::DataSection => {
                let is_marker = self.starts(at, "__END__") || self.starts(at, "__DATA__");
                (is_marker && self.starts_a_line()).then_some(self.text.len())
            }
            SpecialForm::PercentLiteral => self.percent_literal_end(),
            SpecialForm::QuoteOperator => self.perl_operator_end(),
            SpecialForm::MakeDefine => self.define_end(),
            SpecialForm::LineString => Some(self.line_end(at)),
            SpecialForm::DollarQuoted => {
                let tag_end = self.run_end(at + 1, |byte| byte.is_ascii_alphabetic());
                self.starts(tag_end, "$")
                    .then(|| self.closer(tag_end + 1, &self.text[at..=tag_end]).end)
            }
        };
        end.map(|end| self.take_literal(end)).is_some()
    }

    /// Moves past some bytes of code, and returns `true`.
    fn skip(&mut self, bytes: usize) -> bool {
        self.at = self.text.len().min(self.at + bytes);
        true
    }

    fn starts_a_line(&self) -> bool {
        self.text[..self.at]
            .last()
            .is_none_or(|&byte| byte == b'\n')
    }

    fn word_before(&self) -> &'a [u8] {
        last_word(&self.text[..self.at])
    }

    /// Whether a value must come next, so that a `/` or `<` here cannot be an operator. That is so
    /// after `x =` and `return`, but not after `x` or `x++`.
    pub(super) fn expects_value(&self) -> bool {
        let mut before = self.text[..self.at].trim_ascii_end();
        for span in self.spans.iter().rev() {
            match span.kind {
                _ if span.range.end < before.len() => break,
                SpanKind::Comment(_) => before = self.text[..span.range.start].trim_ascii_end(),
                _ => return before.ends_with(b"{"),
            }
        }
        let is_postfix = before.ends_with(b"++") || before.ends_with(b"--");
        before
            .last()
            .is_none_or(|byte| b"(,=:[!&|?{;+-*%~".contains(byte) && !is_postfix)
            || before.ends_with(b"=>")
            || ends_in_keyword(before, self.syntax.keywords_before_value)
    }

    fn opens_comment(&self, at: usize) -> bool {
        !self.syntax.block_comments.is_empty() && (self.starts(at, "//") || self.starts(at, "/*"))
    }

    fn regex_end(&mut self, spans_lines: bool) -> Option<usize> {
        if self.opens_comment(self.at) || !self.expects_value() {
            return None;
        }

        let (mut at, mut is_in_class) = (self.at + 1, false);
        loop {
            match *self.text.get(at)? {
                b'\\' => at += 1,
                b'[' => is_in_class = !spans_lines,
                b']' => is_in_class = false,
                b'/' if !is_in_class => {
                    // In `total! / 2 // half`, this slash opens a comment, so the first one was a
                    // division.
                    let opens_comment = self.opens_comment(at) && !self.opens_comment(at + 1);
                    return (!opens_comment).then_some(at + 1);
                }
                b'\n' if !spans_lines => return None,
                _ => {}
            }
            at += 1;
        }
    }

    fn hashes_before(&self) -> usize {
        self.text[..self.at]
            .iter()
            .rev()
            .take_while(|&&byte| byte == b'#')
            .count()
    }

    /// Returns the end of a string such as `#"raw"#`.
    fn hashed_end(&mut self) -> usize {
        let closer = format!("\"{}", "#".repeat(self.hashes_before()));
        self.closer(self.at + 1, closer.as_bytes()).end
    }

    fn rust_raw_end(&mut self) -> Option<usize> {
        let prefix = last_word(&self.text[..self.at - self.hashes_before()]);
        matches!(prefix, b"r" | b"br" | b"cr").then(|| self.hashed_end())
    }

    fn dart_raw_end(&mut self) -> Option<usize> {
        if self.word_before() != b"r" {
            return None;
        }
        let triple = [self.text[self.at]; 3];
        let quotes = if self.text[self.at..].starts_with(&triple) {
            3
        } else {
            1
        };
        Some(self.closer(self.at + quotes, &triple[..quotes]).end)
    }

    fn percent_literal_end(&mut self) -> Option<usize> {
        if !self.expects_value() && !self.text[..self.at].ends_with(b" ") {
            return None;
        }
        let has_letter = self
            .text
            .get(self.at + 1)
            .is_some_and(|byte| b"qQwWiIrsx".contains(byte));
        self.delimited_end(self.at + 1 + usize::from(has_letter))
    }

    fn cpp_raw_end(&mut self) -> Option<usize> {
        if !matches!(self.word_before(), b"R" | b"LR" | b"uR" | b"UR" | b"u8R") {
            return None;
        }
        let rest = &self.text[self.at + 1..];
        let mut delimiter = rest
            .iter()
            .take(17)
            .take_while(|byte| !b" \n\"".contains(byte));
        let length = delimiter.position(|&byte| byte == b'(')?;
        Some(
            self.closer(
                self.at + 1 + length,
                &[b")", &rest[..length], b"\""].concat(),
            )
            .end,
        )
    }

    fn c_sharp_string(&mut self) -> bool {
        let prefix = || {
            self.text[..self.at]
                .iter()
                .rev()
                .take_while(|byte| b"$@".contains(byte))
        };
        let [is_verbatim, is_interpolated] =
            [b'@', b'$'].map(|sign| prefix().any(|&byte| byte == sign));
        let quotes = self.at..self.run_end(self.at, |byte| byte == b'"');
        if quotes.len() >= 3 && !is_verbatim {
            let end = self.closer(quotes.end, &self.text[quotes.clone()]).end;
            self.take_literal(end);
            return true;
        }
        let quote = if is_verbatim {
            raw("\"", QuoteExtent::Lines)
        } else {
            escaped("\"", QuoteExtent::Line)
        };
        let quote = quote.with_quirk(QuoteQuirk::DoubledSigns);
        self.quoted(&if is_interpolated {
            quote.interpolating("{")
        } else {
            quote
        })
    }

    /// If `[==[text]==]` starts at `at`, returns the range of the text and the end of the whole.
    fn long_bracket(&mut self, at: usize) -> Option<(std::ops::Range<usize>, usize)> {
        let second = self.run_end(at + 1, |byte| byte == b'=');
        (self.starts(at, "[") && self.starts(second, "[")).then(|| {
            let closer = self.closer(second, &[b"]", &self.text[at + 1..second], b"]"].concat());
            (second + 1..closer.start, closer.end)
        })
    }

    fn long_comment(&mut self, at: usize) -> bool {
        self.long_bracket(at)
            .map(|(text, end)| self.take(SpanKind::Comment(text), end))
            .is_some()
    }

    /// Reads the page outside PHP code, up to and including the next `<?`.
    pub(super) fn page_text(&mut self) -> bool {
        let end = memchr::memmem::find(&self.text[self.at..], b"<?")
            .map_or(self.text.len(), |length| self.at + length);
        self.page(end);
        self.skip(2)
    }

    /// Reads `<<END`, and notes the body below it, which `code` takes when it gets there.
    fn here_document(&mut self, style: HereDocument) -> bool {
        let after = self.run_end(self.at, |byte| byte == b'<');
        let is_opener = after - self.at == style.arrows;
        self.at = after;

        let sign_end = self.run_end(after, |byte| {
            b"-~\\".contains(&byte) || style.allows_space && byte == b' '
        });
        let quote = self
            .text
            .get(sign_end)
            .copied()
            .filter(|byte| b"'\"".contains(byte));
        let start = sign_end + usize::from(quote.is_some());
        let end = self.run_end(start, |byte| match quote {
            Some(quote) => byte != quote && byte != b'\n',
            None => is_word_byte(byte) || style.name_signs.contains(&byte),
        });
        let name = &self.text[start..end];
        if !is_opener || name.first().is_none_or(u8::is_ascii_digit) {
            return true;
        }
        // The body includes the line break before it, so that no marker is inserted above its first
        // line.
        let body = self
            .here_documents
            .clone()
            .unwrap_or(self.line_end(end)..self.line_end(end));
        let is_last = |line: &[u8]| match line.trim_ascii().strip_prefix(name) {
            Some([next, ..]) => style.allows_code_after_end && !is_word_byte(*next),
            rest => rest.is_some(),
        };
        // If no line closes it, the `<<` was a shift operator.
        if let Some(last) = self.line_where(body.end, is_last) {
            self.here_documents = Some(
                body.start..self.run_end(last, |byte| byte.is_ascii_whitespace()) + name.len(),
            );
            self.at = self.text.len().min(end + usize::from(quote.is_some()));
        }
        true
    }

    /// Finds the first line below the position `from` that passes `test`, and returns its start.
    pub(super) fn line_where(&self, from: usize, test: impl Fn(&[u8]) -> bool) -> Option<usize> {
        let starts = std::iter::successors(Some(self.next_line(from)), |&start| {
            Some(self.next_line(start))
        });
        starts
            .take_while(|&start| start < self.text.len())
            .find(|&start| test(&self.text[start..self.line_end(start)]))
    }

    /// Reads documentation from a line such as `=begin` down to the line that starts with `closer`.
    fn documentation(&mut self, closer: &str) -> bool {
        if !self.starts_a_line()
            || !self
                .text
                .get(self.at + 1)
                .is_some_and(u8::is_ascii_alphabetic)
        {
            return false;
        }

        let end = self
            .line_where(self.at, |line| line.starts_with(closer.as_bytes()))
            .map_or(self.text.len(), |last| self.line_end(last));
        self.take(SpanKind::Comment(self.at..end), end);
        true
    }

    /// Returns the end of text that is enclosed by the sign at `start` and its partner, as in
    /// `%w[a b]`.
    fn delimited_end(&mut self, start: usize) -> Option<usize> {
        let open = *self
            .text
            .get(start)
            .filter(|byte| b"([{</|!'\"#~^".contains(byte))?;
        let (mut at, mut depth) = (start + 1, 1);
        while let Some(&byte) = self.text.get(at) {
            at += 1 + usize::from(byte == b'\\');
            if byte == partner_of(open) {
                depth -= 1;
                if depth == 0 {
                    return Some(at);
                }
            } else if byte == open {
                depth += 1;
            }
        }
        self.is_sure = false;
        None
    }

    fn perl_operator_end(&mut self) -> Option<usize> {
        if self.text[..self.at]
            .last()
            .is_some_and(|&byte| is_word_byte(byte) || b"$@%&>-".contains(&byte))
        {
            return None;
        }
        let name_end = self.run_end(self.at, is_word_byte);
        let start = self.run_end(name_end, |byte| byte == b' ');
        let parts = match &self.text[self.at..name_end] {
            _ if start > name_end && self.starts(start, "#") => return None,
            b"q" | b"qq" | b"qw" | b"qr" | b"qx" | b"m" => 1,
            b"s" | b"y" => 2,
            _ => return None,
        };
        let end = self.delimited_end(start)?;
        match parts {
            1 => Some(end),
            _ if self.text[start] == self.text[end - 1] => self.delimited_end(end - 1),
            _ => self.delimited_end(self.run_end(end, |byte| byte.is_ascii_whitespace())),
        }
    }

    /// Returns the end of a makefile's `define`. It is a literal because make keeps comments in its
    /// value.
    fn define_end(&self) -> Option<usize> {
        if !self.starts(self.at, "define ") {
            return None;
        }
        let before = self.text[self.line_start(self.at)..self.at].trim_ascii();
        let last = matches!(before, b"" | b"override" | b"export")
            .then(|| self.line_where(self.at, |line| line.trim_ascii().starts_with(b"endef")));
        Some(self.run_end(last??, |byte| byte.is_ascii_whitespace()) + "endef".len())
    }
}

fn last_word(text: &[u8]) -> &[u8] {
    &text[text.len()
        - text
            .iter()
            .rev()
            .take_while(|&&byte| is_word_byte(byte))
            .count()..]
}

/// Whether `text` ends in one of `keywords`, which are separated by spaces. In `stock.in` or `$of`,
/// the word is only a name.
fn ends_in_keyword(text: &[u8], keywords: &str) -> bool {
    let word = last_word(text);
    let is_name = text[..text.len() - word.len()]
        .last()
        .is_some_and(|byte| b".$@#%".contains(byte));
    !is_name
        && keywords
            .split(' ')
            .any(|keyword| keyword.as_bytes() == word)
}
