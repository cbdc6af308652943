//! Parses Python 2.7 to 3.15.
//!
//! A file that the tree-sitter grammar rejects or misreads is parsed a second time, as rewritten by
//! [`rewrite_source`]. The rewriting keeps every byte offset, so the tree refers to the original text.

use std::sync::LazyLock;

use super::rewrite::{has_ambiguous_indentation, rewrite_source};
use crate::frontend::editing::EditSyntax;
use crate::source::FileId;
use crate::syntax::{Grammar, GrammarDefinition, Node, ParsedFile, include_queries};

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(GrammarDefinition {
        language: tree_sitter_python_orchard::LANGUAGE.into(),
        query_source: include_queries!("python"),
        get_name_child,
        transparent_kinds: &["parenthesized_expression", "type", "as_pattern_target"],
    })
});

pub static EDIT_SYNTAX: EditSyntax = EditSyntax {
    call_kind: "call",
    keyword_argument_kind: Some("keyword_argument"),
    await_kind: Some("await"),
    if_kind: "if_statement",
    for_each_kinds: &["for_statement", "for_in_clause"],
    block_kinds: &["block", "module"],
    unconditional_kinds: &[
        "argument_list",
        "assignment",
        "attribute",
        "await",
        "call",
        "expression_statement",
    ],
    rejects_unused_variables: false,
    is_value_ignored: |_| false,
    format_import: None,
};

pub fn parse_file(file: FileId, text: &str) -> ParsedFile {
    let first = GRAMMAR.parse_file(file, text);
    if first.error_offset.is_none()
        && !has_ambiguous_indentation(text)
        && !has_backquotes(&first, text)
    {
        return first;
    }
    tracing::debug!(?file, error_offset = first.error_offset, "parsing rewritten Python source");
    let rewritten = rewrite_source(text);
    let tree = first.get_tree(text);
    let comments =
        rewritten.erased_comments.into_iter().map(|range| tree.create_span(range)).collect();
    let second = GRAMMAR.parse_rewritten(file, text, &rewritten.code, comments);
    let get_valid_length = |parsed: &ParsedFile| parsed.error_offset.unwrap_or(usize::MAX);
    if second.error_offset.is_some() && get_valid_length(&second) <= get_valid_length(&first) {
        first
    } else {
        second
    }
}

/// Whether the file has Python 2's `` `value` ``, which the grammar reads as a string literal.
fn has_backquotes(parsed: &ParsedFile, text: &str) -> bool {
    let is_backquote = |node: Node| node.get_kind() == "string_start" && node.get_text() == "`";
    text.contains('`') && parsed.get_tree(text).get_root().iter_subtree().any(is_backquote)
}

fn get_name_child(node: Node) -> Option<Node> {
    let child = match node.get_kind() {
        // The inner call of `f()()` is captured separately.
        "call" if node.get_field("function").get_kind() == "call" => return None,
        "call" => node.get_field("function"),
        "attribute" => node.get_field("attribute"),
        "class_definition" | "function_definition" | "named_expression" => node.get_field("name"),
        "decorator"
        | "subscript"
        | "generic_type"
        | "type_alias_statement"
        | "list_splat"
        | "list_splat_pattern" => node.get_child(0),
        _ => return None,
    };
    child.to_option()
}
