//! Propagation through calls of the project's functions: into parameters, and out of results.

use rustc_hash::{FxHashMap, FxHashSet};

use super::arguments::{Position, locate_argument, select_parameters, unpack_argument};
use super::callbacks::Callback;
use super::domain::{Certainty, Fact, Node, ParameterRef, Slot, TrackedValue};
use super::solver::{CallRole, Solver};
use crate::ir::{CONSTRUCTOR, Expr, FunctionKind, Intrinsic};
use crate::semantic::{CallRef, FunctionRef, StaticType, Usage};

/// Methods whose result is what the object itself stands for: a proxy, a context manager or a
/// descriptor.
pub(super) const DELEGATING_METHODS: [&str; 5] =
    ["__getattr__", "__getattribute__", "__enter__", "__aenter__", "__get__"];

#[derive(Default)]
pub(super) struct CallState<'p> {
    /// The calls that passed a value to each parameter, each with the value's previous entry.
    entries: FxHashMap<ParameterRef<'p>, FxHashSet<(CallRef<'p>, Option<ParameterRef<'p>>)>>,
    /// What each function returns of the values that entered through each parameter.
    summaries: FxHashMap<ParameterRef<'p>, Vec<Fact<'p>>>,
    /// The values that each function passes to the callbacks that it receives.
    pub callbacks: FxHashMap<FunctionRef<'p>, Vec<Callback<'p>>>,
    /// The calls that each tracked function reaches as the callee.
    pub invocations: FxHashMap<FunctionRef<'p>, Vec<CallRef<'p>>>,
}

