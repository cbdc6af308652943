//! Client objects in the interpreter: what their methods return and pass to callbacks.

use std::rc::Rc;

use smallvec::SmallVec;

use super::flow::{RedisApi, to_receiver_id};
use super::{self as clients, CommandResolution, ReceiverId, Role};
use crate::flow::{Certainty, TrackedValue};
use crate::interpreter::{
    Arguments, FrameId, Interpreter, ModelledCall, ModelledObject, RecordedCall, SymbolicValue,
    Text, Thunk, Value, Values, create_run_time_value,
};
use crate::ir::{ExprId, Type};
use crate::libraries::LibraryState;
use crate::semantic::{FunctionRef, Project, Symbol, Unit};
use crate::template::UnknownReason;

/// Returns the key that an options object stands for, as in `getMap(MapOptions.name(key))`.
pub fn find_key_in_options<'v, 'p>(value: &'v Value<'p>) -> Option<&'v Thunk<'p>> {
    let Value::External(options) = value else { return None };
    let factory = options.recorded_calls.first()?;
    let is_named = &*factory.name == "name" && clients::is_in_client_package(&options.path);
    if is_named { factory.arguments.get_positional(0) } else { None }
}

pub fn evaluate_method_call<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    modelled: ModelledCall<'p>,
    frame: FrameId,
) -> Values<'p> {
    let ModelledCall { receiver: ref handle, ref name, arguments, call } = modelled;
    let name = name.as_str();
    let receiver = clients::get_receiver(handle.type_id);
    let mut invocation = interpreter.resolve_method_command(handle, name, &arguments);
    if let Some(invocation) = &mut invocation {
        super::chains::assign_chain_roles(interpreter, invocation, receiver.client, frame, call);
    }
    let recorded = RecordedCall { name: name.into(), arguments, call };
    let Some(invocation) = invocation else {
        // Calling the type makes a client, and a builder's setters give the builder.
        if matches!(name, "borrowObject" | "get" | "getObject" | "getIfAvailable")
            && recorded.arguments.get_positional(0).is_none()
        {
            return SmallVec::from([Value::Modelled(handle.clone())]);
        }
        let is_chain = name == "__call__"
            || handle.recorded_calls.last().is_some_and(|last| {
                is_builder_factory(&last.name) || handle.recorded_calls.len() > 1
            });
        if !is_chain
            && (receiver.batch.is_none()
                || matches!(name, "exec" | "execute" | "executeAsync")
                || receiver.executed_by.contains(&name))
        {
            return create_run_time_value("reply");
        }
        let mut created = (**handle).clone();
        created.recorded_calls.push(recorded);
        return SmallVec::from([Value::Modelled(Rc::new(created))]);
    };
    if let Some(returned) = invocation.method.and_then(|method| method.returns) {
        let (key, script) = (
            invocation.get_argument(Role::Key).cloned(),
            invocation.get_argument(Role::Script).cloned(),
        );
        let created = ModelledObject {
            parent: Some(handle.clone()),
            recorded_calls: vec![recorded],
            key,
            script,
            ..ModelledObject::new(returned)
        };
        return SmallVec::from([Value::Modelled(Rc::new(created))]);
    }
    if let Some(command) = invocation.get_argument(Role::Reply) {
        return interpreter.force_thunk(command);
    }
    if let Some((_, callback)) =
        invocation.roles.iter().find(|(role, _)| matches!(role, Role::Callback(_)))
    {
        let callbacks = interpreter.force_thunk(callback);
        return interpreter.flat_map_values(callbacks, |this, callback| match callback {
            Value::Function(closure) => {
                let inner = this.get_root_frame(closure.function);
                this.evaluate_returns(inner)
            }
            _ => create_run_time_value("reply"),
        });
    }
    match invocation.command.map(|command| command.name) {
        Some("SCRIPT LOAD") => invocation
            .get_argument(Role::Script)
            .map(|script| interpreter.force_thunk(script))
            .unwrap_or_default(),
        Some("KEYS" | "SCAN") => {
            let pattern = invocation
                .get_argument(Role::Pattern)
                .cloned()
                .unwrap_or_else(|| Text::from_literal("*", None).into_value().into());
            SymbolicValue {
                scanned: Some(pattern),
                ..SymbolicValue::new("key", UnknownReason::RunTime)
            }
            .into_values()
        }
        _ if receiver.batch.is_some()
            && !interpreter.get_function(frame).unit.get_semantics().statically_typed =>
        {
            // A queued command returns its pipeline, but after WATCH it returns its reply.
            ModelledObject { is_uncertain: true, ..(**handle).clone() }.into_value().into_values()
        }
        _ => create_run_time_value("reply"),
    }
}

