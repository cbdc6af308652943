//! Binds the fields of Go's configuration structs to settings.
//!
//! A loader fills such a struct by reflection, often through several layers of `any`, and takes its
//! path from a flag. A struct is therefore matched by its shape: with a table, in a conventionally
//! named configuration file, of which it declares most keys. Field tags give names and defaults.

use std::sync::Arc;

use crate::interpreter::{Allocation, FieldRead, Interpreter, Value, Values};
use crate::ir::{Expr, Field, Kind};
use crate::libraries::LibraryState;
use crate::libraries::settings::values::{SettingValues, convert_to_value};
use crate::libraries::settings::{SettingsFile, relax_name};
use crate::semantic::{ClassRef, Project, Unit};
use crate::source::{DataFormat, iter_parent_directories, split_path, strip_directory};

/// The tags that rename a field in a file.
const NAME_TAGS: [&str; 6] = ["mapstructure", "koanf", "yaml", "toml", "ini", "json"];
const ENVIRONMENT_TAGS: [&str; 2] = ["env", "envconfig"];
const DEFAULT_TAGS: [&str; 3] = ["default", "envDefault", "env-default"];
/// The names of the directories that hold configuration files, and the starts of such files' names.
const CONFIGURATION_NAMES: [&str; 7] =
    ["etc", "conf", "config", "configs", "settings", "app", "application"];

/// Returns the setting that fills the field of `read`, unless a struct literal gives its value.
pub fn bind_field<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    read: FieldRead<'_, 'p>,
) -> Option<Values<'p>> {
    let FieldRead { owner, field, object, .. } = read;
    let (project, unit) = (interpreter.project, owner.unit);
    if field.is_private
        || matches!(&object.allocation, Allocation::Constructor(arguments)
            if arguments.get_keyword(&field.name).or(arguments.get_positional(0)).is_some())
        || object
            .recorded_calls
            .iter()
            .any(|call| call.arguments.get_keyword(&field.name).is_some())
    {
        return None;
    }
    let kind = unit.language.find_standard_type(&field.declared.as_ref()?.name)?.kind;
    if !matches!(kind, Kind::Text | Kind::Number) {
        return None;
    }
    if let Some(value) = find_file_value(project, owner, field) {
        // Code commonly replaces an empty value by a default.
        let is_empty = matches!(value.as_constant().as_deref(), Some("" | "0"));
        let is_replaced = is_empty && !project.list_foreign_stores(owner, &field.name).is_empty();
        return (!is_replaced).then(|| value.into_values());
    }
    let variable = find_tag(unit, field, &ENVIRONMENT_TAGS).map(get_tag_name);
    let default = find_default(unit, field);
    let name = variable.or(default.map(|_| &*field.name))?;
    let value = match default {
        Some(text) => {
            crate::interpreter::Text::from_literal(text, Some(field.name_span)).into_value()
        }
        None => crate::interpreter::create_run_time_value(name).pop()?,
    };
    Some(interpreter.bind_setting(name, value.into_values()))
}

/// Looks up a setting that code reads by its path, as in `viper.GetString("redis.prefix")`. The
/// name of an environment variable, which has no lower-case letter, is no such path.
pub fn lookup_setting<'p>(project: &Project<'p>, name: &str, unit: &Unit) -> Option<Values<'p>> {
    if !name.contains(char::is_lowercase) {
        return None;
    }
    let settings = &LibraryState::from_files(project.files).settings;
    let mut groups = iter_file_groups(project, unit);
    let pieces = groups.find_map(|files| settings.lookup_in_files(name, &files))?;
    Some(convert_to_value(pieces, unit[crate::ir::FunctionId::TOP].name_span).into_values())
}

/// Returns the value on which the nearest files with a table for `owner` agree.
fn find_file_value<'p>(
    project: &Project<'p>,
    owner: ClassRef<'p>,
    field: &Field,
) -> Option<Value<'p>> {
    let ancestors = project.get_ancestors(owner).classes.iter();
    let keys: Vec<_> = ancestors
        .flat_map(|class| class.get().fields.iter().map(|field| format_key(class.unit, field)))
        .collect();
    let key = format_key(owner.unit, field);
    let settings = &LibraryState::from_files(project.files).settings;
    iter_file_groups(project, owner.unit).find_map(|files| {
        let mut names: Vec<_> =
            files.iter().flat_map(|file| list_matching_names(file, owner, &keys, &key)).collect();
        names.sort_unstable();
        names.dedup();
        // One struct may describe several tables, such as those of two servers.
        let mut values = names.iter().filter_map(|name| {
            Some(convert_to_value(settings.lookup_in_files(name, &files)?, field.name_span))
        });
        let first = values.next()?;
        values.all(|other| other.as_constant() == first.as_constant()).then_some(first)
    })
}

