//! Describes, for an editor, the keys that a call sends or that a constant is part of.
//!
//! The input is operations of an analysis, and the output is plain text. It has the rows of
//! `explain` and masks the same secrets. Its size is bounded, and each omission is counted.

use std::collections::{BTreeMap, BTreeSet};

use super::excerpt::SecretCache;
use super::explain::{
    Field, Renderer, describe_command, describe_unresolved, format_verdict, is_entry_of,
    limit_rows, sanitize_line,
};
use super::format_count;
use crate::facts::{Access, Analysis, Family, Operation, TtlState};
use crate::rules::get_type_name;
use crate::source::{Root, Sources, Span};

/// With more keys than this, each gets one line.
const MAX_DESCRIBED_KEYS: usize = 3;

/// A call or a part of a key, and the operations that it contributes to.
pub struct Selection<'a> {
    /// Of the call's name, the literal or the constant's name.
    pub span: Span,
    pub is_call: bool,
    pub operations: Vec<&'a Operation>,
}

pub struct KeyDescriber<'a> {
    analysis: &'a Analysis,
    sources: &'a Sources,
    /// Formats paths relative to itself, since an editor's working directory is arbitrary.
    root: Root,
    secrets: SecretCache,
}

impl<'a> KeyDescriber<'a> {
    pub fn new(analysis: &'a Analysis, sources: &'a Sources, root: &Root) -> Self {
        let root = root.with_working_directory(&root.directory);
        Self { analysis, sources, root, secrets: SecretCache::default() }
    }

    /// Returns one section for each key, and one for the reasons why the call is unresolved.
    pub fn describe_selection(&self, selection: &Selection<'a>) -> Vec<String> {
        let mut by_glob = BTreeMap::<_, Vec<_>>::new();
        for &operation in &selection.operations {
            let glob = operation.get_key_or_pattern().map(|key| key.template.to_glob());
            by_glob.entry((operation.get_key().is_none(), glob)).or_default().push(operation);
        }
        let mut sections: Vec<Vec<String>> = if by_glob.len() <= MAX_DESCRIBED_KEYS {
            by_glob.values().map(|operations| self.describe_key(selection, operations)).collect()
        } else {
            let rows = by_glob.values().map(|operations| self.summarize_key(operations));
            let title = format_count(by_glob.len(), "key", "keys");
            vec![[vec![title], limit_rows(rows.collect())].concat()]
        };
        let reasons: BTreeSet<_> = (self.analysis.unresolved.iter())
            .filter(|entry| entry.location.span == selection.span)
            .filter(|entry| selection.operations.iter().all(|other| !is_entry_of(entry, other)))
            .map(describe_unresolved)
            .collect();
        if !reasons.is_empty() {
            sections.push(limit_rows(Vec::from_iter(reasons)));
        }
        let join_lines = |lines: &Vec<String>| {
            lines.iter().map(|line| sanitize_line(line)).collect::<Vec<_>>().join("\n")
        };
        sections.iter().map(join_lines).collect()
    }

    pub fn format_template(&self, family: &'a Family) -> String {
        let operations: Vec<_> = self.analysis.iter_operations(family).collect();
        let mask_secrets = self.create_renderer().create_secret_mask(&operations);
        sanitize_line(&mask_secrets(family.template.to_string()))
    }

    /// `hash, TTL always`.
    pub fn summarize_family(&self, family: &'a Family) -> String {
        let types = format_types(self.analysis.iter_operations(family));
        let verdict = format!("TTL {}", format_verdict(family.ttl));
        Vec::from_iter(types.into_iter().chain([verdict])).join(", ")
    }

