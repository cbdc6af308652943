//! Describes a command's TTL argument for the rules: its amount, its unit, and where it is written.

use super::definitions::list_definitions;
use super::effect::find_expression;
use super::guards::is_guarded_by_test;
use super::presence::is_zero_persistent;
use super::units::UnitInference;
use crate::analysis::call_stack::CallFrame;
use crate::analysis::paths::{ExprRef, find_argument};
use crate::analysis::sink::{Sink, iter_ttl_arguments};
use crate::facts::TtlArgument;
use crate::interpreter::{Interpreter, Value};
use crate::ir::{Expr, Kind, TimeUnit, get_last_segment};
use crate::libraries::redis::{CommandInvocation, Role};
use crate::semantic::CallRef;
use crate::source::Span;

/// `None` if `invocation` is given no TTL, or a value that means none.
pub fn describe_ttl_argument<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    sink: &Sink<'p>,
    invocation: &CommandInvocation<'p>,
    frames: &[CallFrame<'p>],
) -> Option<TtlArgument> {
    let (parameter_unit, ttl, values) =
        iter_ttl_arguments(invocation).find_map(|(unit, ttl)| {
            let values = interpreter.force_thunk(ttl);
            values.iter().any(|value| !matches!(value, Value::Null)).then_some((unit, ttl, values))
        })?;
    let expression = find_expression(interpreter, ttl);
    let mut amount = match &values[..] {
        [value] => value.as_number().map(|amount| amount.ceil() as i64),
        _ => None,
    };
    if amount.is_some_and(|amount| amount <= 0) {
        if is_zero_persistent(sink, invocation) {
            return None;
        }
        // In a cache API, a configured period of zero turns the cache off.
        let is_configured_period = sink.key_transform.default_ttl.is_some()
            && expression.is_some_and(|ttl| matches!(ttl.expr, Expr::Binary(..)));
        if is_configured_period || is_guarded_by_test(expression, &[sink.call]) != Some(false) {
            amount = None;
        }
    }
    let (level, span) = find_source_location(expression, frames);
    // A duration is read as nanoseconds only if it is a bare number.
    let is_number = values.iter().all(|value| value.get_kind() == Some(Kind::Number));
    let parameter_unit = parameter_unit.filter(|&unit| unit != TimeUnit::Nanos || is_number);
    let expected = parameter_unit.or_else(|| find_unit_argument(interpreter, sink.call));
    let milliseconds = match (&values[..], expected) {
        (_, Some(TimeUnit::AtSeconds | TimeUnit::AtMillis)) => None,
        ([Value::Duration(_)], _) | (_, Some(TimeUnit::Millis)) => amount,
        (_, Some(TimeUnit::Seconds)) => amount.and_then(|seconds| seconds.checked_mul(1000)),
        _ => None,
    };
    let mut argument = TtlArgument {
        span,
        level,
        expected,
        given: if let [Value::Number(number)] = values[..] { number.unit } else { None },
        amount,
        milliseconds,
        jittered: values.iter().any(
            |value| matches!(value, Value::Number(number) | Value::Duration(number) if number.random),
        ),
        swapped: is_swapped_with_value(interpreter, invocation, &values),
    };
    let Some(expression) = expression else { return Some(argument) };
    let mut inference = UnitInference::new(interpreter);
    if values.iter().any(|value| value.get_kind() == Some(Kind::Time)) {
        if let Some(number) = inference.find_duration_argument(expression)
            && let Some(given) = inference.infer_unit(number.expr, number.unit)
            && given != number.unit
        {
            (argument.expected, argument.given) = (Some(number.unit), Some(given));
            let is_constructed_in = |frame: &CallFrame<'p>| {
                let function = number.expr.unit.get_ref(number.expr.function);
                frame.call.is_some_and(|call| {
                    call.get_function().iter_scopes().any(|scope| scope == function)
                })
            };
            if frames.get(level).is_some_and(is_constructed_in) {
                let (outer_level, span) = find_source_location(Some(number.expr), &frames[level..]);
                (argument.level, argument.span) = (level + outer_level, span);
            }
        }
    } else if let (Some(expected), None) = (argument.expected, argument.given) {
        argument.given = inference.infer_unit(expression, expected);
    }
    Some(argument)
}

