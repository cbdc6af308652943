//! Deletes the keys of a retired service that pass all five guards.
//!
//! `guards` checks each key's name during the scan, `idle` checks each batch against the servers,
//! and `delete` saves the keys and deletes those that have not changed. A dry run stops before
//! `delete`.

pub mod claim;
mod delete;
mod guards;
mod idle;
mod other_users;
mod report;
mod totals;

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Mutex;

use anyhow::{Result, anyhow, ensure};
use claim::Claim;
use delete::{Deleter, Outcome, PendingDeletion};
use guards::{Candidate, Guards, Verdict};
pub use idle::IdlePolicy;
use idle::{IdleGuard, select_reason};
pub use other_users::Gap;
pub use report::*;
use totals::Totals;

use super::backup::{Header, Record, Writer};
use super::job::{Job, lock_mutex};
use super::server::{KeyType, Node, ProbeOptions, Topology};
use super::service::Service;
use crate::report::format_count;

pub struct Plan<'a> {
    pub retired: &'a Service,
    pub claim: &'a Claim,
    pub kept: &'a [Service],
    pub includes_orphans: bool,
    pub accepts_gaps: bool,
    pub idle_policy: IdlePolicy,
    pub mode: Mode<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mode<'a> {
    DryRun,
    Apply { backup: Option<&'a Path> },
}

pub enum Status {
    Finished,
    /// Coverage gaps could match claimed keys, so nothing was deleted.
    Refused(anyhow::Error),
    /// Running the purge again may delete more.
    Unfinished(anyhow::Error),
}

struct Purger<'a> {
    plan: &'a Plan<'a>,
    job: &'a Job,
    idle_guard: IdleGuard,
    backup: Option<Writer>,
    script_digest: Option<String>,
    totals: Mutex<Totals>,
}

/// An `Err` precedes any deletion. A later failure is in the status, with a report of what was done.
pub fn run_purge<'a>(
    topology: &Topology,
    plan: &'a Plan<'a>,
    job: &Job,
) -> Result<(Report<'a>, Status)> {
    ensure!(
        !topology.is_replica,
        "the server is a replica, which cannot delete and has its own idle times: name the primary"
    );
    let inventory = &plan.retired.inventory;
    let guards = Guards::new(plan, topology.database)?;
    let gaps = guards.list_blocking_gaps()?;
    let mut notes = collect_coverage_warnings(plan);
    let mut refusal = None;
    if !gaps.is_empty() && !plan.accepts_gaps {
        refusal = Some(anyhow!(
            "other code has {} that could match a claimed key, first at {}; close each and regenerate \
             the inventory, or review them and pass --accept-incomplete",
            format_count(gaps.len(), "coverage gap", "coverage gaps"),
            gaps[0].location,
        ));
    }

    let (mut report, result) = if refusal.is_some() && plan.mode != Mode::DryRun {
        (Totals::default().into_report(inventory), Ok(()))
    } else {
        scan_and_delete(topology, plan, &guards, job, &mut notes)?
    };
    if result.is_ok() && (refusal.is_none() || plan.mode == Mode::DryRun) {
        let (glob, matches_family) =
            (guards.compute_scan_glob(), |text: &[u8]| guards.matches_family(text));
        report.other_databases =
            topology.find_other_databases(&glob, job, matches_family, &mut notes);
    }
    let status = match (result, refusal) {
        (Err(error), _) => Status::Unfinished(error),
        (Ok(()), Some(error)) => Status::Refused(error),
        (Ok(()), None) => Status::Finished,
    };
    let report = Report {
        schema: 1,
        server: topology.description.clone(),
        revision: inventory.revision.as_deref(),
        is_applied: plan.mode != Mode::DryRun,
        is_complete: matches!(status, Status::Finished),
        claimed_prefixes: plan.claim.prefixes.clone(),
        gaps,
        notes,
        ..report
    };
    Ok((report, status))
}

fn scan_and_delete<'a>(
    topology: &Topology,
    plan: &'a Plan<'a>,
    guards: &Guards,
    job: &Job,
    notes: &mut Vec<String>,
) -> Result<(Report<'a>, Result<()>)> {
    let inventory = &plan.retired.inventory;
    let mut nodes = topology.connect_primaries()?;
    let mut purger = Purger {
        plan,
        job,
        idle_guard: IdleGuard::new(plan.idle_policy, inventory, topology, &mut nodes, notes)?,
        backup: None,
        script_digest: None,
        totals: Mutex::default(),
    };
    if let Mode::Apply { backup } = plan.mode {
        purger.script_digest = delete::load_script(&mut nodes)?;
        let header = Header::new(&topology.description, topology.database);
        purger.backup = backup.map(|path| Writer::create_file(path, &header)).transpose()?;
    }

    let select_key = |key| match guards.classify_key(key) {
        Verdict::Foreign => None,
        Verdict::Left { key, family, reason } => {
            lock_mutex(&purger.totals).add_outcome(&key, family, None, Outcome::Left(reason));
            None
        }
        Verdict::Candidate(candidate) => Some(candidate),
    };
    let handle_batch =
        |index, node: &mut Node, batch: &[Candidate]| purger.purge_batch(index, node, batch);
    let scan_result =
        topology.scan_keys(&mut nodes, &guards.compute_scan_glob(), job, select_key, handle_batch);
    let close_result =
        purger.backup.as_ref().map_or(Ok(()), |backup| backup.commit_records(&[Record::End]));

    if nodes.iter().any(|node| !node.has_memory_usage) {
        notes.push("Bytes are missing: the server refuses MEMORY USAGE.".into());
    }
    if scan_result.is_err() && job.ensure_not_interrupted().is_ok() && plan.mode != Mode::DryRun {
        notes.push("If a connection failed, its last batch may be deleted although it is not counted here.".into());
        let resets_idle_times =
            purger.backup.is_some() && nodes.iter().any(|node| !node.has_no_touch);
        if resets_idle_times && plan.idle_policy.is_enabled() {
            notes.push("Keys that were saved but not deleted count as in use until --min-idle has passed again.".into());
        }
    }
    let totals = purger.totals.into_inner().expect("no thread panicked");
    let result = scan_result.and(close_result).and_then(|()| {
        ensure!(
            !topology.is_resharding()?,
            "slots are moving between nodes, so some keys may have been missed"
        );
        ensure!(
            totals.failure_count == 0,
            "the server refused commands on {} of the keys",
            totals.failure_count
        );
        Ok(())
    });
    Ok((totals.into_report(inventory), result))
}

