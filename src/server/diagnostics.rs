//! Converts a snapshot's findings and configuration errors to diagnostics.
//!
//! A file's diagnostics are published when they differ from the last ones, and for each new version
//! of an open document that is analyzed.

use std::collections::BTreeMap;

use lsp_types::{self as lsp, Diagnostic, DiagnosticSeverity, PublishDiagnosticsParams, Uri};

use super::SERVER_NAME;
use super::documents::Documents;
use super::locations::Locator;
use super::worker::Snapshot;
use crate::report::escape::escape_unprintable;
use crate::rules::{Finding, Level};

#[derive(Default)]
pub struct Publisher {
    published: BTreeMap<Uri, PublishDiagnosticsParams>,
}

impl Publisher {
    /// Returns the notifications that bring the client up to date with `snapshot`.
    pub fn collect_updates(
        &mut self,
        snapshot: &Snapshot,
        documents: &Documents,
    ) -> Vec<PublishDiagnosticsParams> {
        let create_params = |uri: &Uri, diagnostics| {
            let version = documents.by_uri.get(uri).map(|document| document.version);
            PublishDiagnosticsParams { uri: uri.clone(), version, diagnostics }
        };
        let current: BTreeMap<_, _> = (collect_diagnostics(snapshot, documents).into_iter())
            .map(|(uri, diagnostics)| (uri.clone(), create_params(&uri, diagnostics)))
            .collect();
        // These come first, since the client may take one of their URIs to equal a current one.
        let cleared = (self.published.values())
            .filter(|params| !params.diagnostics.is_empty() && !current.contains_key(&params.uri))
            .map(|params| create_params(&params.uri, Vec::new()));
        let is_changed =
            |params: &&PublishDiagnosticsParams| self.published.get(&params.uri) != Some(params);
        let updates = cleared.chain(current.values().filter(is_changed).cloned()).collect();
        self.published = current;
        updates
    }
}

fn collect_diagnostics(
    snapshot: &Snapshot,
    documents: &Documents,
) -> BTreeMap<Uri, Vec<Diagnostic>> {
    let mut by_uri: BTreeMap<_, _> = (documents.by_uri.iter())
        .filter(|(_, document)| snapshot.find_file(&document.path).is_some())
        .map(|(uri, _)| (uri.clone(), Vec::new()))
        .collect();
    for project in &snapshot.projects {
        let locator = Locator::new(project, documents);
        for finding in project.iter_findings() {
            let Some(lsp::Location { uri, range }) = locator.to_location(finding.location.span)
            else {
                continue;
            };
            by_uri.entry(uri).or_default().push(create_diagnostic(finding, range, &locator));
        }
    }
    for problem in &snapshot.problems {
        let Some((path, position)) = &problem.location else { continue };
        let Some(uri) = documents.to_uri(path) else { continue };
        let start = lsp::Position::new(position.line - 1, 0);
        let diagnostic = Diagnostic {
            range: lsp::Range { start, end: lsp::Position::new(position.line, 0) },
            severity: Some(DiagnosticSeverity::Error),
            source: Some(SERVER_NAME.to_owned()),
            message: escape_unprintable(&problem.message).into_owned().into(),
            ..Diagnostic::default()
        };
        let diagnostics = by_uri.entry(uri).or_default();
        // Several projects may extend one file.
        if !diagnostics.contains(&diagnostic) {
            diagnostics.push(diagnostic);
        }
    }
    by_uri
}

pub fn create_diagnostic(finding: &Finding, range: lsp::Range, locator: &Locator) -> Diagnostic {
    let mut message = escape_unprintable(&finding.message).into_owned();
    if !finding.help.is_empty() {
        message += &format!("\nhelp: {}", escape_unprintable(&finding.help));
    }
    let related = finding.related.iter().filter_map(|related| {
        Some(lsp::DiagnosticRelatedInformation {
            location: locator.to_location(related.span)?,
            message: escape_unprintable(&related.message).into_owned(),
        })
    });
    Diagnostic {
        range,
        severity: Some(match finding.level {
            Level::Warning => DiagnosticSeverity::Warning,
            Level::Error => DiagnosticSeverity::Error,
        }),
        code: Some(lsp::Code::String(finding.rule.to_owned())),
        source: Some(SERVER_NAME.to_owned()),
        message: message.into(),
        related_information: Some(related.collect()),
        ..Diagnostic::default()
    }
}
