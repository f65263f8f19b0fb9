//! Finds a line of one side that uses a name which the other side took away, or gave another meaning.

use foldhash::{HashMap, HashSet};

use super::merged::Merged;
use super::{Fault, quoted};
use crate::core::code::{BlockId, Local, Locals, Provided, Source, TokenKind, Use};
use crate::core::conflict::Cause;
use crate::core::merge::alignment::Side;

/// Looks up what names stand for in one version.
struct Names<'s> {
    source: &'s Source<'s>,
    provided: HashMap<Vec<u8>, Vec<Provided>>,
    locals: HashMap<BlockId, Locals<'s>>,
    /// Every name in its code, once that is needed.
    used: Option<HashSet<&'s [u8]>>,
}

enum Meaning<'s> {
    /// The line of its declaration, and the words of that which matter.
    Local(usize, Vec<&'s [u8]>),
    /// The line of an import, a member or a constant.
    Provided(usize),
    /// The file does not say. It may be inherited, or built in.
    Unknown,
}

impl<'s> Names<'s> {
    fn of(source: &'s Source<'s>) -> Self {
        let mut provided = HashMap::<_, Vec<_>>::default();
        for one in source.provided() {
            provided.entry(one.name.clone()).or_default().push(one);
        }
        Self {
            source,
            provided,
            locals: HashMap::default(),
            used: None,
        }
    }

    fn meaning(&mut self, line: usize, routine: Option<BlockId>, used: &Use) -> Meaning<'s> {
        let source = self.source;
        if let Some(routine) = routine.filter(|_| !used.is_qualified) {
            let locals = self
                .locals
                .entry(routine)
                .or_insert_with(|| Locals::of(source, routine));
            if let Some(local) = locals.seen_from(source, line, used.name) {
                return Meaning::Local(local.line, words_that_matter(local));
            }
        }
        let mut all = self.provided.get(used.name).into_iter().flatten();
        all.find(|one| one.is_member || !used.is_qualified)
            .map_or(Meaning::Unknown, |one| Meaning::Provided(one.line))
    }

    /// Whether the code uses `name` without the file saying what it is. Then it comes from elsewhere, as from a superclass.
    fn has_from_elsewhere(&mut self, name: &[u8]) -> bool {
        let source = self.source;
        let used = self.used.get_or_insert_with(|| {
            (0..source.lines.len())
                .flat_map(|line| source.uses(line))
                .map(|used| used.name)
                .collect()
        });
        used.contains(name) && !self.provided.contains_key(name)
    }
}

/// A changed literal or an added `const` is no other meaning.
fn words_that_matter<'s>(local: &Local<'s>) -> Vec<&'s [u8]> {
    let words = local.declaration.iter().filter(|token| {
        token.is_name()
            && !token.is_among("const final mut let var val local true false True False")
            || token.kind == TokenKind::Sign && !token.is_among(". ; -")
    });
    words.map(|token| token.text).collect()
}

/// Each name on a new line stands for what it did on the side that wrote the line.
///
/// We add `screen.set(hosting);`, and upstream removes the field `hosting`.
/// Or we add `Hook(i);` below `int i = X();`, and a decompiler makes that `int i = Z();`.
pub fn uses(merged: &Merged) -> Vec<Fault> {
    let mut after = Names::of(merged);
    let [mut ours, mut theirs] = Side::BOTH.map(|side| Names::of(merged.version(side)));
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let (before, other) = match side {
            Side::Ours => (&mut ours, &mut theirs),
            Side::Theirs => (&mut theirs, &mut ours),
        };
        if merged.is_import(line) {
            continue;
        }
        let routines = [before.source.routine_of(origin), merged.routine_of(line)];
        for used in merged.uses(line) {
            let name = || quoted(used.name);
            let (cause, defined_on) = match (
                before.meaning(origin, routines[0], &used),
                after.meaning(line, routines[1], &used),
            ) {
                (Meaning::Local(on, _), Meaning::Unknown) => (Cause::Undefined(name()), on),
                (Meaning::Provided(on), Meaning::Unknown)
                    if !other.has_from_elsewhere(used.name) =>
                {
                    (Cause::Undefined(name()), on)
                }
                (Meaning::Local(on, old), Meaning::Local(_, new)) if old != new && on != origin => {
                    (Cause::OtherMeaning(name()), on)
                }
                _ => continue,
            };
            faults.push(Fault {
                cause,
                lines: vec![line, merged.place_of(side, defined_on)],
            });
        }
    }
    faults
}
