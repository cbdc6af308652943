//! Merges the findings that describe one defect, and sorts the result by location.

use rustc_hash::FxHashMap;

use super::finding::{MAX_RELATED_LOCATIONS, format_code};
use super::query::covers_glob;
use super::{Finding, RelatedLocation, Rule, lost_ttl, missing_ttl, non_atomic_ttl, wrong_ttl};
use super::{hardcoded_key, key_characters, long_key, type_conflict, unprefixed_key};

/// A call gets only the first of these that applies.
static TTL_RULES: [&Rule; 4] =
    [&wrong_ttl::RULE, &lost_ttl::RULE, &missing_ttl::RULE, &non_atomic_ttl::RULE];

/// These report a family, so two families at one call are two findings. The rest report the call.
static FAMILY_RULES: [&Rule; 6] = [
    &hardcoded_key::RULE,
    &unprefixed_key::RULE,
    &missing_ttl::RULE,
    &key_characters::RULE,
    &long_key::RULE,
    &type_conflict::RULE,
];

pub(super) fn deduplicate_findings(mut findings: Vec<Finding>) -> Vec<Finding> {
    keep_first_ttl_rule(&mut findings);
    findings.sort_by(|left, right| {
        (left.location.span, left.rule, left.glob.is_none(), &left.glob).cmp(&(
            right.location.span,
            right.rule,
            right.glob.is_none(),
            &right.glob,
        ))
    });
    findings.dedup_by(|later, first| {
        let is_duplicate = is_duplicate_finding(first, later);
        if is_duplicate {
            merge_findings(first, later);
        }
        is_duplicate
    });
    for finding in &mut findings {
        for spans in [&mut finding.call_stack, &mut finding.evidence] {
            spans.sort_unstable();
            spans.dedup();
        }
    }
    findings
}

fn keep_first_ttl_rule(findings: &mut Vec<Finding>) {
    let get_rank = |finding: &Finding| TTL_RULES.iter().position(|rule| rule.name == finding.rule);
    let mut best_ranks = FxHashMap::default();
    for finding in findings.iter() {
        if let Some(rank) = get_rank(finding) {
            let best = best_ranks.entry(finding.location.span).or_insert(rank);
            *best = rank.min(*best);
        }
    }
    findings.retain(|finding| match get_rank(finding) {
        None | Some(0) => true,
        // A `wrong-ttl` in a wrapper is the cause of the other TTL findings in its callers.
        Some(rank) => {
            best_ranks[&finding.location.span] == rank
                && finding.call_stack.iter().all(|span| best_ranks.get(span) != Some(&0))
        }
    });
}

fn is_duplicate_finding(left: &Finding, right: &Finding) -> bool {
    left.location.span == right.location.span
        && left.rule == right.rule
        && if left.rule == missing_ttl::RULE.name && left.glob.is_some() && right.glob.is_some() {
            // Each family needs its own TTL or its own entry under `[persistent]`.
            left.glob == right.glob
        } else {
            is_key_variant(left, right) || FAMILY_RULES.iter().all(|rule| rule.name != left.rule)
        }
}

/// Variants of one key differ only after their first placeholder, or one is a case of the other.
fn is_key_variant(left: &Finding, right: &Finding) -> bool {
    let (left, right) = (left.glob.as_deref().unwrap_or("*"), right.glob.as_deref().unwrap_or("*"));
    left.split('*').next() == right.split('*').next()
        || covers_glob(left, right)
        || covers_glob(right, left)
}

fn merge_findings(first: &mut Finding, later: &mut Finding) {
    first.call_stack.append(&mut later.call_stack);
    first.evidence.append(&mut later.evidence);
    if later.glob != first.glob
        && let Some(glob) = &later.glob
    {
        let message = format!("also for {}", format_code(glob));
        let note = RelatedLocation { span: first.location.call, message };
        if first.related.len() < MAX_RELATED_LOCATIONS && !first.related.contains(&note) {
            first.related.push(note);
        }
    }
}
