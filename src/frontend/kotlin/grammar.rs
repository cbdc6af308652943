//! The tree-sitter grammar for Kotlin, and accessors for its nodes, which have almost no fields.

use std::sync::LazyLock;

use super::lexer::skip_trivia;
use crate::frontend::editing::EditSyntax;
use crate::source::FileId;
use crate::syntax::{Grammar, GrammarDefinition, Node, ParsedFile, include_queries};

static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::new(GrammarDefinition {
        language: tree_sitter_kotlin_sg::LANGUAGE.into(),
        query_source: include_queries!("kotlin"),
        get_name_child,
        transparent_kinds: &[],
    })
});

pub static EDIT_SYNTAX: EditSyntax = EditSyntax {
    call_kind: "call_expression",
    keyword_argument_kind: None,
    await_kind: None,
    if_kind: "if_expression",
    for_each_kinds: &["for_statement"],
    block_kinds: &["control_structure_body", "statements"],
    unconditional_kinds: &[
        "call_expression",
        "call_suffix",
        "parenthesized_expression",
        "property_declaration",
        "value_argument",
        "value_arguments",
    ],
    rejects_unused_variables: false,
    is_value_ignored: |_| false,
    format_import: Some(|name| format!("import {name}")),
};

/// Parses `text`. The grammar accepts scripts, so it can misread a declaration as an expression
/// with no error; a file with a top-level expression therefore gets a problem too.
pub fn parse_file(file: FileId, text: &str) -> ParsedFile {
    let mut parsed = GRAMMAR.parse_file(file, text);
    if let Some(code) = rewrite_misread_declarations(parsed.get_tree(text).get_root(), text) {
        parsed = GRAMMAR.parse_rewritten(file, text, &code, Vec::new());
    }
    let tree = parsed.get_tree(text);
    let statement = tree.get_root().iter_children().find(|node| {
        node.get_kind().ends_with("_expression") || node.get_kind().ends_with("_statement")
    });
    let problem = statement.map(|node| format!("syntax error at line {}", node.get_line_number()));
    // The grammar misses the implicit semicolon in `{ fun f() }`, and recovers by inserting it.
    let has_only_missing_semicolons = parsed.error_offset == Some(0)
        && tree.get_root().iter_subtree().all(|node| node.get_kind() != "ERROR");
    if has_only_missing_semicolons {
        (parsed.error_offset, parsed.problem) = (None, None);
    }
    parsed.problem = parsed.problem.or(problem);
    parsed
}

/// The grammar can read `@A() open class B<T> {}` as a call of the infix function `class`. Returns
/// `text` with a line break before each such keyword, which rules that out, or `None` if there is none.
fn rewrite_misread_declarations(root: Node, text: &str) -> Option<Vec<u8>> {
    let mut code = None;
    let expressions = root.iter_children().filter(|node| node.get_kind().ends_with("_expression"));
    for node in expressions.flat_map(Node::iter_subtree) {
        let start = node.get_span().start as usize;
        if node.get_kind() == "simple_identifier"
            && matches!(node.get_text(), "class" | "interface" | "object")
            && text[..start].ends_with([' ', '\t'])
        {
            code.get_or_insert_with(|| text.as_bytes().to_vec())[start - 1] = b'\n';
        }
    }
    code
}

fn get_name_child(node: Node) -> Option<Node> {
    let child = match node.get_kind() {
        "simple_identifier" | "type_identifier" => return None,
        "class_declaration" | "object_declaration" | "type_alias" => {
            node.find_child("type_identifier")
        }
        "call_expression"
        | "delegation_specifier"
        | "constructor_invocation"
        | "explicit_delegation" => node.get_child(0),
        "infix_expression" => node.get_child(1),
        "navigation_expression" => node.get_last_child(),
        "user_type" => iter_children_of_kind(node, "type_identifier").last()?,
        _ => node.find_child("simple_identifier"),
    };
    child.to_option()
}

pub fn iter_children_of_kind<'t>(
    node: Node<'t>,
    kind: &'static str,
) -> impl Iterator<Item = Node<'t>> {
    node.iter_children().filter(move |child| child.get_kind() == kind)
}

/// Returns the text of an identifier without its backticks.
pub fn get_identifier<'t>(node: Node<'t>) -> &'t str {
    node.get_text().trim_matches('`')
}

pub fn is_capitalized(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}

pub fn has_modifier(declaration: Node, keyword: &str) -> bool {
    let mut modifiers = declaration.find_child("modifiers").iter_children();
    modifiers.any(|modifier| modifier.get_text() == keyword)
}

pub fn is_type(node: Node) -> bool {
    matches!(
        node.get_kind(),
        "user_type"
            | "nullable_type"
            | "function_type"
            | "parenthesized_type"
            | "not_nullable_type"
    )
}

/// Returns the first child of `node` that is a type.
pub fn find_type_child(node: Node) -> Node {
    node.iter_children().find(|&child| is_type(child)).unwrap_or(node.get_absent_node())
}

/// Returns the code from the byte at `start` to the end of `parent`, without leading trivia. The
/// tree omits operators and keywords, so they are read from here.
pub fn get_code_after<'t>(parent: Node<'t>, start: u32) -> &'t str {
    skip_trivia(parent.get_source(start, parent.get_span().end))
}

/// Returns the child of `node` that follows an `=`.
pub fn find_assigned_child(node: Node) -> Node {
    let mut pairs = node.iter_children().zip(node.iter_children().skip(1));
    let pair = pairs.find(|&(before, _)| is_followed_by_equals(before));
    pair.map_or(node.get_absent_node(), |(_, value)| value)
}

pub fn is_followed_by_equals(node: Node) -> bool {
    get_code_after(node.get_parent(), node.get_span().end).starts_with('=')
}

/// Returns the operator that follows the operand `left`.
pub fn get_operator_after<'t>(left: Node<'t>) -> &'t str {
    const OPERATORS: [&str; 23] = [
        "==", "!=", "<=", ">=", "&&", "||", "+=", "-=", "*=", "/=", "%=", "..<", "..", "?:", "+",
        "-", "*", "/", "%", "<", ">", "=", "!",
    ];
    let code = get_code_after(left.get_parent(), left.get_span().end);
    OPERATORS.into_iter().find(|operator| code.starts_with(operator)).unwrap_or_default()
}
