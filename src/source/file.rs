//! One file: its decoded text, or the reason why it was not read.
//!
//! The input is bytes from the disk, a git object or an editor. Offsets in a [`super::Span`] refer
//! to the decoded text, and converting one to a [`Position`] takes logarithmic time.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use rayon::iter::Either;
use rustc_hash::FxHashSet;

use super::identifier_index::IdentifierSet;
use super::search_memo::SearchMemo;
use super::{is_identifier_character, iter_identifiers};

const SIZE_LIMIT_MIB: usize = 8;
const SIZE_LIMIT: usize = SIZE_LIMIT_MIB << 20;
/// A file up to this size still has its identifiers collected when it exceeds [`SIZE_LIMIT`].
const SEARCH_LIMIT: usize = 64 << 20;
/// The distance in bytes between the character counts in [`LineIndex`].
const COLUMN_STRIDE: usize = 256;

/// A line and a column in characters, both from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

pub struct SourceFile {
    /// Relative to the project root, with forward slashes.
    pub path: String,
    /// Has no BOM. Invalid bytes are U+FFFD.
    pub text: String,
    pub(super) identifiers: IdentifierSet,
    imported_names: OnceLock<Vec<String>>,
    /// The byte ranges of its comments and sentences, which its front end finds.
    pub prose: OnceLock<Vec<Range<u32>>>,
    line_index: OnceLock<LineIndex>,
    search_memo: OnceLock<SearchMemo>,
}

struct LineIndex {
    line_starts: Vec<u32>,
    /// The number of characters before each multiple of [`COLUMN_STRIDE`]; empty for ASCII text.
    character_counts: Vec<u32>,
}

/// A file or directory that belongs to the project and was not read.
pub struct UnreadFile {
    /// Has the path and no text, so that a finding can be located in it.
    pub(super) stub: SourceFile,
    pub(super) reason: String,
    pub(super) code: UnreadCode,
}

/// What is known about the code in an unread file.
pub enum UnreadCode {
    /// It was left out on purpose, as by `exclude`.
    NotApplicable,
    Unknown,
    /// The distinct identifiers of a file that is too large to parse.
    Identifiers(FxHashSet<Box<str>>),
}

#[derive(Clone)]
pub enum FileEntry {
    Read(Arc<SourceFile>),
    Unread(Arc<UnreadFile>),
}

impl SourceFile {
    pub fn new(path: String, text: String) -> Self {
        let (imported_names, prose, line_index, search_memo) = Default::default();
        let identifiers = IdentifierSet::new(&text);
        Self { identifiers, path, text, imported_names, prose, line_index, search_memo }
    }

    /// Makes [`Self::find_occurrences`] keep its results, which pays only over several analyses.
    pub fn enable_search_memo(&self) {
        self.search_memo.get_or_init(SearchMemo::default);
    }

    /// Whether `identifier` occurs in the text, and not as part of a longer one.
    pub fn contains_identifier(&self, identifier: &str) -> bool {
        self.identifiers.contains_identifier(&self.text, identifier)
    }

    /// Returns the result of the first `list_imports`. Each change of a session resolves it again.
    pub fn get_imported_names(&self, list_imports: impl FnOnce(&str) -> Vec<String>) -> &[String] {
        self.imported_names.get_or_init(|| list_imports(&self.text))
    }

    /// A superset of [`Self::contains_identifier`] that reads no text.
    pub fn may_contain_identifier(&self, identifier: &str) -> bool {
        self.identifiers.may_contain_identifier(identifier)
    }

    /// The text before and after each occurrence of `identifier`.
    pub fn find_occurrences<'t>(
        &'t self,
        identifier: &'t str,
    ) -> impl Iterator<Item = (&'t str, &'t str)> {
        let offsets = match self.search_memo.get() {
            Some(memo) => Either::Left(memo.find_offsets(&self.text, identifier)),
            None => Either::Right(memchr::memmem::find_iter(self.text.as_bytes(), identifier)),
        };
        offsets
            .take_while(|_| !identifier.is_empty())
            .map(|offset| (&self.text[..offset], &self.text[offset + identifier.len()..]))
            .filter(|(before, after)| {
                !before.ends_with(is_identifier_character)
                    && !after.starts_with(is_identifier_character)
            })
    }

    pub fn get_position(&self, offset: u32) -> Position {
        let line_starts = &self.get_line_index().line_starts;
        let line = line_starts.partition_point(|&start| start <= offset);
        let column = self.count_characters(offset) - self.count_characters(line_starts[line - 1]);
        Position { line: line as u32, column: column + 1 }
    }

    /// The text of a line, without its terminator.
    pub fn get_line(&self, line: u32) -> &str {
        &self.text[self.get_line_range(line)]
    }

    /// The byte range of a line, without its terminator.
    pub fn get_line_range(&self, line: u32) -> Range<usize> {
        let line_starts = &self.get_line_index().line_starts;
        let start = line_starts[line as usize - 1] as usize;
        let end = line_starts.get(line as usize).map_or(self.text.len(), |&next| next as usize - 1);
        start..end - usize::from(self.text[start..end].ends_with('\r'))
    }

    /// The terminator of the first line, or LF if it has none.
    pub fn get_line_terminator(&self) -> &'static str {
        if self.text[self.get_line_range(1).end..].starts_with("\r\n") { "\r\n" } else { "\n" }
    }

    /// The number of characters before `offset`.
    fn count_characters(&self, offset: u32) -> u32 {
        let block = offset as usize / COLUMN_STRIDE;
        let Some(count) = self.get_line_index().character_counts.get(block) else { return offset };
        count + count_leading_bytes(&self.text.as_bytes()[block * COLUMN_STRIDE..offset as usize])
    }

    fn get_line_index(&self) -> &LineIndex {
        self.line_index.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let line_starts = memchr::memchr_iter(b'\n', bytes).map(|offset| offset as u32 + 1);
            let mut character_counts = Vec::new();
            if !bytes.is_ascii() {
                let mut count = 0;
                character_counts.push(count);
                for block in bytes.chunks(COLUMN_STRIDE) {
                    count += count_leading_bytes(block);
                    character_counts.push(count);
                }
            }
            LineIndex {
                line_starts: [0].into_iter().chain(line_starts).collect(),
                character_counts,
            }
        })
    }
}

