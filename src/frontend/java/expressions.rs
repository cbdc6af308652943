//! Lowers Java expressions.

use super::Lowering;
use super::grammar::is_constructor_reference;
use crate::frontend::literal::{self, Escape, Escapes};
use crate::frontend::lowering::{
    Lower, create_named_type, create_parameter, create_positional_argument,
};
use crate::ir::*;
use crate::syntax::Node;

const ESCAPES: Escapes = Escapes {
    gives_bytes: false,
    keeps_backslash: true,
    read_escape: |marker, cursor| match marker {
        '4'..='7' => literal::read_number(marker, cursor, 8, 2).map(Escape::Code),
        's' => Some(Escape::Code(' '.into())),
        'u' => literal::read_utf16_escape(cursor),
        _ => literal::read_c_escape(marker, cursor),
    },
};

impl<'t> Lowering<'t> {
    pub(super) fn lower_java_expression(&mut self, node: Node<'t>) -> ExprId {
        let expr = match node.get_kind() {
            "identifier" | "type_identifier" => return self.builder.read_variable(node),
            "method_invocation" => return self.lower_call_chain(node),
            "field_access" if node.get_field("field").get_kind() == "this" => {
                let class_name = get_last_segment(node.get_child(0).get_text());
                return self.builder.add_instance(class_name, node);
            }
            "field_access" | "scoped_type_identifier" => Expr::Attr(
                self.lower_expression(node.get_child(0)),
                node.get_last_child().get_text().into(),
            ),
            "this" => Expr::This,
            "super" => Expr::Super,
            "string_literal" => literal::create_text(decode_string(node.get_text())),
            "character_literal" => {
                let code =
                    decode_string(node.get_text()).and_then(|text| text.encode_utf16().next());
                return self.lower_typed_literal(
                    code.map_or(Expr::Unsupported, |code| Expr::Int(code.into())),
                    "char",
                    node,
                );
            }
            "null_literal" => Expr::Null,
            "true" | "false" => Expr::Bool(node.get_kind() == "true"),
            "decimal_integer_literal"
            | "hex_integer_literal"
            | "octal_integer_literal"
            | "binary_integer_literal" => match node.get_text().strip_suffix(['l', 'L']) {
                Some(digits) => {
                    return self.lower_typed_literal(
                        literal::parse_number(digits, true),
                        "long",
                        node,
                    );
                }
                None => literal::parse_number(node.get_text(), true),
            },
            "decimal_floating_point_literal" => {
                let digits =
                    node.get_text().trim_end_matches(['f', 'F', 'd', 'D']).replace('_', "");
                let number = digits.parse().map_or(Expr::Opaque, Expr::Float);
                if node.get_text().ends_with(['f', 'F']) {
                    return self.lower_typed_literal(number, "float", node);
                }
                number
            }
            "hex_floating_point_literal" => Expr::Opaque,
            "binary_expression" => return self.lower_binary_chain(node),
            "parenthesized_expression" | "generic_type" => {
                return self.lower_expression(node.get_child(0));
            }
            "unary_expression" => {
                return self.lower_unary(
                    node.get_field("operator").get_text(),
                    node.get_field("operand"),
                    node,
                );
            }
            "ternary_expression" => {
                return self.lower_conditional(
                    ["condition", "consequence", "alternative"].map(|name| node.get_field(name)),
                    node,
                );
            }
            "assignment_expression" => {
                let value = match node.get_field("operator").get_text() {
                    "=" => self.lower_expression(node.get_field("right")),
                    _ => self.lower_augmented_value(node),
                };
                return self.assign_target(node.get_field("left"), value);
            }
            "update_expression" => return self.lower_increment(node),
            "cast_expression" => {
                let (value, declared) = (
                    self.lower_expression(node.get_field("value")),
                    self.lower_type(node.get_field("type")),
                );
                let value = self.convert_to_type(value, declared.as_ref(), node);
                Expr::Local { name: None, declared: declared.map(Box::new), value }
            }
            "instanceof_expression" => return self.lower_instanceof(node),
            "object_creation_expression" => return self.lower_object_creation(node),
            "array_creation_expression" => return self.lower_array_creation(node),
            "array_initializer" | "element_value_array_initializer" => {
                self.lower_array_initializer(node)
            }
            "array_access" => {
                return self.lower_item_read(
                    node.get_field("array"),
                    node.get_field("index"),
                    node,
                );
            }
            "class_literal" => self.lower_type_value(node.get_child(0)),
            "lambda_expression" => self.lower_lambda(node),
            "method_reference" => self.lower_method_reference(node),
            "switch_expression" => return self.lower_switch_expression(node),
            _ => return self.lower_unmodelled(node),
        };
        self.builder.add_expression(expr, node)
    }

