//! Lowers the declarations of types, variables and constants.
//!
//! Every type of a file is a global, also one that a function declares. An embedded field is both a
//! field and a base of its class.

use super::{Lowering, is_exported};
use crate::frontend::lowering::{
    Lower, create_field, create_named_type, create_parameter, create_positional_argument,
};
use crate::ir::{
    CONSTRUCTOR, ClassId, ClassKind, Expr, ExprId, Field, FunctionId, FunctionKind, Parameter,
    Type, get_last_segment,
};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    /// Lowers the types first, so that a method finds the class of a type that is declared later.
    pub(super) fn lower_top_level(&mut self, root: Node<'t>) {
        let (types, others): (Vec<_>, Vec<_>) =
            root.iter_children().partition(|child| child.get_kind() == "type_declaration");
        types.into_iter().chain(others).for_each(|declaration| self.lower_statement(declaration));
    }

    pub(super) fn lower_type_declaration(&mut self, node: Node<'t>) {
        let (name, definition) = (node.get_field("name"), node.get_field("type"));
        let outer_count = self.type_parameters.len();
        self.declare_type_parameters(node.get_field("type_parameters"));
        let value = match (node.get_kind(), definition.get_kind()) {
            (_, "struct_type") => Expr::Class(self.lower_struct(name, definition)),
            (_, "interface_type") => Expr::Class(self.lower_interface(name, definition)),
            ("type_alias", _) => Expr::Type(Box::new(self.lower_type_argument(definition))),
            _ => {
                let class = self.builder.add_class(name.get_text(), name, ClassKind::Newtype, None);
                self.builder.module[class].bases = vec![self.lower_type_argument(definition)];
                Expr::Class(class)
            }
        };
        self.type_parameters.truncate(outer_count);
        if let Expr::Class(class) = value
            && self.builder.get_current_function() == FunctionId::TOP
        {
            self.classes.insert(name.get_text(), class);
        }
        let value = self.builder.add_expression(value, name);
        self.builder.module.globals.entry(name.get_text().into()).or_insert(value);
    }

    pub(super) fn declare_type_parameters(&mut self, list: Node<'t>) {
        let names = list.iter_children().flat_map(|declaration| declaration.iter_fields("name"));
        self.type_parameters.extend(names.map(Node::get_text));
    }

    /// Declares the class of an unnamed struct type under a name that no identifier can spell.
    pub(super) fn lower_anonymous_struct(&mut self, node: Node<'t>) -> Type {
        let name = format!("<struct {}>", node.get_span().start);
        if !self.builder.module.globals.contains_key(name.as_str()) {
            let class = self.lower_struct(node.get_absent_node(), node);
            self.builder.module[class].name_span = node.get_span();
            let value = self.builder.add_expression(Expr::Class(class), node);
            self.builder.module.globals.insert(name.as_str().into(), value);
        }
        create_named_type(&name)
    }

    /// The generated constructor takes each field, by position or by name, as a literal does.
    fn lower_struct(&mut self, name: Node<'t>, definition: Node<'t>) -> ClassId {
        let class = self.builder.add_class(name.get_text(), name, ClassKind::Concrete, None);
        let mut type_nodes = Vec::new();
        for declaration in definition.get_child(0).iter_children() {
            let type_node = declaration.get_field("type");
            let declared = self.lower_type(type_node);
            let mut names: Vec<_> = declaration.iter_fields("name").collect();
            if names.is_empty() {
                names.push(get_type_name(type_node));
                self.builder.module[class].bases.extend(declared.clone());
            }
            for field_name in names {
                let field = Field {
                    is_private: !is_exported(field_name.get_text()),
                    annotations: self.lower_tag(declaration.get_field("tag")),
                    ..create_field(field_name, declared.clone(), None)
                };
                self.builder.module[class].fields.push(field);
                type_nodes.push(type_node);
            }
        }

        let constructor =
            self.builder.add_function(CONSTRUCTOR, definition, FunctionKind::Method, Some(class));
        self.builder.module[constructor].is_generated = true;
        let outer = self.builder.enter_function(constructor);
        let this = self.builder.add_expression(Expr::This, definition);
        for (index, type_node) in type_nodes.into_iter().enumerate() {
            let field = &self.builder.module[class].fields[index];
            let (name, span, declared) =
                (field.name.clone(), field.name_span, field.declared.clone());
            // A decoder can fill an exported field through reflection.
            let default = match field.is_private {
                true => self.add_zero_value(declared.as_ref(), type_node),
                false => self.builder.add_opaque(span),
            };
            let parameter =
                Parameter { default: Some(default), ..create_parameter(&name, declared) };
            let value = self.builder.add_parameter(parameter, span);
            self.builder.add_store(Some(this), &name, value);
        }
        self.builder.leave_function(outer);
        class
    }

    /// Lowers a field's tag to one annotation for each `name:"value"` in it.
    fn lower_tag(&mut self, tag: Node<'t>) -> Vec<crate::ir::Annotation> {
        let mut parts = tag.get_text().trim_matches('`').split('"');
        let mut annotations = Vec::new();
        while let (Some(name), Some(value)) = (parts.next(), parts.next()) {
            let value = self.builder.add_expression(Expr::Text(value.into()), tag);
            annotations.push(crate::ir::Annotation {
                name: name.trim().trim_end_matches(':').into(),
                span: tag.get_span(),
                arguments: vec![("value".into(), value)],
                nested: Vec::new(),
            });
        }
        annotations
    }

    fn lower_interface(&mut self, name: Node<'t>, definition: Node<'t>) -> ClassId {
        let class = self.builder.add_class(name.get_text(), name, ClassKind::Abstract, None);
        for element in definition.iter_children() {
            if element.get_kind() == "method_elem" {
                self.lower_function(element, Some(class));
            } else if let Some(embedded) = self.lower_type(element) {
                self.builder.module[class].bases.push(embedded);
            }
        }
        class
    }

    /// Lowers a `const` declaration, in which a specification with no value repeats the previous.
    pub(super) fn lower_constants(&mut self, node: Node<'t>) {
        let mut definition = node.get_absent_node();
        for (index, specification) in (0..).zip(node.iter_children()) {
            if specification.get_field("value").to_option().is_some() {
                definition = specification;
            }
            self.iota = index;
            self.lower_variables(specification, definition);
        }
    }

    /// Declares the names of `specification` with the type and the values of `definition`.
    pub(super) fn lower_variables(&mut self, specification: Node<'t>, definition: Node<'t>) {
        let is_identifier = |name: &Node| name.get_kind() == "identifier";
        let names: Vec<_> = specification.iter_fields("name").filter(is_identifier).collect();
        let type_node = definition.get_field("type");
        let declared = self.lower_type(type_node);
        let values = self.lower_values(definition.get_field("value"), names.len());
        let is_global = self.builder.get_current_function() == FunctionId::TOP;
        for (index, name) in names.into_iter().enumerate() {
            if !is_global {
                let value = values.get(index).copied();
                let value =
                    value.unwrap_or_else(|| self.add_zero_value(declared.as_ref(), type_node));
                self.builder.define_variable(name, declared.clone(), value);
                continue;
            }
            // Other functions assign a global that has no initializer.
            let value = values.get(index).copied().or_else(|| self.lower_embedded_file(name));
            let value = value.unwrap_or_else(|| self.builder.add_opaque(name));
            let variable = Expr::Local {
                name: Some(name.get_text().into()),
                declared: declared.clone().map(Box::new),
                value,
            };
            let variable = self.builder.add_expression(variable, name);
            self.builder.module.globals.insert(name.get_text().into(), variable);
        }
    }

    /// Lowers the `//go:embed` directive above the variable `name` as a read of that file.
    fn lower_embedded_file(&mut self, name: Node<'t>) -> Option<ExprId> {
        let start = name.get_span().start;
        let comments = &self.parsed.outline.comments;
        let index = comments.partition_point(|comment| comment.end <= start).checked_sub(1)?;
        let comment = comments[index];
        let path = name.get_source(comment.start, comment.end).strip_prefix("//go:embed ")?;
        if !matches!(name.get_source(comment.end, start).trim(), "" | "var") {
            return None;
        }
        let path = Expr::Text(path.trim().trim_matches(['"', '`']).into());
        let path = self.builder.add_expression(path, comment);
        let reader = self.builder.add_expression(Expr::Import("os.ReadFile".into()), name);
        Some(self.builder.add_call(reader, vec![create_positional_argument(path)], name, name))
    }

    /// Returns the class for the methods of the type `name`: its own if this file declares it.
    pub(super) fn get_method_owner(&mut self, name: Node<'t>) -> ClassId {
        let text = get_last_segment(name.get_text());
        *(self.classes.entry(text))
            .or_insert_with(|| self.builder.add_class(text, name, ClassKind::Part, None))
    }
}

/// Returns `Name` in `Name`, `package.Name` or `Name[T]`.
pub fn get_type_name(node: Node) -> Node {
    let generic = node.get_field("type").to_option().unwrap_or(node);
    generic.get_field("name").to_option().unwrap_or(generic)
}