/// Lists the settings called `key` in those tables of `file` that `owner`, which has `keys`, describes.
fn list_matching_names(
    file: &SettingsFile,
    owner: ClassRef,
    keys: &[String],
    key: &str,
) -> Vec<String> {
    let is_described = |name: &&str| {
        let relaxed = relax_name(name);
        let Some(table) = relaxed.strip_suffix(key) else { return false };
        if !table.is_empty() && !table.ends_with('.') {
            return false;
        }
        let mut table_keys: Vec<_> = (file.iter_names().map(relax_name))
            .filter_map(|other| {
                Some(other.strip_prefix(table)?.split(['.', '[']).next()?.to_owned())
            })
            .collect();
        table_keys.sort_unstable();
        table_keys.dedup();
        let declared_count = table_keys.iter().filter(|&key| keys.contains(key)).count();
        // One key is no shape, unless the struct declares no other or is named after the table.
        let table_name = table.trim_end_matches('.').rsplit('.').next().unwrap_or_default();
        let is_named = !table_name.is_empty() && relax_name(&owner.name).contains(table_name);
        2 * declared_count > table_keys.len() && (declared_count > 1 || keys.len() == 1 || is_named)
    };
    file.iter_names().filter(is_described).map(str::to_owned).collect()
}

/// Iterates over the configuration files of each directory above `unit`, the nearest first. They are
/// in that directory or in a conventionally named one inside it.
fn iter_file_groups<'p>(
    project: &Project<'p>,
    unit: &Unit,
) -> impl Iterator<Item = Arc<[Arc<SettingsFile>]>> + use<'p> {
    let sources = project.files.sources;
    let LibraryState { settings, directory_files, .. } = LibraryState::from_files(project.files);
    iter_parent_directories(&sources[unit.file].path).map(move |directory| {
        let data_paths = sources.data_files.iter().map(|file| file.path.as_str());
        let paths = data_paths.chain(sources.iter().map(|(_, file)| file.path.as_str()));
        let load_file = |path: &'p str| {
            let format =
                DataFormat::from_path(path).filter(|&format| format != DataFormat::Dotenv)?;
            let (parent, name) = split_path(strip_directory(path, directory)?);
            let stem = name.split(['.', '-', '_']).next()?;
            let is_conventional =
                CONFIGURATION_NAMES.contains(&if parent.is_empty() { stem } else { parent });
            // `.conf` is also the extension of other programs' formats.
            (is_conventional && !name.ends_with(".conf")).then(|| settings.load_file(path, format))
        };
        directory_files.get_or_compute_borrowed(directory, || paths.filter_map(load_file).collect())
    })
}

/// Returns the relaxed name that `field` has in a file.
fn format_key(unit: &Unit, field: &Field) -> String {
    let tagged = find_tag(unit, field, &NAME_TAGS).map(get_tag_name);
    relax_name(tagged.filter(|name| !name.is_empty()).unwrap_or(&field.name))
}

/// A default is a tag of its own, or the option `default=` of another.
fn find_default<'p>(unit: &'p Unit, field: &Field) -> Option<&'p str> {
    find_tag(unit, field, &DEFAULT_TAGS).or_else(|| {
        let tags = [find_tag(unit, field, &NAME_TAGS), find_tag(unit, field, &ENVIRONMENT_TAGS)];
        let mut options = tags.into_iter().flatten().flat_map(|tag| tag.split(','));
        options.find_map(|option| option.trim().strip_prefix("default="))
    })
}

/// Returns the text of the first of the tags `names` that `field` has.
fn find_tag<'p>(unit: &'p Unit, field: &Field, names: &[&str]) -> Option<&'p str> {
    let tag =
        names.iter().find_map(|&name| field.annotations.iter().find(|tag| &*tag.name == name))?;
    match &unit[tag.get_argument("value")?].expr {
        Expr::Text(text) => Some(text),
        _ => None,
    }
}

fn get_tag_name(tag: &str) -> &str {
    tag.split(',').next().unwrap_or(tag)
}
