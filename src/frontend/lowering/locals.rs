//! Tracks local variables for the [`Builder`]: their scopes and their current SSA values.
//!
//! Every assignment is appended to an undo log, so that a branch's assignments can be reverted
//! before the next branch is lowered.

use rustc_hash::FxHashMap;

use super::Builder;
use crate::ir::{Expr, ExprId, FunctionId, Type};
use crate::syntax::Node;

/// A variable's index. Slots are never reused.
pub type Slot = usize;

/// Variables and their new values, in order of slots.
pub type Changes = Vec<(Slot, ExprId)>;

#[derive(Clone, Copy)]
pub struct Scope(usize);

#[derive(Clone, Copy)]
pub struct Checkpoint(usize);

#[derive(Clone)]
pub struct Variable<'t> {
    pub name: Node<'t>,
    pub declared: Option<Type>,
    pub value: Option<ExprId>,
    /// Its latest value on any path, for a closure that was created on a path that has exited.
    latest: Option<ExprId>,
    function: FunctionId,
    is_shared: bool,
    /// A `global` statement declares the name.
    is_global: bool,
    in_scope: bool,
    shadows: Option<Slot>,
    /// The index of its group in [`Locals::alias_groups`].
    alias_group: Option<usize>,
}

#[derive(Default)]
pub struct Locals<'t> {
    variables: Vec<Variable<'t>>,
    by_name: FxHashMap<&'t str, Slot>,
    in_scope: Vec<Slot>,
    /// Each assignment, with the value that it replaced.
    undo_log: Vec<(Slot, Option<ExprId>)>,
    /// Variables that have been assigned from one another.
    alias_groups: Vec<Vec<Slot>>,
    /// The variable to which each value was last assigned.
    pub holders: FxHashMap<ExprId, Slot>,
    /// The memo table of [`Builder::find_origins`].
    pub origins: FxHashMap<ExprId, Vec<ExprId>>,
}

impl<'t> Locals<'t> {
    pub fn get_variable(&self, slot: Slot) -> &Variable<'t> {
        &self.variables[slot]
    }

    /// Adds a variable that no name refers to, as an alias of the one in `slot`.
    pub fn add_hidden_variable(&mut self, slot: Slot, value: ExprId) -> Slot {
        let hidden = self.variables.len();
        self.variables.push(Variable {
            value: Some(value),
            alias_group: None,
            ..self.variables[slot].clone()
        });
        self.join_aliases(hidden, slot);
        hidden
    }

    pub fn remove_hidden_variable(&mut self, slot: Slot) {
        self.variables[slot].in_scope = false;
    }

    /// Merges the alias groups of two variables.
    pub fn join_aliases(&mut self, left: Slot, right: Slot) {
        let [mut smaller, mut larger] = [left, right].map(|slot| {
            *self.variables[slot].alias_group.get_or_insert_with(|| {
                self.alias_groups.push(vec![slot]);
                self.alias_groups.len() - 1
            })
        });
        if smaller == larger {
            return;
        }
        if self.alias_groups[smaller].len() > self.alias_groups[larger].len() {
            std::mem::swap(&mut smaller, &mut larger);
        }
        for slot in std::mem::take(&mut self.alias_groups[smaller]) {
            self.variables[slot].alias_group = Some(larger);
            self.alias_groups[larger].push(slot);
        }
    }

    /// The other variables in scope that are in the alias group of `slot`.
    pub fn list_aliases(&self, slot: Slot) -> Vec<Slot> {
        let group =
            self.variables[slot].alias_group.iter().flat_map(|&group| &self.alias_groups[group]);
        group.copied().filter(|&alias| alias != slot && self.variables[alias].in_scope).collect()
    }

    pub fn create_checkpoint(&self) -> Checkpoint {
        Checkpoint(self.undo_log.len())
    }

    pub fn is_in_scope(&self, slot: Slot) -> bool {
        self.variables[slot].in_scope
    }

    pub fn get_value(&self, slot: Slot) -> Option<ExprId> {
        self.variables[slot].value
    }

    pub fn set_value(&mut self, slot: Slot, value: ExprId) {
        let variable = &mut self.variables[slot];
        variable.latest = Some(value);
        self.holders.insert(value, slot);
        self.undo_log.push((slot, variable.value.replace(value)));
    }

    pub fn count_assignments(&self, since: Checkpoint) -> usize {
        self.undo_log.len() - since.0
    }

    /// Returns the values of the variables that were assigned after `since`.
    pub fn collect_changes(&self, since: Checkpoint) -> Changes {
        let slots = self.undo_log[since.0..].iter().map(|&(slot, _)| slot);
        let mut changes: Changes = slots
            .filter(|&slot| self.variables[slot].in_scope)
            .filter_map(|slot| Some((slot, self.get_value(slot)?)))
            .collect();
        changes.sort_unstable();
        changes.dedup();
        changes
    }

    pub fn undo_changes(&mut self, since: Checkpoint) -> Changes {
        let changes = self.collect_changes(since);
        for (slot, value) in self.undo_log.drain(since.0..).rev() {
            self.variables[slot].value = value;
        }
        changes
    }
}

impl<'t> Builder<'t> {
    pub fn open_scope(&self) -> Scope {
        Scope(self.locals.in_scope.len())
    }

