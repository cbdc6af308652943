//! Finds the profiles and defined settings that match nothing in the project.
//!
//! A misspelt name would silently give the development prefix, so the command line refuses it. This
//! runs after the analysis: a name that any model looked up is valid, and so is one that a settings
//! file or the code declares or reads. The test errs on the side of accepting a name.

use std::collections::BTreeSet;

use super::application::expand_lists;
use super::{Settings, maven, normalize_name};
use crate::ir::Expr;
use crate::libraries::LibraryState;
use crate::libraries::python::settings::is_settings_path;
use crate::semantic::{Project, Unit};

/// Classes that bind each field to a setting whose name is a prefix and the field's name.
const BINDERS: [&str; 3] = ["ConfigurationProperties", "BaseSettings", "configparser"];
/// Annotations and methods that test the active profiles.
const PROFILE_TESTS: [&str; 4] =
    ["Profile", "acceptsProfiles", "matchesProfiles", "getActiveProfiles"];
/// Number of leading characters that a suggestion from the code shares with the unmatched name.
const SUGGESTION_PREFIX_LENGTH: usize = 3;

#[derive(Clone, Debug)]
pub struct UnmatchedOption {
    /// `profile` or `setting`.
    pub kind: &'static str,
    pub name: String,
    /// The names of this kind in the project.
    pub known_names: BTreeSet<String>,
}

pub fn find_unmatched_options(project: &Project) -> Vec<UnmatchedOption> {
    let settings = &LibraryState::from_files(project.files).settings;
    // Reading more files must not add to the problems of the run.
    let scratch =
        Settings::new(&settings.sources, &settings.profiles, &settings.defines, &settings.files);
    let mut unmatched = Vec::new();

    let mut requested_names = settings.list_requested_names();
    let chosen_profiles = settings.profiles.iter().flat_map(|list| list.split(',')).map(str::trim);
    let chosen_profiles: Vec<_> = chosen_profiles.filter(|name| !name.is_empty()).collect();
    if !chosen_profiles.is_empty() && !settings.is_profile_referenced() {
        let known_names = list_profiles(project, &scratch);
        for name in chosen_profiles {
            if !known_names.contains(name) && !selects_python_module(project, name) {
                unmatched.push(UnmatchedOption {
                    kind: "profile",
                    name: name.into(),
                    known_names: known_names.clone(),
                });
            }
        }
    }

    for (name, _) in &settings.defines {
        let normalized = normalize_name(name);
        let has_name = |names: &BTreeSet<String>| {
            names.iter().any(|known| normalize_name(known) == normalized)
        };
        // The values in the user's files are never suggested, since they may be secret.
        let is_referenced = (settings.files.iter().flat_map(|file| file.iter_documents()))
            .flat_map(|document| document.entries.values())
            .flat_map(|entry| iter_placeholder_names(&entry.value))
            .any(|referenced| normalize_name(referenced) == normalized);
        if is_referenced || has_name(&requested_names) {
            continue;
        }
        for entry in scratch
            .get_layout()
            .iter_documents(&scratch)
            .flat_map(|document| document.entries.values())
        {
            requested_names.insert(entry.name.clone());
            requested_names.extend(iter_placeholder_names(&entry.value).map(String::from));
        }
        requested_names.extend(scratch.list_requested_names());
        if !has_name(&requested_names) && !is_named_in_code(project, name) {
            requested_names.extend(list_similar_names(project, name));
            unmatched.push(UnmatchedOption {
                kind: "setting",
                name: name.clone(),
                known_names: requested_names.clone(),
            });
        }
    }
    unmatched
}

