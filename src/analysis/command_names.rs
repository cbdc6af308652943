//! Calls on a client whose command is not known: its name is not a constant, as in
//! `execute_command(name, ..)` and `getattr(client, name)`, or the tables have no row for it.
//!
//! The key search binds callers until the name is known. A leaf in which the command stays unknown
//! has no operation, so it is listed as unresolved.

use super::key_search::Leaf;
use super::paths::list_call_stack;
use super::sink::{Sender, Sink};
use crate::facts::{UnresolvedCall, UnresolvedKind};
use crate::interpreter::{Interpreter, Text};
use crate::libraries::redis::{self as clients, CommandInvocation, Role};
use crate::semantic::Unit;
use crate::template::UnknownReason;

/// Returns the names that the command of `invocation` may have, if it is not known.
pub fn list_unknown_names<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    invocation: &CommandInvocation<'p>,
    unit: &'p Unit,
) -> Vec<Text<'p>> {
    invocation
        .get_argument(Role::Command)
        .map_or_default(|name| interpreter.force_texts(name, unit))
}

/// Why the command of a call is not known.
#[derive(Clone)]
pub struct UnknownCommand {
    reason: String,
    /// Its name is a parameter that nothing passes.
    is_uncalled: bool,
}

impl UnknownCommand {
    /// Returns `None` if there are no unknown `names`.
    pub fn from_names(names: &[Text]) -> Option<Self> {
        let reason = match names {
            [] => return None,
            [name] if let Some(name) = name.as_constant() => {
                format!("the command `{name}` is not in the table of commands")
            }
            [name, ..] => {
                format!("the command's name, `{}`, is not a constant", name.to_template())
            }
        };
        let is_uncalled = (names.iter().flat_map(Text::iter_symbolic_parts))
            .any(|part| part.reason == UnknownReason::Parameter && !part.is_derived);
        Some(Self { reason, is_uncalled })
    }

    /// Describes a `sink` that no row of the tables fits. Returns `None` if it can name no key.
    pub fn from_missing_overload(sink: &Sink) -> Option<Self> {
        may_send_key(sink).then(|| {
            let method = sink.call.get_name();
            let reason =
                format!("no overload of `{method}` in the client's table fits the arguments");
            Self { reason, is_uncalled: false }
        })
    }
}

pub fn report_unknown_command(leaf: &Leaf) -> Option<UnresolvedCall> {
    let UnknownCommand { reason, is_uncalled } = leaf.unknown_command.clone()?;
    let stack = list_call_stack(leaf.sink.call, &leaf.context);
    // A script in a string has no lines of its own.
    let location = stack.iter().find(|call| !call.unit.is_inline)?.to_location();
    Some(UnresolvedCall {
        client: leaf.sink.client.name,
        is_uncalled,
        ..UnresolvedCall::new(location, UnresolvedKind::Unsupported, reason)
    })
}

/// Whether the call has arguments, and some overload of its method sends a command on a key.
fn may_send_key(sink: &Sink) -> bool {
    let Sender::Client(receiver) = sink.sender else { return false };
    let mut overloads =
        clients::get_receiver(receiver).methods.get(sink.call.get_name()).into_iter().flatten();
    !sink.call.arguments.is_empty()
        && overloads.any(|method| method.command.is_some_and(|command| command.effect.is_some()))
}
