//! The [`TextOperation`]s: slices, affixes, splits and padding.
//!
//! Each is exact on constants. On other text it keeps the literals that are certain to survive.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::formatting::pad_constant;
use super::text_edits::replace_first;
use crate::interpreter::domain::*;
use crate::interpreter::{Interpreter, limits};
use crate::ir::{FieldSpecification, Kind, Representation, Side, TextOperation};
use crate::semantic::CallRef;

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_text_operation(
        &mut self,
        operation: TextOperation,
        arguments: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let Some(subject) = arguments.get_positional(0) else {
            return create_run_time_value("text");
        };
        let values = self.force_thunk(subject);
        let values = self.unwrap_primitive_members(values);
        let operands = arguments.skip_items(1);
        self.flat_map_values(values, |this, value| match value {
            Value::Null => Values::new(),
            Value::List(list) if operation == TextOperation::Slice => {
                this.slice_list(&list, &operands, call).into_value().into_values()
            }
            Value::List(list) if operation == TextOperation::Keep(Side::Start) => {
                let bounds = operands.prepend_receiver(Value::Null.into());
                this.slice_list(&list, &bounds, call).into_value().into_values()
            }
            Value::Unknown(symbolic)
                if operation == TextOperation::Slice && symbolic.kind == Some(Kind::Collection) =>
            {
                Value::Unknown(symbolic).into_values()
            }
            // The method may be that of another type, with the same name.
            _ if value.get_kind() != Some(Kind::Text) && !adds_literals(operation) => {
                this.evaluate_unmodelled_member(&value, "")
            }
            _ => {
                let texts = this.convert_to_texts(value.into_values(), call.unit);
                texts
                    .iter()
                    .flat_map(|text| this.apply_text_operation(operation, text, &operands, call))
                    .collect()
            }
        })
    }

    fn apply_text_operation(
        &mut self,
        operation: TextOperation,
        text: &Text<'p>,
        operands: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Values<'p> {
        use TextOperation::*;
        let operand = operands.get_positional(0);
        let result = match operation {
            Slice => self.slice_text(text, operands, call),
            Substring => {
                let bounds = self.normalize_bounds(operands);
                self.slice_text(text, &bounds, call)
            }
            RemoveAffix(side) | EnsureAffix(side) if let Some(affix) = operand => {
                let affixes = self.force_texts(affix, call.unit);
                let results = affixes.iter().flat_map(|affix| match operation {
                    RemoveAffix(_) => vec![remove_affix(text, side, affix)],
                    _ => ensure_affix(text, side, affix),
                });
                return results.map(Text::into_value).collect();
            }
            ReplaceMatches | ReplaceFirstMatch => {
                self.replace_matches(text, operands, operation == ReplaceMatches)
            }
            Split(_) | SplitAtMatches | Partition(_) | IndexOf(_) => {
                let exact = self.search_text(operation, text, operands, call);
                let unknown = text.widen_to_symbolic().into_value();
                return exact.map_or_else(
                    || self.evaluate_unmodelled_member(&unknown, ""),
                    Value::into_values,
                );
            }
            Remove | Before(_) | After(_) | AfterOrWhole(_) => {
                let separator = operand.and_then(|separator| self.force_constant(separator));
                separator
                    .filter(|separator| !separator.is_empty())
                    .and_then(|separator| cut_at_separator(operation, text, &separator))
            }
            Keep(side) => operand
                .and_then(|count| self.force_number(count))
                .map(|count| text.keep_characters(side, count as usize)),
            Repeat if operands.get_positional(1).is_none() => {
                Some(repeat_text(text, operand.and_then(|count| self.force_number(count))))
            }
            Pad(_) | ZeroFill => self.pad_text(operation, text, operands),
            Reverse => {
                text.as_constant().map(|constant| text.with_constant(&reverse_string(&constant)))
            }
            UpperFirst | LowerFirst | Capitalize if text.parts.is_empty() => Some(text.clone()),
            UpperFirst | LowerFirst | Capitalize => change_first_letter(operation, text),
            RemoveAffix(_) | EnsureAffix(_) | Repeat => None,
        };
        result.unwrap_or_else(|| text.widen_to_symbolic()).into_value().into_values()
    }

    /// The start and the end among `operands`; `None` if either is not known.
    pub(crate) fn resolve_bounds(
        &mut self,
        operands: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<(Offset, Offset)> {
        let mut resolve_bound = |index, default| match operands.get_positional(index) {
            Some(bound) if !matches!(self.force_thunk(bound)[..], [Value::Null]) => {
                self.resolve_offset(bound, call)
            }
            _ => Some(default),
        };
        Some((resolve_bound(0, Offset::FromStart(0))?, resolve_bound(1, Offset::FromEnd(0))?))
    }

    /// The step of a slice, which is 1 unless the third of `operands` gives another.
    pub(crate) fn resolve_step(&mut self, operands: &Arguments<'p>) -> Option<f64> {
        match operands.get_positional(2) {
            Some(step) if !matches!(self.force_thunk(step)[..], [Value::Null]) => {
                self.force_number(step)
            }
            _ => Some(1.0),
        }
    }

    /// `operands`, with constant bounds raised to 0 and in ascending order.
    fn normalize_bounds(&mut self, operands: &Arguments<'p>) -> Rc<Arguments<'p>> {
        let mut bounds: Vec<_> = operands.positional.items.iter().take(2).cloned().collect();
        let numbers: Vec<_> = bounds.iter().map(|bound| self.force_number(bound)).collect();
        for (bound, _) in
            bounds.iter_mut().zip(&numbers).filter(|(_, number)| matches!(number, Some(..0.0)))
        {
            *bound = Value::from_integer(0).into();
        }
        if matches!(numbers[..], [Some(start), Some(end)] if start > end) {
            bounds.reverse();
        }
        Arguments::from_items(bounds)
    }

    fn slice_text(
        &mut self,
        text: &Text<'p>,
        operands: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Text<'p>> {
        let (start, end) = self.resolve_bounds(operands, call)?;
        if !has_unit_width(text, call) {
            return None;
        }
        match self.resolve_step(operands)? {
            1.0 => Some(text.slice_range(start, end)),
            -1.0 if (start, end) == (Offset::FromStart(0), Offset::FromEnd(0)) => {
                Some(text.with_constant(&reverse_string(&text.as_constant()?)))
            }
            _ => None,
        }
    }

    fn replace_matches(
        &mut self,
        text: &Text<'p>,
        operands: &Arguments<'p>,
        is_global: bool,
    ) -> Option<Text<'p>> {
        let pattern = self.force_constant(operands.get_positional(0)?)?;
        let replacement = self
            .force_constant(operands.get_positional(1)?)
            .filter(|replacement| !replacement.contains(['$', '\\']))?;
        if let Some(old) = parse_literal_pattern(&pattern) {
            let new = Text::from_literal(&replacement, None);
            return Some(if is_global {
                text.replace_occurrences(&old, &new)
            } else {
                replace_first(text, &old, &new, 1)
            });
        }
        // Regular expression dialects agree on ASCII text and on patterns that cannot match nothing.
        let pattern = Regex::new(&pattern).ok().filter(|pattern| !pattern.is_match(""))?;
        if is_global && text.as_constant().is_none() {
            return replace_characters(text, &pattern);
        }
        let constant = text.as_constant().filter(|constant| constant.is_ascii())?;
        Some(text.with_constant(&pattern.replacen(
            &constant,
            usize::from(!is_global),
            &replacement,
        )))
    }

    /// The operations that give a list or an index.
    fn search_text(
        &mut self,
        operation: TextOperation,
        text: &Text<'p>,
        operands: &Arguments<'p>,
        call: CallRef<'p>,
    ) -> Option<Value<'p>> {
        use TextOperation::*;
        let separator = self
            .force_constant(operands.get_positional(0)?)
            .filter(|separator| !separator.is_empty())?;
        let limit = operands.get_positional(1).or(operands.get_keyword("maxsplit"));
        let constant = text.as_constant()?;
        let find_separator = |side| {
            if side == Side::Start { constant.find(&separator) } else { constant.rfind(&separator) }
        };
        let items: Vec<&str> = match (operation, limit) {
            (IndexOf(side), None) if has_unit_width(text, call) => {
                let index = find_separator(side)
                    .map_or(-1, |offset| constant[..offset].chars().count() as i64);
                return Some(Value::from_integer(index));
            }
            (Partition(side), None) => match find_separator(side) {
                Some(offset) => {
                    vec![&constant[..offset], &separator, &constant[offset + separator.len()..]]
                }
                None if side == Side::Start => vec![&constant, "", ""],
                None => vec!["", "", &constant],
            },
            // Hutool's further arguments are not a number of splits.
            (Split(_), Some(_)) if call.unit.get_semantics().statically_typed => return None,
            (Split(side), _) => {
                let split_count = limit.map_or(Some(-1.0), |limit| self.force_number(limit))?;
                let item_count = if split_count < 0.0 {
                    usize::MAX
                } else {
                    (split_count as usize).saturating_add(1)
                };
                match side {
                    Side::Start => constant.splitn(item_count, &separator).collect(),
                    Side::End => constant
                        .rsplitn(item_count, &separator)
                        .collect::<Vec<_>>()
                        .into_iter()
                        .rev()
                        .collect(),
                }
            }
            (SplitAtMatches, Some(limit)) => {
                let item_count = self.force_number(limit).filter(|&count| count != 0.0)?;
                constant
                    .splitn(
                        if item_count < 0.0 { usize::MAX } else { item_count as usize },
                        &parse_literal_pattern(&separator)?,
                    )
                    .collect()
            }
            (SplitAtMatches, None) => {
                let mut items: Vec<_> =
                    constant.split(&parse_literal_pattern(&separator)?).collect();
                while !constant.is_empty() && items.pop_if(|last| last.is_empty()).is_some() {}
                items
            }
            _ => return None,
        };
        let items = items.into_iter().map(|item| text.with_constant(item).into_value().into());
        Some(List::from_items(items.collect()).into_value())
    }

    fn pad_text(
        &mut self,
        operation: TextOperation,
        text: &Text<'p>,
        operands: &Arguments<'p>,
    ) -> Option<Text<'p>> {
        let fill = match operands.get_positional(1) {
            Some(fill) => Some(self.force_constant(fill)?.parse().ok()?),
            None => None,
        };
        let side = if let TextOperation::Pad(side) = operation { side } else { Side::Start };
        let specification = FieldSpecification {
            width: self.force_number(operands.get_positional(0)?)? as usize,
            fill,
            is_zero_padded: operation == TextOperation::ZeroFill,
            ..Default::default()
        };
        Some(text.with_constant(&pad_constant(&text.as_constant()?, &specification, side)))
    }

    /// `text[index]`.
    pub(crate) fn get_character(
        &mut self,
        text: &Text<'p>,
        index: Option<f64>,
        is_static: bool,
    ) -> Values<'p> {
        let character = index.and_then(|index| match index {
            ..0.0 => text.get_literal_affix(Side::End).chars().nth_back(-index as usize - 1),
            _ => text.get_literal_affix(Side::Start).chars().nth(index as usize),
        });
        match if text.is_binary { None } else { character } {
            Some(character) if is_static => {
                let code = Number::from_integer(u32::from(character).into());
                Value::Number(code.with_representation(Representation::Character)).into_values()
            }
            Some(character) => {
                text.with_constant(&character.to_string()).into_value().into_values()
            }
            None => super::text_edits::create_unknown_character(is_static),
        }
    }
}

