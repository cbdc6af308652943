//! Lowers functions, methods and function literals, with their `return` and `defer` statements.
//!
//! A function's first result is its value, and the others are its later results. A deferred call
//! runs after the body, as the call in a `finally` block does.

use super::assignments::iter_assigned_targets;
use super::calls::PendingCall;
use super::declarations::get_type_name;
use super::types::{ERROR, is_pointer_type};
use super::{Lowering, is_exported};
use crate::frontend::lowering::{Lower, create_array_type, create_parameter};
use crate::ir::{
    ClassId, Exit, Expr, ExprId, FunctionKind, GuardId, LaterReturn, Parameter, Region, Spread,
    TryStatement,
};
use crate::syntax::Node;

/// What is known about the function whose body is being lowered.
#[derive(Default)]
pub struct FunctionState<'t> {
    /// The variable of each result; absent if the results have no names.
    result_names: Vec<Node<'t>>,
    /// Whether the last result has the type `error`.
    pub returns_error: bool,
    /// Whether the current statement runs only after an error.
    pub is_handling_error: bool,
    deferred_calls: Vec<DeferredCall<'t>>,
}

struct DeferredCall<'t> {
    call: PendingCall<'t>,
    guard: Option<GuardId>,
    /// The first expression after the `defer` statement.
    start: ExprId,
}

impl<'t> Lowering<'t> {
    pub(super) fn lower_method_declaration(&mut self, node: Node<'t>) {
        let receiver_type = node.get_field("receiver").get_child(0).get_field("type");
        let class = self.get_method_owner(get_type_name(receiver_type));
        self.lower_function(node, Some(class));
    }

    /// Lowers any node with `parameters`, and returns the function's id.
    pub(super) fn lower_function(
        &mut self,
        node: Node<'t>,
        class: Option<ClassId>,
    ) -> crate::ir::FunctionId {
        let (name, body) = (node.get_field("name"), node.get_field("body"));
        let kind = if class.is_some() { FunctionKind::Method } else { FunctionKind::Plain };
        let location = name.to_option().unwrap_or(node.get_field("parameters"));
        let function = self.builder.add_function(name.get_text(), location, kind, class);
        self.builder.module[function].is_abstract = body.to_option().is_none();
        self.builder.module[function].is_private = class.is_some() && !is_exported(name.get_text());

        let outer_state = std::mem::take(&mut self.function);
        let outer = self.builder.enter_function(function);
        self.lower_signature_and_body(node);
        if let Some(skipped) = self.parsed.find_skipped_body(body.get_span()) {
            self.defer_function(function, node, skipped);
        }
        self.builder.leave_function(outer);
        self.function = outer_state;
        function
    }

    /// Lowers the parts of `node` into the current function.
    pub(super) fn lower_signature_and_body(&mut self, node: Node<'t>) {
        let (receiver, body) = (node.get_field("receiver").get_child(0), node.get_field("body"));
        let outer_count = self.type_parameters.len();
        let arguments = receiver.get_field("type").get_field("type_arguments").iter_children();
        self.type_parameters.extend(arguments.map(Node::get_text));
        self.declare_type_parameters(node.get_field("type_parameters"));
        self.bind_receiver(receiver, body);
        self.lower_parameters(node.get_field("parameters"));
        self.lower_results(node.get_field("result"));
        self.lower_statements(body);
        self.lower_deferred_calls();
        self.type_parameters.truncate(outer_count);
    }

    /// A receiver that is no pointer is a copy, which matters only if `body` assigns one of its fields.
    fn bind_receiver(&mut self, declaration: Node<'t>, body: Node<'t>) {
        let Some(name) = declaration.get_field("name").to_option() else { return };
        let this = self.builder.add_expression(Expr::This, name);
        let is_own_field = |target: Node| {
            target.get_kind() == "selector_expression"
                && target.get_field("operand").get_text() == name.get_text()
        };
        if !is_pointer_type(declaration.get_field("type"))
            && iter_assigned_targets(body).any(is_own_field)
        {
            let copy = self.add_copy(this, name);
            return self.builder.define_variable(name, None, copy);
        }
        self.builder.declare_variable(name, None);
        self.builder.bind_name(name, this);
    }

    fn lower_parameters(&mut self, list: Node<'t>) {
        for (name, declaration) in iter_parameters(list) {
            let type_node = declaration.get_field("type");
            let (declared, collects) = match declaration.get_kind() {
                "variadic_parameter_declaration" => {
                    (Some(create_array_type(self.lower_type_argument(type_node))), Spread::Items)
                }
                _ => (self.lower_type(type_node), Spread::No),
            };
            let parameter =
                Parameter { collects, ..create_parameter(name.get_text(), declared.clone()) };
            let value =
                self.builder.add_parameter(parameter, name.to_option().unwrap_or(type_node));
            if name.to_option().is_some() {
                self.builder.declare_variable(name, declared);
                self.builder.bind_name(name, value);
            }
        }
    }

