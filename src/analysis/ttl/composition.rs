//! Composes the effect summaries of a write's call stack into its TTL state.
//!
//! Each effect that sets the key's TTL adds its path condition to `covered`. The write expires once
//! its own path condition implies `covered`, for some outcome of the tests that cannot hurt.

use std::sync::Arc;

use super::effect::KeyEffect;
use super::guards::GuardTests;
use super::key_identity::{KeyRelation, compare_keys};
use super::presence::TtlPresence;
use super::reachability::LimitExceeded;
use super::summary::{EffectSummary, SinkCapability, get_position};
use super::{TtlAnalysis, Verdict};
use crate::analysis::key_search::Leaf;
use crate::analysis::paths::{
    Condition, Delivery, Formula, Occurrence, PathConditions, ValueNumbering, Variable,
    list_call_stack,
};
use crate::facts::{TtlState, UnknownTtlReason};
use crate::interpreter::{Context, ContextVariable, find_receiving_call};
use crate::libraries::redis::Effect;
use crate::limits;
use crate::semantic::CallRef;
use crate::source::Span;

/// A write in one context.
pub struct WriteSite<'w, 'a, 'p> {
    pub analysis: &'w TtlAnalysis<'a, 'p>,
    pub context: &'w Context<'p>,
    pub write: &'w KeyEffect<'a, 'p>,
    pub stack: &'w [CallRef<'p>],
}

/// Ends the composition with a final state; `None` if the write is not sent.
type Decision = std::ops::ControlFlow<Option<TtlState>>;

const UNDECIDED: Decision = Decision::Continue(());
const LIMIT_EXCEEDED: Decision = Decision::Break(Some(TtlState::Unknown(UnknownTtlReason::Limit)));

/// An effect as seen from the write.
struct Candidate<'c, 'a, 'p> {
    effect: &'c KeyEffect<'a, 'p>,
    /// The effect's route, then the callers that it shares with the write.
    stack: Vec<CallRef<'p>>,
    is_later: bool,
    /// A write before it has created the key.
    follows_write: bool,
    /// It is in a function that only the search for callers or callees added.
    is_remote: bool,
}

struct Composer<'w, 'a, 'p> {
    site: WriteSite<'w, 'a, 'p>,
    leaf: &'w Leaf<'p>,
    paths: PathConditions<'w, 'p>,
    write_condition: Option<Condition<'p>>,
    /// The tests that the context decides and the write's own guards leave open.
    known: Formula,
    harmless_variables: Vec<Variable>,
    /// The tests that select a PERSIST of the key, which shows that "no TTL" is meant to occur.
    persist_variables: Vec<Variable>,
    /// The paths on which the key gets a TTL.
    covered: Formula,
    /// The paths on which the key loses its TTL between an earlier effect and the write.
    cleared: Formula,
    /// The state if no further effect decides it.
    fallback: TtlState,
    refinement: Option<ContextVariable<'p>>,
    is_caller_search: bool,
    effect_count: usize,
    /// The remote effects whose guards had to be evaluated.
    remote_guarded_count: usize,
}

