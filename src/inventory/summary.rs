//! The labels, counts and groupings that the table, Markdown and CSV formats share.

use std::collections::{BTreeMap, BTreeSet};

use super::{FamilyEntry, Inventory, Layout, SettingEntry, UnresolvedEntry, UseEntry};
use crate::facts::{Access, Encoding, TtlVerdict};
use crate::libraries::redis::DataType;
use crate::report::format_count;

impl Layout {
    pub(super) fn format_types(&self) -> String {
        let format_type = |data_type: &DataType| format!("{data_type:?}").to_lowercase();
        self.types.iter().map(format_type).collect::<Vec<_>>().join(", ")
    }
}

impl SettingEntry {
    pub(super) fn format_assignment(&self) -> String {
        match &self.value {
            Some(value) => format!("{}={value}", self.name),
            None => format!("{} (no value)", self.name),
        }
    }
}

impl UseEntry {
    pub(super) fn format_location(&self) -> String {
        format!("{}:{}", self.path, self.line)
    }
}

impl UnresolvedEntry {
    /// The command, if it is known, and the reason.
    pub fn format_cause(&self) -> String {
        match self.command.as_str() {
            "" => self.reason.clone(),
            command => format!("{command}: {}", self.reason),
        }
    }
}

impl FamilyEntry {
    pub(super) fn get_ttl_name(&self) -> &'static str {
        match self.ttl {
            TtlVerdict::Always => "always",
            TtlVerdict::Sometimes => "sometimes",
            TtlVerdict::Never => "never",
            TtlVerdict::NotWritten => "not-written",
            TtlVerdict::Unknown => "unknown",
        }
    }

    pub(super) fn count_reads(&self) -> usize {
        self.uses.iter().filter(|entry| entry.access == Access::Read).count()
    }

    /// Includes deletions and expiry changes.
    pub(super) fn count_writes(&self) -> usize {
        self.uses.len() - self.count_reads()
    }

    /// The first write, or else the first use.
    pub(super) fn get_primary_use(&self) -> Option<&UseEntry> {
        self.uses.iter().find(|entry| entry.access == Access::Write).or(self.uses.first())
    }

    /// Warnings for a user who deletes keys by this family's glob.
    pub(super) fn list_warnings(&self, shared_globs: &BTreeSet<&str>) -> Vec<String> {
        let mut warnings = Vec::new();
        if shared_globs.contains(self.layout.glob.as_str()) {
            warnings.push("also used outside these paths".into());
        }
        if self.layout.encodings.contains(&Encoding::Jdk) {
            warnings.push("JDK-serialized, so the glob does not find it".into());
        }
        if self.databases.iter().any(|&database| database != 0) {
            let numbers: Vec<_> = self.databases.iter().map(u32::to_string).collect();
            warnings.push(format!("in database {}", numbers.join(", ")));
        }
        warnings
    }
}

impl Inventory {
    /// The globs that code outside the inventory's paths uses.
    pub(super) fn collect_shared_globs(&self) -> BTreeSet<&str> {
        self.outside.iter().map(|layout| layout.glob.as_str()).collect()
    }

    /// Groups families by their first segment, including its colon. Those without one come last.
    pub(super) fn group_by_segment(&self) -> Vec<(Option<&str>, Vec<&FamilyEntry>)> {
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for family in &self.keys {
            let start = family.prefix.len() - family.prefix.trim_start_matches(':').len();
            let segment =
                family.prefix[start..].find(':').map(|end| &family.prefix[..=start + end]);
            groups.entry((segment.is_none(), segment)).or_default().push(family);
        }
        groups.into_iter().map(|((_, segment), families)| (segment, families)).collect()
    }

    pub(super) fn format_totals(&self) -> String {
        let use_count: usize = self.keys.iter().map(|family| family.uses.len()).sum();
        let persistent_count = self.keys.iter().filter(|family| family.can_lack_ttl()).count();
        let mut totals = format_count(self.keys.len(), "key family", "key families");
        if persistent_count > 0 {
            totals += &format!(", {persistent_count} of which can be left with no TTL");
        }
        let (uses, unresolved_count) =
            (format_count(use_count, "use", "uses"), self.iter_unresolved().count());
        format!("{totals}. {uses} resolved, {unresolved_count} not.")
    }

    pub(super) fn format_uncalled_note(&self) -> Option<String> {
        let uncalled_count = self.unresolved.iter().filter(|entry| entry.is_uncalled).count();
        if uncalled_count == 0 {
            return None;
        }
        let calls =
            format_count(uncalled_count, "more call takes its key", "more calls take their keys");
        Some(format!("{calls} from a wrapper's parameter that nothing here passes."))
    }
}
