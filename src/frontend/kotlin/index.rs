//! The declarations of the whole project that change how a Kotlin call is lowered.
//!
//! Whether `a.f()` may call an extension, and whether a lambda has a receiver, depends on the
//! callee's declaration, which is often in another file. The index is built from tokens alone, so
//! lowering never depends on which files are parsed.

use compact_str::CompactString;
use rustc_hash::{FxHashMap, FxHashSet};

use super::headers::{FileHeaders, FunctionShape, HeaderKind};
use super::inlining::SCOPE_FUNCTIONS;
use crate::ir::{derive_getter_name, derive_setter_name};
use crate::source::{FileId, Sources, is_identifier_character};

#[derive(Default)]
pub struct DeclarationIndex {
    /// The extensions, and the functions and constructors that take a function, by name.
    functions: FxHashMap<CompactString, Vec<IndexedFunction>>,
    /// The names of the classes and functions, as opposed to the interfaces.
    callable_names: FxHashSet<CompactString>,
    /// The type aliases of function types.
    alias_shapes: FxHashMap<CompactString, FunctionShape>,
}

pub struct IndexedFunction {
    pub file: FileId,
    /// `None` for a member.
    pub package: Option<CompactString>,
    pub is_private: bool,
    pub is_extension: bool,
    pub parameters: Vec<(CompactString, Option<FunctionShape>)>,
}

impl DeclarationIndex {
    pub fn new(sources: &Sources) -> Self {
        let kotlin_files = sources.iter().filter(|(_, source)| source.path.ends_with(".kt"));
        let files: Vec<_> =
            kotlin_files.map(|(id, source)| (id, FileHeaders::read_from(&source.text))).collect();
        let alias_shapes: FxHashMap<_, _> = (files.iter().flat_map(|(_, file)| &file.headers))
            .filter(|header| header.kind == HeaderKind::Alias)
            .filter_map(|header| {
                Some((CompactString::from(header.name), header.parameters.first()?.shape?))
            })
            .collect();
        let mut index = Self::default();
        for (id, file) in &files {
            for header in file.headers.iter().filter(|header| header.kind != HeaderKind::Alias) {
                let shapes = header.parameters.iter().map(|parameter| {
                    let aliased = || alias_shapes.get(parameter.type_name).copied();
                    (parameter.name, parameter.shape.or_else(aliased))
                });
                if matches!(header.kind, HeaderKind::Class | HeaderKind::Function) {
                    index.callable_names.insert(header.name.into());
                }
                if !header.is_extension && shapes.clone().all(|(_, shape)| shape.is_none()) {
                    continue;
                }
                let names = match header.kind {
                    HeaderKind::Property => {
                        vec![derive_getter_name(header.name), derive_setter_name(header.name)]
                    }
                    _ => vec![header.name.to_owned()],
                };
                for name in names {
                    index.functions.entry(name.into()).or_default().push(IndexedFunction {
                        file: *id,
                        package: header.is_top_level.then(|| file.package.as_str().into()),
                        is_private: header.is_private,
                        is_extension: header.is_extension,
                        parameters: shapes
                            .clone()
                            .map(|(name, shape)| (name.into(), shape))
                            .collect(),
                    });
                }
            }
        }
        index.add_java_scope_methods(sources);
        Self { alias_shapes, ..index }
    }

    /// Adds the Java methods that take a generic callback and have the name of a scope function.
    fn add_java_scope_methods(&mut self, sources: &Sources) {
        let is_declaration = |(before, after): (&str, &str)| {
            let parameters = after.strip_prefix('(').and_then(|rest| rest.split_once(')'));
            before.trim_end().ends_with(|last| is_identifier_character(last) || last == '>')
                && parameters.is_some_and(|(parameters, _)| parameters.contains('<'))
        };
        for (name, _) in SCOPE_FUNCTIONS {
            let declaring_file = sources.find_candidate_files(name).find(|&file| {
                sources[file].path.ends_with(".java")
                    && sources[file].find_occurrences(name).any(is_declaration)
            });
            let Some(file) = declaring_file else { continue };
            let shape = FunctionShape { has_receiver: false, has_parameters: true };
            self.functions.entry(name.into()).or_default().push(IndexedFunction {
                file,
                package: None,
                is_private: false,
                is_extension: false,
                parameters: vec![("".into(), Some(shape))],
            });
        }
    }

    pub(super) fn find_functions(&self, name: &str) -> &[IndexedFunction] {
        self.functions.get(name).map_or(&[], Vec::as_slice)
    }

    pub(super) fn find_alias_shape(&self, name: &str) -> Option<FunctionShape> {
        self.alias_shapes.get(name).copied()
    }

    /// Whether some Kotlin file declares a class or a function `name`.
    pub(super) fn is_callable(&self, name: &str) -> bool {
        self.callable_names.contains(name)
    }
}
