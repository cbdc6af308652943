//! Reads a key's serialized value and expiry time for the backup.

use redis::Value;

use super::{Outcome, PendingDeletion, Reason};
use crate::live::backup::DumpedKey;
use crate::live::server::{Batch, Node, Replies, parse_time};

pub fn queue_dump_query(node: &Node, batch: &mut Batch, key: &[u8]) {
    queue_expiry_query(node, batch.push_command(&[b"DUMP", key]), key);
}

pub fn read_dump(
    node: &Node,
    replies: &mut Replies,
    deletion: &PendingDeletion,
) -> Result<DumpedKey, Outcome> {
    match (replies.pop_reply(), read_expiry(node, replies)) {
        (Value::BulkString(payload), expiry) => Ok(DumpedKey {
            key: deletion.key.into(),
            expiry: expiry?,
            payload,
            memory_bytes: deletion.metadata.bytes,
        }),
        (Value::ServerError(error), _) => Err(Outcome::Left(Reason::from_error(&error))),
        _ => Err(Outcome::Missing),
    }
}

pub fn queue_expiry_query(node: &Node, batch: &mut Batch, key: &[u8]) {
    if node.has_expiretime {
        batch.push_command(&[b"PEXPIRETIME", key]);
    } else {
        batch.push_command(&[b"PTTL", key]).push_command(&[b"TIME"]);
    }
}

/// Returns milliseconds since the Unix epoch, or `None` if the key does not expire.
pub fn read_expiry(node: &Node, replies: &mut Replies) -> Result<Option<i64>, Outcome> {
    let time = replies.pop_reply();
    let base_time = if node.has_expiretime { Some(0) } else { parse_time(replies.pop_reply()) };
    match (time, base_time) {
        (Value::Int(-1), _) => Ok(None),
        (Value::Int(-2), _) => Err(Outcome::Missing),
        (Value::Int(time), Some(base_time)) => Ok(Some(time.saturating_add(base_time))),
        (Value::ServerError(error), _) => Err(Outcome::Left(Reason::from_error(&error))),
        _ => Err(Outcome::Left(Reason::Refused("TIME".into()))),
    }
}
