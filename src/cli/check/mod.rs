//! `redislint check`: selects the findings to report, renders them, and sets the exit status.
//!
//! The whole project is always checked. Paths, baselines, `--since` and `--hook` only select among
//! its findings, and `--fix` applies to the findings that they select.

mod baselines;
mod fixes;
mod hook;
mod versions;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};

use super::output::{self, Destination};
use super::project::{self, Project, ProjectArgs};
use crate::config::{Overrides, Selection};
use crate::discovery;
use crate::gate::{self, BASELINE_FILE, CheckResult, Identity};
use crate::report::{self, Coverage, Diagnostic, Format, Report, format_count};
use crate::rules::Level;
use crate::source::{Scope, split_path};
use baselines::Baselines;
use fixes::{FixArgs, FixCounts, ProjectFixer};

const ONLY_NEW_HEADING: &str = "Reporting only what is new";

#[derive(clap::Args)]
pub struct Args {
    /// How to print the findings
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Print the number of findings for each rule, instead of the findings
    #[arg(long)]
    statistics: bool,
    #[command(flatten)]
    destination: Destination,
    /// The lowest level that gives exit status 1 [default: warning]
    #[arg(long, value_name = "LEVEL", value_parser = create_level_parser())]
    fail_on: Option<Level>,
    #[command(flatten)]
    fixing: FixArgs,
    /// Omit the findings that the merge base with this git revision already had
    #[arg(long, value_name = "REV", group = "rewrites", help_heading = ONLY_NEW_HEADING)]
    since: Option<String>,
    /// Run as the pre-commit hook: report the findings in the paths, and those that the staged
    /// changes cause elsewhere
    #[arg(long, help_heading = ONLY_NEW_HEADING)]
    hook: bool,
    /// Accept every finding in the paths, by writing it to redislint-baseline.json
    #[arg(long, groups = ["rewrites", "baseline"], help_heading = ONLY_NEW_HEADING)]
    update_baseline: bool,
    /// Drop the baseline's entries that match nothing, and accept nothing new
    #[arg(long, group = "baseline", help_heading = ONLY_NEW_HEADING)]
    prune_baseline: bool,
    /// Report the findings in the baseline too
    #[arg(long, group = "baseline", help_heading = ONLY_NEW_HEADING)]
    no_baseline: bool,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    selection: Selection,
}

/// The findings of one project, and the decision on each.
struct Outcome {
    result: CheckResult,
    /// For each finding, whether the paths or the staged changes select it.
    is_selected: Vec<bool>,
    /// For each finding, whether a baseline or `--since` accounts for it.
    is_old: Vec<bool>,
}

/// Checks one project, and again after each change to it.
struct Checker<'a> {
    args: &'a Args,
    is_commit_check: bool,
    baselines: Baselines,
    /// The findings at the merge base for `--since`, once a finding needs them.
    base_findings: Option<Vec<Identity>>,
}

#[derive(Default)]
struct Summary<'a> {
    report: Report<'a>,
    coverage: Coverage,
    /// The number of selected findings that are old.
    old_count: usize,
    fix_counts: FixCounts,
    has_failure: bool,
}

