//! The declarations, imports, references and comments that the queries find in one file.
//!
//! The semantic layer uses an outline to decide whether to lower a file, and lowering takes imports
//! and comments from it. Items and references over-approximate: every class, function and named
//! call in the file's IR has an entry, but an entry may have no counterpart in the IR.

use compact_str::CompactString;

use crate::source::Span;

#[derive(Debug, Default)]
pub struct Outline {
    /// Sorted by name, then by position.
    pub(super) items: Box<[Item]>,
    /// Sorted by name, then by position.
    pub(super) references: Box<[Reference]>,
    /// In source order, including those inside functions.
    pub imports: Box<[Import]>,
    /// In source order.
    pub comments: Box<[Span]>,
}

/// A declaration at any depth.
#[derive(Debug)]
pub struct Item {
    pub kind: ItemKind,
    pub name: CompactString,
    pub name_span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ItemKind {
    Class,
    /// A function, a method or a constructor, under the name that is written.
    Function,
    /// A field, a global, a local variable, an enum constant or a type alias; not a parameter.
    Variable,
}

/// A use of a name. Reading a bare name is not a reference.
#[derive(Debug)]
pub struct Reference {
    pub kind: ReferenceKind,
    /// The last segment: `c` in `a.b.c()`, and `B` in `new a.B<C>()`.
    pub name: CompactString,
    pub name_span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ReferenceKind {
    /// Also a decorator, and a construction in a language that has no `new`.
    Call,
    /// `new A()`, `A::new`, and `this()` or `super()` under the name of the keyword.
    Construction,
    /// A field read or write, or a method reference.
    MemberAccess,
    /// A type in a class header, or the base of an anonymous class.
    Supertype,
}

/// One imported name.
#[derive(Debug)]
pub struct Import {
    pub kind: ImportKind,
    /// Dotted, without leading dots or a trailing `*`: `a.b` for `from .a import b`.
    pub path: CompactString,
    /// The number of leading dots; 0 for an absolute path.
    pub relative_level: usize,
    pub alias: Option<CompactString>,
    /// The imported name and its alias, without the `from` clause.
    pub span: Span,
}

/// If several patterns match one path, the variant that is declared first takes precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImportKind {
    /// `import module a.b;` or `requires transitive a.b;`: every package that the module `path` exports.
    ModuleExports,
    /// `import a.b.*;` or `from a.b import *`.
    Wildcard,
    /// `package a.b;`, which brings the package's classes into scope.
    OwnPackage,
    /// Python's `import a.b`, which binds the alias or else the first segment.
    Module,
    /// `import a.B;` or `from a import b`, which binds the alias or else the last segment.
    Member,
    /// `module a.b {}`: the name of the module that the file describes.
    OwnModule,
    /// `exports a.b;` in a module descriptor.
    ExportedPackage,
}

impl Import {
    /// Whether every member of `path` is in scope.
    pub fn is_wildcard(&self) -> bool {
        matches!(self.kind, ImportKind::Wildcard | ImportKind::OwnPackage)
    }
}

impl Outline {
    pub(super) fn shift_offsets(&mut self, offset: u32) {
        let spans = (self.items.iter_mut().map(|item| &mut item.name_span))
            .chain(self.references.iter_mut().map(|reference| &mut reference.name_span))
            .chain(self.imports.iter_mut().map(|import| &mut import.span))
            .chain(&mut self.comments);
        for span in spans {
            span.start += offset;
            span.end += offset;
        }
    }

    /// Returns every item, sorted by name.
    #[cfg(test)]
    pub fn get_items(&self) -> &[Item] {
        &self.items
    }

    /// Returns every reference, sorted by name.
    pub fn get_references(&self) -> &[Reference] {
        &self.references
    }

    /// Returns the items called `name`, in source order.
    pub fn find_items(&self, name: &str) -> &[Item] {
        find_equal_range(&self.items, name, |item| &item.name)
    }

    /// Returns the references to `name`, in source order.
    pub fn find_references(&self, name: &str) -> &[Reference] {
        find_equal_range(&self.references, name, |reference| &reference.name)
    }

    pub fn has_item(&self, kind: ItemKind, name: &str) -> bool {
        self.find_items(name).iter().any(|item| item.kind == kind)
    }

    /// Returns the imports that start inside `span`.
    pub fn find_imports_within(&self, span: Span) -> &[Import] {
        let find_index = |offset| self.imports.partition_point(|import| import.span.start < offset);
        &self.imports[find_index(span.start)..find_index(span.end)]
    }
}

fn find_equal_range<'a, T>(sorted: &'a [T], name: &str, get_name: fn(&T) -> &str) -> &'a [T] {
    let suffix = &sorted[sorted.partition_point(|entry| get_name(entry) < name)..];
    &suffix[..suffix.partition_point(|entry| get_name(entry) == name)]
}
