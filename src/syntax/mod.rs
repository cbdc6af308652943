//! Parses source text with tree-sitter and runs the queries in `queries/` on it.
//!
//! The input is a file's text and the [`Grammar`] that its front end defines. The result is a
//! [`ParsedFile`]: the semantic layer selects files by its [`Outline`], and the front end lowers its
//! [`Tree`]. A parsed file borrows nothing and keeps no tree-sitter object, and this module knows
//! no particular language.

mod extract;
mod grammar;
mod outline;
mod tree;

pub(crate) use grammar::include_queries;
pub use grammar::{Grammar, GrammarDefinition};
pub use outline::{Import, ImportKind, ItemKind, Outline, ReferenceKind};
pub use tree::{Node, Tree};

use crate::source::Span;

/// The syntax tree and the outline of one file.
pub struct ParsedFile {
    nodes: tree::NodeTable,
    pub outline: Outline,
    /// The byte offset of the first syntax error.
    pub error_offset: Option<usize>,
    /// Why the tree and the outline may omit some of the text, such as "syntax error at line 3".
    pub problem: Option<String>,
    /// The function bodies that the tree and the outline omit, in source order.
    pub skipped_bodies: Vec<Span>,
}

impl ParsedFile {
    /// Returns the syntax tree. `text` must be the text that was parsed.
    pub fn get_tree<'t>(&'t self, text: &'t str) -> Tree<'t> {
        Tree::new(&self.nodes, text)
    }

    /// Returns the skipped body of the function that is declared at `declaration`.
    pub fn find_skipped_body(&self, declaration: Span) -> Option<Span> {
        let index = self.skipped_bodies.partition_point(|body| body.start <= declaration.start);
        self.skipped_bodies.get(index).copied().filter(|body| body.start <= declaration.end)
    }

    /// Converts the result for the part of `text` that starts at `offset` to one for `text`.
    pub fn shift_offsets(&mut self, text: &str, offset: u32) {
        self.nodes.shift_offsets(offset);
        self.outline.shift_offsets(offset);
        if let Some(error_offset) = &mut self.error_offset {
            *error_offset += offset as usize;
            self.problem = Some(grammar::describe_syntax_error(text, *error_offset));
        }
    }
}
