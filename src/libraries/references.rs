//! Finds where the project refers to, calls and configures external libraries.
//!
//! Library models use these searches. The identifier index selects a superset of the files, and the
//! lowered code confirms each result, so a comment never changes one.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::ir::{CONSTRUCTOR, Expr, ExprId, FunctionId, get_last_segment};
use crate::semantic::{CallRef, FragmentRef, NameUse, Project, Symbol, Unit};
use crate::source::{FileId, Span, is_within};

/// Loads those of `files` whose code contains the identifier `name`.
pub fn load_units_using<'p>(
    project: &Project<'p>,
    files: Vec<FileId>,
    name: &str,
) -> Vec<&'p Unit> {
    let using = files.into_iter().filter(|&file| project.files.has_name_in_code(file, name));
    using.filter_map(|file| project.load_unit(file)).collect()
}

/// Finds the first reference in each file to one of the external `names` or to a member of one.
/// A dotted name in a string literal counts, since Python frameworks import classes that way.
pub fn find_references(project: &Project, names: &[String]) -> Vec<Span> {
    let files: BTreeSet<_> =
        names.iter().flat_map(|name| project.files.find_files_naming_path(name)).collect();
    let is_covered = |path: &str| names.iter().any(|name| is_within(path, name));
    let find_first_reference = |unit| {
        let unit: &Unit = unit;
        let is_external = |path: &str| {
            is_covered(path) && matches!(project.resolve_import(path, unit), Symbol::External(_))
        };
        let is_reference = |id: ExprId| match &unit[id].expr {
            Expr::Text(path) => {
                !unit.get_semantics().statically_typed && path.contains('.') && is_external(path)
            }
            Expr::Import(path) => is_external(path),
            Expr::Attr(..) | Expr::Type(_) => {
                list_written_paths(unit, id).iter().any(|path| is_external(path))
            }
            _ => false,
        };
        // An import at the top level is found without lowering any body.
        let mut top_level = unit.get_top_level().get().iter_expressions();
        let outside_functions =
            top_level.find(|&(id, node)| node.function == FunctionId::TOP && is_reference(id));
        let reference = outside_functions.map(|(_, node)| node.span).or_else(|| {
            let references = unit.iter_all_expressions().filter(|&(id, _)| is_reference(id));
            references.map(|(_, node)| node.span).min()
        });
        reference.or_else(|| {
            let mut annotations = unit.iter_classes().flat_map(|class| &class.get().annotations);
            let annotation = annotations.find(|annotation| {
                list_qualified_names(unit, &annotation.name).iter().any(|path| is_external(path))
            });
            annotation.map(|annotation| annotation.span)
        })
    };
    files.into_iter().filter_map(|file| find_first_reference(project.load_unit(file)?)).collect()
}

/// Lists the dotted names that a possibly dotted `name` may denote through the imports of `unit`.
pub fn list_qualified_names(unit: &Unit, name: &str) -> Vec<String> {
    let (first, rest) = name.split_at(name.find('.').unwrap_or(name.len()));
    match unit.globals.get(first).map(|&value| &unit[unit.resolve_definition(value)].expr) {
        Some(Expr::Import(path)) => vec![format!("{path}{rest}")],
        Some(_) => Vec::new(),
        None => {
            let imported = unit.wildcards.iter().map(|package| format!("{package}.{name}"));
            imported.chain([name.to_owned()]).collect()
        }
    }
}

/// Lists the dotted names that a name, a type or a chain of attributes may denote.
fn list_written_paths(unit: &Unit, mut expression: ExprId) -> Vec<String> {
    let mut suffix = String::new();
    while let Expr::Attr(owner, name) = &unit[unit.resolve_definition(expression)].expr {
        suffix = format!(".{name}{suffix}");
        expression = *owner;
    }
    match &unit[unit.resolve_definition(expression)].expr {
        Expr::Import(path) => vec![format!("{path}{suffix}")],
        Expr::Name(name) => list_qualified_names(unit, &format!("{name}{suffix}")),
        Expr::Type(written) => list_qualified_names(unit, &format!("{}{suffix}", written.name)),
        _ => Vec::new(),
    }
}

/// Lists the external names that an expression may denote, following the project's re-exports.
pub fn resolve_external_paths<'p>(
    project: &Project<'p>,
    unit: &'p Unit,
    expression: ExprId,
) -> Vec<Arc<str>> {
    let resolve_path = |path: &String| match project.resolve_import(path, unit) {
        Symbol::External(path) => Some(path),
        _ => None,
    };
    list_written_paths(unit, expression).iter().filter_map(resolve_path).collect()
}

/// Finds every call of a function, method or class with this simple name.
pub fn find_calls<'p>(project: &Project<'p>, name: &str) -> Vec<CallRef<'p>> {
    project.load_units_containing(name).into_iter().flat_map(|unit| unit.find_calls(name)).collect()
}

