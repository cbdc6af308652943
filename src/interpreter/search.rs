//! The context search: evaluates a query in ever more specific contexts until it is answered.
//!
//! Keys, receivers and TTLs are all found by this search, each with its own [`ContextQuery`]. The
//! search is breadth-first over all its roots, and counts the contexts that it evaluates. A node
//! that cannot be refined within the budget is returned as truncated, so a limit is never mistaken
//! for an answer. The result does not depend on the number of threads.

use rayon::prelude::*;

use super::{Context, ContextBinding, ContextVariable, Resolver};
use crate::limits::{CONTEXTS_PER_ROOT, MAX_CONTEXT_BINDINGS, STEPS_PER_CONTEXT};

/// Contexts per parallel task.
const CONTEXT_BATCH_SIZE: usize = 8;

/// Why a context cannot occur.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infeasible {
    /// The arguments of the context do not lead to the code in question.
    Unreachable,
    /// The bindings contradict one another.
    Contradicted,
}

/// Why a search leaves a variable unbound.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SkipReason {
    /// Its bindings do not change the answer.
    Irrelevant,
    /// None of the bindings that a limit allowed to try changes the answer.
    Undecided,
}

pub struct SearchNode<'p, State> {
    pub context: Context<'p>,
    pub state: State,
    /// Consecutive refinements, up to this node, that made no progress.
    pub idle_depth: usize,
    /// The evaluation steps of those bindings, and of their siblings that made no progress either.
    pub idle_steps: usize,
    /// Variables that [`ContextQuery::review_children`] left unbound at this node or above it.
    pub skipped_variables: Vec<(ContextVariable<'p>, SkipReason)>,
    /// The variable that a limit kept the search from binding.
    pub truncated_at: Option<ContextVariable<'p>>,
}

#[derive(Clone, Copy)]
pub struct Refinement<'p> {
    /// The variable as the interpreter reported it.
    pub requested: ContextVariable<'p>,
    /// The variable to bind, from [`Resolver::select_variable`].
    pub selected: ContextVariable<'p>,
}

pub trait ContextQuery<'p>: Sync {
    type State: Send + Sync;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible>;

    /// Returns the next variable to bind, or `None` if `node` is an answer.
    fn select_refinement(&self, node: &SearchNode<'p, Self::State>) -> Option<Refinement<'p>>;

    /// Returns the bindings to try for `refinement`.
    fn list_bindings(
        &self,
        resolver: &Resolver<'p>,
        node: &SearchNode<'p, Self::State>,
        refinement: Refinement<'p>,
    ) -> Vec<ContextBinding<'p>> {
        resolver.list_bindings(refinement.selected, &node.context)
    }

    /// Returns the evaluation steps that `state` took, which are charged to the shared budget.
    fn get_step_count(&self, _state: &Self::State) -> usize {
        0
    }

    /// Returns the evaluation steps of the contexts that [`Self::review_children`] has looked ahead
    /// at since the last call, which are charged to the budgets too.
    fn take_lookahead_steps(&self) -> usize {
        0
    }

    fn makes_progress(&self, _parent: &Self::State, _child: &Self::State) -> bool {
        true
    }

    /// May prune `children`. Returns a reason to keep `parent` instead of them.
    fn review_children(
        &self,
        _parent: &SearchNode<'p, Self::State>,
        _refinement: Refinement<'p>,
        _children: &mut Vec<SearchNode<'p, Self::State>>,
    ) -> Option<SkipReason> {
        None
    }
}

impl<'p, State> SearchNode<'p, State> {
    fn new(context: Context<'p>, state: State, idle_depth: usize) -> Self {
        Self {
            context,
            state,
            idle_depth,
            idle_steps: 0,
            skipped_variables: Vec::new(),
            truncated_at: None,
        }
    }
}

/// A node of the search with the index of its root.
type Entry<'p, State> = (usize, SearchNode<'p, State>);

struct Expansion<'p, State> {
    entry: Entry<'p, State>,
    refinement: Refinement<'p>,
    bindings: Vec<ContextBinding<'p>>,
}

