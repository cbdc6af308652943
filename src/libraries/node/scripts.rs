//! The Lua scripts that a project adds to its clients as methods.
//!
//! The inputs are the calls of `defineCommand` and the `scripts` options. A definition is taken to
//! apply to every Node.js client of the project, since only one that has the method can be called.

use std::collections::BTreeMap;

use super::{find_entry, iter_entries, iter_expressions};
use crate::interpreter::{Arguments, Interpreter, List, Thunk, Value};
use crate::ir::ExprId;
use crate::libraries::LibraryState;
use crate::libraries::redis::Client;
use crate::semantic::Files;
use crate::source::FileId;

/// The object that defines each script, by the name of its method.
pub type DefinedScripts = BTreeMap<String, Vec<(FileId, ExprId)>>;

/// Lists the definitions of the script that is the method `name` of `client`.
pub fn find_definitions<'s>(
    files: &Files<'s>,
    client: &Client,
    name: &str,
) -> &'s [(FileId, ExprId)] {
    if !client.defines_scripts {
        return &[];
    }
    let scripts = &LibraryState::from_files(files).defined_scripts;
    // Collecting them lowers files in parallel, which must not happen under the lock.
    let scripts = scripts.get().unwrap_or_else(|| {
        let collected = collect_definitions(files);
        scripts.get_or_init(|| collected)
    });
    scripts.get(name.strip_suffix("Buffer").unwrap_or(name)).map_or(&[], Vec::as_slice)
}

fn collect_definitions(files: &Files) -> DefinedScripts {
    let load_units = |word| super::load_node_units(files, word);
    let mut scripts = DefinedScripts::new();
    for call in
        load_units("defineCommand").into_iter().flat_map(|unit| unit.find_calls("defineCommand"))
    {
        if let (Some(name), Some(definition)) =
            (call.get_constant_argument(0), call.arguments.get(1))
        {
            scripts.entry(name.to_owned()).or_default().push((call.unit.file, definition.value));
        }
    }
    if ["lua", "defineScript"].iter().all(|word| files.find_files_containing(word).is_empty()) {
        return scripts;
    }
    for unit in load_units("scripts") {
        let tables =
            iter_expressions(unit).filter_map(|options| find_entry(unit, options, "scripts"));
        for (name, definition) in
            tables.flat_map(|table| iter_entries(unit, unit.resolve_definition(table)))
        {
            scripts.entry(name.to_owned()).or_default().push((unit.file, definition));
        }
    }
    scripts
}

/// Returns the arguments of the EVAL that a call of the method `name` sends, if that is a script.
pub fn expand_script_call<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    client: &Client,
    name: &str,
    arguments: &Arguments<'p>,
) -> Option<List<'p>> {
    let files = interpreter.project.files;
    let &(file, definition) = find_definitions(files, client, name).first()?;
    let unit = interpreter.project.load_unit(file)?;
    let definition: Thunk = interpreter.evaluate_in_unit(unit, definition).into();
    let entries = interpreter.force_entries(&definition);
    let mut find_property = |names: [&str; 2]| {
        let is_named = |key: &Value| key.as_constant().is_some_and(|key| names.contains(&&*key));
        let entry =
            entries.iter().find(|(key, _)| interpreter.force_thunk(key).iter().any(is_named));
        entry.map(|(_, value)| value.clone())
    };
    let script = find_property(["lua", "SCRIPT"]).unwrap_or(definition.clone());
    // Without a number of keys in the definition, the first argument gives it.
    let key_count = find_property(["numberOfKeys", "NUMBER_OF_KEYS"]);
    let mut words = List::from_items(
        [Value::from_text("EVAL").into(), script].into_iter().chain(key_count).collect(),
    );
    words.extend_items(interpreter.flatten_arguments(&arguments.positional));
    Some(words)
}
