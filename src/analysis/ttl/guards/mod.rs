//! Classifies the tests in the guards of a command that sets a TTL: those that cannot leave the key
//! without one, those that the context decides, and those that may go either way.

mod key_state;
mod ttl_value;

pub use ttl_value::is_guarded_by_test;

use super::Provisional;
use super::composition::WriteSite;
use super::effect::KeyEffect;
use crate::analysis::paths::{Atom, ExprRef, Formula, PathConditions, Variable};
use crate::cache::Cache;
use crate::facts::UnknownTtlReason;
use crate::interpreter::{Context, ContextVariable};
use crate::semantic::{CallRef, FunctionRef};
use ttl_value::{TestOutcome, evaluate_test, tests_ttl};

pub type OutcomeCache<'p> = Cache<TestQuery<'p>, Provisional<'p, TestOutcome>>;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TestQuery<'p> {
    test: ExprRef<'p>,
    is_ttl_test: bool,
    context: Context<'p>,
}

/// The variables of a condition, by what is known about their tests.
#[derive(Default)]
pub struct GuardTests<'p> {
    pub key_state: Vec<Variable>,
    /// Tests of a TTL for which no null is in sight.
    pub ttl_assumed: Vec<Variable>,
    /// The outcome of each test that the context decides.
    pub known: Vec<Formula>,
    /// Those of `known` that test the TTL.
    pub known_of_ttl: Vec<Formula>,
    pub tests_ttl: bool,
    /// A test is of a TTL argument that was read from the written key.
    pub tests_remaining_ttl: bool,
    pub unknown_reason: Option<UnknownTtlReason>,
    pub refinement: Option<ContextVariable<'p>>,
}

impl<'a, 'p> WriteSite<'_, 'a, 'p> {
    /// Classifies `atoms`, the tests in the guards of `stack`, on which `effect` is sent.
    pub fn classify_tests(
        &self,
        paths: &mut PathConditions<'_, 'p>,
        effect: &KeyEffect<'a, 'p>,
        stack: &[CallRef<'p>],
        atoms: &[Atom<'p>],
    ) -> GuardTests<'p> {
        let mut tests = GuardTests::default();
        if atoms.is_empty() {
            return tests;
        }
        for atom in atoms {
            let context = self.build_test_context(effect, atom);
            let is_ttl_test = tests_ttl(&mut paths.values, atom, &effect.ttl_expressions, stack);
            if self.tests_key_state(&mut paths.values, atom, &context) {
                tests.key_state.push(atom.variable);
                tests.tests_remaining_ttl |= is_ttl_test;
                continue;
            }
            let query = TestQuery { test: atom.test.expr, is_ttl_test, context: context.clone() };
            let outcome = self.analysis.test_outcomes.get_or_compute(query, || {
                let interpreter = &mut self.analysis.resolver.create_interpreter(&context);
                evaluate_test(interpreter, &paths.values, atom, is_ttl_test)
            });
            tests.tests_ttl |= is_ttl_test;
            tests.refinement = tests.refinement.or_else(|| {
                self.analysis
                    .keep_unbound(outcome.variable, &effect.route.build_context(self.context))
            });
            match outcome.value {
                TestOutcome::Known(value) => {
                    let known =
                        if value { atom.formula } else { paths.bdd.negate_formula(atom.formula) };
                    tests.known.push(known);
                    tests.known_of_ttl.extend(is_ttl_test.then_some(known));
                }
                TestOutcome::TtlAssumed => tests.ttl_assumed.push(atom.variable),
                TestOutcome::Either => {}
                TestOutcome::Unknown(reason) => tests.unknown_reason = Some(reason),
            }
        }
        tests
    }

    /// The context of `effect` without the callers of the functions that are not active during the
    /// test of `atom`. The writes and the effects under one test then share its outcome.
    fn build_test_context(&self, effect: &KeyEffect<'a, 'p>, atom: &Atom<'p>) -> Context<'p> {
        let callers = atom.test.callers.iter().map(|call| call.get_function());
        let active: Vec<_> =
            callers.chain([atom.test.get_function()]).flat_map(FunctionRef::iter_scopes).collect();
        let mut context = effect.route.build_context(self.context);
        for call in self.stack.iter().chain(&*effect.route.calls) {
            if !active.contains(&call.get_function()) {
                context.0.retain(|&(variable, _)| {
                    variable != ContextVariable::Caller(call.get_function())
                });
            }
        }
        context
    }
}
