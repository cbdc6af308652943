//! Tracks the type parameters in scope, so that a front end can replace each by its bound.

use super::{Builder, create_named_type};
use crate::ir::Type;

impl Builder<'_> {
    /// Declares a type parameter inside [`super::Lower::with_type_parameters`]. Later bounds can name it.
    pub fn declare_type_parameter(&mut self, name: &str, bound: Option<Type>) {
        let mut bound = bound.unwrap_or_else(|| create_named_type(name));
        // Bounds that name each other would otherwise double in size at each step.
        bound.arguments.iter_mut().for_each(|argument| argument.arguments.clear());
        self.type_parameters.push(Type { parameter_name: Some(name.into()), ..bound });
    }

    /// Returns the type that the innermost type parameter `name` stands for.
    pub fn find_type_parameter(&self, name: &str) -> Option<&Type> {
        self.type_parameters.iter().rfind(|bound| bound.parameter_name.as_deref() == Some(name))
    }
}
