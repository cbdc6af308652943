//! Counts keys and their bytes in constant memory, and keeps a few names as samples for reports.
//!
//! The result does not depend on the order in which keys are added, so two runs print the same.

use std::fmt::Write;

use serde::{Serialize, Serializer};

use crate::report::escape::is_unprintable;

const SAMPLE_COUNT: usize = 3;

#[derive(Clone, Debug, Default, Serialize)]
pub struct KeyStatistics {
    #[serde(rename = "keys")]
    pub key_count: u64,
    #[serde(flatten)]
    size: TotalSize,
    samples: Samples,
}

#[derive(Clone, Copy, Debug, Default)]
struct TotalSize {
    known_bytes: u64,
    has_unknown: bool,
}

#[derive(Clone, Debug, Default)]
struct Samples {
    /// The smallest key of each format, for the formats with the smallest keys. Sorted by key.
    by_format: Vec<(Vec<u8>, u64)>,
    /// The smallest keys, which are shown if there are too few formats.
    smallest: Vec<Vec<u8>>,
}

impl KeyStatistics {
    pub fn add_key(&mut self, key: &[u8], bytes: Option<u64>) {
        self.key_count += 1;
        self.add_bytes(bytes);
        self.samples.add_key(key);
    }

    pub fn add_bytes(&mut self, bytes: Option<u64>) {
        self.size.known_bytes += bytes.unwrap_or(0);
        self.size.has_unknown |= bytes.is_none();
    }

    pub fn merge_statistics(&mut self, other: &Self) {
        self.key_count += other.key_count;
        self.size.known_bytes += other.size.known_bytes;
        self.size.has_unknown |= other.size.has_unknown;
        other.samples.iter_candidates().for_each(|key| self.samples.add_key(key));
    }

    /// `None` if there are keys and the server reported the size of none.
    pub fn get_bytes(&self) -> Option<u64> {
        self.size.get_bytes()
    }

    /// Escaped key names. Those that differ in format come first.
    pub fn list_samples(&self) -> Vec<String> {
        self.samples.list_names()
    }

    pub fn serialize_without_bytes<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        serde_json::json!({ "keys": self.key_count, "samples": self.samples }).serialize(output)
    }
}

impl TotalSize {
    fn get_bytes(self) -> Option<u64> {
        (self.known_bytes > 0 || !self.has_unknown).then_some(self.known_bytes)
    }
}

impl Serialize for TotalSize {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map([("bytes", self.get_bytes())])
    }
}

impl Samples {
    fn add_key(&mut self, key: &[u8]) {
        if self.smallest.get(SAMPLE_COUNT - 1).is_none_or(|last| key < last.as_slice())
            && let Err(index) = self.smallest.binary_search_by(|sample| sample.as_slice().cmp(key))
        {
            self.smallest.insert(index, key.to_vec());
            self.smallest.truncate(SAMPLE_COUNT);
        }
        let format = hash_key_format(key);
        let replaced = self.by_format.iter().position(|sample| sample.1 == format);
        let replaced = replaced.unwrap_or(SAMPLE_COUNT - 1);
        match self.by_format.get_mut(replaced) {
            Some(sample) if sample.0.as_slice() <= key => return,
            Some(sample) => *sample = (key.to_vec(), format),
            None => self.by_format.push((key.to_vec(), format)),
        }
        self.by_format.sort();
    }

    fn iter_candidates(&self) -> impl Iterator<Item = &Vec<u8>> {
        self.by_format.iter().map(|sample| &sample.0).chain(&self.smallest)
    }

    fn list_names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for name in self.iter_candidates().map(|key| escape_key(key)) {
            if names.len() < SAMPLE_COUNT && !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }
}

impl Serialize for Samples {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        self.list_names().serialize(output)
    }
}

/// Equal for keys that have the same number of segments, and the same character classes in each.
fn hash_key_format(key: &[u8]) -> u64 {
    key.iter().fold(1, |hash: u64, byte| match byte {
        b':' => hash.wrapping_mul(31) << 3,
        b'0'..=b'9' => hash | 1,
        b'a'..=b'z' | b'A'..=b'Z' => hash | 2,
        _ => hash | 4,
    })
}

/// Writes `\\` for a backslash, and `\xNN` for each byte that is not printable UTF-8.
pub fn escape_key(key: &[u8]) -> String {
    let mut text = String::new();
    let write_hex = |text: &mut String, bytes: &[u8]| {
        bytes.iter().for_each(|byte| _ = write!(text, r"\x{byte:02x}"));
    };
    for chunk in key.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\\' => text.push_str(r"\\"),
                _ if !is_unprintable(character) => text.push(character),
                _ => write_hex(&mut text, character.encode_utf8(&mut [0; 4]).as_bytes()),
            }
        }
        write_hex(&mut text, chunk.invalid());
    }
    text
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn list_samples<'a>(keys: impl Iterator<Item = &'a String>) -> Vec<String> {
        let mut statistics = KeyStatistics::default();
        keys.for_each(|key| statistics.add_key(key.as_bytes(), None));
        statistics.list_samples()
    }

    #[test]
    fn samples_differ_in_format() {
        let mut keys: Vec<_> = (1..500).map(|id| format!("user:{id}")).collect();
        keys.extend(["user:admin", "user:8:mfa"].map(String::from));
        assert_eq!(list_samples(keys.iter()), ["user:1", "user:8:mfa", "user:admin"]);
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(128))]
        #[test]
        fn samples_do_not_depend_on_order(keys in prop::collection::vec("[a1:]{1,4}", 0..20)) {
            prop_assert_eq!(list_samples(keys.iter()), list_samples(keys.iter().rev()));
        }
    }
}
