//! Widening: the values of a variable after an unknown number of loop iterations, zero included.
//!
//! One or two probe iterations show how the loop changes the variable. The result covers any
//! number of such changes; where that cannot be shown, it is an unsupported value.

use std::rc::Rc;

use super::loops::{Position, Remainder};
use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, deduplicate_values};
use crate::ir::{LoopId, Side};
use crate::template::{PlaceholderFormat, UnknownReason};

/// A variable of a loop that runs in the frame `outer`.
#[derive(Clone, Copy)]
struct Subject<'a, 'p> {
    outer: FrameId,
    loop_id: LoopId,
    index: usize,
    remainder: &'a Remainder<'p>,
}

impl<'p> Interpreter<'_, 'p> {
    /// The values of a loop variable at the start of any iteration.
    pub(crate) fn evaluate_loop_invariant(
        &mut self,
        outer: FrameId,
        loop_id: LoopId,
        index: usize,
    ) -> Values<'p> {
        let key = (outer, loop_id, index);
        if let Some(values) = self.loop_invariants.get(&key) {
            return values.clone();
        }
        // Variables that depend on one another see each other as unknown.
        self.loop_invariants.insert(key, create_unsupported_value());
        let values =
            self.widen_variable(outer, loop_id, index, Position::First, &Remainder::default());
        self.loop_invariants.insert(key, values.clone());
        values
    }

    /// The values of a variable after any number of iterations from `position` on.
    pub(crate) fn widen_variable(
        &mut self,
        outer: FrameId,
        loop_id: LoopId,
        index: usize,
        position: Position,
        remainder: &Remainder<'p>,
    ) -> Values<'p> {
        let subject = Subject { outer, loop_id, index, remainder };
        let start = self.evaluate_variable_at(outer, loop_id, index, position);
        if start
            .iter()
            .any(|value| matches!(value, Value::List(_) | Value::Joiner(_) | Value::Map(_)))
        {
            return self.flat_map_values(start, |this, collection| {
                this.widen_collection(subject, collection)
            });
        }
        let once = self.probe_iteration(subject, start.clone());
        let reached = deduplicate_values(start.iter().cloned().chain(once).collect());
        if !reached.iter().any(|value| matches!(value, Value::Text(_) | Value::Number(_))) {
            return reached;
        }
        let twice = self.probe_iteration(subject, reached.clone());
        if twice.iter().all(|value| reached.iter().any(|known| known.is_equivalent_to(value))) {
            return reached;
        }
        if twice.iter().any(|value| matches!(value, Value::Text(_))) {
            return self.widen_text(subject, position, start);
        }
        reached.into_iter().chain(twice).map(Value::widen_number).collect()
    }

    /// The variable at the end of any iteration that it starts with `entry`.
    fn probe_iteration(&mut self, subject: Subject<'_, 'p>, entry: Values<'p>) -> Values<'p> {
        let Subject { outer, loop_id, index, remainder } = subject;
        let variable = self.get_function(outer).unit[loop_id].variables[index];
        let frame = self.enter_iteration(outer, loop_id, Position::Any, remainder.element.as_ref());
        self.assume_values(frame, variable.entry, entry);
        self.evaluate_expression(frame, variable.after)
    }

    fn widen_collection(&mut self, subject: Subject<'_, 'p>, start: Value<'p>) -> Values<'p> {
        // The probe stands for the items that earlier iterations added.
        let probe = Thunk::from(create_unsupported_value());
        let mut entry = start.clone();
        if let Some(list) = get_list_mut(&mut entry) {
            list.rest.push(probe.clone());
        }
        let mut results = self.probe_iteration(subject, entry.into_values());
        let mut includes_start = false;
        for result in &mut results {
            includes_start |= match (&start, &mut *result) {
                (Value::Map(before), Value::Map(after)) => {
                    *after = super::maps::merge_map_versions(&[before.clone(), after.clone()]);
                    true
                }
                _ => match (get_list_mut(&mut start.clone()), get_list_mut(result)) {
                    (Some(before), Some(after)) => {
                        after.rest.retain(|item| !item.is_identical_to(&probe));
                        *after = merge_lists(before, after);
                        true
                    }
                    _ => false,
                },
            };
        }
        results = merge_list_versions(results);
        if !includes_start {
            results.push(start);
        }
        results
    }

    /// Widens a text to which the loop appends.
    fn widen_text(
        &mut self,
        subject: Subject<'_, 'p>,
        position: Position,
        start: Values<'p>,
    ) -> Values<'p> {
        let Subject { outer, loop_id, index, remainder } = subject;
        let unit = self.get_function(outer).unit;
        let probe = Rc::new(SymbolicValue {
            is_tracked: true,
            ..SymbolicValue::new("…", UnknownReason::Unsupported)
        });
        let entry = Text::from_iter([TextPart::Symbolic(probe.clone())]).into_value().into_values();
        let get_suffix = |value: &Value<'p>| match value {
            Value::Text(text) if matches!(text.parts.first(), Some(TextPart::Symbolic(first)) if Rc::ptr_eq(first, &probe)) => {
                Some(text.with_parts(text.parts[1..].iter().cloned())).filter(|suffix| {
                    !suffix
                        .iter_symbolic_parts()
                        .any(|part| part.name == probe.name && part.is_tracked)
                })
            }
            _ => None,
        };
        let Some(mut suffixes) =
            self.probe_iteration(subject, entry).iter().map(get_suffix).collect::<Option<Vec<_>>>()
        else {
            return start.into_iter().chain(create_unsupported_value()).collect();
        };
        suffixes.retain(|suffix| !suffix.parts.is_empty());

        // The first iteration often differs from the others, as it adds no separator.
        let first_frame =
            self.enter_iteration(outer, loop_id, position, remainder.element.as_ref());
        let firsts = self.evaluate_expression(first_frame, unit[loop_id].variables[index].after);
        let starts = self.convert_to_texts(start.clone(), unit);
        let mut grown = Vec::new();
        for first in self.convert_to_texts(firsts, unit) {
            if starts.iter().any(|start| start.is_equivalent_to(&first)) {
                grown.extend(suffixes.iter().map(|suffix| {
                    first.with_parts(first.parts.iter().chain(&suffix.parts).cloned())
                }));
            } else {
                grown.push(first);
            }
        }
        let ending = find_common_ending(suffixes.iter().chain(&grown));
        let repeated =
            grown.iter().map(|text| repeat_suffix(text, &ending, &suffixes).into_value());
        join_optional_suffix(starts.into_iter().map(Text::into_value).collect(), repeated.collect())
    }
}

