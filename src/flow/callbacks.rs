//! Propagation into functions that are values: lambdas, and the callbacks that a parameter holds.

use super::arguments::Position;

use super::domain::{Fact, ParameterRef, TrackedValue};
use super::solver::Solver;
use crate::ir::{CONSTRUCTOR, Expr, ExprId};
use crate::semantic::{CallRef, FunctionRef, StaticType, Unit};

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Callback<'p> {
    parameter_index: usize,
    position: Position<'p>,
    fact: Fact<'p>,
}

impl<'p> Solver<'_, 'p> {
    /// Passes `fact` as the first argument to each function that `call` is given.
    pub fn pass_to_callbacks(&mut self, call: CallRef<'p>, fact: Fact<'p>) {
        for argument in &call.get().arguments {
            self.pass_to_callable(
                call.unit,
                argument.value,
                Position::Index(0),
                fact.detach_from_call(),
            );
        }
    }

    /// Passes `fact` to the function or constructor that the expression `callable` denotes.
    pub fn pass_to_callable(
        &mut self,
        unit: &'p Unit,
        mut callable: ExprId,
        position: Position<'p>,
        fact: Fact<'p>,
    ) {
        let project = self.flow.project;
        if let Some(function) = unit.find_decorated_function(callable) {
            callable = function;
        }
        let targets = match project.infer_type(unit, callable) {
            StaticType::Function(function) => project.list_dispatch_targets(function),
            StaticType::Class(class) if !unit.get_semantics().statically_typed => {
                project.list_inherited_methods(class, CONSTRUCTOR)
            }
            _ => {
                self.pass_to_parameter_callback(unit, callable, position, fact);
                return;
            }
        };
        for target in targets {
            self.pass_to_function(None, target, position, fact);
        }
    }

    /// If `callable` is a parameter, passes `fact` to whatever the callers pass for it.
    pub fn pass_to_parameter_callback(
        &mut self,
        unit: &'p Unit,
        callable: ExprId,
        position: Position<'p>,
        fact: Fact<'p>,
    ) -> bool {
        let Expr::Param(function, index) = unit[unit.resolve_definition(callable)].expr else {
            return false;
        };
        let function = unit.get_ref(function);
        let declared = function.get().params[index].declared.as_ref();
        let declared =
            declared.map(|declared| self.flow.project.resolve_declared_type(function, declared));
        if matches!(declared, Some(StaticType::Instance(class)) if class.kind != crate::ir::ClassKind::Abstract)
        {
            return false;
        }
        self.add_callback(
            function,
            Callback { parameter_index: index, position, fact: fact.detach_from_call() },
        );
        true
    }

    /// Records that the function of `parameter` calls it with `fact` as argument `argument_index`.
    pub fn register_callback(
        &mut self,
        parameter: ParameterRef<'p>,
        argument_index: usize,
        fact: Fact<'p>,
    ) {
        let callback = Callback {
            parameter_index: parameter.index,
            position: Position::Index(argument_index),
            fact,
        };
        self.add_callback(parameter.function, callback);
    }

    fn add_callback(&mut self, function: FunctionRef<'p>, callback: Callback<'p>) {
        // A class or function that is passed to a callback is no evidence of a call on it.
        if matches!(callback.fact.value, TrackedValue::Function(_) | TrackedValue::Class(_)) {
            return;
        }
        let callbacks = self.call_state.callbacks.entry(function).or_default();
        if callbacks.contains(&callback) {
            return;
        }
        callbacks.push(callback);
        self.add_to_function_value(function, Fact::new(TrackedValue::Function(function)));
        for call in self.call_state.invocations.get(&function).cloned().unwrap_or_default() {
            self.connect_callback(function, call, callback);
        }
    }

    pub fn connect_callback(
        &mut self,
        function: FunctionRef<'p>,
        call: CallRef<'p>,
        callback: Callback<'p>,
    ) {
        let name = &function.params[callback.parameter_index].name;
        let arguments = &call.get().arguments;
        let by_keyword = arguments.iter().find(|argument| argument.keyword.as_ref() == Some(name));
        let by_index =
            arguments.get(callback.parameter_index).filter(|argument| argument.keyword.is_none());
        let is_trailing = call.has_trailing_lambda
            && callback.parameter_index + 1 == function.get_explicit_parameters().len();
        let by_index = if is_trailing { arguments.last() } else { by_index };
        if let Some(argument) = by_keyword.or(by_index) {
            self.pass_to_callable(call.unit, argument.value, callback.position, callback.fact);
        }
    }
}
