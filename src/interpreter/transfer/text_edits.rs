//! Encodings, changes of case, stripping and replacing, and the cuts of a text builder.

use std::rc::Rc;

use crate::interpreter::Interpreter;
use crate::interpreter::domain::*;
use crate::ir::{Change, Expr, ExprId, Intrinsic, Kind, Operator, Representation, Side};
use crate::semantic::{CallRef, Unit};
use crate::template::{PlaceholderFormat, UnknownReason};

impl<'p> Interpreter<'_, 'p> {
    /// Keys are listed as UTF-8, so text to which `charset` gives other bytes is not known.
    pub(crate) fn evaluate_encoding(
        &mut self,
        text: &Thunk<'p>,
        charset: Option<&Thunk<'p>>,
        unit: &Unit,
    ) -> Values<'p> {
        let name = charset.and_then(|charset| self.evaluate_word(charset));
        let name = name.map_or("utf8".into(), |name| name.to_lowercase().replace(['-', '_'], ""));
        let differs_from_utf8 = |value: &Value| match value {
            _ if name.starts_with("utf16") || name.starts_with("utf32") => true,
            Value::Text(text) => {
                name != "utf8" && !text.to_template().iter_literals().all(str::is_ascii)
            }
            _ => false,
        };
        let values = self.force_thunk(text);
        let values = self.unwrap_primitive_members(values);
        if values.iter().any(differs_from_utf8) {
            return create_unsupported_value();
        }
        let is_binary = !unit.get_semantics().statically_typed;
        values.into_iter().map(|value| set_binary(value, is_binary)).collect()
    }

    /// The text that `thunk` is, if it has one alternative and that is a constant.
    pub(crate) fn force_constant(&mut self, thunk: &Thunk<'p>) -> Option<String> {
        let values = self.force_thunk(thunk);
        if let [only] = &self.unwrap_primitive_members(values)[..] {
            only.as_constant()
        } else {
            None
        }
    }

    /// Maps each text of the first argument.
    pub(crate) fn map_texts(
        &mut self,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
        map: impl Fn(&Text<'p>) -> Text<'p>,
    ) -> Values<'p> {
        let Some(subject) = arguments.get_positional(0) else {
            return create_run_time_value("text");
        };
        self.force_texts(subject, unit).iter().map(|text| map(text).into_value()).collect()
    }

    pub(crate) fn evaluate_case_change(
        &mut self,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
        convert: fn(&str) -> String,
    ) -> Values<'p> {
        self.map_texts(arguments, unit, |text| {
            text.with_parts(text.parts.iter().map(|part| match part {
                TextPart::Literal(literal) => literal.with_text(&convert(&literal.text)),
                TextPart::Symbolic(symbolic) if symbolic.format == PlaceholderFormat::Uuid => {
                    symbolic.with_format(PlaceholderFormat::NotEmpty)
                }
                TextPart::Symbolic(symbolic) => symbolic.with_format(symbolic.format),
            }))
        })
    }

    pub(crate) fn evaluate_strip(
        &mut self,
        arguments: &Arguments<'p>,
        sides: &[Side],
        unit: &'p Unit,
    ) -> Values<'p> {
        let characters =
            arguments.get_positional(1).map(|characters| self.force_constant(characters));
        self.map_texts(arguments, unit, |text| {
            sides.iter().fold(text.clone(), |text, &side| match &characters {
                None => text.strip_characters(side, char::is_whitespace),
                Some(Some(characters)) => {
                    text.strip_characters(side, |character| characters.contains(character))
                }
                Some(None) => text.widen_to_symbolic(),
            })
        })
    }

    pub(crate) fn evaluate_replace(
        &mut self,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let old = arguments
            .get_positional(1)
            .and_then(|old| self.force_constant(old))
            .filter(|old| !old.is_empty());
        let count = arguments
            .get_positional(3)
            .or(arguments.get_keyword("count"))
            .map(|count| self.force_number(count));
        let (Some(old), Some(new)) = (old, arguments.get_positional(2)) else {
            return self.map_texts(arguments, unit, Text::widen_to_symbolic);
        };
        let replace_text = |text: &Text<'p>, new: &Text<'p>| match count {
            None | Some(Some(..0.0)) => text.replace_occurrences(&old, new),
            Some(Some(count)) => replace_first(text, &old, new, count as usize),
            Some(None) => text.widen_to_symbolic(),
        };
        let replacements = self.force_texts(new, unit);
        replacements
            .into_iter()
            .flat_map(|new| self.map_texts(arguments, unit, |text| replace_text(text, &new)))
            .collect()
    }

    /// A builder's text after `change`, if any of it is known.
    pub(crate) fn evaluate_builder_deletion(
        &mut self,
        text: &Text<'p>,
        change: Change,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Values<'p>> {
        use Offset::{FromEnd, FromStart};
        let mut get_offset = |index| self.resolve_offset(arguments.get_positional(index)?, call);
        let (start, end) = match (change, get_offset(0)) {
            (Change::Clear, _) => (FromStart(0), FromEnd(0)),
            (Change::Truncate, Some(start)) => (start, FromEnd(0)),
            (Change::RemoveAt, Some(FromStart(index))) => (FromStart(index), FromStart(index + 1)),
            (Change::RemoveAt, Some(FromEnd(index))) => {
                (FromEnd(index), FromEnd(index.checked_sub(1)?))
            }
            (Change::Splice, Some(start)) => (start, get_offset(1)?),
            (Change::Reverse, _) => {
                return Some(
                    text.with_constant(&reverse_string(&text.as_constant()?))
                        .into_value()
                        .into_values(),
                );
            }
            _ => return None,
        };
        let head = text.slice_range(FromStart(0), start).into_value().into();
        let tail = text.slice_range(end, FromEnd(0)).into_value().into();
        let parts = [Some(head), arguments.get_positional(2).cloned(), Some(tail)];
        Some(self.evaluate_concatenation(parts.into_iter().flatten(), call.unit))
    }

    /// An index argument of `call`: a number, negative from the end, or the length of the call's
    /// receiver less a number.
    pub(crate) fn resolve_offset(
        &mut self,
        index: &Thunk<'p>,
        call: CallRef<'p>,
    ) -> Option<Offset> {
        let unit = call.unit;
        if let (&Thunk::Expr(frame, expr), Some(receiver)) = (index, call.get_receiver())
            && std::ptr::eq(self.get_function(frame).unit, unit)
        {
            let is_length = |expr| find_length_subject(unit, expr) == Some(receiver);
            if is_length(expr) {
                return Some(Offset::FromEnd(0));
            }
            if let Expr::Binary(Operator::Subtract, length, count) =
                unit[unit.resolve_definition(expr)].expr
                && is_length(length)
            {
                return usize::try_from(self.force_number(&Thunk::Expr(frame, count))? as i64)
                    .ok()
                    .map(Offset::FromEnd);
            }
        }
        let index = self.force_number(index)?;
        Some(if index < 0.0 {
            Offset::FromEnd(-index as usize)
        } else {
            Offset::FromStart(index as usize)
        })
    }
}

