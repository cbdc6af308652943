//! Reports locks that a `finally` block releases after a failed attempt to acquire them.

use super::remedies::format_receiver_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Misuse, MisuseKind};
use crate::libraries::redis::Topic;

pub static RULE: Rule = Rule {
    name: "unowned-unlock",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("unowned_unlock.md"),
    check: check_unowned_unlock,
};

fn check_unowned_unlock(context: &Context) -> Vec<Finding> {
    context.analysis.misuses.iter().filter_map(report_misuse).collect()
}

fn report_misuse(misuse: &Misuse) -> Option<Finding> {
    let MisuseKind::UnownedUnlock { attempt, checked_by } = misuse.kind else { return None };
    let consequence = match checked_by {
        Some(_) => "the release throws, and hides the function's own result",
        None => "this deletes the lock of another holder",
    };
    let message = format!("the lock is released even if it was not acquired; {consequence}");
    let help = format!(
        "enter the `try` only after the lock is acquired, or release it only if it is held{}",
        format_receiver_example(checked_by, Topic::OwnsLock)
    );
    let finding = RULE.report_location(&misuse.location, message).with_help(help);
    Some(
        finding
            .with_label("`finally` runs this on every path")
            .add_cause_location(attempt, "this attempt can fail"),
    )
}
