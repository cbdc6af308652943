//! Calls that may reach Redis and whose keys are not fully known.

use serde::{Deserialize, Serialize};

use super::CallLocation;
use crate::template::Template;

/// Why a call is unresolved. The names are part of the inventory's format.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum UnresolvedKind {
    /// A Redis call whose key has no fixed text.
    #[default]
    Key,
    /// A call with a client's method name, whose receiver may be a client and is not proved to be.
    Receiver,
    /// A call into a dependency that appears to wrap Redis, or that is passed a client.
    Wrapper,
    /// A search or an evaluation stopped at a limit.
    Limit,
    /// The key passes through a construct that is not modelled.
    Unsupported,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct UnresolvedCall {
    pub location: CallLocation,
    pub kind: UnresolvedKind,
    /// The Redis command, or an empty string if it is not known.
    pub command: &'static str,
    /// The client that the call uses or may use, or an empty string if it is not known.
    pub client: &'static str,
    pub reason: String,
    /// Matches every key that the call may use. It is empty if nothing is known of the key.
    pub template: Template,
    /// The call is in a wrapper that nothing can call, so it sends no key.
    pub is_uncalled: bool,
    /// The qualified name of the class or module whose source would resolve the call.
    pub dependency: Option<String>,
}

impl UnresolvedCall {
    /// Creates the entry for a call of which neither the command nor the key is known.
    pub fn new(location: CallLocation, kind: UnresolvedKind, reason: String) -> Self {
        let template = Template::default();
        Self {
            location,
            kind,
            command: "",
            client: "",
            reason,
            template,
            is_uncalled: false,
            dependency: None,
        }
    }
}

/// A call that has the name of a client's method, or that a client's method reaches as a value.
#[derive(Clone, Debug)]
pub struct CandidateCall {
    pub location: CallLocation,
    /// Applies unless the call has an operation or an [`UnresolvedCall`].
    pub outcome: CandidateOutcome,
}

#[derive(Clone, Copy, Debug)]
pub enum CandidateOutcome {
    /// A call on the client of this name.
    Client(&'static str),
    /// A call on a cache API whose backend is not Redis.
    OtherBackend,
    Refuted(Refutation),
}

/// Why a candidate call is not a call on a client.
#[derive(Clone, Copy, Debug)]
pub enum Refutation {
    /// The receiver is proved to be something else.
    OtherReceiver,
    /// The receiver is unknown, and the points-to analysis finds no path from a client to it.
    NoClientFlow,
    /// A client would send no command for these arguments.
    NoCommand,
    /// Test cases are not analyzed.
    TestCase,
}
