//! Reads the type, size, TTL and idle time of keys, with commands that do not reset idle times.

use anyhow::{Result, bail};
use redis::{ServerError, Value};

use super::{Batch, Node, Replies, get_integer, is_redirect};
use crate::libraries::redis::DataType;

/// With the default of 5, MEMORY USAGE can be wrong by a factor of 20 for uneven collections.
const MEMORY_SAMPLE_COUNT: &[u8] = b"200";

#[derive(Clone, Debug, PartialEq)]
pub enum KeyType {
    Core(DataType),
    Module(String),
    /// The key expired or was deleted after the scan returned it.
    Missing,
    Refused(ServerError),
}

impl KeyType {
    fn from_reply(reply: Value) -> Self {
        match reply {
            Value::SimpleString(name) => match name.as_str() {
                "string" => Self::Core(DataType::String),
                "hash" => Self::Core(DataType::Hash),
                "list" => Self::Core(DataType::List),
                "set" => Self::Core(DataType::Set),
                "zset" => Self::Core(DataType::Zset),
                "stream" => Self::Core(DataType::Stream),
                "none" => Self::Missing,
                _ => Self::Module(name),
            },
            Value::ServerError(error) => Self::Refused(error),
            _ => Self::Missing,
        }
    }

    /// The name that TYPE returns.
    pub fn get_name(&self) -> &str {
        match self {
            Self::Core(DataType::String) => "string",
            Self::Core(DataType::Hash) => "hash",
            Self::Core(DataType::List) => "list",
            Self::Core(DataType::Set) => "set",
            Self::Core(DataType::Zset) => "zset",
            Self::Core(DataType::Stream) => "stream",
            Self::Module(name) => name,
            Self::Missing | Self::Refused(_) => "none",
        }
    }

    /// An empty `types` matches every type.
    pub fn matches_types(&self, types: &[DataType]) -> bool {
        types.is_empty() || matches!(self, Self::Core(data_type) if types.contains(data_type))
    }
}

/// What to read in addition to the type and the size.
#[derive(Clone, Copy, Default)]
pub struct ProbeOptions {
    pub reads_ttl: bool,
    pub reads_idle_time: bool,
}

#[derive(Clone, Debug)]
pub struct KeyMetadata {
    pub key_type: KeyType,
    pub bytes: Option<u64>,
    /// Present if it was requested and the key expires.
    pub ttl_ms: Option<u64>,
    /// Present if it was requested and the value is not a shared integer.
    pub idle_seconds: Option<u64>,
}

impl Node {
    pub fn probe_keys<'k>(
        &mut self,
        keys: impl IntoIterator<Item = &'k [u8]>,
        options: ProbeOptions,
    ) -> Result<Vec<KeyMetadata>> {
        Ok(self.probe_keys_and_sizes(keys, options, &[])?.0)
    }

    /// Like `probe_keys`, and reads the sizes of `sampled_keys` in the same round trip.
    pub fn probe_keys_and_sizes<'k>(
        &mut self,
        keys: impl IntoIterator<Item = &'k [u8]>,
        options: ProbeOptions,
        sampled_keys: &[&[u8]],
    ) -> Result<(Vec<KeyMetadata>, Vec<Option<u64>>)> {
        let (mut batch, mut key_count) = (Batch::default(), 0);
        sampled_keys.iter().for_each(|key| self.queue_size_query(&mut batch, key));
        for key in keys {
            key_count += 1;
            batch.push_command(&[b"TYPE", key]);
            self.queue_size_query(&mut batch, key);
            if options.reads_ttl {
                batch.push_command(&[b"PTTL", key]);
            }
            if options.reads_idle_time {
                queue_idle_query(&mut batch, key);
            }
        }
        let mut replies = self.send_batch(&batch)?;
        let sizes = sampled_keys.iter().map(|_| self.read_size(&mut replies)).collect();
        let metadata = (0..key_count).map(|_| self.read_metadata(&mut replies, options));
        Ok((metadata.collect::<Result<_>>()?, sizes))
    }

    fn read_metadata(&self, replies: &mut Replies, options: ProbeOptions) -> Result<KeyMetadata> {
        let mut key_type = KeyType::from_reply(replies.pop_reply());
        let (bytes, mut ttl_ms, mut idle_seconds) = (self.read_size(replies), None, None);
        if options.reads_ttl {
            match replies.pop_reply() {
                Value::ServerError(error) => key_type = KeyType::Refused(error),
                Value::Int(-2) => key_type = KeyType::Missing,
                reply => ttl_ms = get_unsigned_integer(&reply),
            }
        }
        if options.reads_idle_time {
            if *replies.peek_reply() == Value::Nil {
                key_type = KeyType::Missing;
            }
            match read_idle_time(replies) {
                Ok(seconds) => idle_seconds = seconds,
                Err(error) if is_redirect(&error) || matches!(key_type, KeyType::Refused(_)) => {
                    key_type = KeyType::Refused(error);
                }
                Err(error) => bail!("{} does not report idle times: {error}", self.address),
            }
        }
        Ok(KeyMetadata { key_type, bytes, ttl_ms, idle_seconds })
    }

    /// Bytes of a string, or elements of a collection. Resets idle times unless `has_no_touch`.
    pub fn read_lengths(&mut self, keys: &[(&[u8], DataType)]) -> Result<Vec<Option<u64>>> {
        let mut batch = Batch::default();
        for (key, data_type) in keys {
            let command = match data_type {
                DataType::String => "STRLEN",
                DataType::Hash => "HLEN",
                DataType::List => "LLEN",
                DataType::Set => "SCARD",
                DataType::Zset => "ZCARD",
                DataType::Stream => "XLEN",
            };
            batch.push_command(&[command.as_bytes(), key]);
        }
        let mut replies = self.send_batch(&batch)?;
        Ok(keys.iter().map(|_| get_unsigned_integer(&replies.pop_reply())).collect())
    }

    fn queue_size_query(&self, batch: &mut Batch, key: &[u8]) {
        if self.has_memory_usage {
            batch.push_command(&[b"MEMORY", b"USAGE", key, b"SAMPLES", MEMORY_SAMPLE_COUNT]);
        }
    }

    fn read_size(&self, replies: &mut Replies) -> Option<u64> {
        self.has_memory_usage.then(|| get_unsigned_integer(&replies.pop_reply()))?
    }
}

pub fn queue_idle_query(batch: &mut Batch, key: &[u8]) {
    batch.push_command(&[b"OBJECT", b"IDLETIME", key]).push_command(&[b"OBJECT", b"REFCOUNT", key]);
}

/// Returns seconds, or `None` for a missing key or a shared integer. Keys that hold the same small
/// integer share one object, whose idle time a write does not reset.
pub fn read_idle_time(replies: &mut Replies) -> Result<Option<u64>, ServerError> {
    match (replies.pop_reply(), replies.pop_reply()) {
        (Value::ServerError(error), _) | (_, Value::ServerError(error)) => Err(error),
        (_, reference_count) if get_integer(&reference_count) >= Some(i32::MAX.into()) => Ok(None),
        (idle_time, _) => Ok(get_unsigned_integer(&idle_time)),
    }
}

fn get_unsigned_integer(reply: &Value) -> Option<u64> {
    get_integer(reply)?.try_into().ok()
}
