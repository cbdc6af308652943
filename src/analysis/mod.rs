//! From sources to facts: finds the calls on clients, resolves their keys and TTLs, and lists
//! whatever could not be resolved.
//!
//! Invariant: each call that may reach Redis ends as an operation, as an [`UnresolvedCall`], or as
//! proved not to be a call on a client.

mod call_stack;
mod candidates;
mod command_names;
mod coverage;
mod dependencies;
mod enum_products;
mod facts;
mod fields;
mod fixes;
mod fold;
mod frameworks;
mod key_arguments;
mod key_search;
mod key_state;
mod key_text;
mod library_code;
mod matches;
mod misuse;
mod names;
mod operations;
mod paths;
mod prefixes;
mod reachability;
mod receivers;
mod report_location;
mod scripts;
mod sink;
mod slice;
mod transactions;
mod ttl;
mod uncalled;

use std::sync::Arc;

use rayon::prelude::*;

use crate::facts::{
    Analysis, DirectCall, Directive, Misuse, Operation, Options, UnresolvedCall,
    group_into_families,
};
use crate::interpreter::Resolver;
use crate::ir::FunctionId;
use crate::libraries::redis::CommandInvocation;
use crate::libraries::redis::flow::RedisApi;
use crate::libraries::settings::{Settings, find_unmatched_options};
use crate::libraries::{Libraries, LibraryState};
use crate::semantic::{Files, Project, Unit, UnitCache};
use crate::source::{Skipped, Sources, Span};
use key_search::Leaf;
pub use names::TracedName;
use sink::Sink;

pub fn analyze_project(sources: &Arc<Sources>, cache: &UnitCache, options: &Options) -> Analysis {
    let state = create_library_state(sources, options);
    let files = Files::new(sources, cache, state.create_hooks(), options.parse_everything);
    let api = RedisApi { wrappers: &options.wrappers };
    let seed_files = api.list_seed_files(&files);
    let all_files = files.selects_all_files().then(|| files.list_code_files());
    let resolver = Resolver::new(
        Project::new(&files, &api).with_cancellation(options.cancellation.clone()),
        &Libraries,
        &api,
        all_files.as_deref().unwrap_or(&seed_files),
    );
    let seed_units = files.load_units(&seed_files);
    seed_units.iter().for_each(|unit| resolver.project.record_dependency(unit));
    if let Some(first) = resolver.library_flow.units.values().next() {
        resolver.record_solution(&resolver.library_flow, first[FunctionId::TOP].name_span);
    }
    let candidates = receivers::classify_calls(&resolver);
    tracing::debug!(
        sinks = candidates.sinks.len(),
        uncertain = candidates.uncertain.len(),
        refuted = candidates.refuted.len(),
        "classified calls"
    );
    let mut unresolved = coverage::list_uncertain_receivers(&resolver, &candidates.uncertain);
    let (sinks, unknown_caches) = frameworks::configure_sinks(&resolver, candidates.sinks.clone());
    unresolved.extend(unknown_caches);

    let analyze_declarations = || {
        let (operations, unknown_annotations) = frameworks::list_implied_operations(&resolver);
        let (mut delegated, unknown_options) =
            frameworks::find_delegations(&resolver, options.scope.as_ref());
        let dependency_uses =
            dependencies::find_dependency_uses(&resolver, &sinks, &candidates.uncertain);
        delegated.extend(dependency_uses.delegations);
        delegated.sort();
        Analysis {
            operations,
            unresolved: [unknown_annotations, unknown_options, dependency_uses.unresolved].concat(),
            calls: list_direct_calls(&resolver, &sinks),
            directives: list_directives(&files),
            delegated,
            jdk_templates: frameworks::find_jdk_templates(&resolver, &seed_units),
            misuses: misuse::find_call_misuses(&resolver, &sinks),
            ..Analysis::default()
        }
    };
    // Each side has sequential steps, which the other side's work overlaps.
    let (keyed, mut analysis) =
        rayon::join(|| collect_key_facts(&resolver, &sinks, &seed_units), analyze_declarations);
    let mut operations = keyed.operations;
    operations.append(&mut analysis.operations);
    analysis.misuses.extend(keyed.misuses);
    analysis.unresolved.extend(unresolved.into_iter().chain(keyed.unresolved));
    reachability::mark_outside_callers(&resolver, options.scope.as_ref(), &mut operations);
    library_code::attribute_library_facts(&resolver, &sinks, &mut operations, &mut analysis);
    operations.sort_by(|first, second| {
        (first.get_location(), &first.call_stack).cmp(&(second.get_location(), &second.call_stack))
    });
    analysis.expanded_prefixes =
        prefixes::expand_prefixes(&resolver, &options.prefix_templates, &operations);

    analysis.unresolved.extend(operations.iter().filter_map(|operation| {
        let dependency = || dependencies::find_key_dependency(&resolver.project, operation);
        coverage::classify_operation(operation)
            .map(|call| UnresolvedCall { dependency: dependency(), ..call })
    }));
    analysis.unresolved.extend(coverage::list_exceeded_limits(&resolver.project));
    analysis.unresolved.sort();
    analysis.unresolved.dedup();
    coverage::remove_renamed_entries(&mut analysis.unresolved);
    if let Some(file) = options.explained_file {
        analysis.candidates =
            candidates::list_candidate_calls(&resolver, file, &candidates, &sinks);
    }
    analysis.skipped = list_skipped_files(&resolver.project, &operations);
    analysis.unmatched_options = find_unmatched_options(&resolver.project);
    analysis = Analysis { families: group_into_families(&mut operations), operations, ..analysis };
    analysis.fixes = fixes::build_fixes(&resolver, &sinks, &analysis);
    analysis
}

