//! Recognizes the tests that depend on the state of a written key.
//!
//! An EXPIRE under such a test still counts as sent: the test selects the write that created the key.

use crate::analysis::paths::{Atom, Occurrence, Term, ValueId, ValueNumbering, is_derived_from};
use crate::analysis::ttl::composition::WriteSite;
use crate::analysis::ttl::effect::EffectList;
use crate::analysis::ttl::key_identity::{KeyRelation, compare_keys};
use crate::interpreter::{Context, collect_dependencies};
use crate::ir::{Expr, ExprId, LoopKind, Operator};
use crate::libraries::redis::{Effect, Trait};
use crate::semantic::CallRef;

/// The reply of TTL and PTTL for a key that does not exist.
const MISSING_KEY_TTL: f64 = -2.0;

impl<'a, 'p> WriteSite<'_, 'a, 'p> {
    /// Whether `atom` tests the write's result, the key's existence, size or TTL, or the
    /// collection for whose items the write is sent. `context` binds the callers of the test.
    pub fn tests_key_state(
        &self,
        values: &mut ValueNumbering<'_, 'p>,
        atom: &Atom<'p>,
        context: &Context<'p>,
    ) -> bool {
        if self.tests_iterated_collection(values, atom) {
            return true;
        }
        // `if not reply:` tests whether the key exists, but `if is_finished(job, reply):` does not.
        let is_conversion = |term: &Term| match term {
            Term::Unique(occurrence, _) => {
                occurrence.as_call().is_none_or(|call| call.arguments.len() == 1)
            }
            _ => matches!(term, Term::Operation(..)),
        };
        let mut tested_for_presence = values.collect_slice(atom.value, is_conversion);
        if !is_presence_test(values, atom.value) {
            tested_for_presence.clear();
        }
        values.collect_slice(atom.value, |_| true).into_iter().any(|value| {
            let occurrence = values.get_occurrence(value).clone();
            let Some(call) = occurrence.as_call() else { return false };
            self.is_batch_result(values, &occurrence, call)
                || self.list_replies(values, &occurrence, context).iter().any(|reply| {
                    let reads_content = reply.effect == Effect::Read
                        && reply.command.data_type.is_some()
                        && !reply.command.has_trait(Trait::Counts);
                    !reads_content || tested_for_presence.contains(&value)
                })
        })
    }

    /// If `atom` tests a reply that shows whether the key exists: the value of the test if it does.
    pub fn find_existence_polarity(
        &self,
        values: &mut ValueNumbering<'_, 'p>,
        atom: &Atom<'p>,
    ) -> Option<bool> {
        if let Some(polarity) = self.find_missing_ttl_polarity(values, &atom.test) {
            return Some(polarity);
        }
        let (call, polarity) = find_tested_call(&atom.test)?;
        // Whether the function of `call` returns a truthy value for a truthy reply.
        let find_return_polarity = |call: &CallRef<'p>| {
            let returns = call
                .get_function()
                .get_body()
                .returns
                .iter()
                .map(|&(_, value)| Occurrence::new(&[], call.unit.get_ref(value)));
            let mut replies =
                returns.filter(|returned| get_constant_truth(returned) != Some(false));
            let (_, polarity) = find_tested_call(&replies.next()?)?;
            replies
                .all(|other| find_tested_call(&other).is_some_and(|(_, other)| other == polarity))
                .then_some(polarity)
        };
        let replies = self.list_replies(values, &call, self.context);
        let probe = replies.iter().find(|reply| reply.command.has_trait(Trait::Probes))?;
        let (_, inner_calls) = probe.route.calls.split_last()?;
        inner_calls
            .iter()
            .try_fold(polarity, |polarity, call| Some(polarity == find_return_polarity(call)?))
    }

    /// If `test` compares the key's TTL with [`MISSING_KEY_TTL`]: its value if the key exists.
    fn find_missing_ttl_polarity(
        &self,
        values: &mut ValueNumbering<'_, 'p>,
        test: &Occurrence<'p>,
    ) -> Option<bool> {
        let test = test.resolve_copies();
        let Expr::Binary(operator @ (Operator::Equal | Operator::NotEqual), reply, constant) =
            *test.get_expression()
        else {
            return None;
        };
        let replies =
            self.list_replies(values, &test.get_operand(reply).resolve_copies(), self.context);
        replies.iter().find(|reply| matches!(reply.command.name, "TTL" | "PTTL"))?;
        let mut interpreter = self.analysis.resolver.create_context_free_interpreter();
        let compared = interpreter.evaluate_in_unit(test.expr.unit, constant);
        matches!(&compared[..], [only] if only.as_number() == Some(MISSING_KEY_TTL))
            .then_some(operator == Operator::NotEqual)
    }

    /// The commands on the written key whose reply the call at `occurrence` returns.
    fn list_replies(
        &self,
        values: &mut ValueNumbering<'_, 'p>,
        occurrence: &Occurrence<'p>,
        context: &Context<'p>,
    ) -> EffectList<'a, 'p> {
        let Some(call) = occurrence.as_call() else { return Vec::new() };
        let mut routes =
            self.analysis.routes.resolve_call_routes(self.analysis.resolver, call, context);
        routes.retain(|route| {
            route.calls[..route.calls.len() - 1].iter().all(|&call| self.is_returned(call))
        });
        let mut replies: Vec<_> =
            routes.iter().flat_map(|route| self.analysis.evaluate_route(route, context)).collect();
        replies.retain(|reply| {
            let stack = [&reply.route.calls[..], &occurrence.callers].concat();
            compare_keys(values, (self.write, self.stack), (reply, &stack)) == KeyRelation::Same
        });
        replies
    }

    /// Whether the function of `call` returns a reply of Redis, or only a constant status.
    fn is_returned(&self, call: CallRef<'p>) -> bool {
        let (unit, returns) = (call.unit, &call.get_function().get_body().returns);
        let batch = unit.find_chain_start(&call).map(|start| unit.find_initial_value(start));
        let is_reply = |expr: ExprId| {
            let Expr::Call(other) = unit[expr].expr else { return false };
            !self.analysis.routes.get_call_routes(unit.get_ref(other)).is_empty()
                || batch.is_some_and(|batch| is_derived_from(unit, expr, batch))
        };
        let is_status = |expr: ExprId| matches!(unit[expr].expr, Expr::Bool(_) | Expr::Int(_));
        returns.iter().any(|&(_, value)| {
            is_status(value) || collect_dependencies(unit, value).into_iter().any(is_reply)
        })
    }

    /// Whether `call` returns the replies of the batch on which the write is queued.
    fn is_batch_result(
        &self,
        values: &mut ValueNumbering<'_, 'p>,
        occurrence: &Occurrence<'p>,
        call: CallRef<'p>,
    ) -> bool {
        if self.write.route.sink.batch.is_none()
            || !self.analysis.routes.get_call_routes(call).is_empty()
        {
            return false;
        }
        let mut number_object = |stack: &[CallRef<'p>]| {
            let unit = stack[0].unit;
            let object = unit.find_initial_value(unit.find_chain_start(&stack[0])?);
            let object = Occurrence::new(stack, unit.get_ref(object)).resolve_copies();
            let initial_value = object.expr.unit.find_initial_value(object.expr.id);
            Some(values.number_value(&object.get_operand(initial_value)))
        };
        let batch = number_object(self.stack);
        batch.is_some() && batch == number_object(&[&[call], &occurrence.callers[..]].concat())
    }

    /// `if rows:` after a loop that writes the key for each of `rows`.
    fn tests_iterated_collection(
        &self,
        values: &mut ValueNumbering<'_, 'p>,
        atom: &Atom<'p>,
    ) -> bool {
        let tested = values.collect_slice(atom.value, |term| !matches!(term, Term::Element(_)));
        self.stack.iter().enumerate().any(|(index, call)| {
            let collection = match call.enclosing_loop {
                Some(LoopKind::Over(collection)) => Some(collection),
                _ if index > 0 && self.stack[index - 1].get_function().passed_to.is_some() => {
                    call.get_receiver()
                }
                _ => None,
            };
            collection.is_some_and(|collection| {
                let collection =
                    Occurrence::new(&self.stack[index..], call.unit.get_ref(collection));
                let collection = values.number_value(&collection);
                let views =
                    values.collect_slice(collection, |term| matches!(term, Term::Operation(..)));
                let is_variable =
                    |&view: &ValueId| !matches!(values.get_term(view), Term::Constant(_));
                views.iter().any(|view| is_variable(view) && tested.contains(view))
            })
        })
    }
}

