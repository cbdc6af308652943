//! Evaluates key serializers and name mappers, which transform every key of a client.
//!
//! A function in the project is evaluated on a tracked key; a library's class is looked up in
//! [`LIBRARY_FUNCTIONS`]. Any other gives a placeholder before the key.

use super::Encoding;
use crate::interpreter::{
    Interpreter, Text, Thunk, Value, Values, collect_dependencies, concatenate_alternatives,
};
use crate::ir::{Exit, Expr, get_last_segment};
use crate::libraries::KeyTransform;
use crate::libraries::key_transform::{
    Affixes, KeyMapper, create_text_arguments, create_tracked_key,
};
use crate::libraries::references::find_calls;
use crate::libraries::spring::beans;
use crate::semantic::{CallRef, Unit};
use crate::template::{SettingValue, UnknownReason};

#[derive(Clone, Copy, PartialEq)]
enum LibraryFunction {
    Identity,
    JdkSerialization,
    /// Encloses the key in double quotes.
    Json,
    /// Prepends its constructor's argument.
    Prefix,
}

/// By the simple name of a class or of a factory method.
const LIBRARY_FUNCTIONS: [(LibraryFunction, &[&str]); 4] = [
    (
        LibraryFunction::Identity,
        &[
            "StringRedisSerializer",
            "GenericToStringSerializer",
            "string",
            "byteArray",
            "getStringSerializer",
            "direct",
            "DefaultNameMapper",
        ],
    ),
    (LibraryFunction::JdkSerialization, &["JdkSerializationRedisSerializer", "java"]),
    (
        LibraryFunction::Json,
        &[
            "JacksonJsonRedisSerializer",
            "Jackson2JsonRedisSerializer",
            "GenericJacksonJsonRedisSerializer",
            "GenericJackson2JsonRedisSerializer",
            "FastJsonRedisSerializer",
            "GenericFastJsonRedisSerializer",
            "json",
        ],
    ),
    (LibraryFunction::Prefix, &["PrefixedKeyArgumentPreProcessor"]),
];

/// A method that installs a mapper for every key of a client.
struct MapperSetter {
    client: &'static str,
    setter: &'static str,
    /// The mapper's method.
    method: &'static str,
}

const MAPPER_SETTERS: [MapperSetter; 3] = [
    MapperSetter { client: "redisson", setter: "setNameMapper", method: "map" },
    MapperSetter { client: "jedis", setter: "setKeyArgumentPreProcessor", method: "actualKey" },
    MapperSetter { client: "jedis", setter: "keyPreProcessor", method: "actualKey" },
];

/// Evaluates the mapper that the project installs in `client`, as the code in `unit` sees it.
pub fn evaluate_client_mapper<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    client: &str,
    unit: &'p Unit,
) -> KeyTransform<'p> {
    for MapperSetter { setter, method, .. } in
        MAPPER_SETTERS.iter().filter(|row| row.client == client)
    {
        if let Some(call) = select_mapper_setter(interpreter, setter, unit) {
            if let Some(setting) = find_disabling_setting(interpreter, call) {
                tracing::debug!(setting = &*setting.name, "an unset setting disables the mapper");
                let affixes = vec![Affixes { settings: vec![setting], ..Affixes::default() }];
                return KeyTransform { affixes, ..KeyTransform::default() };
            }
            let frame = interpreter.get_root_frame(call.get_function());
            let mapper = Thunk::Expr(frame, call.arguments[0].value);
            return KeyTransform {
                mapper: Some(KeyMapper { setter: call, method }),
                ..evaluate_key_function(interpreter, &mapper, method, unit)
            };
        }
    }
    KeyTransform::default()
}

/// Finds a setting that the project leaves unset, and without which a guard of `setter` fails.
fn find_disabling_setting<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    setter: CallRef<'p>,
) -> Option<SettingValue> {
    let (unit, function) = (setter.unit, setter.get_function());
    // A validation that throws shows that a deployment gives the setting.
    let guards = unit.iter_guards(setter.guard).map(|guard| &unit[guard]);
    for guard in guards.filter(|guard| guard.after_exit != Some(Exit::Throw)) {
        for operand in collect_dependencies(unit, guard.condition) {
            if let [Value::Unknown(setting)] = &interpreter.evaluate_in_unit(unit, operand)[..]
                && setting.reason == UnknownReason::Setting
                && !setting.is_derived
                && !interpreter
                    .evaluate_condition_with_null(function, guard.condition, operand)
                    .can_be(guard.holds)
            {
                return Some(SettingValue { name: setting.name.as_str().into(), value: "".into() });
            }
        }
    }
    None
}

