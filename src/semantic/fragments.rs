//! The parts of a unit that are lowered separately: its top level, and each deferred function body.
//!
//! Each fragment has a range of ids, so a [`Unit`] is indexed as if it were one table. The searches
//! here return references, and a body is lowered only when its reference is dereferenced.

use std::ops::{Deref, Index};
use std::sync::OnceLock;

use super::deferred_bodies::NameUse;
use super::unit::{ByName, InlineVec, index_by_name};
use super::{CallRef, FunctionRef, Ref, Unit};
use crate::frontend::tokens::Occurrence;
use crate::ir::{BodyFeatures, CallId, Code, DeferredFunction, FunctionId};
use crate::source::{Span, iter_identifiers};
use crate::syntax::Outline;

/// The top level has the ids below this, and each body has a range of `1 << BODY_ID_BITS` above it.
pub(super) const FIRST_BODY_ID: u32 = 1 << 31;
pub(super) const BODY_ID_BITS: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct FragmentId(pub u16);

impl FragmentId {
    pub const TOP_LEVEL: Self = Self(0);

    pub(super) fn from_body_index(index: usize) -> Self {
        Self(index as u16 + 1)
    }

    pub(super) fn to_body_index(self) -> Option<usize> {
        usize::from(self.0).checked_sub(1)
    }

    /// Returns the fragment that has the expression, call or function `id`.
    fn from_item(id: u32) -> Self {
        Self(id.checked_sub(FIRST_BODY_ID).map_or(0, |offset| (offset >> BODY_ID_BITS) + 1) as u16)
    }
}

/// Dereferencing it lowers the fragment.
pub type FragmentRef<'p> = Ref<'p, FragmentId>;

/// Lowered code, with its indexes. It dereferences to the code.
pub struct Fragment {
    pub(super) code: Code,
    pub(super) problem: Option<String>,
    /// Empty for the top level, whose outline is the parsed file's.
    pub outline: Outline,
    pub(super) calls_by_name: OnceLock<ByName<CallId>>,
    pub(super) calls_by_operand: OnceLock<ByName<CallId>>,
    pub(super) stores_by_name: ByName<usize>,
    pub(super) calls_by_function: Vec<InlineVec<CallId>>,
    pub(super) inner_functions: Vec<InlineVec<FunctionId>>,
}

impl Fragment {
    pub(super) fn new(code: Code, problem: Option<String>, outline: Outline) -> Self {
        let mut calls_by_function = vec![InlineVec::new(); code.functions.len()];
        for (id, call) in (code.first_id..).map(CallId).zip(&code.calls) {
            calls_by_function[code.get_index(code[call.expr].function)].push(id);
        }
        let mut inner_functions = vec![InlineVec::new(); code.functions.len()];
        for (id, function) in (code.first_id..).map(FunctionId).zip(&code.functions).skip(1) {
            function.parent.inspect(|&parent| inner_functions[code.get_index(parent)].push(id));
        }
        Self {
            stores_by_name: index_by_name(code.stores.iter().map(|store| &*store.name).zip(0..)),
            code,
            problem,
            outline,
            calls_by_name: OnceLock::new(),
            calls_by_operand: OnceLock::new(),
            calls_by_function,
            inner_functions,
        }
    }
}

impl Deref for Fragment {
    type Target = Code;

    fn deref(&self) -> &Code {
        &self.code
    }
}

impl Index<FragmentId> for Unit {
    type Output = Fragment;

    #[inline]
    fn index(&self, id: FragmentId) -> &Fragment {
        let (Some(index), Some(bodies)) = (id.to_body_index(), &self.bodies) else {
            return &self.top_level;
        };
        bodies.load_fragment(self, index)
    }
}

impl<Id: Copy + Into<u32>> Index<Id> for Unit
where
    Code: Index<Id>,
{
    type Output = <Code as Index<Id>>::Output;

    #[inline]
    fn index(&self, id: Id) -> &Self::Output {
        &self.get_code(id)[id]
    }
}

