//! A demand-driven, context-sensitive abstract interpreter over the IR.
//!
//! It evaluates one expression in one function. A value that depends on a caller, a subclass or a
//! constructor's arguments is symbolic and carries a [`ContextVariable`]. The analysis evaluates again
//! under each [`ContextBinding`] of that variable, so values from different callers are never mixed.
//!
//! It knows languages and their standard libraries. Everything else comes from a [`LibraryModel`].

mod call_graph;
mod calls;
mod context;
mod domain;
mod heap;
mod model;
mod naming;
mod search;
mod transfer;

use std::collections::hash_map::Entry;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

pub use call_graph::Callers;
pub use calls::callbacks::find_receiving_call;
pub use calls::callees::{Callee, Callees};
pub use context::{Context, ContextBinding, ContextVariable};
pub use domain::*;
pub use model::{FieldRead, LibraryModel, ModelFunctionId, ModelTypeId, ModelledCall};
pub use search::{ContextQuery, Infeasible, Refinement, SearchNode, SkipReason};
pub use transfer::logic::{collect_dependencies, is_same_variable};

use smallvec::SmallVec;

use crate::cache::Cache;
use crate::flow::{FlowAnalysis, FlowCache, Solution, TrackedLibrary};
use crate::ir::{Expr, ExprId, Kind, LoopId};
use crate::limits;
use crate::semantic::{CallRef, ClassRef, FunctionRef, Project, Unit};
use crate::source::FileId;
use crate::template::UnknownReason;
use heap::map_fills::{MapFills, SharedVariable};
use transfer::loops::{Iteration, Unrolling};

/// A project with its points-to solutions and its call graph, which all interpreters share.
pub struct Resolver<'p> {
    pub project: Project<'p>,
    /// Where the objects of the tracked library flow.
    pub library_flow: Solution<'p>,
    model: &'p dyn LibraryModel<'p>,
    library: &'p dyn TrackedLibrary,
    flow_cache: FlowCache<'p>,
    map_fills: Cache<SharedVariable, Arc<MapFills<'p>>>,
    targets: Cache<CallRef<'p>, Arc<call_graph::CallTargets<'p>>>,
    method_uses: Cache<(ClassRef<'p>, &'p str), Arc<call_graph::MethodUses<'p>>>,
    callers: Cache<FunctionRef<'p>, Arc<Callers<'p>>>,
    constructions: Cache<ClassRef<'p>, Arc<[CallRef<'p>]>>,
}

impl<'p> Resolver<'p> {
    /// Tracks the objects of `library` from `seed_files`, as [`FlowAnalysis::track_library`] does.
    pub fn new(
        project: Project<'p>,
        model: &'p dyn LibraryModel<'p>,
        library: &'p dyn TrackedLibrary,
        seed_files: &[FileId],
    ) -> Self {
        let flow_cache = FlowCache::new(&project);
        let library_flow = FlowAnalysis { project: &project, library, cache: &flow_cache }
            .track_library(seed_files);
        let (targets, method_uses, callers, constructions) = Default::default();
        Self {
            project,
            library_flow,
            model,
            library,
            flow_cache,
            map_fills: Cache::default(),
            targets,
            method_uses,
            callers,
            constructions,
        }
    }

    pub fn get_flow(&self) -> FlowAnalysis<'_, 'p> {
        FlowAnalysis { project: &self.project, library: self.library, cache: &self.flow_cache }
    }

    pub fn create_interpreter<'r>(&'r self, context: &'r Context<'p>) -> Interpreter<'r, 'p> {
        Interpreter { context, ..self.create_context_free_interpreter() }
    }

    /// An evaluator that assumes nothing.
    pub fn create_context_free_interpreter(&self) -> Interpreter<'_, 'p> {
        Interpreter::new(self)
    }
}

