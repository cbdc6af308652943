//! Matches a call with the pattern of a rewrite, and binds its variables to source text.
//!
//! A variable that occurs twice must have the same text both times.

use super::FixBuilder;
use crate::frontend::editing::WrittenCall;
use crate::ir::{Expr, ExprId, Kind, Spread, Type, get_last_segment};
use crate::libraries::redis::may_have_kind;
use crate::libraries::redis::rewrites::{CallPattern, Constraint, Fragment, REST_ARGUMENTS};
use crate::semantic::CallRef;
use crate::source::Span;

/// A call in the IR and in the source.
pub struct SourceCall<'t, 'p> {
    pub lowered: CallRef<'p>,
    pub written: WrittenCall<'t>,
}

/// The text of each variable, at its first occurrence.
pub type Bindings = Vec<(&'static str, Span)>;

impl<'p> FixBuilder<'_, 'p> {
    pub(super) fn find_source_call(&self, name: Span) -> Option<SourceCall<'_, 'p>> {
        let (lowered, written) = (*self.calls.get(&name)?, self.file.find_call(name)?);
        let is_same_call = self.file.tree.get_text(name) == lowered.get_name();
        is_same_call.then_some(SourceCall { lowered, written })
    }

    /// Adds the variables of `pattern` to `bindings`. `None` if `call` does not match.
    pub(super) fn match_call(
        &self,
        pattern: &CallPattern,
        call: &SourceCall<'_, 'p>,
        bindings: &mut Bindings,
    ) -> Option<()> {
        if call.lowered.get_name() != pattern.method {
            return None;
        }
        let (patterns, arguments) = (&pattern.arguments, &call.lowered.arguments);
        let spans =
            if patterns.is_empty() { Vec::new() } else { call.written.list_argument_values()? };
        if pattern.has_rest {
            let mut rest = call.written.get_argument_text_span();
            if !patterns.is_empty() {
                rest.start = spans.get(patterns.len())?.start;
            }
            bindings.push((REST_ARGUMENTS, rest));
        } else if arguments.len() != patterns.len() || spans.len() != patterns.len() {
            return None;
        }
        for ((pattern, argument), span) in patterns.iter().zip(arguments).zip(spans) {
            let (keyword, text) = (argument.keyword.as_deref(), self.file.tree.get_text(span));
            let is_match = match pattern.value {
                // A quoted literal is the name of a command.
                Fragment::Literal(literal) => {
                    keyword == pattern.keyword
                        && (text == literal
                            || literal.starts_with('"') && text.eq_ignore_ascii_case(literal))
                }
                Fragment::Variable(name) => {
                    let earlier = bindings.iter().find(|(bound, _)| *bound == name).copied();
                    bindings.push((name, span));
                    (keyword.is_none() || keyword == pattern.keyword)
                        && earlier.is_none_or(|(_, first)| self.file.tree.get_text(first) == text)
                }
            };
            let meets_constraint = || match pattern.constraint {
                Some(Constraint::Kind(kind)) => self.has_kind(call.lowered, argument.value, kind),
                Some(Constraint::Type(name)) => self.has_static_type(argument.value, name),
                None => true,
            };
            if !is_match || argument.spread != Spread::No || !meets_constraint() {
                return None;
            }
        }
        Some(())
    }

    fn has_kind(&self, call: CallRef<'p>, argument: ExprId, kind: Kind) -> bool {
        let mut interpreter = self.resolver.create_context_free_interpreter();
        let frame = interpreter.get_root_frame(call.get_function());
        let values = interpreter.force_thunk(&crate::interpreter::Thunk::Expr(frame, argument));
        values.iter().all(|value| may_have_kind(value, kind))
    }

    /// Whether a declaration, a literal or a static factory shows that `expr` has the type `name`.
    fn has_static_type(&self, expr: ExprId, name: &str) -> bool {
        let (unit, project) = (self.unit, &self.resolver.project);
        let is_expected = |declared: Option<&Type>| {
            declared.is_some_and(|declared| {
                declared.parameter_name.is_none() && get_last_segment(&declared.name) == name
            })
        };
        match &unit[expr].expr {
            Expr::Text(_) | Expr::Concat(_) => {
                unit.language.find_standard_type(name).is_some_and(|found| found.kind == Kind::Text)
            }
            Expr::Sum(operands) => {
                operands.iter().any(|&operand| self.has_static_type(operand, name))
            }
            Expr::Local { declared: None, value, .. } => self.has_static_type(*value, name),
            Expr::Local { declared, .. } => is_expected(declared.as_deref()),
            &Expr::Param(function, index) => {
                is_expected(unit[function].params[index].declared.as_ref())
            }
            Expr::Name(field) => {
                let owner = project.find_implicit_owner(unit.get_ref(unit[expr].function), field);
                is_expected(owner.and_then(|owner| owner.find_field(field)?.declared.as_ref()))
            }
            &Expr::Call(call) => {
                let receiver = unit.get_ref(call).get_receiver();
                receiver.and_then(|receiver| unit.get_name(receiver)) == Some(name)
            }
            _ => false,
        }
    }
}
