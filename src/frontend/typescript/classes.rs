//! Lowers classes, enums, and the functions that are classes through their `prototype`.

use super::functions::{DeferredBody, is_parameter_property};
use super::{
    Lowering, Receiver, get_property_name, has_modifier, is_function_expression, strip_assertions,
};
use crate::frontend::lowering::{Lower, create_field, create_named_type};
use crate::ir::{
    CONSTRUCTOR, ClassId, ClassKind, Expr, ExprId, Field, FunctionId, FunctionKind, Type,
};
use crate::syntax::Node;

impl<'t> Lowering<'t> {
    pub(super) fn lower_class(&mut self, node: Node<'t>) -> ExprId {
        let (name, body) = (node.get_field("name"), node.get_field("body"));
        let decorators = node
            .get_parent()
            .iter_fields("decorator")
            .filter(|_| node.get_field_name() == "declaration");
        let annotations = self.lower_decorators(decorators.chain(node.iter_fields("decorator")));
        let kind = if node.get_kind().starts_with("abstract") {
            ClassKind::Abstract
        } else {
            ClassKind::Concrete
        };
        // A class expression without a name has that of its variable.
        let variable = node.get_parent().get_field("name");
        let label =
            name.to_option().or(variable.to_option().filter(|_| node.get_field_name() == "value"));
        let class = self.builder.add_class(
            label.map_or("", Node::get_text),
            label.unwrap_or(body),
            kind,
            None,
        );
        self.builder.module[class].annotations = annotations;
        self.builder.module[class].bases = self.lower_bases(node.find_child("class_heritage"));
        self.builder.module[class].type_parameters =
            (node.get_field("type_parameters").iter_children())
                .map(|parameter| parameter.get_field("name").get_text().into())
                .collect();
        let value = self.builder.add_expression(Expr::Class(class), label.unwrap_or(body));
        if node.get_kind() != "class" {
            self.bind_variable(name, value);
        }
        if label.is_some() {
            self.types.push((self.builder.module[class].name.clone(), value));
        }
        self.lower_members(class, value, body);
        value
    }

    fn lower_bases(&mut self, heritage: Node<'t>) -> Vec<Type> {
        let extends = heritage.find_child("extends_clause");
        // A mixin function returns a subclass of its arguments.
        let superclasses = match extends.get_field("value") {
            call if call.get_kind() == "call_expression" => call
                .iter_subtree()
                .filter(|node| node.get_kind() == "identifier" && node.get_field_name().is_empty())
                .chain([call.get_field("function")])
                .collect(),
            superclass => Vec::from_iter(superclass.to_option()),
        };
        let mut bases: Vec<_> = superclasses
            .iter()
            .map(|superclass| create_named_type(superclass.get_text()))
            .collect();
        if let Some(first) = bases.first_mut() {
            first.arguments = self.lower_type_arguments(extends);
        }
        let interfaces = heritage.find_child("implements_clause").iter_children();
        bases.extend(interfaces.filter_map(|interface| self.lower_type(interface)));
        bases
    }

    /// Lowers the members in `body`, which is that of a class, an interface or an object type.
    /// `class_value` denotes `class`.
    pub(super) fn lower_members(&mut self, class: ClassId, class_value: ExprId, body: Node<'t>) {
        let (first_deferred, outer_receiver) = (self.deferred.len(), self.receiver);
        let outer = self.builder.enter_function(self.builder.module[class].body);
        let mut decorators = Vec::new();
        for member in body.iter_children() {
            if member.get_kind() == "decorator" {
                decorators.push(member);
                continue;
            }
            let is_static =
                member.get_kind() == "class_static_block" || has_modifier(member, "static");
            self.receiver = if is_static { Receiver::Value(class_value) } else { Receiver::Method };
            let annotations =
                self.lower_decorators(decorators.drain(..).chain(member.iter_fields("decorator")));
            let (name, value) =
                (member.get_field("name"), strip_assertions(member.get_field("value")));
            let definition = match member.get_kind() {
                "class_static_block" => {
                    self.lower_statement(member.get_field("body"));
                    continue;
                }
                // In a class, a signature is an overload of a later definition.
                "method_signature" if body.get_kind() == "class_body" => continue,
                "method_definition" | "method_signature" | "abstract_method_signature" => member,
                "public_field_definition" if is_function_expression(value) => value,
                "public_field_definition" | "property_signature" => {
                    let initializer = member
                        .get_field("value")
                        .to_option()
                        .map(|node| self.lower_expression(node));
                    let field = self.lower_field(name, member, initializer);
                    self.builder.module[class].fields.push(Field {
                        is_static,
                        annotations,
                        ..field
                    });
                    continue;
                }
                _ => continue,
            };
            let method = self.add_method(class, member, definition, is_static);
            self.builder.module[method].annotations = annotations;
        }
        self.builder.leave_function(outer);
        self.receiver = outer_receiver;
        // The members of a type have no bodies to wait for.
        if body.get_kind() != "class_body" {
            self.lower_deferred_bodies(first_deferred);
        }
    }

    fn lower_field(
        &mut self,
        name: Node<'t>,
        declaration: Node<'t>,
        value: Option<ExprId>,
    ) -> Field {
        let annotation = declaration.get_field("type");
        let mut declared = self.lower_type(annotation);
        if let Some(declared) = &mut declared {
            declared.is_nullable |= declaration
                .get_source(name.get_span().end, annotation.get_span().start)
                .contains('?');
        }
        Field {
            name: get_property_name(name).unwrap_or_default().into(),
            is_final: has_modifier(declaration, "readonly"),
            is_private: is_private(declaration),
            ..create_field(name, declared, value)
        }
    }

