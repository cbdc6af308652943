//! What an audit found. This is also its JSON format.

use serde::Serialize;

use super::UnclaimedGroup;
use crate::facts::TtlVerdict;
use crate::inventory::{SettingEntry, UseEntry};
use crate::libraries::redis::DataType;
use crate::live::server::OtherDatabase;
use crate::live::statistics::KeyStatistics;

#[derive(Default, Serialize)]
pub struct Report<'a> {
    pub schema: u32,
    pub server: String,
    pub services: Vec<ServiceRow<'a>>,
    pub families: Vec<FamilyRow<'a>>,
    pub collisions: Vec<Collision<'a>>,
    /// Each key once, however many families it matches.
    pub claimed: KeyStatistics,
    pub unclaimed: Vec<UnclaimedGroup>,
    pub other_databases: Vec<OtherDatabase>,
    /// Which figures are missing or estimated, and why.
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct ServiceRow<'a> {
    pub name: &'a str,
    /// The git revision of the inventory's source.
    pub revision: Option<&'a str>,
    /// Keys that match no other inventory.
    #[serde(rename = "alone")]
    pub exclusive: KeyStatistics,
    pub shared: KeyStatistics,
}

#[derive(Serialize)]
pub struct FamilyRow<'a> {
    pub service: &'a str,
    pub pattern: &'a str,
    pub glob: &'a str,
    pub prefix: &'a str,
    pub types: &'a [DataType],
    pub ttl: TtlVerdict,
    #[serde(rename = "written")]
    pub is_written: bool,
    #[serde(flatten)]
    pub statistics: KeyStatistics,
    /// The part of `bytes` that the families of other inventories count too.
    pub shared_bytes: u64,
    #[serde(rename = "no_ttl")]
    pub no_ttl_count: u64,
    pub longest_ttl_ms: Option<u64>,
    /// `None` where the server reports neither sizes nor lengths without resetting idle times.
    #[serde(rename = "big_keys")]
    pub big_key_count: Option<u64>,
    /// The largest of the big keys.
    pub biggest: Vec<BigKey>,
    /// Keys with the family's name but another type or serializer. They count as unclaimed.
    #[serde(rename = "mismatched")]
    pub mismatch_count: u64,
    pub settings: &'a [SettingEntry],
    pub uses: &'a [UseEntry],
}

#[derive(Serialize)]
pub struct BigKey {
    pub key: String,
    pub bytes: Option<u64>,
    /// Bytes of a string or elements of a collection, if reading it does not reset the idle time.
    pub length: Option<u64>,
}

/// Keys that the families of several inventories match.
#[derive(Serialize)]
pub struct Collision<'a> {
    pub families: Vec<Claimant<'a>>,
    #[serde(flatten)]
    pub statistics: KeyStatistics,
}

#[derive(Serialize)]
pub struct Claimant<'a> {
    pub service: &'a str,
    pub pattern: &'a str,
    pub prefix: &'a str,
    #[serde(rename = "written")]
    pub is_written: bool,
}
