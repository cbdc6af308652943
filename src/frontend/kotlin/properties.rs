//! Lowers Kotlin properties to fields and accessors, and their uses to calls of those accessors.
//!
//! Inside its class, a final property with default accessors is read and written as a field.

use super::Lowering;
use super::functions::Placement;
use super::grammar::{
    find_assigned_child, get_identifier, has_modifier, is_capitalized, iter_children_of_kind,
};
use super::library::find_duration_factory;
use crate::frontend::lowering::{
    Lower, create_field, create_parameter, create_positional_argument,
};
use crate::ir::*;
use crate::source::Span;
use crate::syntax::Node;

/// The class that declares `seconds` and the other extension properties that give a duration.
const DURATION_UNITS: &str = "kotlin.time.Duration.Companion";

#[derive(Clone, Copy)]
pub struct Property<'t> {
    /// A property declaration, or a parameter of a primary constructor.
    pub declaration: Node<'t>,
    /// The node whose children are the name and the type.
    pub variable: Node<'t>,
    getter: Node<'t>,
    setter: Node<'t>,
}

impl<'t> Property<'t> {
    pub fn new(declaration: Node<'t>) -> Self {
        Self {
            declaration,
            variable: declaration
                .find_child("variable_declaration")
                .to_option()
                .unwrap_or(declaration),
            getter: declaration.find_child("getter"),
            setter: declaration.find_child("setter"),
        }
    }

    /// Lists the properties among the children of `body`. An accessor on a line of its own parses
    /// as a sibling of its property.
    pub fn list_declared_in(body: Node<'t>) -> Vec<Self> {
        let mut properties: Vec<Self> = Vec::new();
        for member in body.iter_children() {
            match (member.get_kind(), properties.last_mut()) {
                ("getter", Some(property)) => property.getter = member,
                ("setter", Some(property)) => property.setter = member,
                _ if member.has_child("binding_pattern_kind") => properties.push(Self::new(member)),
                _ => {}
            }
        }
        properties
    }

    pub fn get_name(self) -> &'t str {
        get_identifier(self.variable.find_child("simple_identifier"))
    }

    pub fn is_extension(self) -> bool {
        self.declaration.has_child("receiver_type")
    }

    fn is_mutable(self) -> bool {
        self.declaration.find_child("binding_pattern_kind").get_text() == "var"
    }

    /// Whether it has neither a value nor a getter of its own.
    fn is_abstract(self) -> bool {
        let class = self.declaration.get_parent().get_parent();
        let name = class.find_child("type_identifier");
        let is_in_interface = class.get_kind() == "class_declaration"
            && class
                .get_source(class.get_span().start, name.get_span().start)
                .trim_end()
                .ends_with("interface");
        has_modifier(self.declaration, "abstract")
            || is_in_interface && !self.getter.has_child("function_body")
    }

    fn has_backing_field(self) -> bool {
        let uses_field =
            |accessor: Node| accessor.iter_subtree().any(|node| node.get_text() == "field");
        !self.is_abstract()
            && (!self.getter.has_child("function_body")
                || uses_field(self.getter)
                || uses_field(self.setter))
    }

    /// Whether an access runs no code other than the read or the write of its field.
    fn is_plain(self) -> bool {
        let class = self.declaration.get_parent().get_parent();
        let is_overridable = has_modifier(self.declaration, "open")
            || has_modifier(self.declaration, "override")
                && ["open", "abstract", "sealed"]
                    .iter()
                    .any(|keyword| has_modifier(class, keyword));
        !is_overridable
            && !self.is_abstract()
            && !self.getter.has_child("function_body")
            && !self.setter.has_child("function_body")
    }
}

