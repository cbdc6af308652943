//! Lowers Kotlin statements, and the control structures that are also expressions.

use super::Lowering;
use super::grammar::{get_operator_after, is_type, iter_children_of_kind};
use super::library::is_collection;
use crate::frontend::java::library as java;
use crate::frontend::lowering::{
    Jump, Lower, TargetKind, create_binary_expression, create_positional_argument,
};
use crate::ir::{Exit, Expr, ExprId, LoopKind, Operator, Region};
use crate::syntax::Node;

/// Where the value of a statement goes.
#[derive(Clone, Copy)]
pub enum Destination<'t> {
    Discard,
    Return,
    /// The synthetic variable that is named by the text of this node.
    Variable(Node<'t>),
}

impl<'t> Lowering<'t> {
    /// Lowers `node`, which may be absent, one nesting level deeper.
    pub(super) fn lower_nested(&mut self, node: Node<'t>, destination: Destination<'t>) {
        if node.to_option().is_some() {
            self.with_depth_limit(node, |this| this.lower_into(node, destination));
        }
    }

    pub(super) fn lower_into(&mut self, node: Node<'t>, destination: Destination<'t>) {
        match node.get_kind() {
            "statements" | "control_structure_body" | "finally_block" | "ERROR" => {
                self.with_scope(|this| this.lower_block(node, destination));
            }
            "if_expression" => self.lower_if(node, destination),
            "when_expression" => self.with_scope(|this| this.lower_when(node, destination)),
            "try_expression" => self.lower_try_expression(node, destination),
            "property_declaration" | "destructuring_declaration" => self.lower_local_variable(node),
            "function_declaration" => self.lower_local_function(node),
            "class_declaration" | "object_declaration" => _ = self.lower_class(node),
            "assignment" => self.lower_assignment(node),
            "for_statement" => self.with_scope(|this| this.lower_for(node)),
            "while_statement" | "do_while_statement" => {
                self.with_scope(|this| this.lower_while(node))
            }
            "jump_expression" => self.lower_jump(node),
            "label" | "annotation" | "type_alias" => {}
            // The grammar reads a statement `get(..)` or `set(..)` as an accessor where it can.
            "getter" | "setter" => self.lower_statements(node.find_child("function_body")),
            _ => {
                let value = self.lower_expression(node);
                match destination {
                    Destination::Discard => self.finish_statement(value, node),
                    _ => self.record_mutation(value, node),
                }
                self.deliver_value(value, destination);
            }
        }
    }

    /// Lowers the children of `block`; the last one has the value.
    fn lower_block(&mut self, block: Node<'t>, destination: Destination<'t>) {
        let mut statements = block.iter_children().peekable();
        let mut label_count = 0;
        while let Some(statement) = statements.next() {
            if statement.get_kind() == "label" {
                let label = statement.get_text().trim_end_matches('@');
                self.builder.open_jump_target(TargetKind::Label(label.into()), statement);
                label_count += 1;
                continue;
            }
            let is_last = statements.peek().is_none();
            self.lower_nested(statement, if is_last { destination } else { Destination::Discard });
            self.lower_split_statements();
            for _ in 0..std::mem::take(&mut label_count) {
                self.builder.close_jump_target();
            }
        }
        for _ in 0..label_count {
            self.builder.close_jump_target();
        }
    }

    pub(super) fn deliver_value(&mut self, value: ExprId, destination: Destination<'t>) {
        match destination {
            _ if self.builder.has_exited() => {}
            Destination::Discard => {}
            Destination::Return => self.builder.add_return(value),
            Destination::Variable(name) => self.builder.bind_name(name, value),
        }
    }

