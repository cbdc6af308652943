//! Renders, for `explain`, how each call on one line was classified and how its key and TTL were
//! derived.
//!
//! The input is an analysis with the candidate calls of the line's file. The size of the output is
//! bounded whatever the number of callers, and each omission is counted.

use std::collections::{BTreeMap, BTreeSet};

use super::coverage::get_kind_name;
use super::escape::escape_unprintable;
use super::excerpt::{Excerpt, SecretCache};
use super::format_count;
use crate::facts::{
    Analysis, CallLocation, CandidateOutcome, Delegation, Encoding, Key, Operation, Refutation,
    Target, TtlArgument, TtlState, TtlVerdict, UnresolvedCall,
};
use crate::ir::TimeUnit;
use crate::libraries::secrets::SECRET_MASK;
use crate::source::{FileId, Root, Sources, Span, get_leading_identifier};
use crate::template::{Origin, Placeholder, PlaceholderFormat, UnknownReason};

/// The maximum number of calls on a line, of operations of a call, and of rows in a list.
const MAX_ENTRIES: usize = 12;
/// The maximum number of characters in a line of output.
const MAX_LINE_LENGTH: usize = 500;

/// The facts about one call.
#[derive(Default)]
struct ExplainedCall<'a> {
    /// Absent if only a delegation is known of the call.
    location: Option<&'a CallLocation>,
    /// The operations that have the call in their call stack.
    operations: Vec<&'a Operation>,
    unresolved: Vec<&'a UnresolvedCall>,
    delegations: Vec<&'a Delegation>,
    outcome: Option<CandidateOutcome>,
}

/// A label, and the rows that are aligned beside it.
pub(super) struct Field {
    pub label: &'static str,
    pub rows: Vec<String>,
}

pub(super) struct Renderer<'a> {
    pub analysis: &'a Analysis,
    pub sources: &'a Sources,
    pub root: &'a Root,
    pub secrets: &'a SecretCache,
}

/// `line` counts from 1, and exists in `file`.
pub fn render_explanation(
    analysis: &Analysis,
    sources: &Sources,
    root: &Root,
    file: FileId,
    line: u32,
) -> String {
    let renderer = Renderer { analysis, sources, root, secrets: &SecretCache::default() };
    let range = sources[file].get_line_range(line);
    let line_span = Span { file, start: range.start as u32, end: range.end as u32 };
    let calls = select_calls(collect_calls(analysis, file), line_span);
    let mut lines = Vec::new();
    for (&span, call) in calls.iter().take(MAX_ENTRIES) {
        lines.extend((!lines.is_empty()).then(String::new));
        lines.extend(renderer.render_call(span, call));
    }
    if calls.len() > MAX_ENTRIES {
        let omitted = format_count(calls.len() - MAX_ENTRIES, "more call", "more calls");
        lines.extend([String::new(), format!("{omitted} on this line omitted.")]);
    }
    if calls.is_empty() {
        lines.push(format!(
            "{}: no candidate call: no call on this line has the name of a client's method, \
             passes a key or a TTL to a wrapper, or is a cache annotation",
            renderer.format_line(line_span)
        ));
    }
    lines.iter().map(|line| sanitize_line(line) + "\n").collect()
}

/// Groups the facts about the calls in `file` by the span of each call's name.
fn collect_calls(analysis: &Analysis, file: FileId) -> BTreeMap<Span, ExplainedCall<'_>> {
    fn insert_call<'c, 'a>(
        calls: &'c mut BTreeMap<Span, ExplainedCall<'a>>,
        location: &'a CallLocation,
    ) -> &'c mut ExplainedCall<'a> {
        let call = calls.entry(location.span).or_default();
        call.location = Some(location);
        call
    }
    let mut calls = BTreeMap::new();
    for operation in &analysis.operations {
        for frame in operation.call_stack.iter().filter(|frame| frame.span.file == file) {
            let operations = &mut insert_call(&mut calls, frame).operations;
            // A recursive wrapper is in one call stack more than once.
            if !operations.last().is_some_and(|&last| std::ptr::eq(last, operation)) {
                operations.push(operation);
            }
        }
    }
    for entry in analysis.unresolved.iter().filter(|entry| entry.location.span.file == file) {
        insert_call(&mut calls, &entry.location).unresolved.push(entry);
    }
    for candidate in &analysis.candidates {
        insert_call(&mut calls, &candidate.location).outcome = Some(candidate.outcome);
    }
    for delegation in analysis.delegated.iter().filter(|entry| entry.span.file == file) {
        calls.entry(delegation.span).or_default().delegations.push(delegation);
    }
    calls
}

