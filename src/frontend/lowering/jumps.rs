//! Tracks the loops, cases and labelled statements that `break`, `continue` and `yield` exit.
//!
//! Each jump records its condition and the variables at that point. When the target is closed, each
//! variable becomes an [`Expr::Select`] between those states and the one at the end of the body.

use std::collections::BTreeSet;

use super::Builder;
use super::flow::MAX_SELECT_ARMS;
use super::locals::{Changes, Checkpoint, Slot};
use super::loops::BodyStart;
use crate::ir::{Exit, Expr, ExprId, GuardId, LoopDriver, LoopKind, Name, Operator};
use crate::syntax::Node;

/// The maximum number of assignments that are searched for the state at a jump.
const MAX_JUMP_ASSIGNMENTS: usize = 1_024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Jump {
    Break,
    Continue,
    /// Exits a case, through any loops inside it.
    Yield,
}

#[derive(PartialEq, Eq)]
pub enum TargetKind {
    Loop(LoopKind),
    /// The body of a loop whose update follows it, also after a `continue`.
    LoopBody,
    Case,
    Label(Name),
}

pub struct JumpTarget {
    kind: TargetKind,
    /// An opaque value whose id is lower than that of every expression inside.
    opaque: ExprId,
    start: BodyStart,
    checkpoint: Checkpoint,
    guard: Option<GuardId>,
    outer_loop_kind: Option<LoopKind>,
    outer_exit: Option<Exit>,
    condition: Option<ExprId>,
    jumps: Vec<JumpState>,
    /// The jumps that pass through this loop to an outer target, with that target's index.
    outer_jumps: Vec<(Jump, usize)>,
}

struct JumpState {
    is_break: bool,
    /// Holds if the jump is taken; `None` if it always is.
    condition: Option<ExprId>,
    /// `None` if there are more assignments than the limit.
    changes: Option<Changes>,
}

