//! Symbolic values: what is known about a value that the source does not determine, and why.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{ExternalAccessPath, Identifier, Thunk, Value, Values};
use crate::interpreter::ContextVariable;
use crate::ir::Kind;
use crate::semantic::FunctionRef;
use crate::template::{PlaceholderFormat, UnknownReason};

/// A value that is not known, and why.
#[derive(Clone)]
pub struct SymbolicValue<'p> {
    pub name: Identifier,
    pub reason: UnknownReason,
    pub format: PlaceholderFormat,
    pub kind: Option<Kind>,
    /// The dotted name of its declared type, when a library has it.
    pub library_type: Option<Arc<str>>,
    /// Its declared type if that says what it holds, and where that is written.
    pub generic: Option<(&'p crate::ir::Type, FunctionRef<'p>)>,
    /// The context variable whose binding would refine it.
    pub variable: Option<ContextVariable<'p>>,
    /// It is computed from the value that `variable` binds, so binding that rarely makes it known.
    pub is_derived: bool,
    /// An argument that an analysis passed in and locates in the result. Conversions keep the flag.
    pub is_tracked: bool,
    /// A glob that the value matches, because it is a result of a search for that pattern.
    pub scanned: Option<Thunk<'p>>,
    /// Every value that it can have, if its type is an enum; or the file whose text it is.
    pub candidates: Option<Thunk<'p>>,
    /// Its declared type is a character type, to which `+` may add a number.
    pub is_character: bool,
    /// It is a constant or a variable of a library, and not the result of a call.
    pub is_library_constant: bool,
    /// Its declared type excludes null.
    pub is_non_null: bool,
}

impl<'p> SymbolicValue<'p> {
    pub fn new(name: &str, reason: UnknownReason) -> Self {
        Self {
            name: name.into(),
            reason,
            format: PlaceholderFormat::Any,
            kind: None,
            library_type: None,
            generic: None,
            variable: None,
            is_derived: false,
            is_tracked: false,
            scanned: None,
            candidates: None,
            is_character: false,
            is_library_constant: false,
            is_non_null: false,
        }
    }

    pub fn from_external_path(path: &ExternalAccessPath) -> Self {
        Self {
            is_library_constant: path.recorded_calls.is_empty(),
            ..Self::new(&path.get_display_name(), UnknownReason::External)
        }
    }

    pub fn with_variable(name: &str, variable: ContextVariable<'p>) -> Self {
        Self { variable: Some(variable), ..Self::new(name, UnknownReason::RunTime) }
    }

    /// The context variable whose binding gives exactly this value.
    pub fn get_direct_variable(&self) -> Option<ContextVariable<'p>> {
        if self.is_derived { None } else { self.variable }
    }

    /// Something that is read or computed from this value.
    pub fn derive_value(&self, name: &str) -> Self {
        let is_tracked = self.is_tracked && name.is_empty();
        let name = if self.reason == UnknownReason::Setting || name.is_empty() {
            &self.name
        } else {
            name
        };
        let (variable, scanned) = (self.variable, self.scanned.clone());
        Self { variable, is_derived: true, is_tracked, scanned, ..Self::new(name, self.reason) }
    }

    pub fn into_values(self) -> Values<'p> {
        SmallVec::from([Value::Unknown(Rc::new(self))])
    }
}

impl SymbolicValue<'_> {
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        (self.reason, self.format, self.variable, self.is_derived)
            == (other.reason, other.format, other.variable, other.is_derived)
            && self.is_non_null == other.is_non_null
            && self.scanned.is_none()
            && other.scanned.is_none()
            // An edited copy of a tracked value differs from the original.
            && (!self.is_tracked && !other.is_tracked || std::ptr::addr_eq(self, other))
            && self.candidates.is_none()
            && other.candidates.is_none()
    }
}

pub fn create_run_time_value<'p>(name: &str) -> Values<'p> {
    SymbolicValue::new(name, UnknownReason::RunTime).into_values()
}

pub fn create_limit_value<'p>() -> Values<'p> {
    SymbolicValue::new("…", UnknownReason::LimitExceeded).into_values()
}

pub fn create_unsupported_value<'p>() -> Values<'p> {
    SymbolicValue::new("…", UnknownReason::Unsupported).into_values()
}
