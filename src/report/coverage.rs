//! The coverage line with which `check` and `inventory` end on stderr.
//!
//! The input is the unresolved calls and skipped files of one or more analyses. There is a line
//! exactly when the result may lack a key.

use std::collections::{BTreeMap, BTreeSet};

use super::format_count;
use crate::facts::{UnresolvedCall, UnresolvedKind};
use crate::source::{Scope, Skipped, Sources};
use crate::template::UnknownReason;

#[derive(Debug, Default)]
pub struct Coverage {
    unresolved_counts: BTreeMap<UnresolvedKind, usize>,
    skipped_count: usize,
    /// The number of unresolved calls that each dependency's source would resolve.
    dependency_counts: BTreeMap<String, usize>,
    /// The number of unresolved calls whose key has each setting without a value.
    setting_counts: BTreeMap<String, usize>,
}

impl Coverage {
    /// Counts the calls in `scope` that are not `uncalled`, and every skipped file, since a file
    /// outside `scope` can contribute to a key inside it.
    pub fn add_gaps(
        &mut self,
        unresolved: &[UnresolvedCall],
        skipped: &[Skipped],
        sources: &Sources,
        scope: &Scope,
    ) {
        let calls = unresolved
            .iter()
            .filter(|call| !call.is_uncalled)
            .filter(|call| scope.contains(&sources[call.location.span.file].path));
        let mut counted = BTreeSet::new();
        for call in calls {
            if counted.insert((call.location.span, call.kind)) {
                *self.unresolved_counts.entry(call.kind).or_default() += 1;
            }
            if let Some(dependency) = &call.dependency {
                *self.dependency_counts.entry(dependency.clone()).or_default() += 1;
            }
            for placeholder in call.template.iter_placeholders() {
                if call.kind == UnresolvedKind::Key && placeholder.reason == UnknownReason::Setting
                {
                    *self.setting_counts.entry(placeholder.name.to_string()).or_default() += 1;
                }
            }
        }
        self.skipped_count += skipped.len();
    }

    /// Returns `None` if coverage is complete.
    pub fn render_line(&self) -> Option<String> {
        let mut gaps = Vec::new();
        if !self.unresolved_counts.is_empty() {
            let total = self.unresolved_counts.values().sum();
            let counts_by_kind: Vec<_> = (self.unresolved_counts.iter())
                .map(|(kind, call_count)| format!("{call_count} {}", get_kind_name(*kind)))
                .collect();
            let calls = format_count(total, "call", "calls");
            gaps.push(format!("{calls} unresolved ({})", counts_by_kind.join(", ")));
        }
        if self.skipped_count > 0 {
            gaps.push(format!("{} skipped", format_count(self.skipped_count, "file", "files")));
        }
        if gaps.is_empty() {
            return None;
        }
        let mut line =
            format!("Coverage is incomplete: {}; see `redislint inventory`.", gaps.join(", "));
        if let Some(names) = format_frequent_names(&self.dependency_counts) {
            line += &format!(
                " The source of {names} is missing: add its directory, sources JAR or wheel with \
                 `--library PATH` or `libraries`."
            );
        }
        if let Some(names) = format_frequent_names(&self.setting_counts) {
            line +=
                &format!(" The value of {names} is missing: give it with `--define NAME=VALUE`.");
        }
        Some(line)
    }
}

/// Lists the names that the most calls need. Returns `None` if there is none.
fn format_frequent_names(call_counts: &BTreeMap<String, usize>) -> Option<String> {
    let mut names = Vec::from_iter(call_counts);
    names.sort_by_key(|&(_, call_count)| std::cmp::Reverse(call_count));
    Some(match names[..] {
        [] => return None,
        [(only, _)] => format!("`{only}`"),
        [(first, _), (second, _)] => format!("`{first}` and `{second}`"),
        [(first, _), (second, _), ..] => {
            format!("`{first}`, `{second}` and {} more", names.len() - 2)
        }
    })
}

pub(super) fn get_kind_name(kind: UnresolvedKind) -> &'static str {
    match kind {
        UnresolvedKind::Key => "key",
        UnresolvedKind::Receiver => "receiver",
        UnresolvedKind::Wrapper => "wrapper",
        UnresolvedKind::Limit => "limit",
        UnresolvedKind::Unsupported => "unsupported",
    }
}
