//! What Kotlin's standard library means, and how its names map to those of the JVM.
//!
//! A property is listed under the name of its getter. Names that are not here fall back to the
//! Java front end's table.

use crate::frontend::java::library as java;
use crate::ir::Intrinsic::{self, *};
use crate::ir::{
    Change, FormatStyle, PlaceholderFormat, Rounding, SequenceOperation as Items, Side,
    TextOperation as Edit, TimeUnit,
};

/// The method that stands for `replaceFirst`, with a count as its last argument.
pub const REPLACE_COUNTED: &str = "<replace>";
/// The method that stands for `ifEmpty`, with the lambda's result as its argument.
pub const OR_IF_EMPTY: &str = "<ifEmpty>";
/// The function that stands for `a..<b`.
pub const RANGE: &str = "<range>";

/// Library functions whose lambda has no parameter, so that `it` belongs to an outer lambda.
pub const PARAMETERLESS_CALLBACKS: [&str; 14] = [
    "async",
    "channelFlow",
    "debug",
    "error",
    "flow",
    "getOrPut",
    "ifBlank",
    "ifEmpty",
    "info",
    "launch",
    "mono",
    "submit",
    "thread",
    "warn",
];

/// Returns the name that Java has for a type of the standard library.
pub fn get_jvm_type_name(name: &str) -> &str {
    match name {
        "Any" => "Object",
        "Int" | "UInt" => "Integer",
        "ULong" => "Long",
        "Char" => "Character",
        "Array" | "ByteArray" | "IntArray" | "LongArray" => "[]",
        "MutableList" => "List",
        "MutableSet" => "Set",
        "MutableMap" => "Map",
        "MutableCollection" => "Collection",
        "Sequence" | "MutableIterable" => "Iterable",
        _ => name,
    }
}

/// Returns the factory of `java.time.Duration` for a property of numbers such as `seconds`.
pub fn find_duration_factory(unit: &str) -> Option<&'static str> {
    Some(match unit {
        "milliseconds" => "java.time.Duration.ofMillis",
        "seconds" => "java.time.Duration.ofSeconds",
        "minutes" => "java.time.Duration.ofMinutes",
        "hours" => "java.time.Duration.ofHours",
        "days" => "java.time.Duration.ofDays",
        _ => return None,
    })
}

pub fn find_function_intrinsic(qualified: &str) -> Option<Intrinsic> {
    Some(match qualified {
        "listOf"
        | "mutableListOf"
        | "arrayListOf"
        | "emptyList"
        | "arrayOf"
        | "emptyArray"
        | "sequenceOf"
        | "Pair"
        | "Triple"
        | "kotlinx.coroutines.flow.flowOf" => ListOf,
        "setOf" | "mutableSetOf" | "hashSetOf" | "linkedSetOf" | "emptySet" => SetOf,
        // Lowering puts the pairs into one list.
        "mapOf" | "mutableMapOf" | "hashMapOf" | "linkedMapOf" | "emptyMap" => MapOf,
        "arrayOfNulls" => ListFrom,
        "requireNotNull" | "checkNotNull" => Identity,
        "minOf" | "maxOf" | "kotlin.math.min" | "kotlin.math.max" => AnyOf,
        "kotlin.math.abs" => Round(Rounding::Magnitude),
        "kotlin.random.Random.nextInt" | "kotlin.random.Random.nextLong" => Random,
        "kotlin.uuid.Uuid.random" => RunTime(PlaceholderFormat::Uuid),
        RANGE => Sequence(Items::Range),
        _ => return java::find_function_intrinsic(qualified),
    })
}