pub fn run_check(args: &Args) -> Result<ExitCode> {
    let is_human_readable = matches!(args.format, Format::Text | Format::Concise);
    ensure!(
        !args.statistics || is_human_readable || args.format == Format::Json,
        "--statistics needs --format text, concise or json"
    );
    let overrides = Overrides {
        selection: args.selection.clone(),
        fail_on: args.fail_on,
        ..args.project.options.build_overrides()
    };
    let is_commit_check = args.hook && !hook::is_whole_project_mode(&args.project.paths);
    let projects = if is_commit_check {
        hook::open_staged_projects(&args.project.paths, &overrides)?
    } else {
        project::open_projects(&args.project.paths, &overrides)?
    };
    // The process ends with this function, and freeing each syntax tree would only delay that.
    let projects = projects.leak();
    let mut fixers: Vec<_> = (projects.iter())
        .map(|project| ProjectFixer::new(&args.fixing, project.scope.clone()))
        .collect();
    if !is_commit_check {
        projects.iter_mut().for_each(widen_scope);
    }
    let has_input = is_commit_check || project::warn_if_empty(projects);
    let mut outcomes = Vec::new();
    for (project, fixer) in projects.iter_mut().zip(&mut fixers) {
        let mut checker = Checker::new(args, project, is_commit_check)?;
        let mut outcome = fixer.fix_project(project, &mut checker)?;
        checker.update_baselines(project, &mut outcome)?;
        outcomes.push(outcome);
    }

    let (mut summary, mut diff) = (Summary::default(), String::new());
    for ((project, outcome), fixer) in projects.iter().zip(&outcomes).zip(&fixers) {
        summary.add_outcome(project, outcome);
        fixer.add_counts(project, outcome, &mut summary.fix_counts);
        if args.fixing.diff {
            fixer.append_diffs(project, &args.destination, &mut diff);
        }
    }
    output::print_skipped(&summary.report.skipped);
    if args.fixing.diff {
        args.destination.write_result(&diff)?;
        return Ok(summary.fix_counts.finish_diff());
    }
    args.destination.write_result(&match args.format {
        Format::Json if args.statistics => {
            report::render_statistics_json(&summary.report.diagnostics)
        }
        _ if args.statistics => report::render_statistics_table(&summary.report.diagnostics),
        format => summary.report.render_findings(format, args.destination.has_color()),
    })?;
    if summary.fix_counts.fixed_count > 0 {
        let findings = format_count(summary.fix_counts.fixed_count, "finding", "findings");
        output::print_note(format_args!("Fixed {findings}."));
    }
    // With the findings in a file, the log of a failed job would otherwise be empty.
    if has_input && (is_human_readable || args.destination.is_file()) {
        summary.print_counts();
        summary.fix_counts.print_fixable_counts(&args.fixing);
    }
    output::print_coverage(&summary.coverage);
    Ok(ExitCode::from(u8::from(summary.has_failure)))
}

/// Replaces a configuration or a baseline in the scope with its directory, since a change to it can
/// cause a finding anywhere below. A file that a configuration depends on stands for the project.
fn widen_scope(project: &mut Project) {
    let widen_path = |path: &String| {
        let (directory, name) = split_path(path);
        let is_setting = discovery::is_config(path) || name == BASELINE_FILE;
        let is_in_use = is_setting && project.session.get_policies().get(directory).is_some();
        if is_in_use {
            directory.to_owned()
        } else if !discovery::is_config(path) && project.session.is_config_input(path) {
            String::new()
        } else {
            path.clone()
        }
    };
    project.scope = Scope::new(project.scope.get_paths().iter().map(widen_path).collect());
}

impl<'a> Checker<'a> {
    fn new(args: &'a Args, project: &Project, is_commit_check: bool) -> Result<Self> {
        let baselines = if args.no_baseline {
            Baselines::default()
        } else {
            Baselines::load_files(&project.session)?
        };
        Ok(Self { args, is_commit_check, baselines, base_findings: None })
    }

    fn check_project(&mut self, project: &Project) -> Result<Outcome> {
        let session = &project.session;
        let pending_revision =
            if self.base_findings.is_none() { self.args.since.as_ref() } else { None };
        let (result, base_changes) = rayon::join(
            || session.check_project(),
            || pending_revision.map(|revision| versions::read_base_changes(session, revision)),
        );
        result.validate_options(&session.root)?;
        let mut is_old = self.baselines.mark_accepted(&result.identities);
        if let Some(changes) = base_changes.transpose()?
            && is_old.contains(&false)
        {
            let findings =
                versions::list_findings_after_changes(session, &result.identities, changes)?;
            self.base_findings = Some(self.baselines.merge_entries(findings));
        }
        if let Some(old_findings) = &self.base_findings {
            is_old = gate::mark_old_findings(old_findings, &result.identities);
        }
        let is_selected = if self.is_commit_check {
            hook::select_findings(project, &result, &is_old)?
        } else {
            select_findings_in_scope(&project.scope, &result)
        };
        Ok(Outcome { result, is_selected, is_old })
    }

