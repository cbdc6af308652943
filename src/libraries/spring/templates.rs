//! Determines the key serializer of a `RedisTemplate`.
//!
//! The inputs are the template's construction, its `@Bean` method, and the setter calls anywhere in
//! the application on the same bean. The result is the transform that the template applies to keys.

use super::beans;
use crate::interpreter::{
    Callee, Injection, Interpreter, ModelledObject, RecordedCall, Thunk, Value,
};
use crate::ir::{Expr, get_last_segment};
use crate::libraries::redis::{Encoding, evaluate_key_function, get_receiver};
use crate::libraries::references::find_calls;
use crate::libraries::{KeyTransform, LibraryState};
use crate::semantic::{CallRef, FunctionRef, Symbol, Unit};
use crate::source::Span;

const OBJECT_TEMPLATE: &str = "RedisTemplate";
const STRING_TEMPLATE: &str = "StringRedisTemplate";
/// In order of precedence.
const SERIALIZER_SETTERS: [&str; 2] = ["setKeySerializer", "setDefaultSerializer"];

/// Identifies a template object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum TemplateOrigin<'p> {
    Construction(CallRef<'p>),
    Bean(FunctionRef<'p>),
    /// Spring Boot's `stringRedisTemplate`.
    DefaultString,
    /// Spring Boot's `redisTemplate`, or a template from another dependency.
    DefaultObject,
}

/// A template that is left on the JDK key serializer.
pub struct JdkTemplate<'p> {
    pub function: FunctionRef<'p>,
    pub name_span: Span,
    pub span: Span,
}

/// Returns the template that `client` came from, unless its keys bypass the serializer.
pub fn find_serializing_template<'a, 'p>(
    client: &'a ModelledObject<'p>,
) -> Option<&'a ModelledObject<'p>> {
    if client.iter_ancestors().any(|ancestor| get_receiver(ancestor.type_id).raw_keys) {
        return None;
    }
    client.iter_ancestors().last()
}

pub fn evaluate_template<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    template: &ModelledObject<'p>,
    unit: &'p Unit,
) -> KeyTransform<'p> {
    if let Some(serializer) = find_recorded_serializer(&template.recorded_calls) {
        return evaluate_key_function(interpreter, serializer, "serialize", unit);
    }
    if let Some(injection) = template.injected {
        return evaluate_injected_template(interpreter, injection);
    }
    let Some(construction) = template.recorded_calls.first().map(|recorded| recorded.call) else {
        return KeyTransform::default();
    };
    let serializer = find_serializer_in_callee(interpreter, construction).or_else(|| {
        find_later_serializer(interpreter, TemplateOrigin::Construction(construction), unit)
    });
    match serializer {
        Some(serializer) => evaluate_key_function(interpreter, &serializer, "serialize", unit),
        None if keeps_jdk_serializer(construction) => create_jdk_transform(),
        None => KeyTransform::default(),
    }
}

fn evaluate_injected_template<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    injection: Injection<'p>,
) -> KeyTransform<'p> {
    let unit = injection.function.unit;
    let origin = resolve_injection(interpreter, injection);
    if let Some(serializer) = find_later_serializer(interpreter, origin, unit) {
        return evaluate_key_function(interpreter, &serializer, "serialize", unit);
    }
    if let TemplateOrigin::Bean(bean) = origin {
        for value in beans::evaluate_bean(interpreter, bean) {
            if let Value::Modelled(template) = value {
                // A bean may return the template that it was given.
                let template = ModelledObject { injected: None, ..(*template).clone() };
                return evaluate_template(interpreter, &template, bean.unit);
            }
        }
        return KeyTransform::default();
    }
    // A dependency that supplies a wrapper class also supplies its own template.
    if is_default_jdk_template(injection)
        && !crate::libraries::redis::flow::uses_external_helper(interpreter)
    {
        return create_jdk_transform();
    }
    KeyTransform::default()
}

fn create_jdk_transform<'p>() -> KeyTransform<'p> {
    KeyTransform { encoding: Encoding::Jdk, ..KeyTransform::default() }
}

fn find_recorded_serializer<'a, 'p>(calls: &'a [RecordedCall<'p>]) -> Option<&'a Thunk<'p>> {
    SERIALIZER_SETTERS.iter().find_map(|setter| {
        calls.iter().rfind(|call| call.name == *setter)?.arguments.get_positional(0)
    })
}

/// Finds the serializer that a function sets on the template when it is passed as an argument.
fn find_serializer_in_callee<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    construction: CallRef<'p>,
) -> Option<Thunk<'p>> {
    let function = construction.get_function();
    let frame = interpreter.get_root_frame(function);
    let calls = function.iter_calls().filter(|&call| passes_result(call, construction));
    let callees: Vec<_> = calls.flat_map(|call| interpreter.resolve_callees(frame, call)).collect();
    callees.into_iter().find_map(|callee| {
        let Callee::Function { closure, arguments, .. } = callee else { return None };
        let setter =
            closure.function.iter_calls().find(|call| call.get_name() == SERIALIZER_SETTERS[0])?;
        let callee_frame = interpreter.enter_function(&closure, arguments, Some(frame))?;
        Some(Thunk::Expr(callee_frame, setter.arguments.first()?.value))
    })
}

fn passes_result(call: CallRef, construction: CallRef) -> bool {
    call.arguments
        .iter()
        .any(|argument| call.unit.resolve_definition(argument.value) == construction.expr)
}

