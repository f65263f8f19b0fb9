//! Mail with binary files that are too large to load.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};

use crate::core::diagnostic::{IoContext, Result};
use crate::core::exchange::binary::{self, LargeFile};
use crate::core::exchange::file_change::LargeFiles;
use crate::core::exchange::write_mail::{ExportedLayer, Mail, quoted_printable};
use crate::core::file::{Content, Digest};
use crate::core::patch::blob_id::BlobNamer;
use crate::core::text;
use crate::sys::{read, write};

#[derive(Default)]
pub struct Streamed {
    pub files: LargeFiles,
    /// By the line that stands in for each.
    sources: HashMap<Vec<u8>, (PathBuf, Digest)>,
}

fn stream(
    source: &Path,
    digest: Digest,
    consume: impl FnMut(&[u8]) -> io::Result<()>,
) -> io::Result<()> {
    match read::stream(source, consume)? == digest {
        true => Ok(()),
        false => Err(io::Error::other(format!(
            "{} changed during the export",
            source.display()
        ))),
    }
}

impl Streamed {
    pub fn of(layer: &ExportedLayer) -> Result<Self> {
        let mut streamed = Self::default();
        for (_, file) in layer
            .changes
            .iter()
            .flat_map(|change| change.old.iter().chain(&change.new))
        {
            if let Content::Streamed { source, digest } = &file.content {
                let size = read::mode_and_size(source)?.map_or(0, |(_, size)| size);
                let mut namer = BlobNamer::new(size);
                let name = |piece: &[u8]| {
                    namer.update(piece);
                    Ok(())
                };
                stream(source, *digest, name).cannot("read", source)?;
                let large = LargeFile {
                    id: namer.finish(),
                    size,
                };
                streamed
                    .sources
                    .insert(large.stand_in().into(), (source.clone(), *digest));
                streamed.files.insert(*digest, large);
            }
        }
        Ok(streamed)
    }

    pub fn write(&self, mail: &Mail, path: &Path) -> Result<()> {
        write::create_from(path, |out| {
            for line in text::lines(&mail.text) {
                let Some((source, digest)) = self.sources.get(line) else {
                    out.write_all(line)?;
                    continue;
                };
                let put = |line: &[u8]| {
                    if mail.is_quoted {
                        out.write_all(&quoted_printable(line))
                    } else {
                        out.write_all(line)
                    }
                };
                binary::write_data(put, |data| {
                    stream(source, *digest, |piece| data.write_all(piece))
                })?;
            }
            Ok(())
        })
    }
}
