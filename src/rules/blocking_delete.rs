//! Reports DEL on a family to which run-time members are added and that nothing trims.

use super::finding::format_key;
use super::query::{adds_members, get_data_type, has_resolved_key};
use super::remedies::format_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::FixKind;
use crate::libraries::redis::{DataType, Topic, Trait};

pub static RULE: Rule = Rule {
    name: "blocking-delete",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("blocking_delete.md"),
    check: check_blocking_delete,
};

fn check_blocking_delete(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (_, operations) in context.iter_families_by_database() {
        let insertion = operations.iter().find(|insertion| {
            adds_members(insertion)
                && insertion.facts.run_time_members
                && !insertion.facts.capped
                && has_resolved_key(insertion)
        });
        let Some(insertion) = insertion else { continue };
        if operations.iter().any(|operation| operation.command.has_trait(Trait::Caps)) {
            continue;
        }
        // If the family also has strings, it is not known which type a DEL frees.
        if operations.iter().any(|operation| get_data_type(operation) == Some(DataType::String)) {
            continue;
        }
        for delete in operations.iter().filter(|operation| {
            operation.command.name == "DEL"
                && !operation.facts.indirect
                && !operation.facts.is_counted
        }) {
            let name = format_key(delete);
            findings.push(
                RULE.report_operation(
                    delete,
                    format!("DEL blocks the server while it frees every member of {name}"),
                )
                .with_label("takes longer as the collection grows")
                .with_fix(context, FixKind::Unlink)
                .add_cause_location(
                    insertion.get_location().span,
                    format!("{} adds members here", insertion.command.name),
                )
                .with_help(format!(
                    "use UNLINK, which frees it in the background{}",
                    format_example(delete, Topic::Unlink)
                )),
            );
        }
    }
    findings
}
