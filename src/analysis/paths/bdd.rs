//! Reduced ordered binary decision diagrams, in which path conditions are compared.
//!
//! Two formulas of one [`Bdd`] are equivalent exactly if they are equal. Past
//! [`limits::MAX_PATH_CONDITION_STEPS`] the results are meaningless, and [`Bdd::is_exhausted`] says so.

use rustc_hash::FxHashMap;

use crate::limits;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Variable(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Formula(u32);

impl Formula {
    pub const FALSE: Self = Self(0);
    pub const TRUE: Self = Self(1);

    pub fn from_bool(value: bool) -> Self {
        Self(value.into())
    }
}

/// Greater variables are nearer the root, so conjoining a new variable takes constant time.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Node {
    variable: Variable,
    if_true: Formula,
    if_false: Formula,
}

#[derive(Default)]
pub struct Bdd {
    /// The node of each formula other than the two constants.
    nodes: Vec<Node>,
    formulas: FxHashMap<Node, Formula>,
    selections: FxHashMap<[Formula; 3], Formula>,
    quantifications: FxHashMap<(Formula, Variable), Formula>,
}

impl Bdd {
    pub fn is_exhausted(&self) -> bool {
        self.selections.len() + self.quantifications.len() > *limits::MAX_PATH_CONDITION_STEPS
    }

    /// The formula `variable == value`.
    pub fn create_literal(&mut self, variable: Variable, value: bool) -> Formula {
        let (if_true, if_false) = (Formula::from_bool(value), Formula::from_bool(!value));
        self.intern_node(Node { variable, if_true, if_false })
    }

    pub fn negate_formula(&mut self, formula: Formula) -> Formula {
        self.select_formula(formula, Formula::FALSE, Formula::TRUE)
    }

    pub fn conjoin_formulas(&mut self, left: Formula, right: Formula) -> Formula {
        self.select_formula(left, right, Formula::FALSE)
    }

    pub fn disjoin_formulas(&mut self, left: Formula, right: Formula) -> Formula {
        self.select_formula(left, Formula::TRUE, right)
    }

    pub fn is_implied(&mut self, premise: Formula, conclusion: Formula) -> bool {
        self.select_formula(premise, conclusion, Formula::TRUE) == Formula::TRUE
    }

    /// If-then-else, from which the other connectives are built.
    pub fn select_formula(
        &mut self,
        condition: Formula,
        then: Formula,
        otherwise: Formula,
    ) -> Formula {
        if condition == Formula::TRUE || then == otherwise {
            return then;
        }
        let Some(root) = self.get_node(condition) else { return otherwise };
        let operands = [condition, then, otherwise];
        if let Some(&selected) = self.selections.get(&operands) {
            return selected;
        }
        if self.is_exhausted() {
            return Formula::FALSE;
        }
        let other_roots = [then, otherwise].into_iter().filter_map(|other| self.get_node(other));
        let variable = other_roots.map(|node| node.variable).fold(root.variable, Ord::max);
        let [if_true, if_false] = [true, false].map(|value| {
            let [condition, then, otherwise] =
                operands.map(|operand| self.get_cofactor(operand, variable, value));
            self.select_formula(condition, then, otherwise)
        });
        let selected = self.intern_node(Node { variable, if_true, if_false });
        self.selections.insert(operands, selected);
        selected
    }

    /// The formula that holds where `formula` holds for some values of `variables`.
    pub fn quantify_variables(&mut self, formula: Formula, variables: &[Variable]) -> Formula {
        variables
            .iter()
            .fold(formula, |formula, &variable| self.quantify_variable(formula, variable))
    }

    fn quantify_variable(&mut self, formula: Formula, variable: Variable) -> Formula {
        let Some(node) = self.get_node(formula) else { return formula };
        if node.variable < variable || self.is_exhausted() {
            return formula;
        }
        if node.variable == variable {
            return self.disjoin_formulas(node.if_true, node.if_false);
        }
        if let Some(&quantified) = self.quantifications.get(&(formula, variable)) {
            return quantified;
        }
        let if_true = self.quantify_variable(node.if_true, variable);
        let if_false = self.quantify_variable(node.if_false, variable);
        let quantified = self.intern_node(Node { if_true, if_false, ..node });
        self.quantifications.insert((formula, variable), quantified);
        quantified
    }

    fn get_node(&self, formula: Formula) -> Option<Node> {
        Some(self.nodes[formula.0.checked_sub(2)? as usize])
    }

    /// `formula` where `variable`, which is not below its root, equals `value`.
    fn get_cofactor(&self, formula: Formula, variable: Variable, value: bool) -> Formula {
        match self.get_node(formula) {
            Some(node) if node.variable == variable && value => node.if_true,
            Some(node) if node.variable == variable => node.if_false,
            _ => formula,
        }
    }

    fn intern_node(&mut self, node: Node) -> Formula {
        if node.if_true == node.if_false {
            return node.if_true;
        }
        *self.formulas.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            Formula(self.nodes.len() as u32 + 1)
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// For each of five variables, the rows of a 32-row truth table in which it is true.
    const TRUTH_TABLES: [u32; 5] =
        [0xAAAA_AAAA, 0xCCCC_CCCC, 0xF0F0_F0F0, 0xFF00_FF00, 0xFFFF_0000];

    fn quantify_truth_table(table: u32, variable: usize) -> u32 {
        let (true_rows, distance) = (TRUTH_TABLES[variable], 1 << variable);
        table | (table & true_rows) >> distance | (table & !true_rows) << distance
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn formulas_are_equal_exactly_if_their_truth_tables_are(
            steps in prop::collection::vec((0..5_u8, any::<[prop::sample::Index; 3]>()), 1..40),
        ) {
            let mut bdd = Bdd::default();
            let mut built = vec![(Formula::FALSE, 0), (Formula::TRUE, u32::MAX)];
            for (index, table) in (0..).zip(TRUTH_TABLES) {
                built.push((bdd.create_literal(Variable(index), true), table));
            }
            for (operator, indexes) in steps {
                let [first, second, third] = indexes.map(|index| *index.get(&built));
                let variable = indexes[1].index(TRUTH_TABLES.len());
                let (formula, table) = match operator {
                    0 => (bdd.negate_formula(first.0), !first.1),
                    1 => (bdd.conjoin_formulas(first.0, second.0), first.1 & second.1),
                    2 => (bdd.disjoin_formulas(first.0, second.0), first.1 | second.1),
                    3 => (
                        bdd.select_formula(first.0, second.0, third.0),
                        first.1 & second.1 | !first.1 & third.1,
                    ),
                    _ => (
                        bdd.quantify_variables(first.0, &[Variable(variable as u32)]),
                        quantify_truth_table(first.1, variable),
                    ),
                };
                for &(other_formula, other_table) in &built {
                    prop_assert_eq!(formula == other_formula, table == other_table);
                    prop_assert_eq!(bdd.is_implied(formula, other_formula), table & !other_table == 0);
                }
                built.push((formula, table));
            }
        }
    }

    #[test]
    fn exponential_formula_exhausts_the_step_limit() {
        let (mut bdd, mut formula) = (Bdd::default(), Formula::FALSE);
        for index in 0..40 {
            let [left, right] =
                [index, index + 40].map(|id| bdd.create_literal(Variable(id), true));
            let pair = bdd.conjoin_formulas(left, right);
            formula = bdd.disjoin_formulas(formula, pair);
        }
        assert!(bdd.is_exhausted());
    }
}
