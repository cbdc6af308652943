//! Collects the [`Facts`] of one command in one context: what the rules need besides its key and TTL.

use std::sync::Arc;

use super::call_stack::CallFrame;
use super::key_arguments::{self, KeyArgument};
use super::paths::RouteIndex;
use super::sink::{Sender, Sink, iter_ttl_arguments};
use super::ttl::list_ttl_origins;
use super::{call_stack, fields, key_text, matches};
use crate::facts::{Facts, SameSlotKeys};
use crate::interpreter::{
    Callee, ContextBinding, Interpreter, Thunk, Value, collect_dependencies, find_receiving_call,
};
use crate::ir::{Expr, ExprId, Intrinsic, Kind, LoopKind, Spread, Type, get_last_segment};
use crate::libraries::reactive::{implies_single_item, keeps_container_type};
use crate::libraries::redis::{Batch, CommandInvocation, CommandResolution, DataType, Role, Trait};
use crate::semantic::CallRef;
use crate::template::Template;

pub fn collect_facts<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    routes: &RouteIndex<'_, 'p>,
    sink: &Sink<'p>,
    invocation: &CommandInvocation<'p>,
    keys: &[KeyArgument<'p>],
    frames: &[CallFrame<'p>],
) -> Facts {
    let has_trait =
        |expected| invocation.command.is_some_and(|command| command.has_trait(expected));
    let capped = key_arguments::is_flag_set(interpreter, invocation, Role::Limit);
    let mut evaluate_integer =
        |role| match &interpreter.force_thunk(invocation.get_argument(role)?)[..] {
            [value] => value.as_number().map(|number| number as i64),
            _ => None,
        };
    let (offset, database) = (evaluate_integer(Role::Offset), evaluate_integer(Role::Database));
    Facts {
        receiver: sink.get_receiver_id(),
        batch: sink.batch,
        cluster: sink.cluster,
        settings: Vec::new(),
        client_databases: sink.client_databases.clone(),
        is_called_from_outside: false,
        may_have_unknown_callers: false,
        indirect: invocation.method.is_some_and(|method| method.indirect),
        branch: sink.call.guard.map(|guard| {
            let guard = &sink.call.unit[guard];
            (sink.call.unit[guard.condition].span, guard.holds)
        }),
        reads_all: has_trait(Trait::ReadsAll)
            || invocation.method.is_some_and(|method| method.reads_all)
            || has_trait(Trait::ReadsRange) && !capped && has_open_range(interpreter, invocation),
        run_time_members: has_trait(Trait::Grows)
            && adds_run_time_members(interpreter, invocation, sink.call),
        has_fixed_fields: fields::has_fixed_fields(interpreter, invocation, sink.call),
        deletes_matches: matches::deletes_untested_matches(invocation, keys, frames),
        may_hide_text: key_text::has_library_constant(keys),
        run_time_part_count: key_text::count_run_time_parts(keys),
        may_be_infeasible: sink.is_alternative_script
            || key_text::has_alternatives(keys)
                && (matches!(sink.sender, Sender::Script)
                    || iter_ttl_arguments(invocation)
                        .any(|(_, ttl)| interpreter.force_thunk(ttl).len() > 1))
            || call_stack::is_in_inactive_branch(interpreter, sink.call),
        is_counted: invocation.command.is_some_and(|command| command.name == "DEL")
            && is_guarded_by_count(interpreter, routes, sink.call),
        capped,
        offset,
        database,
        in_loop: frames.iter().position(|frame| {
            // A script is one round trip, whatever its loops.
            frame.call.is_some_and(|call| {
                !call.unit.get_semantics().is_script
                    && is_called_per_item(interpreter, invocation, call)
            })
        }),
        fresh_client: sink.fresh_client.map(|construction| construction.name_span),
        same_slot_keys: SameSlotKeys(
            list_same_slot_keys(interpreter, sink, invocation, keys).into(),
        ),
        transaction: if sink.batch == Some(Batch::Transaction) { sink.batch_start } else { None },
        guessed: sink.is_guessed(),
        implementation: frames.iter().find_map(|frame| {
            let class = frame.call?.get_function().get_enclosing_class()?;
            let class = interpreter.get_assumed_class(class).unwrap_or(class);
            let ancestors = interpreter.project.get_ancestors(class);
            let root = ancestors.classes[1..].last()?;
            // Two hierarchies may implement one interface of a library.
            let is_interface = |base: &&Arc<str>| {
                base.contains('.') && !class.unit.language.is_standard_library(base)
            };
            let interface = ancestors.external.iter().find(is_interface).cloned();
            let interface = interface.unwrap_or_else(|| root.get_qualified_name().into());
            Some((interface, class.get_qualified_name().into()))
        }),
        ttl_origins: list_ttl_origins(interpreter, invocation),
    }
}

/// Whether the bounds of a range command select the whole collection.
fn has_open_range<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
) -> bool {
    let mut evaluate_bound = |role| match &interpreter.force_thunk(invocation.get_argument(role)?)[..]
    {
        [Value::External(constant)] => match get_last_segment(&constant.path) {
            "NEGATIVE_INFINITY" => Some(f64::NEG_INFINITY),
            "POSITIVE_INFINITY" | "MAX_VALUE" | "inf" => Some(f64::INFINITY),
            _ => None,
        },
        [bound] => bound.as_number().or_else(|| match bound.as_constant()?.as_str() {
            "-" => Some(f64::NEG_INFINITY),
            "+" => Some(f64::INFINITY),
            text => text.parse().ok(),
        }),
        _ => None,
    };
    let (Some(from), Some(to)) = (evaluate_bound(Role::From), evaluate_bound(Role::To)) else {
        return false;
    };
    let is_by_rank = invocation
        .command
        .is_some_and(|command| matches!(command.name, "LRANGE" | "ZRANGE" | "ZREVRANGE"));
    from == 0.0 && (to == -1.0 || to.is_infinite() && is_by_rank)
        || from.is_infinite() && to.is_infinite() && from != to
}