    fn create_renderer(&self) -> Renderer<'_> {
        let Self { analysis, sources, root, secrets } = self;
        Renderer { analysis, sources, root, secrets }
    }

    /// `operations` have the same key.
    fn summarize_key(&self, operations: &[&'a Operation]) -> String {
        let first = operations[0];
        match (self.analysis.get_family(first), first.get_key_or_pattern()) {
            (Some(family), _) => {
                format!("{} ({})", self.format_template(family), self.summarize_family(family))
            }
            (None, Some(key)) => {
                self.create_renderer().create_secret_mask(operations)(key.template.to_string())
            }
            (None, None) => first.command.name.to_owned(),
        }
    }

    /// `operations` have the same key.
    fn describe_key(&self, selection: &Selection, operations: &[&'a Operation]) -> Vec<String> {
        let (renderer, first) = (self.create_renderer(), operations[0]);
        let family = self.analysis.get_family(first);
        let members = match family {
            Some(family) => self.analysis.iter_operations(family).collect(),
            None => operations.to_vec(),
        };
        let mut commands = BTreeSet::new();
        if selection.is_call {
            commands.extend(operations.iter().map(|sent| describe_command(selection.span, sent)));
        }
        let mut fields = renderer.describe_target(first);
        let details = [
            Field { label: "type", rows: Vec::from_iter(format_types(members.iter().copied())) },
            Field { label: "TTL", rows: self.describe_ttl(family, operations, &members) },
            Field { label: "command", rows: Vec::from_iter(commands) },
        ];
        let detail_index = fields.len().min(1);
        fields.splice(detail_index..detail_index, details);
        fields
            .extend(family.map(|_| Field { label: "uses", rows: vec![count_accesses(&members)] }));
        fields.extend(renderer.describe_coverage(first));
        renderer.render_fields(fields, &members)
    }

    /// Gives the family's verdict, and the details of the selected writes or else of all writes.
    fn describe_ttl(
        &self,
        family: Option<&Family>,
        selected: &[&Operation],
        members: &[&Operation],
    ) -> Vec<String> {
        let affects_ttl = |operation: &&&Operation| {
            operation.ttl_state != TtlState::NotCreated || operation.ttl.is_some()
        };
        let described =
            if selected.iter().any(|sent| affects_ttl(&sent)) { selected } else { members };
        let renderer = self.create_renderer();
        let mut blocks = Vec::new();
        for operation in described.iter().filter(affects_ttl) {
            let line = renderer.format_line(operation.get_location().span);
            let mut rows = vec![format!("{} at {line}", operation.command.name)];
            if operation.ttl_state != TtlState::NotCreated {
                rows.extend(renderer.describe_ttl_state(operation).map(|row| format!("  {row}")));
            }
            if let Some(argument) = &operation.ttl {
                rows.push(format!("  {}", renderer.describe_ttl_argument(argument)));
                let duration = argument.milliseconds.and_then(format_duration);
                rows.extend(duration.map(|duration| format!("  expires after {duration}")));
            }
            blocks.push(rows);
        }
        blocks.dedup();
        let verdict = family.map(|family| format_verdict(family.ttl));
        verdict.into_iter().chain(blocks.concat()).collect()
    }
}

fn format_types<'a>(operations: impl Iterator<Item = &'a Operation>) -> Option<String> {
    let types = operations.filter_map(|operation| operation.get_key()?.data_type);
    let names = Vec::from_iter(types.map(get_type_name).collect::<BTreeSet<_>>());
    (!names.is_empty()).then(|| names.join(" or "))
}

/// `2 reads, 1 write`, counting each call once.
fn count_accesses(operations: &[&Operation]) -> String {
    let mut calls_by_access = BTreeMap::<Access, BTreeSet<Span>>::new();
    for operation in operations {
        let Some(key) = operation.get_key() else { continue };
        calls_by_access.entry(key.effect.into()).or_default().insert(operation.get_location().span);
    }
    let counts = calls_by_access.iter().map(|(access, calls)| match access {
        Access::Read => format_count(calls.len(), "read", "reads"),
        Access::Write => format_count(calls.len(), "write", "writes"),
        Access::Expire => format_count(calls.len(), "expiry", "expiries"),
        Access::Delete => format_count(calls.len(), "deletion", "deletions"),
    });
    counts.collect::<Vec<_>>().join(", ")
}

/// Uses the largest unit that divides `milliseconds`. Returns `None` unless that is positive.
fn format_duration(milliseconds: i64) -> Option<String> {
    let milliseconds = usize::try_from(milliseconds).ok()?;
    let units = [
        (86_400_000, "day"),
        (3_600_000, "hour"),
        (60_000, "minute"),
        (1000, "second"),
        (1, "millisecond"),
    ];
    let (length, name) = units
        .into_iter()
        .find(|&(length, _)| milliseconds >= length && milliseconds % length == 0)?;
    Some(format_count(milliseconds / length, name, &format!("{name}s")))
}
