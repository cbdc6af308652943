//! The configuration: `redislint.toml`, or `[tool.redislint]` in `pyproject.toml`.
//!
//! Any directory may have one, and the nearest applies to each file. `session` converts it to the
//! analysis's options, the rules' policy and the file filter. Values are validated while they are
//! parsed, so that each error has a position.

mod file;
mod load;
mod parse;
#[cfg(test)]
mod schema;
mod selection;
mod values;
mod wrappers;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use ignore::gitignore::Gitignore;

use file::ConfigFile;
pub use load::{ConfigLoader, is_configured};
pub use parse::{ParseError, describe_unknown_name};
pub use selection::{RuleName, RuleSet, Selection, find_rule};

use crate::facts::Options;
use crate::libraries::redis::Wrapper;
use crate::libraries::settings::{SettingsFile, UnmatchedOption};
use crate::rules::{FileIgnore, Level, Policy};

/// A configuration file, with the files that it extends and those that they name.
#[derive(Default)]
pub struct Config {
    /// The project path of the file; `None` for the defaults.
    pub path: Option<String>,
    /// In ascending order of precedence.
    files: Vec<ConfigFile>,
    /// Canonical paths.
    pub libraries: Vec<PathBuf>,
    /// In ascending order of precedence, those of `--settings-file` last.
    settings_files: Vec<Arc<SettingsFile>>,
}

/// The command-line options that take precedence over every configuration.
#[derive(Clone, Default)]
pub struct Overrides {
    /// The configuration of the whole project, instead of those in its directories.
    pub config_file: Option<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub profiles: Vec<String>,
    pub settings_files: Vec<PathBuf>,
    pub defines: Vec<(String, String)>,
    pub selection: Selection,
    pub fail_on: Option<Level>,
    pub parse_everything: bool,
}

/// Fails on a profile or a defined setting that matches nothing, since the keys would silently take
/// their development values.
pub fn reject_unmatched_options(options: &[UnmatchedOption]) -> Result<()> {
    let Some(UnmatchedOption { kind, name, known_names }) = options.first() else { return Ok(()) };
    bail!(describe_unknown_name(kind, name, known_names.iter().map(String::as_str)))
}

impl Config {
    pub fn build_exclusions(&self) -> Result<Gitignore> {
        Ok(values::build_gitignore(self.files.iter().flat_map(|file| file.exclude.iter()))?)
    }

    pub fn has_exclusions(&self) -> bool {
        self.files.iter().any(|file| !file.exclude.is_empty())
    }

    pub fn build_policy(&self, overrides: &Overrides) -> Result<Policy> {
        let mut selections: Vec<_> = self.files.iter().map(ConfigFile::build_selection).collect();
        selections.push(overrides.selection.clone());
        let separators = match self.find_setting(|file| file.separators.as_deref()) {
            Some(separators) => separators.iter().map(|separator| separator.0.clone()).collect(),
            None => vec![":".to_owned()],
        };
        let mut file_ignores = Vec::new();
        for (pattern, rule_sets) in self.files.iter().flat_map(|file| &file.per_file_ignores) {
            let rule_names = rule_sets.iter().flat_map(RuleSet::iter_names).collect();
            file_ignores
                .push(FileIgnore { paths: values::build_gitignore([pattern])?, rule_names });
        }
        let prefixes = self.find_setting(|file| file.prefixes.as_deref()).unwrap_or_default();
        let key_modules = self.find_setting(|file| file.key_modules.as_deref());
        Ok(Policy {
            selected_rules: selection::resolve_selection(&selections),
            levels: (self.files.iter().flat_map(|file| &file.levels))
                .map(|(name, level)| (name.0, *level))
                .collect(),
            fail_on: (overrides.fail_on.or(self.find_setting(|file| file.fail_on)))
                .unwrap_or(Level::Warning),
            file_ignores,
            requires_suppression_reason: self
                .find_setting(|file| file.require_suppression_reason)
                .unwrap_or(false),
            prefixes: prefixes.iter().map(|prefix| prefix.0.clone()).collect(),
            separators,
            cluster: self.find_setting(|file| file.cluster).unwrap_or(false),
            persistent: (self.files.iter().flat_map(|file| &file.persistent))
                .map(|(glob, reason)| (glob.0.clone(), reason.0.clone()))
                .collect(),
            key_modules: values::build_glob_set(key_modules.unwrap_or_default())?,
        })
    }

    pub fn build_options(&self, overrides: &Overrides) -> Options {
        let mut defines = Vec::new();
        let overridden = overrides.defines.iter().map(|(name, value)| (name, value));
        for (name, value) in self.iter_defines().chain(overridden) {
            defines.retain(|(earlier, _)| earlier != name);
            defines.push((name.clone(), value.clone()));
        }
        let profiles =
            if overrides.profiles.is_empty() { self.get_profiles() } else { &overrides.profiles };
        Options {
            profiles: profiles.to_vec(),
            defines,
            settings_files: self.settings_files.clone(),
            key_prefix: self.get_key_prefix().to_owned(),
            wrappers: self.iter_wrappers().cloned().collect(),
            parse_everything: overrides.parse_everything,
            ..Options::default()
        }
    }

    /// Whether [`Self::build_options`] gives the same result for both configurations.
    pub fn has_same_options(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
            || self.get_profiles() == other.get_profiles()
                && self.get_key_prefix() == other.get_key_prefix()
                && BTreeMap::from_iter(self.iter_defines())
                    == BTreeMap::from_iter(other.iter_defines())
                && self.iter_wrappers().eq(other.iter_wrappers())
                && self.iter_settings_paths().eq(other.iter_settings_paths())
    }

    /// The value in the file with the highest precedence that has one.
    fn find_setting<'a, T>(&'a self, get_value: impl Fn(&'a ConfigFile) -> Option<T>) -> Option<T> {
        self.files.iter().rev().find_map(get_value)
    }

    fn get_profiles(&self) -> &[String] {
        self.find_setting(|file| file.profiles.as_deref()).unwrap_or_default()
    }

    fn get_key_prefix(&self) -> &str {
        self.find_setting(|file| file.key_prefix.as_deref()).unwrap_or_default()
    }

    fn iter_defines(&self) -> impl Iterator<Item = (&String, &String)> {
        self.files.iter().flat_map(|file| &file.define)
    }

    /// In descending order of precedence, since the first entry for a method applies.
    pub fn iter_wrappers(&self) -> impl Iterator<Item = &Wrapper> {
        self.files.iter().rev().flat_map(|file| file.wrappers.iter()).map(|entry| &entry.0)
    }

    fn iter_settings_paths(&self) -> impl Iterator<Item = &str> {
        self.settings_files.iter().map(|file| file.path.as_str())
    }
}
