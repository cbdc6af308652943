//! Lowers Python expressions.

use super::{Lowering, is_followed_by_comma, iter_arguments, library};
use crate::frontend::literal;
use crate::frontend::lowering::{Lower, TargetKind, create_binary_expression};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    pub(super) fn lower_python_expression(&mut self, node: Node<'t>) -> ExprId {
        let expr = match node.get_kind() {
            "identifier" => return self.builder.read_variable(node),
            "attribute" | "call" => return self.lower_access_chain(node),
            "string" | "concatenated_string" | "docstring" => {
                let text = self.lower_string(node);
                let text = self.builder.add_expression(text, node);
                let is_binary = node
                    .get_text()
                    .bytes()
                    .take_while(u8::is_ascii_alphabetic)
                    .any(|prefix| prefix.eq_ignore_ascii_case(&b'b'));
                return if is_binary {
                    self.builder.add_implicit_call(text, "encode", &[], node)
                } else {
                    text
                };
            }
            "integer" | "float" => {
                literal::parse_number(node.get_text().trim_end_matches(['l', 'L']), true)
            }
            "none" => Expr::Null,
            "true" | "false" => Expr::Bool(node.get_kind() == "true"),
            "binary_operator" if is_union(&node) => return self.lower_union(node),
            "binary_operator" | "boolean_operator" => return self.lower_binary_chain(node),
            "comparison_operator" => return self.lower_comparison(node),
            // In a tuple without brackets, `*` can parse as an operator on a part of the item.
            "list_splat" | "list_splat_pattern" | "as_pattern" => {
                return self.lower_expression(node.get_child(0));
            }
            "unary_operator" if node.get_text().starts_with('*') => {
                return self.lower_expression(node.get_child(0));
            }
            "unary_operator" => {
                return self.lower_unary(
                    node.get_field("operator").get_kind(),
                    node.get_child(0),
                    node,
                );
            }
            "not_operator" => return self.lower_unary("not", node.get_child(0), node),
            "conditional_expression" => return self.lower_conditional_expression(node),
            "await" => {
                let operand = self.lower_expression(node.get_child(0));
                self.builder.mark_awaited(operand);
                return operand;
            }
            "subscript" if self.is_parameterized_type(node) => {
                return self.lower_expression(node.get_child(0));
            }
            "ellipsis" => Expr::Opaque,
            "subscript" => return self.lower_subscript(node),
            // Python 2's `repr`.
            "set" if node.get_text().starts_with('`') => return self.lower_unmodelled(node),
            "set" => {
                let items = Expr::List(self.lower_arguments(node.iter_children()));
                return self.convert_collection(items, library::TO_SET, node);
            }
            "list" | "tuple" | "expression_list" | "tuple_expression" | "pattern_list" => {
                Expr::List(self.lower_arguments(node.iter_children()))
            }
            "dictionary" => Expr::Map(
                node.iter_children().map(|entry| self.lower_dictionary_entry(entry)).collect(),
            ),
            kind @ ("set_comprehension" | "dictionary_comprehension") => {
                let items = self.with_scope(|this| this.lower_comprehension(node));
                return self.convert_collection(
                    items,
                    if kind == "set_comprehension" { library::TO_SET } else { library::TO_MAP },
                    node,
                );
            }
            "list_comprehension" | "generator_expression" => {
                self.with_scope(|this| this.lower_comprehension(node))
            }
            "named_expression" => {
                let value = self.lower_expression(node.get_field("value"));
                return self.assign_target(node.get_field("name"), value);
            }
            "lambda" => self.lower_lambda(node),
            "assignment" => return self.lower_assignment(node),
            "augmented_assignment" => return self.lower_augmented_assignment(node),
            "yield" => self.lower_yield(node),
            _ => return self.lower_unmodelled(node),
        };
        self.builder.add_expression(expr, node)
    }

    /// A chain of `|` on sets or dictionaries, of any length.
    fn lower_union(&mut self, node: Node<'t>) -> ExprId {
        let get_inner = |link: &Node<'t>| Some(link.get_field("left")).filter(is_union);
        let chain: Vec<_> = std::iter::successors(Some(node), get_inner).collect();
        let first = self.lower_expression(chain[chain.len() - 1].get_field("left"));
        chain.into_iter().rev().fold(first, |left, link| {
            let right = self.lower_expression(link.get_field("right"));
            self.builder.add_implicit_call(left, library::UNION, &[right], link)
        })
    }

    fn lower_conditional_expression(&mut self, node: Node<'t>) -> ExprId {
        let [then, condition, otherwise] = [0, 1, 2].map(|index| node.get_child(index));
        // The grammar reads `x := a if b else c` as `(x := a) if b else c`.
        if then.get_kind() == "named_expression" && then.get_span().start == node.get_span().start {
            let value =
                self.lower_conditional([condition, then.get_field("value"), otherwise], node);
            return self.assign_target(then.get_field("name"), value);
        }
        self.lower_conditional([condition, then, otherwise], node)
    }

    /// Lowers the children of `parent` in the field `field_name`: one value, or else a tuple.
    pub(super) fn lower_comma_list(
        &mut self,
        parent: Node<'t>,
        field_name: &'static str,
    ) -> ExprId {
        let first = parent.get_field(field_name);
        let iter_items =
            || parent.iter_children().filter(move |child| child.get_field_name() == field_name);
        let last = iter_items().last().unwrap_or(first);
        let has_comma = last.get_span() != first.get_span() || is_followed_by_comma(last);
        if !has_comma && !first.get_text().starts_with('*') {
            return self.lower_expression(first);
        }
        let items = self.lower_arguments(iter_items());
        self.builder.add_expression(
            Expr::List(items),
            Span { end: last.get_span().end, ..first.get_span() },
        )
    }

    /// Lowers a chain of attribute accesses and calls without recursion.
    fn lower_access_chain(&mut self, node: Node<'t>) -> ExprId {
        let mut links = Vec::new();
        let mut first = node;
        let mut value = loop {
            if let Some(value) = self.lower_special_call(first) {
                break value;
            }
            let inner = match first.get_kind() {
                "attribute" => first.get_field("object"),
                "call" => first.get_field("function"),
                _ => break self.lower_expression(first),
            };
            links.push(std::mem::replace(&mut first, inner));
        };
        for link in links.into_iter().rev() {
            value = match link.get_kind() {
                "attribute" => self.builder.add_attribute(
                    value,
                    get_member_name(link.get_field("attribute")),
                    link,
                ),
                _ => {
                    let arguments = self.lower_arguments(iter_arguments(link));
                    let name = get_callee_name(link.get_field("function"));
                    let call = self.builder.add_call(value, arguments, name, link);
                    let values = iter_arguments(link).map(|argument| match argument.get_kind() {
                        "keyword_argument" => argument.get_field("value"),
                        _ => argument,
                    });
                    self.builder.record_call_mutations(call, values, first)
                }
            };
        }
        value
    }

    /// Lowers `super()`, `cast(T, x)` and `Base.__init__(self, ..)`; returns `None` for any other
    /// node.
    fn lower_special_call(&mut self, node: Node<'t>) -> Option<ExprId> {
        let function = node.get_field("function").to_option()?;
        let argument_list = node.get_field("arguments");
        match get_callee_name(function).get_text() {
            "super" if function.get_kind() == "identifier" => {
                Some(self.builder.add_expression(Expr::Super, node))
            }
            "cast"
                if matches!(function.get_text(), "typing.cast" | "t.cast")
                    || self.is_import(function, "typing.cast") =>
            {
                let value = self.lower_expression(argument_list.get_child(1));
                Some(self.builder.add_cast(
                    value,
                    self.lower_type(argument_list.get_child(0)),
                    node,
                ))
            }
            "__init__"
                if argument_list.get_child(0).get_text() == "self"
                    && function.get_field("object").get_kind() != "call" =>
            {
                let base = self.builder.add_expression(Expr::Super, function);
                let callee = self.builder.add_attribute(base, CONSTRUCTOR, function);
                let arguments =
                    self.lower_arguments(iter_arguments(node)).into_iter().skip(1).collect();
                Some(self.builder.add_call(callee, arguments, get_callee_name(function), node))
            }
            _ => None,
        }
    }

    fn is_import(&self, name: Node<'t>, qualified: &str) -> bool {
        matches!(self.find_definition(name), Some(Expr::Import(path)) if &**path == qualified)
    }

    fn lower_arguments(&mut self, nodes: impl Iterator<Item = Node<'t>>) -> Vec<Argument> {
        let argument = |node: Node<'t>| {
            let (keyword, spread, value) = match node.get_kind() {
                "keyword_argument" => (
                    Some(node.get_field("name").get_text().into()),
                    Spread::No,
                    node.get_field("value"),
                ),
                "dictionary_splat" => (None, Spread::Keywords, node.get_child(0)),
                _ if node.get_text().starts_with('*') => (None, Spread::Items, node),
                _ => (None, Spread::No, node),
            };
            Argument { keyword, spread, value: self.lower_expression(value) }
        };
        nodes.map(argument).collect()
    }

    fn lower_dictionary_entry(&mut self, node: Node<'t>) -> (Option<ExprId>, ExprId) {
        let key = node.get_field("key").to_option().map(|key| self.lower_expression(key));
        (key, self.lower_expression(node.get_last_child()))
    }

    fn lower_subscript(&mut self, node: Node<'t>) -> ExprId {
        let (object, index) = (node.get_field("value"), node.get_field("subscript"));
        if index.get_kind() == "slice" && node.get_child(2).to_option().is_none() {
            return self.lower_slice(object, index, node);
        }
        let (object, index) = self.lower_subscript_operands(node);
        self.builder.add_implicit_call(object, "__getitem__", &[index], node)
    }

    /// Returns the object and the index of a subscript.
    pub(super) fn lower_subscript_operands(&mut self, node: Node<'t>) -> (ExprId, ExprId) {
        (self.lower_expression(node.get_field("value")), self.lower_comma_list(node, "subscript"))
    }

    /// `a < b < c` is `a < b and b < c`.
    fn lower_comparison(&mut self, node: Node<'t>) -> ExprId {
        let mut left = self.lower_expression(node.get_child(0));
        let mut conjunction = None;
        for (operator, right) in node.iter_fields("operators").zip(node.iter_children().skip(1)) {
            let right = self.lower_expression(right);
            let mut test = match operator.get_kind() {
                "in" | "not in" => {
                    self.builder.add_implicit_call(right, "__contains__", &[left], node)
                }
                operator => self.builder.add_expression(
                    create_binary_expression(&self.builder, operator, left, right),
                    node,
                ),
            };
            if operator.get_kind() == "not in" {
                test = self.builder.add_expression(Expr::Not(test), node);
            }
            conjunction = self.builder.combine_conditions(Operator::And, conjunction, Some(test));
            left = right;
        }
        conjunction.unwrap_or(left)
    }

    fn lower_comprehension(&mut self, node: Node<'t>) -> Expr {
        let (mut elements, mut conditions) = (Vec::new(), None);
        for clause in node.iter_children().skip(1) {
            if clause.get_kind() == "if_clause" {
                let condition = self.lower_expression(clause.get_child(0));
                conditions =
                    self.builder.combine_conditions(Operator::And, conditions, Some(condition));
                self.builder.assume_condition(condition, true);
                continue;
            }
            let collection = self.lower_comma_list(clause, "right");
            self.builder.open_jump_target(TargetKind::Loop(LoopKind::Over(collection)), clause);
            let element =
                self.builder.add_expression(Expr::Element(collection), clause.get_field("left"));
            elements.push(element);
            self.declare_targets(clause.get_field("left"));
            self.assign_target(clause.get_field("left"), element);
        }
        let body = node.get_child(0);
        let expr = match (body.get_kind(), &elements[..]) {
            ("dictionary_splat", _) => Expr::Map(vec![self.lower_dictionary_entry(body)]),
            _ if body.get_text().starts_with('*') => {
                let items = self.lower_expression(body);
                Expr::Each(self.builder.add_expression(Expr::Element(items), body))
            }
            (_, &[element]) => Expr::Mapped {
                element,
                item: self.lower_comprehension_item(body),
                condition: conditions,
            },
            _ => Expr::Each(self.lower_comprehension_item(body)),
        };
        elements.iter().for_each(|_| _ = self.builder.close_jump_target());
        expr
    }

    /// An entry of a dictionary comprehension is a list of its key and its value.
    fn lower_comprehension_item(&mut self, body: Node<'t>) -> ExprId {
        if body.get_kind() != "pair" {
            return self.lower_expression(body);
        }
        let pair = Expr::List(
            self.lower_arguments([body.get_field("key"), body.get_last_child()].into_iter()),
        );
        self.builder.add_expression(pair, body)
    }

    /// Applies the implicit method `conversion` to `items`.
    fn convert_collection(&mut self, items: Expr, conversion: &str, node: Node<'t>) -> ExprId {
        let items = self.builder.add_expression(items, node);
        self.builder.add_implicit_call(items, conversion, &[], node)
    }

    /// `+=` on a list extends it in place, so its aliases change too.
    fn lower_augmented_assignment(&mut self, node: Node<'t>) -> ExprId {
        let (target, operand) = (node.get_field("left"), node.get_field("right"));
        let is_list = matches!(operand.get_kind(), "list" | "list_comprehension")
            || matches!(self.builder.infer_type_name(target), Some("list" | "List"));
        if is_list
            && node.get_field("operator").get_kind() == "+="
            && self.builder.has_local_value(target)
        {
            let (list, items) = (self.lower_expression(target), self.lower_expression(operand));
            let call =
                self.builder.add_implicit_call(list, library::EXTEND_IN_PLACE, &[items], node);
            return self
                .builder
                .record_insertion(call)
                .unwrap_or_else(|| self.assign_target(target, call));
        }
        let value =
            if is_union(&node) { self.lower_union(node) } else { self.lower_augmented_value(node) };
        self.assign_target(target, value)
    }

    /// `object[start:end:step]`, with null for each missing part.
    fn lower_slice(&mut self, object: Node<'t>, slice: Node<'t>, node: Node<'t>) -> ExprId {
        let object = self.lower_expression(object);
        let mut operands = [self.builder.add_expression(Expr::Null, slice); 3];
        let (mut index, mut offset) = (0, slice.get_span().start);
        for bound in slice.iter_children() {
            index += slice.get_source(offset, bound.get_span().start).matches(':').count();
            offset = bound.get_span().end;
            operands[index.min(2)] = self.lower_expression(bound);
        }
        self.builder.add_implicit_call(object, library::SLICE, &operands, node)
    }

    /// Declares a comprehension's variables, which shadow those of the enclosing function.
    fn declare_targets(&mut self, target: Node<'t>) {
        self.with_depth_limit(target, |this| match target.get_kind() {
            "identifier" => _ = this.builder.declare_variable(target, None),
            "attribute" | "subscript" => {}
            _ => target.iter_children().for_each(|inner| this.declare_targets(inner)),
        });
    }

    fn lower_yield(&mut self, node: Node<'t>) -> Expr {
        let mut value = match node.get_child(0).to_option() {
            Some(value) => self.lower_expression(value),
            None => self.builder.add_expression(Expr::Null, node),
        };
        if node
            .get_source(node.get_span().start, node.get_child(0).get_span().start)
            .contains("from")
        {
            value = self.builder.add_expression(Expr::Element(value), node);
        }
        self.yields.push((self.builder.get_current_guard(), value));
        Expr::Opaque
    }
}

pub fn get_member_name<'t>(name: Node<'t>) -> &'t str {
    if name.get_text() == "__init__" { CONSTRUCTOR } else { name.get_text() }
}

/// Returns the identifier that names the callee `function`.
pub fn get_callee_name(function: Node) -> Node {
    function.get_field("attribute").to_option().unwrap_or(function)
}

/// Whether `node` is a `|` or a `|=` that has no integer literal as an operand.
fn is_union(node: &Node) -> bool {
    node.get_field("operator").get_kind().starts_with('|') && !node.has_child("integer")
}
