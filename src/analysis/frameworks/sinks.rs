//! Attaches the client's key transform and database numbers to each sink.

use std::rc::Rc;
use std::sync::Arc;

use rayon::prelude::*;

use crate::analysis::sink::{Sender, Sink};
use crate::cache::Cache;
use crate::facts::{Operation, UnresolvedCall, UnresolvedKind};
use crate::interpreter::{Callee, Interpreter, ModelledObject, Resolver, Text};
use crate::ir::Expr;
use crate::libraries::node::key_prefix::evaluate_key_prefix;
use crate::libraries::redis::{self, Batch, Databases, Role};
use crate::libraries::spring::templates;
use crate::libraries::{CacheBackend, KeyTransform, LibraryState, django, flask};
use crate::semantic::CallRef;
use crate::source::{FileId, Span};

/// Memoizes what depends only on a file or on an injection point.
#[derive(Default)]
struct ClientCache<'p> {
    mappers: Cache<(FileId, &'static str), Arc<KeyTransform<'p>>>,
    templates: Cache<Span, Arc<KeyTransform<'p>>>,
    databases: Cache<Span, Databases>,
}

/// A SELECT command in the project.
struct Selection<'p> {
    call: CallRef<'p>,
    client: &'static str,
    databases: Databases,
}

/// Removes the sinks of caches that are not on Redis, and reports the backends and the
/// clients' options that are not known.
pub fn configure_sinks<'p>(
    resolver: &Resolver<'p>,
    sinks: Vec<Sink<'p>>,
) -> (Vec<Sink<'p>>, Vec<UnresolvedCall>) {
    let cache = ClientCache::default();
    let selections: Vec<_> =
        sinks.iter().filter_map(|sink| evaluate_selection(resolver, sink)).collect();
    let configure_sink = |mut sink: Sink<'p>| {
        let (interpreter, client) =
            (&mut resolver.create_context_free_interpreter(), sink.client.name);
        let create_entry = |call: CallRef, kind, reason| UnresolvedCall {
            client,
            ..UnresolvedCall::new(call.to_location(), kind, reason)
        };
        match cache.configure_client(interpreter, &mut sink) {
            CacheBackend::Redis(databases) => {
                let mut entry = None;
                if sink.client.key_prefix.is_some() {
                    let prefix = evaluate_key_prefix(resolver, sink.client, sink.call);
                    sink.key_transform = Arc::new(prefix.transform);
                    entry = prefix.unknown_construction.map(|construction| {
                        let reason =
                            "the client's options are not known, and may give its keys a prefix";
                        create_entry(construction, UnresolvedKind::Unsupported, reason.to_owned())
                    });
                }
                sink.client_databases =
                    apply_selections(&sink, databases, &selections).to_numbers();
                (Some(sink), entry)
            }
            CacheBackend::Other => (None, None),
            CacheBackend::Unknown(reason) => {
                (None, Some(create_entry(sink.call, UnresolvedKind::Receiver, reason)))
            }
        }
    };
    let (sinks, entries): (Vec<_>, Vec<_>) = sinks.into_par_iter().map(configure_sink).unzip();
    (sinks.into_iter().flatten().collect(), entries.into_iter().flatten().collect())
}

