//! The values that the points-to analysis tracks, and the nodes that hold them.

use std::hash::BuildHasher;
use std::num::NonZeroU32;

use rustc_hash::FxBuildHasher;

use crate::ir::ExprId;
use crate::semantic::{ClassRef, FunctionRef, Ref};

/// Containers nested deeper than this count as this deep, which keeps the domain finite.
const MAX_CONTAINER_DEPTH: u8 = 3;
/// The same for a value inside an object literal, since those are nested as modules are.
const MAX_PROPERTY_DEPTH: usize = 5;

pub type ExprRef<'p> = Ref<'p, ExprId>;

/// A type that a [`super::TrackedLibrary`] defines. Only the library interprets the number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct LibraryType(pub u16);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum TrackedValue<'p> {
    /// A name that a library exports: a class, a factory function or a singleton.
    LibrarySymbol(LibraryType),
    LibraryObject(LibraryType),
    /// A method of a library object, not yet called.
    LibraryMethod(LibraryType, &'p str),
    /// A dependency without source that appears to wrap the library, or a value obtained from it.
    Dependency(DependencyPath<'p>),
    Class(ClassRef<'p>),
    Instance(ClassRef<'p>),
    Function(FunctionRef<'p>),
}

/// Identifies a value of a dependency. Values with equal paths have the same type.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct DependencyPath<'p> {
    /// The imported class, function or module.
    pub symbol: &'p str,
    /// The last member of `symbol` through which the value was obtained.
    pub member: Option<&'p str>,
    pub is_callback_parameter: bool,
}

impl TrackedValue<'_> {
    /// Returns the value that a variable declared with this value as its type holds.
    pub fn to_instance(self) -> Option<Self> {
        match self {
            Self::LibrarySymbol(library_type) => Some(Self::LibraryObject(library_type)),
            Self::Class(class) => Some(Self::Instance(class)),
            Self::Dependency(_) => Some(self),
            _ => None,
        }
    }

    /// Returns the class of this object, or of the object that this method is bound to.
    pub fn to_class(self) -> Option<Self> {
        match self {
            Self::LibraryObject(library_type) | Self::LibraryMethod(library_type, _) => {
                Some(Self::LibrarySymbol(library_type))
            }
            Self::Instance(class) => Some(Self::Class(class)),
            _ => None,
        }
    }

    pub fn is_library_object(self) -> bool {
        matches!(self, Self::LibraryObject(_) | Self::LibrarySymbol(_))
    }
}

/// The weakest evidence on the path by which a value reaches a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Certainty {
    /// Only the name of a member connects one step of the path to the next.
    Possible,
    /// The path starts at a call of a method that only the library has, but that a class of the
    /// project declares too; or one step is a call of a method that only one class declares, or
    /// an argument that a library is given for a constructor.
    Inferred,
    /// Each step is an assignment, a resolved call or a declared type.
    Definite,
}

/// Where in its outermost container a value is.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Slot<'p> {
    /// At any index or key.
    Any,
    Index(u16),
    Key(&'p str),
    /// The container is an object literal or a module. Unlike other slots, this is kept in an inner container.
    Property(PropertyId),
    /// The container is a string with the value's qualified name, by which a call may import it.
    QualifiedName,
}

/// The hash of a property's name, which keeps a fact small. Equal hashes only add flows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct PropertyId(NonZeroU32);

impl PropertyId {
    pub fn new(name: &str) -> Self {
        Self(NonZeroU32::MIN | FxBuildHasher.hash_one(name) as u32)
    }
}

impl Slot<'_> {
    pub fn get_property(self) -> Option<PropertyId> {
        if let Self::Property(property) = self { Some(property) } else { None }
    }
}

