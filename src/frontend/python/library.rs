//! What Python's standard library, and the common libraries for settings and the web, mean.

use crate::ir::Intrinsic::{self, *};
use crate::ir::{
    Change, FormatStyle, Kind, PlaceholderFormat, Rounding, SequenceOperation as Items, Side,
    StandardType, TextOperation as Edit, TimeUnit,
};

/// The implicit methods by which lowering expresses syntax.
pub const UNION: &str = "__or__";
pub const SLICE: &str = "<slice>";
pub const TO_SET: &str = "<set>";
pub const TO_MAP: &str = "<dict>";
pub const EXTEND_IN_PLACE: &str = "__iadd__";

pub fn find_function_intrinsic(qualified: &str) -> Option<Intrinsic> {
    let (module, name) = qualified.rsplit_once('.').unwrap_or(("", qualified));
    match module {
        "" | "builtins" | "six.moves" => find_builtin(name),
        "str" | "bytes" => find_method_intrinsic(name),
        _ => find_module_function(module, name)
            .or_else(|| find_environment_function(module, name))
            .or_else(|| find_generated_format(module, name).map(RunTime)),
    }
}

fn find_builtin(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "str" | "unicode" => ToText,
        "bytes" | "bytearray" => Encode,
        "memoryview" => Identity,
        "iter" | "aiter" | "staticmethod" => Identity,
        "abs" => Round(Rounding::Magnitude),
        "round" => Round(Rounding::Nearest),
        "range" | "xrange" => Sequence(Items::Range),
        "reduce" => Sequence(Items::Reduce),
        "sorted" => Changed(Change::Sort),
        "reversed" => Changed(Change::Reverse),
        "float" => ToFloat,
        "int" | "long" => ToNumber,
        "min" | "max" => AnyOf,
        "list" | "tuple" => ListFrom,
        "set" | "frozenset" => SetFrom,
        "dict" | "frozendict" => MapOf,
        "next" | "anext" => AnyItem,
        "zip" => Zip,
        "enumerate" => Enumerate,
        "map" => MapItems,
        "filter" => VisitItems,
        "getattr" => Attribute,
        "type" => ClassOf,
        "isinstance" => IsInstance,
        "open" => File,
        "len" => Length,
        "hash" | "id" | "ord" => RunTime(PlaceholderFormat::Digits),
        "repr" | "hex" => RunTime(PlaceholderFormat::NotEmpty),
        "chr" => Character,
        _ => return None,
    })
}

fn find_module_function(module: &str, name: &str) -> Option<Intrinsic> {
    Some(match (module, name) {
        ("typing" | "typing_extensions", "cast") => Last,
        ("copy", "copy" | "deepcopy")
        | ("textwrap", "dedent")
        | ("sys", "intern")
        | ("string", "Template")
        | ("types", "MappingProxyType")
        | ("weakref", "proxy")
        | ("contextlib", "closing" | "aclosing" | "nullcontext")
        | ("asyncio", "run" | "wait_for" | "shield" | "create_task" | "ensure_future")
        | ("asgiref.sync", "sync_to_async" | "async_to_sync") => Identity,
        ("six", "b" | "ensure_binary")
        | ("kombu.utils.encoding", "str_to_bytes" | "ensure_bytes") => Encode,
        ("six", "u" | "ensure_str" | "ensure_text") | ("kombu.utils.encoding", "bytes_to_str") => {
            Decode
        }
        ("six", "text_type") => ToText,
        ("math", "trunc") => ToNumber,
        ("math", "floor") => Round(Rounding::Down),
        ("math", "ceil") => Round(Rounding::Up),
        ("itertools", "chain") => Sequence(Items::Chain),
        ("itertools.chain", "from_iterable") | ("more_itertools", "flatten") => {
            Sequence(Items::Flatten)
        }
        ("itertools", "starmap") => Sequence(Items::StarMap),
        ("itertools", "product") => Sequence(Items::Product),
        ("itertools", "batched") | ("more_itertools", "chunked" | "batched") => {
            Sequence(Items::Chunks)
        }
        ("itertools", "imap") => MapItems,
        ("functools", "reduce") => Sequence(Items::Reduce),
        ("dataclasses", "fields") => DataFields,
        ("zope.component", "getUtility" | "queryUtility") => ServiceLookup,
        ("itertools", "islice") => Sequence(Items::Window),
        ("random", "sample" | "choices") | ("itertools", "cycle") => Changed(Change::Rearrange),
        ("random", "shuffle") => InPlace(Change::Rearrange),
        ("collections", "deque") => ListFrom,
        ("collections", "OrderedDict") => MapOf,
        ("asyncio", "gather") => ListOf,
        ("random" | "secrets", "choice") => AnyItem,
        ("six", "iterkeys") => Keys,
        ("six", "itervalues") => Values,
        ("six", "iteritems") => Entries,
        ("itertools", "zip_longest" | "izip") => Zip,
        ("functools", "partial") => Partial,
        ("asyncio", "to_thread")
        | ("threading", "Thread")
        | ("gevent" | "eventlet", "spawn")
        | ("starlette.concurrency", "run_in_threadpool")
        | ("werkzeug.local", "LocalProxy") => Invoke,
        _ => return None,
    })
}

