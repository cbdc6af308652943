//! Finds the `@Bean` methods whose results Spring injects.
//!
//! The models of templates, cache managers and connections use these searches. Beans are matched by
//! the simple name of their declared return type.

use crate::interpreter::{Injection, Interpreter, SymbolicValue, Text, Values};
use crate::ir::{Annotation, ExprId, get_last_segment};
use crate::semantic::{FunctionRef, Project, Unit, intersect_files};

pub fn find_annotation<'a>(annotations: &'a [Annotation], name: &str) -> Option<&'a Annotation> {
    annotations.iter().find(|annotation| annotation.get_simple_name() == name)
}

/// Lists the `@Bean` methods in the files that contain one of `identifiers`.
pub fn find_beans_in_matching_files<'p>(
    project: &Project<'p>,
    identifiers: &[&str],
) -> Vec<FunctionRef<'p>> {
    let configurations = project.files.find_files_containing("Bean");
    let files = (identifiers.iter()).flat_map(|name| {
        intersect_files(&configurations, &project.files.find_files_containing(name))
    });
    let methods =
        files.filter_map(|file| project.load_unit(file)).flat_map(Unit::iter_top_level_functions);
    let mut beans: Vec<_> =
        methods.filter(|method| find_annotation(&method.annotations, "Bean").is_some()).collect();
    beans.sort_unstable();
    beans.dedup();
    beans
}

/// Lists the `@Bean` methods that return one of `types`.
pub fn find_beans<'p>(project: &Project<'p>, types: &[&str]) -> Vec<FunctionRef<'p>> {
    let mut beans = find_beans_in_matching_files(project, types);
    beans.retain(|&bean| get_bean_class(bean).is_some_and(|class| types.contains(&class)));
    beans
}

/// Returns the simple name of a bean's declared class. If none is declared, that is the class whose
/// constructor, factory or builder starts the returned expression.
fn get_bean_class(bean: FunctionRef<'_>) -> Option<&str> {
    if let Some(declared) = &bean.get().return_type {
        return Some(get_last_segment(&declared.name));
    }
    let unit = bean.unit;
    let crate::ir::Expr::Call(call) =
        unit[unit.find_initial_value(bean.get_body().returns.first()?.1)].expr
    else {
        return None;
    };
    let class = match unit.find_chain_start(&unit[call]) {
        Some(start) => unit.get_name(start)?,
        None => unit.get_ref(call).get_name(),
    };
    Some(class.trim_end_matches("Builder"))
}

pub fn evaluate_bean<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    bean: FunctionRef<'p>,
) -> Values<'p> {
    let frame = interpreter.get_root_frame(bean);
    interpreter.evaluate_returns(frame)
}

/// Evaluates the bean that is injected into a field or parameter of a library's type.
pub fn evaluate_injected_bean<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    variable: &SymbolicValue<'p>,
) -> Values<'p> {
    let Some(declared) = variable.library_type.as_deref().map(get_last_segment) else {
        return Values::new();
    };
    let beans = find_beans(interpreter.project, &[declared, &format!("Default{declared}")]);
    let bean = match &beans[..] {
        [only] => Some(only),
        _ => beans.iter().find(|bean| *bean.name == *variable.name),
    };
    bean.map(|&bean| evaluate_bean(interpreter, bean)).unwrap_or_default()
}

/// Keeps the beans in the directories nearest to `unit`, which in a repository of several services
/// are those of its own service. A `@Primary` bean comes first.
pub fn select_nearest<'p>(
    project: &Project<'p>,
    mut beans: Vec<FunctionRef<'p>>,
    unit: &Unit,
) -> Vec<FunctionRef<'p>> {
    let measure_proximity =
        |bean: &FunctionRef| project.files.directories.measure_proximity(bean.unit.file, unit.file);
    let max_proximity = beans.iter().map(measure_proximity).max();
    beans.retain(|bean| Some(measure_proximity(bean)) == max_proximity);
    beans.sort_by_key(|bean| find_annotation(&bean.annotations, "Primary").is_none());
    beans
}

/// Whether `name` is the bean's name, one of its aliases or its qualifier.
pub fn has_name<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    bean: FunctionRef<'p>,
    name: &str,
) -> bool {
    &*bean.name == name
        || evaluate_names(interpreter, bean.unit, &bean.get().annotations)
            .iter()
            .any(|alias| alias == name)
}

/// Evaluates the bean name that an annotation at the injection point requires.
pub fn evaluate_qualifier<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    injection: Injection<'p>,
) -> Option<String> {
    evaluate_names(interpreter, injection.function.unit, injection.annotations).pop()
}

fn evaluate_names<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    unit: &'p Unit,
    annotations: &[Annotation],
) -> Vec<String> {
    let naming = annotations.iter().filter(|annotation| {
        matches!(annotation.get_simple_name(), "Bean" | "Qualifier" | "Resource" | "Named")
    });
    let arguments = naming.filter_map(|annotation| {
        annotation.get_argument("name").or(annotation.get_argument("value"))
    });
    let names = arguments.flat_map(|argument| evaluate_texts(interpreter, unit, argument));
    names.filter_map(|name| name.as_constant()).collect()
}

/// Evaluates an annotation's argument, which is one value or an array.
pub fn evaluate_texts<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    unit: &'p Unit,
    argument: ExprId,
) -> Vec<Text<'p>> {
    let values = interpreter.evaluate_in_unit(unit, argument);
    let items: Values = values.iter().flat_map(|value| interpreter.get_elements(value)).collect();
    if items.is_empty() { Vec::new() } else { interpreter.convert_to_texts(items, unit) }
}
