//! The front end for Python 2.7 to 3.15.
//!
//! Lowers a parsed file to a [`Module`], and supplies the language's semantics and the intrinsics
//! of its standard library to the interpreter.

mod aliases;
mod classes;
mod deferral;
mod enums;
mod expressions;
mod files;
mod filters;
mod functions;
mod grammar;
mod import_scanner;
mod imports;
mod lexer;
mod library;
mod patterns;
mod rewrite;
mod statements;
mod strings;
mod types;

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::editing::EditSyntax;
use super::lexemes::Lexer;
use super::lowering::{Builder, Lower, MutationRules};
use super::tokens::{ImportScanner, TokenFilters};
use super::{BodyInput, Deferral, Language, LoweringInput, Semantics, directives};
use crate::ir::{ClassId, ExprId, GuardId, Intrinsic, Module, Platform, StandardType};
use crate::source::{FileId, Sources};
use crate::syntax::{Node, ParsedFile};

static MUTATION_RULES: MutationRules = MutationRules {
    find_method_intrinsic: library::find_method_intrinsic,
    find_change: |method, _| library::find_change(method),
    is_changeable_type: |_| true,
    is_mutable_argument_type: library::is_mutable_collection,
    is_fluent_type: |_| false,
};

pub struct Python;

impl Language for Python {
    fn get_name(&self) -> &'static str {
        "Python"
    }

    fn get_platform(&self) -> Platform {
        Platform::Python
    }

    fn get_line_comment_token(&self) -> &'static str {
        "#"
    }

    fn parse_file(&self, file: FileId, text: &str) -> ParsedFile {
        grammar::parse_file(file, text)
    }

    fn get_lexer(&self) -> Option<&'static Lexer> {
        Some(&lexer::LEXER)
    }

    fn get_token_filters(&self) -> &'static TokenFilters {
        &filters::TOKEN_FILTERS
    }

    fn get_import_scanner(&self) -> Option<&'static dyn ImportScanner> {
        Some(&Python)
    }

    fn lower_file(&self, input: &LoweringInput) -> Module {
        let LoweringInput { parsed, text, .. } = *input;
        let tree = parsed.get_tree(text);
        let builder = Builder::new(&tree, input, &MUTATION_RULES);
        let package = imports::get_package_name(input.path, input.module_name);
        let mut lowering = Lowering::new(builder, parsed, text, package);
        lowering.lower_module(tree.get_root());
        let directives = directives::find_directives(&tree, &parsed.outline);
        Module { directives, ..lowering.builder.finish_module() }
    }

    fn get_deferral(&self) -> Option<&'static dyn Deferral> {
        Some(&Python)
    }

    fn list_module_names(&self, file: FileId, sources: &Sources) -> Vec<String> {
        imports::compute_module_path(&sources[file].path, sources)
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
        static MODULES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
            include_str!("standard_modules.txt").split_ascii_whitespace().collect()
        });
        MODULES.contains(path.split('.').next().unwrap_or(path))
    }

    fn get_edit_syntax(&self) -> Option<&'static EditSyntax> {
        Some(&grammar::EDIT_SYNTAX)
    }

    fn get_semantics(&self) -> &'static Semantics {
        &Semantics {
            open_objects: true,
            logic_gives_operand: true,
            exact_division: true,
            ordered_maps: true,
            empty_is_false: true,
            null_true_false: ["None", "True", "False"],
            to_text: "__str__",
            add_method: Some("__add__"),
            ..Semantics::DEFAULT
        }
    }
}

struct Lowering<'t> {
    builder: Builder<'t>,
    parsed: &'t ParsedFile,
    /// Set while a deferred body is lowered.
    body_input: Option<&'t BodyInput<'t>>,
    /// The package that a single dot denotes in a relative import.
    package: &'t str,
    is_utf8: bool,
    /// The class whose code is being lowered.
    class: Option<ClassId>,
    /// The classes that have been lowered, by name.
    classes: FxHashMap<&'t str, ClassId>,
    /// The aliases of `Annotated[..]` types that have been lowered, by name.
    annotated_aliases: FxHashMap<&'t str, Node<'t>>,
    /// The names that the imports of `parsed` rename, by alias.
    renamed_imports: FxHashMap<&'t str, &'t str>,
    /// Function bodies that are lowered at the end of the enclosing scope.
    pending_bodies: Vec<functions::PendingBody<'t>>,
    /// What the current function yields.
    yields: Vec<(Option<GuardId>, ExprId)>,
}

