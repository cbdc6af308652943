//! What the JDK and the common utility libraries mean: Guava, Commons, Hutool, Spring and SLF4J.

use crate::ir::Intrinsic::{self, *};
use crate::ir::{
    Change, FormatStyle, Kind, Operator, PlaceholderFormat, Representation, Rounding,
    SequenceOperation as Items, Side, StandardType, TextOperation as Edit, TimeUnit,
    get_last_segment,
};

const SECOND: i64 = 1000;
const MINUTE: i64 = 60 * SECOND;
const HOUR: i64 = 60 * MINUTE;
const DAY: i64 = 24 * HOUR;

/// A wildcard import hides the package, so only the class and the member count.
pub fn find_function_intrinsic(qualified: &str) -> Option<Intrinsic> {
    let (owner, member) = qualified.rsplit_once('.').unwrap_or(("", qualified));
    if (get_last_segment(owner), member) == ("Duration", "ZERO") {
        return Some(Duration { millis: 0 });
    }

    if member.starts_with(char::is_uppercase) {
        return find_constant(get_last_segment(owner), member)
            .map(Constant)
            .or_else(|| find_constructor(member));
    }
    match get_last_segment(owner) {
        "StringUtils" | "StrUtil" | "CharSequenceUtil" | "Strings" => {
            find_text_utility(owner, member)
        }
        class => find_text_function(class, member)
            .or_else(|| find_collection_function(class, member))
            .or_else(|| find_numeric_function(class, member))
            .or_else(|| find_environment_function(class, member))
            .or_else(|| find_generated_format(class, member).map(RunTime)),
    }
}

fn find_representation(type_name: &str) -> Option<Representation> {
    Some(match type_name {
        "char" | "Character" => Representation::Character,
        "int" | "Integer" | "short" | "Short" => Representation::Int32,
        "long" | "Long" => Representation::Integer,
        "float" | "Float" => Representation::Float32,
        "double" | "Double" => Representation::Float,
        _ => return None,
    })
}

/// The pools of punctuation in Commons Lang, Hutool, Log4j and MyBatis-Plus, and the token types of
/// Spring Security.
fn find_constant(class: &str, name: &str) -> Option<&'static str> {
    const POOLS: [&str; 7] =
        ["Strings", "StringUtils", "StrUtil", "StrPool", "CharPool", "CharUtil", "StringPool"];
    Some(match name.strip_prefix("C_").unwrap_or(name) {
        "STATE" if class == "OAuth2ParameterNames" => "state",
        "CODE" if class == "OAuth2ParameterNames" => "code",
        "ACCESS_TOKEN" if class == "OAuth2ParameterNames" => "access_token",
        "REFRESH_TOKEN" if class == "OAuth2ParameterNames" => "refresh_token",
        _ if !POOLS.contains(&class) => return None,
        "EMPTY" => "",
        "SPACE" => " ",
        "COLON" => ":",
        "DOT" => ".",
        "COMMA" => ",",
        "SLASH" => "/",
        "UNDERLINE" | "UNDERSCORE" => "_",
        "DASHED" | "DASH" => "-",
        "AT" => "@",
        "HASH" => "#",
        "PIPE" => "|",
        "STAR" | "ASTERISK" => "*",
        "DELIM_START" | "LEFT_BRACE" => "{",
        "DELIM_END" | "RIGHT_BRACE" => "}",
        _ => return None,
    })
}

fn find_constructor(class: &str) -> Option<Intrinsic> {
    Some(match class {
        "String"
        | "Text"
        | "InputStreamReader"
        | "BufferedReader"
        | "ResourceScriptSource"
        | "StaticScriptSource"
        | "EncodedResource"
        | "Date" => Identity,
        "AtomicReference" => NewReference,
        "Long" | "Integer" => ToNumber,
        "StringBuilder" | "StringBuffer" | "StrBuilder" | "TextStringBuilder" => NewBuilder,
        "StringJoiner" => NewJoiner,
        "ArrayList" | "LinkedList" | "Vector" | "ArrayDeque" | "CopyOnWriteArrayList" => ListFrom,
        "HashSet" | "LinkedHashSet" | "TreeSet" | "CopyOnWriteArraySet" | "PriorityQueue" => {
            SetFrom
        }
        "SimpleEntry" | "SimpleImmutableEntry" => ListOf,
        "HashMap" | "LinkedHashMap" | "TreeMap" | "ConcurrentHashMap" | "EnumMap" | "Hashtable" => {
            MapOf
        }
        "ClassPathResource" | "FileSystemResource" | "File" | "FileInputStream" | "FileReader" => {
            File
        }
        _ => return None,
    })
}

