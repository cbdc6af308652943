//! Determines which settings files a Spring Boot application loads, and their precedence.
//!
//! In descending order: files beside the jar, packaged profile files, packaged main files, bootstrap
//! files, and any other `.properties` file. An imported file precedes the file that imports it.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use super::document::{self, Document, Entry};
use super::{Expansion, Settings, SettingsFile, join_if_complete};
use crate::source::{DataFormat, FileId, Sources};

/// Maximum number of profiles that are active at once.
const MAX_PROFILES: usize = 64;
/// Maximum length of a chain of `spring.config.import`.
const MAX_IMPORT_DEPTH: usize = 8;

/// The project's settings files and the modules that own them.
pub struct Layout {
    files: Vec<SpringFile>,
    applications: Vec<Application>,
}

/// In ascending order of precedence.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Tier {
    /// A YAML file that only `spring.config.import` loads.
    ImportOnly,
    /// A `.properties` file that `@PropertySource` may load.
    PropertySource,
    Bootstrap,
    Application,
}

struct SpringFile {
    id: FileId,
    /// The module's directory, with its trailing slash.
    module: String,
    tier: Tier,
    /// It is outside the module's resources, so it is not in the jar.
    is_external: bool,
    /// The `prod` of `application-prod.yml`.
    profile: Option<String>,
    documents: OnceLock<Vec<Document>>,
}

/// A module with a main settings file of its own.
pub struct Application {
    module: String,
    /// Indexes of its own files, and of those of modules that are not applications.
    class_path: Vec<usize>,
    selection: OnceLock<Selection>,
}

struct Selection {
    profiles: Vec<String>,
    /// Indexes of the loaded files, in descending order of precedence.
    files: Vec<usize>,
    /// Files such as `.env` that are imported with a hint of their format. They precede `files`.
    hinted_files: Vec<Arc<SettingsFile>>,
    /// No profile is active, so the default ones apply.
    is_default: bool,
    /// The active profile is itself a setting with no value.
    is_uncertain: bool,
}

impl Layout {
    pub fn new(sources: &Sources) -> Self {
        let files: Vec<_> = sources
            .iter()
            .filter_map(|(id, source)| SpringFile::new(id, &source.path, sources))
            .collect();
        let main_files = files.iter().filter(|file| {
            file.is_loaded_by_name() && file.profile.is_none() && !sources.is_library(file.id)
        });
        let mut modules: Vec<_> = main_files.map(|file| file.module.clone()).collect();
        modules.sort_unstable();
        modules.dedup();
        if modules.is_empty() {
            modules.push(String::new());
        }
        let owners: Vec<_> =
            files.iter().map(|file| modules.binary_search(&file.module).ok()).collect();
        let create_application = |(index, module)| {
            let is_visible = |&file: &usize| owners[file].is_none_or(|owner| owner == index);
            let class_path = (0..files.len()).filter(is_visible).collect();
            Application { module, class_path, selection: OnceLock::new() }
        };
        Self {
            applications: modules.into_iter().enumerate().map(create_application).collect(),
            files,
        }
    }

    /// Finds the index of the application that a file belongs to; `None` for a library.
    pub fn find_owner(&self, path: &str) -> Option<usize> {
        self.applications.iter().rposition(|application| path.starts_with(&application.module))
    }

    /// Lists the owner or, for a library, every application.
    pub fn list_applications(&self, owner: Option<usize>) -> Vec<&Application> {
        match owner {
            Some(owner) => vec![&self.applications[owner]],
            None => self.applications.iter().collect(),
        }
    }

    /// Iterates over the documents of every file, whichever profile they belong to.
    pub fn iter_documents<'a>(
        &'a self,
        settings: &'a Settings,
    ) -> impl Iterator<Item = &'a Document> {
        self.files.iter().flat_map(|file| file.iter_documents(settings))
    }

    /// Iterates over the profiles that have a file of their own.
    pub fn iter_file_profiles(&self) -> impl Iterator<Item = &str> {
        self.files.iter().filter_map(|file| file.profile.as_deref())
    }
}

impl SpringFile {
    fn new(id: FileId, path: &str, sources: &Sources) -> Option<Self> {
        let (directory, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        let (stem, extension) = name.rsplit_once('.')?;
        let (base, profile) = stem
            .split_once('-')
            .map_or((stem, None), |(base, profile)| (base, Some(profile.into())));
        let (tier, profile) = match (base, extension) {
            ("application", "yml" | "yaml" | "properties") => (Tier::Application, profile),
            ("bootstrap", "yml" | "yaml" | "properties") => (Tier::Bootstrap, profile),
            (_, "properties") => (Tier::PropertySource, None),
            (_, "yml" | "yaml") => (Tier::ImportOnly, None),
            _ => return None,
        };
        let module = find_module(directory, sources);
        let is_external = matches!(&directory[module.len()..], "" | "config/");
        Some(Self {
            id,
            module: module.into(),
            tier,
            is_external,
            profile,
            documents: OnceLock::new(),
        })
    }

    fn is_loaded_by_name(&self) -> bool {
        self.tier >= Tier::Bootstrap
    }

    /// In descending order of precedence.
    fn iter_documents(&self, settings: &Settings) -> impl Iterator<Item = &Document> + use<'_> {
        self.documents.get_or_init(|| document::read_documents(self.id, settings)).iter().rev()
    }
}

