//! Converts an analysis into the inventory of the paths in a scope.
//!
//! No fact that can protect a key is dropped: what lies outside the scope goes to `outside` and
//! `outside_code`.

use std::cell::RefCell;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    CallEntry, DelegatedEntry, FamilyEntry, Inventory, Layout, OutsideCode, SCHEMA, ScanEntry,
    SettingEntry, UnresolvedEntry, UseEntry,
};
use crate::facts::{Access, Analysis, Encoding, Family, Key, Operation, Target, UnresolvedCall};
use crate::libraries::redis::DataType;
use crate::libraries::secrets::mask_secrets;
use crate::source::{FileId, Root, Scope, Sources, Span};
use crate::template::{Part, Template, UnknownReason};

/// Limits `UseEntry::source`, since generated code can have lines of any length.
const MAX_SOURCE_CHARACTERS: usize = 200;

struct Builder<'a> {
    analysis: &'a Analysis,
    sources: &'a Sources,
    root: &'a Root,
    scope: &'a Scope,
    /// Masked and truncated lines, by file and line number.
    source_lines: RefCell<FxHashMap<(FileId, u32), String>>,
}

impl Inventory {
    pub fn from_analysis(
        analysis: &Analysis,
        sources: &Sources,
        root: &Root,
        scope: &Scope,
    ) -> Self {
        let builder = Builder { analysis, sources, root, scope, source_lines: RefCell::default() };
        let is_inside = |span| builder.is_inside(span);
        let mut inventory = Self {
            schema: SCHEMA,
            generator: Some(concat!("redislint ", env!("CARGO_PKG_VERSION")).into()),
            unresolved: builder.collect_unresolved(|call| is_inside(call.location.span)),
            calls: builder.collect_calls(),
            scans: builder.collect_scans(|operation| is_inside(operation.get_location().span)),
            delegated: builder.collect_delegations(is_inside),
            skipped: root.format_skipped(&analysis.skipped),
            outside_code: builder.build_outside_code(),
            ..Self::default()
        };
        for family in &analysis.families {
            let entry = builder.build_family(family);
            if analysis.iter_operations(family).any(|operation| builder.is_shared(operation)) {
                inventory.outside.extend(entry.iter_layouts().cloned());
            }
            if !entry.uses.is_empty() {
                inventory.keys.push(entry);
            }
        }
        for key in &analysis.unused_library_keys {
            let (types, encodings) = (Vec::from_iter(key.data_type), vec![key.encoding]);
            inventory.outside.extend(build_companions([key].into_iter(), &encodings));
            inventory.outside.push(build_layout(&key.template, types, encodings));
        }
        inventory.outside.sort_by(|left, right| left.glob.cmp(&right.glob));
        inventory.outside.dedup();
        inventory
    }

    /// Moves the families that fail `predicate` to `outside`, so that a purge with a filtered
    /// inventory treats their keys neither as orphans nor as members of a wider family.
    pub fn retain_families(&mut self, predicate: impl Fn(&FamilyEntry) -> bool) {
        for family in self.keys.extract_if(.., |family| !predicate(family)) {
            self.outside.extend(family.iter_layouts().cloned());
        }
        self.outside.sort_by(|left, right| left.glob.cmp(&right.glob));
        self.outside.dedup();
    }
}

