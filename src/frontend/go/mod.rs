//! The front end for Go.
//!
//! Lowers a parsed file to a [`Module`], and supplies the language's semantics and the intrinsics
//! of its standard library to the interpreter. A struct is a class with a generated constructor, a
//! pointer is the value that it points to, and a call evaluates to its first result.

mod assignments;
mod calls;
mod declarations;
mod deferral;
mod errors;
mod expressions;
mod files;
mod filters;
mod functions;
mod grammar;
mod library;
mod packages;
mod scanner;
mod statements;
mod types;

use rustc_hash::FxHashMap;

pub use packages::GO_MODULE_FILE;

use super::editing::EditSyntax;
use super::lexemes::Lexer;
use super::lowering::{Builder, Lower, MutationRules};
use super::tokens::TokenFilters;
use super::{Declaration, Deferral, Language, LoweringInput, Semantics, directives};
use crate::ir::{ClassId, Expr, ExprId, Intrinsic, Module, Name, Platform, StandardType};
use crate::source::{FileId, Sources};
use crate::syntax::{Import, Node, ParsedFile};

static MUTATION_RULES: MutationRules = MutationRules {
    find_method_intrinsic: library::find_method_intrinsic,
    find_change: library::find_change,
    is_changeable_type: |name| name == types::BUILDER,
    is_mutable_argument_type: |name| {
        matches!(name, types::BUILDER | types::MAP | types::SLICE | "{}")
    },
    is_fluent_type: |_| false,
};

pub struct Go;

impl Language for Go {
    fn get_name(&self) -> &'static str {
        "Go"
    }

    fn get_platform(&self) -> Platform {
        Platform::Go
    }

    fn parse_file(&self, file: FileId, text: &str) -> ParsedFile {
        grammar::GRAMMAR.parse_file(file, text)
    }

    fn get_lexer(&self) -> Option<&'static Lexer> {
        Some(&scanner::LEXER)
    }

    fn get_token_filters(&self) -> &'static TokenFilters {
        &filters::TOKEN_FILTERS
    }

    fn lower_file(&self, input: &LoweringInput) -> Module {
        let LoweringInput { parsed, text, .. } = *input;
        let tree = parsed.get_tree(text);
        let builder = Builder::new(&tree, input, &MUTATION_RULES);
        let mut lowering = Lowering::new(builder, parsed);
        parsed.outline.imports.iter().for_each(|import| lowering.lower_import(import, input));
        lowering.lower_top_level(tree.get_root());
        let directives = directives::find_directives(&tree, &parsed.outline);
        Module { directives, ..lowering.builder.finish_module() }
    }

    fn get_deferral(&self) -> Option<&'static dyn Deferral> {
        Some(&Go)
    }

    fn list_module_names(&self, file: FileId, sources: &Sources) -> Vec<String> {
        vec![packages::find_import_path(file, sources)]
    }

    fn scan_declarations(&self, text: &str) -> Vec<Declaration> {
        scanner::scan_declarations(text)
    }

    fn is_entry_point(&self, function: &crate::ir::Function) -> bool {
        matches!(&*function.name, "main" | "init") && function.class.is_none()
    }

    fn is_constructor_name(&self, name: &str) -> bool {
        name.strip_prefix("Must").unwrap_or(name).starts_with("New")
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
        let package = path.rsplit_once('.').map_or(path, |(package, _)| package);
        !package.contains('.')
    }

    fn get_edit_syntax(&self) -> Option<&'static EditSyntax> {
        Some(&grammar::EDIT_SYNTAX)
    }

    fn get_semantics(&self) -> &'static Semantics {
        &Semantics {
            statically_typed: true,
            package_scope: true,
            structural_types: true,
            has_exceptions: false,
            prints_whole_floats_as_integers: true,
            null_true_false: ["<nil>", "true", "false"],
            to_text: "String",
            ..Semantics::DEFAULT
        }
    }
}

struct Lowering<'t> {
    builder: Builder<'t>,
    parsed: &'t ParsedFile,
    /// The import path that each package name of the file stands for.
    imports: FxHashMap<Name, Name>,
    /// The class that receives the methods of each type.
    classes: FxHashMap<&'t str, ClassId>,
    /// The names of the type parameters in scope.
    type_parameters: Vec<&'t str>,
    function: functions::FunctionState<'t>,
    /// The index of the constant specification that is being lowered.
    iota: i64,
}

impl<'t> Lower<'t> for Lowering<'t> {
    fn get_builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId {
        self.lower_go_expression(node)
    }

    fn lower_statement_by_kind(&mut self, node: Node<'t>) {
        self.lower_go_statement(node);
    }
}

impl<'t> Lowering<'t> {
    fn new(builder: Builder<'t>, parsed: &'t ParsedFile) -> Self {
        let (imports, classes, type_parameters, function) = Default::default();
        Self { builder, parsed, imports, classes, type_parameters, function, iota: 0 }
    }

    fn lower_import(&mut self, import: &Import, input: &LoweringInput) {
        let path = import.path.as_str();
        let name = match import.alias.as_deref() {
            Some("_") => return,
            Some(".") => return self.builder.module.wildcards.push(path.into()),
            Some(alias) => alias,
            None => {
                // Every import is used, so a name that qualifies nothing is not the package's.
                let conventional = packages::infer_package_name(path);
                let is_used = input.text.match_indices(conventional).any(|(offset, name)| {
                    input.text[offset + name.len()..].starts_with('.')
                        && !input.text[..offset].ends_with(crate::source::is_identifier_character)
                });
                let declared = if is_used { None } else { (input.find_module_text)(path) };
                declared.and_then(scanner::find_package_name).unwrap_or(conventional)
            }
        };
        let package = self.builder.add_expression(Expr::Import(path.into()), import.span);
        self.builder.module.globals.insert(name.into(), package);
        self.imports.insert(name.into(), path.into());
    }

    /// Returns the import path that the identifier `name` stands for, unless a variable shadows it.
    fn find_import(&self, name: Node) -> Option<&str> {
        let path = self.imports.get(name.get_text())?;
        (!self.builder.is_local(name)).then_some(path)
    }

    /// Returns `path.Name` if `node` is a member or a type of an imported package.
    fn find_imported_name(&self, node: Node) -> Option<String> {
        let (package, member) = match node.get_kind() {
            "selector_expression" => (node.get_field("operand"), node.get_field("field")),
            "qualified_type" => (node.get_field("package"), node.get_field("name")),
            _ => return None,
        };
        Some(format!("{}.{}", self.find_import(package)?, member.get_text()))
    }
}

fn is_exported(name: &str) -> bool {
    name.starts_with(char::is_uppercase)
}
