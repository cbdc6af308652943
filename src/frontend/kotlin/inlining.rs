//! Inlines the standard functions that run their lambda in place, such as `let`, `use` and `with`.
//!
//! The lambda's calls then belong to the enclosing function, so that the analysis of paths sees
//! them in order. A name that a visible declaration of the project also has is not inlined.

use super::Lowering;
use super::calls::CallSyntax;
use super::functions::{Receiver, ReturnKind, ReturnTarget, find_implicit_parameter};
use super::grammar::get_identifier;
use super::library::is_collection;
use super::statements::Destination;
use crate::frontend::lowering::{Lower, TargetKind, create_named_type};
use crate::ir::{Expr, ExprId, LoopKind, Operator, Region};
use crate::syntax::Node;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ScopeFunction {
    /// Passes its receiver, and returns the lambda's result.
    Let,
    /// Passes its receiver, and returns it.
    Also,
    /// [`Self::Let`], and closes the receiver.
    Use,
    /// Passes its receiver, and returns it if the lambda's result equals this value.
    TakeIf(bool),
    /// Makes any receiver `this`, and returns the lambda's result.
    Run,
    /// [`Self::Run`], which catches exceptions.
    RunCatching,
    /// Makes its receiver `this`, and returns it.
    Apply,
    /// Makes its argument `this`, and returns the lambda's result.
    With,
    /// Makes a new instance of this class `this`, and returns it.
    Build(&'static str),
    /// Only returns the lambda's result.
    Block,
    /// Holds the lock that is its receiver while the lambda runs.
    WithLock,
    /// Makes its receiver `this` between the receiver's `multi()` and `exec()`.
    Transaction,
    Repeat,
}

use ScopeFunction::*;

pub const SCOPE_FUNCTIONS: [(&str, ScopeFunction); 23] = [
    ("let", Let),
    ("also", Also),
    ("use", Use),
    ("takeIf", TakeIf(true)),
    ("takeUnless", TakeIf(false)),
    ("run", Run),
    ("runCatching", RunCatching),
    ("apply", Apply),
    ("with", With),
    ("buildString", Build("StringBuilder")),
    ("buildList", Build("ArrayList")),
    ("buildSet", Build("LinkedHashSet")),
    ("buildMap", Build("LinkedHashMap")),
    ("lazy", Block),
    ("synchronized", Block),
    ("runBlocking", Block),
    ("withContext", Block),
    ("withTimeout", Block),
    ("coroutineScope", Block),
    ("supervisorScope", Block),
    ("withLock", WithLock),
    ("multi", Transaction),
    ("repeat", Repeat),
];

impl<'t> Lowering<'t> {
    /// Returns `None` if `call` is not inlined. `receiver` has the explicit receiver's value and
    /// syntax, and `is_safe` says that it is not null.
    pub(super) fn inline_scope_function(
        &mut self,
        receiver: Option<(ExprId, Node<'t>)>,
        is_safe: bool,
        call: CallSyntax<'t>,
    ) -> Option<ExprId> {
        let (name, lambda) = (get_identifier(call.name), call.get_trailing_lambda().to_option()?);
        let &(_, function) = SCOPE_FUNCTIONS.iter().find(|(other, _)| *other == name)?;
        let arguments = call.suffix.find_child("value_arguments");
        let is_applicable = match function {
            With | Build(_) | Block | Repeat => receiver.is_none(),
            Run | RunCatching | Apply | Transaction => {
                !lambda.has_child("lambda_parameters") && !arguments.has_child("value_argument")
            }
            _ => !arguments.has_child("value_argument"),
        };
        if !is_applicable || self.iter_visible_functions(name).next().is_some() {
            return None;
        }
        let mut operands = Vec::new();
        for argument in arguments.iter_children().map(Node::get_last_child) {
            operands.push((self.lower_expression(argument), argument));
        }
        let subject = match (function, receiver) {
            (With, _) => operands.pop(),
            (Build(class), _) => {
                let callee = self
                    .builder
                    .add_expression(Expr::Type(create_named_type(class).into()), call.name);
                Some((
                    self.builder.add_call(callee, Vec::new(), call.name, call.name),
                    call.name.get_absent_node(),
                ))
            }
            (Block | Repeat, _) | (Run | RunCatching, None) => None,
            (_, None) => {
                Some((self.lower_this(call.name.get_absent_node()), call.name.get_absent_node()))
            }
            (_, receiver) => receiver,
        };
        if let (Use, Some((resource, _))) = (function, subject) {
            self.builder.mark_managed(resource);
        }
        // The members of an instance are in scope in its own methods already.
        if let (Apply, Some((value, _))) = (function, subject)
            && matches!(self.builder.get_expression(value), Expr::This)
            && self.receivers.is_empty()
        {
            self.lower_inlined_body(call, Destination::Discard);
            return Some(value);
        }
        let receiver_count = self.receivers.len();
        let value = self.with_scope(|this| {
            let variable = subject.map(|(value, source)| {
                let value = if is_safe && matches!(function, Let | Run) {
                    this.add_non_null(value, call.name)
                } else if matches!(this.builder.get_expression(value), Expr::Call(_)) {
                    // A call on the variable must not read as a continuation of this call's chain.
                    this.builder.add_cast(value, None, source.to_option().unwrap_or(call.name))
                } else {
                    value
                };
                this.bind_subject(function, value, source, call)
            });
            let result = this.lower_inlined_call(function, subject.map(|(value, _)| value), call);
            match (function, variable) {
                (Also | Apply | Build(_), Some(variable)) => this.builder.read_variable(variable),
                _ => result,
            }
        });
        self.receivers.truncate(receiver_count);
        Some(value)
    }

    /// Makes `value` the lambda's receiver or parameter, and returns the name of the variable.
    fn bind_subject(
        &mut self,
        function: ScopeFunction,
        value: ExprId,
        source: Node<'t>,
        call: CallSyntax<'t>,
    ) -> Node<'t> {
        let lambda = call.get_trailing_lambda();
        let pattern = lambda.find_child("lambda_parameters").get_child(0);
        if matches!(function, Run | RunCatching | Apply | With | Build(_) | Transaction) {
            let is_variable = self.builder.peek_variable(source) == Some(value);
            let variable = if is_variable { source } else { lambda };
            if !is_variable {
                self.bind_new_variable(variable, value);
            }
            self.receivers.push(Receiver { variable, label: call.get_lambda_label() });
            return variable;
        }
        if pattern.to_option().is_some() {
            self.bind_new_variable(lambda, value);
            self.define_pattern(pattern, value);
            return pattern.find_child("simple_identifier").to_option().unwrap_or(lambda);
        }
        let name = if function == WithLock { None } else { find_implicit_parameter(lambda) };
        // Only a named variable is an alias, but `it` is a poor name for a placeholder.
        match name {
            Some(name)
                if function == Also
                    || self.builder.infer_type_name(source).is_some_and(is_collection) =>
            {
                self.builder.define_variable(name, None, value);
            }
            _ => self.bind_new_variable(name.unwrap_or(lambda), value),
        }
        name.unwrap_or(lambda)
    }

    fn lower_inlined_call(
        &mut self,
        function: ScopeFunction,
        subject: Option<ExprId>,
        call: CallSyntax<'t>,
    ) -> ExprId {
        let lambda = call.get_trailing_lambda();
        let result = self.capture_value(call.suffix.get_parent(), |this, result| {
            match (function, subject) {
                (Also | Apply | Build(_), _) => this.lower_inlined_body(call, Destination::Discard),
                (RunCatching, _) => this.lower_try_with(
                    |this| {
                        this.with_region(Region::Try, |this| this.lower_inlined_body(call, result))
                    },
                    [call.name].into_iter(),
                    |this, location| {
                        let failure = this.builder.add_expression(Expr::Null, location);
                        this.deliver_value(failure, result);
                    },
                    |_| {},
                ),
                (WithLock, Some(lock)) => {
                    this.builder.add_implicit_call(lock, "lock", &[], call.name);
                    this.lower_try_with(
                        |this| {
                            this.with_region(Region::Try, |this| {
                                this.lower_inlined_body(call, result)
                            })
                        },
                        std::iter::empty(),
                        |_, _| {},
                        |this| _ = this.builder.add_implicit_call(lock, "unlock", &[], call.name),
                    );
                }
                (Transaction, Some(connection)) => {
                    this.builder.add_implicit_call(connection, "multi", &[], call.name);
                    this.lower_inlined_body(call, Destination::Discard);
                    let replies =
                        this.builder.add_implicit_call(connection, "exec", &[], call.name);
                    this.deliver_value(replies, result);
                }
                (Repeat, _) => {
                    this.lower_loop(LoopKind::Counted, lambda, |this| {
                        let index = this.builder.add_unknown_integer(call.name);
                        this.bind_subject(Let, index, lambda.get_absent_node(), call);
                        this.lower_inlined_body(call, Destination::Discard);
                    });
                }
                _ => this.lower_inlined_body(call, result),
            }
        });
        let (TakeIf(expected), Some(then)) = (function, subject) else { return result };
        let expected = self.builder.add_expression(Expr::Bool(expected), call.name);
        let condition =
            self.builder.add_expression(Expr::Binary(Operator::Equal, result, expected), call.span);
        let otherwise = self.builder.add_expression(Expr::Null, call.name);
        self.builder.add_expression(Expr::Select { condition, then, otherwise }, call.span)
    }

    fn lower_inlined_body(&mut self, call: CallSyntax<'t>, destination: Destination<'t>) {
        let (label, lambda) = (call.get_lambda_label(), call.get_trailing_lambda());
        let function = self.builder.get_current_function();
        self.return_targets.push(ReturnTarget {
            label,
            kind: ReturnKind::Inlined(destination),
            function,
        });
        self.builder.open_jump_target(TargetKind::Label(label.into()), lambda);
        self.lower_nested(lambda.find_child("statements"), destination);
        self.builder.close_jump_target();
        self.return_targets.pop();
    }
}
