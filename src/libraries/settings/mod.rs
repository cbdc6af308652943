//! Computes the values of settings: from `--define`, then the user's settings files, then the
//! project's own files as Spring or the code loads them.
//!
//! Library models look settings up by name or expand text with placeholders. A setting that has no
//! value, has conflicting values, or is a secret is a [`Piece::Missing`], never a guess.

mod application;
mod document;
mod expansion;
mod file;
mod formats;
mod maven;
mod properties;
#[cfg(test)]
mod tests;
mod validation;
pub mod values;
mod yaml;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use application::{Application, Layout};
pub use document::relax_name;
use document::{Entry, Reader};
use expansion::Expansion;
pub use file::SettingsFile;
pub use formats::DEFAULT_SECTION;
pub use validation::{UnmatchedOption, find_unmatched_options};

use crate::cache::Cache;
use crate::libraries::secrets::{find_credential_ranges, is_secret_name};
use crate::source::{DataFormat, FileId, Skipped, Sources, Span};

const ACTIVE_PROFILES: &str = "spring.profiles.active";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    /// `span` is the line of a settings file.
    Text {
        text: String,
        setting: Option<String>,
        span: Option<Span>,
    },
    Missing {
        setting: String,
    },
}

pub struct Settings {
    sources: Arc<Sources>,
    pub(super) profiles: Vec<String>,
    pub(super) defines: Vec<(String, String)>,
    /// The user's, in ascending order of precedence.
    files: Vec<Arc<SettingsFile>>,
    /// The project's files that code loads.
    loaded_files: Cache<(String, DataFormat), Arc<SettingsFile>>,
    layout: OnceLock<Layout>,
    problems: Mutex<BTreeSet<Skipped>>,
    /// The names that were looked up among `defines`, if there are any.
    requested_names: Mutex<BTreeSet<String>>,
    /// The chosen profiles were used as the value of a setting.
    is_profile_referenced: AtomicBool,
    /// By text and application index. All libraries share `None`, which consults every application.
    lookups: Cache<(String, Option<usize>), Option<Vec<Piece>>>,
    expansions: Cache<(String, Option<usize>), Vec<Piece>>,
}

impl Settings {
    /// Reads nothing: each file is parsed when it is first needed.
    pub fn new(
        sources: &Arc<Sources>,
        profiles: &[String],
        defines: &[(String, String)],
        files: &[Arc<SettingsFile>],
    ) -> Self {
        Self {
            sources: sources.clone(),
            profiles: profiles.to_vec(),
            defines: defines.to_vec(),
            files: files.to_vec(),
            loaded_files: Cache::default(),
            layout: OnceLock::new(),
            problems: Mutex::default(),
            requested_names: Mutex::default(),
            is_profile_referenced: AtomicBool::default(),
            lookups: Cache::default(),
            expansions: Cache::default(),
        }
    }

    /// Lists the files that were consulted and could not be read in full.
    pub fn list_problems(&self) -> BTreeSet<Skipped> {
        self.problems.lock().expect("no holder panics").clone()
    }

    fn record_problem(&self, path: &str, reason: String) {
        let path = path.to_owned();
        self.problems.lock().expect("no holder panics").insert(Skipped { path, reason });
    }

    fn list_requested_names(&self) -> BTreeSet<String> {
        self.requested_names.lock().expect("no holder panics").clone()
    }

    fn is_profile_referenced(&self) -> bool {
        self.is_profile_referenced.load(Ordering::Relaxed)
    }

    /// Returns the value that `--define` gives. `APP_KEY_PREFIX` and `app.keyPrefix` are `app.key-prefix`.
    pub fn get_define(&self, name: &str) -> Option<&str> {
        if self.defines.is_empty() {
            return None;
        }
        self.requested_names.lock().expect("no holder panics").insert(name.into());
        let normalized = normalize_name(name);
        let exact = self.defines.iter().rfind(|(defined, _)| defined == name);
        let found = exact.or_else(|| {
            self.defines.iter().rfind(|(defined, _)| normalize_name(defined) == normalized)
        });
        found.map(|(_, value)| value.as_str())
    }

    /// Whether the user gives any value.
    pub fn has_overrides(&self) -> bool {
        !self.defines.is_empty() || !self.files.is_empty()
    }

    /// Looks up the value that `--define` or one of the user's settings files gives.
    pub fn lookup_override(&self, name: &str) -> Option<Vec<Piece>> {
        if self.has_overrides() { self.lookup_in_files(name, &[]) } else { None }
    }

    /// Looks up the user's value, or else the one on which the project's `files` agree.
    pub fn lookup_in_files(&self, name: &str, files: &[Arc<SettingsFile>]) -> Option<Vec<Piece>> {
        Expansion::new(self).with_loaded_files(files).lookup_setting(name, &[])
    }

