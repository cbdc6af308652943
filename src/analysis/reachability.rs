//! Marks the operations that code outside [`crate::facts::Options::scope`] can cause.
//!
//! The input is the finished operations and the call graph; `purge` reads the result through the
//! inventory's `outside`. An operation is marked if a chain of calls or imports leads from a file
//! outside the scope to the function in which its key is complete. Conditions are ignored, so the
//! result can only protect too many keys.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{CallLocation, Operation};
use crate::interpreter::Resolver;
use crate::ir::{FunctionId, FunctionKind};
use crate::semantic::{Files, FragmentRef, FunctionRef};
use crate::source::{FileId, Scope};

pub fn mark_outside_callers(
    resolver: &Resolver,
    scope: Option<&Scope>,
    operations: &mut [Operation],
) {
    let files = resolver.project.files;
    let Some(scope) = scope.filter(|scope| !scope.contains("")) else {
        return;
    };
    let is_outside = |file: FileId| !scope.contains(&files.sources[file].path);
    let imported_files = std::cell::LazyCell::new(|| collect_imported_files(files, is_outside));
    let is_imported = |function: FunctionRef| {
        function.id == FunctionId::TOP && imported_files.contains(&function.unit.file)
    };
    let locations = operations.iter().map(Operation::get_location);
    let inner_locations = locations.filter(|location| !is_outside(location.span.file));
    let reachable = find_reachable_locations(resolver, inner_locations, is_outside, is_imported);
    for operation in operations {
        let location = operation.get_location();
        operation.facts.is_called_from_outside =
            is_outside(location.span.file) || reachable.contains(location);
    }
}

/// Returns those of `locations` that a chain of calls reaches from a file that `is_outside` accepts,
/// or from a function that `is_entry_point` accepts.
pub fn find_reachable_locations<'a, 'p>(
    resolver: &Resolver<'p>,
    locations: impl Iterator<Item = &'a CallLocation>,
    is_outside: impl Fn(FileId) -> bool,
    is_entry_point: impl Fn(FunctionRef<'p>) -> bool,
) -> FxHashSet<CallLocation> {
    let functions_by_location: FxHashMap<_, _> = (FxHashSet::from_iter(locations).into_iter())
        .map(|location| (location, find_enclosing_functions(resolver.project.files, location)))
        .collect();

    // Walks the call graph upwards as far as the first outside function, and records the edges.
    let mut visited: FxHashSet<_> = functions_by_location.values().flatten().copied().collect();
    let mut frontier: Vec<_> = visited.iter().copied().collect();
    let mut callees = FxHashMap::<FunctionRef, Vec<FunctionRef>>::default();
    while !frontier.is_empty() {
        let callers: Vec<_> =
            frontier.par_iter().map(|&function| list_callers(resolver, function)).collect();
        for (function, callers) in std::mem::take(&mut frontier).into_iter().zip(callers) {
            for caller in callers {
                callees.entry(caller).or_default().push(function);
                if visited.insert(caller) && !is_outside(caller.unit.file) {
                    frontier.push(caller);
                }
            }
        }
    }

    let is_root =
        |&function: &FunctionRef<'p>| is_outside(function.unit.file) || is_entry_point(function);
    let reachable = compute_closure(visited.into_iter().filter(is_root), |function| {
        callees.get(&function).map_or(&[][..], Vec::as_slice)
    });
    (functions_by_location.into_iter())
        .filter(|(_, functions)| functions.iter().any(|function| reachable.contains(function)))
        .map(|(location, _)| location.clone())
        .collect()
}

/// The function that contains a call, or the functions that an annotation applies to.
fn find_enclosing_functions<'p>(files: &'p Files, location: &CallLocation) -> Vec<FunctionRef<'p>> {
    let Some(unit) = files.load_unit(location.span.file) else { return Vec::new() };
    let written = unit
        .find_calls(files.sources.get_text(location.span))
        .find(|call| call.name_span == location.span);
    if let Some(call) = written.or_else(|| unit.find_call_at(location.span)) {
        return vec![call.get_function()];
    }
    let has_location =
        |function: &FunctionRef| function.to_location(location.span, location.call) == *location;
    unit.find_fragments_at(location.span.start)
        .flat_map(FragmentRef::iter_functions)
        .filter(has_location)
        .collect()
}

/// The functions whose execution can lead directly to that of `function`.
fn list_callers<'p>(resolver: &Resolver<'p>, function: FunctionRef<'p>) -> Vec<FunctionRef<'p>> {
    let unit = function.unit;
    let Some(parent) = function.parent else { return Vec::new() };
    let calls = match function.class {
        Some(class) if function.kind == FunctionKind::ClassBody => {
            resolver.find_constructions(unit.get_ref(class))
        }
        _ => [&resolver.find_callers(function)[..], &resolver.list_uncertain_callers(function)[..]]
            .concat()
            .into(),
    };
    let mut callers: Vec<_> = calls.iter().map(|call| call.get_function()).collect();
    // A lambda or a local function can be passed to a library, whose calls are not in the graph.
    let is_member = function.class.is_some() && unit[parent].kind == FunctionKind::ClassBody;
    if parent != FunctionId::TOP && !is_member {
        callers.push(unit.get_ref(parent));
    }
    callers
}

/// The files whose top-level code runs when a file outside the scope is imported.
fn collect_imported_files(files: &Files, is_outside: impl Fn(FileId) -> bool) -> FxHashSet<FileId> {
    let mut frontier = files.list_code_files().to_vec();
    frontier.retain(|&file| is_outside(file));
    let mut imported: FxHashSet<_> = frontier.iter().copied().collect();
    while !frontier.is_empty() {
        let units = files.load_units(&frontier).into_iter();
        frontier = units.flat_map(|unit| files.list_imported_files(unit)).collect();
        frontier.retain(|&file| imported.insert(file));
    }
    imported
}

fn compute_closure<'a, T: Copy + Eq + std::hash::Hash + 'a>(
    roots: impl Iterator<Item = T>,
    get_successors: impl Fn(T) -> &'a [T],
) -> FxHashSet<T> {
    let mut pending: Vec<_> = roots.collect();
    let mut closure: FxHashSet<_> = pending.iter().copied().collect();
    while let Some(node) = pending.pop() {
        pending.extend(get_successors(node).iter().filter(|&&successor| closure.insert(successor)));
    }
    closure
}
