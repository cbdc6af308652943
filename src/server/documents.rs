//! The client's workspace directories and open documents, and the conversion between URIs and paths.
//!
//! The analysis uses canonical paths, and the client may reach the same files through a symbolic
//! link. A URI that is sent to the client has the form that the client itself uses.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_types::Uri;

use crate::source::canonicalize_argument;

#[derive(Clone)]
pub struct Document {
    /// Canonical.
    pub path: PathBuf,
    pub version: i32,
    pub text: Arc<str>,
}

#[derive(Clone, Default)]
pub struct Documents {
    pub by_uri: BTreeMap<Uri, Document>,
    /// The canonical path of each workspace directory, by the client's path.
    directories: BTreeMap<PathBuf, PathBuf>,
}

impl Documents {
    pub fn add_directory(&mut self, directory: PathBuf) {
        let canonical = canonicalize_path(&directory);
        self.directories.insert(directory, canonical);
    }

    pub fn remove_directory(&mut self, directory: &Path) {
        self.directories.remove(directory);
    }

    /// The paths whose projects are checked: the workspace directories, or else the saved documents.
    pub fn list_project_paths(&self) -> Vec<PathBuf> {
        if !self.directories.is_empty() {
            return self.directories.values().cloned().collect();
        }
        let paths = self.by_uri.values().map(|document| document.path.clone());
        paths.filter(|path| path.is_file()).collect()
    }

    pub fn find_document(&self, path: &Path) -> Option<(&Uri, &Document)> {
        self.by_uri.iter().find(|(_, document)| document.path == path)
    }

    /// Converts a canonical path to the client's URI for it.
    pub fn to_uri(&self, path: &Path) -> Option<Uri> {
        if let Some((uri, _)) = self.find_document(path) {
            return Some(uri.clone());
        }
        let client_path = self.directories.iter().find_map(|(directory, canonical)| {
            Some(directory.join(path.strip_prefix(canonical).ok()?))
        });
        Uri::from_file_path(client_path.as_deref().unwrap_or(path)).ok()
    }
}

/// Returns the canonical path of a `file:` URI, whether or not the file exists.
pub fn resolve_uri(uri: &Uri) -> Option<PathBuf> {
    if uri.scheme() != "file" {
        return None;
    }
    Some(canonicalize_path(&uri.to_file_path().ok()?))
}

/// Canonicalizes the longest prefix of `path` that exists.
fn canonicalize_path(path: &Path) -> PathBuf {
    let canonical = path.ancestors().find_map(|ancestor| {
        let mut canonical = canonicalize_argument(ancestor).ok()?;
        canonical.extend(path.strip_prefix(ancestor).ok()?);
        Some(canonical)
    });
    canonical.unwrap_or_else(|| path.to_owned())
}
