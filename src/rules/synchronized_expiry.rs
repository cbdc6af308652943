//! Reports keys that one loop writes with the same constant TTL.

use rustc_hash::FxHashSet;

use super::finding::format_key;
use super::query::get_effect;
use super::{Context, Finding, Level, Rule};
use crate::facts::{Operation, TtlState};
use crate::libraries::redis::Effect;

pub static RULE: Rule = Rule {
    name: "synchronized-expiry",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("synchronized_expiry.md"),
    check: check_synchronized_expiry,
};

fn check_synchronized_expiry(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    for (_, operations) in context
        .iter_families()
        .filter(|(family, _)| family.template.iter_placeholders().count() > 0)
    {
        let fixed_expires: FxHashSet<_> = (operations.iter())
            .filter(|operation| {
                get_effect(operation) == Some(Effect::Expire) && has_fixed_ttl(operation)
            })
            .flat_map(|expire| expire.call_stack.iter().map(|frame| frame.span))
            .collect();
        for write in operations {
            let is_fixed = match write.ttl_state {
                TtlState::Inline => has_fixed_ttl(write),
                TtlState::Followed { expire, .. } => fixed_expires.contains(&expire),
                _ => false,
            };
            let (Some(frame_index), true) = (write.facts.in_loop, is_fixed) else { continue };
            let name = format_key(write);
            let message =
                format!("every {name} of this loop gets one TTL, so they all expire together");
            findings.push(
                RULE.report_frame(write, frame_index.max(write.report_frame_index), message)
                    .with_label("the same TTL for each item")
                    .with_help("add a random part to each TTL, such as up to a tenth of it"),
            );
        }
    }
    findings
}

fn has_fixed_ttl(operation: &Operation) -> bool {
    operation.ttl.as_ref().is_some_and(|ttl| ttl.amount.is_some() && !ttl.jittered)
}
