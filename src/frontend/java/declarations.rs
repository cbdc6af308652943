//! Lowers Java classes, with their fields, methods and constructors.

use super::Lowering;
use crate::frontend::lowering::{
    Lower, create_array_type, create_field, create_named_type, create_parameter,
};
use crate::ir::*;
use crate::syntax::Node;

pub fn is_class(node: Node) -> bool {
    matches!(
        node.get_kind(),
        "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "annotation_type_declaration"
    )
}

fn has_modifier(declaration: Node, keyword: &str) -> bool {
    declaration
        .find_child("modifiers")
        .iter_children()
        .any(|modifier| modifier.get_text() == keyword)
}

/// `list` may also be the only parameter of a lambda.
pub fn iter_parameters(list: Node) -> impl Iterator<Item = Node> {
    let single_parameter = (list.get_kind() == "identifier").then_some(list);
    let parameters = single_parameter.into_iter().chain(list.iter_children());
    parameters.filter(|node| node.get_kind() != "receiver_parameter")
}

pub fn get_parameter_name(parameter: Node) -> Node {
    match parameter.get_kind() {
        "formal_parameter" => parameter.get_field("name"),
        "spread_parameter" => parameter.find_child("variable_declarator").get_field("name"),
        _ => parameter,
    }
}

impl<'t> Lowering<'t> {
    pub(super) fn lower_class_declaration(&mut self, node: Node<'t>) {
        let kind = match node.get_kind() {
            "enum_declaration" => ClassKind::Enum,
            "annotation_type_declaration" => ClassKind::Annotation,
            "interface_declaration" => ClassKind::Abstract,
            _ if has_modifier(node, "abstract") => ClassKind::Abstract,
            _ => ClassKind::Concrete,
        };
        let name = node.get_field("name");
        let class = self.builder.add_class(name.get_text(), name, kind, self.class);
        if self.class.is_none() {
            let value = self.builder.add_expression(Expr::Class(class), name);
            self.builder.module.globals.insert(name.get_text().into(), value);
        }
        let parameters = node.get_field("type_parameters").iter_children();
        self.builder.module[class].type_parameters = parameters
            .map(|parameter| parameter.find_child("type_identifier").get_text().into())
            .collect();
        self.with_type_parameters(node, |this| {
            let interfaces = [node.get_field("interfaces"), node.find_child("extends_interfaces")];
            let interfaces =
                interfaces.into_iter().flat_map(|clause| clause.get_child(0).iter_children());
            let bases = node.get_field("superclass").iter_children().chain(interfaces);
            this.builder.module[class].bases =
                bases.filter_map(|base| this.lower_type(base)).collect();
            this.lower_class_body(class, node, node.get_field("body"));
        });
    }

    /// Lowers the top level of a compact source file as the members of the class `name`.
    pub(super) fn lower_implicit_class(&mut self, name: &str, root: Node<'t>) {
        let location = root.find_child("method_declaration").get_field("name");
        let class = self.builder.add_class(name, location, ClassKind::Concrete, None);
        let value = self.builder.add_expression(Expr::Class(class), location);
        self.builder.module.globals.insert(name.into(), value);
        self.lower_class_body(class, root.get_absent_node(), root);
    }

    pub(super) fn lower_anonymous_class(
        &mut self,
        base: Option<Type>,
        location: Node<'t>,
        body: Node<'t>,
    ) -> ClassId {
        let class = self.builder.add_class("", location, ClassKind::Concrete, self.class);
        self.builder.module[class].bases.extend(base);
        self.lower_class_body(class, body.get_absent_node(), body);
        class
    }

    fn lower_class_body(&mut self, class: ClassId, declaration: Node<'t>, body: Node<'t>) {
        let outer_class = self.class.replace(class);
        let outer = self.builder.enter_function(self.builder.module[class].body);
        self.builder.module[class].annotations = self.lower_annotations(declaration);
        let components = declaration.get_field("parameters");
        for component in components.iter_children() {
            let (name, Parameter { declared, annotations, .. }) =
                self.lower_formal_parameter(component);
            let field = Field { is_final: true, annotations, ..create_field(name, declared, None) };
            self.builder.module[class].fields.push(field);
        }
        self.lower_members(class, body, components);
        self.generate_members(class, components.to_option().is_some());
        self.builder.leave_function(outer);
        self.class = outer_class;
    }

    /// `components` is the parameter list of a record, and otherwise absent.
    fn lower_members(&mut self, class: ClassId, body: Node<'t>, components: Node<'t>) {
        for member in body.iter_children() {
            self.with_depth_limit(member, |this| match member.get_kind() {
                // A field of a compact source file parses as a local variable.
                "field_declaration" | "constant_declaration" | "local_variable_declaration" => {
                    member
                        .iter_fields("declarator")
                        .for_each(|declarator| this.lower_field(class, member, declarator));
                }
                "annotation_type_element_declaration" => this.lower_field(class, member, member),
                "enum_constant" => this.lower_enum_constant(class, member),
                "method_declaration" | "constructor_declaration" => {
                    this.lower_method(Some(class), member, member.get_field("parameters"));
                }
                "compact_constructor_declaration" => {
                    _ = this.lower_method(Some(class), member, components)
                }
                "enum_body_declarations" | "ERROR" => this.lower_members(class, member, components),
                _ => this.lower_statement(member),
            });
        }
    }

