//! Type references as they are written in declarations, before name resolution.

use super::Name;

/// A type reference. Optional and annotated types are unwrapped, and an array of `T` is `[]` with
/// the argument `T`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Type {
    /// Possibly dotted; its first segment is resolved like an [`Expr::Name`](super::Expr::Name). For
    /// a union, the first member that is not null; for a bounded type parameter, the bound.
    pub name: Name,
    pub arguments: Vec<Type>,
    /// It was written as `Optional[T]`, or as a union that includes `None`.
    pub is_nullable: bool,
    /// The type parameter that it was written as.
    pub parameter_name: Option<Name>,
    /// The remaining non-null members of a union, none of which is itself a union.
    pub other_members: Box<[Type]>,
}

impl Type {
    /// Iterates over the non-null members of a union, or over this type alone.
    pub fn iter_alternatives(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(&self.other_members)
    }

    pub fn get_parameter_name(&self) -> Option<&Name> {
        self.parameter_name.as_ref()
    }
}
