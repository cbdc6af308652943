//! Propagation through the functions and methods of standard libraries, by their [`Intrinsic`].

use super::arguments::{Position, locate_argument, unpack_argument};

use super::calls::DELEGATING_METHODS;
use super::domain::{Certainty, Fact, Slot, TrackedValue};
use super::solver::{Solver, get_container_after_insertion, get_slot};
use crate::ir::{CollectionView, Expr, ExprId, Intrinsic, SequenceOperation, TextOperation};
use crate::semantic::{CallRef, StaticType};

impl<'p> Solver<'_, 'p> {
    /// Propagates `fact` from a container to the result of a method call on the container.
    pub fn transfer_container_call(&mut self, call: CallRef<'p>, fact: Fact<'p>) {
        let unit = call.unit;
        let is_typed = unit.get_semantics().statically_typed;
        let key = call.arguments.first().map_or(Slot::Any, |key| get_slot(unit, key.value));
        let result = match unit.language.find_method_intrinsic(call.get_name()) {
            Some(Intrinsic::Item | Intrinsic::PutIfAbsent) => fact.extract_element(key),
            Some(Intrinsic::Component(index)) => fact.extract_element(Slot::Index(index.into())),
            Some(
                Intrinsic::AnyItem
                | Intrinsic::Unwrap
                | Intrinsic::Apply { returns_receiver: true }
                | Intrinsic::OrElse
                | Intrinsic::OrElseIfNull
                | Intrinsic::OrElseGet
                | Intrinsic::Invoke
                | Intrinsic::Sequence(SequenceOperation::Pick(_) | SequenceOperation::Reduce),
            ) => fact.extract_element(Slot::Any),
            Some(
                Intrinsic::Identity
                | Intrinsic::Changed(_)
                | Intrinsic::Collect
                | Intrinsic::Iterate(CollectionView::Keys | CollectionView::Values)
                | Intrinsic::VisitItems
                | Intrinsic::SetFrom
                | Intrinsic::Union
                | Intrinsic::Sequence(_)
                | Intrinsic::Text(TextOperation::Slice),
            ) => Some(fact),
            // A list of pairs becomes a map.
            Some(Intrinsic::MapOf) => fact.extract_element(Slot::Any),
            Some(Intrinsic::Values) => {
                fact.extract_element(Slot::Any).map(|element| element.wrap_in_container(Slot::Any))
            }
            Some(Intrinsic::Entries | Intrinsic::Iterate(CollectionView::Entries)) => {
                fact.extract_element(Slot::Any).map(|element| {
                    element.wrap_in_container(Slot::Index(1)).wrap_in_container(Slot::Any)
                })
            }
            // A generic library type gives its type argument through methods that are not modelled.
            None if is_typed => fact
                .extract_element(Slot::Any)
                .map(|element| element.limit_certainty(Certainty::Possible)),
            _ => None,
        };
        if let Some(result) = result {
            self.add_to_expression(unit, call.expr, result);
        }
        let visits_items = is_typed
            || unit.get_semantics().object_literals
                && matches!(
                    unit.language.find_method_intrinsic(call.get_name()),
                    Some(Intrinsic::MapItems | Intrinsic::VisitItems | Intrinsic::Sequence(_))
                );
        if visits_items && let Some(element) = fact.extract_element(Slot::Any) {
            self.pass_to_callbacks(call, element);
        }
    }

    pub fn transfer_intrinsic_argument(
        &mut self,
        call: CallRef<'p>,
        index: usize,
        intrinsic: Intrinsic,
        fact: Fact<'p>,
    ) {
        let unit = call.unit;
        let keyword = call.get().arguments[index].keyword.as_deref();
        let result = match intrinsic {
            Intrinsic::Identity
            | Intrinsic::Unwrap
            | Intrinsic::Last
            | Intrinsic::OrElse
            | Intrinsic::OrElseIfNull => Some(fact),
            Intrinsic::ListFrom
            | Intrinsic::SetFrom
            | Intrinsic::Merge(_)
            | Intrinsic::Union
            | Intrinsic::Sequence(_)
            | Intrinsic::Changed(_)
            | Intrinsic::VisitItems => Some(fact),
            Intrinsic::Appended if index == 0 => Some(fact),
            Intrinsic::Appended => Some(fact.wrap_in_container(Slot::Any)),
            Intrinsic::Item => (index > 0).then_some(fact),
            Intrinsic::AnyItem => fact.extract_element(Slot::Any),
            Intrinsic::ListOf | Intrinsic::SetOf | Intrinsic::NewReference => {
                Some(fact.wrap_in_container(Slot::Any))
            }
            Intrinsic::MapOf if keyword.is_none() && call.arguments.len() == 1 => Some(fact),
            Intrinsic::MapOf => Some(fact.wrap_in_container(keyword.map_or(Slot::Any, Slot::Key))),
            Intrinsic::OrElseGet | Intrinsic::Apply { returns_receiver: false } => {
                fact.extract_element(Slot::Any)
            }
            // The callback's results, which are one container deep already.
            Intrinsic::MapItems if call.get_receiver().is_some() => Some(fact),
            Intrinsic::Zip | Intrinsic::Enumerate => {
                let slot = index + usize::from(intrinsic == Intrinsic::Enumerate);
                let slot = u16::try_from(slot).map_or(Slot::Any, Slot::Index);
                let tuple =
                    fact.extract_element(Slot::Any).map(|element| element.wrap_in_container(slot));
                tuple.map(|tuple| tuple.wrap_in_container(Slot::Any))
            }
            Intrinsic::ClassOf => match fact.value {
                TrackedValue::Instance(class) => Some(fact.with_value(TrackedValue::Class(class))),
                _ => None,
            },
            Intrinsic::Attribute => match (index, fact.value) {
                (0, _) if fact.slot.get_property().is_some() => {
                    fact.extract_element(call.get_constant_argument(1).map_or(Slot::Any, Slot::Key))
                }
                (0, TrackedValue::LibraryObject(receiver)) if fact.depth == 0 => {
                    let name = call.get_constant_argument(1).unwrap_or_default();
                    let is_method = name.is_empty() || self.flow.library.has_method(receiver, name);
                    is_method.then(|| fact.with_value(TrackedValue::LibraryMethod(receiver, name)))
                }
                // A proxy forwards attributes by their run-time names.
                (0, TrackedValue::Instance(_)) => {
                    let is_forwarded = DELEGATING_METHODS.contains(&&*call.get_function().name);
                    (is_forwarded && call.get_constant_argument(1).is_none()).then_some(fact)
                }
                _ => (index == 2).then_some(fact),
            },
            Intrinsic::Invoke | Intrinsic::InvokeWithList | Intrinsic::Partial => {
                self.transfer_invoked_argument(call, index, intrinsic, fact)
            }
            _ => {
                self.transfer_insertion(call, fact);
                (intrinsic == Intrinsic::PutIfAbsent).then_some(fact)
            }
        };
        if let Some(result) = result {
            self.add_to_expression(unit, call.expr, result);
        }
    }

    /// Propagates an inserted element to the field or global that holds the container.
    fn transfer_insertion(&mut self, call: CallRef<'p>, fact: Fact<'p>) {
        let (Some(container), Some(receiver)) =
            (get_container_after_insertion(call, fact), call.get_receiver())
        else {
            return;
        };
        self.store_in_entry(call.unit, container.slot, fact);
        match &call.unit[receiver].expr {
            Expr::Name(name) => self.store_in_variable(call.get_function(), None, name, container),
            Expr::Attr(object, name) => {
                self.store_in_variable(call.get_function(), Some(*object), name, container)
            }
            _ => {}
        }
    }

    /// Handles an argument of a call that runs or wraps a function: `partial(function, client)`.
    /// Returns the fact for the call's result.
    fn transfer_invoked_argument(
        &mut self,
        call: CallRef<'p>,
        index: usize,
        intrinsic: Intrinsic,
        fact: Fact<'p>,
    ) -> Option<Fact<'p>> {
        let (project, unit) = (self.flow.project, call.unit);
        let arguments = &call.get().arguments;
        let is_callable = |expr: ExprId| {
            matches!(project.infer_type(unit, expr), StaticType::Function(_) | StaticType::Class(_))
                || matches!(unit[unit.resolve_definition(expr)].expr, Expr::Param(..))
        };
        let function_index = arguments.iter().position(|argument| {
            matches!(
                project.infer_type(unit, argument.value),
                StaticType::Function(_) | StaticType::Class(_)
            )
        });
        let is_first_callable = call.get_receiver().is_none_or(|receiver| !is_callable(receiver));
        if function_index.unwrap_or(0) == index && is_first_callable {
            return match intrinsic {
                Intrinsic::Partial => Some(fact),
                // The function's result, or what it yields.
                _ => (fact.depth > 0).then(|| fact.with_depth(0)),
            };
        }
        let (function, first_index) = match (call.get_receiver(), function_index) {
            (Some(receiver), _) if !is_first_callable => (receiver, 0),
            (_, function_index) => {
                let function_index = function_index.unwrap_or(0);
                (arguments[function_index].value, function_index + 1)
            }
        };
        let is_packed = intrinsic == Intrinsic::InvokeWithList
            || matches!(arguments[index].keyword.as_deref(), Some("args" | "kwargs"));
        let (position, passed) = match locate_argument(call, index, fact)? {
            _ if is_packed => unpack_argument(0, fact)?,
            (Position::Index(index), passed) => {
                (Position::Index(index.checked_sub(first_index)?), passed)
            }
            located => located,
        };
        self.pass_to_callable(unit, function, position, passed.detach_from_call());
        None
    }
}
