//! Selections and predicates over operations and families that several rules share.
//!
//! The iterators omit operations that may never be sent: those in uncalled wrappers, and those that
//! are inferred from the name of an external helper.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::{Context, Policy};
use crate::facts::{Access, CallLocation, Family, Fix, FixKind, Key, Operation};
use crate::libraries::redis::{DataType, Effect, Trait};
use crate::source::NearestEntry;
use crate::source::Span;
use crate::template::{Part, Placeholder, Template, UnknownReason};

impl<'a> Context<'a> {
    /// The policy of the nearest configuration above `location`.
    pub fn get_policy(&self, location: &CallLocation) -> &'a Policy {
        self.find_policy_entry(location).value
    }

    /// The prefixes that the policy of `location` allows, with the values of their settings.
    pub(super) fn list_prefixes(&self, location: &CallLocation) -> Vec<&'a str> {
        let expand_prefix = |prefix: &'a String| {
            let values = self.analysis.find_prefix_values(location.span.file, prefix);
            values.unwrap_or(std::slice::from_ref(prefix))
        };
        let prefixes = self.get_policy(location).prefixes.iter();
        prefixes.flat_map(expand_prefix).map(String::as_str).collect()
    }

    pub(super) fn find_policy_entry(&self, location: &CallLocation) -> NearestEntry<'a, Policy> {
        self.policies.find_nearest(&self.sources[location.span.file].path)
    }

    /// Operations on a key that the project constructs, each with its key.
    pub(super) fn iter_keyed_operations(
        &self,
    ) -> impl Iterator<Item = (&'a Operation, &'a Key)> + use<'a> {
        self.analysis.operations.iter().filter_map(|operation| {
            let key = operation.get_key()?;
            let is_constructed = !key.scanned && !key.template.get_parts().is_empty();
            (is_constructed && is_certain(operation)).then_some((operation, key))
        })
    }

    /// Each family with its operations.
    pub(super) fn iter_families(
        &self,
    ) -> impl Iterator<Item = (&'a Family, Vec<&'a Operation>)> + use<'a> {
        let analysis = self.analysis;
        analysis.families.iter().map(move |family| {
            let operations = analysis.iter_operations(family);
            (family, operations.filter(|operation| is_certain(operation)).collect())
        })
    }

    /// Each family once for each database that its operations state, with the operations that may
    /// use that database. Keys in different databases do not conflict.
    pub(super) fn iter_families_by_database(
        &self,
    ) -> impl Iterator<Item = (&'a Family, Vec<&'a Operation>)> {
        self.iter_families().flat_map(|(family, operations)| {
            let databases: BTreeSet<_> =
                operations.iter().flat_map(|operation| &operation.facts.client_databases).collect();
            if databases.len() < 2 {
                return vec![(family, operations)];
            }
            let select_operations = |database| {
                let may_use_database = |operation: &&Operation| {
                    let stated = &operation.facts.client_databases;
                    stated.is_empty() || stated.contains(database)
                };
                (family, operations.iter().copied().filter(may_use_database).collect())
            };
            databases.into_iter().map(select_operations).collect()
        })
    }

    /// Each family once for each policy that applies to some of its operations, with those.
    pub(super) fn iter_families_by_policy(
        &self,
    ) -> impl Iterator<Item = (&'a Family, Vec<&'a Operation>)> {
        self.iter_families().flat_map(|(family, operations)| {
            let mut by_directory = BTreeMap::<_, Vec<_>>::new();
            for operation in operations {
                let directory = self.find_policy_entry(operation.get_location()).directory;
                by_directory.entry(directory).or_default().push(operation);
            }
            by_directory.into_values().map(move |operations| (family, operations))
        })
    }

    /// Each family with the operation at which a finding about its name is reported, once for each
    /// policy. Only the operations that `has_defect` accepts count.
    pub(super) fn iter_named_families(
        &self,
        has_defect: impl Fn(&'a Family, &'a Operation) -> bool,
    ) -> impl Iterator<Item = (&'a Family, &'a Operation)> {
        self.iter_families_by_policy().filter_map(move |(family, mut operations)| {
            operations.retain(|operation| has_defect(family, operation));
            // A finding in a library is dropped, so the project's own write goes first.
            operations.sort_by_key(|operation| {
                self.sources.is_library(operation.get_location().span.file)
            });
            Some((family, find_first_write(operations)?))
        })
    }

    /// The operations that match `predicate`, each with the index of the frame to report. A wrapper's
    /// client call is reported only if none of its callers is.
    pub(super) fn select_command_reports(
        &self,
        predicate: impl Fn(&Operation) -> bool,
    ) -> impl Iterator<Item = (&'a Operation, usize)> {
        let (mut uncalled, called): (Vec<_>, Vec<_>) = (self.analysis.operations.iter())
            .filter(|operation| predicate(operation) && !operation.facts.guessed)
            .partition(|operation| is_uncalled(operation));
        let reported_calls: FxHashSet<_> =
            called.iter().map(|operation| operation.call_stack[0].span).collect();
        uncalled.retain(|operation| !reported_calls.contains(&operation.call_stack[0].span));
        called
            .into_iter()
            .map(|operation| (operation, operation.report_frame_index))
            .chain(uncalled.into_iter().map(|operation| (operation, 0)))
    }

    /// The globs of the libraries that make their own keys, if the project never writes `family`.
    pub(super) fn iter_delegated_globs(&self, family: &'a Family) -> impl Iterator<Item = &'a str> {
        let is_written = self.analysis.iter_operations(family).any(is_write);
        let delegations = if is_written { &[] } else { &self.analysis.delegated[..] };
        delegations.iter().flat_map(|delegation| &delegation.globs).map(String::as_str)
    }

    pub(super) fn find_fix(&self, call: Span, kind: FixKind) -> Option<Fix> {
        self.analysis.fixes.get(&(call, kind)).cloned()
    }

    /// Whether the policy of `write` lists its family under `[persistent]`.
    pub(super) fn is_persistent(&self, write: &Operation) -> bool {
        let mut declared_globs = self.get_policy(write.get_location()).persistent.keys();
        self.analysis.get_family(write).is_some_and(|family| {
            declared_globs.any(|declared| covers_glob(declared, &family.glob))
        })
    }
}

