//! Gives each operation of a transaction the keys of the whole transaction, which must hash to one
//! cluster slot. `cross-slot` reads the result.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use crate::facts::{Operation, SameSlotKeys};
use crate::template::Template;

pub fn merge_same_slot_keys(operations: &mut [Operation]) {
    let mut transactions = BTreeMap::<_, Vec<usize>>::new();
    for (index, operation) in operations.iter().enumerate() {
        if let Some(start) = operation.facts.transaction {
            let callers: Vec<_> =
                operation.call_stack[1..].iter().map(|caller| caller.span).collect();
            transactions.entry((start, callers)).or_default().push(index);
        }
    }
    for indexes in transactions.into_values() {
        let mut calls: Vec<&Operation> = indexes.iter().map(|&index| &operations[index]).collect();
        // The other operations of one call are alternatives to the first.
        calls.dedup_by_key(|operation| operation.call_stack[0].span);
        let (mut keys, mut globs) = (Vec::new(), FxHashSet::default());
        for call_keys in calls.iter().map(|operation| &operation.facts.same_slot_keys.0) {
            keys.extend(call_keys.iter().filter(|key| !globs.contains(&key.to_glob())).cloned());
            globs.extend(call_keys.iter().map(Template::to_glob));
        }
        let keys = SameSlotKeys(keys.into());
        for index in indexes {
            operations[index].facts.same_slot_keys.clone_from(&keys);
        }
    }
}
