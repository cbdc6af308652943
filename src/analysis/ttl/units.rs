//! Infers whether a number counts seconds or milliseconds, for `wrong-ttl`.
//!
//! The evidence, strongest first: a library's conversion such as `toMillis()`, a product of clock
//! factors and 1000, and the last word of a name. Of two names, that nearer the definition wins.

use super::definitions::list_definitions;
use super::effect::find_expression;
use crate::analysis::paths::ExprRef;
use crate::interpreter::{Arguments, Callee, Interpreter, Value};
use crate::ir::{Expr, Intrinsic, Operator, TimeUnit};
use crate::limits;
use crate::semantic::CallRef;

const MILLIS_PER_SECOND: f64 = 1000.0;

/// The argument of a duration constructor that takes seconds or milliseconds.
#[derive(Clone, Copy)]
pub struct DurationArgument<'p> {
    pub expr: ExprRef<'p>,
    pub unit: TimeUnit,
}

pub struct UnitInference<'i, 'r, 'p> {
    interpreter: &'i mut Interpreter<'r, 'p>,
    step_count: usize,
}

impl<'i, 'r, 'p> UnitInference<'i, 'r, 'p> {
    pub fn new(interpreter: &'i mut Interpreter<'r, 'p>) -> Self {
        Self { interpreter, step_count: 0 }
    }

    /// The unit of `expr` where the receiver reads it as `expected`. A name or a factor gives only
    /// a scale, so it is a timestamp if `expected` is.
    pub fn infer_unit(&mut self, expr: ExprRef<'p>, expected: TimeUnit) -> Option<TimeUnit> {
        if let Some(unit) = self.evaluate_unit(expr) {
            return Some(unit);
        }
        let scale = self.infer_scale(expr)?;
        // `TEN_SECONDS = 10_000` names the length of a duration, not its unit.
        let is_whole_seconds =
            self.evaluate_number(expr).is_some_and(|amount| amount % MILLIS_PER_SECOND == 0.0);
        match (scale, expected) {
            _ if self.step_count > *limits::MAX_SLICE_DEPTH => None,
            (TimeUnit::Seconds, TimeUnit::Millis) if is_whole_seconds => None,
            (TimeUnit::Seconds, TimeUnit::AtSeconds | TimeUnit::AtMillis) => {
                Some(TimeUnit::AtSeconds)
            }
            (TimeUnit::Millis, TimeUnit::AtSeconds | TimeUnit::AtMillis) => {
                Some(TimeUnit::AtMillis)
            }
            _ => Some(scale),
        }
    }

