//! Evaluates loops by unrolling the iterations that are known.
//!
//! Each iteration is a frame in which the loop's variables start with the values that they had at
//! the end of the previous one. Evaluation stays on demand: a variable that no key depends on is
//! never computed. The iterations that are not known are left to [`widening`](super::widening).

use std::rc::Rc;

use crate::interpreter::domain::*;
use crate::interpreter::{
    Binding, Callee, Frame, FrameId, Interpreter, deduplicate_values, limits,
};
use crate::ir::{Expr, ExprId, FunctionId, Intrinsic, LoopDriver, LoopId};

/// Marks a frame as one iteration of a loop. Expressions outside the loop belong to its parent.
#[derive(Clone, Copy)]
pub(crate) struct Iteration {
    pub loop_id: LoopId,
    pub position: Position,
}

/// Determines the values with which the variables of a loop start an iteration.
#[derive(Clone, Copy)]
pub(crate) enum Position {
    First,
    After(FrameId),
    /// It stands for every iteration.
    Any,
}

/// One way in which a loop may run.
pub(crate) struct Unrolling<'p> {
    pub iterations: Vec<FrameId>,
    /// Any number of further iterations may follow.
    pub remainder: Option<Remainder<'p>>,
}

#[derive(Clone, Default)]
pub(crate) struct Remainder<'p> {
    /// The values of the loop's element in them, if those are fewer than in the whole loop.
    pub element: Option<Thunk<'p>>,
}

impl Unrolling<'_> {
    pub fn get_next_position(&self) -> Position {
        self.iterations.last().map_or(Position::First, |&last| Position::After(last))
    }
}

