//! Commands that are built by a chain of calls, as in `B().Set().Key(key).Value(value).Build()`.
//!
//! The sink is the call that names the command. The client's `[options]` give the role of each
//! later call on its result in the same function, also where a variable holds part of the chain.

use super::invocation::assign_option;
use super::{Client, CommandInvocation, Role};
use crate::interpreter::{FrameId, Interpreter, Value, collect_dependencies};
use crate::ir::{Expr, ExprId};
use crate::semantic::{CallRef, Unit};

/// Adds the roles of the calls that continue the chain which `start` begins.
pub fn assign_chain_roles<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    client: &Client,
    frame: FrameId,
    start: CallRef<'p>,
) {
    if !invocation.method.is_some_and(|method| method.starts_chain) {
        return;
    }
    let unit = start.unit;
    let mut links = vec![start.expr];
    for call in start.get_function().iter_calls().filter(|call| call.id > start.id) {
        let is_link =
            call.get_receiver().is_some_and(|receiver| may_be_link(unit, receiver, &links));
        if !is_link {
            continue;
        }
        links.push(call.expr);
        let Some(&role) = client.options.get(call.get_name()) else { continue };
        let mut arguments =
            interpreter.bind_arguments(frame, &call.get().arguments).positional.clone();
        let mut guards =
            unit.iter_guards(call.guard).take_while(|&guard| Some(guard) != start.guard);
        // A TTL on only some paths is none on the others, unless the branch tests that very TTL.
        if let (Role::Ttl(_) | Role::Duration, [ttl]) = (role, &call.get().arguments[..])
            && let Some(guard) = guards.find(|&guard| unit[guard].after_exit.is_none())
        {
            let inputs = collect_dependencies(unit, ttl.value);
            let tests_ttl =
                (collect_dependencies(unit, unit[guard].condition).into_iter()).any(|tested| {
                    inputs
                        .iter()
                        .any(|&input| crate::interpreter::is_same_variable(unit, input, tested))
                });
            if !tests_ttl {
                let mut values = interpreter.force_thunk(&arguments.items[0]);
                values.push(Value::from_integer(0));
                arguments.items[0] = values.into();
            }
            invocation.roles.push((Role::ZeroPersists, Value::Bool(true).into()));
        }
        let count = arguments.items.len() + arguments.rest.len();
        match role {
            // `KeyValue()` only opens the list of pairs.
            Role::Pairs if count == 0 => {}
            Role::Key | Role::Arguments if count > 1 || !arguments.rest.is_empty() => {
                invocation.roles.push((role, arguments.into_value().into()))
            }
            _ => assign_option(interpreter, invocation, role, &arguments),
        }
    }
}

/// Whether `receiver` is one of `links`, or a variable that may hold one.
fn may_be_link(unit: &Unit, receiver: ExprId, links: &[ExprId]) -> bool {
    let is_link = |expr| links.binary_search(&unit.find_initial_value(expr)).is_ok();
    match &unit[unit.resolve_definition(receiver)].expr {
        &Expr::Select { then, otherwise, .. } => is_link(then) || is_link(otherwise),
        Expr::Phi(options) => options.iter().copied().any(is_link),
        _ => is_link(receiver),
    }
}
