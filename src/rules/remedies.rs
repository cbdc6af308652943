//! Selects the code that a help message suggests, from the client tables.
//!
//! A fragment is suggested only if the receiver of the reported call has its method.

use super::query::get_effect;
use crate::facts::Operation;
use crate::libraries::redis::{self as clients, Batch, Effect, ReceiverId, Topic};

pub(super) fn find_remedy(operation: &Operation, topic: Topic) -> Option<&'static str> {
    let client = match operation.facts.receiver {
        Some(receiver) => return clients::get_receiver(receiver).find_remedy(topic),
        // A script has no client API, only the commands themselves.
        None if operation.facts.batch == Some(Batch::Script) => clients::get_client("configured"),
        None => operation.client,
    };
    client.remedies.get(&topic).copied()
}

/// `, as in …` with the remedy for `topic`, or an empty string if there is none.
pub(super) fn format_example(operation: &Operation, topic: Topic) -> String {
    format_fragment(find_remedy(operation, topic))
}

pub(super) fn format_receiver_example(receiver: Option<ReceiverId>, topic: Topic) -> String {
    format_fragment(
        receiver.and_then(|receiver| clients::get_receiver(receiver).find_remedy(topic)),
    )
}

fn format_fragment(fragment: Option<&str>) -> String {
    fragment.map_or_default(|fragment| format!(", as in `{fragment}`"))
}

/// The form of `write` that takes a TTL and otherwise does the same, if its receiver has one.
pub(super) fn find_inline_ttl_topic(write: &Operation) -> Option<Topic> {
    let topic = match write.command.name {
        "SETNX" if write.facts.indirect => Topic::LockTtl,
        "SET" | "SETNX" if get_effect(write) == Some(Effect::Create) => Topic::TtlIfMissing,
        "SET" => Topic::Ttl,
        _ => return None,
    };
    find_remedy(write, topic).map(|_| topic)
}

/// How to make the key of `write` expire.
pub(super) fn describe_ttl_remedy(write: &Operation) -> String {
    match find_inline_ttl_topic(write) {
        Some(topic) => format!("give the write a TTL{}", format_example(write, topic)),
        None => format!(
            "follow it with EXPIRE in the same transaction{}",
            format_example(write, Topic::Expire)
        ),
    }
}