/// Keeps the calls whose name is on `line`, or else those whose arguments continue on it.
fn select_calls(
    mut calls: BTreeMap<Span, ExplainedCall>,
    line: Span,
) -> BTreeMap<Span, ExplainedCall> {
    let is_on_line = |name: &Span| (line.start..line.end).contains(&name.start);
    if calls.keys().any(is_on_line) {
        calls.retain(|name, _| is_on_line(name));
    } else {
        calls.retain(|name, call| {
            let end = call.location.map_or(name.end, |location| location.call.end);
            name.start < line.start && line.start < end
        });
    }
    calls
}

impl<'a> Renderer<'a> {
    fn render_call(&self, span: Span, call: &ExplainedCall<'a>) -> Vec<String> {
        let column = self.sources.get_position(span).column;
        let mut lines = vec![
            format!("{}:{column}{}", self.format_line(span), self.format_name(span, call.location)),
            format!("  | {}", self.format_excerpt(Span { end: span.start, ..span })),
        ];
        let mut verdicts = Vec::new();
        for entry in &call.unresolved {
            if !call.operations.iter().any(|operation| is_entry_of(entry, operation)) {
                verdicts.push(describe_unresolved(entry));
            }
        }
        verdicts.extend(call.delegations.iter().copied().map(describe_delegation));
        if verdicts.is_empty() && call.operations.is_empty() {
            verdicts.extend(call.outcome.map(|outcome| self.describe_outcome(span, outcome)));
        }
        verdicts.dedup();
        lines.extend(limit_rows(verdicts).iter().map(|verdict| format!("  {verdict}")));

        let operations = self.rank_operations(&call.operations);
        let (shown, omitted) = operations.split_at(operations.len().min(MAX_ENTRIES));
        for (index, operation) in shown.iter().enumerate() {
            lines.extend((index > 0).then(String::new));
            lines.extend(self.render_operation(span, operation));
        }
        if !omitted.is_empty() {
            let families = BTreeSet::from_iter(omitted.iter().filter_map(|other| other.family));
            let unresolved = omitted.iter().filter(|other| self.find_unresolved(other).is_some());
            lines.push(String::new());
            lines.push(format!(
                "  {} omitted ({}, {} unresolved); explain a caller's line to see its own.",
                format_count(omitted.len(), "more call chain", "more call chains"),
                format_count(families.len(), "family", "families"),
                unresolved.count(),
            ));
        }
        lines
    }

    /// Puts one operation of each family before the second of any, and unresolved ones first.
    fn rank_operations(&self, operations: &[&'a Operation]) -> Vec<&'a Operation> {
        let mut counts_by_family = BTreeMap::new();
        let compute_rank = |&operation: &&'a Operation| {
            let count = counts_by_family.entry(operation.family).or_insert(0_usize);
            *count += 1;
            ((*count, self.find_unresolved(operation).is_none()), operation)
        };
        let mut ranked: Vec<_> = operations.iter().map(compute_rank).collect();
        ranked.sort_by_key(|&(rank, _)| rank);
        ranked.into_iter().map(|(_, operation)| operation).collect()
    }

    fn find_unresolved(&self, operation: &Operation) -> Option<&'a UnresolvedCall> {
        let (entries, location) = (&self.analysis.unresolved, operation.get_location());
        let start = entries.partition_point(|entry| entry.location < *location);
        (entries[start..].iter().take_while(|entry| entry.location == *location))
            .find(|entry| is_entry_of(entry, operation))
    }

