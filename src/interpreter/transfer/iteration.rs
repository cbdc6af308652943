//! Transfer functions for operations whose operand's type decides what they do: iteration over a
//! list, a map or a number, and an append to a list or to text.

use crate::interpreter::Interpreter;
use crate::interpreter::domain::*;
use crate::ir::{CollectionView, Kind};
use crate::semantic::Unit;

/// A range over a greater number has one unknown index instead of each of its indexes.
const MAX_LISTED_COUNT: f64 = 8.0;

impl<'p> Interpreter<'_, 'p> {
    /// Returns a collection of the keys, the values or the entries of `collection`.
    pub(crate) fn evaluate_view(
        &mut self,
        collection: Value<'p>,
        view: CollectionView,
    ) -> Values<'p> {
        let counter = || Value::Number(Number::from_integer(0).with_value(None)).mark_counter();
        let (key, value): (Thunk, Thunk) = match (&collection, view) {
            (Value::Map(_), _) => return self.evaluate_map_view(&collection.into(), view.into()),
            (Value::Null, _) => return List::default().into_value().into_values(),
            (Value::Unknown(symbolic), _) if symbolic.kind != Some(Kind::Number) => {
                let item = self.get_elements(&collection);
                match symbolic
                    .generic
                    .map(|(declared, within)| (declared, within, &declared.arguments[..]))
                {
                    Some((_, within, [key, value])) => {
                        let key = self.apply_declared_type(item, Some(key), within);
                        let item = symbolic.derive_value("").into_values();
                        (key.into(), self.apply_declared_type(item, Some(value), within).into())
                    }
                    Some((declared, ..)) if &*declared.name == "[]" => {
                        (counter().into(), item.into())
                    }
                    // A channel or an iterator gives one value, which counts as the key.
                    _ => (item.clone().into(), item.into()),
                }
            }
            (_, CollectionView::Values) => return collection.into_values(),
            (Value::List(list), CollectionView::Keys) => {
                let index = |index| Value::from_integer(index as i64).mark_counter().into();
                let rest =
                    (!list.rest.is_empty() || list.items.is_empty()).then(|| counter().into());
                let items = (0..list.items.len()).map(index).collect();
                return Value::from_items(items, rest.into_iter().collect()).into_values();
            }
            (Value::List(_), _) => {
                let start = Value::from_integer(0).into();
                return self.evaluate_zip(&[collection.into()], Some(&start));
            }
            (Value::Number(Number { value: Some(count), .. }), _)
                if (1.0..=MAX_LISTED_COUNT).contains(count) =>
            {
                let index = |index| Value::from_integer(index).mark_counter().into();
                let indexes = (0..*count as i64).map(index).collect();
                return List::from_items(indexes).into_value().into_values();
            }
            (Value::Number(_) | Value::Unknown(_), _) => (counter().into(), counter().into()),
            _ => {
                let item = Thunk::from(self.force_loop_elements(&collection.into()));
                (create_run_time_value("index").into(), item)
            }
        };
        let item = match view {
            CollectionView::Keys => key,
            CollectionView::Values => value,
            CollectionView::Entries => List::from_items(vec![key, value]).into_value().into(),
        };
        List::from_rest(vec![item]).into_value().into_values()
    }

    /// Returns a copy of the list or the text `collection` with `items` at its end.
    pub(crate) fn evaluate_append(
        &mut self,
        collection: Value<'p>,
        items: &List<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        if collection.get_kind() == Some(Kind::Text) {
            let parts = std::iter::once(collection.into()).chain(items.iter().cloned());
            return self.evaluate_concatenation(parts.collect::<Vec<_>>(), unit);
        }
        let mut list = match collection {
            Value::Null => List::default(),
            other => self.force_list(&other.into()),
        };
        list.extend_items(items.clone());
        list.into_value().into_values()
    }
}
