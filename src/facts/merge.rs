//! Combines analyses of one [`crate::source::Sources`] that ran with different options.
//!
//! `session` keeps from each analysis the facts that are reported in the files to which its options
//! apply. The combination has the same invariants as a single analysis.

use super::{Analysis, group_into_families};
use crate::source::FileId;

impl Analysis {
    /// Keeps the facts that are reported in a file that `is_kept` accepts. The families are invalid
    /// until [`Self::from_parts`] rebuilds them.
    pub fn retain_files(&mut self, is_kept: impl Fn(FileId) -> bool) {
        self.operations.retain(|operation| is_kept(operation.get_location().span.file));
        self.calls.retain(|call| is_kept(call.span.file));
        self.unresolved.retain(|call| is_kept(call.location.span.file));
        self.delegated.retain(|delegation| is_kept(delegation.span.file));
        self.candidates.retain(|call| is_kept(call.location.span.file));
        self.jdk_templates.retain(|location| is_kept(location.span.file));
        self.misuses.retain(|misuse| is_kept(misuse.location.span.file));
        self.fixes.retain(|(span, _), _| is_kept(span.file));
        self.expanded_prefixes.retain(|prefix| is_kept(prefix.file));
        self.directives.retain(|directive| is_kept(directive.span.file));
    }

    pub fn from_parts(parts: impl IntoIterator<Item = Self>) -> Self {
        let mut merged = Self::default();
        for part in parts {
            // Exhaustive, so that a new field is a compile error here.
            let Self {
                operations,
                families: _,
                calls,
                unresolved,
                delegated,
                candidates,
                jdk_templates,
                misuses,
                fixes,
                directives,
                skipped,
                unmatched_options,
                expanded_prefixes,
                unused_library_keys,
            } = part;
            merged.operations.extend(operations);
            merged.calls.extend(calls);
            merged.unresolved.extend(unresolved);
            merged.delegated.extend(delegated);
            merged.candidates.extend(candidates);
            merged.jdk_templates.extend(jdk_templates);
            merged.misuses.extend(misuses);
            merged.fixes.extend(fixes);
            merged.directives.extend(directives);
            merged.skipped.extend(skipped);
            merged.unmatched_options.extend(unmatched_options);
            merged.expanded_prefixes.extend(expanded_prefixes);
            merged.unused_library_keys.extend(unused_library_keys);
        }
        merged.operations.sort_by(|left, right| left.get_location().cmp(right.get_location()));
        merged.unresolved.sort();
        merged.expanded_prefixes.sort();
        merged.skipped.sort();
        merged.skipped.dedup();
        merged.families = group_into_families(&mut merged.operations);
        merged
    }
}
