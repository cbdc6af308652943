//! Recognizes error exits, which later stages treat as they treat a `throw`.
//!
//! Types are not inferred during lowering, so an error is recognized by where its value comes from
//! and how it is used, never by the name of its variable.

use super::Lowering;
use super::types::ERROR;
use crate::ir::{Expr, get_last_segment, parse_result_index};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    /// Whether `condition` compares an error with `nil` by `operator`. `branch` is the code that
    /// runs if there is an error.
    pub(super) fn tests_error(
        &self,
        condition: Node<'t>,
        operator: &str,
        branch: Node<'t>,
    ) -> bool {
        let mut pending = vec![condition];
        while let Some(test) = pending.pop() {
            let (left, right) = (test.get_field("left"), test.get_field("right"));
            match test.get_field("operator").get_kind() {
                "&&" | "||" => pending.extend([left, right]),
                written if written == operator => {
                    let is_test = |value, other: Node| {
                        other.get_kind() == "nil" && self.may_be_error(value, branch)
                    };
                    if is_test(left, right) || is_test(right, left) {
                        return true;
                    }
                }
                _ => {}
            }
        }
        false
    }

    fn may_be_error(&self, value: Node<'t>, branch: Node<'t>) -> bool {
        if value.get_kind() == "call_expression" {
            let method = value.get_field("function").get_field("field");
            return matches!(method.get_text(), "Err" | "Error");
        }
        let Some(current) = self.builder.peek_variable(value) else { return false };
        if self.builder.infer_type_name(value) == Some(ERROR) {
            return true;
        }
        match self.builder.get_expression(self.builder.module.find_initial_value(current)) {
            Expr::Attr(_, name) => parse_result_index(name).is_some(),
            Expr::Call(_) => !self.is_used_as_data(value, branch),
            _ => false,
        }
    }

    /// Whether `branch` reads a member of `variable`, or returns it as another result than an error.
    fn is_used_as_data(&self, variable: Node<'t>, branch: Node<'t>) -> bool {
        let is_variable =
            |node: &Node| node.get_kind() == "identifier" && node.get_text() == variable.get_text();
        branch.iter_subtree().filter(is_variable).any(|usage| {
            let parent = usage.get_parent();
            let is_error_result = self.function.returns_error
                && parent.get_last_child().get_span() == usage.get_span();
            match parent.get_kind() {
                "selector_expression" => parent.get_field("field").get_text() != "Error",
                _ => parent.get_parent().get_kind() == "return_statement" && !is_error_result,
            }
        })
    }

    /// Whether `node`, which has the type `error`, is never `nil`: a new error or a sentinel.
    pub(super) fn is_error_value(&self, node: Node<'t>) -> bool {
        match node.get_kind() {
            "composite_literal" => true,
            "unary_expression" => node.get_field("operator").get_kind() == "&",
            "identifier" => !self.builder.is_local(node),
            "call_expression" => (self.find_imported_name(node.get_field("function")))
                .is_some_and(|path| matches!(get_last_segment(&path), "New" | "Errorf" | "Error")),
            _ => self.find_imported_name(node).is_some(),
        }
    }

    /// Whether the call `node` ends the goroutine or the process.
    pub(super) fn is_fatal_call(&self, node: Node<'t>) -> bool {
        let callee = node.get_field("function");
        callee.get_text() == "panic"
            || self.find_imported_name(callee).is_some_and(|path| {
                ["os.Exit", "log.Fatal", "log.Panic"].iter().any(|name| path.starts_with(name))
            })
    }
}
