//! The call graph: who calls a function, and who constructs a class.
//!
//! The points-to analysis and the identifier index give a superset of the calls. Each candidate is
//! evaluated in its own function, which confirms or refutes it. Where the receiver stays unknown,
//! the certainty of the points-to analysis decides between a caller and an uncertain call.

mod methods;
mod same_names;
mod targets;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::Resolver;
use crate::flow::{CallRole, Certainty, ExprRef, Solution, TrackedValue};
use crate::ir::{CONSTRUCTOR, FunctionId, FunctionKind};
use crate::limits::MAX_FLOW_FACTS;
use crate::semantic::{CallRef, ClassRef, FunctionRef, Unit};
use crate::source::Span;

pub(super) use methods::MethodUses;
pub(super) use targets::CallTargets;

/// Calls per parallel task when candidates are evaluated.
const CANDIDATE_BATCH_SIZE: usize = 8;

#[derive(Clone, Default)]
pub struct Callers<'p> {
    /// Sorted.
    pub calls: Arc<[CallRef<'p>]>,
    /// Calls that may reach the function, on evidence too weak to report their keys as its own.
    pub uncertain_calls: Vec<CallRef<'p>>,
    /// The function is passed to code outside the project, which may call it.
    pub is_escaped: bool,
}

impl<'p> Resolver<'p> {
    pub fn find_callers(&self, function: FunctionRef<'p>) -> Arc<[CallRef<'p>]> {
        self.get_callers(function).calls.clone()
    }

    pub fn get_callers(&self, function: FunctionRef<'p>) -> Arc<Callers<'p>> {
        self.callers.get_or_compute(function, || {
            let callers = match function.get_class() {
                _ if function.id == FunctionId::TOP || function.kind == FunctionKind::ClassBody => {
                    Callers::default()
                }
                _ if function.unit.is_inline => self.find_script_callers(function),
                Some(class) if function.is_constructor() => {
                    self.find_constructor_callers(function, class)
                }
                Some(class) => self.find_method_callers(function, class),
                None => {
                    self.find_value_callers(function, &self.get_flow().list_definitions(function))
                }
            };
            tracing::debug!(
                function = &*function.name,
                count = callers.calls.len(),
                "found callers"
            );
            Arc::new(callers)
        })
    }

    /// Returns the calls that may construct an instance of exactly `class`.
    pub fn find_constructions(&self, class: ClassRef<'p>) -> Arc<[CallRef<'p>]> {
        self.constructions.get_or_compute(class, || {
            let solution = self.get_flow().track_class(class);
            self.record_solution(&solution, class.name_span);
            let reached = solution.calls.iter().filter(|reached| {
                reached.role == CallRole::Callee && reached.value == TrackedValue::Class(class)
            });
            let mut candidates: Vec<_> =
                reached.map(|reached| (reached.call, Some(reached.certainty))).collect();
            // `cls()` and `type(self)()` in an ancestor construct whichever subclass is the receiver.
            for &ancestor in &self.project.get_ancestors(class).classes {
                let is_in_ancestor = |call: &CallRef<'p>| {
                    call.get_function().get_enclosing_class() == Some(ancestor)
                };
                let class_methods =
                    ancestor.iter_methods().filter(|method| method.has_class_receiver());
                let fragments: BTreeSet<_> = (class_methods.map(FunctionRef::get_body_fragment))
                    .chain(
                        ancestor
                            .unit
                            .find_fragments_by_feature(|features| features.has_class_lookup),
                    )
                    .collect();
                let calls = fragments.into_iter().flat_map(|fragment| {
                    fragment.find_calls("").chain(fragment.find_calls("__class__"))
                });
                candidates.extend(calls.filter(is_in_ancestor).map(|call| (call, None)));
            }
            let named_calls =
                self.list_oracle_units().into_iter().flat_map(|unit| unit.find_calls(&class.name));
            candidates.extend(named_calls.map(|call| (call, None)));
            self.confirm_calls(candidates, |targets| {
                targets.classes.iter().any(|target| {
                    target.class == class
                        || !target.is_exact && self.project.is_subclass_of(class, target.class)
                })
            })
        })
    }