impl<'p> Resolver<'p> {
    /// Returns the leaves of the search from each root. Each root may evaluate
    /// [`CONTEXTS_PER_ROOT`] contexts, and all together `shared_budget` more.
    pub fn search_contexts<Query: ContextQuery<'p>>(
        &self,
        roots: &[(Query, Context<'p>)],
        mut shared_budget: usize,
    ) -> Vec<Vec<SearchNode<'p, Query::State>>> {
        let mut leaves: Vec<_> = roots.iter().map(|_| Vec::new()).collect();
        let mut own_budgets = vec![*CONTEXTS_PER_ROOT; roots.len()];
        let evaluate_root = |(index, (query, context)): (usize, &(Query, Context<'p>))| {
            Some((index, SearchNode::new(context.clone(), query.evaluate(context).ok()?, 0)))
        };
        let mut frontier: Vec<_> = roots.par_iter().enumerate().filter_map(evaluate_root).collect();
        while !frontier.is_empty() {
            let plan = |(root, node): &Entry<'p, Query::State>| {
                let query = &roots[*root].0;
                let refinement = query.select_refinement(node)?;
                Some((refinement, query.list_bindings(self, node, refinement)))
            };
            let plans: Vec<_> = frontier.par_iter().with_max_len(1).map(plan).collect();
            let mut expansions = Vec::new();
            for (entry, plan) in frontier.into_iter().zip(plans) {
                match plan {
                    Some((refinement, bindings)) => {
                        expansions.push(Expansion { entry, refinement, bindings })
                    }
                    None => leaves[entry.0].push(entry.1),
                }
            }
            // The cheapest expansions come first, so that one large fan-out truncates only itself.
            expansions.sort_by_key(|expansion| expansion.bindings.len());
            let mut affordable = Vec::new();
            for mut expansion in expansions {
                let (root, node) = &mut expansion.entry;
                let own_cost = expansion.bindings.len().min(own_budgets[*root]);
                match shared_budget.checked_sub(expansion.bindings.len() - own_cost) {
                    Some(remaining) if node.context.0.len() < *MAX_CONTEXT_BINDINGS => {
                        shared_budget = remaining;
                        own_budgets[*root] -= own_cost;
                        affordable.push(expansion);
                    }
                    _ => {
                        tracing::debug!(
                            bindings = expansion.bindings.len(),
                            "context search truncated"
                        );
                        node.truncated_at = Some(expansion.refinement.selected);
                        leaves[expansion.entry.0].push(expansion.entry.1);
                    }
                }
            }
            let expand = |Expansion { entry: (root, mut node), refinement, bindings }| {
                let query = &roots[root].0;
                let mut children = self.expand_node(query, &node, refinement, &bindings);
                if let Some(reason) = query.review_children(&node, refinement, &mut children) {
                    node.skipped_variables.push((refinement.requested, reason));
                    children = vec![node];
                }
                children.into_iter().map(move |child| (root, child))
            };
            frontier = affordable.into_par_iter().with_max_len(1).flat_map_iter(expand).collect();
            let step_counts =
                frontier.iter().map(|(root, node)| roots[*root].0.get_step_count(&node.state));
            shared_budget =
                shared_budget.saturating_sub(step_counts.sum::<usize>() / *STEPS_PER_CONTEXT);
            for ((query, _), own_budget) in roots.iter().zip(&mut own_budgets) {
                let cost = query.take_lookahead_steps() / *STEPS_PER_CONTEXT;
                *own_budget = own_budget.saturating_sub(cost.saturating_sub(shared_budget));
                shared_budget = shared_budget.saturating_sub(cost);
            }
        }
        leaves
    }

    /// Evaluates `query` under each feasible one of the `bindings` of `refinement`.
    pub fn expand_node<Query: ContextQuery<'p>>(
        &self,
        query: &Query,
        node: &SearchNode<'p, Query::State>,
        refinement: Refinement<'p>,
        bindings: &[ContextBinding<'p>],
    ) -> Vec<SearchNode<'p, Query::State>> {
        let evaluate = |&binding: &ContextBinding<'p>| {
            let context = node.context.with_binding(refinement.selected, binding);
            let state = query.evaluate(&context)?;
            let idle_depth =
                if query.makes_progress(&node.state, &state) { 0 } else { node.idle_depth + 1 };
            let skipped_variables = node.skipped_variables.clone();
            Ok(SearchNode { skipped_variables, ..SearchNode::new(context, state, idle_depth) })
        };
        let mut children: Vec<_> =
            bindings.par_iter().with_min_len(CONTEXT_BATCH_SIZE).map(evaluate).collect();
        // If no call in the project fits the rest of the context, the call comes from outside it.
        if children.iter().all(|child| matches!(child, Err(Infeasible::Contradicted))) {
            children.push(evaluate(&ContextBinding::Outside));
        }
        let mut children: Vec<_> = children.into_iter().flatten().collect();
        let idle_children = children.iter().filter(|child| child.idle_depth > 0);
        let idle_steps: usize = idle_children.map(|child| query.get_step_count(&child.state)).sum();
        for child in children.iter_mut().filter(|child| child.idle_depth > 0) {
            child.idle_steps = node.idle_steps + idle_steps;
        }
        children
    }
}