fn adds_literals(operation: TextOperation) -> bool {
    matches!(operation, TextOperation::EnsureAffix(_))
}

/// Whether each character of `text` counts as one in the indexes of the language of `call`.
pub(crate) fn has_unit_width(text: &Text, call: CallRef) -> bool {
    let is_single = |character: char| {
        character.is_ascii()
            || !text.is_binary && !call.unit.get_semantics().is_script && character.len_utf16() == 1
    };
    text.to_template().iter_literals().all(|literal| literal.chars().all(is_single))
}

/// `text` after the matches of `pattern` are replaced, if that is one character class, possibly
/// repeated, and no literal has a match. Only the symbolic parts can then change.
fn replace_characters<'p>(text: &Text<'p>, pattern: &Regex) -> Option<Text<'p>> {
    static CHARACTER_CLASS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:\\[sSwWdD]|\[(?:[^\[\]\\]|\\.)+\])\+?$").expect("the pattern is valid")
    });
    let is_unchanged = |literal: &str| literal.is_ascii() && !pattern.is_match(literal);
    let widen_part = |part: &TextPart<'p>| match part {
        TextPart::Symbolic(symbolic) => {
            symbolic.with_format(crate::template::PlaceholderFormat::Any)
        }
        TextPart::Literal(_) => part.clone(),
    };
    (CHARACTER_CLASS.is_match(pattern.as_str())
        && text.to_template().iter_literals().all(is_unchanged))
    .then(|| text.with_parts(text.parts.iter().map(widen_part)))
}

