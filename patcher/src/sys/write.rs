//! Every change to the file system goes through here, so that tests can make each one fail in turn.

use std::fs;
use std::io::{self, Write};
use std::path::Path;
use std::time::{Duration, SystemTime};

use super::fault::checkpoint;
use super::{read, retry};
use crate::core::diagnostic::{IoContext, Result};
use crate::core::file::Digest;
use crate::core::file::{Content, File, Mode};

/// Creates a file or link where nothing is yet.
pub fn create(path: &Path, file: &File) -> Result<()> {
    create_dated(path, file, FileDate::now())
}

pub fn create_dated(path: &Path, file: &File, date: FileDate) -> Result<()> {
    checkpoint()
        .and_then(|()| create_unchecked(path, file, date))
        .cannot("write", path)
}

fn open_new(path: &Path, mode: Mode) -> io::Result<fs::File> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(
        &mut options,
        if mode == Mode::Executable {
            0o777
        } else {
            0o666
        },
    );
    #[cfg(not(unix))]
    let _ = mode;
    options.write(true).create_new(true).open(path)
}

/// A file that is created where nothing is yet, and filled piece by piece.
pub struct NewFile<'a> {
    file: fs::File,
    path: &'a Path,
}

impl<'a> NewFile<'a> {
    pub fn create(path: &'a Path, mode: Mode) -> Result<Self> {
        let file = checkpoint().and_then(|()| open_new(path, mode));
        Ok(Self {
            file: file.cannot("write", path)?,
            path,
        })
    }

    pub fn append(&mut self, bytes: &[u8]) -> Result<()> {
        checkpoint()
            .and_then(|()| self.file.write_all(bytes))
            .cannot("write", self.path)
    }
}

fn create_unchecked(path: &Path, file: &File, date: FileDate) -> io::Result<()> {
    // Elsewhere a link becomes a file that holds its target, as in git.
    #[cfg(unix)]
    if let (Mode::Link, Some(target)) = (file.mode, file.content.bytes()) {
        use std::os::unix::ffi::OsStrExt;
        return std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(target), path);
    }
    let mut created = open_new(path, file.mode)?;
    checkpoint()?;
    let is_empty = match &file.content {
        Content::Streamed { digest, .. } => *digest == Digest::of(b""),
        Content::Bytes(bytes) => bytes.is_empty(),
    };
    let date = if is_empty { date.of_empty_file() } else { date };
    let filled = match &file.content {
        Content::Bytes(bytes) => created.write_all(bytes),
        Content::Streamed { source, digest }
            if read::stream(source, |piece| created.write_all(piece))? == *digest =>
        {
            Ok(())
        }
        Content::Streamed { source, .. } => Err(io::Error::other(format!(
            "{} changed while it was being copied",
            source.display()
        ))),
    };
    // Not every file system lets the time be set, and nothing else depends on it.
    let _ = created.set_modified(date.0);
    filled
}

/// The part below a millisecond of the time of each file that [`create`] fills.
const SIGNATURE_NANOSECONDS: u32 = 731_900;

fn below_the_millisecond(time: SystemTime) -> u32 {
    let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH);
    since_1970.unwrap_or_default().subsec_nanos() % 1_000_000
}

/// The time of its last change that a file is created with.
#[derive(Clone, Copy)]
pub struct FileDate(SystemTime);

impl FileDate {
    /// The last moment that had the signature.
    pub fn now() -> Self {
        let now = SystemTime::now();
        let late = (below_the_millisecond(now) + 1_000_000 - SIGNATURE_NANOSECONDS) % 1_000_000;
        Self(now - Duration::from_nanos(late.into()))
    }

    /// Returns the date for one file of a tree that is written at this time.
    ///
    /// A release often ships generated files, such as `Makefile.in` beside `Makefile.am`, and make
    /// generates them again if they are older than their sources. So all of the game's files get one
    /// date, in whatever order they are written, and those that the fork changes get a later one.
    pub fn in_tree(self, is_patched: bool) -> Self {
        Self(self.0 - Duration::from_millis((!is_patched).into()))
    }

    /// An empty file must not have the signature; see [`is_untouched`]. It gets the next time that
    /// NTFS can store, since an empty file that make looks at is usually a stamp such as `stamp-h.in`.
    fn of_empty_file(self) -> Self {
        Self(self.0 + Duration::from_nanos(100))
    }
}

/// Whether no program has written to a file since [`create`] filled it: any write gives it a time without the signature.
///
/// If such a file is empty, it has lost its content. Generated files are not flushed, and after a power cut a
/// file system may have kept their names and times alone.
pub fn is_untouched(metadata: &fs::Metadata) -> bool {
    metadata
        .modified()
        .is_ok_and(|time| below_the_millisecond(time) == SIGNATURE_NANOSECONDS)
}

/// Like [`create`], making the folders above it if need be.
pub fn create_with_folders(path: &Path, file: &File) -> Result<()> {
    create_dated_with_folders(path, file, FileDate::now())
}

