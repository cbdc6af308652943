//! Lowers Lua's statements and expressions.

use super::Lowering;
use crate::frontend::literal::{self, Escape, Escapes};
use crate::frontend::lowering::{
    Builder, Jump, Lower, create_parameter, create_positional_argument,
};
use crate::ir::*;
use crate::syntax::Node;

const ESCAPES: Escapes = Escapes {
    gives_bytes: true,
    keeps_backslash: false,
    read_escape: |marker, cursor| match marker {
        '0'..='9' => literal::read_number(marker, cursor, 10, 3).map(Escape::Code),
        '\n' => Some(Escape::Code(marker.into())),
        _ => literal::read_c_escape(marker, cursor),
    },
};

impl<'t> Lower<'t> for Lowering<'t> {
    fn get_builder(&mut self) -> &mut Builder<'t> {
        &mut self.builder
    }

    fn lower_statement_by_kind(&mut self, node: Node<'t>) {
        match node.get_kind() {
            "block" | "do_statement" | "else_statement" => {
                self.with_scope(|this| this.lower_statements(node))
            }
            "ERROR" => self.lower_statements(node),
            "variable_declaration" => match node.find_child("assignment_statement").to_option() {
                Some(assignment) => self.lower_assignment(assignment, true),
                None => self.lower_assignment(node, true),
            },
            "assignment_statement" => self.lower_assignment(node, false),
            "function_declaration" => self.lower_function_declaration(node),
            "function_call" => self.lower_call_statement(node),
            "if_statement" => {
                let others =
                    node.iter_children().filter(|child| child.get_kind() == "elseif_statement");
                self.lower_if_chain(
                    std::iter::once(node).chain(others),
                    node.find_child("else_statement"),
                );
            }
            "while_statement" | "repeat_statement" => _ = self.lower_while_loop(node),
            "for_statement" => self.with_scope(|this| this.lower_for_loop(node)),
            "break_statement" => self.builder.record_jump(Jump::Break, None),
            "return_statement" => {
                let values = self.lower_values(node.get_child(0));
                let value = match values[..] {
                    [] => self.builder.add_expression(Expr::Null, node),
                    [first, ..] => first,
                };
                self.builder.add_return(value);
            }
            _ => _ = self.lower_expression(node),
        }
    }

    fn lower_expression_by_kind(&mut self, node: Node<'t>) -> ExprId {
        let operator = node.get_field("operator").get_text();
        let expr = match node.get_kind() {
            "identifier" | "vararg_expression" => {
                let value = self.builder.read_variable(node);
                // A local or a parameter of the same name shadows these.
                return match self.builder.get_expression(value) {
                    Expr::Name(name) if &**name == "KEYS" => self.keys,
                    Expr::Name(name) if &**name == "ARGV" => self.argv,
                    _ => value,
                };
            }
            "nil" => Expr::Null,
            "true" | "false" => Expr::Bool(node.get_kind() == "true"),
            "number" => literal::parse_number(node.get_text(), false),
            "string" => lower_string(node),
            "parenthesized_expression" => return self.lower_expression(node.get_child(0)),
            "dot_index_expression" | "method_index_expression" => Expr::Attr(
                self.lower_expression(node.get_field("table")),
                node.get_last_child().get_text().into(),
            ),
            "bracket_index_expression" => {
                return self.lower_item_read(
                    node.get_field("table"),
                    node.get_field("field"),
                    node,
                );
            }
            "function_call" => {
                let name = node.get_field("name");
                let callee = self.lower_expression(name);
                let arguments = self.lower_arguments(node.get_field("arguments").iter_children());
                return self.builder.add_call(
                    callee,
                    arguments,
                    name.get_last_child().to_option().unwrap_or(name),
                    node,
                );
            }
            "function_definition" => {
                let function = self.builder.add_function("", node, FunctionKind::Plain, None);
                self.lower_function_body(function, node);
                Expr::Function(function)
            }
            "table_constructor" => self.lower_table(node),
            "unary_expression" => {
                return self.lower_unary(operator, node.get_field("operand"), node);
            }
            "binary_expression" if operator == ".." => self.lower_concatenation(node),
            "binary_expression" => return self.lower_binary_chain(node),
            _ => return self.lower_unmodelled(node),
        };
        self.builder.add_expression(expr, node)
    }
}

impl<'t> Lowering<'t> {
    fn lower_values(&mut self, list: Node<'t>) -> Vec<ExprId> {
        list.iter_children().map(|value| self.lower_expression(value)).collect()
    }

    fn lower_assignment(&mut self, node: Node<'t>, is_local: bool) {
        let value_list = node.find_child("expression_list");
        let mut values = self.lower_values(value_list);
        let unpacked = values.pop_if(|_| is_spread(value_list.get_last_child()));
        let has_multiple_results = value_list.get_last_child().get_kind() == "function_call";
        for (index, target) in node.find_child("variable_list").iter_fields("name").enumerate() {
            let value = match (values.get(index), unpacked) {
                (Some(&value), _) => value,
                (None, Some(list)) => {
                    self.builder.add_item_read(list, (index - values.len()) as i64 + 1, target)
                }
                (None, None) => self.builder.add_expression(
                    if has_multiple_results { Expr::Opaque } else { Expr::Null },
                    target,
                ),
            };
            if is_local {
                self.builder.declare_variable(target, None);
            }
            self.assign_target(target, value);
        }
    }

