//! Selects the files that may use a name, from the identifier index.
//!
//! Each selection is a superset of the files that can contribute: a file is left out only if it
//! lacks an identifier or a token that the use requires in its language. Callers parse
//! the selected files and confirm by resolution. With [`Files::selects_all_files`] every selection
//! is the whole project, and the results of the analysis must be the same.

use std::ops::Range;
use std::sync::Arc;

use super::{ClassRef, Files, NameUse, Project, Symbol, Unit};
use crate::frontend::LANGUAGES;
use crate::frontend::tokens::{ImportScanner, Occurrence};
use crate::ir::{DEFAULT_EXPORT_PREFIX, get_last_segment};
use crate::source::{FileId, get_trailing_identifier, is_identifier_character, iter_identifiers};
use crate::syntax::Outline;

/// Sorted by id.
pub type FileSet = Arc<[FileId]>;

/// Returns the files in both sorted lists, in time that is nearly linear in the shorter one.
pub fn intersect_files(first: &[FileId], second: &[FileId]) -> Vec<FileId> {
    let (shorter, longer) =
        if first.len() < second.len() { (first, second) } else { (second, first) };
    shorter.iter().copied().filter(|file| longer.binary_search(file).is_ok()).collect()
}

fn select_range<'f>(sorted: &'f [FileId], range: &Range<FileId>) -> &'f [FileId] {
    let find_index = |bound| sorted.partition_point(|&file| file < bound);
    &sorted[find_index(range.start)..find_index(range.end)]
}

/// How a name is used.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Usage {
    /// Possibly nowhere: the index accepts the file, whose text is not read.
    Candidate,
    /// Written anywhere in code.
    Written,
    /// The same, or used by syntax that does not contain it.
    Any,
    /// As a member of an explicit receiver, also through a function that takes its name as a string.
    Qualified,
    /// As such a member, or as a constant key.
    Keyed,
    /// In the declaration of a function or a method.
    FunctionDeclaration,
    /// In a declaration of a member, or as the target of an assignment.
    Definition,
    /// As the target of an assignment, or where its address is taken.
    Assignment,
    /// After the keyword that declares a class.
    ClassDeclaration,
}

