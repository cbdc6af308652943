//! What redislint knows about Redis and its clients, read from the tables in `clients/`.
//!
//! The tables are part of the binary and a test loads every row, so a fault in one is a panic.

mod chains;
mod commands;
mod databases;
pub mod flow;
mod invocation;
mod key_functions;
pub(super) mod objects;
mod other_languages;
mod receivers;
pub mod rewrites;
mod row;
mod schema;
pub mod scripts;
#[cfg(test)]
mod tests;
mod words;
mod wrappers;

use std::sync::{LazyLock, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};

pub use commands::{find_command, iter_command_names};
pub use databases::{Databases, has_redis_scheme, resolve_databases, resolve_default_databases};
pub use invocation::{CommandInvocation, CommandResolution, may_have_kind};
pub use key_functions::{evaluate_client_mapper, evaluate_key_function};
pub use objects::find_key_in_options;
pub use other_languages::describe_client_use;
use receivers::TABLES;
pub(super) use row::expand_braces;
pub use schema::*;
pub use wrappers::{Wrapper, WrapperParameter};

/// Does ahead of time what every analysis would otherwise wait for.
pub fn preload_tables() {
    find_receiver_by_type("");
}

/// # Panics
/// If no table in `clients/` has this name.
pub fn get_client(name: &str) -> &'static Client {
    iter_clients()
        .find(|client| client.name == name)
        .unwrap_or_else(|| panic!("no table for the client `{name}`"))
}

pub fn get_receiver(id: ReceiverId) -> &'static Receiver {
    TABLES.slots[usize::from(id.0)].get_receiver()
}

/// # Panics
/// If the table of `client` has no receiver called `name`.
pub fn get_receiver_by_name(client: &str, name: &str) -> ReceiverId {
    let mut slots = TABLES.iter_slots();
    let found = slots.find(|(_, slot)| slot.get_client().name == client && slot.name == name);
    found.unwrap_or_else(|| panic!("no receiver `{name}` in the table `{client}`")).0
}

/// The receiver that a class, or a factory function, of this qualified name stands for.
pub fn find_receiver_by_type(qualified: &str) -> Option<ReceiverId> {
    TYPES.get(qualified).copied()
}

/// Whether some class or factory function of a client has this unqualified name.
pub fn has_type_named(name: &str) -> bool {
    static NAMES: LazyLock<FxHashSet<&str>> =
        LazyLock::new(|| TYPES.keys().map(|path| crate::ir::get_last_segment(path)).collect());
    NAMES.contains(name)
}

static TYPES: LazyLock<FxHashMap<String, ReceiverId>> = LazyLock::new(|| {
    let patterns = TABLES
        .iter_slots()
        .flat_map(|(id, slot)| slot.table.types.iter().map(move |pattern| (pattern, id)));
    patterns
        .flat_map(|(pattern, id)| expand_braces(pattern).into_iter().map(move |name| (name, id)))
        .collect()
});

/// Whether this names one of a client's option classes, whose objects are never keys or numbers.
pub fn is_options_type(qualified: &str) -> bool {
    let mut endings = TABLES.clients.iter().flat_map(|(_, table)| &table.option_types);
    endings.any(|ending| qualified.split('.').any(|segment| segment.ends_with(ending)))
}

/// Whether `identifier` has a word that occurs in the name of a supported client, or of a cache API
/// that Redis can back.
pub fn may_name_client(identifier: &str) -> bool {
    static CLIENT_WORD: LazyLock<regex::Regex> =
        LazyLock::new(|| regex::Regex::new("(?i-u)[rj]edis|lettuce|valkey|cach(e|ing)").unwrap());
    CLIENT_WORD.is_match(identifier)
}

/// Whether a client's table lists `method` under `setters`.
pub fn is_library_setter(method: &str) -> bool {
    TABLES.clients.iter().any(|(_, table)| table.setters.contains(&method))
}

/// Whether any receiver of this platform has a method so named.
pub fn is_method(platform: Platform, name: &str) -> bool {
    static NAMES: LazyLock<FxHashMap<Platform, OnceLock<FxHashSet<&str>>>> =
        LazyLock::new(|| iter_clients().map(|client| (client.platform, OnceLock::new())).collect());
    let Some(names) = NAMES.get(&platform) else { return false };
    names.get_or_init(|| TABLES.collect_method_names(platform)).contains(name)
}

/// Methods that only Redis clients have: evidence of a client where types give none.
pub fn get_distinctive_methods() -> &'static FxHashSet<&'static str> {
    static NAMES: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
        let tables = TABLES.clients.iter();
        tables.flat_map(|(_, table)| table.distinctive.split_ascii_whitespace()).collect()
    });
    &NAMES
}

pub fn is_distinctive(name: &str) -> bool {
    get_distinctive_methods().contains(name)
}

/// The receiver that a distinctive method is taken to be called on.
pub fn get_untyped_receiver(platform: Platform) -> Option<ReceiverId> {
    TABLES
        .iter_slots()
        .find(|(_, slot)| slot.table.untyped && slot.get_client().platform == platform)
        .map(|(id, _)| id)
}

/// The receiver that the distinctive `method` is taken to be called on: the first of the platform that is marked `untyped` and has it.
pub fn infer_receiver(platform: Platform, method: &str) -> Option<ReceiverId> {
    let mut slots = TABLES
        .iter_slots()
        .filter(|(_, slot)| slot.table.untyped && slot.get_client().platform == platform);
    slots.find(|(_, slot)| slot.get_receiver().methods.contains_key(method)).map(|(id, _)| id)
}

/// The receiver that a helper from another repository is taken to be.
pub fn get_guessed_receiver() -> Option<ReceiverId> {
    static GUESSED: LazyLock<Option<ReceiverId>> = LazyLock::new(|| {
        TABLES.iter_slots().find(|(_, slot)| slot.table.guessed).map(|(id, _)| id)
    });
    *GUESSED
}

/// The packages, one of which a file must import to name one of the client's types.
pub fn get_packages(client: &Client) -> &'static [&'static str] {
    &get_client_table(client).markers
}

/// The Java modules that a file can import instead of the client's packages.
pub fn get_modules(client: &Client) -> &'static [&'static str] {
    &get_client_table(client).modules
}

/// Iterates over the packages of the client types that `module` exports, with duplicates.
pub fn iter_module_packages(module: &str) -> impl Iterator<Item = String> {
    let slots =
        TABLES.slots.iter().filter(move |slot| get_modules(slot.get_client()).contains(&module));
    let types =
        slots.flat_map(|slot| &slot.table.types).flat_map(|pattern| row::expand_braces(pattern));
    types.filter_map(|name| Some(name.rsplit_once('.')?.0.to_owned()))
}

pub fn iter_clients() -> impl Iterator<Item = &'static Client> {
    TABLES.clients.iter().map(|(client, _)| client)
}

/// Whether a dotted name lies in the package of a client.
pub fn is_in_client_package(path: &str) -> bool {
    iter_clients().flat_map(get_packages).any(|package| crate::source::is_within(path, package))
}

fn get_client_table(client: &Client) -> &'static receivers::ClientTable {
    let found = TABLES.clients.iter().find(|(other, _)| other.name == client.name);
    &found.expect("every client comes from a table").1
}
