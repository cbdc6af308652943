//! Folds a key with one example of an id, as in `load_user("admin")`, into the id's family.
//!
//! The input is every operation, before they are grouped into families. Folding changes a key's
//! template and never an operation's location. A constant keeps its own family if it names a key
//! behind a namespace, or if a rule would treat it differently from the id's other keys.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{Key, Operation, Target, TtlVerdict, compute_ttl_verdict};
use crate::libraries::redis::DataType;
use crate::source::Span;
use crate::template::{Origin, Part, Placeholder, PlaceholderFormat, Template, UnknownReason};

/// Bounds the work for a literal that starts thousands of families.
const MAX_GENERAL_FAMILIES: usize = 64;

/// The operations that share a glob and a first literal, before folding.
struct Candidate<'a> {
    indexes: Vec<usize>,
    operations: Vec<&'a Operation>,
    /// The key of each operation, by the span at which it is reported.
    keys_by_location: FxHashMap<Span, &'a Key>,
    /// The key of the first operation.
    key: &'a Key,
    data_types: BTreeSet<DataType>,
    ttl: TtlVerdict,
}

/// Where the constants are that one pass folds.
#[derive(Clone, Copy, PartialEq)]
enum Position {
    Leading,
    Inner,
}

/// For each call on a client, the literal text with which all of its keys start.
type SinkPrefixes<'a> = FxHashMap<Span, &'a str>;

pub fn fold_constants(operations: &mut [Operation]) {
    fold_groups(operations, Position::Leading);
    fold_groups(operations, Position::Inner);
}

fn fold_groups(operations: &mut [Operation], position: Position) {
    let mut replacements = Vec::new();
    let sink_prefixes = compute_sink_prefixes(operations);
    for candidates in group_candidates(operations, position) {
        let general_families = select_general_families(&candidates);
        for candidate in &candidates {
            let fold_into = |general: &Candidate| match position {
                Position::Leading => fold_leading_constant(candidate, general),
                Position::Inner => fold_candidate(candidate, general, &sink_prefixes),
            };
            let Some((general, template)) =
                general_families.iter().find_map(|general| Some((general, fold_into(general)?)))
            else {
                continue;
            };
            tracing::debug!(from = %candidate.key.template, into = %template, "folded a constant");
            let key = Key { template, ..general.key.clone() };
            replacements.push((candidate.indexes.clone(), key));
        }
    }
    for (indexes, general) in replacements {
        for index in indexes {
            let Target::Key(key) = &mut operations[index].target else { continue };
            let mut shared = general.origins.iter().peekable();
            key.origins.retain(|origin| shared.next_if(|next| next.text == origin.text).is_some());
            key.template = general.template.clone();
            key.companions.clone_from(&general.companions);
        }
    }
}

fn compute_sink_prefixes(operations: &[Operation]) -> SinkPrefixes<'_> {
    let mut prefixes = SinkPrefixes::default();
    for operation in operations {
        let Some(key) =
            operation.get_key().filter(|key| key.template.has_fixed_text() && !key.scanned)
        else {
            continue;
        };
        let prefix = get_own_prefix(&key.template);
        let common = prefixes.entry(operation.call_stack[0].span).or_insert(prefix);
        let pairs = common.chars().zip(prefix.chars()).take_while(|(left, right)| left == right);
        *common = &prefix[..pairs.map(|(character, _)| character.len_utf8()).sum()];
    }
    prefixes
}

/// Only keys whose first literal, apart from a leading constant, is the same can be one family.
fn group_candidates(operations: &[Operation], position: Position) -> Vec<Vec<Candidate<'_>>> {
    let mut indexes_by_literal = FxHashMap::<Arc<str>, BTreeMap<String, Vec<usize>>>::default();
    for (index, operation) in operations.iter().enumerate() {
        let Some(key) = operation.get_key().filter(|key| !key.scanned) else { continue };
        let mut origins = key.origins.iter().filter(|origin| has_alphanumeric(&origin.text));
        let has_leading_constant =
            position == Position::Leading && !key.template.get_prefix().is_empty();
        if let Some(origin) = origins.nth(usize::from(has_leading_constant)) {
            let indexes_by_glob = indexes_by_literal.entry(origin.text.clone()).or_default();
            indexes_by_glob.entry(key.template.to_glob()).or_default().push(index);
        }
    }
    let create_candidate = |indexes: Vec<usize>| {
        let members: Vec<_> = indexes.iter().map(|&index| &operations[index]).collect();
        Some(Candidate {
            key: members.first()?.get_key()?,
            data_types: members.iter().filter_map(|member| member.get_key()?.data_type).collect(),
            ttl: compute_ttl_verdict(members.iter().map(|member| &member.ttl_state)),
            keys_by_location: (members.iter())
                .filter_map(|member| Some((member.get_location().span, member.get_key()?)))
                .collect(),
            operations: members,
            indexes,
        })
    };
    (indexes_by_literal.into_values())
        .filter(|indexes_by_glob| indexes_by_glob.len() > 1)
        .map(|indexes_by_glob| indexes_by_glob.into_values().filter_map(create_candidate).collect())
        .collect()
}

