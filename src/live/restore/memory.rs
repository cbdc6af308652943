//! Bounds the memory that a write may need, and reads how much a server has free.
//!
//! `restore` sends a write only if its bound fits, so the server never reaches `maxmemory` and
//! never evicts a key on its account. Every estimate errs high.

use anyhow::{Result, bail};

use crate::live::backup::{Command, DumpedKey};
use crate::live::server::Node;

/// The growth of a hash table, for each entry, when it doubles.
const REHASH_BYTES_PER_ENTRY: u64 = 20;
/// An element's headers and table entries, in the largest encoding.
const ELEMENT_OVERHEAD_BYTES: u64 = 128;
/// The greatest ratio of memory to DUMP payload, through compression or through small elements.
const MAX_EXPANSION: u64 = 100;
/// Four times the size above which a purge saves a key in pieces.
const SMALL_KEY_LIMIT_BYTES: u64 = 2 << 20;
/// Left free for other clients and for our own buffers: 5% of `maxmemory`, and at least 1 MiB.
const RESERVE_DIVISOR: u64 = 20;
const MIN_RESERVE_BYTES: u64 = 1 << 20;

#[derive(Clone, Copy, PartialEq)]
pub enum MemoryPolicy {
    RequireKnownLimit,
    AcceptUnknownLimit,
}

/// Returns the bytes that may be written, or `None` if there is no limit.
pub fn read_free_bytes(node: &mut Node, policy: MemoryPolicy) -> Result<Option<u64>> {
    let info = node.read_info()?;
    let get_number = |name| info.as_ref()?.get_number(name);
    let (info, limit, used) = match (&info, get_number("maxmemory"), get_number("used_memory")) {
        (_, Some(0), _) => return Ok(None),
        (Some(info), Some(limit), Some(used)) => (info, limit, used),
        _ if policy == MemoryPolicy::AcceptUnknownLimit => return Ok(None),
        _ => bail!(
            "{} does not report its memory in INFO, so a restore could evict other keys; \
             if it has enough free memory, pass --accept-unknown-memory",
            node.address
        ),
    };
    let entry_count: u64 = (info.iter_numbered("db"))
        .flat_map(|(_, database)| [database.get_number("keys"), database.get_number("expires")])
        .flatten()
        .sum();
    let reserve =
        (limit / RESERVE_DIVISOR).max(MIN_RESERVE_BYTES) + entry_count * REHASH_BYTES_PER_ENTRY;
    Ok(Some(limit.saturating_sub(used + reserve)))
}

pub fn estimate_dump_bytes(dump: &DumpedKey) -> u64 {
    let request_bytes = (dump.key.len() + dump.payload.len()) as u64;
    let expanded_bytes = (request_bytes * MAX_EXPANSION).min(SMALL_KEY_LIMIT_BYTES);
    let measured_bytes = dump.memory_bytes.unwrap_or(8 * request_bytes).saturating_mul(2);
    (ELEMENT_OVERHEAD_BYTES + 2 * request_bytes).saturating_add(expanded_bytes.max(measured_bytes))
}

/// `element_count` is the number of elements that the key already has.
pub fn estimate_piece_bytes(commands: &[Command], element_count: u64) -> u64 {
    let arguments = commands.iter().flat_map(Command::get_arguments);
    let argument_bytes: u64 =
        arguments.map(|argument| 3 * argument.len() as u64 + ELEMENT_OVERHEAD_BYTES).sum();
    // A growing string is allocated up to 1 MiB ahead.
    argument_bytes + element_count * REHASH_BYTES_PER_ENTRY + (1 << 20)
}
