//! Waits for another program to let go of a file.
//!
//! Windows cannot rename or remove a file that is open, nor rename a folder that holds one. Virus
//! scanners and indexers open each new file for a moment.

use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use super::fault;

const FIRST_PAUSE: Duration = Duration::from_millis(1);
const LONGEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// Set once a wait was in vain. A thousand files that nobody may replace then cost one wait.
static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);

/// Makes changes wait again, even if an earlier one that the command could do without has given up.
pub fn start_afresh() {
    HAS_GIVEN_UP.store(false, Ordering::Relaxed);
}

/// Runs `change`, and again for up to ten seconds while its file seems to be in use. It is told
/// whether there has been a wait.
pub fn while_in_use<T>(change: impl FnMut(bool) -> io::Result<T>) -> io::Result<T> {
    retry(change, std::thread::sleep, &HAS_GIVEN_UP)
}

fn retry<T>(
    mut change: impl FnMut(bool) -> io::Result<T>,
    mut sleep: impl FnMut(Duration),
    has_given_up: &AtomicBool,
) -> io::Result<T> {
    let (mut pause, mut waited) = (FIRST_PAUSE, Duration::ZERO);
    loop {
        let error = match fault::in_use(waited.is_zero()).and_then(|()| change(!waited.is_zero())) {
            Err(error) if may_be_in_use(&error) => error,
            outcome => return outcome,
        };
        if waited >= LONGEST_WAIT || has_given_up.load(Ordering::Relaxed) {
            has_given_up.store(true, Ordering::Relaxed);
            return Err(io::Error::new(ErrorKind::ResourceBusy, error));
        }
        sleep(pause);
        waited += pause;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Windows often just denies access. A folder is not empty there while a removed file in it is still
/// open. Other systems say "busy", for a file on a Windows share.
fn may_be_in_use(error: &io::Error) -> bool {
    const SHARING_VIOLATION: i32 = 32;
    const LOCK_VIOLATION: i32 = 33;
    let says_windows = matches!(
        error.kind(),
        ErrorKind::PermissionDenied | ErrorKind::DirectoryNotEmpty
    ) || matches!(
        error.raw_os_error(),
        Some(SHARING_VIOLATION | LOCK_VIOLATION)
    );
    error.kind() == ErrorKind::ResourceBusy || cfg!(windows) && says_windows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_file_that_stays_in_use_is_waited_for() {
        let has_given_up = AtomicBool::new(false);
        let wait_for = |kind: ErrorKind| {
            let mut waited = Duration::ZERO;
            let outcome = retry::<()>(|_| Err(kind.into()), |pause| waited += pause, &has_given_up);
            assert_eq!(outcome.unwrap_err().kind(), kind);
            waited.as_secs()
        };
        let kinds = [
            ErrorKind::StorageFull,
            ErrorKind::ResourceBusy,
            ErrorKind::ResourceBusy,
        ];
        assert_eq!(kinds.map(wait_for), [0, 10, 0]);
    }

    #[cfg(windows)]
    #[test]
    fn a_file_is_renamed_once_a_scanner_has_closed_it() {
        use std::os::windows::fs::OpenOptionsExt;
        let folder = tempfile::tempdir().unwrap();
        let (old, new) = (folder.path().join("old"), folder.path().join("new"));
        let mut options = std::fs::File::options();
        let mut scanner = Some(
            options
                .write(true)
                .create_new(true)
                .share_mode(0)
                .open(&old)
                .unwrap(),
        );
        retry(
            |_| std::fs::rename(&old, &new),
            |_| scanner = None,
            &AtomicBool::new(false),
        )
        .unwrap();
        assert!(scanner.is_none() && new.exists());
    }
}
