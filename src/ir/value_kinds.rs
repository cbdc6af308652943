//! Classifications of values that the front ends' library tables and the library models share.

use serde::{Deserialize, Serialize};

/// The broad type of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Strings and bytes.
    Text,
    Number,
    /// Collections, arrays and maps.
    Collection,
    /// A duration or a point in time.
    Time,
    Function,
    /// Any other object.
    Object,
}

/// The unit of a duration or a timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum TimeUnit {
    Nanos,
    Seconds,
    Millis,
    /// Seconds since 1970.
    AtSeconds,
    /// Milliseconds since 1970.
    AtMillis,
}

/// A constraint on the text of a placeholder.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum PlaceholderFormat {
    /// A decimal integer, possibly negative.
    Digits,
    /// A UUID with its four dashes.
    Uuid,
    NotEmpty,
    #[default]
    Any,
    /// Any text, which is known to be able to contain `:`: a URL, an IP address, a joined list.
    Delimited,
}

impl PlaceholderFormat {
    /// Returns the narrowest format that admits the text of both `self` and `other`.
    pub fn join(self, other: Self) -> Self {
        if self == other { self } else { self.max(other).max(Self::NotEmpty) }
    }

    /// Returns the format of two adjacent placeholders.
    pub fn concatenate_formats(self, other: Self) -> Self {
        match (self, other) {
            (Self::Delimited, _) | (_, Self::Delimited) => Self::Delimited,
            (Self::Any, Self::Any) => Self::Any,
            _ => Self::NotEmpty,
        }
    }

    /// The format of a value that is known to have both formats.
    pub fn intersect(self, other: Self) -> Self {
        if self.is_never_empty() || other.is_never_empty() {
            self.min(other)
        } else {
            self.max(other)
        }
    }

    /// Whether the text is a number or a UUID, which can hold no fixed text of a key.
    pub fn is_identifier(self) -> bool {
        matches!(self, Self::Digits | Self::Uuid)
    }

    pub fn is_never_empty(self) -> bool {
        self < Self::Any
    }
}
