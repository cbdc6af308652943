//! Selects the frames of an operation's call stack at which its findings are reported.

use std::sync::Arc;

use super::call_stack::CallFrame;
use super::key_arguments;
use super::sink::Sink;
use crate::cache::Cache;
use crate::interpreter::{Context, ContextVariable, Resolver};
use crate::semantic::CallRef;
use crate::template::Template;

/// A sink's key as one frame sees it, before that frame's callers add text.
pub struct InnerKey {
    template: Template,
    /// Its first placeholder is an argument of the frame's function.
    is_passed_in: bool,
}

/// The callers of a wrapper share the inner frames of their call stacks.
pub type InnerKeyCache<'p> = Cache<(CallRef<'p>, Context<'p>), Arc<[InnerKey]>>;

pub struct FrameSelector<'a, 'p> {
    pub resolver: &'a Resolver<'p>,
    pub sink: &'a Sink<'p>,
    pub context: &'a Context<'p>,
    pub inner_keys: &'a InnerKeyCache<'p>,
}

impl<'p> FrameSelector<'_, 'p> {
    /// Returns the index of the innermost frame in which `key` has some literal text, and that of
    /// the innermost in which it no longer depends on text from the callers.
    pub fn select_frames(&self, frames: &[CallFrame<'p>], key: &Template) -> (usize, usize) {
        let is_bound = |frame: &&CallFrame<'p>| {
            frame.variable.is_none_or(|variable| self.context.get_binding(variable).is_some())
        };
        let outermost_index = frames.iter().take_while(is_bound).count() - 1;
        let (glob, mut prefix_index) = (key.to_glob(), None);
        let report_index = (0..outermost_index).find(|&index| {
            let inner_keys = self.evaluate_inner_keys(frames, index);
            if inner_keys.iter().any(|inner| inner.template.has_fixed_text()) {
                prefix_index.get_or_insert(index);
            }
            inner_keys.iter().any(|inner| {
                inner.template.to_glob() == glob && (key.has_fixed_text() || !inner.is_passed_in)
            })
        });
        let report_index = report_index.unwrap_or(outermost_index);
        (prefix_index.unwrap_or(report_index), report_index)
    }

    fn evaluate_inner_keys(&self, frames: &[CallFrame<'p>], index: usize) -> Arc<[InnerKey]> {
        let outer_variables: Vec<ContextVariable> =
            frames[index + 1..].iter().filter_map(|frame| frame.variable).collect();
        let bindings =
            self.context.0.iter().filter(|(variable, _)| !outer_variables.contains(variable));
        let (context, call) = (Context(bindings.copied().collect()), self.sink.call);
        self.inner_keys.get_or_compute((call, context.clone()), || {
            let mut interpreter = self.resolver.create_interpreter(&context);
            let frame = interpreter.get_root_frame(call.get_function());
            let mut keys = Vec::new();
            for invocation in self.sink.sender.resolve_commands(&mut interpreter, frame, call) {
                let Some(command) = invocation.command else { continue };
                let arguments = key_arguments::list_key_arguments(
                    &mut interpreter,
                    &invocation,
                    command,
                    call.unit,
                );
                keys.extend(arguments.into_iter().map(|argument| {
                    let first = argument.text.iter_symbolic_parts().next();
                    InnerKey {
                        template: argument.text.to_template(),
                        is_passed_in: first
                            .is_some_and(|part| part.get_direct_variable().is_some()),
                    }
                }));
            }
            keys.into()
        })
    }
}
