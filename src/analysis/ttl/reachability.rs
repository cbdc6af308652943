//! The functions from which a command that sets a key's TTL can be reached.
//!
//! A route ends where its key is resolved, so a function that only passes an id to `renew(id)` has
//! none. This module searches the call graph for such functions. That parses files, so it runs only
//! for a write that its own call stack does not cover and whose key gets a TTL in another function.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::TtlAnalysis;

use super::summary::{EffectSummary, SinkCapability};
use crate::analysis::paths::Route;
use crate::analysis::paths::list_call_stack;
use crate::cache::Cache;
use crate::interpreter::{Context, find_receiving_call};
use crate::limits;
use crate::semantic::{CallRef, FunctionRef};

#[derive(Clone, Copy, Debug)]
pub struct LimitExceeded;

#[derive(Default)]
pub struct ReachabilityCache<'a, 'p> {
    setters: Cache<String, Arc<[Route<'a, 'p>]>>,
    graphs: Cache<String, Result<Arc<SetterGraph<'a, 'p>>, LimitExceeded>>,
}

/// The part of the call graph that leads to the commands that set the TTL of one glob.
#[derive(Default)]
pub struct SetterGraph<'a, 'p> {
    /// The routes on which the key is resolved, by the function of their entry.
    routes: FxHashMap<FunctionRef<'p>, Vec<Route<'a, 'p>>>,
    /// For each function, its calls of functions in the graph, with their callees.
    edges: FxHashMap<FunctionRef<'p>, Vec<(CallRef<'p>, FunctionRef<'p>)>>,
    /// For each function, all its calls that lead to a setter.
    calls: FxHashMap<FunctionRef<'p>, FxHashSet<CallRef<'p>>>,
    summaries: Cache<(CallRef<'p>, Context<'p>), Arc<EffectSummary<'a, 'p>>>,
    followed_functions: Cache<FunctionRef<'p>, Result<bool, LimitExceeded>>,
}

struct RouteList<'a, 'p> {
    routes: Vec<Route<'a, 'p>>,
    /// There are more routes than the limit allows to list.
    is_truncated: bool,
}

impl<'a, 'p> SetterGraph<'a, 'p> {
    /// The routes to a setter from the other calls in the function of `anchor`, apart from those
    /// that the route index has.
    fn list_routes(&self, anchor: CallRef<'p>) -> RouteList<'a, 'p> {
        let get_edges = |function| self.edges.get(&function).into_iter().flatten();
        let own_edges = get_edges(anchor.get_function()).filter(|&&(call, _)| call != anchor);
        let mut pending: Vec<_> = own_edges
            .take(*limits::MAX_TTL_EFFECTS + 1)
            .map(|&(call, callee)| (vec![call], callee))
            .collect();
        let (mut routes, mut step_count) = (Vec::new(), 0);
        let mut is_truncated = false;
        while !is_truncated && let Some((callers, function)) = pending.pop() {
            for route in self.routes.get(&function).into_iter().flatten() {
                let extend_route = |route: Route<'a, 'p>, &caller| route.append_caller(caller);
                routes.push(callers.iter().rev().fold(route.clone(), extend_route));
            }
            step_count += 1;
            is_truncated =
                step_count > *limits::MAX_TTL_EFFECTS || routes.len() > *limits::MAX_TTL_ROUTES;
            for &(call, callee) in get_edges(function) {
                let mut active_functions =
                    callers.iter().chain([&call]).map(|call| call.get_function());
                if !active_functions.any(|active| active == callee) {
                    pending.push(([&callers[..], &[call]].concat(), callee));
                }
            }
        }
        routes.sort_by(|left, right| left.calls.iter().rev().cmp(right.calls.iter().rev()));
        if is_truncated {
            // Part of the routes can only prove an expiry, which takes one route without guards.
            routes.retain(|route| route.calls.iter().all(|call| call.guard.is_none()));
            routes.truncate(1);
        }
        RouteList { routes, is_truncated }
    }
}

