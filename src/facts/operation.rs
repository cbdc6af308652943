//! One command on one key, as one chain of callers sends it.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use crate::libraries::redis::Encoding;
use crate::libraries::redis::{Batch, Client, Command, DataType, Effect, ReceiverId, TimeUnit};
pub use crate::semantic::CallLocation;
use crate::source::Span;
use crate::template::{Origin, Template};

#[derive(Clone, Debug)]
pub struct Operation {
    pub command: &'static Command,
    pub client: &'static Client,
    /// The direct call, then each caller outwards as far as the analysis followed them.
    pub call_stack: Vec<CallLocation>,
    /// The index in `call_stack` of the call at which the key gets its text.
    pub report_frame_index: usize,
    /// The index in `call_stack` of the call at which the key gets the start of its text.
    pub prefix_frame_index: usize,
    pub target: Target,
    /// The index of its family; `None` unless the target is a key with fixed text.
    pub family: Option<usize>,
    pub ttl_state: TtlState,
    /// The TTL argument of a write or an EXPIRE.
    pub ttl: Option<TtlArgument>,
    pub facts: Facts,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    /// FLUSHDB, SELECT, a SCAN with no pattern.
    Nothing,
    Key(Key),
    /// A KEYS or SCAN pattern. Its wildcards are part of the text.
    Pattern(Key),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Key {
    pub template: Template,
    /// The text that the project wrote, in order. Text that a framework adds is not among it.
    pub origins: Vec<Origin>,
    pub effect: Effect,
    pub data_type: Option<DataType>,
    pub encoding: Encoding,
    pub companions: Vec<(Template, Option<DataType>)>,
    /// The key came from KEYS or SCAN, so it belongs to whatever the pattern matches.
    pub scanned: bool,
}

/// Whether the key that a write may create will expire.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum TtlState {
    /// The operation cannot create a key.
    NotCreated,
    /// The write carries a TTL.
    Inline,
    /// An EXPIRE follows it, or comes earlier and after another write.
    Followed {
        expire: Span,
        atomic: bool,
        /// The EXPIRE is sent only for the write that made the key.
        once: bool,
    },
    /// An EXPIRE follows it under a condition that may not hold.
    Conditional {
        expire: Span,
    },
    /// The only EXPIRE comes before it, where it finds no key or is wiped.
    ExpiredEarlier {
        expire: Span,
    },
    /// Its TTL argument is absent on some paths.
    Optional,
    Never,
    Unknown(UnknownTtlReason),
}

/// Why the analysis cannot tell whether a key expires.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum UnknownTtlReason {
    Script,
    Inherited,
    Remaining,
    ExternalWrapper,
    ExternalCaller,
    HiddenArguments,
    UnresolvedKey,
    CacheManager,
    Unsupported,
    Limit,
}

impl UnknownTtlReason {
    pub fn get_description(self) -> &'static str {
        match self {
            Self::Script => "the key is passed to a script whose source was not found",
            Self::Inherited => "the key takes the TTL of a source key whose TTL is not known",
            Self::Remaining => "the key is written back with its remaining TTL, if it has one",
            Self::ExternalWrapper => {
                "the key is written by a wrapper whose source is not in the project"
            }
            Self::ExternalCaller => {
                "the TTL is a parameter of a function that nothing in the project calls"
            }
            Self::HiddenArguments => {
                "the command takes options that are not known and may include a TTL"
            }
            Self::UnresolvedKey => "a TTL is set on a key that may or may not be this one",
            Self::CacheManager => "the cache manager's TTL for this cache is not known",
            Self::Unsupported => "the TTL passes through a construct that is not modelled",
            Self::Limit => "the search for the TTL stopped at a limit",
        }
    }
}

impl TtlState {
    /// Whether the key is known to get a TTL on some path.
    pub fn may_expire(&self) -> bool {
        matches!(
            self,
            Self::Inline | Self::Followed { .. } | Self::Conditional { .. } | Self::Optional
        )
    }

    /// Whether the key is known to be left without a TTL on some path.
    pub fn may_persist(&self) -> bool {
        matches!(
            self,
            Self::Never | Self::ExpiredEarlier { .. } | Self::Conditional { .. } | Self::Optional
        )
    }

