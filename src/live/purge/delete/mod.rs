//! The backup guard, and the deletion: a key is deleted only if it is unchanged since it was
//! checked and saved.
//!
//! Small keys are compared by a script, a pipeline at a time. Big keys, and all keys on a server
//! without scripts, are guarded by WATCH.

mod batched;
mod dump;
mod script;
mod watched;

use anyhow::Result;
use redis::Value;
pub use script::load_script;

use super::{IdleDoubt, IdlePolicy, Reason};
use crate::libraries::redis::DataType;
use crate::live::backup::Writer;
use crate::live::job::Job;
use crate::live::server::{KeyMetadata, KeyType, Node};

/// A key with more memory than this is read in pieces.
const BIG_KEY_BYTES: u64 = 512 << 10;
/// The assumed size of an element if the server refuses MEMORY USAGE.
const DEFAULT_ELEMENT_BYTES: u64 = 512;
/// The memory of the keys between two syncs of the backup.
const MAX_BATCH_BYTES: u64 = 1 << 20;

/// A key that passed the other four guards.
pub struct PendingDeletion<'a> {
    pub key: &'a [u8],
    pub metadata: &'a KeyMetadata,
    pub family: Option<usize>,
}

#[derive(Clone)]
pub enum Outcome {
    Deleted,
    Missing,
    Left(Reason),
}

impl Outcome {
    /// Decodes the reply to UNLINK or to the script.
    fn from_reply(reply: &Value) -> Self {
        match reply {
            Value::Int(0) => Self::Missing,
            Value::Int(-1) => Self::Left(Reason::Changed),
            Value::Int(-2) => Self::Left(Reason::InUse),
            Value::Int(-3) => Self::Left(Reason::IdleUnknown(IdleDoubt::SharedInteger)),
            Value::Int(-4) => Self::Left(Reason::IdleUnknown(IdleDoubt::ExceedsUptime)),
            Value::ServerError(error) => Self::Left(Reason::from_error(error)),
            // An unexpected reply must not withdraw the key's copy.
            _ => Self::Deleted,
        }
    }

    /// Only then is the key's copy withdrawn. A proxy that timed out or retried can return an
    /// error, or "missing", for a key that it deleted.
    fn proves_key_exists(&self) -> bool {
        matches!(
            self,
            Self::Left(Reason::Changed | Reason::InUse | Reason::IdleUnknown(_) | Reason::Moving)
        )
    }
}

#[derive(Clone, Copy, PartialEq)]
enum SizeClass {
    Small,
    Big,
}

pub struct Deleter<'a> {
    pub backup: Option<&'a Writer>,
    pub idle_policy: IdlePolicy,
    /// The server's uptime, unless the caller has already compared the idle times with it.
    pub max_idle_seconds: u64,
    /// Without the script, each key needs its own transaction and its own sync of the backup.
    pub script_digest: Option<&'a str>,
    pub job: &'a Job,
}

impl Deleter<'_> {
    /// Calls `record_outcomes` as soon as each outcome is known, so that a failure loses none.
    pub fn delete_keys(
        &self,
        node: &mut Node,
        deletions: &[PendingDeletion],
        record_outcomes: impl Fn(&[&PendingDeletion], Vec<Outcome>),
    ) -> Result<()> {
        let (mut batch, mut batch_bytes, mut watched_keys) = (Vec::new(), 0, Vec::new());
        for (deletion, bytes) in deletions.iter().zip(self.estimate_backup_bytes(node, deletions)?)
        {
            if bytes > BIG_KEY_BYTES {
                watched_keys.push((deletion, SizeClass::Big));
            } else if self.needs_comparison() && self.script_digest.is_none() {
                watched_keys.push((deletion, SizeClass::Small));
            } else {
                batch.push(deletion);
                batch_bytes += bytes;
            }
            if batch_bytes >= MAX_BATCH_BYTES {
                record_outcomes(&batch, self.delete_batch(node, &batch)?);
                (batch, batch_bytes) = (Vec::new(), 0);
            }
        }
        if !batch.is_empty() {
            record_outcomes(&batch, self.delete_batch(node, &batch)?);
        }
        for (deletion, size_class) in
            watched_keys.into_iter().take_while(|_| !self.job.is_stopped())
        {
            record_outcomes(&[deletion], vec![self.delete_watched(node, deletion, size_class)?]);
        }
        Ok(())
    }

    /// With no backup to write, reading idle times before the script does would only add load.
    pub fn can_defer_idle_check(&self) -> bool {
        self.backup.is_none() && self.script_digest.is_some()
    }

    fn needs_comparison(&self) -> bool {
        self.backup.is_some() || self.idle_policy.is_enabled()
    }

    /// Saving a key resets its idle time, unless the connection has CLIENT NO-TOUCH.
    fn can_check_idle_after_save(&self, node: &Node) -> bool {
        self.idle_policy.is_enabled() && (self.backup.is_none() || node.has_no_touch)
    }

    /// Without MEMORY USAGE, `estimate_backup_bytes` has already reset the idle time.
    fn can_check_idle_before_save(&self, node: &Node, deletion: &PendingDeletion) -> bool {
        self.can_check_idle_after_save(node)
            || self.idle_policy.is_enabled() && deletion.metadata.bytes.is_some()
    }

    fn check_idle_time(&self, seconds: Option<u64>) -> Option<Outcome> {
        self.idle_policy.check_idle_time(seconds, self.max_idle_seconds).map(Outcome::Left)
    }

    fn estimate_backup_bytes(
        &self,
        node: &mut Node,
        deletions: &[PendingDeletion],
    ) -> Result<Vec<u64>> {
        if self.backup.is_none() {
            return Ok(vec![0; deletions.len()]);
        }
        let get_unsized_type = |deletion: &PendingDeletion| match deletion.metadata.key_type {
            KeyType::Core(data_type) if deletion.metadata.bytes.is_none() => Some(data_type),
            _ => None,
        };
        let unsized_keys: Vec<_> = deletions
            .iter()
            .filter_map(|deletion| Some((deletion.key, get_unsized_type(deletion)?)))
            .collect();
        let mut lengths = node.read_lengths(&unsized_keys)?.into_iter();
        let estimate_bytes = |deletion: &PendingDeletion| match get_unsized_type(deletion) {
            Some(DataType::String) => lengths.next().flatten().unwrap_or(0),
            Some(_) => lengths.next().flatten().unwrap_or(0) * DEFAULT_ELEMENT_BYTES,
            None => deletion.metadata.bytes.unwrap_or(0),
        };
        Ok(deletions.iter().map(estimate_bytes).collect())
    }
}
