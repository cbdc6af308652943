//! Three-valued booleans.

use std::rc::Rc;

use crate::interpreter::{SymbolicValue, Value, Values};
use crate::template::{PlaceholderFormat, UnknownReason};

/// What a condition is known to be on some path, and why it is not known on the others.
#[derive(Clone, Default)]
pub struct Truthiness<'p> {
    pub yes: bool,
    pub no: bool,
    pub open: Option<Rc<SymbolicValue<'p>>>,
}

impl<'p> Truthiness<'p> {
    pub fn from_bool(value: bool) -> Self {
        Self { yes: value, no: !value, open: None }
    }

    pub fn from_unknown(about: &Value<'p>) -> Self {
        let symbolic = match about {
            Value::Unknown(symbolic) => Some(symbolic.clone()),
            Value::Text(text) => text.iter_symbolic_parts().next().cloned(),
            _ => None,
        };
        let symbolic = symbolic.unwrap_or_else(|| {
            Rc::new(SymbolicValue {
                variable: about.get_variable(),
                ..SymbolicValue::new("condition", UnknownReason::RunTime)
            })
        });
        Self { open: Some(symbolic), ..Self::default() }
    }

    /// `known`, or else unknown because of `subject`.
    pub fn from_option(known: Option<bool>, subject: &Value<'p>) -> Self {
        known.map_or_else(|| Self::from_unknown(subject), Self::from_bool)
    }

    /// Negates the result unless `polarity` is true.
    pub fn with_polarity(self, polarity: bool) -> Self {
        if polarity { self } else { self.negate_result() }
    }

    pub fn may_evaluate_to(&self, value: bool) -> bool {
        if value { self.yes } else { self.no }
    }

    pub fn can_be(&self, value: bool) -> bool {
        self.open.is_some() || self.may_evaluate_to(value) || !self.may_evaluate_to(!value)
    }

    pub fn negate_result(self) -> Self {
        Self { yes: self.no, no: self.yes, open: self.open }
    }

    pub fn join_with(self, other: Self) -> Self {
        let open = match (self.open, other.open) {
            (Some(ours), Some(theirs)) if ours.variable.is_none() => Some(theirs),
            (ours, theirs) => ours.or(theirs),
        };
        Self { yes: self.yes || other.yes, no: self.no || other.no, open }
    }

    pub fn into_values(self) -> Values<'p> {
        let open = self.open.map(|symbolic| {
            Value::Unknown(Rc::new(SymbolicValue {
                kind: None,
                is_non_null: false,
                format: PlaceholderFormat::Any,
                ..(*symbolic).clone()
            }))
        });
        [self.yes.then_some(Value::Bool(true)), self.no.then_some(Value::Bool(false)), open]
            .into_iter()
            .flatten()
            .collect()
    }
}

impl<'p> FromIterator<Truthiness<'p>> for Truthiness<'p> {
    fn from_iter<I: IntoIterator<Item = Self>>(all: I) -> Self {
        all.into_iter().fold(Self::default(), Self::join_with)
    }
}
