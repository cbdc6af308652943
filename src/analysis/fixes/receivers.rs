//! Lists every client that the receiver of a call may be.
//!
//! A call is a sink if its receiver may be a client. A fix needs more: that it is nothing else, in
//! any context.

use crate::flow::{Certainty, TrackedValue};
use crate::interpreter::{
    Callee, Context, ContextQuery, ContextVariable, Infeasible, ModelledObject, Refinement,
    Resolver, SearchNode, Value,
};
use crate::libraries::redis::{self as clients, ReceiverId, flow::to_receiver_id};
use crate::limits::{MAX_RECEIVER_BINDINGS, MAX_RECEIVER_STEPS};
use crate::semantic::CallRef;

#[derive(Default)]
pub struct PossibleClients {
    /// Also the subtypes, such as a pipeline, that are passed where a client is declared.
    pub receivers: Vec<ReceiverId>,
    /// For each object, whether it sends a command only when that is awaited.
    pub lazy_flags: Vec<bool>,
    /// For each object, the method that returned it; empty if that is not known.
    pub creators: Vec<String>,
}

#[derive(Default)]
struct ClientState<'p> {
    clients: PossibleClients,
    /// Some value of the receiver is not known to be a client.
    has_other_value: bool,
    /// The variable that would tell more about that value.
    variable: Option<ContextVariable<'p>>,
}

struct ClientQuery<'a, 'p> {
    resolver: &'a Resolver<'p>,
    call: CallRef<'p>,
}

/// `None` if the receiver of `call` may be something other than a client.
pub fn list_possible_clients<'p>(
    resolver: &Resolver<'p>,
    call: CallRef<'p>,
) -> Option<PossibleClients> {
    let mut all = PossibleClients::default();
    let roots = [(ClientQuery { resolver, call }, Context::default())];
    for SearchNode { state, .. } in resolver.search_contexts(&roots, 0).into_iter().flatten() {
        if state.has_other_value {
            return None;
        }
        all.receivers.extend(state.clients.receivers);
        all.lazy_flags.extend(state.clients.lazy_flags);
        all.creators.extend(state.clients.creators);
    }
    let client_name = clients::get_receiver(*all.receivers.first()?).client.name;
    for value in resolver.library_flow.iter_values(call.unit.get_ref(call.get_receiver()?)) {
        if let (TrackedValue::LibraryObject(library_type), Certainty::Definite) = value {
            let receiver = clients::get_receiver(to_receiver_id(library_type));
            if receiver.batch.is_some() || receiver.client.name != client_name {
                all.receivers.push(to_receiver_id(library_type));
            }
        }
    }
    Some(all)
}

impl PossibleClients {
    fn add_object(&mut self, object: &ModelledObject) {
        let mut ancestors = object.iter_ancestors();
        self.receivers.push(object.type_id);
        self.lazy_flags.push(ancestors.any(|owner| clients::get_receiver(owner.type_id).is_lazy));
        self.creators
            .push(object.recorded_calls.first().map_or_default(|call| call.name.to_string()));
    }
}

impl<'p> ContextQuery<'p> for ClientQuery<'_, 'p> {
    type State = ClientState<'p>;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible> {
        let mut interpreter = self.resolver.create_interpreter(context);
        interpreter.limit_steps(*MAX_RECEIVER_STEPS).infers_values = false;
        let frame = interpreter.get_root_frame(self.call.get_function());
        let callees = interpreter.resolve_callees(frame, self.call);
        let mut state = ClientState { has_other_value: callees.is_empty(), ..Default::default() };
        for callee in callees {
            match callee {
                Callee::Modelled(object, name, _) if name == self.call.get_name() => {
                    state.clients.add_object(&object);
                }
                Callee::Other(values) if matches!(values[..], [Value::Null]) => {}
                other => {
                    state.has_other_value = true;
                    for value in other.list_unresolved_receivers() {
                        if let Value::Unknown(symbolic) = value {
                            state.variable = state.variable.or(symbolic.variable);
                        }
                    }
                }
            }
        }
        Ok(state)
    }

    fn select_refinement(&self, node: &SearchNode<'p, Self::State>) -> Option<Refinement<'p>> {
        let requested = node.state.variable?;
        let selected = self.resolver.select_variable(requested, false);
        let is_open = node.context.0.len() < *MAX_RECEIVER_BINDINGS
            && node.context.get_binding(selected).is_none();
        is_open.then_some(Refinement { requested, selected })
    }
}
