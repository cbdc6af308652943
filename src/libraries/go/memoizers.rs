//! Library objects that are constructed from a function and return its results, such as a loading
//! cache or a pool of precomputed keys.
//!
//! Their source is not in the project, so the function's text is only added to the unknown result.
//! The key is then both in the inventory and listed as unresolved.

use std::rc::Rc;

use crate::interpreter::{Arguments, ExternalAccessPath, Interpreter, Value, Values};
use crate::semantic::CallRef;

/// Evaluates a method of `object` if its constructor was given a function that accepts `arguments`
/// and returns fixed text.
pub fn evaluate_method<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    object: &Rc<ExternalAccessPath<'p>>,
    name: &str,
    arguments: &Arguments<'p>,
    call: CallRef<'p>,
) -> Option<Values<'p>> {
    let [construction] = &object.recorded_calls[..] else { return None };
    let argument_count = arguments.positional.items.len();
    let last = construction.arguments.positional.items.last().filter(|_| argument_count > 0)?;
    let [Value::Function(function)] = &interpreter.force_thunk(last)[..] else { return None };
    if function.function.params.len() != argument_count {
        return None;
    }
    let mut values = interpreter.invoke_closure(function, Rc::new(arguments.clone()), None);
    values.retain(|value| matches!(value, Value::Text(text) if text.has_literals()));
    if values.is_empty() {
        return None;
    }
    values.extend(interpreter.evaluate_unmodelled_member(&Value::External(object.clone()), name));
    tracing::debug!(method = call.get_name(), "a library object may return its function's result");
    Some(values)
}