/// Evaluates `Add` and `AddFlat` on redigo's `Args`, which is a list.
pub fn extend_argument_list<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    list: &crate::interpreter::List<'p>,
    name: &str,
    arguments: &Arguments<'p>,
) -> Option<Values<'p>> {
    let mut extended = list.clone();
    extended.extend_items(match name {
        "Add" => arguments.positional.clone(),
        "AddFlat" => interpreter.flatten_arguments(&arguments.positional),
        _ => return None,
    });
    Some(extended.into_value().into_values())
}

/// The connection or pipeline that a client's method passes to its callback argument.
pub fn infer_callback_arguments<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    modelled: ModelledCall<'p>,
    is_callback: &dyn Fn(&Thunk<'p>) -> bool,
) -> Option<Rc<Arguments<'p>>> {
    let ModelledCall { receiver, name, arguments, call } = modelled;
    let command = interpreter.resolve_method_command(&receiver, &name, &arguments)?;
    // A callback after the arguments of a command is given an error and the reply.
    if command.method.is_some_and(|method| method.is_wire) {
        let frame = interpreter.get_root_frame(call.get_function());
        let reply = evaluate_method_call(
            interpreter,
            ModelledCall { receiver, name, arguments, call },
            frame,
        );
        return Some(Arguments::from_items([create_run_time_value("error").into(), reply.into()]));
    }
    let type_id = command.roles.iter().find_map(|(role, argument)| match role {
        Role::Callback(type_id) if is_callback(argument) => Some(*type_id),
        _ => None,
    })?;
    let passed = ModelledObject {
        parent: Some(receiver),
        recorded_calls: vec![RecordedCall { name, arguments, call }],
        ..ModelledObject::new(type_id)
    };
    Some(Arguments::from_items([passed.into_value().into()]))
}

/// Narrows a raw connection to the `declared` type. One method takes callbacks of two kinds, and
/// only the type of the callback's parameter tells them apart.
pub fn coerce_client<'p>(
    interpreter: &Interpreter<'_, 'p>,
    client: &ModelledObject<'p>,
    declared: &'p Type,
    within: FunctionRef<'p>,
) -> Option<Value<'p>> {
    if !clients::get_receiver(client.type_id).raw_keys {
        return None;
    }
    let Symbol::External(path) = interpreter.resolve_type(within, declared) else { return None };
    let type_id = clients::find_receiver_by_type(&path)?;
    let is_raw = clients::get_receiver(type_id).raw_keys;
    (!is_raw).then(|| ModelledObject { type_id, ..client.clone() }.into_value())
}

/// Returns the client that the qualified name of a library's class stands for in `unit`.
pub fn find_client_type(project: &Project, path: &str, unit: &Unit) -> Option<ReceiverId> {
    let api = RedisApi { wrappers: &LibraryState::from_files(project.files).wrappers };
    clients::find_receiver_by_type(path).or_else(|| {
        let is_helper = unit.get_semantics().class_per_file && api.is_conventional_helper(path);
        is_helper.then(clients::get_guessed_receiver)?
    })
}

/// Returns the client that the points-to analysis is certain reaches `expr`.
pub fn infer_client<'p>(
    interpreter: &Interpreter<'_, 'p>,
    unit: &'p Unit,
    expr: ExprId,
    variable: Option<crate::interpreter::ContextVariable<'p>>,
) -> Option<Value<'p>> {
    let types =
        interpreter.library_flow.iter_values(unit.get_ref(expr)).filter_map(|value| match value {
            (TrackedValue::LibraryObject(library_type), Certainty::Definite) => {
                Some(to_receiver_id(library_type))
            }
            _ => None,
        });
    // A bound object or a script has a key or a text that only the context search can find.
    let is_stateless = |&id: &ReceiverId| {
        let receiver = clients::get_receiver(id);
        !receiver.bound && !receiver.methods.contains_key("__call__")
    };
    let preferred = types
        .filter(is_stateless)
        .min_by_key(|&id| (clients::get_receiver(id).batch.is_some(), id))?;
    // The client's construction, which a caller may determine, gives its key prefix.
    let variable =
        variable.filter(|_| clients::get_receiver(preferred).client.key_prefix.is_some());
    Some(ModelledObject { variable, ..ModelledObject::new(preferred) }.into_value())
}

/// Whether a client library's method or class called `name` starts a builder.
fn is_builder_factory(name: &str) -> bool {
    name == "builder" || name.ends_with("Builder")
}
