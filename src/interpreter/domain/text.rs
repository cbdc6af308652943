//! Abstract text: a sequence of literal and symbolic parts.
//!
//! A text stands for every string that results from filling in its symbolic parts.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::interpreter::{SymbolicValue, Value, Values, limits};
use crate::source::Span;
use crate::template::{
    Origin, Part, Placeholder, PlaceholderFormat, SettingValue, Template, UnknownReason,
};

#[derive(Clone, Default)]
pub struct Text<'p> {
    pub parts: SmallVec<TextPart<'p>, 2>,
    /// The total length of its literals.
    bytes: usize,
    /// It is a byte string, in a language in which that prints differently from text.
    pub is_binary: bool,
    /// The setting whose value this is, if that value is empty and so has no part.
    pub empty_setting: Option<Arc<str>>,
}

#[derive(Clone)]
pub enum TextPart<'p> {
    Literal(Literal),
    Symbolic(Rc<SymbolicValue<'p>>),
}

#[derive(Clone, PartialEq)]
pub struct Literal {
    pub text: Arc<str>,
    /// Where the project wrote it.
    pub span: Option<Span>,
    pub setting: Option<Arc<str>>,
    /// It was an argument, or one of several alternatives.
    pub is_passed: bool,
}

impl<'p> Text<'p> {
    pub fn from_literal(text: &str, span: Option<Span>) -> Self {
        Self::from_iter([TextPart::Literal(Literal {
            text: text.into(),
            span,
            setting: None,
            is_passed: false,
        })])
    }

    pub fn from_symbolic(symbolic: SymbolicValue<'p>) -> Self {
        Self::from_iter([TextPart::Symbolic(Rc::new(symbolic))])
    }

    pub fn into_value(self) -> Value<'p> {
        Value::Text(Rc::new(self))
    }

    /// Whether a limit value stands for its end.
    pub fn is_truncated(&self) -> bool {
        self.bytes > *limits::MAX_TEXT_BYTES
    }

    pub fn push_part(&mut self, part: TextPart<'p>) {
        let bytes = match &part {
            TextPart::Literal(literal) if literal.text.is_empty() => {
                self.empty_setting = self.empty_setting.take().or(literal.setting.clone());
                return;
            }
            TextPart::Literal(literal) => literal.text.len(),
            TextPart::Symbolic(_) => 0,
        };
        if self.is_truncated() {
            return;
        }
        self.bytes += bytes;
        if self.is_truncated() || self.parts.len() >= *limits::MAX_TEXT_PARTS {
            self.bytes = *limits::MAX_TEXT_BYTES + 1;
            return self.parts.push(TextPart::Symbolic(Rc::new(SymbolicValue::new(
                "…",
                UnknownReason::LimitExceeded,
            ))));
        }
        self.parts.push(part);
    }

    /// Marks a constant as an argument, or as one of several alternatives.
    pub fn mark_passed(&mut self) {
        if let [TextPart::Literal(literal)] = &mut self.parts[..] {
            literal.is_passed = true;
        }
    }

    pub fn append_text(&mut self, other: &Self) {
        self.is_binary |= other.is_binary;
        other.parts.iter().for_each(|part| self.push_part(part.clone()));
    }

    pub fn as_constant(&self) -> Option<String> {
        let texts = self.parts.iter().map(|part| match part {
            TextPart::Literal(literal) => Some(&*literal.text),
            TextPart::Symbolic(_) => None,
        });
        texts.collect()
    }

    pub fn iter_symbolic_parts(&self) -> impl Iterator<Item = &Rc<SymbolicValue<'p>>> {
        self.parts.iter().filter_map(|part| match part {
            TextPart::Symbolic(symbolic) => Some(symbolic),
            TextPart::Literal(_) => None,
        })
    }

    pub fn starts_with(&self, start: &Self) -> bool {
        let head = self.parts.get(..start.parts.len());
        head.is_some_and(|head| start.with_parts(head.iter().cloned()).is_equivalent_to(start))
    }

    pub fn is_never_empty(&self) -> bool {
        self.bytes > 0
            || self.iter_symbolic_parts().any(|symbolic| symbolic.format.is_never_empty())
    }

    pub fn to_template(&self) -> Template {
        let convert_part = |part: &TextPart| match part {
            TextPart::Literal(literal) => Part::Text { text: literal.text.to_string() },
            TextPart::Symbolic(symbolic) => Part::Placeholder(Placeholder {
                name: symbolic.name.clone(),
                format: symbolic.format,
                reason: symbolic.reason,
            }),
        };
        self.parts.iter().map(convert_part).collect()
    }

    /// Lists the name and the value of each setting in the text.
    pub fn list_settings(&self) -> Vec<SettingValue> {
        let literals = self.parts.iter().filter_map(|part| match part {
            TextPart::Literal(literal) => Some((literal.setting.clone()?, literal.text.clone())),
            TextPart::Symbolic(_) => None,
        });
        let empty = self.empty_setting.clone().map(|name| (name, "".into()));
        literals.chain(empty).map(|(name, value)| SettingValue { name, value }).collect()
    }

    pub fn list_origins(&self) -> Vec<Origin> {
        let get_origin = |part: &TextPart| match part {
            TextPart::Literal(literal) => {
                let Literal { text, span, setting, is_passed } = literal.clone();
                Some(Origin { text, span: span?, setting, is_passed })
            }
            TextPart::Symbolic(_) => None,
        };
        self.parts.iter().filter_map(get_origin).collect()
    }

    /// Replaces each literal part.
    pub fn map_literals(&self, mut map: impl FnMut(&Literal) -> Vec<TextPart<'p>>) -> Self {
        self.with_parts(self.parts.iter().flat_map(|part| match part {
            TextPart::Literal(literal) => map(literal),
            TextPart::Symbolic(_) => vec![part.clone()],
        }))
    }

    /// A text of the same type with other parts.
    pub fn with_parts(&self, parts: impl IntoIterator<Item = TextPart<'p>>) -> Self {
        Self { is_binary: self.is_binary, ..parts.into_iter().collect() }
    }

    /// A constant that is computed from this text, and has the origin of its first literal.
    pub fn with_constant(&self, constant: &str) -> Self {
        match self.parts.first() {
            Some(TextPart::Literal(first)) => self.with_parts([first.with_text(constant)]),
            _ => self.with_parts(Self::from_literal(constant, None).parts),
        }
    }

    pub fn has_literals(&self) -> bool {
        self.bytes > 0
    }

    /// The result of an operation on this text that cannot be computed. If the text has literals,
    /// the result may contain some of them, so it is not run-time data.
    pub fn widen_to_symbolic(&self) -> Self {
        let scanned = self.iter_symbolic_parts().find(|symbolic| symbolic.scanned.is_some());
        let least_known =
            || self.iter_symbolic_parts().min_by_key(|symbolic| std::cmp::Reverse(symbolic.reason));
        let part = match (scanned, least_known()) {
            (Some(symbolic), _) => symbolic.with_format(PlaceholderFormat::Any),
            (_, Some(symbolic)) if !self.has_literals() => {
                symbolic.with_format(PlaceholderFormat::Any)
            }
            // The separators between unset settings, as in `host:port`, are no text of the key's own.
            (_, Some(symbolic))
                if symbolic.reason == UnknownReason::Setting
                    && !self.to_template().has_fixed_text() =>
            {
                symbolic.with_format(PlaceholderFormat::Any)
            }
            _ => {
                TextPart::Symbolic(Rc::new(SymbolicValue::new("text", UnknownReason::Unsupported)))
            }
        };
        self.with_parts([part])
    }

    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        self.is_binary == other.is_binary
            && self.parts.len() == other.parts.len()
            && self.parts.iter().zip(&other.parts).all(|pair| match pair {
                (TextPart::Literal(a), TextPart::Literal(b)) => a.text == b.text,
                (TextPart::Symbolic(a), TextPart::Symbolic(b)) => a.is_equivalent_to(b),
                _ => false,
            })
    }
}

