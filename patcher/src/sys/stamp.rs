//! Tells from a file's metadata whether it has changed, so that it need not be read.

use std::{fs, io};

use serde::{Deserialize, Serialize};

use super::walk::hash;

/// The metadata by which a file is known to be unchanged. It includes the change time, which
/// editors and copying tools leave to the system, so a write shows even if it restores the size and the modification time.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Stamp {
    path: u64,
    inode: u64,
    size: u64,
    modified: (i64, i64),
    changed: (i64, i64),
}

impl Stamp {
    /// Returns the metadata and the stamp of a folder's `entry`, whose path in the tree is `path`. A file
    /// has no stamp on a disk that keeps no change time, and then has to be read by every command.
    pub fn inspect(path: &str, entry: &fs::DirEntry) -> io::Result<(fs::Metadata, Option<Self>)> {
        cfg_select! {
            unix => {
                let metadata = entry.metadata()?;
                let stamp = Self::from_metadata(path, &metadata);
                Ok((metadata, Some(stamp)))
            }
            // NTFS updates a folder's entry late: not while the file is open, nor for a write
            // through another hard link. So the file itself is asked.
            windows => {
                let Ok(file) = windows::open_to_inspect(&entry.path()) else {
                    return Ok((entry.metadata()?, None));
                };
                let metadata = file.metadata()?;
                let stamp = windows::stamp(path, &file, &metadata);
                Ok((metadata, stamp))
            }
        }
    }

    /// Returns the stamp of an open file, as if its path were empty.
    pub fn of_open(file: &fs::File) -> Option<Self> {
        let metadata = file.metadata().ok()?;
        cfg_select! {
            unix => { Some(Self::from_metadata("", &metadata)) }
            windows => { windows::stamp("", file, &metadata) }
        }
    }

    #[cfg(unix)]
    fn from_metadata(path: &str, metadata: &fs::Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self {
            path: hash(path),
            inode: metadata.ino(),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Whether the file was written so shortly before `now` that another write could leave this
    /// stamp as it is, which git calls "racily clean". Nothing may be cached under such a stamp.
    ///
    /// A change time without a fraction of a millisecond suggests a file system with a coarse clock.
    ///
    /// ```text
    /// changed 10.000123 s, now 10.000123 s    racy: the clock has not ticked yet
    /// changed 10.000123 s, now 10.004123 s    safe
    /// changed 10 s,        now 11 s           racy: the clock may tick only every 2 s, as on FAT
    /// ```
    pub fn is_racy(&self, now: &Self) -> bool {
        const COARSEST_TICK_SECONDS: i64 = 2;
        let (mut seconds, nanoseconds) = self.changed;
        if nanoseconds % 1_000_000 == 0 {
            seconds += COARSEST_TICK_SECONDS;
        }
        (seconds, nanoseconds) >= now.changed
    }

    pub(super) fn numbers(&self) -> [u64; 7] {
        let times = [
            self.modified.0,
            self.modified.1,
            self.changed.0,
            self.changed.1,
        ]
        .map(i64::cast_unsigned);
        [
            self.path, self.inode, self.size, times[0], times[1], times[2], times[3],
        ]
    }
}

/// Stable Rust gives neither the change time nor the id of a file on Windows.
#[cfg(windows)]
mod windows {
    use std::os::windows::fs::OpenOptionsExt;
    use std::os::windows::io::AsRawHandle;
    use std::path::Path;
    use std::{fs, io};

    use windows_sys::Win32::Storage::FileSystem::{
        FILE_BASIC_INFO, FILE_FLAG_OPEN_REPARSE_POINT, FILE_ID_INFO, FILE_READ_ATTRIBUTES,
        FileBasicInfo, FileIdInfo, GetFileInformationByHandleEx,
    };

    use super::{Stamp, hash};

    /// Follows no link, and asks for no access to the content, so it is in no other program's way.
    pub fn open_to_inspect(path: &Path) -> io::Result<fs::File> {
        fs::File::options()
            .access_mode(FILE_READ_ATTRIBUTES)
            .custom_flags(FILE_FLAG_OPEN_REPARSE_POINT)
            .open(path)
    }

    /// Returns `None` on a disk without ids or change times, such as FAT.
    pub fn stamp(path: &str, file: &fs::File, metadata: &fs::Metadata) -> Option<Stamp> {
        const TICKS_IN_A_SECOND: i64 = 10_000_000;
        let (mut times, mut id) = (FILE_BASIC_INFO::default(), FILE_ID_INFO::default());
        let handle = file.as_raw_handle();
        // SAFETY: the handle is open, and each class gets the structure that belongs to it, with its size.
        let is_known = unsafe {
            GetFileInformationByHandleEx(
                handle,
                FileBasicInfo,
                (&raw mut times).cast(),
                size_of_val(&times) as u32,
            ) != 0
                && GetFileInformationByHandleEx(
                    handle,
                    FileIdInfo,
                    (&raw mut id).cast(),
                    size_of_val(&id) as u32,
                ) != 0
        };
        let time = |ticks: i64| (ticks / TICKS_IN_A_SECOND, ticks % TICKS_IN_A_SECOND * 100);
        (is_known && times.ChangeTime != 0).then(|| Stamp {
            path: hash(path),
            inode: hash(id.FileId.Identifier),
            size: metadata.len(),
            modified: time(times.LastWriteTime),
            changed: time(times.ChangeTime),
        })
    }
}
