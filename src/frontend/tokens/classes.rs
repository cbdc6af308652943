//! The parts of [`super::TokenFilters::may_declare_subclass`] that several languages share.

use super::{Occurrence, is_blank, iter_preceding_code, strip_qualifier};
use crate::source::{SourceFile, is_identifier_character, iter_identifiers};

const BASE_KEYWORDS: [&str; 2] = ["extends", "implements"];

/// A file with a longer class header is parsed without looking at the header.
const MAX_HEADER_BYTES: usize = 4_096;

/// Whether `name` may be in the header of a class that one of `keywords` declares.
pub fn may_be_in_class_header(source: &SourceFile, name: &str, keywords: &[&str]) -> bool {
    let has_name = |(_, after): Occurrence| {
        may_start_class_header(after)
            && find_header_end(after)
                .is_none_or(|end| iter_identifiers(&after[..end]).any(|word| word == name))
    };
    keywords.iter().any(|keyword| source.find_occurrences(keyword).any(has_name))
}

/// Whether `text`, which follows a class keyword, may be a name and then parameters or bases.
fn may_start_class_header(text: &str) -> bool {
    let name = text.trim_start_matches(is_blank);
    let rest = name.trim_start_matches(is_identifier_character);
    let next = rest.trim_start_matches(is_blank);
    name.starts_with('/')
        || rest.len() < name.len()
            && (next.starts_with(['(', '[', '<', '/'])
                || BASE_KEYWORDS.iter().any(|keyword| next.starts_with(keyword)))
}

/// Whether an assignment or `as` may give the name another one.
pub fn may_be_aliased((before, after): Occurrence) -> bool {
    let next = after.trim_start_matches([' ', '\t']);
    iter_preceding_code(strip_qualifier(before)).any(|code| {
        let operator = code.trim_end_matches(|character| character == '(' || is_blank(character));
        let is_argument = next.starts_with([',', ')']) && code.ends_with('=');
        (operator.ends_with('=') || operator.ends_with("else"))
            && !is_argument
            && !next.starts_with(['.', '('])
    }) || after
        .trim_start_matches(is_blank)
        .strip_prefix("as")
        .is_some_and(|rest| rest.starts_with(is_blank))
}

/// Returns the offset in `text` of the token that ends a class's header, skipping brackets, strings
/// and comments. Returns `None` if that is not among the first [`MAX_HEADER_BYTES`].
pub fn find_header_end(text: &str) -> Option<usize> {
    let bytes = &text.as_bytes()[..text.len().min(MAX_HEADER_BYTES)];
    let (mut offset, mut depth) = (0, 0);
    loop {
        let terminator: &[u8] = match &bytes[offset..] {
            [] => return (bytes.len() == text.len()).then_some(offset),
            [b':' | b'{' | b';' | b')' | b']', ..] if depth == 0 => return Some(offset),
            [b'\\', ..] | [b'"', b'"', b'"', ..] | [b'\'', b'\'', b'\'', ..] if depth > 0 => {
                return None;
            }
            [b'#', ..] | [b'/', b'/', ..] => b"\n",
            [b'/', b'*', ..] => b"*/",
            quote @ [b'"' | b'\'', ..] if depth > 0 => &quote[..1],
            [byte, ..] => {
                depth += i32::from(b"([".contains(byte)) - i32::from(b")]".contains(byte));
                b""
            }
        };
        let skipped = memchr::memmem::find(&bytes[offset + 1..], terminator)?;
        // An escape may hide the end of a string.
        if bytes[offset + 1..][..skipped].ends_with(b"\\") {
            return None;
        }
        offset += 1 + skipped + terminator.len();
    }
}
