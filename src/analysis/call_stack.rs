//! The chain of calls that leads to a sink in one context.

use crate::facts::CallLocation;
use crate::interpreter::{
    Context, ContextBinding, ContextVariable, Interpreter, Value, collect_dependencies,
    find_receiving_call,
};
use crate::ir::{Expr, ExprId, Operator, Spread};
use crate::limits::MAX_DEPENDENCIES;
use crate::semantic::{CallRef, ClassRef, FunctionRef, Unit};

/// One call on the stack above a sink.
pub struct CallFrame<'p> {
    pub location: CallLocation,
    pub call: Option<CallRef<'p>>,
    /// The context variable that this call is bound to; `None` for the sink itself.
    pub variable: Option<ContextVariable<'p>>,
}

pub fn build_call_stack<'p>(sink: CallRef<'p>, context: &Context<'p>) -> Vec<CallFrame<'p>> {
    let callers = context
        .list_callers(sink.get_function())
        .into_iter()
        .map(|(callee, call)| (call, Some(ContextVariable::Caller(callee))));
    let create_frame = |(call, variable): (CallRef<'p>, _)| CallFrame {
        location: call.to_location(),
        call: Some(call),
        variable,
    };
    let mut frames: Vec<CallFrame> =
        std::iter::once((sink, None)).chain(callers).map(create_frame).collect();
    // A script in a string has no lines of its own, so it is located at the call that runs it.
    let inline_count = frames
        .iter()
        .take_while(|frame| frame.call.is_some_and(|call| call.unit.is_inline))
        .count();
    for index in 0..inline_count {
        frames[index].location = frames[inline_count].location.clone();
    }
    frames.extend(context.0.iter().find_map(|&(variable, binding)| match binding {
        ContextBinding::Annotation(function, annotation) => Some(CallFrame {
            location: function.to_location(annotation.span, annotation.span),
            call: None,
            variable: Some(variable),
        }),
        _ => None,
    }));
    frames
}

/// Lists every call that is in progress when the sink runs, innermost first: those of the call stack, and
/// those that the lambdas on it are passed to.
pub fn list_active_calls<'p>(sink: CallRef<'p>, context: &Context<'p>) -> Vec<CallRef<'p>> {
    let calls = std::iter::once(sink)
        .chain(context.list_callers(sink.get_function()).into_iter().map(|(_, call)| call));
    calls
        .flat_map(|call| {
            std::iter::successors(Some(call), |inner| {
                Some(find_receiving_call(inner.get_function())?.0)
            })
        })
        .collect()
}

/// Whether the arguments of this context can lead to the sink.
pub fn is_reachable<'p>(interpreter: &mut Interpreter<'_, 'p>, sink: CallRef<'p>) -> bool {
    let context = interpreter.context;
    context.0.is_empty()
        || list_active_calls(sink, context).into_iter().all(|call| {
            let unit = call.unit;
            if is_overridden(interpreter, call.get_function()) {
                tracing::trace!(function = &*call.get_function().name, "unreachable: overridden");
                return false;
            }
            let is_bound = call
                .get_function()
                .iter_scopes()
                .any(|scope| context.get_binding(ContextVariable::Caller(scope)).is_some());
            let may_run = !is_bound
                || unit.iter_guards(call.guard).all(|guard| {
                    may_have_outcome(interpreter, unit, unit[guard].condition, unit[guard].holds)
                });
            if !may_run {
                tracing::trace!(
                    function = &*call.get_function().name,
                    callee = call.get_name(),
                    "unreachable: a guard fails"
                );
            }
            may_run
        })
}

/// Whether a guard on the call stack is false for the construction that this context binds. The
/// operation is kept, since the object's fields may change.
pub fn is_in_inactive_branch<'p>(interpreter: &mut Interpreter<'_, 'p>, sink: CallRef<'p>) -> bool {
    let context = interpreter.context;
    context.0.iter().any(|(variable, _)| matches!(variable, ContextVariable::Instance(_)))
        && list_active_calls(sink, context).into_iter().any(|call| {
            let (unit, frame) = (call.unit, interpreter.get_root_frame(call.get_function()));
            unit.iter_guards(call.guard).any(|guard| {
                !interpreter
                    .evaluate_condition(frame, unit[guard].condition)
                    .can_be(unit[guard].holds)
            })
        })
}

