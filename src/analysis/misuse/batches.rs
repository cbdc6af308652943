//! Finds the local pipelines and transactions that a normal path leaves unsent, for
//! `unexecuted-pipeline`.
//!
//! A test that may only ask whether anything was queued, such as `if items:`, skips no command.

use rustc_hash::FxHashSet;

use super::{describe_client_call, is_post_dominated};
use crate::analysis::paths::{Atom, Delivery, DeliveryAnalysis, is_derived_from, list_call_stack};
use crate::analysis::sink::Sink;
use crate::analysis::slice::{Slice, collect_slice, iter_guard_conditions};
use crate::facts::{Execution, Misuse, MisuseKind};
use crate::interpreter::{Context, Resolver};
use crate::ir::{Expr, ExprId, Loop, LoopDriver, Operator, Region};
use crate::libraries::redis::Receiver;
use crate::semantic::{CallRef, Unit};

/// One misuse for each batch, at its first lost command. `sinks` are in one function, in order.
pub fn find_unexecuted_batches<'p>(
    resolver: &Resolver<'p>,
    delivery: &DeliveryAnalysis<'p>,
    sinks: &[Sink<'p>],
) -> Vec<Misuse> {
    let mut interpreter = resolver.create_context_free_interpreter();
    let (mut misuses, mut reported_starts) = (Vec::new(), FxHashSet::default());
    let mut checked_paths = FxHashSet::default();
    for sink in sinks.iter().filter(|sink| sink.batch.is_some()) {
        let Delivery::Batched { start, receiver, executions: Some(executions) } =
            delivery.classify_delivery(interpreter.reset_query_state(), &[sink.call])
        else {
            continue;
        };
        let Some(call) = describe_client_call(resolver, sink) else { continue };
        // The commands under one guard that precede the same executions share their outcome.
        let position = executions.partition_point(|execution| execution.id < sink.call.id);
        let path =
            (start, position, sink.call.guard, sink.call.unit.find_enclosing_loop(sink.call.expr));
        if reported_starts.contains(&start) || !checked_paths.insert(path) {
            continue;
        }
        let Some(execution) = find_skipped_execution(sink.call, start, receiver, &executions)
        else {
            continue;
        };
        let kind = MisuseKind::UnexecutedBatch {
            command: call.command,
            start: start.name_span,
            method: receiver.executed_by[0],
            execution,
        };
        reported_starts.insert(start);
        misuses.push(Misuse { location: sink.call.to_location(), kind });
    }
    misuses
}

