//! Converts settings to values of the interpreter.
//!
//! Every literal that comes from a setting is marked with the setting's name, so that the inventory
//! can list it and `--define` can replace it. The value of a secret is never a literal.

use std::rc::Rc;

use super::{Piece, is_secret, normalize_name};
use crate::interpreter::{
    Interpreter, Literal, Number, SymbolicValue, Text, TextPart, Thunk, Value, Values,
};
use crate::ir::{Kind, Type, get_last_segment};
use crate::libraries::LibraryState;
use crate::libraries::python::loaded_files::LoadTarget;
use crate::libraries::python::settings::{
    is_setting_name, iter_declarations, lookup_loaded_setting,
};
use crate::semantic::Unit;
use crate::source::Span;
use crate::template::UnknownReason;

/// Converts a setting's `text` to the type `declared`. Returns `None` for any other text.
pub fn coerce_setting<'p>(text: &Rc<Text<'p>>, declared: &Type, unit: &Unit) -> Option<Value<'p>> {
    let is_setting =
        |part: &TextPart| matches!(part, TextPart::Literal(literal) if literal.setting.is_some());
    if !text.parts.iter().any(is_setting) {
        return None;
    }
    let standard = unit.language.find_standard_type(get_last_segment(&declared.name))?;
    let constant = text.as_constant().unwrap_or_default();
    Some(match standard.kind {
        _ if matches!(&*declared.name, "bool" | "boolean" | "Boolean") => {
            Value::Bool(constant.eq_ignore_ascii_case("true"))
        }
        Kind::Number => {
            Value::Number(Number { value: constant.trim().parse().ok(), ..Number::default() })
        }
        // An annotation may change the unit of a bare number, so only its sign is known.
        Kind::Time => Value::Duration(Number {
            value: is_non_positive_duration(&constant).then_some(0.0),
            ..Number::default()
        }),
        _ => Value::Text(text.clone()),
    })
}

/// Accepts Spring's forms of a zero or negative duration: `0`, `0s`, `-1`, `PT0S`, `PT-1S`.
pub fn is_non_positive_duration(text: &str) -> bool {
    let mut digits = text.chars().filter(char::is_ascii_digit).peekable();
    digits.peek().is_some() && (text.contains('-') || digits.all(|digit| digit == '0'))
}

impl From<Vec<Piece>> for Text<'_> {
    fn from(pieces: Vec<Piece>) -> Self {
        let convert_piece = |piece| match piece {
            Piece::Text { text, setting, span } => TextPart::Literal(Literal {
                text: text.into(),
                span,
                setting: setting.map(Into::into),
                is_passed: false,
            }),
            Piece::Missing { setting } => {
                TextPart::Symbolic(Rc::new(SymbolicValue::new(&setting, UnknownReason::Setting)))
            }
        };
        pieces.into_iter().map(convert_piece).collect()
    }
}

/// Converts the pieces of a setting. A piece that is not in a settings file gets `fallback_span`.
pub fn convert_to_value<'p>(mut pieces: Vec<Piece>, fallback_span: Span) -> Value<'p> {
    for piece in &mut pieces {
        if let Piece::Text { span, .. } = piece {
            span.get_or_insert(fallback_span);
        }
    }
    convert_pieces(pieces)
}

pub fn convert_pieces<'p>(pieces: Vec<Piece>) -> Value<'p> {
    let text = Text::from(pieces);
    match &text.parts[..] {
        [TextPart::Symbolic(missing)] => Value::Unknown(missing.clone()),
        _ => text.into_value(),
    }
}

/// Converts the text of a boolean or an integer, for a file whose format has those types.
pub fn restore_scalar_type(value: Value) -> Value {
    let Some(text) = value.as_constant() else { return value };
    match (text.as_str(), text.parse::<i32>()) {
        ("true", _) => Value::Bool(true),
        ("false", _) => Value::Bool(false),
        (_, Ok(number)) if number.to_string() == text => {
            Value::Number(Number { value: Some(number.into()), ..Number::default() })
        }
        _ => value,
    }
}

/// Converts `pieces` to the type of the default `value` that they replace. Their text is located
/// where the default's is, or else at `fallback_span`.
pub fn replace_value<'p>(
    value: Value<'p>,
    pieces: &[Piece],
    fallback_span: Option<Span>,
) -> Value<'p> {
    let span = match &value {
        Value::Text(text) => text.list_origins().first().map(|origin| origin.span),
        _ => None,
    };
    let replacement = match span.or(fallback_span) {
        Some(span) => convert_to_value(pieces.to_vec(), span),
        None => convert_pieces(pieces.to_vec()),
    };
    let constant = replacement.as_constant().map(|text| text.trim().to_ascii_lowercase());
    match (&value, constant.as_deref()) {
        (Value::Text(_) | Value::Unknown(_) | Value::Null, _) => replacement,
        (Value::Number(_), _) => Value::Number(Number {
            value: constant.and_then(|text| text.parse().ok()),
            ..Number::default()
        }),
        (Value::Bool(_), Some("true" | "1" | "yes" | "on")) => Value::Bool(true),
        (Value::Bool(_), Some("false" | "0" | "no" | "off")) => Value::Bool(false),
        _ => value,
    }
}

