//! Lowers assignments and short variable declarations.
//!
//! An assignment to a field is a store. If a local variable holds the object, it is also a call
//! that is recorded on that object, so that later reads in the function see it.

use super::Lowering;
use super::library::COPY;
use crate::frontend::lowering::{Lower, create_binary_expression, create_positional_argument};
use crate::ir::{Expr, ExprId, format_result_name};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    /// Lowers any node with a `left` list of targets and a `right` value or list of values.
    pub(super) fn lower_assignment(&mut self, node: Node<'t>) {
        let targets: Vec<_> = node.get_field("left").iter_children().collect();
        let operator = node.get_field("operator").get_kind().trim_end_matches('=');
        if let (&[target], false) = (&targets[..], operator.is_empty()) {
            let before = self.lower_expression(target);
            let operand = self.lower_expression(node.get_field("right").get_child(0));
            return self.assign_operation(target, operator, [before, operand], node);
        }
        let values = self.lower_values(node.get_field("right"), targets.len());
        if let ([target], &[value]) = (&targets[..], &values[..])
            && target.get_text() == "_"
        {
            self.builder.mark_discarded(value);
        }
        for (target, value) in targets.into_iter().zip(values) {
            self.assign_target(target, value, is_definition(node));
        }
    }

    pub(super) fn lower_increment(&mut self, node: Node<'t>) {
        let before = self.lower_expression(node.get_child(0));
        let one = self.builder.add_expression(Expr::Int(1), node);
        let operator = if node.get_kind() == "inc_statement" { "+" } else { "-" };
        self.assign_operation(node.get_child(0), operator, [before, one], node);
    }

    fn assign_operation(
        &mut self,
        target: Node<'t>,
        operator: &str,
        [left, right]: [ExprId; 2],
        node: Node<'t>,
    ) {
        let result = create_binary_expression(&self.builder, operator, left, right);
        let result = self.builder.add_expression(result, node);
        self.assign_target(target, result, false);
    }

    /// Lowers an expression or a list of them. A lone one gives `count` values: the results of a
    /// call, or an item and whether it is present.
    pub(super) fn lower_values(&mut self, list: Node<'t>, count: usize) -> Vec<ExprId> {
        let nodes: Vec<_> = match list.get_kind() {
            "" | "expression_list" => list.iter_children().collect(),
            _ => vec![list],
        };
        let mut values: Vec<_> = nodes.iter().map(|&node| self.lower_copied_value(node)).collect();
        if let (&[node], &[first]) = (&nodes[..], &values[..]) {
            let is_call =
                matches!(node.get_kind(), "call_expression" | "type_conversion_expression");
            values.extend((1..count).map(|index| match is_call {
                true => self.builder.add_attribute(first, &format_result_name(index), node),
                false => self.builder.add_opaque(node),
            }));
        }
        values
    }

    /// Assigning a struct copies it, so a later write to the copy's field leaves the original.
    fn lower_copied_value(&mut self, node: Node<'t>) -> ExprId {
        let value = self.lower_expression(node);
        if self.is_struct_variable(node, value) { self.add_copy(value, node) } else { value }
    }

    pub(super) fn add_copy(&mut self, value: ExprId, node: Node<'t>) -> ExprId {
        let callee = self.builder.add_expression(Expr::Name(COPY.into()), node);
        self.builder.add_call(callee, vec![create_positional_argument(value)], node, node)
    }

    /// Whether `node` is `*pointer` or a variable that is no pointer, and `value` a struct literal.
    fn is_struct_variable(&self, node: Node<'t>, value: ExprId) -> bool {
        let is_pointee = node.get_kind() == "unary_expression" && node.get_text().starts_with('*');
        let is_declared_by_literal = || {
            let Some(name) = self.builder.find_declaration(node) else { return false };
            let values = match name.get_parent() {
                specification if specification.get_kind() == "var_spec" => {
                    specification.get_field("value")
                }
                targets => targets.get_parent().get_field("right"),
            };
            values.to_option().is_some()
                && values.iter_children().all(|value| value.get_kind() == "composite_literal")
        };
        let module = &self.builder.module;
        (is_pointee || node.get_kind() == "identifier" && is_declared_by_literal())
            && matches!(module[module.find_initial_value(value)].expr,
                Expr::Call(call) if matches!(module[module[call].callee].expr, Expr::Type(_)))
    }

    pub(super) fn assign_target(&mut self, target: Node<'t>, value: ExprId, is_definition: bool) {
        let operand = target.get_field("operand");
        match target.get_kind() {
            "" => {}
            "identifier" if target.get_text() == "_" => {}
            "identifier" if is_definition && !self.is_declared_in_scope(target) => {
                self.builder.define_variable(target, None, value)
            }
            "identifier" => _ = self.builder.assign_variable(target, value),
            "selector_expression" => self.assign_field(target, value),
            "index_expression" => {
                let collection = self.lower_expression(operand);
                let index = self.lower_expression(target.get_field("index"));
                self.lower_item_write(collection, index, value, target);
            }
            "unary_expression" => {
                if let Some(pointee) = self.find_pointee(operand) {
                    self.builder.assign_variable(pointee, value);
                }
                self.with_depth_limit(target, |this| this.assign_target(operand, value, false));
            }
            _ => _ = self.lower_expression(target),
        }
    }

    /// Returns `x` if `pointer` is a local variable that is declared by `pointer := &x`.
    fn find_pointee(&self, pointer: Node<'t>) -> Option<Node<'t>> {
        let targets = self.builder.find_declaration(pointer)?.get_parent();
        let address = targets.get_parent().get_field("right").get_child(0);
        let pointee = address.get_field("operand");
        let is_address = address.get_field("operator").get_kind() == "&"
            && targets.get_child(1).to_option().is_none();
        (is_address && pointee.get_kind() == "identifier").then_some(pointee)
    }

    /// Whether `:=` assigns to `name` rather than declaring it, because its block has that variable.
    fn is_declared_in_scope(&self, name: Node<'t>) -> bool {
        let statement = name.get_parent().get_parent();
        let block = statement.get_parent();
        self.builder.find_declaration(name).is_some_and(|declaration| {
            // Parameters and results belong to the function's outermost block.
            let scope = declaration.iter_ancestors().find_map(|node| match node.get_kind() {
                "statement_list" => Some(node),
                "parameter_list" => Some(node.get_parent().get_field("body").get_child(0)),
                _ if node.get_field_name() == "initializer" => Some(node),
                "range_clause" | "receive_statement" | "type_switch_statement" => Some(node),
                _ => None,
            });
            block.get_kind() == "statement_list"
                && scope.is_some_and(|scope| scope.get_span() == block.get_span())
        })
    }

    fn assign_field(&mut self, target: Node<'t>, value: ExprId) {
        let (operand, name) = (target.get_field("operand"), target.get_field("field").get_text());
        let object = match self.find_import(operand) {
            Some(path) => self.builder.add_expression(Expr::Import(path.into()), operand),
            None => self.lower_expression(operand),
        };
        self.builder.add_store(Some(object), name, value);
        if self.builder.is_local(operand)
            && !matches!(self.builder.get_expression(object), Expr::This)
        {
            self.builder.record_field_assignment(object, name, value, target);
        }
    }
}

/// Whether the operator between the `left` and the `right` of `node` is `:=`.
pub fn is_definition(node: Node) -> bool {
    let (left, right) = (node.get_field("left").get_span(), node.get_field("right").get_span());
    node.get_source(left.end, right.start).contains(":=")
}

/// Iterates over the targets of the assignments inside `node`.
pub fn iter_assigned_targets(node: Node) -> impl Iterator<Item = Node> {
    let assignments =
        node.iter_subtree().filter(|inner| inner.get_kind() == "assignment_statement");
    assignments.flat_map(|assignment| assignment.get_field("left").iter_children())
}
