//! Applies, updates and prunes the baseline files of one project.
//!
//! Every baseline above a finding can accept it, so one baseline at the root and one for each
//! service both work, whichever paths are checked.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::cli::output;
use crate::cli::project::Project;
use crate::gate::{self, BASELINE_FILE, Baseline, CheckResult, Identity};
use crate::report::format_count;
use crate::session::Session;
use crate::source::{DirectoryMap, Scope};

#[derive(Default)]
pub struct Baselines(Vec<Baseline>);

impl Baselines {
    pub fn load_files(session: &Session) -> Result<Self> {
        session.load_baselines().map(Self)
    }

    /// For each of `findings`, whether a baseline accepts it.
    pub fn mark_accepted(&self, findings: &[Identity]) -> Vec<bool> {
        gate::mark_accepted(&self.0, findings)
    }

    pub fn merge_entries(&self, findings: Vec<Identity>) -> Vec<Identity> {
        (self.0.iter())
            .fold(findings, |merged, baseline| gate::merge_identities(merged, &baseline.entries))
    }

    /// Writes each selected finding to the nearest baseline above it, after creating one beside the
    /// configuration of each path argument.
    pub fn accept_findings(
        &mut self,
        project: &Project,
        result: &CheckResult,
        is_selected: &[bool],
    ) -> Result<()> {
        let policies = project.session.get_policies();
        let mut written_directories: BTreeSet<_> = (project.scope.get_paths().iter())
            .map(|path| policies.find_nearest(&format!("{path}/")).directory)
            .collect();
        let mut candidates = DirectoryMap::new(());
        let existing_directories = self.0.iter().map(|baseline| baseline.directory.as_str());
        for directory in existing_directories.chain(written_directories.iter().copied()) {
            candidates.insert(directory.to_owned(), ());
        }
        let destinations: Vec<_> = (result.identities.iter().zip(is_selected))
            .map(|(finding, is_selected)| {
                is_selected.then(|| candidates.find_nearest(&finding.path).directory)
            })
            .collect();
        written_directories.extend(destinations.iter().flatten());
        for &directory in &written_directories {
            if self.0.iter().all(|baseline| baseline.directory != directory) {
                self.0.push(Baseline::new(directory));
            }
        }
        let is_removable = create_removal_test(project, result);
        for baseline in &mut self.0 {
            let directory = baseline.directory.clone();
            let is_added = |index: usize| destinations[index] == Some(&directory);
            let removed_count =
                baseline.update_entries(&result.identities, is_added, &is_removable);
            if removed_count > 0 || written_directories.contains(&*directory) {
                save_baseline(baseline, project, removed_count)?;
            }
        }
        Ok(())
    }

    pub fn prune_entries(mut self, project: &Project, result: &CheckResult) -> Result<()> {
        self.0.retain(|baseline| project.scope.overlaps_directory(&baseline.directory));
        if self.0.is_empty() {
            output::print_warning(format_args!("there is no {BASELINE_FILE} to prune"));
        }
        let is_removable = create_removal_test(project, result);
        for baseline in &mut self.0 {
            let removed_count =
                baseline.update_entries(&result.identities, |_| false, &is_removable);
            save_baseline(baseline, project, removed_count)?;
        }
        Ok(())
    }

    pub fn report_stale_entries(self, project: &Project, result: &CheckResult) {
        let is_removable = create_removal_test(project, result);
        for mut baseline in self.0 {
            let stale_count = baseline.update_entries(&result.identities, |_| false, &is_removable);
            if stale_count > 0 {
                output::print_note(format_args!(
                    "{} has {}; run `redislint check --prune-baseline`.",
                    project.session.root.format_path(&baseline.get_path()),
                    format_stale_count(stale_count)
                ));
            }
        }
    }
}

/// Tests whether this run would have matched an entry if its finding still existed.
fn create_removal_test(project: &Project, result: &CheckResult) -> impl Fn(&Identity) -> bool {
    let skipped = Scope::new(result.skipped.iter().map(|file| file.path.clone()).collect());
    move |entry| {
        let policy = project.session.get_policies().find_nearest(&entry.path).value;
        project.scope.contains(&entry.path)
            && !skipped.contains(&entry.path)
            && policy.is_selected(&entry.rule)
    }
}

fn save_baseline(baseline: &Baseline, project: &Project, removed_count: usize) -> Result<()> {
    let root = &project.session.root;
    baseline.save_file(root)?;
    let path = root.format_path(&baseline.get_path());
    let findings = format_count(baseline.entries.len(), "finding", "findings");
    let removals = match removed_count {
        0 => String::new(),
        _ => format!("; dropped {}", format_stale_count(removed_count)),
    };
    output::print_note(format_args!("Wrote {path} with {findings}{removals}."));
    Ok(())
}

fn format_stale_count(count: usize) -> String {
    format_count(count, "stale entry", "stale entries")
}
