//! Finds the modules and names through which the globals of a module reach other files.
//!
//! This is for languages with an [`crate::frontend::tokens::ImportScanner`]. `candidates`
//! selects files with the result, which is a superset, as its own selections are.

use std::cell::LazyCell;
use std::collections::BTreeSet;
use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Files, FragmentRef, Project, Unit, Usage};
use crate::frontend::tokens::{ImportAlias, ModuleUse, Occurrence, find_root_qualifier};
use crate::ir::get_last_segment;
use crate::source::{FileId, iter_identifiers};

/// The modules through which other files can import the globals of one module.
#[derive(Default)]
pub struct Exporters {
    /// Their dotted names.
    modules: Vec<CompactString>,
    /// A superset of the names that `as` gives them.
    aliases: BTreeSet<CompactString>,
    /// The files inside these may import them without naming them.
    packages: Vec<FileId>,
    users: OnceLock<Vec<FileId>>,
}

pub(super) type ImportAliases<'s> = FxHashMap<&'s str, Vec<(FileId, ImportAlias<'s>)>>;

impl<'p> Project<'p> {
    pub fn get_exporters(&self, unit: &'p Unit) -> Arc<Exporters> {
        self.exporters.get_or_compute(unit.file, || self.find_exporters(unit))
    }

    /// Returns the files that may assign, pass or return the module `unit`, or one that re-exports it.
    pub fn select_module_holders(&self, unit: &'p Unit) -> Vec<FileId> {
        let (files, exporters) = (self.files, self.get_exporters(unit));
        if files.selects_all_files() {
            return files.list_code_files().to_vec();
        }
        let mut holders = Vec::new();
        for identifier in exporters.iter_identifiers() {
            holders.extend_from_slice(&self.import_holders.get_or_compute(
                identifier.into(),
                || {
                    let candidates = files.sources.find_candidate_files(identifier);
                    candidates
                        .filter(|&file| {
                            files.has_occurrence(
                                file,
                                identifier,
                                create_holder_filter(files, file, identifier),
                            )
                        })
                        .collect()
                },
            ));
        }
        holders.retain(|&file| files.has_same_platform(file, unit.file));
        holders.sort_unstable();
        holders.dedup();
        holders
    }

    /// Returns the fragments of `unit` that may use an import called `identifier` as a value.
    pub fn select_holding_fragments(
        &self,
        unit: &'p Unit,
        identifier: &str,
    ) -> Vec<FragmentRef<'p>> {
        let filter = create_holder_filter(self.files, unit.file, identifier);
        unit.find_fragments_by_occurrence(identifier, &filter).collect()
    }

    /// Follows wildcard imports and module aliases, which re-export a global without naming it.
    fn find_exporters(&self, unit: &'p Unit) -> Arc<Exporters> {
        let files = self.files;
        let mut exporters = Exporters::default();
        let mut modules = vec![unit];
        let mut next = 0;
        while let Some(&module) = modules.get(next) {
            next += 1;
            let own = Exporters::from_module(files, module);
            let mut candidates = files.list_wildcard_importers().to_vec();
            candidates.retain(|&file| {
                own.may_be_used(files, file, |used| matches!(used, ModuleUse::WildcardImport))
            });
            for importer in files.load_units(&candidates) {
                let is_module =
                    |path: &str| files.resolve_module(path, importer.file) == Some(module.file);
                let is_known = modules.iter().any(|known| known.file == importer.file);
                if !is_known && importer.wildcards.iter().any(|path| is_module(path)) {
                    modules.push(importer);
                }
            }
            let segment = get_last_segment(&module.name);
            let may_denote_module = |&&(importer, ref alias): &&(FileId, ImportAlias)| {
                let path = format!("{}.{segment}", alias.package);
                !files.is_in_prose(importer, alias.offset)
                    && files.resolve_module(&path, importer).is_none_or(|file| file == module.file)
            };
            let aliases = self.get_import_aliases().get(segment).into_iter().flatten();
            exporters
                .aliases
                .extend(aliases.filter(may_denote_module).map(|(_, import)| import.alias.into()));
            exporters.modules.extend(own.modules);
            exporters.packages.extend(own.packages);
        }
        tracing::trace!(modules = ?exporters.modules, aliases = ?exporters.aliases, "found exporters");
        Arc::new(exporters)
    }

    /// Returns each `name as alias` of the files whose imports others can import, by `name`.
    fn get_import_aliases(&self) -> &ImportAliases<'p> {
        self.import_aliases.get_or_init(|| {
            let mut aliases = ImportAliases::default();
            for (file, source) in self.files.sources.iter() {
                let Some(scanner) = self.files.get_import_scanner(file) else { continue };
                for alias in scanner.list_aliases(source) {
                    aliases.entry(alias.original).or_default().push((file, alias));
                }
            }
            aliases
        })
    }
}

