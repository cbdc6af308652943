//! Lowers type annotations, interfaces and type aliases.
//!
//! An interface or an object type becomes an abstract class. A promise stands for its value, and a
//! type that is computed from others, apart from the common utility types, is unknown.

use super::{Lowering, library};
use crate::frontend::lowering::{Lower, create_array_type, create_named_type};
use crate::ir::{ClassKind, Expr, ExprId, Type};
use crate::syntax::Node;

/// The generic types whose values have the members of their first argument.
const TRANSPARENT_TYPES: [&str; 11] = [
    "Promise",
    "PromiseLike",
    "Awaited",
    "Readonly",
    "Required",
    "Partial",
    "NonNullable",
    "Pick",
    "Omit",
    "ReturnType",
    "InstanceType",
];

impl<'t> Lowering<'t> {
    /// Returns `None` if `node` is absent or says nothing about its values.
    pub(super) fn lower_type(&mut self, node: Node<'t>) -> Option<Type> {
        self.with_depth_limit(node.to_option()?, |this| this.lower_type_by_kind(node))?
    }

    fn lower_type_by_kind(&mut self, node: Node<'t>) -> Option<Type> {
        Some(match node.get_kind() {
            "predefined_type" => {
                library::find_standard_type(node.get_text())?;
                create_named_type(node.get_text())
            }
            "type_identifier" if let Some(parameter) = find_type_parameter(node) => {
                let bound = parameter.get_field("constraint").get_child(0);
                // A bound may refer to its own parameter.
                let is_simple = matches!(bound.get_kind(), "predefined_type" | "type_identifier");
                let name = if is_simple { bound.get_text() } else { node.get_text() };
                Type { parameter_name: Some(node.get_text().into()), ..create_named_type(name) }
            }
            "type_identifier" | "nested_type_identifier" => create_named_type(node.get_text()),
            "generic_type" => {
                let (name, first) = (
                    node.get_field("name").get_text(),
                    node.get_field("type_arguments").get_child(0),
                );
                if !TRANSPARENT_TYPES.contains(&name) {
                    return Some(Type {
                        arguments: self.lower_type_arguments(node),
                        ..create_named_type(name)
                    });
                }
                // A library's factory function stands for the type of its results.
                if first.get_kind() == "type_query" && matches!(name, "ReturnType" | "InstanceType")
                {
                    let function = first.get_child(0);
                    let is_generic = function.get_kind() == "instantiation_expression";
                    return Some(create_named_type(
                        if is_generic { function.get_child(0) } else { function }.get_text(),
                    ));
                }
                return self.lower_type(first);
            }
            "array_type" => match self.lower_type(node.get_child(0)) {
                Some(item) => create_array_type(item),
                None => create_named_type("[]"),
            },
            "tuple_type" => create_named_type("[]"),
            "template_literal_type" => create_named_type("string"),
            "literal_type" if matches!(node.get_child(0).get_kind(), "string" | "number") => {
                create_named_type(node.get_child(0).get_kind())
            }
            "function_type" => {
                // The last argument is the result, as in the function types of other languages.
                let parameters = node
                    .get_field("parameters")
                    .iter_children()
                    .take(1)
                    .map(|parameter| parameter.get_field("type"));
                let arguments = parameters.chain([node.get_field("return_type")]);
                let arguments = arguments
                    .map(|argument| self.lower_type(argument).unwrap_or_default())
                    .collect();
                Type { arguments, ..create_named_type("Function") }
            }
            "union_type" | "intersection_type" => return self.lower_union(node),
            "object_type" => {
                // Only a property of a named type can hold a client or an instance.
                node.iter_subtree().find(|inner| inner.get_kind() == "type_identifier")?;
                let name = format!("<type {}>", node.get_span().start);
                let class = self.lower_interface("", node, node);
                self.types.push((name.as_str().into(), class));
                create_named_type(&name)
            }
            _ => return None,
        })
    }

    pub(super) fn lower_type_arguments(&mut self, generic: Node<'t>) -> Vec<Type> {
        let arguments = generic.get_field("type_arguments").iter_children();
        arguments.map(|argument| self.lower_type(argument).unwrap_or_default()).collect()
    }

    /// Lowers a union or an intersection, of any length.
    fn lower_union(&mut self, node: Node<'t>) -> Option<Type> {
        let (mut members, mut is_nullable, mut pending) = (Vec::<Type>::new(), false, vec![node]);
        while let Some(member) = pending.pop() {
            if matches!(member.get_kind(), "union_type" | "intersection_type") {
                pending.extend(
                    [member.get_child(1), member.get_child(0)]
                        .into_iter()
                        .filter_map(Node::to_option),
                );
            } else if matches!(member.get_text(), "null" | "undefined" | "void") {
                is_nullable = true;
            } else if let Some(mut lowered) = self.lower_type(member) {
                let others = std::mem::take(&mut lowered.other_members);
                members.extend(std::iter::once(lowered).chain(others));
                members.dedup();
            }
        }
        // The first member determines the kind of a value, so it must not exclude text or a collection.
        let get_kind =
            |member: &Type| library::find_standard_type(&member.name).map(|standard| standard.kind);
        if members.iter().any(|member| get_kind(member) != get_kind(&members[0])) {
            members.retain(|member| get_kind(member).is_none());
            members.insert(0, Type::default());
        }
        let mut members = members.into_iter();
        let first = members.next()?;
        Some(Type { is_nullable, other_members: members.collect(), ..first })
    }

    pub(super) fn lower_type_declaration(&mut self, node: Node<'t>) {
        let (name, aliased) = (node.get_field("name"), node.get_field("value"));
        let value = match aliased.get_kind() {
            "" => self.lower_interface(name.get_text(), name, node.get_field("body")),
            "object_type" => self.lower_interface(name.get_text(), name, aliased),
            _ => match self.lower_type(aliased) {
                Some(aliased) => self.builder.add_expression(Expr::Type(aliased.into()), name),
                None => self.builder.add_opaque(name),
            },
        };
        self.types.push((name.get_text().into(), value));
    }

    fn lower_interface(&mut self, name: &str, location: Node<'t>, body: Node<'t>) -> ExprId {
        let class = self.builder.add_class(name, location, ClassKind::Abstract, None);
        let bases = body.get_parent().find_child("extends_type_clause").iter_children();
        self.builder.module[class].bases = bases.filter_map(|base| self.lower_type(base)).collect();
        let value = self.builder.add_expression(Expr::Class(class), location);
        self.lower_members(class, value, body);
        value
    }
}

/// Returns the declaration of the type parameter that `name` refers to.
fn find_type_parameter(name: Node) -> Option<Node> {
    let is_generic = |node: &Node| {
        !matches!(
            node.get_kind(),
            "program" | "statement_block" | "class_body" | "interface_body" | "object"
        )
    };
    let lists =
        name.iter_ancestors().filter(is_generic).map(|owner| owner.get_field("type_parameters"));
    lists
        .flat_map(Node::iter_children)
        .find(|parameter| parameter.get_field("name").get_text() == name.get_text())
}
