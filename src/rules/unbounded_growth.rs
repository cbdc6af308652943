//! Reports collections that grow and are never trimmed or deleted.

use super::finding::format_key;
use super::query::{adds_members, get_data_type, get_effect, pops_item};
use super::{Context, Finding, Level, Rule};
use crate::facts::{Operation, TtlState};
use crate::libraries::redis::{DataType, Effect, Trait};
use crate::template::UnknownReason;

pub static RULE: Rule = Rule {
    name: "unbounded-growth",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("unbounded_growth.md"),
    check: check_unbounded_growth,
};

fn check_unbounded_growth(context: &Context) -> Vec<Finding> {
    (context.iter_families())
        .filter(|(_, operations)| !operations.iter().any(|operation| removes_members(operation)))
        .filter_map(|(family, operations)| {
            let is_fixed = family
                .template
                .iter_placeholders()
                .all(|placeholder| placeholder.reason == UnknownReason::Setting);
            operations.into_iter().filter(|insertion| increases_size(insertion)).find_map(
                |insertion| match insertion.ttl_state {
                    TtlState::Followed { expire, once: false, .. } => Some(
                        report_insertion(insertion)
                            .add_cause_location(expire, "each insertion resets the TTL"),
                    ),
                    _ => is_fixed.then(|| report_insertion(insertion)),
                },
            )
        })
        .collect()
}

fn removes_members(operation: &Operation) -> bool {
    operation.facts.capped
        || pops_item(operation)
        || (operation.command.has_trait(Trait::Shrinks)
            && get_effect(operation) == Some(Effect::Change))
        || matches!(get_effect(operation), Some(Effect::Delete | Effect::Replace))
}

/// Adding the same member again makes only a list or a stream longer.
fn increases_size(insertion: &Operation) -> bool {
    adds_members(insertion)
        && (insertion.facts.run_time_members
            || matches!(get_data_type(insertion), Some(DataType::List | DataType::Stream)))
}

fn report_insertion(insertion: &Operation) -> Finding {
    let remedy = match get_data_type(insertion) {
        Some(DataType::List) => "cap it with LTRIM after each push",
        Some(DataType::Zset) => "drop old members with ZREMRANGEBYSCORE or ZREMRANGEBYRANK",
        Some(DataType::Stream) => "pass MAXLEN to XADD",
        _ => "remove members that are no longer needed",
    };
    RULE.report_operation(
        insertion,
        format!(
            "{} is added to and never trimmed, so it grows without limit",
            format_key(insertion)
        ),
    )
    .with_label(format!("{} adds members", insertion.command.name))
    .with_help(format!("{remedy}, or start a new key each day and let the old ones expire"))
}