pub struct Interpreter<'r, 'p> {
    pub project: &'r Project<'p>,
    pub model: &'r dyn LibraryModel<'p>,
    pub library_flow: &'r Solution<'p>,
    pub context: &'r Context<'p>,
    /// An unknown value is replaced with one that the points-to analysis finds, though others may
    /// reach the expression too.
    pub infers_values: bool,
    map_fills: &'r Cache<SharedVariable, Arc<MapFills<'p>>>,
    frames: Vec<Frame<'p>>,
    root_frames: FxHashMap<FunctionRef<'p>, FrameId>,
    /// Where in `results` each value is.
    memo: FxHashMap<(FrameId, ExprId), usize>,
    results: Vec<Values<'p>>,
    /// Memoized fields of objects whose allocation is unknown.
    fields: FxHashMap<heap::fields::FieldKey<'p>, Option<Values<'p>>>,
    /// The fields being read, to stop at one that is defined by itself.
    reading: Vec<heap::fields::ActiveRead<'p>>,
    unrollings: FxHashMap<(FrameId, LoopId), Rc<[Unrolling<'p>]>>,
    /// By the loop's frame, the loop, and the index of the variable.
    loop_invariants: FxHashMap<(FrameId, LoopId, usize), Values<'p>>,
    steps: usize,
    max_steps: usize,
    nesting: usize,
    /// The accumulator of the innermost [`Self::evaluate_query`].
    refinements: Vec<ContextVariable<'p>>,
    /// A cycle or a limit was reached, so the memo tables depend on the order of evaluation.
    is_memo_tainted: bool,
    /// The current query reached a limit on its work or on the size of a value.
    is_exhausted: bool,
}

/// The result of [`Interpreter::evaluate_query`].
pub struct Evaluation<'p, T> {
    pub result: T,
    /// Context variables that would select between alternatives that were all kept.
    pub refinements: Vec<ContextVariable<'p>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FrameId(u32);

/// One activation of a function, or one iteration of a loop in it.
#[derive(Clone)]
struct Frame<'p> {
    iteration: Option<Iteration>,
    function: FunctionRef<'p>,
    this: Option<Values<'p>>,
    binding: Binding<'p>,
    /// The frame of the lexically enclosing function; for an iteration, the frame of the loop.
    parent: Option<FrameId>,
    caller: Option<FrameId>,
}

