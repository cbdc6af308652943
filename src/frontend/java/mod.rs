//! The front end for Java, up to version 25.
//!
//! Lowers a parsed file to a [`Module`], and supplies the language's semantics and the intrinsics
//! of its standard library to the interpreter.

mod declarations;
mod deferral;
mod expressions;
pub(super) mod files;
mod filters;
mod generated;
mod grammar;
mod lexer;
pub(super) mod library;
mod package;
mod statements;
mod types;

use super::editing::EditSyntax;
use super::lexemes::Lexer;
use super::lowering::{Builder, Lower, MutationRules};
use super::tokens::TokenFilters;
use super::{Deferral, Language, LoweringInput, Semantics, directives};
use crate::ir::{
    ClassId, Expr, ExprId, Intrinsic, Module, Platform, StandardType, get_last_segment,
};
use crate::source::{FileId, Sources};
use crate::syntax::{ImportKind, Node, ParsedFile};

static MUTATION_RULES: MutationRules = MutationRules {
    find_method_intrinsic: library::find_method_intrinsic,
    find_change: library::find_change,
    is_changeable_type: |name| library::is_builder(name) || library::is_collection(name),
    is_mutable_argument_type: |name| library::is_builder(name) || library::is_collection(name),
    is_fluent_type: library::is_builder,
};

/// The name of the file that declares a module and its exports.
pub const MODULE_DESCRIPTOR: &str = "module-info.java";

pub(super) const SEMANTICS: Semantics = Semantics {
    statically_typed: true,
    implicit_this: true,
    implicit_super_constructor: true,
    overloads: true,
    array_as_varargs: true,
    enforces_private: true,
    class_per_file: true,
    int32_literals: true,
    has_container: true,
    ..Semantics::DEFAULT
};

pub struct Java;

impl Language for Java {
    fn get_name(&self) -> &'static str {
        "Java"
    }

    fn get_platform(&self) -> Platform {
        Platform::Jvm
    }

    fn parse_file(&self, file: FileId, text: &str) -> ParsedFile {
        let mut parsed = grammar::GRAMMAR.parse_file(file, text);
        parsed.problem = self.find_lexical_problem(text).or(parsed.problem);
        parsed
    }

    fn find_lexical_problem(&self, text: &str) -> Option<String> {
        lexer::find_significant_escape(text)
    }

    fn get_lexer(&self) -> Option<&'static Lexer> {
        Some(&lexer::LEXER)
    }

    fn get_token_filters(&self) -> &'static TokenFilters {
        &filters::TOKEN_FILTERS
    }

    fn lower_file(&self, input: &LoweringInput) -> Module {
        let LoweringInput { parsed, text, .. } = *input;
        let tree = parsed.get_tree(text);
        let builder = Builder::new(&tree, input, &MUTATION_RULES);
        let mut lowering = Lowering { builder, parsed, class: None, switch_result: None };
        lowering.lower_imports(input);
        let root = tree.get_root();
        // A syntax error can also leave a method at the top level.
        if root.has_child("method_declaration") && parsed.problem.is_none() {
            lowering.lower_implicit_class(get_last_segment(input.module_name), root);
        } else {
            lowering.lower_statements(root);
        }
        let directives = directives::find_directives(&tree, &parsed.outline);
        Module { directives, ..lowering.builder.finish_module() }
    }

    fn get_deferral(&self) -> Option<&'static dyn Deferral> {
        Some(&Java)
    }

    fn list_module_names(&self, file: FileId, sources: &Sources) -> Vec<String> {
        let source = &sources[file];
        let stem = source.path.rsplit('/').next().unwrap_or("").trim_end_matches(".java");
        let name = match package::find_package_name(&source.text) {
            Some(package) => [&package, stem].join("."),
            None => stem.to_owned(),
        };
        vec![name]
    }

    fn is_entry_point(&self, function: &crate::ir::Function) -> bool {
        &*function.name == "main" && function.params.len() <= 1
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
        path.starts_with("java.")
    }

    fn get_edit_syntax(&self) -> Option<&'static EditSyntax> {
        Some(&grammar::EDIT_SYNTAX)
    }

    fn get_semantics(&self) -> &'static Semantics {
        &SEMANTICS
    }
}

struct Lowering<'t> {
    builder: Builder<'t>,
    parsed: &'t ParsedFile,
    /// The class whose code is being lowered.
    class: Option<ClassId>,
    /// The variable that holds the value of the innermost `switch` expression.
    switch_result: Option<Node<'t>>,
}

impl<'t> Lower<'t> for Lowering<'t> {
    fn get_builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn declare_type_parameters(&mut self, declaration: Node<'t>) {
        for parameter in declaration.get_field("type_parameters").iter_children() {
            let bound = self.lower_type(parameter.find_child("type_bound").get_child(0));
            let name = parameter.find_child("type_identifier").get_text();
            self.builder.declare_type_parameter(name, bound);
        }
    }

    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId {
        self.lower_java_expression(node)
    }

    fn lower_statement_by_kind(&mut self, node: Node<'t>) {
        self.lower_java_statement(node);
    }
}

impl Lowering<'_> {
    fn lower_imports(&mut self, input: &LoweringInput) {
        for import in &input.parsed.outline.imports {
            let path = import.path.as_str();
            if import.is_wildcard() {
                self.builder.module.wildcards.push(path.into());
            } else if import.kind == ImportKind::ModuleExports {
                self.builder.module.wildcards.extend((input.collect_exported_packages)(path));
            } else if import.kind == ImportKind::Member {
                let value = self.builder.add_expression(Expr::Import(path.into()), import.span);
                self.builder.module.globals.insert(get_last_segment(path).into(), value);
            }
        }
    }
}
