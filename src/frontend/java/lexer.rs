//! Finds Java's comments and literals, and the Unicode escapes that change where they are.
//!
//! The compiler translates `\uXXXX` before it tokenizes, whereas the parser and the identifier index
//! read the text as it is. A file with such an escape is reported, since its calls may be missed.

use crate::frontend::lexemes::{Lexer, measure_c_lexeme, measure_literal};

pub static LEXER: Lexer = Lexer {
    find_start: |text| memchr::memchr3(b'"', b'\'', b'/', text),
    measure_lexeme: |text, start| match &text.as_bytes()[start..] {
        rest @ [b'"', b'"', b'"', ..] => measure_literal(rest, &rest[..3]),
        rest => measure_c_lexeme(rest),
    },
};

/// Returns a message for the first escape that is not just a character of a literal or a comment.
pub fn find_significant_escape(text: &str) -> Option<String> {
    let mut lexemes = LEXER.iter_lexemes(text).map(|(range, _)| range).peekable();
    let offset = memchr::memmem::find_iter(text.as_bytes(), b"\\u").find(|&offset| {
        let backslash_count = offset - text[..offset].trim_end_matches('\\').len();
        if backslash_count % 2 == 1 {
            return false;
        }
        let Some(code) = parse_escape(&text[offset..]) else { return false };
        while lexemes.next_if(|range| range.end <= offset).is_some() {}
        match lexemes.peek() {
            Some(range) if range.start <= offset => may_end_lexeme(&text[range.clone()], code),
            _ => true,
        }
    })?;
    let line = text[..offset].matches('\n').count() + 1;
    Some(format!("unsupported Unicode escape at line {line}: it stands for code, not for text"))
}

/// Whether the character `code` may change where the comment or literal `lexeme` ends.
fn may_end_lexeme(lexeme: &str, code: u16) -> bool {
    let delimiters: &[u8] = match lexeme.as_bytes() {
        [b'/', b'/', ..] => b"\r\n",
        [b'/', ..] => b"*/",
        [b'\'', ..] | [b'"', b'"', b'"', ..] => b"\\",
        _ => b"\"\\",
    };
    delimiters.iter().any(|&delimiter| u16::from(delimiter) == code)
}

/// Returns the code unit of the `\uXXXX` that `text` starts with.
fn parse_escape(text: &str) -> Option<u16> {
    let digits = text.strip_prefix("\\u")?.trim_start_matches('u').get(..4)?;
    u16::from_str_radix(digits, 16).ok()
}
