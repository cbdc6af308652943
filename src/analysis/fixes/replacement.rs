//! Turns the replacement of a rewrite into the smallest edits that produce it.
//!
//! A variable whose text is already in the replaced span, in the right order, is not edited. So the
//! layout of the arguments survives, and an edit does not quote them.

use super::matching::Bindings;
use crate::facts::Edit;
use crate::libraries::redis::rewrites::Fragment;
use crate::source::{Span, is_identifier_character};

pub fn build_edits(
    text: &str,
    replaced: Span,
    replacement: &[Fragment],
    bindings: &Bindings,
) -> Vec<Edit> {
    let get_text = |span: Span| &text[span.start as usize..span.end as usize];
    let (mut edits, mut content, mut remaining) = (Vec::new(), String::new(), replaced);
    for fragment in replacement {
        let name = match *fragment {
            Fragment::Literal(literal) => {
                content += literal;
                continue;
            }
            Fragment::Variable(name) => name,
        };
        let binding = bindings.iter().find(|(bound, _)| *bound == name);
        let &(_, span) = binding.expect("a row binds the variables of its replacement");
        if remaining.contains(span) {
            let gap = Span { end: span.start, ..remaining };
            edits.extend(shrink_edit(get_text(gap), gap, &std::mem::take(&mut content)));
            remaining.start = span.end;
        } else {
            content += get_text(span);
        }
    }
    edits.extend(shrink_edit(get_text(remaining), remaining, &content));
    edits
}

/// Replaces `old`, which is the text at `span`, with `new`. The punctuation that both start or end
/// with is left as it is, and so is the whitespace around it.
fn shrink_edit(old: &str, span: Span, new: &str) -> Option<Edit> {
    let (old_suffix, new_suffix) = measure_common_punctuation(old.chars().rev(), new.chars().rev());
    let (old, new) = (&old[..old.len() - old_suffix], &new[..new.len() - new_suffix]);
    // A trailing comma stays trailing, after the arguments that are added.
    if old == "," && new.starts_with(',') {
        return Some(Edit { span: Span { end: span.start, ..span }, content: new.to_owned() });
    }
    let (old_prefix, new_prefix) = measure_common_punctuation(old.chars(), new.chars());
    let span =
        Span { start: span.start + old_prefix as u32, end: span.end - old_suffix as u32, ..span };
    let content = &new[new_prefix..];
    (old[old_prefix..] != *content).then(|| Edit { span, content: content.to_owned() })
}

/// The byte lengths of the longest prefixes that have the same punctuation, and no identifier. Any
/// whitespace of `old` stands for that of `new`.
fn measure_common_punctuation(
    old: impl Iterator<Item = char>,
    new: impl Iterator<Item = char>,
) -> (usize, usize) {
    let (mut old_length, mut new_length, mut new) = (0, 0, new.peekable());
    for character in old.take_while(|&character| !is_identifier_character(character)) {
        if character.is_whitespace() {
            new_length += usize::from(new.next_if_eq(&' ').is_some());
        } else if new.next_if_eq(&character).is_some() {
            new_length += character.len_utf8();
        } else {
            break;
        }
        old_length += character.len_utf8();
    }
    (old_length, new_length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::source::FileId;

    proptest! {
        #![proptest_config(crate::create_proptest_config(512))]

        #[test]
        fn edits_produce_the_replacement_apart_from_whitespace(
            old_gaps in prop::array::uniform3("[ké(). \n]{0,5}"),
            new_gaps in prop::array::uniform3("[ké(). ]{0,5}"),
            is_swapped: bool,
        ) {
            let mut text = format!("{}A{}B{}", old_gaps[0], old_gaps[1], old_gaps[2]);
            let create_span = |start: usize, end: usize| Span { file: FileId(0), start: start as u32, end: end as u32 };
            let bindings = ["A", "B"].map(|name| {
                let start = text.find(name).unwrap();
                (name, create_span(start, start + 1))
            });
            let names = if is_swapped { ["B", "A"] } else { ["A", "B"] };
            let gaps = new_gaps.map(|gap| &*gap.leak());
            let parts = [gaps[0], names[0], gaps[1], names[1], gaps[2]];
            let fragments = parts.map(|part| {
                if names.contains(&part) { Fragment::Variable(part) } else { Fragment::Literal(part) }
            });

            let edits = build_edits(&text, create_span(0, text.len()), &fragments, &bindings.into());
            prop_assert!(edits.is_sorted_by(|left, right| left.span.end <= right.span.start));
            prop_assert!(is_swapped || edits.iter().all(|edit| !edit.content.contains(['A', 'B'])));
            for edit in edits.iter().rev() {
                text.replace_range(edit.span.start as usize..edit.span.end as usize, &edit.content);
            }
            prop_assert_eq!(text.replace([' ', '\n'], ""), parts.concat().replace(' ', ""));
        }
    }
}
