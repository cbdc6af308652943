//! Equality, ordering, membership and type tests. Each is decided only where the values prove it.

use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, limits};
use crate::ir::{Expr, ExprId, Kind, Operator, Representation, Side, get_last_segment};
use crate::semantic::{CallRef, Unit};

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_comparison(
        &mut self,
        operator: Operator,
        left: &Thunk<'p>,
        right: &Thunk<'p>,
    ) -> Truthiness<'p> {
        let [lefts, rights] = [left, right].map(|operand| {
            let values = self.force_thunk(operand);
            self.unwrap_primitive_members(values)
        });
        let compare_values = |(left, right): (&Value<'p>, &Value<'p>)| {
            let order = left
                .as_number()
                .zip(right.as_number())
                .and_then(|(left, right)| left.partial_cmp(&right));
            let known = match operator {
                Operator::Equal => test_equality(left, right),
                Operator::NotEqual => test_equality(left, right).map(|is_equal| !is_equal),
                Operator::Less => order.map(|order| order.is_lt()),
                Operator::LessOrEqual => order.map(|order| order.is_le()),
                Operator::Greater => order.map(|order| order.is_gt()),
                _ => order.map(|order| order.is_ge()),
            };
            let is_right_unknown = right.get_variable().is_some()
                || matches!((left, right), (Value::Number(_) | Value::Null, Value::Unknown(_)));
            Truthiness::from_option(known, if is_right_unknown { right } else { left })
        };
        lefts
            .iter()
            .flat_map(|left| rights.iter().map(move |right| (left, right)))
            .map(compare_values)
            .collect()
    }

    /// Compares the length of a text with a constant that its known parts already exceed.
    pub(crate) fn compare_length(
        &mut self,
        frame: FrameId,
        operator: Operator,
        left: ExprId,
        right: ExprId,
    ) -> Option<Values<'p>> {
        use Operator::{Equal, Greater, GreaterOrEqual, NotEqual};
        let unit = self.get_function(frame).unit;
        let (Greater | GreaterOrEqual | NotEqual | Equal, &Expr::Int(bound)) =
            (operator, &unit[right].expr)
        else {
            return None;
        };
        let get_minimum_length = |part: &TextPart| match part {
            TextPart::Literal(literal) => literal.text.chars().count() as i64,
            TextPart::Symbolic(symbolic) => i64::from(symbolic.format.is_never_empty()),
        };
        let exceeds_bound = |value: &Value| matches!(value, Value::Text(text) if text.parts.iter().map(get_minimum_length).sum::<i64>() > bound);
        let values =
            self.evaluate_expression(frame, super::text_edits::find_length_subject(unit, left)?);
        (!values.is_empty() && values.iter().all(exceeds_bound))
            .then(|| Value::Bool(operator != Equal).into_values())
    }

    /// Applies `test` to each value of `subject`.
    pub(crate) fn apply_predicate_to_values(
        &mut self,
        subject: &Thunk<'p>,
        test: impl Fn(&Value<'p>) -> Truthiness<'p>,
    ) -> Truthiness<'p> {
        let values = self.force_thunk(subject);
        self.unwrap_primitive_members(values).iter().map(test).collect()
    }

    pub(crate) fn test_affix(
        &mut self,
        subject: &Thunk<'p>,
        side: Side,
        affix: &Thunk<'p>,
    ) -> Truthiness<'p> {
        let affixes = self.force_thunk(affix);
        let test_value = |affix: &Value<'p>| {
            self.apply_predicate_to_values(subject, |value| match (value, affix) {
                (Value::Text(text), Value::Text(affix)) => {
                    Truthiness::from_option(text.test_affix(side, affix), value)
                }
                _ => Truthiness::from_unknown(value),
            })
        };
        affixes.iter().map(test_value).collect()
    }

    pub(crate) fn test_membership(
        &mut self,
        container: &Thunk<'p>,
        item: &Thunk<'p>,
        call: CallRef<'p>,
    ) -> Truthiness<'p> {
        let (text_item, key) = (self.force_constant(item), self.force_map_key(item));
        // Code that is out of sight may add to any list but one that is written in the test itself.
        let is_complete = call
            .get_receiver()
            .is_some_and(|receiver| matches!(call.unit[receiver].expr, Expr::List(_)));
        let containers = self.force_thunk(container);
        let test_value = |value: Value<'p>| {
            let known = match (&value, &text_item, &key) {
                (Value::Text(text), Some(item), _) => {
                    let is_found =
                        text.to_template().iter_literals().any(|literal| literal.contains(item));
                    (is_found || text.as_constant().is_some()).then_some(is_found)
                }
                (Value::List(list), _, Some(key))
                    if list.items.len() <= *limits::MAX_ITERATIONS || is_complete =>
                {
                    let keys: Vec<_> =
                        list.items.iter().map(|item| self.force_map_key(item)).collect();
                    let is_found = keys.iter().flatten().any(|other| other == key);
                    (is_found || is_complete && list.rest.is_empty() && !keys.contains(&None))
                        .then_some(is_found)
                }
                _ => None,
            };
            Truthiness::from_option(known, &value)
        };
        containers.into_iter().map(test_value).collect()
    }

    /// Whether `subject` is an instance of `classes`, which is a class or a list of them.
    pub(crate) fn test_instance(
        &mut self,
        subject: &Thunk<'p>,
        classes: &Thunk<'p>,
        unit: &Unit,
    ) -> Truthiness<'p> {
        let mut candidates = self.force_thunk(classes);
        if matches!(candidates[..], [Value::List(_)]) {
            candidates = self.force_elements(classes);
        }
        let values = self.force_thunk(subject);
        let test_value = |value: &Value<'p>| {
            let results: Vec<_> =
                candidates.iter().map(|class| self.is_instance(value, class, unit)).collect();
            let is_instance = results.contains(&Some(true));
            Truthiness::from_option(
                (is_instance || !results.contains(&None)).then_some(is_instance),
                value,
            )
        };
        values.iter().map(test_value).collect()
    }

    fn is_instance(&self, value: &Value<'p>, class: &Value<'p>, unit: &Unit) -> Option<bool> {
        let path = match (value, class) {
            (Value::Null, _) => return Some(false),
            (Value::Object(object), Value::Class(class)) => {
                let is_constructed =
                    matches!(object.allocation, Allocation::Constructor(_)) && object.is_exact;
                let is_subclass = self.project.is_subclass_of(object.class, class.class);
                // A class with a base from a library, such as a protocol, may have virtual subclasses.
                let is_nominal = self.project.get_ancestors(class.class).external.is_empty();
                return (is_subclass || is_constructed && is_nominal).then_some(is_subclass);
            }
            (Value::Member(member), Value::Class(class)) => {
                return Some(self.project.is_subclass_of(member.class?, class.class));
            }
            (Value::Text(_) | Value::Number(_) | Value::Bool(_), Value::Class(_)) => {
                return Some(false);
            }
            (_, Value::External(class)) if class.recorded_calls.is_empty() => &class.path,
            _ => return None,
        };
        let name = get_last_segment(path);
        if unit.get_semantics().object_literals {
            return test_primitive_type(value, name);
        }
        let standard = unit.language.find_standard_type(name)?;
        match value {
            Value::Object(object) if matches!(object.allocation, Allocation::Constructor(_)) => {
                self.project.get_ancestors(object.class).external.is_empty().then_some(false)
            }
            // Without a literal, only a conversion says that it is text, and not which type of text.
            Value::Text(text) if text.has_literals() => match name {
                "String" | "CharSequence" | "str" | "bytes" => {
                    Some(text.is_binary == (name == "bytes"))
                }
                // The more abstract collection types include text.
                "list" | "tuple" | "set" | "dict" | "List" | "Map" => Some(false),
                _ => matches!(standard.kind, Kind::Number | Kind::Time | Kind::Object)
                    .then_some(false),
            },
            Value::Number(number) if number.representation != Representation::Character => {
                match standard.kind {
                    Kind::Number
                        if name == "int" && number.representation != Representation::Unknown =>
                    {
                        Some(number.is_integer())
                    }
                    Kind::Number => (name == "Number").then_some(true),
                    _ => Some(false),
                }
            }
            Value::List(_) | Value::Map(_) => (standard.kind != Kind::Collection).then_some(false),
            _ => None,
        }
    }
}

