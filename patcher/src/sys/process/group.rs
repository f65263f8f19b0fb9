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

    /// Windows has no signal that asks this of one console program, so it is killed at once.
    pub fn ask_to_stop(&mut self) {
        self.kill();
    }

    /// Waits until all have ended, since their open files could not be removed before that.
    pub fn kill(&mut self) {
        let _ = self.0.kill();
    }
}
