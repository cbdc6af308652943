//! Searching, cutting and replacing in abstract text.
//!
//! A symbolic part has an unknown length and content. Where a result depends on either, the
//! literal characters in doubt are absorbed into that part, so the result still covers every case.

use super::{Literal, Text, TextPart};
use crate::ir::Side;
use crate::template::PlaceholderFormat;

/// A position in a text or a list, in characters or items.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Offset {
    FromStart(usize),
    FromEnd(usize),
}

impl Offset {
    /// The index in a sequence of `length` items, clamped to its bounds.
    pub fn resolve_index(self, length: usize) -> usize {
        match self {
            Self::FromStart(count) => count.min(length),
            Self::FromEnd(count) => length.saturating_sub(count),
        }
    }
}

pub fn reverse_string(text: &str) -> String {
    text.chars().rev().collect()
}

/// `text`, reversed if `side` is the end.
fn orient_string(text: &str, side: Side) -> String {
    if side == Side::Start { text.to_owned() } else { reverse_string(text) }
}

impl<'p> Text<'p> {
    /// The text, mirrored if `side` is the end. Each operation on the end is the mirror image of
    /// one on the start.
    fn orient_text(&self, side: Side) -> Self {
        if side == Side::Start {
            return self.clone();
        }
        self.with_parts(self.parts.iter().rev().map(|part| match part {
            TextPart::Literal(literal) => literal.with_text(&reverse_string(&literal.text)),
            TextPart::Symbolic(_) => part.clone(),
        }))
    }

    /// The literal text between `side` and the nearest symbolic part.
    pub fn get_literal_affix(&self, side: Side) -> String {
        let oriented = self.orient_text(side);
        let literals = oriented.parts.iter().map_while(|part| match part {
            TextPart::Literal(literal) => Some(&*literal.text),
            TextPart::Symbolic(_) => None,
        });
        orient_string(&literals.collect::<String>(), side)
    }

    /// The text without `count` characters at `side`.
    pub fn drop_characters(&self, side: Side, mut count: usize) -> Self {
        let mut kept = Vec::new();
        for part in self.orient_text(side).parts {
            match part {
                _ if count == 0 => kept.push(part),
                TextPart::Literal(literal) => {
                    kept.push(
                        literal.with_text(&literal.text.chars().skip(count).collect::<String>()),
                    );
                    count = count.saturating_sub(literal.text.chars().count());
                }
                TextPart::Symbolic(symbolic) => {
                    count -= usize::from(symbolic.format.is_never_empty());
                    kept.push(symbolic.with_format(PlaceholderFormat::Any));
                }
            }
        }
        self.with_parts(kept).orient_text(side)
    }

    /// The `count` characters at `side`, or the whole text if it is shorter.
    pub fn keep_characters(&self, side: Side, mut count: usize) -> Self {
        let mut kept = Vec::new();
        for part in self.orient_text(side).parts {
            match part {
                _ if count == 0 => break,
                TextPart::Literal(literal) => {
                    kept.push(
                        literal.with_text(&literal.text.chars().take(count).collect::<String>()),
                    );
                    count = count.saturating_sub(literal.text.chars().count());
                }
                TextPart::Symbolic(symbolic) => {
                    kept.push(
                        symbolic.with_format(symbolic.format.max(PlaceholderFormat::NotEmpty)),
                    );
                    break;
                }
            }
        }
        self.with_parts(kept).orient_text(side)
    }

    pub fn slice_range(&self, start: Offset, end: Offset) -> Self {
        use Offset::{FromEnd, FromStart};
        match (start, end) {
            (FromStart(start), FromStart(end)) => {
                self.keep_characters(Side::Start, end).drop_characters(Side::Start, start)
            }
            (FromStart(start), FromEnd(end)) => {
                self.drop_characters(Side::End, end).drop_characters(Side::Start, start)
            }
            (FromEnd(start), FromEnd(end)) => {
                self.keep_characters(Side::End, start).drop_characters(Side::End, end)
            }
            (FromEnd(_), FromStart(_)) => match self.as_constant() {
                Some(constant) => {
                    self.slice_range(FromStart(start.resolve_index(constant.chars().count())), end)
                }
                None => self.widen_to_symbolic(),
            },
        }
    }

    /// Whether the text has `affix` at `side`, if the literals of both decide that.
    pub fn test_affix(&self, side: Side, affix: &Self) -> Option<bool> {
        let known = orient_string(&self.get_literal_affix(side), side);
        let expected = orient_string(&affix.get_literal_affix(side), side);
        let is_constant = |text: &Self| text.iter_symbolic_parts().next().is_none();
        if known.starts_with(&expected) {
            // A run-time namespace is taken to differ from the program's own literal prefixes.
            let is_namespace = expected.is_empty()
                && affix.has_literals()
                && known.starts_with(char::is_alphanumeric);
            return if is_constant(affix) { Some(true) } else { is_namespace.then_some(false) };
        }
        (is_constant(self) || !expected.starts_with(&known)).then_some(false)
    }

