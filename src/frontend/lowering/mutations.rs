//! Records which calls may mutate their receiver or an argument.
//!
//! A mutating call gets a [`Call::mutation`](crate::ir::Call::mutation), and a local variable that it
//! mutates is reassigned to an [`Expr::Mutated`]. Method names come from the front end's
//! [`MutationRules`] and from the library models; in every function here, `subject` is the first
//! identifier of the call chain.

use super::Builder;
use crate::ir::{
    Argument, Change, EXTENSION_RECEIVER, Expr, ExprId, FIELD_ASSIGNMENT, FunctionId, Intrinsic,
    Mutation, Spread, get_last_segment,
};
use crate::syntax::Node;

/// What a language's standard library mutates. A type name is that of [`Builder::infer_type_name`].
pub struct MutationRules {
    pub find_method_intrinsic: fn(&str) -> Option<Intrinsic>,
    /// Takes a method's name and its argument count.
    pub find_change: fn(&str, usize) -> Option<Change>,
    /// Whether `find_change` applies to a local variable of this type.
    pub is_changeable_type: fn(&str) -> bool,
    /// Whether a callee may mutate an argument of this type.
    pub is_mutable_argument_type: fn(&str) -> bool,
    /// Whether the mutating methods of this type return their receiver.
    pub is_fluent_type: fn(&str) -> bool,
}