    fn assign_target(&mut self, target: Node<'t>, value: ExprId) {
        match target.get_kind() {
            "identifier" => _ = self.builder.assign_variable(target, value),
            "bracket_index_expression" => {
                let table = self.lower_expression(target.get_field("table"));
                let index = self.lower_expression(target.get_field("field"));
                self.lower_item_write(table, index, value, target);
            }
            _ => {
                let object = self.lower_expression(target.get_field("table"));
                self.builder.add_store(Some(object), target.get_last_child().get_text(), value);
            }
        }
    }

    fn lower_function_declaration(&mut self, node: Node<'t>) {
        let name = node.get_field("name");
        let function = self.builder.add_function(name.get_text(), name, FunctionKind::Plain, None);
        let value = self.builder.add_expression(Expr::Function(function), node);
        if name.get_kind() == "identifier" {
            self.builder.declare_variable(name, None);
            self.builder.bind_name(name, value);
        } else {
            self.assign_target(name, value);
        }
        self.lower_function_body(function, node);
    }

    fn lower_function_body(&mut self, function: FunctionId, node: Node<'t>) {
        let outer = self.builder.enter_function(function);
        for name in node.get_field("parameters").iter_children() {
            let collects = if is_spread(name) { Spread::Items } else { Spread::No };
            let value = self.builder.add_parameter(
                Parameter { collects, ..create_parameter(name.get_text(), None) },
                name,
            );
            self.builder.declare_variable(name, None);
            self.builder.bind_name(name, value);
        }
        self.lower_statement(node.get_field("body"));
        self.builder.leave_function(outer);
    }

    /// Lowers `table.insert(t, x)` as a method call that mutates `t`.
    fn lower_call_statement(&mut self, node: Node<'t>) {
        if node.get_field("name").get_text() != "table.insert" {
            return self.lower_discarded_expression(node);
        }
        let values = self.lower_values(node.get_field("arguments"));
        if let [table, rest @ ..] = &values[..] {
            let method = if rest.len() == 1 { "append" } else { "insert" };
            let call = self.builder.add_implicit_call(*table, method, rest, node);
            self.builder
                .record_statement_mutation(call, node.get_field("arguments").get_first_leaf());
        }
    }

    fn lower_for_loop(&mut self, node: Node<'t>) {
        let (clause, body) = (node.get_field("clause"), node.get_field("body"));
        if clause.get_kind() == "for_numeric_clause" {
            clause.iter_children().skip(1).for_each(|bound| self.lower_statement(bound));
            let counter = self.builder.add_unknown_integer(clause);
            self.builder.define_variable(clause.get_field("name"), None, counter);
            self.lower_loop(LoopKind::Counted, node, |this| this.lower_statement(body));
            return;
        }
        let iterator = clause.find_child("expression_list").get_child(0);
        let yields_pairs = matches!(iterator.get_field("name").get_text(), "ipairs" | "pairs");
        let collection = self.lower_expression(iterator);
        self.lower_loop(LoopKind::Over(collection), node, |this| {
            let element = this.builder.add_expression(Expr::Element(collection), clause);
            for (index, name) in (1..).zip(clause.find_child("variable_list").iter_fields("name")) {
                let value = if yields_pairs {
                    this.builder.add_item_read(element, index, name)
                } else {
                    element
                };
                this.builder.define_variable(name, None, value);
            }
            this.lower_statement(body);
        });
    }

    fn lower_arguments(&mut self, values: impl Iterator<Item = Node<'t>>) -> Vec<Argument> {
        let argument = |value| Argument {
            spread: if is_spread(value) { Spread::Items } else { Spread::No },
            ..create_positional_argument(self.lower_expression(value))
        };
        values.map(argument).collect()
    }

    fn lower_table(&mut self, node: Node<'t>) -> Expr {
        if node.iter_children().all(|field| field.get_field("name").to_option().is_none()) {
            return Expr::List(
                self.lower_arguments(node.iter_children().map(|field| field.get_field("value"))),
            );
        }
        let entry = |field: Node<'t>| {
            let name = field.get_field("name");
            let key = match name.to_option() {
                None => self.builder.add_unknown_integer(field),
                Some(_) if field.get_text().starts_with('[') => self.lower_expression(name),
                Some(_) => self.builder.add_expression(Expr::Text(name.get_text().into()), name),
            };
            (Some(key), self.lower_expression(field.get_field("value")))
        };
        Expr::Map(node.iter_children().map(entry).collect())
    }

    /// Lowers a right-associative chain of `..` without recursion.
    fn lower_concatenation(&mut self, mut node: Node<'t>) -> Expr {
        let mut parts = Vec::new();
        while node.get_field("operator").get_text() == ".." {
            parts.push(self.lower_expression(node.get_field("left")));
            node = node.get_field("right");
        }
        parts.push(self.lower_expression(node));
        Expr::Concat(parts)
    }
}

/// Whether `node` expands to all the items of a list.
fn is_spread(node: Node) -> bool {
    node.get_kind() == "vararg_expression"
        || node.get_kind() == "function_call"
            && matches!(node.get_field("name").get_text(), "unpack" | "table.unpack")
}

fn lower_string(node: Node) -> Expr {
    let content = node.get_field("content").get_text();
    literal::create_text(match node.get_text().starts_with('[') {
        true => Some(literal::decode_raw(content))
            .map(|text| text.strip_prefix('\n').unwrap_or(&text).to_owned()),
        false => literal::decode_escapes(content, &ESCAPES),
    })
}
