//! Checks earlier versions of a project, for `--since` and the hook.
//!
//! Each version is a clone of the session with the change to a commit applied. It is checked after
//! the current version, so that it reuses the parsed files and the two analyses do not add up in memory.

use anyhow::Result;

use crate::discovery;
use crate::gate::history::{self, SubmoduleEdits};
use crate::gate::{self, BASELINE_FILE, Baseline, Identity};
use crate::session::Session;
use crate::source::{Change, split_path};

/// The change to each merge base with `revision`, without the changes to the configuration.
pub fn read_base_changes(session: &Session, revision: &str) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for commit in history::find_base_commits(&session.root, revision)? {
        let mut change = read_change(session, &commit, SubmoduleEdits::Include)?;
        // If a configured directory was moved, its old files need the configuration at its old path.
        let has_new_config =
            change.iter().any(|(path, entry)| entry.is_none() && discovery::is_config(path));
        change.retain(|path, entry| {
            let was_moved =
                || has_new_config && entry.is_some() && !session.root.directory.join(path).exists();
            !session.is_config_input(path) || was_moved()
        });
        changes.push(change);
    }
    Ok(changes)
}

/// The union of the findings after each of `changes`. `current` has those of `session` itself.
pub fn list_findings_after_changes(
    session: &Session,
    current: &[Identity],
    changes: Vec<Change>,
) -> Result<Vec<Identity>> {
    changes.into_iter().try_fold(Vec::new(), |findings, change| {
        Ok(gate::merge_identities(findings, &check_version(session, current, change)?))
    })
}

/// The findings that `commits` had under their own configurations. Where a baseline has changed
/// since, those that it accepted are left out, so that removing an entry makes its finding new.
pub fn list_findings_at_commits(
    session: &Session,
    current: &[Identity],
    commits: &[String],
) -> Result<Vec<Identity>> {
    let mut findings = Vec::new();
    for commit in commits {
        let change = read_change(session, commit, SubmoduleEdits::Ignore)?;
        let old_baselines: Vec<_> = (change.values().flatten())
            .filter(|entry| split_path(entry.get_path()).1 == BASELINE_FILE)
            .filter_map(|entry| {
                Baseline::parse_json(split_path(entry.get_path()).0, entry.get_text()?).ok()
            })
            .collect();
        let mut old_findings = check_version(session, current, change)?;
        for baseline in old_baselines {
            let mut is_accepted = vec![false; old_findings.len()];
            baseline
                .find_accepted(&old_findings)
                .into_iter()
                .for_each(|index| is_accepted[index] = true);
            let mut verdicts = is_accepted.into_iter();
            old_findings.retain(|_| verdicts.next() == Some(false));
        }
        findings = gate::merge_identities(findings, &old_findings);
    }
    Ok(findings)
}

fn read_change(session: &Session, commit: &str, submodule_edits: SubmoduleEdits) -> Result<Change> {
    history::read_change_to_commit(&session.root, commit, session.get_sources(), submodule_edits)
}

fn check_version(
    session: &Session,
    current: &[Identity],
    mut change: Change,
) -> Result<Vec<Identity>> {
    if change.is_empty() {
        return Ok(current.to_vec());
    }
    let mut version = session.clone();
    if let Err(error) = version.apply_change(change.clone()) {
        tracing::debug!(%error, "the old configuration is invalid; using the current one");
        change.retain(|path, _| !session.is_config_input(path));
        version.apply_change(change)?;
    }
    Ok(version.check_project().identities)
}