impl Builder<'_> {
    /// [`Self::close_jump_target`] must follow.
    pub fn open_jump_target(&mut self, kind: TargetKind, node: Node) {
        let outer_loop_kind = self.frame.loop_kind;
        if let TargetKind::Loop(loop_kind) = kind {
            self.frame.loop_kind = Some(loop_kind);
        }
        let target = JumpTarget {
            kind,
            opaque: self.add_opaque(node),
            start: self.mark_body_start(),
            checkpoint: self.locals.create_checkpoint(),
            guard: self.frame.guard,
            outer_loop_kind,
            outer_exit: self.frame.exit.take(),
            condition: None,
            jumps: Vec::new(),
            outer_jumps: Vec::new(),
        };
        self.frame.targets.push(target);
    }

    /// Sets the condition that the innermost loop tests first, unless testing it assigns a variable.
    pub fn set_loop_condition(&mut self, condition: ExprId) {
        let is_constant = matches!(self.get_expression(condition), Expr::Bool(_) | Expr::Int(_));
        if let Some(target) = self.frame.targets.last_mut()
            && !is_constant
            && self.locals.count_assignments(target.checkpoint) == 0
        {
            target.condition = Some(condition);
        }
    }

    pub fn record_jump(&mut self, jump: Jump, label: Option<&str>) {
        let targets = &self.frame.targets;
        let index = match label {
            Some(label) => targets
                .iter()
                .rposition(|target| target.kind == TargetKind::Label(label.into()))
                .map(|index| {
                    // The loop, and then its body, are directly inside their label.
                    let has_body = targets
                        .get(index + 2)
                        .is_some_and(|target| target.kind == TargetKind::LoopBody);
                    let offset = if jump == Jump::Continue { 1 + usize::from(has_body) } else { 0 };
                    (index + offset).min(targets.len() - 1)
                }),
            None => targets.iter().rposition(|target| match target.kind {
                TargetKind::Loop(_) => jump != Jump::Yield,
                TargetKind::LoopBody => jump == Jump::Continue,
                TargetKind::Case => jump != Jump::Continue,
                TargetKind::Label(_) => false,
            }),
        };
        if let Some(index) = index {
            self.record_jump_state(jump, index, None);
        }
        self.record_exit(Exit::Return);
    }

    /// Records a jump to the target at `index`, which is taken on the current path if `condition` holds.
    fn record_jump_state(
        &mut self,
        mut jump: Jump,
        mut index: usize,
        mut condition: Option<ExprId>,
    ) {
        let inner_loop = self
            .frame
            .targets
            .iter()
            .rposition(|target| matches!(target.kind, TargetKind::Loop(_)));
        if let Some(inner) = inner_loop
            && inner > index
        {
            self.frame.targets[inner].outer_jumps.push((jump, index));
            (jump, index) = (Jump::Break, inner);
        }
        let JumpTarget { guard: outside, checkpoint, opaque, ref jumps, .. } =
            self.frame.targets[index];
        let guards: Vec<_> = self
            .module
            .iter_guards(self.frame.guard)
            .take_while(|&guard| Some(guard) != outside)
            .collect();
        let outermost_parent =
            guards.last().map_or(self.frame.guard, |&guard| self.module[guard].parent);
        if outermost_parent != outside || jumps.len() >= MAX_SELECT_ARMS {
            condition = Some(opaque);
        } else {
            for guard in guards.into_iter().rev() {
                let test = self.module[guard].condition;
                let test = if self.module[guard].holds { test } else { self.add_not(test) };
                condition = self.combine_conditions(Operator::And, condition, Some(test));
            }
        }
        let is_within_limit = self.locals.count_assignments(checkpoint) <= MAX_JUMP_ASSIGNMENTS;
        let changes = is_within_limit.then(|| self.locals.collect_changes(checkpoint));
        self.frame.targets[index].jumps.push(JumpState {
            is_break: jump != Jump::Continue,
            condition,
            changes,
        });
    }

    /// Returns whether a `break` or a `yield` exits the target.
    pub fn close_jump_target(&mut self) -> bool {
        let Some(target) = self.frame.targets.pop() else { return false };
        let at_end = self.locals.undo_changes(target.checkpoint);
        let at_jumps = target.jumps.iter().filter_map(|jump| jump.changes.as_ref()).flatten();
        let slots: BTreeSet<Slot> = at_end.iter().chain(at_jumps).map(|&(slot, _)| slot).collect();
        let merged: Changes = slots
            .into_iter()
            .filter_map(|slot| Some((slot, self.merge_jump_states(slot, &target, &at_end)?)))
            .collect();

        let mut breaks = target.jumps.iter().filter(|jump| jump.is_break).peekable();
        let has_break = breaks.peek().is_some();
        let is_loop = matches!(target.kind, TargetKind::Loop(_));
        if is_loop {
            let conditions: Vec<_> =
                breaks.take(MAX_SELECT_ARMS + 1).map(|jump| jump.condition).collect();
            let mut break_condition = None;
            for condition in conditions {
                let condition = condition.unwrap_or_else(|| {
                    self.add_expression(Expr::Bool(true), self.module[target.opaque].span)
                });
                break_condition =
                    self.combine_conditions(Operator::Or, break_condition, Some(condition));
            }
            if target.jumps.len() > MAX_SELECT_ARMS {
                break_condition = Some(target.opaque);
            }
            let first = self.module.find_node(target.start.expr).map(|node| &node.expr);
            let driver = match (target.condition, first) {
                (Some(condition), _) => LoopDriver::Condition(condition),
                (None, Some(Expr::Element(_))) => LoopDriver::Element(target.start.expr),
                _ => LoopDriver::Unknown,
            };
            self.record_loop(target.start, driver, break_condition, merged);
        } else {
            merged.into_iter().for_each(|(slot, value)| self.locals.set_value(slot, value));
        }
        self.frame.loop_kind = target.outer_loop_kind;
        if is_loop || !target.jumps.is_empty() {
            (self.frame.guard, self.frame.exit) = (target.guard, None);
        }
        for (jump, index) in target.outer_jumps {
            self.record_jump_state(jump, index, Some(target.opaque));
        }
        self.frame.exit = target.outer_exit.or(self.frame.exit);
        has_break
    }

    /// Records the assignments that precede a `return` from the current lambda.
    pub(super) fn record_return_state(&mut self) {
        if let Some(start) = self.frame.lambda_start
            && self.frame.guard.is_some()
            && self.frame.changes_at_returns.len() < MAX_SELECT_ARMS
            && self.locals.count_assignments(start) <= MAX_JUMP_ASSIGNMENTS
        {
            self.frame.changes_at_returns.push(self.locals.collect_changes(start));
        }
    }

    /// Returns the captured variables where the current lambda's returns and its end join. The
    /// lambda's own assignments must be undone.
    pub(super) fn merge_return_states(&mut self, at_end: Changes) -> Changes {
        let mut states = std::mem::take(&mut self.frame.changes_at_returns);
        states.push(at_end);
        let slots = states.iter().flatten().map(|&(slot, _)| slot);
        let slots: BTreeSet<_> = slots.filter(|&slot| self.locals.is_in_scope(slot)).collect();
        let merge_values = |slot| {
            let before = self.locals.get_value(slot);
            let values = states.iter().filter_map(|state| find_change(state, slot).or(before));
            Some((slot, self.add_phi(values.collect())?))
        };
        slots.into_iter().filter_map(merge_values).collect()
    }

    /// The value of a variable where the jumps to `target` and the end of its body join.
    fn merge_jump_states(
        &mut self,
        slot: Slot,
        target: &JumpTarget,
        at_end: &Changes,
    ) -> Option<ExprId> {
        let before = self.locals.get_value(slot);
        let find_value = |changes: &Changes| find_change(changes, slot).or(before);
        let span = self.module[target.opaque].span;
        let is_end_reached = !self.has_exited() || target.jumps.is_empty();
        let mut merged = if is_end_reached { find_value(at_end) } else { None };
        let (conditional, others) = target.jumps.split_at(target.jumps.len().min(MAX_SELECT_ARMS));
        let get_state = |this: &mut Self, jump: &JumpState| match &jump.changes {
            Some(changes) => find_value(changes),
            None => Some(this.add_expression(Expr::LimitExceeded, span)),
        };
        let alternatives =
            others.iter().filter_map(|jump| get_state(self, jump)).chain(merged).collect();
        merged = self.add_phi(alternatives);
        for jump in conditional.iter().rev() {
            merged = match (jump.condition, get_state(self, jump), merged) {
                (Some(condition), Some(then), Some(otherwise)) if then != otherwise => {
                    Some(self.add_expression(
                        Expr::Select { condition, then, otherwise },
                        self.module[then].span,
                    ))
                }
                (_, state, _) => state.or(merged),
            };
        }
        merged
    }
}

fn find_change(changes: &Changes, slot: Slot) -> Option<ExprId> {
    let index = changes.binary_search_by_key(&slot, |&(changed, _)| changed).ok()?;
    Some(changes[index].1)
}
