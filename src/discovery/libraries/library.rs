//! One directory or archive of a dependency's source: the names of its files, and their content.
//!
//! Opening a library reads only names. [`super::LibrarySet`] decides which files to read.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ignore::WalkBuilder;
use ignore::gitignore::Gitignore;
use rayon::prelude::*;

use super::LibraryModels;
use super::archive::Archive;
use crate::discovery::{Filter, is_analyzed};
use crate::frontend::files::{LibraryListing, derive_qualified_name};
use crate::frontend::{Language, describe_languages, detect_language};
use crate::source::{DirectoryMap, FileEntry, Root, join_path};

pub struct Library {
    location: PathBuf,
    pub listing: LibraryListing,
    /// The directory of the configuration that names it.
    pub config_directory: String,
    /// The project path below which its files appear.
    pub mount_path: String,
    /// It has source files, which may all be modelled.
    has_source: bool,
}

/// Opens the library at `location`. For a directory, also opens each sources JAR and wheel in it.
pub fn open_libraries(
    root: &Root,
    config_directory: &str,
    location: &Path,
    models: LibraryModels,
) -> Result<Vec<Library>> {
    let describe_library = |location: &Path| {
        format!("cannot use the library `{}`", root.format_path(&root.to_project_path(location)))
    };
    let create_library = |location: &Path, mut file_names: Vec<String>| {
        let is_archive = !location.is_dir();
        let relative_path = root.enter_directory(config_directory).to_project_path(location);
        let has_auto_configuration =
            file_names.iter().any(|name| (models.is_auto_configuration)(name));
        file_names.retain(|name| is_analyzed(name) && !name.split('/').any(is_special_segment));
        let has_source =
            file_names.iter().any(|name| detect_language(name).is_some_and(is_read_in_libraries));
        file_names.retain(|name| !(models.is_modelled_name)(&derive_qualified_name(name)));
        file_names.sort_unstable();
        file_names.dedup();
        Library {
            location: location.to_owned(),
            listing: LibraryListing { paths: file_names, is_archive, has_auto_configuration },
            config_directory: config_directory.to_owned(),
            mount_path: join_path(config_directory, &relative_path)
                + if is_archive { "!" } else { "" },
            has_source,
        }
    };
    let open_archive = |location: &PathBuf| {
        let names = Archive::open_file(location).and_then(|mut archive| archive.list_names());
        Ok(create_library(location, names.with_context(|| describe_library(location))?))
    };
    let (mut libraries, mut archives) = (Vec::new(), vec![location.to_owned()]);
    if location.is_dir() {
        let names = list_directory(root, location).with_context(|| describe_library(location))?;
        let is_archive = |name: &&String| name.ends_with("-sources.jar") || name.ends_with(".whl");
        archives = names.iter().filter(is_archive).map(|name| location.join(name)).collect();
        archives.sort_unstable();
        libraries.push(create_library(location, names));
    }
    for opened in archives.par_iter().map(open_archive).collect::<Vec<Result<_>>>() {
        libraries.push(opened?);
    }
    ensure!(
        libraries.iter().any(|library| library.has_source),
        "{}: it has no {} source; expected a source directory, a sources JAR or a wheel",
        describe_library(location),
        describe_languages(is_read_in_libraries)
    );
    Ok(libraries)
}

impl Library {
    pub fn read_files(&self, root: &Root, names: &[&str]) -> Result<Vec<FileEntry>> {
        let get_path = |name: &str| join_path(&self.mount_path, name);
        if !self.listing.is_archive {
            let read_file = |buffer: &mut _, name: &&str| {
                FileEntry::from_location(&self.location.join(name), get_path(name), buffer)
            };
            return Ok(names.par_iter().map_init(Vec::new, read_file).collect());
        }
        let read_entries = || {
            let mut archive = Archive::open_file(&self.location)?;
            let read_entry =
                |name: &&str| Ok(FileEntry::from_bytes(get_path(name), &archive.read_entry(name)?));
            names.iter().map(read_entry).collect::<Result<_>>()
        };
        read_entries().with_context(|| {
            let path = root.format_path(&root.to_project_path(&self.location));
            format!("cannot use the library `{path}`")
        })
    }
}

fn is_read_in_libraries(language: &dyn Language) -> bool {
    language.get_library_rules().is_some() || language.get_semantics().is_script
}

/// An entry with such a segment would appear outside the archive's mount path.
fn is_special_segment(segment: &str) -> bool {
    matches!(segment, "" | "." | "..")
}

/// Lists the files below `directory`, apart from tests and build output. Git's ignore patterns do
/// not apply, since fetched sources are usually ignored.
fn list_directory(root: &Root, directory: &Path) -> Result<Vec<String>> {
    ensure!(!root.directory.starts_with(directory), "it contains the project");
    let library_root = Root { directory: directory.to_owned(), ..root.clone() };
    let filter = Filter::new(directory, DirectoryMap::new(Gitignore::empty()), |_, _| None);
    let walk_root = library_root.clone();
    let is_admitted = move |entry: &ignore::DirEntry| {
        let path = walk_root.make_relative(entry.path());
        if entry.file_type().is_some_and(|file_type| file_type.is_dir()) {
            filter.admits_directory(&path)
        } else {
            filter.admits_file(&path)
        }
    };
    let walk =
        WalkBuilder::new(directory).standard_filters(false).filter_entry(is_admitted).build();
    let mut names = Vec::new();
    for entry in walk {
        let entry = entry?;
        if entry.path().is_file() {
            names.push(library_root.make_relative(entry.path()));
        }
    }
    Ok(names)
}