/// Traces the name at `cursor` to its literals, without searching for clients.
pub fn trace_name(
    sources: &Arc<Sources>,
    cache: &UnitCache,
    options: &Options,
    cursor: Span,
) -> Option<TracedName> {
    let state = create_library_state(sources, options);
    let files = Files::new(sources, cache, state.create_hooks(), false);
    let api = RedisApi { wrappers: &options.wrappers };
    names::trace_name(&Resolver::new(Project::new(&files, &api), &Libraries, &api, &[]), cursor)
}

fn create_library_state(sources: &Arc<Sources>, options: &Options) -> LibraryState {
    let settings =
        Settings::new(sources, &options.profiles, &options.defines, &options.settings_files);
    LibraryState::new(settings, options.key_prefix.clone(), options.wrappers.clone())
}

/// The facts that depend on the search for keys.
struct KeyFacts {
    operations: Vec<Operation>,
    unresolved: Vec<UnresolvedCall>,
    misuses: Vec<Misuse>,
}

fn collect_key_facts<'p>(
    resolver: &Resolver<'p>,
    sinks: &[Sink<'p>],
    seed_units: &[&'p Unit],
) -> KeyFacts {
    let mut leaves = key_search::search_keys(resolver, sinks);
    leaves
        .extend(key_search::search_keys(resolver, &list_unused_script_sinks(&leaves, seed_units)));
    let routes = paths::RouteIndex::new(&leaves);
    let find_misuses = || {
        let mut misuses = misuse::find_unowned_unlocks(resolver, &routes, &leaves);
        misuses.extend(misuse::find_dropped_cursors(resolver, &leaves));
        misuses
    };
    let ((mut unresolved, misuses), mut operations) = rayon::join(
        || rayon::join(|| coverage::list_uncertain_callers(resolver, &leaves), find_misuses),
        || operations::build_leaf_operations(resolver, &routes, &leaves),
    );
    unresolved.extend(frameworks::expand_cache_calls(resolver, &mut operations));
    unresolved.extend(leaves.iter().filter_map(command_names::report_unknown_command));
    frameworks::clear_script_databases(&mut operations);
    uncalled::strip_namespaces_of_uncalled_wrappers(&mut operations);
    enum_products::fold_enum_products(&resolver.project, &mut operations);
    fold::fold_constants(&mut operations);
    ttl::resolve_inherited_ttls(&mut operations);
    transactions::merge_same_slot_keys(&mut operations);
    key_text::mark_wrapper_namespaces(&mut operations);
    KeyFacts { operations, unresolved, misuses }
}

/// Returns the commands of the script files that no call is known to run. Their keys are unknown.
fn list_unused_script_sinks<'p>(leaves: &[Leaf<'p>], units: &[&'p Unit]) -> Vec<Sink<'p>> {
    let scripts = units.iter().filter(|unit| unit.get_semantics().is_script);
    scripts
        .filter(|&&script| leaves.iter().all(|leaf| leaf.sink.call.unit != script))
        .flat_map(|script| Sink::list_script_sinks(script, None))
        .collect()
}

fn list_direct_calls<'p>(resolver: &Resolver<'p>, sinks: &[Sink<'p>]) -> Vec<DirectCall> {
    let list_calls = |sink: &Sink<'p>| {
        let mut interpreter = resolver.create_context_free_interpreter();
        let frame = interpreter.get_root_frame(sink.call.get_function());
        let to_call = |invocation: CommandInvocation| {
            if invocation.method.is_some_and(|method| method.indirect) {
                return None;
            }
            let command = invocation.command?.name.split(' ').next()?;
            Some(DirectCall { span: sink.call.name_span, command, client: sink.client.name })
        };
        let invocations = sink.sender.resolve_commands(&mut interpreter, frame, sink.call);
        invocations.into_iter().filter_map(to_call).collect::<Vec<_>>()
    };
    let mut calls: Vec<_> = (sinks.par_iter())
        .filter_map(|sink| resolver.project.isolate_panic(sink.call.unit.file, || list_calls(sink)))
        .flatten_iter()
        .collect();
    calls.sort();
    calls.dedup();
    calls
}

fn list_directives(files: &Files) -> Vec<Directive> {
    let units = files.load_units(&Vec::from_iter(files.sources.find_files_containing("redislint")));
    let mut directives = Vec::new();
    for unit in units {
        for &(span, statement) in &unit.directives {
            let deletion = fixes::find_directive_deletion(files, unit, span);
            directives.push(Directive { span, statement, deletion });
        }
    }
    directives
}

