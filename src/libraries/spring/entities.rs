//! Derives the commands for `@RedisHash` entities and for calls on their repositories.
//!
//! An entity is a hash, a member of its keyspace's set of ids, and a member of one set for each
//! indexed value. Writes are reported once, at the annotation; reads and deletions at each call.

use std::sync::Arc;

use super::beans::{self, find_annotation};
use super::cache_annotations::create_placeholder;
use crate::interpreter::{Interpreter, Text, Value};
use crate::ir::{Annotation, get_last_segment};
use crate::libraries::redis;
use crate::libraries::settings::values::SettingValues;
use crate::libraries::{Expiry, FrameworkUse, ImpliedCommand, ImpliedCommands};
use crate::semantic::{CallRef, ClassRef, FunctionRef, Project, Symbol, Unit};
use crate::source::Span;
use crate::template::PlaceholderFormat;

const CLIENT: &str = "spring-data-redis";
const REPOSITORY_TYPES: [&str; 6] = [
    "Repository",
    "CrudRepository",
    "ListCrudRepository",
    "PagingAndSortingRepository",
    "ListPagingAndSortingRepository",
    "KeyValueRepository",
];

pub fn list_entity_uses<'p>(interpreter: &mut Interpreter<'_, 'p>) -> Vec<FrameworkUse<'p>> {
    let mut uses = Vec::new();
    for class in interpreter
        .project
        .load_units_containing("RedisHash")
        .into_iter()
        .flat_map(Unit::iter_classes)
    {
        let Some(annotation) = class.find_annotation("RedisHash") else { continue };
        let entity = Entity::evaluate(interpreter.reset_query_state(), class, annotation);
        let databases =
            redis::resolve_default_databases(interpreter, redis::get_client(CLIENT), class.unit);
        let create_use = |function: FunctionRef<'p>, span: Span, commands| FrameworkUse {
            function,
            span,
            result: Ok(ImpliedCommands {
                client: CLIENT,
                transform: Arc::default(),
                databases: databases.clone(),
                commands,
            }),
        };
        uses.push(create_use(
            class.unit.get_ref(class.body),
            annotation.span,
            entity.list_writes(interpreter.project),
        ));
        for repository in find_repositories(interpreter.project, class) {
            for call in find_repository_calls(interpreter, repository) {
                uses.push(create_use(
                    call.get_function(),
                    call.name_span,
                    entity.list_repository_commands(call),
                ));
            }
        }
    }
    uses
}

struct Entity<'p> {
    keyspace: Text<'p>,
    expiry: Expiry,
    ttl_seconds: Option<crate::semantic::Ref<'p, crate::ir::ExprId>>,
    indexed_fields: Vec<&'p str>,
}

impl<'p> Entity<'p> {
    fn evaluate(
        interpreter: &mut Interpreter<'_, 'p>,
        class: ClassRef<'p>,
        annotation: &'p Annotation,
    ) -> Self {
        let unit = class.unit;
        let written = annotation
            .get_argument("value")
            .and_then(|value| beans::evaluate_texts(interpreter, unit, value).pop());
        let keyspace = match written {
            Some(text) => match text.as_constant().filter(|constant| constant.contains("${")) {
                Some(constant) => {
                    let value = interpreter.expand_placeholders(&constant, unit, annotation.span);
                    interpreter.convert_to_texts([value].into(), unit).remove(0)
                }
                None => text,
            },
            None => Text::from_literal(&class.get_qualified_name(), Some(class.name_span)),
        };
        let ttl_seconds = annotation.get_argument("timeToLive").map(|ttl| unit.get_ref(ttl));
        let ttls =
            ttl_seconds.map(|ttl| interpreter.evaluate_in_unit(unit, ttl.id)).unwrap_or_default();
        let classes = &interpreter.project.get_ancestors(class).classes;
        let fields = classes.iter().flat_map(|class| &class.get().fields);
        let methods = classes.iter().flat_map(|class| class.iter_methods());
        let mut member_annotations = fields
            .clone()
            .map(|field| &field.annotations)
            .chain(methods.map(|method| &method.get().annotations));
        let expires = ttls.iter().any(|ttl| ttl.as_number().is_none_or(|seconds| seconds > 0.0))
            || member_annotations
                .any(|annotations| find_annotation(annotations, "TimeToLive").is_some());
        let indexed =
            fields.filter(|field| find_annotation(&field.annotations, "Indexed").is_some());
        Self {
            keyspace,
            expiry: if expires { Expiry::Always } else { Expiry::Never },
            ttl_seconds,
            indexed_fields: indexed.map(|field| &*field.name).collect(),
        }
    }

