//! Finds Java's method bodies by their braces, and lowers them on demand.
//!
//! Constructors, initializers and the methods of anonymous classes are parsed with their class.

use super::declarations::{get_parameter_name, iter_parameters};
use super::grammar::GRAMMAR;
use super::{Java, Lowering, MUTATION_RULES, lexer};
use crate::frontend::deferral::{Token, TokenKind, may_have_keyword, visit_tokens};
use crate::frontend::lowering::{Builder, Lower};
use crate::frontend::{BodyInput, Deferral, Language};
use crate::ir::{BodyFeatures, Expr, FunctionId, Module};
use crate::source::{FileId, Span};
use crate::syntax::{Node, ParsedFile};

use TokenKind::{Symbol, Word};

impl Deferral for Java {
    fn find_bodies(&self, file: FileId, text: &str) -> Option<Vec<Span>> {
        if self.find_lexical_problem(text).is_some() {
            return None;
        }
        let mut scanner = Scanner { file, bounded_parameters: Vec::new(), bodies: Vec::new() };
        scanner.scan_members(&list_tokens(text)?, None);
        Some(scanner.bodies)
    }

    fn parse_skipping(&self, file: FileId, text: &str, bodies: Vec<Span>) -> Option<ParsedFile> {
        let parsed = GRAMMAR.parse_skipping(file, text, bodies);
        let tree = parsed.get_tree(text);
        let is_method_body = |body: &Span| {
            let block = tree.find_node_at(body.start as usize - 1);
            block.is_some_and(|block| block.get_parent().get_kind() == "method_declaration")
        };
        parsed.skipped_bodies.iter().all(is_method_body).then_some(parsed)
    }

    fn lower_body(&self, input: &BodyInput) -> Module {
        let tree = input.parsed.get_tree(input.text);
        let builder = Builder::for_body(&tree, input, &MUTATION_RULES);
        let mut lowering =
            Lowering { builder, parsed: input.parsed, class: None, switch_result: None };
        // A syntax error can leave statements outside the method.
        for node in tree.get_root().iter_children() {
            if node.get_kind() == "method_declaration" {
                lowering.bind_parameters(node.get_field("parameters"));
                lowering.lower_statement(node.get_field("body"));
            } else {
                lowering.lower_statement(node);
            }
        }
        lowering.builder.finish_body()
    }

    fn list_stored_names<'t>(&self, body: &'t str) -> Vec<&'t str> {
        let tokens = list_tokens(body).expect("the tokens of a deferred body are well formed");
        let mut names = Vec::new();
        for statement in tokens.split(|token| matches!(token.kind, Symbol(b';' | b'{' | b'}'))) {
            let has_increment = statement.array_windows().any(|[first, second]| {
                first.kind == second.kind && matches!(first.kind, Symbol(b'+' | b'-'))
            });
            let is_stored = |&(index, token): &(usize, &Token)| {
                matches!(token.kind, Word(_))
                    && (has_increment || starts_with_assignment(&statement[index + 1..]))
            };
            let targets = statement.iter().enumerate().filter(is_stored);
            names.extend(targets.map(|(_, name)| name.get_text(body)));
        }
        names
    }
}

fn list_tokens(text: &str) -> Option<Vec<Token<'_>>> {
    let mut tokens = Vec::new();
    visit_tokens(&lexer::LEXER, text, |token| {
        tokens.extend((token.kind != Symbol(b'\n')).then_some(token));
        Some(())
    })?;
    Some(tokens)
}

/// Whether `tokens` may start with an assignment operator, possibly after closing parentheses.
fn starts_with_assignment(tokens: &[Token]) -> bool {
    let mut kinds = tokens.iter().map(|token| token.kind);
    let is_skipped =
        |kind: &TokenKind| matches!(kind, Symbol(byte) if b")+-*/%&|^<>".contains(byte));
    kinds.find(|kind| !is_skipped(kind)) == Some(Symbol(b'=')) && kinds.next() != Some(Symbol(b'='))
}

impl<'t> Lowering<'t> {
    pub(super) fn defer_method(&mut self, id: FunctionId, declaration: Node<'t>, body: Span) {
        let code = declaration.get_source(body.start, body.end);
        let features = BodyFeatures {
            has_receiver: may_have_keyword(code, "this") || may_have_keyword(code, "super"),
            has_finally: may_have_keyword(code, "finally"),
            ..BodyFeatures::default()
        };
        // The type of a parameter is repeated at each assignment to it.
        let spans = ["type", "parameters"].map(|field| Span {
            start: declaration.get_field(field).get_span().start,
            ..declaration.get_span()
        });
        self.builder.defer_function(id, spans, features);
    }

