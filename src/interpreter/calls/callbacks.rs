//! Infers the arguments of a function that is passed as an argument, from the callee that receives it.

use crate::interpreter::domain::*;
use crate::interpreter::{Binding, Callee, Frame, FrameId, Interpreter, ModelledCall, limits};
use crate::ir::{Expr, ExprId, Intrinsic, SequenceOperation};
use crate::semantic::{CallRef, FunctionRef};
use std::rc::Rc;

impl<'p> Interpreter<'_, 'p> {
    /// The arguments that `lambda`, which is written in `frame`, gets from the call that it is passed to.
    pub(crate) fn infer_lambda_arguments(
        &mut self,
        frame: FrameId,
        lambda: FunctionRef<'p>,
    ) -> Option<Rc<Arguments<'p>>> {
        let (call, argument) = find_receiving_call(lambda)?;
        self.infer_callback_arguments(frame, call, argument, *limits::MAX_CALLBACK_DEPTH)
    }

    /// What the callee of `call` passes to the function that it is given as an argument.
    pub(crate) fn infer_callback_arguments(
        &mut self,
        frame: FrameId,
        call: CallRef<'p>,
        callback: ExprId,
        depth: usize,
    ) -> Option<Rc<Arguments<'p>>> {
        let is_callback = |thunk: &Thunk| matches!(*thunk, Thunk::Expr(at, expr) if (at, expr) == (frame, callback));
        self.resolve_callees(frame, call).into_iter().find_map(|callee| match callee {
            Callee::Modelled(receiver, name, arguments) => {
                let call = ModelledCall { receiver, name, arguments, call };
                self.model.infer_callback_arguments(self, call, &is_callback)
            }
            Callee::Intrinsic(Intrinsic::MapItems | Intrinsic::VisitItems | Intrinsic::Sequence(SequenceOperation::FlatMap), arguments) => {
                let collection = arguments.positional.iter().find(|argument| !is_callback(argument))?;
let unit = call.unit;
if unit.get_semantics().object_literals {
    return Some(self.list_visit_arguments(collection));
}
// `Map.forEach` passes a key and a value.
if matches!(unit[callback].expr, Expr::Function(lambda) if unit[lambda].params.len() == 2) {
let (keys, values): (Vec<_>, Vec<_>) = self.force_entries(collection).into_iter().unzip();
return Some(Arguments::from_items([keys, values].map(|items| self.force_elements(&List::from_rest(items).into_value().into()).into()))); }
Some(Arguments::from_items([self.force_contents(collection).into()]))
            }
            Callee::Intrinsic(Intrinsic::Apply { .. }, arguments) => {
                Some(Arguments::from_items([arguments.get_positional(0)?.clone()]))
            }
            Callee::Function { closure, arguments, .. } => {
                let function = closure.function;
                let index = (0..function.params.len()).find(|&index| arguments.find_argument(function, index).is_some_and(is_callback))?;
                let declared = function.get().params.get(index)?.declared.as_ref();
                let first = self.apply_declared_type(
                    create_run_time_value("value"),
                    declared.and_then(|declared| declared.arguments.first()),
                    function,
                );
let passed = match depth.checked_sub(1).zip(self.enter_function(&closure, arguments, Some(frame))) {
Some((depth, inner)) => self.find_parameter_invocation(inner, index, depth),
None => Some(Arguments::from_list(List::from_rest(vec![create_limit_value().into()]))),
};
if matches!(first[..], [Value::Modelled(_)]) {
return Some(passed.unwrap_or_default().skip_items(1).prepend_receiver(first.into()));
}
passed
}
            _ => None,
        })
    }

    /// The arguments with which a function calls its own parameter.
    pub(crate) fn find_parameter_invocation(
        &mut self,
        frame: FrameId,
        index: usize,
        depth: usize,
    ) -> Option<Rc<Arguments<'p>>> {
        let function = self.get_function(frame);
        let unit = function.unit;
        let is_target = |expr: ExprId| matches!(unit[unit.resolve_definition(expr)].expr, Expr::Param(of, at) if (of, at) == (function.id, index));
        function
            .get_body_fragment()
            .iter_calls()
            .filter(|call| call.get_function().iter_scopes().any(|scope| scope == function))
            .find_map(|call| {
                if is_target(call.get_receiver().unwrap_or(call.callee)) {
                    let frame = self.enter_nested_scope(frame, call.get_function());
                    return Some(self.bind_arguments(frame, &call.get().arguments));
                }
                let forwarded =
                    call.get().arguments.iter().find(|argument| is_target(argument.value))?;
                let frame = self.enter_nested_scope(frame, call.get_function());
                self.infer_callback_arguments(frame, call, forwarded.value, depth)
            })
    }

    /// A frame of `scope` that sees the locals of `outer`, whose function is or encloses `scope`.
    fn enter_nested_scope(&mut self, outer: FrameId, scope: FunctionRef<'p>) -> FrameId {
        if scope == self.get_function(outer) {
            return outer;
        }
        let Some(enclosing) = scope.iter_scopes().nth(1) else { return outer };
        let parent = Some(self.enter_nested_scope(outer, enclosing));
        self.push_frame(Frame {
            function: scope,
            this: None,
            binding: Binding::Free,
            parent,
            caller: parent,
            iteration: None,
        })
    }
}

/// The call that a lambda or an inner function is an argument of, and that argument.
pub fn find_receiving_call(function: FunctionRef<'_>) -> Option<(CallRef<'_>, ExprId)> {
    let unit = function.unit;
    if let Some((call, index)) = function.passed_to {
        return Some((unit.get_ref(call), unit[call].arguments.get(index)?.value));
    }
    let parent = function
        .parent
        .filter(|&parent| parent != crate::ir::FunctionId::TOP && function.class.is_none())?;
    if function.decorated.is_some()
        || !function.name.is_empty() && unit.find_calls(&function.name).next().is_some()
    {
        return None;
    }
    unit.get_ref(parent).iter_calls().find_map(|call| {
        call.get()
            .arguments
            .iter()
            .find(|argument| function.is_held_by(argument.value))
            .map(|argument| (call, argument.value))
    })
}
