//! Call stacks, and expressions in one activation of their function.

use std::rc::Rc;

use crate::interpreter::{Context, ContextBinding, ContextVariable, find_receiving_call};
use crate::ir::{Expr, ExprId, Spread};
use crate::semantic::{CallRef, FunctionRef, Ref};

pub type ExprRef<'p> = Ref<'p, ExprId>;

/// `call`, then each call that is in progress when it runs, as far as `context` binds callers. A
/// lambda is activated by the call that it is passed to.
pub fn list_call_stack<'p>(call: CallRef<'p>, context: &Context<'p>) -> Vec<CallRef<'p>> {
    let find_caller = |function: FunctionRef<'p>| {
        if let Some((receiving_call, _)) = find_receiving_call(function) {
            return Some(receiving_call);
        }
        match context.get_binding(ContextVariable::Caller(function))? {
            ContextBinding::Call(caller) | ContextBinding::Script(caller, _) => Some(caller),
            _ => None,
        }
    };
    let (mut stack, mut next) = (Vec::new(), Some(call));
    while let Some(call) = next
        && !stack.contains(&call)
    {
        stack.push(call);
        next = find_caller(call.get_function());
    }
    stack
}

/// The expression that `call` binds to parameter `index` of `callee`: an argument or the default.
/// `None` if the call is indirect or spreads its arguments.
pub fn find_argument<'p>(
    call: CallRef<'p>,
    callee: FunctionRef<'p>,
    index: usize,
) -> Option<ExprRef<'p>> {
    let (parameter, arguments) = (&callee.get().params[index], &call.get().arguments);
    let is_direct = call.get_name() == &*callee.name || callee.is_constructor();
    if !is_direct || parameter.collects != Spread::No {
        return None;
    }
    let keyword = Some(&parameter.name);
    if let Some(argument) = arguments.iter().find(|argument| argument.keyword.as_ref() == keyword) {
        return Some(call.unit.get_ref(argument.value));
    }
    let mut positional = arguments
        .iter()
        .take_while(|argument| argument.keyword.is_none() && argument.spread == Spread::No);
    match positional.nth(index) {
        Some(argument) if !parameter.keyword_only => Some(call.unit.get_ref(argument.value)),
        _ if arguments.iter().any(|argument| argument.spread != Spread::No) => None,
        _ => Some(callee.unit.get_ref(parameter.default?)),
    }
}

/// An expression in one activation of its function.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Occurrence<'p> {
    /// The call stack that activates the function; empty if no caller is known.
    pub callers: Rc<[CallRef<'p>]>,
    pub expr: ExprRef<'p>,
}

impl<'p> Occurrence<'p> {
    /// `expr` in the innermost activation of its function on `stack`.
    pub fn new(stack: &[CallRef<'p>], expr: ExprRef<'p>) -> Self {
        let function = expr.unit.get_ref(expr.function);
        let index = stack.iter().position(|call| call.get_function() == function);
        Self { callers: index.map_or(&[][..], |index| &stack[index + 1..]).into(), expr }
    }

    pub fn get_expression(&self) -> &'p Expr {
        &self.expr.get().expr
    }

    pub fn get_function(&self) -> FunctionRef<'p> {
        self.expr.unit.get_ref(self.expr.function)
    }

    pub fn as_call(&self) -> Option<CallRef<'p>> {
        let &Expr::Call(call) = self.get_expression() else { return None };
        Some(self.expr.unit.get_ref(call))
    }

    /// An expression that this one refers to, which may belong to an enclosing function.
    pub fn get_operand(&self, operand: ExprId) -> Self {
        let expr = self.expr.unit.get_ref(operand);
        if expr.function == self.expr.function {
            return Self { callers: self.callers.clone(), expr };
        }
        Self::new(&self.callers, expr)
    }

    /// Follows variables, parameters and receivers to the expression that computes the value.
    pub fn resolve_copies(&self) -> Self {
        let mut current = self.clone();
        while let Some(source) = current.find_copy_source() {
            current = source;
        }
        current
    }

    fn find_copy_source(&self) -> Option<Self> {
        let (unit, function) = (self.expr.unit, self.get_function());
        match *self.get_expression() {
            // At the start of an iteration, a variable that the loop assigns may have any value.
            Expr::Local { .. } if unit.find_loop_variable(self.expr.id).is_some() => None,
            Expr::Local { value, .. } => Some(self.get_operand(value)),
            // An argument is the same object after the call.
            Expr::Mutated { before, call }
                if unit.find_chain_start(&unit[call]) != Some(before) =>
            {
                Some(self.get_operand(before))
            }
            Expr::Param(_, index) => {
                let argument = find_argument(*self.callers.first()?, function, index)?;
                Some(Self::new(&self.callers, argument))
            }
            Expr::This => {
                let caller = *self.callers.first()?;
                let receiver = caller.unit.get_ref(caller.get_receiver()?);
                (caller.get_name() == &*function.name).then(|| Self::new(&self.callers, receiver))
            }
            _ => None,
        }
    }
}
