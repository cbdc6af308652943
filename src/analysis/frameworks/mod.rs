//! Converts the results of library models to facts.
//!
//! The models in `crate::libraries` say how a client transforms its keys, which commands a framework
//! implies, and which keys a library constructs. Whatever a model cannot determine becomes an
//! [`UnresolvedCall`].

mod delegated;
mod implied;
mod sinks;

pub use delegated::find_delegations;
pub use implied::{expand_cache_calls, find_jdk_templates, list_implied_operations};
pub use sinks::{clear_script_databases, configure_sinks};

use crate::facts::Key;
use crate::interpreter::{Interpreter, Text};
use crate::libraries::KeyTransform;

/// Applies `transform` to `key`, whose text is `text`.
pub fn transform_key<'p>(
    interpreter: &mut Interpreter<'_, 'p>,
    transform: &KeyTransform<'p>,
    text: &Text<'p>,
    key: &Key,
) -> Vec<Key> {
    let transformed = transform.apply_to_key(interpreter, text, &key.template).into_iter();
    transformed
        .map(|result| Key {
            template: result.template,
            origins: [result.origins, key.origins.clone()].concat(),
            ..key.clone()
        })
        .collect()
}