/// Finds the nearest `setKeySerializer` call in the application whose receiver is the template.
fn find_later_serializer<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    origin: TemplateOrigin<'p>,
    unit: &Unit,
) -> Option<Thunk<'p>> {
    let files = interpreter.project.files;
    let mut setters = find_calls(interpreter.project, SERIALIZER_SETTERS[0]);
    setters.retain(|setter| {
        LibraryState::from_files(files).settings.may_share_application(setter.unit.file, unit.file)
    });
    setters.sort_by_key(|setter| files.directories.measure_proximity(setter.unit.file, unit.file));
    let setter = setters.into_iter().rfind(|setter| {
        let Some(receiver) = setter.get_receiver() else { return false };
        interpreter.evaluate_in_unit(setter.unit, receiver).iter().any(|value| {
            matches!(value, Value::Modelled(template) if resolve_origin(interpreter, template) == origin)
        })
    })?;
    Some(Thunk::Expr(
        interpreter.get_root_frame(setter.get_function()),
        setter.arguments.first()?.value,
    ))
}

fn resolve_origin<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    template: &ModelledObject<'p>,
) -> TemplateOrigin<'p> {
    match (template.injected, template.recorded_calls.first()) {
        (Some(injection), _) => resolve_injection(interpreter, injection),
        (None, Some(first)) if first.call.get_receiver().is_none() => {
            TemplateOrigin::Construction(first.call)
        }
        // A cast, as in a `BeanPostProcessor`.
        (None, _) => TemplateOrigin::DefaultObject,
    }
}

fn resolve_injection<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    injection: Injection<'p>,
) -> TemplateOrigin<'p> {
    let (project, declared) = (interpreter.project, injection.declared);
    let is_string_template = get_last_segment(&declared.name) == STRING_TEMPLATE;
    let types: &[&str] = if is_string_template {
        &[STRING_TEMPLATE]
    } else {
        &[OBJECT_TEMPLATE, STRING_TEMPLATE, "RedisOperations"]
    };
    let all_beans = beans::find_beans(project, types);
    let qualifier = beans::evaluate_qualifier(interpreter, injection);
    let name = qualifier.as_deref().unwrap_or(injection.name);
    let mut candidates = all_beans.clone();
    candidates.retain(|&bean| beans::has_name(interpreter, bean, name));
    if candidates.is_empty() {
        // A name of one letter is a type variable.
        let is_assignable = |bean: &FunctionRef| {
            let returned = bean.return_type.iter().flat_map(|returned| &returned.arguments);
            returned
                .zip(&declared.arguments)
                .all(|(actual, expected)| actual.name == expected.name || expected.name.len() == 1)
        };
        candidates.extend(all_beans.into_iter().filter(is_assignable));
    }
    if let Some(&bean) = beans::select_nearest(project, candidates, injection.function.unit).first()
    {
        return TemplateOrigin::Bean(bean);
    }
    let holds_strings = matches!(&declared.arguments[..], [key, value] if &*key.name == "String" && &*value.name == "String");
    let is_injected_by_name = name == "redisTemplate"
        && beans::find_annotation(injection.annotations, "Resource").is_some();
    if is_string_template || name == "stringRedisTemplate" || holds_strings && !is_injected_by_name
    {
        TemplateOrigin::DefaultString
    } else {
        TemplateOrigin::DefaultObject
    }
}

/// Whether Spring Boot, with no bean in the project, injects its JDK template and not its string one.
fn is_default_jdk_template(injection: Injection) -> bool {
    let has_marker = |name| {
        beans::find_annotation(injection.annotations, name)
            .is_some_and(|marker| marker.arguments.is_empty())
    };
    let is_untyped =
        injection.declared.arguments.iter().all(|argument| &*argument.name == "Object");
    get_last_segment(&injection.declared.name) == OBJECT_TEMPLATE
        && injection.name == "redisTemplate"
        && (has_marker("Resource") || has_marker("Autowired") && is_untyped)
}

/// Whether the call constructs a plain template, in a file that sets no key serializer on it.
fn keeps_jdk_serializer(construction: CallRef) -> bool {
    let unit = construction.unit;
    let may_configure = |call: CallRef| {
        let is_setter = SERIALIZER_SETTERS.contains(&call.get_name())
            || call.get_name() == "setEnableDefaultSerializer";
        let has_other_receiver = call
            .get_receiver()
            .map(|receiver| unit.resolve_definition(receiver))
            .is_some_and(|receiver| {
                matches!(unit[receiver].expr, Expr::Call(_)) && receiver != construction.expr
            });
        is_setter && !has_other_receiver || passes_result(call, construction)
    };
    construction.get_name() == OBJECT_TEMPLATE
        && construction.get_receiver().is_none()
        && !unit.iter_all_calls().any(may_configure)
}

/// Finds where `unit` constructs a template with the JDK key serializer, or is injected with one.
pub fn find_jdk_templates<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    unit: &'p Unit,
) -> Vec<JdkTemplate<'p>> {
    let mut templates = Vec::new();
    for call in unit.find_calls(OBJECT_TEMPLATE).filter(|&call| keeps_jdk_serializer(call)) {
        if matches!(
            interpreter.project.resolve_global(unit, OBJECT_TEMPLATE),
            Some(Symbol::External(_))
        ) {
            templates.push(JdkTemplate {
                function: call.get_function(),
                name_span: call.name_span,
                span: unit[call.expr].span,
            });
        }
    }
    for class in unit.iter_classes() {
        for field in &class.get().fields {
            let Some(declared) = &field.declared else { continue };
            let (function, span) = (unit.get_ref(class.body), field.name_span);
            let injection = Injection {
                function,
                name: &field.name,
                span,
                declared,
                annotations: &field.annotations,
            };
            if is_default_jdk_template(injection)
                && resolve_injection(interpreter.reset_query_state(), injection)
                    == TemplateOrigin::DefaultObject
                && evaluate_injected_template(interpreter, injection).encoding == Encoding::Jdk
            {
                templates.push(JdkTemplate { function, name_span: span, span });
            }
        }
    }
    templates
}