/// Returns the files that matter to the result and were not read in full.
fn list_skipped_files(project: &Project, operations: &[Operation]) -> Vec<Skipped> {
    let files = project.files;
    let mut dependencies = project.list_dependencies();
    dependencies
        .extend(operations.iter().flat_map(Operation::iter_dependency_spans).map(|span| span.file));
    let describe_problem = |file| {
        let reason = files.load_unit(file)?.find_problem()?.to_owned();
        Some(Skipped { path: files.sources[file].path.clone(), reason })
    };
    let mut skipped = files.sources.skipped.clone();
    skipped.extend(dependencies.into_iter().filter_map(describe_problem));
    skipped.extend(project.list_panicked_files().into_iter().map(|file| Skipped {
        path: files.sources[file].path.clone(),
        reason: "internal error: the analysis panicked on this file".to_owned(),
    }));
    skipped.extend(LibraryState::from_files(files).settings.list_problems());
    skipped.extend(files.collect_lexical_problems());
    skipped.sort();
    skipped.dedup();
    skipped
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::interpreter::{
        Context, ContextBinding, ContextQuery, ContextVariable, Infeasible, Refinement, SearchNode,
    };
    use crate::limits::{CONTEXTS_PER_ROOT, STEPS_PER_CONTEXT};
    use crate::semantic::LibraryHooks;
    use crate::source::{FileId, SourceFile};

    /// Refines without end, and looks ahead at the cost of `lookahead_steps` at each level.
    struct EndlessQuery<'p> {
        variable: ContextVariable<'p>,
        lookahead_steps: usize,
    }

    impl<'p> ContextQuery<'p> for EndlessQuery<'p> {
        type State = ();

        fn evaluate(&self, _: &Context<'p>) -> Result<(), Infeasible> {
            Ok(())
        }

        fn select_refinement(&self, _: &SearchNode<'p, ()>) -> Option<Refinement<'p>> {
            Some(Refinement { requested: self.variable, selected: self.variable })
        }

        fn list_bindings(
            &self,
            _: &Resolver<'p>,
            _: &SearchNode<'p, ()>,
            _: Refinement<'p>,
        ) -> Vec<ContextBinding<'p>> {
            vec![ContextBinding::Outside]
        }

        fn take_lookahead_steps(&self) -> usize {
            self.lookahead_steps
        }
    }

    #[test]
    fn a_lookahead_is_charged_to_the_shared_budget_and_then_to_its_root() {
        let source = SourceFile::new("a.py".into(), String::new());
        let sources = Arc::new(Sources::new(vec![source], Vec::new()));
        let state = create_library_state(&sources, &Options::default());
        let cache = UnitCache::new(&sources);
        let files = Files::new(&sources, &cache, state.create_hooks(), false);
        let api = RedisApi { wrappers: &[] };
        let resolver = Resolver::new(Project::new(&files, &api), &Libraries, &api, &[]);
        let function = files.load_unit(FileId(0)).unwrap().get_ref(FunctionId::TOP);

        for (shared_budget, expected_depth) in [(0, 1), (2 * *CONTEXTS_PER_ROOT, 3)] {
            let query = EndlessQuery {
                variable: ContextVariable::Caller(function),
                lookahead_steps: *CONTEXTS_PER_ROOT * *STEPS_PER_CONTEXT,
            };
            let leaves = resolver.search_contexts(&[(query, Context::default())], shared_budget);
            assert_eq!(leaves[0][0].context.0.len(), expected_depth);
            assert!(leaves[0][0].truncated_at.is_some());
        }
    }

    #[test]
    fn a_panic_skips_only_its_own_file() {
        let sources = [
            ("analyzed.py", "total = 1\n"),
            ("evaluated.py", "total = 2\n"),
            ("lowered.py", "def fill(builder):\n    builder.crash(1)\n    return builder\n"),
        ];
        let sources = sources.map(|(path, text)| SourceFile::new(path.into(), text.into()));
        let sources = Arc::new(Sources::new(sources.into(), Vec::new()));
        let settings = Settings::new(&sources, &[], &[], &[]);
        let state = LibraryState::new(settings, String::new(), Vec::new());
        let is_setter = |name: &str| if name == "crash" { panic!("injected") } else { false };
        let cache = UnitCache::new(&sources);
        let files =
            Files::new(&sources, &cache, LibraryHooks { is_setter, ..state.create_hooks() }, false);
        let api = RedisApi { wrappers: &[] };
        let project = Project::new(&files, &api);

        let global_counts =
            [0, 1, 2].map(|id| project.load_unit(FileId(id)).unwrap().globals.len());
        assert_eq!(global_counts, [1, 1, 0]);
        assert_eq!(project.isolate_panic(FileId(0), || 1), Some(1));
        assert_eq!(project.isolate_panic(FileId(1), || -> u8 { panic!("injected") }), None);

        let skipped = list_skipped_files(&project, &[]);
        let paths: Vec<_> = skipped.iter().map(|file| &*file.path).collect();
        assert_eq!(paths, ["evaluated.py", "lowered.py"]);
        assert!(skipped.iter().all(|file| file.reason.starts_with("internal error")));
    }
}