    fn describe_outcome(&self, span: Span, outcome: CandidateOutcome) -> String {
        let reason = match outcome {
            CandidateOutcome::Client(client) => {
                let call = self.analysis.calls.iter().find(|call| call.span == span);
                return match call.map(|call| call.command) {
                    Some(command) => format!(
                        "{command} by {client}, in no family: no calling context gives it a key"
                    ),
                    None => format!("a call on a {client} client that sends no command with a key"),
                };
            }
            CandidateOutcome::OtherBackend => "it uses a cache whose backend is not Redis",
            CandidateOutcome::Refuted(Refutation::OtherReceiver) => {
                "it has the name of a client's method, but its receiver is proved not to be a client"
            }
            CandidateOutcome::Refuted(Refutation::NoClientFlow) => {
                "it has the name of a client's method, but no client reaches its receiver"
            }
            CandidateOutcome::Refuted(Refutation::NoCommand) => {
                "its receiver may be a client, but with these arguments it sends no command"
            }
            CandidateOutcome::Refuted(Refutation::TestCase) => {
                return "not analyzed: the call is in a test case".to_owned();
            }
        };
        format!("refuted: {reason}")
    }

    /// `span` is the name of the call that is being explained.
    fn render_operation(&self, span: Span, operation: &Operation) -> Vec<String> {
        let mut lines = vec![format!("  {}", describe_command(span, operation))];
        let format_frame = |frame: &CallLocation| {
            self.format_line(frame.span) + &self.format_name(frame.span, Some(frame))
        };
        let frames = operation.call_stack.iter().rev().map(format_frame).collect();
        let mut fields = vec![Field { label: "call chain", rows: frames }];
        fields.extend(self.describe_target(operation));
        fields.extend(self.analysis.get_family(operation).map(|family| {
            let uses = format_count(family.operations.len(), "operation", "operations");
            let row = format!("{} ({uses}; TTL {})", family.glob, format_verdict(family.ttl));
            Field { label: "family", rows: vec![row] }
        }));
        fields.extend(self.describe_coverage(operation));
        fields.push(Field { label: "TTL", rows: self.describe_ttl(operation) });
        lines.extend(
            self.render_fields(fields, &[operation]).iter().map(|line| format!("    {line}")),
        );
        lines
    }

    /// Aligns the rows beside their labels, and masks the secrets in the keys of `operations`.
    pub fn render_fields(&self, fields: Vec<Field>, operations: &[&Operation]) -> Vec<String> {
        let mask_secrets = self.create_secret_mask(operations);
        let mut lines = Vec::new();
        for Field { label, rows } in fields {
            for (index, row) in limit_rows(rows).into_iter().map(&mask_secrets).enumerate() {
                lines.push(format!("{:<14}{row}", if index == 0 { label } else { "" }));
            }
        }
        lines
    }

    /// Returns a function that masks the secrets in the keys of `operations`.
    pub fn create_secret_mask(
        &self,
        operations: &[&Operation],
    ) -> impl Fn(String) -> String + use<> {
        let keys = operations.iter().filter_map(|operation| operation.get_key_or_pattern());
        let origins: BTreeSet<_> = keys.flat_map(|key| &key.origins).collect();
        let secrets = origins.into_iter().filter(|origin| self.is_secret(origin));
        let mut secrets: Vec<_> = secrets.map(|origin| origin.text.clone()).collect();
        // One secret may contain another.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        move |text| secrets.iter().fold(text, |text, secret| text.replace(&**secret, SECRET_MASK))
    }

    pub fn describe_coverage(&self, operation: &Operation) -> Option<Field> {
        let entry = self.find_unresolved(operation)?;
        Some(Field { label: "coverage", rows: vec![describe_unresolved(entry)] })
    }

    pub fn describe_target(&self, operation: &Operation) -> Vec<Field> {
        let (label, key) = match &operation.target {
            Target::Nothing => return Vec::new(),
            Target::Key(key) => ("key", key),
            Target::Pattern(key) => ("pattern", key),
        };
        let mut key_rows = vec![key.template.to_string()];
        if key.encoding == Encoding::Jdk {
            key_rows.push("stored in Java's object serialization, so SCAN patterns miss it".into());
        }
        if key.scanned {
            key_rows
                .push("returned by KEYS or SCAN, so it is any key that the pattern matches".into());
        }
        let settings: BTreeSet<_> = (operation.facts.settings.iter())
            .map(|setting| format!("{} = \"{}\"", setting.name, setting.value))
            .collect();
        let placeholders = key.template.iter_placeholders().map(describe_placeholder);
        let companions = key.companions.iter().map(|(template, _)| template.to_string());
        vec![
            Field { label, rows: key_rows },
            Field { label: "fixed text", rows: self.describe_fixed_text(key) },
            Field { label: "settings", rows: Vec::from_iter(settings) },
            Field { label: "placeholders", rows: placeholders.collect() },
            Field { label: "companions", rows: companions.collect() },
        ]
    }

