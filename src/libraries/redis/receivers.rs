//! Loads the client tables, `clients/<client>.toml`.
//!
//! A receiver's rows are parsed on first use. Its index in [`Tables::slots`] is its [`ReceiverId`].

use std::collections::BTreeMap;
use std::sync::{LazyLock, OnceLock};

use anyhow::{Context, Result};
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::rewrites::RewriteGroup;
use super::{
    Batch, Causes, Client, DataType, LockMethods, Method, Receiver, ReceiverId, Remedies, Role,
    commands, find_command, row,
};
use crate::ir::Platform;

macro_rules! tables {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../../../clients/", $name, ".toml")))),*] };
}

const SOURCES: &[(&str, &str)] = &tables![
    "configured",
    "django-cache",
    "flask-caching",
    "go-redis",
    "go-zero",
    "ioredis",
    "jedis",
    "lettuce",
    "node-redis",
    "rate-limiter-flexible",
    "redigo",
    "redis-py",
    "redisson",
    "redlock",
    "rueidis",
    "spring-cache",
    "spring-data-redis"
];

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ClientTable {
    pub platform: Platform,
    pub markers: Vec<&'static str>,
    pub database: super::databases::DatabaseTable,
    /// The Java modules that export its types.
    pub modules: Vec<&'static str>,
    /// The suffixes of the names of its option classes.
    pub option_types: Vec<&'static str>,
    pub distinctive: &'static str,
    /// Methods of its option classes that mutate their receiver and are not named `setX` or `withX`.
    pub setters: Vec<&'static str>,
    /// Every method also has an alias with each of these suffixes.
    suffixes: Vec<&'static str>,
    /// Every method also has an alias with this suffix, which takes a context first.
    context_suffix: Option<&'static str>,
    options: FxHashMap<&'static str, &'static str>,
    remedies: Remedies,
    causes: Causes,
    lock: Option<LockMethods>,
    page_accessors: Vec<&'static str>,
    native_accessors: Vec<&'static str>,
    not_awaitable: Vec<&'static str>,
    fixes: Vec<RewriteGroup>,
    defines_scripts: bool,
    drops_set_words: Option<crate::libraries::node::api_version::ApiVersion>,
    key_prefix: Option<crate::libraries::node::key_prefix::KeyPrefixTable>,
    receivers: BTreeMap<&'static str, ReceiverTable>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(super) struct ReceiverTable {
    pub types: Vec<&'static str>,
    pub untyped: bool,
    pub guessed: bool,
    includes: Vec<&'static str>,
    /// The methods that it includes take a context first.
    takes_context: bool,
    attributes: BTreeMap<&'static str, &'static str>,
    pub rows: &'static str,
    batch: Option<Batch>,
    chained: bool,
    executed_by: Vec<&'static str>,
    discarded_by: Vec<&'static str>,
    unbuffered_by: Vec<&'static str>,
    buffered_by: Vec<&'static str>,
    remedies: Remedies,
    filter: bool,
    lazy: bool,
    cluster: bool,
    bound: bool,
    raw_keys: bool,
    connects: bool,
    pool_keyword: Option<&'static str>,
    data_type: Option<DataType>,
    companions: BTreeMap<&'static str, CompanionType>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum CompanionType {
    Any,
    #[serde(untagged)]
    Exact(DataType),
}

impl CompanionType {
    fn to_data_type(self) -> Option<DataType> {
        match self {
            Self::Any => None,
            Self::Exact(data_type) => Some(data_type),
        }
    }
}

pub(super) struct Slot {
    pub name: &'static str,
    client: usize,
    pub table: ReceiverTable,
    receiver: OnceLock<Receiver>,
}

#[derive(Default)]
pub(super) struct Tables {
    pub clients: Vec<(Client, ClientTable)>,
    /// Indexed by [`ReceiverId`].
    pub slots: Vec<Slot>,
}

pub(super) static TABLES: LazyLock<Tables> = LazyLock::new(|| {
    let mut tables = Tables::default();
    for (name, source) in SOURCES {
        tables.add_client(name, source).unwrap_or_else(|error| panic!("{name}.toml: {error:#}"));
    }
    tables
});

type Methods = FxHashMap<&'static str, Vec<&'static Method>>;

