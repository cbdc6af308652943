//! Builds a big key under a temporary name and then renames it, so that it appears atomically.

use anyhow::Result;
use redis::Value;

use super::Outcome;
use super::memory::estimate_piece_bytes;
use super::router::Router;
use crate::live::backup::Command;
use crate::live::server::{Batch, compute_slot, get_integer};

/// The temporary key's TTL. Each piece renews it, so the key outlives a killed restore only briefly.
const TEMPORARY_TTL_SECONDS: &[u8] = b"3600";

pub struct Assembly {
    node_index: usize,
    temporary_key: Vec<u8>,
    has_ttl: bool,
    pub piece_count: u64,
    element_count: u64,
    /// The bytes of all arguments so far.
    content_bytes: u64,
}

impl Assembly {
    /// The temporary name starts with `key`, which ACL key patterns allow, and has the same slot.
    pub fn new(key: &[u8], node_index: usize) -> Self {
        let slot = compute_slot(key);
        let nonce = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), key);
        let mut names = (0u64..).map(|attempt| {
            [key, format!(":redislint-restore:{nonce:x}:{attempt}").as_bytes()].concat()
        });
        let temporary_key =
            names.find(|name| compute_slot(name) == slot).expect("the range is unbounded");
        Self {
            node_index,
            temporary_key,
            has_ttl: false,
            piece_count: 0,
            element_count: 0,
            content_bytes: 0,
        }
    }

    /// Returns an outcome if the key cannot be built.
    pub fn replay_commands(
        &mut self,
        router: &mut Router,
        commands: &[Command],
    ) -> Result<Option<Outcome>> {
        // The allocator rounds a reallocated string up by as much as a quarter.
        let required_bytes =
            estimate_piece_bytes(commands, self.element_count) + self.content_bytes / 4;
        router.ensure_free_bytes(self.node_index, required_bytes)?;
        self.piece_count += 1;
        let (mut batch, key) = (Batch::default(), self.temporary_key.as_slice());
        for command in commands {
            batch.push_command(&command.to_request(key));
            let arguments = command.get_arguments();
            self.element_count += arguments.len() as u64;
            self.content_bytes +=
                arguments.iter().map(|argument| argument.len() as u64).sum::<u64>();
        }
        batch.push_command(&[b"PTTL", key]).push_command(&[b"EXPIRE", key, TEMPORARY_TTL_SECONDS]);
        let mut replies = router.nodes[self.node_index].send_batch(&batch)?;
        if let Some(error) = replies.find_error() {
            return Ok(Some(Outcome::Failed(error.to_string())));
        }
        commands.iter().for_each(|_| _ = replies.pop_reply());
        // If the key had been evicted, this piece would have created a new one with no TTL.
        if get_integer(&replies.pop_reply()) < Some(0) && self.has_ttl {
            return Ok(Some(Outcome::Failed(
                "the server evicted it while it was being rebuilt".into(),
            )));
        }
        self.has_ttl |= replies.pop_reply() == Value::Int(1);
        Ok(None)
    }

    pub fn rename_key(
        &self,
        router: &mut Router,
        key: &[u8],
        expiry: Option<i64>,
    ) -> Result<Outcome> {
        if !self.has_ttl {
            return Ok(Outcome::Expired);
        }
        let node = &mut router.nodes[self.node_index];
        let reply = match expiry {
            Some(time) => node.send_command(&[
                b"PEXPIREAT",
                &self.temporary_key,
                time.to_string().as_bytes(),
            ])?,
            None => node.send_command(&[b"PERSIST", &self.temporary_key])?,
        };
        // If the temporary TTL remained, the restored key would expire an hour later.
        if let Value::ServerError(error) = reply {
            return Ok(Outcome::Failed(error.to_string()));
        }
        Ok(match node.send_command(&[b"RENAMENX", &self.temporary_key, key])? {
            Value::Int(0) => Outcome::Exists,
            Value::ServerError(error) => Outcome::Failed(error.to_string()),
            _ => Outcome::Restored,
        })
    }

    pub fn delete_temporary_key(&self, router: &mut Router) -> Result<()> {
        router.nodes[self.node_index].send_command(&[b"UNLINK", &self.temporary_key]).map(drop)
    }
}
