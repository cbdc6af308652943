//! Writes the keys of backups back to a server.
//!
//! A restore changes no other key: it overwrites none, and it stops before the server would evict
//! one. It succeeds only if every backup is intact and complete.

mod assembly;
mod contents;
mod memory;
mod router;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use assembly::Assembly;
use contents::BigKey;
pub use contents::Contents;
use indicatif::ProgressBar;
pub use memory::MemoryPolicy;
use memory::estimate_dump_bytes;
use redis::Value;
use router::Router;
use serde::Serialize;

use super::backup::{Command, DumpedKey, Reader, Record, get_local_time};
use super::job::{Job, create_progress_bar};
use super::server::{Batch, Topology, parse_time};
use super::statistics::{KeyStatistics, escape_key};

const MAX_BATCH_BYTES: usize = 1 << 20;

pub struct Options {
    pub allows_other_database: bool,
    pub memory_policy: MemoryPolicy,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub schema: u32,
    pub server: String,
    #[serde(rename = "restored")]
    pub restored_count: u64,
    /// Keys that were already on the server, and are unchanged.
    #[serde(serialize_with = "KeyStatistics::serialize_without_bytes")]
    pub existing: KeyStatistics,
    /// Keys whose expiry time has passed since the backup.
    #[serde(rename = "expired")]
    pub expired_count: u64,
    #[serde(serialize_with = "KeyStatistics::serialize_without_bytes")]
    pub failed: KeyStatistics,
    pub notes: Vec<String>,
}

enum Outcome {
    Restored,
    Exists,
    Expired,
    Failed(String),
}

struct Restorer<'a> {
    router: Router<'a>,
    job: &'a Job,
    progress: ProgressBar,
    report: Report,
    /// The big keys of the current backup that are being built, by id.
    assemblies: HashMap<u64, Assembly>,
    first_failure: Option<String>,
}

/// The outer `Err` precedes any write. The inner one accompanies a report of what was done.
pub fn run_restore(
    topology: &Topology,
    mut backups: Vec<Contents>,
    options: &Options,
    job: &Job,
) -> Result<(Report, Result<()>)> {
    ensure!(!topology.is_replica, "the server is a replica: name the primary");
    let mut report =
        Report { schema: 1, server: topology.description.clone(), ..Report::default() };
    for backup in &backups {
        if !options.allows_other_database {
            backup.ensure_database(topology.database)?;
        }
        if let Some(header) = &backup.header
            && header.server != topology.description
        {
            report.notes.push(format!(
                "`{}` was taken from {}.",
                backup.path.display(),
                header.server
            ));
        }
    }
    // If two backups hold a key, the later one has the copy that was deleted.
    backups.sort_by_key(|backup| Reverse(backup.header.as_ref().map(|header| header.created)));
    let mut restorer = Restorer {
        router: Router::new(topology, options.memory_policy)?,
        job,
        progress: create_progress_bar(
            "Restoring",
            backups.iter().map(|backup| backup.key_count).sum(),
        ),
        report,
        assemblies: HashMap::new(),
        first_failure: None,
    };
    let result = (backups.iter().try_for_each(|backup| restorer.restore_backup(backup)))
        .and_then(|()| backups.iter().try_for_each(Contents::ensure_undamaged))
        .and_then(|()| restorer.first_failure.map_or(Ok(()), |failure| Err(anyhow!(failure))))
        .and_then(|()| backups.iter().try_for_each(Contents::ensure_complete));
    Ok((restorer.report, result))
}

