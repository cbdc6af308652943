//! Propagation through fields, methods, attributes and entries.
//!
//! A read of a member is connected to its stores in one of two ways. Either the files that contain
//! the member's name are searched and each receiver's class is inferred, or the instances of the
//! owning class are tracked to the reads. The second is for names that most files contain.

use rustc_hash::{FxHashMap, FxHashSet};

use super::domain::{Certainty, ExprRef, Fact, Node, PropertyId, Slot, TrackedValue};
use super::solver::{CallRole, PendingSearch, SearchTarget, Solver};
use super::uses::Use;
use crate::ir::{ClassKind, Expr, ExprId, FunctionId, Intrinsic};
use crate::semantic::{CallRef, ClassRef, FunctionRef, NameUse, StaticType, Symbol, Unit, Usage};
use crate::source::FileId;

#[derive(Default)]
pub(super) struct MemberState<'p> {
    pub tracked_classes: FxHashSet<ClassRef<'p>>,
    pub aliased_classes: FxHashSet<(ClassRef<'p>, Fact<'p>)>,
    /// The classes whose member of each name holds a value.
    owners: FxHashMap<&'p str, Vec<(ClassRef<'p>, Fact<'p>)>>,
    /// The reads of each name whose receiver is a tracked class or instance.
    reads: FxHashMap<&'p str, Vec<MemberRead<'p>>>,
}

#[derive(Clone, Copy)]
struct MemberRead<'p> {
    expr: ExprRef<'p>,
    receiver: ClassRef<'p>,
    certainty: Certainty,
    /// `expr` is a call of the member, and not the member itself.
    is_call: bool,
}

/// Returns how the name of a member of `owner` is written in the files that read it.
pub(super) fn get_reader_usage(owner: ClassRef) -> Usage {
    if owner.unit.get_semantics().implicit_this { Usage::Any } else { Usage::Qualified }
}

/// Returns how the name of a member is written where `unit` reads it.
pub(super) fn get_read_name_use(unit: &Unit) -> NameUse {
    if unit.get_semantics().implicit_this { NameUse::Any } else { NameUse::Member }
}

