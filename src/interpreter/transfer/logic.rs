//! Evaluates conditions and guards, and the expressions that select a value by a condition.

use std::rc::Rc;

use smallvec::SmallVec;

use super::comparisons::{is_empty, is_null};
use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, limits};
use crate::ir::{Expr, ExprId, FunctionId, GuardId, Operator};
use crate::semantic::{FunctionRef, StaticType, Unit};
use crate::template::UnknownReason;

impl<'p> Interpreter<'_, 'p> {
    pub fn evaluate_condition(&mut self, frame: FrameId, condition: ExprId) -> Truthiness<'p> {
        self.evaluate_selector(frame, condition, &[])
    }

    /// Evaluates `condition` in a new frame of `function`, in which its `operand` is null.
    pub fn evaluate_condition_with_null(
        &mut self,
        function: FunctionRef<'p>,
        condition: ExprId,
        operand: ExprId,
    ) -> Truthiness<'p> {
        let root = self.get_root_frame(function);
        let frame = self.push_frame(self.get_frame(root).clone());
        self.assume_values(frame, operand, Value::Null.into_values());
        self.evaluate_condition(frame, condition)
    }

    /// Evaluates `condition`, which decides whether the expressions `selected` are evaluated.
    fn evaluate_selector(
        &mut self,
        frame: FrameId,
        condition: ExprId,
        selected: &[ExprId],
    ) -> Truthiness<'p> {
        let unit = self.get_function(frame).unit;
        match unit[condition].expr {
            Expr::Not(inner) => self.evaluate_selector(frame, inner, selected).negate_result(),
            Expr::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
                let short_circuit = operator == Operator::Or;
                let left = self.evaluate_selector(frame, left, selected);
                if !left.can_be(!short_circuit) {
                    return left;
                }
                let right = self.evaluate_selector(frame, right, selected);
                if !right.can_be(!short_circuit) {
                    return right;
                }
                let settled =
                    left.may_evaluate_to(short_circuit) || right.may_evaluate_to(short_circuit);
                let passed =
                    left.may_evaluate_to(!short_circuit) && right.may_evaluate_to(!short_circuit);
                let (yes, no) = if short_circuit { (settled, passed) } else { (passed, settled) };
                Truthiness { yes, no, ..left.join_with(right) }
            }
            _ if calls_imported_function(unit, condition, selected)
                || self.is_mutable_state_test(frame, condition) =>
            {
                Truthiness::from_unknown(&Value::Null)
            }
            _ => {
                let values = self.evaluate_expression(frame, condition);
                // Unlike other empty collections, that of a variadic parameter is complete.
                let is_variadic = !unit.get_semantics().object_literals
                    && matches!(unit[condition].expr, Expr::Param(function, index) if unit[function].params[index].collects != crate::ir::Spread::No);
                let test_value = |value: &Value<'p>| match value {
                    Value::List(list) if is_variadic && list.iter().next().is_none() => {
                        Truthiness::from_bool(false)
                    }
                    Value::Map(entries) if is_variadic && entries.is_empty() => {
                        Truthiness::from_bool(false)
                    }
                    _ => get_truthiness(value, unit),
                };
                self.unwrap_primitive_members(values).iter().map(test_value).collect()
            }
        }
    }

    /// Whether `condition` tests a field for presence that the object's methods reassign.
    fn is_mutable_state_test(&mut self, frame: FrameId, condition: ExprId) -> bool {
        let unit = self.get_function(frame).unit;
        let tested = match unit[condition].expr {
            Expr::Binary(_, left, right) if matches!(unit[right].expr, Expr::Null) => left,
            _ => condition,
        };
        let Expr::Attr(object, name) = &unit[tested].expr else { return false };
        let [Value::Object(object)] = &self.evaluate_expression(frame, *object)[..] else {
            return false;
        };
        let ancestors = self.project.get_ancestors(object.class);
        !matches!(object.allocation, Allocation::Constructor(_))
            && ancestors.classes.iter().any(|class| {
                class
                    .iter_stores(name)
                    .any(|store| !class.unit.get_ref(store.function).is_constructor())
            })
    }

    pub fn may_run(&mut self, frame: FrameId, guard: Option<GuardId>) -> bool {
        self.may_select(frame, guard, &[])
    }

    /// Like [`Self::may_run`], for a guard that decides whether the expressions `selected` are evaluated.
    pub(crate) fn may_select(
        &mut self,
        frame: FrameId,
        guard: Option<GuardId>,
        selected: &[ExprId],
    ) -> bool {
        let unit = self.get_function(frame).unit;
        unit.iter_guards(guard).all(|guard| {
            // A validation that always fails reflects a value that a deployment overrides, not dead code.
            unit[guard].after_exit == Some(crate::ir::Exit::Throw)
                || self
                    .evaluate_selector(frame, unit[guard].condition, selected)
                    .can_be(unit[guard].holds)
        })
    }

    pub(crate) fn must_run(&mut self, frame: FrameId, guard: Option<GuardId>) -> bool {
        let unit = self.get_function(frame).unit;
        unit.iter_guards(guard).map(|guard| &unit[guard]).all(|guard| {
            guard.after_exit == Some(crate::ir::Exit::Throw)
                || !self.evaluate_condition(frame, guard.condition).can_be(!guard.holds)
        })
    }

    /// If `values` are an unset setting and its fallbacks, between which one of `conditions` selects
    /// by reading a setting, returns the fallbacks as that setting's default.
    pub(crate) fn apply_fallback_to_setting(
        &mut self,
        mut values: Values<'p>,
        unit: &'p Unit,
        conditions: impl IntoIterator<Item = ExprId>,
    ) -> Values<'p> {
        let is_unset = |value: &Value| matches!(value, Value::Unknown(symbolic) if symbolic.reason == UnknownReason::Setting);
        let reads_setting = |expr: ExprId| {
            matches!(unit[expr].expr, Expr::Call(call)
                if matches!(&unit[unit[call].callee].expr, Expr::Import(path)
                    if unit.find_function_intrinsic(path) == Some(crate::ir::Intrinsic::Setting)))
        };
        let Some(Value::Unknown(setting)) = values.iter().find(|value| is_unset(value)).cloned()
        else {
            return values;
        };
        let mut tested = conditions.into_iter().flat_map(|test| collect_dependencies(unit, test));
        if values.iter().all(is_unset) || !tested.any(reads_setting) {
            return values;
        }
        values.retain(|value| !is_unset(value));
        self.model.apply_setting_defaults(self, &setting.name, values)
    }

    pub(crate) fn evaluate_select(
        &mut self,
        frame: FrameId,
        condition: ExprId,
        then: ExprId,
        otherwise: ExprId,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let truthiness = self.evaluate_selector(frame, condition, &[then, otherwise]);
        // A module selects between an object and a placeholder by a setting, which a deployment may change.
        let is_object =
            |branch| matches!(self.project.infer_type(unit, branch), StaticType::Instance(_));
        let is_optional_object = |branch, other| {
            unit[condition].function == FunctionId::TOP
                && matches!(
                    unit[unit.resolve_definition(other)].expr,
                    Expr::Null | Expr::Map(_) | Expr::List(_)
                )
                && is_object(branch)
        };
        let branches = [(then, otherwise, true), (otherwise, then, false)].into_iter().filter(
            |&(branch, other, holds)| truthiness.can_be(holds) || is_optional_object(branch, other),
        );
        let branches: Vec<ExprId> = branches.map(|(branch, ..)| branch).collect();
        let tested = if branches.len() > 1 {
            collect_dependencies(unit, condition)
        } else {
            SmallVec::new()
        };
        let mut all = Values::new();
        for branch in branches {
            let mut values = self.evaluate_expression(frame, branch);
            // `x if x else y` never gives the null that it tests for.
            if tested.iter().any(|&other| is_same_variable(unit, other, branch)) {
                values.retain(|value| !matches!(value, Value::Null));
            }
            all.extend(values);
        }
        let all =
            self.apply_fallback_to_setting(super::maps::limit_map_versions(all), unit, [condition]);
        // Which branch is taken may be the only thing that a caller decides.
        let selects_constant = |symbolic: &Rc<SymbolicValue>| {
            !symbolic.is_derived
                && all.iter().filter(|value| value.as_constant().is_some()).count() > 1
        };
        self.refinements.extend(
            truthiness.open.filter(selects_constant).and_then(|symbolic| symbolic.variable),
        );
        all
    }

    pub(crate) fn evaluate_binary(
        &mut self,
        frame: FrameId,
        whole: ExprId,
        operator: Operator,
        left: ExprId,
        right: ExprId,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let (left, right) = (Thunk::Expr(frame, left), Thunk::Expr(frame, right));
        match operator {
            Operator::Or if unit.get_semantics().logic_gives_operand => self.evaluate_fallback(
                &left,
                |this| this.force_thunk(&right),
                |value| get_truthiness(value, unit),
            ),
            Operator::And if unit.get_semantics().logic_gives_operand => {
                let mut values = self.force_thunk(&left);
                let may_evaluate_right =
                    values.iter().any(|value| get_truthiness(value, unit).can_be(true));
                let is_undecided = |value: &Value<'p>| {
                    let truthiness = get_truthiness(value, unit);
                    truthiness.can_be(true) && truthiness.can_be(false)
                };
                let may_be_false = values.iter().any(is_undecided);
                values.retain(|value| !get_truthiness(value, unit).can_be(true));
                // Null stands for a false value of any type, and adds no text to a key.
                let is_boolean = unit.get_semantics().statically_typed;
                let false_value = if is_boolean { Value::Bool(false) } else { Value::Null };
                values.extend(may_be_false.then_some(false_value));
                values.extend(if may_evaluate_right {
                    self.force_thunk(&right)
                } else {
                    Values::new()
                });
                values
            }
            Operator::And | Operator::Or => self.evaluate_condition(frame, whole).into_values(),
            Operator::Subtract
            | Operator::Multiply
            | Operator::Divide
            | Operator::FloorDivide
            | Operator::Percent => self.evaluate_arithmetic(operator, &left, &right, unit),
            _ => self.evaluate_comparison(operator, &left, &right).into_values(),
        }
    }

    /// The values of `first` for which `is_present` may hold, and `fallback` if it may fail.
    pub(crate) fn evaluate_fallback(
        &mut self,
        first: &Thunk<'p>,
        fallback: impl FnOnce(&mut Self) -> Values<'p>,
        is_present: impl Fn(&Value<'p>) -> Truthiness<'p>,
    ) -> Values<'p> {
        let mut values = self.force_thunk(first);
        // A setting that the repository leaves unset takes the fallback.
        if let [Value::Unknown(symbolic)] = &values[..]
            && symbolic.reason == UnknownReason::Setting
        {
            let defaults = fallback(self);
            return self.model.apply_setting_defaults(self, &symbolic.name, defaults);
        }
        let needs_fallback =
            values.is_empty() || values.iter().any(|value| is_present(value).can_be(false));
        // Until the caller is known, a null fallback would be a guess.
        let is_pending = values.iter().any(|value| matches!(value, Value::Unknown(symbolic) if symbolic.get_direct_variable().is_some()));
        values.retain(|value| is_present(value).can_be(true));
        if needs_fallback {
            values.extend(
                fallback(self)
                    .into_iter()
                    .filter(|value| !is_pending || !matches!(value, Value::Null)),
            );
        }
        values
    }
}

