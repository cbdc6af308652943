//! Replays the setter and builder calls that are recorded on an object, to find a field's value.
//!
//! The effects of each call on the field are applied in order, and one whose guard may fail keeps
//! the earlier value as an alternative. A replay starts from the value that construction leaves.

use std::rc::Rc;

use crate::interpreter::domain::*;
use crate::interpreter::heap::effects::{Effect, Subject, returns_receiver};
use crate::interpreter::heap::stores::{DeclaredField, StoreSelection};
use crate::interpreter::transfer::mutations::Repetition;
use crate::interpreter::{Callee, FrameId, Interpreter, deduplicate_values};
use crate::ir::{ExprId, FIELD_ASSIGNMENT, Mutation};
use crate::semantic::CallRef;

/// The name of a recorded call that has the object as an argument. Its only recorded argument is
/// the variable that holds the object.
const ARGUMENT_USE: &str = "<argument>";

/// A call of a function that may change the object.
struct Invocation<'p> {
    closure: Closure<'p>,
    arguments: Rc<Arguments<'p>>,
    subject: Subject,
    call: CallRef<'p>,
}

/// A field whose value is being replayed.
#[derive(Clone, Copy)]
struct Replay<'r, 'p> {
    /// The object before the current call.
    object: &'r Rc<Object<'p>>,
    name: &'r str,
}

impl<'p> Interpreter<'_, 'p> {
    /// The receiver of a method that returns `this`, with the call recorded on it.
    pub(crate) fn record_fluent_call(
        closure: &Closure<'p>,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Option<Value<'p>> {
        let (function, Some(Value::Object(object))) = (closure.function, &closure.this) else {
            return None;
        };
        returns_receiver(function).then(|| {
            let mut object = (**object).clone();
            object.recorded_calls.push(RecordedCall {
                name: (*function.name).into(),
                arguments: arguments.clone(),
                call,
            });
            Value::Object(Rc::new(object))
        })
    }

    /// The mutating calls on the object that `created` constructs, in the same function.
    pub(crate) fn collect_recorded_calls(&mut self, created: CallRef<'p>) -> Vec<RecordedCall<'p>> {
        let (unit, frame) = (created.unit, self.get_root_frame(created.get_function()));
        let is_mutation = |call: &CallRef| {
            call.mutation.is_some_and(|mutation| mutation != Mutation::MethodCall)
                && call.get_receiver().is_some_and(|receiver| match call.get_name() {
                    FIELD_ASSIGNMENT => unit.find_initial_value(receiver) == created.expr,
                    _ => unit.resolve_definition(receiver) == created.expr,
                })
        };
        let record_call = |call: CallRef<'p>| RecordedCall {
            name: call.get_name().into(),
            arguments: self.bind_arguments(frame, &call.get().arguments),
            call,
        };
        created.get_function().iter_calls().filter(is_mutation).map(record_call).collect()
    }

    /// The values of the field `name` after the recorded calls; `None` if none of them changes it.
    /// `fallback` is what the caller joins in that case.
    pub(super) fn replay_recorded_calls(
        &mut self,
        object: &Rc<Object<'p>>,
        name: &str,
        field: DeclaredField<'p>,
        fallback: StoreSelection,
    ) -> Option<Values<'p>> {
        (0..object.recorded_calls.len()).rev().find_map(|index| {
            let recorded = &object.recorded_calls[index];
            let invocation = match &*recorded.name {
                FIELD_ASSIGNMENT => return self.replay_assignment(object, index, name, field),
                ARGUMENT_USE => self.resolve_helper(object, name, recorded)?,
                _ => self.resolve_recorded_method(object, recorded)?,
            };
            let Invocation { closure, subject, .. } = &invocation;
            let effects = self.list_effects(object.class, closure.function, *subject, name);
            // A method that is no setter may also be called later, so its stores are joined with all.
            let is_joined = fallback == StoreSelection::All
                && *subject == Subject::Receiver
                && recorded.call.mutation == Some(Mutation::MethodCall);
            if effects.iter().all(|effect| is_joined && !effect.reads_field) {
                return None;
            }
            let before = truncate_history(object, index);
            let values = match &effects[..] {
                [only]
                    if only.guard.is_none()
                        && matches!(only.kind, Effect::Store(_))
                        && !only.reads_field =>
                {
                    None
                }
                _ => Some(self.evaluate_earlier_state(&before, name, field)),
            };
            Some(self.replay_invocation(
                Replay { object: &before, name },
                &invocation,
                values,
                None,
            ))
        })
    }

    fn resolve_recorded_method(
        &mut self,
        object: &Object<'p>,
        recorded: &RecordedCall<'p>,
    ) -> Option<Invocation<'p>> {
        let method = self.find_method(object.class, None, &recorded.name, &recorded.arguments)?;
        Some(Invocation {
            closure: Closure::new(method, None, None),
            arguments: recorded.arguments.clone(),
            subject: Subject::Receiver,
            call: recorded.call,
        })
    }

    /// The function that the [`ARGUMENT_USE`] `recorded` passes `object` to, if there is just one
    /// and it can change the field `name`.
    fn resolve_helper(
        &mut self,
        object: &Object<'p>,
        name: &str,
        recorded: &RecordedCall<'p>,
    ) -> Option<Invocation<'p>> {
        let (variable, call) = (recorded.arguments.get_positional(0)?, recorded.call);
        let &Thunk::Expr(frame, variable) = variable else { return None };
        if !call.unit.get_semantics().open_objects
            && !self.is_changed_by_methods(object.class, name)
        {
            return None;
        }
        // Finding the callee says nothing about which values the key has.
        let mut callees = self.evaluate_query(|this| this.resolve_callees(frame, call)).result;
        let (Some(Callee::Function { closure, arguments, .. }), []) = (callees.pop(), &callees[..])
        else {
            return None;
        };
        let index = arguments.find_parameter(closure.function, |argument| {
            self.is_variable(argument, frame, variable)
        })?;
        Some(Invocation { closure, arguments, subject: Subject::Parameter(index), call })
    }

    /// The values of the field `name` if the recorded call at `index` is an assignment to it.
    fn replay_assignment(
        &mut self,
        object: &Rc<Object<'p>>,
        index: usize,
        name: &str,
        field: DeclaredField<'p>,
    ) -> Option<Values<'p>> {
        let RecordedCall { arguments, call, .. } = &object.recorded_calls[index];
        let assigned = arguments.get_keyword(name)?;
        let mut guards = call.unit.iter_guards(call.guard);
        let is_conditional = guards.any(|guard| call.unit[guard].after_exit.is_none());
        if let &Thunk::Expr(frame, _) = assigned
            && is_conditional
        {
            if !self.may_run(frame, call.guard) {
                return None;
            }
            if !self.must_run(frame, call.guard) {
                let before = truncate_history(object, index);
                let mut values = self
                    .run_step(|this| this.evaluate_field_stores(&before, false, name, field))
                    .unwrap_or_else(create_limit_value);
                values.retain(|value| !matches!(value, Value::Text(text) if text.parts.is_empty()));
                values.extend(self.force_thunk(assigned));
                return Some(values);
            }
        }
        Some(self.force_thunk(assigned))
    }

    fn evaluate_earlier_state(
        &mut self,
        object: &Rc<Object<'p>>,
        name: &str,
        field: DeclaredField<'p>,
    ) -> Values<'p> {
        let selection = match object.allocation {
            Allocation::Constructor(_) => StoreSelection::Construction,
            _ => StoreSelection::All,
        };
        self.run_step(|this| {
            this.replay_recorded_calls(object, name, field, selection)
                .unwrap_or_else(|| this.join_field_stores(object, false, name, field, selection))
        })
        .unwrap_or_else(create_limit_value)
    }

    /// The field after `invocation`. Its earlier `values` are `None` if no effect depends on them.
    fn replay_invocation(
        &mut self,
        replay: Replay<'_, 'p>,
        invocation: &Invocation<'p>,
        mut values: Option<Values<'p>>,
        caller: Option<FrameId>,
    ) -> Values<'p> {
        let Invocation { closure, arguments, subject, call } = invocation;
        for effect in
            self.list_effects(replay.object.class, closure.function, *subject, replay.name)
        {
            let mut closure = closure.clone();
            if *subject == Subject::Receiver {
                closure.this = Some(Value::Object(match &values {
                    Some(values) => assume_field(replay, values, *call),
                    None => replay.object.clone(),
                }));
            }
            let Some(frame) = self.enter_function(&closure, arguments.clone(), caller) else {
                return create_limit_value();
            };
            if !self.may_run(frame, effect.guard) {
                continue;
            }
            let before = values.take().unwrap_or_default();
            let mut after = match effect.kind {
                Effect::Mutation(call) => {
                    self.apply_call_chain(before.clone(), frame, call, Repetition::from_call(call))
                }
                _ if effect.is_repeated && effect.reads_field => create_unsupported_value(),
                Effect::Store(value) => self.evaluate_expression(frame, value),
                Effect::Delegation(call) => {
                    let arguments = self.bind_arguments(frame, &call.get().arguments);
                    let recorded = RecordedCall { name: call.get_name().into(), arguments, call };
                    match self.resolve_recorded_method(replay.object, &recorded) {
                        Some(inner) => self.replay_invocation(
                            replay,
                            &inner,
                            Some(before.clone()),
                            Some(frame),
                        ),
                        None => before.clone(),
                    }
                }
            };
            if !self.must_run(frame, effect.guard) {
                after.extend(before);
            }
            values = Some(deduplicate_values(after));
        }
        values.unwrap_or_default()
    }
}