impl<'a, 'p> TtlAnalysis<'a, 'p> {
    /// `None` if every command that sets the TTL of `glob` resolves its key in a function of `stack`.
    pub(super) fn build_setter_graph(
        &self,
        glob: &str,
        stack: &[CallRef<'p>],
    ) -> Result<Option<Arc<SetterGraph<'a, 'p>>>, LimitExceeded> {
        let setters = self.list_setters(glob);
        let is_on_stack = |route: &Route<'a, 'p>| {
            stack.iter().any(|call| call.get_function() == route.get_entry().get_function())
        };
        if setters.iter().all(is_on_stack) {
            return Ok(None);
        }
        let graph = self.reachability.graphs.get_or_compute_borrowed(glob, || {
            let mut graph = SetterGraph::default();
            for route in setters.iter() {
                graph
                    .routes
                    .entry(route.get_entry().get_function())
                    .or_default()
                    .push(route.clone());
                for &call in route.calls.iter() {
                    graph.calls.entry(call.get_function()).or_default().insert(call);
                }
            }
            let functions = setters.iter().map(|route| route.get_entry().get_function());
            self.search_callers(functions, |call, callee| {
                graph.edges.entry(call.get_function()).or_default().push((call, callee));
                graph.calls.entry(call.get_function()).or_default().insert(call);
                false
            })?;
            Ok(Arc::new(graph))
        });
        graph.map(Some)
    }

    /// The effects of the calls beside `anchor` that reach a setter only through the call graph.
    pub(super) fn summarize_remote_routes(
        &self,
        graph: &SetterGraph<'a, 'p>,
        anchor: CallRef<'p>,
        context: &Context<'p>,
    ) -> Arc<EffectSummary<'a, 'p>> {
        graph.summaries.get_or_compute((anchor, context.clone()), || {
            let RouteList { routes, is_truncated } = graph.list_routes(anchor);
            let effects = routes.iter().flat_map(|route| self.evaluate_route(route, context));
            Arc::new(EffectSummary {
                is_truncated,
                ..EffectSummary::from_effects(effects.collect())
            })
        })
    }

    /// Whether a direct or indirect caller of `function` goes on to make a call that is in `graph`.
    /// An earlier call, which may create the key with a TTL, counts only in a direct caller.
    pub(super) fn has_setting_caller(
        &self,
        graph: &SetterGraph<'a, 'p>,
        function: FunctionRef<'p>,
    ) -> Result<bool, LimitExceeded> {
        graph.followed_functions.get_or_compute(function, || {
            self.search_callers([function], |call, callee| {
                let mut setting_calls = graph.calls.get(&call.get_function()).into_iter().flatten();
                setting_calls.any(|&other| {
                    other.id > call.id || other != call && (callee == function || other.managed)
                })
            })
        })
    }

    fn list_setters(&self, glob: &str) -> Arc<[Route<'a, 'p>]> {
        self.reachability.setters.get_or_compute_borrowed(glob, || {
            let (mut setters, mut visited) = (Vec::new(), FxHashSet::default());
            for leaf in self.routes.list_covering_leaves(glob) {
                if self.get_capability(&leaf.sink) != SinkCapability::SetTtl {
                    continue;
                }
                let route = Route::from_leaf(leaf, &list_call_stack(leaf.sink.call, &leaf.context));
                if !visited.contains(&route.calls)
                    && self
                        .evaluate_route(&route, &leaf.context)
                        .iter()
                        .any(|effect| effect.may_set_ttl())
                {
                    visited.insert(route.calls.clone());
                    setters.push(route);
                }
            }
            setters.into()
        })
    }

    /// Passes each call that leads to one of `functions`, and its callee, to `is_goal` until that
    /// returns true. Returns whether it did.
    fn search_callers(
        &self,
        functions: impl IntoIterator<Item = FunctionRef<'p>>,
        mut is_goal: impl FnMut(CallRef<'p>, FunctionRef<'p>) -> bool,
    ) -> Result<bool, LimitExceeded> {
        let mut visited = FxHashSet::default();
        let mut queue: Vec<_> =
            functions.into_iter().filter(|&start| visited.insert(start)).collect();
        let (mut index, maximum_length) = (0, queue.len() + *limits::MAX_TTL_CALLERS);
        while let Some(&callee) = queue.get(index) {
            index += 1;
            let callers = match find_receiving_call(callee) {
                Some((receiving_call, _)) => [receiving_call].into(),
                None if callee.parent.is_none() => continue,
                None => self.resolver.find_callers(callee),
            };
            for &call in callers.iter() {
                if is_goal(call, callee) {
                    return Ok(true);
                }
                queue.extend(visited.insert(call.get_function()).then(|| call.get_function()));
            }
            if queue.len() > maximum_length {
                tracing::debug!(function = &*callee.name, "TTL caller search exceeded its limit");
                return Err(LimitExceeded);
            }
        }
        Ok(false)
    }
}
