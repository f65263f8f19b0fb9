//! Builds the hunks that show one layer's part of a file's changes, with the reasons from its
//! markers.

use super::authors::AuthoredRow;
use super::changes::{DiffHunk, DiffLine};
use super::full_diff::{DiffRow, FullDiff, QuotedText};
use super::side::FileVersion;
use crate::core::markers::{Marker, MarkerKind, Markers};
use crate::core::patch::Sign;

/// The markers in one version of a file, from which hunks get their reasons.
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

    pub fn add_to(&self, hunks: &mut [DiffHunk]) {
        for hunk in hunks {
            hunk.reasons = self.for_lines(&hunk.lines);
        }
    }

    /// Returns the reasons of the markers on the added `lines`, and of the marked blocks around them.
    fn for_lines(&self, lines: &[DiffLine]) -> Vec<String> {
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

    /// Returns the reason in a marker: `wider tunnels` for `/* Stratum: wider tunnels */`.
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

/// Returns the hunks of the rows that `layer` changed. Lines that other layers or upstream added
/// become context, and lines that they removed are left out.
pub fn of_layer(
    rows: &[AuthoredRow],
    layer: &str,
    [old, new]: &[QuotedText; 2],
    reasons: &Reasons,
    extra_context: usize,
) -> Vec<DiffHunk> {
    let rows = rows
        .iter()
        .filter_map(|AuthoredRow { row, author }| match row.sign {
            _ if *author == Some(layer) => Some(*row),
            Sign::Removed => None,
            _ => Some(DiffRow {
                sign: Sign::Context,
                ..*row
            }),
        });
    let diff = FullDiff {
        old,
        new,
        rows: rows.collect(),
    };
    let changed: Vec<_> = (0..diff.rows.len())
        .filter(|&at| diff.rows[at].sign != Sign::Context)
        .collect();
    let mut hunks = diff.hunks(&changed, extra_context);
    reasons.add_to(&mut hunks);
    hunks
}
