//! References to the calls, functions and classes of a unit.

use std::cmp::Ordering;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Index};
use std::sync::Arc;

use super::unit::MAX_UNINDEXED_FIELDS;
use super::{FragmentId, FragmentRef, Unit};
use crate::ir::{
    Annotation, Body, CONSTRUCTOR, Call, CallId, ClassId, Expr, ExprId, Field, FunctionId,
    Intrinsic, Name, Spread, Store,
};
use crate::source::Span;

/// A call or an annotation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct CallLocation {
    /// The method's or annotation's name.
    pub span: Span,
    /// The whole call.
    pub call: Span,
    /// The function around it, as `Class.method`; empty at the top of a module.
    pub function: Arc<str>,
}

/// An item of a unit.
#[derive(Clone, Copy)]
pub struct Ref<'p, Id> {
    pub unit: &'p Unit,
    pub id: Id,
}

pub type CallRef<'p> = Ref<'p, CallId>;
pub type ClassRef<'p> = Ref<'p, ClassId>;
pub type FunctionRef<'p> = Ref<'p, FunctionId>;

impl<'p, Id: Copy> Ref<'p, Id>
where
    Unit: Index<Id>,
{
    /// Like dereferencing, but the result outlives `self`.
    pub fn get(self) -> &'p <Unit as Index<Id>>::Output {
        &self.unit[self.id]
    }
}

impl<Id: Copy> Deref for Ref<'_, Id>
where
    Unit: Index<Id>,
{
    type Target = <Unit as Index<Id>>::Output;

    fn deref(&self) -> &Self::Target {
        self.get()
    }
}

impl<Id: PartialEq> PartialEq for Ref<'_, Id> {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.unit, other.unit) && self.id == other.id
    }
}

impl<Id: Eq> Eq for Ref<'_, Id> {}

impl<Id: Hash> Hash for Ref<'_, Id> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.unit.file.hash(state);
        self.id.hash(state);
    }
}

/// An id whose items have an order.
pub trait Ordered: Ord + Copy {
    /// Returns what orders the item in its file before its id does. The ids of different functions
    /// depend on which bodies are deferred, so they must not decide between those.
    fn get_position(self, _unit: &Unit) -> u32 {
        0
    }
}

impl Ordered for ClassId {}
impl Ordered for ExprId {}
impl Ordered for FragmentId {}

impl Ordered for FunctionId {
    fn get_position(self, unit: &Unit) -> u32 {
        unit[self].name_span.start
    }
}

impl Ordered for CallId {
    fn get_position(self, unit: &Unit) -> u32 {
        unit[unit[self].expr].function.get_position(unit)
    }
}

impl<Id: Ordered> Ord for Ref<'_, Id> {
    fn cmp(&self, other: &Self) -> Ordering {
        let get_key = |item: &Self| (item.id.get_position(item.unit), item.id);
        self.unit.file.cmp(&other.unit.file).then_with(|| get_key(self).cmp(&get_key(other)))
    }
}