/// The several classes of string helpers agree on most names.
fn find_text_utility(owner: &str, member: &str) -> Option<Intrinsic> {
    let is_commons = get_last_segment(owner) == "StringUtils";
    Some(match member {
        "join" if is_commons => JoinList,
        "join" | "joinWith" => Join,
        "collectionToDelimitedString" | "arrayToDelimitedString" => JoinList,
        "format" => Format(FormatStyle::Placeholders),
        "indexedFormat" => Format(FormatStyle::MessageFormat),
        "lenientFormat" => Format(FormatStyle::Printf),
        "builder" | "strBuilder" => NewBuilder,
        "isEmpty" | "isBlank" | "isNullOrEmpty" | "isEmptyIfStr" | "isBlankIfStr" => {
            IsEmpty { when_empty: true }
        }
        "isNotEmpty" | "isNotBlank" | "hasText" | "hasLength" => IsEmpty { when_empty: false },
        "isNull" => IsNull { when_null: true },
        "isNotNull" => IsNull { when_null: false },
        "defaultIfBlank" | "defaultIfEmpty" | "blankToDefault" | "emptyToDefault"
        | "firstNonBlank" | "firstNonEmpty" => OrElse,
        "defaultString" | "nullToDefault" | "nvl" => OrElseIfNull,
        "substring" | "sub" | "subSuf" => Text(Edit::Slice),
        "left" => Text(Edit::Keep(Side::Start)),
        "right" | "subSufByLength" => Text(Edit::Keep(Side::End)),
        "removeStart" | "removePrefix" => Text(Edit::RemoveAffix(Side::Start)),
        "removeEnd" | "removeSuffix" => Text(Edit::RemoveAffix(Side::End)),
        "prependIfMissing" | "addPrefixIfNot" => Text(Edit::EnsureAffix(Side::Start)),
        "appendIfMissing" | "addSuffixIfNot" => Text(Edit::EnsureAffix(Side::End)),
        "splitToArray" => Text(Edit::Split(Side::Start)),
        "remove" | "delete" => Text(Edit::Remove),
        "substringBefore" => Text(Edit::Before(Side::Start)),
        "substringBeforeLast" => Text(Edit::Before(Side::End)),
        "substringAfter" => Text(Edit::After(Side::Start)),
        "substringAfterLast" => Text(Edit::After(Side::End)),
        "leftPad" | "padStart" => Text(Edit::Pad(Side::Start)),
        "rightPad" | "padEnd" => Text(Edit::Pad(Side::End)),
        "repeat" => Text(Edit::Repeat),
        "reverse" => Text(Edit::Reverse),
        "capitalize" | "upperFirst" => Text(Edit::UpperFirst),
        "uncapitalize" | "lowerFirst" => Text(Edit::LowerFirst),
        "length" => Length,
        "toStringArray" | "nullToEmpty" | "emptyToNull" | "emptyIfNull" | "bytes" | "utf8Bytes"
        | "getBytes" | "getBytesUtf8" | "str" | "utf8Str" | "newStringUtf8" | "toEncodedString" => {
            Identity
        }
        "toString" => ToText,
        "lowerCase" => Lower,
        "upperCase" => Upper,
        "trim" | "trimToEmpty" | "trimToNull" | "strip" | "stripToEmpty" | "trimWhitespace" => {
            Trim { start: true, end: true }
        }
        "stripStart" | "trimStart" | "trimLeadingCharacter" => Trim { start: true, end: false },
        "stripEnd" | "trimEnd" | "trimTrailingCharacter" => Trim { start: false, end: true },
        "replace" => Replace,
        "equals" => Equals,
        "contains" => Contains,
        "startsWith" | "startWith" => StartsWith,
        "endsWith" | "endWith" => EndsWith,
        _ => return None,
    })
}

