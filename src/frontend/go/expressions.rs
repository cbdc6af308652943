//! Lowers expressions other than calls: literals, selectors, operators and composite literals.

use super::Lowering;
use super::library::SLICE_METHOD;
use super::types::{BUILDER, MAP, SLICE, is_byte_slice};
use crate::frontend::literal::{self, Escapes, create_text, decode_escapes, parse_number};
use crate::frontend::lowering::{Lower, create_named_type, create_positional_argument};
use crate::ir::{Argument, Expr, ExprId, Spread, Type};
use crate::syntax::Node;

const ESCAPES: Escapes =
    Escapes { gives_bytes: true, keeps_backslash: true, read_escape: literal::read_unicode_escape };

impl<'t> Lowering<'t> {
    pub(super) fn lower_go_expression(&mut self, node: Node<'t>) -> ExprId {
        let (text, operand) = (node.get_text(), node.get_field("operand"));
        let expr = match node.get_kind() {
            // The callee of `f[T](x)` may parse as a type.
            "identifier" | "type_identifier" => return self.builder.read_variable(node),
            "selector_expression" | "qualified_type" => match self.find_imported_name(node) {
                Some(path) => Expr::Import(path.into()),
                None => {
                    let object = self.lower_expression(node.get_child(0));
                    Expr::Attr(object, node.get_last_child().get_text().into())
                }
            },
            "package_identifier" => return self.builder.read_variable(node),
            "call_expression" => return self.lower_call(node),
            "type_conversion_expression" => return self.lower_conversion(node),
            "type_assertion_expression" => {
                let value = self.lower_expression(operand);
                let declared = self.lower_type(node.get_field("type"));
                return self.builder.add_cast(value, declared, node);
            }
            "generic_type" | "type_instantiation_expression" => {
                return self.lower_expression(node.get_field("type"));
            }
            "composite_literal" => {
                let declared = self.lower_type(node.get_field("type"));
                return self.lower_composite(declared, node.get_field("body"), node);
            }
            "func_literal" => Expr::Function(self.lower_function(node, None)),
            "binary_expression" => return self.lower_binary_chain(node),
            "unary_expression" => match node.get_field("operator").get_kind() {
                "&" | "*" => return self.lower_expression(operand),
                "<-" => Expr::Element(self.lower_expression(operand)),
                operator => return self.lower_unary(operator, operand, node),
            },
            "index_expression" => {
                return self.lower_item_read(operand, node.get_field("index"), node);
            }
            "slice_expression" => return self.lower_slice(node),
            "interpreted_string_literal" | "raw_string_literal" => {
                create_text(decode_literal(text))
            }
            "rune_literal" => {
                let character = decode_literal(text).and_then(|text| text.chars().next());
                let code = character.map_or(Expr::Opaque, |code| Expr::Int(u32::from(code).into()));
                let code = self.builder.add_expression(code, node);
                return self.builder.add_cast(code, Some(create_named_type("rune")), node);
            }
            "int_literal" => parse_number(text, true),
            "float_literal" => parse_number(text, false),
            "true" | "false" => Expr::Bool(text == "true"),
            "nil" => Expr::Null,
            "iota" => Expr::Int(self.iota),
            _ => return self.lower_unmodelled(node),
        };
        self.builder.add_expression(expr, node)
    }

    fn lower_slice(&mut self, node: Node<'t>) -> ExprId {
        let operand = self.lower_expression(node.get_field("operand"));
        let (start, end) = (node.get_field("start").to_option(), node.get_field("end").to_option());
        if start.or(end).is_none() {
            return operand;
        }
        let start = match start {
            Some(start) => self.lower_expression(start),
            None => self.builder.add_expression(Expr::Int(0), node),
        };
        let bounds: Vec<_> =
            std::iter::once(start).chain(end.map(|end| self.lower_expression(end))).collect();
        self.builder.add_implicit_call(operand, SLICE_METHOD, &bounds, node)
    }

    /// Lowers the elements in `body` to a value of the type `declared`.
    pub(super) fn lower_composite(
        &mut self,
        declared: Option<Type>,
        body: Node<'t>,
        node: Node<'t>,
    ) -> ExprId {
        let Some(declared) = declared else {
            // The type of an element of a named collection is declared elsewhere.
            for element in body.iter_children() {
                self.lower_element(split_element(element).1, None);
            }
            return self.builder.add_unsupported(node);
        };
        let elements: Vec<_> = body.iter_children().map(split_element).collect();
        let is_field = |key: Node| key.get_kind() == "identifier";
        let has_computed_key =
            elements.iter().any(|&(key, _)| key.to_option().is_some() && !is_field(key));
        let item_type = declared.arguments.last();
        let value = match &*declared.name {
            BUILDER => Expr::Text("".into()),
            SLICE => {
                let items = elements.iter().map(|&(_, item)| self.lower_element(item, item_type));
                let items: Vec<_> = items.collect();
                match is_byte_slice(&declared) {
                    true => Expr::Concat(items),
                    false if elements.iter().any(|(index, _)| index.to_option().is_some()) => {
                        Expr::Each(self.builder.add_expression(Expr::Phi(items), node))
                    }
                    false => {
                        Expr::List(items.into_iter().map(create_positional_argument).collect())
                    }
                }
            }
            name if name == MAP || has_computed_key => {
                let entries = elements.iter().map(|&(key, value)| {
                    let key = self.lower_element(key, declared.arguments.first());
                    (Some(key), self.lower_element(value, item_type))
                });
                Expr::Map(entries.collect())
            }
            _ => {
                let location = node.get_field("type").to_option().unwrap_or(node);
                let class = self.builder.add_expression(Expr::Type(Box::new(declared)), location);
                let arguments = elements.iter().map(|&(key, value)| Argument {
                    keyword: key.to_option().map(|key| key.get_text().into()),
                    spread: Spread::No,
                    value: self.lower_element(value, None),
                });
                let arguments = arguments.collect();
                return self.builder.add_call(class, arguments, location, node);
            }
        };
        let value = self.builder.add_expression(value, node);
        self.builder.add_cast(value, Some(declared), node)
    }

    /// Lowers a key or an item of a composite literal, which may omit its type, `declared`.
    fn lower_element(&mut self, node: Node<'t>, declared: Option<&Type>) -> ExprId {
        if node.get_kind() != "literal_value" {
            return self.lower_expression(node);
        }
        self.with_depth_limit(node, |this| this.lower_composite(declared.cloned(), node, node))
            .unwrap_or_else(|| self.builder.add_expression(Expr::LimitExceeded, node))
    }
}

/// Returns the key of an element of a composite literal, which may be absent, and its value.
fn split_element(element: Node) -> (Node, Node) {
    match element.get_kind() {
        "keyed_element" => (element.get_child(0), element.get_child(1)),
        _ => (element.get_absent_node(), element),
    }
}

fn decode_literal(quoted: &str) -> Option<String> {
    let content = quoted.get(1..quoted.len().checked_sub(1)?)?;
    if quoted.starts_with('`') {
        Some(literal::decode_raw(content))
    } else {
        decode_escapes(content, &ESCAPES)
    }
}
