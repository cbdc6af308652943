//! Evaluates the tests in a guard, and recognizes those of the TTL itself: `if ttl > 0`.

use crate::analysis::paths::{
    Atom, ExprRef, Occurrence, PathConditions, Term, ValueId, ValueNumbering,
};
use crate::analysis::ttl::Provisional;
use crate::analysis::ttl::nullability::{
    Nullability, assumes_default_without_ttl, get_unknown_reason, infer_nullability,
};
use crate::facts::UnknownTtlReason;
use crate::interpreter::{ContextVariable, Interpreter};
use crate::semantic::CallRef;
use crate::template::UnknownReason;

#[derive(Clone, Copy)]
pub enum TestOutcome {
    Known(bool),
    /// It tests a TTL that cannot be null, so the branch that uses the TTL is taken.
    TtlAssumed,
    Either,
    Unknown(UnknownTtlReason),
}

/// Whether a call of `stack` is under a test of `ttl`, which excludes the null or zero that it is
/// elsewhere. Returns `None` past a limit.
pub fn is_guarded_by_test<'p>(ttl: Option<ExprRef<'p>>, stack: &[CallRef<'p>]) -> Option<bool> {
    let mut paths = PathConditions::new(ValueNumbering::new(&|_| false));
    let atoms = paths.build_condition(stack).atoms;
    let is_guarded =
        atoms.iter().any(|atom| tests_ttl(&mut paths.values, atom, ttl.as_slice(), stack));
    (is_guarded || !paths.is_exhausted()).then_some(is_guarded)
}

/// Whether `atom` tests a value that one of `ttls`, the arguments of `stack[0]`, is computed from.
pub fn tests_ttl<'p>(
    values: &mut ValueNumbering<'_, 'p>,
    atom: &Atom<'p>,
    ttls: &[ExprRef<'p>],
    stack: &[CallRef<'p>],
) -> bool {
    // A static helper such as `isPositive(ttl)` is a call too, so every call's operands count.
    let is_traversed = |term: &Term| matches!(term, Term::Operation(..) | Term::Unique(..));
    let is_method_result =
        |term: &Term| matches!(term, Term::Field(_, name) if name.ends_with("()"));
    let tested = values.collect_slice(atom.value, is_traversed);
    ttls.iter().any(|&ttl| {
        let ttl = values.number_value(&Occurrence::new(stack, ttl));
        let is_shared = |value| {
            tested.contains(&value)
                && !matches!(values.get_term(value), Term::Constant(_) | Term::Receiver)
        };
        // `ttl.isNegative()` tests `ttl`, but `order.isPaid()` does not test `order.getTtl()`.
        let mut receivers = tested
            .iter()
            .map(|&value| values.get_term(value))
            .filter(|term| is_method_result(term));
        receivers.any(|term| term.get_operands() == [ttl])
            || values
                .collect_slice(ttl, |term| is_ttl_source(values, term))
                .into_iter()
                .any(is_shared)
    })
}

/// Whether a TTL that is `term` is a conversion of, or a choice between, its operands.
fn is_ttl_source(values: &ValueNumbering, term: &Term) -> bool {
    match term {
        Term::Operation(..) => true,
        // A constructor such as `Duration.ofSeconds(ttl)`, as opposed to a method of an object.
        Term::Unique(occurrence, operands) if let Some(call) = occurrence.as_call() => {
            let is_name = |&receiver: &ValueId| matches!(values.get_term(receiver), Term::Name(..));
            call.get_receiver().is_none() || operands.first().is_some_and(is_name)
        }
        Term::Unique(..) => true,
        _ => false,
    }
}

pub fn evaluate_test<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    values: &ValueNumbering<'_, 'p>,
    atom: &Atom<'p>,
    is_ttl_test: bool,
) -> Provisional<'p, TestOutcome> {
    let frame = interpreter.get_root_frame(atom.test.get_function());
    let truth = interpreter.evaluate_condition(frame, atom.test.expr.id);
    let iter_operands = || {
        let slice = values.collect_slice(atom.value, |term| matches!(term, Term::Operation(..)));
        slice.into_iter().map(|value| values.get_occurrence(value).expr)
    };
    let Some(symbolic) = truth.open else {
        let is_overridable = is_ttl_test && assumes_default_without_ttl(interpreter.context);
        let is_known = truth.yes != truth.no && !is_overridable;
        return if is_known { TestOutcome::Known(truth.yes) } else { TestOutcome::Either }.into();
    };
    let variable = symbolic.get_direct_variable().filter(|&variable| {
        interpreter.context.get_binding(variable).is_none()
            && (is_ttl_test || !matches!(variable, ContextVariable::Default(..)))
    });
    if let Some(reason) = get_unknown_reason(&symbolic) {
        return TestOutcome::Unknown(reason).into();
    }
    if variable.is_some() || !is_ttl_test || truth.yes && truth.no {
        return Provisional { value: TestOutcome::Either, variable };
    }
    match iter_operands().map(|operand| infer_nullability(interpreter, operand)).max() {
        _ if symbolic.reason == UnknownReason::Setting => TestOutcome::TtlAssumed,
        Some(Nullability::LimitExceeded) => TestOutcome::Unknown(UnknownTtlReason::Limit),
        Some(Nullability::External) if symbolic.reason == UnknownReason::Parameter => {
            TestOutcome::Unknown(UnknownTtlReason::ExternalCaller)
        }
        Some(Nullability::External | Nullability::Reply | Nullability::Nullable) => {
            TestOutcome::Either
        }
        _ => TestOutcome::TtlAssumed,
    }
    .into()
}
