//! Reaching definitions: one step back from a variable, parameter, field or call to the
//! expressions that it is a copy of. Nullability and unit inference walk these steps.

use crate::analysis::paths::{ExprRef, find_argument};
use crate::interpreter::{Callee, ContextBinding, ContextVariable, Interpreter, Value};
use crate::ir::{Expr, Type};
use crate::semantic::{CallRef, ClassRef, FunctionRef, Symbol};

/// Empty if `expr` computes its value, or if the context does not bind its source.
pub fn list_definitions<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    expr: ExprRef<'p>,
) -> Vec<ExprRef<'p>> {
    let (unit, project) = (expr.unit, interpreter.project);
    let function = unit.get_ref(expr.function);
    match &expr.get().expr {
        &Expr::Local { value, .. } => vec![unit.get_ref(value)],
        Expr::Phi(options) => options.iter().map(|&option| unit.get_ref(option)).collect(),
        &Expr::Param(_, index) => {
            let class =
                if function.is_constructor() { function.get_enclosing_class() } else { None };
            let variables =
                [Some(ContextVariable::Caller(function)), class.map(ContextVariable::Instance)];
            match variables
                .into_iter()
                .flatten()
                .find_map(|variable| interpreter.context.get_binding(variable))
            {
                Some(ContextBinding::Call(call)) => {
                    Vec::from_iter(find_argument(call, function, index))
                }
                _ => Vec::new(),
            }
        }
        Expr::Name(name) => {
            let class = if unit.get_semantics().implicit_this {
                function.get_enclosing_class()
            } else {
                None
            };
            let classes = class.into_iter().flat_map(ClassRef::iter_scopes);
            let mut fields = classes.map(|class| list_field_definitions(interpreter, class, name));
            fields.find(|definitions| !definitions.is_empty()).unwrap_or_else(|| {
                list_symbol_definitions(interpreter, project.resolve_global(unit, name))
            })
        }
        Expr::Import(path) => {
            list_symbol_definitions(interpreter, Some(project.resolve_import(path, unit)))
        }
        Expr::Attr(object, name) => match interpreter.evaluate_in_unit(unit, *object).first() {
            Some(Value::Object(object) | Value::Class(object)) => {
                list_field_definitions(interpreter, object.class, name)
            }
            Some(Value::Module(module)) => {
                list_symbol_definitions(interpreter, project.resolve_global(module, name))
            }
            _ => Vec::new(),
        },
        &Expr::Call(call) => {
            let Some(callee) = find_callee(interpreter, unit.get_ref(call)) else {
                return Vec::new();
            };
            callee.get_body().returns.iter().map(|&(_, value)| callee.unit.get_ref(value)).collect()
        }
        _ => Vec::new(),
    }
}

/// Whether the type of `expr` is declared as optional, and no definition in the context narrows it.
pub fn is_declared_nullable<'p>(interpreter: &mut Interpreter<'_, 'p>, expr: ExprRef<'p>) -> bool {
    let (unit, function) = (expr.unit, expr.unit.get_ref(expr.function));
    let is_nullable =
        |declared: Option<&Type>| declared.is_some_and(|declared| declared.is_nullable);
    match &expr.get().expr {
        Expr::Local { declared, value, .. } => {
            is_nullable(declared.as_deref())
                && list_definitions(interpreter, unit.get_ref(*value)).is_empty()
                && !matches!(unit[*value].expr, Expr::Select { .. } | Expr::Binary(..))
        }
        &Expr::Param(_, index) => {
            is_nullable(function.params[index].declared.as_ref())
                && function.params[index].default.is_none()
                && list_definitions(interpreter, expr).is_empty()
        }
        Expr::Attr(object, name) => {
            let objects = interpreter.evaluate_in_unit(unit, *object);
            let Some(Value::Object(object)) = objects.first() else { return false };
            let classes = &interpreter.project.get_ancestors(object.class).classes;
            let field = classes.iter().find_map(|class| class.find_field(name));
            is_nullable(field.and_then(|field| field.declared.as_ref()))
                && list_definitions(interpreter, expr).is_empty()
        }
        &Expr::Call(call) => find_callee(interpreter, unit.get_ref(call))
            .is_some_and(|callee| is_nullable(callee.return_type.as_ref())),
        _ => false,
    }
}

fn find_callee<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    call: CallRef<'p>,
) -> Option<FunctionRef<'p>> {
    let frame = interpreter.get_root_frame(call.get_function());
    match interpreter.resolve_callees(frame, call).first()? {
        Callee::Function { closure, .. } => Some(closure.function),
        _ => None,
    }
}

fn list_symbol_definitions<'p>(
    interpreter: &Interpreter<'_, 'p>,
    symbol: Option<Symbol<'p>>,
) -> Vec<ExprRef<'p>> {
    match symbol {
        Some(Symbol::Global(unit, expr)) => vec![unit.get_ref(expr)],
        Some(Symbol::Member(class, name)) => list_field_definitions(interpreter, class, &name),
        _ => Vec::new(),
    }
}

/// The initializer of and the assignments to a field, in the nearest class that has any.
fn list_field_definitions<'p>(
    interpreter: &Interpreter<'_, 'p>,
    class: ClassRef<'p>,
    name: &str,
) -> Vec<ExprRef<'p>> {
    let list_own_definitions = |class: &ClassRef<'p>| -> Vec<_> {
        let initializer = class.find_field(name).and_then(|field| field.value);
        let values =
            initializer.into_iter().chain(class.iter_stores(name).map(|store| store.value));
        values.map(|value| class.unit.get_ref(value)).collect()
    };
    let mut definitions =
        interpreter.project.get_ancestors(class).classes.iter().map(list_own_definitions);
    definitions.find(|definitions| !definitions.is_empty()).unwrap_or_default()
}
