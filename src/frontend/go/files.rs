//! Go's [`FileRules`], which follow those of `go build`.

use super::{GO_MODULE_FILE, Go, scanner};
use crate::frontend::files::{Directory, FileRules, ImportTarget, OmittedPaths};
use crate::source::{iter_parent_directories, join_path};

impl FileRules for Go {
    fn get_extensions(&self) -> &'static [&'static str] {
        &["go"]
    }

    fn is_build_file(&self, name: &str) -> bool {
        name == GO_MODULE_FILE
    }

    fn is_omitted_file(&self, path: &str) -> bool {
        let is_ignored =
            |name: &str| matches!(name, "testdata" | "vendor") || name.starts_with('_');
        !self.is_package_member(path) || path.split('/').any(is_ignored)
    }

    fn is_omitted_directory(&self, directory: &Directory) -> bool {
        directory.name == "vendor" && directory.has_file("modules.txt")
    }

    fn is_package_member(&self, path: &str) -> bool {
        !path.ends_with("_test.go")
    }

    /// The standard marker stands above the package clause.
    fn is_generated_code(&self, text: &str) -> bool {
        let mut header = text.lines().take_while(|line| !line.starts_with("package "));
        header.any(|line| line.starts_with("// Code generated ") && line.ends_with(" DO NOT EDIT."))
    }

    fn list_imports(&self, text: &str) -> Vec<String> {
        scanner::iter_import_paths(text).map(str::to_owned).collect()
    }

    /// The module's own path is a prefix of `path`, so each suffix may be the package's directory.
    fn resolve_import(
        &self,
        path: &str,
        importer_path: &str,
        omitted: &OmittedPaths,
    ) -> Vec<ImportTarget> {
        let suffixes = path.match_indices('/').map(|(slash, _)| &path[slash + 1..]);
        let directories = suffixes.flat_map(|suffix| {
            iter_parent_directories(importer_path).map(move |root| join_path(root, suffix))
        });
        let is_dependency = |directory: &str| directory.split('/').any(|name| name == "vendor");
        (directories.filter(|directory| omitted.is_omitted(directory) && !is_dependency(directory)))
            .map(ImportTarget::Package)
            .collect()
    }
}
