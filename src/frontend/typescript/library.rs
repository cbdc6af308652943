//! What the standard library of JavaScript and Node.js, and the common utility packages, mean.

use crate::ir::Intrinsic::{self, *};
use crate::ir::{
    Change, FormatStyle, Kind, PlaceholderFormat, Rounding, SequenceOperation as Items, Side,
    StandardType, TextOperation as Edit, TimeUnit,
};

/// The implicit functions and methods by which lowering expresses syntax.
pub const ATTRIBUTE: &str = "__getattr__";
pub const BIND: &str = "__bind__";
pub const ENTRIES: &str = "__entries__";
pub const INSTANCE_OF: &str = "__instanceof__";
pub const ITERATE: &str = "__iter__";
pub const KEYS: &str = "__keys__";
pub const REPLACE_FIRST_MATCH: &str = "__replace__";
pub const REPLACE_MATCHES: &str = "__replace_all__";
pub const SLICE: &str = "slice";
pub const TO_NUMBER: &str = "__number__";
pub const VALUES: &str = "__values__";

/// The built-in modules of Node.js, and the global objects.
const STANDARD_NAMES: &str = "
    assert async_hooks buffer child_process cluster crypto diagnostics_channel dns events fs http
    http2 https module net os path perf_hooks process querystring readline stream test timers tls url
    util v8 vm worker_threads zlib
    Array Boolean Buffer Date Error JSON Map Math Number Object Promise Proxy Reflect Set String
    Symbol URL WeakMap WeakRef WeakSet console global globalThis queueMicrotask setImmediate
    setInterval setTimeout structuredClone __bind__";

pub fn is_standard_library(path: &str) -> bool {
    let root = path.split('.').next().unwrap_or(path);
    STANDARD_NAMES.split_ascii_whitespace().any(|name| name == root)
}

pub fn find_function_intrinsic(qualified: &str) -> Option<Intrinsic> {
    let (owner, name) = qualified.rsplit_once('.').unwrap_or(("", qualified));
    let is_utility_package =
        matches!(owner, "lodash" | "lodash-es" | "es-toolkit" | "es-toolkit.compat");
    Some(match (owner, name) {
        ("", "String") => ToText,
        ("", "Number" | "parseFloat") | ("Number", "parseFloat") => ToFloat,
        ("", "parseInt" | "BigInt") | ("Number", "parseInt") | ("Math", "trunc") => ToNumber,
        ("", "Map" | "WeakMap") | ("Object", "fromEntries") => MapOf,
        ("", "Set") => SetFrom,
        ("", BIND) => Partial,
        ("Array", "from" | "fromAsync") => ListFrom,
        ("Array", "of") => ListOf,
        ("", "structuredClone")
        | ("Promise", "resolve" | "all")
        | ("Buffer", "from")
        | ("String", "raw")
        | ("util" | "bluebird", "promisify" | "promisifyAll" | "callbackify") => Identity,
        ("Math", "floor") => Round(Rounding::Down),
        ("Math", "ceil") => Round(Rounding::Up),
        ("Math", "round") => Round(Rounding::Nearest),
        ("Math", "abs") => Round(Rounding::Magnitude),
        ("Math", "min" | "max") => AnyOf,
        ("Math", "random") | ("crypto", "randomInt") => Random,
        ("Date", "now") => Time(TimeUnit::AtMillis),
        ("util", "format") => Format(FormatStyle::Console),
        ("process.env" | "Bun.env", "__getitem__") | ("Deno.env" | "config", "get") => Setting,
        ("", "URL")
        | ("url", "fileURLToPath")
        | ("path", "join" | "resolve")
        | ("fs" | "fs.promises", "readFile" | "readFileSync") => File,
        ("crypto", "randomUUID") | ("uuid", "v1" | "v4" | "v5" | "v6" | "v7") => {
            RunTime(PlaceholderFormat::Uuid)
        }
        ("JSON", "stringify")
        | ("os", "hostname")
        | ("nanoid", "nanoid")
        | ("crypto", "randomBytes" | "hash") => RunTime(PlaceholderFormat::NotEmpty),
        ("", "encodeURIComponent" | "encodeURI" | "btoa") => RunTime(PlaceholderFormat::Any),
        (_, "defaults") if is_utility_package => Merge(Side::Start),
        (_, "assign" | "extend") if is_utility_package => Merge(Side::End),
        (_, "chunk") if is_utility_package => Sequence(Items::Chunks),
        (_, "uniq") if is_utility_package => Sequence(Items::Distinct),
        (_, "flatten") if is_utility_package => Sequence(Items::Flatten),
        (_, "cloneDeep" | "clone" | "memoize" | "once") if is_utility_package => Identity,
        (_, "isNil" | "isUndefined") if is_utility_package => IsNull { when_null: true },
        (_, "random") if is_utility_package => Random,
        _ => return None,
    })
}

