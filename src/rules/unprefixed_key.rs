//! Reports keys that do not start with an allowed prefix.

use rustc_hash::FxHashSet;

use super::finding::{MIGRATION_NOTE, format_code, format_key, has_alphanumeric};
use super::query::{covers_glob, is_write};
use super::{Context, Finding, Level, Policy, Rule};
use crate::facts::{Key, Operation};
use crate::template::{Origin, Part, Placeholder, Template, UnknownReason};

pub static RULE: Rule = Rule {
    name: "unprefixed-key",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("unprefixed_key.md"),
    check: check_unprefixed_key,
};

fn check_unprefixed_key(context: &Context) -> Vec<Finding> {
    let is_unprefixed = |operation: &Operation| {
        let location = operation.get_location();
        operation.get_key().is_some_and(|key| {
            // A dependency's constant after the first word may be the separator.
            let may_hide_separator = operation.facts.may_hide_text
                && context.list_prefixes(location).is_empty()
                && (key.template.iter_placeholders().next())
                    .is_some_and(|first| first.reason == UnknownReason::External);
            !has_run_time_namespace(key)
                && !may_hide_separator
                && lacks_prefix(
                    &key.template,
                    context.get_policy(location),
                    &context.list_prefixes(location),
                )
        })
    };
    let named = (context.iter_named_families(|_, operation| is_unprefixed(operation)))
        .filter(|(family, _)| {
            !context.iter_delegated_globs(family).any(|glob| covers_glob(glob, &family.glob))
        })
        .map(|(_, operation)| operation);
    // Keys with no fixed text are one finding for each function.
    let mut seen = FxHashSet::default();
    let without_family = context.iter_keyed_operations().filter(|(operation, key)| {
        operation.family.is_none()
            && is_write(operation)
            && key
                .template
                .iter_placeholders()
                .all(|placeholder| placeholder.reason == UnknownReason::RunTime)
            && !may_be_whole_key(&key.template)
            && is_unprefixed(operation)
            && seen.insert((operation.get_location().span.file, &operation.get_location().function))
    });
    named
        .chain(without_family.map(|(operation, _)| operation))
        .filter_map(|operation| Some(report_key(context, operation, operation.get_key()?)))
        .collect()
}

/// Whether `key` is one run-time text, which may have a prefix of its own.
fn may_be_whole_key(key: &Template) -> bool {
    matches!(key.get_parts(), [Part::Placeholder(only)] if !only.format.is_identifier())
}

/// Whether a key builder joins a run-time namespace to a name, as in `f"{namespace}:{name}"`. The
/// separator is then a literal of its own, unlike in `f"{user_id}:cart"`.
fn has_run_time_namespace(key: &Key) -> bool {
    let [Part::Placeholder(first), ..] = key.template.get_parts() else { return false };
    !first.format.is_identifier()
        && key.template.has_fixed_text()
        && key.origins.first().is_some_and(|origin| !has_alphanumeric(&origin.text))
}

fn lacks_prefix(key: &Template, policy: &Policy, prefixes: &[&str]) -> bool {
    let start = key.get_prefix();
    let untagged = start.strip_prefix('{').map(|rest| rest.replacen('}', "", 1));
    let text = untagged.as_deref().unwrap_or(start);
    let may_continue = key
        .iter_placeholders()
        .next()
        .is_some_and(|placeholder| may_supply_prefix(placeholder, text.is_empty()));
    if !prefixes.is_empty() {
        return !prefixes.iter().any(|prefix| {
            [start, text].iter().any(|candidate| {
                candidate.starts_with(prefix) || (may_continue && prefix.starts_with(candidate))
            })
        });
    }
    match policy.separators.iter().filter_map(|separator| text.find(separator.as_str())).min() {
        Some(end) => !has_alphanumeric(&text[..end]),
        None => !may_continue,
    }
}

fn may_supply_prefix(placeholder: &Placeholder, is_leading: bool) -> bool {
    match placeholder.reason {
        UnknownReason::Setting | UnknownReason::Unsupported | UnknownReason::LimitExceeded => true,
        UnknownReason::External | UnknownReason::Parameter => {
            is_leading && !placeholder.format.is_identifier()
        }
        UnknownReason::RunTime => false,
    }
}

fn report_key(context: &Context, operation: &Operation, key: &Key) -> Finding {
    let (policy, prefixes) = (
        context.get_policy(operation.get_location()),
        context.list_prefixes(operation.get_location()),
    );
    let separator = format_code(policy.get_preferred_separator());
    let (problem, remedy) = if !prefixes.is_empty() {
        let allowed: Vec<_> = prefixes.iter().map(format_code).collect();
        ("has none of this project's prefixes", format!("start it with {}", allowed.join(" or ")))
    } else if key.template.get_prefix().trim_start_matches('/').contains(['.', '/'])
        && !key.template.get_prefix().starts_with(':')
    {
        (
            "has no prefix that ends in a separator",
            format!(
                "if `.` or `/` is yours, list it under `separators`; else start the key with the service's name and {separator}"
            ),
        )
    } else {
        ("has no prefix", format!("start it with the service's name and {separator}"))
    };
    let message =
        format!("{} {problem}, so nothing shows which service owns it", format_key(operation));
    let finding = RULE
        .report_operation(operation, message)
        .with_label("can collide with another service's key");
    let with_remedy =
        |finding: Finding, remedy: &str| finding.with_help(format!("{remedy}; {MIGRATION_NOTE}"));
    let first_origin =
        key.origins.first().filter(|origin| key.template.get_prefix().starts_with(&*origin.text));
    match (first_origin, operation.client.causes.no_prefix) {
        (Some(Origin { text, setting: Some(setting), .. }), _) => {
            let cause = format!("{} is {}", format_code(setting), format_code(text));
            Finding { shared_cause: Some(cause), ..with_remedy(finding, &remedy) }
        }
        // The key starts with the framework's default, which no source text has.
        (None, Some(cause)) if operation.family.is_some() => {
            with_remedy(finding.with_cause(cause), cause.remedy)
        }
        _ => with_remedy(finding, &remedy),
    }
}
