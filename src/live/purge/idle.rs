//! The idle guard: decides whether a key has been unused for `--min-idle`, on its primary and on
//! every replica.
//!
//! A short idle time always proves use. A long one proves disuse only if the server could have
//! seen every read; otherwise the key is left as `idle-unknown`. The state of each server is read
//! once, and the idle times on a replica cost one round trip for each batch.

use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Result, bail};

use super::report::{IdleDoubt, Reason};
use crate::facts::Access;
use crate::inventory::{FamilyEntry, Inventory};
use crate::libraries::redis::DataType;
use crate::live::job::lock_mutex;
use crate::live::server::{
    Batch, Info, KeyMetadata, KeyType, Node, Target, Topology, queue_idle_query, read_idle_time,
};

/// The commands that read a key without resetting its idle time.
const NO_TOUCH_COMMANDS: [&str; 8] =
    ["EXISTS", "TTL", "PTTL", "EXPIRETIME", "PEXPIRETIME", "TYPE", "OBJECT", "MEMORY USAGE"];
/// Idle time and uptime are both rounded to seconds, from clocks that are cached.
const CLOCK_TOLERANCE_SECONDS: u64 = 3;

#[derive(Clone, Copy)]
pub struct IdlePolicy {
    /// Zero disables the guard.
    pub min_idle_seconds: u64,
    /// Keys that are not known to be in use pass.
    pub accepts_unknown: bool,
}

pub(super) struct IdleGuard {
    policy: IdlePolicy,
    /// For each family, whether all its reads leave idle times unchanged.
    has_untracked_reads: Vec<bool>,
    /// In the order of the topology's primaries. Empty if the guard is disabled.
    shards: Vec<Shard>,
}

struct Shard {
    primary_uptime: Uptime,
    replicas: Vec<(Mutex<Node>, Uptime)>,
    /// Applies to every key of the shard.
    doubt: Option<IdleDoubt>,
    may_have_blocked_consumer: bool,
}

#[derive(Clone, Copy)]
struct Uptime {
    seconds: u64,
    read_time: Instant,
}

impl IdlePolicy {
    pub(super) fn is_enabled(self) -> bool {
        self.min_idle_seconds > 0
    }

    /// Checks an idle time, in which `None` is that of a shared integer.
    pub(super) fn check_idle_time(self, seconds: Option<u64>, max_seconds: u64) -> Option<Reason> {
        match seconds {
            Some(seconds) if seconds < self.min_idle_seconds => Some(Reason::InUse),
            Some(seconds) if seconds <= max_seconds => None,
            Some(_) => self.check_unknown_idle_time(IdleDoubt::ExceedsUptime),
            None => self.check_unknown_idle_time(IdleDoubt::SharedInteger),
        }
    }

    fn check_unknown_idle_time(self, doubt: IdleDoubt) -> Option<Reason> {
        (!self.accepts_unknown).then_some(Reason::IdleUnknown(doubt))
    }
}

impl Uptime {
    fn from_info(info: Option<&Info>) -> Self {
        let seconds = info.and_then(|info| info.get_number("uptime_in_seconds"));
        Self { seconds: seconds.unwrap_or(0), read_time: Instant::now() }
    }

    fn get_max_idle_seconds(self) -> u64 {
        self.seconds + self.read_time.elapsed().as_secs() + CLOCK_TOLERANCE_SECONDS
    }
}

impl IdleGuard {
    /// Fails if a primary keeps no idle times at all. Explains each failure of a replica in `notes`.
    pub fn new(
        policy: IdlePolicy,
        inventory: &Inventory,
        topology: &Topology,
        nodes: &mut [Node],
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let mut shards = Vec::new();
        if policy.is_enabled() {
            for (target, node) in topology.primaries.iter().zip(nodes) {
                shards.push(Shard::inspect_servers(policy, topology, target, node, notes)?);
            }
        }
        let has_untracked_reads = inventory.keys.iter().map(has_only_untracked_reads).collect();
        Ok(Self { policy, has_untracked_reads, shards })
    }

    /// An idle time above this was not measured by the primary.
    pub fn get_max_idle_seconds(&self, shard_index: usize) -> u64 {
        self.shards[shard_index].primary_uptime.get_max_idle_seconds()
    }

