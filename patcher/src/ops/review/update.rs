//! The places where an update of the baseline meets a layer's changes, each before and after.
//!
//! A layer has a *base* in each tree, the file as the layers below leave it. Upstream's change is the
//! diff of the two bases, and everything is located in the new one.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::ops::Range;

use super::changes::{DiffHunk, Outcome, Place};
use super::hunks::Reasons;
use super::losses::{Losses, Meeting, Side, trimmed};
use super::sheet::{self, CONTEXT, FURTHER, Quoted, Sheet, Slot};
use super::side::FileVersion;
use crate::core::diff::{self, Change};
use crate::core::patch::Sign;
use crate::core::text;
use crate::core::weave::Lines;

pub struct Carried {
    pub places: Vec<Place>,
    /// The layer changed nowhere else.
    pub is_all: bool,
}

/// What one layer does to one version of a file.
struct Effect<'a> {
    base: Vec<u8>,
    body: Vec<u8>,
    runs: Vec<Change>,
    /// The file with the layer on it.
    through: FileVersion<'a>,
}

impl<'a> Effect<'a> {
    fn of(version: &FileVersion<'a>, layer: &str) -> Option<Self> {
        let (stack, text) = (&version.side.woven.rules().stack, version.weave.text()?);
        let [base, shown] = match stack.find(layer) {
            Some(layer) => [stack[layer].base.clone(), stack.through(layer)],
            None => [version.shown.clone(), version.shown.clone()],
        };
        let (below, above) = (text.view(&base), text.view(&shown));
        Some(Self {
            base: text.body(&below),
            body: text.body(&above),
            runs: Lines::changes(&below, &above),
            through: FileVersion {
                shown,
                ..version.clone()
            },
        })
    }
}

/// For two versions of a baseline's text file. `reach` is that of [`Sheet::hunks`].
pub fn by_layer<'a>(
    old: &FileVersion<'a>,
    new: &FileVersion<'a>,
    is_for_page: bool,
    reach: usize,
) -> Vec<(&'a str, Carried)> {
    let finished = new.body();
    let names = [old, new].into_iter().flat_map(|version| {
        let layers = version
            .weave
            .layers()
            .into_iter()
            .filter(|&layer| version.shown.contains(layer));
        layers.map(|layer| version.side.name_of(layer))
    });
    let carried = names
        .collect::<BTreeSet<_>>()
        .into_iter()
        .filter_map(|layer| {
            let effects = [Effect::of(old, layer)?, Effect::of(new, layer)?];
            Some((layer, carry(&effects, &finished, is_for_page, reach)))
        });
    carried
        .filter(|(_, carried)| !carried.places.is_empty())
        .collect()
}

