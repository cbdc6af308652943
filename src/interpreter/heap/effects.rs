//! Lists what a function does to one field of its receiver or of an argument, from the IR alone.
//!
//! `mutation_history` applies these effects. They are in source order, and include the calls of the
//! object's methods that have an effect on the field.

use rustc_hash::{FxHashMap, FxHashSet};

use super::stores::is_to_receiver_copy;
use crate::interpreter::{Interpreter, collect_dependencies};
use crate::ir::{Expr, ExprId, GuardId, Store};
use crate::semantic::{CallRef, ClassRef, FunctionRef, Unit};

/// How a function refers to the object whose field it may change.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subject {
    Receiver,
    Parameter(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Effect<'p> {
    /// An assignment of this value.
    Store(ExprId),
    /// A chain of calls on the field's value, which ends with this call.
    Mutation(CallRef<'p>),
    /// A call of a method of the object.
    Delegation(CallRef<'p>),
}

pub(super) struct GuardedEffect<'p> {
    pub kind: Effect<'p>,
    pub guard: Option<GuardId>,
    /// It is in a loop.
    pub is_repeated: bool,
    /// The field's new value depends on its earlier one.
    pub reads_field: bool,
}

impl<'p> Interpreter<'_, 'p> {
    /// The effects of `function` on the field `name` of `subject`, which is an instance of `class`.
    pub(super) fn list_effects(
        &self,
        class: ClassRef<'p>,
        function: FunctionRef<'p>,
        subject: Subject,
        name: &str,
    ) -> Vec<GuardedEffect<'p>> {
        let classes = &self.project.get_ancestors(class).classes;
        // Most fields are never changed, so no other method needs to be searched.
        let classes = if self.is_changed_by_methods(class, name) { &classes[..] } else { &[] };
        EffectSearch { classes, name, summaries: FxHashMap::default() }
            .collect_effects(function, subject)
    }

    /// Whether a method of `class` may change its field `name` after construction.
    pub(super) fn is_changed_by_methods(&self, class: ClassRef<'p>, name: &str) -> bool {
        self.project.get_ancestors(class).classes.iter().any(|owner| {
            let unit = owner.unit;
            owner.iter_stores(name).any(|store| !unit.get_ref(store.function).is_constructor())
                || unit.find_calls_with_operand(name).any(|call| call.mutation.is_some())
        })
    }
}

struct EffectSearch<'s, 'p> {
    /// The classes whose methods a call on the receiver may run.
    classes: &'s [ClassRef<'p>],
    name: &'s str,
    /// Whether each visited method reads the field that it changes; `None` if it has no effect.
    summaries: FxHashMap<FunctionRef<'p>, Option<bool>>,
}

