//! Finds the `finally` blocks that release a lock after a failed attempt to acquire it, for
//! `unowned-unlock`.
//!
//! A lock is a key that SET NX creates and DEL releases, or a client's lock object; wrappers count.
//! Any test before the release that may establish ownership is assumed to do so.

use std::sync::Arc;

use rayon::prelude::*;

use crate::analysis::key_search::Leaf;
use crate::analysis::paths::{Route, RouteIndex, ValueNumbering, list_call_stack};
use crate::analysis::slice::{Slice, collect_bounded_slice, collect_slice, iter_guard_conditions};
use crate::analysis::ttl::{EffectList, KeyEffect, KeyRelation, TtlAnalysis, compare_keys};
use crate::facts::{Misuse, MisuseKind};
use crate::interpreter::{Context, Resolver, is_same_variable};
use crate::ir::{Expr, ExprId, LoopKind, Region, TryStatement};
use crate::libraries::redis::{self as clients, Effect, LockMethods, Method, ReceiverId};
use crate::semantic::{CallRef, FragmentRef, StaticType, Unit};

struct LockAnalysis<'a, 'p> {
    resolver: &'a Resolver<'p>,
    routes: &'a RouteIndex<'a, 'p>,
    effects: TtlAnalysis<'a, 'p>,
}

/// A call before a release that may fail to acquire the same lock.
struct Attempt<'p> {
    call: CallRef<'p>,
    /// It is a call of a wrapper, which may throw instead of returning a failure.
    is_wrapped: bool,
    /// See [`MisuseKind::UnownedUnlock`].
    checked_by: Option<ReceiverId>,
}

pub fn find_unowned_unlocks<'a, 'p>(
    resolver: &'a Resolver<'p>,
    routes: &'a RouteIndex<'a, 'p>,
    leaves: &[Leaf<'p>],
) -> Vec<Misuse> {
    let analysis = LockAnalysis { resolver, routes, effects: TtlAnalysis::new(resolver, routes) };
    let calls = leaves.iter().flat_map(|leaf| list_call_stack(leaf.sink.call, &leaf.context));
    let mut units: Vec<&Unit> = calls.map(|call| call.unit).collect();
    units.sort_unstable_by_key(|unit| unit.file);
    units.dedup();
    let check_unit = |unit: &&'p Unit| {
        // Evaluating the receiver of each call such as a map's `pop` would parse many files.
        let may_be_wrapper = |call: CallRef<'p>| {
            call.find_intrinsic().is_none()
                || !routes.get_call_routes(call).is_empty()
                || matches!(resolver.project.infer_type(unit, call.callee), StaticType::Function(_))
        };
        let releases = (unit.find_fragments_by_feature(|features| features.has_finally))
            .flat_map(FragmentRef::iter_calls)
            .filter(|&call| call.region == Region::Finally && may_be_wrapper(call));
        let check_calls =
            || releases.filter_map(|call| analysis.check_release(call)).collect::<Vec<_>>();
        resolver.project.isolate_panic(unit.file, check_calls)
    };
    units.par_iter().filter_map(check_unit).flatten_iter().collect()
}

impl<'a, 'p> LockAnalysis<'a, 'p> {
    fn check_release(&self, release: CallRef<'p>) -> Option<Misuse> {
        let statements = &release.get_fragment().get().try_statements;
        let statement =
            statements.iter().find(|statement| statement.finally.contains(&release.expr))?;
        let mut attempts = self.list_key_attempts(release);
        attempts.extend(self.list_object_attempts(release));
        let last = attempts.last()?;
        // A lock object only throws, which the code may expect.
        let is_error_handled = || {
            let is_inside = |expr: ExprId| (statement.finally.start..release.expr).contains(&expr);
            statements.iter().any(|inner| {
                is_inside(inner.protected.start) && inner.protected.contains(&release.expr)
            }) || release
                .get_function()
                .iter_calls()
                .any(|call| call.managed && is_inside(call.expr))
        };
        if last.checked_by.is_some() && is_error_handled()
            || !attempts
                .iter()
                .all(|attempt| self.is_released_after_failure(attempt, release, statement))
        {
            return None;
        }
        let kind =
            MisuseKind::UnownedUnlock { attempt: last.call.name_span, checked_by: last.checked_by };
        Some(Misuse { location: release.to_location(), kind })
    }

