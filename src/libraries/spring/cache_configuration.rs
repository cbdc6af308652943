//! Evaluates a `RedisCacheConfiguration`: the prefix and the TTL that it gives a cache's keys.
//!
//! A configuration is immutable, so it is a base and the chain of calls that derived it. The cache
//! manager's model consumes it. A base that cannot be evaluated gives a placeholder and an unknown TTL.

use std::rc::Rc;

use super::beans;
use crate::interpreter::{
    ExternalAccessPath, Interpreter, RecordedCall, SymbolicValue, Text, Thunk, Value, Values,
    concatenate_alternatives,
};
use crate::ir::Expr;
use crate::libraries::Expiry;
use crate::libraries::key_transform::create_text_arguments;
use crate::libraries::settings::values::{is_non_positive_duration, lookup_property};
use crate::semantic::Unit;
use crate::source::is_within;
use crate::template::UnknownReason;

pub const CONFIGURATION_CLASS: &str = "RedisCacheConfiguration";
const CONFIGURATION_PATH: &str = "org.springframework.data.redis.cache.RedisCacheConfiguration";
const PREFIX_METHODS: [&str; 4] =
    ["prefixCacheNameWith", "prefixKeysWith", "computePrefixWith", "disableKeyPrefix"];
const OTHER_METHODS: [&str; 6] = [
    "entryTtl",
    "serializeKeysWith",
    "serializeValuesWith",
    "disableCachingNullValues",
    "enableTimeToIdle",
    "withConversionService",
];

#[derive(Clone, Copy, PartialEq)]
pub enum Base {
    /// `defaultCacheConfig()`.
    Default,
    /// The configuration that Spring Boot builds from `spring.cache.redis.*`.
    Properties,
    Unknown,
}

#[derive(Clone)]
pub struct CacheConfiguration<'p> {
    pub base: Base,
    pub calls: Vec<RecordedCall<'p>>,
}

impl<'p> CacheConfiguration<'p> {
    pub fn from_base(base: Base) -> Self {
        Self { base, calls: Vec::new() }
    }

    /// Lists the configurations that `argument` may be; none if it has another type.
    pub fn evaluate_argument(
        interpreter: &mut Interpreter<'_, 'p>,
        argument: &Thunk<'p>,
    ) -> Vec<Self> {
        let mut configurations = Vec::new();
        let mut is_injected = false;
        for value in interpreter.force_thunk(argument) {
            match &value {
                Value::Unknown(variable)
                    if variable.library_type.as_deref().is_some_and(is_configuration_class) =>
                {
                    is_injected = true;
                    let bean = beans::evaluate_injected_bean(interpreter, variable);
                    configurations.extend(bean.iter().filter_map(Self::from_value));
                }
                _ => configurations.extend(Self::from_value(&value)),
            }
        }
        if configurations.is_empty() {
            configurations = Self::evaluate_call_chain(interpreter, argument);
        }
        if configurations.is_empty() && is_injected {
            configurations.push(Self::from_base(Base::Unknown));
        }
        configurations
    }

    /// Evaluates a chain of calls on an injected configuration, whose result is an unknown value.
    fn evaluate_call_chain(
        interpreter: &mut Interpreter<'_, 'p>,
        argument: &Thunk<'p>,
    ) -> Vec<Self> {
        let &Thunk::Expr(frame, expression) = argument else { return Vec::new() };
        let unit = interpreter.get_function(frame).unit;
        let Expr::Call(call) = unit[unit.resolve_definition(expression)].expr else {
            return Vec::new();
        };
        let call = unit.get_ref(call);
        let (name, Some(receiver)) = (call.get_name(), call.get_receiver()) else {
            return Vec::new();
        };
        if name == "cacheDefaults" && call.arguments.is_empty() {
            return vec![Self::from_base(Base::Properties)];
        }
        if !PREFIX_METHODS.contains(&name) && !OTHER_METHODS.contains(&name) {
            return Vec::new();
        }
        let arguments = interpreter.bind_arguments(frame, &call.get().arguments);
        let mut configurations =
            Self::evaluate_argument(interpreter, &Thunk::Expr(frame, receiver));
        for configuration in &mut configurations {
            configuration.calls.push(RecordedCall {
                name: name.into(),
                arguments: arguments.clone(),
                call,
            });
        }
        configurations
    }

    fn from_value(value: &Value<'p>) -> Option<Self> {
        let Value::External(object) = value else { return None };
        let is_configuration = is_configuration_class(&object.path)
            || object.recorded_calls.first().is_some_and(|call| call.name == "defaultCacheConfig");
        is_configuration.then(|| Self { base: Base::Default, calls: object.recorded_calls.clone() })
    }

