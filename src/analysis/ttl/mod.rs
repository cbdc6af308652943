//! TTL analysis: whether the key that a write creates will expire.
//!
//! The input is the leaves of the key search; the output is a [`TtlState`] for each write. Each
//! function has a [summary](summary) of what its calls do to each key's TTL, and the summaries of
//! a write's call stack are [composed](composition) along its path conditions. A write expires if
//! its own TTL cannot be null, or if a command that sets one is sent on every normal path. It is
//! reported as persistent only if the search was complete; a limit gives [`TtlState::Unknown`].

mod argument;
mod composition;
mod definitions;
mod effect;
mod guards;
mod inheritance;
mod key_identity;
mod nullability;
mod presence;
mod reachability;
mod summary;
mod units;

pub use argument::{describe_annotation_argument, describe_ttl_argument, list_ttl_origins};
pub use effect::{EffectList, KeyEffect, find_expression};
pub use inheritance::resolve_inherited_ttls;
pub use key_identity::{KeyRelation, compare_keys};

use super::key_arguments::KeyArgument;
use super::key_search::Leaf;
use super::paths::{DeliveryAnalysis, Route, RouteIndex, list_call_stack};
use crate::cache::Cache;
use crate::facts::{TtlState, UnknownTtlReason};
use crate::interpreter::{Context, ContextVariable, Interpreter, Resolver};
use crate::libraries::redis::{CommandInvocation, Effect, Trait};
use effect::EffectQuery;
use presence::TtlPresence;

/// A result in one context. It is provisional if binding `variable` may change it.
#[derive(Clone, Copy)]
pub struct Provisional<'p, T> {
    pub value: T,
    pub variable: Option<ContextVariable<'p>>,
}

impl<T> From<T> for Provisional<'_, T> {
    fn from(value: T) -> Self {
        Self { value, variable: None }
    }
}

/// The TTL state of a write in one context: `None` for the branch of a wrapper that is not taken when it is given a TTL.
pub struct Verdict<'p> {
    pub value: Option<TtlState>,
    /// The context variable whose binding may change `value`.
    pub variable: Option<ContextVariable<'p>>,
    /// `variable` matters only for a command that the search of the call graph found.
    pub is_caller_search: bool,
}

impl From<Option<TtlState>> for Verdict<'_> {
    fn from(value: Option<TtlState>) -> Self {
        Self { value, variable: None, is_caller_search: false }
    }
}

pub struct TtlAnalysis<'a, 'p> {
    resolver: &'a Resolver<'p>,
    routes: &'a RouteIndex<'a, 'p>,
    delivery: DeliveryAnalysis<'p>,
    effects: Cache<EffectQuery<'a, 'p>, EffectList<'a, 'p>>,
    test_outcomes: guards::OutcomeCache<'p>,
    summaries: summary::SummaryCache<'a, 'p>,
    reachability: reachability::ReachabilityCache<'a, 'p>,
}

impl<'a, 'p> TtlAnalysis<'a, 'p> {
    pub fn new(resolver: &'a Resolver<'p>, routes: &'a RouteIndex<'a, 'p>) -> Self {
        Self {
            resolver,
            routes,
            delivery: Default::default(),
            effects: Default::default(),
            test_outcomes: Default::default(),
            summaries: Default::default(),
            reachability: Default::default(),
        }
    }

    /// `variable`, unless `context` has bound it already, so that a result that waits for it is final.
    fn keep_unbound(
        &self,
        variable: Option<ContextVariable<'p>>,
        context: &Context<'p>,
    ) -> Option<ContextVariable<'p>> {
        variable.filter(|&variable| {
            context.get_binding(self.resolver.select_variable(variable, false)).is_none()
        })
    }

    /// The TTL state of `key` after `invocation`, which `leaf` sends. The context of `interpreter`
    /// is that of `leaf`, possibly with more bindings.
    pub fn classify_write(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        leaf: &'a Leaf<'p>,
        invocation: &CommandInvocation<'p>,
        key: &KeyArgument<'p>,
    ) -> Verdict<'p> {
        let create_verdict = |state| Verdict::from(Some(state));
        let (Some(command), Some(effect)) = (invocation.command, key.effect) else {
            return create_verdict(TtlState::NotCreated);
        };
        if invocation.method.is_some_and(|method| method.always_expires) {
            return create_verdict(TtlState::Inline);
        }
        if command.has_trait(Trait::Script) {
            return create_verdict(TtlState::Unknown(UnknownTtlReason::Script));
        }
        if !matches!(effect, Effect::Create | Effect::Replace | Effect::Inherit) {
            return create_verdict(TtlState::NotCreated);
        }
        let stack = list_call_stack(leaf.sink.call, interpreter.context);
        let route = Route::from_sink(&leaf.sink);
        let Some(write) = KeyEffect::new(self, interpreter, &route, &stack, invocation, key) else {
            return create_verdict(TtlState::NotCreated);
        };
        let own_state = match write.ttl.value {
            _ if effect == Effect::Inherit => TtlState::Unknown(UnknownTtlReason::Inherited),
            TtlPresence::Present => TtlState::Inline,
            _ if leaf.sink.is_guessed() => TtlState::Unknown(UnknownTtlReason::ExternalWrapper),
            TtlPresence::Optional => TtlState::Optional,
            TtlPresence::Absent => TtlState::Never,
            TtlPresence::Unknown(reason) => TtlState::Unknown(reason),
        };
        let variable = self.keep_unbound(write.ttl.variable, interpreter.context);
        if own_state == TtlState::Inline || variable.is_some() {
            return Verdict { variable, ..Some(own_state).into() };
        }
        let mut verdict =
            composition::compose_effects(self, leaf, interpreter.context, &write, &stack);
        let is_settled =
            matches!(verdict.value, None | Some(TtlState::Followed { .. } | TtlState::NotCreated));
        let is_own_state_decisive = match own_state {
            TtlState::Unknown(_) => true,
            TtlState::Optional => !matches!(verdict.value, Some(TtlState::Unknown(_))),
            _ => false,
        };
        if !is_settled && is_own_state_decisive {
            verdict.value = Some(own_state);
        }
        tracing::debug!(key = write.glob, command = command.name, state = ?verdict.value, "classified TTL");
        verdict
    }
}