impl<'p> EffectSearch<'_, 'p> {
    fn collect_effects(
        &mut self,
        method: FunctionRef<'p>,
        subject: Subject,
    ) -> Vec<GuardedEffect<'p>> {
        let name = self.name;
        let unit = method.unit;
        let create_store = |store: &Store| GuardedEffect {
            kind: Effect::Store(store.value),
            guard: store.guard,
            is_repeated: unit.find_enclosing_loop(store.value).is_some(),
            reads_field: is_accumulation(unit, store),
        };
        let create_call = |kind, call: CallRef, reads_field| GuardedEffect {
            kind,
            guard: call.guard,
            is_repeated: call.enclosing_loop.is_some(),
            reads_field,
        };
        let stores = method.find_stores(name).filter(|store| match subject {
            Subject::Receiver => !is_to_receiver_copy(unit, store),
            _ => store.object.is_some_and(|object| is_subject(unit, object, subject)),
        });
        let mut effects: Vec<_> = stores.map(create_store).collect();
        let mutations = find_field_mutations(method, name).into_iter();
        effects.extend(mutations.map(|call| create_call(Effect::Mutation(call), call, true)));
        for call in method.iter_calls() {
            if !self.is_call_on_subject(call, subject) {
                continue;
            }
            let targets = self.list_targets(call).into_iter();
            if let Some(reads_field) =
                targets.filter_map(|target| self.summarize_method(target)).max()
            {
                effects.push(create_call(Effect::Delegation(call), call, reads_field));
            }
        }
        effects.sort_by_key(|effect| match effect.kind {
            Effect::Store(value) => value,
            Effect::Mutation(call) | Effect::Delegation(call) => call.expr,
        });
        effects
    }

    fn summarize_method(&mut self, method: FunctionRef<'p>) -> Option<bool> {
        if let Some(&summary) = self.summaries.get(&method) {
            return summary;
        }
        self.summaries.insert(method, None);
        let summary = self
            .collect_effects(method, Subject::Receiver)
            .iter()
            .map(|effect| effect.reads_field)
            .max();
        self.summaries.insert(method, summary);
        summary
    }

    fn list_targets(&self, call: CallRef<'p>) -> Vec<FunctionRef<'p>> {
        self.classes.iter().flat_map(|class| class.find_methods(call.get_name())).collect()
    }

    /// Whether `call` is made on `subject`, or continues a chain of methods that return it.
    fn is_call_on_subject(&self, mut call: CallRef<'p>, subject: Subject) -> bool {
        let unit = call.unit;
        while let Some(receiver) = call.get_receiver() {
            let Expr::Call(inner) = unit[receiver].expr else {
                return is_subject(unit, receiver, subject);
            };
            call = unit.get_ref(inner);
            if !self.list_targets(call).into_iter().any(returns_receiver) {
                return false;
            }
        }
        subject == Subject::Receiver
            && unit.get_semantics().implicit_this
            && matches!(unit[call.callee].expr, Expr::Name(_))
    }
}

fn is_subject(unit: &Unit, expr: ExprId, subject: Subject) -> bool {
    match unit[unit.find_initial_value(expr)].expr {
        Expr::This => subject == Subject::Receiver,
        Expr::Param(_, index) => subject == Subject::Parameter(index),
        _ => false,
    }
}

/// Whether `method` always returns `this`, directly or through variables that no call has mutated.
pub(super) fn returns_receiver(method: FunctionRef) -> bool {
    let is_receiver = |mut expr: ExprId| {
        while let Expr::Local { value, .. } = method.unit[expr].expr {
            expr = value;
        }
        matches!(method.unit[expr].expr, Expr::This)
    };
    let returns = &method.get_body().returns;
    !returns.is_empty() && returns.iter().all(|&(_, value)| is_receiver(value))
}

/// Whether `store` computes a field's value from its earlier one, as `path += part` does.
pub(super) fn is_accumulation(unit: &Unit, store: &Store) -> bool {
    let is_field = |expr: ExprId| matches!(&unit[expr].expr, Expr::Name(name) | Expr::Attr(_, name) if *name == store.name);
    let reads_field = |expr: ExprId| match &unit[expr].expr {
        Expr::List(items) => items.iter().any(|item| is_field(item.value)),
        _ => is_field(expr),
    };
    collect_dependencies(unit, store.value).into_iter().any(reads_field)
}

/// The statements of a function that change a field, each as the last call of its chain.
pub(super) fn find_field_mutations<'p>(function: FunctionRef<'p>, name: &str) -> Vec<CallRef<'p>> {
    let unit = function.unit;
    let mut calls: Vec<CallRef> = function
        .iter_calls()
        .filter(|&call| call.mutation.is_some() && starts_at(unit, call, name))
        .collect();
    let inner: FxHashSet<ExprId> = calls.iter().filter_map(|call| call.get_receiver()).collect();
    calls.retain(|call| !inner.contains(&call.expr));
    calls
}

fn starts_at(unit: &Unit, call: CallRef, name: &str) -> bool {
    let start = unit.find_chain_start(call.get()).map(|receiver| &unit[receiver].expr);
    matches!(start, Some(Expr::Name(field) | Expr::Attr(_, field)) if &**field == name)
}
