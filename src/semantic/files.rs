//! The project's code files, each parsed and lowered when it is first needed.

use std::cell::Cell;
use std::cmp::Reverse;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use elsa::sync::FrozenMap;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::directory_tree::DirectoryTree;
use super::unit::InlineVec;
use super::{FileSet, FragmentId, FragmentRef, LibraryHooks, NameUse, Unit, UnitCache, Usage};
use crate::cache::Cache;
use crate::frontend::{self, DeclarationIndex, Language, LoweringInput};
use crate::ir::{Module, get_last_segment};
use crate::source::{FileId, Skipped, SourceFile, Sources};
use crate::syntax::{Outline, ParsedFile};

pub(super) const PANIC_PROBLEM: &str = "internal error: the front end panicked on this file";

pub struct Files<'s> {
    pub sources: &'s Sources,
    pub hooks: LibraryHooks<'s>,
    cache: &'s UnitCache,
    selects_all_files: bool,
    pub directories: DirectoryTree<'s>,
    /// By id.
    files: Vec<File>,
    files_by_module_name: FxHashMap<String, InlineVec<FileId>>,
    inline_scripts: FrozenMap<(FileId, String), Box<Unit>>,
    interned_names: FrozenMap<String, String>,
    files_by_path_suffix: Cache<String, FileSet>,
    pub(super) selections: Cache<(Usage, CompactString), FileSet>,
    pub(super) declaring_files: Cache<(frontend::DeclarationKind, CompactString), FileSet>,
    code_files: OnceLock<FileSet>,
    wildcard_importers: OnceLock<FileSet>,
    /// The files whose language has implicit calls.
    pub(super) implicit_callers: Vec<FileId>,
    declaration_index: OnceLock<DeclarationIndex>,
    /// By id.
    declarations: Vec<OnceLock<Vec<frontend::Declaration>>>,
}

struct File {
    language: Option<&'static dyn Language>,
    module_name: String,
    unit: OnceLock<Arc<Unit>>,
}

impl<'s> Files<'s> {
    /// `cache` must be the one for `sources`.
    pub fn new(
        sources: &'s Sources,
        cache: &'s UnitCache,
        hooks: LibraryHooks<'s>,
        selects_all_files: bool,
    ) -> Self {
        let describe_file = |id: FileId| {
            let language = frontend::detect_language(&sources[id].path);
            let names = language
                .map(|language| language.list_module_names(id, sources))
                .unwrap_or_default();
            let module_name = names.first().cloned().unwrap_or_default();
            (File { language, module_name, unit: OnceLock::new() }, names)
        };
        let ids = (0..sources.iter().len() as u32).into_par_iter().map(FileId);
        let (files, module_names): (Vec<_>, Vec<_>) = ids.map(describe_file).unzip();
        let mut files_by_module_name = FxHashMap::<String, InlineVec<FileId>>::default();
        files_by_module_name.reserve(files.len());
        for (id, names) in (0..).map(FileId).zip(module_names) {
            names
                .into_iter()
                .for_each(|name| files_by_module_name.entry(name).or_default().push(id));
        }
        // A module of the project hides a library's module of the same name.
        for (name, ids) in files_by_module_name.iter_mut().filter(|(_, ids)| ids.len() > 1) {
            let is_own = |&id: &FileId| !sources.is_library(id);
            if ids.iter().any(|id| is_own(id) && files[id.0 as usize].module_name == *name) {
                ids.retain(|id| is_own(id));
            }
        }
        let has_implicit_calls = |id: &FileId| {
            files[id.0 as usize]
                .language
                .is_some_and(|language| language.get_semantics().implicit_calls)
        };
        Self {
            sources,
            hooks,
            cache,
            implicit_callers: sources.iter().map(|(id, _)| id).filter(has_implicit_calls).collect(),
            declaration_index: OnceLock::new(),
            declarations: sources.iter().map(|_| OnceLock::new()).collect(),
            selects_all_files,
            directories: DirectoryTree::new(sources),
            files,
            files_by_module_name,
            inline_scripts: FrozenMap::new(),
            interned_names: FrozenMap::new(),
            files_by_path_suffix: Cache::default(),
            selections: Cache::default(),
            declaring_files: Cache::default(),
            code_files: OnceLock::new(),
            wildcard_importers: OnceLock::new(),
        }
    }

