//! Builds operations from the commands that Spring sends for annotations and calls on a `Cache`.

use rayon::prelude::*;

use super::transform_key;
use crate::analysis::ttl::describe_annotation_argument;
use crate::facts::{
    CallLocation, Facts, Key, Operation, Target, TtlState, UnknownTtlReason, UnresolvedCall,
    UnresolvedKind,
};
use crate::interpreter::{Interpreter, Resolver, SymbolicValue, Text};
use crate::ir::TimeUnit;
use crate::libraries::redis::{self, Effect};
use crate::libraries::spring::cache_manager::{CacheAccess, CacheManager};
use crate::libraries::spring::{cache_annotations, entities, templates};
use crate::libraries::{CacheBackend, Expiry, FrameworkUse, ImpliedCommands};
use crate::semantic::Unit;
use crate::template::{Part, Placeholder, UnknownReason};

type Results = (Vec<Operation>, Vec<UnresolvedCall>);

/// Lists the operations of cache annotations, entities and repositories.
pub fn list_implied_operations(resolver: &Resolver) -> Results {
    let files = cache_annotations::list_annotated_files(&resolver.project);
    let units =
        files.into_par_iter().with_max_len(1).filter_map(|file| resolver.project.load_unit(file));
    let convert_unit = |unit| {
        let interpreter = &mut resolver.create_context_free_interpreter();
        let uses = cache_annotations::list_annotation_uses(interpreter, unit);
        convert_uses(interpreter, uses)
    };
    let results: Vec<Results> = units.map(convert_unit).collect();
    let interpreter = &mut resolver.create_context_free_interpreter();
    let entity_uses = entities::list_entity_uses(interpreter);
    let (mut operations, mut unresolved) = convert_uses(interpreter, entity_uses);
    for (unit_operations, unit_unresolved) in results {
        operations.extend(unit_operations);
        unresolved.extend(unit_unresolved);
    }
    (operations, unresolved)
}

fn convert_uses<'p>(interpreter: &mut Interpreter<'_, 'p>, uses: Vec<FrameworkUse<'p>>) -> Results {
    let (mut operations, mut unresolved) = Results::default();
    for FrameworkUse { function, span, result } in uses {
        let location = function.to_location(span, span);
        match result {
            Ok(commands) => operations.extend(build_operations(interpreter, &commands, &location)),
            Err(reason) => unresolved.push(create_unresolved_cache(location, reason)),
        }
    }
    (operations, unresolved)
}

fn build_operations<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    implied: &ImpliedCommands<'p>,
    location: &CallLocation,
) -> Vec<Operation> {
    let mut operations = Vec::new();
    for implied_command in &implied.commands {
        let command = redis::find_command(implied_command.name).expect("the command table has it");
        let key = Key {
            template: implied_command.key.to_template(),
            origins: implied_command.key.list_origins(),
            effect: command.effect.unwrap_or(Effect::Read),
            data_type: command.data_type,
            encoding: implied.transform.encoding,
            companions: Vec::new(),
            scanned: false,
        };
        let keys = transform_key(interpreter, &implied.transform, &implied_command.key, &key);
        let ttl = implied_command
            .ttl_seconds
            .map(|seconds| describe_annotation_argument(interpreter, seconds, TimeUnit::Seconds));
        operations.extend(keys.into_iter().map(|key| {
            Operation {
                command,
                client: redis::get_client(implied.client),
                call_stack: vec![location.clone()],
                report_frame_index: 0,
                prefix_frame_index: 0,
                target: if command.effect.is_some() {
                    Target::Key(key)
                } else {
                    Target::Pattern(key)
                },
                family: None,
                ttl_state: match implied_command.expiry {
                    None => TtlState::NotCreated,
                    Some(Expiry::Always) => TtlState::Inline,
                    Some(Expiry::Never) => TtlState::Never,
                    Some(Expiry::Unknown) => TtlState::Unknown(UnknownTtlReason::CacheManager),
                },
                ttl: ttl.clone(),
                facts: Facts {
                    indirect: true,
                    settings: [
                        implied_command.key.list_settings(),
                        implied.transform.list_settings(),
                        interpreter.list_empty_settings(),
                    ]
                    .concat(),
                    reads_all: command.name == "SMEMBERS",
                    client_databases: implied.databases.to_numbers(),
                    ..Facts::default()
                },
            }
        }));
    }
    operations
}

