//! Evaluates Django's `CACHES` setting: each cache's backend, key prefix, default TTL and database.
//!
//! Of the settings modules that declare a cache, the first by precedence that puts it on Redis counts.

use std::rc::Rc;

use crate::interpreter::{
    Arguments, ExternalAccessPath, Interpreter, ModelledObject, Text, Thunk, Value, Values,
    concatenate_alternatives, create_run_time_value,
};
use crate::libraries::key_transform::{Affixes, create_tracked_key};
use crate::libraries::python::backends::{classify_backend, create_text_value};
use crate::libraries::python::settings::iter_declarations;
use crate::libraries::redis::{Databases, has_redis_scheme};
use crate::libraries::references::list_assignments;
use crate::libraries::settings::values::{SettingValues, read_setting};
use crate::libraries::{CacheBackend, Expiry, KeyTransform, PrefixedCache};
use crate::semantic::Unit;
use crate::source::is_within;
use crate::template::Template;

const DEFAULT_TIMEOUT_SECONDS: f64 = 300.0;
/// The packages and functions that build an entry of `CACHES` from the URL in an environment variable.
const URL_READERS: [(&str, &str); 4] = [
    ("environ", "cache"),
    ("environ", "cache_url"),
    ("environs", "dj_cache_url"),
    ("django_cache_url", "config"),
];

/// Returns the alias in `caches[alias]` or `get_redis_connection(alias)`.
pub fn get_cache_alias<'p>(cache: Option<&ModelledObject<'p>>) -> Thunk<'p> {
    let arguments =
        cache.and_then(|cache| cache.recorded_calls.first()).map(|call| &call.arguments);
    let alias = arguments
        .and_then(|arguments| arguments.get_positional(0).or(arguments.get_keyword("alias")));
    alias.cloned().unwrap_or_else(|| create_text_value("default").into())
}

/// `version` is the argument of a call that overrides the cache's `VERSION`.
pub fn resolve_cache<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    alias: &Thunk<'p>,
    version: Option<Values<'p>>,
    unit: &'p Unit,
) -> CacheBackend<PrefixedCache<'p>> {
    let entries = list_cache_entries(interpreter, alias, unit);
    CacheBackend::from_alternatives(
        entries.iter().map(|entry| entry.evaluate_cache(interpreter, version.clone())),
    )
}

/// Lists the key prefixes of the cache `alias` if it is on Redis, or of all such caches for `None`.
pub fn list_cache_prefixes<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    alias: Option<&str>,
    unit: &'p Unit,
) -> Vec<Template> {
    let alias = match alias {
        Some(alias) => create_text_value(alias).into(),
        None => create_run_time_value("alias").into(),
    };
    let mut prefixes = Vec::new();
    for entry in list_cache_entries(interpreter, &alias, unit) {
        match entry.evaluate_cache(interpreter, None) {
            CacheBackend::Redis(cache) => {
                prefixes.extend(cache.transform.affixes.into_iter().map(|affixes| affixes.prefix))
            }
            CacheBackend::Unknown(_) => prefixes.push(Affixes::from_unsupported("CACHES").prefix),
            CacheBackend::Other => {}
        }
    }
    prefixes
}

/// One value of `CACHES[alias]`.
struct CacheEntry<'p> {
    /// The settings module.
    unit: &'p Unit,
    alias: Option<String>,
    options: Value<'p>,
}

fn list_cache_entries<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    alias: &Thunk<'p>,
    from: &'p Unit,
) -> Vec<CacheEntry<'p>> {
    let constant_alias = interpreter.force_thunk(alias).first().and_then(Value::as_constant);
    let declarations: Vec<_> = iter_declarations(interpreter.project, "CACHES", from).collect();
    let mut entries = Vec::new();
    for (unit, expression) in declarations {
        for caches in interpreter.evaluate_in_unit(unit, expression) {
            let values = interpreter.get_item(&caches, alias, Some(&Value::Null.into()), unit);
            for value in values.into_iter().filter(|value| !matches!(value, Value::Null)) {
                let alternatives = match &value {
                    Value::External(call) => parse_cache_urls(interpreter, call, unit),
                    _ => None,
                };
                let create_entry =
                    |options| CacheEntry { unit, alias: constant_alias.clone(), options };
                entries.extend(
                    alternatives.unwrap_or_else(|| vec![value]).into_iter().map(create_entry),
                );
            }
        }
    }
    entries
}

/// Converts a call such as `env.cache("CACHE_URL")` to the dictionaries that it may return.
fn parse_cache_urls<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    path: &ExternalAccessPath<'p>,
    unit: &'p Unit,
) -> Option<Vec<Value<'p>>> {
    let call = path.recorded_calls.last()?;
    URL_READERS
        .iter()
        .find(|(package, name)| is_within(&path.path, package) && call.name == *name)?;
    let arguments = &call.arguments;
    let variable = match arguments.get_positional(0) {
        Some(name) => interpreter.force_thunk(name).first()?.as_constant()?,
        None => "CACHE_URL".to_owned(),
    };
    let default = arguments.get_keyword("default").or(arguments.get_positional(1));
    let convert_url = |url: Value<'p>| {
        let Some(constant_url) = url.as_constant() else { return url };
        let backend = if has_redis_scheme(&constant_url) { "redis" } else { "other" };
        let query = constant_url.split_once('?').map_or("", |(_, query)| query);
        let parameters = query.split('&').filter_map(|parameter| parameter.split_once('='));
        let entries =
            [("BACKEND", backend), ("LOCATION", &constant_url)].into_iter().chain(parameters);
        let to_entry = |(name, value): (&str, &str)| {
            (create_text_value(&name.to_uppercase()).into(), create_text_value(value).into())
        };
        Value::Map(Rc::new(entries.map(to_entry).collect()))
    };
    Some(read_setting(interpreter, &variable, default, unit).into_iter().map(convert_url).collect())
}