impl Files<'_> {
    /// Returns the code files that may use `name` in this way.
    pub fn select_files(&self, usage: Usage, name: &str) -> FileSet {
        if self.selects_all_files() {
            return self.list_code_files();
        }
        self.search_index(usage, name)
    }

    /// Whether [`Self::select_files`] has a file that `is_accepted`. The search stops at the first.
    pub(super) fn selects_any_file(
        &self,
        usage: Usage,
        name: &str,
        is_accepted: impl Fn(FileId) -> bool,
    ) -> bool {
        if self.selects_all_files() {
            return self.select_files(usage, name).iter().copied().any(is_accepted);
        }
        let mut candidates = self.sources.find_candidate_files(name);
        candidates.any(|file| is_accepted(file) && self.may_use_name(file, usage, name))
            || self.iter_implicit_users(usage, name).any(is_accepted)
    }

    /// Returns the code files that may refer to the dotted `path`, or name it in a string.
    pub fn find_files_naming_path(&self, path: &str) -> Vec<FileId> {
        let segments: Vec<_> = iter_identifiers(path).collect();
        let Some(longest) = segments.iter().max_by_key(|segment| segment.len()) else {
            return Vec::new();
        };
        // A wildcard import omits the last segment, but a use of the name supplies it.
        let may_name_path = |&file: &FileId| {
            let Some(language) = self.get_language(file) else { return false };
            let may_continue_path = language.get_token_filters().may_continue_path;
            segments.iter().all(|segment| self.sources[file].contains_identifier(segment))
                && self.has_occurrence(file, segments[0], |first| {
                    may_continue_path(first, &segments[1..])
                })
        };
        self.sources.find_candidate_files(longest).filter(may_name_path).collect()
    }

    /// Whether the identifier `name` occurs in `file` outside its prose.
    pub fn has_name_in_code(&self, file: FileId, name: &str) -> bool {
        self.has_occurrence(file, name, |_| true)
    }

    /// Whether `filter` accepts the text around an occurrence of `name` that is not in prose.
    pub(super) fn has_occurrence(
        &self,
        file: FileId,
        name: &str,
        filter: impl Fn(Occurrence) -> bool,
    ) -> bool {
        let mut occurrences = self.sources[file].find_occurrences(name);
        occurrences.any(|(before, after)| {
            filter((before, after)) && !self.is_in_prose_or_parsed_comment(file, before.len())
        })
    }

    /// Returns the files whose code has the identifier `word`.
    pub fn find_files_containing(&self, word: &str) -> FileSet {
        self.search_index(Usage::Written, word)
    }

    /// Whether `file` may refer to a top-level declaration of `home`. It then has the name of that
    /// package: as its own, in an import or as a qualifier.
    pub fn may_name_package(&self, file: FileId, home: &Unit) -> bool {
        let package = home.name.rsplit_once('.').map_or("", |(package, _)| package);
        self.selects_all_files()
            || iter_identifiers(package).all(|segment| self.has_name_in_code(file, segment))
    }

    /// Lowers those of `files` that call or read a member `name`, or that may do so with no receiver.
    pub fn load_referencing_units(&self, files: &[FileId], name: &str) -> Vec<&Unit> {
        let (implicit, explicit): (Vec<_>, Vec<_>) =
            files.iter().partition(|file| self.implicit_callers.binary_search(file).is_ok());
        let mut units =
            self.load_units_where(&explicit, |outline| !outline.find_references(name).is_empty());
        units.extend(self.load_units(&implicit));
        self.load_fragments(
            units.iter().flat_map(|unit| unit.find_fragments(NameUse::Any, name)),
            |_| {},
        );
        units
    }

    /// Whether `file` contains the identifier `name`, or other syntax that may use that member.
    pub fn may_use_member(&self, file: FileId, name: &str) -> bool {
        let source = &self.sources[file];
        source.may_contain_identifier(name) && self.has_name_in_code(file, name)
            || self.may_use_implicitly(file, name)
    }

    fn may_use_implicitly(&self, file: FileId, name: &str) -> bool {
        let tokens = self.get_language(file).map(|language| language.list_implicit_tokens(name));
        tokens.iter().flatten().any(|token| match token.starts_with(is_identifier_character) {
            true => self.sources[file].contains_identifier(token),
            false => self.sources[file].text.contains(token),
        })
    }

    /// Iterates over the files that may use the member `name` without containing that identifier.
    /// A file may be repeated.
    fn iter_implicit_users(&self, usage: Usage, name: &str) -> impl Iterator<Item = FileId> {
        let mut candidates = Vec::new();
        if !matches!(usage, Usage::Written | Usage::ClassDeclaration) && self.has_implicit_callers()
        {
            for token in LANGUAGES.iter().flat_map(|language| language.list_implicit_tokens(name)) {
                match token.starts_with(is_identifier_character) {
                    true => candidates.extend(self.sources.find_candidate_files(&token)),
                    false => candidates.extend(&self.implicit_callers),
                }
            }
        }
        candidates.into_iter().filter(move |&file| self.may_use_implicitly(file, name))
    }

    /// Whether `file` may export names that it does not contain.
    pub(super) fn may_reexport_all(&self, file: FileId) -> bool {
        self.get_language(file).is_some_and(|language| {
            (language.get_token_filters().may_reexport_all)(&self.sources[file])
        })
    }

    pub(super) fn get_import_scanner(&self, file: FileId) -> Option<&'static dyn ImportScanner> {
        self.get_language(file)?.get_import_scanner()
    }

    /// Lowers those of `files` that may declare a subclass of `name`, or an alias of it.
    pub(super) fn load_subclassing_units(&self, mut files: Vec<FileId>, name: &str) -> Vec<&Unit> {
        if !self.selects_all_files() {
            files.retain(|&file| {
                self.get_language(file).is_some_and(|language| {
                    (language.get_token_filters().may_declare_subclass)(&self.sources[file], name)
                })
            });
        }
        self.load_units(&files)
    }

    pub fn count_bytes(&self, files: &[FileId]) -> usize {
        files.iter().map(|&file| self.sources[file].text.len()).sum()
    }

    /// Stops at `byte_count`, so that a long list costs no more than a short one.
    pub fn has_at_most_bytes(
        &self,
        files: impl IntoIterator<Item = FileId>,
        byte_count: usize,
    ) -> bool {
        let mut lengths = files.into_iter().map(|file| self.sources[file].text.len());
        lengths.try_fold(byte_count, usize::checked_sub).is_some()
    }

    /// Like [`Self::select_files`], but never bypassed.
    pub fn search_index(&self, usage: Usage, name: &str) -> FileSet {
        self.selections.get_or_compute((usage, name.into()), || {
            let candidates = self.sources.find_candidate_files(name);
            let mut files: Vec<_> =
                candidates.filter(|&file| self.may_use_name(file, usage, name)).collect();
            files.extend(self.iter_implicit_users(usage, name));
            files.sort_unstable();
            files.dedup();
            files.into()
        })
    }

    pub(super) fn may_use_name(&self, file: FileId, usage: Usage, name: &str) -> bool {
        let Some(language) = self.get_language(file) else { return false };
        let filters = language.get_token_filters();
        let filter: fn(Occurrence) -> bool = match usage {
            Usage::Candidate => return true,
            Usage::Written | Usage::Any => |_| true,
            Usage::Qualified => filters.may_be_member,
            Usage::Keyed => filters.may_be_member_or_key,
            Usage::FunctionDeclaration => filters.may_declare_function,
            Usage::Definition => filters.may_be_definition,
            Usage::Assignment => filters.may_be_assigned,
            Usage::ClassDeclaration => filters.may_declare_class,
        };
        self.has_occurrence(file, name, filter)
    }
}

