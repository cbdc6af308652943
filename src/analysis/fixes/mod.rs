//! Builds the fixes that rules attach to their findings.
//!
//! The inputs are the finished operations and misuses, the `[[fixes]]` of the client tables and the
//! front ends' syntax. A fix is built only on proof that it applies: an unknown receiver, an
//! unrecognized construct or a syntax error in the file gives none. No other fact depends on this.

mod awaits;
mod matching;
mod receivers;
mod replacement;
mod rewrites;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::sink::Sink;
use crate::facts::{Analysis, Execution, Fix, FixKind, MisuseKind, TtlState};
use crate::frontend::editing::{self, EditableFile};
use crate::interpreter::Resolver;
use crate::libraries::StatedVersions;
use crate::libraries::redis::Trait;
use crate::semantic::{CallRef, Files, Unit};
use crate::source::Span;

/// A call at which a rule may report a finding that has a fix.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Request {
    /// The name of the called method.
    span: Span,
    kind: FixKind,
    /// The other call that the finding is about: the EXPIRE of a write, or the client call that
    /// needs an `await`.
    related: Option<Span>,
}

/// Builds the fixes of one fragment.
struct FixBuilder<'a, 'p> {
    resolver: &'a Resolver<'p>,
    sinks: &'a FxHashMap<Span, &'a Sink<'p>>,
    get_versions: &'a (dyn Fn() -> &'a StatedVersions + Sync),
    unit: &'p Unit,
    file: EditableFile<'a>,
    calls: FxHashMap<Span, CallRef<'p>>,
}

/// Returns each fix by the name of the call that it changes.
pub fn build_fixes<'p>(
    resolver: &Resolver<'p>,
    sinks: &[Sink<'p>],
    analysis: &Analysis,
) -> BTreeMap<(Span, FixKind), Fix> {
    let files = resolver.project.files;
    let sinks = &sinks.iter().map(|sink| (sink.call.name_span, sink)).collect();
    let versions = LazyLock::new(|| StatedVersions::from_sources(files.sources));
    let get_fragment = |request: &Request| {
        files.load_unit(request.span.file)?.find_fragments_at(request.span.start).last()
    };
    let build_in_fragment = |requests: &[Request]| {
        let fragment = get_fragment(&requests[0])?;
        let (unit, id) = (fragment.unit, fragment.unit.file);
        let (top_level, text) = (files.load_parsed_file(id)?, &files.sources[id].text);
        let body = fragment.get_span().map(|span| unit.language.parse_span(text, span));
        let parsed = body.as_ref().unwrap_or(top_level);
        if unit.find_problem().is_some() || files.sources.is_library(id) {
            return None;
        }
        let builder = FixBuilder {
            resolver,
            sinks,
            get_versions: &|| &versions,
            unit,
            file: EditableFile {
                tree: parsed.get_tree(text),
                comments: &parsed.outline.comments,
                imports: &top_level.outline.imports,
                syntax: unit.language.get_edit_syntax()?,
            },
            calls: fragment.iter_calls().map(|call| (call.name_span, call)).collect(),
        };
        let build_fix = |request: &Request| {
            let fix = match request.kind {
                FixKind::Await => builder.build_await(request),
                _ => builder.build_rewrite(request),
            };
            tracing::debug!(span = ?request.span, kind = ?request.kind, found = fix.is_some(), "looked for a fix");
            Some(((request.span, request.kind), fix?))
        };
        resolver
            .project
            .isolate_panic(id, || requests.iter().filter_map(build_fix).collect::<Vec<_>>())
    };
    Vec::from_iter(collect_requests(analysis))
        .par_chunk_by(|left, right| get_fragment(left) == get_fragment(right))
        .filter_map(build_in_fragment)
        .flatten_iter()
        .collect()
}

/// A superset of the calls with a fixable finding, which is small enough to cost no measurable time.
fn collect_requests(analysis: &Analysis) -> BTreeSet<Request> {
    let mut requests = BTreeSet::new();
    let is_growing: Vec<_> = (analysis.families.iter())
        .map(|family| {
            let mut operations = analysis.iter_operations(family);
            operations.any(|operation| operation.command.has_trait(Trait::Grows))
        })
        .collect();
    for operation in analysis.operations.iter().filter(|operation| !operation.facts.indirect) {
        let is_at_client = operation.report_frame_index == 0;
        let (kind, related) = match (operation.command.name, &operation.ttl_state) {
            ("DEL", _) if is_at_client && operation.family.is_some_and(|id| is_growing[id]) => {
                (FixKind::Unlink, None)
            }
            ("KEYS", _) => (FixKind::Scan, None),
            ("SET" | "SETNX", &TtlState::Followed { expire, atomic: false, .. }) => {
                (FixKind::InlineTtl, Some(expire))
            }
            _ => continue,
        };
        requests.insert(Request { span: operation.call_stack[0].span, kind, related });
    }
    for misuse in &analysis.misuses {
        let (span, client_call) = match misuse.kind {
            MisuseKind::UnawaitedCommand(call) => (misuse.location.span, call.span),
            MisuseKind::UnexecutedBatch { execution: Execution::Unawaited(span), .. } => {
                (span, span)
            }
            _ => continue,
        };
        requests.insert(Request { span, kind: FixKind::Await, related: Some(client_call) });
    }
    requests
}

/// The text whose deletion removes the `redislint:` comment at `directive`.
pub fn find_directive_deletion(files: &Files, unit: &Unit, directive: Span) -> Option<Span> {
    if unit.find_problem().is_some() {
        return None;
    }
    let comments = &files.load_outline(unit.file)?.comments;
    let comment =
        *comments.get(comments.partition_point(|comment| comment.end <= directive.start))?;
    editing::find_directive_deletion(&files.sources[unit.file].text, comment, directive)
}
