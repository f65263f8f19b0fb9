//! Runs a check's command, reads its output line by line, and kills any children that it leaves behind.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::{ChildStdin, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::sync::{Arc, Once, OnceLock};
use std::time::{Duration, Instant};

use super::group::Group;
use crate::core::diagnostic::{Code, Result};
use std::fs::File;

const INTERRUPTED: Code = Code::fatal("interrupted");

const TICK: Duration = Duration::from_millis(20);
/// How long a program has to stop by itself once it is asked to.
pub const GRACE: Duration = Duration::from_secs(2);
/// Output without line ends is cut into lines of this size.
const LONGEST_LINE: usize = 4 << 20;

static IS_RUNNING: AtomicBool = AtomicBool::new(false);
static IS_INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// Installs a Ctrl-C handler. On Unix the command runs in its own process group, which the terminal's
/// signal does not reach, so we have to stop it ourselves.
fn catch_signals() {
    static CAUGHT: Once = Once::new();
    CAUGHT.call_once(|| {
        // A program that embeds the patcher may have its own handler.
        let _ = ctrlc::set_handler(|| {
            IS_INTERRUPTED.store(true, Ordering::SeqCst);
            if !IS_RUNNING.load(Ordering::SeqCst) {
                std::process::exit(130);
            }
        });
    });
}

pub enum ProcessEvent {
    /// A line of stdout or stderr, without its line end.
    Line(String),
    /// No output came within one [`TICK`].
    Quiet,
    /// The program has exited, and all of its output has been returned.
    Exited(ExitStatus),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// The program gets no input.
    Build,
    /// The program gets no input, and the moment of its exit is noted exactly.
    Timed,
    /// The program is sent lines. Where possible it prints to a pseudo-terminal, since C buffers output to a pipe.
    Console,
}

/// Opens a pseudo-terminal. Returns the end that we read, and the end that a program prints to.
#[cfg(unix)]
fn open_terminal() -> io::Result<(File, File)> {
    use rustix::fs::{Mode, OFlags};
    use rustix::pty::{self, OpenptFlags};

    let ours = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY)?;
    rustix::io::fcntl_setfd(&ours, rustix::io::FdFlags::CLOEXEC)?;
    pty::grantpt(&ours)?;
    pty::unlockpt(&ours)?;
    let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
    let theirs = rustix::fs::open(pty::ptsname(&ours, Vec::new())?, flags, Mode::empty())?;
    Ok((ours.into(), theirs.into()))
}

#[cfg(not(unix))]
fn open_terminal() -> io::Result<(File, File)> {
    Err(io::ErrorKind::Unsupported.into())
}

pub struct Process {
    pub has_terminal: bool,
    group: Group,
    input: Option<ChildStdin>,
    /// Pieces of output, each with the index of its stream.
    pieces: Receiver<(usize, Vec<u8>)>,
    unfinished: [Vec<u8>; 2],
    lines: VecDeque<String>,
    started: Instant,
    /// The status, and when [`Process::next`] found it, which can be one [`TICK`] late.
    ended: Option<(ExitStatus, Instant)>,
    /// When a program of [`Kind::Timed`] exited, as a thread that waits for nothing else saw it.
    exited: Arc<OnceLock<Instant>>,
}

fn forward(
    stream: usize,
    mut pipe: impl Read + Send + 'static,
    sender: SyncSender<(usize, Vec<u8>)>,
) {
    std::thread::spawn(move || {
        let mut buffer = [0; 1 << 14];
        loop {
            match pipe.read(&mut buffer) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Ok(length @ 1..) if sender.send((stream, buffer[..length].to_vec())).is_ok() => {}
                _ => break,
            }
        }
    });
}

impl Process {
    pub fn start(mut command: Command, kind: Kind) -> io::Result<Self> {
        catch_signals();
        IS_RUNNING.store(true, Ordering::SeqCst);
        let (mut terminal, mut input) = (None, Stdio::null());
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
        if kind == Kind::Console {
            input = Stdio::piped();
            if let Ok((ours, theirs)) = open_terminal() {
                command.stdout(theirs).env("TERM", "dumb");
                terminal = Some(ours);
            }
        }
        command.stdin(input);
        let started = Instant::now();
        let (group, (input, stdout, stderr)) =
            Group::start(command).inspect_err(|_| IS_RUNNING.store(false, Ordering::SeqCst))?;
        let exited = Arc::new(OnceLock::new());
        if kind == Kind::Timed
            && let Some(wait) = group.exit_waiter()
        {
            let exited = exited.clone();
            std::thread::spawn(move || {
                wait();
                exited.get_or_init(Instant::now);
            });
        }
        let (sender, pieces) = mpsc::sync_channel(16);
        let has_terminal = terminal.is_some();
        if let Some(terminal) = terminal {
            forward(0, terminal, sender.clone());
        }
        if let Some(stdout) = stdout {
            forward(0, stdout, sender.clone());
        }
        if let Some(stderr) = stderr {
            forward(1, stderr, sender);
        }
        Ok(Self {
            has_terminal,
            group,
            input,
            pieces,
            unfinished: Default::default(),
            lines: VecDeque::new(),
            started,
            ended: None,
            exited,
        })
    }

