//! `+` and the arithmetic operators. They keep track of representations and time units.

use std::rc::Rc;

use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, deduplicate_values};
use crate::ir::{ExprId, FormatStyle, Kind, Operator, Representation, Rounding, TimeUnit, Type};
use crate::semantic::Unit;
use crate::template::{PlaceholderFormat, UnknownReason};

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_sum(&mut self, frame: FrameId, mut operands: &[ExprId]) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let mut terms: Vec<Values> = operands
            .iter()
            .map(|&operand| {
                let values = self.evaluate_expression(frame, operand);
                self.unwrap_primitive_members(values)
            })
            .collect();
        while let [left, right, ..] = &terms[..]
            && let Some(sum) = self.call_add_method(left, right, unit)
        {
            if terms.len() == 2 {
                return sum;
            }
            terms.splice(..2, [sum]);
            operands = &operands[1..];
        }
        let is_collection = |value: &Value| value.get_kind() == Some(Kind::Collection);
        if unit.get_semantics().plus_adds_item && terms[0].iter().any(is_collection) {
            if matches!(terms[0][..], [Value::Map(_), ..]) {
                return create_unsupported_value();
            }
            for term in terms[1..].iter_mut().filter(|term| !term.iter().any(is_collection)) {
                *term =
                    List::from_items(vec![std::mem::take(term).into()]).into_value().into_values();
            }
        }
        let added_count = count_added_terms(&terms);
        let total = terms.drain(..added_count).reduce(|total, term| {
            let pairs = total.iter().flat_map(|left| term.iter().map(move |right| (left, right)));
            deduplicate_values(
                pairs.filter_map(|(left, right)| self.add_values(left, right)).collect(),
            )
        });
        if terms.is_empty() {
            return total.unwrap_or_default();
        }
        let names = operands[added_count..].iter().map(|&operand| unit.get_name(operand));
        let named =
            total.map(|total| (total, None)).into_iter().chain(terms.into_iter().zip(names));
        concatenate_alternatives(
            named.map(|(term, name)| self.convert_to_named_texts(term, name, unit)),
        )
    }

    /// Returns `left + right` if each of `left` is an instance of a class that overloads `+`.
    fn call_add_method(
        &mut self,
        left: &Values<'p>,
        right: &Values<'p>,
        unit: &Unit,
    ) -> Option<Values<'p>> {
        let name = unit.get_semantics().add_method?;
        if !matches!(left[..], [Value::Object(_), ..]) {
            return None;
        }
        let arguments = Arguments::from_list(List::from_items(vec![right.clone().into()]));
        let mut sums = Values::new();
        for object in left {
            sums.extend(self.call_own_method(object, name, arguments.clone())?);
        }
        Some(sums)
    }

    fn add_values(&mut self, left: &Value<'p>, right: &Value<'p>) -> Option<Value<'p>> {
        if left.get_kind() == Some(Kind::Collection) || right.get_kind() == Some(Kind::Collection) {
            let mut list = self.force_list(&left.clone().into());
            list.extend_items(self.force_list(&right.clone().into()));
            return Some(list.into_value());
        }
        combine_numbers(left, right, |left, right| Number {
            unit: left.unit.max(right.unit),
            ..promote_operands(left, right)
                .with_value(left.value.zip(right.value).map(|(left, right)| left + right))
        })
    }

    pub(crate) fn evaluate_arithmetic(
        &mut self,
        operator: Operator,
        left: &Thunk<'p>,
        right: &Thunk<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let (lefts, rights) = (self.force_thunk(left), self.force_thunk(right));
        let lefts = self.unwrap_primitive_members(lefts);
        let mut values = Values::new();
        for (left, right) in
            lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)))
        {
            match (operator, left, right) {
                (Operator::Percent, Value::Text(template), _) => {
                    let positional = match right {
                        Value::List(list) => (**list).clone(),
                        other => List::from_items(vec![other.clone().into()]),
                    };
                    values.extend(self.evaluate_format(
                        FormatStyle::Printf,
                        template,
                        &Arguments::from_list(positional),
                        unit,
                    ));
                }
                (Operator::Percent, Value::Unknown(symbolic), _)
                    if right.get_kind() != Some(Kind::Number)
                        || symbolic.kind != Some(Kind::Number) =>
                {
                    let is_derived = symbolic.is_derived;
                    values.extend(
                        SymbolicValue { is_derived, ..symbolic.derive_value("") }.into_values(),
                    );
                }
                (Operator::Multiply, Value::Text(text), count)
                | (Operator::Multiply, count, Value::Text(text))
                    if !unit.get_semantics().single_number_type =>
                {
                    values.push(
                        super::text_operations::repeat_text(text, count.as_number()).into_value(),
                    );
                }
                // Some of the items, each any number of times.
                (Operator::Multiply | Operator::Subtract, Value::List(list), _)
                | (Operator::Multiply, _, Value::List(list)) => {
                    values.push((**list).clone().into_set().into_value());
                }
                (Operator::Divide, Value::Duration(dividend), Value::Duration(divisor)) => {
                    values.push(Value::Number(apply_operator(operator, *dividend, *divisor, unit)));
                }
                // Each factor counts nanoseconds.
                (Operator::Multiply, Value::Duration(first), Value::Duration(second)) => {
                    let product = apply_operator(operator, *first, *second, unit);
                    values.push(Value::Duration(
                        product.with_value(product.value.map(|value| value * 1e6)),
                    ));
                }
                // A path below a directory.
                (Operator::Divide, _, _) if right.get_kind() == Some(Kind::Text) => {
                    values.extend(self.model.resolve_file(
                        self,
                        &Arguments::from_items([right.clone().into()]),
                        unit,
                    ));
                }
                _ => values.extend(combine_numbers(left, right, |left, right| {
                    apply_operator(operator, left, right, unit)
                })),
            }
        }
        values
    }

    pub(crate) fn evaluate_duration(
        &mut self,
        arguments: &Arguments<'p>,
        first_unit_millis: i64,
    ) -> Number {
        const KEYWORD_MILLIS: [(&str, f64); 6] = [
            ("weeks", 604_800e3),
            ("days", 86_400e3),
            ("hours", 3_600e3),
            ("minutes", 60e3),
            ("seconds", 1e3),
            ("milliseconds", 1.0),
        ];
        let keywords = KEYWORD_MILLIS
            .iter()
            .filter_map(|&(name, scale)| Some((arguments.get_keyword(name)?, scale)));
        let first = arguments.get_positional(0).map(|first| (first, first_unit_millis as f64));
        let amounts: Vec<_> = first.into_iter().chain(keywords).collect();
        let is_complete = !amounts.is_empty()
            && arguments.get_positional(1).is_none()
            && arguments.other_keywords.is_none();
        let mut total = Number { value: is_complete.then_some(0.0), ..Number::default() };
        for (amount, scale) in amounts {
            let values = self.force_thunk(amount);
            let amount = if let [only] = &values[..] { only.as_number() } else { None };
            total.value = total.value.zip(amount).map(|(total, amount)| total + amount * scale);
            total.random |=
                values.iter().any(|value| matches!(value, Value::Number(number) if number.random));
        }
        total
    }

    /// The number that `value` is, if it has only one alternative.
    pub fn force_number(&mut self, value: &Thunk<'p>) -> Option<f64> {
        if let [only] = &self.force_thunk(value)[..] { only.as_number() } else { None }
    }
}

