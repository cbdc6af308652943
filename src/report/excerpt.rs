//! Extracts the source text of one snippet, with its secrets masked and its long lines truncated.
//!
//! The text report consumes it. An excerpt's size and cost do not depend on the length of its lines.

use std::ops::Range;
use std::sync::Arc;

use crate::cache::Cache;
use crate::libraries::secrets::{SECRET_MASK, find_secret_ranges, mask_ranges};
use crate::source::{SourceFile, Span};

/// The number of bytes that are kept before the first span and after the last one starts.
const MAX_CONTEXT_BYTES: usize = 200;
/// The number of earlier lines of a statement that are searched for the name of a secret.
const MAX_CONTINUED_LINES: usize = 8;

/// The secrets in a span of whole lines. Many findings may share one long line.
pub type SecretCache = Cache<Span, Arc<[Range<usize>]>>;

pub struct Excerpt {
    pub text: String,
    /// The part of the file that `text` shows.
    range: Range<usize>,
    /// The masked parts of `range`, in order.
    secrets: Vec<Range<usize>>,
}

impl Excerpt {
    /// The lines from the one that contains `span.start` to the one that contains `span.end`.
    pub fn new(file: &SourceFile, span: Span, cache: &SecretCache) -> Self {
        let first_line = file.get_position(span.start).line;
        let lines_end = file.get_line_range(file.get_position(span.end).line).end;
        let start = (span.start as usize).saturating_sub(MAX_CONTEXT_BYTES);
        let start = file.text.ceil_char_boundary(start).max(file.get_line_range(first_line).start);
        let end =
            file.text.floor_char_boundary(span.end as usize + MAX_CONTEXT_BYTES).min(lines_end);

        let scan_start = find_statement_start(file, first_line);
        let scanned = Span { start: scan_start as u32, end: lines_end as u32, ..span };
        let all_secrets = cache.get_or_compute(scanned, || {
            (find_secret_ranges(&file.path, &file.text[scan_start..lines_end]).into_iter())
                .map(|secret| scan_start + secret.start..scan_start + secret.end)
                .collect()
        });
        let secrets: Vec<_> = all_secrets
            [all_secrets.partition_point(|secret| secret.end <= start)..]
            .iter()
            .take_while(|secret| secret.start < end)
            .map(|secret| secret.start.max(start)..secret.end.min(end))
            .collect();
        let text = mask_ranges(&file.text, start..end, &secrets);
        Self { text, range: start..end, secrets }
    }

    /// Converts an offset in the file to the nearest offset in `text`.
    pub fn convert_offset(&self, file_offset: usize) -> usize {
        let file_offset = file_offset.clamp(self.range.start, self.range.end);
        let mut offset = file_offset - self.range.start;
        for secret in self.secrets.iter().take_while(|secret| secret.start < file_offset) {
            offset = offset + SECRET_MASK.len() - (secret.end.min(file_offset) - secret.start);
        }
        offset
    }

    /// The column in `text`, from 1, of an offset in the file.
    pub fn compute_column(&self, file_offset: usize) -> u32 {
        let before = &self.text[..self.convert_offset(file_offset)];
        before.chars().rev().take_while(|&character| character != '\n').count() as u32 + 1
    }
}

/// The offset of `line`, or of an earlier line that ends in an operator and so continues into it.
fn find_statement_start(file: &SourceFile, line: u32) -> usize {
    let is_continued =
        |&line: &u32| file.get_line(line).trim_end().ends_with(['=', '(', ',', '+', '\\']);
    let first_line = (1..line).rev().take(MAX_CONTINUED_LINES).take_while(is_continued).last();
    file.get_line_range(first_line.unwrap_or(line)).start
}