    pub fn close_scope(&mut self, scope: Scope) {
        for slot in self.locals.in_scope.drain(scope.0..).rev() {
            let variable = &mut self.locals.variables[slot];
            variable.in_scope = false;
            match variable.shadows {
                Some(outer) => self.locals.by_name.insert(variable.name.get_text(), outer),
                None => self.locals.by_name.remove(variable.name.get_text()),
            };
        }
    }

    /// Iterates over the variables declared since `scope` was opened, in order.
    pub fn iter_variables(&self, scope: Scope) -> impl Iterator<Item = &Variable<'t>> {
        let slots = self.locals.in_scope[scope.0..].iter();
        slots.map(|&slot| &self.locals.variables[slot]).filter(|variable| !variable.is_global)
    }

    /// Hides the current function's local variables from nested functions.
    pub fn hide_locals(&mut self) {
        self.frame.shares_locals = false;
    }

    /// Lets nested functions read the local variables that are declared from now on.
    pub fn share_locals(&mut self) {
        self.frame.shares_locals = true;
    }

    /// Returns the identifier that declares the visible variable `name`.
    pub fn find_visible_declaration(&self, name: &str) -> Option<Node<'t>> {
        Some(self.locals.variables[self.find_visible_slot(name)?].name)
    }

    pub fn declare_variable(&mut self, name: Node<'t>, declared: Option<Type>) -> Slot {
        let slot = self.locals.variables.len();
        self.locals.in_scope.push(slot);
        self.locals.variables.push(Variable {
            name,
            declared,
            value: None,
            latest: None,
            function: self.frame.function,
            is_shared: self.frame.shares_locals,
            is_global: false,
            in_scope: true,
            alias_group: None,
            shadows: self.locals.by_name.insert(name.get_text(), slot),
        });
        slot
    }

    pub fn declare_global(&mut self, name: Node<'t>) {
        let slot = self.declare_variable(name, None);
        self.locals.variables[slot].is_global = true;
    }

    /// Declares a variable, unless the current function has one of that name.
    pub fn declare_once(&mut self, name: Node<'t>, declared: Option<Type>) {
        let visible =
            self.find_visible_slot(name.get_text()).map(|slot| &mut self.locals.variables[slot]);
        match visible.filter(|variable| variable.function == self.frame.function) {
            Some(variable) => variable.declared = declared.or(variable.declared.take()),
            None => _ = self.declare_variable(name, declared),
        }
    }

    fn find_visible_slot(&self, name: &str) -> Option<Slot> {
        let variables = &self.locals.variables;
        std::iter::successors(self.locals.by_name.get(name).copied(), |&slot| {
            variables[slot].shadows
        })
        .find(|&slot| variables[slot].is_shared || variables[slot].function == self.frame.function)
    }

    pub(super) fn find_local_slot(&self, name: &str) -> Option<Slot> {
        self.find_visible_slot(name).filter(|&slot| !self.locals.variables[slot].is_global)
    }

    pub fn read_variable(&mut self, name: Node) -> ExprId {
        let found = self.find_local_slot(name.get_text()).and_then(|slot| {
            let variable = &self.locals.variables[slot];
            variable.value.or(variable.latest)
        });
        match found {
            Some(value) => value,
            None => self.add_expression(Expr::Name(name.get_text().into()), name),
        }
    }

    /// Declares a variable with its first value.
    pub fn define_variable(&mut self, name: Node<'t>, declared: Option<Type>, value: ExprId) {
        self.declare_variable(name, declared);
        self.assign_variable(name, value);
    }

    /// Assigns to a local variable, or else to the field or global `name`. Returns the variable's
    /// new value.
    pub fn assign_variable(&mut self, name: Node, mut value: ExprId) -> ExprId {
        if let Some(slot) = self.find_local_slot(name.get_text()) {
            self.record_aliases(slot, value);
            let declared = self.locals.variables[slot].declared.clone().map(Box::new);
            value = self.add_expression(
                Expr::Local { name: Some(name.get_text().into()), declared, value },
                name,
            );
        }
        self.bind_name(name, value);
        value
    }

    /// Assigns a value that has its own name: a parameter, a function, a class or an import.
    pub fn bind_name(&mut self, name: Node, value: ExprId) {
        match self.find_local_slot(name.get_text()) {
            Some(slot) => {
                self.locals.set_value(slot, value);
                self.track_parameter(slot, value);
            }
            None => self.add_store(None, name.get_text(), value),
        }
    }

    /// Returns a local variable's current value without recording a read.
    pub fn peek_variable(&self, name: Node) -> Option<ExprId> {
        self.locals.get_value(self.find_local_slot(name.get_text())?)
    }

    /// Returns the identifier that declares the local variable `name`.
    pub fn find_declaration(&self, name: Node) -> Option<Node<'t>> {
        Some(self.locals.get_variable(self.find_local_slot(name.get_text())?).name)
    }

    pub fn has_local_value(&self, name: Node) -> bool {
        self.find_local_slot(name.get_text())
            .is_some_and(|slot| self.locals.get_value(slot).is_some())
    }

    pub fn is_local(&self, name: Node) -> bool {
        self.find_local_slot(name.get_text()).is_some()
    }
}
