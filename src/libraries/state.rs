//! The user's options and the caches that the library models share during one analysis.
//!
//! `analysis` creates the state. [`Files`] carries it as an opaque value, so that the modules
//! between the two need not know its type.

use std::sync::{Arc, OnceLock};

use compact_str::CompactString;

use super::intrinsics::find_intrinsic;
use super::python::loaded_files::{LoadTarget, LoadedFile};
use super::redis::{self, Wrapper};
use super::settings::{Settings, SettingsFile};
use crate::cache::Cache;
use crate::ir::{ClassId, Name};
use crate::semantic::{Files, LibraryHooks};
use crate::source::{FileId, Span};

pub struct LibraryState {
    pub settings: Settings,
    /// Added to every key by something outside the repository.
    pub key_prefix: String,
    pub wrappers: Vec<Wrapper>,
    /// The ranked files that may declare a setting, for each file that reads it.
    pub(super) declaring_files: Cache<(CompactString, FileId), Arc<[FileId]>>,
    /// The `.env` files of each pydantic settings class.
    pub(super) class_files: Cache<(FileId, ClassId), Arc<[Arc<SettingsFile>]>>,
    /// The configuration files for the Go code in each directory.
    pub(super) directory_files: Cache<String, Arc<[Arc<SettingsFile>]>>,
    pub(super) loaded_files: Cache<LoadTarget, Arc<[LoadedFile]>>,
    /// The files that each call of a parser such as `json.load` reads, by the name of the call.
    pub(super) parsed_files: Cache<Span, Vec<Arc<SettingsFile>>>,
    pub(super) defined_scripts: OnceLock<super::node::scripts::DefinedScripts>,
    pub(super) nest_providers: OnceLock<super::node::nest::ProviderIndex>,
    pub(super) versions: OnceLock<super::StatedVersions>,
}

impl LibraryState {
    pub fn new(settings: Settings, key_prefix: String, wrappers: Vec<Wrapper>) -> Self {
        Self {
            settings,
            key_prefix,
            wrappers,
            declaring_files: Cache::default(),
            class_files: Cache::default(),
            directory_files: Cache::default(),
            loaded_files: Cache::default(),
            parsed_files: Cache::default(),
            defined_scripts: OnceLock::new(),
            nest_providers: OnceLock::new(),
            versions: OnceLock::new(),
        }
    }

    pub fn create_hooks(&self) -> LibraryHooks<'_> {
        LibraryHooks {
            is_setter: redis::is_library_setter,
            list_module_packages: |module| {
                redis::iter_module_packages(module).map(Name::from).collect()
            },
            find_intrinsic,
            state: self,
        }
    }

    pub fn from_files<'s>(files: &Files<'s>) -> &'s Self {
        let state: &'s dyn std::any::Any = files.hooks.state;
        state.downcast_ref().expect("`create_hooks` creates all hooks")
    }
}
