//! Renders the reports of `audit`, `purge` and `restore` for a terminal or a browser.
//!
//! Key names and source lines are untrusted, and are escaped for the format.

pub mod html;
mod table;
pub mod text;
