//! Reports commands that affect every user of the server.

use super::{Context, Finding, Level, Rule};
use crate::libraries::redis::Trait;

pub static RULE: Rule = Rule {
    name: "dangerous-command",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("dangerous_command.md"),
    check: check_dangerous_command,
};

fn check_dangerous_command(context: &Context) -> Vec<Finding> {
    const SCAN_HELP: &str = "SCAN for this service's own prefix, and UNLINK what it finds";
    const OPERATOR_HELP: &str = "leave this to the server's operators";
    (context.analysis.operations.iter())
        .filter(|operation| operation.command.has_trait(Trait::Dangerous))
        .map(|operation| {
            let command = operation.command.name;
            let (consequence, help) = match command {
                "FLUSHALL" => ("deletes every service's keys, in every database", SCAN_HELP),
                "FLUSHDB" => (
                    "deletes every service's keys in the database, whatever their prefix",
                    SCAN_HELP,
                ),
                "MONITOR" => ("slows the server, and exposes every service's data", OPERATOR_HELP),
                "SAVE" => ("blocks every client until the snapshot is written", OPERATOR_HELP),
                "SHUTDOWN" => ("stops the server for every service", OPERATOR_HELP),
                "CONFIG SET" => ("changes the server for every service", OPERATOR_HELP),
                _ => ("can stall or crash the server for every service", OPERATOR_HELP),
            };
            RULE.report_frame(operation, 0, format!("{command} {consequence}"))
                .with_label(format!("sends {command}"))
                .with_help(help)
        })
        .collect()
}
