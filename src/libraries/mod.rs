//! Models of Redis clients, frameworks and settings files.

mod build;
mod cache_backend;
pub mod delegates;
pub mod django;
pub mod flask;
mod go;
mod implied;
mod intrinsics;
mod key_transform;
mod model;
mod modelled;
pub mod node;
pub mod python;
pub mod reactive;
pub mod records;
pub mod redis;
mod references;
pub mod secrets;
pub mod settings;
pub mod spring;
mod state;
mod versions;

pub use cache_backend::{CacheBackend, PrefixedCache};
pub use implied::{Expiry, FrameworkUse, ImpliedCommand, ImpliedCommands};
pub use key_transform::KeyTransform;
pub use model::Libraries;
pub use modelled::{LIBRARY_MODELS, is_modelled_name};
pub use references::resolve_external_paths;
pub use state::LibraryState;
pub use versions::StatedVersions;
