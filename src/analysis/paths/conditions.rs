//! The condition under which a call runs, as a formula over the tests in its guards.
//!
//! Call `b` post-dominates an earlier call `a`, on the paths that end normally, if the condition of
//! `a` implies the [relative condition](PathConditions::build_relative_condition) of `b`.

use rustc_hash::FxHashMap;

use super::bdd::Bdd;
use super::{Formula, Occurrence, Term, ValueId, ValueNumbering, Variable};
use crate::ir::{Exit, Expr, Guard, GuardId, Operator, Region};
use crate::limits;
use crate::semantic::{CallRef, Unit};

/// A test that is not a Boolean combination of others.
#[derive(Clone)]
pub struct Atom<'p> {
    pub variable: Variable,
    pub value: ValueId,
    pub test: Occurrence<'p>,
    /// Where `test` is true: `a != b` shares the variable of `a == b`.
    pub formula: Formula,
}

pub struct Condition<'p> {
    pub formula: Formula,
    /// The tests from which `formula` was built.
    pub atoms: Vec<Atom<'p>>,
}

pub struct PathConditions<'a, 'p> {
    pub bdd: Bdd,
    pub values: ValueNumbering<'a, 'p>,
    /// The variable of each tested value, and the formula of that value's truth.
    variables: FxHashMap<ValueId, (Variable, Formula)>,
    /// For each value: that it equals none of the literals that it was compared with so far.
    unmatched: FxHashMap<ValueId, Formula>,
    test_count: usize,
}

impl<'a, 'p> PathConditions<'a, 'p> {
    pub fn new(values: ValueNumbering<'a, 'p>) -> Self {
        Self {
            bdd: Bdd::default(),
            values,
            variables: FxHashMap::default(),
            unmatched: FxHashMap::default(),
            test_count: 0,
        }
    }

    /// Whether a limit was reached, after which no formula may be relied on.
    pub fn is_exhausted(&self) -> bool {
        self.test_count > *limits::MAX_PATH_TESTS
            || self.bdd.is_exhausted()
            || self.values.is_exhausted()
    }

