//! Where a library's objects enter the project: its symbols, dependencies that wrap it, and
//! receivers of the methods that only it has.

use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::{
    Certainty, DependencyPath, ExprRef, Fact, LibraryType, Node, ParameterRef, TrackedValue,
};
use super::library::TrackedLibrary;
use super::solver::Solver;
use crate::ir::{Expr, ExprId, FunctionId};
use crate::semantic::{CallRef, FragmentRef, NameUse, Project, StaticType, Symbol, Unit, Usage};
use crate::source::FileId;

#[derive(Default)]
pub(super) struct DependencyState<'p> {
    /// The expressions that hold each value of a dependency.
    holders: FxHashMap<DependencyPath<'p>, Vec<ExprRef<'p>>>,
    /// The values that usage has shown to be objects of the library.
    inferred_types: FxHashMap<DependencyPath<'p>, LibraryType>,
    /// The names in each file whose references have been given a value.
    seeded_symbols: FxHashSet<(FileId, &'p str, TrackedValue<'p>)>,
}

/// Returns the fragments of `unit` that may name a symbol of `library`, a wrapper of it, or a method
/// that only it has.
pub(super) fn find_seed_fragments<'p>(
    library: &dyn TrackedLibrary,
    unit: &'p Unit,
) -> Vec<FragmentRef<'p>> {
    // A member of a package is an import of its own, to which the package's import does not flow.
    let mut wrapper_packages = Vec::new();
    for (name, &value) in unit.globals.iter().filter(|_| unit.get_semantics().package_scope) {
        if matches!(&unit[value].expr, Expr::Import(path) if library.is_wrapper_path(path)) {
            wrapper_packages.push(&**name);
        }
    }
    let is_seed = |name: &str| {
        library.has_symbol_named(name)
            || wrapper_packages.contains(&name)
            || library.may_be_in_wrapper_path(name)
            || library.infer_type_from_method(unit.language.get_platform(), name).is_some()
    };
    unit.find_fragments_by_identifier(is_seed).collect()
}