fn find_text_function(class: &str, member: &str) -> Option<Intrinsic> {
    Some(match (class, member) {
        ("String", "format") => Format(FormatStyle::Printf),
        ("MessageFormat", "format") => Format(FormatStyle::MessageFormat),
        ("MessageFormatter", "format" | "arrayFormat" | "basicArrayFormat")
        | ("StrFormatter" | "ParameterizedMessage", "format") => Format(FormatStyle::Placeholders),
        ("StringSubstitutor" | "StrSubstitutor", "replace") => Format(FormatStyle::Dollar),
        ("String", "join") => Join,
        ("CollUtil" | "CollectionUtil" | "ArrayUtil" | "IterUtil", "join") => JoinList,
        // A Guava joiner stands for its separator, which is what the method `join` takes first.
        ("Joiner", "on") => Identity,
        ("StrJoiner", "of") => NewJoiner,
        ("StrBuilder", "create") => NewBuilder,
        ("String", "valueOf" | "copyValueOf")
        | (
            "Objects" | "Long" | "Integer" | "Short" | "Boolean" | "Character" | "ObjectUtil"
            | "ObjectUtils",
            "toString",
        )
        | ("ObjectUtils", "nullSafeToString")
        | ("Convert", "toStr") => ToText,
        ("SafeEncoder", "encode" | "encodeMany")
        | ("ByteBuffer", "wrap")
        | ("UTF_8" | "US_ASCII" | "ISO_8859_1", "encode" | "decode")
        | ("Objects", "requireNonNull")
        | ("Preconditions", "checkNotNull")
        | ("Validate", "notNull" | "notBlank" | "notEmpty")
        | ("Optional", "of" | "ofNullable")
        | ("Opt", "of" | "ofNullable" | "ofBlankAble")
        | ("Mono", "just" | "justOrEmpty")
        | ("CompletableFuture", "completedFuture") => Identity,
        ("Objects", "requireNonNullElse")
        | ("MoreObjects" | "ObjectUtils", "firstNonNull")
        | ("ObjectUtils" | "ObjectUtil" | "ObjUtil", "defaultIfNull") => OrElseIfNull,
        ("ObjectUtil" | "ObjUtil", "defaultIfBlank" | "defaultIfEmpty") => OrElse,
        ("Objects", "requireNonNullElseGet") => OrElseGet,
        ("Objects" | "ObjectUtil" | "ObjUtil", "equals" | "equal") => Equals,
        ("Objects" | "ObjectUtil" | "ObjUtil", "isNull") => IsNull { when_null: true },
        ("Objects" | "ObjectUtil" | "ObjUtil", "nonNull" | "isNotNull") => {
            IsNull { when_null: false }
        }
        (_, "isEmpty") if is_utility(class) => IsEmpty { when_empty: true },
        (_, "isNotEmpty") if is_utility(class) => IsEmpty { when_empty: false },
        _ => return None,
    })
}

fn is_utility(class: &str) -> bool {
    class.ends_with("Util") || class.ends_with("Utils")
}

