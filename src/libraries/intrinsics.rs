//! The functions of frameworks, and of Redis's scripting API, that an intrinsic models.
//!
//! The front ends know the languages' own libraries; `Unit::find_function_intrinsic` asks here next.

use crate::ir::{Intrinsic, PlaceholderFormat, Platform, get_last_segment};

const MILLIS_PER_DAY: i64 = 24 * 60 * 60 * 1000;

pub(super) fn find_intrinsic(platform: Platform, qualified: &str) -> Option<Intrinsic> {
    let (owner, name) = qualified.rsplit_once('.')?;
    // In Java a wildcard import hides the package, so only the class counts.
    let owner = if platform == Platform::Jvm { get_last_segment(owner) } else { owner };
    Some(match (platform, owner, name) {
        (Platform::Jvm, "SpringUtil", "getProperty")
        | (
            Platform::Jvm,
            "Environment" | "ConfigurableEnvironment" | "PropertyResolver",
            "getProperty" | "getRequiredProperty",
        ) => Intrinsic::Setting,
        (Platform::Python, "django.utils.encoding", "force_bytes" | "smart_bytes") => {
            Intrinsic::Encode
        }
        (
            Platform::Python,
            "django.utils.encoding",
            "force_str" | "force_text" | "smart_str" | "smart_text",
        ) => Intrinsic::Decode,
        (Platform::Python, "django.utils.functional", "SimpleLazyObject")
        | (Platform::Python, "fastapi" | "fastapi.params", "Depends" | "Security")
        | (Platform::Python, "fastapi.concurrency", "run_in_threadpool") => Intrinsic::Invoke,
        (Platform::Python, "django.utils.timezone", "timedelta") => {
            Intrinsic::Duration { millis: MILLIS_PER_DAY }
        }
        (Platform::Python, "django.utils.timezone", "now" | "utcnow" | "today")
        | (Platform::Python, "django.utils.crypto", "get_random_string")
        | (Platform::Lua, "redis", "sha1hex") => Intrinsic::RunTime(PlaceholderFormat::NotEmpty),
        (Platform::Go, _, _) if super::redis::is_in_client_package(qualified) => match name {
            "KeepTTL" => Intrinsic::NumberConstant(-1),
            "Args" => Intrinsic::ListOf,
            // These convert a reply, or bytes.
            "String" | "Strings" | "Bytes" | "ByteSlices" | "Values" | "Scan" | "BinaryString" => {
                Intrinsic::Identity
            }
            _ => return None,
        },
        (Platform::Node, "@nestjs/config.ConfigService", "get" | "getOrThrow") => {
            Intrinsic::Setting
        }
        (Platform::Node, "redis" | "@redis/client", "defineScript") => Intrinsic::Identity,
        _ => return None,
    })
}
