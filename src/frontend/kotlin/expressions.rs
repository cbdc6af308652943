//! Lowers Kotlin literals and operators.
//!
//! The grammar attaches a call with type arguments to a whole operation, as in `(a ?: b)<T>()`. The
//! `suffixes` of an operation are therefore moved to its last operand.

use super::Lowering;
use super::functions::Placement;
use super::grammar::{get_code_after, get_identifier, get_operator_after};
use super::library::RANGE;
use crate::frontend::literal::{self, Escape, Escapes};
use crate::frontend::lowering::{
    Lower, create_binary_expression, create_named_type, create_positional_argument,
};
use crate::ir::*;
use crate::syntax::Node;

const ESCAPES: Escapes = Escapes {
    gives_bytes: false,
    keeps_backslash: true,
    read_escape: |marker, cursor| match marker {
        '$' => Some(Escape::Code(marker.into())),
        'u' => literal::read_utf16_escape(cursor),
        _ => literal::read_c_escape(marker, cursor),
    },
};

/// Whether the last child of `node` is an operand that postfix operators bind to first.
pub fn is_operation(node: Node) -> bool {
    is_binary_operation(node)
        || matches!(
            node.get_kind(),
            "prefix_expression"
                | "spread_expression"
                | "infix_expression"
                | "range_expression"
                | "elvis_expression"
                | "check_expression"
        )
}

fn is_binary_operation(node: Node) -> bool {
    matches!(
        node.get_kind(),
        "additive_expression"
            | "multiplicative_expression"
            | "comparison_expression"
            | "equality_expression"
            | "conjunction_expression"
            | "disjunction_expression"
    )
}

impl<'t> Lowering<'t> {
    /// Lowers an expression that is neither an operation nor has a suffix.
    pub(super) fn lower_primary(&mut self, node: Node<'t>) -> ExprId {
        let expr = match node.get_kind() {
            "simple_identifier" | "interpolated_identifier" if node.get_text() != "this" => {
                return self.read_name(node);
            }
            "this_expression" | "interpolated_identifier" => return self.lower_this(node),
            "parenthesized_expression" | "interpolated_expression" => {
                return self.lower_expression(node.get_child(0));
            }
            "super_expression" => Expr::Super,
            "string_literal" => self.lower_string(node, |text| text),
            "character_literal" => {
                let text = node.get_text();
                let content = text.get(1..text.len().saturating_sub(1)).unwrap_or_default();
                literal::create_text(literal::decode_escapes(content, &ESCAPES))
            }
            "null_literal" => Expr::Null,
            "boolean_literal" => Expr::Bool(node.get_text() == "true"),
            "integer_literal" | "hex_literal" | "bin_literal" => {
                literal::parse_number(node.get_text(), false)
            }
            "long_literal" | "unsigned_literal" => {
                let value = self.lower_expression(node.get_child(0));
                return self.builder.add_cast(value, Some(create_named_type("long")), node);
            }
            "real_literal" => {
                let digits = node.get_text().trim_end_matches(['f', 'F']).replace('_', "");
                digits.parse().map_or(Expr::Opaque, Expr::Float)
            }
            "collection_literal" => Expr::List(self.lower_indexes(node)),
            "as_expression" => {
                let value = self.lower_expression(node.get_child(0));
                let declared = self.lower_type(node.get_last_child());
                return self.builder.add_cast(value, declared, node);
            }
            "postfix_expression" if node.get_text().ends_with("!!") => {
                return self.lower_expression(node.get_child(0));
            }
            "postfix_expression" => return self.lower_increment(node),
            "if_expression" | "when_expression" | "try_expression" => {
                return self.capture_value(node, |this, result| this.lower_into(node, result));
            }
            "jump_expression" => {
                self.lower_jump(node);
                return self.add_no_value(node);
            }
            "lambda_literal" => return self.lower_lambda(node, "", None),
            "anonymous_function" => Expr::Function(self.lower_function(node, Placement::Local)),
            "object_literal" => return self.lower_object_expression(node),
            "callable_reference" => {
                let (owner, name) =
                    (node.find_child("type_identifier"), node.find_child("simple_identifier"));
                if name.to_option().is_some() {
                    let receiver = owner.to_option().map(|owner| self.read_name(owner));
                    return self.lower_callable_reference(receiver, name, node);
                }
                if self.builder.is_local(owner) {
                    let value = self.read_name(owner);
                    return self.builder.add_implicit_call(value, "getClass", &[], node);
                }
                Expr::Type(self.resolve_type_name(&[get_identifier(owner)]).into())
            }
            _ => {
                node.iter_children().for_each(|child| self.lower_statement(child));
                Expr::Unsupported
            }
        };
        self.builder.add_expression(expr, node)
    }