/// Selects the nearest call, unless another one installs a subclass of its mapper.
fn select_mapper_setter<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    name: &str,
    unit: &Unit,
) -> Option<CallRef<'p>> {
    let project = interpreter.project;
    let mut calls = find_calls(project, name);
    calls.retain(|call| call.arguments.len() == 1);
    let nearest = *calls.iter().max_by_key(|call| {
        project.files.directories.measure_proximity(call.unit.file, unit.file)
    })?;
    let mut evaluate_class = |call: CallRef<'p>| match interpreter
        .evaluate_in_unit(call.unit, call.arguments[0].value)
        .pop()?
    {
        Value::Object(mapper) => Some(mapper.class),
        _ => None,
    };
    let Some(base) = evaluate_class(nearest) else { return Some(nearest) };
    let installs_subclass = |&call: &CallRef<'p>| {
        evaluate_class(call)
            .is_some_and(|class| class != base && project.is_subclass_of(class, base))
    };
    calls.into_iter().find(installs_subclass).or(Some(nearest))
}

/// Evaluates what `function`, or its method called `method`, adds to a key.
pub fn evaluate_key_function<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    function: &Thunk<'p>,
    method: &str,
    unit: &'p Unit,
) -> KeyTransform<'p> {
    let key = create_tracked_key();
    let mut results = Values::new();
    for value in resolve_injected(interpreter, function) {
        let own_results = match &value {
            Value::Function(closure) => {
                Some(interpreter.invoke_closure(closure, create_text_arguments(&key), None))
            }
            _ => interpreter.call_own_method(&value, method, create_text_arguments(&key)),
        };
        if let Some(own_results) = own_results {
            results.extend(own_results);
            continue;
        }
        match (classify_library_function(interpreter, function, &value), &value) {
            (Some(LibraryFunction::JdkSerialization), _) => {
                return KeyTransform { encoding: Encoding::Jdk, ..KeyTransform::default() };
            }
            (Some(LibraryFunction::Json), _) => {
                let quote = vec![Text::from_literal("\"", None)];
                results.extend(concatenate_alternatives([quote.clone(), vec![key.clone()], quote]));
            }
            (Some(LibraryFunction::Prefix), Value::External(object)) => {
                let prefix =
                    object.recorded_calls.first().and_then(|call| call.arguments.get_positional(0));
                let parts = prefix.cloned().into_iter().chain([key.clone().into_value().into()]);
                results.extend(interpreter.evaluate_concatenation(parts, unit));
            }
            (Some(LibraryFunction::Identity), _) | (_, Value::Null) => {
                results.push(key.clone().into_value())
            }
            _ => {}
        }
    }
    // A result without the key is the function's answer to a null or empty key.
    let mut affixes: Vec<_> = interpreter
        .convert_to_texts(results, unit)
        .iter()
        .filter_map(Affixes::from_result)
        .collect();
    if affixes.is_empty() {
        tracing::debug!(method, "cannot evaluate a key function");
        affixes.push(Affixes::from_unsupported(method));
    }
    // A function that leaves some keys unchanged does so for those that have the prefix already.
    let adds_text = |alternative: &Affixes| {
        !alternative.prefix.get_parts().is_empty() || !alternative.suffix.get_parts().is_empty()
    };
    if affixes.iter().any(adds_text) {
        affixes.retain(adds_text);
    }
    affixes[0].settings.extend(interpreter.list_empty_settings());
    KeyTransform { affixes, ..KeyTransform::default() }
}

fn resolve_injected<'p>(interpreter: &mut Interpreter<'_, 'p>, function: &Thunk<'p>) -> Values<'p> {
    let mut resolved = Values::new();
    for value in interpreter.force_thunk(function) {
        let bean = match &value {
            Value::Unknown(variable) => beans::evaluate_injected_bean(interpreter, variable),
            _ => Values::new(),
        };
        if bean.is_empty() { resolved.push(value) } else { resolved.extend(bean) }
    }
    resolved
}

fn classify_library_function<'p>(
    interpreter: &Interpreter<'_, 'p>,
    function: &Thunk<'p>,
    value: &Value<'p>,
) -> Option<LibraryFunction> {
    let mut names: Vec<&str> = Vec::new();
    match value {
        Value::External(object) => {
            names.extend(object.path.rsplit('.').take(2));
            names.extend(object.recorded_calls.first().map(|call| call.name.as_str()));
        }
        Value::Object(object) => {
            let bases = &interpreter.project.get_ancestors(object.class).external;
            names.extend(bases.iter().map(|base| get_last_segment(base)));
        }
        Value::Unknown(variable) => {
            names.extend(variable.library_type.as_deref().map(get_last_segment))
        }
        _ => {}
    }
    // The result of a client's getter is an unknown value, so only the call identifies it.
    if let (Value::Unknown(_), Thunk::Expr(frame, expression)) = (value, function) {
        let unit = interpreter.get_function(*frame).unit;
        if let Expr::Call(call) = unit[unit.resolve_definition(*expression)].expr {
            names.push(unit.get_ref(call).get_name());
        }
    }
    let row =
        LIBRARY_FUNCTIONS.iter().find(|(_, known)| names.iter().any(|name| known.contains(name)));
    row.map(|(function, _)| *function)
}
