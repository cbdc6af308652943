//! The destination of RENAME or COPY takes the TTL of its source, so its state is that of the
//! writes to the source's family. Renames may form cycles, so the states are found as a fixed point.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{Operation, TtlState, UnknownTtlReason};
use crate::libraries::redis::Effect;

const UNRESOLVED: TtlState = TtlState::Unknown(UnknownTtlReason::Inherited);

/// The outcomes of the writes that a family's keys come from.
#[derive(Clone, Copy, Default, PartialEq)]
struct Outcomes {
    expires: bool,
    persists: bool,
    is_unknown: bool,
}

impl Outcomes {
    fn from_state(state: &TtlState) -> Self {
        let is_unknown = matches!(state, TtlState::Unknown(_));
        Self { expires: state.may_expire(), persists: state.may_persist(), is_unknown }
    }

    fn join_with(self, other: Self) -> Self {
        Self {
            expires: self.expires || other.expires,
            persists: self.persists || other.persists,
            is_unknown: self.is_unknown || other.is_unknown,
        }
    }

    fn to_state(self) -> TtlState {
        match self {
            Self { expires: true, persists: true, .. } => TtlState::Optional,
            Self { is_unknown: true, .. } => UNRESOLVED,
            Self { expires: true, .. } => TtlState::Inline,
            Self { persists: true, .. } => TtlState::Never,
            _ => UNRESOLVED,
        }
    }
}

pub fn resolve_inherited_ttls(operations: &mut [Operation]) {
    let inherits_ttl =
        |operation: &Operation| operation.command.destination == Some(Effect::Inherit);
    if !operations.iter().any(|operation| operation.ttl_state == UNRESOLVED) {
        return;
    }
    let get_glob = |operation: &Operation| {
        let key = operation.get_key()?;
        (key.template.has_fixed_text() && !key.scanned).then(|| key.template.to_glob())
    };
    // The source and the destination of one command have the same call stack.
    let mut sources = FxHashMap::<_, FxHashSet<Option<String>>>::default();
    let mut outcomes = FxHashMap::<Option<String>, Outcomes>::default();
    for operation in operations.iter().filter(|operation| operation.ttl_state != UNRESOLVED) {
        if inherits_ttl(operation)
            && operation.get_key().is_some_and(|key| key.effect != Effect::Inherit)
        {
            sources.entry(operation.call_stack.clone()).or_default().insert(get_glob(operation));
        }
        let family = outcomes.entry(get_glob(operation)).or_default();
        *family = family.join_with(Outcomes::from_state(&operation.ttl_state));
    }
    outcomes.insert(None, Outcomes { is_unknown: true, ..Outcomes::default() });
    let list_sources = |operation: &Operation| -> Vec<Option<String>> {
        // A refinement of the destination's TTL may have added callers to one of the two.
        let mut prefixes =
            (1..=operation.call_stack.len()).rev().map(|end| &operation.call_stack[..end]);
        prefixes
            .find_map(|stack| sources.get(stack))
            .map_or(vec![None], |globs| globs.iter().cloned().collect())
    };
    let mut destinations = FxHashMap::<Option<String>, Vec<Option<String>>>::default();
    for operation in operations.iter().filter(|operation| operation.ttl_state == UNRESOLVED) {
        for source in list_sources(operation) {
            destinations.entry(source).or_default().push(get_glob(operation));
        }
    }
    let mut pending: Vec<_> = destinations.keys().collect();
    while let Some(source) = pending.pop() {
        let inherited = outcomes.get(source).copied().unwrap_or_default();
        for destination in
            destinations.get(source).into_iter().flatten().filter(|glob| glob.is_some())
        {
            let family = outcomes.entry(destination.clone()).or_default();
            if family.join_with(inherited) != *family {
                *family = family.join_with(inherited);
                pending.push(destination);
            }
        }
    }
    for operation in operations.iter_mut().filter(|operation| operation.ttl_state == UNRESOLVED) {
        let inherited =
            list_sources(operation).into_iter().filter_map(|source| outcomes.get(&source).copied());
        operation.ttl_state = inherited.fold(Outcomes::default(), Outcomes::join_with).to_state();
    }
}
