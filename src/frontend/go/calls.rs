//! Lowers calls and conversions, and the built-in functions that take a type or assign a variable.
//!
//! A call may write through a pointer that it is passed, so such a variable loses its constant.

use super::Lowering;
use super::types::{BUILDER, CHANNEL, create_zero_value, is_byte_slice};
use crate::frontend::lowering::{Lower, create_positional_argument};
use crate::ir::{Argument, Expr, ExprId, Spread, format_result_name};
use crate::syntax::Node;

/// A call whose callee and arguments have been lowered.
pub struct PendingCall<'t> {
    node: Node<'t>,
    callee_node: Node<'t>,
    callee: ExprId,
    arguments: Vec<Argument>,
}

impl<'t> Lowering<'t> {
    pub(super) fn lower_call(&mut self, node: Node<'t>) -> ExprId {
        let (callee, arguments) = (node.get_field("function"), node.get_field("arguments"));
        let first = arguments.get_child(0);
        match (callee.get_text(), self.builder.is_local(callee)) {
            ("make", false) => return self.lower_make(arguments, node),
            ("new", false) => return self.lower_new(first, node),
            _ => {}
        }
        let mut call = self.lower_call_operands(node, callee);
        match self.find_imported_name(callee).as_deref().unwrap_or(callee.get_text()) {
            "strconv.FormatInt" | "strconv.FormatUint"
                if arguments.get_child(1).get_text() == "10" =>
            {
                call.arguments.pop();
            }
            name @ ("fmt.Fprintf" | "fmt.Fprint" | "io.WriteString")
                if self.builder.infer_type_name(strip_address(first)) == Some(BUILDER) =>
            {
                let (builder, text) = self.lower_formatted_text(name, call);
                let write = self.builder.add_implicit_call(builder, "WriteString", &[text], node);
                self.builder.record_insertion(write);
                return write;
            }
            name @ ("fmt.Appendf" | "fmt.Append" | "strconv.AppendInt" | "strconv.AppendUint")
                if call.arguments.len() > 1
                    && (name.starts_with("fmt") || arguments.get_child(2).get_text() == "10") =>
            {
                call.arguments.truncate(if name.starts_with("fmt") { usize::MAX } else { 2 });
                let (bytes, text) = self.lower_formatted_text(name, call);
                if first.get_kind() == "nil" {
                    return text;
                }
                return self.builder.add_expression(Expr::Concat(vec![bytes, text]), node);
            }
            "copy" if self.builder.is_local(first) && call.arguments.len() == 2 => {
                let [target, source] = [0, 1].map(|index| call.arguments[index].value);
                let filled = self.builder.add_implicit_call(target, "<extend>", &[source], node);
                return self.builder.record_insertion(filled).unwrap_or(filled);
            }
            _ => {}
        }
        let value = self.add_pending_call(call);
        arguments.iter_children().for_each(|argument| self.record_indirect_write(argument, value));
        let variables = arguments.iter_children().map(strip_address);
        self.builder.record_call_mutations(value, variables, callee.get_first_leaf())
    }

    /// Lowers `T(x)` where `T` has the syntax of a type, which `f[T]` has too.
    pub(super) fn lower_conversion(&mut self, node: Node<'t>) -> ExprId {
        let (type_node, operand) = (node.get_field("type"), node.get_field("operand"));
        if type_node.get_kind() == "generic_type" {
            let mut call = self.lower_call_operands(node, type_node);
            call.arguments.push(create_positional_argument(self.lower_expression(operand)));
            return self.add_pending_call(call);
        }
        let (value, declared) = (self.lower_expression(operand), self.lower_type(type_node));
        self.builder.add_cast(value, declared, node)
    }

