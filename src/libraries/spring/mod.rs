//! Models of Spring: injection, property binding, key serializers, caches and repositories.

pub mod beans;
pub mod cache_annotations;
mod cache_configuration;
pub mod cache_manager;
pub mod entities;
pub mod injection;
pub mod objects;
pub mod properties;
mod spel;
pub mod templates;

/// The classes that the models recognize, by package.
const MODELLED_CLASSES: [(&str, &[&str]); 2] = [
    (
        "org.springframework.data.redis.cache",
        &["RedisCacheManager", "RedisCacheConfiguration", "RedisCacheWriter", "BatchStrategies"],
    ),
    (
        "org.springframework.data.redis.serializer",
        &[
            "RedisSerializer",
            "StringRedisSerializer",
            "JdkSerializationRedisSerializer",
            "RedisSerializationContext",
        ],
    ),
];

/// Whether `path` is known to exist, so that a wildcard import of its package provides it.
pub fn is_modelled_class(path: &str) -> bool {
    let Some((package, name)) = path.rsplit_once('.') else { return false };
    MODELLED_CLASSES.iter().any(|(known, names)| *known == package && names.contains(&name))
}
