//! Coverage: turns everything that the analysis could not decide into an [`UnresolvedCall`].
//!
//! The inventory, the coverage line, `unresolved-key` and `purge` read the result.

use rustc_hash::{FxHashMap, FxHashSet};

use super::call_stack::build_call_stack;
use super::frameworks;
use super::key_search::Leaf;
use super::key_state::KeyState;
use super::receivers::{Suspicion, UncertainCall};
use super::sink::{Sender, Sink};
use crate::facts::{CallLocation, Key, Operation, Target, UnresolvedCall, UnresolvedKind};
use crate::interpreter::{Context, ContextBinding, ContextVariable, Resolver};
use crate::libraries::redis as clients;
use crate::semantic::{CallRef, Project};
use crate::template::{Part, Placeholder, PlaceholderFormat, UnknownReason};

/// Returns the entry for `operation`, unless its key is a family with no hidden text.
pub fn classify_operation(operation: &Operation) -> Option<UnresolvedCall> {
    let key = operation.get_key()?;
    // The call is listed as a `wrapper` already.
    if operation.facts.guessed && operation.report_frame_index == 0 {
        return None;
    }
    let kind = match key.template.iter_placeholders().map(|part| part.reason).max() {
        Some(UnknownReason::LimitExceeded) => UnresolvedKind::Limit,
        Some(UnknownReason::Unsupported) => UnresolvedKind::Unsupported,
        _ => UnresolvedKind::Key,
    };
    // A scanned key with fixed text belongs to the families that its pattern matches.
    if key.template.has_fixed_text() && (kind == UnresolvedKind::Key || key.scanned) {
        return None;
    }
    Some(UnresolvedCall {
        command: operation.command.name,
        client: operation.client.name,
        template: key.template.clone(),
        is_uncalled: operation.is_uncalled() && !operation.facts.may_have_unknown_callers,
        ..UnresolvedCall::new(operation.get_location().clone(), kind, describe_unknown_key(key))
    })
}

/// Keeps one of the entries for a call and a family that differ only in their placeholders' names.
pub fn remove_renamed_entries(entries: &mut Vec<UnresolvedCall>) {
    let mut listed = FxHashSet::default();
    entries.retain(|entry| {
        let UnresolvedCall { location, kind, command, template, is_uncalled, .. } = entry;
        !template.has_fixed_text()
            || listed.insert((
                location.span,
                std::mem::discriminant(kind),
                *command,
                template.to_glob(),
                *is_uncalled,
            ))
    });
}

fn describe_unknown_key(key: &Key) -> String {
    if key.scanned {
        return "the key comes from a KEYS or SCAN whose pattern has no fixed text".to_owned();
    }
    let Some(placeholder) = key.template.iter_placeholders().max_by_key(|part| part.reason) else {
        return match key.template.get_parts() {
            [] => "the key is empty".to_owned(),
            _ => format!("the key `{}` has no letter or digit", key.template),
        };
    };
    let name = &placeholder.name;
    match placeholder.reason {
        UnknownReason::RunTime => {
            format!("`{name}` is run-time data, and the key has no fixed text")
        }
        UnknownReason::Parameter => {
            format!("`{name}` is a parameter that nothing in the project passes")
        }
        UnknownReason::External => format!("`{name}` comes from code outside the project"),
        UnknownReason::Setting => {
            format!("the setting `{name}` has no value; give it with --define")
        }
        UnknownReason::Unsupported => {
            format!(
                "`{name}` in `{}` passes through a construct that is not modelled",
                key.template
            )
        }
        UnknownReason::LimitExceeded => {
            format!("the evaluation of `{name}` in `{}` stopped at a limit", key.template)
        }
    }
}

/// Records in the `operations` of `leaf` that its search was truncated, or that a function which
/// it takes to have no caller may have one.
pub fn mark_incomplete_search<'p>(
    resolver: &Resolver<'p>,
    leaf: &Leaf<'p>,
    operations: &mut [Operation],
) {
    let may_have_unknown_callers = std::cell::LazyCell::new(|| {
        leaf.context.0.iter().any(|&binding| match binding {
            (ContextVariable::Caller(function), ContextBinding::Outside) => {
                resolver.may_have_unknown_callers(function)
            }
            _ => false,
        })
    });
    for operation in &mut *operations {
        operation.facts.may_have_unknown_callers =
            operation.is_uncalled() && *may_have_unknown_callers;
        if let Target::Key(key) | Target::Pattern(key) = &mut operation.target
            && leaf.is_truncated
        {
            key.template = key.template.get_parts().iter().cloned().map(mark_limit).collect();
        }
    }
    let shows_limit = |operation: &Operation| {
        classify_operation(operation).is_some_and(|entry| entry.kind == UnresolvedKind::Limit)
    };
    if leaf.is_exhausted && !operations.iter().any(shows_limit) {
        let reason = "the evaluation of a call's key stopped at a limit".to_owned();
        let frames = build_call_stack(leaf.sink.call, &leaf.context);
        resolver.project.record_exceeded_limit(frames[0].location.span, reason);
    }
}

