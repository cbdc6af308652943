//! Reads a Java file's package name without parsing it, since every file needs an import name.

use crate::source::get_leading_identifier;

/// Returns the name in the `package` declaration, which only comments can precede.
pub fn find_package_name(text: &str) -> Option<String> {
    skip_trivia(text).strip_prefix("package").map(read_dotted_name)
}

/// Returns the dotted name at the start of `text`, without whitespace and comments.
fn read_dotted_name(mut text: &str) -> String {
    let mut name = String::new();
    loop {
        text = skip_trivia(text);
        let segment = get_leading_identifier(text);
        name.push_str(segment);
        match skip_trivia(&text[segment.len()..]).strip_prefix('.') {
            Some(rest) if !segment.is_empty() => text = rest,
            _ => return name,
        }
        name.push('.');
    }
}

fn skip_trivia(mut text: &str) -> &str {
    loop {
        text = text.trim_start();
        let comment = match text.split_at_checked(2) {
            Some(("//", comment)) => comment.split_once('\n'),
            Some(("/*", comment)) => comment.split_once("*/"),
            _ => return text,
        };
        text = comment.map_or("", |(_, rest)| rest);
    }
}