fn carry(
    [before, after]: &[Effect; 2],
    finished: &[u8],
    is_for_page: bool,
    reach: usize,
) -> Carried {
    let quote = |body| Quoted::new(after.through.path(), body, is_for_page);
    let [old_base, old_body, new_base, new_body] =
        [&before.base, &before.body, &after.base, &after.body].map(|body| quote(body));
    let upstream = diff::changes(&before.base, &after.base);
    let sheets = [
        IndexedSheet::new(&old_base, &new_base, &upstream),
        IndexedSheet::new(&old_base, &old_body, &before.runs),
        IndexedSheet::new(&new_base, &new_body, &after.runs),
    ];
    // Each place is a part of the file, and would otherwise hold all the rest as its context.
    let (reasons, reach) = (
        [before, after].map(|effect| Reasons::of(&effect.through)),
        reach.min(5 * FURTHER),
    );

    let finished = trimmed(
        text::lines(finished)
            .into_iter()
            .chain(new_body.lines.iter().copied()),
    );
    let mut carried = Carried {
        places: Vec::new(),
        is_all: true,
    };
    for cluster in clusters(&upstream, [(before, &old_body), (after, &new_body)]) {
        let near = cluster.extents.iter().flat_map(|extent| {
            let first = upstream.partition_point(|change| change.new.end + CONTEXT <= extent.start);
            (first..upstream.len()).take_while(|&at| are_near(&upstream[at].new, extent))
        });
        let meeting = Meeting {
            finished: &finished,
            upstream: BTreeSet::from_iter(near)
                .into_iter()
                .map(|at| &upstream[at])
                .collect(),
            before: Side {
                base: &old_base.lines,
                body: &old_body.lines,
                runs: cluster.before,
            },
            after: Side {
                base: &new_base.lines,
                body: &new_body.lines,
                runs: cluster.after,
            },
        };
        if meeting.upstream.is_empty() {
            carried.is_all &= meeting.is_same();
            continue;
        }
        let losses = meeting.losses();
        let [before, after] = [
            (&sheets[1], &meeting.before, &reasons[0]),
            (&sheets[2], &meeting.after, &reasons[1]),
        ]
        .map(|(sheet, side, reasons)| {
            let mut hunks = sheet.hunks(&side.runs, |_| true, reach);
            hunks
                .iter_mut()
                .for_each(|hunk| hunk.reasons = reasons.given_for(&hunk.lines));
            hunks
        });
        // Of a long change, only the part by the layer's own is shown.
        let is_close = |slot: &Slot| {
            let runs = if slot.sign == Sign::Removed {
                &meeting.before.runs
            } else {
                &meeting.after.runs
            };
            let line = slot.new.or(slot.old).unwrap_or_default();
            runs.iter()
                .any(|run| line + FURTHER >= run.old.start && line < run.old.end + FURTHER)
                || meeting
                    .upstream
                    .iter()
                    .any(|change| line.wrapping_sub(lines_of(change, slot).start) < FURTHER)
        };
        let upstream = sheets[0].hunks(&meeting.upstream, is_close, reach);
        let mut place = Place {
            outcome: meeting.outcome(&losses),
            upstream,
            before,
            after,
        };
        mark(&mut place, &losses);
        carried.places.push(place);
    }
    carried
}

fn lines_of<'c>(change: &'c Change, slot: &Slot) -> &'c Range<usize> {
    if slot.sign == Sign::Removed {
        &change.old
    } else {
        &change.new
    }
}

/// A sheet that knows where each of its changes lies.
struct IndexedSheet<'s, 'a> {
    sheet: Sheet<'s, 'a>,
    /// The first slot of each change, by its first lines.
    starts: HashMap<[usize; 2], usize>,
}

impl<'s, 'a> IndexedSheet<'s, 'a> {
    fn new(old: &'s Quoted<'a>, new: &'s Quoted<'a>, changes: &[Change]) -> Self {
        let starts = changes.iter().scan(0, |added, change| {
            let above = std::mem::replace(added, *added + change.new.len());
            Some((
                [change.old.start, change.new.start],
                change.old.start + above,
            ))
        });
        Self {
            sheet: Sheet {
                old,
                new,
                slots: sheet::slots(changes, old.lines.len()),
            },
            starts: starts.collect(),
        }
    }

    /// The hunks around those lines of `changes` that are `wanted`.
    fn hunks(
        &self,
        changes: &[&Change],
        is_wanted: impl Fn(&Slot) -> bool,
        reach: usize,
    ) -> Vec<DiffHunk> {
        let slots = changes.iter().flat_map(|change| {
            (self.starts[&[change.old.start, change.new.start]]..)
                .take(change.old.len() + change.new.len())
        });
        let slots = BTreeSet::from_iter(slots.filter(|&at| is_wanted(&self.sheet.slots[at])));
        self.sheet.hunks(&Vec::from_iter(slots), reach)
    }
}

fn mark(place: &mut Place, losses: &Losses) {
    let is_among = |lines: &BTreeSet<usize>, number: Option<usize>| {
        number.is_some_and(|number| lines.contains(&(number - 1)))
    };
    for line in place.upstream.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        line.lost = is_among(&losses.overridden, line.new) || is_among(&losses.put_back, line.old);
    }
    for line in place.before.iter_mut().flat_map(|hunk| &mut hunk.lines) {
        line.lost = is_among(&losses.dropped, line.new);
    }
}

/// A layer's runs at one place, in either tree.
struct Cluster<'r> {
    /// In the new base. A change that moved has two.
    extents: Vec<Range<usize>>,
    before: Vec<&'r Change>,
    after: Vec<&'r Change>,
}

/// Whether a hunk of one would show the other.
fn are_near(one: &Range<usize>, other: &Range<usize>) -> bool {
    one.start < other.end + CONTEXT && other.start < one.end + CONTEXT
}

