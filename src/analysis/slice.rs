//! Backward data slices within one file, for the facts about locks, cursors, batches and matches.
//!
//! A slice follows operands and loop-carried variables, and never enters a callee. It does not
//! include the conditions of merges.

use rustc_hash::FxHashSet;

use crate::ir::{Expr, ExprId};
use crate::limits::MAX_SLICE_VALUES;
use crate::semantic::{CallRef, Unit};

pub type Slice = FxHashSet<ExprId>;

/// `roots` and every expression that they are computed from; `None` past [`MAX_SLICE_VALUES`].
pub fn collect_slice(unit: &Unit, roots: impl IntoIterator<Item = ExprId>) -> Option<Slice> {
    collect_bounded_slice(unit, roots, |_| false)
}

/// The same, without the operands of the calls that `is_boundary` accepts.
pub fn collect_bounded_slice<'p>(
    unit: &'p Unit,
    roots: impl IntoIterator<Item = ExprId>,
    is_boundary: impl Fn(CallRef<'p>) -> bool,
) -> Option<Slice> {
    let (mut pending, mut slice) = (Vec::from_iter(roots), Slice::default());
    while let Some(expr) = pending.pop() {
        if !slice.insert(expr) {
            continue;
        }
        if slice.len() > *MAX_SLICE_VALUES {
            return None;
        }
        if let Some((loop_id, index)) = unit.find_loop_variable(expr) {
            pending.push(unit[loop_id].variables[index].after);
        }
        match &unit[expr].expr {
            &Expr::Call(call) if !is_boundary(unit.get_ref(call)) => {
                pending.extend(unit.get_ref(call).get_receiver());
                pending.extend(unit[call].arguments.iter().map(|argument| argument.value));
            }
            &Expr::Local { value: operand, .. }
            | &Expr::Attr(operand, _)
            | &Expr::Not(operand)
            | &Expr::Each(operand)
            | &Expr::Element(operand) => pending.push(operand),
            &Expr::Binary(_, left, right)
            | &Expr::Select { then: left, otherwise: right, .. }
            | &Expr::LoopPhi { before: left, after: right, .. }
            | &Expr::Mapped { element: left, item: right, .. } => pending.extend([left, right]),
            &Expr::Mutated { before, call } => pending.extend([before, unit[call].expr]),
            Expr::Concat(parts) | Expr::Sum(parts) | Expr::Phi(parts) => pending.extend(parts),
            Expr::List(items) => pending.extend(items.iter().map(|item| item.value)),
            Expr::Map(entries) => {
                pending.extend(
                    entries.iter().flat_map(|&(key, value)| key.into_iter().chain([value])),
                );
            }
            _ => {}
        }
    }
    Some(slice)
}

/// The conditions of the guards of `call`, innermost first.
pub fn iter_guard_conditions(call: CallRef) -> impl Iterator<Item = ExprId> {
    call.unit.iter_guards(call.guard).map(move |guard| call.unit[guard].condition)
}