    fn lower_typed_literal(&mut self, literal: Expr, type_name: &str, node: Node<'t>) -> ExprId {
        let value = self.builder.add_expression(literal, node);
        self.builder.add_cast(value, Some(create_named_type(type_name)), node)
    }

    /// `i++`, `++i`, `i--` or `--i`.
    fn lower_increment(&mut self, node: Node<'t>) -> ExprId {
        let (target, text) = (node.get_child(0), node.get_text());
        let is_postfix = target.get_span().start == node.get_span().start;
        let is_increment = if is_postfix { text.ends_with('+') } else { text.starts_with('+') };
        // Any other target would be lowered twice, with the calls in it.
        let before = if target.get_kind() == "identifier" {
            self.lower_expression(target)
        } else {
            self.builder.add_unknown_integer(node)
        };
        let step = self.builder.add_expression(Expr::Int(if is_increment { 1 } else { -1 }), node);
        let sum = self.builder.add_expression(Expr::Sum(vec![before, step]), node);
        let after = self.assign_target(target, sum);
        if is_postfix { before } else { after }
    }

    fn lower_type_value(&mut self, node: Node<'t>) -> Expr {
        self.lower_type(node).map_or(Expr::Opaque, |declared| Expr::Type(declared.into()))
    }

    fn assign_target(&mut self, target: Node<'t>, value: ExprId) -> ExprId {
        match target.get_kind() {
            "identifier" => return self.builder.assign_variable(target, value),
            "field_access" => {
                let object = self.lower_expression(target.get_field("object"));
                self.builder.add_store(Some(object), target.get_field("field").get_text(), value);
            }
            "array_access" => {
                let array = self.lower_expression(target.get_field("array"));
                let index = self.lower_expression(target.get_field("index"));
                self.lower_item_write(array, index, value, target);
            }
            _ => {}
        }
        value
    }

    pub(super) fn lower_arguments(&mut self, call: Node<'t>) -> Vec<Argument> {
        call.get_field("arguments")
            .iter_children()
            .map(|argument| create_positional_argument(self.lower_expression(argument)))
            .collect()
    }