    fn lower_field(&mut self, class: ClassId, declaration: Node<'t>, declarator: Node<'t>) {
        let declared = self.lower_type_with_dimensions(declaration.get_field("type"), declarator);
        let value = self.lower_initializer(declarator, declared.as_ref());
        let is_constant = declaration.get_kind() == "constant_declaration";
        let field = Field {
            is_static: is_constant || has_modifier(declaration, "static"),
            is_private: has_modifier(declaration, "private"),
            is_final: is_constant || has_modifier(declaration, "final"),
            annotations: self.lower_annotations(declaration),
            ..create_field(declarator.get_field("name"), declared, value)
        };
        self.builder.module[class].fields.push(field);
    }

    fn lower_enum_constant(&mut self, class: ClassId, node: Node<'t>) {
        let name = node.get_field("name");
        let declared = create_named_type(&self.builder.module[class].name);
        let arguments = self.lower_arguments(node);
        let constructed_class = match node.get_field("body").to_option() {
            Some(body) => self.lower_anonymous_class(Some(declared.clone()), name, body),
            None => class,
        };
        let callee = self.builder.add_expression(Expr::Class(constructed_class), name);
        let value = self.builder.add_call(callee, arguments, name, node);
        let member = self
            .builder
            .add_expression(Expr::Member { name: name.get_text().into(), value, text: None }, node);
        let field = Field {
            is_static: true,
            is_final: true,
            ..create_field(name, Some(declared), Some(member))
        };
        self.builder.module[class].fields.push(field);
    }

    /// Lowers a method or a constructor; as a plain function if `class` is `None`.
    pub(super) fn lower_method(
        &mut self,
        class: Option<ClassId>,
        node: Node<'t>,
        parameters: Node<'t>,
    ) -> FunctionId {
        let (source, body) = (node.get_field("name"), node.get_field("body"));
        let name =
            if node.get_kind() == "method_declaration" { source.get_text() } else { CONSTRUCTOR };
        let is_plain = class.is_none() || has_modifier(node, "static");
        let kind = if is_plain { FunctionKind::Plain } else { FunctionKind::Method };
        let id = self.builder.add_function(name, source, kind, class);
        self.with_type_parameters(node, |this| {
            let annotations = this.lower_annotations(node);
            let return_type = this.lower_type_with_dimensions(node.get_field("type"), node);
            let function = &mut this.builder.module[id];
            (function.annotations, function.return_type) = (annotations, return_type);
            function.is_private = has_modifier(node, "private");
            function.is_abstract =
                body.to_option().is_none() || body.get_child(0).get_kind() == "throw_statement";

            let outer = this.builder.enter_function(id);
            let names = this.lower_parameters(parameters);
            this.lower_statement(body);
            if let Some(skipped) = this.parsed.find_skipped_body(node.get_span()) {
                this.defer_method(id, node, skipped);
            }
            if node.get_kind() == "compact_constructor_declaration" {
                for name in names {
                    let (object, value) = (
                        this.builder.add_expression(Expr::This, name),
                        this.builder.read_variable(name),
                    );
                    this.builder.add_store(Some(object), name.get_text(), value);
                }
            }
            this.builder.leave_function(outer);
        });
        id
    }

    /// Declares the current function's parameters, and returns their names.
    pub(super) fn lower_parameters(&mut self, list: Node<'t>) -> Vec<Node<'t>> {
        let declare = |node| {
            let (name, parameter) = self.lower_formal_parameter(node);
            self.builder.declare_variable(name, parameter.declared.clone());
            let value = self.builder.add_parameter(parameter, name);
            self.builder.bind_name(name, value);
            name
        };
        iter_parameters(list).map(declare).collect()
    }

    fn lower_formal_parameter(&mut self, node: Node<'t>) -> (Node<'t>, Parameter) {
        let (declared, collects) = match node.get_kind() {
            "formal_parameter" => {
                (self.lower_type_with_dimensions(node.get_field("type"), node), Spread::No)
            }
            "spread_parameter" => {
                let element = node.iter_children().find_map(|child| self.lower_type(child));
                (element.map(create_array_type), Spread::Items)
            }
            _ => (None, Spread::No),
        };
        let name = get_parameter_name(node);
        let annotations = self.lower_annotations(node);
        (name, Parameter { collects, annotations, ..create_parameter(name.get_text(), declared) })
    }
}
