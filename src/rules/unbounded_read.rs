//! Reports commands that return a whole collection.

use super::finding::format_key_in_frame;
use super::query::{get_data_type, get_effect};
use super::remedies::format_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Family, Operation};
use crate::libraries::redis::{DataType, Effect, Topic, Trait};

pub static RULE: Rule = Rule {
    name: "unbounded-read",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("unbounded_read.md"),
    check: check_unbounded_read,
};

fn check_unbounded_read(context: &Context) -> Vec<Finding> {
    let is_record: Vec<_> =
        context.analysis.families.iter().map(|family| has_fixed_fields(context, family)).collect();
    let is_unbounded = |read: &Operation| {
        read.facts.reads_all && !read.family.is_some_and(|family| is_record[family])
    };
    (context.select_command_reports(is_unbounded))
        .map(|(read, frame_index)| {
            let (command, name) = (read.command.name, format_key_in_frame(read, frame_index));
            let name = if name.starts_with('`') { name } else { "a collection".to_owned() };
            let message =
                format!("{command} reads all of {name}, and blocks the server if it is large");
            let help = format!(
                "{}; if it is known to stay small, suppress this and say why",
                describe_remedy(read)
            );
            RULE.report_frame(read, frame_index, message)
                .with_label("the reply has no upper bound")
                .with_help(help)
        })
        .collect()
}

/// Whether the project writes `family`, and only ever with fields from a finite set.
fn has_fixed_fields(context: &Context, family: &Family) -> bool {
    // The commands of a script whose source is missing are not known.
    let may_add_fields = |operation: &&Operation| {
        operation.command.has_trait(Trait::Script)
            || matches!(
                get_effect(operation),
                Some(Effect::Create | Effect::Replace | Effect::Inherit)
            )
    };
    let mut writes = context.analysis.iter_operations(family).filter(may_add_fields).peekable();
    writes.peek().is_some() && writes.all(|write| write.facts.has_fixed_fields)
}

fn describe_remedy(read: &Operation) -> String {
    const CURSOR_NOTE: &str =
        "to the end of the cursor (it is no snapshot, and may repeat an item)";
    match get_data_type(read) {
        Some(DataType::Hash) => {
            format!(
                "name the fields with HMGET, or run HSCAN {CURSOR_NOTE}{}",
                format_example(read, Topic::Hscan)
            )
        }
        Some(DataType::Set) if read.command.name == "SMEMBERS" => {
            format!(
                "test members with SISMEMBER, or run SSCAN {CURSOR_NOTE}{}",
                format_example(read, Topic::Sscan)
            )
        }
        Some(DataType::Set) => {
            format!("run SSCAN on each set {CURSOR_NOTE}, and combine them here")
        }
        _ => "read it a page at a time".to_owned(),
    }
}
