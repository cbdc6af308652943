//! Evaluates the results of a call after its first, where functions return several.

use crate::interpreter::domain::*;
use crate::interpreter::{Callee, FrameId, Interpreter};
use crate::ir::{Expr, ExprId, Intrinsic};
use crate::semantic::CallRef;

impl<'p> Interpreter<'_, 'p> {
    /// Evaluates the result at `index` of the call `expr`. Index 0 stands for what the call writes
    /// through a pointer.
    pub(crate) fn evaluate_later_result(
        &mut self,
        frame: FrameId,
        expr: ExprId,
        index: usize,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let Expr::Call(call) = unit[expr].expr else { return create_run_time_value("result") };
        let call = unit.get_ref(call);
        let callees = self.resolve_callees(frame, call).into_iter();
        concatenate_lists(callees.map(|callee| self.select_result(callee, index, frame, call)))
    }

    fn select_result(
        &mut self,
        callee: Callee<'p>,
        index: usize,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let Callee::Function { closure, arguments, .. } = callee else {
            // The keys that a search found may be in any result of a library's function.
            return match &self.evaluate_expression(frame, call.expr)[..] {
                [Value::Unknown(first)] if first.scanned.is_some() => {
                    first.derive_value("").into_values()
                }
                // Whether a setting is present.
                [Value::Text(_)] if matches!(callee, Callee::Intrinsic(Intrinsic::Setting, _)) => {
                    Value::Bool(true).into_values()
                }
                _ => create_run_time_value("result"),
            };
        };
        let function = closure.function;
        let Some(declared) =
            index.checked_sub(1).and_then(|at| function.get().later_result_types.get(at))
        else {
            return create_run_time_value("result");
        };
        let later_returns = function.get_body().later_returns.iter();
        let returns: Vec<_> = (later_returns.filter(|later| later.index + 1 == index))
            .map(|later| (later.guard, later.value))
            .collect();
        let values = if returns.is_empty() {
            create_run_time_value("result")
        } else if let Some(inner) = self.enter_function(&closure, arguments, Some(frame)) {
            self.evaluate_returned_values(inner, &returns)
        } else {
            create_limit_value()
        };
        self.apply_declared_type(values, declared.as_ref(), function)
    }
}
