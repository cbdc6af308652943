//! Reports keys of one command, script or transaction that can hash to different cluster slots.

use rustc_hash::FxHashSet;

use super::finding::format_code;
use super::query::is_unresolved_text;
use super::{Context, Finding, Level, Rule};
use crate::libraries::redis::Batch;
use crate::template::{Part, Template};

pub static RULE: Rule = Rule {
    name: "cross-slot",
    level: Level::Error,
    is_strict: false,
    explanation: include_str!("cross_slot.md"),
    check: check_cross_slot,
};

fn check_cross_slot(context: &Context) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen = FxHashSet::default();
    for (operation, _) in context.iter_keyed_operations().filter(|(operation, _)| {
        !operation.facts.may_hide_text
            && (operation.facts.cluster || context.get_policy(operation.get_location()).cluster)
    }) {
        let (slot_keys, location) = (&operation.facts.same_slot_keys, operation.get_location());
        let subject = match operation.facts.batch {
            Some(Batch::Script) => "this script",
            Some(Batch::Transaction) => "this transaction",
            _ => operation.command.name,
        };
        // A transaction is one finding, whatever its number of calls.
        let call = (operation.facts.batch != Some(Batch::Transaction)).then_some(location.span);
        if !seen.insert((slot_keys, location.span.file, &location.function, call)) {
            continue;
        }
        let Some((first, second)) = find_cross_slot_pair(&slot_keys.0) else { continue };
        let keys = if first == second {
            format!("several {} keys", format_code(first))
        } else {
            format!("{} and {}", format_code(first), format_code(second))
        };
        findings.push(
            RULE.report_operation(
                operation,
                format!("{subject} fails with CROSSSLOT on a cluster: {keys} share no hash tag"),
            )
            .with_label("the keys can be in different slots")
            .with_help(
                "send one command for each key if they need not be atomic; else give them one \
                     hash tag, as in `shop:{42}:cart` and `shop:{42}:total`",
            ),
        );
    }
    findings
}

/// Two of the keys that are not bound to one slot.
fn find_cross_slot_pair(keys: &[Template]) -> Option<(&Template, &Template)> {
    let mut known = keys.iter().filter_map(|key| Some((key, compute_hashed_part(key)?)));
    let (first, tag) = known.next()?;
    // Two keys of one family differ somewhere, so they differ in a tag that holds all their placeholders.
    let tag_varies = tag.iter_placeholders().count() > 0
        && tag.iter_placeholders().count() == first.iter_placeholders().count();
    let (second, _) = known.find(|(key, other)| {
        // A tag that is all run-time text may be computed to hit the other's slot.
        let is_all_placeholders = |tag: &Template| tag.iter_literals().next().is_none();
        let has_tag = |key: &Template| key.iter_literals().any(|text| text.contains('{'));
        let may_share_slot = has_tag(first)
            && has_tag(key)
            && (is_all_placeholders(&tag) || is_all_placeholders(other));
        // A generated key equals a tag only if it is the same kind of value.
        let list_kinds = |tag: &Template| -> Vec<_> {
            tag.iter_placeholders()
                .map(|placeholder| (placeholder.format, placeholder.reason))
                .collect()
        };
        let is_other_value =
            has_tag(first) != has_tag(key) && list_kinds(&tag) != list_kinds(other);
        (other.to_glob() != tag.to_glob() || is_other_value) && !may_share_slot
            || (tag_varies && key.to_glob() == first.to_glob())
    })?;
    Some((first, second))
}

/// What Redis hashes: the hash tag, else the whole key. `None` when a placeholder may contain a tag.
fn compute_hashed_part(key: &Template) -> Option<Template> {
    let mut tag: Option<Template> = None;
    for (index, part) in key.get_parts().iter().enumerate() {
        let text = match (part, &mut tag) {
            (Part::Placeholder(_), Some(tag)) => {
                tag.push_part(part.clone());
                continue;
            }
            (Part::Placeholder(placeholder), None) => {
                if is_unresolved_text(placeholder)
                    || index == 0 && !placeholder.format.is_identifier()
                {
                    return None;
                }
                continue;
            }
            (Part::Text { text }, Some(_)) => text.as_str(),
            (Part::Text { text }, None) => match text.split_once('{') {
                Some((_, rest)) => rest,
                None => continue,
            },
        };
        let (tag_text, is_closed) =
            text.split_once('}').map_or((text, false), |(tag_text, _)| (tag_text, true));
        tag.get_or_insert_default().push_part(Part::Text { text: tag_text.to_owned() });
        if is_closed {
            return Some(
                tag.filter(|tag| !tag.get_parts().is_empty()).unwrap_or_else(|| key.clone()),
            );
        }
    }
    let is_generated =
        key.iter_placeholders().all(|placeholder| placeholder.format.is_identifier());
    (key.has_fixed_text() || is_generated).then(|| key.clone())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn hash_tag_is_between_the_first_pair_of_braces(key in "a[ab{}]{0,7}") {
            let tag = key.split_once('{').and_then(|(_, rest)| rest.split_once('}'));
            let expected = tag.map(|(tag, _)| tag).filter(|tag| !tag.is_empty()).unwrap_or(&key);
            let template = Template::from(vec![Part::Text { text: key.clone() }]);
            prop_assert_eq!(compute_hashed_part(&template).unwrap().to_string(), expected);
        }
    }
}
