//! Joins the values that initializers, constructors and later assignments store in a field.

use smallvec::SmallVec;

use crate::interpreter::domain::*;
use crate::interpreter::heap::effects::{find_field_mutations, is_accumulation};
use crate::interpreter::heap::map_fills::{MapFills, SharedVariable};
use crate::interpreter::transfer::collections::open_empty_lists;
use crate::interpreter::transfer::mutations::Repetition;
use crate::interpreter::transfer::numbers::find_representation;
use crate::interpreter::{
    Binding, Callee, ContextBinding, ContextVariable, Frame, FrameId, Interpreter,
};
use crate::ir::{CLASS_KEYWORDS, CONSTRUCTOR, Expr, ExprId, Field, FunctionKind, Intrinsic, Store};
use crate::semantic::{CallRef, ClassRef, FunctionRef, Unit};
use std::rc::Rc;
use std::sync::Arc;

/// A field's declaration and its class, if it has one.
pub(crate) type DeclaredField<'p> = Option<(ClassRef<'p>, &'p Field)>;

/// Which of a field's stores and mutations are joined.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum StoreSelection {
    /// Those of the initializer and the constructors.
    Construction,
    All,
}

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_initializer(
        &mut self,
        object: &Rc<Object<'p>>,
        field: DeclaredField<'p>,
    ) -> Values<'p> {
        let Some((owner, field @ &Field { value: Some(value), .. })) = field else {
            return Values::new();
        };
        let function = owner.unit.get_ref(owner.body);
        let frame = match field.is_static {
            true => self.get_root_frame(function),
            false => self.push_member_frame(function, object, Binding::Outside),
        };
        self.evaluate_expression(frame, value)
    }

    pub(crate) fn push_member_frame(
        &mut self,
        function: FunctionRef<'p>,
        object: &Rc<Object<'p>>,
        binding: Binding<'p>,
    ) -> FrameId {
        let this = Some(SmallVec::from([Value::Object(object.clone())]));
        self.push_frame(Frame {
            function,
            this,
            binding,
            parent: None,
            caller: None,
            iteration: None,
        })
    }

    /// Everything that may have been put in a field.
    pub(crate) fn evaluate_field_stores(
        &mut self,
        object: &Rc<Object<'p>>,
        on_class: bool,
        name: &str,
        field: DeclaredField<'p>,
    ) -> Values<'p> {
        self.replay_recorded_calls(object, name, field, StoreSelection::All).unwrap_or_else(|| {
            self.join_field_stores(object, on_class, name, field, StoreSelection::All)
        })
    }

    /// What the code in `selection` puts in a field, whichever calls are recorded on `object`.
    pub(super) fn join_field_stores(
        &mut self,
        object: &Rc<Object<'p>>,
        on_class: bool,
        name: &str,
        field: DeclaredField<'p>,
        selection: StoreSelection,
    ) -> Values<'p> {
        if let Some(values) = self.evaluate_subclass_hook(object, name) {
            return values;
        }
        let ancestors = self.project.get_ancestors(object.class);
        let is_dynamic = object.class.unit.get_semantics().open_objects;
        let mut stores: Vec<(FunctionRef, &Store)> = (ancestors.list_possible_owners(name).iter())
            .flat_map(|class| {
                class.iter_stores(name).map(|store| (class.unit.get_ref(store.function), store))
            })
            .filter(|(function, _)| {
                !on_class || !is_dynamic || function.kind != FunctionKind::Method
            })
            // The setter calls on an object with a known construction are among its recorded calls.
            .filter(|(function, store)| {
                let is_setter = function.is_generated || !is_dynamic && is_setter(*function, store);
                function.is_constructor()
                    || !is_setter
                    || object.class.is_final()
                    || object.class.kind == crate::ir::ClassKind::Singleton
                    || !function.annotations.is_empty()
                    || !matches!(object.allocation, Allocation::Constructor(_))
            })
            .collect();
        // While the construction is unbound, its symbolic arguments stand for these values too.
        // A number that outside code supplies is unknown whatever the project assigns.
        let is_external_number = matches!(object.allocation, Allocation::External)
            && field.is_some_and(|(owner, field)| {
                let declared = field.declared.as_ref();
                declared.is_some_and(|declared| find_representation(declared, owner.unit).is_some())
            });
        if object.class.is_final() && object.get_unbound_variable().is_none() && !is_external_number
        {
            let foreign_stores = self.project.list_foreign_stores(object.class, name).into_iter();
            let foreign_stores =
                foreign_stores.filter(|&(unit, store)| !is_to_receiver_copy(unit, store));
            stores
                .extend(foreign_stores.map(|(unit, store)| (unit.get_ref(store.function), store)));
        }
        if selection == StoreSelection::Construction {
            stores.retain(|(function, _)| function.is_constructor());
        }
        let is_reassigned = stores.iter().any(|(function, _)| !function.is_constructor());

        // The code that constructs the object may replace a default through its setter.
        let has_default = field.is_some_and(|(owner, field)| {
            !field.is_static
                && field.value.is_some_and(|initializer| {
                    matches!(owner.unit[initializer].expr, Expr::Text(_) | Expr::Int(_))
                })
        });
        let has_setter = stores
            .iter()
            .any(|(function, store)| !function.is_generated && is_setter(*function, store));
        let is_bound = self.model.is_bound_object(object);
        if has_default
            && has_setter
            && !is_bound
            && !is_dynamic
            && let Some(variable) = object.get_unbound_variable()
        {
            return SymbolicValue::with_variable(name, variable).into_values();
        }
        let (mut values, mut is_replaced) = (Values::new(), false);
        if stores.iter().any(|(function, _)| function.is_constructor()) {
            for chain in self.list_constructor_chains(object) {
                // The subclass's constructor runs last, and so does a later assignment.
                'chain: for frame in chain {
                    let constructor = self.get_function(frame);
                    for (_, store) in
                        stores.iter().rev().filter(|(function, _)| *function == constructor)
                    {
                        if self.may_run(frame, store.guard) {
                            values.extend(self.evaluate_expression(frame, store.value));
                            if self.must_run(frame, store.guard) {
                                is_replaced = true;
                                break 'chain;
                            }
                        }
                    }
                }
            }
        }
        if !is_replaced {
            values.extend(self.evaluate_initializer(object, field));
        }
        if selection == StoreSelection::Construction {
            return self.apply_constructor_mutations(object, name, values);
        }
        self.record_initial_values(name, &values);
        // An empty string is only the initial value of a field that is assigned later.
        if is_reassigned {
            values.retain(|value| !matches!(value, Value::Text(text) if text.parts.is_empty()));
            values.retain(|value| !object.class.is_final() || value.as_number() != Some(0.0));
        }
        if values.is_empty() && !stores.is_empty() && !is_dynamic {
            values.push(Value::Null);
        }
        // A field that is only ever initialized to null is assigned from outside its class.
        if is_dynamic
            && values.iter().all(|value| matches!(value, Value::Null))
            && !is_reassigned
            && !self.is_from_argument(&stores)
        {
            values.extend(create_run_time_value(name));
        }
        for &(function, store) in stores.iter().filter(|(function, _)| !function.is_constructor()) {
            let stored = self.evaluate_later_store(function, store);
            values.extend(match is_repeatable_accumulation(function, store) {
                true => stored.into_iter().map(widen_accumulation).collect(),
                false => stored,
            });
        }
        if stores.iter().any(|(function, store)| {
            !function.is_constructor() && is_computed(function.unit, store.value)
        }) {
            values = values.into_iter().map(Value::widen_number).collect();
        }
        match field {
            Some((owner, _)) => self.apply_field_mutations(owner, name, values),
            None => values,
        }
    }

    /// Applies the mutations that the constructors of `object` make on its field `name`.
    fn apply_constructor_mutations(
        &mut self,
        object: &Rc<Object<'p>>,
        name: &str,
        mut values: Values<'p>,
    ) -> Values<'p> {
        for frame in self.list_constructor_chains(object).into_iter().flatten().rev() {
            for call in find_field_mutations(self.get_function(frame), name) {
                if self.may_run(frame, call.guard) {
                    let before = (!self.must_run(frame, call.guard)).then(|| values.clone());
                    values =
                        self.apply_call_chain(values, frame, call, Repetition::from_call(call));
                    values.extend(before.into_iter().flatten());
                }
            }
        }
        values
    }

    pub(crate) fn is_from_argument(&self, stores: &[(FunctionRef<'p>, &Store)]) -> bool {
        let is_param = |(function, store): &(FunctionRef, &Store)| {
            function.is_constructor()
                && matches!(
                    function.unit[function.unit.resolve_definition(store.value)].expr,
                    Expr::Param(..)
                )
        };
        stores.iter().any(is_param)
    }

    pub(crate) fn evaluate_later_store(
        &mut self,
        function: FunctionRef<'p>,
        store: &'p Store,
    ) -> Values<'p> {
        let unit = function.unit;

        // A closure may store a parameter of the function that created it.
        let (function, is_setter) = match unit[unit.resolve_definition(store.value)].expr {
            Expr::Param(owner, _) => (unit.get_ref(owner), unit[owner].annotations.is_empty()),
            _ => (function, false),
        };
        match self.context.get_binding(ContextVariable::Caller(function)) {
            // Finding a setter's callers is costly, and most only carry run-time data.
            None if is_setter => SymbolicValue {
                is_derived: true,
                ..SymbolicValue::with_variable(&store.name, ContextVariable::Caller(function))
            }
            .into_values(),
            Some(ContextBinding::Outside) if is_setter => Values::new(),
            _ => {
                let mut values = self.evaluate_in_unit(unit, store.value);
                for value in &mut values {
                    if let Value::Unknown(symbolic) = value {
                        Rc::make_mut(symbolic).is_derived = true;
                    }
                }
                values
            }
        }
    }

    /// Applies the setters and additions that a class's own code makes on its field.
    pub(crate) fn apply_field_mutations(
        &mut self,
        owner: ClassRef<'p>,
        name: &str,
        mut values: Values<'p>,
    ) -> Values<'p> {
        let is_mutable = |value: &Value| {
            matches!(
                value,
                Value::External(_) | Value::Modelled(_) | Value::List(_) | Value::Map(_)
            )
        };
        let is_builder = owner
            .find_field(name)
            .and_then(|field| field.declared.as_ref())
            .is_some_and(|declared| {
                owner.unit.find_function_intrinsic(&declared.name) == Some(Intrinsic::NewBuilder)
            });
        if !is_builder && !values.iter().any(is_mutable) {
            return values;
        }
        let variable =
            SharedVariable { file: owner.unit.file, class: Some(owner.id), name: name.into() };
        let fills = self.map_fills.get_or_compute(variable, || {
            let functions = owner.unit.find_calls_with_operand(name).map(CallRef::get_function);
            let mut functions: Vec<_> = functions
                .filter(|function| function.get_enclosing_class() == Some(owner))
                .collect();
            functions.dedup();
            let calls =
                functions.into_iter().flat_map(|function| find_field_mutations(function, name));
            Arc::new(MapFills::new(owner.unit, calls.collect(), None))
        });
        // A method of a library's model does not change its receiver, and a class may have many calls of one.
        let is_modelled = |value: &Value| matches!(value, Value::Modelled(_));
        let calls = if values.iter().any(is_modelled) && !is_builder {
            &fills.select_calls(|method| {
                values.iter().any(|value| match value {
                    Value::Modelled(object) => !self.model.has_method(object.type_id, method),
                    Value::Null | Value::Unknown(_) => false,
                    _ => true,
                })
            })
        } else {
            fills.add_indexed_entries(&mut values)
        };
        for &call in calls {
            if is_builder {
                return self.evaluate_concatenation(
                    [values.into(), create_unsupported_value().into()],
                    owner.unit,
                );
            }
            let frame = self.get_root_frame(call.get_function());
            let is_once = call.get_function().kind == FunctionKind::ClassBody
                && call.enclosing_loop.is_none();
            values = self.apply_call_chain(
                values,
                frame,
                call,
                if is_once { Repetition::Once } else { Repetition::Unknown },
            );
        }
        open_empty_lists(values)
    }

    /// For each constructor that may have run on `object`: its frame, then those of its delegates.
    pub(crate) fn list_constructor_chains(&mut self, object: &Rc<Object<'p>>) -> Vec<Vec<FrameId>> {
        let ancestors = self.project.get_ancestors(object.class);
        let list_own_constructors =
            |class: &ClassRef<'p>| class.find_methods(CONSTRUCTOR).collect::<Vec<_>>();
        let list_constructors = || {
            ancestors
                .classes
                .iter()
                .map(list_own_constructors)
                .find(|constructors| !constructors.is_empty())
                .unwrap_or_default()
        };
        // A class that declares no constructor has one without parameters.
        let has_implicit_constructor = object.is_exact
            && object.class.unit.get_semantics().implicit_super_constructor
            && !object.class.has_method(CONSTRUCTOR);
        let allocation = match &object.allocation {
            Allocation::Unknown | Allocation::External if has_implicit_constructor => {
                &Allocation::Constructor(Rc::default())
            }
            allocation => allocation,
        };
        let (constructors, binding) = match (allocation, object.get_unbound_variable()) {
            (Allocation::Constructor(arguments), _) => {
                let chosen = self.find_method(object.class, None, CONSTRUCTOR, arguments);
                (chosen.into_iter().collect(), Binding::Given(arguments.clone()))
            }
            (_, Some(variable)) => (list_constructors(), Binding::Pending(variable)),
            (_, None) => (list_constructors(), Binding::Outside),
        };
        let list_chain = |constructor| {
            let mut chain = vec![self.push_member_frame(constructor, object, binding.clone())];
            while let Some(next) = self.enter_next_constructor(chain[chain.len() - 1], object) {
                chain.push(next);
            }
            chain
        };
        constructors.into_iter().map(list_chain).collect()
    }

    pub(crate) fn enter_next_constructor(
        &mut self,
        frame: FrameId,
        object: &Rc<Object<'p>>,
    ) -> Option<FrameId> {
        let function = self.get_function(frame);
        if let Some(call) = function.iter_calls().find(|call| call.get_name() == CONSTRUCTOR) {
            return self.resolve_callees(frame, call).into_iter().find_map(|callee| match callee {
                Callee::Function { closure, arguments, .. } => {
                    self.enter_function(&closure, arguments, Some(frame))
                }
                _ => None,
            });
        }
        if !function.unit.get_semantics().implicit_super_constructor {
            return None;
        }
        let class = function.get_enclosing_class()?;
        let implicit = self.find_method(class, Some(class), CONSTRUCTOR, &Rc::default())?;
        self.enter_function(
            &Closure::new(implicit, Some(Value::Object(object.clone())), None),
            Rc::default(),
            Some(frame),
        )
    }

    /// What a base's `__init_subclass__` assigns to the attribute `name` of the class of `object`,
    /// given the keywords in that class's header.
    fn evaluate_subclass_hook(
        &mut self,
        object: &Rc<Object<'p>>,
        name: &str,
    ) -> Option<Values<'p>> {
        let class = object.class;
        let (hook, store) =
            self.project.get_ancestors(class).list_possible_owners(name).iter().find_map(
                |base| {
                    let hook = base.find_methods("__init_subclass__").next()?;
                    Some((
                        hook,
                        base.iter_stores(name).filter(|store| store.function == hook.id).last()?,
                    ))
                },
            )?;
        if !object.is_exact && !self.project.find_subclasses(class).is_empty() {
            return Some(
                SymbolicValue::with_variable(name, object.get_unbound_variable()?).into_values(),
            );
        }
        if hook.get_enclosing_class() == Some(class) {
            return None;
        }
        let header = self.get_root_frame(class.unit.get_ref(class.body));
        let written = class
            .get()
            .annotations
            .iter()
            .filter(|annotation| &*annotation.name == CLASS_KEYWORDS)
            .flat_map(|annotation| &annotation.arguments);
        let keywords = written
            .map(|(keyword, value)| ((**keyword).into(), Thunk::Expr(header, *value)))
            .collect();
        let closure = Closure::new(hook, Some(Value::from_class(class)), None);
        let frame = self.enter_function(
            &closure,
            Rc::new(Arguments { keywords, ..Arguments::default() }),
            None,
        )?;
        (self.may_run(frame, store.guard) && !class.declares_member(name))
            .then(|| self.evaluate_expression(frame, store.value))
    }
}

