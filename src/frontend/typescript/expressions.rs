//! Lowers expressions, apart from chains of calls and property reads.

use super::{
    Lowering, Receiver, get_plain_string, get_property_name, has_modifier, is_function_expression,
    library, strip_assertions,
};
use crate::frontend::literal::{self, Escape, Escapes};
use crate::frontend::lowering::{Lower, create_binary_expression};
use crate::ir::{Expr, ExprId, Operator};
use crate::syntax::Node;

const ESCAPES: Escapes = Escapes {
    gives_bytes: false,
    keeps_backslash: false,
    read_escape: |marker, cursor| match marker {
        'a' => Some(Escape::Unknown),
        'u' if cursor.next_if_eq(&'{').is_some() => {
            let code = literal::read_digits(cursor, 16, 6)?;
            cursor.next_if_eq(&'}').and(Some(Escape::Character(code)))
        }
        'u' => literal::read_utf16_escape(cursor),
        _ => literal::read_c_escape(marker, cursor),
    },
};

impl<'t> Lowering<'t> {
    pub(super) fn lower_typescript_expression(&mut self, node: Node<'t>) -> ExprId {
        let expr = match node.get_kind() {
            // The interpreter compares only finite numbers.
            "identifier" if node.get_text() == "Infinity" => Expr::Float(f64::MAX),
            "identifier" | "shorthand_property_identifier" => return self.read_variable(node),
            "call_expression" | "member_expression" | "subscript_expression" => {
                return self.lower_access_chain(node);
            }
            "new_expression" => return self.lower_construction(node),
            "string" | "template_string" => self.lower_string(node),
            "number" => literal::parse_number(node.get_text().trim_end_matches('n'), false),
            "null" | "undefined" => Expr::Null,
            "true" | "false" => Expr::Bool(node.get_kind() == "true"),
            "this" => match self.receiver {
                Receiver::Method => Expr::This,
                Receiver::Value(value) => return value,
                Receiver::Unknown => Expr::Opaque,
            },
            "super" => Expr::Super,
            "array" => Expr::List(self.lower_arguments(node)),
            "object" => return self.lower_object(node),
            "arrow_function" | "function_expression" | "generator_function" => {
                return self.lower_function(node, node.get_field("name"));
            }
            "class" => return self.lower_class(node),
            "binary_expression" => return self.lower_binary_expression(node),
            "unary_expression" => return self.lower_unary_expression(node),
            "ternary_expression" => {
                let operands =
                    ["condition", "consequence", "alternative"].map(|name| node.get_field(name));
                return match operands[1..].iter().copied().any(may_change_variables) {
                    true => self.lower_branches(operands, node),
                    false => self.lower_conditional(operands, node),
                };
            }
            "assignment_expression" => return self.lower_assignment(node),
            "augmented_assignment_expression" => return self.lower_augmented_assignment(node),
            "update_expression" => return self.lower_update(node),
            "await_expression" => {
                let operand = self.lower_expression(node.get_child(0));
                self.builder.mark_awaited(operand);
                return operand;
            }
            "as_expression" => return self.lower_assertion(node.get_child(0), node.get_child(1)),
            "type_assertion" => {
                return self.lower_assertion(node.get_child(1), node.get_child(0).get_child(0));
            }
            "satisfies_expression" | "instantiation_expression" => {
                return self.lower_expression(node.get_child(0));
            }
            "sequence_expression" => {
                let last =
                    node.iter_children().map(|operand| self.lower_expression(operand)).last();
                return last.unwrap_or_else(|| self.builder.add_unsupported(node));
            }
            "yield_expression" => self.lower_yield(node),
            "regex" | "meta_property" => Expr::Opaque,
            kind if kind.starts_with("jsx_") => self.lower_element(node),
            _ => return self.lower_unmodelled(node),
        };
        self.builder.add_expression(expr, node)
    }

