//! Turns each leaf of the key search into operations: one for each command, key and TTL state.
//!
//! A leaf's context resolves the key. Where the TTL depends on more, such as a caller's argument,
//! the context is refined further, but the key and its report location stay those of the leaf.

use std::borrow::Cow;
use std::sync::atomic::{AtomicBool, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::key_arguments::{self, KeyArgument};
use super::key_search::Leaf;
use super::paths::RouteIndex;
use super::report_location::{FrameSelector, InnerKeyCache};
use super::sink::Sender;
use super::ttl::{self, TtlAnalysis};
use super::{call_stack, coverage, facts, frameworks};
use crate::facts::{Access, Key, Operation, Target, TtlState, UnknownTtlReason};
use crate::interpreter::{
    Context, ContextQuery, ContextVariable, Infeasible, Interpreter, Refinement, Resolver,
    SearchNode, SkipReason,
};
use crate::libraries::node::key_prefix::narrow_key_prefix;
use crate::libraries::redis::{self as clients, Command, CommandInvocation, Effect, Trait};
use crate::limits::{MAX_TTL_FAN_OUT, SHARED_TTL_CONTEXTS};
use crate::template::{Part, Placeholder, PlaceholderFormat, Template, UnknownReason};

struct OperationBuilder<'a, 'p> {
    resolver: &'a Resolver<'p>,
    routes: &'a RouteIndex<'a, 'p>,
    ttl_analysis: TtlAnalysis<'a, 'p>,
    inner_keys: InnerKeyCache<'p>,
}

/// The operations of a leaf in one context.
#[derive(Default)]
struct Evaluation<'p> {
    operations: Vec<Operation>,
    /// The operations whose TTL state is provisional, with the variable that would decide it.
    provisional: Vec<(usize, ContextVariable<'p>)>,
    /// Some variable in `provisional` is more than a caller that may set the TTL itself.
    has_open_value: bool,
    /// The product, over the refinements that led here, of the children that stayed provisional.
    fan_out: usize,
}

impl Evaluation<'_> {
    /// Whether only a caller that sets the TTL itself could change the provisional states.
    fn is_caller_search(&self) -> bool {
        !self.provisional.is_empty() && !self.has_open_value
    }

    /// Replaces the provisional states by unknown ones.
    fn stop_search(&mut self) {
        for (index, _) in self.provisional.drain(..) {
            self.operations[index].ttl_state = TtlState::Unknown(UnknownTtlReason::Limit);
        }
    }
}

/// The search for the TTL states of one leaf.
struct TtlQuery<'b, 'a, 'p> {
    builder: &'b OperationBuilder<'a, 'p>,
    leaf: &'a Leaf<'p>,
    /// Some context leaves the key without a TTL. The search sets this for a whole level before it
    /// reads it for the next, so the result does not depend on the order of threads.
    is_persistent: AtomicBool,
}

pub fn build_leaf_operations<'a, 'p>(
    resolver: &'a Resolver<'p>,
    routes: &'a RouteIndex<'a, 'p>,
    leaves: &'a [Leaf<'p>],
) -> Vec<Operation> {
    let ttl_analysis = TtlAnalysis::new(resolver, routes);
    let builder =
        &OperationBuilder { resolver, routes, ttl_analysis, inner_keys: InnerKeyCache::default() };
    let roots: Vec<_> = leaves
        .iter()
        .map(|leaf| (TtlQuery { builder, leaf, is_persistent: false.into() }, leaf.context.clone()))
        .collect();
    let nodes_by_leaf = resolver.search_contexts(&roots, *SHARED_TTL_CONTEXTS);
    leaves
        .par_iter()
        .zip(nodes_by_leaf)
        .flat_map_iter(|(leaf, nodes)| builder.collect_operations(leaf, nodes))
        .collect()
}

