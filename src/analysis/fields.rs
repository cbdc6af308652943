//! Whether a write to a hash names only fields from a finite set, for `unbounded-read`.

use super::paths::{Occurrence, list_call_stack};
use super::ttl::find_expression;
use crate::interpreter::{Interpreter, TextPart, Thunk, Value};
use crate::libraries::records::is_record_conversion;
use crate::libraries::redis::{CommandInvocation, DataType, Role};
use crate::semantic::CallRef;

pub fn has_fixed_fields<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    sink: CallRef<'p>,
) -> bool {
    let is_hash =
        invocation.command.is_some_and(|command| command.data_type == Some(DataType::Hash));
    let mut members = invocation.iter_arguments(Role::Member).peekable();
    is_hash
        && members.peek().is_some()
        && members.all(|member| {
            if is_converted_record(interpreter, member, sink) {
                return true;
            }
            let values = interpreter.force_thunk(member);
            !values.is_empty()
                && values.iter().all(|value| match value {
                    Value::Map(entries) => {
                        entries.iter().all(|(field, _)| is_finite_field(interpreter, field))
                    }
                    value => is_finite_value(value),
                })
        })
}

/// Whether `mapping` is the unchanged result of converting an object, as `asdict(user)` is.
fn is_converted_record<'p>(
    interpreter: &Interpreter<'_, 'p>,
    mapping: &Thunk<'p>,
    sink: CallRef<'p>,
) -> bool {
    let Some(expr) = find_expression(interpreter, mapping) else { return false };
    let definition =
        Occurrence::new(&list_call_stack(sink, interpreter.context), expr).resolve_copies();
    definition.as_call().is_some_and(|call| is_record_conversion(call.get_name()))
}

fn is_finite_field<'p>(interpreter: &mut Interpreter<'_, 'p>, field: &Thunk<'p>) -> bool {
    let values = interpreter.force_thunk(field);
    !values.is_empty() && values.iter().all(is_finite_value)
}

/// Whether `value` is a constant, or is composed of constants and enum members.
fn is_finite_value(value: &Value) -> bool {
    match value {
        Value::Null | Value::Member(_) => true,
        Value::Unknown(symbolic) => symbolic.candidates.is_some(),
        Value::Text(text) => text.parts.iter().all(|part| match part {
            TextPart::Literal(_) => true,
            TextPart::Symbolic(symbolic) => symbolic.candidates.is_some(),
        }),
        _ => value.as_number().is_some(),
    }
}
