//! Classifies each candidate call as a call on a client, as no such call, or as uncertain.
//!
//! The candidates are the calls that the queries find by a client method's name in the files that
//! a client reaches, and the calls that a client's method reaches as a value. The interpreter
//! confirms or refutes each. If it cannot, the certainty of the points-to analysis decides between
//! a sink and an unresolved `receiver`. No candidate is dropped for lack of information.

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::sink::{Sender, Sink, is_run_once};
use crate::facts::Refutation;
use crate::flow::{CallRole, Certainty, TrackedValue};
use crate::interpreter::{
    Callee, Context, ContextQuery, ContextVariable, Infeasible, Interpreter, Refinement, Resolver,
    SearchNode, SkipReason, Value,
};
use crate::ir::{OPERATOR_METHODS, get_last_segment};
use crate::libraries::redis::{
    self as clients, CommandResolution, ReceiverId, flow::to_receiver_id,
};
use crate::libraries::{LibraryState, node};
use crate::limits::{MAX_RECEIVER_BINDINGS, MAX_RECEIVER_STEPS};
use crate::semantic::{CallRef, Files, FragmentRef, StaticType, Unit};
use crate::syntax::ReferenceKind;

/// Every candidate call, in exactly one list. Each list is sorted.
#[derive(Default)]
pub struct Candidates<'p> {
    pub sinks: Vec<Sink<'p>>,
    pub uncertain: Vec<UncertainCall<'p>>,
    pub refuted: Vec<(CallRef<'p>, Refutation)>,
}

pub struct UncertainCall<'p> {
    pub call: CallRef<'p>,
    pub suspicion: Suspicion<'p>,
}

enum Classification<'p> {
    Sink(Sink<'p>),
    Refuted(Refutation),
    /// The receiver may be a client, for this reason.
    Uncertain(Suspicion<'p>),
}

/// Why an unknown receiver may be a client.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Suspicion<'p> {
    /// It comes from this Redis-related name outside the project.
    Dependency(&'p str),
    /// The points-to analysis finds a path from a client.
    Flow(Certainty, ReceiverId),
}

pub fn classify_calls<'p>(resolver: &Resolver<'p>) -> Candidates<'p> {
    let suspicions = collect_possible_client_calls(resolver);
    let mut candidates: Vec<_> = select_fragments(resolver)
        .into_par_iter()
        .flat_map_iter(|fragment| list_named_calls(resolver, fragment))
        .collect();
    candidates.extend(suspicions.keys());
    let passed_methods = resolver.library_flow.calls.iter().filter(|reached| {
        reached.role == CallRole::Operand
            && matches!(reached.value, TrackedValue::LibraryMethod(..))
    });
    let passing_calls: FxHashSet<_> = passed_methods.map(|reached| reached.call).collect();
    candidates.extend(&passing_calls);
    candidates.retain(|call| !call.is_in_test());
    candidates.sort_unstable();
    candidates.dedup();

    let reached_calls: FxHashSet<_> =
        resolver.library_flow.calls.iter().map(|reached| reached.call).collect();
    // The calls of one function mostly have the same receiver, so they share an interpreter.
    let by_function =
        candidates.par_chunk_by(|first, second| first.get_function() == second.get_function());
    let classify_function = |calls: &[CallRef<'p>]| {
        let mut interpreter = resolver.create_context_free_interpreter();
        let is_function_reached = calls.iter().any(|call| reached_calls.contains(call));
        let classify = |&call: &CallRef<'p>| {
            if !reached_calls.contains(&call) && !needs_check(resolver, call, is_function_reached) {
                return (call, Classification::Refuted(Refutation::NoClientFlow));
            }
            interpreter.reset_query_state();
            let is_definite =
                matches!(suspicions.get(&call), Some(Suspicion::Flow(Certainty::Definite, _)));
            if !is_definite && !passing_calls.contains(&call) {
                interpreter.limit_steps(*MAX_RECEIVER_STEPS);
            }
            let receiver = evaluate_receiver(&mut interpreter, call);
            if receiver.sink.is_some() && !reached_calls.contains(&call) {
                tracing::debug!(location = ?call.to_location(), "no flow reaches a client");
            }
            (call, classify_call(resolver, call, receiver, suspicions.get(&call).copied()))
        };
        let classify_all = || calls.iter().map(classify).collect::<Vec<_>>();
        resolver.project.isolate_panic(calls[0].unit.file, classify_all).unwrap_or_default()
    };
    let mut classified = Candidates::default();
    for (call, classification) in by_function.flat_map_iter(classify_function).collect::<Vec<_>>() {
        match classification {
            Classification::Sink(mut sink) => {
                sink.fresh_client.take_if(|construction| is_run_once(resolver, *construction));
                classified.sinks.push(sink);
            }
            Classification::Uncertain(suspicion) => {
                classified.uncertain.push(UncertainCall { call, suspicion })
            }
            Classification::Refuted(reason) => classified.refuted.push((call, reason)),
        }
    }
    classified
}

