//! Evaluates the settings that Python code declares: Django's modules, pydantic's classes and
//! configuration dictionaries.
//!
//! The interpreter calls this for reads of a library's settings object. Which module a deployment
//! loads is not in the source, so the file names' conventions and `--profile` rank the modules that
//! declare a setting. A setting that none declares is a placeholder named after it.

use std::sync::Arc;

use super::loaded_files::{LoadTarget, PathLiterals, list_loaded_files, load_files};
use super::parsed_settings::ParsedTable;
use crate::interpreter::{Arguments, ExternalAccessPath, FieldRead, Interpreter, Value, Values};
use crate::ir::{Expr, ExprId, get_last_segment};
use crate::libraries::LibraryState;
use crate::libraries::references::{list_assignments, list_entry_assignments};
use crate::libraries::settings::SettingsFile;
use crate::libraries::settings::values::{
    SettingValues, convert_pieces, read_setting, replace_value, restore_scalar_type,
};
use crate::semantic::{CallRef, ClassRef, Project, Unit, Usage};
use crate::source::{DataFormat, FileId};

const SETTINGS_WORDS: [&str; 5] = ["settings", "config", "configuration", "conf", "cfg"];
/// Parts of the file name of a module that overrides a base module in one environment.
const ENVIRONMENT_WORDS: [&str; 7] = ["dev", "local", "test", "prod", "stag", "example", "sample"];
/// A module that declares one of these is a Django settings module, whatever its path.
const DJANGO_SETTINGS: [&str; 3] = ["INSTALLED_APPS", "DATABASES", "CACHES"];
/// The attributes under which Flask, Sanic, Pyramid, Tornado and Celery expose their settings.
const SETTINGS_ATTRIBUTES: [&str; 3] = ["config", "settings", "conf"];

/// Whether a path or a dotted module name has one of the conventional names of a settings module.
pub fn is_settings_path(path: &str) -> bool {
    path.to_ascii_lowercase().split(['_', '.', '/', '-']).any(|word| SETTINGS_WORDS.contains(&word))
}

pub fn is_settings_module(unit: &Unit) -> bool {
    is_settings_path(&unit.name)
        || DJANGO_SETTINGS.iter().any(|name| unit.globals.contains_key(*name))
}

/// Whether `read` is of a field of a pydantic `BaseSettings` class.
pub fn is_pydantic_setting<'p>(project: &Project<'p>, read: FieldRead<'_, 'p>) -> bool {
    project.get_ancestors(read.object.class).has_external_base("BaseSettings")
}

/// Returns the values of a `BaseSettings` field, which are `defaults` unless an environment variable
/// replaces them. The setting has the variable's name if that has a value, and else the field's.
pub fn bind_pydantic_field<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    read: FieldRead<'_, 'p>,
    defaults: Values<'p>,
) -> Values<'p> {
    let (project, class) = (interpreter.project, read.object.class);
    let LibraryState { settings, class_files, .. } = LibraryState::from_files(project.files);
    let files = class_files
        .get_or_compute((class.unit.file, class.id), || find_class_files(project, class).into());
    if files.is_empty() && !settings.has_overrides() {
        return interpreter.bind_setting(&read.field.name, defaults);
    }
    let variables = list_pydantic_variables(interpreter, read);
    let lookup_variable = |name: &String| settings.lookup_in_files(name, &files);
    let Some(pieces) = variables.iter().find_map(lookup_variable) else {
        // `--define` may also give the field's own name.
        let is_defined = settings.get_define(&read.field.name).is_some();
        let name = if is_defined { &*read.field.name } else { &variables[0] };
        return interpreter.bind_setting(name, defaults);
    };
    defaults
        .into_iter()
        .map(|value| replace_value(value, &pieces, Some(read.field.name_span)))
        .collect()
}

/// Finds the files in the `env_file` of a `BaseSettings` class, or else those in the environment.
fn find_class_files<'p>(project: &Project<'p>, class: ClassRef<'p>) -> Vec<Arc<SettingsFile>> {
    let mut files = Vec::new();
    for (unit, path) in list_class_options(project, class, "env_file") {
        let path = PathLiterals::from_expression(project, unit, path);
        files.extend(load_files(project, unit, &path, DataFormat::Dotenv));
    }
    if files.is_empty() {
        return list_loaded_files(project, LoadTarget::Environment, class.unit.file);
    }
    files
}

