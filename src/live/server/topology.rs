//! Discovers the primaries behind a URL, and which of them serves each key.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use redis::Value;

use super::{Info, Node, Target, get_error};

const SLOT_COUNT: usize = 16384;

pub struct Topology {
    pub primaries: Vec<Target>,
    /// For each primary, the replicas that CLUSTER SLOTS lists.
    cluster_replicas: Vec<Vec<Target>>,
    /// For each slot, an index into `primaries`. Empty outside a cluster.
    slot_owners: Vec<usize>,
    pub database: i64,
    /// For example `cache:6379, database 0 (redis 7.2.4)`.
    pub description: String,
    pub is_replica: bool,
}

#[derive(Default)]
struct SlotMap {
    primaries: Vec<Target>,
    replicas: Vec<Vec<Target>>,
    owners: Vec<usize>,
}

impl Topology {
    pub fn discover_nodes(target: &Target, sentinel_service: Option<&str>) -> Result<Self> {
        let seed = match sentinel_service {
            Some(service) => query_sentinel(target, service)?,
            None => target.clone(),
        };
        let mut node = Node::open_connection(&seed)?;
        let is_cluster = match node.get_hello_field("mode").as_str() {
            "sentinel" => {
                bail!("{} is a Sentinel: name its primary with `--sentinel NAME`", node.address)
            }
            "" => get_error(&node.send_command(&[b"CLUSTER", b"SLOTS"])?).is_none(),
            mode => mode == "cluster",
        };
        let mut slot_map = SlotMap { primaries: vec![seed.clone()], ..SlotMap::default() };
        let mut description = node.address.clone();
        if is_cluster {
            slot_map = read_slot_map(&mut node, &seed)?;
            description += &format!(", a cluster of {} primaries", slot_map.primaries.len());
        }
        description += &format!(", database {}", seed.database);
        let [program, version, role] =
            ["server", "version", "role"].map(|field| node.get_hello_field(field));
        if !version.is_empty() {
            description += &format!(" ({program} {version})");
        }
        Ok(Self {
            primaries: slot_map.primaries,
            cluster_replicas: slot_map.replicas,
            slot_owners: slot_map.owners,
            database: seed.database,
            description,
            is_replica: !is_cluster && matches!(role.as_str(), "replica" | "slave"),
        })
    }

    pub fn connect_primaries(&self) -> Result<Vec<Node>> {
        self.primaries.iter().map(Node::open_connection).collect()
    }

    pub fn is_cluster(&self) -> bool {
        !self.slot_owners.is_empty()
    }

    pub fn get_primary_index(&self, key: &[u8]) -> usize {
        if self.is_cluster() { self.slot_owners[compute_slot(key)] } else { 0 }
    }

    /// The direct replicas of `server`, whose INFO is `info`. CLUSTER SLOTS is preferred, since it
    /// has the addresses that are meant for clients, but it omits replicas that are out of sync.
    pub fn list_replicas(&self, server: &Target, info: &Info) -> Vec<Target> {
        let connected = info.iter_numbered("slave").map(|(_, replica)| {
            let port = replica.get_text("port").and_then(|port| port.parse().ok());
            server.with_address(replica.get_text("ip").unwrap_or(""), port.unwrap_or(0))
        });
        let connected: Vec<_> = connected.collect();
        let index = find_target(&self.primaries, server);
        match index.and_then(|index| self.cluster_replicas.get(index)) {
            Some(announced) if announced.len() >= connected.len() => announced.clone(),
            _ => connected,
        }
    }

