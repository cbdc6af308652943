//! The front ends, which are the only code that knows a language's syntax or semantics.
//!
//! A [`Language`] parses a file with [`crate::syntax`] and lowers it to a [`Module`], both on
//! demand from the semantic layer. Later stages observe the differences between languages only
//! through [`Semantics`] and intrinsics. No front end depends on a library model.

mod deferral;
mod directives;
pub mod editing;
pub mod files;
mod format;
mod go;
mod java;
mod kotlin;
pub mod lexemes;
mod literal;
mod lowering;
mod lua;
mod python;
mod semantics;
#[cfg(test)]
mod tests;
pub mod tokens;
mod typescript;

pub use deferral::{BodyInput, Deferral};
pub use directives::insert_directive;
pub use format::{parse_format, parse_format_segments};
pub use go::GO_MODULE_FILE;
pub use java::MODULE_DESCRIPTOR;
pub use kotlin::DeclarationIndex;
pub use semantics::Semantics;
pub use typescript::node;

use crate::ir::{Intrinsic, Module, Name, Platform, StandardType};
use crate::source::{FileId, Sources, Span};
use crate::syntax::ParsedFile;

/// Each front end, in the order in which messages name them.
pub static LANGUAGES: &[&dyn Language] = &[
    &java::Java,
    &kotlin::Kotlin,
    &python::Python,
    &go::Go,
    &typescript::TYPESCRIPT,
    &typescript::TSX,
    &typescript::JAVASCRIPT,
    &lua::Lua,
];

/// Returns the language of the file at `path`, by its extension.
pub fn detect_language(path: &str) -> Option<&'static dyn Language> {
    let extension = path.rsplit_once('.')?.1;
    LANGUAGES.iter().copied().find(|language| language.get_extensions().contains(&extension))
}

/// Whether `path` names code in a supported language.
pub fn is_code(path: &str) -> bool {
    detect_language(path).is_some()
}

/// Names the languages for which `is_included` holds, as in `Java, Go or Lua`.
pub fn describe_languages(is_included: impl Fn(&dyn Language) -> bool) -> String {
    let included = LANGUAGES.iter().filter(|&&language| is_included(language));
    let mut names: Vec<_> = included.map(|language| language.get_name()).collect();
    names.dedup();
    match &names[..] {
        [others @ .., last] if !others.is_empty() => format!("{} or {last}", others.join(", ")),
        _ => names.concat(),
    }
}

/// Returns the language of server-side scripts.
pub fn get_script_language() -> &'static dyn Language {
    &lua::Lua
}

pub trait Language: files::FileRules {
    /// Returns the language's name as its users write it. No analysis depends on it.
    fn get_name(&self) -> &'static str;

    fn get_platform(&self) -> Platform;

    /// Parses `text` and extracts its outline.
    fn parse_file(&self, file: FileId, text: &str) -> ParsedFile;

    /// Parses the declaration at `span` of a file's `text`. The result has the offsets of the file.
    fn parse_span(&self, text: &str, span: Span) -> ParsedFile {
        let mut parsed = self.parse_file(span.file, &text[span.start as usize..span.end as usize]);
        parsed.shift_offsets(text, span.start);
        parsed
    }

