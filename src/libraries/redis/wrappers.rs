//! The methods that `[[wrappers]]` describes, and the commands that calls of them send.

use super::{Command, CommandInvocation, Role};
use crate::interpreter::{Arguments, Interpreter, SymbolicValue, Thunk, Value};
use crate::template::UnknownReason;

/// A client method whose source is not available.
#[derive(Clone, Debug)]
pub struct Wrapper {
    /// Qualified, as in `com.acme.CacheClient.put`.
    pub method: String,
    pub command: &'static Command,
    pub key: WrapperParameter,
    pub ttl: Option<WrapperParameter>,
    /// The namespace that it adds to the key. `${name}` stands for a setting.
    pub prefix: Option<String>,
}

/// Has a position, a keyword or both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WrapperParameter {
    pub position: Option<usize>,
    pub keyword: Option<String>,
}

impl PartialEq for Wrapper {
    fn eq(&self, other: &Self) -> bool {
        let Self { method, command, key, ttl, prefix } = self;
        (method, command.name, key, ttl, prefix)
            == (&other.method, other.command.name, &other.key, &other.ttl, &other.prefix)
    }
}

impl Wrapper {
    pub fn resolve_command<'p>(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        arguments: &Arguments<'p>,
    ) -> CommandInvocation<'p> {
        let key_role = if self.command.effect.is_some() { Role::Key } else { Role::Pattern };
        let key = self.key.find_argument(arguments, "key").unwrap_or_else(|| {
            SymbolicValue::new("key", UnknownReason::External).into_values().into()
        });
        let ttl = self.ttl.as_ref().and_then(|ttl| ttl.find_argument(arguments, "ttl"));
        let hidden = match &self.ttl {
            Some(parameter) if ttl.is_none() => {
                self.find_possible_ttl(interpreter, parameter, arguments)
            }
            _ => None,
        };
        let roles = [(key_role, key)].into_iter().chain(ttl.map(|ttl| (Role::Duration, ttl)));
        CommandInvocation {
            is_ttl_required: false,
            method: None,
            command: Some(self.command),
            roles: roles.collect(),
            hidden,
        }
    }

    /// Finds an argument that may be the TTL, because `ttl` lacks its keyword or its position.
    fn find_possible_ttl<'p>(
        &self,
        interpreter: &mut Interpreter<'_, 'p>,
        ttl: &WrapperParameter,
        arguments: &Arguments<'p>,
    ) -> Option<Thunk<'p>> {
        let mut candidates: Vec<_> =
            arguments.positional.rest.iter().chain(&arguments.other_keywords).collect();
        if ttl.keyword.is_none() {
            let key_keyword = self.key.keyword.as_deref().unwrap_or("key");
            let keywords = arguments.keywords.iter();
            let others = keywords.filter(|(name, _)| **name != *key_keyword && **name != *"value");
            candidates.extend(others.map(|(_, value)| value));
        }
        if ttl.position.is_none() {
            // A write takes its key and its value first.
            let leading_count = if self.command.name.contains("EXPIRE") { 1 } else { 2 };
            candidates.extend(arguments.positional.items.iter().skip(leading_count));
        }
        let may_be_ttl = |candidate: &&Thunk<'p>| {
            let values = interpreter.force_thunk(candidate);
            !values.iter().all(|value| matches!(value, Value::Null | Value::Bool(_)))
        };
        candidates.into_iter().find(may_be_ttl).cloned()
    }
}

impl WrapperParameter {
    fn find_argument<'p>(
        &self,
        arguments: &Arguments<'p>,
        default_keyword: &str,
    ) -> Option<Thunk<'p>> {
        let by_position = self.position.and_then(|position| arguments.get_positional(position));
        let keyword = self.keyword.as_deref().unwrap_or(default_keyword);
        by_position.or(arguments.get_keyword(keyword)).cloned()
    }
}