fn find_environment_function(module: &str, name: &str) -> Option<Intrinsic> {
    Some(match (module, name) {
        ("os", "getenv")
        | ("os.environ", "get" | "__getitem__" | "setdefault" | "pop")
        | ("decouple", "config")
        | ("environs", "env")
        | (
            "environs.env" | "environs.Env" | "environ.Env" | "environ.FileAwareEnv",
            "str" | "int" | "float" | "bool" | "__call__",
        )
        | (
            "starlette.config.Config" | "decouple.Config" | "decouple.AutoConfig",
            "get" | "__call__",
        ) => Setting,
        ("contextvars.ContextVar", "get") => ContextValue,
        ("io" | "codecs", "open")
        | ("pkgutil", "get_data")
        | ("pkg_resources", "resource_string")
        | ("importlib.resources", "read_text" | "read_binary") => File,
        ("datetime", "timedelta") => Duration { millis: 24 * 60 * 60 * 1000 },
        ("time", "time" | "mktime") | ("calendar", "timegm") => Time(TimeUnit::AtSeconds),
        ("random", "random" | "randint" | "randrange" | "uniform" | "gauss" | "getrandbits")
        | ("secrets", "randbelow") => Random,
        _ => return None,
    })
}

fn find_generated_format(module: &str, name: &str) -> Option<PlaceholderFormat> {
    Some(match (module, name) {
        ("uuid", "UUID" | "uuid1" | "uuid3" | "uuid4" | "uuid5" | "uuid6" | "uuid7") => {
            PlaceholderFormat::Uuid
        }
        ("os", "getpid")
        | ("threading", "get_ident")
        | ("time", "time_ns")
        | ("zlib" | "binascii", "crc32") => PlaceholderFormat::Digits,
        ("hashlib" | "hmac", _)
        | ("secrets", "token_hex" | "token_urlsafe" | "token_bytes")
        | (
            "json" | "ujson" | "orjson" | "simplejson" | "pickle" | "cPickle" | "msgpack",
            "dumps" | "packb",
        )
        | ("socket", "gethostname" | "getfqdn")
        | ("time", "strftime")
        | ("datetime.datetime" | "datetime.date", "now" | "utcnow" | "today") => {
            PlaceholderFormat::NotEmpty
        }
        ("base64", _) | ("urllib.parse" | "urllib", "quote" | "quote_plus" | "urlencode") => {
            PlaceholderFormat::Any
        }
        _ => return None,
    })
}

