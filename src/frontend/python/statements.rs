//! Lowers Python statements and assignment targets.

use super::strings::iter_literals;
use super::{Lowering, find_grouped_pattern};
use crate::frontend::lowering::{Jump, Lower};
use crate::ir::*;
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    pub(super) fn lower_python_statement(&mut self, node: Node<'t>) {
        match node.get_kind() {
            "module" | "block" | "ERROR" | "else_clause" | "finally_clause" => {
                self.lower_statements(node)
            }
            "if_statement" => {
                let branches =
                    node.iter_children().filter(|child| child.get_kind() == "elif_clause");
                self.lower_if_chain(
                    std::iter::once(node).chain(branches),
                    node.find_child("else_clause"),
                );
            }
            "return_statement" => {
                let value = match node.get_child(0).to_option() {
                    Some(value) => self.lower_expression(value),
                    None => self.builder.add_expression(Expr::Null, node),
                };
                self.builder.add_return(value);
            }
            "raise_statement" => {
                self.lower_statements(node);
                self.builder.record_exit(Exit::Throw);
            }
            "break_statement" => self.builder.record_jump(Jump::Break, None),
            "continue_statement" => self.builder.record_jump(Jump::Continue, None),
            "for_statement" => self.lower_for_loop(node),
            "while_statement" => {
                let has_break = self.lower_while_loop(node);
                self.lower_loop_else(node, has_break);
            }
            "try_statement" => self.lower_try_statement(node),
            "except_clause" | "except_group_clause" => self.lower_except_clause(node),
            "with_statement" => {
                for item in node.find_child("with_clause").iter_children() {
                    match item.get_field("value") {
                        // The grammar reads `with (a as b,):` as a tuple.
                        tuple if tuple.get_kind() == "tuple" => {
                            tuple.iter_children().for_each(|item| self.lower_with_item(item));
                        }
                        value => self.lower_with_item(value),
                    }
                }
                self.lower_statement(node.get_field("body"));
            }
            "match_statement" => self.lower_match_statement(node),
            "function_definition" => self.lower_function_definition(node),
            "type_alias_statement" => self.lower_type_statement(node),
            "class_definition" => self.lower_class_definition(node),
            "decorated_definition" => self.lower_statement(node.get_field("definition")),
            "import_statement" | "import_from_statement" => self.lower_import(node),
            "global_statement" if self.builder.get_current_function() != FunctionId::TOP => {
                node.iter_children().for_each(|name| self.builder.declare_global(name));
            }
            "delete_statement" => {
                node.iter_children().for_each(|target| self.lower_delete_target(target))
            }
            "pass_statement"
            | "global_statement"
            | "nonlocal_statement"
            | "future_import_statement" => {}
            // An expression statement has no node of its own.
            _ if matches!(node.get_parent().get_kind(), "block" | "module") => {
                if !is_documentation(node) {
                    self.lower_discarded_expression(node);
                }
            }
            _ => _ = self.lower_expression(node),
        }
    }

    pub(super) fn lower_assignment(&mut self, node: Node<'t>) -> ExprId {
        let (target, initializer) = (node.get_field("left"), node.get_field("right"));
        let declared = self.lower_type(node.get_field("type"));
        if target.get_kind() != "identifier" {
            let Some(initializer) = initializer.to_option() else {
                return self.builder.add_opaque(node);
            };
            let mut value = self.lower_expression(initializer);
            if declared.is_some() {
                value = self.builder.add_cast(value, declared, node);
            }
            return self.assign_target(target, value);
        }
        let value = match initializer.to_option() {
            _ if let Some(aliased) = self.lower_alias_assignment(node) => Some(aliased),
            _ if self.get_class_being_defined().is_some() => {
                self.lower_attribute_default(initializer)
            }
            Some(initializer) => Some(self.lower_expression(initializer)),
            None => (self.builder.get_current_function() == FunctionId::TOP)
                .then(|| self.builder.add_opaque(node)),
        };
        self.builder.declare_once(target, declared);
        match value {
            Some(value) => self.builder.assign_variable(target, value),
            None => self.builder.add_opaque(node),
        }
    }

    /// Returns the new value of `target`.
    pub(super) fn assign_target(&mut self, target: Node<'t>, value: ExprId) -> ExprId {
        match target.get_kind() {
            "identifier" => {
                self.builder.declare_once(target, None);
                return self.builder.assign_variable(target, value);
            }
            "attribute" => {
                let object = self.lower_expression(target.get_field("object"));
                self.builder.add_store(
                    Some(object),
                    target.get_field("attribute").get_text(),
                    value,
                );
            }
            "subscript" => {
                let (object, index) = self.lower_subscript_operands(target);
                self.lower_item_write(object, index, value, target);
            }
            _ if let Some(item) = find_grouped_pattern(target) => {
                self.with_depth_limit(target, |this| this.assign_target(item, value));
            }
            _ => _ = self.with_depth_limit(target, |this| this.unpack_targets(target, value)),
        }
        value
    }

    fn unpack_targets(&mut self, pattern: Node<'t>, value: ExprId) {
        let count = pattern.iter_children().count();
        let items: Vec<_> = match self.builder.get_expression(value) {
            Expr::List(items)
                if items.len() == count && items.iter().all(|item| item.spread == Spread::No) =>
            {
                items.iter().map(|item| item.value).collect()
            }
            _ => Vec::new(),
        };
        let mut is_past_star = false;
        for (index, target) in pattern.iter_children().enumerate() {
            if matches!(target.get_kind(), "list_splat" | "list_splat_pattern") {
                is_past_star = true;
                let element = self.builder.add_expression(Expr::Element(value), target);
                let rest = self.builder.add_expression(Expr::Each(element), target);
                self.assign_target(target.get_child(0), rest);
                continue;
            }
            let position = index as i64 - if is_past_star { count as i64 } else { 0 };
            let item = items
                .get(index)
                .copied()
                .unwrap_or_else(|| self.builder.add_item_read(value, position, target));
            self.assign_target(target, item);
        }
    }

    fn lower_delete_target(&mut self, target: Node<'t>) {
        self.with_depth_limit(target, |this| match target.get_kind() {
            "subscript" => {
                let (object, index) = this.lower_subscript_operands(target);
                this.builder.add_implicit_call(object, "__delitem__", &[index], target);
            }
            "list" | "tuple" | "expression_list" => {
                target.iter_children().for_each(|inner| this.lower_delete_target(inner))
            }
            _ => {}
        });
    }

    fn lower_for_loop(&mut self, node: Node<'t>) {
        let collection = self.lower_expression(node.get_field("right"));
        let has_break = self.lower_loop(LoopKind::Over(collection), node, |this| {
            let element =
                this.builder.add_expression(Expr::Element(collection), node.get_field("left"));
            this.assign_target(node.get_field("left"), element);
            this.lower_statement(node.get_field("body"));
        });
        self.lower_loop_else(node, has_break);
    }

    fn lower_loop_else(&mut self, node: Node<'t>, has_break: bool) {
        let Some(clause) = node.get_field("alternative").to_option() else { return };
        if !has_break {
            return self.lower_statement(clause);
        }
        let is_exhausted = self.builder.add_opaque(clause);
        let mut fork = self.builder.open_fork();
        self.lower_arm(&mut fork, Some(is_exhausted), |this| this.lower_statement(clause));
        self.lower_arm(&mut fork, None, |_| {});
        self.builder.join_arms(fork);
    }

    fn lower_try_statement(&mut self, node: Node<'t>) {
        let body = |this: &mut Self| {
            this.with_region(Region::Try, |this| this.lower_statement(node.get_field("body")));
            this.lower_statement(node.find_child("else_clause"));
        };
        let handlers = node.iter_children().filter(|child| child.get_kind().starts_with("except"));
        self.lower_try(body, handlers, node.find_child("finally_clause"));
    }

    fn lower_except_clause(&mut self, node: Node<'t>) {
        if let Some(alias) = find_alias(node.get_child(0)) {
            let thrown = self.builder.add_opaque(alias);
            self.assign_target(alias, thrown);
        }
        self.lower_statement(node.find_child("block"));
    }

    fn lower_with_item(&mut self, item: Node<'t>) {
        let resource = self.lower_expression(item);
        self.builder.mark_managed(resource);
        if let Some(alias) = find_alias(item) {
            self.assign_target(alias, resource);
        }
    }
}

/// Returns the target of the `as` that follows an expression. The grammar attaches it to the last
/// operand of a conditional expression.
fn find_alias(mut expression: Node) -> Option<Node> {
    while expression.get_kind() == "conditional_expression" {
        expression = expression.get_last_child();
    }
    expression.get_field("alias").to_option()
}

/// Whether an expression statement is a docstring or `...`.
pub fn is_documentation(statement: Node) -> bool {
    match statement.get_kind() {
        "ellipsis" => true,
        "docstring" | "string" | "concatenated_string" => {
            iter_literals(statement).all(|literal| !literal.has_child("interpolation"))
        }
        _ => false,
    }
}
