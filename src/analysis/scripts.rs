//! The Lua scripts that a call runs.

use super::key_state::{RefinementRequest, list_requests};
use crate::interpreter::{Interpreter, Text, TextPart, Value, collect_dependencies};
use crate::ir::{Expr, ExprId};
use crate::libraries::redis::{CommandInvocation, Role};
use crate::semantic::{CallRef, Unit};

pub(super) fn find_scripts<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    call: CallRef<'p>,
    invocation: &CommandInvocation<'p>,
    requests: &mut Vec<RefinementRequest<'p>>,
) -> Vec<&'p Unit> {
    let (files, unit) = (interpreter.project.files, call.unit);
    let mut pending: Vec<Value> = invocation
        .iter_arguments(Role::Script)
        .flat_map(|script| interpreter.force_thunk(script))
        .collect();
    // A digest says nothing, but the EVAL that it falls back to has the text.
    let frame = interpreter.get_root_frame(call.get_function());
    let by_digest = call.get_name().eq_ignore_ascii_case("evalsha");
    let function = call.get_function();
    let is_near =
        |call: &CallRef<'p>| call.get_function().iter_scopes().any(|scope| scope == function);
    let fallback = unit.find_calls("eval").filter(|_| by_digest).find(is_near);
    let text = fallback.and_then(|call| call.get().arguments.first());
    if !pending.iter().any(|value| value.as_constant().is_some_and(|text| text.contains("call"))) {
        pending.extend(
            text.into_iter().flat_map(|text| interpreter.evaluate_expression(frame, text.value)),
        );
    }
    let mut scripts = Vec::new();
    // A script object is searched for the text or the file that it was given.
    for _ in 0..64 {
        let Some(value) = pending.pop() else { break };
        // The text of a script file may be joined to a prelude of functions.
        if let Value::Text(text) = &value {
            let contents = text.iter_symbolic_parts().filter_map(|part| part.candidates.as_ref());
            pending.extend(
                contents
                    .flat_map(|contents| interpreter.force_thunk(contents))
                    .filter(|contents| matches!(contents, Value::File(_))),
            );
        }
        match &value {
            Value::File(file) => scripts.extend(files.load_unit(*file)),
            Value::Text(text)
                if text.to_template().iter_literals().any(|text| text.contains("call")) =>
            {
                scripts.push(files.load_inline_script(unit.file, render_script_source(text)));
            }
            Value::Text(text)
                if text.to_template().iter_literals().any(|text| text.ends_with(".lua")) =>
            {
                pending.extend(crate::libraries::redis::scripts::resolve_script_file(
                    interpreter,
                    &crate::interpreter::Arguments::from_items([value.clone().into()]),
                    unit,
                ));
            }
            Value::Text(text) => requests.extend(list_requests(text)),
            Value::External(library) => {
                let arguments =
                    library.recorded_calls.iter().flat_map(|step| step.arguments.positional.iter());
                pending.extend(arguments.flat_map(|argument| interpreter.force_thunk(argument)));
            }
            Value::Modelled(object) => pending
                .extend(object.script.iter().flat_map(|script| interpreter.force_thunk(script))),
            Value::Unknown(symbolic) if symbolic.variable.is_none() => pending.extend(
                crate::libraries::spring::beans::evaluate_injected_bean(interpreter, symbolic),
            ),
            _ => requests.extend(value.get_variable().map(RefinementRequest::for_prefix)),
        }
    }
    // A table of scripts that is filled from a directory is looked up by each file's stem.
    let find_named_script = |expr: ExprId| match &unit[expr].expr {
        Expr::Text(stem) => files.find_script_file(&format!("{stem}.lua"), unit.file),
        _ => None,
    };
    if scripts.is_empty() {
        let file = collect_dependencies(unit, call.callee).into_iter().find_map(find_named_script);
        scripts.extend(file.and_then(|file| files.load_unit(file)));
    }
    scripts
}

/// Whether `call` is a script's command whose key is built from only literals and `ARGV`.
pub(super) fn has_undeclared_key(call: CallRef) -> bool {
    let unit = call.unit;
    let is_independent_of_keys = |expr: ExprId| match &unit[expr].expr {
        Expr::Param(function, index) => unit[*function].params[*index].name.as_ref() == "ARGV",
        Expr::Call(inner) => unit.split_callee(&unit[*inner]).0 == "__getitem__",
        Expr::Text(_) | Expr::Int(_) | Expr::Concat(_) | Expr::Local { .. } => true,
        _ => false,
    };
    unit.get_semantics().is_script
        && call.get().arguments.get(1).is_some_and(|key| {
            collect_dependencies(unit, key.value).into_iter().all(is_independent_of_keys)
        })
}

/// Returns a script's text, with a variable for each value that the host language interpolates.
pub(super) fn render_script_source(text: &Text) -> String {
    let mut source = String::new();
    for part in &text.parts {
        match part {
            TextPart::Literal(literal) => source.push_str(&literal.text),
            TextPart::Symbolic(_) => {
                let line = source.rsplit('\n').next().unwrap_or_default();
                match ['\'', '"'].into_iter().find(|&quote| line.matches(quote).count() % 2 == 1) {
                    Some(quote) => source.push_str(&format!("{quote}..value..{quote}")),
                    None => source.push_str("value"),
                }
            }
        }
    }
    source
}