/// Returns a superset of the fragments that have a candidate for which [`needs_check`] holds.
fn select_fragments<'p>(resolver: &Resolver<'p>) -> Vec<FragmentRef<'p>> {
    let (files, flow) = (resolver.project.files, &resolver.library_flow);
    let units = if files.selects_all_files() {
        files.load_units(&files.list_code_files())
    } else if LibraryState::from_files(files).wrappers.is_empty() {
        return flow.list_fragments();
    } else {
        flow.units.values().copied().collect()
    };
    units.into_iter().flat_map(Unit::iter_fragments).collect()
}

/// Whether to evaluate the receiver of a candidate that no client reaches, as an independent check
/// of the points-to analysis. All are checked if the index is bypassed. Otherwise that would parse
/// much of the project, for calls such as a map's `get`.
fn needs_check<'p>(resolver: &Resolver<'p>, call: CallRef<'p>, is_function_reached: bool) -> bool {
    let has_standard_receiver = call.unit.get_semantics().statically_typed
        && call.get_receiver().is_some_and(|receiver| {
            matches!(resolver.project.infer_type(call.unit, receiver), StaticType::Standard)
        });
    if has_standard_receiver {
        return false;
    }
    let (files, name) = (resolver.project.files, call.get_name());
    if files.selects_all_files() || !LibraryState::from_files(files).wrappers.is_empty() {
        return true;
    }
    let is_standard_method =
        call.unit.language.find_method_intrinsic(name).is_some() || name.starts_with("__");
    is_function_reached && !is_standard_method && !call.arguments.is_empty()
}

/// Returns the calls in `fragment` that have the name of a method of a client or of a configured wrapper.
pub fn list_named_calls<'p>(
    resolver: &Resolver<'p>,
    fragment: FragmentRef<'p>,
) -> Vec<CallRef<'p>> {
    let (files, unit) = (resolver.project.files, fragment.unit);
    let guessed_methods =
        clients::get_guessed_receiver().map(|id| &clients::get_receiver(id).methods);
    let is_client_method = |name: &str| {
        clients::is_method(unit.language.get_platform(), name)
            || guessed_methods.is_some_and(|methods| methods.contains_key(name))
            || LibraryState::from_files(files)
                .wrappers
                .iter()
                .any(|wrapper| get_last_segment(&wrapper.method) == name)
    };
    if unit.get_semantics().implicit_calls {
        return fragment.iter_calls().filter(|call| is_client_method(call.get_name())).collect();
    }
    let references = files
        .get_fragment_outline(fragment)
        .into_iter()
        .flat_map(|outline| outline.get_references());
    let names = references
        .filter(|reference| reference.kind != ReferenceKind::Supertype)
        .map(|reference| &*reference.name);
    // Operators have no reference, since they have no name in the source.
    let names: FxHashSet<_> =
        names.chain(OPERATOR_METHODS).filter(|name| is_client_method(name)).collect();
    names.into_iter().flat_map(|name| fragment.find_calls(name)).collect()
}