impl<Id: Ordered> PartialOrd for Ref<'_, Id> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<'p> CallRef<'p> {
    /// Returns the function that contains the call.
    pub fn get_function(self) -> FunctionRef<'p> {
        self.unit.get_ref(self.unit[self.expr].function)
    }

    pub fn get_fragment(self) -> FragmentRef<'p> {
        self.unit.get_fragment(self.id)
    }

    pub fn get_name(self) -> &'p str {
        self.unit.split_callee(self.get()).0
    }

    pub fn get_receiver(self) -> Option<ExprId> {
        self.unit.split_callee(self.get()).1
    }

    /// Returns the text of the argument at `index` if that is a string literal.
    pub fn get_constant_argument(self, index: usize) -> Option<&'p str> {
        match &self.unit[self.arguments.get(index)?.value].expr {
            Expr::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Returns the intrinsic that the callee's name suggests, without resolving the receiver.
    pub fn find_intrinsic(self) -> Option<Intrinsic> {
        let (unit, name) = (self.unit, self.get_name());
        let Some(receiver) = self.get_receiver() else { return unit.find_function_intrinsic(name) };
        let owner = unit.get_name(receiver);
        (owner.and_then(|owner| unit.find_function_intrinsic(&format!("{owner}.{name}"))))
            .or_else(|| unit.language.find_method_intrinsic(name))
    }

    /// Whether this call applies a decorator to `function`, which is no call of the function.
    pub fn is_decorator_of(self, function: FunctionRef) -> bool {
        function.decorated.is_some()
            && self.unit == function.unit
            && matches!(&self.arguments[..], [only] if matches!(self.unit[only.value].expr, Expr::Function(id) if id == function.id))
    }

    /// Whether it is in a test case that shares a file with the code that it tests.
    pub fn is_in_test(self) -> bool {
        let class = self.get_function().get_enclosing_class();
        class.is_some_and(|class| class.bases.iter().any(|base| base.name.ends_with("TestCase")))
    }

    pub fn to_location(self) -> CallLocation {
        let Call { name_span, expr, .. } = *self;
        self.get_function().to_location(name_span, self.unit[expr].span)
    }
}

impl<'p> FunctionRef<'p> {
    pub fn get_body(self) -> &'p Body {
        self.get_body_fragment().get().get_body(self.id)
    }

    pub fn iter_calls(self) -> impl DoubleEndedIterator<Item = CallRef<'p>> {
        let fragment = self.get_body_fragment().get();
        let calls = &fragment.calls_by_function[fragment.get_index(self.id)];
        calls.iter().map(move |&id| self.unit.get_ref(id))
    }

    /// Iterates over its own stores, without those of nested functions.
    pub fn iter_stores(self) -> impl Iterator<Item = &'p Store> {
        self.get_body_fragment().get().stores.iter().filter(move |store| store.function == self.id)
    }

    /// Iterates over its own stores to `name`.
    pub fn find_stores(self, name: &str) -> impl Iterator<Item = &'p Store> + use<'p> {
        self.get_body_fragment().find_stores(name).filter(move |store| store.function == self.id)
    }

    /// Iterates over the functions that are declared directly inside it.
    pub fn iter_nested_functions(self) -> impl Iterator<Item = Self> {
        let fragment = self.get_body_fragment().get();
        let functions = &fragment.inner_functions[fragment.get_index(self.id)];
        functions.iter().map(move |&id| self.unit.get_ref(id))
    }

    /// Iterates over this function and those that enclose it, innermost first.
    pub fn iter_scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| Some(inner.unit.get_ref(inner.parent?)))
    }

    /// Returns the innermost class that encloses it.
    pub fn get_enclosing_class(self) -> Option<ClassRef<'p>> {
        self.iter_scopes().find_map(|function| function.class).map(|class| self.unit.get_ref(class))
    }

    /// Whether the receiver that its code sees is a class, as in a class method.
    pub fn has_class_receiver(self) -> bool {
        let method = self.iter_scopes().find(|function| function.class.is_some());
        method.is_some_and(|method| method.kind == crate::ir::FunctionKind::ClassMethod)
    }

    /// Returns the class that declares it.
    pub fn get_class(self) -> Option<ClassRef<'p>> {
        self.class.map(|class| self.unit.get_ref(class))
    }

    /// Whether an expression of its file is this function, or a variable that holds it.
    pub fn is_held_by(self, value: ExprId) -> bool {
        matches!(self.unit[self.unit.resolve_definition(value)].expr, Expr::Function(id) if id == self.id)
    }

    /// Whether the number and the keywords of the arguments of `call` fit the parameters.
    pub fn accepts_arguments_of(self, call: CallRef) -> bool {
        let collects = |kind| self.params.iter().any(|parameter| parameter.collects == kind);
        if call.arguments.iter().any(|argument| argument.spread != Spread::No)
            || self.decorated.is_some()
            || self.unit.get_semantics().has_undefined
        {
            return true;
        }
        let is_declared =
            |keyword: &Name| self.params.iter().any(|parameter| parameter.name == *keyword);
        let mut keywords = call.arguments.iter().filter_map(|argument| argument.keyword.as_ref());
        let required = self
            .get_explicit_parameters()
            .iter()
            .filter(|parameter| parameter.default.is_none() && parameter.collects == Spread::No);
        let positional_count = call.arguments.len() - keywords.clone().count();
        required.count() <= call.arguments.len()
            && (positional_count <= self.params.len() || collects(Spread::Items))
            && (keywords.all(is_declared) || collects(Spread::Keywords))
    }

    /// Returns the parameter that holds the receiver if this is an extension.
    pub fn get_extension_receiver(self) -> Option<&'p crate::ir::Parameter> {
        let last = self.get().params.last()?;
        let is_receiver = last.keyword_only
            && &*last.name == crate::ir::EXTENSION_RECEIVER
            && self.unit.get_semantics().implicit_calls;
        is_receiver.then_some(last)
    }

    /// Returns the parameters that arguments are written for: all but an extension's receiver.
    pub fn get_explicit_parameters(self) -> &'p [crate::ir::Parameter] {
        &self.get().params
            [..self.params.len() - usize::from(self.get_extension_receiver().is_some())]
    }

    pub fn is_constructor(self) -> bool {
        &*self.name == CONSTRUCTOR
    }

    pub fn to_location(self, span: Span, call: Span) -> CallLocation {
        let named = self.iter_scopes().find(|function| !function.name.is_empty());
        let names = [
            self.get_enclosing_class().map(|class| &*class.get().name),
            named.map(|function| &*function.get().name),
        ];
        let function: Arc<str> = names.into_iter().flatten().collect::<Vec<_>>().join(".").into();
        CallLocation { span, call, function }
    }
}

