//! One lowered file, with indexes by name that the analysis builds on first use.

use std::sync::{Arc, OnceLock};

use compact_str::CompactString;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::deferred_bodies::{DeferredBodies, NameUse};
use super::fragments::{Fragment, FragmentRef};
use super::hooks::FindIntrinsic;
use super::{CallRef, ClassRef, FunctionRef, LibraryHooks, Ref};
use crate::frontend::{Language, Semantics};
use crate::ir::{
    Call, ClassId, Expr, ExprId, FunctionId, GuardId, Intrinsic, LoopId, Module, Name, Store,
    get_last_segment,
};
use crate::source::{FileId, SourceFile, Span};
use crate::syntax::Outline;

/// A [`Module`] whose deferred bodies are lowered when they are indexed or searched.
pub struct Unit {
    pub file: FileId,
    pub globals: FxHashMap<Name, ExprId>,
    pub wildcards: Vec<Name>,
    pub directives: Vec<(Span, Option<Span>)>,
    pub language: &'static dyn Language,
    find_library_intrinsic: FindIntrinsic,
    /// The dotted name by which it is imported.
    pub name: String,
    /// A script in a string: its spans point into that string, not into a file.
    pub is_inline: bool,
    /// It has every class.
    pub(super) top_level: Fragment,
    pub(super) bodies: Option<Box<DeferredBodies>>,
    classes_by_base: OnceLock<ByName<ClassId>>,
    aliases_by_target: OnceLock<ByName<Name>>,
    pub(super) methods_by_name: ByName<FunctionId>,
    /// The fields of the classes that have more than [`MAX_UNINDEXED_FIELDS`].
    pub(super) fields_by_name: ByName<(ClassId, u32)>,
}

pub(super) const MAX_UNINDEXED_FIELDS: usize = 32;

pub(super) type InlineVec<T> = SmallVec<T, 2>;
pub(super) type ByName<T> = FxHashMap<CompactString, InlineVec<T>>;

pub(super) fn index_by_name<'n, T>(items: impl Iterator<Item = (&'n str, T)>) -> ByName<T> {
    let mut index = ByName::default();
    items.for_each(|(name, item)| index.entry(name.into()).or_default().push(item));
    index
}

impl Unit {
    /// `source` is the file of `module`, or `None` for code in a string.
    pub fn new(
        module: Module,
        source: Option<Arc<SourceFile>>,
        language: &'static dyn Language,
        name: String,
        hooks: &LibraryHooks,
    ) -> Self {
        let methods = module.classes.iter().flat_map(|class| &class.methods);
        let methods_by_name = index_by_name(methods.map(|&method| (&*module[method].name, method)));
        let classes = (0..).map(ClassId).zip(&module.classes);
        let large = classes.filter(|(_, class)| class.fields.len() > MAX_UNINDEXED_FIELDS);
        let fields_by_name = index_by_name(large.flat_map(|(id, class)| {
            (0..).zip(&class.fields).map(move |(index, field)| (&*field.name, (id, index)))
        }));
        let Module { file, code, deferred_functions, globals, wildcards, directives, problem } =
            module;
        let is_inline = source.is_none();
        let bodies = match (language.get_deferral(), source) {
            (Some(deferral), Some(source)) if !deferred_functions.is_empty() => Some(Box::new(
                DeferredBodies::new(deferral, source, hooks.is_setter, deferred_functions),
            )),
            _ => None,
        };
        Self {
            file,
            globals,
            wildcards,
            directives,
            language,
            find_library_intrinsic: hooks.find_intrinsic,
            name,
            is_inline,
            top_level: Fragment::new(code, problem, Outline::default()),
            bodies,
            classes_by_base: OnceLock::new(),
            aliases_by_target: OnceLock::new(),
            methods_by_name,
            fields_by_name,
        }
    }

