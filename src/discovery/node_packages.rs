//! Selects the TypeScript and JavaScript files that can reach a client, and links their imports.
//!
//! The walk tests each such file with the [`super::Filter`] and keeps the text of none that fails,
//! so a web front end is never indexed or parsed. [`super::FileTree`] then calls [`select_files`].
//!
//! Invariant: a file is left out only if no file of its package may use a client, its package
//! imports from no package that may, and no selected file imports it. Whole packages are selected
//! because a framework passes a client to files that no import links to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::Filter;
use crate::frontend::node::{MANIFEST_FILE, Resolver, resolve_imports};
use crate::source::{DataFile, FileEntry, ResolvedImport, iter_parent_directories, split_path};

/// A TypeScript or JavaScript file that the filter admits.
pub(super) struct NodeFile {
    pub path: String,
    may_use_client: bool,
    /// Set at once if it may use a client, and otherwise when it is first needed.
    entry: OnceLock<FileEntry>,
}

impl NodeFile {
    pub fn from_bytes(path: String, bytes: &[u8], filter: &Filter) -> Self {
        // The test reads UTF-8, and a file in UTF-16 starts with one of these bytes.
        if matches!(bytes, [0xfe | 0xff, ..]) || filter.may_use_client(&path, bytes) {
            return Self::from_entry(FileEntry::from_bytes(path, bytes), filter);
        }
        Self { path, may_use_client: false, entry: OnceLock::new() }
    }

    pub fn from_entry(entry: FileEntry, filter: &Filter) -> Self {
        let path = entry.get_path().to_owned();
        let may_use_client =
            entry.get_text().is_none_or(|text| filter.may_use_client(&path, text.as_bytes()));
        Self { path, may_use_client, entry: entry.into() }
    }

    fn load_entry(&self, root_directory: &Path) -> &FileEntry {
        self.entry.get_or_init(|| {
            FileEntry::from_disk(root_directory, self.path.clone(), &mut Vec::new())
        })
    }
}

/// The selected files, and the imports of each by its path.
#[derive(Default)]
pub(super) struct Selection {
    pub entries: Vec<FileEntry>,
    pub imports: BTreeMap<String, Vec<ResolvedImport>>,
}

/// `load_omitted_file` reads a file that the filter omits, if it exists.
pub(super) fn select_files(
    files: &[Arc<NodeFile>],
    data_files: &[Arc<DataFile>],
    root_directory: &Path,
    filter: &Filter,
    load_omitted_file: &dyn Fn(&str) -> Option<FileEntry>,
) -> Selection {
    if files.is_empty() {
        return Selection::default();
    }
    let manifests: BTreeMap<_, _> = (data_files.iter())
        .filter(|file| split_path(&file.path).1 == MANIFEST_FILE)
        .map(|file| (split_path(&file.path).0, file))
        .collect();
    let find_package = |path: &str| {
        let mut directories = iter_parent_directories(path);
        directories.find_map(|directory| Some(*manifests.get_key_value(directory)?.0))
    };
    let depends_on_client = |manifest: &DataFile| {
        manifest
            .read_text()
            .is_ok_and(|text| filter.may_use_client(&manifest.path, text.as_bytes()))
    };
    let mut packages: BTreeSet<_> = (files.iter())
        .filter(|file| file.may_use_client)
        .map(|file| find_package(&file.path))
        .chain(
            manifests
                .iter()
                .filter(|(_, file)| depends_on_client(file))
                .map(|(&path, _)| Some(path)),
        )
        .collect();
    if packages.is_empty() {
        tracing::debug!(file_count = files.len(), "no Node.js package may use a client");
        return Selection::default();
    }

    let resolver = Resolver::new(files.iter().map(|file| file.path.as_str()), data_files);
    let link_file = |file: &Arc<NodeFile>| {
        let entry = file.load_entry(root_directory);
        (file.path.clone(), (entry.clone(), resolve_imports(entry, &resolver)))
    };
    let mut unselected: BTreeMap<_, _> = files.par_iter().map(link_file).collect();
    let links: BTreeSet<_> = (unselected.iter())
        .flat_map(|(path, (_, imports))| imports.iter().map(move |import| (path, import)))
        .filter_map(|(path, import)| {
            Some((find_package(path), find_package(import.target.as_ref()?)))
        })
        .collect();
    while let Some(&(importer, _)) = (links.iter())
        .find(|(importer, imported)| packages.contains(imported) && !packages.contains(importer))
    {
        packages.insert(importer);
    }

    let mut pending: Vec<_> =
        unselected.keys().filter(|path| packages.contains(&find_package(path))).cloned().collect();
    let mut selection = Selection::default();
    while let Some(path) = pending.pop() {
        let Some((entry, mut imports)) = unselected.remove(&path) else { continue };
        for import in imports.iter_mut().filter(|import| import.target.is_none()) {
            import.target = resolver.resolve_omitted(&path, &import.specifier, &mut |candidate| {
                if selection.imports.contains_key(candidate) || unselected.contains_key(candidate) {
                    return true;
                }
                let Some(entry) = load_omitted_file(candidate) else { return false };
                tracing::debug!(path = candidate, "an omitted file is imported");
                let imports = resolve_imports(&entry, &resolver);
                unselected.insert(candidate.to_owned(), (entry, imports));
                true
            });
        }
        pending.extend(imports.iter().filter_map(|import| import.target.clone()));
        // A file that imports itself was loaded again.
        unselected.remove(&path);
        selection.entries.push(entry);
        selection.imports.insert(path, imports);
    }
    selection
}
