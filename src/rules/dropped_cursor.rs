//! Reports scans that read one page and lose the cursor.

use super::remedies::format_receiver_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Misuse, MisuseKind};
use crate::libraries::redis::Topic;

pub static RULE: Rule = Rule {
    name: "dropped-cursor",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("dropped_cursor.md"),
    check: check_dropped_cursor,
};

fn check_dropped_cursor(context: &Context) -> Vec<Finding> {
    context.analysis.misuses.iter().filter_map(report_misuse).collect()
}

fn report_misuse(misuse: &Misuse) -> Option<Finding> {
    let MisuseKind::DroppedCursor(call) = misuse.kind else { return None };
    let topic = match call.command {
        "HSCAN" => Topic::Hscan,
        "SSCAN" => Topic::Sscan,
        "ZSCAN" => Topic::Zscan,
        _ => Topic::Scan,
    };
    let message =
        format!("the cursor of {} is dropped, so every page but one is missed", call.command);
    let help = format!(
        "repeat the scan with each returned cursor until it is 0{}; COUNT is only a hint, and a page can be empty",
        format_receiver_example(call.receiver, topic)
    );
    Some(
        RULE.report_location(&misuse.location, message)
            .with_label("returns one page")
            .with_help(help),
    )
}
