//! Evaluates the values that Spring binds from settings: `@Value` and `@ConfigurationProperties`.
//!
//! The interpreter calls this for each field and injected parameter. A bound field with no value in
//! the settings keeps its initializer, and one with neither is a placeholder named after the setting.

use std::rc::Rc;

use crate::interpreter::{
    FieldRead, Interpreter, Object, SymbolicValue, Value, Values, create_run_time_value,
};
use crate::ir::{Annotation, Field, Kind, get_last_segment};
use crate::libraries::LibraryState;
use crate::libraries::settings::values::{SettingValues, convert_to_value};
use crate::semantic::{FunctionRef, Unit};
use crate::template::UnknownReason;

/// Annotations whose `value` is text with `${name}` placeholders.
const VALUE_ANNOTATIONS: [&str; 3] = ["Value", "NacosValue", "ApolloJsonValue"];

/// Evaluates `@Value` on a parameter, or on the setter that has the parameter.
pub fn evaluate_injected_parameter<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    function: FunctionRef<'p>,
    index: usize,
) -> Option<Values<'p>> {
    let setter_annotations =
        if function.params.len() == 1 { &function.get().annotations[..] } else { &[] };
    let annotations = function.get().params[index].annotations.iter().chain(setter_annotations);
    evaluate_value_annotation(interpreter, annotations, function.unit)
}

pub fn is_bound_object(object: &Object) -> bool {
    object.settings.is_some() || object.class.find_annotation("ConfigurationProperties").is_some()
}

fn evaluate_value_annotation<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    mut annotations: impl Iterator<Item = &'p Annotation>,
    unit: &'p Unit,
) -> Option<Values<'p>> {
    let annotation =
        annotations.find(|annotation| VALUE_ANNOTATIONS.contains(&annotation.get_simple_name()))?;
    let text = interpreter
        .evaluate_in_unit(unit, annotation.get_argument("value")?)
        .first()?
        .as_constant()?;
    if text.starts_with("#{") {
        return Some(SymbolicValue::new(&text, UnknownReason::Setting).into_values());
    }
    Some(Values::from([interpreter.expand_placeholders(&text, unit, annotation.span)]))
}

/// Returns the values of a field, which are `assigned` unless settings replace them.
pub fn bind_field<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    read: FieldRead<'_, 'p>,
    mut assigned: Values<'p>,
) -> Values<'p> {
    let FieldRead { object, owner, field, .. } = read;
    let unit = owner.unit;
    if let Some(injected) = evaluate_value_annotation(interpreter, field.annotations.iter(), unit) {
        return injected;
    }
    if is_injected_collection(field, &assigned) {
        return create_run_time_value(&field.name);
    }
    let Some(name) = get_property_name(interpreter, object, field) else { return assigned };
    if let Some(value) = lookup_field_value(interpreter, &name, field, unit) {
        return Values::from([value]);
    }
    // The binder is the only caller of its setters and constructor.
    assigned.retain(|value| !matches!(value, Value::Unknown(_) | Value::Null));
    for constructor in owner.find_methods(crate::ir::CONSTRUCTOR) {
        let parameter = constructor.params.iter().find(|parameter| parameter.name == field.name);
        if let Some(default) = parameter.and_then(|parameter| parameter.default) {
            assigned = interpreter.evaluate_in_unit(unit, default);
            assigned.retain(|value| !matches!(value, Value::Null));
        }
    }
    // Kotlin requires the zero that Java leaves out. It is no default if some profile replaces it.
    let is_replaced_zero = matches!(&assigned[..], [value] if value.as_number() == Some(0.0))
        && LibraryState::from_files(interpreter.project.files)
            .settings
            .is_set_in_any_profile(&name);
    if assigned.is_empty() || is_replaced_zero {
        return SymbolicValue::new(&name, UnknownReason::Setting).into_values();
    }
    interpreter.bind_setting(&name, assigned)
}

/// Whether the container replaces the collection `assigned` by its beans of the element type.
fn is_injected_collection(field: &Field, assigned: &[Value]) -> bool {
    let mut names = field.annotations.iter().map(Annotation::get_simple_name);
    matches!(assigned, [Value::List(_) | Value::Map(_)])
        && names.any(|name| matches!(name, "Autowired" | "Resource" | "Inject"))
}

/// A collection is bound from the settings `name[0]`, `name[1]`, or from a comma-separated value.
fn lookup_field_value<'p>(
    interpreter: &Interpreter<'_, 'p>,
    name: &str,
    field: &Field,
    unit: &Unit,
) -> Option<Value<'p>> {
    let lookup_value = |name: &str| {
        let pieces = LibraryState::from_files(interpreter.project.files)
            .settings
            .lookup_setting(name, unit.file)?;
        Some(convert_to_value(pieces, field.name_span))
    };
    let standard = field
        .declared
        .as_ref()
        .and_then(|declared| unit.language.find_standard_type(get_last_segment(&declared.name)));
    if standard.is_none_or(|standard| standard.kind != Kind::Collection) {
        return lookup_value(name);
    }
    let items: Vec<_> = match lookup_value(name) {
        Some(list) => {
            let Some(text) = list.as_constant() else { return Some(list) };
            let create_item = |item: &str| {
                interpreter.expand_placeholders(item.trim(), unit, field.name_span).into()
            };
            text.split_terminator(',').map(create_item).collect()
        }
        None => (0..)
            .map_while(|index| lookup_value(&format!("{name}[{index}]")))
            .map(Into::into)
            .collect(),
    };
    (!items.is_empty()).then(|| Value::from_items(items, Vec::new()))
}

/// Binds the fields of the objects in a bound field to the settings below that field's name.
pub fn bind_nested_objects<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    read: FieldRead<'_, 'p>,
    mut values: Values<'p>,
) -> Values<'p> {
    for value in &mut values {
        if let Value::Object(inner) = value
            && let Some(name) = get_property_name(interpreter, read.object, read.field)
        {
            Rc::make_mut(inner).settings = Some(name.into());
        }
    }
    values
}

/// Returns the name of the setting that `@ConfigurationProperties` binds to a field.
fn get_property_name<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    object: &Object<'p>,
    field: &Field,
) -> Option<String> {
    if field.is_final && field.value.is_some() && field.is_static {
        return None;
    }
    let prefix = match &object.settings {
        Some(prefix) => prefix.to_string(),
        None => {
            let annotation = object.class.find_annotation("ConfigurationProperties")?;
            match annotation.get_argument("prefix").or(annotation.get_argument("value")) {
                Some(prefix) => interpreter
                    .evaluate_in_unit(object.class.unit, prefix)
                    .first()?
                    .as_constant()?,
                None => String::new(),
            }
        }
    };
    Some(
        format!("{prefix}.{}", convert_to_kebab_case(&field.name))
            .trim_start_matches('.')
            .to_owned(),
    )
}

/// Converts `keyPrefix` to `key-prefix`.
pub(super) fn convert_to_kebab_case(name: &str) -> String {
    let convert_character = |character: char| {
        character.is_uppercase().then_some('-').into_iter().chain(character.to_lowercase())
    };
    name.chars().flat_map(convert_character).collect()
}
