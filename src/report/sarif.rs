//! SARIF 2.1.0. Results are structs, which cost far less than JSON trees when there are thousands.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Diagnostic, Report, escape, get_level_name};
use crate::facts::{Edit, Fix};
use crate::rules::{Level, RULES, RelatedLocation, Rule};
use crate::source::{Skipped, Span};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

#[derive(Serialize)]
struct Log {
    #[serde(rename = "$schema")]
    schema: &'static str,
    version: &'static str,
    runs: [Run; 1],
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    tool: Value,
    invocations: Value,
    column_kind: &'static str,
    results: Vec<SarifResult>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SarifResult {
    rule_id: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule_index: Option<usize>,
    level: Level,
    message: Message,
    locations: [Location; 1],
    related_locations: Vec<Location>,
    partial_fingerprints: BTreeMap<&'static str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    fixes: Option<[Value; 1]>,
}

#[derive(Serialize)]
struct Message {
    text: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Location {
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<usize>,
    physical_location: PhysicalLocation,
    #[serde(skip_serializing_if = "Option::is_none")]
    message: Option<Message>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PhysicalLocation {
    artifact_location: Artifact,
    region: Region,
}

#[derive(Serialize)]
struct Artifact {
    uri: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Region {
    start_line: u32,
    start_column: u32,
    end_line: u32,
    end_column: u32,
}

pub fn render_sarif(report: &Report) -> String {
    let rules: Vec<_> = RULES.iter().copied().map(convert_rule).collect();
    let notifications: Vec<_> = report.skipped.iter().map(convert_skipped).collect();
    let run = Run {
        tool: json!({
            "driver": {"name": "redislint", "version": env!("CARGO_PKG_VERSION"), "rules": rules},
        }),
        invocations: json!([
            {"executionSuccessful": true, "toolExecutionNotifications": notifications},
        ]),
        column_kind: "unicodeCodePoints",
        results: report.diagnostics.iter().map(convert_diagnostic).collect(),
    };
    escape::render_json(&Log { schema: SCHEMA, version: "2.1.0", runs: [run] })
}

fn convert_rule(rule: &Rule) -> Value {
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.get_summary()},
        "fullDescription": {"text": rule.get_summary()},
        "help": {"text": rule.explanation, "markdown": rule.explanation},
        "defaultConfiguration": {"level": get_level_name(rule.level), "enabled": !rule.is_strict},
    })
}

fn convert_skipped(file: &Skipped) -> Value {
    json!({"level": "warning", "message": create_message(&format!("{}: {}", file.path, file.reason))})
}

fn convert_diagnostic(diagnostic: &Diagnostic) -> SarifResult {
    let finding = &diagnostic.finding;
    let related =
        finding.related.iter().zip(1..).map(|(RelatedLocation { span, message: text }, id)| {
            Location {
                id: Some(id),
                message: Some(create_message(text)),
                ..convert_span(diagnostic, *span)
            }
        });
    SarifResult {
        rule_id: finding.rule,
        rule_index: RULES.iter().position(|rule| rule.name == finding.rule),
        level: finding.level,
        message: create_message(&format!("{}\nhelp: {}", finding.message, finding.help)),
        locations: [convert_span(diagnostic, finding.location.span)],
        related_locations: related.collect(),
        partial_fingerprints: BTreeMap::from([("redislint/v1", diagnostic.format_fingerprint())]),
        fixes: finding.fix.as_ref().map(|fix| [convert_fix(diagnostic, fix)]),
    }
}

fn convert_fix(diagnostic: &Diagnostic, fix: &Fix) -> Value {
    let convert_edit = |edit: &Edit| {
        let region = convert_span(diagnostic, edit.span).physical_location.region;
        json!({"deletedRegion": region, "insertedContent": {"text": edit.content}})
    };
    let location = convert_span(diagnostic, diagnostic.finding.location.span).physical_location;
    json!({
        "description": create_message(&fix.title),
        "artifactChanges": [{
            "artifactLocation": location.artifact_location,
            "replacements": Vec::from_iter(fix.edits.iter().map(convert_edit)),
        }],
        "properties": {"applicability": fix.applicability},
    })
}

fn convert_span(diagnostic: &Diagnostic, span: Span) -> Location {
    let (start, end) = diagnostic.get_range(span);
    let physical_location = PhysicalLocation {
        artifact_location: Artifact { uri: encode_uri(&diagnostic.format_repository_path(span)) },
        region: Region {
            start_line: start.line,
            start_column: start.column,
            end_line: end.line,
            end_column: end.column,
        },
    };
    Location { id: None, physical_location, message: None }
}

/// In a SARIF message `{0}` is a placeholder and `[text](target)` a link, but a key must stay text.
fn create_message(text: &str) -> Message {
    let has_link = text.contains("](");
    let is_markup =
        |character| "{}".contains(character) || (has_link && "[]\\".contains(character));
    let escape_character = |character| match character {
        '{' | '}' => format!("{character}{character}"),
        _ => format!("\\{character}"),
    };
    Message { text: escape::replace_characters(text, is_markup, escape_character).into_owned() }
}

fn encode_uri(path: &str) -> String {
    let is_reserved =
        |character: char| !character.is_ascii_alphanumeric() && !"/-._~".contains(character);
    let percent_encode = |character: char| {
        character.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect()
    };
    escape::replace_characters(path, is_reserved, percent_encode).into_owned()
}