fn find_collection_function(class: &str, member: &str) -> Option<Intrinsic> {
    Some(match (class, member) {
        (
            "List" | "Stream" | "IntStream" | "LongStream" | "ImmutableList" | "ListUtil" | "Pair"
            | "ImmutablePair" | "Tuples",
            "of",
        )
        | ("Arrays", "asList")
        | ("Collections", "singleton" | "singletonList" | "emptyList" | "emptySet")
        | ("Lists" | "CollUtil" | "CollectionUtil", "newArrayList" | "newLinkedList")
        | ("CollUtil" | "ListUtil", "toList")
        // A collector is represented by the empty collection that it fills.
| ("Collectors", "toList" | "toUnmodifiableList") | ("Map", "entry")
        | ("Maps", "immutableEntry")
        | ("Flux", "just") => ListOf,
        ("Set" | "EnumSet" | "ImmutableSet", "of")
        | ("Sets" | "CollUtil" | "CollectionUtil", "newHashSet" | "newLinkedHashSet") => SetOf,
        ("Set" | "ImmutableSet", "copyOf")
        | ("Sets", "newHashSetWithExpectedSize")
        | ("EnumSet", "allOf") => SetFrom,
        ("IntStream" | "LongStream", "range") => Sequence(Items::Range),
        ("Stream" | "Streams" | "Iterables", "concat") | ("ListUtils", "union") => {
            Sequence(Items::Chain)
        }
        ("Lists" | "Iterables" | "ListUtils" | "ListUtil", "partition")
        | ("CollUtil" | "ListUtil", "split") => Sequence(Items::Chunks),
        ("CollUtil" | "CollectionUtil" | "ArrayUtil" | "ArrayUtils" | "Iterables", "contains") => Contains,
("Lists", "reverse") => Changed(Change::Reverse),
        ("System", "arraycopy") => CopyItems,
        ("List" | "ImmutableList", "copyOf")
        | ("Lists", "newArrayListWithCapacity" | "newArrayListWithExpectedSize")
        | ("CollectionUtils", "arrayToList")
        | ("Convert", "toList" | "toStrArray") => ListFrom,
        ("Map" | "ImmutableMap" | "MapUtil", "of" | "copyOf")
        | ("Collections", "singletonMap" | "emptyMap")
        | (
            "Maps" | "MapUtil",
            "newHashMap" | "newLinkedHashMap" | "newHashMapWithExpectedSize" | "newConcurrentMap",
        ) => MapOf,
        ("Arrays" | "StreamSupport", "stream")
        | (
            "Collections",
            "unmodifiableList"
            | "unmodifiableSet"
            | "unmodifiableMap"
            | "unmodifiableCollection"
            | "synchronizedList",
        )
        | ("Iterables" | "ArrayUtil", "toArray")
        | ("Flux", "fromIterable" | "fromArray" | "fromStream") => Identity,
        ("Lists" | "Iterables" | "Collections2", "transform") | ("CollUtil", "map") => MapItems,
        ("CollUtil" | "Iterables", "getFirst" | "getLast" | "getOnlyElement") => AnyItem,
        ("Arrays", "copyOf") => Sequence(Items::Limit),
        ("Arrays", "copyOfRange") => Sequence(Items::Window),
        ("Collections" | "Arrays", "sort") => InPlace(Change::Sort),
        ("Collections" | "ArrayUtils", "reverse") => InPlace(Change::Reverse),
        ("Collections", "shuffle" | "swap" | "rotate") => InPlace(Change::Rearrange),
        ("Collections" | "Arrays", "fill" | "replaceAll" | "setAll") => InPlace(Change::Rewrite),
        ("CompletableFuture", "supplyAsync" | "runAsync") => Invoke,
        _ => return None,
    })
}

fn find_numeric_function(class: &str, member: &str) -> Option<Intrinsic> {
    Some(match (class, member) {
        (
            "Long" | "Integer" | "Short" | "BigDecimal" | "BigInteger",
            "valueOf" | "parseLong" | "parseInt" | "parseShort",
        )
        | ("Math", "toIntExact")
        | ("Convert" | "NumberUtils", "toLong" | "toInt") => ToNumber,
        ("Math", "round") => Round(Rounding::Nearest),
        ("Math", "floor") => Round(Rounding::Down),
        ("Math", "ceil") => Round(Rounding::Up),
        ("Math", "abs") => Round(Rounding::Magnitude),
        ("Double", "parseDouble" | "valueOf") => ToFloat,
        ("Math" | "Long" | "Integer", "min" | "max") => AnyOf,
        ("Duration", "ofMillis") => Duration { millis: 1 },
        ("Duration", "ofSeconds") => Duration { millis: SECOND },
        ("Duration", "ofMinutes") => Duration { millis: MINUTE },
        ("Duration", "ofHours") => Duration { millis: HOUR },
        ("Duration" | "Period", "ofDays") => Duration { millis: DAY },
        ("System", "currentTimeMillis") | ("DateUtil", "current") | ("SystemClock", "now") => {
            Time(TimeUnit::AtMillis)
        }
        ("DateUtil", "currentSeconds") => Time(TimeUnit::AtSeconds),
        ("Math", "random")
        | ("RandomUtil", "randomInt" | "randomLong" | "randomDouble")
        | ("RandomUtils", "nextInt" | "nextLong" | "nextDouble") => Random,
        _ => return None,
    })
}

