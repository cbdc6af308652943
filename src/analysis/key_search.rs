//! The search for keys: binds callers, subclasses and constructors until a sink's keys have all
//! their literal text.
//!
//! The input is the sinks; each resulting [`Leaf`] becomes operations. The policy depends only on
//! what the bindings do to a key's template, never on the names in the project.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::iter::Either;
use rustc_hash::FxHashSet;

use super::call_stack::list_active_calls;
use super::command_names::UnknownCommand;
use super::key_state::{KeyState, Purpose, RefinementRequest};
use super::sink::{Sender, Sink};
use crate::cache::Cache;
use crate::interpreter::{
    Context, ContextBinding, ContextQuery, ContextVariable, Infeasible, ObjectRole, Refinement,
    Resolver, SearchNode, SkipReason,
};
use crate::ir::{Argument, CONSTRUCTOR, ClassKind, Expr, FunctionId};
use crate::limits::{
    MAX_DERIVED_IDLE_DEPTH, MAX_IDLE_DEPTH, MAX_IDLE_STEPS, MAX_INNER_LOOKAHEAD_CONTEXTS,
    MAX_LOOKAHEAD_CONTEXTS, SHARED_KEY_CONTEXTS,
};

/// A sink in a context in which no further binding would add text to its keys.
pub struct Leaf<'p> {
    pub sink: Sink<'p>,
    pub context: Context<'p>,
    pub globs: Vec<String>,
    /// Set only if there is no key.
    pub unknown_command: Option<UnknownCommand>,
    /// A limit stopped the search while a binding could still add text.
    pub is_truncated: bool,
    /// The evaluation of the keys reached a limit.
    pub is_exhausted: bool,
    /// The unbound variables whose bindings give only ids.
    pub id_variables: Vec<ContextVariable<'p>>,
}

type KeyNode<'p> = SearchNode<'p, KeyState<'p>>;

/// Searches from each sink, and then from the commands of the scripts that the sinks run.
pub fn search_keys<'p>(resolver: &Resolver<'p>, sinks: &[Sink<'p>]) -> Vec<Leaf<'p>> {
    let roots: Vec<_> = sinks
        .iter()
        .map(|sink| (KeyQuery::new(resolver, sink.clone()), Context::default()))
        .collect();
    let nodes_by_root = resolver.search_contexts(&roots, *SHARED_KEY_CONTEXTS);
    let hosts: Vec<_> = (roots.iter().zip(nodes_by_root))
        .flat_map(|((query, _), nodes)| nodes.into_iter().map(move |node| (query, node)))
        .collect();

    let (mut script_roots, mut host_indexes) = (Vec::new(), Vec::new());
    for (index, (query, node)) in hosts.iter().enumerate() {
        let Sender::Client(receiver) = query.sink.sender else { continue };
        for script in &node.state.scripts {
            let variable = ContextVariable::Caller(script.get_ref(FunctionId::TOP));
            let context = node
                .context
                .with_binding(variable, ContextBinding::Script(query.sink.call, receiver));
            for mut sink in Sink::list_script_sinks(script, Some(&query.sink)) {
                sink.is_alternative_script = node.state.scripts.len() > 1;
                script_roots.push((KeyQuery::new(resolver, sink), context.clone()));
                host_indexes.push(index);
            }
        }
    }
    let script_nodes = resolver.search_contexts(&script_roots, *SHARED_KEY_CONTEXTS);
    let mut leaves_by_host: Vec<Vec<Leaf>> = hosts.iter().map(|_| Vec::new()).collect();
    for (((query, root_context), nodes), index) in
        script_roots.iter().zip(script_nodes).zip(host_indexes)
    {
        // A caller that was bound for the script's keys may turn out to run another script.
        let runs_script = |node: &KeyNode<'p>| {
            node.context.0.len() == root_context.0.len()
                || hosts[index]
                    .0
                    .evaluate(&node.context)
                    .is_ok_and(|host| host.scripts.contains(&query.sink.call.unit))
        };
        leaves_by_host[index]
            .extend(nodes.into_iter().filter(runs_script).map(|node| query.create_leaf(node)));
    }
    let select_leaves = |((query, node), script_leaves): ((&KeyQuery<'_, 'p>, _), Vec<_>)| {
        if script_leaves.is_empty() { vec![query.create_leaf(node)] } else { script_leaves }
    };
    hosts.into_iter().zip(leaves_by_host).flat_map(select_leaves).collect()
}

