//! Evaluates a field read, for the class and the allocation that the context gives the object.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::interpreter::domain::*;
use crate::interpreter::heap::stores::StoreSelection;
use crate::interpreter::{ContextBinding, ContextVariable, FieldRead, Interpreter};
use crate::ir::{ClassKind, Expr, Field, FunctionKind, Store};
use crate::semantic::ClassRef;
use crate::template::UnknownReason;

/// A member read that is in progress.
pub(crate) struct ActiveRead<'p> {
    class: ClassRef<'p>,
    name: Identifier,
    /// The constructor's arguments, which identify the object if they are known.
    construction: Option<Rc<Arguments<'p>>>,
    /// The number of the object's recorded calls, which tells its states apart.
    call_count: usize,
    /// The field's values after construction, which a store that reads the field starts from.
    initial_values: Values<'p>,
}

/// Identifies a field read on an object whose allocation is unknown.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct FieldKey<'p> {
    class: ClassRef<'p>,
    is_on_class: bool,
    is_exact: bool,
    role: ObjectRole,
    variable: Option<ContextVariable<'p>>,
    name: Identifier,
}

impl<'p> Object<'p> {
    /// The context variable that would bind its class or its constructor's arguments.
    pub(crate) fn get_unbound_variable(&self) -> Option<ContextVariable<'p>> {
        let from = match self.variable {
            _ if matches!(self.allocation, Allocation::External) => return None,
            _ if self.is_exact && !matches!(self.allocation, Allocation::Unknown) => return None,
            Some(ContextVariable::Caller(function)) => Some(function),
            Some(other) => return Some(other),
            None => None,
        };
        Some(ContextVariable::Object {
            class: self.class,
            exact: self.is_exact,
            from,
            role: self.role,
        })
    }
}