/// The expression whose length `expr` is.
pub(crate) fn find_length_subject(unit: &Unit, expr: ExprId) -> Option<ExprId> {
    let Expr::Call(call) = unit[unit.resolve_definition(expr)].expr else { return None };
    let call = unit.get_ref(call);
    let (intrinsic, subject) = match call.get_receiver() {
        Some(receiver) => (unit.language.find_method_intrinsic(call.get_name()), receiver),
        None => (unit.find_function_intrinsic(call.get_name()), call.arguments.first()?.value),
    };
    (intrinsic == Some(Intrinsic::Length)).then_some(subject)
}

pub(crate) fn set_binary(mut value: Value, is_binary: bool) -> Value {
    if let Value::Text(text) = &mut value
        && text.is_binary != is_binary
    {
        Rc::make_mut(text).is_binary = is_binary;
    }
    value
}

/// Replaces the first `count` occurrences of `old`.
pub(crate) fn replace_first<'p>(
    text: &Text<'p>,
    old: &str,
    new: &Text<'p>,
    count: usize,
) -> Text<'p> {
    let prefix = text.get_literal_affix(Side::Start);
    let ends: Vec<_> =
        prefix.match_indices(old).take(count).map(|(offset, _)| offset + old.len()).collect();
    if ends.len() < count && text.as_constant().is_none() {
        return text.widen_to_symbolic();
    }
    let length = prefix[..ends.last().copied().unwrap_or(0)].chars().count();
    let mut result = text.keep_characters(Side::Start, length).replace_literal(old, new);
    result.append_text(&text.drop_characters(Side::Start, length));
    result
}

/// The character with the code `value`, or that a one-character text consists of.
pub(crate) fn convert_to_character<'p>(value: Value<'p>, unit: &Unit) -> Values<'p> {
    let code = value.as_number().or_else(|| {
        match value.as_constant()?.encode_utf16().collect::<Vec<_>>()[..] {
            [code] => Some(code.into()),
            _ => None,
        }
    });
    let is_static = unit.get_semantics().statically_typed;
    match (code, value) {
        (Some(_), _) if is_static => Value::Number(
            Number::default().with_value(code).with_representation(Representation::Character),
        )
        .into_values(),
        (Some(code), _) if let Some(character) = char::from_u32(code as u32) => {
            Value::from_text(&character.to_string()).into_values()
        }
        (_, Value::Unknown(symbolic)) if symbolic.is_character => {
            Value::Unknown(symbolic).into_values()
        }
        _ => create_unknown_character(is_static),
    }
}

pub(crate) fn create_unknown_character<'p>(is_character: bool) -> Values<'p> {
    let symbolic = SymbolicValue::new("character", UnknownReason::RunTime);
    SymbolicValue {
        format: PlaceholderFormat::NotEmpty,
        kind: Some(Kind::Text),
        is_character,
        ..symbolic
    }
    .into_values()
}