impl<'p> CacheEntry<'p> {
    fn evaluate_option(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
        default: Value<'p>,
    ) -> Values<'p> {
        // A later statement may assign `CACHES[alias][name]`.
        let mut assignments = list_assignments(self.unit, "CACHES").into_iter();
        let later = assignments.rfind(|assignment| {
            matches!(assignment.subscripts[..], [alias, option] if Some(alias) == self.alias.as_deref() && option == name)
        });
        match later {
            Some(assignment) => interpreter.evaluate_in_unit(self.unit, assignment.value),
            None => interpreter.get_item(
                &self.options,
                &create_text_value(name).into(),
                Some(&default.into()),
                self.unit,
            ),
        }
    }

    fn evaluate_cache(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        version: Option<Values<'p>>,
    ) -> CacheBackend<PrefixedCache<'p>> {
        let backend = self.evaluate_option(interpreter, "BACKEND", Value::Null);
        let mut urls = self.evaluate_option(interpreter, "LOCATION", Value::Null);
        if let [servers @ Value::List(_)] = &urls[..] {
            urls = interpreter.get_elements(servers);
        }
        let urls = interpreter.convert_to_texts(urls, self.unit);
        let has_redis_url = urls.iter().any(|url| has_redis_scheme(url.to_template().get_prefix()));
        match classify_backend(interpreter, "CACHES", &backend, self.unit) {
            CacheBackend::Other => return CacheBackend::Other,
            CacheBackend::Unknown(reason) if !has_redis_url => {
                return CacheBackend::Unknown(reason);
            }
            _ => {}
        }
        let timeouts = self.evaluate_option(
            interpreter,
            "TIMEOUT",
            Value::from_number(DEFAULT_TIMEOUT_SECONDS),
        );
        let transform = KeyTransform {
            affixes: self.evaluate_affixes(interpreter, version),
            default_ttl: Some(Expiry::from_ttls(&timeouts, |timeout| {
                matches!(timeout, Value::Null)
            })),
            ..KeyTransform::default()
        };
        let mut numbers = Values::new();
        for options in self.evaluate_option(interpreter, "OPTIONS", Value::Null) {
            for name in ["db", "DB"] {
                let key = create_text_value(name).into();
                numbers.extend(interpreter.get_item(
                    &options,
                    &key,
                    Some(&Value::Null.into()),
                    self.unit,
                ));
            }
        }
        let databases = Databases::from_urls(&urls).or_else(|| Databases::from_numbers(&numbers));
        CacheBackend::Redis(PrefixedCache { transform, databases, receiver: None })
    }

    fn evaluate_affixes(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        version: Option<Values<'p>>,
    ) -> Vec<Affixes> {
        let unit = self.unit;
        let prefix = self.evaluate_option(interpreter, "KEY_PREFIX", create_text_value(""));
        let prefix = interpreter.bind_setting("KEY_PREFIX", prefix);
        let version = version.unwrap_or_else(|| {
            self.evaluate_option(interpreter, "VERSION", Value::from_number(1.0))
        });
        let key = create_tracked_key();
        let mut keys = Values::new();
        for key_function in self.evaluate_option(interpreter, "KEY_FUNCTION", Value::Null) {
            let functions = match key_function.as_constant() {
                Some(path) => interpreter
                    .evaluate_symbol(interpreter.project.resolve_import(&path, unit), unit),
                None => Values::from([key_function]),
            };
            for function in functions {
                keys.extend(match function {
                    Value::Null => {
                        let colon = vec![Text::from_literal(":", None)];
                        let prefixes = interpreter.convert_to_texts(prefix.clone(), unit);
                        let versions = interpreter.convert_to_texts(version.clone(), unit);
                        concatenate_alternatives([
                            prefixes,
                            colon.clone(),
                            versions,
                            colon,
                            vec![key.clone()],
                        ])
                    }
                    Value::Function(closure) => {
                        let arguments = [
                            key.clone().into_value().into(),
                            prefix.clone().into(),
                            version.clone().into(),
                        ];
                        interpreter.invoke_closure(&closure, Arguments::from_items(arguments), None)
                    }
                    other => Values::from([other]),
                });
            }
        }
        let split_key = |key| {
            Affixes::from_result(key).unwrap_or_else(|| Affixes::from_unsupported("KEY_FUNCTION"))
        };
        let keys = interpreter.convert_to_texts(keys, unit);
        let mut affixes: Vec<_> = keys.iter().map(split_key).collect();
        affixes[0].settings.extend(
            interpreter.convert_to_texts(prefix, unit).iter().flat_map(Text::list_settings),
        );
        affixes
    }
}
