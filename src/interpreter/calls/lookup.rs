//! Selects the callee of a call that has a [`CalleeLookup`] with several candidates.
//!
//! A receiver's own member takes precedence over an extension, and an inner implicit receiver over
//! an outer one. A receiver whose members are not known never hides a declaration that is.

use std::rc::Rc;

use smallvec::SmallVec;

use super::overloads::INAPPLICABLE;
use crate::interpreter::domain::*;
use crate::interpreter::{Callee, Callees, FrameId, Interpreter};
use crate::ir::{
    CalleeLookup, ClassKind, EXTENSION_RECEIVER, Expr, ExprId, Intrinsic, Kind,
    derive_property_name,
};
use crate::semantic::{CallRef, ClassRef, FunctionRef, Symbol, Unit};

impl<'p> Interpreter<'_, 'p> {
    /// Returns `None` if no candidate is known to apply, which leaves [`crate::ir::Call::callee`].
    pub(super) fn resolve_candidate_callees(
        &mut self,
        frame: FrameId,
        call: CallRef<'p>,
        arguments: &Rc<Arguments<'p>>,
    ) -> Option<Callees<'p>> {
        let candidates = match &call.get().lookup {
            CalleeLookup::Direct => return None,
            CalleeLookup::MemberOrExtension(_) => std::slice::from_ref(&call.get().callee),
            CalleeLookup::ImplicitReceivers(candidates) => candidates,
        };
        candidates.iter().find_map(|&candidate| match &call.unit[candidate].expr {
            Expr::Attr(receiver, name) => {
                self.resolve_on_receiver(frame, *receiver, name, arguments, call)
            }
            Expr::Name(name) => {
                let targets = self.resolve_declared_function(frame, name, arguments)?;
                Some(self.resolve_callees_of_values(&targets, arguments, call))
            }
            _ => None,
        })
    }

    fn resolve_on_receiver(
        &mut self,
        frame: FrameId,
        receiver: ExprId,
        name: &str,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Option<Callees<'p>> {
        let receivers = self.evaluate_expression(frame, receiver);
        if receivers
            .iter()
            .any(|value| self.has_applicable_member(call.unit, value, name, arguments))
        {
            let resolve = |value| self.resolve_method_callees(value, name, arguments, call);
            return Some(receivers.iter().flat_map(resolve).collect());
        }
        let mut arguments = arguments.clone();
        let receiver = (EXTENSION_RECEIVER.into(), Thunk::Expr(frame, receiver));
        Rc::make_mut(&mut arguments).keywords.push(receiver);

        // A member extension belongs to an enclosing class, or to the receiver's own class.
        let enclosing =
            call.get_function().get_enclosing_class().into_iter().flat_map(ClassRef::iter_scopes);
        for class in enclosing.filter(|class| class.kind != ClassKind::Facade) {
            if self.find_method(class, None, name, &arguments).is_some() {
                let owners = self.evaluate_enclosing_this(frame, class);
                let resolve = |owner| self.resolve_method_callees(owner, name, &arguments, call);
                return Some(owners.iter().flat_map(resolve).collect());
            }
        }
        for owner in &receivers {
            if matches!(owner, Value::Object(_))
                && self.has_applicable_member(call.unit, owner, name, &arguments)
            {
                return Some(self.resolve_method_callees(owner, name, &arguments, call));
            }
        }
        let function = self.find_imported_function(call.unit, name, &arguments)?;
        let owner = self.evaluate_symbol(Symbol::Class(function.get_class()?), call.unit).pop();
        let closure = Closure::new(function, owner, None);
        Some(SmallVec::from([Callee::Function { closure, arguments, is_virtual: false }]))
    }

    /// Selects among the static functions that `unit` declares or imports as `name`.
    pub(super) fn find_imported_function(
        &mut self,
        unit: &'p Unit,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> Option<FunctionRef<'p>> {
        let owners = self.project.list_function_owners(unit, name);
        let functions = owners.iter().flat_map(|owner| owner.find_methods(name));
        let applicable =
            functions.filter(|&function| self.is_applicable(function, arguments)).collect();
        self.select_overload(applicable, arguments)
    }

    fn has_applicable_member(
        &mut self,
        unit: &Unit,
        receiver: &Value<'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> bool {
        match receiver {
            Value::Modelled(handle) => {
                // A library's method takes no instance of a project class as its first argument.
                let first = arguments.get_positional(0).cloned();
                self.model.has_method(handle.type_id, name)
                    && self.model.accepts_arguments(self, handle, name, arguments)
                    && !first.is_some_and(|first| {
                        let values = self.force_thunk(&first);
                        matches!(values[..], [Value::Object(_) | Value::Member(_)])
                    })
            }
            Value::Object(object) | Value::Class(object) => {
                let base = self.model.find_base_type(self.project, object.class);
                self.find_method(object.class, None, name, arguments).is_some()
                    || self.find_accessed_field(object.class, name, arguments).is_some()
                    || base.is_some_and(|base| self.model.has_method(base, name))
            }
            Value::Member(member) => member
                .class
                .is_some_and(|class| self.find_method(class, None, name, arguments).is_some()),
            _ => {
                receiver.get_kind() == Some(Kind::Collection)
                    && matches!(
                        unit.language.find_method_intrinsic(name),
                        Some(Intrinsic::Item | Intrinsic::Put | Intrinsic::Append)
                    )
            }
        }
    }

    /// Returns the field that a call of the getter `name` reads if `class` has no such method.
    pub(super) fn find_accessed_field(
        &self,
        class: ClassRef<'p>,
        name: &str,
        arguments: &Arguments<'p>,
    ) -> Option<String> {
        if arguments.positional.iter().next().is_some() || !arguments.keywords.is_empty() {
            return None;
        }
        derive_property_name(name).filter(|field| self.has_data_member(class, field))
    }

    /// Whether `extension` can be called on some value of `receiver`.
    pub(super) fn is_receiver_compatible(
        &mut self,
        extension: FunctionRef<'p>,
        receiver: &Thunk<'p>,
    ) -> bool {
        let Some(parameter) = extension.get_extension_receiver() else { return false };
        let Some(declared) = &parameter.declared else { return true };
        if self.score_argument(parameter, extension, receiver) == INAPPLICABLE {
            return false;
        }
        let unit = extension.unit;
        let (class, model_type) = match self.resolve_type(extension, declared) {
            Symbol::Class(class) => (Some(class), None),
            Symbol::External(path) => (None, self.model.find_type(self.project, &path, unit)),
            _ => (None, None),
        };
        if class.is_none() && model_type.is_none() {
            return true;
        }
        // On a value of unknown type, a name that standard types have is more likely theirs.
        let is_distinctive = unit.language.find_method_intrinsic(&extension.name).is_none();
        self.force_thunk(receiver).iter().any(|value| match value {
            Value::Object(object) | Value::Class(object) => match class {
                Some(class) => self.project.is_subclass_of(object.class, class),
                None => self.is_modelled(value),
            },
            Value::Member(_) | Value::Function(_) | Value::Null => class.is_some(),
            Value::Modelled(_) => model_type.is_some(),
            Value::Unknown(symbolic) => is_distinctive && symbolic.kind.is_none(),
            Value::External(_) => is_distinctive,
            _ => false,
        })
    }
}