fn find_environment_function(class: &str, member: &str) -> Option<Intrinsic> {
    Some(match (class, member) {
        ("System", "getenv" | "getProperty") | ("Integer", "getInteger") | ("Long", "getLong") => {
            Setting
        }
        ("Paths", "get")
        | ("Path", "of")
        | ("ResourceUtil", "readUtf8Str" | "readStr" | "getStream" | "getResource")
        | ("ResourceUtils", "getFile")
        | ("Resources", "getResource")
        | ("IOUtils", "resourceToString") => File,
        ("Files", "readString" | "readAllBytes")
        | ("IOUtils" | "Resources" | "CharStreams", "toString")
        | ("StreamUtils" | "FileCopyUtils", "copyToString" | "copyToByteArray")
        | ("FileUtils", "readFileToString")
        | ("IoUtil", "read" | "readUtf8")
        | ("FileUtil", "readUtf8String") => Identity,
        _ => return None,
    })
}

fn find_generated_format(class: &str, member: &str) -> Option<PlaceholderFormat> {
    Some(match (class, member) {
        ("UUID", "randomUUID" | "fromString" | "nameUUIDFromBytes" | "fastUUID")
        | ("IdUtil", "randomUUID" | "fastUUID") => PlaceholderFormat::Uuid,
        ("System", "nanoTime")
        | ("Objects", "hash" | "hashCode")
        | ("IdUtil", "getSnowflakeNextId" | "getSnowflakeNextIdStr")
        | ("IdWorker", "getId" | "getIdStr")
        | ("RandomUtil", "randomNumbers")
        | ("RandomStringUtils", "randomNumeric") => PlaceholderFormat::Digits,
        (
            "IdUtil" | "DigestUtils" | "DigestUtil" | "SecureUtil" | "RandomStringUtils" | "Hex"
            | "HexUtil",
            _,
        )
        | ("RandomUtil", "randomString")
        | ("Long" | "Integer", "toHexString")
        | ("Arrays", "toString" | "deepToString")
        | (
            "LocalDate" | "LocalDateTime" | "LocalTime" | "YearMonth" | "ZonedDateTime"
            | "OffsetDateTime",
            "now",
        )
        | (
            "DateUtil" | "LocalDateTimeUtil" | "DateFormatUtils",
            "format" | "formatDate" | "formatDateTime" | "today" | "now",
        )
        | ("JSON" | "JSONObject" | "JSONArray", "toJSONString" | "toJSONBytes")
        | ("JSONUtil", "toJsonStr") => PlaceholderFormat::NotEmpty,
        (
            "URLEncoder" | "Base64" | "Base64Utils",
            "encode" | "encodeToString" | "encodeBase64String",
        ) => PlaceholderFormat::Any,
        _ => return None,
    })
}

/// The method that stands for a conversion to `char`.
pub const TO_CHAR: &str = "<char>";
/// The method that stands for `instanceof`.
pub const INSTANCE_TEST: &str = "<instanceof>";

