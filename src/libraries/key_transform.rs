//! The prefix, suffix and encoding that a client applies to every key.
//!
//! Library models derive a [`KeyTransform`] from the client's configuration, and the analysis
//! applies it to the key of each operation. A transform that cannot be evaluated adds a placeholder
//! before the key; it never leaves the key unchanged.

use std::rc::Rc;

use super::Expiry;
use super::redis::Encoding;
use crate::interpreter::{Arguments, Interpreter, SymbolicValue, Text, TextPart, Value};
use crate::libraries::LibraryState;
use crate::semantic::CallRef;
use crate::template::{
    Origin, Part, Placeholder, PlaceholderFormat, SettingValue, Template, UnknownReason,
};

#[derive(Clone, Default)]
pub struct KeyTransform<'p> {
    /// A mapper in the project, which may leave some keys unchanged.
    pub mapper: Option<KeyMapper<'p>>,
    /// The alternatives; with none the key is unchanged.
    pub affixes: Vec<Affixes>,
    pub encoding: Encoding,
    /// Whether a write with no TTL argument gets a TTL; `None` for a client with no default.
    pub default_ttl: Option<Expiry>,
    /// A TTL of zero or less writes the key with no TTL.
    pub zero_is_persistent: bool,
    /// A null TTL argument selects the default TTL.
    pub null_selects_default: bool,
    /// The patterns of KEYS and SCAN are sent unchanged.
    pub skips_patterns: bool,
    /// The prefix names a family, whose keys are identifiers with no text of their own.
    pub is_namespace: bool,
}

#[derive(Clone, Copy)]
pub struct KeyMapper<'p> {
    /// The call whose first argument is the mapper.
    pub setter: CallRef<'p>,
    pub method: &'static str,
}

#[derive(Clone, Default, PartialEq)]
pub struct Affixes {
    pub prefix: Template,
    pub suffix: Template,
    pub origins: Vec<Origin>,
    pub settings: Vec<SettingValue>,
}

/// A key as the server receives it.
pub struct TransformedKey {
    pub template: Template,
    /// The origins of the added text.
    pub origins: Vec<Origin>,
}

impl Affixes {
    pub fn from_prefix(prefix: &Text) -> Self {
        Self {
            prefix: prefix.to_template(),
            origins: prefix.list_origins(),
            settings: prefix.list_settings(),
            ..Self::default()
        }
    }

    /// Splits the result of a function around the key from [`create_tracked_key`].
    pub fn from_result(result: &Text) -> Option<Self> {
        let is_key = |part: &TextPart| matches!(part, TextPart::Symbolic(key) if key.is_tracked);
        let index = result.parts.iter().position(is_key)?;
        let to_template =
            |parts: &[TextPart]| parts.iter().cloned().collect::<Text>().to_template();
        Some(Self {
            prefix: to_template(&result.parts[..index]),
            suffix: to_template(&result.parts[index + 1..]),
            origins: result.list_origins(),
            settings: result.list_settings(),
        })
    }

    /// The affixes of a transform called `name` that cannot be evaluated.
    pub fn from_unsupported(name: &str) -> Self {
        Self::from_prefix(&Text::from_symbolic(SymbolicValue::new(
            name,
            UnknownReason::Unsupported,
        )))
    }
}

/// Creates the argument with which a key function is evaluated to find its affixes.
pub fn create_tracked_key<'p>() -> Text<'p> {
    Text::from_symbolic(SymbolicValue {
        format: PlaceholderFormat::NotEmpty,
        is_tracked: true,
        ..SymbolicValue::new("key", UnknownReason::RunTime)
    })
}

pub fn create_text_arguments<'p>(text: &Text<'p>) -> Rc<Arguments<'p>> {
    Arguments::from_items([text.clone().into_value().into()])
}

impl<'p> KeyTransform<'p> {
    /// The transform of a wrapper that puts `prefix` before every key.
    pub fn from_prefix(prefix: &Text) -> Self {
        Self { affixes: vec![Affixes::from_prefix(prefix)], ..Self::default() }
    }

    pub fn list_settings(&self) -> Vec<SettingValue> {
        self.affixes.iter().flat_map(|affixes| affixes.settings.clone()).collect()
    }

    /// Transforms the key `text`, whose template is `template`. Also adds the configured
    /// `key-prefix`, which something outside the repository applies.
    pub fn apply_to_key(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        text: &Text<'p>,
        template: &Template,
    ) -> Vec<TransformedKey> {
        let outer_prefix = &LibraryState::from_files(interpreter.project.files).key_prefix;
        let identity = [Affixes::default()];
        let is_unchanged = self.affixes.is_empty() || self.is_fixed_point(interpreter, text);
        let alternatives = if is_unchanged { &identity[..] } else { &self.affixes };
        let apply_affixes = |affixes: &Affixes| {
            // With a prefix, a wrapper's bare parameter would claim the whole namespace.
            if !template.has_fixed_text() && !self.is_namespace {
                let has_prefix = affixes.prefix != Template::default() || !outer_prefix.is_empty();
                let template = if has_prefix { mark_prefixed(template) } else { template.clone() };
                return TransformedKey { template, origins: Vec::new() };
            }
            let parts =
                [affixes.prefix.get_parts(), template.get_parts(), affixes.suffix.get_parts()];
            let outer_part = Part::Text { text: outer_prefix.into() };
            TransformedKey {
                template: std::iter::once(outer_part).chain(parts.concat()).collect(),
                origins: affixes.origins.clone(),
            }
        };
        alternatives.iter().map(apply_affixes).collect()
    }

    /// Whether the mapper returns `key` unchanged.
    fn is_fixed_point(&self, interpreter: &mut Interpreter<'_, 'p>, key: &Text<'p>) -> bool {
        let Some(KeyMapper { setter, method }) = self.mapper else { return false };
        let mapper: Option<Value> =
            interpreter.evaluate_in_unit(setter.unit, setter.arguments[0].value).pop();
        let arguments = create_text_arguments(key);
        let Some(results) =
            mapper.and_then(|mapper| interpreter.call_own_method(&mapper, method, arguments))
        else {
            return false;
        };
        interpreter
            .convert_to_texts(results, setter.unit)
            .iter()
            .all(|result| result.is_equivalent_to(key))
    }
}

/// Records that a key with no fixed text gets a prefix, so that rules do not report it as bare.
fn mark_prefixed(key: &Template) -> Template {
    let mark_part = |part: &Part| match part {
        Part::Placeholder(placeholder) if placeholder.reason == UnknownReason::RunTime => {
            Part::Placeholder(Placeholder {
                reason: UnknownReason::External,
                ..placeholder.clone()
            })
        }
        other => other.clone(),
    };
    key.get_parts().iter().map(mark_part).collect()
}
