//! Finds Python's function bodies by their indentation, and lowers them on demand.
//!
//! Only the bodies of outermost functions are deferred, since these read no local variable of
//! another scope. The grammar accepts a `def` with no statement, which is what remains.

use rustc_hash::FxHashSet;

use super::grammar::GRAMMAR;
use super::{Lowering, MUTATION_RULES, Python, imports, lexer};
use crate::frontend::deferral::{Token, TokenKind, may_have_keyword, visit_tokens};
use crate::frontend::lowering::{Builder, Lower};
use crate::frontend::{BodyInput, Deferral};
use crate::ir::{BodyFeatures, FunctionId, Module};
use crate::source::{FileId, Span, iter_identifiers};
use crate::syntax::{Node, ParsedFile};

use TokenKind::{Symbol, Word};

impl Deferral for Python {
    fn find_bodies(&self, file: FileId, text: &str) -> Option<Vec<Span>> {
        let mut scanner = Scanner::new(file, text);
        visit_lines(text, |line| scanner.add_line(line))?;
        scanner.finish_function();
        // Lowering replaces such an alias with its definition, whose names the body lacks.
        let aliases = &scanner.annotated_aliases;
        let uses_alias = |body: &Span| {
            let code = &text[body.start as usize..body.end as usize];
            !aliases.is_empty() && iter_identifiers(code).any(|name| aliases.contains(name))
        };
        Some(scanner.bodies.iter().copied().filter(|body| !uses_alias(body)).collect())
    }

    fn parse_skipping(&self, file: FileId, text: &str, bodies: Vec<Span>) -> Option<ParsedFile> {
        let parsed = GRAMMAR.parse_skipping(file, text, bodies);
        let tree = parsed.get_tree(text);
        let follows_header = |body: &Span| {
            let owner = tree.find_node_at(body.start as usize - 1);
            owner.is_some_and(|owner| owner.get_kind() == "function_definition")
        };
        parsed.skipped_bodies.iter().all(follows_header).then_some(parsed)
    }

    fn lower_body(&self, input: &BodyInput) -> Module {
        let tree = input.parsed.get_tree(input.text);
        let builder = Builder::for_body(&tree, input, &MUTATION_RULES);
        let package = imports::get_package_name(input.path, input.module_name);
        let mut lowering = Lowering::new(builder, input.parsed, input.text, package);
        lowering.body_input = Some(input);
        // A syntax error can leave statements outside the function.
        for node in tree.get_root().iter_children() {
            if node.get_kind() == "function_definition"
                && node.get_span().start == input.function.span.start
            {
                lowering.lower_function_body(node);
            } else {
                lowering.lower_statement(node);
            }
        }
        lowering.lower_pending_bodies(0);
        lowering.builder.finish_body()
    }

    fn list_stored_names<'t>(&self, body: &'t str) -> Vec<&'t str> {
        let mut names = Vec::new();
        visit_lines(body, |line| {
            names.extend(iter_stored_names(line).map(|name| name.get_text(body)));
            Some(())
        })
        .expect("the tokens of a deferred body are well formed");
        names
    }
}

/// Passes the tokens of each logical line to `visit`, which returns `None` to stop. Also returns
/// `None` at syntax that only a parse of the whole file reads correctly.
fn visit_lines<'t>(text: &'t str, mut visit: impl FnMut(&[Token<'t>]) -> Option<()>) -> Option<()> {
    let mut line = Vec::<Token>::new();
    visit_tokens(&lexer::LEXER, text, |token| {
        match token.kind {
            Symbol(b'`' | b'\x0c') => return None,
            Symbol(b'\n') => {
                let continuation = line.pop_if(|last| last.kind == Symbol(b'\\'));
                if token.depth == 0 && continuation.is_none() && !line.is_empty() {
                    visit(&line)?;
                    line.clear();
                }
            }
            _ => line.push(token),
        }
        Some(())
    })?;
    if line.is_empty() { Some(()) } else { visit(&line) }
}

/// Iterates over the names that `line` may declare global, and the attributes among its targets.
fn iter_stored_names<'l, 't>(line: &'l [Token<'t>]) -> impl Iterator<Item = &'l Token<'t>> {
    let get_kind = move |index: usize| line.get(index).map(|token| token.kind);
    let is_assignment = |&index: &usize| {
        line[index].depth == 0
            && line[index].kind == Symbol(b'=')
            && get_kind(index + 1) != Some(Symbol(b'='))
            && !matches!(line[index - 1].kind, Symbol(b'=' | b'!'))
    };
    let assignment_index = (1..line.len()).rfind(is_assignment).unwrap_or(0);
    let (mut is_in_targets, mut is_global) = (false, false);
    line.iter().enumerate().filter_map(move |(index, token)| {
        match token.kind {
            Word(b"for" | b"as") => is_in_targets = true,
            Word(b"in") => is_in_targets = false,
            Word(b"global") => is_global = true,
            _ => {}
        }
        let is_whole_attribute = || {
            get_kind(index.wrapping_sub(1)) == Some(Symbol(b'.'))
                && !matches!(get_kind(index + 1), Some(Symbol(b'.' | b'(' | b'[')))
        };
        let is_target = is_in_targets || index < assignment_index;
        (is_global || is_target && is_whole_attribute()).then_some(token)
    })
}

