//! Points-to analysis: where library objects, classes, instances and functions can flow.
//!
//! The input is the lowered files and a set of seeds. The consumers are the call graph and the
//! search for calls on clients, which take the reached calls as candidates and confirm or refute
//! each with the interpreter. The analysis is context-insensitive and over-approximate. It is
//! field-based (Feldthaus et al., ICSE 2013) where a receiver's class is unknown, and follows the
//! class hierarchy where it is declared.
//!
//! Invariant: when a node gains a value, every file that could read the node is loaded, so the
//! solution is the same whichever files were parsed before.

mod arguments;
mod callbacks;
mod calls;
mod domain;
mod intrinsics;
mod library;
mod members;
mod seeds;
mod solver;
mod symbols;
mod uses;

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

pub use domain::{Certainty, DependencyPath, ExprRef, LibraryType, TrackedValue};
pub use library::{InjectedValue, TrackedLibrary};
pub use solver::{CallRole, ReachedCall, Solution};

use crate::cache::Cache;
use crate::ir::ExprId;
use crate::semantic::{ClassRef, FragmentRef, FunctionRef, NameUse, Project, Unit};
use crate::source::FileId;
use domain::{Fact, Node};
use solver::Solver;
use uses::UseIndex;

/// The indexes of one unit, by fragment.
type FragmentIndexes<'p> = Box<[OnceLock<Box<UseIndex<'p>>>]>;

/// The indexes and solutions that all runs of the analysis share.
pub struct FlowCache<'p> {
    /// By file.
    use_indexes: Vec<OnceLock<FragmentIndexes<'p>>>,
    instance_solutions: Cache<ClassRef<'p>, Arc<Solution<'p>>>,
}

impl FlowCache<'_> {
    pub fn new(project: &Project) -> Self {
        let use_indexes = project.files.sources.iter().map(|_| OnceLock::new()).collect();
        Self { use_indexes, instance_solutions: Cache::default() }
    }
}

/// Runs the points-to analysis on demand, once for each set of seeds.
#[derive(Clone, Copy)]
pub struct FlowAnalysis<'a, 'p> {
    pub project: &'a Project<'p>,
    pub library: &'a dyn TrackedLibrary,
    pub cache: &'a FlowCache<'p>,
}

