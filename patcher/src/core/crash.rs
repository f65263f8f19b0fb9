//! Turns a panic into a diagnostic that names the file which the patcher was working on.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};

use super::diagnostic::{Code, Result};

const CRASH: Code = Code::fatal("internal-error");

thread_local! {
    /// Whether a panic on this thread would be caught here.
    static IS_WATCHED: Cell<bool> = const { Cell::new(false) };
    /// Where in the patcher's source this thread last panicked.
    static LOCATION: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// A panic on its way up to [`catch`], perhaps from another thread.
struct Crash {
    message: String,
    location: Option<String>,
    file: Option<String>,
}

impl Crash {
    fn of(payload: Box<dyn Any + Send>) -> Self {
        let payload = match payload.downcast::<Self>() {
            Ok(crash) => return *crash,
            Err(payload) => payload,
        };
        let message = (payload.downcast_ref::<String>().map(String::as_str))
            .or(payload.downcast_ref::<&str>().copied());
        Self {
            message: message.unwrap_or("no reason was given").to_owned(),
            location: LOCATION.take(),
            file: None,
        }
    }
}

fn watch<T>(work: impl FnOnce() -> T) -> std::result::Result<T, Crash> {
    let was_watched = IS_WATCHED.replace(true);
    // The command ends after a panic, so nothing goes on with a value that was left half changed.
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    IS_WATCHED.set(was_watched);
    outcome.map_err(Crash::of)
}

/// For the panic hook. Says whether the panic will become a diagnostic, so that the hook need not print it.
pub fn take_note(info: &PanicHookInfo) -> bool {
    LOCATION.set(info.location().map(ToString::to_string));
    IS_WATCHED.get()
}

/// Runs `work`. If that panics, the diagnostic is about the `file`, unless an inner call names another.
pub fn working_on<T>(file: impl FnOnce() -> String, work: impl FnOnce() -> T) -> T {
    watch(work).unwrap_or_else(|mut crash| {
        crash.file.get_or_insert_with(file);
        panic::resume_unwind(Box::new(crash))
    })
}

/// Runs a command, and fails if it panics.
///
/// Nothing is lost by that. Files change only through the journal, so to the fork a panic is the same as a kill.
pub fn catch(command: impl FnOnce() -> Result<()>) -> Result<()> {
    watch(command).unwrap_or_else(|crash| {
        let mut error =
            CRASH.error("patcher stopped because of a bug in patcher itself, but nothing was lost");
        error.file = crash.file;
        let location = crash.location.map(|place| format!(" at {place}"));
        let error = error
            .note(
                "your edits and patches are safe. If this command had begun to write files, \
                 the next command will finish writing them",
            )
            .note(format!(
                "the internal error{} was: {}",
                location.unwrap_or_default(),
                crash.message
            ))
            .help(
                "please report this message as a bug. If it mentions a file that you may \
                 share, include that file",
            );
        Err(error.into())
    })
}
