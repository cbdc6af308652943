//! Lists the candidate calls of the file that `explain` was asked about, with their classification.
//!
//! The inputs are the results of `receivers` and of `frameworks::configure_sinks`. Nothing is
//! classified here, so the explanation cannot differ from the inventory.

use std::collections::BTreeMap;

use super::receivers::{Candidates, list_named_calls};
use super::sink::Sink;
use crate::facts::{CandidateCall, CandidateOutcome, Refutation};
use crate::interpreter::Resolver;
use crate::source::FileId;

/// `redis_sinks` are those of `candidates.sinks` whose backend is Redis.
pub fn list_candidate_calls<'p>(
    resolver: &Resolver<'p>,
    file: FileId,
    candidates: &Candidates<'p>,
    redis_sinks: &[Sink<'p>],
) -> Vec<CandidateCall> {
    let Some(unit) = resolver.project.load_unit(file) else { return Vec::new() };
    // A later entry replaces an earlier one, as each stage of the analysis refines the previous.
    let mut outcomes = BTreeMap::new();
    let named_calls =
        unit.iter_fragments().flat_map(|fragment| list_named_calls(resolver, fragment));
    outcomes.extend(named_calls.map(|call| {
        let refutation =
            if call.is_in_test() { Refutation::TestCase } else { Refutation::NoClientFlow };
        (call, CandidateOutcome::Refuted(refutation))
    }));
    let refuted = candidates.refuted.iter();
    outcomes.extend(refuted.map(|&(call, reason)| (call, CandidateOutcome::Refuted(reason))));
    let uncertain = candidates.uncertain.iter();
    outcomes.extend(uncertain.map(|uncertain| (uncertain.call, CandidateOutcome::OtherBackend)));
    outcomes
        .extend(candidates.sinks.iter().map(|sink| (sink.call, CandidateOutcome::OtherBackend)));
    outcomes.extend(
        redis_sinks.iter().map(|sink| (sink.call, CandidateOutcome::Client(sink.client.name))),
    );
    (outcomes.into_iter().filter(|(call, _)| call.unit == unit))
        .map(|(call, outcome)| CandidateCall { location: call.to_location(), outcome })
        .collect()
}
