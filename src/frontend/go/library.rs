//! Maps Go's built-in functions, its standard library and common helper packages to intrinsics.
//!
//! A function is named by its import path, a dot and its name. The names in angle brackets are
//! what lowering calls for an operator or a statement.

use super::types::{BUILDER, CHANNEL, CONTEXT, DURATION, ERROR, FUNCTION, INSTANT, MAP, SLICE};
use crate::ir::Intrinsic::*;
use crate::ir::{
    Change, CollectionView, FIELD_ASSIGNMENT, FormatStyle, Intrinsic, Kind, PlaceholderFormat,
    Representation, Rounding, SequenceOperation, Side, StandardType, TextOperation, TimeUnit,
};

pub const KEYS: &str = "<keys>";
pub const VALUES: &str = "<values>";
pub const ENTRIES: &str = "<entries>";
pub const COPY: &str = "<copy>";
pub const SLICE_METHOD: &str = "<slice>";

pub fn find_function_intrinsic(qualified: &str) -> Option<Intrinsic> {
    let Some((path, name)) = qualified.rsplit_once('.') else { return find_builtin(qualified) };
    // The helper packages of several authors have the same names and functions.
    let package = super::packages::infer_package_name(path);
    Some(match (package, name) {
        ("fmt", "Sprintf") => Format(FormatStyle::Verbs),
        ("fmt", "Sprint") => Print,
        ("strings" | "bytes", _) => return find_text_function(name),
        ("strconv", "Itoa" | "FormatInt" | "FormatUint" | "FormatBool") => ToText,
        ("strconv", "Atoi" | "ParseInt" | "ParseUint") => ToNumber,
        ("strconv", "ParseFloat") => ToFloat,
        ("cast", "ToString") | ("gconv", "String") => ToText,
        ("cast", "ToInt" | "ToInt64") | ("gconv", "Int" | "Int64") => ToNumber,

        // An integer that is converted to a duration stays a number, of nanoseconds.
        ("time", "Duration") => Identity,
        ("time", "Microsecond") => DurationConstant { micros: 1 },
        ("time", "Millisecond") => DurationConstant { micros: 1_000 },
        ("time", "Second") => DurationConstant { micros: 1_000_000 },
        ("time", "Minute") => DurationConstant { micros: 60_000_000 },
        ("time", "Hour") => DurationConstant { micros: 3_600_000_000 },
        ("rand", "Int" | "Intn" | "IntN" | "N" | "Int31n" | "Int32N" | "Int63" | "Int63n")
        | ("rand", "Int64N" | "Uint32" | "Uint64" | "Float32" | "Float64") => Random,
        ("math", "Floor") => Round(Rounding::Down),
        ("math", "Ceil") => Round(Rounding::Up),
        ("math", "Round") => Round(Rounding::Nearest),
        ("math", "Abs") => Round(Rounding::Magnitude),
        ("math", "Min" | "Max") => AnyOf,
        ("cmp", "Or") => OrElse,

        ("slices", "Values" | "Collect" | "Clone" | "Clip") | ("lo", "ToAnySlice") => Identity,
        ("sort", "Strings" | "Ints" | "Slice" | "SliceStable")
        | ("slices", "Sort" | "SortFunc" | "SortStableFunc") => InPlace(Change::Sort),
        ("slices", "Reverse") => InPlace(Change::Reverse),
        ("slices", "Sorted") => Changed(Change::Sort),
        ("slices", "Compact") | ("lo", "Uniq") => Sequence(SequenceOperation::Distinct),
        ("slices", "Concat") => Sequence(SequenceOperation::Chain),
        ("slices" | "lo", "Chunk") => Sequence(SequenceOperation::Chunks),
        ("slices" | "lo", "Contains") => Contains,
        ("maps" | "lo", "Keys") => Keys,
        ("maps" | "lo", "Values") => Values,
        ("maps", "Clone") => Identity,
        ("lo", "Map") => MapItems,
        ("lo", "Filter" | "ForEach") => VisitItems,
        ("sync", "OnceValue" | "OnceValues" | "OnceFunc") => Identity,

        ("os", "Getenv" | "LookupEnv") => Setting,
        ("viper", "GetString" | "GetInt" | "GetInt64" | "GetDuration" | "GetBool") => Setting,
        ("flag" | "pflag", "String" | "Int" | "Int64" | "Duration" | "Bool") => Setting,
        ("os" | "ioutil", "ReadFile") => File,
        ("uuid", "New" | "NewString" | "NewV4" | "NewV7" | "NewRandom" | "NewUUID") => {
            RunTime(PlaceholderFormat::Uuid)
        }
        ("uuid", "Must") => Identity,
        ("hex", "EncodeToString")
        | ("md5" | "sha1", "Sum")
        | ("sha256", "Sum256")
        | ("rand", "Text") => RunTime(PlaceholderFormat::NotEmpty),
        ("json", "Marshal") => RunTime(PlaceholderFormat::Delimited),
        _ => return None,
    })
}

