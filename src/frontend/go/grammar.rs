//! The tree-sitter grammar for Go, and the location of each captured node's name.

use std::sync::LazyLock;

use crate::frontend::editing::EditSyntax;
use crate::syntax::{Grammar, GrammarDefinition, Node, include_queries};

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(GrammarDefinition {
        language: tree_sitter_go::LANGUAGE.into(),
        query_source: include_queries!("go"),
        get_name_child,
        // A pointer is represented by the value that it points to.
        transparent_kinds: &[
            "parenthesized_expression",
            "parenthesized_type",
            "pointer_type",
            "literal_element",
        ],
    })
});

pub static EDIT_SYNTAX: EditSyntax = EditSyntax {
    call_kind: "call_expression",
    keyword_argument_kind: None,
    await_kind: None,
    if_kind: "if_statement",
    for_each_kinds: &["range_clause"],
    block_kinds: &["block", "statement_list"],
    unconditional_kinds: &[
        "argument_list",
        "assignment_statement",
        "call_expression",
        "expression_list",
        "expression_statement",
        "selector_expression",
        "short_var_declaration",
    ],
    rejects_unused_variables: true,
    is_value_ignored,
    format_import: None,
};

/// Whether `call` is the right side of `_, err :=` or `_, err =`.
fn is_value_ignored(call: Node) -> bool {
    let values = call.get_parent();
    let targets = values.get_parent().get_field("left");
    values.get_field_name() == "right"
        && values.get_span() == call.get_span()
        && targets.get_child(0).get_text() == "_"
}

fn get_name_child(node: Node) -> Option<Node> {
    let field = match node.get_kind() {
        "call_expression" => "function",
        "selector_expression" => "field",
        "index_expression" => "operand",
        "composite_literal"
        | "field_declaration"
        | "generic_type"
        | "type_conversion_expression"
        | "type_instantiation_expression" => "type",
        _ => "name",
    };
    node.get_field(field).to_option()
}
