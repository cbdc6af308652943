//! Reports a write and its EXPIRE that are sent as separate commands.

use rustc_hash::{FxHashMap, FxHashSet};

use super::finding::format_key_in_frame;
use super::query::get_effect;
use super::remedies::{find_inline_ttl_topic, format_example};
use super::{Context, Finding, Level, Rule};
use crate::facts::{FixKind, Operation, TtlState};
use crate::libraries::redis::{Effect, Topic};
use crate::source::Span;

pub static RULE: Rule = Rule {
    name: "non-atomic-ttl",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("non_atomic_ttl.md"),
    check: check_non_atomic_ttl,
};

const SET_COMMANDS: [&str; 3] = ["SET", "SETNX", "GETSET"];
const COUNTER_COMMANDS: [&str; 5] = ["INCR", "INCRBY", "INCRBYFLOAT", "DECR", "DECRBY"];

fn check_non_atomic_ttl(context: &Context) -> Vec<Finding> {
    let operations = &context.analysis.operations;
    // For each call that leads to an EXPIRE, the functions from which that EXPIRE is reached.
    let mut functions_by_call = FxHashMap::<Span, FxHashSet<_>>::default();
    for expire in
        operations.iter().filter(|operation| get_effect(operation) == Some(Effect::Expire))
    {
        for frame in &expire.call_stack {
            let functions =
                expire.call_stack.iter().map(|frame| (frame.span.file, &frame.function));
            functions_by_call.entry(frame.span).or_default().extend(functions);
        }
    }
    let check_write = |write: &Operation| {
        let TtlState::Followed { expire, atomic: false, .. } = write.ttl_state else { return None };
        let common_frame_index = write.call_stack.iter().position(|frame| {
            functions_by_call
                .get(&expire)
                .is_some_and(|functions| functions.contains(&(frame.span.file, &frame.function)))
        });
        let finding = report_write(write, common_frame_index.unwrap_or(write.report_frame_index))?;
        let finding = finding.with_fix(context, FixKind::InlineTtl);
        Some(finding.add_cause_location(expire, "the TTL is set here, by a second command"))
    };
    operations.iter().filter(|write| !write.facts.guessed).filter_map(check_write).collect()
}

fn report_write(write: &Operation, frame_index: usize) -> Option<Finding> {
    let command = write.command.name;
    let help = if SET_COMMANDS.contains(&command) {
        let example =
            find_inline_ttl_topic(write).map_or_default(|topic| format_example(write, topic));
        format!("send one SET that carries the TTL{example}")
    } else if COUNTER_COMMANDS.contains(&command) {
        format!(
            "send both in one script or transaction{}; EXPIRE's NX option (Redis 7) keeps a \
             window from sliding",
            format_example(write, Topic::Transaction)
        )
    } else {
        return None;
    };
    let key = format_key_in_frame(write, frame_index);
    let message = format!(
        "{command} and EXPIRE are separate commands; a failure between them leaves {key} without a TTL"
    );
    Some(
        RULE.report_frame(write, frame_index, message)
            .with_label("the key has no TTL yet")
            .with_help(help),
    )
}
