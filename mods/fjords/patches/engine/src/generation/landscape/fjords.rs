//! Arms of the sea, cut into the land's height.
//!
//! Water, beaches, cliffs, caves and trees all follow from the height, so they fit the new coasts.

use fastnoise_lite::{FastNoiseLite, FractalType};

use super::{SEA_LEVEL, ramp, sample};

const FLOOR: f32 = SEA_LEVEL as f32 - 16.0;
/// The noise values up to which a fjord has its full depth, and at which its banks end.
const BED: f32 = 0.02;
const BANK: f32 = 0.13;

/// Fjords run where a noise field is zero, which gives long, winding lines that never end.
pub struct Fjords(FastNoiseLite);

impl Fjords {
    /// `field` makes noise from a wavelength, octaves and a kind of fractal.
    pub fn new(field: impl FnOnce(f32, i32, FractalType) -> FastNoiseLite) -> Self {
        Self(field(520.0, 3, FractalType::FBm))
    }

    /// What is left of `height` at a place. Nothing is ever raised.
    pub fn cut(&self, height: f32, x: i32, z: i32) -> f32 {
        let distance = sample(&self.0, x, z).abs();
        let depth = (height - FLOOR).max(0.0);
        height - depth * (1.0 - ramp(distance, BED, BANK))
    }
}
