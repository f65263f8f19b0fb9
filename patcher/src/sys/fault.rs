//! Faults that tests ask for through `PATCHER_FAULT`. A release build has none of this.

use std::io;
use std::path::Path;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

/// The two parts of `KIND:WHERE`.
fn wanted() -> Option<(&'static str, &'static str)> {
    static SETTING: LazyLock<Option<String>> =
        LazyLock::new(|| std::env::var("PATCHER_FAULT").ok());
    if cfg!(debug_assertions) {
        SETTING.as_deref()?.split_once(':')
    } else {
        None
    }
}

/// Comes before each write. `fail:N` fails the Nth write, and `full:N` that one and all later ones.
/// `panic:N` panics just before it, and `stop:N` ends the process there, as a kill would.
pub fn checkpoint() -> io::Result<()> {
    static WRITES: AtomicUsize = AtomicUsize::new(0);
    let Some((kind, Ok(at))) = wanted().map(|(kind, at)| (kind, at.parse::<usize>())) else {
        return Ok(());
    };
    let write = WRITES.fetch_add(1, Ordering::SeqCst) + 1;
    match kind {
        "stop" if write == at => std::process::exit(137),
        // Another thread is ending the process. Under Wine, two that do so at once can block each other.
        "stop" if write > at => loop {
            std::thread::park();
        },
        "panic" if write == at => panic!("a test asked for this"),
        "fail" if write == at => Err(io::ErrorKind::StorageFull.into()),
        "full" if write >= at => Err(io::ErrorKind::StorageFull.into()),
        _ => Ok(()),
    }
}

/// Comes before each try to rename, remove or flush a file. With `in-use:ANY` every first try fails, as
/// if another program had the file open.
pub fn in_use(is_first_try: bool) -> io::Result<()> {
    if is_first_try && matches!(wanted(), Some(("in-use", _))) {
        return Err(io::ErrorKind::ResourceBusy.into());
    }
    Ok(())
}

/// Comes after the journal has checked a file that it is to replace. `in-use:PATH` also saves the file
/// `PATH` there, as the editor that has it open might.
pub fn before_replacing(file: &Path) {
    if let Some(("in-use", path)) = wanted()
        && file.ends_with(path)
    {
        let _ = std::fs::write(file, "saved late\n");
    }
}

/// Comes before the work on a file of the tree. `panic-in:PATH` panics there.
pub fn before_work_on(path: &str) {
    assert!(
        wanted() != Some(("panic-in", path)),
        "a test asked for this"
    );
}
