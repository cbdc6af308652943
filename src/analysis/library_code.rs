//! Attributes the facts that are located in the source of libraries.
//!
//! The input is the finished operations and the call graph. An operation that is reported in the
//! project is the project's. One whose key is complete inside a library is:
//!
//! | The project can call it | The key has text of the project | Result |
//! | --- | --- | --- |
//! | yes | yes | the project's; reported in the project if its code passes that text |
//! | yes | no | listed, and shared with the library's other users, so it is never purged |
//! | no | either | not listed, but protected from a purge |
//!
//! A write whose TTL the project passes is reported at the project's call, even if it is shared.

use rustc_hash::FxHashSet;

use super::reachability::find_reachable_locations;
use super::sink::{Sink, iter_ttl_arguments};
use crate::facts::{Analysis, CallLocation, Operation};
use crate::frontend::is_code;
use crate::interpreter::{ContextVariable, Resolver};
use crate::ir::FunctionId;
use crate::libraries::LibraryState;
use crate::libraries::spring::injection::is_called_by_container;
use crate::semantic::{Files, FunctionRef};
use crate::source::Span;
use crate::template::{Origin, Part, UnknownReason};

pub fn attribute_library_facts<'p>(
    resolver: &Resolver<'p>,
    sinks: &[Sink<'p>],
    operations: &mut Vec<Operation>,
    analysis: &mut Analysis,
) {
    let files = resolver.project.files;
    if files.sources.library_paths.get_paths().is_empty() {
        return;
    }
    let is_library = |location: &CallLocation| files.sources.is_library(location.span.file);
    let locations = (operations.iter().map(Operation::get_location))
        .chain(analysis.unresolved.iter().map(|call| &call.location))
        .filter(|location| is_library(location));
    let is_entry_point = |function: FunctionRef<'p>| {
        function.id == FunctionId::TOP
            || function.decorated.is_some()
            || is_called_by_container(function)
            || resolver.project.overrides_external_method(function)
    };
    let is_project_file = |file| !files.sources.is_library(file);
    let reachable = find_reachable_locations(resolver, locations, is_project_file, is_entry_point);
    // A limit in a library has no function, and may have affected any result.
    let is_used = |location: &CallLocation| {
        !is_library(location) || location.function.is_empty() || reachable.contains(location)
    };
    analysis.unresolved.retain(|call| is_used(&call.location));
    analysis.calls.retain(|call| is_project_file(call.span.file));
    let unused: Vec<_> =
        operations.extract_if(.., |operation| !is_used(operation.get_location())).collect();
    tracing::debug!(count = unused.len(), "the project does not call these library operations");

    let affixes = sinks.iter().flat_map(|sink| &sink.key_transform.affixes);
    let affix_spans = affixes.flat_map(|affix| &affix.origins).map(|origin| origin.span).collect();
    for operation in operations.iter_mut().filter(|operation| is_library(operation.get_location()))
    {
        operation.facts.is_called_from_outside |= !has_project_text(files, operation);
        if let Some(index) = find_ttl_frame(resolver, sinks, operation) {
            operation.report_frame_index = index;
        } else {
            move_report_to_key_text(files, &affix_spans, operation);
        }
    }
    let mut unused_keys = Vec::new();
    for operation in &unused {
        if let Some(key) = operation.get_key()
            && key.template.has_fixed_text()
            && !operations.iter().any(|used| is_namespace_of(files, operation, used))
        {
            unused_keys.push(key.clone());
        }
    }
    analysis.unused_library_keys = unused_keys;
}

/// Whether the project's code, settings or options supply some of the key's text.
fn has_project_text(files: &Files, operation: &Operation) -> bool {
    let state = LibraryState::from_files(files);
    let is_distinctive = |text: &str| text.contains(char::is_alphanumeric);
    let mut origins = operation.get_key_or_pattern().into_iter().flat_map(|key| &key.origins);
    is_distinctive(&state.key_prefix)
        || origins.any(|origin| {
            is_distinctive(&origin.text) && !files.sources.is_library(origin.span.file)
        })
        || operation.facts.settings.iter().any(|setting| {
            is_distinctive(&setting.value)
                && state.settings.lookup_override(&setting.name).is_some()
        })
}

/// Finds the project's call that passes the TTL of `operation`, or that leaves it out.
fn find_ttl_frame<'p>(
    resolver: &Resolver<'p>,
    sinks: &[Sink<'p>],
    operation: &Operation,
) -> Option<usize> {
    let (sources, frames) = (resolver.project.files.sources, &operation.call_stack);
    let index = (operation.report_frame_index..frames.len())
        .find(|&index| !sources.is_library(frames[index].span.file))?;
    if !operation.ttl_state.may_persist() {
        return (operation.ttl.as_ref()?.level >= index).then_some(index);
    }
    let function =
        sinks.iter().find(|sink| sink.call.name_span == frames[0].span)?.call.get_function();
    let interpreter = &mut resolver.create_context_free_interpreter();
    let frame = interpreter.get_root_frame(function);
    for sink in sinks.iter().filter(|sink| sink.call.get_function() == function) {
        for invocation in sink.sender.resolve_commands(interpreter, frame, sink.call) {
            let mut values =
                iter_ttl_arguments(&invocation).flat_map(|(_, ttl)| interpreter.force_thunk(ttl));
            if values.any(|value| value.get_variable() == Some(ContextVariable::Caller(function))) {
                return Some(index);
            }
        }
    }
    None
}

/// Reports `operation` in the project if the project's code passes some of its key's text, for
/// example to a constructor or as a subclass's attribute. A setting does not count, nor does a
/// prefix that the client adds to every key, which is at one of `affix_spans`.
fn move_report_to_key_text(
    files: &Files,
    affix_spans: &FxHashSet<Span>,
    operation: &mut Operation,
) {
    let is_project_code = |span: Span| {
        !files.sources.is_library(span.file) && is_code(&files.sources[span.file].path)
    };
    let mut origins = operation.get_key_or_pattern().into_iter().flat_map(|key| &key.origins);
    let is_passed = |origin: &&Origin| {
        origin.setting.is_none()
            && is_project_code(origin.span)
            && !affix_spans.contains(&origin.span)
    };
    let Some(&Origin { span, .. }) = origins.find(is_passed) else { return };
    if operation.facts.indirect {
        return;
    }
    let frames = &mut operation.call_stack;
    let is_caller = |&index: &usize| is_project_code(frames[index].span);
    operation.report_frame_index =
        (operation.report_frame_index..frames.len()).find(is_caller).unwrap_or(frames.len());
    if operation.report_frame_index == frames.len() {
        frames.push(CallLocation { span, call: span, function: "".into() });
    }
}

/// Whether `unused` is another method of the wrapper or class that sends the project's own key
/// `used`. Protecting its key would protect the project's whole namespace.
fn is_namespace_of(files: &Files, unused: &Operation, used: &Operation) -> bool {
    let (Some(key), Some(used_key)) = (unused.get_key(), used.get_key()) else { return false };
    if !used_key.template.get_prefix().starts_with(key.template.get_prefix()) {
        return false;
    }
    let has_bare_parameter = matches!(
        key.template.get_parts(),
        [Part::Text { .. }, Part::Placeholder(last)] if last.reason == UnknownReason::Parameter
    );
    let has_same_start =
        key.origins.iter().zip(&used_key.origins).all(|(own, other)| own.text == other.text);
    let is_same_wrapper = has_bare_parameter
        && has_same_start
        && unused.call_stack[0].span.file == used.call_stack[0].span.file
        && !files.sources.is_library(used.get_location().span.file);
    is_same_wrapper || has_project_text(files, unused)
}
