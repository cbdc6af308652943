//! Reports KEYS, at the call that supplies its pattern.

use super::finding::format_code;
use super::query::is_uncalled;
use super::remedies::format_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::FixKind;
use crate::libraries::redis::Topic;

pub static RULE: Rule = Rule {
    name: "keys-command",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("keys_command.md"),
    check: check_keys_command,
};

fn check_keys_command(context: &Context) -> Vec<Finding> {
    (context.select_command_reports(|operation| operation.command.name == "KEYS"))
        .map(|(operation, frame_index)| {
            let command = match operation.get_key_or_pattern() {
                Some(pattern) if !is_uncalled(operation) => {
                    format!("KEYS {}", format_code(&pattern.template))
                }
                _ => "KEYS".to_owned(),
            };
            let finding = RULE
                .report_frame(
                    operation,
                    frame_index,
                    format!("{command} blocks the server while it iterates over every key"),
                )
                .with_label("reads every key in the database, whatever the pattern")
                .with_fix(context, FixKind::Scan);
            match operation.client.causes.keys {
                Some(cause) => finding.with_cause(cause).with_help(cause.remedy),
                None => finding.with_help(format!(
                    "use SCAN{}, and follow its cursor to the end; it may return a key twice",
                    format_example(operation, Topic::Scan)
                )),
            }
        })
        .collect()
}