fn get_list_mut<'a, 'p>(value: &'a mut Value<'p>) -> Option<&'a mut List<'p>> {
    match value {
        Value::List(list) => Some(Rc::make_mut(list)),
        Value::Joiner(joiner) => Some(&mut Rc::make_mut(joiner).list),
        _ => None,
    }
}

/// A list that covers both: their common first items, then any number of the others.
fn merge_lists<'p>(left: &List<'p>, right: &List<'p>) -> List<'p> {
    let common_count = left
        .items
        .iter()
        .zip(&right.items)
        .take_while(|(left, right)| left.is_identical_to(right))
        .count();
    let mut merged = List {
        items: left.items[..common_count].to_vec(),
        rest: left.iter().skip(common_count).cloned().collect(),
    };
    let left_count = merged.rest.len();
    for item in right.iter().skip(common_count) {
        if !merged.rest[..left_count].iter().any(|known| known.is_identical_to(item)) {
            merged.rest.push(item.clone());
        }
    }
    merged
}

/// Merges the lists among `values` into one.
fn merge_list_versions(mut values: Values) -> Values {
    let lists: Vec<_> = values
        .iter()
        .filter_map(
            |value| if let Value::List(list) = value { Some((**list).clone()) } else { None },
        )
        .collect();
    values.retain(|value| !matches!(value, Value::List(_)));
    values.extend(
        lists.into_iter().reduce(|merged, list| merge_lists(&merged, &list)).map(List::into_value),
    );
    values
}