/// Looks up a Spring property, as the code in `unit` sees it.
pub fn lookup_property<'p>(
    interpreter: &Interpreter<'_, 'p>,
    name: &str,
    unit: &Unit,
) -> Option<Text<'p>> {
    LibraryState::from_files(interpreter.project.files)
        .settings
        .lookup_setting(name, unit.file)
        .map(Text::from)
}

/// Evaluates settings.
pub trait SettingValues<'p> {
    /// Evaluates text in which `${name}` stands for a setting.
    fn expand_placeholders(&self, text: &str, unit: &Unit, span: Span) -> Value<'p>;

    /// Marks `values` as those of the setting `name`, which `--define` and settings files replace.
    fn bind_setting(&mut self, name: &str, values: Values<'p>) -> Values<'p>;

    /// Evaluates a setting in the file that Flask loads, or else in the Python module with the
    /// highest precedence that declares it.
    fn evaluate_declared_setting(&mut self, name: &str, from: &'p Unit) -> Option<Values<'p>>;
}

impl<'p> SettingValues<'p> for Interpreter<'_, 'p> {
    fn expand_placeholders(&self, text: &str, unit: &Unit, span: Span) -> Value<'p> {
        convert_to_value(
            LibraryState::from_files(self.project.files).settings.expand_text(text, unit.file),
            span,
        )
    }

    fn bind_setting(&mut self, name: &str, values: Values<'p>) -> Values<'p> {
        let defined = LibraryState::from_files(self.project.files).settings.lookup_override(name);
        let create_missing = |kind| {
            Value::Unknown(Rc::new(SymbolicValue {
                kind,
                ..SymbolicValue::new(name, UnknownReason::Setting)
            }))
        };
        // `PREFIX = os.getenv("PREFIX") + ":"` has applied the override already.
        let reads_setting = |text: &Text| {
            let settings = text.list_settings();
            settings.iter().any(|setting| normalize_name(&setting.name) == normalize_name(name))
        };
        let bind_value = |value: Value<'p>| match (&value, &defined) {
            (Value::Text(text), Some(_)) if reads_setting(text) => value,
            (_, Some(pieces)) => replace_value(value, pieces, None),
            (Value::Text(text), None) if is_secret(name, &text.to_template().to_string()) => {
                create_missing(Some(Kind::Text))
            }
            (Value::Text(text), None) if text.parts.is_empty() && text.empty_setting.is_none() => {
                convert_pieces(vec![Piece::Text {
                    text: String::new(),
                    setting: Some(name.into()),
                    span: None,
                }])
            }
            (Value::Text(text), None) if !text.parts.is_empty() => {
                let mark_literal = |literal: &Literal| {
                    let setting = literal.setting.clone().or(Some(name.into()));
                    vec![TextPart::Literal(Literal { setting, ..literal.clone() })]
                };
                text.map_literals(mark_literal).into_value()
            }
            (Value::Unknown(unknown), None)
                if unknown.reason != UnknownReason::Setting && unknown.variable.is_none() =>
            {
                create_missing(unknown.kind)
            }
            _ => value,
        };
        values.into_iter().map(bind_value).collect()
    }

    fn evaluate_declared_setting(&mut self, name: &str, from: &'p Unit) -> Option<Values<'p>> {
        if is_setting_name(name)
            && let Some(values) =
                lookup_loaded_setting(self.project, LoadTarget::Application, name, from)
        {
            return Some(values);
        }
        let (unit, expression) = iter_declarations(self.project, name, from).next()?;
        let values = self.evaluate_in_unit(unit, expression);
        // A declaration that only copies the setting itself has no value.
        if values.is_empty() {
            return None;
        }
        Some(self.bind_setting(name, values))
    }
}

/// Evaluates an environment variable or a system property.
pub fn read_setting<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    name: &str,
    default: Option<&Thunk<'p>>,
    unit: &'p Unit,
) -> Values<'p> {
    if unit.get_semantics().has_container
        && let Some(text) = lookup_property(interpreter, name, unit)
    {
        return Values::from([text.into_value()]);
    }
    let mut values = default.map(|default| interpreter.force_thunk(default)).unwrap_or_default();
    values.retain(|value| !matches!(value, Value::Null));
    // A container runtime sets this variable, so its default is never the deployed value.
    if name == "HOSTNAME" {
        values = SymbolicValue::new(name, UnknownReason::RunTime).into_values();
    } else if values.is_empty() {
        values = SymbolicValue::new(name, UnknownReason::Setting).into_values();
    }
    interpreter.bind_setting(name, values)
}
