//! Parses TypeScript and JavaScript.
//!
//! JavaScript is parsed as TSX, which accepts it with or without JSX. The two grammars have the same
//! node kinds, and differ in whether `<T>` starts a type assertion or an element.

use std::sync::LazyLock;

use regex::bytes::Regex;

use crate::frontend::editing::EditSyntax;
use crate::source::FileId;
use crate::syntax::{Grammar, GrammarDefinition, Node, ParsedFile, include_queries};

pub static TYPESCRIPT: LazyLock<Grammar> =
    LazyLock::new(|| create_grammar(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into()));
pub static TSX: LazyLock<Grammar> =
    LazyLock::new(|| create_grammar(tree_sitter_typescript::LANGUAGE_TSX.into()));

pub static EDIT_SYNTAX: EditSyntax = EditSyntax {
    call_kind: "call_expression",
    keyword_argument_kind: None,
    await_kind: Some("await_expression"),
    if_kind: "if_statement",
    for_each_kinds: &["for_in_statement"],
    block_kinds: &["program", "statement_block"],
    unconditional_kinds: &[
        "arguments",
        "assignment_expression",
        "await_expression",
        "call_expression",
        "expression_statement",
        "lexical_declaration",
        "member_expression",
        "variable_declaration",
        "variable_declarator",
    ],
    rejects_unused_variables: true,
    is_value_ignored: |_| false,
    format_import: None,
};

/// Valid code that the grammars reject. The group that matches is replaced with spaces.
static UNSUPPORTED_SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"\bexport\s+(type)\s*\*",
        r"\bimport\s+(defer)\s*\*",
        r#"["']\s+((?:with|assert)\s*\{\s*type\s*:[^}\n]*\})"#,
        r"[<,]\s*((?:in\s+)?out|in)\s+[A-Z]\w*\s*(?:[,>=]|extends\b)",
        r"\b(accessor)\s+#?\w+\s*[!?:=;]",
        // An import type: `import("./a").B[]`.
        r#"(?:[:<|&,]|\bas|\bextends)\s*(import\(["'][^"'\n]*["']\)\.)[A-Z]"#,
        r#"<\s*typeof(\s+import\(["'][^"'\n]*["']\))"#,
        // The type arguments of a tagged template.
        r"[\w)](<[^`\n;]*>)`",
        r"[\w)](<[^`;(){]*\{[^`(){}]*\}[^`;(){]*>)`",
    ];
    Regex::new(&format!("(?-u){}", patterns.join("|"))).expect("the patterns are valid")
});

/// The same for an ampersand or a URL in the text of an element, and an ampersand in an attribute.
/// It also matches some valid code, such as an intersection type, so it is applied last.
static UNSUPPORTED_ELEMENT_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let before_ampersand = r#">(?:[^<>{}=;\n]*[^<>{}=;\n&])?|="[^"\n]*?[^&"\n]|(?m:^)[\w ,.'\x80-\xff]*[\w,.\x80-\xff] "#;
    Regex::new(&format!(r"(?-u)(?:{before_ampersand})(&)[^&=]|[>\s]https?:(//)"))
        .expect("the pattern is valid")
});

fn create_grammar(language: tree_sitter::Language) -> Grammar {
    Grammar::new(GrammarDefinition {
        language,
        query_source: include_queries!("typescript"),
        get_name_child,
        transparent_kinds: &[
            "parenthesized_expression",
            "parenthesized_type",
            "non_null_expression",
            "type_annotation",
            "readonly_type",
        ],
    })
}

/// Parses `text`; if that fails, again without the syntax that the grammar does not know. Lowering
/// reads names and literals from the original text.
pub fn parse_file(grammar: &'static Grammar, file: FileId, text: &str) -> ParsedFile {
    let first = grammar.parse_file(file, text);
    if first.error_offset.is_none() {
        return first;
    }
    tracing::debug!(
        ?file,
        error_offset = first.error_offset,
        "parsing rewritten TypeScript source"
    );
    let mut code = text.as_bytes().to_vec();
    for unsupported in [&UNSUPPORTED_SYNTAX, &UNSUPPORTED_ELEMENT_TEXT] {
        let mut is_changed = false;
        for captures in unsupported.captures_iter(text.as_bytes()) {
            captures.iter().skip(1).flatten().for_each(|group| code[group.range()].fill(b' '));
            is_changed = true;
        }
        let rewritten = is_changed.then(|| grammar.parse_rewritten(file, text, &code, Vec::new()));
        if let Some(parsed) = rewritten.filter(|parsed| parsed.error_offset.is_none()) {
            return parsed;
        }
    }
    first
}

fn get_name_child(node: Node) -> Option<Node> {
    let child = match node.get_kind() {
        // The inner call of `f()()` is captured separately.
        "call_expression" if node.get_field("function").get_kind() == "call_expression" => {
            return None;
        }
        "call_expression" => node.get_field("function"),
        "new_expression" => node.get_field("constructor"),
        "member_expression" => node.get_field("property"),
        "subscript_expression" => node.get_field("index"),
        "pair_pattern" => node.get_field("key"),
        "extends_clause" => node.get_field("value"),
        "string" | "await_expression" => node.get_child(0),
        _ => node.get_field("name"),
    };
    child.to_option()
}