/// Whether an assignment counts or sums, so that a number in the variable is no constant.
pub(crate) fn is_computed(unit: &Unit, value: ExprId) -> bool {
    matches!(
        unit[unit.resolve_definition(value)].expr,
        Expr::Sum(_) | Expr::Binary(..) | Expr::Opaque
    )
}

/// Whether `store` makes `method` a setter: it assigns the method's only parameter.
fn is_setter(method: FunctionRef, store: &Store) -> bool {
    method.kind == FunctionKind::Method
        && !method.is_constructor()
        && method.params.len() == 1
        && depends_on_parameter(method.unit, store)
        && !is_accumulation(method.unit, store)
}

/// Whether each call of `method` adds an argument to the field of `store`.
fn is_repeatable_accumulation(method: FunctionRef, store: &Store) -> bool {
    let unit = method.unit;
    matches!(
        unit[unit.resolve_definition(store.value)].expr,
        Expr::Sum(_) | Expr::Concat(_) | Expr::Call(_)
    ) && is_accumulation(unit, store)
        && depends_on_parameter(unit, store)
}

fn depends_on_parameter(unit: &Unit, store: &Store) -> bool {
    let is_parameter = |expr: ExprId| matches!(unit[expr].expr, Expr::Param(..));
    crate::interpreter::collect_dependencies(unit, store.value).into_iter().any(is_parameter)
}

/// Widens a field's value after one addition to its value after any number of them.
fn widen_accumulation(mut value: Value) -> Value {
    match &mut value {
        Value::Text(text) => {
            let rest = SymbolicValue::new("…", crate::template::UnknownReason::Unsupported);
            Rc::make_mut(text).append_text(&Text::from_symbolic(rest));
        }
        Value::List(list) => Rc::make_mut(list).discard_order(),
        _ => {}
    }
    value
}

/// Whether `store` changes only a copy of the receiver, on which the assignment is recorded.
pub(super) fn is_to_receiver_copy(unit: &Unit, store: &Store) -> bool {
    let initial = store.object.map(|object| &unit[unit.find_initial_value(object)].expr);
    let Some(&Expr::Call(call)) = initial else { return false };
    unit.get_ref(call).find_intrinsic() == Some(Intrinsic::Identity)
        && matches!(&unit[call].arguments[..], [only] if matches!(unit[only.value].expr, Expr::This))
}
