//! The call chains that lead from each function to a sink, taken from the leaves of the key search.

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::list_call_stack;
use crate::analysis::key_search::Leaf;
use crate::analysis::sink::Sink;
use crate::interpreter::{
    Callee, Context, ContextBinding, ContextVariable, Resolver, find_receiving_call,
};
use crate::semantic::{CallRef, FunctionRef};

/// A call stack from a sink outwards to its entry, a call in the function that the route belongs to.
#[derive(Clone)]
pub struct Route<'a, 'p> {
    pub sink: &'a Sink<'p>,
    pub calls: Arc<[CallRef<'p>]>,
    /// The caller of each function below the entry.
    bindings: Context<'p>,
    /// The globs of the leaves whose call stack is exactly this route.
    pub leaf_globs: Vec<&'a str>,
    /// The contexts in which the route's script is run, if its host call runs others too.
    script_contexts: Arc<Vec<&'a Context<'p>>>,
}

impl<'a, 'p> Route<'a, 'p> {
    pub fn from_sink(sink: &'a Sink<'p>) -> Self {
        Self {
            sink,
            calls: [sink.call].into(),
            bindings: Context::default(),
            leaf_globs: Vec::new(),
            script_contexts: Arc::default(),
        }
    }

    /// The route along `calls`, a prefix of the call stack of `leaf`.
    pub fn from_leaf(leaf: &'a Leaf<'p>, calls: &[CallRef<'p>]) -> Self {
        let bindings = calls[..calls.len() - 1].iter().filter_map(|call| {
            let variable = ContextVariable::Caller(call.get_function());
            Some((variable, leaf.context.get_binding(variable)?))
        });
        Self {
            calls: calls.into(),
            bindings: Context(bindings.collect()),
            ..Self::from_sink(&leaf.sink)
        }
    }

    pub fn get_entry(&self) -> CallRef<'p> {
        self.calls[self.calls.len() - 1]
    }

    /// This route as the function of `caller` reaches it.
    pub fn append_caller(&self, caller: CallRef<'p>) -> Self {
        let callee = self.get_entry().get_function();
        let mut bindings = self.bindings.clone();
        if find_receiving_call(callee).is_none() {
            bindings.0.push((ContextVariable::Caller(callee), ContextBinding::Call(caller)));
        }
        let calls = self.calls.iter().copied().chain([caller]).collect();
        Self { calls, bindings, ..Self::from_sink(self.sink) }
    }

    /// Whether the entry can lead to the sink when it runs in `outer`.
    pub fn is_possible_in(&self, outer: &Context<'p>) -> bool {
        let is_compatible = |context: &&Context<'p>| {
            context.0.iter().all(|&(variable, binding)| {
                self.bindings.get_binding(variable).is_some()
                    || outer.get_binding(variable).is_none_or(|other| other == binding)
            })
        };
        self.script_contexts.is_empty() || self.script_contexts.iter().any(is_compatible)
    }

    /// The context in which the sink runs if the entry runs in `outer`.
    pub fn build_context(&self, outer: &Context<'p>) -> Context<'p> {
        let inherited =
            outer.0.iter().filter(|(variable, _)| self.bindings.get_binding(*variable).is_none());
        Context(inherited.chain(&self.bindings.0).copied().collect())
    }
}

#[derive(Default)]
pub struct RouteIndex<'a, 'p> {
    /// In the order of their entries.
    by_function: FxHashMap<FunctionRef<'p>, Vec<Route<'a, 'p>>>,
    function_names: FxHashSet<&'p str>,
    /// The leaves of each glob, under the text before the glob's first wildcard.
    leaves_by_prefix: FxHashMap<&'a str, FxHashMap<&'a str, Vec<&'a Leaf<'p>>>>,
    prefix_lengths: std::collections::BTreeSet<usize>,
}

impl<'a, 'p> RouteIndex<'a, 'p> {
    pub fn new(leaves: &'a [Leaf<'p>]) -> Self {
        let (mut index, mut routes) = (Self::default(), FxHashMap::default());
        let stacks: Vec<_> =
            leaves.iter().map(|leaf| list_call_stack(leaf.sink.call, &leaf.context)).collect();
        let mut scripts_by_host = FxHashMap::<_, FxHashSet<_>>::default();
        for stack in &stacks {
            if let Some(host) = find_script_host(stack) {
                scripts_by_host
                    .entry(stack[host])
                    .or_default()
                    .insert(stack[host - 1].get_function());
            }
        }
        for (leaf, stack) in leaves.iter().zip(&stacks) {
            let shared_host =
                find_script_host(stack).filter(|&host| scripts_by_host[&stack[host]].len() > 1);
            for length in 1..=stack.len() {
                let route = routes
                    .entry(stack[..length].to_vec())
                    .or_insert_with(|| Route::from_leaf(leaf, &stack[..length]));
                if shared_host.is_some_and(|host| length > host) {
                    Arc::make_mut(&mut route.script_contexts).push(&leaf.context);
                }
                if length == stack.len() {
                    route.leaf_globs.extend(leaf.globs.iter().map(String::as_str));
                }
            }
            for glob in leaf.globs.iter().filter(|glob| glob.contains(char::is_alphanumeric)) {
                let prefix = glob.split('*').next().unwrap_or(glob);
                index.prefix_lengths.insert(prefix.len());
                index
                    .leaves_by_prefix
                    .entry(prefix)
                    .or_default()
                    .entry(glob)
                    .or_default()
                    .push(leaf);
            }
        }
        for mut route in routes.into_values() {
            route.leaf_globs.sort_unstable();
            route.leaf_globs.dedup();
            let function = route.get_entry().get_function();
            index.function_names.insert(&function.get().name);
            index.by_function.entry(function).or_default().push(route);
        }
        for routes in index.by_function.values_mut() {
            routes.sort_by(|left, right| left.calls.iter().rev().cmp(right.calls.iter().rev()));
        }
        index
    }

