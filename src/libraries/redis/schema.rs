//! The types into which the client and command tables are parsed.
//!
//! `docs/client-tables.md` gives their syntax. The analysis and the rules read only these types.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

/// The index of a [`Receiver`] in the client tables.
pub use crate::interpreter::ModelTypeId as ReceiverId;

pub use crate::ir::{Kind, Platform, TimeUnit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DataType {
    String,
    Hash,
    List,
    Set,
    Zset,
    Stream,
}

/// What a command does to one key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    Read,
    /// Changes a key that exists and never creates one (HDEL, LPOP, LTRIM, LPUSHX, HEXPIRE).
    Change,
    /// Creates the key if it is missing, and keeps its TTL if it is not (INCR, HSET, SETNX).
    Create,
    /// Writes the whole key and drops its TTL (SET, MSET, the destination of SUNIONSTORE).
    Replace,
    /// Writes the key with the TTL of another (the destination of RENAME and COPY).
    Inherit,
    Expire,
    Persist,
    Delete,
}

/// A fact about a command that a rule or the TTL analysis asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Trait {
    /// Returns a whole collection (HGETALL, SMEMBERS, SUNION).
    ReadsAll,
    /// Returns a whole collection when its range is open (LRANGE 0 -1, ZRANGEBYSCORE -inf +inf).
    ReadsRange,
    Dangerous,
    /// Adds members to a collection.
    Grows,
    /// Takes members out of a collection.
    Shrinks,
    /// Takes an item off a list, and keeps it nowhere.
    Pops,
    /// Takes an item off a list, and pushes it on another.
    Moves,
    /// Writes a Bloom or cuckoo filter, whose size does not depend on what is added.
    Filter,
    /// Can hold a collection to a size.
    Caps,
    /// Gives a collection's size.
    Counts,
    /// Its reply, if it is anything, shows that the key exists.
    Probes,
    /// The keys that it reads may be plain sets, whatever its own type.
    TakesSets,
    /// Runs a script.
    Script,
}

/// A Redis command.
#[derive(Debug)]
pub struct Command {
    /// In capitals; `CONFIG SET` has its subcommand.
    pub name: &'static str,
    /// The arguments as they go over the wire, for raw calls and Lua.
    pub params: Vec<Param>,
    /// On each [`Role::Key`]; `None` for a command that names no key.
    pub effect: Option<Effect>,
    /// On each [`Role::Destination`].
    pub destination: Option<Effect>,
    /// `None` when any type will do (DEL, EXPIRE), and for modules' types.
    pub data_type: Option<DataType>,
    pub traits: Vec<Trait>,
}

impl Command {
    pub fn has_trait(&self, command_trait: Trait) -> bool {
        self.traits.contains(&command_trait)
    }
}

/// What an argument means.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Other,
    /// A key, a collection of keys, or a map whose keys are keys. In STORE, RENAME and MOVE
    /// commands this is the source.
    Key,
    /// The key that a STORE, RENAME or MOVE command writes.
    Destination,
    /// Keys and values in turn.
    Pairs,
    /// A KEYS or SCAN pattern.
    Pattern,
    /// The value of a string write.
    Value,
    /// What a collection gains: a member, a hash field, or a map or list of them.
    Member,
    /// A TTL as a number, or as a duration or date object where the client takes one.
    Ttl(TimeUnit),
    /// A TTL that carries its own unit: an object, or a number with a unit argument after it.
    Duration,
    /// A byte offset that is easily taken for a TTL.
    Offset,
    /// A builder, or a lambda that configures one; the client's `options` say what its calls mean.
    Options,
    /// When true, the write keeps the key's TTL.
    KeepTtl,
    /// When true, the write happens only if the key is missing; an EXPIRE, if it has no TTL.
    IfMissing,
    /// When true, the write happens only if the key exists; an EXPIRE, if it has a TTL.
    IfExists,
    /// When true, an EXPIRE only extends a TTL that the key has.
    IfGreater,
    /// When true, a command that otherwise only changes a key creates it (MKSTREAM).
    CreatesKey,
    /// The lower bound of a range, by rank or by score.
    From,
    /// The upper bound of a range.
    To,
    /// When given, caps the size of a reply or of a stream.
    Limit,
    Database,
    /// A script's text, its SHA, or an object that holds it.
    Script,
    /// How many of the arguments after it are keys.
    KeyCount,
    /// A script's ARGV.
    Arguments,
    /// A command's name and then its arguments, as on the wire.
    Raw,
    /// The name of the command, whose arguments come from the other parameters.
    Command,
    /// When true, a digest is appended to the key.
    Hashed,
    /// Wire options such as `EX 60`, `NX`, `KEEPTTL`, `MATCH p`, `LIMIT`, `MAXLEN`, `STREAMS k`.
    Words,
    /// A list of stream keys, followed by as many ids.
    Streams,
    /// A command that was built earlier, whose reply the method returns.
    Reply,
    /// When given, a TTL of zero or less is none, as with [`Method::zero_is_persistent`].
    ZeroPersists,
    /// A function that is called with a receiver of this kind.
    Callback(ReceiverId),
}

