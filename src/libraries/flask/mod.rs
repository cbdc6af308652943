//! Evaluates the configuration of Flask-Caching: its backend, key prefix, default TTL and database.
//!
//! The `config` argument of the cache takes precedence over the application's settings.

use super::key_transform::Affixes;
use super::python::backends::{classify_backend, create_text_value};
use super::python::settings::iter_declarations;
use super::redis::{Databases, get_receiver_by_name};
use super::settings::values::SettingValues;
use super::{CacheBackend, Expiry, KeyTransform, PrefixedCache};
use crate::interpreter::{Interpreter, ModelledObject, Value, Values};
use crate::semantic::Unit;

const DEFAULT_KEY_PREFIX: &str = "flask_cache_";

pub fn resolve_cache<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    cache: Option<&ModelledObject<'p>>,
    unit: &'p Unit,
) -> CacheBackend<PrefixedCache<'p>> {
    let config =
        cache.and_then(|cache| cache.recorded_calls.first()?.arguments.get_keyword("config"));
    let mut dictionaries = config.map(|config| interpreter.force_thunk(config)).unwrap_or_default();
    dictionaries.retain(|value| matches!(value, Value::Map(_)));
    let configuration = Configuration {
        dictionaries,
        is_construction_known: cache.is_some_and(|cache| !cache.recorded_calls.is_empty()),
        unit,
    };

    let cache_types =
        configuration.evaluate_alternatives(interpreter, "CACHE_TYPE").concat().into();
    match classify_backend(interpreter, "CACHE_TYPE", &cache_types, unit) {
        CacheBackend::Redis(()) => {}
        CacheBackend::Other => return CacheBackend::Other,
        CacheBackend::Unknown(reason) => return CacheBackend::Unknown(reason),
    }

    let prefix =
        configuration.evaluate_setting(interpreter, "CACHE_KEY_PREFIX").unwrap_or_else(|| {
            interpreter.bind_setting(
                "CACHE_KEY_PREFIX",
                Values::from([create_text_value(DEFAULT_KEY_PREFIX)]),
            )
        });
    let timeouts =
        configuration.evaluate_setting(interpreter, "CACHE_DEFAULT_TIMEOUT").unwrap_or_default();
    let transform = KeyTransform {
        affixes: interpreter
            .convert_to_texts(prefix, unit)
            .iter()
            .map(Affixes::from_prefix)
            .collect(),
        default_ttl: Some(Expiry::from_ttls(&timeouts, |timeout| {
            timeout.as_number().is_some_and(|seconds| seconds <= 0.0)
        })),
        zero_is_persistent: true,
        null_selects_default: true,
        ..KeyTransform::default()
    };
    let databases = match configuration.evaluate_setting(interpreter, "CACHE_REDIS_URL") {
        Some(urls) => Databases::from_urls(&interpreter.convert_to_texts(urls, unit)),
        None => Databases::Unstated,
    };
    let numbers = configuration.evaluate_setting(interpreter, "CACHE_REDIS_DB").unwrap_or_default();
    let databases = databases.or_else(|| Databases::from_numbers(&numbers));
    let is_unprefixed =
        transform.affixes.iter().all(|affixes| affixes.prefix.get_parts().is_empty());
    let receiver = is_unprefixed.then(|| get_receiver_by_name("flask-caching", "unprefixed-cache"));
    CacheBackend::Redis(PrefixedCache { transform, databases, receiver })
}

struct Configuration<'p> {
    /// The values of the cache's `config` argument.
    dictionaries: Values<'p>,
    is_construction_known: bool,
    unit: &'p Unit,
}

impl<'p> Configuration<'p> {
    /// Evaluates the argument's entry `name`, or else each declaration in order of precedence.
    fn evaluate_alternatives(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
    ) -> Vec<Values<'p>> {
        let (key, absent) = (create_text_value(name).into(), Value::Null.into());
        let read_entry =
            |dictionary| interpreter.get_item(dictionary, &key, Some(&absent), self.unit);
        let mut values: Values = self.dictionaries.iter().flat_map(read_entry).collect();
        values.retain(|value| !matches!(value, Value::Null));
        if !values.is_empty() {
            return vec![interpreter.bind_setting(name, values)];
        }
        let mut alternatives = Vec::new();
        for (unit, expression) in iter_declarations(interpreter.project, name, self.unit) {
            let configures_other_cache = self.is_construction_known
                && unit
                    .find_calls("Cache")
                    .any(|call| unit[call.expr].span.contains(unit[expression].span));
            if !configures_other_cache {
                let values = interpreter.evaluate_in_unit(unit, expression);
                alternatives.push(interpreter.bind_setting(name, values));
            }
        }
        alternatives
    }

    fn evaluate_setting(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
    ) -> Option<Values<'p>> {
        self.evaluate_alternatives(interpreter, name).into_iter().next()
    }
}