    /// Whether the primary's idle times alone decide for keys of `families`.
    pub fn is_primary_sufficient(
        &self,
        shard_index: usize,
        mut families: impl Iterator<Item = usize>,
    ) -> bool {
        let shard = &self.shards[shard_index];
        shard.replicas.is_empty()
            && shard.doubt.is_none()
            && !shard.may_have_blocked_consumer
            && !families.any(|family| self.has_untracked_reads[family])
    }

    /// For each key, the reason to leave it that follows from the servers' state and idle times.
    pub fn check_keys(
        &self,
        shard_index: usize,
        keys: &[&[u8]],
        metadata: &[KeyMetadata],
    ) -> Result<Vec<Option<Reason>>> {
        let (shard, policy) = (&self.shards[shard_index], self.policy);
        let max_seconds = shard.primary_uptime.get_max_idle_seconds();
        let check_on_primary = |metadata: &KeyMetadata| {
            let doubt = match &metadata.key_type {
                KeyType::Missing => return None,
                KeyType::Refused(error) => return Some(Reason::from_error(error)),
                KeyType::Core(DataType::Stream) if shard.may_have_blocked_consumer => {
                    shard.doubt.or(Some(IdleDoubt::BlockedConsumer))
                }
                _ => shard.doubt,
            };
            let reason = policy.check_idle_time(metadata.idle_seconds, max_seconds);
            select_reason(doubt.and_then(|doubt| policy.check_unknown_idle_time(doubt)), reason)
        };
        let mut reasons: Vec<_> = metadata.iter().map(check_on_primary).collect();

        let mut batch = Batch::default();
        if !shard.replicas.is_empty() {
            keys.iter().for_each(|key| queue_idle_query(&mut batch, key));
        }
        for (replica, uptime) in &shard.replicas {
            let mut replies = lock_mutex(replica).send_batch(&batch)?;
            let max_seconds = uptime.get_max_idle_seconds();
            for (reason, metadata) in reasons.iter_mut().zip(metadata) {
                let replica_reason = match read_idle_time(&mut replies) {
                    Ok(seconds @ Some(_)) => policy.check_idle_time(seconds, max_seconds),
                    Ok(None) if metadata.key_type == KeyType::Missing => None,
                    _ => policy.check_unknown_idle_time(IdleDoubt::Replica),
                };
                *reason = select_reason(reason.take(), replica_reason);
            }
        }
        Ok(reasons)
    }

    pub fn check_families(&self, mut families: impl Iterator<Item = usize>) -> Option<Reason> {
        if self.policy.is_enabled() && families.any(|family| self.has_untracked_reads[family]) {
            return self.policy.check_unknown_idle_time(IdleDoubt::UntrackedReads);
        }
        None
    }
}

impl Shard {
    fn inspect_servers(
        policy: IdlePolicy,
        topology: &Topology,
        primary: &Target,
        node: &mut Node,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let info = node.read_info()?;
        ensure_idle_times(node, info.as_ref())?;
        let mut shard = Self {
            primary_uptime: Uptime::from_info(info.as_ref()),
            replicas: Vec::new(),
            doubt: None,
            may_have_blocked_consumer: false,
        };
        let Some(info) = info.filter(|info| info.get_number("uptime_in_seconds").is_some()) else {
            shard.doubt = Some(IdleDoubt::NoServerInfo);
            return Ok(shard);
        };
        shard.inspect_server(policy, node, &info)?;
        if info.get_text("second_repl_offset") != Some("-1") {
            // A promotion disconnects all replicas, so it precedes the oldest replica connection.
            let ages = node.list_clients("replica", |client| client.get_number("age"))?;
            if ages.into_iter().flatten().max().unwrap_or(0) < policy.min_idle_seconds {
                shard.doubt.get_or_insert(IdleDoubt::Promotion);
            }
        }

        let mut pending = topology.list_replicas(primary, &info);
        let mut visited = vec![primary.format_address()];
        while let Some(target) = pending.pop() {
            if visited.contains(&target.format_address()) {
                continue;
            }
            visited.push(target.format_address());
            match shard.add_replica(policy, topology, &target) {
                Ok(info) => pending.extend(topology.list_replicas(&target, &info)),
                Err(error) => {
                    shard.doubt.get_or_insert(IdleDoubt::Replica);
                    notes.push(format!("A replica's idle times cannot be read: {error:#}."));
                }
            }
        }
        tracing::debug!(primary = node.address, doubt = ?shard.doubt, replica_count = shard.replicas.len());
        Ok(shard)
    }