#[derive(Clone, Debug)]
pub struct Param {
    pub role: Role,
    /// The name by which a caller may pass it, or several separated by `|`.
    pub keyword: Option<&'static str>,
    /// Takes every remaining positional argument, possibly none.
    pub variadic: bool,
    pub optional: bool,
    /// Tells overloads with the same number of arguments apart.
    pub kind: Option<Kind>,
}

/// One overload of a client's method.
#[derive(Clone, Debug, Default)]
pub struct Method {
    pub params: Vec<Param>,
    /// `None` for a method that only returns another receiver, and for a raw call.
    pub command: Option<&'static Command>,
    /// A returned receiver keeps the `Key` and `Script` arguments of this call as its own.
    pub returns: Option<ReceiverId>,
    /// The client gives the key a TTL whatever the arguments are (a Redisson lock).
    pub always_expires: bool,
    /// A TTL of zero or less writes the key without a TTL (RESTORE).
    pub zero_is_persistent: bool,
    /// Reads the whole collection whatever the arguments are.
    pub reads_all: bool,
    /// On a cluster, the client splits the keys by slot.
    pub splits: bool,
    /// The returned receiver is borrowed from a pool and must be closed.
    pub borrows: bool,
    /// It queues its command, although its receiver is no batch.
    pub queues: bool,
    /// The later calls on its result give the command's arguments.
    pub starts_chain: bool,
    /// Its [`Role::KeyCount`] is the first argument of its receiver's constructor, unless negative.
    pub inherits_key_count: bool,
    /// It returns whether it acquired a lock, which the command alone does not show.
    pub tries_lock: bool,
    /// It deletes the keys that its pattern matches.
    pub deletes_matches: bool,
    /// The command is a use of its key but no direct call on a client (a lock).
    pub indirect: bool,
    /// Its arguments are those of the wire, and may be in lists or followed by a callback. Its
    /// [`Role::Words`] may be an options object.
    pub is_wire: bool,
    /// Its name is the first word of a command, and its arguments are the others.
    pub has_subcommand: bool,
    /// Its [`Role::Value`] is a list of commands, each a list of words.
    pub lists_commands: bool,
    /// The key when none is given. In it, and in one that is given, `%s` is run-time text.
    pub default_key: Option<&'static str>,
    /// Flags that the method sets by itself: `setIfPresent` implies [`Role::IfExists`].
    pub implies: Vec<Role>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Batch {
    Pipeline,
    Transaction,
    Script,
}

/// A kind of object that has Redis methods: a client, a pool, a pipeline, an operations object.
#[derive(Debug)]
pub struct Receiver {
    pub name: &'static str,
    pub client: &'static Client,
    /// Overloads in the order in which they are tried. A static factory is a method too, and
    /// `__call__` is a call of the object itself.
    pub methods: FxHashMap<&'static str, Vec<&'static Method>>,
    /// The attributes that hold other receivers.
    pub attributes: FxHashMap<&'static str, ReceiverId>,
    pub batch: Option<Batch>,
    /// A queued command returns the batch, and no declared type says so.
    pub is_chained: bool,
    /// The methods that send a batch whose commands are otherwise discarded.
    pub executed_by: Vec<&'static str>,
    /// The methods that discard such a batch on purpose.
    pub discarded_by: Vec<&'static str>,
    /// The methods after which such a batch may send commands at once (WATCH).
    pub unbuffered_by: Vec<&'static str>,
    /// The methods after which it queues them again (MULTI).
    pub buffered_by: Vec<&'static str>,
    /// A command on it, or on a receiver that it returns, is sent only when its result is awaited
    /// or subscribed to.
    pub is_lazy: bool,
    pub cluster: bool,
    /// Its methods act on the key that it was constructed with.
    pub bound: bool,
    /// Its keys bypass the key serializer of the object that it came from.
    pub raw_keys: bool,
    /// Constructing one opens a connection or a pool, unless it is passed a pool.
    pub connects: bool,
    /// The keyword argument that passes it a pool.
    pub pool_keyword: Option<&'static str>,
    /// Its rows rest on naming conventions, not on source.
    pub guessed: bool,
    /// The type of the bound key, where the commands do not tell it.
    pub data_type: Option<DataType>,
    /// Helper keys kept beside the bound key, which `<key>` stands for; `*` is run-time text.
    pub companions: Vec<(&'static str, Option<DataType>)>,
    /// The bound key is a Bloom filter, which its commands do not show.
    pub is_filter: bool,
    /// Overrides of [`Client::remedies`]. An empty fragment removes the client's.
    pub remedies: Remedies,
}

impl Receiver {
    /// Whether its constructor gives it a key or a script, which its methods use.
    pub fn has_state(&self) -> bool {
        let mut constructors = self.methods.get("__call__").into_iter().flatten();
        self.bound || constructors.any(|constructor| constructor.returns.is_some())
    }

