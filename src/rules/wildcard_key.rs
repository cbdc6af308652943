//! Reports a literal `*` in a key that is read or deleted and that nothing writes.

use rustc_hash::FxHashSet;

use super::finding::format_key;
use super::query::is_write;
use super::remedies::{find_remedy, format_example};
use super::{Context, Finding, Level, Rule};
use crate::facts::{Operation, Target};
use crate::libraries::redis::{Effect, Topic};

pub static RULE: Rule = Rule {
    name: "wildcard-key",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("wildcard_key.md"),
    check: check_wildcard_key,
};

fn check_wildcard_key(context: &Context) -> Vec<Finding> {
    let operations = &context.analysis.operations;
    let written_families: FxHashSet<_> = operations
        .iter()
        .filter(|operation| is_write(operation))
        .filter_map(|write| write.family)
        .collect();
    // A wrapper may choose between a scan and a plain command by the text of its argument.
    let scanning_calls: FxHashSet<_> = (operations.iter())
        .filter(|operation| matches!(operation.target, Target::Pattern(_)))
        .map(|scan| scan.get_location().span)
        .collect();
    (context.iter_keyed_operations())
        .filter(|(operation, key)| {
            !is_write(operation)
                && key.template.iter_literals().any(|text| text.contains('*'))
                && key.origins.iter().any(|origin| origin.text.contains('*'))
                && operation.family.is_none_or(|family| !written_families.contains(&family))
                && !scanning_calls.contains(&operation.get_location().span)
        })
        .map(|(operation, key)| report_wildcard(operation, key.effect))
        .collect()
}

fn report_wildcard(operation: &Operation, effect: Effect) -> Finding {
    let (command, key) = (operation.command.name, format_key(operation));
    let help = if effect == Effect::Delete && find_remedy(operation, Topic::DeleteMatches).is_some()
    {
        format!(
            "delete by pattern{}, or name each key",
            format_example(operation, Topic::DeleteMatches)
        )
    } else {
        format!(
            "find the keys with SCAN{}, and pass each to {command}",
            format_example(operation, Topic::Scan)
        )
    };
    RULE.report_operation(
        operation,
        format!(
            "{command} does not expand the `*` in {key}, and nothing writes a key of that name"
        ),
    )
    .with_label("takes a key, not a pattern")
    .with_help(help)
}
