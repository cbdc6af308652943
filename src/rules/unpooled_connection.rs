//! Reports clients that are constructed for each call.

use super::{Context, Finding, Level, Rule};
use crate::facts::CallLocation;

pub static RULE: Rule = Rule {
    name: "unpooled-connection",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("unpooled_connection.md"),
    check: check_unpooled_connection,
};

fn check_unpooled_connection(context: &Context) -> Vec<Finding> {
    (context.analysis.operations.iter())
        .filter_map(|operation| {
            let (constructor_span, call) =
                (operation.facts.fresh_client?, &operation.call_stack[0]);
            let location = CallLocation {
                span: constructor_span,
                call: constructor_span,
                function: call.function.clone(),
            };
            Some(
                RULE.report_location(
                    &location,
                    "a new client is constructed for each call, and each opens a connection",
                )
                .with_label("opens a new connection each time")
                .add_cause_location(call.span, "it is used here")
                .with_help("construct one client or pool when the program starts, and share it"),
            )
        })
        .collect()
}
