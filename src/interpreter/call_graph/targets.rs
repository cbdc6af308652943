//! Evaluates the callee of one call in its own function, for the functions and classes that it reaches.

use std::sync::Arc;

use crate::interpreter::{Callee, Interpreter, Resolver, Thunk, Value, Values};
use crate::ir::CONSTRUCTOR;
use crate::limits::MAX_RECEIVER_STEPS;
use crate::semantic::{CallRef, ClassRef, FunctionRef, StaticType};

/// What one call reaches, as far as its own function shows.
#[derive(Default)]
pub struct CallTargets<'p> {
    pub functions: Vec<FunctionTarget<'p>>,
    pub classes: Vec<ClassTarget<'p>>,
    pub has_unknown_target: bool,
    /// Nothing is known of the receiver, not even that a library constructed it.
    pub is_opaque: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct FunctionTarget<'p> {
    pub function: FunctionRef<'p>,
    /// An override may run instead.
    pub is_virtual: bool,
}

pub struct ClassTarget<'p> {
    pub class: ClassRef<'p>,
    pub is_exact: bool,
}

impl<'p> Resolver<'p> {
    pub(super) fn get_targets(&self, call: CallRef<'p>) -> Arc<CallTargets<'p>> {
        self.targets.get_or_compute(call, || {
            let resolve = || {
                self.create_context_free_interpreter()
                    .limit_steps(*MAX_RECEIVER_STEPS)
                    .resolve_targets(call)
            };
            Arc::new(self.project.isolate_panic(call.unit.file, resolve).unwrap_or_default())
        })
    }
}

impl<'p> Interpreter<'_, 'p> {
    fn resolve_targets(&mut self, call: CallRef<'p>) -> CallTargets<'p> {
        let frame = self.get_root_frame(call.get_function());
        let callees = self.resolve_callees(frame, call);
        // A receiver that is only ever seen to be null is assigned by code that was not evaluated.
        let mut targets =
            CallTargets { has_unknown_target: callees.is_empty(), ..CallTargets::default() };
        // Declarations need no evaluation, so they still name the target past the limit.
        if self.is_exhausted()
            && let StaticType::Function(declared) = self.project.infer_type(call.unit, call.callee)
        {
            let overloads = self.project.list_dispatch_targets(declared).into_iter();
            targets.functions.extend(
                overloads
                    .filter(|function| function.accepts_arguments_of(call))
                    .map(|function| FunctionTarget { function, is_virtual: false }),
            );
        }
        for callee in callees {
            match callee {
                Callee::Function { closure, is_virtual, .. } => {
                    // A method without a body may belong to a structural type.
                    targets.has_unknown_target |=
                        closure.function.is_abstract && call.unit.get_semantics().open_objects;
                    targets
                        .functions
                        .push(FunctionTarget { function: closure.function, is_virtual });
                }
                Callee::Construct(object, arguments) => {
                    targets
                        .classes
                        .push(ClassTarget { class: object.class, is_exact: object.is_exact });
                    let constructor = self.find_method(object.class, None, CONSTRUCTOR, &arguments);
                    targets.functions.extend(
                        constructor.map(|function| FunctionTarget { function, is_virtual: false }),
                    );
                }
                other => {
                    let receivers = other.list_unresolved_receivers();
                    targets.has_unknown_target |= receivers
                        .iter()
                        .any(|value| matches!(value, Value::Unknown(_) | Value::External(_)));
                    targets.is_opaque |= receivers.iter().any(|value| {
                        matches!(value, Value::Unknown(symbolic) if symbolic.kind.is_none() && symbolic.library_type.is_none())
                    });
                }
            }
        }
        targets
    }
}

impl<'p> Callee<'p> {
    /// Returns the values that stand for the receiver of a call which was not resolved to a
    /// function of the project or of a model.
    pub fn list_unresolved_receivers(self) -> Values<'p> {
        match self {
            Self::Other(values) => values,
            Self::Intrinsic(_, arguments) => match arguments.get_positional(0) {
                Some(Thunk::Ready(receiver)) => receiver.iter().cloned().collect(),
                _ => Values::new(),
            },
            _ => Values::new(),
        }
    }
}
