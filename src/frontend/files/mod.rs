//! What a front end knows about its language's files before any is parsed.
//!
//! `discovery` asks these questions to decide which files are the project's. With the defaults,
//! every file that has one of the extensions is analyzed.

mod omitted_paths;

use std::path::Path;

use rustc_hash::FxHashSet;

pub use omitted_paths::{ImportTarget, OmittedPaths};

use crate::source::split_path;

/// Paths are relative to the project root.
pub trait FileRules: Sync {
    fn get_extensions(&self) -> &'static [&'static str];

    fn has_extension_of(&self, path: &str) -> bool {
        path.rsplit_once('.')
            .is_some_and(|(_, extension)| self.get_extensions().contains(&extension))
    }

    /// Whether a file with this name describes a build or a module, and is read with the code.
    fn is_build_file(&self, _name: &str) -> bool {
        false
    }

    /// Whether a file in this language is a test or a dependency, and is read only if it is imported.
    fn is_omitted_file(&self, _path: &str) -> bool {
        false
    }

    /// Whether `directory` holds tests or dependencies. It is then omitted for all languages.
    fn is_omitted_directory(&self, _directory: &Directory) -> bool {
        false
    }

    /// Whether `directory` holds production code, whatever its name suggests.
    fn is_source_directory(&self, _directory: &Directory) -> bool {
        false
    }

    /// Whether an [`ImportTarget::Package`] includes the file at `path`, which is in its directory.
    fn is_package_member(&self, _path: &str) -> bool {
        true
    }

    /// Whether `text` is marked as generated. It is analyzed, but its findings are not reported.
    fn is_generated_code(&self, _text: &str) -> bool {
        false
    }

    /// Returns a superset of the names that `text` imports, for [`Self::resolve_import`].
    fn list_imports(&self, _text: &str) -> Vec<String> {
        Vec::new()
    }

    /// Returns the omitted files that the imported `name` may denote; not all of them exist.
    fn resolve_import(
        &self,
        _name: &str,
        _importer_path: &str,
        _omitted: &OmittedPaths,
    ) -> Vec<ImportTarget> {
        Vec::new()
    }

    /// Returns `None` if the source of dependencies is not read for this language.
    fn get_library_rules(&self) -> Option<&'static dyn LibraryRules> {
        None
    }
}

/// Selects the files of a dependency that the project can use.
pub trait LibraryRules: Sync {
    /// Returns the packages that `text` refers to, for [`UsedPackages::names`].
    fn list_used_packages(&self, text: &str) -> Vec<String>;

    /// Returns the namespace that a container scans if the project has a file at `path`.
    fn find_organization(&self, _path: &str) -> Option<String> {
        None
    }

    /// Returns the files of `library` that this language needs, including scripts and settings.
    fn select_files<'l>(&self, library: &'l LibraryListing, used: &UsedPackages) -> Vec<&'l str>;

    /// Whether two libraries can have a file at `path` only as versions of each other.
    fn is_uniquely_named(&self, path: &str) -> bool;
}

/// A directory that the walk is about to enter.
pub struct Directory<'a> {
    pub root: &'a Path,
    pub parent: &'a str,
    pub name: &'a str,
}

impl Directory<'_> {
    pub fn get_parent_name(&self) -> &str {
        split_path(self.parent).1
    }

    /// Whether build tools commonly write to a directory of this name.
    pub fn has_output_name(&self) -> bool {
        matches!(self.name, "build" | "target" | "dist" | "out")
    }

    pub fn has_file(&self, name: &str) -> bool {
        self.root.join(self.parent).join(self.name).join(name).exists()
    }

    pub fn has_sibling(&self, name: &str) -> bool {
        self.root.join(self.parent).join(name).exists()
    }
}

/// The names in a directory or an archive of a dependency's source.
pub struct LibraryListing {
    /// Its source and settings files that no model stands for, relative to it and sorted.
    pub paths: Vec<String>,
    pub is_archive: bool,
    /// It has entries that make a container load its classes without an import.
    pub has_auto_configuration: bool,
}

/// What the files that were read so far refer to.
#[derive(Default)]
pub struct UsedPackages {
    pub names: FxHashSet<String>,
    /// The results of [`LibraryRules::find_organization`].
    pub organizations: FxHashSet<String>,
}

/// Converts a library's path to a dotted name, without the conventional source root.
pub fn derive_qualified_name(path: &str) -> String {
    let below_source_set = path.rsplit_once("src/main/").and_then(|(_, rest)| rest.split_once('/'));
    let below_root = below_source_set.map_or(path, |(_, rest)| rest);
    below_root.strip_prefix("src/").unwrap_or(below_root).replace('/', ".")
}
