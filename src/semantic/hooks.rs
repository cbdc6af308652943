//! The interface through which lowering and name resolution ask about libraries.
//!
//! The `libraries` module implements it. Nothing here names a library.

use std::any::Any;

use crate::ir::{Intrinsic, Name, Platform};

/// Returns the intrinsic for a library's function, given a platform and a qualified name.
pub type FindIntrinsic = fn(Platform, &str) -> Option<Intrinsic>;

#[derive(Clone, Copy)]
pub struct LibraryHooks<'s> {
    /// Whether a library has a method of this name that mutates its receiver.
    pub is_setter: fn(&str) -> bool,
    /// Returns the packages that a library's module exports.
    pub list_module_packages: fn(&str) -> Vec<Name>,
    pub find_intrinsic: FindIntrinsic,
    /// What the library models share during one analysis. Only they know its type.
    pub state: &'s (dyn Any + Sync),
}
