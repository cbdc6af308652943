//! Reports scan patterns in which `*` directly follows a variable-length placeholder, and
//! substring searches whose matches are deleted.

use rustc_hash::FxHashSet;

use super::finding::format_code;
use super::query::{is_uncalled, is_unresolved_text};
use super::{Context, Finding, Level, Rule};
use crate::facts::{Operation, Target};
use crate::template::{Part, Placeholder, PlaceholderFormat, Template};

pub static RULE: Rule = Rule {
    name: "loose-pattern",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("loose_pattern.md"),
    check: check_loose_pattern,
};

fn check_loose_pattern(context: &Context) -> Vec<Finding> {
    let operations = &context.analysis.operations;
    let deleted_patterns: FxHashSet<_> = (operations.iter())
        .filter(|operation| operation.facts.deletes_matches)
        .filter_map(|delete| Some(&delete.get_key_or_pattern()?.origins))
        .collect();
    let check_scan = |scan: &Operation| {
        let Target::Pattern(pattern) = &scan.target else { return None };
        if scan.facts.may_hide_text {
            return None;
        }
        let (placeholder, is_search_term) = find_unterminated_placeholder(&pattern.template)?;
        let (name, part) = (format_code(&pattern.template), format_code(&placeholder.name));
        let separator =
            format_code(context.get_policy(scan.get_location()).get_preferred_separator());
        let (message, help) = if is_search_term {
            deleted_patterns.get(&pattern.origins)?;
            (
                format!(
                    "{name} matches every key that contains {part} anywhere, and all matches are deleted"
                ),
                format!(
                    "put the text on both sides of {part} in the pattern, such as {separator}, or compare each match exactly before deleting it"
                ),
            )
        } else if is_uncalled(scan) {
            return None;
        } else {
            (
                format!("{name} also matches the keys of any longer {part}, as `1*` matches `10`"),
                format!(
                    "put what follows {part} in the key, such as {separator}, before the `*`; where nothing follows it, name the key itself"
                ),
            )
        };
        Some(
            RULE.report_operation(scan, message)
                .with_label(format!("nothing marks the end of {part}"))
                .with_help(help),
        )
    };
    operations.iter().filter_map(check_scan).collect()
}

/// The placeholder that `*` directly follows, and whether a `*` precedes it too.
fn find_unterminated_placeholder(pattern: &Template) -> Option<(&Placeholder, bool)> {
    pattern.get_parts().array_windows().find_map(|parts| {
        let [
            Part::Text { text: before },
            Part::Placeholder(placeholder),
            Part::Text { text: after },
        ] = parts
        else {
            return None;
        };
        let varies_in_length =
            placeholder.format != PlaceholderFormat::Uuid && !is_unresolved_text(placeholder);
        (varies_in_length && after.starts_with('*')).then_some((placeholder, before.ends_with('*')))
    })
}
