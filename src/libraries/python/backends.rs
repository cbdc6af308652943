//! Classifies the backend classes that Django and Flask settings name as dotted strings.

use crate::interpreter::{Interpreter, Text, Value, Values};
use crate::libraries::CacheBackend;
use crate::semantic::{Symbol, Unit};

/// Classifies the values of the setting `setting_name`. A class in the project is classified by its
/// external bases, and a library's class by the words of its qualified name.
pub fn classify_backend<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    setting_name: &str,
    values: &Values<'p>,
    unit: &'p Unit,
) -> CacheBackend<()> {
    let project = interpreter.project;
    let classify_value = |value: &Value<'p>| {
        if matches!(value, Value::Null) {
            return CacheBackend::Other;
        }
        let Some(path) = value.as_constant() else {
            return CacheBackend::Unknown(format!(
                "the cache may be on Redis: the setting `{setting_name}` has no constant value"
            ));
        };
        let is_redis = match project.resolve_import(&path, unit) {
            Symbol::Class(class) if path.contains('.') => {
                project.get_ancestors(class).external.iter().any(|base| is_redis_class(base))
            }
            _ => is_redis_class(&path),
        };
        if is_redis { CacheBackend::Redis(()) } else { CacheBackend::Other }
    };
    CacheBackend::from_alternatives(values.iter().map(classify_value))
}

/// Accepts `django_redis.cache.RedisCache`, `RedisSentinelCache` and `rediscluster`.
fn is_redis_class(path: &str) -> bool {
    let path = path.to_lowercase();
    path.split(['.', '_']).any(|word| word.starts_with("redis") || word.starts_with("valkey"))
}

pub fn create_text_value<'p>(text: &str) -> Value<'p> {
    Text::from_literal(text, None).into_value()
}