    /// Binds the names in `list` to the parameters that the current function already has.
    fn bind_parameters(&mut self, list: Node<'t>) {
        let function = self.builder.get_current_function();
        let indices = 0..self.builder.module[function].params.len();
        for (index, name) in indices.zip(iter_parameters(list).map(get_parameter_name)) {
            let declared = self.builder.module[function].params[index].declared.clone();
            self.builder.declare_variable(name, declared);
            let value = self.builder.add_expression(Expr::Param(function, index), name);
            self.builder.bind_name(name, value);
        }
    }
}

struct Scanner<'t> {
    file: FileId,
    /// Lowering replaces each of these type parameters with its bound, whose name a body may lack.
    bounded_parameters: Vec<TokenKind<'t>>,
    bodies: Vec<Span>,
}

impl<'t> Scanner<'t> {
    /// `tokens` are those of a file, or those between the braces of the class `class_name`.
    fn scan_members(&mut self, mut tokens: &[Token<'t>], class_name: Option<TokenKind>) {
        let Some(depth) = tokens.first().map(|first| first.depth) else { return };
        let find_symbol = |tokens: &[Token], symbols: &[u8]| {
            tokens.iter().position(|token| {
                token.depth == depth
                    && matches!(token.kind, Symbol(byte) if symbols.contains(&byte))
            })
        };
        while let Some(header_length) = find_symbol(tokens, b";{") {
            let (header, rest) = tokens.split_at(header_length);
            let Some(length) = find_symbol(rest, b";}") else { return };
            tokens = &rest[length + 1..];
            if length == 0 || find_symbol(header, b"=").is_some() {
                continue;
            }
            let outer_count = self.bounded_parameters.len();
            let bounded = header.array_windows().filter(|[before, name, after]| {
                matches!(
                    (before.kind, name.kind, after.kind),
                    (Symbol(b'<' | b','), Word(_), Word(b"extends"))
                )
            });
            self.bounded_parameters.extend(bounded.map(|[_, name, _]| name.kind));
            let body = &rest[1..length];
            if let Some(name) = find_class_name(header) {
                self.scan_members(body, Some(name));
            } else if is_method_header(header, class_name) && self.is_deferrable(header, body) {
                self.bodies.push(Span {
                    file: self.file,
                    start: rest[0].end,
                    end: rest[length].start,
                });
            }
            self.bounded_parameters.truncate(outer_count);
        }
    }

    fn is_deferrable(&self, header: &[Token<'t>], body: &[Token<'t>]) -> bool {
        let is_bounded = |token: &Token| self.bounded_parameters.contains(&token.kind);
        // `Outer.this` belongs to a function of the outer class, which is not in the body's fragment.
        let has_qualified_this = body
            .array_windows()
            .any(|[before, after]| (before.kind, after.kind) == (Symbol(b'.'), Word(b"this")));
        // A method that only throws is abstract, which must be known from its class.
        body.first().is_some_and(|first| first.kind != Word(b"throw"))
            && find_class_name(body).is_none()
            && !has_anonymous_class(body)
            && !has_qualified_this
            && !header.iter().chain(body).any(is_bounded)
    }
}

/// Returns the name of the first class that `tokens` declare.
fn find_class_name<'t>(tokens: &[Token<'t>]) -> Option<TokenKind<'t>> {
    (1..tokens.len()).find_map(|index| {
        let get_kind = |index: usize| tokens.get(index).map(|token| token.kind);
        let is_declaration = match tokens[index - 1].kind {
            Word(b"class" | b"interface" | b"enum") => true,
            Word(b"record") => matches!(get_kind(index + 1), Some(Symbol(b'(' | b'<'))),
            _ => false,
        };
        get_kind(index).filter(|name| is_declaration && matches!(name, Word(_)))
    })
}

/// Whether `header` ends with a result type, a name other than `class_name`, and parameters.
fn is_method_header(header: &[Token], class_name: Option<TokenKind>) -> bool {
    let is_opening = |token: &Token| token.depth == header[0].depth && token.kind == Symbol(b'(');
    let before_list = &header[..header.iter().rposition(is_opening).unwrap_or(0)];
    let [.., result, name] = before_list else { return false };
    matches!((result.kind, name.kind), (Word(_) | Symbol(b'>' | b']'), Word(_)))
        && Some(name.kind) != class_name
}

/// Whether a brace follows the arguments of a `new`.
fn has_anonymous_class(body: &[Token]) -> bool {
    let is_class_start = |index: usize| {
        let [closer, brace] = [body[index - 1], body[index]];
        if (closer.kind, brace.kind) != (Symbol(b')'), Symbol(b'{')) {
            return false;
        }
        let mut outside = body[..index - 1].iter().rev().filter(|token| token.depth <= brace.depth);
        !matches!(
            outside.nth(1).map(|token| token.kind),
            Some(Word(b"if" | b"for" | b"while" | b"switch" | b"try" | b"catch" | b"synchronized"))
        )
    };
    (1..body.len()).any(is_class_start)
}
