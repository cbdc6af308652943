//! Measures Python's comments and string literals, for `rewrite` and [`LEXER`].

use crate::frontend::lexemes::{Lexeme, Lexer};
use crate::source::is_identifier_byte;

/// CPython's limit on the nesting of f-strings.
const MAX_STRING_DEPTH: usize = 150;

pub static LEXER: Lexer = Lexer {
    find_start: |text| memchr::memchr3(b'"', b'\'', b'#', text),
    measure_lexeme: |text, start| measure_lexeme(text.as_bytes(), start),
};

/// `text` has a quote or a `#` at `start`.
fn measure_lexeme(text: &[u8], start: usize) -> Lexeme {
    let rest = &text[start..];
    if rest[0] == b'#' {
        return Lexeme::Comment(measure_line(rest));
    }
    let Some(length) = measure_string(text, start, 0) else { return Lexeme::Unterminated };
    let first_field = has_fields(text, start).then(|| memchr::memchr(b'{', &rest[..length]));
    Lexeme::Literal { length, text_length: first_field.flatten().unwrap_or(length) }
}

pub fn measure_line(bytes: &[u8]) -> usize {
    memchr::memchr(b'\n', bytes).unwrap_or(bytes.len())
}

/// Whether the literal whose opening quote is at `start` is an f-string or a template string.
fn has_fields(text: &[u8], start: usize) -> bool {
    let length = text[..start].iter().rev().take_while(|&&byte| is_identifier_byte(byte)).count();
    let prefix = &text[start - length..start];
    ["f", "t", "rf", "fr", "rt", "tr"]
        .iter()
        .any(|known| prefix.eq_ignore_ascii_case(known.as_bytes()))
}

/// Returns the length of the literal whose opening quote is at `start`, inside `depth` f-strings;
/// `None` if it is not terminated.
pub fn measure_string(text: &[u8], start: usize, depth: usize) -> Option<usize> {
    let has_fields = has_fields(text, start);
    let literal = &text[start..];
    let quote = &literal[..if literal.starts_with(&[literal[0]; 3]) { 3 } else { 1 }];

    let mut length = quote.len();
    // The open brackets of the current replacement field, and whether its expression has ended.
    let (mut bracket_depth, mut is_in_format) = (0_usize, false);
    while let Some(&byte) = literal.get(length) {
        let (rest, is_code) = (&literal[length..], bracket_depth > 0 && !is_in_format);
        length += match byte {
            b'\'' | b'"' if is_code && depth < MAX_STRING_DEPTH => {
                measure_string(text, start + length, depth + 1)?
            }
            b'\'' | b'"' if rest.starts_with(quote) => return Some(length + quote.len()),
            b'\n' if quote.len() == 1 && bracket_depth == 0 => return None,
            b'\\' if rest.starts_with(b"\\\r\n") => 3,
            b'#' if is_code => measure_line(rest),
            b'\\' if rest.get(1) != Some(&b'{') => 2,
            b'{' if bracket_depth == 0 && rest.starts_with(b"{{") => 2,
            _ => {
                match byte {
                    b'{' if has_fields => bracket_depth += 1,
                    b'(' | b'[' if is_code => bracket_depth += 1,
                    b')' | b']' if is_code => bracket_depth -= 1,
                    b'}' => bracket_depth = bracket_depth.saturating_sub(1),
                    b':' if bracket_depth == 1 => is_in_format = true,
                    _ => {}
                }
                is_in_format &= bracket_depth > 0;
                1
            }
        };
    }
    None
}
