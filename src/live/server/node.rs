//! An authenticated connection to one server, and the optional commands that the server allows.
//!
//! Capabilities are probed and never inferred from the version, which Valkey and proxies misstate.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use redis::{Cmd, FromRedisValue, Value};

use super::connection::Connection;
use super::{Replies, Target, get_error, is_redirect};
use crate::live::job::lock_mutex;

/// Commands to send in one write.
#[derive(Default)]
pub struct Batch {
    packed: Vec<u8>,
    scratch: Cmd,
    command_count: usize,
}

impl Batch {
    pub fn push_command(&mut self, arguments: &[&[u8]]) -> &mut Self {
        self.scratch.clear();
        arguments.iter().for_each(|argument| _ = self.scratch.arg(*argument));
        self.scratch.write_packed_command(&mut self.packed);
        self.command_count += 1;
        self
    }
}

pub struct Node {
    connection: Arc<Mutex<Connection>>,
    pub address: String,
    /// The reply to HELLO, which needs no permission. Empty behind a proxy that lacks the command.
    hello_fields: HashMap<String, Value>,
    /// Reads on this connection do not reset idle times (Redis 7.2 and later).
    pub has_no_touch: bool,
    pub has_memory_usage: bool,
    pub has_expiretime: bool,
}

impl Node {
    pub fn open_connection(target: &Target) -> Result<Self> {
        let address = target.format_address();
        let stream =
            target.open_stream().with_context(|| format!("cannot connect to {address}"))?;
        let mut node = Self {
            connection: Connection::start_keep_alive(stream, address.clone(), target.timeout)?,
            address,
            hello_fields: HashMap::new(),
            has_no_touch: false,
            has_memory_usage: false,
            has_expiretime: false,
        };
        target.authenticate_node(&mut node)?;
        if get_error(&node.send_command(&[b"PING"])?).is_some_and(|error| error.code() == "NOAUTH")
        {
            bail!(
                "{} needs a password: set REDIS_PASSWORD, or REDIS_SENTINEL_PASSWORD for a Sentinel",
                node.address
            );
        }
        if target.database != 0 {
            node.query_value::<()>(&[b"SELECT", target.database.to_string().as_bytes()])?;
        }
        node.hello_fields =
            redis::from_redis_value(node.send_command(&[b"HELLO", b"2"])?).unwrap_or_default();
        node.has_no_touch = node.send_command(&[b"CLIENT", b"NO-TOUCH", b"ON"])? == Value::Okay;
        node.has_memory_usage = node.allows_command(&[b"MEMORY", b"USAGE"])?;
        node.has_expiretime = node.allows_command(&[b"PEXPIRETIME"])?;
        Ok(node)
    }

    /// `field` is `server`, `version`, `mode` or `role`. The result is empty if it is not reported.
    pub fn get_hello_field(&self, field: &str) -> String {
        let value = self.hello_fields.get(field);
        value.and_then(|value| redis::from_redis_value_ref(value).ok()).unwrap_or_default()
    }

    /// Whether this user can run `command`, which must change nothing and take a key as its last
    /// argument.
    pub fn allows_command(&mut self, command: &[&[u8]]) -> Result<bool> {
        let reply = self.send_command(&[command, &[b"redislint:probe"]].concat())?;
        Ok(get_error(&reply).is_none_or(|error| {
            let is_key_denied = error.details().is_some_and(|text| text.contains("to access"));
            is_redirect(error) || is_key_denied
        }))
    }

    pub fn send_batch(&mut self, batch: &Batch) -> Result<Replies> {
        let mut connection = lock_mutex(&self.connection);
        if batch.command_count > 0 {
            connection.write_commands(&batch.packed, batch.command_count)?;
        }
        let replies = (0..batch.command_count).map(|_| connection.read_reply());
        Ok(Replies(replies.collect::<Result<Vec<_>>>()?.into_iter()))
    }

    /// Sends `batch` without waiting. Each reply must then be read with [`Self::read_reply`].
    pub(super) fn write_batch(&mut self, batch: &Batch) -> Result<()> {
        lock_mutex(&self.connection).write_commands(&batch.packed, batch.command_count)
    }

    pub(super) fn read_reply(&mut self) -> Result<Value> {
        lock_mutex(&self.connection).read_reply()
    }

    pub fn send_command(&mut self, arguments: &[&[u8]]) -> Result<Value> {
        Ok(self.send_batch(Batch::default().push_command(arguments))?.pop_reply())
    }

    /// Like `send_command`, but an error reply becomes an `Err` that holds the `ServerError`.
    pub fn query_value<T: FromRedisValue>(&mut self, arguments: &[&[u8]]) -> Result<T> {
        let command = arguments[0].escape_ascii();
        match self.send_command(arguments)? {
            Value::ServerError(error) => {
                Err(error).context(format!("{} refused {command}", self.address))
            }
            // The conversion error would quote the reply, which may hold user data.
            reply => redis::from_redis_value(reply)
                .ok()
                .with_context(|| format!("unexpected reply to {command}")),
        }
    }
}