    /// The condition under which every call of `stack` runs.
    pub fn build_condition(&mut self, stack: &[CallRef<'p>]) -> Condition<'p> {
        self.build_relative_condition(stack, &[])
    }

    /// The condition of `stack`, without the guards that `reference` is under too and without those
    /// that only a `throw` fails.
    pub fn build_relative_condition(
        &mut self,
        stack: &[CallRef<'p>],
        reference: &[CallRef<'p>],
    ) -> Condition<'p> {
        let mut condition = Condition { formula: Formula::TRUE, atoms: Vec::new() };
        for (index, call) in stack.iter().enumerate().rev() {
            let (callers, reference_index) =
                (&stack[index + 1..], reference.len().checked_sub(stack.len() - index));
            let sibling = reference_index.and_then(|index| {
                let is_same_activation = &reference[index + 1..] == callers
                    && reference[index].get_function() == call.get_function();
                is_same_activation.then_some(reference[index])
            });
            let shared_guard = sibling.and_then(|sibling| sibling.guard);
            for guard in iter_distinct_guards(call.unit, call.guard, shared_guard) {
                if self.is_exhausted() {
                    return condition;
                }
                if reference.is_empty() || guard.after_exit != Some(Exit::Throw) {
                    let formula = self.build_guard(&stack[index..], guard, &mut condition.atoms);
                    condition.formula = self.bdd.conjoin_formulas(condition.formula, formula);
                }
            }
            if !reference.is_empty() && call.region != Region::Finally {
                let reached = self.build_no_return(&stack[index..], sibling, &mut condition.atoms);
                condition.formula = self.bdd.conjoin_formulas(condition.formula, reached);
            }
        }
        condition
    }

    /// The condition that no `return` leaves the function between `start` and `stack[0]`. The
    /// guards of a call do not reflect a `return` inside a loop before it.
    fn build_no_return(
        &mut self,
        stack: &[CallRef<'p>],
        start: Option<CallRef<'p>>,
        atoms: &mut Vec<Atom<'p>>,
    ) -> Formula {
        let (call, exits) = (stack[0], &stack[0].get_function().get_body().exits);
        let first =
            exits.partition_point(|exit| start.is_some_and(|start| exit.next_call <= start.id));
        let mut formula = Formula::TRUE;
        for exit in exits[first..].iter().take_while(|exit| exit.next_call <= call.id) {
            self.test_count += 1;
            if self.is_exhausted() {
                break;
            }
            let guards: Vec<_> = iter_distinct_guards(call.unit, exit.guard, call.guard).collect();
            let is_handler =
                |guard: &&Guard| matches!(call.unit[guard.condition].expr, Expr::Opaque);
            if guards.is_empty() || guards.iter().any(is_handler) {
                continue;
            }
            let mut returns = Formula::TRUE;
            for guard in guards.into_iter().filter(|guard| guard.after_exit != Some(Exit::Throw)) {
                let holds = self.build_guard(stack, guard, atoms);
                returns = self.bdd.conjoin_formulas(returns, holds);
            }
            if returns != Formula::TRUE {
                formula = self.bdd.select_formula(returns, Formula::FALSE, formula);
            }
        }
        formula
    }

    /// The formula of `guard`, which is in the function of `stack[0]`.
    fn build_guard(
        &mut self,
        stack: &[CallRef<'p>],
        guard: &Guard,
        atoms: &mut Vec<Atom<'p>>,
    ) -> Formula {
        let test = Occurrence::new(stack, stack[0].unit.get_ref(guard.condition));
        let test = self.build_test(&test, atoms);
        if guard.holds { test } else { self.bdd.negate_formula(test) }
    }

    fn build_test(&mut self, test: &Occurrence<'p>, atoms: &mut Vec<Atom<'p>>) -> Formula {
        self.test_count += 1;
        if self.is_exhausted() {
            return Formula::FALSE;
        }
        let test = test.resolve_copies();
        let mut build_operand = |id| self.build_test(&test.get_operand(id), atoms);
        let [condition, then, otherwise] = match *test.get_expression() {
            Expr::Bool(value) => return Formula::from_bool(value),
            Expr::Not(operand) => [build_operand(operand), Formula::FALSE, Formula::TRUE],
            Expr::Binary(Operator::And, left, right) => {
                [build_operand(left), build_operand(right), Formula::FALSE]
            }
            Expr::Binary(Operator::Or, left, right) => {
                [build_operand(left), Formula::TRUE, build_operand(right)]
            }
            Expr::Select { condition, then, otherwise } => {
                [condition, then, otherwise].map(build_operand)
            }
            _ => {
                let atom = self.create_atom(test);
                let formula = atom.formula;
                atoms.push(atom);
                return formula;
            }
        };
        self.bdd.select_formula(condition, then, otherwise)
    }

    /// Expresses every comparison by `==` or `<`, so that complementary tests share a variable.
    fn create_atom(&mut self, test: Occurrence<'p>) -> Atom<'p> {
        use Operator::{Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual};
        let comparison = match *test.get_expression() {
            Expr::Binary(NotEqual, left, right) => Some((Equal, [left, right], false)),
            Expr::Binary(GreaterOrEqual, left, right) => Some((Less, [left, right], false)),
            Expr::Binary(Greater, left, right) => Some((Less, [right, left], true)),
            Expr::Binary(LessOrEqual, left, right) => Some((Less, [right, left], false)),
            _ => None,
        };
        let (value, polarity) = match comparison {
            Some((operator, operands, polarity)) => {
                let operands = operands.map(|id| self.values.number_value(&test.get_operand(id)));
                let term = Term::Operation(format!("{operator:?}"), operands.into());
                (self.values.intern_term(term, &test), polarity)
            }
            None => (self.values.number_value(&test), true),
        };
        let (variable, formula) = self.get_variable(value);
        let formula = if polarity { formula } else { self.bdd.negate_formula(formula) };
        Atom { variable, value, test, formula }
    }

    /// `kind == 2` is encoded so that it excludes an earlier `kind == 1`.
    fn get_variable(&mut self, value: ValueId) -> (Variable, Formula) {
        if let Some(&existing) = self.variables.get(&value) {
            return existing;
        }
        let variable = Variable(self.variables.len() as u32);
        let mut formula = self.bdd.create_literal(variable, true);
        if let Term::Operation(operator, operands) = self.values.get_term(value)
            && let ("Equal", &[subject, literal]) = (operator.as_str(), &operands[..])
            && matches!(
                self.values.get_occurrence(literal).get_expression(),
                Expr::Int(_) | Expr::Text(_)
            )
        {
            let unmatched = self.unmatched.entry(subject).or_insert(Formula::TRUE);
            let remaining = self.bdd.select_formula(formula, Formula::FALSE, *unmatched);
            formula = self.bdd.conjoin_formulas(formula, std::mem::replace(unmatched, remaining));
        }
        self.variables.insert(value, (variable, formula));
        (variable, formula)
    }

    /// Restricts `condition` to the paths on which `test` has the value `holds`.
    pub fn add_test(&mut self, condition: &mut Condition<'p>, test: &Occurrence<'p>, holds: bool) {
        let test = self.build_test(test, &mut condition.atoms);
        let test = if holds { test } else { self.bdd.negate_formula(test) };
        condition.formula = self.bdd.conjoin_formulas(condition.formula, test);
    }
}

/// `guard` and its ancestors, up to the first that is `shared_guard` or an ancestor of it.
fn iter_distinct_guards(
    unit: &Unit,
    mut guard: Option<GuardId>,
    mut shared_guard: Option<GuardId>,
) -> impl Iterator<Item = &Guard> {
    std::iter::from_fn(move || {
        let id = guard?;
        // A guard is created after its parent, so a greater id is not a common ancestor.
        while let Some(shared_id) = shared_guard
            && shared_id > id
        {
            shared_guard = unit[shared_id].parent;
        }
        if shared_guard == guard {
            return None;
        }
        guard = unit[id].parent;
        Some(&unit[id])
    })
}
