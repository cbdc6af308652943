//! Reports families that are used as more than one Redis type.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::finding::{format_key, get_type_name};
use super::query::{find_first_write, get_data_type, has_resolved_key, is_write};
use super::{Context, Finding, Level, Rule};
use crate::facts::Operation;
use crate::libraries::redis::DataType;

pub static RULE: Rule = Rule {
    name: "type-conflict",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("type_conflict.md"),
    check: check_type_conflict,
};

fn check_type_conflict(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    // Code that queries the key's TYPE expects more than one.
    let queries_type = |operations: &[&Operation]| {
        operations.iter().any(|operation| operation.command.name == "TYPE")
    };
    for (_, mut operations) in
        context.iter_families_by_database().filter(|(_, operations)| !queries_type(operations))
    {
        operations
            .retain(|operation| has_resolved_key(operation) && !operation.facts.may_be_infeasible);
        let mut types = group_by_type(operations).into_iter();
        let Some((majority_type, majority_operations)) = types.next() else { continue };
        for (minority_type, minority_operations) in types {
            if are_alternatives(&majority_operations, &minority_operations) {
                continue;
            }
            let Some(minority) = find_first_write(minority_operations) else { continue };
            let conflicting = majority_operations
                .iter()
                .copied()
                .filter(|majority| may_share_key(minority, majority));
            let Some(majority) = find_first_write(conflicting) else { continue };
            let (name, minority_type, majority_type) =
                (format_key(minority), get_type_name(minority_type), get_type_name(majority_type));
            let message = format!(
                "{name} is a {minority_type} here and a {majority_type} elsewhere, which fails with WRONGTYPE"
            );
            findings.push(
                RULE.report_operation(minority, message)
                    .with_label(format!("{} uses it as a {minority_type}", minority.command.name))
                    .add_cause_location(
                        majority.get_location().span,
                        format!("{} uses it as a {majority_type}", majority.command.name),
                    )
                    .with_help(format!(
                        "use it as a {majority_type} here too, or give the {minority_type} a key of its own"
                    )),
            );
        }
    }
    findings
}

/// The majority type comes first: the one at most calls, then one that is written, then the earliest.
fn group_by_type(operations: Vec<&Operation>) -> Vec<(DataType, Vec<&Operation>)> {
    let mut types = BTreeMap::<_, Vec<_>>::new();
    for operation in operations {
        if let Some(data_type) = get_data_type(operation) {
            types.entry(data_type).or_default().push(operation);
        }
    }
    let mut types = Vec::from_iter(types);
    types.sort_by_cached_key(|(_, operations)| {
        let calls = operations
            .chunk_by(|left, right| left.get_location().span == right.get_location().span)
            .count();
        (
            Reverse(calls),
            !operations.iter().any(|operation| is_write(operation)),
            operations[0].get_location().span,
        )
    });
    types
}

/// Whether two operations of one family can use the same key. They do not if they build it from
/// different numbers of run-time values.
fn may_share_key(left: &Operation, right: &Operation) -> bool {
    let part_counts = left.facts.run_time_part_count.zip(right.facts.run_time_part_count);
    part_counts.is_none_or(|(left, right)| left == right || left.min(right) == 0)
}

/// Whether all are in implementations of one interface, none of which has both types.
fn are_alternatives(left: &[&Operation], right: &[&Operation]) -> bool {
    let implementations = |operations: &[&Operation]| -> Option<BTreeSet<_>> {
        operations.iter().map(|operation| operation.facts.implementation.clone()).collect()
    };
    let (Some(left), Some(right)) = (implementations(left), implementations(right)) else {
        return false;
    };
    let mut interfaces = left.iter().chain(&right).map(|(interface, _)| interface);
    let first = interfaces.next();
    left.is_disjoint(&right) && interfaces.all(|interface| Some(interface) == first)
}
