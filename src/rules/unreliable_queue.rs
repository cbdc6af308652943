//! Reports pops that keep no copy of the item.

use super::finding::format_key;
use super::{Context, Finding, Level, Rule};
use crate::libraries::redis::{Batch, Trait};

pub static RULE: Rule = Rule {
    name: "unreliable-queue",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("unreliable_queue.md"),
    check: check_unreliable_queue,
};

fn check_unreliable_queue(context: &Context) -> Vec<Finding> {
    (context.iter_keyed_operations())
        .filter(|(pop, _)| {
            pop.command.has_trait(Trait::Pops) && pop.facts.batch != Some(Batch::Script)
        })
        .map(|(pop, _)| {
            let (command, name) = (pop.command.name, format_key(pop));
            RULE.report_operation(
                pop,
                format!("{command} keeps no copy, so a crash loses the item popped from {name}"),
            )
            .with_label("the item now exists only in this process")
            .with_help(
                "LMOVE it to a processing list, LREM it when done and requeue what is left \
                     there; or use a stream with a consumer group",
            )
        })
        .collect()
}