struct KeyQuery<'a, 'p> {
    resolver: &'a Resolver<'p>,
    sink: Sink<'p>,
    /// The states that [`Self::review_placeholder`] evaluated, which the search may need again.
    states: Cache<Context<'p>, Result<KeyState<'p>, Infeasible>>,
    /// See [`ContextQuery::take_lookahead_steps`].
    lookahead_steps: AtomicUsize,
}

impl<'a, 'p> KeyQuery<'a, 'p> {
    fn new(resolver: &'a Resolver<'p>, sink: Sink<'p>) -> Self {
        Self { resolver, sink, states: Cache::default(), lookahead_steps: AtomicUsize::new(0) }
    }

    fn create_leaf(&self, node: KeyNode<'p>) -> Leaf<'p> {
        let is_truncated = node.truncated_at.is_some()
            || node.idle_depth >= *MAX_IDLE_DEPTH
                && node.state.keys.iter().any(|key| key.is_open());
        let is_exhausted = node.state.is_exhausted;
        let globs = node.state.keys.into_iter().map(|key| key.glob).collect();
        let id_variables = (node.skipped_variables.into_iter())
            .filter_map(|(variable, reason)| (reason == SkipReason::Irrelevant).then_some(variable))
            .chain(
                node.state
                    .requests
                    .iter()
                    .filter(|request| request.has_data_alternative)
                    .map(|request| request.variable),
            )
            .collect();
        Leaf {
            sink: self.sink.clone(),
            context: node.context,
            globs,
            unknown_command: node.state.unknown_command,
            is_truncated,
            is_exhausted,
            id_variables,
        }
    }

    /// Returns the variable to bind for `request`, unless binding it cannot be expected to add text.
    fn select_variable(
        &self,
        request: &RefinementRequest<'p>,
        node: &KeyNode<'p>,
    ) -> Option<ContextVariable<'p>> {
        let is_prefix = request.purpose == Purpose::Prefix;
        let is_within = |max_depth| node.idle_depth < max_depth;
        // Nothing relates the callers of a setter or a factory to this call. A constant from one is
        // an example of an id, and so is a value that is computed after another placeholder.
        let is_id = request.has_data_alternative || request.is_derived && !request.is_first;
        // The callers of a method tell which receiver it has only while they are close.
        let prefers_caller = request.purpose != Purpose::Selection
            && matches!(request.variable, ContextVariable::Object { role, .. }
                if role != ObjectRole::Receiver || is_prefix && is_within(2));
        let variable = self.resolver.select_variable(request.variable, prefers_caller);
        let is_off_stack =
            (is_id || request.is_derived) && self.is_caller_off_stack(variable, &node.context);
        let is_useful = match request.variable {
            _ if is_id && is_off_stack => false,
            ContextVariable::Default(..) => is_prefix,
            ContextVariable::Usage(_) => true,
            _ if request.purpose == Purpose::Selection => is_within(*MAX_DERIVED_IDLE_DEPTH + 1),
            // After the prefix, a value that is computed from an argument is an id. So is a field
            // of an object that no caller passes, such as a database row.
            _ if !is_prefix && (request.is_derived || request.is_data_field()) => false,
            ContextVariable::Object { .. } => is_within(*MAX_IDLE_DEPTH),
            // A setter's argument, which is off the stack, is derived only in name.
            _ if request.is_derived && !is_off_stack => is_within(*MAX_DERIVED_IDLE_DEPTH),
            _ => is_within(*MAX_IDLE_DEPTH),
        };
        let is_passed_key = request.is_last
            && !request.is_derived
            && !request.is_data_field()
            && request.purpose != Purpose::Selection;
        let is_affordable = node.idle_steps < *MAX_IDLE_STEPS || is_passed_key;
        let is_skipped =
            node.skipped_variables.iter().any(|&(variable, _)| variable == request.variable);
        let is_unbound = node.context.get_binding(variable).is_none();
        (is_useful && is_affordable && !is_skipped && is_unbound).then_some(variable)
    }

    /// Whether `variable` is the caller of a function that is not on the sink's call stack.
    fn is_caller_off_stack(&self, variable: ContextVariable<'p>, context: &Context<'p>) -> bool {
        let ContextVariable::Caller(function) = variable else { return false };
        let calls = list_active_calls(self.sink.call, context).into_iter();
        calls.flat_map(|call| call.get_function().iter_scopes()).all(|scope| scope != function)
    }

