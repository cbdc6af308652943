//! Finds the connections that are borrowed from a pool and not released on every path, for
//! `leaked-connection`. A connection that is returned, stored or wrapped belongs to other code.

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::is_post_dominated;
use crate::analysis::paths::{Atom, find_argument, is_derived_from, may_alias};
use crate::analysis::slice::{collect_bounded_slice, collect_slice};
use crate::facts::{Misuse, MisuseKind};
use crate::flow::TrackedValue;
use crate::interpreter::{Callee, Resolver, Value};
use crate::ir::{Exit, Expr, ExprId, Region};
use crate::libraries::redis::{self as clients, flow::to_receiver_id};
use crate::semantic::{CallRef, FunctionRef, Unit};

pub fn find_leaks<'p>(resolver: &Resolver<'p>) -> Vec<Misuse> {
    let flow = &resolver.library_flow;
    let called_methods = flow.calls.iter().filter_map(|reached| match reached.value {
        TrackedValue::LibraryMethod(receiver, name) => {
            clients::get_receiver(to_receiver_id(receiver)).methods.get(name)
        }
        _ => None,
    });
    let borrowed_types: FxHashSet<_> = called_methods
        .flatten()
        .filter(|method| method.borrows)
        .filter_map(|method| method.returns)
        .collect();
    if borrowed_types.is_empty() {
        return Vec::new();
    }
    let may_return_connection = |call: &CallRef<'p>| {
        flow.iter_values(call.unit.get_ref(call.expr)).any(|(value, _)| {
            matches!(value, TrackedValue::LibraryObject(result) if borrowed_types.contains(&to_receiver_id(result)))
        })
    };
    let calls = flow
        .list_fragments()
        .into_par_iter()
        .flat_map_iter(|fragment| fragment.iter_calls().filter(may_return_connection));
    calls.filter_map(|call| check_borrow(resolver, call)).collect()
}

fn check_borrow<'p>(resolver: &Resolver<'p>, borrow: CallRef<'p>) -> Option<Misuse> {
    if borrow.managed || borrow.arguments.len() > 1 || !borrows_connection(resolver, borrow) {
        return None;
    }
    let (unit, function) = (borrow.unit, borrow.get_function());
    let iter_later_calls = || function.iter_calls().filter(|call| call.id > borrow.id);
    // Closing the driver's own connection releases it too.
    let unwrapping_calls = iter_later_calls().filter(|call| {
        clients::iter_clients().any(|client| client.native_accessors.contains(&call.get_name()))
            && call.get_receiver().is_some_and(|receiver| may_alias(unit, receiver, borrow.expr))
    });
    let sources: Vec<_> = unwrapping_calls.chain([borrow]).collect();
    let is_connection = |expr| sources.iter().any(|source| may_alias(unit, expr, source.expr));
    let is_release = |&call: &CallRef<'p>| {
        may_release(resolver, call, &is_connection, &mut FxHashSet::default())
    };
    if sources.iter().any(|&source| source.managed || is_stored(source))
        || function.get_body().returns.iter().any(|&(_, value)| is_connection(value))
        || function
            .iter_nested_functions()
            .flat_map(FunctionRef::iter_calls)
            .any(|call| is_release(&call))
    {
        return None;
    }
    let releases: Vec<_> = iter_later_calls().filter(is_release).collect();
    if releases.iter().any(|call| matches!(unit[call.callee].expr, Expr::Type(_))) {
        return None;
    }
    // A test of the connection, or of a flag, selects the paths on which there is one to release.
    let is_correlated = |atom: &Atom<'p>| {
        collect_slice(unit, [atom.test.expr.id]).is_none_or(|slice| {
            slice.iter().any(|&expr| matches!(unit[expr].expr, Expr::Opaque | Expr::Phi(_)))
        }) || tests_connection(unit, atom.test.expr.id, &is_connection)
    };
    let mut normal_releases = releases.clone();
    normal_releases.retain(|release| release.region != Region::Handler);
    let is_released = is_post_dominated(borrow, &normal_releases, is_correlated)
        && is_released_on_exception(borrow, &releases, &is_connection);
    let kind = MisuseKind::LeakedConnection { close: releases.last().map(|call| call.name_span) };
    (!is_released).then(|| Misuse { location: borrow.to_location(), kind })
}

/// Whether `test` is about the connection itself, as opposed to the reply of a command.
fn tests_connection(unit: &Unit, test: ExprId, is_connection: &dyn Fn(ExprId) -> bool) -> bool {
    let is_command =
        |call: CallRef| clients::is_method(unit.language.get_platform(), call.get_name());
    collect_bounded_slice(unit, [test], is_command)
        .is_none_or(|slice| slice.into_iter().any(is_connection))
}

