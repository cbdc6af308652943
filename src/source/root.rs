//! Finds the project root of each path argument, and formats project paths for output.
//!
//! Inside a project, paths are relative to the root and use forward slashes. They are converted to
//! the user's view only by [`Root`].

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::{Skipped, iter_parent_directories, strip_directory};

/// A project's top directory. All three paths are canonical.
#[derive(Clone, Debug)]
pub struct Root {
    pub directory: PathBuf,
    /// The top of the enclosing git work tree.
    pub repository: Option<PathBuf>,
    pub(crate) working_directory: PathBuf,
}

/// A set of files and directories, relative to the root, with everything below them.
#[derive(Clone, Debug, Default)]
pub struct Scope(Vec<String>);

impl Scope {
    pub fn new(mut paths: Vec<String>) -> Self {
        paths.sort();
        Self(paths)
    }

    pub fn get_paths(&self) -> &[String] {
        &self.0
    }

    pub fn contains(&self, path: &str) -> bool {
        !self.0.is_empty()
            && ([path].into_iter().chain(iter_parent_directories(path)))
                .any(|path| self.0.binary_search_by(|member| member.as_str().cmp(path)).is_ok())
    }

    /// Whether `directory`, or anything below it, is in the scope.
    pub fn overlaps_directory(&self, directory: &str) -> bool {
        self.contains(directory)
            || self.0.iter().any(|member| strip_directory(member, directory).is_some())
    }
}

/// Groups `arguments` by project root. `is_configured` tests whether a directory has a
/// configuration.
pub fn find_roots(
    arguments: &[PathBuf],
    is_configured: impl Fn(&Path) -> bool,
) -> Result<Vec<(Root, Scope)>> {
    let working_directory =
        Path::new(".").canonicalize().context("cannot open the working directory")?;
    let mut paths_by_root = BTreeMap::<PathBuf, Vec<String>>::new();
    for argument in arguments {
        let path = canonicalize_argument(argument)
            .with_context(|| format!("cannot open `{}`", argument.display()))?;
        let mut configured = path.ancestors().filter(|directory| is_configured(directory));
        let directory = match configured.next() {
            Some(nearest) => {
                find_repository(nearest).or_else(|| configured.last()).unwrap_or(nearest)
            }
            None => match find_repository(&path) {
                Some(repository) => repository,
                None if path.is_dir() => &path,
                None if path.starts_with(&working_directory) => &working_directory,
                None => path.parent().unwrap_or(&path),
            },
        };
        let paths = paths_by_root.entry(directory.to_owned()).or_default();
        paths.push(compute_relative_path(directory, &path));
    }
    let create_project = |(directory, paths): (PathBuf, _)| {
        let repository = find_repository(&directory).map(Path::to_owned);
        let working_directory = working_directory.clone();
        (Root { directory, repository, working_directory }, Scope::new(paths))
    };
    Ok(paths_by_root.into_iter().map(create_project).collect())
}

impl Root {
    /// The root of a separate project in `subdirectory`.
    pub fn enter_directory(&self, subdirectory: &str) -> Self {
        let directory = self.directory.join(subdirectory);
        let repository = find_repository(&directory).map(Path::to_owned);
        Self { directory, repository, working_directory: self.working_directory.clone() }
    }

    pub fn with_working_directory(&self, directory: &Path) -> Self {
        Self { working_directory: directory.to_owned(), ..self.clone() }
    }

    pub fn to_absolute_path(&self, path: &str) -> PathBuf {
        normalize_path(&self.directory.join(path))
    }

    /// Converts `path` to be relative to the working directory.
    pub fn format_path(&self, path: &str) -> String {
        if self.directory == self.working_directory && !path.is_empty() && !path.contains("/../") {
            return path.to_owned();
        }
        let path = compute_relative_path(&self.working_directory, &self.directory.join(path));
        if path.is_empty() { ".".to_owned() } else { path }
    }

    /// Converts `path` to be relative to the repository, if there is one, as code hosts expect.
    pub fn format_repository_path(&self, path: &str) -> String {
        match &self.repository {
            Some(repository) => compute_relative_path(repository, &self.directory.join(path)),
            None => self.format_path(path),
        }
    }

    pub fn format_skipped(&self, skipped: &[Skipped]) -> Vec<Skipped> {
        let format_file =
            |file: &Skipped| Skipped { path: self.format_path(&file.path), ..file.clone() };
        skipped.iter().map(format_file).collect()
    }

    /// Converts `file`, which is absolute or relative to the working directory, to a project path.
    /// That starts with `..` if the file is outside the root. The file need not exist.
    pub fn to_project_path(&self, file: &Path) -> String {
        let file = self.working_directory.join(file);
        let canonical = file
            .parent()
            .zip(file.file_name())
            .and_then(|(directory, name)| Some(directory.canonicalize().ok()?.join(name)));
        compute_relative_path(&self.directory, &canonical.unwrap_or(file))
    }

    /// Converts an absolute `path` below the root to a project path.
    pub fn make_relative(&self, path: &Path) -> String {
        let relative = path.strip_prefix(&self.directory).unwrap_or(path).to_string_lossy();
        if cfg!(windows) { relative.replace('\\', "/") } else { relative.into_owned() }
    }
}

/// The canonical path, except that a link to a file in another tree stays in the project that
/// holds the link.
pub fn canonicalize_argument(argument: &Path) -> std::io::Result<PathBuf> {
    let target = argument.canonicalize()?;
    if let (true, Some(name)) = (argument.is_symlink() && target.is_file(), argument.file_name()) {
        let directory = std::path::absolute(argument)?.with_file_name("").canonicalize()?;
        if !target.starts_with(find_repository(&directory).unwrap_or(&directory)) {
            return Ok(directory.join(name));
        }
    }
    Ok(target)
}

pub(super) fn find_repository(path: &Path) -> Option<&Path> {
    path.ancestors().find(|directory| directory.join(".git").exists())
}

/// A `..` in `path` removes the component before it.
fn normalize_path(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut normalized, component| {
        match component {
            Component::ParentDir => _ = normalized.pop(),
            _ => normalized.push(component),
        }
        normalized
    })
}

/// `base` is canonical.
fn compute_relative_path(base: &Path, path: &Path) -> String {
    let path = &normalize_path(path);
    let common_count = base.iter().zip(path).take_while(|(left, right)| left == right).count();
    let parents = base.iter().skip(common_count).map(|_| "..".into());
    let children = path.iter().skip(common_count).map(|name| name.to_string_lossy());
    parents.chain(children).collect::<Vec<_>>().join("/")
}