/// Whether `value` has the built-in class `name`, where strings and numbers are no objects.
fn test_primitive_type(value: &Value, name: &str) -> Option<bool> {
    let classes: &[_] = match value {
        Value::Text(_) => &["String"],
        Value::Number(_) => &["Number"],
        Value::Bool(_) => &[],
        Value::Function(_) | Value::Method(_) => &["Function"],
        Value::List(list) if list.rest.is_empty() => &["Array", "Object"],
        Value::Map(_) => &["Object"],
        _ => return None,
    };
    matches!(name, "String" | "Number" | "Function" | "Array" | "Object")
        .then(|| classes.contains(&name))
}

fn test_equality<'p>(left: &Value<'p>, right: &Value<'p>) -> Option<bool> {
    match (left, right) {
        (Value::Null, Value::Null) => Some(true),
        (Value::Null, other) | (other, Value::Null) => match other {
            Value::Unknown(symbolic) => symbolic.is_non_null.then_some(false),
            Value::External(_) => None,
            // A declared type does not say that there is a value.
            Value::Object(object) if matches!(object.allocation, Allocation::Unknown) => None,
            Value::Modelled(object) if object.recorded_calls.is_empty() || object.is_uncertain => {
                None
            }
            _ => Some(false),
        },
        (Value::Bool(left), Value::Bool(right)) => Some(left == right),
        (Value::Member(left), Value::Member(right)) => {
            Some(left.class == right.class && left.name.is_equivalent_to(&right.name))
        }
        // The label of a `switch` over an enum is a bare name that is not in scope.
        (Value::Member(member), Value::External(label)) if label.recorded_calls.is_empty() => {
            member.class?.find_field(&label.path)?;
            Some(member.name.as_constant()? == *label.path)
        }
        (Value::Text(left), Value::Text(right)) => {
            match (left.as_constant(), right.as_constant()) {
                (Some(left), Some(right)) => Some(left == right),
                (Some(constant), None) => compare_text_to_constant(right, &constant),
                (None, Some(constant)) => compare_text_to_constant(left, &constant),
                (None, None) => None,
            }
        }
        _ => Some(left.as_number()? == right.as_number()?),
    }
}

