//! The seam through which tests hold up a save, or make it fail.

use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

/// A point in a save.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SaveStage {
    /// An edit or a mod's call is under way, and the save waits for its end. An error is ignored here.
    Waiting,
    /// The save has taken its moment of the world, and has compressed nothing yet.
    Encoding,
    /// Everything is in the transaction, which is not yet committed. A save with nothing to write
    /// does not get here.
    Committing,
}

type Callback = dyn Fn(SaveStage) -> io::Result<()> + Send + Sync;

/// A callback on the saving thread. An error from it fails the save as a disk's error would.
#[derive(Default)]
pub struct SaveHook(Mutex<Option<Arc<Callback>>>);

impl SaveHook {
    pub fn set(&self, callback: Arc<Callback>) {
        *self.0.lock() = Some(callback);
    }

    pub fn call(&self, stage: SaveStage) -> io::Result<()> {
        let callback = self.0.lock().clone();
        callback.map_or(Ok(()), |callback| callback(stage))
    }
}
