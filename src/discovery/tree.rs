//! The files that a walk found, and their combination with a change into [`Sources`].
//!
//! `session` owns a [`FileTree`] and its [`Change`]. The sources are the files that the filter
//! admits, plus every omitted file that they import, directly or transitively, plus the files of
//! libraries that they can use.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::node_packages::{self, NodeFile};
use super::{Filter, LibrarySet, is_analyzed};
use crate::frontend::files::{ImportTarget, OmittedPaths};
use crate::frontend::{detect_language, node};
use crate::source::{
    Change, DataFile, FileEntry, ImportGraph, Root, SourceFile, Sources, UnreadCode, is_data_file,
    join_path, split_path, strip_directory,
};

#[derive(Default)]
pub struct FileTree {
    pub(super) entries: Vec<FileEntry>,
    /// They become entries only if they can reach a client.
    pub(super) node_files: Vec<Arc<NodeFile>>,
    /// The directories and code files that the filter omits. They have not been listed or read.
    pub(super) omitted_paths: Vec<String>,
    pub(super) data_files: Vec<Arc<DataFile>>,
    /// The directories that have a `redislint.toml` or a `pyproject.toml`.
    pub config_directories: Vec<String>,
    /// Why git's index could not be read. Ignored files and submodules are then unaccounted for.
    pub git_error: Option<String>,
}

impl FileTree {
    pub fn build_sources(
        &self,
        root: &Root,
        filter: &Filter,
        libraries: &LibrarySet,
        change: &Change,
    ) -> Result<Sources> {
        let unchanged = self.entries.iter().filter(|entry| !change.contains_key(entry.get_path()));
        let mut entries: Vec<_> = unchanged.cloned().collect();
        let mut omitted_paths: BTreeSet<_> =
            self.omitted_paths.iter().map(String::as_str).collect();
        let mut node_files = self.node_files.clone();
        node_files.retain(|file| !change.contains_key(&file.path));
        for entry in change.values().flatten().filter(|entry| is_analyzed(entry.get_path())) {
            match filter.find_omitted_ancestor(entry.get_path()) {
                Some(path) => _ = omitted_paths.insert(path),
                None if node::is_node_file(entry.get_path()) => {
                    let bytes = entry.get_text().unwrap_or_default().as_bytes();
                    if !filter.is_generated(entry.get_path(), bytes) {
                        node_files.push(Arc::new(NodeFile::from_entry(entry.clone(), filter)));
                    }
                }
                None => entries.push(entry.clone()),
            }
        }
        let is_project_file = |entry: &FileEntry| !libraries.directories.contains(entry.get_path());
        entries.retain(is_project_file);
        let mut sources = Sources::from_iter(entries.iter().cloned());
        let loader = ImportLoader { root, filter, change, sources: &sources };
        let imported = loader.load_imported_files(&OmittedPaths::new(omitted_paths));
        let data_files = self.list_data_files(filter, change);
        let load_omitted_file = |path: &str| loader.load_file(path);
        let selection = node_packages::select_files(
            &node_files,
            &data_files,
            &root.directory,
            filter,
            &load_omitted_file,
        );
        let admitted_count = entries.len();
        entries.extend(selection.entries.into_iter().filter(is_project_file));
        entries.extend(imported.into_iter().filter(is_project_file));
        entries.extend(libraries.read_used_files(root, &entries)?);
        if entries.len() > admitted_count {
            sources = Sources::from_iter(entries);
        }
        sources.library_paths = libraries.list_mount_paths();
        sources.data_files = data_files;
        sources.import_graph = ImportGraph::new(selection.imports, &sources);
        Ok(sources)
    }

    /// Shares the files that are unchanged since `sources` was read.
    pub fn share_files(&mut self, sources: &Sources) {
        self.entries.iter_mut().for_each(|entry| sources.share_file(entry));
    }

    /// Whether the walk found the file at `path`, or omitted it or a directory above it.
    pub fn contains_file(&self, path: &str) -> bool {
        let is_ancestor =
            |omitted: &String| omitted == path || strip_directory(path, omitted).is_some();
        self.entries.binary_search_by(|entry| entry.get_path().cmp(path)).is_ok()
            || self.node_files.iter().any(|file| file.path == path)
            || self.data_files.iter().any(|file| file.path == path)
            || self.omitted_paths.iter().any(is_ancestor)
    }