    pub fn get_ref<Id>(&self, id: Id) -> Ref<'_, Id> {
        Ref { unit: self, id }
    }

    /// Returns the intrinsic for a function of the language's library or of a framework.
    pub fn find_function_intrinsic(&self, qualified: &str) -> Option<Intrinsic> {
        (self.language.find_function_intrinsic(qualified))
            .or_else(|| (self.find_library_intrinsic)(self.language.get_platform(), qualified))
    }

    pub fn get_semantics(&self) -> &'static Semantics {
        self.language.get_semantics()
    }

    /// Lowers every body.
    pub fn iter_all_calls(&self) -> impl Iterator<Item = CallRef<'_>> {
        self.iter_fragments().flat_map(FragmentRef::iter_calls)
    }

    /// Lowers every body.
    pub fn iter_all_expressions(&self) -> impl Iterator<Item = (ExprId, &crate::ir::Node)> {
        self.iter_fragments().flat_map(|fragment| fragment.get().iter_expressions())
    }

    pub fn iter_classes(&self) -> impl Iterator<Item = ClassRef<'_>> {
        (0..self.top_level.classes.len() as u32).map(|index| self.get_ref(ClassId(index)))
    }

    /// Returns the class that holds the file's top-level functions and variables, if it has one.
    pub fn find_facade(&self) -> Option<ClassRef<'_>> {
        self.iter_classes().find(|class| class.kind == crate::ir::ClassKind::Facade)
    }

    /// Iterates over every method, and the other functions that are not inside a deferred body.
    pub fn iter_top_level_functions(&self) -> impl Iterator<Item = FunctionRef<'_>> {
        self.get_top_level().iter_functions()
    }

    /// Returns the functions called `name`, at any depth.
    pub fn find_functions(&self, name: &str) -> impl Iterator<Item = FunctionRef<'_>> {
        let functions =
            self.find_fragments(NameUse::Any, name).flat_map(FragmentRef::iter_functions);
        functions.filter(move |function| *function.name == *name)
    }

    /// Returns the fragments that have `name` or an alias of it.
    pub fn find_calling_fragments(&self, name: &str) -> InlineVec<FragmentRef<'_>> {
        let mut fragments: InlineVec<_> = self.find_fragments(NameUse::Any, name).collect();
        if self.bodies.is_some() && !name.is_empty() {
            let aliases = self.find_aliases(name);
            fragments.extend(aliases.flat_map(|alias| self.find_fragments(NameUse::Any, alias)));
            fragments.sort_unstable();
            fragments.dedup();
        }
        fragments
    }

    /// Returns the calls of `name`, also those by an alias.
    pub fn find_calls(&self, name: &str) -> impl Iterator<Item = CallRef<'_>> + use<'_> {
        let (fragments, name) = (self.find_calling_fragments(name), CompactString::from(name));
        fragments.into_iter().flat_map(move |fragment| fragment.find_calls(&name))
    }

    /// Returns the call whose name is at `name_span`.
    pub fn find_call_at(&self, name_span: Span) -> Option<CallRef<'_>> {
        let mut calls = self.find_fragments_at(name_span.start).flat_map(FragmentRef::iter_calls);
        calls.find(|call| call.name_span == name_span)
    }

    /// Finds the calls that have `name` as their receiver or as one of their first arguments.
    pub fn find_calls_with_operand(
        &self,
        name: &str,
    ) -> impl Iterator<Item = CallRef<'_>> + use<'_> {
        let (fragments, name) =
            (self.find_fragments(NameUse::Any, name), CompactString::from(name));
        fragments.flat_map(move |fragment| fragment.find_calls_with_operand(&name))
    }

    pub fn find_stores(&self, name: &str) -> impl Iterator<Item = &Store> + use<'_> {
        let (fragments, name) =
            (self.find_fragments(NameUse::Store, name), CompactString::from(name));
        fragments.flat_map(move |fragment| fragment.find_stores(&name))
    }

    /// Returns the methods called `name` of all its classes.
    pub fn find_methods(&self, name: &str) -> impl Iterator<Item = FunctionRef<'_>> + use<'_> {
        self.methods_by_name.get(name).into_iter().flatten().map(|&id| self.get_ref(id))
    }

    /// Whether the external `path` comes from an import, and is no undeclared or built-in name.
    pub fn is_qualified_path(&self, path: &str) -> bool {
        let is_import = |expr: &Expr| matches!(expr, Expr::Import(imported) if **imported == *path);
        path.contains('.')
            || self.get_semantics().path_imports
                && self.iter_all_expressions().any(|(_, node)| is_import(&node.expr))
    }

    /// Returns the functions called `name` that may be members of an object.
    pub fn list_member_functions(&self, name: &str) -> Vec<FunctionRef<'_>> {
        if self.get_semantics().object_literals {
            self.find_functions(name).collect()
        } else {
            self.find_methods(name).collect()
        }
    }

    /// Returns the classes that have a base whose last segment is `name`.
    pub fn find_classes_extending(
        &self,
        name: &str,
    ) -> impl Iterator<Item = ClassRef<'_>> + use<'_> {
        let index = self.classes_by_base.get_or_init(|| {
            index_by_name(self.iter_classes().flat_map(|class| {
                class.get().bases.iter().map(move |base| (get_last_segment(&base.name), class.id))
            }))
        });
        index.get(name).into_iter().flatten().map(|&id| self.get_ref(id))
    }

    /// Returns the other global names that may be bound to something called `name`.
    pub fn find_aliases(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        let index = self.aliases_by_target.get_or_init(|| {
            let mut aliases = Vec::new();
            for (alias, &value) in &self.globals {
                let mut pending = vec![value];
                while let Some(expr) = pending.pop() {
                    match &self[self.resolve_definition(expr)].expr {
                        &Expr::Select { then, otherwise, .. }
                            if aliases.len() < self.top_level.nodes.len() =>
                        {
                            pending.extend([then, otherwise])
                        }
                        Expr::Phi(options) if aliases.len() < self.top_level.nodes.len() => {
                            pending.extend(options)
                        }
                        Expr::Name(target) | Expr::Attr(_, target) | Expr::Import(target) => {
                            aliases.push((get_last_segment(target), alias.clone()))
                        }
                        Expr::Type(target) => {
                            aliases.push((get_last_segment(&target.name), alias.clone()))
                        }
                        &Expr::Class(class) => aliases.push((&self[class].name, alias.clone())),
                        _ => aliases.push(("", alias.clone())),
                    }
                }
            }
            index_by_name(aliases.into_iter().filter(|(target, alias)| **target != **alias))
        });
        index.get(name).into_iter().flatten().map(|alias| &**alias)
    }

    /// Returns the innermost function of `expr` if that is a chain of decorator applications.
    pub fn find_decorated_function(&self, mut expr: ExprId) -> Option<ExprId> {
        while let Expr::Call(call) = self[expr].expr {
            let [only] = &self[call].arguments[..] else { return None };
            expr = only.value;
        }
        matches!(self[expr].expr, Expr::Function(_)).then_some(expr)
    }

    /// Follows local variables from `expr` to the expression that defines their value.
    pub fn resolve_definition(&self, mut expr: ExprId) -> ExprId {
        while let Expr::Local { value: inner, .. } | Expr::Mutated { before: inner, .. } =
            self[expr].expr
        {
            expr = inner;
        }
        expr
    }

    /// Returns the unqualified name of a variable, parameter or attribute.
    pub fn get_name(&self, expr: ExprId) -> Option<&str> {
        match &self[expr].expr {
            Expr::Name(name) | Expr::Attr(_, name) | Expr::Local { name: Some(name), .. } => {
                Some(name)
            }
            Expr::Import(path) => Some(get_last_segment(path)),
            Expr::Param(function, index) => Some(&self[*function].params[*index].name),
            Expr::Function(function) => Some(&self[*function].name),
            Expr::Mutated { before, .. } => self.get_name(*before),
            _ => None,
        }
    }

    /// See [`crate::ir::Code::split_callee`].
    pub fn split_callee(&self, call: &Call) -> (&str, Option<ExprId>) {
        self.get_code(call.expr).split_callee(call)
    }

    /// See [`crate::ir::Code::find_chain_start`].
    pub fn find_chain_start(&self, call: &Call) -> Option<ExprId> {
        self.get_code(call.expr).find_chain_start(call)
    }

    /// See [`crate::ir::Code::find_initial_value`].
    pub fn find_initial_value(&self, expr: ExprId) -> ExprId {
        self.get_code(expr).find_initial_value(expr)
    }

    /// See [`crate::ir::Code::find_enclosing_loop`].
    pub fn find_enclosing_loop(&self, expr: ExprId) -> Option<LoopId> {
        self.get_code(expr).find_enclosing_loop(expr)
    }

    /// See [`crate::ir::Code::loop_variables`].
    pub fn find_loop_variable(&self, expr: ExprId) -> Option<(LoopId, usize)> {
        self.get_code(expr).loop_variables.get(&expr).copied()
    }

    /// See [`crate::ir::Code::iter_guards`].
    pub fn iter_guards(&self, guard: Option<GuardId>) -> impl Iterator<Item = GuardId> {
        self.get_code(guard.map_or(0, u32::from)).iter_guards(guard)
    }
}

