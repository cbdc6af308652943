//! Every limit of the analysis.
//!
//! Limits count work, never time, so results are reproducible. A value that exceeds one becomes
//! unknown with `UnknownReason::LimitExceeded`, or is widened to a value that includes it. No
//! alternative is dropped.

use std::sync::LazyLock;

/// The environment variable that names a limit to lower to 1. `scripts/check_invariance.py` sets it,
/// to check that results then only become unknown.
const LOWERED_LIMIT_VARIABLE: &str = "REDISLINT_TEST_LIMIT";

fn get_limit(name: &str, value: usize) -> usize {
    if std::env::var_os(LOWERED_LIMIT_VARIABLE).is_some_and(|lowered| lowered == name) {
        1
    } else {
        value
    }
}

macro_rules! define_limits {
    ($($(#[$documentation:meta])* $name:ident = $value:expr;)*) => {$(
        $(#[$documentation])*
        pub static $name: LazyLock<usize> = LazyLock::new(|| get_limit(stringify!($name), $value));
    )*};
}

define_limits! {
    /// Alternatives kept for one expression.
    MAX_ALTERNATIVES = 32;
    /// Versions of a map kept apart for one expression. More are merged, with optional entries.
    MAX_MAP_VERSIONS = 4;
    /// Versions of a list that a filter keeps apart. More are merged into one unordered list.
    MAX_LIST_VERSIONS = 8;
    /// Evaluation steps for one query.
    MAX_STEPS = 50_000;
    /// Evaluation steps for a call's receiver. Past it, the points-to analysis decides.
    MAX_RECEIVER_STEPS = 1_000;
    /// Nested evaluations.
    MAX_NESTING = 1_000;
    /// Nested calls.
    MAX_CALL_DEPTH = 16;
    /// Objects of one class through whose constructor arguments one field is followed.
    MAX_NESTED_OBJECTS = 16;
    /// Functions through which a callback is forwarded before it is called.
    MAX_CALLBACK_DEPTH = 8;
    /// Wrappers through which a command's coroutine or publisher is followed to a call that discards it.
    MAX_LAZY_WRAPPER_DEPTH = 2;
    MAX_TEXT_BYTES = 64 * 1024;
    MAX_TEXT_PARTS = 1_024;
    /// Items of a list, or entries of a map, that is computed from others.
    MAX_ITEMS = 10_000;
    /// Iterations of a loop that are unrolled. A longer loop is widened.
    MAX_ITERATIONS = 32;
    /// Expressions in the backward slice of a condition. A truncated slice only loses precision.
    MAX_DEPENDENCIES = 64;

    /// The shortest function body that is parsed on demand. It changes no result.
    MIN_DEFERRED_BODY_BYTES = 128;

    /// Facts that one run of the points-to analysis derives.
    MAX_FLOW_FACTS = 1_000_000;
    /// Ancestors of one class, and levels of subclasses below it.
    MAX_ANCESTORS = 128;
    /// Names followed through re-exports to resolve one import.
    MAX_REEXPORTS = 256;
    /// Bindings in one calling context.
    MAX_CONTEXT_BINDINGS = 32;
    /// Contexts that each root of a context search may evaluate, whatever the other roots need.
    CONTEXTS_PER_ROOT = 256;
    /// Further contexts that the search for keys shares between all calls of one run.
    SHARED_KEY_CONTEXTS = 50_000;
    /// Evaluation steps that count as one more context of a shared budget.
    STEPS_PER_CONTEXT = 400;
    /// Contexts evaluated to tell whether a placeholder after the prefix is only ever an id.
    MAX_LOOKAHEAD_CONTEXTS = 200;
    /// The same for a key with several placeholders or none at its end, which is no wrapper's namespace.
    MAX_INNER_LOOKAHEAD_CONTEXTS = 12;
    /// Bindings in one context of the search for a receiver's type. Past it, the call is listed.
    MAX_RECEIVER_BINDINGS = 5;
    /// Evaluation steps of consecutive bindings that add no literal text to a key. Past it, only a
    /// placeholder that ends the key is refined, and the others stay placeholders.
    MAX_IDLE_STEPS = 4_000;
    /// Consecutive bindings that add no literal text to a key.
    MAX_IDLE_DEPTH = 16;
    /// The same, for a prefix that is only computed from the value that the bindings determine.
    MAX_DERIVED_IDLE_DEPTH = 3;

    /// Tests in the path conditions that are built for one write.
    MAX_PATH_TESTS = 2_048;
    /// Operations on the decision diagram of one write's path conditions.
    MAX_PATH_CONDITION_STEPS = 20_000;
    /// Values in the backward slices of one write's keys, tests and TTL.
    MAX_SLICE_VALUES = 8_192;
    /// Nested definitions in such a slice.
    MAX_SLICE_DEPTH = 256;
    /// Commands on a write's key that are composed into its TTL state.
    MAX_TTL_EFFECTS = 1_024;
    /// Routes from one function to those commands that are found through the call graph.
    MAX_TTL_ROUTES = 64;
    /// Of those routes, the ones with guards, which are evaluated for one write in one context.
    MAX_TTL_GUARDED_ROUTES = 8;
    /// Callers that are added to a write's call stack because one of them may set its TTL.
    MAX_TTL_CALLER_DEPTH = 8;
    /// Chains of such callers that are followed for one write.
    MAX_TTL_FAN_OUT = 8;
    /// Direct and indirect callers that one search for an EXPIRE visits.
    MAX_TTL_CALLERS = 4_096;
    /// Further contexts that the search for TTLs shares between all writes of one run.
    SHARED_TTL_CONTEXTS = 50_000;
}
