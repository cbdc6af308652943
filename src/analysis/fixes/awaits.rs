//! Builds the fix that awaits a discarded coroutine.
//!
//! The misuse proves that the call can return one. The fix also needs an async function around the
//! call, and a result that is awaitable on every path.

use super::{FixBuilder, Request};
use crate::facts::{Applicability, Edit, Fix};
use crate::interpreter::Callee;
use crate::ir::Expr;
use crate::semantic::CallRef;
use crate::source::Span;

impl<'p> FixBuilder<'_, 'p> {
    pub(super) fn build_await(&self, request: &Request) -> Option<Fix> {
        let call = *self.calls.get(&request.span)?;
        self.file.syntax.await_kind?;
        if !call.get_function().is_async || !call.is_discarded || call.is_awaited {
            return None;
        }
        let is_awaitable = if request.related == Some(request.span) {
            let sink = self.sinks.get(&request.span);
            sink.is_none_or(|sink| !sink.client.not_awaitable.contains(&call.get_name()))
        } else {
            self.has_only_coroutine_callees(call)
        };
        let call_span = self.unit[call.expr].span;
        let span = Span { end: call_span.start, ..call_span };
        is_awaitable.then(|| Fix {
            title: "Add `await`".to_owned(),
            applicability: Applicability::Safe,
            edits: vec![Edit { span, content: "await ".to_owned() }],
        })
    }

    fn has_only_coroutine_callees(&self, call: CallRef<'p>) -> bool {
        let mut interpreter = self.resolver.create_context_free_interpreter();
        let frame = interpreter.get_root_frame(call.get_function());
        let callees = interpreter.resolve_callees(frame, call);
        let is_coroutine = |callee: &Callee| {
            let Callee::Function { closure, .. } = callee else { return false };
            let function = closure.function;
            let is_generator = (function.get_body().returns.iter())
                .any(|&(_, value)| matches!(function.unit[value].expr, Expr::Each(_)));
            function.is_async && function.decorated.is_none() && !is_generator
        };
        !callees.is_empty() && callees.iter().all(is_coroutine)
    }
}
