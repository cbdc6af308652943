//! What a purge deleted or would delete, and what it left. This is also its JSON format.

use redis::ServerError;
use serde::Serialize;

use super::Gap;
use crate::inventory::SettingEntry;
use crate::libraries::redis::DataType;
use crate::live::server::{OtherDatabase, is_redirect};
use crate::live::statistics::KeyStatistics;

#[derive(Default, Serialize)]
pub struct Report<'a> {
    pub schema: u32,
    pub server: String,
    /// The git revision of the inventory's source.
    pub revision: Option<&'a str>,
    /// False for a dry run, whose counts are predictions.
    #[serde(rename = "applied")]
    pub is_applied: bool,
    /// False if the run failed or was interrupted.
    #[serde(rename = "complete")]
    pub is_complete: bool,
    #[serde(rename = "owns")]
    pub claimed_prefixes: Vec<String>,
    pub families: Vec<FamilyRow<'a>>,
    pub orphans: KeyStatistics,
    pub total: KeyStatistics,
    pub left: Vec<LeftRow<'a>>,
    /// The other users' coverage gaps that could match a claimed key.
    pub gaps: Vec<Gap>,
    pub other_databases: Vec<OtherDatabase>,
    /// The settings whose values are part of the patterns.
    pub settings: Vec<&'a SettingEntry>,
    pub notes: Vec<String>,
    /// The command that applies a dry run, or that finishes an interrupted purge.
    pub command: Option<String>,
}

#[derive(Serialize)]
pub struct FamilyRow<'a> {
    pub pattern: &'a str,
    pub glob: &'a str,
    pub types: &'a [DataType],
    #[serde(flatten)]
    pub statistics: KeyStatistics,
}

#[derive(Serialize)]
pub struct LeftRow<'a> {
    pub reason: &'static str,
    pub message: String,
    /// `None` for keys in no family.
    pub pattern: Option<&'a str>,
    /// A glob for the keys, if the pattern does not describe them.
    pub shape: Option<String>,
    #[serde(rename = "keys")]
    pub key_count: u64,
    pub samples: Vec<String>,
}

/// Why a key was left, in the order of the guards.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    NotWritten,
    UsedOutside,
    OtherType,
    OtherSerializer,
    OtherDatabase,
    IncompletePattern,
    ExtraSegments,
    NoFamily,
    NotClaimed,
    /// Holds the name of the kept service.
    Kept(String),
    InUse,
    IdleUnknown(IdleDoubt),
    Changed,
    TooBig,
    Moving,
    /// Holds the server's error code. The message can contain the key, and so differ for each.
    Refused(String),
}

/// Why a long idle time does not prove that a key is unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdleDoubt {
    NoServerInfo,
    Restart,
    Promotion,
    Snapshot,
    ClientCache,
    Replica,
    UntrackedReads,
    BlockedConsumer,
    ExceedsUptime,
    SharedInteger,
}

impl Reason {
    pub fn from_error(error: &ServerError) -> Self {
        if is_redirect(error) { Self::Moving } else { Self::Refused(error.code().into()) }
    }

    /// Whether this is an error, and not the decision of a guard.
    pub fn is_failure(&self) -> bool {
        matches!(self, Self::Moving | Self::Refused(_))
    }

    pub fn get_name(&self) -> &'static str {
        match self {
            Self::NotWritten => "not-written",
            Self::UsedOutside => "used-outside",
            Self::OtherType => "other-type",
            Self::OtherSerializer => "other-serializer",
            Self::OtherDatabase => "other-database",
            Self::IncompletePattern => "incomplete-pattern",
            Self::ExtraSegments => "extra-segments",
            Self::NoFamily => "no-family",
            Self::NotClaimed => "not-claimed",
            Self::Kept(_) => "kept",
            Self::InUse => "in-use",
            Self::IdleUnknown(_) => "idle-unknown",
            Self::Changed => "changed",
            Self::TooBig => "too-big",
            Self::Moving => "moving",
            Self::Refused(_) => "refused",
        }
    }

    /// The cause, and the way to claim the keys if there is one.
    pub fn format_message(&self) -> String {
        let message = match self {
            Self::NotWritten => "this service does not write the family",
            Self::UsedOutside => "code outside the inventory's path uses the key",
            Self::OtherType => "the key does not have the family's type",
            Self::OtherSerializer => "the key does not have the family's serializer",
            Self::OtherDatabase => "the source writes the family only to another database",
            Self::IncompletePattern => {
                "part of the family's text is unknown; supply it with `inventory --define`, or add the shape to an --owns-file"
            }
            Self::ExtraSegments => {
                "more segments than the family has; to claim them, add the shape to an --owns-file, or pass --orphans"
            }
            Self::NoFamily => "under a claimed prefix, but in no family; --orphans claims them",
            Self::NotClaimed => {
                "not claimed; with --owns-file the family needs a line, otherwise an --owns prefix"
            }
            Self::Kept(service) => return format!("`{service}` uses the key too (--keep)"),
            Self::InUse => "accessed within --min-idle",
            Self::IdleUnknown(doubt) => {
                return format!("{}; --accept-idle-unknown claims them", doubt.get_description());
            }
            Self::Changed => "modified just before the deletion",
            Self::TooBig => "too large to back up with one command, and cannot be read in pieces",
            Self::Moving => "its slot is moving to another node",
            Self::Refused(code) => return format!("the server refused a command on it ({code})"),
        };
        message.into()
    }
}

impl IdleDoubt {
    fn get_description(self) -> &'static str {
        match self {
            Self::NoServerInfo => "without INFO, the server's uptime and replicas are unknown",
            Self::Restart => "the server or a replica has run for less than --min-idle",
            Self::Promotion => "the server may have been primary for less than --min-idle",
            Self::Snapshot => "a long-running snapshot has suspended idle time updates",
            Self::ClientCache => "a client may read from its own cache (CLIENT TRACKING)",
            Self::Replica => "a replica's idle time cannot be read",
            Self::UntrackedReads => "the code's reads (EXISTS, TTL, TYPE) do not reset idle times",
            Self::BlockedConsumer => "a consumer may be blocked on the stream",
            Self::ExceedsUptime => "the idle time exceeds the server's uptime",
            Self::SharedInteger => "the server keeps no idle time for a small integer",
        }
    }
}