    fn describe_fixed_text(&self, key: &Key) -> Vec<String> {
        let describe_origin = |origin: &Origin| {
            let (text, line) = (&origin.text, self.format_line(origin.span));
            match &origin.setting {
                Some(setting) => format!("\"{text}\" from the setting {setting}, {line}"),
                None => format!("\"{text}\" from {line}"),
            }
        };
        let mut rows: Vec<_> = key.origins.iter().map(describe_origin).collect();
        let written_length: usize = key.origins.iter().map(|origin| origin.text.len()).sum();
        if key.template.iter_literals().map(str::len).sum::<usize>() > written_length {
            let subject = if rows.is_empty() { "all of it" } else { "the rest" };
            rows.push(format!("{subject} from a library, a setting or a computed value"));
        }
        rows
    }

    pub fn describe_ttl_state(&self, operation: &Operation) -> Option<String> {
        let format_expire =
            |span: &Span| format!("the expiry command at {}", self.format_line(*span));
        let verdict = match &operation.ttl_state {
            TtlState::NotCreated if operation.get_key().is_none() => return None,
            TtlState::NotCreated => "not applicable: the command cannot create the key".to_owned(),
            TtlState::Inline => "always: the write carries a TTL".to_owned(),
            TtlState::Followed { expire, atomic, once } => format!(
                "always: set by {}, {}{}",
                format_expire(expire),
                if *atomic { "atomically with the write" } else { "not atomically with the write" },
                if *once { ", only when the write creates the key" } else { "" },
            ),
            TtlState::Conditional { expire } => {
                format!("sometimes: {} is not sent on every path", format_expire(expire))
            }
            TtlState::ExpiredEarlier { expire } => {
                format!("never: {} precedes the write, so it has no effect", format_expire(expire))
            }
            TtlState::Optional => "sometimes: the TTL argument is absent on some paths".to_owned(),
            TtlState::Never => {
                "never: the write carries no TTL, and no expiry command follows it".to_owned()
            }
            TtlState::Unknown(reason) => format!("unknown: {}", reason.get_description()),
        };
        Some(verdict)
    }

    fn describe_ttl(&self, operation: &Operation) -> Vec<String> {
        let Some(verdict) = self.describe_ttl_state(operation) else { return Vec::new() };
        let mut rows = vec![verdict];
        rows.extend(operation.ttl.as_ref().map(|argument| self.describe_ttl_argument(argument)));
        let origins = BTreeSet::from_iter(&operation.facts.ttl_origins).into_iter().map(|&span| {
            let excerpt = self.format_excerpt(Span { end: span.start, ..span });
            format!("depends on {}: {excerpt}", self.format_line(span))
        });
        rows.extend(origins);
        rows.dedup();
        rows
    }

    pub fn describe_ttl_argument(&self, argument: &TtlArgument) -> String {
        let mut row = format!("argument at {}", self.format_line(argument.span));
        let text = self.sources.get_text(argument.span);
        // The excerpt lacks the text if it masks a secret in it.
        if self.format_excerpt(argument.span).contains(text) {
            row += &format!(": `{}`", text.split_whitespace().collect::<Vec<_>>().join(" "));
        }
        row.extend(argument.given.map(|unit| format!(", given in {}", get_unit_name(unit))));
        row.extend(argument.expected.map(|unit| format!(", read as {}", get_unit_name(unit))));
        row.extend(argument.jittered.then_some(", with a random part"));
        row
    }

    /// Whether an excerpt of the source masks the text of `origin`.
    fn is_secret(&self, origin: &Origin) -> bool {
        let excerpt = self.format_excerpt(origin.span);
        excerpt.contains(SECRET_MASK) && !excerpt.contains(&*origin.text)
    }

    fn format_excerpt(&self, span: Span) -> String {
        Excerpt::new(&self.sources[span.file], span, self.secrets).text.trim().replace('\t', " ")
    }

    pub fn format_line(&self, span: Span) -> String {
        let path = self.root.format_path(&self.sources[span.file].path);
        format!("{path}:{}", self.sources.get_position(span).line)
    }

