//! Appends records to a backup from several threads. After one failure, every write fails.

use std::fs::{File, OpenOptions};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};

use super::{FrameHeader, Header, Record, SIGNATURE, VERSION, build_frame_header};
use crate::live::job::lock_mutex;

pub struct Writer {
    path: PathBuf,
    next_id: AtomicU64,
    /// The file and its length, or the first failure. After a failed write or sync nothing is
    /// known to be on disk, even if a later one succeeds.
    state: Mutex<Result<(File, u64), String>>,
}

impl Writer {
    pub fn create_file(path: &Path, header: &Header) -> Result<Self> {
        let mut options = OpenOptions::new();
        options.write(true).create_new(true);
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let open_file = || {
            let mut file = options.open(path)?;
            file.write_all(&[&SIGNATURE[..], &VERSION.to_le_bytes()].concat())?;
            // A new file survives a power failure only after its directory is synced.
            #[cfg(unix)]
            File::open(path.canonicalize()?.parent().unwrap_or(path))?.sync_all()?;
            std::io::Result::Ok((file.metadata()?.len(), file))
        };
        let (length, file) = match open_file() {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                bail!(
                    "`{}` exists, and a backup is never overwritten: name a new file",
                    path.display()
                )
            }
            other => {
                other.with_context(|| format!("cannot create the backup `{}`", path.display()))?
            }
        };
        let writer =
            Self { path: path.into(), next_id: 0.into(), state: Ok((file, length)).into() };
        writer.commit_records(&[Record::Header(header.clone())])?;
        Ok(writer)
    }

    pub fn allocate_id(&self) -> u64 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    pub fn append_records(&self, records: &[Record]) -> Result<()> {
        self.update_file(|file, length| write_frames(file, length, records))
    }

    /// Returns once these records, and all before them, are on disk.
    pub fn commit_records(&self, records: &[Record]) -> Result<()> {
        self.update_file(|file, length| {
            write_frames(file, length, records)?;
            Ok(file.sync_data()?)
        })
    }

    fn update_file(&self, update: impl FnOnce(&mut File, &mut u64) -> Result<()>) -> Result<()> {
        let mut state = lock_mutex(&self.state);
        if let Ok((file, length)) = &mut *state
            && let Err(error) = update(file, length)
        {
            *state = Err(error.to_string());
        }
        match &*state {
            Ok(_) => Ok(()),
            Err(error) => bail!("cannot write the backup `{}`: {error}", self.path.display()),
        }
    }
}

fn write_frames(file: &mut File, length: &mut u64, records: &[Record]) -> Result<()> {
    let mut frames = Vec::new();
    for record in records {
        let start = frames.len();
        frames.extend(FrameHeader::default());
        record.encode_body(&mut frames);
        let (frame_header, body) = frames[start..].split_at_mut(size_of::<FrameHeader>());
        let size = body.len().try_into().context("a record exceeds 4 GiB")?;
        frame_header.copy_from_slice(&build_frame_header(
            *length + start as u64,
            size,
            crc32fast::hash(body),
        ));
    }
    file.write_all(&frames)?;
    *length += frames.len() as u64;
    Ok(())
}
