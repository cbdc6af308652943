//! `check --hook`: selects the findings that a commit is responsible for.
//!
//! pre-commit passes the staged files as paths, and stashes unstaged edits first. A finding is
//! selected if it is located in one of the paths, or if no parent of the commit had it.

use std::path::PathBuf;

use anyhow::Result;
use yaml_rust2::{Yaml, YamlLoader};

use super::versions;
use crate::cli::project::{self, Project};
use crate::config::Overrides;
use crate::gate::{self, CheckResult, history};
use crate::source::Scope;

const PRE_COMMIT_CONFIG_FILE: &str = ".pre-commit-config.yaml";

/// Whether the hook is set up with `pass_filenames: false`, to check all of `paths` on each commit.
/// The arguments do not show it, because a commit that only deletes files passes no path either.
pub fn is_whole_project_mode(paths: &[PathBuf]) -> bool {
    let text = std::fs::read_to_string(PRE_COMMIT_CONFIG_FILE).unwrap_or_default();
    let documents =
        YamlLoader::load_from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default();
    let hooks: Vec<_> = (documents.into_iter())
        .flat_map(|document| document["repos"].clone())
        .flat_map(|repository| repository["hooks"].clone())
        .filter(|hook| hook["id"].as_str().is_some_and(|id| id.starts_with("redislint")))
        .collect();
    if hooks.is_empty() {
        // pre-commit runs with another configuration file, which may have that setting.
        return paths.is_empty() && std::env::var_os("PRE_COMMIT").is_some();
    }
    // YAML 1.1, which pre-commit reads, has more spellings of `false`.
    let passes_no_files = |hook: &Yaml| match &hook["pass_filenames"] {
        Yaml::String(text) => matches!(&*text.to_lowercase(), "false" | "no" | "off"),
        value => value.as_bool() == Some(false),
    };
    hooks.iter().any(passes_no_files) && paths.iter().all(|path| path.is_dir())
}

/// Opens the projects of `paths` and of the working directory, without their untracked files.
pub fn open_staged_projects(paths: &[PathBuf], overrides: &Overrides) -> Result<Vec<Project>> {
    let working_directory = PathBuf::from(".").canonicalize()?;
    let mut projects =
        if paths.is_empty() { Vec::new() } else { project::open_projects(paths, overrides)? };
    if !projects
        .iter()
        .any(|project| working_directory.starts_with(&project.session.root.directory))
    {
        let enclosing = project::open_projects(&[], overrides)?.into_iter();
        projects.extend(enclosing.map(|project| Project { scope: Scope::default(), ..project }));
    }
    for Project { session, scope } in &mut projects {
        let mut change = history::remove_untracked_files(&session.root, session.get_sources())?;
        // `pre-commit run --files` can name an untracked file.
        change.retain(|path, _| scope.get_paths().binary_search(path).is_err());
        session.apply_change(change)?;
    }
    Ok(projects)
}

/// For each finding in `result`, whether the commit is responsible for it. The parents are checked
/// only if a finding that `is_old` does not cover depends on the answer.
pub fn select_findings(
    project: &Project,
    result: &CheckResult,
    is_old: &[bool],
) -> Result<Vec<bool>> {
    let Project { session, scope } = project;
    // `pre-commit run --from-ref` and the `pre-push` stage check a range of commits.
    let range_start = std::env::var("PRE_COMMIT_FROM_REF").ok();
    let parents = match history::resolve_commit(&session.root, "HEAD") {
        Some(_) => {
            history::find_base_commits(&session.root, range_start.as_deref().unwrap_or("HEAD"))?
        }
        None => Vec::new(),
    };
    // In a merge, the paths include the files that the other side changed.
    let is_merge = parents.len() > 1;
    let mut is_selected: Vec<_> = result
        .identities
        .iter()
        .map(|finding| !is_merge && scope.contains(&finding.path))
        .collect();
    if is_selected.iter().zip(is_old).all(|(is_selected, is_old)| is_selected | is_old) {
        return Ok(is_selected);
    }
    let parent_findings =
        versions::list_findings_at_commits(session, &result.identities, &parents)?;
    let is_in_parent = gate::mark_old_findings(&parent_findings, &result.identities);
    for (is_selected, is_in_parent) in is_selected.iter_mut().zip(is_in_parent) {
        *is_selected |= !is_in_parent;
    }
    Ok(is_selected)
}
