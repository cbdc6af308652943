//! Flattens `.env`, INI, TOML and JSON files to names such as `a.b[0].c`.
//!
//! References to other settings are converted to Spring's `${name:default}`. An error gives a line
//! number and never the parser's message, which may quote a secret.

use std::sync::LazyLock;

use configparser::ini::{Ini, IniDefault};
use dotenvor::KeyParsingMode;
use regex::{Captures, Regex};
use serde_json::Value;

use super::document::Reader;

/// The section of an INI file whose options every other section inherits.
pub const DEFAULT_SECTION: &str = "DEFAULT";

/// A shell's `$NAME`, or the start of its `${NAME:-default}` or `${NAME-default}`.
static SHELL_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let name = "([A-Za-z_][A-Za-z0-9_]*)";
    Regex::new(&format!(r"\${name}|\$\{{{name}:?-")).expect("the pattern is valid")
});
/// `%%`, `%(option)s` or `${section:option}`, as Python's `configparser` interpolates them.
static INI_REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"%%|%\(([^)]+)\)s|\$\{(?:([^}:]+):)?([^}]+)\}").expect("the pattern is valid")
});

pub fn read_dotenv(text: &str, reader: &mut Reader) -> Result<(), String> {
    let entries =
        dotenvor::parse_str_with_mode(text, KeyParsingMode::Strict).map_err(
            |error| match error {
                dotenvor::Error::Parse(error) => format!("line {} is not `NAME=value`", error.line),
                _ => "not a valid `.env` file".to_owned(),
            },
        )?;
    let lines: Vec<_> = text.lines().collect();
    for entry in entries {
        let line = lines.get(entry.line as usize - 1).copied().unwrap_or_default();
        let value = find_value_with_hash(line, &entry.value).unwrap_or(&entry.value);
        let convert_reference = |reference: &Captures| match reference.get(1) {
            Some(name) => format!("${{{}}}", name.as_str()),
            None => format!("${{{}:", &reference[2]),
        };
        let value = SHELL_REFERENCE.replace_all(value, convert_reference).into_owned();
        reader.add_entry(&entry.key, value, 0);
    }
    Ok(())
}

/// The parser ends an unquoted value at any `#`. In a shell and in python-dotenv, only a `#` after
/// white space starts a comment.
fn find_value_with_hash<'l>(line: &'l str, parsed_value: &str) -> Option<&'l str> {
    let written = line.split_once('=')?.1;
    if !written.trim_start().strip_prefix(parsed_value)?.starts_with('#') {
        return None;
    }
    written.split(" #").flat_map(|start| start.split("\t#")).next().map(str::trim)
}

pub fn read_ini(text: &str, reader: &mut Reader) -> Result<(), String> {
    let mut defaults = IniDefault::default();
    // The options above the first header get a section of their own.
    defaults.default_section = String::new();
    defaults.case_sensitive = true;
    defaults.multiline = true;
    defaults.enable_inline_comments = false;
    let sections = Ini::new_from_defaults(defaults).read(text.to_owned()).map_err(|message| {
        format!("not valid INI at {}", message.split(':').next().unwrap_or_default())
    })?;
    let mut options: Vec<_> = (sections.iter())
        .flat_map(|(section, options)| options.iter().map(move |option| (section, option)))
        .collect();
    options.sort_unstable();
    for (section, (option, value)) in options {
        let Some(value) = value else { continue };
        let convert_reference = |reference: &Captures| {
            let Some(target) = reference.get(1).or(reference.get(3)) else { return "%".to_owned() };
            let (target, owner) = (target.as_str(), reference.get(2));
            let owner = owner.map_or(section.as_str(), |owner| owner.as_str());
            format!("${{{owner}.{target}:${{{target}}}}}")
        };
        if section.is_empty() {
            reader.add_entry(option, strip_quotes(value).to_owned(), 0);
            continue;
        }
        let value = INI_REFERENCE.replace_all(value, convert_reference).into_owned();
        // python-decouple and PasteDeploy pass these sections to the application as flat settings.
        if matches!(section.as_str(), DEFAULT_SECTION | "settings") || section.starts_with("app:") {
            reader.add_entry(option, value.clone(), 0);
        }
        reader.add_entry(&format!("{section}.{option}"), value, 0);
    }
    Ok(())
}

pub fn read_toml(text: &str, reader: &mut Reader) -> Result<(), String> {
    let table: toml::Table = text.parse().map_err(|error: toml::de::Error| {
        let offset = error.span().map_or(0, |span| span.start);
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count() + 1;
        format!("not valid TOML at line {line}")
    })?;
    let value = serde_json::to_value(table).map_err(|_| "not valid TOML")?;
    flatten_value(String::new(), &value, reader);
    Ok(())
}

pub fn read_json(text: &str, reader: &mut Reader) -> Result<(), String> {
    let value = serde_json::from_str(text)
        .map_err(|error| format!("not valid JSON at line {}", error.line()))?;
    flatten_value(String::new(), &value, reader);
    Ok(())
}

/// The parsers limit the depth of `value`. A null is no entry.
fn flatten_value(name: String, value: &Value, reader: &mut Reader) {
    match value {
        Value::Object(_) | Value::Array(_) if name.len() > super::yaml::MAX_NAME_BYTES => {}
        Value::Object(members) => {
            let separator = if name.is_empty() { "" } else { "." };
            for (key, member) in members {
                flatten_value(format!("{name}{separator}{key}"), member, reader);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                flatten_value(format!("{name}[{index}]"), item, reader);
            }
        }
        Value::String(text) => reader.add_entry(&name, text.clone(), 0),
        Value::Number(_) | Value::Bool(_) => reader.add_entry(&name, value.to_string(), 0),
        Value::Null => {}
    }
}

/// A file with no sections is usually Python or shell syntax, in which quotes delimit the value.
fn strip_quotes(value: &str) -> &str {
    let strip_quote = |quote: char| Some(value.strip_prefix(quote)?.split_once(quote)?.0);
    strip_quote('"').or_else(|| strip_quote('\'')).unwrap_or(value)
}
