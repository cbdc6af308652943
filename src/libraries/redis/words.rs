//! Binds the trailing options of a command to roles: words as on the wire, or an options object.
//!
//! `invocation` calls it for the parameters with the role [`Role::Words`]. An option that cannot be
//! evaluated becomes [`CommandInvocation::hidden`], since it may be a TTL.

use std::rc::Rc;

use super::{Client, CommandInvocation, Role, TimeUnit};
use crate::interpreter::{Interpreter, List, Thunk, Value};

/// The maximum depth of options objects inside one another.
const MAX_OPTION_DEPTH: usize = 3;

pub(super) fn assign_words<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    words: &List<'p>,
) {
    for (index, word) in words.items.iter().enumerate() {
        let next = words.items.get(index + 1).cloned();
        let yes = Some(Value::Bool(true).into());
        let (role, value) =
            match interpreter.evaluate_word(word).unwrap_or_default().to_ascii_uppercase().as_str()
            {
                "EX" => (Role::Ttl(TimeUnit::Seconds), next),
                "PX" => (Role::Ttl(TimeUnit::Millis), next),
                "EXAT" => (Role::Ttl(TimeUnit::AtSeconds), next),
                "PXAT" => (Role::Ttl(TimeUnit::AtMillis), next),
                "NX" => (Role::IfMissing, yes),
                "XX" => (Role::IfExists, yes),
                "GT" => (Role::IfGreater, yes),
                "MKSTREAM" => (Role::CreatesKey, yes),
                "KEEPTTL" => (Role::KeepTtl, yes),
                "MATCH" => (Role::Pattern, next),
                "LIMIT" | "MAXLEN" | "MINID" => (Role::Limit, yes),
                "STREAMS" => (Role::Key, next),
                "STORE" => (Role::Destination, next),
                _ => continue,
            };
        invocation.roles.extend(value.map(|value| (role, value)));
    }
}

/// Binds `arguments`, of which each may be a word, a list of words or an options object.
pub(super) fn assign_mixed_options<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    arguments: &List<'p>,
    client: &Client,
) {
    if let Some(version) = &client.drops_set_words
        && invocation.command.is_some_and(|command| command.name == "SET")
        && arguments.items.first().is_some_and(|first| interpreter.evaluate_word(first).is_some())
        && version.is_in_use(interpreter.project.files)
    {
        return;
    }
    let mut words = List::default();
    for argument in &arguments.items {
        let values = interpreter.force_thunk(argument);
        if values.iter().any(|value| matches!(value, Value::Map(_))) {
            assign_object(interpreter, invocation, argument, client, 0);
            continue;
        }
        let is_operand = words.items.last().is_some_and(|word| takes_operand(interpreter, word));
        let is_word = interpreter.evaluate_word(argument).is_some();
        let may_be_option =
            |value: &Value| !matches!(value, Value::Null | Value::Function(_) | Value::Number(_));
        if !is_operand
            && !is_word
            && values.iter().any(may_be_option)
            && !matches!(values[..], [Value::List(_)])
        {
            invocation.hidden = Some(argument.clone());
        }
        words
            .extend_items(interpreter.flatten_arguments(&List::from_items(vec![argument.clone()])));
    }
    let unknown_words =
        words.rest.iter().chain(&arguments.rest).flat_map(|word| interpreter.force_thunk(word));
    let unknown_words: crate::interpreter::Values = unknown_words.collect();
    if !unknown_words.is_empty() {
        invocation.hidden = Some(unknown_words.into());
    }
    let role_count = invocation.roles.len();
    assign_words(interpreter, invocation, &words);
    invocation.is_ttl_required |=
        invocation.roles[role_count..].iter().any(|(role, _)| matches!(role, Role::Ttl(_)));
}

fn takes_operand<'p>(interpreter: &mut Interpreter<'_, 'p>, word: &Thunk<'p>) -> bool {
    let word = interpreter.evaluate_word(word).unwrap_or_default().to_ascii_uppercase();
    matches!(word.as_str(), "EX" | "PX" | "EXAT" | "PXAT" | "IFEQ" | "IFNE")
}

/// Binds the properties of each object that `options` may be, by the client's `[options]`.
pub(super) fn assign_object<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    options: &Thunk<'p>,
    client: &Client,
    depth: usize,
) {
    let mut alternatives = Vec::new();
    for value in interpreter.force_thunk(options) {
        let first_role = invocation.roles.len();
        match &value {
            Value::Map(entries) if depth < MAX_OPTION_DEPTH => {
                assign_entries(interpreter, invocation, entries, client, depth)
            }
            Value::List(list) if depth < MAX_OPTION_DEPTH => {
                list.iter().for_each(|item| {
                    assign_object(interpreter, invocation, item, client, depth + 1)
                });
            }
            Value::Text(_) => {
                assign_words(interpreter, invocation, &List::from_items(vec![value.into()]))
            }
            Value::Null | Value::Function(_) => {}
            _ => invocation.hidden = Some(value.into()),
        }
        alternatives.push(invocation.roles.split_off(first_role));
    }
    // An option that only some of the alternatives have may be null.
    let is_same_option = |first: Role, second: Role| {
        first == second || matches!((first, second), (Role::Ttl(_), Role::Ttl(_)))
    };
    for (role, value) in alternatives.iter().flatten() {
        let is_certain = alternatives
            .iter()
            .all(|roles| roles.iter().any(|(other, _)| is_same_option(*role, *other)));
        invocation
            .roles
            .push((*role, if is_certain { value.clone() } else { value.clone().into_optional() }));
    }
}

fn assign_entries<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &mut CommandInvocation<'p>,
    entries: &Rc<Vec<(Thunk<'p>, Thunk<'p>)>>,
    client: &Client,
    depth: usize,
) {
    // A later entry replaces an earlier one, unless it is optional.
    let (mut replaced, mut operand) = (Vec::new(), None);
    let mut words = Vec::new();
    for (key, value) in entries.iter().rev() {
        let keys = interpreter.force_thunk(key);
        let Some(name) = keys.first().and_then(Value::as_constant) else {
            invocation.hidden = Some(value.clone());
            continue;
        };
        if replaced.contains(&name) {
            continue;
        }
        let value = if keys.len() > 1 { value.clone().into_optional() } else { value.clone() };
        match client.options.get(&*name) {
            Some(Role::Options) => {
                assign_object(interpreter, invocation, &value, client, depth + 1)
            }
            Some(Role::Words) => words.push(value),
            Some(Role::Value) => operand = Some(value),
            Some(&role) => invocation.roles.push((role, value)),
            None => {}
        }
        replaced.extend((keys.len() == 1).then_some(name));
    }
    for word in words {
        if operand.is_some() && interpreter.evaluate_word(&word).is_none() {
            invocation.hidden = Some(word.clone());
        }
        assign_words(
            interpreter,
            invocation,
            &List::from_items([word].into_iter().chain(operand.clone()).collect()),
        );
    }
}