impl Restorer<'_> {
    fn restore_backup(&mut self, backup: &Contents) -> Result<()> {
        let result = self.replay_records(backup);
        for (_, assembly) in self.assemblies.drain() {
            // If the connection has failed, the temporary key expires instead.
            _ = assembly.delete_temporary_key(&mut self.router);
        }
        result
    }

    fn replay_records(&mut self, backup: &Contents) -> Result<()> {
        let mut reader = Reader::open_file(&backup.path)?;
        let (mut batch, mut batch_bytes, mut finished_ids) = (Vec::new(), 0, HashSet::new());
        while let Some(record) = reader.read_record()? {
            self.job.ensure_not_interrupted()?;
            match record {
                Record::Key { id, dump } if !backup.withdrawn_ids.contains(&id) => {
                    batch_bytes += dump.payload.len();
                    batch.push(dump);
                    if batch.len() >= self.job.get_batch_size() || batch_bytes >= MAX_BATCH_BYTES {
                        self.restore_batch(&std::mem::take(&mut batch))?;
                        batch_bytes = 0;
                    }
                }
                Record::Piece { id, .. } | Record::BigKey { id, .. }
                    if !finished_ids.contains(&id) =>
                {
                    let Some(big_key) = backup.big_keys.get(&id) else { continue };
                    let outcome = match &record {
                        Record::Piece { commands, .. } => {
                            self.restore_piece(id, big_key, commands)?
                        }
                        _ => Some(self.finish_big_key(id, big_key)?),
                    };
                    let Some(outcome) = outcome else { continue };
                    finished_ids.insert(id);
                    self.record_outcome(&big_key.key, outcome);
                    if let Some(assembly) = self.assemblies.remove(&id) {
                        assembly.delete_temporary_key(&mut self.router)?;
                    }
                }
                _ => {}
            }
        }
        self.restore_batch(&batch)
    }

    fn restore_batch(&mut self, dumps: &[DumpedKey]) -> Result<()> {
        if !self.job.acquire_quota(dumps.len()) {
            return self.job.ensure_not_interrupted();
        }
        let mut dumps_by_node = BTreeMap::<usize, Vec<&DumpedKey>>::new();
        for dump in dumps {
            dumps_by_node
                .entry(self.router.topology.get_primary_index(&dump.key))
                .or_default()
                .push(dump);
        }
        for (node_index, mut dumps) in dumps_by_node {
            let now = self.read_time(node_index)?;
            for dump in dumps.extract_if(.., |dump| is_expired(dump.expiry, now)) {
                self.record_outcome(&dump.key, Outcome::Expired);
            }
            while !dumps.is_empty() {
                let mut free_bytes = Some(self.router.read_free_bytes(node_index)?);
                let fitting = dumps.iter().take_while(|dump| {
                    free_bytes =
                        free_bytes.and_then(|bytes| bytes.checked_sub(estimate_dump_bytes(dump)));
                    free_bytes.is_some()
                });
                match fitting.count() {
                    0 => self.skip_existing_keys(node_index, &mut dumps)?,
                    count => {
                        self.send_dumps(node_index, &dumps.drain(..count).collect::<Vec<_>>())?
                    }
                }
            }
        }
        Ok(())
    }

    /// Called when the first of `dumps` does not fit. Keys that exist need no memory, so a repeated
    /// restore fails only if a missing key does not fit.
    fn skip_existing_keys(&mut self, node_index: usize, dumps: &mut Vec<&DumpedKey>) -> Result<()> {
        let mut batch = Batch::default();
        dumps.iter().for_each(|dump| _ = batch.push_command(&[b"EXISTS", &dump.key]));
        let mut replies = self.router.nodes[node_index].send_batch(&batch)?;
        for dump in dumps.extract_if(.., |_| replies.pop_reply() == Value::Int(1)) {
            self.record_outcome(&dump.key, Outcome::Exists);
        }
        let Some(first) = dumps.first() else { return Ok(()) };
        self.router.ensure_free_bytes(node_index, estimate_dump_bytes(first))
    }

    fn send_dumps(&mut self, node_index: usize, dumps: &[&DumpedKey]) -> Result<()> {
        let expiries: Vec<_> =
            dumps.iter().map(|dump| dump.expiry.unwrap_or(0).to_string()).collect();
        let commands = dumps.iter().zip(&expiries).map(|(dump, expiry)| -> [&[u8]; 5] {
            [b"RESTORE", &dump.key, expiry.as_bytes(), &dump.payload, b"ABSTTL"]
        });
        let mut batch = Batch::default();
        commands.clone().for_each(|command| _ = batch.push_command(&command));
        let mut replies = self.router.nodes[node_index].send_batch(&batch)?;
        for (dump, command) in dumps.iter().zip(commands) {
            let (reply, required_bytes) = (replies.pop_reply(), estimate_dump_bytes(dump));
            let outcome = match self.router.follow_redirects(node_index, reply, &command, required_bytes)?.0 {
                Value::ServerError(error) if error.code() == "BUSYKEY" => Outcome::Exists,
                Value::ServerError(error) if error.details().is_some_and(|text| text.contains("payload version")) => {
                    Outcome::Failed("this server cannot load the purged server's DUMP format; use the same program, at the same version or a later one".into())
                }
                Value::ServerError(error) => Outcome::Failed(error.to_string()),
                _ => Outcome::Restored,
            };
            self.record_outcome(&dump.key, outcome);
        }
        Ok(())
    }

    /// Returns an outcome if the key's remaining pieces are not needed.
    fn restore_piece(
        &mut self,
        id: u64,
        big_key: &BigKey,
        commands: &[Command],
    ) -> Result<Option<Outcome>> {
        if !self.assemblies.contains_key(&id) {
            let node_index = self.router.topology.get_primary_index(&big_key.key);
            let command = [b"EXISTS", big_key.key.as_slice()];
            let reply = self.router.nodes[node_index].send_command(&command)?;
            let (reply, node_index) =
                self.router.follow_redirects(node_index, reply, &command, 0)?;
            if reply == Value::Int(1) {
                return Ok(Some(Outcome::Exists));
            }
            if is_expired(big_key.expiry, self.read_time(node_index)?) {
                return Ok(Some(Outcome::Expired));
            }
            self.assemblies.insert(id, Assembly::new(&big_key.key, node_index));
        }
        self.progress.tick();
        self.assemblies
            .get_mut(&id)
            .expect("the entry exists")
            .replay_commands(&mut self.router, commands)
    }

    fn finish_big_key(&mut self, id: u64, big_key: &BigKey) -> Result<Outcome> {
        let now = self.read_time(self.router.topology.get_primary_index(&big_key.key))?;
        match self.assemblies.get(&id) {
            _ if is_expired(big_key.expiry, now) => Ok(Outcome::Expired),
            Some(assembly) if assembly.piece_count == big_key.piece_count => {
                assembly.rename_key(&mut self.router, &big_key.key, big_key.expiry)
            }
            _ => Ok(Outcome::Failed("one of its pieces is damaged".into())),
        }
    }

    /// The server's time, or ours if it refuses TIME. RESTORE returns OK for an expired key.
    fn read_time(&mut self, node_index: usize) -> Result<i64> {
        let time = parse_time(self.router.nodes[node_index].send_command(&[b"TIME"])?);
        Ok(time.unwrap_or_else(|| get_local_time() as i64))
    }

    fn record_outcome(&mut self, key: &[u8], outcome: Outcome) {
        self.progress.inc(1);
        match outcome {
            Outcome::Restored => self.report.restored_count += 1,
            Outcome::Exists => self.report.existing.add_key(key, None),
            Outcome::Expired => self.report.expired_count += 1,
            Outcome::Failed(reason) => {
                self.report.failed.add_key(key, None);
                self.first_failure.get_or_insert_with(|| {
                    format!("cannot restore `{}`: {reason}", escape_key(key))
                });
            }
        }
    }
}

fn is_expired(expiry: Option<i64>, now: i64) -> bool {
    expiry.is_some_and(|expiry| expiry <= now)
}