impl Builder<'_> {
    /// Records the mutations that a call makes whether or not its result is used, and returns the
    /// call's value.
    pub fn record_call_mutations<'n>(
        &mut self,
        value: ExprId,
        arguments: impl Iterator<Item = Node<'n>>,
        subject: Node,
    ) -> ExprId {
        let Expr::Call(call) = *self.get_expression(value) else { return value };
        let rules = self.mutation_rules;
        for name in arguments.filter(|argument| argument.get_kind().ends_with("identifier")) {
            if self.infer_type_name(name).is_some_and(rules.is_mutable_argument_type) {
                self.record_argument_mutation(value, name);
            }
        }

        let call = &self.module[call];
        let method = self.module.split_callee(call).0;
        let type_name = self.infer_type_name(subject).unwrap_or_default();
        let Some(change) = (rules.find_change)(method, call.arguments.len()) else {
            let is_insertion =
                (rules.is_mutable_argument_type)(type_name) && self.is_insertion(method);
            let returns_receiver = (rules.is_fluent_type)(type_name);
            let mutated = if is_insertion { self.record_insertion(value) } else { None };
            return if returns_receiver { mutated.unwrap_or(value) } else { value };
        };
        if self.is_local(subject) && !(rules.is_changeable_type)(type_name) {
            return value;
        }
        let returns_receiver = (rules.is_fluent_type)(type_name);
        match self.record_change(value, subject, change) {
            Some(mutated) if returns_receiver => mutated,
            _ => value,
        }
    }

    /// Records that the call `value` adds to its receiver, if that is a local variable. Returns the
    /// variable's new value.
    pub fn record_insertion(&mut self, value: ExprId) -> Option<ExprId> {
        let Expr::Call(call) = *self.get_expression(value) else { return None };
        let before = self.module.split_callee(&self.module[call]).1?;
        // An argument may have given the variable a new definition since the receiver was read.
        let slot = *self.locals.holders.get(&before)?;
        self.module[call].mutation = Some(Mutation::InsertionOrSetter);
        let mutated = self.add_expression(Expr::Mutated { before, call }, self.module[value].span);
        self.assign_mutated(slot, mutated);
        Some(mutated)
    }

    /// Records the assignment of `value` to the field `name` of `object`, which a local variable holds.
    pub fn record_field_assignment(
        &mut self,
        object: ExprId,
        name: &str,
        value: ExprId,
        target: Node,
    ) {
        let callee = self.add_attribute(object, FIELD_ASSIGNMENT, target);
        let argument = Argument { keyword: Some(name.into()), spread: Spread::No, value };
        let call = self.add_call(callee, vec![argument], target, target);
        self.record_insertion(call);
    }

    /// Records that the call statement `statement` may mutate each of its arguments whose type is not
    /// known. A function that is called for its effect is often a helper that fills a collection.
    fn record_procedure_call(&mut self, statement: ExprId) {
        let Expr::Call(call) = *self.get_expression(statement) else { return };
        let receiver = self.module.split_callee(&self.module[call]).1;
        if receiver.is_some_and(|receiver| {
            !matches!(self.get_expression(receiver), Expr::This | Expr::Super)
        }) {
            return;
        }
        for index in 0..self.module[call].arguments.len() {
            let before = self.module[call].arguments[index].value;
            if let Some(slot) = self.find_slot_with_value(before)
                && self.locals.get_variable(slot).declared.is_none()
                && matches!(
                    self.get_expression(self.module.find_initial_value(before)),
                    Expr::Param(..) | Expr::Call(_)
                )
            {
                let mutated =
                    self.add_expression(Expr::Mutated { before, call }, self.module[before].span);
                self.assign_mutated(slot, mutated);
            }
        }
    }

    /// Records the mutation that an expression statement makes, if it is a chain of insertions and
    /// setters such as `key.append(a).append(b)`.
    pub fn record_statement_mutation(&mut self, statement: ExprId, subject: Node) {
        if matches!(*self.get_expression(statement), Expr::Call(call) if self.module[call].mutation.is_some())
        {
            return;
        }
        self.record_procedure_call(statement);
        if self.is_setter_on_new_object(statement) {
            self.record_insertion(statement);
            return;
        }
        let (mut calls, mut before) = (Vec::new(), statement);
        while let Expr::Call(call) = *self.get_expression(before) {
            match self.module.split_callee(&self.module[call]) {
                (name, Some(receiver)) if self.is_insertion_or_setter(name) => before = receiver,
                _ => return self.record_method_calls(statement),
            }
            calls.push(call);
        }
        for &call in &calls {
            self.module[call].mutation.get_or_insert(Mutation::InsertionOrSetter);
        }
        let is_nonlocal = matches!(
            self.get_expression(before),
            Expr::Attr(..)
                | Expr::Name(_)
                | Expr::This
                | Expr::Super
                | Expr::Import(_)
                | Expr::Class(_)
        );
        if !is_nonlocal
            && let Some(&call) = calls.first()
            && let Some(slot) = self.find_local_slot(subject.get_text())
        {
            let span = self.module[statement].span;
            let mutated = self.add_expression(Expr::Mutated { before, call }, span);
            self.assign_mutated(slot, mutated);
        }
    }

    /// Records the chain of calls `statement` on a local variable whose object may be a builder of
    /// the project: a constructor or a function created it, or it is a lambda's receiver.
    fn record_method_calls(&mut self, statement: ExprId) {
        let Expr::Call(call) = *self.get_expression(statement) else { return };
        let Some(before) = self.module.find_chain_start(&self.module[call]) else { return };
        let Some(slot) = self.find_slot_with_value(before) else { return };
        let may_be_builder = match *self.get_expression(self.module.find_initial_value(before)) {
            Expr::Call(creation) => {
                let start = self.module.find_chain_start(&self.module[creation]);
                start.is_none_or(|start| self.find_slot_with_value(start).is_none())
            }
            Expr::Param(function, index) => {
                &*self.module[function].params[index].name == EXTENSION_RECEIVER
            }
            _ => false,
        };
        if !may_be_builder || self.frame.function == FunctionId::TOP {
            return;
        }
        let mut link = statement;
        while let Expr::Call(inner) = *self.get_expression(link)
            && let Some(receiver) = self.module.split_callee(&self.module[inner]).1
        {
            self.module[inner].mutation.get_or_insert(Mutation::MethodCall);
            link = receiver;
        }
        let span = self.module[statement].span;
        let mutated = self.add_expression(Expr::Mutated { before, call }, span);
        self.assign_mutated(slot, mutated);
    }

    /// Records that the call `value` applies `change` to a local variable or a field. Returns the
    /// local variable's new value.
    pub fn record_change(
        &mut self,
        value: ExprId,
        subject: Node,
        change: Change,
    ) -> Option<ExprId> {
        let Expr::Call(call) = *self.get_expression(value) else { return None };
        let mut before = self.module.split_callee(&self.module[call]).1?;
        if matches!(self.get_expression(before), Expr::Name(_) | Expr::Attr(..)) {
            self.module[call].mutation = Some(Mutation::Change(change));
            return None;
        }
        while let Expr::Call(inner) = *self.get_expression(before) {
            let (name, receiver) = self.module.split_callee(&self.module[inner]);
            if !self.is_insertion_or_setter(name) {
                return None;
            }
            before = receiver?;
        }
        let slot = self.find_local_slot(subject.get_text())?;
        let initial_value = self.module.find_initial_value(self.locals.get_value(slot)?);
        if initial_value != self.module.find_initial_value(before) {
            return None;
        }
        self.module[call].mutation = Some(Mutation::Change(change));
        let mutated = self.add_expression(Expr::Mutated { before, call }, self.module[value].span);
        self.assign_mutated(slot, mutated);
        Some(mutated)
    }

    /// Records that the call `value` may mutate the local variable `name`, which is an argument.
    fn record_argument_mutation(&mut self, value: ExprId, name: Node) {
        if let Expr::Call(call) = *self.get_expression(value)
            && let Some(slot) = self.find_local_slot(name.get_text())
            && let Some(before) = self.locals.get_value(slot)
            && self.module.find_chain_start(&self.module[call]) != Some(before)
        {
            let mutated = self.add_expression(Expr::Mutated { before, call }, name);
            self.assign_mutated(slot, mutated);
        }
    }

    /// Returns a local variable's declared type, or else the name of the callee that initialized it;
    /// `[]` for a list literal or a comprehension, and `{}` for a map literal.
    pub fn infer_type_name(&self, name: Node) -> Option<&str> {
        let variable = self.locals.get_variable(self.find_local_slot(name.get_text())?);
        if let Some(declared) = &variable.declared {
            return Some(get_last_segment(&declared.name));
        }
        let is_list = |&value: &ExprId| {
            let origin = self.get_expression(self.module.find_initial_value(value));
            matches!(origin, Expr::List(_) | Expr::Mapped { .. } | Expr::Each(_))
        };
        let origin = self.module.find_initial_value(variable.value?);
        match self.get_expression(origin) {
            Expr::Call(call) => {
                // `new StringBuilder().append(..)` has the type of the call that starts it.
                let get_inner = |&(name, receiver): &(&str, Option<ExprId>)| match *self
                    .get_expression(receiver?)
                {
                    Expr::Call(inner) if self.is_insertion(name) => {
                        Some(self.module.split_callee(&self.module[inner]))
                    }
                    _ => None,
                };
                Some(
                    std::iter::successors(
                        Some(self.module.split_callee(&self.module[*call])),
                        get_inner,
                    )
                    .last()?
                    .0,
                )
            }
            Expr::Map(_) => Some("{}"),
            Expr::Sum(terms) => terms.iter().any(is_list).then_some("[]"),
            _ => is_list(&origin).then_some("[]"),
        }
    }

    /// Whether `statement` passes one argument to an object that a local variable was initialized
    /// with. Whatever the method's name is, it may be a setter.
    fn is_setter_on_new_object(&self, statement: ExprId) -> bool {
        let Expr::Call(call) = *self.get_expression(statement) else { return false };
        let Some(receiver) = self.module.split_callee(&self.module[call]).1 else { return false };
        let Expr::Call(construction) =
            *self.get_expression(self.module.find_initial_value(receiver))
        else {
            return false;
        };
        self.module[call].arguments.len() == 1
            && self.find_slot_with_value(receiver).is_some()
            && matches!(self.get_expression(self.module[construction].callee), Expr::Type(class) if !(self.mutation_rules.is_changeable_type)(get_last_segment(&class.name)))
    }

    fn is_insertion(&self, method: &str) -> bool {
        use Intrinsic::{Append, Extend, Insert, Prepend, Put, PutIfAbsent};
        let intrinsic = (self.mutation_rules.find_method_intrinsic)(method);
        matches!(intrinsic, Some(Append | Extend | Insert | Prepend | Put | PutIfAbsent))
    }

    fn is_insertion_or_setter(&self, method: &str) -> bool {
        let has_setter_prefix = |prefix| {
            method
                .strip_prefix(prefix)
                .is_some_and(|rest: &str| rest.starts_with(char::is_uppercase))
        };
        self.is_insertion(method)
            || ["set", "use", "with"].into_iter().any(has_setter_prefix)
            || (self.is_library_setter)(method)
    }
}