/// The only text that the regular expression `pattern` matches, if it has no operators.
fn parse_literal_pattern(pattern: &str) -> Option<String> {
    let (mut literal, mut characters) = (String::new(), pattern.chars());
    while let Some(character) = characters.next() {
        match character {
            '\\' => literal.push(characters.next().filter(char::is_ascii_punctuation)?),
            _ if ".^$*+?()[]{}|".contains(character) => return None,
            _ => literal.push(character),
        }
    }
    Some(literal).filter(|literal| !literal.is_empty())
}

pub(crate) fn repeat_text<'p>(text: &Text<'p>, count: Option<f64>) -> Text<'p> {
    let Some(count) = count else { return text.widen_to_symbolic() };
    // One part past the limit is enough for the text to be reported as too long.
    match text.as_constant() {
        Some(constant) => text.with_constant(
            &constant
                .repeat((count as usize).min(*limits::MAX_TEXT_BYTES / constant.len().max(1) + 1)),
        ),
        None => {
            let part_count =
                (count as usize).saturating_mul(text.parts.len()).min(*limits::MAX_TEXT_PARTS + 1);
            text.with_parts(text.parts.iter().cycle().take(part_count).cloned())
        }
    }
}

fn remove_affix<'p>(text: &Text<'p>, side: Side, affix: &Text<'p>) -> Text<'p> {
    let Some(constant) = affix.as_constant() else { return text.widen_to_symbolic() };
    let length = constant.chars().count();
    match text.test_affix(side, affix) {
        Some(true) => text.drop_characters(side, length),
        Some(false) => text.clone(),
        // The literals that may or may not be removed are absorbed into a symbolic part.
        None => {
            let unknown = text.parts.iter().map(|part| match part {
                TextPart::Symbolic(symbolic) => {
                    symbolic.with_format(crate::template::PlaceholderFormat::Any)
                }
                TextPart::Literal(_) => part.clone(),
            });
            text.with_parts(unknown).drop_characters(side, length)
        }
    }
}