/// The candidates that others may fold into, those with the least fixed text first.
fn select_general_families<'c, 'a>(candidates: &'c [Candidate<'a>]) -> Vec<&'c Candidate<'a>> {
    let mut families: Vec<_> = (candidates.iter())
        .filter(|candidate| candidate.key.template.iter_placeholders().next().is_some())
        .collect();
    families.sort_by_key(|family| family.key.template.iter_literals().map(str::len).sum::<usize>());
    families.truncate(MAX_GENERAL_FAMILIES);
    families.retain(|family| !receives_whole_keys(family, candidates));
    families
}

/// Whether `general` is a prefix plus a parameter for which another caller passes a template, such
/// as `"cart:" + id`. The parameter is then a key's name and not an id.
fn receives_whole_keys(general: &Candidate, candidates: &[Candidate]) -> bool {
    let [Part::Text { text: prefix }, _] = get_own_parts(&general.key.template) else {
        return false;
    };
    let client_calls: FxHashSet<_> =
        general.operations.iter().map(|operation| operation.call_stack[0].span).collect();
    candidates.iter().any(|other| {
        matches!(get_own_parts(&other.key.template), [Part::Text { text }, _, ..] if text.len() > prefix.len() && text.starts_with(prefix))
            && other.operations.iter().any(|operation| client_calls.contains(&operation.call_stack[0].span))
    })
}

/// The template of `general`, widened to admit the keys of `candidate`, if those are examples of it.
fn fold_candidate(
    candidate: &Candidate,
    general: &Candidate,
    sink_prefixes: &SinkPrefixes,
) -> Option<Template> {
    let substitutions = match_template(&candidate.key.template, &general.key.template)?;
    let literals: Vec<_> = substitutions.iter().flat_map(Template::iter_literals).collect();
    let has_empty_id = substitutions.iter().any(|id| id.get_parts().is_empty());
    if literals.is_empty() && !has_empty_id
        || !is_equivalent_for_rules(candidate, general, &literals)
    {
        return None;
    }
    let first_index =
        general.key.template.get_parts().len() - get_own_parts(&general.key.template).len();
    if substitutions.get(first_index).is_some_and(|id| id.iter_literals().any(is_name))
        && is_namespaced_key_name(candidate, general, sink_prefixes)
    {
        return None;
    }
    let is_example = |operation: &&Operation| {
        let Some(key) = operation.get_key() else { return false };
        if has_empty_id {
            // `PREFIX` alone is a key of its own, unless a caller or a branch gave an empty id.
            return operation.prefix_frame_index != operation.report_frame_index
                || general.has_operation_at(operation);
        }
        // So is `PREFIX + "all"`, whose constant no parameter carried. A number has no origin.
        let is_passed_id = |origin: &Origin| {
            origin.is_passed && literals.iter().any(|text| text.contains(&*origin.text))
        };
        let is_same_text = |(own, other): (&Origin, &Origin)| own.text == other.text;
        key.origins.len() == general.key.origins.len()
            && (!literals.iter().copied().any(is_name)
                || key.origins.iter().zip(&general.key.origins).all(is_same_text))
            || key.origins.iter().any(is_passed_id)
    };
    let is_foldable = if substitutions.iter().any(|id| id.get_parts().len() > 1) {
        has_composite_ids(candidate, general, &substitutions)
    } else {
        // Folding only some operations would split a family's writes from its reads.
        candidate.operations.iter().all(is_example)
    };
    is_foldable.then(|| widen_template(&general.key.template, &substitutions))
}

/// The template of `general`, if it starts with run-time data such as a tenant's id, and some call
/// sends the same key with the constant that starts `candidate` as that id.
fn fold_leading_constant(candidate: &Candidate, general: &Candidate) -> Option<Template> {
    let Some(Part::Placeholder(leading)) = general.key.template.get_parts().first() else {
        return None;
    };
    let substitutions = match_template(&candidate.key.template, &general.key.template)?;
    let literals: Vec<_> = substitutions.iter().flat_map(Template::iter_literals).collect();
    let is_example = leading.reason == UnknownReason::RunTime
        && !literals.is_empty()
        && substitutions[1..].iter().all(|id| matches!(id.get_parts(), [Part::Placeholder(_)]))
        && candidate.operations.iter().any(|operation| general.has_operation_in(operation));
    (is_example && is_equivalent_for_rules(candidate, general, &literals))
        .then(|| widen_template(&general.key.template, &substitutions))
}

