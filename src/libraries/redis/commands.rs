//! The command table, `clients/commands.txt`.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::value::{Error, StrDeserializer};

use super::{Command, Effect, row};

const EFFECTS: &[(&str, Effect)] = &[
    ("read", Effect::Read),
    ("change", Effect::Change),
    ("create", Effect::Create),
    ("replace", Effect::Replace),
    ("inherit", Effect::Inherit),
    ("expire", Effect::Expire),
    ("persist", Effect::Persist),
    ("delete", Effect::Delete),
];

pub(super) static COMMANDS: LazyLock<FxHashMap<&'static str, Command>> = LazyLock::new(|| {
    row::iter_rows(include_str!("../../../clients/commands.txt"))
        .flat_map(|line| {
            parse_commands(line).unwrap_or_else(|error| panic!("commands.txt: `{line}`: {error}"))
        })
        .map(|command| (command.name, command))
        .collect()
});

/// The command of this name, in any case. A subcommand follows a space: `CONFIG SET`.
pub fn find_command(name: &str) -> Option<&'static Command> {
    COMMANDS.get(name).or_else(|| COMMANDS.get(name.to_ascii_uppercase().as_str()))
}

/// In no particular order.
pub fn iter_command_names<'a>() -> impl Iterator<Item = &'a str> {
    COMMANDS.keys().copied()
}

/// The command that a method is parsed_type for: `hgetAll` for HGETALL, `jsonGet` for JSON.GET.
pub(super) fn find_command_for_method(method: &str) -> Option<&'static Command> {
    let iter_letters = |name: &'static str| name.bytes().filter(u8::is_ascii_alphabetic);
    let upper = method.to_ascii_uppercase();
    COMMANDS
        .get(upper.as_str())
        .or_else(|| COMMANDS.values().find(|command| iter_letters(command.name).eq(upper.bytes())))
}

fn parse_commands(line: &'static str) -> Result<Vec<Command>> {
    let row = row::parse_row(line, &|_| None)?;
    let (mut effects, mut data_type, mut traits) = (Vec::new(), None, Vec::new());
    for word in row.words {
        if let Some(effect) = row::lookup_word(EFFECTS, word) {
            effects.push(effect);
        } else if let Some(parsed_type) = parse_variant(word) {
            data_type = Some(parsed_type);
        } else if let Some(command_trait) = parse_variant(word) {
            traits.push(command_trait);
        } else {
            bail!("unknown word `{word}`");
        }
    }
    let commands = row.names.into_iter().map(|name| Command {
        name: if name.contains('|') { name.replace('|', " ").leak() } else { name },
        params: row.params.clone(),
        effect: effects.first().copied(),
        destination: effects.get(1).copied(),
        data_type,
        traits: traits.clone(),
    });
    Ok(commands.collect())
}

fn parse_variant<T: Deserialize<'static>>(word: &str) -> Option<T> {
    T::deserialize(StrDeserializer::<Error>::new(word)).ok()
}

/// The server's commands that have no row because they name no key, or only watch one.
const KEYLESS_COMMANDS: &str = "ACL ASKING AUTH BGREWRITEAOF BGSAVE CLIENT CLUSTER COMMAND CONFIG DBSIZE \
    DISCARD ECHO EXEC FAILOVER FUNCTION HELLO INFO LASTSAVE LATENCY LOLWUT MEMORY MODULE MULTI PING \
    PSUBSCRIBE PUBLISH PUBSUB PUNSUBSCRIBE QUIT RANDOMKEY READONLY READWRITE REPLICAOF RESET ROLE \
    SCRIPT SENTINEL SLAVEOF SLOWLOG SPUBLISH SSUBSCRIBE SUBSCRIBE SUNSUBSCRIBE SWAPDB TIME \
    UNSUBSCRIBE UNWATCH WAIT WAITAOF WATCH";

/// Whether `name`, which has no row, is known to use no key. A search command names an index.
pub fn is_keyless_command(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    name.starts_with("FT.") || KEYLESS_COMMANDS.split_whitespace().any(|keyless| keyless == name)
}
