//! Applies suppression comments to findings, and reports the comments that match none.
//!
//! The inputs are the rules' findings and the analysis's directives. A comment covers a finding if
//! its statement contains the finding's location or any call on the way to the client.

use rustc_hash::FxHashSet;

use super::directive::{RuleReference, Suppression, parse_suppression};
use crate::config::find_rule;
use crate::facts::{Applicability, CallLocation, Directive, Edit, Fix};
use crate::rules::{Context, Finding, Policy};
use crate::source::Span;

pub const UNUSED_RULE: &str = "unused-suppression";

/// A call at which a comment can suppress a finding.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SuppressibleCall {
    rule: &'static str,
    span: Span,
    finding_index: usize,
}

struct Suppressor {
    /// Sorted.
    calls: Vec<SuppressibleCall>,
    is_suppressed: Vec<bool>,
}

pub fn apply_suppressions(findings: Vec<Finding>, context: &Context) -> Vec<Finding> {
    let mut suppressor = Suppressor::new(&findings);
    let mut unused = Vec::new();
    let mut exempt_files = FxHashSet::default();
    for directive in &context.analysis.directives {
        let Some(suppression) = parse_suppression(context.sources.get_text(directive.span)) else {
            unused.push(report_malformed_comment(directive));
            continue;
        };
        let policy = context.get_policy(&create_location(directive.span));
        // A library's comments follow its own project's policy.
        let is_reason_required =
            policy.requires_suppression_reason && !context.sources.is_library(directive.span.file);
        if is_reason_required && !suppression.has_reason {
            unused.push(report_missing_reason(directive));
            continue;
        }
        let unused_names = suppressor.apply_comment(directive, &suppression, policy);
        if suppression.names.iter().all(|name| name.text != UNUSED_RULE) {
            unused.extend(unused_names);
        } else if suppression.covers_file {
            exempt_files.insert(directive.span.file);
        }
    }
    unused.retain(|finding| {
        !exempt_files.contains(&finding.location.span.file)
            && context.get_policy(&finding.location).is_selected(UNUSED_RULE)
    });
    let mut findings: Vec<_> = (findings.into_iter().zip(suppressor.is_suppressed))
        .filter_map(|(finding, is_suppressed)| (!is_suppressed).then_some(finding))
        .chain(unused)
        .collect();
    findings.sort_by_key(|finding| finding.location.span);
    findings
}

impl Suppressor {
    fn new(findings: &[Finding]) -> Self {
        let mut calls = Vec::new();
        for (finding_index, finding) in findings.iter().enumerate() {
            let spans = finding.call_stack.iter().chain([&finding.location.span]);
            calls.extend(spans.map(|&span| SuppressibleCall {
                rule: finding.rule,
                span,
                finding_index,
            }));
        }
        calls.sort_unstable();
        Self { calls, is_suppressed: vec![false; findings.len()] }
    }

    /// Returns a finding for each name that is unknown, or whose rule ran and matched nothing.
    fn apply_comment(
        &mut self,
        directive: &Directive,
        suppression: &Suppression,
        policy: &Policy,
    ) -> Vec<Finding> {
        let (covered, extent) = if suppression.covers_file {
            (Some(Span { start: 0, end: u32::MAX, ..directive.span }), "in this file")
        } else {
            (directive.statement, "in this statement")
        };
        let (mut unused, mut unknown) = (Vec::new(), Vec::new());
        for name in &suppression.names {
            let span = get_name_span(directive, name);
            if let Err(message) = find_rule(name.text) {
                let finding = report_comment(span, message).with_label("no such rule");
                unknown.push(finding.with_help("`redislint rule` lists the rules"));
            } else if !covered.is_some_and(|covered| self.suppress_findings(name.text, covered))
                && policy.is_selected(name.text)
            {
                unused.push(
                    report_comment(span, format!("the suppression of `{}` is unused", name.text))
                        .with_label(format!("no such finding {extent}"))
                        .with_help("remove it, so that it does not hide a future finding"),
                );
            }
        }
        let unused_spans: Vec<_> = unused.iter().map(|finding| finding.location.span).collect();
        let fix = build_removal(directive, suppression, &unused_spans);
        let unused = unused.into_iter().map(|finding| Finding { fix: fix.clone(), ..finding });
        unused.chain(unknown).collect()
    }

    /// Returns whether `rule` has a finding in `covered`.
    fn suppress_findings(&mut self, rule: &str, covered: Span) -> bool {
        let count_calls_before = |offset| {
            let bound = (rule, covered.file, offset);
            self.calls.partition_point(|call| (call.rule, call.span.file, call.span.start) < bound)
        };
        let calls = &self.calls[count_calls_before(covered.start)..count_calls_before(covered.end)];
        for call in calls {
            self.is_suppressed[call.finding_index] = true;
        }
        !calls.is_empty()
    }
}

fn get_name_span(directive: &Directive, name: &RuleReference) -> Span {
    let start = directive.span.start + name.offset as u32;
    Span { start, end: start + name.text.len() as u32, ..directive.span }
}

/// Removes the names at `unused_spans`, which are sorted, or the comment if it has no other name.
fn build_removal(
    directive: &Directive,
    suppression: &Suppression,
    unused_spans: &[Span],
) -> Option<Fix> {
    let comment_deletion = directive.deletion?;
    let spans: Vec<_> =
        suppression.names.iter().map(|name| get_name_span(directive, name)).collect();
    let is_unused = |span: &Span| unused_spans.binary_search(span).is_ok();
    let deletions = match spans.iter().position(|span| !is_unused(span)) {
        None => vec![comment_deletion],
        // Each name is deleted with the comma between it and the first name that remains.
        Some(kept_index) => (spans.iter().enumerate())
            .filter(|(_, span)| is_unused(span))
            .map(|(index, &span)| match index < kept_index {
                true => Span { end: spans[index + 1].start, ..span },
                false => Span { start: spans[index - 1].end, ..span },
            })
            .collect(),
    };
    Some(Fix {
        title: "Remove the unused suppression".to_owned(),
        applicability: Applicability::Safe,
        edits: deletions.into_iter().map(Edit::from_deletion).collect(),
    })
}

fn report_malformed_comment(directive: &Directive) -> Finding {
    report_comment(directive.span, "this comment names no rule to suppress".to_owned())
        .with_label("suppresses nothing")
        .with_help(
            "write `redislint: ignore[RULE] reason` or `redislint: ignore-file[RULE] reason`",
        )
}

fn report_missing_reason(directive: &Directive) -> Finding {
    report_comment(directive.span, "this suppression gives no reason".to_owned())
        .with_label("suppresses nothing")
        .with_help("write the reason after the `]`, as `require-suppression-reason` demands")
}

fn report_comment(span: Span, message: String) -> Finding {
    let rule = find_rule(UNUSED_RULE).expect("the rule is registered");
    rule.report_location(&create_location(span), message)
}

fn create_location(span: Span) -> CallLocation {
    CallLocation { span, call: span, function: "".into() }
}
