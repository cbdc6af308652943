//! Converts values to text, and concatenates and joins them.
//!
//! A value is either *converted*, as `+`, `join` and a client's arguments do, or *printed*, as
//! `str` and format fields do. The two differ only for byte strings and primitive enum members.

use std::rc::Rc;

use crate::interpreter::Interpreter;
use crate::interpreter::domain::*;
use crate::ir::{ClassKind, Representation};
use crate::semantic::Unit;
use crate::template::{PlaceholderFormat, UnknownReason};

impl<'p> Interpreter<'_, 'p> {
    /// The texts that `values` convert to in the language of `unit`. There is at least one.
    pub fn convert_to_texts(&mut self, values: Values<'p>, unit: &'p Unit) -> Vec<Text<'p>> {
        self.convert_to_named_texts(values, None, unit)
    }

    /// Like [`Self::convert_to_texts`], for a whole key: a leading enum is expanded to its members.
    pub fn convert_to_key_texts(&mut self, values: Values<'p>, unit: &'p Unit) -> Vec<Text<'p>> {
        let texts = drop_unqualified_variants(self.convert_to_texts(values, unit));
        texts.into_iter().flat_map(|text| self.expand_leading_enum(text, unit)).collect()
    }

    /// `name` is the variable that holds `values`, after which a placeholder is named.
    pub(crate) fn convert_to_named_texts(
        &mut self,
        values: Values<'p>,
        name: Option<&str>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let mut texts: Vec<Text> = Vec::new();
        // Null stands for "not assigned yet": code does not build its keys on that path.
        for value in values.into_iter().filter(|value| !matches!(value, Value::Null)) {
            for text in self.convert_value_to_texts(value, name, unit) {
                if !texts.iter().any(|known| known.is_equivalent_to(&text)) {
                    texts.push(text);
                }
            }
        }
        if texts.len() > 1 {
            texts.iter_mut().for_each(Text::mark_passed);
        }
        if texts.is_empty() {
            texts.push(Text::from_symbolic(SymbolicValue::new(
                name.unwrap_or("value"),
                UnknownReason::External,
            )));
        }
        texts
    }

    pub fn force_texts(&mut self, thunk: &Thunk<'p>, unit: &'p Unit) -> Vec<Text<'p>> {
        let values = self.force_thunk(thunk);
        self.convert_to_named_texts(values, self.get_variable_name(thunk), unit)
    }

    /// The name of the variable or field that `thunk` reads.
    pub(crate) fn get_variable_name(&self, thunk: &Thunk<'p>) -> Option<&'p str> {
        let &Thunk::Expr(frame, expr) = thunk else { return None };
        self.get_function(frame).unit.get_name(expr)
    }

    pub(crate) fn print_values(
        &mut self,
        values: Values<'p>,
        name: Option<&str>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let printed = self.flat_map_values(values, |this, value| match &value {
            Value::Member(member) if let Some(text) = &member.text => this.force_thunk(text),
            Value::Text(text) if text.is_binary => {
                render_source_literal(text).into_value().into_values()
            }
            _ => value.into_values(),
        });
        self.convert_to_named_texts(printed, name, unit)
    }

    /// Prints each of `parts`, and concatenates the results.
    pub(crate) fn evaluate_interpolation(
        &mut self,
        parts: impl IntoIterator<Item = Thunk<'p>>,
        unit: &'p Unit,
    ) -> Values<'p> {
        concatenate_alternatives(parts.into_iter().map(|part| {
            let values = self.force_thunk(&part);
            self.print_values(values, self.get_variable_name(&part), unit)
        }))
    }

    pub fn evaluate_concatenation(
        &mut self,
        parts: impl IntoIterator<Item = Thunk<'p>>,
        unit: &'p Unit,
    ) -> Values<'p> {
        concatenate_alternatives(parts.into_iter().map(|part| self.force_texts(&part, unit)))
    }

    fn convert_value_to_texts(
        &mut self,
        value: Value<'p>,
        name: Option<&str>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let create_placeholder =
            |name: &str, reason| vec![Text::from_symbolic(SymbolicValue::new(name, reason))];
        match value {
            Value::Text(text) => vec![Rc::unwrap_or_clone(text)],
            Value::Unknown(symbolic) => vec![Text::from_iter([TextPart::Symbolic(symbolic)])],
            Value::Number(number) => vec![render_number(number, name, unit)],
            Value::Bool(flag) => {
                let [_, when_true, when_false] = unit.get_semantics().null_true_false;
                vec![Text::from_literal(if flag { when_true } else { when_false }, None)]
            }
            Value::Member(member) if member.is_primitive => self.force_texts(&member.value, unit),
            Value::Member(ref member) if let Some(text) = &member.text => {
                self.force_texts(text, unit)
            }
            Value::Member(member) => match self.call_member_to_string(&member) {
                Some(printed) => self.convert_to_texts(printed, unit),
                None => vec![(*member.name).clone()],
            },
            Value::Joiner(joiner) => {
                let joined = self.evaluate_join(&joiner.separator, &joiner.list, unit);
                let Some((start, end)) = joiner.ends.clone() else {
                    return self.convert_to_texts(joined, unit);
                };
                let whole = self.evaluate_concatenation([start, joined.into(), end], unit);
                self.convert_to_texts(whole, unit)
            }
            Value::Object(ref object) => match self.call_to_string(&value) {
                Some(printed) => self.convert_to_texts(printed, unit),
                None => {
                    let name = name.unwrap_or(&object.class.name);
                    let symbolic = if object.class.kind == ClassKind::Enum {
                        self.create_enum_placeholder(object, name, |_, member| member.into_values())
                    } else {
                        SymbolicValue {
                            variable: object.variable,
                            is_derived: true,
                            ..SymbolicValue::new(name, UnknownReason::RunTime)
                        }
                    };
                    vec![Text::from_symbolic(symbolic)]
                }
            },
            Value::External(path) => {
                vec![Text::from_symbolic(SymbolicValue::from_external_path(&path))]
            }
            Value::File(_) => {
                let text = SymbolicValue::new(name.unwrap_or("file"), UnknownReason::RunTime);
                vec![Text::from_symbolic(SymbolicValue { candidates: Some(value.into()), ..text })]
            }
            Value::Method(method) => create_placeholder(&method.1, UnknownReason::External),
            Value::Modelled(ref object) if let Some(key) = &object.key => {
                self.force_texts(key, unit)
            }
            Value::Function(_) | Value::Modelled(_) => {
                create_placeholder(name.unwrap_or("value"), UnknownReason::External)
            }
            _ => create_placeholder(name.unwrap_or("value"), UnknownReason::RunTime),
        }
    }

    /// The result of the text conversion method that the class of `value` declares.
    fn call_to_string(&mut self, value: &Value<'p>) -> Option<Values<'p>> {
        let Value::Object(object) = value else { return None };
        let name = object.class.unit.get_semantics().to_text;
        let mut printed = self.call_own_method(value, name, Rc::default())?;
        printed.retain(|value| !matches!(value, Value::Object(_) | Value::Member(_)));
        Some(printed)
    }

    fn call_member_to_string(&mut self, member: &Rc<Member<'p>>) -> Option<Values<'p>> {
        let Some(Value::Object(object)) = self.force_thunk(&member.value).pop() else {
            return None;
        };
        let name = object.class.unit.get_semantics().to_text;
        let method = self.find_method(object.class, None, name, &Arguments::default())?;
        let closure = Closure::new(method, Some(Value::Member(member.clone())), None);
        self.guard_field_read(object.class, name, |this| {
            this.invoke_closure(&closure, Rc::default(), None)
        })
    }

    pub fn evaluate_join(
        &mut self,
        separator: &Thunk<'p>,
        list: &List<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let separator = self.force_texts(separator, unit);
        let join_parts = |parts: &[Vec<Text<'p>>]| {
            concatenate_alternatives(
                parts.iter().flat_map(|part| [separator.clone(), part.clone()]).skip(1),
            )
        };
        let mut parts = Vec::new();
        for item in &list.items {
            let mut values = self.force_thunk(item);
            if let Some(text) = unit.get_semantics().joined_null {
                let nulls = values.iter_mut().filter(|value| matches!(value, Value::Null));
                nulls.for_each(|null| *null = Value::from_text(text));
            }
            // Where joining a null fails, a filter that is not modelled has dropped it.
            if !matches!(values[..], [Value::Null]) {
                parts.push(self.convert_to_named_texts(values, self.get_variable_name(item), unit));
            }
        }
        if list.rest.is_empty() {
            return join_parts(&parts);
        }
        let rest = list.rest.iter().flat_map(|item| self.force_thunk(item)).collect();
        let mut firsts = self.convert_to_texts(rest, unit);
        // Nothing says which of several items comes first.
        if firsts.len() > 1 && firsts.iter().any(|text| text.to_template().has_fixed_text()) {
            firsts =
                vec![Text::from_symbolic(SymbolicValue::new("parts", UnknownReason::Unsupported))];
        }
        let without_rest = join_parts(&parts);
        parts.push(
            firsts
                .iter()
                .map(|first| super::widening::repeat_suffix(first, "", &separator))
                .collect(),
        );
        super::widening::join_optional_suffix(without_rest, join_parts(&parts))
    }
}

/// Drops each key that also occurs behind an unknown namespace. Code that omits an empty namespace
/// gives both, and a namespace that is configured outside the project is taken not to be empty.
fn drop_unqualified_variants(mut keys: Vec<Text>) -> Vec<Text> {
    let strip_namespace = |key: &Text| match &key.parts[..] {
        [TextPart::Symbolic(_), TextPart::Literal(_), ..] => Some(
            key.to_template()
                .to_glob()
                .strip_prefix('*')?
                .strip_prefix([':', '.', '_', '-', '/'])?
                .to_owned(),
        ),
        _ => None,
    };
    if keys.len() > 1 {
        let qualified: Vec<_> = keys.iter().filter_map(strip_namespace).collect();
        keys.retain(|key| {
            !matches!(key.parts.first(), Some(TextPart::Literal(_)))
                || !qualified.contains(&key.to_template().to_glob())
        });
    }
    keys
}

fn render_number<'p>(mut number: Number, name: Option<&str>, unit: &Unit) -> Text<'p> {
    let is_whole = number.value.is_none_or(|value| value.fract() == 0.0);
    if unit.get_semantics().prints_whole_floats_as_integers && is_whole && !number.is_integer() {
        number.representation = Representation::Unknown;
    }
    if let Some(constant) = number.render_constant() {
        return Text::from_literal(&constant, None);
    }
    let is_decimal = number.is_integer() && number.representation != Representation::Character;
    let format = if is_decimal { PlaceholderFormat::Digits } else { PlaceholderFormat::NotEmpty };
    Text::from_symbolic(SymbolicValue {
        format,
        ..SymbolicValue::new(name.unwrap_or("number"), UnknownReason::RunTime)
    })
}

/// `text` as a quoted literal: `'a'`, or `b'a'` for a byte string.
pub(crate) fn render_source_literal<'p>(text: &Text<'p>) -> Text<'p> {
    let is_printable =
        |constant: &String| constant.chars().all(|character| matches!(character, ' '..='~'));
    let mut rendered = match text.as_constant().filter(is_printable) {
        Some(constant) => {
            let quote = if constant.contains('\'') && !constant.contains('"') { '"' } else { '\'' };
            let escaped = constant.replace('\\', "\\\\").replace(quote, &format!("\\{quote}"));
            let prefix = if text.is_binary { "b" } else { "" };
            text.with_constant(&format!("{prefix}{quote}{escaped}{quote}"))
        }
        None => text.widen_to_symbolic(),
    };
    rendered.is_binary = false;
    rendered
}
