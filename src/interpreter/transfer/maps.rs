//! Maps: literals, constructors, lookups and views.
//!
//! A map is a sequence of entries in which a later one replaces an earlier one with the same key.
//! An entry whose key is [`Thunk::Optional`] may be absent, so it replaces none for certain.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, collect_dependencies, limits};
use crate::ir::{Expr, ExprId, Intrinsic, Kind};
use crate::semantic::CallRef;

type Entry<'p> = (Thunk<'p>, Thunk<'p>);

/// A constant by which a map's entry is found.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum MapKey {
    Text(String),
    /// The bits of an `f64`.
    Number(u64),
    Member(String),
}

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_map(
        &mut self,
        frame: FrameId,
        written: &[(Option<ExprId>, ExprId)],
    ) -> Values<'p> {
        let mut entries = Vec::new();
        for &(key, value) in written {
            match key {
                Some(key) => entries.push((Thunk::Expr(frame, key), Thunk::Expr(frame, value))),
                None => entries.extend(self.force_entries(&Thunk::Expr(frame, value))),
            }
        }
        Value::Map(Rc::new(entries)).into_values()
    }

    pub(crate) fn evaluate_map_constructor(&mut self, arguments: &Arguments<'p>) -> Values<'p> {
        let mut entries = match &arguments.positional.items[..] {
            // A number is the initial capacity.
            [only]
                if self
                    .force_thunk(only)
                    .iter()
                    .all(|value| value.get_kind() == Some(Kind::Number)) =>
            {
                Vec::new()
            }
            [only] => self.force_entries(only),
            pairs => pairs
                .as_chunks()
                .0
                .iter()
                .map(|[key, value]| (key.clone(), value.clone()))
                .collect(),
        };
        entries.extend(list_keyword_entries(arguments));
        Value::Map(Rc::new(entries)).into_values()
    }

    /// The entries of a map, or of a collection of pairs.
    pub fn force_entries(&mut self, map: &Thunk<'p>) -> Vec<Entry<'p>> {
        let mut versions = Vec::new();
        for value in self.force_thunk(map) {
            match value {
                Value::Map(entries) => versions.push(entries),
                Value::Null | Value::Bool(_) | Value::Number(_) => {}
                other => {
                    let List { items, rest } = self.force_list(&other.into());
                    let mut entries: Vec<_> =
                        items.iter().flat_map(|pair| self.convert_to_entries(pair)).collect();
                    let optional = rest.iter().flat_map(|pair| self.convert_to_entries(pair));
                    entries.extend(optional.map(|(key, value)| (key.into_optional(), value)));
                    versions.push(Rc::new(entries));
                }
            }
        }
        let mut entries = Rc::unwrap_or_clone(merge_map_versions(&versions));
        // The later entries take precedence, so they are the ones to keep.
        if let Some(excess) = entries.len().checked_sub(*limits::MAX_ITEMS + 1) {
            entries.splice(
                ..=excess + 1,
                [(create_limit_value().into(), create_limit_value().into())],
            );
        }
        entries
    }

    fn convert_to_entries(&mut self, pair: &Thunk<'p>) -> Vec<Entry<'p>> {
        let values = self.force_thunk(pair);
        let is_certain = values.len() == 1;
        let convert_pair = |value: Value<'p>| match &value {
            Value::List(pair) if let [key, value] = &pair.items[..] => {
                (if is_certain { key.clone() } else { key.clone().into_optional() }, value.clone())
            }
            _ => (value.clone().into(), value.into()),
        };
        values.into_iter().map(convert_pair).collect()
    }

    pub fn spread_keywords(&mut self, map: &Thunk<'p>, arguments: &mut Arguments<'p>) {
        for (key, value) in self.force_entries(map) {
            let mut names = self.force_thunk(&key);
            names.retain(|name| !matches!(name, Value::Null));
            match names.iter().map(Value::as_constant).collect::<Option<Vec<_>>>() {
                Some(names) if !names.is_empty() => {
                    for name in names {
                        let passed = match (&key, arguments.get_keyword(&name)) {
                            (Thunk::Optional(_), Some(earlier)) => [earlier, &value]
                                .into_iter()
                                .flat_map(|passed| self.force_thunk(passed))
                                .collect::<Values>()
                                .into(),
                            _ => value.clone(),
                        };
                        arguments.keywords.push((name.into(), passed));
                    }
                }
                _ => arguments.other_keywords = Some(value),
            }
        }
    }

    pub(crate) fn get_map_value(
        &mut self,
        entries: &[Entry<'p>],
        key: &Thunk<'p>,
        default: Option<&Thunk<'p>>,
    ) -> Values<'p> {
        let keys = self.force_thunk(key);
        let target = self.convert_to_map_key(keys.clone());
        let mut values = Values::new();
        for (key, value) in entries.iter().rev() {
            let (key, is_optional) = match key {
                Thunk::Optional(key) => (&**key, true),
                _ => (key, false),
            };
            if let (Thunk::Fills(fills, part), Some(MapKey::Text(target))) = (value, &target) {
                values.extend(self.evaluate_map_insertions(fills, *part, Some(target)));
                continue;
            }
            // Comparing literals takes no evaluation step, of which a large map has too few.
            if matches!((&target, self.peek_literal(key)), (Some(MapKey::Text(target)), Some(literal)) if target != literal)
            {
                continue;
            }
            let is_match =
                target.as_ref().and_then(|target| Some(self.force_map_key(key)? == *target));
            if is_match != Some(false) {
                values.extend(self.force_thunk(value));
            }
            if is_match == Some(true) && !is_optional {
                return values;
            }
        }
        self.refinements.extend(keys.iter().filter_map(Value::get_variable));
        values.extend(default.map(|default| self.force_thunk(default)).unwrap_or_default());
        // Code that is out of sight may fill the map.
        match target {
            _ if !values.is_empty() => values,
            Some(MapKey::Text(name) | MapKey::Member(name)) => create_run_time_value(&name),
            _ => create_run_time_value("item"),
        }
    }

    /// The result of `lookup` if its function memoizes: `map` is a parameter with no known entries,
    /// to which the function later adds an entry for the same key.
    pub(crate) fn evaluate_memo_lookup(
        &mut self,
        map: &Thunk<'p>,
        frame: FrameId,
        lookup: CallRef<'p>,
    ) -> Option<Values<'p>> {
        let unit = lookup.unit;
        let get_entry = |call: CallRef| {
            let variable = unit.find_initial_value(call.get_receiver()?);
            Some((variable, unit.resolve_definition(call.arguments.first()?.value)))
        };
        let entry = get_entry(lookup)
            .filter(|&(variable, _)| matches!(unit[variable].expr, Expr::Param(..)))?;
        let insertion = lookup.get_function().iter_calls().find(|&call| {
            let intrinsic = unit.language.find_method_intrinsic(call.get_name());
            matches!(intrinsic, Some(Intrinsic::Put | Intrinsic::PutIfAbsent))
                && call.expr > lookup.expr
                && get_entry(call) == Some(entry)
        })?;
        let stored = insertion.arguments.get(1)?.value;
        let has_no_entries = |value: &Value| match value {
            Value::Map(entries) => entries.is_empty(),
            Value::Unknown(symbolic) => symbolic.variable.is_none(),
            _ => matches!(value, Value::Null),
        };
        // A counter's new value is computed from the result of the lookup.
        if collect_dependencies(unit, stored).contains(&lookup.expr)
            || !self.force_thunk(map).iter().all(has_no_entries)
        {
            return None;
        }
        let mut values = self.evaluate_expression(frame, stored);
        values.push(Value::Null);
        Some(values)
    }

    /// Whether the map is filled as the program runs, and has no entry for `key` from the start.
    pub(crate) fn may_lack_entry(&mut self, entries: &[Entry<'p>], key: &Thunk<'p>) -> bool {
        let is_added_later =
            |(key, _): &&Entry<'p>| matches!(key, Thunk::Optional(_) | Thunk::Fills(..));
        if !entries.iter().any(|entry| is_added_later(&entry)) {
            return false;
        }
        let Some(target) = self.force_map_key(key) else { return true };
        let mut initial_entries = entries.iter().filter(|entry| !is_added_later(entry));
        !initial_entries.any(|(key, _)| self.force_map_key(key).as_ref() == Some(&target))
    }

    pub(crate) fn peek_literal(&self, value: &Thunk<'p>) -> Option<&'p str> {
        let &Thunk::Expr(frame, expr) = value else { return None };
        match &self.get_function(frame).unit[expr].expr {
            Expr::Text(text) => Some(text),
            _ => None,
        }
    }

    pub(crate) fn force_map_key(&mut self, key: &Thunk<'p>) -> Option<MapKey> {
        let values = self.force_thunk(key);
        self.convert_to_map_key(values)
    }

    fn convert_to_map_key(&mut self, values: Values<'p>) -> Option<MapKey> {
        match &self.unwrap_primitive_members(values)[..] {
            [Value::Member(member)] => member.name.as_constant().map(MapKey::Member),
            [only] => only
                .as_constant()
                .map(MapKey::Text)
                .or_else(|| Some(MapKey::Number(only.as_number()?.to_bits()))),
            _ => None,
        }
    }

    /// The keys, values or entries of `map`, as `view` says.
    pub(crate) fn evaluate_map_view(&mut self, map: &Thunk<'p>, view: Intrinsic) -> Values<'p> {
        let entries = self.force_entries(map);
        let is_ordered = self.has_known_order(&entries);
        let select_view = |(key, value): Entry<'p>| {
            let key = if let Thunk::Optional(key) = key { Rc::unwrap_or_clone(key) } else { key };
            match view {
                Intrinsic::Keys => key,
                Intrinsic::Values => value,
                _ => List::from_items(vec![key, value]).into_value().into(),
            }
        };
        let items = entries.into_iter().map(select_view).collect();
        if is_ordered { List::from_items(items) } else { List::from_rest(items) }
            .into_value()
            .into_values()
    }

    /// `left | right`, for maps or sets.
    pub(crate) fn evaluate_union(&mut self, left: &Thunk<'p>, right: &Thunk<'p>) -> Values<'p> {
        let operands: Values =
            [left, right].into_iter().flat_map(|operand| self.force_thunk(operand)).collect();
        if operands.iter().any(|operand| matches!(operand, Value::Map(_))) {
            Value::Map(Rc::new([left, right].map(|map| self.force_entries(map)).concat()))
                .into_values()
        } else if operands.iter().any(|operand| matches!(operand, Value::List(_))) {
            self.flatten_list(&List::from_items(vec![left.clone(), right.clone()]))
                .into_set()
                .into_value()
                .into_values()
        } else {
            create_unsupported_value()
        }
    }

    /// Whether iterating over a map gives exactly `entries`, in that order.
    pub(crate) fn has_known_order(&mut self, entries: &[Entry<'p>]) -> bool {
        let get_semantics = |(_, value): &Entry<'p>| match *value {
            Thunk::Expr(frame, _) => Some(self.get_function(frame).unit.get_semantics()),
            _ => None,
        };
        let ordered =
            entries.iter().filter_map(get_semantics).find(|language| language.ordered_maps);
        let Some(semantics) = ordered.filter(|_| entries.len() <= *limits::MAX_ITERATIONS) else {
            return false;
        };
        let keys: Option<FxHashSet<_>> =
            entries.iter().map(|(key, _)| self.force_map_key(key)).collect();
        // An object's integer properties come first.
        let is_moved = |key: &MapKey| match key {
            MapKey::Text(name) => name.parse::<u32>().is_ok(),
            other => matches!(other, MapKey::Number(_)),
        };
        keys.is_some_and(|keys| {
            keys.len() == entries.len() && !(semantics.object_literals && keys.iter().any(is_moved))
        })
    }
}

/// The keyword arguments as entries.
pub(crate) fn list_keyword_entries<'p>(arguments: &Arguments<'p>) -> Vec<Entry<'p>> {
    let named = arguments
        .keywords
        .iter()
        .map(|(name, value)| (Value::from_text(name).into(), value.clone()));
    let unnamed = arguments
        .other_keywords
        .clone()
        .map(|value| (create_run_time_value("keyword").into(), value));
    named.chain(unnamed).collect()
}

