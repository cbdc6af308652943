//! Lowers Kotlin classes, objects and constructors, and the facade class of a file.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Lowering;
use super::functions::Placement;
use super::grammar::{
    find_assigned_child, get_code_after, get_identifier, has_modifier, iter_children_of_kind,
};
use super::properties::Property;
use crate::frontend::lowering::{Lower, create_field, create_named_type};
use crate::ir::*;
use crate::syntax::Node;

/// The members that a class, with its companion, or a file declares.
#[derive(Default)]
pub struct Members<'t> {
    pub properties: FxHashMap<&'t str, Property<'t>>,
    pub functions: FxHashSet<&'t str>,
}

pub struct ClassScope<'t> {
    pub id: ClassId,
    pub members: Members<'t>,
    /// The number of implicit receivers outside the class.
    pub outer_receiver_count: usize,
}

impl<'t> Members<'t> {
    /// Adds the declarations among the children of `body`.
    fn add_declarations(&mut self, body: Node<'t>) {
        let companions = iter_children_of_kind(body, "companion_object");
        for body in companions.map(get_class_body).chain([body]) {
            let properties = Property::list_declared_in(body).into_iter();
            let properties = properties.filter(|property| !property.is_extension());
            self.properties.extend(properties.map(|property| (property.get_name(), property)));
            let functions = iter_children_of_kind(body, "function_declaration");
            self.functions.extend(functions.map(get_function_name));
        }
    }
}

impl<'t> Lowering<'t> {
    pub(super) fn lower_top_level(&mut self, root: Node<'t>, facade_path: &str) {
        self.top_level.add_declarations(root);
        let mut names: Vec<_> = (iter_children_of_kind(root, "function_declaration"))
            .map(|function| get_function_name(function).to_owned())
            .collect();
        for property in Property::list_declared_in(root) {
            let name = property.get_name();
            names.extend([name.to_owned(), derive_getter_name(name), derive_setter_name(name)]);
        }
        let header = root.find_child("package_header");
        let location = header.to_option().unwrap_or(root.get_first_leaf());
        for name in &names {
            self.bind_import(name, &format!("{facade_path}.{name}"), location.get_span());
        }
        root.iter_children().for_each(|declaration| self.lower_top_level_type(declaration));

        let facade = get_last_segment(facade_path);
        let class = self.builder.add_class(facade, location, ClassKind::Facade, None);
        self.with_class_scope(class, Members::default(), |this| {
            this.lower_members(root, Placement::Static, &FxHashSet::default());
        });
    }

    fn lower_top_level_type(&mut self, node: Node<'t>) {
        let name = node.find_child("type_identifier");
        let expr = match node.get_kind() {
            "class_declaration" | "object_declaration" => Expr::Class(self.lower_class(node)),
            "type_alias" => self
                .with_type_parameters(node, |this| this.lower_type_child(node))
                .map_or(Expr::Opaque, |aliased| Expr::Type(aliased.into())),
            "ERROR" => {
                let lower_children = |this: &mut Self| {
                    node.iter_children().for_each(|child| this.lower_top_level_type(child));
                };
                self.with_depth_limit(node, lower_children);
                return;
            }
            _ => return,
        };
        let value = self.builder.add_expression(expr, name);
        self.builder.module.globals.insert(get_identifier(name).into(), value);
    }

    fn with_class_scope(
        &mut self,
        id: ClassId,
        members: Members<'t>,
        lower: impl FnOnce(&mut Self),
    ) {
        self.classes.push(ClassScope { id, members, outer_receiver_count: self.receivers.len() });
        let outer = self.builder.enter_function(self.builder.module[id].body);
        lower(self);
        self.builder.leave_function(outer);
        self.classes.pop();
    }

    /// Lowers a class, an interface, an object declaration or an object expression.
    pub(super) fn lower_class(&mut self, node: Node<'t>) -> ClassId {
        let name = node.find_child("type_identifier");
        let keyword = get_code_after(
            node,
            match node.find_child("modifiers").to_option() {
                Some(modifiers) => modifiers.get_span().end,
                None => node.get_span().start,
            },
        );
        let is_interface = keyword.starts_with("interface") || keyword.starts_with("fun");
        let kind = match node.get_kind() {
            "object_declaration" => ClassKind::Singleton,
            _ if keyword.starts_with("enum") => ClassKind::Enum,
            _ if is_interface => ClassKind::Abstract,
            _ if has_modifier(node, "annotation") => ClassKind::Annotation,
            _ if has_modifier(node, "abstract") || has_modifier(node, "sealed") => {
                ClassKind::Abstract
            }
            _ => ClassKind::Concrete,
        };
        let location = name.to_option().unwrap_or(node.get_first_leaf());
        let class =
            self.builder.add_class(get_identifier(name), location, kind, self.get_current_class());
        let type_parameters = node.find_child("type_parameters").iter_children();
        self.builder.module[class].type_parameters = type_parameters
            .map(|parameter| get_identifier(parameter.find_child("type_identifier")).into())
            .collect();
        let (body, constructor) = (get_class_body(node), node.find_child("primary_constructor"));
        let mut members = Members::default();
        members.add_declarations(body);
        members.add_declarations(constructor);
        self.with_type_parameters(node, |this| {
            this.builder.module[class].bases = this.lower_supertypes(node);
            this.with_class_scope(class, members, |this| {
                this.builder.module[class].annotations = this.lower_annotations(node);
                let has_primary_constructor = !is_interface
                    && kind != ClassKind::Annotation
                    && (constructor.to_option().is_some()
                        || !body.has_child("secondary_constructor"));
                let mut lowered = FxHashSet::default();
                if has_primary_constructor {
                    lowered = this.lower_primary_constructor(node, location);
                }
                this.lower_members(constructor, Placement::Instance, &lowered);
                this.lower_members(body, Placement::Instance, &lowered);
                if has_modifier(node, "data") {
                    this.generate_components(constructor);
                }
                if kind == ClassKind::Singleton {
                    let instance = this.construct_class(class, Vec::new(), location);
                    this.add_constant("INSTANCE", location, instance);
                }
            });
        });
        class
    }

