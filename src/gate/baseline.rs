//! `redislint-baseline.json`: the accepted findings below one directory.
//!
//! The root and each directory with a configuration may have one; `check` reads and rewrites them.
//! Paths are relative to the baseline's directory in the file, and to the root in memory.

use std::fs;
use std::io;

use anyhow::{Context, Result, bail};
use serde::Deserialize;

use super::Identity;
use super::identity::{mark_old_findings, match_findings};
use crate::source::{self, Root, find_conflict_line, join_path, strip_directory};

pub const BASELINE_FILE: &str = "redislint-baseline.json";
const SCHEMA: u32 = 1;

#[derive(Default, Deserialize)]
pub struct Baseline {
    #[serde(skip)]
    pub directory: String,
    #[serde(rename = "findings")]
    pub entries: Vec<Identity>,
}

#[derive(Deserialize)]
struct Version {
    schema: u32,
}

/// For each of `findings`, whether one of `baselines` accepts it.
pub fn mark_accepted(baselines: &[Baseline], findings: &[Identity]) -> Vec<bool> {
    let mut is_accepted = vec![false; findings.len()];
    for index in baselines.iter().flat_map(|baseline| baseline.find_accepted(findings)) {
        is_accepted[index] = true;
    }
    is_accepted
}

impl Baseline {
    pub fn new(directory: &str) -> Self {
        Self { directory: directory.to_owned(), entries: Vec::new() }
    }

    /// Returns `None` if `directory` has no baseline.
    pub fn load_file(root: &Root, directory: &str) -> Result<Option<Self>> {
        let path = join_path(directory, BASELINE_FILE);
        let baseline = match fs::read(root.directory.join(&path)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            Err(error) => Err(error.into()),
            Ok(bytes) => Self::parse_json(directory, &encoding_rs::UTF_8.decode(&bytes).0),
        };
        baseline.map(Some).with_context(|| format!("cannot read {}", root.format_path(&path)))
    }

    pub fn parse_json(directory: &str, text: &str) -> Result<Self> {
        if let Some(line) = find_conflict_line(text) {
            bail!("line {line} starts a merge conflict; take one side, then run --prune-baseline");
        }
        let Version { schema } = serde_json::from_str(text)?;
        if schema != SCHEMA {
            bail!("it has schema {schema}, and this release reads {SCHEMA}; upgrade redislint");
        }
        let Self { mut entries, .. } = serde_json::from_str(text)?;
        for entry in &mut entries {
            entry.path = join_path(directory, &entry.path);
        }
        Ok(Self { directory: directory.to_owned(), entries })
    }

    pub fn get_path(&self) -> String {
        join_path(&self.directory, BASELINE_FILE)
    }

    /// The indexes of the findings that the baseline accepts.
    pub fn find_accepted(&self, findings: &[Identity]) -> Vec<usize> {
        let (indexes, candidates) = self.select_candidates(findings);
        let verdicts = indexes.into_iter().zip(mark_old_findings(&self.entries, &candidates));
        verdicts.filter_map(|(index, is_old)| is_old.then_some(index)).collect()
    }

    /// Accepts the findings whose index satisfies `is_added`, and removes each entry that matches
    /// no finding and satisfies `is_removable`. Returns the number of removed entries.
    pub fn update_entries(
        &mut self,
        findings: &[Identity],
        is_added: impl Fn(usize) -> bool,
        is_removable: impl Fn(&Identity) -> bool,
    ) -> usize {
        let (indexes, candidates) = self.select_candidates(findings);
        let matches = match_findings(&self.entries, &candidates);
        let mut unmatched: Vec<_> = self.entries.drain(..).map(Some).collect();
        for ((index, finding), entry_index) in indexes.into_iter().zip(candidates).zip(matches) {
            let entry = entry_index.and_then(|entry_index| unmatched[entry_index].take());
            self.entries.extend(if is_added(index) { Some(finding) } else { entry });
        }
        let (removed, kept): (Vec<_>, Vec<_>) =
            unmatched.into_iter().flatten().partition(is_removable);
        self.entries.extend(kept);
        removed.len()
    }

    /// Replaces the file atomically, so that an interrupted run leaves the old one intact.
    pub fn save_file(&self, root: &Root) -> Result<()> {
        source::replace_file(&root.directory.join(self.get_path()), self.render_json()?.as_bytes())
            .with_context(|| format!("cannot write {}", root.format_path(&self.get_path())))
    }

    /// The findings below the baseline's directory, and their indexes.
    fn select_candidates(&self, findings: &[Identity]) -> (Vec<usize>, Vec<Identity>) {
        (findings.iter().enumerate())
            .filter(|(_, finding)| strip_directory(&finding.path, &self.directory).is_some())
            .map(|(index, finding)| (index, finding.clone()))
            .unzip()
    }

    /// One entry per line, sorted, so that branches merge.
    fn render_json(&self) -> Result<String> {
        let mut entries = self.entries.clone();
        entries.sort();
        let mut lines = Vec::new();
        for mut entry in entries {
            entry.path = strip_directory(&entry.path, &self.directory).unwrap_or_default().into();
            lines.push(format!("\n    {}", serde_json::to_string(&entry)?));
        }
        Ok(format!("{{\n  \"schema\": {SCHEMA},\n  \"findings\": [{}\n  ]\n}}\n", lines.join(",")))
    }
}
