//! The front end for Kotlin on the JVM.
//!
//! Lowers a file to the classes and calls that the compiler would give Java, so that both languages
//! share one symbol table and one set of library models. Top-level functions and properties become
//! static members of the file's facade class, and so do a companion's of its outer class. A property
//! access or an index operator becomes a call of its accessor, and scope functions are inlined.

mod calls;
mod classes;
mod expressions;
mod files;
mod filters;
mod functions;
mod grammar;
mod headers;
mod index;
mod inlining;
mod lexer;
mod library;
mod properties;
mod standard_calls;
mod statements;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};

pub use index::DeclarationIndex;

use super::editing::EditSyntax;
use super::java::{self, Java};
use super::lexemes::Lexer;
use super::lowering::{Builder, Lower, MutationRules};
use super::tokens::TokenFilters;
use super::{Language, LoweringInput, Semantics, directives};
use crate::ir::{
    ClassId, Expr, ExprId, Function, Intrinsic, Module, Platform, StandardType, derive_getter_name,
    derive_property_name, derive_setter_name, get_last_segment,
};
use crate::source::{FileId, Sources};
use crate::syntax::{Node, ParsedFile};

static MUTATION_RULES: MutationRules = MutationRules {
    find_method_intrinsic: library::find_method_intrinsic,
    find_change: library::find_change,
    is_changeable_type: library::is_mutable_type,
    is_mutable_argument_type: library::is_mutable_type,
    is_fluent_type: java::library::is_builder,
};

pub struct Kotlin;

impl Language for Kotlin {
    fn get_name(&self) -> &'static str {
        "Kotlin"
    }

    fn get_platform(&self) -> Platform {
        Platform::Jvm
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

    fn lower_file(&self, input: &LoweringInput) -> Module {
        let LoweringInput { parsed, text, module_name, .. } = *input;
        let tree = parsed.get_tree(text);
        let mut lowering = Lowering {
            builder: Builder::new(&tree, input, &MUTATION_RULES),
            index: (input.get_declaration_index)(),
            package: module_name.rsplit_once('.').map_or("", |(package, _)| package),
            imports: FxHashSet::default(),
            aliases: FxHashMap::default(),
            classes: Vec::new(),
            top_level: classes::Members::default(),
            receivers: Vec::new(),
            receiver_functions: Vec::new(),
            return_targets: Vec::new(),
            pending_returns: Vec::new(),
            split_statements: Vec::new(),
            backing_field: None,
        };
        lowering.lower_imports(parsed);
        lowering.lower_top_level(tree.get_root(), module_name);
        let directives = directives::find_directives(&tree, &parsed.outline);
        Module { directives, ..lowering.builder.finish_module() }
    }

    fn list_module_names(&self, file: FileId, sources: &Sources) -> Vec<String> {
        let source = &sources[file];
        headers::FileHeaders::read_from(&source.text).list_qualified_names(&source.path)
    }

    fn list_implicit_tokens(&self, method: &str) -> Vec<String> {
        match (method, derive_property_name(method)) {
            ("get" | "set", _) => vec!["[".into()],
            ("contains", _) => vec!["in".into()],
            (_, Some(property)) => {
                vec![property, method[3..].into(), format!("is{}", &method[3..])]
            }
            _ => Vec::new(),
        }
    }

    fn is_entry_point(&self, function: &Function) -> bool {
        Java.is_entry_point(function)
    }

    fn find_function_intrinsic(&self, qualified: &str) -> Option<Intrinsic> {
        library::find_function_intrinsic(qualified)
    }

    fn find_method_intrinsic(&self, name: &str) -> Option<Intrinsic> {
        library::find_method_intrinsic(name)
    }

    fn find_overload_intrinsic(&self, name: &str, argument_count: usize) -> Option<Intrinsic> {
        library::find_overload_intrinsic(name, argument_count)
    }

    fn find_standard_type(&self, name: &str) -> Option<StandardType> {
        Java.find_standard_type(library::get_jvm_type_name(name))
    }

    fn is_standard_library(&self, path: &str) -> bool {
        path.starts_with("kotlin.") || Java.is_standard_library(path)
    }

    fn get_edit_syntax(&self) -> Option<&'static EditSyntax> {
        Some(&grammar::EDIT_SYNTAX)
    }

    fn get_semantics(&self) -> &'static Semantics {
        &Semantics {
            implicit_calls: true,
            inherits_defaults: true,
            iterates_map_entries: true,
            filters_characters: true,
            plus_adds_item: true,
            logic_gives_operand: true,
            ordered_maps: true,
            null_safe_types: true,
            joined_null: Some("null"),
            add_method: Some("plus"),
            ..java::SEMANTICS
        }
    }
}