impl<'t> Lowering<'t> {
    pub(super) fn defer_function(&mut self, id: FunctionId, definition: Node<'t>, body: Span) {
        let code = definition.get_source(body.start, body.end);
        let features = BodyFeatures {
            has_receiver: self.builder.module[id].class.is_some(),
            has_class_lookup: may_have_keyword(code, "__class__")
                || code
                    .match_indices("type")
                    .any(|(index, word)| code[index + word.len()..].trim_start().starts_with('(')),
            has_import: may_have_keyword(code, "import"),
            has_finally: may_have_keyword(code, "finally"),
        };
        let span = Span { end: body.end, ..definition.get_span() };
        self.builder.defer_function(id, [span, body], features);
    }
}

struct Scanner<'t> {
    file: FileId,
    text: &'t str,
    /// The current outermost function.
    function: Option<OpenFunction>,
    /// The indentation of an enclosing class that has type parameters, which its methods can name.
    generic_class_indent: Option<usize>,
    annotated_aliases: FxHashSet<&'t str>,
    bodies: Vec<Span>,
}

struct OpenFunction {
    indent: usize,
    /// From the header's colon to the last token so far.
    body: Span,
    is_deferrable: bool,
    /// It has a statement that an abstract method cannot have.
    is_concrete: bool,
}

impl<'t> Scanner<'t> {
    fn new(file: FileId, text: &'t str) -> Self {
        Self {
            file,
            text,
            function: None,
            generic_class_indent: None,
            annotated_aliases: FxHashSet::default(),
            bodies: Vec::new(),
        }
    }

    /// Returns `None` if the line is indented with anything but spaces.
    fn add_line(&mut self, line: &[Token<'t>]) -> Option<()> {
        let (first, last) = (*line.first()?, *line.last()?);
        let before = &self.text[..first.start as usize];
        let margin = before.trim_end_matches(' ');
        if !margin.is_empty() && !margin.ends_with('\n') {
            return None;
        }
        let indent = before.len() - margin.len();
        if self.function.as_ref().is_some_and(|function| indent <= function.indent) {
            self.finish_function();
        }
        self.generic_class_indent.take_if(|&mut class_indent| indent <= class_indent);
        let get_kind = |index: usize| line.get(index).map(|token| token.kind);
        if let Some(function) = &mut self.function {
            function.body.end = last.end;
            function.is_deferrable &= first.kind != Word(b"class");
            // A docstring may have a prefix.
            function.is_concrete |= get_kind(1) != Some(TokenKind::Literal)
                && matches!(first.kind, Word(word) if word != b"pass" && word != b"raise");
        } else if get_kind(usize::from(first.kind == Word(b"async"))) == Some(Word(b"def")) {
            self.function = Some(OpenFunction {
                indent,
                body: Span { file: self.file, start: last.end, end: last.end },
                is_deferrable: last.kind == Symbol(b':') && self.generic_class_indent.is_none(),
                is_concrete: false,
            });
        } else if first.kind == Word(b"class") {
            if get_kind(2) == Some(Symbol(b'[')) {
                self.generic_class_indent.get_or_insert(indent);
            }
        } else if let Some(alias) = find_annotated_alias(line) {
            self.annotated_aliases.insert(alias.get_text(self.text));
        }
        Some(())
    }

    fn finish_function(&mut self) {
        if let Some(function) = self.function.take()
            && function.is_deferrable
            && function.is_concrete
        {
            self.bodies.push(function.body);
        }
    }
}

/// Returns the name in `name = Annotated[..]`, `name: TypeAlias = ..` or `type name = ..`.
fn find_annotated_alias<'t>(line: &[Token<'t>]) -> Option<Token<'t>> {
    let is_assignment = |token: &Token| token.depth == 0 && token.kind == Symbol(b'=');
    let (target, value) = line.split_at(line.iter().position(is_assignment)?);
    value.iter().find(|token| token.kind == Word(b"Annotated"))?;
    target.iter().copied().find(|token| token.kind != Word(b"type"))
}
