//! `check --statistics`: the number of reported findings for each rule, the largest first.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use serde::Serialize;

use super::{Diagnostic, escape, get_level_name};
use crate::rules::Level;

#[derive(Serialize)]
struct Document {
    schema: u32,
    statistics: Vec<RuleCount>,
}

/// A rule has one entry for each level that nested configurations give it.
#[derive(Serialize)]
struct RuleCount {
    rule: &'static str,
    severity: Level,
    count: usize,
}

pub fn render_statistics_table(diagnostics: &[Diagnostic]) -> String {
    let counts = count_findings(diagnostics);
    let width = counts.first().map_or(0, |largest| largest.count.to_string().len());
    let render_row = |&RuleCount { rule, severity, count }| {
        format!("{count:width$}  {:7}  {rule}\n", get_level_name(severity))
    };
    counts.iter().map(render_row).collect()
}

pub fn render_statistics_json(diagnostics: &[Diagnostic]) -> String {
    escape::render_json(&Document { schema: 1, statistics: count_findings(diagnostics) })
}

fn count_findings(diagnostics: &[Diagnostic]) -> Vec<RuleCount> {
    let mut counts = BTreeMap::<_, usize>::new();
    for Diagnostic { finding, .. } in diagnostics {
        *counts.entry((finding.rule, finding.level)).or_default() += 1;
    }
    let mut counts: Vec<_> = counts
        .into_iter()
        .map(|((rule, severity), count)| RuleCount { rule, severity, count })
        .collect();
    counts.sort_by_key(|entry| Reverse(entry.count));
    counts
}
