//! Reports key text that is written at the call or outside the key modules.

use super::finding::{format_code, format_key, has_alphanumeric};
use super::{Context, Finding, Level, Rule};
use crate::facts::Operation;
use crate::source::strip_directory;
use crate::template::Origin;

pub static RULE: Rule = Rule {
    name: "hardcoded-key",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("hardcoded_key.md"),
    check: check_hardcoded_key,
};

fn check_hardcoded_key(context: &Context) -> Vec<Finding> {
    (context
        .iter_named_families(|_, operation| find_hardcoded_origin(context, operation).is_some()))
    .filter_map(|(_, operation)| {
        let text = format_code(&find_hardcoded_origin(context, operation)?.text);
        let (actual, expected) =
            if context.get_policy(operation.get_location()).key_modules.is_empty() {
                ("at the call", "one constant or function that every use shares")
            } else {
                ("outside the key modules", "one of the files that `key-modules` names")
            };
        let key = format_key(operation);
        let message = format!("{key} is hardcoded {actual}, where a rename will miss it");
        Some(
            RULE.report_operation(operation, message)
                .with_label(format!("uses {text}"))
                .with_help(format!("move the text to {expected}")),
        )
    })
    .collect()
}

fn find_hardcoded_origin<'a>(context: &Context, operation: &'a Operation) -> Option<&'a Origin> {
    let policy = context.find_policy_entry(operation.get_location());
    let key_modules = &policy.value.key_modules;
    let is_in_code = |origin: &&Origin| origin.setting.is_none() && has_alphanumeric(&origin.text);
    operation.get_key()?.origins.iter().filter(is_in_code).find(|origin| {
        if key_modules.is_empty() {
            return operation.get_location().call.contains(origin.span);
        }
        // The policy does not govern a constant outside its directory.
        strip_directory(&context.sources[origin.span.file].path, policy.directory)
            .is_some_and(|path| !key_modules.is_match(path))
    })
}
