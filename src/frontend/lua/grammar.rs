//! The tree-sitter grammar for Lua.

use std::sync::LazyLock;

use crate::syntax::{Grammar, GrammarDefinition, Node, include_queries};

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(GrammarDefinition {
        language: tree_sitter_lua::LANGUAGE.into(),
        query_source: include_queries!("lua"),
        get_name_child,
        transparent_kinds: &[],
    })
});

fn get_name_child(node: Node) -> Option<Node> {
    let child = match node.get_kind() {
        // The inner call of `f()()` is captured separately.
        "function_call" if node.get_field("name").get_kind() == "function_call" => return None,
        "function_call" | "function_declaration" => node.get_field("name"),
        "dot_index_expression" | "method_index_expression" | "parenthesized_expression" => {
            node.get_last_child()
        }
        _ => return None,
    };
    child.to_option()
}