impl Purger<'_> {
    fn purge_batch(&self, shard_index: usize, node: &mut Node, batch: &[Candidate]) -> Result<()> {
        let (policy, idle_guard) = (self.plan.idle_policy, &self.idle_guard);
        let mut deleter = Deleter {
            backup: self.backup.as_ref(),
            idle_policy: policy,
            max_idle_seconds: u64::MAX,
            script_digest: self.script_digest.as_deref(),
            job: self.job,
        };
        let keys: Vec<_> = batch.iter().map(|candidate| candidate.key.as_slice()).collect();
        let with_idle_time = ProbeOptions { reads_ttl: false, reads_idle_time: true };
        let mut parent_reasons = Vec::new().into_iter();
        let mut reads_idle_time = policy.is_enabled();
        if policy.is_enabled() {
            let parent_keys: Vec<_> =
                batch.iter().filter_map(|candidate| candidate.parent_key.as_deref()).collect();
            let metadata = node.probe_keys(parent_keys.iter().copied(), with_idle_time)?;
            parent_reasons =
                idle_guard.check_keys(shard_index, &parent_keys, &metadata)?.into_iter();
            let families = batch.iter().flat_map(Candidate::iter_families);
            if deleter.can_defer_idle_check()
                && idle_guard.is_primary_sufficient(shard_index, families)
            {
                // One key shows whether the server keeps idle times, with a clearer error than Lua's.
                node.probe_keys([keys[0]], with_idle_time)?;
                deleter.max_idle_seconds = idle_guard.get_max_idle_seconds(shard_index);
                reads_idle_time = false;
            }
        }
        let metadata = node
            .probe_keys(keys.iter().copied(), ProbeOptions { reads_ttl: false, reads_idle_time })?;
        let mut idle_reasons = Vec::new().into_iter();
        if reads_idle_time {
            idle_reasons = idle_guard.check_keys(shard_index, &keys, &metadata)?.into_iter();
        }

        let mut deletions = Vec::new();
        for (candidate, metadata) in batch.iter().zip(&metadata) {
            let parent_reason =
                candidate.parent_key.as_ref().and_then(|_| parent_reasons.next().flatten());
            let idle_reason = select_reason(idle_reasons.next().flatten(), parent_reason);
            if metadata.key_type == KeyType::Missing {
                continue;
            }
            let (key, family) = (&candidate.key, candidate.get_family(&metadata.key_type));
            let reason = (candidate.check_type(&metadata.key_type).or(idle_reason))
                .or_else(|| idle_guard.check_families(candidate.iter_families()));
            match reason {
                Some(reason) => {
                    lock_mutex(&self.totals).add_outcome(key, family, None, Outcome::Left(reason))
                }
                None => deletions.push(PendingDeletion { key, metadata, family }),
            }
        }
        let record_outcomes = |deletions: &[&PendingDeletion], outcomes: Vec<Outcome>| {
            let mut totals = lock_mutex(&self.totals);
            for (deletion, outcome) in deletions.iter().zip(outcomes) {
                totals.add_outcome(deletion.key, deletion.family, deletion.metadata.bytes, outcome);
            }
        };
        if self.plan.mode != Mode::DryRun {
            return deleter.delete_keys(node, &deletions, record_outcomes);
        }
        record_outcomes(
            &deletions.iter().collect::<Vec<_>>(),
            vec![Outcome::Deleted; deletions.len()],
        );
        Ok(())
    }
}

/// Describes the keys that the inventories do not cover. None of these can cause a deletion.
fn collect_coverage_warnings(plan: &Plan) -> Vec<String> {
    let inventory = &plan.retired.inventory;
    let mut notes = Vec::new();
    if inventory.generator.is_none() {
        notes.push("The inventory is too old to record database numbers; regenerate it with `redislint inventory --format json`.".into());
    }
    if let gap_count @ 1.. = inventory.iter_unresolved().count() + inventory.skipped.len() {
        notes.push(format!("The inventory has unresolved uses or skipped files ({gap_count}), whose keys are in no family."));
    }
    let libraries: BTreeSet<_> =
        inventory.delegated.iter().map(|entry| entry.library.as_str()).collect();
    if !libraries.is_empty() {
        notes.push(format!(
            "The keys of these libraries are in no family: {}.",
            Vec::from_iter(libraries).join(", ")
        ));
    }
    for Service { name, inventory } in plan.kept {
        if inventory.keys.is_empty() && inventory.scans.is_empty() && inventory.delegated.is_empty()
        {
            notes.push(format!("`{name}` has no families for --keep to protect."));
        }
    }
    notes
}