    /// The attempts on the key that `release` deletes without a test of its owner.
    fn list_key_attempts(&self, release: CallRef<'p>) -> Vec<Attempt<'p>> {
        let mut deletes = self.list_effects(release);
        deletes.retain(|delete| {
            let inner_calls = &delete.route.calls[..delete.route.calls.len() - 1];
            delete.effect == Effect::Delete
                && inner_calls.iter().all(|&call| {
                    iter_guard_conditions(call)
                        .all(|test| !self.may_test_ownership(call, test, None))
                        && !(is_lock_object(&delete.route) && call.region == Region::Try)
                })
        });
        if deletes.is_empty() {
            return Vec::new();
        }
        let mut values = ValueNumbering::new(&|_| false);
        let mut attempts = Vec::new();
        for call in release.get_function().iter_calls().take_while(|call| call.id < release.id) {
            for write in
                self.list_effects(call).iter().filter(|write| is_nonblocking_acquisition(write))
            {
                let is_same_key = |delete: &&Arc<KeyEffect<'a, 'p>>| {
                    let relation = compare_keys(
                        &mut values,
                        (write, &write.route.calls),
                        (delete, &delete.route.calls),
                    );
                    relation == KeyRelation::Same
                };
                let Some(delete) = deletes.iter().find(is_same_key) else { continue };
                let checked_by = if is_lock_object(&delete.route) {
                    delete.route.sink.get_receiver_id()
                } else {
                    None
                };
                attempts.push(Attempt {
                    call,
                    is_wrapped: write.route.calls.len() > 1,
                    checked_by,
                });
            }
        }
        attempts
    }

    /// The attempts on the receiver of `release`, if that is a lock object with [`LockMethods`].
    fn list_object_attempts(&self, release: CallRef<'p>) -> Vec<Attempt<'p>> {
        let unit = release.unit;
        let is_release_method = clients::iter_clients()
            .flat_map(|client| &client.lock)
            .any(|methods| methods.release == release.get_name());
        let (Some(lock), true) = (release.get_receiver(), is_release_method) else {
            return Vec::new();
        };
        let creations = list_defining_calls(unit, lock);
        let routes = creations.iter().flat_map(|&call| self.list_routes(call));
        let Some(route) = routes.into_iter().find(is_lock_object) else { return Vec::new() };
        let Some(methods) = &route.sink.client.lock else { return Vec::new() };
        let is_same_lock = |other| {
            is_same_variable(unit, other, lock)
                || list_defining_calls(unit, other).iter().any(|call| creations.contains(call))
        };
        let earlier_calls =
            release.get_function().iter_calls().take_while(|call| call.id < release.id);
        earlier_calls
            .filter(|call| {
                call.get_name() == methods.attempt && call.get_receiver().is_some_and(is_same_lock)
            })
            .filter(|&call| {
                is_non_blocking(call, methods) || is_non_blocking(route.get_entry(), methods)
            })
            .map(|call| Attempt {
                call,
                is_wrapped: false,
                checked_by: route.sink.get_receiver_id(),
            })
            .collect()
    }

    fn is_released_after_failure(
        &self,
        attempt: &Attempt<'p>,
        release: CallRef<'p>,
        statement: &TryStatement,
    ) -> bool {
        let (call, unit) = (attempt.call, attempt.call.unit);
        let is_retried =
            call.enclosing_loop.is_some() && call.enclosing_loop != release.enclosing_loop;
        let mut later_tests = iter_guard_conditions(release)
            .filter(|&test| iter_guard_conditions(call).all(|shared| shared != test));
        if is_retried && call.enclosing_loop == Some(LoopKind::While)
            || later_tests.any(|test| self.may_test_ownership(release, test, Some(call)))
        {
            return false;
        }
        if statement.protected.contains(&call.expr) || call.is_discarded && !attempt.is_wrapped {
            return true;
        }
        // Before the `try`, a test of the result or a call with it may leave the function.
        let function = call.get_function();
        let uses_result =
            |expr| collect_slice(unit, [expr]).is_none_or(|slice| slice.contains(&call.expr));
        let mut earlier_calls = function
            .iter_calls()
            .filter(|other| (call.expr..statement.protected.start).contains(&other.expr));
        let is_checked_before = earlier_calls.any(|other| {
            iter_guard_conditions(other).any(uses_result)
                || other.is_discarded
                    && other.arguments.iter().any(|argument| uses_result(argument.value))
        });
        let mut tests = unit
            .get_code(call.id)
            .guards
            .iter()
            .map(|guard| guard.condition)
            .filter(|&test| unit[test].function == function.id && test >= call.expr);
        let is_yielded = function.get_body().returns.iter().any(|&(_, value)| uses_result(value));
        !is_checked_before && !is_retried && (is_yielded || tests.any(uses_result))
    }

    /// Whether `test`, a guard of `release`, depends on more than the key, the lock object, and
    /// whether anyone holds the lock.
    fn may_test_ownership(
        &self,
        release: CallRef<'p>,
        test: ExprId,
        attempt: Option<CallRef<'p>>,
    ) -> bool {
        let unit = release.unit;
        let operands =
            release.arguments.iter().map(|argument| argument.value).chain(release.get_receiver());
        let (Some(slice), Some(lock_inputs)) =
            (collect_slice(unit, [test]), collect_slice(unit, operands))
        else {
            return true;
        };
        slice.iter().any(|&expr| match &unit[expr].expr {
            &Expr::Call(call) if attempt == Some(unit.get_ref(call)) => true,
            Expr::Local { .. } | Expr::Select { .. } => {
                attempt.is_some_and(|attempt| expr > attempt.expr)
            }
            _ if lock_inputs.contains(&expr) => false,
            &Expr::Call(call) => !self.is_anonymous_probe(unit.get_ref(call)),
            Expr::Name(name) | Expr::Attr(_, name) => is_reassigned_field(unit, name, &lock_inputs),
            // An exception handler.
            Expr::Opaque | Expr::Unsupported => true,
            Expr::Param(..) => attempt.is_none(),
            _ => false,
        })
    }

    /// Whether `call` is a standard function, or only tests that somebody holds a lock.
    fn is_anonymous_probe(&self, call: CallRef<'p>) -> bool {
        let effects = self.list_effects(call);
        if !effects.is_empty() {
            return effects.iter().all(|effect| effect.command.name == "EXISTS");
        }
        clients::iter_clients()
            .flat_map(|client| &client.lock)
            .any(|methods| methods.probe == call.get_name())
            || call.find_intrinsic().is_some()
    }

    fn list_effects(&self, call: CallRef<'p>) -> EffectList<'a, 'p> {
        let evaluate =
            |route: &Route<'a, 'p>| self.effects.evaluate_route(route, &Context::default());
        self.list_routes(call).iter().flat_map(evaluate).collect()
    }

    fn list_routes(&self, call: CallRef<'p>) -> Vec<Route<'a, 'p>> {
        self.routes.resolve_call_routes(self.resolver, call, &Context::default())
    }
}

fn iter_overloads(route: &Route) -> impl Iterator<Item = &'static Method> {
    let methods = route.sink.get_receiver_id().map(|id| &clients::get_receiver(id).methods);
    let overloads = methods
        .and_then(|methods| methods.get(route.sink.call.get_name()).or(methods.get("__call__")));
    overloads.into_iter().flatten().copied()
}

/// Whether the sink of `route` creates, or is a method of, a lock object that knows its owner.
fn is_lock_object(route: &Route) -> bool {
    iter_overloads(route).any(|method| method.indirect)
}

/// Whether `write` acquires a lock unless it is held. A wrapper with a loop waits for it.
fn is_nonblocking_acquisition(write: &KeyEffect) -> bool {
    let is_set_if_missing = write.effect == Effect::Create
        && matches!(write.command.name, "SET" | "SETNX")
        && !is_lock_object(&write.route);
    let inner_calls = &write.route.calls[..write.route.calls.len() - 1];
    (is_set_if_missing || iter_overloads(&write.route).any(|method| method.tries_lock))
        && write.route.sink.batch.is_none_or(|batch| batch == clients::Batch::Script)
        && inner_calls.iter().all(|call| call.enclosing_loop.is_none())
}

fn is_non_blocking(call: CallRef, methods: &LockMethods) -> bool {
    call.arguments.iter().any(|argument| {
        argument.keyword.as_deref().is_some_and(|keyword| methods.non_blocking.contains(&keyword))
            && !matches!(call.unit[argument.value].expr, Expr::Bool(true) | Expr::Null)
    })
}

/// The calls whose result the variable or field `expr` may hold.
fn list_defining_calls(unit: &Unit, expr: ExprId) -> Vec<CallRef<'_>> {
    let stores = match &unit[expr].expr {
        Expr::Attr(_, name) => Some(unit.find_stores(name)),
        _ => None,
    };
    let roots = stores.into_iter().flatten().map(|store| store.value).chain([expr]);
    let slice = collect_bounded_slice(unit, roots, |_| true).unwrap_or_default();
    let to_call = |expr: ExprId| match unit[expr].expr {
        Expr::Call(call) => Some(unit.get_ref(call)),
        _ => None,
    };
    let mut calls: Vec<_> = slice.into_iter().filter_map(to_call).collect();
    calls.sort_unstable();
    calls
}

/// Whether the field `name` may be a flag: a method assigns it, and the lock does not come from it.
fn is_reassigned_field(unit: &Unit, name: &str, lock_inputs: &Slice) -> bool {
    lock_inputs.iter().all(|&input| unit.get_name(input) != Some(name))
        && unit.find_stores(name).any(|store| !unit.get_ref(store.function).is_constructor())
}
