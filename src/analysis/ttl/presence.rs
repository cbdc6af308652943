//! Whether a command is given a TTL: by an argument, by an option, or by its client's default.

use super::Provisional;
use super::effect::find_expression;
use super::guards::is_guarded_by_test;
use super::nullability::{
    Nullability, assumes_default_without_ttl, get_unknown_reason, infer_nullability,
};
use crate::analysis::sink::{Sender, Sink, iter_ttl_arguments};
use crate::facts::UnknownTtlReason;
use crate::interpreter::{ContextVariable, Interpreter, Thunk, Value};
use crate::libraries::Expiry;
use crate::libraries::redis::{CommandInvocation, Effect, Param, Role};
use crate::semantic::CallRef;
use crate::template::UnknownReason;

/// Ordered so that the greatest of a command's TTL arguments decides.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TtlPresence {
    Absent,
    Optional,
    Unknown(UnknownTtlReason),
    Present,
}

/// Whether a TTL of zero or less makes `invocation` write a key without a TTL.
pub fn is_zero_persistent(sink: &Sink, invocation: &CommandInvocation) -> bool {
    let is_write = invocation.command.is_some_and(|command| command.effect != Some(Effect::Expire));
    sink.key_transform.zero_is_persistent
        || invocation.method.is_some_and(|method| method.zero_is_persistent)
        || invocation.get_argument(Role::ZeroPersists).is_some()
        || is_write && matches!(sink.sender, Sender::Configured(_))
}

pub fn classify_ttl_presence<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    sink: &Sink<'p>,
    invocation: &CommandInvocation<'p>,
    stack: &[CallRef<'p>],
) -> Provisional<'p, TtlPresence> {
    let arguments: Vec<_> = iter_ttl_arguments(invocation)
        .map(|(_, ttl)| classify_argument(interpreter, sink, invocation, stack, ttl))
        .collect();
    let is_certain = |argument: &Provisional<TtlPresence>| {
        argument.value == TtlPresence::Present && argument.variable.is_none()
    };
    if arguments.iter().any(is_certain)
        || invocation.method.is_some_and(|method| method.always_expires)
    {
        return TtlPresence::Present.into();
    }
    let takes_ttl = takes_ttl(invocation);
    // A cache's default timeout is for its entries, not for its locks.
    let is_entry = takes_ttl && !invocation.method.is_some_and(|method| method.indirect);
    let value = match (
        arguments.iter().map(|argument| argument.value).max(),
        sink.key_transform.default_ttl,
    ) {
        (None, Some(Expiry::Always)) if is_entry => TtlPresence::Present,
        (None, Some(Expiry::Unknown)) if is_entry => {
            TtlPresence::Unknown(UnknownTtlReason::CacheManager)
        }
        (value, _) => value.unwrap_or(TtlPresence::Absent),
    };
    let variable = arguments.iter().find_map(|argument| argument.variable);
    match &invocation.hidden {
        Some(hidden) if takes_ttl && value == TtlPresence::Absent => Provisional {
            value: TtlPresence::Unknown(UnknownTtlReason::HiddenArguments),
            variable: interpreter.force_thunk(hidden).iter().find_map(Value::get_variable),
        },
        _ => Provisional { value, variable },
    }
}

fn is_ttl_parameter(parameter: &Param) -> bool {
    matches!(parameter.role, Role::Ttl(_) | Role::Duration)
}

fn takes_ttl(invocation: &CommandInvocation) -> bool {
    let may_hold_ttl = |parameter: &Param| {
        is_ttl_parameter(parameter)
            || matches!(parameter.role, Role::Options | Role::Words | Role::Raw)
    };
    let Some(command) = invocation.command else { return false };
    let is_on_wire = command.params.iter().any(is_ttl_parameter)
        || matches!(
            command.name,
            "SET" | "SETNX" | "GETSET" | "GETEX" | "MSETEX" | "INCREX" | "HSETEX"
        );
    match invocation.method {
        Some(method) => {
            method.params.iter().any(is_ttl_parameter)
                || is_on_wire && method.params.iter().any(may_hold_ttl)
        }
        None => is_on_wire,
    }
}

