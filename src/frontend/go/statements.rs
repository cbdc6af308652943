//! Lowers statements: blocks, branches, loops, `switch` and `select`.

use super::Lowering;
use super::library::{ENTRIES, KEYS, VALUES};
use crate::frontend::lowering::{Jump, Lower, TargetKind};
use crate::ir::{Exit, Expr, ExprId, LoopKind, Operator};
use crate::syntax::Node;

/// A `switch` with more `fallthrough` statements has each body lowered once, which adds infeasible paths.
const MAX_REPEATED_CASES: usize = 16;

impl<'t> Lowering<'t> {
    pub(super) fn lower_go_statement(&mut self, node: Node<'t>) {
        match node.get_kind() {
            "expression_statement" | "go_statement" => {
                let expression = node.get_child(0);
                self.lower_discarded_expression(expression);
                if self.is_fatal_call(expression) {
                    self.builder.record_exit(Exit::Throw);
                }
            }
            "short_var_declaration" | "assignment_statement" => self.lower_assignment(node),
            "inc_statement" | "dec_statement" => self.lower_increment(node),
            "block" => self.with_scope(|this| this.lower_statements(node)),
            "statement_list" | "var_declaration" | "var_spec_list" | "type_declaration"
            | "send_statement" | "ERROR" => self.lower_statements(node),
            "var_spec" => self.lower_variables(node, node),
            "const_declaration" => self.lower_constants(node),
            "type_spec" | "type_alias" => self.lower_type_declaration(node),
            "function_declaration" => {
                let (function, name) = (self.lower_function(node, None), node.get_field("name"));
                let value = self.builder.add_expression(Expr::Function(function), name);
                self.builder.module.globals.insert(name.get_text().into(), value);
            }
            "method_declaration" => self.lower_method_declaration(node),
            "return_statement" => self.lower_return(node),
            "defer_statement" => self.lower_defer(node.get_child(0)),
            "if_statement" => self.with_scope(|this| this.lower_if(node)),
            "for_statement" => self.with_scope(|this| this.lower_for(node)),
            "expression_switch_statement" | "type_switch_statement" | "select_statement" => {
                self.with_scope(|this| this.lower_switch(node))
            }
            "labeled_statement" => {
                let label = node.get_field("label").get_text();
                self.builder.open_jump_target(TargetKind::Label(label.into()), node);
                self.lower_statement(node.get_child(1));
                self.builder.close_jump_target();
            }
            "break_statement" => self.lower_jump(Jump::Break, node),
            "continue_statement" => self.lower_jump(Jump::Continue, node),
            // The code after a `goto` is taken to be reachable, since its label may be there.
            "goto_statement"
            | "fallthrough_statement"
            | "empty_statement"
            | "package_clause"
            | "import_declaration" => {}
            _ => _ = self.lower_expression(node),
        }
    }

    fn lower_jump(&mut self, jump: Jump, node: Node<'t>) {
        if self.function.is_handling_error {
            self.builder.record_exit(Exit::Throw);
        }
        self.builder.record_jump(jump, node.get_child(0).to_option().map(Node::get_text));
    }

    fn lower_if(&mut self, node: Node<'t>) {
        let mut fork = self.builder.open_fork();
        let (mut arm, mut follows_success_test) = (node, false);
        while arm.get_kind() == "if_statement" {
            self.lower_statement(arm.get_field("initializer"));
            let (test, consequence) = (arm.get_field("condition"), arm.get_field("consequence"));
            let condition = self.lower_expression(test);
            let handles_error = self.tests_error(test, "!=", consequence);
            arm = arm.get_field("alternative");
            follows_success_test = self.tests_error(test, "==", arm);
            self.lower_arm(&mut fork, Some(condition), |this| {
                this.lower_branch(consequence, handles_error)
            });
        }
        self.lower_arm(&mut fork, None, |this| this.lower_branch(arm, follows_success_test));
        self.builder.join_arms(fork);
    }

    fn lower_branch(&mut self, branch: Node<'t>, handles_error: bool) {
        let outer = self.function.is_handling_error;
        self.function.is_handling_error |= handles_error;
        self.lower_statement(branch);
        self.function.is_handling_error = outer;
    }

    fn lower_for(&mut self, node: Node<'t>) {
        let (header, body) = (node.get_child(0), node.get_field("body"));
        let test = match header.get_kind() {
            "range_clause" => return self.lower_range_loop(header, node),
            "for_clause" => header.get_field("condition"),
            "block" => node.get_absent_node(),
            _ => header,
        };
        let update = header.get_field("update");
        self.lower_statement(header.get_field("initializer"));
        let kind = if update.to_option().is_some() { LoopKind::Counted } else { LoopKind::While };
        let has_break = self.lower_loop(kind, node, |this| {
            if let Some(test) = test.to_option() {
                let condition = this.lower_expression(test);
                this.builder.set_loop_condition(condition);
            }
            this.builder.open_jump_target(TargetKind::LoopBody, node);
            this.lower_statement(body);
            this.builder.close_jump_target();
            this.lower_statement(update);
        });
        if test.to_option().is_none() && !has_break {
            self.builder.record_exit(Exit::Return);
        }
    }

