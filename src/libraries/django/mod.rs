//! Django's cache framework.

mod cache;

pub use cache::{get_cache_alias, list_cache_prefixes, resolve_cache};
