//! Propagates a mutation to the other variables that may refer to the same object.
//!
//! A variable that is assigned from another joins its alias group. A mutable parameter shares a
//! group with a hidden variable, which still refers to the caller's object after the parameter is
//! reassigned, and whose values at the function's exits become its [`ParameterState`]s.

use super::Builder;
use super::locals::Slot;
use crate::ir::{Expr, ExprId, Operator, ParameterState, get_last_segment};

/// Expressions that are visited to find the objects that a variable may refer to.
const MAX_ORIGIN_SEARCH: usize = 256;

/// The hidden variable of a parameter.
pub(super) struct TrackedParameter {
    index: usize,
    slot: Slot,
    initial_value: ExprId,
}

impl Builder<'_> {
    /// Sets the variable in `slot` to `mutated`, a new state of the object that it refers to.
    pub(super) fn assign_mutated(&mut self, slot: Slot, mutated: ExprId) {
        self.locals.set_value(slot, mutated);
        let aliases = self.locals.list_aliases(slot);
        if aliases.is_empty() {
            return;
        }
        let origins = self.find_origins(mutated);
        for alias in aliases {
            let Some(current) = self.locals.get_value(alias) else { continue };
            let value = match (&origins, self.find_origins(current)) {
                (Some(origins), Some(others)) if origins.len() == 1 && *origins == others => {
                    mutated
                }
                (Some(origins), Some(others))
                    if !origins.iter().any(|origin| others.contains(origin)) =>
                {
                    continue;
                }
                _ => self.add_phi(vec![current, mutated]).unwrap_or(mutated),
            };
            self.assign_copy(alias, value);
        }
    }

    /// Assigns `value`, which another variable holds, to the variable in `slot`.
    pub(super) fn assign_copy(&mut self, slot: Slot, value: ExprId) {
        let name = Some(self.locals.get_variable(slot).name.get_text().into());
        let copy = self
            .add_expression(Expr::Local { name, declared: None, value }, self.module[value].span);
        self.locals.set_value(slot, copy);
    }

    /// Whether all `values` are certain to be states of the same object.
    pub(super) fn is_one_object(&mut self, values: &[ExprId]) -> bool {
        let origins: Vec<_> = values.iter().map(|&value| self.find_origins(value)).collect();
        matches!(origins[0].as_deref(), Some([_]))
            && origins.iter().all(|other| *other == origins[0])
    }

    /// The expressions that may have created the object `value`; `None` past the search limit.
    fn find_origins(&mut self, value: ExprId) -> Option<Vec<ExprId>> {
        let (mut origins, mut visited, mut next) = (Vec::new(), vec![value], 0);
        while let Some(&expr) = visited.get(next) {
            next += 1;
            let sources = match self.locals.origins.get(&expr) {
                Some(known) if known[..] != [expr] => known.clone(),
                _ => self.list_sources(expr),
            };
            if sources.is_empty() {
                origins.push(expr);
            }
            for source in sources {
                if !visited.contains(&source) {
                    visited.push(source);
                }
            }
            if visited.len() > MAX_ORIGIN_SEARCH {
                return None;
            }
        }
        self.locals.origins.insert(value, origins.clone());
        Some(origins)
    }

    /// The operands that `expr` evaluates to, or is a later state of.
    fn list_sources(&self, expr: ExprId) -> Vec<ExprId> {
        match *self.get_expression(expr) {
            Expr::Local { value: source, .. } | Expr::Mutated { before: source, .. } => {
                vec![source]
            }
            Expr::Select { then: left, otherwise: right, .. }
            | Expr::LoopPhi { before: left, after: right, .. }
            | Expr::Binary(Operator::Or, left, right) => vec![left, right],
            Expr::Phi(ref sources) => sources.clone(),
            _ => Vec::new(),
        }
    }

    /// Records that `value` is assigned to the variable in `slot`.
    pub(super) fn record_aliases(&mut self, slot: Slot, value: ExprId) {
        let is_choice = matches!(
            self.get_expression(value),
            Expr::Select { .. } | Expr::Binary(..) | Expr::Local { name: None, .. }
        );
        let operands = if is_choice { self.list_sources(value) } else { Vec::new() };
        for source in std::iter::once(value).chain(operands) {
            // The holder may have been mutated since, by a later operand of the same expression.
            if let Some(&holder) = self.locals.holders.get(&source) {
                self.locals.join_aliases(slot, holder);
            }
        }
    }

    /// The variable whose current value is `value`.
    pub(super) fn find_slot_with_value(&self, value: ExprId) -> Option<Slot> {
        self.locals
            .holders
            .get(&value)
            .copied()
            .filter(|&slot| self.locals.get_value(slot) == Some(value))
    }

    /// Adds the hidden variable for the parameter in `slot`, if its type may be mutable.
    pub(super) fn track_parameter(&mut self, slot: Slot, value: ExprId) {
        let Expr::Param(function, index) = *self.get_expression(value) else { return };
        if function != self.frame.function
            || self.frame.tracked_parameters.iter().any(|tracked| tracked.index == index)
        {
            return;
        }
        let declared = self.module[function].params[index].declared.as_ref();
        if declared.is_some_and(|declared| {
            !(self.mutation_rules.is_mutable_argument_type)(get_last_segment(&declared.name))
        }) {
            return;
        }
        let initial_value = self.add_cast(value, None, self.locals.get_variable(slot).name);
        let hidden = self.locals.add_hidden_variable(slot, initial_value);
        self.frame.tracked_parameters.push(TrackedParameter { index, slot: hidden, initial_value });
    }

    /// Records the state of each tracked parameter at an exit of the current function.
    pub(super) fn record_parameter_states(&mut self) {
        let states = self.frame.tracked_parameters.iter().filter_map(|parameter| {
            Some(ParameterState {
                index: parameter.index,
                guard: self.frame.guard,
                value: self.locals.get_value(parameter.slot)?,
            })
        });
        self.module.get_body_mut(self.frame.function).parameter_states.extend(states);
    }

    /// Records the states at the end of the current function, and drops those of the parameters that
    /// it never mutates.
    pub(super) fn finish_parameter_states(&mut self) {
        if !self.has_exited() {
            self.record_parameter_states();
        }
        let states = &mut self.module.get_body_mut(self.frame.function).parameter_states;
        for parameter in &self.frame.tracked_parameters {
            self.locals.remove_hidden_variable(parameter.slot);
            if states.iter().all(|state| {
                state.index != parameter.index || state.value == parameter.initial_value
            }) {
                states.retain(|state| state.index != parameter.index);
            }
        }
        states.shrink_to_fit();
    }
}
