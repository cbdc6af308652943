//! Constructs findings from operations, and formats the fragments that messages share.
//!
//! Every rule uses it. A finding's `evidence` includes every span that its key and TTL depend on.

use std::fmt::Display;

use super::{Context, Finding, RelatedLocation, Rule};
use crate::facts::{CallLocation, FixKind, Operation};
use crate::libraries::redis::{Cause, DataType};
use crate::source::Span;

/// The maximum number of related locations that a finding lists for similar operations.
pub(super) const MAX_RELATED_LOCATIONS: usize = 6;

/// Ends the help of each rule whose remedy renames a key.
pub(super) const MIGRATION_NOTE: &str =
    "keys stored under the old name must be migrated or left to expire";

impl Rule {
    pub fn report_location(&self, location: &CallLocation, message: impl Into<String>) -> Finding {
        Finding {
            rule: self.name,
            level: self.level,
            message: message.into(),
            help: String::new(),
            location: location.clone(),
            label: String::new(),
            glob: None,
            shared_cause: None,
            related: Vec::new(),
            call_stack: vec![location.span],
            evidence: vec![location.span],
            fix: None,
        }
    }

    /// A finding at the innermost call at which the key no longer depends on a caller.
    pub(super) fn report_operation(
        &self,
        operation: &Operation,
        message: impl Into<String>,
    ) -> Finding {
        self.report_frame(operation, operation.report_frame_index, message)
    }

    /// A finding at one frame of the call stack. The key's origins and the client call are its
    /// related locations.
    pub(super) fn report_frame(
        &self,
        operation: &Operation,
        frame_index: usize,
        message: impl Into<String>,
    ) -> Finding {
        let frames = &operation.call_stack[..=frame_index];
        let mut finding = self.report_location(&frames[frame_index], message);
        finding.call_stack = frames.iter().map(|frame| frame.span).collect();
        finding.evidence.extend(operation.iter_dependency_spans());
        if frame_index >= operation.report_frame_index
            && let Some(key) = operation.get_key_or_pattern()
        {
            finding.glob = operation.family.map(|_| key.template.to_glob());
            for origin in key.origins.iter().filter(|origin| has_alphanumeric(&origin.text)) {
                let text = format_code(&origin.text);
                let message = match &origin.setting {
                    Some(setting) => format!("{text} is the value of {setting}"),
                    None => format!("{text} is defined here"),
                };
                finding = finding.add_related_location(origin.span, message);
            }
        }
        let message = format!("{} is sent here", operation.command.name);
        finding.add_related_location(frames[0].span, message)
    }
}

impl Finding {
    pub fn with_label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: help.into(), ..self }
    }

    /// Attaches the fix of `kind` for the reported call, if there is one. So a finding at the call of
    /// a wrapper never changes the client call inside it, which other callers depend on.
    pub(super) fn with_fix(self, context: &Context, kind: FixKind) -> Self {
        Self { fix: context.find_fix(self.location.span, kind), ..self }
    }

    /// Attributes the finding to a framework's setting.
    pub(super) fn with_cause(self, cause: Cause) -> Self {
        Self { shared_cause: cause.summary.map(str::to_owned), ..self }
    }

    /// Adds a secondary location, unless `span` is in the reported call or is already listed.
    pub(super) fn add_related_location(mut self, span: Span, message: impl Into<String>) -> Self {
        let is_listed = self.related.iter().any(|related| related.span == span);
        if !is_listed && !self.location.call.contains(span) {
            self.related.push(RelatedLocation { span, message: message.into() });
        }
        self
    }

    /// Adds a secondary location that is also evidence: an edit there can cause the finding.
    pub(super) fn add_cause_location(mut self, span: Span, message: impl Into<String>) -> Self {
        self.evidence.push(span);
        self.add_related_location(span, message)
    }
}

pub(super) fn has_alphanumeric(text: &str) -> bool {
    text.chars().any(char::is_alphanumeric)
}

/// Encloses `text` in backticks, and escapes its control characters.
pub(super) fn format_code(text: impl Display) -> String {
    let mut quoted = String::from('`');
    for character in text.to_string().chars() {
        if character.is_control() {
            quoted.extend(character.escape_default());
        } else {
            quoted.push(character);
        }
    }
    quoted + "`"
}

/// The key's template, or "the key" in a frame that several callers' keys share.
pub(super) fn format_key_in_frame(operation: &Operation, frame_index: usize) -> String {
    match operation.get_key_or_pattern() {
        Some(key) if frame_index >= operation.report_frame_index && !operation.is_uncalled() => {
            format_code(&key.template)
        }
        _ => "the key".to_owned(),
    }
}

pub(super) fn format_key(operation: &Operation) -> String {
    format_key_in_frame(operation, operation.report_frame_index)
}

pub fn get_type_name(data_type: DataType) -> &'static str {
    match data_type {
        DataType::String => "string",
        DataType::Hash => "hash",
        DataType::List => "list",
        DataType::Set => "set",
        DataType::Zset => "sorted set",
        DataType::Stream => "stream",
    }
}