/// Returns the strongest suspicion about each call that the points-to analysis reaches.
fn collect_possible_client_calls<'p>(
    resolver: &Resolver<'p>,
) -> FxHashMap<CallRef<'p>, Suspicion<'p>> {
    let mut suspicions = FxHashMap::default();
    // A dependency that is handed a client is a wrapper, whatever its method is called.
    let wrapper_calls: FxHashSet<_> = (resolver.library_flow.calls.iter())
        .filter(|reached| {
            reached.role == CallRole::Escaped && reached.certainty != Certainty::Possible
        })
        .filter(|reached| matches!(reached.value, TrackedValue::LibraryObject(_)))
        .map(|reached| reached.call)
        .collect();
    for reached in
        resolver.library_flow.calls.iter().filter(|reached| reached.role == CallRole::Callee)
    {
        let call = reached.call;
        let (receiver, method) = match reached.value {
            TrackedValue::LibraryMethod(receiver, method) => (to_receiver_id(receiver), method),
            TrackedValue::LibraryObject(receiver) | TrackedValue::LibrarySymbol(receiver) => {
                (to_receiver_id(receiver), "__call__")
            }
            TrackedValue::Dependency(path)
                if call.get_receiver().is_some()
                    && !wrapper_calls.contains(&call)
                    && clients::is_method(call.unit.language.get_platform(), call.get_name()) =>
            {
                suspicions.entry(call).or_insert(Suspicion::Dependency(path.symbol));
                continue;
            }
            _ => continue,
        };
        if method.is_empty() || is_client_method(resolver.project.files, receiver, method) {
            let suspicion = Suspicion::Flow(reached.certainty, receiver);
            let strongest = suspicions.entry(call).or_insert(suspicion);
            *strongest = suspicion.max(*strongest);
        }
    }
    suspicions
}

fn is_client_method(files: &Files, receiver: ReceiverId, method: &str) -> bool {
    let receiver = clients::get_receiver(receiver);
    // A command returns its pipeline or a reply, and only a reply is subscripted.
    receiver.methods.contains_key(method) && !(method == "__getitem__" && receiver.batch.is_some())
        || !node::scripts::find_definitions(files, receiver.client, method).is_empty()
}

/// What the interpreter finds a call's receiver to be in one context.
struct ReceiverState<'p> {
    sink: Option<Sink<'p>>,
    /// Some value of the receiver is unknown.
    is_unknown: bool,
    /// Some value of the receiver is an object of the project.
    is_project_object: bool,
    /// The variable that would tell more about an unknown value.
    variable: Option<ContextVariable<'p>>,
}

fn evaluate_receiver<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    call: CallRef<'p>,
) -> ReceiverState<'p> {
    let frame = interpreter.get_root_frame(call.get_function());
    let callees = interpreter.resolve_callees(frame, call);
    let mut state = ReceiverState {
        sink: None,
        is_unknown: callees.is_empty(),
        is_project_object: false,
        variable: None,
    };
    for callee in callees {
        match callee {
            Callee::Modelled(client, name, _) => {
                let receiver = clients::get_receiver(client.type_id);
                if is_client_method(interpreter.project.files, client.type_id, &name) {
                    let create_sink =
                        || Sink::new(call, Sender::Client(client.type_id), receiver.client);
                    state.sink.get_or_insert_with(create_sink).record_client(&client);
                }
            }
            Callee::ModelledFunction(id) => {
                let wrapper = &LibraryState::from_files(interpreter.project.files).wrappers[id.0];
                state.sink = Some(Sink::new(
                    call,
                    Sender::Configured(wrapper),
                    clients::get_client("configured"),
                ));
            }
            // A method without a body may belong to a structural type that a client fits.
            Callee::Function { closure, .. }
                if closure.function.is_abstract
                    && (call.unit.get_semantics().open_objects
                        || call.unit.get_semantics().structural_types) =>
            {
                state.is_unknown = true;
            }
            Callee::Function { .. } | Callee::Construct(..) => state.is_project_object = true,
            other => {
                for value in other.list_unresolved_receivers() {
                    match value {
                        Value::Unknown(symbolic) if symbolic.kind.is_none() => {
                            state.is_unknown = true;
                            state.variable = state.variable.or(symbolic.variable);
                        }
                        // A mixin calls methods that only the classes which use it have.
                        Value::External(_) | Value::Object(_) => state.is_unknown = true,
                        _ => {}
                    }
                }
            }
        }
    }
    state
}

