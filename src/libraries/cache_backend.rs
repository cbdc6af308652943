//! The result of asking a framework's model where one of its caches is stored.

use super::KeyTransform;
use super::redis::{Databases, ReceiverId};

/// `T` describes a cache that is stored in Redis.
pub enum CacheBackend<T> {
    Redis(T),
    Other,
    /// The reason names what cannot be evaluated.
    Unknown(String),
}

/// A cache whose keys differ from the application's only by a [`KeyTransform`].
pub struct PrefixedCache<'p> {
    pub transform: KeyTransform<'p>,
    pub databases: Databases,
    /// Replaces the cache's table if the configuration changes the commands that it sends.
    pub receiver: Option<ReceiverId>,
}

impl<T> CacheBackend<T> {
    pub fn map_redis<U>(self, convert: impl FnOnce(T) -> U) -> CacheBackend<U> {
        match self {
            Self::Redis(cache) => CacheBackend::Redis(convert(cache)),
            Self::Other => CacheBackend::Other,
            Self::Unknown(reason) => CacheBackend::Unknown(reason),
        }
    }

    /// Selects the first alternative on Redis, or else the first that is unknown.
    pub fn from_alternatives(alternatives: impl IntoIterator<Item = Self>) -> Self {
        let mut selected = Self::Other;
        for alternative in alternatives {
            match (&selected, &alternative) {
                (_, Self::Redis(_)) => return alternative,
                (Self::Other, _) => selected = alternative,
                _ => {}
            }
        }
        selected
    }
}
