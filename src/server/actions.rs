//! Lists the code actions for a range: a finding's fix, a suppression, and a `[persistent]` entry.
//!
//! The input is the reported findings of a snapshot. Each action carries its whole edit.

use std::collections::HashMap;

use lsp_types::{self as lsp, CodeAction, CodeActionKind, TextEdit, WorkspaceEdit};

use super::diagnostics::create_diagnostic;
use super::event_loop::RequestContext;
use super::locations::{LocatedFile, Locator};
use super::persistent::insert_persistent_entry;
use crate::discovery::CONFIG_FILE;
use crate::facts::{Applicability, Edit};
use crate::fix;
use crate::frontend::insert_directive;
use crate::gate::UNUSED_RULE;
use crate::report::escape::escape_unprintable;
use crate::rules::Finding;
use crate::source::{SourceFile, Span};

pub const FIX_ALL_KIND: &str = "source.fixAll.redislint";
const REASON_PLACEHOLDER: &str = "TODO: give the reason";
/// The rules that `[persistent]` turns off for a family.
const TTL_RULES: [&str; 2] = ["missing-ttl", "lost-ttl"];
/// Each action is verified by parsing the file, so a large selection gets no more than these.
const MAX_FINDINGS: usize = 20;

pub fn list_code_actions(
    context: &RequestContext,
    params: lsp::CodeActionParams,
) -> Option<Vec<CodeAction>> {
    let uri = &params.text_document.uri;
    let (locator, range) =
        Locator::resolve_range(context.snapshot, context.documents, uri, params.range)?;
    let file = locator.locate_file(range.file)?;
    let findings: Vec<_> = (locator.project.iter_findings())
        .filter(|finding| finding.location.span.file == range.file)
        .collect();
    // A kind includes the kinds that extend its dotted name.
    let requested_kinds = params.context.only.map(|kinds| kinds.into_iter().map(String::from));
    let is_requested = |kind| {
        let mut requested_kinds = requested_kinds.clone()?;
        Some(requested_kinds.any(|requested| crate::source::is_within(kind, &requested)))
    };
    let mut actions = Vec::new();
    if is_requested("quickfix").unwrap_or(true) {
        let get_line = |offset| file.source.get_position(offset).line;
        let is_on_selected_line = |finding: &&&Finding| {
            let Span { start, end, .. } = finding.location.span;
            get_line(start) <= get_line(range.end) && get_line(range.start) <= get_line(end)
        };
        for finding in findings.iter().filter(is_on_selected_line).take(MAX_FINDINGS) {
            add_quick_fixes(&mut actions, context, &locator, &file, finding);
        }
    }
    if is_requested(FIX_ALL_KIND).unwrap_or(false) {
        actions.extend(create_fix_all_action(&file, &findings));
    }
    Some(actions)
}

fn add_quick_fixes(
    actions: &mut Vec<CodeAction>,
    context: &RequestContext,
    locator: &Locator,
    file: &LocatedFile,
    finding: &Finding,
) {
    let span = finding.location.span;
    let diagnostic = create_diagnostic(finding, file.to_range(span.start..span.end), locator);
    let candidates = [
        create_fix_action(file, finding),
        create_suppression_action(file, finding),
        create_persistent_action(context, locator, finding),
    ];
    for action in candidates.into_iter().flatten() {
        // Several findings may share one edit.
        let index = actions.iter().position(|other| other.edit == action.edit);
        let action = match index {
            Some(index) => &mut actions[index],
            None => actions.push_mut(action),
        };
        action.diagnostics.get_or_insert_default().push(diagnostic.clone());
    }
}

fn create_fix_action(file: &LocatedFile, finding: &Finding) -> Option<CodeAction> {
    let fix = finding.fix.as_ref().filter(|fix| fix::is_valid(file.source, fix))?;
    let is_safe = fix.applicability == Applicability::Safe;
    let title = if is_safe { fix.title.clone() } else { format!("{} (unsafe)", fix.title) };
    let action = create_quick_fix(&title, convert_edits(file, &fix.edits));
    Some(CodeAction { is_preferred: Some(is_safe), ..action })
}