    fn lower_range_loop(&mut self, clause: Node<'t>, node: Node<'t>) {
        let (targets, operand) = (clause.get_field("left"), clause.get_field("right"));
        let (first, second) = (targets.get_child(0), targets.get_child(1));
        // The standard library's iterators are modelled as lists of what they yield.
        let is_iterator =
            self.find_imported_name(operand.get_field("function")).is_some_and(|path| {
                matches!(&*path, "maps.Keys" | "maps.Values" | "slices.Values" | "slices.Chunk")
                    || path.ends_with("Seq")
            });
        let (view, target) = match second.to_option() {
            None if is_iterator => (VALUES, first),
            None => (KEYS, first),
            Some(_) if first.get_text() == "_" => (VALUES, second),
            Some(_) => (ENTRIES, node.get_absent_node()),
        };
        let collection = self.lower_expression(operand);
        let items = self.builder.add_implicit_call(collection, view, &[], operand);
        let is_definition = super::assignments::is_definition(clause);
        self.lower_loop(LoopKind::Over(collection), node, |this| {
            let element = this.builder.add_expression(Expr::Element(items), clause);
            if view == ENTRIES {
                for (index, target) in (0..).zip([first, second]) {
                    let component = this.builder.add_item_read(element, index, target);
                    this.assign_target(target, component, is_definition);
                }
            } else {
                this.assign_target(target, element, is_definition);
            }
            this.lower_statement(node.get_field("body"));
        });
    }

    /// Lowers a `switch` on a value or on a type, or a `select`.
    fn lower_switch(&mut self, node: Node<'t>) {
        self.lower_statement(node.get_field("initializer"));
        let subject = node.get_field("value").to_option().map(|value| self.lower_expression(value));
        let cases: Vec<_> =
            node.iter_children().filter(|child| child.get_kind().ends_with("_case")).collect();
        self.builder.open_jump_target(TargetKind::Case, node);
        if cases.iter().filter(|&&case| falls_through(case)).count() > MAX_REPEATED_CASES {
            self.lower_sequential_cases(subject, &cases);
        } else {
            let default = cases.iter().position(|&case| is_default(case));
            let mut fork = self.builder.open_fork();
            for index in (0..cases.len()).filter(|&index| Some(index) != default) {
                let condition = self.lower_case_condition(subject, cases[index]);
                self.lower_arm(&mut fork, Some(condition), |this| {
                    this.lower_case_bodies(subject, &cases[index..])
                });
            }
            self.lower_arm(&mut fork, None, |this| {
                this.lower_case_bodies(subject, &cases[default.unwrap_or(cases.len())..])
            });
            self.builder.join_arms(fork);
        }
        self.builder.close_jump_target();
    }

    /// Lowers the body of the first of `cases`, and of each that it falls through to.
    fn lower_case_bodies(&mut self, subject: Option<ExprId>, cases: &[Node<'t>]) {
        for &case in cases {
            self.lower_case_body(subject, case);
            if !falls_through(case) {
                break;
            }
        }
    }

    /// Lowers each case as an `if` that holds when it matches, or when the previous falls through.
    fn lower_sequential_cases(&mut self, subject: Option<ExprId>, cases: &[Node<'t>]) {
        let mut entered = None;
        for &case in cases {
            let matched = self.lower_case_condition(subject, case);
            entered = self.builder.combine_conditions(Operator::Or, entered, Some(matched));
            let mut fork = self.builder.open_fork();
            self.lower_arm(&mut fork, entered, |this| {
                this.lower_case_body(subject, case);
                if !falls_through(case) && !this.builder.has_exited() {
                    this.builder.record_jump(Jump::Break, None);
                }
            });
            self.lower_arm(&mut fork, None, |_| {});
            self.builder.join_arms(fork);
            if !falls_through(case) {
                entered = None;
            }
        }
    }

    fn lower_case_condition(&mut self, subject: Option<ExprId>, case: Node<'t>) -> ExprId {
        let mut condition = None;
        for label in case.get_field("value").iter_children() {
            let mut test = self.lower_expression(label);
            if let Some(subject) = subject {
                let equal = Expr::Binary(Operator::Equal, subject, test);
                test = self.builder.add_expression(equal, label);
            }
            condition = self.builder.combine_conditions(Operator::Or, condition, Some(test));
        }
        condition.unwrap_or_else(|| self.builder.add_opaque(case))
    }

    fn lower_case_body(&mut self, subject: Option<ExprId>, case: Node<'t>) {
        let (body, test) =
            (case.find_child("statement_list"), case.get_field("value").get_child(0));
        self.with_scope(|this| {
            let alias = case.get_parent().get_field("alias").get_child(0);
            if let Some((alias, subject)) = alias.to_option().zip(subject) {
                let declared = match case.iter_fields("type").collect::<Vec<_>>()[..] {
                    [only] => this.lower_type(only),
                    _ => None,
                };
                this.builder.define_variable(alias, declared, subject);
            }
            match case.get_field("communication") {
                receive if receive.get_kind() == "receive_statement" => {
                    this.lower_assignment(receive)
                }
                send => this.lower_statement(send),
            }
            this.lower_branch(body, subject.is_none() && this.tests_error(test, "!=", body));
        });
    }
}

fn is_default(case: Node) -> bool {
    case.get_kind() == "default_case"
}

fn falls_through(case: Node) -> bool {
    case.find_child("statement_list").get_last_child().get_kind() == "fallthrough_statement"
}
