//! Owns the sessions, brings them up to date with the documents and the disk, and checks them.
//!
//! The event loop runs one [`Job`] at a time in the thread pool. An error or a panic in one project
//! becomes a [`Problem`], and the next job tries again.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::OpenSessions;
use super::documents::Documents;
use crate::config::ParseError;
use crate::facts::Analysis;
use crate::gate::{self, Baseline, CheckResult};
use crate::rules::Finding;
use crate::semantic::Cancellation;
use crate::session::{Refresh, Session};
use crate::source::{Change, FileEntry, FileId, Position};

pub struct Job {
    pub documents: Documents,
    pub refresh: Refresh,
    pub cancellation: Cancellation,
}

/// The result of a job.
#[derive(Default)]
pub struct Snapshot {
    pub projects: Vec<CheckedProject>,
    pub problems: Vec<Problem>,
}

pub struct CheckedProject {
    pub session: Session,
    pub analysis: Analysis,
    /// A configuration is invalid, so the session has the last valid one.
    pub has_stale_config: bool,
    result: CheckResult,
    /// For each finding, whether a baseline accepts it.
    is_accepted: Vec<bool>,
}

/// An error that would end `redislint check` with exit status 2.
pub struct Problem {
    pub message: String,
    /// The canonical path of an invalid configuration, and the position of its error.
    pub location: Option<(PathBuf, Position)>,
}

pub struct Worker {
    open_sessions: OpenSessions,
    projects: Vec<Project>,
}

struct Project {
    /// The workspace directories or documents that belong to it.
    paths: Vec<PathBuf>,
    session: Session,
    /// The last ones that could be read.
    baselines: Vec<Baseline>,
    /// Stays [`Refresh::Disk`] until the disk has been read without an error.
    refresh: Refresh,
}

impl Worker {
    pub fn new(open_sessions: OpenSessions) -> Self {
        Self { open_sessions, projects: Vec::new() }
    }

    /// The result is incomplete if the job was cancelled.
    pub fn run_job(&mut self, job: &Job) -> Snapshot {
        let mut errors = Vec::new();
        let paths = job.documents.list_project_paths();
        for project in &mut self.projects {
            project.paths.retain(|path| paths.contains(path));
            project.refresh = project.refresh.max(job.refresh);
        }
        for path in &paths {
            errors.extend(catch_panic(|| self.open_path(path)).err());
        }
        self.projects.retain(|project| !project.paths.is_empty());
        let mut projects = Vec::new();
        for project in &mut self.projects {
            match catch_panic(|| project.check_documents(job, &mut errors)) {
                Ok(checked) => projects.extend(checked),
                Err(error) => errors.push(error),
            }
        }
        Snapshot { projects, problems: errors.iter().map(Problem::new).collect() }
    }

    fn open_path(&mut self, path: &Path) -> Result<()> {
        if self.projects.iter().flat_map(|project| &project.paths).any(|opened| opened == path) {
            return Ok(());
        }
        for session in (self.open_sessions)(path)? {
            let has_same_root =
                |project: &&mut Project| project.session.root.directory == session.root.directory;
            if let Some(project) = self.projects.iter_mut().find(has_same_root) {
                project.paths.push(path.to_owned());
                continue;
            }
            tracing::debug!(root = %session.root.directory.display(), "opened a project");
            let (paths, baselines) = (vec![path.to_owned()], Vec::new());
            self.projects.push(Project { paths, session, baselines, refresh: Refresh::Change });
        }
        Ok(())
    }
}

impl Project {
    /// Returns `None` if the job was cancelled. Adds the errors that it recovers from to `errors`.
    fn check_documents(
        &mut self,
        job: &Job,
        errors: &mut Vec<anyhow::Error>,
    ) -> Result<Option<CheckedProject>> {
        let change: Change = (job.documents.by_uri.values())
            .map(|document| {
                let path = self.session.root.to_project_path(&document.path);
                (path.clone(), Some(FileEntry::from_bytes(path, document.text.as_bytes())))
            })
            .collect();
        let config_error = self.session.replace_change(change.clone(), self.refresh).err();
        let has_stale_config = config_error.is_some();
        if let Some(error) = config_error {
            tracing::debug!(%error, "keeping the last valid configuration");
            self.session.replace_change(change, Refresh::CodeOnly)?;
            errors.push(error);
        } else {
            self.refresh = Refresh::Change;
        }
        match self.session.load_baselines() {
            Ok(baselines) => self.baselines = baselines,
            Err(error) => errors.push(error),
        }
        let session = self.session.clone();
        let Some(analysis) = session.try_analyze_project(&job.cancellation) else {
            tracing::debug!("cancelled a stale analysis");
            return Ok(None);
        };
        let result = session.check_analysis(&analysis);
        errors.extend(result.validate_options(&session.root).err());
        let is_accepted = gate::mark_accepted(&self.baselines, &result.identities);
        Ok(Some(CheckedProject { session, analysis, has_stale_config, result, is_accepted }))
    }
}

impl CheckedProject {
    /// The findings that `check` would report, sorted by location.
    pub fn iter_findings(&self) -> impl Iterator<Item = &Finding> {
        let findings = self.result.findings.iter().zip(&self.is_accepted);
        findings.filter(|(_, is_accepted)| !**is_accepted).map(|(finding, _)| finding)
    }
}

impl Snapshot {
    /// Finds the analyzed file at a canonical `path`.
    pub fn find_file(&self, path: &Path) -> Option<(&CheckedProject, FileId)> {
        self.projects.iter().find_map(|project| {
            let session = &project.session;
            Some((project, session.get_sources().find_file(&session.root.to_project_path(path))?))
        })
    }

    /// Whether a change to the file or directory at a canonical `path` can change a result.
    pub fn depends_on_path(&self, path: &Path) -> bool {
        let is_input = |CheckedProject { session, .. }: &CheckedProject| {
            session.is_input(&session.root.to_project_path(path))
        };
        self.projects.is_empty() || !self.problems.is_empty() || self.projects.iter().any(is_input)
    }
}

impl Problem {
    fn new(error: &anyhow::Error) -> Self {
        match error.downcast_ref::<ParseError>() {
            Some(ParseError { file, position, message, .. }) => {
                Self { message: message.clone(), location: Some((file.clone(), *position)) }
            }
            None => Self { message: format!("{error:#}"), location: None },
        }
    }
}

/// Converts a panic in `step` to an error. The panic hook has written its details to stderr.
pub fn catch_panic<T>(step: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(step))
        .unwrap_or_else(|_| Err(anyhow!("internal error: a panic occurred; see the server's log")))
}