    fn add_replica(
        &mut self,
        policy: IdlePolicy,
        topology: &Topology,
        target: &Target,
    ) -> Result<Info> {
        let mut node = Node::open_connection(target)?;
        if topology.is_cluster() {
            node.query_value::<()>(&[b"READONLY"])?;
        }
        let Some(info) = node.read_info()? else { bail!("{} refuses INFO", node.address) };
        if info.get_text("role") == Some("master") {
            bail!("{} is announced as a replica, but is a primary", node.address);
        }
        if let Some(cause) = describe_untracked_policy(&info) {
            bail!("on {}, {cause}", node.address);
        }
        self.inspect_server(policy, &mut node, &info)?;
        self.replicas.push((node.into(), Uptime::from_info(Some(&info))));
        Ok(info)
    }

    /// Records the reads that a primary or a replica may have served without a trace.
    fn inspect_server(&mut self, policy: IdlePolicy, node: &mut Node, info: &Info) -> Result<()> {
        if Uptime::from_info(Some(info)).seconds < policy.min_idle_seconds {
            self.doubt.get_or_insert(IdleDoubt::Restart);
        }
        // The server does not update idle times while a child process writes a snapshot.
        let snapshot_durations = ["rdb_current_bgsave_time_sec", "aof_current_rewrite_time_sec"];
        if snapshot_durations
            .iter()
            .any(|name| info.get_number(name) >= Some(policy.min_idle_seconds / 2))
        {
            self.doubt.get_or_insert(IdleDoubt::Snapshot);
        }
        if info.get_number("tracking_clients").is_some_and(|client_count| client_count > 0) {
            self.doubt.get_or_insert(IdleDoubt::ClientCache);
        }
        // A consumer that blocks later resets the stream's idle time when it does so.
        if info.get_number("blocked_clients") != Some(0) {
            let consumers = node.list_clients("normal", |client| {
                let is_blocked = client.get_text("flags")?.contains('b');
                (is_blocked && client.get_text("cmd")?.starts_with("xread")).then_some(())
            })?;
            self.may_have_blocked_consumer |=
                consumers.is_none_or(|consumers| !consumers.is_empty());
        }
        Ok(())
    }
}

/// Prefers proof of use to a doubt, and otherwise `first`.
pub(super) fn select_reason(first: Option<Reason>, second: Option<Reason>) -> Option<Reason> {
    if second == Some(Reason::InUse) { second } else { first.or(second) }
}

fn has_only_untracked_reads(family: &FamilyEntry) -> bool {
    let mut reads = family.uses.iter().filter(|entry| entry.access == Access::Read).peekable();
    reads.peek().is_some() && reads.all(|entry| NO_TOUCH_COMMANDS.contains(&entry.command.as_str()))
}

fn describe_untracked_policy(info: &Info) -> Option<&'static str> {
    match info.get_text("maxmemory_policy")? {
        policy if policy.ends_with("lfu") => {
            Some("maxmemory-policy is LFU, which keeps no idle times")
        }
        policy if policy.ends_with("lrm") => {
            Some("maxmemory-policy is LRM, whose idle times ignore reads")
        }
        _ => None,
    }
}

fn ensure_idle_times(node: &mut Node, info: Option<&Info>) -> Result<()> {
    let cause = match info.and_then(describe_untracked_policy) {
        Some(cause) => cause,
        None if node.allows_command(&[b"OBJECT", b"IDLETIME"])? => return Ok(()),
        None => "it refuses OBJECT IDLETIME",
    };
    bail!(
        "{} does not report idle times: {cause}; once you know that nothing uses the keys, pass `--min-idle 0`",
        node.address
    )
}
