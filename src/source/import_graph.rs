//! Which files import which, where an import names a file by its path.
//!
//! Lowering asks for the file that a specifier names, and the semantic layer for the files that can
//! refer to an export. The edges are a superset of the real imports.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{FileId, Sources};

pub struct ResolvedImport {
    pub specifier: String,
    /// The path of the imported file; `None` if that is not in the project.
    pub target: Option<String>,
    /// It may bind the whole module, and so pass on exports that it does not name.
    pub binds_module: bool,
}

#[derive(Default)]
pub struct ImportGraph {
    targets: FxHashMap<FileId, FxHashMap<String, FileId>>,
    importers: FxHashMap<FileId, Vec<Importer>>,
}

struct Importer {
    file: FileId,
    binds_module: bool,
}

impl ImportGraph {
    pub fn new(imports_by_path: BTreeMap<String, Vec<ResolvedImport>>, sources: &Sources) -> Self {
        let mut graph = Self::default();
        for (path, imports) in imports_by_path {
            let Some(file) = sources.find_file(&path) else { continue };
            for ResolvedImport { specifier, target, binds_module } in imports {
                if let Some(target) = target.and_then(|target| sources.find_file(&target)) {
                    graph.targets.entry(file).or_default().insert(specifier, target);
                    graph
                        .importers
                        .entry(target)
                        .or_default()
                        .push(Importer { file, binds_module });
                }
            }
        }
        graph
    }

    pub fn find_target(&self, importer: FileId, specifier: &str) -> Option<FileId> {
        self.targets.get(&importer)?.get(specifier).copied()
    }

    pub fn iter_direct_importers(&self, file: FileId) -> impl Iterator<Item = FileId> {
        self.importers.get(&file).into_iter().flatten().map(|importer| importer.file)
    }

    /// Lists the files for which `names_export` holds and that can import that export of `file`,
    /// directly or through files that name it too or that bind a whole module.
    pub fn list_importers(
        &self,
        file: FileId,
        names_export: impl Fn(FileId) -> bool,
    ) -> Vec<FileId> {
        let (mut pending, mut visited) = (vec![file], FxHashSet::from_iter([file]));
        let mut selected = Vec::new();
        while let Some(imported) = pending.pop() {
            for importer in self.importers.get(&imported).into_iter().flatten() {
                if visited.contains(&importer.file) {
                    continue;
                }
                let is_selected = names_export(importer.file);
                selected.extend(is_selected.then_some(importer.file));
                if is_selected || importer.binds_module {
                    visited.insert(importer.file);
                    pending.push(importer.file);
                }
            }
        }
        selected
    }
}