impl Unit {
    pub fn get_top_level(&self) -> FragmentRef<'_> {
        self.get_ref(FragmentId::TOP_LEVEL)
    }

    /// Returns the fragment that has the expression, call or function header `id`.
    pub fn get_fragment(&self, id: impl Into<u32>) -> FragmentRef<'_> {
        self.get_ref(FragmentId::from_item(id.into()))
    }

    /// Returns the code that has `id`. Every operand of an expression is in the same code.
    pub fn get_code(&self, id: impl Into<u32>) -> &Code {
        self.get_fragment(id).get()
    }

    pub fn count_fragments(&self) -> usize {
        1 + self.get_deferred_functions().len()
    }

    /// Iterates over all fragments. Lowering them costs as much as parsing the file whole.
    pub fn iter_fragments(&self) -> impl Iterator<Item = FragmentRef<'_>> {
        self.filter_fragments(|_| true)
    }

    /// Iterates over the top level and the bodies in which `name` may be used in this way.
    pub fn find_fragments(
        &self,
        name_use: NameUse,
        name: &str,
    ) -> impl Iterator<Item = FragmentRef<'_>> + use<'_> {
        let bodies = self.bodies.as_ref().map(|bodies| bodies.select_bodies(self, name_use, name));
        self.prepend_top_level(bodies.into_iter().flatten())
    }

    /// Iterates over the top level and the bodies with an occurrence of `name` that `filter` accepts.
    pub fn find_fragments_by_occurrence(
        &self,
        name: &str,
        filter: &dyn Fn(Occurrence) -> bool,
    ) -> impl Iterator<Item = FragmentRef<'_>> + use<'_> {
        let bodies = self.bodies.as_ref().map(|bodies| bodies.search_name(self, name, filter));
        self.prepend_top_level(bodies.into_iter().flatten())
    }

    /// Iterates over the top level and the bodies that have an identifier which `is_relevant` accepts.
    pub fn find_fragments_by_identifier(
        &self,
        is_relevant: impl Fn(&str) -> bool,
    ) -> impl Iterator<Item = FragmentRef<'_>> {
        self.filter_fragments(move |function| {
            let mut texts = self.bodies.iter().map(|bodies| bodies.get_text(function));
            texts.any(|text| iter_identifiers(text).any(&is_relevant))
        })
    }

    /// Iterates over the top level and the bodies whose features `is_relevant` accepts.
    pub fn find_fragments_by_feature(
        &self,
        is_relevant: fn(BodyFeatures) -> bool,
    ) -> impl Iterator<Item = FragmentRef<'_>> {
        self.filter_fragments(move |function| is_relevant(function.features))
    }

    /// Iterates over the fragments that may have code at `offset`.
    pub fn find_fragments_at(&self, offset: u32) -> impl Iterator<Item = FragmentRef<'_>> {
        let index = self.bodies.as_ref().and_then(|bodies| bodies.find_index_at(offset));
        let body = index.map(|index| self.get_ref(FragmentId::from_body_index(index)));
        std::iter::once(self.get_top_level()).chain(body)
    }

    /// Returns why the code that has been lowered is incomplete, such as "syntax error at line 3".
    pub fn find_problem(&self) -> Option<&str> {
        self.top_level.problem.as_deref().or_else(|| self.bodies.as_ref()?.find_problem())
    }

    fn filter_fragments(
        &self,
        is_relevant: impl Fn(&DeferredFunction) -> bool,
    ) -> impl Iterator<Item = FragmentRef<'_>> {
        let functions = self.get_deferred_functions().iter().enumerate();
        let bodies = functions
            .filter(move |(_, function)| is_relevant(function))
            .map(|(index, _)| FragmentId::from_body_index(index));
        self.prepend_top_level(bodies)
    }

    fn prepend_top_level<I: Iterator<Item = FragmentId>>(
        &self,
        bodies: I,
    ) -> impl Iterator<Item = FragmentRef<'_>> + use<'_, I> {
        std::iter::once(FragmentId::TOP_LEVEL).chain(bodies).map(|id| self.get_ref(id))
    }

    fn get_deferred_functions(&self) -> &[DeferredFunction] {
        self.bodies.as_ref().map_or(&[], |bodies| &bodies.functions)
    }
}

impl<'p> FragmentRef<'p> {
    pub fn iter_calls(self) -> impl Iterator<Item = CallRef<'p>> {
        (self.first_id..self.get_next_call_id().0).map(move |id| self.unit.get_ref(CallId(id)))
    }

    /// Iterates over the functions whose headers it has.
    pub fn iter_functions(self) -> impl Iterator<Item = FunctionRef<'p>> {
        let first = self.first_id + u32::from(self.id != FragmentId::TOP_LEVEL);
        (first..self.get_next_function_id().0).map(move |id| self.unit.get_ref(FunctionId(id)))
    }

    /// Returns the function whose deferred body it is.
    pub fn get_owner(self) -> Option<FunctionRef<'p>> {
        Some(self.unit.get_ref(self.unit.get_deferred_functions()[self.id.to_body_index()?].id))
    }

    pub fn may_use_name(self, name_use: NameUse, name: &str) -> bool {
        self.unit.find_fragments(name_use, name).any(|fragment| fragment == self)
    }

    pub(super) fn is_lowered(self) -> bool {
        let body = self.id.to_body_index().zip(self.unit.bodies.as_ref());
        body.is_none_or(|(index, bodies)| bodies.is_lowered(index))
    }

    /// Returns the text that is parsed for a body; `None` for the top level.
    pub fn get_span(self) -> Option<Span> {
        self.id.to_body_index().map(|index| self.unit.get_deferred_functions()[index].span)
    }
}

impl<'p> FunctionRef<'p> {
    /// Returns the fragment that has its statements.
    pub fn get_body_fragment(self) -> FragmentRef<'p> {
        match self.find_body_index() {
            Some(index) => self.unit.get_ref(FragmentId::from_body_index(index)),
            None => self.unit.get_fragment(self.id),
        }
    }

    /// Whether its code may have an [`crate::ir::Expr::This`] or an [`crate::ir::Expr::Super`].
    pub fn may_use_receiver(self) -> bool {
        let functions = self.unit.get_deferred_functions();
        self.find_body_index().is_none_or(|index| functions[index].features.has_receiver)
    }

    fn find_body_index(self) -> Option<usize> {
        self.unit.bodies.as_ref()?.find_index_of(self.id)
    }
}
