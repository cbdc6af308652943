//! Parses `clients/delegates.toml`.
//!
//! The table is part of the binary and a test loads it, so an invalid row is a panic.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Deserializer};

use crate::libraries::redis::expand_braces;
use crate::source::is_within;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    delegates: Vec<Delegate>,
}

/// A library that is given a connection or URL and constructs its own keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Delegate {
    pub library: String,
    /// If given, only the files of this platform can refer to the library.
    pub platform: Option<crate::ir::Platform>,
    /// Dotted names; a reference to one of them or to a member shows that the library is in use.
    #[serde(deserialize_with = "deserialize_expanded")]
    pub names: Vec<String>,
    /// Build dependencies that enable the library with no reference in the source.
    #[serde(default, deserialize_with = "deserialize_expanded")]
    pub artifacts: Vec<String>,
    /// The URLs of its stores, if it supports others than Redis.
    #[serde(default, deserialize_with = "deserialize_sources")]
    pub stores: Vec<OptionSource>,
    /// `<name>` stands for each value of the option `name`.
    #[serde(default, deserialize_with = "deserialize_globs")]
    pub globs: Vec<String>,
    #[serde(default)]
    pub options: BTreeMap<String, KeyOption>,
}

/// An option of a library whose value is part of its keys.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct KeyOption {
    pub default: Option<String>,
    /// Sources whose value replaces the default.
    #[serde(deserialize_with = "deserialize_sources")]
    pub from: Vec<OptionSource>,
    /// Sources whose value is used in addition to the default.
    #[serde(deserialize_with = "deserialize_sources")]
    pub also_from: Vec<OptionSource>,
    /// A non-empty value that ends with none of these characters gets the first one appended.
    pub terminators: String,
}

#[derive(Debug, PartialEq)]
pub struct OptionSource {
    pub kind: SourceKind,
    pub name: String,
    /// The positions or keywords of a call's argument, or the elements of an annotation.
    pub arguments: Vec<String>,
    /// Dictionary subscripts: a key, `*` for every value, or `#` for every key.
    pub subscripts: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub enum SourceKind {
    /// `$name`: a Spring property.
    Property,
    /// `NAME`: a Python variable, attribute, dictionary entry or keyword argument.
    Assignment,
    /// `@Name(element)`.
    Annotation,
    /// `package.name(argument)`: a call that resolves into the package.
    Function { package: String },
    /// `name(argument)`: a call in a file that refers to the library.
    Setter,
    /// `.name(argument)`: a call on any receiver.
    Method,
}

impl OptionSource {
    fn from_text(text: &str) -> Self {
        let mut pieces = text.split('[');
        let head = pieces.next().unwrap_or_default();
        let subscripts = pieces.map(|piece| piece.trim_end_matches(']').to_owned()).collect();
        let (path, arguments) = head.trim_end_matches(')').split_once('(').unwrap_or((head, ""));
        let arguments: Vec<_> = arguments.split_terminator('|').map(String::from).collect();
        let (kind, name) = if let Some(name) = path.strip_prefix('$') {
            (SourceKind::Property, name)
        } else if let Some(name) = path.strip_prefix('@') {
            (SourceKind::Annotation, name)
        } else {
            match path.rsplit_once('.') {
                Some(("", name)) => (SourceKind::Method, name),
                Some((package, name)) => (SourceKind::Function { package: package.into() }, name),
                None if arguments.is_empty() => (SourceKind::Assignment, path),
                None => (SourceKind::Setter, path),
            }
        };
        Self { kind, name: name.into(), arguments, subscripts }
    }
}

fn deserialize_expanded<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let patterns = Vec::<String>::deserialize(input)?;
    Ok(patterns.iter().flat_map(|pattern| expand_braces(pattern)).collect())
}

/// `<hex32>` stands for 32 hexadecimal digits.
fn deserialize_globs<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    let digits = "[0-9a-f]".repeat(32);
    Ok(deserialize_expanded(input)?.iter().map(|glob| glob.replace("<hex32>", &digits)).collect())
}

fn deserialize_sources<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<OptionSource>, D::Error> {
    Ok(deserialize_expanded(input)?.iter().map(|text| OptionSource::from_text(text)).collect())
}

pub static DELEGATES: LazyLock<Vec<Delegate>> = LazyLock::new(|| {
    let table: Table = toml::from_str(include_str!("../../../clients/delegates.toml"))
        .expect("delegates.toml is valid");
    table.delegates
});

impl Delegate {
    /// Whether the dotted name is one of [`Self::names`] or a member of one.
    pub fn covers_name(&self, qualified_name: &str) -> bool {
        self.names.iter().any(|name| is_within(qualified_name, name))
    }
}

/// Finds the library that a class, function or annotation belongs to.
pub fn find_delegate(qualified_name: &str) -> Option<&'static Delegate> {
    DELEGATES.iter().find(|delegate| delegate.covers_name(qualified_name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn covers_members_but_not_similar_names() {
        assert_eq!(find_delegate("rq.queue.Queue").unwrap().library, "RQ");
        assert_eq!(find_delegate("rq_scheduler.Scheduler").unwrap().library, "rq-scheduler");
        assert!(find_delegate("rqlite.connect").is_none());
    }

    #[test]
    fn declares_exactly_the_options_that_globs_use() {
        for delegate in DELEGATES.iter() {
            let fields =
                delegate.globs.iter().flat_map(|glob| glob.split(['<', '>']).skip(1).step_by(2));
            let used: std::collections::BTreeSet<_> = fields.collect();
            assert!(used.into_iter().eq(delegate.options.keys()), "{}", delegate.library);
        }
    }

    #[test]
    fn parses_a_call_with_subscripts() {
        let expected = OptionSource {
            kind: SourceKind::Function { package: "a.b".into() },
            name: "Store".into(),
            arguments: vec!["1".into(), "options".into()],
            subscripts: vec!["*".into(), "prefix".into()],
        };
        assert_eq!(OptionSource::from_text("a.b.Store(1|options)[*][prefix]"), expected);
    }
}
