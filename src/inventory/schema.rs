//! The inventory's JSON format. Users store these files, so a change here needs a new `SCHEMA`
//! unless every older file still loads completely.

use serde::{Deserialize, Serialize};

use crate::facts::{Access, Encoding, TtlVerdict, UnresolvedKind};
use crate::libraries::redis::DataType;
use crate::source::Skipped;
use crate::template::Template;

pub const SCHEMA: u32 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inventory {
    pub schema: u32,
    /// The program and its version. An inventory without it has no `scans`, `outside_code`,
    /// `databases` or `templates`, so their absence proves nothing.
    #[serde(default)]
    pub generator: Option<String>,
    /// The git commit of the source, with `-dirty` if tracked files were modified.
    #[serde(default)]
    pub revision: Option<String>,
    pub keys: Vec<FamilyEntry>,
    /// Families that code outside the inventory's paths uses, or that a library names for all of
    /// its users. Their keys are never purged.
    #[serde(default)]
    pub outside: Vec<Layout>,
    #[serde(default)]
    pub unresolved: Vec<UnresolvedEntry>,
    #[serde(default)]
    pub calls: Vec<CallEntry>,
    #[serde(default)]
    pub scans: Vec<ScanEntry>,
    #[serde(default)]
    pub delegated: Vec<DelegatedEntry>,
    /// Covers the whole project, since a file outside the paths can contribute to a key.
    #[serde(default)]
    pub skipped: Vec<Skipped>,
    #[serde(default)]
    pub outside_code: OutsideCode,
}

impl Inventory {
    /// The unresolved calls that can send a key.
    pub fn iter_unresolved(&self) -> impl Iterator<Item = &UnresolvedEntry> {
        self.unresolved.iter().filter(|entry| !entry.is_uncalled)
    }

    pub fn iter_layouts(&self) -> impl Iterator<Item = &Layout> {
        self.keys.iter().flat_map(FamilyEntry::iter_layouts)
    }
}

/// The uses of Redis, apart from families, that code outside the inventory's paths contains or
/// can cause.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OutsideCode {
    pub unresolved: Vec<UnresolvedEntry>,
    pub scans: Vec<ScanEntry>,
    pub delegated: Vec<DelegatedEntry>,
    pub skipped: Vec<Skipped>,
}

/// The name, types and encodings of one family's keys on a server.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub pattern: String,
    pub glob: String,
    /// Live keys are matched against these, which are narrower than the glob.
    #[serde(default)]
    pub parts: Template,
    /// Empty if none of the family's commands implies a type.
    pub types: Vec<DataType>,
    #[serde(default)]
    pub encodings: Vec<Encoding>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FamilyEntry {
    #[serde(flatten)]
    pub layout: Layout,
    pub prefix: String,
    pub ttl: TtlVerdict,
    #[serde(default)]
    pub settings: Vec<SettingEntry>,
    /// The database numbers that the family is written to, or else read from. Empty if the source
    /// does not state them all.
    #[serde(default)]
    pub databases: Vec<u32>,
    /// Auxiliary keys that the client stores with each key of the family.
    #[serde(default)]
    pub companions: Vec<Layout>,
    pub uses: Vec<UseEntry>,
}

impl FamilyEntry {
    /// The family's own layout, then those of its companions.
    pub fn iter_layouts(&self) -> impl Iterator<Item = &Layout> {
        std::iter::once(&self.layout).chain(&self.companions)
    }

    pub fn is_written(&self) -> bool {
        self.uses.iter().any(|entry| entry.access == Access::Write)
    }

    pub fn can_lack_ttl(&self) -> bool {
        matches!(self.ttl, TtlVerdict::Never | TtlVerdict::Sometimes)
    }
}

/// A setting whose value is part of a key.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SettingEntry {
    pub name: String,
    /// `None` when the repository gives it no value.
    pub value: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UseEntry {
    pub path: String,
    pub line: u32,
    pub command: String,
    pub access: Access,
    pub client: String,
    /// The line's text, trimmed, with secrets masked.
    #[serde(default)]
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct UnresolvedEntry {
    pub path: String,
    pub line: u32,
    #[serde(default)]
    pub kind: UnresolvedKind,
    pub command: String,
    /// Empty if it is not known.
    #[serde(default)]
    pub client: String,
    pub reason: String,
    /// The key is a parameter of a wrapper that nothing in the project calls.
    #[serde(default, rename = "uncalled")]
    pub is_uncalled: bool,
    /// Every key of the call matches one of these. An empty list or template matches any key.
    #[serde(default)]
    pub templates: Vec<Template>,
}

/// A KEYS or SCAN call.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct ScanEntry {
    pub path: String,
    pub line: u32,
    /// The pattern, with `*` for each part that is not known.
    pub glob: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct CallEntry {
    pub path: String,
    pub line: u32,
    pub command: String,
    pub client: String,
}

/// A library that is passed the connection and names its own keys.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct DelegatedEntry {
    pub path: String,
    pub line: u32,
    pub library: String,
    /// Redis globs for the library's keys. Empty if their layout is not known.
    #[serde(default)]
    pub globs: Vec<String>,
}