    /// Adds the method that `member` declares. `definition` has its parameters and its body.
    fn add_method(
        &mut self,
        class: ClassId,
        member: Node<'t>,
        definition: Node<'t>,
        is_static: bool,
    ) -> FunctionId {
        let key = member.get_field("name");
        let mut name = get_property_name(key).unwrap_or_default().to_owned();
        if name == "constructor" {
            name = CONSTRUCTOR.to_owned();
            for parameter in definition
                .get_field("parameters")
                .iter_children()
                .filter(|&node| is_parameter_property(node))
            {
                let field = self.lower_field(parameter.get_field("pattern"), parameter, None);
                self.builder.module[class].fields.push(field);
            }
        } else if has_modifier(member, "set") {
            name.push('=');
        }
        let kind = match (has_modifier(member, "get"), is_static) {
            (true, _) => FunctionKind::Property,
            (_, true) => FunctionKind::ClassMethod,
            _ => FunctionKind::Method,
        };
        let function = self.builder.add_function(&name, key, kind, Some(class));
        self.builder.module[function].is_private = is_private(member);
        // Only a static getter cannot tell from its kind that its receiver is the class.
        let receiver =
            if kind == FunctionKind::Property { self.receiver } else { Receiver::Method };
        self.deferred.push(DeferredBody { function, definition, receiver });
        function
    }

    pub(super) fn lower_enum(&mut self, node: Node<'t>) {
        let name = node.get_field("name");
        let class = self.builder.add_class(name.get_text(), name, ClassKind::Enum, None);
        let outer = self.builder.enter_function(self.builder.module[class].body);
        let (mut next_number, mut base) = (Some(0), "number");
        for member in node.get_field("body").iter_children() {
            let key = member.get_field("name").to_option().unwrap_or(member);
            let value = match (member.get_field("value").to_option(), next_number) {
                (Some(value), _) => self.lower_expression(value),
                (None, Some(number)) => self.builder.add_expression(Expr::Int(number), key),
                (None, None) => self.builder.add_unknown_integer(key),
            };
            next_number = match *self.builder.get_expression(value) {
                Expr::Int(number) => number.checked_add(1),
                _ => None,
            };
            if matches!(self.builder.get_expression(value), Expr::Text(_) | Expr::Concat(_)) {
                base = "string";
            }
            // A later member may refer to this one by its bare name.
            self.builder.define_variable(key, None, value);
            let name: Box<str> = get_property_name(key).unwrap_or_default().into();
            let constant = Expr::Member { name: name.clone(), value, text: Some(value) };
            let constant = self.builder.add_expression(constant, key);
            let field = Field {
                name,
                is_static: true,
                is_final: true,
                ..create_field(key, None, Some(constant))
            };
            self.builder.module[class].fields.push(field);
        }
        self.builder.leave_function(outer);
        self.builder.module[class].bases.push(create_named_type(base));
        let value = self.builder.add_expression(Expr::Class(class), name);
        self.bind_variable(name, value);
    }

    /// Lowers the function `name` to a class if its block assigns methods to its `prototype`, and
    /// returns whether it does.
    pub(super) fn lower_constructor_function(
        &mut self,
        name: Node<'t>,
        definition: Node<'t>,
    ) -> bool {
        let Some(methods) = (definition.get_kind() == "function_declaration")
            .then(|| self.captures.prototypes.remove(name.get_text()))
            .flatten()
        else {
            return false;
        };
        let class = self.builder.add_class(name.get_text(), name, ClassKind::Concrete, None);
        let members = methods.iter().map(|method| {
            (method.get_field("left").get_field("property"), method.get_field("right"))
        });
        for (key, definition) in std::iter::once((name, definition)).chain(members) {
            let method_name =
                if key.get_span() == name.get_span() { CONSTRUCTOR } else { key.get_text() };
            let function =
                self.builder.add_function(method_name, key, FunctionKind::Method, Some(class));
            self.deferred.push(DeferredBody { function, definition, receiver: Receiver::Method });
            self.captures.hoisted.insert(key.get_span().start);
        }
        let value = self.builder.add_expression(Expr::Class(class), name);
        self.bind_variable(name, value);
        true
    }

    /// Whether `assignment` defines a method that [`Self::lower_constructor_function`] has lowered.
    pub(super) fn is_prototype_method(&self, assignment: Node<'t>) -> bool {
        let key = assignment.get_field("left").get_field("property").to_option();
        key.is_some_and(|key| self.captures.hoisted.contains(&key.get_span().start))
    }
}

/// Returns `Store` if `assignment` is the statement `Store.prototype.name = function ..`.
pub fn find_prototype_owner(assignment: Node<'_>) -> Option<&str> {
    let prototype = assignment.get_field("left").get_field("object");
    let is_method = prototype.get_field("property").get_text() == "prototype"
        && assignment.get_field("right").get_kind() == "function_expression"
        && assignment.get_parent().get_kind() == "expression_statement";
    is_method.then(|| prototype.get_field("object").get_text())
}

fn is_private(member: Node) -> bool {
    member.find_child("accessibility_modifier").get_text() == "private"
        || member.get_field("name").get_text().starts_with('#')
}
