//! Converts the path and settings arguments that the analyzing commands share into open projects.
//!
//! The paths in one repository share a project, whatever configurations lie between them and its
//! root.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::output;
use crate::cache::Cache;
use crate::config::{self, Overrides};
use crate::discovery::CONFIG_FILE;
use crate::frontend;
use crate::session::Session;
use crate::source::{self, Scope, iter_parent_directories, join_path, strip_directory};

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// Files or directories to report on; the whole enclosing project is read [default: .]
    #[arg(value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    #[command(flatten)]
    pub options: OptionArgs,
}

#[derive(clap::Args)]
pub struct OptionArgs {
    /// Use this configuration for the whole project, instead of those in its directories
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Resolve names into this dependency's source: a directory, a sources JAR or a wheel; may be repeated
    #[arg(long, value_name = "PATH")]
    library: Vec<PathBuf>,
    /// Take settings from this Spring profile or Python settings module; may be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Settings in keys")]
    profile: Vec<String>,
    /// Take production's values from this .env, properties, YAML, TOML, INI or JSON file; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Settings in keys")]
    settings_file: Vec<PathBuf>,
    /// Give a setting or an environment variable its value in production; may be repeated
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_definition, help_heading = "Settings in keys")]
    define: Vec<(String, String)>,
    #[arg(long, hide = true)]
    parse_everything: bool,
}

pub struct Project {
    pub session: Session,
    /// The path arguments that belong to the project.
    pub scope: Scope,
}

impl OptionArgs {
    pub fn build_overrides(&self) -> Overrides {
        Overrides {
            config_file: self.config.clone(),
            libraries: self.library.clone(),
            profiles: self.profile.clone(),
            settings_files: self.settings_file.clone(),
            defines: self.define.clone(),
            parse_everything: self.parse_everything,
            ..Overrides::default()
        }
    }
}

impl ProjectArgs {
    /// Fails if the paths belong to more than one project.
    pub fn open_single_project(&self) -> Result<Project> {
        let mut projects = open_projects(&self.paths, &self.options.build_overrides())?;
        if let [first, second, ..] = &projects[..] {
            bail!(
                "this command covers one project, but the paths are in `{}` and in `{}`",
                first.session.root.format_path(""),
                second.session.root.format_path("")
            );
        }
        warn_if_empty(&projects);
        Ok(projects.remove(0))
    }
}

/// Opens the projects of `paths`, or of the working directory if `paths` is empty.
pub fn open_projects(paths: &[PathBuf], overrides: &Overrides) -> Result<Vec<Project>> {
    rayon::spawn(crate::libraries::redis::preload_tables);
    let cache = Cache::<PathBuf, bool>::default();
    let is_configured = |directory: &Path| {
        cache.get_or_compute_borrowed(directory, || config::is_configured(directory))
    };
    let default_paths = [PathBuf::from(".")];
    let paths = if paths.is_empty() { &default_paths } else { paths };
    let mut pending = source::find_roots(paths, is_configured)?;
    let mut projects = Vec::new();
    while let Some((root, scope)) = pending.pop() {
        let session = Session::open_project(root.clone(), overrides.clone())?;
        // A configured directory that the enclosing project omits is a project of its own.
        let mut paths_by_root = BTreeMap::<&str, Vec<String>>::new();
        for path in scope.get_paths() {
            let directory = ([path.as_str()].into_iter().chain(iter_parent_directories(path)))
                .find(|directory| is_configured(&root.directory.join(directory)))
                .filter(|directory| {
                    if overrides.config_file.is_none() {
                        return session.get_policies().get(directory).is_none();
                    }
                    let path = join_path(directory, CONFIG_FILE);
                    session
                        .get_filter()
                        .find_omitted_ancestor(&path)
                        .is_some_and(|omitted| omitted != path)
                })
                .unwrap_or("");
            let relative_path = strip_directory(path, directory).unwrap_or("");
            paths_by_root.entry(directory).or_default().push(relative_path.to_owned());
        }
        if let Some(paths) = paths_by_root.remove("") {
            if let Some(error) = session.get_git_error() {
                output::print_warning(format_args!(
                    "submodules, and tracked files that match an ignore pattern, may be missed: {error}"
                ));
            }
            projects.push(Project { session, scope: Scope::new(paths) });
        }
        for (directory, paths) in paths_by_root {
            pending.push((root.enter_directory(directory), Scope::new(paths)));
        }
    }
    projects.sort_by_cached_key(|project| project.session.root.directory.clone());
    Ok(projects)
}

/// Warns if the paths contain nothing to analyze, which would otherwise look like a clean result.
/// Returns whether they contain anything.
pub fn warn_if_empty(projects: &[Project]) -> bool {
    let has_input = projects.iter().any(|Project { session, scope }| {
        let sources = session.get_sources();
        let iter_own_files = || sources.iter().filter(|&(id, _)| !sources.is_library(id));
        let iter_paths = || iter_own_files().map(|(_, file)| file.path.as_str());
        iter_paths().any(frontend::is_code) && iter_paths().any(|path| scope.contains(path))
    });
    if !has_input {
        let languages =
            frontend::describe_languages(|language| !language.get_semantics().path_imports);
        output::print_warning(format_args!(
            "no file was analyzed: the paths contain no {languages} source, and no Node.js package \
             that uses Redis, apart from ignored files, tests and build output"
        ));
    }
    has_input
}

fn parse_definition(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() => Ok((name.to_owned(), value.to_owned())),
        _ => Err("expected NAME=VALUE"),
    }
}
