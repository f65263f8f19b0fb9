//! Cuts one layer's share of a file's differences into hunks.

use super::authors::Row;
use super::changes::{DiffHunk, DiffLine};
use super::side::FileVersion;
use crate::core::markers::{Marker, MarkerKind, Markers};
use crate::core::patch::Sign;

const CONTEXT: usize = 3;

/// The markers of a file's new version.
#[derive(Default)]
pub struct Reasons {
    markers: Markers,
    body: Vec<u8>,
}

impl Reasons {
    pub fn of(version: Option<&FileVersion>) -> Self {
        let scanned = version.and_then(|version| {
            let (rules, body) = (version.side.woven.rules().markers.as_ref()?, version.body());
            Some(Self {
                markers: rules.scan(version.path(), &body),
                body,
            })
        });
        scanned.unwrap_or_default()
    }

    /// Those given on the added lines, or by the blocks that they lie in.
    fn given_for(&self, lines: &[DiffLine]) -> Vec<String> {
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
pub fn of_layer(rows: &[Row], layer: &str, reasons: &Reasons) -> Vec<DiffHunk> {
    let is_ours = |row: &Row| row.author == Some(layer);
    let seen: Vec<&Row> = rows
        .iter()
        .filter(|row| is_ours(row) || row.line.sign != Sign::Removed)
        .collect();
    let changed: Vec<usize> = (0..seen.len())
        .filter(|&index| is_ours(seen[index]))
        .collect();
    let hunks = changed
        .chunk_by(|above, below| below - above <= 2 * CONTEXT + 1)
        .map(|group| {
            let shown = &seen[group[0].saturating_sub(CONTEXT)
                ..seen.len().min(group[group.len() - 1] + CONTEXT + 1)];
            let lines = shown.iter().map(|row| DiffLine {
                sign: if is_ours(row) {
                    row.line.sign
                } else {
                    Sign::Context
                },
                ..row.line.clone()
            });
            let lines: Vec<DiffLine> = lines.collect();
            DiffHunk {
                reasons: reasons.given_for(&lines),
                lines,
            }
        });
    hunks.collect()
}