fn is_character(value: &Value) -> bool {
    match value {
        Value::Number(number) => number.representation == Representation::Character,
        Value::Unknown(symbolic) => symbolic.is_character,
        _ => false,
    }
}

/// How many leading terms of a sum are added, as numbers or lists, before concatenation starts.
fn count_added_terms(terms: &[Values]) -> usize {
    let is_numeric = |value: &Value| is_character(value) || value.get_kind() == Some(Kind::Number);
    let numeric_count =
        terms.iter().take_while(|term| !term.is_empty() && term.iter().all(is_numeric)).count();
    // A character counts as text once a term before it may be text.
    let has_text = |term: &Values| term.iter().any(|value| value.get_kind() == Some(Kind::Text));
    let end = terms[numeric_count..]
        .iter()
        .position(has_text)
        .map_or(terms.len(), |index| numeric_count + index);
    let is_addable = |value: &Value| {
        matches!(value.get_kind(), Some(Kind::Number | Kind::Time | Kind::Collection))
    };
    if terms[..end].iter().flatten().any(is_addable) {
        end
    } else if numeric_count > 1 {
        numeric_count
    } else {
        0
    }
}

/// `value` after a conversion to `representation`. A value that is no number is unchanged.
pub(crate) fn convert_number(value: Value, representation: Representation) -> Value {
    value.map_number(|number| number.with_representation(representation))
}

