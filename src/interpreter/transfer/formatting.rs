//! Renders format strings: each field's argument, converted and padded as its specification says.

use crate::frontend::parse_format_segments;
use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, limits};
use crate::ir::{
    ExprId, FieldAccessor, FieldSpecification, FormatArgument, FormatPiece, FormatStyle, Kind,
    Representation, Side,
};
use crate::semantic::{FunctionRef, Unit};
use crate::template::{PlaceholderFormat, UnknownReason};

/// Integers from this magnitude on get a grouping separator in some locale.
const MIN_GROUPED_INTEGER: f64 = 1000.0;

impl<'p> Interpreter<'_, 'p> {
    pub fn evaluate_format(
        &mut self,
        style: FormatStyle,
        template: &Text<'p>,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let segments: Vec<_> = template
            .parts
            .iter()
            .map(|part| match part {
                TextPart::Literal(literal) => Some(&*literal.text),
                TextPart::Symbolic(_) => None,
            })
            .collect();
        let Some(parsed) = parse_format_segments(style, &segments) else {
            return template.widen_to_symbolic().into_value().into_values();
        };
        let is_last_argument = |piece: &FormatPiece| {
            matches!(piece, FormatPiece::Field { argument: FormatArgument::Position(index), .. }
            if index + 1 >= arguments.positional.items.len())
        };
        let appends_arguments = matches!(style, FormatStyle::Verbs | FormatStyle::Console)
            && arguments.get_positional(0).is_some()
            && !segments.contains(&None)
            && !parsed.iter().flatten().any(is_last_argument);
        let mut rendered = vec![vec![template.with_parts([])]];
        for (part, pieces) in template.parts.iter().zip(parsed) {
            let TextPart::Literal(literal) = part else {
                rendered.push(vec![Text::from_iter([part.clone()])]);
                continue;
            };
            for piece in pieces {
                rendered.push(match piece {
                    FormatPiece::Text(text) => vec![Text::from_iter([literal.with_text(&text)])],
                    FormatPiece::Field { argument, format, specification, .. } => {
                        let field = Field {
                            style,
                            argument,
                            format,
                            specification,
                            is_binary: template.is_binary,
                        };
                        self.render_field(&field, arguments, unit)
                    }
                });
            }
        }
        if appends_arguments {
            let appended = SymbolicValue::new("arguments", UnknownReason::Unsupported);
            rendered.push(vec![Text::from_symbolic(appended)]);
        }
        concatenate_alternatives(rendered)
    }

    /// Evaluates [`Intrinsic::Print`](crate::ir::Intrinsic::Print). Next to an argument of unknown
    /// type, the placeholder of that argument covers a space.
    pub(crate) fn evaluate_print(
        &mut self,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let is_never_text = |value: &Value| match value {
            Value::Bool(_) | Value::Number(_) => true,
            _ => value.get_kind().is_some_and(|kind| kind != Kind::Text),
        };
        let (mut template, mut follows_non_text) = (String::new(), false);
        for operand in &arguments.positional.items {
            let is_non_text = self.force_thunk(operand).iter().all(is_never_text);
            template.push_str(if follows_non_text && is_non_text { " %v" } else { "%v" });
            follows_non_text = is_non_text;
        }
        let template = Text::from_literal(&template, None);
        self.evaluate_format(FormatStyle::Verbs, &template, arguments, unit)
    }

    fn render_field(
        &mut self,
        field: &Field,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let argument = self.resolve_format_argument(&field.argument, arguments, unit);
        let name = self.get_variable_name(&argument);
        let mut values = self.force_thunk(&argument);
        if let Thunk::Expr(frame, expr) = argument
            && field
                .specification
                .as_ref()
                .is_some_and(|field| matches!(field.conversion, None | Some('s')))
        {
            values = self.apply_newtype_conversion(values, frame, expr);
        }
        let Some(specification) = &field.specification else {
            let texts = self.convert_to_named_texts(values, name, unit);
            return texts.iter().map(|text| widen_field(text, field.format)).collect();
        };
        for accessor in &specification.accessors {
            values = self.flat_map_values(values, |this, value| match accessor {
                FieldAccessor::Attribute(attribute) => {
                    this.evaluate_attribute(&value, attribute, unit)
                }
                FieldAccessor::Item(key) => {
                    let key =
                        key.parse().map_or_else(|_| Value::from_text(key), Value::from_integer);
                    this.get_item(&value, &key.into(), None, unit)
                }
            });
        }
        let rendered = self.flat_map_values(values, |this, value| {
            if matches!(value, Value::Null) {
                return Values::new();
            }
            let texts = this.render_value(value, field, specification, name, unit);
            texts.into_iter().map(Text::into_value).collect()
        });
        self.convert_to_named_texts(rendered, name, unit)
    }

    /// Converts `values` to text by the method that the static type of `expr` has for that, if any.
    fn apply_newtype_conversion(
        &mut self,
        values: Values<'p>,
        frame: FrameId,
        expr: ExprId,
    ) -> Values<'p> {
        let Some(method) = self.find_newtype_conversion(frame, expr) else {
            return values;
        };
        self.flat_map_values(values, |this, value| {
            this.invoke_closure(
                &Closure::new(method, Some(value), None),
                Default::default(),
                Some(frame),
            )
        })
    }

    /// Converts each of `arguments` whose static type has a method for that to text. A variadic
    /// parameter that takes any type loses those types, and prints its items.
    pub(crate) fn convert_newtype_arguments(&mut self, arguments: &mut [Thunk<'p>]) {
        for argument in arguments {
            if let Thunk::Expr(frame, expr) = *argument
                && self.find_newtype_conversion(frame, expr).is_some()
            {
                let values = self.force_thunk(argument);
                *argument = self.apply_newtype_conversion(values, frame, expr).into();
            }
        }
    }

    fn find_newtype_conversion(&self, frame: FrameId, expr: ExprId) -> Option<FunctionRef<'p>> {
        let unit = self.get_function(frame).unit;
        self.project.find_newtype_method(unit.get_ref(expr), unit.get_semantics().to_text)
    }

    fn render_value(
        &mut self,
        mut value: Value<'p>,
        field: &Field,
        specification: &FieldSpecification,
        name: Option<&str>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let is_numeric_field =
            matches!(specification.conversion, Some('d' | 'x' | 'X' | 'o' | 'f'));
        if is_numeric_field {
            value = match self.unwrap_primitive_members(value.into_values()).pop() {
                Some(Value::Bool(flag)) => Value::from_integer(flag.into()),
                other => other.unwrap_or(Value::Null),
            };
        }
        if field.style == FormatStyle::Verbs
            && let Value::Number(number) = &mut value
        {
            match specification.conversion {
                // The verb's error text takes the place of the number.
                Some('s') => {
                    return vec![widen_field(&Text::default(), PlaceholderFormat::NotEmpty)];
                }
                Some('c') => {}
                _ if number.representation == Representation::Character => {
                    number.representation = Representation::Integer;
                }
                _ => {}
            }
        }
        let has_options = specification.width > 0 || specification.precision.is_some();
        if let Value::Number(number) = value
            && number.representation != Representation::Character
            && let Some(digits) = render_digits(number, specification)
        {
            return vec![Text::from_literal(
                &pad_constant(&digits, specification, Side::Start),
                None,
            )];
        }
        let is_text = value.get_kind() == Some(Kind::Text);
        let is_localized_number = specification.is_localized
            && matches!(value.get_kind(), None | Some(Kind::Number | Kind::Time));
        // With options, a value of another type may be formatted as a number.
        let is_printed = is_text || !has_options || specification.conversion == Some('s');
        let texts = if field.is_binary {
            self.convert_to_named_texts(value.into_values(), name, unit)
        } else {
            self.print_values(value.into_values(), name, unit)
        };
        let render_value = |text: Text<'p>| {
            let converted =
                match specification.conversion {
                    _ if is_localized_number || !is_printed => None,
                    None | Some('s') => Some(text.clone()),
                    Some('c') if is_text => Some(text.clone()),
                    Some('S') => Some(text.map_literals(|literal| {
                        vec![literal.with_text(&literal.text.to_uppercase())]
                    }))
                    .filter(|upper| upper.as_constant().is_some()),
                    Some('r') if is_text => Some(super::printing::render_source_literal(&text)),
                    Some(_) => None,
                };
            match converted {
                Some(converted) if !has_options => converted,
                Some(converted) if let Some(constant) = converted.as_constant() => {
                    let kept: String = constant
                        .chars()
                        .take(specification.precision.unwrap_or(usize::MAX))
                        .collect();
                    converted.with_constant(&pad_constant(&kept, specification, Side::End))
                }
                _ => widen_field(&text, field.format),
            }
        };
        texts.into_iter().map(render_value).collect()
    }

    fn resolve_format_argument(
        &mut self,
        argument: &FormatArgument,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Thunk<'p> {
        match argument {
            FormatArgument::Position(index) => match arguments.get_positional(*index) {
                Some(passed) => passed.clone(),
                None if arguments.positional.rest.is_empty() => {
                    create_run_time_value("value").into()
                }
                None => arguments
                    .positional
                    .rest
                    .iter()
                    .flat_map(|item| self.force_thunk(item))
                    .collect::<Values>()
                    .into(),
            },
            FormatArgument::Keyword(name) => {
                if let Some(passed) =
                    arguments.get_keyword(name).or(arguments.other_keywords.as_ref())
                {
                    return passed.clone();
                }
                let Some(map) = arguments.get_positional(0) else {
                    return create_run_time_value(name).into();
                };
                let (maps, key) = (self.force_thunk(map), Value::from_text(name).into());
                self.flat_map_values(maps, |this, map| this.get_item(&map, &key, None, unit)).into()
            }
        }
    }
}

