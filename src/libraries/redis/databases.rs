//! Determines the database numbers that a client is constructed with.
//!
//! The inputs are the calls that built the client, the `[database]` section of its table, and Spring's
//! beans and properties. `purge` and the rules consume the result. Only numbers that the source or
//! the settings state are known: a client with none may be redirected by its deployment, so the
//! libraries' default of 0 is never assumed.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use serde::Deserialize;

use super::{Client, get_client_table, get_receiver, is_in_client_package};
use crate::cache::Cache;
use crate::interpreter::{
    Arguments, Injection, Interpreter, ModelledObject, RecordedCall, Text, Thunk, Value,
};
use crate::ir::{Kind, get_last_segment};
use crate::libraries::django;
use crate::libraries::references::{find_calls, resolve_external_paths};
use crate::libraries::spring::beans;
use crate::libraries::{CacheBackend, LibraryState};
use crate::semantic::{FunctionRef, Unit};
use crate::source::Span;
use crate::template::Part;

/// Maximum depth of pools, configurations and beans inside one another.
const MAX_NESTING: usize = 8;
/// In Jedis's constructors the host, the port and a timeout precede the password.
const MIN_PASSWORD_INDEX: usize = 3;

/// The `[database]` section of a client's table.
#[derive(Default, Deserialize)]
#[serde(
    default,
    deny_unknown_fields,
    rename_all = "kebab-case",
    bound(deserialize = "'de: 'static")
)]
pub(super) struct DatabaseTable {
    /// Keywords and setters that take the number.
    numbers: Vec<&'static str>,
    /// Keywords and methods that take a URL or a pool, which overrides `numbers`.
    overrides: Vec<&'static str>,
    /// The index of the number among a constructor's arguments.
    positions: FxHashMap<&'static str, usize>,
    /// Constructors in which the number is the argument after the password.
    after_password: Vec<&'static str>,
    /// Functions that take the alias of a Django cache.
    django_caches: Vec<&'static str>,
    /// Bean types that replace the connection that Spring Boot configures from its properties.
    factory_beans: Vec<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Databases {
    /// No argument or setting names a database.
    #[default]
    Unstated,
    /// One may be named, by a value that cannot be evaluated.
    Unknown,
    Stated(BTreeSet<u32>),
}

impl Databases {
    /// A null value states nothing.
    pub fn from_numbers(values: &[Value]) -> Self {
        let parse_number = |value: &Value| {
            let text = value.as_constant().or_else(|| Some(value.as_number()?.to_string()));
            text.map_or(Self::Unknown, |text| Self::from_digits(&text))
        };
        Self::from_alternatives(
            values.iter().filter(|value| !matches!(value, Value::Null)).map(parse_number),
        )
    }

    pub fn from_urls(urls: &[Text]) -> Self {
        Self::from_alternatives(urls.iter().map(Self::from_url))
    }

    /// The union, which is stated only if every alternative is.
    pub fn from_alternatives(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let join_databases = |first, second| match (first, second) {
            (Self::Stated(first), Self::Stated(second)) => Self::Stated(&first | &second),
            (Self::Unstated, Self::Unstated) => Self::Unstated,
            _ => Self::Unknown,
        };
        alternatives.into_iter().reduce(join_databases).unwrap_or_default()
    }

    pub fn or_else(self, fallback: impl FnOnce() -> Self) -> Self {
        if self == Self::Unstated { fallback() } else { self }
    }

    /// Empty unless the numbers are stated.
    pub fn to_numbers(&self) -> Vec<u32> {
        match self {
            Self::Stated(numbers) => numbers.iter().copied().collect(),
            _ => Vec::new(),
        }
    }

    fn from_digits(text: &str) -> Self {
        text.trim().parse().map_or(Self::Unknown, |number| Self::Stated([number].into()))
    }

