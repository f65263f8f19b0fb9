//! Finds a line of one side that uses a name which the other side took away, or gave another meaning.

use foldhash::{HashMap, HashSet};

use super::merged::Merged;
use super::stale::CLOSE_BY;
use super::{Fault, quoted};
use crate::core::code::{BlockId, Local, Locals, Provided, Source, Use, is_import_line};
use crate::core::conflict::Cause;
use crate::core::merge::alignment::{Side, Versions};

/// Looks up what names stand for in one version.
struct Names<'s> {
    source: &'s Source<'s>,
    provided: HashMap<Vec<u8>, Vec<Provided>>,
    locals: HashMap<BlockId, Locals<'s>>,
    /// Every name in its code, once that is needed.
    used: Option<HashSet<&'s [u8]>>,
}

enum Meaning<'s> {
    Local(Local<'s>),
    /// The line of an import, a member or a constant.
    Provided(usize),
    /// The file does not say. It may be inherited, or built in.
    Unknown,
}

impl<'s> Names<'s> {
    /// It will be asked only for the `wanted` names.
    fn of(source: &'s Source<'s>, wanted: &HashSet<&[u8]>) -> Self {
        let mut provided = HashMap::<_, Vec<_>>::default();
        for one in source.provided(|name| wanted.contains(name)) {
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
                return Meaning::Local(local.clone());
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
                .filter(|&line| !is_import_line(source.syntax, source.lines[line]))
                .flat_map(|line| source.uses(line))
                .map(|used| used.name)
                .collect()
        });
        used.contains(name) && !self.provided.contains_key(name)
    }
}

/// Whether a local has got another type, or a value that has nothing to do with its old one.
/// Another literal, another argument or an added `const` is no other meaning, and nor is `key = key.lower()`.
fn is_another(name: &[u8], old: &Local, new: &Local) -> bool {
    let are_unrelated = |old: &[&[u8]], new: &[&[u8]]| {
        !old.is_empty() && !new.is_empty() && !old.iter().any(|name| new.contains(name))
    };
    are_unrelated(&old.type_names, &new.type_names)
        || are_unrelated(&old.value_names, &new.value_names) && !new.value_names.contains(&name)
}

/// Whether the other side has given the value of the local `old` to one of another name, as decompilers do.
fn is_renumbered(locals: &Locals, name: &[u8], old: &Local, new: &Local) -> bool {
    let has_old_value =
        |other: &Local| other.scope == new.scope && other.value_names == old.value_names;
    !old.value_names.is_empty()
        && old.value_names != new.value_names
        && (locals.declared.iter())
            .any(|(other, all)| *other != name && all.iter().any(has_old_value))
}

/// Each name on a new line stands for what it did on the side that wrote the line.
///
/// We add `screen.set(hosting);`, and upstream removes the field `hosting`.
/// Or we add `Hook(i);` below `int i = X();`, and a decompiler makes that `int i = Z();`.
pub fn uses(merged: &Merged) -> Vec<Fault> {
    let mut after = Names::of(merged, &merged.new_words);
    let [mut ours, mut theirs] =
        Side::BOTH.map(|side| Names::of(merged.version(side), &merged.new_words));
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
                (Meaning::Local(old), Meaning::Unknown) => (Cause::Undefined(name()), old.line),
                (Meaning::Provided(on), Meaning::Unknown)
                    if !merged.still_has(side, on) && !other.has_from_elsewhere(used.name) =>
                {
                    (Cause::Undefined(name()), on)
                }
                (Meaning::Local(old), Meaning::Local(new))
                    if old.line != origin
                        && !merged.replaces_a_use_of(line, used.name)
                        && (is_another(used.name, &old, &new)
                            || routines[1].is_some_and(|routine| {
                                is_renumbered(&after.locals[&routine], used.name, &old, &new)
                            })) =>
                {
                    (Cause::OtherMeaning(name()), old.line)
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

/// A new line that reads what the line above it assigns still has that assignment above it.
/// Upstream adds `check(err)` below `err = play()`, and we make that `play()`.
pub fn assignments(merged: &Merged) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let version = merged.version(side);
        let Some(above) = origin
            .checked_sub(1)
            .filter(|_| merged.function_of(line).is_some())
        else {
            continue;
        };
        let near = line.saturating_sub(CLOSE_BY)..=line;
        for name in assigned_on(version, above) {
            let is_named_on = |line| merged.uses(line).iter().any(|used| used.name == name);
            if is_named_on(line)
                && !near
                    .clone()
                    .any(|line| assigned_on(merged, line).contains(&name))
            {
                faults.push(Fault {
                    cause: Cause::OtherMeaning(quoted(name)),
                    lines: vec![line, merged.place_of(side, above)],
                });
            }
        }
    }
    faults
}

/// `sacks` and `err` in `sacks, err = load()`, and `sacks` in `int sacks = 4;`.
fn assigned_on<'s>(source: &Source<'s>, line: usize) -> Vec<&'s [u8]> {
    let code = source.code_on(line);
    let length = code
        .iter()
        .take_while(|token| token.is_name() || token.is_among(", : * &"))
        .count();
    match code.split_at(length) {
        (names, [sign, next, ..]) if sign.is("=") && !next.is("=") => {
            let items = names.split(|token| token.is(","));
            let untyped = items.filter_map(|item| item.split(|token| token.is(":")).next()?.last());
            untyped.map(|name| name.text).collect()
        }
        _ => Vec::new(),
    }
}

impl Merged<'_> {
    /// Whether the code on a line of `side` is here too.
    fn still_has(&self, side: Side, line: usize) -> bool {
        let here = self.place_of(side, line);
        here < self.lines.len() && self.origin(here, side) == Some(line) && self.has_code(here)
    }

    /// Whether `line` takes the place of lines that used `name` too. The other side saw that use, and let it be.
    fn replaces_a_use_of(&self, line: usize, name: &[u8]) -> bool {
        let region = &self.regions[self.spans.partition_point(|span| span.end <= line)];
        let Versions {
            base, ours, theirs, ..
        } = self.versions;
        let mut untouched =
            (region.base.clone()).filter(|&old| ours.kept(old).or(theirs.kept(old)).is_some());
        untouched.any(|old| base.uses(old).iter().any(|used| used.name == name))
    }
}
