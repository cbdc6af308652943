//! Renders findings for a terminal: with annotated source excerpts, or one per line.

use std::collections::BTreeMap;

use annotate_snippets::{AnnotationKind, Element, Origin, Renderer, Snippet};
use anstyle::{AnsiColor, Style};
use rayon::prelude::*;

use super::escape::{self, escape_unprintable};
use super::excerpt::{Excerpt, SecretCache};
use super::{Diagnostic, get_level_name};
use crate::facts::Applicability;
use crate::rules::Level;
use crate::source::{FileId, Span};

/// Spans that are further apart get separate snippets, so the cost does not grow with the file.
const MAX_LINE_DISTANCE: u32 = 12;
/// The same for the distance in bytes, which bounds a snippet in generated code with long lines.
const MAX_BYTE_DISTANCE: u32 = 2000;

struct LabeledSpan<'a> {
    span: Span,
    kind: AnnotationKind,
    label: &'a str,
}

pub fn render_full(diagnostics: &[Diagnostic], has_color: bool) -> String {
    let renderer = if has_color { Renderer::styled() } else { Renderer::plain() };
    // The findings of different projects have unrelated file ids.
    let projects = diagnostics.chunk_by(|left, right| std::ptr::eq(left.sources, right.sources));
    let render_project = |diagnostics: &[Diagnostic]| -> String {
        let secrets = SecretCache::default();
        let render = |group: &Vec<_>| render_group(group, &renderer, &secrets) + "\n\n";
        group_diagnostics(diagnostics).par_iter().map(render).collect()
    };
    projects.map(render_project).collect()
}

/// Groups the findings of one rule that share a setting as their cause, or else a family. The groups
/// of a setting come first, and the others keep the order of their first findings.
fn group_diagnostics<'d, 'a>(diagnostics: &'d [Diagnostic<'a>]) -> Vec<Vec<&'d Diagnostic<'a>>> {
    let (mut groups, mut group_indexes) = (Vec::<Vec<_>>::new(), BTreeMap::new());
    for diagnostic in diagnostics {
        let finding = diagnostic.finding;
        let index = match finding.shared_cause.as_ref().or(finding.glob.as_ref()) {
            Some(subject) => {
                *group_indexes.entry((finding.rule, finding.level, subject)).or_insert(groups.len())
            }
            None => groups.len(),
        };
        match groups.get_mut(index) {
            Some(group) => group.push(diagnostic),
            None => groups.push(vec![diagnostic]),
        }
    }
    groups.sort_by_key(|group| find_shared_cause(group).is_none());
    groups
}

fn find_shared_cause<'a>(group: &[&Diagnostic<'a>]) -> Option<&'a str> {
    let [first, _, ..] = group else { return None };
    first.finding.shared_cause.as_deref()
}

pub fn render_concise_diagnostics(diagnostics: &[Diagnostic], has_color: bool) -> String {
    let render_line = |diagnostic: &Diagnostic| {
        let finding = &diagnostic.finding;
        let position = diagnostic.sources.get_position(finding.location.span);
        let style = match finding.level {
            _ if !has_color => Style::new(),
            Level::Error => AnsiColor::Red.on_default().bold(),
            Level::Warning => AnsiColor::Yellow.on_default().bold(),
        };
        format!(
            "{}:{}:{}: {style}{}[{}]{style:#}: {}\n",
            escape_unprintable(&diagnostic.format_path(finding.location.span)),
            position.line,
            position.column,
            get_level_name(finding.level),
            finding.rule,
            escape_unprintable(&finding.message),
        )
    };
    diagnostics.iter().map(render_line).collect()
}

/// Shows the source of the first finding, and one line for each of the others.
fn render_group(diagnostics: &[&Diagnostic], renderer: &Renderer, secrets: &SecretCache) -> String {
    let (diagnostic, finding) = (diagnostics[0], diagnostics[0].finding);
    let level = match finding.level {
        Level::Error => annotate_snippets::Level::ERROR,
        Level::Warning => annotate_snippets::Level::WARNING,
    };
    let span_groups = group_nearby_spans(diagnostic);
    let title = match find_shared_cause(diagnostics) {
        Some(cause) => {
            format!("{cause}, which causes {} findings: {}", diagnostics.len(), finding.message)
        }
        None => finding.message.clone(),
    };
    let note =
        format_other_findings(diagnostics).map(|note| annotate_snippets::Level::NOTE.message(note));
    let fix_note = finding.fix.as_ref().map(|fix| {
        let safety = if fix.applicability == Applicability::Safe { "safe" } else { "unsafe" };
        annotate_snippets::Level::NOTE.message(format!("{safety} fix: {}", fix.title))
    });
    let group = (level.primary_title(escape_unprintable(&title)).id(finding.rule))
        .elements(span_groups.iter().flat_map(|spans| create_snippet(diagnostic, spans, secrets)))
        .elements(fix_note)
        .elements(note)
        .element(annotate_snippets::Level::HELP.message(escape_unprintable(&finding.help)));
    // The renderer replaces the ASCII control characters in source lines, but no others.
    let is_raw = |character| character > '~' && escape::is_unprintable(character);
    let text = renderer.render(&[group]);
    escape::replace_characters(&text, is_raw, |_| "\u{fffd}".to_owned()).into_owned()
}