    /// The host and the credentials may be unknown, since only the text after them is read.
    fn from_url(url: &Text) -> Self {
        let template = url.to_template();
        let Some(Part::Text { text: tail }) = template.get_parts().last() else {
            return Self::Unknown;
        };
        let (location, query) = tail.split_once('?').unwrap_or((tail, ""));
        let mut parameters = query.split('&').filter_map(|parameter| parameter.split_once('='));
        if let Some((_, number)) = parameters.find(|(name, _)| matches!(*name, "db" | "database")) {
            return Self::from_digits(number);
        }
        let location = location.split_once("://").map_or(location, |(_, rest)| rest);
        let location = location.split('#').next().unwrap_or(location);
        match location.rsplit_once('/') {
            Some((_, path)) if !path.is_empty() => Self::from_digits(path),
            _ if template.get_parts().len() == 1 || location.contains(':') => Self::Unstated,
            _ => Self::Unknown,
        }
    }
}

pub fn has_redis_scheme(url: &str) -> bool {
    url.split_once("://").is_some_and(|(scheme, _)| {
        ["redis", "valkey", "sentinel"].iter().any(|name| scheme.starts_with(name))
    })
}

/// Resolves the databases of `client`, as the code in `unit` sees them.
pub fn resolve_databases<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    client: &ModelledObject<'p>,
    unit: &'p Unit,
    by_injection: &Cache<Span, Databases>,
) -> Databases {
    let search = DatabaseSearch::new(interpreter, get_receiver(client.type_id).client, unit);
    DatabaseSearch { by_injection: Some(by_injection), ..search }.visit_client(client)
}

/// Resolves the databases of the connection that Spring gives to caches and repositories.
pub fn resolve_default_databases<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    client: &Client,
    unit: &'p Unit,
) -> Databases {
    DatabaseSearch::new(interpreter, client, unit).visit_default_connection()
}

struct DatabaseSearch<'a, 'r, 'p> {
    interpreter: &'a mut Interpreter<'r, 'p>,
    table: &'static DatabaseTable,
    unit: &'p Unit,
    depth: usize,
    /// Memoizes the outermost injection points, whose results no cycle has cut short.
    by_injection: Option<&'a Cache<Span, Databases>>,
}

impl<'a, 'r, 'p> DatabaseSearch<'a, 'r, 'p> {
    fn new(interpreter: &'a mut Interpreter<'r, 'p>, client: &Client, unit: &'p Unit) -> Self {
        Self {
            interpreter,
            table: &get_client_table(client).database,
            unit,
            depth: 0,
            by_injection: None,
        }
    }

    fn visit_client(&mut self, client: &ModelledObject<'p>) -> Databases {
        let stated = self.visit_calls(&client.recorded_calls);
        stated.or_else(|| match (&client.parent, client.injected) {
            (Some(parent), _) => self.visit_client(parent),
            (None, Some(injection)) => match self.by_injection {
                Some(cache) if self.depth == 0 => {
                    cache.get_or_compute(injection.span, || self.visit_injection(injection))
                }
                _ => self.visit_injection(injection),
            },
            (None, None) if self.is_django_connection(client) => {
                let alias = django::get_cache_alias(Some(client));
                match django::resolve_cache(self.interpreter, &alias, None, self.unit) {
                    CacheBackend::Redis(cache) => cache.databases,
                    _ => Databases::Unknown,
                }
            }
            (None, None) => Databases::Unstated,
        })
    }

    fn is_django_connection(&self, client: &ModelledObject<'p>) -> bool {
        client.recorded_calls.first().is_some_and(|RecordedCall { call, .. }| {
            let paths = resolve_external_paths(self.interpreter.project, call.unit, call.callee);
            paths.iter().any(|path| self.table.django_caches.contains(&&**path))
        })
    }

