//! Resolves conflicts in which both sides changed the imports.

use std::ops::Range;

use foldhash::HashSet;

use super::merge_line_by_line;
use crate::core::code::{Source, Token, is_word_byte, spelled};
use crate::core::merge::alignment::SideView;
use crate::core::text::push_lines;

/// Merges the lists of names in an import that both sides edited.
///
/// ```text
/// base            | ours               | theirs             | merged
/// from f import A | from f import A, B | from f import A, C | from f import A, C, B
/// ```
pub fn names_on_one_line(views: &[SideView; 2]) -> Option<Vec<u8>> {
    merge_line_by_line(views, |positions| {
        let [base, ours, theirs] = positions.map(|(version, line)| ImportList::on(version, line));
        base?.merged(&ours?, &theirs?)
    })
}

/// One line of an import, split into the items of its list and the text before and after them.
struct ImportList<'a> {
    before: &'a [u8],
    items: Vec<&'a [u8]>,
    after: &'a [u8],
}

impl<'a> ImportList<'a> {
    /// Parses the line, or returns `None` if it is not an import with a list.
    fn on(source: &Source<'a>, line: usize) -> Option<Self> {
        if !source.is_import(line) {
            return None;
        }
        let code = source.code_on(line);
        let text = source.lines[line];
        let list = if source.is_in_import(line) {
            &code[..]
        } else if let Some(open) = code.iter().position(|token| token.is_among("{ (")) {
            let close = code.iter().rposition(|token| token.is_among("} )"))?;
            // The brackets of `require("farm")` hold a path, not names.
            if code[..open].iter().any(|token| token.is("require")) {
                return None;
            }
            code.get(open + 1..close)?
        } else {
            // Python needs no brackets: `from farm import barn, hen`.
            let keyword = code.iter().position(|token| token.is("import"))?;
            if keyword == 0 {
                return None;
            }
            &code[keyword + 1..]
        };
        let mut depth = 0;
        let items = list.split(|token| {
            depth += token.depth_change();
            depth == 0 && token.is(",")
        });
        let extent = |item: &[Token]| {
            Some(item.first()?.column()..item.last()?.column() + item.last()?.text.len())
        };
        let items: Vec<_> = items.filter_map(extent).collect();
        Some(Self {
            before: &text[..items.first()?.start],
            after: &text[items.last()?.end..],
            items: items.into_iter().map(|item| &text[item]).collect(),
        })
    }

    /// Returns the line with the items that either side added, and without those that either
    /// removed. `self` is the base's line.
    fn merged(&self, ours: &Self, theirs: &Self) -> Option<Vec<u8>> {
        // If one side changed the module, the new one may lack the name that the other side added.
        if [ours, theirs]
            .iter()
            .any(|side| (side.before, side.after) != (self.before, self.after))
        {
            return None;
        }
        let kept = (theirs.items.iter())
            .filter(|item| ours.items.contains(item) || !self.items.contains(item));
        let added = (ours.items.iter())
            .filter(|item| !self.items.contains(item) && !theirs.items.contains(item));
        let items: Vec<_> = kept.chain(added).copied().collect();
        (!items.is_empty()).then(|| [self.before, &items.join(&b", "[..]), self.after].concat())
    }
}

