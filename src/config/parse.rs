//! Parses the text of a configuration file.
//!
//! An error names the file, the line and the column, in TOML's terms.

use std::fmt;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::ConfigFile;
use crate::discovery::PYPROJECT_FILE;
use crate::source::{Position, Root, SourceFile, split_path};

/// Phrases in serde's messages, each with its replacement.
const MESSAGE_REPLACEMENTS: [(&str, &str); 5] = [
    ("type: map", "type: table (a name with a dot needs quotes, and `[[wrappers]]` two brackets)"),
    ("type: sequence", "type: list"),
    ("expected a sequence", "expected a list"),
    ("expected a map", "expected a table"),
    ("expected struct WrapperTable", "expected a table"),
];

#[derive(Deserialize)]
struct Pyproject {
    #[serde(default)]
    tool: Tools,
}

#[derive(Default, Deserialize)]
struct Tools {
    #[serde(default)]
    redislint: ConfigFile,
}

/// An error at a position in a configuration file.
#[derive(Debug)]
pub struct ParseError {
    /// Absolute.
    pub file: PathBuf,
    shown_path: String,
    pub position: Position,
    pub message: String,
}

impl fmt::Display for ParseError {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { shown_path, position, message, .. } = self;
        write!(out, "{shown_path}:{}:{}: {message}", position.line, position.column)
    }
}

impl std::error::Error for ParseError {}

/// `path` is a project path.
pub(super) fn parse_config(root: &Root, path: &str, text: String) -> Result<ConfigFile> {
    if split_path(path).1 != PYPROJECT_FILE {
        return Ok(parse_toml(root, path, text)?);
    }
    let shown_path = root.format_path(path);
    ensure!(has_redislint_table(&text), "{shown_path} has no `[tool.redislint]` table");
    Ok(parse_toml::<Pyproject>(root, path, text)?.tool.redislint)
}

/// For a `pyproject.toml` that does not parse, tests for the table's header instead.
pub(super) fn has_redislint_table(text: &str) -> bool {
    let is_header =
        |line: &str| line.trim_start_matches([' ', '\t', '[']).starts_with("tool.redislint");
    text.contains("redislint")
        && match text.parse::<toml::Table>() {
            Ok(table) => table.get("tool").is_some_and(|tools| tools.get("redislint").is_some()),
            Err(_) => text.lines().any(is_header),
        }
}

fn parse_toml<T: DeserializeOwned>(root: &Root, path: &str, text: String) -> Result<T, ParseError> {
    let file = SourceFile::new(path.to_owned(), text);
    let create_error = |offset: usize, message: &str| ParseError {
        file: root.to_absolute_path(path),
        shown_path: root.format_path(path),
        position: file.get_position(offset as u32),
        message: message.to_owned(),
    };
    if let Some(offset) = file.text.find(char::REPLACEMENT_CHARACTER) {
        return Err(create_error(offset, "this is not UTF-8; save the file as UTF-8"));
    }
    toml::from_str(&file.text).map_err(|error| {
        create_error(error.span().map_or(0, |span| span.start), &translate_message(error.message()))
    })
}

/// Translates serde's message to TOML's terms, and reduces its list of expected names to the nearest.
fn translate_message(message: &str) -> String {
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next() {
        Some("tool") if message.starts_with("unknown field") => {
            format!("`[tool.redislint]` is for {PYPROJECT_FILE}; here the settings need no heading")
        }
        Some(name) if message.starts_with("unknown field") => {
            describe_unknown_name("setting", name, names)
        }
        Some(name) if message.starts_with("unknown variant") => {
            describe_unknown_name("value", name, names)
        }
        _ => (MESSAGE_REPLACEMENTS.iter())
            .fold(message.trim_end().to_owned(), |text, (phrase, replacement)| {
                text.replace(phrase, replacement)
            }),
    }
}

/// The message for a `name` that is not in `known_names`, with the most similar of them.
pub fn describe_unknown_name<'a>(
    kind: &str,
    name: &str,
    known_names: impl Iterator<Item = &'a str>,
) -> String {
    let lowercase_name = name.to_lowercase();
    let compute_similarity = |other: &str| {
        let other = other.to_lowercase();
        ((strsim::jaro_winkler(&lowercase_name, &other)
            + strsim::sorensen_dice(&lowercase_name, &other))
            * 500.0) as u32
    };
    match known_names.map(|other| (compute_similarity(other), other)).max() {
        Some((1.., nearest)) => format!("unknown {kind} `{name}`; the nearest is `{nearest}`"),
        _ => format!("unknown {kind} `{name}`"),
    }
}
