//! Converts between the analysis's spans and the protocol's locations.
//!
//! A span counts bytes in a text without a BOM. A protocol position counts UTF-16 code units in the
//! client's text, which may start with a BOM.

use std::ops::Range;
use std::rc::Rc;

use lsp_types::{self as lsp, Uri};

use super::documents::{Documents, resolve_uri};
use super::worker::{CheckedProject, Snapshot};
use crate::cache::Cache;
use crate::source::{FileId, SourceFile, Span};

/// Converts the spans of one project.
pub struct Locator<'a> {
    pub project: &'a CheckedProject,
    documents: &'a Documents,
    files: Cache<FileId, Option<Rc<LocatedFile<'a>>>>,
}

pub struct LocatedFile<'a> {
    pub uri: Uri,
    pub source: &'a SourceFile,
    has_bom: bool,
    /// The offsets of the characters that take two code units.
    surrogate_offsets: Vec<u32>,
}

impl<'a> Locator<'a> {
    pub fn new(project: &'a CheckedProject, documents: &'a Documents) -> Self {
        Self { project, documents, files: Cache::default() }
    }

    /// Converts a range in the document at `uri` to a span, if the document is analyzed.
    pub fn resolve_range(
        snapshot: &'a Snapshot,
        documents: &'a Documents,
        uri: &Uri,
        range: lsp::Range,
    ) -> Option<(Self, Span)> {
        let (project, file) = snapshot.find_file(&resolve_uri(uri)?)?;
        let locator = Self::new(project, documents);
        let located = locator.locate_file(file)?;
        let (start, end) = (located.to_offset(range.start), located.to_offset(range.end));
        Some((locator, Span { file, start, end }))
    }

    /// Returns `None` for a library's file, which has no path that the client could open.
    pub fn locate_file(&self, file: FileId) -> Option<Rc<LocatedFile<'a>>> {
        let session = &self.project.session;
        self.files.get_or_compute(file, || {
            let sources = session.get_sources();
            if sources.is_library(file) {
                return None;
            }
            self.locate_source(&sources[file]).map(Rc::new)
        })
    }

    /// `source` need not be one of the project's sources, but has a project path.
    pub fn locate_source<'s>(&self, source: &'s SourceFile) -> Option<LocatedFile<'s>> {
        let path = self.project.session.root.to_absolute_path(&source.path);
        let has_bom = (self.documents.find_document(&path))
            .is_some_and(|(_, document)| document.text.starts_with('\u{feff}'));
        Some(LocatedFile::new(self.documents.to_uri(&path)?, source, has_bom))
    }

    pub fn to_location(&self, span: Span) -> Option<lsp::Location> {
        let file = self.locate_file(span.file)?;
        Some(lsp::Location { uri: file.uri.clone(), range: file.to_range(span.start..span.end) })
    }
}

impl<'a> LocatedFile<'a> {
    fn new(uri: Uri, source: &'a SourceFile, has_bom: bool) -> Self {
        let mut surrogate_offsets = Vec::new();
        if !source.text.is_ascii() {
            let characters = source.text.char_indices();
            let supplementary = characters.filter(|(_, character)| character.len_utf16() == 2);
            surrogate_offsets.extend(supplementary.map(|(offset, _)| offset as u32));
        }
        Self { uri, source, has_bom, surrogate_offsets }
    }

    pub fn to_range(&self, bytes: Range<u32>) -> lsp::Range {
        lsp::Range { start: self.to_position(bytes.start), end: self.to_position(bytes.end) }
    }

    fn to_position(&self, offset: u32) -> lsp::Position {
        let position = self.source.get_position(offset);
        let line_start = self.source.get_line_range(position.line).start as u32;
        let count_pairs = |end| self.surrogate_offsets.partition_point(|&start| start < end) as u32;
        let line = position.line - 1;
        let character = position.column - 1 + count_pairs(offset) - count_pairs(line_start);
        lsp::Position { line, character: character + self.count_bom_units(line) }
    }

    /// A position past the end of its line, or of the text, stands for that end.
    fn to_offset(&self, position: lsp::Position) -> u32 {
        let text_length = self.source.text.len() as u32;
        if position.line >= self.source.get_position(text_length).line {
            return text_length;
        }
        let line = self.source.get_line_range(position.line + 1);
        let mut unit_count = self.count_bom_units(position.line);
        let next = self.source.text[line.clone()].char_indices().find(|(_, character)| {
            unit_count += character.len_utf16() as u32;
            unit_count > position.character
        });
        next.map_or(line.end, |(offset, _)| line.start + offset) as u32
    }

    fn count_bom_units(&self, line: u32) -> u32 {
        u32::from(self.has_bom && line == 0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(64))]

        #[test]
        fn positions_count_utf16_units_in_the_client_text(
            text in "([a\té钥🔑]{0,90}(\r?\n)?){0,4}",
            has_bom: bool,
        ) {
            let source = SourceFile::new(String::new(), text.clone());
            let file = LocatedFile::new(Uri::parse("file:///a").unwrap(), &source, has_bom);
            let bom = if has_bom { "\u{feff}" } else { "" };
            let is_position =
                |&offset: &usize| text.is_char_boundary(offset) && !text[..offset].ends_with('\r');
            for offset in (0..=text.len()).filter(is_position) {
                let before = format!("{bom}{}", &text[..offset]);
                let expected = lsp::Position {
                    line: before.matches('\n').count() as u32,
                    character: before.rsplit('\n').next().unwrap().encode_utf16().count() as u32,
                };
                prop_assert_eq!(file.to_position(offset as u32), expected);
                prop_assert_eq!(file.to_offset(expected), offset as u32);
            }
            let first_line_end = text.find(['\r', '\n']).unwrap_or(text.len()) as u32;
            prop_assert_eq!(file.to_offset(lsp::Position::new(0, u32::MAX)), first_line_end);
            prop_assert_eq!(file.to_offset(lsp::Position::new(u32::MAX, 0)), text.len() as u32);
        }
    }
}