    pub fn get_function_routes(&self, function: FunctionRef<'p>) -> &[Route<'a, 'p>] {
        self.by_function.get(&function).map_or(&[], Vec::as_slice)
    }

    pub fn get_call_routes(&self, entry: CallRef<'p>) -> &[Route<'a, 'p>] {
        let routes = self.get_function_routes(entry.get_function());
        let start = routes.partition_point(|route| route.get_entry().id < entry.id);
        let end = routes.partition_point(|route| route.get_entry().id <= entry.id);
        &routes[start..end]
    }

    /// Whether `call` has the name of a function with a route, so that resolving it may find one.
    pub fn may_call_routed_function(&self, call: CallRef<'p>) -> bool {
        self.function_names.contains(call.get_name())
    }

    /// The routes from `call`, also into a wrapper whose keys do not depend on its callers.
    pub fn resolve_call_routes(
        &self,
        resolver: &Resolver<'p>,
        call: CallRef<'p>,
        context: &Context<'p>,
    ) -> Vec<Route<'a, 'p>> {
        let mut routes = self.get_call_routes(call).to_vec();
        if routes.is_empty() && self.may_call_routed_function(call) {
            let mut interpreter = resolver.create_interpreter(context);
            let frame = interpreter.get_root_frame(call.get_function());
            for callee in interpreter.resolve_callees(frame, call) {
                let Callee::Function { closure, .. } = callee else { continue };
                let callee_routes = self.get_function_routes(closure.function);
                routes.extend(callee_routes.iter().map(|route| route.append_caller(call)));
            }
        }
        routes
    }

    /// The leaves with a glob that matches every key of `glob`.
    pub fn list_covering_leaves(&self, glob: &str) -> Vec<&'a Leaf<'p>> {
        let prefixes = self.prefix_lengths.range(..=glob.len()).filter_map(|&end| glob.get(..end));
        let mut matches: Vec<_> = prefixes
            .filter_map(|prefix| self.leaves_by_prefix.get(prefix))
            .flatten()
            .filter(|(pattern, _)| matches_pattern(pattern, glob))
            .collect();
        matches.sort_unstable_by_key(|&(pattern, _)| pattern);
        matches.into_iter().flat_map(|(_, leaves)| leaves).copied().collect()
    }
}

/// The index of the call that runs the script in which `stack` starts.
fn find_script_host(stack: &[CallRef]) -> Option<usize> {
    stack.iter().position(|call| !call.unit.get_semantics().is_script).filter(|&index| index > 0)
}

/// Whether `pattern`, in which only `*` is special, matches `text`.
pub fn matches_pattern(pattern: &str, text: &str) -> bool {
    let mut literals = pattern.split('*');
    let Some(rest) = literals.next().and_then(|prefix| text.strip_prefix(prefix)) else {
        return false;
    };
    let Some(suffix) = literals.next_back() else { return rest.is_empty() };
    let Some(rest) = rest.strip_suffix(suffix) else { return false };
    literals.try_fold(rest, |rest, literal| Some(rest.split_once(literal)?.1)).is_some()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn pattern_matches_like_its_regular_expression(pattern in "[ab*]{0,5}", text in "[ab]{0,5}") {
            let expected = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
            prop_assert_eq!(super::matches_pattern(&pattern, &text), expected.is_match(&text));
        }
    }
}
