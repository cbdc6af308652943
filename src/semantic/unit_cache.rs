//! The syntax trees and lowered units that outlive one analysis.
//!
//! `session` owns the cache, and [`super::Files`] fills it. Invariant: an entry is a function of
//! the file's id, path and text and of its module name, so a hit equals a recomputation. A unit
//! whose lowering read other files is never stored.

use std::sync::{Arc, Mutex, OnceLock};

use super::Unit;
use crate::source::{FileId, SourceFile, Sources};
use crate::syntax::ParsedFile;

/// One entry for each file of one [`Sources`]. Clones share their entries.
#[derive(Clone, Default)]
pub struct UnitCache {
    entries: Arc<[Arc<CacheEntry>]>,
}

pub(super) struct CacheEntry {
    pub source: Arc<SourceFile>,
    /// `None` if the parser panicked.
    pub parsed: OnceLock<Option<Box<ParsedFile>>>,
    unit: Mutex<Option<Arc<Unit>>>,
}

impl UnitCache {
    pub fn new(sources: &Sources) -> Self {
        Self::default().retain_unchanged(sources)
    }

    /// Returns the cache for `sources`. A file keeps its entry only if it also keeps its id, which
    /// every span contains.
    pub fn retain_unchanged(&self, sources: &Sources) -> Self {
        let entries = sources.iter_shared().enumerate().map(|(index, source)| {
            let is_unchanged = |entry: &&Arc<CacheEntry>| {
                Arc::ptr_eq(&entry.source, source)
                    || entry.source.path == source.path && entry.source.text == source.text
            };
            self.entries.get(index).filter(is_unchanged).cloned().unwrap_or_else(|| {
                let (parsed, unit) = Default::default();
                Arc::new(CacheEntry { source: source.clone(), parsed, unit })
            })
        });
        Self { entries: entries.collect() }
    }

    pub(super) fn get_entry(&self, file: FileId) -> &CacheEntry {
        &self.entries[file.0 as usize]
    }
}

impl CacheEntry {
    pub fn find_unit(&self, module_name: &str) -> Option<Arc<Unit>> {
        self.unit.lock().expect("no holder panics").clone().filter(|unit| unit.name == module_name)
    }

    pub fn store_unit(&self, unit: Arc<Unit>) {
        *self.unit.lock().expect("no holder panics") = Some(unit);
    }
}
