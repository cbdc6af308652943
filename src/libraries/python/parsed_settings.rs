//! Evaluates the entries of a parsed settings file: `config["redis"]["prefix"]`.
//!
//! The object is the result of `configparser`, `tomllib`, `json`, `yaml` or `dotenv`. An entry is
//! the setting whose name is its keys joined by dots, and its value in the repository comes from
//! the file that this object was read from.

use std::rc::Rc;
use std::sync::Arc;

use super::loaded_files::{PathLiterals, load_files};
use crate::interpreter::{
    Arguments, ExternalAccessPath, Interpreter, RecordedCall, Text, Thunk, Value, Values,
};
use crate::ir::Expr;
use crate::libraries::LibraryState;
use crate::libraries::settings::values::{
    SettingValues, convert_to_value, read_setting, restore_scalar_type,
};
use crate::libraries::settings::{DEFAULT_SECTION, SettingsFile};
use crate::semantic::{CallRef, Project};
use crate::source::{DataFormat, is_within};

const INI_MODULES: [&str; 2] = ["configparser", "ConfigParser"];
const INI_READERS: [&str; 3] = ["read", "read_file", "read_string"];
/// Functions that parse a file, by module.
const FILE_LOADERS: [(&str, &str, DataFormat); 8] = [
    ("json", "load", DataFormat::Json),
    ("yaml", "load", DataFormat::Yaml),
    ("yaml", "safe_load", DataFormat::Yaml),
    ("toml", "load", DataFormat::Toml),
    ("tomli", "load", DataFormat::Toml),
    ("tomllib", "load", DataFormat::Toml),
    ("tomlkit", "load", DataFormat::Toml),
    ("dotenv", "dotenv_values", DataFormat::Dotenv),
];
/// The name of the recorded call that stands for one subscript of a parsed file.
const SUBSCRIPT: &str = "__getitem__";

/// A parsed file, or a table in it.
pub struct ParsedTable<'a, 'p> {
    object: &'a ExternalAccessPath<'p>,
    format: DataFormat,
    files: Vec<Arc<SettingsFile>>,
    /// The keys that lead to the table.
    keys: Vec<String>,
}

impl<'a, 'p> ParsedTable<'a, 'p> {
    /// Returns `None` unless `object` is known to come from a file.
    pub fn from_object(
        interpreter: &mut Interpreter<'_, 'p>,
        object: &'a ExternalAccessPath<'p>,
    ) -> Option<Self> {
        let (project, origin) = (interpreter.project, object.recorded_calls.first()?);
        let (format, files) = if INI_MODULES.iter().any(|name| is_within(&object.path, name)) {
            (DataFormat::Ini, find_ini_files(interpreter, origin.call))
        } else {
            let &(_, name, format) = FILE_LOADERS.iter().find(|(module, name, _)| {
                is_within(&object.path, module) && origin.name.starts_with(name)
            })?;
            // `loads` parses any text, such as a message.
            if origin.name != name && !is_text_of_file(origin.call) {
                return None;
            }
            (format, load_parsed_files(project, origin.call, format))
        };
        let subscripts = object.recorded_calls.iter().filter(|call| call.name == SUBSCRIPT);
        let keys = subscripts
            .map(|call| evaluate_constant(interpreter, call.arguments.get_positional(0)))
            .collect::<Option<_>>()?;
        Some(Self { object, format, files, keys })
    }

    /// Evaluates the entry `key`. `arguments` are the table, the key, and those after it.
    pub fn read_entry(
        mut self,
        interpreter: &mut Interpreter<'_, 'p>,
        key: String,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let settings = &LibraryState::from_files(interpreter.project.files).settings;
        let mut default = arguments.get_positional(2);
        self.keys.push(key.clone());
        let is_section = self.format == DataFormat::Ini && self.keys.len() == 1;
        if is_section {
            // The parser's `get(section, option)` has no default in second position.
            match evaluate_constant(interpreter, default.take()) {
                Some(option) => self.keys.push(option),
                None => return self.enter_table(&key, call),
            }
        }
        let name = self.keys.join(".");
        if !is_section && settings.has_table(&name, &self.files) {
            return self.enter_table(&key, call);
        }
        let lookup_inherited = || {
            let option = self.keys.last().filter(|_| self.format == DataFormat::Ini)?;
            settings.lookup_in_files(&format!("{DEFAULT_SECTION}.{option}"), &self.files)
        };
        if let Some(pieces) = settings.lookup_in_files(&name, &self.files).or_else(lookup_inherited)
        {
            let mut value = convert_to_value(pieces, call.name_span);
            if !matches!(self.format, DataFormat::Ini | DataFormat::Dotenv) {
                value = restore_scalar_type(value);
            }
            return interpreter.bind_setting(&name, Values::from([value]));
        }
        let declared = match &self.keys[..] {
            [_] => interpreter.evaluate_declared_setting(&name, call.unit),
            _ => None,
        };
        let default = default.or(arguments.get_keyword("fallback"));
        declared.unwrap_or_else(|| read_setting(interpreter, &name, default, call.unit))
    }

    fn enter_table(&self, key: &str, call: CallRef<'p>) -> Values<'p> {
        let mut table = self.object.clone();
        let arguments = Arguments::from_items([Text::from_literal(key, None).into_value().into()]);
        table.recorded_calls.push(RecordedCall { name: SUBSCRIPT.into(), arguments, call });
        Values::from([Value::External(Rc::new(table))])
    }
}

/// Whether the first argument of `call` is the result of `Path.read_text` or `open(path).read`.
fn is_text_of_file(call: CallRef) -> bool {
    let unit = call.unit;
    let get_call = |expression| match unit[unit.resolve_definition(expression)].expr {
        Expr::Call(inner) => Some(unit.get_ref(inner)),
        _ => None,
    };
    let reader = call.arguments.first().and_then(|argument| get_call(argument.value));
    reader.is_some_and(|reader| match reader.get_name() {
        "read" => reader
            .get_receiver()
            .and_then(get_call)
            .is_some_and(|opener| opener.get_name() == "open"),
        name => matches!(name, "read_text" | "read_bytes"),
    })
}

/// Finds the files that the module of `construction` reads into that parser.
fn find_ini_files<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    construction: CallRef<'p>,
) -> Vec<Arc<SettingsFile>> {
    let (project, unit) = (interpreter.project, construction.unit);
    let is_parser = |value: &Value<'p>| matches!(value, Value::External(object) if object.recorded_calls.first().is_some_and(|origin| origin.call == construction));
    let mut files = Vec::new();
    for call in INI_READERS.iter().flat_map(|name| unit.find_calls(name)) {
        if let Some(receiver) = call.get_receiver()
            && interpreter.evaluate_in_unit(unit, receiver).iter().any(is_parser)
        {
            files.extend(load_parsed_files(project, call, DataFormat::Ini));
        }
    }
    files
}

/// Returns the files that `call` parses. Tracing its path can visit much of the project.
fn load_parsed_files<'p>(
    project: &Project<'p>,
    call: CallRef<'p>,
    format: DataFormat,
) -> Vec<Arc<SettingsFile>> {
    LibraryState::from_files(project.files).parsed_files.get_or_compute(call.name_span, || {
        let path = match format {
            DataFormat::Dotenv => PathLiterals::from_dotenv_call(project, call),
            _ => PathLiterals::from_call(project, call),
        };
        load_files(project, call.unit, &path, format)
    })
}

fn evaluate_constant<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    argument: Option<&Thunk<'p>>,
) -> Option<String> {
    interpreter.force_thunk(argument?).first()?.as_constant()
}