/// Where `lines` of the old base are in the new one. A line that upstream changed is all of that change.
fn carried_to(upstream: &[Change], lines: &Range<usize>) -> Range<usize> {
    let edge = |at: usize, is_end: bool| {
        let passed = upstream.partition_point(|change| {
            change.old.end < at || change.old.end == at && (is_end || !change.old.is_empty())
        });
        match (
            upstream.get(passed).filter(|change| change.old.start < at),
            passed.checked_sub(1),
        ) {
            (Some(around), _) => {
                if is_end {
                    around.new.end
                } else {
                    around.new.start
                }
            }
            (None, Some(above)) => at - upstream[above].old.end + upstream[above].new.end,
            (None, None) => at,
        }
    };
    edge(lines.start, false)..edge(lines.end, true)
}

fn clusters<'r>(
    upstream: &[Change],
    [before, after]: [(&'r Effect, &Quoted); 2],
) -> Vec<Cluster<'r>> {
    let old_runs = before
        .0
        .runs
        .iter()
        .map(|run| (carried_to(upstream, &run.old), run, false));
    let mut runs: Vec<_> = old_runs
        .chain(after.0.runs.iter().map(|run| (run.old.clone(), run, true)))
        .collect();
    runs.sort_by_key(|(extent, ..)| extent.start);
    let mut clusters: Vec<Cluster> = Vec::new();
    for (extent, run, is_after) in runs {
        if !clusters
            .last()
            .is_some_and(|last| are_near(&last.extents[0], &extent))
        {
            clusters.push(Cluster {
                extents: vec![extent.clone()],
                before: Vec::new(),
                after: Vec::new(),
            });
        }
        let last = clusters.len() - 1;
        let cluster = &mut clusters[last];
        cluster.extents[0].end = cluster.extents[0].end.max(extent.end);
        if is_after {
            &mut cluster.after
        } else {
            &mut cluster.before
        }
        .push(run);
    }

    // A change that followed its code is gone from one place and new at another.
    let added = |runs: &[&Change], body: &Quoted| -> Vec<u8> {
        runs.iter()
            .flat_map(|run| &body.lines[run.new.clone()])
            .flat_map(|line| line.trim_ascii())
            .copied()
            .collect()
    };
    let (left, mut others): (Vec<_>, Vec<_>) = clusters
        .into_iter()
        .partition(|cluster| cluster.after.is_empty());
    let mut arrived = HashMap::<_, VecDeque<usize>>::new();
    for (at, other) in others
        .iter()
        .enumerate()
        .filter(|(_, other)| other.before.is_empty())
    {
        arrived
            .entry(added(&other.after, after.1))
            .or_default()
            .push_back(at);
    }
    arrived.remove(&Vec::new());
    for cluster in left {
        let twins = arrived.get_mut(&added(&cluster.before, before.1));
        match twins
            .and_then(VecDeque::pop_front)
            .map(|at| &mut others[at])
        {
            Some(other) => {
                other.extents.extend(cluster.extents);
                other.before = cluster.before;
            }
            None => others.push(cluster),
        }
    }
    others.sort_by_key(|cluster| cluster.extents[0].start);
    others
}

/// Upstream's change to a file that a layer deletes or replaces: all of it is lost.
pub fn overridden(old: &FileVersion, new: &FileVersion, is_for_page: bool) -> Place {
    let bodies = [old.body(), new.body()];
    let changes = diff::changes(&bodies[0], &bodies[1]);
    let [old, new] = bodies
        .each_ref()
        .map(|body| Quoted::new(new.path(), body, is_for_page));
    let sheet = Sheet {
        slots: sheet::slots(&changes, old.lines.len()),
        old: &old,
        new: &new,
    };
    let changed = (0..sheet.slots.len()).filter(|&at| sheet.slots[at].sign != Sign::Context);
    Place {
        outcome: Outcome::DiscardsUpstream,
        upstream: sheet.hunks(&changed.collect::<Vec<_>>(), 0),
        before: Vec::new(),
        after: Vec::new(),
    }
}

/// For a layer's lines in a file that upstream deleted. The file's own hunks show them.
pub fn lost_with_file() -> Place {
    Place {
        outcome: Outcome::DropsOwn,
        upstream: Vec::new(),
        before: Vec::new(),
        after: Vec::new(),
    }
}