pub fn find_method_intrinsic(name: &str) -> Option<Intrinsic> {
    if let Some(position) =
        name.strip_prefix("component").and_then(|digits| digits.parse::<u8>().ok())
    {
        return position.checked_sub(1).map(Component);
    }
    Some(match name {
        "let" | "run" | "use" => Apply { returns_receiver: false },
        "also" | "apply" => Apply { returns_receiver: true },
        "toByteArray" | "encodeToByteArray" => Encode,
        "decodeToString" => Decode,
        "toTypedArray" | "asSequence" | "asIterable" | "asList" | "asFlow" | "toJavaDuration"
        | "toKotlinDuration" | "readText" | "readBytes" => Identity,
        "await" | "asDeferred" | "awaitSingle" | "awaitSingleOrNull" | "awaitFirst"
        | "awaitFirstOrNull" | "getOrThrow" | "getOrNull" => Unwrap,
        "toMutableList" => ListFrom,
        "toSet" | "toMutableSet" | "toHashSet" => SetFrom,
        "toMap" | "toMutableMap" => MapOf,
        "toInt" | "toLong" | "toIntOrNull" | "toLongOrNull" => ToNumber,
        "toDouble" | "toFloat" => ToFloat,
        "roundToInt" | "roundToLong" => Round(Rounding::Nearest),
        "coerceAtLeast" | "coerceAtMost" | "coerceIn" => AnyOf,
        "random" | "first" | "firstOrNull" | "last" | "lastOrNull" | "single" | "singleOrNull" => {
            AnyItem
        }
        "lowercase" => Lower,
        "uppercase" => Upper,
        "trimIndent" => Trim { start: true, end: true },
        "trimStart" => Trim { start: true, end: false },
        "trimEnd" => Trim { start: false, end: true },
        "removePrefix" => Text(Edit::RemoveAffix(Side::Start)),
        "removeSuffix" => Text(Edit::RemoveAffix(Side::End)),
        "substringBefore" => Text(Edit::Before(Side::Start)),
        "substringBeforeLast" => Text(Edit::Before(Side::End)),
        "substringAfter" => Text(Edit::AfterOrWhole(Side::Start)),
        "substringAfterLast" => Text(Edit::AfterOrWhole(Side::End)),
        "padStart" => Text(Edit::Pad(Side::Start)),
        "padEnd" => Text(Edit::Pad(Side::End)),
        "split" => Text(Edit::Split(Side::Start)),
        "take" => Text(Edit::Keep(Side::Start)),
        "takeLast" => Text(Edit::Keep(Side::End)),
        "drop" => Text(Edit::Slice),
        "format" => Format(FormatStyle::Printf),
        REPLACE_COUNTED => Replace,
        OR_IF_EMPTY => OrElse,
        "getOrElse" => OrElseGet,
        "getOrPut" => ItemOrCompute,
        "copy" => CopyWith,
        "getThird" => Component(2),
        "isNullOrEmpty" | "isNullOrBlank" => IsEmpty { when_empty: true },
        "isNotEmpty" | "isNotBlank" => IsEmpty { when_empty: false },
        "set" => Put,
        "getKeys" => Keys,
        "getValues" => Values,
        "getEntries" => Entries,
        "getSize" | "getLength" => Length,
        "onEach" | "collect" => VisitItems,
        "sortedBy" | "sortedByDescending" | "sortedDescending" | "shuffled" => {
            Changed(Change::Rearrange)
        }
        "flatten" => Sequence(Items::Flatten),
        "chunked" => Sequence(Items::Chunks),
        "fold" => Sequence(Items::Reduce),
        "zip" => Zip,
        "withIndex" => Enumerate,
        "getJavaClass" => ClassOf,
        "getQualifiedName" => ClassName { qualified: true },
        "getInWholeSeconds" => Time(TimeUnit::Seconds),
        "getInWholeMilliseconds" => Time(TimeUnit::Millis),
        "getEpochSeconds" => Time(TimeUnit::AtSeconds),
        "toEpochMilliseconds" => Time(TimeUnit::AtMillis),
        "getOrdinal" => RunTime(PlaceholderFormat::Digits),
        _ => return java::find_method_intrinsic(name),
    })
}

/// The overloads whose meaning is not that of [`find_method_intrinsic`].
pub fn find_overload_intrinsic(name: &str, argument_count: usize) -> Option<Intrinsic> {
    Some(match (name, argument_count) {
        ("getValue" | "getOrNull", 1) => Item,
        // On a `Result`.
        ("getOrDefault", 1) => OrElseIfNull,
        ("first", 0) => Sequence(Items::Pick(Side::Start)),
        ("last", 0) => Sequence(Items::Pick(Side::End)),
        ("getSecond", 0) => Component(1),
        // The further argument is `ignoreCase`, a limit, another delimiter or a fallback.
        ("replace" | "replaceFirst", 3..)
        | (
            "equals"
            | "contains"
            | "startsWith"
            | "endsWith"
            | "split"
            | "trim"
            | "trimStart"
            | "trimEnd"
            | "substringBefore"
            | "substringBeforeLast"
            | "substringAfter"
            | "substringAfterLast"
            | "getOrElse",
            2..,
        ) => return None,
        _ => return find_method_intrinsic(name),
    })
}

/// What a method with so many arguments does to a collection or a text builder.
pub fn find_change(name: &str, argument_count: usize) -> Option<Change> {
    Some(match (name, argument_count) {
        ("sort", 0) => Change::Sort,
        ("removeAt" | "deleteAt", 1) | ("removeLastOrNull", 0) => Change::RemoveAt,
        ("sortBy" | "sortByDescending" | "sortWith", 1)
        | ("sortDescending" | "shuffle" | "removeFirstOrNull", 0) => Change::Rearrange,
        _ => return java::find_change(name, argument_count),
    })
}

/// Whether `name` is a collection type, or a function that creates a collection.
pub fn is_collection(name: &str) -> bool {
    java::is_collection(name)
        || matches!(find_function_intrinsic(name), Some(ListOf | ListFrom | SetOf | MapOf))
        || matches!(name, "{}" | "toMutableList" | "toMutableSet" | "toMutableMap")
}

pub fn is_mutable_type(name: &str) -> bool {
    java::is_builder(name) || is_collection(name)
}
