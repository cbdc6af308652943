//! Decides by path which files belong to the project.
//!
//! The input is each configuration's `exclude` patterns; the walk and [`super::FileTree`] consume
//! the verdicts. Paths are relative to the root. The nearest configuration's patterns override the
//! defaults in both directions.

use std::path::{Path, PathBuf};

use ignore::Match;
use ignore::gitignore::Gitignore;

use crate::frontend::files::Directory;
use crate::frontend::{LANGUAGES, detect_language, is_code, node};
use crate::source::{DirectoryMap, split_path, strip_directory};

pub const CONFIG_FILE: &str = "redislint.toml";
pub const PYPROJECT_FILE: &str = "pyproject.toml";

pub struct Filter {
    root_directory: PathBuf,
    exclusions: DirectoryMap<Gitignore>,
    pub(super) describe_unsupported_file: DescribeUnsupportedFile,
    client_test: ClientTest,
}

/// Given the path and the content of a file in a language that is not analyzed, returns the reason
/// to list it as skipped, or `None` if it is irrelevant.
type DescribeUnsupportedFile = fn(&str, &[u8]) -> Option<String>;

/// Given the path and the content of a Node.js source file or manifest, returns whether its package
/// may use a client.
pub type ClientTest = Box<dyn Fn(&str, &[u8]) -> bool + Send + Sync>;

impl Filter {
    pub fn new(
        root_directory: &Path,
        exclusions: DirectoryMap<Gitignore>,
        describe_unsupported_file: DescribeUnsupportedFile,
    ) -> Self {
        let (root_directory, client_test) =
            (root_directory.to_owned(), Box::new(|_: &_, _: &_| true));
        Self { root_directory, exclusions, describe_unsupported_file, client_test }
    }

    pub fn with_client_test(self, client_test: ClientTest) -> Self {
        Self { client_test, ..self }
    }

    pub(super) fn may_use_client(&self, path: &str, bytes: &[u8]) -> bool {
        (self.client_test)(path, bytes)
    }

    /// Whether the Node.js file at `path`, which is admitted by name, is omitted for its content.
    pub(super) fn is_generated(&self, path: &str, bytes: &[u8]) -> bool {
        node::is_generated(bytes) && !self.match_patterns(path, EntryKind::File).is_whitelist()
    }

    /// The outermost directory above the file at `path` that is omitted, or else `path` if the
    /// file itself is.
    pub fn find_omitted_ancestor<'p>(&self, path: &'p str) -> Option<&'p str> {
        let mut directories = path.match_indices('/').map(|(end, _)| &path[..end]);
        let directory = directories.find(|directory| !self.admits_directory(directory));
        directory.or_else(|| (!self.admits_file(path)).then_some(path))
    }

    /// Whether an `exclude` pattern matches the file at `path` or a directory above it.
    pub fn is_excluded(&self, path: &str) -> bool {
        let mut directories = path.match_indices('/').map(|(end, _)| &path[..end]);
        self.match_patterns(path, EntryKind::File).is_ignore()
            || directories
                .any(|directory| self.match_patterns(directory, EntryKind::Directory).is_ignore())
    }

    /// Does not test the directories above `directory`.
    pub(super) fn admits_directory(&self, directory: &str) -> bool {
        match self.match_patterns(directory, EntryKind::Directory) {
            Match::None => !self.is_omitted_by_default(directory),
            verdict => verdict.is_whitelist(),
        }
    }

    /// Does not test the directories above `path`, nor its extension.
    pub(super) fn admits_file(&self, path: &str) -> bool {
        match self.match_patterns(path, EntryKind::File) {
            Match::None => {
                detect_language(path).is_none_or(|language| !language.is_omitted_file(path))
            }
            verdict => verdict.is_whitelist(),
        }
    }

    fn match_patterns(&self, path: &str, kind: EntryKind) -> Match<()> {
        let patterns = self.exclusions.find_nearest(path);
        let path = strip_directory(path, patterns.directory).unwrap_or(path);
        patterns.value.matched(path, matches!(kind, EntryKind::Directory)).map(drop)
    }

    fn is_omitted_by_default(&self, path: &str) -> bool {
        let (parent, name) = split_path(path);
        if name.starts_with('.') {
            return true;
        }
        let directory = Directory { root: &self.root_directory, parent, name };
        !LANGUAGES.iter().any(|language| language.is_source_directory(&directory))
            && (matches!(name, "test" | "tests" | "testing")
                || directory.has_output_name()
                || LANGUAGES.iter().any(|language| language.is_omitted_directory(&directory)))
    }
}

enum EntryKind {
    File,
    Directory,
}

/// Whether `path` names code or settings that the analysis reads.
pub fn is_analyzed(path: &str) -> bool {
    is_code(path) || is_settings(path)
}

/// Whether `path` names a file that may hold a configuration.
pub fn is_config(path: &str) -> bool {
    matches!(split_path(path).1, CONFIG_FILE | PYPROJECT_FILE)
}

fn is_settings(path: &str) -> bool {
    let (directory, name) = split_path(path);
    match name.rsplit_once('.') {
        Some((_, "properties")) => true,
        Some((stem, "yml" | "yaml")) => {
            stem.starts_with("application")
                || stem.starts_with("bootstrap")
                || directory.contains("src/main/resources")
        }
        _ => LANGUAGES.iter().any(|language| language.is_build_file(name)),
    }
}