pub fn compose_effects<'a, 'p>(
    analysis: &TtlAnalysis<'a, 'p>,
    leaf: &Leaf<'p>,
    context: &Context<'p>,
    write: &KeyEffect<'a, 'p>,
    stack: &[CallRef<'p>],
) -> Verdict<'p> {
    let sends_command = |call| !analysis.routes.get_call_routes(call).is_empty();
    let mut composer = Composer {
        site: WriteSite { analysis, context, write, stack },
        leaf,
        paths: PathConditions::new(ValueNumbering::new(&sends_command)),
        write_condition: None,
        known: Formula::TRUE,
        harmless_variables: Vec::new(),
        persist_variables: Vec::new(),
        covered: Formula::FALSE,
        cleared: Formula::FALSE,
        fallback: TtlState::Never,
        refinement: None,
        is_caller_search: false,
        effect_count: 0,
        remote_guarded_count: 0,
    };
    let leaf_depth = list_call_stack(leaf.sink.call, &leaf.context).len();
    let decision = composer.apply_all_effects(leaf_depth);
    match if composer.paths.is_exhausted() { LIMIT_EXCEEDED } else { decision } {
        Decision::Break(state) => state.into(),
        // More bindings only lengthen the call stack, so they cannot get past the limit.
        Decision::Continue(())
            if composer.is_caller_search
                && composer.fallback == TtlState::Unknown(UnknownTtlReason::Limit) =>
        {
            Some(composer.fallback).into()
        }
        Decision::Continue(()) => Verdict {
            value: Some(composer.fallback),
            variable: composer.refinement,
            is_caller_search: composer.is_caller_search,
        },
    }
}

