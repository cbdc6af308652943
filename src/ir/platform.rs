//! The platforms for which code is written.
//!
//! Each front end names its platform, and each client table the platform whose files can use the
//! client. A name never resolves to a file of another platform.

use serde::Deserialize;

/// A runtime whose languages share their symbols and their libraries, as Java and Kotlin do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    #[default]
    Jvm,
    Python,
    Go,
    Node,
    /// The server's script engine.
    Lua,
}
