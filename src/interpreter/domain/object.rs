//! Abstract objects: instances of project classes, closures, and values that come from libraries.

use std::rc::Rc;
use std::sync::Arc;

use super::{Arguments, Identifier, Text, Thunk, Value};
use crate::interpreter::{ContextVariable, FrameId, ModelTypeId};
use crate::ir::Annotation;
use crate::semantic::{CallRef, ClassRef, FunctionRef};

/// An instance of a project class.
#[derive(Clone)]
pub struct Object<'p> {
    pub class: ClassRef<'p>,
    /// It is not of a subclass.
    pub is_exact: bool,
    pub allocation: Allocation<'p>,
    /// The call that constructed it, if that was evaluated.
    pub construction: Option<CallRef<'p>>,
    /// The context variable whose binding would refine it.
    pub variable: Option<ContextVariable<'p>>,
    pub role: ObjectRole,
    /// Setters that were called on it.
    pub recorded_calls: Vec<RecordedCall<'p>>,
    /// The prefix of the settings that fill its fields.
    pub settings: Option<Identifier>,
}

/// How code obtained an object whose allocation is unknown.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ObjectRole {
    /// It is the receiver of the function whose caller [`Object::variable`] stands for.
    Receiver,
    /// Another object holds it in a field, or a container supplies it.
    Collaborator,
    /// It is an argument, an element or the result of unknown code, as a database row is.
    Data,
}

#[derive(Clone)]
pub enum Allocation<'p> {
    Unknown,
    Constructor(Rc<Arguments<'p>>),
    /// A framework, or code outside the project, makes it.
    External,
    /// It is an annotation, written in the function of this frame.
    Annotation(FrameId, &'p Annotation),
}

pub struct Member<'p> {
    pub class: Option<ClassRef<'p>>,
    pub name: Rc<Text<'p>>,
    pub value: Thunk<'p>,
    pub text: Option<Thunk<'p>>,
    /// Its class extends a text or number type, so it equals its `value` and can be used as that.
    pub is_primitive: bool,
}

#[derive(Clone)]
pub struct Closure<'p> {
    pub function: FunctionRef<'p>,
    pub this: Option<Value<'p>>,
    pub parent: Option<FrameId>,
    /// Arguments that a partial application has given.
    pub given: Option<Rc<Arguments<'p>>>,
    /// Its decorators have been applied already.
    pub bare: bool,
}

/// A method call that is recorded on an object.
#[derive(Clone)]
pub struct RecordedCall<'p> {
    pub name: Identifier,
    pub arguments: Rc<Arguments<'p>>,
    pub call: CallRef<'p>,
}

/// Something from a library: a dotted name, and the chain of calls that starts at it.
#[derive(Clone)]
pub struct ExternalAccessPath<'p> {
    pub path: Arc<str>,
    /// The variable that holds it.
    pub label: Option<Identifier>,
    pub recorded_calls: Vec<RecordedCall<'p>>,
}

/// An instance of a library type whose methods the library model evaluates.
#[derive(Clone)]
pub struct ModelledObject<'p> {
    pub type_id: ModelTypeId,
    /// The object whose method returned this one.
    pub parent: Option<Rc<ModelledObject<'p>>>,
    /// The call that returned it, followed by the setter calls on it.
    pub recorded_calls: Vec<RecordedCall<'p>>,
    /// The name of the resource that it is bound to, which is also its text representation.
    pub key: Option<Thunk<'p>>,
    /// The source code that it is bound to.
    pub script: Option<Thunk<'p>>,
    /// The field or parameter through which a framework may inject it.
    pub injected: Option<Injection<'p>>,
    /// The method that returned it returns other values too, in a state that is not modelled.
    pub is_uncertain: bool,
    pub variable: Option<ContextVariable<'p>>,
}

#[derive(Clone, Copy)]
pub struct Injection<'p> {
    pub function: FunctionRef<'p>,
    pub name: &'p str,
    pub span: crate::source::Span,
    pub declared: &'p crate::ir::Type,
    pub annotations: &'p [Annotation],
}

impl<'p> Object<'p> {
    /// Some instance of `class` or of a subclass.
    pub fn from_declared_class(class: ClassRef<'p>, variable: Option<ContextVariable<'p>>) -> Self {
        Self {
            class,
            is_exact: class.is_final(),
            allocation: Allocation::Unknown,
            construction: None,
            variable,
            role: ObjectRole::Collaborator,
            recorded_calls: Vec::new(),
            settings: None,
        }
    }

    /// The same, for a value of which only the declared type is known.
    pub fn from_data(class: ClassRef<'p>, variable: Option<ContextVariable<'p>>) -> Self {
        Self { role: ObjectRole::Data, ..Self::from_declared_class(class, variable) }
    }

    pub fn from_exact_class(class: ClassRef<'p>, allocation: Allocation<'p>) -> Self {
        Self { is_exact: true, allocation, ..Self::from_declared_class(class, None) }
    }
}

impl<'p> ModelledObject<'p> {
    pub fn new(type_id: ModelTypeId) -> Self {
        Self {
            type_id,
            parent: None,
            recorded_calls: Vec::new(),
            key: None,
            script: None,
            injected: None,
            is_uncertain: false,
            variable: None,
        }
    }

    pub fn into_value(self) -> Value<'p> {
        Value::Modelled(Rc::new(self))
    }

    /// This object, then its parents.
    pub fn iter_ancestors(&self) -> impl Iterator<Item = &Self> {
        std::iter::successors(Some(self), |handle| handle.parent.as_deref())
    }
}
