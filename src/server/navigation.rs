//! Answers hover, references and workspace symbols from a snapshot's operations.
//!
//! A position selects the call whose name it is on, or else the keys that contain the literal or
//! constant at it, or else the call whose arguments it is in.

use std::collections::BTreeSet;

use lsp_types::{self as lsp, MarkupContent, MarkupKind, SymbolInformation};

use super::event_loop::RequestContext;
use super::locations::Locator;
use super::worker::CheckedProject;
use crate::facts::{Access, CallLocation, Operation};
use crate::report::{KeyDescriber, Selection};
use crate::source::Span;

pub fn compute_hover(context: &RequestContext, params: lsp::HoverParams) -> Option<lsp::Hover> {
    let (locator, selection) = select_position(context, &params.text_document_position_params)?;
    let sections = create_describer(locator.project).describe_selection(&selection);
    let content = if context.features.renders_markdown {
        let blocks: Vec<_> = sections.iter().map(|section| format_code_block(section)).collect();
        MarkupContent { kind: MarkupKind::Markdown, value: blocks.join("\n\n") }
    } else {
        MarkupContent { kind: MarkupKind::PlainText, value: sections.join("\n\n") }
    };
    let range = locator.to_location(selection.span).map(|location| location.range);
    Some(lsp::Hover { contents: lsp::Contents::MarkupContent(content), range })
}

/// Lists the operations of the selected families. Their declarations are their literals.
pub fn find_references(
    context: &RequestContext,
    params: lsp::ReferenceParams,
) -> Option<Vec<lsp::Location>> {
    let (locator, selection) = select_position(context, &params.text_document_position_params)?;
    let analysis = &locator.project.analysis;
    let families: BTreeSet<_> =
        selection.operations.iter().filter_map(|operation| operation.family).collect();
    let mut spans = BTreeSet::new();
    for family in families {
        for operation in analysis.iter_operations(&analysis.families[family]) {
            spans.insert(operation.get_location().span);
            if params.context.include_declaration {
                // A literal among the call's own arguments would list the call twice.
                let call = operation.get_location().call;
                spans.extend(iter_origin_spans(operation).filter(|&span| !call.contains(span)));
            }
        }
    }
    Some(spans.into_iter().filter_map(|span| locator.to_location(span)).collect())
}

/// Lists the families whose template has the characters of the query in order, each at a write.
pub fn search_symbols(
    context: &RequestContext,
    params: lsp::WorkspaceSymbolParams,
) -> Vec<SymbolInformation> {
    let query = params.query.to_lowercase().replace(['*', ' '], "");
    let mut symbols = Vec::new();
    for project in &context.snapshot.projects {
        let (locator, describer) =
            (Locator::new(project, context.documents), create_describer(project));
        for family in &project.analysis.families {
            let name = describer.format_template(family);
            let mut characters = name.chars().flat_map(char::to_lowercase);
            if !query.chars().all(|expected| characters.any(|character| character == expected)) {
                continue;
            }
            let operations = project.analysis.iter_operations(family);
            let writes = operations.clone().filter(|operation| {
                operation.get_key().is_some_and(|key| Access::from(key.effect) == Access::Write)
            });
            let mut spans = writes.chain(operations).map(|operation| operation.get_location().span);
            let Some(location) = spans.find_map(|span| locator.to_location(span)) else { continue };
            let base_symbol_information = lsp::BaseSymbolInformation {
                name,
                kind: lsp::SymbolKind::Key,
                tags: None,
                container_name: Some(describer.summarize_family(family)),
            };
            symbols.push(SymbolInformation::new(None, location, base_symbol_information));
        }
    }
    symbols
}

fn create_describer(project: &CheckedProject) -> KeyDescriber<'_> {
    KeyDescriber::new(&project.analysis, project.session.get_sources(), &project.session.root)
}

fn select_position<'a>(
    context: &RequestContext<'a>,
    params: &lsp::TextDocumentPositionParams,
) -> Option<(Locator<'a>, Selection<'a>)> {
    let range = lsp::Range::new(params.position, params.position);
    let uri = &params.text_document.uri;
    let (locator, cursor) =
        Locator::resolve_range(context.snapshot, context.documents, uri, range)?;
    let project = locator.project;
    let source = &project.session.get_sources()[cursor.file];
    // A lambda among the arguments may continue for many lines that have nothing to do with the key.
    let is_in_arguments = |call: &CallLocation| {
        call.call.contains(cursor)
            && call.span.end <= cursor.start
            && source.get_position(call.span.end).line == source.get_position(cursor.start).line
    };
    let selection = select_call(project, |call| call.span.contains(cursor))
        .or_else(|| select_key_text(project, cursor))
        .or_else(|| select_call(project, is_in_arguments))?;
    Some((locator, selection))
}

/// Selects the innermost call that satisfies `is_candidate` and may send a command.
fn select_call(
    project: &CheckedProject,
    is_candidate: impl Fn(&CallLocation) -> bool,
) -> Option<Selection<'_>> {
    let analysis = &project.analysis;
    let span = (analysis.operations.iter().flat_map(|operation| &operation.call_stack))
        .chain(analysis.unresolved.iter().map(|entry| &entry.location))
        .filter(|call| is_candidate(call))
        .map(|call| call.span)
        .max_by_key(|span| (span.start, std::cmp::Reverse(span.end)))?;
    let operations = (analysis.operations.iter())
        .filter(|operation| operation.call_stack.iter().any(|frame| frame.span == span));
    Some(Selection { span, is_call: true, operations: operations.collect() })
}

/// Selects the operations whose keys contain the literal at `cursor`, or the value of the name at it.
fn select_key_text(project: &CheckedProject, cursor: Span) -> Option<Selection<'_>> {
    let select_operations = |span: Span, alternatives: &[Vec<Span>]| {
        let has_literals = |operation: &Operation, literals: &[Span]| {
            (literals.iter())
                .all(|literal| iter_origin_spans(operation).any(|origin| literal.contains(origin)))
        };
        let operations: Vec<_> = (project.analysis.operations.iter())
            .filter(|operation| alternatives.iter().any(|spans| has_literals(operation, spans)))
            .collect();
        (!operations.is_empty()).then_some(Selection { span, is_call: false, operations })
    };
    let mut origins = project.analysis.operations.iter().flat_map(iter_origin_spans);
    if let Some(literal) = origins.find(|origin| origin.contains(cursor)) {
        return select_operations(literal, &[vec![literal]]);
    }
    let name = project.session.trace_name(cursor)?;
    select_operations(name.span, &name.alternatives)
}

fn iter_origin_spans(operation: &Operation) -> impl Iterator<Item = Span> {
    let origins = operation.get_key_or_pattern().into_iter().flat_map(|key| &key.origins);
    origins.map(|origin| origin.span)
}

/// The fence is longer than any run of backticks in `text`, so nothing in `text` is markup.
fn format_code_block(text: &str) -> String {
    let longest_run = text.split(|character| character != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}text\n{text}\n{fence}")
}
