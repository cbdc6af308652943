//! Expands the settings in the configuration's `prefixes`, for each file that has an operation.
//!
//! `unprefixed-key` reads the result. A setting has the value that a key in that file would get.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::{ExpandedPrefix, Operation};
use crate::interpreter::{Resolver, Value};
use crate::libraries::LibraryState;
use crate::libraries::python::loaded_files::LoadTarget;
use crate::libraries::python::settings::lookup_loaded_setting;
use crate::libraries::settings::Piece;
use crate::libraries::settings::values::SettingValues;
use crate::source::FileId;

pub fn expand_prefixes(
    resolver: &Resolver,
    templates: &BTreeSet<String>,
    operations: &[Operation],
) -> Vec<ExpandedPrefix> {
    if templates.is_empty() {
        return Vec::new();
    }
    let files = resolver.project.files;
    let mut operation_files: BTreeSet<_> = (operations.iter())
        .filter(|operation| operation.get_key().is_some() && !operation.is_uncalled())
        .map(|operation| operation.get_location().span.file)
        .collect();
    operation_files.retain(|&file| !files.sources.is_library(file));
    // The default of `os.getenv` is known only from the keys that use it.
    let mut values_in_keys = BTreeMap::<&str, BTreeSet<&str>>::new();
    for setting in operations.iter().flat_map(|operation| &operation.facts.settings) {
        values_in_keys.entry(&setting.name).or_default().insert(&setting.value);
    }
    let get_text = |piece: Piece, file: FileId| match piece {
        Piece::Text { text, .. } => Ok(text),
        Piece::Missing { setting } => {
            let only_value = values_in_keys.get(&*setting).filter(|values| values.len() == 1);
            let value = evaluate_python_setting(resolver, &setting, file);
            value.or_else(|| Some(only_value?.first()?.to_string())).ok_or(setting)
        }
    };
    let expand_prefix = |file: FileId, template: &String| {
        let expansions =
            LibraryState::from_files(files).settings.expand_by_application(template, file);
        let join_pieces = |pieces: Vec<Piece>| -> Result<String, String> {
            pieces.into_iter().map(|piece| get_text(piece, file)).collect()
        };
        let values = expansions.into_iter().map(join_pieces).collect::<Result<BTreeSet<_>, _>>();
        ExpandedPrefix { file, template: template.clone(), values: values.map(Vec::from_iter) }
    };
    (operation_files.into_iter())
        .flat_map(|file| templates.iter().map(move |template| expand_prefix(file, template)))
        .collect()
}

fn evaluate_python_setting(resolver: &Resolver, name: &str, file: FileId) -> Option<String> {
    let unit = resolver.project.load_unit(file)?;
    let interpreter = &mut resolver.create_context_free_interpreter();
    let values = (interpreter.evaluate_declared_setting(name, unit)).or_else(|| {
        lookup_loaded_setting(&resolver.project, LoadTarget::Environment, name, unit)
    })?;
    if values.len() == 1 { values.first().and_then(Value::as_constant) } else { None }
}