impl<'p> ClassRef<'p> {
    pub fn iter_methods(self) -> impl Iterator<Item = FunctionRef<'p>> {
        self.get().methods.iter().map(move |&id| self.unit.get_ref(id))
    }

    pub fn find_methods(self, name: &str) -> impl Iterator<Item = FunctionRef<'p>> {
        // The methods of one name are sorted by class.
        let named = self.unit.methods_by_name.get(name).map_or(&[][..], |all| all);
        let start = named.partition_point(|&id| self.unit[id].class < Some(self.id));
        let rest = named[start..].iter().map(move |&id| self.unit.get_ref(id));
        rest.take_while(move |method| method.class == Some(self.id))
    }

    pub fn find_field(self, name: &str) -> Option<&'p Field> {
        let fields = &self.get().fields;
        if fields.len() <= MAX_UNINDEXED_FIELDS {
            return fields.iter().find(|field| &*field.name == name);
        }
        let &(_, index) =
            self.unit.fields_by_name.get(name)?.iter().find(|(class, _)| *class == self.id)?;
        fields.get(index as usize)
    }

    pub fn find_nested_class(self, name: &str) -> Option<Self> {
        self.get().nested.iter().map(|&id| self.unit.get_ref(id)).find(|class| &*class.name == name)
    }

    /// Iterates over this class and those that enclose it, innermost first.
    pub fn iter_scopes(self) -> impl Iterator<Item = Self> {
        std::iter::successors(Some(self), |inner| Some(inner.unit.get_ref(inner.outer?)))
    }

    pub fn find_annotation(self, name: &str) -> Option<&'p Annotation> {
        self.get().annotations.iter().find(|annotation| annotation.get_simple_name() == name)
    }

    pub fn get_qualified_name(self) -> String {
        let mut names: Vec<&str> = self.iter_scopes().map(|class| &*class.get().name).collect();
        let package = match self.unit.get_semantics().class_per_file {
            true => self.unit.name.rsplit_once('.').map_or("", |(package, _)| package),
            false => &self.unit.name,
        };
        names.extend(Some(package).filter(|package| !package.is_empty()));
        names.reverse();
        names.join(".")
    }
}