fn adds_run_time_members<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    call: CallRef,
) -> bool {
    /// A variadic list, and the list or map that is passed as its item.
    const MEMBER_NESTING: usize = 2;
    let is_hash =
        invocation.command.is_some_and(|command| command.data_type == Some(DataType::Hash));
    let mut members = invocation.iter_arguments(Role::Member).peekable();
    if members.peek().is_none() {
        return !is_hash;
    }
    // A mapping that is written whole is nearly always the fields of one record.
    let is_mapping = |value: &Value| value.get_kind() == Some(Kind::Collection);
    let takes_mapping = invocation.command.is_some_and(|command| command.name == "HMSET")
        || call.arguments.iter().any(|argument| {
            argument.keyword.as_deref() == Some("mapping") || argument.spread == Spread::Items
        });
    members.any(|member| match &interpreter.force_thunk(member)[..] {
        [Value::Map(entries)] if is_hash => {
            entries.iter().all(|(key, _)| is_run_time_data(interpreter, key, 0))
        }
        values if is_hash && (takes_mapping || values.iter().any(is_mapping)) => false,
        _ => is_run_time_data(interpreter, member, MEMBER_NESTING),
    })
}

/// Whether `member`, or an item or key up to `depth` levels inside it, is not a constant.
fn is_run_time_data<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    member: &Thunk<'p>,
    depth: usize,
) -> bool {
    interpreter.force_thunk(member).iter().any(|value| match value {
        Value::List(list) if depth > 0 => {
            list.iter().any(|item| is_run_time_data(interpreter, item, depth - 1))
        }
        Value::Map(entries) if depth > 0 => {
            entries.iter().any(|(key, _)| is_run_time_data(interpreter, key, depth - 1))
        }
        Value::Null | Value::Bool(_) | Value::Member(_) => false,
        _ => value.as_constant().is_none() && value.as_number().is_none(),
    })
}

/// Whether a guard of `call` tests the reply of a command that returns a collection's size.
fn is_guarded_by_count<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    routes: &RouteIndex<'_, 'p>,
    call: CallRef<'p>,
) -> bool {
    let unit = call.unit;
    let tested = unit
        .iter_guards(call.guard)
        .flat_map(|guard| collect_dependencies(unit, unit[guard].condition));
    let tested_calls = tested.filter_map(|expr| match unit[expr].expr {
        Expr::Call(tested_call) => Some(unit.get_ref(tested_call)),
        _ => None,
    });
    tested_calls.flat_map(|tested_call| routes.get_call_routes(tested_call)).any(|route| {
        let frame = interpreter.get_root_frame(route.sink.call.get_function());
        let invocations = route.sink.sender.resolve_commands(interpreter, frame, route.sink.call);
        invocations
            .iter()
            .filter_map(|invocation| invocation.command)
            .any(|command| command.has_trait(Trait::Counts))
    })
}

