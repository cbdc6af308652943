//! Decides which findings are reported: not those that are suppressed, accepted or old.
//!
//! The inputs are an analysis, the policies, baseline files and git's history; `session` and the
//! `check` command consume it. Versions are compared by whole results, never by changed lines.

mod baseline;
mod directive;
pub mod history;
mod identity;
mod suppression;

use std::sync::Arc;

use anyhow::{Result, bail};

pub use baseline::{BASELINE_FILE, Baseline, mark_accepted};
pub use identity::{Identity, compute_fingerprints, mark_old_findings, merge_identities};
pub use suppression::UNUSED_RULE;

use crate::config::reject_unmatched_options;
use crate::facts::{Analysis, UnresolvedCall};
use crate::frontend::detect_language;
use crate::libraries::settings::UnmatchedOption;
use crate::rules::{self, Context, Finding, Policy};
use crate::source::{DirectoryMap, FileId, Root, Skipped, SourceFile, Sources, strip_directory};

/// The findings in one version of a whole project.
pub struct CheckResult {
    /// The snapshot that every span refers to.
    pub sources: Arc<Sources>,
    /// Sorted by location.
    pub findings: Vec<Finding>,
    /// One for each finding.
    pub identities: Vec<Identity>,
    pub skipped: Vec<Skipped>,
    pub unresolved: Vec<UnresolvedCall>,
    pub unmatched_options: Vec<UnmatchedOption>,
    pub unset_prefix: Option<UnsetPrefix>,
}

/// An entry of `prefixes` against which the keys in `file` cannot be checked.
pub struct UnsetPrefix {
    pub template: String,
    /// The setting in `template` that has no value.
    pub setting: String,
    pub file: FileId,
}

impl CheckResult {
    /// Fails if an option or a prefix names a setting that the project does not have.
    pub fn validate_options(&self, root: &Root) -> Result<()> {
        reject_unmatched_options(&self.unmatched_options)?;
        let Some(UnsetPrefix { template, setting, file }) = &self.unset_prefix else {
            return Ok(());
        };
        let path = root.format_path(&self.sources[*file].path);
        bail!(
            "the prefix `{template}` needs the setting `{setting}`, which has no value for {path}; \
             give it with --define or --settings-file"
        );
    }
}

/// Runs the rules, then applies suppression comments, per-file ignores and levels. Findings that
/// are located in a library or in generated code are not the project's.
pub fn check_analysis(
    analysis: &Analysis,
    sources: Arc<Sources>,
    policies: &DirectoryMap<Policy>,
) -> CheckResult {
    let context = Context { analysis, sources: &sources, policies };
    let mut findings = suppression::apply_suppressions(rules::run_rules(&context), &context);
    findings.retain_mut(|finding| {
        let path = &sources[finding.location.span.file].path;
        let policy = policies.find_nearest(path);
        finding.level = policy.value.levels.get(finding.rule).copied().unwrap_or(finding.level);
        let relative_path = strip_directory(path, policy.directory).unwrap_or(path);
        !policy.value.is_ignored(finding.rule, relative_path)
            && !sources.is_library(finding.location.span.file)
            && !is_generated(&sources[finding.location.span.file])
    });
    let identities = findings.iter().map(|finding| Identity::new(finding, &context)).collect();
    let unset_prefix = find_unset_prefix(&context);
    CheckResult {
        sources,
        findings,
        identities,
        skipped: analysis.skipped.clone(),
        unresolved: analysis.unresolved.clone(),
        unmatched_options: analysis.unmatched_options.clone(),
        unset_prefix,
    }
}

fn is_generated(source: &SourceFile) -> bool {
    detect_language(&source.path).is_some_and(|language| language.is_generated_code(&source.text))
}

fn find_unset_prefix(context: &Context) -> Option<UnsetPrefix> {
    context.analysis.expanded_prefixes.iter().find_map(|expanded| {
        let policy = context.policies.find_nearest(&context.sources[expanded.file].path).value;
        let is_in_use =
            policy.is_selected("unprefixed-key") && policy.prefixes.contains(&expanded.template);
        let setting = expanded.values.clone().err()?;
        let template = expanded.template.clone();
        is_in_use.then_some(UnsetPrefix { template, setting, file: expanded.file })
    })
}
