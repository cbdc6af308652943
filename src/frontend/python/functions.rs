//! Lowers Python functions, with their parameters and decorators.
//!
//! Names bind late, so a function's body is lowered after the rest of the enclosing scope.

use super::expressions::{get_callee_name, get_member_name};
use super::statements::is_documentation;
use super::{Lowering, iter_decorators};
use crate::frontend::lowering::{
    Lower, create_array_type, create_named_type, create_parameter, create_positional_argument,
};
use crate::ir::*;
use crate::syntax::Node;

const CONTEXT_MANAGER_DECORATORS: [&str; 2] = ["contextmanager", "asynccontextmanager"];

pub struct PendingBody<'t> {
    function: FunctionId,
    definition: Node<'t>,
    class: Option<ClassId>,
}

struct WrittenParameter<'t> {
    node: Node<'t>,
    name: Node<'t>,
    collects: Spread,
    is_keyword_only: bool,
    /// It is `self` or `cls`.
    is_receiver: bool,
}

fn iter_parameters(definition: Node, kind: FunctionKind) -> impl Iterator<Item = WrittenParameter> {
    let (mut expects_receiver, mut is_past_star) = (kind != FunctionKind::Plain, false);
    definition.get_field("parameters").iter_children().filter_map(move |node| {
        let name = node.get_field("name").to_option().unwrap_or(node);
        let collects = match name.get_kind() {
            "positional_separator" => return None,
            "keyword_separator" => {
                is_past_star = true;
                return None;
            }
            "list_splat_pattern" => Spread::Items,
            "dictionary_splat_pattern" => Spread::Keywords,
            _ => Spread::No,
        };
        let is_single = collects == Spread::No;
        is_past_star |= !is_single;
        Some(WrittenParameter {
            node,
            name: if is_single { name } else { name.get_child(0) },
            collects,
            is_keyword_only: is_past_star && is_single,
            is_receiver: std::mem::take(&mut expects_receiver) && is_single,
        })
    })
}

/// A decorator that sets a property of the function, and is not lowered as a call.
#[derive(Clone, Copy, PartialEq)]
enum BuiltinDecorator {
    Kind(FunctionKind),
    Abstract,
    ContextManager,
    Setter,
    /// An overload signature, which the implementation replaces.
    Overload,
    NoEffect,
}

impl<'t> Lowering<'t> {
    fn classify_decorator(&self, decorator: Node<'t>) -> Option<BuiltinDecorator> {
        Some(match self.resolve_node_name(decorator) {
            "staticmethod" => BuiltinDecorator::Kind(FunctionKind::Plain),
            "classmethod" => BuiltinDecorator::Kind(FunctionKind::ClassMethod),
            name if name == "reify" || name.to_ascii_lowercase().ends_with("property") => {
                BuiltinDecorator::Kind(FunctionKind::Property)
            }
            "abstractmethod" => BuiltinDecorator::Abstract,
            name if CONTEXT_MANAGER_DECORATORS.contains(&name) => BuiltinDecorator::ContextManager,
            "setter" | "deleter" if decorator.get_kind() == "attribute" => BuiltinDecorator::Setter,
            "overload" => BuiltinDecorator::Overload,
            "override" | "final" => BuiltinDecorator::NoEffect,
            _ => return None,
        })
    }

    /// Whether a decorator makes `function` a context manager, whose value is what it yields.
    fn is_context_manager(&self, function: FunctionId) -> bool {
        (self.builder.module[function].annotations.iter()).any(|annotation| {
            CONTEXT_MANAGER_DECORATORS.contains(&self.resolve_simple_name(&annotation.name))
        })
    }

    pub(super) fn lower_function_definition(&mut self, node: Node<'t>) {
        let builtins: Vec<_> = iter_decorators(node)
            .filter_map(|decorator| self.classify_decorator(decorator))
            .collect();
        if builtins.contains(&BuiltinDecorator::Overload) {
            return;
        }
        let (name_node, body) = (node.get_field("name"), node.get_field("body"));
        let class = self.get_class_being_defined();
        let declared_kind = builtins.iter().find_map(|builtin| match builtin {
            BuiltinDecorator::Kind(kind) => Some(*kind),
            _ => None,
        });
        let kind = match (class, name_node.get_text()) {
            (None, _) => FunctionKind::Plain,
            (_, "__new__" | "__init_subclass__" | "__class_getitem__") => FunctionKind::ClassMethod,
            _ => declared_kind.unwrap_or(FunctionKind::Method),
        };
        let is_setter = builtins.contains(&BuiltinDecorator::Setter);
        let name = [get_member_name(name_node), if is_setter { "=" } else { "" }].concat();
        let id = self.builder.add_function(&name, name_node, kind, class);

        let (annotations, applied) = self.lower_decorators(node);
        self.lower_parameters(id, node);
        let value = self.builder.add_expression(Expr::Function(id), name_node);
        let decorated = applied.into_iter().rev().fold(value, |inner, (decorator, source)| {
            let name = get_callee_name(source.get_field("function").to_option().unwrap_or(source));
            self.builder.add_call(decorator, vec![create_positional_argument(inner)], name, source)
        });
        if !is_setter {
            self.bind_name(name_node, value);
        }

        let mut return_type = self.lower_type(node.get_field("return_type"));
        if builtins.contains(&BuiltinDecorator::ContextManager) {
            return_type = return_type.and_then(|iterator| iterator.arguments.into_iter().next());
        }
        let function = &mut self.builder.module[id];
        function.annotations = annotations;
        function.is_async = node.get_text().starts_with("async");
        function.decorated = (decorated != value).then_some(decorated);
        function.return_type = return_type;
        function.is_private = name.starts_with('_') && !name.ends_with("__");
        if let Some(skipped) = self.parsed.find_skipped_body(node.get_span()) {
            return self.defer_function(id, node, skipped);
        }
        function.is_abstract = body.iter_children().all(|statement| {
            matches!(statement.get_kind(), "pass_statement" | "raise_statement")
                || is_documentation(statement)
        });
        self.pending_bodies.push(PendingBody { function: id, definition: node, class: self.class });
    }

