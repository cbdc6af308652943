//! Whether two commands use the same key: equal text, filled from the same run-time inputs.

use super::effect::KeyEffect;
use crate::analysis::paths::matches_pattern;
use crate::analysis::paths::{Occurrence, Term, ValueId, ValueNumbering};
use crate::semantic::CallRef;
use crate::template::UnknownReason;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyRelation {
    Same,
    Different,
    Unknown,
}

/// A value that a key is computed from: a root, and the fields that are read from it in turn.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Input {
    root: ValueId,
    fields: Vec<String>,
    /// The key uses the items of the value.
    is_iterated: bool,
}

/// Compares the key of `write` with that of `other`; each comes with its whole call stack.
pub fn compare_keys<'p>(
    values: &mut ValueNumbering<'_, 'p>,
    (write, write_stack): (&KeyEffect<'_, 'p>, &[CallRef<'p>]),
    (other, other_stack): (&KeyEffect<'_, 'p>, &[CallRef<'p>]),
) -> KeyRelation {
    if !has_same_affixes(write, other) {
        return KeyRelation::Different;
    }
    let has_same_text = write.glob == other.glob
        || other.route.leaf_globs.contains(&write.glob.as_str())
            && matches_pattern(&other.glob, &write.glob);
    if has_same_text && write.template.iter_placeholders().next().is_none() {
        return KeyRelation::Same;
    }
    if !has_same_text && !may_resolve_to(other, write) {
        return KeyRelation::Different;
    }
    let mut number_key = |effect: &KeyEffect<'_, 'p>, stack| {
        Some(values.number_value(&Occurrence::new(stack, effect.key_expression?)))
    };
    let keys = number_key(write, write_stack).zip(number_key(other, other_stack));
    match keys {
        Some((write_key, other_key)) if write_key == other_key => KeyRelation::Same,
        _ if !has_same_text => KeyRelation::Unknown,
        None => KeyRelation::Same,
        Some((write_key, other_key)) => {
            let has_fixed_text = write.template.has_fixed_text();
            let mut inputs =
                [write_key, other_key].map(|key| list_inputs(values, key, has_fixed_text));
            if has_fixed_text {
                remove_ambient_inputs(values, &mut inputs);
            }
            match compare_inputs(values, &inputs[0], &inputs[1]) {
                // Without text of its own, a key is the same only if all its inputs are.
                KeyRelation::Same if !has_fixed_text && inputs[0] != inputs[1] => {
                    KeyRelation::Unknown
                }
                relation => relation,
            }
        }
    }
}

/// Whether the two clients add the same text to their keys.
fn has_same_affixes(write: &KeyEffect, other: &KeyEffect) -> bool {
    let list_globs = |effect: &KeyEffect| -> Vec<String> {
        let affixes = effect.route.sink.key_transform.affixes.iter();
        let globs = affixes.map(|affixes| affixes.prefix.to_glob() + &affixes.suffix.to_glob());
        globs.filter(|glob| !glob.is_empty()).collect()
    };
    let (write_globs, other_globs) = (list_globs(write), list_globs(other));
    write_globs == other_globs || write_globs.iter().any(|glob| other_globs.contains(glob))
}

/// Whether `other`, whose text differs from that of `write`, may stand for that key too.
fn may_resolve_to(other: &KeyEffect, write: &KeyEffect) -> bool {
    if other.is_scanned {
        return matches_pattern(&other.glob.replace("\\*", "*"), &write.glob);
    }
    let hides_text = other.key_variable.is_some()
        || other.template.iter_placeholders().any(|part| part.reason != UnknownReason::RunTime);
    hides_text && !other.template.has_fixed_text() && matches_pattern(&other.glob, &write.glob)
}

fn compare_inputs(values: &ValueNumbering, left: &[Input], right: &[Input]) -> KeyRelation {
    let is_overlapping = |left: &Input, right: &Input| {
        left.root == right.root && left.fields.iter().zip(&right.fields).all(|(a, b)| a == b)
    };
    let list_exclusive = |inputs: &'_ [Input], others: &'_ [Input]| -> Vec<usize> {
        let is_exclusive =
            |&index: &usize| !others.iter().any(|other| is_overlapping(&inputs[index], other));
        (0..inputs.len()).filter(is_exclusive).collect()
    };
    let (left_only, right_only) = (list_exclusive(left, right), list_exclusive(right, left));
    if left_only.is_empty() || right_only.is_empty() {
        return KeyRelation::Same;
    }
    // `source.id` and `target.id` are two ids, whereas `user.id` and `user_id` may be one.
    let is_independent = |left: &Input, right: &Input| {
        let roots = [left.root, right.root].map(|root| values.get_term(root));
        matches!(roots, [Term::Parameter(first, _), Term::Parameter(second, _)] if first == second)
            && left.fields == right.fields
            && !left.is_iterated
            && !right.is_iterated
    };
    let has_independent_pair = left_only.iter().any(|&first| {
        right_only.iter().any(|&second| is_independent(&left[first], &right[second]))
    });
    if has_independent_pair { KeyRelation::Different } else { KeyRelation::Unknown }
}

/// Removes the globals and the receiver's fields that are not iterated: one may hold the key's text,
/// or be derived from another field. `previous.version` stays if the other key has `next.version`.
fn remove_ambient_inputs(values: &ValueNumbering, inputs: &mut [Vec<Input>; 2]) {
    let is_ambient = |input: &Input| {
        !input.is_iterated && matches!(values.get_term(input.root), Term::Name(..) | Term::Receiver)
    };
    let has_counterpart = |input: &Input, others: &[Input]| {
        let own_field_count = usize::from(*values.get_term(input.root) == Term::Receiver);
        input.fields.len() > own_field_count
            && others
                .iter()
                .any(|other| !is_ambient(other) && other.fields.last() == input.fields.last())
    };
    let [left, right] = inputs;
    left.retain(|input| !is_ambient(input) || has_counterpart(input, right));
    right.retain(|input| !is_ambient(input) || has_counterpart(input, left));
}

/// The inputs of `key`, sorted.
fn list_inputs(values: &ValueNumbering, key: ValueId, has_fixed_text: bool) -> Vec<Input> {
    let (mut inputs, mut visited) = (Vec::new(), rustc_hash::FxHashSet::default());
    let mut pending = vec![(key, false)];
    while let Some((value, is_iterated)) = pending.pop() {
        if !visited.insert((value, is_iterated)) {
            continue;
        }
        let (mut root, mut fields) = (value, Vec::new());
        while let Term::Field(object, name) = values.get_term(root) {
            fields.insert(0, name.clone());
            root = *object;
        }
        // A field that holds the whole key is computed from the object's other fields.
        if value == key && has_fixed_text {
            fields.clear();
        }
        match values.get_term(root) {
            Term::Name(..) | Term::Receiver | Term::Parameter(..) => {
                inputs.push(Input { root, fields, is_iterated });
            }
            &Term::Element(collection) => pending.push((collection, true)),
            term => pending.extend(term.get_operands().iter().map(|&id| (id, is_iterated))),
        }
    }
    inputs.sort();
    inputs.dedup();
    inputs
}
