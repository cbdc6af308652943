//! `check --fix` and `--diff`: applies the fixes of the reported findings, until none is left.
//!
//! A fix can expose another finding, or make a suppression unused, so the project is checked again
//! in memory after each round. Only files in the path arguments are edited.

use std::process::ExitCode;

use anyhow::Result;

use super::{Checker, Outcome};
use crate::cli::output::{self, Destination};
use crate::cli::project::Project;
use crate::facts::{Applicability, Fix};
use crate::fix::Fixer;
use crate::report::{self, format_count};
use crate::source::Scope;

const HEADING: &str = "Fixing";
/// Each round resolves at least one finding, and real code needs three at most.
const MAX_ROUNDS: usize = 20;

#[derive(clap::Args)]
pub struct FixArgs {
    /// Apply the safe fixes to the files in the paths, and report the findings that remain
    #[arg(long, conflicts_with = "update_baseline", help_heading = HEADING)]
    pub fix: bool,
    /// Print the fixes as a unified diff instead of the findings, and change no file
    #[arg(
        long,
        conflicts_with_all = ["update_baseline", "prune_baseline", "statistics", "format"],
        help_heading = HEADING
    )]
    pub diff: bool,
    /// Include the fixes that may change what the code does
    #[arg(long, help_heading = HEADING)]
    unsafe_fixes: bool,
}

/// How many findings were fixed, and how many of the others have a fix.
#[derive(Default)]
pub struct FixCounts {
    pub fixed_count: usize,
    /// Those that `--fix` would fix with the given options.
    available_count: usize,
    /// Those that also need `--unsafe-fixes`.
    hidden_count: usize,
}

/// Fixes one project.
pub struct ProjectFixer<'a> {
    args: &'a FixArgs,
    /// The path arguments, before a configuration among them is widened to its directory.
    editable_paths: Scope,
    fixer: Fixer,
}

impl FixArgs {
    fn is_enabled(&self, fix: &Fix) -> bool {
        self.unsafe_fixes || fix.applicability == Applicability::Safe
    }
}

impl<'a> ProjectFixer<'a> {
    pub fn new(args: &'a FixArgs, editable_paths: Scope) -> Self {
        Self { args, editable_paths, fixer: Fixer::default() }
    }

    /// Returns the outcome for the fixed project. The files are written only for `--fix`.
    pub(super) fn fix_project(
        &mut self,
        project: &mut Project,
        checker: &mut Checker,
    ) -> Result<Outcome> {
        let mut outcome = checker.check_project(project)?;
        if !self.args.fix && !self.args.diff {
            return Ok(outcome);
        }
        let root = project.session.root.clone();
        for round in 0..MAX_ROUNDS {
            let mut fixes = self.list_fixes(project, &outcome);
            fixes.retain(|fix| self.args.is_enabled(fix));
            tracing::debug!(round, fix_count = fixes.len(), "applying fixes");
            let change = self.fixer.apply_fixes(&root, &outcome.result.sources, &fixes);
            if change.is_empty() {
                break;
            }
            project.session.apply_change(change)?;
            outcome = checker.check_project(project)?;
        }
        if !self.args.diff {
            let restoration = self.fixer.write_files(&root);
            if !restoration.is_empty() {
                project.session.apply_change(restoration)?;
                outcome = checker.check_project(project)?;
            }
        }
        for (path, reason) in &self.fixer.failures {
            output::print_warning(format_args!("{}: not fixed: {reason}", root.format_path(path)));
        }
        Ok(outcome)
    }

    pub(super) fn add_counts(&self, project: &Project, outcome: &Outcome, counts: &mut FixCounts) {
        let fixes = self.list_fixes(project, outcome);
        let enabled_count = fixes.iter().filter(|fix| self.args.is_enabled(fix)).count();
        counts.fixed_count += self.fixer.count_fixes();
        counts.available_count += enabled_count;
        counts.hidden_count += fixes.len() - enabled_count;
    }

    /// Appends the diff of each edited file to `text`.
    pub fn append_diffs(&self, project: &Project, destination: &Destination, text: &mut String) {
        for (path, file) in &self.fixer.edited_files {
            let path = project.session.root.format_repository_path(path);
            let diff = report::render_diff(&path, file, destination.has_color());
            *text += &diff.text;
            if !diff.is_exact {
                output::print_warning(format_args!(
                    "{path}: the diff masks a secret, or does not have the file's encoding or \
                     control characters, so it does not apply as a patch; use --fix"
                ));
            }
        }
    }

    /// The fixes of the reported findings in the files that may be edited. Those exclude a file that
    /// is analyzed only because it is imported, such as a vendored or a generated one.
    fn list_fixes<'o>(&self, project: &Project, outcome: &'o Outcome) -> Vec<&'o Fix> {
        let is_editable = |path: &str| {
            self.editable_paths.contains(path)
                && project.session.get_filter().find_omitted_ancestor(path).is_none()
                && !self.fixer.failures.contains_key(path)
        };
        let result = &outcome.result;
        (0..result.findings.len())
            .filter(|&index| outcome.is_selected[index] && !outcome.is_old[index])
            .filter(|&index| is_editable(&result.identities[index].path))
            .filter_map(|index| result.findings[index].fix.as_ref())
            .collect()
    }
}

impl FixCounts {
    pub fn print_fixable_counts(&self, args: &FixArgs) {
        let option = if args.unsafe_fixes { "--fix --unsafe-fixes" } else { "--fix" };
        match (self.available_count, self.hidden_count) {
            (0, 0) => {}
            (0, hidden) => {
                output::print_note(format_args!("{hidden} fixable with `--fix --unsafe-fixes`."))
            }
            (available, 0) => {
                output::print_note(format_args!("{available} fixable with `{option}`."))
            }
            (available, hidden) => output::print_note(format_args!(
                "{available} fixable with `--fix`, and {hidden} more with `--unsafe-fixes`."
            )),
        }
    }

    /// Ends a run with `--diff`, whose exit status is 1 if it has anything to fix.
    pub fn finish_diff(&self) -> ExitCode {
        let findings = format_count(self.fixed_count, "finding", "findings");
        match (self.fixed_count, self.hidden_count) {
            (0, 0) => {}
            (_, 0) => output::print_note(format_args!("Would fix {findings}.")),
            (_, hidden) => output::print_note(format_args!(
                "Would fix {findings}, and {hidden} more with `--unsafe-fixes`."
            )),
        }
        ExitCode::from(u8::from(self.fixed_count > 0))
    }
}
