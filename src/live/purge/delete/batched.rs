//! Deletes small keys a pipeline at a time: dumps them, syncs the backup, then runs the script on
//! each.

use anyhow::Result;

use super::dump::{queue_dump_query, read_dump};
use super::script::SCRIPT;
use super::{Deleter, Outcome, PendingDeletion, Reason};
use crate::live::backup::{DumpedKey, Record, Writer};
use crate::live::server::{Batch, Node, Replies, queue_idle_query, read_idle_time};

impl Deleter<'_> {
    pub(super) fn delete_batch(
        &self,
        node: &mut Node,
        deletions: &[&PendingDeletion],
    ) -> Result<Vec<Outcome>> {
        let mut batch = Batch::default();
        let read_outcomes = |mut replies: Replies| {
            deletions.iter().map(|_| Outcome::from_reply(&replies.pop_reply())).collect()
        };
        let (Some(digest), true) = (self.script_digest, self.needs_comparison()) else {
            deletions
                .iter()
                .for_each(|deletion| _ = batch.push_command(&[b"UNLINK", deletion.key]));
            return Ok(read_outcomes(node.send_batch(&batch)?));
        };
        // The script is loaded with each batch, in case another client ran SCRIPT FLUSH.
        batch.push_command(&[b"SCRIPT", b"LOAD", SCRIPT]);
        let policy = self.idle_policy;
        let min_idle =
            if self.can_check_idle_after_save(node) { policy.min_idle_seconds } else { 0 }
                .to_string();
        let max_idle =
            if policy.accepts_unknown { "-1".into() } else { self.max_idle_seconds.to_string() };
        let mut queue_script = |deletion: &PendingDeletion, saved_state: &[&[u8]]| {
            let key_type = deletion.metadata.key_type.get_name().as_bytes();
            let command = [b"EVALSHA", digest.as_bytes(), b"1", deletion.key];
            let limits = [key_type, min_idle.as_bytes(), max_idle.as_bytes()];
            batch.push_command(&[&command[..], &limits, saved_state].concat());
        };
        let Some(backup) = self.backup else {
            deletions.iter().for_each(|deletion| queue_script(deletion, &[]));
            return Ok(read_outcomes(send_scripts(node, &batch)?));
        };

        // PTTL and TIME are read at different moments, so their sum varies with the server's load.
        let tolerance_ms: &[u8] = if node.has_expiretime { b"0" } else { b"1000" };
        let (mut records, mut ids) = (Vec::new(), Vec::new());
        for (deletion, dump) in deletions.iter().zip(self.dump_keys(node, deletions)?) {
            ids.push(dump.map(|dump| {
                let expiry = dump.expiry.unwrap_or(-1).to_string();
                queue_script(deletion, &[&dump.payload, expiry.as_bytes(), tolerance_ms]);
                let id = backup.allocate_id();
                records.push(Record::Key { id, dump });
                id
            }));
        }
        backup.commit_records(&records)?;
        Ok(collect_saved_outcomes(send_scripts(node, &batch)?, ids, backup))
    }

    /// If DUMP resets the idle time, that is checked just before DUMP and not by the script.
    fn dump_keys(
        &self,
        node: &mut Node,
        deletions: &[&PendingDeletion],
    ) -> Result<Vec<Result<DumpedKey, Outcome>>> {
        let checks_idle_time = |node: &Node, deletion: &PendingDeletion| {
            self.can_check_idle_before_save(node, deletion) && !self.can_check_idle_after_save(node)
        };
        let mut batch = Batch::default();
        for deletion in deletions {
            if checks_idle_time(node, deletion) {
                queue_idle_query(&mut batch, deletion.key);
            }
            queue_dump_query(node, &mut batch, deletion.key);
        }
        let mut replies = node.send_batch(&batch)?;
        let read_key = |deletion: &&PendingDeletion| {
            let idle_time = checks_idle_time(node, deletion).then(|| read_idle_time(&mut replies));
            let dump = read_dump(node, &mut replies, deletion)?;
            match idle_time {
                Some(Err(error)) => Err(Outcome::Left(Reason::from_error(&error))),
                Some(Ok(seconds)) => self.check_idle_time(seconds).map_or(Ok(dump), Err),
                None => Ok(dump),
            }
        };
        Ok(deletions.iter().map(read_key).collect())
    }
}

/// Returns the replies that follow the one to SCRIPT LOAD.
fn send_scripts(node: &mut Node, batch: &Batch) -> Result<Replies> {
    let mut replies = node.send_batch(batch)?;
    replies.pop_reply();
    Ok(replies)
}

/// Reads one reply for each key that has an id, and withdraws the copies of the keys that remain.
fn collect_saved_outcomes(
    mut replies: Replies,
    ids: Vec<Result<u64, Outcome>>,
    backup: &Writer,
) -> Vec<Outcome> {
    let mut withdrawals = Vec::new();
    let read_outcome = |id: Result<u64, Outcome>| match id {
        Ok(id) => {
            let outcome = Outcome::from_reply(&replies.pop_reply());
            withdrawals.extend(outcome.proves_key_exists().then_some(Record::Withdrawal { id }));
            outcome
        }
        Err(outcome) => outcome,
    };
    let outcomes = ids.into_iter().map(read_outcome).collect();
    // The deletions must be reported. The writer returns the same error at its next use.
    _ = backup.append_records(&withdrawals);
    outcomes
}
