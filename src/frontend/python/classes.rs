//! Lowers Python classes, with their attributes and the generated constructors of data classes.

use rustc_hash::{FxHashMap, FxHashSet};

use super::types::collect_type_parameters;
use super::{Lowering, find_keyword_argument, iter_arguments, iter_decorators};
use crate::frontend::lowering::{Lower, Scope, create_parameter, create_positional_argument};
use crate::ir::*;
use crate::syntax::Node;

/// Decorators and bases that generate a constructor from the annotated attributes.
const DATA_DECORATORS: &[&str] = &["dataclass", "define", "frozen", "mutable", "s", "attrs"];
const DATA_BASES: &[&str] = &["NamedTuple", "BaseModel", "BaseSettings", "Struct"];

/// The maximum number of parameters that a generated constructor inherits.
const MAX_INHERITED_PARAMETERS: usize = 256;

impl<'t> Lowering<'t> {
    pub(super) fn lower_class_definition(&mut self, node: Node<'t>) {
        let name = node.get_field("name");
        let (mut annotations, _) = self.lower_decorators(node);
        annotations.extend(self.lower_class_keywords(node));
        let bases = self.lower_bases(node);
        let parent = bases.iter().find_map(|base| self.classes.get(&*base.name).copied());
        let kind = self.classify_class(node, &bases, parent);
        let inherited = parent.and_then(|parent| self.find_generated_constructor(parent));
        // The subclass of a model is a model, whereas that of a decorated class needs the decorator.
        let extends_model = inherited.is_some()
            && parent.is_some_and(|parent| {
                let annotations = &self.builder.module[parent].annotations;
                annotations.iter().all(|annotation| &*annotation.name == CLASS_KEYWORDS)
            });
        let is_data = extends_model
            || self.has_base(&bases, DATA_BASES)
            || iter_decorators(node)
                .any(|decorator| DATA_DECORATORS.contains(&self.resolve_node_name(decorator)));

        let class = self.builder.add_class(name.get_text(), name, kind, self.class);
        self.builder.module[class].annotations = annotations;
        self.builder.module[class].bases = bases;
        self.builder.module[class].type_parameters =
            collect_type_parameters(node).iter().map(|parameter| parameter.name.into()).collect();
        let outer_class = self.class.replace(class);
        let outer = self.builder.enter_function(self.builder.module[class].body);
        self.builder.hide_locals();
        let scope = self.builder.open_scope();
        self.lower_statement(node.get_field("body"));
        self.collect_fields(class, scope);
        if kind == ClassKind::Enum {
            self.create_enum_members(class, parent);
        } else if is_data && self.find_method(class, CONSTRUCTOR).is_none() {
            self.generate_constructor(class, inherited, node);
        }
        self.builder.leave_function(outer);
        self.class = outer_class;

        self.classes.insert(name.get_text(), class);
        let value = self.builder.add_expression(Expr::Class(class), name);
        self.bind_name(name, value);
    }

    fn lower_bases(&self, definition: Node<'t>) -> Vec<Type> {
        // zope.interface declares a class's interfaces in a decorator.
        let interfaces = iter_decorators(definition)
            .filter(|&decorator| self.resolve_node_name(decorator) == "implementer")
            .flat_map(iter_arguments);
        let arguments = definition.get_field("superclasses").iter_children().chain(interfaces);
        arguments.flat_map(|argument| self.lower_base_types(argument)).collect()
    }

    /// Lowers the keyword arguments of a class header, which `__init_subclass__` receives.
    fn lower_class_keywords(&mut self, definition: Node<'t>) -> Option<Annotation> {
        let header = definition.get_field("superclasses");
        let mut arguments = Vec::new();
        for keyword in header.iter_children().filter(|node| node.get_kind() == "keyword_argument") {
            let value = self.lower_expression(keyword.get_field("value"));
            arguments.push((keyword.get_field("name").get_text().into(), value));
        }
        let (name, span) = (CLASS_KEYWORDS.into(), header.get_span());
        (!arguments.is_empty()).then_some(Annotation { name, span, arguments, nested: Vec::new() })
    }

    /// `parent` is the first of `bases` that this file defines.
    fn classify_class(
        &self,
        definition: Node<'t>,
        bases: &[Type],
        parent: Option<ClassId>,
    ) -> ClassKind {
        let is_enum = self.has_base(bases, &["Flag", "IntFlag"])
            || (bases.iter().map(|base| self.resolve_simple_name(&base.name)))
                .any(|name| name.ends_with("Enum") || name.ends_with("Choices"))
            || parent.is_some_and(|parent| self.builder.module[parent].kind == ClassKind::Enum);
        if is_enum {
            ClassKind::Enum
        } else if self.has_base(bases, &["ABC", "Protocol"])
            || definition.get_field("superclasses").get_text().contains("ABCMeta")
        {
            ClassKind::Abstract
        } else {
            ClassKind::Concrete
        }
    }

    /// Lowers the value of a class attribute; for `field(..)` and its equivalents, the default.
    pub(super) fn lower_attribute_default(&mut self, initializer: Node<'t>) -> Option<ExprId> {
        if !self.is_field_call(initializer) {
            return Some(self.lower_expression(initializer.to_option()?));
        }
        if let Some(factory) = find_keyword_argument(initializer, "default_factory")
            .or(find_keyword_argument(initializer, "factory"))
        {
            let callee = self.lower_expression(factory);
            return Some(self.builder.add_call(callee, Vec::new(), factory, factory));
        }
        let first = initializer.get_field("arguments").get_child(0).to_option();
        let default = find_keyword_argument(initializer, "default")
            .or(first.filter(|first| first.get_kind() != "keyword_argument"));
        Some(self.lower_expression(default.filter(|default| default.get_kind() != "ellipsis")?))
    }