    /// Adds the value of an expression that never completes.
    pub(super) fn add_no_value(&mut self, location: Node<'t>) -> ExprId {
        self.builder.add_expression(Expr::Phi(Vec::new()), location)
    }

    /// Adds `value` where it is known not to be null.
    pub(super) fn add_non_null(&mut self, value: ExprId, location: Node<'t>) -> ExprId {
        let nothing = self.add_no_value(location);
        self.builder.add_expression(
            Expr::Binary(Operator::Or, value, nothing),
            self.builder.module[value].span,
        )
    }

    pub(super) fn add_null_test(
        &mut self,
        operator: Operator,
        value: ExprId,
        location: Node<'t>,
    ) -> ExprId {
        let null = self.builder.add_expression(Expr::Null, location);
        self.builder.add_expression(Expr::Binary(operator, value, null), location)
    }

    /// Lowers the children of `node` as positional arguments.
    pub(super) fn lower_indexes(&mut self, node: Node<'t>) -> Vec<Argument> {
        node.iter_children()
            .map(|item| create_positional_argument(self.lower_expression(item)))
            .collect()
    }

    /// Lowers a string literal. `edit_text` is applied to each literal part.
    pub(super) fn lower_string(
        &mut self,
        node: Node<'t>,
        edit_text: impl Fn(String) -> String,
    ) -> Expr {
        let quoted = node.get_text().trim_start_matches('$');
        let is_raw = quoted.starts_with("\"\"\"");
        let quote_length = if is_raw { 3 } else { 1 };
        let decode = |start, end| {
            let source = node.get_source(start, end);
            let text = if is_raw {
                Some(literal::decode_raw(source))
            } else {
                literal::decode_escapes(source, &ESCAPES)
            };
            literal::create_text(text.map(&edit_text))
        };
        let mut start = node.get_span().end - quoted.len() as u32 + quote_length;
        let mut parts = Vec::new();
        for child in node.iter_children() {
            let span = child.get_span();
            match child.get_kind() {
                "string_content" => continue,
                "interpolation_expression_start" | "interpolation_identifier_start"
                    if start < span.start =>
                {
                    parts.push(self.builder.add_expression(decode(start, span.start), node));
                }
                "interpolated_expression" | "interpolated_identifier" => {
                    parts.push(self.lower_expression(child))
                }
                _ => {}
            }
            start = span.end;
        }
        let end = node.get_span().end.saturating_sub(quote_length);
        if parts.is_empty() {
            return decode(start, end);
        }
        if start < end {
            parts.push(self.builder.add_expression(decode(start, end), node));
        }
        Expr::Concat(parts)
    }