fn create_fix_all_action(file: &LocatedFile, findings: &[&Finding]) -> Option<CodeAction> {
    let fixes = findings.iter().filter_map(|finding| finding.fix.as_ref());
    let safe_fixes: Vec<_> = fixes.filter(|fix| fix.applicability == Applicability::Safe).collect();
    let edits = fix::select_edits(file.source, &safe_fixes).edits;
    if edits.is_empty() {
        return None;
    }
    let action = create_quick_fix("Apply all safe fixes of redislint", convert_edits(file, edits));
    Some(CodeAction { kind: Some(CodeActionKind::Custom(FIX_ALL_KIND.into())), ..action })
}

fn create_suppression_action(file: &LocatedFile, finding: &Finding) -> Option<CodeAction> {
    // Such a finding is in a comment, which no other comment covers.
    if finding.rule == UNUSED_RULE {
        return None;
    }
    let directive = format!("redislint: ignore[{}] {REASON_PLACEHOLDER}", finding.rule);
    let (offset, content) = insert_directive(file.source, finding.location.span, &directive)?;
    let edit = Edit { span: Span { start: offset, end: offset, ..finding.location.span }, content };
    let title = format!("Suppress `{}` for this statement", finding.rule);
    Some(create_quick_fix(&title, convert_edits(file, &[edit])))
}

fn create_persistent_action(
    context: &RequestContext,
    locator: &Locator,
    finding: &Finding,
) -> Option<CodeAction> {
    let glob = finding.glob.as_ref().filter(|_| TTL_RULES.contains(&finding.rule))?;
    let session = &locator.project.session;
    // An edit to the last valid text of a configuration would not apply to its current text.
    if locator.project.has_stale_config {
        return None;
    }
    let path = &session.get_sources()[finding.location.span.file].path;
    let existing = session.read_config(path).ok()?;
    if existing.is_none() && !context.features.creates_files {
        return None;
    }
    let is_new = existing.is_none();
    let config = existing.unwrap_or_else(|| SourceFile::new(CONFIG_FILE.into(), String::new()));
    let (range, new_text) = insert_persistent_entry(&config, glob, REASON_PLACEHOLDER)?;
    let file = locator.locate_source(&config)?;
    let text_edit = TextEdit { range: file.to_range(range), new_text };
    let edit = if is_new {
        create_new_file_edit(file.uri, text_edit)
    } else {
        create_workspace_edit(file.uri, vec![text_edit])
    };
    Some(create_quick_fix(&format!("Declare `{glob}` persistent in {}", config.path), edit))
}

fn create_quick_fix(title: &str, edit: WorkspaceEdit) -> CodeAction {
    CodeAction {
        title: escape_unprintable(title).into_owned(),
        kind: Some(CodeActionKind::QuickFix),
        edit: Some(edit),
        ..CodeAction::default()
    }
}

fn convert_edits<'e>(
    file: &LocatedFile,
    edits: impl IntoIterator<Item = &'e Edit>,
) -> WorkspaceEdit {
    let convert_edit = |Edit { span, content }: &Edit| TextEdit {
        range: file.to_range(span.start..span.end),
        new_text: content.clone(),
    };
    create_workspace_edit(file.uri.clone(), edits.into_iter().map(convert_edit).collect())
}

fn create_workspace_edit(uri: lsp::Uri, edits: Vec<TextEdit>) -> WorkspaceEdit {
    WorkspaceEdit { changes: Some(HashMap::from([(uri, edits)])), ..WorkspaceEdit::default() }
}

fn create_new_file_edit(uri: lsp::Uri, edit: TextEdit) -> WorkspaceEdit {
    // An editor may otherwise truncate a file that appeared after the snapshot.
    let options = lsp::CreateFileOptions { overwrite: None, ignore_if_exists: Some(true) };
    let creation =
        lsp::CreateFile { uri: uri.clone(), options: Some(options), annotation_id: None };
    let insertion = lsp::TextDocumentEdit {
        text_document: lsp::OptionalVersionedTextDocumentIdentifier {
            version: None,
            text_document_identifier: lsp::TextDocumentIdentifier { uri },
        },
        edits: vec![lsp::Edit::TextEdit(edit)],
    };
    let changes = vec![creation.into(), insertion.into()];
    WorkspaceEdit { document_changes: Some(changes), ..WorkspaceEdit::default() }
}