    /// Lowers a chain of method calls without recursion.
    fn lower_call_chain(&mut self, node: Node<'t>) -> ExprId {
        let inner = |call: &Node<'t>| {
            Some(call.get_field("object")).filter(|object| object.get_kind() == node.get_kind())
        };
        let chain: Vec<_> = std::iter::successors(Some(node), inner).collect();
        let first = chain[chain.len() - 1];
        let object =
            first.find_child("super").to_option().or(first.get_field("object").to_option());
        let mut receiver = object.map(|object| self.lower_expression(object));
        let subject = first.get_first_leaf();
        for call in chain.into_iter().rev() {
            let (name, collector) =
                (call.get_field("name"), call.get_field("arguments").get_child(0));
            if let (Some(items), "collect", "joining") =
                (receiver, name.get_text(), collector.get_field("name").get_text())
            {
                receiver = Some(self.lower_joining_collector(items, collector, call));
                continue;
            }
            let callee = match receiver {
                Some(receiver) => self.builder.add_attribute(receiver, name.get_text(), name),
                None => self.builder.add_expression(Expr::Name(name.get_text().into()), name),
            };
            let arguments = self.lower_arguments(call);
            let value = self.builder.add_call(callee, arguments, name, call);
            let arguments = call.get_field("arguments").iter_children();
            receiver = Some(self.builder.record_call_mutations(value, arguments, subject));
        }
        receiver.unwrap_or_else(|| self.builder.add_opaque(node))
    }

    /// `items.collect(joining(separator, prefix, suffix))` is `prefix + separator.join(items) + suffix`.
    fn lower_joining_collector(
        &mut self,
        items: ExprId,
        collector: Node<'t>,
        call: Node<'t>,
    ) -> ExprId {
        let arguments: Vec<_> =
            self.lower_arguments(collector).iter().map(|argument| argument.value).collect();
        let separator = arguments
            .first()
            .copied()
            .unwrap_or_else(|| self.builder.add_expression(Expr::Text("".into()), collector));
        let joined = self.builder.add_implicit_call(separator, "join", &[items], call);
        match arguments[..] {
            [_, prefix, suffix] => {
                self.builder.add_expression(Expr::Concat(vec![prefix, joined, suffix]), call)
            }
            _ => joined,
        }
    }

    pub(super) fn lower_constructor_invocation(&mut self, node: Node<'t>) {
        let keyword = node.get_field("constructor");
        let receiver = self.lower_expression(keyword);
        let callee = self.builder.add_attribute(receiver, CONSTRUCTOR, keyword);
        let arguments = self.lower_arguments(node);
        self.builder.add_call(callee, arguments, keyword, node);
    }

    fn lower_object_creation(&mut self, node: Node<'t>) -> ExprId {
        let (name, body) = (node.get_field("type"), node.find_child("class_body"));
        let arguments = self.lower_arguments(node);
        let method = body.get_child(0);
        if arguments.is_empty()
            && method.get_kind() == "method_declaration"
            && body.iter_children().count() == 1
        {
            let function = self.lower_method(None, method, method.get_field("parameters"));
            return self.builder.add_expression(Expr::Function(function), node);
        }
        let callee = match body.to_option() {
            Some(body) => {
                let base = self.lower_type(name);
                Expr::Class(self.lower_anonymous_class(base, name, body))
            }
            None => self.lower_type_value(name),
        };
        let callee = self.builder.add_expression(callee, name);
        self.builder.add_call(callee, arguments, name, node)
    }

    /// An array that is created with only a size has no items until they are assigned.
    fn lower_array_creation(&mut self, node: Node<'t>) -> ExprId {
        node.iter_fields("dimensions").for_each(|size| self.lower_statements(size));
        let items = self.lower_array_initializer(node.get_field("value"));
        self.builder.add_expression(items, node)
    }

    fn lower_instanceof(&mut self, node: Node<'t>) -> ExprId {
        let subject = self.lower_expression(node.get_field("left"));
        if let Some(name) = node.get_field("name").to_option() {
            let declared = self.lower_type(node.get_field("right"));
            self.builder.define_variable(name, declared, subject);
        } else if let Some(pattern) = node.get_field("pattern").to_option() {
            self.declare_pattern_variables(pattern, subject);
        }
        let class = self.lower_type_value(node.get_field("right"));
        let class = self.builder.add_expression(class, node);
        self.builder.add_implicit_call(subject, super::library::INSTANCE_TEST, &[class], node)
    }

    fn lower_lambda(&mut self, node: Node<'t>) -> Expr {
        let function = self.builder.add_function("", node, FunctionKind::Plain, None);
        let outer = self.builder.enter_function(function);
        self.lower_parameters(node.get_field("parameters"));
        let body = node.get_field("body");
        if body.get_kind() == "block" {
            self.lower_statement(body);
        } else {
            let value = self.lower_expression(body);
            self.builder.record_statement_mutation(value, body.get_first_leaf());
            self.builder.add_return(value);
        }
        self.builder.leave_function(outer);
        Expr::Function(function)
    }

    /// `x::m` is `(args...) -> x.m(args...)`.
    fn lower_method_reference(&mut self, node: Node<'t>) -> Expr {
        let (object, name) = (node.get_child(0), node.get_last_child());
        let receiver = (!is_constructor_reference(node)).then(|| self.lower_expression(object));
        let function = self.builder.add_function("", node, FunctionKind::Plain, None);
        let outer = self.builder.enter_function(function);
        let parameter = Parameter { collects: Spread::Items, ..create_parameter("args", None) };
        let forwarded = Argument {
            spread: Spread::Items,
            ..create_positional_argument(self.builder.add_parameter(parameter, node))
        };
        let callee = match receiver {
            Some(receiver) => Expr::Attr(receiver, name.get_text().into()),
            None => self.lower_type_value(object),
        };
        let callee = self.builder.add_expression(callee, node);
        let value = self.builder.add_call(callee, vec![forwarded], name, node);
        self.builder.record_statement_mutation(value, object.get_first_leaf());
        self.builder.add_return(value);
        self.builder.leave_function(outer);
        Expr::Function(function)
    }
}

/// Decodes a string literal, a character literal or a text block; `quoted` includes the quotes.
fn decode_string(quoted: &str) -> Option<String> {
    let Some(block) = quoted.strip_prefix(r#"""""#) else {
        return literal::decode_escapes(quoted.get(1..quoted.len().checked_sub(1)?)?, &ESCAPES);
    };
    let lines: Vec<_> = block.strip_suffix(r#"""""#)?.split('\n').skip(1).collect();
    let significant_lines =
        lines.iter().filter(|line| !line.trim_ascii().is_empty()).chain(lines.last());
    let indent = significant_lines.map(|line| line.len() - line.trim_ascii_start().len()).min()?;
    let lines: Vec<_> =
        lines.iter().map(|line| line.get(indent..).unwrap_or("").trim_ascii_end()).collect();
    literal::decode_escapes(&lines.join("\n"), &ESCAPES)
}
