//! Finds the settings files that Python code loads: `.env`, INI, TOML, JSON, YAML and Flask's.
//!
//! The input is the loaders' calls; [`super::settings`] looks names up in the result. A path is
//! matched by the literals that it is built from, without the interpreter, whose evaluation of a
//! path would read settings in turn. A file that is not in the repository gives nothing.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use crate::ir::{Expr, ExprId};
use crate::libraries::LibraryState;
use crate::libraries::references::{
    find_calls, find_external_calls, find_references, list_assignments, load_units_using,
};
use crate::libraries::settings::SettingsFile;
use crate::semantic::{CallRef, FunctionRef, Project, StaticType, Symbol, Unit};
use crate::source::{DataFile, DataFormat, FileId, is_data_file, split_path};

/// The file that the loaders of environment variables read when they are given no path.
const DEFAULT_DOTENV: &str = ".env";

/// What the settings in a loaded file become.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LoadTarget {
    Environment,
    /// Flask's `app.config`.
    Application,
}

/// A file whose settings apply to the code below `directory`.
#[derive(Clone)]
pub struct LoadedFile {
    /// The deepest directory above both the loader and the file, with its trailing slash.
    directory: String,
    file: Arc<SettingsFile>,
}

/// The literals that a path is built from.
pub struct PathLiterals<'p>(Vec<&'p str>);

/// Lists the files whose settings the code in `from` sees in `target`: those of the nearest loaders.
pub fn list_loaded_files(
    project: &Project,
    target: LoadTarget,
    from: FileId,
) -> Vec<Arc<SettingsFile>> {
    let loaded = LibraryState::from_files(project.files).loaded_files.get_or_compute(
        target,
        || match target {
            LoadTarget::Environment => find_environment_files(project).into(),
            LoadTarget::Application => find_application_files(project).into(),
        },
    );
    let path = &project.files.sources[from].path;
    let visible = loaded.iter().filter(|loaded| path.starts_with(&loaded.directory));
    let nearest = visible.clone().map(|loaded| &loaded.directory).max();
    let files = visible.filter(|loaded| Some(&loaded.directory) == nearest);
    files.map(|loaded| loaded.file.clone()).collect()
}

/// Parses the files that `path` may name for the code in `unit`.
pub fn load_files(
    project: &Project,
    unit: &Unit,
    path: &PathLiterals,
    format: DataFormat,
) -> Vec<Arc<SettingsFile>> {
    let settings = &LibraryState::from_files(project.files).settings;
    let files = path.find_files(project, unit).into_iter();
    files.map(|(_, path)| settings.load_file(path, format)).collect()
}

fn find_environment_files(project: &Project) -> Vec<LoadedFile> {
    let settings = &LibraryState::from_files(project.files).settings;
    let is_environment_file = |file: &Arc<DataFile>| {
        matches!(DataFormat::from_path(&file.path), Some(DataFormat::Dotenv | DataFormat::Ini))
    };
    if !project.files.sources.data_files.iter().any(is_environment_file) {
        return Vec::new();
    }
    let mut paths = Vec::new();
    for call in ["load_dotenv", "read_env"].iter().flat_map(|name| find_calls(project, name)) {
        if !matches!(project.infer_type(call.unit, call.callee), StaticType::Function(_)) {
            paths.push((call.unit, PathLiterals::from_dotenv_call(project, call)));
        }
    }
    for call in find_external_calls(project, "starlette.config", "Config") {
        paths.push((call.unit, PathLiterals::from_call(project, call)));
    }
    // Node.js code reads `.env` through `dotenv`, or through NestJS's `ConfigModule`.
    for package in ["dotenv", "@nestjs/config"] {
        for span in find_references(project, &[package.to_owned()]) {
            let unit =
                project.load_unit(span.file).filter(|unit| unit.get_semantics().path_imports);
            paths.extend(unit.map(|unit| (unit, PathLiterals(vec![DEFAULT_DOTENV]))));
        }
    }
    let imports_decouple = |unit: &&Unit| {
        let is_import =
            |expr: &Expr| matches!(expr, Expr::Import(path) if path.starts_with("decouple"));
        unit.iter_all_expressions().any(|(_, node)| is_import(&node.expr))
    };
    for unit in project.load_units_containing("decouple").into_iter().filter(imports_decouple) {
        paths.push((unit, PathLiterals(vec![DEFAULT_DOTENV, "settings.ini"])));
    }
    let mut loaded = Vec::new();
    for (unit, literals) in paths {
        for (directory, path) in literals.find_files(project, unit) {
            let format = if path.ends_with(".ini") { DataFormat::Ini } else { DataFormat::Dotenv };
            loaded.push(LoadedFile { directory, file: settings.load_file(path, format) });
        }
    }
    loaded
}

