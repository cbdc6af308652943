//! Finds the `redislint:` comments in a file's outline, and the statement that each one covers.
//!
//! A trailing comment covers the statement before it; a comment on its own line covers the next
//! one. It also finds where an editor can insert such a comment.

use super::detect_language;
use crate::source::{SourceFile, Span};
use crate::syntax::{Node, Outline, Tree};

/// Returns each directive and the code that it covers.
pub fn find_directives(tree: &Tree, outline: &Outline) -> Vec<(Span, Option<Span>)> {
    let create_directive = |comment: Span| {
        let text = tree.get_text(comment).trim_end_matches("*/").trim_end();
        let (start, end) = (text.find("redislint:")? as u32, text.len() as u32);
        Some((
            Span { start: comment.start + start, end: comment.start + end, ..comment },
            find_covered_code(tree, comment),
        ))
    };
    let comments = outline.comments.iter().copied();
    comments
        .filter(|&comment| is_directive(tree.get_text(comment)))
        .filter_map(create_directive)
        .collect()
}

/// After `#`, a directive may follow a comment for another tool on the same line.
fn is_directive(comment: &str) -> bool {
    let starts_directive = |text: &str| text.trim_start().starts_with("redislint:");
    match comment.strip_prefix('#') {
        Some(text) => text.split('#').any(starts_directive),
        None => starts_directive(comment.trim_start_matches(['/', '*'])),
    }
}

/// Returns an offset in `source`, and the text whose insertion there adds a comment with `directive`
/// that covers `target`. Each candidate is parsed, since it may be inside a string or an expression.
pub fn insert_directive(
    source: &SourceFile,
    target: Span,
    directive: &str,
) -> Option<(u32, String)> {
    let (language, text) = (detect_language(&source.path)?, &source.text);
    let parsed = language.parse_file(target.file, text);
    let statement = find_statement(&parsed.get_tree(text), target.start as usize)?;
    let get_line_range = |offset| source.get_line_range(source.get_position(offset).line);
    let first_line = get_line_range(statement.start);
    let code = text[first_line.clone()].trim_start();
    let indent = &text[first_line.start..first_line.end - code.len()];
    let comment = format!("{} {directive}", language.get_line_comment_token());
    let terminator = source.get_line_terminator();
    let candidates = [
        (first_line.start as u32, format!("{indent}{comment}{terminator}")),
        (get_line_range(target.start).end as u32, format!("  {comment}")),
        (statement.start, format!("{terminator}{indent}{comment}{terminator}{indent}")),
    ];
    candidates.into_iter().find(|(offset, content)| {
        let (before, after) = text.split_at(*offset as usize);
        let new_text = [before, content, after].concat();
        let reparsed = language.parse_file(target.file, &new_text);
        let shift = if *offset <= target.start { content.len() as u32 } else { 0 };
        let inserted = *offset..*offset + content.len() as u32;
        let covered = (reparsed.outline.comments.iter())
            .find(|comment| inserted.contains(&comment.start))
            .and_then(|&comment| find_covered_code(&reparsed.get_tree(&new_text), comment));
        (reparsed.problem.is_none() || parsed.problem.is_some())
            && covered.is_some_and(|span| (span.start..span.end).contains(&(target.start + shift)))
    })
}

fn find_covered_code(tree: &Tree, comment: Span) -> Option<Span> {
    let before = tree.text.get(..comment.start as usize)?.trim_end_matches([' ', '\t']);
    let after = tree.text.get(comment.end as usize..)?;
    let offset = if !before.is_empty() && !before.ends_with('\n') {
        // The comma after a member of an object literal belongs to the whole literal.
        let last = before.len() - 1;
        let is_in_object = tree.find_node_at(last).is_some_and(|node| node.get_kind() == "object");
        last - usize::from(is_in_object && before.ends_with(','))
    } else if after.trim_start().starts_with('}') {
        return None;
    } else {
        tree.find_next_node_start(comment.end as usize)?
    };
    find_statement(tree, offset)
}

fn find_statement(tree: &Tree, offset: usize) -> Option<Span> {
    tree.find_node_at(offset)?
        .iter_ancestors()
        .find(|&node| is_statement(node))
        .map(get_header_span)
}

/// Returns the span of `statement` without its body.
fn get_header_span(statement: Node) -> Span {
    let is_body = |child: &Node| {
        matches!(child.get_field_name(), "body" | "consequence")
            || matches!(
                child.get_kind(),
                "block"
                    | "function_body"
                    | "class_body"
                    | "enum_class_body"
                    | "control_structure_body"
            )
    };
    let is_braced = |body: &Node| {
        body.get_kind().ends_with("block")
            || body.get_kind().ends_with("_body") && body.get_text().starts_with('{')
    };
    let definition = statement.get_field("definition").to_option().unwrap_or(statement);
    let body = definition.iter_children().find(is_body).filter(is_braced);
    Span {
        end: body.map_or(statement.get_span().end, |body| body.get_span().start),
        ..statement.get_span()
    }
}

fn is_statement(node: Node) -> bool {
    let suffixes =
        ["_statement", "_declaration", "_definition", "_constant", "constructor_invocation"];
    // A definition belongs to the statement that starts with its decorators.
    if matches!(node.get_field_name(), "definition" | "initializer")
        || node.get_kind() == "statement_list"
        || node.get_kind() == "variable_declaration"
            && !matches!(node.get_parent().get_kind(), "block" | "statement_block" | "program")
    {
        return false;
    }
    matches!(
        node.get_parent().get_kind(),
        "block" | "module" | "statements" | "statement_list" | "class_body" | "object"
    ) || matches!(node.get_kind(), "elif_clause" | "except_clause" | "except_group_clause")
        || suffixes.iter().any(|suffix| node.get_kind().ends_with(suffix))
}
