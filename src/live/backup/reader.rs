//! Reads the intact records of a backup, and skips and counts the damaged regions between them.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Result, ensure};

use super::{FrameHeader, Record, SIGNATURE, VERSION, build_frame_header};

const HEADER_BYTES: u64 = size_of::<FrameHeader>() as u64;

pub struct Reader {
    file: BufReader<File>,
    offset: u64,
    size: u64,
    /// The regions that failed their checksums. A truncated last record does not count.
    pub damaged_region_count: u64,
}

impl Reader {
    pub fn open_file(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        ensure!(metadata.is_file(), "the path is not a regular file");
        let mut file = BufReader::with_capacity(1 << 16, file);
        let (mut signature, mut version) = ([0; SIGNATURE.len()], [0; 4]);
        let result = file.read_exact(&mut signature).and_then(|()| file.read_exact(&mut version));
        ensure!(result.is_ok() && signature == *SIGNATURE, "the file is not a redislint backup");
        let version = u32::from_le_bytes(version);
        ensure!(version == VERSION, "the file has version {version}; expected version {VERSION}");
        let offset = (signature.len() + size_of_val(&version)) as u64;
        Ok(Self { file, offset, size: metadata.len(), damaged_region_count: 0 })
    }

    pub fn read_record(&mut self) -> Result<Option<Record>> {
        let mut is_in_damaged_region = false;
        while self.offset + HEADER_BYTES <= self.size {
            let mut frame_header = FrameHeader::default();
            self.file.read_exact(&mut frame_header)?;
            let read_u32 = |index: usize| {
                u32::from_le_bytes(frame_header[index..index + 4].try_into().expect("four bytes"))
            };
            let (length, checksum) = (read_u32(0), read_u32(4));
            if frame_header == build_frame_header(self.offset, length, checksum) {
                self.offset += HEADER_BYTES + u64::from(length);
                if self.offset > self.size {
                    break;
                }
                let mut body = vec![0; length as usize];
                self.file.read_exact(&mut body)?;
                if crc32fast::hash(&body) == checksum
                    && let Some(record) = Record::decode_body(&body)
                {
                    return Ok(Some(record));
                }
            } else {
                // The length cannot be trusted, so search for the next frame byte by byte.
                self.offset += 1;
                self.file.seek_relative(1 - HEADER_BYTES as i64)?;
            }
            self.damaged_region_count +=
                u64::from(!std::mem::replace(&mut is_in_damaged_region, true));
        }
        Ok(None)
    }
}