pub fn find_method_intrinsic(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "encode" => Encode,
        "tobytes" => Identity,
        "decode" => Decode,
        SLICE => Text(Edit::Slice),
        TO_SET => SetFrom,
        TO_MAP => MapOf,
        "__contains__" => Contains,
        UNION => Union,
        "removeprefix" => Text(Edit::RemoveAffix(Side::Start)),
        "removesuffix" => Text(Edit::RemoveAffix(Side::End)),
        "split" => Text(Edit::Split(Side::Start)),
        "rsplit" => Text(Edit::Split(Side::End)),
        "partition" => Text(Edit::Partition(Side::Start)),
        "rpartition" => Text(Edit::Partition(Side::End)),
        "rjust" => Text(Edit::Pad(Side::Start)),
        "ljust" => Text(Edit::Pad(Side::End)),
        "zfill" => Text(Edit::ZeroFill),
        "capitalize" => Text(Edit::Capitalize),
        "find_service" | "getUtility" | "queryUtility" => ServiceLookup,
        "copy" | "read" | "get_secret_value" | "__enter__" | "__aenter__" => Identity,
        "__str__" => ToText,
        "format" | "format_map" => Format(FormatStyle::Braces),
        "substitute" | "safe_substitute" => Format(FormatStyle::Dollar),
        "join" => Join,
        "lower" | "casefold" => Lower,
        "upper" => Upper,
        "strip" => Trim { start: true, end: true },
        "lstrip" => Trim { start: true, end: false },
        "rstrip" => Trim { start: false, end: true },
        "replace" => Replace,
        "startswith" => StartsWith,
        "endswith" => EndsWith,
        "append" | "add" => Append,
        "appendleft" => Prepend,
        "insert" => Insert,
        "extend" | "update" | EXTEND_IN_PLACE => Extend,
        "__setitem__" => Put,
        "setdefault" => PutIfAbsent,
        "get" | "pop" | "__getitem__" => Item,
        "popleft" => AnyItem,
        "keys" | "iterkeys" => Keys,
        "values" | "itervalues" => Values,
        "items" | "iteritems" => Entries,
        "__call__" | "delay" | "submit" | "enqueue" | "enqueue_call" | "add_task"
        | "run_in_executor" => Invoke,
        "apply_async" => InvokeWithList,
        "__class__" => ClassOf,
        "__module__" => ModuleName,
        "__name__" | "__qualname__" => ClassName { qualified: false },
        "read_text" | "read_bytes" => File,
        "total_seconds" => Time(TimeUnit::Seconds),
        "timestamp" => Time(TimeUnit::AtSeconds),
        "toordinal" | "weekday" | "isoweekday" => RunTime(PlaceholderFormat::Digits),
        "hexdigest" | "digest" | "hex" | "strftime" | "isoformat" | "model_dump_json" => {
            RunTime(PlaceholderFormat::NotEmpty)
        }
        _ => return None,
    })
}

/// What a method does to a list, a set or a dictionary.
pub fn find_change(name: &str) -> Option<Change> {
    Some(match name {
        "clear" => Change::Clear,
        "reverse" => Change::Reverse,
        "sort" => Change::Sort,
        "pop" => Change::RemoveAt,
        "remove" | "discard" => Change::Remove,
        "popleft" | "rotate" => Change::Rearrange,
        _ => return None,
    })
}

/// Whether a type or a function, by its name, gives a mutable collection.
pub fn is_mutable_collection(name: &str) -> bool {
    matches!(
        name,
        "[]" | "{}"
            | "list"
            | "List"
            | "set"
            | "Set"
            | "dict"
            | "Dict"
            | "deque"
            | "sorted"
            | "copy"
            | "split"
            | SLICE
            | TO_SET
            | TO_MAP
    )
}

pub fn find_standard_type(name: &str) -> Option<StandardType> {
    let (kind, format) = match name {
        "str" | "bytes" | "memoryview" | "unicode" | "Text" | "AnyStr" | "LiteralString"
        | "StrEnum" | "TextChoices" => (Kind::Text, PlaceholderFormat::Any),
        "int" | "IntEnum" | "IntegerChoices" | "PositiveInt" | "NonNegativeInt" => {
            (Kind::Number, PlaceholderFormat::Digits)
        }
        "float" | "Decimal" => (Kind::Number, PlaceholderFormat::NotEmpty),
        "UUID" | "UUID4" => (Kind::Object, PlaceholderFormat::Uuid),
        "IPv6Address" | "IPvAnyAddress" | "AnyUrl" | "AnyHttpUrl" | "HttpUrl" => {
            (Kind::Object, PlaceholderFormat::Delimited)
        }
        "bool" => (Kind::Object, PlaceholderFormat::NotEmpty),
        "[]" | "list" | "List" | "tuple" | "Tuple" | "set" | "Set" | "frozenset" | "FrozenSet"
        | "dict" | "frozendict" | "Dict" | "Mapping" | "MutableMapping" | "Sequence"
        | "Collection" | "Iterable" | "Iterator" | "Generator" | "AsyncIterator"
        | "AsyncGenerator" => (Kind::Collection, PlaceholderFormat::Any),
        "timedelta" | "datetime" | "date" => (Kind::Time, PlaceholderFormat::NotEmpty),
        "Callable" => (Kind::Function, PlaceholderFormat::Any),
        _ => return None,
    };
    Some(StandardType { kind, format, representation: None })
}