impl Exporters {
    fn from_module(files: &Files, module: &Unit) -> Self {
        Self {
            modules: vec![module.name.as_str().into()],
            packages: files.is_package(module.file).then_some(module.file).into_iter().collect(),
            ..Self::default()
        }
    }

    /// Iterates over the identifiers that may denote one of the modules.
    pub fn iter_identifiers(&self) -> impl Iterator<Item = &str> {
        self.modules.iter().chain(&self.aliases).map(|name| get_last_segment(name))
    }

    /// Returns a sorted superset of the files that [`Self::may_provide`] accepts for any name.
    pub(super) fn list_users(&self, files: &Files) -> &[FileId] {
        self.users.get_or_init(|| {
            let find_files = |identifier| files.sources.find_candidate_files(identifier);
            let mut users: Vec<_> = self.iter_identifiers().flat_map(find_files).collect();
            for &package in &self.packages {
                let inside = &files.directories.get_directory(package).files;
                users.extend((inside.start.0..inside.end.0).map(FileId));
            }
            users.sort_unstable();
            users.dedup();
            users
        })
    }

    /// Whether `file` may get the global `name` from one of the modules.
    pub(super) fn may_provide(&self, files: &Files, file: FileId, name: &str) -> bool {
        let may_read_member = LazyCell::new(|| {
            files.list_wildcard_importers().binary_search(&file).is_ok()
                || files.may_use_name(file, Usage::Keyed, name)
        });
        self.may_be_used(files, file, |used| match used {
            ModuleUse::WildcardImport => true,
            ModuleUse::Import(names) => iter_identifiers(names).any(|imported| imported == name),
            ModuleUse::Member(member) => member == name && *may_read_member,
            ModuleUse::Value => *may_read_member,
            ModuleUse::Unrelated => false,
        })
    }

    /// Whether `file` is inside one of the packages, or has a use of a module that `is_relevant`.
    fn may_be_used(
        &self,
        files: &Files,
        file: FileId,
        is_relevant: impl Fn(ModuleUse) -> bool,
    ) -> bool {
        let Some(scanner) = files.get_import_scanner(file) else { return false };
        let is_inside =
            |&package: &FileId| files.directories.get_directory(package).files.contains(&file);
        let may_use_module = |module: &CompactString| {
            let mut segments = module.rsplit('.');
            let (segment, parent) = (segments.next().unwrap_or(module), segments.next());
            files.sources[file].may_contain_identifier(segment)
                && files.has_occurrence(file, segment, |occurrence| {
                    is_relevant(scanner.classify_module_use(occurrence, parent))
                })
        };
        self.packages.iter().any(is_inside)
            || self.modules.iter().chain(&self.aliases).any(may_use_module)
    }
}

/// Returns whether an occurrence of `identifier` in `file` may be a value that one of its imports gives.
fn create_holder_filter(
    files: &Files,
    file: FileId,
    identifier: &str,
) -> impl Fn(Occurrence) -> bool {
    let scanner = files.get_import_scanner(file);
    let source = &files.sources[file];
    let imports = LazyCell::new(move || {
        let mut ranges = scanner.map_or_default(|scanner| scanner.list_import_ranges(source));
        ranges.retain(|range| !files.is_in_prose(file, range.start));
        let mut names = FxHashSet::default();
        for range in &ranges {
            let mut words = iter_identifiers(&source.text[range.clone()]).peekable();
            while let Some(word) = words.next() {
                // `a as b` binds only `b`.
                names.extend(words.next_if_eq(&"as").is_none().then_some(word));
            }
        }
        (ranges, names)
    });
    move |(before, after)| {
        let is_imported = || {
            let (ranges, names) = &*imports;
            let index = ranges.partition_point(|range| range.start <= before.len());
            !ranges[..index].last().is_some_and(|range| range.contains(&before.len()))
                && (names.contains(find_root_qualifier(before).unwrap_or(identifier))
                    || files.list_wildcard_importers().binary_search(&file).is_ok())
        };
        scanner.is_none_or(|scanner| scanner.may_be_value((before, after)) && is_imported())
    }
}