impl<'t> Lowering<'t> {
    /// `is_initialized` says that the primary constructor evaluates the initializer.
    pub(super) fn lower_property(
        &mut self,
        property: Property<'t>,
        placement: Placement,
        is_initialized: bool,
    ) {
        let Some(class) = self.get_current_class() else { return };
        let Property { declaration, variable, getter, setter } = property;
        let (name, location) = (property.get_name(), variable.find_child("simple_identifier"));
        let declared = self.lower_type_child(variable);
        let is_private = has_modifier(declaration, "private");
        let is_element = self.builder.module[class].kind == ClassKind::Annotation;
        if property.has_backing_field() {
            let has_initializer =
                is_element || !is_initialized && declaration.get_kind() != "class_parameter";
            let value = if has_initializer { self.lower_initializer(declaration) } else { None };
            let field = Field {
                name: name.into(),
                is_static: placement == Placement::Static,
                is_final: !property.is_mutable(),
                is_private,
                annotations: self.lower_annotations(declaration),
                ..create_field(location, declared.clone(), value)
            };
            self.builder.module[class].fields.push(field);
        }
        if is_element {
            return;
        }
        let outer_field = self.backing_field.replace(name);
        let function = self.add_accessor(&derive_getter_name(name), property, getter, placement);
        self.builder.module[function].return_type = declared.clone();
        self.with_function(function, name, |this| {
            this.declare_extension_receiver(declaration, name);
            if getter.has_child("function_body") {
                this.lower_function_body(getter.find_child("function_body"));
            } else if property.has_backing_field() {
                let value = this.builder.add_expression(Expr::Name(name.into()), location);
                this.builder.add_return(value);
            }
        });
        if property.is_mutable() {
            let function =
                self.add_accessor(&derive_setter_name(name), property, setter, placement);
            self.with_function(function, name, |this| {
                let value = this.builder.add_parameter(create_parameter(name, declared), location);
                let parameter = setter.find_child("parameter_with_optional_type");
                if let Some(parameter) = parameter.find_child("simple_identifier").to_option() {
                    this.bind_new_variable(parameter, value);
                    this.declare_extension_receiver(declaration, name);
                    this.lower_function_body(setter.find_child("function_body"));
                } else if property.has_backing_field() {
                    this.store_field(name, value, location);
                }
            });
        }
        self.backing_field = outer_field;
        // A capitalized name is read as an attribute, since it usually denotes a constant or a class.
        if is_capitalized(name) && !property.has_backing_field() && !property.is_extension() {
            let function = self.add_accessor(name, property, location.get_absent_node(), placement);
            self.builder.module[function].kind = FunctionKind::Property;
            self.with_function(function, name, |this| {
                let value = this.call_unqualified(
                    &derive_getter_name(name),
                    Vec::new(),
                    location,
                    location,
                );
                this.builder.add_return(value);
            });
        }
    }

    fn add_accessor(
        &mut self,
        name: &str,
        property: Property<'t>,
        accessor: Node<'t>,
        placement: Placement,
    ) -> FunctionId {
        let location = property.variable.find_child("simple_identifier");
        let id = self.add_placed_function(name, location, placement);
        let annotations = self.lower_annotations(accessor);
        let function = &mut self.builder.module[id];
        function.annotations = annotations;
        function.is_private = has_modifier(property.declaration, "private");
        function.is_abstract = property.is_abstract();
        function.is_generated = !accessor.has_child("function_body");
        id
    }

    /// Adds the methods through which a data class is destructured.
    pub(super) fn generate_components(&mut self, constructor: Node<'t>) {
        for (index, parameter) in iter_children_of_kind(constructor, "class_parameter").enumerate()
        {
            let name = parameter.find_child("simple_identifier");
            let function = self.add_placed_function(
                &format!("component{}", index + 1),
                name,
                Placement::Instance,
            );
            self.builder.module[function].is_generated = true;
            self.with_function(function, "", |this| {
                let value =
                    this.builder.add_expression(Expr::Name(get_identifier(name).into()), name);
                this.builder.add_return(value);
            });
        }
    }

    /// Lowers the value of a property or a local variable, which a delegate may provide.
    pub(super) fn lower_initializer(&mut self, declaration: Node<'t>) -> Option<ExprId> {
        let Some(delegate) = declaration.find_child("property_delegate").to_option() else {
            let value = find_assigned_child(declaration).to_option()?;
            return Some(
                self.lower_typed_value(value, declaration.find_child("variable_declaration")),
            );
        };
        let provider = delegate.get_last_child();
        let value = self.lower_expression(provider);
        if provider.get_first_leaf().get_text() == "lazy" {
            return Some(value);
        }
        let value = self.builder.add_unsupported(provider);
        let declared = self.lower_type_arguments(provider.get_last_child()).pop();
        Some(self.builder.add_cast(value, declared, provider))
    }

