//! Whether a Redis command that the code calls is really sent.
//!
//! A command is reported as unsent only on proof: a coroutine or publisher that is discarded, or a
//! batch that neither is executed nor escapes the function that starts it.

use std::sync::Arc;

use super::is_derived_from;
use crate::cache::Cache;
use crate::interpreter::{Callee, Interpreter, ModelledObject, Value, is_same_variable};
use crate::ir::{CallId, Expr, ExprId};
use crate::libraries::reactive::{discards_callback_result, is_subscribing_method};
use crate::libraries::redis::{self as clients, Receiver, ReceiverId};
use crate::semantic::{CallRef, FunctionRef, Unit};

#[derive(Clone)]
pub enum Delivery<'p> {
    /// The call sends the command, or nothing proves otherwise.
    Immediate,
    /// A coroutine or publisher on the way to the command is neither awaited nor subscribed to.
    Discarded,
    /// The command is queued on the batch that `start` returns.
    Batched {
        start: CallRef<'p>,
        receiver: &'static Receiver,
        /// The calls that execute the batch, in the function of `start`. `None` if it escapes.
        executions: Option<Arc<[CallRef<'p>]>>,
    },
}

#[derive(Default)]
pub struct DeliveryAnalysis<'p> {
    executions_by_start: Cache<CallRef<'p>, Option<Arc<[CallRef<'p>]>>>,
}

impl<'p> DeliveryAnalysis<'p> {
    /// The delivery of the command that `stack[0]` sends, in the context of `interpreter`.
    pub fn classify_delivery(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        stack: &[CallRef<'p>],
    ) -> Delivery<'p> {
        let sink = stack[0];
        let frame = interpreter.get_root_frame(sink.get_function());
        let ClientMode { is_lazy, is_batch, start } =
            ClientMode::from_callees(&interpreter.resolve_callees(frame, sink)).unwrap_or_default();
        let is_pending = !is_batch && (is_lazy || is_receiver_awaited_elsewhere(sink));
        if is_result_discarded(stack, is_pending) {
            return Delivery::Discarded;
        }
        let Some((start, receiver)) = start else { return Delivery::Immediate };
        let receiver = clients::get_receiver(receiver);
        let executions = self.executions_by_start.get_or_compute(start, || {
            let mut executions = find_executions(start, &receiver.executed_by)?;
            executions.retain(|&execution| !is_result_discarded(&[execution], is_lazy));
            Some(executions.into())
        });
        Delivery::Batched { start, receiver, executions }
    }
}

/// When the clients that a receiver may be send their commands.
#[derive(Default)]
struct ClientMode<'p> {
    is_lazy: bool,
    is_batch: bool,
    start: Option<(CallRef<'p>, ReceiverId)>,
}

impl<'p> ClientMode<'p> {
    /// `None` unless all of `callees` agree. An object of another library beside a client is a
    /// substitute for it, such as a fake for tests.
    fn from_callees(callees: &[Callee<'p>]) -> Option<Self> {
        let mut objects = Vec::new();
        for callee in callees {
            match callee {
                Callee::Modelled(client, ..) => objects.push(&**client),
                Callee::Other(values)
                    if values.iter().all(|value| matches!(value, Value::External(_))) => {}
                _ => return None,
            }
        }
        let mut batches = objects.iter().map(|object| {
            let batch = object
                .iter_ancestors()
                .filter(|object| get_receiver(object).batch.is_some())
                .last();
            (batch.is_some(), batch.and_then(find_batch_start))
        });
        let (is_batch, start) = batches.next()?;
        let is_lazy = |object: &&ModelledObject| {
            object.iter_ancestors().any(|object| get_receiver(object).is_lazy)
        };
        // The methods that are called on an object show that it is a client, but not of which kind.
        let is_untyped = |object: &&ModelledObject| {
            let root = object.iter_ancestors().last().map(|root| root.type_id);
            root == clients::get_untyped_receiver(get_receiver(object).client.platform)
        };
        let is_lazy = objects.iter().any(is_lazy)
            && objects.iter().all(|object| is_lazy(object) || is_untyped(object));
        batches.all(|other| other == (is_batch, start)).then_some(Self { is_lazy, is_batch, start })
    }
}

fn get_receiver(object: &ModelledObject) -> &'static Receiver {
    clients::get_receiver(object.type_id)
}

/// The call that returns a batch which needs an explicit execution, and its kind.
fn find_batch_start<'p>(batch: &ModelledObject<'p>) -> Option<(CallRef<'p>, ReceiverId)> {
    let (start, receiver) = (batch.recorded_calls.first()?, get_receiver(batch));
    let overloads = get_receiver(batch.parent.as_ref()?).methods.get(&*start.name)?;
    // A client executes the batch that it passes to a callback.
    let is_returned = overloads.iter().any(|method| method.returns == Some(batch.type_id));
    (is_returned && !receiver.executed_by.is_empty()).then_some((start.call, batch.type_id))
}

