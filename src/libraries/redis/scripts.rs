//! Lua scripts in the interpreter: the files that hold them, and their `KEYS` and `ARGV`.

use std::rc::Rc;

use smallvec::SmallVec;

use super::{CommandResolution, ReceiverId, Role};
use crate::interpreter::{
    Arguments, ContextBinding, ContextVariable, Interpreter, List, SymbolicValue, Value, Values,
};
use crate::semantic::{CallRef, FunctionRef, Unit};
use crate::template::UnknownReason;

/// `KEYS` (`index` 0) or `ARGV` (`index` 1) of a script that the context binds to a call.
pub fn evaluate_script_parameter<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    script: FunctionRef<'p>,
    index: usize,
) -> Option<Values<'p>> {
    let ContextBinding::Script(call, receiver) =
        interpreter.context.get_binding(ContextVariable::Caller(script))?
    else {
        return None;
    };
    let role = [Role::Key, Role::Arguments][index];
    Some(SmallVec::from([evaluate_script_list(interpreter, call, receiver, role)]))
}

/// The KEYS or the ARGV that a call gives its script.
fn evaluate_script_list<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    call: CallRef<'p>,
    receiver: ReceiverId,
    role: Role,
) -> Value<'p> {
    let frame = interpreter.get_root_frame(call.get_function());
    let invocation = interpreter.resolve_commands(frame, call, receiver);
    let items = invocation
        .iter()
        .take(1)
        .flat_map(|invocation| invocation.iter_arguments(role))
        .cloned()
        .collect();
    let given = List { items, rest: Vec::new() };
    // One unknown in the place of a list stands for all its items.
    if let [only] = &given.items[..]
        && interpreter.force_thunk(only).iter().all(|value| value.get_kind().is_none())
    {
        return Value::List(Rc::new(interpreter.force_list(only)));
    }
    let list = interpreter.flatten_arguments(&given);
    // Only variadic arguments can hold a list in a list.
    let is_variadic = call.unit.get_semantics().array_as_varargs;
    Value::List(Rc::new(if is_variadic { interpreter.flatten_arguments(&list) } else { list }))
}

/// The script file that a path ends with; else what the last argument gives.
pub fn resolve_script_file<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    arguments: &Arguments<'p>,
    unit: &'p Unit,
) -> Values<'p> {
    let files = interpreter.project.files;
    let values: Values = arguments
        .positional
        .iter()
        .flat_map(|argument| interpreter.force_thunk(argument))
        .collect();
    let find_file = |value: &Value<'p>| match value {
        Value::File(file) => Some(*file),
        Value::Text(text) => {
            let template = text.to_template();
            let path =
                template.iter_literals().last().filter(|literal| literal.ends_with(".lua"))?;
            let path = path.rsplit(':').next()?.trim_start_matches(['/', '.']);
            files.find_script_file(path, unit.file)
        }
        _ => None,
    };
    match values.iter().find_map(find_file) {
        Some(file) => SmallVec::from([Value::File(file)]),
        None => {
            let open = values.iter().flat_map(|value| match value {
                Value::Text(text) => {
                    text.iter_symbolic_parts().find_map(|symbolic| symbolic.variable)
                }
                other => other.get_variable(),
            });
            SymbolicValue {
                variable: open.last(),
                ..SymbolicValue::new("file", UnknownReason::External)
            }
            .into_values()
        }
    }
}
