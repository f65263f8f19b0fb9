//! 32³ values as a palette and bit planes.

use crate::pos::{AREA, LocalPos, SIZE, VOLUME};

/// One bit for each cell of a subchunk: word `y * 32 + z`, bit `x`.
pub type Plane = [u32; AREA];

/// One value for each cell of a subchunk.
///
/// Plane `n` holds bit `n` of every cell's index into the palette. A layer that was never written
/// has no palette and reads as 0.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub(crate) palette: Vec<u16>,
    pub(crate) planes: Vec<Plane>,
}

impl Layer {
    /// Packs a whole subchunk of values, given in `y`, `z`, `x` order.
    pub fn pack(values: &[u16; VOLUME]) -> Self {
        let mut layer = Self {
            palette: vec![values[0]],
            planes: Vec::new(),
        };
        for (row, cells) in values.as_chunks::<SIZE>().0.iter().enumerate() {
            let mut left = u32::MAX;
            while left != 0 {
                let value = cells[left.trailing_zeros() as usize];
                let same = cells_equal_to(cells, value);
                let index = layer.index_of(value);
                for (bit, plane) in layer.planes.iter_mut().enumerate() {
                    plane[row] |= same * (index >> bit & 1) as u32;
                }
                left &= !same;
            }
        }
        if layer.palette == [0] {
            return Self::default();
        }
        layer
    }

    pub fn is_allocated(&self) -> bool {
        !self.palette.is_empty()
    }

    pub fn get(&self, pos: LocalPos) -> u16 {
        let mut index = 0;
        for (bit, plane) in self.planes.iter().enumerate() {
            index |= (plane[pos.row()] >> pos.x() & 1) << bit;
        }
        self.palette.get(index as usize).copied().unwrap_or(0)
    }

    pub fn set(&mut self, pos: LocalPos, value: u16) {
        if !self.is_allocated() {
            if value == 0 {
                return;
            }
            // Every cell has index 0, and must go on reading as 0.
            self.palette.push(0);
        }
        let index = self.index_of(value);
        for (bit, plane) in self.planes.iter_mut().enumerate() {
            let word = &mut plane[pos.row()];
            *word = *word & !(1 << pos.x()) | ((index >> bit & 1) as u32) << pos.x();
        }
    }

    /// The index of `value` in the palette, which grows, with the planes, to hold it.
    pub(crate) fn index_of(&mut self, value: u16) -> usize {
        if let Some(index) = self.palette.iter().position(|&known| known == value) {
            return index;
        }
        self.palette.push(value);
        self.planes
            .resize(Self::planes_for(self.palette.len()), [0; AREA]);
        self.palette.len() - 1
    }

    /// How many planes a palette of this length needs.
    pub fn planes_for(palette_len: usize) -> usize {
        palette_len.next_power_of_two().trailing_zeros() as usize
    }

    /// The cells whose value is `wanted`.
    pub fn cells_where(&self, wanted: impl Fn(u16) -> bool) -> Plane {
        if !self.is_allocated() {
            return [if wanted(0) { u32::MAX } else { 0 }; AREA];
        }
        let mut cells = [0; AREA];
        for index in (0..self.palette.len()).filter(|&index| wanted(self.palette[index])) {
            let mut matching = [u32::MAX; AREA];
            for (bit, plane) in self.planes.iter().enumerate() {
                let flip = if index >> bit & 1 == 1 { 0 } else { u32::MAX };
                for (matching, word) in matching.iter_mut().zip(plane) {
                    *matching &= word ^ flip;
                }
            }
            for (cells, matching) in cells.iter_mut().zip(matching) {
                *cells |= matching;
            }
        }
        cells
    }
}

fn cells_equal_to(cells: &[u16; SIZE], value: u16) -> u32 {
    // Most rows hold one value, and this comparison is much the cheaper.
    if *cells == [value; SIZE] {
        return u32::MAX;
    }
    (0..SIZE).fold(0, |same, x| same | u32::from(cells[x] == value) << x)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn pos(index: usize) -> LocalPos {
        LocalPos::new(index % SIZE, index / AREA, index / SIZE % SIZE)
    }

    #[test]
    fn random_writes_match_a_plain_array() {
        for distinct in [1, 2, 3, 17, 300] {
            let mut random = Random::at(1, distinct as u64, 0, 0);
            let mut plain = [0; VOLUME];
            let mut layer = Layer::default();
            for _ in 0..20_000 {
                let (index, value) = (random.below(VOLUME), random.below(distinct) as u16 * 7);
                plain[index] = value;
                layer.set(pos(index), value);
            }
            let packed = Layer::pack(&plain);
            let sevens = layer.cells_where(|value| value == 7);
            for (index, &value) in plain.iter().enumerate() {
                assert_eq!(layer.get(pos(index)), value);
                assert_eq!(packed.get(pos(index)), value);
                assert_eq!(sevens[index / SIZE] >> (index % SIZE) & 1 == 1, value == 7);
            }
        }
    }

    #[test]
    fn only_a_real_write_allocates() {
        let mut layer = Layer::pack(&[0; VOLUME]);
        layer.set(pos(5), 0);
        assert!(!layer.is_allocated());
        layer.set(pos(5), 9);
        assert_eq!((layer.get(pos(4)), layer.get(pos(5))), (0, 9));
    }
}
