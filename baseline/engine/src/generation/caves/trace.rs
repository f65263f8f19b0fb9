//! Traces the tunnels that start in one column, without looking at the world.

use std::f32::consts::{FRAC_PI_2, PI, TAU};

// The system's sine and cosine differ between platforms in the last bit.
use libm::{sincosf, sinf};

use super::ellipsoid::Ellipsoid;
use crate::generation::Purpose;
use crate::pos::{ColumnPos, SIZE};
use crate::random::Random;

const MIN_STEPS: usize = 110;
const MAX_STEPS: usize = 145;
const MIN_RADIUS: f32 = 1.5;
const MAX_RADIUS: f32 = 4.5;
/// A branch has no more steps than its parent has left, and none of its own beyond this depth.
const MAX_DEPTH: u32 = 2;
/// Tunnels turn upwards below this height: in the lava they would break into separate pockets.
const CRUISING_FLOOR: f32 = 17.0;

/// Appends the caves that start in `origin`, measured from its corner, in the order of carving.
pub fn trace(seed: i64, origin: ColumnPos, out: &mut Vec<Ellipsoid>) {
    let mut random = Purpose::Tunnels.random(seed, origin.x, origin.z);
    if !random.one_in(3) {
        return;
    }
    let depth = random.float(0.0..1.0);
    let tunnel = Tunnel {
        x: random.float(0.0..SIZE as f32),
        y: 14.0 + 86.0 * depth * depth * depth,
        z: random.float(0.0..SIZE as f32),
        yaw: random.float(0.0..TAU),
        pitch: random.float(-0.3..0.3),
        widest: random.float(2.6..MAX_RADIUS),
        steps: MIN_STEPS + random.below(MAX_STEPS - MIN_STEPS + 1),
        depth: 0,
    };
    tunnel.dig(&mut random, out);
}

/// The head of a tunnel, which moves one block per step.
#[derive(Clone, Copy)]
struct Tunnel {
    x: f32,
    y: f32,
    z: f32,
    yaw: f32,
    pitch: f32,
    widest: f32,
    steps: usize,
    /// How many forks lie behind it.
    depth: u32,
}

impl Tunnel {
    fn dig(mut self, random: &mut Random, out: &mut Vec<Ellipsoid>) {
        let (mut turn, mut tilt) = (0.0, 0.0);
        for step in 0..self.steps {
            let swell = sinf(PI * step as f32 / self.steps as f32);
            let radius = MIN_RADIUS + (self.widest - MIN_RADIUS) * swell;
            out.push(self.ellipsoid(radius, (0.8 * radius).max(MIN_RADIUS)));

            turn = 0.8 * turn + random.float(-0.09..0.09);
            tilt = 0.8 * tilt + random.float(-0.025..0.025);
            self.yaw += turn;
            self.pitch = 0.85 * self.pitch + tilt;
            if self.y < CRUISING_FLOOR {
                self.pitch += 0.015;
            }
            self.advance();

            let steps_left = self.steps - step - 1;
            match random.below(600) {
                0..8 if self.depth < MAX_DEPTH && steps_left > 30 => {
                    self.branch(steps_left, random).dig(random, out);
                }
                8..11 => {
                    let radius = random.float(6.0..11.0);
                    let mut room = self.ellipsoid(radius, 0.6 * radius);
                    room.y -= 0.35 * radius;
                    out.push(room);
                }
                11 => self.sink_shaft(random, out),
                _ => {}
            }
        }
    }

    fn advance(&mut self) {
        let (rise, run) = sincosf(self.pitch);
        let (south, east) = sincosf(self.yaw);
        self.x += east * run;
        self.y += rise;
        self.z += south * run;
    }

    fn branch(&self, steps_left: usize, random: &mut Random) -> Self {
        let side = if random.one_in(2) { 1.0 } else { -1.0 };
        Self {
            yaw: self.yaw + side * random.float(0.7..FRAC_PI_2),
            widest: (0.8 * self.widest).max(MIN_RADIUS),
            steps: steps_left - random.below(steps_left / 2),
            depth: self.depth + 1,
            ..*self
        }
    }

    fn sink_shaft(mut self, random: &mut Random, out: &mut Vec<Ellipsoid>) {
        let direction = if random.one_in(3) { 1.0 } else { -1.0 };
        let radius = random.float(MIN_RADIUS..2.8);
        for _ in 0..12 + random.below(24) {
            self.y += direction;
            let mut ring = self.ellipsoid(radius, 2.0);
            ring.x += random.float(-0.5..0.5);
            ring.z += random.float(-0.5..0.5);
            out.push(ring);
        }
    }

    fn ellipsoid(&self, radius: f32, half_height: f32) -> Ellipsoid {
        Ellipsoid {
            x: self.x,
            y: self.y,
            z: self.z,
            radius,
            half_height,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::generation::caves::RANGE;

    #[test]
    fn a_third_of_origins_start_caves_and_none_leaves_the_range() {
        let reach = (RANGE * SIZE as i32) as f32;
        let mut started = 0;
        for origin in ColumnPos::ORIGIN.square(27) {
            let mut caves = Vec::new();
            trace(7, origin, &mut caves);
            started += usize::from(!caves.is_empty());
            for cave in caves {
                assert!(cave.x.min(cave.z) - cave.radius > -reach);
                assert!(cave.x.max(cave.z) + cave.radius < reach + SIZE as f32);
            }
        }
        assert!((900..1100).contains(&started), "{started} of 3025");
    }
}