impl Builder<'_> {
    fn is_inside(&self, span: Span) -> bool {
        self.scope.contains(&self.sources[span.file].path)
    }

    /// Whether code outside the scope contains the operation or can cause it.
    fn is_shared(&self, operation: &Operation) -> bool {
        operation.facts.is_called_from_outside || !self.is_inside(operation.get_location().span)
    }

    /// The path from the working directory, and the line number.
    fn locate_span(&self, span: Span) -> (String, u32) {
        (self.root.format_path(&self.sources[span.file].path), self.sources.get_position(span).line)
    }

    fn build_outside_code(&self) -> OutsideCode {
        let shared_spans: FxHashSet<_> = (self.analysis.operations.iter())
            .filter(|operation| self.is_shared(operation))
            .map(|operation| operation.get_location().span)
            .collect();
        let mut skipped = self.analysis.skipped.clone();
        skipped.retain(|file| !self.scope.contains(&file.path));
        OutsideCode {
            unresolved: self.collect_unresolved(|call| {
                let span = call.location.span;
                !call.is_uncalled && (!self.is_inside(span) || shared_spans.contains(&span))
            }),
            scans: self.collect_scans(|operation| self.is_shared(operation)),
            delegated: self.collect_delegations(|span| !self.is_inside(span)),
            skipped: self.root.format_skipped(&skipped),
        }
    }

    fn build_family(&self, family: &Family) -> FamilyEntry {
        let operations = self.analysis.iter_operations(family);
        let keys = operations.clone().filter_map(Operation::get_key);
        let encodings = sort_unique(keys.clone().map(|key| key.encoding));
        let types = sort_unique(keys.clone().filter_map(|key| key.data_type));
        let own_operations =
            operations.filter(|operation| self.is_inside(operation.get_location().span));
        FamilyEntry {
            prefix: family.template.get_prefix().to_owned(),
            ttl: family.ttl,
            settings: sort_unique(self.analysis.iter_operations(family).flat_map(iter_settings)),
            databases: collect_databases(own_operations.clone().collect()),
            companions: build_companions(keys, &encodings),
            uses: sort_unique(own_operations.filter_map(|operation| self.build_use(operation))),
            layout: build_layout(&family.template, types, encodings),
        }
    }

    fn build_use(&self, operation: &Operation) -> Option<UseEntry> {
        let span = operation.get_location().span;
        let (path, line) = self.locate_span(span);
        let mut source_lines = self.source_lines.borrow_mut();
        let source = source_lines.entry((span.file, line)).or_insert_with(|| {
            let file = &self.sources[span.file];
            let masked = mask_secrets(&file.path, file.get_line(line).trim());
            masked.chars().take(MAX_SOURCE_CHARACTERS).collect()
        });
        Some(UseEntry {
            path,
            line,
            command: operation.command.name.to_owned(),
            access: operation.get_key()?.effect.into(),
            client: operation.client.name.to_owned(),
            source: source.clone(),
        })
    }

    fn collect_unresolved(
        &self,
        predicate: impl Fn(&UnresolvedCall) -> bool,
    ) -> Vec<UnresolvedEntry> {
        let mut templates_by_entry = BTreeMap::<UnresolvedEntry, Vec<Template>>::new();
        for call in self.analysis.unresolved.iter().filter(|call| predicate(call)) {
            let (path, line) = self.locate_span(call.location.span);
            let entry = UnresolvedEntry {
                path,
                line,
                kind: call.kind,
                command: call.command.to_owned(),
                client: call.client.to_owned(),
                reason: call.reason.clone(),
                is_uncalled: call.is_uncalled,
                templates: Vec::new(),
            };
            templates_by_entry.entry(entry).or_default().push(call.template.clone());
        }
        (templates_by_entry.into_iter())
            .map(|(entry, templates)| UnresolvedEntry {
                templates: sort_unique(templates),
                ..entry
            })
            .collect()
    }

    fn collect_calls(&self) -> Vec<CallEntry> {
        let own_calls = self.analysis.calls.iter().filter(|call| self.is_inside(call.span));
        let entries = own_calls.map(|call| {
            let (path, line) = self.locate_span(call.span);
            CallEntry { path, line, command: call.command.into(), client: call.client.into() }
        });
        let mut calls: Vec<_> = entries.collect();
        calls.sort();
        calls
    }

    fn collect_scans(&self, predicate: impl Fn(&Operation) -> bool) -> Vec<ScanEntry> {
        let build_scan = |operation: &Operation| {
            let glob = match &operation.target {
                Target::Pattern(pattern) => format_scan_glob(&pattern.template),
                Target::Nothing if matches!(operation.command.name, "SCAN" | "KEYS") => "*".into(),
                _ => return None,
            };
            let is_uncalled = operation.is_uncalled() && !operation.facts.may_have_unknown_callers;
            if is_uncalled || !predicate(operation) {
                return None;
            }
            let (path, line) = self.locate_span(operation.get_location().span);
            Some(ScanEntry { path, line, glob })
        };
        sort_unique(self.analysis.operations.iter().filter_map(build_scan))
    }

    fn collect_delegations(&self, predicate: impl Fn(Span) -> bool) -> Vec<DelegatedEntry> {
        let delegations = self.analysis.delegated.iter().filter(|entry| predicate(entry.span));
        // A library is listed once, at its first use.
        let mut by_library = BTreeMap::<&str, DelegatedEntry>::new();
        for delegation in delegations {
            let entry = by_library.entry(&delegation.library).or_insert_with(|| {
                let (path, line) = self.locate_span(delegation.span);
                DelegatedEntry {
                    path,
                    line,
                    library: delegation.library.clone(),
                    globs: Vec::new(),
                }
            });
            entry.globs = sort_unique(entry.globs.iter().chain(&delegation.globs).cloned());
        }
        sort_unique(by_library.into_values())
    }
}