/// Whether the code that builds `general` also builds `candidate`, from ids that have literals of
/// their own, such as `<owner>/<repository>`. Those literals must not add a segment to the key.
fn has_composite_ids(
    candidate: &Candidate,
    general: &Candidate,
    substitutions: &[Template],
) -> bool {
    let iter_literals = || general.key.template.iter_literals();
    let separators: Vec<char> = iter_literals()
        .filter_map(|text| text.chars().next_back())
        .filter(|character| !character.is_alphanumeric())
        .collect();
    let adds_segment = substitutions
        .iter()
        .flat_map(Template::iter_literals)
        .any(|text| text.contains(&separators[..]));
    let has_same_builder = |operation: &&Operation| {
        let Some(key) = operation.get_key() else { return false };
        let mut general_keys = operation
            .call_stack
            .iter()
            .filter_map(|location| general.keys_by_location.get(&location.span));
        general_keys.any(|general_key| {
            general_key
                .origins
                .iter()
                .all(|origin| key.origins.iter().any(|own| own.span == origin.span))
        })
    };
    !adds_segment && candidate.operations.iter().any(has_same_builder)
}

/// Whether the constant in `candidate` names a key behind a namespace, as in `put("theme")`.
fn is_namespaced_key_name(
    candidate: &Candidate,
    general: &Candidate,
    sink_prefixes: &SinkPrefixes,
) -> bool {
    // `name or "unknown"` is a fallback for an id.
    let is_fallback =
        candidate.operations.iter().all(|operation| general.has_operation_at(operation));
    // A namespace starts every key that passes through its wrapper.
    let starts_all_keys = |operation: &&Operation| {
        sink_prefixes[&operation.call_stack[0].span]
            .starts_with(get_own_prefix(&general.key.template))
    };
    starts_with_namespace(general.key)
        && !is_fallback
        && candidate.operations.iter().any(starts_all_keys)
}

/// Whether merging the two changes no finding about a key's characters, type or TTL.
fn is_equivalent_for_rules(candidate: &Candidate, general: &Candidate, constants: &[&str]) -> bool {
    let is_reportable = |character: char| {
        character.is_whitespace() || character.is_control() || "'\"*".contains(character)
    };
    let has_same_type =
        general.data_types.is_empty() || candidate.data_types.is_subset(&general.data_types);
    let has_same_ttl = candidate.ttl == general.ttl
        || [candidate.ttl, general.ttl].contains(&TtlVerdict::NotWritten);
    has_same_type && has_same_ttl && !constants.iter().any(|text| text.contains(is_reportable))
}

/// Whether the project writes only one segment, such as `shop:` or `shop_`, before the first
/// placeholder. That segment names the key's owner, so the next one names the key.
pub fn starts_with_namespace(key: &Key) -> bool {
    let prefix = get_own_prefix(&key.template);
    // A client or a framework may add text before the project's.
    let first_literal = key.origins.iter().find(|origin| has_alphanumeric(&origin.text));
    let start = first_literal.and_then(|origin| prefix.find(&*origin.text)).unwrap_or(0);
    let segment = prefix[start..].trim_matches(|character: char| !character.is_alphanumeric());
    if prefix.ends_with(':') {
        !segment.contains(':')
    } else {
        segment.chars().all(char::is_alphanumeric)
    }
}

/// Returns the parts of `template` without a leading prefix that a deployment gives, such as a client's.
fn get_own_parts(template: &Template) -> &[Part] {
    match template.get_parts() {
        [Part::Placeholder(first), rest @ ..]
            if matches!(first.reason, UnknownReason::External | UnknownReason::Setting)
                && matches!(rest, [Part::Text { text }, ..] if has_alphanumeric(text)) =>
        {
            rest
        }
        parts => parts,
    }
}

fn get_own_prefix(template: &Template) -> &str {
    match get_own_parts(template) {
        [Part::Text { text }, ..] => text,
        _ => "",
    }
}