/// `Some(false)` if no value of `text`, which has symbolic parts, equals `constant`.
fn compare_text_to_constant(text: &Text, constant: &str) -> Option<bool> {
    let differs = constant.is_empty() && text.is_never_empty()
        || !constant.starts_with(&text.get_literal_affix(Side::Start))
        || !constant.ends_with(&text.get_literal_affix(Side::End));
    differs.then_some(false)
}

pub(crate) fn is_null<'p>(value: &Value<'p>) -> Truthiness<'p> {
    Truthiness::from_option(test_equality(value, &Value::Null), value)
}

pub(crate) fn is_empty<'p>(value: &Value<'p>) -> Truthiness<'p> {
    match value {
        Value::Text(text) if text.parts.is_empty() || text.is_never_empty() => {
            Truthiness::from_bool(text.parts.is_empty())
        }
        Value::List(list) if !list.items.is_empty() => Truthiness::from_bool(false),
        // Code that is out of sight may have filled an empty collection.
        Value::Text(_) | Value::List(_) | Value::Map(_) | Value::Unknown(_) => {
            Truthiness::from_unknown(value)
        }
        _ => is_null(value),
    }
}

/// Like [`is_empty`], for a test that may count white space as empty.
pub(crate) fn is_blank<'p>(value: &Value<'p>) -> Truthiness<'p> {
    match value.as_constant() {
        Some(text) if !text.is_empty() && text.trim().is_empty() => Truthiness::from_unknown(value),
        _ => is_empty(value),
    }
}
