//! Lowers Java statements, and `switch` as a statement and as an expression.

use super::Lowering;
use super::declarations::is_class;
use crate::frontend::lowering::{Jump, Lower, TargetKind, create_positional_argument};
use crate::ir::{Exit, Expr, ExprId, LoopKind, Operator, Region};
use crate::syntax::Node;

/// The labels of a `switch` that share statements.
struct Case<'t> {
    labels: Vec<Node<'t>>,
    body: Vec<Node<'t>>,
    is_rule: bool,
}

impl Case<'_> {
    fn is_default(&self) -> bool {
        self.labels.iter().any(|label| label.get_text().ends_with("default"))
    }

    fn can_fall_through(&self) -> bool {
        let last = self
            .body
            .last()
            .map(|&last| if last.get_kind() == "block" { last.get_last_child() } else { last });
        let is_jump = |last: Node| {
            matches!(
                last.get_kind(),
                "break_statement"
                    | "continue_statement"
                    | "return_statement"
                    | "throw_statement"
                    | "yield_statement"
            )
        };
        !self.is_rule && !last.is_some_and(is_jump)
    }
}

impl<'t> Lowering<'t> {
    pub(super) fn lower_java_statement(&mut self, node: Node<'t>) {
        match node.get_kind() {
            "expression_statement" => self.lower_expression_statement(node.get_child(0)),
            "local_variable_declaration" => {
                node.iter_fields("declarator")
                    .for_each(|declarator| _ = self.lower_variable(node, declarator));
            }
            "block" | "constructor_body" => self.with_scope(|this| this.lower_statements(node)),
            "static_initializer" | "synchronized_statement" | "finally_clause" | "ERROR" => {
                self.lower_statements(node)
            }
            "labeled_statement" => self.lower_labeled_statement(node),
            "if_statement" => {
                let next = |arm: &Node<'t>| {
                    Some(arm.get_field("alternative"))
                        .filter(|next| next.get_kind() == "if_statement")
                };
                let arms = std::iter::successors(Some(node), next);
                self.lower_if_chain(
                    arms.clone(),
                    arms.last().unwrap_or(node).get_field("alternative"),
                );
            }
            "return_statement" => match node.get_child(0).to_option() {
                Some(value) => {
                    let value = self.lower_expression(value);
                    self.builder.add_return(value);
                }
                None => self.builder.add_void_return(),
            },
            "throw_statement" => {
                self.lower_statements(node);
                self.builder.record_exit(Exit::Throw);
            }
            "break_statement" => self.builder.record_jump(Jump::Break, get_label(node)),
            "continue_statement" => self.builder.record_jump(Jump::Continue, get_label(node)),
            "yield_statement" => self.lower_yield(node.get_child(0)),
            "while_statement" | "do_statement" => _ = self.lower_while_loop(node),
            "for_statement" => self.with_scope(|this| this.lower_counted_loop(node)),
            "enhanced_for_statement" => self.with_scope(|this| this.lower_for_each(node)),
            "try_statement" | "try_with_resources_statement" => self.lower_try_statement(node),
            "catch_clause" => self.with_scope(|this| {
                let thrown = this.builder.add_opaque(node.get_child(0));
                this.builder.define_variable(node.get_child(0).get_field("name"), None, thrown);
                this.lower_statement(node.get_field("body"));
            }),
            "switch_expression" => self.lower_switch(node, false),
            "explicit_constructor_invocation" => self.lower_constructor_invocation(node),
            "method_declaration" => {
                _ = self.lower_method(self.class, node, node.get_field("parameters"))
            }
            "package_declaration" | "import_declaration" | "module_declaration" => {}
            _ if is_class(node) => self.lower_class_declaration(node),
            _ => _ = self.lower_expression(node),
        }
    }

    /// Lowers `Collections.addAll(list, ..)` as a method call that mutates `list`.
    pub(super) fn lower_expression_statement(&mut self, node: Node<'t>) {
        if node.get_field("name").get_text() != "addAll"
            || node.get_field("object").get_text() != "Collections"
        {
            return self.lower_discarded_expression(node);
        }
        let arguments = self.lower_arguments(node);
        if let [list, items @ ..] = &arguments[..] {
            let items = self.builder.add_expression(
                Expr::List(
                    items.iter().map(|item| create_positional_argument(item.value)).collect(),
                ),
                node,
            );
            let call = self.builder.add_implicit_call(list.value, "addAll", &[items], node);
            self.builder
                .record_statement_mutation(call, node.get_field("arguments").get_first_leaf());
        }
    }

    fn lower_variable(&mut self, declaration: Node<'t>, declarator: Node<'t>) -> Option<ExprId> {
        let declared = self.lower_type_with_dimensions(declaration.get_field("type"), declarator);
        let value = self.lower_initializer(declarator, declared.as_ref());
        self.builder.declare_variable(declarator.get_field("name"), declared);
        let value = self.builder.assign_variable(declarator.get_field("name"), value?);
        let modifiers = declaration.find_child("modifiers");
        if modifiers
            .iter_children()
            .any(|annotation| annotation.get_field("name").get_text().ends_with("Cleanup"))
        {
            self.builder.mark_managed(value);
        }
        Some(value)
    }

    fn lower_labeled_statement(&mut self, node: Node<'t>) {
        self.builder.open_jump_target(TargetKind::Label(node.get_child(0).get_text().into()), node);
        self.lower_statement(node.get_last_child());
        self.builder.close_jump_target();
    }

    fn lower_counted_loop(&mut self, node: Node<'t>) {
        node.iter_fields("init").for_each(|init| self.lower_statement(init));
        let has_update = node.get_field("update").to_option().is_some();
        self.lower_loop(
            if has_update { LoopKind::Counted } else { LoopKind::While },
            node,
            |this| {
                if let Some(condition) = node.get_field("condition").to_option() {
                    let condition = this.lower_expression(condition);
                    this.builder.set_loop_condition(condition);
                }
                this.builder.open_jump_target(TargetKind::LoopBody, node);
                this.lower_statement(node.get_field("body"));
                this.builder.close_jump_target();
                node.iter_fields("update").for_each(|update| this.lower_statement(update));
            },
        );
    }

    fn lower_for_each(&mut self, node: Node<'t>) {
        let collection = self.lower_expression(node.get_field("value"));
        let declared = self.lower_type_with_dimensions(node.get_field("type"), node);
        self.lower_loop(LoopKind::Over(collection), node, |this| {
            let element =
                this.builder.add_expression(Expr::Element(collection), node.get_field("name"));
            this.builder.define_variable(node.get_field("name"), declared, element);
            this.lower_statement(node.get_field("body"));
        });
    }

    fn lower_try_statement(&mut self, node: Node<'t>) {
        let body = |this: &mut Self| {
            for resource in node.get_field("resources").iter_children() {
                let value = match resource.get_field("name").to_option() {
                    Some(_) => this.lower_variable(resource, resource),
                    None => Some(this.lower_expression(resource.get_child(0))),
                };
                value.into_iter().for_each(|value| this.builder.mark_managed(value));
            }
            this.lower_statement(node.get_field("body"));
        };
        self.lower_try(
            |this| this.with_region(Region::Try, |this| this.with_scope(body)),
            node.iter_children().filter(|child| child.get_kind() == "catch_clause"),
            node.find_child("finally_clause"),
        );
    }

    /// The result is stored in a synthetic variable, named by the parenthesized subject.
    pub(super) fn lower_switch_expression(&mut self, node: Node<'t>) -> ExprId {
        let result = node.get_field("condition");
        let outer = self.switch_result.replace(result);
        let value = self.with_scope(|this| {
            this.builder.declare_variable(result, None);
            this.lower_switch(node, true);
            this.builder.read_variable(result)
        });
        self.switch_result = outer;
        value
    }

    fn lower_yield(&mut self, node: Node<'t>) {
        let value = self.lower_expression(node);
        if let Some(result) = self.switch_result {
            self.builder.bind_name(result, value);
        }
        self.builder.record_jump(Jump::Yield, None);
    }

    fn lower_switch(&mut self, node: Node<'t>, has_value: bool) {
        let subject = self.lower_expression(node.get_field("condition"));
        let cases = collect_cases(node.get_field("body"));
        if cases.iter().rev().skip(1).any(Case::can_fall_through) {
            return self.with_scope(|this| this.lower_falling_cases(subject, &cases, node));
        }
        let scope = self.builder.open_scope();
        let mut fork = self.builder.open_fork();
        let default = cases.iter().position(Case::is_default);
        for (_, case) in cases.iter().enumerate().filter(|&(index, _)| Some(index) != default) {
            let matched = self.lower_case_labels(subject, case);

            let condition =
                matched.unwrap_or_else(|| self.builder.add_opaque(node.get_field("condition")));
            self.lower_arm(&mut fork, Some(condition), |this| {
                this.lower_case_body(case, has_value, node)
            });
        }
        self.lower_arm(&mut fork, None, |this| {
            default
                .into_iter()
                .for_each(|default| this.lower_case_body(&cases[default], has_value, node));
        });
        self.builder.close_scope(scope);
        self.builder.join_arms(fork);
    }

    /// Lowers a `switch` in which control falls through: each body runs if its own case or an earlier
    /// one matches, unless a `break` has exited.
    fn lower_falling_cases(&mut self, subject: ExprId, cases: &[Case<'t>], node: Node<'t>) {
        let location = node.get_field("condition");
        let lower_condition = |case: &Case<'t>| {
            (!case.is_default()).then(|| {
                self.lower_case_labels(subject, case)
                    .unwrap_or_else(|| self.builder.add_opaque(location))
            })
        };
        let conditions: Vec<_> = cases.iter().map(lower_condition).collect();
        let any_matches = conditions.iter().fold(None, |any, &condition| {
            self.builder.combine_conditions(Operator::Or, any, condition)
        });
        let none_matches = any_matches.map(|any| self.builder.add_not(any));
        self.builder.open_jump_target(TargetKind::Case, node);
        let mut is_entered = None;
        for (case, condition) in cases.iter().zip(conditions) {
            is_entered = self.builder.combine_conditions(
                Operator::Or,
                is_entered,
                condition.or(none_matches),
            );
            let mut fork = self.builder.open_fork();
            self.lower_arm(&mut fork, is_entered, |this| {
                case.body.iter().for_each(|&statement| this.lower_statement(statement))
            });
            self.lower_arm(&mut fork, None, |_| {});
            self.builder.join_arms(fork);
            if !case.can_fall_through() {
                is_entered = None;
            }
        }
        self.builder.close_jump_target();
    }

    /// Returns the condition of `case`. If it has patterns, declares their variables and returns
    /// `None`.
    fn lower_case_labels(&mut self, subject: ExprId, case: &Case<'t>) -> Option<ExprId> {
        let (mut condition, mut is_simple) = (None, true);
        for label in case.labels.iter().flat_map(|label| label.iter_children()) {
            match label.get_kind() {
                "pattern" => self.declare_pattern_variables(label.get_child(0), subject),
                "guard" => self.lower_statements(label),
                _ => {
                    let constant = self.lower_expression(label);
                    let equal = self
                        .builder
                        .add_expression(Expr::Binary(Operator::Equal, subject, constant), label);
                    condition =
                        self.builder.combine_conditions(Operator::Or, condition, Some(equal));
                    continue;
                }
            }
            is_simple = false;
        }
        if is_simple { condition } else { None }
    }

    /// Declares the variables of a type or record pattern.
    pub(super) fn declare_pattern_variables(&mut self, node: Node<'t>, subject: ExprId) {
        self.with_depth_limit(node, |this| match node.get_kind() {
            "record_pattern" => {
                let component = this.builder.add_opaque(node);
                node.get_last_child()
                    .iter_children()
                    .for_each(|inner| this.declare_pattern_variables(inner, component));
            }
            _ => {
                let declared = node.iter_children().find_map(|child| this.lower_type(child));
                this.builder.define_variable(node.get_last_child(), declared, subject);
            }
        });
    }

    fn lower_case_body(&mut self, case: &Case<'t>, has_value: bool, switch: Node<'t>) {
        self.builder.open_jump_target(TargetKind::Case, switch);
        for &statement in &case.body {
            match statement.get_kind() {
                "expression_statement" if has_value && case.is_rule => {
                    self.lower_yield(statement.get_child(0))
                }
                _ => self.lower_statement(statement),
            }
        }
        self.builder.close_jump_target();
    }
}

fn collect_cases(block: Node) -> Vec<Case> {
    let mut cases: Vec<Case> = Vec::new();
    for group in block.iter_children() {
        let (labels, body): (Vec<_>, _) =
            group.iter_children().partition(|child| child.get_kind() == "switch_label");
        match cases.last_mut() {
            Some(last) if last.body.is_empty() => {
                last.labels.extend(labels);
                last.body = body;
            }
            _ => cases.push(Case { labels, body, is_rule: group.get_kind() == "switch_rule" }),
        }
    }
    cases
}

/// The label of a `break` or a `continue`.
fn get_label<'t>(jump: Node<'t>) -> Option<&'t str> {
    jump.get_child(0).to_option().map(|label| label.get_text())
}
