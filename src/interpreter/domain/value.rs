//! Abstract values. An expression evaluates to a set of them, which covers its run-time values.

use std::rc::Rc;
use std::sync::Arc;

use smallvec::SmallVec;

use super::*;
use crate::interpreter::heap::map_fills::{EntryPart, MapFills};
use crate::interpreter::{ContextVariable, FrameId};
use crate::ir::{ExprId, Kind, Representation};
use crate::semantic::{ClassRef, Unit};
use crate::source::FileId;

/// The alternatives of an expression. Empty if its evaluation never completes.
pub type Values<'p> = SmallVec<Value<'p>, 1>;

/// A name. Nearly all are short enough to need no allocation.
pub type Identifier = compact_str::CompactString;

#[derive(Clone)]
pub enum Value<'p> {
    Text(Rc<Text<'p>>),
    Number(Number),
    /// In milliseconds.
    Duration(Number),
    Bool(bool),
    Null,
    List(Rc<List<'p>>),
    Map(Rc<Vec<(Thunk<'p>, Thunk<'p>)>>),
    Joiner(Rc<Joiner<'p>>),
    Object(Rc<Object<'p>>),
    /// The class of such an object.
    Class(Rc<Object<'p>>),
    Member(Rc<Member<'p>>),
    Function(Rc<Closure<'p>>),
    /// A method of a value, not yet called.
    Method(Rc<(Value<'p>, Identifier)>),
    Module(&'p Unit),
    /// A file of the project, or its text.
    File(FileId),
    External(Rc<ExternalAccessPath<'p>>),
    /// An object of a library type that the [`LibraryModel`](crate::interpreter::LibraryModel) describes.
    Modelled(Rc<ModelledObject<'p>>),
    Unknown(Rc<SymbolicValue<'p>>),
}

/// A value that is evaluated only if it is needed, so that unrelated files stay unparsed.
#[derive(Clone)]
pub enum Thunk<'p> {
    Expr(FrameId, ExprId),
    Ready(Rc<[Value<'p>]>),
    /// The key of a map entry that may be absent. It evaluates to the key, or to null.
    Optional(Rc<Thunk<'p>>),
    /// The keys or the values of a large group of map entries.
    Fills(Arc<MapFills<'p>>, EntryPart),
}

/// Several times as fast as `clone` for a lone value.
pub fn copy_values<'p>(values: &[Value<'p>]) -> Values<'p> {
    match values {
        [only] => Values::from([only.clone()]),
        _ => values.into(),
    }
}

/// Joins lists. There is nearly always just one, which then is not copied.
pub fn concatenate_lists<T, const N: usize>(
    lists: impl Iterator<Item = SmallVec<T, N>>,
) -> SmallVec<T, N> {
    let append_list = |mut all: SmallVec<T, N>, more| {
        all.extend(more);
        all
    };
    lists.reduce(append_list).unwrap_or_default()
}

impl<'p> Value<'p> {
    pub fn from_text(text: &str) -> Self {
        Text::from_literal(text, None).into_value()
    }

    pub fn into_values(self) -> Values<'p> {
        SmallVec::from([self])
    }

    pub fn from_class(class: ClassRef<'p>) -> Self {
        Self::Class(Rc::new(Object::from_exact_class(class, Allocation::Unknown)))
    }

    pub fn from_number(value: f64) -> Self {
        Self::Number(Number { value: Some(value), ..Number::default() })
    }

    pub fn from_items(items: Vec<Thunk<'p>>, rest: Vec<Thunk<'p>>) -> Self {
        Self::List(Rc::new(List { items, rest }))
    }

    pub fn from_external_path(path: Arc<str>) -> Self {
        Self::External(Rc::new(ExternalAccessPath {
            path,
            label: None,
            recorded_calls: Vec::new(),
        }))
    }

    /// Marks a constant that was passed as an argument, where other callers may pass an id.
    pub fn mark_passed(mut self) -> Self {
        match &mut self {
            Self::Text(text) if text.parts.len() == 1 => Rc::make_mut(text).mark_passed(),
            _ => {}
        }
        self
    }

    pub fn get_kind(&self) -> Option<Kind> {
        match self {
            Self::Text(_) => Some(Kind::Text),
            Self::Number(number) if number.representation == Representation::Character => {
                Some(Kind::Text)
            }
            Self::Number(_) => Some(Kind::Number),
            Self::Duration(_) => Some(Kind::Time),
            Self::List(_) | Self::Map(_) => Some(Kind::Collection),
            Self::Function(_) | Self::Method(_) => Some(Kind::Function),
            Self::Object(_) | Self::Class(_) | Self::Member(_) | Self::Modelled(_) => {
                Some(Kind::Object)
            }
            Self::External(created) if crate::ir::get_last_segment(&created.path) == "Duration" => {
                Some(Kind::Time)
            }
            Self::Unknown(symbolic) => symbolic.kind,
            _ => None,
        }
    }

    /// Its text, if all of that is known.
    pub fn as_constant(&self) -> Option<String> {
        match self {
            Self::Text(text) => text.as_constant(),
            Self::Number(number) => number.as_character().map(String::from),
            _ => None,
        }
    }

    pub fn as_number(&self) -> Option<f64> {
        match self {
            Self::Number(number) | Self::Duration(number) => number.value,
            _ => None,
        }
    }

    /// The context variable whose binding would refine it.
    pub fn get_variable(&self) -> Option<ContextVariable<'p>> {
        match self {
            Self::Unknown(symbolic) => symbolic.variable,
            Self::Object(object) | Self::Class(object) => object.variable,
            Self::Modelled(handle) => handle.variable,
            _ => None,
        }
    }

    /// Whether keeping both would add nothing. May miss equal values, never joins different ones.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Text(a), Self::Text(b)) => a.is_equivalent_to(b),
            (Self::Number(a), Self::Number(b)) | (Self::Duration(a), Self::Duration(b)) => a == b,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Null, Self::Null) => true,
            (Self::Member(a), Self::Member(b)) => Rc::ptr_eq(a, b),
            (Self::Joiner(a), Self::Joiner(b)) => Rc::ptr_eq(a, b),
            (Self::Function(a), Self::Function(b)) => Rc::ptr_eq(a, b),
            (Self::List(a), Self::List(b)) => Rc::ptr_eq(a, b),
            (Self::Map(a), Self::Map(b)) => Rc::ptr_eq(a, b),
            (Self::Modelled(a), Self::Modelled(b)) => Rc::ptr_eq(a, b),
            (Self::External(a), Self::External(b)) => Rc::ptr_eq(a, b),
            (Self::Object(a), Self::Object(b)) | (Self::Class(a), Self::Class(b)) => {
                Rc::ptr_eq(a, b)
            }
            (Self::Unknown(a), Self::Unknown(b)) => a.is_equivalent_to(b),
            _ => false,
        }
    }
}

impl<'p> From<Values<'p>> for Thunk<'p> {
    fn from(values: Values<'p>) -> Self {
        Self::Ready(values.into_iter().collect())
    }
}

impl<'p> From<Value<'p>> for Thunk<'p> {
    fn from(value: Value<'p>) -> Self {
        Self::Ready(Rc::new([value]))
    }
}

impl Thunk<'_> {
    /// Whether both are copies of one thunk.
    pub fn is_identical_to(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Expr(frame, expr), Self::Expr(other_frame, other_expr)) => {
                (frame, expr) == (other_frame, other_expr)
            }
            (Self::Ready(left), Self::Ready(right)) => Rc::ptr_eq(left, right),
            (Self::Fills(left, part), Self::Fills(right, other_part)) => {
                Arc::ptr_eq(left, right) && part == other_part
            }
            (Self::Optional(left), Self::Optional(right)) => left.is_identical_to(right),
            _ => false,
        }
    }

    pub fn into_optional(self) -> Self {
        if matches!(self, Self::Optional(_)) { self } else { Self::Optional(Rc::new(self)) }
    }
}