/// Whether `test` is not a comparison, or compares with null, zero or a Boolean.
fn is_presence_test(values: &ValueNumbering, test: ValueId) -> bool {
    let Term::Operation(operator, operands) = values.get_term(test) else { return true };
    !matches!(operator.as_str(), "Equal" | "Less" | "equals")
        || operands.iter().any(|&operand| {
            let operand = values.get_occurrence(operand);
            get_constant_truth(operand).is_some()
                && !matches!(operand.get_expression(), Expr::Int(1))
        })
}

/// The truth of a literal that a reply is compared with to test whether it is present.
fn get_constant_truth(constant: &Occurrence) -> Option<bool> {
    match constant.get_expression() {
        &Expr::Bool(value) => Some(value),
        Expr::Null | Expr::Int(0) => Some(false),
        Expr::Int(1) => Some(true),
        Expr::Attr(owner, name) if constant.expr.unit.get_name(*owner) == Some("Boolean") => {
            Some(&**name == "TRUE")
        }
        _ => None,
    }
}

/// The call whose result `test` tests, and the value of `test` if that result is truthy.
fn find_tested_call<'p>(test: &Occurrence<'p>) -> Option<(Occurrence<'p>, bool)> {
    let (mut test, mut polarity) = (test.resolve_copies(), true);
    loop {
        let get_truth = |id| get_constant_truth(&test.get_operand(id));
        let (operand, is_preserved) = match *test.get_expression() {
            Expr::Not(operand) => (operand, false),
            Expr::Binary(Operator::Equal, left, right) => (left, get_truth(right)?),
            Expr::Binary(Operator::NotEqual | Operator::Greater, left, right)
                if !get_truth(right)? =>
            {
                (left, true)
            }
            // `key == null ? null : get(key)` is truthy only if the reply is.
            Expr::Select { then, otherwise, .. } if get_truth(then) == Some(false) => {
                (otherwise, true)
            }
            Expr::Select { then, otherwise, .. } if get_truth(otherwise) == Some(false) => {
                (then, true)
            }
            Expr::Call(_) => {
                let call = test.as_call()?;
                match (call.get_receiver().and_then(get_truth), &call.get().arguments[..]) {
                    (Some(truth), [argument]) => (argument.value, truth),
                    _ => return Some((test, polarity)),
                }
            }
            _ => return None,
        };
        (test, polarity) = (test.get_operand(operand).resolve_copies(), polarity == is_preserved);
    }
}