    /// The name at `span` and the enclosing function, each with a leading space.
    fn format_name(&self, span: Span, location: Option<&CallLocation>) -> String {
        let written = self.sources.get_text(span);
        let name = get_leading_identifier(written.trim_start_matches('@'));
        // The span of an operator such as `cache[key]` has no name.
        let has_name = !name.is_empty() && (name == written || written.starts_with('@'));
        let mut text = if has_name { format!(" `{name}`") } else { String::new() };
        if let Some(location) = location.filter(|location| !location.function.is_empty()) {
            text += &format!(" in {}", location.function);
        }
        text
    }
}

/// `span` is the name of a call in the call stack of `operation`.
pub(super) fn describe_command(span: Span, operation: &Operation) -> String {
    let route = if operation.facts.guessed {
        ", assumed from the name of a wrapper whose source is not in the project"
    } else if operation.call_stack[0].span != span {
        ", through a wrapper"
    } else if operation.facts.indirect {
        ", sent by the library for this code"
    } else {
        ""
    };
    format!("{} by {}{route}", operation.command.name, operation.client.name)
}

/// The verdict's name in the inventory.
pub(super) fn format_verdict(verdict: TtlVerdict) -> String {
    serde_json::json!(verdict).as_str().unwrap_or_default().to_owned()
}

pub(super) fn is_entry_of(entry: &UnresolvedCall, operation: &Operation) -> bool {
    entry.command == operation.command.name
        && entry.location == *operation.get_location()
        && operation.get_key().is_some_and(|key| key.template == entry.template)
}

pub(super) fn describe_unresolved(entry: &UnresolvedCall) -> String {
    let uncalled = if entry.is_uncalled { ", uncalled" } else { "" };
    format!("unresolved ({}{uncalled}): {}", get_kind_name(entry.kind), entry.reason)
}

fn describe_delegation(delegation: &Delegation) -> String {
    let keys = match &delegation.globs[..] {
        [] => "their patterns are not known".to_owned(),
        globs => globs.join(", "),
    };
    format!("delegated to {}, which names its own keys: {keys}", delegation.library)
}

fn describe_placeholder(placeholder: &Placeholder) -> String {
    let reason = match placeholder.reason {
        UnknownReason::RunTime => "is run-time data",
        UnknownReason::Parameter => "is a parameter that nothing in the project passes",
        UnknownReason::External => "comes from code outside the project",
        UnknownReason::Setting => "is a setting that is secret or has no value; see --define",
        UnknownReason::Unsupported => "passes through a construct that is not modelled",
        UnknownReason::LimitExceeded => "is unknown because the analysis stopped at a limit",
    };
    let format = match placeholder.format {
        PlaceholderFormat::Digits => " (an integer)",
        PlaceholderFormat::Uuid => " (a UUID)",
        PlaceholderFormat::NotEmpty => " (not empty)",
        PlaceholderFormat::Delimited => " (may contain `:`)",
        PlaceholderFormat::Any => "",
    };
    format!("<{}> {reason}{format}", placeholder.name)
}

fn get_unit_name(unit: TimeUnit) -> &'static str {
    match unit {
        TimeUnit::Nanos => "nanoseconds",
        TimeUnit::Seconds => "seconds",
        TimeUnit::Millis => "milliseconds",
        TimeUnit::AtSeconds => "seconds since 1970",
        TimeUnit::AtMillis => "milliseconds since 1970",
    }
}

/// Replaces the middle of a long list by its count, so that both ends of a call chain remain.
pub(super) fn limit_rows(mut rows: Vec<String>) -> Vec<String> {
    if rows.len() > MAX_ENTRIES + 1 {
        let middle = MAX_ENTRIES / 2..rows.len() - MAX_ENTRIES / 2;
        let summary = format!("({} more omitted)", middle.len());
        rows.splice(middle, [summary]);
    }
    rows
}

/// Escapes and truncates one line of output.
pub(super) fn sanitize_line(line: &str) -> String {
    let line = escape_unprintable(line);
    match line.char_indices().nth(MAX_LINE_LENGTH) {
        Some((end, _)) => format!("{}…", &line[..end]),
        None => line.into_owned(),
    }
}
