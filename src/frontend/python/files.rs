//! Python's [`FileRules`]. A library's package is read if code that is read imports it.

use super::import_scanner::list_imports;
use super::{Python, lexer};
use crate::frontend::files::{
    Directory, FileRules, ImportTarget, LibraryListing, LibraryRules, OmittedPaths, UsedPackages,
};
use crate::frontend::{get_script_language, tokens::QUOTES};
use crate::source::{get_leading_identifier, iter_parent_directories, join_path, split_path};

impl FileRules for Python {
    fn get_extensions(&self) -> &'static [&'static str] {
        &["py"]
    }

    fn is_omitted_file(&self, path: &str) -> bool {
        let stem = split_path(path).1.trim_end_matches(".py");
        matches!(stem, "tests" | "conftest" | "runtests" | "run_tests")
            || stem.starts_with("test_")
            || stem.ends_with("_test")
    }

    fn is_omitted_directory(&self, directory: &Directory) -> bool {
        matches!(directory.name, "site-packages" | "dist-packages" | "__pycache__" | "venv")
            || directory.get_parent_name() == "lib" && directory.name.starts_with("python3")
            || directory.has_file("pyvenv.cfg")
    }

    fn is_source_directory(&self, directory: &Directory) -> bool {
        directory.has_output_name() && directory.has_file("__init__.py")
    }

    fn list_imports(&self, text: &str) -> Vec<String> {
        list_imports(text)
    }

    fn resolve_import(
        &self,
        module: &str,
        importer_path: &str,
        omitted: &OmittedPaths,
    ) -> Vec<ImportTarget> {
        let name = module.trim_start_matches('.');
        let segments: Vec<_> = name.split('.').collect();
        let mut import_roots = omitted.find_import_roots(&segments, importer_path);
        if let Some(level) = (module.len() - name.len()).checked_sub(1) {
            // The importer itself may be below an omitted directory, so any relative import counts.
            import_roots = iter_parent_directories(importer_path).skip(level).take(1).collect();
        } else if omitted.is_omitted(importer_path) {
            import_roots.push(split_path(importer_path).0);
        }
        let mut targets = Vec::new();
        for import_root in import_roots {
            let mut path = import_root.to_owned();
            for segment in &segments {
                path = join_path(&path, segment);
                let candidates = [format!("{path}.py"), format!("{path}/__init__.py")];
                let paths = candidates.into_iter().filter(|path| omitted.is_omitted(path));
                targets.extend(paths.map(ImportTarget::File));
            }
        }
        targets
    }

    fn get_library_rules(&self) -> Option<&'static dyn LibraryRules> {
        Some(&Python)
    }
}

impl LibraryRules for Python {
    /// A dotted name in a string counts, since frameworks import classes that way.
    fn list_used_packages(&self, text: &str) -> Vec<String> {
        let literals = (lexer::LEXER.iter_lexemes(text))
            .filter_map(|(range, _)| text[range].strip_prefix(QUOTES))
            .filter(|literal| literal[get_leading_identifier(literal).len()..].starts_with('.'));
        let imports = list_imports(text);
        let names = literals.chain(imports.iter().map(String::as_str));
        names.map(|name| get_leading_identifier(name).to_owned()).collect()
    }

    fn select_files<'l>(&self, library: &'l LibraryListing, used: &UsedPackages) -> Vec<&'l str> {
        (library.paths.iter().map(String::as_str))
            .filter(|path| {
                self.has_extension_of(path) || get_script_language().has_extension_of(path)
            })
            .filter(|path| is_imported(library, path, used))
            .collect()
    }

    fn is_uniquely_named(&self, path: &str) -> bool {
        !path.ends_with("__init__.py")
    }
}

/// Any directory as far as the outermost package may be the first segment of an import.
fn is_imported(library: &LibraryListing, path: &str, used: &UsedPackages) -> bool {
    let is_package =
        |directory: &str| library.paths.binary_search(&join_path(directory, "__init__.py")).is_ok();
    if is_package("") {
        return true;
    }
    for (end, _) in path.match_indices('/') {
        if used.names.contains(split_path(&path[..end]).1) {
            return true;
        }
        if is_package(&path[..end]) {
            return false;
        }
    }
    split_path(path).1.strip_suffix(".py").is_some_and(|stem| used.names.contains(stem))
}
