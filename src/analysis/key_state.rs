//! Evaluates a sink's keys in one context, and lists the context variables that could add text.

use super::command_names::UnknownCommand;
use super::sink::Sink;
use super::{call_stack, command_names, key_arguments, scripts};
use crate::interpreter::{
    Context, ContextVariable, Infeasible, ObjectRole, Resolver, Text, TextPart,
};
use crate::libraries::redis::Trait;
use crate::semantic::Unit;
use crate::template::{PlaceholderFormat, UnknownReason};

/// A sink's keys and scripts in one context.
#[derive(Clone)]
pub(super) struct KeyState<'p> {
    pub keys: Vec<KeySummary>,
    /// In the order in which to try them.
    pub requests: Vec<RefinementRequest<'p>>,
    pub scripts: Vec<&'p Unit>,
    pub unknown_command: Option<UnknownCommand>,
    pub step_count: usize,
    /// The evaluation reached a limit, so a condition may have kept a key that is never sent.
    pub is_exhausted: bool,
}

#[derive(Clone)]
pub(super) struct KeySummary {
    pub glob: String,
    pub segment_count: usize,
    pub has_placeholder: bool,
    /// The key is one literal segment and one placeholder, as a wrapper's namespace is.
    pub is_namespace: bool,
    /// The placeholders to which a binding may still give text.
    pub open_placeholder_count: usize,
    /// Every placeholder is run-time data, whoever calls.
    pub is_run_time_data: bool,
    /// The key starts with run-time data, whoever calls.
    pub has_data_prefix: bool,
}

/// A context variable whose binding may add text to a key.
#[derive(Clone)]
pub(super) struct RefinementRequest<'p> {
    pub variable: ContextVariable<'p>,
    pub purpose: Purpose,
    /// The placeholder is only computed from the value that the variable determines.
    pub is_derived: bool,
    /// No other placeholder precedes it.
    pub is_first: bool,
    /// The placeholder ends the key.
    pub is_last: bool,
    /// More text follows it, and on another path the same key starts with run-time data instead.
    pub has_data_alternative: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    /// To resolve a placeholder that no literal text precedes, or a script.
    Prefix,
    /// To resolve a placeholder after the prefix.
    Suffix,
    /// To select between keys that are all known.
    Selection,
}

impl<'p> RefinementRequest<'p> {
    pub fn for_prefix(variable: ContextVariable<'p>) -> Self {
        Self {
            variable,
            purpose: Purpose::Prefix,
            is_derived: false,
            is_first: true,
            is_last: true,
            has_data_alternative: false,
        }
    }

    /// Whether the placeholder is a field of a data object that no caller passes.
    pub fn is_data_field(&self) -> bool {
        matches!(self.variable, ContextVariable::Object { role: ObjectRole::Data, from: None, .. })
    }

    /// Whether the placeholder is an argument that is passed on unchanged, as wrappers do.
    pub fn is_plain_parameter(&self) -> bool {
        !self.is_derived && matches!(self.variable, ContextVariable::Caller(_))
    }
}

impl KeySummary {
    fn new(text: &Text, requests: &[RefinementRequest]) -> Self {
        let is_open = |request: &&RefinementRequest| {
            request.purpose == Purpose::Prefix || !request.is_derived && !request.is_data_field()
        };
        let open_placeholder_count = requests.iter().filter(is_open).count();
        let has_unpassed_parameter =
            text.iter_symbolic_parts().any(|part| part.reason == UnknownReason::Parameter);
        let template = text.to_template();
        let segment_count =
            1 + template.iter_literals().map(|literal| literal.matches(':').count()).sum::<usize>();
        Self {
            glob: template.to_glob(),
            segment_count,
            has_placeholder: template.iter_placeholders().next().is_some(),
            is_namespace: segment_count == 2 && template.get_parts().len() == 2,
            open_placeholder_count,
            is_run_time_data: open_placeholder_count == 0 && !has_unpassed_parameter,
            has_data_prefix: matches!(text.parts.first(), Some(TextPart::Symbolic(first))
                if matches!(first.reason, UnknownReason::RunTime | UnknownReason::External) && first.variable.is_none()),
        }
    }

    pub fn is_open(&self) -> bool {
        self.open_placeholder_count > 0
    }
}