/// Lists the expressions that `class` and its ancestors give to an option of their configuration.
fn list_class_options<'p>(
    project: &Project<'p>,
    class: ClassRef<'p>,
    option: &str,
) -> Vec<(&'p Unit, ExprId)> {
    let mut options = Vec::new();
    for class in &project.get_ancestors(class).classes {
        for assignment in list_assignments(class.unit, option) {
            let function = class.unit.get_ref(class.unit[assignment.value].function);
            if function.iter_scopes().any(|scope| scope.id == class.body) {
                options.push((class.unit, assignment.value));
            }
        }
    }
    options
}

/// Lists the environment variables that can fill a `BaseSettings` field; there is at least one.
fn list_pydantic_variables<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    read: FieldRead<'_, 'p>,
) -> Vec<String> {
    let (project, field) = (interpreter.project, read.field);
    let mut variables = Vec::new();
    if let Some(Expr::Call(call)) =
        field.value.map(|value| &read.owner.unit[read.owner.unit.resolve_definition(value)].expr)
    {
        let arguments = read.owner.unit[*call].arguments.iter();
        for alias in arguments.filter(|argument| {
            matches!(argument.keyword.as_deref(), Some("alias" | "validation_alias" | "env"))
        }) {
            variables.extend(
                interpreter
                    .evaluate_in_unit(read.owner.unit, alias.value)
                    .iter()
                    .filter_map(Value::as_constant),
            );
        }
    }
    for (unit, prefix) in list_class_options(project, read.object.class, "env_prefix") {
        let prefixes = interpreter.evaluate_in_unit(unit, prefix);
        let constants = prefixes.iter().filter_map(Value::as_constant);
        variables.extend(constants.map(|prefix| prefix + &field.name));
    }
    if variables.is_empty() {
        variables.push(field.name.to_string());
    }
    variables
}

/// Looks `name` up in the files that the project loads into `target`.
pub fn lookup_loaded_setting<'p>(
    project: &Project<'p>,
    target: LoadTarget,
    name: &str,
    unit: &Unit,
) -> Option<Values<'p>> {
    if unit.get_semantics().statically_typed {
        return None;
    }
    let files = list_loaded_files(project, target, unit.file);
    if files.is_empty() {
        return None;
    }
    let pieces = LibraryState::from_files(project.files).settings.lookup_in_files(name, &files)?;
    Some(Values::from([match target {
        LoadTarget::Environment => convert_pieces(pieces),
        LoadTarget::Application => restore_scalar_type(convert_pieces(pieces)),
    }]))
}

/// Evaluates `dictionary[name]` or `dictionary.get(name, default)` if the dictionary holds settings
/// and is filled outside the project's code. `arguments` start with the dictionary.
pub fn read_dictionary_setting<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    arguments: &Arguments<'p>,
    call: CallRef<'p>,
) -> Option<Values<'p>> {
    let unit = call.unit;
    if unit.get_semantics().statically_typed {
        return None;
    }
    let dictionaries = interpreter.force_thunk(arguments.get_positional(0)?);
    if dictionaries
        .iter()
        .any(|value| matches!(value, Value::Map(_) | Value::List(_) | Value::Text(_)))
    {
        return None;
    }
    let name = interpreter.force_thunk(arguments.get_positional(1)?).first()?.as_constant()?;
    let second_argument = arguments.get_positional(2);
    let mut objects = dictionaries.iter().filter_map(|value| match value {
        Value::External(object) => Some(&**object),
        _ => None,
    });
    if let Some(table) =
        objects.clone().find_map(|object| ParsedTable::from_object(interpreter, object))
    {
        return Some(table.read_entry(interpreter, name, arguments, call));
    }
    let attribute = match &unit[unit.resolve_definition(call.get_receiver()?)].expr {
        Expr::Attr(_, attribute) if SETTINGS_ATTRIBUTES.contains(&&**attribute) => {
            Some(&**attribute)
        }
        _ => None,
    };
    let is_loaded = objects.any(is_settings_object);
    // An unknown dictionary holds settings if `name` is one.
    let project = interpreter.project;
    let is_known_setting = || {
        let settings = &LibraryState::from_files(project.files).settings;
        settings.defines.iter().any(|(defined, _)| *defined == name)
            || is_setting_name(&name)
                && (settings.lookup_override(&name).is_some()
                    || lookup_loaded_setting(project, LoadTarget::Application, &name, unit)
                        .is_some())
            || iter_declarations(project, &name, unit)
                .any(|(module, _)| find_declared_variable(project, module, &name).is_some())
    };
    if !is_loaded && attribute.is_none() && !is_known_setting() {
        return None;
    }
    if let Some(declared) = interpreter.evaluate_declared_setting(&name, unit) {
        return Some(declared);
    }
    // Any other object may be an INI parser, whose second argument is not a default.
    let is_dictionary =
        is_loaded || attribute == Some("settings") || !name.contains(char::is_lowercase);
    let option =
        second_argument.and_then(|option| interpreter.force_thunk(option).first()?.as_constant());
    Some(match option {
        Some(option) if !is_dictionary && !option.contains(':') => read_setting(
            interpreter,
            &format!("{name}.{option}"),
            arguments.get_keyword("fallback"),
            unit,
        ),
        _ => read_setting(interpreter, &name, second_argument, unit),
    })
}

