//! Skips function bodies when a file is parsed, so that each is parsed only if the analysis needs it.
//!
//! A front end finds the bodies from tokens alone, and the syntax tree of the rest confirms them. The
//! consumer is `semantic::deferred_bodies`. Invariant: a deferred body is lowered to the same code as in
//! a file that is parsed whole. A body for which that is in doubt is not skipped.

use rustc_hash::FxHashMap;

use super::lexemes::{Lexeme, Lexer};
use crate::ir::{Code, DeferredFunction, ExprId, Module, Name};
use crate::limits::MIN_DEFERRED_BODY_BYTES;
use crate::source::{FileId, Span, is_identifier_byte};
use crate::syntax::ParsedFile;

/// A file that is shorter than this many of the shortest deferred bodies is parsed whole.
const MIN_FILE_BODY_COUNT: usize = 16;
/// A longer file is parsed whole, since searching its text for each name would take quadratic time.
const MAX_FILE_BYTES: usize = 256 << 10;
/// Each body needs a range of ids of its own.
const MAX_BODY_COUNT: usize = 2_047;
/// A file with deeper brackets is parsed whole, so that the limits on nesting apply to all of it.
const MAX_BRACKET_DEPTH: usize = 32;

/// The part of a front end that parses and lowers function bodies on demand.
pub trait Deferral: Sync {
    /// Returns the sorted bodies that can be deferred; `None` if the tokens of `text` are malformed.
    fn find_bodies(&self, file: FileId, text: &str) -> Option<Vec<Span>>;

    /// Parses `text` without `bodies`. Returns `None` unless each is the body of a function.
    fn parse_skipping(&self, file: FileId, text: &str, bodies: Vec<Span>) -> Option<ParsedFile>;

    /// The result has only code and a problem.
    fn lower_body(&self, input: &BodyInput) -> Module;

    /// Returns a superset of the names that the text of a deferred `body` has a [`crate::ir::Store`] to.
    fn list_stored_names<'t>(&self, body: &'t str) -> Vec<&'t str>;

    /// Parses all of `text` but its deferred bodies. Returns `None` if it should be parsed whole.
    fn parse_declarations(&self, file: FileId, text: &str) -> Option<ParsedFile> {
        // A directive or a merge conflict may be in any body, and matters even if no search needs it.
        if !(MIN_FILE_BODY_COUNT * *MIN_DEFERRED_BODY_BYTES..=MAX_FILE_BYTES).contains(&text.len())
            || ["redislint", "\n<<<<<<<"].iter().any(|marker| may_have_keyword(text, marker))
        {
            return None;
        }
        let mut bodies = self.find_bodies(file, text)?;
        bodies.retain(|body| (body.end - body.start) as usize >= *MIN_DEFERRED_BODY_BYTES);
        bodies.truncate(MAX_BODY_COUNT);
        if bodies.is_empty() {
            return None;
        }
        self.parse_skipping(file, text, bodies).filter(|parsed| parsed.problem.is_none())
    }
}

/// A parsed body and the context that its lowering needs.
pub struct BodyInput<'t> {
    pub function: &'t DeferredFunction,
    /// The result for [`DeferredFunction::span`], with the offsets of the file.
    pub parsed: &'t ParsedFile,
    /// The text of the file.
    pub text: &'t str,
    pub path: &'t str,
    pub module_name: &'t str,
    pub top_level: &'t Code,
    pub globals: &'t FxHashMap<Name, ExprId>,
    pub first_id: u32,
    pub is_library_setter: fn(&str) -> bool,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum TokenKind<'t> {
    /// An identifier, a keyword or a number.
    Word(&'t [u8]),
    Literal,
    /// One byte of an operator or a delimiter, or a line feed.
    Symbol(u8),
}

#[derive(Clone, Copy)]
pub struct Token<'t> {
    pub kind: TokenKind<'t>,
    pub start: u32,
    pub end: u32,
    /// The number of brackets around it. A bracket is outside itself.
    pub depth: usize,
}

impl Token<'_> {
    pub fn get_text(self, text: &str) -> &str {
        &text[self.start as usize..self.end as usize]
    }
}

/// Passes each token of `text` to `visit`, which returns `None` to stop. Also returns `None` if a
/// literal or a comment is not terminated, or if the brackets do not match.
pub fn visit_tokens<'t>(
    lexer: &Lexer,
    text: &'t str,
    mut visit: impl FnMut(Token<'t>) -> Option<()>,
) -> Option<()> {
    let (mut offset, mut closers) = (0, Vec::new());
    let end_marker = (text.len()..text.len(), Lexeme::Comment(0));
    for (range, lexeme) in lexer.iter_lexemes(text).chain([end_marker]) {
        let code = &text.as_bytes()[..range.start];
        while let Some(&byte) = code.get(offset) {
            let (start, mut depth, mut kind) = (offset, closers.len(), TokenKind::Symbol(byte));
            offset += 1;
            match byte {
                b' ' | b'\t' | b'\r' => continue,
                b'(' | b'[' | b'{' if depth == MAX_BRACKET_DEPTH => return None,
                b'(' => closers.push(b')'),
                b'[' => closers.push(b']'),
                b'{' => closers.push(b'}'),
                b')' | b']' | b'}' => {
                    closers.pop_if(|closer| *closer == byte)?;
                    depth -= 1;
                }
                _ if is_identifier_byte(byte) => {
                    offset +=
                        code[offset..].iter().take_while(|&&next| is_identifier_byte(next)).count();
                    kind = TokenKind::Word(&code[start..offset]);
                }
                _ => {}
            }
            visit(Token { kind, start: start as u32, end: offset as u32, depth })?;
        }
        let (start, end) = (range.start as u32, range.end as u32);
        match lexeme {
            Lexeme::Literal { .. } => {
                visit(Token { kind: TokenKind::Literal, start, end, depth: closers.len() })?
            }
            Lexeme::Unterminated => return None,
            Lexeme::Comment(_) | Lexeme::Other => {}
        }
        offset = range.end;
    }
    closers.is_empty().then_some(())
}

/// Whether `keyword` occurs in `text`, possibly inside a longer word, a comment or a literal.
pub fn may_have_keyword(text: &str, keyword: &str) -> bool {
    memchr::memmem::find(text.as_bytes(), keyword.as_bytes()).is_some()
}
