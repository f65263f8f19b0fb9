//! Density cells in the save.
//!
//! A record is the densities, the states and the hit points, a byte for each, compressed.

use std::collections::BTreeSet;

use redb::{ReadableTable, TableDefinition};

use super::bytes::{self, Reader};
use super::{DbResult, Store, optional_table};
use crate::error::Result;
use crate::mining::cell::{CellData, CellPos, State, VOXELS};

type Key = (i32, i32, i32);

/// Compressed cells by `(x, y, z)`. A save lacks the table until it has a cell.
const CELLS: TableDefinition<Key, &[u8]> = TableDefinition::new("cells");

/// A cell on its way to the store.
pub struct CellRecord {
    pos: CellPos,
    /// `None` removes the cell.
    compressed: Option<Vec<u8>>,
}

impl CellRecord {
    pub fn new(pos: CellPos, data: &CellData) -> Self {
        let compressed = data
            .is_edited
            .then(|| bytes::compress(&encode(data, |state| state)));
        Self { pos, compressed }
    }
}

pub fn encode(data: &CellData, told_as: fn(State) -> State) -> Vec<u8> {
    let states = data.states.map(|state| told_as(state) as u8);
    [&data.densities[..], &states, &data.hit_points].concat()
}

fn decode(bytes: &[u8]) -> Option<CellData> {
    let mut reader = Reader(bytes);
    let mut data = CellData::EMPTY;
    data.densities = reader.array()?;
    for (state, number) in data.states.iter_mut().zip(reader.array::<VOXELS>()?) {
        *state = *State::ALL.get(usize::from(number))?;
    }
    data.hit_points = reader.array()?;
    data.is_edited = true;
    reader.is_finished().then_some(data)
}

impl Store {
    pub fn cell(&self, CellPos { x, y, z }: CellPos) -> Result<Option<CellData>> {
        let compressed = self.read(|save| match optional_table(save, CELLS)? {
            Some(cells) => Ok(cells.get((x, y, z))?.map(|v| v.value().to_vec())),
            None => Ok(None),
        })?;
        let unpack = |compressed: Vec<u8>| {
            bytes::decompress(&compressed)
                .and_then(|bytes| decode(&bytes))
                .ok_or_else(|| self.damaged(format!("cell {x} {y} {z} is unreadable")))
        };
        compressed.map(unpack).transpose()
    }

    pub fn cell_positions(&self) -> Result<BTreeSet<CellPos>> {
        self.read(|save| {
            let mut positions = BTreeSet::new();
            if let Some(cells) = optional_table(save, CELLS)? {
                for entry in cells.iter()? {
                    let (x, y, z) = entry?.0.value();
                    positions.insert(CellPos { x, y, z });
                }
            }
            Ok(positions)
        })
    }
}

pub(super) fn write(save: &redb::WriteTransaction, records: &[CellRecord]) -> DbResult<()> {
    if records.is_empty() {
        return Ok(());
    }
    let mut cells = save.open_table(CELLS)?;
    for CellRecord { pos, compressed } in records {
        let key = (pos.x, pos.y, pos.z);
        match compressed {
            Some(bytes) => cells.insert(key, bytes.as_slice())?,
            None => cells.remove(key)?,
        };
    }
    Ok(())
}
