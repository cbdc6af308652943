//! Reports families whose fixed text exceeds a byte limit.

use super::finding::{MIGRATION_NOTE, format_key};
use super::{Context, Finding, Level, Rule};
use crate::facts::Family;

pub static RULE: Rule = Rule {
    name: "long-key",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("long_key.md"),
    check: check_long_key,
};

const MAX_FIXED_BYTES: usize = 44;

fn check_long_key(context: &Context) -> Vec<Finding> {
    let count_bytes =
        |family: &Family| family.template.iter_literals().map(str::len).sum::<usize>();
    (context.iter_named_families(|family, _| count_bytes(family) > MAX_FIXED_BYTES))
        .map(|(family, operation)| {
            let (name, byte_count) = (format_key(operation), count_bytes(family));
            let message =
                format!("{name} has {byte_count} bytes of fixed text, stored again with every key");
            RULE.report_operation(operation, message)
                .with_label(format!("longer than {MAX_FIXED_BYTES} bytes"))
                .with_help(format!("shorten it; {MIGRATION_NOTE}"))
        })
        .collect()
}