fn classify_call<'p>(
    resolver: &Resolver<'p>,
    call: CallRef<'p>,
    state: ReceiverState<'p>,
    suspicion: Option<Suspicion<'p>>,
) -> Classification<'p> {
    if let Some(sink) = state.sink {
        return Classification::Sink(sink);
    }
    if !state.is_unknown {
        return Classification::Refuted(Refutation::OtherReceiver);
    }
    let Some(suspicion) = suspicion else {
        return Classification::Refuted(Refutation::NoClientFlow);
    };
    let mut states = vec![state];
    let needs_callers =
        !matches!(suspicion, Suspicion::Dependency(_)) && states[0].variable.is_some();
    if needs_callers {
        let roots = [(ReceiverQuery { resolver, call }, Context::default())];
        let leaves = resolver.search_contexts(&roots, 0).into_iter().flatten();
        states = leaves.map(|leaf| leaf.state).collect();
    }
    if let Some(sink) = states.iter_mut().find_map(|state| state.sink.take()) {
        return Classification::Sink(sink);
    }
    let is_unknown = states.iter().any(|state| state.is_unknown);
    match suspicion {
        Suspicion::Flow(_, receiver) if !has_matching_command(resolver, call, receiver) => {
            Classification::Refuted(Refutation::NoCommand)
        }
        Suspicion::Flow(Certainty::Inferred, _)
            if states.iter().any(|state| state.is_project_object) =>
        {
            Classification::Refuted(Refutation::OtherReceiver)
        }
        _ if !is_unknown => Classification::Refuted(Refutation::OtherReceiver),
        Suspicion::Flow(Certainty::Definite | Certainty::Inferred, receiver)
            if is_method_named(call, receiver) =>
        {
            let client = clients::get_receiver(receiver);
            let sink = Sink::new(call, Sender::Client(receiver), client.client);
            Classification::Sink(Sink { batch: client.batch, cluster: client.cluster, ..sink })
        }
        _ => Classification::Uncertain(suspicion),
    }
}

/// Whether the source shows which method of `receiver` the call runs.
fn is_method_named(call: CallRef, receiver: ReceiverId) -> bool {
    let methods = &clients::get_receiver(receiver).methods;
    call.get_receiver().is_some() && methods.contains_key(call.get_name())
        || methods.contains_key("__call__")
}

/// Whether the call would send a command if its receiver were a client of this type.
fn has_matching_command<'p>(
    resolver: &Resolver<'p>,
    call: CallRef<'p>,
    receiver: ReceiverId,
) -> bool {
    if !is_method_named(call, receiver) {
        return true;
    }
    let mut interpreter = resolver.create_context_free_interpreter();
    let frame = interpreter.get_root_frame(call.get_function());
    let commands = interpreter.resolve_commands(frame, call, receiver);
    commands.iter().filter_map(|invocation| invocation.command).any(|command| {
        command.effect.is_none()
            || !call.arguments.is_empty()
            || clients::get_receiver(receiver).bound
    })
}

struct ReceiverQuery<'a, 'p> {
    resolver: &'a Resolver<'p>,
    call: CallRef<'p>,
}

impl<'p> ContextQuery<'p> for ReceiverQuery<'_, 'p> {
    type State = ReceiverState<'p>;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible> {
        Ok(evaluate_receiver(
            self.resolver.create_interpreter(context).limit_steps(*MAX_RECEIVER_STEPS),
            self.call,
        ))
    }

    fn select_refinement(&self, node: &SearchNode<'p, Self::State>) -> Option<Refinement<'p>> {
        if node.state.sink.is_some() || node.context.0.len() >= *MAX_RECEIVER_BINDINGS {
            return None;
        }
        let requested = node.state.variable?;
        let selected = self.resolver.select_variable(requested, false);
        node.context.get_binding(selected).is_none().then_some(Refinement { requested, selected })
    }

    /// One context in which the receiver is a client answers the query.
    fn review_children(
        &self,
        _: &SearchNode<'p, Self::State>,
        _: Refinement<'p>,
        children: &mut Vec<SearchNode<'p, Self::State>>,
    ) -> Option<SkipReason> {
        if children.iter().any(|child| child.state.sink.is_some()) {
            children.retain(|child| child.state.sink.is_some());
        }
        None
    }
}
