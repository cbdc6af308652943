//! Maps the name in a module import to the packages that the module exports.
//!
//! A library's packages come from its client table, and a project module's from the outline of its
//! descriptor file. Lowering turns each package into a wildcard import.

use compact_str::CompactString;

use super::Files;
use crate::ir::Name;
use crate::syntax::{ImportKind, Outline};

impl Files<'_> {
    /// Returns the packages that `module` exports, directly or through `requires transitive`.
    pub(super) fn collect_exported_packages(&self, module: &str) -> Vec<Name> {
        let mut packages = Vec::new();
        let mut modules = vec![CompactString::from(module)];
        let mut index = 0;
        while let Some(module) = modules.get(index).cloned() {
            index += 1;
            packages.extend((self.hooks.list_module_packages)(&module));
            for import in self.iter_module_descriptors(&module).flat_map(|outline| &outline.imports)
            {
                match import.kind {
                    ImportKind::ExportedPackage => packages.push(import.path.as_str().into()),
                    ImportKind::ModuleExports if !modules.contains(&import.path) => {
                        modules.push(import.path.clone());
                    }
                    _ => {}
                }
            }
        }
        packages.sort_unstable();
        packages.dedup();
        packages
    }

    fn iter_module_descriptors(&self, module: &str) -> impl Iterator<Item = &Outline> {
        let files = self.find_files_by_path_suffix(crate::frontend::MODULE_DESCRIPTOR).to_vec();
        files.into_iter().filter_map(|file| self.load_outline(file)).filter(move |outline| {
            outline
                .imports
                .iter()
                .any(|import| import.kind == ImportKind::OwnModule && import.path == module)
        })
    }
}