    /// Returns a reason to keep the placeholder that `children` bind in `parent`, if it is an id:
    /// some caller passes run-time data, and no caller up to that depth passes literal text.
    fn review_placeholder(
        &self,
        parent: &KeyNode<'p>,
        refinement: Refinement<'p>,
        children: &[KeyNode<'p>],
    ) -> Option<SkipReason> {
        let open_globs: Vec<_> =
            parent.state.keys.iter().filter(|key| key.is_open()).map(|key| &key.glob).collect();
        // An unbound object has the text of each constructor, beside a placeholder for their arguments.
        let is_object = !matches!(refinement.selected, ContextVariable::Caller(_));
        let adds_text = |node: &KeyNode<'p>| {
            node.state.keys.iter().any(|key| !parent.state.has_glob(&key.glob))
                || is_object && open_globs.iter().any(|glob| !node.state.has_glob(glob))
        };
        // Where some caller passes data, text that stays inside one segment is an example of an id.
        let adds_key = |node: &KeyNode<'p>| {
            node.state.keys.iter().any(|key| {
                parent.state.keys.iter().all(|known| key.segment_count > known.segment_count)
                    || !key.has_placeholder
                        && parent.state.keys.iter().any(|known| known.is_namespace)
            })
        };
        let keep_unless_key_added =
            |nodes: &[KeyNode<'p>]| (!nodes.iter().any(adds_key)).then_some(SkipReason::Irrelevant);
        let is_prefix = get_purpose(parent, refinement) == Purpose::Prefix;
        let is_data = |node: &KeyNode<'p>| {
            open_globs.iter().all(|&glob| {
                node.state.keys.iter().any(|key| {
                    key.glob == *glob && (key.is_run_time_data || is_prefix && key.has_data_prefix)
                })
            })
        };
        if is_prefix && children.iter().any(adds_text) {
            return None;
        }
        if children.iter().any(is_data) {
            return keep_unless_key_added(children);
        }
        if children.iter().any(adds_text) {
            return None;
        }
        // A field that no constructor gives a constant is data.
        if matches!(refinement.selected, ContextVariable::Instance(_)) {
            return Some(SkipReason::Irrelevant);
        }
        let may_be_namespace =
            |glob: &&String| glob.find('*').is_some_and(|index| index + 1 == glob.len());
        let mut remaining_contexts = if !is_prefix && open_globs.iter().any(may_be_namespace) {
            *MAX_LOOKAHEAD_CONTEXTS
        } else {
            *MAX_INNER_LOOKAHEAD_CONTEXTS
        };
        let mut pending = std::collections::VecDeque::new();
        let (mut unexpanded, mut visited) = (children.iter(), FxHashSet::default());
        loop {
            let owned;
            let node = match unexpanded.next() {
                Some(child) => child,
                None => {
                    let Some(next) = pending.pop_front() else {
                        return is_prefix.then_some(SkipReason::Irrelevant);
                    };
                    owned = next;
                    &owned
                }
            };
            let Some(refinement) = self.select_refinement(node) else {
                if node.state.keys.iter().any(|key| key.is_open()) {
                    return Some(SkipReason::Undecided);
                }
                continue;
            };
            if !visited.insert(refinement.selected) {
                continue;
            }
            // Past the limit the placeholder stays, and matches whatever the other callers pass.
            if remaining_contexts == 0 {
                return Some(SkipReason::Undecided);
            }
            let mut bindings = self.list_bindings(self.resolver, node, refinement);
            bindings.truncate(remaining_contexts);
            let descendants = self.resolver.expand_node(self, node, refinement, &bindings);
            let step_count = descendants.iter().map(|node| node.state.step_count).sum();
            self.lookahead_steps.fetch_add(step_count, Ordering::Relaxed);
            remaining_contexts = remaining_contexts.saturating_sub(descendants.len().max(1));
            if descendants.iter().any(is_data) {
                return keep_unless_key_added(&descendants);
            }
            if descendants.iter().any(adds_text) {
                return None;
            }
            pending.extend(descendants);
        }
    }
}

