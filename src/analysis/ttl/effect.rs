//! What one route does to one key, evaluated in a context and independent of any interpreter.

use std::sync::Arc;

use super::presence::{TtlPresence, classify_ttl_presence};
use super::{Provisional, TtlAnalysis};
use crate::analysis::key_arguments::{self, KeyArgument};
use crate::analysis::paths::Route;
use crate::analysis::paths::{Delivery, ExprRef, Occurrence, list_call_stack};
use crate::analysis::sink::{Sender, Sink, iter_ttl_arguments};
use crate::facts::UnknownTtlReason;
use crate::interpreter::{Context, ContextVariable, Interpreter, SymbolicValue, Text, Thunk};
use crate::ir::Expr;
use crate::libraries::redis::{self as clients, Command, CommandInvocation, Effect, Role, Trait};
use crate::limits;
use crate::semantic::CallRef;
use crate::template::Template;

pub type EffectList<'a, 'p> = Vec<Arc<KeyEffect<'a, 'p>>>;

/// Identifies a route in a context.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct EffectQuery<'a, 'p> {
    calls: Arc<[CallRef<'p>]>,
    leaf_globs: Vec<&'a str>,
    context: Context<'p>,
}

pub struct KeyEffect<'a, 'p> {
    pub route: Route<'a, 'p>,
    pub command: &'static Command,
    pub effect: Effect,
    pub template: Template,
    pub glob: String,
    /// The key is a result of KEYS or SCAN, and `template` is the pattern.
    pub is_scanned: bool,
    /// The context variable that would give the key more text.
    pub key_variable: Option<ContextVariable<'p>>,
    /// The expression of the key, or of the object that is bound to it.
    pub key_expression: Option<ExprRef<'p>>,
    /// The tests, with their values, under which the key expression gives this key and not another.
    pub key_selection: Vec<(ExprRef<'p>, bool)>,
    pub ttl: Provisional<'p, TtlPresence>,
    pub ttl_expressions: Vec<ExprRef<'p>>,
    /// It is an EXPIRE with XX or GT, which does nothing to a key without a TTL.
    pub requires_ttl: bool,
    /// It is an EXPIRE with NX, which does not extend a TTL.
    pub keeps_existing_ttl: bool,
    pub delivery: Delivery<'p>,
}

impl<'a, 'p> KeyEffect<'a, 'p> {
    /// `stack` is the whole call stack that starts with `route`. `None` if `key` is a pattern.
    pub fn new(
        analysis: &TtlAnalysis<'a, 'p>,
        interpreter: &mut Interpreter<'_, 'p>,
        route: &Route<'a, 'p>,
        stack: &[CallRef<'p>],
        invocation: &CommandInvocation<'p>,
        key: &KeyArgument<'p>,
    ) -> Option<Self> {
        let (command, effect) = (invocation.command?, key.effect?);
        let ttl = match effect {
            _ if command.has_trait(Trait::Script) => {
                TtlPresence::Unknown(UnknownTtlReason::Script).into()
            }
            Effect::Create | Effect::Replace | Effect::Expire => {
                classify_ttl_presence(interpreter, route.sink, invocation, stack)
            }
            _ => TtlPresence::Absent.into(),
        };
        let mut has_option = |role| {
            effect == Effect::Expire && key_arguments::is_flag_set(interpreter, invocation, role)
        };
        let requires_ttl = has_option(Role::IfExists) || has_option(Role::IfGreater);
        let keeps_existing_ttl = has_option(Role::IfMissing);
        let delivery = match route.sink.sender {
            Sender::Script => Delivery::Immediate,
            _ if ttl.value == TtlPresence::Absent && route.sink.batch.is_none() => {
                Delivery::Immediate
            }
            _ => analysis.delivery.classify_delivery(interpreter, &route.calls),
        };
        let template = key.text.to_template();
        let glob = template.to_glob();
        let key_expression = find_key_expression(interpreter, route.sink, invocation, stack);
        let key_selection = key_expression.map_or_default(|expression| {
            list_selecting_tests(interpreter, Occurrence::new(stack, expression), &key.text)
        });
        Some(Self {
            route: route.clone(),
            command,
            effect,
            glob,
            template,
            is_scanned: key.scanned,
            key_variable: key
                .text
                .iter_symbolic_parts()
                .find_map(|part| SymbolicValue::get_direct_variable(part)),
            key_expression,
            key_selection,
            ttl,
            ttl_expressions: iter_ttl_arguments(invocation)
                .filter_map(|(_, ttl)| find_expression(interpreter, ttl))
                .collect(),
            requires_ttl,
            keeps_existing_ttl,
            delivery,
        })
    }

    pub fn creates_key(&self) -> bool {
        matches!(self.effect, Effect::Create | Effect::Replace | Effect::Inherit)
    }

    pub fn may_set_ttl(&self) -> bool {
        // The TTL of HSETEX covers only the fields that it writes.
        self.ttl.value != TtlPresence::Absent
            && !self.requires_ttl
            && self.command.name != "HSETEX"
            && !matches!(self.delivery, Delivery::Discarded)
    }

    pub fn clears_ttl(&self) -> bool {
        matches!(self.effect, Effect::Delete | Effect::Persist)
    }
}

impl<'a, 'p> TtlAnalysis<'a, 'p> {
    /// The effects of `route` when its entry runs in `outer`.
    pub fn evaluate_route(&self, route: &Route<'a, 'p>, outer: &Context<'p>) -> EffectList<'a, 'p> {
        if !route.is_possible_in(outer) {
            return Vec::new();
        }
        let context = route.build_context(outer);
        let query = EffectQuery {
            calls: route.calls.clone(),
            leaf_globs: route.leaf_globs.clone(),
            context: context.clone(),
        };
        self.effects.get_or_compute(query, || self.compute_effects(route, &context))
    }