    fn list_data_files(&self, filter: &Filter, change: &Change) -> Vec<Arc<DataFile>> {
        let unchanged = self.data_files.iter().filter(|file| !change.contains_key(&file.path));
        let changed = change.values().flatten().filter(|entry| {
            let path = entry.get_path();
            is_data_file(path) && !is_analyzed(path) && filter.find_omitted_ancestor(path).is_none()
        });
        let changed = changed.map(|entry| Arc::new(DataFile::from_entry(entry.clone())));
        let mut files: Vec<_> = unchanged.cloned().chain(changed).collect();
        files.sort_unstable_by(|left, right| left.path.cmp(&right.path));
        files
    }
}

struct ImportLoader<'a> {
    root: &'a Root,
    filter: &'a Filter,
    change: &'a Change,
    sources: &'a Sources,
}

impl ImportLoader<'_> {
    /// The omitted files that the sources import. Those that `exclude` names are not read.
    fn load_imported_files(&self, omitted_paths: &OmittedPaths) -> Vec<FileEntry> {
        let importer_ids: BTreeSet<_> = omitted_paths
            .iter_module_names()
            .flat_map(|name| self.sources.find_files_containing(name))
            .collect();
        let mut importers: Vec<Arc<SourceFile>> =
            importer_ids.iter().map(|&id| self.sources.get_shared_file(id).clone()).collect();
        let mut visited_targets = BTreeSet::new();
        let mut loaded = BTreeMap::new();
        while !importers.is_empty() {
            let mut targets: Vec<_> = (importers.par_iter())
                .flat_map_iter(|importer| resolve_imports(importer, omitted_paths))
                .collect();
            targets.retain(|target| visited_targets.insert(target.clone()));
            importers.clear();
            for path in targets.into_iter().flat_map(|target| self.list_files(target)) {
                if loaded.contains_key(&path) || self.sources.find_file(&path).is_some() {
                    continue;
                }
                let Some(entry) = self.load_file(&path) else { continue };
                tracing::debug!(path, "an omitted file is imported");
                if let FileEntry::Read(file) = &entry {
                    importers.push(file.clone());
                }
                loaded.insert(path, entry);
            }
        }
        loaded.into_values().collect()
    }

    /// The paths that `target` may consist of; not all of them exist.
    fn list_files(&self, target: ImportTarget) -> Vec<String> {
        let directory = match target {
            ImportTarget::File(path) => return vec![path],
            ImportTarget::Package(directory) => directory,
        };
        let listing = self.root.directory.join(&directory).read_dir().into_iter().flatten();
        let on_disk = listing
            .flatten()
            .map(|entry| join_path(&directory, &entry.file_name().to_string_lossy()));
        let changed = self.change.keys().filter(|path| split_path(path).0 == directory);
        on_disk
            .chain(changed.cloned())
            .filter(|path| {
                detect_language(path).is_some_and(|language| language.is_package_member(path))
            })
            .collect()
    }

    fn load_file(&self, path: &str) -> Option<FileEntry> {
        let changed_entry = self.change.get(path);
        if !changed_entry.map_or_else(|| self.root.directory.join(path).is_file(), Option::is_some)
        {
            return None;
        }
        if self.filter.is_excluded(path) {
            let reason = "not read: analyzed code imports it, but `exclude` names it".to_owned();
            return Some(FileEntry::from_unread(
                path.to_owned(),
                reason,
                UnreadCode::NotApplicable,
            ));
        }
        changed_entry.cloned().unwrap_or_else(|| {
            Some(FileEntry::from_disk(&self.root.directory, path.to_owned(), &mut Vec::new()))
        })
    }
}

/// The omitted files that the imports of `importer` may refer to; not all of them exist.
fn resolve_imports(importer: &SourceFile, omitted: &OmittedPaths) -> Vec<ImportTarget> {
    let Some(language) = detect_language(&importer.path) else { return Vec::new() };
    let names = importer.get_imported_names(|text| language.list_imports(text));
    names.iter().flat_map(|name| language.resolve_import(name, &importer.path, omitted)).collect()
}
