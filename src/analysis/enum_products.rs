//! Folds an enum's members into one placeholder where they multiply a call's other keys.
//!
//! The input is every operation, before constants are folded. A part after a key's prefix whose
//! enum member is not known is a placeholder. So is one that takes every member alike: otherwise
//! `board:<game>:<period>` would be one family for each pair. Members stay spelled out if any
//! operation tells them apart, or if they are the only alternatives of their call.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::facts::{Key, Operation, Target};
use crate::ir::{ClassKind, Expr};
use crate::semantic::{ClassRef, Project};
use crate::source::Span;
use crate::template::{Part, Placeholder, PlaceholderFormat, Template, UnknownReason};

/// A member of an enum.
#[derive(Clone, Copy)]
struct Member<'p> {
    class: ClassRef<'p>,
    index: usize,
    member_count: usize,
}

/// A member's text in the key of one operation.
struct MemberUse<'p> {
    member: Member<'p>,
    operation_index: usize,
    origin_index: usize,
}

pub fn fold_enum_products(project: &Project, operations: &mut [Operation]) {
    let mut members_by_span = FxHashMap::default();
    let mut uses_by_family = FxHashMap::<_, Vec<_>>::default();
    for (operation_index, operation) in operations.iter().enumerate() {
        let Some(key) = operation.get_key() else { continue };
        let origins = key.origins.iter().enumerate();
        let names = origins.filter(|(_, origin)| origin.text.contains(char::is_alphanumeric));
        for (origin_index, origin) in names.skip(1) {
            let find_member = || find_member(project, origin.span);
            if let Some(member) = *members_by_span.entry(origin.span).or_insert_with(find_member)
                && let Some(template) = replace_origin(key, origin_index, "")
            {
                let uses = uses_by_family.entry((member.class, template.to_glob())).or_default();
                uses.push(MemberUse { member, operation_index, origin_index });
            }
        }
    }
    uses_by_family.retain(|_, uses| has_every_member_alike(uses, operations));

    let get_call =
        |member_use: &MemberUse| operations[member_use.operation_index].get_location().span;
    let mut globs_by_call = FxHashMap::<_, FxHashSet<_>>::default();
    for ((class, glob), uses) in &uses_by_family {
        for member_use in uses {
            globs_by_call.entry((*class, get_call(member_use))).or_default().insert(glob);
        }
    }
    let is_multiplied = |member_use: &MemberUse| {
        globs_by_call[&(member_use.member.class, get_call(member_use))].len() > 1
    };
    let mut folded: Vec<_> =
        uses_by_family.values().filter(|uses| uses.iter().any(is_multiplied)).flatten().collect();
    // Removing an origin changes the indexes of those after it.
    folded.sort_by_key(|member_use| std::cmp::Reverse(member_use.origin_index));
    for &MemberUse { member, operation_index, origin_index } in folded {
        let Target::Key(key) = &mut operations[operation_index].target else { continue };
        let name = heck::AsLowerCamelCase(&*member.class.name).to_string();
        if let Some(template) = replace_origin(key, origin_index, &name) {
            tracing::debug!(from = %key.template, into = %template, "folded an enum member");
            key.template = template;
            key.origins.remove(origin_index);
        }
    }
}

/// Finds the enum member whose declaration contains `span`, as that of its name or of an argument.
fn find_member<'p>(project: &Project<'p>, span: Span) -> Option<Member<'p>> {
    let unit = project.files.load_unit(span.file)?;
    unit.iter_classes().filter(|class| class.kind == ClassKind::Enum).find_map(|class| {
        let values = class.get().fields.iter().filter_map(|field| Some(&unit[field.value?]));
        let mut members = values.filter(|value| matches!(value.expr, Expr::Member { .. }));
        let member_count = members.clone().count();
        Some(Member {
            class,
            index: members.position(|value| value.span.contains(span))?,
            member_count,
        })
    })
}

/// Whether each call among `uses` has every member, and the same TTL state for all of them.
fn has_every_member_alike(uses: &[MemberUse], operations: &[Operation]) -> bool {
    let mut members_by_call = FxHashMap::<_, FxHashSet<_>>::default();
    for member_use in uses {
        let operation = &operations[member_use.operation_index];
        let call = (operation.get_location().span, std::mem::discriminant(&operation.ttl_state));
        members_by_call.entry(call).or_default().insert(member_use.member.index);
    }
    let member_count = uses[0].member.member_count;
    member_count > 1 && members_by_call.values().all(|members| members.len() == member_count)
}

/// Returns the template of `key` with the placeholder `name` for the text of one origin. Returns
/// `None` if that text is more than a word, or if the key has companions, which would keep it.
fn replace_origin(key: &Key, origin_index: usize, name: &str) -> Option<Template> {
    let replaced = &*key.origins[origin_index].text;
    let is_word =
        replaced.chars().all(|character| character.is_alphanumeric() || "_-".contains(character));
    if !is_word || !key.companions.is_empty() {
        return None;
    }
    let mut parts = key.template.get_parts().to_vec();
    let mut earlier = key.origins[..origin_index].iter().peekable();
    for (index, part) in key.template.get_parts().iter().enumerate() {
        let Part::Text { text } = part else { continue };
        let mut start = 0;
        while let Some(origin) = earlier.peek()
            && let Some(offset) = text[start..].find(&*origin.text)
        {
            start += offset + origin.text.len();
            earlier.next();
        }
        let (None, Some(offset)) = (earlier.peek(), text[start..].find(replaced)) else { continue };
        let (before, rest) = text.split_at(start + offset);
        let placeholder = Part::Placeholder(Placeholder {
            name: name.into(),
            format: PlaceholderFormat::NotEmpty,
            reason: UnknownReason::RunTime,
        });
        let [before, after] =
            [before, &rest[replaced.len()..]].map(|text| Part::Text { text: text.into() });
        parts.splice(index..=index, [before, placeholder, after]);
        return Some(parts.into());
    }
    None
}
