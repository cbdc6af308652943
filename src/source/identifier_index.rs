//! The set of identifiers in each file, and an index from an identifier to the files that contain it.
//!
//! The input is a file's text, comments and literals included. [`super::Sources`] answers searches
//! with it. A search has no false negatives, and does not read every file.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::ops::Range;

use rustc_hash::{FxBuildHasher, FxHashSet};

/// Above this size, searching the text for each name would take quadratic time.
const MAX_FILTERED_BYTES: usize = 256 * 1024;
/// Each false positive costs a search of a file, and their number grows with files times names.
const BYTES_PER_SLOT: usize = 64;
const MIN_SLOT_COUNT: usize = 8;

pub enum IdentifierSet {
    /// A Bloom filter, whose positives are checked against the text.
    BloomFilter(Box<[u64]>),
    Hashes(FxHashSet<u64>),
}

impl IdentifierSet {
    fn from_hashes(text: &str) -> Self {
        let mut hashes = FxHashSet::default();
        visit_identifiers(text.as_bytes(), |identifier| {
            _ = hashes.insert(compute_full_hash(&text.as_bytes()[identifier]))
        });
        Self::Hashes(hashes)
    }

    pub(super) fn new(text: &str) -> Self {
        if text.len() > MAX_FILTERED_BYTES {
            return Self::from_hashes(text);
        }
        let slot_count = (text.len() / BYTES_PER_SLOT).max(MIN_SLOT_COUNT).next_power_of_two();
        let mut bits = vec![0; slot_count].into_boxed_slice();
        visit_identifiers(text.as_bytes(), |identifier| {
            let (slot, mask) =
                compute_bloom_index(compute_sampled_hash(text.as_bytes(), identifier), bits.len());
            bits[slot] |= mask;
        });
        Self::BloomFilter(bits)
    }

    /// `text` is the text that the set was built from; a set of hashes does not read it.
    pub fn contains_identifier(&self, text: &str, identifier: &str) -> bool {
        self.may_contain_identifier(identifier)
            && (matches!(self, Self::Hashes(_))
                || search_identifier(text, get_indexed_part(identifier)))
    }

    pub fn may_contain_identifier(&self, identifier: &str) -> bool {
        let identifier = get_indexed_part(identifier);
        match self {
            _ if identifier.is_empty() => false,
            Self::Hashes(hashes) => hashes.contains(&compute_full_hash(identifier.as_bytes())),
            Self::BloomFilter(bits) => {
                let (slot, mask) = compute_bloom_index(
                    compute_sampled_hash(identifier.as_bytes(), 0..identifier.len()),
                    bits.len(),
                );
                bits[slot] & mask == mask
            }
        }
    }
}

/// Returns the longest part of `identifier` between dollar signs, which the index takes for separators.
pub(super) fn get_indexed_part(identifier: &str) -> &str {
    if !identifier.as_bytes().contains(&b'$') {
        return identifier;
    }
    identifier.split('$').max_by_key(|part| part.len()).unwrap_or(identifier)
}

/// Finds the boundaries of identifiers, 64 bytes at a time, as a test of each byte would mispredict at each.
fn visit_identifiers(text: &[u8], mut visit: impl FnMut(Range<usize>)) {
    let (blocks, rest) = text.as_chunks::<64>();
    let mut last = [0; 64];
    last[..rest.len()].copy_from_slice(rest);
    // The start of an identifier that continues into the next block.
    let mut pending_start = None;
    for (base, block) in (0..).step_by(64).zip(blocks.iter().chain([&last])) {
        let inside = compute_identifier_mask(block);
        let mut edges = inside ^ (inside << 1 | u64::from(pending_start.is_some()));
        let mut next_edge = || {
            let edge = (edges != 0).then(|| base + edges.trailing_zeros() as usize);
            edges &= edges.wrapping_sub(1);
            edge
        };
        while let Some(start) = pending_start.take().or_else(&mut next_edge) {
            let Some(end) = next_edge() else {
                pending_start = Some(start);
                break;
            };
            visit(start..end);
        }
    }
}

/// One bit for each byte that is part of an identifier.
fn compute_identifier_mask(block: &[u8; 64]) -> u64 {
    let flags = block.map(|byte| u8::from(is_identifier_byte(byte)));
    // The product gathers the lowest bits of eight bytes in its highest byte.
    let gather =
        |flags: &[u8; 8]| u64::from_le_bytes(*flags).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rev().fold(0, |bits, flags| bits << 8 | gather(flags))
}

