//! The worklist that propagates facts, and the transfer functions of expressions.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::FlowAnalysis;
use super::calls::CallState;
use super::domain::{Certainty, ExprRef, Fact, Node, PropertyId, Slot, TrackedValue};
use super::members::{MemberState, get_read_name_use, get_reader_usage};
use super::seeds::DependencyState;
use super::uses::Use;
use crate::ir::{
    Change, ClassKind, Expr, ExprId, Intrinsic, Operator, Spread, Type, get_last_segment,
};
use crate::limits::MAX_FLOW_FACTS;
use crate::semantic::{CallRef, ClassRef, FragmentRef, FunctionRef, NameUse, StaticType, Unit};
use crate::source::FileId;

/// Files per parallel task when the fragments of a search are selected.
const FILE_BATCH_SIZE: usize = 4;

/// How a tracked value takes part in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum CallRole {
    Callee,
    /// The value is an argument, or a function on which a method such as `delay` is called.
    Operand,
    /// The value is an argument of a callee that is not in the project or cannot be resolved.
    Escaped,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ReachedCall<'p> {
    pub call: CallRef<'p>,
    pub role: CallRole,
    pub value: TrackedValue<'p>,
    pub certainty: Certainty,
}

#[derive(Default)]
pub struct Solution<'p> {
    facts: FxHashMap<Node<'p>, SmallVec<Fact<'p>, 1>>,
    /// The units in which some expression holds a tracked value.
    pub units: BTreeMap<FileId, &'p Unit>,
    pub calls: Vec<ReachedCall<'p>>,
    /// The solver stopped at [`MAX_FLOW_FACTS`], so values may reach further.
    pub is_truncated: bool,
}

impl<'p> Solution<'p> {
    /// Returns the values that `expr` itself may be, as opposed to those that it contains.
    pub fn iter_values(
        &self,
        expr: ExprRef<'p>,
    ) -> impl Iterator<Item = (TrackedValue<'p>, Certainty)> {
        let facts = self.get_facts(Node::Expression(expr)).iter();
        facts.filter(|fact| fact.depth == 0).map(|fact| (fact.value, fact.certainty))
    }

    /// Returns the fragments in which some expression holds a tracked value, sorted.
    pub fn list_fragments(&self) -> Vec<FragmentRef<'p>> {
        let get_fragment = |node: &Node<'p>| match node {
            Node::Expression(expr) => Some(expr.unit.get_fragment(expr.id)),
            _ => None,
        };
        Vec::from_iter(self.facts.keys().filter_map(get_fragment).collect::<BTreeSet<_>>())
    }

    pub(super) fn get_facts(&self, node: Node<'p>) -> &[Fact<'p>] {
        self.facts.get(&node).map_or(&[], |facts| facts)
    }
}

/// The readers of a name that must be searched for once `files` are loaded.
pub(super) struct PendingSearch<'p> {
    pub files: Vec<FileId>,
    pub name: &'p str,
    pub target: SearchTarget<'p>,
    pub fact: Fact<'p>,
}

impl<'p> PendingSearch<'p> {
    /// Returns the fragments of `unit` that the search is known to need.
    fn find_fragments(&self, unit: &'p Unit) -> impl Iterator<Item = FragmentRef<'p>> + use<'p> {
        let name_use = match self.target {
            SearchTarget::Class(_) | SearchTarget::Global(_) => Some(NameUse::Any),
            SearchTarget::Module(_) => None,
            SearchTarget::Member(_) | SearchTarget::Attribute | SearchTarget::Entry => {
                Some(get_read_name_use(unit))
            }
        };
        name_use.map(|name_use| unit.find_fragments(name_use, self.name)).into_iter().flatten()
    }
}

