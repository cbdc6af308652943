//! A settings file outside Spring's layout: one that the user names, or that code loads.
//!
//! [`super::Settings`] looks names up in it. Its entries have no span, so no report shows one of its
//! lines. As for `--define`, `APP_KEY_PREFIX` and `app.keyPrefix` are one name.

use rustc_hash::FxHashMap;

use super::document::{Document, Reader, relax_name};
use super::normalize_name;
use crate::source::DataFormat;

/// Keys under which Helm charts, Kubernetes and Compose list environment variables.
const ENVIRONMENT_KEYS: [&str; 4] = ["env", "environment", "extraenv", "extraenvvars"];

pub struct SettingsFile {
    pub path: String,
    /// In descending order of precedence.
    sections: Vec<Section>,
}

/// One document, with its values by normalized name.
struct Section {
    document: Document,
    /// `None` for a name whose value cannot be known.
    values: FxHashMap<String, Option<String>>,
}

impl SettingsFile {
    /// Parses `text` in the format that `path` implies. The error quotes nothing from `text`.
    pub fn parse_text(path: String, text: &str) -> Result<Self, String> {
        let format = DataFormat::from_path(&path).ok_or(
            "the name does not show the format; expected `.env`, `.properties`, `.yaml`, `.toml`, \
             `.ini` or `.json`",
        )?;
        let mut reader = Reader::default();
        reader.read_text(format, text)?;
        let file = Self::from_documents(path, reader.documents);
        if file.sections.iter().all(|section| section.values.is_empty()) {
            return Err("the file has no settings".to_owned());
        }
        Ok(file)
    }

    pub(super) fn from_documents(path: String, documents: Vec<Document>) -> Self {
        Self { path, sections: documents.into_iter().rev().map(Section::new).collect() }
    }

    /// Finds the value of `name` under `profiles`. The inner `None` is a value that cannot be known.
    pub(super) fn find_value(&self, name: &str, profiles: &[String]) -> Option<Option<&str>> {
        let (relaxed, normalized) = (relax_name(name), normalize_name(name));
        let mut active =
            self.sections.iter().filter(|section| section.document.is_active(profiles));
        active.find_map(|Section { document, values }| {
            let value = match document.entries.get(&relaxed) {
                Some(entry) => Some(Some(entry.value.as_str())),
                None => values.get(&normalized).map(Option::as_deref),
            };
            // Helm renders `{{ .Release.Name }}` later.
            let value = value.map(|value| value.filter(|text| !text.contains("{{")));
            value.or_else(|| document.may_hide(&relaxed).then_some(None))
        })
    }

    /// Whether some setting's name continues `name` with a further segment.
    pub(super) fn has_table(&self, name: &str) -> bool {
        let start = relax_name(name) + ".";
        let mut keys = self.iter_documents().flat_map(|document| document.entries.keys());
        keys.any(|key| key.starts_with(&start))
    }

    /// Iterates over the names of its settings as they are written, in no particular order.
    pub fn iter_names(&self) -> impl Iterator<Item = &str> {
        self.iter_documents()
            .flat_map(|document| document.entries.values())
            .map(|entry| &*entry.name)
    }

    pub(super) fn iter_documents(&self) -> impl Iterator<Item = &Document> {
        self.sections.iter().map(|section| &section.document)
    }
}

/// Shows no value.
impl std::fmt::Debug for SettingsFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.path)
    }
}

impl Section {
    fn new(document: Document) -> Self {
        let mut values = FxHashMap::<String, Option<String>>::default();
        let own_names = document.entries.values().map(|entry| (&*entry.name, Some(&*entry.value)));
        for (name, value) in own_names.chain(list_environment_variables(&document)) {
            let stored = values.entry(normalize_name(name)).or_insert(value.map(String::from));
            if stored.as_deref() != value {
                *stored = None;
            }
        }
        Self { document, values }
    }
}

/// Lists the variables that a deployment's manifest sets. One from `valueFrom` has no value.
fn list_environment_variables(document: &Document) -> Vec<(&str, Option<&str>)> {
    let is_config_map = document.iter_values("kind").any(|kind| kind == "ConfigMap");
    let holds_variables = |path: &str| {
        let key = relax_name(path.rsplit('.').next().unwrap_or(path));
        ENVIRONMENT_KEYS.contains(&key.as_str()) || is_config_map && path == "data"
    };
    let get_list_path =
        |item: &'_ str| Some(item.strip_suffix(']')?.rsplit_once('[')?.0.to_owned());
    let is_variable_item =
        |item: &str| get_list_path(item).is_some_and(|path| holds_variables(&path));
    let mut variables = Vec::new();
    for entry in document.entries.values() {
        let (parent, key) = entry.name.rsplit_once('.').unwrap_or_default();
        if is_variable_item(&entry.name) {
            variables.extend(entry.value.split_once('=').map(|(name, value)| (name, Some(value))));
        } else if holds_variables(parent) {
            variables.push((key, Some(&*entry.value)));
        } else if key == "name" && is_variable_item(parent) {
            variables
                .push((&*entry.value, document.iter_values(&format!("{parent}.value")).next()));
        }
    }
    variables
}