    /// Whether the identifier index is bypassed, which tests do to check that it misses nothing.
    pub fn selects_all_files(&self) -> bool {
        self.selects_all_files
    }

    pub fn list_code_files(&self) -> FileSet {
        let ids = self.sources.iter().map(|(id, _)| id);
        self.code_files
            .get_or_init(|| ids.filter(|&id| self.get_language(id).is_some()).collect())
            .clone()
    }

    /// Returns the files that may re-export another module's names with a wildcard import.
    pub(super) fn list_wildcard_importers(&self) -> &[FileId] {
        self.wildcard_importers.get_or_init(|| {
            let files = self.sources.iter().map(|(id, _)| id);
            files
                .filter(|&id| self.get_import_scanner(id).is_some() && self.may_reexport_all(id))
                .collect()
        })
    }

    pub fn get_language(&self, id: FileId) -> Option<&'static dyn Language> {
        self.get_file(id).language
    }

    fn get_declaration_index(&self) -> &DeclarationIndex {
        self.declaration_index.get_or_init(|| DeclarationIndex::new(self.sources))
    }

    pub(super) fn get_declarations(&self, id: FileId) -> &[frontend::Declaration] {
        self.declarations[id.0 as usize].get_or_init(|| {
            self.get_language(id)
                .map_or_default(|language| language.scan_declarations(&self.sources[id].text))
        })
    }

    pub(super) fn get_module_name(&self, id: FileId) -> &str {
        &self.get_file(id).module_name
    }

    /// Whether some file is in a language with implicit calls.
    pub fn has_implicit_callers(&self) -> bool {
        !self.implicit_callers.is_empty()
    }

    /// Returns every file that has the qualified name `name`.
    pub(super) fn list_modules_named(&self, name: &str) -> &[FileId] {
        self.files_by_module_name.get(name).map_or(&[], |files| files)
    }

    pub fn has_same_platform(&self, first: FileId, second: FileId) -> bool {
        let get_platform = |id| self.get_language(id).map(|language| language.get_platform());
        get_platform(first) == get_platform(second)
    }

    /// Whether the byte at `offset` is in a comment, or in a literal that holds a sentence.
    pub fn is_in_prose(&self, id: FileId, offset: usize) -> bool {
        let lexer = self.get_language(id).and_then(|language| language.get_lexer());
        lexer.is_some_and(|lexer| lexer.is_in_prose(&self.sources[id], offset))
    }

    /// Like [`Self::is_in_prose`], but parses a file whose language has no lexer if `offset` may be on
    /// a line that starts in a comment. No other comment counts, since after a syntax error a comment
    /// marker inside a literal may be parsed as one.
    pub fn is_in_prose_or_parsed_comment(&self, id: FileId, offset: usize) -> bool {
        let Some(language) =
            self.get_language(id).filter(|language| language.get_lexer().is_none())
        else {
            return self.is_in_prose(id, offset);
        };
        let before = &self.sources[id].text[..offset];
        let line = before.rsplit_once('\n').map_or(before, |(_, line)| line).trim_start();
        (language.get_token_filters().may_start_in_comment)(line)
            && self.load_outline(id).is_some_and(|Outline { comments, .. }| {
                let index = comments.partition_point(|comment| comment.end as usize <= offset);
                comments
                    .get(index)
                    .is_some_and(|comment| comment.start as usize <= offset - line.len())
            })
    }

    /// Parses a code file without its deferred bodies, and does not lower it.
    pub fn load_parsed_file(&self, id: FileId) -> Option<&ParsedFile> {
        let (language, text) = (self.get_language(id)?, &self.sources[id].text);
        let parse = || {
            let deferral = language.get_deferral().filter(|_| !self.selects_all_files);
            let declarations = deferral.and_then(|deferral| deferral.parse_declarations(id, text));
            Box::new(declarations.unwrap_or_else(|| language.parse_file(id, text)))
        };
        let parsed = &self.cache.get_entry(id).parsed;
        parsed.get_or_init(|| catch_unwind(AssertUnwindSafe(parse)).ok()).as_deref()
    }

    pub fn get_fragment_outline<'a>(&'a self, fragment: FragmentRef<'a>) -> Option<&'a Outline> {
        match fragment.id {
            FragmentId::TOP_LEVEL => self.load_outline(fragment.unit.file),
            _ => Some(&fragment.get().outline),
        }
    }

    /// Whether `is_relevant` accepts the outline of a fragment of the file that may use `name`.
    pub fn has_relevant_outline(
        &self,
        id: FileId,
        name: &str,
        is_relevant: impl Fn(&Outline) -> bool,
    ) -> bool {
        self.load_parsed_file(id).is_some_and(|parsed| {
            let iter_fragments = |unit| Unit::find_fragments(unit, NameUse::Any, name);
            is_relevant(&parsed.outline)
                || !parsed.skipped_bodies.is_empty()
                    && (self.load_unit(id).into_iter().flat_map(iter_fragments))
                        .any(|fragment| is_relevant(&fragment.outline))
        })
    }

    /// Returns the outline of a code file without its deferred bodies.
    pub fn load_outline(&self, id: FileId) -> Option<&Outline> {
        Some(&self.load_parsed_file(id)?.outline)
    }

    /// Lowers a code file. If the front end panics, the unit is empty and has a `problem`.
    pub fn load_unit(&self, id: FileId) -> Option<&Unit> {
        let File { language, module_name, unit } = self.get_file(id);
        let language = (*language)?;
        Some(unit.get_or_init(|| {
            let cached = self.cache.get_entry(id).find_unit(module_name);
            cached.unwrap_or_else(|| self.lower_unit(id, language, module_name))
        }))
    }

    fn lower_unit(&self, id: FileId, language: &'static dyn Language, name: &str) -> Arc<Unit> {
        let source = &self.sources[id];
        tracing::debug!(
            path = source.path,
            bytes = source.text.len(),
            skipped_bytes = (self.load_parsed_file(id).iter())
                .flat_map(|parsed| &parsed.skipped_bodies)
                .map(|body| body.end - body.start)
                .sum::<u32>(),
            "lowering"
        );
        let reads_other_files = Cell::new(false);
        // Every input that depends on another file must be read through this.
        let read_project = || {
            reads_other_files.set(true);
            self
        };
        let lower = |parsed: &ParsedFile, text: &str| {
            language.lower_file(&LoweringInput {
                parsed,
                text,
                path: &source.path,
                module_name: name,
                is_library_setter: self.hooks.is_setter,
                find_module_text: &|module| {
                    Some(&self.sources[read_project().resolve_module(module, id)?].text)
                },
                get_declaration_index: &|| read_project().get_declaration_index(),
                resolve_specifier: &|specifier| {
                    let target = read_project().sources.import_graph.find_target(id, specifier)?;
                    Some(self.get_file(target).module_name.clone())
                },
                collect_exported_packages: &|module| {
                    read_project().collect_exported_packages(module)
                },
            })
        };
        let module = self
            .load_parsed_file(id)
            .and_then(|parsed| catch_unwind(AssertUnwindSafe(|| lower(parsed, &source.text))).ok());
        let module = module.unwrap_or_else(|| Module {
            problem: Some(PANIC_PROBLEM.to_owned()),
            ..lower(&language.parse_file(id, ""), "")
        });
        let source = Some(self.cache.get_entry(id).source.clone());
        let unit = Arc::new(Unit::new(module, source, language, name.into(), &self.hooks));
        if !reads_other_files.get() {
            self.cache.get_entry(id).store_unit(unit.clone());
        }
        unit
    }

    pub fn load_units(&self, ids: &[FileId]) -> Vec<&Unit> {
        self.load_units_with(ids, |_| {})
    }

    /// Lowers `ids` in parallel, and runs `prepare` on each unit that was not lowered yet.
    pub fn load_units_with<'a>(
        &'a self,
        ids: &[FileId],
        prepare: impl Fn(&'a Unit) + Sync,
    ) -> Vec<&'a Unit> {
        self.visit_unlowered_files(ids, |id| self.load_unit(id).into_iter().for_each(&prepare));
        ids.iter().filter_map(|&id| self.load_unit(id)).collect()
    }

    /// Lowers those of `fragments` that are not lowered yet in parallel, and runs `prepare` on each.
    pub fn load_fragments<'a>(
        &self,
        fragments: impl Iterator<Item = FragmentRef<'a>>,
        prepare: impl Fn(FragmentRef<'a>) + Sync,
    ) {
        let mut unlowered: Vec<_> = fragments.filter(|fragment| !fragment.is_lowered()).collect();
        unlowered.sort_unstable_by_key(|&fragment| {
            (Reverse(fragment.get_span().map(|span| span.end - span.start)), fragment)
        });
        unlowered.dedup();
        if unlowered.len() > 1 {
            unlowered.into_iter().par_bridge().for_each(|fragment| {
                fragment.get();
                prepare(fragment);
            });
        }
    }

    /// Parses `ids` in parallel, and lowers those whose outline `is_relevant` accepts. A file with
    /// a syntax error or a deferred body is always lowered, since its outline is incomplete.
    pub fn load_units_where(
        &self,
        ids: &[FileId],
        is_relevant: impl Fn(&Outline) -> bool + Sync,
    ) -> Vec<&Unit> {
        let load = |id: FileId| {
            let is_irrelevant = |parsed: &ParsedFile| {
                parsed.problem.is_none()
                    && parsed.skipped_bodies.is_empty()
                    && !is_relevant(&parsed.outline)
            };
            if self.load_parsed_file(id).is_some_and(is_irrelevant) {
                return None;
            }
            self.load_unit(id)
        };
        self.visit_unlowered_files(ids, |id| _ = load(id));
        ids.iter().filter_map(|&id| load(id)).collect()
    }

    /// Visits the largest file first, so that no thread is left with a large one at the end.
    fn visit_unlowered_files(&self, ids: &[FileId], visit: impl Fn(FileId) + Sync) {
        let mut unlowered = ids.to_vec();
        unlowered.retain(|&id| self.get_file(id).unit.get().is_none());
        unlowered.sort_unstable_by_key(|&id| (Reverse(self.sources[id].text.len()), id));
        unlowered.dedup();
        if unlowered.len() > 1 {
            unlowered.into_iter().par_bridge().for_each(&visit);
        }
    }

    /// Lowers a Lua script that `host` holds in a string.
    pub fn load_inline_script(&self, host: FileId, text: String) -> &Unit {
        self.load_inline_unit(host, frontend::get_script_language(), text)
    }

    /// Lowers code that `host` runs and that has no file id. Its spans refer to `text`.
    pub fn load_inline_unit(
        &self,
        host: FileId,
        language: &'static dyn Language,
        text: String,
    ) -> &Unit {
        let key = (host, text);
        self.inline_scripts.get(&key).unwrap_or_else(|| {
            let (parsed, text) = (&language.parse_file(host, &key.1), &key.1);
            let module = language.lower_file(&LoweringInput {
                parsed,
                text,
                path: "",
                module_name: "",
                is_library_setter: self.hooks.is_setter,
                find_module_text: &|_| None,
                get_declaration_index: &|| self.get_declaration_index(),
                resolve_specifier: &|_| None,
                collect_exported_packages: &|module| self.collect_exported_packages(module),
            });
            let unit = Unit::new(module, None, language, String::new(), &self.hooks);
            self.inline_scripts.insert(key, Box::new(unit))
        })
    }

    /// Returns a copy of `name` that lives as long as the files.
    pub fn intern_name(&self, name: &str) -> &str {
        self.interned_names.insert(name.to_owned(), name.to_owned())
    }

    /// Finds the script file whose path ends with `path`. Of several, the nearest to `from` wins.
    pub fn find_script_file(&self, path: &str, from: FileId) -> Option<FileId> {
        self.directories.find_nearest(&self.find_files_by_path_suffix(path), |_| true, from)
    }

    pub(super) fn find_files_by_path_suffix(&self, suffix: &str) -> FileSet {
        let has_suffix = |path: &str| {
            path.strip_suffix(suffix).is_some_and(|start| start.is_empty() || start.ends_with('/'))
        };
        self.files_by_path_suffix.get_or_compute_borrowed(suffix, || {
            self.sources
                .iter()
                .filter(|(_, file)| has_suffix(&file.path))
                .map(|(id, _)| id)
                .collect()
        })
    }

    /// Returns the files in which a search for identifiers may miss some, selected or not.
    pub fn collect_lexical_problems(&self) -> Vec<Skipped> {
        let find_problem = |(id, source): (FileId, &SourceFile)| {
            let reason = self.get_language(id)?.find_lexical_problem(&source.text)?;
            Some(Skipped { path: source.path.clone(), reason })
        };
        self.sources.iter().filter_map(find_problem).collect()
    }

    /// Finds the file that `from` gets by importing `name`. Of several, the nearest wins.
    pub fn resolve_module(&self, name: &str, from: FileId) -> Option<FileId> {
        let is_visible = |&id: &FileId| {
            // A bare file name that is only a guess must not hide a library of the same name.
            let is_on_import_path = || {
                let directory = self.directories.iter_ancestors(id).nth(self.is_package(id).into());
                directory.is_some_and(|directory| {
                    let path = directory.path.trim_end_matches('/');
                    directory.files.contains(&from)
                        || self.sources.library_paths.get_paths().iter().any(|root| root == path)
                })
            };
            (name.contains('.')
                || self.get_file(id).module_name == name
                || self.implicit_callers.binary_search(&id).is_ok()
                || is_on_import_path())
                && self.has_same_platform(id, from)
        };
        if let Some(files) = self.files_by_module_name.get(name) {
            return self.directories.find_nearest(files, is_visible, from);
        }
        // A package that no module descriptor names has a path that ends with its directory.
        let is_in_package =
            self.get_language(from).is_some_and(|language| language.get_semantics().package_scope);
        if !is_in_package || !self.get_module_name(from).starts_with('/') {
            return None;
        }
        let mut suffixes = name.match_indices('/').map(|(slash, _)| &name[slash..]);
        suffixes.find_map(|suffix| self.list_modules_named(suffix).first().copied())
    }

    /// Returns the files of the modules that `unit` imports, and of the packages that contain them.
    pub fn list_imported_files(&self, unit: &Unit) -> Vec<FileId> {
        let iter_fragments = || unit.find_fragments_by_feature(|features| features.has_import);
        let imports =
            iter_fragments().flat_map(|fragment| &fragment.get().nodes).filter_map(|node| {
                match &node.expr {
                    crate::ir::Expr::Import(path) => Some(path),
                    _ => None,
                }
            });
        // `import a.b` binds only `a`, so its full path is in the outline alone.
        let outline_imports = iter_fragments()
            .filter_map(|fragment| self.get_fragment_outline(fragment))
            .flat_map(|outline| &outline.imports);
        let absolute_paths =
            outline_imports.filter(|import| import.relative_level == 0).map(|import| &*import.path);
        (imports.chain(&unit.wildcards).map(|path| &**path).chain(absolute_paths))
            .flat_map(|path| {
                std::iter::successors(Some(path), |path| Some(path.rsplit_once('.')?.0))
            })
            .filter_map(|name| self.resolve_module(name, unit.file))
            .collect()
    }

    /// Whether importing its directory gives this file.
    pub fn is_package(&self, id: FileId) -> bool {
        let stem = self.sources[id].path.rsplit(['/', '.']).nth(1);
        stem != Some(get_last_segment(&self.get_file(id).module_name))
            && self.get_language(id).is_none_or(|language| !language.get_semantics().class_per_file)
    }

    fn get_file(&self, id: FileId) -> &File {
        &self.files[id.0 as usize]
    }
}