fn find_builtin(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "append" => Appended,
        "delete" => InPlace(Change::RemoveAt),
        "len" => Length,
        "min" | "max" => AnyOf,
        "string" => ToText,
        "any" | COPY => Identity,
        "rune" | "byte" => Character,
        _ => match find_standard_type(name)?.representation? {
            Representation::Float | Representation::Float32 => ToFloat,
            _ => ToNumber,
        },
    })
}

fn find_text_function(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "Join" => JoinList,
        "ToLower" => Lower,
        "ToUpper" => Upper,
        "Trim" | "TrimSpace" => Trim { start: true, end: true },
        "TrimLeft" => Trim { start: true, end: false },
        "TrimRight" => Trim { start: false, end: true },
        "TrimPrefix" | "CutPrefix" => Text(TextOperation::RemoveAffix(Side::Start)),
        "TrimSuffix" | "CutSuffix" => Text(TextOperation::RemoveAffix(Side::End)),
        "Replace" | "ReplaceAll" => Replace,
        "Split" | "SplitSeq" => Text(TextOperation::Split(Side::Start)),
        "Cut" => Text(TextOperation::Before(Side::Start)),
        "Index" => Text(TextOperation::IndexOf(Side::Start)),
        "LastIndex" => Text(TextOperation::IndexOf(Side::End)),
        "Repeat" => Text(TextOperation::Repeat),
        "HasPrefix" => StartsWith,
        "HasSuffix" => EndsWith,
        "Contains" => Contains,
        "Clone" | "NewBufferString" | "NewBuffer" => Identity,
        _ => return None,
    })
}

pub fn find_method_intrinsic(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "__getitem__" => Item,
        "__setitem__" => Put,
        "<extend>" => Extend,
        KEYS => Iterate(CollectionView::Keys),
        VALUES => Iterate(CollectionView::Values),
        ENTRIES => Iterate(CollectionView::Entries),
        SLICE_METHOD => Text(TextOperation::Slice),
        FIELD_ASSIGNMENT => InPlace(Change::Set),
        "Write" | "WriteString" | "WriteByte" | "WriteRune" => Append,
        "String" | "Bytes" => ToText,
        "Seconds" => Time(TimeUnit::Seconds),
        "Milliseconds" => Time(TimeUnit::Millis),
        "Unix" => Time(TimeUnit::AtSeconds),
        "UnixMilli" => Time(TimeUnit::AtMillis),
        "UnixNano" | "UnixMicro" | "Year" | "YearDay" => RunTime(PlaceholderFormat::Digits),
        "Format" | "EncodeToString" => RunTime(PlaceholderFormat::NotEmpty),
        _ => return None,
    })
}

pub fn find_change(method: &str, argument_count: usize) -> Option<Change> {
    match (method, argument_count) {
        ("Reset", 0) => Some(Change::Clear),
        ("Truncate", 1) => Some(Change::Truncate),
        _ => None,
    }
}

pub fn find_standard_type(name: &str) -> Option<StandardType> {
    use PlaceholderFormat::{Any, Digits, NotEmpty, Uuid};
    let (kind, format, representation) = match name {
        "string" | BUILDER => (Kind::Text, Any, None),
        "int" | "int8" | "int16" | "int32" | "int64" | "uint" | "uint8" | "uint16" | "uint32"
        | "uint64" => (Kind::Number, Digits, Some(Representation::Integer)),
        "float32" | "float64" => (Kind::Number, NotEmpty, Some(Representation::Float)),
        "rune" | "byte" => (Kind::Text, NotEmpty, Some(Representation::Character)),
        "bool" => (Kind::Object, NotEmpty, None),
        "UUID" => (Kind::Object, Uuid, None),
        SLICE | MAP | CHANNEL => (Kind::Collection, Any, None),
        FUNCTION => (Kind::Function, Any, None),
        DURATION | INSTANT => (Kind::Time, Any, None),
        ERROR | CONTEXT => (Kind::Object, Any, None),
        _ => return None,
    };
    Some(StandardType { kind, format, representation })
}
