//! Tells from the tokens around an identifier how it may be used, without parsing the file.
//!
//! The input is the text before and after one occurrence. Each front end builds its [`TokenFilters`]
//! from these parts, and the semantic layer selects files with them. Invariant: a filter rejects an
//! occurrence only if it cannot be such a use.

pub mod classes;
#[cfg(test)]
mod tests;

use std::ops::Range;

use smallvec::SmallVec;

use crate::source::{
    SourceFile, get_leading_identifier, get_trailing_identifier, is_identifier_character,
};

pub const QUOTES: [char; 2] = ['"', '\''];

/// The text before and after an identifier.
pub type Occurrence<'t> = (&'t str, &'t str);

/// The tests that spare a language's files from being parsed.
pub struct TokenFilters {
    /// A member of an explicit receiver, also through a function that takes its name as a string.
    pub may_be_member: fn(Occurrence) -> bool,
    /// A member of an explicit receiver, or a constant key.
    pub may_be_member_or_key: fn(Occurrence) -> bool,
    pub may_declare_function: fn(Occurrence) -> bool,
    pub may_declare_class: fn(Occurrence) -> bool,
    /// The declaration of a member, or the target of an assignment.
    pub may_be_definition: fn(Occurrence) -> bool,
    /// The target of an assignment, or a variable whose address is taken.
    pub may_be_assigned: fn(Occurrence) -> bool,
    /// Given the first segment of a dotted name, whether the other segments may be reached from it.
    pub may_continue_path: fn(Occurrence, &[&str]) -> bool,
    /// Whether a file may declare a subclass or an alias of the class with this name.
    pub may_declare_subclass: fn(&SourceFile, &str) -> bool,
    /// Whether a file may export names that it does not contain.
    pub may_reexport_all: fn(&SourceFile) -> bool,
    /// Given the start of a line without its indentation, whether to parse the file for a comment
    /// there. Only asked of a language with no lexer.
    pub may_start_in_comment: fn(&str) -> bool,
}

impl TokenFilters {
    /// Right for any language: each file that contains a name is parsed.
    pub const ACCEPT_ALL: Self = Self {
        may_be_member: |_| true,
        may_be_member_or_key: |_| true,
        may_declare_function: |_| true,
        may_declare_class: |_| true,
        may_be_definition: |_| true,
        may_be_assigned: |_| true,
        may_continue_path: |_, _| true,
        may_declare_subclass: |_, _| true,
        may_reexport_all: |_| true,
        may_start_in_comment: |_| false,
    };

    /// For a language that writes a dot before a member's name and between the segments of a path.
    pub const DOTTED: Self = Self {
        may_be_member: |(before, _)| may_follow_receiver(before),
        may_be_member_or_key: |(before, _)| may_follow_receiver(before) || before.ends_with(QUOTES),
        may_be_definition,
        may_continue_path: |first, segments| may_continue_path(first, segments, |_, _| true),
        ..Self::ACCEPT_ALL
    };
}

/// Reads the imports of a language in which other files can import what a file imports itself.
/// Each answer is a superset.
pub trait ImportScanner: Sync {
    fn list_aliases<'t>(&self, source: &'t SourceFile) -> Vec<ImportAlias<'t>>;

    /// Returns the sorted byte ranges that hold the names which the imports of `source` bind.
    fn list_import_ranges(&self, source: &SourceFile) -> Vec<Range<usize>>;

    /// `occurrence` is one of the last segment of a module's name, and `parent` the segment before.
    fn classify_module_use<'t>(
        &self,
        occurrence: Occurrence<'t>,
        parent: Option<&str>,
    ) -> ModuleUse<'t>;

    /// Whether a possibly qualified name may be an operand as a whole.
    fn may_be_value(&self, occurrence: Occurrence) -> bool;
}

/// An import that binds `original` as `alias`.
pub struct ImportAlias<'t> {
    pub original: &'t str,
    pub alias: &'t str,
    /// The dotted name from which it is imported, as it is written; empty if that is not known.
    pub package: &'t str,
    pub offset: usize,
}

