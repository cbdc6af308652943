//! What Lua's standard library, and the libraries that Redis adds, mean.

use crate::ir::Intrinsic::{self, *};
use crate::ir::{FormatStyle, Kind, PlaceholderFormat, StandardType};

pub fn find_function_intrinsic(qualified: &str) -> Option<Intrinsic> {
    Some(match qualified {
        "unpack" | "table.unpack" | "assert" => Identity,
        "tostring" => ToText,
        "tonumber" | "math.floor" | "math.ceil" | "math.abs" => ToNumber,
        "table.concat" => JoinList,
        "ipairs" | "pairs" => Enumerate,
        "math.min" | "math.max" => AnyOf,
        "math.random" => Random,
        "pcall" => Invoke,
        "cjson.encode" | "cmsgpack.pack" | "struct.pack" => RunTime(PlaceholderFormat::NotEmpty),
        "cjson.decode" | "cmsgpack.unpack" | "struct.unpack" => RunTime(PlaceholderFormat::Any),
        _ => return find_method_intrinsic(qualified.strip_prefix("string.")?),
    })
}

pub fn find_method_intrinsic(name: &str) -> Option<Intrinsic> {
    Some(match name {
        "format" => Format(FormatStyle::Printf),
        "lower" => Lower,
        "upper" => Upper,
        "len" => RunTime(PlaceholderFormat::Digits),
        "append" => Append,
        "insert" => Insert,
        "__getitem__" => Item,
        "__setitem__" => Put,
        _ => return None,
    })
}

/// Lua declares no types, but lowering marks counters and lengths.
pub fn find_standard_type(name: &str) -> Option<StandardType> {
    (name == "int").then_some(StandardType {
        kind: Kind::Number,
        format: PlaceholderFormat::Digits,
        representation: None,
    })
}
