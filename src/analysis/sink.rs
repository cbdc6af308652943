//! The calls that send something to Redis, and what is known of their receivers.

use std::sync::Arc;

use crate::interpreter::{FrameId, Interpreter, ModelledObject, Resolver};
use crate::ir::{Expr, FunctionKind};
use crate::libraries::KeyTransform;
use crate::libraries::redis::Wrapper;
use crate::libraries::redis::{
    self as clients, Batch, Client, CommandInvocation, CommandResolution, ReceiverId, Role,
    TimeUnit,
};
use crate::limits::MAX_CALL_DEPTH;
use crate::semantic::{CallRef, Unit};
use crate::source::Span;

#[derive(Clone)]
pub struct Sink<'p> {
    pub call: CallRef<'p>,
    pub sender: Sender<'p>,
    pub client: &'static Client,
    pub batch: Option<Batch>,
    /// The call that starts the batch.
    pub batch_start: Option<Span>,
    pub cluster: bool,
    /// Some client that the receiver may be sends a command only when its result is awaited.
    pub is_lazy: bool,
    /// It is in one of several scripts that its host call may run in one context.
    pub is_alternative_script: bool,
    /// The construction of a client that is used for one call of its function.
    pub fresh_client: Option<CallRef<'p>>,
    pub key_transform: Arc<KeyTransform<'p>>,
    /// Empty unless the source or the settings state them.
    pub client_databases: Vec<u32>,
}

#[derive(Clone, Copy)]
pub enum Sender<'p> {
    Client(ReceiverId),
    Configured(&'p Wrapper),
    /// `redis.call` in a script.
    Script,
}

impl<'p> Sink<'p> {
    pub fn new(call: CallRef<'p>, sender: Sender<'p>, client: &'static Client) -> Self {
        Self {
            call,
            sender,
            client,
            batch: None,
            batch_start: None,
            cluster: false,
            is_lazy: false,
            is_alternative_script: false,
            fresh_client: None,
            key_transform: Arc::default(),
            client_databases: Vec::new(),
        }
    }

    /// `None` for a script or a configured wrapper.
    pub fn get_receiver_id(&self) -> Option<ReceiverId> {
        if let Sender::Client(receiver) = self.sender { Some(receiver) } else { None }
    }

    pub fn is_guessed(&self) -> bool {
        matches!(self.sender, Sender::Client(id) if clients::get_receiver(id).guessed)
    }

    /// Lists the commands of a script, which `host` runs if it is known.
    pub fn list_script_sinks(script: &'p Unit, host: Option<&Self>) -> Vec<Self> {
        let create_sink = |call| {
            let standalone = Self::new(call, Sender::Script, clients::get_client("configured"));
            Self {
                call,
                sender: Sender::Script,
                batch: Some(Batch::Script),
                ..host.cloned().unwrap_or(standalone)
            }
        };
        script.iter_all_calls().filter(|&call| is_script_command(call)).map(create_sink).collect()
    }
}

impl<'p> Sender<'p> {
    pub fn resolve_commands(
        self,
        interpreter: &mut Interpreter<'_, 'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Vec<CommandInvocation<'p>> {
        let mut arguments = || interpreter.bind_arguments(frame, &call.get().arguments);
        match self {
            Self::Client(receiver) => interpreter.resolve_commands(frame, call, receiver),
            Self::Script => {
                let words = arguments();
                vec![interpreter.resolve_raw_command(&words.positional)]
            }
            Self::Configured(wrapper) => {
                let arguments = arguments();
                vec![wrapper.resolve_command(interpreter, &arguments)]
            }
        }
    }
}

pub fn is_script_command(call: CallRef) -> bool {
    call.unit.get_semantics().is_script
        && matches!(call.get_name(), "call" | "pcall")
        && call.get_receiver().is_some_and(|receiver| {
            matches!(call.unit.get_name(receiver), Some("redis" | "server"))
        })
}

/// Iterates over the TTL arguments of a call, with the unit that the client takes it in.
pub fn iter_ttl_arguments<'a, 'p>(
    invocation: &'a CommandInvocation<'p>,
) -> impl Iterator<Item = (Option<TimeUnit>, &'a crate::interpreter::Thunk<'p>)> {
    invocation.roles.iter().filter_map(|(role, value)| match role {
        Role::Ttl(unit) => Some((Some(*unit), value)),
        Role::Duration => Some((None, value)),
        _ => None,
    })
}