    /// Whether a slot is migrating, or has migrated since discovery. A scan can miss its keys.
    pub fn is_resharding(&self) -> Result<bool> {
        if !self.is_cluster() {
            return Ok(false);
        }
        // The connection to a node that finished early may have failed without affecting the run.
        let mut nodes = self.connect_primaries()?;
        for node in &mut nodes {
            let listing: String =
                redis::from_redis_value(node.send_command(&[b"CLUSTER", b"NODES"])?)
                    .unwrap_or_default();
            if listing.contains("->-") || listing.contains("-<-") {
                return Ok(true);
            }
        }
        // Primaries are numbered by their first slot, so equal maps have equal indexes.
        Ok(read_slot_map(&mut nodes[0], &self.primaries[0])?.owners != self.slot_owners)
    }
}

fn find_target(targets: &[Target], target: &Target) -> Option<usize> {
    targets.iter().position(|other| other.format_address() == target.format_address())
}

fn query_sentinel(target: &Target, service: &str) -> Result<Target> {
    let command = [b"SENTINEL", &b"get-master-addr-by-name"[..], service.as_bytes()];
    let address: Option<(String, u16)> =
        Node::open_connection(&target.to_sentinel())?.query_value(&command)?;
    let (host, port) =
        address.with_context(|| format!("the Sentinel knows no primary named {service:?}"))?;
    Ok(target.with_address(&host, port))
}

fn read_slot_map(node: &mut Node, seed: &Target) -> Result<SlotMap> {
    let parse_number = |value: &Value| redis::from_redis_value_ref::<u16>(value).ok();
    let parse_node = |value: &Value| {
        let [host, port, rest @ ..] = value.as_sequence()? else { return None };
        let host: Option<String> = redis::from_redis_value_ref(host).ok()?;
        let mut target = seed.with_address(&host.unwrap_or_default(), parse_number(port)?);
        let metadata = rest.get(1).map(redis::from_redis_value_ref::<HashMap<String, String>>);
        target.host_name = metadata.and_then(|metadata| metadata.ok()?.remove("hostname"));
        Some(target)
    };
    let parse_range = |range: &Vec<Value>| {
        let [first, last, primary, replicas @ ..] = range.as_slice() else { return None };
        let slots = usize::from(parse_number(first)?)..usize::from(parse_number(last)?) + 1;
        Some((slots, parse_node(primary)?, replicas.iter().filter_map(parse_node).collect()))
    };
    let reply: Vec<Vec<Value>> = node.query_value(&[b"CLUSTER", b"SLOTS"])?;
    let ranges: Option<Vec<_>> = reply.iter().map(parse_range).collect();
    let mut ranges = ranges.context("unexpected reply to CLUSTER SLOTS")?;
    ranges.sort_by_key(|range| range.0.start);

    let mut map = SlotMap::default();
    for (slots, primary, replicas) in ranges {
        if slots.start != map.owners.len() {
            break;
        }
        let index = find_target(&map.primaries, &primary).unwrap_or(map.primaries.len());
        map.owners.resize(slots.end, index);
        if index == map.primaries.len() {
            map.primaries.push(primary);
            map.replicas.push(replicas);
        }
    }
    ensure!(
        map.owners.len() == SLOT_COUNT,
        "slot {} of the cluster has no primary",
        map.owners.len()
    );
    Ok(map)
}

pub fn compute_slot(key: &[u8]) -> usize {
    let hash_tag = memchr::memchr(b'{', key)
        .and_then(|open| Some(&key[open + 1..][..memchr::memchr(b'}', &key[open + 1..])?]))
        .filter(|hash_tag| !hash_tag.is_empty());
    usize::from(crc16::State::<crc16::XMODEM>::calculate(hash_tag.unwrap_or(key))) % SLOT_COUNT
}

#[cfg(test)]
mod tests {
    use super::compute_slot;

    #[test]
    fn slot_uses_first_hash_tag_unless_empty() {
        assert_eq!(compute_slot(b"123456789"), 0x31C3);
        assert_eq!(compute_slot(b"x{a}y{b}"), compute_slot(b"a"));
        assert_eq!(compute_slot(b"{{a}}"), compute_slot(b"{a"));
        assert_ne!(compute_slot(b"{}{a}"), compute_slot(b"a"));
    }
}