struct Lowering<'t> {
    builder: Builder<'t>,
    index: &'t DeclarationIndex,
    package: &'t str,
    /// The paths of the file's imports; for a wildcard import, the package.
    imports: FxHashSet<&'t str>,
    /// The path that each `import path as alias` renames.
    aliases: FxHashMap<&'t str, &'t str>,
    /// The enclosing classes, innermost last.
    classes: Vec<classes::ClassScope<'t>>,
    top_level: classes::Members<'t>,
    /// The implicit receivers other than instances of the enclosing classes, innermost last.
    receivers: Vec<functions::Receiver<'t>>,
    /// The variables in scope whose type is a function type with a receiver.
    receiver_functions: Vec<functions::ReceiverFunction<'t>>,
    /// What a `return` may exit, innermost last.
    return_targets: Vec<functions::ReturnTarget<'t>>,
    /// The non-local returns in the lambdas of the current call.
    pending_returns: Vec<functions::PendingReturn<'t>>,
    /// The suffixes of each statement that the grammar joined to the current one.
    split_statements: Vec<Vec<Node<'t>>>,
    /// The property that `field` denotes in the current accessor.
    backing_field: Option<&'t str>,
}

impl<'t> Lower<'t> for Lowering<'t> {
    fn get_builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn declare_type_parameters(&mut self, declaration: Node<'t>) {
        for parameter in declaration.find_child("type_parameters").iter_children() {
            let name = grammar::get_identifier(parameter.find_child("type_identifier"));
            let bound = self.lower_type_child(parameter).filter(|bound| &*bound.name != "Object");
            self.builder.declare_type_parameter(name, bound);
        }
    }

    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId {
        self.lower_suffixed_expression(node, &[])
    }

    fn lower_statement_by_kind(&mut self, node: Node<'t>) {
        self.lower_into(node, statements::Destination::Discard);
    }
}

impl<'t> Lowering<'t> {
    fn lower_imports(&mut self, parsed: &'t ParsedFile) {
        for import in &parsed.outline.imports {
            self.imports.insert(&import.path);
            let path = import.path.replace('`', "").replace(".Companion", "");
            if import.is_wildcard() {
                self.builder.module.wildcards.push(path.into());
                continue;
            }
            let (parent, name) = path.rsplit_once('.').unwrap_or(("", &path));
            if let Some(alias) = &import.alias {
                self.aliases.insert(alias, &import.path);
            }
            let local_name = import.alias.as_deref().unwrap_or(name);
            self.bind_import(local_name, &path, import.span);
            // The import may be of a property.
            if !grammar::is_capitalized(name) {
                for derive_name in [derive_getter_name, derive_setter_name] {
                    let accessor = format!("{parent}.{}", derive_name(name));
                    self.bind_import(&derive_name(local_name), &accessor, import.span);
                }
            }
        }
    }

    fn bind_import(&mut self, name: &str, path: &str, span: crate::source::Span) {
        if !self.builder.module.globals.contains_key(name) {
            let value = self.builder.add_expression(Expr::Import(path.into()), span);
            self.builder.module.globals.insert(name.into(), value);
        }
    }

    /// Returns the declarations in the index that `name` may denote in this file.
    fn iter_visible_functions(
        &self,
        name: &str,
    ) -> impl Iterator<Item = &'t index::IndexedFunction> {
        let module = &self.builder.module;
        self.index.find_functions(name).iter().filter(move |function| {
            let is_in_scope = |package: &str| {
                package == self.package
                    || self.imports.contains(package)
                    || module.globals.contains_key(name)
            };
            function.file == module.file
                || !function.is_private && function.package.as_deref().is_none_or(is_in_scope)
        })
    }

    /// Returns the declared name of the function that an import may have renamed to `name`.
    fn resolve_function_alias<'n>(&self, name: &'n str) -> &'n str
    where
        't: 'n,
    {
        self.aliases.get(name).map_or(name, |path| get_last_segment(path))
    }

    fn get_current_class(&self) -> Option<ClassId> {
        self.classes.last().map(|scope| scope.id)
    }
}
