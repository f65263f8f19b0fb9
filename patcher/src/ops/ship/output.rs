//! Writes the pack, alone or at the end of a patcher, which that makes an installer.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use super::Options;
use crate::core::diagnostic::{IoContext, Result, USAGE};
use crate::core::file::Mode;
use crate::core::shipping::format::find_pack;
use crate::sys::write::NewFile;
use crate::sys::{game_files, path, process, read, write};

/// Every patcher that can install our packs has these bytes in it, for the sake of this very search.
static CAN_INSTALL: &[u8] = b"this patcher installs packs of version 1";

pub struct Output {
    location: PathBuf,
    /// What comes before the pack.
    program: Option<Vec<u8>>,
}

impl Output {
    /// Checks all that can be checked before the slow work starts.
    pub fn prepare(options: &Options) -> Result<Self> {
        let (given, location) = (
            &options.output,
            path::real_path(&path::absolute(&options.output)?),
        );
        let is_replaceable = match read::mode_and_size(&location)? {
            None => !path::is_taken(&location),
            Some((_, 0)) => true,
            Some(_) => find_pack(&mut game_files::open(&location)?)
                .cannot("read", given)?
                .is_some(),
        };
        if !is_replaceable {
            let error = USAGE.error(format!(
                "{} already exists and is not a pack or an installer, so it will not be \
                 overwritten",
                given.display()
            ));
            return Err(error
                .help("choose a different name for the output, or move the existing file elsewhere")
                .into());
        }
        let program = match &options.program {
            Some(program) => Some(read_program(program)?),
            None if options.is_installer => Some(read_program(&process::this_executable()?)?),
            None => None,
        };
        let is_named_for_windows = location
            .extension()
            .is_some_and(|ending| ending.eq_ignore_ascii_case("exe"));
        if is_named_for_windows
            && program
                .as_ref()
                .is_some_and(|bytes| !bytes.starts_with(b"MZ"))
        {
            let error = USAGE.error(format!(
                "{} is named like a Windows program, but the installer would not be a Windows \
                 program",
                given.display()
            ));
            return Err(error
                .help(
                    "pass `--for` with the path of a Windows build of patcher, or remove `.exe` \
                     from the name",
                )
                .into());
        }
        Ok(Self { location, program })
    }

    /// Whether `real` is the file that is to be written, which may lie among the game's or the built ones.
    pub fn is_at(&self, real: &Path) -> bool {
        self.location == real
    }

    /// Returns the size of the file.
    pub fn write(self, pack: &[u8]) -> Result<u64> {
        let temporary = self.location.with_added_extension("patcher-new");
        let (mode, program) = match &self.program {
            Some(program) => (Mode::Executable, &program[..]),
            None => (Mode::Regular, &[][..]),
        };
        let put = || {
            self.location
                .parent()
                .map_or(Ok(()), write::create_folders)?;
            write::remove(&temporary)?;
            let mut file = NewFile::create(&temporary, mode)?;
            file.append(program).and_then(|()| file.append(pack))?;
            drop(file);
            write::rename(&temporary, &self.location)
        };
        put().inspect_err(|_| drop(write::remove(&temporary)))?;
        Ok((program.len() + pack.len()) as u64)
    }
}

/// Reads a patcher. If it is an installer already, its pack is left out.
fn read_program(location: &Path) -> Result<Vec<u8>> {
    let mut program = read::bytes(location, Mode::Regular, 0)?;
    if let Some(start) = find_pack(&mut Cursor::new(&program)).cannot("read", location)? {
        program.truncate(start as usize);
    }
    if memchr::memmem::find(&program, std::hint::black_box(CAN_INSTALL)).is_none() {
        let error = USAGE.error(format!(
            "{} is not a build of patcher that can install this pack",
            location.display()
        ));
        let help = "pass `--for` with the path of `patcher` or `patcher.exe` itself, not of an \
            archive. It must be this version, built with the feature `full`";
        return Err(error.help(help).into());
    }
    Ok(program)
}
