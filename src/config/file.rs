//! The settings of one configuration file, as they are written.
//!
//! `parse` deserializes it, and [`super::Config`] combines it with the files that it extends. The
//! comment on each field is its description in `redislint.schema.json`.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::values::{FamilyGlob, List, NotEmpty, PathPattern, Prefix};
use super::wrappers::WrapperEntry;
use super::{RuleName, RuleSet, Selection};
use crate::rules::Level;

/// The content of `redislint.toml`, or of `[tool.redislint]` in `pyproject.toml`.
#[derive(Default, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema), schemars(title = "redislint"))]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct ConfigFile {
    /// Another configuration file to inherit from, relative to this one.
    pub extend: Option<NotEmpty>,
    /// Every key must start with one of these. `${name}` stands for the value of a setting.
    pub prefixes: Option<List<Prefix>>,
    /// What ends a prefix, when `prefixes` is not set. The default is `[":"]`.
    pub separators: Option<List<NotEmpty>>,
    /// Text that something outside the repository puts before every key.
    pub key_prefix: Option<String>,
    /// Treat every client as a cluster client, for `cross-slot`.
    pub cluster: Option<bool>,
    /// The files that may hold key text, for `hardcoded-key`.
    pub key_modules: Option<List<PathPattern>>,
    /// Files that are not read. A leading `!` includes what is omitted by default.
    pub exclude: List<PathPattern>,
    /// Run these rules instead of the default set.
    pub select: Option<List<RuleSet>>,
    /// Run these rules as well.
    pub extend_select: List<RuleSet>,
    /// Do not run these rules.
    pub ignore: List<RuleSet>,
    /// The lowest level that gives exit status 1. The default is `warning`.
    pub fail_on: Option<Level>,
    /// A suppression comment with no reason suppresses nothing.
    pub require_suppression_reason: Option<bool>,
    /// The source of dependencies: directories, sources JARs and wheels, relative to this file.
    pub libraries: List<NotEmpty>,
    /// The Spring profiles, or Python settings modules, that production uses.
    pub profiles: Option<Vec<String>>,
    /// `.env`, properties, YAML, TOML, INI or JSON files with production's values, relative to this
    /// file. A later file takes precedence.
    pub settings_files: List<NotEmpty>,
    /// The values of settings and environment variables in production.
    pub define: BTreeMap<String, String>,
    /// Families that may have no TTL, by glob or pattern, each with its reason.
    pub persistent: BTreeMap<FamilyGlob, NotEmpty>,
    /// The level of each rule that differs from its default.
    pub levels: BTreeMap<RuleName, Level>,
    /// The rules to drop for the findings in matching files.
    pub per_file_ignores: BTreeMap<PathPattern, List<RuleSet>>,
    /// Methods that send a Redis command, and whose source is not available.
    pub wrappers: List<WrapperEntry>,
}

impl ConfigFile {
    pub fn build_selection(&self) -> Selection {
        Selection {
            select: self.select.as_deref().map(<[_]>::to_vec),
            extend_select: self.extend_select.to_vec(),
            ignore: self.ignore.to_vec(),
        }
    }

    /// Makes the path patterns relative to `subdirectory`, which is below this file's directory.
    pub fn rebase_patterns(&mut self, subdirectory: &str) {
        let rebase_list = |patterns: &[PathPattern]| {
            patterns.iter().filter_map(|pattern| pattern.rebase_to(subdirectory)).collect()
        };
        self.key_modules = self.key_modules.as_deref().map(rebase_list);
        self.exclude = rebase_list(&self.exclude);
        let mut file_ignores = BTreeMap::<_, List<_>>::new();
        for (pattern, rule_sets) in &self.per_file_ignores {
            if let Some(pattern) = pattern.rebase_to(subdirectory) {
                let merged = file_ignores.entry(pattern).or_default();
                *merged = merged.iter().chain(rule_sets.iter()).cloned().collect();
            }
        }
        self.per_file_ignores = file_ignores;
    }
}
