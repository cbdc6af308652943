//! Lowers statements.

use super::patterns::collect_bound_names;
use super::{Lowering, library};
use crate::frontend::lowering::{Jump, Lower, TargetKind};
use crate::ir::{Exit, Expr, ExprId, LoopKind, Operator, Region};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    pub(super) fn lower_typescript_statement(&mut self, node: Node<'t>) {
        match node.get_kind() {
            "statement_block" => self.lower_block(node),
            "ERROR" | "else_clause" | "finally_clause" => self.lower_statements(node),
            "expression_statement" => self.lower_expression_statement(node.get_child(0)),
            "lexical_declaration" | "variable_declaration" => {
                node.iter_children().for_each(|declarator| self.lower_declarator(declarator));
            }
            "if_statement" => {
                let get_next =
                    |arm: &Node<'t>| arm.get_field("alternative").get_child(0).to_option();
                let chain = std::iter::successors(Some(node), get_next);
                let arms: Vec<_> =
                    chain.take_while(|arm| arm.get_kind() == "if_statement").collect();
                let otherwise = arms[arms.len() - 1].get_field("alternative");
                self.lower_if_chain(arms.into_iter(), otherwise);
            }
            "return_statement" => {
                let value = match node.get_child(0).to_option() {
                    Some(value) => self.lower_expression(value),
                    None => self.add_null(node),
                };
                self.builder.add_return(value);
            }
            "throw_statement" => {
                self.lower_statements(node);
                self.builder.record_exit(Exit::Throw);
            }
            kind @ ("break_statement" | "continue_statement") => {
                let jump = if kind == "break_statement" { Jump::Break } else { Jump::Continue };
                self.builder
                    .record_jump(jump, node.get_field("label").to_option().map(Node::get_text));
            }
            "labeled_statement" => {
                let label = TargetKind::Label(node.get_field("label").get_text().into());
                self.builder.open_jump_target(label, node);
                self.lower_statement(node.get_field("body"));
                self.builder.close_jump_target();
            }
            "while_statement" | "do_statement" => _ = self.lower_while_loop(node),
            "for_statement" => self.with_scope(|this| this.lower_for_loop(node)),
            "for_in_statement" => self.with_scope(|this| this.lower_for_each_loop(node)),
            "switch_statement" => self.with_scope(|this| this.lower_switch(node)),
            "try_statement" => {
                let lower_body = |this: &mut Self| {
                    this.with_region(Region::Try, |this| {
                        this.lower_statement(node.get_field("body"))
                    });
                };
                self.lower_try(
                    lower_body,
                    node.iter_fields("handler"),
                    node.get_field("finalizer"),
                );
            }
            "catch_clause" => self.with_scope(|this| {
                for name in collect_bound_names(node.get_field("parameter")) {
                    let thrown = this.builder.add_opaque(name);
                    this.builder.define_variable(name, None, thrown);
                }
                this.lower_statement(node.get_field("body"));
            }),
            "class_declaration" | "abstract_class_declaration" => _ = self.lower_class(node),
            "enum_declaration" => self.lower_enum(node),
            "interface_declaration" | "type_alias_declaration" => self.lower_type_declaration(node),
            "ambient_declaration" => {
                let is_type = |node: &Node| {
                    matches!(node.get_kind(), "interface_declaration" | "type_alias_declaration")
                };
                node.iter_subtree()
                    .filter(is_type)
                    .for_each(|node| self.lower_type_declaration(node));
            }
            "internal_module" => self.lower_namespace(node),
            "import_statement" => self.lower_import(node),
            "export_statement" => self.lower_export(node),
            // Functions are bound at the start of their block.
            "function_declaration"
            | "generator_function_declaration"
            | "function_signature"
            | "empty_statement"
            | "debugger_statement"
            | "hash_bang_line"
            | "import_alias"
            | "module" => {}
            _ => _ = self.lower_expression(node),
        }
    }

    fn lower_expression_statement(&mut self, node: Node<'t>) {
        match node.get_kind() {
            "internal_module" => self.lower_statement(node),
            "assignment_expression" if self.is_prototype_method(node) => {}
            _ => self.lower_discarded_expression(node),
        }
    }

    fn lower_declarator(&mut self, declarator: Node<'t>) {
        let (target, initializer) = (declarator.get_field("name"), declarator.get_field("value"));
        if self.captures.hoisted.contains(&target.get_span().start) {
            return;
        }
        let mut value = match initializer.to_option() {
            Some(initializer) => self.lower_named_expression(initializer, target),
            None if self.builder.has_local_value(target) => return,
            None => self.add_null(target),
        };
        if target.get_kind() != "identifier"
            && let Some(declared) = self.lower_type(declarator.get_field("type"))
        {
            value = self.builder.add_cast(value, Some(declared), target);
        }
        if target.get_kind() == "identifier"
            && matches!(self.builder.get_expression(value), Expr::Import(_))
        {
            self.bind_variable(target, value);
        } else {
            self.assign_pattern(target, value);
        }
    }

    fn lower_for_loop(&mut self, node: Node<'t>) {
        let (initializer, first_deferred) = (node.get_field("initializer"), self.deferred.len());
        self.declare_block(node, std::iter::once(initializer));
        self.lower_statement(initializer);
        let condition = node.get_field("condition");
        let has_condition = !matches!(condition.get_kind(), "" | ";" | "empty_statement");
        let update = node.get_field("increment");
        let kind = if update.to_option().is_some() { LoopKind::Counted } else { LoopKind::While };
        let has_break = self.lower_loop(kind, node, |this| {
            if has_condition {
                let condition = this.lower_expression(condition);
                this.builder.set_loop_condition(condition);
            }
            this.builder.open_jump_target(TargetKind::LoopBody, node);
            this.lower_statement(node.get_field("body"));
            this.builder.close_jump_target();
            this.lower_statement(update);
        });
        if !has_condition && !has_break {
            self.builder.record_exit(Exit::Return);
        }
        self.lower_deferred_bodies(first_deferred);
    }

    fn lower_for_each_loop(&mut self, node: Node<'t>) {
        let (target, source) = (node.get_field("left"), node.get_field("right"));
        let mut collection = self.lower_expression(source);
        if node.get_field("operator").get_kind() == "in" {
            collection = self.builder.add_implicit_call(collection, library::KEYS, &[], source);
        } else if target.get_kind() == "array_pattern" {
            collection = self.builder.add_implicit_call(collection, library::ITERATE, &[], source);
        }
        let first_deferred = self.deferred.len();
        self.lower_loop(LoopKind::Over(collection), node, |this| {
            let element = this.builder.add_expression(Expr::Element(collection), target);
            if node.get_field("kind").to_option().is_some() {
                collect_bound_names(target)
                    .into_iter()
                    .for_each(|name| this.declare_local(name, None, node));
            }
            this.assign_pattern(target, element);
            this.lower_statement(node.get_field("body"));
            this.lower_deferred_bodies(first_deferred);
        });
    }

    /// Lowers each group of labels to an arm, which also has the cases that it falls through to.
    fn lower_switch(&mut self, node: Node<'t>) {
        let (subject, body) =
            (self.lower_expression(node.get_field("value")), node.get_field("body"));
        let cases: Vec<_> = body.iter_children().collect();
        let first_deferred = self.deferred.len();
        let names =
            self.declare_block(body, cases.iter().flat_map(|case| case.iter_fields("body")));
        let mut groups: Vec<_> =
            cases.split_inclusive(|case| case.get_field("body").to_option().is_some()).collect();
        let has_default =
            |group: &&[Node]| group.iter().any(|case| case.get_kind() == "switch_default");
        // The default arm is tested last, wherever it is written.
        let falls_through = |group: &&[Node]| !ends_abruptly(group[group.len() - 1]);
        let is_sequential = groups.iter().rev().skip(1).any(falls_through);
        self.builder.open_jump_target(TargetKind::Case, node);
        if is_sequential {
            self.lower_sequential_cases(subject, &groups);
        } else {
            groups.sort_by_key(has_default);
            let mut fork = self.builder.open_fork();
            for group in &groups {
                let condition = self.lower_case_condition(subject, group);
                self.lower_arm(&mut fork, condition, |this| {
                    let statements = group[group.len() - 1].iter_fields("body");
                    let is_plain_break = |node: &Node| {
                        node.get_kind() == "break_statement"
                            && node.get_child(0).to_option().is_none()
                    };
                    statements
                        .take_while(|node| !is_plain_break(node))
                        .for_each(|node| this.lower_statement(node));
                });
            }
            if !groups.iter().any(has_default) {
                self.lower_arm(&mut fork, None, |_| {});
            }
            self.builder.join_arms(fork);
        }
        self.builder.close_jump_target();
        self.finish_block(&names, first_deferred);
    }

    /// Lowers each group as an `if` that holds when it or an earlier group matches.
    fn lower_sequential_cases(&mut self, subject: ExprId, groups: &[&[Node<'t>]]) {
        let mut entered = None;
        for group in groups {
            let last = group[group.len() - 1];
            let matched = self
                .lower_case_condition(subject, group)
                .unwrap_or_else(|| self.builder.add_opaque(last));
            entered = self.builder.combine_conditions(Operator::Or, entered, Some(matched));
            let mut fork = self.builder.open_fork();
            self.lower_arm(&mut fork, entered, |this| {
                last.iter_fields("body").for_each(|node| this.lower_statement(node))
            });
            self.lower_arm(&mut fork, None, |_| {});
            self.builder.join_arms(fork);
            entered = if ends_abruptly(last) { None } else { entered };
        }
    }

    /// Returns `None` if `labels` include the default.
    fn lower_case_condition(&mut self, subject: ExprId, labels: &[Node<'t>]) -> Option<ExprId> {
        let mut condition = None;
        for label in labels {
            let value = self.lower_expression(label.get_field("value").to_option()?);
            let test =
                self.builder.add_expression(Expr::Binary(Operator::Equal, subject, value), *label);
            condition = self.builder.combine_conditions(Operator::Or, condition, Some(test));
        }
        condition
    }
}

/// Whether the last statement of a case or a block is a jump.
fn ends_abruptly(mut node: Node) -> bool {
    while matches!(node.get_kind(), "switch_case" | "switch_default" | "statement_block") {
        node = node.get_last_child();
    }
    matches!(
        node.get_kind(),
        "break_statement" | "continue_statement" | "return_statement" | "throw_statement"
    )
}