#[derive(Clone, Copy)]
pub(super) enum SearchTarget<'p> {
    Class(ClassRef<'p>),
    Global(&'p Unit),
    /// The expressions whose value is the module that has the global.
    Module(&'p Unit),
    Member(ClassRef<'p>),
    Attribute,
    Entry,
}

pub(super) struct Solver<'a, 'p> {
    pub flow: FlowAnalysis<'a, 'p>,
    pub solution: Solution<'p>,
    pub call_state: CallState<'p>,
    pub member_state: MemberState<'p>,
    pub dependency_state: DependencyState<'p>,
    pub tracks_constructed_instances: bool,
    pub pending_searches: Vec<PendingSearch<'p>>,
    worklist: Vec<(Node<'p>, Fact<'p>)>,
    visited: FxHashSet<(Node<'p>, Fact<'p>)>,
}

impl<'a, 'p> Solver<'a, 'p> {
    pub fn new(flow: FlowAnalysis<'a, 'p>) -> Self {
        Self {
            flow,
            solution: Solution::default(),
            call_state: CallState::default(),
            member_state: MemberState::default(),
            dependency_state: DependencyState::default(),
            tracks_constructed_instances: true,
            pending_searches: Vec::new(),
            worklist: Vec::new(),
            visited: FxHashSet::default(),
        }
    }

    pub fn into_solution(mut self) -> Solution<'p> {
        self.run_to_fixed_point();
        tracing::debug!(facts = self.visited.len(), units = self.solution.units.len(), "solved");
        self.solution
    }

    /// Propagates to a fixed point. Searches wait until the worklist is empty, so that the files
    /// of many searches are parsed in one parallel batch.
    pub fn run_to_fixed_point(&mut self) {
        loop {
            while let Some((node, fact)) = self.worklist.pop() {
                self.propagate_from_node(node, fact);
            }
            let searches = std::mem::take(&mut self.pending_searches);
            if searches.is_empty() {
                return;
            }
            let files: Vec<_> = searches.iter().flat_map(|search| &search.files).copied().collect();
            self.flow.load_indexed_units(&files);
            let flow = self.flow;
            let fragments = searches.par_iter().flat_map(|search| {
                let units = search
                    .files
                    .par_iter()
                    .with_min_len(FILE_BATCH_SIZE)
                    .filter_map(|&file| flow.project.files.load_unit(file));
                units.flat_map_iter(|unit| search.find_fragments(unit))
            });
            flow.load_indexed_fragments(fragments.collect::<Vec<_>>().into_iter());
            for search in searches {
                tracing::trace!(
                    name = search.name,
                    files = search.files.len(),
                    "searching for readers"
                );
                let files = self.flow.project.files;
                for unit in search.files.iter().filter_map(|&file| files.load_unit(file)) {
                    self.search_unit(unit, &search);
                }
            }
        }
    }

    pub fn add_fact(&mut self, node: Node<'p>, fact: Fact<'p>) {
        let is_subsumed = fact.certainty != Certainty::Definite
            && self.visited.contains(&(node, Fact { certainty: Certainty::Definite, ..fact }));
        if is_subsumed {
            return;
        }
        if self.visited.len() >= *MAX_FLOW_FACTS {
            self.solution.is_truncated = true;
            return;
        }
        if self.visited.insert((node, fact)) {
            self.solution.facts.entry(node).or_default().push(fact);
            self.worklist.push((node, fact));
        }
    }

    pub fn add_to_expression(&mut self, unit: &'p Unit, expr: ExprId, fact: Fact<'p>) {
        self.add_fact(Node::Expression(unit.get_ref(expr)), fact);
    }

    pub fn record_call(&mut self, call: CallRef<'p>, role: CallRole, fact: Fact<'p>) {
        let Fact { value, certainty, .. } = fact;
        self.solution.calls.push(ReachedCall { call, role, value, certainty });
    }

    pub fn mark_unit_reached(&mut self, unit: &'p Unit) {
        self.solution.units.entry(unit.file).or_insert(unit);
    }

    fn search_unit(&mut self, unit: &'p Unit, search: &PendingSearch<'p>) {
        let &PendingSearch { name, fact, .. } = search;
        match search.target {
            SearchTarget::Class(class) => self.search_class_references(unit, class, fact),
            SearchTarget::Global(home) => self.search_global_readers(unit, home, name, fact),
            SearchTarget::Module(home) => self.search_module_values(unit, home, name, fact),
            SearchTarget::Member(owner) => self.search_member_readers(unit, owner, name, fact),
            SearchTarget::Attribute => self.search_attribute_readers(unit, name, fact),
            SearchTarget::Entry => self.search_entry_readers(unit, name, fact),
        }
        if unit.find_problem().is_some() && self.may_hide_reader(unit, search) {
            self.mark_unit_reached(unit);
        }
    }

    /// Whether `unit`, which was not lowered in full, names both what `search` looks for and its
    /// owner. The index must select it too, so that bypassing the index lists no further file.
    fn may_hide_reader(&self, unit: &Unit, search: &PendingSearch<'p>) -> bool {
        let (project, name) = (self.flow.project, search.name);
        let has_name = |name| project.files.has_name_in_code(unit.file, name);
        let is_importer = |home| project.search_importers(home, name).contains(&unit.file);
        match search.target {
            SearchTarget::Class(class) => {
                has_name(name) && (class.outer.is_some() || is_importer(class.unit))
            }
            SearchTarget::Member(owner) => {
                has_name(&owner.get().name)
                    && project
                        .files
                        .search_index(get_reader_usage(owner), name)
                        .contains(&unit.file)
            }
            SearchTarget::Global(home) | SearchTarget::Module(home) => {
                has_name(name) && has_name(get_last_segment(&home.name)) && is_importer(home)
            }
            SearchTarget::Attribute | SearchTarget::Entry => false,
        }
    }

    fn propagate_from_node(&mut self, node: Node<'p>, fact: Fact<'p>) {
        match node {
            Node::Expression(expr) => self.propagate_from_expression(expr, fact),
            Node::Parameter(parameter) => {
                let fragment = parameter.function.get_body_fragment();
                for &read in self.flow.get_use_index(fragment).get_parameter_reads(parameter) {
                    self.add_to_expression(fragment.unit, read, fact);
                }
            }
            Node::Result(function) => self.propagate_from_result(function, fact),
            Node::Global(module, name) => self.propagate_from_global(module.unit, name, fact),
            Node::Member(owner, name) => self.propagate_from_member(owner, name, fact),
            Node::Attribute(name) => self.request_keyed_search(name, SearchTarget::Attribute, fact),
            Node::Entry(name) => self.request_keyed_search(name, SearchTarget::Entry, fact),
        }
    }

    fn propagate_from_expression(&mut self, expr: ExprRef<'p>, fact: Fact<'p>) {
        let unit = expr.unit;
        self.mark_unit_reached(unit);
        self.record_dependency_value(expr, fact);
        for usage in self.flow.iter_uses(expr) {
            match usage {
                Use::Operand(user) => self.transfer_operand(expr, user, fact),
                Use::Callee(call) => self.transfer_callee(unit.get_ref(call), fact),
                Use::Argument(call, index) => {
                    self.transfer_argument(unit.get_ref(call), index, fact)
                }
                Use::Store(store) => {
                    let function = unit.get_ref(store.function);
                    self.store_in_variable(function, store.object, &store.name, fact);
                }
                Use::Node(node @ Node::Result(function)) => {
                    let declared = function.get().return_type.as_ref();
                    if !fact.is_name_matched() || self.is_admitted_by_type(function, declared, fact)
                    {
                        self.add_fact(node, fact);
                    }
                }
                Use::Node(node) => self.add_fact(node, fact.detach_from_call()),
            }
        }
    }

    /// Propagates `fact` from `operand` to the expression `user` that is computed from it.
    fn transfer_operand(&mut self, operand: ExprRef<'p>, user: ExprId, fact: Fact<'p>) {
        let unit = operand.unit;
        let result = match &unit[user].expr {
            Expr::Attr(_, name) => return self.transfer_attribute(unit.get_ref(user), name, fact),
            Expr::Local { declared, .. } => {
                let function = unit.get_ref(unit[user].function);
                self.is_admitted_by_type(function, declared.as_deref(), fact).then_some(fact)
            }
            Expr::Binary(Operator::And | Operator::Or, ..) => {
                unit.get_semantics().logic_gives_operand.then_some(fact)
            }
            Expr::Binary(..) => None,
            Expr::Sum(_) => (fact.depth > 0).then(|| fact.with_depth(fact.depth)),
            Expr::Each(_) | Expr::Mapped { .. } => Some(fact.wrap_in_container(Slot::Any)),
            Expr::Element(_) => match fact.value {
                // A query on a model class stands for its rows.
                TrackedValue::Instance(_) if fact.depth == 0 => {
                    (fact.certainty == Certainty::Possible).then_some(fact)
                }
                _ => fact.extract_element(Slot::Any),
            },
            Expr::List(items) => {
                let index = items.iter().position(|item| item.value == operand.id).unwrap_or(0);
                let is_spread = |index: usize| items[index].spread != Spread::No;
                Some(match u16::try_from(index) {
                    _ if is_spread(index) => Fact { slot: Slot::Any, ..fact },
                    Ok(slot) if items.len() > 1 && !(0..index).any(is_spread) => {
                        fact.wrap_in_container(Slot::Index(slot))
                    }
                    _ => fact.wrap_in_container(Slot::Any),
                })
            }
            // Data is copied from literal to literal, so a value that only a name connects would
            // reach most of a project.
            Expr::Map(_)
                if unit.get_semantics().object_literals
                    && fact.certainty == Certainty::Possible
                    && (fact.depth > 0 || !fact.value.is_library_object()) =>
            {
                None
            }
            Expr::Map(entries) => {
                let entry = entries.iter().find(|&&(_, value)| value == operand.id);
                Some(match entry.and_then(|&(key, _)| key) {
                    None => fact,
                    Some(key) => {
                        let slot = get_slot(unit, key);
                        let is_entry = fact.depth == 0 && fact.certainty != Certainty::Possible;
                        if is_entry || !unit.get_semantics().object_literals {
                            self.store_in_entry(
                                unit,
                                slot,
                                fact.limit_certainty(Certainty::Possible),
                            );
                        }
                        fact.wrap_in_container(match slot {
                            Slot::Key(name) if unit.get_semantics().object_literals => {
                                Slot::Property(PropertyId::new(name))
                            }
                            _ => slot,
                        })
                    }
                })
            }
            &Expr::Mutated { before, call } if before != operand.id => {
                get_container_after_insertion(unit.get_ref(call), fact)
            }
            _ => Some(fact),
        };
        if let Some(result) = result {
            self.add_to_expression(unit, user, result);
        }
    }

    /// Whether a variable of the `declared` type can hold the value of `fact`.
    pub fn is_admitted_by_type(
        &self,
        function: FunctionRef<'p>,
        declared: Option<&'p Type>,
        fact: Fact<'p>,
    ) -> bool {
        let Some(declared) = declared else { return true };
        let is_object = matches!(
            fact.value,
            TrackedValue::Instance(_)
                | TrackedValue::LibraryObject(_)
                | TrackedValue::Dependency(_)
        );
        if fact.depth > 0 || !is_object {
            return true;
        }
        let project = self.flow.project;
        match (project.resolve_declared_type(function, declared), fact.value) {
            (StaticType::Standard, _) => false,
            (StaticType::Instance(class), TrackedValue::Instance(tracked))
                if project.are_related(class, tracked) =>
            {
                true
            }
            // An abstract class may be a structural type.
            (StaticType::Instance(class), _) => {
                matches!(class.kind, ClassKind::Abstract | ClassKind::Newtype)
            }
            _ => true,
        }
    }
}

/// Returns the slot that the index or key expression `key` selects.
pub(super) fn get_slot(unit: &Unit, key: ExprId) -> Slot<'_> {
    match &unit[key].expr {
        Expr::Text(text) => Slot::Key(text),
        &Expr::Int(index) => u16::try_from(index).map_or(Slot::Any, Slot::Index),
        _ => Slot::Any,
    }
}

/// Returns the fact for the receiver of `call` if the call inserts the argument of `fact` into it.
pub(super) fn get_container_after_insertion<'p>(
    call: CallRef<'p>,
    fact: Fact<'p>,
) -> Option<Fact<'p>> {
    if matches!(call.get_change(), Some(Change::Assign | Change::MayAssign)) {
        return Some(fact.wrap_in_container(Slot::Any));
    }
    Some(match call.unit.language.find_method_intrinsic(call.get_name())? {
        Intrinsic::Append | Intrinsic::Prepend | Intrinsic::Insert => {
            fact.wrap_in_container(Slot::Any)
        }
        Intrinsic::Put
            if call.unit.get_semantics().object_literals && call.get_name() == "__setitem__" =>
        {
            let property = call.get_constant_argument(0).map(PropertyId::new);
            fact.wrap_in_container(property.map_or(Slot::Any, Slot::Property))
        }
        Intrinsic::Put | Intrinsic::PutIfAbsent => {
            fact.wrap_in_container(get_slot(call.unit, call.arguments.first()?.value))
        }
        Intrinsic::Extend => match &call.get().arguments.first()?.keyword {
            Some(keyword) => fact.wrap_in_container(Slot::Key(keyword)),
            None if fact.depth > 0 => fact,
            None => return None,
        },
        _ => return None,
    })
}
