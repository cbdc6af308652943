//! Java's [`FileRules`], which Kotlin shares apart from its lexer.
//!
//! A library is read as a whole, because a container supplies implementations and configuration
//! that nothing imports.

use super::{Java, lexer};
use crate::frontend::detect_language;
use crate::frontend::files::{
    Directory, FileRules, ImportTarget, LibraryListing, LibraryRules, OmittedPaths, UsedPackages,
    derive_qualified_name,
};
use crate::frontend::lexemes::Lexer;
use crate::ir::Platform;
use crate::source::{is_identifier_character, join_path, split_path};

/// A directory with one of these is the root of a module, not a package.
const MODULE_FILES: [&str; 6] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "build.xml", "pyproject.toml", "setup.py"];

static LIBRARY_RULES: JvmLibraryRules = JvmLibraryRules { lexer: &lexer::LEXER };

impl FileRules for Java {
    fn get_extensions(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn is_build_file(&self, name: &str) -> bool {
        matches!(name, "pom.xml" | "build.gradle" | "build.gradle.kts" | "libs.versions.toml")
    }

    fn is_omitted_directory(&self, directory: &Directory) -> bool {
        directory.get_parent_name() == "src"
            && (matches!(directory.name, "it" | "testFixtures") || directory.name.ends_with("Test"))
    }

    fn is_source_directory(&self, directory: &Directory) -> bool {
        let is_among_packages = || {
            let mut names = directory.parent.split('/');
            names.any(|name| {
                matches!(name, "src" | "java" | "kotlin" | "com" | "org" | "net" | "io")
            }) && !MODULE_FILES.iter().any(|file| directory.has_sibling(file))
        };
        // Below a Maven or Gradle source set every directory is a package.
        directory.parent.contains("src/main/") || directory.has_output_name() && is_among_packages()
    }

    fn list_imports(&self, text: &str) -> Vec<String> {
        list_qualified_classes(&lexer::LEXER, text)
    }

    fn resolve_import(
        &self,
        name: &str,
        importer_path: &str,
        omitted: &OmittedPaths,
    ) -> Vec<ImportTarget> {
        let segments: Vec<_> = name.split('.').collect();
        let Some((class, package)) = segments.split_last() else { return Vec::new() };
        let mut targets = Vec::new();
        for import_root in omitted.find_import_roots(&segments, importer_path) {
            let directory = join_path(import_root, &package.join("/"));
            if omitted.is_omitted(&directory) {
                targets.push(ImportTarget::Package(directory));
            } else {
                // `exclude` can omit one class of a package.
                let paths =
                    ["java", "kt"].map(|extension| format!("{directory}/{class}.{extension}"));
                targets.extend(paths.map(ImportTarget::File));
            }
        }
        targets
    }

    fn get_library_rules(&self) -> Option<&'static dyn LibraryRules> {
        Some(&LIBRARY_RULES)
    }
}

pub struct JvmLibraryRules {
    pub lexer: &'static Lexer,
}

impl LibraryRules for JvmLibraryRules {
    fn list_used_packages(&self, text: &str) -> Vec<String> {
        let mut packages = Vec::new();
        for name in iter_qualified_names(self.lexer, text) {
            let (package, class) = split_class_name(name);
            packages.push(package.to_owned());
            // A name with no class may be that of a top-level function.
            if class.is_none() {
                packages.extend(package.rsplit_once('.').map(|(parent, _)| parent.to_owned()));
            }
        }
        packages
    }

    /// Returns the first two segments of the file's package, such as `com.acme`.
    fn find_organization(&self, path: &str) -> Option<String> {
        let package = derive_qualified_name(split_path(path).0);
        let mut segments = package.split('.');
        Some(format!("{}.{}", segments.next()?, segments.next()?))
    }

    fn select_files<'l>(&self, library: &'l LibraryListing, used: &UsedPackages) -> Vec<&'l str> {
        let iter_paths = || library.paths.iter().map(String::as_str);
        let get_platform = |path| Some(detect_language(path)?.get_platform());
        let is_used = |path: &str| {
            let package = derive_qualified_name(split_path(path).0);
            !library.is_archive
                || library.has_auto_configuration
                || package.is_empty()
                || used.names.contains(&package)
                || self
                    .find_organization(path)
                    .is_some_and(|name| used.organizations.contains(&name))
        };
        let mut classes = iter_paths().filter(|path| {
            get_platform(path) == Some(Platform::Jvm) && self.is_uniquely_named(path)
        });
        if !classes.any(is_used) {
            return Vec::new();
        }
        let is_needed =
            |path| matches!(get_platform(path), None | Some(Platform::Jvm | Platform::Lua));
        iter_paths().filter(|&path| is_needed(path)).collect()
    }

    fn is_uniquely_named(&self, path: &str) -> bool {
        !path.ends_with("-info.java")
    }
}

/// Returns each qualified name of a class in `text`, since such a name needs no import.
pub fn list_qualified_classes(lexer: &Lexer, text: &str) -> Vec<String> {
    let format_class = |name| match split_class_name(name) {
        ("", _) | (_, None) => None,
        (package, Some(class)) => Some(format!("{package}.{class}")),
    };
    iter_qualified_names(lexer, text).filter_map(format_class).collect()
}

fn iter_qualified_names<'t>(lexer: &Lexer, text: &'t str) -> impl Iterator<Item = &'t str> {
    let is_separator =
        |character| !is_identifier_character(character) && !matches!(character, '.' | '*');
    (lexer.iter_code(text).flat_map(move |code| text[code].split(is_separator)))
        .map(|name| name.trim_start_matches(['.', '*']).trim_end_matches('.'))
        .filter(|name| name.contains('.'))
}

/// Splits `name` into its package and the next segment, which is a class or `*`.
fn split_class_name(name: &str) -> (&str, Option<&str>) {
    let mut length: usize = 0;
    for segment in name.split('.') {
        if !segment.starts_with(char::is_lowercase) {
            return (&name[..length.saturating_sub(1)], Some(segment));
        }
        length += segment.len() + 1;
    }
    (name, None)
}