/// States that a node may hold a value.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Fact<'p> {
    pub value: TrackedValue<'p>,
    /// How many containers enclose the value. A function is a container of its result.
    pub depth: u8,
    pub slot: Slot<'p>,
    /// The properties that hold the value in the inner containers, outermost first.
    pub inner_properties: [Option<PropertyId>; MAX_PROPERTY_DEPTH - 1],
    pub certainty: Certainty,
    /// The parameter through which the value entered the current function. Such a value is
    /// returned only to the calls that passed it, so a generic helper does not mix its callers.
    pub entry: Option<ParameterRef<'p>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ParameterRef<'p> {
    pub function: FunctionRef<'p>,
    pub index: usize,
}

impl<'p> Fact<'p> {
    pub fn new(value: TrackedValue<'p>) -> Self {
        Self {
            value,
            depth: 0,
            slot: Slot::Any,
            inner_properties: Default::default(),
            certainty: Certainty::Definite,
            entry: None,
        }
    }

    pub fn with_value(self, value: TrackedValue<'p>) -> Self {
        Self { value, ..self }
    }

    pub fn with_depth(self, depth: u8) -> Self {
        Self {
            depth: depth.min(MAX_CONTAINER_DEPTH),
            slot: Slot::Any,
            inner_properties: Default::default(),
            ..self
        }
    }

    pub fn limit_certainty(self, certainty: Certainty) -> Self {
        Self { certainty: self.certainty.min(certainty), ..self }
    }

    /// Whether this is a class, instance or function of the project that a member's name alone has
    /// connected already. A second such step would be no evidence, and would reach most of a project.
    pub fn is_name_matched(self) -> bool {
        use TrackedValue::{Class, Function, Instance};
        self.certainty == Certainty::Possible
            && matches!(self.value, Class(_) | Instance(_) | Function(_))
    }

    /// Returns the fact for a container that holds the value in `slot`.
    pub fn wrap_in_container(self, slot: Slot<'p>) -> Self {
        let mut inner_properties = self.inner_properties;
        inner_properties.rotate_right(1);
        let dropped = std::mem::replace(&mut inner_properties[0], self.slot.get_property());
        let wrapped = Self { slot, ..self.with_depth(self.depth + 1) };
        if dropped.or(slot.get_property()).is_none() && inner_properties == wrapped.inner_properties
        {
            wrapped
        } else if usize::from(self.depth) < MAX_PROPERTY_DEPTH {
            Self { slot, inner_properties, depth: self.depth + 1, ..self }
        } else {
            wrapped.limit_certainty(Certainty::Possible)
        }
    }

    /// Returns the fact for the element in `slot`, or `None` if the value is in another slot.
    pub fn extract_element(self, slot: Slot<'p>) -> Option<Self> {
        let mut inner_properties = self.inner_properties;
        let inner_slot = inner_properties[0].take().map_or(Slot::Any, Slot::Property);
        inner_properties.rotate_left(1);
        let element =
            Self { slot: inner_slot, inner_properties, depth: self.depth.checked_sub(1)?, ..self };
        match (self.slot, slot) {
            (Slot::Property(stored), Slot::Key(read)) => {
                (stored == PropertyId::new(read)).then_some(element)
            }
            (Slot::Any, _) => Some(element),
            (_, Slot::Any) => Some(element.limit_certainty(Certainty::Possible)),
            (stored, read) => (stored == read).then_some(element),
        }
    }

    /// Returns the fact for a node that outlives the current call, such as a field.
    pub fn detach_from_call(self) -> Self {
        Self { entry: None, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Node<'p> {
    Expression(ExprRef<'p>),
    Parameter(ParameterRef<'p>),
    /// What a function returns.
    Result(FunctionRef<'p>),
    /// A module-level name. The function is the module's top-level code.
    Global(FunctionRef<'p>, &'p str),
    /// A field or method of the instances of a class.
    Member(ClassRef<'p>, &'p str),
    /// An attribute that is assigned on an object of unknown class: `app.state.name = value`.
    Attribute(&'p str),
    /// An entry with a constant key in a mapping that a framework may pass on.
    Entry(&'p str),
}
