//! Finds the calls that break the protocol of a client's object: a connection that is not closed, a
//! command that is not sent, a lock that is released by another than its owner, a cursor that is lost.
//!
//! The input is the sinks and their routes; the rules read the resulting [`Misuse`]s. An object that
//! escapes its function, or an analysis that reaches a limit, gives no misuse.

mod batches;
mod cursors;
mod leaks;
mod locks;
mod unawaited;

pub use cursors::find_dropped_cursors;
pub use locks::find_unowned_unlocks;

use rayon::prelude::*;

use super::paths::{Atom, DeliveryAnalysis, Formula, PathConditions, ValueNumbering};
use super::sink::Sink;
use crate::facts::{ClientCall, Misuse};
use crate::interpreter::Resolver;
use crate::semantic::CallRef;

/// The misuses that do not depend on keys.
pub fn find_call_misuses<'p>(resolver: &Resolver<'p>, sinks: &[Sink<'p>]) -> Vec<Misuse> {
    let delivery = DeliveryAnalysis::default();
    let check_function = |sinks: &[Sink<'p>]| {
        let mut misuses = batches::find_unexecuted_batches(resolver, &delivery, sinks);
        for sink in sinks {
            misuses.extend(unawaited::find_unawaited_calls(resolver, &delivery, sink));
        }
        misuses
    };
    let mut misuses: Vec<_> = sinks
        .par_chunk_by(|left, right| left.call.get_function() == right.call.get_function())
        .filter_map(|sinks| {
            resolver.project.isolate_panic(sinks[0].call.unit.file, || check_function(sinks))
        })
        .flatten_iter()
        .collect();
    misuses.extend(leaks::find_leaks(resolver));
    misuses
}

/// `None` if `sink` sends no command.
fn describe_client_call<'p>(resolver: &Resolver<'p>, sink: &Sink<'p>) -> Option<ClientCall> {
    let mut interpreter = resolver.create_context_free_interpreter();
    let frame = interpreter.get_root_frame(sink.call.get_function());
    let invocations = sink.sender.resolve_commands(&mut interpreter, frame, sink.call);
    let command = invocations.iter().find_map(|invocation| invocation.command)?.name;
    Some(ClientCall { span: sink.call.name_span, command, receiver: sink.get_receiver_id() })
}

/// Whether every normal path from `call` reaches one of `followers`, which are later calls of its
/// function. A test that `is_correlated` accepts is assumed to select the path that does.
fn is_post_dominated<'p>(
    call: CallRef<'p>,
    followers: &[CallRef<'p>],
    is_correlated: impl Fn(&Atom<'p>) -> bool,
) -> bool {
    let mut paths = PathConditions::new(ValueNumbering::new(&|_| false));
    let premise = paths.build_condition(&[call]).formula;
    let (mut covered, mut correlated) = (Formula::FALSE, Vec::new());
    for &follower in followers {
        let condition = paths.build_relative_condition(&[follower], &[call]);
        covered = paths.bdd.disjoin_formulas(covered, condition.formula);
        correlated.extend(
            condition.atoms.iter().filter(|atom| is_correlated(atom)).map(|atom| atom.variable),
        );
    }
    let covered = paths.bdd.quantify_variables(covered, &correlated);
    paths.bdd.is_implied(premise, covered) || paths.is_exhausted()
}
