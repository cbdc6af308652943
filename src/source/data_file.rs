//! Files of settings that only the project's code can show to be relevant, such as `.env`.
//!
//! The walk lists them without reading them. A library model reads one when code loads it. They
//! have no [`super::FileId`], so no report can show an excerpt of one, which may hold secrets.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{FileEntry, split_path};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DataFormat {
    Dotenv,
    Ini,
    Json,
    Properties,
    Toml,
    Yaml,
}

pub struct DataFile {
    pub path: String,
    root_directory: PathBuf,
    entry: OnceLock<FileEntry>,
}

impl DataFormat {
    /// The format that the name of the file at `path` implies.
    pub fn from_path(path: &str) -> Option<Self> {
        let (stem, extension) = split_path(path).1.rsplit_once('.')?;
        let is_extension = |name: &str| extension.eq_ignore_ascii_case(name);
        let formats = [
            (Self::Dotenv, &["env"][..]),
            (Self::Ini, &["ini", "cfg", "conf"]),
            (Self::Json, &["json"]),
            (Self::Properties, &["properties"]),
            (Self::Toml, &["toml"]),
            (Self::Yaml, &["yaml", "yml"]),
        ];
        match formats.iter().find(|(_, names)| names.iter().copied().any(is_extension)) {
            Some((format, _)) => Some(*format),
            None => (stem == ".env" || stem.starts_with(".env.")).then_some(Self::Dotenv),
        }
    }
}

impl DataFile {
    pub fn new(root_directory: &Path, path: String) -> Self {
        Self { path, root_directory: root_directory.to_owned(), entry: OnceLock::new() }
    }

    pub fn from_entry(entry: FileEntry) -> Self {
        let path = entry.get_path().to_owned();
        Self { path, root_directory: PathBuf::new(), entry: entry.into() }
    }

    /// Returns the text, or the reason why the file cannot be read.
    pub fn read_text(&self) -> Result<&str, &str> {
        let read =
            || FileEntry::from_disk(&self.root_directory, self.path.clone(), &mut Vec::new());
        self.entry.get_or_init(read).try_get_text()
    }
}

/// Whether `path` names a file in one of the formats of settings.
pub fn is_data_file(path: &str) -> bool {
    DataFormat::from_path(path).is_some()
}
