//! Evaluates a resolved callee: creates its frame, applies its decorators and joins its return values.

use smallvec::SmallVec;

use crate::interpreter::domain::*;
use crate::interpreter::naming::strip_getter_prefix;
use crate::interpreter::{Binding, Callee, Frame, FrameId, Interpreter, ModelledCall, limits};
use crate::ir::{Expr, FunctionKind};
use crate::semantic::{CallRef, FunctionRef};
use crate::template::UnknownReason;
use std::rc::Rc;

impl<'p> Interpreter<'_, 'p> {
    pub fn apply_callee(
        &mut self,
        callee: Callee<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        match callee {
            Callee::Function { closure, arguments, is_virtual } => {
                let function = closure.function;
                if let Some(data) = self.infer_returned_record(function) {
                    return data;
                }
                if let Some(changed) = Self::record_fluent_call(&closure, &arguments, call) {
                    return SmallVec::from([changed]);
                }
                if let Some(Value::Object(object) | Value::Class(object)) = &closure.this
                    && is_virtual
                    && (function.is_abstract || self.is_redefined(object, &function.name))
                {
                    let name = strip_getter_prefix(&function.name);
                    let symbolic = match object.allocation {
                        Allocation::External => SymbolicValue::new(&name, UnknownReason::Parameter),
                        _ => SymbolicValue {
                            variable: object.get_unbound_variable(),
                            ..SymbolicValue::new(&name, UnknownReason::RunTime)
                        },
                    };
                    return self.apply_declared_type(
                        symbolic.into_values(),
                        function.get().return_type.as_ref(),
                        function,
                    );
                }
                self.invoke_closure(&closure, arguments, Some(frame))
            }
            // Only a literal names its class by a type. Any other call of a class is a conversion.
            Callee::Construct(object, arguments)
                if call.unit.get_semantics().structural_types
                    && !matches!(call.unit[call.callee].expr, Expr::Type(_)) =>
            {
                let operand =
                    arguments.get_positional(0).map_or_default(|first| self.force_thunk(first));
                match self.project.find_underlying_type(object.class) {
                    Some((underlying, scope)) => {
                        self.apply_declared_type(operand, Some(underlying), scope)
                    }
                    None => operand,
                }
            }
            Callee::Construct(object, arguments)
                if let Some((underlying, _)) = self.project.find_underlying_type(object.class)
                    && !underlying.arguments.is_empty() =>
            {
                match underlying.arguments.len() {
                    1 => arguments.positional.clone().into_value().into_values(),
                    _ if arguments.keywords.is_empty() => Value::Map(Rc::default()).into_values(),
                    _ => create_unsupported_value(),
                }
            }
            Callee::Construct(class, arguments) => {
                let allocation = Allocation::Constructor(arguments);
                let object = Object { allocation, construction: Some(call), ..(*class).clone() };
                SmallVec::from([Value::Object(Rc::new(object))])
            }
            Callee::Intrinsic(intrinsic, arguments) => self
                .run_step(|this| this.evaluate_intrinsic(intrinsic, &arguments, frame, call))
                .unwrap_or_else(create_limit_value),
            Callee::Modelled(receiver, name, arguments) => self.model.evaluate_method_call(
                self,
                ModelledCall { receiver, name, arguments, call },
                frame,
            ),
            Callee::ModelledFunction(..) => create_run_time_value("reply"),
            Callee::Other(values) => values,
        }
    }

    /// Calls a function value.
    pub fn call_value(
        &mut self,
        target: &Thunk<'p>,
        arguments: &Rc<Arguments<'p>>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let targets = self.force_thunk(target);
        let callees = self.resolve_callees_of_values(&targets, arguments, call);
        concatenate_lists(callees.into_iter().map(|callee| self.apply_callee(callee, frame, call)))
    }

    /// Calls a method that the object's class has in the project.
    pub fn call_own_method(
        &mut self,
        this: &Value<'p>,
        name: &str,
        arguments: Rc<Arguments<'p>>,
    ) -> Option<Values<'p>> {
        let Value::Object(object) = this else { return None };
        let object = self.refine_object(object);
        let method = self
            .find_method(object.class, None, name, &arguments)
            .filter(|method| !method.is_abstract)?;
        let (class, closure) =
            (object.class, Closure::new(method, Some(Value::Object(object)), None));
        self.guard_field_read(class, name, |this| this.invoke_closure(&closure, arguments, None))
    }

    /// Creates a frame for `closure`; `None` past the limits on recursion and call depth.
    pub fn enter_function(
        &mut self,
        closure: &Closure<'p>,
        arguments: Rc<Arguments<'p>>,
        caller: Option<FrameId>,
    ) -> Option<FrameId> {
        let iter_callers = || std::iter::successors(caller, |&frame| self.get_frame(frame).caller);
        let repeats =
            iter_callers().filter(|&frame| self.get_function(frame) == closure.function).count();
        let is_too_deep = iter_callers().count() >= *limits::MAX_CALL_DEPTH;
        self.is_exhausted |= is_too_deep;
        if repeats > 1 || is_too_deep {
            return None;
        }
        let (function, parent) = (closure.function, closure.parent);
        let this = closure.this.clone().map(|this| SmallVec::from([this]));
        Some(self.push_frame(Frame {
            function,
            this,
            binding: Binding::Given(arguments),
            parent,
            caller,
            iteration: None,
        }))
    }

    pub fn invoke_closure(
        &mut self,
        closure: &Closure<'p>,
        arguments: Rc<Arguments<'p>>,
        caller: Option<FrameId>,
    ) -> Values<'p> {
        let function = closure.function;
        if !closure.bare
            && let Some(wrapper) = function
                .decorated
                .and_then(|application| self.resolve_decorated(function, application))
        {
            let this =
                if function.kind == FunctionKind::Method { closure.this.clone() } else { None };
            let arguments =
                this.map(|this| arguments.prepend_receiver(this.into())).unwrap_or(arguments);
            return self.invoke_closure(&wrapper, arguments, caller);
        }
        match self.enter_function(closure, arguments, caller) {
            Some(frame) => self.evaluate_returns(frame),
            None => create_limit_value(),
        }
    }

    /// Joins those of `returns` whose guards may hold in `frame`.
    pub(super) fn evaluate_returned_values(
        &mut self,
        frame: FrameId,
        returns: &[(Option<crate::ir::GuardId>, crate::ir::ExprId)],
    ) -> Values<'p> {
        let mut values = Values::new();
        let returned: SmallVec<_, 4> =
            returns.iter().map(|&(_, value)| value).take(*limits::MAX_ALTERNATIVES).collect();
        for &(guard, value) in returns {
            if self.may_select(frame, guard, &returned) {
                values.extend(self.evaluate_expression(frame, value));
            }
        }
        let unit = self.get_function(frame).unit;
        let conditions = returns.iter().filter_map(|&(guard, _)| Some(unit[guard?].condition));
        self.apply_fallback_to_setting(values, unit, conditions)
    }

    pub fn evaluate_returns(&mut self, frame: FrameId) -> Values<'p> {
        let function = self.get_function(frame);
        let mut values = self.evaluate_returned_values(frame, &function.get_body().returns);
        if function.get_body().returns.is_empty() {
            values =
                SymbolicValue::new(&strip_getter_prefix(&function.name), UnknownReason::External)
                    .into_values();
        }
        self.apply_declared_type(
            crate::interpreter::deduplicate_values(values),
            function.get().return_type.as_ref(),
            function,
        )
    }

    /// The function that the project's own decorators substitute for `function`.
    pub(crate) fn resolve_decorated(
        &mut self,
        function: FunctionRef<'p>,
        application: crate::ir::ExprId,
    ) -> Option<Closure<'p>> {
        let unit = function.unit;
        let Expr::Call(call) = unit[application].expr else { return None };
        let inner = self.resolve_decorated(function, unit[call].arguments.first()?.value);
        let target =
            inner.clone().unwrap_or(Closure { bare: true, ..Closure::new(function, None, None) });
        let frame = self.get_root_frame(unit.get_ref(call).get_function());
        let decorator = Thunk::Expr(frame, unit[call].callee);
        let results = self.call_value(
            &decorator,
            &Arguments::from_items([target.into_value().into()]),
            frame,
            unit.get_ref(call),
        );
        let wrapper = results.into_iter().find_map(|result| match result {
            Value::Function(closure) if closure.function != function => {
                Some(Closure { bare: true, ..(*closure).clone() })
            }
            _ => None,
        });
        wrapper.or(inner)
    }
}