impl<'a, 'p> Composer<'_, 'a, 'p> {
    /// Applies the cheapest evidence first: only the last two steps search the call graph.
    fn apply_all_effects(&mut self, leaf_depth: usize) -> Decision {
        let WriteSite { analysis, write, stack, context } = self.site;
        for (level, call) in stack.iter().enumerate() {
            if self.is_forwarding_level(level) {
                continue;
            }
            let function = call.get_function();
            let mut summary =
                analysis.summarize_function(function, &self.generalize_context(level));
            if summary.as_ref().is_some_and(|summary| !summary.unresolved.is_empty()) {
                summary = analysis.summarize_function(function, &self.restrict_context(level));
            }
            if let Some(summary) = summary {
                self.apply_summary(&summary, level, level >= leaf_depth)?;
            }
        }
        if write.effect == Effect::Create && self.find_proven_existence() == Some(true) {
            return Decision::Break(Some(TtlState::NotCreated));
        }
        if self.refinement.is_some() || !write.template.has_fixed_text() {
            return UNDECIDED;
        }
        let Some(graph) = check_limit(analysis.build_setter_graph(&write.glob, stack))? else {
            return UNDECIDED;
        };
        for (level, &call) in stack.iter().enumerate() {
            let summary =
                analysis.summarize_remote_routes(&graph, call, &self.generalize_context(level));
            self.apply_summary(&summary, level, true)?;
            if summary.is_truncated {
                self.raise_fallback(TtlState::Unknown(UnknownTtlReason::Limit));
            }
        }
        let outermost = stack[stack.len() - 1].get_function();
        let caller = ContextVariable::Caller(outermost);
        if self.refinement.is_none()
            && context.get_binding(caller).is_none()
            && check_limit(analysis.has_setting_caller(&graph, outermost))?
        {
            if stack.len() >= leaf_depth + *limits::MAX_TTL_CALLER_DEPTH {
                return LIMIT_EXCEEDED;
            }
            (self.refinement, self.is_caller_search) = (Some(caller), true);
        }
        UNDECIDED
    }

    /// Whether the function at `level` changes keys only through its call on the write's stack. The
    /// other routes through that call are alternatives, so its summary would have no effect to apply.
    fn is_forwarding_level(&self, level: usize) -> bool {
        let WriteSite { analysis, stack, .. } = self.site;
        let is_inside_lambda =
            level > 0 && find_receiving_call(stack[level - 1].get_function()).is_some();
        let mut routes = analysis.routes.get_function_routes(stack[level].get_function()).iter();
        level > 0
            && !is_inside_lambda
            && routes.all(|route| {
                route.get_entry() == stack[level]
                    || analysis.get_capability(route.sink) == SinkCapability::Read
            })
    }

    /// The context without the callers of the functions inside `stack[level]`, which all the writes
    /// of that function share.
    fn restrict_context(&self, level: usize) -> Context<'p> {
        let is_inner = |variable: ContextVariable<'p>| {
            let mut inner_calls = self.site.stack[..level].iter();
            inner_calls.any(|call| variable == ContextVariable::Caller(call.get_function()))
        };
        let bindings = self.site.context.0.iter().filter(|&&(variable, _)| !is_inner(variable));
        Context(bindings.copied().collect())
    }

    /// The restricted context without the callers that were bound only for the TTL, unless they
    /// changed the key. All the contexts of one search then share their summaries.
    fn generalize_context(&self, level: usize) -> Context<'p> {
        let mut context = self.restrict_context(level);
        if self.leaf.globs.contains(&self.site.write.glob) {
            context.0.retain(|&(variable, _)| {
                !matches!(variable, ContextVariable::Caller(_))
                    || self.leaf.context.get_binding(variable).is_some()
            });
        }
        context
    }

    /// Applies the later effects in order, then the earlier ones from the nearest.
    fn apply_summary(
        &mut self,
        summary: &EffectSummary<'a, 'p>,
        level: usize,
        is_remote: bool,
    ) -> Decision {
        let WriteSite { write, stack, .. } = self.site;
        let unresolved = write.template.has_fixed_text().then_some(&summary.unresolved);
        let first_write = summary.writes.get(&write.glob).and_then(|writes| writes.first());
        // The other routes through the same call are alternatives, unless it is passed a lambda.
        let lambda = level.checked_sub(1).map(|inner| stack[inner].get_function());
        let lambda = lambda.filter(|&function| find_receiving_call(function).is_some());
        let is_on_same_path = |effect: &Arc<KeyEffect<'a, 'p>>| {
            let inner_function =
                effect.route.calls.iter().rev().nth(1).map(|call| call.get_function());
            effect.route.get_entry() != stack[level]
                || lambda.is_some() && inner_function.is_some() && inner_function != lambda
        };
        let persists = summary.persists.get(&write.glob).map_or(&[][..], Vec::as_slice);
        self.effect_count += persists.len();
        for persist in persists.iter().take(*limits::MAX_TTL_EFFECTS) {
            let persist_stack = [&persist.route.calls[..], &stack[level + 1..]].concat();
            let condition = self.paths.build_relative_condition(&persist_stack, stack);
            self.persist_variables.extend(condition.atoms.iter().map(|atom| atom.variable));
        }
        for effects in summary.ttl_changes.get(&write.glob).into_iter().chain(unresolved) {
            let split =
                effects.partition_point(|effect| get_position(&effect.route) < stack[level].id.0);
            let (earlier, later) = effects.split_at(split);
            for effect in
                later.iter().chain(earlier.iter().rev()).filter(|effect| is_on_same_path(effect))
            {
                let position = get_position(&effect.route);
                let candidate = Candidate {
                    effect,
                    stack: [&effect.route.calls[..], &stack[level + 1..]].concat(),
                    is_later: position >= self.get_write_position(effect, level),
                    follows_write: first_write.is_some_and(|first| {
                        get_position(&first.route)
                            <= position.min(stack[level].id.0.saturating_sub(1))
                    }),
                    is_remote,
                };
                let had_refinement = self.refinement.is_some();
                self.apply_effect(&candidate)?;
                self.is_caller_search |= is_remote && !had_refinement && self.refinement.is_some();
            }
        }
        UNDECIDED
    }

    /// When the write reaches the server: for an `effect` outside its batch, at the batch's execution.
    fn get_write_position(&self, effect: &KeyEffect<'a, 'p>, level: usize) -> u32 {
        let anchor = self.site.stack[level];
        if let Delivery::Batched { start, executions: Some(executions), .. } =
            &self.site.write.delivery
            && start.get_function() == anchor.get_function()
            && effect.route.calls.len() == 1
            && effect.route.sink.batch.is_none()
            && let Some(execution) = executions.iter().find(|execution| execution.id > anchor.id)
        {
            return execution.id.0;
        }
        anchor.id.0
    }

    fn apply_effect(&mut self, candidate: &Candidate<'_, 'a, 'p>) -> Decision {
        let (effect, WriteSite { write, stack, .. }) = (candidate.effect, &self.site);
        self.effect_count += 1;
        if self.effect_count > *limits::MAX_TTL_EFFECTS || self.paths.is_exhausted() {
            return LIMIT_EXCEEDED;
        }
        let relation =
            compare_keys(&mut self.paths.values, (write, stack), (effect, &candidate.stack));
        if relation == KeyRelation::Different || effect.clears_ttl() && candidate.is_later {
            return UNDECIDED;
        }
        // An effect on what may be another key can only make the state unknown.
        if relation == KeyRelation::Unknown
            && effect.template.has_fixed_text()
            && matches!(self.fallback, TtlState::Unknown(_))
        {
            return UNDECIDED;
        }
        let condition = self.build_effect_condition(candidate);
        if effect.clears_ttl() {
            if relation == KeyRelation::Same {
                self.cleared = self.paths.bdd.disjoin_formulas(self.cleared, condition.formula);
            }
            return UNDECIDED;
        }
        self.remote_guarded_count +=
            usize::from(candidate.is_remote && !condition.atoms.is_empty());
        if !condition.atoms.is_empty()
            && self.remote_guarded_count > *limits::MAX_TTL_GUARDED_ROUTES
        {
            self.raise_fallback(TtlState::Unknown(UnknownTtlReason::Limit));
            return UNDECIDED;
        }
        let mut tests =
            self.site.classify_tests(&mut self.paths, effect, &candidate.stack, &condition.atoms);
        tests.ttl_assumed.retain(|variable| !self.persist_variables.contains(variable));
        if !self.is_feasible(condition.formula) {
            if relation != KeyRelation::Same {
                return UNDECIDED;
            }
            return self.apply_alternative(candidate, condition.formula, &tests);
        }
        for &literal in &tests.known {
            let known = self.paths.bdd.conjoin_formulas(self.known, literal);
            if self.is_feasible(known) {
                self.known = known;
            }
        }
        let mut formula = self.paths.bdd.conjoin_formulas(condition.formula, self.known);
        if !candidate.is_later {
            formula = self.paths.bdd.select_formula(self.cleared, Formula::FALSE, formula);
        }
        if !self.is_feasible(formula) {
            return UNDECIDED;
        }
        self.apply_setter(candidate, relation, formula, &tests)
    }

    /// Applies an effect that may set the TTL on the write's paths in `formula`.
    fn apply_setter(
        &mut self,
        candidate: &Candidate<'_, 'a, 'p>,
        relation: KeyRelation,
        formula: Formula,
        tests: &GuardTests<'p>,
    ) -> Decision {
        let (effect, write) = (candidate.effect, self.site.write);
        let (expire, is_expire) = (get_entry_span(candidate), effect.effect == Effect::Expire);
        let is_effective = if candidate.is_later {
            // A write that only creates a key leaves the TTL of an existing one alone.
            effect.effect != Effect::Create
        } else {
            write.effect == Effect::Create && (!is_expire || candidate.follows_write)
        };
        if !is_effective {
            if is_expire && relation == KeyRelation::Same && !candidate.is_remote {
                self.raise_fallback(TtlState::ExpiredEarlier { expire });
            }
            return UNDECIDED;
        }
        let unknown_reason = match effect.ttl.value {
            _ if relation == KeyRelation::Unknown => Some(UnknownTtlReason::UnresolvedKey),
            TtlPresence::Unknown(reason) => Some(reason),
            _ => None,
        };
        if let Some(reason) = unknown_reason {
            if !effect.template.has_fixed_text() {
                let variable =
                    self.site.analysis.keep_unbound(effect.key_variable, self.site.context);
                self.refinement = self.refinement.or(variable);
            }
            self.raise_fallback(TtlState::Unknown(reason));
            return UNDECIDED;
        }
        if effect.ttl.value == TtlPresence::Present {
            self.harmless_variables.extend(tests.key_state.iter().chain(&tests.ttl_assumed));
            self.covered = self.paths.bdd.disjoin_formulas(self.covered, formula);
            if self.is_covered() {
                let is_batched =
                    write.route.sink.batch.is_some() && effect.route.sink.batch.is_some();
                let atomic = !candidate.is_later || !is_expire || is_batched;
                let once = effect.keeps_existing_ttl || !tests.key_state.is_empty();
                return Decision::Break(Some(TtlState::Followed { expire, atomic, once }));
            }
        }
        self.refinement = self.refinement.or(tests.refinement);
        match tests.unknown_reason {
            Some(reason) => self.raise_fallback(TtlState::Unknown(reason)),
            None if is_expire && candidate.is_later => {
                self.raise_fallback(TtlState::Conditional { expire })
            }
            None => {}
        }
        UNDECIDED
    }

    /// Applies an effect that sets the TTL on a branch that excludes the write.
    fn apply_alternative(
        &mut self,
        candidate: &Candidate<'_, 'a, 'p>,
        formula: Formula,
        tests: &GuardTests<'p>,
    ) -> Decision {
        let write_formula = self.get_write_formula();
        // One branch creates the key with a TTL, and the write updates it on the other.
        let bdd = &mut self.paths.bdd;
        let for_some_state =
            bdd.quantify_variables(formula, &[&tests.key_state[..], &tests.ttl_assumed].concat());
        let written = tests
            .known
            .iter()
            .fold(write_formula, |formula, &known| bdd.conjoin_formulas(formula, known));
        if self.site.write.effect == Effect::Create
            && !tests.key_state.is_empty()
            && written != Formula::FALSE
            && bdd.is_implied(written, for_some_state)
            && self.find_proven_existence() != Some(false)
        {
            let expire = get_entry_span(candidate);
            return Decision::Break(Some(TtlState::Followed { expire, atomic: true, once: true }));
        }
        if tests.tests_remaining_ttl {
            return Decision::Break(Some(TtlState::Unknown(UnknownTtlReason::Remaining)));
        }
        if !tests.tests_ttl {
            return UNDECIDED;
        }
        // A wrapper takes the write's branch only if it is given no TTL.
        let bdd = &mut self.paths.bdd;
        let write_formula = tests
            .known_of_ttl
            .iter()
            .fold(write_formula, |formula, &known| bdd.conjoin_formulas(formula, known));
        let with_ttl = bdd.quantify_variables(formula, &tests.ttl_assumed);
        if bdd.is_implied(write_formula, with_ttl) {
            return Decision::Break(None);
        }
        self.refinement = self.refinement.or(tests.refinement);
        if let Some(reason) = tests.unknown_reason {
            self.raise_fallback(TtlState::Unknown(reason));
        }
        UNDECIDED
    }

    /// The condition under which the command is called and, if it is queued, its batch is executed.
    fn build_effect_condition(&mut self, candidate: &Candidate<'_, 'a, 'p>) -> Condition<'p> {
        let (stack, write) = (&candidate.stack, self.site.write);
        let mut condition = self.paths.build_relative_condition(stack, self.site.stack);
        add_key_selection(&mut self.paths, &mut condition, candidate.effect, stack);
        let Delivery::Batched { start, executions: Some(executions), .. } =
            &candidate.effect.delivery
        else {
            return condition;
        };
        let is_shared =
            matches!(write.delivery, Delivery::Batched { start: other, .. } if other == *start);
        let level = stack.iter().position(|call| call.get_function() == start.get_function());
        let (Some(level), false) = (level, is_shared) else { return condition };
        let mut executed = Formula::FALSE;
        for &execution in executions.iter().filter(|execution| execution.id > stack[level].id) {
            let execution_stack = [&[execution], &stack[level + 1..]].concat();
            let execution = self.paths.build_relative_condition(&execution_stack, stack);
            executed = self.paths.bdd.disjoin_formulas(executed, execution.formula);
            condition.atoms.extend(execution.atoms);
            if executed == Formula::TRUE {
                break;
            }
        }
        condition.formula = self.paths.bdd.conjoin_formulas(condition.formula, executed);
        condition
    }

    fn get_write_formula(&mut self) -> Formula {
        let WriteSite { write, stack, .. } = self.site;
        let build_condition = || {
            let mut condition = self.paths.build_condition(stack);
            add_key_selection(&mut self.paths, &mut condition, write, stack);
            condition
        };
        self.write_condition.get_or_insert_with(build_condition).formula
    }

    /// Whether `formula` holds on some path of the write.
    fn is_feasible(&mut self, formula: Formula) -> bool {
        if formula == Formula::TRUE {
            return true;
        }
        let write_formula = self.get_write_formula();
        self.paths.bdd.conjoin_formulas(write_formula, formula) != Formula::FALSE
    }

    fn is_covered(&mut self) -> bool {
        if self.covered == Formula::TRUE {
            return true;
        }
        let write_formula = self.get_write_formula();
        let bdd = &mut self.paths.bdd;
        let written = bdd.conjoin_formulas(write_formula, self.known);
        let covered = bdd.conjoin_formulas(written, self.covered);
        let covered = bdd.quantify_variables(covered, &self.harmless_variables);
        bdd.is_implied(written, covered)
    }

    /// Whether the guards of the write prove that the key exists, or that it does not.
    fn find_proven_existence(&mut self) -> Option<bool> {
        let write_formula = self.get_write_formula();
        for atom in &self.write_condition.as_ref()?.atoms {
            let where_true = self.paths.bdd.conjoin_formulas(write_formula, atom.formula);
            let is_true = match where_true {
                Formula::FALSE => Some(false),
                _ => (where_true == write_formula).then_some(true),
            };
            if let Some(is_true) = is_true
                && let Some(polarity) =
                    self.site.find_existence_polarity(&mut self.paths.values, atom)
            {
                return Some(is_true == polarity);
            }
        }
        None
    }

    /// Replaces the fallback by `state` if that is the less certain of the two.
    fn raise_fallback(&mut self, state: TtlState) {
        let get_rank = |state: &TtlState| match state {
            TtlState::Unknown(_) => 3,
            TtlState::Conditional { .. } => 2,
            TtlState::ExpiredEarlier { .. } => 1,
            _ => 0,
        };
        if get_rank(&state) > get_rank(&self.fallback) {
            self.fallback = state;
        }
    }
}

/// Restricts `condition` to the paths on which the key expression of `effect` gives its glob.
fn add_key_selection<'p>(
    paths: &mut PathConditions<'_, 'p>,
    condition: &mut Condition<'p>,
    effect: &KeyEffect<'_, 'p>,
    stack: &[CallRef<'p>],
) {
    for &(test, holds) in &effect.key_selection {
        paths.add_test(condition, &Occurrence::new(stack, test), holds);
    }
}

fn check_limit<T>(result: Result<T, LimitExceeded>) -> std::ops::ControlFlow<Option<TtlState>, T> {
    match result {
        Ok(value) => std::ops::ControlFlow::Continue(value),
        Err(LimitExceeded) => {
            std::ops::ControlFlow::Break(Some(TtlState::Unknown(UnknownTtlReason::Limit)))
        }
    }
}

/// The entry of the effect's route. A script in a string has no lines, so its host call stands in.
fn get_entry_span(candidate: &Candidate) -> Span {
    let outer_calls = &candidate.stack[candidate.effect.route.calls.len() - 1..];
    outer_calls.iter().find(|call| !call.unit.is_inline).unwrap_or(&outer_calls[0]).name_span
}