    pub(super) fn lower_call_operands(
        &mut self,
        node: Node<'t>,
        mut callee_node: Node<'t>,
    ) -> PendingCall<'t> {
        let (indexed, index) = match callee_node.get_kind() {
            "generic_type" => (
                callee_node.get_field("type"),
                callee_node.get_field("type_arguments").get_first_leaf(),
            ),
            "index_expression" => {
                (callee_node.get_field("operand"), callee_node.get_field("index"))
            }
            _ => (callee_node, node.get_field("type_arguments").get_first_leaf()),
        };
        // `table[key](x)` and `function[Type](x)` differ only in what the names denote.
        let is_subscript = index.to_option().is_some()
            && (index.get_kind().ends_with("_literal")
                || self.builder.is_local(index.get_first_leaf())
                || self.builder.is_local(indexed.get_first_leaf()));
        let callee = if is_subscript {
            self.lower_item_read(indexed, index, callee_node)
        } else {
            callee_node = indexed;
            self.lower_expression(indexed)
        };
        let arguments =
            node.get_field("arguments").iter_children().map(|argument| match argument.get_kind() {
                "variadic_argument" => Argument {
                    keyword: None,
                    spread: Spread::Items,
                    value: self.lower_expression(argument.get_child(0)),
                },
                _ => create_positional_argument(self.lower_expression(argument)),
            });
        PendingCall { node, callee_node, callee, arguments: arguments.collect() }
    }

    pub(super) fn add_pending_call(&mut self, mut call: PendingCall<'t>) -> ExprId {
        // `append(list, other...)` passes `other` whole, since it may be text.
        if call.callee_node.get_text() == "append"
            && let [list, other] = &mut call.arguments[..]
            && other.spread == Spread::Items
        {
            let sum = Expr::Sum(vec![list.value, other.value]);
            return self.builder.add_expression(sum, call.node);
        }
        let name = match call.callee_node.get_kind() {
            "selector_expression" | "qualified_type" => call.callee_node.get_last_child(),
            "func_literal" => call.node.get_field("arguments"),
            _ => call.callee_node,
        };
        self.builder.add_call(call.callee, call.arguments, name, call.node)
    }

    fn lower_make(&mut self, arguments: Node<'t>, node: Node<'t>) -> ExprId {
        let declared = self.lower_type(arguments.get_child(0));
        arguments.iter_children().skip(1).for_each(|size| _ = self.lower_expression(size));
        let value = match &declared {
            // Other goroutines fill a channel, and readers fill a buffer.
            Some(declared) if &*declared.name == CHANNEL => Expr::Opaque,
            Some(declared)
                if is_byte_slice(declared) && arguments.get_child(1).get_text() != "0" =>
            {
                Expr::Opaque
            }
            Some(declared) => create_zero_value(declared),
            None => Expr::Opaque,
        };
        let value = self.builder.add_expression(value, node);
        self.builder.add_cast(value, declared, node)
    }

    /// Lowers `new(T)`, or `new(x)` for a pointer to a copy of `x`.
    fn lower_new(&mut self, operand: Node<'t>, node: Node<'t>) -> ExprId {
        let kind = operand.get_kind();
        let is_type = kind.ends_with("_type") || kind.ends_with("identifier");
        if !is_type || self.builder.is_local(operand.get_first_leaf()) {
            return self.lower_expression(operand);
        }
        let declared = self.lower_type(operand);
        let is_named = |name: &str| super::library::find_standard_type(name).is_none();
        match declared {
            Some(declared) if is_named(&declared.name) || &*declared.name == BUILDER => {
                self.lower_composite(Some(declared), node.get_absent_node(), node)
            }
            _ => {
                let value = self.builder.add_opaque(node);
                self.builder.add_cast(value, declared, node)
            }
        }
    }

    /// Lowers a call of `function`, which formats its other arguments and adds the text to its
    /// first. Returns that argument and the text.
    fn lower_formatted_text(
        &mut self,
        function: &str,
        mut call: PendingCall<'t>,
    ) -> (ExprId, ExprId) {
        let destination = call.arguments.remove(0).value;
        let formatter = if function.ends_with('f') { "fmt.Sprintf" } else { "fmt.Sprint" };
        call.callee = self.builder.add_expression(Expr::Import(formatter.into()), call.node);
        (destination, self.add_pending_call(call))
    }

    /// If `argument` is `&target`, assigns to `target` what `call` may write there.
    fn record_indirect_write(&mut self, argument: Node<'t>, call: ExprId) {
        let target = strip_address(argument);
        if target.get_span() == argument.get_span() {
            return;
        }
        let has_constant = match self.builder.peek_variable(target) {
            Some(value) => {
                let initial = self.builder.module.find_initial_value(value);
                self.builder.infer_type_name(target) != Some(BUILDER)
                    && !matches!(
                        self.builder.get_expression(initial),
                        Expr::Call(_)
                            | Expr::Param(..)
                            | Expr::Opaque
                            | Expr::Element(_)
                            | Expr::This
                    )
            }
            None => target.iter_subtree().all(|part| {
                matches!(part.get_kind(), "identifier" | "field_identifier" | "selector_expression")
            }),
        };
        if has_constant {
            let written = self.builder.add_attribute(call, &format_result_name(0), argument);
            self.assign_target(target, written, false);
        }
    }
}

/// Returns `target` for `&target`, and any other node unchanged.
fn strip_address(node: Node) -> Node {
    let is_address = node.get_kind() == "unary_expression" && node.get_text().starts_with('&');
    if is_address { node.get_field("operand") } else { node }
}