    /// The number from which the duration `expr` is constructed: `Duration.ofSeconds(number)`.
    pub fn find_duration_argument(
        &mut self,
        mut expr: ExprRef<'p>,
    ) -> Option<DurationArgument<'p>> {
        for _ in 0..*limits::MAX_SLICE_DEPTH {
            if let Some((Intrinsic::Duration { millis }, arguments)) = self.resolve_intrinsic(expr)
            {
                let (thunk, unit) = match (&arguments.positional.items[..], &arguments.keywords[..])
                {
                    ([amount], []) if millis == 1 => (amount, TimeUnit::Millis),
                    ([amount], []) if millis as f64 == MILLIS_PER_SECOND => {
                        (amount, TimeUnit::Seconds)
                    }
                    ([], [(keyword, amount)]) => (amount, parse_unit_name(keyword)?),
                    _ => return None,
                };
                return Some(DurationArgument {
                    expr: find_expression(self.interpreter, thunk)?,
                    unit,
                });
            }
            let [definition] = list_definitions(self.interpreter, expr)[..] else { return None };
            expr = definition;
        }
        None
    }

    fn evaluate_unit(&mut self, expr: ExprRef<'p>) -> Option<TimeUnit> {
        match self.interpreter.evaluate_in_unit(expr.unit, expr.id)[..] {
            [Value::Number(number)] => number.unit,
            _ => None,
        }
    }

    fn evaluate_number(&mut self, expr: ExprRef<'p>) -> Option<f64> {
        match self.interpreter.evaluate_in_unit(expr.unit, expr.id)[..] {
            [Value::Number(number)] => number.value,
            _ => None,
        }
    }

    fn resolve_intrinsic(
        &mut self,
        expr: ExprRef<'p>,
    ) -> Option<(Intrinsic, std::rc::Rc<Arguments<'p>>)> {
        let Expr::Call(call) = expr.expr else { return None };
        let call: CallRef<'p> = expr.unit.get_ref(call);
        let frame = self.interpreter.get_root_frame(call.get_function());
        match self.interpreter.resolve_callees(frame, call).into_iter().next()? {
            Callee::Intrinsic(intrinsic, arguments) => Some((intrinsic, arguments)),
            _ => None,
        }
    }

    fn infer_scale(&mut self, expr: ExprRef<'p>) -> Option<TimeUnit> {
        self.step_count += 1;
        if self.step_count > *limits::MAX_SLICE_DEPTH {
            return None;
        }
        let unit = expr.unit;
        let operands: Vec<_> = match &expr.get().expr {
            &Expr::Binary(Operator::Multiply, ..) => return self.infer_product_scale(expr),
            &Expr::Binary(Operator::Divide | Operator::FloorDivide, dividend, divisor) => {
                let is_conversion = self.evaluate_number(unit.get_ref(divisor))
                    == Some(MILLIS_PER_SECOND)
                    && self.infer_scale(unit.get_ref(dividend)) == Some(TimeUnit::Millis);
                return is_conversion.then_some(TimeUnit::Seconds);
            }
            &Expr::Binary(Operator::Or | Operator::Subtract, left, right)
            | &Expr::Select { then: left, otherwise: right, .. } => {
                vec![unit.get_ref(left), unit.get_ref(right)]
            }
            Expr::Sum(terms) => terms.iter().map(|&term| unit.get_ref(term)).collect(),
            _ => match self.resolve_intrinsic(expr) {
                Some((
                    Intrinsic::ToNumber | Intrinsic::ToFloat | Intrinsic::Identity,
                    arguments,
                )) => {
                    let converted = arguments.get_positional(0)?;
                    vec![find_expression(self.interpreter, converted)?]
                }
                Some((Intrinsic::Time(scale @ (TimeUnit::Seconds | TimeUnit::Millis)), _)) => {
                    return Some(scale);
                }
                Some(_) => return None,
                None => list_definitions(self.interpreter, expr),
            },
        };
        let scales: Vec<_> =
            operands.into_iter().filter_map(|operand| self.infer_scale(operand)).collect();
        match scales.split_first() {
            Some((&scale, others)) => others.iter().all(|&other| other == scale).then_some(scale),
            None => match expr.expr {
                Expr::Call(call) => parse_unit_name(unit.get_ref(call).get_name()),
                _ => parse_unit_name(unit.get_name(expr.id)?),
            },
        }
    }

    fn infer_product_scale(&mut self, product: ExprRef<'p>) -> Option<TimeUnit> {
        let (mut pending, mut factors) = (vec![product], Vec::new());
        while let Some(expr) = pending.pop() {
            match expr.expr {
                Expr::Binary(Operator::Multiply, left, right) => {
                    pending.extend([left, right].map(|factor| expr.unit.get_ref(factor)));
                }
                _ => factors.push((self.evaluate_number(expr), self.infer_scale(expr))),
            }
        }
        let iter_amounts = || factors.iter().filter_map(|&(amount, _)| amount);
        let has_conversion = iter_amounts().any(|amount| amount == MILLIS_PER_SECOND);
        let is_clock_factor = |amount: f64| amount == 24.0 || amount > 0.0 && amount % 60.0 == 0.0;
        let is_clock_millis = |amount: f64| [60e3, 3_600e3, 86_400e3].contains(&amount);
        let scale = factors.iter().find_map(|&(_, scale)| scale);
        match scale {
            Some(TimeUnit::Seconds) if has_conversion => Some(TimeUnit::Millis),
            Some(_) if has_conversion => None,
            // Any other factor than a small count may be a conversion.
            Some(_) => {
                let is_count = |amount: f64| (1.0..MILLIS_PER_SECOND).contains(&amount);
                let mut others = factors.iter().filter(|(_, scale)| scale.is_none());
                others.all(|&(amount, _)| amount.is_some_and(is_count)).then_some(scale?)
            }
            None if has_conversion && iter_amounts().any(is_clock_factor)
                || iter_amounts().any(is_clock_millis) =>
            {
                Some(TimeUnit::Millis)
            }
            None => None,
        }
    }
}

/// The unit that the last word of an identifier states: `HOLD_TTL_MS`, `timeoutInSeconds`.
fn parse_unit_name(name: &str) -> Option<TimeUnit> {
    let words: Vec<_> = heck::AsSnakeCase(name).to_string().split('_').map(str::to_owned).collect();
    // A rate or a conversion factor is not a duration.
    if words.iter().any(|word| word == "per") {
        return None;
    }
    match words.last()?.as_str() {
        "ms" | "msec" | "msecs" | "millis" | "millisec" | "millisecs" | "millisecond"
        | "milliseconds" => Some(TimeUnit::Millis),
        "sec" | "secs" | "seconds" => {
            let prefix = words.iter().rev().nth(1).map(String::as_str);
            match prefix {
                Some("milli") => Some(TimeUnit::Millis),
                Some("micro" | "nano") => None,
                _ => Some(TimeUnit::Seconds),
            }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unit_is_the_last_word_of_a_name() {
        for (name, expected) in [
            ("HOLD_TTL_MS", Some(TimeUnit::Millis)),
            ("holdDurationInMilliseconds", Some(TimeUnit::Millis)),
            ("timeoutMilliSeconds", Some(TimeUnit::Millis)),
            ("getTTLSeconds", Some(TimeUnit::Seconds)),
            ("MILLIS_PER_SEC", None),
            ("nanoSeconds", None),
            ("items", None),
            ("SMS", None),
            ("ms_offset", None),
            ("", None),
        ] {
            assert_eq!(parse_unit_name(name), expected, "{name}");
        }
    }
}
