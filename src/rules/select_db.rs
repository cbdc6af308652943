//! Reports SELECT of a database other than 0.

use super::{Context, Finding, Level, Rule};

pub static RULE: Rule = Rule {
    name: "select-db",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("select_db.md"),
    check: check_select_db,
};

fn check_select_db(context: &Context) -> Vec<Finding> {
    (context.analysis.operations.iter())
        .filter_map(|operation| {
            let database = operation.facts.database.filter(|&database| database != 0)?;
            let message = format!(
                "SELECT {database} fails on a cluster, and remains in effect on a pooled connection"
            );
            Some(RULE.report_operation(operation, message).with_label("leaves database 0").with_help(
                "separate keys by prefix; until they are migrated, give that database a pool of its own",
            ))
        })
        .collect()
}
