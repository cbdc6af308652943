//! Validates the entries of `[[wrappers]]`, and converts each to a [`Wrapper`].

use serde::Deserialize;

use super::values::Prefix;
use crate::libraries::redis::{self as clients, Command, Wrapper, WrapperParameter};

#[derive(Deserialize)]
#[serde(try_from = "WrapperTable")]
pub struct WrapperEntry(pub Wrapper);

#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub(super) struct WrapperTable {
    /// The full name of the class or module, as it is imported, then the method or function.
    method: String,
    /// The Redis command that it sends.
    command: KnownCommand,
    /// The argument that is the key.
    key: ArgumentSelector,
    /// The argument that is the TTL, if it takes one.
    ttl: Option<ArgumentSelector>,
    /// Text that it puts before every key. `${name}` stands for the value of a setting.
    prefix: Option<Prefix>,
}

/// A position from 0 that does not count `self`, a keyword, or a list of both.
#[derive(Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(
    untagged,
    expecting = "expected a position from 0, a keyword, or both as in `[2, \"ttl\"]`"
)]
enum ArgumentSelector {
    Position(usize),
    Keyword(String),
    Both(usize, String),
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(super) struct KnownCommand(&'static Command);

impl TryFrom<WrapperTable> for WrapperEntry {
    type Error = String;

    fn try_from(table: WrapperTable) -> Result<Self, String> {
        let WrapperTable { method, command, key, ttl, prefix } = table;
        if !method.trim_matches('.').contains('.') {
            return Err(format!("`{method}` must be qualified, as in `com.acme.CacheClient.put`"));
        }
        let key = key.into_parameter()?;
        let ttl = ttl.map(ArgumentSelector::into_parameter).transpose()?;
        if let Some(ttl) = &ttl {
            if let Some(position) = key.position
                && ttl.position == key.position
            {
                return Err(format!("argument {position} cannot be both the key and the TTL"));
            }
            if let Some(keyword) = &key.keyword
                && ttl.keyword == key.keyword
            {
                return Err(format!("argument `{keyword}` cannot be both the key and the TTL"));
            }
        }
        let prefix = prefix.map(|prefix| prefix.0);
        Ok(Self(Wrapper { method, command: command.0, key, ttl, prefix }))
    }
}

impl ArgumentSelector {
    fn into_parameter(self) -> Result<WrapperParameter, String> {
        let (position, keyword) = match self {
            Self::Position(position) => (Some(position), None),
            Self::Keyword(keyword) => (None, Some(keyword)),
            Self::Both(position, keyword) => (Some(position), Some(keyword)),
        };
        if let Some(keyword) = &keyword
            && !keyword.starts_with(|first: char| first.is_alphabetic() || first == '_')
        {
            return Err(format!("`{keyword}` is not a keyword; write a position without quotes"));
        }
        Ok(WrapperParameter { position, keyword })
    }
}

impl TryFrom<String> for KnownCommand {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let describe_error =
            || super::describe_unknown_name("command", &name, clients::iter_command_names());
        clients::find_command(&name).map(Self).ok_or_else(describe_error)
    }
}
