//! Comprehensions and filters: the lists that remain when some items may be dropped.

use super::logic::get_truthiness;
use super::loops::Position;
use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, limits};
use crate::ir::ExprId;
use crate::semantic::CallRef;

/// An item that a filter may keep.
struct KeptItem<'p> {
    item: Thunk<'p>,
    is_optional: bool,
}

impl<'p> Interpreter<'_, 'p> {
    /// A comprehension with one loop.
    pub(crate) fn evaluate_comprehension(
        &mut self,
        frame: FrameId,
        element: ExprId,
        item: ExprId,
        condition: Option<ExprId>,
    ) -> Values<'p> {
        let Some(loop_id) = self.get_function(frame).unit.find_enclosing_loop(element) else {
            return List::from_rest(vec![Thunk::Expr(frame, item)]).into_value().into_values();
        };
        let mut lists = Values::new();
        for unrolling in self.unroll_loop(frame, loop_id).iter() {
            let mut kept = Vec::new();
            for &iteration in &unrolling.iterations {
                let passes = condition.map_or(Truthiness::from_bool(true), |condition| {
                    self.evaluate_condition(iteration, condition)
                });
                if passes.can_be(true) {
                    kept.push(KeptItem {
                        item: Thunk::Expr(iteration, item),
                        is_optional: passes.can_be(false),
                    });
                }
            }
            let rest = unrolling.remainder.as_ref().map(|remainder| {
                Thunk::Expr(
                    self.enter_iteration(frame, loop_id, Position::Any, remainder.element.as_ref()),
                    item,
                )
            });
            lists.extend(list_versions(&kept, rest.as_slice()));
        }
        lists
    }

    /// The lists that the predicate `test` may leave. If it is null, the true items are kept.
    pub(crate) fn filter_list(
        &mut self,
        list: &List<'p>,
        test: &Thunk<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        if list.items.len() > *limits::MAX_ITERATIONS {
            return list.clone().into_set().into_value().into_values();
        }
        let mut kept = Vec::new();
        for item in &list.items {
            let (mut passing, mut is_optional) = (Values::new(), false);
            for value in self.force_thunk(item) {
                let passes = self.evaluate_predicate(&value, test, frame, call);
                is_optional |= passes.can_be(false);
                if passes.can_be(true) && !matches!(value, Value::Null) {
                    passing.push(value);
                }
            }
            if !passing.is_empty() || !is_optional {
                kept.push(KeptItem { item: passing.into(), is_optional });
            }
        }
        list_versions(&kept, &list.rest)
    }

    pub(crate) fn evaluate_predicate(
        &mut self,
        value: &Value<'p>,
        test: &Thunk<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Truthiness<'p> {
        if matches!(self.force_thunk(test)[..], [Value::Null]) {
            return get_truthiness(value, call.unit);
        }
        let results =
            self.call_value(test, &Arguments::from_items([value.clone().into()]), frame, call);
        results.iter().map(|result| get_truthiness(result, call.unit)).collect()
    }
}

/// One list for each choice of the optional items. Past the limit, the items from the first
/// optional one on lose their order.
fn list_versions<'p>(kept: &[KeptItem<'p>], rest: &[Thunk<'p>]) -> Values<'p> {
    let mut versions = vec![Vec::new()];
    for KeptItem { item, is_optional } in kept {
        let without = if *is_optional { versions.clone() } else { Vec::new() };
        versions.iter_mut().for_each(|items| items.push(item.clone()));
        versions.extend(without);
        if versions.len() > *limits::MAX_LIST_VERSIONS {
            let certain_count = kept.iter().take_while(|kept| !kept.is_optional).count();
            let mut items: Vec<_> = kept.iter().map(|kept| kept.item.clone()).collect();
            let unordered = [&items.split_off(certain_count)[..], rest].concat();
            return Value::from_items(items, unordered).into_values();
        }
    }
    versions.into_iter().map(|items| Value::from_items(items, rest.to_vec())).collect()
}