/// The calls of `methods` on the result of `start`; `None` if that result escapes.
fn find_executions<'p>(start: CallRef<'p>, methods: &[&str]) -> Option<Vec<CallRef<'p>>> {
    let (unit, function) = (start.unit, start.get_function());
    let is_batch = |expr| is_derived_from(unit, expr, start.expr);
    // The variables at the top of a file or in a class body are visible to other functions.
    let is_shared = function.name.is_empty() && function.passed_to.is_none();
    if is_shared || start.get_fragment().stores.iter().any(|store| is_batch(store.value)) {
        return None;
    }
    let (mut executions, mut scopes) = (Vec::new(), vec![function]);
    while let Some(scope) = scopes.pop() {
        scopes.extend(scope.iter_nested_functions());
        let is_execution = |call: CallRef| methods.contains(&call.get_name());
        let is_leaked = |expr| is_batch(expr) && !find_call(unit, expr).is_some_and(is_execution);
        if !is_consumer(scope)
            && scope.get_body().returns.iter().any(|&(_, value)| is_leaked(value))
        {
            return None;
        }
        for call in scope.iter_calls() {
            let executes = is_execution(call) && call.get_receiver().is_some_and(is_batch);
            if call.arguments.iter().any(|argument| is_leaked(argument.value))
                || executes && scope != function
            {
                return None;
            }
            executions.extend(executes.then_some(call));
        }
    }
    Some(executions)
}

fn find_call(unit: &Unit, expr: ExprId) -> Option<CallRef<'_>> {
    let Expr::Call(call) = unit[unit.resolve_definition(expr)].expr else { return None };
    Some(unit.get_ref(call))
}

/// Whether a client of unknown type is asynchronous: the function awaits another call on it.
fn is_receiver_awaited_elsewhere(sink: CallRef) -> bool {
    let (unit, function) = (sink.unit, sink.get_function());
    let Some(receiver) = sink.get_receiver() else { return false };
    let is_evidence = |call: CallRef| {
        call.is_awaited
            && clients::is_method(unit.language.get_platform(), call.get_name())
            && call
                .get_receiver()
                .is_some_and(|other| other == receiver || is_same_variable(unit, other, receiver))
    };
    function.is_async && !sink.is_awaited && function.iter_calls().any(is_evidence)
}

/// Follows a coroutine or publisher outwards along `stack`. `is_pending` says whether `stack[0]`
/// returns one.
fn is_result_discarded(stack: &[CallRef], mut is_pending: bool) -> bool {
    for (index, &call) in stack.iter().enumerate() {
        let chain = list_chained_calls(call);
        let (last, function) = (chain[chain.len() - 1], call.get_function());
        is_pending &=
            !chain.iter().any(|link| link.is_awaited || is_subscribing_method(link.get_name()));
        let is_returned = || {
            function
                .get_body()
                .returns
                .iter()
                .any(|&(_, value)| find_call(call.unit, value) == Some(last))
        };
        if is_pending && (last.is_discarded || is_consumer(function) && is_returned()) {
            return true;
        }
        is_pending = stack.get(index + 1).is_some_and(|&caller| is_plain_call(caller, function))
            && (function.is_async || is_pending && is_returned());
    }
    false
}

/// Whether `function` is a lambda whose result is ignored by the method that it is passed to.
fn is_consumer(function: FunctionRef) -> bool {
    let receiving_call = function.passed_to.map(|(call, _)| function.unit.get_ref(call));
    receiving_call.is_some_and(|call| discards_callback_result(call.get_name()))
}

/// Whether `call` gives the result of `callee` itself, which no decorator or task runner consumes.
fn is_plain_call(call: CallRef, callee: FunctionRef) -> bool {
    call.get_name() == &*callee.name && callee.decorated.is_none()
}

/// `call`, then the calls that are chained to its result: `call().first().second()`.
fn list_chained_calls<'p>(call: CallRef<'p>) -> Vec<CallRef<'p>> {
    let find_next_link = |&link: &CallRef<'p>| {
        // The callee of the next link is lowered directly after its receiver.
        let callee = ExprId(link.expr.0 + 1);
        let node = link.get_fragment().get().find_node(callee)?;
        if !matches!(node.expr, Expr::Attr(receiver, _) if receiver == link.expr) {
            return None;
        }
        let later_calls = (link.id.0 + 1..link.get_fragment().get_next_call_id().0).map(CallId);
        later_calls.map(|id| link.unit.get_ref(id)).find(|other| other.callee == callee)
    };
    std::iter::successors(Some(call), find_next_link).collect()
}