#[derive(Clone)]
pub(crate) enum Binding<'p> {
    /// The context says who calls it.
    Free,
    Given(Rc<Arguments<'p>>),
    /// The context binds it to a call with these arguments, which its other bindings rule out.
    Infeasible(Rc<Arguments<'p>>),
    /// Its arguments depend on this unbound variable.
    Pending(ContextVariable<'p>),
    /// A framework, or code outside the project, calls it.
    Outside,
}

impl<'r, 'p> Interpreter<'r, 'p> {
    fn new(resolver: &'r Resolver<'p>) -> Self {
        Self {
            project: &resolver.project,
            model: resolver.model,
            map_fills: &resolver.map_fills,
            library_flow: &resolver.library_flow,
            context: const { &Context(Vec::new()) },
            infers_values: true,
            frames: Vec::new(),
            root_frames: FxHashMap::default(),
            memo: FxHashMap::with_capacity_and_hasher(100, Default::default()),
            results: Vec::with_capacity(100),
            fields: FxHashMap::default(),
            reading: Vec::new(),
            unrollings: FxHashMap::default(),
            loop_invariants: FxHashMap::default(),
            steps: 0,
            max_steps: *limits::MAX_STEPS,
            nesting: 0,
            refinements: Vec::new(),
            is_memo_tainted: false,
            is_exhausted: false,
        }
    }

    /// Resets the step budget, and the memo tables if they depend on the order of evaluation.
    pub fn reset_query_state(&mut self) -> &mut Self {
        if std::mem::take(&mut self.is_memo_tainted) {
            (
                self.frames,
                self.root_frames,
                self.memo,
                self.results,
                self.fields,
                self.unrollings,
                self.loop_invariants,
            ) = Default::default();
        }
        (self.steps, self.max_steps, self.is_exhausted) = (0, *limits::MAX_STEPS, false);
        self.refinements.clear();
        self
    }

    /// Runs `query`, and returns its result with the context variables that would refine it.
    pub fn evaluate_query<T>(&mut self, query: impl FnOnce(&mut Self) -> T) -> Evaluation<'p, T> {
        let outer = std::mem::take(&mut self.refinements);
        let result = query(self);
        let mut refinements = std::mem::replace(&mut self.refinements, outer);
        let mut distinct = FxHashSet::default();
        refinements.retain(|&variable| distinct.insert(variable));
        Evaluation { result, refinements }
    }

    /// Whether the bindings of the context that were evaluated so far can all hold at once.
    pub fn is_context_feasible(&self) -> bool {
        self.root_frames
            .values()
            .all(|&frame| !matches!(self.get_frame(frame).binding, Binding::Infeasible(_)))
    }

    /// The frame of `function` to which the context's bindings apply.
    pub fn get_root_frame(&mut self, function: FunctionRef<'p>) -> FrameId {
        if let Some(&frame) = self.root_frames.get(&function) {
            return frame;
        }
        let frame = self.push_frame(Frame {
            function,
            this: None,
            binding: Binding::Free,
            parent: None,
            caller: None,
            iteration: None,
        });
        self.root_frames.insert(function, frame);
        frame
    }

    /// Lists the settings with an empty value that were evaluated so far. They leave no part in the
    /// text that they were joined to, or whose branch they selected.
    pub fn list_empty_settings(&self) -> Vec<crate::template::SettingValue> {
        let texts = self.results.iter().flatten().filter_map(|value| match value {
            Value::Text(text) if text.parts.is_empty() => Some(text),
            _ => None,
        });
        texts.flat_map(|text| text.list_settings()).collect()
    }

    pub fn get_function(&self, frame: FrameId) -> FunctionRef<'p> {
        self.get_frame(frame).function
    }

    /// Evaluates an expression in the free frame of its function.
    pub fn evaluate_in_unit(&mut self, unit: &'p Unit, expr: ExprId) -> Values<'p> {
        let frame = self.get_root_frame(unit.get_ref(unit[expr].function));
        self.evaluate_expression(frame, expr)
    }

    pub fn force_thunk(&mut self, thunk: &Thunk<'p>) -> Values<'p> {
        match thunk {
            Thunk::Expr(frame, expr) => self.evaluate_expression(*frame, *expr),
            Thunk::Fills(fills, part) => self.evaluate_map_insertions(fills, *part, None),
            Thunk::Optional(key) => {
                let mut values = self.force_thunk(key);
                values.push(Value::Null);
                values
            }
            Thunk::Ready(values) => {
                self.run_step(|_| copy_values(values)).unwrap_or_else(create_limit_value)
            }
        }
    }

    pub fn evaluate_expression(&mut self, frame: FrameId, expr: ExprId) -> Values<'p> {
        let unit = self.get_function(frame).unit;
        let frame = self.find_enclosing_frame(frame, unit.get_ref(unit[expr].function));
        let Frame { iteration, parent, .. } = *self.get_frame(frame);
        let (slot, may_step) = (self.results.len(), self.has_steps_left());
        match (self.memo.entry((frame, expr)), iteration.zip(parent)) {
            (Entry::Occupied(known), _) => {
                let values = &self.results[*known.get()];
                self.is_memo_tainted |= values.is_empty();
                return copy_values(values);
            }
            (_, Some((iteration, outer))) if !unit[iteration.loop_id].body.contains(&expr) => {
                return self.evaluate_expression(outer, expr);
            }
            (Entry::Vacant(entry), _) if may_step => {
                entry.insert(slot);
                // A value that is defined by itself adds nothing to itself.
                self.results.push(Values::new());
            }
            _ => {}
        }
        let compute = |this: &mut Self| {
            let mut values = deduplicate_values(this.evaluate_uncached(frame, unit, expr));
            if matches!(values[..], [Value::Text(_), _, ..])
                && matches!(
                    unit[expr].expr,
                    Expr::Concat(_)
                        | Expr::Sum(_)
                        | Expr::Binary(..)
                        | Expr::Call(_)
                        | Expr::Select { .. }
                )
                && let Some(correlated) = this.evaluate_by_iteration(frame, expr)
            {
                values = correlated;
            }
            // A declared collection, text or number is no library object, whatever may flow to it.
            let is_standard = |value: &Value| {
                matches!(value.get_kind(), Some(Kind::Collection | Kind::Text | Kind::Number))
            };
            if this.infers_values
                && !values.iter().any(|value| is_resolved_value(value) || is_standard(value))
                && let Some(inferred) = this.model.infer_value(this, unit, expr, &values)
            {
                values = SmallVec::from([inferred]);
            }
            this.is_exhausted |= matches!(&values[..], [Value::Text(text)] if text.is_truncated());
            this.results[slot] = copy_values(&values);
            values
        };
        self.run_step(compute).unwrap_or_else(create_limit_value)
    }

    /// Takes an expression to have these values in `frame`.
    fn assume_values(&mut self, frame: FrameId, expr: ExprId, values: Values<'p>) {
        self.memo.insert((frame, expr), self.results.len());
        self.results.push(values);
    }

    fn is_memoized(&self, frame: FrameId, expr: ExprId) -> bool {
        self.memo.contains_key(&(frame, expr))
    }

    /// Lowers the limit on the steps of the current query.
    pub fn limit_steps(&mut self, max_steps: usize) -> &mut Self {
        self.max_steps = self.max_steps.min(max_steps);
        self
    }

    pub fn get_step_count(&self) -> usize {
        self.steps
    }

    /// Whether a limit replaced some value of the current query by an unknown one.
    pub fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    fn has_steps_left(&self) -> bool {
        self.steps < self.max_steps && self.nesting < *limits::MAX_NESTING
    }

    /// Does one counted step; `None` past the limits. Every recursion passes through here.
    fn run_step<T>(&mut self, run: impl FnOnce(&mut Self) -> T) -> Option<T> {
        if !self.has_steps_left() {
            (self.is_memo_tainted, self.is_exhausted) = (true, true);
            return None;
        }
        (self.steps, self.nesting) = (self.steps + 1, self.nesting + 1);
        let result = run(self);
        self.nesting -= 1;
        Some(result)
    }

    /// Maps each value to several.
    pub fn flat_map_values(
        &mut self,
        values: Values<'p>,
        mut map: impl FnMut(&mut Self, Value<'p>) -> Values<'p>,
    ) -> Values<'p> {
        let apply =
            |value| self.run_step(|this| map(this, value)).unwrap_or_else(create_limit_value);
        deduplicate_values(concatenate_lists(values.into_iter().map(apply)))
    }

    fn get_frame(&self, frame: FrameId) -> &Frame<'p> {
        &self.frames[frame.0 as usize]
    }

    fn push_frame(&mut self, frame: Frame<'p>) -> FrameId {
        self.frames.push(frame);
        FrameId(self.frames.len() as u32 - 1)
    }

    /// The frame of `function` whose locals `frame` can see.
    fn find_enclosing_frame(&mut self, frame: FrameId, function: FunctionRef<'p>) -> FrameId {
        let mut enclosing =
            std::iter::successors(Some(frame), |&inner| self.get_frame(inner).parent);
        let found = enclosing.find(|&outer| self.get_function(outer) == function);
        found.unwrap_or_else(|| {
            // A function that was called as a closure records the frame that created it.
            let mut between =
                self.get_function(frame).iter_scopes().take_while(|&scope| scope != function);
            let is_inside = self.get_function(frame).iter_scopes().any(|scope| scope == function);
            let called = between.find(|&scope| {
                is_inside
                    && scope.class.is_none()
                    && self.context.get_binding(ContextVariable::Caller(scope)).is_some()
            });
            let defining_frame = called.and_then(|called| {
                let called = self.get_root_frame(called);
                self.bind_frame(called);
                self.get_frame(called).parent
            });
            match defining_frame {
                Some(outer) => self.find_enclosing_frame(outer, function),
                None => self.get_root_frame(function),
            }
        })
    }
}