/// Finds the files of Flask's and Quart's `config.from_pyfile` and `config.from_file`.
fn find_application_files(project: &Project) -> Vec<LoadedFile> {
    let settings = &LibraryState::from_files(project.files).settings;
    let is_on_config = |call: &CallRef| {
        call.get_receiver().is_some_and(|receiver| {
            let definition = &call.unit[call.unit.resolve_definition(receiver)].expr;
            matches!(definition, Expr::Attr(_, name) if &**name == "config")
        })
    };
    let calls = ["from_pyfile", "from_file"].into_iter().flat_map(|name| {
        let units =
            load_units_using(project, project.files.find_files_containing(name).to_vec(), "config")
                .into_iter();
        units.flat_map(|unit| unit.find_calls(name))
    });
    let mut loaded = Vec::new();
    for call in calls.filter(is_on_config) {
        let mut literals = PathLiterals::from_call(project, call);
        // The path may be relative to the application's instance directory.
        literals.0.push("instance");
        for (directory, path) in literals.find_files(project, call.unit) {
            let file = match DataFormat::from_path(path) {
                Some(format) if call.get_name() == "from_file" => settings.load_file(path, format),
                _ => load_python_file(project, call.unit, path),
            };
            loaded.push(LoadedFile { directory, file });
        }
    }
    loaded
}

/// Reads the top-level variables of a file in Python's syntax. Only literals have a known value.
fn load_python_file(project: &Project, host: &Unit, path: &str) -> Arc<SettingsFile> {
    let settings = &LibraryState::from_files(project.files).settings;
    Arc::new(settings.read_file(path, |text, reader| {
        let unit = project.files.load_inline_unit(host.file, host.language, text.to_owned());
        if unit.find_problem().is_some() {
            return Err("not valid Python".to_owned());
        }
        for (name, &value) in &unit.globals {
            let value = match &unit[unit.resolve_definition(value)].expr {
                Expr::Text(text) => text.to_string(),
                Expr::Int(number) => number.to_string(),
                Expr::Bool(flag) => flag.to_string(),
                // A reference to itself has no value.
                _ => format!("${{{name}}}"),
            };
            reader.add_entry(name, value, 0);
        }
        Ok(())
    }))
}

impl<'p> PathLiterals<'p> {
    pub fn from_call(project: &Project<'p>, call: CallRef<'p>) -> Self {
        let create_path = |path| Self::from_expression(project, call.unit, path);
        find_path_argument(call).map_or(Self(Vec::new()), create_path)
    }

    /// A loader of `.env` files searches for the default name if it is given no path.
    pub fn from_dotenv_call(project: &Project<'p>, call: CallRef<'p>) -> Self {
        let unit = call.unit;
        match find_path_argument(call).map(|path| &unit[unit.resolve_definition(path)].expr) {
            None => Self(vec![DEFAULT_DOTENV]),
            Some(&Expr::Call(inner)) if unit.get_ref(inner).get_name() == "find_dotenv" => {
                Self::from_dotenv_call(project, unit.get_ref(inner))
            }
            Some(_) => Self::from_call(project, call),
        }
    }

    /// Follows `expression` through variables, imports, calls, and the arguments of parameters.
    pub fn from_expression(project: &Project<'p>, unit: &'p Unit, expression: ExprId) -> Self {
        let (mut literals, mut visited) = (Vec::new(), FxHashSet::default());
        let mut pending = vec![(unit, expression)];
        while let Some((unit, expression)) = pending.pop() {
            if !visited.insert((unit.file, expression)) {
                continue;
            }
            match &unit[expression].expr {
                Expr::Text(text) => literals.push(&**text),
                _ => pending.extend(list_path_sources(project, unit, expression)),
            }
        }
        Self(literals)
    }

    /// Finds, for each literal that names a file, the nearest file of that name whose directories
    /// the literals name too. Returns each with the deepest directory above both it and `unit`.
    fn find_files<'s>(&self, project: &Project<'s>, unit: &Unit) -> Vec<(String, &'s str)> {
        let sources = project.files.sources;
        let segments: Vec<_> =
            self.0.iter().flat_map(|literal| literal.split(['/', '\\'])).collect();
        let loader_path = &sources[unit.file].path;
        let mut files = Vec::new();
        for literal in self.0.iter().filter(|literal| is_data_file(literal)) {
            let suffix = literal.trim_start_matches("../").trim_start_matches("./");
            let suffix = suffix.trim_start_matches('/');
            let locate_file = |path: &'s str| {
                let start = path.strip_suffix(suffix)?;
                if !start.is_empty() && !start.ends_with('/') {
                    return None;
                }
                let directory = find_common_directory(path, loader_path);
                let mut own_names = split_path(&path[directory.len()..]).0.split_terminator('/');
                own_names.all(|name| segments.contains(&name)).then(|| (directory.to_owned(), path))
            };
            let data_paths = sources.data_files.iter().map(|file| file.path.as_str());
            let paths = data_paths.chain(sources.iter().map(|(_, file)| file.path.as_str()));
            let nearest = paths
                .filter_map(locate_file)
                .max_by_key(|(directory, path)| (directory.len(), path.len()));
            files.extend(nearest);
        }
        files
    }
}