impl<'p> Sink<'p> {
    /// Records the batch, cluster and connection facts of one client that the receiver may be.
    pub fn record_client(&mut self, client: &ModelledObject<'p>) {
        let receivers =
            || client.iter_ancestors().map(|object| clients::get_receiver(object.type_id));
        let is_pipelined = client
            .iter_ancestors()
            .flat_map(|object| &object.recorded_calls)
            .any(|step| step.name.ends_with("Pipelined"));
        let before =
            self.call.get_function().iter_calls().rev().filter(|other| other.id < self.call.id);
        // A method that queues raw commands also queues MULTI and EXEC.
        let overloads = clients::get_receiver(client.type_id).methods.get(self.call.get_name());
        let is_queued = overloads.into_iter().flatten().any(|method| method.queues);
        let is_named = |call: &CallRef, name: &str| match call.get_constant_argument(0) {
            Some(command) if is_queued => command.eq_ignore_ascii_case(name),
            _ => call.get_name() == name,
        };
        let mut bounds = before
            .filter(|other| ["multi", "exec", "discard"].iter().any(|name| is_named(other, name)));
        // Where `multi` returns a chained batch, it leaves the client as it is.
        let rows = clients::get_receiver(client.type_id).methods.get("multi").into_iter().flatten();
        let returns_batch =
            rows.filter_map(|row| row.returns).any(|id| clients::get_receiver(id).is_chained);
        let has_multi =
            is_queued || !returns_batch && self.call.unit.find_calls("multi").next().is_some();
        let multi =
            has_multi.then(|| bounds.next()).flatten().filter(|call| is_named(call, "multi"));
        let batch = client
            .iter_ancestors()
            .find(|object| clients::get_receiver(object.type_id).batch.is_some());
        let start = batch.and_then(|batch| batch.recorded_calls.first()).map(|step| step.call);
        let is_transaction_disabled =
            start.filter(|call| call.get_name() != "multi").is_some_and(|call| {
                let flag = call.arguments.iter().find(|argument| {
                    argument.keyword.as_deref().is_none_or(|keyword| keyword == "transaction")
                });
                flag.is_some_and(|flag| {
                    !call.unit.get_semantics().statically_typed
                        && !matches!(
                            call.unit[flag.value].expr,
                            Expr::Bool(true) | Expr::Function(_)
                        )
                })
            });
        self.batch_start = multi.or(start).map(|call| call.name_span);
        self.batch = (self.batch)
            .or(multi.map(|_| Batch::Transaction))
            .or(is_transaction_disabled.then_some(Batch::Pipeline))
            .or_else(|| receivers().find_map(|receiver| receiver.batch))
            .or((is_pipelined || is_queued).then_some(Batch::Pipeline));
        self.cluster |= receivers().any(|receiver| receiver.cluster);
        self.is_lazy |= receivers().any(|receiver| receiver.is_lazy);
        self.fresh_client = client.iter_ancestors().find_map(find_fresh_client);
    }
}

/// Returns the construction of `client`, if that opens connections of its own and nothing stores it.
fn find_fresh_client<'p>(client: &ModelledObject<'p>) -> Option<CallRef<'p>> {
    let receiver = clients::get_receiver(client.type_id);
    let construction = client.recorded_calls.first().filter(|_| receiver.connects)?;
    let function = construction.call.get_function();
    let is_stored = function.parent.is_none()
        || function.is_constructor()
        || function.kind == FunctionKind::ClassBody
        || function.decorated.is_some() && !function.get_body().returns.is_empty()
        || function.annotations.iter().any(|annotation| annotation.get_simple_name() == "Bean")
        || function.iter_stores().next().is_some();
    let is_given_pool = receiver
        .pool_keyword
        .is_some_and(|keyword| construction.arguments.get_keyword(keyword).is_some());
    let is_borrowed = (client.parent.as_ref())
        .is_some_and(|parent| !parent.recorded_calls.is_empty() || parent.injected.is_some());
    (!is_stored && !is_given_pool && !is_borrowed).then_some(construction.call)
}

/// Whether a chain of sole callers, none in a loop, connects `call` to the start of the program.
pub fn is_run_once<'p>(resolver: &Resolver<'p>, mut call: CallRef<'p>) -> bool {
    for _ in 0..*MAX_CALL_DEPTH {
        let function = call.get_function();
        if call.enclosing_loop.is_some() {
            return false;
        }
        if function.parent.is_none() || function.unit.language.is_entry_point(&function) {
            return true;
        }
        let callers = resolver.get_callers(function);
        match callers.calls[..] {
            [caller] if !callers.is_escaped => call = caller,
            _ => return false,
        }
    }
    false
}