    fn lower_supertypes(&mut self, class: Node<'t>) -> Vec<Type> {
        let mut specifiers: Vec<_> = iter_children_of_kind(class, "delegation_specifier").collect();
        specifiers.sort_by_key(|specifier| !specifier.has_child("constructor_invocation"));
        let lower_supertype = |specifier: Node<'t>| {
            self.lower_type_child(specifier)
                .or_else(|| self.lower_type_child(specifier.get_child(0)))
        };
        specifiers.into_iter().filter_map(lower_supertype).collect()
    }

    pub(super) fn construct_class(
        &mut self,
        class: ClassId,
        arguments: Vec<Argument>,
        location: Node<'t>,
    ) -> ExprId {
        let callee = self.builder.add_expression(Expr::Class(class), location);
        self.builder.add_call(callee, arguments, location, location)
    }

    fn add_constant(&mut self, name: &str, location: Node<'t>, value: ExprId) {
        let Some(class) = self.get_current_class() else { return };
        let field = create_field(location, None, Some(value));
        let field = Field { name: name.into(), is_static: true, is_final: true, ..field };
        self.builder.module[class].fields.push(field);
    }

    /// Lowers the primary constructor, with the `init` blocks and the initializers that need its
    /// parameters. Returns the start offsets of those blocks and of the initialized properties.
    fn lower_primary_constructor(&mut self, class: Node<'t>, location: Node<'t>) -> FxHashSet<u32> {
        let (constructor, body) = (class.find_child("primary_constructor"), get_class_body(class));
        let owner = self.get_current_class();
        let function =
            self.builder.add_function(CONSTRUCTOR, location, FunctionKind::Method, owner);
        self.builder.module[function].annotations = self.lower_annotations(constructor);
        self.builder.module[function].is_generated = has_modifier(class, "data");
        let mut lowered = FxHashSet::default();
        self.with_function(function, "", |this| {
            let parameters: Vec<_> =
                iter_children_of_kind(constructor, "class_parameter").collect();
            for &parameter in &parameters {
                let modifiers = parameter.find_child("modifiers");
                this.lower_parameter(parameter, modifiers, find_assigned_child(parameter));
            }
            this.lower_supertype_arguments(class);
            let mut transient_names = FxHashSet::default();
            for parameter in parameters {
                let name = parameter.find_child("simple_identifier");
                if parameter.has_child("binding_pattern_kind") {
                    let value = this.builder.read_variable(name);
                    this.store_field(get_identifier(name), value, name);
                } else {
                    transient_names.insert(name.get_text());
                }
            }
            for member in body.iter_children() {
                let needs_parameter = || {
                    member.iter_subtree().any(|node| {
                        node.get_kind().ends_with("_identifier")
                            && transient_names.contains(node.get_text())
                            && node.get_parent().get_kind() != "variable_declaration"
                    })
                };
                match member.get_kind() {
                    "anonymous_initializer" => {
                        this.lower_statement(member.find_child("statements"))
                    }
                    "property_declaration" if needs_parameter() => {
                        let property = Property::new(member);
                        if let Some(value) = this.lower_initializer(member) {
                            this.store_field(property.get_name(), value, member);
                        }
                    }
                    _ => continue,
                }
                lowered.insert(member.get_span().start);
            }
        });
        lowered
    }

    /// Lowers the call of the superclass's constructor, and the delegates of the interfaces.
    fn lower_supertype_arguments(&mut self, class: Node<'t>) {
        for specifier in iter_children_of_kind(class, "delegation_specifier") {
            let supertype = specifier.get_child(0);
            match supertype.get_kind() {
                "constructor_invocation" => self.lower_constructor_call(Expr::Super, supertype),
                "explicit_delegation" => _ = self.lower_expression(supertype.get_last_child()),
                _ => {}
            }
        }
    }

    /// Lowers `this(..)` or `super(..)`, whose arguments are a child of `node`.
    pub(super) fn lower_constructor_call(&mut self, receiver: Expr, node: Node<'t>) {
        let receiver = self.builder.add_expression(receiver, node);
        let callee = self.builder.add_attribute(receiver, CONSTRUCTOR, node);
        let arguments = self.lower_arguments(node, node.get_first_leaf().get_text());
        self.builder.add_call(callee, arguments, node, node);
    }

    /// `lowered` has the start offsets of the members whose code is in the primary constructor.
    fn lower_members(&mut self, body: Node<'t>, placement: Placement, lowered: &FxHashSet<u32>) {
        for property in Property::list_declared_in(body) {
            let is_initialized = lowered.contains(&property.declaration.get_span().start);
            self.with_type_parameters(property.declaration, |this| {
                this.lower_property(property, placement, is_initialized);
            });
        }
        let is_top_level = self
            .classes
            .last()
            .is_some_and(|scope| self.builder.module[scope.id].kind == ClassKind::Facade);
        for member in
            body.iter_children().filter(|member| !lowered.contains(&member.get_span().start))
        {
            self.with_depth_limit(member, |this| match member.get_kind() {
                "function_declaration" | "secondary_constructor" => {
                    this.lower_function(member, placement);
                }
                "class_declaration" | "object_declaration" if !is_top_level => {
                    this.lower_class(member);
                }
                "companion_object" => this.lower_companion(member),
                "enum_entry" => this.lower_enum_entry(member),
                "anonymous_initializer" => this.lower_statement(member.find_child("statements")),
                "ERROR" => this.lower_members(member, placement, lowered),
                kind if kind.ends_with("_expression") => this.lower_statement(member),
                _ => {}
            });
        }
    }

    /// The companion's members become static members of the outer class, which its name denotes.
    fn lower_companion(&mut self, node: Node<'t>) {
        let Some(outer) = self.get_current_class() else { return };
        let name =
            node.find_child("type_identifier").to_option().map_or("Companion", get_identifier);
        let value = self.builder.add_expression(Expr::Class(outer), node.get_first_leaf());
        self.add_constant(name, node.get_first_leaf(), value);
        self.lower_members(get_class_body(node), Placement::Static, &FxHashSet::default());
        let supertypes = self.lower_supertypes(node);
        if supertypes.is_empty() {
            return;
        }
        // An anonymous subclass passes the arguments to the companion's superclass.
        let location = node.find_child("delegation_specifier");
        let class = self.builder.add_class("", location, ClassKind::Concrete, Some(outer));
        self.builder.module[class].bases = supertypes;
        self.with_class_scope(class, Members::default(), |this| {
            let function =
                this.builder.add_function(CONSTRUCTOR, location, FunctionKind::Method, Some(class));
            this.with_function(function, "", |this| this.lower_supertype_arguments(node));
        });
        let instance = self.construct_class(class, Vec::new(), location);
        self.add_constant(STATIC_DELEGATE, location, instance);
    }

    fn lower_enum_entry(&mut self, node: Node<'t>) {
        let Some(enumeration) = self.get_current_class() else { return };
        let (name, body) = (node.find_child("simple_identifier"), node.find_child("class_body"));
        let arguments = self.lower_arguments(node, "");
        let mut class = enumeration;
        if body.to_option().is_some() {
            let base = create_named_type(&self.builder.module[enumeration].name);
            class = self.builder.add_class("", name, ClassKind::Concrete, Some(enumeration));
            self.builder.module[class].bases.push(base);
            let mut members = Members::default();
            members.add_declarations(body);
            self.with_class_scope(class, members, |this| {
                this.lower_members(body, Placement::Instance, &FxHashSet::default());
            });
        }
        let value = self.construct_class(class, arguments, name);
        let member = Expr::Member { name: get_identifier(name).into(), value, text: None };
        let member = self.builder.add_expression(member, node);
        self.add_constant(get_identifier(name), name, member);
    }

    /// An object expression with only one method is a function, as in Java.
    pub(super) fn lower_object_expression(&mut self, node: Node<'t>) -> ExprId {
        let body = get_class_body(node);
        let has_arguments = iter_children_of_kind(node, "delegation_specifier").any(|specifier| {
            let arguments = specifier.get_child(0).find_child("value_arguments");
            arguments.has_child("value_argument") || specifier.has_child("explicit_delegation")
        });
        let has_one_member = body.iter_children().count() == 1;
        if !has_arguments
            && has_one_member
            && has_modifier(body.find_child("function_declaration"), "override")
        {
            let function = self.lower_function(body.get_child(0), Placement::Local);
            return self.builder.add_expression(Expr::Function(function), node);
        }
        let class = self.lower_class(node);
        self.construct_class(class, Vec::new(), node)
    }
}

fn get_class_body(class: Node) -> Node {
    class.find_child("class_body").to_option().unwrap_or(class.find_child("enum_class_body"))
}

fn get_function_name<'t>(function: Node<'t>) -> &'t str {
    get_identifier(function.find_child("simple_identifier"))
}
