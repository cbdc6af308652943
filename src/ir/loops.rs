//! The loop-carried variables of a function, and what it does to its mutable parameters.
//!
//! Lowering records these beside the expression graph, which stays acyclic: a consumer that ignores
//! them sees a loop's first iteration, and the interpreter uses them to unroll or widen the loop.

use std::ops::Range;

use super::{Code, ExprId, FunctionId, GuardId, LoopId};

/// A loop, a comprehension, or a lambda that assigns captured variables.
#[derive(Debug)]
pub struct Loop {
    /// The expressions that are evaluated once in each iteration.
    pub body: Range<ExprId>,
    pub parent: Option<LoopId>,
    pub driver: LoopDriver,
    /// Holds in an iteration that ends in `break`.
    pub break_condition: Option<ExprId>,
    pub variables: Vec<LoopVariable>,
}

/// What determines the number of iterations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoopDriver {
    /// One iteration for each value of this [`Expr::Element`](super::Expr::Element).
    Element(ExprId),
    /// An iteration starts while this condition holds.
    Condition(ExprId),
    /// One iteration for each call of this lambda.
    Callback(FunctionId),
    Unknown,
}

/// A variable that is defined before a loop and assigned or mutated in it.
#[derive(Clone, Copy, Debug)]
pub struct LoopVariable {
    pub before: ExprId,
    /// Its value at the start of an iteration: an [`Expr::Local`](super::Expr::Local) of `before`.
    /// This is the only kind of operand that has a higher id than the expressions that use it.
    pub entry: ExprId,
    /// Its value at the end of an iteration, or at the `break` or `continue` that ends it.
    pub after: ExprId,
}

/// The state in which one exit of a function leaves the object that a parameter refers to.
#[derive(Clone, Copy, Debug)]
pub struct ParameterState {
    pub index: usize,
    pub guard: Option<GuardId>,
    pub value: ExprId,
}

impl Code {
    /// The innermost loop whose body contains `expr`.
    pub fn find_enclosing_loop(&self, expr: ExprId) -> Option<LoopId> {
        // Loops are in order of their ends, so each one that contains `expr` is this or an ancestor.
        let index = self.loops.partition_point(|candidate| candidate.body.end <= expr);
        let first = (index < self.loops.len()).then_some(LoopId(self.first_id + index as u32));
        std::iter::successors(first, |&id| self[id].parent)
            .find(|&id| self[id].body.contains(&expr))
    }
}
