//! Evaluates one expression of the IR from the values of its operands.

use std::rc::Rc;

use super::comparisons::is_null;
use super::numbers::convert_number;
use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, name_symbolic_values};
use crate::ir::{Expr, ExprId, Operator, Representation};
use crate::semantic::{Symbol, Unit};

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_uncached(
        &mut self,
        frame: FrameId,
        unit: &'p Unit,
        expr: ExprId,
    ) -> Values<'p> {
        let create_thunk = |&operand: &ExprId| Thunk::Expr(frame, operand);
        // The spans of an inline script are not positions in a file.
        let create_literal =
            |text: &str| Text::from_literal(text, (!unit.is_inline).then_some(unit[expr].span));
        match &unit[expr].expr {
            Expr::Text(text) => create_literal(text).into_value().into_values(),
            &Expr::Int(value)
                if unit.get_semantics().int32_literals && i32::try_from(value).is_ok() =>
            {
                convert_number(Value::from_integer(value), Representation::Int32).into_values()
            }
            &Expr::Int(value) => Value::from_integer(value).into_values(),
            &Expr::Float(value) => {
                convert_number(Value::from_number(value), Representation::Float).into_values()
            }
            &Expr::Bool(value) => Value::Bool(value).into_values(),
            Expr::Null => Value::Null.into_values(),
            Expr::Opaque => create_run_time_value("value"),
            Expr::Unsupported => create_unsupported_value(),
            Expr::LimitExceeded => create_limit_value(),
            Expr::Name(name) => self.evaluate_name(frame, name),
            Expr::Import(path) => {
                self.evaluate_symbol(self.project.resolve_import(path, unit), unit)
            }
            Expr::Type(written) => {
                self.evaluate_symbol(self.resolve_type(self.get_function(frame), written), unit)
            }
            &Expr::Param(function, index) => {
                let frame = self.find_enclosing_frame(frame, unit.get_ref(function));
                self.evaluate_parameter(frame, index)
            }
            Expr::This | Expr::Super => self.evaluate_this(frame),
            Expr::Local { .. } if let Some((loop_id, index)) = unit.find_loop_variable(expr) => {
                self.evaluate_loop_entry(frame, loop_id, index)
            }
            Expr::Local { name, declared, value } => {
                let values = self.evaluate_expression(frame, *value);
                let values =
                    self.apply_declared_type(values, declared.as_deref(), self.get_function(frame));
                name_symbolic_values(values, name.as_deref())
            }
            Expr::Attr(call, name) if let Some(index) = crate::ir::parse_result_index(name) => {
                self.evaluate_later_result(frame, *call, index)
            }
            Expr::Attr(object, name) if unit.get_semantics().object_literals => {
                self.evaluate_property(frame, *object, name)
            }
            Expr::Attr(object, name) => {
                let objects = self.evaluate_expression(frame, *object);
                // A modelled class may have nested classes, such as those of its options.
                if let [Value::Modelled(class)] = &objects[..]
                    && unit.get_semantics().class_per_file
                    && !self.model.has_method(class.type_id, name)
                    && let Some(nested @ Symbol::External(_)) =
                        self.project.resolve_reference(unit, expr)
                {
                    return self.evaluate_symbol(nested, unit);
                }
                self.flat_map_values(objects, |this, object| {
                    this.evaluate_attribute(&object, name, unit)
                })
            }
            Expr::Call(call) => self.evaluate_call(frame, unit.get_ref(*call)),
            Expr::Function(function) => {
                Closure::new(unit.get_ref(*function), None, Some(frame)).into_value().into_values()
            }
            Expr::Class(class) => Value::from_class(unit.get_ref(*class)).into_values(),
            Expr::Member { name, value, text } => {
                let class = self.get_function(frame).get_enclosing_class();
                let member = Member {
                    class,
                    name: Rc::new(create_literal(name)),
                    value: create_thunk(value),
                    text: text.as_ref().map(create_thunk),
                    is_primitive: class.is_some_and(|class| self.has_primitive_base(class)),
                };
                Value::Member(Rc::new(member)).into_values()
            }
            Expr::Concat(parts) => {
                self.evaluate_interpolation(parts.iter().map(create_thunk), unit)
            }
            Expr::Sum(terms) => self.evaluate_sum(frame, terms),
            &Expr::Binary(operator, left, right) => self
                .compare_length(frame, operator, left, right)
                .unwrap_or_else(|| self.evaluate_binary(frame, expr, operator, left, right)),
            Expr::Not(_) => self.evaluate_condition(frame, expr).into_values(),
            &Expr::Select { condition, then, otherwise }
                if is_coalescing(unit, condition, then) =>
            {
                self.evaluate_fallback(
                    &create_thunk(&then),
                    |this| this.evaluate_expression(frame, otherwise),
                    |value| is_null(value).negate_result(),
                )
            }
            &Expr::Select { condition, then, otherwise } => {
                self.evaluate_select(frame, condition, then, otherwise)
            }
            Expr::Phi(options) => concatenate_lists(
                options.iter().map(|&option| self.evaluate_expression(frame, option)),
            ),
            Expr::List(items) => self.evaluate_list(frame, items),
            Expr::Each(item) => {
                List::from_rest(vec![create_thunk(item)]).into_value().into_values()
            }
            &Expr::Mapped { element, item, condition } => {
                self.evaluate_comprehension(frame, element, item, condition)
            }
            Expr::Map(entries) => self.evaluate_map(frame, entries),
            Expr::Element(collection) => self.force_loop_elements(&create_thunk(collection)),
            &Expr::Mutated { before, call } => self.evaluate_mutation(frame, before, call),
            Expr::LoopPhi { .. } => match unit.find_loop_variable(expr) {
                Some((loop_id, index)) => self.evaluate_loop_exit(frame, loop_id, index),
                None => create_unsupported_value(),
            },
        }
    }
}

/// Whether a selection is `then ?? otherwise`.
fn is_coalescing(unit: &Unit, condition: ExprId, then: ExprId) -> bool {
    unit.get_semantics().has_undefined
        && matches!(unit[condition].expr, Expr::Binary(Operator::NotEqual, tested, null)
            if tested == then && matches!(unit[null].expr, Expr::Null))
}
