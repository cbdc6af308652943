//! The state of a list, a map, a text builder or an object after calls that mutate it.
//!
//! Lowering gives a local variable a new definition at each such call, so values stay immutable.

use std::rc::Rc;

use super::maps::list_keyword_entries;
use crate::interpreter::domain::*;
use crate::interpreter::{Callee, FrameId, Interpreter, deduplicate_values, limits};
use crate::ir::{CallId, CalleeLookup, Change, Expr, ExprId, Intrinsic, Mutation, Side};
use crate::semantic::{CallRef, Unit};

/// How often a mutation is applied.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Repetition {
    Once,
    /// Any number of times, zero included.
    Unknown,
}

impl Repetition {
    /// How often one run of its function makes `call`, if it makes it at all.
    pub(crate) fn from_call(call: CallRef) -> Self {
        if call.enclosing_loop.is_some() { Self::Unknown } else { Self::Once }
    }
}

impl<'p> Interpreter<'_, 'p> {
    /// The variable `before` after `call`, of which it is the receiver or an argument.
    pub(crate) fn evaluate_mutation(
        &mut self,
        frame: FrameId,
        before: ExprId,
        call: CallId,
    ) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        // A long run of mutations is applied in a loop, without storing each intermediate value.
        let mut pending = vec![(before, call)];
        while let Some(&(version, _)) = pending.last()
            && let Expr::Mutated { before, call } = unit[version].expr
            && unit[version].function == unit[unit[call].expr].function
            && !self.is_memoized(frame, version)
        {
            pending.push((before, call));
        }
        if pending.len() <= *limits::MAX_ITERATIONS {
            pending.truncate(1);
        }
        let mut values = self.evaluate_expression(frame, pending[pending.len() - 1].0);
        for (before, call) in pending.into_iter().rev() {
            values = if unit.find_chain_start(&unit[call]) == Some(before) {
                self.apply_call_chain(values, frame, unit.get_ref(call), Repetition::Once)
            } else {
                self.apply_callee_mutations(values, before, frame, unit.get_ref(call))
            };
        }
        values
    }

    /// `before`, after a call or a chain of calls on it.
    pub(crate) fn apply_call_chain(
        &mut self,
        mut before: Values<'p>,
        frame: FrameId,
        call: CallRef<'p>,
        repetition: Repetition,
    ) -> Values<'p> {
        let unit = call.unit;
        if call.mutation == Some(Mutation::MethodCall) && !before.iter().all(is_constructed) {
            return before;
        }
        if let Some(&Expr::Call(inner)) = call.get_receiver().map(|receiver| &unit[receiver].expr) {
            // Their methods do not return the receiver, so the later calls are on something else.
            if before
                .iter()
                .any(|value| matches!(value, Value::Modelled(_) | Value::Map(_) | Value::List(_)))
            {
                return before;
            }
            before = self
                .run_step(|this| {
                    this.apply_call_chain(before, frame, unit.get_ref(inner), repetition)
                })
                .unwrap_or_else(create_limit_value);
        }
        self.apply_call(before, frame, call, repetition)
    }

    fn apply_call(
        &mut self,
        before: Values<'p>,
        frame: FrameId,
        call: CallRef<'p>,
        repetition: Repetition,
    ) -> Values<'p> {
        let (unit, name) = (call.unit, call.get_name());
        let mut arguments = self.bind_arguments(frame, &call.get().arguments);
        let mut intrinsic = unit.language.find_method_intrinsic(name);
        if intrinsic.is_none()
            && call.get_change().is_none()
            && !matches!(call.lookup, CalleeLookup::Direct)
            && let Some(receiver) = call.get_receiver()
            && before.iter().all(|value| match value {
                Value::Object(object) => {
                    is_constructed(value) && !self.project.has_member(object.class, name)
                }
                _ => matches!(value, Value::Text(_) | Value::List(_) | Value::Map(_)),
            })
        {
            // An extension receives the variable as an argument.
            return self.apply_callee_mutations(before, receiver, frame, call);
        }
        // `table.insert(list, item)` takes the list as an argument.
        if let Some(Expr::Name(module)) = call.get_receiver().map(|receiver| &unit[receiver].expr)
            && let Some(function) = unit.find_function_intrinsic(&format!("{module}.{name}"))
        {
            (intrinsic, arguments) = (Some(function), arguments.skip_items(1));
        }
        let recorded = RecordedCall { name: name.into(), arguments, call };
        self.flat_map_values(before, |this, mut value| {
            match (&mut value, call.get_change()) {
                (Value::Map(entries), _) if this.is_property_call(entries, name, unit) => {}
                (Value::Object(object), _) => {
                    Rc::make_mut(object).recorded_calls.push(recorded.clone())
                }
                (_, Some(change)) => {
                    return this.apply_change(value, change, &recorded, frame, repetition);
                }
                (Value::External(path), _) => {
                    Rc::make_mut(path).recorded_calls.push(recorded.clone())
                }
                (Value::Modelled(object), _) if !this.model.has_method(object.type_id, name) => {
                    Rc::make_mut(object).recorded_calls.push(recorded.clone());
                }
                (Value::Text(_) | Value::List(_) | Value::Map(_) | Value::Joiner(_), _) => {
                    return this.apply_insertion(
                        value,
                        intrinsic,
                        &recorded.arguments,
                        repetition,
                        unit,
                    );
                }
                _ => {}
            }
            value.into_values()
        })
    }

    /// A collection or a builder after the addition `operation`.
    pub(crate) fn apply_insertion(
        &mut self,
        mut value: Value<'p>,
        operation: Option<Intrinsic>,
        arguments: &Arguments<'p>,
        repetition: Repetition,
        unit: &'p Unit,
    ) -> Values<'p> {
        match &mut value {
            Value::Text(text) => return self.insert_into_text(text, operation, arguments, unit),
            Value::Map(entries) => {
                self.insert_into_map(Rc::make_mut(entries), operation, arguments, repetition)
            }
            Value::List(list) => {
                self.insert_into_list(Rc::make_mut(list), operation, arguments, repetition, unit)
            }
            Value::Joiner(joiner) => self.insert_into_list(
                &mut Rc::make_mut(joiner).list,
                operation,
                arguments,
                repetition,
                unit,
            ),
            _ => {}
        }
        value.into_values()
    }

    fn insert_into_text(
        &mut self,
        text: &Text<'p>,
        operation: Option<Intrinsic>,
        arguments: &Arguments<'p>,
        unit: &'p Unit,
    ) -> Values<'p> {
        let into_thunk = |text: Text<'p>| Thunk::from(text.into_value());
        match (operation, &arguments.positional.items[..]) {
            (_, []) if arguments.positional.rest.is_empty() => {
                text.clone().into_value().into_values()
            }
            (Some(Intrinsic::Append), [item]) => {
                self.evaluate_concatenation([into_thunk(text.clone()), item.clone()], unit)
            }
            (Some(Intrinsic::Append), _) => self.evaluate_concatenation(
                [into_thunk(text.clone()), create_unsupported_value().into()],
                unit,
            ),
            (Some(Intrinsic::Insert), [index, item])
                if let Some(index) = self.force_number(index) =>
            {
                let (head, tail) = (
                    text.keep_characters(Side::Start, index as usize),
                    text.drop_characters(Side::Start, index as usize),
                );
                if head.as_constant().is_none() {
                    return create_unsupported_value();
                }
                self.evaluate_concatenation(
                    [into_thunk(head), item.clone(), into_thunk(tail)],
                    unit,
                )
            }
            _ => create_unsupported_value(),
        }
    }

    fn insert_into_map(
        &mut self,
        entries: &mut Vec<(Thunk<'p>, Thunk<'p>)>,
        operation: Option<Intrinsic>,
        arguments: &Arguments<'p>,
        repetition: Repetition,
    ) {
        let added = match (operation, &arguments.positional.items[..]) {
            (Some(Intrinsic::Extend), maps) => {
                let mut added: Vec<_> =
                    maps.iter().flat_map(|map| self.force_entries(map)).collect();
                added.extend(list_keyword_entries(arguments));
                added
            }
            (_, [key, value]) => vec![(key.clone(), value.clone())],
            _ => Vec::new(),
        };
        let added = added.into_iter().map(|(key, value)| {
            (if repetition == Repetition::Once { key } else { key.into_optional() }, value)
        });
        if operation == Some(Intrinsic::PutIfAbsent) {
            // Earlier entries take precedence. The order is then not that of insertion.
            entries.splice(..0, added.map(|(key, value)| (key.into_optional(), value)));
        } else {
            entries.extend(added);
        }
    }

    fn insert_into_list(
        &mut self,
        list: &mut List<'p>,
        operation: Option<Intrinsic>,
        arguments: &Arguments<'p>,
        repetition: Repetition,
        unit: &'p Unit,
    ) {
        let Some(last) = arguments.positional.iter().last() else { return };
        let is_variadic = unit.get_semantics().object_literals && operation != Some(Intrinsic::Put);
        let added = match operation {
            Some(Intrinsic::Extend) => self.force_list(last),
            _ if is_variadic => arguments.positional.clone(),
            _ => List::from_items(vec![last.clone()]),
        };
        let is_indexed = !is_variadic && arguments.get_positional(1).is_some();
        let index = match arguments.get_positional(0) {
            _ if operation == Some(Intrinsic::Prepend) => Some(0),
            Some(index) if is_indexed => self.force_number(index).and_then(|index| {
                let index = index as i64 - unit.get_semantics().first_index;
                if index < 0 && list.rest.is_empty() {
                    list.items.len().checked_add_signed(index as isize)
                } else {
                    usize::try_from(index).ok()
                }
            }),
            _ => None,
        };
        let (is_once, length) = (repetition == Repetition::Once, list.items.len());
        match index {
            None if !is_indexed && is_once => list.extend_items(added),
            // An array, whose length is not recorded, is filled in order. `insert` clamps its index.
            Some(index)
                if is_once
                    && list.rest.is_empty()
                    && (index == length
                        || index > length && operation == Some(Intrinsic::Insert)) =>
            {
                list.extend_items(added)
            }
            Some(index)
                if is_once
                    && added.rest.is_empty()
                    && (index < length || index == 0 && operation != Some(Intrinsic::Put)) =>
            {
                list.items.splice(
                    index..index + usize::from(operation == Some(Intrinsic::Put)),
                    added.items,
                );
            }
            _ => {
                // A script appends by assigning past the end.
                let is_at_end = index
                    .map_or(!is_indexed || unit.get_semantics().is_script, |index| index >= length);
                if !is_at_end {
                    list.discard_order();
                }
                list.rest.extend(added.iter().cloned());
            }
        }
    }

    fn apply_change(
        &mut self,
        mut value: Value<'p>,
        change: Change,
        recorded: &RecordedCall<'p>,
        frame: FrameId,
        repetition: Repetition,
    ) -> Values<'p> {
        let RecordedCall { arguments, call, .. } = recorded;
        match (&mut value, change) {
            (Value::Text(text), _) => {
                return self
                    .evaluate_builder_deletion(text, change, arguments, *call)
                    .unwrap_or_else(create_unsupported_value);
            }
            (Value::List(list), Change::Assign | Change::MayAssign) => {
                let is_certain = change == Change::Assign && repetition == Repetition::Once;
                let list = Rc::make_mut(list);
                if is_certain {
                    *list = List::default();
                }
                list.items.extend(arguments.positional.items.last().cloned());
            }
            (Value::List(_), Change::Set) => {
                return self.apply_insertion(
                    value,
                    Some(Intrinsic::Put),
                    arguments,
                    repetition,
                    call.unit,
                );
            }
            (Value::List(list), _)
                if repetition == Repetition::Unknown && change != Change::Rewrite =>
            {
                Rc::make_mut(list).discard_order()
            }
            (Value::List(list), _) => {
                value = self.apply_list_change(list, change, arguments, frame, *call)
            }
            (Value::Map(entries), Change::Rewrite) => {
                Rc::make_mut(entries)
                    .iter_mut()
                    .for_each(|(_, value)| *value = create_unsupported_value().into());
            }
            (Value::Map(_), _) if repetition == Repetition::Unknown => {}
            (Value::Map(entries), Change::Clear) => *entries = Rc::default(),
            (Value::Map(entries), Change::RemoveAt | Change::RemoveItemOrIndex) => {
                match arguments.get_positional(0).and_then(|key| self.force_map_key(key)) {
                    Some(removed) => Rc::make_mut(entries)
                        .retain(|(key, _)| self.force_map_key(key).as_ref() != Some(&removed)),
                    None => Rc::make_mut(entries)
                        .iter_mut()
                        .for_each(|(key, _)| *key = key.clone().into_optional()),
                }
            }
            _ => {}
        }
        value.into_values()
    }

    /// The values of `variable` after a call that has it as an argument.
    fn apply_callee_mutations(
        &mut self,
        mut before: Values<'p>,
        variable: ExprId,
        frame: FrameId,
        call: CallRef<'p>,
    ) -> Values<'p> {
        let unit = call.unit;
        if before.iter().all(is_constructed) {
            for value in &mut before {
                if let Value::Object(object) = value {
                    Rc::make_mut(object).record_argument_use(call, frame, variable);
                }
            }
            return before;
        }
        // Only a statically typed language has text builders.
        let is_mutable = |value: &Value| match value {
            Value::Text(_) => unit.get_semantics().statically_typed,
            _ => matches!(value, Value::List(_) | Value::Map(_) | Value::Joiner(_)),
        };
        if !before.iter().any(is_mutable) {
            return before;
        }
        // Finding the callee says nothing about which values the key has.
        let callees = self.evaluate_query(|this| this.resolve_callees(frame, call)).result;
        let apply_callee = |callee| match callee {
            Callee::Intrinsic(Intrinsic::InPlace(change), arguments)
                if arguments
                    .get_positional(0)
                    .is_some_and(|argument| self.is_variable(argument, frame, variable)) =>
            {
                let (name, arguments) = (call.get_name().into(), arguments.skip_items(1));
                let recorded = RecordedCall { name, arguments, call };
                self.flat_map_values(before.clone(), |this, value| match value {
                    Value::List(_) | Value::Map(_) => {
                        this.apply_change(value, change, &recorded, frame, Repetition::Once)
                    }
                    other => other.into_values(),
                })
            }
            Callee::Intrinsic(Intrinsic::CopyItems, arguments)
                if arguments
                    .get_positional(2)
                    .is_some_and(|argument| self.is_variable(argument, frame, variable)) =>
            {
                let sources = List::from_items(vec![
                    before.clone().into(),
                    arguments.positional.items[0].clone(),
                ]);
                self.flatten_list(&sources).into_set().into_value().into_values()
            }
            Callee::Function { closure, arguments, .. } => arguments
                .find_parameter(closure.function, |argument| {
                    self.is_variable(argument, frame, variable)
                })
                .and_then(|index| self.evaluate_parameter_state(&closure, arguments, index, frame))
                .unwrap_or_else(|| before.clone()),
            // A text builder has the methods of a library's writer interface.
            Callee::Other(_)
                if unit.get_semantics().structural_types
                    && before.iter().all(|value| matches!(value, Value::Text(_)))
                    && !matches!(unit[unit.find_initial_value(variable)].expr, Expr::Call(_)) =>
            {
                let parts = [before.clone().into(), create_unsupported_value().into()];
                self.evaluate_concatenation(parts, unit)
            }
            _ => before.clone(),
        };
        let after = concatenate_lists(callees.into_iter().map(apply_callee));
        if after.is_empty() { before } else { deduplicate_values(after) }
    }

    /// Whether `argument` is a state of the object that `variable` holds in `frame`.
    pub(crate) fn is_variable(
        &self,
        argument: &Thunk<'p>,
        frame: FrameId,
        variable: ExprId,
    ) -> bool {
        let unit = self.get_function(frame).unit;
        matches!(*argument, Thunk::Expr(owner, expr)
            if owner == frame && unit.resolve_definition(expr) == unit.resolve_definition(variable))
    }

    /// The values of `subject` after each function in `callback` is called with it.
    pub(crate) fn apply_callback_mutations(
        &mut self,
        subject: &Thunk<'p>,
        callback: &Thunk<'p>,
        frame: FrameId,
    ) -> Values<'p> {
        let (before, callbacks) = (self.force_thunk(subject), self.force_thunk(callback));
        let after = self.flat_map_values(callbacks, |this, callback| {
            let Value::Function(closure) = callback else { return before.clone() };
            let arguments = Arguments::from_items([subject.clone()]);
            this.evaluate_parameter_state(&closure, arguments, 0, frame)
                .unwrap_or_else(|| before.clone())
        });
        if after.is_empty() { before } else { after }
    }

    /// The argument at `index` after a call of `closure`; `None` if the function never mutates it.
    fn evaluate_parameter_state(
        &mut self,
        closure: &Closure<'p>,
        arguments: Rc<Arguments<'p>>,
        index: usize,
        caller: FrameId,
    ) -> Option<Values<'p>> {
        let mut states = closure
            .function
            .get_body()
            .parameter_states
            .iter()
            .filter(|state| state.index == index)
            .peekable();
        states.peek()?;
        let Some(frame) = self.enter_function(closure, arguments, Some(caller)) else {
            return Some(create_limit_value());
        };
        let mut values = Values::new();
        for state in states {
            if self.may_run(frame, state.guard) {
                values.extend(self.evaluate_expression(frame, state.value));
            }
        }
        Some(values)
    }
}

/// Whether `value` is an object of the project whose construction is known.
fn is_constructed(value: &Value) -> bool {
    matches!(value, Value::Object(object) if matches!(object.allocation, Allocation::Constructor(_)))
}