/// Whether a handler or a `finally` block releases the connection wherever it is used.
fn is_released_on_exception(
    borrow: CallRef,
    releases: &[CallRef],
    is_connection: &dyn Fn(ExprId) -> bool,
) -> bool {
    let unit = borrow.unit;
    let is_protected = |expr: ExprId| {
        unit.get_code(expr)
            .try_statements
            .iter()
            .filter(|statement| statement.protected.contains(&expr))
            .any(|statement| {
                releases.iter().any(|release| {
                    statement.finally.contains(&release.expr)
                        || release.region == Region::Handler
                            && statement.protected.contains(&release.expr)
                })
            })
    };
    let Some(first_release) = releases.first() else { return false };
    let mut uses = borrow.get_function().iter_calls().filter(|call| {
        (borrow.id..first_release.id).contains(&call.id)
            && call.region != Region::Finally
            && (call.arguments.iter().map(|argument| argument.value))
                .chain(call.get_receiver())
                .any(|operand| is_derived_from(unit, operand, borrow.expr))
    });
    let mut throw_tests = (unit.iter_guards(first_release.guard).map(|guard| &unit[guard]))
        .filter(|guard| guard.after_exit == Some(Exit::Throw) && guard.condition > borrow.expr)
        .filter(|guard| !tests_connection(unit, guard.condition, is_connection));
    (!unit.get_semantics().has_exceptions || uses.all(|call| is_protected(call.expr)))
        && throw_tests.all(|guard| is_protected(guard.condition))
}

/// Whether `call` closes the connection, or passes it to code that closes it or has no source.
fn may_release<'p>(
    resolver: &Resolver<'p>,
    call: CallRef<'p>,
    is_connection: &dyn Fn(ExprId) -> bool,
    visited: &mut FxHashSet<(FunctionRef<'p>, usize)>,
) -> bool {
    if call.get_name().eq_ignore_ascii_case("close")
        && call.get_receiver().is_some_and(is_connection)
    {
        return true;
    }
    if !call.arguments.iter().any(|argument| is_connection(argument.value)) {
        return false;
    }
    let mut interpreter = resolver.create_context_free_interpreter();
    let frame = interpreter.get_root_frame(call.get_function());
    interpreter.resolve_callees(frame, call).iter().any(|callee| match callee {
        Callee::Function { closure, .. } if !closure.function.is_abstract => {
            let (callee, unit) = (closure.function, closure.function.unit);
            (0..callee.params.len()).any(|index| {
                let is_parameter = |expr| {
                    matches!(unit[unit.find_initial_value(expr)].expr, Expr::Param(function, other) if (function, other) == (callee.id, index))
                };
                let is_passed = find_argument(call, callee, index)
                    .is_none_or(|argument| std::ptr::eq(argument.unit, call.unit) && is_connection(argument.id));
                // The items of a variadic parameter are not followed.
                is_passed
                    && visited.insert((callee, index))
                    && (callee.params[index].collects != crate::ir::Spread::No
                        || callee.get_body_fragment().stores.iter().any(|store| is_parameter(store.value))
                        || callee.iter_calls().any(|inner| may_release(resolver, inner, &is_parameter, visited)))
            })
        }
        // A callback, as in `work.apply(connection)`, only uses the connection.
        Callee::Intrinsic(..) => false,
        _ => true,
    })
}

/// Whether `call` returns a connection that was borrowed for it.
fn borrows_connection<'p>(resolver: &Resolver<'p>, call: CallRef<'p>) -> bool {
    let is_borrowed = |value: &Value<'p>| {
        let Value::Modelled(connection) = value else { return false };
        let (Some(pool), Some(creation)) = (&connection.parent, connection.recorded_calls.first())
        else {
            return false;
        };
        let overloads = clients::get_receiver(pool.type_id).methods.get(&*creation.name);
        overloads.into_iter().flatten().any(|method| method.borrows)
            && !is_stored(creation.call)
            && (creation.call == call || creation.call.get_function() != call.get_function())
    };
    let mut interpreter = resolver.create_context_free_interpreter();
    interpreter.evaluate_in_unit(call.unit, call.expr).iter().any(is_borrowed)
}

fn is_stored(call: CallRef) -> bool {
    call.get_fragment().stores.iter().any(|store| may_alias(call.unit, store.value, call.expr))
}
