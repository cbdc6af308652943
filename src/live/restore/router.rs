//! Sends a write to the node that serves its key, even while the key's slot migrates, and only if
//! that node has the memory for it.

use anyhow::{Result, ensure};
use indicatif::BinaryBytes;
use redis::{RedisError, Value};

use super::memory::{MemoryPolicy, read_free_bytes};
use crate::live::server::{Batch, Node, Target, Topology, get_error};

const MAX_REDIRECTS: usize = 5;

pub struct Router<'a> {
    pub topology: &'a Topology,
    /// The topology's primaries, followed by the nodes that redirects named.
    pub nodes: Vec<Node>,
    /// For each node, whether it has a `maxmemory`. If not, its memory is not read again.
    has_memory_limit: Vec<bool>,
    memory_policy: MemoryPolicy,
}

impl<'a> Router<'a> {
    pub fn new(topology: &'a Topology, memory_policy: MemoryPolicy) -> Result<Self> {
        let mut router =
            Self { topology, nodes: Vec::new(), has_memory_limit: Vec::new(), memory_policy };
        topology.primaries.iter().try_for_each(|target| router.add_node(target))?;
        Ok(router)
    }

    fn add_node(&mut self, target: &Target) -> Result<()> {
        let mut node = Node::open_connection(target)?;
        self.has_memory_limit.push(read_free_bytes(&mut node, self.memory_policy)?.is_some());
        self.nodes.push(node);
        Ok(())
    }

    pub fn read_free_bytes(&mut self, node_index: usize) -> Result<u64> {
        if !self.has_memory_limit[node_index] {
            return Ok(u64::MAX);
        }
        Ok(read_free_bytes(&mut self.nodes[node_index], self.memory_policy)?.unwrap_or(u64::MAX))
    }

    pub fn ensure_free_bytes(&mut self, node_index: usize, required_bytes: u64) -> Result<()> {
        ensure!(
            self.read_free_bytes(node_index)? >= required_bytes,
            "{} is too close to its maxmemory to take {} more without evicting other keys; \
             raise maxmemory or free memory, then run the restore again",
            self.nodes[node_index].address,
            BinaryBytes(required_bytes),
        );
        Ok(())
    }

    /// Sends `command` again while `reply`, which is from `node_index`, is a redirect. Returns the
    /// last reply and the index of its node.
    pub fn follow_redirects(
        &mut self,
        mut node_index: usize,
        mut reply: Value,
        command: &[&[u8]],
        required_bytes: u64,
    ) -> Result<(Value, usize)> {
        for _ in 0..MAX_REDIRECTS {
            let Some(error) = get_error(&reply).cloned().map(RedisError::from) else { break };
            let Some((host, port)) =
                error.redirect_node().and_then(|(address, _)| address.rsplit_once(':'))
            else {
                break;
            };
            let target = self.topology.primaries[0].with_address(host, port.parse()?);
            let known_index =
                self.nodes.iter().position(|node| node.address == target.format_address());
            node_index = known_index.unwrap_or(self.nodes.len());
            if known_index.is_none() {
                self.add_node(&target)?;
            }
            self.ensure_free_bytes(node_index, required_bytes)?;
            // Only an ASK redirect proves that the slot's owner does not hold the key.
            let prelude: &[u8] = if error.code() == Some("ASK") { b"ASKING" } else { b"PING" };
            let mut replies = self.nodes[node_index]
                .send_batch(Batch::default().push_command(&[prelude]).push_command(command))?;
            replies.pop_reply();
            reply = replies.pop_reply();
        }
        Ok((reply, node_index))
    }
}
