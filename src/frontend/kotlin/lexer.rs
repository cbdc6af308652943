//! Splits Kotlin source into words and punctuation, without comments and literals.
//!
//! `headers` reads declarations from the tokens of files that are not parsed. The time is linear
//! in the size of the text, also if the text is not valid.

use crate::frontend::lexemes::{self, Lexeme, Lexer};
use crate::source::get_leading_identifier;

pub static LEXER: Lexer = Lexer { find_start: lexemes::find_quote_or_slash, measure_lexeme };

fn measure_lexeme(text: &str, start: usize) -> Lexeme {
    let rest = &text[start..];
    match rest.as_bytes() {
        // What reaches the end of the file is taken for unterminated.
        [b'/', b'*', ..] => match skip_block_comment(&rest[2..]) {
            "" => Lexeme::Unterminated,
            after => Lexeme::Comment(rest.len() - after.len()),
        },
        [b'"', ..] => {
            let dollar_count = start - text[..start].trim_end_matches('$').len();
            let length = measure_string(&text[start - dollar_count..]) - dollar_count;
            if length == rest.len() || !rest[..length].ends_with('"') {
                return Lexeme::Unterminated;
            }
            Lexeme::Literal { length, text_length: rest[..length].find('$').unwrap_or(length) }
        }
        // A name in backquotes may contain quotes, and is never prose.
        [b'`', ..] => Lexeme::Literal { length: measure_token(rest), text_length: 0 },
        bytes => lexemes::measure_c_lexeme(bytes),
    }
}

/// Returns `text` without its leading whitespace and comments.
pub fn skip_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        text = match text.split_at_checked(2) {
            Some(("//" | "#!", comment)) => comment.split_once('\n').map_or("", |(_, rest)| rest),
            Some(("/*", comment)) => skip_block_comment(comment),
            _ => return text,
        };
    }
}

/// Block comments nest. `text` follows the opening delimiter.
fn skip_block_comment(text: &str) -> &str {
    let (mut offset, mut depth) = (0, 1);
    while depth > 0 {
        offset += match text.as_bytes()[offset..] {
            [] => break,
            [b'/', b'*', ..] => {
                depth += 1;
                2
            }
            [b'*', b'/', ..] => {
                depth -= 1;
                2
            }
            _ => 1,
        };
    }
    &text[offset..]
}

/// A string literal whose `${` is not closed yet.
struct OpenTemplate {
    quote: &'static str,
    dollar_count: usize,
    brace_depth: usize,
}

/// Iterates over the tokens of `text`. A string literal is one token that includes its quotes.
pub fn iter_tokens(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let rest = Some(skip_trivia(text)).filter(|rest| !rest.is_empty())?;
        let length = match rest.trim_start_matches('$').starts_with('"') {
            true => measure_string(rest),
            false => measure_token(rest),
        };
        text = &rest[length..];
        Some(&rest[..length])
    })
}

/// Returns the length of the token that `text` starts with, which is not a string.
fn measure_token(text: &str) -> usize {
    let measure_until = |start: usize, delimiter: char| {
        let length = text.get(start..).and_then(|rest| rest.find([delimiter, '\n']));
        length.map_or(text.len(), |length| start + length + 1)
    };
    match text.as_bytes() {
        [b'`', ..] => measure_until(1, '`'),
        [b'\'', b'\\', ..] => measure_until(3, '\''),
        [b'\'', ..] => measure_until(1, '\''),
        [b'-', b'>', ..] | [b':', b':', ..] => 2,
        [b'$', ..] => text.len() - text.trim_start_matches('$').len(),
        _ => get_leading_identifier(text).len().max(text.ceil_char_boundary(1)),
    }
}

/// Returns the length of the string literal that `text` starts with.
fn measure_string(text: &str) -> usize {
    let mut templates: Vec<OpenTemplate> = Vec::new();
    let mut rest = text;
    loop {
        let literal = rest.trim_start_matches('$');
        let resumed = match templates.last_mut() {
            _ if literal.starts_with('"') => {
                let quote = if literal.starts_with("\"\"\"") { "\"\"\"" } else { "\"" };
                let dollar_count = (rest.len() - literal.len()).max(1);
                rest = &literal[quote.len()..];
                Some(OpenTemplate { quote, dollar_count, brace_depth: 0 })
            }
            Some(template) if !rest.is_empty() => {
                let is_end = template.brace_depth == 0 && rest.starts_with('}');
                template.brace_depth += usize::from(rest.starts_with('{'));
                template.brace_depth -= usize::from(rest.starts_with('}') && !is_end);
                rest = &rest[measure_token(rest)..];
                templates.pop_if(|_| is_end)
            }
            _ => return text.len() - rest.len(),
        };
        if let Some(template) = resumed {
            let (length, has_template) = measure_content(rest, &template);
            rest = &rest[length..];
            templates.extend(has_template.then_some(template));
        }
        if templates.is_empty() {
            return text.len() - rest.len();
        }
        rest = skip_trivia(rest);
    }
}

/// Returns the length up to and including the closing quote or the next `${`, and whether it is
/// the latter.
fn measure_content(text: &str, template: &OpenTemplate) -> (usize, bool) {
    let (bytes, is_raw) = (text.as_bytes(), template.quote.len() > 1);
    let (mut offset, mut dollar_count) = (0, 0);
    while let Some(&byte) = bytes.get(offset) {
        match byte {
            b'\\' if !is_raw => offset += 1,
            b'{' if dollar_count >= template.dollar_count => return (offset + 1, true),
            b'"' | b'\n' if !is_raw => return (offset + 1, false),
            b'"' if text[offset..].starts_with(template.quote) => {
                return (text.len() - text[offset..].trim_start_matches('"').len(), false);
            }
            _ => {}
        }
        dollar_count = if byte == b'$' { dollar_count + 1 } else { 0 };
        offset += 1;
    }
    (text.len(), false)
}