impl<'p> Project<'p> {
    /// Returns the files that may refer to the module-level `name` of `unit`, and `unit` itself.
    pub fn select_importers(&self, unit: &'p Unit, name: &str) -> Vec<FileId> {
        if self.files.selects_all_files() {
            return self.files.list_code_files().to_vec();
        }
        self.search_importers(unit, name)
    }

    /// Like [`Self::select_importers`], but never bypassed.
    pub fn search_importers(&self, unit: &'p Unit, name: &str) -> Vec<FileId> {
        let files = self.files;
        if unit.get_semantics().path_imports {
            let (graph, sources) = (&files.sources.import_graph, files.sources);
            let mut selected = if name.starts_with(DEFAULT_EXPORT_PREFIX) {
                graph.iter_direct_importers(unit.file).collect()
            } else {
                graph.list_importers(unit.file, |file| sources[file].contains_identifier(name))
            };
            selected.push(unit.file);
            selected.sort_unstable();
            selected.dedup();
            return selected;
        }
        // Many files may have one name, so the work must follow the shorter of two lists.
        let named = files.search_index(Usage::Candidate, name);
        let mut selected = if *named == [unit.file] {
            Vec::new()
        } else if unit.get_semantics().package_scope {
            // An import path ends with the directory's name, and the root's with the module's.
            let importers = files.find_files_containing(get_trailing_identifier(&unit.name));
            let siblings = select_range(&named, &files.directories.get_directory(unit.file).files);
            let siblings =
                siblings.iter().filter(|&&file| files.directories.are_siblings(file, unit.file));
            let mut selected = intersect_files(&named, &importers);
            selected.extend(siblings);
            selected.sort_unstable();
            selected.dedup();
            selected.retain(|&file| files.has_name_in_code(file, name));
            selected
        } else if unit.language.get_import_scanner().is_some() {
            let exporters = self.get_exporters(unit);
            let mut selected = intersect_files(&named, exporters.list_users(files));
            selected.retain(|&file| {
                exporters.may_provide(files, file, name) && files.has_name_in_code(file, name)
            });
            selected
        } else {
            files.search_index(Usage::Any, name).to_vec()
        };
        selected.retain(|&file| files.has_same_platform(file, unit.file));
        if let Err(index) = selected.binary_search(&unit.file) {
            selected.insert(index, unit.file);
        }
        selected
    }

    /// Whether another file imports `class`, or reads it from its module.
    pub fn is_imported(&self, class: ClassRef<'p>) -> bool {
        let names_class = |outline: &Outline| {
            !outline.find_references(&class.name).is_empty()
                || class.unit.get_semantics().path_imports
                || outline
                    .imports
                    .iter()
                    .any(|import| get_last_segment(&import.path) == &*class.name)
        };
        let referrers = self.select_referrers(&Symbol::Class(class), &class.name).into_iter();
        let mut others = referrers.filter(|&file| file != class.unit.file);
        others.any(|file| self.files.has_relevant_outline(file, &class.name, names_class))
    }

    /// Returns the files that may refer to `symbol`, whose unqualified name is `name`.
    pub fn select_referrers(&self, symbol: &Symbol<'p>, name: &str) -> Vec<FileId> {
        match symbol {
            Symbol::Class(class) if class.outer.is_none() => {
                self.select_importers(class.unit, name)
            }
            _ => self.files.select_files(Usage::Any, name).to_vec(),
        }
    }
}