fn is_certain(operation: &Operation) -> bool {
    !is_uncalled(operation) && !operation.facts.guessed
}

/// Whether the key is only a parameter that no caller passes, apart from a prefix that the client
/// adds to every key.
pub(super) fn is_uncalled(operation: &Operation) -> bool {
    operation.is_uncalled()
        || operation.get_key_or_pattern().is_some_and(|key| {
            key.origins.is_empty()
                && !operation.facts.indirect
                && key
                    .template
                    .iter_placeholders()
                    .any(|placeholder| placeholder.reason == UnknownReason::Parameter)
        })
}

/// Whether `placeholder` stands for text that the analysis did not find, as opposed to data.
pub(super) fn is_unresolved_text(placeholder: &Placeholder) -> bool {
    !placeholder.format.is_identifier()
        && matches!(
            placeholder.reason,
            UnknownReason::Setting | UnknownReason::Unsupported | UnknownReason::LimitExceeded
        )
}

/// Whether `key` starts with a value from outside the project, which may be a prefix or a whole key.
pub(super) fn has_unknown_start(key: &Template) -> bool {
    matches!(key.get_parts(), [Part::Placeholder(first), ..]
        if first.reason != UnknownReason::RunTime && !first.format.is_identifier())
}

/// Whether no placeholder may hold fixed text, so that the family's operations share their keys.
pub(super) fn has_resolved_key(operation: &Operation) -> bool {
    operation.get_key().is_some_and(|key| {
        !operation.facts.may_hide_text
            && !has_unknown_start(&key.template)
            && !key.template.iter_placeholders().any(is_unresolved_text)
    })
}

pub(super) fn find_first_write<'a>(
    operations: impl IntoIterator<Item = &'a Operation>,
) -> Option<&'a Operation> {
    operations.into_iter().min_by_key(|operation| !is_write(operation))
}

pub(super) fn get_effect(operation: &Operation) -> Option<Effect> {
    operation.get_key().map(|key| key.effect)
}

pub(super) fn get_data_type(operation: &Operation) -> Option<DataType> {
    operation.get_key()?.data_type
}

pub(super) fn is_write(operation: &Operation) -> bool {
    get_effect(operation).map(Access::from) == Some(Access::Write)
}

/// False for the source key of a move.
pub(super) fn adds_members(operation: &Operation) -> bool {
    operation.command.has_trait(Trait::Grows) && get_effect(operation) == Some(Effect::Create)
}

/// False for the destination key of a move.
pub(super) fn pops_item(operation: &Operation) -> bool {
    (operation.command.has_trait(Trait::Pops) || operation.command.has_trait(Trait::Moves))
        && get_effect(operation) == Some(Effect::Change)
}

/// Whether `declared` matches the text of `glob`, with `*` as its only wildcard.
pub(super) fn covers_glob(declared: &str, glob: &str) -> bool {
    let mut literals = declared.split('*');
    let Some(rest) = glob.strip_prefix(literals.next().unwrap_or_default()) else { return false };
    let Some(last) = literals.next_back() else { return rest.is_empty() };
    literals
        .try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1))
        .is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::covers_glob;

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn glob_coverage_agrees_with_a_regex(declared in "[ab*]{0,5}", glob in "[ab*]{0,6}") {
            let regex = regex::Regex::new(&format!("^{}$", declared.replace('*', ".*"))).unwrap();
            prop_assert_eq!(covers_glob(&declared, &glob), regex.is_match(&glob));
        }
    }
}