    /// Lowers a conditional expression whose branches may each change variables.
    fn lower_branches(&mut self, [test, then, otherwise]: [Node<'t>; 3], node: Node<'t>) -> ExprId {
        let condition = self.lower_expression(test);
        let mut fork = self.builder.open_fork();
        let [then, otherwise] =
            [(Some(condition), then), (None, otherwise)].map(|(guard, branch)| {
                let arm = self.builder.open_arm(guard);
                let value = self.lower_expression(branch);
                self.builder.close_arm(&mut fork, arm);
                value
            });
        self.builder.join_arms(fork);
        self.builder.add_expression(Expr::Select { condition, then, otherwise }, node)
    }

    /// Lowers `value`, which gets the name `name` if it is a function.
    pub(super) fn lower_named_expression(&mut self, value: Node<'t>, name: Node<'t>) -> ExprId {
        let function = strip_assertions(value);
        if is_function_expression(function) && !name.get_kind().ends_with("pattern") {
            return self.lower_function(function, name);
        }
        self.lower_expression(value)
    }

    fn lower_assertion(&mut self, operand: Node<'t>, asserted: Node<'t>) -> ExprId {
        let value = self.lower_expression(operand);
        match self.lower_type(asserted) {
            Some(declared) => self.builder.add_cast(value, Some(declared), operand.get_parent()),
            None => value,
        }
    }

    pub(super) fn lower_string(&mut self, node: Node<'t>) -> Expr {
        let is_raw = node.get_parent().get_field("function").get_text() == "String.raw";
        let decode_segment = |start: u32, end: u32| {
            let source = node.get_source(start, end);
            literal::create_text(match is_raw {
                true => Some(literal::decode_raw(source)),
                false => literal::decode_escapes(source, &ESCAPES),
            })
        };
        let (mut start, end) = (node.get_span().start + 1, node.get_span().end.saturating_sub(1));
        let mut parts = Vec::new();
        for field in node.iter_children().filter(|part| part.get_kind() == "template_substitution")
        {
            if start < field.get_span().start {
                parts.push(
                    self.builder
                        .add_expression(decode_segment(start, field.get_span().start), node),
                );
            }
            parts.push(self.lower_expression(field.get_child(0)));
            start = field.get_span().end;
        }
        if parts.is_empty() {
            return decode_segment(start, end);
        }
        if start < end {
            parts.push(self.builder.add_expression(decode_segment(start, end), node));
        }
        Expr::Concat(parts)
    }

    fn lower_object(&mut self, node: Node<'t>) -> ExprId {
        let first_deferred = self.deferred.len();
        let entries = node.iter_children().filter_map(|member| self.lower_entry(member)).collect();
        let object = self.builder.add_expression(Expr::Map(entries), node);
        self.bind_receiver(node, object, first_deferred);
        object
    }

    /// Lets `this` denote `object` in the methods of the object literal `node`.
    pub(super) fn bind_receiver(&mut self, node: Node<'t>, object: ExprId, first_deferred: usize) {
        for body in &mut self.deferred[first_deferred..] {
            let mut owners = body.definition.iter_ancestors().skip(1);
            let owner = owners.find(|owner| owner.get_kind() != "pair");
            if body.definition.get_kind() != "arrow_function"
                && owner.is_some_and(|owner| owner.get_span() == node.get_span())
            {
                body.receiver = Receiver::Value(object);
            }
        }
    }

    /// Lowers a member of an object literal. A spread has no key, and a setter is no entry.
    pub(super) fn lower_entry(&mut self, member: Node<'t>) -> Option<(Option<ExprId>, ExprId)> {
        let key = get_member_key(member);
        let key_value = match get_property_name(key) {
            _ if member.get_kind() == "spread_element" => {
                return Some((None, self.lower_expression(key)));
            }
            _ if key.get_kind() == "number" => self.lower_expression(key),
            Some(name) => self.add_text(name, key),
            None if key.get_kind() == "string" => self.lower_expression(key),
            None => self.lower_expression(key.get_child(0)),
        };
        let value = match member.get_kind() {
            "pair" => self.lower_named_expression(member.get_field("value"), key),
            "method_definition" => {
                let function = self.lower_function(member, key);
                if has_modifier(member, "set") {
                    return None;
                }
                if has_modifier(member, "get") {
                    self.builder.add_call(function, Vec::new(), key, key)
                } else {
                    function
                }
            }
            _ => self.lower_expression(member),
        };
        Some((Some(key_value), value))
    }

    fn lower_binary_expression(&mut self, node: Node<'t>) -> ExprId {
        // Chains are lowered without recursion, and `+` to one sum.
        let mut chain: Vec<_> = std::iter::successors(Some(node), |link| {
            Some(link.get_field("left")).filter(|left| left.get_kind() == "binary_expression")
        })
        .collect();
        let is_sum = |link: &mut Node| link.get_field("operator").get_kind() == "+";
        let first = chain[chain.len() - 1];
        let mut value = match self.lower_type_test(first) {
            Some(test) => {
                chain.pop();
                test
            }
            None => self.lower_expression(first.get_field("left")),
        };
        while let Some(mut link) = chain.pop() {
            if !is_sum(&mut link) {
                value = self.lower_operation(link.get_field("operator").get_kind(), value, link);
                continue;
            }
            let mut terms = vec![value, self.lower_expression(link.get_field("right"))];
            while let Some(next) = chain.pop_if(is_sum) {
                terms.push(self.lower_expression(next.get_field("right")));
                link = next;
            }
            value = self.builder.add_expression(Expr::Sum(terms), link);
        }
        value
    }

    /// Applies `operator` to `left` and to the right operand of `node`.
    fn lower_operation(&mut self, operator: &str, left: ExprId, node: Node<'t>) -> ExprId {
        let operand = node.get_field("right");
        let right = match operator {
            "??" => return self.lower_fallback(left, operand, node),
            "&&" | "||" if may_change_variables(operand) => {
                let condition = if operator == "&&" { left } else { self.builder.add_not(left) };
                self.lower_if_holds(condition, |this| this.lower_expression(operand))
            }
            "&&" | "||" => self.lower_guarded_expression(left, operator == "&&", operand),
            _ => self.lower_expression(operand),
        };
        if operator == "instanceof" {
            return self.builder.add_implicit_call(left, library::INSTANCE_OF, &[right], node);
        }
        let expr = create_binary_expression(&self.builder, operator, left, right);
        self.builder.add_expression(expr, node)
    }

    /// Lowers `typeof value === "name"`; returns `None` for any other comparison.
    fn lower_type_test(&mut self, comparison: Node<'t>) -> Option<ExprId> {
        let (left, operator) =
            (comparison.get_field("left"), comparison.get_field("operator").get_kind());
        if left.get_field("operator").get_kind() != "typeof"
            || !matches!(operator, "==" | "===" | "!=" | "!==")
        {
            return None;
        }
        let name = get_plain_string(comparison.get_field("right"))?;
        let value = self.lower_expression(left.get_field("argument"));
        let test = match name {
            "undefined" => {
                let null = self.add_null(left);
                self.builder.add_expression(Expr::Binary(Operator::Equal, value, null), comparison)
            }
            "string" | "number" | "function" | "object" => {
                let class = Expr::Name(crate::ir::capitalize_name(name).into());
                let class = self.builder.add_expression(class, left);
                self.builder.add_implicit_call(value, library::INSTANCE_OF, &[class], comparison)
            }
            _ => self.builder.add_opaque(comparison),
        };
        Some(if operator.starts_with('!') { self.builder.add_not(test) } else { test })
    }

    fn lower_unary_expression(&mut self, node: Node<'t>) -> ExprId {
        let (operator, operand) =
            (node.get_field("operator").get_kind(), node.get_field("argument"));
        match operator {
            "delete" if operand.get_field("object").to_option().is_some() => {
                let object = self.lower_expression(operand.get_field("object"));
                let key = match get_property_name(operand.get_field("property")) {
                    Some(name) => self.add_text(name, operand),
                    None => self.lower_expression(operand.get_field("index")),
                };
                self.builder.add_implicit_call(object, "__delitem__", &[key], operand)
            }
            "void" | "typeof" | "delete" => {
                self.lower_expression(operand);
                if operator == "void" { self.add_null(node) } else { self.builder.add_opaque(node) }
            }
            "+" => {
                let value = self.lower_expression(operand);
                self.builder.add_implicit_call(value, library::TO_NUMBER, &[], node)
            }
            _ => self.lower_unary(operator, operand, node),
        }
    }

    fn lower_assignment(&mut self, node: Node<'t>) -> ExprId {
        let (target, source) = (node.get_field("left"), node.get_field("right"));
        if let Some(value) = self.lower_commonjs_export(target, source) {
            return value;
        }
        let name = target.get_field("property").to_option().unwrap_or(target);
        let value = if name.get_kind().ends_with("identifier") {
            self.lower_named_expression(source, name)
        } else {
            self.lower_expression(source)
        };
        // The grammar reads `using name = value` as an assignment.
        if node.get_span().start < target.get_span().start && node.get_text().starts_with("using") {
            self.builder.mark_managed(value);
            self.builder.declare_once(target, None);
        }
        self.assign_pattern(target, value)
    }

    fn lower_augmented_assignment(&mut self, node: Node<'t>) -> ExprId {
        let (target, operator) = (node.get_field("left"), node.get_field("operator").get_kind());
        let before = self.lower_expression(target);
        let value = self.lower_operation(operator.trim_end_matches('='), before, node);
        self.assign_pattern(target, value)
    }

    fn lower_update(&mut self, node: Node<'t>) -> ExprId {
        let target = node.get_field("argument");
        let before = self.lower_expression(target);
        let step = if node.get_field("operator").get_kind() == "++" { 1 } else { -1 };
        let step = self.builder.add_expression(Expr::Int(step), node);
        let sum = self.builder.add_expression(Expr::Sum(vec![before, step]), node);
        let after = self.assign_pattern(target, sum);
        if node.get_text().starts_with(['+', '-']) { after } else { before }
    }

    fn lower_yield(&mut self, node: Node<'t>) -> Expr {
        if let Some(operand) = node.get_child(0).to_option() {
            let mut value = self.lower_expression(operand);
            if node.get_source(node.get_span().start, operand.get_span().start).contains('*') {
                value = self.builder.add_expression(Expr::Element(value), node);
            }
            self.yields.push(value);
        }
        Expr::Opaque
    }

    /// Lowers the expressions inside a JSX element.
    fn lower_element(&mut self, element: Node<'t>) -> Expr {
        let mut pending = vec![element];
        while let Some(node) = pending.pop() {
            match node.get_kind() {
                "jsx_expression" => self.lower_statements(node),
                _ => pending.extend(node.iter_children()),
            }
        }
        Expr::Opaque
    }
}

/// Whether the operand `node` is an assignment, or a call that may be a mutation.
fn may_change_variables(node: Node) -> bool {
    node.get_kind() == "call_expression" || node.get_kind().ends_with("assignment_expression")
}

/// Returns the key of a member of an object literal, or the operand of a spread.
pub fn get_member_key(member: Node) -> Node {
    match member.get_kind() {
        "pair" => member.get_field("key"),
        "method_definition" => member.get_field("name"),
        "spread_element" => member.get_child(0),
        _ => member,
    }
}
