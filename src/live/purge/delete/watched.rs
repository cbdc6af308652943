//! Saves and deletes one key under WATCH, so that its value is read only once.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use redis::{ServerError, Value};

use super::dump::{queue_dump_query, queue_expiry_query, read_dump, read_expiry};
use super::script::SCRIPT;
use super::{Deleter, Outcome, PendingDeletion, Reason, SizeClass};
use crate::libraries::redis::DataType;
use crate::live::backup::{Record, Writer, can_copy_in_pieces, copy_in_pieces};
use crate::live::server::{Batch, KeyType, Node, ProbeOptions, get_error};

/// A big key that cannot be read in pieces is dumped whole up to this size.
const MAX_DUMP_BYTES: u64 = 32 << 20;
/// The idle time that proves, at a resolution of one second, that no write followed an EXEC.
const QUIESCENCE_SECONDS: u64 = 2;
const QUIESCENCE_TIMEOUT: Duration = Duration::from_secs(10);

impl Deleter<'_> {
    pub(super) fn delete_watched(
        &self,
        node: &mut Node,
        deletion: &PendingDeletion,
        size_class: SizeClass,
    ) -> Result<Outcome> {
        let id = self.backup.map(Writer::allocate_id);
        let outcome = match self.save_and_unlink(node, deletion, size_class, id) {
            Ok(outcome) => outcome,
            Err(error) => match error.downcast_ref::<ServerError>() {
                Some(error) if error.code() == "WRONGTYPE" => Outcome::Left(Reason::Changed),
                Some(error) => Outcome::Left(Reason::from_error(error)),
                None => return Err(error),
            },
        };
        if !matches!(outcome, Outcome::Deleted) {
            node.send_command(&[b"UNWATCH"])?;
        }
        if let Some((backup, id)) = self.backup.zip(id)
            && outcome.proves_key_exists()
        {
            backup.append_records(&[Record::Withdrawal { id }])?;
        }
        Ok(outcome)
    }

    fn save_and_unlink(
        &self,
        node: &mut Node,
        deletion: &PendingDeletion,
        size_class: SizeClass,
        id: Option<u64>,
    ) -> Result<Outcome> {
        let is_out_of_memory = self.script_digest.is_some() && is_transaction_out_of_memory(node)?;
        node.query_value::<()>(&[b"WATCH", deletion.key])?;
        // The key may have been queued behind other big keys for a long time.
        let reads_idle_time = self.can_check_idle_before_save(node, deletion);
        if let Some(outcome) =
            self.recheck_key(node, deletion, ProbeOptions { reads_ttl: false, reads_idle_time })?
        {
            return Ok(outcome);
        }
        if let Some((backup, id)) = self.backup.zip(id) {
            let groups = read_consumer_groups(node, deletion)?;
            let record = match deletion.metadata.key_type {
                _ if size_class == SizeClass::Small => dump_key(node, deletion, id)?,
                KeyType::Core(data_type) if can_copy_in_pieces(node, deletion.key, data_type)? => {
                    self.save_in_pieces(node, deletion, data_type, backup, id)?
                }
                _ if deletion.metadata.bytes.is_some_and(|bytes| bytes <= MAX_DUMP_BYTES) => {
                    dump_key(node, deletion, id)?
                }
                _ => Err(Outcome::Left(Reason::TooBig)),
            };
            match record {
                Ok(record) => backup.commit_records(&[record])?,
                Err(outcome) => return Ok(outcome),
            }
            // WATCH detects neither a read nor the activity of a consumer group.
            let reads_idle_time = self.can_check_idle_after_save(node);
            if let Some(outcome) = self.recheck_key(
                node,
                deletion,
                ProbeOptions { reads_ttl: false, reads_idle_time },
            )? {
                return Ok(outcome);
            }
            if read_consumer_groups(node, deletion)? != groups {
                return Ok(Outcome::Left(Reason::Changed));
            }
        }
        if is_out_of_memory {
            unlink_when_quiescent(node, deletion)
        } else {
            unlink_in_transaction(node, deletion.key)
        }
    }

    /// Returns an outcome if the key no longer passes the guards.
    fn recheck_key(
        &self,
        node: &mut Node,
        deletion: &PendingDeletion,
        options: ProbeOptions,
    ) -> Result<Option<Outcome>> {
        let metadata = node.probe_keys([deletion.key], options)?.remove(0);
        Ok(match metadata.key_type {
            KeyType::Missing => Some(Outcome::Missing),
            KeyType::Refused(error) => Some(Outcome::Left(Reason::from_error(&error))),
            key_type if key_type != deletion.metadata.key_type => {
                Some(Outcome::Left(Reason::Changed))
            }
            _ if options.reads_idle_time => self.check_idle_time(metadata.idle_seconds),
            _ => None,
        })
    }

    /// Appends the pieces to `backup`, and returns the record that ends them.
    fn save_in_pieces(
        &self,
        node: &mut Node,
        deletion: &PendingDeletion,
        data_type: DataType,
        backup: &Writer,
        id: u64,
    ) -> Result<Result<Record, Outcome>> {
        // If reading resets the idle time, an abandoned key would be `in-use` in the next run.
        let is_interruptible = !self.idle_policy.is_enabled() || node.has_no_touch;
        let mut piece_count = 0;
        copy_in_pieces(node, deletion.key, data_type, deletion.metadata.bytes, |commands| {
            if is_interruptible {
                self.job.ensure_not_interrupted()?;
            }
            piece_count += 1;
            backup.append_records(&[Record::Piece { id, commands }])
        })?;
        let mut batch = Batch::default();
        queue_expiry_query(node, &mut batch, deletion.key);
        let mut replies = node.send_batch(&batch)?;
        let expiry = read_expiry(node, &mut replies);
        if piece_count == 0 && expiry.is_ok() {
            return Ok(Err(Outcome::Left(Reason::Changed)));
        }
        Ok(expiry.map(|expiry| Record::BigKey {
            id,
            key: deletion.key.into(),
            expiry,
            piece_count,
        }))
    }
}