impl<'p> Solver<'_, 'p> {
    /// Seeds the attributes that the classes of `unit` inherit from a library's class.
    pub fn seed_inherited_attributes(&mut self, unit: &'p Unit) {
        for class in unit.iter_classes() {
            for base in &class.get().bases {
                let (first, rest) =
                    base.name.split_at(base.name.find('.').unwrap_or(base.name.len()));
                let Some(Expr::Import(path)) =
                    unit.globals.get(first).map(|&value| &unit[value].expr)
                else {
                    continue;
                };
                for (name, held) in
                    self.flow.library.list_class_attributes(&format!("{path}{rest}"))
                {
                    self.add_fact(
                        Node::Member(class, name),
                        Fact::new(TrackedValue::LibraryObject(held)),
                    );
                }
            }
        }
    }

    pub fn seed_library_symbols(&mut self, fragment: FragmentRef<'p>) {
        let (project, library, unit) = (self.flow.project, self.flow.library, fragment.unit);
        let index = self.flow.get_use_index(fragment);
        let is_relevant =
            |name: &str| library.has_symbol_named(name) || library.is_wrapper_path(name);
        let mut names: Vec<_> = index.iter_names().filter(|name| is_relevant(name)).collect();
        for node in &fragment.get().nodes {
            if let Expr::Import(path) = &node.expr
                && library.is_wrapper_path(path)
            {
                names.push(crate::ir::get_last_segment(path));
            }
        }
        names.sort_unstable();
        names.dedup();
        for name in names {
            let references = index.get_references(name).iter();
            let references = references.filter(|&&expr| !is_project_import(project, unit, expr));
            let types = index.get_type_uses(name).iter();
            let symbols = (references.filter_map(|&expr| project.resolve_reference(unit, expr)))
                .chain(types.map(|usage| {
                    project.resolve_type_name(unit, usage.scope, &usage.occurrence.name)
                }));
            for symbol in symbols.collect::<Vec<_>>() {
                let Symbol::External(path) = &symbol else { continue };
                let value = match library.find_type(path) {
                    Some(library_type) => TrackedValue::LibrarySymbol(library_type),
                    None if unit.is_qualified_path(path) && library.is_wrapper_path(path) => {
                        let symbol = project.files.intern_name(path);
                        TrackedValue::Dependency(DependencyPath {
                            symbol,
                            member: None,
                            is_callback_parameter: false,
                        })
                    }
                    None => continue,
                };
                if self.dependency_state.seeded_symbols.insert((unit.file, name, value)) {
                    self.search_symbol_references(unit, &symbol, name, Fact::new(value));
                }
            }
        }
    }

    /// Passes the facts of each injected value to its parameter, to a fixed point.
    pub fn propagate_injected_values(&mut self) {
        let injected = self.flow.library.list_injected_values(self.flow.project);
        let mut visited = FxHashSet::default();
        loop {
            let visited_count = visited.len();
            for value in &injected {
                let parameter =
                    Node::Parameter(ParameterRef { function: value.function, index: value.index });
                for fact in self.solution.get_facts(Node::Expression(value.source)).to_vec() {
                    let passed = if value.is_factory {
                        fact.extract_element(super::domain::Slot::Any)
                    } else {
                        Some(fact)
                    };
                    if let Some(passed) = passed
                        && visited.insert((parameter, passed))
                    {
                        self.add_fact(parameter, passed.detach_from_call());
                    }
                }
            }
            if visited.len() == visited_count {
                return;
            }
            self.run_to_fixed_point();
        }
    }

    pub fn record_dependency_value(&mut self, expr: ExprRef<'p>, fact: Fact<'p>) {
        let (TrackedValue::Dependency(path), 0) = (fact.value, fact.depth) else { return };
        self.dependency_state.holders.entry(path).or_default().push(expr);
        if let Some(&inferred) = self.dependency_state.inferred_types.get(&path) {
            self.add_fact(
                Node::Expression(expr),
                fact.with_value(TrackedValue::LibraryObject(inferred)),
            );
        }
    }

    pub fn transfer_dependency_member(
        &mut self,
        attribute: ExprRef<'p>,
        path: DependencyPath<'p>,
        name: &'p str,
        fact: Fact<'p>,
    ) {
        let (library, unit) = (self.flow.library, attribute.unit);
        let platform = unit.language.get_platform();
        // In typed code the dependency's own class is known not to be the library's.
        let may_be_library_object =
            !unit.get_semantics().statically_typed || path.is_callback_parameter;
        if let Some(inferred) = library.infer_type_from_method(platform, name)
            && may_be_library_object
            && fact.certainty == Certainty::Definite
            && self.dependency_state.inferred_types.insert(path, inferred).is_none()
        {
            for holder in self.dependency_state.holders[&path].clone() {
                let facts = self.solution.get_facts(Node::Expression(holder)).to_vec();
                for held in
                    facts.into_iter().filter(|held| held.value == fact.value && held.depth == 0)
                {
                    self.add_fact(
                        Node::Expression(holder),
                        held.with_value(TrackedValue::LibraryObject(inferred)),
                    );
                }
            }
        }
        // Members are followed one level deep, apart from those that look like commands.
        if path.member.is_none() || library.has_method_on_platform(platform, name) {
            let member = TrackedValue::Dependency(DependencyPath { member: Some(name), ..path });
            self.add_fact(Node::Expression(attribute), fact.with_value(member));
        }
    }

    pub fn transfer_dependency_call(
        &mut self,
        call: CallRef<'p>,
        path: DependencyPath<'p>,
        fact: Fact<'p>,
    ) {
        let platform = call.unit.language.get_platform();
        // The result of a command is data.
        if !path.member.is_some_and(|name| self.flow.library.has_method_on_platform(platform, name))
        {
            self.add_to_expression(call.unit, call.expr, fact);
        }
        if !path.is_callback_parameter {
            let passed =
                TrackedValue::Dependency(DependencyPath { is_callback_parameter: true, ..path });
            self.pass_to_callbacks(call, fact.with_value(passed));
        }
    }

    /// Takes the receivers of methods that only the library has to be its objects.
    pub fn seed_from_usage(&mut self, fragment: FragmentRef<'p>) {
        let (project, library, unit) = (self.flow.project, self.flow.library, fragment.unit);
        for call in fragment.iter_calls() {
            let (Some(receiver), name) = (call.get_receiver(), call.get_name()) else { continue };
            let Some(inferred) = library.infer_type_from_method(unit.language.get_platform(), name)
            else {
                continue;
            };
            let is_untyped = !unit.get_semantics().statically_typed
                || matches!(unit[receiver].expr, Expr::Param(function, index) if unit[function].params[index].declared.is_none());
            let is_known =
                self.solution.iter_values(unit.get_ref(receiver)).any(|(value, certainty)| {
                    value.is_library_object() && certainty == Certainty::Definite
                });
            let is_unknown = || {
                matches!(
                    project.infer_type(unit, receiver),
                    StaticType::Unknown | StaticType::External(_)
                )
            };
            if !is_untyped || is_known || !is_unknown() {
                continue;
            }
            let declaring_units = project
                .files
                .load_units(&project.files.select_files(Usage::FunctionDeclaration, name));
            let is_ambiguous =
                declaring_units.iter().any(|unit| !unit.list_member_functions(name).is_empty());
            let certainty = if is_ambiguous { Certainty::Inferred } else { Certainty::Definite };
            let fact = Fact::new(TrackedValue::LibraryObject(inferred)).limit_certainty(certainty);
            self.seed_definition(unit, receiver, inferred, fact);
        }
    }

    /// Gives `fact` to the variable, field or function that `expr` reads its value from.
    fn seed_definition(
        &mut self,
        unit: &'p Unit,
        expr: ExprId,
        inferred: LibraryType,
        fact: Fact<'p>,
    ) {
        let project = self.flow.project;
        let mut definition = unit.resolve_definition(expr);
        // What an object of the library was obtained from is one too: `client.pipeline()`.
        while let Expr::Call(call) = unit[definition].expr
            && let (name, Some(receiver)) = unit.split_callee(&unit[call])
            && self
                .flow
                .library
                .list_result_types(inferred, name)
                .iter()
                .any(|&result| result != inferred)
            && matches!(
                project.infer_type(unit, receiver),
                StaticType::Unknown | StaticType::External(_)
            )
        {
            definition = unit.resolve_definition(receiver);
        }
        self.add_to_expression(unit, definition, fact);
        match &unit[definition].expr {
            &Expr::Param(function, index) => {
                let parameter = ParameterRef { function: unit.get_ref(function), index };
                self.add_fact(Node::Parameter(parameter), fact);
            }
            Expr::Name(name) => {
                let home = match project.resolve_global(unit, name) {
                    Some(Symbol::Global(home, _)) if home.globals.contains_key(name) => home,
                    _ => unit,
                };
                self.add_fact(Node::Global(home.get_ref(FunctionId::TOP), name), fact);
            }
            Expr::Attr(object, name)
                if matches!(
                    project.infer_type(unit, *object),
                    StaticType::Instance(_) | StaticType::Class(_) | StaticType::Module(_)
                ) =>
            {
                self.store_in_variable(
                    unit.get_ref(unit[definition].function),
                    Some(*object),
                    name,
                    fact,
                );
            }
            Expr::Attr(_, name) => self.seed_equal_references(unit, definition, name, fact),
            &Expr::Call(call) => match project.infer_type(unit, unit[call].callee) {
                StaticType::Function(function) if function.params.is_empty() => {
                    self.add_fact(Node::Result(function), fact);
                }
                _ if unit[call].arguments.is_empty() => {
                    let result = fact.wrap_in_container(super::domain::Slot::Any);
                    self.seed_equal_references(
                        unit,
                        unit[call].callee,
                        unit.get_ref(call).get_name(),
                        result,
                    );
                }
                _ => {}
            },
            _ => {}
        }
    }

    /// Gives `fact` to the references in `unit` that have the same access path as `reference`.
    fn seed_equal_references(
        &mut self,
        unit: &'p Unit,
        reference: ExprId,
        name: &str,
        fact: Fact<'p>,
    ) {
        for other in self.flow.find_references(unit, NameUse::Any, name) {
            if has_same_access_path(unit, reference, other) {
                self.add_to_expression(unit, other, fact);
            }
        }
    }
}

/// Whether `expr` is imported from a file of the project. If that file re-exports a symbol of the
/// library, it is a seed itself, so it need not be parsed to find out.
fn is_project_import(project: &Project, unit: &Unit, mut expr: ExprId) -> bool {
    while let Expr::Attr(object, _) = unit[expr].expr {
        expr = object;
    }
    let definition = match &unit[expr].expr {
        Expr::Name(name) => unit.globals.get(name).copied().unwrap_or(expr),
        _ => expr,
    };
    matches!(&unit[definition].expr, Expr::Import(path) if project.is_project_path(path, unit))
}

fn has_same_access_path(unit: &Unit, mut first: ExprId, mut second: ExprId) -> bool {
    let get_class = |expr: ExprId| unit.get_ref(unit[expr].function).get_enclosing_class();
    loop {
        (first, second) = match (&unit[first].expr, &unit[second].expr) {
            (Expr::Attr(first, first_name), Expr::Attr(second, second_name))
                if first_name == second_name =>
            {
                (*first, *second)
            }
            (Expr::Name(first), Expr::Name(second)) => return first == second,
            (Expr::This, Expr::This) => return get_class(first) == get_class(second),
            _ => return first == second,
        };
    }
}