impl<'p> Interpreter<'_, 'p> {
    pub fn get_assumed_class(&self, class: ClassRef<'p>) -> Option<ClassRef<'p>> {
        match self.context.get_binding(ContextVariable::Subclass(class))? {
            ContextBinding::Class(exact) => Some(exact),
            _ => Some(class),
        }
    }

    /// The object, with what the context says about its class and allocation.
    pub(crate) fn refine_object(&mut self, object: &Rc<Object<'p>>) -> Rc<Object<'p>> {
        let assumed = if object.is_exact { None } else { self.get_assumed_class(object.class) };
        let class = assumed.unwrap_or(object.class);
        let mut recorded_calls = object.recorded_calls.clone();
        let allocation = match (
            &object.allocation,
            self.context.get_binding(ContextVariable::Instance(class)),
            self.context.get_binding(ContextVariable::Usage(class)),
        ) {
            (Allocation::Unknown, Some(ContextBinding::Call(call)), _) => {
                let frame = self.get_root_frame(call.get_function());
                recorded_calls.splice(..0, self.collect_recorded_calls(call));
                Allocation::Constructor(self.bind_arguments(frame, &call.get().arguments))
            }
            (Allocation::Unknown, _, Some(ContextBinding::Annotation(function, annotation))) => {
                Allocation::Annotation(self.get_root_frame(function), annotation)
            }
            (Allocation::Unknown, Some(_), _) | (Allocation::Unknown, _, Some(_)) => {
                Allocation::External
            }
            _ if assumed.is_none() => return object.clone(),
            (allocation, ..) => allocation.clone(),
        };
        Rc::new(Object { class, is_exact: true, allocation, recorded_calls, ..(**object).clone() })
    }

    /// Whether instances keep a value, rather than only a method, under this name.
    pub(crate) fn has_data_member(&self, class: ClassRef<'p>, name: &str) -> bool {
        let has_data = |class: &ClassRef| {
            class.find_field(name).is_some() || class.iter_stores(name).next().is_some()
        };
        let ancestors = self.project.get_ancestors(class);
        ancestors
            .list_possible_owners(name)
            .iter()
            .find(|ancestor| has_data(ancestor) || ancestor.declares_member(name))
            .is_some_and(has_data)
    }

    /// Whether the object may be of a subclass that has its own `name`.
    pub(crate) fn is_redefined(&self, object: &Object<'p>, name: &str) -> bool {
        !object.is_exact && self.project.is_redefined(object.class, name)
    }

    /// Whether a subclass assigns a field that it inherits.
    fn is_assigned_by_subclass(&self, object: &Object<'p>, name: &str) -> bool {
        let is_open = |field: &Field| !field.is_private && !field.is_final && !field.is_static;
        !object.is_exact
            && object.class.find_field(name).is_some_and(is_open)
            && self
                .project
                .find_subclasses(object.class)
                .iter()
                .any(|subclass| subclass.iter_stores(name).next().is_some())
    }

    /// `None` when no class in the project gives the object such a member.
    pub(crate) fn evaluate_field(
        &mut self,
        on_class: bool,
        object: &Rc<Object<'p>>,
        name: &str,
    ) -> Option<Values<'p>> {
        let is_any = matches!(object.allocation, Allocation::Unknown)
            && object.recorded_calls.is_empty()
            && object.settings.is_none();
        // A field that is being read gives only its initial value.
        if !is_any || self.reading.iter().any(|read| read.name == name) {
            return self.read_field(on_class, object, name);
        }
        let Object { class, is_exact, role, variable, .. } = **object;
        let key =
            FieldKey { class, is_on_class: on_class, is_exact, role, variable, name: name.into() };
        if let Some(values) = self.fields.get(&key) {
            return values.clone();
        }
        let values = self.read_field(on_class, object, name);
        self.fields.insert(key, values.clone());
        values
    }

    fn read_field(
        &mut self,
        on_class: bool,
        object: &Rc<Object<'p>>,
        name: &str,
    ) -> Option<Values<'p>> {
        if let Some(values) = object.find_assumed_field(name) {
            return Some(values);
        }
        let object = self.refine_object(object);
        let (class, unit) = (object.class, object.class.unit);
        let this =
            if on_class { Value::Class(object.clone()) } else { Value::Object(object.clone()) };
        if class.kind == ClassKind::Annotation {
            return self.evaluate_annotation_element(&object, name);
        }
        if let Some(embedded) = self.evaluate_promoting_field(&object, name) {
            return self.replay_recorded_calls(&object, name, None, StoreSelection::All).or_else(
                || {
                    Some(self.flat_map_values(embedded, |this, value| {
                        this.evaluate_attribute(&value, name, unit)
                    }))
                },
            );
        }
        let is_dynamic = unit.get_semantics().open_objects;
        if (is_dynamic || self.is_assigned_by_subclass(&object, name))
            && self.is_redefined(&object, name)
        {
            let variable = object.get_unbound_variable()?;
            return Some(SymbolicValue::with_variable(name, variable).into_values());
        }
        let owners = self.project.get_ancestors(class).list_possible_owners(name);
        let is_data_member = self.has_data_member(class, name);
        if !is_data_member
            && let Some(owner) = owners.iter().find(|ancestor| ancestor.declares_member(name))
        {
            return Some(match (owner.find_nested_class(name), owner.find_methods(name).last()) {
                (Some(nested), _) => {
                    self.evaluate_symbol(crate::semantic::Symbol::Class(nested), unit)
                }
                (_, Some(method)) if method.kind == FunctionKind::Property => self
                    .guard_field_read(class, name, |interpreter| {
                        interpreter.invoke_closure(
                            &Closure::new(method, Some(this), None),
                            Rc::default(),
                            None,
                        )
                    })
                    .unwrap_or_default(),
                _ => SmallVec::from([Value::Method(Rc::new((this, name.into())))]),
            });
        }
        let mut declarations =
            owners.iter().filter_map(|&owner| Some((owner, owner.find_field(name)?)));
        let declared = declarations.clone().find(|(_, field)| field.declared.is_some());
        let field = declarations
            .clone()
            .find(|(_, field)| field.value.is_some() || !is_dynamic)
            .or(declarations.next());
        let construction = match &object.allocation {
            Allocation::Constructor(arguments) => Some(arguments.clone()),
            _ => None,
        };
        let values = self.guard_read(
            ActiveRead {
                class,
                name: name.into(),
                construction,
                call_count: object.recorded_calls.len(),
                initial_values: Values::new(),
            },
            |interpreter| interpreter.evaluate_field_stores(&object, on_class, name, field),
        );
        // A field that is defined by itself sees what it held before.
        let is_in_constructor = |store: &&Store| unit.get_ref(store.function).is_constructor();
        let values = values.or_else(|| self.find_initial_values(class, name));
        let values =
            values.unwrap_or_else(|| match class.iter_stores(name).find(is_in_constructor) {
                Some(first) if field.is_none() => self.evaluate_in_unit(unit, first.value),
                _ => self.evaluate_initializer(&object, field),
            });
        let read = field.map(|(owner, field)| FieldRead {
            object: &object,
            owner,
            field,
            is_on_class: on_class,
        });
        let values = match read {
            Some(read) => self.model.bind_field(self, read, values),
            None => values,
        };
        let values = match declared {
            Some((owner, field)) => {
                // A container may fill a field that no code assigns.
                let is_unset = values.iter().all(|value| matches!(value, Value::Null))
                    && !(is_dynamic
                        && matches!(object.allocation, Allocation::Constructor(_))
                        && values.len() == 1)
                    && !(field.is_static
                        && field.value.is_some()
                        && owner.iter_stores(name).next().is_some());
                let values = if is_unset {
                    values.into_iter().chain(create_run_time_value(name)).collect()
                } else {
                    values
                };
                let (function, span, annotations) =
                    (owner.unit.get_ref(owner.body), field.name_span, &field.annotations[..]);
                let injection = field.declared.as_ref().map(|declared| Injection {
                    function,
                    name: &field.name,
                    span,
                    declared,
                    annotations,
                });
                self.apply_injection_type(values, injection)
            }
            None => values,
        };
        if !is_data_member {
            return self
                .model
                .find_base_type(self.project, class)
                .map(|_| SmallVec::from([Value::Method(Rc::new((this, name.into())))]));
        }
        let mut values = crate::interpreter::name_symbolic_values(values, Some(name));
        for value in &mut values {
            if let Value::Object(held) = value
                && held.role == ObjectRole::Data
                && object.role != ObjectRole::Data
            {
                Rc::make_mut(held).role = ObjectRole::Collaborator;
            }
        }
        Some(match read {
            Some(read) => self.model.bind_nested_objects(self, read, values),
            None => values,
        })
    }

    /// Evaluates the embedded field to which `object` forwards its member `name`, if there is one.
    pub(crate) fn evaluate_promoting_field(
        &mut self,
        object: &Rc<Object<'p>>,
        name: &str,
    ) -> Option<Values<'p>> {
        let field = self.project.find_promoting_field(object.class, name)?;
        let mut values = self.evaluate_field(false, object, field)?;
        // The context may take the interface that a class embeds to be that same class.
        values.retain(|value| {
            !matches!(value, Value::Object(embedded) if !embedded.is_exact
                && self.get_assumed_class(embedded.class) == Some(object.class))
        });
        Some(values)
    }

    /// Records the values that construction leaves in the field `name`, which is being read.
    pub(super) fn record_initial_values(&mut self, name: &str, values: &Values<'p>) {
        if let Some(read) = self.reading.last_mut().filter(|read| read.name == name) {
            read.initial_values = values.clone();
        }
    }

    fn find_initial_values(&self, class: ClassRef<'p>, name: &str) -> Option<Values<'p>> {
        let read = self.reading.iter().rfind(|read| read.class == class && read.name == name)?;
        (!read.initial_values.is_empty()).then(|| read.initial_values.clone())
    }

    /// Runs `read`, unless the member `name` of an object of `class` is being read already.
    pub(crate) fn guard_field_read(
        &mut self,
        class: ClassRef<'p>,
        name: &str,
        read: impl FnOnce(&mut Self) -> Values<'p>,
    ) -> Option<Values<'p>> {
        self.guard_read(
            ActiveRead {
                class,
                name: name.into(),
                construction: None,
                call_count: 0,
                initial_values: Values::new(),
            },
            read,
        )
    }

    fn guard_read(
        &mut self,
        active: ActiveRead<'p>,
        read: impl FnOnce(&mut Self) -> Values<'p>,
    ) -> Option<Values<'p>> {
        let may_be_same_object =
            |other: &ActiveRead<'p>| match (&other.construction, &active.construction) {
                (Some(left), Some(right)) => {
                    Rc::ptr_eq(left, right) && other.call_count == active.call_count
                }
                _ => true,
            };
        let same_member = || {
            self.reading
                .iter()
                .filter(|other| other.class == active.class && other.name == active.name)
        };
        if same_member().any(may_be_same_object) {
            self.is_memo_tainted = true;
            return None;
        }
        if same_member().count() >= *crate::limits::MAX_NESTED_OBJECTS {
            self.is_memo_tainted = true;
            return Some(create_limit_value());
        }
        self.reading.push(active);
        let values = read(self);
        self.reading.pop();
        Some(values)
    }

    fn evaluate_annotation_element(
        &mut self,
        object: &Rc<Object<'p>>,
        name: &str,
    ) -> Option<Values<'p>> {
        let field = object.class.find_field(name)?;
        if let Allocation::Annotation(frame, annotation) = object.allocation
            && let Some(value) = annotation.get_argument(name)
        {
            return Some(self.evaluate_expression(frame, value));
        }
        let has_empty_default = field.value.is_some_and(|default| matches!(&object.class.unit[default].expr, Expr::Text(text) if text.is_empty()));
        let values = match object.allocation {
            Allocation::Unknown => {
                SymbolicValue::with_variable(name, ContextVariable::Usage(object.class))
                    .into_values()
            }
            // No declaration has the annotation. An empty default stands for text that a use would give.
            _ if field.value.is_none()
                || matches!(object.allocation, Allocation::External) && has_empty_default =>
            {
                SymbolicValue::new(name, UnknownReason::Parameter).into_values()
            }
            _ => self.evaluate_initializer(object, Some((object.class, field))),
        };
        Some(values)
    }
}