/// Counts the bytes that start a UTF-8 sequence.
fn count_leading_bytes(bytes: &[u8]) -> u32 {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count() as u32
}

impl FileEntry {
    /// Decodes UTF-8, or UTF-16 with a BOM.
    pub fn from_bytes(path: String, bytes: &[u8]) -> Self {
        let text = encoding_rs::UTF_8.decode(&bytes[..bytes.len().min(SEARCH_LIMIT)]).0;
        if text.bytes().take(64).any(|byte| byte == 0) {
            let reason = "not read: it contains NUL bytes, as UTF-32 and UTF-16 with no BOM do";
            return Self::from_failure(path, reason.to_owned());
        }
        if bytes.len() > SIZE_LIMIT {
            let reason = format!("not read: larger than the limit of {SIZE_LIMIT_MIB} MiB");
            if bytes.len() > SEARCH_LIMIT {
                return Self::from_failure(path, reason);
            }
            let identifiers: FxHashSet<_> = iter_identifiers(&text)
                .filter(|word| !word.starts_with(char::is_numeric))
                .collect();
            let code = UnreadCode::Identifiers(identifiers.into_iter().map(Box::from).collect());
            return Self::from_unread(path, reason, code);
        }
        // Java and Python accept a lone CR as a line terminator, and the grammars do not.
        let text = if text.contains('\n') { text.into_owned() } else { text.replace('\r', "\n") };
        Self::Read(Arc::new(SourceFile::new(path, text)))
    }

    /// Reads `path` below `root_directory`. `buffer` is reused between calls.
    pub fn from_disk(root_directory: &Path, path: String, buffer: &mut Vec<u8>) -> Self {
        Self::from_location(&root_directory.join(&path), path, buffer)
    }

    /// Reads the file at `location` as the entry for `path`.
    pub fn from_location(location: &Path, path: String, buffer: &mut Vec<u8>) -> Self {
        match read_bounded(location, buffer) {
            Ok(()) => Self::from_bytes(path, buffer),
            Err(error) => Self::from_failure(path, format!("not read: {error}")),
        }
    }

    /// An entry whose content is unknown.
    pub fn from_failure(path: String, reason: String) -> Self {
        Self::from_unread(path, reason, UnreadCode::Unknown)
    }

    pub fn from_unread(path: String, reason: String, code: UnreadCode) -> Self {
        let stub = SourceFile::new(path, String::new());
        Self::Unread(Arc::new(UnreadFile { stub, reason, code }))
    }

    pub fn get_path(&self) -> &str {
        match self {
            Self::Read(file) => &file.path,
            Self::Unread(file) => &file.stub.path,
        }
    }

    pub fn get_text(&self) -> Option<&str> {
        self.try_get_text().ok()
    }

    /// Returns the text, or the reason why the file was not read.
    pub fn try_get_text(&self) -> Result<&str, &str> {
        match self {
            Self::Read(file) => Ok(&file.text),
            Self::Unread(file) => Err(&file.reason),
        }
    }
}

/// Replaces the content of `buffer` with at most `SEARCH_LIMIT + 1` bytes of `file`.
pub fn read_bounded(file: &Path, buffer: &mut Vec<u8>) -> io::Result<()> {
    buffer.clear();
    File::open(file)?.take(SEARCH_LIMIT as u64 + 1).read_to_end(buffer).map(drop)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::create_proptest_config(64))]

        #[test]
        fn positions_count_characters_from_the_line_start(text in "([aé钥]{0,200}(\r?\n)?){0,4}") {
            let file = SourceFile::new(String::new(), text.clone());
            for offset in (0..=text.len()).filter(|&offset| text.is_char_boundary(offset)) {
                let lines: Vec<_> = text[..offset].split('\n').collect();
                let column = lines[lines.len() - 1].chars().count() as u32 + 1;
                let expected = Position { line: lines.len() as u32, column };
                prop_assert_eq!(file.get_position(offset as u32), expected);
            }
            for (line_number, line) in (1..).zip(text.lines()) {
                prop_assert_eq!(file.get_line(line_number), line);
            }
        }
    }
}
