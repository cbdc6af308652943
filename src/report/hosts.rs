//! Renders findings as GitHub workflow commands and as a GitLab Code Quality report.

use serde::Serialize;

use super::escape::{self, escape_unprintable};
use super::{Diagnostic, get_level_name};
use crate::rules::{Level, RelatedLocation};

/// One workflow command per finding.
pub fn render_github(diagnostics: &[Diagnostic]) -> String {
    let escape_data = |text: &str| escape_unprintable(text).replace('%', "%25");
    let escape_property = |text: &str| escape_data(text).replace(':', "%3A").replace(',', "%2C");
    let render_command = |diagnostic: &Diagnostic| {
        let finding = &diagnostic.finding;
        let (start, end) = diagnostic.get_range(finding.location.span);
        let path = diagnostic.format_repository_path(finding.location.span);
        let mut properties =
            format!("file={},line={},endLine={}", escape_property(&path), start.line, end.line);
        if start.line == end.line {
            properties += &format!(",col={},endColumn={}", start.column, end.column);
        }
        // The job's log shows the message alone, so it repeats the location.
        let mut lines = vec![format!("{path}:{}: {}", start.line, finding.message)];
        lines.extend(finding.related.iter().map(|RelatedLocation { span, message }| {
            let line = diagnostic.sources.get_position(*span).line;
            format!("{}:{line}: {message}", diagnostic.format_repository_path(*span))
        }));
        lines.push(format!("help: {}", finding.help));
        let message = lines.iter().map(|line| escape_data(line)).collect::<Vec<_>>().join("%0A");
        let level = get_level_name(finding.level);
        format!("::{level} title=redislint ({}),{properties}::{message}\n", finding.rule)
    };
    diagnostics.iter().map(render_command).collect()
}

#[derive(Serialize)]
struct Issue {
    description: String,
    check_name: &'static str,
    fingerprint: String,
    severity: &'static str,
    location: Location,
}

#[derive(Serialize)]
struct Location {
    path: String,
    lines: Lines,
}

#[derive(Serialize)]
struct Lines {
    begin: u32,
}

/// A Code Quality report.
pub fn render_gitlab(diagnostics: &[Diagnostic]) -> String {
    let convert_diagnostic = |diagnostic: &Diagnostic| {
        let finding = &diagnostic.finding;
        Issue {
            description: format!("{}: {}", finding.rule, finding.message),
            check_name: finding.rule,
            fingerprint: diagnostic.format_fingerprint(),
            severity: if finding.level == Level::Error { "major" } else { "minor" },
            location: Location {
                path: diagnostic.format_repository_path(finding.location.span),
                lines: Lines { begin: diagnostic.sources.get_position(finding.location.span).line },
            },
        }
    };
    escape::render_json(&diagnostics.iter().map(convert_diagnostic).collect::<Vec<_>>())
}
