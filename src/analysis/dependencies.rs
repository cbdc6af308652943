//! Calls into dependencies without source that may send commands of their own.
//!
//! A dependency is suspect if its name refers to Redis or if it is passed a client. Its keys cannot
//! be known, so each such call is an unresolved `wrapper`.

use rustc_hash::FxHashSet;

use super::receivers::UncertainCall;
use super::sink::Sink;
use crate::facts::{CallLocation, Delegation, Operation, UnresolvedCall, UnresolvedKind};
use crate::flow::{CallRole, Certainty, DependencyPath, ReachedCall, TrackedValue};
use crate::interpreter::{Resolver, Value, collect_dependencies};
use crate::ir::{Expr, Kind};
use crate::libraries::redis::flow::is_known_package;
use crate::libraries::{is_modelled_name, resolve_external_paths};
use crate::semantic::{CallRef, Project, StaticType};
use crate::template::UnknownReason;

#[derive(Default)]
pub struct DependencyUses {
    /// One for each class that is passed a client, in each file.
    pub delegations: Vec<Delegation>,
    pub unresolved: Vec<UnresolvedCall>,
}

pub fn find_dependency_uses<'p>(
    resolver: &Resolver<'p>,
    sinks: &[Sink<'p>],
    uncertain_calls: &[UncertainCall<'p>],
) -> DependencyUses {
    let classified = sinks
        .iter()
        .map(|sink| sink.call)
        .chain(uncertain_calls.iter().map(|uncertain| uncertain.call));
    let mut listed: FxHashSet<_> = classified.collect();
    let mut reached_calls: Vec<_> = resolver
        .library_flow
        .calls
        .iter()
        .filter(|reached| reached.certainty != Certainty::Possible && !reached.call.is_in_test())
        .collect();
    reached_calls.sort_by_key(|reached| (reached.call, reached.role != CallRole::Escaped));
    let mut uses = DependencyUses::default();
    uses.unresolved.extend(sinks.iter().filter(|sink| sink.is_guessed()).map(|sink| {
        let receiver_type = sink
            .call
            .get_receiver()
            .map(|receiver| resolver.project.infer_type(sink.call.unit, receiver));
        match receiver_type {
            Some(StaticType::External(class)) => create_wrapper_entry(sink.call, &class),
            _ => UnresolvedCall {
                dependency: None,
                ..create_wrapper_entry(sink.call, sink.call.get_name())
            },
        }
    }));
    for &ReachedCall { call, role, value, .. } in reached_calls {
        if listed.contains(&call) {
            continue;
        }
        let entry = match (role, value) {
            (CallRole::Escaped, TrackedValue::LibraryObject(_)) => {
                let Some(library) = find_unknown_library(resolver, call) else { continue };
                let is_listed = |other: &Delegation| {
                    other.span.file == call.unit.file && other.library == library
                };
                if !uses.delegations.iter().rev().any(is_listed) {
                    uses.delegations.push(Delegation {
                        span: call.name_span,
                        library: library.clone(),
                        globs: Vec::new(),
                    });
                }
                let reason = format!(
                    "a client is passed to `{library}`, whose source is not in the project"
                );
                let entry =
                    UnresolvedCall::new(call.to_location(), UnresolvedKind::Wrapper, reason);
                UnresolvedCall { dependency: Some(library), ..entry }
            }
            (CallRole::Callee, TrackedValue::Dependency(path))
                if may_send_command(resolver, call, path) =>
            {
                create_wrapper_entry(call, path.symbol)
            }
            _ => continue,
        };
        listed.insert(call);
        uses.unresolved.push(entry);
    }
    uses
}

fn create_wrapper_entry(call: CallRef, dependency: &str) -> UnresolvedCall {
    let reason = format!(
        "`{dependency}` appears to wrap Redis, and its source is not in the project; add it to \
         `libraries`, or describe it in `[[wrappers]]`"
    );
    let entry = UnresolvedCall::new(call.to_location(), UnresolvedKind::Wrapper, reason);
    UnresolvedCall { dependency: Some(dependency.to_owned()), ..entry }
}

/// Finds the class or module outside the project whose member starts the key of `operation`.
pub fn find_key_dependency(project: &Project, operation: &Operation) -> Option<String> {
    let placeholder = operation.get_key()?.template.iter_placeholders().next()?;
    if placeholder.reason != UnknownReason::External {
        return None;
    }
    let find_owner = |location: &CallLocation| {
        let unit = project.files.load_unit(location.span.file)?;
        let find_member = |expression| {
            let paths = resolve_external_paths(project, unit, expression);
            let (owner, _) = paths.first()?.rsplit_once('.')?;
            let is_missing = !is_modelled_name(owner) && !unit.language.is_standard_library(owner);
            is_missing.then(|| owner.to_owned())
        };
        // The key is the first argument, or else it was passed on from a caller.
        let call = unit.find_call_at(location.span)?;
        collect_dependencies(unit, call.arguments.first()?.value).into_iter().find_map(find_member)
    };
    operation.call_stack[..=operation.report_frame_index].iter().rev().find_map(find_owner)
}

/// Returns the qualified name of the callee, if that is in a library of which nothing is known.
fn find_unknown_library<'p>(resolver: &Resolver<'p>, call: CallRef<'p>) -> Option<String> {
    let StaticType::External(path) = resolver.project.infer_type(call.unit, call.callee) else {
        return None;
    };
    let is_unknown = call.unit.is_qualified_path(&path)
        && !is_known_package(&path)
        && !call.unit.language.is_standard_library(&path);
    is_unknown.then(|| path.to_string())
}

/// Whether a method of a dependency is passed something that could be a key, or a callback whose
/// calls are not known to be calls on a client.
fn may_send_command<'p>(resolver: &Resolver<'p>, call: CallRef<'p>, path: DependencyPath) -> bool {
    let Some(first) = call.arguments.first() else { return false };
    let is_construction = matches!(call.unit[call.callee].expr, Expr::Type(_))
        || call.get_receiver().is_none()
            && call.unit.language.is_constructor_name(crate::ir::get_last_segment(path.symbol));
    if is_construction {
        return false;
    }
    let values =
        resolver.create_context_free_interpreter().evaluate_in_unit(call.unit, first.value);
    values.iter().any(|value| match value {
        Value::Function(_) => false,
        Value::Unknown(symbolic) => {
            symbolic.kind.is_none_or(|kind| kind == Kind::Text) && symbolic.library_type.is_none()
        }
        _ => value.get_kind() == Some(Kind::Text),
    })
}