/// The literal parts of a scan pattern are glob syntax already, so they are not escaped.
fn format_scan_glob(pattern: &Template) -> String {
    let fragments = pattern.get_parts().iter().map(|part| match part {
        Part::Text { text } => text.as_str(),
        Part::Placeholder(_) => "*",
    });
    fragments.collect()
}

/// The databases of the writes, or of all operations if there is no write. The result is empty if
/// the database of any of them is not stated.
fn collect_databases(mut operations: Vec<&Operation>) -> Vec<u32> {
    let is_write = |operation: &&Operation| {
        operation.get_key().is_some_and(|key| Access::from(key.effect) == Access::Write)
    };
    if operations.iter().any(is_write) {
        operations.retain(is_write);
    }
    let databases = operations.iter().map(|operation| &operation.facts.client_databases);
    if databases.clone().any(Vec::is_empty) {
        return Vec::new();
    }
    sort_unique(databases.flatten().copied())
}

fn build_layout(template: &Template, types: Vec<DataType>, encodings: Vec<Encoding>) -> Layout {
    let (pattern, glob) = (template.to_string(), template.to_glob());
    Layout { pattern, glob, parts: template.clone(), types, encodings }
}

fn build_companions<'a>(
    keys: impl Iterator<Item = &'a Key>,
    encodings: &[Encoding],
) -> Vec<Layout> {
    let mut by_glob = BTreeMap::<String, (Template, Vec<DataType>)>::new();
    for (template, data_type) in keys.flat_map(|key| &key.companions) {
        let (widest, types) =
            by_glob.entry(template.to_glob()).or_insert_with(|| (template.clone(), Vec::new()));
        widest.widen_placeholders(template);
        types.extend(data_type);
    }
    (by_glob.into_values())
        .map(|(template, types)| build_layout(&template, sort_unique(types), encodings.to_vec()))
        .collect()
}

fn iter_settings(operation: &Operation) -> impl Iterator<Item = SettingEntry> {
    let set = operation.facts.settings.iter().map(|setting| SettingEntry {
        name: setting.name.to_string(),
        value: Some(setting.value.to_string()),
    });
    let unset = (operation.get_key().into_iter().flat_map(|key| key.template.iter_placeholders()))
        .filter(|placeholder| placeholder.reason == UnknownReason::Setting)
        .map(|placeholder| SettingEntry { name: placeholder.name.to_string(), value: None });
    set.chain(unset)
}

fn sort_unique<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<_> = items.into_iter().collect();
    items.sort();
    items.dedup();
    items
}