/// The location of each finding after the first, with what distinguishes it from the first.
fn format_other_findings(diagnostics: &[&Diagnostic]) -> Option<String> {
    let [first, others @ ..] = diagnostics else { return None };
    if others.is_empty() {
        return None;
    }
    let mut note = format!("{} more:", others.len());
    for other in others {
        let finding = other.finding;
        let position = other.sources.get_position(finding.location.span);
        let mut line = format!(
            "{}:{}:{}",
            other.format_path(finding.location.span),
            position.line,
            position.column
        );
        match &finding.glob {
            Some(glob) if finding.glob != first.finding.glob => line += &format!(": `{glob}`"),
            _ if finding.message != first.finding.message => {
                line += &format!(": {}", finding.message)
            }
            _ => {}
        }
        note.extend(["\n", &escape_unprintable(&line)]);
    }
    Some(note)
}

/// The finding's spans, grouped by snippet. The primary span is the first of the first group.
fn group_nearby_spans<'a>(diagnostic: &'a Diagnostic) -> Vec<Vec<LabeledSpan<'a>>> {
    let finding = diagnostic.finding;
    let primary = LabeledSpan {
        span: finding.location.span,
        kind: AnnotationKind::Primary,
        label: &finding.label,
    };
    let related = finding.related.iter().map(|related| LabeledSpan {
        span: related.span,
        kind: AnnotationKind::Context,
        label: &related.message,
    });
    let get_line = |span| diagnostic.sources.get_position(span).line;
    let mut groups: Vec<Vec<LabeledSpan>> = Vec::new();
    let mut group_indexes = BTreeMap::<(FileId, u32), usize>::new();
    for labeled in std::iter::once(primary).chain(related) {
        let Span { file, start, .. } = labeled.span;
        let nearby =
            (file, start.saturating_sub(MAX_BYTE_DISTANCE))..=(file, start + MAX_BYTE_DISTANCE);
        let group_index = group_indexes.range(nearby).map(|(_, &index)| index).find(|&index| {
            get_line(groups[index][0].span).abs_diff(get_line(labeled.span)) <= MAX_LINE_DISTANCE
        });
        match group_index {
            Some(index) => groups[index].push(labeled),
            None => {
                group_indexes.insert((file, start), groups.len());
                groups.push(vec![labeled]);
            }
        }
    }
    groups
}

/// The lines that contain `spans`. A span of several lines is annotated on its first.
fn create_snippet<'a>(
    diagnostic: &'a Diagnostic,
    spans: &[LabeledSpan<'a>],
    secrets: &SecretCache,
) -> Vec<Element<'a>> {
    let first_span = spans[0].span;
    let file = &diagnostic.sources[first_span.file];
    let path = escape_unprintable(&diagnostic.format_path(first_span)).into_owned();
    // A finding about a whole file has an empty span.
    if first_span.end == 0 {
        return vec![Origin::path(path).into()];
    }
    let starts = spans.iter().map(|labeled| labeled.span.start);
    let (start, end) = (starts.clone().min().unwrap_or(0), starts.max().unwrap_or(0));
    let excerpt = Excerpt::new(file, Span { start, end, ..first_span }, secrets);
    let annotations: Vec<_> = (spans.iter())
        .map(|labeled| {
            let line_end = file.get_line_range(file.get_position(labeled.span.start).line).end;
            let start = excerpt.convert_offset(labeled.span.start as usize);
            let end = excerpt.convert_offset(line_end.min(labeled.span.end as usize));
            let label = (!labeled.label.is_empty()).then(|| escape_unprintable(labeled.label));
            labeled.kind.span(start..end.max(start)).label(label)
        })
        .collect();
    // The renderer derives the column from the excerpt, which masking or truncation may have shifted.
    let position = file.get_position(first_span.start);
    let is_shifted = excerpt.compute_column(first_span.start as usize) != position.column;
    let snippet = Snippet::source(excerpt.text)
        .line_start(file.get_position(start).line as usize)
        .annotations(annotations);
    if !is_shifted {
        return vec![snippet.path(path).into()];
    }
    let origin = Origin::path(path).line(position.line as usize);
    vec![origin.char_column(position.column as usize).into(), snippet.into()]
}