    /// Removes the characters at `side` for which `is_stripped` holds.
    pub fn strip_characters(&self, side: Side, is_stripped: impl Fn(char) -> bool) -> Self {
        let may_strip_digits = ('0'..='9').chain('a'..='f').chain(['-']).any(&is_stripped);
        let (mut kept, mut is_stripping) = (Vec::new(), true);
        for part in self.orient_text(side).parts {
            match part {
                _ if !is_stripping => kept.push(part),
                TextPart::Literal(literal) => {
                    let rest = literal.text.trim_start_matches(&is_stripped);
                    is_stripping = rest.is_empty();
                    kept.push(literal.with_text(rest));
                }
                TextPart::Symbolic(symbolic) => {
                    is_stripping =
                        may_strip_digits || symbolic.format >= PlaceholderFormat::NotEmpty;
                    kept.push(symbolic.with_format(if is_stripping {
                        PlaceholderFormat::Any
                    } else {
                        symbolic.format
                    }));
                }
            }
        }
        self.with_parts(kept).orient_text(side)
    }

    /// Replaces each occurrence of `old`, which is not empty, in the literal parts.
    pub fn replace_literal(&self, old: &str, new: &Self) -> Self {
        let replace_part = |literal: &Literal| {
            let runs = literal.text.split(old).map(|run| vec![literal.with_text(run)]);
            runs.collect::<Vec<_>>().join(&new.parts[..])
        };
        let is_literal = |part: &TextPart| matches!(part, TextPart::Literal(_));
        let mut result = self.with_parts([]);
        for run in self.parts.chunk_by(|left, right| is_literal(left) && is_literal(right)) {
            let run = self.with_parts(run.iter().cloned());
            let by_part = run.map_literals(replace_part);
            // A match may span parts, whose origins are then merged.
            let merged = run
                .as_constant()
                .map(|constant| run.with_constant(&constant).map_literals(replace_part));
            result.append_text(
                &merged
                    .filter(|merged| merged.to_template() != by_part.to_template())
                    .unwrap_or(by_part),
            );
        }
        result
    }

    /// Replaces each occurrence of `old`, which is not empty, also in and across symbolic parts.
    pub fn replace_occurrences(&self, old: &str, new: &Self) -> Self {
        let is_literal = |part: &TextPart| matches!(part, TextPart::Literal(_));
        let runs: Vec<_> =
            self.parts.chunk_by(|left, right| is_literal(left) && is_literal(right)).collect();
        let may_match_digits =
            old.contains(|character: char| character.is_ascii_hexdigit() || character == '-');
        let may_match = |run: Option<&&[TextPart]>| matches!(run, Some([TextPart::Symbolic(symbolic)]) if may_match_digits || symbolic.format >= PlaceholderFormat::NotEmpty);
        // Run-time data may continue a separator, but is taken not to complete a word of the program.
        let is_separator = |text: &str| !text.contains(char::is_alphanumeric);
        let inner_offsets = || old.char_indices().skip(1).map(|(offset, _)| offset);
        let mut result = self.with_parts([]);
        for (index, run) in runs.iter().enumerate() {
            let mut text = self.with_parts(run.iter().cloned());
            if let [TextPart::Symbolic(symbolic)] = run {
                let weakest = if new.is_never_empty() && old.chars().count() == 1 {
                    PlaceholderFormat::NotEmpty
                } else {
                    PlaceholderFormat::Any
                };
                let format = if may_match(Some(run)) {
                    symbolic.format.max(weakest)
                } else {
                    symbolic.format
                };
                result.push_part(symbolic.with_format(format));
                continue;
            }
            let constant = text.get_literal_affix(Side::Start);
            // A match may start in the previous part, or end in the next.
            if index > 0 && may_match(runs.get(index - 1)) {
                let tails = inner_offsets()
                    .filter(|&offset| is_separator(&old[..offset]))
                    .map(|offset| &old[offset..]);
                let overlap = tails
                    .filter(|tail| constant.starts_with(tail) || tail.starts_with(&constant))
                    .map(|tail| tail.chars().count())
                    .max();
                text = text.drop_characters(Side::Start, overlap.unwrap_or(0));
            }
            if may_match(runs.get(index + 1)) {
                let unmatched = constant.split(old).last().unwrap_or_default();
                let overlap = inner_offsets()
                    .filter(|&offset| is_separator(&old[offset..]))
                    .map(|offset| &old[..offset])
                    .filter(|head| unmatched.ends_with(head))
                    .last();
                text =
                    text.drop_characters(Side::End, overlap.map_or(0, |head| head.chars().count()));
            }
            result.append_text(&text.replace_literal(old, new));
        }
        result
    }
}