fn dump_key(
    node: &mut Node,
    deletion: &PendingDeletion,
    id: u64,
) -> Result<Result<Record, Outcome>> {
    let mut batch = Batch::default();
    queue_dump_query(node, &mut batch, deletion.key);
    let mut replies = node.send_batch(&batch)?;
    Ok(read_dump(node, &mut replies, deletion).map(|dump| Record::Key { id, dump }))
}

/// Each group's position and counts, if the key is a stream.
fn read_consumer_groups(node: &mut Node, deletion: &PendingDeletion) -> Result<Option<Value>> {
    let is_stream = deletion.metadata.key_type == KeyType::Core(DataType::Stream);
    is_stream.then(|| node.send_command(&[b"XINFO", b"GROUPS", deletion.key])).transpose()
}

fn unlink_in_transaction(node: &mut Node, key: &[u8]) -> Result<Outcome> {
    // MULTI is sent alone: if it were refused in a pipeline, UNLINK would run unguarded.
    node.query_value::<()>(&[b"MULTI"])?;
    let mut replies =
        node.send_batch(Batch::default().push_command(&[b"UNLINK", key]).push_command(&[b"EXEC"]))?;
    let (queue_reply, exec_reply) = (replies.pop_reply(), replies.pop_reply());
    if get_error(&exec_reply).is_some() {
        node.send_command(&[b"DISCARD"])?;
    }
    Ok(match exec_reply {
        _ if get_error(&queue_reply).is_some() => Outcome::from_reply(&queue_reply),
        Value::Nil => Outcome::Left(Reason::Changed),
        // A keep-alive PING may have been queued before UNLINK.
        Value::Array(results) => {
            Outcome::from_reply(results.last().context("unexpected reply to EXEC")?)
        }
        other => Outcome::from_reply(&other),
    })
}

/// Above `maxmemory`, Redis 7.0 and earlier refuse to queue any command. The test must precede
/// WATCH, because a failed transaction does not report whether the key changed.
fn is_transaction_out_of_memory(node: &mut Node) -> Result<bool> {
    let mut batch = Batch::default();
    batch.push_command(&[b"MULTI"]).push_command(&[b"PING"]).push_command(&[b"DISCARD"]);
    Ok(node.send_batch(&batch)?.find_error().is_some_and(|error| error.code() == "OOM"))
}

/// Deletes a watched key without queueing a command. An empty transaction proves that no write
/// preceded it, and the script's check of the idle time proves that none followed it.
fn unlink_when_quiescent(node: &mut Node, deletion: &PendingDeletion) -> Result<Outcome> {
    let (key, start_time) = (deletion.key, Instant::now());
    while node
        .query_value::<Option<u64>>(&[b"OBJECT", b"IDLETIME", key])?
        .is_some_and(|idle| idle < QUIESCENCE_SECONDS)
    {
        if start_time.elapsed() > QUIESCENCE_TIMEOUT {
            return Ok(Outcome::Left(Reason::InUse));
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    let mut replies =
        node.send_batch(Batch::default().push_command(&[b"MULTI"]).push_command(&[b"EXEC"]))?;
    if let Some(error) = replies.find_error() {
        return Ok(Outcome::Left(Reason::from_error(error)));
    }
    replies.pop_reply();
    if replies.pop_reply() == Value::Nil {
        return Ok(Outcome::Left(Reason::Changed));
    }
    let (key_type, min_idle) =
        (deletion.metadata.key_type.get_name(), QUIESCENCE_SECONDS.to_string());
    let command = [b"EVAL", SCRIPT, b"1", key, key_type.as_bytes(), min_idle.as_bytes(), b"-1"];
    Ok(Outcome::from_reply(&node.send_command(&command)?))
}
