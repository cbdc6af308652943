//! The keys and patterns that one call names.

use crate::interpreter::{
    ContextVariable, Interpreter, SymbolicValue, Text, TextPart, Thunk, Value, Values,
};
use crate::libraries::redis::{
    Command, CommandInvocation, Effect, Role, Trait, find_key_in_options,
};
use crate::semantic::Unit;
use crate::template::{PlaceholderFormat, Template, UnknownReason};

/// One alternative of one key or pattern argument.
pub struct KeyArgument<'p> {
    pub text: Text<'p>,
    /// `None` for a pattern.
    pub effect: Option<Effect>,
    /// The text is the pattern of the scan that gave the key.
    pub scanned: bool,
    /// It stands for any number of keys.
    pub is_repeated: bool,
    /// Its index among the call's keys; alternatives share one.
    pub position: usize,
}

/// Levels of nested collections that are flattened into keys.
const MAX_COLLECTION_DEPTH: usize = 3;

pub fn list_key_arguments<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    command: &Command,
    unit: &'p Unit,
) -> Vec<KeyArgument<'p>> {
    let mut key_arguments = Vec::new();
    let mut position = 0;
    for (role, argument) in &invocation.roles {
        let effect = match role {
            Role::Key if command.has_trait(Trait::Script) => Some(Effect::Change),
            Role::Key if command.effect.is_some() => {
                command.effect.map(|effect| apply_write_flags(interpreter, invocation, effect))
            }
            Role::Destination => command.destination.or(Some(Effect::Replace)),
            Role::Pattern if command.effect.is_none() => None,
            _ => continue,
        };
        let mut arguments = Vec::new();
        flatten_keys(interpreter, argument, false, MAX_COLLECTION_DEPTH, &mut arguments);
        // A list that is filled by unknown code still names keys.
        if arguments.is_empty()
            && effect.is_some()
            && !command.has_trait(Trait::Script)
            && key_arguments.is_empty()
        {
            arguments
                .push((SymbolicValue::new("key", UnknownReason::External).into_values(), false));
        }
        for (values, is_repeated) in arguments {
            position += 1;
            for text in interpreter.convert_to_key_texts(values, unit) {
                let pattern = match &text.parts[..] {
                    [TextPart::Symbolic(symbolic)] => symbolic.scanned.clone(),
                    _ => None,
                };
                let texts = pattern
                    .as_ref()
                    .map_or_else(|| vec![text], |pattern| interpreter.force_texts(pattern, unit));
                key_arguments.extend(texts.into_iter().map(|text| KeyArgument {
                    text,
                    effect,
                    scanned: pattern.is_some(),
                    is_repeated,
                    position,
                }));
            }
        }
    }
    key_arguments
}

pub fn is_flag_set<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    role: Role,
) -> bool {
    invocation.iter_arguments(role).any(|flag| {
        interpreter
            .force_thunk(flag)
            .iter()
            .any(|value| !matches!(value, Value::Null | Value::Bool(false)))
    })
}

/// Returns a SET's effect under its NX, XX and KEEPTTL options.
fn apply_write_flags<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    effect: Effect,
) -> Effect {
    // A flag that is not known may be off, and then the write creates the key.
    let is_on = |value: &Value| matches!(value, Value::Bool(true) | Value::Text(_));
    let if_exists = invocation
        .iter_arguments(Role::IfExists)
        .any(|flag| interpreter.force_thunk(flag).iter().all(is_on));
    let mut has_flag = |role| is_flag_set(interpreter, invocation, role);
    if effect == Effect::Change && has_flag(Role::CreatesKey) {
        return Effect::Create;
    }
    match (effect, has_flag(Role::KeepTtl), if_exists, has_flag(Role::IfMissing)) {
        (Effect::Replace, true, true, _) | (Effect::Create, _, true, _) => Effect::Change,
        (Effect::Replace, true, _, _) | (Effect::Replace, _, _, true) => Effect::Create,
        _ => effect,
    }
}

fn flatten_keys<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    argument: &Thunk<'p>,
    is_repeated: bool,
    depth: usize,
    flattened: &mut Vec<(Values<'p>, bool)>,
) {
    let mut scalars = Values::new();
    let mut is_repeated = is_repeated;
    for value in interpreter.force_thunk(argument) {
        match &value {
            Value::List(list) if depth > 0 => {
                list.items.iter().for_each(|item| {
                    flatten_keys(interpreter, item, is_repeated, depth - 1, flattened)
                });
                list.rest
                    .iter()
                    .for_each(|item| flatten_keys(interpreter, item, true, depth - 1, flattened));
            }
            Value::Map(entries) if depth > 0 => entries.iter().for_each(|(key, _)| {
                flatten_keys(interpreter, key, is_repeated, depth - 1, flattened)
            }),
            _ if depth > 0
                && let Some(key) = find_key_in_options(&value) =>
            {
                flatten_keys(interpreter, key, is_repeated, depth - 1, flattened)
            }
            Value::Null => {}
            _ => {
                is_repeated |= value.get_kind() == Some(crate::libraries::redis::Kind::Collection);
                scalars.push(value);
            }
        }
    }
    if !scalars.is_empty() {
        flattened.push((scalars, is_repeated));
    }
}

/// Returns the template of a key whose context search has ended, and found `id_variables` to give only ids.
pub fn to_final_template<'p>(text: &Text<'p>, id_variables: &[ContextVariable<'p>]) -> Template {
    let mut text = text.clone();
    // A wrapper passes its parameter on. A function that joins parts of parameters builds a key.
    let symbolic_parts: Vec<_> = text.iter_symbolic_parts().collect();
    let is_derived = symbolic_parts.iter().all(|part| part.is_derived);
    let is_built = is_derived && symbolic_parts.len() > 1;
    let is_bare = is_derived && text.parts.len() == 1;
    for (index, part) in text.parts.iter_mut().enumerate() {
        let TextPart::Symbolic(symbolic) = part else { continue };
        let reason = match symbolic.reason {
            UnknownReason::Parameter if is_built => UnknownReason::RunTime,
            UnknownReason::Parameter if is_bare => UnknownReason::External,
            // A variable that still determines the start of the key was left unbound by a limit.
            UnknownReason::RunTime
                if index == 0
                    && symbolic
                        .get_direct_variable()
                        .is_some_and(|variable| !id_variables.contains(&variable))
                    && !matches!(
                        symbolic.format,
                        PlaceholderFormat::Digits | PlaceholderFormat::Uuid
                    ) =>
            {
                UnknownReason::LimitExceeded
            }
            _ => continue,
        };
        std::rc::Rc::make_mut(symbolic).reason = reason;
    }
    text.to_template()
}
