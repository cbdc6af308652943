//! Lowers Kotlin type references, type parameters and annotations.

use super::Lowering;
use super::grammar::{
    find_assigned_child, find_type_child, get_identifier, has_modifier, is_capitalized, is_type,
    iter_children_of_kind,
};
use super::library::get_jvm_type_name;
use crate::frontend::lowering::{Lower, create_named_type, create_positional_argument};
use crate::ir::{Annotation, Expr, Name, Type};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    /// Lowers the first child of `node` that is a type.
    pub(super) fn lower_type_child(&mut self, node: Node<'t>) -> Option<Type> {
        self.lower_type(find_type_child(node))
    }

    pub(super) fn lower_type(&mut self, node: Node<'t>) -> Option<Type> {
        self.with_depth_limit(node, |this| match node.get_kind() {
            "user_type" => {
                let segments = iter_children_of_kind(node, "type_identifier").map(get_identifier);
                let named = this.resolve_type_name(&segments.collect::<Vec<_>>());
                let arguments = this.lower_type_arguments(node);
                Some(if arguments.is_empty() { named } else { Type { arguments, ..named } })
            }
            "nullable_type" => Some(Type { is_nullable: true, ..this.lower_type_child(node)? }),
            "parenthesized_type" | "not_nullable_type" | "receiver_type" | "parameter" => {
                this.lower_type_child(node)
            }
            // As on the JVM, the receiver is the first parameter and the result is the last argument.
            "function_type" => {
                let parameters = node.find_child("function_type_parameters").iter_children();
                let parts = (node.find_child("receiver_type").to_option().into_iter())
                    .chain(parameters)
                    .chain(node.iter_children().filter(|&child| is_type(child)));
                let arguments = parts.filter_map(|part| this.lower_type(part)).collect();
                Some(Type { arguments, ..create_named_type("Function") })
            }
            _ => None,
        })?
    }

    /// Lowers the type arguments that are a child of `node`.
    pub(super) fn lower_type_arguments(&mut self, node: Node<'t>) -> Vec<Type> {
        let projections = node.find_child("type_arguments").iter_children();
        projections
            .map(|projection| {
                self.lower_type_child(projection).unwrap_or_else(|| create_named_type("Object"))
            })
            .collect()
    }

    /// Replaces a type parameter by its bound, an import alias by its path, and a standard type by
    /// its counterpart in Java.
    pub(super) fn resolve_type_name(&self, segments: &[&str]) -> Type {
        // A companion's members are static members of its class.
        let segments = segments
            .strip_suffix(&["Companion"])
            .filter(|class| !class.is_empty())
            .unwrap_or(segments);
        let [first, rest @ ..] = segments else { return create_named_type("Object") };
        if let Some(bound) = self.builder.find_type_parameter(first) {
            return bound.clone();
        }
        let first = match self.aliases.get(first) {
            Some(path) => path,
            None if self.builder.module.globals.contains_key(*first) => first,
            None if *first == "ByteArray" => {
                return Type {
                    arguments: vec![create_named_type("byte")],
                    ..create_named_type("[]")
                };
            }
            None => get_jvm_type_name(first),
        };
        create_named_type(&[&[first], rest].concat().join("."))
    }

    /// Lowers the annotations of `declaration`. The modifier `override` counts as `@Override`. So
    /// does an operator whose uses are not lowered to calls, since it too has callers that are not seen.
    pub(super) fn lower_annotations(&mut self, declaration: Node<'t>) -> Vec<Annotation> {
        let mut annotations = self.lower_annotation_list(declaration.find_child("modifiers"));
        let name = declaration.find_child("simple_identifier").get_text();
        let is_called_by_syntax = has_modifier(declaration, "operator")
            && !matches!(name, "get" | "set" | "invoke" | "contains");
        if declaration.get_kind() == "function_declaration"
            && (has_modifier(declaration, "override") || is_called_by_syntax)
        {
            let absent = declaration.get_absent_node();
            annotations.extend(self.lower_annotation("Override".into(), absent, declaration));
        }
        annotations
    }

    pub(super) fn lower_annotation_list(&mut self, modifiers: Node<'t>) -> Vec<Annotation> {
        let mut annotations = Vec::new();
        for annotation in iter_children_of_kind(modifiers, "annotation") {
            for entry in annotation.iter_children() {
                let written = self.lower_type(entry).or_else(|| self.lower_type_child(entry));
                let Some(written) = written else { continue };
                let arguments = entry.find_child("value_arguments");
                annotations.extend(self.lower_annotation(written.name, arguments, annotation));
            }
        }
        annotations
    }

    fn lower_annotation(
        &mut self,
        name: Name,
        arguments: Node<'t>,
        location: Node<'t>,
    ) -> Option<Annotation> {
        self.with_depth_limit(location, |this| {
            let span = location.get_span();
            let mut annotation =
                Annotation { name, span, arguments: Vec::new(), nested: Vec::new() };
            let mut positional = Vec::new();
            for argument in arguments.iter_children() {
                let is_named = find_assigned_child(argument).to_option().is_some();
                let keyword =
                    if is_named { get_identifier(argument.get_child(0)) } else { "value" };
                let value = argument.get_last_child();
                let items: Vec<_> = match value.get_kind() {
                    "collection_literal" => value.iter_children().collect(),
                    _ => vec![value],
                };
                // A nested annotation has the syntax of a constructor call.
                let is_annotation = |item: &Node| {
                    item.get_kind() == "call_expression" && is_capitalized(item.get_text())
                };
                if items.iter().any(is_annotation) {
                    for item in items {
                        let name = item.get_child(0).get_text().into();
                        let arguments = item.get_last_child().find_child("value_arguments");
                        let nested = this.lower_annotation(name, arguments, item);
                        annotation.nested.extend(nested.map(|nested| (keyword.into(), nested)));
                    }
                } else if is_named {
                    annotation.arguments.push((keyword.into(), this.lower_expression(value)));
                } else {
                    positional.push(this.lower_expression(value));
                }
            }
            let value = match positional[..] {
                [] => return annotation,
                [only] => only,
                _ => {
                    let items = positional.into_iter().map(create_positional_argument).collect();
                    this.builder.add_expression(Expr::List(items), arguments)
                }
            };
            annotation.arguments.push(("value".into(), value));
            annotation
        })
    }
}