    /// Writes the baselines if an option asks for it, and otherwise reports their stale entries.
    fn update_baselines(mut self, project: &Project, outcome: &mut Outcome) -> Result<()> {
        let result = &outcome.result;
        if self.args.update_baseline {
            let is_in_scope = select_findings_in_scope(&project.scope, result);
            self.baselines.accept_findings(project, result, &is_in_scope)?;
            outcome.is_old = self.baselines.mark_accepted(&result.identities);
        }
        if self.args.prune_baseline {
            return self.baselines.prune_entries(project, result);
        }
        self.baselines.report_stale_entries(project, result);
        Ok(())
    }
}

/// For each finding, whether its location or any of its evidence is in `scope`.
fn select_findings_in_scope(scope: &Scope, result: &CheckResult) -> Vec<bool> {
    (result.findings.iter())
        .map(|finding| {
            let mut spans = std::iter::once(&finding.location.span).chain(&finding.evidence);
            spans.any(|span| scope.contains(&result.sources[span.file].path))
        })
        .collect()
}

impl<'a> Summary<'a> {
    fn add_outcome(&mut self, project: &'a Project, outcome: &'a Outcome) {
        let (Project { session, scope }, result) = (project, &outcome.result);
        let (root, sources, policies) = (&session.root, &*result.sources, session.get_policies());
        let fingerprints = gate::compute_fingerprints(&result.identities, policies);
        for (index, finding) in result.findings.iter().enumerate() {
            if !outcome.is_selected[index] {
                continue;
            }
            if outcome.is_old[index] {
                self.old_count += 1;
                continue;
            }
            let policy = policies.find_nearest(&result.identities[index].path).value;
            self.has_failure |= finding.level >= policy.fail_on;
            let fingerprint = fingerprints[index];
            self.report.diagnostics.push(Diagnostic { finding, fingerprint, root, sources });
        }
        // A file in another language cannot affect the findings in other paths.
        let mut skipped = result.skipped.clone();
        skipped
            .retain(|file| scope.contains(&file.path) || !discovery::is_other_language(&file.path));
        self.coverage.add_gaps(&result.unresolved, &skipped, sources, scope);
        self.report.skipped.extend(root.format_skipped(&skipped));
    }

    /// A clean run is announced only on a terminal, so that hooks print nothing.
    fn print_counts(&self) {
        let levels = self.report.diagnostics.iter().map(|diagnostic| diagnostic.finding.level);
        let error_count = levels.filter(|&level| level == Level::Error).count();
        let warning_count = self.report.diagnostics.len() - error_count;
        let errors = format_count(error_count, "error", "errors");
        let warnings = format_count(warning_count, "warning", "warnings");
        let counts = match (error_count, warning_count) {
            (0, 0) if !std::io::stderr().is_terminal() => return,
            (0, 0) => "nothing".to_owned(),
            (_, 0) => errors,
            (0, _) => warnings,
            _ => format!("{errors} and {warnings}"),
        };
        if self.old_count == 0 {
            return output::print_note(format_args!("Found {counts}."));
        }
        let old_findings = format_count(self.old_count, "older finding", "older findings");
        output::print_note(format_args!("Found {counts}, apart from {old_findings}."));
    }
}

fn create_level_parser() -> impl TypedValueParser<Value = Level> {
    PossibleValuesParser::new(["warning", "error"])
        .map(|name| if name == "error" { Level::Error } else { Level::Warning })
}
