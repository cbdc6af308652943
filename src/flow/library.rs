//! What the points-to analysis needs to know about the library whose objects it tracks.

use super::{ExprRef, LibraryType};
use crate::ir::Platform;
use crate::semantic::{FunctionRef, Project};

/// A value that a framework passes to the parameter at `index` of `function`.
pub struct InjectedValue<'p> {
    pub source: ExprRef<'p>,
    /// `source` is a function, whose result is passed.
    pub is_factory: bool,
    pub function: FunctionRef<'p>,
    pub index: usize,
}

pub trait TrackedLibrary: Sync {
    /// Whether some symbol of the library has this unqualified name.
    fn has_symbol_named(&self, name: &str) -> bool;

    /// Returns the type that a qualified class, factory function or singleton stands for.
    fn find_type(&self, path: &str) -> Option<LibraryType>;

    /// The attributes of the external class `path` that hold objects of the library.
    fn list_class_attributes(&self, path: &str) -> Vec<(&'static str, LibraryType)>;

    fn has_method(&self, receiver: LibraryType, method: &str) -> bool;

    /// Returns the type of the library object that an attribute of `receiver` holds.
    fn find_attribute_type(&self, receiver: LibraryType, name: &str) -> Option<LibraryType>;

    /// Whether any type of the library on `platform` has this method.
    fn has_method_on_platform(&self, platform: Platform, method: &str) -> bool;

    /// Returns the types of the library objects that a method may return.
    fn list_result_types(&self, receiver: LibraryType, method: &str) -> Vec<LibraryType>;

    /// Returns the type of the library object that a method passes to its callback.
    fn find_callback_type(&self, receiver: LibraryType, method: &str) -> Option<LibraryType>;

    /// Returns the receiver's type if no other library has a method of this name.
    fn infer_type_from_method(&self, platform: Platform, method: &str) -> Option<LibraryType>;

    /// Lists the flows that the project's calls do not show.
    fn list_injected_values<'p>(&self, project: &Project<'p>) -> Vec<InjectedValue<'p>>;

    /// Whether a name that is not in the project appears to belong to a wrapper of the library.
    fn is_wrapper_path(&self, path: &str) -> bool;

    /// Whether a path with the segment `name` may be accepted by [`Self::is_wrapper_path`] because of it.
    fn may_be_in_wrapper_path(&self, name: &str) -> bool;
}