/// A map that covers all `versions`: their common first entries, then the others as optional.
pub(crate) fn merge_map_versions<'p>(versions: &[Rc<Vec<Entry<'p>>>]) -> Rc<Vec<Entry<'p>>> {
    let [first, others @ ..] = versions else { return Rc::default() };
    if others.is_empty() {
        return first.clone();
    }
    let is_common = |&(index, (_, value)): &(usize, &Entry<'p>)| {
        others
            .iter()
            .all(|other| other.get(index).is_some_and(|(_, other)| other.is_identical_to(value)))
    };
    let common_count = first.iter().enumerate().take_while(is_common).count();
    let mut merged = first[..common_count].to_vec();
    for (key, value) in versions.iter().flat_map(|version| &version[common_count..]) {
        let key = key.clone().into_optional();
        if !merged[common_count..]
            .iter()
            .any(|known| known.0.is_identical_to(&key) && known.1.is_identical_to(value))
        {
            merged.push((key, value.clone()));
        }
    }
    Rc::new(merged)
}

/// Merges the maps among `values` once there are too many. Each `if` that adds an entry doubles them.
pub(crate) fn limit_map_versions(mut values: Values) -> Values {
    if values.iter().filter(|value| matches!(value, Value::Map(_))).count()
        <= *limits::MAX_MAP_VERSIONS
    {
        return values;
    }
    let mut versions = Vec::new();
    values.retain(|value| {
        let Value::Map(entries) = value else { return true };
        versions.push(entries.clone());
        false
    });
    values.push(Value::Map(merge_map_versions(&versions)));
    values
}
