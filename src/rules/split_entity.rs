//! Reports entities that are stored as one string key per field.

use std::collections::BTreeMap;

use super::finding::{MAX_RELATED_LOCATIONS, format_code, has_alphanumeric};
use super::query::{get_data_type, get_effect};
use super::{Context, Finding, Level, Rule};
use crate::libraries::redis::{DataType, Effect};
use crate::template::{Part, Template};

pub static RULE: Rule = Rule {
    name: "split-entity",
    level: Level::Warning,
    is_strict: true,
    explanation: include_str!("split_entity.md"),
    check: check_split_entity,
};

const MIN_FIELD_COUNT: usize = 3;

fn check_split_entity(context: &Context) -> Vec<Finding> {
    let mut entities = BTreeMap::<_, Vec<_>>::new();
    for (family, operations) in context.iter_families_by_policy() {
        let write = operations.into_iter().find(|operation| {
            get_data_type(operation) == Some(DataType::String)
                && get_effect(operation) == Some(Effect::Replace)
        });
        let Some(write) = write else { continue };
        let policy = context.find_policy_entry(write.get_location());
        if let Some((entity, field)) = split_field_key(&family.template, &policy.value.separators) {
            entities
                .entry((policy.directory, entity.to_glob()))
                .or_default()
                .push((write, entity, field));
        }
    }
    (entities.into_values())
        .filter(|fields| fields.len() >= MIN_FIELD_COUNT)
        .map(|mut fields| {
            fields.sort_by_key(|(write, ..)| write.get_location().span);
            let (first, entity, _) = &fields[0];
            let (entity, field_count) = (format_code(entity), fields.len());
            let message = format!(
                "{entity} is stored in {field_count} strings, which cost more than a hash and can become inconsistent"
            );
            let finding = (RULE.report_operation(first, message).with_label("one key for each field"))
                .with_help(format!("keep the fields in one hash, {entity}, unless they need different TTLs"));
            fields[1..].iter().take(MAX_RELATED_LOCATIONS).fold(finding, |finding, (write, _, field)| {
                finding.add_cause_location(write.get_location().span, format!("{} is written here", format_code(field)))
            })
        })
        .collect()
}

/// Splits `user:<id>:name` into `user:<id>` and `name`.
fn split_field_key<'a>(key: &'a Template, separators: &[String]) -> Option<(Template, &'a str)> {
    let [entity @ .., Part::Text { text }] = key.get_parts() else { return None };
    let field = separators.iter().find_map(|separator| text.strip_prefix(separator.as_str()))?;
    let entity: Template = entity.iter().cloned().collect();
    (entity.has_fixed_text() && has_alphanumeric(field)).then_some((entity, field))
}
