//! Whether a TTL that the interpreter cannot compute may be null.
//!
//! It may be only if one of its definitions can produce null: a lookup without a default, or a
//! value whose declared type is optional. The interpreter itself finds literals and defaults.

use rustc_hash::FxHashSet;

use super::definitions::{is_declared_nullable, list_definitions};
use crate::analysis::paths::ExprRef;
use crate::facts::UnknownTtlReason;
use crate::interpreter::{
    Callee, Context, ContextBinding, ContextVariable, Interpreter, SymbolicValue, Thunk, Value,
    collect_dependencies, is_same_variable,
};
use crate::ir::{Expr, Intrinsic, Operator};
use crate::limits;
use crate::semantic::CallRef;
use crate::template::UnknownReason;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Nullability {
    NonNull,
    /// It is a parameter that only code outside the project passes.
    External,
    /// It is a reply of Redis, such as that of TTL, which is negative for a key without one.
    Reply,
    LimitExceeded,
    Nullable,
}

pub fn get_unknown_reason(symbolic: &SymbolicValue) -> Option<UnknownTtlReason> {
    match symbolic.reason {
        UnknownReason::LimitExceeded => Some(UnknownTtlReason::Limit),
        UnknownReason::Unsupported => Some(UnknownTtlReason::Unsupported),
        _ => None,
    }
}

/// Whether `context` gives a parameter that nothing passes a default that means "no TTL". Code
/// outside the project may still pass one.
pub fn assumes_default_without_ttl(context: &Context) -> bool {
    context.0.iter().any(|&(variable, _)| {
        let ContextVariable::Default(function, index) = variable else { return false };
        let default = function.params[index].default.map(|default| &function.unit[default].expr);
        matches!(default, Some(Expr::Null | Expr::Bool(false) | Expr::Int(..=0)))
    })
}

pub fn infer_nullability<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    expr: ExprRef<'p>,
) -> Nullability {
    let (mut pending, mut visited) = (vec![expr], FxHashSet::default());
    let mut nullability = Nullability::NonNull;
    while let Some(expr) = pending.pop() {
        if !visited.insert(expr) {
            continue;
        }
        if visited.len() > *limits::MAX_SLICE_VALUES {
            return Nullability::LimitExceeded;
        }
        let (unit, function) = (expr.unit, expr.unit.get_ref(expr.function));
        match expr.get().expr {
            Expr::Binary(Operator::Or, _, fallback) => pending.push(unit.get_ref(fallback)),
            Expr::Select { condition, then, otherwise } => {
                let frame = interpreter.get_root_frame(function);
                let truth = interpreter.evaluate_condition(frame, condition);
                let tested = collect_dependencies(unit, condition);
                for (branch, holds) in [(then, true), (otherwise, false)] {
                    let is_tested =
                        tested.iter().any(|&other| is_same_variable(unit, other, branch));
                    if truth.can_be(holds) && !is_tested {
                        pending.push(unit.get_ref(branch));
                    }
                }
            }
            Expr::Call(call) if is_lookup_without_default(interpreter, unit.get_ref(call)) => {
                return Nullability::Nullable;
            }
            Expr::Call(call) if is_client_call(interpreter, unit.get_ref(call)) => {
                nullability = Nullability::Reply;
            }
            _ if is_declared_nullable(interpreter, expr) => return Nullability::Nullable,
            Expr::Param(..)
                if interpreter.context.get_binding(ContextVariable::Caller(function))
                    == Some(ContextBinding::Outside) =>
            {
                nullability = nullability.max(Nullability::External);
            }
            _ => pending.extend(list_definitions(interpreter, expr)),
        }
    }
    nullability
}

fn is_client_call<'p>(interpreter: &mut Interpreter<'_, 'p>, call: CallRef<'p>) -> bool {
    let frame = interpreter.get_root_frame(call.get_function());
    interpreter
        .resolve_callees(frame, call)
        .iter()
        .any(|callee| matches!(callee, Callee::Modelled(..)))
}

/// `options.get("ttl")`, on a map that is not known to have that entry.
fn is_lookup_without_default<'p>(interpreter: &mut Interpreter<'_, 'p>, call: CallRef<'p>) -> bool {
    let (name, unit) = (call.get_name(), call.unit);
    let (Some(receiver), [key]) = (call.get_receiver(), &call.get().arguments[..]) else {
        return false;
    };
    // A subscript and `pop` raise an error instead.
    if unit.language.find_method_intrinsic(name) != Some(Intrinsic::Item)
        || name == "__getitem__"
        || call.get_change().is_some()
    {
        return false;
    }
    let frame = interpreter.get_root_frame(call.get_function());
    if interpreter
        .resolve_callees(frame, call)
        .iter()
        .any(|callee| matches!(callee, Callee::Function { .. }))
    {
        return false;
    }
    let key =
        interpreter.evaluate_expression(frame, key.value).first().and_then(Value::as_constant);
    let entries = interpreter.force_entries(&Thunk::Expr(frame, receiver));
    key.is_none()
        || !entries.iter().any(|(other, _)| {
            interpreter.force_thunk(other).first().and_then(Value::as_constant) == key
        })
}