pub fn find_method_intrinsic(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "toString" => ToText,
        "valueOf" | "catch" | "finally" | "toArray" => Identity,
        "then" => Apply { returns_receiver: false },
        "concat" => Concat,
        "join" => JoinList,
        "toLowerCase" | "toLocaleLowerCase" => Lower,
        "toUpperCase" | "toLocaleUpperCase" => Upper,
        "trim" => Trim { start: true, end: true },
        "trimStart" => Trim { start: true, end: false },
        "trimEnd" => Trim { start: false, end: true },
        "replace" | "replaceAll" => Replace,
        REPLACE_MATCHES => Text(Edit::ReplaceMatches),
        REPLACE_FIRST_MATCH => Text(Edit::ReplaceFirstMatch),
        SLICE => Text(Edit::Slice),
        "substring" => Text(Edit::Substring),
        "split" => Text(Edit::Split(Side::Start)),
        "padStart" => Text(Edit::Pad(Side::Start)),
        "padEnd" => Text(Edit::Pad(Side::End)),
        "repeat" => Text(Edit::Repeat),
        "indexOf" => Text(Edit::IndexOf(Side::Start)),
        "lastIndexOf" => Text(Edit::IndexOf(Side::End)),
        "startsWith" => StartsWith,
        "endsWith" => EndsWith,
        "includes" | "has" => Contains,
        "length" => Length,
        "push" | "add" => Append,
        "unshift" => Prepend,
        "set" | "__setitem__" => Put,
        "get" | "at" | "pop" | "__getitem__" => Item,
        "shift" => AnyItem,
        "keys" | KEYS => Keys,
        "values" | VALUES => Values,
        "entries" | ENTRIES => Entries,
        ITERATE => Identity,
        "map" => MapItems,
        "filter" | "forEach" => VisitItems,
        "flat" => Sequence(Items::Flatten),
        "reduce" => Sequence(Items::Reduce),
        "flatMap" => Sequence(Items::FlatMap),
        "sort" | "toSorted" => Changed(Change::Sort),
        "reverse" | "toReversed" => Changed(Change::Reverse),
        ATTRIBUTE => Attribute,
        INSTANCE_OF => IsInstance,
        TO_NUMBER => ToFloat,
        "getTime" => Time(TimeUnit::AtMillis),
        "getFullYear" | "getMonth" | "getDate" | "getHours" | "getMinutes" | "getUTCFullYear"
        | "getUTCMonth" | "getUTCDate" | "getUTCHours" | "getUTCMinutes" => {
            RunTime(PlaceholderFormat::Digits)
        }
        "digest" | "toFixed" => RunTime(PlaceholderFormat::NotEmpty),
        "toISOString" => RunTime(PlaceholderFormat::Delimited),
        _ => return None,
    })
}

/// What a method does to an array, a set or a map.
pub fn find_change(name: &str) -> Option<Change> {
    Some(match name {
        "clear" => Change::Clear,
        "reverse" => Change::Reverse,
        "sort" => Change::Sort,
        "pop" => Change::RemoveAt,
        "shift" | "delete" => Change::Rearrange,
        "splice" | "fill" => Change::Rewrite,
        _ => return None,
    })
}

/// Whether a type or a function, by its name, gives a mutable collection.
pub fn is_mutable_collection(name: &str) -> bool {
    matches!(
        name,
        "[]" | "{}"
            | "Array"
            | "Map"
            | "Set"
            | "Record"
            | "split"
            | "map"
            | "filter"
            | "concat"
            | SLICE
    )
}

pub fn find_standard_type(name: &str) -> Option<StandardType> {
    let (kind, format) = match name {
        "string" | "String" | "Buffer" => (Kind::Text, PlaceholderFormat::Any),
        // A number may have a fraction.
        "number" | "Number" => (Kind::Number, PlaceholderFormat::NotEmpty),
        // Lowering gives the type `int` to the result of a bitwise operator.
        "bigint" | "int" => (Kind::Number, PlaceholderFormat::Digits),
        "boolean" => (Kind::Object, PlaceholderFormat::NotEmpty),
        "[]" | "Array" | "ReadonlyArray" | "Set" | "ReadonlySet" | "Map" | "ReadonlyMap"
        | "Record" | "Iterable" | "AsyncIterable" | "Generator" | "AsyncGenerator" => {
            (Kind::Collection, PlaceholderFormat::Any)
        }
        "Date" => (Kind::Time, PlaceholderFormat::NotEmpty),
        "Function" => (Kind::Function, PlaceholderFormat::Any),
        _ => return None,
    };
    Some(StandardType { kind, format, representation: None })
}