impl<'p> ContextQuery<'p> for TtlQuery<'_, '_, 'p> {
    type State = Evaluation<'p>;

    fn evaluate(&self, context: &Context<'p>) -> Result<Self::State, Infeasible> {
        let evaluate_leaf = || self.builder.evaluate_leaf(self.leaf, context);
        let file = self.leaf.sink.call.unit.file;
        self.builder
            .resolver
            .project
            .isolate_panic(file, evaluate_leaf)
            .unwrap_or(Err(Infeasible::Unreachable))
    }

    fn select_refinement(&self, node: &SearchNode<'p, Self::State>) -> Option<Refinement<'p>> {
        if node.state.is_caller_search() && self.is_persistent.load(Ordering::Relaxed) {
            return None;
        }
        let create_refinement = |&(_, requested): &(usize, ContextVariable<'p>)| Refinement {
            requested,
            selected: self.builder.resolver.select_variable(requested, false),
        };
        let mut refinements = node.state.provisional.iter().map(create_refinement);
        refinements.find(|refinement| node.context.get_binding(refinement.selected).is_none())
    }

    /// One caller that leaves the key without a TTL decides the finding, and the call chains above
    /// the other callers can be exponentially many.
    fn review_children(
        &self,
        parent: &SearchNode<'p, Self::State>,
        _refinement: Refinement<'p>,
        children: &mut Vec<SearchNode<'p, Self::State>>,
    ) -> Option<SkipReason> {
        let is_persistent = |child: &SearchNode<'p, Self::State>| {
            let Evaluation { operations, provisional, .. } = &child.state;
            provisional.is_empty()
                && !operations.is_empty()
                && operations.iter().all(|operation| operation.ttl_state.may_persist())
        };
        self.is_persistent.fetch_or(children.iter().any(is_persistent), Ordering::Relaxed);
        let searching_count =
            children.iter().filter(|child| child.state.is_caller_search()).count();
        for child in children {
            child.state.fan_out = parent.state.fan_out.max(1) * searching_count.max(1);
            if child.state.is_caller_search() && child.state.fan_out > *MAX_TTL_FAN_OUT {
                child.state.stop_search();
            }
        }
        None
    }
}

impl<'a, 'p> OperationBuilder<'a, 'p> {
    fn collect_operations(
        &self,
        leaf: &'a Leaf<'p>,
        nodes: Vec<SearchNode<'p, Evaluation<'p>>>,
    ) -> Vec<Operation> {
        let is_refined = nodes.iter().any(|node| node.context != leaf.context);
        let mut operations = Vec::new();
        for SearchNode { mut state, truncated_at, .. } in nodes {
            if truncated_at.is_some() || is_refined && state.is_caller_search() {
                state.stop_search();
            }
            operations.append(&mut state.operations);
        }
        if is_refined && let Ok(unrefined) = self.evaluate_leaf(leaf, &leaf.context) {
            restore_key(&unrefined.operations, &mut operations);
        }
        coverage::mark_incomplete_search(self.resolver, leaf, &mut operations);
        operations
    }

    fn evaluate_leaf(
        &self,
        leaf: &'a Leaf<'p>,
        context: &Context<'p>,
    ) -> Result<Evaluation<'p>, Infeasible> {
        let (sink, call) = (&leaf.sink, leaf.sink.call);
        let selector = FrameSelector {
            resolver: self.resolver,
            sink,
            context: &leaf.context,
            inner_keys: &self.inner_keys,
        };
        let interpreter = &mut self.resolver.create_interpreter(context);
        let frame = interpreter.get_root_frame(call.get_function());
        let frames = call_stack::build_call_stack(call, context);
        let mut evaluation = Evaluation::default();
        for invocation in sink.sender.resolve_commands(interpreter, frame, call) {
            let Some(command) = invocation.command else { continue };
            let keys =
                key_arguments::list_key_arguments(interpreter, &invocation, command, call.unit);
            let keyless = Operation {
                command,
                client: sink.client,
                call_stack: frames.iter().map(|frame| frame.location.clone()).collect(),
                report_frame_index: 0,
                prefix_frame_index: 0,
                target: Target::Nothing,
                family: None,
                ttl_state: TtlState::NotCreated,
                ttl: ttl::describe_ttl_argument(interpreter, sink, &invocation, &frames),
                facts: facts::collect_facts(
                    interpreter,
                    self.routes,
                    sink,
                    &invocation,
                    &keys,
                    &frames,
                ),
            };
            let empty_settings = interpreter.list_empty_settings();
            let mut seen = FxHashSet::default();
            for key in &keys {
                // Alternatives may differ only in which objects fill their placeholders.
                let template = key_arguments::to_final_template(&key.text, &leaf.id_variables);
                if template.has_fixed_text()
                    && !seen.insert((key.position, key.scanned, template, key.text.list_origins()))
                {
                    continue;
                }
                let verdict = self.ttl_analysis.classify_write(interpreter, leaf, &invocation, key);
                evaluation.has_open_value |=
                    verdict.variable.is_some() && !verdict.is_caller_search;
                let Some(ttl_state) = verdict.value else { continue };
                let (prefix_frame_index, report_frame_index) =
                    selector.select_frames(&frames, &key.text.to_template());
                for target in build_targets(interpreter, leaf, &invocation, command, key) {
                    let mut operation = Operation {
                        prefix_frame_index,
                        report_frame_index,
                        target,
                        ttl_state: ttl_state.clone(),
                        ..keyless.clone()
                    };
                    operation.facts.settings = [
                        key.text.list_settings(),
                        empty_settings.clone(),
                        sink.key_transform.list_settings(),
                    ]
                    .concat();
                    operation.facts.ttl_origins.extend(ttl_state.get_expire_span());
                    let index = evaluation.operations.len();
                    evaluation
                        .provisional
                        .extend(verdict.variable.map(|variable| (index, variable)));
                    evaluation.operations.push(operation);
                }
            }
            if keys.is_empty() && command.effect.is_none() {
                evaluation.operations.push(keyless);
            }
        }
        if !interpreter.is_context_feasible() {
            return Err(Infeasible::Contradicted);
        }
        if !call_stack::is_reachable(interpreter, call) {
            return Err(Infeasible::Unreachable);
        }
        Ok(evaluation)
    }
}