    /// The EXPIRE that the verdict rests on.
    pub fn get_expire_span(&self) -> Option<Span> {
        match self {
            Self::Followed { expire, .. }
            | Self::Conditional { expire }
            | Self::ExpiredEarlier { expire } => Some(*expire),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct TtlArgument {
    pub span: Span,
    /// The index in the call stack of the call whose function holds `span`.
    pub level: usize,
    /// What the client takes; `None` when the argument carries its own unit.
    pub expected: Option<TimeUnit>,
    /// What the argument visibly is, such as the result of `toMillis()` or `time.time()`.
    pub given: Option<TimeUnit>,
    /// Its value, when it is a constant.
    pub amount: Option<i64>,
    /// The time until the key expires, when it is a constant in a known unit.
    pub milliseconds: Option<i64>,
    /// It has a random part.
    pub jittered: bool,
    /// It is text or serialized data, and the value argument is a number or a duration.
    pub swapped: bool,
}

/// What else is known about how the command is sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Facts {
    /// The kind of object whose method sends it; `None` for a script, an annotation or a configured wrapper.
    pub receiver: Option<ReceiverId>,
    pub batch: Option<Batch>,
    pub cluster: bool,
    /// The database numbers that the client may be connected to; empty if they are not stated.
    pub client_databases: Vec<u32>,
    /// The settings with a value on which the key depends, those with no origin in the source too.
    pub settings: Vec<crate::template::SettingValue>,
    /// Code outside [`super::Options::scope`] can reach the operation through any chain of calls,
    /// or a library names the key for all of its users.
    pub is_called_from_outside: bool,
    /// The key is a parameter that no known call passes, but its function may have other callers.
    pub may_have_unknown_callers: bool,
    /// A framework sends it on the code's behalf (a cache annotation, a lock, a repository).
    pub indirect: bool,
    /// The innermost condition on the call to the client, and whether it holds there.
    pub branch: Option<(Span, bool)>,
    /// It returns a whole collection.
    pub reads_all: bool,
    /// It adds members that are not constants.
    pub run_time_members: bool,
    /// Every hash field that it writes is known to be one of a finite set.
    pub has_fixed_fields: bool,
    /// It deletes the keys that a pattern matches, without testing each of them.
    pub deletes_matches: bool,
    /// A placeholder of the key is a library's constant, or follows the namespace of a wrapper.
    pub may_hide_text: bool,
    /// The number of run-time values in the key, of which adjacent ones share a placeholder.
    pub run_time_part_count: Option<usize>,
    /// The key may never reach this command: a condition on the call is false for the object that
    /// supplies the key, the call runs one of several scripts, or the key is one of several that a
    /// script selects from, or that are selected together with a TTL.
    pub may_be_infeasible: bool,
    /// It runs only after a test of a collection's size.
    pub is_counted: bool,
    /// It caps the collection that it adds to (XADD MAXLEN).
    pub capped: bool,
    /// The constant passed as a byte offset.
    pub offset: Option<i64>,
    /// The constant passed to SELECT.
    pub database: Option<i64>,
    /// The index in the call stack of the innermost call that is made once for each item of a loop.
    pub in_loop: Option<usize>,
    /// Where a client is made for this call alone.
    pub fresh_client: Option<Span>,
    pub same_slot_keys: SameSlotKeys,
    /// The call that starts its transaction.
    pub transaction: Option<Span>,
    /// Only the name of a helper whose source is elsewhere says that it is sent.
    pub guessed: bool,
    /// The interface or base class, and the implementation of it that sends the command.
    pub implementation: Option<(Arc<str>, Arc<str>)>,
    /// Other code that the TTL was worked out from.
    pub ttl_origins: Vec<Span>,
}

/// The keys that must share a slot: those of one command, script or transaction. A key that is sent
/// once for each item of a list is here twice. All of their operations share the list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SameSlotKeys(pub Arc<Vec<Template>>);

/// Takes the same time however many keys there are.
impl Hash for SameSlotKeys {
    fn hash<H: Hasher>(&self, state: &mut H) {
        (self.0.len(), self.0.first(), self.0.last()).hash(state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Access {
    Read,
    Write,
    Expire,
    Delete,
}

impl From<Effect> for Access {
    fn from(effect: Effect) -> Self {
        match effect {
            Effect::Read => Self::Read,
            Effect::Change | Effect::Create | Effect::Replace | Effect::Inherit => Self::Write,
            Effect::Expire | Effect::Persist => Self::Expire,
            Effect::Delete => Self::Delete,
        }
    }
}

impl Operation {
    /// Returns the location at which findings about this operation are reported.
    pub fn get_location(&self) -> &CallLocation {
        &self.call_stack[self.report_frame_index]
    }

    pub fn get_key(&self) -> Option<&Key> {
        match &self.target {
            Target::Key(key) => Some(key),
            _ => None,
        }
    }

    pub fn get_key_or_pattern(&self) -> Option<&Key> {
        match &self.target {
            Target::Key(key) | Target::Pattern(key) => Some(key),
            Target::Nothing => None,
        }
    }

    /// Whether the key is just a parameter of a wrapper that nothing in the project calls.
    pub fn is_uncalled(&self) -> bool {
        self.get_key_or_pattern().is_some_and(|key| {
            !key.template.has_fixed_text()
                && key.template.iter_placeholders().any(|placeholder| {
                    placeholder.reason == crate::template::UnknownReason::Parameter
                })
        })
    }

    /// Iterates over every span that the key or its TTL was derived from.
    pub fn iter_dependency_spans(&self) -> impl Iterator<Item = Span> {
        let origins = self.get_key_or_pattern().into_iter().flat_map(|key| &key.origins);
        (self.call_stack.iter().map(|location| location.span))
            .chain(origins.map(|origin| origin.span))
            .chain(self.facts.ttl_origins.iter().copied())
    }
}
