//! The front end for TypeScript and JavaScript, as ES modules or CommonJS.
//!
//! Lowers a parsed file to a [`Module`], and supplies the language's semantics and the intrinsics of
//! its standard library. Declared types refine values, but are not relied on: any may be `any`.

mod calls;
mod classes;
mod expressions;
mod files;
mod filters;
mod functions;
mod grammar;
mod library;
mod modules;
pub mod node;
mod patterns;
mod scopes;
mod statements;
mod types;

use std::sync::LazyLock;

use super::editing::EditSyntax;
use super::lowering::{Builder, Lower, MutationRules};
use super::tokens::TokenFilters;
use super::{Language, LoweringInput, Semantics, directives};
use crate::ir::{Expr, ExprId, Intrinsic, Module, Name, Platform, StandardType};
use crate::source::{FileId, Sources};
use crate::syntax::{Grammar, Node, ParsedFile};

static MUTATION_RULES: MutationRules = MutationRules {
    find_method_intrinsic: library::find_method_intrinsic,
    find_change: |method, _| library::find_change(method),
    is_changeable_type: library::is_mutable_collection,
    is_mutable_argument_type: library::is_mutable_collection,
    is_fluent_type: |_| false,
};

pub static TYPESCRIPT: TypeScript = TypeScript {
    name: "TypeScript",
    extensions: &["ts", "mts", "cts"],
    grammar: &grammar::TYPESCRIPT,
};
pub static TSX: TypeScript =
    TypeScript { extensions: &["tsx"], grammar: &grammar::TSX, ..TYPESCRIPT };
pub static JAVASCRIPT: TypeScript =
    TypeScript { name: "JavaScript", extensions: &["js", "jsx", "mjs", "cjs"], ..TSX };

pub struct TypeScript {
    name: &'static str,
    extensions: &'static [&'static str],
    grammar: &'static LazyLock<Grammar>,
}

impl Language for TypeScript {
    fn get_name(&self) -> &'static str {
        self.name
    }

    fn get_platform(&self) -> Platform {
        Platform::Node
    }

    fn parse_file(&self, file: FileId, text: &str) -> ParsedFile {
        grammar::parse_file(self.grammar, file, text)
    }

    fn get_token_filters(&self) -> &'static TokenFilters {
        &filters::TOKEN_FILTERS
    }

    fn lower_file(&self, input: &LoweringInput) -> Module {
        let tree = input.parsed.get_tree(input.text);
        let root = tree.get_root();
        let mut lowering = Lowering {
            builder: Builder::new(&tree, input, &MUTATION_RULES),
            module_name: input.module_name,
            resolve_specifier: input.resolve_specifier,
            captures: scopes::Captures::new(root),
            receiver: Receiver::Unknown,
            deferred: Vec::new(),
            yields: Vec::new(),
            exports: Vec::new(),
            types: Vec::new(),
        };
        lowering.lower_module(root);
        let directives = directives::find_directives(&tree, &input.parsed.outline);
        Module { directives, ..lowering.builder.finish_module() }
    }

    fn list_module_names(&self, file: FileId, sources: &Sources) -> Vec<String> {
        vec![modules::derive_module_name(&sources[file].path)]
    }

    fn find_function_intrinsic(&self, qualified: &str) -> Option<Intrinsic> {
        library::find_function_intrinsic(qualified)
    }

    fn find_method_intrinsic(&self, name: &str) -> Option<Intrinsic> {
        library::find_method_intrinsic(name)
    }

    fn find_standard_type(&self, name: &str) -> Option<StandardType> {
        library::find_standard_type(name)
    }

    fn is_standard_library(&self, path: &str) -> bool {
        library::is_standard_library(path)
    }

    fn get_edit_syntax(&self) -> Option<&'static EditSyntax> {
        Some(&grammar::EDIT_SYNTAX)
    }

    fn get_semantics(&self) -> &'static Semantics {
        &Semantics {
            open_objects: true,
            enforces_private: true,
            logic_gives_operand: true,
            exact_division: true,
            ordered_maps: true,
            object_literals: true,
            has_undefined: true,
            single_number_type: true,
            prints_whole_floats_as_integers: true,
            joined_null: Some(""),
            path_imports: true,
            empty_is_false: true,
            ..Semantics::DEFAULT
        }
    }
}

/// What `this` denotes.
#[derive(Clone, Copy)]
enum Receiver {
    /// The receiver of the enclosing class's method.
    Method,
    /// An object literal or a class.
    Value(ExprId),
    Unknown,
}

struct Lowering<'t> {
    builder: Builder<'t>,
    module_name: &'t str,
    resolve_specifier: &'t dyn Fn(&str) -> Option<String>,
    captures: scopes::Captures<'t>,
    receiver: Receiver,
    /// Function bodies that are lowered at the end of the enclosing block.
    deferred: Vec<functions::DeferredBody<'t>>,
    /// What the current function yields.
    yields: Vec<ExprId>,
    exports: Vec<(Name, modules::Export<'t>)>,
    /// The interfaces and type aliases at any depth, which share the namespace of the globals.
    types: Vec<(Name, ExprId)>,
}

impl<'t> Lower<'t> for Lowering<'t> {
    fn get_builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId {
        self.lower_typescript_expression(node)
    }

    fn lower_statement_by_kind(&mut self, node: Node<'t>) {
        self.lower_typescript_statement(node);
    }
}

impl<'t> Lowering<'t> {
    fn add_text(&mut self, text: &str, location: Node<'t>) -> ExprId {
        self.builder.add_expression(Expr::Text(text.into()), location)
    }

    fn add_null(&mut self, location: Node<'t>) -> ExprId {
        self.builder.add_expression(Expr::Null, location)
    }
}

/// Returns the name of a member, without the `#` of a private one; `None` if it is computed.
fn get_property_name(key: Node<'_>) -> Option<&str> {
    match key.get_kind() {
        "computed_property_name" | "" => None,
        "string" => get_plain_string(key),
        _ => Some(key.get_text().trim_start_matches('#')),
    }
}

/// Returns the content of a string literal that has no escapes or substitutions.
fn get_plain_string(node: Node<'_>) -> Option<&str> {
    let is_plain = matches!(node.get_kind(), "string" | "template_string")
        && node.iter_children().all(|part| part.get_kind() == "string_fragment");
    is_plain.then(|| node.get_child(0).get_text())
}

/// Whether the keyword `modifier`, which the tree omits, precedes the name of `declaration`.
fn has_modifier(declaration: Node, modifier: &str) -> bool {
    let name =
        declaration.get_field("name").to_option().unwrap_or(declaration.get_field("pattern"));
    let last_decorator = declaration.iter_fields("decorator").last();
    let start = last_decorator.map_or(declaration.get_span().start, |node| node.get_span().end);
    declaration
        .get_source(start, name.get_span().start)
        .split_whitespace()
        .any(|word| word == modifier)
}

/// Whether `node` is a function that is an expression.
fn is_function_expression(node: Node) -> bool {
    matches!(node.get_kind(), "arrow_function" | "function_expression" | "generator_function")
}

/// Returns the operand of any type assertions around `node`.
fn strip_assertions(mut node: Node) -> Node {
    while matches!(node.get_kind(), "as_expression" | "satisfies_expression") {
        node = node.get_child(0);
    }
    node
}