    fn lower_results(&mut self, node: Node<'t>) {
        let results: Vec<_> = match node.get_kind() {
            "" => Vec::new(),
            "parameter_list" => iter_parameters(node)
                .map(|(name, declaration)| (name, declaration.get_field("type")))
                .collect(),
            _ => vec![(node.get_absent_node(), node)],
        };
        let function = self.builder.get_current_function();
        for (index, (name, type_node)) in results.into_iter().enumerate() {
            let declared = self.lower_type(type_node);
            if name.to_option().is_some() {
                let zero = self.add_zero_value(declared.as_ref(), type_node);
                self.builder.define_variable(name, declared.clone(), zero);
            }
            self.function.result_names.push(name);
            self.function.returns_error = type_node.get_text() == ERROR;
            let function = &mut self.builder.module[function];
            match index {
                0 => function.return_type = declared,
                _ => function.later_result_types.push(declared),
            }
        }
    }

    pub(super) fn lower_return(&mut self, node: Node<'t>) {
        let (list, names) = (node.get_child(0), self.function.result_names.clone());
        let values = match list.to_option() {
            Some(list) => self.lower_values(list, names.len()),
            None => (names.into_iter().filter_map(Node::to_option))
                .map(|name| self.builder.read_variable(name))
                .collect(),
        };
        let is_error_exit = self.function.is_handling_error
            || self.function.returns_error && self.is_error_value(list.get_last_child());
        let (function, guard) =
            (self.builder.get_current_function(), self.builder.get_current_guard());
        for (index, value) in values.into_iter().enumerate() {
            // The zero values that accompany an error are not results.
            if is_error_exit && self.is_zero_value(value) {
                continue;
            }
            let Some(later_index) = index.checked_sub(1) else {
                self.builder.module.get_body_mut(function).returns.push((guard, value));
                continue;
            };
            // An enclosing loop redirects the operand of the copy.
            let copy = self.builder.add_cast(value, None, node);
            let later_return = LaterReturn { index: later_index, guard, value: copy };
            self.builder.module.get_body_mut(function).later_returns.push(later_return);
        }
        match is_error_exit {
            true => self.builder.record_exit(Exit::Throw),
            false => self.builder.add_void_return(),
        }
    }

    fn is_zero_value(&self, mut value: ExprId) -> bool {
        while let Expr::Local { value: inner, .. } = *self.builder.get_expression(value) {
            value = inner;
        }
        match self.builder.get_expression(value) {
            Expr::Null | Expr::Int(0) | Expr::Bool(false) => true,
            Expr::Text(text) => text.is_empty(),
            _ => false,
        }
    }

    /// The callee and the arguments are evaluated at the `defer` statement.
    pub(super) fn lower_defer(&mut self, call: Node<'t>) {
        if call.get_kind() != "call_expression" {
            return self.lower_statement(call);
        }
        // A deferred function can replace a named result after each `return`.
        let is_only_error = self.function.returns_error && self.function.result_names.len() == 1;
        if let Some(result) = self.function.result_names.first()
            && !is_only_error
            && iter_assigned_targets(call).any(|target| target.get_text() == result.get_text())
        {
            let (function, value) =
                (self.builder.get_current_function(), self.builder.add_unsupported(call));
            self.builder.module.get_body_mut(function).returns.push((None, value));
        }
        let call = self.lower_call_operands(call, call.get_field("function"));
        let (guard, start) = (self.builder.get_current_guard(), self.get_next_expression_id());
        self.function.deferred_calls.push(DeferredCall { call, guard, start });
    }

    fn lower_deferred_calls(&mut self) {
        self.builder.set_region(Region::Finally);
        while let Some(DeferredCall { call, guard, start }) = self.function.deferred_calls.pop() {
            let middle = self.get_next_expression_id();
            self.builder.restore_guard(guard);
            let result = self.add_pending_call(call);
            self.builder.mark_discarded(result);
            let finally = middle..self.get_next_expression_id();
            let statement = TryStatement { protected: start..middle, finally };
            self.builder.module.try_statements.push(statement);
        }
    }

    fn get_next_expression_id(&self) -> ExprId {
        self.builder.module.get_next_expression_id()
    }
}

/// Iterates over the name and the declaration of each parameter. The name may be absent.
fn iter_parameters<'t>(list: Node<'t>) -> impl Iterator<Item = (Node<'t>, Node<'t>)> {
    list.iter_children().flat_map(|declaration| {
        let names = std::iter::once(declaration.get_field("name"))
            .chain(declaration.iter_fields("name").skip(1));
        names.map(move |name| (name, declaration))
    })
}