impl Tables {
    fn add_client(&mut self, name: &'static str, source: &'static str) -> Result<()> {
        let mut table: ClientTable = toml::from_str(source)?;
        let options = table
            .options
            .drain()
            .map(|(call, word)| Ok((call, row::parse_role(word)?)))
            .collect::<Result<_>>()?;
        let client = self.clients.len();
        let receivers = std::mem::take(&mut table.receivers).into_iter();
        self.slots.extend(receivers.map(|(name, table)| Slot {
            name,
            client,
            table,
            receiver: OnceLock::new(),
        }));
        let mut rewrites = Vec::new();
        for group in table.fixes.drain(..) {
            rewrites.extend(group.parse_rewrites()?);
        }
        let client = Client {
            name,
            platform: table.platform,
            options,
            remedies: std::mem::take(&mut table.remedies),
            causes: table.causes,
            lock: table.lock.take(),
            page_accessors: std::mem::take(&mut table.page_accessors),
            native_accessors: std::mem::take(&mut table.native_accessors),
            not_awaitable: std::mem::take(&mut table.not_awaitable),
            rewrites,
            defines_scripts: table.defines_scripts,
            drops_set_words: table.drops_set_words.take(),
            key_prefix: table.key_prefix.take(),
        };
        self.clients.push((client, table));
        Ok(())
    }

    pub fn iter_slots(&self) -> impl Iterator<Item = (ReceiverId, &Slot)> {
        (0..).map(ReceiverId).zip(&self.slots)
    }

    /// The names of all methods of a platform's clients, read without building a receiver.
    pub fn collect_method_names(&self, platform: Platform) -> FxHashSet<&'static str> {
        let mut names = FxHashSet::default();
        for slot in self.slots.iter().filter(|slot| slot.get_client().platform == platform) {
            let heads = row::iter_rows(slot.table.rows).filter_map(|line| line.split('(').next());
            names.extend(
                heads
                    .flat_map(str::split_ascii_whitespace)
                    .flat_map(|name| slot.iter_method_aliases(name)),
            );
        }
        names
    }
}

