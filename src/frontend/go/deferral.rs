//! Finds the bodies of Go's top-level functions and methods by their braces, and lowers them on demand.
//!
//! A function that declares a type, also an unnamed struct, is parsed with its file.

use super::grammar::GRAMMAR;
use super::scanner::LEXER;
use super::{Go, Lowering, MUTATION_RULES};
use crate::frontend::deferral::{Token, TokenKind, may_have_keyword, visit_tokens};
use crate::frontend::lowering::{Builder, Lower};
use crate::frontend::{BodyInput, Deferral};
use crate::ir::{BodyFeatures, Expr, FunctionId, Module};
use crate::source::{FileId, Span, iter_identifiers};
use crate::syntax::{Node, ParsedFile};

use TokenKind::{Symbol, Word};

impl Deferral for Go {
    fn find_bodies(&self, file: FileId, text: &str) -> Option<Vec<Span>> {
        let tokens = list_tokens(text)?;
        let find_body = |declaration: &[Token]| {
            let [first, inner @ .., last] = declaration else { return None };
            if (first.kind, last.kind) != (Word(b"func"), Symbol(b'}')) || may_declare_type(inner) {
                return None;
            }
            let opening = inner.iter().rfind(|token| token.depth == 0)?;
            Some(Span { file, start: opening.end, end: last.start })
        };
        let declarations = tokens.split(|token| token.depth == 0 && is_terminator(token));
        Some(declarations.filter_map(find_body).collect())
    }

    fn parse_skipping(&self, file: FileId, text: &str, bodies: Vec<Span>) -> Option<ParsedFile> {
        let parsed = GRAMMAR.parse_skipping(file, text, bodies);
        let tree = parsed.get_tree(text);
        let is_function_body = |body: &Span| {
            let block = tree.find_node_at(body.start as usize - 1);
            block.is_some_and(|block| {
                block.get_kind() == "block" && is_function_declaration(block.get_parent())
            })
        };
        parsed.skipped_bodies.iter().all(is_function_body).then_some(parsed)
    }

    fn lower_body(&self, input: &BodyInput) -> Module {
        let tree = input.parsed.get_tree(input.text);
        let mut lowering =
            Lowering::new(Builder::for_body(&tree, input, &MUTATION_RULES), input.parsed);
        for (name, &value) in input.globals {
            if let Expr::Import(path) = &input.top_level[value].expr {
                lowering.imports.insert(name.clone(), path.clone());
            }
        }
        // The builder has a copy of the header, whose signature is lowered again.
        let function = &mut lowering.builder.module[input.function.id];
        (function.params, function.later_result_types) = (Vec::new(), Vec::new());
        // A syntax error can leave statements outside the function.
        for node in tree.get_root().iter_children() {
            if is_function_declaration(node) {
                lowering.lower_signature_and_body(node);
            } else {
                lowering.lower_statement(node);
            }
        }
        lowering.builder.finish_body()
    }

    fn list_stored_names<'t>(&self, body: &'t str) -> Vec<&'t str> {
        let tokens = list_tokens(body).expect("the tokens of a deferred body are well formed");
        let mut names = Vec::new();
        for (index, window) in tokens.array_windows::<3>().enumerate() {
            let operator = window[1];
            let targets = match window.map(|token| token.kind) {
                [Symbol(b'=' | b'!' | b':'), Symbol(b'='), _]
                | [_, _, Symbol(b'=')]
                | [Symbol(b'&'), Symbol(b'&'), _] => continue,
                [_, Symbol(b'='), _]
                | [Symbol(b'+'), Symbol(b'+'), _]
                | [Symbol(b'-'), Symbol(b'-'), _] => {
                    let statement = tokens[..index].iter().rev().take_while(|other| {
                        other.depth > operator.depth
                            || other.depth == operator.depth && !is_terminator(other)
                    });
                    &tokens[index - statement.count()..=index + 1]
                }
                // A call may write through the address.
                [_, Symbol(b'&'), _] => {
                    let operand = tokens[index + 2..].iter().take_while(|other| {
                        matches!(other.kind, Word(_) | Symbol(b'.' | b'(' | b')'))
                    });
                    &tokens[index + 2..tokens.len().min(index + 3 + operand.count())]
                }
                _ => continue,
            };
            let is_last_name = |[name, next]: &&[Token; 2]| {
                matches!(name.kind, Word(_))
                    && !matches!(next.kind, Word(_) | Symbol(b'.' | b'[' | b'(' | b'{'))
            };
            let last_names = targets.array_windows().filter(is_last_name);
            names.extend(last_names.map(|[name, _]| name.get_text(body)));
        }
        names
    }
}

impl<'t> Lowering<'t> {
    pub(super) fn defer_function(&mut self, id: FunctionId, declaration: Node<'t>, body: Span) {
        let code = declaration.get_source(body.start, body.end);
        let receiver = declaration.get_field("receiver").get_child(0).get_field("name").get_text();
        let features = BodyFeatures {
            has_receiver: !receiver.is_empty()
                && iter_identifiers(code).any(|name| name == receiver),
            has_finally: may_have_keyword(code, "defer"),
            ..BodyFeatures::default()
        };
        // The types of the parameters and the results are repeated in the body.
        let span = declaration.get_span();
        let start = declaration.get_field("parameters").get_span().start;
        self.builder.defer_function(id, [span, Span { start, ..span }], features);
    }
}

/// Returns the tokens of `text`, with only those line feeds that end a statement.
fn list_tokens(text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    visit_tokens(&LEXER, text, |token| {
        let is_continued =
            |last: &Token| matches!(last.kind, Symbol(byte) if !b")]}+-".contains(&byte));
        if token.kind != Symbol(b'\n') || !tokens.last().is_some_and(is_continued) {
            tokens.push(token);
        }
        Some(())
    })?;
    Some(tokens)
}

fn is_terminator(token: &Token) -> bool {
    matches!(token.kind, Symbol(b';' | b'\n'))
}

fn is_function_declaration(node: Node) -> bool {
    matches!(node.get_kind(), "function_declaration" | "method_declaration")
}

/// `struct{}` and the `(type)` of a switch declare nothing.
fn may_declare_type(tokens: &[Token]) -> bool {
    tokens.array_windows().any(|[keyword, first, second]| match keyword.kind {
        Word(b"struct") => second.kind != Symbol(b'}'),
        Word(b"type") => first.kind != Symbol(b')'),
        _ => false,
    })
}
