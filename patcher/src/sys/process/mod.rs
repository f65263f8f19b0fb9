//! Starts other programs. Every `Command` in the crate is built here.

pub mod git;
mod group;
pub mod supervised;

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use crate::core::diagnostic::{IoContext, Result};

/// One command, and where it runs.
#[derive(Clone, Debug)]
pub struct Step {
    pub folder: PathBuf,
    /// The program, then its arguments.
    pub words: Vec<String>,
}

impl Step {
    pub fn command(&self) -> Command {
        command(&self.folder, &self.words)
    }
}

/// The program `words[0]` with the other words as its arguments. No shell reads them.
pub fn command(folder: &Path, words: &[impl AsRef<OsStr>]) -> Command {
    let mut command = Command::new(locate(folder, Path::new(&words[0])));
    command
        .args(&words[1..])
        .current_dir(folder)
        // Make and other tools trust `PWD`, which is normally kept up to date by a shell.
        .env("PWD", std::path::absolute(folder).unwrap_or_default())
        .stdin(Stdio::null());
    command
}

/// Returns what to start for the name `program`, as a shell in `folder` would find it.
///
/// Windows has no run bit, and its shells try each extension in `PATHEXT`, where Rust tries only
/// `.exe`. So one name serves every system:
///
/// ```text
/// ./gradlew    is FOLDER/gradlew on Unix, and FOLDER\gradlew.bat on Windows
/// mvn          is mvn on Unix, and the mvn.cmd that PATH leads to on Windows
/// ```
pub fn locate(folder: &Path, program: &Path) -> PathBuf {
    #[cfg(windows)]
    if let Ok(found) = which::which_in(program, std::env::var_os("PATH"), folder) {
        return found;
    }
    if program.components().count() > 1 {
        folder.join(program)
    } else {
        program.into()
    }
}

/// Makes compilers print all their warnings, and in English, the only language that `verify` parses.
pub fn ask_for_plain_messages(command: &mut Command) {
    // `LC_ALL` would outrank `LC_MESSAGES`. The build still needs its character set.
    if let Some(locale) = std::env::var_os("LC_ALL").filter(|locale| !locale.is_empty()) {
        command
            .env_remove("LC_ALL")
            .env("LANG", &locale)
            .env("LC_CTYPE", &locale);
    }
    command.envs([
        ("LC_MESSAGES", "C"),
        ("LANGUAGE", "en"),
        ("DOTNET_CLI_UI_LANGUAGE", "en"),
        ("VSLANG", "1033"),
    ]);
    // By itself javac stops after a hundred. It takes a leading space for an empty option, and fails.
    let mut options = OsString::from("-Xmaxwarns 1000000");
    if let Some(users) = std::env::var_os("JDK_JAVAC_OPTIONS").filter(|users| !users.is_empty()) {
        options = [users, options].join(OsStr::new(" "));
    }
    command.env("JDK_JAVAC_OPTIONS", options);
}

/// Runs `command` and waits for it. Its stdout goes to our stderr, as our stdout may carry JSON.
pub fn run_visibly(command: &mut Command) -> io::Result<ExitStatus> {
    command.stdout(io::stderr()).status()
}

/// Runs `cargo metadata` in `folder`, where Cargo reads its settings.
pub fn cargo_metadata(
    manifest: &Path,
    folder: &Path,
    with_dependencies: bool,
) -> cargo_metadata::Result<cargo_metadata::Metadata> {
    let mut cargo = cargo_metadata::MetadataCommand::new();
    cargo.manifest_path(manifest).current_dir(folder);
    if with_dependencies {
        cargo.exec()
    } else {
        cargo.no_deps().exec()
    }
}

/// Returns how a shell can start this program: `patcher` if `PATH` finds this executable, which keeps
/// working when it is installed elsewhere, and otherwise its full path.
pub fn this_program() -> Result<PathBuf> {
    let this = this_executable()?;
    let name = format!("patcher{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path)
        .map(|folder| folder.join(&name))
        .find(|program| program.is_file());
    let is_on_path = found.is_some_and(|found| {
        found.is_absolute() && found.canonicalize().ok() == this.canonicalize().ok()
    });
    Ok(if is_on_path { "patcher".into() } else { this })
}

pub fn this_executable() -> Result<PathBuf> {
    std::env::current_exe().cannot("find", Path::new("this program"))
}

/// Whether Windows has opened a console for this program alone, as it does on a double click. Such a
/// window closes as soon as the program ends.
pub fn has_own_window() -> bool {
    cfg_select! {
        windows => {
            let mut processes = [0; 2];
            // SAFETY: the list has room for as many ids as the call is told.
            let count = unsafe { windows_sys::Win32::System::Console::GetConsoleProcessList(processes.as_mut_ptr(), 2) };
            count == 1 && io::IsTerminal::is_terminal(&io::stdin())
        }
        _ => { false }
    }
}
