//! Reports writes that can create a key without a TTL.

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::{format_code, format_key};
use super::query::{get_data_type, pops_item};
use super::remedies::describe_ttl_remedy;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Family, Operation, TtlState};
use crate::libraries::redis::{Batch, DataType, Effect, Role, Trait, get_receiver};
use crate::source::{FileId, Span};
use crate::template::{Template, UnknownReason};

pub static RULE: Rule = Rule {
    name: "missing-ttl",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("missing_ttl.md"),
    check: check_missing_ttl,
};

fn check_missing_ttl<'a>(context: &Context<'a>) -> Vec<Finding> {
    let mut writes = Vec::new();
    for (family, operations) in context.iter_families() {
        if operations.iter().any(|operation| pops_item(operation) || bounds_size(operation, family))
        {
            continue;
        }
        // A processing list is drained by LREM, as each item is done.
        let is_acknowledged = operations.iter().any(|operation| operation.command.name == "LREM");
        writes.extend(operations.iter().filter(|operation| {
            !context.is_persistent(operation)
                && !(is_acknowledged && operation.command.has_trait(Trait::Moves))
        }));
    }
    // Without a family it is unknown whether a list is popped.
    let without_family = context.iter_keyed_operations().filter(|(operation, key)| {
        operation.family.is_none()
            && key.data_type != Some(DataType::List)
            && key.template.iter_placeholders().all(|placeholder| {
                !matches!(
                    placeholder.reason,
                    UnknownReason::Unsupported | UnknownReason::LimitExceeded
                )
            })
    });
    // A command on several keys is one finding.
    let mut commands = FxHashSet::default();
    let is_first = |(write, _): &(&'a Operation, Finding)| {
        !writes_several_keys(write)
            || commands.insert((&write.call_stack, &write.facts.same_slot_keys))
    };
    let writes = writes.into_iter().chain(without_family.map(|(operation, _)| operation));
    let removals = collect_batched_removals(context);
    let outlives_batch = |write: &&Operation| {
        let removal = get_batched_key(write).and_then(|batched_key| removals.get(&batched_key));
        removal.is_none_or(|&span| span < write.call_stack[0].span)
    };
    let reports = writes
        .filter(outlives_batch)
        .filter_map(|write| Some((write, report_write(context, write)?)));
    reports.filter(is_first).map(|(_, finding)| finding).collect()
}

/// Whether `operation` shows that `family` uses bounded memory: it trims a stream, or writes a
/// Bloom filter of which there is only one.
fn bounds_size(operation: &Operation, family: &Family) -> bool {
    let is_filter = operation.command.has_trait(Trait::Filter)
        || operation.facts.receiver.is_some_and(|receiver| get_receiver(receiver).is_filter);
    let is_trim = operation.facts.capped || operation.command.has_trait(Trait::Caps);
    is_trim && get_data_type(operation) == Some(DataType::Stream)
        || is_filter
            && family
                .template
                .iter_placeholders()
                .all(|placeholder| placeholder.reason == UnknownReason::Setting)
}

/// In a script or a transaction, the keys of one slot are those of all its commands.
fn writes_several_keys(write: &Operation) -> bool {
    let facts = &write.facts;
    if facts.batch == Some(Batch::Script) || facts.transaction.is_some() {
        return write.command.params.iter().any(|parameter| parameter.role == Role::Pairs);
    }
    facts.same_slot_keys.0.len() > 1
}

/// A key in one branch of one function's pipeline, transaction or script.
#[derive(PartialEq, Eq, Hash)]
struct BatchedKey<'a> {
    file: FileId,
    function: &'a str,
    branch: Option<(Span, bool)>,
    template: &'a Template,
}

fn get_batched_key(operation: &Operation) -> Option<BatchedKey<'_>> {
    let (location, key) =
        (&operation.call_stack[0], operation.facts.batch.and(operation.get_key())?);
    Some(BatchedKey {
        file: location.span.file,
        function: &location.function,
        branch: operation.facts.branch,
        template: &key.template,
    })
}

/// Where each key is deleted or renamed in a batch; operations are in order, so the last wins.
fn collect_batched_removals<'a>(context: &Context<'a>) -> FxHashMap<BatchedKey<'a>, Span> {
    let removals = context.iter_keyed_operations().filter(|(_, key)| key.effect == Effect::Delete);
    removals
        .filter_map(|(removal, _)| Some((get_batched_key(removal)?, removal.call_stack[0].span)))
        .collect()
}

fn report_write(context: &Context, write: &Operation) -> Option<Finding> {
    let key = format_key(write);
    let command = write.command.name;
    let format_never = || format!("{command} writes {key} without a TTL; the key never expires");
    let format_conditional =
        || format!("{command} can write {key} without a TTL; the key then never expires");
    let finding = match write.ttl_state {
        TtlState::Never => RULE.report_operation(write, format_never()),
        TtlState::Optional => RULE.report_operation(write, format_conditional()),
        TtlState::Conditional { expire } => RULE
            .report_operation(write, format_conditional())
            .add_cause_location(expire, "this EXPIRE does not always run"),
        TtlState::ExpiredEarlier { expire } => RULE
            .report_operation(write, format_never())
            .add_cause_location(expire, "this EXPIRE comes before the write"),
        _ => return None,
    };
    let finding = finding.with_label(format!("{command} sets no TTL"));
    let declaration = match &finding.glob {
        Some(glob) => format!("list {} under `[persistent]` in redislint.toml", format_code(glob)),
        None => "suppress this and say why".to_owned(),
    };
    let format_help = |remedy: &str| format!("{remedy}; if the data is permanent, {declaration}");
    if write.facts.indirect
        && write.facts.receiver.is_none()
        && let Some(cause) = write.client.causes.no_ttl
    {
        return Some(finding.with_cause(cause).with_help(format_help(cause.remedy)));
    }
    // A TTL on a queue deletes the items that are still pending.
    let has_consumer = || {
        let mut operations = context
            .analysis
            .get_family(write)
            .into_iter()
            .flat_map(|family| context.analysis.iter_operations(family));
        operations.any(|operation| operation.command.has_trait(Trait::Shrinks))
    };
    let remedy = describe_ttl_remedy(write);
    let format_queue_help = || {
        format!(
            "if this is a work queue, a TTL would delete pending items: {declaration}; otherwise {remedy}"
        )
    };
    let help = match get_data_type(write) {
        Some(DataType::Stream) => format!(
            "trim the stream with MAXLEN or MINID, since a TTL would delete pending entries; if it must keep them all, {declaration}"
        ),
        Some(DataType::List) => format_queue_help(),
        Some(DataType::Set | DataType::Zset) if has_consumer() => format_queue_help(),
        _ => format_help(&remedy),
    };
    Some(finding.with_help(help))
}
