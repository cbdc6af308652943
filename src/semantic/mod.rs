//! Name resolution, the class hierarchy and member lookup, over files that are parsed on demand.
//!
//! The input is the project's sources. The points-to analysis and the interpreter are the
//! consumers. Every result depends on the sources alone, never on which files happen to be parsed.

mod cancellation;
mod candidates;
mod classes;
mod deferred_bodies;
mod directory_tree;
mod exporters;
mod files;
mod foreign_stores;
mod fragments;
mod hooks;
mod inference;
mod module_exports;
mod names;
mod packages;
mod refs;
mod structural_types;
#[cfg(test)]
mod tests;
mod unit;
mod unit_cache;

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use compact_str::CompactString;

pub use cancellation::Cancellation;
pub use candidates::{FileSet, Usage, intersect_files};
pub use classes::Ancestors;
pub use deferred_bodies::NameUse;
pub use files::Files;
pub use fragments::{FragmentId, FragmentRef};
pub use hooks::LibraryHooks;
pub use inference::StaticType;
pub use names::{ExternalNames, Symbol};
pub use refs::{CallLocation, CallRef, ClassRef, FunctionRef, Ref};
pub use unit::Unit;
pub use unit_cache::UnitCache;

use crate::cache::Cache;
use crate::ir::ClassId;
use crate::source::{FileId, Span};

pub struct Project<'p> {
    pub files: &'p Files<'p>,
    external_names: &'p dyn ExternalNames,
    cancellation: Cancellation,
    /// By file: whether the result depends on it.
    dependencies: Vec<AtomicBool>,
    panicked_files: Mutex<BTreeSet<FileId>>,
    exceeded_limits: Mutex<BTreeMap<FileId, ExceededLimit>>,
    types: Cache<(FileId, Option<ClassId>, &'p str), Symbol<'p>>,
    function_owners: Cache<(FileId, CompactString), Arc<[ClassRef<'p>]>>,
    /// By file, then by class. They are read too often to sit behind a lock.
    ancestors: Vec<OnceLock<Box<[OnceLock<Ancestors<'p>>]>>>,
    direct_subclasses: Cache<ClassRef<'p>, Arc<[ClassRef<'p>]>>,
    subclasses: Cache<ClassRef<'p>, Arc<[ClassRef<'p>]>>,
    redefinitions: Cache<(ClassRef<'p>, CompactString), bool>,
    exporters: Cache<FileId, Arc<exporters::Exporters>>,
    /// For each identifier, the files that may use an import of that name as a value.
    import_holders: Cache<CompactString, FileSet>,
    import_aliases: OnceLock<exporters::ImportAliases<'p>>,
}

/// A declaration whose search stopped at a limit.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExceededLimit {
    pub span: Span,
    pub reason: String,
}

impl<'p> Project<'p> {
    pub fn new(files: &'p Files<'p>, external_names: &'p dyn ExternalNames) -> Self {
        Self {
            files,
            external_names,
            cancellation: Cancellation::default(),
            dependencies: files.sources.iter().map(|_| AtomicBool::new(false)).collect(),
            panicked_files: Mutex::default(),
            exceeded_limits: Mutex::default(),
            types: Cache::default(),
            function_owners: Cache::default(),
            ancestors: files.sources.iter().map(|_| OnceLock::new()).collect(),
            direct_subclasses: Cache::default(),
            subclasses: Cache::default(),
            redefinitions: Cache::default(),
            exporters: Cache::default(),
            import_holders: Cache::default(),
            import_aliases: OnceLock::new(),
        }
    }

    pub fn with_cancellation(self, cancellation: Cancellation) -> Self {
        Self { cancellation, ..self }
    }

    /// Loads a file that the result depends on.
    pub fn load_unit(&self, file: FileId) -> Option<&'p Unit> {
        self.files.load_unit(file).inspect(|unit| self.record_dependency(unit))
    }

    /// Loads the files whose code has the identifier `word`.
    pub fn load_units_containing(&self, word: &str) -> Vec<&'p Unit> {
        let units = self.files.load_units(&self.files.find_files_containing(word));
        units.iter().for_each(|unit| self.record_dependency(unit));
        units
    }

    /// Records that the result depends on `unit`, so that it is listed if it is incomplete.
    pub fn record_dependency(&self, unit: &Unit) {
        self.dependencies[unit.file.0 as usize].store(true, Ordering::Relaxed);
    }

    /// Returns the files that the result depends on.
    pub fn list_dependencies(&self) -> BTreeSet<FileId> {
        let flags = (0..).map(FileId).zip(&self.dependencies);
        flags.filter(|(_, flag)| flag.load(Ordering::Relaxed)).map(|(file, _)| file).collect()
    }

    /// Runs one step of the analysis of `file`. If it panics, the file is recorded and the other
    /// files are still analyzed. After a cancellation, no step runs.
    pub fn isolate_panic<T>(&self, file: FileId, step: impl FnOnce() -> T) -> Option<T> {
        if self.cancellation.is_cancelled() {
            return None;
        }
        let result = catch_unwind(AssertUnwindSafe(step)).ok();
        if result.is_none() {
            self.panicked_files.lock().expect("no holder panics").insert(file);
        }
        result
    }

    pub fn list_panicked_files(&self) -> BTreeSet<FileId> {
        self.panicked_files.lock().expect("no holder panics").clone()
    }

    /// Records that a search about the declaration at `span` stopped at a limit. The first such
    /// declaration of each file is kept.
    pub fn record_exceeded_limit(&self, span: Span, reason: String) {
        let limit = ExceededLimit { span, reason };
        let mut limits = self.exceeded_limits.lock().expect("no holder panics");
        let kept = limits.entry(span.file).or_insert_with(|| limit.clone());
        *kept = limit.min(kept.clone());
    }

    pub fn list_exceeded_limits(&self) -> Vec<ExceededLimit> {
        self.exceeded_limits.lock().expect("no holder panics").values().cloned().collect()
    }
}