/// Whether the context takes the receiver to be of a subclass that overrides this method.
fn is_overridden<'p>(interpreter: &Interpreter<'_, 'p>, method: FunctionRef<'p>) -> bool {
    let Some(owner) = method.class.map(|class| method.unit.get_ref(class)) else { return false };
    let Some(class) = interpreter.get_assumed_class(owner) else { return false };
    let ancestors = interpreter.project.get_ancestors(class);
    let mut nearer = ancestors.classes.iter().take_while(|&&ancestor| ancestor != owner);
    let calls_base = |subclass: &ClassRef| {
        subclass.unit.find_calls(&method.name).any(|call| {
            call.get_receiver().is_some_and(|receiver| {
                matches!(subclass.unit[receiver].expr, Expr::Super)
                    || subclass.unit.get_name(receiver) == Some(&owner.name)
            }) && call.get_function().get_enclosing_class() == Some(*subclass)
        })
    };
    nearer.any(|subclass| {
        subclass.find_methods(&method.name).any(|other| other.has_same_arity(method))
            && !calls_base(subclass)
    }) && !method.is_constructor()
}

/// Whether the arguments of this context allow `condition` to have the value `outcome`.
fn may_have_outcome<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    unit: &'p Unit,
    condition: ExprId,
    outcome: bool,
) -> bool {
    match unit[condition].expr {
        Expr::Not(operand) => may_have_outcome(interpreter, unit, operand, !outcome),
        Expr::Binary(operator @ (Operator::And | Operator::Or), ..) => {
            // A chain of operands is nested to the left, and can be longer than the stack allows.
            let (mut operands, mut rest) = (Vec::new(), condition);
            while let Expr::Binary(next, left, right) = unit[rest].expr
                && next == operator
            {
                operands.push(right);
                rest = left;
            }
            operands.push(rest);
            let mut operands = operands.into_iter().rev();
            let is_possible = |operand| may_have_outcome(interpreter, unit, operand, outcome);
            if outcome == (operator == Operator::And) {
                operands.all(is_possible)
            } else {
                operands.any(is_possible)
            }
        }
        _ if tests_fixed_arguments(interpreter, unit, condition) => {
            let frame = interpreter.get_root_frame(unit.get_ref(unit[condition].function));
            interpreter.evaluate_condition(frame, condition).can_be(outcome)
        }
        _ => true,
    }
}

/// Whether `condition` tests parameters, and nothing that unseen code may have mutated. Other
/// conditions are about state or settings, which may differ where the code runs.
fn tests_fixed_arguments<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    unit: &'p Unit,
    condition: ExprId,
) -> bool {
    let dependencies = collect_dependencies(unit, condition);
    let is_lookup = |&expr: &ExprId| matches!(unit[expr].expr, Expr::Call(call) if unit[call].arguments.len() > 1);
    let reads_content = |&expr: &ExprId| matches!(unit[expr].expr, Expr::Call(_) | Expr::Attr(..));
    let mut parameters = dependencies
        .iter()
        .filter_map(|&expr| match unit[expr].expr {
            Expr::Param(function, index) => Some((expr, unit[function].params[index].collects)),
            _ => None,
        })
        .peekable();
    let is_truncated = dependencies.len() >= *MAX_DEPENDENCIES;
    if parameters.peek().is_none() && !is_truncated || dependencies.iter().any(is_lookup) {
        return false;
    }
    !dependencies.iter().any(reads_content)
        || parameters.all(|(parameter, collects)| {
            collects != Spread::No
                || !interpreter.evaluate_in_unit(unit, parameter).iter().any(is_mutable)
        })
}

/// Whether a library, or code that holds `value`, can change what it contains.
fn is_mutable(value: &Value) -> bool {
    match value {
        Value::List(_) | Value::Map(_) => true,
        Value::Object(object) => {
            let methods = object.class.iter_methods().filter(|method| !method.is_constructor());
            let mut functions = methods.chain([object.class.unit.get_ref(object.class.body)]);
            object.class.unit.get_semantics().open_objects
                || functions.any(|function| function.iter_stores().next().is_some())
        }
        _ => false,
    }
}
