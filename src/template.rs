//! Key templates: literal text with placeholders where a part is not known from the source.

use std::fmt;
use std::sync::Arc;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};

pub use crate::ir::PlaceholderFormat;
use crate::source::Span;

/// Why a part is not known. Rules report only on run-time data: the others may hide literal text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UnknownReason {
    /// Data that differs from call to call, such as an id.
    RunTime,
    /// A parameter of a function that nothing in the project calls.
    Parameter,
    /// The result of code that is not in the project.
    External,
    /// A setting with no value in the repository.
    Setting,
    /// The value passes through a construct that is not modelled.
    Unsupported,
    /// A limit of the analysis was reached.
    #[serde(rename = "gave-up")]
    LimitExceeded,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Placeholder {
    /// The variable or setting that fills it, for people to read.
    pub name: CompactString,
    #[serde(rename = "shape")]
    pub format: PlaceholderFormat,
    #[serde(rename = "unknown")]
    pub reason: UnknownReason,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Part {
    Text { text: String },
    Placeholder(Placeholder),
}

/// A key as Redis will see it. Text and placeholders alternate, and no text is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "Vec<Part>", into = "Vec<Part>")]
pub struct Template(Vec<Part>);

impl Template {
    pub fn get_parts(&self) -> &[Part] {
        &self.0
    }

    pub fn push_part(&mut self, part: Part) {
        match (self.0.last_mut(), part) {
            (_, Part::Text { text }) if text.is_empty() => {}
            (Some(Part::Text { text }), Part::Text { text: more }) => text.push_str(&more),
            (Some(Part::Placeholder(placeholder)), Part::Placeholder(next)) => {
                placeholder.format = placeholder.format.concatenate_formats(next.format);
                placeholder.reason = placeholder.reason.max(next.reason);
            }
            (_, part) => self.0.push(part),
        }
    }

    pub fn iter_literals(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(|part| match part {
            Part::Text { text } => Some(text.as_str()),
            Part::Placeholder(_) => None,
        })
    }

    pub fn iter_placeholders(&self) -> impl Iterator<Item = &Placeholder> {
        self.0.iter().filter_map(|part| match part {
            Part::Placeholder(placeholder) => Some(placeholder),
            Part::Text { .. } => None,
        })
    }

    /// Whether the key has a letter or digit of its own, which makes it a family.
    pub fn has_fixed_text(&self) -> bool {
        self.iter_literals().any(|text| text.chars().any(char::is_alphanumeric))
    }

    /// The text before the first placeholder.
    pub fn get_prefix(&self) -> &str {
        match self.0.first() {
            Some(Part::Text { text }) => text,
            _ => "",
        }
    }

    /// The SCAN pattern that finds every key of this template.
    pub fn to_glob(&self) -> String {
        let mut glob = String::new();
        for part in &self.0 {
            match part {
                Part::Placeholder(_) => glob.push('*'),
                Part::Text { text } => {
                    glob.reserve(text.len() + 1);
                    for character in text.chars() {
                        if matches!(character, '*' | '?' | '[' | ']' | '\\') {
                            glob.push('\\');
                        }
                        glob.push(character);
                    }
                }
            }
        }
        glob
    }

    /// Widens the placeholders to admit the keys of `other`, which has the same glob.
    pub fn widen_placeholders(&mut self, other: &Self) {
        for pair in self.0.iter_mut().zip(&other.0) {
            if let (Part::Placeholder(ours), Part::Placeholder(theirs)) = pair {
                ours.format = ours.format.join(theirs.format);
                ours.reason = ours.reason.max(theirs.reason);
            }
        }
    }
}

impl FromIterator<Part> for Template {
    fn from_iter<I: IntoIterator<Item = Part>>(parts: I) -> Self {
        let mut template = Self::default();
        parts.into_iter().for_each(|part| template.push_part(part));
        template
    }
}

impl From<Vec<Part>> for Template {
    fn from(parts: Vec<Part>) -> Self {
        parts.into_iter().collect()
    }
}

impl From<Template> for Vec<Part> {
    fn from(template: Template) -> Self {
        template.0
    }
}

/// Writes `shop:cart:<userId>`.
impl fmt::Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.0.iter().try_for_each(|part| match part {
            Part::Text { text } => out.write_str(text),
            Part::Placeholder(placeholder) => write!(out, "<{}>", placeholder.name),
        })
    }
}

/// A part of a key's literal text, and where it is written.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Origin {
    pub text: Arc<str>,
    pub span: Span,
    /// The setting that this text is the value of.
    pub setting: Option<Arc<str>>,
    /// It was an argument, or one of several alternatives, so an id could replace it.
    pub is_passed: bool,
}

/// A setting on which a key's text depends.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SettingValue {
    pub name: Arc<str>,
    pub value: Arc<str>,
}