impl<'p> ClientCache<'p> {
    /// Sets the sink's key transform, and returns the databases that its client is constructed with.
    fn configure_client(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        sink: &mut Sink<'p>,
    ) -> CacheBackend<Databases> {
        let (call, unit) = (sink.call, sink.call.unit);
        if let Sender::Configured(wrapper) = sink.sender
            && let Some(prefix) = &wrapper.prefix
        {
            let settings = &LibraryState::from_files(interpreter.project.files).settings;
            let prefix = Text::from(settings.expand_text(prefix, unit.file));
            sink.key_transform = Arc::new(KeyTransform::from_prefix(&prefix));
            return CacheBackend::Redis(Databases::Unknown);
        }
        let frame = interpreter.get_root_frame(call.get_function());
        // `None` stands for a receiver that is known only in the context of a caller.
        let get_client = |callee| match callee {
            Callee::Modelled(client, ..) => Some(client),
            _ => None,
        };
        let clients: Vec<Option<Rc<ModelledObject>>> =
            interpreter.resolve_callees(frame, call).into_iter().map(get_client).collect();
        let client = clients.iter().flatten().next().map(|client| &**client);
        let backend = match sink.client.name {
            "django-cache" => {
                let version = call
                    .arguments
                    .iter()
                    .find(|argument| argument.keyword.as_deref() == Some("version"));
                let version =
                    version.map(|argument| interpreter.evaluate_in_unit(unit, argument.value));
                django::resolve_cache(interpreter, &django::get_cache_alias(client), version, unit)
            }
            "flask-caching" => flask::resolve_cache(interpreter, client, unit),
            name => {
                sink.key_transform = match client {
                    Some(client) if name == "spring-data-redis" => {
                        self.evaluate_template(interpreter, client, call)
                    }
                    _ => self.mappers.get_or_compute((unit.file, name), || {
                        Arc::new(redis::evaluate_client_mapper(interpreter, name, unit))
                    }),
                };
                let resolve_databases = |client: &Option<Rc<ModelledObject<'p>>>| match client {
                    Some(client) => {
                        redis::resolve_databases(interpreter, client, unit, &self.databases)
                    }
                    None => Databases::Unknown,
                };
                return CacheBackend::Redis(Databases::from_alternatives(
                    clients.iter().map(resolve_databases),
                ));
            }
        };
        if interpreter.is_exhausted() {
            let reason = "the evaluation of a cache's configuration stopped at a limit".to_owned();
            interpreter.project.record_exceeded_limit(call.name_span, reason);
        }
        backend.map_redis(|cache| {
            sink.sender = cache.receiver.map_or(sink.sender, Sender::Client);
            sink.key_transform = Arc::new(cache.transform);
            cache.databases
        })
    }

    fn evaluate_template(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        client: &ModelledObject<'p>,
        call: CallRef<'p>,
    ) -> Arc<KeyTransform<'p>> {
        let Some(template) = templates::find_serializing_template(client) else {
            return Arc::default();
        };
        let mut evaluate =
            || Arc::new(templates::evaluate_template(interpreter, template, call.unit));
        match get_injection_span(template) {
            Some(span) => self.templates.get_or_compute(span, evaluate),
            None => evaluate(),
        }
    }
}

/// Identifies a client that is exactly what the container injects.
fn get_injection_span(client: &ModelledObject) -> Option<Span> {
    if client.recorded_calls.is_empty() { Some(client.injected?.span) } else { None }
}

fn evaluate_selection<'p>(resolver: &Resolver<'p>, sink: &Sink<'p>) -> Option<Selection<'p>> {
    let Sender::Client(receiver) = sink.sender else { return None };
    let overloads = redis::get_receiver(receiver).methods.get(sink.call.get_name())?;
    let mut parameters = overloads.iter().flat_map(|method| &method.params);
    parameters.find(|parameter| matches!(parameter.role, Role::Database | Role::Raw))?;
    let mut interpreter = resolver.create_context_free_interpreter();
    let frame = interpreter.get_root_frame(sink.call.get_function());
    let invocations = sink.sender.resolve_commands(&mut interpreter, frame, sink.call);
    let select = invocations
        .iter()
        .find(|invocation| invocation.command.is_some_and(|command| command.name == "SELECT"))?;
    let databases = match select.get_argument(Role::Database) {
        Some(number) => Databases::from_numbers(&interpreter.force_thunk(number)),
        None => Databases::Unknown,
    };
    Some(Selection { call: sink.call, client: sink.client.name, databases })
}

/// The last SELECT before the sink decides if it always runs on the same receiver. Otherwise any
/// SELECT of the client library may have switched the connection.
fn apply_selections(sink: &Sink, constructed: Databases, selections: &[Selection]) -> Databases {
    let (call, unit) = (sink.call, sink.call.unit);
    let earlier = selections.iter().filter(|selection| {
        selection.call.get_function() == call.get_function() && selection.call.id < call.id
    });
    if let Some(last) = earlier.max_by_key(|selection| selection.call.id)
        && last
            .call
            .guard
            .is_none_or(|guard| unit.iter_guards(call.guard).any(|enclosing| enclosing == guard))
        && let (Some(first), Some(second)) = (last.call.get_receiver(), call.get_receiver())
        && (unit.resolve_definition(first) == unit.resolve_definition(second)
            || matches!((&unit[first].expr, &unit[second].expr), (Expr::Name(first), Expr::Name(second)) if first == second))
    {
        return last.databases.clone();
    }
    let selected = selections.iter().filter(|selection| selection.client == sink.client.name);
    Databases::from_alternatives(
        selected.map(|selection| selection.databases.clone()).chain([constructed]),
    )
}

/// A script that sends SELECT does not stay in the database of the client that runs it.
pub fn clear_script_databases(operations: &mut [Operation]) {
    let get_script_file = |operation: &Operation| {
        (operation.facts.batch == Some(Batch::Script)).then(|| operation.call_stack[0].span.file)
    };
    let selections = operations.iter().filter(|operation| operation.command.name == "SELECT");
    let files: Vec<_> = selections.filter_map(get_script_file).collect();
    for operation in operations {
        if get_script_file(operation).is_some_and(|file| files.contains(&file)) {
            operation.facts.client_databases.clear();
        }
    }
}