/// Replaces each call on a `Cache`, whose key so far is the cache's name, by the commands that its
/// manager sends. Returns the calls whose manager cannot be evaluated.
pub fn expand_cache_calls(
    resolver: &Resolver,
    operations: &mut Vec<Operation>,
) -> Vec<UnresolvedCall> {
    let calls: Vec<_> =
        operations.extract_if(.., |operation| operation.client.name == "spring-cache").collect();
    let mut unresolved = Vec::new();
    for call in calls {
        let interpreter = &mut resolver.create_context_free_interpreter();
        let Some(unit) = resolver.project.load_unit(call.call_stack[0].span.file) else { continue };
        match CacheManager::resolve_for_unit(interpreter, unit, None) {
            CacheBackend::Redis(manager) => {
                operations.extend(expand_cache_call(interpreter, &manager, call, unit))
            }
            CacheBackend::Other => {}
            CacheBackend::Unknown(reason) => {
                unresolved.push(create_unresolved_cache(call.get_location().clone(), reason));
            }
        }
    }
    unresolved
}

fn expand_cache_call<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    manager: &CacheManager<'p>,
    call: Operation,
    unit: &'p Unit,
) -> Vec<Operation> {
    let Some(key) = call.get_key_or_pattern() else { return Vec::new() };
    if !key.template.has_fixed_text() {
        // The manager adds text to the name, so the key is not a bare run-time value.
        let convert_placeholder = |placeholder: &Placeholder| {
            Part::Placeholder(Placeholder {
                reason: placeholder.reason.max(UnknownReason::Parameter),
                ..placeholder.clone()
            })
        };
        let template = key.template.iter_placeholders().take(1).map(convert_placeholder).collect();
        let target = Target::Key(Key { template, ..key.clone() });
        return vec![Operation {
            target,
            ttl_state: TtlState::Unknown(UnknownTtlReason::CacheManager),
            ..call
        }];
    }
    let mut cache_name = Text::default();
    for part in key.template.get_parts() {
        cache_name.append_text(&match part {
            Part::Text { text } => {
                Text::from_literal(text, key.origins.first().map(|origin| origin.span))
            }
            Part::Placeholder(Placeholder { name, format, reason, .. }) => {
                Text::from_symbolic(SymbolicValue {
                    format: *format,
                    ..SymbolicValue::new(name, *reason)
                })
            }
        });
    }
    let access = match call.command.name {
        "GET" => CacheAccess::Get,
        "SET" => CacheAccess::Put,
        "DEL" => CacheAccess::Evict,
        _ => CacheAccess::Clear,
    };
    let written_call = unit.find_call_at(call.call_stack[0].span);
    let argument = written_call.and_then(|written| written.get().arguments.first());
    let values = argument
        .map(|argument| interpreter.evaluate_in_unit(unit, argument.value))
        .unwrap_or_default();
    let entry_keys = interpreter.convert_to_texts(values, unit);
    let commands = manager.list_commands(interpreter, access, &[cache_name], &entry_keys, unit);
    let restore_call_stack = |operation| Operation {
        call_stack: call.call_stack.clone(),
        report_frame_index: call.report_frame_index,
        prefix_frame_index: call.prefix_frame_index,
        ..operation
    };
    build_operations(interpreter, &commands, call.get_location())
        .into_iter()
        .map(restore_call_stack)
        .collect()
}

/// Finds where templates with the JDK key serializer are constructed or injected.
pub fn find_jdk_templates<'p>(resolver: &Resolver<'p>, units: &[&'p Unit]) -> Vec<CallLocation> {
    let interpreter = &mut resolver.create_context_free_interpreter();
    let found = units.iter().flat_map(|unit| templates::find_jdk_templates(interpreter, unit));
    found.map(|template| template.function.to_location(template.name_span, template.span)).collect()
}

fn create_unresolved_cache(location: CallLocation, reason: String) -> UnresolvedCall {
    UnresolvedCall {
        client: "spring-cache",
        ..UnresolvedCall::new(location, UnresolvedKind::Receiver, reason)
    }
}
