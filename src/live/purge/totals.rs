//! Accumulates the outcome of each key, in memory that does not grow with the number of keys, and
//! converts the totals into the rows of the report.

use std::collections::{BTreeMap, BTreeSet};

use super::delete::Outcome;
use super::{FamilyRow, LeftRow, Reason, Report};
use crate::inventory::Inventory;
use crate::live::pattern::ShapeGroups;
use crate::live::statistics::KeyStatistics;

/// A family is an index into the inventory's `keys`, or `None` for keys in no family.
#[derive(Default)]
pub struct Totals {
    deleted: BTreeMap<Option<usize>, KeyStatistics>,
    left: BTreeMap<(Reason, Option<usize>), LeftKeys>,
    pub failure_count: u64,
}

enum LeftKeys {
    Ungrouped(KeyStatistics),
    /// For keys that the family's pattern does not describe.
    ByShape(ShapeGroups),
}

impl Totals {
    pub fn add_outcome(
        &mut self,
        key: &[u8],
        family: Option<usize>,
        bytes: Option<u64>,
        outcome: Outcome,
    ) {
        let reason = match outcome {
            Outcome::Deleted => return self.deleted.entry(family).or_default().add_key(key, bytes),
            Outcome::Missing => return,
            Outcome::Left(reason) => reason,
        };
        self.failure_count += u64::from(reason.is_failure());
        let left_keys = self.left.entry((reason, family)).or_insert_with_key(|entry| match entry {
            (Reason::ExtraSegments | Reason::IncompletePattern, _) | (_, None) => {
                LeftKeys::ByShape(ShapeGroups::default())
            }
            _ => LeftKeys::Ungrouped(KeyStatistics::default()),
        });
        match left_keys {
            LeftKeys::Ungrouped(statistics) => statistics.add_key(key, None),
            LeftKeys::ByShape(groups) => groups.add_key(key),
        }
    }

    /// Fills in the fields that describe keys and families.
    pub fn into_report(mut self, inventory: &Inventory) -> Report<'_> {
        let mut report = Report::default();
        self.deleted.values().for_each(|statistics| report.total.merge_statistics(statistics));
        report.orphans = self.deleted.remove(&None).unwrap_or_default();
        for (index, family) in inventory.keys.iter().enumerate() {
            report.families.push(FamilyRow {
                pattern: &family.layout.pattern,
                glob: &family.layout.glob,
                types: &family.layout.types,
                statistics: self.deleted.remove(&Some(index)).unwrap_or_default(),
            });
        }
        for ((reason, family), left_keys) in self.left {
            let mut add_row = |shape, statistics: KeyStatistics| {
                report.left.push(LeftRow {
                    reason: reason.get_name(),
                    message: reason.format_message(),
                    pattern: family.map(|index| inventory.keys[index].layout.pattern.as_str()),
                    shape,
                    key_count: statistics.key_count,
                    samples: statistics.list_samples(),
                });
            };
            match left_keys {
                LeftKeys::Ungrouped(statistics) => add_row(None, statistics),
                LeftKeys::ByShape(groups) => {
                    groups
                        .into_groups()
                        .into_iter()
                        .for_each(|(shape, keys)| add_row(Some(shape), keys));
                }
            }
        }
        let settings: BTreeSet<_> =
            inventory.keys.iter().flat_map(|family| &family.settings).collect();
        report.settings = settings.into_iter().collect();
        report
    }
}
