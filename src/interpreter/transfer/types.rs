//! Refines unknown values by their declared types.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::interpreter::Interpreter;
use crate::interpreter::domain::*;
use crate::ir::{ClassKind, Kind, Representation, Type, get_last_segment};
use crate::semantic::{FunctionRef, Symbol};
use crate::template::UnknownReason;

impl<'p> Interpreter<'_, 'p> {
    pub fn resolve_type(&self, within: FunctionRef<'p>, ty: &'p Type) -> Symbol<'p> {
        self.project.resolve_type_name(
            within.unit,
            within.get_enclosing_class().map(|class| class.id),
            &ty.name,
        )
    }

    pub fn apply_declared_type(
        &mut self,
        mut values: Values<'p>,
        declared: Option<&'p Type>,
        within: FunctionRef<'p>,
    ) -> Values<'p> {
        let Some(declared) = declared else { return values };
        for value in &mut values {
            let converted = super::numbers::convert_to_declared_number(
                std::mem::replace(value, Value::Null),
                declared,
                within.unit,
            );
            *value = self.coerce_value(converted, declared, within);
        }
        values
    }

    /// Like [`Self::apply_declared_type`], for a parameter or a field. Records the injection point on
    /// a modelled object, and that the type excludes null.
    pub(crate) fn apply_injection_type(
        &mut self,
        values: Values<'p>,
        injection: Option<Injection<'p>>,
    ) -> Values<'p> {
        let Some(injection) = injection else { return values };
        let mut values =
            self.apply_declared_type(values, Some(injection.declared), injection.function);
        let declared = injection.declared;
        let excludes_null = injection.function.unit.get_semantics().null_safe_types
            && !declared.is_nullable
            && declared.parameter_name.is_none();
        for value in &mut values {
            // A boolean is left out, since a value that is not null counts as true.
            if let Value::Unknown(symbolic) = value
                && excludes_null
                && (matches!(symbolic.kind, Some(Kind::Text | Kind::Number))
                    || symbolic.format.is_identifier())
            {
                Rc::make_mut(symbolic).is_non_null = true;
            }
            if let Value::Object(object) = value
                && let Some(class) =
                    self.model.select_implementation(self.project, object, injection)
            {
                *object = Rc::new(Object::from_exact_class(class, Allocation::Unknown));
            }
            if let Value::Modelled(handle) = value
                && handle.recorded_calls.is_empty()
                && handle.injected.is_none()
            {
                Rc::make_mut(handle).injected = Some(injection);
            }
        }
        values
    }

    fn coerce_value(
        &mut self,
        value: Value<'p>,
        declared: &'p Type,
        within: FunctionRef<'p>,
    ) -> Value<'p> {
        let mut standard =
            within.unit.language.find_standard_type(get_last_segment(&declared.name));
        // Projects have classes of their own called `Consumer` or `Supplier`.
        standard.take_if(|standard| {
            standard.kind == Kind::Function
                && matches!(self.resolve_type(within, declared), Symbol::Class(_))
        });
        let symbolic = match &value {
            Value::Unknown(symbolic) if symbolic.kind.is_none() => (**symbolic).clone(),

            Value::External(external) => {
                if let Some(coerced) = self.model.coerce_value(self, &value, declared, within) {
                    return coerced;
                }
                SymbolicValue::from_external_path(external)
            }
            Value::Modelled(_) if standard.is_some_and(|standard| standard.kind == Kind::Text) => {
                SymbolicValue::new("value", UnknownReason::RunTime)
            }
            _ => return self.model.coerce_value(self, &value, declared, within).unwrap_or(value),
        };
        let generic = (!declared.arguments.is_empty()).then_some((declared, within));
        if let Some(standard) = standard.filter(|standard| {
            standard.kind != Kind::Object
                || standard.format != crate::template::PlaceholderFormat::Any
        }) {
            let is_bytes = &*declared.name == "[]"
                && declared.arguments.iter().all(|argument| &*argument.name == "byte");
            let kind = if is_bytes { Kind::Text } else { standard.kind };
            let symbolic = SymbolicValue {
                kind: Some(kind),
                format: standard.format.intersect(symbolic.format),
                ..symbolic
            };
            let is_character = standard.representation == Some(Representation::Character);
            return Value::Unknown(Rc::new(SymbolicValue { generic, is_character, ..symbolic }));
        }
        let symbol = match self.resolve_type(within, declared) {
            Symbol::Global(unit, alias) => self.model.resolve_type_alias(self.project, unit, alias),
            symbol => symbol,
        };
        match symbol {
            Symbol::Class(class)
                if let Some((underlying, scope)) = self.project.find_underlying_type(class) =>
            {
                self.coerce_value(value, underlying, scope)
            }
            // A caller may pass an object literal, so the value keeps its context variable.
            Symbol::Class(class)
                if class.is_record_type()
                    && self.model.find_base_type(self.project, class).is_none() =>
            {
                value
            }
            Symbol::Class(class) => {
                Value::Object(Rc::new(Object::from_data(class, symbolic.get_direct_variable())))
            }
            Symbol::External(path) => {
                match self.model.find_type(self.project, &path, within.unit) {
                    Some(receiver) => Value::Modelled(Rc::new(ModelledObject {
                        variable: symbolic.variable,
                        ..ModelledObject::new(receiver)
                    })),
                    None if matches!(value, Value::External(_)) => value,
                    None => {
                        // A pool or a provider of modelled objects is represented by its element.
                        let contents = if self.model.is_provider_type(&path) {
                            declared.arguments.first()
                        } else {
                            None
                        };
                        let contents = contents
                            .map(|argument| self.coerce_value(value.clone(), argument, within));
                        contents.filter(|value| matches!(value, Value::Modelled(_))).unwrap_or_else(
                            || {
                                Value::Unknown(Rc::new(SymbolicValue {
                                    library_type: Some(path),
                                    generic,
                                    ..symbolic
                                }))
                            },
                        )
                    }
                }
            }
            _ => value,
        }
    }

    /// The project object or modelled object that a map, an optional or a provider is declared to hold.
    pub(crate) fn infer_element_value(
        &mut self,
        container: &SymbolicValue<'p>,
        key: Option<&Thunk<'p>>,
    ) -> Option<Values<'p>> {
        let (declared, within) = container.generic?;
        let contents = match &declared.arguments[..] {
            [only] => only,
            // A pair is read by number.
            [_, value]
                if within.unit.get_semantics().structural_types
                    || self.force_thunk(key?).iter().all(|value| value.as_number().is_none()) =>
            {
                value
            }
            _ => return None,
        };
        let values = self.apply_declared_type(
            container.derive_value("").into_values(),
            Some(contents),
            within,
        );
        matches!(values[..], [Value::Object(_) | Value::Modelled(_)]).then_some(values)
    }

    /// The result of a function that returns a record of run-time data, whose body then does not matter.
    pub(crate) fn infer_returned_record(
        &mut self,
        function: FunctionRef<'p>,
    ) -> Option<Values<'p>> {
        if !function.is_abstract {
            return None;
        }
        let declared = function.get().return_type.as_ref()?;
        let is_standard =
            function.unit.language.find_standard_type(get_last_segment(&declared.name)).is_some();
        let Symbol::Class(class) = (!is_standard).then(|| self.resolve_type(function, declared))?
        else {
            return None;
        };
        let is_mutable = class.kind == ClassKind::Concrete
            && class.iter_methods().any(|method| {
                method.is_generated && !method.is_constructor() && method.params.len() == 1
            });
        is_mutable.then(|| SmallVec::from([Value::Object(Rc::new(Object::from_data(class, None)))]))
    }
}
