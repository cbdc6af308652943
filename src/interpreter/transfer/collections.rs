//! Reads the items of lists and other collections.

use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, limits, name_symbolic_values};
use crate::ir::{Argument, ClassKind, Kind, Spread};
use crate::semantic::Unit;

impl<'p> Interpreter<'_, 'p> {
    /// A list literal, with one version for each version of the lists that it spreads.
    pub(crate) fn evaluate_list(&mut self, frame: FrameId, written: &[Argument]) -> Values<'p> {
        let mut versions = vec![List::default()];
        for item in written {
            let thunk = Thunk::Expr(frame, item.value);
            if item.spread == Spread::No {
                versions.iter_mut().for_each(|list| list.push_item(thunk.clone()));
                continue;
            }
            let mut tails = self.force_lists(&thunk);
            if tails.len() * versions.len() > *limits::MAX_LIST_VERSIONS {
                tails = vec![self.force_list(&thunk)];
            }
            let extend_version = |(head, tail): (&List<'p>, &List<'p>)| {
                let mut list = head.clone();
                list.extend_items(tail.clone());
                list
            };
            let pairs = versions.iter().flat_map(|head| tails.iter().map(move |tail| (head, tail)));
            versions = pairs.map(extend_version).collect();
        }
        versions.into_iter().map(List::into_value).collect()
    }

    /// The items of a collection, in order where that is known.
    pub fn force_list(&mut self, collection: &Thunk<'p>) -> List<'p> {
        let values = self.force_thunk(collection);
        self.convert_to_list(values)
    }

    /// Like [`Self::force_list`], with the versions of a list kept apart. There is at least one.
    pub(crate) fn force_lists(&mut self, collection: &Thunk<'p>) -> Vec<List<'p>> {
        let values = self.force_iterable(collection);
        if (2..=*limits::MAX_LIST_VERSIONS).contains(&values.len())
            && values.iter().all(|value| matches!(value, Value::List(_)))
        {
            return values
                .into_iter()
                .map(|list| self.convert_to_list(list.into_values()))
                .collect();
        }
        vec![self.convert_to_list(values)]
    }

    /// The values of something that is iterated over. Text is a list of characters.
    pub(crate) fn force_iterable(&mut self, iterable: &Thunk<'p>) -> Values<'p> {
        let mut values = self.force_thunk(iterable);
        for value in values
            .iter_mut()
            .filter(|value| matches!(value, Value::Text(text) if text.has_literals()))
        {
            *value =
                List::from_rest(vec![super::text_edits::create_unknown_character(false).into()])
                    .into_value();
        }
        values
    }

    /// What a loop variable takes from `iterable`.
    pub(crate) fn force_loop_elements(&mut self, iterable: &Thunk<'p>) -> Values<'p> {
        let values = self.force_iterable(iterable);
        self.flat_map_values(values, |this, value| this.get_elements(&value))
    }

    fn convert_to_list(&mut self, values: Values<'p>) -> List<'p> {
        match &values[..] {
            [Value::List(list)] => (**list).clone(),
            [Value::Map(entries)] if self.has_known_order(entries) => {
                List::from_items(entries.iter().map(|(key, _)| key.clone()).collect())
            }
            [Value::Class(enumeration)] if enumeration.class.kind == ClassKind::Enum => {
                List::from_items(self.list_members(enumeration.class))
            }
            [Value::List(first), others @ ..]
                if let Some(merged) = self.merge_list_versions(first, others) =>
            {
                merged
            }
            _ => List::from_rest(vec![
                self.flat_map_values(values, |this, value| this.get_elements(&value)).into(),
            ]),
        }
    }

    /// The common first items of several versions of a list, then any number of their other items.
    fn merge_list_versions(&mut self, first: &List<'p>, others: &[Value<'p>]) -> Option<List<'p>> {
        let mut versions = vec![first];
        for other in others {
            let Value::List(other) = other else { return None };
            versions.push(other);
        }
        let is_common = |&(index, item): &(usize, &Thunk<'p>)| {
            versions.iter().all(|version| {
                version.items.get(index).is_some_and(|other| other.is_identical_to(item))
            })
        };
        let count = first.items.iter().enumerate().take_while(is_common).count();
        if count == 0 {
            return None;
        }
        let tails = versions.iter().map(|version| version.skip_items(count).into_value()).collect();
        let rest = self.flat_map_values(tails, |this, tail| this.get_elements(&tail));
        Some(List { items: first.items[..count].to_vec(), rest: vec![rest.into()] })
    }

    pub fn force_elements(&mut self, collection: &Thunk<'p>) -> Values<'p> {
        let values = self.force_thunk(collection);
        self.flat_map_values(values, |this, value| this.get_elements(&value))
    }

    /// Like [`Self::force_elements`], where the operand may be an optional. An optional is
    /// represented by its content.
    pub(crate) fn force_contents(&mut self, container: &Thunk<'p>) -> Values<'p> {
        let values = self.force_thunk(container);
        self.flat_map_values(values, |this, value| {
            if is_scalar(&value) { value.into_values() } else { this.get_elements(&value) }
        })
    }

    pub fn get_elements(&mut self, collection: &Value<'p>) -> Values<'p> {
        match collection {
            Value::List(list) => concatenate_lists(list.iter().map(|item| self.force_thunk(item))),
            Value::Map(entries) => {
                concatenate_lists(entries.iter().map(|(key, _)| self.force_thunk(key)))
            }
            Value::Class(enumeration) if enumeration.class.kind == ClassKind::Enum => self
                .list_members(enumeration.class)
                .iter()
                .flat_map(|member| self.force_thunk(member))
                .collect(),
            Value::Unknown(symbolic) => {
                let item =
                    SymbolicValue { is_derived: symbolic.is_derived, ..symbolic.derive_value("") }
                        .into_values();
                match symbolic.generic.map(|(declared, within)| (&declared.arguments[..], within)) {
                    Some(([only], within)) => self.apply_declared_type(item, Some(only), within),
                    _ => item,
                }
            }
            Value::Null => Values::new(),
            // An optional, a pool or a future is represented by its content.
            Value::Text(_) | Value::Modelled(_) => collection.clone().into_values(),
            other => self.evaluate_unmodelled_member(other, "item"),
        }
    }

    /// `collection[key]`, or `default` where it has no such item.
    pub fn get_item(
        &mut self,
        collection: &Value<'p>,
        key: &Thunk<'p>,
        default: Option<&Thunk<'p>>,
        unit: &'p Unit,
    ) -> Values<'p> {
        if let Value::Map(entries) = collection {
            return self.get_map_value(entries, key, default);
        }
        let keys = self.force_thunk(key);
        let only_key = if let [only] = &keys[..] { Some(only) } else { None };
        let index = only_key.and_then(Value::as_number);
        match collection {
            Value::List(list) => self.get_list_item(
                list,
                index.map(|index| index as i64 - unit.get_semantics().first_index),
            ),
            Value::Text(text) if text.has_literals() => {
                self.get_character(text, index, unit.get_semantics().statically_typed)
            }
            Value::Unknown(symbolic) if index.is_some() => {
                name_symbolic_values(self.get_elements(collection), Some(&symbolic.name))
            }
            Value::Null => Values::new(),
            other => {
                let is_identifier = |name: &String| {
                    name.chars().all(|character| character.is_alphanumeric() || character == '_')
                };
                let name =
                    only_key.and_then(Value::as_constant).filter(is_identifier).unwrap_or_default();
                self.evaluate_unmodelled_member(other, &name)
            }
        }
    }

    /// The item at `index`, which counts from the end if it is negative.
    pub(crate) fn get_list_item(&mut self, list: &List<'p>, index: Option<i64>) -> Values<'p> {
        let position = match index {
            Some(index @ ..0) if list.rest.is_empty() => {
                list.items.len().checked_add_signed(index as isize)
            }
            _ => index.and_then(|index| usize::try_from(index).ok()),
        };
        match position {
            Some(position) if position < list.items.len() => {
                self.force_thunk(&list.items[position])
            }
            Some(_) if list.rest.is_empty() => create_run_time_value("item"),
            Some(_) => list.rest.iter().flat_map(|item| self.force_thunk(item)).collect(),
            None => list.iter().flat_map(|item| self.force_thunk(item)).collect(),
        }
    }

    /// The arguments, with the items of any list among them in its place.
    pub fn flatten_arguments(&mut self, arguments: &List<'p>) -> List<'p> {
        let mut all = List::default();
        for item in &arguments.items {
            match &self.force_thunk(item)[..] {
                [Value::List(list)] => all.extend_items((**list).clone()),
                values if values.iter().any(|value| value.get_kind() == Some(Kind::Collection)) => {
                    all.extend_items(self.force_list(item))
                }
                _ => all.push_item(item.clone()),
            }
        }
        all.rest.extend(arguments.rest.iter().cloned());
        all
    }

    /// The items of a lone argument that is a collection, else the arguments themselves.
    pub(crate) fn flatten_varargs(&mut self, arguments: &List<'p>) -> List<'p> {
        let [only] = &arguments.items[..] else { return arguments.clone() };
        let is_single = |value: &Value| {
            value.get_kind().is_some_and(|kind| kind != Kind::Collection)
                || matches!(value, Value::External(_))
        };
        let values = self.force_thunk(only);
        match &values[..] {
            _ if !arguments.rest.is_empty() || values.iter().all(is_single) => arguments.clone(),
            [Value::Unknown(symbolic)] if symbolic.kind.is_none() => arguments.clone(),
            _ => self.force_list(only),
        }
    }

    /// A constant word: text, or the name of a library's constant such as `Command.KEYS`.
    pub fn evaluate_word(&mut self, thunk: &Thunk<'p>) -> Option<String> {
        match &self.force_thunk(thunk)[..] {
            [Value::External(external)] if external.recorded_calls.is_empty() => {
                Some(crate::ir::get_last_segment(&external.path).to_owned())
            }
            [only] => only.as_constant(),
            _ => None,
        }
    }
}

/// Whether `value` is known not to be a collection.
pub(crate) fn is_scalar(value: &Value) -> bool {
    matches!(value.get_kind(), Some(Kind::Text | Kind::Number | Kind::Time))
        || matches!(value, Value::Member(_) | Value::Bool(_))
}

/// Lets an empty list in a field or a global have any items: code that is out of sight may fill it.
pub(crate) fn open_empty_lists(mut values: Values) -> Values {
    for value in &mut values {
        if matches!(value, Value::List(list) if list.iter().next().is_none()) {
            *value = List::default().into_set().into_value();
        }
    }
    values
}