    fn collect_fields(&mut self, class: ClassId, scope: Scope) {
        let module = &self.builder.module;
        let methods: FxHashSet<_> =
            module[class].methods.iter().map(|&method| &*module[method].name).collect();
        let attributes = self.builder.iter_variables(scope).filter(|variable| {
            let value = variable.value.map(|value| self.builder.get_expression(value));
            !methods.contains(variable.name.get_text())
                && !matches!(value, Some(Expr::Function(_) | Expr::Class(_)))
        });
        let fields = attributes.map(|variable| Field {
            name: variable.name.get_text().into(),
            name_span: variable.name.get_span(),
            declared: variable.declared.clone(),
            value: variable.value,
            is_static: true,
            is_final: false,
            is_private: false,
            annotations: Vec::new(),
        });
        self.builder.module[class].fields = fields.collect();
    }

    pub(super) fn find_method(&self, class: ClassId, name: &str) -> Option<FunctionId> {
        let module = &self.builder.module;
        module[class].methods.iter().copied().find(|&method| &*module[method].name == name)
    }

    fn find_generated_constructor(&self, class: ClassId) -> Option<FunctionId> {
        self.find_method(class, CONSTRUCTOR)
            .filter(|&method| self.builder.module[method].is_generated)
    }

    /// Inherited parameters come first, and an attribute that is declared again keeps its position.
    fn collect_data_parameters(
        &self,
        class: ClassId,
        inherited: Option<FunctionId>,
        body: Node<'t>,
    ) -> Vec<Parameter> {
        let module = &self.builder.module;
        let parameter_names: FxHashSet<_> = body
            .iter_children()
            .filter(|&node| self.is_parameter(node))
            .map(|node| node.get_field("left").get_text())
            .collect();
        let from_base =
            inherited.iter().flat_map(|&base| &module[base].params).take(MAX_INHERITED_PARAMETERS);
        let from_base = from_base.filter(|param| param.collects == Spread::No);
        let own =
            module[class].fields.iter().filter(|field| parameter_names.contains(&*field.name));

        let (mut parameters, mut indexes) = (Vec::new(), FxHashMap::default());
        for (name, declared, default) in from_base
            .map(|param| (&param.name, &param.declared, param.default))
            .chain(own.map(|field| (&field.name, &field.declared, field.value)))
        {
            let parameter = Parameter { default, ..create_parameter(name, declared.clone()) };
            let index = *indexes.entry(name).or_insert(parameters.len());
            match parameters.get_mut(index) {
                Some(earlier) => *earlier = parameter,
                None => parameters.push(parameter),
            }
        }
        parameters
    }

    fn generate_constructor(
        &mut self,
        class: ClassId,
        inherited: Option<FunctionId>,
        node: Node<'t>,
    ) {
        let location = node.get_field("name");
        let parameters = self.collect_data_parameters(class, inherited, node.get_field("body"));
        let mut bases = self.builder.module[class]
            .bases
            .iter()
            .map(|base| self.resolve_simple_name(&base.name));
        let has_external_base =
            inherited.is_none() && bases.any(|base| !DATA_BASES.contains(&base));
        let function =
            self.builder.add_function(CONSTRUCTOR, location, FunctionKind::Method, Some(class));
        self.builder.module[function].is_generated = true;
        let outer = self.builder.enter_function(function);
        let this = self.builder.add_expression(Expr::This, location);
        for parameter in parameters {
            let name = parameter.name.clone();
            let value = self.builder.add_parameter(parameter, location);
            self.builder.add_store(Some(this), &name, value);
        }
        if has_external_base {
            let rest =
                Parameter { collects: Spread::Keywords, ..create_parameter("inherited", None) };
            let rest = Argument {
                spread: Spread::Keywords,
                ..create_positional_argument(self.builder.add_parameter(rest, location))
            };
            let base = self.builder.add_expression(Expr::Super, location);
            let callee = self.builder.add_attribute(base, CONSTRUCTOR, location);
            self.builder.add_call(callee, vec![rest], location, location);
        }
        for hook in ["__post_init__", "__attrs_post_init__", "model_post_init"] {
            if self.find_method(class, hook).is_some() {
                self.builder.add_implicit_call(this, hook, &[], location);
            }
        }
        self.builder.leave_function(outer);
    }

    /// Whether the simple name of one of `bases` is in `names`.
    pub(super) fn has_base<'a>(
        &self,
        bases: impl IntoIterator<Item = &'a Type>,
        names: &[&str],
    ) -> bool {
        bases.into_iter().any(|base| names.contains(&self.resolve_simple_name(&base.name)))
    }

    fn is_field_call(&self, node: Node<'t>) -> bool {
        node.get_kind() == "call"
            && matches!(
                self.resolve_node_name(node),
                "field" | "Field" | "ib" | "attrib" | "PrivateAttr"
            )
    }

    /// Whether an assignment in a data class declares a constructor parameter.
    fn is_parameter(&self, assignment: Node<'t>) -> bool {
        let (annotation, value) = (assignment.get_field("type"), assignment.get_field("right"));
        let is_excluded = self.is_field_call(value)
            && find_keyword_argument(value, "init").is_some_and(|init| init.get_kind() == "false");
        (annotation.to_option().is_some() || self.is_field_call(value))
            && !annotation.get_text().contains("ClassVar")
            && !is_excluded
    }
}