    fn compute_effects(&self, route: &Route<'a, 'p>, context: &Context<'p>) -> EffectList<'a, 'p> {
        let call = route.sink.call;
        let stack = list_call_stack(call, context);
        let interpreter = &mut self.resolver.create_interpreter(context);
        if is_disabled_by_flag(interpreter, route) {
            return Vec::new();
        }
        let frame = interpreter.get_root_frame(call.get_function());
        let mut effects = Vec::new();
        for invocation in route.sink.sender.resolve_commands(interpreter, frame, call) {
            let Some(command) = invocation.command else { continue };
            for key in
                key_arguments::list_key_arguments(interpreter, &invocation, command, call.unit)
            {
                effects.extend(
                    KeyEffect::new(self, interpreter, route, &stack, &invocation, &key)
                        .map(Arc::new),
                );
            }
        }
        if interpreter.is_context_feasible() { effects } else { Vec::new() }
    }
}

/// Whether a call below the entry of `route` is under a test of a bare parameter that fails. Such
/// a test is much cheaper than the keys of the route.
fn is_disabled_by_flag<'p>(interpreter: &mut Interpreter<'_, 'p>, route: &Route<'_, 'p>) -> bool {
    // Code outside the project may override a default.
    if interpreter.context.assumes_default() {
        return false;
    }
    route.calls.iter().rev().skip(1).any(|call| {
        let (unit, frame) = (call.unit, interpreter.get_root_frame(call.get_function()));
        unit.iter_guards(call.guard).map(|guard| &unit[guard]).any(|guard| {
            matches!(unit[guard.condition].expr, Expr::Param(..))
                && !interpreter.evaluate_condition(frame, guard.condition).can_be(guard.holds)
        })
    })
}

pub fn find_expression<'p>(
    interpreter: &Interpreter<'_, 'p>,
    thunk: &Thunk<'p>,
) -> Option<ExprRef<'p>> {
    let &Thunk::Expr(frame, expr) = thunk else { return None };
    Some(interpreter.get_function(frame).unit.get_ref(expr))
}

fn find_key_expression<'p>(
    interpreter: &Interpreter<'_, 'p>,
    sink: &Sink<'p>,
    invocation: &CommandInvocation<'p>,
    stack: &[CallRef<'p>],
) -> Option<ExprRef<'p>> {
    let is_key = |role: &Role| matches!(role, Role::Key | Role::Destination);
    let keys: Vec<_> = invocation.roles.iter().filter(|(role, _)| is_key(role)).collect();
    let [(_, key)] = keys[..] else { return None };
    let is_on_stack = |expr: &ExprRef<'p>| {
        let mut scopes = stack.iter().flat_map(|call| call.get_function().iter_scopes());
        scopes.any(|scope| scope == expr.unit.get_ref(expr.function))
    };
    find_expression(interpreter, key).filter(is_on_stack).or_else(|| match sink.sender {
        Sender::Client(receiver) if clients::get_receiver(receiver).bound => {
            Some(sink.call.unit.get_ref(sink.call.get_receiver()?))
        }
        _ => None,
    })
}

/// For each `first if test else second` in the key, the value of `test` if only one of its branches
/// can give `text`.
fn list_selecting_tests<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    key: Occurrence<'p>,
    text: &Text<'p>,
) -> Vec<(ExprRef<'p>, bool)> {
    let mut tests = Vec::new();
    let mut pending = vec![(key, Extent::Whole)];
    for _ in 0..*limits::MAX_DEPENDENCIES {
        let Some((key, extent)) = pending.pop() else { break };
        let key = key.resolve_copies();
        let unit = key.expr.unit;
        match *key.get_expression() {
            Expr::Sum(ref parts) | Expr::Concat(ref parts) => {
                pending.extend(parts.iter().map(|&part| (key.get_operand(part), Extent::Part)));
            }
            Expr::Select { condition, then, otherwise } => {
                let [in_then, in_otherwise] = [then, otherwise].map(|branch| {
                    let values = interpreter.evaluate_in_unit(unit, branch);
                    interpreter
                        .convert_to_texts(values, unit)
                        .iter()
                        .any(|branch| extent.may_match_key(branch, text))
                });
                if in_then != in_otherwise {
                    tests.push((unit.get_ref(condition), in_then));
                    pending.push((key.get_operand(if in_then { then } else { otherwise }), extent));
                }
            }
            _ => {}
        }
    }
    tests
}

/// How much of a key an expression gives.
#[derive(Clone, Copy)]
enum Extent {
    Whole,
    Part,
}

impl Extent {
    fn may_match_key(self, branch: &Text, key: &Text) -> bool {
        match self {
            Self::Whole => branch.to_template().to_glob() == key.to_template().to_glob(),
            Self::Part => {
                let origins = key.list_origins();
                branch
                    .list_origins()
                    .iter()
                    .all(|own| origins.iter().any(|origin| origin.text == own.text))
            }
        }
    }
}