struct Field {
    style: FormatStyle,
    argument: FormatArgument,
    /// What the field guarantees about its text.
    format: PlaceholderFormat,
    specification: Option<FieldSpecification>,
    /// The format string is a byte string.
    is_binary: bool,
}

/// The text of a field whose rendering cannot be computed.
fn widen_field<'p>(text: &Text<'p>, format: PlaceholderFormat) -> Text<'p> {
    let symbolic = match &text.widen_to_symbolic().parts[..] {
        [TextPart::Symbolic(symbolic)] => (**symbolic).clone(),
        _ => SymbolicValue::new("value", UnknownReason::Unsupported),
    };
    let kind = if format == PlaceholderFormat::Digits { Some(Kind::Number) } else { None };
    Text::from_symbolic(SymbolicValue { format, kind, ..symbolic })
}

/// A constant `number` before padding, if every language and locale renders it the same.
fn render_digits(number: Number, specification: &FieldSpecification) -> Option<String> {
    if number.is_counter {
        return None;
    }
    let value = number.value?;
    let unsigned = (number.is_integer() && value >= 0.0).then_some(value as u64);
    match (specification.conversion, specification.precision) {
        _ if specification.is_localized => unsigned
            .filter(|&integer| (integer as f64) < MIN_GROUPED_INTEGER)
            .map(|value| value.to_string()),
        (None | Some('s' | 'r'), None) if number.is_integer() || specification.width > 0 => {
            number.render_constant()
        }
        (Some('d'), None) => number.with_representation(Representation::Integer).render_constant(),
        (Some('x'), None) => Some(format!("{:x}", unsigned?)),
        (Some('X'), None) => Some(format!("{:X}", unsigned?)),
        (Some('o'), None) => Some(format!("{:o}", unsigned?)),
        (Some('f'), precision) => {
            // Languages round ties differently, so only a value that needs no rounding is rendered.
            let precision = precision.unwrap_or(6).min(*limits::MAX_TEXT_BYTES - 1);
            Some(format!("{value:.precision$}"))
                .filter(|digits| precision < 16 && digits.parse() == Ok(value))
        }
        _ => None,
    }
}

/// Pads `text` to the field's width, at `default_side` unless the field names a side.
pub(crate) fn pad_constant(
    text: &str,
    specification: &FieldSpecification,
    default_side: Side,
) -> String {
    // One character past the limit is enough for the text to be reported as too long.
    let count =
        specification.width.min(*limits::MAX_TEXT_BYTES + 1).saturating_sub(text.chars().count());
    if specification.is_zero_padded && default_side == Side::Start {
        let (sign, digits) = text.split_at(usize::from(text.starts_with(['-', '+'])));
        return format!("{sign}{}{digits}", "0".repeat(count));
    }
    let padding = String::from(specification.fill.unwrap_or(' ')).repeat(count);
    match specification.padded_side.unwrap_or(default_side) {
        Side::Start => padding + text,
        Side::End => format!("{text}{padding}"),
    }
}
