//! `audit`, `purge` and `restore`: applies stored inventories and backups to a running server.
//!
//! Nothing here reads source code. Keys are bytes from the scan to the report, and a key is deleted
//! only on positive evidence. `docs/decommissioning.md` states the guarantees.

pub mod audit;
pub mod backup;
pub mod job;
mod pattern;
pub mod purge;
pub mod render;
pub mod restore;
pub mod server;
pub mod service;
mod statistics;
