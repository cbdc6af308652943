//! Computes the text to delete with a statement or a `redislint:` comment.
//!
//! The input is a file's text and spans in it. A deletion leaves no empty line and no trailing blank.

use crate::source::Span;

/// Extends `span` over the blanks and the line terminator that its removal would leave behind.
pub(super) fn extend_deletion(text: &str, span: Span) -> Span {
    const BLANKS: [char; 2] = [' ', '\t'];
    let before = text[..span.start as usize].trim_end_matches(BLANKS);
    let after = text[span.end as usize..].trim_start_matches(BLANKS);
    let next_line = after.strip_prefix("\r\n").or_else(|| after.strip_prefix('\n'));
    let starts_line = before.is_empty() || before.ends_with('\n');
    let (start, rest) = match next_line {
        Some(next_line) if starts_line => (before.len(), next_line),
        _ if next_line.is_some() || after.is_empty() => (before.len(), after),
        _ => (span.start as usize, after),
    };
    Span { start: start as u32, end: (text.len() - rest.len()) as u32, ..span }
}

/// Returns the text to delete in order to remove `directive` from `comment`. The comments of other
/// tools on the same line remain. `None` for a block comment that has further lines, or whose
/// removal would join two tokens.
pub fn find_directive_deletion(text: &str, comment: Span, directive: Span) -> Option<Span> {
    let comment_text = &text[comment.start as usize..comment.end as usize];
    let before = text[comment.start as usize..directive.start as usize].trim_end();
    if before.starts_with("/*") || before.starts_with("--[") {
        let is_separated = text[..comment.start as usize].ends_with(char::is_whitespace)
            || text[comment.end as usize..].starts_with(['\r', '\n'])
            || comment.start == 0;
        return (is_separated && !comment_text.contains('\n'))
            .then(|| extend_deletion(text, comment));
    }
    let marker = before.chars().next()?;
    let opener = &before[before.trim_end_matches(marker).len()..];
    let start = comment.start + (before.len() - opener.len()) as u32;
    // `#12` and ` -- ` are usual in a reason, and do not start another tool's comment.
    let directive_text = &text[directive.start as usize..directive.end as usize];
    let next_comment = directive_text.match_indices(opener).find(|&(offset, _)| {
        marker != '-'
            && directive_text[..offset].ends_with([' ', '\t'])
            && !directive_text[offset + opener.len()..].starts_with(char::is_numeric)
    });
    let end = next_comment.map_or(directive.end, |(offset, _)| directive.start + offset as u32);
    (!opener.is_empty()).then(|| extend_deletion(text, Span { start, end, ..comment }))
}