/// `None` if the command of `sink` is sent or deliberately discarded on every normal path.
fn find_skipped_execution<'p>(
    sink: CallRef<'p>,
    start: CallRef<'p>,
    receiver: &Receiver,
    executions: &[CallRef<'p>],
) -> Option<Execution> {
    let unit = sink.unit;
    // A lambda queues its commands at the call that it is passed to.
    let stack = list_call_stack(sink, &Context::default());
    let queueing_call = stack.into_iter().find(|call| call.get_function() == start.get_function());
    let Some(queueing_call) = queueing_call else {
        return executions.is_empty().then_some(Execution::Missing);
    };
    let is_later = |call: &CallRef| call.id > queueing_call.id;
    let find_last_call = |methods| iter_batch_calls(start, methods).rfind(|call| !is_later(call));
    if find_last_call(&receiver.unbuffered_by) > find_last_call(&receiver.buffered_by) {
        return None;
    }
    let loops: Vec<&Loop> =
        std::iter::successors(unit.find_enclosing_loop(queueing_call.expr), |&id| unit[id].parent)
            .map(|id| &unit[id])
            .filter(|enclosing| !enclosing.body.contains(&start.expr))
            .collect();
    let is_in_loop = |expr: ExprId| loops.iter().any(|enclosing| enclosing.body.contains(&expr));
    // The next iteration may execute what this one queues.
    if executions.iter().any(|execution| !is_later(execution) && is_in_loop(execution.expr))
        && !executions.iter().any(is_later)
    {
        return None;
    }
    // A discard in a handler or a `finally` block only cleans up.
    let mut discards = iter_batch_calls(start, &receiver.discarded_by).filter(|discard| {
        is_later(discard) && !matches!(discard.region, Region::Finally | Region::Handler)
    });
    let Some(last) = executions.iter().copied().rfind(is_later) else {
        let unawaited = iter_batch_calls(start, &receiver.executed_by).find(is_later);
        return match unawaited {
            Some(execution) => Some(Execution::Unawaited(execution.name_span)),
            None => discards.next().is_none().then_some(Execution::Missing),
        };
    };
    let drivers = loops.iter().filter_map(|enclosing| match enclosing.driver {
        LoopDriver::Element(expr) | LoopDriver::Condition(expr) => Some(expr),
        LoopDriver::Callback(_) | LoopDriver::Unknown => None,
    });
    let lambda_source = if sink == queueing_call { None } else { queueing_call.get_receiver() };
    let causes = drivers.chain(lambda_source).chain(iter_guard_conditions(queueing_call));
    let inputs = collect_variables(unit, &collect_slice(unit, causes)?);
    let is_correlated = |atom: &Atom<'p>| {
        let test = atom.test.expr.id;
        let Some(slice) = collect_slice(unit, [test]) else { return true };
        let has_shared_input = !collect_variables(unit, &slice).is_disjoint(&inputs);
        if is_in_loop(test) {
            return !is_flush_threshold(unit, test, &slice, has_shared_input);
        }
        has_shared_input
            || slice.iter().any(|&expr| expr == start.expr || is_mutable_state(unit, expr))
    };
    let followers: Vec<_> = executions.iter().copied().filter(is_later).chain(discards).collect();
    (!is_post_dominated(queueing_call, &followers, is_correlated))
        .then_some(Execution::Skipped(last.name_span))
}

/// The calls of `methods` on the batch that `start` returns, in order.
fn iter_batch_calls<'p>(
    start: CallRef<'p>,
    methods: &[&str],
) -> impl DoubleEndedIterator<Item = CallRef<'p>> {
    start.get_function().iter_calls().filter(move |call| {
        methods.contains(&call.get_name())
            && call
                .get_receiver()
                .is_some_and(|receiver| is_derived_from(start.unit, receiver, start.expr))
    })
}

/// Whether `test` is `count % size == 0` or `count >= size`, which the last iteration may fail.
fn is_flush_threshold(unit: &Unit, test: ExprId, slice: &Slice, has_shared_input: bool) -> bool {
    let is_ordering = matches!(
        unit[test].expr,
        Expr::Binary(
            Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual,
            ..
        )
    );
    let has_operand =
        |is_expected: fn(&Expr) -> bool| slice.iter().any(|&expr| is_expected(&unit[expr].expr));
    has_operand(|expr| matches!(expr, Expr::Binary(Operator::Percent, ..)))
        || is_ordering && !has_shared_input && has_operand(|expr| matches!(expr, Expr::Sum(_)))
}

/// Whether `expr` may record what happened earlier in its function, as a counter or a flag does.
fn is_mutable_state(unit: &Unit, expr: ExprId) -> bool {
    match &unit[expr].expr {
        Expr::Opaque
        | Expr::Phi(_)
        | Expr::Select { .. }
        | Expr::LoopPhi { .. }
        | Expr::Mutated { .. } => true,
        Expr::Name(name) | Expr::Attr(_, name) => {
            unit.find_stores(name).any(|store| store.function == unit[expr].function)
        }
        _ => unit.find_loop_variable(expr).is_some(),
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Variable<'p> {
    Local(ExprId),
    Field(&'p str),
}

fn collect_variables<'p>(unit: &'p Unit, slice: &Slice) -> FxHashSet<Variable<'p>> {
    let to_variable = |&expr: &ExprId| match &unit[expr].expr {
        Expr::Local { .. } | Expr::Param(..) => Some(Variable::Local(expr)),
        Expr::Name(name) | Expr::Attr(_, name) => Some(Variable::Field(name)),
        _ => None,
    };
    slice.iter().filter_map(to_variable).collect()
}
