//! Reports writes that clear a TTL or come after their EXPIRE.

use super::finding::format_key;
use super::query::{get_effect, has_resolved_key};
use super::remedies::describe_ttl_remedy;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Operation, TtlState};
use crate::libraries::redis::Effect;

pub static RULE: Rule = Rule {
    name: "lost-ttl",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("lost_ttl.md"),
    check: check_lost_ttl,
};

fn check_lost_ttl(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (_, operations) in context.iter_families_by_database() {
        let mut expiring: Vec<_> =
            operations.iter().filter(|operation| sets_ttl(operation)).collect();
        expiring.dedup_by_key(|operation| operation.get_location().span);
        for write in operations.iter().filter(|write| !context.is_persistent(write)) {
            match write.ttl_state {
                TtlState::ExpiredEarlier { expire } => {
                    findings.push(
                        report_early_expire(write)
                            .add_cause_location(expire, "the only EXPIRE is here"),
                    );
                }
                TtlState::Never
                    if get_effect(write) == Some(Effect::Replace) && has_resolved_key(write) =>
                {
                    let others = expiring.iter().filter(|other| !is_alternative(other, write));
                    let mut spans = others.map(|other| other.get_location().span);
                    if let Some(ttl_span) = spans.find(|&span| span != write.get_location().span) {
                        findings.push(
                            report_cleared_ttl(write)
                                .add_cause_location(ttl_span, "the TTL is set here"),
                        );
                    }
                }
                _ => {}
            }
        }
    }
    findings
}

fn sets_ttl(operation: &Operation) -> bool {
    !operation.facts.may_be_infeasible
        && (operation.ttl_state == TtlState::Inline
            || get_effect(operation) == Some(Effect::Expire))
}

/// Whether the operations are in opposite branches of one `if`, so the missing TTL is intended.
fn is_alternative(left: &Operation, right: &Operation) -> bool {
    let opposite = right.facts.branch.map(|(condition, holds)| (condition, !holds));
    left.report_frame_index == 0
        && right.report_frame_index == 0
        && opposite.is_some()
        && left.facts.branch == opposite
}

fn report_early_expire(write: &Operation) -> Finding {
    let key = format_key(write);
    let label = match get_effect(write) {
        Some(Effect::Replace) => "clears the TTL that EXPIRE set",
        _ => "creates the key after EXPIRE found no key",
    };
    RULE.report_operation(
        write,
        format!("{key} is written after its EXPIRE; the key may never expire"),
    )
    .with_label(label)
    .with_help("send the EXPIRE after the write, in the same transaction")
}

fn report_cleared_ttl(write: &Operation) -> Finding {
    let (command, key) = (write.command.name, format_key(write));
    let mut help = describe_ttl_remedy(write);
    if command == "SET" && !write.facts.indirect {
        help += "; or keep the old one with KEEPTTL, and add XX so that an expired key is not recreated without one";
    }
    RULE.report_operation(
        write,
        format!("{command} clears the TTL of {key}; the key then never expires"),
    )
    .with_label("replaces the key, and its TTL with it")
    .with_help(help)
}
