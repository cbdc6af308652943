//! Lowers functions, with their parameters and decorators.
//!
//! A callback's body is lowered where it is written, since its callee usually runs it at once. Any
//! other body is lowered after the rest of the enclosing block.

use super::patterns::collect_bound_names;
use super::{Lowering, Receiver, has_modifier};
use crate::frontend::lowering::{Lower, create_parameter};
use crate::ir::{Annotation, Expr, ExprId, FunctionId, FunctionKind, Spread};
use crate::syntax::Node;

pub struct DeferredBody<'t> {
    pub function: FunctionId,
    pub definition: Node<'t>,
    pub receiver: Receiver,
}

impl<'t> Lowering<'t> {
    /// Binds `name` to the function `definition` at the start of its block.
    pub(super) fn hoist_function(&mut self, name: Node<'t>, definition: Node<'t>) {
        if self.lower_constructor_function(name, definition) {
            return;
        }
        let value = self.lower_function(definition, name);
        self.captures.hoisted.insert(name.get_span().start);
        self.bind_variable(name, value);
    }

    /// Lowers a function that is no member of a class. `name` may be absent.
    pub(super) fn lower_function(&mut self, definition: Node<'t>, name: Node<'t>) -> ExprId {
        let text = super::get_property_name(name).unwrap_or_default();
        let location = name.to_option().unwrap_or(definition);
        let function = self.builder.add_function(text, location, FunctionKind::Plain, None);
        let is_arrow = definition.get_kind() == "arrow_function";
        let receiver = if is_arrow { self.receiver } else { self.find_bound_receiver(definition) };
        let body = DeferredBody { function, definition, receiver };
        if definition.get_parent().get_kind() == "arguments" {
            self.lower_function_body(body);
        } else {
            self.deferred.push(body);
        }
        self.builder.add_expression(Expr::Function(function), location)
    }

    /// Returns the current receiver for `function () {}.bind(this)`.
    fn find_bound_receiver(&self, definition: Node<'t>) -> Receiver {
        let member = definition.get_parent();
        let is_bound = member.get_field("property").get_text() == "bind"
            && member.get_parent().get_field("arguments").get_child(0).get_kind() == "this";
        if is_bound { self.receiver } else { Receiver::Unknown }
    }

    pub(super) fn lower_deferred_bodies(&mut self, first_index: usize) {
        for deferred in self.deferred.split_off(first_index) {
            self.with_depth_limit(deferred.definition, |this| this.lower_function_body(deferred));
        }
    }

    fn lower_function_body(
        &mut self,
        DeferredBody { function, definition, receiver }: DeferredBody<'t>,
    ) {
        let outer = self.builder.enter_function(function);
        let outer_receiver = std::mem::replace(&mut self.receiver, receiver);
        let outer_yields = std::mem::take(&mut self.yields);
        let first_deferred = self.deferred.len();

        // A named function expression can refer to itself.
        if super::is_function_expression(definition)
            && let Some(name) = definition.get_field("name").to_option()
        {
            let value = self.builder.add_expression(Expr::Function(function), name);
            self.builder.declare_variable(name, None);
            self.builder.bind_name(name, value);
        }
        self.lower_parameters(definition);
        let body = definition.get_field("body");
        match body.get_kind() {
            "" => self.builder.module[function].is_abstract = true,
            "statement_block" => _ = self.lower_block_contents(body),
            _ => {
                let value = self.lower_expression(body);
                self.builder.record_statement_mutation(value, body.get_first_leaf());
                self.builder.add_return(value);
            }
        }
        if !self.builder.has_exited() && !self.builder.module.get_body(function).returns.is_empty()
        {
            let undefined = self.add_null(definition);
            self.builder.add_return(undefined);
        }
        let yields = std::mem::replace(&mut self.yields, outer_yields);
        if let Some(item) = self.builder.add_phi(yields) {
            let items = self.builder.add_expression(Expr::Each(item), body);
            self.builder.module.get_body_mut(function).returns = vec![(None, items)];
        }
        self.builder.module[function].return_type =
            self.lower_type(definition.get_field("return_type"));

        self.lower_deferred_bodies(first_deferred);
        self.receiver = outer_receiver;
        self.builder.leave_function(outer);
    }

    fn lower_parameters(&mut self, definition: Node<'t>) {
        let lone = definition.get_field("parameter").to_option();
        for node in definition.get_field("parameters").iter_children().chain(lone) {
            let mut pattern = node.get_field("pattern").to_option().unwrap_or(node);
            let collects = match pattern.get_kind() {
                "this" => continue,
                "rest_pattern" => {
                    pattern = pattern.get_child(0);
                    Spread::Items
                }
                _ => Spread::No,
            };
            let is_named = pattern.get_kind() == "identifier";
            let mut parameter = create_parameter(
                if is_named { pattern.get_text() } else { "options" },
                self.lower_type(node.get_field("type")),
            );
            parameter.collects = collects;
            parameter.annotations = self.lower_decorators(node.iter_fields("decorator"));
            parameter.default =
                node.get_field("value").to_option().map(|value| self.lower_expression(value));
            if let Some(declared) = &mut parameter.declared {
                let is_optional = declared.is_nullable || node.get_kind() == "optional_parameter";
                declared.is_nullable = is_optional && parameter.default.is_none();
            }
            let value = self.builder.add_parameter(parameter, pattern);
            for name in collect_bound_names(pattern) {
                self.declare_local(name, None, definition);
            }
            if is_named {
                self.bind_variable(pattern, value);
            } else {
                self.assign_pattern(pattern, value);
            }
            if is_parameter_property(node) {
                let this = self.builder.add_expression(Expr::This, pattern);
                self.builder.add_store(Some(this), pattern.get_text(), value);
            }
        }
    }

    /// Lowers each decorator to an annotation, whose first argument is named `value`.
    pub(super) fn lower_decorators(
        &mut self,
        decorators: impl Iterator<Item = Node<'t>>,
    ) -> Vec<Annotation> {
        let lower_decorator = |decorator: Node<'t>| {
            let expression = decorator.get_child(0);
            let value = self.lower_expression(expression);
            let mut arguments = Vec::new();
            if let Expr::Call(call) = *self.builder.get_expression(value) {
                let first = self.builder.module[call].arguments.first();
                arguments.extend(first.map(|argument| ("value".into(), argument.value)));
            }
            let name =
                expression.get_field("function").to_option().unwrap_or(expression).get_text();
            Annotation {
                name: name.into(),
                span: expression.get_span(),
                arguments,
                nested: Vec::new(),
            }
        };
        decorators.map(lower_decorator).collect()
    }
}

/// Whether a constructor's `parameter` also declares a field.
pub fn is_parameter_property(parameter: Node) -> bool {
    parameter.has_child("accessibility_modifier") || has_modifier(parameter, "readonly")
}
