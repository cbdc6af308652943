//! `check --format json`. Scripts read this, so fields are only ever added.

use serde::Serialize;

use super::{Diagnostic, Report, escape};
use crate::facts::{self, Applicability};
use crate::rules::{Level, RelatedLocation};
use crate::source::Skipped;

#[derive(Serialize)]
struct Document<'a> {
    schema: u32,
    findings: Vec<Finding<'a>>,
    skipped: &'a [Skipped],
}

#[derive(Serialize)]
struct Finding<'a> {
    rule: &'a str,
    severity: Level,
    message: &'a str,
    help: &'a str,
    path: String,
    line: u32,
    column: u32,
    glob: Option<&'a str>,
    fingerprint: String,
    related: Vec<Related<'a>>,
    fix: Option<Fix<'a>>,
}

#[derive(Serialize)]
struct Fix<'a> {
    title: &'a str,
    applicability: Applicability,
    edits: Vec<Edit<'a>>,
}

/// The end is exclusive.
#[derive(Serialize)]
struct Edit<'a> {
    line: u32,
    column: u32,
    end_line: u32,
    end_column: u32,
    content: &'a str,
}

#[derive(Serialize)]
struct Related<'a> {
    path: String,
    line: u32,
    column: u32,
    message: &'a str,
}

pub fn render_json(report: &Report) -> String {
    let findings = report.diagnostics.iter().map(convert_diagnostic).collect();
    escape::render_json(&Document { schema: 1, findings, skipped: &report.skipped })
}

fn convert_diagnostic<'a>(diagnostic: &'a Diagnostic) -> Finding<'a> {
    let finding = &diagnostic.finding;
    let convert_related = |RelatedLocation { span, message }: &'a RelatedLocation| {
        let position = diagnostic.sources.get_position(*span);
        Related {
            path: diagnostic.format_path(*span),
            line: position.line,
            column: position.column,
            message,
        }
    };
    let convert_edit = |edit: &'a facts::Edit| {
        let (start, end) = diagnostic.get_range(edit.span);
        Edit {
            line: start.line,
            column: start.column,
            end_line: end.line,
            end_column: end.column,
            content: &edit.content,
        }
    };
    let position = diagnostic.sources.get_position(finding.location.span);
    Finding {
        rule: finding.rule,
        severity: finding.level,
        message: &finding.message,
        help: &finding.help,
        path: diagnostic.format_path(finding.location.span),
        line: position.line,
        column: position.column,
        glob: finding.glob.as_deref(),
        fingerprint: diagnostic.format_fingerprint(),
        related: finding.related.iter().map(convert_related).collect(),
        fix: finding.fix.as_ref().map(|fix| Fix {
            title: &fix.title,
            applicability: fix.applicability,
            edits: fix.edits.iter().map(convert_edit).collect(),
        }),
    }
}