impl<'p> ContextQuery<'p> for KeyQuery<'_, 'p> {
    type State = KeyState<'p>;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible> {
        self.states.get_or_compute_borrowed(context, || {
            let evaluate = || KeyState::evaluate(self.resolver, &self.sink, context);
            let state = self.resolver.project.isolate_panic(self.sink.call.unit.file, evaluate);
            state.unwrap_or(Err(Infeasible::Unreachable))
        })
    }

    fn select_refinement(&self, node: &KeyNode<'p>) -> Option<Refinement<'p>> {
        node.state.requests.iter().find_map(|request| {
            Some(Refinement {
                requested: request.variable,
                selected: self.select_variable(request, node)?,
            })
        })
    }

    fn list_bindings(
        &self,
        resolver: &Resolver<'p>,
        node: &KeyNode<'p>,
        refinement: Refinement<'p>,
    ) -> Vec<ContextBinding<'p>> {
        let mut bindings = resolver.list_bindings(refinement.selected, &node.context);
        bindings.extend(resolver.list_recursive_bindings(refinement.selected, &node.context));
        // A record is also filled by deserialization.
        if let ContextVariable::Instance(class) = refinement.selected
            && get_purpose(node, refinement) != Purpose::Prefix
            && class.kind != ClassKind::Enum
            && class.find_methods(CONSTRUCTOR).any(|constructor| constructor.is_generated)
        {
            bindings.push(ContextBinding::Outside);
        }
        bindings
    }

    fn get_step_count(&self, state: &Self::State) -> usize {
        state.step_count
    }

    fn take_lookahead_steps(&self) -> usize {
        self.lookahead_steps.swap(0, Ordering::Relaxed)
    }

    fn makes_progress(&self, parent: &Self::State, child: &Self::State) -> bool {
        child.keys.iter().any(|key| key.is_open() && !parent.has_glob(&key.glob))
    }

    fn review_children(
        &self,
        parent: &KeyNode<'p>,
        refinement: Refinement<'p>,
        children: &mut Vec<KeyNode<'p>>,
    ) -> Option<SkipReason> {
        // A retry passes its key on unchanged. Only a recursion that adds text makes other keys.
        children.retain(|child| {
            !matches!(child.context.0.last(), Some((_, ContextBinding::Recursion(_))))
                || child
                    .state
                    .keys
                    .iter()
                    .any(|key| key.glob != "*" && !parent.state.has_glob(&key.glob))
        });
        let selects_nothing = |child: &KeyNode<'p>| {
            child.state.scripts.len() == parent.state.scripts.len()
                && parent.state.keys.iter().all(|key| child.state.has_glob(&key.glob))
        };
        let skip_reason = match get_purpose(parent, refinement) {
            // A placeholder before the rest of the key may be an id too, such as a tenant's.
            Purpose::Prefix => {
                let mut requests = parent.state.requests.iter();
                let is_inner = requests
                    .any(|request| request.variable == refinement.requested && !request.is_last);
                let may_be_id =
                    is_inner
                        && children.iter().any(|child| {
                            child.state.requests.iter().any(|request| {
                                request.purpose == Purpose::Prefix && !request.is_last
                            })
                        })
                        && parent.state.scripts.is_empty()
                        && matches!(refinement.selected, ContextVariable::Caller(_));
                if may_be_id { self.review_placeholder(parent, refinement, children) } else { None }
            }
            Purpose::Suffix => self.review_placeholder(parent, refinement, children),
            Purpose::Selection => (parent.idle_depth > 0 && children.iter().all(selects_nothing))
                .then_some(SkipReason::Irrelevant),
        };
        if parent.idle_depth >= *MAX_DERIVED_IDLE_DEPTH {
            // Call chains that branch and rejoin would multiply, so one call of each function stays.
            let mut callers = FxHashSet::default();
            children.retain(|child| match child.context.0.last() {
                Some((_, ContextBinding::Call(call)))
                    if child.idle_depth > 0 && !child.state.requests.is_empty() =>
                {
                    let identify = |argument: &Argument| {
                        let definition = call.unit.resolve_definition(argument.value);
                        match call.unit[definition].expr {
                            Expr::Param(function, index) => Either::Left((function, index)),
                            _ => Either::Right(definition),
                        }
                    };
                    let arguments: Vec<_> = call.arguments.iter().map(identify).collect();
                    callers.insert((call.get_function(), arguments))
                }
                _ => true,
            });
        }
        skip_reason
    }
}

fn get_purpose<'p>(node: &KeyNode<'p>, refinement: Refinement<'p>) -> Purpose {
    let request =
        node.state.requests.iter().find(|request| request.variable == refinement.requested);
    request.map_or(Purpose::Prefix, |request| request.purpose)
}
