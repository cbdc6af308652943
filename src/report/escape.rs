//! Escapes users' text, so that a terminal displays it and does not interpret it.

use std::borrow::Cow;

use serde::Serialize;

/// Control characters, and the marks that reorder or break a line.
pub fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Writes unprintable characters as `\n` or `\u{1b}`.
pub fn escape_unprintable(text: &str) -> Cow<'_, str> {
    replace_characters(text, is_unprintable, |character| character.escape_default().to_string())
}

/// Indented JSON in which every unprintable character is an escape.
pub fn render_json(value: &impl Serialize) -> String {
    let text = serde_json::to_string_pretty(value).expect("reports have only text keys") + "\n";
    let is_raw = |character| character > '~' && is_unprintable(character);
    match replace_characters(&text, is_raw, |character| format!("\\u{:04x}", character as u32)) {
        Cow::Borrowed(_) => text,
        Cow::Owned(escaped) => escaped,
    }
}

pub fn replace_characters(
    text: &str,
    is_unsafe: impl Fn(char) -> bool,
    escape: impl Fn(char) -> String,
) -> Cow<'_, str> {
    if !text.chars().any(&is_unsafe) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if is_unsafe(character) {
            escaped += &escape(character);
        } else {
            escaped.push(character);
        }
    }
    Cow::Owned(escaped)
}
