//! Selects the function bodies of a unit that may use a name, and lowers each on demand.
//!
//! Bodies are selected as files are: one is left out only if its code lacks a name or a token that
//! the use requires. `fragments` is the consumer. Invariant: a selection depends on the text alone,
//! never on which bodies happen to be lowered.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use rustc_hash::FxHashSet;

use super::Unit;
use super::fragments::{BODY_ID_BITS, FIRST_BODY_ID, Fragment, FragmentId};
use super::unit::InlineVec;
use crate::cache::Cache;
use crate::frontend::tokens::Occurrence;
use crate::frontend::{BodyInput, Deferral};
use crate::ir::{DeferredFunction, FunctionId, Module, OPERATOR_METHODS};
use crate::source::{SourceFile, Span, is_identifier_character};

/// Where a name must be written for a search to select a body.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum NameUse {
    Any,
    /// As a member of an explicit receiver, or as a constant key.
    Member,
    /// As the target of a [`crate::ir::Store`].
    Store,
}

/// The bodies of one unit that are lowered on demand.
pub(super) struct DeferredBodies {
    deferral: &'static dyn Deferral,
    source: Arc<SourceFile>,
    is_library_setter: fn(&str) -> bool,
    /// In source order.
    pub functions: Vec<DeferredFunction>,
    /// The index in `functions` of each function of the top level that is there.
    indices: Box<[Option<u16>]>,
    /// One for each function.
    fragments: Box<[OnceLock<Box<Fragment>>]>,
    /// One for each function.
    stored_names: Box<[OnceLock<FxHashSet<CompactString>>]>,
    /// By [`NameUse`].
    selections: [Cache<String, InlineVec<FragmentId>>; 3],
}

impl DeferredBodies {
    pub fn new(
        deferral: &'static dyn Deferral,
        source: Arc<SourceFile>,
        is_library_setter: fn(&str) -> bool,
        mut functions: Vec<DeferredFunction>,
    ) -> Self {
        functions.sort_unstable_by_key(|function| function.span);
        let id_count = functions.iter().map(|function| function.id.0 as usize + 1).max();
        let mut indices = vec![None; id_count.unwrap_or(0)];
        (0..)
            .zip(&functions)
            .for_each(|(index, function)| indices[function.id.0 as usize] = Some(index));
        Self {
            deferral,
            source,
            is_library_setter,
            indices: indices.into(),
            fragments: functions.iter().map(|_| OnceLock::new()).collect(),
            stored_names: functions.iter().map(|_| OnceLock::new()).collect(),
            selections: Default::default(),
            functions,
        }
    }

    #[inline]
    pub fn load_fragment(&self, unit: &Unit, index: usize) -> &Fragment {
        self.fragments[index].get_or_init(|| Box::new(self.lower_body(unit, index)))
    }

    pub fn is_lowered(&self, index: usize) -> bool {
        self.fragments[index].get().is_some()
    }

    /// Returns the first problem of the bodies that have been lowered.
    pub fn find_problem(&self) -> Option<&str> {
        self.fragments.iter().find_map(|slot| slot.get()?.problem.as_deref())
    }

    pub fn find_index_of(&self, function: FunctionId) -> Option<usize> {
        self.indices.get(function.0 as usize)?.map(usize::from)
    }

    /// If the front end panics, the fragment is empty and has a problem.
    fn lower_body(&self, unit: &Unit, index: usize) -> Fragment {
        let (function, text) = (&self.functions[index], &*self.source.text);
        let bytes = function.span.end - function.span.start;
        tracing::debug!(
            path = self.source.path,
            name = &*unit[function.id].name,
            bytes,
            "lowering"
        );
        let lower = |span: Span| {
            let parsed = unit.language.parse_span(text, span);
            let Module { code, problem, .. } = self.deferral.lower_body(&BodyInput {
                function,
                parsed: &parsed,
                text,
                path: &self.source.path,
                module_name: &unit.name,
                top_level: &unit.top_level,
                globals: &unit.globals,
                first_id: FIRST_BODY_ID + ((index as u32) << BODY_ID_BITS),
                is_library_setter: self.is_library_setter,
            });
            assert!(code.nodes.len() >> BODY_ID_BITS == 0, "the ids of a body exceed its range");
            Fragment::new(code, parsed.problem.or(problem), parsed.outline)
        };
        catch_unwind(AssertUnwindSafe(|| lower(function.span))).unwrap_or_else(|_| {
            let empty = lower(Span { end: function.span.start, ..function.span });
            Fragment::new(empty.code, Some(super::files::PANIC_PROBLEM.to_owned()), empty.outline)
        })
    }

    /// Returns the bodies whose code has an occurrence of the identifier `name` that `filter` accepts.
    pub fn search_name(
        &self,
        unit: &Unit,
        name: &str,
        filter: impl Fn(Occurrence) -> bool,
    ) -> InlineVec<FragmentId> {
        let mut selected = InlineVec::new();
        let lexer = unit.language.get_lexer();
        for (before, after) in self.source.find_occurrences(name) {
            if let Some(index) = self.find_index_at(before.len() as u32)
                && selected.last() != Some(&FragmentId::from_body_index(index))
                && before.len() >= self.functions[index].names_span.start as usize
                && filter((before, after))
                && !lexer.is_some_and(|lexer| lexer.is_in_prose(&self.source, before.len()))
            {
                selected.push(FragmentId::from_body_index(index));
            }
        }
        selected
    }

    pub fn select_bodies(
        &self,
        unit: &Unit,
        name_use: NameUse,
        name: &str,
    ) -> InlineVec<FragmentId> {
        let is_written = !name.is_empty()
            && name.chars().all(is_identifier_character)
            && !OPERATOR_METHODS.contains(&name);
        let may_store =
            |id: &FragmentId| id.to_body_index().is_some_and(|index| self.may_store(index, name));
        if !is_written {
            let bodies = (0..self.functions.len()).map(FragmentId::from_body_index);
            return bodies.filter(|id| name_use != NameUse::Store || may_store(id)).collect();
        }
        let may_be_member = unit.language.get_token_filters().may_be_member_or_key;
        let search = || match name_use {
            NameUse::Any => self.search_name(unit, name, |_| true),
            NameUse::Member => self.search_name(unit, name, may_be_member),
            NameUse::Store => {
                self.search_name(unit, name, |_| true).into_iter().filter(may_store).collect()
            }
        };
        if !self.source.may_contain_identifier(name) {
            return InlineVec::new();
        }
        self.selections[name_use as usize].get_or_compute_borrowed(name, search)
    }

    fn may_store(&self, index: usize, name: &str) -> bool {
        let list_names = || {
            let names = self.deferral.list_stored_names(self.get_text(&self.functions[index]));
            names.into_iter().map(CompactString::from).collect()
        };
        self.stored_names[index].get_or_init(list_names).contains(name)
    }

    pub fn get_text(&self, function: &DeferredFunction) -> &str {
        &self.source.text[function.names_span.start as usize..function.names_span.end as usize]
    }

    pub fn find_index_at(&self, offset: u32) -> Option<usize> {
        let index = self.functions.partition_point(|function| function.span.end <= offset);
        (self.functions.get(index)?.span.start <= offset).then_some(index)
    }
}
