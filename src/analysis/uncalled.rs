//! Recognizes the unused methods of a wrapper that adds a namespace to its callers' keys.
//!
//! Such a method's key is the namespace and a parameter that nothing passes. As a family it would
//! claim the whole namespace, so it is reduced to the bare parameter, which is listed as uncalled.

use rustc_hash::FxHashSet;

use crate::facts::{Key, Operation, Target};
use crate::source::Span;
use crate::template::{Part, UnknownReason};

pub fn strip_namespaces_of_uncalled_wrappers(operations: &mut [Operation]) {
    let namespaces: FxHashSet<_> = operations.iter().filter_map(get_namespace).collect();
    for operation in operations {
        let Target::Key(key) = &mut operation.target else { continue };
        let [Part::Text { text }, parameter @ Part::Placeholder(placeholder)] =
            key.template.get_parts()
        else {
            continue;
        };
        let is_namespace = key
            .origins
            .first()
            .is_some_and(|origin| namespaces.contains(&(origin.span, text.clone())));
        if is_namespace && placeholder.reason == UnknownReason::Parameter {
            *key = Key {
                template: vec![parameter.clone()].into(),
                origins: Vec::new(),
                ..key.clone()
            };
        }
    }
}

/// Returns the origin and the text of the namespace, if `operation` shows that its wrapper puts a
/// configured namespace before literal text from a caller.
fn get_namespace(operation: &Operation) -> Option<(Span, String)> {
    let key = operation.get_key()?;
    let first = key.origins.first()?;
    let caller = operation.call_stack[1..].get(operation.report_frame_index.checked_sub(1)?)?;
    let is_configured = first.is_passed || first.setting.is_some();
    let own_count = key
        .origins
        .iter()
        .rposition(|origin| !is_from_caller(origin.span, caller.call, first.span))?
        + 1;
    let namespace: String = key.origins[..own_count].iter().map(|origin| &*origin.text).collect();
    (is_configured && own_count < key.origins.len()).then_some((first.span, namespace))
}

/// Whether the literal at `span` is written in the call `caller`, and is not the namespace itself.
fn is_from_caller(span: Span, caller: Span, namespace: Span) -> bool {
    span != namespace && caller.contains(span)
}
