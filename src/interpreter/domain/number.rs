//! Abstract numbers: an optional constant, the arithmetic that applies to it, and a time unit.

use super::Value;
use crate::ir::{Representation, TimeUnit};

/// Integers below this magnitude are exact as `f64`.
const MAX_EXACT_INTEGER: f64 = 9e15;

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Number {
    pub value: Option<f64>,
    pub unit: Option<TimeUnit>,
    pub random: bool,
    pub representation: Representation,
    /// It is computed from a loop counter. It selects items and branches like any constant, but in
    /// a key it is an id and becomes a placeholder.
    pub is_counter: bool,
}

impl Number {
    pub fn from_integer(value: i64) -> Self {
        Self::default().with_representation(Representation::Integer).with_value(Some(value as f64))
    }

    pub fn is_integer(&self) -> bool {
        self.representation <= Representation::Integer
    }

    /// Whether nothing is known about it but its representation.
    pub fn is_unconstrained(&self) -> bool {
        self.value.is_none() && self.unit.is_none() && !self.random
    }

    /// The number after a conversion, which may truncate or wrap its value.
    pub fn with_representation(self, representation: Representation) -> Self {
        Self { representation, ..self }.with_value(self.value)
    }

    /// Stores `value` as the representation does. A value that would be inexact becomes unknown.
    pub fn with_value(self, value: Option<f64>) -> Self {
        let exact = value.filter(|value| value.abs() < MAX_EXACT_INTEGER);
        let value = match self.representation {
            Representation::Character => exact.map(|value| f64::from(value as i64 as u16)),
            Representation::Int32 => exact.map(|value| f64::from(value as i64 as i32)),
            Representation::Integer => exact.map(f64::trunc),
            Representation::Unknown => exact,
            Representation::Float32 => exact.map(|value| f64::from(value as f32)),
            Representation::Float => value.filter(|value| value.is_finite()),
        };
        Self { value, ..self }
    }

    pub fn as_character(&self) -> Option<char> {
        if self.representation != Representation::Character {
            return None;
        }
        char::from_u32(self.value? as u32)
    }

    /// Its text, where that is the same in every language.
    pub fn render_constant(&self) -> Option<String> {
        let value = self.value?;
        // Outside this range, some languages print an exponent.
        let is_decimal = value == 0.0 || (1e-3..1e7).contains(&value.abs());
        match self.representation {
            _ if self.is_counter => None,
            Representation::Character => self.as_character().map(String::from),
            Representation::Float32 => is_decimal.then(|| format!("{:?}", value as f32)),
            Representation::Float => is_decimal.then(|| format!("{value:?}")),
            _ => (value.fract() == 0.0).then(|| (value as i64).to_string()),
        }
    }
}

impl Value<'_> {
    pub fn from_integer(value: i64) -> Self {
        Self::Number(Number::from_integer(value))
    }

    pub fn from_microseconds(micros: i64) -> Self {
        Self::Duration(Number { value: Some(micros as f64 / 1e3), ..Number::default() })
    }

    /// Forgets the constant of a number.
    pub fn widen_number(self) -> Self {
        self.map_number(|number| Number { value: None, is_counter: false, ..number })
    }

    pub fn mark_counter(self) -> Self {
        self.map_number(|number| Number { is_counter: number.is_integer(), ..number })
    }

    pub fn map_number(self, map: impl FnOnce(Number) -> Number) -> Self {
        match self {
            Self::Number(number) => Self::Number(map(number)),
            other => other,
        }
    }
}