    /// Assigns to a field of the enclosing class.
    pub(super) fn store_field(&mut self, name: &str, value: ExprId, location: Node<'t>) {
        let module = &self.builder.module;
        let is_method = module[self.builder.get_current_function()].kind == FunctionKind::Method;
        let is_static = self.get_current_class().is_some_and(|class| {
            module[class].fields.iter().any(|field| field.is_static && *field.name == *name)
        });
        let object =
            (is_method && !is_static).then(|| self.builder.add_expression(Expr::This, location));
        self.builder.add_store(object, name, value);
    }

    /// Finds the property that an enclosing class, or else the file, declares as `name`.
    pub(super) fn find_property(&self, name: &str) -> Option<Property<'t>> {
        let mut scopes =
            self.classes.iter().rev().map(|scope| &scope.members).chain([&self.top_level]);
        scopes.find_map(|members| members.properties.get(name)).copied()
    }

    /// Whether the innermost class declares `name` as a property that is accessed as a field.
    pub(super) fn is_own_field(&self, name: &str) -> bool {
        let property = self.classes.last().and_then(|scope| scope.members.properties.get(name));
        property.is_some_and(|property| property.is_plain())
    }

    /// Returns the field that the bare `name` certainly denotes.
    fn find_field<'n>(&self, name: &'n str) -> Option<&'n str>
    where
        't: 'n,
    {
        if name == "field" && self.backing_field.is_some() {
            return self.backing_field;
        }
        let is_field = self.list_implicit_receivers(name).is_empty()
            && self.find_property(name).is_some_and(Property::is_plain);
        is_field.then_some(name)
    }

    pub(super) fn read_name(&mut self, node: Node<'t>) -> ExprId {
        let name = get_identifier(node);
        if self.builder.is_local(node) {
            return self.builder.read_variable(node);
        }
        let expr = match (self.find_field(name), self.aliases.get(name)) {
            (Some(field), _) => Expr::Name(field.into()),
            _ if !is_capitalized(name) => {
                return self.call_unqualified(&derive_getter_name(name), Vec::new(), node, node);
            }
            (None, Some(path)) => Expr::Import(path.replace(".Companion", "").into()),
            (None, None) => Expr::Name(name.into()),
        };
        self.builder.add_expression(expr, node)
    }

    pub(super) fn assign_name(&mut self, node: Node<'t>, value: ExprId, statement: Node<'t>) {
        let name = get_identifier(node);
        if self.builder.is_local(node) {
            self.builder.assign_variable(node, value);
            return;
        }
        match self.find_field(name) {
            Some(field) if field != name || self.is_own_field(name) => {
                self.store_field(field, value, node)
            }
            _ => {
                let arguments = vec![create_positional_argument(value)];
                let call =
                    self.call_unqualified(&derive_setter_name(name), arguments, node, statement);
                self.finish_statement(call, statement);
            }
        }
    }

    pub(super) fn read_property(
        &mut self,
        object: ExprId,
        name: Node<'t>,
        location: impl Into<Span>,
    ) -> ExprId {
        let (property, span) = (get_identifier(name), location.into());
        let is_this = matches!(self.builder.get_expression(object), Expr::This);
        let getter = derive_getter_name(property);
        let is_attribute = is_capitalized(property) && !self.has_visible_extension(&getter);
        if is_attribute || is_this && self.is_own_field(property) {
            return self.builder.add_attribute(object, property, span);
        }
        let is_imported = |path: &str| self.imports.contains(path);
        if let Some(factory) = find_duration_factory(property)
            && (is_imported(DURATION_UNITS) || is_imported(&format!("{DURATION_UNITS}.{property}")))
        {
            let callee = self.builder.add_expression(Expr::Import(factory.into()), name);
            return self.builder.add_call(
                callee,
                vec![create_positional_argument(object)],
                name,
                span,
            );
        }
        match self.builder.get_expression(object) {
            Expr::Type(_) if property == "java" => object,
            _ => self.call_member(object, &getter, Vec::new(), name, span),
        }
    }

    /// Returns the call of the setter, unless the property is assigned as a field.
    pub(super) fn write_property(
        &mut self,
        object: ExprId,
        name: Node<'t>,
        value: ExprId,
        statement: Node<'t>,
    ) -> Option<ExprId> {
        let property = get_identifier(name);
        if matches!(self.builder.get_expression(object), Expr::This) && self.is_own_field(property)
        {
            self.builder.add_store(Some(object), property, value);
            return None;
        }
        let arguments = vec![create_positional_argument(value)];
        Some(self.call_member(object, &derive_setter_name(property), arguments, name, statement))
    }
}
