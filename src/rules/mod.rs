//! The rules: one module and one Markdown explanation each.
//!
//! The input is an [`Analysis`] and the policy of each directory; `gate` consumes the findings. A
//! rule reads operations and families, never syntax, and reports only on what is known.

mod blocking_delete;
mod command_in_loop;
mod cross_slot;
mod dangerous_command;
mod dropped_cursor;
mod hardcoded_key;
mod key_characters;
mod keys_command;
mod leaked_connection;
mod long_key;
mod loose_pattern;
mod lost_ttl;
mod missing_ttl;
mod non_atomic_ttl;
mod select_db;
mod serialized_key;
mod split_entity;
mod synchronized_expiry;
mod type_conflict;
mod unanalyzed_file;
mod unawaited_command;
mod unbounded_growth;
mod unbounded_read;
mod unexecuted_pipeline;
mod unowned_unlock;
mod unpooled_connection;
mod unprefixed_key;
mod unreliable_queue;
mod unresolved_key;
mod unused_suppression;
mod wildcard_key;
mod wrong_ttl;

mod deduplication;
mod finding;
mod query;
mod remedies;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use finding::get_type_name;

use crate::facts::{Analysis, CallLocation, Fix};
use crate::source::{DirectoryMap, Sources, Span};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    Warning,
    Error,
}

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub level: Level,
    /// Off by default, and in the group `strict`.
    pub is_strict: bool,
    /// Markdown: a one-line summary, then what it flags, the consequence, and examples.
    pub explanation: &'static str,
    pub check: fn(&Context) -> Vec<Finding>,
}

impl Rule {
    /// The first line of the explanation.
    pub fn get_summary(&self) -> &'static str {
        self.explanation.lines().next().unwrap_or_default()
    }
}

pub static RULES: &[&Rule] = &[
    &unprefixed_key::RULE,
    &missing_ttl::RULE,
    &keys_command::RULE,
    &unbounded_read::RULE,
    &dangerous_command::RULE,
    &lost_ttl::RULE,
    &wrong_ttl::RULE,
    &non_atomic_ttl::RULE,
    &type_conflict::RULE,
    &loose_pattern::RULE,
    &blocking_delete::RULE,
    &key_characters::RULE,
    &serialized_key::RULE,
    &leaked_connection::RULE,
    &unawaited_command::RULE,
    &unexecuted_pipeline::RULE,
    &unowned_unlock::RULE,
    &dropped_cursor::RULE,
    &wildcard_key::RULE,
    &cross_slot::RULE,
    &select_db::RULE,
    &unused_suppression::RULE,
    &unanalyzed_file::RULE,
    &hardcoded_key::RULE,
    &long_key::RULE,
    &unbounded_growth::RULE,
    &command_in_loop::RULE,
    &synchronized_expiry::RULE,
    &unreliable_queue::RULE,
    &split_entity::RULE,
    &unpooled_connection::RULE,
    &unresolved_key::RULE,
];

/// The configuration that applies to the findings in one directory.
#[derive(Clone, Debug)]
pub struct Policy {
    pub selected_rules: Vec<&'static Rule>,
    /// Overrides of the rules' default levels, by rule name.
    pub levels: BTreeMap<&'static str, Level>,
    /// The lowest level that gives exit status 1.
    pub fail_on: Level,
    pub file_ignores: Vec<FileIgnore>,
    pub requires_suppression_reason: bool,
    /// `${name}` stands for a setting; [`Context::list_prefixes`] expands it.
    pub prefixes: Vec<String>,
    pub separators: Vec<String>,
    pub cluster: bool,
    /// Globs of families that may have no TTL, each with its reason.
    pub persistent: BTreeMap<String, String>,
    /// The files, relative to the policy's directory, in which key text belongs.
    pub key_modules: globset::GlobSet,
}

/// One entry of `[per-file-ignores]`.
#[derive(Clone, Debug)]
pub struct FileIgnore {
    pub paths: ignore::gitignore::Gitignore,
    pub rule_names: Vec<&'static str>,
}

impl Policy {
    /// Whether `[per-file-ignores]` drops the rule at `path`, relative to the policy's directory.
    pub fn is_ignored(&self, rule_name: &str, path: &str) -> bool {
        self.file_ignores.iter().any(|entry| {
            entry.rule_names.contains(&rule_name)
                && entry.paths.matched_path_or_any_parents(path, false).is_ignore()
        })
    }

    pub fn is_selected(&self, rule_name: &str) -> bool {
        self.selected_rules.iter().any(|rule| rule.name == rule_name)
    }

    /// The separator that help messages suggest.
    fn get_preferred_separator(&self) -> &str {
        self.separators.first().map_or(":", String::as_str)
    }
}

pub struct Context<'a> {
    pub analysis: &'a Analysis,
    pub sources: &'a Sources,
    pub policies: &'a DirectoryMap<Policy>,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static str,
    pub level: Level,
    /// Names the key and the consequence, and stands alone.
    pub message: String,
    /// The remedy, in the client's own API.
    pub help: String,
    pub location: CallLocation,
    /// A few words to print under the location.
    pub label: String,
    pub glob: Option<String>,
    /// What is wrong with the one setting that causes this finding and others like it.
    pub shared_cause: Option<String>,
    /// Secondary locations, such as the constant, the wrapper or a conflicting use.
    pub related: Vec<RelatedLocation>,
    /// The calls from the client to the location; a suppression on any of them covers the finding.
    pub call_stack: Vec<Span>,
    /// The spans that it depends on; it is reported if any of them is in the checked paths.
    pub evidence: Vec<Span>,
    /// Its edits are in the file of `location`.
    pub fix: Option<Fix>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct RelatedLocation {
    pub span: Span,
    pub message: String,
}

/// Returns the findings of the rules that each file's policy selects, deduplicated and sorted by
/// location.
pub fn run_rules(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for rule in RULES {
        if context.policies.iter().any(|(_, policy)| policy.is_selected(rule.name)) {
            findings.extend((rule.check)(context));
        }
    }
    findings.retain(|finding| context.get_policy(&finding.location).is_selected(finding.rule));
    deduplication::deduplicate_findings(findings)
}
