//! Lowers `match` statements: a pattern of constants becomes a condition, any other is opaque.

use super::{Lowering, find_grouped_pattern};
use crate::frontend::lowering::Lower;
use crate::ir::{Expr, ExprId, Operator};
use crate::source::Span;
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    pub(super) fn lower_match_statement(&mut self, node: Node<'t>) {
        let subject = self.lower_comma_list(node, "subject");
        let mut fork = self.builder.open_fork();
        let mut default = node.get_absent_node();
        for case in node.get_field("body").iter_children() {
            let (pattern, guard) = (case.get_child(0), case.get_field("guard").get_child(0));
            let is_simple =
                guard.to_option().is_none() && case.get_child(1).get_kind() != "case_pattern";
            if is_simple && pattern.get_text() == "_" {
                default = case.get_field("consequence");
                break;
            }
            let equality =
                if is_simple { self.lower_pattern_condition(subject, pattern) } else { None };
            let condition = equality.unwrap_or_else(|| self.builder.add_opaque(pattern));
            self.lower_arm(&mut fork, Some(condition), |this| {
                let patterns =
                    case.iter_children().filter(|child| child.get_kind() == "case_pattern");
                if case.get_child(1).get_kind() == "case_pattern" {
                    this.bind_sequence_captures(patterns.collect(), subject);
                } else {
                    this.bind_captures(pattern, subject);
                }
                this.lower_statement(guard);
                this.lower_statement(case.get_field("consequence"));
            });
        }
        self.lower_arm(&mut fork, None, |this| this.lower_statement(default));
        self.builder.join_arms(fork);
    }

    /// Returns the condition under which `subject` matches `pattern`, if that has only constants.
    fn lower_pattern_condition(
        &mut self,
        subject: ExprId,
        mut pattern: Node<'t>,
    ) -> Option<ExprId> {
        while let Some(inner) = find_grouped_pattern(pattern.get_child(0)) {
            pattern = inner;
        }
        let alternatives = match pattern.get_child(0) {
            union if union.get_kind() == "union_pattern" => union,
            _ => pattern,
        };
        // The tree omits the tokens `_` and `-`.
        if alternatives.get_last_child().get_span().end != alternatives.get_span().end {
            return None;
        }
        let mut condition = None;
        let mut previous_end = alternatives.get_span().start;
        for constant in alternatives.iter_children() {
            let separator = alternatives.get_source(previous_end, constant.get_span().start);
            let mut value = self.lower_constant_pattern(constant)?;
            if separator.trim_end().ends_with('-') {
                value = self.builder.add_negation(value, constant);
            }
            let equal = self
                .builder
                .add_expression(Expr::Binary(Operator::Equal, subject, value), constant);
            condition = self.builder.combine_conditions(Operator::Or, condition, Some(equal));
            previous_end = constant.get_span().end;
        }
        condition
    }

    fn lower_constant_pattern(&mut self, pattern: Node<'t>) -> Option<ExprId> {
        match pattern.get_kind() {
            "dotted_name" if !is_capture(pattern) => {
                let mut value = self.lower_expression(pattern.get_child(0));
                for member in pattern.iter_children().skip(1) {
                    let span = Span { end: member.get_span().end, ..pattern.get_span() };
                    value = self.builder.add_attribute(value, member.get_text(), span);
                }
                Some(value)
            }
            "string" | "concatenated_string" | "integer" | "float" | "true" | "false" | "none" => {
                Some(self.lower_expression(pattern))
            }
            _ => None,
        }
    }

    /// Binds each name that `pattern` captures to the part of `subject` that it matches.
    fn bind_captures(&mut self, pattern: Node<'t>, subject: ExprId) {
        self.with_depth_limit(pattern, |this| match pattern.get_kind() {
            "identifier" => _ = this.assign_target(pattern, subject),
            "dotted_name" if !is_capture(pattern) => {}
            _ if let Some(inner) = find_grouped_pattern(pattern) => {
                this.bind_captures(inner, subject)
            }
            "list_pattern" | "tuple_pattern" => {
                this.bind_sequence_captures(pattern.iter_children().collect(), subject);
            }
            "dict_pattern" => this.bind_mapping_captures(pattern, subject),
            "keyword_pattern" => {
                let name = pattern.get_field("name");
                let attribute = this.builder.add_attribute(subject, name.get_text(), name);
                this.bind_captures(pattern.get_child(1), attribute);
            }
            "class_pattern" => {
                let matches_itself =
                    matches!(pattern.get_child(0).get_text(), "str" | "bytes" | "int");
                for argument in pattern.iter_children().skip(1) {
                    // `__match_args__` determines which attribute a positional pattern matches.
                    let is_known = matches_itself || argument.has_child("keyword_pattern");
                    let value = if is_known { subject } else { this.builder.add_opaque(argument) };
                    this.bind_captures(argument, value);
                }
            }
            _ => pattern.iter_children().for_each(|child| this.bind_captures(child, subject)),
        });
    }

    fn bind_sequence_captures(&mut self, patterns: Vec<Node<'t>>, sequence: ExprId) {
        let mut index_offset = 0;
        for (index, &pattern) in patterns.iter().enumerate() {
            let value = if pattern.has_child("splat_pattern") {
                index_offset = patterns.len() as i64;
                let element = self.builder.add_expression(Expr::Element(sequence), pattern);
                self.builder.add_expression(Expr::Each(element), pattern)
            } else {
                self.builder.add_item_read(sequence, index as i64 - index_offset, pattern)
            };
            self.bind_captures(pattern, value);
        }
    }

    fn bind_mapping_captures(&mut self, pattern: Node<'t>, mapping: ExprId) {
        let mut key = None;
        for child in pattern.iter_children() {
            if child.get_field_name() == "key" {
                key = self.lower_constant_pattern(child);
                continue;
            }
            let value = match key.take() {
                Some(key) => self.builder.add_implicit_call(mapping, "__getitem__", &[key], child),
                None => mapping,
            };
            self.bind_captures(child, value);
        }
    }
}

/// A bare name in a pattern is a capture, and a qualified name is a constant.
fn is_capture(dotted_name: Node) -> bool {
    dotted_name.get_child(1).to_option().is_none()
}