impl<'p> SymbolicValue<'p> {
    /// A text part for the result of editing this value.
    pub fn with_format(&self, format: PlaceholderFormat) -> TextPart<'p> {
        let format = if self.format == PlaceholderFormat::Delimited { self.format } else { format };
        TextPart::Symbolic(Rc::new(Self { format, candidates: None, ..self.clone() }))
    }
}

impl Literal {
    /// A part with other text and the same origin.
    pub fn with_text<'p>(&self, text: &str) -> TextPart<'p> {
        TextPart::Literal(Self { text: text.into(), ..self.clone() })
    }
}

impl<'p> FromIterator<TextPart<'p>> for Text<'p> {
    fn from_iter<I: IntoIterator<Item = TextPart<'p>>>(parts: I) -> Self {
        let mut text = Self::default();
        parts.into_iter().for_each(|part| text.push_part(part));
        text
    }
}

/// Every way to join one alternative of each part.
pub fn concatenate_alternatives<'p>(parts: impl IntoIterator<Item = Vec<Text<'p>>>) -> Values<'p> {
    let mut results = vec![Text::default()];
    for mut part in parts {
        // One unknown integer stands for all, until a binding makes it a constant.
        let is_integer = |text: &Text| {
            matches!(&text.parts[..], [TextPart::Symbolic(only)]
            if only.format == PlaceholderFormat::Digits && only.reason == UnknownReason::RunTime && !only.is_tracked)
        };
        if part.len() > 1 {
            let mut has_integer = false;
            part.retain(|text| !is_integer(text) || !std::mem::replace(&mut has_integer, true));
        }
        if part.len() * results.len() > *limits::MAX_ALTERNATIVES {
            part = vec![Text::from_symbolic(SymbolicValue::new("…", UnknownReason::LimitExceeded))];
        }
        results = match &part[..] {
            [only] => {
                results.iter_mut().for_each(|text| text.append_text(only));
                results
            }
            _ => (results.iter())
                .flat_map(|start| {
                    part.iter().map(|end| {
                        let mut text = start.clone();
                        text.append_text(end);
                        text
                    })
                })
                .collect(),
        };
    }
    results.into_iter().map(Text::into_value).collect()
}