impl<'p> Object<'p> {
    /// Records that `call` has the object, which `variable` holds in `frame`, as an argument.
    pub(crate) fn record_argument_use(
        &mut self,
        call: CallRef<'p>,
        frame: FrameId,
        variable: ExprId,
    ) {
        let arguments = Arguments::from_items([Thunk::Expr(frame, variable)]);
        self.recorded_calls.push(RecordedCall { name: ARGUMENT_USE.into(), arguments, call });
    }

    /// The values that a replay has given the field `name`, for the method that it runs.
    pub(super) fn find_assumed_field(&self, name: &str) -> Option<Values<'p>> {
        let last = self.recorded_calls.last().filter(|last| last.name == FIELD_ASSIGNMENT)?;
        let Thunk::Ready(values) = last.arguments.get_keyword(name)? else { return None };
        Some(copy_values(values))
    }
}

fn assume_field<'p>(
    replay: Replay<'_, 'p>,
    values: &Values<'p>,
    call: CallRef<'p>,
) -> Rc<Object<'p>> {
    let keywords = vec![(replay.name.into(), values.clone().into())];
    let arguments = Rc::new(Arguments { keywords, ..Arguments::default() });
    let mut object = (**replay.object).clone();
    object.recorded_calls.push(RecordedCall { name: FIELD_ASSIGNMENT.into(), arguments, call });
    Rc::new(object)
}

/// `object` after only its first `call_count` recorded calls.
fn truncate_history<'p>(object: &Object<'p>, call_count: usize) -> Rc<Object<'p>> {
    let recorded_calls = object.recorded_calls[..call_count].to_vec();
    Rc::new(Object { recorded_calls, ..object.clone() })
}
