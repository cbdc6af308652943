//! Reports each unresolved call that is not in an uncalled wrapper.

use super::{Context, Finding, Level, Rule};
use crate::facts::{UnresolvedCall, UnresolvedKind};

pub static RULE: Rule = Rule {
    name: "unresolved-key",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("unresolved_key.md"),
    check: check_unresolved_key,
};

fn check_unresolved_key(context: &Context) -> Vec<Finding> {
    context.analysis.unresolved.iter().filter(|call| !call.is_uncalled).map(report_call).collect()
}

fn report_call(call: &UnresolvedCall) -> Finding {
    let subject = if call.command.is_empty() { "this call" } else { call.command };
    let help = match call.kind {
        UnresolvedKind::Key => {
            "start the key with fixed text; if that text is a setting, give its value with --define"
        }
        UnresolvedKind::Receiver => "declare the receiver's type",
        UnresolvedKind::Wrapper => "describe the method under `[[wrappers]]` in redislint.toml",
        UnresolvedKind::Limit | UnresolvedKind::Unsupported => {
            "build the key from constants and parameters, closer to the call"
        }
    };
    RULE.report_location(
        &call.location,
        format!("the key of {subject} is unresolved: {}", call.reason),
    )
    .with_label("rules and the inventory may miss this key")
    .with_help(help)
}