impl Slot {
    pub fn get_client(&self) -> &'static Client {
        &TABLES.clients[self.client].0
    }

    pub fn get_receiver(&self) -> &Receiver {
        self.receiver.get_or_init(|| {
            let (name, client, table) = (self.name, self.get_client(), &self.table);
            Receiver {
                name,
                client,
                methods: self
                    .build_methods()
                    .unwrap_or_else(|error| panic!("{}.toml: {name}: {error:#}", client.name)),
                attributes: (table.attributes.iter())
                    .map(|(&attribute, &receiver)| {
                        (
                            attribute,
                            self.find_sibling(receiver).expect("an attribute names a receiver"),
                        )
                    })
                    .collect(),
                batch: table.batch,
                is_chained: table.chained,
                executed_by: table.executed_by.clone(),
                discarded_by: table.discarded_by.clone(),
                unbuffered_by: table.unbuffered_by.clone(),
                buffered_by: table.buffered_by.clone(),
                remedies: self.collect_remedies(),
                is_filter: table.filter,
                is_lazy: table.lazy,
                cluster: table.cluster,
                bound: table.bound,
                raw_keys: table.raw_keys,
                connects: table.connects,
                pool_keyword: table.pool_keyword,
                guessed: table.guessed,
                data_type: table.data_type,
                companions: table
                    .companions
                    .iter()
                    .map(|(&layout, &data_type)| (layout, data_type.to_data_type()))
                    .collect(),
            }
        })
    }

    /// Its own rows, then those of what it includes. The first to name a method has all its overloads.
    fn build_methods(&self) -> Result<Methods> {
        let mut methods = Methods::default();
        for line in row::iter_rows(self.table.rows) {
            self.add_row(line, &mut methods).with_context(|| format!("`{line}`"))?;
        }
        for name in &self.table.includes {
            let included = super::get_receiver(
                self.find_sibling(name).with_context(|| format!("unknown receiver `{name}`"))?,
            );
            let drops_key = self.table.bound && !included.bound;
            for (&name, overloads) in &included.methods {
                let adapt_method =
                    |method: &&'static Method| match (drops_key, self.table.takes_context) {
                        (true, _) => drop_leading_key(method),
                        (_, true) => prepend_context(method),
                        _ => *method,
                    };
                methods.entry(name).or_insert_with(|| overloads.iter().map(adapt_method).collect());
            }
        }
        Ok(methods)
    }

    /// Its own remedies, then those of what it includes. The first to name a topic wins.
    fn collect_remedies(&self) -> Remedies {
        let included = self.table.includes.iter().rev().filter_map(|name| self.find_sibling(name));
        let inherited = included.flat_map(|id| &super::get_receiver(id).remedies);
        inherited.chain(&self.table.remedies).map(|(&topic, &fragment)| (topic, fragment)).collect()
    }

    fn add_row(&self, line: &'static str, methods: &mut Methods) -> Result<()> {
        let row = row::parse_row(line, &|name| self.find_sibling(name))?;
        let mut method = Method { params: row.params, returns: row.returns, ..Method::default() };
        for word in row.words {
            match word {
                "always-expires" => method.always_expires = true,
                "zero-persists" => method.zero_is_persistent = true,
                "reads-all" => method.reads_all = true,
                "splits" => method.splits = true,
                "queues" => method.queues = true,
                "starts-chain" => method.starts_chain = true,
                "inherits-key-count" => method.inherits_key_count = true,
                "borrows" => method.borrows = true,
                "tries-lock" => method.tries_lock = true,
                "deletes-matches" => method.deletes_matches = true,
                "wire" => method.is_wire = true,
                "subcommand" => method.has_subcommand = true,
                "command-list" => method.lists_commands = true,
                "indirect" => method.indirect = true,
                _ if word.starts_with("key=") => method.default_key = word.strip_prefix("key="),
                "if-exists" | "if-missing" | "if-greater" | "creates-key" | "keep-ttl" => {
                    method.implies.push(row::parse_role(word)?)
                }
                _ => {
                    method.command = Some(
                        find_command(&word.replace('|', " ")).context("unknown command or flag")?,
                    )
                }
            }
        }
        let names_command_in_arguments = method.params.iter().any(|param| {
            matches!(param.role, Role::Raw | Role::Command | Role::Reply | Role::Callback(_))
        });
        let is_named_for_command = method.command.is_none()
            && method.returns.is_none()
            && !names_command_in_arguments
            && !method.has_subcommand;
        let has_wire_parameters =
            method.is_wire && matches!(&method.params[..], [only] if only.role == Role::Other);
        for name in row.names {
            if is_named_for_command {
                method.command = Some(
                    commands::find_command_for_method(name)
                        .with_context(|| format!("`{name}` is not a command"))?,
                );
            }
            if has_wire_parameters && let Some(command) = method.command {
                method.params.clone_from(&command.params);
            }
            let method: &Method = Box::leak(Box::new(method.clone()));
            let context_suffix = TABLES.clients[self.client].1.context_suffix;
            for alias in self.iter_method_aliases(name) {
                let takes_context = context_suffix.is_some_and(|suffix| alias.ends_with(suffix));
                let overload = if takes_context { prepend_context(method) } else { method };
                methods.entry(alias).or_default().push(overload);
            }
        }
        Ok(())
    }

    fn iter_method_aliases(&self, name: &'static str) -> impl Iterator<Item = &'static str> {
        let table = &TABLES.clients[self.client].1;
        let suffixed = (table.suffixes.iter().chain(&table.context_suffix))
            .map(move |suffix| &*[name, suffix].concat().leak());
        std::iter::once(name).chain(suffixed)
    }

    /// Finds a receiver of the same table, or of another by `client/receiver`.
    fn find_sibling(&self, name: &str) -> Option<ReceiverId> {
        let (client, name) = name.split_once('/').unwrap_or((self.get_client().name, name));
        TABLES
            .iter_slots()
            .find(|(_, slot)| slot.get_client().name == client && slot.name == name)
            .map(|(id, _)| id)
    }
}

/// The method as a bound receiver has it: without the key that comes first.
fn drop_leading_key(method: &'static Method) -> &'static Method {
    match method.params.split_first() {
        Some((first, rest)) if first.role == Role::Key && !first.variadic => {
            Box::leak(Box::new(Method { params: rest.to_vec(), ..method.clone() }))
        }
        _ => method,
    }
}

fn prepend_context(method: &'static Method) -> &'static Method {
    let context = super::Param {
        role: Role::Other,
        keyword: None,
        variadic: false,
        optional: false,
        kind: None,
    };
    let params = std::iter::once(context).chain(method.params.iter().cloned()).collect();
    Box::leak(Box::new(Method { params, ..method.clone() }))
}
