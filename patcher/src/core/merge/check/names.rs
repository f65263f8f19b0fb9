//! Finds a new line of one side that uses a name which the other side removed or gave another
//! meaning.

use foldhash::{HashMap, HashSet};

use super::merged::MergedText;
use super::stale::NEARBY_LINES;
use super::{Fault, quoted};
use crate::core::code::{BlockId, Local, Locals, Provided, Source, Use, is_import_line};
use crate::core::conflict::Cause;
use crate::core::merge::alignment::{MergeSide, Versions};

/// Looks up what names refer to in one version of the file.
struct NameResolver<'s> {
    source: &'s Source<'s>,
    /// The imports, members and constants of the file, by name.
    provided: HashMap<Vec<u8>, Vec<Provided>>,
    /// The local variables of each function that has been searched so far.
    locals: HashMap<BlockId, Locals<'s>>,
    /// Every name that occurs outside the imports. It is collected on first use.
    used: Option<HashSet<&'s [u8]>>,
}

/// What a name refers to.
enum Binding<'s> {
    Local(Local<'s>),
    /// An import, member or constant, with its line.
    Provided(usize),
    /// The file does not declare the name. It may be inherited or built in.
    Unknown,
}

impl<'s> NameResolver<'s> {
    /// Only the `wanted` names can be looked up afterwards.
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

    /// Resolves a name on `line`, which is in the function or makefile rule `routine`. A local
    /// variable hides the file's imports, members and constants. A qualified name can only be a
    /// member.
    fn look_up(&mut self, line: usize, routine: Option<BlockId>, used: &Use) -> Binding<'s> {
        let source = self.source;
        if !used.is_qualified
            && let Some(routine) = routine
        {
            let locals = self
                .locals
                .entry(routine)
                .or_insert_with(|| Locals::of(source, routine));
            if let Some(local) = locals.seen_from(source, line, used.name) {
                return Binding::Local(local.clone());
            }
        }
        let mut all = self.provided.get(used.name).into_iter().flatten();
        all.find(|one| one.is_member || !used.is_qualified)
            .map_or(Binding::Unknown, |one| Binding::Provided(one.line))
    }

    /// Whether this version uses `name` without declaring it. The name must then come from
    /// elsewhere, such as a superclass.
    fn uses_undeclared(&mut self, name: &[u8]) -> bool {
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

/// Whether a local's type, or the expression that initialises it, has no name in common with the
/// old one: `int i = x()` became `long i = x()` or `int i = z()`. Another literal, another argument
/// or an added `const` does not count, and nor does `key = key.lower()`.
fn is_different_variable(name: &[u8], old: &Local, new: &Local) -> bool {
    let are_unrelated = |old: &[&[u8]], new: &[&[u8]]| {
        !old.is_empty() && !new.is_empty() && !old.iter().any(|name| new.contains(name))
    };
    are_unrelated(&old.type_names, &new.type_names)
        || are_unrelated(&old.value_names, &new.value_names) && !new.value_names.contains(&name)
}

/// Whether the old value of the local `name` now initialises a different local, as happens when a
/// decompiler renumbers its variables.
///
/// ```text
/// base           | ours           | theirs
/// int i = p.x(); | int i = p.x(); | int i = p.z();
/// a();           | a();           | int j = p.x();
///                | hook(i);       | a();
/// ```
fn is_value_renamed(locals: &Locals, name: &[u8], old: &Local, new: &Local) -> bool {
    let has_old_value =
        |other: &Local| other.scope == new.scope && other.value_names == old.value_names;
    !old.value_names.is_empty()
        && old.value_names != new.value_names
        && (locals.declared.iter())
            .any(|(other, all)| *other != name && all.iter().any(has_old_value))
}

/// Checks that each name on a new line refers to what it did in the side that wrote the line. Here
/// `n` would be undefined:
///
/// ```text
/// base       | ours       | theirs
/// int n;     | int n;     | void f() {
/// void f() { | void f() { | }
/// }          |   set(n);  |
///            | }          |
/// ```
///
/// Here `i` would be a different variable:
///
/// ```text
/// base         | ours         | theirs
/// int i = x(); | int i = x(); | int i = z();
/// a();         | a();         | a();
///              | hook(i);     |
/// ```
pub fn uses(merged: &MergedText) -> Vec<Fault> {
    let mut after = NameResolver::of(merged, &merged.new_words);
    let [mut ours, mut theirs] =
        MergeSide::BOTH.map(|side| NameResolver::of(merged.version(side), &merged.new_words));
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let (before, other) = match side {
            MergeSide::Ours => (&mut ours, &mut theirs),
            MergeSide::Theirs => (&mut theirs, &mut ours),
        };
        if merged.is_import(line) {
            continue;
        }
        let old_routine = before.source.routine_of(origin);
        let new_routine = merged.routine_of(line);
        for used in merged.uses(line) {
            let old = before.look_up(origin, old_routine, &used);
            let new = after.look_up(line, new_routine, &used);
            let (cause, defined_on) = match (old, new) {
                (Binding::Local(old), Binding::Unknown) => {
                    (Cause::Undefined(quoted(used.name)), old.line)
                }
                (Binding::Provided(on), Binding::Unknown)
                    if !merged.keeps_line(side, on) && !other.uses_undeclared(used.name) =>
                {
                    (Cause::Undefined(quoted(used.name)), on)
                }
                (Binding::Local(old), Binding::Local(new)) => {
                    let is_declared_here = old.line == origin;
                    if is_declared_here || merged.replaces_a_use_of(line, used.name) {
                        continue;
                    }
                    let is_renamed =
                        |routine| is_value_renamed(&after.locals[&routine], used.name, &old, &new);
                    if !is_different_variable(used.name, &old, &new)
                        && !new_routine.is_some_and(is_renamed)
                    {
                        continue;
                    }
                    (Cause::OtherMeaning(quoted(used.name)), old.line)
                }
                _ => continue,
            };
            faults.push(Fault {
                cause,
                lines: vec![line, merged.position_of(side, defined_on)],
            });
        }
    }
    faults
}