/// Gives `refined` the key of `unrefined`: binding a caller for the TTL must not turn an id into a constant.
fn restore_key(unrefined: &[Operation], refined: &mut [Operation]) {
    let [first, others @ ..] = unrefined else { return };
    if others.iter().any(|other| other.target != first.target) {
        return;
    }
    for operation in refined {
        operation.target.clone_from(&first.target);
        operation.prefix_frame_index = first.prefix_frame_index;
        operation.report_frame_index = first.report_frame_index;
    }
}

/// The targets of `argument` after each transform that the client may apply to it.
fn build_targets<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    Leaf { sink, id_variables, .. }: &Leaf<'p>,
    invocation: &CommandInvocation<'p>,
    command: &Command,
    argument: &KeyArgument<'p>,
) -> Vec<Target> {
    let returned = invocation.method.and_then(|method| method.returns);
    let receiver = match sink.sender {
        Sender::Client(id) => Some(clients::get_receiver(returned.unwrap_or(id))),
        _ => None,
    };
    // An object of any type can expire or delete any key, so only its writes show the key's type.
    let data_type = match argument.effect {
        Some(Effect::Read) if command.has_trait(Trait::TakesSets) => None,
        Some(effect) if Access::from(effect) == Access::Write => {
            command.data_type.or_else(|| receiver?.data_type)
        }
        _ => command.data_type,
    };
    let key = Key {
        template: key_arguments::to_final_template(&argument.text, id_variables),
        origins: argument.text.list_origins(),
        effect: argument.effect.unwrap_or(Effect::Read),
        data_type,
        encoding: sink.key_transform.encoding,
        companions: Vec::new(),
        scanned: argument.scanned,
    };
    let build_target = |mut key: Key| {
        let layouts = receiver.iter().flat_map(|receiver| &receiver.companions);
        key.companions = layouts
            .map(|&(layout, data_type)| {
                (build_companion_template(layout, &key.template), data_type)
            })
            .collect();
        if argument.effect.is_some() { Target::Key(key) } else { Target::Pattern(key) }
    };
    let mut transform = Cow::Borrowed(&*sink.key_transform);
    if transform.skips_patterns
        && (argument.effect.is_none() || super::scripts::has_undeclared_key(sink.call))
    {
        transform.to_mut().affixes.clear();
    } else if transform.affixes.len() > 1
        && let Some(affixes) = narrow_key_prefix(interpreter, sink.client, sink.call)
    {
        transform.to_mut().affixes = affixes;
    }
    frameworks::transform_key(interpreter, &transform, &argument.text, &key)
        .into_iter()
        .map(build_target)
        .collect()
}

/// Substitutes `key` into `layout`. A key that has a hash tag is not given a second one.
fn build_companion_template(layout: &str, key: &Template) -> Template {
    let layout = if key.iter_literals().any(|text| text.contains('{')) {
        layout.replace("{<key>}", "<key>")
    } else {
        layout.to_owned()
    };
    let placeholder = Part::Placeholder(Placeholder {
        name: "id".into(),
        format: PlaceholderFormat::NotEmpty,
        reason: UnknownReason::RunTime,
    });
    let parse_parts = |glob: &str| {
        let literals = glob.split('*').map(|text| vec![Part::Text { text: text.into() }]);
        literals.collect::<Vec<_>>().join(&placeholder)
    };
    layout.split("<key>").map(parse_parts).collect::<Vec<_>>().join(key.get_parts()).into()
}
