//! Reports coroutines and publishers of commands that are discarded.

use super::remedies::format_receiver_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::{FixKind, Misuse, MisuseKind};
use crate::libraries::redis::Topic;

pub static RULE: Rule = Rule {
    name: "unawaited-command",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("unawaited_command.md"),
    check: check_unawaited_command,
};

fn check_unawaited_command(context: &Context) -> Vec<Finding> {
    let findings = context.analysis.misuses.iter().filter_map(report_misuse);
    findings.map(|finding| finding.with_fix(context, FixKind::Await)).collect()
}

fn report_misuse(misuse: &Misuse) -> Option<Finding> {
    let MisuseKind::UnawaitedCommand(call) = misuse.kind else { return None };
    let command = call.command;
    let message = format!("{command} is never sent, because the result of this call is discarded");
    let help = format!(
        "await the result or subscribe to it, or return it to a caller that does{}",
        format_receiver_example(call.receiver, Topic::Send)
    );
    let finding = RULE.report_location(&misuse.location, message);
    let finding = finding.add_cause_location(call.span, format!("{command} would be sent here"));
    Some(finding.with_label("sends nothing until it is awaited or subscribed to").with_help(help))
}
