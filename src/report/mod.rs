//! Renders findings in each output format.
//!
//! The input is the findings that `check` decided to report. No format emits a raw control character
//! or a secret from the source.

mod coverage;
mod diff;
pub mod escape;
mod excerpt;
mod explain;
mod hosts;
mod hover;
mod json;
mod sarif;
mod statistics;
mod text;

pub use coverage::Coverage;
pub use diff::render_diff;
pub use explain::render_explanation;
pub use hover::{KeyDescriber, Selection};
pub use statistics::{render_statistics_json, render_statistics_table};

use crate::rules::{Finding, Level};
use crate::source::{Position, Root, Skipped, Sources, Span};

#[derive(Clone, Copy, Debug, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// The source line, where the key came from, and a remedy
    #[default]
    Text,
    /// One line per finding
    Concise,
    /// For scripts
    Json,
    /// SARIF 2.1.0, for code scanning
    Sarif,
    /// Annotations in GitHub Actions
    Github,
    /// A GitLab Code Quality report
    Gitlab,
}

#[derive(Default)]
pub struct Report<'a> {
    pub diagnostics: Vec<Diagnostic<'a>>,
    /// Paths are relative to the working directory.
    pub skipped: Vec<Skipped>,
}

/// A finding, with the project that its spans point into.
pub struct Diagnostic<'a> {
    pub finding: &'a Finding,
    /// Differs between findings, and stays the same when lines move.
    pub fingerprint: u64,
    pub root: &'a Root,
    pub sources: &'a Sources,
}

impl Report<'_> {
    pub fn render_findings(&self, format: Format, has_color: bool) -> String {
        match format {
            Format::Text => text::render_full(&self.diagnostics, has_color),
            Format::Concise => text::render_concise_diagnostics(&self.diagnostics, has_color),
            Format::Json => json::render_json(self),
            Format::Sarif => sarif::render_sarif(self),
            Format::Github => hosts::render_github(&self.diagnostics),
            Format::Gitlab => hosts::render_gitlab(&self.diagnostics),
        }
    }
}

impl Diagnostic<'_> {
    fn format_path(&self, span: Span) -> String {
        self.root.format_path(&self.sources[span.file].path)
    }

    fn format_repository_path(&self, span: Span) -> String {
        self.root.format_repository_path(&self.sources[span.file].path)
    }

    /// Where a span starts, and the position just after it.
    fn get_range(&self, span: Span) -> (Position, Position) {
        let file = &self.sources[span.file];
        (file.get_position(span.start), file.get_position(span.end))
    }

    fn format_fingerprint(&self) -> String {
        format!("{:016x}", self.fingerprint)
    }
}

pub fn get_level_name(level: Level) -> &'static str {
    match level {
        Level::Warning => "warning",
        Level::Error => "error",
    }
}

/// `1 key`, `2 keys`.
pub fn format_count(number: usize, singular: &str, plural: &str) -> String {
    format!("{number} {}", if number == 1 { singular } else { plural })
}
