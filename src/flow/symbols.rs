//! Propagation through names: module-level variables, classes and declared types.

use super::domain::{Certainty, Fact, Node, PropertyId, Slot, TrackedValue};
use super::solver::{PendingSearch, SearchTarget, Solver};
use super::uses::{TypeTarget, TypeUse, Use, UseIndex};
use crate::ir::{Expr, ExprId, Kind, get_last_segment};
use crate::semantic::{ClassRef, NameUse, Symbol, Unit};

impl<'p> Solver<'_, 'p> {
    pub fn propagate_from_global(&mut self, home: &'p Unit, name: &'p str, fact: Fact<'p>) {
        // Where each file imports for itself, a name that it binds is visible only in that file.
        // A type alias is the exception.
        let is_alias =
            home.globals.get(name).is_some_and(|&value| matches!(home[value].expr, Expr::Type(_)));
        let files = if home.get_semantics().class_per_file && !is_alias {
            vec![home.file]
        } else {
            self.flow.project.select_importers(home, name)
        };
        self.pending_searches.push(PendingSearch {
            files,
            name,
            target: SearchTarget::Global(home),
            fact,
        });
        // Imports by path bind a module to an object literal, which propagates as any other.
        if home.get_semantics().open_objects && !home.get_semantics().path_imports {
            let files = self.flow.project.select_module_holders(home);
            let target = SearchTarget::Module(home);
            self.pending_searches.push(PendingSearch { files, name, target, fact });
        }
    }

    /// Treats a module that `unit` assigns, passes or returns as a container of its global `name`.
    pub fn search_module_values(
        &mut self,
        unit: &'p Unit,
        home: &'p Unit,
        name: &'p str,
        fact: Fact<'p>,
    ) {
        let (flow, project) = (self.flow, self.flow.project);
        let resolve_global = |module| project.resolve_member(&Symbol::Module(module), name, unit);
        let is_value = |expr: ExprId| {
            flow.iter_uses(unit.get_ref(expr)).any(|usage| match usage {
                Use::Operand(user) => !matches!(unit[user].expr, Expr::Attr(..)),
                Use::Node(Node::Global(..)) => !matches!(unit[expr].expr, Expr::Import(_)),
                _ => true,
            })
        };
        let container = fact.wrap_in_container(Slot::Property(PropertyId::new(name)));
        for identifier in project.get_exporters(home).iter_identifiers() {
            let fragments = project.select_holding_fragments(unit, identifier).into_iter();
            let indexes = fragments.map(|fragment| flow.get_use_index(fragment));
            for &expr in indexes.flat_map(|index| index.get_references(identifier)) {
                if is_value(expr)
                    && let Some(Symbol::Module(module)) = project.resolve_reference(unit, expr)
                    && resolve_global(module) == resolve_global(home)
                {
                    self.add_to_expression(unit, expr, container);
                }
            }
        }
    }

    pub fn search_global_readers(
        &mut self,
        unit: &'p Unit,
        home: &'p Unit,
        name: &'p str,
        fact: Fact<'p>,
    ) {
        let symbol = self.flow.project.resolve_member(&Symbol::Module(home), name, home);
        self.search_symbol_references(unit, &symbol, name, fact);
        if unit.file == home.file {
            // A name that only functions assign has no symbol.
            for expr in self.flow.find_references(unit, NameUse::Any, name) {
                if matches!(unit[expr].expr, Expr::Name(_)) {
                    self.add_to_expression(unit, expr, fact);
                }
            }
        }
    }

    /// Gives `fact` to every expression that denotes `class`.
    pub fn seed_class(&mut self, class: ClassRef<'p>, fact: Fact<'p>) {
        let (unit, name) = (class.unit, &*class.get().name);
        self.mark_unit_reached(unit);
        for &expr in self.flow.get_use_index(unit.get_top_level()).get_class_values(class.id) {
            self.add_to_expression(unit, expr, fact);
        }
        // An instance of the enclosing class has it as an attribute too: `self.Entry()`.
        if let Some(outer) = class.outer
            && unit.get_semantics().open_objects
            && !name.is_empty()
        {
            self.add_fact(Node::Member(unit.get_ref(outer), name), fact.detach_from_call());
        }
        // The binding of a top-level class propagates as a global, except where files are classes.
        let is_global = unit.globals.contains_key(name) && !unit.get_semantics().class_per_file;
        if !name.is_empty() && !is_global {
            let files = self.flow.project.select_referrers(&Symbol::Class(class), name);
            self.pending_searches.push(PendingSearch {
                files,
                name,
                target: SearchTarget::Class(class),
                fact,
            });
        }
    }

    pub fn search_class_references(&mut self, unit: &'p Unit, class: ClassRef<'p>, fact: Fact<'p>) {
        // A static import names the class without referring to it.
        if unit.get_semantics().class_per_file
            && self.flow.project.files.has_name_in_code(unit.file, &class.name)
        {
            self.mark_unit_reached(unit);
        }
        self.search_symbol_references(unit, &Symbol::Class(class), &class.get().name, fact);
    }

    /// Gives `fact` to the references to `symbol` by `name` in `unit`, and an instance of its value
    /// to the variables that are declared with that type.
    pub fn search_symbol_references(
        &mut self,
        unit: &'p Unit,
        symbol: &Symbol<'p>,
        name: &str,
        fact: Fact<'p>,
    ) {
        for index in self.flow.find_use_indexes(unit, NameUse::Any, name) {
            self.search_use_index(unit, index, symbol, name, fact);
        }
    }

    fn search_use_index(
        &mut self,
        unit: &'p Unit,
        index: &UseIndex<'p>,
        symbol: &Symbol<'p>,
        name: &str,
        fact: Fact<'p>,
    ) {
        let project = self.flow.project;
        for &expr in index.get_references(name) {
            let is_reference = match &unit[expr].expr {
                Expr::Type(written) => written.iter_alternatives().any(|alternative| {
                    let scope = unit.get_ref(unit[expr].function).get_enclosing_class();
                    project.resolve_type_name(unit, scope.map(|class| class.id), &alternative.name)
                        == *symbol
                }),
                _ => project.resolve_reference(unit, expr).as_ref() == Some(symbol),
            };
            if is_reference {
                self.add_to_expression(unit, expr, fact);
            }
        }
        if fact.depth > 0 {
            return;
        }
        for &expr in index.get_qualified_names(name) {
            if let (Expr::Text(path), TrackedValue::Class(_)) = (&unit[expr].expr, fact.value)
                && project.resolve_import(path, unit) == *symbol
            {
                let named = fact.limit_certainty(Certainty::Possible);
                self.add_to_expression(unit, expr, named.wrap_in_container(Slot::QualifiedName));
            }
        }
        for type_use in index.get_type_uses(name) {
            if project.resolve_type_name(unit, type_use.scope, &type_use.occurrence.name) == *symbol
            {
                self.mark_unit_reached(unit);
                self.seed_declaration(unit, type_use, fact);
            }
        }
    }

    /// `type_fact` holds the class that `type_use` names.
    fn seed_declaration(&mut self, unit: &'p Unit, type_use: &TypeUse<'p>, type_fact: Fact<'p>) {
        let Some(instance) = type_fact.value.to_instance() else { return };
        if matches!(instance, TrackedValue::Instance(_)) && !self.tracks_constructed_instances {
            return;
        }
        let fact = type_fact.with_value(instance).with_depth(type_use.depth);
        let node = match type_use.target {
            TypeTarget::Base(subclass) if type_use.depth == 0 => {
                // The subclasses of a project class are tracked together with it.
                if !matches!(instance, TrackedValue::Instance(_)) {
                    self.treat_class_as(subclass, type_fact);
                }
                return;
            }
            TypeTarget::Base(subclass) => return self.seed_type_argument(subclass, type_use, fact),
            // A call is a container of its later results.
            TypeTarget::LaterResult(function) => {
                let result = fact.limit_certainty(Certainty::Possible).wrap_in_container(Slot::Any);
                return self.add_fact(Node::Result(function), result);
            }
            TypeTarget::Node(node) => node,
        };
        let outer_type =
            unit.language.find_standard_type(get_last_segment(&type_use.declared.name));
        let is_collection = outer_type.is_some_and(|outer| outer.kind == Kind::Collection);
        // A lookup in a map gives a value, and only iteration gives a key.
        let is_map_key = is_collection
            && unit.get_semantics().statically_typed
            && matches!(&type_use.declared.arguments[..], [key, _] if std::ptr::eq(key, type_use.occurrence));
        // A function gives only its last type argument, and is passed the others.
        let is_function_input = type_use.depth > 0
            && outer_type.is_some_and(|outer| outer.kind == Kind::Function)
            && type_use
                .declared
                .arguments
                .iter()
                .rev()
                .skip(1)
                .any(|input| std::ptr::eq(input, type_use.occurrence));
        if !is_function_input {
            self.add_fact(
                node,
                if is_map_key { fact.limit_certainty(Certainty::Possible) } else { fact },
            );
        }
        if type_use.depth == 0 || is_collection {
            return;
        }
        if let Node::Parameter(parameter) = node {
            // `Consumer<Client>` and `Callable[[Client], T]`.
            self.register_callback(parameter, 0, fact.with_depth(0));
        }
        if !unit.get_semantics().statically_typed && outer_type.is_none() {
            // An annotation such as `Inject[Client]` may only mark the type that it encloses.
            self.add_fact(node, fact.with_depth(type_use.depth - 1));
        }
    }

    /// Gives `fact` to the members of a generic base class whose type is the type parameter that
    /// `subclass` binds to the tracked class.
    fn seed_type_argument(
        &mut self,
        subclass: ClassRef<'p>,
        type_use: &TypeUse<'p>,
        fact: Fact<'p>,
    ) {
        let element = fact.with_depth(fact.depth - 1);
        for member in self.flow.project.list_members_of_type_argument(
            subclass,
            type_use.declared,
            type_use.occurrence,
        ) {
            let fact =
                if member.is_method { element.with_depth(element.depth + 1) } else { element };
            self.add_fact(Node::Member(subclass, member.name), fact);
        }
    }

    /// Treats `class` as the class that `type_fact` holds: it is a subclass or a proxy of it.
    pub fn treat_class_as(&mut self, class: ClassRef<'p>, type_fact: Fact<'p>) {
        let type_fact = type_fact.detach_from_call();
        if !self.member_state.aliased_classes.insert((class, type_fact)) {
            return;
        }
        self.seed_class(class, type_fact);
        let Some(instance) = type_fact.value.to_instance() else { return };
        // A mixin's methods run on the instances of the classes that use it.
        for &ancestor in &self.flow.project.get_ancestors(class).classes {
            self.seed_receivers(ancestor, type_fact.with_value(instance));
        }
    }

    /// Tracks `class`, its subclasses and their instances.
    pub fn track_instances(&mut self, class: ClassRef<'p>) {
        let class = self.flow.project.get_whole_class(class);
        if !self.member_state.tracked_classes.insert(class) {
            return;
        }
        self.tracks_constructed_instances = true;
        let project = self.flow.project;
        let subclasses = project.find_subclasses(class);
        let mut visited_ancestors = rustc_hash::FxHashSet::default();
        for &member in std::iter::once(&class).chain(subclasses.iter()) {
            self.member_state.tracked_classes.insert(member);
            self.seed_class(member, Fact::new(TrackedValue::Class(member)));
            for &ancestor in &project.get_ancestors(member).classes {
                if visited_ancestors.insert(ancestor) {
                    self.seed_receivers(ancestor, Fact::new(TrackedValue::Instance(member)));
                }
            }
        }
    }

    fn seed_receivers(&mut self, class: ClassRef<'p>, fact: Fact<'p>) {
        self.mark_unit_reached(class.unit);
        let methods = class.iter_methods().filter(|method| method.may_use_receiver());
        let mut fragments: Vec<_> = methods.map(|method| method.get_body_fragment()).collect();
        fragments.push(class.unit.get_top_level());
        fragments.sort_unstable();
        fragments.dedup();
        let flow = self.flow;
        flow.load_indexed_fragments(fragments.iter().copied());
        let indexes = fragments.into_iter().map(|fragment| flow.get_use_index(fragment));
        for &expr in indexes.flat_map(|index| index.get_receivers(class.id)) {
            let is_class = class.unit.get_ref(class.unit[expr].function).has_class_receiver();
            let value = fact.value.to_class().filter(|_| is_class).unwrap_or(fact.value);
            self.add_to_expression(class.unit, expr, fact.with_value(value));
        }
    }

    /// Returns the fact for an object that a lookup by the class of `fact` gives.
    pub fn get_located_instance(&self, unit: &Unit, fact: Fact<'p>) -> Option<Fact<'p>> {
        let instance = fact.with_value(fact.value.to_instance().filter(|_| fact.depth == 0)?);
        match fact.value {
            TrackedValue::LibrarySymbol(_) => Some(instance),
            TrackedValue::Class(_) if !self.tracks_constructed_instances => None,
            TrackedValue::Class(_) if unit.get_semantics().statically_typed => Some(instance),
            TrackedValue::Class(_) => Some(instance.limit_certainty(Certainty::Possible)),
            _ => None,
        }
    }
}
