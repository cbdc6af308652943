//! Finds the callers of a method, among the uses of its name on the instances of its class hierarchy.

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::targets::FunctionTarget;
use super::{CANDIDATE_BATCH_SIZE, Callers, sort_calls};
use crate::flow::{CallRole, Certainty, ExprRef, TrackedValue};
use crate::interpreter::Resolver;
use crate::ir::{Expr, FunctionKind};
use crate::semantic::{CallRef, ClassRef, FunctionRef, StaticType, Symbol, Unit, Usage};

/// The uses of one method name on the instances of one class hierarchy.
#[derive(Default)]
pub struct MethodUses<'p> {
    resolved_calls: FxHashMap<FunctionTarget<'p>, Arc<[CallRef<'p>]>>,
    /// Calls whose receiver only the points-to analysis knows.
    inferred_calls: Vec<InferredUse<'p, CallRef<'p>>>,
    /// Reads of the method that do not call it.
    references: Vec<InferredUse<'p, ExprRef<'p>>>,
}

struct InferredUse<'p, T> {
    site: T,
    receiver: ClassRef<'p>,
    certainty: Certainty,
}

impl<'p> Resolver<'p> {
    pub(super) fn find_method_callers(
        &self,
        method: FunctionRef<'p>,
        class: ClassRef<'p>,
    ) -> Callers<'p> {
        let (project, name) = (&self.project, &*method.get().name);
        let ancestors = &project.get_ancestors(class).classes;
        let declaring: Vec<_> =
            ancestors.iter().copied().filter(|ancestor| ancestor.has_method(name)).collect();
        let overridden = (declaring.iter().flat_map(|ancestor| ancestor.find_methods(name)))
            .filter(|&base| base == method || project.is_override_of(method, base));
        let targets: Vec<_> = (overridden
            .map(|function| FunctionTarget { function, is_virtual: true }))
        .chain([FunctionTarget { function: method, is_virtual: false }])
        .collect();
        let is_root = |&&candidate: &&ClassRef<'p>| {
            declaring
                .iter()
                .all(|&other| other == candidate || !project.is_subclass_of(candidate, other))
        };
        // On an instance of `receiver`, the name selects this method, or a base method that it overrides.
        let may_select = |receiver: ClassRef<'p>| {
            project.is_subclass_of(class, receiver)
                || project.list_inherited_methods(receiver, name).contains(&method)
        };
        let (mut lists, mut callers) = (Vec::new(), Callers::default());
        let (mut inferred_calls, mut references) = (Vec::new(), Vec::new());
        for &root in declaring.iter().filter(is_root) {
            let uses = self
                .method_uses
                .get_or_compute((root, name), || Arc::new(self.find_method_uses(root, name)));
            lists.extend(
                targets.iter().filter_map(|target| uses.resolved_calls.get(target)).cloned(),
            );
            // A name that standard types have too needs more evidence than a possible flow.
            let is_standard_name = self.get_flow().is_standard_name(class.unit, name);
            for inferred in
                uses.inferred_calls.iter().filter(|inferred| may_select(inferred.receiver))
            {
                if !method.accepts_arguments_of(inferred.site) {
                    continue;
                }
                match inferred.certainty {
                    Certainty::Possible if is_standard_name => {
                        callers.uncertain_calls.push(inferred.site)
                    }
                    _ => inferred_calls.push(inferred.site),
                }
            }
            let selected = uses.references.iter().filter(|reference| {
                may_select(reference.receiver)
                    && (reference.certainty != Certainty::Possible || !is_standard_name)
            });
            references.extend(selected.map(|reference| reference.site));
        }
        if !references.is_empty() && method.kind != FunctionKind::Property {
            let by_value = self.find_value_callers(method, &references);
            lists.push(by_value.calls);
            callers.uncertain_calls.extend(by_value.uncertain_calls);
            callers.is_escaped = by_value.is_escaped;
        }
        lists.retain(|list| !list.is_empty());
        callers.calls = match &lists[..] {
            // The implementations of one interface share one list.
            [only] if inferred_calls.is_empty() => only.clone(),
            _ => sort_calls(
                lists.iter().flat_map(|list| list.iter().copied()).chain(inferred_calls).collect(),
            ),
        };
        callers.uncertain_calls.retain(|call| callers.calls.binary_search(call).is_err());
        callers
    }

    fn find_method_uses(&self, root: ClassRef<'p>, name: &'p str) -> MethodUses<'p> {
        tracing::debug!(class = &*root.name, name, "searching for uses of a method");
        let (flow, root) = (self.get_flow(), self.project.get_whole_class(root));
        let instances = std::cell::LazyCell::new(|| {
            let solution = flow.track_instances(root);
            self.record_solution(&solution, root.name_span);
            solution
        });
        let units =
            self.select_method_units(root, name, || instances.units.values().copied().collect());
        let fragments = if self.needs_instances(root, name) {
            let reached = instances.list_fragments().into_iter();
            reached.chain(units.iter().map(|unit| unit.get_top_level())).collect::<BTreeSet<_>>()
        } else {
            units.iter().flat_map(|unit| unit.find_calling_fragments(name)).collect()
        };
        self.project.files.load_fragments(fragments.iter().copied(), |_| {});
        let mut calls: Vec<_> =
            fragments.iter().flat_map(|fragment| fragment.find_calls(name)).collect();
        if name == "__call__" && root.unit.get_semantics().implicit_calls {
            let invocations = instances.calls.iter().filter(|reached| {
                reached.role == CallRole::Callee
                    && matches!(reached.value, TrackedValue::Instance(_) | TrackedValue::Class(_))
            });
            calls.extend(invocations.map(|reached| reached.call));
        }
        // The written receiver of a call with several candidates need not be the method's.
        let is_direct = |call: &CallRef| call.lookup.list_candidates().is_empty();
        calls.retain(|&call| {
            !call.is_in_test() && !(is_direct(&call) && self.has_unrelated_receiver(call, root))
        });
        // Most calls by a standard type's method name are on that type.
        if flow.is_standard_name(root.unit, name) && !self.project.files.selects_all_files() {
            calls.retain(|call| {
                !is_direct(call)
                    || call.get_receiver().is_none_or(|receiver| {
                        !matches!(self.project.infer_type(call.unit, receiver), StaticType::Unknown)
                            || instances.iter_values(call.unit.get_ref(receiver)).next().is_some()
                    })
            });
        }
        let targets: Vec<_> = calls
            .par_iter()
            .with_min_len(CANDIDATE_BATCH_SIZE)
            .map(|&call| self.get_targets(call))
            .collect();

        let infer_receivers = |unit: &'p Unit, receiver| {
            let values = instances.iter_values(unit.get_ref(receiver));
            let classes = values.filter_map(|(value, certainty)| match value {
                TrackedValue::Instance(class) | TrackedValue::Class(class) => {
                    Some((class, certainty))
                }
                _ => None,
            });
            classes.collect::<Vec<_>>()
        };
        let mut uses = MethodUses::default();
        let mut resolved_calls = FxHashMap::<_, Vec<_>>::default();
        for (&call, targets) in calls.iter().zip(&targets) {
            targets
                .functions
                .iter()
                .for_each(|&target| resolved_calls.entry(target).or_default().push(call));
            if let Some(receiver) = call.get_receiver().filter(|_| targets.has_unknown_target) {
                let receivers = infer_receivers(call.unit, receiver).into_iter();
                uses.inferred_calls.extend(receivers.map(|(receiver, certainty)| InferredUse {
                    site: call,
                    receiver,
                    certainty,
                }));
            }
        }
        uses.resolved_calls =
            resolved_calls.into_iter().map(|(target, calls)| (target, sort_calls(calls))).collect();
        for site in
            fragments.iter().flat_map(|&fragment| flow.list_uncalled_references(fragment, name))
        {
            let Expr::Attr(receiver, _) = site.expr else { continue };
            let receivers = match self.project.infer_type(site.unit, receiver) {
                StaticType::Instance(class) | StaticType::Class(class) => {
                    vec![(class, Certainty::Definite)]
                }
                StaticType::Unknown | StaticType::External(_) => {
                    infer_receivers(site.unit, receiver)
                }
                _ => continue,
            };
            uses.references.extend(
                receivers.into_iter().map(|(receiver, certainty)| InferredUse {
                    site,
                    receiver,
                    certainty,
                }),
            );
        }
        uses
    }

    /// In untyped code, only the instances tell a call by a standard name from one on a standard type.
    fn needs_instances(&self, root: ClassRef<'p>, name: &str) -> bool {
        !root.unit.get_semantics().statically_typed
            && self.get_flow().is_standard_name(root.unit, name)
            && !self.project.files.selects_all_files()
    }

    /// Returns a superset of the units that use the method `name` of `root`: either those that
    /// contain the name or those that its instances reach, whichever takes less parsing.
    fn select_method_units(
        &self,
        root: ClassRef<'p>,
        name: &str,
        list_reached_units: impl FnOnce() -> Vec<&'p Unit>,
    ) -> Vec<&'p Unit> {
        let (files, semantics) = (self.project.files, root.unit.get_semantics());
        if semantics.enforces_private && root.is_member_private(name) {
            return vec![root.unit];
        }
        let usage = if semantics.implicit_this { Usage::Any } else { Usage::Qualified };
        let named = files.select_files(usage, name);
        let is_package_private = semantics.package_scope && root.is_member_private(name);
        // No instance leads to the callers of a top-level function.
        let is_top_level = root.kind == crate::ir::ClassKind::Facade;
        let by_name = named.iter().copied().filter(|&file| {
            files.has_same_platform(file, root.unit.file)
                && (!is_package_private || files.directories.are_siblings(file, root.unit.file))
                && (!is_top_level || files.may_name_package(file, root.unit))
        });
        let by_class = self.project.select_referrers(&Symbol::Class(root), &root.name);
        // An operator calls a method such as `__getitem__` without its name.
        let is_named_at_calls = !name.starts_with("__");
        if is_top_level
            || is_named_at_calls
                && !self.needs_instances(root, name)
                && files.has_at_most_bytes(by_name.clone(), 2 * files.count_bytes(&by_class))
        {
            let units = files.load_referencing_units(&by_name.collect::<Vec<_>>(), name);
            // A syntax error can hide a call.
            let may_hide_call = |unit: &&&Unit| {
                unit.find_problem().is_some()
                    && files.has_name_in_code(unit.file, name)
                    && files.has_name_in_code(unit.file, &root.name)
            };
            units
                .iter()
                .filter(may_hide_call)
                .for_each(|unit| self.project.record_dependency(unit));
            return units;
        }
        list_reached_units()
    }

    /// Whether the receiver of `call` is declared as a class that cannot have the methods of `root`.
    fn has_unrelated_receiver(&self, call: CallRef<'p>, root: ClassRef<'p>) -> bool {
        call.get_receiver().is_some_and(|receiver| {
            match self.project.infer_type(call.unit, receiver) {
                StaticType::Standard | StaticType::Module(_) => true,
                StaticType::Instance(class) | StaticType::Class(class) => {
                    class.unit.get_semantics().statically_typed
                        && !self.project.are_related(class, root)
                }
                _ => false,
            }
        })
    }
}
