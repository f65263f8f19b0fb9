//! The shape and climate of the land, as pure functions of a place.

use fastnoise_lite::{FastNoiseLite, FractalType};

use super::Purpose;
use crate::blocks::{BlockId, GRANITE, GRASS, SAND, SNOW};

/// The highest `y` that the sea fills.
pub const SEA_LEVEL: usize = 90;
/// Leaves room for trees under the top of the world.
const HIGHEST_PEAK: f32 = 236.0;
const SNOW_LINE: f32 = 158.0;
/// Height gained per block above which soil does not hold.
const CLIFF: f32 = 1.25;

/// The noise fields of one seed.
pub struct Landscape {
    continents: FastNoiseLite,
    ranges: FastNoiseLite,
    ridges: FastNoiseLite,
    hills: FastNoiseLite,
    folds: FastNoiseLite,
    forests: FastNoiseLite,
}

impl Landscape {
    pub fn new(seed: i64) -> Self {
        let mut random = Purpose::Noise.random(seed, 0, 0);
        let mut field = |wavelength: f32, octaves, fractal| {
            let mut noise = FastNoiseLite::with_seed((random.next_u64() >> 34) as i32);
            noise.set_frequency(Some(1.0 / wavelength));
            noise.set_fractal_type(Some(fractal));
            noise.set_fractal_octaves(Some(octaves));
            noise
        };
        Self {
            continents: field(900.0, 5, FractalType::FBm),
            ranges: field(700.0, 1, FractalType::FBm),
            ridges: field(340.0, 4, FractalType::Ridged),
            hills: field(120.0, 3, FractalType::FBm),
            folds: field(70.0, 1, FractalType::FBm),
            forests: field(230.0, 3, FractalType::FBm),
        }
    }

    /// The height of the ground before caves are carved.
    pub fn height(&self, x: i32, z: i32) -> f32 {
        let land = sample(&self.continents, x, z) + 0.18;
        let mut height = SEA_LEVEL as f32 + land * if land < 0.0 { 60.0 } else { 30.0 };
        height += sample(&self.hills, x, z) * (2.0 + 6.0 * ramp(land, 0.0, 0.4));
        let mountains = ramp(land, 0.08, 0.6) * ramp(sample(&self.ranges, x, z), -0.5, 0.5);
        if mountains > 0.0 {
            height += mountains * (52.0 + 48.0 * sample(&self.ridges, x, z));
        }
        height.clamp(24.0, HIGHEST_PEAK)
    }

    /// How far the strata, the snow line and the beaches are shifted, from -1 to 1.
    pub fn fold(&self, x: i32, z: i32) -> f32 {
        sample(&self.folds, x, z)
    }

    /// The share of places that grow a tree, from 0 to 1.
    pub fn forest(&self, x: i32, z: i32) -> f32 {
        0.02 + 0.9 * ramp(sample(&self.forests, x, z), -0.1, 0.25)
    }
}

/// The top block of the ground, from its height there and one step to the east and the south.
pub fn cover(height: f32, east: f32, south: f32, fold: f32) -> BlockId {
    let slope = (east - height).abs().max((south - height).abs());
    if height < SEA_LEVEL as f32 + 2.5 + fold {
        SAND
    } else if height > SNOW_LINE + 6.0 * fold && slope < 1.5 * CLIFF {
        SNOW
    } else if slope > CLIFF || height > SNOW_LINE - 14.0 - 5.0 * fold {
        GRANITE
    } else {
        GRASS
    }
}

fn sample(noise: &FastNoiseLite, x: i32, z: i32) -> f32 {
    // Every field is 0 at its own origin, which would put the same coast at every spawn.
    noise.get_noise_2d(f64::from(x) + 7_919.0, f64::from(z) - 3_571.0)
}

/// Rises smoothly from 0 at `from` to 1 at `to`.
fn ramp(value: f32, from: f32, to: f32) -> f32 {
    let t = ((value - from) / (to - from)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