    /// Returns the calls that may reach `function` and are not among its callers.
    pub fn list_uncertain_callers(&self, function: FunctionRef<'p>) -> Vec<CallRef<'p>> {
        let callers = self.get_callers(function);
        let mut calls = if self.has_method_name_collision(function) {
            Vec::new()
        } else {
            self.list_unattributed_calls(function)
        };
        calls.retain(|call| callers.calls.binary_search(call).is_err());
        sort_calls([calls, callers.uncertain_calls.clone()].concat()).to_vec()
    }

    /// Whether code that the call graph does not show could call `function`.
    pub fn may_have_unknown_callers(&self, function: FunctionRef<'p>) -> bool {
        // Where overrides are not marked, any public method may override one of a library.
        let may_override = function.get_class().is_some_and(|class| {
            let mut bases = self.project.get_ancestors(class).external.iter();
            class.unit.get_semantics().open_objects
                && !function.is_private
                && bases.any(|base| {
                    base.contains('.') && !class.unit.language.is_standard_library(base)
                })
        });
        may_override
            || self.has_unresolved_implicit_call(function)
            || self.get_callers(function).is_escaped
            || !self.get_callers(function).uncertain_calls.is_empty()
            || !self.list_unattributed_calls(function).is_empty()
    }

    /// A script's functions are local to it, and it has no file to index.
    fn find_script_callers(&self, function: FunctionRef<'p>) -> Callers<'p> {
        let candidates = function.unit.iter_all_calls().map(|call| (call, None)).collect();
        let calls = self.confirm_calls(candidates, |targets| self.is_target(function, targets));
        Callers { calls, ..Callers::default() }
    }

    fn find_constructor_callers(
        &self,
        constructor: FunctionRef<'p>,
        class: ClassRef<'p>,
    ) -> Callers<'p> {
        let subclasses = self.project.find_subclasses(class);
        let mut candidates = Vec::new();
        for &class in std::iter::once(&class).chain(subclasses.iter()) {
            let is_inherited =
                self.project.list_inherited_methods(class, CONSTRUCTOR).contains(&constructor);
            if is_inherited {
                let constructions = self.find_constructions(class);
                candidates
                    .extend(constructions.iter().map(|&call| (call, Some(Certainty::Definite))));
            }
            let chained_calls = class.find_methods(CONSTRUCTOR).flat_map(FunctionRef::iter_calls);
            candidates.extend(
                chained_calls
                    .filter(|call| call.get_name() == CONSTRUCTOR)
                    .map(|call| (call, None)),
            );
        }
        let calls = self.confirm_calls(candidates, |targets| self.is_target(constructor, targets));
        Callers { calls, ..Callers::default() }
    }

    /// Finds the calls that the values of `references`, which denote `function`, reach.
    fn find_value_callers(
        &self,
        function: FunctionRef<'p>,
        references: &[ExprRef<'p>],
    ) -> Callers<'p> {
        let solution = self.get_flow().track_function(function, references);
        self.record_solution(&solution, function.name_span);
        let reached = solution
            .calls
            .iter()
            .filter(|reached| reached.value == TrackedValue::Function(function));
        let mut candidates: Vec<_> = (reached.clone())
            .map(|reached| {
                (reached.call, (reached.role == CallRole::Callee).then_some(reached.certainty))
            })
            .collect();
        if function.class.is_none() && !function.name.is_empty() {
            let named_calls = self
                .list_oracle_units()
                .into_iter()
                .flat_map(|unit| unit.find_calls(&function.name));
            candidates.extend(named_calls.map(|call| (call, None)));
        }
        let calls = self.confirm_calls(candidates, |targets| self.is_target(function, targets));
        let mut unconfirmed = reached.filter(|reached| {
            calls.binary_search(&reached.call).is_err() && !reached.call.is_in_test()
        });
        let uncertain_calls = (unconfirmed.clone())
            .filter(|reached| {
                reached.role == CallRole::Callee
                    && self.get_targets(reached.call).has_unknown_target
            })
            .map(|reached| reached.call)
            .collect();
        let is_escaped = unconfirmed.any(|reached| reached.role == CallRole::Escaped);
        Callers { calls, uncertain_calls, is_escaped }
    }

    /// Returns every unit if the index is bypassed, so that the interpreter checks the points-to
    /// analysis independently. Otherwise returns none.
    fn list_oracle_units(&self) -> Vec<&'p Unit> {
        let files = self.project.files;
        if files.selects_all_files() {
            files.load_units(&files.list_code_files())
        } else {
            Vec::new()
        }
    }

    /// Keeps the candidates that `is_confirmed` accepts, and those with an unknown target that the
    /// points-to analysis is certain of.
    fn confirm_calls(
        &self,
        mut candidates: Vec<(CallRef<'p>, Option<Certainty>)>,
        is_confirmed: impl Fn(&CallTargets<'p>) -> bool + Sync,
    ) -> Arc<[CallRef<'p>]> {
        let mut visited = FxHashSet::default();
        candidates.retain(|candidate| !candidate.0.is_in_test() && visited.insert(*candidate));
        let confirmed = candidates.into_par_iter().with_min_len(CANDIDATE_BATCH_SIZE).filter(
            |&(call, certainty)| {
                let targets = self.get_targets(call);
                is_confirmed(&targets)
                    || targets.has_unknown_target && certainty == Some(Certainty::Definite)
            },
        );
        sort_calls(confirmed.map(|(call, _)| call).collect())
    }

    fn is_target(&self, function: FunctionRef<'p>, targets: &CallTargets<'p>) -> bool {
        targets.functions.iter().any(|target| {
            target.function == function
                || target.is_virtual && self.project.is_override_of(function, target.function)
        })
    }

    /// Records the incomplete files that `solution` depends on, and its truncation.
    pub fn record_solution(&self, solution: &Solution<'p>, declaration: Span) {
        solution.units.values().for_each(|unit| self.project.record_dependency(unit));
        if solution.is_truncated {
            let reason =
                format!("the search for uses stopped after {} data-flow facts", *MAX_FLOW_FACTS);
            self.project.record_exceeded_limit(declaration, reason);
        }
    }
}

fn sort_calls(mut calls: Vec<CallRef<'_>>) -> Arc<[CallRef<'_>]> {
    calls.sort_unstable();
    calls.dedup();
    calls.into()
}
