//! The source of dependencies: selects and reads the files that the project can use.
//!
//! The input is the paths that `libraries` and `--library` name, and the project's files.
//! [`super::FileTree`] adds the result to the sources. A library's files appear below the directory
//! of the configuration that names it, so that each service resolves names into its own version.

mod archive;
mod library;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use rayon::prelude::*;

use crate::frontend::files::{LibraryRules, UsedPackages};
use crate::frontend::{LANGUAGES, detect_language};
use crate::source::{DirectoryMap, FileEntry, Root, Scope, UnreadCode};
use library::{Library, open_libraries};

/// What the models of frameworks know about the files in a library.
#[derive(Clone, Copy)]
pub struct LibraryModels {
    /// Whether a model stands for the module or class with this qualified name.
    pub is_modelled_name: fn(&str) -> bool,
    /// Whether an archive's entry makes a container load classes that nothing imports.
    pub is_auto_configuration: fn(&str) -> bool,
}

pub struct LibrarySet {
    libraries: Vec<Library>,
    /// The project paths of the directories that are libraries, and so are not project code.
    pub(super) directories: Scope,
}

impl LibrarySet {
    /// `locations` has the canonical paths that each directory's configuration names.
    pub fn open_libraries(
        root: &Root,
        locations: &DirectoryMap<Vec<PathBuf>>,
        models: LibraryModels,
    ) -> Result<Self> {
        let (mut libraries, mut directories) = (Vec::<Library>::new(), Vec::new());
        for (config_directory, locations) in locations.iter() {
            for location in locations {
                libraries.extend(open_libraries(root, config_directory, location, models)?);
                directories.push(root.to_project_path(location));
            }
        }
        libraries.sort_by(|left, right| left.mount_path.cmp(&right.mount_path));
        libraries.dedup_by(|left, right| left.mount_path == right.mount_path);
        Ok(Self { libraries, directories: Scope::new(directories) })
    }

    pub(super) fn list_mount_paths(&self) -> Scope {
        Scope::new(self.libraries.iter().map(|library| library.mount_path.clone()).collect())
    }

    /// Reads the files that `project_files` can use, directly or through other libraries.
    pub(super) fn read_used_files(
        &self,
        root: &Root,
        project_files: &[FileEntry],
    ) -> Result<Vec<FileEntry>> {
        if self.libraries.is_empty() {
            return Ok(Vec::new());
        }
        let mut used = UsedPackages::default();
        add_used_packages(&mut used, project_files);
        used.organizations = (project_files.iter().map(FileEntry::get_path))
            .filter_map(|path| find_library_rules(path)?.find_organization(path))
            .collect();
        let mut entries = vec![BTreeMap::<&str, FileEntry>::new(); self.libraries.len()];
        loop {
            let read_new_files = |(library, entries): (_, &mut BTreeMap<_, _>)| {
                let mut names = select_files(library, &used);
                names.retain(|name| !entries.contains_key(name));
                if names.is_empty() {
                    return Ok(Vec::new());
                }
                tracing::debug!(library.mount_path, file_count = names.len(), "reading a library");
                let new_entries = library.read_files(root, &names)?;
                entries.extend(names.into_iter().zip(new_entries.iter().cloned()));
                Ok(new_entries)
            };
            let batches: Vec<Result<_>> =
                self.libraries.par_iter().zip(&mut entries).map(read_new_files).collect();
            let new_entries = batches.into_iter().collect::<Result<Vec<_>>>()?.concat();
            if new_entries.is_empty() {
                return Ok(self.resolve_duplicates(root, entries));
            }
            add_used_packages(&mut used, &new_entries);
        }
    }

    /// Keeps one copy of a source file that several archives of one configuration have. If their
    /// texts differ, the version in use is not known, so none is analyzed.
    fn resolve_duplicates(
        &self,
        root: &Root,
        entries: Vec<BTreeMap<&str, FileEntry>>,
    ) -> Vec<FileEntry> {
        let mut resolved = Vec::new();
        let mut copies_by_name = BTreeMap::<_, Vec<_>>::new();
        for (library, entries) in self.libraries.iter().zip(entries) {
            for (name, entry) in entries {
                if library.listing.is_archive
                    && find_library_rules(name).is_some_and(|rules| rules.is_uniquely_named(name))
                {
                    let key = (&library.config_directory, name);
                    copies_by_name.entry(key).or_default().push(entry);
                } else {
                    resolved.push(entry);
                }
            }
        }
        for copies in copies_by_name.into_values() {
            let first = &copies[0];
            let Some(other) = copies.iter().find(|copy| copy.get_text() != first.get_text()) else {
                resolved.push(first.clone());
                continue;
            };
            let reason = format!(
                "not read: {} is another version of it; remove the library that is not in use",
                root.format_path(other.get_path())
            );
            let path = first.get_path().to_owned();
            resolved.push(FileEntry::from_unread(path, reason, UnreadCode::NotApplicable));
        }
        resolved
    }
}

fn find_library_rules(path: &str) -> Option<&'static dyn LibraryRules> {
    detect_language(path)?.get_library_rules()
}

fn add_used_packages(used: &mut UsedPackages, entries: &[FileEntry]) {
    let list_packages = |entry: &FileEntry| {
        let mut names = find_library_rules(entry.get_path())?.list_used_packages(entry.get_text()?);
        names.sort_unstable();
        names.dedup();
        Some(names)
    };
    used.names.par_extend(entries.par_iter().filter_map(list_packages).flatten_iter());
}

fn select_files<'l>(library: &'l Library, used: &UsedPackages) -> Vec<&'l str> {
    let mut names: Vec<_> = (LANGUAGES.iter().filter_map(|language| language.get_library_rules()))
        .flat_map(|rules| rules.select_files(&library.listing, used))
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}