/// Whether a condition calls a function of another module, as a feature flag does. The result is
/// nearly always unknown, and evaluating it parses many files. A call that one of `selected` needs
/// anyway does not count.
fn calls_imported_function(unit: &Unit, condition: ExprId, selected: &[ExprId]) -> bool {
    let is_needed =
        |call| selected.iter().any(|&value| collect_dependencies(unit, value).contains(&call));
    let is_foreign = |expr: ExprId| {
        let Expr::Call(call) = unit[expr].expr else { return false };
        let (name, receiver) = unit.split_callee(&unit[call]);
        let Expr::Name(root) = &unit[receiver.unwrap_or(unit[call].callee)].expr else {
            return false;
        };
        unit.globals.get(root).is_some_and(|&global| {
            match &unit[unit.resolve_definition(global)].expr {
                Expr::Import(path) if receiver.is_none() => {
                    unit.find_function_intrinsic(path).is_none()
                }
                Expr::Import(path) => {
                    unit.find_function_intrinsic(&format!("{path}.{name}")).is_none()
                }
                _ => false,
            }
        })
    };
    !unit.get_semantics().statically_typed
        && collect_dependencies(unit, condition)
            .into_iter()
            .any(|expr| is_foreign(expr) && !is_needed(expr))
}

pub(crate) fn get_truthiness<'p>(value: &Value<'p>, unit: &Unit) -> Truthiness<'p> {
    match value {
        Value::Bool(value) => Truthiness::from_bool(*value),
        _ if !unit.get_semantics().empty_is_false => is_null(value).negate_result(),
        Value::List(_) | Value::Map(_) if unit.get_semantics().object_literals => {
            Truthiness::from_bool(true)
        }
        Value::Number(number) | Value::Duration(number) => number.value.map_or_else(
            || Truthiness::from_unknown(value),
            |number| Truthiness::from_bool(number != 0.0),
        ),
        _ => is_empty(value).negate_result(),
    }
}

