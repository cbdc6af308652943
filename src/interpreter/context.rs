//! Calling contexts: what the interpreter cannot know from inside one function.
//!
//! A value that depends on a caller, a subclass or a constructor's arguments carries a
//! [`ContextVariable`]. A [`Context`] binds some of those variables, and [`super::search`]
//! enumerates the bindings. Values from different callers therefore never mix.

use super::{ModelTypeId, Object, ObjectRole, Resolver};
use crate::ir::{Annotation, CONSTRUCTOR, ClassKind, Expr, FunctionKind};
use crate::semantic::{CallRef, ClassRef, FragmentRef, FunctionRef, NameUse, Symbol};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ContextVariable<'p> {
    /// The call that runs this function.
    Caller(FunctionRef<'p>),
    /// Whether this parameter of a function without callers has its default value.
    Default(FunctionRef<'p>, usize),
    /// The identity of an object. [`Resolver::select_variable`] turns it into another variable.
    Object { class: ClassRef<'p>, exact: bool, from: Option<FunctionRef<'p>>, role: ObjectRole },
    /// The run-time class of an instance of this class.
    Subclass(ClassRef<'p>),
    /// The call that constructed an instance of exactly this class.
    Instance(ClassRef<'p>),
    /// The declaration that carries this annotation.
    Usage(ClassRef<'p>),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ContextBinding<'p> {
    Call(CallRef<'p>),
    /// A call inside a run of the function itself, whose own arguments are unknown.
    Recursion(CallRef<'p>),
    /// The call, on a receiver of this type, that runs the script.
    Script(CallRef<'p>, ModelTypeId),
    Class(ClassRef<'p>),
    Annotation(FunctionRef<'p>, &'p Annotation),
    /// Code outside the project.
    Outside,
    /// The parameter has its default value.
    Default,
}

/// The bindings that an evaluation assumes, in the order in which they were made.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Context<'p>(pub Vec<(ContextVariable<'p>, ContextBinding<'p>)>);

impl<'p> Context<'p> {
    pub fn get_binding(&self, variable: ContextVariable<'p>) -> Option<ContextBinding<'p>> {
        self.0.iter().find(|(bound, _)| *bound == variable).map(|&(_, binding)| binding)
    }

    pub fn with_binding(&self, variable: ContextVariable<'p>, binding: ContextBinding<'p>) -> Self {
        Self(self.0.iter().copied().chain([(variable, binding)]).collect())
    }

    /// Returns the calls that lead to `function`, innermost first, each with its callee.
    pub fn list_callers(&self, function: FunctionRef<'p>) -> Vec<(FunctionRef<'p>, CallRef<'p>)> {
        let find_caller = |function: FunctionRef<'p>| {
            function.iter_scopes().find_map(|scope| {
                match self.get_binding(ContextVariable::Caller(scope))? {
                    ContextBinding::Call(call) | ContextBinding::Script(call, _) => {
                        Some((scope, call))
                    }
                    _ => None,
                }
            })
        };
        let mut chain: Vec<(FunctionRef, CallRef)> = Vec::new();
        while let Some(next) =
            find_caller(chain.last().map_or(function, |(_, call)| call.get_function()))
        {
            if chain.contains(&next) {
                break;
            }
            chain.push(next);
        }
        chain
    }

    /// Whether it takes some parameter to have its default value.
    pub fn assumes_default(&self) -> bool {
        self.0.iter().any(|(variable, _)| matches!(variable, ContextVariable::Default(..)))
    }

    /// Whether `receiver`, on which the bound caller of `method` calls it, can be the instance that
    /// an earlier binding took the receiver to be.
    pub(super) fn allows_receiver(&self, receiver: &Object<'p>, method: FunctionRef<'p>) -> bool {
        let Some(construction) = receiver.construction else { return true };
        let mut earlier =
            self.0.iter().take_while(|(variable, _)| *variable != ContextVariable::Caller(method));
        match earlier.find(|(variable, _)| *variable == ContextVariable::Instance(receiver.class)) {
            Some(&(_, ContextBinding::Call(bound))) => bound == construction,
            _ => true,
        }
    }

    /// Whether `call` is inside a run of `function`, which it would then call again.
    fn is_recursive(&self, function: FunctionRef<'p>, call: CallRef<'p>) -> bool {
        let caller = call.get_function();
        caller == function
            || self.list_callers(caller).iter().any(|(_, call)| call.get_function() == function)
    }
}

/// Names the variables that are bound, for tracing.
impl std::fmt::Display for Context<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.iter().try_for_each(|(variable, _)| {
            let (kind, name) = match variable {
                ContextVariable::Caller(function) => ("caller", &function.name),
                ContextVariable::Default(function, _) => ("default", &function.name),
                ContextVariable::Object { class, .. } => ("object", &class.name),
                ContextVariable::Subclass(class) => ("subclass", &class.name),
                ContextVariable::Instance(class) => ("instance", &class.name),
                ContextVariable::Usage(class) => ("usage", &class.name),
            };
            write!(formatter, "/{kind}:{name}")
        })
    }
}

impl<'p> Resolver<'p> {
    /// Selects the variable that identifies an object. Its function's caller tells most, but there
    /// may be many callers, so that variable is selected only if `prefers_caller`.
    pub fn select_variable(
        &self,
        variable: ContextVariable<'p>,
        prefers_caller: bool,
    ) -> ContextVariable<'p> {
        let ContextVariable::Object { class, exact, from, role } = variable else {
            return variable;
        };
        let caller = if prefers_caller { from.map(ContextVariable::Caller) } else { None };
        let has_subclasses = || !exact && !self.project.find_direct_subclasses(class).is_empty();
        match caller {
            Some(caller) if role != ObjectRole::Receiver => caller,
            _ if has_subclasses() => ContextVariable::Subclass(class),
            Some(caller) if self.has_several_instances(class) => caller,
            _ => ContextVariable::Instance(class),
        }
    }

    fn has_several_instances(&self, class: ClassRef<'p>) -> bool {
        match self.find_constructions(class)[..] {
            [] => false,
            // A factory constructs one for each of its callers.
            [only] => {
                let function = only.get_function();
                !function.params.is_empty()
                    && !function.is_constructor()
                    && function.annotations.is_empty()
            }
            _ => true,
        }
    }

    /// Returns every binding of `variable`, which is not [`ContextVariable::Object`]. There is at
    /// least one.
    pub fn list_bindings(
        &self,
        variable: ContextVariable<'p>,
        context: &Context<'p>,
    ) -> Vec<ContextBinding<'p>> {
        let mut bindings: Vec<_> = match variable {
            ContextVariable::Caller(function) => (self.find_callers(function).iter())
                .filter(|&&call| !context.is_recursive(function, call))
                .map(|&call| ContextBinding::Call(call))
                .collect(),
            ContextVariable::Default(..) => vec![ContextBinding::Default],
            ContextVariable::Subclass(class) => {
                self.list_concrete_classes(class).into_iter().map(ContextBinding::Class).collect()
            }
            ContextVariable::Instance(class) => self
                .find_constructions(class)
                .iter()
                .map(|&call| ContextBinding::Call(call))
                .collect(),
            ContextVariable::Usage(class) => self.list_annotation_uses(class),
            ContextVariable::Object { .. } => Vec::new(),
        };
        let is_called_by_container = matches!(variable, ContextVariable::Caller(function)
            if function.unit.get_semantics().has_container && self.model.is_entry_point(&self.project, function));
        if bindings.is_empty() || is_called_by_container {
            bindings.push(ContextBinding::Outside);
        }
        bindings
    }

    /// Returns the recursive calls, which [`Self::list_bindings`] leaves out. A cycle through
    /// another object is a wrapper that could wrap its own type, and is not included.
    pub fn list_recursive_bindings(
        &self,
        variable: ContextVariable<'p>,
        context: &Context<'p>,
    ) -> Vec<ContextBinding<'p>> {
        let ContextVariable::Caller(function) = variable else { return Vec::new() };
        let keeps_receiver = |(callee, call): (FunctionRef, CallRef)| {
            callee.kind == FunctionKind::Plain
                || call
                    .get_receiver()
                    .is_none_or(|receiver| matches!(call.unit[receiver].expr, Expr::This))
        };
        let is_direct_recursion = |&call: &CallRef<'p>| {
            context.is_recursive(function, call)
                && keeps_receiver((function, call))
                && context.list_callers(call.get_function()).into_iter().all(keeps_receiver)
        };
        let callers = self.find_callers(function);
        callers.iter().copied().filter(is_direct_recursion).map(ContextBinding::Recursion).collect()
    }

    /// Returns `class` and its subclasses, without those that only serve as bases.
    fn list_concrete_classes(&self, class: ClassRef<'p>) -> Vec<ClassRef<'p>> {
        let is_constructed = |&class: &ClassRef<'p>| !self.find_constructions(class).is_empty();
        let is_only_base = |&base: &ClassRef<'p>| {
            let subclasses = self.project.find_direct_subclasses(base);
            !subclasses.is_empty()
                && !base.is_final()
                && (base.kind == ClassKind::Abstract
                    || base.iter_methods().any(|method| method.is_abstract)
                    || is_mixin(base, &subclasses)
                    || !is_constructed(&base)
                        && self.project.find_subclasses(base).iter().any(is_constructed))
        };
        let subclasses = self.project.find_subclasses(class);
        let classes = std::iter::once(class).chain(subclasses.iter().copied());
        classes.filter(|class| !is_only_base(class)).collect()
    }

    fn list_annotation_uses(&self, class: ClassRef<'p>) -> Vec<ContextBinding<'p>> {
        let mut uses = Vec::new();
        for unit in self.project.load_units_containing(&class.name) {
            let on_functions = unit
                .find_fragments(NameUse::Any, &class.name)
                .flat_map(FragmentRef::iter_functions)
                .map(|function| (function, &function.get().annotations));
            let on_classes = unit
                .iter_classes()
                .map(|class| (unit.get_ref(class.body), &class.get().annotations));
            for (function, annotations) in on_functions.chain(on_classes) {
                let nested =
                    annotations.iter().flat_map(|outer| &outer.nested).map(|(_, inner)| inner);
                for annotation in annotations.iter().chain(nested) {
                    if annotation.get_simple_name() == &*class.name
                        && self.project.resolve_type_name(unit, function.class, &annotation.name)
                            == Symbol::Class(class)
                    {
                        uses.push(ContextBinding::Annotation(function, annotation));
                    }
                }
            }
        }
        uses
    }
}

/// Whether `class` inherits nothing, and is only ever one base among several.
fn is_mixin(class: ClassRef, direct_subclasses: &[ClassRef]) -> bool {
    class.bases.iter().all(|base| &*base.name == "object")
        && !class.has_method(CONSTRUCTOR)
        && direct_subclasses.iter().all(|subclass| subclass.bases.len() > 1)
}
