//! Decides whether a key's placeholders are data, or may hide fixed text that separates families.
//!
//! The rules that compare the operations of one family read the result. It depends on where a
//! placeholder comes from and on the project's other keys, never on the name of a variable.

use std::collections::BTreeMap;
use std::ops::Bound;

use rustc_hash::{FxHashMap, FxHashSet};

use super::fold::starts_with_namespace;
use super::key_arguments::KeyArgument;
use crate::facts::{Operation, Target};
use crate::source::Span;
use crate::template::UnknownReason;

pub fn has_library_constant(keys: &[KeyArgument]) -> bool {
    keys.iter().flat_map(|key| key.text.iter_symbolic_parts()).any(|part| part.is_library_constant)
}

/// Whether one argument has several possible texts.
pub fn has_alternatives(keys: &[KeyArgument]) -> bool {
    keys.array_windows().any(|[left, right]| {
        left.position == right.position
            && left.text.to_template().to_glob() != right.text.to_template().to_glob()
    })
}

/// `None` unless all of `keys` have the same number of run-time parts.
pub fn count_run_time_parts(keys: &[KeyArgument]) -> Option<usize> {
    let mut counts = keys.iter().map(|key| key.text.iter_symbolic_parts().count());
    let first = counts.next()?;
    counts.all(|count| count == first).then_some(first)
}

/// Marks each key that is a wrapper's namespace and one placeholder: other keys have fixed text
/// after that namespace, so the placeholder stands for a key's name and not for an id.
pub fn mark_wrapper_namespaces(operations: &mut [Operation]) {
    let get_prefix_call =
        |operation: &Operation| operation.call_stack[operation.prefix_frame_index].span;
    let mut calls_by_prefix = BTreeMap::<&str, FxHashSet<Span>>::new();
    for operation in &*operations {
        if let Some(key) = operation.get_key_or_pattern() {
            calls_by_prefix
                .entry(key.template.get_prefix())
                .or_default()
                .insert(get_prefix_call(operation));
        }
    }
    let keys = operations.iter().filter_map(Operation::get_key).filter(|key| !key.scanned);
    let id_prefixes: FxHashSet<_> = keys
        .filter(|key| key.template.get_parts().len() > 1)
        .map(|key| key.template.get_prefix())
        .collect();
    // The calls that give a key this prefix and more fixed text.
    let mut extending_calls = FxHashMap::<&str, FxHashSet<Span>>::default();
    let mut is_namespaced = |operation: &Operation| {
        let Some(key) = operation.get_key_or_pattern() else { return false };
        let mut placeholders = key.template.iter_placeholders();
        let (Some(placeholder), None) = (placeholders.next(), placeholders.next()) else {
            return false;
        };
        let Some((&prefix, _)) = calls_by_prefix.get_key_value(key.template.get_prefix()) else {
            return false;
        };
        let suffix = key.template.iter_literals().nth(1).unwrap_or_default();
        if prefix.is_empty()
            || placeholder.format.is_identifier()
            || suffix.contains(char::is_alphanumeric)
        {
            return false;
        }
        let calls = extending_calls.entry(prefix).or_insert_with(|| {
            (calls_by_prefix.range::<str, _>((Bound::Excluded(prefix), Bound::Unbounded)))
                .map_while(|(other, calls)| Some((other.strip_prefix(prefix)?, calls)))
                .filter(|(extension, _)| extension.contains(char::is_alphanumeric))
                .flat_map(|(_, calls)| calls.iter().copied())
                .collect()
        });
        // A pattern's placeholder is an id only if some key has a placeholder there.
        let selects_names =
            matches!(operation.target, Target::Pattern(_)) && !id_prefixes.contains(prefix);
        selects_names && !calls.is_empty()
            || calls.contains(&get_prefix_call(operation))
            || placeholder.reason == UnknownReason::Parameter
                && !calls.is_empty()
                && starts_with_namespace(key)
    };
    let marks: Vec<_> = operations.iter().map(&mut is_namespaced).collect();
    for (operation, is_namespaced) in operations.iter_mut().zip(marks) {
        operation.facts.may_hide_text |= is_namespaced;
    }
}
