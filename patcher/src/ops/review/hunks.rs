//! Cuts one layer's share of a file's differences into hunks.

use super::authors::Row;
use super::changes::{DiffHunk, DiffLine};
use super::sheet::{Quoted, Sheet, Slot};
use super::side::FileVersion;
use crate::core::markers::{Marker, MarkerKind, Markers};
use crate::core::patch::Sign;

/// The markers of a file's new version.
pub struct Reasons {
    markers: Markers,
    body: Vec<u8>,
}

impl Reasons {
    pub fn of(version: &FileVersion) -> Self {
        let (rules, body) = (version.side.woven.rules().markers.as_ref(), version.body());
        Self {
            markers: rules
                .map(|rules| rules.scan(version.path(), &body))
                .unwrap_or_default(),
            body,
        }
    }

    /// Those given on the added lines, or by the blocks that they lie in.
    pub fn given_for(&self, lines: &[DiffLine]) -> Vec<String> {
        let added = lines
            .iter()
            .filter(|line| line.sign == Sign::Added)
            .filter_map(|line| line.new);
        let markers = added.flat_map(|number| {
            let range = number - 1..number;
            self.markers
                .block_around(&range)
                .into_iter()
                .chain(self.markers.on(&range))
        });
        let mut reasons = Vec::new();
        for reason in markers
            .filter(|marker| marker.kind != MarkerKind::End)
            .map(|marker| self.text(marker))
        {
            if !reason.is_empty() && !reasons.contains(&reason) {
                reasons.push(reason);
            }
        }
        reasons
    }

    fn text(&self, marker: &Marker) -> String {
        let rest = String::from_utf8_lossy(&self.body[marker.rest.clone()]);
        rest.trim()
            .trim_start_matches([':', '-'])
            .trim_end_matches("*/")
            .trim_end_matches("-->")
            .trim()
            .to_owned()
    }
}

/// What others changed is context here, as the new tree has it.
pub fn of_layer(
    rows: &[Row],
    layer: &str,
    [old, new]: &[Quoted; 2],
    reasons: &Reasons,
    reach: usize,
) -> Vec<DiffHunk> {
    let slots = rows.iter().filter_map(|row| match row.slot.sign {
        _ if row.author == Some(layer) => Some(row.slot),
        Sign::Removed => None,
        _ => Some(Slot {
            sign: Sign::Context,
            ..row.slot
        }),
    });
    let sheet = Sheet {
        old,
        new,
        slots: slots.collect(),
    };
    let changed: Vec<_> = (0..sheet.slots.len())
        .filter(|&at| sheet.slots[at].sign != Sign::Context)
        .collect();
    let mut hunks = sheet.hunks(&changed, reach);
    hunks
        .iter_mut()
        .for_each(|hunk| hunk.reasons = reasons.given_for(&hunk.lines));
    hunks
}
