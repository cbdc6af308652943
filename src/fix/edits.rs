//! Selects the fixes of one file that can be applied together, and applies them to its text.
//!
//! The edits of a selection are sorted and disjoint, and their result parses.

use std::collections::BTreeSet;

use crate::facts::{Edit, Fix};
use crate::frontend;
use crate::source::{FileId, SourceFile};

#[derive(Default)]
pub struct Selection<'f> {
    pub edits: Vec<&'f Edit>,
    pub fix_count: usize,
}

/// Whether `source` parses after `fix` is applied to it.
pub fn is_valid(source: &SourceFile, fix: &Fix) -> bool {
    has_valid_result(source, &Vec::from_iter(&fix.edits))
}

pub fn select_edits<'f>(source: &SourceFile, fixes: &[&'f Fix]) -> Selection<'f> {
    let selection = select_disjoint_edits(fixes.iter().copied());
    if has_valid_result(source, &selection.edits) {
        return selection;
    }
    tracing::debug!(path = source.path, "the fixed file does not parse; testing each fix");
    let valid_fixes: Vec<_> = fixes.iter().copied().filter(|fix| is_valid(source, fix)).collect();
    let selection = select_disjoint_edits(valid_fixes.iter().copied());
    if has_valid_result(source, &selection.edits) {
        return selection;
    }
    select_disjoint_edits(valid_fixes.into_iter().take(1))
}

/// `edits` are sorted and disjoint.
pub fn apply_edits(text: &str, edits: &[&Edit]) -> String {
    let (mut result, mut offset) = (String::with_capacity(text.len()), 0);
    for edit in edits {
        result.extend([&text[offset..edit.span.start as usize], &edit.content]);
        offset = edit.span.end as usize;
    }
    result + &text[offset..]
}

/// Fixes may share an edit, such as an import, which is then made once.
fn select_disjoint_edits<'f>(fixes: impl Iterator<Item = &'f Fix>) -> Selection<'f> {
    let (mut selected, mut fix_count) = (BTreeSet::<&Edit>::new(), 0);
    for fix in fixes {
        let is_compatible = |edit: &Edit| {
            let previous = selected.range::<Edit, _>(..edit).next_back();
            let next = selected.range::<Edit, _>(edit..).next();
            next == Some(&edit)
                || previous.is_none_or(|previous| previous.span.end <= edit.span.start)
                    && next.is_none_or(|next| edit.span.end <= next.span.start)
        };
        if fix.edits.iter().all(is_compatible) {
            selected.extend(&fix.edits);
            fix_count += 1;
        }
    }
    Selection { edits: selected.into_iter().collect(), fix_count }
}

fn has_valid_result(source: &SourceFile, edits: &[&Edit]) -> bool {
    frontend::detect_language(&source.path).is_some_and(|language| {
        language.parse_file(FileId(0), &apply_edits(&source.text, edits)).problem.is_none()
    })
}