/// Whether `value` is informative enough that the library model need not infer another.
fn is_resolved_value(value: &Value) -> bool {
    !matches!(value, Value::Unknown(_) | Value::External(_) | Value::Method(_) | Value::Null)
}

/// Removes duplicates, and replaces the alternatives past the limit by a limit value.
fn deduplicate_values(mut values: Values) -> Values {
    if values.len() < 2 {
        return values;
    }
    let mut kept = 0;
    for index in 0..values.len() {
        if kept > *limits::MAX_ALTERNATIVES {
            break;
        }
        if !values[..kept].iter().any(|known| known.is_equivalent_to(&values[index])) {
            values.swap(kept, index);
            kept += 1;
        }
    }
    values.truncate(kept);
    if kept > *limits::MAX_ALTERNATIVES {
        values.truncate(*limits::MAX_ALTERNATIVES - 1);
        values.extend(create_limit_value());
    }
    values
}

/// Names each symbolic value after the variable that holds it.
fn name_symbolic_values<'p>(mut values: Values<'p>, name: Option<&str>) -> Values<'p> {
    let Some(name) = name else { return values };
    for value in &mut values {
        match value {
            Value::Unknown(symbolic) if symbolic.reason != UnknownReason::Setting => {
                Rc::make_mut(symbolic).name = name.into();
            }
            // `id = str(reply)`.
            Value::Text(text) if matches!(&text.parts[..], [TextPart::Symbolic(symbolic)] if symbolic.reason == UnknownReason::RunTime && !symbolic.is_tracked) => {
                if let TextPart::Symbolic(symbolic) = &mut Rc::make_mut(text).parts[0] {
                    Rc::make_mut(symbolic).name = name.into();
                }
            }
            Value::External(created) if !created.recorded_calls.is_empty() => {
                Rc::make_mut(created).label = Some(name.into())
            }
            _ => {}
        }
    }
    values
}
