//! Compiles templates and Redis globs into regular expressions over bytes.

use anyhow::{Context, Result, bail};
use regex::bytes::{RegexSet, RegexSetBuilder};

use super::SECONDARY_SEPARATORS;
use crate::template::{Part, Placeholder, PlaceholderFormat, Template, UnknownReason};

const UUID: &str = "[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}";
/// An ISO 8601 date, with an optional time and offset.
const TIMESTAMP: &str =
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d(?::\d\d){0,2}(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?)?";

#[derive(Clone, Copy, PartialEq)]
pub enum Matching {
    /// A placeholder matches any text of its format.
    Wide,
    /// A placeholder matches neither `:` nor the separator before it, unless its format is
    /// `Delimited` or the text is a UUID or a timestamp, which is one value.
    Strict,
}

/// The keys that match any of some templates or globs.
#[derive(Clone)]
pub struct KeySet(RegexSet);

impl KeySet {
    pub fn from_templates<'a>(
        templates: impl IntoIterator<Item = &'a Template>,
        matching: Matching,
    ) -> Result<Self> {
        Self::compile_set(templates.into_iter().map(|one| translate_template(one, matching)))
    }

    /// Matches `templates` widely, and `globs` as SCAN does.
    pub fn from_templates_and_globs<'a>(
        templates: impl IntoIterator<Item = &'a Template>,
        globs: impl IntoIterator<Item = &'a str>,
    ) -> Result<Self> {
        let expressions = templates.into_iter().map(|one| translate_template(one, Matching::Wide));
        Self::compile_set(expressions.chain(globs.into_iter().map(translate_glob)))
    }

    fn compile_set(expressions: impl Iterator<Item = String>) -> Result<Self> {
        let set = RegexSetBuilder::new(expressions.map(|expression| format!("^{expression}$")))
            .unicode(false)
            .dot_matches_new_line(true)
            .size_limit(256 << 20)
            .dfa_size_limit(16 << 20)
            .build();
        Ok(Self(set.context("the key patterns are too many or too long to compile")?))
    }

    pub fn contains_key(&self, text: &[u8]) -> bool {
        self.0.is_match(text)
    }

    /// The indexes of the templates that match `text`.
    pub(super) fn list_matches(&self, text: &[u8]) -> Vec<usize> {
        self.0.matches(text).into_iter().collect()
    }
}

fn translate_template(template: &Template, matching: Matching) -> String {
    let (mut expression, mut previous_byte) = (String::new(), b':');
    for part in template.get_parts() {
        let format = match part {
            Part::Text { text } => {
                expression.extend(text.bytes().map(escape_byte));
                previous_byte = text.bytes().last().unwrap_or(previous_byte);
                continue;
            }
            Part::Placeholder(placeholder) => placeholder.format,
        };
        let repetition = if format.is_never_empty() { '+' } else { '*' };
        expression += &match format {
            PlaceholderFormat::Digits => "-?[0-9]+".into(),
            PlaceholderFormat::Uuid => UUID.into(),
            PlaceholderFormat::NotEmpty | PlaceholderFormat::Any
                if matching == Matching::Strict =>
            {
                let is_separator = SECONDARY_SEPARATORS.contains(&previous_byte);
                let separator = escape_byte(if is_separator { previous_byte } else { b':' });
                format!("(?:[^:{separator}]{repetition}|{UUID}|{TIMESTAMP})")
            }
            _ => format!(".{repetition}"),
        };
    }
    expression
}

/// Follows the server's `stringmatchlen`, in which an unclosed `[` extends to the end.
fn translate_glob(glob: &str) -> String {
    let (mut expression, mut rest) = (String::new(), glob.as_bytes());
    while let Some(&byte) = rest.split_off_first() {
        expression += &match byte {
            b'*' => ".*".into(),
            b'?' => ".".into(),
            b'[' => translate_class(&mut rest),
            b'\\' => escape_byte(rest.split_off_first().copied().unwrap_or(byte)),
            _ => escape_byte(byte),
        };
    }
    expression
}

/// Consumes a character class, from after its `[`.
fn translate_class(rest: &mut &[u8]) -> String {
    let is_negated = rest.starts_with(b"^");
    *rest = &rest[usize::from(is_negated)..];
    let mut ranges = String::new();
    loop {
        let (first, last);
        (first, last, *rest) = match *rest {
            [] => break,
            [b'\\', byte, tail @ ..] => (byte, byte, tail),
            [b']', tail @ ..] => {
                *rest = tail;
                break;
            }
            [start, b'-', end, tail @ ..] => (start.min(end), start.max(end), tail),
            [byte, tail @ ..] => (byte, byte, tail),
        };
        ranges += &format!("{}-{}", escape_byte(*first), escape_byte(*last));
    }
    match (is_negated, ranges.is_empty()) {
        (false, true) => r"[^\x00-\xff]".into(),
        (true, true) => ".".into(),
        (false, false) => format!("[{ranges}]"),
        (true, false) => format!("[^{ranges}]"),
    }
}

fn escape_byte(byte: u8) -> String {
    format!(r"\x{byte:02x}")
}

/// The inverse of [`Template::to_glob`].
pub fn parse_glob(glob: &str) -> Result<Template> {
    let mut template = Template::default();
    let mut characters = glob.chars();
    while let Some(character) = characters.next() {
        template.push_part(match character {
            '*' => Part::Placeholder(Placeholder {
                name: "_".into(),
                format: PlaceholderFormat::Any,
                reason: UnknownReason::RunTime,
            }),
            '?' | '[' => {
                bail!(
                    "the glob {glob:?} has an unescaped `{character}`; only `*` may be a wildcard"
                )
            }
            '\\' => Part::Text { text: characters.next().unwrap_or('\\').into() },
            _ => Part::Text { text: character.into() },
        });
    }
    Ok(template)
}