    /// Returns the value that `lower` delivers to its destination. `name` names the variable.
    pub(super) fn capture_value(
        &mut self,
        name: Node<'t>,
        lower: impl FnOnce(&mut Self, Destination<'t>),
    ) -> ExprId {
        self.with_scope(|this| {
            this.builder.declare_variable(name, None);
            lower(this, Destination::Variable(name));
            this.builder.peek_variable(name).unwrap_or_else(|| this.builder.add_opaque(name))
        })
    }

    /// Records that the result of the statement `node` is unused.
    pub(super) fn finish_statement(&mut self, value: ExprId, node: Node<'t>) {
        self.builder.mark_discarded(value);
        self.record_mutation(value, node);
    }

    fn record_mutation(&mut self, value: ExprId, node: Node<'t>) {
        // The value of an inlined lambda, or of a variable, is a call that is recorded already.
        if node.get_kind() == "simple_identifier"
            || self.builder.module[value].span != node.get_span()
        {
            return;
        }
        let subject = self.find_subject(node);
        self.builder.record_statement_mutation(value, subject);
    }

    /// Returns the name of the variable on which the chain of calls `node` starts.
    pub(super) fn find_subject(&self, node: Node<'t>) -> Node<'t> {
        let first = node.get_first_leaf();
        let receiver = match first.get_kind() {
            "this_expression" => self.find_this_receiver(first),
            "simple_identifier"
                if !self.builder.is_local(first)
                    && self.find_property(first.get_text()).is_none() =>
            {
                self.receivers.last().copied()
            }
            _ => None,
        };
        receiver.map_or(first, |receiver| receiver.variable)
    }

    fn lower_local_variable(&mut self, node: Node<'t>) {
        let pattern =
            node.iter_children().find(|child| child.get_kind().ends_with("variable_declaration"));
        let Some(pattern) = pattern else { return };
        self.record_receiver_function(pattern);
        match self.lower_initializer(node) {
            Some(value) => self.define_pattern(pattern, value),
            None => {
                let declared = self.lower_type_child(pattern);
                self.builder.declare_variable(pattern.find_child("simple_identifier"), declared);
            }
        }
    }

    /// Defines one variable, or each variable of a destructuring declaration.
    pub(super) fn define_pattern(&mut self, pattern: Node<'t>, value: ExprId) {
        if pattern.get_kind() == "variable_declaration" {
            let declared = self.lower_type_child(pattern);
            return self.builder.define_variable(
                pattern.find_child("simple_identifier"),
                declared,
                value,
            );
        }
        for (index, variable) in pattern.iter_children().enumerate() {
            // `(val local = property)` selects by name.
            let is_named =
                variable.has_child("binding_pattern_kind") && pattern.get_text().starts_with('(');
            let component = match iter_children_of_kind(variable, "simple_identifier").last() {
                Some(property) if is_named => self.read_property(value, property, variable),
                _ => self.builder.add_implicit_call(
                    value,
                    &format!("component{}", index + 1),
                    &[],
                    variable,
                ),
            };
            let declared = self.lower_type_child(variable);
            self.builder.define_variable(
                variable.find_child("simple_identifier"),
                declared,
                component,
            );
        }
    }

    fn lower_assignment(&mut self, node: Node<'t>) {
        let (target, source) = (node.get_child(0), node.get_last_child());
        let parts: Vec<_> = target.iter_children().collect();
        let operator = get_operator_after(target).trim_end_matches('=');
        if let ("+" | "-", &[name]) = (operator, &parts[..])
            && self.builder.infer_type_name(name).is_some_and(is_collection)
        {
            // The operand is an item or a collection, which adding it to an empty list tells apart.
            let (collection, operand) = (self.read_name(name), self.lower_expression(source));
            let empty = self.builder.add_expression(Expr::List(Vec::new()), source);
            let items = self.builder.add_expression(Expr::Sum(vec![empty, operand]), source);
            let method = if operator == "+" { "addAll" } else { "removeAll" };
            let call = self.builder.add_implicit_call(collection, method, &[items], node);
            self.builder.record_call_mutations(call, std::iter::empty(), name);
            return;
        }
        self.assign_target(&parts, node, |this, read_current| {
            if operator.is_empty() {
                return this.lower_expression(source);
            }
            let (current, operand) = (read_current(this), this.lower_expression(source));
            let expr = create_binary_expression(&this.builder, operator, current, operand);
            this.builder.add_expression(expr, node)
        });
    }

    /// Assigns to the primary expression and suffixes `parts`. `lower_value` gets a function that
    /// reads the target.
    pub(super) fn assign_target(
        &mut self,
        parts: &[Node<'t>],
        node: Node<'t>,
        lower_value: impl FnOnce(&mut Self, &dyn Fn(&mut Self) -> ExprId) -> ExprId,
    ) {
        let [first, inner @ .., last] = parts else {
            let name = parts.first().copied().unwrap_or(node.get_absent_node());
            let value = lower_value(self, &|this| this.lower_expression(name));
            return self.assign_name(name, value, node);
        };
        let object = self.lower_suffixed_expression(*first, inner);
        let call = if last.get_kind() == "indexing_suffix" {
            let mut arguments = self.lower_indexes(*last);
            let indexes: Vec<_> = arguments.iter().map(|argument| argument.value).collect();
            let value = lower_value(self, &|this| {
                this.builder.add_implicit_call(object, "get", &indexes, *last)
            });
            arguments.push(create_positional_argument(value));
            self.call_member(object, "set", arguments, *last, node)
        } else {
            let name = last.find_child("simple_identifier");
            let value = lower_value(self, &|this| this.read_property(object, name, node));
            let Some(call) = self.write_property(object, name, value, node) else { return };
            call
        };
        self.finish_statement(call, node);
    }

    fn lower_if(&mut self, node: Node<'t>, destination: Destination<'t>) {
        let mut fork = self.builder.open_fork();
        let mut arm = node;
        while arm.get_kind() == "if_expression" {
            let condition = self.lower_expression(arm.get_field("condition"));
            self.lower_arm(&mut fork, Some(condition), |this| {
                this.lower_nested(arm.get_field("consequence"), destination);
            });
            arm = arm.get_field("alternative").get_last_child();
        }
        self.lower_arm(&mut fork, None, |this| this.lower_nested(arm, destination));
        self.builder.join_arms(fork);
    }

    fn lower_when(&mut self, node: Node<'t>, destination: Destination<'t>) {
        let header = node.find_child("when_subject");
        let subject =
            header.get_last_child().to_option().map(|subject| self.lower_expression(subject));
        if let (Some(variable), Some(subject)) =
            (header.find_child("variable_declaration").to_option(), subject)
        {
            self.define_pattern(variable, subject);
        }
        let mut fork = self.builder.open_fork();
        let mut otherwise = node.get_absent_node();
        for entry in iter_children_of_kind(node, "when_entry") {
            let mut condition = None;
            for test in iter_children_of_kind(entry, "when_condition") {
                let matches = self.lower_when_condition(test.get_child(0), subject);
                condition = self.builder.combine_conditions(Operator::Or, condition, Some(matches));
            }
            let guard = entry.find_child("guard_condition").get_child(0).to_option();
            let guard = guard.map(|guard| self.lower_expression(guard));
            let body = entry.find_child("control_structure_body");
            match self.builder.combine_conditions(Operator::And, condition, guard) {
                None => otherwise = body,
                condition => self
                    .lower_arm(&mut fork, condition, |this| this.lower_nested(body, destination)),
            }
        }
        self.lower_arm(&mut fork, None, |this| this.lower_nested(otherwise, destination));
        self.builder.join_arms(fork);
    }

    fn lower_when_condition(&mut self, test: Node<'t>, subject: Option<ExprId>) -> ExprId {
        let Some(subject) = subject else { return self.lower_expression(test) };
        if matches!(test.get_kind(), "type_test" | "range_test") {
            let matches = self.lower_membership_test(subject, test.get_last_child(), &[], test);
            return if test.get_text().starts_with('!') {
                self.builder.add_not(matches)
            } else {
                matches
            };
        }
        let value = self.lower_expression(test);
        self.builder.add_expression(Expr::Binary(Operator::Equal, subject, value), test)
    }

    /// Lowers `subject is operand` or `subject in operand`; `suffixes` follow the operand.
    pub(super) fn lower_membership_test(
        &mut self,
        subject: ExprId,
        operand: Node<'t>,
        suffixes: &[Node<'t>],
        node: Node<'t>,
    ) -> ExprId {
        if !is_type(operand) {
            let collection = self.lower_operand(operand, suffixes);
            return self.builder.add_implicit_call(collection, "contains", &[subject], node);
        }
        let class = self.lower_type(operand).map_or(Expr::Opaque, |class| Expr::Type(class.into()));
        let class = self.builder.add_expression(class, operand);
        self.builder.add_implicit_call(subject, java::INSTANCE_TEST, &[class], node)
    }

    fn lower_try_expression(&mut self, node: Node<'t>, destination: Destination<'t>) {
        let lower_handler = |this: &mut Self, handler: Node<'t>| {
            this.with_scope(|this| {
                let thrown = this.builder.add_opaque(handler.get_child(0));
                this.builder.define_variable(handler.find_child("simple_identifier"), None, thrown);
                this.lower_nested(handler.find_child("statements"), destination);
            });
        };
        self.lower_try_with(
            |this| {
                this.with_region(Region::Try, |this| {
                    this.lower_nested(node.find_child("statements"), destination)
                })
            },
            iter_children_of_kind(node, "catch_block"),
            lower_handler,
            |this| this.lower_statement(node.find_child("finally_block")),
        );
    }

    fn lower_for(&mut self, node: Node<'t>) {
        let mut parts = node.iter_children().filter(|child| child.get_kind() != "annotation");
        let (Some(pattern), Some(source)) = (parts.next(), parts.next()) else { return };
        let mut collection = self.lower_expression(source);
        // This gives the entries of a map, and any other collection itself.
        if source.get_kind() != "call_expression"
            || pattern.get_kind() == "multi_variable_declaration"
        {
            collection = self.builder.add_implicit_call(collection, "asIterable", &[], source);
        }
        self.lower_loop(LoopKind::Over(collection), node, |this| {
            let element = this.builder.add_expression(Expr::Element(collection), pattern);
            this.define_pattern(pattern, element);
            this.lower_statement(node.find_child("control_structure_body"));
        });
    }

    fn lower_while(&mut self, node: Node<'t>) {
        let body = node.find_child("control_structure_body");
        let is_post_tested = node.get_kind() == "do_while_statement";
        let condition = if is_post_tested { node.get_last_child() } else { node.get_child(0) };
        let has_break = self.lower_loop(LoopKind::While, node, |this| {
            if is_post_tested {
                // The condition sees the variables of the body.
                this.lower_block(
                    body.find_child("statements").to_option().unwrap_or(body),
                    Destination::Discard,
                );
                this.lower_expression(condition);
            } else {
                let condition = this.lower_expression(condition);
                this.builder.set_loop_condition(condition);
                this.lower_statement(body);
            }
        });
        if condition.get_text() == "true" && !has_break {
            self.builder.record_exit(Exit::Return);
        }
    }

    pub(super) fn lower_jump(&mut self, node: Node<'t>) {
        let label = node.find_child("label").to_option().map(Node::get_text);
        match crate::source::get_leading_identifier(node.get_text()) {
            "return" => self.lower_return(node),
            "break" => self.builder.record_jump(Jump::Break, label),
            "continue" => self.builder.record_jump(Jump::Continue, label),
            _ => {
                self.lower_expression(node.get_child(0));
                self.builder.record_exit(Exit::Throw);
            }
        }
    }
}