fn ensure_affix<'p>(text: &Text<'p>, side: Side, affix: &Text<'p>) -> Vec<Text<'p>> {
    let attach_affix = |text: &Text<'p>| match side {
        Side::Start => text.with_parts(affix.parts.iter().chain(&text.parts).cloned()),
        Side::End => text.with_parts(text.parts.iter().chain(&affix.parts).cloned()),
    };
    match text.test_affix(side, affix) {
        Some(true) => vec![text.clone()],
        Some(false) => vec![attach_affix(text)],
        None => vec![attach_affix(&remove_affix(text, side, affix))],
    }
}

fn cut_at_separator<'p>(
    operation: TextOperation,
    text: &Text<'p>,
    separator: &str,
) -> Option<Text<'p>> {
    use TextOperation::{After, AfterOrWhole, Before};
    let (Before(side) | After(side) | AfterOrWhole(side)) = operation else {
        return Some(text.replace_occurrences(separator, &Text::default()));
    };
    let known = text.get_literal_affix(side);
    let (before, after) = match if side == Side::Start {
        known.split_once(separator)
    } else {
        known.rsplit_once(separator)
    } {
        Some(halves) => halves,
        None => {
            return text.as_constant().map(|constant| {
                text.with_constant(if operation == After(side) { "" } else { &constant })
            });
        }
    };
    let near_length = if side == Side::Start { before } else { after }.chars().count();
    Some(match operation {
        Before(Side::Start) | After(Side::End) | AfterOrWhole(Side::End) => {
            text.keep_characters(side, near_length)
        }
        _ => text.drop_characters(side, near_length + separator.chars().count()),
    })
}

fn change_first_letter<'p>(operation: TextOperation, text: &Text<'p>) -> Option<Text<'p>> {
    let first = text.get_literal_affix(Side::Start).chars().next().filter(char::is_ascii)?;
    let changed = if operation == TextOperation::LowerFirst {
        first.to_ascii_lowercase()
    } else {
        first.to_ascii_uppercase()
    };
    let mut rest = text.drop_characters(Side::Start, 1);
    if operation == TextOperation::Capitalize {
        rest = rest.map_literals(|literal| vec![literal.with_text(&literal.text.to_lowercase())]);
    }
    let mut result = text.with_constant(&changed.to_string());
    result.append_text(&rest);
    Some(result)
}
