//! Reports whitespace, quotes and control characters in the fixed text of a family.

use super::finding::{MIGRATION_NOTE, format_key};
use super::query::covers_glob;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Family, Operation};

pub static RULE: Rule = Rule {
    name: "key-characters",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("key_characters.md"),
    check: check_key_characters,
};

fn check_key_characters(context: &Context) -> Vec<Finding> {
    let find_defect = |family, operation| find_unsafe_character(context, family, operation);
    (context.iter_named_families(|family, operation| find_defect(family, operation).is_some()))
        .filter_map(|(family, operation)| {
            let description = find_defect(family, operation)?;
            let message = format!(
                "{} contains {description}, which breaks scripts that list keys",
                format_key(operation)
            );
            Some(
                RULE.report_operation(operation, message)
                    .with_label(format!("the key has {description}"))
                    .with_help(format!(
                        "remove it, or replace it with `-` or `_`; {MIGRATION_NOTE}"
                    )),
            )
        })
        .collect()
}

/// Describes the first unsafe character that the project itself chose for the key of `operation`.
fn find_unsafe_character<'a>(
    context: &Context<'a>,
    family: &'a Family,
    operation: &Operation,
) -> Option<&'static str> {
    let origins = &operation.get_key()?.origins;
    family.template.iter_literals().flat_map(str::chars).find_map(|character| {
        let description = describe_unsafe_character(character)?;
        // A library's control character marks its keys, also those whose other text is not known.
        let is_delegated = context.iter_delegated_globs(family).any(|glob| {
            glob.contains(character) && (character.is_control() || covers_glob(glob, &family.glob))
        });
        (!is_delegated && origins.iter().any(|origin| origin.text.contains(character)))
            .then_some(description)
    })
}

fn describe_unsafe_character(character: char) -> Option<&'static str> {
    match character {
        '"' | '\'' => Some("a quote"),
        _ if character.is_control() => Some("a control character"),
        _ if character.is_whitespace() => Some("a space"),
        _ => None,
    }
}