impl<'p> KeyState<'p> {
    pub fn evaluate(
        resolver: &Resolver<'p>,
        sink: &Sink<'p>,
        context: &Context<'p>,
    ) -> Result<Self, Infeasible> {
        let (call, mut interpreter) = (sink.call, resolver.create_interpreter(context));
        let frame = interpreter.get_root_frame(call.get_function());
        let (mut texts, mut requests, mut scripts) = (Vec::new(), Vec::new(), Vec::new());
        let mut unknown_command = None;
        let evaluation = interpreter.evaluate_query(|interpreter| {
            let invocations = sink.sender.resolve_commands(interpreter, frame, call);
            if invocations.is_empty() {
                unknown_command = UnknownCommand::from_missing_overload(sink);
            }
            for invocation in invocations {
                let names = command_names::list_unknown_names(interpreter, &invocation, call.unit);
                unknown_command = unknown_command.take().or(UnknownCommand::from_names(&names));
                let mut unknown_parts = names.iter().flat_map(Text::iter_symbolic_parts);
                requests.extend(
                    unknown_parts.find_map(|part| part.variable).map(RefinementRequest::for_prefix),
                );
                let Some(command) = invocation.command else { continue };
                if command.has_trait(Trait::Script) {
                    scripts.extend(scripts::find_scripts(
                        interpreter,
                        call,
                        &invocation,
                        &mut requests,
                    ));
                    if !scripts.is_empty() {
                        continue;
                    }
                }
                let arguments =
                    key_arguments::list_key_arguments(interpreter, &invocation, command, call.unit);
                texts.extend(arguments.into_iter().map(|argument| argument.text));
            }
        });
        if !interpreter.is_context_feasible() {
            return Err(Infeasible::Contradicted);
        }
        // An object's constructor seldom rules out a call stack, and each leaf is tested again.
        let has_same_call_stack =
            matches!(context.0.last(), Some((ContextVariable::Instance(_), _)));
        if !has_same_call_stack && !call_stack::is_reachable(&mut interpreter, call) {
            return Err(Infeasible::Unreachable);
        }
        let requests_by_key: Vec<_> = texts.iter().map(list_requests).collect();
        let keys = texts
            .iter()
            .zip(&requests_by_key)
            .map(|(text, requests)| KeySummary::new(text, requests));
        let mut state = Self {
            keys: keys.collect(),
            requests,
            scripts,
            unknown_command: if texts.is_empty() { unknown_command } else { None },
            step_count: interpreter.get_step_count(),
            is_exhausted: interpreter.is_exhausted(),
        };
        state.add_key_requests(requests_by_key);
        state.add_selection_requests(&evaluation.refinements);
        tracing::trace!(
            globs = ?state.keys.iter().map(|key| &key.glob).collect::<Vec<_>>(),
            %context,
            steps = interpreter.get_step_count(),
            "evaluated keys"
        );
        Ok(state)
    }

    pub fn has_glob(&self, glob: &str) -> bool {
        self.keys.iter().any(|key| key.glob == glob)
    }

    fn add_key_requests(&mut self, requests_by_key: Vec<Vec<RefinementRequest<'p>>>) {
        // Once the keys have their text, the script is searched for where its holder is constructed.
        if !self.keys.is_empty() && !self.has_glob("*") {
            for request in &mut self.requests {
                if let ContextVariable::Object { from, role: ObjectRole::Receiver, .. } =
                    &mut request.variable
                {
                    *from = None;
                }
            }
        }
        for (mut requests, key) in requests_by_key.into_iter().zip(&self.keys) {
            // Where one path gives run-time data, the family exists whatever the others give.
            let is_settled =
                self.keys.iter().any(|other| other.is_run_time_data && other.glob == key.glob);
            if let Some(first) = requests.first_mut() {
                first.has_data_alternative = first.is_first
                    && !first.is_last
                    && self
                        .keys
                        .iter()
                        .any(|other| other.has_data_prefix && other.glob == key.glob);
            }
            // An unknown key beside a known one stays listed, and is nearly always that key again.
            let is_redundant = key.glob == "*" && self.keys.iter().any(|other| other.glob != "*");
            self.requests.extend(requests.into_iter().filter(|request| match request.purpose {
                Purpose::Prefix => !(is_redundant && request.is_derived),
                _ => !is_settled,
            }));
        }
        self.requests.sort_by_key(|request| match request.purpose {
            Purpose::Prefix => usize::from(!request.is_plain_parameter()),
            _ => 2,
        });
    }

    fn add_selection_requests(&mut self, variables: &[ContextVariable<'p>]) {
        if self.scripts.len() <= 1 && self.keys.iter().all(|key| key.glob == self.keys[0].glob) {
            return;
        }
        let variables =
            variables.iter().filter(|variable| !matches!(variable, ContextVariable::Object { .. }));
        self.requests.extend(variables.map(|&variable| RefinementRequest {
            purpose: Purpose::Selection,
            ..RefinementRequest::for_prefix(variable)
        }));
    }
}

/// Returns a request for each placeholder of `text` that could hide literal text.
pub(super) fn list_requests<'p>(text: &Text<'p>) -> Vec<RefinementRequest<'p>> {
    let mut purpose = Purpose::Prefix;
    let mut requests = Vec::new();
    let first_index = text.parts.iter().position(|part| matches!(part, TextPart::Symbolic(_)));
    for (index, part) in text.parts.iter().enumerate() {
        match part {
            TextPart::Literal(literal) if literal.text.contains(char::is_alphanumeric) => {
                purpose = Purpose::Suffix
            }
            TextPart::Literal(_) => {}
            TextPart::Symbolic(symbolic) => {
                let is_id =
                    matches!(symbolic.format, PlaceholderFormat::Digits | PlaceholderFormat::Uuid);
                match symbolic.variable {
                    Some(_) if is_id && purpose == Purpose::Suffix => {}
                    Some(variable) => requests.push(RefinementRequest {
                        variable,
                        purpose,
                        is_derived: symbolic.is_derived,
                        is_first: Some(index) == first_index,
                        is_last: index + 1 == text.parts.len(),
                        has_data_alternative: false,
                    }),
                    // What follows run-time data is no prefix.
                    None if symbolic.reason == UnknownReason::RunTime => purpose = Purpose::Suffix,
                    None => {}
                }
            }
        }
    }
    requests
}
