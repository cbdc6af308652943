//! Decodes number and string literals, for all front ends.

use std::iter::Peekable;
use std::str::Chars;

use crate::ir::Expr;

/// Parses a number that has no type suffix. `zero_is_octal` makes a leading zero select base 8.
pub fn parse_number(text: &str, zero_is_octal: bool) -> Expr {
    let text = text.replace('_', "").to_ascii_lowercase();
    let (digits, radix) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (digits, 16),
        Some(("0o", digits)) => (digits, 8),
        Some(("0b", digits)) => (digits, 2),
        _ if zero_is_octal && text.starts_with('0') => (&*text, 8),
        _ => (&*text, 10),
    };
    match i64::from_str_radix(digits, radix) {
        Ok(value) => Expr::Int(value),
        Err(_) if text.contains(['.', 'e']) => text.parse().map_or(Expr::Opaque, Expr::Float),
        Err(_) => Expr::Opaque,
    }
}

/// Returns [`Expr::Unsupported`] if decoding failed or replaced invalid bytes.
pub fn create_text(decoded: Option<String>) -> Expr {
    match decoded {
        Some(text) if !text.contains(char::REPLACEMENT_CHARACTER) => Expr::Text(text.into()),
        _ => Expr::Unsupported,
    }
}

/// How a kind of string literal departs from the escapes of C.
pub struct Escapes {
    /// The code of an escape is a byte, not a character.
    pub gives_bytes: bool,
    /// An unknown escape keeps its backslash.
    pub keeps_backslash: bool,
    /// Reads the escape that starts with a character, given the text after that character.
    pub read_escape: fn(char, &mut Cursor) -> Option<Escape>,
}

pub type Cursor<'t> = Peekable<Chars<'t>>;

pub enum Escape {
    /// A byte or a character, by [`Escapes::gives_bytes`].
    Code(u32),
    Character(u32),
    LineContinuation,
    Unknown,
}

/// Decodes the text between the quotes of a literal that has no escapes.
pub fn decode_raw(source: &str) -> String {
    source.replace("\r\n", "\n")
}

/// Decodes the text between a literal's quotes. Returns `None` if the result is not valid Unicode.
pub fn decode_escapes(source: &str, escapes: &Escapes) -> Option<String> {
    let source = decode_raw(source);
    if !source.contains('\\') {
        return Some(source);
    }
    let mut bytes = Vec::with_capacity(source.len());
    let mut cursor = source.chars().peekable();
    while let Some(mut character) = cursor.next() {
        if character == '\\' {
            let marker = cursor.next()?;
            character = match (escapes.read_escape)(marker, &mut cursor)? {
                Escape::Code(code) if escapes.gives_bytes => {
                    bytes.push(code.try_into().ok()?);
                    continue;
                }
                Escape::Code(code) | Escape::Character(code) => char::from_u32(code)?,
                Escape::LineContinuation => continue,
                Escape::Unknown => {
                    bytes.extend(escapes.keeps_backslash.then_some(b'\\'));
                    marker
                }
            };
        }
        bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
    }
    String::from_utf8(bytes).ok()
}

pub fn read_c_escape(marker: char, cursor: &mut Cursor) -> Option<Escape> {
    Some(Escape::Code(match marker {
        '0'..='7' => read_number(marker, cursor, 8, 3)?,
        'x' => read_digits(cursor, 16, 2)?,
        '\n' => return Some(Escape::LineContinuation),
        'a' => 0x07,
        'b' => 0x08,
        't' => 0x09,
        'n' => 0x0a,
        'v' => 0x0b,
        'f' => 0x0c,
        'r' => 0x0d,
        '\\' | '\'' | '"' => marker.into(),
        _ => return Some(Escape::Unknown),
    }))
}

/// Reads the escapes of C, and `\u` with four digits and `\U` with eight.
pub fn read_unicode_escape(marker: char, cursor: &mut Cursor) -> Option<Escape> {
    match marker {
        'u' => read_digits(cursor, 16, 4).map(Escape::Character),
        'U' => read_digits(cursor, 16, 8).map(Escape::Character),
        _ => read_c_escape(marker, cursor),
    }
}

/// Reads a number of at most `max_count` digits, of which `first` has been read.
pub fn read_number(first: char, cursor: &mut Cursor, radix: u32, max_count: usize) -> Option<u32> {
    let digits = iter_digits(cursor, radix).take(max_count - 1);
    Some(digits.fold(first.to_digit(radix)?, |value, digit| value * radix + digit))
}

fn iter_digits(cursor: &mut Cursor, radix: u32) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || cursor.next_if(|next| next.is_digit(radix))?.to_digit(radix))
}

pub fn read_digits(cursor: &mut Cursor, radix: u32, max_count: usize) -> Option<u32> {
    iter_digits(cursor, radix).take(max_count).reduce(|value, digit| value * radix + digit)
}

/// Reads the digits after `\u`, and the low surrogate that follows a high one.
pub fn read_utf16_escape(cursor: &mut Cursor) -> Option<Escape> {
    let read_unit = |cursor: &mut Cursor| {
        while cursor.next_if_eq(&'u').is_some() {}
        read_digits(cursor, 16, 4)
    };
    let first = read_unit(cursor)?;
    if !(0xd800..0xdc00).contains(&first) {
        return Some(Escape::Character(first));
    }
    cursor.next_if_eq(&'\\')?;
    let character = char::decode_utf16([first as u16, read_unit(cursor)? as u16]).next()?.ok()?;
    Some(Escape::Character(character.into()))
}