impl<'p> FragmentRef<'p> {
    /// Returns its calls of `name`, also those by an alias.
    pub fn find_calls(self, name: &str) -> impl Iterator<Item = CallRef<'p>> + use<'p> {
        let index = self.get().calls_by_name.get_or_init(|| {
            index_by_name(self.iter_calls().flat_map(|call| {
                let unaliased = get_aliased_name(self.unit, call.callee)
                    .filter(|&other| other != call.get_name());
                [call.get_name()].into_iter().chain(unaliased).map(move |name| (name, call.id))
            }))
        });
        index.get(name).into_iter().flatten().map(move |&id| self.unit.get_ref(id))
    }

    fn find_calls_with_operand(self, name: &str) -> impl Iterator<Item = CallRef<'p>> + use<'p> {
        let index = self.get().calls_by_operand.get_or_init(|| {
            index_by_name(self.iter_calls().flat_map(|call| {
                let arguments = call.get().arguments.iter().take(3).map(|argument| argument.value);
                let operands = arguments.chain(call.get_receiver());
                operands.filter_map(move |operand| Some((self.unit.get_name(operand)?, call.id)))
            }))
        });
        index.get(name).into_iter().flatten().map(move |&id| self.unit.get_ref(id))
    }

    pub fn find_stores(self, name: &str) -> impl Iterator<Item = &'p Store> + use<'p> {
        let fragment = self.get();
        fragment
            .stores_by_name
            .get(name)
            .into_iter()
            .flatten()
            .map(|&index| &fragment.stores[index])
    }
}

/// Returns `b` for a callee `c` that is bound by `import a.b as c` or `c = a.b`.
fn get_aliased_name(unit: &Unit, callee: ExprId) -> Option<&str> {
    let mut expr = match &unit[callee].expr {
        Expr::Name(name) => *unit.globals.get(name)?,
        _ => callee,
    };
    while let Expr::Local { value, .. } = unit[expr].expr {
        expr = value;
    }
    match &unit[expr].expr {
        Expr::Import(path) => Some(get_last_segment(path)),
        Expr::Attr(_, name) => Some(name),
        _ => None,
    }
}

impl PartialEq for Unit {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
