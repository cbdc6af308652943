//! Evaluates Spring's cache manager: whether it is on Redis, and the commands that a cache sends.
//!
//! The inputs are the manager's `@Bean` method, or else Spring Boot's properties and dependencies.
//! Cache annotations and calls on a `Cache` consume the result. A manager that cannot be evaluated
//! is [`CacheBackend::Unknown`], never [`CacheBackend::Other`].

use std::rc::Rc;
use std::sync::Arc;

use super::beans;
use super::cache_configuration::{Base, CONFIGURATION_CLASS, CacheConfiguration};
use crate::interpreter::{
    Allocation, Arguments, Closure, Interpreter, Object, Text, Thunk, Value,
    concatenate_alternatives,
};
use crate::ir::{CONSTRUCTOR, Expr, get_last_segment};
use crate::libraries::key_transform::create_text_arguments;
use crate::libraries::redis::{self, Databases};
use crate::libraries::references::{find_references, list_qualified_names, resolve_external_paths};
use crate::libraries::settings::values::lookup_property;
use crate::libraries::{CacheBackend, Expiry, ImpliedCommand, ImpliedCommands, build};
use crate::semantic::{CallRef, FunctionRef, Project, Unit};
use crate::source::is_within;

const REDIS_MANAGER: &str = "RedisCacheManager";
const REDISSON_MANAGERS: [&str; 2] =
    ["RedissonSpringCacheManager", "RedissonSpringCacheNativeManager"];
const OTHER_MANAGERS: [&str; 7] = [
    "CacheManager",
    "CaffeineCacheManager",
    "CompositeCacheManager",
    "ConcurrentMapCacheManager",
    "EhCacheCacheManager",
    "JCacheCacheManager",
    "SimpleCacheManager",
];
/// Packages whose cache managers do not use Redis.
const OTHER_PACKAGES: [&str; 5] = [
    "org.springframework.cache",
    "com.hazelcast",
    "org.infinispan",
    "org.cache2k",
    "org.apache.ignite",
];
/// Packages with unrelated classes of the same simple names.
const UNRELATED_PACKAGES: [&str; 5] =
    ["org.apache.shiro", "org.crazycake", "javax.cache", "net.sf.ehcache", "org.ehcache"];
/// Dependencies with which Spring Boot configures a `RedisCacheManager`.
const REDIS_ARTIFACTS: [&str; 4] = [
    "spring-boot-starter-data-redis",
    "spring-boot-starter-data-redis-reactive",
    "spring-data-redis",
    "redisson-spring-boot-starter",
];

/// The settings that name a server for Spring Boot's connection factory.
const CONNECTION_SETTINGS: [&str; 4] =
    ["spring.data.redis.host", "spring.data.redis.url", "spring.redis.host", "spring.redis.url"];

#[derive(Clone, Copy, PartialEq)]
pub enum CacheAccess {
    Get,
    Put,
    Evict,
    Clear,
}

#[derive(Default)]
pub struct CacheManager<'p> {
    /// It keeps each cache in one hash.
    is_redisson: bool,
    clears_with_scan: bool,
    defaults: Vec<CacheConfiguration<'p>>,
    overrides: Vec<CacheOverride<'p>>,
    /// The manager, if it is an instance of a class in the project.
    instance: Option<Rc<Object<'p>>>,
    /// The `entryTtl` calls in the files that configure it.
    ttl_calls: Vec<CallRef<'p>>,
}

struct CacheOverride<'p> {
    /// `None` if the cache's name is not a constant.
    name: Option<String>,
    configurations: Vec<CacheConfiguration<'p>>,
}

/// Whether `path` is a class whose construction says more than the `CacheManager` interface does.
pub fn is_manager_class(path: &str) -> bool {
    path.split('.').any(|name| {
        name == REDIS_MANAGER
            || name == "RedisCacheManagerBuilder"
            || REDISSON_MANAGERS.contains(&name)
    }) || OTHER_PACKAGES.iter().any(|package| is_within(path, package))
}

impl<'p> CacheManager<'p> {
    /// Resolves the manager that serves `unit`, or the one whose bean is called `bean_name`.
    pub fn resolve_for_unit(
        interpreter: &mut Interpreter<'_, 'p>,
        unit: &'p Unit,
        bean_name: Option<&str>,
    ) -> CacheBackend<Self> {
        let project = interpreter.project;
        let mut candidates = find_manager_beans(project);
        if let Some(name) = bean_name {
            candidates.retain(|&bean| beans::has_name(interpreter, bean, name));
        }
        let mut candidates = beans::select_nearest(project, candidates, unit);
        match candidates.first() {
            None => return Self::resolve_auto_configuration(interpreter, unit),
            Some(bean) if beans::find_annotation(&bean.annotations, "Primary").is_some() => {
                candidates.truncate(1)
            }
            Some(_) => {}
        }
        CacheBackend::from_alternatives(
            candidates.into_iter().map(|bean| Self::evaluate_bean(interpreter, bean)),
        )
    }

