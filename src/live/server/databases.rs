//! Finds the server's other databases that hold matching keys, so that a report on the wrong
//! database is not mistaken for a complete one.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;

use super::scan::Scanner;
use super::{Node, Topology};
use crate::live::job::Job;
use crate::live::pattern::KeyName;
use crate::live::statistics::escape_key;

#[derive(Serialize)]
pub struct OtherDatabase {
    pub database: i64,
    /// One matching key.
    pub sample: String,
}

impl Topology {
    /// Scans each non-empty database as far as the first key that matches `glob` and whose text
    /// passes `predicate`. A failure adds to `notes`, since the run's own database is unaffected.
    pub fn find_other_databases(
        &self,
        glob: &str,
        job: &Job,
        predicate: impl Fn(&[u8]) -> bool,
        notes: &mut Vec<String>,
    ) -> Vec<OtherDatabase> {
        let mut samples = BTreeMap::new();
        let result: Result<()> = self.primaries.iter().try_for_each(|primary| {
            let info = Node::open_connection(primary)?.read_info()?.context("INFO is refused")?;
            for (database, _) in info.iter_numbered("db") {
                if database == self.database || samples.contains_key(&database) {
                    continue;
                }
                let mut scanner = Scanner::start_scan(&primary.with_database(database), glob)?;
                while !scanner.is_done && !samples.contains_key(&database) {
                    job.ensure_not_interrupted()?;
                    let keys = scanner.fetch_page()?.into_iter();
                    let sample = keys.filter(|key| predicate(&KeyName::from_key(key).text)).min();
                    samples.extend(sample.map(|key| (database, escape_key(&key))));
                }
            }
            Ok(())
        });
        if let Err(error) = result {
            notes.push(format!("The server's other databases were not checked: {error:#}."));
        }
        samples.into_iter().map(|(database, sample)| OtherDatabase { database, sample }).collect()
    }
}
