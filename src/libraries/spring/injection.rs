//! Decides which implementation a container injects, and which functions a framework calls.
//!
//! The interpreter consults this through `LibraryModel`. Only annotations and library types decide.

use crate::interpreter::{Injection, Object};
use crate::ir::{Annotation, Expr, FunctionId, get_last_segment};
use crate::semantic::{ClassRef, FunctionRef, Project, Unit};

/// Generic pools and providers, each of which supplies objects of its type argument.
const PROVIDER_TYPES: [&str; 9] = [
    "ObjectProvider",
    "ObjectFactory",
    "Provider",
    "Pool",
    "ObjectPool",
    "GenericObjectPool",
    "SoftReferenceObjectPool",
    "AsyncPool",
    "BoundedAsyncPool",
];

/// Selects the implementation that `@Qualifier("name")` requires.
pub fn select_qualified_bean<'p>(
    project: &Project<'p>,
    object: &Object<'p>,
    injection: Injection<'p>,
) -> Option<ClassRef<'p>> {
    if object.is_exact {
        return None;
    }
    let mut qualifiers = injection.annotations.iter().filter(|annotation| {
        matches!(annotation.get_simple_name(), "Qualifier" | "Resource" | "Named")
    });
    let expected_name =
        qualifiers.find_map(|qualifier| get_bean_name(injection.function.unit, qualifier))?;
    let has_name = |class: &ClassRef<'p>| {
        class.name.eq_ignore_ascii_case(expected_name)
            || class
                .annotations
                .iter()
                .any(|annotation| get_bean_name(class.unit, annotation) == Some(expected_name))
    };
    project.find_subclasses(object.class).iter().copied().find(has_name)
}

fn get_bean_name<'p>(unit: &'p Unit, annotation: &Annotation) -> Option<&'p str> {
    match &unit[annotation.get_argument("value").or(annotation.get_argument("name"))?].expr {
        Expr::Text(name) => Some(name),
        _ => None,
    }
}

/// Suffixes of the annotations that mark a request handler, a listener or a task.
const HANDLER_SUFFIXES: [&str; 8] =
    ["Mapping", "Listener", "Handler", "Path", "GET", "POST", "PUT", "DELETE"];
/// AspectJ's annotations on advice.
const ADVICE_ANNOTATIONS: [&str; 5] =
    ["Around", "Before", "After", "AfterReturning", "AfterThrowing"];
/// Annotations on the classes that a persistence library fills from stored rows.
const ENTITY_ANNOTATIONS: [&str; 6] =
    ["Entity", "Embeddable", "Table", "TableName", "Document", "RedisHash"];

/// Annotations on methods that a container calls at start-up, at shutdown or on a timer.
const LIFECYCLE_ANNOTATIONS: [&str; 6] =
    ["Autowired", "Bean", "PostConstruct", "PreDestroy", "Scheduled", "XxlJob"];

fn is_handler(annotation: &Annotation) -> bool {
    HANDLER_SUFFIXES.iter().any(|suffix| annotation.name.ends_with(suffix))
        || ADVICE_ANNOTATIONS.contains(&annotation.get_simple_name())
}

/// Whether a container may call `function` although no code does.
pub fn is_called_by_container(function: FunctionRef) -> bool {
    let is_managed = |class: ClassRef| !class.annotations.is_empty();
    function.annotations.iter().any(|annotation| {
        is_handler(annotation) || LIFECYCLE_ANNOTATIONS.contains(&annotation.get_simple_name())
    }) || function.is_constructor() && function.get_class().is_some_and(is_managed)
}

/// Whether a framework calls `function` with run-time data.
pub fn is_entry_point(function: FunctionRef) -> bool {
    let is_entity = |class: ClassRef| {
        ENTITY_ANNOTATIONS.iter().any(|name| class.find_annotation(name).is_some())
    };
    function.decorated.is_some()
        || function.annotations.iter().any(is_handler)
        || function.is_constructor() && function.get_class().is_some_and(is_entity)
        || function.class.is_none()
            && function.parent.is_some_and(|parent| parent != FunctionId::TOP)
}

/// Whether `path` names a pool or a provider, which stands for the objects that it supplies.
pub fn is_provider_type(path: &str) -> bool {
    PROVIDER_TYPES.contains(&get_last_segment(path))
}
