//! Walks the project's directories and reads its files, in parallel.
//!
//! The inputs are the disk, git's index and a [`Filter`]; the result is a [`FileTree`]. A file that
//! git tracks is found even if an ignore pattern matches it.

use std::sync::{Arc, mpsc};

use ignore::{DirEntry, WalkBuilder, WalkState};
use rustc_hash::FxHashSet;

use super::node_packages::NodeFile;
use super::{FileTree, Filter, is_analyzed, is_config, is_other_language};
use crate::frontend::is_code;
use crate::frontend::node::is_node_file;
use crate::source::git::GitIndex;
use crate::source::{
    DataFile, FileEntry, Root, is_data_file, iter_parent_directories, read_bounded, split_path,
};

/// The result of visiting one directory entry.
enum Visit {
    Entry(FileEntry),
    NodeFile(NodeFile),
    /// A directory or a code file that the filter omits.
    Omitted(String),
    /// A file that may hold a configuration.
    Config(String),
    /// A file of settings that is read only if code loads it.
    Data(String),
    /// A file that adds nothing to the project.
    Irrelevant(String),
}

impl Visit {
    fn get_path(&self) -> &str {
        match self {
            Self::Entry(entry) => entry.get_path(),
            Self::NodeFile(file) => &file.path,
            Self::Omitted(path)
            | Self::Config(path)
            | Self::Data(path)
            | Self::Irrelevant(path) => path,
        }
    }
}

struct Walker<'a> {
    root: &'a Root,
    filter: &'a Filter,
    buffer: Vec<u8>,
}

impl FileTree {
    pub fn from_disk(root: &Root, filter: &Filter) -> Self {
        let (mut visits, git_index) = std::thread::scope(|scope| {
            let git_reader =
                root.repository.as_ref().map(|_| scope.spawn(|| GitIndex::from_root(root)));
            let visits = walk_directories(root, filter);
            (visits, git_reader.map(|reader| reader.join().expect("reading git does not panic")))
        });
        let mut tree = Self::default();
        match git_index {
            Some(Ok(git_index)) => {
                let mut walker = Walker { root, filter, buffer: Vec::new() };
                visits.extend(walker.visit_ignored_files(&git_index, &visits));
                visits.extend(walker.list_absent_entries(&git_index).into_iter().map(Visit::Entry));
            }
            Some(Err(error)) => tree.git_error = Some(format!("{error:#}")),
            None => {}
        }
        for visit in visits {
            match visit {
                Visit::Entry(entry) => tree.entries.push(entry),
                Visit::NodeFile(file) => tree.node_files.push(Arc::new(file)),
                Visit::Omitted(path) => tree.omitted_paths.push(path),
                Visit::Config(path) => {
                    tree.config_directories.push(split_path(&path).0.to_owned());
                    tree.data_files.push(Arc::new(DataFile::new(&root.directory, path)));
                }
                Visit::Data(path) => {
                    tree.data_files.push(Arc::new(DataFile::new(&root.directory, path)));
                }
                Visit::Irrelevant(_) => {}
            }
        }
        tree.entries.sort_unstable_by(|left, right| left.get_path().cmp(right.get_path()));
        tree
    }
}

fn walk_directories(root: &Root, filter: &Filter) -> Vec<Visit> {
    let is_in_git = root.repository.is_some();
    let (sender, receiver) = mpsc::channel();
    WalkBuilder::new(&root.directory)
        .hidden(false)
        .ignore(false)
        .parents(is_in_git)
        .require_git(is_in_git)
        .git_global(is_in_git)
        .git_exclude(is_in_git)
        .threads(rayon::current_num_threads())
        .build_parallel()
        .run(|| {
            let sender = sender.clone();
            let mut walker = Walker { root, filter, buffer: Vec::new() };
            Box::new(move |entry| {
                let visit = match entry {
                    Ok(entry) => walker.visit_entry(&entry),
                    Err(error) => convert_walk_error(&error, root).map(Visit::Entry),
                };
                let is_omitted = matches!(visit, Some(Visit::Omitted(_)));
                if let Some(visit) = visit {
                    sender.send(visit).expect("the receiver outlives the walk");
                }
                if is_omitted { WalkState::Skip } else { WalkState::Continue }
            })
        });
    drop(sender);
    Vec::from_iter(receiver)
}