impl<'a, 'p> FlowAnalysis<'a, 'p> {
    /// Tracks the library's objects from `seed_files`, which must include each file that names a
    /// symbol of the library, a wrapper of it, or a method that only it has.
    pub fn track_library(&self, seed_files: &[FileId]) -> Solution<'p> {
        let units = self.load_indexed_units(seed_files);
        let select_fragments = |&unit: &&'p Unit| seeds::find_seed_fragments(self.library, unit);
        let fragments: Vec<_> = units.par_iter().flat_map_iter(select_fragments).collect();
        self.load_indexed_fragments(fragments.iter().copied());
        let mut solver = Solver::new(*self);
        units.iter().for_each(|unit| solver.seed_inherited_attributes(unit));
        fragments.iter().for_each(|&fragment| solver.seed_library_symbols(fragment));
        solver.run_to_fixed_point();
        solver.propagate_injected_values();
        // Usage is weaker evidence, so it applies only to receivers that no symbol reaches.
        fragments.iter().for_each(|&fragment| solver.seed_from_usage(fragment));
        solver.into_solution()
    }

    /// Tracks `class`, its subclasses and their instances.
    pub fn track_instances(&self, class: ClassRef<'p>) -> Arc<Solution<'p>> {
        self.cache.instance_solutions.get_or_compute(class, || {
            tracing::debug!(class = &*class.name, "tracking instances");
            let mut solver = Solver::new(*self);
            solver.track_instances(class);
            Arc::new(solver.into_solution())
        })
    }

    /// Tracks `class` as a value, up to the calls that construct it.
    pub fn track_class(&self, class: ClassRef<'p>) -> Solution<'p> {
        tracing::debug!(class = &*class.name, "tracking class");
        let mut solver = Solver::new(*self);
        solver.tracks_constructed_instances = false;
        solver.seed_class(class, Fact::new(TrackedValue::Class(class)));
        solver.into_solution()
    }

    /// Tracks `function` from the expressions that denote it.
    pub fn track_function(
        &self,
        function: FunctionRef<'p>,
        references: &[ExprRef<'p>],
    ) -> Solution<'p> {
        let mut solver = Solver::new(*self);
        for &reference in references {
            solver
                .add_fact(Node::Expression(reference), Fact::new(TrackedValue::Function(function)));
        }
        solver.into_solution()
    }

    /// Returns the expressions that define `function`, which is not a method.
    pub fn list_definitions(&self, function: FunctionRef<'p>) -> Vec<ExprRef<'p>> {
        let values = self
            .get_use_index(function.unit.get_fragment(function.id))
            .get_function_values(function.id);
        values.iter().map(|&expr| function.unit.get_ref(expr)).collect()
    }

    /// Returns the references to `name` in `fragment` that are not the callee of a call.
    pub fn list_uncalled_references(
        &self,
        fragment: FragmentRef<'p>,
        name: &str,
    ) -> Vec<ExprRef<'p>> {
        let is_value = |&reference: &ExprRef<'p>| {
            self.iter_uses(reference).any(|usage| !matches!(usage, uses::Use::Callee(_)))
        };
        let references = self.get_use_index(fragment).get_references(name).iter();
        references.map(|&expr| fragment.unit.get_ref(expr)).filter(is_value).collect()
    }

    /// Whether standard types or the library have a member `name`. Such a name on a receiver of
    /// unknown class is no evidence that the receiver is a class of the project.
    pub fn is_standard_name(&self, unit: &Unit, name: &str) -> bool {
        name.starts_with("__") && name.ends_with("__")
            || unit.language.find_method_intrinsic(name).is_some()
            || self.library.has_method_on_platform(unit.language.get_platform(), name)
    }

    fn get_use_index(&self, fragment: FragmentRef<'p>) -> &'a UseIndex<'p> {
        let create_slots =
            || (0..fragment.unit.count_fragments()).map(|_| OnceLock::new()).collect();
        let slots = self.cache.use_indexes[fragment.unit.file.0 as usize].get_or_init(create_slots);
        slots[usize::from(fragment.id.0)]
            .get_or_init(|| Box::new(UseIndex::from_fragment(fragment)))
    }

    fn iter_uses(&self, expr: ExprRef<'p>) -> impl Iterator<Item = uses::Use<'p>> + use<'a, 'p> {
        self.get_use_index(expr.unit.get_fragment(expr.id)).iter_uses(expr.id)
    }

    /// Iterates over the indexes of the fragments of `unit` in which `name` may be used in this way.
    fn find_use_indexes(
        &self,
        unit: &'p Unit,
        name_use: NameUse,
        name: &str,
    ) -> impl Iterator<Item = &'a UseIndex<'p>> + use<'a, 'p> {
        let flow = *self;
        unit.find_fragments(name_use, name).map(move |fragment| flow.get_use_index(fragment))
    }

    /// Iterates over a superset of the references to `name` in `unit` that use it in this way.
    fn find_references<'n>(
        &self,
        unit: &'p Unit,
        name_use: NameUse,
        name: &'n str,
    ) -> impl Iterator<Item = ExprId> + use<'a, 'p, 'n> {
        let indexes = self.find_use_indexes(unit, name_use, name);
        indexes.flat_map(move |index| index.get_references(name)).copied()
    }

    /// Parses `files` and indexes their top levels, in parallel.
    fn load_indexed_units(&self, files: &[FileId]) -> Vec<&'p Unit> {
        let build_index = |unit: &'p Unit| _ = self.get_use_index(unit.get_top_level());
        self.project.files.load_units_with(files, build_index)
    }

    /// Parses and indexes `fragments` in parallel.
    fn load_indexed_fragments(&self, fragments: impl Iterator<Item = FragmentRef<'p>>) {
        self.project.files.load_fragments(fragments, |fragment| _ = self.get_use_index(fragment));
    }
}
