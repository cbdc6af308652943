//! Evaluates methods of Spring's own objects whose results become part of keys.
//!
//! The interpreter calls this for each method of an unknown or external receiver. The receiver is
//! identified by its qualified type; any other receiver is left to the interpreter.

use smallvec::SmallVec;

use super::cache_annotations::create_placeholder;
use super::properties::convert_to_kebab_case;
use super::spel::{self, SpelPiece};
use crate::interpreter::{
    Arguments, Interpreter, SymbolicValue, Text, TextPart, Thunk, Value, Values,
    concatenate_alternatives, create_run_time_value,
};
use crate::ir::get_last_segment;
use crate::libraries::settings::values::{SettingValues, lookup_property};
use crate::semantic::{CallRef, Unit};
use crate::template::{PlaceholderFormat, UnknownReason};

const PLACEHOLDER_RESOLVERS: [&str; 4] =
    ["Environment", "ConfigurableEnvironment", "PropertyResolver", "StringValueResolver"];

pub fn evaluate_method<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    receiver: &Value<'p>,
    name: &str,
    arguments: &Arguments<'p>,
    call: CallRef<'p>,
) -> Option<Values<'p>> {
    match (receiver, name) {
        (
            Value::Unknown(resolver),
            "resolvePlaceholders" | "resolveRequiredPlaceholders" | "resolveStringValue",
        ) => {
            let type_name = get_last_segment(resolver.library_type.as_deref()?);
            let text = arguments.get_positional(0)?;
            PLACEHOLDER_RESOLVERS
                .contains(&type_name)
                .then(|| resolve_placeholders(interpreter, text, call))
        }
        // Spring Boot compiles with `-parameters`, so the result is not null.
        (Value::External(discoverer), "getParameterNames")
            if discoverer.path.starts_with("org.springframework.core.") =>
        {
            Some(Values::from([Value::from_items(
                Vec::new(),
                vec![create_run_time_value("name").into()],
            )]))
        }
        (Value::Unknown(owner), _) => evaluate_cache_property(interpreter, owner, name, call.unit),
        (Value::External(expression), "getValue")
            if get_last_segment(&expression.path) == "SpelExpressionParser" =>
        {
            let parse_call = expression.recorded_calls.last()?;
            // With a parser context the text is a template, and not an expression.
            let [source] = &parse_call.arguments.positional.items[..] else { return None };
            Some(evaluate_spel(interpreter, source, call))
        }
        _ => None,
    }
}

fn resolve_placeholders<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    text: &Thunk<'p>,
    call: CallRef<'p>,
) -> Values<'p> {
    let mut results = Values::new();
    for text in interpreter.force_texts(text, call.unit) {
        let expand_part = |part: &TextPart<'p>| match part {
            TextPart::Literal(literal) if literal.text.contains("${") => {
                let value = interpreter.expand_placeholders(
                    &literal.text,
                    call.unit,
                    literal.span.unwrap_or(call.name_span),
                );
                interpreter.convert_to_texts(Values::from([value]), call.unit)
            }
            _ => vec![Text::from_iter([part.clone()])],
        };
        results.extend(concatenate_alternatives(text.parts.iter().map(expand_part)));
    }
    results
}

/// Evaluates an expression whose variables are run-time data, as an aspect's arguments are.
fn evaluate_spel<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    source: &Thunk<'p>,
    call: CallRef<'p>,
) -> Values<'p> {
    let mut results = Values::new();
    for text in interpreter.force_texts(source, call.unit) {
        let Some(expression) = text.as_constant() else {
            // The context that makes the source a constant also determines the result.
            let unknown_part =
                text.iter_symbolic_parts().next().map(|part| Value::Unknown(part.clone()));
            results.extend(unknown_part);
            continue;
        };
        let span = text.list_origins().first().map(|origin| origin.span);
        let evaluate_piece = |piece| match piece {
            SpelPiece::Text(literal) => vec![Text::from_literal(&literal, span)],
            SpelPiece::Argument { name, path } => {
                create_placeholder(path.last().unwrap_or(&name), PlaceholderFormat::Any)
            }
            _ => create_placeholder("key", PlaceholderFormat::Any),
        };
        results.extend(concatenate_alternatives(
            spel::parse_expression(&expression).into_iter().map(evaluate_piece),
        ));
    }
    results
}

/// Evaluates a getter of Spring Boot's `CacheProperties`, which has no source in the project.
fn evaluate_cache_property<'p>(
    interpreter: &Interpreter<'_, 'p>,
    owner: &SymbolicValue<'p>,
    getter: &str,
    unit: &Unit,
) -> Option<Values<'p>> {
    const ROOT: &str = "spring.cache";
    const REDIS_GROUP: &str = "spring.cache.redis";
    let group = match owner.library_type.as_deref().map(get_last_segment) {
        Some("CacheProperties") => ROOT,
        _ if owner.reason == UnknownReason::Setting && owner.name == REDIS_GROUP => REDIS_GROUP,
        _ => return None,
    };
    let flag = getter.strip_prefix("is");
    let property = convert_to_kebab_case(flag.or(getter.strip_prefix("get"))?);
    let name = format!("{group}.{}", property.trim_start_matches('-'));
    let text = lookup_property(interpreter, &name, unit);
    Some(SmallVec::from([match text {
        _ if name == REDIS_GROUP => {
            return Some(SymbolicValue::new(&name, UnknownReason::Setting).into_values());
        }
        // `use-key-prefix` and `cache-null-values` are true by default.
        _ if flag.is_some() => {
            Value::Bool(text.and_then(|text| text.as_constant()).as_deref() != Some("false"))
        }
        _ if getter == "getCacheNames" => {
            let list = text.and_then(|text| text.as_constant()).unwrap_or_default();
            let names = list
                .split_terminator(',')
                .map(|name| Text::from_literal(name.trim(), None).into_value().into());
            Value::from_items(names.collect(), Vec::new())
        }
        Some(text) => text.into_value(),
        None => Value::Null,
    }]))
}