/// Merges a region that consists of imports: keeps those that either side added, and drops those
/// that either removed. It does not apply if we removed a line that had a comment.
///
/// ```text
/// base     | ours     | theirs   | merged
/// import a | import a | import a | import a
/// import b | import o | import t | import t
///          |          |          | import o
/// ```
pub fn whole_lines(views @ [ours, theirs]: &[SideView; 2]) -> Option<Vec<u8>> {
    let imports_on = |source: &Source, lines: &Range<usize>| {
        let with_code = lines.clone().filter(|&line| source.has_code(line));
        let spell = |line| {
            source
                .is_import(line)
                .then(|| spelled(&source.code_on(line)))
        };
        with_code.map(spell).collect::<Option<HashSet<_>>>()
    };
    let old = imports_on(ours.base, &ours.in_base)?;
    let [our_imports, their_imports] = [
        imports_on(ours.side, &ours.in_side)?,
        imports_on(theirs.side, &theirs.in_side)?,
    ];
    let keeps_comments = ours
        .removed()
        .all(|line| ours.base.comments(line..line + 1).is_empty());
    if our_imports == old
        || their_imports == old
        || !keeps_comments
        || !views.iter().all(SideView::is_plain_code)
        || views.iter().any(|view| view.undoes_a_removal(&old))
    {
        return None;
    }
    let code = |view: &SideView, line| spelled(&view.side.code_on(line));
    let kept = (theirs.in_side.clone()).filter(|&line| {
        let import = code(theirs, line);
        our_imports.contains(&import) || !old.contains(&import)
    });
    let added = (ours.added()).filter(|&line| {
        let import = code(ours, line);
        !their_imports.contains(&import) && !old.contains(&import)
    });
    let mut text = Vec::new();
    for line in kept {
        push_lines(&mut text, &[theirs.side.lines[line]]);
    }
    for line in added {
        push_lines(&mut text, &[ours.side.lines[line]]);
    }
    Some(text)
}

impl SideView<'_, '_> {
    /// Whether an import that this side added brings back a name that the other side removed, or
    /// uses a package from which the other side removed every import. `old` has the base's imports
    /// in the region. Here upstream may no longer depend on `farm` at all:
    ///
    /// ```text
    /// base           | ours           | theirs
    /// import farm.A; | import farm.A; | import barn.A;
    /// import farm.C; | import farm.B; |
    ///                | import farm.C; |
    /// ```
    fn undoes_a_removal(&self, old: &HashSet<Vec<u8>>) -> bool {
        let gone: Vec<_> = (self.in_base.clone())
            .filter(|&line| {
                self.base.has_code(line)
                    && self.other.lines_with(&self.base.code_on(line)).is_empty()
            })
            .collect();
        if gone.is_empty() {
            return false;
        }
        let other_imports: Vec<_> = (0..self.other.lines.len())
            .filter(|&line| self.other.is_import(line))
            .collect();
        let needs_a_removed = |of: &dyn Fn(&Source, usize) -> Vec<Vec<u8>>| {
            let remaining: HashSet<_> = other_imports
                .iter()
                .flat_map(|&line| of(self.other, line))
                .collect();
            let lost: HashSet<_> = gone.iter().flat_map(|&line| of(self.base, line)).collect();
            let new = self
                .added()
                .filter(|&line| !old.contains(&spelled(&self.side.code_on(line))));
            new.flat_map(|line| of(self.side, line))
                .any(|one| lost.contains(&one) && !remaining.contains(&one))
        };
        let names = |source: &Source, line| {
            let imported = source.imported(&source.code_on(line)).into_iter();
            imported.map(|one| one.identity).collect()
        };
        needs_a_removed(&names)
            || needs_a_removed(&|source, line| Vec::from_iter(package(&source.code_on(line))))
    }
}

/// Returns an import without its last name or its list: `import farm.core.` for
/// `import farm.core.Cow;`.
fn package(code: &[Token]) -> Option<Vec<u8>> {
    let is_path = |token: &Token| token.text.starts_with(b"\"") || token.text.starts_with(b"'");
    let start = code.iter().position(is_path).unwrap_or(0);
    let end = (start + 1..code.len()).find(|&at| code[at].is_among("{ ( import as"));
    let text = spelled(&code[start..end.unwrap_or(code.len())]);
    if end.is_some() {
        return Some(text);
    }
    let name_end = text
        .iter()
        .rposition(|&byte| is_word_byte(byte) || byte == b'*')?;
    let parts: &[u8] = if text.contains(&b'"') || text.contains(&b'<') {
        b"/"
    } else {
        b"/.:"
    };
    let last_part = text[..name_end]
        .iter()
        .rposition(|byte| parts.contains(byte))?;
    Some(text[..=last_part].to_vec())
}