/// `value` after a cast, or after an assignment to a variable of type `declared`.
pub(crate) fn convert_to_declared_number<'p>(
    value: Value<'p>,
    declared: &Type,
    unit: &Unit,
) -> Value<'p> {
    if value.get_kind() != Some(Kind::Number) && !is_character(&value) {
        return value;
    }
    match (find_representation(declared, unit), &value) {
        (None, _) | (Some(Representation::Character), Value::Unknown(_)) => value,
        (Some(Representation::Float | Representation::Float32), Value::Unknown(_)) => {
            convert_to_float(value)
        }
        (Some(_), Value::Unknown(_)) => convert_to_integer(value),
        (Some(representation), _) => convert_number(value, representation),
    }
}

/// The representation to which a variable of type `declared` converts a number.
pub(crate) fn find_representation(declared: &Type, unit: &Unit) -> Option<Representation> {
    unit.language.find_standard_type(&declared.name)?.representation
}

pub(crate) fn convert_to_integer(value: Value) -> Value {
    match value {
        Value::Number(number)
            if number.is_integer() && number.representation != Representation::Character =>
        {
            value
        }
        Value::Number(_) => convert_number(value, Representation::Integer),
        Value::Bool(flag) => Value::from_integer(flag.into()),
        Value::Unknown(symbolic) => Value::Unknown(Rc::new(SymbolicValue {
            kind: Some(Kind::Number),
            is_character: false,
            is_non_null: false,
            format: PlaceholderFormat::Digits,
            ..(*symbolic).clone()
        })),
        _ => {
            let parsed = value.as_constant().and_then(|text| text.trim().parse().ok());
            Value::Number(
                Number::default().with_value(parsed).with_representation(Representation::Integer),
            )
        }
    }
}

pub(crate) fn convert_to_float(value: Value) -> Value {
    match value {
        Value::Unknown(symbolic) => Value::Unknown(Rc::new(SymbolicValue {
            kind: Some(Kind::Number),
            is_character: false,
            format: PlaceholderFormat::NotEmpty,
            ..(*symbolic).clone()
        })),
        Value::Text(text) => {
            let parsed = text.as_constant().and_then(|text| text.trim().parse().ok());
            Value::Number(
                Number::default().with_value(parsed).with_representation(Representation::Float),
            )
        }
        _ => convert_number(value, Representation::Float),
    }
}

pub(crate) fn round_number<'p>(value: Value<'p>, rounding: Rounding, unit: &Unit) -> Value<'p> {
    let is_static = unit.get_semantics().statically_typed;
    let rounded = value.map_number(|number| {
        number.with_value(number.value.map(|value| match rounding {
            Rounding::Down => value.floor(),
            Rounding::Up => value.ceil(),
            Rounding::Nearest if is_static || unit.get_semantics().single_number_type => {
                (value + 0.5).floor()
            }
            Rounding::Nearest => value.round_ties_even(),
            Rounding::Magnitude => value.abs(),
        }))
    });
    match rounding {
        Rounding::Magnitude => rounded,
        Rounding::Down | Rounding::Up if is_static => convert_to_float(rounded),
        _ => convert_to_integer(rounded),
    }
}

