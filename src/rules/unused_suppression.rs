//! Declares the rule that `gate::suppression` reports.

use super::{Context, Finding, Level, Rule};

pub static RULE: Rule = Rule {
    name: "unused-suppression",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("unused_suppression.md"),
    check: check_unused_suppression,
};

/// A suppression is known to be unused only after suppressions are applied.
fn check_unused_suppression(_: &Context) -> Vec<Finding> {
    Vec::new()
}