    /// Returns the token that starts a comment which ends with its line.
    fn get_line_comment_token(&self) -> &'static str {
        "//"
    }

    /// Returns why searching `text` for identifiers may miss some, without parsing it. The caller
    /// must report such a file even if no search selects it.
    fn find_lexical_problem(&self, _text: &str) -> Option<String> {
        None
    }

    /// Returns `None` if only the parser can find the comments and literals. A file is then also
    /// parsed for a name that occurs only in them.
    fn get_lexer(&self) -> Option<&'static lexemes::Lexer> {
        None
    }

    fn get_token_filters(&self) -> &'static tokens::TokenFilters {
        &tokens::TokenFilters::ACCEPT_ALL
    }

    /// Returns a scanner if imports bind names that other files can import in turn.
    fn get_import_scanner(&self) -> Option<&'static dyn tokens::ImportScanner> {
        None
    }

    fn lower_file(&self, input: &LoweringInput) -> Module;

    /// Returns `None` if the language's files are always parsed whole.
    fn get_deferral(&self) -> Option<&'static dyn Deferral> {
        None
    }

    /// Returns the qualified names by which other files can import this one, the likeliest first.
    /// The file is not parsed.
    fn list_module_names(&self, _file: FileId, _sources: &Sources) -> Vec<String> {
        Vec::new()
    }

    /// Returns a sorted superset of what `text` declares at its top level, without parsing it. Only
    /// asked of a language with [`Semantics::package_scope`].
    fn scan_declarations(&self, _text: &str) -> Vec<Declaration> {
        Vec::new()
    }

    /// Returns tokens of which a use of `method` has one if it does not contain that name. Only
    /// asked of a language with [`Semantics::implicit_calls`].
    fn list_implicit_tokens(&self, _method: &str) -> Vec<String> {
        Vec::new()
    }

    /// Whether, by the language's convention, a library's function `name` creates an object.
    fn is_constructor_name(&self, name: &str) -> bool {
        name.starts_with(char::is_uppercase)
    }

    /// Returns the intrinsic for a library function or constructor. A name that needs no import is
    /// unqualified: `str`, `String.format`, `string.format`.
    fn find_function_intrinsic(&self, qualified: &str) -> Option<Intrinsic>;

    /// Returns the intrinsic for a method, or for an attribute such as `__name__`, of a value that
    /// is not an instance of a project class.
    fn find_method_intrinsic(&self, name: &str) -> Option<Intrinsic>;

    /// Returns the intrinsic that gives the result of the method `name` with `argument_count`
    /// arguments, where a method's overloads differ in meaning.
    fn find_overload_intrinsic(&self, name: &str, _argument_count: usize) -> Option<Intrinsic> {
        self.find_method_intrinsic(name)
    }

    /// Returns the kind and format of the values of a standard type, by its simple name.
    fn find_standard_type(&self, name: &str) -> Option<StandardType>;

    /// Whether the runtime starts the program by calling `function`.
    fn is_entry_point(&self, _function: &crate::ir::Function) -> bool {
        false
    }

    /// Whether a qualified name is in the language's standard library.
    fn is_standard_library(&self, _path: &str) -> bool {
        false
    }

    /// Returns the syntax that fixes of calls depend on; `None` if the language has no such fixes.
    fn get_edit_syntax(&self) -> Option<&'static editing::EditSyntax> {
        None
    }

    fn get_semantics(&self) -> &'static Semantics;
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Declaration {
    pub kind: DeclarationKind,
    pub name: compact_str::CompactString,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeclarationKind {
    /// A function, a type, a variable or a constant of the package.
    Member,
    Method,
    /// A type to which the file adds a method.
    ReceiverType,
    InterfaceMethod,
    /// A type that one of the file's types embeds, or is defined as.
    Embedded,
}

/// A parsed file and the context that lowering needs.
pub struct LoweringInput<'t> {
    pub parsed: &'t ParsedFile,
    /// The text that was parsed.
    pub text: &'t str,
    pub path: &'t str,
    /// The first of the file's [`ModulePath::names`], against which relative imports are resolved.
    pub module_name: &'t str,
    /// Whether a library has a method of this name that mutates its receiver, although the name
    /// does not follow the convention for setters.
    pub is_library_setter: fn(&str) -> bool,
    /// Returns the packages that a module import of this name brings into scope.
    pub collect_exported_packages: &'t dyn Fn(&str) -> Vec<Name>,
    /// Returns the text of a file that an import of this name gives.
    pub find_module_text: &'t dyn Fn(&str) -> Option<&'t str>,
    pub get_declaration_index: &'t dyn Fn() -> &'t DeclarationIndex,
    /// Returns the module name of the project's file that an import specifier names.
    pub resolve_specifier: &'t dyn Fn(&str) -> Option<String>,
}