/// Whether `object` is a framework's settings attribute, such as `flask.current_app.config`.
fn is_settings_object(object: &ExternalAccessPath) -> bool {
    object.recorded_calls.is_empty()
        && SETTINGS_ATTRIBUTES.contains(&get_last_segment(&object.path))
}

/// Evaluates `django.conf.settings.NAME`, or a member of a top-level settings module that is not in
/// the repository, such as `local_settings.NAME`. The project's own declaration is the default.
pub fn evaluate_external_setting<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    path: &ExternalAccessPath<'p>,
    unit: &'p Unit,
) -> Option<Values<'p>> {
    let (module, name) = path.path.rsplit_once('.')?;
    let is_untracked_module =
        !module.contains('.') && is_settings_path(module) && is_setting_name(name);
    if module != "django.conf.settings" && !is_untracked_module {
        return None;
    }
    let values = interpreter
        .evaluate_declared_setting(name, unit)
        .unwrap_or_else(|| read_setting(interpreter, name, None, unit));
    (!values.is_empty()).then_some(values)
}

/// Iterates over the declarations of the upper-case setting `name`, in descending order of
/// precedence for the code in `from`.
pub fn iter_declarations<'a, 'n, 'p>(
    project: &'a Project<'p>,
    name: &'n str,
    from: &'p Unit,
) -> impl Iterator<Item = (&'p Unit, ExprId)> + use<'a, 'n, 'p> {
    let files = project.files;
    let compute_rank = |&file: &FileId| {
        let path = &files.sources[file].path;
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let is_chosen = LibraryState::from_files(files)
            .settings
            .profiles
            .iter()
            .any(|profile| file_name.contains(profile.as_str()));
        let is_for_one_environment = ENVIRONMENT_WORDS.iter().any(|word| file_name.contains(word));
        let proximity = files.directories.measure_proximity(file, from.file);
        (!is_settings_path(path), !is_chosen, is_for_one_environment, std::cmp::Reverse(proximity))
    };
    let candidates = if is_setting_name(name) {
        LibraryState::from_files(project.files).declaring_files.get_or_compute(
            (name.into(), from.file),
            || {
                let mut candidates = files.select_files(Usage::Definition, name).to_vec();
                candidates.sort_by_cached_key(compute_rank);
                candidates.into()
            },
        )
    } else {
        Default::default()
    };
    (0..candidates.len()).filter_map(move |index| {
        let unit = project.load_unit(candidates[index])?;
        let variable = find_declared_variable(project, unit, name);
        let mut entries = list_entry_assignments(unit, name).into_iter();
        let value =
            variable.or_else(|| Some(entries.find(|entry| entry.subscripts.is_empty())?.value));
        Some((unit, value?))
    })
}

/// Django and Flask load only upper-case names as settings.
pub fn is_setting_name(name: &str) -> bool {
    name.starts_with(char::is_uppercase) && !name.contains(char::is_lowercase)
}

/// Finds the global or the class attribute called `name`, if `unit` is a settings module.
fn find_declared_variable(project: &Project, unit: &Unit, name: &str) -> Option<ExprId> {
    if !is_settings_module(unit) && !is_settings_path(&project.files.sources[unit.file].path) {
        return None;
    }
    unit.globals
        .get(name)
        .copied()
        .or_else(|| unit.iter_classes().find_map(|class| class.find_field(name)?.value))
}