impl<'t> Lower<'t> for Lowering<'t> {
    fn get_builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId {
        self.lower_python_expression(node)
    }

    fn lower_statement_by_kind(&mut self, node: Node<'t>) {
        self.lower_python_statement(node);
    }
}

impl<'t> Lowering<'t> {
    fn new(builder: Builder<'t>, parsed: &'t ParsedFile, text: &str, package: &'t str) -> Self {
        Self {
            builder,
            parsed,
            body_input: None,
            package,
            is_utf8: strings::is_declared_utf8(text),
            class: None,
            classes: FxHashMap::default(),
            annotated_aliases: FxHashMap::default(),
            renamed_imports: imports::collect_renamed_imports(&parsed.outline),
            pending_bodies: Vec::new(),
            yields: Vec::new(),
        }
    }

    fn lower_module(&mut self, root: Node<'t>) {
        self.builder.hide_locals();
        let scope = self.builder.open_scope();
        self.lower_statement(root);
        let variables = self.builder.iter_variables(scope);
        self.builder.module.globals = variables
            .filter_map(|variable| Some((variable.name.get_text().into(), variable.value?)))
            .collect();
        self.lower_pending_bodies(0);
    }

    /// Binds `name` to a parameter, a function, a class or an import.
    fn bind_name(&mut self, name: Node<'t>, value: ExprId) {
        self.builder.declare_once(name, None);
        self.builder.bind_name(name, value);
    }

    /// Returns the class whose body is being lowered; `None` inside one of its methods.
    fn get_class_being_defined(&self) -> Option<ClassId> {
        self.class
            .filter(|&class| self.builder.module[class].body == self.builder.get_current_function())
    }
}

/// Whether the next token after `node` in its parent is a comma, which the tree omits.
fn is_followed_by_comma(node: Node) -> bool {
    let suffix = node.get_source(node.get_span().end, node.get_parent().get_span().end);
    suffix.trim_start().starts_with(',')
}

/// Returns the item of `(item)`, which the grammar reads as a tuple in a target or a pattern.
fn find_grouped_pattern(node: Node) -> Option<Node> {
    let item = node.get_child(0).to_option()?;
    let is_group = node.get_kind() == "tuple_pattern"
        && node.get_child(1).to_option().is_none()
        && !is_followed_by_comma(item);
    is_group.then_some(item)
}

/// Iterates over a call's arguments. A lone generator expression has no argument list.
fn iter_arguments(call: Node) -> impl Iterator<Item = Node> {
    let list = call.get_field("arguments");
    let is_generator = list.get_kind() == "generator_expression";
    let arguments = (!is_generator).then(|| list.iter_children());
    arguments.into_iter().flatten().chain(is_generator.then_some(list))
}

/// Iterates over the decorator expressions of a class or function definition.
fn iter_decorators(definition: Node) -> impl Iterator<Item = Node> {
    let siblings = (definition.get_field_name() == "definition")
        .then(|| definition.get_parent().iter_children());
    let decorators = siblings.into_iter().flatten().filter(|node| node.get_kind() == "decorator");
    decorators.map(|decorator| decorator.get_child(0))
}

/// Returns the text of a name such as `typing.Optional`, or of a call's callee.
fn get_dotted_name<'t>(node: Node<'t>) -> &'t str {
    if node.get_kind() == "call" { node.get_field("function") } else { node }.get_text()
}

/// Returns the last segment of [`get_dotted_name`].
fn get_simple_name<'t>(node: Node<'t>) -> &'t str {
    crate::ir::get_last_segment(get_dotted_name(node))
}

/// Returns the value of the keyword argument `name` of `call`.
fn find_keyword_argument<'t>(call: Node<'t>, name: &str) -> Option<Node<'t>> {
    let mut keywords = iter_arguments(call).filter(|node| node.get_kind() == "keyword_argument");
    keywords
        .find(|argument| argument.get_field("name").get_text() == name)
        .map(|argument| argument.get_field("value"))
}
