//! Decides whether two templates can match the same key, by a search of their product automaton.
//!
//! A placeholder is approximated by any number of the bytes that its format allows, so a negative
//! result is certain.

use rustc_hash::FxHashSet;

use crate::template::{Part, PlaceholderFormat, Template};

#[derive(Clone, Copy)]
enum Token {
    Byte(u8),
    Repetition(PlaceholderFormat),
}

impl Token {
    fn accepts_byte(self, byte: u8) -> bool {
        match self {
            Self::Byte(expected) => byte == expected,
            Self::Repetition(PlaceholderFormat::Digits) => byte.is_ascii_digit() || byte == b'-',
            Self::Repetition(PlaceholderFormat::Uuid) => byte.is_ascii_hexdigit() || byte == b'-',
            Self::Repetition(_) => true,
        }
    }
}

pub fn can_overlap(left: &Template, right: &Template) -> bool {
    let (left_prefix, right_prefix) = (left.get_prefix(), right.get_prefix());
    if !left_prefix.starts_with(right_prefix) && !right_prefix.starts_with(left_prefix) {
        return false;
    }
    let (left, right) = (list_tokens(left), list_tokens(right));
    let (mut pending, mut visited) = (vec![(0, 0)], FxHashSet::default());
    while let Some(state @ (left_index, right_index)) = pending.pop() {
        if !visited.insert(state) {
            continue;
        }
        let (left_token, right_token) = (left.get(left_index), right.get(right_index));
        let (next_left, next_right) =
            ((left_index + 1, right_index), (left_index, right_index + 1));
        match (left_token, right_token) {
            (None, None) => return true,
            (Some(Token::Byte(byte)), Some(other)) if other.accepts_byte(*byte) => {
                pending.push((
                    left_index + 1,
                    right_index + usize::from(matches!(other, Token::Byte(_))),
                ));
            }
            (Some(other), Some(Token::Byte(byte))) if other.accepts_byte(*byte) => {
                pending.push(next_right);
            }
            _ => {}
        }
        pending.extend(matches!(left_token, Some(Token::Repetition(_))).then_some(next_left));
        pending.extend(matches!(right_token, Some(Token::Repetition(_))).then_some(next_right));
    }
    false
}

fn list_tokens(template: &Template) -> Vec<Token> {
    let mut tokens = Vec::new();
    for part in template.get_parts() {
        match part {
            Part::Text { text } => tokens.extend(text.bytes().map(Token::Byte)),
            Part::Placeholder(placeholder) => tokens.push(Token::Repetition(placeholder.format)),
        }
    }
    tokens
}
