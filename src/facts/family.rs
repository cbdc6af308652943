//! Key families: the operations that share a glob.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Operation, TtlState};
use crate::template::Template;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TtlVerdict {
    Always,
    Sometimes,
    Never,
    NotWritten,
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Family {
    pub glob: String,
    /// Admits the keys of every operation.
    pub template: Template,
    pub ttl: TtlVerdict,
    /// Indexes into the analysis's operations, in order.
    pub operations: Vec<usize>,
}

/// Groups operations by glob, and sets the `family` of each.
pub fn group_into_families(operations: &mut [Operation]) -> Vec<Family> {
    let mut by_glob = BTreeMap::<String, (Template, Vec<usize>)>::new();
    for (index, operation) in operations.iter().enumerate() {
        let Some(key) =
            operation.get_key().filter(|key| key.template.has_fixed_text() && !key.scanned)
        else {
            continue;
        };
        let (template, members) = by_glob
            .entry(key.template.to_glob())
            .or_insert_with(|| (key.template.clone(), Vec::new()));
        template.widen_placeholders(&key.template);
        members.push(index);
    }
    let create_family =
        |(number, (glob, (template, members))): (usize, (String, (Template, Vec<usize>)))| {
            members.iter().for_each(|&index| operations[index].family = Some(number));
            let ttl =
                compute_ttl_verdict(members.iter().map(|&index| &operations[index].ttl_state));
            Family { glob, template, ttl, operations: members }
        };
    by_glob.into_iter().enumerate().map(create_family).collect()
}

pub fn compute_ttl_verdict<'a>(states: impl Iterator<Item = &'a TtlState>) -> TtlVerdict {
    let (mut expires, mut persists, mut unknown) = (false, false, false);
    for state in states {
        expires |= state.may_expire();
        persists |= state.may_persist();
        unknown |= matches!(state, TtlState::Unknown(_));
    }
    match (expires, persists, unknown) {
        (true, true, _) => TtlVerdict::Sometimes,
        (_, _, true) => TtlVerdict::Unknown,
        (true, false, _) => TtlVerdict::Always,
        (false, true, _) => TtlVerdict::Never,
        (false, false, _) => TtlVerdict::NotWritten,
    }
}