    /// Returns how long the program has been running, or how long it ran if it has exited.
    pub fn wall_time(&self) -> Duration {
        let ends = [self.exited.get().copied(), self.ended.map(|(_, when)| when)];
        let end = ends.into_iter().flatten().min();
        end.unwrap_or_else(Instant::now) - self.started
    }

    /// Returns the next event, after waiting about one [`TICK`] at most. Fails only when the user interrupts.
    pub fn next(&mut self) -> Result<ProcessEvent> {
        if IS_INTERRUPTED.load(Ordering::SeqCst) {
            return Err(INTERRUPTED
                .error("the command was interrupted before it finished")
                .help("run the command again")
                .into());
        }
        if self.lines.is_empty() {
            let is_closed = self.receive();
            if self.ended.is_none()
                && let Some(status) = self.group.status()
            {
                self.ended = Some((status, Instant::now()));
                // Children that it left running would keep the pipes open.
                self.group.kill();
            }
            match self.ended {
                Some((status, when))
                    if self.lines.is_empty() && (is_closed || when.elapsed() > GRACE) =>
                {
                    let rest = self
                        .unfinished
                        .iter_mut()
                        .find(|rest| !rest.is_empty())
                        .map(std::mem::take);
                    return Ok(rest.map_or(ProcessEvent::Exited(status), |rest| {
                        ProcessEvent::Line(plain(&rest))
                    }));
                }
                None if is_closed => std::thread::sleep(TICK / 4),
                _ => {}
            }
        }
        Ok(self
            .lines
            .pop_front()
            .map_or(ProcessEvent::Quiet, ProcessEvent::Line))
    }

    /// Waits for the program to end. The transcript has the lines that `is_shown` accepts.
    pub fn finish(
        mut self,
        mut is_shown: impl FnMut(&str) -> bool,
    ) -> Result<(ExitStatus, Transcript)> {
        let mut transcript = Transcript::default();
        loop {
            match self.next()? {
                ProcessEvent::Line(line) if is_shown(&line) => transcript.push(&line),
                ProcessEvent::Line(_) | ProcessEvent::Quiet => {}
                ProcessEvent::Exited(status) => return Ok((status, transcript)),
            }
        }
    }

    /// Waits for one piece of output and splits it into lines. Returns whether both streams are closed.
    fn receive(&mut self) -> bool {
        let (stream, piece) = match self.pieces.recv_timeout(TICK) {
            Ok(received) => received,
            Err(error) => return error == RecvTimeoutError::Disconnected,
        };
        let unfinished = &mut self.unfinished[stream];
        for part in piece.split_inclusive(|&byte| byte == b'\n') {
            unfinished.extend_from_slice(part);
            if part.ends_with(b"\n") || unfinished.len() > LONGEST_LINE {
                self.lines.push_back(plain(&std::mem::take(unfinished)));
            }
        }
        false
    }

    /// Takes a line that has no end yet, such as a prompt, if `is_wanted`.
    pub fn take_unfinished(&mut self, is_wanted: impl Fn(&str) -> bool) -> Option<String> {
        let found = self
            .unfinished
            .iter_mut()
            .find(|rest| !rest.is_empty() && is_wanted(&plain(rest)))?;
        Some(plain(&std::mem::take(found)))
    }

    /// Writes without waiting for the program to read. Its input ends when the returned value is dropped.
    pub fn send(&mut self, text: String) -> mpsc::Sender<()> {
        let (holder, held) = mpsc::channel();
        if let Some(mut input) = self.input.take() {
            std::thread::spawn(move || input.write_all(text.as_bytes()).map(|()| held.recv()));
        }
        holder
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if self.ended.is_none() {
            self.group.ask_to_stop();
            let asked = Instant::now();
            while self.group.status().is_none() && asked.elapsed() < GRACE {
                if self.receive() {
                    std::thread::sleep(TICK / 4);
                }
                self.lines.clear();
            }
            self.group.kill();
        }
        IS_RUNNING.store(false, Ordering::SeqCst);
    }
}

/// A line as text, without its end and without colours.
fn plain(line: &[u8]) -> String {
    let text = String::from_utf8_lossy(line);
    anstream::adapter::strip_str(text.trim_end_matches(['\r', '\n'])).to_string()
}

/// The start and the end of a command's output, for its diagnostic.
#[derive(Default)]
pub struct Transcript {
    lines: VecDeque<String>,
    omitted: usize,
}

impl Transcript {
    const HEAD: usize = 20;
    const TAIL: usize = 80;
    const WIDTH: usize = 500;

    pub fn push(&mut self, line: &str) {
        self.lines
            .push_back(line[..line.floor_char_boundary(Self::WIDTH)].to_owned());
        if self.lines.len() > Self::HEAD + Self::TAIL {
            self.lines.remove(Self::HEAD);
            self.omitted += 1;
        }
    }

    pub fn into_note(mut self) -> String {
        if self.omitted > 0 {
            self.lines.insert(
                Self::HEAD,
                format!(
                    "[{} left out]",
                    crate::core::diagnostic::count(self.omitted, "line")
                ),
            );
        }
        match Vec::from(self.lines).join("\n").trim_end() {
            "" => "it printed nothing".to_owned(),
            text => format!("it printed:\n{text}"),
        }
    }
}