impl<'p> Solver<'_, 'p> {
    pub fn transfer_callee(&mut self, call: CallRef<'p>, fact: Fact<'p>) {
        let unit = call.unit;
        // An object literal cannot be called.
        if fact.slot.get_property().is_some() {
            return;
        }
        if let Some(result) = fact.extract_element(Slot::Any) {
            return self.add_to_expression(unit, call.expr, result);
        }
        self.record_call(call, CallRole::Callee, fact);
        let library = self.flow.library;
        let (receiver, method) = match fact.value {
            TrackedValue::LibraryMethod(receiver, method) => (receiver, method),
            TrackedValue::LibraryObject(receiver) => (receiver, "__call__"),
            TrackedValue::LibrarySymbol(_) | TrackedValue::Class(_) => {
                let is_tracked = self.tracks_constructed_instances;
                if let Some(instance) = fact.value.to_instance().filter(|_| is_tracked) {
                    self.add_to_expression(unit, call.expr, fact.with_value(instance));
                }
                return;
            }
            TrackedValue::Instance(class) => return self.transfer_instance_call(call, class, fact),
            TrackedValue::Dependency(path) => {
                return self.transfer_dependency_call(call, path, fact);
            }
            TrackedValue::Function(function) => {
                self.call_state.invocations.entry(function).or_default().push(call);
                for callback in
                    self.call_state.callbacks.get(&function).cloned().unwrap_or_default()
                {
                    self.connect_callback(function, call, callback);
                }
                return;
            }
        };
        for result in library.list_result_types(receiver, method) {
            self.add_to_expression(
                unit,
                call.expr,
                fact.with_value(TrackedValue::LibraryObject(result)),
            );
        }
        if let Some(passed) = library.find_callback_type(receiver, method) {
            self.pass_to_callbacks(call, fact.with_value(TrackedValue::LibraryObject(passed)));
        }
    }

    pub fn transfer_argument(&mut self, call: CallRef<'p>, index: usize, fact: Fact<'p>) {
        let (project, unit) = (self.flow.project, call.unit);
        if let TrackedValue::Function(function) = fact.value
            && call.is_decorator_of(function)
        {
            return;
        }
        if fact.depth == 0 {
            self.record_call(call, CallRole::Operand, fact);
        }
        if fact.slot == Slot::QualifiedName {
            return self.add_to_expression(unit, call.expr, fact.with_depth(0));
        }
        let callee = project.infer_type(unit, call.callee);
        let method_intrinsic =
            call.get_receiver().and(unit.language.find_method_intrinsic(call.get_name()));
        let intrinsic = match &callee {
            StaticType::External(path) => unit.find_function_intrinsic(path),
            StaticType::Unknown => method_intrinsic,
            _ => None,
        };
        let is_resolved = matches!(callee, StaticType::Function(_) | StaticType::Class(_));
        let is_lookup = match intrinsic {
            None => !is_resolved || unit.get_semantics().statically_typed,
            Some(intrinsic) => {
                matches!(intrinsic, Intrinsic::Item | Intrinsic::Invoke | Intrinsic::ServiceLookup)
            }
        };
        if let Some(instance) = self.get_located_instance(unit, fact).filter(|_| is_lookup) {
            self.add_to_expression(unit, call.expr, instance);
        }
        if let Some(intrinsic) = intrinsic.or(method_intrinsic.filter(|_| !is_resolved)) {
            return self.transfer_intrinsic_argument(call, index, intrinsic, fact);
        }
        let is_method = matches!(fact.value, TrackedValue::LibraryMethod(..)) && fact.depth == 0;
        let is_decorated =
            is_method || matches!(fact.value, TrackedValue::Function(_)) && !is_resolved;
        if is_decorated && call.arguments.len() == 1 {
            // A decorator that is applied by hand keeps what the function does.
            self.add_to_expression(unit, call.expr, fact);
        }
        if is_method && index == 0 && matches!(unit[call.arguments[0].value].expr, Expr::Attr(..)) {
            // The command is attributed to this call, as in `retry(client.set, key, value)`.
            return;
        }
        let Some((position, passed)) = locate_argument(call, index, fact) else { return };
        let is_by_name = matches!(callee, StaticType::Unknown);
        let targets = if is_by_name && fact.is_name_matched() {
            Vec::new()
        } else {
            self.resolve_targets(call, &callee)
        };
        let certainty = if is_resolved { Certainty::Definite } else { Certainty::Possible };
        for &target in &targets {
            let position = match position {
                // An instance method that is read from its class takes the receiver first.
                Position::Index(index) if self.takes_explicit_receiver(call, target) => {
                    let Some(index) = index.checked_sub(1) else { continue };
                    Position::Index(index)
                }
                position => position,
            };
            self.pass_to_function(Some(call), target, position, passed.limit_certainty(certainty));
        }
        // A callback's call is `callback(..)` or, where it is an object, `callback.accept(..)`.
        let receiver = call.get_receiver().filter(|_| unit.get_semantics().statically_typed);
        let is_callback = self.pass_to_parameter_callback(
            unit,
            receiver.unwrap_or(call.callee),
            position,
            passed,
        );
        if targets.is_empty() && !is_resolved && !is_callback {
            match unpack_argument(0, fact) {
                None => self.record_call(call, CallRole::Escaped, fact),
                Some((position, element)) => {
                    self.pass_to_registered_classes(call, position, element)
                }
            }
        }
    }

    /// A library that is given a class and a collection may construct the class from the
    /// collection: `add_resource(View, args=(store,))`.
    fn pass_to_registered_classes(
        &mut self,
        call: CallRef<'p>,
        position: Position<'p>,
        fact: Fact<'p>,
    ) {
        let certainty = match fact.value {
            // A call on it counts only if it also fits one of its class's methods.
            TrackedValue::Instance(_) => Certainty::Inferred,
            TrackedValue::LibraryObject(_) => Certainty::Possible,
            _ => return,
        };
        let passed = fact.limit_certainty(certainty).detach_from_call();
        for argument in &call.get().arguments {
            if let StaticType::Class(_) = self.flow.project.infer_type(call.unit, argument.value) {
                self.pass_to_callable(call.unit, argument.value, position, passed);
            }
        }
    }

    fn takes_explicit_receiver(&self, call: CallRef<'p>, target: FunctionRef<'p>) -> bool {
        target.kind == FunctionKind::Method
            && !target.is_constructor()
            && call.get_receiver().is_some_and(|receiver| {
                matches!(self.flow.project.infer_type(call.unit, receiver), StaticType::Class(_))
            })
    }

    /// Returns the project's functions that `call` may run.
    fn resolve_targets(&self, call: CallRef<'p>, callee: &StaticType<'p>) -> Vec<FunctionRef<'p>> {
        let project = self.flow.project;
        let name = call.get_name();
        match *callee {
            StaticType::Function(function) => project.list_dispatch_targets(function),
            StaticType::Class(class) if matches!(call.unit[call.callee].expr, Expr::This) => {
                let subclasses = project.find_subclasses(class);
                let overrides =
                    subclasses.iter().flat_map(|subclass| subclass.find_methods(CONSTRUCTOR));
                project
                    .list_inherited_methods(class, CONSTRUCTOR)
                    .into_iter()
                    .chain(overrides)
                    .collect()
            }
            StaticType::Class(class) => project.list_inherited_methods(class, CONSTRUCTOR),
            StaticType::Instance(class) => project.list_inherited_methods(class, "__call__"),
            StaticType::Unknown
                if call.get_receiver().is_some()
                    && !call.unit.get_semantics().statically_typed
                    && name != CONSTRUCTOR
                    && !self.flow.is_standard_name(call.unit, name) =>
            {
                let files = project.files.select_files(Usage::FunctionDeclaration, name);
                let units = project.files.load_units(&files).into_iter();
                let units =
                    units.filter(|unit| project.files.has_same_platform(unit.file, call.unit.file));
                units.flat_map(|unit| unit.list_member_functions(name)).collect()
            }
            _ => Vec::new(),
        }
    }

    /// Passes `fact` to the parameters of `function` that `position` may select. A value that the
    /// function returns goes back to `call`.
    pub fn pass_to_function(
        &mut self,
        call: Option<CallRef<'p>>,
        function: FunctionRef<'p>,
        position: Position<'p>,
        fact: Fact<'p>,
    ) {
        for (index, passed) in select_parameters(function, position, fact) {
            let declared = function.get().params[index].declared.as_ref();
            // In typed code a parameter that can hold the value is seeded by its declaration.
            let is_seeded = function.unit.get_semantics().statically_typed
                && declared.is_some_and(|declared| declared.get_parameter_name().is_none())
                && !self.is_structural_match(function, declared, passed);
            if is_seeded || !self.is_admitted_by_type(function, declared, passed) {
                continue;
            }
            let parameter = ParameterRef { function, index };
            self.add_fact(Node::Parameter(parameter), Fact { entry: Some(parameter), ..passed });
            let Some(call) = call else { continue };
            if self.call_state.entries.entry(parameter).or_default().insert((call, fact.entry)) {
                for returned in
                    self.call_state.summaries.get(&parameter).cloned().unwrap_or_default()
                {
                    self.add_to_expression(
                        call.unit,
                        call.expr,
                        Fact { entry: fact.entry, ..returned },
                    );
                }
            }
        }
    }

    /// Whether the value of `fact` may fit the type `declared` although no declaration relates them.
    fn is_structural_match(
        &self,
        function: FunctionRef<'p>,
        declared: Option<&'p crate::ir::Type>,
        fact: Fact<'p>,
    ) -> bool {
        let is_interface = |declared| {
            let resolved = self.flow.project.resolve_declared_type(function, declared);
            matches!(resolved, StaticType::Instance(class) if !class.is_final())
        };
        function.unit.get_semantics().structural_types
            && match fact.value {
                TrackedValue::Function(_) => true,
                TrackedValue::LibraryObject(_) => declared.is_some_and(is_interface),
                _ => false,
            }
    }

    pub fn propagate_from_result(&mut self, function: FunctionRef<'p>, fact: Fact<'p>) {
        if let Some(parameter) = fact.entry.filter(|parameter| parameter.function == function) {
            self.call_state.summaries.entry(parameter).or_default().push(fact);
            let mut entries: Vec<_> =
                self.call_state.entries.get(&parameter).into_iter().flatten().copied().collect();
            entries.sort_by_key(|&(call, _)| call);
            for (call, entry) in entries {
                self.add_to_expression(call.unit, call.expr, Fact { entry, ..fact });
            }
            return;
        }
        let class = function.class.map(|class| function.unit.get_ref(class));
        match (class, fact.value.to_class()) {
            (Some(class), Some(delegate)) if DELEGATING_METHODS.contains(&&*function.name) => {
                if delegate != TrackedValue::Class(class) {
                    self.treat_class_as(class, fact.with_value(delegate).with_depth(0));
                }
            }
            _ if function.kind == FunctionKind::Property => {
                self.add_to_function_value(function, fact)
            }
            _ => self.add_to_function_value(function, fact.wrap_in_container(Slot::Any)),
        }
    }

    /// Gives `fact` to the expressions that denote `function`.
    pub fn add_to_function_value(&mut self, function: FunctionRef<'p>, fact: Fact<'p>) {
        match function.class {
            Some(class) => {
                let member = Node::Member(function.unit.get_ref(class), &function.get().name);
                self.add_fact(member, fact.detach_from_call());
            }
            None => {
                for definition in self.flow.list_definitions(function) {
                    self.add_fact(Node::Expression(definition), fact);
                }
            }
        }
    }
}