/// Describes the argument `expr` of an annotation, which its library reads as `expected`.
pub fn describe_annotation_argument<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    expr: ExprRef<'p>,
    expected: TimeUnit,
) -> TtlArgument {
    TtlArgument {
        span: expr.span,
        level: 0,
        expected: Some(expected),
        given: UnitInference::new(interpreter).infer_unit(expr, expected),
        amount: None,
        milliseconds: None,
        jittered: false,
        swapped: false,
    }
}

/// The definitions of the constants and fields that are passed as the TTL of `invocation`.
pub fn list_ttl_origins<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
) -> Vec<Span> {
    let mut origins = Vec::new();
    for (_, ttl) in iter_ttl_arguments(invocation) {
        let Some(expr) = find_expression(interpreter, ttl) else { continue };
        let expr = expr.unit.get_ref(expr.unit.resolve_definition(expr.id));
        if matches!(expr.expr, Expr::Name(_) | Expr::Attr(..)) {
            let definitions = list_definitions(interpreter, expr).into_iter();
            origins.extend(
                definitions.filter(|source| !source.unit.is_inline).map(|source| source.span),
            );
        }
    }
    origins
}

/// Whether the TTL is text that is no number, and the value is a number or a duration.
fn is_swapped_with_value<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    ttls: &[Value<'p>],
) -> bool {
    let is_data = |ttl: &Value| {
        let may_be_setting = matches!(ttl, Value::Text(text)
            if text.list_origins().iter().any(|origin| origin.setting.is_some())
                || text.iter_symbolic_parts().next().is_some());
        ttl.get_kind() == Some(Kind::Text)
            && ttl.as_constant().is_none_or(|text| text.parse::<f64>().is_err())
            && !may_be_setting
    };
    let is_time = |value: &Value| matches!(value.get_kind(), Some(Kind::Number | Kind::Time));
    let mut parameters = invocation.method.into_iter().flat_map(|method| &method.params);
    parameters.any(|parameter| matches!(parameter.role, Role::Ttl(_)))
        && ttls.iter().all(is_data)
        && invocation
            .get_argument(Role::Value)
            .is_some_and(|value| interpreter.force_thunk(value).iter().all(is_time))
}

/// The unit that `call` passes after its TTL: `TimeUnit.SECONDS`.
fn find_unit_argument<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    call: CallRef<'p>,
) -> Option<TimeUnit> {
    match &interpreter.evaluate_in_unit(call.unit, call.arguments.last()?.value)[..] {
        [Value::External(constant)] if constant.recorded_calls.is_empty() => {
            match get_last_segment(&constant.path) {
                "SECONDS" => Some(TimeUnit::Seconds),
                "MILLISECONDS" => Some(TimeUnit::Millis),
                _ => None,
            }
        }
        _ => None,
    }
}

/// The index of the innermost frame that does more with `ttl` than pass a parameter on, and the
/// span of the TTL in that frame's call.
fn find_source_location<'p>(ttl: Option<ExprRef<'p>>, frames: &[CallFrame<'p>]) -> (usize, Span) {
    let is_in_sink =
        |ttl: &ExprRef| frames[0].call.is_some_and(|call| std::ptr::eq(call.unit, ttl.unit));
    let Some(mut ttl) = ttl.filter(is_in_sink) else { return (0, frames[0].location.call) };
    let mut level = 0;
    while let Expr::Param(function, index) = ttl.unit[ttl.unit.resolve_definition(ttl.id)].expr
        && let Some(caller) = frames.get(level + 1).and_then(|frame| frame.call)
        && let Some(argument) = find_argument(caller, ttl.unit.get_ref(function), index)
        && ttl.unit[function].params[index].default != Some(argument.id)
    {
        (ttl, level) = (argument, level + 1);
    }
    let call = frames[level].location.call;
    (level, if !ttl.unit.is_inline && call.contains(ttl.span) { ttl.span } else { call })
}
