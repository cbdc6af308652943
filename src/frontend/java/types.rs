//! Lowers Java type references, type parameters and annotations.

use super::Lowering;
use super::library::TO_CHAR;
use crate::frontend::lowering::{
    Lower, create_array_type, create_named_type, create_positional_argument,
};
use crate::ir::{Annotation, Expr, ExprId, Type};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    pub(super) fn lower_initializer(
        &mut self,
        declarator: Node<'t>,
        target_type: Option<&Type>,
    ) -> Option<ExprId> {
        let source = declarator.get_field("value").to_option()?;
        let value = self.lower_expression(source);
        // Only a constant becomes a `char` with no cast.
        let is_number = matches!(self.builder.get_expression(value), Expr::Int(_));
        Some(if is_number { self.convert_to_type(value, target_type, source) } else { value })
    }

    /// Applies the conversion of a number to `char`, after which it is formatted as a character.
    pub(super) fn convert_to_type(
        &mut self,
        value: ExprId,
        target_type: Option<&Type>,
        location: Node<'t>,
    ) -> ExprId {
        match target_type.map(|candidate| &*candidate.name) {
            Some("char" | "Character") => {
                self.builder.add_implicit_call(value, TO_CHAR, &[], location)
            }
            _ => value,
        }
    }

    /// Returns `None` for a type that is inferred, `void` or absent.
    pub(super) fn lower_type(&mut self, node: Node<'t>) -> Option<Type> {
        self.with_depth_limit(node, |this| match node.get_kind() {
            "type_identifier" if matches!(node.get_text(), "var" | "val") => None,
            "type_identifier"
            | "identifier"
            | "integral_type"
            | "floating_point_type"
            | "boolean_type" => {
                let name = node.get_text();
                let parameter = this.builder.find_type_parameter(name);
                Some(parameter.cloned().unwrap_or_else(|| create_named_type(name)))
            }
            "scoped_type_identifier" => {
                let scope = this.lower_type(node.get_child(0))?;
                Some(create_named_type(&format!(
                    "{}.{}",
                    scope.name,
                    node.get_last_child().get_text()
                )))
            }
            "generic_type" => {
                let arguments = node.find_child("type_arguments").iter_children();
                let arguments = arguments
                    .map(|argument| {
                        this.lower_type(argument).unwrap_or_else(|| create_named_type("Object"))
                    })
                    .collect();
                Some(Type { arguments, ..this.lower_type(node.get_child(0))? })
            }
            "array_type" => this.lower_type_with_dimensions(node.get_field("element"), node),
            "annotated_type" | "wildcard" => this.lower_type(node.get_last_child()),
            _ => None,
        })?
    }

    /// Lowers a type with the array dimensions that `declarator` adds to it.
    pub(super) fn lower_type_with_dimensions(
        &mut self,
        node: Node<'t>,
        declarator: Node<'t>,
    ) -> Option<Type> {
        const MAX_DIMENSIONS: usize = 8;
        let brackets =
            declarator.get_field("dimensions").get_text().matches('[').take(MAX_DIMENSIONS);
        Some(brackets.fold(self.lower_type(node)?, |element, _| create_array_type(element)))
    }

    /// Lowers the annotations among the modifiers of `declaration`.
    pub(super) fn lower_annotations(&mut self, declaration: Node<'t>) -> Vec<Annotation> {
        let source =
            declaration.find_child("modifiers").iter_children().filter(|&node| is_annotation(node));
        source.filter_map(|node| self.lower_annotation(node)).collect()
    }

    fn lower_annotation(&mut self, node: Node<'t>) -> Option<Annotation> {
        self.with_depth_limit(node, |this| {
            let name = remove_whitespace(node.get_field("name").get_text()).into();
            let mut annotation = Annotation {
                name,
                span: node.get_span(),
                arguments: Vec::new(),
                nested: Vec::new(),
            };
            for argument in node.get_field("arguments").iter_children() {
                let (name, value) = match argument.get_kind() {
                    "element_value_pair" => {
                        (argument.get_field("key").get_text(), argument.get_field("value"))
                    }
                    _ => ("value", argument),
                };
                let inner: Vec<_> = match value.get_kind() {
                    "element_value_array_initializer" => value.iter_children().collect(),
                    _ => vec![value],
                };
                if inner.iter().any(|&item| is_annotation(item)) {
                    let nested = inner.into_iter().filter_map(|item| this.lower_annotation(item));
                    annotation.nested.extend(nested.map(|nested| (name.into(), nested)));
                } else {
                    annotation.arguments.push((name.into(), this.lower_expression(value)));
                }
            }
            annotation
        })
    }

    pub(super) fn lower_array_initializer(&mut self, initializer: Node<'t>) -> Expr {
        Expr::List(
            initializer
                .iter_children()
                .map(|item| create_positional_argument(self.lower_expression(item)))
                .collect(),
        )
    }
}

fn is_annotation(node: Node) -> bool {
    matches!(node.get_kind(), "annotation" | "marker_annotation")
}

fn remove_whitespace(name: &str) -> String {
    name.split_whitespace().collect()
}
