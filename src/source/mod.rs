//! The project's files as text, and positions in them.
//!
//! `discovery` builds [`Sources`], and every later stage reads it. A file that belongs to the project
//! is either in it or listed in [`Sources::skipped`]. Nothing here knows a language.

mod atomic_write;
mod data_file;
mod directory_map;
mod file;
pub mod git;
mod identifier_index;
mod import_graph;
mod root;
mod search_memo;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub use atomic_write::replace_file;
pub use data_file::{DataFile, DataFormat, is_data_file};
pub use directory_map::{
    DirectoryMap, NearestEntry, iter_parent_directories, join_path, split_path, strip_directory,
};
use file::UnreadFile;
pub use file::{FileEntry, Position, SourceFile, UnreadCode, read_bounded};
use identifier_index::IdentifierIndex;
pub use identifier_index::is_identifier_byte;
pub use import_graph::{ImportGraph, ResolvedImport};
pub use root::{Root, Scope, canonicalize_argument, find_roots};

/// Content that replaces the disk's, by path. `None` deletes the file.
pub type Change = BTreeMap<String, Option<FileEntry>>;

/// A file's index in one [`Sources`]. Ids follow the order of paths, so an edit to a file's content
/// changes no id. A result that holds ids must hold its `Sources` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FileId(pub u32);

/// A range of bytes in a file's decoded text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub file: FileId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    pub fn contains(self, other: Self) -> bool {
        self.file == other.file && self.start <= other.start && other.end <= self.end
    }
}

pub fn is_identifier_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

pub fn get_trailing_identifier(text: &str) -> &str {
    &text[text.trim_end_matches(is_identifier_character).len()..]
}

pub fn get_leading_identifier(text: &str) -> &str {
    &text[..text.len() - text.trim_start_matches(is_identifier_character).len()]
}

pub fn iter_identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_identifier_character(character)).filter(|word| !word.is_empty())
}

/// Whether `dotted` equals the dotted name `outer` or is nested in it.
pub fn is_within(dotted: &str, outer: &str) -> bool {
    dotted.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// The line, from 1, on which the first merge conflict starts.
pub fn find_conflict_line(text: &str) -> Option<usize> {
    text.lines().position(|line| line.starts_with("<<<<<<< ")).map(|index| index + 1)
}

/// A file that was not analyzed, or not in full.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub struct Skipped {
    pub path: String,
    pub reason: String,
}

/// An immutable snapshot of every code and settings file of the project.
#[derive(Default)]
pub struct Sources {
    /// Sorted by path.
    files: Vec<Arc<SourceFile>>,
    /// Sorted by path. Their ids follow those of `files`, and only locate findings.
    unread_files: Vec<Arc<UnreadFile>>,
    index: OnceLock<IdentifierIndex>,
    /// The files that were not read.
    pub skipped: Vec<Skipped>,
    /// Sorted by path.
    pub data_files: Vec<Arc<DataFile>>,
    /// The paths below which the files of libraries appear.
    pub library_paths: Scope,
    pub import_graph: ImportGraph,
}

impl Sources {
    pub fn new(files: Vec<SourceFile>, skipped: Vec<Skipped>) -> Self {
        let unread =
            skipped.into_iter().map(|file| FileEntry::from_failure(file.path, file.reason));
        files.into_iter().map(|file| FileEntry::Read(Arc::new(file))).chain(unread).collect()
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = (FileId, &SourceFile)> {
        self.files.iter().enumerate().map(|(index, file)| (FileId(index as u32), &**file))
    }

    /// The files in the order of their ids, for a holder that outlives this snapshot.
    pub fn iter_shared(&self) -> impl ExactSizeIterator<Item = &Arc<SourceFile>> {
        self.files.iter()
    }

    pub fn get_shared_file(&self, file: FileId) -> &Arc<SourceFile> {
        &self.files[file.0 as usize]
    }

    /// Whether `file` is a dependency's source, which resolves names but is not project code.
    pub fn is_library(&self, file: FileId) -> bool {
        self.library_paths.contains(&self[file].path)
    }

    /// The paths of the project's own files, whether or not they were read.
    pub fn iter_paths(&self) -> impl Iterator<Item = &str> {
        let unread_paths = self.skipped.iter().map(|file| file.path.as_str());
        let data_paths = self.data_files.iter().map(|file| file.path.as_str());
        (self.files.iter().map(|file| file.path.as_str()).chain(unread_paths).chain(data_paths))
            .filter(|path| !self.library_paths.contains(path))
    }

    pub fn find_file(&self, path: &str) -> Option<FileId> {
        let index = self.files.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
        Some(FileId(index as u32))
    }

    /// Replaces the file of `entry` with this snapshot's if they are equal, so that it keeps what
    /// was computed from it.
    pub fn share_file(&self, entry: &mut FileEntry) {
        if let FileEntry::Read(file) = entry
            && let Some(id) = self.find_file(&file.path)
            && self[id].text == file.text
        {
            *file = self.get_shared_file(id).clone();
        }
    }

    pub fn find_unread_file(&self, path: &str) -> Option<(FileId, &UnreadCode)> {
        let index = self.skipped.binary_search_by(|file| file.path.as_str().cmp(path)).ok()?;
        Some((FileId((self.files.len() + index) as u32), &self.unread_files[index].code))
    }

    /// The files in which `identifier` occurs, and not as part of a longer one.
    pub fn find_files_containing(&self, identifier: &str) -> impl Iterator<Item = FileId> {
        self.find_candidate_files(identifier)
            .filter(|&file| self[file].contains_identifier(identifier))
    }

    /// A superset of [`Self::find_files_containing`] that reads no text, in order.
    pub fn find_candidate_files(&self, identifier: &str) -> impl Iterator<Item = FileId> + use<> {
        let identifier = identifier_index::get_indexed_part(identifier);
        let index = self.index.get_or_init(|| {
            let sets: Vec<_> = self.files.iter().map(|file| &file.identifiers).collect();
            IdentifierIndex::new(&sets)
        });
        let is_in_large_file = |file: usize| self.files[file].contains_identifier(identifier);
        let candidates = index.find_candidates(identifier, is_in_large_file);
        candidates.into_iter().map(|file| FileId(file as u32))
    }

    pub fn get_text(&self, span: Span) -> &str {
        &self[span.file].text[span.start as usize..span.end as usize]
    }

    pub fn get_position(&self, span: Span) -> Position {
        self[span.file].get_position(span.start)
    }
}

impl FromIterator<FileEntry> for Sources {
    fn from_iter<I: IntoIterator<Item = FileEntry>>(entries: I) -> Self {
        let mut entries = Vec::from_iter(entries);
        entries.sort_by(|left, right| left.get_path().cmp(right.get_path()));
        let mut sources = Self::default();
        for entry in entries {
            match entry {
                FileEntry::Read(file) => sources.files.push(file),
                FileEntry::Unread(file) => {
                    let (path, reason) = (file.stub.path.clone(), file.reason.clone());
                    sources.skipped.push(Skipped { path, reason });
                    sources.unread_files.push(file);
                }
            }
        }
        sources
    }
}

impl std::ops::Index<FileId> for Sources {
    type Output = SourceFile;

    fn index(&self, id: FileId) -> &SourceFile {
        match self.files.get(id.0 as usize) {
            Some(file) => file,
            None => &self.unread_files[id.0 as usize - self.files.len()].stub,
        }
    }
}