pub fn find_method_intrinsic(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "getBytes" => Encode,
        TO_CHAR => Character,
        "toCharArray" | "intern" | "stream" | "parallelStream" | "iterator" | "toArray"
        | "toList" | "collectList" | "boxed" | "clone" | "skipNulls" | "getMessage"
        | "getInputStream" | "readAllBytes" | "getContentAsString" | "getScriptAsString" => {
            Identity
        }
        "sorted" => Changed(Change::Sort),
        "reversed" => Changed(Change::Reverse),
        "distinct" => Sequence(Items::Distinct),
        "limit" => Sequence(Items::Limit),
        "skip" => Sequence(Items::Skip),
        "subList" => Sequence(Items::Window),
        "flatMap" => Sequence(Items::FlatMap),
        "reduce" => Sequence(Items::Reduce),
        "getKey" | "getFirst" | "getLeft" | "getT1" => Sequence(Items::Pick(Side::Start)),
        "getValue" | "getLast" | "getSecond" | "getRight" | "getT2" => {
            Sequence(Items::Pick(Side::End))
        }
        INSTANCE_TEST => IsInstance,
        "substring" | "subSequence" => Text(Edit::Slice),
        "split" => Text(Edit::SplitAtMatches),
        "replaceAll" => Text(Edit::ReplaceMatches),
        "replaceFirst" => Text(Edit::ReplaceFirstMatch),
        "indexOf" => Text(Edit::IndexOf(Side::Start)),
        "lastIndexOf" => Text(Edit::IndexOf(Side::End)),
        "repeat" => Text(Edit::Repeat),
        "orElseGet" => OrElseGet,
        "doubleValue" => ToFloat,
        "serialize" => Last,
        "getResource" | "getResourceAsStream" => File,
        "contains" => Contains,
        "toString" => ToText,
        "longValue" | "intValue" => ToNumber,
        "concat" => Concat,
        "formatted" => Format(FormatStyle::Printf),
        "join" => Join,
        "toLowerCase" => Lower,
        "toUpperCase" => Upper,
        "trim" | "strip" => Trim { start: true, end: true },
        "stripLeading" => Trim { start: true, end: false },
        "stripTrailing" => Trim { start: false, end: true },
        "replace" => Replace,
        "isEmpty" | "isBlank" => IsEmpty { when_empty: true },
        "isPresent" => IsNull { when_null: false },
        "equals" => Equals,
        "startsWith" => StartsWith,
        "endsWith" => EndsWith,
        "orElse" => OrElseIfNull,
        "orElseThrow" | "block" | "getIfAvailable" => Unwrap,
        "getObject" => Item,
        "append" | "add" | "addLast" | "offer" | "offerLast" => Append,
        "addFirst" | "offerFirst" | "push" => Prepend,
        "insert" => Insert,
        "addAll" | "putAll" => Extend,
        "put" | "__setitem__" => Put,
        "putIfAbsent" => PutIfAbsent,
        "computeIfAbsent" => ItemOrCompute,
        "get" | "getOrDefault" | "charAt" | "__getitem__" => Item,
        "next" | "poll" | "pop" | "peek" | "findFirst" | "findAny" => AnyItem,
        "keySet" => Keys,
        "values" => Values,
        "entrySet" => Entries,
        "map" | "mapToObj" => MapItems,
        "forEach" | "forEachOrdered" | "forEachRemaining" | "filter" | "removeIf" | "ifPresent"
        | "doOnNext" => VisitItems,
        "apply" | "accept" | "call" | "run" | "test" => Invoke,
        "getClass" => ClassOf,
        "getSimpleName" => ClassName { qualified: false },
        "getName" | "getCanonicalName" | "getTypeName" => ClassName { qualified: true },
        "toMillis" => Time(TimeUnit::Millis),
        "toSeconds" | "getSeconds" => Time(TimeUnit::Seconds),
        "toEpochMilli" | "getTimeInMillis" => Time(TimeUnit::AtMillis),
        "getEpochSecond" | "toEpochSecond" => Time(TimeUnit::AtSeconds),
        "nextInt" | "nextLong" | "nextDouble" | "nextFloat" => Random,
        "size" | "length" => Length,
        "collect" => Collect,
        "isZero" => Sign(Operator::Equal),
        "isNegative" => Sign(Operator::Less),
        "isPositive" => Sign(Operator::Greater),
        "hashCode" | "ordinal" | "getYear" | "getMonthValue" | "getDayOfMonth" | "getDayOfYear"
        | "getHour" | "getMinute" | "toEpochDay" => RunTime(PlaceholderFormat::Digits),
        "format" | "writeValueAsString" | "writeValueAsBytes" | "toJson" | "toJSONString"
        | "digest" | "digestHex" => RunTime(PlaceholderFormat::NotEmpty),
        _ => return None,
    })
}