/// Checks that a new line which uses a variable assigned on the line above it still has an
/// assignment to that variable nearby. Here `check` would see an older `err`:
///
/// ```text
/// base          | ours    | theirs
/// err = play(); | play(); | err = play();
///               |         | check(err);
/// ```
pub fn assignments(merged: &MergedText) -> Vec<Fault> {
    let mut faults = Vec::new();
    for (line, side, origin) in merged.new_lines() {
        let version = merged.version(side);
        if origin == 0 || merged.function_of(line).is_none() {
            continue;
        }
        let above = origin - 1;
        let near = line.saturating_sub(NEARBY_LINES)..=line;
        for name in assigned_on(version, above) {
            let is_named_on = |line| merged.uses(line).iter().any(|used| used.name == name);
            if is_named_on(line)
                && !near
                    .clone()
                    .any(|line| assigned_on(merged, line).contains(&name))
            {
                faults.push(Fault {
                    cause: Cause::OtherMeaning(quoted(name)),
                    lines: vec![line, merged.position_of(side, above)],
                });
            }
        }
    }
    faults
}

/// Returns the variables that a line assigns: `sacks` and `err` in `sacks, err = load()`, and
/// `sacks` in `int sacks = 4;`.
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

impl MergedText<'_> {
    /// Whether a line of `side` is in the merged text, and has not been commented out.
    fn keeps_line(&self, side: MergeSide, line: usize) -> bool {
        let here = self.position_of(side, line);
        here < self.lines.len() && self.origin(here, side) == Some(line) && self.has_code(here)
    }

    /// Whether `line` replaces a line of the base that used `name` too, and that the other side
    /// kept. The other side then knew of this use when it changed the variable.
    fn replaces_a_use_of(&self, line: usize, name: &[u8]) -> bool {
        let region = &self.regions[self.region_lines.partition_point(|range| range.end <= line)];
        let Versions {
            base, ours, theirs, ..
        } = self.versions;
        let mut untouched =
            (region.base.clone()).filter(|&old| ours.kept(old).or(theirs.kept(old)).is_some());
        untouched.any(|old| base.uses(old).iter().any(|used| used.name == name))
    }
}
