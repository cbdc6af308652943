//! Reports pooled connections that are not closed on every path.

use super::{Context, Finding, Level, Rule};
use crate::facts::{Misuse, MisuseKind};

pub static RULE: Rule = Rule {
    name: "leaked-connection",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("leaked_connection.md"),
    check: check_leaked_connection,
};

fn check_leaked_connection(context: &Context) -> Vec<Finding> {
    context.analysis.misuses.iter().filter_map(report_misuse).collect()
}

fn report_misuse(misuse: &Misuse) -> Option<Finding> {
    let MisuseKind::LeakedConnection { close } = misuse.kind else { return None };
    let report_leak = |state| {
        RULE.report_location(
            &misuse.location,
            format!("this connection is {state}; the pool is eventually exhausted"),
        )
        .with_label("acquires a connection from the pool")
        .with_help("assign the result in a try-with-resources statement, or close it in `finally`")
    };
    Some(match close {
        Some(close) => report_leak("not closed on every path")
            .add_cause_location(close, "an exception or an early return skips this"),
        None => report_leak("never closed"),
    })
}
