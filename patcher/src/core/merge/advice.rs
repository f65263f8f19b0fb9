//! Finds our changes that merged, but whose surroundings changed in a way that their author should see.

use foldhash::HashMap;

use super::alignment::{Versions, View};
use super::stale::{CLOSE_BY, Staleness, TELLING_TOKENS};
use super::{Outcome, Region};
use crate::core::code::{BlockId, Locals, Source};

/// A line outside functions that stands this often belongs to every entry, as in a lock file.
const BOILERPLATE: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Doubt {
    /// They changed the declaration of the local of this name, which our line uses.
    Redeclared(String),
    /// They added the same line close by.
    AddedTwice,
    /// They changed lines that we have commented out.
    SwitchedOff,
    /// They changed a line of which we have a copy.
    Copied,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Advice {
    /// An index into the regions.
    pub region: usize,
    /// Which of the region's merged lines it is about.
    pub offset: usize,
    pub doubt: Doubt,
}

/// The locals of the functions that have been asked for.
type Known<'a> = HashMap<BlockId, Locals<'a>>;

pub fn advice<'a>(versions: &Versions<'a>, regions: &[Region]) -> Vec<Advice> {
    let (mut advice, mut known) = (Vec::new(), <[Known<'a>; 3]>::default());
    for (index, region) in regions.iter().enumerate() {
        let [view, theirs] = versions.views(region);
        if let Some(staleness) = theirs
            .staleness()
            .filter(|_| !region.is_conflict() && !view.is_changed())
        {
            let doubt = if staleness == Staleness::Copied {
                Doubt::Copied
            } else {
                Doubt::SwitchedOff
            };
            advice.push(Advice {
                region: index,
                offset: 0,
                doubt,
            });
        }
        let Some(merged) = region
            .merged()
            .filter(|merged| *merged != view.other.lines[view.in_other.clone()])
        else {
            continue;
        };
        let mut doubts = Vec::new();
        for line in view.added() {
            let is_one_sided = matches!(region.outcome, Outcome::Merged(_));
            let redeclared = redeclared(&view, line, &mut known)
                .into_iter()
                .map(Doubt::Redeclared);
            for doubt in redeclared
                .chain((is_one_sided && is_added_twice(&view, line)).then_some(Doubt::AddedTwice))
            {
                if !doubts.contains(&doubt) {
                    let offset = merged
                        .iter()
                        .position(|merged| *merged == view.side.lines[line])
                        .unwrap_or(0);
                    advice.push(Advice {
                        region: index,
                        offset,
                        doubt: doubt.clone(),
                    });
                    doubts.push(doubt);
                }
            }
        }
    }
    advice
}

/// The function around a gap.
fn function_at(source: &Source, gap: usize) -> Option<BlockId> {
    let above = (0..gap).rfind(|&line| source.has_code(line))?;
    source.function_of(above)
}

fn redeclared<'a>(
    view: &View<'_, 'a>,
    line: usize,
    [in_base, in_ours, in_theirs]: &mut [Known<'a>; 3],
) -> Vec<String> {
    let functions = [
        function_at(view.base, view.in_base.start),
        view.side.function_of(line),
        function_at(view.other, view.in_other.start),
    ];
    let [Some(old), Some(ours), Some(new)] = functions else {
        return Vec::new();
    };
    // A function of our own has nothing to do with the one above it.
    if view.side.blocks()[ours].lines.start >= view.in_side.start {
        return Vec::new();
    }
    let ours = in_ours
        .entry(ours)
        .or_insert_with(|| Locals::of(view.side, ours));
    let old = in_base
        .entry(old)
        .or_insert_with(|| Locals::of(view.base, old));
    let new = in_theirs
        .entry(new)
        .or_insert_with(|| Locals::of(view.other, new));
    let is_redeclared = |name: &&[u8]| {
        let is_our_own = ours
            .above(name, line + 1)
            .is_some_and(|local| view.side.origin(local.line).is_none());
        let [before, after] = [
            old.above(name, view.in_base.start),
            new.above(name, view.in_other.start),
        ]
        .map(|local| local.map(|local| &local.text));
        before != after && !is_our_own
    };
    view.side
        .plain_names(line)
        .filter(is_redeclared)
        .map(|name| String::from_utf8_lossy(name).into_owned())
        .collect()
}

fn is_added_twice(view: &View, line: usize) -> bool {
    let code = &view.side.code_on(line);
    let block = view.side.function_of(line).or(view.side.block_of(line));
    let is_in_our_own_block = block.is_some_and(|block| {
        view.side.blocks()[block].lines.start >= view.in_side.start
            && view.side.blocks()[block].lines.start != line
    });
    let is_short = code.len() < TELLING_TOKENS && !view.side.syntax.line.is_empty();
    let is_boilerplate =
        view.side.function_of(line).is_none() && view.base.places(code).len() >= BOILERPLATE;
    if is_short || is_boilerplate || !view.side.says_something(line) || is_in_our_own_block {
        return false;
    }
    let gap = view.in_other.start;
    let around = match view.side.function_of(line) {
        Some(_) if view.side.blocks()[block.unwrap_or_default()].lines.start != line => {
            function_at(view.other, gap)
        }
        _ => view.other.block_at(gap, view.side.indent(line)),
    };
    let places = view.other.places(code);
    let near = &places[places.partition_point(|&place| place + CLOSE_BY < gap)..];
    let is_twin = |place: usize| {
        view.other.origin(place).is_none()
            && [view.other.function_of(place), view.other.block_of(place)].contains(&around)
    };
    places.len() > view.base.places(code).len()
        && near
            .iter()
            .take_while(|&&place| place < gap + CLOSE_BY)
            .any(|&place| is_twin(place))
}