pub fn create_dated_with_folders(path: &Path, file: &File, date: FileDate) -> Result<()> {
    match checkpoint().and_then(|()| create_unchecked(path, file, date)) {
        Err(error)
            if error.kind() == io::ErrorKind::NotFound && path.symlink_metadata().is_err() =>
        {
            path.parent().map_or(Ok(()), create_folders)?;
            create_dated(path, file, date)
        }
        created => created.cannot("write", path),
    }
}

/// Creates a file with what `fill` writes, and the folders above it.
#[cfg(feature = "full")]
pub fn create_from(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    path.parent().map_or(Ok(()), create_folders)?;
    let write = || {
        checkpoint()?;
        let mut file = io::BufWriter::new(fs::File::create_new(path)?);
        fill(&mut file).and_then(|()| file.flush())
    };
    write().cannot("write", path)
}

/// Puts `bytes` at `path` in one step.
pub fn replace(path: &Path, bytes: Vec<u8>) -> Result<()> {
    let temporary = path.with_added_extension("patcher-new");
    remove(&temporary)?;
    create(&temporary, &File::regular(bytes))?;
    rename(&temporary, path)
}

/// Creates the file if need be.
#[cfg(feature = "full")]
pub fn append(path: &Path, bytes: &[u8]) -> Result<()> {
    checkpoint()
        .and_then(|()| {
            fs::File::options()
                .create(true)
                .append(true)
                .open(path)?
                .write_all(bytes)
        })
        .cannot("write", path)
}

/// Writes to whatever `path` is, even a link or a device, as a shell's `>` does.
pub fn overwrite(path: &Path, bytes: &[u8]) -> Result<()> {
    checkpoint()
        .and_then(|()| fs::write(path, bytes))
        .cannot("write", path)
}

/// Removes `folder` if it is empty, and then likewise those above it, up to `top`.
pub fn remove_empty_folders(folder: &Path, top: &Path) {
    let _ = folder
        .ancestors()
        .take_while(|above| *above != top && above.starts_with(top))
        .try_for_each(fs::remove_dir);
}

/// Runs `change`, which replaces or removes what is at `path`. Windows refuses that for a file that is
/// in use, so this waits.
fn displace(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    checkpoint()?;
    retry::while_in_use(|_| even_if_read_only(path, &change))
}

/// Runs `change`. If Windows denies it, clears the read-only marks at `path` and tries once more.
fn even_if_read_only(path: &Path, change: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match change() {
        Err(error) if cfg!(windows) && error.kind() == io::ErrorKind::PermissionDenied => {
            make_writable(path);
            change()
        }
        outcome => outcome,
    }
}

/// Clears the read-only mark of the file `top`, or of the folder `top` and all in it.
#[expect(
    clippy::permissions_set_readonly_false,
    reason = "on Windows this gives no user a right"
)]
fn make_writable(top: &Path) {
    let entries = walkdir::WalkDir::new(top)
        .follow_root_links(false)
        .into_iter()
        .flatten();
    for entry in entries.filter(|entry| !entry.file_type().is_symlink()) {
        let permissions = fs::metadata(entry.path()).map(|metadata| metadata.permissions());
        if let Ok(mut permissions) = permissions
            && permissions.readonly()
        {
            permissions.set_readonly(false);
            let _ = fs::set_permissions(entry.path(), permissions);
        }
    }
}

/// Across file systems this is a copy, and `to` still changes in one step.
pub fn rename(from: &Path, to: &Path) -> Result<()> {
    rename_if(from, to, &|| Ok(true)).map(drop)
}

/// Like [`rename`], for a file that the user may save while this waits for an editor to close it. After
/// each wait it asks `is_unchanged`, and if that says no, renames nothing and returns false.
pub fn rename_if(from: &Path, to: &Path, is_unchanged: &dyn Fn() -> Result<bool>) -> Result<bool> {
    let attempt = |has_waited| {
        // A file that cannot be read is still in use.
        let busy = |_| io::Error::from(io::ErrorKind::ResourceBusy);
        if has_waited && !is_unchanged().map_err(busy)? {
            return Ok(false);
        }
        even_if_read_only(to, || fs::rename(from, to)).map(|()| true)
    };
    match checkpoint().and_then(|()| retry::while_in_use(attempt)) {
        Err(error) if error.kind() == io::ErrorKind::CrossesDevices => {
            let temporary = to.with_added_extension("patcher-new");
            remove_all(&temporary)?;
            copy_all(from, &temporary)?;
            let is_renamed = rename_if(&temporary, to, is_unchanged)?;
            remove_all(if is_renamed { from } else { &temporary }).map(|()| is_renamed)
        }
        renamed => renamed.cannot("write", to),
    }
}

/// Gives the file at `from` a second name, or where the file system has none, a copy.
pub fn duplicate(from: &Path, to: &Path) -> Result<()> {
    checkpoint().cannot("write", to)?;
    if !from.is_symlink() && fs::hard_link(from, to).is_ok() {
        return Ok(());
    }
    copy_all(from, to)
}

