//! Edits to the source that resolve a finding.
//!
//! The analysis and `gate` construct them, and findings carry them to the reports, to `fix` and to
//! the language server. The edits of one fix are in one file, sorted, and do not overlap.

use serde::Serialize;

use crate::source::Span;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fix {
    /// An imperative phrase, such as "Send UNLINK instead of DEL".
    pub title: String,
    pub applicability: Applicability,
    pub edits: Vec<Edit>,
}

/// Ordered from the least to the most risk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Applicability {
    /// The code keeps its intended behavior.
    Safe,
    /// The code may behave differently, so the change needs a review.
    Unsafe,
}

/// The changes that the analysis can make to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FixKind {
    /// DEL becomes UNLINK.
    Unlink,
    /// KEYS becomes an iteration over SCAN.
    Scan,
    /// A write and its EXPIRE become one command.
    InlineTtl,
    Await,
}

/// Replaces `span`, which is empty for an insertion, with `content`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Edit {
    pub span: Span,
    pub content: String,
}

impl Edit {
    pub fn from_deletion(span: Span) -> Self {
        Self { span, content: String::new() }
    }
}