    /// Returns every decorator as an annotation, and the values of those that are applied as calls.
    pub(super) fn lower_decorators(
        &mut self,
        definition: Node<'t>,
    ) -> (Vec<Annotation>, Vec<(ExprId, Node<'t>)>) {
        let (mut annotations, mut applied) = (Vec::new(), Vec::new());
        for decorator in iter_decorators(definition) {
            let mut arguments = Vec::new();
            if self.classify_decorator(decorator).is_none() {
                let value = self.lower_expression(decorator);
                applied.push((value, decorator));
                if let Expr::Call(call) = *self.builder.get_expression(value) {
                    let call_arguments = self.builder.module[call].arguments.iter().enumerate();
                    arguments.extend(call_arguments.filter_map(|(index, argument)| {
                        let name = argument
                            .keyword
                            .clone()
                            .or_else(|| (index == 0).then(|| "value".into()));
                        Some((name?, argument.value))
                    }));
                }
            }
            let name =
                decorator.get_field("function").to_option().unwrap_or(decorator).get_text().into();
            annotations.push(Annotation {
                name,
                span: decorator.get_span(),
                arguments,
                nested: Vec::new(),
            });
        }
        (annotations, applied)
    }

    /// Lowers the parameters, whose defaults are evaluated in the enclosing scope.
    fn lower_parameters(&mut self, function: FunctionId, definition: Node<'t>) {
        for written in iter_parameters(definition, self.builder.module[function].kind) {
            let WrittenParameter { node, name, collects, is_receiver: false, .. } = written else {
                continue;
            };
            let annotation = node.get_field("type");
            let default = self.find_dependency(annotation).or(node.get_field("value").to_option());
            let declared = self.lower_type(annotation).map(|item| match collects {
                Spread::No => item,
                Spread::Items => create_array_type(item),
                Spread::Keywords => create_named_type("dict"),
            });
            let parameter = Parameter {
                default: default.map(|default| self.lower_expression(default)),
                collects,
                keyword_only: written.is_keyword_only,
                ..create_parameter(name.get_text(), declared)
            };
            self.builder.module[function].params.push(parameter);
        }
    }

    fn bind_parameters(&mut self, definition: Node<'t>) {
        let (function, mut index) = (self.builder.get_current_function(), 0);
        for written in iter_parameters(definition, self.builder.module[function].kind) {
            let expr = if written.is_receiver { Expr::This } else { Expr::Param(function, index) };
            index += usize::from(!written.is_receiver);
            let value = self.builder.add_expression(expr, written.name);
            self.bind_name(written.name, value);
        }
    }

    /// Lowers the pending bodies from `first_index` on.
    pub(super) fn lower_pending_bodies(&mut self, first_index: usize) {
        for pending in self.pending_bodies.split_off(first_index) {
            self.with_depth_limit(pending.definition.get_field("body"), |this| {
                let outer = this.builder.enter_function(pending.function);
                let outer_class = std::mem::replace(&mut this.class, pending.class);
                this.lower_function_body(pending.definition);
                this.class = outer_class;
                this.builder.leave_function(outer);
            });
        }
    }

    /// Lowers the body of `definition`, which must be that of the current function.
    pub(super) fn lower_function_body(&mut self, definition: Node<'t>) {
        let (function, body) = (self.builder.get_current_function(), definition.get_field("body"));
        let first_inner = self.pending_bodies.len();
        self.yields.clear();
        self.bind_parameters(definition);
        self.lower_statement(body);
        if !self.builder.has_exited() && !self.builder.module.get_body(function).returns.is_empty()
        {
            let none =
                self.builder.add_expression(Expr::Null, self.builder.module[function].name_span);
            self.builder.add_return(none);
        }
        let yields = std::mem::take(&mut self.yields);
        if self.is_context_manager(function) && !yields.is_empty() {
            self.builder.module.get_body_mut(function).returns = yields;
        } else if let Some(item) =
            self.builder.add_phi(yields.iter().map(|&(_, value)| value).collect())
        {
            let items = self.builder.add_expression(Expr::Each(item), body);
            self.builder.module.get_body_mut(function).returns = vec![(None, items)];
        }
        self.lower_pending_bodies(first_inner);
    }

    pub(super) fn lower_lambda(&mut self, node: Node<'t>) -> Expr {
        let function = self.builder.add_function("", node, FunctionKind::Plain, None);
        self.lower_parameters(function, node);
        let outer = self.builder.enter_function(function);
        self.bind_parameters(node);
        let value = self.lower_expression(node.get_field("body"));
        self.builder.add_return(value);
        self.builder.leave_function(outer);
        Expr::Function(function)
    }
}