    /// Builds the keyspace, `infix`, a placeholder called `name`, and `suffix`.
    fn build_key(&self, infix: &str, name: &str, suffix: &str) -> Text<'p> {
        let mut key = self.keyspace.clone();
        key.append_text(&Text::from_literal(infix, None));
        key.append_text(&create_placeholder(name, PlaceholderFormat::NotEmpty)[0]);
        key.append_text(&Text::from_literal(suffix, None));
        key
    }

    fn build_index_key(&self, field: &str) -> Text<'p> {
        self.build_key(&format!(":{field}:"), field, "")
    }

    fn list_writes(&self, project: &Project) -> Vec<ImpliedCommand<'p>> {
        let mut hashes = vec![self.build_key(":", "id", "")];
        if self.expiry == Expiry::Always && keeps_shadow_copies(project) {
            hashes.push(self.build_key(":", "id", ":phantom"));
        }
        let mut sets = vec![self.keyspace.clone()];
        sets.extend(self.indexed_fields.iter().map(|field| self.build_index_key(field)));
        if !self.indexed_fields.is_empty() {
            sets.push(self.build_key(":", "id", ":idx"));
        }
        let hash_writes = hashes.into_iter().map(|key| ImpliedCommand {
            name: "HSET",
            key,
            expiry: Some(self.expiry),
            ttl_seconds: self.ttl_seconds,
        });
        let set_writes = sets.into_iter().map(|key| ImpliedCommand {
            name: "SADD",
            key,
            expiry: Some(Expiry::Never),
            ttl_seconds: None,
        });
        hash_writes.chain(set_writes).collect()
    }

    fn list_repository_commands(&self, call: CallRef) -> Vec<ImpliedCommand<'p>> {
        let (ids, hash) = (self.keyspace.clone(), self.build_key(":", "id", ""));
        let commands = match call.get_name() {
            "findAll" => vec![("SMEMBERS", ids), ("HGETALL", hash)],
            "count" => vec![("SCARD", ids)],
            "findById" | "findAllById" | "existsById" => vec![("HGETALL", hash)],
            "deleteAll" if call.arguments.is_empty() => {
                let mut pattern = ids.clone();
                pattern.append_text(&Text::from_literal(":*", None));
                vec![("DEL", ids), ("KEYS", pattern)]
            }
            "delete" | "deleteById" | "deleteAll" | "deleteAllById" => {
                vec![("DEL", hash), ("SREM", ids)]
            }
            // A derived query names its properties after `By`.
            name => {
                let criteria = name
                    .split_once("By")
                    .map_or(String::new(), |(_, criteria)| criteria.to_lowercase());
                let queried = self
                    .indexed_fields
                    .iter()
                    .filter(|field| criteria.contains(&field.to_lowercase()));
                queried.map(|field| ("SINTER", self.build_index_key(field))).collect()
            }
        };
        commands
            .into_iter()
            .map(|(name, key)| ImpliedCommand { name, key, expiry: None, ttl_seconds: None })
            .collect()
    }
}

/// Whether `@EnableRedisRepositories` turns on the copies from which expiry events are built.
fn keeps_shadow_copies(project: &Project) -> bool {
    let mut classes = project
        .load_units_containing("EnableRedisRepositories")
        .into_iter()
        .flat_map(Unit::iter_classes);
    classes.any(|class| {
        let get_constant = |element| {
            class
                .unit
                .get_name(class.find_annotation("EnableRedisRepositories")?.get_argument(element)?)
        };
        match get_constant("shadowCopy") {
            Some("ON") => true,
            Some("OFF") => false,
            _ => get_constant("enableKeyspaceEvents").is_some_and(|mode| mode != "OFF"),
        }
    })
}

fn find_repositories<'p>(project: &Project<'p>, entity: ClassRef<'p>) -> Vec<ClassRef<'p>> {
    let is_repository = |class: &ClassRef<'p>| {
        class.get().bases.iter().any(|base| {
            REPOSITORY_TYPES.contains(&get_last_segment(&base.name))
                && base.arguments.first().is_some_and(|argument| {
                    matches!(project.resolve_type_name(class.unit, class.outer, &argument.name), Symbol::Class(stored) if stored == entity)
                })
        })
    };
    project
        .load_units_containing(&entity.name)
        .into_iter()
        .flat_map(Unit::iter_classes)
        .filter(is_repository)
        .collect()
}

fn find_repository_calls<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    repository: ClassRef<'p>,
) -> Vec<CallRef<'p>> {
    let calls = interpreter
        .project
        .load_units_containing(&repository.name)
        .into_iter()
        .flat_map(Unit::iter_all_calls);
    let is_on_repository = |call: &CallRef<'p>| {
        call.get_receiver().is_some_and(|receiver| {
            let values = interpreter.reset_query_state().evaluate_in_unit(call.unit, receiver);
            values
                .iter()
                .any(|value| matches!(value, Value::Object(object) if object.class == repository))
        })
    };
    calls.filter(is_on_repository).collect()
}
