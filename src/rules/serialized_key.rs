//! Reports templates that use the JDK key serializer.

use super::{Context, Finding, Level, Rule};

pub static RULE: Rule = Rule {
    name: "serialized-key",
    level: Level::Warning,
    is_strict: false,
    explanation: include_str!("serialized_key.md"),
    check: check_serialized_key,
};

fn check_serialized_key(context: &Context) -> Vec<Finding> {
    let message =
        "this RedisTemplate writes keys as serialized Java objects, which no prefix scan finds";
    (context.analysis.jdk_templates.iter())
        .map(|location| {
            RULE.report_location(location, message).with_label("uses the JDK key serializer").with_help(
                "call `setKeySerializer(RedisSerializer.string())`, or use a `StringRedisTemplate`; \
                 keys stored in the old form must be migrated or left to expire",
            )
        })
        .collect()
}