fn list_profiles(project: &Project, settings: &Settings) -> BTreeSet<String> {
    let layout = settings.get_layout();
    let mut profiles: BTreeSet<_> =
        layout.iter_file_profiles().chain(["default"]).map(String::from).collect();
    let user_documents = settings.files.iter().flat_map(|file| file.iter_documents());
    for document in layout.iter_documents(settings).chain(user_documents) {
        profiles.extend(document.iter_conditions().flat_map(split_names).map(String::from));
        for entry in
            document.entries.values().filter(|entry| entry.name.starts_with("spring.profiles."))
        {
            profiles.extend(
                entry
                    .name
                    .strip_prefix("spring.profiles.group.")
                    .and_then(|group| split_names(group).next())
                    .map(String::from),
            );
            profiles.extend(
                expand_lists([entry.value.as_str()].into_iter(), settings).into_iter().flatten(),
            );
        }
    }
    for (_, source) in settings.sources.iter() {
        let (stem, extension) = split_file_name(&source.path);
        match extension {
            "xml" => profiles.extend(maven::list_profile_ids(&source.text)),
            // The variant of an imported file.
            "yml" | "yaml" | "properties" => {
                profiles.extend(stem.rsplit_once('-').map(|(_, profile)| profile.into()))
            }
            "py" if is_settings_path(&source.path) => profiles.extend([stem.into()]),
            _ => {}
        }
    }
    for unit in PROFILE_TESTS.iter().flat_map(|name| project.load_units_containing(name)) {
        if unit.get_semantics().has_container {
            profiles.extend(iter_literals(unit).flat_map(split_names).map(String::from));
        }
    }
    profiles
}

/// A profile selects the Python settings modules whose file names contain it.
fn selects_python_module(project: &Project, profile: &str) -> bool {
    project.files.sources.iter().any(|(_, source)| {
        let (stem, extension) = split_file_name(&source.path);
        extension == "py"
            && (stem == profile || stem.contains(profile) && is_settings_path(&source.path))
    })
}

fn is_named_in_code(project: &Project, name: &str) -> bool {
    let normalized = normalize_name(name);
    let get_trailing_identifier =
        normalize_name(name.rsplit(['.', '_', '-']).next().unwrap_or(name));
    project.files.sources.iter().any(|(file, source)| {
        if !source.text.to_lowercase().contains(&get_trailing_identifier) {
            return false;
        }
        let Some(unit) = project.files.load_unit(file) else { return false };
        let fields =
            || unit.iter_classes().flat_map(|class| &class.get().fields).map(|field| &*field.name);
        let mut names: Vec<&str> = iter_literals(unit)
            .chain(iter_literals(unit).flat_map(iter_placeholder_names))
            .collect();
        if !unit.get_semantics().statically_typed {
            names.extend(unit.globals.keys().map(|global| &**global).chain(fields()));
            names.extend(unit.iter_all_expressions().filter_map(|(_, node)| match &node.expr {
                Expr::Attr(_, attribute) if !attribute.contains(char::is_lowercase) => {
                    Some(&**attribute)
                }
                _ => None,
            }));
        }
        let names: Vec<_> =
            names.into_iter().map(normalize_name).filter(|known| !known.is_empty()).collect();
        names.contains(&normalized)
            || BINDERS.iter().any(|binder| source.contains_identifier(binder))
                && names.iter().any(|prefix| normalized.starts_with(prefix))
                && fields()
                    .map(normalize_name)
                    .chain(names)
                    .any(|field| normalized.ends_with(&field))
    })
}

/// Lists the upper-case words in the code that start as `name` does, as candidates for a suggestion.
fn list_similar_names(project: &Project, name: &str) -> BTreeSet<String> {
    let start: String = name.chars().take(SUGGESTION_PREFIX_LENGTH).collect();
    let sources = project.files.sources.iter().filter(|(_, source)| source.text.contains(&start));
    let units = sources.filter_map(|(file, _)| project.files.load_unit(file));
    let words = units
        .flat_map(|unit| iter_literals(unit).chain(unit.globals.keys().map(|global| &**global)));
    let is_similar = |word: &&str| {
        word.starts_with(&start)
            && word.chars().all(|character| character.is_ascii_uppercase() || character == '_')
    };
    words.filter(is_similar).map(String::from).collect()
}

fn iter_literals(unit: &Unit) -> impl Iterator<Item = &str> {
    unit.iter_all_expressions().filter_map(|(_, node)| match &node.expr {
        Expr::Text(text) => Some(&**text),
        _ => None,
    })
}

fn iter_placeholder_names(text: &str) -> impl Iterator<Item = &str> {
    text.split("${").skip(1).filter_map(|rest| split_names(rest).next())
}

fn split_names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character: char| !character.is_alphanumeric() && !"._-".contains(character))
        .filter(|name| !name.is_empty())
}

/// Returns the stem and the extension.
fn split_file_name(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or(path);
    name.rsplit_once('.').unwrap_or((name, ""))
}