/// Whether `call` is made once for each item of a collection of unknown length.
fn is_called_per_item<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    call: CallRef<'p>,
) -> bool {
    let unit = call.unit;
    let mut is_library_result = |expr: ExprId, functions: &[&str]| {
        let Expr::Call(source) = unit[unit.resolve_definition(expr)].expr else { return false };
        let source = unit.get_ref(source);
        let frame = interpreter.get_root_frame(source.get_function());
        functions.contains(&source.get_name())
            && !interpreter
                .resolve_callees(frame, source)
                .iter()
                .any(|callee| matches!(callee, Callee::Function { .. }))
    };
    match call.enclosing_loop {
        Some(LoopKind::Over(collection)) => {
            // An item that is sent as many arguments or keys is a chunk of a larger collection.
            let takes_collection =
                invocation.command.is_some_and(|command| matches!(command.name, "MGET" | "MSET"));
            let sends_chunk = call.arguments.iter().any(|argument| {
                matches!(unit[unit.resolve_definition(argument.value)].expr, Expr::Element(source) if source == collection)
                    && (takes_collection || argument.spread == Spread::Items)
            });
            !matches!(unit[unit.resolve_definition(collection)].expr, Expr::List(_))
                && !sends_chunk
                && !is_library_result(collection, &["partition", "batched", "chunked"])
        }
        Some(LoopKind::Counted) => true,
        Some(LoopKind::While) => false,
        None => find_receiving_call(call.get_function()).is_some_and(|(receiving_call, _)| {
            let intrinsic = unit.language.find_method_intrinsic(receiving_call.get_name());
            matches!(intrinsic, Some(Intrinsic::MapItems | Intrinsic::VisitItems))
                && !has_optional_receiver(interpreter, receiving_call)
        }),
    }
}

/// Whether `call` is a method of a container of at most one item, such as `Optional.map`.
fn has_optional_receiver<'p>(interpreter: &mut Interpreter<'_, 'p>, call: CallRef<'p>) -> bool {
    let unit = call.unit;
    let is_optional = |declared: Option<&Type>| {
        declared.is_some_and(|declared| implies_single_item(get_last_segment(&declared.name)))
    };
    let mut expr = call.expr;
    loop {
        let source = match &unit[expr].expr {
            &Expr::Call(source) => unit.get_ref(source),
            &Expr::Local { declared: None, value, .. } => {
                expr = value;
                continue;
            }
            Expr::Local { declared, .. } => return is_optional(declared.as_deref()),
            &Expr::Param(function, index) => {
                return is_optional(unit[function].params[index].declared.as_ref());
            }
            _ => return unit.get_name(expr).is_some_and(implies_single_item),
        };
        if implies_single_item(source.get_name()) {
            return true;
        }
        let frame = interpreter.get_root_frame(source.get_function());
        if let Some(Callee::Function { closure, .. }) =
            interpreter.resolve_callees(frame, source).first()
        {
            return is_optional(closure.function.return_type.as_ref());
        }
        match source.get_receiver() {
            Some(receiver) if source == call || keeps_container_type(source.get_name()) => {
                expr = receiver
            }
            _ => return false,
        }
    }
}

/// The keys of the command, or of the call that runs its script. One that stands for many is listed twice.
fn list_same_slot_keys<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    sink: &Sink<'p>,
    invocation: &CommandInvocation<'p>,
    keys: &[KeyArgument<'p>],
) -> Vec<Template> {
    if invocation.method.is_some_and(|method| method.splits) {
        return Vec::new();
    }
    let script_call = interpreter.context.0.iter().find_map(|&(_, binding)| match binding {
        ContextBinding::Script(call, receiver) if matches!(sink.sender, Sender::Script) => {
            Some((call, receiver))
        }
        _ => None,
    });
    let script_keys = script_call.and_then(|(call, receiver)| {
        let frame = interpreter.get_root_frame(call.get_function());
        let invocation = interpreter.resolve_commands(frame, call, receiver).pop()?;
        Some(key_arguments::list_key_arguments(
            interpreter,
            &invocation,
            invocation.command?,
            call.unit,
        ))
    });
    let mut keys: Vec<_> =
        script_keys.as_deref().unwrap_or(keys).iter().filter(|key| key.effect.is_some()).collect();
    keys.dedup_by_key(|key| key.position);
    keys.into_iter()
        .flat_map(|key| vec![key.text.to_template(); if key.is_repeated { 2 } else { 1 }])
        .collect()
}
