//! The system's requests to stop: Ctrl-C, SIGTERM, and on Windows the closing of the console's window.

use std::error::Error;
use std::sync::Arc;

/// Calls `handler` on another thread for each request. It has to make the process exit.
pub fn on_stop(handler: impl Fn() + Send + Sync + 'static) -> Result<(), Box<dyn Error>> {
    let handler = Arc::new(handler);
    let on_signal = Arc::clone(&handler);
    ctrlc::set_handler(move || on_signal())?;
    #[cfg(windows)]
    windows::on_close(handler)?;
    Ok(())
}

/// After a close, a log-off or a shutdown, Windows ends the process as soon as its handler returns, and
/// that of `ctrlc` returns at once. This one does not return, so the process has the five seconds that
/// Windows waits for it.
#[cfg(windows)]
mod windows {
    use std::sync::{Arc, OnceLock};
    use std::{io, thread};

    use windows_sys::Win32::System::Console::{
        CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler,
    };
    use windows_sys::core::BOOL;

    type Handler = Arc<dyn Fn() + Send + Sync>;

    static HANDLER: OnceLock<Handler> = OnceLock::new();

    extern "system" fn on_event(event: u32) -> BOOL {
        let Some(handler) = HANDLER
            .get()
            .filter(|_| ![CTRL_C_EVENT, CTRL_BREAK_EVENT].contains(&event))
        else {
            return false.into();
        };
        handler();
        loop {
            thread::park();
        }
    }

    /// The handler that was added last is asked first, so this must come after that of `ctrlc`.
    pub fn on_close(handler: Handler) -> io::Result<()> {
        HANDLER.get_or_init(|| handler);
        // SAFETY: `on_event` has the signature of a handler, and may be called from any thread.
        match unsafe { SetConsoleCtrlHandler(Some(on_event), true.into()) } {
            0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