fn find_module<'a>(directory: &'a str, sources: &Sources) -> &'a str {
    if let Some(offset) = format!("/{directory}").rfind("/src/") {
        return &directory[..offset];
    }
    if sources.find_file(&format!("{directory}pom.xml")).is_some() {
        return directory;
    }
    ["config/", "resources/"].into_iter().fold(directory, |directory, name| {
        let parent = directory.strip_suffix(name);
        parent.filter(|parent| parent.is_empty() || parent.ends_with('/')).unwrap_or(directory)
    })
}

impl Application {
    fn iter_files<'a>(
        &self,
        settings: &'a Settings,
    ) -> impl Iterator<Item = (usize, &'a SpringFile)> {
        self.class_path.iter().map(|&index| (index, &settings.get_layout().files[index]))
    }

    /// Finds the entries that may give a setting its value; `None` for one that could not be read.
    pub fn find_candidates<'a>(
        &'a self,
        key: &str,
        settings: &'a Settings,
    ) -> Vec<Option<&'a Entry>> {
        let (selection, files) = (self.get_selection(settings), &settings.get_layout().files);
        let find_entry = |file: &'a SpringFile| {
            let mut documents = file
                .iter_documents(settings)
                .filter(|document| document.is_active(&selection.profiles));
            documents.find_map(|document| {
                document.entries.get(key).map(Some).or(document.may_hide(key).then_some(None))
            })
        };
        let loaded = selection.files.iter().map(|&index| &files[index]);
        let mut candidates: Vec<_> = loaded.filter_map(find_entry).take(1).collect();
        if selection.is_uncertain {
            candidates.extend(self.find_in_any_profile(key, settings).into_iter().map(Some));
        }
        for is_own in [true, false] {
            if candidates.is_empty() {
                let sources = self.iter_files(settings).map(|(_, file)| file);
                let sources = sources.filter(|file| {
                    file.tier == Tier::PropertySource && (file.module == self.module) == is_own
                });
                candidates.extend(sources.filter_map(find_entry));
            }
        }
        candidates
    }

    /// Finds the entries for a setting in every profile, unless the active profiles are known.
    pub fn find_in_any_profile<'a>(&self, key: &str, settings: &'a Settings) -> Vec<&'a Entry> {
        if !self.get_selection(settings).is_default {
            return Vec::new();
        }
        let files = self.iter_files(settings).filter(|(_, file)| file.is_loaded_by_name());
        let documents = files.flat_map(|(_, file)| {
            file.iter_documents(settings).filter(|document| {
                file.profile.is_some() || document.iter_conditions().next().is_some()
            })
        });
        documents.filter_map(|document| document.entries.get(key)).collect()
    }

    pub fn get_profiles(&self, settings: &Settings) -> &[String] {
        &self.get_selection(settings).profiles
    }

    pub fn get_hinted_files(&self, settings: &Settings) -> &[Arc<SettingsFile>] {
        &self.get_selection(settings).hinted_files
    }

    fn get_selection(&self, settings: &Settings) -> &Selection {
        self.selection.get_or_init(|| {
            let base = self.select_files(Vec::new(), settings);
            let named = if settings.profiles.is_empty() {
                base.list_profiles("spring.profiles.active", settings)
            } else {
                expand_lists(settings.profiles.iter().map(String::as_str), settings)
            };
            let is_uncertain = named.is_none();
            let mut active = named.unwrap_or_default();
            let is_default = active.is_empty();
            if is_default {
                active =
                    base.list_profiles("spring.profiles.default", settings).unwrap_or_default();
            }
            if active.is_empty() {
                active.push("default".into());
            }

            let included = self
                .select_files(active.clone(), settings)
                .list_profiles("spring.profiles.include", settings);
            let mut pending: Vec<_> = included.into_iter().flatten().chain(active).rev().collect();
            let mut profiles = Vec::new();
            while profiles.len() < MAX_PROFILES
                && let Some(profile) = pending.pop()
            {
                if !profiles.contains(&profile) {
                    let group =
                        base.list_profiles(&format!("spring.profiles.group.{profile}"), settings);
                    pending.extend(group.into_iter().flatten().rev());
                    profiles.push(profile);
                }
            }
            Selection { is_default, is_uncertain, ..self.select_files(profiles, settings) }
        })
    }

    fn select_files(&self, profiles: Vec<String>, settings: &Settings) -> Selection {
        let compute_rank = |file: &SpringFile| {
            let path = &settings.sources[file.id].path;
            let profile_index = match &file.profile {
                Some(own) => Some(profiles.iter().position(|profile| profile == own)?),
                None => None,
            };
            let is_own = file.module == self.module;
            let is_in_config = path.rsplit('/').nth(1) == Some("config");
            Some((
                file.tier,
                is_own && file.is_external,
                profile_index,
                is_own,
                is_in_config,
                path.ends_with(".properties"),
            ))
        };
        let named_files = self.iter_files(settings).filter(|(_, file)| file.is_loaded_by_name());
        let mut ranked: Vec<_> = named_files
            .filter_map(|(index, file)| Some((Reverse(compute_rank(file)?), index)))
            .collect();
        ranked.sort_unstable();
        let mut selection = Selection {
            files: Vec::new(),
            hinted_files: Vec::new(),
            profiles,
            is_default: false,
            is_uncertain: false,
        };
        for (_, index) in ranked {
            self.load_file(index, &mut selection, &mut Vec::new(), settings);
        }
        selection
    }

    /// Appends the files that the file at `index` imports, the last import first, and then the file.
    fn load_file(
        &self,
        index: usize,
        selection: &mut Selection,
        importers: &mut Vec<usize>,
        settings: &Settings,
    ) {
        if selection.files.contains(&index)
            || importers.contains(&index)
            || importers.len() > MAX_IMPORT_DEPTH
        {
            return;
        }
        let mut imported = Vec::new();
        let documents = settings.get_layout().files[index].iter_documents(settings);
        for document in documents.filter(|document| document.is_active(&selection.profiles)) {
            let lists = document.iter_values("spring.config.import");
            let locations: Vec<_> = lists
                .flat_map(|list| expand_lists([list].into_iter(), settings))
                .flatten()
                .collect();
            for location in locations.iter().rev() {
                if let Some(location) = location.strip_suffix("[.properties]") {
                    selection.hinted_files.extend(self.load_hinted_file(location, settings));
                    continue;
                }
                let path =
                    location.rsplit(':').next().unwrap_or(location).trim_start_matches(['.', '/']);
                let Some((stem, extension)) = path.rsplit_once('.') else { continue };
                let variants = selection
                    .profiles
                    .iter()
                    .rev()
                    .map(|profile| format!("{stem}-{profile}.{extension}"));
                imported.extend(
                    variants
                        .chain([path.to_owned()])
                        .filter_map(|path| self.find_imported_file(&path, settings)),
                );
            }
        }
        importers.push(index);
        for imported_index in imported {
            self.load_file(imported_index, selection, importers, settings);
        }
        importers.pop();
        selection.files.push(index);
    }

    /// `location` is relative to the working directory: the module's, or the project's root.
    fn load_hinted_file(&self, location: &str, settings: &Settings) -> Option<Arc<SettingsFile>> {
        let name = location.rsplit(':').next()?.trim_start_matches("./");
        let exists =
            |path: &String| settings.sources.data_files.iter().any(|file| file.path == *path);
        let path = [format!("{}{name}", self.module), name.to_owned()].into_iter().find(exists)?;
        Some(settings.load_file(&path, DataFormat::Properties))
    }

    fn find_imported_file(&self, path: &str, settings: &Settings) -> Option<usize> {
        let matching = self.iter_files(settings).filter(|(_, file)| {
            let directory = settings.sources[file.id].path.strip_suffix(path);
            directory.is_some_and(|directory| directory.is_empty() || directory.ends_with('/'))
        });
        matching.min_by_key(|(_, file)| file.module != self.module).map(|(index, _)| index)
    }
}

impl Selection {
    /// Lists the profiles that the setting `name` gives, unless they are unknown.
    fn list_profiles(&self, name: &str, settings: &Settings) -> Option<Vec<String>> {
        if let Some(pieces) = settings.lookup_override(name) {
            return expand_lists([&*join_if_complete(&pieces)?].into_iter(), settings);
        }
        let mut documents = self
            .files
            .iter()
            .flat_map(|&index| settings.get_layout().files[index].iter_documents(settings));
        let document = documents.find(|document| {
            document.is_active(&self.profiles) && document.iter_values(name).next().is_some()
        });
        expand_lists(document.into_iter().flat_map(|document| document.iter_values(name)), settings)
    }
}

/// Splits comma-separated lists. No file is loaded yet, so a placeholder takes only the user's value, or its default.
pub fn expand_lists<'a>(
    lists: impl Iterator<Item = &'a str>,
    settings: &Settings,
) -> Option<Vec<String>> {
    let mut names = Vec::new();
    for list in lists {
        let list = join_if_complete(&Expansion::new(settings).expand_text(list, None, None, &[]))?;
        names.extend(
            list.split(',').map(str::trim).filter(|name| !name.is_empty()).map(String::from),
        );
    }
    Some(names)
}