    fn evaluate_bean(
        interpreter: &mut Interpreter<'_, 'p>,
        bean: FunctionRef<'p>,
    ) -> CacheBackend<Self> {
        let (unit, frame) = (bean.unit, interpreter.get_root_frame(bean));
        let mut values = interpreter.evaluate_returns(frame);
        let returned_count = values.len();
        // A customizer, a proxy or a composite delegates to the manager that it is given.
        for &(_, returned) in &bean.get_body().returns {
            if let Expr::Call(call) = unit[unit.resolve_definition(returned)].expr {
                let arguments = unit[call].arguments.iter();
                values.extend(
                    arguments.flat_map(|argument| {
                        interpreter.evaluate_expression(frame, argument.value)
                    }),
                );
            }
        }
        let mut manager = Self::default();
        let mut is_redis = false;
        for value in &values {
            is_redis |= manager.read_manager(interpreter, value);
        }
        let is_other = |value: &Value| match value {
            Value::External(object) => {
                is_manager_class(&object.path) || OTHER_MANAGERS.contains(&&*object.path)
            }
            _ => matches!(value, Value::Object(_) | Value::Null),
        };
        if is_redis {
            manager.read_file(interpreter, unit);
            return CacheBackend::Redis(manager);
        }
        let wraps_redis = |call: CallRef<'p>| {
            let created = interpreter.evaluate_expression(frame, call.expr);
            created.iter().any(|value| Self::default().read_manager(interpreter, value))
        };
        // A manager behind several wrappers, which may rename its caches.
        if !bean.iter_calls().any(wraps_redis)
            && (values[..returned_count].iter().all(is_other)
                || values[returned_count..].iter().any(is_other))
        {
            return CacheBackend::Other;
        }
        CacheBackend::Unknown(format!(
            "the cache may be on Redis: the result of the bean method `{}` cannot be evaluated",
            bean.name
        ))
    }

    /// Returns whether `value` is a manager on Redis.
    fn read_manager(&mut self, interpreter: &mut Interpreter<'_, 'p>, value: &Value<'p>) -> bool {
        let project = interpreter.project;
        let class_names: Vec<&str> = match value {
            Value::External(object) => object.path.split('.').collect(),
            Value::Object(object) => {
                let ancestors = project.get_ancestors(object.class);
                let creates_redisson_caches = ancestors
                    .classes
                    .iter()
                    .any(|class| class.unit.find_calls("RedissonCache").next().is_some());
                let bases = ancestors.external.iter().map(|base| get_last_segment(base));
                bases.chain(creates_redisson_caches.then_some(REDISSON_MANAGERS[0])).collect()
            }
            _ => return false,
        };
        let is_redisson = class_names.iter().any(|name| REDISSON_MANAGERS.contains(name));
        if !is_redisson
            && !class_names
                .iter()
                .any(|name| matches!(*name, REDIS_MANAGER | "RedisCacheManagerBuilder"))
        {
            return false;
        }
        self.is_redisson |= is_redisson;
        match value {
            Value::External(object) => {
                for call in &object.recorded_calls {
                    self.read_call(interpreter, &call.name, &call.arguments);
                }
            }
            Value::Object(object) => self.read_instance(interpreter, object),
            _ => {}
        }
        if self.defaults.is_empty() {
            self.defaults.push(CacheConfiguration::from_base(Base::Default));
        }
        true
    }

    fn read_instance(&mut self, interpreter: &mut Interpreter<'_, 'p>, object: &Rc<Object<'p>>) {
        self.instance = Some(object.clone());
        let Allocation::Constructor(arguments) = &object.allocation else {
            self.defaults.push(CacheConfiguration::from_base(Base::Unknown));
            return;
        };
        self.read_call(interpreter, CONSTRUCTOR, arguments);
        for super_arguments in
            self.trace_delegation(interpreter, CONSTRUCTOR, arguments.clone()).unwrap_or_default()
        {
            self.read_call(interpreter, CONSTRUCTOR, &super_arguments);
        }
    }

    /// Records what the file that configures the manager says apart from the manager's own calls.
    fn read_file(&mut self, interpreter: &mut Interpreter<'_, 'p>, unit: &'p Unit) {
        self.clears_with_scan |= unit.find_calls("scan").any(|call| {
            let paths = resolve_external_paths(interpreter.project, unit, call.callee);
            paths.iter().any(|path| path.ends_with("BatchStrategies.scan"))
        });
        self.ttl_calls.extend(unit.find_calls("entryTtl").filter(|call| {
            let frame = interpreter.get_root_frame(call.get_function());
            interpreter.may_run(frame, call.guard)
        }));
    }

    fn resolve_auto_configuration(
        interpreter: &mut Interpreter<'_, 'p>,
        unit: &'p Unit,
    ) -> CacheBackend<Self> {
        let project = interpreter.project;
        let configuration_beans = beans::select_nearest(
            project,
            beans::find_beans(project, &[CONFIGURATION_CLASS]),
            unit,
        );
        match lookup_property(interpreter, "spring.cache.type", unit)
            .and_then(|name| name.as_constant())
        {
            Some(name) if name.eq_ignore_ascii_case("redis") => {}
            Some(_) => return CacheBackend::Other,
            None if !configuration_beans.is_empty() => {}
            None if !is_redis_on_class_path(project) => {
                let is_set = |name| lookup_property(interpreter, name, unit).is_some();
                if !CONNECTION_SETTINGS.into_iter().any(is_set) {
                    return CacheBackend::Other;
                }
                return CacheBackend::Unknown("the cache may be on Redis: a connection is configured, and a dependency may bring the client; set `spring.cache.type`".into());
            }
            None if find_references(
                project,
                &["org.springframework.cache.annotation.EnableCaching".into()],
            )
            .is_empty() =>
            {
                return CacheBackend::Unknown("the cache may be on Redis: `@EnableCaching` is not in the project; set `spring.cache.type`".into());
            }
            None => {}
        }
        let mut manager = Self::default();
        match configuration_beans.first() {
            Some(&bean) => {
                let values = beans::evaluate_bean(interpreter, bean);
                manager.defaults = evaluate_required_configuration(interpreter, &values.into());
            }
            None => manager.defaults.push(CacheConfiguration::from_base(Base::Properties)),
        }
        for bean in beans::find_beans(project, &["RedisCacheManagerBuilderCustomizer"]) {
            manager.read_file(interpreter, bean.unit);
            for call in bean.get_body_fragment().iter_calls() {
                let is_in_customizer =
                    call.get_function().iter_scopes().skip(1).any(|scope| scope == bean);
                if is_in_customizer
                    && matches!(
                        call.get_name(),
                        "cacheDefaults"
                            | "withCacheConfiguration"
                            | "withInitialCacheConfigurations"
                    )
                {
                    let frame = interpreter.get_root_frame(call.get_function());
                    let arguments = interpreter.bind_arguments(frame, &call.get().arguments);
                    manager.read_call(interpreter, call.get_name(), &arguments);
                }
            }
        }
        CacheBackend::Redis(manager)
    }

    /// Extracts the configurations from a call on a manager or on its builder.
    fn read_call(
        &mut self,
        interpreter: &mut Interpreter<'_, 'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) {
        match (name, &arguments.positional.items[..]) {
            ("withCacheConfiguration", [cache_name, configuration]) => {
                self.add_override(interpreter, cache_name, configuration)
            }
            ("cacheDefaults", [configuration]) => {
                self.defaults = evaluate_required_configuration(interpreter, configuration)
            }
            (_, items) => {
                for argument in items {
                    let is_map = interpreter
                        .force_thunk(argument)
                        .iter()
                        .any(|value| matches!(value, Value::Map(_)));
                    if is_map {
                        for (cache_name, configuration) in interpreter.force_entries(argument) {
                            self.add_override(interpreter, &cache_name, &configuration);
                        }
                        continue;
                    }
                    let configurations =
                        CacheConfiguration::evaluate_argument(interpreter, argument);
                    if !configurations.is_empty() {
                        self.defaults = configurations;
                    }
                }
            }
        }
    }

    fn add_override(
        &mut self,
        interpreter: &mut Interpreter<'_, 'p>,
        cache_name: &Thunk<'p>,
        configuration: &Thunk<'p>,
    ) {
        let configurations = evaluate_required_configuration(interpreter, configuration);
        for name in interpreter.force_thunk(cache_name) {
            self.overrides.push(CacheOverride {
                name: name.as_constant(),
                configurations: configurations.clone(),
            });
        }
    }

    /// Lists the arguments with which the manager's own `method` calls the library's version of it.
    /// Returns `None` if no class in the project overrides the method.
    fn trace_delegation(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        method: &str,
        arguments: Rc<Arguments<'p>>,
    ) -> Option<Vec<Rc<Arguments<'p>>>> {
        let instance = self.instance.clone()?;
        let (mut pending, mut delegated) = (vec![(None, arguments)], Vec::new());
        while let Some((subclass, arguments)) = pending.pop() {
            let Some(function) =
                interpreter.find_method(instance.class, subclass, method, &arguments)
            else {
                subclass?;
                delegated.push(arguments);
                continue;
            };
            let closure = Closure::new(function, Some(Value::Object(instance.clone())), None);
            let frame = interpreter.enter_function(&closure, arguments, None)?;
            for call in function.iter_calls().filter(|call| call.get_name() == method) {
                let is_super_call = call
                    .get_receiver()
                    .is_some_and(|receiver| matches!(call.unit[receiver].expr, Expr::Super));
                if is_super_call && interpreter.may_run(frame, call.guard) {
                    pending.push((
                        function.get_enclosing_class(),
                        interpreter.bind_arguments(frame, &call.get().arguments),
                    ));
                }
            }
        }
        Some(delegated)
    }

    /// Lists the commands for one access to the entries `keys` of the cache `cache_name`.
    pub fn list_commands(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        access: CacheAccess,
        cache_names: &[Text<'p>],
        keys: &[Text<'p>],
        unit: &'p Unit,
    ) -> ImpliedCommands<'p> {
        let client = "spring-cache";
        let mut commands = Vec::new();
        if self.is_redisson {
            // A TTL applies to each entry, and only a running client enforces it.
            let (name, expiry) = match access {
                CacheAccess::Put => ("HSET", Some(Expiry::Unknown)),
                CacheAccess::Get => ("HGET", None),
                CacheAccess::Evict | CacheAccess::Clear => ("HDEL", None),
            };
            commands.extend(cache_names.iter().map(|cache_name| ImpliedCommand {
                name,
                key: self.strip_options(cache_name),
                expiry,
                ttl_seconds: None,
            }));
            let transform = Arc::new(redis::evaluate_client_mapper(interpreter, "redisson", unit));
            return ImpliedCommands { client, transform, databases: Databases::Unknown, commands };
        }
        let wildcard = [Text::from_literal("*", None)];
        let (name, keys) = match access {
            CacheAccess::Get => ("GET", keys),
            CacheAccess::Put => ("SET", keys),
            CacheAccess::Evict => ("DEL", keys),
            CacheAccess::Clear => {
                (if self.clears_with_scan { "SCAN" } else { "KEYS" }, &wildcard[..])
            }
        };
        for cache_name in cache_names {
            let (prefixes, expiry) = self.evaluate_cache(interpreter, cache_name, unit);
            let expiry = (access == CacheAccess::Put).then_some(expiry);
            let full_keys = interpreter
                .convert_to_texts(concatenate_alternatives([prefixes, keys.to_vec()]), unit);
            commands.extend(full_keys.into_iter().map(|key| ImpliedCommand {
                name,
                key,
                expiry,
                ttl_seconds: None,
            }));
        }
        let databases = redis::resolve_default_databases(
            interpreter,
            redis::get_client("spring-data-redis"),
            unit,
        );
        ImpliedCommands { client, transform: Arc::default(), databases, commands }
    }

    /// Evaluates the key prefixes and the expiry of a cache, through any overriding methods.
    fn evaluate_cache(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        written_name: &Text<'p>,
        unit: &'p Unit,
    ) -> (Vec<Text<'p>>, Expiry) {
        let (mut prefixes, mut expiries) = (Vec::new(), Vec::new());
        let lookups = self
            .trace_delegation(interpreter, "getCache", create_text_arguments(written_name))
            .unwrap_or_default();
        let mut names: Vec<_> = lookups
            .iter()
            .flat_map(|arguments| self.evaluate_name(interpreter, arguments, written_name, unit))
            .collect();
        if names.is_empty() {
            names.push(written_name.clone());
        }
        for name in &names {
            for configuration in self.list_configurations(name) {
                let arguments = Arguments::from_items([
                    name.clone().into_value().into(),
                    configuration.to_value().into(),
                ]);
                let creations =
                    self.trace_delegation(interpreter, "createRedisCache", arguments.clone());
                // An override that creates the cache itself may give it any TTL.
                if creations.as_ref().is_some_and(Vec::is_empty) {
                    expiries.push(Expiry::Unknown);
                }
                for arguments in
                    creations.filter(|creations| !creations.is_empty()).unwrap_or(vec![arguments])
                {
                    let final_names = self.evaluate_name(interpreter, &arguments, name, unit);
                    let Some(argument) = arguments.get_positional(1) else { continue };
                    for mut derived in evaluate_required_configuration(interpreter, argument) {
                        if derived.base == Base::Default {
                            derived.base = configuration.base;
                        }
                        prefixes.extend(
                            final_names.iter().flat_map(|name| {
                                derived.evaluate_prefixes(interpreter, name, unit)
                            }),
                        );
                        expiries.push(derived.evaluate_expiry(interpreter, unit));
                    }
                }
            }
        }
        expiries.dedup();
        let expiry = match expiries[..] {
            [Expiry::Never] if self.has_unattributed_ttl() => Expiry::Unknown,
            [only] => only,
            _ => Expiry::Unknown,
        };
        let prefixes = prefixes.into_iter().map(Text::into_value).collect();
        (interpreter.convert_to_texts(prefixes, unit), expiry)
    }

    /// Evaluates the cache name that an override derives from `original` and passes on.
    fn evaluate_name(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        arguments: &Arguments<'p>,
        original: &Text<'p>,
        unit: &'p Unit,
    ) -> Vec<Text<'p>> {
        let names = arguments
            .get_positional(0)
            .map(|name| interpreter.force_texts(name, unit))
            .unwrap_or_default();
        let recover_name = |name: Text<'p>| {
            if name.to_template().has_fixed_text() { name } else { self.strip_options(original) }
        };
        names.into_iter().map(recover_name).collect()
    }

    /// By convention, a manager in the project reads `users#10m` as a name and a TTL.
    fn strip_options(&self, cache_name: &Text<'p>) -> Text<'p> {
        let constant = cache_name.as_constant().unwrap_or_default();
        match constant.split_once('#') {
            Some((name, _)) if self.instance.is_some() => Text::from_literal(
                name,
                cache_name.list_origins().first().map(|origin| origin.span),
            ),
            _ => cache_name.clone(),
        }
    }

    fn list_configurations(&self, cache_name: &Text) -> Vec<&CacheConfiguration<'p>> {
        let constant = cache_name.as_constant();
        let mut named = self
            .overrides
            .iter()
            .filter(|entry| entry.name.is_some() && entry.name == constant)
            .peekable();
        if named.peek().is_some() {
            return named.flat_map(|entry| &entry.configurations).collect();
        }
        let possible =
            self.overrides.iter().filter(|entry| entry.name.is_none() || constant.is_none());
        self.defaults.iter().chain(possible.flat_map(|entry| &entry.configurations)).collect()
    }

    /// Whether a TTL is set on a configuration that was not traced to the manager.
    fn has_unattributed_ttl(&self) -> bool {
        let configurations = self
            .defaults
            .iter()
            .chain(self.overrides.iter().flat_map(|entry| &entry.configurations));
        let traced: Vec<_> = configurations
            .flat_map(|configuration| &configuration.calls)
            .map(|recorded| recorded.call)
            .collect();
        self.ttl_calls.iter().any(|call| !traced.contains(call))
    }
}