impl<'p> Solver<'_, 'p> {
    /// Propagates `fact` to the variable `object.name`, or to the bare `name` in `function`.
    pub fn store_in_variable(
        &mut self,
        function: FunctionRef<'p>,
        object: Option<ExprId>,
        name: &'p str,
        fact: Fact<'p>,
    ) {
        let (project, unit) = (self.flow.project, function.unit);
        let get_global = |home: &'p Unit| Node::Global(home.get_ref(FunctionId::TOP), name);
        let node = match object.map(|object| project.infer_type(unit, object)) {
            None => match project.find_implicit_owner(function, name) {
                Some(owner) => Node::Member(owner, name),
                None => match project.resolve_global(unit, name) {
                    Some(Symbol::Global(home, _)) if home.globals.contains_key(name) => {
                        get_global(home)
                    }
                    _ => get_global(unit),
                },
            },
            Some(StaticType::Instance(owner) | StaticType::Class(owner)) => {
                Node::Member(owner, name)
            }
            Some(StaticType::Module(home)) => get_global(home),
            Some(StaticType::External(package))
                if unit.get_semantics().package_scope
                    && let Symbol::Global(home, _) =
                        project.resolve_member(&Symbol::External(package.clone()), name, unit) =>
            {
                get_global(home)
            }
            Some(StaticType::Literal(literal)) => {
                let held = fact.wrap_in_container(Slot::Property(PropertyId::new(name)));
                return self.add_fact(Node::Expression(literal), held.detach_from_call());
            }
            Some(_) if fact.is_name_matched() || !unit.get_semantics().open_objects => return,
            Some(_) => Node::Attribute(name),
        };
        self.add_fact(node, fact.detach_from_call());
    }

    pub fn store_in_entry(&mut self, unit: &Unit, slot: Slot<'p>, fact: Fact<'p>) {
        if let Slot::Key(key) = slot
            && !unit.get_semantics().statically_typed
            && fact.value.is_library_object()
        {
            self.add_fact(Node::Entry(key), fact.detach_from_call());
        }
    }

    pub fn propagate_from_member(&mut self, owner: ClassRef<'p>, name: &'p str, fact: Fact<'p>) {
        self.member_state.owners.entry(name).or_default().push((owner, fact));
        let all_files = self.flow.project.files;
        // Property syntax reads a field that has no getter as if it had one.
        if all_files.has_implicit_callers()
            && !owner.unit.get_semantics().implicit_calls
            && owner.find_field(name).is_some_and(|field| !field.is_private)
            && let getter = all_files.intern_name(&crate::ir::derive_getter_name(name))
            && getter != name
        {
            self.add_fact(Node::Member(owner, getter), fact.wrap_in_container(Slot::Any));
        }
        for read in self.member_state.reads.get(name).cloned().unwrap_or_default() {
            self.connect_member_read(read, owner, fact);
        }
        let files = if fact.is_name_matched() {
            self.select_typed_readers(owner, name)
        } else {
            self.select_member_readers(owner, name)
        };
        self.pending_searches.push(PendingSearch {
            files,
            name,
            target: SearchTarget::Member(owner),
            fact,
        });
    }

    fn select_member_readers(&mut self, owner: ClassRef<'p>, name: &str) -> Vec<FileId> {
        let (project, semantics) = (self.flow.project, owner.unit.get_semantics());
        let files = project.files;
        if semantics.enforces_private && owner.is_member_private(name) {
            return vec![owner.unit.file];
        }
        let usage = get_reader_usage(owner);
        let is_ambiguous = self.flow.is_standard_name(owner.unit, name);
        if !is_ambiguous && !semantics.statically_typed {
            return files.select_files(usage, name).to_vec();
        }
        let by_name = files.select_files(usage, name);
        if semantics.package_scope && owner.is_member_private(name) {
            let is_in_package =
                |&file: &FileId| files.directories.are_siblings(file, owner.unit.file);
            return by_name.iter().copied().filter(is_in_package).collect();
        }
        if owner.kind == ClassKind::Facade {
            let may_name_package = |&file: &FileId| files.may_name_package(file, owner.unit);
            return by_name.iter().copied().filter(may_name_package).collect();
        }
        let by_class = project.select_referrers(&Symbol::Class(owner), &owner.name);
        if !is_ambiguous
            && files.has_at_most_bytes(by_name.iter().copied(), files.count_bytes(&by_class))
        {
            return by_name.to_vec();
        }
        self.track_instances(owner);
        if !semantics.implicit_this {
            return Vec::new();
        }
        // Subclasses and static imports read the member with no receiver to track.
        self.select_typed_readers(owner, name)
    }

    /// Returns the files that contain `name`, and that declare or refer to a class related to `owner`.
    fn select_typed_readers(&self, owner: ClassRef<'p>, name: &str) -> Vec<FileId> {
        let project = self.flow.project;
        let mut selected = Vec::new();
        for &class in std::iter::once(&owner).chain(project.find_subclasses(owner).iter()) {
            selected.extend(project.select_referrers(&Symbol::Class(class), &class.name));
        }
        selected.extend(project.get_ancestors(owner).classes.iter().map(|class| class.unit.file));
        selected.sort_unstable();
        selected.dedup();
        selected.retain(|&file| project.files.may_use_member(file, name));
        selected
    }

    pub fn search_member_readers(
        &mut self,
        unit: &'p Unit,
        owner: ClassRef<'p>,
        name: &'p str,
        fact: Fact<'p>,
    ) {
        let project = self.flow.project;
        if !project.files.has_same_platform(unit.file, owner.unit.file) {
            return;
        }
        for (read, object) in self.list_member_reads(unit, name) {
            let function = unit.get_ref(unit[read].function);
            let receiver = match object {
                Some(object) => project.infer_type(unit, object),
                None => match (
                    project.find_implicit_owner(function, name),
                    project.resolve_reference(unit, read),
                ) {
                    (Some(class), _) | (_, Some(Symbol::Member(class, _))) => {
                        StaticType::Class(class)
                    }
                    _ => continue,
                },
            };
            let certainty = match receiver {
                StaticType::Instance(class) | StaticType::Class(class) => {
                    self.match_receiver_class(class, owner, name)
                }
                _ if fact.is_name_matched() => None,
                StaticType::Unknown if unit.get_semantics().statically_typed => {
                    self.track_instances(owner);
                    None
                }
                StaticType::Unknown
                    if fact.value.is_library_object() && self.is_unique_method(owner, name) =>
                {
                    Some(Certainty::Inferred)
                }
                StaticType::Unknown | StaticType::External(_) => {
                    unit.get_semantics().open_objects.then_some(Certainty::Possible)
                }
                _ => None,
            };
            if let Some(certainty) = certainty {
                self.add_to_expression(unit, read, fact.limit_certainty(certainty));
            }
        }
    }

    /// Whether `owner` declares the only function `name` of the project, and no standard type has one.
    fn is_unique_method(&self, owner: ClassRef<'p>, name: &str) -> bool {
        let files = self.flow.project.files;
        let count_declarations = || {
            let units = files.load_units(&files.select_files(Usage::FunctionDeclaration, name));
            units.iter().flat_map(|unit| unit.find_functions(name)).count()
        };
        owner.has_method(name)
            && !self.flow.is_standard_name(owner.unit, name)
            && count_declarations() == 1
    }

    /// Returns how certain it is that `name` on an instance of `receiver` is the member of `owner`.
    fn match_receiver_class(
        &self,
        receiver: ClassRef<'p>,
        owner: ClassRef<'p>,
        name: &str,
    ) -> Option<Certainty> {
        let project = self.flow.project;
        if project.are_related(receiver, owner) {
            return Some(Certainty::Definite);
        }
        if !receiver.unit.get_semantics().open_objects {
            return None;
        }
        let has_own_value = project.get_ancestors(receiver).classes.iter().any(|class| {
            class.iter_stores(name).next().is_some()
                || class.find_methods(name).any(|method| !method.is_abstract)
        });
        if has_own_value {
            return None;
        }
        let subclasses = project.find_subclasses(receiver);
        if subclasses.iter().any(|&subclass| project.is_subclass_of(subclass, owner)) {
            return Some(Certainty::Definite);
        }
        (receiver.kind == ClassKind::Abstract).then_some(Certainty::Possible)
    }

    /// Returns each expression of `unit` that reads a member `name`, with its explicit receiver.
    fn list_member_reads(&self, unit: &'p Unit, name: &str) -> Vec<(ExprId, Option<ExprId>)> {
        let references = self.flow.find_references(unit, get_read_name_use(unit), name);
        let references = references.filter_map(|expr| match unit[expr].expr {
            Expr::Attr(object, _) => Some((expr, Some(object))),
            Expr::Name(_) if unit.get_semantics().implicit_this => Some((expr, None)),
            _ => None,
        });
        let keyed_reads = self.list_keyed_reads(unit, name).into_iter();
        let dynamic_reads = (keyed_reads.filter(|call| call.get_receiver().is_none()))
            .map(|call| (call.expr, Some(call.arguments[0].value)));
        references.chain(dynamic_reads).collect()
    }

    fn list_keyed_reads(&self, unit: &'p Unit, key: &str) -> Vec<CallRef<'p>> {
        let indexes = self.flow.find_use_indexes(unit, NameUse::Member, key);
        indexes
            .flat_map(|index| index.get_keyed_reads(key))
            .map(|&call| unit.get_ref(call))
            .collect()
    }

    pub fn request_keyed_search(
        &mut self,
        name: &'p str,
        target: SearchTarget<'p>,
        fact: Fact<'p>,
    ) {
        let usage =
            if matches!(target, SearchTarget::Entry) { Usage::Keyed } else { Usage::Qualified };
        let files = self.flow.project.files.select_files(usage, name).to_vec();
        self.pending_searches.push(PendingSearch { files, name, target, fact });
    }

    pub fn search_attribute_readers(&mut self, unit: &'p Unit, name: &str, fact: Fact<'p>) {
        if !unit.get_semantics().open_objects {
            return;
        }
        for (read, object) in self.list_member_reads(unit, name) {
            match object.map(|object| self.flow.project.infer_type(unit, object)) {
                Some(StaticType::Unknown | StaticType::External(_)) => {
                    self.add_to_expression(unit, read, fact);
                }
                Some(
                    StaticType::Instance(_)
                    | StaticType::Class(_)
                    | StaticType::Function(_)
                    | StaticType::Literal(_),
                ) => {
                    self.add_to_expression(unit, read, fact.limit_certainty(Certainty::Possible));
                }
                _ => {}
            }
        }
    }

    pub fn search_entry_readers(&mut self, unit: &'p Unit, name: &str, fact: Fact<'p>) {
        if unit.get_semantics().statically_typed {
            return;
        }
        for call in self.list_keyed_reads(unit, name) {
            self.add_to_expression(unit, call.expr, fact);
        }
        // A framework may expose the entries as attributes.
        for (read, object) in self.list_member_reads(unit, name) {
            let receiver = object.map(|object| self.flow.project.infer_type(unit, object));
            if matches!(receiver, Some(StaticType::Unknown)) {
                self.add_to_expression(unit, read, fact.limit_certainty(Certainty::Possible));
            }
        }
    }

    /// Propagates `fact` from the receiver of `attribute` to the attribute.
    pub fn transfer_attribute(&mut self, attribute: ExprRef<'p>, name: &'p str, fact: Fact<'p>) {
        let unit = attribute.unit;
        let calls = self.list_calls_of(attribute);
        let intrinsic = unit.language.find_method_intrinsic(name);
        if crate::ir::parse_result_index(name).is_some() {
            let result = fact.extract_element(Slot::Any).into_iter();
            return result.for_each(|result| self.add_fact(Node::Expression(attribute), result));
        }
        let has_object_literals = unit.get_semantics().object_literals;
        let is_forwarding = has_object_literals
            && matches!(intrinsic, Some(Intrinsic::Apply { .. } | Intrinsic::Identity));
        if fact.slot.get_property().is_some() && !name.starts_with("__") && !is_forwarding {
            let property = fact.extract_element(Slot::Key(name)).into_iter();
            return property.for_each(|value| self.add_fact(Node::Expression(attribute), value));
        }
        if has_object_literals {
            match intrinsic {
                // A promise stands for its value, and so does its callback's result.
                Some(Intrinsic::Apply { .. }) => {
                    return calls.into_iter().for_each(|call| self.pass_to_callbacks(call, fact));
                }
                Some(Intrinsic::Identity) => {
                    return calls
                        .iter()
                        .for_each(|call| self.add_to_expression(unit, call.expr, fact));
                }
                Some(Intrinsic::Attribute) => {
                    let member = match fact.value {
                        TrackedValue::LibraryObject(receiver) if fact.depth == 0 => {
                            Some(fact.with_value(TrackedValue::LibraryMethod(receiver, "")))
                        }
                        _ => fact.extract_element(Slot::Any),
                    };
                    let results = calls.iter().filter_map(|call| Some((call.expr, member?)));
                    return results
                        .for_each(|(result, member)| self.add_to_expression(unit, result, member));
                }
                // The object may have been filled under computed keys.
                None if fact.depth > 0 && fact.value.is_library_object() && calls.is_empty() => {
                    let property =
                        fact.limit_certainty(Certainty::Possible).extract_element(Slot::Key(name));
                    return property
                        .into_iter()
                        .for_each(|property| self.add_fact(Node::Expression(attribute), property));
                }
                _ => {}
            }
        }
        if fact.depth > 0 {
            return calls.into_iter().for_each(|call| self.transfer_container_call(call, fact));
        }
        match fact.value {
            TrackedValue::LibrarySymbol(receiver) | TrackedValue::LibraryObject(receiver)
                if self.flow.library.has_method(receiver, name) =>
            {
                let method = fact.with_value(TrackedValue::LibraryMethod(receiver, name));
                return self.add_fact(Node::Expression(attribute), method);
            }
            TrackedValue::LibraryObject(receiver)
                if let Some(held) = self.flow.library.find_attribute_type(receiver, name) =>
            {
                return self.add_fact(
                    Node::Expression(attribute),
                    fact.with_value(TrackedValue::LibraryObject(held)),
                );
            }
            TrackedValue::Dependency(path) => {
                return self.transfer_dependency_member(attribute, path, name, fact);
            }
            TrackedValue::Class(class) | TrackedValue::Instance(class) => {
                self.read_member(
                    MemberRead {
                        expr: attribute,
                        receiver: class,
                        certainty: fact.certainty,
                        is_call: false,
                    },
                    name,
                );
                if self.flow.project.has_member(class, name) {
                    return;
                }
                if intrinsic == Some(Intrinsic::ClassOf) {
                    return self.add_fact(
                        Node::Expression(attribute),
                        fact.with_value(TrackedValue::Class(class)),
                    );
                }
                self.transfer_inherited_query(attribute, class, &calls, fact);
            }
            TrackedValue::Function(_) => {
                let is_invocation = unit.get_semantics().statically_typed;
                let role = if is_invocation { CallRole::Callee } else { CallRole::Operand };
                return calls.into_iter().for_each(|call| self.record_call(call, role, fact));
            }
            _ => {}
        }
        // An optional stands for the value that it holds.
        if unit.get_semantics().statically_typed && intrinsic.is_some() {
            for call in calls {
                self.transfer_container_call(call, fact.wrap_in_container(Slot::Any));
            }
        }
    }

    /// A member that a class inherits from a library may give its instances: `Model.objects.get()`.
    fn transfer_inherited_query(
        &mut self,
        attribute: ExprRef<'p>,
        class: ClassRef<'p>,
        calls: &[CallRef<'p>],
        fact: Fact<'p>,
    ) {
        let unit = attribute.unit;
        let has_external_base = !self.flow.project.get_ancestors(class).external.is_empty();
        if !has_external_base
            || !unit.get_semantics().open_objects
            || !self.tracks_constructed_instances
        {
            return;
        }
        let result =
            fact.with_value(TrackedValue::Instance(class)).limit_certainty(Certainty::Possible);
        match fact.value {
            TrackedValue::Class(_) if calls.is_empty() => {
                self.add_fact(Node::Expression(attribute), result)
            }
            TrackedValue::Instance(_) if fact.certainty != Certainty::Possible => {}
            _ => calls.iter().for_each(|call| self.add_to_expression(unit, call.expr, result)),
        }
    }

    /// Connects a call of an instance to the `__call__` method of its class.
    pub fn transfer_instance_call(
        &mut self,
        call: CallRef<'p>,
        class: ClassRef<'p>,
        fact: Fact<'p>,
    ) {
        let expr = call.unit.get_ref(call.expr);
        self.read_member(
            MemberRead { expr, receiver: class, certainty: fact.certainty, is_call: true },
            "__call__",
        );
    }

    fn read_member(&mut self, read: MemberRead<'p>, name: &'p str) {
        self.member_state.reads.entry(name).or_default().push(read);
        for (owner, stored) in self.member_state.owners.get(name).cloned().unwrap_or_default() {
            self.connect_member_read(read, owner, stored);
        }
    }

    fn connect_member_read(&mut self, read: MemberRead<'p>, owner: ClassRef<'p>, stored: Fact<'p>) {
        let fact = stored.limit_certainty(read.certainty);
        let fact = if read.is_call { fact.extract_element(Slot::Any) } else { Some(fact) };
        if let Some(fact) = fact
            && self.flow.project.are_related(read.receiver, owner)
        {
            self.add_fact(Node::Expression(read.expr), fact);
        }
    }

    pub fn list_calls_of(&self, callee: ExprRef<'p>) -> smallvec::SmallVec<CallRef<'p>, 1> {
        let uses = self.flow.iter_uses(callee);
        uses.filter_map(|usage| match usage {
            Use::Callee(call) => Some(callee.unit.get_ref(call)),
            _ => None,
        })
        .collect()
    }
}
