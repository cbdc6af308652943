//! Effect summaries: for one function in one context, what its calls do to the TTL of each key.
//!
//! A summary is computed once and indexed by glob, so a write visits only the effects on its own key.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::TtlAnalysis;
use super::effect::EffectList;
use crate::analysis::paths::Route;
use crate::analysis::sink::{Sink, iter_ttl_arguments};
use crate::cache::Cache;
use crate::interpreter::Context;
use crate::libraries::redis::{CommandInvocation, Effect, Trait};
use crate::semantic::{CallRef, FunctionRef};

/// What a sink can do in any context.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum SinkCapability {
    Read,
    Write,
    SetTtl,
}

#[derive(Default)]
pub struct SummaryCache<'a, 'p> {
    capabilities: Cache<CallRef<'p>, SinkCapability>,
    setting_functions: Cache<FunctionRef<'p>, bool>,
    summaries: Cache<(FunctionRef<'p>, Context<'p>), Arc<EffectSummary<'a, 'p>>>,
}

/// Each list is in the order of [`get_position`].

#[derive(Default)]
pub struct EffectSummary<'a, 'p> {
    /// The effects that set or clear a TTL, for each glob on which one sets it.
    pub ttl_changes: FxHashMap<String, EffectList<'a, 'p>>,
    pub writes: FxHashMap<String, EffectList<'a, 'p>>,
    pub persists: FxHashMap<String, EffectList<'a, 'p>>,
    /// The EXPIRE commands and scripts whose key may be of any glob.
    pub unresolved: EffectList<'a, 'p>,
    /// The function has more routes than the limit allows to summarize.
    pub is_truncated: bool,
}

/// When `route` runs, relative to the other calls of its function. What a context manager sends
/// runs after its block.
pub fn get_position(route: &Route) -> u32 {
    let entry = route.get_entry();
    if entry.managed && route.calls.len() > 1 { u32::MAX } else { entry.id.0 }
}

impl<'a, 'p> EffectSummary<'a, 'p> {
    pub fn from_effects(mut effects: EffectList<'a, 'p>) -> Self {
        effects.sort_by_key(|effect| get_position(&effect.route));
        let mut summary = Self::default();
        for effect in effects {
            let is_unresolved = effect.is_scanned || !effect.template.has_fixed_text();
            if is_unresolved && effect.may_set_ttl() && !effect.creates_key() {
                summary.unresolved.push(effect.clone());
            }
            // A leaf may have bound an object or a callback that this context leaves open.
            let leaf_globs = effect.route.leaf_globs.iter().filter(|&&glob| {
                glob != effect.glob && crate::analysis::paths::matches_pattern(&effect.glob, glob)
            });
            for glob in leaf_globs.copied().chain([effect.glob.as_str()]) {
                if effect.may_set_ttl() || effect.clears_ttl() {
                    summary.ttl_changes.entry(glob.into()).or_default().push(effect.clone());
                }
                if effect.effect == Effect::Persist {
                    summary.persists.entry(glob.into()).or_default().push(effect.clone());
                }
                if effect.creates_key() {
                    summary.writes.entry(glob.into()).or_default().push(effect.clone());
                }
            }
        }
        summary.ttl_changes.retain(|_, effects| effects.iter().any(|effect| effect.may_set_ttl()));
        summary
    }
}

impl<'a, 'p> TtlAnalysis<'a, 'p> {
    /// `None` if no route of `function` can set a TTL.
    pub(super) fn summarize_function(
        &self,
        function: FunctionRef<'p>,
        context: &Context<'p>,
    ) -> Option<Arc<EffectSummary<'a, 'p>>> {
        let (cache, routes) = (&self.summaries, self.routes.get_function_routes(function));
        let sets_ttl =
            |route: &Route<'a, 'p>| self.get_capability(route.sink) == SinkCapability::SetTtl;
        if !cache.setting_functions.get_or_compute(function, || routes.iter().any(sets_ttl)) {
            return None;
        }
        Some(cache.summaries.get_or_compute((function, context.clone()), || {
            let effects = routes
                .iter()
                .filter(|route| self.get_capability(route.sink) != SinkCapability::Read)
                .flat_map(|route| self.evaluate_route(route, context));
            Arc::new(EffectSummary::from_effects(effects.collect()))
        }))
    }

    pub(super) fn get_capability(&self, sink: &Sink<'p>) -> SinkCapability {
        let classify_invocation = |invocation: &CommandInvocation| {
            let Some(command) = invocation.command else { return SinkCapability::SetTtl };
            if command.has_trait(Trait::Script) {
                return SinkCapability::SetTtl;
            }
            let may_have_ttl = iter_ttl_arguments(invocation).next().is_some()
                || invocation.hidden.is_some()
                || sink.key_transform.default_ttl.is_some();
            match command.effect {
                None | Some(Effect::Read) if command.destination.is_none() => SinkCapability::Read,
                _ if may_have_ttl => SinkCapability::SetTtl,
                _ => SinkCapability::Write,
            }
        };
        self.summaries.capabilities.get_or_compute(sink.call, || {
            let mut interpreter = self.resolver.create_context_free_interpreter();
            let frame = interpreter.get_root_frame(sink.call.get_function());
            let invocations = sink.sender.resolve_commands(&mut interpreter, frame, sink.call);
            invocations.iter().map(classify_invocation).max().unwrap_or(SinkCapability::SetTtl)
        })
    }
}
