//! Method dispatch: resolves a method name on an abstract receiver to project methods, intrinsics
//! or modelled methods.

use crate::interpreter::domain::*;
use crate::interpreter::naming::{is_conversion_name, strip_getter_prefix};
use crate::interpreter::{Callee, Callees, FrameId, Interpreter};
use crate::ir::{
    ClassKind, FunctionKind, Intrinsic, STATIC_DELEGATE, SequenceOperation, Spread,
    get_last_segment,
};
use crate::semantic::{CallRef, ClassRef, Symbol, Unit};
use crate::template::UnknownReason;
use smallvec::SmallVec;
use std::rc::Rc;

impl<'p> Interpreter<'_, 'p> {
    /// A method that is called with no receiver: of an enclosing class, or imported.
    pub(crate) fn resolve_unqualified_method(
        &mut self,
        frame: FrameId,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
    ) -> Values<'p> {
        if let Some(targets) = self.resolve_declared_function(frame, name, arguments) {
            return targets;
        }
        let unit = self.get_function(frame).unit;
        let owners = match self.project.resolve_global(unit, name) {
            Some(Symbol::Member(class, _)) => self.evaluate_symbol(Symbol::Class(class), unit),
            Some(symbol) => return self.evaluate_symbol(symbol, unit),
            None if unit.find_function_intrinsic(name).is_some() => {
                return Value::from_external_path(name.into()).into_values();
            }
            None => self.evaluate_this(frame),
        };
        // An import may have renamed the function.
        let name = unit.globals.get(name).and_then(|&import| unit.get_name(import)).unwrap_or(name);
        bind_method(owners, name)
    }

    /// The applicable method `name` of an enclosing class or, where a file has top-level functions,
    /// the one in scope.
    pub(super) fn resolve_declared_function(
        &mut self,
        frame: FrameId,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> Option<Values<'p>> {
        let function = self.get_function(frame);
        let has_implicit_calls = function.unit.get_semantics().implicit_calls;
        for class in function.get_enclosing_class().into_iter().flat_map(ClassRef::iter_scopes) {
            if self.find_method(class, None, name, arguments).is_some()
                || has_implicit_calls && self.find_accessed_field(class, name, arguments).is_some()
            {
                return Some(bind_method(self.evaluate_enclosing_this(frame, class), name));
            }
        }
        if !has_implicit_calls {
            return None;
        }
        let owner = self.find_imported_function(function.unit, name, arguments)?.get_class()?;
        Some(bind_method(self.evaluate_symbol(Symbol::Class(owner), function.unit), name))
    }

    pub fn resolve_method_callees(
        &mut self,
        receiver: &Value<'p>,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Callees<'p> {
        self.run_step(|this| this.dispatch_method(receiver, name, arguments, call))
            .unwrap_or_else(|| SmallVec::from([Callee::Other(create_limit_value())]))
    }

    pub(crate) fn dispatch_method(
        &mut self,
        receiver: &Value<'p>,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Callees<'p> {
        let unit = call.unit;
        if let Some(callees) = self.resolve_unbound_reference(receiver, name, arguments, call) {
            return callees;
        }
        // On an object from a library, these names mean whatever that library says.
        let is_external = matches!(receiver, Value::External(_));
        let argument_count = arguments.positional.items.len() + arguments.keywords.len();
        let intrinsic =
            unit.language.find_overload_intrinsic(name, argument_count).filter(|intrinsic| {
                !is_external || !matches!(intrinsic, Intrinsic::Text(_) | Intrinsic::Sequence(_))
            });
        // A property of enums, which lowering cannot tell from one with a getter.
        let is_enum = matches!(receiver, Value::Member(_))
            || matches!(receiver, Value::Object(object) if object.class.kind == ClassKind::Enum);
        let name = if is_enum && name == "getName" && unit.get_semantics().implicit_calls {
            "name"
        } else {
            name
        };
        if let Some(reader) = find_reader_intrinsic(receiver, name, unit) {
            return SmallVec::from([Callee::Intrinsic(reader, arguments.clone())]);
        }

        if (matches!(receiver, Value::Unknown(_) | Value::External(_))
            || intrinsic.is_none() && matches!(receiver, Value::List(_) | Value::Text(_)))
            && let Some(values) =
                self.model.evaluate_library_method(self, receiver, name, arguments, call)
        {
            return SmallVec::from([Callee::Other(values)]);
        }
        match receiver {
            // These apply to any value, and to an empty optional, which is represented by null.
            _ if intrinsic == Some(Intrinsic::IsInstance) => {}
            Value::Modelled(_) if matches!(intrinsic, Some(Intrinsic::Apply { .. })) => {}
            // A future is represented by the object that it gives.
            Value::Modelled(handle)
                if intrinsic == Some(Intrinsic::Unwrap)
                    && !self.model.has_method(handle.type_id, name) => {}
            Value::Null
                if matches!(
                    intrinsic,
                    Some(Intrinsic::OrElseIfNull | Intrinsic::OrElseGet | Intrinsic::IsNull { .. })
                ) => {}
            Value::Null
                if matches!(intrinsic, Some(Intrinsic::MapItems | Intrinsic::VisitItems)) =>
            {
                return SmallVec::from([Callee::Other(Value::Null.into_values())]);
            }
            Value::Null
                if unit.get_semantics().has_undefined && intrinsic == Some(Intrinsic::Identity) => {
            }
            Value::Null => return Callees::new(),
            Value::Map(entries) if self.is_property_call(entries, name, unit) => {
                let targets = self.read_property(receiver, name, unit);
                return self.resolve_callees_of_values(&targets, arguments, call);
            }
            // The default iterator of a map gives its entries.
            Value::Map(_) if name == "__iter__" && unit.get_semantics().object_literals => {
                let entries = self.evaluate_map_view(&receiver.clone().into(), Intrinsic::Entries);
                return SmallVec::from([Callee::Other(entries)]);
            }
            Value::Modelled(_) | Value::Module(_) | Value::Object(_) | Value::Class(_)
                if unit.get_semantics().object_literals
                    && matches!(
                        intrinsic,
                        Some(Intrinsic::Identity | Intrinsic::Attribute | Intrinsic::Apply { .. })
                    )
                    && !matches!(receiver, Value::Object(object) if self.project.has_member(object.class, name)) =>
                {}
            Value::Map(_)
                if unit.get_semantics().iterates_map_entries
                    && matches!(
                        intrinsic,
                        Some(
                            Intrinsic::Identity
                                | Intrinsic::MapItems
                                | Intrinsic::VisitItems
                                | Intrinsic::Sequence(SequenceOperation::FlatMap)
                        )
                    ) =>
            {
                let entries = self.evaluate_map_view(&receiver.clone().into(), Intrinsic::Entries);
                return entries
                    .iter()
                    .flat_map(|entries| self.resolve_method_callees(entries, name, arguments, call))
                    .collect();
            }
            Value::Module(_) => {
                let targets = self.evaluate_attribute(receiver, name, unit);
                return self.resolve_callees_of_values(&targets, arguments, call);
            }
            Value::Object(object)
                if object.class.kind == ClassKind::Enum
                    && name == "name"
                    && !object.class.declares_member(name) =>
            {
                let get_name = |this: &mut Self, member| match member {
                    Value::Member(member) => Value::Text(member.name.clone()).into_values(),
                    other => this.evaluate_unmodelled_member(&other, name),
                };
                let variable = call.get_receiver().and_then(|receiver| unit.get_name(receiver));
                return SmallVec::from([Callee::Other(
                    self.create_enum_placeholder(object, variable.unwrap_or(name), get_name)
                        .into_values(),
                )]);
            }
            Value::Class(object)
                if object.class.kind == ClassKind::Enum
                    && matches!(intrinsic, Some(Intrinsic::Values | Intrinsic::Entries))
                    && !object.class.declares_member(name) =>
            {
                return SmallVec::from([Callee::Other(
                    List::from_items(self.list_members(object.class)).into_value().into_values(),
                )]);
            }
            Value::Object(object) | Value::Class(object) => {
                if let Some(callees) =
                    self.resolve_member_callees(receiver, object, name, arguments, call)
                {
                    return callees;
                }
            }
            Value::Member(member)
                if !matches!(
                    intrinsic,
                    Some(
                        Intrinsic::ToText
                            | Intrinsic::Equals
                            | Intrinsic::IsInstance
                            | Intrinsic::Apply { .. }
                    )
                ) =>
            {
                if name == "name" && arguments.get_positional(0).is_none() {
                    return SmallVec::from([Callee::Other(SmallVec::from([Value::Text(
                        member.name.clone(),
                    )]))]);
                }
                let contents = self.force_thunk(&member.value);
                let is_object = contents.iter().any(|value| matches!(value, Value::Object(_)));
                let own = member.class.filter(|class| !is_object && class.declares_member(name));
                let owners = own.map_or(contents, |class| {
                    SmallVec::from([Value::Object(Rc::new(Object::from_exact_class(
                        class,
                        Allocation::External,
                    )))])
                });
                let mut callees: Callees = owners
                    .iter()
                    .flat_map(|value| self.resolve_method_callees(value, name, arguments, call))
                    .collect();
                for callee in &mut callees {
                    if let Callee::Function { closure, .. } = callee
                        && closure.function.kind == FunctionKind::Method
                    {
                        closure.this = Some(receiver.clone());
                    }
                }
                return callees;
            }
            // A function object has one method, whatever its interface calls it.
            Value::Function(_) | Value::Method(_)
                if name == "__call__" || unit.get_semantics().statically_typed =>
            {
                return self.resolve_value_callees(receiver, arguments, call);
            }
            Value::Modelled(handle) => {
                if let Some(function) = self.model.find_method_function(self.project, call) {
                    return SmallVec::from([Callee::ModelledFunction(function)]);
                }
                return SmallVec::from([Callee::Modelled(
                    handle.clone(),
                    name.into(),
                    arguments.clone(),
                )]);
            }
            Value::External(external) if external.recorded_calls.is_empty() => {
                let symbol = self.project.resolve_member(
                    &Symbol::External(external.path.clone()),
                    name,
                    unit,
                );
                let is_unknown = |path| {
                    self.model.find_type(self.project, path, unit).is_none()
                        && unit.find_function_intrinsic(path).is_none()
                };
                if !matches!(&symbol, Symbol::External(path) if is_unknown(path)) {
                    let targets = self.evaluate_symbol(symbol, unit);
                    return self.resolve_callees_of_values(&targets, arguments, call);
                }
                if let Some(found) = self.model.evaluate_external_path(self, external, unit) {
                    return found
                        .iter()
                        .flat_map(|value| self.resolve_method_callees(value, name, arguments, call))
                        .collect();
                }
                if !matches!(
                    intrinsic,
                    Some(
                        Intrinsic::Item
                            | Intrinsic::Last
                            | Intrinsic::Identity
                            | Intrinsic::Encode
                            | Intrinsic::Decode
                            | Intrinsic::Unwrap
                            | Intrinsic::ToText
                            | Intrinsic::Invoke
                            | Intrinsic::Time(_)
                    )
                ) {
                    return SmallVec::from([self.resolve_external_callee(
                        external,
                        Some(name),
                        arguments,
                        call,
                    )]);
                }
            }
            Value::External(external)
                if intrinsic.is_none()
                    || name == "__call__"
                    || self.model.find_function(self.project, &external.path, name).is_some() =>
            {
                return SmallVec::from([self.resolve_external_callee(
                    external,
                    Some(name),
                    arguments,
                    call,
                )]);
            }
            Value::Unknown(symbolic) => {
                if let Some(wrapper) = symbolic
                    .library_type
                    .as_ref()
                    .and_then(|class| self.model.find_function(self.project, class, name))
                {
                    return SmallVec::from([Callee::ModelledFunction(wrapper)]);
                }
                let unwraps = matches!(
                    intrinsic,
                    Some(Intrinsic::Item | Intrinsic::OrElse | Intrinsic::Unwrap)
                );
                let contents = unwraps
                    .then(|| self.infer_element_value(symbolic, arguments.get_positional(0)))
                    .flatten();
                if let Some(values) = contents {
                    return SmallVec::from([Callee::Other(values)]);
                }
            }
            _ => {}
        }
        SmallVec::from([match intrinsic {
            Some(intrinsic) => {
                Callee::Intrinsic(intrinsic, arguments.prepend_receiver(receiver.clone().into()))
            }
            None => Callee::Other(self.evaluate_unmodelled_member(receiver, name)),
        }])
    }

    /// The callees of a method reference such as `User::getName`, whose first argument is the receiver.
    fn resolve_unbound_reference(
        &mut self,
        class: &Value<'p>,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Option<Callees<'p>> {
        let language = call.unit.language;
        // In a statically typed language, only a method reference spreads its arguments.
        let is_reference = language.get_semantics().statically_typed
            && matches!(&call.get().arguments[..], [only] if only.spread == Spread::Items);
        let is_unbound = is_reference
            && match class {
                Value::Class(object) => self
                    .find_method(object.class, None, name, arguments)
                    .is_none_or(|method| method.kind == FunctionKind::Method),
                Value::External(external) if external.recorded_calls.is_empty() => {
                    let type_name = get_last_segment(&external.path);
                    type_name.starts_with(char::is_uppercase)
                        && type_name.contains(char::is_lowercase)
                        && call
                            .unit
                            .find_function_intrinsic(&format!("{}.{name}", external.path))
                            .is_none()
                        && (language.find_method_intrinsic(name).is_some()
                            || language.find_standard_type(type_name).is_some())
                }
                _ => false,
            };
        if !is_unbound {
            return None;
        }
        let mut receivers = match arguments.positional.iter().next() {
            Some(first) => self.force_thunk(first),
            None => create_run_time_value("value"),
        };
        for receiver in &mut receivers {
            if let (Value::Unknown(symbolic), Value::Class(object)) = (&*receiver, class) {
                *receiver = Value::Object(Rc::new(Object::from_data(
                    object.class,
                    symbolic.get_direct_variable(),
                )));
            }
        }
        receivers.retain(|receiver| {
            !matches!(receiver, Value::Class(_)) && !receiver.is_equivalent_to(class)
        });
        let operands = arguments.skip_items(1);
        Some(
            receivers
                .iter()
                .flat_map(|receiver| self.resolve_method_callees(receiver, name, &operands, call))
                .collect(),
        )
    }

    pub(crate) fn resolve_member_callees(
        &mut self,
        receiver: &Value<'p>,
        object: &Rc<Object<'p>>,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Option<Callees<'p>> {
        let object = self.refine_object(object);
        let is_class = matches!(receiver, Value::Class(_));
        let receiver =
            if is_class { Value::Class(object.clone()) } else { Value::Object(object.clone()) };
        if let Some(embedded) = self.evaluate_promoting_field(&object, name) {
            let resolve = |value| self.resolve_method_callees(value, name, arguments, call);
            return Some(concatenate_lists(embedded.iter().map(resolve)));
        }
        let is_dynamic = object.class.unit.get_semantics().open_objects;
        let has_callable_fields = is_dynamic || object.class.is_final();
        let is_data_member = (has_callable_fields || object.class.kind == ClassKind::Annotation)
            && self.has_data_member(object.class, name);
        // Without extension syntax, a caller passes an extension's receiver first.
        let has_implicit_calls = call.unit.get_semantics().implicit_calls;
        let arguments = &match arguments.get_positional(0) {
            Some(first)
                if !has_implicit_calls
                    && object
                        .class
                        .find_methods(name)
                        .any(|method| method.get_extension_receiver().is_some())
                    && self.find_method(object.class, None, name, arguments).is_none() =>
            {
                let mut moved = arguments.skip_items(1);
                Rc::make_mut(&mut moved)
                    .keywords
                    .push((crate::ir::EXTENSION_RECEIVER.into(), first.clone()));
                moved
            }
            _ => arguments.clone(),
        };
        let mut method = self.find_method(object.class, None, name, arguments);
        // A static method and an instance method may share a name.
        if let Some(owner) = method
            .filter(|_| call.unit.get_semantics().object_literals)
            .and_then(|method| method.get_class())
        {
            let namesakes = owner.find_methods(name);
            method = namesakes
                .filter(|other| (other.kind == FunctionKind::Method) != is_class)
                .last()
                .or(method);
        }
        // A concrete class without its own implementation delegates to another one.
        if let Some(interface) =
            method.filter(|method| method.is_abstract).and_then(|method| method.get_class())
            && matches!(object.class.kind, ClassKind::Concrete | ClassKind::Singleton)
            && object.class.unit.get_semantics().implicit_calls
            && interface != object.class
        {
            let delegate = Value::Object(Rc::new(Object::from_declared_class(interface, None)));
            return Some(self.resolve_method_callees(&delegate, name, arguments, call));
        }
        if method.is_none() && is_class && object.class.find_field(STATIC_DELEGATE).is_some() {
            let delegates = self.evaluate_attribute(&receiver, STATIC_DELEGATE, call.unit);
            return Some(
                delegates
                    .iter()
                    .flat_map(|delegate| {
                        self.resolve_method_callees(delegate, name, arguments, call)
                    })
                    .collect(),
            );
        }
        if method.is_none()
            && has_implicit_calls
            && let Some(field) = self.find_accessed_field(object.class, name, arguments)
        {
            return Some(SmallVec::from([Callee::Other(
                self.evaluate_attribute(&receiver, &field, call.unit),
            )]));
        }
        if let Some(method) =
            method.filter(|method| method.kind != FunctionKind::Property && !is_data_member)
        {
            let is_hidden = method.is_private && method.unit.get_semantics().enforces_private;
            let is_virtual = !object.is_exact
                && (is_dynamic || !is_hidden && method.kind != FunctionKind::Plain);
            let (this, arguments) = match method.kind {
                FunctionKind::Method if is_class && is_dynamic => {
                    return Some(self.resolve_value_callees(
                        &Closure::new(method, None, None).into_value(),
                        arguments,
                        call,
                    ));
                }
                FunctionKind::ClassMethod => (Value::Class(object), arguments),
                _ => (receiver, arguments),
            };
            let closure = Closure::new(method, Some(this), None);
            return Some(SmallVec::from([Callee::Function {
                closure,
                arguments: arguments.clone(),
                is_virtual,
            }]));
        }
        if is_data_member || method.is_some() || object.class.find_nested_class(name).is_some() {
            let contents = self.evaluate_attribute(&receiver, name, call.unit);
            return Some(match has_callable_fields {
                true => self.resolve_callees_of_values(&contents, arguments, call),
                false => SmallVec::from([Callee::Other(contents)]),
            });
        }
        if let Some(id) = self.model.find_base_type(self.project, object.class) {
            return Some(SmallVec::from([Callee::Modelled(
                Rc::new(ModelledObject::new(id)),
                name.into(),
                arguments.clone(),
            )]));
        }
        if is_class && let Some(intrinsic) = self.find_inherited_intrinsic(object.class, name) {
            return Some(SmallVec::from([Callee::Intrinsic(intrinsic, arguments.clone())]));
        }
        let named = Arguments::from_items([Text::from_literal(name, None).into_value().into()]);
        if let Some(found) =
            is_dynamic.then(|| self.call_own_method(&receiver, "__getattr__", named)).flatten()
        {
            return Some(self.resolve_callees_of_values(&found, arguments, call));
        }
        // A mixin calls what the classes that use it define.
        if !is_dynamic || !self.is_redefined(&object, name) {
            return None;
        }
        let variable = object.get_unbound_variable()?;
        Some(SmallVec::from([Callee::Other(
            SymbolicValue::with_variable(name, variable).into_values(),
        )]))
    }

    /// A static member that a class of helpers inherits from a library's.
    pub(crate) fn find_inherited_intrinsic(
        &self,
        class: ClassRef<'p>,
        name: &str,
    ) -> Option<Intrinsic> {
        let bases = &self.project.get_ancestors(class).external;
        bases.iter().find_map(|base| class.unit.find_function_intrinsic(&format!("{base}.{name}")))
    }

    /// `super.name(..)`, or `this(..)` when `skip` is false.
    pub(crate) fn resolve_super_callees(
        &mut self,
        this: &Value<'p>,
        class: ClassRef<'p>,
        skip: bool,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
    ) -> Callees<'p> {
        let own_class = match this {
            Value::Object(object) | Value::Class(object)
                if skip && self.project.is_subclass_of(object.class, class) =>
            {
                object.class
            }
            _ => class,
        };
        let arguments = arguments.clone();
        SmallVec::from([
            match self.find_method(own_class, skip.then_some(class), name, &arguments) {
                Some(method) => Callee::Function {
                    closure: Closure::new(method, Some(this.clone()), None),
                    arguments,
                    is_virtual: false,
                },
                None => match self.model.find_base_type(self.project, class) {
                    Some(id) => {
                        Callee::Modelled(Rc::new(ModelledObject::new(id)), name.into(), arguments)
                    }
                    // A library's own version of a conversion gives back what it was given.
                    None => {
                        match class
                            .unit
                            .language
                            .find_method_intrinsic(name)
                            .filter(|&intrinsic| intrinsic == Intrinsic::Last)
                        {
                            Some(intrinsic) => Callee::Intrinsic(intrinsic, arguments),
                            None => Callee::Other(
                                SymbolicValue::new(name, UnknownReason::External).into_values(),
                            ),
                        }
                    }
                },
            },
        ])
    }

    pub(crate) fn resolve_external_callee(
        &mut self,
        external: &ExternalAccessPath<'p>,
        method: Option<&str>,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Callee<'p> {
        let (class, name) = match method {
            Some(name) => (&*external.path, name),
            None => external.path.rsplit_once('.').unwrap_or(("", &external.path)),
        };
        if let Some(wrapper) = self.model.find_function(self.project, class, name) {
            return Callee::ModelledFunction(wrapper);
        }
        let intrinsic = call.unit.find_function_intrinsic(&external.path);
        if let Some(intrinsic) = intrinsic
            && method.is_none()
            && external.recorded_calls.is_empty()
        {
            return Callee::Intrinsic(intrinsic, arguments.clone());
        }
        let mut result = ExternalAccessPath { label: None, ..external.clone() };
        result.recorded_calls.push(RecordedCall {
            name: name.into(),
            arguments: arguments.clone(),
            call,
        });
        Callee::Other(SmallVec::from([Value::External(Rc::new(result))]))
    }

    /// The result of a method or attribute that nothing is known about.
    pub fn evaluate_unmodelled_member(&mut self, receiver: &Value<'p>, name: &str) -> Values<'p> {
        let name = strip_getter_prefix(name);
        match receiver {
            Value::Unknown(symbolic) if is_conversion_name(&name) => symbolic.derive_value(""),
            Value::Unknown(symbolic) => symbolic.derive_value(&name),
            Value::Text(text) => {
                match (
                    text.iter_symbolic_parts().find(|symbolic| symbolic.scanned.is_some()),
                    &text.parts[..],
                ) {
                    (Some(symbolic), _) | (_, [TextPart::Symbolic(symbolic)]) => {
                        symbolic.derive_value("")
                    }
                    _ => SymbolicValue::new(
                        if name.is_empty() { "text" } else { &name },
                        UnknownReason::Unsupported,
                    ),
                }
            }
            Value::Duration(_)
                if ["plus", "minus", "multipliedBy", "dividedBy"]
                    .iter()
                    .any(|operation| name.starts_with(operation)) =>
            {
                return SmallVec::from([Value::Duration(Number::default())]);
            }
            Value::External(external) if name.is_empty() || is_conversion_name(&name) => {
                SymbolicValue::from_external_path(external)
            }
            Value::External(_) | Value::Method(_) | Value::Class(_) | Value::Module(_) => {
                SymbolicValue::new(&name, UnknownReason::External)
            }
            _ => SymbolicValue::new(&name, UnknownReason::RunTime),
        }
        .into_values()
    }
}

/// The intrinsic for a method of a library's object that reads a setting or run-time data, as in
/// `env = Env()` and then `env.str("NAME")`.
fn find_reader_intrinsic(receiver: &Value, method: &str, unit: &Unit) -> Option<Intrinsic> {
    let (class, factory) = match receiver {
        Value::External(created) => match &created.recorded_calls[..] {
            [recorded] => (
                &*created.path,
                Some(&*recorded.name).filter(|name| get_last_segment(&created.path) != *name),
            ),
            _ => return None,
        },
        Value::Unknown(symbolic) if let Some(class) = &symbolic.library_type => (&**class, None),
        _ => return None,
    };
    let path: SmallVec<&str, 3> =
        [Some(class), factory, Some(method)].into_iter().flatten().collect();
    unit.find_function_intrinsic(&path.join("."))
        .filter(|intrinsic| matches!(intrinsic, Intrinsic::Setting | Intrinsic::ContextValue))
}

fn bind_method<'p>(owners: Values<'p>, name: &str) -> Values<'p> {
    owners.into_iter().map(|owner| Value::Method(Rc::new((owner, name.into())))).collect()
}