fn evaluate_required_configuration<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    argument: &Thunk<'p>,
) -> Vec<CacheConfiguration<'p>> {
    let configurations = CacheConfiguration::evaluate_argument(interpreter, argument);
    if configurations.is_empty() {
        vec![CacheConfiguration::from_base(Base::Unknown)]
    } else {
        configurations
    }
}

fn find_manager_beans<'p>(project: &Project<'p>) -> Vec<FunctionRef<'p>> {
    let mut types: Vec<&str> = [&[REDIS_MANAGER][..], &REDISSON_MANAGERS].concat();
    for base in types.clone() {
        let classes = project.load_units_containing(base).into_iter().flat_map(Unit::iter_classes);
        let subclasses =
            classes.filter(|&class| project.get_ancestors(class).has_external_base(base));
        types.extend(subclasses.map(|class| &*class.get().name));
    }
    types.extend(OTHER_MANAGERS);
    let mut managers = beans::find_beans(project, &types);
    managers.retain(|bean| {
        let mut paths = bean
            .return_type
            .iter()
            .flat_map(|returned| list_qualified_names(bean.unit, &returned.name));
        !paths
            .next()
            .is_some_and(|path| UNRELATED_PACKAGES.iter().any(|package| is_within(&path, package)))
    });
    managers
}

fn is_redis_on_class_path(project: &Project) -> bool {
    let dependencies = build::list_dependencies(project.files.sources);
    dependencies.iter().any(|dependency| REDIS_ARTIFACTS.contains(&dependency.artifact.as_str()))
        || !find_references(project, &["org.springframework.data.redis".into()]).is_empty()
}