/// What a method with so many arguments does to a collection or a text builder.
pub fn find_change(name: &str, arguments: usize) -> Option<Change> {
    Some(match (name, arguments) {
        ("clear", 0) => Change::Clear,
        ("reverse", 0) => Change::Reverse,
        ("sort", 1) => Change::Sort,
        ("deleteCharAt", 1) | ("removeLast" | "pollLast", 0) => Change::RemoveAt,
        ("remove", 1) => Change::RemoveItemOrIndex,
        ("set", 2) => Change::Set,
        ("set" | "lazySet", 1) => Change::Assign,
        ("compareAndSet", 2) | ("getAndSet", 1) => Change::MayAssign,
        ("setLength", 1) => Change::Truncate,
        ("delete", 2) | ("replace", 3) => Change::Splice,
        ("removeIf" | "removeAll" | "retainAll", 1)
        | ("remove" | "removeFirst" | "poll" | "pollFirst" | "pop", 0) => Change::Rearrange,
        ("replaceAll" | "updateAndGet" | "getAndUpdate", 1) | ("setCharAt", 2) => Change::Rewrite,
        _ => return None,
    })
}

pub fn is_builder(class: &str) -> bool {
    matches!(find_constructor(class), Some(NewBuilder | NewJoiner))
}

pub fn is_collection(class: &str) -> bool {
    matches!(find_constructor(class), Some(ListFrom | SetFrom | MapOf | NewReference))
        || find_standard_type(class).is_some_and(|standard| standard.kind == Kind::Collection)
}

pub fn find_standard_type(name: &str) -> Option<StandardType> {
    let (kind, format) = match name {
        "String" | "CharSequence" | "StringBuilder" | "StringBuffer" | "ByteBuffer" => {
            (Kind::Text, PlaceholderFormat::Any)
        }
        "char" | "Character" => (Kind::Text, PlaceholderFormat::NotEmpty),
        "int" | "long" | "short" | "byte" | "Integer" | "Long" | "Short" | "Byte"
        | "BigInteger" | "AtomicInteger" | "AtomicLong" => {
            (Kind::Number, PlaceholderFormat::Digits)
        }
        "double" | "float" | "Double" | "Float" | "BigDecimal" | "Number" => {
            (Kind::Number, PlaceholderFormat::NotEmpty)
        }
        "UUID" => (Kind::Object, PlaceholderFormat::Uuid),
        "URI" | "URL" | "InetAddress" | "Inet6Address" | "InetSocketAddress" | "LocalTime" => {
            (Kind::Object, PlaceholderFormat::Delimited)
        }
        "boolean" | "Boolean" | "TimeUnit" | "ChronoUnit" => {
            (Kind::Object, PlaceholderFormat::NotEmpty)
        }
        "[]" | "Iterable" | "Collection" | "List" | "ArrayList" | "LinkedList" | "Set"
        | "HashSet" | "LinkedHashSet" | "SortedSet" | "TreeSet" | "Queue" | "Deque" | "Stream"
        | "Map" | "HashMap" | "LinkedHashMap" | "TreeMap" | "ConcurrentMap"
        | "ConcurrentHashMap" => (Kind::Collection, PlaceholderFormat::Any),
        "Duration" | "Instant" | "Date" | "LocalDate" | "LocalDateTime" | "ZonedDateTime"
        | "OffsetDateTime" => (Kind::Time, PlaceholderFormat::NotEmpty),
        "Function" | "BiFunction" | "Supplier" | "Consumer" | "BiConsumer" | "Predicate"
        | "UnaryOperator" | "Runnable" | "Callable" => (Kind::Function, PlaceholderFormat::Any),
        _ => return None,
    };
    Some(StandardType { kind, format, representation: find_representation(name) })
}