impl Walker<'_> {
    fn visit_entry(&mut self, entry: &DirEntry) -> Option<Visit> {
        let (path, file_type) = (self.root.make_relative(entry.path()), entry.file_type()?);
        if file_type.is_dir() {
            let is_admitted = entry.depth() == 0 || self.filter.admits_directory(&path);
            return (!is_admitted).then_some(Visit::Omitted(path));
        }
        if file_type.is_symlink() {
            return self.visit_link(path);
        }
        if file_type.is_file() { self.visit_file(path) } else { None }
    }

    fn visit_link(&mut self, path: String) -> Option<Visit> {
        match self.root.directory.join(&path).canonicalize() {
            _ if is_config(&path) => Some(Visit::Config(path)),
            // The walk visits the target under its own path.
            Ok(target) if target.starts_with(&self.root.directory) => None,
            Ok(target) if target.is_dir() => self.filter.admits_directory(&path).then(|| {
                let reason =
                    "not followed: the link's target directory is outside the project root";
                Visit::Entry(FileEntry::from_failure(path, reason.to_owned()))
            }),
            Ok(target) if !target.is_file() => None,
            _ => self.visit_file(path),
        }
    }

    fn visit_file(&mut self, path: String) -> Option<Visit> {
        if is_config(&path) {
            return Some(Visit::Config(path));
        }
        if !is_candidate(&path) {
            return None;
        }
        if !self.filter.admits_file(&path) {
            return Some(if is_code(&path) {
                Visit::Omitted(path)
            } else {
                Visit::Irrelevant(path)
            });
        }
        let directory = &self.root.directory;
        if is_node_file(&path) && read_bounded(&directory.join(&path), &mut self.buffer).is_ok() {
            return Some(if self.filter.is_generated(&path, &self.buffer) {
                Visit::Omitted(path)
            } else {
                Visit::NodeFile(NodeFile::from_bytes(path, &self.buffer, self.filter))
            });
        }
        if is_analyzed(&path) {
            return Some(Visit::Entry(FileEntry::from_disk(directory, path, &mut self.buffer)));
        }
        if is_data_file(&path) {
            return Some(Visit::Data(path));
        }
        let reason = match read_bounded(&directory.join(&path), &mut self.buffer) {
            Ok(()) => (self.filter.describe_unsupported_file)(&path, &self.buffer),
            Err(error) => Some(format!("not read: {error}")),
        };
        Some(match reason {
            Some(reason) => Visit::Entry(FileEntry::from_failure(path, reason)),
            None => Visit::Irrelevant(path),
        })
    }

    /// Visits the tracked files that an ignore pattern hid from the walk.
    fn visit_ignored_files(&mut self, git_index: &GitIndex, earlier: &[Visit]) -> Vec<Visit> {
        let mut visited: FxHashSet<&str> = earlier.iter().map(Visit::get_path).collect();
        let mut visits = Vec::new();
        for path in git_index.files.iter().filter(|path| is_candidate(path)) {
            let mut ancestors = [path.as_str()].into_iter().chain(iter_parent_directories(path));
            if ancestors.any(|ancestor| visited.contains(ancestor)) {
                continue;
            }
            if !self.root.directory.join(path).symlink_metadata().is_ok_and(|file| file.is_file()) {
                continue;
            }
            match self.filter.find_omitted_ancestor(path) {
                Some(directory) if directory != path => {
                    visited.insert(directory);
                    visits.push(Visit::Omitted(directory.to_owned()));
                }
                _ => visits.extend(self.visit_file(path.clone())),
            }
        }
        visits
    }

    /// Entries for the tracked content that is not in the work tree.
    fn list_absent_entries(&self, git_index: &GitIndex) -> Vec<FileEntry> {
        let mut entries = Vec::new();
        for path in &git_index.submodules {
            let is_checked_out = self.root.directory.join(path).join(".git").exists();
            if !is_checked_out && self.filter.find_omitted_ancestor(&format!("{path}/")).is_none() {
                let reason = "not read: the submodule is not checked out".to_owned();
                entries.push(FileEntry::from_failure(path.clone(), reason));
            }
        }
        let sparse_directories: FxHashSet<_> = (git_index.sparse_files.iter())
            .filter(|path| is_code(path))
            .filter_map(|path| {
                let mut directories = path.match_indices('/').map(|(end, _)| &path[..end]);
                let absent = directories.find(|path| !self.root.directory.join(path).exists())?;
                self.filter.find_omitted_ancestor(path).is_none().then_some(absent)
            })
            .collect();
        entries.extend(sparse_directories.into_iter().map(|directory| {
            let reason = "not read: the directory is outside the sparse checkout".to_owned();
            FileEntry::from_failure(directory.to_owned(), reason)
        }));
        entries
    }
}

/// Whether the walk reads or lists a file with this name.
pub fn is_candidate(path: &str) -> bool {
    is_analyzed(path) || is_other_language(path) || is_data_file(path)
}

/// An entry for a directory that could not be listed. An invalid pattern in an ignore file hides no
/// file, so it has no entry.
fn convert_walk_error(error: &ignore::Error, root: &Root) -> Option<FileEntry> {
    let (path, cause) = match error {
        ignore::Error::WithDepth { err, .. } => return convert_walk_error(err, root),
        ignore::Error::WithPath { path, err } => (root.make_relative(path), err.io_error()?),
        _ => (".".to_owned(), error.io_error()?),
    };
    Some(FileEntry::from_failure(path, format!("not read: {cause}")))
}