/// What each placeholder of `general` stands for in `specific`. That may not contain a `:`.
fn match_template(specific: &Template, general: &Template) -> Option<Vec<Template>> {
    let mut parts = specific.get_parts().iter().peekable();
    let mut general_parts = general.get_parts().iter().peekable();
    // The unmatched suffix of the current literal of `specific`.
    let mut text = match parts.next_if(|part| matches!(part, Part::Text { .. })) {
        Some(Part::Text { text }) => text.as_str(),
        _ => "",
    };
    let mut substitutions = Vec::new();
    while let Some(general_part) = general_parts.next() {
        if let Part::Text { text: expected } = general_part {
            text = text.strip_prefix(expected.as_str())?;
            continue;
        }
        let mut substitution = Template::default();
        loop {
            let end = match general_parts.peek() {
                Some(Part::Text { text: next }) => text.find(next.as_str()),
                _ => None,
            };
            let literal;
            (literal, text) = text.split_at(end.unwrap_or(text.len()));
            if literal.contains(':') {
                return None;
            }
            substitution.push_part(Part::Text { text: literal.to_owned() });
            match end.is_none().then(|| parts.next()).flatten() {
                Some(Part::Text { text: literal }) => text = literal,
                Some(placeholder) => substitution.push_part(placeholder.clone()),
                None => break,
            }
        }
        substitutions.push(substitution);
    }
    (text.is_empty() && parts.next().is_none()).then_some(substitutions)
}

fn widen_template(general: &Template, substitutions: &[Template]) -> Template {
    let mut substitutions = substitutions.iter();
    let widen_part = |part: &Part| match part {
        Part::Placeholder(placeholder) if let Some(id) = substitutions.next() => {
            Part::Placeholder(Placeholder {
                name: placeholder.name.clone(),
                format: placeholder.format.join(infer_format(id)),
                reason: id
                    .iter_placeholders()
                    .map(|inner| inner.reason)
                    .fold(placeholder.reason, Ord::max),
            })
        }
        _ => part.clone(),
    };
    general.get_parts().iter().map(widen_part).collect()
}

/// The format of a placeholder that stands for `id`.
fn infer_format(id: &Template) -> PlaceholderFormat {
    let formats = id.get_parts().iter().map(|part| match part {
        Part::Placeholder(placeholder) => placeholder.format,
        Part::Text { text } if text.parse::<i64>().is_ok() => PlaceholderFormat::Digits,
        Part::Text { .. } => PlaceholderFormat::NotEmpty,
    });
    formats.reduce(PlaceholderFormat::concatenate_formats).unwrap_or_default()
}

fn has_alphanumeric(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

fn is_name(text: &str) -> bool {
    text.contains(char::is_alphabetic)
}

impl Candidate<'_> {
    fn has_operation_at(&self, other: &Operation) -> bool {
        self.keys_by_location.contains_key(&other.get_location().span)
    }

    /// Whether one of its operations is reported at a call on the stack of `other`.
    fn has_operation_in(&self, other: &Operation) -> bool {
        other.call_stack.iter().any(|location| self.keys_by_location.contains_key(&location.span))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Each `*` in `glob` is a placeholder.
    fn parse_template(glob: &str) -> Template {
        let placeholder = Placeholder {
            name: "id".into(),
            format: PlaceholderFormat::Any,
            reason: UnknownReason::RunTime,
        };
        let convert_character = |character: char| match character {
            '*' => Part::Placeholder(placeholder.clone()),
            _ => Part::Text { text: character.into() },
        };
        glob.chars().map(convert_character).collect()
    }

    proptest! {
        #![proptest_config(crate::create_proptest_config(256))]

        #[test]
        fn substitutions_are_recovered(first in r"[ab]{0,2}(\*/?)?", second in r"(\*?/)?\*?[ab]{0,2}") {
            let specific = parse_template(&format!("x:{first}:y:{second}"));
            let substitutions = match_template(&specific, &parse_template("x:*:y:*")).unwrap();
            let texts = substitutions.iter().map(Template::to_glob);
            prop_assert_eq!(texts.collect::<Vec<_>>(), [first, second]);
        }

        #[test]
        fn a_match_reproduces_the_specific_template(specific in "[a:*]{0,6}", general in "[a:*]{0,5}") {
            let (specific, general) = (parse_template(&specific), parse_template(&general));
            if let Some(substitutions) = match_template(&specific, &general) {
                let mut texts = substitutions.iter().map(Template::to_glob);
                let segments = general.get_parts().iter().map(|part| match part {
                    Part::Text { text } => text.clone(),
                    Part::Placeholder(_) => texts.next().unwrap(),
                });
                prop_assert_eq!(segments.collect::<String>(), specific.to_glob());
            }
        }
    }
}
