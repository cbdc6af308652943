//! Reads sources JARs and wheels, which are ZIP archives, in memory.
//!
//! Nothing is extracted to the disk. An archive that is damaged or past a limit is an error, and no
//! entry is inflated beyond the size that it declares.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use zip::ZipArchive;

use crate::discovery::is_analyzed;

const MAX_ENTRY_COUNT: usize = 200_000;
/// Limits the total uncompressed size of the source and settings files in one archive.
const MAX_SOURCE_MIB: u64 = 256;

pub struct Archive(ZipArchive<BufReader<File>>);

impl Archive {
    pub fn open_file(file: &Path) -> Result<Self> {
        let archive = ZipArchive::new(BufReader::new(File::open(file)?))
            .context("the file is damaged, or is not a JAR or a wheel")?;
        let entry_count = archive.len();
        ensure!(
            entry_count <= MAX_ENTRY_COUNT,
            "the archive has {entry_count} entries, more than the limit of {MAX_ENTRY_COUNT}"
        );
        Ok(Self(archive))
    }

    /// Lists the names of all entries, after checking the limit on their size.
    pub fn list_names(&mut self) -> Result<Vec<String>> {
        let (mut names, mut source_bytes) = (Vec::new(), 0_u64);
        for index in 0..self.0.len() {
            let entry = self.0.by_index_raw(index).context("the archive is damaged")?;
            let name = entry.name().context("the archive is damaged")?.into_owned();
            if is_analyzed(&name) {
                source_bytes = source_bytes.saturating_add(entry.size());
            }
            names.push(name);
        }
        ensure!(
            source_bytes <= MAX_SOURCE_MIB << 20,
            "the archive has {} MiB of source, more than the limit of {MAX_SOURCE_MIB} MiB",
            source_bytes.div_ceil(1 << 20)
        );
        Ok(names)
    }

    pub fn read_entry(&mut self, name: &str) -> Result<Vec<u8>> {
        let mut read = || {
            let entry = self.0.by_name(name)?;
            let (declared_size, mut bytes) = (entry.size(), Vec::new());
            entry.take(declared_size + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 == declared_size, "its size is not {declared_size} bytes");
            Ok(bytes)
        };
        read().with_context(|| format!("the entry `{name}` is damaged or unsupported"))
    }
}