    /// The fragment for `topic`. One that starts with a call of a method that this receiver lacks
    /// would not compile, and is omitted.
    pub fn find_remedy(&self, topic: Topic) -> Option<&'static str> {
        if let Some(&own) = self.remedies.get(&topic) {
            return (!own.is_empty()).then_some(own);
        }
        let fragment = *self.client.remedies.get(&topic)?;
        let callee = fragment.split_once('(').map_or("", |(callee, _)| callee);
        let is_method_call = !callee.is_empty()
            && callee.chars().all(|character| character.is_alphanumeric() || character == '_');
        (!is_method_call || self.methods.contains_key(callee)).then_some(fragment)
    }
}

/// How to do each thing in a client's own API, as a fragment of code.
pub type Remedies = FxHashMap<Topic, &'static str>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    /// Write a string with a TTL.
    Ttl,
    /// The same, only if the key is missing.
    TtlIfMissing,
    /// Create a lock that expires.
    LockTtl,
    Expire,
    Scan,
    Hscan,
    Sscan,
    Zscan,
    Unlink,
    /// Delete the keys that match a pattern.
    DeleteMatches,
    Pipeline,
    /// Send several commands atomically.
    Transaction,
    /// Send the command of a lazy receiver.
    Send,
    /// Test that the caller holds a lock.
    OwnsLock,
}

/// The settings of a framework that cause a finding for each of its keys.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case", bound = "'de: 'static")]
pub struct Causes {
    pub no_prefix: Option<Cause>,
    pub no_ttl: Option<Cause>,
    /// The framework sends KEYS.
    pub keys: Option<Cause>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cause {
    /// What is wrong with the setting; `None` if each key has a setting of its own.
    pub summary: Option<&'static str>,
    pub remedy: &'static str,
}

/// The methods of the lock object that a client's `indirect` SETNX returns.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct LockMethods {
    pub attempt: &'static str,
    pub release: &'static str,
    /// Tests whether anyone holds the lock.
    pub probe: &'static str,
    /// Keywords of the constructor or of `attempt` that let it fail, unless they are true or null.
    pub non_blocking: Vec<&'static str>,
}

#[derive(Debug)]
pub struct Client {
    /// As the inventory prints it: `jedis`, `redis-py`.
    pub name: &'static str,
    pub platform: Platform,
    /// What each call on an options builder means for its first argument. A flag with no argument
    /// is true.
    pub options: FxHashMap<&'static str, Role>,
    pub remedies: Remedies,
    pub causes: Causes,
    pub lock: Option<LockMethods>,
    /// The methods of a scan's reply that return its items without its cursor.
    pub page_accessors: Vec<&'static str>,
    /// The methods of a connection that return the driver's connection inside it.
    pub native_accessors: Vec<&'static str>,
    /// The methods of a lazy receiver whose results cannot be awaited.
    pub not_awaitable: Vec<&'static str>,
    /// In the order in which they are tried.
    pub rewrites: Vec<super::rewrites::Rewrite>,
    /// A project can add scripts to it as methods.
    pub defines_scripts: bool,
    /// The version in which SET ignores options that are given as words, such as `"EX", 60`.
    pub drops_set_words: Option<crate::libraries::node::api_version::ApiVersion>,
    pub key_prefix: Option<crate::libraries::node::key_prefix::KeyPrefixTable>,
}

/// How a key's text becomes bytes.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    #[default]
    Utf8,
    /// Java object serialization of the string.
    Jdk,
}