fn classify_argument<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    sink: &Sink<'p>,
    invocation: &CommandInvocation<'p>,
    stack: &[CallRef<'p>],
    ttl: &Thunk<'p>,
) -> Provisional<'p, TtlPresence> {
    let is_zero_persistent = is_zero_persistent(sink, invocation);
    let is_null_rejected = is_null_rejected(sink, invocation);
    let (mut has_ttl, mut has_no_ttl, mut has_null) = (false, false, false);
    let mut symbolic_values = Vec::new();
    for value in interpreter.force_thunk(ttl) {
        match &value {
            Value::Null if sink.key_transform.null_selects_default => {
                match sink.key_transform.default_ttl {
                    Some(Expiry::Always) => has_ttl = true,
                    Some(Expiry::Unknown) => {
                        return TtlPresence::Unknown(UnknownTtlReason::CacheManager).into();
                    }
                    _ => has_no_ttl = true,
                }
            }
            Value::Null => has_null = true,
            Value::Unknown(symbolic) => symbolic_values.push(symbolic.clone()),
            Value::External(path)
                if path.recorded_calls.iter().any(|call| call.name == "persistent") =>
            {
                has_no_ttl = true;
            }
            _ if is_zero_persistent && value.as_number().is_some_and(|amount| amount <= 0.0) => {
                has_no_ttl = true;
            }
            _ => has_ttl = true,
        }
    }
    has_ttl |= !symbolic_values.is_empty();
    has_no_ttl |= has_null && !(is_null_rejected && has_ttl);
    let expression = find_expression(interpreter, ttl);
    let variable = symbolic_values
        .iter()
        .find_map(|symbolic| symbolic.get_direct_variable())
        .filter(|variable| {
            !is_null_rejected
                || is_zero_persistent && matches!(variable, ContextVariable::Caller(_))
        });
    let mut unknown_reason = None;
    if !is_null_rejected && variable.is_none() && !symbolic_values.is_empty() {
        unknown_reason = symbolic_values
            .iter()
            .filter(|symbolic| symbolic.kind.is_none())
            .find_map(|symbolic| get_unknown_reason(symbolic));
        let is_setting =
            symbolic_values.iter().all(|symbolic| symbolic.reason == UnknownReason::Setting);
        if !is_setting && let Some(expression) = expression {
            match infer_nullability(interpreter, expression) {
                Nullability::Nullable => has_no_ttl = true,
                Nullability::LimitExceeded => unknown_reason = Some(UnknownTtlReason::Limit),
                _ => {}
            }
        }
    }
    let value = match (has_ttl, has_no_ttl, unknown_reason) {
        (false, true, _) if assumes_default_without_ttl(interpreter.context) => {
            TtlPresence::Optional
        }
        (false, true, _) => TtlPresence::Absent,
        (true, true, _) => match is_guarded_by_test(expression, stack) {
            Some(true) => TtlPresence::Present,
            Some(false) => TtlPresence::Optional,
            None => TtlPresence::Unknown(UnknownTtlReason::Limit),
        },
        (true, false, Some(reason)) => TtlPresence::Unknown(reason),
        _ => TtlPresence::Present,
    };
    Provisional { value, variable }
}

/// Whether null cannot mean "no TTL": it makes the command fail, or selects a default TTL.
fn is_null_rejected(sink: &Sink, invocation: &CommandInvocation) -> bool {
    let is_required = |parameter: &Param| is_ttl_parameter(parameter) && !parameter.optional;
    match (sink.sender, invocation.method) {
        _ if sink.key_transform.default_ttl.is_some() => {
            sink.key_transform.null_selects_default
                && sink.key_transform.default_ttl == Some(Expiry::Always)
        }
        (Sender::Configured(wrapper), _) => wrapper.command.effect == Some(Effect::Expire),
        // A TTL that follows the word EX on the wire is never null.
        (_, None) => true,
        _ if invocation.is_ttl_required => true,
        (_, Some(method)) => {
            sink.call.unit.get_semantics().statically_typed
                || method
                    .params
                    .iter()
                    .any(|parameter| parameter.role == Role::Raw || is_required(parameter))
        }
    }
}
