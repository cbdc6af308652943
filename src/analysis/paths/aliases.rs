//! May-alias queries within one file: whether an expression can hold the object that another creates.

use rustc_hash::FxHashSet;

use crate::ir::{Expr, ExprId};
use crate::semantic::Unit;

/// Whether `expr` is `source` on some path.
pub fn may_alias(unit: &Unit, expr: ExprId, source: ExprId) -> bool {
    search_operands(unit, expr, source, |_, _| {})
}

/// Whether `expr` may be `source`, a member or a method's result of it, or a container of those.
pub fn is_derived_from(unit: &Unit, expr: ExprId, source: ExprId) -> bool {
    search_operands(unit, expr, source, |expression, pending| match expression {
        &Expr::Attr(operand, _) | &Expr::Each(operand) => pending.push(operand),
        &Expr::Call(call) => pending.push(unit[call].callee),
        &Expr::Binary(_, left, right) => pending.extend([left, right]),
        Expr::List(items) => pending.extend(items.iter().map(|item| item.value)),
        Expr::Map(entries) => pending.extend(entries.iter().map(|&(_, value)| value)),
        _ => {}
    })
}

/// Searches for `source` through copies and merges, and the operands that `push_operands` adds.
fn search_operands(
    unit: &Unit,
    expr: ExprId,
    source: ExprId,
    push_operands: impl Fn(&Expr, &mut Vec<ExprId>),
) -> bool {
    let (mut pending, mut visited) = (vec![expr], FxHashSet::default());
    while let Some(expr) = pending.pop() {
        if expr == source {
            return true;
        }
        // An expression refers only to earlier ones.
        if expr < source || !visited.insert(expr) {
            continue;
        }
        match &unit[expr].expr {
            &Expr::Local { value, .. } | &Expr::Mutated { before: value, .. } => {
                pending.push(value)
            }
            &Expr::Select { then: left, otherwise: right, .. }
            | &Expr::LoopPhi { before: left, after: right, .. } => pending.extend([left, right]),
            Expr::Phi(options) => pending.extend(options),
            expression => push_operands(expression, &mut pending),
        }
    }
    false
}
