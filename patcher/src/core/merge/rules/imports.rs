//! Settles changes that both sides made to the imports.

use std::ops::Range;

use foldhash::HashSet;

use super::line_for_line;
use crate::core::code::{Source, Token, is_word_byte, spelled};
use crate::core::merge::alignment::View;
use crate::core::text::push_lines;

/// `import { Barn, Hen }` and `import { Barn, Cow }` give `import { Barn, Cow, Hen }`.
pub fn names_in_one(views: &[View; 2]) -> Option<Vec<u8>> {
    line_for_line(views, |places| {
        let [base, ours, theirs] = places.map(|(version, line)| Listed::on(version, line));
        base?.merged(&ours?, &theirs?)
    })
}

/// A line of an import, cut at the commas of its list.
struct Listed<'a> {
    before: &'a [u8],
    items: Vec<&'a [u8]>,
    after: &'a [u8],
}

impl<'a> Listed<'a> {
    fn on(source: &Source<'a>, line: usize) -> Option<Self> {
        source.is_import(line).then_some(())?;
        let (code, text) = (source.code_on(line), source.lines[line]);
        let list = if source.is_in_import(line) {
            &code[..]
        } else if let Some(open) = code.iter().position(|token| token.is_among("{ (")) {
            let close = code.iter().rposition(|token| token.is_among("} )"))?;
            code.get(open + 1..close)
                .filter(|_| !code[..open].iter().any(|token| token.is("require")))?
        } else {
            // Python needs no brackets: `from farm import barn, hen`.
            let keyword = code.iter().position(|token| token.is("import"))?;
            Some(&code[keyword + 1..]).filter(|_| keyword > 0)?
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

    fn merged(&self, ours: &Self, theirs: &Self) -> Option<Vec<u8>> {
        // A module that one side has replaced may not have the other's new name.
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

/// What either side added is there, and what either removed is gone.
pub fn whole_lines(views @ [ours, theirs]: &[View; 2]) -> Option<Vec<u8>> {
    let listed = |source: &Source, lines: &Range<usize>| {
        let with_code = lines.clone().filter(|&line| source.has_code(line));
        let spell = |line| {
            source
                .is_import(line)
                .then(|| spelled(&source.code_on(line)))
        };
        with_code.map(spell).collect::<Option<HashSet<_>>>()
    };
    let old = listed(ours.base, &ours.in_base)?;
    let [our_imports, their_imports] = [
        listed(ours.side, &ours.in_side)?,
        listed(theirs.side, &theirs.in_side)?,
    ];
    let keeps_comments = ours
        .removed()
        .all(|line| ours.base.comments(line..line + 1).is_empty());
    if our_imports == old
        || their_imports == old
        || !keeps_comments
        || !views.iter().all(View::is_plain_code)
        || views.iter().any(|view| view.undoes_a_removal(&old))
    {
        return None;
    }
    let code = |view: &View, line| spelled(&view.side.code_on(line));
    let kept = (theirs.in_side.clone()).filter(|&line| {
        let import = code(theirs, line);
        our_imports.contains(&import) || !old.contains(&import)
    });
    let added = (ours.added()).filter(|&line| {
        let import = code(ours, line);
        !their_imports.contains(&import) && !old.contains(&import)
    });
    let mut text = Vec::new();
    kept.for_each(|line| push_lines(&mut text, &[theirs.side.lines[line]]));
    added.for_each(|line| push_lines(&mut text, &[ours.side.lines[line]]));
    Some(text)
}

impl View<'_, '_> {
    /// Whether a new import of this side brings back a name that the other side removed, or needs a package of
    /// which the other side removed all. We add `farm.core.Cow`, and upstream has dropped `farm.core` as a library.
    fn undoes_a_removal(&self, old: &HashSet<Vec<u8>>) -> bool {
        let gone: Vec<_> = (self.in_base.clone())
            .filter(|&line| {
                self.base.has_code(line) && self.other.places(&self.base.code_on(line)).is_empty()
            })
            .collect();
        if gone.is_empty() {
            return false;
        }
        let still: Vec<_> = (0..self.other.lines.len())
            .filter(|&line| self.other.is_import(line))
            .collect();
        let lost = |of: &dyn Fn(&Source, usize) -> Vec<Vec<u8>>| {
            let remaining: HashSet<_> = still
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
        lost(&names) || lost(&|source, line| Vec::from_iter(package(&source.code_on(line))))
    }
}

/// An import without its last name or its list: `import farm.core.` of `import farm.core.Cow;`.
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
