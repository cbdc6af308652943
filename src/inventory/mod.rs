//! The inventory: the stored, versioned list of a service's key families and coverage gaps.
//!
//! It is built from [`crate::facts::Analysis`], and is all that `audit` and `purge` know of the
//! source code.

mod build;
mod export;
mod revision;
mod schema;
mod summary;
mod table;

pub use export::{format_glob_line, render_csv, render_globs, render_markdown};
pub use revision::read_revision;
pub use schema::*;
pub use table::render_table;
