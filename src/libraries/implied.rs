//! Commands that a framework sends for an annotation or a call, with no client call in the project.
//!
//! Library models return these values, and `analysis::frameworks` converts them to operations.

use std::sync::Arc;

use super::KeyTransform;
use super::redis::Databases;
use crate::interpreter::{Text, Value};
use crate::semantic::FunctionRef;
use crate::source::Span;

/// Whether the key that a command creates has a TTL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    Always,
    Never,
    Unknown,
}

impl Expiry {
    /// Joins the alternative values of a TTL, of which `is_persistent` selects those that set none.
    pub fn from_ttls<'p>(ttls: &[Value<'p>], is_persistent: impl Fn(&Value<'p>) -> bool) -> Self {
        match ttls.iter().filter(|ttl| is_persistent(ttl)).count() {
            0 => Self::Always,
            count if count == ttls.len() => Self::Never,
            _ => Self::Unknown,
        }
    }
}

pub struct ImpliedCommand<'p> {
    pub name: &'static str,
    /// A pattern if the command takes no key.
    pub key: Text<'p>,
    /// `None` for a command that creates no key.
    pub expiry: Option<Expiry>,
    /// The annotation argument that gives the TTL, in seconds.
    pub ttl_seconds: Option<crate::semantic::Ref<'p, crate::ir::ExprId>>,
}

/// The commands that one client sends.
pub struct ImpliedCommands<'p> {
    pub client: &'static str,
    pub transform: Arc<KeyTransform<'p>>,
    pub databases: Databases,
    pub commands: Vec<ImpliedCommand<'p>>,
}

/// An annotation or a call for which a framework may send commands.
pub struct FrameworkUse<'p> {
    pub function: FunctionRef<'p>,
    pub span: Span,
    /// The error says why the commands cannot be determined.
    pub result: Result<ImpliedCommands<'p>, String>,
}