    /// Lowers `node` with `suffixes`, one nesting level deeper.
    pub(super) fn lower_operand(&mut self, node: Node<'t>, suffixes: &[Node<'t>]) -> ExprId {
        self.with_depth_limit(node, |this| this.lower_suffixed_expression(node, suffixes))
            .unwrap_or_else(|| self.builder.add_expression(Expr::LimitExceeded, node))
    }

    pub(super) fn lower_operation(&mut self, node: Node<'t>, suffixes: &[Node<'t>]) -> ExprId {
        let (left, right) = (node.get_child(0), node.get_last_child());
        let expr = match node.get_kind() {
            _ if is_binary_operation(node) => return self.lower_binary_operations(node, suffixes),
            "prefix_expression"
                if node.get_text().starts_with("++") || node.get_text().starts_with("--") =>
            {
                return self.lower_increment(node);
            }
            "prefix_expression" | "spread_expression" => {
                let value = self.lower_operand(right, suffixes);
                return match node.get_text().chars().next() {
                    Some('!') => self.builder.add_expression(Expr::Not(value), node),
                    Some('-') => self.builder.add_negation(value, node),
                    _ => value,
                };
            }
            "elvis_expression" => return self.lower_elvis(node, suffixes),
            "check_expression" => {
                let subject = self.lower_expression(left);
                let matches = self.lower_membership_test(subject, right, suffixes, node);
                if !get_code_after(node, left.get_span().end).starts_with('!') {
                    return matches;
                }
                Expr::Not(matches)
            }
            _ => {
                let (first, mut second) =
                    (self.lower_expression(left), self.lower_operand(right, suffixes));
                let name = if node.get_kind() == "infix_expression" {
                    node.get_child(1).get_text()
                } else {
                    get_operator_after(left)
                };
                if name == ".." {
                    let step = self.builder.add_expression(Expr::Int(1), right);
                    second = self.builder.add_expression(Expr::Sum(vec![second, step]), right);
                }
                let operands =
                    vec![create_positional_argument(first), create_positional_argument(second)];
                match name {
                    "to" => Expr::List(operands),
                    ".." | "..<" | "until" => {
                        let callee = self.builder.add_expression(Expr::Name(RANGE.into()), node);
                        return self.builder.add_call(callee, operands, node, node);
                    }
                    _ => {
                        let arguments = vec![create_positional_argument(second)];
                        return self.call_member(first, name, arguments, node.get_child(1), node);
                    }
                }
            }
        };
        self.builder.add_expression(expr, node)
    }

    /// Lowers a left-associative chain of binary operators, without recursion.
    fn lower_binary_operations(&mut self, node: Node<'t>, suffixes: &[Node<'t>]) -> ExprId {
        let get_inner =
            |link: &Node<'t>| Some(link.get_child(0)).filter(|&left| is_binary_operation(left));
        let mut chain: Vec<_> = std::iter::successors(Some(node), get_inner).collect();
        let mut value = self.lower_expression(chain[chain.len() - 1].get_child(0));
        let mut terms = Vec::new();
        while let Some(link) = chain.pop() {
            let operator = get_operator_after(link.get_child(0));
            let suffixes = if chain.is_empty() { suffixes } else { &[] };
            let lower_right = |this: &mut Self| this.lower_operand(link.get_last_child(), suffixes);
            let right = match operator {
                "&&" => self.lower_if_holds(value, lower_right),
                "||" => {
                    let is_false = self.builder.add_not(value);
                    self.lower_if_holds(is_false, lower_right)
                }
                _ => lower_right(self),
            };
            // A character and a number give another character, not their concatenation.
            let is_character_offset = link.get_child(0).get_kind() == "character_literal"
                && link.get_last_child().get_kind() != "string_literal";
            let expr = if operator == "+" && is_character_offset {
                Expr::Unsupported
            } else if operator == "+" {
                terms.push(right);
                if chain.last().is_some_and(|next| get_operator_after(next.get_child(0)) == "+") {
                    continue;
                }
                Expr::Sum(std::iter::once(value).chain(terms.drain(..)).collect())
            } else {
                create_binary_expression(&self.builder, operator, value, right)
            };
            value = self.builder.add_expression(expr, link);
        }
        value
    }

    /// `a ?: b` is an [`Operator::Or`] that gives an operand, and under which only null and false are false.
    fn lower_elvis(&mut self, node: Node<'t>, suffixes: &[Node<'t>]) -> ExprId {
        let (left, right) = (self.lower_expression(node.get_child(0)), node.get_last_child());
        let is_null = self.add_null_test(Operator::Equal, left, node);
        let fallback = self.lower_if_holds(is_null, |this| this.lower_operand(right, suffixes));
        let expr = match self.builder.get_expression(fallback) {
            Expr::Bool(true) => {
                Expr::Select { condition: is_null, then: fallback, otherwise: left }
            }
            _ => Expr::Binary(Operator::Or, left, fallback),
        };
        self.builder.add_expression(expr, node)
    }

    /// `i++`, `++i`, `i--` or `--i`.
    fn lower_increment(&mut self, node: Node<'t>) -> ExprId {
        let target = node.get_child(0);
        let is_postfix = node.get_kind() == "postfix_expression";
        let is_increment = if is_postfix {
            node.get_text().ends_with('+')
        } else {
            node.get_text().starts_with('+')
        };
        let mut result = None;
        let (first, suffixes) = super::calls::split_suffixes(target);
        self.assign_target(&[&[first], &suffixes[..]].concat(), node, |this, read_current| {
            let before = read_current(this);
            let step =
                this.builder.add_expression(Expr::Int(if is_increment { 1 } else { -1 }), node);
            let after = this.builder.add_expression(Expr::Sum(vec![before, step]), node);
            result = Some(if is_postfix { before } else { after });
            after
        });
        result.unwrap_or_else(|| self.builder.add_unknown_integer(node))
    }
}
