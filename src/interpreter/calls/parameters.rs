//! Evaluates parameters and receivers: from a frame's arguments, from the context's bindings, or as
//! symbolic values that carry the context variable which would bind them.

use std::rc::Rc;

use smallvec::SmallVec;

use crate::interpreter::calls::callbacks::find_receiving_call;
use crate::interpreter::domain::*;
use crate::interpreter::{
    Binding, Callee, ContextBinding, ContextVariable, Frame, FrameId, Interpreter,
};
use crate::ir::{Argument, Expr, FunctionKind, Kind, Spread};
use crate::semantic::{CallRef, ClassRef, FunctionRef};
use crate::template::UnknownReason;

impl<'p> Interpreter<'_, 'p> {
    pub(crate) fn evaluate_parameter(&mut self, frame: FrameId, index: usize) -> Values<'p> {
        let function = self.get_function(frame);
        let param = &function.get().params[index];
        if let Some(values) = self.model.evaluate_bound_parameter(self, function, index) {
            return values;
        }
        let setting = self.model.evaluate_injected_parameter(self, function, index);
        let values = match (self.bind_frame(frame), setting) {
            (Binding::Given(arguments) | Binding::Infeasible(arguments), _) => {
                self.evaluate_passed_argument(frame, &arguments, index)
            }
            (_, Some(values)) => values,
            _ if param.collects == Spread::Items && self.is_forwarded_to_nullary(frame, index) => {
                List::default().into_value().into_values()
            }
            (Binding::Free, _) => {
                SymbolicValue::with_variable(&param.name, ContextVariable::Caller(function))
                    .into_values()
            }
            (Binding::Pending(variable), _) => {
                SymbolicValue::with_variable(&param.name, variable).into_values()
            }
            (Binding::Outside, _) => self.evaluate_external_argument(frame, index),
        };
        if param.collects != Spread::No {
            return values;
        }
        let injection = param.declared.as_ref().map(|declared| Injection {
            function,
            name: &param.name,
            span: function.name_span,
            declared,
            annotations: &param.annotations,
        });
        let mut values = self.apply_injection_type(values, injection);
        // A container fills only constructors and annotated methods: nothing calls this one.
        let is_unused = function.unit.get_semantics().has_container
            && function
                .annotations
                .iter()
                .all(|annotation| annotation.get_simple_name() == "Override")
            && !function.is_constructor()
            && matches!(self.bind_frame(frame), Binding::Outside)
            && !self.project.overrides_external_method(function);
        for value in &mut values {
            if is_unused && let Value::Object(object) = value {
                Rc::make_mut(object).allocation = Allocation::External;
            }
        }
        values
    }

    /// Whether the variadic parameter at `index` is spread into a call of a function that takes no
    /// arguments, as in a decorator's wrapper. It is then empty.
    fn is_forwarded_to_nullary(&mut self, frame: FrameId, index: usize) -> bool {
        let function = self.get_function(frame);
        let unit = function.unit;
        let is_spread = |argument: &Argument| {
            argument.spread == Spread::Items
                && matches!(unit[argument.value].expr, Expr::Param(owner, other) if (owner, other) == (function.id, index))
        };
        let mut forwarding_calls = function
            .iter_calls()
            .filter(|call| call.get_receiver().is_none() && call.arguments.iter().any(is_spread));
        forwarding_calls.any(|call| {
            matches!(&self.evaluate_expression(frame, call.callee)[..], [Value::Function(target)]
if target.function.params.is_empty() && target.function.kind == FunctionKind::Plain)
        })
    }

    fn evaluate_passed_argument(
        &mut self,
        frame: FrameId,
        arguments: &Rc<Arguments<'p>>,
        index: usize,
    ) -> Values<'p> {
        let function = self.get_function(frame);
        let param = &function.get().params[index];
        match param.collects {
            Spread::Items => {
                let mut list = arguments.positional.skip_items(index);
                list.items.pop_if(|_| arguments.has_trailing_lambda);
                list.items.extend(
                    arguments
                        .get_keyword(&param.name)
                        .filter(|_| function.unit.get_semantics().array_as_varargs)
                        .cloned(),
                );
                let item_type = param.declared.as_ref().and_then(|array| array.arguments.first());
                if item_type.is_some_and(|item| &*item.name == crate::ir::ANY_TYPE) {
                    self.convert_newtype_arguments(&mut list.items);
                }
                // An array may be passed instead of the items.
                if let ([only], true) = (
                    &list.items[..],
                    function.unit.get_semantics().array_as_varargs && param.declared.is_some(),
                ) {
                    let values = self.force_thunk(only);
                    if values.iter().any(|value| value.get_kind() == Some(Kind::Collection)) {
                        return values;
                    }
                }
                SmallVec::from([Value::List(Rc::new(list))])
            }
            Spread::Keywords => {
                let extra = arguments.keywords.iter().filter(|(name, _)| {
                    function.params.iter().all(|declared| *declared.name != **name)
                });
                let named = extra.map(|(name, value)| {
                    (Text::from_literal(name, None).into_value().into(), value.clone())
                });
                let unknown = arguments
                    .other_keywords
                    .iter()
                    .map(|value| (create_run_time_value("keyword").into(), value.clone()));
                SmallVec::from([Value::Map(Rc::new(named.chain(unknown).collect()))])
            }
            Spread::No => {
                if let Some(argument) = arguments.find_argument(function, index) {
                    let mut values = self.force_thunk(argument);
                    if let Some(default) = param.default
                        && function.unit.get_semantics().has_undefined
                        && values.iter().any(|value| matches!(value, Value::Null))
                        && !self.is_null_literal(argument)
                    {
                        values.retain(|value| !matches!(value, Value::Null));
                        values.extend(self.evaluate_expression(frame, default));
                    }
                    return values.into_iter().map(Value::mark_passed).collect();
                }
                let rest =
                    if param.keyword_only { [].iter() } else { arguments.positional.rest.iter() };
                let values: Values = rest
                    .chain(&arguments.other_keywords)
                    .flat_map(|argument| self.force_thunk(argument))
                    .collect();
                match param.default {
                    // Hidden arguments count as a caller outside the project.
                    Some(_)
                        if !values.is_empty()
                            && values.iter().all(|value| value.get_variable().is_none()) =>
                    {
                        self.evaluate_external_argument(frame, index)
                    }
                    Some(default) if values.is_empty() => self
                        .evaluate_expression(frame, default)
                        .into_iter()
                        .map(Value::mark_passed)
                        .collect(),
                    // Only some of the arguments of a callback are known.
                    None if values.is_empty()
                        && function.unit.get_semantics().has_undefined
                        && find_receiving_call(function).is_none() =>
                    {
                        Value::Null.into_values()
                    }
                    None if values.is_empty()
                        && let Some((unit, default)) =
                            self.project.find_inherited_default(function, index) =>
                    {
                        self.evaluate_in_unit(unit, default)
                    }
                    _ => crate::interpreter::name_symbolic_values(
                        if values.is_empty() { create_run_time_value("") } else { values },
                        Some(&param.name),
                    ),
                }
            }
        }
    }

    /// Whether `argument` is written as the null that is a value, and not as the one for a missing value.
    fn is_null_literal(&self, argument: &Thunk<'p>) -> bool {
        let &Thunk::Expr(frame, expr) = argument else { return false };
        let unit = self.get_function(frame).unit;
        let text = self.project.files.sources.get_text(unit[unit.resolve_definition(expr)].span);
        text == unit.get_semantics().null_true_false[0]
    }

    fn evaluate_external_argument(&mut self, frame: FrameId, index: usize) -> Values<'p> {
        let function = self.get_function(frame);
        let param = &function.get().params[index];
        let variable = ContextVariable::Default(function, index);
        let reason = if self.model.is_entry_point(self.project, function) || function.is_generated {
            UnknownReason::RunTime
        } else {
            UnknownReason::Parameter
        };
        match param.default {
            Some(default) if self.context.get_binding(variable).is_some() => {
                self.evaluate_expression(frame, default)
            }
            default => SymbolicValue {
                variable: default.map(|_| variable),
                ..SymbolicValue::new(&param.name, reason)
            }
            .into_values(),
        }
    }

    /// Binds a free frame to what the context, or the call that it is passed to, gives it.
    pub(crate) fn bind_frame(&mut self, frame: FrameId) -> Binding<'p> {
        let function = self.get_function(frame);
        if matches!(self.get_frame(frame).binding, Binding::Free) {
            // Finding the caller's arguments may lead back here.
            self.frames[frame.0 as usize].binding = Binding::Outside;
            self.frames[frame.0 as usize].binding =
                match self.context.get_binding(ContextVariable::Caller(function)) {
                    Some(ContextBinding::Call(call)) => self.bind_to_call(frame, call),
                    Some(ContextBinding::Recursion(call)) => {
                        Binding::Given(self.bind_recursive_arguments(call))
                    }
                    Some(_) => Binding::Outside,
                    None => match find_receiving_call(function) {
                        Some((call, _)) => {
                            let outer = self.get_root_frame(call.get_function());
                            let arguments = self.infer_lambda_arguments(outer, function);
                            Binding::Given(arguments.unwrap_or_default())
                        }
                        None => Binding::Free,
                    },
                };
        }
        self.get_frame(frame).binding.clone()
    }

    /// The arguments of a recursive call, in which the caller's own parameters are limit values.
    fn bind_recursive_arguments(&mut self, call: CallRef<'p>) -> Rc<Arguments<'p>> {
        let unknown = List { items: Vec::new(), rest: vec![create_limit_value().into()] };
        let caller = Closure::new(call.get_function(), None, None);
        let round = self.enter_function(&caller, Arguments::from_list(unknown), None);
        round.map(|round| self.bind_arguments(round, &call.get().arguments)).unwrap_or_default()
    }

    fn bind_to_call(&mut self, frame: FrameId, call: CallRef<'p>) -> Binding<'p> {
        let mut is_contradicted = false;
        let (function, outer) =
            (self.get_function(frame), self.get_root_frame(call.get_function()));
        let (mut receivers, mut given, mut mismatch_count) = (Values::new(), None, 0);
        let callees = self.resolve_callees(outer, call);
        let count = callees.len();
        for callee in callees {
            let (this, arguments) = match callee {
                Callee::Function { closure, arguments, is_virtual }
                    if closure.function == function
                        || is_virtual
                            && self.project.is_override_of(function, closure.function) =>
                {
                    if closure.function != function && !self.may_dispatch_to(&closure, function) {
                        mismatch_count += 1;
                        continue;
                    }
                    let defining_frame = closure.parent.filter(|&parent| {
                        matches!(
                            self.get_frame(parent).binding,
                            Binding::Given(_) | Binding::Infeasible(_)
                        )
                    });
                    self.frames[frame.0 as usize].parent = defining_frame;
                    // The context may already bind the caller of the function that created the closure.
                    let factory = defining_frame.and_then(|parent| {
                        self.context.get_binding(ContextVariable::Caller(self.get_function(parent)))
                    });
                    if let (Some(ContextBinding::Call(created)), Expr::Call(inner)) =
                        (factory, &call.unit[call.callee].expr)
                    {
                        is_contradicted |= created != call.unit.get_ref(*inner);
                    }
                    (closure.this, arguments)
                }
                Callee::Function { .. } => {
                    mismatch_count += 1;
                    continue;
                }
                Callee::Construct(_, ref arguments) => {
                    let arguments = arguments.clone();
                    (self.apply_callee(callee, outer, call).pop(), arguments)
                }
                _ => continue,
            };
            match this.map(|this| self.narrow_receiver(this, function)) {
                Some(None) => mismatch_count += 1,
                this => receivers.extend(this.flatten()),
            }
            given = Some(arguments);
        }
        is_contradicted |= count > 0 && mismatch_count == count;
        self.frames[frame.0 as usize].this =
            Some(receivers).filter(|receivers| !receivers.is_empty());
        let arguments = given.unwrap_or_else(|| self.bind_arguments(outer, &call.get().arguments));
        if is_contradicted { Binding::Infeasible(arguments) } else { Binding::Given(arguments) }
    }

    /// Whether the receiver of `closure` can be of a class that has the override `method`. Two
    /// interfaces can inherit one method, and a class that implements it may have only one of them.
    fn may_dispatch_to(&self, closure: &Closure<'p>, method: FunctionRef<'p>) -> bool {
        let (Some(Value::Object(receiver)), Some(owner)) = (&closure.this, method.get_class())
        else {
            return true;
        };
        let (project, semantics) = (self.project, owner.unit.get_semantics());
        !semantics.statically_typed
            || semantics.structural_types
            || project.are_related(receiver.class, owner)
            || (project.find_subclasses(owner).iter())
                .any(|&subclass| project.is_subclass_of(subclass, receiver.class))
    }

    /// A caller's receiver as one on which `method` runs; `None` if the context rules that out.
    fn narrow_receiver(&mut self, this: Value<'p>, method: FunctionRef<'p>) -> Option<Value<'p>> {
        let (Value::Object(object) | Value::Class(object), Some(owner)) =
            (&this, method.get_enclosing_class())
        else {
            return Some(this);
        };
        if !self.context.allows_receiver(object, method) {
            return None;
        }
        let owner = self.project.get_whole_class(owner);
        let assumed = self.get_assumed_class(owner);
        let class = assumed.unwrap_or(owner);
        if object.class == class && assumed.is_none()
            || assumed.is_none() && self.project.is_subclass_of(object.class, class)
        {
            return Some(this);
        }
        if object.class != class
            && (object.is_exact || !self.project.is_subclass_of(class, object.class))
        {
            return assumed.is_none().then_some(this);
        }
        let is_exact = assumed.is_some() || class.is_final();
        let object = Rc::new(Object { class, is_exact, ..(**object).clone() });
        Some(if matches!(this, Value::Class(_)) {
            Value::Class(object)
        } else {
            Value::Object(object)
        })
    }

    pub(crate) fn evaluate_this(&mut self, frame: FrameId) -> Values<'p> {
        match self.get_function(frame).get_enclosing_class() {
            Some(class) => self.evaluate_enclosing_this(frame, class),
            None => create_run_time_value("self"),
        }
    }

    /// The instance of an enclosing `class` that code in `frame` runs on.
    pub(crate) fn evaluate_enclosing_this(
        &mut self,
        frame: FrameId,
        class: ClassRef<'p>,
    ) -> Values<'p> {
        if class.kind == crate::ir::ClassKind::Singleton {
            return self.evaluate_symbol(crate::semantic::Symbol::Class(class), class.unit);
        }
        let Some(method) =
            self.get_function(frame).iter_scopes().find(|scope| scope.class == Some(class.id))
        else {
            return SmallVec::from([Value::Object(Rc::new(Object::from_declared_class(
                class, None,
            )))]);
        };
        let mut frame = self.find_enclosing_frame(frame, method);
        while let Frame { iteration: Some(_), parent: Some(outer), .. } = *self.get_frame(frame) {
            frame = outer;
        }
        let is_open = matches!(self.bind_frame(frame), Binding::Free)
            && method.kind != FunctionKind::ClassBody;
        let class = self.project.get_whole_class(class);
        self.get_frame(frame).this.clone().unwrap_or_else(|| {
            if let Some((underlying, scope)) = self.project.find_underlying_type(class) {
                let symbolic = match is_open {
                    true => {
                        SymbolicValue::with_variable(&class.name, ContextVariable::Caller(method))
                    }
                    false => SymbolicValue::new(&class.name, UnknownReason::Parameter),
                };
                return self.apply_declared_type(symbolic.into_values(), Some(underlying), scope);
            }
            let object = Object {
                role: ObjectRole::Receiver,
                ..Object::from_declared_class(
                    class,
                    is_open.then_some(ContextVariable::Caller(method)),
                )
            };
            match method.kind {
                FunctionKind::ClassMethod | FunctionKind::Plain => {
                    SmallVec::from([Value::Class(Rc::new(object))])
                }
                _ => SmallVec::from([Value::Object(Rc::new(object))]),
            }
        })
    }
}
