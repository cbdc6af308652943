//! Finds the files that declare a name, where a package spans several files.
//!
//! There a top-level name, a method of a class or an implementation of an interface may be in any
//! file. The input is each file's scanned declarations, which select the files to parse; the
//! lowered file confirms each.

use super::{Files, Unit};
use crate::frontend::DeclarationKind;
use crate::source::FileId;

impl Files<'_> {
    fn declares_name(&self, file: FileId, kind: DeclarationKind, name: &str) -> bool {
        self.sources[file].may_contain_identifier(name)
            && self
                .get_declarations(file)
                .binary_search_by_key(&(kind, name), |declared| (declared.kind, &declared.name))
                .is_ok()
    }

    /// Lowers the files of the package of `file` that declare `name`.
    pub(super) fn load_declaring_siblings(
        &self,
        file: FileId,
        kind: DeclarationKind,
        name: &str,
    ) -> Vec<&Unit> {
        let package = self.list_modules_named(self.get_module_name(file)).iter().copied();
        let declaring = package.filter(|&other| {
            self.directories.are_siblings(other, file) && self.declares_name(other, kind, name)
        });
        declaring.filter_map(|other| self.load_unit(other)).collect()
    }

    /// Lowers the files of any package that declare `name`. This runs inside `OnceLock`s, so it is
    /// sequential.
    pub(super) fn load_declaring_units(&self, kind: DeclarationKind, name: &str) -> Vec<&Unit> {
        let declaring = self.declaring_files.get_or_compute((kind, name.into()), || {
            let candidates = self.sources.find_candidate_files(name);
            candidates.filter(|&file| self.declares_name(file, kind, name)).collect()
        });
        declaring.iter().filter_map(|&file| self.load_unit(file)).collect()
    }
}