/// The expression and those that it is computed from, within its function.
pub fn collect_dependencies(unit: &Unit, expr: ExprId) -> SmallVec<ExprId, 16> {
    let mut found: SmallVec<ExprId, _> = SmallVec::from([expr]);
    let mut next = 0;
    while let Some(&expr) = found.get(next)
        && found.len() < *limits::MAX_DEPENDENCIES
    {
        next += 1;
        match &unit[expr].expr {
            Expr::Local { value: inner, .. }
            | Expr::Not(inner)
            | Expr::Attr(inner, _)
            | Expr::Element(inner) => found.push(*inner),
            Expr::Binary(_, a, b)
            | Expr::Select { then: a, otherwise: b, .. }
            | Expr::LoopPhi { before: a, after: b, .. } => found.extend([*a, *b]),
            Expr::Sum(parts) | Expr::Phi(parts) | Expr::Concat(parts) => {
                found.extend(parts.iter().copied().take(*limits::MAX_DEPENDENCIES))
            }
            Expr::Call(call) => {
                found.extend(unit.split_callee(&unit[*call]).1);
                found.extend(unit[*call].arguments.iter().map(|argument| argument.value));
            }
            _ => {}
        }
    }
    found
}

/// Whether two expressions read the same variable, parameter, field or getter.
pub fn is_same_variable(unit: &Unit, a: ExprId, b: ExprId) -> bool {
    match (&unit[a].expr, &unit[b].expr) {
        (Expr::Name(a), Expr::Name(b)) | (Expr::Attr(_, a), Expr::Attr(_, b)) => a == b,
        (Expr::Param(f, i), Expr::Param(g, j)) => (f, i) == (g, j),
        (Expr::Call(x), Expr::Call(y)) if unit[*x].arguments.is_empty() => {
            is_same_variable(unit, unit[*x].callee, unit[*y].callee)
        }
        (Expr::Local { .. }, _) => a == b,
        _ => false,
    }
}
