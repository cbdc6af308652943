//! Reports TTL arguments with the wrong unit, sign or position.

use super::finding::format_key_in_frame;
use super::query::get_effect;
use super::remedies::format_example;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Operation, TtlArgument};
use crate::libraries::redis::TimeUnit::{self, AtMillis, AtSeconds, Millis, Nanos, Seconds};
use crate::libraries::redis::{Effect, Topic};

pub static RULE: Rule = Rule {
    name: "wrong-ttl",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("wrong_ttl.md"),
    check: check_wrong_ttl,
};

/// September 2001 in seconds. A smaller constant is a duration, not a date.
const MIN_TIMESTAMP: i64 = 1_000_000_000;

/// Redis has no shorter TTL than a millisecond.
const NANOS_PER_MILLI: i64 = 1_000_000;

fn check_wrong_ttl(context: &Context) -> Vec<Finding> {
    let operations =
        context.analysis.operations.iter().filter(|operation| !operation.facts.guessed);
    operations
        .filter_map(|operation| {
            check_offset(operation).or_else(|| check_argument(operation, operation.ttl.as_ref()?))
        })
        .collect()
}

fn check_offset(write: &Operation) -> Option<Finding> {
    write.facts.offset.filter(|&offset| offset > 0)?;
    let key = format_key_in_frame(write, 0);
    let message =
        format!("the number is a byte offset, not a TTL, so {key} is padded and never expires");
    let help = format!("pass the TTL with its unit{}", format_example(write, Topic::Ttl));
    Some(RULE.report_frame(write, 0, message).with_label("sends SETRANGE").with_help(help))
}

fn check_argument(operation: &Operation, ttl: &TtlArgument) -> Option<Finding> {
    let key = format_key_in_frame(operation, ttl.level);
    let is_expire = get_effect(operation) == Some(Effect::Expire);
    let (message, help) = match ttl.amount {
        _ if ttl.swapped => (
            format!(
                "the TTL and the value of {key} are swapped, so the write fails or stores the TTL"
            ),
            "put the TTL before the value".to_owned(),
        ),
        Some(amount) if amount == 0 || (amount < 0 && is_expire) => {
            let outcome =
                if is_expire { "deletes it immediately" } else { "is refused or ignored" };
            (
                format!("a TTL of {amount} on {key} {outcome}"),
                "pass a positive TTL; to remove the key or its expiry, use UNLINK or PERSIST"
                    .to_owned(),
            )
        }
        _ => {
            let expected = ttl.expected?;
            let given = ttl.given.or_else(|| infer_duration_unit(expected, ttl.amount?))?;
            let outcome = describe_mismatch(expected, given)?;
            let help = match (expected, given) {
                (Nanos, Millis) => "multiply the number by `time.Millisecond`".to_owned(),
                (Nanos, _) => "multiply the number by its unit, such as `time.Second`".to_owned(),
                _ => format!(
                    "pass {}, or use the form of the call that takes {}",
                    describe_unit(expected),
                    describe_unit(given)
                ),
            };
            let (expected, given) = (describe_unit(expected), describe_unit(given));
            (
                format!(
                    "the TTL of {key} is given as {given} but read as {expected}, so it {outcome}"
                ),
                help,
            )
        }
    };
    let finding = RULE
        .report_frame(operation, ttl.level, message)
        .with_label("the TTL is wrong")
        .with_help(help);
    Some(finding.add_cause_location(ttl.span, "the TTL is defined here"))
}

fn infer_duration_unit(expected: TimeUnit, amount: i64) -> Option<TimeUnit> {
    match expected {
        Nanos if amount < NANOS_PER_MILLI => Some(Seconds),
        AtSeconds if amount < MIN_TIMESTAMP => Some(Seconds),
        AtMillis if amount < MIN_TIMESTAMP => Some(Millis),
        _ => None,
    }
}

fn describe_mismatch(expected: TimeUnit, given: TimeUnit) -> Option<&'static str> {
    match (expected, given) {
        (Nanos, Seconds | Millis) => Some("expires almost immediately"),
        (Nanos, _) | (_, Nanos) => None,
        (Seconds, Millis) => Some("expires 1,000 times too late"),
        (Millis, Seconds) => Some("expires 1,000 times too soon"),
        (Seconds | Millis, AtSeconds | AtMillis) | (AtSeconds, AtMillis) => {
            Some("expires far too late")
        }
        (AtSeconds | AtMillis, Seconds | Millis) | (AtMillis, AtSeconds) => {
            Some("is deleted immediately")
        }
        (Seconds, Seconds) | (Millis, Millis) | (AtSeconds, AtSeconds) | (AtMillis, AtMillis) => {
            None
        }
    }
}

fn describe_unit(unit: TimeUnit) -> &'static str {
    match unit {
        Nanos => "nanoseconds",
        Seconds => "seconds",
        Millis => "milliseconds",
        AtSeconds => "a timestamp in seconds",
        AtMillis => "a timestamp in milliseconds",
    }
}