    /// Whether the user or one of the project's `files` gives a setting below `name`.
    pub fn has_table(&self, name: &str, files: &[Arc<SettingsFile>]) -> bool {
        let start = relax_name(name) + ".";
        self.defines.iter().any(|(defined, _)| relax_name(defined).starts_with(&start))
            || self.files.iter().chain(files).any(|file| file.has_table(name))
    }

    /// Parses the project's file at `path`, which code loads.
    pub fn load_file(&self, path: &str, format: DataFormat) -> Arc<SettingsFile> {
        let parse =
            || Arc::new(self.read_file(path, |text, reader| reader.read_text(format, text)));
        self.loaded_files.get_or_compute((path.into(), format), parse)
    }

    /// Reads the project's file at `path` with `parse`. A failure is a problem of the run.
    pub fn read_file(
        &self,
        path: &str,
        parse: impl FnOnce(&str, &mut Reader) -> Result<(), String>,
    ) -> SettingsFile {
        let mut data_files = self.sources.data_files.iter();
        let text = match self.sources.find_file(path) {
            Some(file) => Ok(self.sources[file].text.as_str()),
            None => {
                data_files.find(|file| file.path == path).map_or(Ok(""), |file| file.read_text())
            }
        };
        let mut reader = Reader::default();
        let outcome = text.map_err(String::from).and_then(|text| parse(text, &mut reader));
        let documents = reader.into_documents(outcome, path, text.unwrap_or_default(), self);
        SettingsFile::from_documents(path.to_owned(), documents)
    }

    /// Looks up a setting, as the code in the file `from` sees it.
    pub fn lookup_setting(&self, name: &str, from: FileId) -> Option<Vec<Piece>> {
        let compute = || Expansion::new(self).lookup_setting(name, &self.list_applications(from));
        self.lookups.get_or_compute((name.into(), self.find_owner(from)), compute)
    }

    /// Expands text in which `${name}` and `${name:default}` stand for settings.
    pub fn expand_text(&self, text: &str, from: FileId) -> Vec<Piece> {
        let compute =
            || Expansion::new(self).expand_text(text, None, None, &self.list_applications(from));
        self.expansions.get_or_compute((text.into(), self.find_owner(from)), compute)
    }

    /// Expands `text` once for each application that runs the file `from`.
    pub fn expand_by_application(&self, text: &str, from: FileId) -> Vec<Vec<Piece>> {
        let expand =
            |application| Expansion::new(self).expand_text(text, None, None, &[application]);
        self.list_applications(from).into_iter().map(expand).collect()
    }

    /// Whether each application that runs the file `from` sets at least one of `names`.
    pub fn is_set_in_every_application(&self, names: &[&str], from: FileId) -> bool {
        self.list_applications(from).into_iter().all(|application| {
            names
                .iter()
                .any(|name| Expansion::new(self).lookup_setting(name, &[application]).is_some())
        })
    }

    /// Whether two files belong to one application, or either belongs to a library.
    pub fn may_share_application(&self, first: FileId, second: FileId) -> bool {
        self.find_owner(first)
            .zip(self.find_owner(second))
            .is_none_or(|(first, second)| first == second)
    }

    /// Whether any settings file has `name`, whichever profiles are active.
    pub fn is_set_in_any_profile(&self, name: &str) -> bool {
        let key = relax_name(name);
        self.get_layout().iter_documents(self).any(|document| document.entries.contains_key(&key))
    }

    fn get_layout(&self) -> &Layout {
        self.layout.get_or_init(|| Layout::new(&self.sources))
    }

    fn list_applications(&self, from: FileId) -> Vec<&Application> {
        self.get_layout().list_applications(self.find_owner(from))
    }

    fn find_owner(&self, file: FileId) -> Option<usize> {
        self.get_layout().find_owner(&self.sources[file].path)
    }
}

/// The form in which a property and its environment variable are equal.
fn normalize_name(name: &str) -> String {
    relax_name(name).replace('.', "")
}

/// A value that ends with the key separator is a key prefix, such as `USER_TOKEN = "user:token:"`.
fn is_secret(name: &str, value: &str) -> bool {
    !value.ends_with(':') && is_secret_name(name)
}

fn join_if_complete(pieces: &[Piece]) -> Option<String> {
    let texts = pieces.iter().map(|piece| match piece {
        Piece::Text { text, .. } => Some(text.as_str()),
        Piece::Missing { .. } => None,
    });
    texts.collect()
}

/// Renders the text, with a placeholder for each missing setting.
fn render_pieces(pieces: &[Piece]) -> String {
    let texts = pieces.iter().map(|piece| match piece {
        Piece::Text { text, .. } => text.clone(),
        Piece::Missing { setting } => format!("${{{setting}}}"),
    });
    texts.collect()
}
