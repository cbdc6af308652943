//! Groups the keys that no inventory claims by prefix, in bounded memory, and estimates their sizes.

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::live::pattern::KeyName;
use crate::live::statistics::{KeyStatistics, escape_key};

/// Beyond this many first segments, new ones share one group.
const MAX_PREFIXES: usize = 2000;
/// A first segment with more second segments than this is followed by ids, not by names.
const MAX_CHILDREN: usize = 24;
const MAX_SEGMENT_LENGTH: usize = 64;
/// Every key of a group is measured up to this many, and then one in `SAMPLING_INTERVAL`.
const UNSAMPLED_KEY_COUNT: u64 = 1000;
const SAMPLING_INTERVAL: u64 = 32;
/// A larger key counts once, and is excluded from the average for the keys that were not measured.
const OUTLIER_BYTES: u64 = 1 << 20;

#[derive(Debug, Serialize)]
pub struct UnclaimedGroup {
    /// Empty for keys with no prefix, and for prefixes past the limit.
    pub prefix: String,
    #[serde(flatten)]
    pub statistics: KeyStatistics,
    /// The bytes are scaled up from a sample.
    #[serde(rename = "estimated")]
    pub is_estimated: bool,
}

#[derive(Default)]
pub struct Unclaimed(FxHashMap<Vec<u8>, Prefix>);

#[derive(Default)]
struct Prefix {
    own: Group,
    children: FxHashMap<Vec<u8>, Group>,
    is_collapsed: bool,
}

#[derive(Default)]
struct Group {
    statistics: KeyStatistics,
    measured_count: u64,
    typical_count: u64,
    typical_bytes: u64,
}

impl Unclaimed {
    /// Returns whether the key is in the sample, and so must be measured.
    pub fn count_key(&mut self, key: &[u8]) -> bool {
        let statistics = &mut self.get_group(key).statistics;
        statistics.add_key(key, Some(0));
        statistics.key_count <= UNSAMPLED_KEY_COUNT
            || statistics.key_count.is_multiple_of(SAMPLING_INTERVAL)
    }

    pub fn add_size(&mut self, key: &[u8], bytes: Option<u64>) {
        let group = self.get_group(key);
        group.statistics.add_bytes(bytes);
        group.measured_count += u64::from(bytes.is_some());
        if let Some(bytes @ ..OUTLIER_BYTES) = bytes {
            group.typical_count += 1;
            group.typical_bytes += bytes;
        }
    }

    fn get_group(&mut self, key: &[u8]) -> &mut Group {
        let text = KeyName::from_key(key).text;
        let mut first = find_segment(&text, b":")
            .or_else(|| find_segment(&text, b"_./|#-"))
            .unwrap_or_default();
        if !self.0.contains_key(first) {
            if self.0.len() >= MAX_PREFIXES {
                first = b"";
            }
            self.0.entry(first.into()).or_default();
        }
        let prefix = self.0.get_mut(first).expect("the entry exists");
        if first.is_empty() || prefix.is_collapsed {
            return &mut prefix.own;
        }
        let Some(second) = find_segment(&text[first.len()..], b":") else { return &mut prefix.own };
        if !prefix.children.contains_key(second) {
            if prefix.children.len() == MAX_CHILDREN {
                prefix.is_collapsed = true;
                std::mem::take(&mut prefix.children)
                    .values()
                    .for_each(|child| prefix.own.merge_group(child));
                return &mut prefix.own;
            }
            prefix.children.insert(second.into(), Group::default());
        }
        prefix.children.get_mut(second).expect("the entry exists")
    }

    pub fn into_groups(self) -> Vec<UnclaimedGroup> {
        let mut groups = Vec::new();
        for (first, prefix) in self.0 {
            for (second, mut group) in prefix.children.into_iter().chain([(Vec::new(), prefix.own)])
            {
                let unmeasured_count =
                    group.statistics.key_count.saturating_sub(group.measured_count);
                let estimated_bytes = (u128::from(group.typical_bytes)
                    * u128::from(unmeasured_count))
                .checked_div(group.typical_count.into());
                group.statistics.add_bytes(Some(estimated_bytes.unwrap_or(0) as u64));
                if group.statistics.key_count > 0 {
                    let prefix = escape_key(&[first.as_slice(), &second].concat());
                    groups.push(UnclaimedGroup {
                        prefix,
                        statistics: group.statistics,
                        is_estimated: unmeasured_count > 0 && group.measured_count > 0,
                    });
                }
            }
        }
        groups.sort_by(|left, right| left.prefix.cmp(&right.prefix));
        groups
    }
}

impl Group {
    fn merge_group(&mut self, other: &Self) {
        self.statistics.merge_statistics(&other.statistics);
        self.measured_count += other.measured_count;
        self.typical_count += other.typical_count;
        self.typical_bytes += other.typical_bytes;
    }
}

/// The text up to and including the first run of separators, unless it has the format of an id.
fn find_segment<'a>(text: &'a [u8], separators: &[u8]) -> Option<&'a [u8]> {
    let start = text.iter().take_while(|byte| separators.contains(byte)).count();
    let length =
        text[start..].iter().take(MAX_SEGMENT_LENGTH).position(|byte| separators.contains(byte))?;
    let word = &text[start..start + length];
    let digit_count = word.iter().filter(|byte| byte.is_ascii_digit()).count();
    let is_id = (digit_count == length && start == 0)
        || (length >= 8 && word.iter().all(|byte| byte.is_ascii_hexdigit() || *byte == b'-'));
    let separator_count =
        text[start + length..].iter().take(2).take_while(|byte| separators.contains(byte)).count();
    (!is_id).then(|| &text[..start + length + separator_count])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_groups(keys: impl Iterator<Item = String>) -> Vec<(String, u64, Option<u64>, bool)> {
        let mut unclaimed = Unclaimed::default();
        for key in keys {
            if unclaimed.count_key(key.as_bytes()) {
                unclaimed.add_size(key.as_bytes(), Some(10));
            }
        }
        let to_row = |group: UnclaimedGroup| {
            (
                group.prefix,
                group.statistics.key_count,
                group.statistics.get_bytes(),
                group.is_estimated,
            )
        };
        unclaimed.into_groups().into_iter().map(to_row).collect()
    }

    #[test]
    fn groups_by_names_and_not_by_ids() {
        let keys = [
            "a:cart:1",
            "a:cart:2",
            "a:7:x",
            "cache::k",
            ":1:page",
            "job_1",
            "plain",
            "deadbeef-12:x",
        ];
        let names = (0..5000).map(|id| format!("user:name{id}:age"));
        let expected = [
            ("", 2),
            (":1:", 1),
            ("a:", 1),
            ("a:cart:", 2),
            ("cache::", 1),
            ("job_", 1),
            ("user:", 5000),
        ];
        assert_eq!(
            list_groups(keys.map(String::from).into_iter().chain(names)),
            expected.map(|(prefix, keys)| (
                prefix.into(),
                keys,
                Some(keys * 10),
                keys > UNSAMPLED_KEY_COUNT
            ))
        );
    }

    #[test]
    fn prefixes_beyond_limit_share_one_group() {
        let groups = list_groups((0..5000).map(|id| format!("tenant{id}:x")));
        assert_eq!(groups.len(), MAX_PREFIXES + 1);
        assert_eq!(groups.iter().map(|group| group.1).sum::<u64>(), 5000);
    }
}