/// The first positional argument, or one whose keyword names a path or a file.
fn find_path_argument(call: CallRef) -> Option<ExprId> {
    let names_path = |keyword: &str| keyword.contains("path") || keyword.contains("file");
    let mut arguments = call.arguments.iter();
    Some(arguments.find(|argument| argument.keyword.as_deref().is_none_or(names_path))?.value)
}

/// The expressions from which the value of `expression` is computed.
fn list_path_sources<'p>(
    project: &Project<'p>,
    unit: &'p Unit,
    expression: ExprId,
) -> Vec<(&'p Unit, ExprId)> {
    let list_assigned = |name: &str| {
        list_assignments(unit, name).iter().map(|assignment| assignment.value).collect()
    };
    let operands: Vec<ExprId> = match &unit[expression].expr {
        Expr::Local { value, .. } | Expr::Element(value) => vec![*value],
        Expr::Binary(_, left, right) | Expr::Select { then: left, otherwise: right, .. } => {
            vec![*left, *right]
        }
        Expr::Phi(parts) => parts.clone(),
        Expr::List(items) => items.iter().map(|item| item.value).collect(),
        // In `f"{stage}.env"`, the last literal is only the end of a name.
        Expr::Concat(parts) | Expr::Sum(parts) => {
            let is_partial = |&(index, &part): &(usize, &ExprId)| {
                index > 0 && matches!(&unit[part].expr, Expr::Text(text) if !text.starts_with('/'))
            };
            parts
                .iter()
                .enumerate()
                .filter(|part| !is_partial(part))
                .map(|(_, &part)| part)
                .collect()
        }
        Expr::Call(call) => {
            let call = unit.get_ref(*call);
            call.arguments
                .iter()
                .map(|argument| argument.value)
                .chain(call.get_receiver())
                .collect()
        }
        Expr::Attr(owner, name) => [list_assigned(name), vec![*owner]].concat(),
        Expr::Name(name) => unit.globals.get(name).copied().into_iter().collect(),
        Expr::Import(path) => match project.resolve_import(path, unit) {
            Symbol::Global(owner, value) => return vec![(owner, value)],
            _ => Vec::new(),
        },
        &Expr::Param(function, index) => {
            return list_parameter_values(project, unit.get_ref(function), index);
        }
        _ => Vec::new(),
    };
    operands.into_iter().map(|operand| (unit, operand)).collect()
}

/// The argument of each call that resolves to `function`, or else the parameter's default.
fn list_parameter_values<'p>(
    project: &Project<'p>,
    function: FunctionRef<'p>,
    index: usize,
) -> Vec<(&'p Unit, ExprId)> {
    let parameter = &function.get().params[index];
    let constructed_class = function.get_class().filter(|_| function.is_constructor());
    let name = constructed_class.map_or(&function.get().name, |class| &class.get().name);
    let mut calls = find_calls(project, name);
    calls.retain(|call| match project.infer_type(call.unit, call.callee) {
        StaticType::Function(callee) => callee == function,
        StaticType::Class(class) => Some(class) == constructed_class,
        _ => false,
    });
    let default = parameter.default.map(|default| (function.unit, default));
    if calls.is_empty() {
        return default.into_iter().collect();
    }
    let find_argument = |call: &CallRef<'p>| {
        let arguments = &call.get().arguments;
        let by_keyword =
            arguments.iter().find(|argument| argument.keyword.as_ref() == Some(&parameter.name));
        let by_position = arguments.get(index).filter(|argument| argument.keyword.is_none());
        Some((call.unit, by_keyword.or(by_position)?.value))
    };
    calls.iter().filter_map(|call| find_argument(call).or(default)).collect()
}

/// The deepest directory above both files, with its trailing slash.
fn find_common_directory<'a>(path: &'a str, other_path: &str) -> &'a str {
    let mut directories = path.rmatch_indices('/').map(|(slash, _)| &path[..=slash]);
    directories.find(|directory| other_path.starts_with(directory)).unwrap_or_default()
}
