//! Indexes the calls that fill a global or a field, so that N reads of a map with N entries take
//! linear time.
//!
//! The index is built once and shared by all interpreters. A large group of `put`s with literal keys
//! becomes one map entry, [`Thunk::Fills`], in which a lookup finds only the calls for its key.

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::interpreter::domain::*;
use crate::interpreter::{Identifier, Interpreter, limits};
use crate::ir::{ClassId, Expr, ExprId, Intrinsic};
use crate::semantic::{CallRef, Unit};
use crate::source::FileId;

/// A global of a file, or a field of one of its classes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct SharedVariable {
    pub file: FileId,
    pub class: Option<ClassId>,
    pub name: Identifier,
}

/// The calls that mutate a shared variable.
pub struct MapFills<'p> {
    /// In source order.
    pub(crate) calls: Vec<CallRef<'p>>,
    /// The indices in `calls`, by the name of the method.
    indices_by_name: FxHashMap<&'p str, Vec<usize>>,
    /// The `put`s with literal keys, if there are more than are worth applying one by one.
    by_key: FxHashMap<&'p str, Vec<CallRef<'p>>>,
    /// The calls that are not in `by_key`.
    unindexed_calls: Vec<CallRef<'p>>,
    /// A global's definition before the top-level `put`s that are in `by_key`.
    pub(crate) definition: Option<ExprId>,
}

/// Selects an argument of each `put`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum EntryPart {
    Key,
    Value,
}

impl<'p> MapFills<'p> {
    /// `definition` is the final definition of a global, whose own last mutations are indexed too.
    pub(crate) fn new(
        unit: &'p Unit,
        calls: Vec<CallRef<'p>>,
        mut definition: Option<ExprId>,
    ) -> Self {
        let mut by_key = FxHashMap::<_, Vec<_>>::default();
        while let Some(&Expr::Mutated { before, call }) = definition.map(|expr| &unit[expr].expr)
            && unit.find_chain_start(&unit[call]) == Some(before)
            && let Some(key) = get_literal_key(unit.get_ref(call))
        {
            by_key.entry(key).or_default().push(unit.get_ref(call));
            definition = Some(before);
        }
        let mut unindexed_calls = Vec::new();
        for &call in &calls {
            match get_literal_key(call) {
                Some(key) => by_key.entry(key).or_default().push(call),
                None => unindexed_calls.push(call),
            }
        }
        if by_key.len() <= *limits::MAX_ITERATIONS {
            (by_key, definition) = Default::default();
        }
        let mut indices_by_name = FxHashMap::<_, Vec<_>>::default();
        for (index, call) in calls.iter().enumerate() {
            indices_by_name.entry(call.get_name()).or_default().push(index);
        }
        Self { calls, indices_by_name, by_key, unindexed_calls, definition }
    }

    /// Returns the calls whose method's name `is_relevant` accepts, in source order.
    pub(crate) fn select_calls(&self, is_relevant: impl Fn(&str) -> bool) -> Vec<CallRef<'p>> {
        let groups = self.indices_by_name.iter().filter(|(name, _)| is_relevant(name));
        let mut indices: Vec<_> = groups.flat_map(|(_, indices)| indices).collect();
        indices.sort_unstable();
        indices.into_iter().map(|&index| self.calls[index]).collect()
    }

    /// Adds the indexed entries to `values` if that is one map. Returns the calls that remain to be applied.
    pub(crate) fn add_indexed_entries(self: &Arc<Self>, values: &mut Values<'p>) -> &[CallRef<'p>] {
        let ([Value::Map(entries)], false) = (&mut values[..], self.by_key.is_empty()) else {
            return &self.calls;
        };
        let [key, value] =
            [EntryPart::Key, EntryPart::Value].map(|part| Thunk::Fills(self.clone(), part));
        Rc::make_mut(entries).push((key.into_optional(), value));
        &self.unindexed_calls
    }
}

/// The key of `call`, if it is a `put` on a variable and the key is a literal.
fn get_literal_key(call: CallRef<'_>) -> Option<&str> {
    let unit = call.unit;
    let is_put = unit.language.find_method_intrinsic(call.get_name()) == Some(Intrinsic::Put)
        && call.arguments.len() == 2
        && !matches!(unit[call.get_receiver()?].expr, Expr::Call(_));
    if is_put { call.get_constant_argument(0) } else { None }
}

impl<'p> Interpreter<'_, 'p> {
    /// The keys or the values of the indexed `put`s: of those with `key`, or else of all.
    pub(crate) fn evaluate_map_insertions(
        &mut self,
        fills: &MapFills<'p>,
        part: EntryPart,
        key: Option<&str>,
    ) -> Values<'p> {
        let mut calls: Vec<_> = match key {
            Some(key) => fills.by_key.get(key).cloned().unwrap_or_default(),
            None => fills.by_key.values().flatten().copied().collect(),
        };
        calls.sort_unstable();
        let index = usize::from(part == EntryPart::Value);
        calls
            .into_iter()
            .flat_map(|call| self.evaluate_in_unit(call.unit, call.arguments[index].value))
            .collect()
    }
}
