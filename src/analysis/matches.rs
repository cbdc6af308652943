//! Whether a command deletes every key that a pattern matches, for `loose-pattern`.
//!
//! Any test of single matches on the way from the scan to the delete counts as a check.

use super::call_stack::CallFrame;
use super::key_arguments::KeyArgument;
use super::slice::{collect_slice, iter_guard_conditions};
use crate::ir::{Expr, ExprId, Intrinsic};
use crate::libraries::redis::{CommandInvocation, Effect};
use crate::semantic::CallRef;

pub fn deletes_untested_matches(
    invocation: &CommandInvocation,
    keys: &[KeyArgument],
    frames: &[CallFrame],
) -> bool {
    if invocation.method.is_some_and(|method| method.deletes_matches) {
        return true;
    }
    keys.iter().any(|key| key.scanned && key.effect == Some(Effect::Delete))
        && !frames.iter().filter_map(|frame| frame.call).any(may_select_items)
}

/// Whether `call` runs, or is passed a collection, only for some items of another collection.
fn may_select_items(call: CallRef) -> bool {
    let unit = call.unit;
    // A lambda gets its items from the receiver of the call that it is passed to.
    let source =
        call.get_function().passed_to.and_then(|(outer, _)| unit.get_ref(outer).get_receiver());
    let arguments = call.arguments.iter().map(|argument| argument.value).chain(source);
    let is_filter = |&expr: &ExprId| match unit[expr].expr {
        Expr::Mapped { condition, .. } => condition.is_some(),
        Expr::Mutated { call, .. } => {
            unit[call].get_change().is_some() || tests_items(unit.get_ref(call))
        }
        Expr::Call(call) => unit.get_ref(call).find_intrinsic() == Some(Intrinsic::VisitItems),
        _ => false,
    };
    tests_items(call)
        || collect_slice(unit, arguments).is_none_or(|slice| slice.iter().any(is_filter))
}

/// Whether a guard of `call` depends on an item of a collection that its arguments depend on too.
fn tests_items(call: CallRef) -> bool {
    let unit = call.unit;
    let is_item = |&expr: &ExprId| match unit[expr].expr {
        Expr::Element(_) => true,
        Expr::Param(function, _) => unit[function].passed_to.is_some(),
        // An iterator's `next()`.
        Expr::Call(source) => unit.get_ref(source).find_intrinsic() == Some(Intrinsic::AnyItem),
        _ => false,
    };
    let tested = collect_slice(unit, iter_guard_conditions(call));
    let passed = collect_slice(unit, call.arguments.iter().map(|argument| argument.value));
    let (Some(tested), Some(passed)) = (tested, passed) else { return true };
    tested.intersection(&passed).any(is_item)
}
