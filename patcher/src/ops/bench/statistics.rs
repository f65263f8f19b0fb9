//! Sums up the runs of a measure, and tells a difference from noise.
//!
//! A difference is *within the noise* unless Welch's t-test finds it at the 95% level. That test
//! does not assume that both sides deviate alike, and it allows for how little a few runs say about
//! their own deviation.

use super::report::{Measure, Pair};

/// For some degrees of freedom, the value that Student's t exceeds in size 5% of the time.
const CRITICAL_VALUES: [(f64, f64); 16] = [
    (1.0, 12.706),
    (2.0, 4.303),
    (3.0, 3.182),
    (4.0, 2.776),
    (5.0, 2.571),
    (6.0, 2.447),
    (7.0, 2.365),
    (8.0, 2.306),
    (9.0, 2.262),
    (10.0, 2.228),
    (12.0, 2.179),
    (15.0, 2.131),
    (20.0, 2.086),
    (30.0, 2.042),
    (60.0, 2.000),
    (120.0, 1.980),
];

pub struct Summary {
    pub mean: Pair<f64>,
    /// The sample standard deviation, which one run does not have.
    pub deviation: Pair<Option<f64>>,
    /// The mean before, divided by the mean after. `None` if that is zero.
    pub ratio: Option<f64>,
    /// `None` if there is only one run of each side.
    pub is_within_noise: Option<bool>,
}

impl Summary {
    pub fn of(Measure { runs, .. }: &Measure) -> Self {
        let mean = runs.map(|runs| mean(runs));
        Self {
            deviation: runs.map(|runs| variance(runs).map(f64::sqrt)),
            ratio: Some(mean.before / mean.after).filter(|ratio| ratio.is_finite()),
            is_within_noise: is_within_noise(&runs.before, &runs.after),
            mean,
        }
    }
}

/// The sum is of the distances from the first run, so that equal runs have exactly their value as
/// their mean, and no deviation.
fn mean(runs: &[f64]) -> f64 {
    runs[0] + runs.iter().map(|run| run - runs[0]).sum::<f64>() / runs.len() as f64
}

fn variance(runs: &[f64]) -> Option<f64> {
    let mean = mean(runs);
    let squares: f64 = runs.iter().map(|run| (run - mean).powi(2)).sum();
    (runs.len() > 1).then(|| squares / (runs.len() - 1) as f64)
}

/// Both sides have the same number of runs.
fn is_within_noise(before: &[f64], after: &[f64]) -> Option<bool> {
    let (runs, one, other) = (before.len() as f64, variance(before)?, variance(after)?);
    let standard_error = ((one + other) / runs).sqrt();
    // The Welch–Satterthwaite equation. The addition keeps rounding from costing a whole degree.
    let freedom = (runs - 1.0) * (one + other).powi(2) / (one.powi(2) + other.powi(2)) + 1e-9;
    // Between two rows the stricter one counts. If no run deviates, no row fits, and any will do.
    let (_, critical) = (CRITICAL_VALUES.iter())
        .rfind(|(row, _)| *row <= freedom)
        .unwrap_or(&CRITICAL_VALUES[0]);
    Some((mean(before) - mean(after)).abs() <= critical * standard_error)
}
