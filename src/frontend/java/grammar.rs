//! The tree-sitter grammar for Java, and the location of each captured node's name.

use std::sync::LazyLock;

use crate::frontend::editing::EditSyntax;
use crate::syntax::{Grammar, GrammarDefinition, Node, include_queries};

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(GrammarDefinition {
        language: tree_sitter_java_orchard::LANGUAGE.into(),
        query_source: include_queries!("java"),
        get_name_child,
        transparent_kinds: &[],
    })
});

pub static EDIT_SYNTAX: EditSyntax = EditSyntax {
    call_kind: "method_invocation",
    keyword_argument_kind: None,
    await_kind: None,
    if_kind: "if_statement",
    for_each_kinds: &["enhanced_for_statement"],
    block_kinds: &["block", "constructor_body", "switch_block_statement_group"],
    unconditional_kinds: &[
        "argument_list",
        "assignment_expression",
        "expression_statement",
        "field_access",
        "local_variable_declaration",
        "method_invocation",
        "parenthesized_expression",
        "variable_declarator",
    ],
    rejects_unused_variables: false,
    is_value_ignored: |_| false,
    format_import: Some(|name| format!("import {name};")),
};

fn get_name_child(node: Node) -> Option<Node> {
    let child = match node.get_kind() {
        "identifier" | "type_identifier" => return None,
        "object_creation_expression" => node.get_field("type"),
        "explicit_constructor_invocation" => node.get_field("constructor"),
        "field_access" => node.get_field("field"),
        "generic_type" => node.get_child(0),
        "array_type" => node.get_field("element"),
        "spread_parameter" => node.find_child("variable_declarator"),
        "method_reference" if is_constructor_reference(node) => node.get_child(0),
        "method_reference" | "scoped_type_identifier" | "annotated_type" | "superclass" => {
            node.get_last_child()
        }
        _ => node.get_field("name"),
    };
    child.to_option()
}

/// Whether a method reference ends with the keyword `new`, which the tree omits.
pub fn is_constructor_reference(reference: Node) -> bool {
    reference.get_last_child().get_span().end < reference.get_span().end
}
