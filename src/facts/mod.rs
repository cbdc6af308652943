//! What the analysis found, in terms of Redis alone. Rules and the inventory read nothing else.

mod coverage;
mod family;
mod fix;
mod merge;
mod misuse;
mod operation;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

pub use coverage::*;
pub use family::*;
pub use fix::*;
pub use misuse::*;
pub use operation::*;

use crate::libraries::redis::Wrapper;
use crate::libraries::settings::{SettingsFile, UnmatchedOption};
use crate::source::{FileId, Skipped, Span};

#[derive(Default)]
pub struct Analysis {
    /// Sorted by where they stand.
    pub operations: Vec<Operation>,
    /// Sorted by glob.
    pub families: Vec<Family>,
    /// Direct calls on a client, called or not.
    pub calls: Vec<DirectCall>,
    /// Sorted by location.
    pub unresolved: Vec<UnresolvedCall>,
    pub delegated: Vec<Delegation>,
    /// The candidate calls in [`Options::explained_file`].
    pub candidates: Vec<CandidateCall>,
    /// Templates that are visibly left on the JDK key serializer.
    pub jdk_templates: Vec<CallLocation>,
    pub misuses: Vec<Misuse>,
    /// The fixes that rules may offer, by the span of the name of the call that they change.
    pub fixes: BTreeMap<(Span, FixKind), Fix>,
    /// Comments that start with `redislint:`.
    pub directives: Vec<Directive>,
    /// Files that were not read, or not parsed in full. Paths are relative to the root.
    pub skipped: Vec<Skipped>,
    /// The profiles and defined settings in [`Options`] that match nothing in the project.
    pub unmatched_options: Vec<UnmatchedOption>,
    /// Each of [`Options::prefix_templates`] for each project file with an operation. Sorted.
    pub expanded_prefixes: Vec<ExpandedPrefix>,
    /// The keys of the code in libraries that the project does not call. Other users of a library
    /// may send them.
    pub unused_library_keys: Vec<Key>,
}

impl Analysis {
    pub fn iter_operations<'a>(
        &'a self,
        family: &'a Family,
    ) -> impl Iterator<Item = &'a Operation> + Clone {
        family.operations.iter().map(|&index| &self.operations[index])
    }

    /// The values of one of [`Options::prefix_templates`] for the code in `file`.
    pub fn find_prefix_values(&self, file: FileId, template: &str) -> Option<&[String]> {
        let prefixes = &self.expanded_prefixes;
        let index = prefixes
            .binary_search_by_key(&(file, template), |prefix| (prefix.file, &prefix.template));
        prefixes[index.ok()?].values.as_deref().ok()
    }

    pub fn get_family(&self, operation: &Operation) -> Option<&Family> {
        operation.family.map(|index| &self.families[index])
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DirectCall {
    pub span: Span,
    pub command: &'static str,
    pub client: &'static str,
}

/// An allowed prefix that contains `${name}`, as the code in one file sees it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ExpandedPrefix {
    pub file: FileId,
    pub template: String,
    /// One for each application that runs the file, or else the name of a setting with no value.
    pub values: Result<Vec<String>, String>,
}

/// A library that is handed the connection and makes its own keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Delegation {
    pub span: Span,
    pub library: String,
    pub globs: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Directive {
    /// The comment from `redislint:` to its end.
    pub span: Span,
    /// The statement on whose line the comment ends, or that starts on the next line of code. Of
    /// a compound statement or a declaration this is the head, annotations included.
    pub statement: Option<Span>,
    /// The text whose deletion removes it; `None` if that cannot be done safely.
    pub deletion: Option<Span>,
}

/// What the user tells the analysis.
#[derive(Clone, Debug, Default)]
pub struct Options {
    pub profiles: Vec<String>,
    pub defines: Vec<(String, String)>,
    /// In ascending order of precedence, between the repository and `defines`.
    pub settings_files: Vec<Arc<SettingsFile>>,
    /// The allowed prefixes that contain `${name}`.
    pub prefix_templates: BTreeSet<String>,
    /// Added to every key by something outside the repository.
    pub key_prefix: String,
    pub wrappers: Vec<Wrapper>,
    /// The paths that an inventory covers; `None` for the whole project.
    pub scope: Option<crate::source::Scope>,
    /// The file whose candidate calls are listed, including those that send no command.
    pub explained_file: Option<FileId>,
    /// Look at every file, not only those that Redis can reach. The result must not change.
    pub parse_everything: bool,
    pub cancellation: crate::semantic::Cancellation,
}