    /// The argument that represents this configuration in a call of a method in the project.
    pub fn to_value(&self) -> Value<'p> {
        Value::External(Rc::new(ExternalAccessPath {
            path: CONFIGURATION_PATH.into(),
            label: None,
            recorded_calls: self.calls.clone(),
        }))
    }

    /// Evaluates the text before each key of the cache called `cache_name`.
    pub fn evaluate_prefixes(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        cache_name: &Text<'p>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let Some(call) =
            self.calls.iter().rfind(|call| PREFIX_METHODS.contains(&call.name.as_str()))
        else {
            return self.evaluate_base_prefixes(interpreter, cache_name, unit);
        };
        let Some(argument) = call.arguments.get_positional(0) else { return vec![Text::default()] };
        match call.name.as_str() {
            "prefixCacheNameWith" => {
                let prefixes = interpreter.force_texts(argument, unit);
                append_cache_name(interpreter, prefixes, cache_name, unit)
            }
            "prefixKeysWith" => interpreter.force_texts(argument, unit),
            _ => {
                let functions = interpreter.force_thunk(argument);
                functions
                    .iter()
                    .flat_map(|function| compute_prefixes(interpreter, function, cache_name, unit))
                    .collect()
            }
        }
    }

    fn evaluate_base_prefixes(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        cache_name: &Text<'p>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let prefix = match self.base {
            Base::Default => Text::default(),
            Base::Unknown => create_unsupported_prefix(),
            Base::Properties => {
                let uses_prefix =
                    lookup_property(interpreter, "spring.cache.redis.use-key-prefix", unit);
                if uses_prefix.and_then(|flag| flag.as_constant()).as_deref() == Some("false") {
                    return vec![Text::default()];
                }
                lookup_property(interpreter, "spring.cache.redis.key-prefix", unit)
                    .unwrap_or_default()
            }
        };
        append_cache_name(interpreter, vec![prefix], cache_name, unit)
    }

    pub fn evaluate_expiry(&self, interpreter: &mut Interpreter<'_, 'p>, unit: &'p Unit) -> Expiry {
        let call = self.calls.iter().rfind(|call| call.name == "entryTtl");
        let ttls = match (call.and_then(|call| call.arguments.get_positional(0)), self.base) {
            (Some(ttl), _) => interpreter.force_thunk(ttl),
            (None, Base::Default) => return Expiry::Never,
            (None, Base::Unknown) => return Expiry::Unknown,
            (None, Base::Properties) => {
                match lookup_property(interpreter, "spring.cache.redis.time-to-live", unit) {
                    Some(ttl) => Values::from([ttl.into_value()]),
                    None => return Expiry::Never,
                }
            }
        };
        let is_persistent = |ttl: &Value| match ttl {
            Value::External(function) => {
                function.recorded_calls.last().is_some_and(|call| call.name == "persistent")
            }
            Value::Text(text) => {
                text.as_constant().is_some_and(|text| is_non_positive_duration(&text))
            }
            _ => ttl.as_number().is_some_and(|millis| millis <= 0.0),
        };
        Expiry::from_ttls(&ttls, is_persistent)
    }
}

fn is_configuration_class(path: &str) -> bool {
    is_within(path, CONFIGURATION_PATH)
}

fn create_unsupported_prefix<'p>() -> Text<'p> {
    Text::from_symbolic(SymbolicValue::new("prefix", UnknownReason::Unsupported))
}

fn append_cache_name<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    prefixes: Vec<Text<'p>>,
    cache_name: &Text<'p>,
    unit: &'p Unit,
) -> Vec<Text<'p>> {
    let parts = [prefixes, vec![cache_name.clone()], vec![Text::from_literal("::", None)]];
    interpreter.convert_to_texts(concatenate_alternatives(parts), unit)
}

/// Applies a `CacheKeyPrefix` to `cache_name`.
fn compute_prefixes<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    function: &Value<'p>,
    cache_name: &Text<'p>,
    unit: &'p Unit,
) -> Vec<Text<'p>> {
    let arguments = create_text_arguments(cache_name);
    let results = match function {
        Value::Function(closure) => Some(interpreter.invoke_closure(closure, arguments, None)),
        // `CacheKeyPrefix.simple()` or `CacheKeyPrefix.prefixed(prefix)`.
        Value::External(factory)
            if let [call] = &factory.recorded_calls[..]
                && matches!(call.name.as_str(), "simple" | "prefixed") =>
        {
            let prefixes = match call.arguments.get_positional(0) {
                Some(prefix) => interpreter.force_texts(prefix, unit),
                None => vec![Text::default()],
            };
            return append_cache_name(interpreter, prefixes, cache_name, unit);
        }
        _ => interpreter.call_own_method(function, "compute", arguments),
    };
    match results {
        Some(results) => interpreter.convert_to_texts(results, unit),
        None => append_cache_name(interpreter, vec![create_unsupported_prefix()], cache_name, unit),
    }
}