impl<'p> Interpreter<'_, 'p> {
    /// A loop variable at the start of the iteration `frame`, or of any iteration if `frame` is none.
    pub(crate) fn evaluate_loop_entry(
        &mut self,
        frame: FrameId,
        loop_id: LoopId,
        index: usize,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let Frame { iteration, parent, .. } = *self.get_frame(frame);
        let (position, outer) = match (iteration, parent, unit[loop_id].driver) {
            (Some(iteration), Some(outer), _) if iteration.loop_id == loop_id => {
                (iteration.position, outer)
            }
            (.., LoopDriver::Callback(lambda)) => {
                let enclosing = unit.get_ref(unit[lambda].parent.unwrap_or(FunctionId::TOP));
                (Position::Any, self.find_enclosing_frame(frame, enclosing))
            }
            _ => (Position::Any, frame),
        };
        self.evaluate_variable_at(outer, loop_id, index, position)
            .into_iter()
            .map(Value::mark_counter)
            .collect()
    }

    pub(crate) fn evaluate_variable_at(
        &mut self,
        outer: FrameId,
        loop_id: LoopId,
        index: usize,
        position: Position,
    ) -> Values<'p> {
        let variable = self.get_function(outer).unit[loop_id].variables[index];
        match position {
            Position::First => self.evaluate_expression(outer, variable.before),
            Position::After(previous) => self.evaluate_expression(previous, variable.after),
            Position::Any => self.evaluate_loop_invariant(outer, loop_id, index),
        }
    }

    /// A loop variable after the loop.
    pub(crate) fn evaluate_loop_exit(
        &mut self,
        frame: FrameId,
        loop_id: LoopId,
        index: usize,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let mut values = Values::new();
        'unrollings: for unrolling in self.unroll_loop(frame, loop_id).iter() {
            for &iteration in &unrolling.iterations {
                // Evaluating in order keeps the nesting independent of the iteration count.
                let current =
                    self.evaluate_expression(iteration, unit[loop_id].variables[index].after);
                let Some(condition) = unit[loop_id].break_condition else { continue };
                let breaks = self.evaluate_condition(iteration, condition);
                if breaks.can_be(true) {
                    values.extend(current);
                }
                if !breaks.can_be(false) {
                    continue 'unrollings;
                }
            }
            let position = unrolling.get_next_position();
            values.extend(match &unrolling.remainder {
                None => self.evaluate_variable_at(frame, loop_id, index, position),
                Some(remainder) => self.widen_variable(frame, loop_id, index, position, remainder),
            });
        }
        values
    }

    /// The texts of `expr` in each iteration of the loop around it, if all iterations are known.
    /// Unlike an evaluation outside the iterations, this does not mix the parts of different items.
    pub(crate) fn evaluate_by_iteration(
        &mut self,
        frame: FrameId,
        expr: ExprId,
    ) -> Option<Values<'p>> {
        let unit = self.get_function(frame).unit;
        let loop_id = unit.find_enclosing_loop(expr)?;
        let LoopDriver::Element(element) = unit[loop_id].driver else { return None };
        if self.get_frame(frame).iteration.is_some()
            || unit[element].function != unit[expr].function
        {
            return None;
        }
        let unrollings = self.unroll_loop(frame, loop_id);
        if unrollings
            .iter()
            .any(|unrolling| unrolling.remainder.is_some() || unrolling.iterations.is_empty())
        {
            return None;
        }
        let iterations = unrollings.iter().flat_map(|unrolling| &unrolling.iterations);
        Some(deduplicate_values(
            iterations.flat_map(|&iteration| self.evaluate_expression(iteration, expr)).collect(),
        ))
    }

    /// The ways in which the loop may run in `frame`. There is at least one.
    pub(crate) fn unroll_loop(&mut self, frame: FrameId, loop_id: LoopId) -> Rc<[Unrolling<'p>]> {
        if let Some(known) = self.unrollings.get(&(frame, loop_id)) {
            return known.clone();
        }
        let unknown: Rc<[_]> =
            Rc::new([Unrolling { iterations: Vec::new(), remainder: Some(Remainder::default()) }]);
        // The collection or the condition may depend on the loop itself.
        self.unrollings.insert((frame, loop_id), unknown.clone());
        let unit = self.get_function(frame).unit;
        let collection = match unit[loop_id].driver {
            LoopDriver::Element(element) if let Expr::Element(collection) = unit[element].expr => {
                Some(Thunk::Expr(frame, collection))
            }
            LoopDriver::Callback(lambda) => self.find_visited_collection(frame, lambda),
            _ => None,
        };
        let unrollings: Rc<[_]> = match (unit[loop_id].driver, collection) {
            (LoopDriver::Condition(condition), _) => {
                Rc::new([self.unroll_while(frame, loop_id, condition)])
            }
            (_, Some(collection)) => {
                let lists = self.force_lists(&collection);
                lists.iter().map(|list| self.unroll_over(frame, loop_id, list)).collect()
            }
            _ => unknown,
        };
        self.unrollings.insert((frame, loop_id), unrollings.clone());
        unrollings
    }

    /// The list for each of whose items `lambda` is called once.
    fn find_visited_collection(&mut self, frame: FrameId, lambda: FunctionId) -> Option<Thunk<'p>> {
        let unit = self.get_function(frame).unit;
        let call = unit.get_ref(unit[lambda].passed_to?.0);
        let [Callee::Intrinsic(Intrinsic::VisitItems, arguments)] =
            &self.resolve_callees(frame, call)[..]
        else {
            return None;
        };
        let collection = arguments.get_positional(0)?;
        matches!(self.force_thunk(collection)[..], [Value::List(_)]).then(|| collection.clone())
    }

    fn unroll_over(&mut self, frame: FrameId, loop_id: LoopId, list: &List<'p>) -> Unrolling<'p> {
        let mut unrolling = Unrolling { iterations: Vec::new(), remainder: None };
        if list.items.len() > *limits::MAX_ITERATIONS {
            self.is_exhausted = true;
            return Unrolling { remainder: Some(Remainder::default()), ..unrolling };
        }
        for item in &list.items {
            unrolling.iterations.push(self.enter_iteration(
                frame,
                loop_id,
                unrolling.get_next_position(),
                Some(item),
            ));
        }
        if !list.rest.is_empty() {
            let element =
                self.force_elements(&List::from_rest(list.rest.clone()).into_value().into());
            unrolling.remainder = Some(Remainder { element: Some(element.into()) });
        }
        unrolling
    }

    fn unroll_while(
        &mut self,
        frame: FrameId,
        loop_id: LoopId,
        condition: ExprId,
    ) -> Unrolling<'p> {
        let mut unrolling = Unrolling { iterations: Vec::new(), remainder: None };
        loop {
            let iteration =
                self.enter_iteration(frame, loop_id, unrolling.get_next_position(), None);
            let holds = self.evaluate_condition(iteration, condition);
            if !holds.can_be(true) {
                return unrolling;
            }
            if holds.can_be(false) || unrolling.iterations.len() == *limits::MAX_ITERATIONS {
                return Unrolling { remainder: Some(Remainder::default()), ..unrolling };
            }
            unrolling.iterations.push(iteration);
        }
    }

    /// A frame for an iteration in which the loop's element is `item`, or any element if that is `None`.
    pub(crate) fn enter_iteration(
        &mut self,
        outer: FrameId,
        loop_id: LoopId,
        position: Position,
        item: Option<&Thunk<'p>>,
    ) -> FrameId {
        let unit = self.get_function(outer).unit;
        let mut frame = Frame {
            parent: Some(outer),
            iteration: Some(Iteration { loop_id, position }),
            ..self.get_frame(outer).clone()
        };
        if let LoopDriver::Callback(lambda) = unit[loop_id].driver {
            frame.function = unit.get_ref(lambda);
            frame.binding = Binding::Given(match item {
                Some(item) => Arguments::from_items([item.clone()]),
                None => self.infer_lambda_arguments(outer, frame.function).unwrap_or_default(),
            });
        }
        let frame = self.push_frame(frame);
        if let (LoopDriver::Element(element), Some(item)) = (unit[loop_id].driver, item) {
            let values = self.force_thunk(item);
            self.assume_values(
                frame,
                element,
                values.into_iter().map(Value::mark_passed).collect(),
            );
        }
        frame
    }
}
