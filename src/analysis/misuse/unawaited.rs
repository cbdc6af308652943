//! Finds the coroutines and publishers of commands that are discarded, for `unawaited-command`.

use rustc_hash::FxHashSet;

use super::describe_client_call;
use crate::analysis::paths::{Delivery, DeliveryAnalysis, is_derived_from};
use crate::analysis::sink::Sink;
use crate::facts::{Misuse, MisuseKind};
use crate::flow::TrackedValue;
use crate::interpreter::Resolver;
use crate::libraries::redis::{self as clients, flow::to_receiver_id};
use crate::limits::MAX_LAZY_WRAPPER_DEPTH;
use crate::semantic::CallRef;

/// The calls that discard the command of `sink`: the client call itself, or calls of the functions
/// that return its coroutine or publisher.
pub fn find_unawaited_calls<'p>(
    resolver: &Resolver<'p>,
    delivery: &DeliveryAnalysis<'p>,
    sink: &Sink<'p>,
) -> Vec<Misuse> {
    let has_lazy_client = sink.is_lazy || sink.call.get_function().is_async;
    if !has_lazy_client || sink.batch.is_some() || may_have_eager_receiver(resolver, sink.call) {
        return Vec::new();
    }
    // `run_sync(client.get)(key)` passes the method to code that may await it.
    let methods = sink.get_receiver_id().map(|receiver| &clients::get_receiver(receiver).methods);
    if !methods.is_some_and(|methods| {
        methods.contains_key(sink.call.get_name()) || methods.contains_key("__call__")
    }) {
        return Vec::new();
    }
    let mut interpreter = resolver.create_context_free_interpreter();
    let (mut stacks, mut discarding_calls) = (vec![vec![sink.call]], Vec::new());
    let mut visited = FxHashSet::default();
    while let Some(stack) = stacks.pop() {
        let call = stack[stack.len() - 1];
        if matches!(delivery.classify_delivery(&mut interpreter, &stack), Delivery::Discarded) {
            discarding_calls.push(call);
            continue;
        }
        let function = call.get_function();
        let is_returned = function
            .get_body()
            .returns
            .iter()
            .any(|&(_, value)| is_derived_from(call.unit, value, call.expr));
        // A coroutine that awaits a wrapper is no longer a command.
        let is_wrapper = if function.is_async { stack.len() == 1 } else { is_returned };
        if is_wrapper
            && !function.name.is_empty()
            && stack.len() <= *MAX_LAZY_WRAPPER_DEPTH
            && visited.insert(function)
        {
            let callers = resolver.find_callers(function);
            let unawaited = callers.iter().filter(|caller| !caller.is_awaited);
            stacks.extend(unawaited.map(|&caller| [&stack[..], &[caller]].concat()));
        }
    }
    let create_misuse = |call: CallRef<'p>| {
        let kind = MisuseKind::UnawaitedCommand(describe_client_call(resolver, sink)?);
        Some(Misuse { location: call.to_location(), kind })
    };
    discarding_calls.into_iter().filter_map(create_misuse).collect()
}

/// Whether a pipeline or a synchronous client can reach the receiver of `call` too.
fn may_have_eager_receiver<'p>(resolver: &Resolver<'p>, call: CallRef<'p>) -> bool {
    let Some(receiver) = call.get_receiver() else { return false };
    resolver.library_flow.iter_values(call.unit.get_ref(receiver)).any(|(value, _)| {
        let TrackedValue::LibraryObject(library_type) = value else { return false };
        let receiver = clients::get_receiver(to_receiver_id(library_type));
        receiver.batch.is_some() || receiver.connects && !receiver.is_lazy
    })
}