/// What an identifier does if it denotes a module.
pub enum ModuleUse<'t> {
    /// An import takes all of its members.
    WildcardImport,
    /// An import takes the members whose names are in this text.
    Import(&'t str),
    Member(&'t str),
    /// Any member may be read from it later.
    Value,
    /// It does not denote the module.
    Unrelated,
}

/// Whether `segments` may be reached from an occurrence of the segment before them. `may_supply`
/// gets the text after the last segment that a dot joins, and the next segment.
pub fn may_continue_path(
    (before, mut after): Occurrence,
    segments: &[&str],
    may_supply: impl Fn(&str, &str) -> bool,
) -> bool {
    for segment in segments {
        let member = after.strip_prefix('.').map(get_leading_identifier).unwrap_or_default();
        if member != *segment {
            // The path so far is a value, which another name may continue, or it is imported from.
            return member.is_empty()
                && find_qualifier(before).is_none()
                && may_supply(after, segment);
        }
        after = &after[1 + member.len()..];
    }
    true
}

/// Returns the identifier that is joined to the end of `before` by a dot.
pub fn find_qualifier(before: &str) -> Option<&str> {
    Some(get_trailing_identifier(before.strip_suffix('.')?)).filter(|name| !name.is_empty())
}

/// Returns the first identifier of the dotted name that `before` ends with, if it ends with a dot.
pub fn find_root_qualifier(before: &str) -> Option<&str> {
    let qualifier = &before[strip_qualifier(before).len()..];
    Some(get_leading_identifier(qualifier)).filter(|root| !root.is_empty())
}

/// Whether the identifier after `before` may be a member's name.
pub fn may_follow_receiver(before: &str) -> bool {
    iter_preceding_code(before).any(|code| {
        // `>` ends explicit type arguments, and `*/` a comment.
        code.ends_with('.')
            || ["::", "*/"].iter().any(|end| code.ends_with(end))
            || code.ends_with('>') && may_end_member_type_arguments(code)
    })
}

/// Whether the last statement of `code` has a `<` that may follow a `.` or `::`.
fn may_end_member_type_arguments(code: &str) -> bool {
    let statement = code.rsplit([';', '{', '}', '(', ')', '=']).next().unwrap_or(code);
    statement.match_indices('<').any(|(index, _)| {
        iter_preceding_code(&statement[..index]).any(|code| code.ends_with(['.', ':', '/']))
    })
}

/// A declaration has a keyword or a return type before the name, and parameters after it.
pub fn may_declare_function((before, after): Occurrence) -> bool {
    let follows_word = iter_preceding_code(before).any(|code| {
        code.ends_with(|character| is_identifier_character(character) || ">]/".contains(character))
    });
    follows_word && after.trim_start_matches(is_blank).starts_with(['(', '[', '/'])
}

/// A qualified name is a definition only as the target of an assignment, possibly in a tuple.
pub fn may_be_definition((before, after): Occurrence) -> bool {
    let line = after.lines().next().unwrap_or_default();
    !before.ends_with('.')
        || line.contains('=')
        || line.trim_start().is_empty()
        || line.trim_start().starts_with([':', ',', ')'])
}

pub fn strip_qualifier(before: &str) -> &str {
    before.trim_end_matches(|character| is_identifier_character(character) || character == '.')
}

/// Iterates over the prefixes of `before` that may end with the last token. There are several if
/// line comments may stand in between, since a comment's marker may also be inside a string.
pub fn iter_preceding_code(before: &str) -> impl Iterator<Item = &str> {
    let mut pending: SmallVec<&str, 2> = SmallVec::from([before]);
    std::iter::from_fn(move || {
        let text = pending.pop()?;
        let code = text.trim_end_matches(is_blank);
        if text[code.len()..].contains('\n') {
            let line_start = code.rfind('\n').map_or(0, |index| index + 1);
            let line = &code[line_start..];
            let markers = line.match_indices('#').chain(line.match_indices("//"));
            pending.extend(markers.map(|(index, _)| &code[..line_start + index]));
        }
        Some(code)
    })
}

/// Whitespace, or the backslash that continues a line.
pub fn is_blank(character: char) -> bool {
    character.is_whitespace() || character == '\\'
}

/// Whether the last token of `before` may end with one of `keywords`.
pub fn may_follow_keyword(before: &str, keywords: &[&str]) -> bool {
    iter_preceding_code(before)
        .any(|code| code.ends_with("*/") || keywords.iter().any(|keyword| code.ends_with(keyword)))
}
