//! Reports a command that is sent once per loop iteration outside a pipeline.

use super::finding::format_key_in_frame;
use super::remedies::format_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::Operation;
use crate::libraries::redis::{Batch, Topic, Trait};

pub static RULE: Rule = Rule {
    name: "command-in-loop",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("command_in_loop.md"),
    check: check_command_in_loop,
};

fn check_command_in_loop(context: &Context) -> Vec<Finding> {
    (context.analysis.operations.iter())
        .filter(|operation| can_be_batched(operation))
        .filter_map(|operation| {
            let frame_index = operation.facts.in_loop?;
            let (command, name) =
                (operation.command.name, format_key_in_frame(operation, frame_index));
            Some(
                RULE.report_frame(
                    operation,
                    frame_index,
                    format!("{command} on {name} costs a round trip for each item"),
                )
                .with_label("sent once in each loop iteration")
                .with_help(format!(
                    "queue the commands in a pipeline{}, a few hundred at a time",
                    format_example(operation, Topic::Pipeline)
                )),
            )
        })
        .collect()
}

/// Cursors and queue consumers need each reply before they can continue.
fn can_be_batched(operation: &Operation) -> bool {
    operation.get_key().is_some()
        && !operation.facts.indirect
        && !matches!(operation.facts.batch, Some(Batch::Pipeline | Batch::Transaction))
        && !operation.command.name.ends_with("SCAN")
        && !operation.command.has_trait(Trait::Pops)
        && !operation.command.has_trait(Trait::Moves)
}