fn promote_operands(left: Number, right: Number) -> Number {
    Number {
        random: left.random || right.random,
        is_counter: left.is_counter || right.is_counter,
        representation: left.representation.max(right.representation).max(Representation::Int32),
        ..Number::default()
    }
}

/// Applies `calculate`. If nothing is known about the result, it inherits an operand's reason.
fn combine_numbers<'p>(
    left: &Value<'p>,
    right: &Value<'p>,
    calculate: impl Fn(Number, Number) -> Number,
) -> Option<Value<'p>> {
    let get_number = |value: &Value| match value {
        Value::Number(number) | Value::Duration(number) => Some(*number),
        Value::Bool(flag) => Some(Number::from_integer((*flag).into())),
        Value::Null => None,
        Value::Unknown(symbolic)
            if symbolic.format == PlaceholderFormat::Digits || symbolic.is_character =>
        {
            Some(Number::default().with_representation(Representation::Integer))
        }
        _ => Some(Number::default()),
    };
    let result = calculate(get_number(left)?, get_number(right)?);
    if matches!((left, right), (Value::Duration(_), _) | (_, Value::Duration(_))) {
        return Some(Value::Duration(Number { unit: None, ..result }));
    }
    let get_symbolic = |value: &Value<'p>| match value {
        Value::Unknown(symbolic) => Some((**symbolic).clone()),
        Value::External(path) => {
            Some(SymbolicValue::new(&path.get_display_name(), UnknownReason::External))
        }
        _ => None,
    };
    let symbolics = [right, left].into_iter().filter_map(get_symbolic);
    let (Some(symbolic), true) =
        (symbolics.max_by_key(|symbolic| symbolic.reason), result.is_unconstrained())
    else {
        return Some(Value::Number(result));
    };
    // An operand of unknown type may be text, and then so is the result.
    let is_number = left.get_kind().is_some() && right.get_kind().is_some();
    let format = match (is_number, result.is_integer()) {
        (true, true) => PlaceholderFormat::Digits,
        (true, false) => PlaceholderFormat::NotEmpty,
        (false, _) => PlaceholderFormat::Any,
    };
    let kind = is_number.then_some(Kind::Number);
    Some(Value::Unknown(Rc::new(SymbolicValue { kind, format, is_character: false, ..symbolic })))
}

fn apply_operator(operator: Operator, left: Number, right: Number, unit: &Unit) -> Number {
    let is_exact = unit.get_semantics().exact_division;
    let mut result = promote_operands(left, right);
    if is_exact && operator == Operator::Divide {
        result.representation = Representation::Float;
    }
    let value = left.value.zip(right.value).map(|(left, right)| match operator {
        Operator::Subtract => left - right,
        Operator::Multiply => left * right,
        Operator::Divide => left / right,
        Operator::FloorDivide => (left / right).floor(),
        _ if is_exact && !unit.get_semantics().object_literals => (left % right + right) % right,
        _ => left % right,
    });
    Number { unit: infer_time_unit(operator, left, right), ..result.with_value(value) }
}

fn infer_time_unit(operator: Operator, left: Number, right: Number) -> Option<TimeUnit> {
    use TimeUnit::{AtMillis, AtSeconds, Millis, Seconds};
    let (scaled, factor) = if left.unit.is_some() || operator != Operator::Multiply {
        (left, right)
    } else {
        (right, left)
    };
    match (operator, scaled.unit, factor.unit, factor.value == Some(1000.0)) {
        (Operator::Subtract, Some(AtSeconds) | None, Some(AtSeconds), _) => Some(Seconds),
        (Operator::Subtract, Some(AtMillis) | None, Some(AtMillis), _) => Some(Millis),
        (Operator::Subtract, unit, _, _) if right.value.is_some() => unit,
        (Operator::Multiply, Some(Seconds), _, true) => Some(Millis),
        (Operator::Multiply, Some(AtSeconds), _, true) => Some(AtMillis),
        (Operator::Divide | Operator::FloorDivide, Some(Millis), _, true) => Some(Seconds),
        (Operator::Divide | Operator::FloorDivide, Some(AtMillis), _, true) => Some(AtSeconds),
        _ => None,
    }
}