fn mark_limit(part: Part) -> Part {
    match part {
        Part::Placeholder(placeholder)
            if matches!(placeholder.reason, UnknownReason::RunTime | UnknownReason::Parameter)
                && !matches!(
                    placeholder.format,
                    PlaceholderFormat::Digits | PlaceholderFormat::Uuid
                ) =>
        {
            Part::Placeholder(Placeholder { reason: UnknownReason::LimitExceeded, ..placeholder })
        }
        part => part,
    }
}

/// Returns an entry for each call whose receiver may be a client.
pub fn list_uncertain_receivers<'p>(
    resolver: &Resolver<'p>,
    calls: &[UncertainCall<'p>],
) -> Vec<UnresolvedCall> {
    let (mut entries, mut possible_sinks) = (Vec::new(), Vec::new());
    for &UncertainCall { call, suspicion } in calls {
        match suspicion {
            Suspicion::Dependency(path) => {
                let reason = format!(
                    "the receiver of `{}` comes from `{path}`, whose source is not in the project",
                    call.get_name()
                );
                entries.push(UnresolvedCall {
                    dependency: Some(path.to_owned()),
                    ..UnresolvedCall::new(call.to_location(), UnresolvedKind::Receiver, reason)
                });
            }
            Suspicion::Flow(_, receiver) => {
                possible_sinks.push(Sink::new(
                    call,
                    Sender::Client(receiver),
                    clients::get_receiver(receiver).client,
                ));
            }
        }
    }
    // A cache that is not kept in Redis is no gap, whichever object the receiver is.
    for sink in frameworks::configure_sinks(resolver, possible_sinks).0 {
        let reason = match (sink.call.get_name(), sink.client.name) {
            ("", client) => format!(
                "the callee may be a method of a {client} client, and its name is not known"
            ),
            (name, client) => format!(
                "the receiver of `{name}` may be a {client} client, and is not proved to be one"
            ),
        };
        entries.push(create_receiver_entry(sink.call, &sink, reason));
    }
    entries
}

/// Returns an entry for each call that may pass a key to a wrapper, on evidence too weak to follow.
/// A call that could only give a family that is listed already is no gap.
pub fn list_uncertain_callers<'p>(
    resolver: &Resolver<'p>,
    leaves: &[Leaf<'p>],
) -> Vec<UnresolvedCall> {
    let globs = leaves.iter().flat_map(|leaf| &leaf.globs);
    let listed_globs: FxHashSet<_> = globs.filter(|glob| !glob.starts_with('*')).collect();
    let (mut visited, mut entries) = (FxHashSet::default(), Vec::new());
    let mut calls_by_wrapper = FxHashMap::default();
    for leaf in leaves {
        for (index, &(variable, _)) in leaf.context.0.iter().enumerate() {
            let ContextVariable::Caller(function) = variable else { continue };
            if !visited.insert((leaf.sink.call, function)) {
                continue;
            }
            let may_add_family = |&&call: &&CallRef<'p>| {
                let (inner, outer) = leaf.context.0.split_at(index);
                let receivers =
                    outer.iter().filter(|(outer, _)| !matches!(outer, ContextVariable::Caller(_)));
                let context = Context(inner.iter().chain(receivers).copied().collect())
                    .with_binding(variable, ContextBinding::Call(call));
                KeyState::evaluate(resolver, &leaf.sink, &context).ok().is_none_or(|state| {
                    !state.scripts.is_empty()
                        || state.keys.iter().any(|key| !listed_globs.contains(&key.glob))
                })
            };
            let wrapper = function.to_location(function.name_span, function.name_span).function;
            let calls = calls_by_wrapper
                .entry(function)
                .or_insert_with(|| resolver.list_uncertain_callers(function));
            for &call in calls.iter().filter(may_add_family) {
                let reason = format!(
                    "the receiver of `{}` is not known, and the call may reach the wrapper `{wrapper}`",
                    call.get_name()
                );
                entries.push(create_receiver_entry(call, &leaf.sink, reason));
            }
        }
    }
    entries
}

fn create_receiver_entry(call: CallRef, sink: &Sink, reason: String) -> UnresolvedCall {
    UnresolvedCall {
        client: sink.client.name,
        ..UnresolvedCall::new(call.to_location(), UnresolvedKind::Receiver, reason)
    }
}

pub fn list_exceeded_limits(project: &Project) -> Vec<UnresolvedCall> {
    let limits = project.list_exceeded_limits().into_iter();
    limits
        .map(|limit| {
            let location = CallLocation { span: limit.span, call: limit.span, function: "".into() };
            UnresolvedCall::new(location, UnresolvedKind::Limit, limit.reason)
        })
        .collect()
}
