//! Resolves a call expression to its [`Callee`]s, each with its unevaluated arguments.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::interpreter::domain::*;
use crate::interpreter::{FrameId, Interpreter, LibraryModel, ModelFunctionId};
use crate::ir::{Argument, CONSTRUCTOR, Expr, FunctionKind, Intrinsic, Spread};

use crate::semantic::{CallRef, FunctionRef};

pub type Callees<'p> = SmallVec<Callee<'p>, 1>;

pub enum Callee<'p> {
    Function {
        closure: Closure<'p>,
        arguments: Rc<Arguments<'p>>,
        is_virtual: bool,
    },
    Construct(Rc<Object<'p>>, Rc<Arguments<'p>>),
    Intrinsic(Intrinsic, Rc<Arguments<'p>>),
    Modelled(Rc<ModelledObject<'p>>, Identifier, Rc<Arguments<'p>>),
    ModelledFunction(ModelFunctionId),
    /// Nothing that is modelled; this is its result.
    Other(Values<'p>),
}

impl<'p> Closure<'p> {
    pub fn new(
        function: FunctionRef<'p>,
        this: Option<Value<'p>>,
        parent: Option<FrameId>,
    ) -> Self {
        Self { function, this, parent, given: None, bare: false }
    }

    /// What a partial application has given, and then `more`.
    pub fn prepend_bound_arguments(&self, more: &Rc<Arguments<'p>>) -> Rc<Arguments<'p>> {
        self.given.as_ref().map_or_else(|| more.clone(), |given| given.append_arguments(more))
    }

    pub fn into_value(self) -> Value<'p> {
        Value::Function(Rc::new(self))
    }
}

impl<'p> Interpreter<'_, 'p> {
    pub fn bind_arguments(&mut self, frame: FrameId, written: &[Argument]) -> Rc<Arguments<'p>> {
        Rc::new(self.expand_arguments(frame, written))
    }

    pub(crate) fn expand_arguments(
        &mut self,
        frame: FrameId,
        written: &[Argument],
    ) -> Arguments<'p> {
        let mut arguments = Arguments::default();
        for Argument { keyword, spread, value } in written {
            let thunk = Thunk::Expr(frame, *value);
            match (keyword, spread) {
                (Some(keyword), _) => arguments.keywords.push(((**keyword).into(), thunk)),
                (None, Spread::No) => arguments.positional.push_item(thunk),
                (None, Spread::Items) => arguments.positional.extend_items(self.force_list(&thunk)),
                (None, Spread::Keywords) => self.spread_keywords(&thunk, &mut arguments),
            }
        }
        arguments
    }

    pub fn evaluate_call(&mut self, frame: FrameId, call: CallRef<'p>) -> Values<'p> {
        // A wrapper that retries or awaits a modelled method makes the same call.
        if let Some(method) = find_wrapped_method(self.model, call) {
            let values = self.evaluate_expression(frame, method);
            if matches!(&values[..], [Value::Method(bound)] if self.is_modelled(&bound.0)) {
                return values;
            }
        }
        let callees = self.resolve_direct_callees(frame, call);
        let values = concatenate_lists(
            callees.into_iter().map(|callee| self.apply_callee(callee, frame, call)),
        );
        let enter_context = |this: &mut Self, value: Value<'p>| {
            let mut hooks = ["__enter__", "__aenter__"].iter();
            hooks
                .find_map(|hook| this.call_own_method(&value, hook, Rc::default()))
                .unwrap_or(SmallVec::from([value]))
        };
        let values =
            if call.managed { self.flat_map_values(values, enter_context) } else { values };
        self.resolve_service_lookup(values, frame, call)
    }

    /// What a call runs, now or as a task.
    pub fn resolve_callees(&mut self, frame: FrameId, call: CallRef<'p>) -> Callees<'p> {
        let direct = self.resolve_direct_callees(frame, call);
        let resolve_indirect_callee = |callee| match &callee {
            Callee::Intrinsic(
                intrinsic @ (Intrinsic::Invoke | Intrinsic::InvokeWithList),
                arguments,
            ) => match self.split_invocation(*intrinsic, arguments) {
                Some((targets, given)) => self.resolve_callees_of_values(&targets, &given, call),
                None => SmallVec::from([callee]),
            },
            // `retry(client.set, key, value)`.
            Callee::Function { arguments, .. }
                if arguments.get_positional(1).is_some()
                    && passes_method_first(self.model, call) =>
            {
                match &self.force_thunk(&arguments.positional.items[0])[..] {
                    [method @ Value::Method(bound)] if self.is_modelled(&bound.0) => {
                        self.resolve_value_callees(method, &arguments.skip_items(1), call)
                    }
                    _ => SmallVec::from([callee]),
                }
            }
            _ => SmallVec::from([callee]),
        };
        concatenate_lists(direct.into_iter().map(resolve_indirect_callee))
    }

    /// The function among the arguments of an [`Intrinsic::Invoke`], and what it is given.
    pub(crate) fn split_invocation(
        &mut self,
        intrinsic: Intrinsic,
        arguments: &Rc<Arguments<'p>>,
    ) -> Option<(Values<'p>, Rc<Arguments<'p>>)> {
        let is_function = |value: &Value| matches!(value, Value::Function(_) | Value::Method(_));
        let named =
            ["target", "func"].iter().find_map(|name| Some((0, arguments.get_keyword(name)?)));
        // A receiver and an executor may come first.
        let leading = (1..=3).zip(&arguments.positional.items);
        let (start, targets) = named.into_iter().chain(leading).find_map(|(start, thunk)| {
            Some((start, self.force_thunk(thunk)))
                .filter(|(_, values)| values.iter().any(is_function))
        })?;
        let mut given = arguments.skip_items(start);
        let is_packed = intrinsic == Intrinsic::InvokeWithList;
        let get_packed_argument = |name, index| {
            given.get_keyword(name).or(if is_packed { given.get_positional(index) } else { None })
        };
        let (list, map) =
            (get_packed_argument("args", 0).cloned(), get_packed_argument("kwargs", 1).cloned());
        if is_packed || list.is_some() || map.is_some() {
            let positional = list.map(|list| self.force_list(&list)).unwrap_or_default();
            given = Arguments::from_list(positional);
            map.inspect(|map| self.spread_keywords(map, Rc::make_mut(&mut given)));
        }
        Some((targets, given))
    }

    fn resolve_direct_callees(&mut self, frame: FrameId, call: CallRef<'p>) -> Callees<'p> {
        let unit = call.unit;
        let arguments = Rc::new(Arguments {
            has_trailing_lambda: call.has_trailing_lambda,
            ..self.expand_arguments(frame, &call.get().arguments)
        });
        if let Some(callees) = self.resolve_candidate_callees(frame, call, &arguments) {
            return callees;
        }
        let targets = match &unit[call.callee].expr {
            Expr::Attr(receiver, name) => {
                let receivers = self.evaluate_expression(frame, *receiver);
                if let Some(method) =
                    self.project.find_newtype_method(unit.get_ref(*receiver), name)
                {
                    let bind_receiver = |this| Callee::Function {
                        closure: Closure::new(method, Some(this), None),
                        arguments: arguments.clone(),
                        is_virtual: false,
                    };
                    return receivers.into_iter().map(bind_receiver).collect();
                }
                let enclosing = call.get_function().get_enclosing_class();
                let start = match unit[*receiver].expr {
                    Expr::Super => enclosing.map(|class| (class, true)),
                    Expr::This if &**name == CONSTRUCTOR => enclosing.map(|class| (class, false)),
                    _ => None,
                };
                let stored = self.evaluate_property_stores(unit, *receiver, name);
                if !stored.is_empty() {
                    let targets = self.evaluate_expression(frame, call.callee);
                    return self.resolve_callees_of_values(&targets, &arguments, call);
                }
                let resolve_receiver_callees = |receiver| match start {
                    Some((class, skip)) => {
                        self.resolve_super_callees(&receiver, class, skip, name, &arguments)
                    }
                    None => self.resolve_method_callees(&receiver, name, &arguments, call),
                };
                return concatenate_lists(receivers.into_iter().map(resolve_receiver_callees));
            }
            Expr::Name(name) if unit.get_semantics().implicit_this => {
                self.resolve_unqualified_method(frame, name, &arguments)
            }
            _ => self.evaluate_expression(frame, call.callee),
        };
        self.resolve_callees_of_values(&targets, &arguments, call)
    }

    pub(crate) fn resolve_callees_of_values(
        &mut self,
        targets: &[Value<'p>],
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Callees<'p> {
        concatenate_lists(
            targets.iter().map(|target| self.resolve_value_callees(target, arguments, call)),
        )
    }

    pub fn resolve_value_callees(
        &mut self,
        target: &Value<'p>,
        arguments: &Rc<Arguments<'p>>,
        call: CallRef<'p>,
    ) -> Callees<'p> {
        let callee = match target {
            Value::Function(closure) => {
                let (mut closure, mut arguments) =
                    ((**closure).clone(), closure.prepend_bound_arguments(arguments));
                if closure.this.is_none() && closure.function.kind == FunctionKind::Method {
                    closure.this = arguments
                        .get_positional(0)
                        .cloned()
                        .and_then(|first| self.force_thunk(&first).pop());
                    arguments = arguments.skip_items(1);
                }
                Callee::Function { closure, arguments, is_virtual: false }
            }
            Value::Method(method) => {
                return self.resolve_method_callees(&method.0, &method.1, arguments, call);
            }
            Value::Class(class) => Callee::Construct(class.clone(), arguments.clone()),
            Value::Object(_) => {
                return self.resolve_method_callees(target, "__call__", arguments, call);
            }
            Value::Modelled(handle) => {
                Callee::Modelled(handle.clone(), "__call__".into(), arguments.clone())
            }
            Value::External(external) if external.recorded_calls.len() == 1 => {
                return self.resolve_method_callees(target, "__call__", arguments, call);
            }
            Value::External(external) => {
                self.resolve_external_callee(external, None, arguments, call)
            }
            Value::Unknown(symbolic) => Callee::Other(symbolic.derive_value("").into_values()),
            _ => Callee::Other(Values::new()),
        };
        SmallVec::from([callee])
    }
}

/// The lone argument of a call, if it is written like a client's method: `retry(client.get)`.
fn find_wrapped_method<'p>(
    model: &dyn LibraryModel<'p>,
    call: CallRef<'p>,
) -> Option<crate::ir::ExprId> {
    (call.arguments.len() == 1 && passes_method_first(model, call)).then(|| call.arguments[0].value)
}

fn passes_method_first<'p>(model: &dyn LibraryModel<'p>, call: CallRef<'p>) -> bool {
    let is_method = |name| model.is_method_name(call.unit, name);
    let first = call
        .get()
        .arguments
        .first()
        .filter(|argument| argument.keyword.is_none() && argument.spread == Spread::No);
    first.is_some_and(
        |argument| matches!(&call.unit[argument.value].expr, Expr::Attr(_, name) if is_method(name)),
    )
}
