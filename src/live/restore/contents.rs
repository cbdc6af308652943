//! The first pass over a backup, which finds its origin, its big keys and its withdrawn keys before
//! anything is written.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::live::backup::{Header, Reader, Record};

#[derive(Default)]
pub struct Contents {
    pub(super) path: PathBuf,
    pub(super) header: Option<Header>,
    pub(super) key_count: u64,
    pub(super) big_keys: HashMap<u64, BigKey>,
    /// The ids of keys that the purge saved and then left.
    pub(super) withdrawn_ids: HashSet<u64>,
    has_end_record: bool,
    damaged_region_count: u64,
}

pub(super) struct BigKey {
    pub key: Vec<u8>,
    pub expiry: Option<i64>,
    pub piece_count: u64,
}

impl Contents {
    pub fn from_file(path: &Path) -> Result<Self> {
        Self::read_records(path)
            .with_context(|| format!("cannot read the backup `{}`", path.display()))
    }

    fn read_records(path: &Path) -> Result<Self> {
        let mut reader = Reader::open_file(path)?;
        let mut contents = Self { path: path.into(), ..Self::default() };
        while let Some(record) = reader.read_record()? {
            match record {
                Record::Header(header) => contents.header = Some(header),
                Record::Key { .. } => contents.key_count += 1,
                Record::Piece { .. } => {}
                Record::BigKey { id, key, expiry, piece_count } => {
                    contents.key_count += 1;
                    contents.big_keys.insert(id, BigKey { key, expiry, piece_count });
                }
                Record::Withdrawal { id } => _ = contents.withdrawn_ids.insert(id),
                Record::End => contents.has_end_record = true,
            }
        }
        contents.big_keys.retain(|id, _| !contents.withdrawn_ids.contains(id));
        Ok(Self { damaged_region_count: reader.damaged_region_count, ..contents })
    }

    pub(super) fn ensure_database(&self, database: i64) -> Result<()> {
        let path = self.path.display();
        match self.header.as_ref().map(Header::get_database) {
            Some(origin) if origin != database => bail!(
                "`{path}` was taken from database {origin}, and the URL names database {database}; \
                 correct the URL, or pass --allow-other-database"
            ),
            None if self.key_count > 0 => bail!(
                "the header of `{path}` is damaged, so its database is not known; \
                 pass --allow-other-database to restore it to database {database}"
            ),
            _ => Ok(()),
        }
    }

    pub(super) fn ensure_undamaged(&self) -> Result<()> {
        let path = self.path.display();
        ensure!(
            self.damaged_region_count == 0,
            "`{path}` is damaged (regions that fail their checksum: {}); the keys in them are not restored",
            self.damaged_region_count
        );
        Ok(())
    }

    pub(super) fn ensure_complete(&self) -> Result<()> {
        let path = self.path.display();
        ensure!(
            self.has_end_record,
            "`{path}` has no end record; all that it holds was restored, which is every deleted key \
             if the purge was killed, but not if the file was truncated afterwards"
        );
        Ok(())
    }
}
