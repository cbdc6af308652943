//! Evaluates names, resolved symbols and attribute reads.

use std::cell::LazyCell;
use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::collections::open_empty_lists;
use super::mutations::Repetition;
use crate::interpreter::domain::*;
use crate::interpreter::heap::map_fills::{MapFills, SharedVariable};
use crate::interpreter::{FrameId, Interpreter};
use crate::ir::{ClassKind, Expr, ExprId, Intrinsic, Kind, TimeUnit};
use crate::semantic::{CallRef, ClassRef, NameUse, StaticType, Symbol, Unit};
use crate::template::UnknownReason;

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_name(&mut self, frame: FrameId, name: &'p str) -> Values<'p> {
        let function = self.get_function(frame);
        let unit = function.unit;
        let enclosing =
            if unit.get_semantics().implicit_this { function.get_enclosing_class() } else { None };
        // Looking among inherited fields parses the bases, so names that are plainly types skip it.
        let is_type =
            unit.globals.contains_key(name) || unit.language.find_standard_type(name).is_some();
        for class in enclosing.into_iter().flat_map(ClassRef::iter_scopes) {
            let find_inherited_field = || {
                self.project
                    .get_ancestors(class)
                    .classes
                    .iter()
                    .find_map(|ancestor| ancestor.find_field(name))
            };
            if let Some(field) =
                class.find_field(name).or_else(|| (!is_type).then(find_inherited_field)?)
            {
                let owners = match field.is_static {
                    true => self.evaluate_symbol(Symbol::Class(class), unit),
                    false => self.evaluate_enclosing_this(frame, class),
                };
                return self.flat_map_values(owners, |this, owner| {
                    this.evaluate_attribute(&owner, name, unit)
                });
            }
        }
        let mut bases = enclosing
            .into_iter()
            .flat_map(|class| self.project.get_ancestors(class).classes.clone());
        if !is_type && let Some(inherited) = bases.find_map(|base| base.find_nested_class(name)) {
            return self.evaluate_symbol(Symbol::Class(inherited), unit);
        }
        if name == "__name__" {
            return SmallVec::from([Text::from_literal(&unit.name, None).into_value()]);
        }
        match self.project.resolve_type_name(unit, enclosing.map(|class| class.id), name) {
            Symbol::Global(home, expr) => self.evaluate_global(home, name, expr),
            symbol => {
                let assigned = self.evaluate_global_stores(unit, name);
                if assigned.is_empty() { self.evaluate_symbol(symbol, unit) } else { assigned }
            }
        }
    }

    pub fn evaluate_symbol(&mut self, symbol: Symbol<'p>, from: &'p Unit) -> Values<'p> {
        match symbol {
            Symbol::Module(unit) => SmallVec::from([Value::Module(unit)]),
            Symbol::Class(class) if class.kind == ClassKind::Singleton => {
                let instance =
                    Object::from_exact_class(class, Allocation::Constructor(Rc::default()));
                Value::Object(Rc::new(instance)).into_values()
            }
            Symbol::Class(class) => SmallVec::from([Value::Class(Rc::new(
                Object::from_exact_class(class, Allocation::Unknown),
            ))]),
            Symbol::Global(unit, expr) => {
                self.evaluate_global(unit, unit.get_name(expr).unwrap_or_default(), expr)
            }
            Symbol::Member(class, name) => {
                let owners = self.evaluate_symbol(Symbol::Class(class), from);
                self.flat_map_values(owners, |this, owner| {
                    this.evaluate_attribute(&owner, &name, from)
                })
            }
            Symbol::External(path) => {
                match (
                    self.model.find_type(self.project, &path, from),
                    from.find_function_intrinsic(&path),
                ) {
                    (Some(receiver), _) => {
                        SmallVec::from([Value::Modelled(Rc::new(ModelledObject::new(receiver)))])
                    }
                    (_, Some(Intrinsic::Constant(text))) => {
                        SmallVec::from([Text::from_literal(text, None).into_value()])
                    }
                    (_, Some(Intrinsic::NumberConstant(value))) => {
                        Value::from_integer(value).into_values()
                    }
                    (_, Some(Intrinsic::DurationConstant { micros })) => {
                        Value::from_microseconds(micros).into_values()
                    }
                    (_, Some(Intrinsic::Duration { millis: 0 })) => {
                        SmallVec::from([Value::Duration(Number {
                            value: Some(0.0),
                            ..Number::default()
                        })])
                    }
                    _ => SmallVec::from([Value::from_external_path(path)]),
                }
            }
        }
    }

    fn evaluate_global(&mut self, unit: &'p Unit, name: &str, expr: ExprId) -> Values<'p> {
        let is_mutation = |call: &CallRef| {
            call.mutation.is_some()
&& call.get_receiver().is_some_and(|receiver| matches!(&unit[receiver].expr, Expr::Name(global) if &**global == name))
        };
        let index_fills = || {
            Arc::new(MapFills::new(
                unit,
                unit.find_calls_with_operand(name).filter(is_mutation).collect(),
                Some(expr),
            ))
        };
        let map_fills = self.map_fills;
        // An inline script shares its file with its host, and an alias shares its name with other definitions.
        let fills = LazyCell::new(|| {
            if unit.is_inline || unit.globals.get(name) != Some(&expr) {
                return index_fills();
            }
            let variable = SharedVariable { file: unit.file, class: None, name: name.into() };
            map_fills.get_or_compute(variable, index_fills)
        });
        let is_filled = matches!(unit[expr].expr, Expr::Mutated { .. });
        let definition = if is_filled { fills.definition } else { None };
        let unfilled = definition.map(|definition| self.evaluate_in_unit(unit, definition));
        let mut values = unfilled
            .filter(|values| matches!(values[..], [Value::Map(_)]))
            .unwrap_or_else(|| self.evaluate_in_unit(unit, expr));
        if unit.get_semantics().package_scope {
            values = self.join_package_stores(unit, name, expr, values);
        } else {
            values.extend(self.evaluate_global_stores(unit, name));
        }
        if unit.find_stores(name).any(|store| {
            store.object.is_none()
                && crate::interpreter::heap::stores::is_computed(unit, store.value)
        }) {
            values = values.into_iter().map(Value::widen_number).collect();
        }
        if matches!(values[..], [Value::Map(_) | Value::List(_)]) {
            for &call in fills.add_indexed_entries(&mut values) {
                let frame = self.get_root_frame(call.get_function());
                values = self.apply_call_chain(values, frame, call, Repetition::Unknown);
            }
            values = open_empty_lists(values);
        }
        values
    }

    /// Adds to `values`, which the declaration `expr` gives the global `name`, what any file assigns.
    fn join_package_stores(
        &mut self,
        home: &'p Unit,
        name: &str,
        expr: ExprId,
        mut values: Values<'p>,
    ) -> Values<'p> {
        let Expr::Local { declared, value, .. } = &home[expr].expr else { return values };
        let stores = self.project.list_global_stores(home, name);
        // A variable with no initializer is taken to be assigned before it is read.
        if !stores.is_empty() && matches!(home[*value].expr, Expr::Opaque) {
            values.clear();
        }
        for &(unit, store) in &stores {
            let assigned = self.evaluate_in_unit(unit, store.value);
            let within = home.get_ref(home[expr].function);
            let assigned = self.apply_declared_type(assigned, declared.as_deref(), within);
            values.extend(crate::interpreter::name_symbolic_values(assigned, Some(name)));
        }
        let is_computed = crate::interpreter::heap::stores::is_computed;
        if stores.iter().any(|(unit, store)| is_computed(unit, store.value)) {
            values = values.into_iter().map(Value::widen_number).collect();
        }
        values
    }

    /// What functions assign to a global of their file.
    fn evaluate_global_stores(&mut self, unit: &'p Unit, name: &str) -> Values<'p> {
        let stores = unit
            .find_stores(name)
            .filter(|store| store.object.is_none() && !unit.get_semantics().implicit_this);
        stores.flat_map(|store| self.evaluate_in_unit(unit, store.value)).collect()
    }

    /// Evaluates an attribute that no class in the project gives to `owner`, an instance of `class`.
    fn evaluate_inherited_attribute(
        &mut self,
        owner: &Value<'p>,
        class: ClassRef<'p>,
        name: &str,
    ) -> Values<'p> {
        let mut bases = self.project.get_ancestors(class).external.iter();
        match bases.find_map(|base| {
            self.model.find_type(self.project, &format!("{base}.{name}"), class.unit)
        }) {
            Some(type_id) => SmallVec::from([ModelledObject::new(type_id).into_value()]),
            None => self.evaluate_unmodelled_member(owner, name),
        }
    }

    pub fn evaluate_attribute(
        &mut self,
        owner: &Value<'p>,
        name: &str,
        unit: &'p Unit,
    ) -> Values<'p> {
        if let (
            Some(
                intrinsic @ (Intrinsic::ClassOf
                | Intrinsic::ClassName { .. }
                | Intrinsic::ModuleName),
            ),
            true,
        ) = (unit.language.find_method_intrinsic(name), name.starts_with("__"))
        {
            return self.evaluate_reflection(intrinsic, owner);
        }
        let bind_method = || SmallVec::from([Value::Method(Rc::new((owner.clone(), name.into())))]);
        match owner {
            Value::Null => Values::new(),
            Value::Module(module) => {
                let values = self.evaluate_symbol(
                    self.project.resolve_member(&Symbol::Module(module), name, unit),
                    unit,
                );
                self.model.bind_module_member(self, module, name, values)
            }
            Value::Object(object)
                if object.class.kind == ClassKind::Enum
                    && matches!(name, "name" | "value")
                    && unit.get_semantics().open_objects
                    && !self.has_data_member(object.class, name) =>
            {
                self.create_enum_placeholder(object, name, |this, member| {
                    this.evaluate_attribute(&member, name, unit)
                })
                .into_values()
            }
            Value::Object(object) | Value::Class(object) => {
                match self.evaluate_field(matches!(owner, Value::Class(_)), object, name) {
                    Some(values) => values,
                    None => match self.find_inherited_intrinsic(object.class, name) {
                        Some(Intrinsic::Constant(text)) => {
                            SmallVec::from([Text::from_literal(text, None).into_value()])
                        }
                        _ => self.evaluate_inherited_attribute(owner, object.class, name),
                    },
                }
            }
            Value::Member(member) => self.evaluate_member_attribute(member, name, unit),
            Value::Modelled(handle) => {
                let is_method = self.model.has_method(handle.type_id, name);
                if is_method { bind_method() } else { create_run_time_value(name) }
            }
            Value::External(external)
                if let Some(argument) = self.model.find_attribute_argument(external, name) =>
            {
                self.force_thunk(&argument)
            }
            Value::External(external) if external.recorded_calls.is_empty() => {
                let values = self.evaluate_symbol(
                    self.project.resolve_member(
                        &Symbol::External(external.path.clone()),
                        name,
                        unit,
                    ),
                    unit,
                );
                match &values[..] {
                    [Value::External(external)] => {
                        self.model.evaluate_external_path(self, external, unit).unwrap_or(values)
                    }
                    _ => values,
                }
            }
            Value::List(_) | Value::Unknown(_)
                if owner.get_kind() == Some(Kind::Collection)
                    && unit.language.find_method_intrinsic(name) == Some(Intrinsic::Length) =>
            {
                crate::interpreter::transfer::intrinsics::get_length(owner)
            }
            Value::Text(_) | Value::List(_) | Value::Map(_)
                if unit.language.find_method_intrinsic(name).is_some() =>
            {
                bind_method()
            }
            Value::Duration(_) if name == "seconds" => SmallVec::from([Value::Number(Number {
                unit: Some(TimeUnit::Seconds),
                ..Number::default()
            })]),
            Value::Unknown(_) | Value::External(_)
                if let Some(attached) = self.find_attached_instance(name, unit) =>
            {
                self.evaluate_in_unit(unit, attached)
            }
            _ => self.evaluate_unmodelled_member(owner, name),
        }
    }

    /// Finds the construction that `unit` assigns to the attribute `name` of a foreign object, as in
    /// `app.name = Config()` or `setattr(app, "name", Config())`.
    fn find_attached_instance(&self, name: &str, unit: &'p Unit) -> Option<ExprId> {
        if !unit.get_semantics().open_objects {
            return None;
        }
        let get_definition = |expr| &unit[unit.resolve_definition(expr)].expr;
        let stores = unit.find_stores(name).filter_map(|store| Some((store.object?, store.value)));
        let fragments = unit
            .find_fragments(NameUse::Any, "setattr")
            .filter(|fragment| fragment.may_use_name(NameUse::Member, name));
        let dynamic_stores =
            fragments.flat_map(|fragment| fragment.find_calls("setattr")).filter_map(|call| {
                let [object, attribute, value] = &call.get().arguments[..] else { return None };
                matches!(get_definition(attribute.value), Expr::Text(text) if **text == *name)
                    .then_some((object.value, value.value))
            });
        let infer_type = |expr| self.project.infer_type(unit, expr);
        let is_attached_instance = |&(object, value): &(ExprId, ExprId)| {
            matches!(get_definition(value), Expr::Call(_))
                && matches!(infer_type(object), StaticType::Unknown | StaticType::External(_))
                && matches!(infer_type(value), StaticType::Instance(_))
        };
        stores.chain(dynamic_stores).find(is_attached_instance).map(|(_, value)| value)
    }

    /// A class, or its name.
    pub(crate) fn evaluate_reflection(
        &mut self,
        intrinsic: Intrinsic,
        value: &Value<'p>,
    ) -> Values<'p> {
        let create_name =
            |name: &str, span| SmallVec::from([Text::from_literal(name, Some(span)).into_value()]);
        match (intrinsic, value) {
            (Intrinsic::ClassOf, Value::Object(object) | Value::Class(object)) => {
                SmallVec::from([Value::Class(object.clone())])
            }
            (Intrinsic::ClassName { qualified }, Value::Class(object)) => {
                let object = self.refine_object(object);
                match object.get_unbound_variable() {
                    Some(variable)
                        if !object.is_exact
                            && !self.project.find_subclasses(object.class).is_empty() =>
                    {
                        SymbolicValue::with_variable("class", variable).into_values()
                    }
                    _ if !object.is_exact && object.class.kind == ClassKind::Abstract => {
                        SymbolicValue::new("class", UnknownReason::Parameter).into_values()
                    }
                    _ if qualified => {
                        create_name(&object.class.get_qualified_name(), object.class.name_span)
                    }
                    _ => create_name(&object.class.name, object.class.name_span),
                }
            }
            (Intrinsic::ClassName { qualified: false }, Value::Function(closure)) => {
                create_name(&closure.function.name, closure.function.name_span)
            }
            (Intrinsic::ModuleName, Value::Function(closure)) => {
                create_name(&closure.function.unit.name, closure.function.name_span)
            }
            // Whoever passes the function or class decides its name.
            (Intrinsic::ClassName { .. } | Intrinsic::ModuleName, Value::Unknown(symbolic)) => {
                SymbolicValue { is_derived: symbolic.is_derived, ..symbolic.derive_value("name") }
                    .into_values()
            }
            _ => self.evaluate_unmodelled_member(value, "name"),
        }
    }

    /// A service locator gives an instance of the class that it is passed.
    pub(crate) fn resolve_service_lookup(
        &mut self,
        values: Values<'p>,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let unit = call.unit;
        if values.iter().any(crate::interpreter::is_resolved_value) {
            return values;
        }
        let is_lookup =
            unit.language.find_method_intrinsic(call.get_name()) == Some(Intrinsic::ServiceLookup);
        let mut arguments = call.get().arguments.iter().map(|argument| argument.value);
        let Some(class) =
            arguments.find(|&argument| is_lookup || matches!(unit[argument].expr, Expr::Type(_)))
        else {
            return values;
        };
        match self.evaluate_expression(frame, class).pop() {
            Some(Value::Class(class)) => {
                let object = self.find_class_annotation(frame, call, class.class);
                Value::Object(Rc::new(
                    object.unwrap_or_else(|| Object::from_declared_class(class.class, None)),
                ))
                .into_values()
            }
            Some(modelled @ Value::Modelled(_)) => modelled.into_values(),
            _ => values,
        }
    }

    /// The annotation of type `annotation_type` on the class that `call` is made on, as in
    /// `getClass().getAnnotation(Listener.class)`. `None` unless that class is known exactly.
    fn find_class_annotation(
        &mut self,
        frame: FrameId,
        call: CallRef<'p>,
        annotation_type: ClassRef<'p>,
    ) -> Option<Object<'p>> {
        if annotation_type.kind != ClassKind::Annotation {
            return None;
        }
        let [Value::Class(annotated)] = &self.evaluate_expression(frame, call.get_receiver()?)[..]
        else {
            return None;
        };
        let annotated = self.refine_object(annotated);
        if !annotated.is_exact {
            return None;
        }
        let annotation = annotated.class.find_annotation(&annotation_type.name)?;
        let header = self.get_root_frame(annotated.class.unit.get_ref(annotated.class.body));
        Some(Object::from_exact_class(annotation_type, Allocation::Annotation(header, annotation)))
    }
}
