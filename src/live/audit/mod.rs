//! Measures the keys of some inventories' families, and the keys that none of them claims.
//!
//! An audit changes nothing on the server, including idle times.

mod report;
mod totals;
mod unclaimed;

use std::sync::Mutex;

use anyhow::Result;
pub use report::*;
use totals::Totals;
pub use unclaimed::UnclaimedGroup;

use super::job::{Job, lock_mutex};
use super::pattern::{FamilyIndex, KeyName, Member};
use super::server::{KeyMetadata, KeyType, Node, ProbeOptions, Topology};
use super::service::Service;
use crate::libraries::redis::DataType;

const BIG_STRING_BYTES: u64 = 10 * 1024;
const BIG_COLLECTION_LENGTH: u64 = 5000;

/// How many of the unclaimed keys are measured.
#[derive(Clone, Copy, PartialEq)]
pub enum Precision {
    Sampled,
    Exact,
}

struct ScannedKey<'a> {
    key: Vec<u8>,
    /// The index of each service whose families match the key, with those families.
    matches: Vec<(usize, Vec<&'a Member<'a>>)>,
}

enum SizeClass {
    Small,
    /// `length` is `None` if reading it would reset the idle time.
    Big {
        length: Option<u64>,
    },
}

pub fn run_audit<'a>(
    topology: &Topology,
    services: &'a [Service],
    precision: Precision,
    job: &Job,
) -> Result<Report<'a>> {
    let indexes: Vec<_> = services
        .iter()
        .map(|service| FamilyIndex::new(&service.inventory))
        .collect::<Result<_>>()?;
    let mut nodes = topology.connect_primaries()?;
    let totals = Mutex::new(Totals::new(topology, services));

    let select_key = |key: Vec<u8>| {
        let name = KeyName::from_key(&key);
        let matches = indexes.iter().map(|index| index.find_narrowest(&name.text)).enumerate();
        let matches: Vec<_> = matches.filter(|(_, members)| !members.is_empty()).collect();
        if matches.is_empty() {
            let is_sampled = lock_mutex(&totals).unclaimed.count_key(&key);
            if !is_sampled && precision == Precision::Sampled {
                return None;
            }
        }
        Some(ScannedKey { key, matches })
    };
    topology.scan_keys(&mut nodes, "*", job, select_key, |_, node, batch| {
        measure_batch(node, batch, &totals)
    })?;

    let totals = totals.into_inner().expect("no thread panicked");
    let has_refusals = totals.has_refusals;
    let mut report = totals.into_report();
    let cannot_find_big_keys =
        nodes.iter().any(|node| !node.has_no_touch && !node.has_memory_usage);
    if cannot_find_big_keys {
        report.families.iter_mut().for_each(|family| family.big_key_count = None);
    }
    let notes = [
        (
            nodes.iter().any(|node| !node.has_memory_usage),
            "Bytes are missing: the server refuses MEMORY USAGE.",
        ),
        (
            nodes.iter().any(|node| !node.has_no_touch && node.has_memory_usage),
            "Big keys are estimated from their memory: without CLIENT NO-TOUCH (Redis 7.2), counting elements would reset idle times.",
        ),
        (
            cannot_find_big_keys,
            "Big keys are missing: without CLIENT NO-TOUCH (Redis 7.2), counting elements would reset idle times.",
        ),
        (
            report.unclaimed.iter().any(|group| group.is_estimated),
            "Bytes marked ~ are estimated from a sample, which can miss a big key; --exact measures every key.",
        ),
        (
            has_refusals,
            "Some keys are counted without their size and TTL: their slot was moving, or this user may not read them.",
        ),
        (topology.is_resharding()?, "Slots were moving, so keys may be missed or counted twice."),
    ];
    report.notes = notes.into_iter().filter(|note| note.0).map(|note| note.1.into()).collect();
    let matches_family =
        |text: &[u8]| indexes.iter().any(|index| !index.find_narrowest(text).is_empty());
    report.other_databases =
        topology.find_other_databases("*", job, matches_family, &mut report.notes);
    Ok(report)
}

fn measure_batch(node: &mut Node, batch: &[ScannedKey], totals: &Mutex<Totals>) -> Result<()> {
    let (sampled, matched): (Vec<_>, Vec<_>) =
        batch.iter().partition(|scanned| scanned.matches.is_empty());
    let sampled_keys: Vec<_> = sampled.iter().map(|scanned| scanned.key.as_slice()).collect();
    let matched_keys = matched.iter().map(|scanned| scanned.key.as_slice());
    let options = ProbeOptions { reads_ttl: true, reads_idle_time: false };
    let (metadata, sampled_sizes) =
        node.probe_keys_and_sizes(matched_keys.clone(), options, &sampled_keys)?;

    let big_types: Vec<_> =
        metadata.iter().map(|metadata| get_type_if_possibly_big(node, metadata)).collect();
    let mut lengths = Vec::new().into_iter();
    if node.has_no_touch {
        let keys =
            matched_keys.zip(&big_types).filter_map(|(key, data_type)| Some((key, (*data_type)?)));
        lengths = node.read_lengths(&keys.collect::<Vec<_>>())?.into_iter();
    }

    let mut totals = lock_mutex(totals);
    sampled_keys
        .iter()
        .zip(sampled_sizes)
        .for_each(|(key, bytes)| totals.unclaimed.add_size(key, bytes));
    for ((scanned, metadata), big_type) in matched.iter().zip(&metadata).zip(big_types) {
        let mut size_class = SizeClass::Small;
        if let Some(data_type) = big_type {
            let length = lengths.next().flatten();
            let threshold = if data_type == DataType::String {
                BIG_STRING_BYTES
            } else {
                BIG_COLLECTION_LENGTH
            };
            if length.is_none_or(|length| length > threshold) {
                size_class = SizeClass::Big { length };
            }
        }
        totals.add_key(scanned, metadata, size_class);
    }
    Ok(())
}

/// Compares the key's memory with the least that a big key takes: in any encoding if its length
/// can be read afterwards, and otherwise in the encoding that a default server gives it.
fn get_type_if_possibly_big(node: &Node, metadata: &KeyMetadata) -> Option<DataType> {
    let KeyType::Core(data_type) = metadata.key_type else { return None };
    let min_bytes = match data_type {
        DataType::String => BIG_STRING_BYTES,
        DataType::List => 2 * BIG_COLLECTION_LENGTH,
        _ if node.has_no_touch => 2 * BIG_COLLECTION_LENGTH,
        DataType::Stream => 10 * BIG_COLLECTION_LENGTH,
        DataType::Set => 36 * BIG_COLLECTION_LENGTH,
        DataType::Hash => 44 * BIG_COLLECTION_LENGTH,
        DataType::Zset => 80 * BIG_COLLECTION_LENGTH,
    };
    metadata.bytes.map_or(node.has_no_touch, |bytes| bytes > min_bytes).then_some(data_type)
}
