//! A program together with all that it starts, so that they can be stopped as one: a process group
//! on Unix, and a job object on Windows.

use std::io;
use std::process::{ChildStderr, ChildStdin, ChildStdout, Command, ExitStatus};

/// The pipes of the program that was started.
pub type Pipes = (Option<ChildStdin>, Option<ChildStdout>, Option<ChildStderr>);

#[cfg(unix)]
pub struct Group(std::process::Child);

#[cfg(unix)]
impl Group {
    pub fn start(mut command: Command) -> io::Result<(Self, Pipes)> {
        let mut child =
            std::os::unix::process::CommandExt::process_group(&mut command, 0).spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        Ok((Self(child), pipes))
    }

    /// Returns the status of the first program if it has ended, whatever its children do.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok()?
    }

    /// Returns a function for another thread, which returns as soon as the first program has ended.
    /// It leaves the status for [`Group::status`].
    pub fn exit_waiter(&self) -> Option<impl FnOnce() + Send + use<>> {
        use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
        let id = Pid::from_child(&self.0);
        let options = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
        Some(move || {
            // This fails if the status has been taken, and then the program has ended too.
            let _ = rustix::io::retry_on_intr(|| waitid(WaitId::Pid(id), options));
        })
    }

    pub fn ask_to_stop(&mut self) {
        self.signal(rustix::process::Signal::TERM);
    }

    pub fn kill(&mut self) {
        self.signal(rustix::process::Signal::KILL);
        // The first program may have left the group.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }

    fn signal(&self, signal: rustix::process::Signal) {
        let _ =
            rustix::process::kill_process_group(rustix::process::Pid::from_child(&self.0), signal);
    }
}

#[cfg(windows)]
pub struct Group(Box<dyn process_wrap::std::ChildWrapper>);

#[cfg(windows)]
impl Group {
    /// Windows ends the job even if the patcher itself is killed.
    pub fn start(command: Command) -> io::Result<(Self, Pipes)> {
        use process_wrap::std::{CommandWrap, JobObject, KillOnDrop};
        let mut child = CommandWrap::from(command)
            .wrap(KillOnDrop)
            .wrap(JobObject)
            .spawn()?;
        let pipes = (
            child.stdin().take(),
            child.stdout().take(),
            child.stderr().take(),
        );
        Ok((Self(child), pipes))
    }

    /// Returns the status of the first program if it has ended, whatever its children do.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.0.inner_mut().try_wait().ok()?
    }

    /// Returns a function for another thread, which returns as soon as the first program has ended.
    pub fn exit_waiter(&self) -> Option<impl FnOnce() + Send + use<>> {
        use std::os::windows::io::{AsRawHandle, RawHandle};
        #[link(name = "kernel32")]
        unsafe extern "system" {
            fn WaitForSingleObject(handle: RawHandle, milliseconds: u32) -> u32;
        }
        const WITHOUT_LIMIT: u32 = u32::MAX;
        let process = self.0.process_handle()?.try_clone_to_owned().ok()?;
        Some(move || {
            // SAFETY: the closure owns the handle, so it stays open during the wait.
            unsafe { WaitForSingleObject(process.as_raw_handle(), WITHOUT_LIMIT) };
        })
    }

    /// Windows has no signal that asks this of one console program, so it is killed at once.
    pub fn ask_to_stop(&mut self) {
        self.kill();
    }

    /// Waits until all have ended, since their open files could not be removed before that.
    pub fn kill(&mut self) {
        let _ = self.0.kill();
    }
}
