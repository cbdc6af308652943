//! Tracks control flow for the [`Builder`]: guards, branches and early exits.
//!
//! Where paths join, each variable that they assign becomes an [`Expr::Select`] or an
//! [`Expr::Phi`].

use std::collections::BTreeMap;

use super::Builder;
use super::locals::{Changes, Checkpoint, Slot};
use crate::ir::{Exit, Expr, ExprId, Guard, GuardId, Operator, Region};

/// With more arms than this, a variable is merged by an [`Expr::Phi`], without the conditions.
pub(super) const MAX_SELECT_ARMS: usize = 32;

/// Alternatives, of which the first whose condition holds runs. The last has no condition.
pub struct Fork {
    guard: Option<GuardId>,
    exit: Option<Exit>,
    arms: Vec<Arm>,
}

pub struct OpenArm {
    condition: Option<ExprId>,
    outside: Option<GuardId>,
    inside: Option<GuardId>,
    checkpoint: Checkpoint,
}

struct Arm {
    condition: Option<ExprId>,
    changes: Changes,
    exit: Option<Exit>,
    /// The guards that early exits inside the arm imply at its end, outermost first.
    exit_guards: Vec<GuardId>,
}

impl Builder<'_> {
    pub fn record_exit(&mut self, exit: Exit) {
        self.frame.exit.get_or_insert(exit);
    }

    pub fn has_exited(&self) -> bool {
        self.frame.exit.is_some()
    }

    /// Returns the previous region.
    pub fn set_region(&mut self, region: Region) -> Region {
        std::mem::replace(&mut self.frame.region, region)
    }

    /// Guards the code that follows, and returns the previous guard.
    pub fn assume_condition(&mut self, condition: ExprId, holds: bool) -> Option<GuardId> {
        let parent = self.frame.guard;
        self.push_guard(condition, holds, None);
        parent
    }

    pub fn restore_guard(&mut self, guard: Option<GuardId>) {
        self.frame.guard = guard;
    }

    fn push_guard(&mut self, condition: ExprId, holds: bool, after_exit: Option<Exit>) {
        let parent = self.frame.guard.replace(self.module.get_next_guard_id());
        self.module.guards.push(Guard { parent, condition, holds, after_exit });
    }

    pub fn open_fork(&mut self) -> Fork {
        Fork { guard: self.frame.guard, exit: self.frame.exit.take(), arms: Vec::new() }
    }

    pub fn open_arm(&mut self, condition: Option<ExprId>) -> OpenArm {
        let outside = self.frame.guard;
        if let Some(condition) = condition {
            self.assume_condition(condition, true);
        }
        OpenArm {
            condition,
            outside,
            inside: self.frame.guard,
            checkpoint: self.locals.create_checkpoint(),
        }
    }

    pub fn close_arm(&mut self, fork: &mut Fork, open: OpenArm) {
        let guards = self.module.iter_guards(self.frame.guard);
        let mut exit_guards: Vec<_> =
            guards.take_while(|&guard| Some(guard) != open.inside).collect();
        exit_guards.reverse();
        let (changes, exit) = (self.locals.undo_changes(open.checkpoint), self.frame.exit.take());
        fork.arms.push(Arm { condition: open.condition, changes, exit, exit_guards });
        self.frame.guard = open.outside;
        if let Some(condition) = open.condition {
            self.assume_condition(condition, false);
        }
    }

    pub fn join_arms(&mut self, fork: Fork) {
        self.merge_variables(&fork);
        if self.has_exited() {
            return;
        }
        // Whether one of the earlier arms that can reach the end was taken.
        let mut taken = None;
        for arm in &fork.arms {
            let not_taken = taken.map(|taken| self.add_not(taken));
            let reached = self.combine_conditions(Operator::And, not_taken, arm.condition);
            match (arm.exit, reached) {
                (Some(exit), Some(reached)) => self.push_exit_guard(reached, exit),
                _ => {
                    self.restore_exit_guards(&arm.exit_guards, reached);
                    taken = self.combine_conditions(Operator::Or, taken, arm.condition);
                }
            }
        }
    }

    /// Merges the assignments of the `try` body, the fork's only arm, with the values before it,
    /// since a handler may run after any prefix of the body.
    pub fn merge_partial_try_body(&mut self, fork: &Fork) {
        for &(slot, value) in fork.arms.iter().flat_map(|arm| &arm.changes) {
            let values = self.locals.get_value(slot).into_iter().chain([value]).collect();
            self.assign_phi(slot, values);
        }
    }

    /// Joins a `try` body and its handlers.
    pub fn join_try_arms(&mut self, fork: Fork) {
        self.merge_variables(&fork);
        if self.has_exited() {
            return;
        }
        let Some(body) = fork.arms.first() else { return };
        match (body.exit, fork.arms.last().and_then(|handler| handler.condition)) {
            (Some(exit), Some(thrown)) => self.push_guard(thrown, true, Some(exit)),
            _ => self.restore_exit_guards(&body.exit_guards, None),
        }
    }

    /// Pushes the guards that early exits imply in an arm, conditional on `reached`.
    fn restore_exit_guards(&mut self, guards: &[GuardId], reached: Option<ExprId>) {
        for &guard in guards {
            let Guard { condition, holds, after_exit, .. } = self.module[guard];
            let (Some(reached), Some(exit)) = (reached, after_exit) else {
                self.push_guard(condition, holds, after_exit);
                continue;
            };
            let failed = if holds { self.add_not(condition) } else { condition };
            let left = self.add_binary(Operator::And, reached, failed);
            self.push_exit_guard(left, exit);
        }
    }

    fn push_exit_guard(&mut self, condition: ExprId, exit: Exit) {
        match *self.get_expression(condition) {
            Expr::Not(opposite) => self.push_guard(opposite, true, Some(exit)),
            _ => self.push_guard(condition, false, Some(exit)),
        }
    }

    pub fn add_not(&mut self, condition: ExprId) -> ExprId {
        self.add_expression(Expr::Not(condition), self.module[condition].span)
    }

    fn add_binary(&mut self, operator: Operator, left: ExprId, right: ExprId) -> ExprId {
        self.add_expression(Expr::Binary(operator, left, right), self.module[right].span)
    }

    /// Applies `operator` to the operands that are present.
    pub fn combine_conditions(
        &mut self,
        operator: Operator,
        left: Option<ExprId>,
        right: Option<ExprId>,
    ) -> Option<ExprId> {
        left.into_iter().chain(right).reduce(|left, right| self.add_binary(operator, left, right))
    }

    fn assign_phi(&mut self, slot: Slot, values: Vec<ExprId>) {
        if let Some(value) = self.add_phi(values) {
            self.locals.set_value(slot, value);
        }
    }

    /// Assigns to each variable the merge of its values at the ends of the arms.
    fn merge_variables(&mut self, fork: &Fork) {
        let all_exit = fork.arms.iter().all(|arm| arm.exit.is_some());
        let exits = fork.arms.iter().filter_map(|arm| arm.exit);
        let common_exit =
            if all_exit { exits.min_by_key(|&exit| exit == Exit::Throw) } else { None };
        self.frame.exit = fork.exit.or(common_exit);
        self.frame.guard = fork.guard;

        // A `finally` block still reads variables after every arm has exited.
        let arms: Vec<_> = fork.arms.iter().filter(|arm| all_exit || arm.exit.is_none()).collect();
        let is_decidable = |arm: &&Arm| {
            arm.condition.is_some_and(|id| !matches!(self.get_expression(id), Expr::Opaque))
        };
        let has_conditions =
            arms.len() <= MAX_SELECT_ARMS && arms.iter().rev().skip(1).all(is_decidable);
        let mut assigned: BTreeMap<Slot, Vec<(usize, ExprId)>> = BTreeMap::new();
        for (index, arm) in arms.iter().enumerate() {
            for &(slot, value) in &arm.changes {
                assigned.entry(slot).or_default().push((index, value));
            }
        }
        for (slot, mut values) in assigned {
            let before = self.locals.get_value(slot);
            if !has_conditions {
                let unchanged = if values.len() < arms.len() { before } else { None };
                self.assign_phi(
                    slot,
                    values.iter().map(|&(_, value)| value).chain(unchanged).collect(),
                );
                continue;
            }
            let mut merged = None;
            for (index, arm) in arms.iter().enumerate().rev() {
                let value =
                    values.pop_if(|(arm, _)| *arm == index).map(|(_, value)| value).or(before);
                merged = match (arm.condition, value, merged) {
                    (Some(condition), Some(then), Some(otherwise)) if then != otherwise => {
                        Some(self.add_expression(
                            Expr::Select { condition, then, otherwise },
                            self.module[then].span,
                        ))
                    }
                    _ => value.or(merged),
                };
            }
            self.assign_phi(slot, merged.into_iter().collect());
        }
    }
}