/// The punctuation with which all of `texts` end.
fn find_common_ending<'a, 'p: 'a>(texts: impl Iterator<Item = &'a Text<'p>>) -> String {
    let reversed = texts.map(|text| reverse_string(&text.get_literal_affix(Side::End)));
    let common = reversed.reduce(|common, other| {
        common
            .chars()
            .zip(other.chars())
            .map_while(|(left, right)| (left == right).then_some(left))
            .collect()
    });
    reverse_string(
        &common
            .unwrap_or_default()
            .chars()
            .take_while(|character| !character.is_alphanumeric())
            .collect::<String>(),
    )
}

/// `text`, followed by any number of `repeated_texts`. `ending` is what it and each of those ends with.
pub(crate) fn repeat_suffix<'p>(
    text: &Text<'p>,
    ending: &str,
    repeated_texts: &[Text<'p>],
) -> Text<'p> {
    let has_delimiter = repeated_texts.iter().any(|repeated| {
        repeated.to_template().iter_literals().any(|literal| literal.contains(':'))
    });
    let format = if has_delimiter { PlaceholderFormat::Delimited } else { PlaceholderFormat::Any };
    let length = ending.chars().count();
    let mut repeated = text.drop_characters(Side::End, length);
    repeated.push_part(SymbolicValue::new("more", UnknownReason::RunTime).with_format(format));
    repeated.append_text(&text.keep_characters(Side::End, length));
    repeated
}

/// The texts without a suffix and with it. Where a suffix has no literals, it is allowed to be
/// empty, and then covers both cases.
pub(crate) fn join_optional_suffix<'p>(
    mut without: Values<'p>,
    mut with: Values<'p>,
) -> Values<'p> {
    without.retain(|short| {
        let Value::Text(short) = short else { return true };
        for long in &mut with {
            if let Value::Text(text) = long
                && let Some(widened) = widen_id_suffix(short, text)
            {
                *long = widened.into_value();
            }
        }
        let covering = with.iter_mut().find_map(|long| match long {
            Value::Text(long)
                if long.starts_with(short)
                    && long.parts[short.parts.len()..]
                        .iter()
                        .all(|part| matches!(part, TextPart::Symbolic(_))) =>
            {
                Some(long)
            }
            _ => None,
        });
        let Some(long) = covering else { return true };
        for part in &mut Rc::make_mut(long).parts[short.parts.len()..] {
            if let TextPart::Symbolic(symbolic) = part {
                Rc::make_mut(symbolic).format = symbolic.format.max(PlaceholderFormat::Any);
            }
        }
        false
    });
    with.extend(without);
    with
}

/// `long` with one placeholder for its suffix, if `short` has an id and the suffix only extends its
/// last segment: it has no word, and no separator that `short` uses.
fn widen_id_suffix<'p>(short: &Text<'p>, long: &Text<'p>) -> Option<Text<'p>> {
    if short.iter_symbolic_parts().next().is_none() || !long.starts_with(short) {
        return None;
    }
    let suffix = long.with_parts(long.parts[short.parts.len()..].iter().cloned());
    let template = short.to_template();
    let starts_segment = |character: char| {
        character.is_alphanumeric()
            || character == ':'
            || template.iter_literals().any(|literal| literal.contains(character))
    };
    if !suffix.has_literals()
        || suffix.to_template().iter_literals().any(|literal| literal.contains(starts_segment))
    {
        return None;
    }
    let parts = suffix.iter_symbolic_parts().map(|part| part.with_format(PlaceholderFormat::Any));
    Some(short.with_parts(short.parts.iter().cloned().chain(parts)))
}