    /// The last call that names a database decides.
    fn visit_calls(&mut self, calls: &[RecordedCall<'p>]) -> Databases {
        let mut results = calls.iter().rev().map(|call| self.visit_call(call));
        results.find(|databases| *databases != Databases::Unstated).unwrap_or_default()
    }

    fn visit_call(&mut self, call: &RecordedCall<'p>) -> Databases {
        let (table, name) = (self.table, call.call.get_name());
        let arguments = &if call.call.unit.get_semantics().object_literals {
            self.convert_options_to_keywords(&call.arguments)
        } else {
            (*call.arguments).clone()
        };
        let find_argument = |names: &[&str]| {
            let by_keyword = names.iter().find_map(|keyword| arguments.get_keyword(keyword));
            match by_keyword {
                None if names.contains(&name) => arguments.positional.items.last(),
                argument => argument,
            }
        };
        if let Some(source) = find_argument(&table.overrides) {
            let databases = self.visit_argument(source, Databases::Unknown);
            if databases != Databases::Unstated {
                return databases;
            }
        }
        let number = find_argument(&table.numbers)
            .or_else(|| arguments.get_positional(*table.positions.get(name)?))
            .or_else(|| self.find_argument_after_password(call));
        if let Some(number) = number {
            return Databases::from_numbers(&self.interpreter.force_thunk(number));
        }
        if !call.call.unit.get_semantics().statically_typed {
            return Databases::Unstated;
        }
        // With overloads, a URL, a pool or a configuration may be at any position.
        let nested = arguments.positional.items.iter();
        let mut results = nested.map(|argument| self.visit_argument(argument, Databases::Unstated));
        results.find(|databases| *databases != Databases::Unstated).unwrap_or_default()
    }

    /// Returns the properties of an options object as keywords, and a leading URL as `url`.
    fn convert_options_to_keywords(&mut self, arguments: &Arguments<'p>) -> Arguments<'p> {
        let mut converted = Arguments::default();
        for (index, argument) in arguments.positional.iter().enumerate() {
            match &self.interpreter.force_thunk(argument)[..] {
                [Value::Map(_)] => self.interpreter.spread_keywords(argument, &mut converted),
                [Value::Number(_) | Value::Function(_) | Value::Null] => {}
                [word] if word.as_constant().is_some_and(|word| !has_redis_scheme(&word)) => {}
                _ if index == 0 => converted.keywords.push(("url".into(), argument.clone())),
                _ => {}
            }
        }
        // An object that is not known may hold a URL.
        converted
            .keywords
            .extend(converted.other_keywords.clone().map(|unknown| ("url".into(), unknown)));
        converted
    }

    fn find_argument_after_password<'c>(
        &mut self,
        call: &'c RecordedCall<'p>,
    ) -> Option<&'c Thunk<'p>> {
        if !self.table.after_password.contains(&call.call.get_name()) {
            return None;
        }
        let mut follows_password = false;
        for argument in call.arguments.positional.items.iter().skip(MIN_PASSWORD_INDEX) {
            let values = self.interpreter.force_thunk(argument);
            match values.iter().find(|value| !matches!(value, Value::Null)).map(Value::get_kind) {
                Some(Some(Kind::Number)) if follows_password => return Some(argument),
                Some(Some(Kind::Text)) | None => follows_password = true,
                Some(Some(Kind::Number)) => {}
                Some(_) => return None,
            }
        }
        None
    }

    /// `opaque_result` is the result for a value that is not known.
    fn visit_argument(&mut self, argument: &Thunk<'p>, opaque_result: Databases) -> Databases {
        if self.depth == MAX_NESTING {
            return Databases::Unknown;
        }
        self.depth += 1;
        let values = self.interpreter.force_thunk(argument);
        let visit_value = |value: &Value<'p>| match value {
            Value::Null => None,
            Value::Text(url)
                if opaque_result == Databases::Unknown
                    || has_redis_scheme(url.to_template().get_prefix()) =>
            {
                Some(Databases::from_url(url))
            }
            Value::Modelled(client) => Some(self.visit_client(client)),
            Value::External(object)
                if is_in_client_package(&object.path) || &*object.path == "java.net.URI" =>
            {
                Some(self.visit_calls(&object.recorded_calls))
            }
            _ => Some(opaque_result.clone()),
        };
        let databases = Databases::from_alternatives(values.iter().filter_map(visit_value));
        self.depth -= 1;
        databases
    }

