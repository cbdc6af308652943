//! Operations that compute one list from others: streams, `itertools`, slices and sorting.

use std::rc::Rc;

use super::collections::is_scalar;
use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, limits};
use crate::ir::{Change, Kind, SequenceOperation, Side};
use crate::semantic::CallRef;

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_sequence_operation(
        &mut self,
        operation: SequenceOperation,
        arguments: &Arguments<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        use SequenceOperation::*;
        let Some(first) = arguments.get_positional(0) else { return create_unsupported_value() };
        let operands = arguments.skip_items(1);
        let list = match (operation, arguments.get_positional(1)) {
            (Range, _) => self.evaluate_range(arguments),
            (Chain, _) => self.flatten_list(&arguments.positional),
            (Product, _) => {
                let choices = arguments
                    .positional
                    .iter()
                    .map(|factor| self.force_elements(factor).into())
                    .collect();
                let is_repeated = arguments.get_keyword("repeat").is_some();
                let combination =
                    if is_repeated { List::from_rest(choices) } else { List::from_items(choices) };
                List::from_rest(vec![combination.into_value().into()])
            }
            (Chunks, _) => {
                List::from_rest(vec![self.force_list(first).into_set().into_value().into()])
            }
            (StarMap, Some(rows)) => {
                let rows = self.force_list(rows);
                self.map_list(&rows, |this, row| {
                    let passed = Arguments::from_list(this.force_list(row));
                    this.call_value(first, &passed, frame, call)
                })
            }
            (Reduce, Some(_)) => return self.evaluate_reduction(arguments, frame, call),
            (Pick(side), None) => {
                let values = self.force_thunk(first);
                return self.flat_map_values(values, |this, value| match value {
                    Value::List(list) => {
                        this.get_list_item(&list, Some(if side == Side::Start { 0 } else { -1 }))
                    }
                    Value::Unknown(ref symbolic) if symbolic.kind == Some(Kind::Collection) => {
                        this.get_elements(&value)
                    }
                    other => this.evaluate_unmodelled_member(&other, call.get_name()),
                });
            }
            _ => {
                let lists = self.force_lists(first);
                let results = lists
                    .into_iter()
                    .map(|list| self.transform_list(operation, list, &operands, frame, call));
                return results.map(List::into_value).collect();
            }
        };
        list.into_value().into_values()
    }

    fn transform_list(
        &mut self,
        operation: SequenceOperation,
        list: List<'p>,
        operands: &Arguments<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> List<'p> {
        use SequenceOperation::*;
        match (operation, &operands.positional.items[..]) {
            (Flatten, _) => self.flatten_list(&list),
            (FlatMap, [function]) => {
                let mapped = self.map_list(&list, |this, item| {
                    this.call_value(function, &Arguments::from_items([item.clone()]), frame, call)
                });
                self.flatten_list(&mapped)
            }
            (Skip, [_]) | (Window, [_, _, ..]) => self.slice_list(&list, operands, call),
            (Limit | Window, [_]) => {
                self.slice_list(&list, &operands.prepend_receiver(Value::Null.into()), call)
            }
            (Distinct, [])
                if list.rest.is_empty() && list.items.len() <= *limits::MAX_ITERATIONS =>
            {
                let Some(keys) = list
                    .items
                    .iter()
                    .map(|item| self.force_map_key(item))
                    .collect::<Option<Vec<_>>>()
                else {
                    return list.into_set();
                };
                let items = list.items.into_iter().enumerate();
                List::from_items(
                    items
                        .filter(|(index, _)| !keys[..*index].contains(&keys[*index]))
                        .map(|(_, item)| item)
                        .collect(),
                )
            }
            _ => list.into_set(),
        }
    }

    fn map_list(
        &mut self,
        list: &List<'p>,
        mut map: impl FnMut(&mut Self, &Thunk<'p>) -> Values<'p>,
    ) -> List<'p> {
        let mut map_all =
            |items: &[Thunk<'p>]| items.iter().map(|item| map(self, item).into()).collect();
        List { items: map_all(&list.items), rest: map_all(&list.rest) }
    }

    /// The results of calling `function` on each item of `collection`, or on the content of an optional.
    pub(crate) fn evaluate_mapping(
        &mut self,
        collection: &Thunk<'p>,
        function: &Thunk<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let apply_function = |this: &mut Self, item: &Thunk<'p>| {
            this.call_value(function, &Arguments::from_items([item.clone()]), frame, call)
        };
        let values = self.force_thunk(collection);
        let is_content =
            |value: &Value| is_scalar(value) || matches!(value, Value::Null | Value::Object(_));
        if call.unit.get_semantics().statically_typed
            && !values.is_empty()
            && values.iter().all(is_content)
        {
            return self.flat_map_values(values, |this, value| {
                if matches!(value, Value::Null) {
                    return value.into_values();
                }
                let may_be_null = super::comparisons::is_null(&value).can_be(true);
                let mut results = apply_function(this, &value.into());
                results.extend(may_be_null.then_some(Value::Null));
                results
            });
        }
        let lists = self.force_lists(collection);
        lists.iter().map(|list| self.map_list(list, apply_function).into_value()).collect()
    }

    pub(crate) fn flatten_list(&mut self, collections: &List<'p>) -> List<'p> {
        let mut flattened = List::default();
        for collection in &collections.items {
            flattened.extend_items(self.force_list(collection));
        }
        flattened.rest.extend(
            collections.rest.iter().map(|collection| self.force_elements(collection).into()),
        );
        flattened
    }

    fn evaluate_range(&mut self, arguments: &Arguments<'p>) -> List<'p> {
        let bounds: Option<Vec<_>> = arguments
            .positional
            .items
            .iter()
            .map(|bound| Some(self.force_number(bound)? as i64))
            .collect();
        let unknown = List::from_rest(vec![Value::from_integer(0).widen_number().into()]);
        let (start, end, step) = match bounds.as_deref() {
            Some(&[end]) => (0, end, 1),
            Some(&[start, end]) => (start, end, 1),
            Some(&[start, end, step]) if step != 0 => (start, end, step),
            _ => return unknown,
        };
        let numbers = std::iter::successors(Some(start), |number| number.checked_add(step));
        let numbers =
            numbers.take_while(|&number| if step > 0 { number < end } else { number > end });
        let items: Vec<_> = numbers
            .take(*limits::MAX_ITERATIONS + 1)
            .map(|number| Value::from_integer(number).mark_counter().into())
            .collect();
        if items.len() > *limits::MAX_ITERATIONS { unknown } else { List::from_items(items) }
    }

    /// Lists of the items of `collections` at each index. With `counter_start`, the index comes first.
    pub(crate) fn evaluate_zip(
        &mut self,
        collections: &[Thunk<'p>],
        counter_start: Option<&Thunk<'p>>,
    ) -> Values<'p> {
        let lists: Vec<_> =
            collections.iter().map(|collection| self.force_list(collection)).collect();
        let start = counter_start.map(|start| self.force_number(start));
        let get_counter = |index: Option<usize>| {
            start.map(|start| {
                let value = start.zip(index).map(|(start, index)| start + index as f64);
                Value::Number(Number::from_integer(0).with_value(value)).mark_counter().into()
            })
        };
        let count = lists.iter().map(|list| list.items.len()).min().unwrap_or(0);
        let create_row = |index| {
            let items = get_counter(Some(index))
                .into_iter()
                .chain(lists.iter().map(|list| list.items[index].clone()));
            List::from_items(items.collect()).into_value().into()
        };
        let mut rows = List::from_items((0..count).map(create_row).collect());
        if lists.iter().all(|list| list.iter().count() > count) {
            let items = lists.iter().map(|list| {
                self.force_elements(&list.skip_items(count).into_value().into()).into()
            });
            rows.rest.push(
                List::from_items(get_counter(None).into_iter().chain(items).collect())
                    .into_value()
                    .into(),
            );
        }
        rows.into_value().into_values()
    }

    fn evaluate_reduction(
        &mut self,
        arguments: &Arguments<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let (collection, initial, function) =
            match (&arguments.positional.items[..], call.unit.get_semantics().statically_typed) {
                ([collection, function, initial @ ..], false)
                    if call.get_receiver().is_some()
                        && call.unit.get_semantics().object_literals =>
                {
                    (collection, initial.first(), function)
                }
                ([collection, function], true) | ([function, collection], false) => {
                    (collection, None, function)
                }
                ([collection, initial, function, ..], true)
                | ([function, collection, initial], false) => (collection, Some(initial), function),
                _ => return create_unsupported_value(),
            };
        let list = self.force_list(collection);
        if !list.rest.is_empty() || list.items.len() > *limits::MAX_ITERATIONS {
            return create_unsupported_value();
        }
        let total = initial.into_iter().chain(&list.items).cloned().reduce(|total, item| {
            self.call_value(function, &Arguments::from_items([total, item]), frame, call).into()
        });
        total.map_or_else(|| Value::Null.into_values(), |total| self.force_thunk(&total))
    }

    /// `operands` are the start, and optionally the end and the step.
    pub(crate) fn slice_list(
        &mut self,
        list: &List<'p>,
        operands: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> List<'p> {
        use Offset::{FromEnd, FromStart};
        let length = list.items.len();
        match (self.resolve_bounds(operands, call), self.resolve_step(operands)) {
            (Some((FromStart(start), FromEnd(0))), Some(1.0)) => list.skip_items(start),
            (Some((FromStart(0), FromEnd(0))), Some(-1.0)) if list.rest.is_empty() => {
                List::from_items(list.items.iter().rev().cloned().collect())
            }
            (Some((start, end)), Some(step @ 1.0..))
                if list.rest.is_empty()
                    || matches!((start, end), (FromStart(_), FromStart(end)) if end <= length) =>
            {
                let items = list
                    .items
                    .get(start.resolve_index(length)..end.resolve_index(length))
                    .unwrap_or_default();
                List::from_items(items.iter().step_by(step as usize).cloned().collect())
            }
            _ => list.clone().into_set(),
        }
    }

    /// `list` after `change`, whose own arguments are `arguments`.
    pub(crate) fn apply_list_change(
        &mut self,
        list: &List<'p>,
        change: Change,
        arguments: &Arguments<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Value<'p> {
        let mut list = list.clone();
        let outcome = match change {
            Change::Clear if list.rest.is_empty() => return List::default().into_value(),
            // It may be a set.
            Change::Clear => return List::default().into_set().into_value(),
            Change::Rewrite => {
                return List::from_rest(vec![create_unsupported_value().into()]).into_value();
            }
            _ if !list.rest.is_empty() => None,
            Change::Reverse => {
                list.items.reverse();
                Some(())
            }
            Change::Sort => self.sort_items(&mut list.items, arguments, frame, call),
            _ => self.remove_item(&mut list.items, change, arguments),
        };
        if outcome.is_none() {
            list.discard_order();
        }
        list.into_value()
    }

    /// Sorts `items` if their order is certain.
    fn sort_items(
        &mut self,
        items: &mut Vec<Thunk<'p>>,
        arguments: &Arguments<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Option<()> {
        if items.len() > *limits::MAX_ITERATIONS {
            return None;
        }
        let values: Vec<_> = items.iter().map(|item| self.force_thunk(item)).collect();
        // Items that look alike, such as two ids, look the same in any order.
        let is_alike = |pair: &[Values<'p>]| matches!((&pair[0][..], &pair[1][..]), ([left], [right]) if left.is_equivalent_to(right));
        if values.windows(2).all(is_alike) {
            return Some(());
        }
        if arguments.get_positional(0).is_some() {
            return None;
        }
        let is_descending =
            match arguments.get_keyword("reverse").map(|flag| self.force_thunk(flag)).as_deref() {
                None => false,
                Some(&[Value::Bool(flag)]) => flag,
                Some(_) => return None,
            };
        let get_sort_key = |item: &Thunk<'p>| match arguments.get_keyword("key") {
            Some(function) => {
                let key =
                    self.call_value(function, &Arguments::from_items([item.clone()]), frame, call);
                self.force_constant(&key.into())
            }
            None => self.force_constant(item),
        };
        let keys: Vec<_> = items.iter().map(get_sort_key).collect::<Option<_>>()?;
        let mut sorted: Vec<_> = keys.into_iter().zip(items.drain(..)).collect();
        sorted.sort_by(
            |(left, _), (right, _)| if is_descending { right.cmp(left) } else { left.cmp(right) },
        );
        items.extend(sorted.into_iter().map(|(_, item)| item));
        Some(())
    }

    /// Removes the item that `change` selects, if that is certain.
    fn remove_item(
        &mut self,
        items: &mut Vec<Thunk<'p>>,
        change: Change,
        arguments: &Arguments<'p>,
    ) -> Option<()> {
        let operand = arguments.get_positional(0);
        let is_by_index = match change {
            Change::RemoveAt => true,
            Change::Remove => false,
            Change::RemoveItemOrIndex => {
                self.force_thunk(operand?).iter().any(|value| value.get_kind() != Some(Kind::Text))
            }
            _ => return None,
        };
        let index = if is_by_index {
            let index = operand.map_or(Some(-1.0), |index| self.force_number(index))? as isize;
            if index < 0 { items.len().checked_add_signed(index)? } else { index as usize }
        } else {
            let removed = self.force_map_key(operand?)?;
            // An earlier item that is not known may be the one.
            let mut keys = items.iter().map(|item| self.force_map_key(item)).enumerate();
            let (index, found) =
                keys.find(|(_, key)| key.as_ref().is_none_or(|key| *key == removed))?;
            found.map(|_| index)?
        };
        (index < items.len()).then(|| drop(items.remove(index)))
    }

    /// Gathers the items of a stream as `collector` says.
    pub(crate) fn evaluate_collector(
        &mut self,
        stream: &Thunk<'p>,
        collector: &Thunk<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let factory = match self.force_thunk(collector).pop() {
            Some(Value::List(_)) => return self.force_thunk(stream),
            Some(Value::External(collector)) => collector.recorded_calls.last().cloned(),
            _ => None,
        };
        let Some(RecordedCall { name, arguments, .. }) = factory else {
            return self.force_list(stream).into_set().into_value().into_values();
        };
        match (&*name, &arguments.positional.items[..]) {
            ("toImmutableList", _) => self.force_thunk(stream),
            (
                "toMap" | "toConcurrentMap" | "toUnmodifiableMap" | "toImmutableMap" | "groupingBy",
                [key_function, others @ ..],
            ) => {
                let item = Arguments::from_items([self.force_elements(stream).into()]);
                let key = Thunk::from(self.call_value(key_function, &item, frame, call));
                let value = match others.first() {
                    Some(value_function) if name != "groupingBy" => {
                        self.call_value(value_function, &item, frame, call)
                    }
                    _ => create_run_time_value("value"),
                };
                Value::Map(Rc::new(vec![(key.into_optional(), value.into())])).into_values()
            }
            ("joining", operands) => {
                let separator =
                    operands.first().cloned().unwrap_or_else(|| Value::from_text("").into());
                let ends = operands.get(1).cloned().zip(operands.get(2).cloned());
                let joiners = self.force_lists(stream).into_iter().map(|list| {
                    Value::Joiner(Rc::new(Joiner {
                        separator: separator.clone(),
                        ends: ends.clone(),
                        list,
                    }))
                });
                self.evaluate_concatenation([joiners.collect::<Values>().into()], call.unit)
            }
            _ => self.force_list(stream).into_set().into_value().into_values(),
        }
    }
}