/// Copies a file, a link or a whole folder, following no link.
pub fn copy_all(from: &Path, to: &Path) -> Result<()> {
    let metadata = fs::symlink_metadata(from).cannot("inspect", from)?;
    if metadata.is_symlink() {
        create(
            to,
            &File {
                mode: Mode::Link,
                content: read::bytes(from, Mode::Link, 0)?.into(),
            },
        )
    } else if metadata.is_dir() {
        create_folders(to)?;
        fs::read_dir(from)
            .cannot("list", from)?
            .try_for_each(|entry| {
                let name = entry.cannot("list", from)?.file_name();
                copy_all(&from.join(&name), &to.join(&name))
            })
    } else {
        checkpoint()
            .and_then(|()| fs::copy(from, to))
            .map(drop)
            .cannot("write", to)
    }
}

pub fn create_folders(path: &Path) -> Result<()> {
    checkpoint()
        .and_then(|()| fs::create_dir_all(path))
        .cannot("create the folder", path)
}

/// Succeeds when nothing is there.
pub fn remove(path: &Path) -> Result<()> {
    allow_absence(displace(path, || fs::remove_file(path))).cannot("remove", path)
}

/// Removes a file, or a folder with all that it holds.
pub fn remove_all(path: &Path) -> Result<()> {
    match fs::symlink_metadata(path) {
        Ok(metadata) if metadata.is_dir() => {
            allow_absence(displace(path, || fs::remove_dir_all(path))).cannot("remove", path)
        }
        Ok(_) => remove(path),
        Err(error) => allow_absence(Err(error)).cannot("inspect", path),
    }
}

/// Removes a folder of our own as far as it can without waiting. A later command removes the rest.
pub fn discard(folder: &Path) {
    let _ = checkpoint().and_then(|()| even_if_read_only(folder, || fs::remove_dir_all(folder)));
}

/// Removes a folder if it holds no file at any depth. Says whether it is gone.
pub fn remove_if_empty(folder: &Path) -> bool {
    let is_folder = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| kind.is_dir());
    fs::read_dir(folder).is_ok_and(|mut entries| {
        entries.all(|entry| {
            entry.is_ok_and(|entry| is_folder(&entry) && remove_if_empty(&entry.path()))
        })
    }) && fs::remove_dir(folder).is_ok()
}

/// Up to so many files are flushed one by one.
pub const FEW_FILES: usize = 16;

/// Waits until a file's content or a folder's names would survive a loss of power.
pub fn sync(path: &Path) -> Result<()> {
    // Windows cannot flush a folder, and flushes only files that are open for writing.
    let cannot_flush = |found: fs::Metadata| found.is_dir() || found.permissions().readonly();
    if path.is_symlink() || cfg!(windows) && path.metadata().is_ok_and(cannot_flush) {
        return Ok(());
    }
    let synced = checkpoint().and_then(|()| {
        let open = |_| {
            fs::File::options()
                .read(true)
                .write(cfg!(windows))
                .open(path)
        };
        flush(&retry::while_in_use(open)?)
    });
    match synced {
        Err(error)
            if matches!(
                error.kind(),
                io::ErrorKind::Unsupported | io::ErrorKind::InvalidInput
            ) =>
        {
            Ok(())
        }
        synced => allow_absence(synced).cannot("flush", path),
    }
}

fn flush(file: &fs::File) -> io::Result<()> {
    match file.sync_all() {
        // On macOS, Rust also asks the drive to empty its cache, which an SMB share cannot do.
        #[cfg(target_vendor = "apple")]
        Err(error)
            if rustix::io::Errno::from_io_error(&error) == Some(rustix::io::Errno::NOTSUP) =>
        {
            Ok(rustix::fs::fsync(file)?)
        }
        outcome => outcome,
    }
}

fn allow_absence(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| {
        if read::is_absence(&error) {
            Ok(())
        } else {
            Err(error)
        }
    })
}

/// Starts to flush the file system of `folder`, for a command that is going to write many files there.
///
/// [`sync_all`] also waits for what other programs have just written, such as a checkout. That can go to
/// disk while the command is still working.
pub fn begin_flush(folder: &Path) {
    #[cfg(target_os = "linux")]
    if let Ok(folder) = fs::File::open(folder) {
        let _ = std::thread::Builder::new().spawn(move || rustix::fs::syncfs(folder));
    }
    #[cfg(not(target_os = "linux"))]
    let _ = folder;
}

/// [`sync`] for many paths.
pub fn sync_all(paths: Vec<std::path::PathBuf>) -> Result<()> {
    use rayon::prelude::*;
    // Flushing their whole file system once is quicker than flushing many files one by one.
    #[cfg(target_os = "linux")]
    if paths.len() > FEW_FILES {
        use std::os::unix::fs::MetadataExt;
        let folders: std::collections::HashSet<&Path> =
            paths.iter().filter_map(|path| path.parent()).collect();
        let devices: std::collections::HashMap<u64, &Path> = folders
            .into_iter()
            .filter_map(|folder| Some((folder.metadata().ok()?.dev(), folder)))
            .collect();
        let flush = |folder: &Path| {
            checkpoint().and_then(|()| Ok(rustix::fs::syncfs(fs::File::open(folder)?)?))
        };
        return devices
            .into_values()
            .try_for_each(|folder| flush(folder).cannot("flush", folder));
    }
    paths.par_iter().try_for_each(|path| sync(path))
}