    fn visit_injection(&mut self, injection: Injection<'p>) -> Databases {
        if !injection.function.unit.get_semantics().has_container {
            return Databases::Unstated;
        }
        self.unit = injection.function.unit;
        let declared_type = get_last_segment(&injection.declared.name);
        let mut candidates = beans::find_beans(self.interpreter.project, &[declared_type]);
        if let Some(qualifier) = beans::evaluate_qualifier(self.interpreter, injection) {
            candidates.retain(|&bean| beans::has_name(self.interpreter, bean, &qualifier));
        }
        if candidates.is_empty() {
            self.visit_default_connection()
        } else {
            self.visit_beans(candidates)
        }
    }

    fn visit_beans(&mut self, candidates: Vec<FunctionRef<'p>>) -> Databases {
        let visit_bean = |bean| {
            let values = beans::evaluate_bean(self.interpreter, bean);
            self.visit_argument(&values.into(), Databases::Unknown)
        };
        Databases::from_alternatives(candidates.into_iter().map(visit_bean))
    }

    fn visit_default_connection(&mut self) -> Databases {
        let project = self.interpreter.project;
        if self.table.factory_beans.is_empty() {
            return Databases::Unstated;
        }
        let factories = beans::find_beans(project, &self.table.factory_beans);
        if !factories.is_empty() {
            return self.visit_beans(factories);
        }
        let read_properties = |name: &str| {
            let lookup_setting = |root| {
                LibraryState::from_files(project.files)
                    .settings
                    .lookup_setting(&format!("{root}.{name}"), self.unit.file)
            };
            ["spring.data.redis", "spring.redis"]
                .into_iter()
                .filter_map(lookup_setting)
                .map(Text::from)
                .collect::<Vec<_>>()
        };
        // A library's code also runs in the applications that do not state a database.
        let names = [
            "spring.data.redis.database",
            "spring.redis.database",
            "spring.data.redis.url",
            "spring.redis.url",
        ];
        if !LibraryState::from_files(project.files)
            .settings
            .is_set_in_every_application(&names, self.unit.file)
        {
            return Databases::Unstated;
        }
        let is_reconfigured = ["redisson.file", "redisson.config"]
            .iter()
            .any(|name| !read_properties(name).is_empty())
            || self.table.numbers.iter().any(|setter| !find_calls(project, setter).is_empty());
        if is_reconfigured {
            return Databases::Unknown;
        }
        let numbers: Vec<_> =
            read_properties("database").into_iter().map(Text::into_value).collect();
        // Which of the two takes precedence depends on the version of Spring Boot.
        let sources =
            [Databases::from_urls(&read_properties("url")), Databases::from_numbers(&numbers)];
        Databases::from_alternatives(
            sources.into_iter().filter(|source| *source != Databases::Unstated),
        )
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn parse_url(url: &str) -> Databases {
        Databases::from_url(&Text::from_literal(url, None))
    }

    #[test]
    fn url_without_a_path_states_no_database() {
        for url in ["redis://host", "redis://host:6379/", "redis://10.0.0.1:6379?timeout=3"] {
            assert_eq!(parse_url(url), Databases::Unstated, "{url}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::with_cases(64) })]

        #[test]
        fn url_states_its_path_or_query(number in 0..100_u32, authority in "(:[a-z0-9]{1,5}@)?[a-z0-9.]{1,9}(:[0-9]{4})?") {
            let expected = Databases::Stated([number].into());
            prop_assert_eq!(&parse_url(&format!("redis://{authority}/{number}")), &expected);
            prop_assert_eq!(&parse_url(&format!("rediss://{authority}/{number}?ssl=none")), &expected);
            prop_assert_eq!(&parse_url(&format!("unix:///run/redis.sock?db={number}")), &expected);
        }
    }
}
