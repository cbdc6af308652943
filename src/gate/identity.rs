//! Matches a finding with the same finding in another version of the code.
//!
//! The inputs are findings, or the entries of a baseline. Matching is one-to-one, so a second copy
//! of a finding is new; the one exception is a further write to a family that never expires.

use std::collections::VecDeque;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use crate::facts::TtlVerdict;
use crate::rules::{Context, Finding, Policy};
use crate::source::{DirectoryMap, strip_directory};

/// These report a family once, at whichever use comes first.
const FAMILY_NAME_RULES: [&str; 4] =
    ["unprefixed-key", "key-characters", "long-key", "split-entity"];

/// A finding without its position. This is also an entry of the baseline file.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Identity {
    /// Relative to the root.
    pub path: String,
    pub function: String,
    pub rule: String,
    pub glob: Option<String>,
    /// A hash of the call's letters and digits, which formatting does not change.
    #[serde(rename = "code")]
    pub call_hash: String,
    /// The name of the called method; empty if the baseline does not record it.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub method: String,
    /// It is a `missing-ttl` finding, and no write gives its family a TTL.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub never_expires: bool,
}

/// The fields that two findings of one rule must share to match. `None` matches nothing.
type MatchKey = for<'a> fn(&'a Identity) -> Option<[&'a str; 4]>;

/// From the most to the least specific.
const MATCH_KEYS: [MatchKey; 8] = [
    |finding| Some([finding.get_glob(), &finding.path, &finding.function, &finding.call_hash]),
    // The file was renamed.
    |finding| Some([finding.get_glob(), &finding.function, &finding.call_hash, ""]),
    // The function was renamed.
    |finding| Some([finding.get_glob(), &finding.path, &finding.call_hash, ""]),
    // The call was edited.
    |finding| Some([finding.get_glob(), &finding.path, &finding.function, ""]),
    // The call was moved.
    |finding| Some([finding.get_glob(), &finding.call_hash, "", ""]),
    // The finding is about the family, whichever call it is reported at.
    |finding| finding.is_about_family().then(|| [finding.get_glob(), "", "", ""]),
    // The key's text was changed in a constant.
    |finding| Some([&finding.path, &finding.function, &finding.call_hash, ""]),
    // The key's text was changed in the call.
    |finding| {
        (!finding.method.is_empty())
            .then(|| [&finding.path, &finding.function, &*finding.method, ""])
    },
];

impl Identity {
    pub(super) fn new(finding: &Finding, context: &Context) -> Self {
        let (sources, families) = (context.sources, &context.analysis.families);
        let call =
            sources.get_text(finding.location.call).bytes().filter(u8::is_ascii_alphanumeric);
        let family_index = (finding.glob.as_ref())
            .and_then(|glob| families.binary_search_by(|family| family.glob.cmp(glob)).ok());
        // The span of a finding that is not at a call may be arbitrary source text.
        let is_call = finding.location.span != finding.location.call;
        Self {
            path: sources[finding.location.span.file].path.clone(),
            function: finding.location.function.to_string(),
            rule: finding.rule.to_owned(),
            glob: finding.glob.clone(),
            call_hash: format!("{:08x}", compute_stable_hash(call) >> 32),
            method: if is_call { sources.get_text(finding.location.span) } else { "" }.to_owned(),
            never_expires: finding.rule == "missing-ttl"
                && family_index.is_some_and(|index| families[index].ttl == TtlVerdict::Never),
        }
    }

    fn get_glob(&self) -> &str {
        self.glob.as_deref().unwrap_or("")
    }

    fn is_about_family(&self) -> bool {
        self.never_expires || (self.glob.is_some() && FAMILY_NAME_RULES.contains(&&*self.rule))
    }
}

/// For each of `new`, the index of its match in `old`. No index is returned twice.
pub(super) fn match_findings(old: &[Identity], new: &[Identity]) -> Vec<Option<usize>> {
    let mut matches = vec![None; new.len()];
    let mut is_matched = vec![false; old.len()];
    for get_key in MATCH_KEYS {
        let mut unmatched = FxHashMap::<_, VecDeque<usize>>::default();
        for (index, finding) in old.iter().enumerate() {
            if !is_matched[index]
                && let Some(key) = get_key(finding)
            {
                unmatched.entry((&finding.rule, key)).or_default().push_back(index);
            }
        }
        for (finding, old_index) in new.iter().zip(&mut matches) {
            if old_index.is_none() {
                *old_index = get_key(finding)
                    .and_then(|key| unmatched.get_mut(&(&finding.rule, key))?.pop_front())
                    .inspect(|&index| is_matched[index] = true);
            }
        }
    }
    matches
}

/// For each of `new`, whether it matches one of `old`, or is one more write to a family that never
/// expires in either version.
pub fn mark_old_findings(old: &[Identity], new: &[Identity]) -> Vec<bool> {
    let permanent_globs: FxHashSet<_> =
        old.iter().filter(|finding| finding.never_expires).map(Identity::get_glob).collect();
    let is_old = |(finding, old_index): (&Identity, Option<usize>)| {
        old_index.is_some()
            || (finding.never_expires && permanent_globs.contains(finding.get_glob()))
    };
    new.iter().zip(match_findings(old, new)).map(is_old).collect()
}

/// The union of two lists. A finding in both is kept once, or it would match a second copy.
pub fn merge_identities(mut first: Vec<Identity>, second: &[Identity]) -> Vec<Identity> {
    for (finding, first_index) in second.iter().zip(match_findings(&first, second)) {
        if first_index.is_none() {
            first.push(finding.clone());
        }
    }
    first
}

/// A distinct number for each finding, which edits within its function do not change.
pub fn compute_fingerprints(identities: &[Identity], policies: &DirectoryMap<Policy>) -> Vec<u64> {
    let mut occurrence_counts = FxHashMap::<u64, u32>::default();
    let compute_fingerprint = |finding: &Identity| {
        let directory = policies.find_nearest(&finding.path).directory;
        let path = strip_directory(&finding.path, directory).unwrap_or(&finding.path);
        let fields = [directory, path, &finding.function, &finding.rule, finding.get_glob()];
        let hash =
            compute_stable_hash(fields.into_iter().flat_map(|field| field.bytes().chain([0xff])));
        let occurrence = occurrence_counts.entry(hash).and_modify(|count| *count += 1).or_default();
        compute_stable_hash(occurrence.to_le_bytes().into_iter().chain(hash.to_le_bytes()))
    };
    identities.iter().map(compute_fingerprint).collect()
}

/// FNV-1a. Users store these values, so they must not depend on the platform or a library.
fn compute_stable_hash(bytes: impl Iterator<Item = u8>) -> u64 {
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    prop_compose! {
        fn generate_identity()(
            path in "[ab]",
            function in "[fg]?",
            rule in "missing-ttl|long-key",
            glob in prop::option::of("[xy]"),
            call_hash in "[01]",
            method in "(set|sadd)?",
            never_expires: bool,
        ) -> Identity {
            Identity { path, function, rule, glob, call_hash, method, never_expires }
        }
    }

    fn generate_identities() -> impl Strategy<Value = Vec<Identity>> {
        prop::collection::vec(generate_identity(), 0..12)
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn only_additions_are_unmatched(old in generate_identities(), added in generate_identities()) {
            let matches = match_findings(&old, &[&old[..], &added[..]].concat());
            prop_assert!(matches[..old.len()].iter().all(Option::is_some));
            prop_assert!(matches[old.len()..].iter().all(Option::is_none));
        }

        #[test]
        fn matches_are_unique_and_share_the_key_or_the_function(
            old in generate_identities(),
            new in generate_identities(),
        ) {
            let mut matched = BTreeSet::new();
            for (finding, old_index) in new.iter().zip(match_findings(&old, &new)) {
                let Some(index) = old_index else { continue };
                let other = &old[index];
                let is_same_function = finding.path == other.path && finding.function == other.function;
                prop_assert!(finding.rule == other.rule);
                prop_assert!(finding.glob == other.glob || is_same_function);
                prop_assert!(matched.insert(index));
            }
        }

        #[test]
        fn fingerprints_are_unique(identities in generate_identities()) {
            let policy = crate::config::Config::default().build_policy(&Default::default()).unwrap();
            let fingerprints = compute_fingerprints(&identities, &DirectoryMap::new(policy));
            prop_assert_eq!(BTreeSet::from_iter(fingerprints).len(), identities.len());
        }
    }
}