/// Finds the calls that reach the external function or constructor `name` of `package`: direct
/// calls, `super` calls in subclasses, and constructions of subclasses that inherit the constructor.
pub fn find_external_calls<'p>(
    project: &Project<'p>,
    package: &str,
    name: &str,
) -> Vec<CallRef<'p>> {
    let mut calls = Vec::new();
    for unit in load_units_using(project, project.files.find_files_naming_path(package), name) {
        calls.extend(unit.find_calls(name).filter(|call| {
            let paths = resolve_external_paths(project, unit, call.callee);
            paths.iter().any(|path| is_within(path, package))
        }));
        for class in unit.iter_classes() {
            let mut bases =
                class.get().bases.iter().flat_map(|base| list_qualified_names(unit, &base.name));
            if !bases.any(|base| get_last_segment(&base) == name && is_within(&base, package)) {
                continue;
            }
            let constructors: Vec<_> = class.find_methods(CONSTRUCTOR).collect();
            if constructors.is_empty() {
                calls.extend(find_calls(project, &class.name));
            }
            let inner_calls =
                constructors.into_iter().flat_map(|constructor| constructor.iter_calls());
            calls.extend(inner_calls.filter(|call| call.get_name() == CONSTRUCTOR));
        }
    }
    calls
}

/// A value that Python code gives to a name, or to a subscript of it: `name["a"]["b"] = value`.
pub struct Assignment<'p> {
    pub unit: &'p Unit,
    pub subscripts: Vec<&'p str>,
    pub value: ExprId,
}

impl Assignment<'_> {
    /// Returns the part of `path` that remains to be applied to the value, or `None` if another
    /// entry is assigned. `*` in `path` matches any subscript.
    pub fn strip_subscripts<'a>(&self, path: &'a [String]) -> Option<&'a [String]> {
        let (head, rest) = path.split_at_checked(self.subscripts.len())?;
        let mut pairs = head.iter().zip(&self.subscripts);
        pairs.all(|(expected, actual)| expected == "*" || expected == actual).then_some(rest)
    }
}

/// Finds the variables, attributes, dictionary entries and keyword arguments called `name`.
pub fn find_assignments<'p>(project: &Project<'p>, name: &str) -> Vec<Assignment<'p>> {
    let units = project.load_units_containing(name).into_iter();
    let dynamic_units = units.filter(|unit| !unit.get_semantics().statically_typed);
    dynamic_units.flat_map(|unit| list_assignments(unit, name)).collect()
}

pub fn list_assignments<'p>(unit: &'p Unit, name: &str) -> Vec<Assignment<'p>> {
    let mut values: Vec<ExprId> = unit.globals.get(name).copied().into_iter().collect();
    values.retain(|&value| !matches!(unit[value].expr, Expr::Import(_) | Expr::Function(_)));
    values.extend(unit.iter_classes().filter_map(|class| class.find_field(name)?.value));
    values.extend(unit.find_stores(name).map(|store| store.value));
    let variables =
        values.into_iter().map(|value| Assignment { unit, subscripts: Vec::new(), value });
    variables.chain(list_entry_assignments(unit, name)).collect()
}

/// Lists the dictionary entries, subscripts and keyword arguments called `name`.
pub fn list_entry_assignments<'p>(unit: &'p Unit, name: &str) -> Vec<Assignment<'p>> {
    let is_name = |key: ExprId| get_literal(unit, key) == Some(name);
    let mut values = Vec::new();
    let iter_fragments = || unit.find_fragments(NameUse::Any, name);
    for node in iter_fragments().flat_map(|fragment| &fragment.get().nodes) {
        if let Expr::Map(entries) = &node.expr {
            values.extend(
                entries.iter().filter(|(key, _)| key.is_some_and(is_name)).map(|(_, value)| *value),
            );
        }
    }
    let mut assignments = Vec::new();
    for call in iter_fragments().flat_map(FragmentRef::iter_calls) {
        let arguments = &call.get().arguments;
        let named = arguments.iter().filter(|argument| argument.keyword.as_deref() == Some(name));
        values.extend(named.map(|argument| argument.value));
        if let ("__setitem__" | "setdefault", [_, value]) = (call.get_name(), &arguments[..])
            && let Some(subscripts) = list_subscripts_after(call, name)
        {
            assignments.push(Assignment { unit, subscripts, value: value.value });
        }
    }
    let direct = values.into_iter().map(|value| Assignment { unit, subscripts: Vec::new(), value });
    direct.chain(assignments).collect()
}

/// For `name["a"]["b"] = value` or `config["name"]["a"]["b"] = value`, returns `a` and `b`.
fn list_subscripts_after<'p>(mut call: CallRef<'p>, name: &str) -> Option<Vec<&'p str>> {
    let (unit, mut subscripts) = (call.unit, Vec::new());
    loop {
        let subscript = get_literal(unit, call.arguments.first()?.value)?;
        if subscript == name {
            return Some(subscripts);
        }
        subscripts.insert(0, subscript);
        let receiver = call.get_receiver()?;
        if unit.get_name(receiver) == Some(name) {
            return Some(subscripts);
        }
        let Expr::Call(inner) = unit[receiver].expr else { return None };
        call = unit.get_ref(inner);
    }
}

fn get_literal(unit: &Unit, expression: ExprId) -> Option<&str> {
    match &unit[expression].expr {
        Expr::Text(text) => Some(text),
        _ => None,
    }
}
