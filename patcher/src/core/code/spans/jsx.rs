//! Reads JSX elements in JavaScript. Between their tags, `//` is text and opens no comment.

use super::Scanner;
use crate::core::code::syntax::{QuoteExtent, raw};

/// How many times the text's length may be spent on what looks like an element but is not. Beyond
/// that the text counts as not understood, which keeps the time linear.
const REREADINGS: usize = 8;

impl Scanner<'_> {
    /// Reads the element that starts here, if there is one. `<T>(value: T) => …` only starts like
    /// one, so a failed attempt is undone.
    pub(super) fn jsx(&mut self) -> bool {
        let opens_tag = self
            .text
            .get(self.at + 1)
            .is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'>');
        if !opens_tag || !self.expects_value() {
            return false;
        }
        let (at, spans, was_sure) = (self.at, self.spans.len(), self.is_sure);
        let mut reached = at;
        if self.element(&mut reached).is_some() {
            return true;
        }
        self.reread += self.at.max(reached) - at;
        if self.reread > REREADINGS * self.text.len() {
            (self.is_sure, self.at) = (false, self.text.len());
            return true;
        }
        self.spans.truncate(spans);
        self.stray_quotes.retain(|&quote| quote < at);
        (self.at, self.is_sure) = (at, was_sure);
        false
    }

    /// Reads an element with its children, or returns `None` if it is malformed. `at` is left at
    /// the furthest position that was read.
    fn element(&mut self, at: &mut usize) -> Option<()> {
        let mut open = 0_usize;
        loop {
            match *self.text.get(*at)? {
                b'<' => {
                    self.take_literal(*at);
                    let is_closing = self.starts(*at, "</");
                    let is_empty = self.jsx_tag()?;
                    open = if is_closing {
                        open.checked_sub(1)?
                    } else {
                        open + usize::from(!is_empty)
                    };
                    if open == 0 {
                        return Some(());
                    }
                    *at = self.at;
                }
                b'{' => *at = self.interpolation(*at + 1).then_some(self.at + 1)?,
                b'>' | b'}' => return None,
                _ => *at += 1,
            }
        }
    }

    /// Reads one tag, and returns whether it closes itself.
    fn jsx_tag(&mut self) -> Option<bool> {
        self.at += 1;
        let mut type_arguments = 0;
        loop {
            let byte = *self.text.get(self.at)?;
            let is_read = match byte {
                b'"' => self.quoted(&raw("\"", QuoteExtent::Lines)),
                b'\'' => self.quoted(&raw("'", QuoteExtent::Lines)),
                b'/' => self.block_comment() || self.line_comment(),
                b',' | b'(' | b';' if type_arguments == 0 => return None,
                _ => false,
            };
            if is_read {
                continue;
            }
            self.at += 1;
            match byte {
                b'{' => self.at = self.interpolation(self.at).then_some(self.at + 1)?,
                b'<' => type_arguments += 1,
                b'>' if type_arguments > 0 => type_arguments -= 1,
                b'>' => return Some(self.text[..self.at].ends_with(b"/>")),
                _ => {}
            }
        }
    }
}