/// Reads an identifier's length and eight bytes at each end, in the same steps whatever its length.
fn compute_sampled_hash(text: &[u8], identifier: Range<usize>) -> u64 {
    let length = identifier.len().clamp(1, 8);
    let read_chunk = |offset: usize| match text[offset..].first_chunk() {
        Some(bytes) => u64::from_le_bytes(*bytes) << (64 - 8 * length),
        None => text[offset..]
            .iter()
            .take(length)
            .fold(0, |bits, &byte| bits >> 8 | u64::from(byte) << 56),
    };
    let (first, last) =
        (read_chunk(identifier.start), read_chunk(identifier.end.saturating_sub(length)));
    let product = u128::from(first ^ 0x243f_6a88_85a3_08d3)
        * u128::from(last ^ identifier.len() as u64 ^ 0x1319_8a2e_0370_7344);
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

fn compute_full_hash(identifier: &[u8]) -> u64 {
    FxBuildHasher.hash_one(identifier)
}

fn search_identifier(text: &str, identifier: &str) -> bool {
    let bytes = text.as_bytes();
    let is_edge = |offset: usize| bytes.get(offset).is_none_or(|&byte| !is_identifier_byte(byte));
    memchr::memmem::find_iter(bytes, identifier)
        .any(|offset| is_edge(offset.wrapping_sub(1)) && is_edge(offset + identifier.len()))
}

/// Returns the slot index and the bit mask of `hash` in a filter of `slot_count` slots.
fn compute_bloom_index(hash: u64, slot_count: usize) -> (usize, u64) {
    let mask = [58, 52, 46, 40].iter().fold(0, |mask, shift| mask | 1 << (hash >> shift & 63));
    ((hash >> 24) as usize & (slot_count - 1), mask)
}

/// Has no branch, so that it is done for many bytes at once.
pub fn is_identifier_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26)
        | (byte.wrapping_sub(b'0') < 10)
        | (byte == b'_')
        | (byte >= 128)
}

/// The filters of all files, laid out so that one lookup reads memory in order.
pub struct IdentifierIndex {
    /// For each size of filter: its files, and their bits slot by slot.
    groups: BTreeMap<usize, (Vec<usize>, Vec<u64>)>,
    large_files: Vec<usize>,
}

impl IdentifierIndex {
    pub fn new(files: &[&IdentifierSet]) -> Self {
        let (mut groups, mut large_files) = (BTreeMap::<_, (Vec<_>, Vec<_>)>::new(), Vec::new());
        for (file, identifiers) in files.iter().enumerate() {
            match identifiers {
                IdentifierSet::BloomFilter(bits) => {
                    groups.entry(bits.len()).or_default().0.push(file)
                }
                IdentifierSet::Hashes(_) => large_files.push(file),
            }
        }
        for (&slot_count, (members, table)) in &mut groups {
            table.resize(slot_count * members.len(), 0);
            for (column, &file) in members.iter().enumerate() {
                let IdentifierSet::BloomFilter(bits) = files[file] else { continue };
                table[column..]
                    .iter_mut()
                    .step_by(members.len())
                    .zip(bits)
                    .for_each(|(target, source)| *target = *source);
            }
        }
        Self { groups, large_files }
    }

    /// The files that may contain `identifier`, in order. `contains_identifier` tests those that have no filter.
    pub fn find_candidates(
        &self,
        identifier: &str,
        contains_identifier: impl Fn(usize) -> bool,
    ) -> Vec<usize> {
        let hash = compute_sampled_hash(identifier.as_bytes(), 0..identifier.len());
        let mut matches: Vec<_> =
            self.large_files.iter().copied().filter(|&file| contains_identifier(file)).collect();
        for (&slot_count, (members, table)) in &self.groups {
            let (slot, mask) = compute_bloom_index(hash, slot_count);
            let row = table[slot * members.len()..].iter().zip(members);
            matches.extend(row.filter(|(bits, _)| *bits & mask == mask).map(|(_, file)| file));
        }
        matches.sort_unstable();
        matches
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn set_contains_each_identifier_and_no_substring(text in "([azAZ09_é]{1,70}|[ .@`{/:\\[\n]{1,3}){0,12}") {
            let identifiers: Vec<_> = text.split(|character| !crate::source::is_identifier_character(character)).filter(|identifier| !identifier.is_empty()).collect();
            let mut matches = Vec::new();
            visit_identifiers(text.as_bytes(), |identifier| matches.push(&text[identifier]));
            prop_assert_eq!(&matches, &identifiers);
            let filter = IdentifierSet::new(&text);
            for &identifier in &identifiers {
                prop_assert!(filter.contains_identifier(&text, identifier));
                prop_assert_eq!(IdentifierIndex::new(&[&filter]).find_candidates(identifier, |_| false), [0]);
                let part = &identifier[identifier.ceil_char_boundary(1)..];
                prop_assert_eq!(filter.contains_identifier(&text, part), identifiers.contains(&part));
            }
        }
    }
}
